//! What tests and clauses say of one call, worked out with no Cedar.
//!
//! The prover compares Cedar's answers with these, and reasons are written from them. No verdict comes from here.

use super::ir::{Attribute, Claim, Clause, Held, Operands, Outcome, Predicate, Quantifier, Situation, Term, Test};
use super::ops::session;
use crate::truth::Truth;

impl Situation<'_> {
    /// Whether a clause takes effect. An unknown condition counts against the call.
    pub(crate) fn applies(&self, clause: &Clause) -> bool {
        let least = if clause.effect.permits() { Truth::True } else { Truth::Unknown };
        clause.is_about(self.agent, self.tool.full_name())
            && clause.when.as_ref().is_none_or(|when| when.truth(&|test| self.truth(test)) >= least)
    }

    pub(crate) fn truth(&self, test: &Test) -> Truth {
        match &test.claim {
            Claim::Value { quantifier: Some(quantifier), subject, predicate } => {
                let outcomes = self.outcomes(subject, predicate, test.doubted(self.arguments).is_some());
                let items = outcomes.into_iter().map(|outcome| outcome.truth(test.negated));
                if *quantifier == Quantifier::Every { Truth::all(items) } else { Truth::any(items) }
            }
            _ if self.negative_argument(test).is_some() => Truth::Unknown,
            claim => self.outcome(claim).truth(test.negated),
        }
    }

    /// The path of the argument that makes a test unknown by holding a negative value.
    pub(crate) fn negative_argument(&self, test: &Test) -> Option<&str> {
        let argument = test.doubted(self.arguments)?;
        argument.items(self.args).into_iter().any(|item| Held::from(item).is_negative()).then_some(&argument.path)
    }

    /// How a claim without a quantifier comes out.
    pub(crate) fn outcome(&self, claim: &Claim) -> Outcome {
        match claim {
            Claim::Value { subject: Term::Agent(Attribute::Role), predicate, .. } => {
                let operands = self.operands(predicate);
                let holds = |role: &String| predicate.op.holds(&role.as_str().into(), &operands, self).truth;
                Truth::any(self.agent.roles.iter().map(holds)).into()
            }
            Claim::Value { subject, predicate, .. } => self.outcome_on(&self.one(subject), &self.operands(predicate)),
            Claim::Labelled(labels) => session::is_labelled(labels, self).into(),
            Claim::Called { calls, within_seconds } => session::was_called(calls, *within_seconds, self).into(),
            Claim::Passes(check) => self.checks.passes(check).into(),
        }
    }

    /// How a predicate comes out on each item of a subject.
    pub(crate) fn outcomes(&self, subject: &Term, predicate: &Predicate, doubts_negatives: bool) -> Vec<Outcome> {
        let operands = self.operands(predicate);
        let outcome = |item: &Held<'_>| {
            if doubts_negatives && item.is_negative() { Outcome::Unknown } else { self.outcome_on(item, &operands) }
        };
        self.each(subject).iter().map(outcome).collect()
    }

    fn outcome_on(&self, held: &Held<'_>, operands: &Operands<'_>) -> Outcome {
        let op = operands.predicate.op;
        held.given().map_or_else(
            || op.without_value(held, operands.predicate),
            |value| op.holds(value, operands, self).truth.into(),
        )
    }
}
