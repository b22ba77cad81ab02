//! A prohibition with `except` and then `when`, whose condition may be about the exception.

use super::Lint;
use crate::catalog::Argument;
use crate::error::Diagnostic;
use crate::lang::ir::{Clause, Condition, Rule, Term, Test};

impl<'a> Lint<'a> {
    pub(super) fn condition_after_except(&mut self, rule: &'a Rule) {
        let (Some((span, excepted)), Some(clause)) = (&rule.wording.except, rule.clauses().first()) else { return };
        let Some(when) = clause.when.as_ref().filter(|when| !matches!(when, Condition::Not(_))) else { return };
        let own = clause.tools.members(self.catalog).next().map_or("", |tool| tool.full_name());
        let reads_call = |test: &&Test| {
            !test.claim.arguments(own).is_empty() || matches!(test.claim.subject(), Some(Term::Category(_)))
        };
        // Tools that are left out because they lack the argument leave just one reading.
        let fits = |tool| {
            let mut read = when.tests().into_iter().flat_map(|test| test.claim.arguments(own));
            let mut categories = clause.categories().into_iter();
            read.all(|(path, each)| Argument::resolve(tool, path, each).is_ok())
                && categories.all(|category| tool.outline().arguments(category).next().is_some())
        };
        if !when.tests().iter().any(reads_call) || !excepted.members(self.catalog).all(fits) {
            return;
        }
        let prohibition = |tools, when| self.sentence(rule, vec![Clause::prohibition(clause.who.clone(), tools, when)]);
        let help = self.help(|| {
            let outside_exception = Condition::Not(Box::new(when.without_unless()));
            [
                (
                    "if the condition is about the exception, write",
                    vec![self.reworded(rule, None, false), prohibition(excepted.clone(), Some(outside_exception))],
                ),
                (
                    "or, if it is about the other tools, write",
                    vec![prohibition(clause.tools.clone(), Some(when.clone()))],
                ),
            ]
        });
        let error = Diagnostic::error("the tools after `except` escape this rule, whatever its condition says");
        self.report(error.with_help(help), rule, span);
    }
}
