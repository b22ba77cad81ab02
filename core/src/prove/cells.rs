//! The cells of a test: a call from each region in which its value is constant.
//!
//! They come from the clause and the catalog, never from a policy's text. Cedar sees a term that the gate works out only as
//! its value, and a test that the gate decides only as its outcome. So cells supply those outright, and reach them all.

use super::sample::Sample;
use crate::catalog::{Kind, Level, Tool};
use crate::lang::ir::Arguments;
use crate::lang::ir::{Claim, ClockPart, DAYS, Held, Predicate, Term, Test};
use crate::lang::ops;
use crate::truth::Truth;
use crate::value::Value;

const TRUTHS: [Truth; 3] = [Truth::True, Truth::False, Truth::Unknown];

/// Of a longer list, this many values from each end are probed. Cedar builds the whole list for
/// each, and that the list is the sentence's own is shown by comparing the two.
const ENDS_OF_LIST: usize = 32;

/// Valid calls that differ from `base` in what the test reads. `arguments` must hold all of that.
pub(crate) fn of_test(test: &Test, tool: &Tool, arguments: &Arguments, base: &Sample) -> Vec<Sample> {
    let cells = Cells { tool, arguments };
    let mut base = base.clone();
    let read = test.claim.arguments(tool.full_name());
    for (path, each) in read.iter().copied() {
        if let Some(argument) = arguments.get(path, each) {
            base.put(&argument.segments, &[argument.end.example()]);
        }
    }
    base.repair(arguments);
    let scopes: Vec<_> = test.claim.terms().filter_map(|term| term.aggregate()?.per.attribute()).collect();
    scopes.iter().for_each(|attribute| base.set_attribute(attribute, Some("text")));
    let mut samples = match &test.claim {
        Claim::Value { quantifier, subject, predicate } => {
            cells.of_value(quantifier.is_some(), subject, predicate, &mut base)
        }
        Claim::Labelled(labels) => {
            let labelled = |(label, truth): (&str, Truth)| {
                base.with(|sample| sample.past.labels = vec![(label.to_owned(), truth)])
            };
            let labels = ends(labels).map(String::as_str).chain(["another label"]);
            labels.flat_map(|label| [(label, Truth::True), (label, Truth::Unknown)]).map(labelled).collect()
        }
        Claim::Called { .. } => TRUTHS.map(|truth| base.with(|sample| sample.past.was_called = truth)).into(),
        Claim::Passes(_) => TRUTHS.map(|truth| base.with(|sample| sample.past.passes = truth)).into(),
    };
    samples.extend(scopes.iter().map(|attribute| base.with(|sample| sample.set_attribute(attribute, None))));
    for argument in read.into_iter().filter_map(|(path, each)| arguments.get(path, each)) {
        let prefixes = (1..=argument.segments.len()).map(|length| &argument.segments[..length]);
        for segments in prefixes.filter(|segments| segments.last().is_some_and(|segment| segment.may_be_absent())) {
            samples.extend([false, true].map(|as_null| base.with(|sample| sample.cut(segments, as_null))));
        }
    }
    samples.iter_mut().for_each(|sample| sample.repair(arguments));
    samples.retain(|sample| arguments.check(&sample.args).is_ok());
    samples
}

struct Cells<'a> {
    tool: &'a Tool,
    arguments: &'a Arguments,
}

