//! Where a policy finds a value, and what it must ask first.

use super::facts::Fact;
use super::needs::Needs;
use crate::catalog::{Absent, Argument};
use crate::error::Diagnostic;
use crate::expr::Expr;
use crate::lang::ir::{Attribute, Outcome, Scalar, Term};
use crate::text::near::folded;

/// Conditions to ask in order, each with what it means that it does not hold.
pub(super) type Guards = Vec<(Expr, Outcome)>;

/// A value that Cedar can read, once its guards hold.
pub(super) struct Readable {
    pub(super) value: Expr,
    pub(super) scalar: Scalar,
    pub(super) guards: Guards,
}

impl Needs {
    /// A term that Cedar holds itself, with no fact.
    pub(super) fn direct(&mut self, term: &Term) -> Option<Readable> {
        match term {
            Term::Argument(path) => self.argument(&self.arguments.get(path, false)?.clone()),
            Term::Agent(attribute) => of_agent(attribute),
            _ => None,
        }
    }

    pub(super) fn argument(&mut self, argument: &Argument) -> Option<Readable> {
        let mut input =
            Readable { value: Expr::context("input"), scalar: Scalar::of(argument.end.kind)?, guards: Vec::new() };
        for segment in &argument.segments {
            match segment.absent() {
                Absent::Never => {}
                Absent::Missing => input.guards.push((input.value.clone().has(&segment.name), Outcome::Missing)),
                Absent::Unknown => input.guards.push((input.value.clone().has(&segment.name), Outcome::Unknown)),
            }
            input.value = input.value.get(&segment.name);
        }
        self.pass_to_cedar(argument);
        Some(input)
    }

    /// A fact that every call has.
    pub(super) fn sure_fact(&mut self, fact: Fact) -> Result<Expr, Diagnostic> {
        Ok(Expr::context("facts").get(&self.declare(fact, true)?))
    }

    /// That the agent has one of these roles, or a near match of one.
    pub(super) fn may_have_role<'r>(&mut self, roles: impl Iterator<Item = &'r str>) -> Result<Expr, Diagnostic> {
        let own = self.sure_fact(Fact::folded(&Term::Agent(Attribute::Role), true))?;
        Ok(own.has_any(roles.map(|role| Expr::Text(folded(role))).collect()))
    }
}

fn of_agent(attribute: &Attribute) -> Option<Readable> {
    let principal = || Expr::Variable("principal");
    let (value, guard) = match attribute {
        Attribute::Id => (principal().get("id"), None),
        Attribute::Task => (Expr::context("task"), Some(Expr::Variable("context").has("task"))),
        Attribute::Named(name) => {
            (principal().method("getTag", Expr::text(name)), Some(principal().method("hasTag", Expr::text(name))))
        }
        Attribute::Role => return None,
    };
    Some(Readable {
        value,
        scalar: Scalar::Text,
        guards: guard.map(|guard| (guard, Outcome::Unknown)).into_iter().collect(),
    })
}

/// Puts `core` behind its guards, in the two ways that Cedar's validator follows.
pub(super) fn guarded(guards: Guards, core: Expr, when_absent: impl Fn(Outcome) -> bool) -> Expr {
    guards.into_iter().rev().fold(core, |inner, (guard, outcome)| match (when_absent(outcome), inner) {
        (false, Expr::Bool(true)) => guard,
        (true, Expr::Bool(false)) => guard.negated(),
        (false, inner) => Expr::And(vec![guard, inner]),
        (true, inner) => Expr::If(Box::new([guard, inner, Expr::Bool(true)])),
    })
}
