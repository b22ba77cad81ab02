//! Lemmas on comparisons of several terms, such as `a plus b is at most c`.
//!
//! Cedar sees each such comparison as a fact of its own. These lemmas rule out each way for the facts to come out that no
//! numbers allow. A product of two terms that are no constants counts as one more variable.

use std::sync::Arc;

use super::encoding::{Encoding, said};
use super::inequalities::{self, Inequality, Linear};
use super::logic::{Answer, Formula};
use crate::catalog::Kind;
use crate::lang::ir::{Arguments, Claim, Operation, Term, Test};
use crate::lang::ops::{self, Bound};
use crate::plan::Plan;
use crate::truth::Truth;
use crate::value::Number;

/// Comparisons beyond this many, for one tool, get no lemmas.
const MOST_COMPARISONS: usize = 48;

/// The comparisons of numbers that bear on each other.
pub(super) struct Comparisons<'a> {
    arguments: &'a Arguments,
    variables: Vec<Term>,
    /// Each is one bound. The first say that a variable is at least zero, in the variables' order.
    bounds: Vec<Claim>,
    /// The tests that are two bounds at once, with those two.
    doubles: Vec<(Claim, [Claim; 2])>,
}

impl<'a> Comparisons<'a> {
    /// Those that have arithmetic or several terms, and the plain bounds on the same terms.
    pub(super) fn among(tests: &[&Test], arguments: &'a Arguments, plans: &[Arc<Plan>]) -> Self {
        let mut all = Self { arguments, variables: Vec::new(), bounds: Vec::new(), doubles: Vec::new() };
        let hides = plans.iter().any(|plan| !plan.session.redacted_tools.is_empty());
        let split: Vec<_> =
            tests.iter().filter_map(|test| Some((&test.claim, all.split(&test.claim, hides)?))).collect();
        let is_compound = |claim: &Claim| {
            claim.sides().any(|side| matches!(side, Term::Arithmetic(..)))
                || claim.sides().filter(|it| it.constant().is_none()).count() > 1
        };
        let compound: Vec<_> = split.iter().filter(|(claim, _)| is_compound(claim)).take(MOST_COMPARISONS).collect();
        for side in compound.iter().flat_map(|(claim, _)| claim.sides()) {
            all.form(side);
        }
        all.bounds = all.variables.iter().map(|it| said(it, Bound::AtLeast.predicate(0.into()))).collect();
        let is_related =
            |claim: &Claim| !is_compound(claim) && claim.subject().is_some_and(|it| all.variables.contains(it));
        let plain: Vec<_> = split.iter().filter(|(claim, _)| is_related(claim)).take(MOST_COMPARISONS).collect();
        for (claim, bounds) in compound.into_iter().chain(plain) {
            if let [low, high] = &bounds[..] {
                all.doubles.push(((*claim).clone(), [low.clone(), high.clone()]));
            }
            for bound in bounds {
                if !all.bounds.contains(bound) {
                    all.bounds.push(bound.clone());
                }
            }
        }
        all
    }

    /// The claims that the lemmas speak of, for an encoding to hold.
    pub(super) fn claims(self) -> impl Iterator<Item = Claim> + use<> {
        self.bounds.into_iter()
    }

    /// Values of the variables that give the tests these truths, where some are found.
    pub(super) fn values(mut self, truths: &[(&Test, Truth)]) -> Vec<(Term, Number)> {
        // A value that is not between two ends may lie above them or below. No value is negative unless it must be.
        for (side, are_unsigned) in [(1, true), (0, true), (1, false), (0, false)] {
            let mut wanted: Vec<_> = (0..self.variables.len()).filter(|_| are_unsigned).map(|id| (id, true)).collect();
            for (test, truth) in truths.iter().filter(|(_, truth)| *truth != Truth::Unknown) {
                let holds = (*truth == Truth::True) != test.negated;
                let bounds = match self.doubles.iter().find(|(claim, _)| *claim == test.claim) {
                    Some((_, both)) if holds => &both[..],
                    Some((_, both)) => &both[side..=side],
                    None => std::slice::from_ref(&test.claim),
                };
                wanted.extend(
                    bounds.iter().filter_map(|it| Some((self.bounds.iter().position(|own| own == it)?, holds))),
                );
            }
            let all = wanted.into_iter().filter_map(|(id, holds)| self.inequality(id, holds)).collect();
            if let Some(values) = inequalities::solution(all, |variable| self.is_whole(variable)) {
                return values.into_iter().map(|(variable, value)| (self.variables[variable].clone(), value)).collect();
            }
        }
        Vec::new()
    }

    /// The one or two bounds that a claim amounts to, if it compares numbers.
    fn split(&self, claim: &Claim, hides: bool) -> Option<Vec<Claim>> {
        let Claim::Value { quantifier: None, subject, predicate } = claim else { return None };
        let is_number =
            |term: &Term| term.is_measure() || term.number().is_some() || self.kind(term).is_some_and(Kind::is_numeric);
        // A database compares a redacted number by its digest, which shows equality and no order.
        let may_be_hidden = hides && claim.sides().any(|side| side.returned().is_some());
        let (low, high) = match predicate.operands().collect::<Vec<_>>()[..] {
            _ if Bound::of(predicate.op).is_some() => return Some(vec![claim.clone()]),
            [low, high] if predicate.op == ops::BETWEEN => (low, high),
            [other] if ops::is_equality(predicate.op) && claim.sides().any(is_number) && !may_be_hidden => {
                (other, other)
            }
            _ => return None,
        };
        Some(vec![
            said(subject, Bound::AtLeast.against(low.clone())),
            said(subject, Bound::AtMost.against(high.clone())),
        ])
    }

