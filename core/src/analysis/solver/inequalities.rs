//! Linear inequalities over exact numbers: which of them contradict each other, and values that meet them all.
//!
//! Both come from Fourier-Motzkin elimination. It only adds up multiples of inequalities, so each conflict is a real one.

use std::collections::{BTreeMap, BTreeSet};

use crate::value::Number;

/// Past this many inequalities at one stage the rest are dropped, which can only lose conflicts.
const MOST_INEQUALITIES: usize = 2_000;

/// A constant, plus a multiple of each variable.
#[derive(Debug, Clone, Default)]
pub(super) struct Linear {
    pub(super) factors: BTreeMap<usize, Number>,
    pub(super) constant: Number,
}

/// That `form` is below zero, or at most zero.
#[derive(Debug, Clone)]
pub(super) struct Inequality {
    pub(super) form: Linear,
    pub(super) is_strict: bool,
    /// The comparisons that it follows from, each with whether it is taken as true.
    pub(super) from: BTreeMap<usize, bool>,
}

impl Linear {
    pub(super) fn times(&self, factor: &Number) -> Self {
        Self::default().plus(self, factor)
    }

    /// This, plus `factor` times the other.
    pub(super) fn plus(mut self, other: &Self, factor: &Number) -> Self {
        for (variable, theirs) in &other.factors {
            let own = self.factors.entry(*variable).or_default();
            *own = own.plus(&theirs.times(factor));
        }
        self.factors.retain(|_, factor| *factor != Number::default());
        Self { constant: self.constant.plus(&other.constant.times(factor)), ..self }
    }

    /// A variable that has no value counts as zero.
    fn at(&self, values: &BTreeMap<usize, Number>) -> Number {
        let parts = self.factors.iter().filter_map(|(variable, factor)| Some(values.get(variable)?.times(factor)));
        parts.fold(self.constant.clone(), |sum, part| sum.plus(&part))
    }
}

impl Inequality {
    fn holds_at(&self, values: &BTreeMap<usize, Number>) -> bool {
        let value = self.form.at(values);
        value.is_negative() || (!self.is_strict && value == Number::default())
    }

    /// The sum of multiples of two in which a variable cancels out. `None` if they take one comparison both ways.
    fn without(variable: usize, upper: &Self, lower: &Self) -> Option<Self> {
        upper.from.iter().all(|(id, holds)| lower.from.get(id).is_none_or(|theirs| theirs == holds)).then_some(())?;
        let (up, down) = (upper.form.factors.get(&variable)?, lower.form.factors.get(&variable)?);
        Some(Self {
            form: upper.form.times(&Number::default().minus(down)).plus(&lower.form, up),
            is_strict: upper.is_strict || lower.is_strict,
            from: upper.from.iter().chain(&lower.from).map(|(id, holds)| (*id, *holds)).collect(),
        })
    }
}

/// Each variable in the order of its elimination, with the inequalities that it was in; and those that are left.
fn eliminate(mut open: Vec<Inequality>) -> (Vec<(usize, Vec<Inequality>)>, Vec<Inequality>) {
    let mut stages = Vec::new();
    loop {
        let variables: BTreeSet<_> = open.iter().flat_map(|it| it.form.factors.keys().copied()).collect();
        let uses = |variable: &usize| open.iter().filter(|it| it.form.factors.contains_key(variable)).count();
        let Some(variable) = variables.into_iter().min_by_key(uses) else { return (stages, open) };
        let (with, mut rest): (Vec<_>, Vec<_>) =
            open.into_iter().partition(|it| it.form.factors.contains_key(&variable));
        let (lower, upper): (Vec<_>, Vec<_>) = with.iter().partition(|it| it.form.factors[&variable].is_negative());
        let sums =
            upper.iter().flat_map(|upper| lower.iter().filter_map(|lower| Inequality::without(variable, upper, lower)));
        // By Chernikov's rule, one that follows from more comparisons than this is implied by the others.
        let sums = sums.filter(|sum| sum.from.len() <= stages.len() + 2);
        let room = MOST_INEQUALITIES.saturating_sub(rest.len());
        rest.extend(sums.filter(|sum| !(sum.form.factors.is_empty() && sum.holds_at(&BTreeMap::new()))).take(room));
        stages.push((variable, with));
        open = rest;
    }
}

/// Sets of comparisons that cannot all come out as they say.
pub(super) fn conflicts(all: Vec<Inequality>) -> BTreeSet<BTreeMap<usize, bool>> {
    let (_, left) = eliminate(all);
    left.into_iter().filter(|it| !it.holds_at(&BTreeMap::new())).map(|it| it.from).collect()
}

/// Plain values that meet all the inequalities, if some are found.
pub(super) fn solution(all: Vec<Inequality>, is_whole: impl Fn(usize) -> bool) -> Option<BTreeMap<usize, Number>> {
    let (stages, _) = eliminate(all.clone());
    let (mut values, one) = (BTreeMap::new(), Number::from(1));
    for (variable, bounds) in stages.into_iter().rev() {
        let mut tries = vec![one.clone(), Number::default()];
        for (decimals, step) in
            [(0, one.clone()), (3, Number::parse("0.001")?)].into_iter().take(if is_whole(variable) { 1 } else { 2 })
        {
            for bound in &bounds {
                let edge = Number::default()
                    .minus(&bound.form.at(&values))
                    .floor_of_quotient(&bound.form.factors[&variable], decimals);
                tries.extend([edge.clone(), edge.plus(&step), edge.minus(&step)]);
            }
        }
        let fits = |value: Number| {
            values.insert(variable, value);
            bounds.iter().all(|bound| bound.holds_at(&values)).then_some(())
        };
        tries.into_iter().find_map(fits)?;
    }
    all.iter().all(|it| it.holds_at(&values)).then_some(values)
}
