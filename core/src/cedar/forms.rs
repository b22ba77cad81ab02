//! The fixed Cedar form of each test.
//!
//! A test has three values and Cedar has two, so a form answers one question: does the test have
//! the value that its place in the policy asks for?

use super::facts::Fact;
use super::needs::Needs;
use crate::catalog::{Absent, Argument, Tool};
use crate::error::Diagnostic;
use crate::expr::Expr;
use crate::lang::ir::{Attribute, Claim, Conversion, Effect, Outcome, Predicate, Quantifier, Scalar, Term, Test};
use crate::lang::ops;
use crate::truth::Truth;
use crate::value::Value;

/// The values of a test that make its form true.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Asked {
    /// True, or under an odd number of `unless`, false.
    pub(crate) holds: bool,
    /// Unknown too, as in a policy that forbids.
    pub(crate) or_unknown: bool,
}

impl Asked {
    /// What a clause with this effect asks of its condition. Unknown counts against the call.
    pub(crate) fn by(effect: Effect) -> Self {
        Self { holds: true, or_unknown: !effect.permits() }
    }

    /// What is asked of the condition under an `unless`.
    pub(crate) fn negated(self) -> Self {
        Self { holds: !self.holds, ..self }
    }

    pub(crate) fn accepts(self, truth: Truth) -> bool {
        if truth == Truth::Unknown { self.or_unknown } else { truth == self.holds.into() }
    }
}

/// Whether the form of a test is the same for every tool.
pub(crate) fn is_tool_free(test: &Test) -> bool {
    match &test.claim {
        Claim::Labelled(_) => true,
        Claim::Value { subject: Term::Agent(_), predicate, .. } => {
            predicate.op.is_native() && predicate.op.derivation().is_none() && predicate.constants().is_some()
        }
        _ => false,
    }
}

/// The form of a test on calls to `tool`. What it reads is added to `needs`.
pub(crate) fn form(test: &Test, asked: Asked, tool: &Tool, needs: &mut Needs) -> Result<Expr, Diagnostic> {
    for (path, each) in test.claim.arguments() {
        needs.read(tool, path, each)?;
    }
    let mut lowering = Lowering { negated: test.negated, asked, needs };
    match &test.claim {
        Claim::Labelled(labels) => Ok(lowering.labelled(labels)),
        Claim::Value { quantifier: Some(quantifier), subject, predicate } => {
            lowering.quantified(*quantifier, subject, predicate)
        }
        Claim::Value { quantifier: None, subject, predicate } => match lowering.compared(subject, predicate)? {
            Some(form) => Ok(form),
            None => lowering.by_outcome(&test.claim),
        },
        claim => lowering.by_outcome(claim),
    }
}

/// A value that Cedar can read, once its guards hold.
struct Readable {
    value: Expr,
    scalar: Scalar,
    /// Each with what it means that it does not hold.
    guards: Vec<(Expr, Outcome)>,
}

struct Lowering<'a> {
    negated: bool,
    asked: Asked,
    needs: &'a mut Needs,
}

