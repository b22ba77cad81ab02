//! From the solver's model to a call that a person could make.
//!
//! A model gives facts, such as a URL's host, and not the arguments behind them. So it is read as a
//! value for each test, and a call is changed step by step until its tests have those values.

use std::collections::BTreeSet;

use cedar_policy::{EvalResult, Expression};
use cedar_policy_symcc::Env;

use super::encoding::{self, Encoding, LABELS, MAYBE, SURELY, bounded};
use super::examples;
use super::full_history::FullHistory;
use super::lemmas;
use super::logic::{Answer, Asker, Formula};
use super::near;
use super::sums::Sum;
use super::terms::{self, LONGEST_LIST, LONGEST_VALUE, of_length};
use super::trace::{Event, TraceStep};
use crate::catalog::{Argument, Kind};
use crate::cedar::facts::Fact;
use crate::expr::Expr;
use crate::lang::ir::Content;
use crate::lang::ir::Conversion;
use crate::lang::ir::{Claim, Derivation, OperandType, Term, Test};
use crate::lang::ops;
use crate::lang::ops::Bound;
use crate::principal::Principal;
use crate::prove::cells;
use crate::prove::sample::Sample;
use crate::truth::Truth;
use crate::value::{Number, Value};

/// The most tests that an example is fitted to, and the most passes over them.
const MOST_TESTS: usize = 64;
const MOST_PASSES: usize = 3;
const MOST_NUMBERS: usize = 16;

/// An argument's path, and the value that it must have.
pub(super) type Pin = (String, Value);

/// A call as the solver found it.
pub(super) struct Model {
    /// Each test with its draft's place and its value.
    pub(super) truths: Vec<(usize, Test, Truth)>,
    agent: Principal,
    input: Value,
    facts: Value,
}

impl Model {
    /// A model of the formula that needs as little as it can: no role, no history, nothing unknown.
    pub(super) fn find(encoding: &Encoding<'_>, asker: &Asker, formula: &Formula) -> Answer<Option<Self>> {
        let (mut tests, mut preferred) = (encoding.tests.clone(), Vec::new());
        preferences(encoding, &mut tests, &mut preferred)?;
        let mut model = encoding.model(asker, &formula.and(&Formula::all(preferred.clone())))?;
        if model.is_none() && encoding.is_possible(asker, formula)? {
            let mut formula = formula.clone();
            keep_most(encoding, asker, &mut formula, &preferred)?;
            model = encoding.model(asker, &formula)?;
        }
        model.map(|model| Self::read(encoding, &model, tests)).transpose()
    }

    /// That the tests have these values again.
    pub(super) fn formula(&self, encoding: &Encoding<'_>) -> Answer<Formula> {
        let each = |(side, test, truth): &(usize, Test, Truth)| {
            let (surely, maybe) = (encoding.test(*side, test, SURELY)?, encoding.test(*side, test, MAYBE)?);
            Ok(match truth {
                Truth::True => surely,
                Truth::Unknown => maybe.without(&surely),
                Truth::False => !maybe,
            })
        };
        self.truths.iter().map(each).collect::<Answer<Vec<_>>>().map(Formula::all)
    }

