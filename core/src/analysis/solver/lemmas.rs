//! What holds between the facts of any call, by what each fact means.
//!
//! The solver takes facts for free variables. Leaving a lemma out loses proofs, but a false one would
//! prove a false guarantee, so each states its reason. None depends on what the rules allow.

use std::collections::BTreeSet;

use super::encoding::{self, Encoding, LABELS, SURELY, bounded, said};
use super::logic::{Answer, Formula};
use super::sums::{self, Sum};
pub(super) use super::texts::names;
use super::texts::{Givers, Origin};
use super::{linear, near};
use crate::catalog::Kind;
use crate::cedar::facts::Fact;
use crate::cedar::needs::fits_cedar;
use crate::expr::Expr;
use crate::lang::ir::{
    Aggregated, Calls, Claim, ClockPart, DAYS, Filter, Outcome, Period, Predicate, Quantifier, Recency, Term, Test,
    Tools,
};
use crate::lang::ops;
use crate::lang::ops::Bound;
use crate::value::Number;

pub(super) fn of(encoding: &Encoding<'_>) -> Answer<Formula> {
    let givers: Vec<_> = encoding.plans.iter().map(|plan| Givers::of(plan)).collect();
    let mut lemmas = Lemmas { encoding, givers: &givers, found: near::lemmas(encoding)? };
    lemmas.request()?;
    lemmas.enums();
    lemmas.outcomes()?;
    lemmas.longer_lists()?;
    lemmas.entailments()?;
    lemmas.clocks()?;
    lemmas.found.extend(sums::lemmas(encoding)?);
    lemmas.found.extend(linear::lemmas(encoding)?);
    lemmas.labels()?;
    lemmas.earlier_calls()?;
    lemmas.fresh_fields()?;
    Ok(Formula::all(lemmas.found))
}

/// That the call gives all of these arguments.
pub(super) fn are_given(encoding: &Encoding<'_>, paths: &[String]) -> Answer<Formula> {
    paths.iter().map(|path| encoding.surely(present(path))).collect::<Answer<Vec<_>>>().map(Formula::all)
}

/// That the call gives all that a claim matches earlier calls by.
pub(super) fn has_keys(encoding: &Encoding<'_>, claim: &Claim) -> Answer<Formula> {
    are_given(encoding, &claim.calls().into_iter().flat_map(|calls| calls.same.clone()).collect::<Vec<_>>())
}

pub(super) fn present(path: &str) -> Claim {
    said(&Term::Argument(path.to_owned()), Predicate { op: ops::PRESENT, lists: Vec::new() })
}

/// `argument is over` or `is at least` a number, in a form that an integer has too.
pub(super) fn exceeds(encoding: &Encoding<'_>, path: &str, bound: Bound, number: &Number) -> Claim {
    let subject = Term::Argument(path.to_owned());
    let is_integer =
        encoding.needs.arguments.get(path, false).is_some_and(|argument| argument.end.kind == Kind::Integer);
    match number.ten_thousandths().filter(|_| is_integer && !number.is_whole()) {
        Some(units) => bounded(&subject, Bound::Over, &units.div_euclid(10_000).into()),
        None => bounded(&subject, bound, number),
    }
}

/// The numbers that tests compare a subject with.
pub(super) fn limits_of<'a>(encoding: &'a Encoding<'_>, subject: &Term) -> BTreeSet<&'a Number> {
    let tests = encoding.tests.iter().filter(|(_, test)| test.claim.subject() == Some(subject));
    tests.flat_map(|(_, test)| encoding::limits(test)).filter(|limit| limit.ten_thousandths().is_some()).collect()
}

/// The claims of `was called` that the encoding holds.
pub(super) fn called<'a>(encoding: &'a Encoding<'_>) -> Vec<(&'a Claim, &'a Calls, Option<&'a Recency>)> {
    let called = |fact: &'a Fact| match fact {
        Fact::Outcome(claim @ Claim::Called { calls, recency }) => Some((claim, calls, recency.as_ref())),
        _ => None,
    };
    encoding.needs.facts.values().filter_map(|declared| called(&declared.fact)).collect()
}

