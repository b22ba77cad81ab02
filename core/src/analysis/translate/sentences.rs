//! The sentences that have been accepted so far. Together they always parse.

use crate::catalog::Catalog;
use crate::error::{ErrorKind, Result};
use crate::lang;
use crate::lang::Rules;
use crate::lang::ir::{Clause, Meaning, Rule, Screening, Tools};
use crate::safety;
use crate::signatures::Signatures;

/// What a sentence does to the calls that may run, from the narrowest to the widest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    /// Gives a group, label or class that others may name.
    Defines,
    Restricts,
    GrantsSome,
    GrantsOutright,
    /// Enforces nothing.
    Guarantees,
}

#[derive(Debug, Clone)]
pub(super) struct Sentence {
    /// On one line and with its full stop, so that it cannot run into another.
    pub(super) text: String,
    pub(super) purpose: Purpose,
    pub(super) grants_every_tool: bool,
}

impl Purpose {
    pub(super) fn grants(self) -> bool {
        matches!(self, Self::GrantsSome | Self::GrantsOutright)
    }

    fn of(rule: &Rule) -> Self {
        match &rule.meaning {
            Meaning::Clauses(clauses) if clauses.iter().all(Clause::is_outright_grant) => Self::GrantsOutright,
            _ if rule.grant().is_some() => Self::GrantsSome,
            Meaning::Group { .. } | Meaning::Label { .. } | Meaning::Class { .. } | Meaning::Carry { .. } => {
                Self::Defines
            }
            Meaning::Screen { effect: Screening::Label(_), .. } => Self::Defines,
            _ => Self::Restricts,
        }
    }
}

/// The sentences of each passage.
#[derive(Debug)]
pub(super) struct Accepted {
    pub(super) catalog: Catalog,
    pub(super) signatures: Signatures,
    pub(super) by_passage: Vec<Vec<Sentence>>,
}

impl Accepted {
    pub(super) fn all(&self) -> impl DoubleEndedIterator<Item = &Sentence> {
        self.by_passage.iter().flatten()
    }

    /// The sentences of `text`, which may name what earlier ones define.
    pub(super) fn read(&self, text: &str) -> Result<Vec<Sentence>> {
        let mut lines: Vec<_> =
            self.all().filter(|known| known.purpose == Purpose::Defines).map(|s| &*s.text).collect();
        let known = lines.len();
        lines.push(text);
        let Rules { rules, guarantees, .. } = self.parse(&lines.join("\n"))?;
        let is_sweeping = |rule: &Rule| rule.grant().is_some_and(|grant| grant.tools == Tools::Any);
        let sweeping: Vec<_> = rules.iter().filter(|rule| is_sweeping(rule)).map(|rule| &rule.id).collect();
        let rules = rules.iter().map(|rule| (rule.span.start, &rule.id, &rule.sentence, Purpose::of(rule)));
        let guarantees = guarantees.iter().map(|each| (each.span.start, &each.id, &each.sentence, Purpose::Guarantees));
        let mut all: Vec<_> = rules.chain(guarantees).collect();
        all.sort();
        let own = all.into_iter().zip(1..).skip(known).map(|((_, id, words, purpose), number)| {
            let name = if *id == format!("rule-{number}") { String::new() } else { format!("[{id}] ") };
            let stop = if words.ends_with('.') { "" } else { "." };
            Sentence { text: format!("{name}{words}{stop}"), purpose, grants_every_tool: sweeping.contains(&id) }
        });
        Ok(own.collect())
    }

    /// Gives passages their sentences, unless the file would be refused with them.
    pub(super) fn add(&mut self, passages: &[(usize, Vec<Sentence>)]) -> Result<()> {
        passages.iter().for_each(|(index, sentences)| self.by_passage[*index].clone_from(sentences));
        let file = self.all().map(|sentence| &*sentence.text).collect::<Vec<_>>().join("\n");
        let parsed = self.parse(&file).map(drop);
        parsed.inspect_err(|_| passages.iter().for_each(|(index, _)| self.by_passage[*index].clear()))
    }

    fn parse(&self, text: &str) -> Result<Rules> {
        safety::on_large_stack(ErrorKind::Rule, || lang::read(text, &self.catalog, &self.signatures))
    }
}