    /// A call whose tests come as near as can be to their values. It starts from plain values, or else from the model's.
    pub(super) fn sample(&self, encoding: &Encoding<'_>, from_model: bool, pins: &[Pin]) -> Sample {
        let arguments = &encoding.needs.arguments;
        let mut best = Sample::plain(encoding.tool, arguments);
        for argument in
            encoding.tool.fields().needed().filter_map(|name| Argument::resolve(encoding.tool, name, false).ok())
        {
            if best.args.get(&argument.path) == Some(&Value::Null) {
                best.put(&argument.segments, &[argument.end.example()]);
            }
        }
        if self.truths.iter().any(|(_, test, _)| has_relative_folder(test)) {
            best.agent = best.agent.with_attribute("cwd", "/work").with_attribute("home", "/home/agent");
        }
        if from_model {
            arguments.iter().for_each(|(argument, _)| self.take_input(argument, &mut best));
            best.agent.attributes.extend(self.agent.attributes.clone());
            if !self.agent.id.is_empty() {
                best.agent.id.clone_from(&self.agent.id);
            }
        }
        let pinned =
            pins.iter().filter_map(|(path, value)| Some((Argument::resolve(encoding.tool, path, true).ok()?, value)));
        let pinned: Vec<_> = pinned.collect();
        let settled = |mut sample: Sample| {
            pinned.iter().for_each(|(argument, value)| sample.put(&argument.segments, std::slice::from_ref(value)));
            (sample.agent.roles, sample.agent.task) = (self.agent.roles.clone(), self.agent.task.clone());
            sample.make_real();
            sample.repair(arguments);
            sample
        };
        let mut best = settled(best);
        let score = |sample: &Sample| self.truths.iter().filter(|wanted| fits(encoding, sample, wanted)).count();
        for wanted @ (side, test, _) in self.truths.iter().cycle().take(MOST_PASSES * self.truths.len()) {
            if !fits(encoding, &best, wanted) {
                let others = self.near(encoding, *side, test, &best).into_iter().map(settled);
                let valid = others.filter(|other| arguments.check(&other.args).is_ok());
                let scored = std::iter::once(best).chain(valid).map(|sample| (score(&sample), sample));
                let first_best = scored.reduce(|best, next| if next.0 > best.0 { next } else { best });
                best = first_best.map_or_else(|| Sample::plain(encoding.tool, arguments), |(_, sample)| sample);
            }
        }
        best
    }

    fn read(encoding: &Encoding<'_>, model: &Env, mut tests: Vec<(usize, Test)>) -> Answer<Self> {
        let context = |name: &str| model.request.context().and_then(|context| context.get(name));
        let context = |name: &str| context(name).as_ref().map(value_of).unwrap_or_default();
        let holds = |side: usize, test: &Test, asked| {
            let mut form = encoding.form(test, asked)?.written(0);
            if matches!(test.claim, Claim::Labelled(_)) {
                for (own, theirs) in LABELS[0].iter().zip(LABELS[side]) {
                    form = form.replacen(&format!("context.{own}."), &format!("context.{theirs}."), 1);
                }
            }
            let form: Expression = form.parse().map_err(|_| "a test's form does not parse")?;
            let answer = cedar_policy::eval_expression(&model.request, &model.entities, &form);
            Answer::Ok(matches!(answer, Ok(EvalResult::Bool(true))))
        };
        let mut seen = std::collections::HashSet::new();
        tests.retain(|(side, test)| seen.insert((*side, test.claim.clone(), test.negated, test.doubted.clone())));
        tests.truncate(MOST_TESTS);
        let mut truths = Vec::new();
        for (side, test) in tests {
            let truth = match (holds(side, &test, SURELY)?, holds(side, &test, MAYBE)?) {
                (true, _) => Truth::True,
                (false, true) => Truth::Unknown,
                (false, false) => Truth::False,
            };
            truths.push((side, test, truth));
        }

        let uid = model.request.principal().ok_or("the model has no principal")?;
        let text = |result: EvalResult| value_of(&result).as_text().map(str::to_owned);
        let entity = model.entities.get(uid);
        let mut agent = Principal::new(entity.and_then(|entity| text(entity.attr("id")?.ok()?)).unwrap_or_default());
        let held: BTreeSet<_> =
            model.entities.ancestors(uid).into_iter().flatten().map(|role| role.id().unescaped()).collect();
        agent.roles = encoding.roles().into_iter().filter(|role| held.contains(role)).map(str::to_owned).collect();
        agent.task = context("task").as_text().map(str::to_owned);
        near::respell(encoding, &context("facts"), &mut agent);
        let tags = entity.into_iter().flat_map(|entity| entity.tags());
        agent.attributes = tags.filter_map(|(name, value)| Some((name.to_owned(), text(value.ok()?)?))).collect();
        Ok(Self { truths, agent, input: context("input"), facts: context("facts") })
    }

    /// Gives an argument the model's value.
    fn take_input(&self, argument: &Argument, sample: &mut Sample) {
        match argument.segments.iter().try_fold(&self.input, |holder, segment| holder.get(&segment.name)) {
            Some(Value::List(items)) => sample.put(&argument.segments, items),
            Some(Value::Object(_)) | None => {}
            Some(value) => sample.put(&argument.segments, std::slice::from_ref(value)),
        }
    }

