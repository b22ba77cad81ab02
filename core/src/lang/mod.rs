//! The rule language: from sentences to their meanings, and what those say of a call.

mod syntax;

mod packs;

pub(crate) mod ir;

pub(crate) mod ops;

mod values;

mod eval;
mod filters;
mod negatives;

mod typed;

mod resolve;

mod lint;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use lint::grants::missing_grant;
pub(crate) use lint::unenforced::{UNENFORCED, warnings as unenforced_passages};
pub use packs::PACKS;
pub(crate) use packs::Packs;
pub(crate) use resolve::{ToolNames, condition_reading, guarantee_reading, reading, reading_like};
pub(crate) use syntax::{Language, SourceText, written_name, written_text};

use crate::catalog::Catalog;
use crate::error::{Diagnostic, Error, ErrorKind, Result, Severity};
use crate::limits;
use crate::signatures::{Library, Signatures};
use ir::{Meaning, Rule};

/// A rules file that was accepted.
#[derive(Debug)]
pub(crate) struct Rules {
    pub(crate) source: SourceText,
    pub(crate) rules: Vec<Rule>,
    /// Sentences that the rules must imply. They are kept apart, so that nothing which decides a call ever sees one.
    pub(crate) guarantees: Vec<Rule>,
    /// Sentences with `Trial:` before them. They are kept apart, so that nothing takes one for protection.
    pub(crate) trials: Vec<Rule>,
    /// Whether `rules` holds those sentences, and no others.
    pub(crate) are_on_trial: bool,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) signatures: Library,
    /// The description of each class, by its name.
    pub(crate) classes: BTreeMap<String, String>,
}

impl Rules {
    /// The seconds for which an approval serves, if a sentence says so.
    pub(crate) fn approvals_last(&self) -> Option<u64> {
        self.rules
            .iter()
            .find_map(|rule| if let Meaning::ApprovalsLast(seconds) = rule.meaning { Some(seconds) } else { None })
    }

    /// The sentences on trial as rules of their own, if there are any.
    pub(crate) fn on_trial(&self) -> Option<Self> {
        (!self.trials.is_empty()).then(|| Self {
            source: self.source.clone(),
            rules: self.trials.clone(),
            guarantees: Vec::new(),
            trials: Vec::new(),
            are_on_trial: true,
            warnings: Vec::new(),
            signatures: self.signatures.clone(),
            classes: self.classes.clone(),
        })
    }

    /// Every role that a rule names.
    pub(crate) fn roles(&self) -> BTreeSet<&str> {
        self.rules.iter().flat_map(Rule::roles).collect()
    }
}

/// Reads a whole rules file, or reports all its errors together.
pub(crate) fn read(text: &str, catalog: &Catalog, signatures: &Signatures) -> Result<Rules> {
    read_pinned(text, &Packs::new(), catalog, signatures)
}

/// As [`read`], with packs as a draft has recorded them.
pub(crate) fn read_pinned(text: &str, packs: &Packs, catalog: &Catalog, signatures: &Signatures) -> Result<Rules> {
    checked(resolved(text, packs, catalog, signatures)?, catalog)
}

/// As [`read`], without the sentences on trial and their errors.
pub(crate) fn read_enforced(text: &str, catalog: &Catalog, signatures: &Signatures) -> Result<Rules> {
    let file = resolved(text, &Packs::new(), catalog, signatures)?;
    checked(resolve::File { trials: Vec::new(), trial_errors: Vec::new(), ..file }, catalog)
}

fn resolved(text: &str, pinned: &Packs, catalog: &Catalog, signatures: &Signatures) -> Result<resolve::File> {
    if text.len() > limits::RULES_BYTES {
        let limit = limits::megabytes(limits::RULES_BYTES);
        return Err(Error::new(ErrorKind::Rule, format!("the rules are over the limit of {limit}")));
    }
    resolve::read(packs::include(SourceText::new(text), pinned)?, catalog, signatures)
}

fn checked(file: resolve::File, catalog: &Catalog) -> Result<Rules> {
    let resolve::File { source, mut rules, mut guarantees, mut trials, errors, trial_errors, signatures } = file;
    let mut diagnostics = [errors, trial_errors].concat();
    // A guarantee is left as it is: a negative value that the rules allow on purpose is not over its bound.
    rules.iter_mut().chain(&mut trials).for_each(|rule| negatives::mark(&mut rule.meaning));
    if rules.is_empty() && guarantees.is_empty() && trials.is_empty() && diagnostics.is_empty() {
        let help = "a call runs only when a sentence grants it, such as `Any agent may call any tool.`";
        diagnostics.push(Diagnostic::error("the rules hold no sentence").with_help(help));
    }
    let is_whole = diagnostics.is_empty();
    rules.iter_mut().chain(&mut guarantees).chain(&mut trials).for_each(|rule| rule.expand(catalog));
    diagnostics.extend(lint::check(&rules, &guarantees, &trials, &source, catalog, is_whole));
    diagnostics.extend(unenforced_passages(&source));
    diagnostics.sort_by_key(|diagnostic| (diagnostic.line, diagnostic.column));
    let (errors, warnings): (Vec<_>, _) =
        diagnostics.into_iter().partition(|diagnostic| diagnostic.severity == Severity::Error);
    if !errors.is_empty() {
        return Err(Error::all(ErrorKind::Rule, errors));
    }
    let classes = rules.iter().filter_map(|rule| match &rule.meaning {
        Meaning::Class { name, description } => Some((name.clone(), description.clone())),
        _ => None,
    });
    let classes = classes.collect();
    Ok(Rules { source, rules, guarantees, trials, are_on_trial: false, warnings, signatures, classes })
}
