//! The fixed Cedar form of each test.
//!
//! A test has three values and Cedar has two, so a form answers one question: does the test have
//! the value that its place in the policy asks for?

use super::facts::Fact;
use super::needs::Needs;
use super::readable::{Guards, Readable, guarded};
use crate::catalog::{Absent, Argument, Tool};
use crate::error::Diagnostic;
use crate::expr::Expr;
use crate::lang::ir::{
    Aggregated, Attribute, Claim, ClockPart, Conversion, Effect, Held, NearMatch, Outcome, Predicate, Quantifier,
    Scalar, Term, Test,
};
use crate::lang::ops::{self, Bound};
use crate::principal::Principal;
use crate::text::near::folded;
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
    lowered(test, asked, tool, needs, true)
}

/// That form on a disk with no symbolic links, which is what the solver reasons about.
pub(crate) fn form_without_links(
    test: &Test,
    asked: Asked,
    tool: &Tool,
    needs: &mut Needs,
) -> Result<Expr, Diagnostic> {
    lowered(test, asked, tool, needs, false)
}

fn lowered(test: &Test, asked: Asked, tool: &Tool, needs: &mut Needs, has_links: bool) -> Result<Expr, Diagnostic> {
    for (path, each) in test.claim.arguments(tool.full_name()) {
        needs.read(tool, path, each)?;
    }
    let mut lowering = Lowering { test, asked, tool, needs, has_links };
    match &test.claim {
        Claim::Labelled(labels) => Ok(lowering.labelled(labels)),
        Claim::Value { quantifier: Some(quantifier), subject, predicate } => {
            let form = lowering.quantified(*quantifier, subject, predicate)?;
            let guards = lowering.sign_guards(subject, predicate)?;
            Ok(lowering.behind(guards, form, predicate))
        }
        Claim::Value { quantifier: None, subject, predicate } => lowering.single(subject, predicate),
        _ => lowering.by_outcome(),
    }
}

/// Guards, and what says yes behind them.
type Comparison = (Guards, Expr);

struct Lowering<'a> {
    test: &'a Test,
    asked: Asked,
    tool: &'a Tool,
    needs: &'a mut Needs,
    has_links: bool,
}

