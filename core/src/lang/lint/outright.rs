//! Grants that seem to restrict calls which another sentence grants outright.

use super::{Grant, Lint};
use crate::error::Diagnostic;
use crate::lang::ir::{Attribute, Claim, Clause, ClauseKind, Condition, Effect, Predicate, Term, Test, Who};
use crate::lang::ops;

impl<'a> Lint<'a> {
    /// The first grant that gives one tool outright to all the agents of `grant`, and that `is_meant`.
    fn outright(&self, grant: Grant<'a>, tool: usize, is_meant: impl Fn(&Grant<'a>) -> bool) -> Option<Grant<'a>> {
        let is_wider = |other: &&Grant<'a>| other.clause.is_outright_grant() && other.covers_agents(&grant);
        self.grants[tool].iter().filter(is_wider).find(|other| is_meant(other)).copied()
    }

    /// A grant with `when`, `unless` or `with approval`.
    pub(super) fn narrowed_in_vain(&mut self, grant: Grant<'a>) {
        let Some(narrowing) = &grant.rule.wording.narrowing else { return };
        let tools = grant.clause.tools.indexes(self.catalog);
        let open = |tool: &usize| Some((*tool, self.outright(grant, *tool, |_| true)?));
        let Some((tool, other)) = tools.iter().find_map(open) else { return };
        let id = &other.rule.id;
        let message = match tools.iter().all(|tool| open(tool).is_some()) {
            true => format!("this restricts nothing: `{id}` already grants these calls outright"),
            false if grant.rule.wording.names_its_tools => {
                format!(
                    "this does not restrict `{}`: `{id}` already grants it outright",
                    self.catalog.tool(tool).full_name()
                )
            }
            // Under `any tool`, a few tools that are open anyway are what the author expects.
            false => return,
        };
        let error = Diagnostic::error(message).with_help(self.as_restriction(grant));
        self.report(error.about(id), grant.rule, narrowing);
    }

    /// Help with the sentences that restrict as a grant seems to, whatever other grants say.
    pub(super) fn as_restriction(&self, Grant { rule, clause }: Grant<'_>) -> String {
        let sentences = || {
            let (when, unless) = clause.when_and_unless();
            if clause.effect == Effect::PermitOnceApproved {
                let parts =
                    has_role(&clause.who).into_iter().chain(clause.when.as_ref().map(Condition::without_unless));
                let asks = Clause::approval(clause.tools.clone(), Condition::joined(parts.collect(), true));
                return vec![self.sentence(rule, vec![asks.with_quorum(clause.quorum.clone())])];
            }
            let prohibition = |unless: &Condition| {
                self.sentence(
                    rule,
                    vec![Clause::prohibition(clause.who.clone(), clause.tools.clone(), Some(unless.clone()))],
                )
            };
            let has_grant = when.is_some() || rule.clause(ClauseKind::OnlyRoles).is_some();
            let grant = has_grant.then(|| self.reworded(rule, when.cloned(), true));
            grant.into_iter().chain(unless.map(prohibition)).collect()
        };
        self.help(|| [("grants are alternatives, so one never narrows another; to restrict, write", sentences())])
    }

    /// An outright grant that seems to keep other agents out, or to keep its own from the tools after `except`.
    pub(super) fn within_a_wider_grant(&mut self, grant: Grant<'a>) {
        let Grant { rule, clause } = grant;
        let can_mislead = clause.who != Who::Anyone || rule.wording.except.is_some();
        if !clause.is_outright_grant() || rule.clause(ClauseKind::OnlyRoles).is_some() || !can_mislead {
            return;
        }
        let Some(tool) = clause.tools.indexes(self.catalog).first().copied() else { return };
        let covers = |other: &Grant<'a>| other.covers_tools(&grant, self.catalog);
        let gives_exception = |other: &Grant<'a>| {
            let mut excepted = rule.wording.except.iter().flat_map(|(_, tools)| tools.members(self.catalog));
            excepted.any(|tool| other.clause.tools.contains(tool.full_name()))
                && (covers(other) || other.rule.wording.except.is_some())
        };
        // A grant of just these tools by name, to more agents, leaves no reader in doubt.
        let is_wider = |other: &Grant<'a>| {
            let is_plain = other.rule.wording.names_its_tools && other.clause.tools == clause.tools;
            !grant.covers_agents(other) && covers(other) && !is_plain
        };
        let (other, clauses) = match (self.outright(grant, tool, gives_exception), &rule.wording.except) {
            (Some(other), Some((_, tools))) => {
                (other, vec![Clause::prohibition(clause.who.clone(), tools.clone(), None)])
            }
            _ => match self.outright(grant, tool, is_wider) {
                Some(other) => (other, vec![clause.clone(), clause.only_roles()]),
                None => return,
            },
        };
        let id = &other.rule.id;
        let help =
            self.help(|| [("take this sentence out or, to restrict, write", vec![self.sentence(rule, clauses)])]);
        let error = Diagnostic::error(format!("this keeps nobody from anything: `{id}` already grants more"));
        self.report(error.with_help(help).about(id), rule, &rule.span);
    }
}

/// The test that the agent has one of a sentence's roles, if it names any.
fn has_role(who: &Who) -> Option<Condition> {
    let roles: Vec<_> = who.roles().iter().map(|role| Term::Constant(role.as_str().into())).collect();
    let predicate = (!roles.is_empty()).then(|| Predicate::new(ops::IS, roles))?;
    let claim = Claim::Value { quantifier: None, subject: Term::Agent(Attribute::Role), predicate };
    Some(Test::new(claim, false, 0..0).into())
}
