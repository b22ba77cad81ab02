//! Sentences about approvals that another sentence undoes.

use super::{Grant, Lint};
use crate::error::Diagnostic;
use crate::lang::ir::{Meaning, Rule};

impl<'a> Lint<'a> {
    pub(super) fn second_lifetime(&mut self, rules: &'a [Rule]) {
        let mut lifetimes = rules.iter().filter(|rule| matches!(rule.meaning, Meaning::ApprovalsLast(_)));
        let Some(first) = lifetimes.next() else { return };
        for rule in lifetimes {
            let error = Diagnostic::error(format!("`{}` already says how long approvals last", first.id));
            self.report(error.with_help("one length holds for all approvals, so keep one sentence"), rule, &rule.span);
        }
    }

    /// A grant that says who approves, beside one that lets the same calls run with less.
    pub(super) fn approvers_in_vain(&mut self, grant: Grant<'a>) {
        let Some(narrowing) = grant.rule.wording.narrowing.as_ref().filter(|_| grant.clause.quorum.is_some()) else {
            return;
        };
        let is_laxer = |other: &&Grant<'a>| {
            other.clause.when.is_none() && grant.clause.wants_more_than(other.clause) && other.covers_agents(&grant)
        };
        let tools = grant.clause.tools.indexes(self.catalog);
        let laxer = |tool: &usize| self.grants[*tool].iter().find(is_laxer).map(|other| (*tool, &other.rule.id));
        // Under `any tool`, a few tools that take less are what the author expects.
        let is_meant = grant.rule.wording.names_its_tools || tools.iter().all(|tool| laxer(tool).is_some());
        let Some((tool, id)) = tools.iter().find_map(laxer).filter(|_| is_meant) else { return };
        let tool = self.catalog.tool(tool).full_name();
        let message = format!("this does not restrict who approves `{tool}`: `{id}` already grants it with less");
        self.report(Diagnostic::error(message).with_help(self.as_restriction(grant)).about(id), grant.rule, narrowing);
    }
}