    /// A term as a sum of multiples of variables. Each new one is added to the list.
    fn form(&mut self, term: &Term) -> Linear {
        if let Some(number) = term.number() {
            return Linear { constant: number.clone(), ..Linear::default() };
        }
        if let Term::Arithmetic(operation, sides) = term {
            match (operation, sides[0].number(), sides[1].number()) {
                (Operation::Plus, ..) => return self.form(&sides[0]).plus(&self.form(&sides[1]), &1.into()),
                (Operation::Minus, ..) => return self.form(&sides[0]).plus(&self.form(&sides[1]), &(-1).into()),
                (Operation::PercentOf, Some(percentage), _) => {
                    return self.form(&sides[1]).times(&percentage.percent());
                }
                (Operation::Times, Some(factor), _) => return self.form(&sides[1]).times(factor),
                (Operation::Times, _, Some(factor)) => return self.form(&sides[0]).times(factor),
                _ => {}
            }
        }
        let variable = self.variables.iter().position(|known| known == term).unwrap_or_else(|| {
            self.variables.push(term.clone());
            self.variables.len() - 1
        });
        Linear { factors: [(variable, 1.into())].into(), ..Linear::default() }
    }

    /// What it says of the variables that a bound is true, or false.
    fn inequality(&mut self, id: usize, holds: bool) -> Option<Inequality> {
        let claim = self.bounds[id].clone();
        let (bound, limit) = (Bound::of(claim.predicate()?.op)?, claim.predicate()?.operands().next()?);
        let is_below = matches!(bound, Bound::AtMost | Bound::Under) == holds;
        let is_strict = matches!(bound, Bound::Under | Bound::Over) == holds;
        let difference = self.form(claim.subject()?).plus(&self.form(limit), &(-1).into());
        let mut form = difference.times(&if is_below { 1 } else { -1 }.into());
        // A whole number below zero is at most -1.
        let is_whole =
            form.constant.is_whole() && form.factors.iter().all(|(id, it)| it.is_whole() && self.is_whole(*id));
        form.constant = form.constant.plus(&i64::from(is_strict && is_whole).into());
        Some(Inequality { form, is_strict: is_strict && !is_whole, from: [(id, holds)].into() })
    }

    /// The variables that a claim reads, though their multiples may cancel out.
    fn read_by(&self, term: &Term) -> Vec<usize> {
        match (self.variables.iter().position(|known| known == term), term) {
            (None, Term::Arithmetic(_, sides)) => sides.iter().flat_map(|side| self.read_by(side)).collect(),
            (variable, _) => variable.into_iter().collect(),
        }
    }

    fn is_whole(&self, variable: usize) -> bool {
        self.variables[variable].is_count() || self.kind(&self.variables[variable]) == Some(Kind::Integer)
    }

    fn kind(&self, term: &Term) -> Option<Kind> {
        if let Term::Argument(path) = term { Some(self.arguments.get(path, false)?.end.kind) } else { None }
    }
}

pub(super) fn lemmas(encoding: &Encoding<'_>) -> Answer<Vec<Formula>> {
    let mut all = encoding.comparisons();
    let sides = |claim: &Claim| Answer::Ok([encoding.surely_not(claim.clone())?, encoding.surely(claim.clone())?]);
    // A bound on a term that is no number has no outcome but unknown.
    let is_never_missing =
        |claim: &Claim, fails: &Formula| Answer::Ok(encoding.maybe(claim.clone())?.iff(&!fails.clone()));
    let outcomes = all.bounds.iter().map(sides).collect::<Answer<Vec<_>>>()?;
    let is_known = |id: usize| Formula::any(outcomes[id].clone());
    let mut found = Vec::new();
    for (id, claim) in all.bounds.iter().enumerate() {
        let read = claim.sides().flat_map(|side| all.read_by(side));
        found.extend([is_known(id).iff(&Formula::all(read.map(is_known))), is_never_missing(claim, &outcomes[id][0])?]);
    }
    for (claim, [low, high]) in &all.doubles {
        let ([fails, holds], [is_below, has_low], [is_above, has_high]) = (sides(claim)?, sides(low)?, sides(high)?);
        found.push(is_never_missing(claim, &fails)?);
        found.extend([holds.iff(&has_low.and(&has_high)), fails.iff(&Formula::any([is_below, is_above]))]);
    }
    let both = (0..all.bounds.len()).flat_map(|id| [(id, false), (id, true)]);
    for conflict in inequalities::conflicts(both.filter_map(|(id, holds)| all.inequality(id, holds)).collect()) {
        found.push(!Formula::all(conflict.into_iter().map(|(id, holds)| outcomes[id][usize::from(holds)].clone())));
    }
    Ok(found)
}