    /// Calls that differ from `base` in what the test reads, the plainest first.
    fn near(&self, encoding: &Encoding<'_>, side: usize, test: &Test, base: &Sample) -> Vec<Sample> {
        let arguments = &encoding.needs.arguments;
        let read: Vec<_> = test
            .claim
            .arguments(encoding.tool.full_name())
            .into_iter()
            .filter_map(|(path, each)| arguments.get(path, each))
            .collect();
        let whole =
            || encoding::limits(test).flat_map(|limit| [limit.clone(), limit.plus(&1.into()), limit.minus(&1.into())]);
        let truths: Vec<_> = self.truths.iter().map(|(_, test, truth)| (test, *truth)).collect();
        let mut near = terms::near(encoding, test, &truths, base);
        match (test.claim.subject(), read.first()) {
            (Some(Term::Length(of)), argument) => {
                let lengths = whole().filter_map(|length| usize::try_from(length.as_i64()?).ok());
                for length in lengths.filter(|length| *length <= LONGEST_VALUE) {
                    near.push(base.with(|sample| match (&**of, argument) {
                        (Term::Returned(_) | Term::Entry { .. }, _) => {
                            sample.set(of, Some("a".repeat(length).into()), arguments)
                        }
                        (_, Some(argument)) => {
                            sample.put(&argument.segments, &[of_length(argument, &base.args, length)])
                        }
                        _ => {}
                    }));
                    // A longer list may need items that pass the tests of each.
                    let Some(list) = argument.filter(|it| it.end.kind == Kind::List && length <= LONGEST_LIST) else {
                        continue;
                    };
                    let others = self.truths.iter().map(|(_, other, _)| other);
                    let of_items = others.filter(|other| {
                        other.claim.arguments(encoding.tool.full_name()).contains(&(list.path.as_str(), true))
                    });
                    let cells = of_items.flat_map(|other| cells::of_test(other, encoding.tool, arguments, base));
                    near.extend(cells.take(MOST_TESTS).map(|cell| {
                        cell.with(|sample| sample.put(&list.segments, &[of_length(list, &cell.args, length)]))
                    }));
                }
            }
            (Some(subject @ (Term::Returned(_) | Term::Entry { .. } | Term::AgentNumber(_))), _) => near
                .extend(whole().map(|number| base.with(|sample| sample.set(subject, Some(number.into()), arguments)))),
            (Some(Term::Argument(_)), Some(argument)) => {
                // A number near another test's limit may serve both, and reads better than a cell or the model's.
                let named =
                    encoding.numbers().into_iter().filter(|_| argument.end.kind.is_numeric()).take(MOST_NUMBERS);
                let named = named.flat_map(|number| [number.clone(), number.plus(&1.into()), number.minus(&1.into())]);
                let values = whole().chain(named).map(Value::from).chain(self.composed(encoding, argument));
                near.extend(values.map(|value| base.with(|sample| sample.put(&argument.segments, &[value]))));
            }
            _ => {}
        }
        if let Claim::Value { subject, predicate, .. } = &test.claim
            && predicate.op.inspects()
        {
            // What the text holds may serve another test, so it is also kept.
            let held = base.situation(encoding.tool, arguments).one(subject).given().cloned();
            let alone = examples::of_test(predicate, &encoding.plans[side]);
            let after = |held| alone.iter().map(move |text| format!("{held}; {text}"));
            for text in alone.iter().cloned().chain(held.iter().filter_map(Value::as_text).flat_map(after)) {
                near.push(base.with(|sample| match (subject, read.first()) {
                    (Term::Returned(returned), _) => sample.set_returned(returned, Some(text.into())),
                    (_, Some(argument)) => sample.put(&argument.segments, &[text.into()]),
                    _ => {}
                }));
            }
        }
        // What a value is compared with can move as well as the value.
        if let Claim::Value { subject, predicate, .. } = &test.claim {
            let held = base.situation(encoding.tool, arguments).one(subject).given().cloned();
            let can_move = |operand: &&Term| operand.returned().is_some() || matches!(operand, Term::Argument(_));
            for (operand, held) in predicate.operands().filter(can_move).zip(held.iter().cycle()) {
                let around =
                    held.as_number().into_iter().flat_map(|number| [number.plus(&1.into()), number.minus(&1.into())]);
                let values = std::iter::once(held.clone()).chain(around.map(Value::from));
                near.extend(values.map(|value| base.with(|sample| sample.set(operand, Some(value), arguments))));
            }
        }
        near.extend(cells::of_test(test, encoding.tool, arguments, base));
        near.extend(read.iter().map(|argument| base.with(|sample| self.take_input(argument, sample))));
        near
    }

