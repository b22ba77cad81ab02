//! Finds the sentences that protect less than they read, and offers the sentence to write in the place of each.
//!
//! Those are errors. A warning is for a sentence that holds as it reads, and has no effect or only denies more.

mod alternatives;
mod approvals;
mod boundaries;
mod conditions;
mod contradictions;
mod coverage;
mod defaults;
mod exceptions;
pub(super) mod grants;
mod lookalikes;
mod offer;
mod outright;
mod patterns;
mod probe;
mod scope;
mod statements;
pub(super) mod unenforced;
mod unions;

use std::collections::HashSet;

use super::SourceText;
use super::ir::{Clause, Rule, Span};
use crate::catalog::Catalog;
use crate::error::{Diagnostic, Severity};

/// The errors among a file's sentences. What depends on other sentences is left out unless the file `is_whole`.
pub(super) fn check(
    rules: &[Rule],
    guarantees: &[Rule],
    trials: &[Rule],
    source: &SourceText,
    catalog: &Catalog,
    is_whole: bool,
) -> Vec<Diagnostic> {
    let grants: Vec<_> = rules.iter().filter_map(|rule| Some(Grant { rule, clause: rule.grant()? })).collect();
    let mut by_tool = vec![Vec::new(); catalog.tools().len()];
    for grant in &grants {
        grant.clause.tools.indexes(catalog).into_iter().for_each(|tool| by_tool[tool].push(*grant));
    }
    let mut lint = Lint { source, catalog, guarantees, grants: by_tool, refused: HashSet::new(), found: Vec::new() };
    for rule in rules.iter().chain(guarantees).chain(trials) {
        lint.lookalike_agents(rule);
        lint.filters(rule);
        lint.condition(rule);
        lint.condition_after_except(rule);
        lint.category_of_no_argument(rule);
    }
    for grant in &grants {
        lint.narrowed_in_vain(*grant);
        lint.within_a_wider_grant(*grant);
        lint.approvers_in_vain(*grant);
    }
    lint.second_lifetime(rules);
    lint.alternatives(&grants);
    if is_whole && lint.refused.is_empty() {
        lint.ungranted(rules);
        lint.open_siblings(rules);
        lint.roles_of_nobody(rules, trials);
    }
    lint.found
}

#[derive(Clone, Copy)]
struct Grant<'a> {
    rule: &'a Rule,
    clause: &'a Clause,
}

struct Lint<'a> {
    source: &'a SourceText,
    catalog: &'a Catalog,
    guarantees: &'a [Rule],
    /// For each tool, in file order.
    grants: Vec<Vec<Grant<'a>>>,
    /// The ids of the sentences that have an error. Each gets one at most.
    refused: HashSet<&'a str>,
    found: Vec<Diagnostic>,
}

impl<'a> Lint<'a> {
    fn report(&mut self, diagnostic: Diagnostic, rule: &'a Rule, mark: &Span) {
        if diagnostic.severity == Severity::Warning || self.refused.insert(&rule.id) {
            self.found.push(self.source.locate(diagnostic.about(&rule.id), &rule.span, mark));
        }
    }
}

impl Grant<'_> {
    /// Whether it is about every agent that `other` is about.
    fn covers_agents(&self, other: &Grant<'_>) -> bool {
        match (self.clause.who.roles(), other.clause.who.roles()) {
            ([], _) => true,
            (_, []) => false,
            (wider, [role]) => wider.contains(role),
            (wider, narrower) => narrower.iter().collect::<HashSet<_>>().is_subset(&wider.iter().collect()),
        }
    }

    fn covers_tools(&self, other: &Grant<'_>, catalog: &Catalog) -> bool {
        let (own, theirs) = (&self.clause.tools, &other.clause.tools);
        own == theirs || theirs.members(catalog).all(|tool| own.contains(tool.full_name()))
    }
}
