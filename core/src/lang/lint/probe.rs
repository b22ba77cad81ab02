//! Compares conditions with no solver, by trying the values at and around their constants.
//!
//! A list is tried with one item. A test that Cedar has no operator for is tried as true and as false.

use crate::catalog::{Argument, Tool};
use crate::lang::ir::{Arguments, Attribute, Claim, Condition, Quantifier, Situation, Term, Test, Unread};
use crate::lang::ops;
use crate::principal::Principal;
use crate::truth::Truth;
use crate::value::{Number, Value};

/// Conditions with more constants, or more ways to combine their values, are not compared.
const MOST_CONSTANTS: usize = 48;
const MOST_ROWS: usize = 4_096;

/// Texts that no rule is likely to name.
const OTHER_TEXTS: [&str; 4] = ["zq", "/zq/zq", "https://zq.invalid/", "zq@zq.invalid"];

/// What some conditions come to for one choice of values.
pub(super) struct Row {
    pub(super) holds: Vec<bool>,
    /// Whether a number is below 1, where no condition names such a number but for zero.
    pub(super) is_below_range: bool,
}

/// What varies: the value of a subject, or else the truth of a claim.
#[derive(PartialEq)]
enum Variable<'a> {
    Subject(&'a Term, Option<Quantifier>),
    Claim(&'a Claim),
}

/// A row for each choice of values that leaves no condition unknown. `None` if there would be too many.
pub(super) fn rows(conditions: &[&Condition], tool: &Tool) -> Option<Vec<Row>> {
    let known = |truth: Truth| (truth != Truth::Unknown).then_some(truth == Truth::True);
    let row = |(truths, is_below_range): (Vec<Truth>, bool)| {
        Some(Row { holds: truths.into_iter().map(known).collect::<Option<_>>()?, is_below_range })
    };
    Some(truths(conditions, tool)?.into_iter().filter_map(row).collect())
}

/// For each choice of values, the truth of each condition, and whether a number is below the range.
pub(super) fn truths(conditions: &[&Condition], tool: &Tool) -> Option<Vec<(Vec<Truth>, bool)>> {
    let tests: Vec<_> = conditions.iter().flat_map(|condition| condition.tests()).collect();
    if tests.iter().map(|test| test.claim.terms().count().max(1)).sum::<usize>() > 2 * MOST_CONSTANTS {
        return None;
    }
    let mut variables: Vec<(Variable<'_>, Vec<&Test>)> = Vec::new();
    for test in tests {
        let variable = Variable::of(test);
        match variables.iter_mut().find(|(known, _)| *known == variable) {
            Some((_, tests)) => tests.push(test),
            None => variables.push((variable, vec![test])),
        }
    }
    let cases: Vec<_> = variables.iter().map(|(variable, tests)| variable.cases(tests, tool)).collect();
    let count =
        cases.iter().try_fold(1, |count: usize, cases| Some(count * cases.len()).filter(|it| *it <= MOST_ROWS))?;
    let row = |mut index: usize| {
        let (mut truths, mut is_below_range) = (Vec::new(), false);
        for ((_, tests), cases) in variables.iter().zip(&cases) {
            let (of_tests, is_below) = &cases[index % cases.len()];
            index /= cases.len();
            truths.extend(tests.iter().zip(of_tests));
            is_below_range |= is_below;
        }
        let of_test =
            |test: &Test| truths.iter().find(|(own, _)| std::ptr::eq(**own, test)).map_or(Truth::Unknown, |it| *it.1);
        (conditions.iter().map(|condition| condition.truth(&of_test)).collect(), is_below_range)
    };
    Some((0..count).map(row).collect())
}

/// Whether a test is tried on values, and not just as true and false.
pub(super) fn is_tried_on_values(test: &Test) -> bool {
    matches!(Variable::of(test), Variable::Subject(..))
}

impl<'a> Variable<'a> {
    fn of(test: &'a Test) -> Self {
        match &test.claim {
            Claim::Value { quantifier: quantifier @ (None | Some(Quantifier::Every)), subject, predicate }
                if predicate.op.is_native()
                    && predicate.op != ops::PRESENT
                    && *subject != Term::Agent(Attribute::Role)
                    && predicate.constants().is_some() =>
            {
                Self::Subject(subject, *quantifier)
            }
            claim => Self::Claim(claim),
        }
    }

    /// Each different way in which its tests can come out together, and whether that takes a number below the range.
    fn cases(&self, tests: &[&Test], tool: &Tool) -> Vec<(Vec<Truth>, bool)> {
        let Self::Subject(subject, quantifier) = self else {
            let case = |holds: bool| (tests.iter().map(|test| (holds != test.negated).into()).collect(), false);
            return vec![case(true), case(false)];
        };
        let agent = Principal::new("agent").with_attribute("home", "/zq/home").with_attribute("cwd", "/zq/cwd");
        let (arguments, args) = (Arguments::default(), Value::Null);
        let call = Situation::new(tool, &arguments, &args, &agent, &Unread);
        let numbers =
            || tests.iter().flat_map(|test| test.claim.terms()).filter_map(|term| term.constant()?.as_number());
        let (zero, one) = (Number::from(0), Number::from(1));
        let names_small = numbers().any(|number| *number < one && *number != zero);
        let mut cases = Vec::new();
        for value in values(subject, quantifier.is_some(), tests, tool) {
            let is_negative = value.as_number().is_some_and(Number::is_negative);
            let truth = |test: &&Test| match !test.doubted.is_empty() && is_negative {
                true => Truth::False,
                false => call.truth(&test.about(None, Term::Constant(value.clone()))),
            };
            let is_below_range = !names_small && value.as_number().is_some_and(|number| *number < one);
            let case = (tests.iter().map(truth).collect(), is_below_range);
            if !cases.contains(&case) {
                cases.push(case);
            }
        }
        cases
    }
}

fn values(subject: &Term, each: bool, tests: &[&Test], tool: &Tool) -> Vec<Value> {
    let argument = if let Term::Argument(path) = subject { Argument::resolve(tool, path, each).ok() } else { None };
    let level = argument.map(|argument| argument.end);
    let (mut values, mut texts) = (Vec::new(), Vec::new());
    for predicate in tests.iter().filter_map(|test| test.claim.predicate()) {
        for constant in predicate.operands().filter_map(Term::constant) {
            let samples = predicate.op.samples(constant, level.as_ref());
            texts.extend(
                samples.first().and_then(Value::as_text).map(str::to_owned).filter(|_| !ops::is_equality(predicate.op)),
            );
            values.extend(samples);
        }
    }
    // One text can pass two tests, as `/srv/a.md` is inside a folder and has a name.
    texts.truncate(6);
    for (first, second) in texts.iter().flat_map(|first| texts.iter().map(move |second| (first, second))) {
        values.extend(["", "/"].map(|between| Value::from(format!("{first}{between}{second}"))));
    }
    if values.iter().any(|value| value.as_text().is_some()) {
        values.extend(OTHER_TEXTS.map(Value::from));
    }
    values
}
