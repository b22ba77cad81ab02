//! A `where`: the condition that picks some earlier calls, or some items of a list.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::expansion::{Expanded, expanded};
use super::{Condition, Term, Test, Tools};
use crate::catalog::Catalog;

#[derive(Debug, Clone)]
pub(crate) struct Filter {
    picked: Arc<Picked>,
    /// Whether a count takes in what its condition is unknown of. It is set so that doubt counts against the call.
    /// With `None`, such doubt makes the answer unknown.
    pub(crate) takes_unknown: Option<bool>,
}

#[derive(Debug)]
struct Picked {
    when: Condition,
    /// The condition in short English, which identifies it in facts. The store's keys are made from it too.
    words: String,
    /// The condition for each tool, if it names a category. A tool that it picks no call of is left out.
    by_tool: Option<BTreeMap<String, Condition>>,
}

impl Filter {
    /// A filter of calls to `tools`, or of items in such calls.
    pub(crate) fn new(when: Condition, tools: &Tools, catalog: &Catalog) -> Self {
        let has_category = when.tests().iter().any(|test| matches!(test.claim.subject(), Some(Term::Category(_))));
        let on_tool = |tool| match expanded(&when, tool, true) {
            Expanded::When(own) => Some((tool.full_name().to_owned(), own)),
            Expanded::Always(_) => None,
        };
        let by_tool = has_category.then(|| tools.members(catalog).filter_map(on_tool).collect());
        Self { picked: Arc::new(Picked { words: when.to_string(), when, by_tool }), takes_unknown: None }
    }

    pub(crate) fn when(&self) -> &Condition {
        &self.picked.when
    }

    pub(crate) fn words(&self) -> &str {
        &self.picked.words
    }

    /// The condition for calls to one tool, by its full name. `None` if it picks no such call.
    pub(crate) fn on(&self, tool: &str) -> Option<&Condition> {
        self.picked.by_tool.as_ref().map_or(Some(self.when()), |by_tool| by_tool.get(tool))
    }

    pub(crate) fn tests_on(&self, tool: &str) -> Vec<&Test> {
        self.on(tool).map(Condition::tests).unwrap_or_default()
    }

    /// The arguments that it reads of a call to this tool, each with whether it looks into a last list.
    pub(crate) fn arguments(&self, tool: &str) -> Vec<(&str, bool)> {
        self.tests_on(tool).into_iter().flat_map(|test| test.claim.arguments(tool)).collect()
    }

    fn identity(&self) -> (&str, Option<bool>) {
        (self.words(), self.takes_unknown)
    }
}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Filter {}

impl Hash for Filter {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl Ord for Filter {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl PartialOrd for Filter {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