    /// Texts from which the model's facts about an argument could be derived: one for each fact, and all of them joined.
    fn composed(&self, encoding: &Encoding<'_>, argument: &Argument) -> Vec<Value> {
        let subject = Term::Argument(argument.path.clone());
        let example = |derivation: &'static Derivation| {
            let name = Fact::Measure { of: subject.clone(), read_as: Conversion::Derived(derivation) }.name();
            let derived = self.facts.get(&name).filter(|_| encoding.needs.facts.contains_key(&name))?;
            Some((derivation.example)(derived.as_text()?))
        };
        let texts: Vec<_> =
            ops::all().filter(|op| op.near_match().is_none()).filter_map(|op| example(op.derivation()?)).collect();
        std::iter::once(texts.concat()).filter(|_| texts.len() > 1).chain(texts.clone()).map(Value::from).collect()
    }
}

/// Whether the test is about what went before, so that earlier steps must give it its value.
pub(super) fn is_of_history(test: &Test) -> bool {
    match &test.claim {
        Claim::Value { .. } if !test.claim.sources().is_empty() => true,
        Claim::Value { .. } => test.claim.terms().any(|term| term.aggregate().is_some()),
        _ => true,
    }
}

/// Whether the call's own arguments let the test have this value. Earlier steps see to the rest.
fn fits(encoding: &Encoding<'_>, sample: &Sample, (side, test, wanted): &(usize, Test, Truth)) -> bool {
    let wanted = *wanted;
    let truth = |sample: &Sample| sample.situation(encoding.tool, &encoding.needs.arguments).truth(test);
    match &test.claim {
        Claim::Value { .. } if !test.claim.sources().is_empty() => [Truth::True, Truth::False]
            .into_iter()
            .any(|came_from| truth(&sample.with(|sample| sample.past.came_from = came_from)) == wanted),
        // A sample's past only supplies the answer, so the text itself is looked into.
        Claim::Value { predicate, subject, quantifier } if predicate.op.inspects() => {
            let call = sample.situation(encoding.tool, &encoding.needs.arguments);
            let nothing =
                TraceStep { session: 0, at: sample.past.now.seconds() as u64, event: Event::Reply(Value::Null) };
            let whole = FullHistory::new(&encoding.plans[*side], &[], &nothing);
            if test.claim.returned().is_empty() {
                return call.within(&whole).truth(test) == wanted;
            }
            let Some(question) = call.operands(predicate).question() else { return truth(sample) == wanted };
            let values = call.values(quantifier.is_some(), subject);
            let texts = values.iter().filter_map(|held| held.given()?.as_text());
            let found = Truth::any(texts.map(|text| whole.inspect(&question, text, call.agent).truth));
            truth(&sample.with(|sample| sample.past.content.push((question, found)))) == wanted
        }
        // A sum is unknown, and so is `was called` in a new session, only where the call lacks an argument.
        Claim::Value { .. } if is_of_history(test) => (truth(sample) == Truth::Unknown) == (wanted == Truth::Unknown),
        Claim::Called { .. } => wanted == Truth::Unknown || truth(sample) != Truth::Unknown,
        Claim::Labelled(_) | Claim::Passes(_) => true,
        _ => truth(sample) == wanted,
    }
}

