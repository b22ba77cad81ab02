//! What holds of any count or total, whatever the rules allow.

use std::ops::Deref;

use super::encoding::{Encoding, bounded, said};
use super::lemmas::{are_given, exceeds, limits_of, names, present};
use super::logic::{Answer, Formula};
use crate::cedar::facts::Fact;
use crate::expr::Expr;
use crate::lang::ir::{Aggregate, Aggregated, Conversion, Filter, Predicate, Scalar, Term};
use crate::lang::ops::{self, Bound};
use crate::value::Number;

/// A count or a total, with the term that it is.
#[derive(Clone, Copy)]
pub(super) struct Sum<'a> {
    pub(super) subject: &'a Term,
    aggregate: &'a Aggregate,
}

impl Deref for Sum<'_> {
    type Target = Aggregate;

    fn deref(&self) -> &Aggregate {
        self.aggregate
    }
}

impl<'a> Sum<'a> {
    pub(super) fn new(subject: &'a Term) -> Option<Self> {
        Some(Self { subject, aggregate: subject.aggregate()? })
    }

    /// Those that the encoding holds as numbers.
    pub(super) fn all(encoding: &'a Encoding<'_>) -> Vec<Self> {
        let measured = |fact: &'a Fact| if let Fact::Measure { of, .. } = fact { Self::new(of) } else { None };
        encoding.needs.facts.values().filter_map(|declared| measured(&declared.fact)).collect()
    }

    /// The least and the most that the call itself adds to a count of calls.
    pub(super) fn own_shares(&self, encoding: &Encoding<'_>) -> (Number, Number) {
        let may_count = self.of == Aggregated::Calls && self.takes_in(encoding.tool.full_name());
        (i64::from(may_count && self.calls.filter.is_none()).into(), i64::from(may_count).into())
    }

    fn fact_name(&self) -> String {
        let read_as = Conversion::Plain(if self.subject.is_count() { Scalar::Long } else { Scalar::Decimal });
        Fact::Measure { of: self.subject.clone(), read_as }.name()
    }
}

/// Whether the words alone show that `wide` picks every call that `narrow` does.
pub(super) fn picks_within(narrow: Option<&Filter>, wide: Option<&Filter>) -> bool {
    wide.is_none_or(|wide| {
        narrow.is_some_and(|it| it.words() == wide.words() && it.takes_unknown <= wide.takes_unknown)
    })
}

pub(super) fn lemmas(encoding: &Encoding<'_>) -> Answer<Vec<Formula>> {
    let (sums, mut found) = (Sum::all(encoding), Vec::new());
    for sum in &sums {
        found.extend(of_one(encoding, sum)?);
    }
    // A sum over some of another's calls is no greater, and rounding keeps the order.
    for (part, whole) in sums.iter().flat_map(|part| sums.iter().map(move |whole| (part, whole))) {
        let mut tools = encoding.plans.iter().flat_map(|plan| names(&part.calls.tools, &plan.catalog));
        if part.subject != whole.subject
            && part.of == whole.of
            && part.only_successes >= whole.only_successes
            && part.only_checked >= whole.only_checked
            && part.calls.is_keyed_within(&whole.calls)
            && picks_within(part.calls.filter.as_ref(), whole.calls.filter.as_ref())
            && whole.per.needed_to_hold(&part.per) == Some(1)
            && tools.all(|tool| whole.calls.tools.contains(tool))
        {
            let names = [part, whole].map(Sum::fact_name);
            let [less, more] = names.each_ref().map(|name| Expr::context("facts").get(name));
            let is_greater =
                if part.subject.is_count() { less.infix(">", more) } else { less.method("greaterThan", more) };
            let known = names.iter().map(|name| Expr::context("facts").has(name));
            found.push(encoding.expr(0, Expr::and(known.chain([is_greater]).collect()).negated())?);
        }
    }
    Ok(found)
}

fn of_one(encoding: &Encoding<'_>, sum: &Sum<'_>) -> Answer<Vec<Formula>> {
    // No share is negative, and a sum is known only where the call and its agent have all that it goes by.
    let (least, _) = sum.own_shares(encoding);
    let is_known = encoding.surely(bounded(sum.subject, Bound::AtLeast, &least))?;
    let is_set = |attribute| said(&Term::Agent(attribute), Predicate { op: ops::PRESENT, lists: Vec::new() });
    let has_attribute = sum.per.attribute().cloned().map(|it| encoding.surely(is_set(it))).transpose()?;
    let has_keys = Formula::all(has_attribute.into_iter().chain([are_given(encoding, &sum.calls.same)?]));
    let mut found = vec![!encoding.surely(bounded(sum.subject, Bound::Under, &least))?, is_known.implies(&has_keys)];

    let Some((path, each)) = sum.argument().filter(|_| sum.takes_in(encoding.tool.full_name())) else {
        found.push(has_keys.implies(&is_known));
        return Ok(found);
    };
    if encoding.needs.arguments.get(path, each).is_none_or(|argument| argument.is_many()) {
        return Ok(found);
    }
    let is_given = encoding.surely(present(path))?;
    found.push(has_keys.and(&is_given).implies(&is_known));
    if sum.calls.filter.is_some() {
        return Ok(found);
    }
    found.push(is_known.implies(&is_given));
    // A total is at least this call's value. Cedar cannot compare an integer with a decimal, so that is said at each
    // limit, where rounding changes no comparison.
    for limit in limits_of(encoding, sum.subject).into_iter().filter(|_| sum.summed().is_some()) {
        for bound in [Bound::Over, Bound::AtLeast] {
            let by_itself = encoding.surely(exceeds(encoding, path, bound, limit))?.and(&is_known);
            found.push(by_itself.implies(&encoding.surely(bounded(sum.subject, bound, limit))?));
        }
    }
    Ok(found)
}
