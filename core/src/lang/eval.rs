//! What tests and clauses say of one call, worked out with no Cedar.
//!
//! The prover compares Cedar's answers with these, and reasons are written from them. No verdict comes from here.

use std::borrow::Cow;

use super::ir::{
    Attribute, Claim, Clause, Held, Indirect, OperandType, Operands, Outcome, Predicate, Quantifier, Situation, Term,
    Test,
};
use super::ops::{self, session, spelling};
use crate::content::{Finding, LastLink};
use crate::truth::Truth;
use crate::value::Value;

impl Situation<'_> {
    /// Whether a clause takes effect. An unknown condition counts against the call.
    pub(crate) fn applies(&self, clause: &Clause) -> bool {
        let Some(clause) = clause.on(self.tool.full_name()) else { return false };
        let least = if clause.effect.permits() { Truth::True } else { Truth::Unknown };
        clause.is_about(self.agent, self.tool.full_name())
            && clause.when.as_ref().is_none_or(|when| when.truth(&|test| self.truth(test)) >= least)
    }

    pub(crate) fn truth(&self, test: &Test) -> Truth {
        match &test.claim {
            _ if self.negative_argument(test).is_some() => Truth::Unknown,
            Claim::Value { quantifier: Some(quantifier), subject, predicate } => {
                let outcomes = self.outcomes(subject, predicate, test.doubts_items(self.arguments));
                let items = outcomes.into_iter().map(|outcome| outcome.truth(test.negated));
                if *quantifier == Quantifier::Every { Truth::all(items) } else { Truth::any(items) }
            }
            claim => self.outcome(claim).truth(test.negated),
        }
    }

    /// The path of an argument that makes a test unknown by holding a negative value.
    pub(crate) fn negative_argument(&self, test: &Test) -> Option<&str> {
        let has_one = |path: &&str| {
            let items = [false, true].into_iter().flat_map(|each| self.items(path, each));
            items.map(Held::from).any(|held| held.is_negative())
        };
        test.doubted(self.tool.full_name(), self.arguments).into_iter().map(|argument| &*argument.path).find(has_one)
    }

    /// How a claim without a quantifier comes out.
    pub(crate) fn outcome(&self, claim: &Claim) -> Outcome {
        match claim {
            Claim::Value { subject: Term::Agent(Attribute::Role), predicate, .. } => {
                let operands = self.operands(predicate);
                let holds = |role: &String| predicate.op.holds(&role.as_str().into(), &operands, self).truth;
                Truth::any(self.agent.roles.iter().map(holds)).into()
            }
            Claim::Value { subject, predicate, .. } => {
                self.outcome_on(subject, &self.one(subject), &self.operands(predicate))
            }
            Claim::Labelled(labels) => session::is_labelled(labels, self).into(),
            Claim::Called { calls, recency } => session::was_called(calls, recency.as_ref(), self).into(),
            Claim::Passes(check) => self.checks.passes(check).into(),
        }
    }

    /// How a predicate comes out on each item of a subject.
    pub(crate) fn outcomes(&self, subject: &Term, predicate: &Predicate, doubts_negatives: bool) -> Vec<Outcome> {
        let operands = self.operands(predicate);
        let outcome = |item: &Held<'_>| {
            if doubts_negatives && item.is_negative() {
                Outcome::Unknown
            } else {
                self.outcome_on(subject, item, &operands)
            }
        };
        self.each(subject).iter().map(outcome).collect()
    }

    fn outcome_on(&self, subject: &Term, held: &Held<'_>, operands: &Operands<'_>) -> Outcome {
        let op = operands.predicate.op;
        held.given().map_or_else(
            || op.without_value(held, operands.predicate),
            |value| self.finding(subject, value, operands).truth.into(),
        )
    }

    fn finding(&self, subject: &Term, value: &Value, operands: &Operands<'_>) -> Finding {
        // What Cedar can compare with constants is never supplied, so a guard on a sign stays real.
        let is_plain = || operands.predicate.op.is_native() && operands.predicate.constants().is_some();
        let supplied = self.content.supplied_truth().filter(|_| !is_plain()).map(Finding::from);
        supplied
            .or_else(|| self.beyond_text(subject, value, operands))
            .unwrap_or_else(|| self.as_written(value, operands))
    }

    /// How a test comes out, where that takes more than the value's text: the call's working folder, the disk's links,
    /// or what a tool makes of a spelling.
    pub(crate) fn beyond_text(&self, subject: &Term, value: &Value, operands: &Operands<'_>) -> Option<Finding> {
        let placed = self.placed(subject, value, operands);
        let value = placed.as_ref().unwrap_or(value);
        let found = self.through_links(value, operands).or_else(|| spelling::finding(subject, value, operands, self));
        found.or_else(|| placed.is_some().then(|| self.as_written(value, operands)))
    }

    /// The path that a test of paths judges in the place of a relative one, if the call gives a working folder.
    pub(crate) fn placed(&self, subject: &Term, value: &Value, operands: &Operands<'_>) -> Option<Value> {
        operands.predicate.op.follows_links().then(|| ops::placed(subject, value, self))?
    }

    fn as_written(&self, value: &Value, operands: &Operands<'_>) -> Finding {
        let found = operands.predicate.op.holds(value, operands, self);
        if found.truth == Truth::False && self.indirect(value, operands).is_some() {
            Truth::Unknown.into()
        } else {
            found
        }
    }

    /// How a value that a test does not hold of reaches one of its operands all the same, if it does.
    pub(crate) fn indirect(&self, value: &Value, operands: &Operands<'_>) -> Option<&'static Indirect> {
        operands.predicate.op.indirect(self.tool).filter(|indirect| {
            operands.any(0, |other| Some((indirect.holds)(value.as_text()?, other.as_text()?, self.agent)))
                == Truth::True
        })
    }

    /// How a test of a path comes out, where symbolic links make that other than its text says.
    ///
    /// A rule's folder stands for where it leads too. The test must come out the same on the path as written and on
    /// each place that it leads to, and is else unknown.
    pub(crate) fn through_links(&self, value: &Value, operands: &Operands<'_>) -> Option<Finding> {
        let op = operands.predicate.op;
        let path = value.as_text().filter(|_| op.follows_links())?;
        self.content.with_links(&|links| {
            let folders = operands.lists.iter().flatten().filter(|_| op.operands() == [OperandType::Folders]);
            let folders = folders.filter_map(|folder| Some(links.of_folder(folder.given()?.as_text()?, self.agent)));
            let folders = folders.collect::<Result<Vec<_>, _>>();
            let (folders, places) = match (folders, links.of_path(path, self.agent, LastLink::Followed)) {
                (Ok(folders), Ok(places)) => (folders.concat(), places),
                (Err(cause), _) => {
                    return Some(Finding::unknown(format!("the rule's folder cannot be followed: {cause}")));
                }
                (_, Err(cause)) => return Some(Finding::unknown(cause)),
            };
            if folders.is_empty() && places.is_empty() {
                return None;
            }
            let folders = folders.into_iter().map(|folder| Held::Given(Cow::Owned(folder.into())));
            let all = operands.lists.iter().flatten().cloned().chain(folders).collect();
            let widened = Operands { predicate: operands.predicate, lists: vec![all] };
            let truth = self.as_written(value, &widened).truth;
            let found = match places.into_iter().all(|place| self.as_written(&place.into(), &widened).truth == truth) {
                true => truth.into(),
                false => Finding::unknown("a symbolic link leads it elsewhere"),
            };
            (found.truth != self.as_written(value, operands).truth).then_some(found)
        })
    }
}
