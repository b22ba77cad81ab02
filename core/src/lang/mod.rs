//! The rule language: from sentences to their meanings, and what those say of a call.

pub(crate) mod ir;

pub(crate) mod ops;

mod eval;

mod old;

mod lint;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use lint::unenforced::{UNENFORCED, warnings as unenforced_passages};
pub(crate) use old::{SourceText, parse as read, written_name, written_text};

use crate::error::Diagnostic;
use crate::signatures::Library;
use ir::Rule;

/// A rules file that was accepted.
#[derive(Debug)]
pub(crate) struct Rules {
    pub(crate) source: SourceText,
    pub(crate) rules: Vec<Rule>,
    /// Sentences that the rules must imply. They are kept apart, so that nothing which decides a call ever sees one.
    pub(crate) guarantees: Vec<Rule>,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) signatures: Library,
    /// The description of each class, by its name.
    pub(crate) classes: BTreeMap<String, String>,
}

impl Rules {
    /// Every role that a rule names.
    pub(crate) fn roles(&self) -> BTreeSet<&str> {
        self.rules.iter().flat_map(Rule::roles).collect()
    }
}