impl Lowering<'_> {
    fn accepts(&self, outcome: Outcome) -> bool {
        self.asked.accepts(outcome.truth(self.test.negated))
    }

    /// Whether the form is to say that the claim may hold, and not that it surely does.
    fn unknown_counts_as_yes(&self) -> bool {
        self.accepts(Outcome::Unknown) == self.accepts(Outcome::Yes)
    }

    /// `is_yes`, or its negation, whichever is asked for.
    fn signed(&self, is_yes: Expr) -> Expr {
        if self.accepts(Outcome::Yes) { is_yes } else { is_yes.negated() }
    }

    fn labelled(&self, labels: &[String]) -> Expr {
        let set = Expr::context(if self.unknown_counts_as_yes() { "labels" } else { "confirmed_labels" });
        self.signed(set.has_any(labels.iter().map(|label| Expr::text(label)).collect()))
    }

    fn by_outcome(&mut self) -> Result<Expr, Diagnostic> {
        Ok(self.needs.sure_fact(Fact::Outcome(self.test.claim.clone()))?.one_of(self.accepted_outcomes()))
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
            let (items, listed) = match self.near_match(subject, predicate, true) {
                Some(_) => {
                    let texts = predicate.operands().filter_map(Term::text).map(|text| Expr::Text(folded(text)));
                    (self.needs.sure_fact(Fact::folded(subject, true))?, Expr::Set(texts.collect()))
                }
                None => (list.value, listed),
            };
            let within = |all| {
                if all {
                    listed.clone().method("containsAll", items.clone())
                } else {
                    items.clone().method("containsAny", listed.clone())
                }
            };
            let core = if self.accepts(Outcome::Yes) { within(of_all) } else { within(!of_all).negated() };
            let when_absent = |outcome| if outcome == Outcome::Missing { of_all } else { self.accepts(outcome) };
            let as_written = guarded(list.guards, core, when_absent);
            return self.unless_respelt(as_written, subject, predicate, Some(of_all));
        }
        let doubts_negatives = self.test.doubts_items(&self.needs.arguments);
        let fact = Fact::Outcomes { subject: subject.clone(), predicate: predicate.clone(), doubts_negatives };
        let seen = self.needs.sure_fact(fact)?;
        let accepted = Expr::Set(self.accepted_outcomes());
        Ok(if of_all { accepted.method("containsAll", seen) } else { seen.method("containsAny", accepted) })
    }

    /// A plain list and the values that its items are compared with, as two Cedar sets.
    fn list_and_values(&mut self, subject: &Term, predicate: &Predicate) -> Option<(Readable, Expr)> {
        let (Term::Argument(path), true) = (subject, ops::is_equality(predicate.op)) else {
            return None;
        };
        let argument = self.needs.arguments.get(path, true)?.clone();
        let lists: usize = argument.segments.iter().map(|segment| segment.levels.len() - 1).sum();
        let is_plain = lists == 1 && argument.segments.last()?.levels.len() == 2 && !argument.end.nullable;
        let scalar = Scalar::of(argument.end.kind).filter(|_| is_plain)?;
        let listed = predicate.constants()?.into_iter().map(|value| scalar.literal(value)).collect::<Option<_>>()?;
        Some((self.needs.argument(&argument)?, Expr::Set(listed)))
    }

    /// The form of a test of one value.
    fn single(&mut self, subject: &Term, predicate: &Predicate) -> Result<Expr, Diagnostic> {
        let (mut guards, core) = match self.compared(subject, predicate)? {
            Some((guards, is_yes)) => {
                let core = self.signed(self.or_indirect(is_yes, subject, predicate));
                if self.has_links && predicate.op.follows_links() && *subject != Term::Agent(Attribute::Role) {
                    return self.unless_linked(self.behind(guards, core, predicate), subject, predicate);
                }
                if ops::spelling::category(subject, predicate, self.tool).is_some() {
                    return self.unless_respelt(self.behind(guards, core, predicate), subject, predicate, None);
                }
                (guards, core)
            }
            None => (Guards::new(), self.by_outcome()?),
        };
        let of_sign = self.sign_guards(subject, predicate)?;
        guards.retain(|guard| !of_sign.contains(guard));
        guards.extend(of_sign);
        Ok(self.behind(guards, core, predicate))
    }

    fn behind(&self, guards: Guards, core: Expr, predicate: &Predicate) -> Expr {
        let left_out = predicate.op.without_value(&Held::Missing, predicate);
        guarded(guards, core, |outcome| self.accepts(if outcome == Outcome::Missing { left_out } else { outcome }))
    }

    /// Where the form says that the claim may hold, it takes in the values that reach an operand indirectly.
    fn or_indirect(&self, is_yes: Expr, subject: &Term, predicate: &Predicate) -> Expr {
        let reaches = || {
            let indirect = predicate.op.indirect(self.tool).filter(|_| self.unknown_counts_as_yes())?;
            let derived =
                Fact::Measure { of: subject.clone(), read_as: Conversion::Derived(predicate.op.derivation()?) };
            let derived = Some(derived.name()).filter(|name| self.needs.facts.contains_key(name))?;
            (indirect.cedar)(&Expr::context("facts").get(&derived), &predicate.constants()?)
        };
        reaches().map_or(is_yes.clone(), |reaches| Expr::or(vec![is_yes, reaches]))
    }

    /// The form of a test of text as written, unless the gate found that a spelling changes its outcome. For a list,
    /// `of_all` says whether every item's outcome must be accepted.
    fn unless_respelt(
        &mut self,
        as_written: Expr,
        subject: &Term,
        predicate: &Predicate,
        of_all: Option<bool>,
    ) -> Result<Expr, Diagnostic> {
        // Another spelling can only turn a false `is` into unknown.
        let matters = predicate.op != ops::IS || self.unknown_counts_as_yes();
        if !(self.has_links && matters) || ops::spelling::category(subject, predicate, self.tool).is_none() {
            return Ok(as_written);
        }
        let fact = Fact::Respelt { subject: subject.clone(), predicate: predicate.clone(), each: of_all.is_some() };
        let name = self.needs.declare(fact, false)?;
        let (found, accepted) = (Expr::context("facts").get(&name), self.accepted_outcomes());
        let respelt = match of_all {
            None => found.one_of(accepted),
            Some(true) => Expr::Set(accepted).method("containsAll", found),
            Some(false) => found.method("containsAny", Expr::Set(accepted)),
        };
        Ok(Expr::If(Box::new([Expr::context("facts").has(&name), respelt, as_written])))
    }

    /// The form of a test of a path as written, unless the gate found that symbolic links change its outcome.
    fn unless_linked(&mut self, as_written: Expr, subject: &Term, predicate: &Predicate) -> Result<Expr, Diagnostic> {
        let name =
            self.needs.declare(Fact::Linked { subject: subject.clone(), predicate: predicate.clone() }, false)?;
        let on_disk = Expr::context("facts").get(&name).one_of(self.accepted_outcomes());
        Ok(Expr::If(Box::new([Expr::context("facts").has(&name), on_disk, as_written])))
    }

    /// That no doubted argument is negative, where plain arithmetic would not give such a value the answer for unknown.
    fn sign_guards(&mut self, subject: &Term, predicate: &Predicate) -> Result<Guards, Diagnostic> {
        let is_plain = matches!(subject, Term::Argument(_)) && predicate.constants().is_some();
        if is_plain && predicate.op.holds_below_zero() == Some(self.unknown_counts_as_yes()) {
            return Ok(Guards::new());
        }
        let doubted = self.test.doubted(self.tool.full_name(), &self.needs.arguments);
        let (mut all, at_least_zero) = (Guards::new(), Bound::AtLeast.predicate(0.into()));
        for argument in doubted.into_iter().cloned().collect::<Vec<_>>() {
            if argument.is_many() {
                let (subject, predicate) = (Term::Argument(argument.path), at_least_zero.clone());
                let seen = self.needs.sure_fact(Fact::Outcomes { subject, predicate, doubts_negatives: false })?;
                all.push((seen.method("contains", Expr::text(Outcome::No.name())).negated(), Outcome::Unknown));
                continue;
            }
            let Some(Readable { value, scalar, guards }) = self.needs.argument(&argument) else { continue };
            let is_not_negative =
                at_least_zero.op.cedar(&value, scalar, &[&0.into()]).ok_or("zero has no Cedar form")?;
            // A total with a `where` may be known of a call that leaves the argument out.
            let is_needed = subject.argument() == Some(&argument.path)
                || subject
                    .aggregate()
                    .is_some_and(|it| it.summed() == Some(&argument.path) && it.calls.filter.is_none());
            if is_needed {
                all.extend(guards.into_iter().chain([(is_not_negative, Outcome::Unknown)]));
            } else {
                all.push((guarded(guards, is_not_negative, |_| true), Outcome::Unknown));
            }
        }
        let mut seen = std::collections::HashSet::new();
        all.retain(|(guard, _)| seen.insert(guard.clone()));
        Ok(all)
    }

    /// How near matches are found, if the form must take them in and the subject can hold one.
    fn near_match(&self, subject: &Term, predicate: &Predicate, each: bool) -> Option<&'static NearMatch> {
        let near = predicate.op.0.near_match().filter(|_| self.unknown_counts_as_yes())?;
        let Some(constants) = predicate.constants() else { return Some(near) };
        let texts: Vec<_> = constants.into_iter().map(Value::as_text).collect::<Option<_>>()?;
        let choices = match subject {
            Term::Argument(path) if predicate.op.derivation().is_none() => {
                self.needs.arguments.get(path, each).and_then(|argument| argument.end.choices.as_ref())
            }
            _ => None,
        };
        // A value outside its enum makes a call invalid, so most enums need no folded form.
        let is_only_near = |choice: &str| {
            let folded = folded(choice);
            !texts.iter().any(|text| near.exact.could_hold(choice, text))
                && texts.iter().any(|text| (near.holds)(&folded, text, &Principal::default()))
        };
        choices.is_none_or(|choices| choices.iter().filter_map(Value::as_text).any(is_only_near)).then_some(near)
    }

    /// A test of one value, if Cedar's own operators can decide it.
    fn compared(&mut self, subject: &Term, predicate: &Predicate) -> Result<Option<Comparison>, Diagnostic> {
        let near = self.near_match(subject, predicate, false);
        match (subject, predicate.constants()) {
            _ if !predicate.op.is_native() => Ok(None),
            (Term::Agent(Attribute::Role), None) => Ok(None),
            (Term::Agent(Attribute::Role), Some(roles)) => {
                let roles = roles.into_iter().filter_map(Value::as_text);
                let has_role = if near.is_some() { self.needs.may_have_role(roles)? } else { Expr::has_role(roles) };
                Ok(Some((Guards::new(), has_role)))
            }
            _ if predicate.op == ops::PRESENT => Ok(self.needs.direct(subject).map(|mut value| {
                if matches!(subject, Term::Agent(_)) {
                    value.guards.iter_mut().for_each(|(_, outcome)| *outcome = Outcome::No);
                }
                (value.guards, Expr::Bool(true))
            })),
            (_, Some(constants)) => match (self.against_constants(subject, predicate, &constants)?, near) {
                (Some((guards, _)), Some(near)) => {
                    let read_as =
                        predicate.op.derivation().map_or(Conversion::Plain(Scalar::Text), Conversion::Derived);
                    let text = self.needs.sure_fact(Fact::Folded { of: subject.clone(), read_as, each: false })?;
                    Ok((near.cedar)(&text, &constants).map(|is_near| (guards, is_near)))
                }
                (exactly, _) => Ok(exactly),
            },
            (_, None) if ops::is_equality(predicate.op) => self.against_attribute(subject, predicate, near.is_some()),
            (_, None) => Ok(None),
        }
    }

    fn against_attribute(
        &mut self,
        subject: &Term,
        predicate: &Predicate,
        is_folded: bool,
    ) -> Result<Option<Comparison>, Diagnostic> {
        let Some([attribute @ Term::Agent(_)]) = predicate.lists.first().map(Vec::as_slice) else { return Ok(None) };
        let Some(mut other) = self.needs.direct(attribute) else { return Ok(None) };
        let Some(mut own) = self.needs.direct(subject) else { return Ok(None) };
        if is_folded {
            own.value = self.needs.sure_fact(Fact::folded(subject, false))?;
            other.value = self.needs.sure_fact(Fact::folded(attribute, false))?;
        }
        own.guards.extend(other.guards);
        Ok(Some((own.guards, own.value.infix("==", other.value))))
    }

    fn against_constants(
        &mut self,
        subject: &Term,
        predicate: &Predicate,
        constants: &[&Value],
    ) -> Result<Option<Comparison>, Diagnostic> {
        let derived = predicate.op.derivation().map(Conversion::Derived);
        if let Some(value) = derived.is_none().then(|| self.needs.direct(subject)).flatten() {
            return Ok(predicate.op.cedar(&value.value, value.scalar, constants).map(|is_yes| (value.guards, is_yes)));
        }
        let read_as = derived.unwrap_or(match (subject, constants.first()) {
            (Term::Clock(clock), _) if clock.part != ClockPart::Day => Conversion::Digits,
            _ if subject.is_count() => Conversion::Plain(Scalar::Long),
            (_, Some(Value::Number(_))) => Conversion::Plain(Scalar::Decimal),
            (_, Some(Value::Bool(_))) => Conversion::Plain(Scalar::Bool),
            _ => Conversion::Plain(Scalar::Text),
        });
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
        let source = (derived.is_some() && can_be_missing).then(|| self.needs.direct(subject)).flatten();
        let mut guards = source.map(|source| source.guards).unwrap_or_default();
        let is_sure = self.is_always_known(subject);
        let name = self.needs.declare(fact, is_sure)?;
        guards.extend((!is_sure).then(|| (Expr::context("facts").has(&name), Outcome::Unknown)));
        Ok(Some((guards, is_yes)))
    }

    fn is_always_known(&self, measure: &Term) -> bool {
        let segments =
            |path: &str| self.needs.arguments.get(path, false).into_iter().flat_map(|argument| &argument.segments);
        let is_given = |path: &str| segments(path).all(|segment| segment.absent() == Absent::Never);
        match measure {
            Term::Aggregate(aggregate) => {
                let has_share = match &aggregate.of {
                    _ if !aggregate.takes_in(self.tool.full_name()) => true,
                    Aggregated::Total(path) => is_given(path),
                    of => !matches!(of, Aggregated::Different(_)),
                };
                has_share
                    && aggregate.per.attribute().is_none()
                    && aggregate.calls.same.iter().all(|path| is_given(path))
            }
            Term::Length(of) => {
                of.argument().is_some_and(|path| segments(path).all(|segment| segment.absent() != Absent::Unknown))
            }
            _ => false,
        }
    }
}