pub(super) fn has_label(encoding: &Encoding<'_>, side: usize, label: &str, surely: bool) -> Answer<Formula> {
    encoding.expr(side, Expr::context(LABELS[0][usize::from(surely)]).method("contains", Expr::text(label)))
}

/// What became of an earlier call that was allowed. Each implies those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Fate {
    Allowed,
    /// `was called` takes it to be running, failed or done. Of very many that ran at once, it may have been released.
    Noted,
    Unreleased,
    Succeeded,
}

/// That some call of the session to one of these tools had this fate.
struct Earlier<'a> {
    tools: BTreeSet<&'a str>,
    fate: Fate,
    /// The arguments that it shares with this call, at least as near matches.
    same: &'a [String],
    is_exact: bool,
    /// A condition that it may meet, and that it surely meets if it succeeded.
    filter: Option<&'a Filter>,
    recency: Option<&'a Recency>,
}

impl<'a> Earlier<'a> {
    /// A call of which no more is known.
    fn plain(tools: BTreeSet<&'a str>, fate: Fate) -> Self {
        Self { tools, fate, same: &[], is_exact: false, filter: None, recency: None }
    }

    /// Whether it is one of these calls, if it is to one of their tools.
    fn is_among(&self, calls: &Calls) -> bool {
        let is_keyed_alike =
            calls.same.iter().all(|path| self.same.contains(path) && (self.is_exact || !calls.is_exact));
        let is_picked = |filter: &Filter| {
            self.filter.is_some_and(|own| own.words() == filter.words())
                && (self.fate == Fate::Succeeded || filter.takes_unknown != Some(false))
        };
        is_keyed_alike && calls.filter.as_ref().is_none_or(is_picked)
    }

    fn is_as_late_as(&self, wanted: Option<&Recency>) -> bool {
        match (self.recency, wanted) {
            (_, None) => true,
            (Some(Recency::Within(age)), Some(Recency::Within(reach))) => age <= reach,
            (own, wanted) => own == wanted,
        }
    }
}

struct Lemmas<'a> {
    encoding: &'a Encoding<'a>,
    givers: &'a [Givers<'a>],
    found: Vec<Formula>,
}

impl<'a> Lemmas<'a> {
    fn add(&mut self, expr: Expr) -> Answer<()> {
        self.encoding.expr(0, expr).map(|lemma| self.found.push(lemma))
    }

    /// The gate builds the resource from the tool, and the principal from its id. Only custom policies read them.
    fn request(&mut self) -> Answer<()> {
        let encoding = self.encoding;
        if encoding.customs().next().is_some() {
            self.add(Expr::Variable("resource").infix("==", Expr::entity("Server", encoding.tool.server())))?;
        }
        for agent in encoding.customs().flat_map(|custom| &custom.agents) {
            let principal = || Expr::Variable("principal");
            let is_agent = encoding.expr(0, principal().infix("==", Expr::entity("Agent", agent)))?;
            self.found.push(is_agent.iff(&encoding.expr(0, principal().get("id").infix("==", Expr::text(agent)))?));
        }
        Ok(())
    }

    /// A value outside its enum makes a call invalid.
    fn enums(&mut self) {
        for (argument, _) in self.encoding.needs.arguments.iter().filter(|(argument, _)| fits_cedar(argument)) {
            let choices = argument.end.choices.iter().flatten().filter(|choice| argument.end.check(choice).is_ok());
            let choices: Vec<_> = choices.cloned().map(Term::Constant).collect();
            if choices.is_empty() || !argument.end.kind.is_scalar() {
                continue;
            }
            let claim = Claim::Value {
                quantifier: argument.is_many().then_some(Quantifier::Some),
                subject: Term::Argument(argument.path.clone()),
                predicate: Predicate::new(ops::IS_EXACTLY, choices),
            };
            let is_outside = self.encoding.test(0, &Test { negated: true, ..encoding::test(claim) }, SURELY);
            self.found.extend(is_outside.ok().map(|is_outside| !is_outside));
        }
    }

