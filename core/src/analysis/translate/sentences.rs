//! The sentences that have been accepted so far. Together they always parse.

use crate::catalog::Catalog;
use crate::draft::readings::{Reading, Role, in_file_order, is_typed};
use crate::error::{ErrorKind, Result};
use crate::lang;
use crate::lang::Rules;
use crate::lang::ir::{Clause, Meaning, Rule, Screening, Tools};
use crate::safety;
use crate::signatures::Signatures;

/// What a sentence does to the calls that may run, from the narrowest to the widest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    /// Gives a group, label, class, word or time zone that others may use.
    Defines,
    Restricts,
    GrantsSome,
    GrantsOutright,
    /// It is a guarantee, or is on trial.
    EnforcesNothing,
}

#[derive(Debug, Clone)]
pub(super) struct Sentence {
    /// On one line and with its full stop, so that it cannot run into another.
    pub(super) text: String,
    pub(super) purpose: Purpose,
    pub(super) grants_every_tool: bool,
    /// The ordinary words of which `text` is a reading, if it was not written in the fixed grammar.
    pub(super) typed: Option<String>,
    /// How many `#` its words have. Those of a sentence with several rules count for the first.
    pub(super) hashes: usize,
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
            Meaning::Screen { effect: Screening::Label(_), .. } | Meaning::Zone(_) => Self::Defines,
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
        let known = self.all().filter(|known| known.purpose == Purpose::Defines);
        let known: String = known.flat_map(|sentence| [&sentence.text, "\n\n"]).collect();
        safety::on_large_stack(ErrorKind::Rule, || {
            let rules = lang::read(&format!("{known}{text}"), &self.catalog, &self.signatures)?;
            let (mut sentences, mut previous) = (Vec::new(), None);
            for (rule, role) in in_file_order(&rules) {
                let origin = rules.source.origin(&rule.span);
                if origin.start >= known.len() {
                    let is_first = previous.replace(origin.clone()) != Some(origin);
                    let hashes = if is_first { rule.sentence.matches('#').count() } else { 0 };
                    sentences.push(Sentence { hashes, ..self.sentence(rule, role, &rules) });
                }
            }
            Ok(sentences)
        })
    }

    /// A sentence in ordinary words goes into the file as its reading, as its passage stands above it there.
    fn sentence(&self, rule: &Rule, role: Role, rules: &Rules) -> Sentence {
        let typed = is_typed(rule, rules).then(|| rule.sentence.clone());
        let words =
            if typed.is_some() { Reading::of(rule, role, rules, &self.catalog).reading } else { rule.sentence.clone() };
        let is_numbered =
            rule.id.strip_prefix("rule-").is_some_and(|it| it.bytes().all(|c| c.is_ascii_digit() || c == b'.'));
        let name = if is_numbered { String::new() } else { format!("[{}] ", rule.id) };
        Sentence {
            text: format!("{name}{words}{}", if words.ends_with('.') { "" } else { "." }),
            purpose: if role == Role::Rule { Purpose::of(rule) } else { Purpose::EnforcesNothing },
            grants_every_tool: role == Role::Rule && rule.grant().is_some_and(|grant| grant.tools == Tools::Any),
            typed,
            hashes: 0,
        }
    }

    /// Gives passages their sentences, unless the file would be refused with them.
    pub(super) fn add(&mut self, passages: &[(usize, Vec<Sentence>)]) -> Result<()> {
        passages.iter().for_each(|(index, sentences)| self.by_passage[*index].clone_from(sentences));
        let file = self.all().map(|sentence| &*sentence.text).collect::<Vec<_>>().join("\n");
        let parsed = self.parse(&file).map(drop);
        parsed.inspect_err(|_| passages.iter().for_each(|(index, _)| self.by_passage[*index].clear()))
    }

    pub(super) fn parse(&self, text: &str) -> Result<Rules> {
        safety::on_large_stack(ErrorKind::Rule, || lang::read(text, &self.catalog, &self.signatures))
    }
}
