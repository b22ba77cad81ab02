//! What holds of every session because of what the rules allow. Each is proved by induction over the allowed calls.
//!
//! They are stated of a call that is allowed, and serve guarantees alone. A sub-agent's call must pass for each of its
//! ancestors, and every premise here is proved for any agent, so they hold in each one's own windows too.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use super::context::Context;
use super::encoding::{self, Encoding, bounded};
use super::lemmas::{self, exceeds, has_keys, names};
use super::logic::{Answer, Formula};
use super::sums::{self, Sum};
use crate::lang::ir::{Aggregated, Calls, Claim, Condition, Filter, Term, Test, Tools};
use crate::lang::ops::Bound;
use crate::value::Number;

/// Links of a chain of preconditions to follow.
const LONGEST_CHAIN: usize = 3;
/// Ways to cover a set of tools with limits that are tried.
const MOST_COVERS: usize = 2_000;

/// Ten-thousandths, in which a rule's numbers are exact.
type Units = i128;
const ONE: Units = 10_000;

pub(super) struct Invariants<'a> {
    context: &'a Context<'a>,
    caps: RefCell<HashMap<Term, Option<Units>>>,
    bounds: RefCell<HashMap<(String, String), Option<Units>>>,
}

impl<'a> Invariants<'a> {
    pub(super) fn new(context: &'a Context<'a>) -> Self {
        Self { context, caps: RefCell::default(), bounds: RefCell::default() }
    }

    /// Those that bear on the `asked` tests of the encoding.
    pub(super) fn of(&self, encoding: &Encoding<'_>, asked: &[&Test]) -> Answer<Formula> {
        let mut found = vec![self.preconditions(encoding, asked, LONGEST_CHAIN)?, self.exclusions(encoding, asked)?];
        for sum in Sum::all(encoding).into_iter().filter(|sum| sum.of != Aggregated::Denials) {
            let most = self.most(&sum)?.and_then(|units| Number::parse(&format!("{units}e-4")));
            // A bound past Cedar's numbers has no form, and says nothing.
            let is_over = most.and_then(|most| encoding.surely(bounded(sum.subject, Bound::Over, &most)).ok());
            found.extend(is_over.map(|is_over| !is_over));
        }
        for (claim, calls, _) in lemmas::called(encoding) {
            // A tool that is never allowed was never called.
            if self.running(&calls.tools)?.is_empty() {
                found.push(!encoding.maybe(claim.clone())?.and(&has_keys(encoding, claim)?));
            }
        }
        Ok(Formula::all(found))
    }

    /// If a call to T is allowed only after X succeeded, then wherever T was called X was: a success is never undone.
    /// With `the same ARG` on both, the three calls share its value. Where that of T only nearly matches, so does that of X.
    fn preconditions(&self, encoding: &Encoding<'_>, asked: &[&Test], links: usize) -> Answer<Formula> {
        let mut found = Vec::new();
        for (first, needed) in lasting(asked).filter(|_| links > 0) {
            for (claim, calls, _) in lemmas::called(encoding) {
                let is_tied = needed.same.iter().all(|path| calls.same.contains(path));
                if is_tied && claim != first && self.only_when(&calls.tools, first, true, links - 1)? {
                    let was_called = encoding.maybe(claim.clone())?.and(&has_keys(encoding, claim)?);
                    let may_be_near = !needed.same.is_empty() && !calls.is_exact;
                    let is_sure = if may_be_near { encoding.surely(claim.clone())? } else { was_called.clone() };
                    if !needed.is_exact {
                        found.push(was_called.implies(&encoding.maybe(first.clone())?));
                    }
                    found.push(is_sure.implies(&encoding.surely(first.clone())?));
                }
            }
        }
        Ok(Formula::all(found))
    }

    /// If neither of two sets of tools is allowed once the other may have been called, no session has both: the
    /// later call would have seen the earlier. One call to a tool of both sets would be both, so there is none.
    fn exclusions(&self, encoding: &Encoding<'_>, asked: &[&Test]) -> Answer<Formula> {
        let plain: Vec<_> = lasting(asked).filter(|(_, calls)| calls.same.is_empty()).collect();
        let mut found = Vec::new();
        for (at, (one, ours)) in plain.iter().enumerate() {
            for (other, theirs) in &plain[..at] {
                if self.running(&ours.tools)?.iter().all(|tool| !theirs.tools.contains(tool))
                    && self.only_when(&ours.tools, other, false, 0)?
                    && self.only_when(&theirs.tools, one, false, 0)?
                {
                    found.push(!encoding.maybe((*one).clone())?.and(&encoding.maybe((*other).clone())?));
                }
            }
        }
        Ok(Formula::all(found))
    }