impl Cells<'_> {
    fn of_value(&self, each: bool, subject: &Term, predicate: &Predicate, base: &mut Sample) -> Vec<Sample> {
        let level = self.level(subject, each);
        let operands: Vec<_> = predicate.operands().collect();
        let limits: Vec<_> =
            ends(&operands).map(|operand| self.fix(operand, predicate, level.as_ref(), base)).collect();
        let mut values: Vec<_> = limits.iter().flat_map(|limit| predicate.op.samples(limit, level.as_ref())).collect();
        values.extend(predicate.op.samples_at(base.past.now, predicate));
        values.extend(level.iter().flat_map(|level| ends(level.choices.as_deref().unwrap_or_default()).cloned()));
        if let Some(category) = ops::spelling::category(subject, predicate, self.tool) {
            values.extend(
                limits
                    .iter()
                    .filter_map(Value::as_text)
                    .take(1)
                    .flat_map(|text| ops::spelling::samples(category, text)),
            );
        }
        // A negative value may make a bound unknown, whatever its number.
        if matches!(subject, Term::Argument(_)) && predicate.op.holds_below_zero().is_some() {
            values.extend(ops::around_zero(level.as_ref()));
        }
        match &level {
            Some(level) if values.is_empty() => values.push(level.example()),
            // A returned field may be of any type.
            None => values.extend(["text".into(), 1.into(), true.into()]),
            Some(_) => {}
        }
        let mut lists: Vec<Vec<Value>> = values.chunks(1).map(<[Value]>::to_vec).collect();
        if each {
            lists.extend(values.windows(2).map(<[Value]>::to_vec));
            lists.extend(values.iter().map(|value| vec![value.clone(), Value::Null]).chain([Vec::new()]));
        }
        let mut samples: Vec<_> =
            lists.iter().map(|values| base.with(|sample| self.place(subject, each, values, sample))).collect();
        let sides = std::iter::once(subject).filter(|it| it.is_measure()).chain(predicate.operands());
        let amounts = sides.flat_map(|side| side.amounts(Some(self.tool.full_name())));
        let mut signs = Vec::new();
        for amount in amounts.filter_map(|(path, each)| self.arguments.get(path, each)) {
            signs.extend(
                ops::around_zero(Some(&amount.end)).map(|it| base.with(|sample| sample.put(&amount.segments, &[it]))),
            );
        }
        for base in &signs {
            samples.extend(lists.iter().map(|values| base.with(|sample| self.place(subject, each, values, sample))));
        }
        let is_held_by_cedar = |operand: &Term| operand.constant().is_some() || matches!(operand, Term::Agent(_));
        let is_compared_by_cedar = predicate.op.is_native() && predicate.operands().all(is_held_by_cedar);
        if !is_compared_by_cedar && !predicate.op.inspects() {
            let placed = std::iter::once(&*base)
                .chain(&signs)
                .map(|it| it.with(|sample| self.place(subject, each, &lists[0], sample)));
            samples.extend(
                placed.flat_map(|sample| TRUTHS.map(|truth| sample.with(|sample| sample.past.truth = Some(truth)))),
            );
        }
        if predicate.sources().next().is_some() {
            samples = samples
                .iter()
                .flat_map(|sample| TRUTHS.map(|truth| sample.with(|sample| sample.past.came_from = truth)))
                .collect();
        }
        // What a parser or a scan finds is supplied, whatever the text.
        if let Some(question) = base.situation(self.tool, self.arguments).operands(predicate).question() {
            let found = |sample: &Sample| {
                TRUTHS.map(|truth| sample.with(|sample| sample.past.content.push((question.clone(), truth))))
            };
            samples = samples.iter().flat_map(found).collect();
        }
        // So is what symbolic links make of a path, both of one that matches as written and of one that does not.
        if predicate.op.follows_links() {
            let linked = |sample: &Sample| TRUTHS.map(|truth| sample.with(|sample| sample.past.linked = Some(truth)));
            let matches = |sample: &&Sample| {
                let call = sample.situation(self.tool, self.arguments);
                let operands = call.operands(predicate);
                let holds =
                    |held: &Held<'_>| held.given().map(|value| predicate.op.holds(value, &operands, &call).truth);
                call.values(each, subject).first().and_then(holds) == Some(Truth::True)
            };
            let both = [samples.iter().find(matches), samples.iter().find(|sample| !matches(sample))];
            let linked: Vec<_> = both.into_iter().flatten().flat_map(linked).collect();
            samples.extend(linked);
        }
        if !matches!(subject, Term::Argument(_)) {
            samples.extend(self.without_value(subject, base));
        }
        let given = samples.first().cloned().unwrap_or_else(|| base.clone());
        if std::iter::once(subject).chain(predicate.operands()).any(|term| !term.all_returned().is_empty()) {
            samples.push(given.with(|sample| sample.past.is_stale = true));
        }
        let variable = ends(&operands).filter(|operand| operand.constant().is_none());
        samples.extend(variable.filter_map(|operand| self.without_value(operand, &given)));
        samples
    }

    /// A sample in which a term has no value, unless that could never be so. Other policies may rely on its having one.
    fn without_value(&self, term: &Term, base: &Sample) -> Option<Sample> {
        let lacking = match term {
            Term::Length(of) if of.argument().is_none() => of,
            // These lack a value only where the call lacks an argument or the agent an attribute.
            Term::Links(_) | Term::Found { .. } | Term::Length(_) | Term::Aggregate(_) => return None,
            _ => term,
        };
        Some(base.with(|sample| sample.set(lacking, None, self.arguments)))
    }

    /// The type of the subject's values; a returned field has none.
    fn level(&self, subject: &Term, each: bool) -> Option<Level> {
        let kind = match subject {
            Term::Argument(path) => return self.arguments.get(path, each).map(|argument| argument.end.clone()),
            Term::Clock(clock) if clock.part == ClockPart::Day => {
                return Some(Level { kind: Kind::Text, nullable: false, choices: Some(DAYS.map(Value::from).into()) });
            }
            Term::Links(_) | Term::Category(_) | Term::Found { .. } | Term::Agent(_) | Term::Clock(_) => Kind::Text,
            _ if subject.is_count() => Kind::Integer,
            _ if subject.is_measure() => Kind::Number,
            _ => return None,
        };
        Some(Level { kind, nullable: false, choices: None })
    }

    /// Changes a sample so that the subject holds these values.
    fn place(&self, subject: &Term, each: bool, values: &[Value], sample: &mut Sample) {
        let first = values.first().cloned().unwrap_or_default();
        let mut put = |path: &str, values: &[Value]| {
            self.arguments.get(path, each).into_iter().for_each(|argument| sample.put(&argument.segments, values))
        };
        match subject {
            Term::Argument(path) | Term::Found { argument: Some(path), .. } => put(path, values),
            Term::Found { category, argument: None } => sample.put_undeclared(self.tool, *category, values),
            Term::Links(path) => {
                let link = |text: &str| {
                    if text.contains("://") { text.to_owned() } else { format!("https://example.com/{text}") }
                };
                put(path, &[values.iter().filter_map(Value::as_text).map(link).collect::<Vec<_>>().join(" ").into()]);
            }
            Term::Length(_) | Term::Aggregate(_) => {
                if let Term::Length(of) = subject
                    && of.argument().is_none()
                {
                    sample.set(of, Some("text".into()), self.arguments);
                }
                let measured = sample
                    .situation(self.tool, self.arguments)
                    .one(subject)
                    .given()
                    .and_then(Value::as_number)
                    .cloned();
                let Some(lacking) = first.as_number().zip(measured).map(|(wanted, measured)| wanted.minus(&measured))
                else {
                    return;
                };
                let past = &mut sample.past;
                match subject {
                    Term::Length(_) => {
                        past.extra_length = past.extra_length.saturating_add(lacking.as_i64().unwrap_or(0))
                    }
                    _ => past.so_far = past.so_far.plus(&lacking),
                }
            }
            _ => sample.set(subject, Some(if each { Value::List(values.to_vec()) } else { first }), self.arguments),
        }
    }

    /// The value of an operand. One that is known only when a call is made is given a value in `base`.
    fn fix(&self, operand: &Term, predicate: &Predicate, level: Option<&Level>, base: &mut Sample) -> Value {
        let value = operand.constant().cloned().unwrap_or_else(|| match predicate.op.sample_operand(level) {
            Value::Text(_) if operand.is_measure() => 1.into(),
            value => value,
        });
        base.set(operand, Some(value.clone()), self.arguments);
        value
    }
}

pub(super) fn ends<T>(list: &[T]) -> impl Iterator<Item = &T> {
    let (head, rest) = list.split_at(list.len().min(ENDS_OF_LIST));
    head.iter().chain(&rest[rest.len().saturating_sub(ENDS_OF_LIST)..])
}