    /// An outcome is one of four words, and only a value can be missing. A length or a count is not negative.
    fn outcomes(&mut self) -> Answer<()> {
        let encoding = self.encoding;
        for (name, declared) in &encoding.needs.facts {
            let fact = Expr::context("facts").get(name);
            let of_call = matches!(declared.fact, Fact::Outcome(Claim::Called { .. } | Claim::Passes(_)));
            let words = Outcome::ALL.into_iter().filter(|outcome| !(of_call && *outcome == Outcome::Missing));
            let words = Expr::Set(words.map(|outcome| Expr::text(outcome.name())).collect());
            match &declared.fact {
                Fact::Outcome(_) => self.add(words.method("contains", fact))?,
                Fact::Outcomes { .. } => self.add(words.method("containsAll", fact))?,
                Fact::Measure { of: count, .. } if count.is_count() => {
                    self.found.push(!encoding.surely(bounded(count, Bound::Under, &0.into()))?)
                }
                // The solver speaks of a disk with no symbolic links, and of values that are spelt plainly.
                Fact::Linked { .. } | Fact::Respelt { .. } => self.add(Expr::context("facts").has(name).negated())?,
                Fact::Measure { .. } | Fact::Folded { .. } => {}
            }
        }
        Ok(())
    }

    /// A test of the same value with a longer `or` list comes out no less true, on one value and so on each item.
    fn longer_lists(&mut self) -> Answer<()> {
        let encoding = self.encoding;
        let listing = encoding.needs.facts.iter().filter_map(|(name, declared)| match &declared.fact {
            Fact::Outcome(Claim::Value { subject, predicate, .. }) => Some((name, (subject, false), predicate)),
            Fact::Outcomes { subject, predicate, doubts_negatives: false } => Some((name, (subject, true), predicate)),
            _ => None,
        });
        let listing: Vec<_> = listing.collect();
        for ((short, about, ours), (long, also_about, theirs)) in
            listing.iter().flat_map(|one| listing.iter().map(move |other| (one, other)))
        {
            if short == long
                || about != also_about
                || ours.op != theirs.op
                || !ours.op.is_implied(&ours.lists, &theirs.lists)
            {
                continue;
            }
            let has = |name: &str, outcomes: &[Outcome]| {
                let words = Expr::Set(outcomes.iter().map(|outcome| Expr::text(outcome.name())).collect());
                let method = if about.1 { "containsAny" } else { "contains" };
                encoding.expr(0, words.method(method, Expr::context("facts").get(name)))
            };
            for (from, to, outcomes) in [
                (short, long, &[Outcome::Yes][..]),
                (short, long, &[Outcome::Yes, Outcome::Unknown]),
                (long, short, &[Outcome::No]),
                (long, short, &[Outcome::No, Outcome::Unknown]),
                (short, long, &[Outcome::Missing]),
                (long, short, &[Outcome::Missing]),
            ] {
                self.found.push(has(from, outcomes)?.implies(&has(to, outcomes)?));
            }
        }
        Ok(())
    }

    /// Where one test surely holds of a value, its operator may know what another says of it.
    fn entailments(&mut self) -> Answer<()> {
        let claims = self.encoding.needs.facts.values().filter_map(|declared| match &declared.fact {
            Fact::Outcome(claim) => Some((claim, claim.subject()?, claim.predicate()?)),
            _ => None,
        });
        let claims: Vec<_> = claims.filter(|(.., predicate)| !predicate.op.is_native()).collect();
        for ((one, subject, own), (other, theirs, predicate)) in
            claims.iter().flat_map(|it| claims.iter().map(move |other| (it, other)))
        {
            let follows = match own.op.entails(own, predicate).filter(|_| subject == theirs) {
                Some(true) => self.encoding.surely((*other).clone())?,
                Some(false) => self.encoding.surely_not((*other).clone())?,
                None => continue,
            };
            self.found.push(self.encoding.surely((*one).clone())?.implies(&follows));
        }
        Ok(())
    }

