//! Each sentence of a draft beside its meaning in the fixed grammar.

use serde::Serialize;

use super::Draft;
use crate::catalog::Catalog;
use crate::error::{ErrorKind, Result};
use crate::lang::ir::Rule;
use crate::lang::{self, Rules, ToolNames};
use crate::safety;

/// One rule or guarantee, as it was written and as it was read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reading {
    /// Its `[name]`, or else `rule-N`. Further rules of one sentence have `.2`, `.3` and so on after that.
    pub id: String,
    /// The words that were written, on one line.
    pub sentence: String,
    /// What they mean, in the fixed grammar of their language and with the shortest name of each tool.
    pub reading: String,
    #[serde(skip)]
    pub(crate) is_typed: bool,
}

impl Draft {
    /// The draft's rules and guarantees, in file order. It reads the sentences again, and so refuses a loaded draft
    /// whose readings are no longer those that it records.
    pub fn readings(&self) -> Result<Vec<Reading>> {
        safety::on_large_stack(ErrorKind::Proof, || {
            let (catalog, rules) = self.reread()?;
            Ok(in_file_order(&rules)
                .into_iter()
                .map(|(rule, role)| Reading::of(rule, role, &rules, &catalog))
                .collect())
        })
    }
}

/// Whether a sentence is enforced, must follow from those that are, or is only tried.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Rule,
    Guarantee,
    Trial,
}

/// The rules, the guarantees and the sentences on trial together. Those of one sentence stay in their order.
pub(crate) fn in_file_order(rules: &Rules) -> Vec<(&Rule, Role)> {
    let guarantees = rules.guarantees.iter().map(|rule| (rule, Role::Guarantee));
    let trials = rules.trials.iter().map(|rule| (rule, Role::Trial));
    let mut all: Vec<_> = rules.rules.iter().map(|rule| (rule, Role::Rule)).chain(guarantees).chain(trials).collect();
    all.sort_by_cached_key(|(rule, _)| rules.source.origin(&rule.span).start);
    all
}

/// Whether a rule was read from ordinary words, whose meaning depends on the catalog, and not from the fixed grammar.
pub(crate) fn is_typed(rule: &Rule, rules: &Rules) -> bool {
    rules.source.origin(&rule.span) != rule.span
}

impl Reading {
    /// This needs a large stack.
    pub(crate) fn of(rule: &Rule, role: Role, rules: &Rules, catalog: &Catalog) -> Self {
        let (names, language) = (ToolNames::Shortest(catalog), rule.wording.language);
        let reading = match role {
            Role::Rule | Role::Trial => lang::reading_like(rule, &rule.meaning, names, language),
            Role::Guarantee => lang::guarantee_reading(rule.clauses(), names, language),
        };
        Self { id: rule.id.clone(), sentence: rule.sentence.clone(), reading, is_typed: is_typed(rule, rules) }
    }

    /// Whether the reading has other words than the sentence. Punctuation, quotes and their like do not count.
    pub fn differs(&self) -> bool {
        let [mut sentence, mut reading] = [&self.sentence, &self.reading].map(|text| words(text));
        // A reading lists tools in an order of its own, which tells the author of a fixed sentence nothing.
        if !self.is_typed {
            sentence.sort();
            reading.sort();
        }
        sentence != reading
    }
}

fn words(sentence: &str) -> Vec<String> {
    let plain = |word: &str| word.trim_matches(|c| ".,\"'`“”‘’«»".contains(c)).to_lowercase();
    let ungrouped = |word: String| {
        let is_grouped = word.split(',').skip(1).all(|group| group.bytes().take_while(u8::is_ascii_digit).count() == 3);
        if is_grouped { word.replace(',', "") } else { word }
    };
    sentence.split_whitespace().map(plain).map(ungrouped).collect()
}
