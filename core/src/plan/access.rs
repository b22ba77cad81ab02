//! What the rules say of an agent and a tool, before any call is known.

use serde::Serialize;

use super::Plan;
use crate::cedar::forms::Asked;
use crate::lang::ir::{Attribute, Claim, Condition, Effect, Rule, Term, Test};
use crate::lang::ops;
use crate::principal::Principal;
use crate::text::near::folded;
use crate::truth::Truth;

/// Whether an agent's valid calls to a tool run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Each does, and nobody is asked.
    Always,
    /// That depends on the arguments, the session or the agent's attributes.
    UnderConditions,
    /// None does unless a person approves it, and there may be conditions too.
    WithApproval,
    /// None does.
    Never,
}

impl Plan {
    /// A condition counts as one even if it is always or never met, as it takes a solver to tell.
    pub(crate) fn access(&self, agent: &Principal, tool: usize) -> Access {
        let name = self.tools[tool].tool.full_name();
        // Here unknown stands for "it depends".
        let [mut plain, mut granted, mut asked, mut prohibited] = [Truth::False; 4];
        let mut raise = |effect, truth: Truth| match effect {
            Effect::Permit => (plain, granted) = (plain.max(truth), granted.max(truth)),
            Effect::PermitOnceApproved => granted = granted.max(truth),
            Effect::RequireApproval => asked = asked.max(truth),
            Effect::Forbid => prohibited = prohibited.max(truth),
        };
        let clauses = self.rules_of(tool).flat_map(Rule::clauses).filter_map(|clause| clause.on(name));
        for clause in clauses.filter(|clause| clause.is_about(agent, name)) {
            let applies = |when| is_as_asked(when, Asked::by(clause.effect), agent);
            raise(clause.effect, clause.when.as_ref().map_or(Truth::True, applies));
        }
        for custom in self.rules_of(tool).filter_map(Rule::custom) {
            raise(if custom.permits { Effect::Permit } else { Effect::Forbid }, Truth::Unknown);
        }
        match (granted.min(!prohibited), Truth::all([plain, !asked, !prohibited])) {
            (Truth::False, _) => Access::Never,
            (_, Truth::False) => Access::WithApproval,
            (_, Truth::True) => Access::Always,
            (_, Truth::Unknown) => Access::UnderConditions,
        }
    }
}

/// Whether the condition is as asked, where the agent's roles and task settle that.
fn is_as_asked(condition: &Condition, asked: Asked, agent: &Principal) -> Truth {
    let (parts, is_and) = match condition {
        Condition::Test(test) => return of(agent, test).map(|truth| asked.accepts(truth)).into(),
        Condition::Not(inner) => return is_as_asked(inner, asked.negated(), agent),
        Condition::And(parts) => (parts, asked.holds),
        Condition::Or(parts) => (parts, !asked.holds),
    };
    let parts = parts.iter().map(|part| is_as_asked(part, asked, agent));
    if is_and { Truth::all(parts) } else { Truth::any(parts) }
}

/// A test's value, where the agent's roles or task settle it.
fn of(agent: &Principal, test: &Test) -> Option<Truth> {
    let Claim::Value { subject: Term::Agent(attribute), predicate, .. } = &test.claim else { return None };
    let held = match (attribute, &agent.task) {
        _ if !ops::is_equality(predicate.op) => return None,
        (Attribute::Role, _) => agent.roles.as_slice(),
        (Attribute::Task, Some(task)) => std::slice::from_ref(task),
        _ => return None,
    };
    let compared = |own: &String, name: &str| match predicate.op.near_match() {
        _ if own == name => Truth::True,
        Some(near) if (near.holds)(&folded(own), name, agent) => Truth::Unknown,
        _ => Truth::False,
    };
    let names = predicate.operands().filter_map(Term::text);
    let truth = Truth::any(names.flat_map(|name| held.iter().map(move |own| compared(own, name))));
    (truth == Truth::True || predicate.constants().is_some()).then(|| if test.negated { !truth } else { truth })
}