    /// A call whose clock fails is denied before any rule is asked. So the clock always shows a time, a day and a date.
    fn clocks(&mut self) -> Answer<()> {
        for (name, declared) in &self.encoding.needs.facts {
            let Fact::Measure { of: Term::Clock(clock), .. } = &declared.fact else { continue };
            let shown = Expr::context("facts").get(name);
            let mut holds = vec![Expr::context("facts").has(name)];
            match clock.part {
                ClockPart::Time => {
                    holds.extend([shown.clone().infix(">=", Expr::Long(0)), shown.infix("<=", Expr::Long(235_959))])
                }
                ClockPart::Day => holds.push(shown.one_of(DAYS.map(Expr::text).into())),
                ClockPart::Date => {}
            }
            self.add(Expr::and(holds))?;
        }
        Ok(())
    }

    fn labels(&mut self) -> Answer<()> {
        let encoding = self.encoding;
        let givers = self.givers;
        let read = labels_read(encoding);
        for (side, own) in givers.iter().enumerate() {
            // A sure label is a label, and only a sentence gives one. A custom policy can read the sets as wholes.
            if encoding.customs().next().is_some() {
                let [labels, sure] = LABELS[0].map(Expr::context);
                // No label is empty, and Cedar has no empty set.
                let given = Expr::Set(own.labels().chain([""]).map(Expr::text).collect());
                self.found.push(encoding.expr(side, given.method("containsAll", labels.clone()))?);
                self.found.push(!has_label(encoding, side, "", false)?);
                self.found.push(encoding.expr(side, labels.method("containsAll", sure))?);
            }
            for label in &read {
                let [may_have, has] = [false, true].map(|surely| has_label(encoding, side, label, surely));
                let (may_have, has) = (may_have?, has?);
                self.found.push(has.implies(&may_have));

                // After the same events, a draft that gives a label in more places has it too.
                for (other, _) in givers.iter().enumerate().filter(|(_, theirs)| own.is_within(theirs, label)) {
                    self.found.push(may_have.implies(&has_label(encoding, other, label, false)?));
                    self.found.push(has.implies(&has_label(encoding, other, label, true)?));
                }
                // A label that only calls give shows such a call: one that succeeded, if the label is sure.
                if let Some(tools) = own.only_from(label) {
                    for (sign, fate) in [(may_have, Fate::Allowed), (has, Fate::Succeeded)] {
                        self.shows(&sign, &Earlier::plain(tools.clone(), fate))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn earlier_calls(&mut self) -> Answer<()> {
        let encoding = self.encoding;
        for (claim, calls, recency) in called(encoding) {
            let (tools, same, filter) = (self.tools(&calls.tools), &calls.same, calls.filter.as_ref());
            let earlier = |fate, is_exact| Earlier { tools: tools.clone(), fate, same, is_exact, filter, recency };
            // A near match never makes the test true.
            let (succeeded, noted) = (earlier(Fate::Succeeded, true), earlier(Fate::Noted, calls.is_exact));
            let (surely, maybe) = (encoding.surely(claim.clone())?, encoding.maybe(claim.clone())?);
            // Without the argument to compare, the test is unknown whatever went before.
            let has_key = has_keys(encoding, claim)?;
            self.found.push((!has_key.clone()).implies(&maybe.without(&surely)));
            self.shows(&surely, &succeeded)?;
            self.shows(&maybe.and(&has_key), &noted)?;
        }
        // A count in the session beyond this call's own share shows a call that was not released.
        for sum in
            Sum::all(encoding).into_iter().filter(|sum| sum.of == Aggregated::Calls && sum.per == Period::Session)
        {
            let sign = encoding.surely(bounded(sum.subject, Bound::Over, &sum.own_shares(encoding).1))?;
            let Calls { tools, same, is_exact, filter } = &sum.calls;
            let earlier = Earlier::plain(self.tools(tools), Fate::Unreleased);
            self.shows(&sign, &Earlier { same, is_exact: *is_exact, filter: filter.as_ref(), ..earlier })?;
        }
        Ok(())
    }

    /// A field that is not stale is as it was last returned. So what is known of it is known of that too.
    fn fresh_fields(&mut self) -> Answer<()> {
        let (facts, all) = (&self.encoding.needs.facts, || Expr::context("facts"));
        for (name, declared) in facts {
            let as_last = match &declared.fact {
                Fact::Measure { of, read_as } => Fact::Measure { of: of.as_last_returned(), read_as: *read_as },
                Fact::Outcome(Claim::Value { quantifier, subject, predicate }) => {
                    let lists = predicate.lists.iter().map(|list| list.iter().map(Term::as_last_returned).collect());
                    let predicate = Predicate { op: predicate.op, lists: lists.collect() };
                    Fact::Outcome(Claim::Value {
                        quantifier: *quantifier,
                        subject: subject.as_last_returned(),
                        predicate,
                    })
                }
                _ => continue,
            };
            let other = as_last.name();
            if as_last == declared.fact || !facts.contains_key(&other) {
                continue;
            }
            let differ = all().get(name).infix("==", all().get(&other)).negated();
            if matches!(as_last, Fact::Measure { .. }) {
                self.add(Expr::and(vec![all().has(name), all().has(&other).negated()]).negated())?;
                self.add(Expr::and(vec![all().has(name), all().has(&other), differ]).negated())?;
            } else {
                let is_unknown = all().get(name).infix("==", Expr::text(Outcome::Unknown.name()));
                self.add(Expr::and(vec![is_unknown.negated(), differ]).negated())?;
            }
        }
        Ok(())
    }

    /// Adds the lemma that where `sign` holds there was such a call, with the labels and counts that it leaves.
    fn shows(&mut self, sign: &Formula, earlier: &Earlier<'_>) -> Answer<()> {
        let encoding = self.encoding;
        let succeeded = earlier.fate == Fate::Succeeded;
        let mut traces: Vec<(BTreeSet<&str>, Formula)> = Vec::new();

        // An unconditional label is set when the call is allowed, is sure once it succeeds, and is never taken off.
        for (side, givers) in self.givers.iter().enumerate() {
            for label in labels_read(encoding) {
                let tools = earlier
                    .tools
                    .iter()
                    .copied()
                    .filter(|tool| givers.gives(Origin::Results(tool), label, earlier.filter))
                    .collect();
                traces.push((tools, has_label(encoding, side, label, succeeded)?));
            }
        }
        // `was called` sees it, if it looks as far back and asks no more of its arguments.
        for (claim, calls, recency) in called(encoding).into_iter().filter(|_| earlier.fate >= Fate::Noted) {
            if earlier.is_as_late_as(recency) && earlier.is_among(calls) {
                let seen = if succeeded { encoding.surely(claim.clone()) } else { encoding.maybe(claim.clone()) };
                traces.push((self.tools(&calls.tools), seen?));
            }
        }
        // The session's counts hold it until it is released.
        for sum in Sum::all(encoding).into_iter().filter(|_| earlier.fate >= Fate::Unreleased) {
            if sum.of == Aggregated::Calls && sum.per == Period::Session && earlier.is_among(&sum.calls) {
                let has_more = encoding.surely(bounded(sum.subject, Bound::Over, &sum.own_shares(encoding).0))?;
                traces.push((self.tools(&sum.calls.tools), has_more));
            }
        }
        let left_by = |tool: &&str| (0..traces.len()).filter(|at| traces[*at].0.contains(tool)).collect::<Vec<_>>();
        let kinds: BTreeSet<_> = earlier.tools.iter().map(left_by).collect();
        let each = kinds.iter().map(|left| Formula::all(left.iter().map(|at| traces[*at].1.clone())));
        self.found.push(sign.implies(&Formula::any(each)));
        Ok(())
    }

    /// The tools of a set, in any of the drafts.
    fn tools(&self, tools: &Tools) -> BTreeSet<&'a str> {
        self.encoding.plans.iter().flat_map(|plan| names(tools, &plan.catalog)).collect()
    }
}

pub(super) fn labels_read<'a>(encoding: &'a Encoding<'_>) -> BTreeSet<&'a str> {
    let labels =
        |(_, test): &'a (usize, Test)| if let Claim::Labelled(labels) = &test.claim { &labels[..] } else { &[] };
    encoding.tests.iter().flat_map(labels).map(String::as_str).collect()
}