/// What a plain example is like, the most wanted first. `tests` gains those that it takes to say so.
fn preferences(encoding: &Encoding<'_>, tests: &mut Vec<(usize, Test)>, preferred: &mut Vec<Formula>) -> Answer<()> {
    let mut last = Vec::new();
    let fact = |name: &str| Expr::context("facts").get(name);
    for (name, declared) in &encoding.needs.facts {
        let is = |word| {
            let is_set = declared.cedar_type().1;
            encoding.expr(
                0,
                if is_set {
                    fact(name).method("contains", Expr::text(word))
                } else {
                    fact(name).infix("==", Expr::text(word))
                },
            )
        };
        let claim = match &declared.fact {
            Fact::Measure { of, .. } => {
                let is_known = encoding.expr(0, Expr::context("facts").has(name))?;
                preferred.push(if !of.all_returned().is_empty() { !is_known } else { is_known });
                continue;
            }
            Fact::Folded { .. } | Fact::Linked { .. } | Fact::Respelt { .. } => continue,
            Fact::Outcome(claim) => claim.clone(),
            Fact::Outcomes { subject, predicate, .. } => encoding::said(subject, predicate.clone()),
        };
        preferred.push(if claim.returned().is_empty() { !is("unknown")? } else { is("unknown")? });
        preferred.push(!is("missing")?);
        if matches!(claim, Claim::Called { .. }) || !claim.sources().is_empty() {
            preferred.push(!is("yes")?);
        }
    }
    // An example is plainer if no argument in it is left out, negative or a near match.
    let is_of_argument = |test: &Test| {
        test.claim.subject().is_some_and(|it| {
            matches!(it, Term::Argument(_)) || !it.amounts(Some(encoding.tool.full_name())).is_empty()
        })
    };
    let first = encoding.tests.iter().take(MOST_TESTS);
    for (side, test) in first.filter(|(_, test)| is_of_argument(test) && test.claim.returned().is_empty()) {
        preferred.push(encoding.test(*side, test, MAYBE)?.implies(&encoding.test(*side, test, SURELY)?));
    }
    preferred.extend(near::preferences(encoding));
    for sum in Sum::all(encoding) {
        let is_own = sum.takes_in(encoding.tool.full_name());
        let Some(path) = sum.summed().filter(|_| is_own) else {
            preferred.push(!encoding.surely(bounded(sum.subject, Bound::Over, &i64::from(is_own).into()))?);
            continue;
        };
        for limit in lemmas::limits_of(encoding, sum.subject) {
            for bound in [Bound::Over, Bound::AtLeast] {
                let by_itself = lemmas::exceeds(encoding, path, bound, limit);
                preferred.push(
                    encoding.surely(bounded(sum.subject, bound, limit))?.implies(&encoding.surely(by_itself.clone())?),
                );
                tests.push((0, encoding::test(by_itself)));
            }
        }
        let is_positive = lemmas::exceeds(encoding, path, Bound::Over, &0.into());
        last.push(encoding.surely(is_positive.clone())?);
        tests.push((0, encoding::test(is_positive)));
    }
    for side in 0..encoding.plans.len() {
        for label in lemmas::labels_read(encoding) {
            let may_have = lemmas::has_label(encoding, side, label, false)?;
            last.push(may_have.implies(&lemmas::has_label(encoding, side, label, true)?));
            preferred.push(!may_have);
        }
        last.push(encoding.allows(side, true).implies(&encoding.allows(side, false)));
    }
    preferred.extend(last);
    preferred.push(!encoding.expr(0, Expr::Variable("context").has("task"))?);
    for role in encoding.roles() {
        preferred.push(!encoding.expr(0, Expr::has_role([role]))?);
    }
    preferred.retain(|preference| *preference != Formula::constant(true));
    Ok(())
}

/// Adds to the formula each preference that leaves it satisfiable, the earlier ones first.
fn keep_most(encoding: &Encoding<'_>, asker: &Asker, formula: &mut Formula, preferred: &[Formula]) -> Answer<()> {
    let (first, second) = preferred.split_at(preferred.len() / 2);
    for half in [first, second].into_iter().filter(|half| !half.is_empty()) {
        let with_half = formula.and(&Formula::all(half.to_vec()));
        if encoding.is_possible(asker, &with_half)? {
            *formula = with_half;
        } else if half.len() > 1 {
            keep_most(encoding, asker, formula, half)?;
        }
    }
    Ok(())
}

fn has_relative_folder(test: &Test) -> bool {
    let mut folders = test.claim.predicate().into_iter().flat_map(|it| it.texts_of(OperandType::Folders));
    folders.any(|folder| !folder.starts_with('/'))
}

fn value_of(result: &EvalResult) -> Value {
    match result {
        EvalResult::Bool(flag) => (*flag).into(),
        EvalResult::Long(whole) => (*whole).into(),
        EvalResult::String(text) => text.as_str().into(),
        EvalResult::Set(items) => Value::List(items.iter().map(value_of).collect()),
        EvalResult::Record(fields) => Value::object(fields.iter().map(|(name, value)| (name, value_of(value)))),
        // A decimal, written as `decimal("1.5")`.
        EvalResult::ExtensionValue(call) => {
            call.split('"').nth(1).and_then(Number::parse).map(Value::from).unwrap_or_default()
        }
        EvalResult::EntityUid(_) => Value::Null,
    }
}
