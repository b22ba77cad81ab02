//! What the rules of one tool ask about a session's past, so that a check loads that and no more.

use std::collections::HashSet;
use std::hash::Hash;

use crate::lang::ir::{Aggregate, Calls, Claim, Recency, Returned, Rule, Term};

/// Each question is listed once, however many rules ask it.
#[derive(Debug, Default)]
pub(crate) struct Reads {
    /// The tests of `was called`, each with how lately.
    pub(crate) called: Vec<(Calls, Option<Recency>)>,
    pub(crate) sums: Vec<Aggregate>,
    pub(crate) fields: Vec<Returned>,
    /// The tests of `came from`.
    pub(crate) searches: Vec<Claim>,
}

impl Reads {
    pub(super) fn is_empty(&self) -> bool {
        self.called.is_empty() && self.sums.is_empty() && self.fields.is_empty() && self.searches.is_empty()
    }

    pub(super) fn of<'a>(tool: &str, rules: impl Iterator<Item = &'a Rule> + Clone) -> Self {
        // `every recipient` has values to look for only once it stands for this tool's arguments.
        let own = rules.clone().flat_map(|rule| rule.tests_on(tool)).map(|test| &test.claim);
        let claims: Vec<_> = rules.flat_map(Rule::tests).map(|test| &test.claim).collect();
        let claims = || claims.iter().copied();
        let called = claims().filter_map(|claim| match claim {
            Claim::Called { calls, recency } => Some((calls.clone(), recency.clone())),
            _ => None,
        });
        Self {
            called: distinct(called),
            sums: distinct(claims().flat_map(Claim::terms).filter_map(Term::aggregate).cloned()),
            fields: distinct(claims().flat_map(Claim::returned).cloned()),
            searches: distinct(own.filter(|claim| !claim.sources().is_empty()).cloned()),
        }
    }
}

fn distinct<T: Clone + Eq + Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.filter(|item| seen.insert(item.clone())).collect()
}