impl Lowering<'_> {
    fn accepts(&self, outcome: Outcome) -> bool {
        self.asked.accepts(outcome.truth(self.negated))
    }

    /// `is_yes`, or its negation, whichever is asked for.
    fn signed(&self, is_yes: Expr) -> Expr {
        if self.accepts(Outcome::Yes) { is_yes } else { is_yes.negated() }
    }

    fn labelled(&self, labels: &[String]) -> Expr {
        let unsure_counts_as_yes = self.accepts(Outcome::Unknown) == self.accepts(Outcome::Yes);
        let set = Expr::context(if unsure_counts_as_yes { "labels" } else { "confirmed_labels" });
        self.signed(match labels {
            [label] => set.method("contains", Expr::text(label)),
            _ => set.method("containsAny", Expr::Set(labels.iter().map(|label| Expr::text(label)).collect())),
        })
    }

    fn by_outcome(&mut self, claim: &Claim) -> Result<Expr, Diagnostic> {
        let fact = Expr::context("facts").get(&self.needs.declare(Fact::Outcome(claim.clone()), true)?);
        Ok(fact.one_of(self.accepted_outcomes()))
    }

    fn accepted_outcomes(&self) -> Vec<Expr> {
        Outcome::ALL
            .into_iter()
            .filter(|outcome| self.accepts(*outcome))
            .map(|outcome| Expr::text(outcome.name()))
            .collect()
    }

    fn quantified(
        &mut self,
        quantifier: Quantifier,
        subject: &Term,
        predicate: &Predicate,
    ) -> Result<Expr, Diagnostic> {
        // That `every` is false says that some item is.
        let of_all = (quantifier == Quantifier::Every) == self.asked.holds;
        if let Some((list, listed)) = self.list_and_values(subject, predicate) {
            let within = |all| {
                if all {
                    listed.clone().method("containsAll", list.value.clone())
                } else {
                    list.value.clone().method("containsAny", listed.clone())
                }
            };
            let core = if self.accepts(Outcome::Yes) { within(of_all) } else { within(!of_all).negated() };
            let when_absent = |outcome| if outcome == Outcome::Missing { of_all } else { self.accepts(outcome) };
            return Ok(guarded(list.guards, core, when_absent));
        }
        let fact = Fact::Outcomes { subject: subject.clone(), predicate: predicate.clone() };
        let seen = Expr::context("facts").get(&self.needs.declare(fact, true)?);
        let accepted = Expr::Set(self.accepted_outcomes());
        Ok(if of_all { accepted.method("containsAll", seen) } else { seen.method("containsAny", accepted) })
    }

    /// A plain list and the values that its items are compared with, as two Cedar sets.
    fn list_and_values(&mut self, subject: &Term, predicate: &Predicate) -> Option<(Readable, Expr)> {
        let (Term::Argument(path), true) = (subject, predicate.op == ops::IS) else {
            return None;
        };
        let argument = self.needs.arguments.get(path, true)?.clone();
        let lists: usize = argument.steps.iter().map(|step| step.levels.len() - 1).sum();
        let is_plain = lists == 1 && argument.steps.last()?.levels.len() == 2 && !argument.end.nullable;
        let scalar = Scalar::of(argument.end.kind).filter(|_| is_plain)?;
        let listed = predicate.constants()?.into_iter().map(|value| scalar.literal(value)).collect::<Option<_>>()?;
        Some((self.input(&argument)?, Expr::Set(listed)))
    }

    /// The form of a test that Cedar's own operators can decide.
    fn compared(&mut self, subject: &Term, predicate: &Predicate) -> Result<Option<Expr>, Diagnostic> {
        if *subject == Term::Agent(Attribute::Role) {
            let roles = predicate.constants().map(|roles| Expr::has_role(roles.into_iter().filter_map(Value::as_text)));
            return Ok(roles.map(|has_role| self.signed(has_role)));
        }
        let found = match predicate.constants() {
            _ if !predicate.op.is_native() => None,
            _ if predicate.op == ops::PRESENT => self.direct(subject).map(|value| {
                let is_unset = matches!(subject, Term::Agent(_));
                let absent = |outcome| if is_unset || outcome == Outcome::Missing { Outcome::No } else { outcome };
                (value.guards.into_iter().map(|(guard, outcome)| (guard, absent(outcome))).collect(), Expr::Bool(true))
            }),
            Some(constants) => self.against_constants(subject, predicate, &constants)?,
            None if predicate.op == ops::IS => self.against_attribute(subject, predicate),
            None => None,
        };
        Ok(found.map(|(guards, is_yes)| guarded(guards, self.signed(is_yes), |outcome| self.accepts(outcome))))
    }

    fn against_attribute(&mut self, subject: &Term, predicate: &Predicate) -> Option<Comparison> {
        let [Term::Agent(attribute)] = predicate.lists.first()?.as_slice() else {
            return None;
        };
        let (other, mut value) = (of_agent(attribute)?, self.direct(subject)?);
        value.guards.extend(other.guards);
        Some((value.guards, value.value.infix("==", other.value)))
    }

    fn against_constants(
        &mut self,
        subject: &Term,
        predicate: &Predicate,
        constants: &[&Value],
    ) -> Result<Option<Comparison>, Diagnostic> {
        let derived = predicate.op.derivation().map(Conversion::Derived);
        if let Some(value) = derived.is_none().then(|| self.direct(subject)).flatten() {
            return Ok(predicate.op.cedar(&value.value, value.scalar, constants).map(|is_yes| (value.guards, is_yes)));
        }
        let read_as = derived.unwrap_or(Conversion::Plain(match (subject, constants.first()) {
            (Term::Length(_) | Term::Count { .. }, _) => Scalar::Long,
            (_, Some(Value::Number(_))) => Scalar::Decimal,
            (_, Some(Value::Bool(_))) => Scalar::Bool,
            _ => Scalar::Text,
        }));
        let fact = Fact::Measure { of: subject.clone(), read_as };
        let value = Expr::context("facts").get(&fact.name());
        let Some(is_yes) = predicate.op.cedar(&value, read_as.scalar(), constants) else {
            return Ok(None);
        };
        // A missing argument and one that has no such reading are told apart by the argument itself.
        let can_be_missing = subject
            .argument()
            .and_then(|path| self.needs.arguments.get(path, false))
            .is_some_and(Argument::can_be_missing);
        let source = (derived.is_some() && can_be_missing).then(|| self.direct(subject)).flatten();
        let mut guards = source.map(|source| source.guards).unwrap_or_default();
        let is_sure = self.is_always_known(subject);
        let name = self.needs.declare(fact, is_sure)?;
        guards.extend((!is_sure).then(|| (Expr::context("facts").has(&name), Outcome::Unknown)));
        Ok(Some((guards, is_yes)))
    }

    fn is_always_known(&self, measure: &Term) -> bool {
        let steps = |path: &str| self.needs.arguments.get(path, false).into_iter().flat_map(|argument| &argument.steps);
        let is_given = |path: &str| steps(path).all(|step| step.absent() == Absent::Never);
        match measure {
            Term::Count { calls, .. } => calls.same.as_deref().is_none_or(is_given),
            Term::Total { argument, .. } => is_given(argument),
            Term::Length(of) => {
                of.argument().is_some_and(|path| steps(path).all(|step| step.absent() != Absent::Unknown))
            }
            _ => false,
        }
    }

    /// A subject that Cedar holds itself, with no fact.
    fn direct(&mut self, subject: &Term) -> Option<Readable> {
        match subject {
            Term::Argument(path) => self.input(&self.needs.arguments.get(path, false)?.clone()),
            Term::Agent(attribute) => of_agent(attribute),
            _ => None,
        }
    }

    fn input(&mut self, argument: &Argument) -> Option<Readable> {
        let mut input =
            Readable { value: Expr::context("input"), scalar: Scalar::of(argument.end.kind)?, guards: Vec::new() };
        for step in &argument.steps {
            match step.absent() {
                Absent::Never => {}
                Absent::Missing => input.guards.push((input.value.clone().has(&step.name), Outcome::Missing)),
                Absent::Unknown => input.guards.push((input.value.clone().has(&step.name), Outcome::Unknown)),
            }
            input.value = input.value.get(&step.name);
        }
        self.needs.pass_to_cedar(argument);
        Some(input)
    }
}

/// Guards, and what says yes behind them.
type Comparison = (Vec<(Expr, Outcome)>, Expr);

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
fn guarded(guards: Vec<(Expr, Outcome)>, core: Expr, when_absent: impl Fn(Outcome) -> bool) -> Expr {
    guards.into_iter().rev().fold(core, |inner, (guard, outcome)| match (when_absent(outcome), inner) {
        (false, Expr::Bool(true)) => guard,
        (true, Expr::Bool(false)) => guard.negated(),
        (false, inner) => Expr::And(vec![guard, inner]),
        (true, inner) => Expr::If(Box::new([guard, inner, Expr::Bool(true)])),
    })
}