    /// Whether calls to these tools are allowed only where the claim surely has this value.
    fn only_when(&self, tools: &Tools, claim: &Claim, holds: bool, links: usize) -> Answer<bool> {
        let test = encoding::test(claim.clone());
        for tool in self.running(tools)? {
            let encoding = Encoding::new(self.context.plans, tool, &[&test])?;
            let condition = Condition::Test(Arc::new(test.clone()));
            let otherwise = encoding.may_be(&condition, !holds, &|test| !unchecked(&encoding, test).is_empty())?;
            let escapes = Formula::all([encoding.runs(0), otherwise, self.preconditions(&encoding, &[&test], links)?]);
            if encoding.is_possible(self.context.asker, &escapes)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The tools of the set to which some call may be allowed.
    fn running(&self, tools: &Tools) -> Answer<BTreeSet<&'a str>> {
        let mut running = BTreeSet::new();
        for tool in names(tools, &self.context.plan().catalog) {
            let encoding = self.context.encoding(tool)?;
            running.extend(encoding.is_possible(self.context.asker, &encoding.runs(0))?.then_some(tool));
        }
        Ok(running)
    }

    /// The most that a sum can be: each call in it is in one of some capped sums, and no share is negative.
    fn most(&self, sum: &Sum<'_>) -> Answer<Option<Units>> {
        let mut tools = self.running(&sum.calls.tools)?;
        let mut bounds = HashMap::new();
        if let Some(path) = sum.summed() {
            for tool in &tools {
                bounds.insert(*tool, self.bound(tool, path)?);
            }
            tools.retain(|tool| bounds[tool] != Some(0));
        }
        let rules = self.context.plan().rules.rules.iter();
        let mut measured: Vec<_> =
            rules.flat_map(|rule| rule.tests()).filter_map(|test| test.claim.subject()).collect();
        let mut seen = std::collections::HashSet::new();
        measured.retain(|subject| seen.insert(*subject));

        let mut pieces = Vec::new();
        // A sum of successes grows after its calls are allowed, so no rule caps it.
        let capped = measured.into_iter().filter_map(Sum::new).filter(|other| !other.only_successes);
        for other in capped.filter(|other| sum.calls.is_keyed_within(&other.calls)) {
            let mut covered = BTreeSet::new();
            for tool in tools.iter().copied().filter(|tool| other.takes_in(tool)) {
                covered.extend(self.picks_within(tool, sum, &other)?.then_some(tool));
            }
            // A count of N calls, each of at most B, totals at most N times B.
            let each = match (&sum.of, &other.of) {
                (ours, theirs) if ours == theirs => Some(ONE),
                (Aggregated::Total(_), Aggregated::Calls) => {
                    covered.iter().try_fold(0, |most, tool| Some(bounds[tool]?.max(most)))
                }
                _ => None,
            };
            // A day is 24 hours end to end, and the last call of each saw all the others in it.
            let times = other.per.needed_to_hold(&sum.per).map(Units::from);
            let (Some(each), Some(times), false) = (each, times, covered.is_empty()) else {
                continue;
            };
            let cost = self.cap(&other)?.and_then(|cap| cap.checked_mul(each)?.checked_mul(times));
            pieces.extend(cost.map(|cost| (covered, cost / ONE)));
        }
        Ok(cheapest(&tools, &pieces, &mut { MOST_COVERS }))
    }

    /// Whether `wide` takes in every allowed call to a tool that `narrow` does, as far as their `where` goes.
    fn picks_within(&self, tool: &str, narrow: &Sum<'_>, wide: &Sum<'_>) -> Answer<bool> {
        let (ours, theirs) = (narrow.calls.filter.as_ref(), wide.calls.filter.as_ref());
        // What must be sure for all of a call's agents does not follow from what holds for one.
        if sums::picks_within(ours, theirs) || theirs.is_some_and(|filter| filter.takes_unknown != Some(true)) {
            return Ok(sums::picks_within(ours, theirs));
        }
        let tests: Vec<_> = ours.into_iter().chain(theirs).flat_map(|filter| filter.tests_on(tool)).collect();
        let encoding = Encoding::new(self.context.plans, tool, &tests)?;
        if tests.iter().any(|test| !unchecked(&encoding, test).is_empty()) {
            return Ok(false);
        }
        let escapes = is_counted(&encoding, ours)?.without(&is_counted(&encoding, theirs)?);
        Ok(!encoding.is_possible(self.context.asker, &encoding.runs(0).and(&escapes))?)
    }

    /// A sum grows only when one of its calls is allowed. If none is allowed past N, it is never past N.
    fn cap(&self, sum: &Sum<'_>) -> Answer<Option<Units>> {
        if let Some(known) = self.caps.borrow().get(sum.subject) {
            return Ok(*known);
        }
        let mut cap = Some(0);
        for tool in self.running(&sum.calls.tools)? {
            let encoding = match &sum.calls.filter {
                Some(filter) => Rc::new(Encoding::new(self.context.plans, tool, &filter.tests_on(tool))?),
                None => self.context.encoding(tool)?,
            };
            let is_counted = is_counted(&encoding, sum.calls.filter.as_ref())?;
            let limits = lemmas::limits_of(&encoding, sum.subject).into_iter().cloned();
            let customs = encoding.customs().flat_map(|custom| custom.numbers.iter().cloned());
            let is_over = |most: &Number| Ok(encoding.maybe(bounded(sum.subject, Bound::Over, most))?.and(&is_counted));
            let own = self.least(&encoding, limits.chain(customs), is_over)?;
            cap = cap.zip(own).map(|(cap, own)| own.max(cap));
        }
        self.caps.borrow_mut().insert(sum.subject.clone(), cap);
        Ok(cap)
    }

    /// The most that an allowed call adds to a total. One that leaves the argument out adds nothing.
    fn bound(&self, tool: &str, path: &str) -> Answer<Option<Units>> {
        let key = (tool.to_owned(), path.to_owned());
        if let Some(known) = self.bounds.borrow().get(&key) {
            return Ok(*known);
        }
        // This encoding has only the arguments that the gate checks. Any other has no form, and so no bound.
        let encoding = self.context.encoding(tool)?;
        let is_over = |most: &Number| {
            Ok(encoding
                .maybe(exceeds(&encoding, path, Bound::Over, most))?
                .and(&encoding.maybe(lemmas::present(path))?))
        };
        let bound = self.least(&encoding, encoding.numbers().into_iter(), is_over)?;
        self.bounds.borrow_mut().insert(key, bound);
        Ok(bound)
    }

    /// The least number, from zero and near the `named` ones, that no allowed call may be over.
    fn least(
        &self,
        encoding: &Encoding<'_>,
        named: impl Iterator<Item = Number>,
        is_over: impl Fn(&Number) -> Answer<Formula>,
    ) -> Answer<Option<Units>> {
        let near = named.flat_map(|number| [number.minus(&1.into()), number]).chain([0.into()]);
        let near: BTreeSet<_> = near.filter(|number| *number >= 0.into()).collect();
        let tries = near.iter().filter_map(|most| Some((most.ten_thousandths()?, is_over(most).ok()?)));
        let tries: Vec<_> = tries.collect();
        let (mut rest, mut least) = (tries.as_slice(), None);
        while let Some((units, is_over)) = rest.get(rest.len() / 2) {
            if encoding.is_possible(self.context.asker, &encoding.runs(0).and(is_over))? {
                rest = &rest[rest.len() / 2 + 1..];
            } else {
                (rest, least) = (&rest[..rest.len() / 2], Some(Units::from(*units)));
            }
        }
        Ok(least)
    }
}

/// That a count or a total with this `where` takes in the call. The encoding must hold its tests.
pub(super) fn is_counted(encoding: &Encoding<'_>, filter: Option<&Filter>) -> Answer<Formula> {
    match filter.map(|filter| (filter.on(encoding.tool.full_name()), filter.takes_unknown)) {
        None => Ok(Formula::constant(true)),
        Some((None, _)) => Ok(Formula::constant(false)),
        Some((Some(when), Some(true))) => encoding.may_be(when, true, &|_| false),
        Some((Some(when), _)) => Ok(!encoding.may_be(when, false, &|_| false)?),
    }
}

/// The arguments of a test that the gate does not check, since no rule reads them.
pub(super) fn unchecked<'a>(encoding: &'a Encoding<'_>, test: &Test) -> Vec<&'a crate::catalog::Argument> {
    let read = test
        .claim
        .arguments(encoding.tool.full_name())
        .into_iter()
        .filter_map(|(path, each)| encoding.needs.arguments.get(path, each));
    read.filter(|argument| !encoding.is_checked(0, argument)).collect()
}

/// The claims of `was called` that look back over the whole session.
fn lasting<'a>(tests: &'a [&'a Test]) -> impl Iterator<Item = (&'a Claim, &'a Calls)> {
    tests.iter().filter_map(|test| match &test.claim {
        Claim::Called { calls, recency: None } => Some((&test.claim, calls)),
        _ => None,
    })
}

/// The least cost of pieces that cover all the tools, among the covers that the budget lets it try.
fn cheapest(tools: &BTreeSet<&str>, pieces: &[(BTreeSet<&str>, Units)], budget: &mut usize) -> Option<Units> {
    let Some(first) = tools.first() else { return Some(0) };
    let mut least = None;
    for (covered, cost) in pieces.iter().filter(|(covered, _)| covered.contains(first)) {
        if *budget == 0 {
            break;
        }
        *budget -= 1;
        let whole = cheapest(&(tools - covered), pieces, budget).and_then(|rest| rest.checked_add(*cost));
        least = least.into_iter().chain(whole).min();
    }
    least
}
