//! Looks for real steps that lead to a call which the solver says is possible.
//!
//! The search may guess, since each trace that it finds is replayed on real gates and dropped unless it meets the goal.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::context::Context;
use super::encoding::{self, Encoding};
use super::examples;
use super::full_history::{FullHistory, put_field};
use super::invariants::is_counted;
use super::lemmas;
use super::logic::{Answer, Formula};
use super::model::{Model, Pin, is_of_history};
use super::replay::{Goal, Replayer};
use super::sums::Sum;
use super::texts::Givers;
use super::trace::{End, Event, Trace, TraceCall, TraceStep};
use crate::catalog::{Argument, Kind};
use crate::decision::Verdict;
use crate::lang::ir::Situation;
use crate::lang::ir::{
    Aggregated, Attribute, Calls, Claim, EVER, Filter, Recency, Returned, Scope, Source, Test, Texts,
};
use crate::lang::ir::{Environment, History};
use crate::lang::ops::Bound;
use crate::plan::Measure;
use crate::principal::Principal;
use crate::prove::sample::Sample;
use crate::truth::Truth;
use crate::value::{Number, Value};

const MOST_MODELS: usize = 4;
const MOST_STEPS: usize = 1_200;
/// Calls that one search may try, whether or not they are allowed.
const MOST_TRIES: usize = 8_000;
/// Calls that all the searches for one example may try together.
const MOST_TRIES_IN_ALL: usize = 20_000;
/// How deep the search follows earlier calls that themselves need earlier calls.
const DEEPEST: usize = 3;
const MOST_OFFERS: usize = 4;
/// A longer trace is mostly one call repeated, and is not shortened.
const LONGEST_SHORTENED: usize = 24;
/// How far a sum is filled where a test compares it with no constant.
const FAR: i64 = 1_000;

/// Other arguments to try for the last call.
pub(super) type Edits<'a> = dyn Fn(&Sample) -> Vec<Sample> + 'a;

/// The shortest trace found whose last call meets the goal. The formula says what such a call is like.
pub(super) fn find<'a>(
    context: &'a Context<'a>,
    encoding: &Encoding<'_>,
    formula: &Formula,
    goal: &Goal<'_>,
    edits: &Edits<'_>,
) -> Answer<Option<Trace>> {
    let (mut formula, mut models, mut tried) = (formula.clone(), HashMap::new(), 0);
    for _ in 0..MOST_MODELS {
        let Some(model) = Model::find(encoding, context.asker, &formula)? else { break };
        for (from_model, backwards) in [(false, false), (false, true), (true, false)] {
            let Some(replayer) = Replayer::new(context.plans).filter(|_| tried < MOST_TRIES_IN_ALL) else {
                return Ok(None);
            };
            let sample = model.sample(encoding, from_model, &[]);
            let (session, at, tries, found) = (0, sample.past.now.seconds() as u64, 0, None);
            let mut search =
                Search { context, goal, models: &mut models, replayer, session, at, tries, found, backwards };
            let aim = Aim { encoding, model: &model, sample };
            search.prepare(&aim, 0);
            for sample in std::iter::once(aim.sample.clone()).chain(edits(&aim.sample)) {
                search.finish(&Aim { sample, ..aim }.call(End::plain()));
            }
            tried += search.tries;
            if let Some(trace) = search.found.and_then(|steps| shortened(context, &steps, goal)) {
                return Ok(Some(trace));
            }
        }
        formula = formula.without(&model.formula(encoding)?);
    }
    Ok(None)
}

/// Drops the steps that the trace does not need, and uses one agent wherever that still meets the goal.
fn shortened(context: &Context<'_>, steps: &[TraceStep], goal: &Goal<'_>) -> Option<Trace> {
    let mut trace = Replayer::confirm(context.plans, steps, goal)?;
    let last_agent = steps.last()?.call()?.agent.clone();
    for index in (0..steps.len() - 1).rev().filter(|_| steps.len() <= LONGEST_SHORTENED) {
        let (mut fewer, mut alike) = (trace.steps.clone(), trace.steps.clone());
        fewer.remove(index);
        if let Event::Call(call) = &mut alike[index].event {
            call.agent = last_agent.clone();
        }
        let others = [fewer, alike].into_iter().filter(|other| *other != trace.steps);
        trace = others.filter_map(|other| Replayer::confirm(context.plans, &other, goal)).next().unwrap_or(trace);
    }
    Some(trace)
}

/// Calls that differ from a valid one in that an argument is not of its type.
pub(super) fn ill_typed(sample: &Sample, argument: &Argument) -> Vec<Sample> {
    let wrong: [Value; 2] = match argument.end.kind {
        Kind::Text => ["another".into(), 9999.into()],
        _ => ["9999".into(), Value::Null],
    };
    wrong.map(|value| sample.with(|sample| sample.put(&argument.segments, &[value]))).into()
}

/// A call to make, and the values that its tests should have.
struct Aim<'a> {
    encoding: &'a Encoding<'a>,
    model: &'a Model,
    sample: Sample,
}

impl Aim<'_> {
    fn call(&self, end: End) -> TraceCall {
        let answer = |(_, test, truth): &(usize, Test, Truth)| match &test.claim {
            Claim::Passes(check) if *truth != Truth::Unknown => {
                Some((check.clone(), (*truth == Truth::True) != test.negated))
            }
            _ => None,
        };
        TraceCall {
            tool: self.encoding.tool.full_name().to_owned(),
            args: self.sample.args.clone(),
            agent: self.sample.agent.clone(),
            checks: self.model.truths.iter().filter_map(answer).collect(),
            end,
        }
    }

    fn situation<'s>(&'s self, environment: impl Into<Environment<'s>>) -> Situation<'s> {
        self.sample.situation(self.encoding.tool, &self.encoding.needs.arguments).within(environment)
    }

    /// The values that an earlier call must share with this one.
    fn pins(&self, same: &[String]) -> Vec<Pin> {
        let given =
            |path: &String| Some((path.clone(), self.encoding.needs.arguments.given(path, &self.sample.args)?.clone()));
        same.iter().filter_map(given).collect()
    }
}

/// An earlier step that might give a test its value.
enum Offer<'a> {
    Other(Event),
    Call { tool: &'a str, pins: Vec<Pin>, filter: Option<Filter>, end: End },
}

/// An allowed call, with its amount where that is the largest found.
type Largest = (Model, Option<Number>);
/// Allowed calls that have been found, by their tool, the argument that was made as large as possible, and their `where`.
type Models<'a> = HashMap<(String, Option<String>, Option<Filter>), Option<(Rc<Encoding<'a>>, Rc<Largest>)>>;

struct Search<'a, 's> {
    context: &'a Context<'a>,
    goal: &'s Goal<'s>,
    models: &'s mut Models<'a>,
    replayer: Replayer,
    session: usize,
    at: u64,
    tries: usize,
    found: Option<Vec<TraceStep>>,
    /// Whether to satisfy the tests from last to first. One order may be prohibited, and the other not.
    backwards: bool,
}

impl<'a> Search<'a, '_> {
    fn is_over(&self) -> bool {
        self.found.is_some() || self.tries >= MOST_TRIES || self.replayer.steps.len() >= MOST_STEPS
    }

    fn step(&self, event: Event) -> TraceStep {
        TraceStep { session: self.session, at: self.at, event }
    }

    /// Notes a step that meets the goal, and says whether every gate would let it run.
    fn look(&mut self, step: &TraceStep) -> bool {
        self.tries += 1;
        let decisions = self.replayer.peek(step);
        if self.found.is_none() && step.call().is_some() && (self.goal)(&self.replayer.steps, step, &decisions) {
            self.found = Some(self.replayer.steps.iter().chain([step]).cloned().collect());
        }
        decisions.iter().all(|decision| decision.verdict != Verdict::Deny)
    }

    fn take(&mut self, event: Event) -> bool {
        let step = self.step(event);
        !self.is_over() && self.look(&step) && self.found.is_none() && self.replayer.replay(&step).is_some()
    }

    /// Tries the last call now, later, in a new session, and by another agent.
    fn finish(&mut self, call: &TraceCall) {
        let by_another = self.another_agent(&call.agent, None).map(|agent| TraceCall { agent, ..call.clone() });
        for call in std::iter::once(call).chain(&by_another) {
            let waits = self.waits();
            for (session, wait) in [0, 1].into_iter().flat_map(|session| waits.iter().map(move |wait| (session, *wait)))
            {
                let event = Event::Call(call.clone());
                self.look(&TraceStep { session: self.session + session, at: self.at + wait, event });
            }
        }
    }

    /// The lengths of the rules' windows, each of which empties one, from no wait on.
    fn waits(&self) -> BTreeSet<u64> {
        self.windows().filter_map(Measure::window).filter(|seconds| *seconds != EVER).chain([0]).collect()
    }

    fn windows(&self) -> impl Iterator<Item = &'a Measure> + use<'a> {
        self.context.plans.iter().flat_map(|plan| &plan.tools).flat_map(|tool| &tool.state.windows_read)
    }

    /// An agent with windows that no step has used, in every scope of the rules but the one to `keep`.
    fn another_agent(&self, agent: &Principal, keep: Option<&Scope>) -> Option<Principal> {
        let (mut other, name) = (agent.clone(), format!("agent-{}", self.replayer.steps.len() + 1));
        for scope in self.windows().filter_map(Measure::scope).filter(|scope| Some(*scope) != keep) {
            match scope {
                Scope::EachAgent => other.id.clone_from(&name),
                Scope::EachValue(Attribute::Named(attribute)) => {
                    drop(other.attributes.insert(attribute.clone(), name.clone()))
                }
                Scope::EachValue(_) => other.task = Some(name.clone()),
                Scope::AllAgents => {}
            }
        }
        Some(other).filter(|other| other != agent)
    }

    fn has_value(&self, aim: &Aim<'_>, before: &[TraceStep], (side, test, wanted): &(usize, Test, Truth)) -> bool {
        let step = self.step(Event::Call(aim.call(End::plain())));
        aim.situation(&FullHistory::new(&self.context.plans[*side], before, &step)).truth(test) == *wanted
    }

    /// Takes the steps that give a call's tests their values.
    fn prepare(&mut self, aim: &Aim<'_>, depth: usize) {
        let mut truths: Vec<_> = aim.model.truths.iter().filter(|(_, test, _)| is_of_history(test)).collect();
        if self.backwards {
            truths.reverse();
        }
        for truth @ (side, test, _) in truths {
            if self.is_over() || depth > DEEPEST || self.has_value(aim, &self.replayer.steps, truth) {
                continue;
            }
            let sums: Vec<_> = test.claim.terms().filter_map(Sum::new).collect();
            match (&test.claim, sums.is_empty()) {
                (_, false) => sums.iter().for_each(|sum| self.fill(aim, sum, truth, depth)),
                (Claim::Value { predicate, subject, quantifier }, _) => {
                    let call = aim.situation(&aim.sample.past);
                    let held = if quantifier.is_some() { call.each(subject) } else { vec![call.one(subject)] };
                    for value in held.iter().filter_map(|held| held.given()) {
                        let offers = predicate.sources().flat_map(|source| self.sourcing(aim, source, value)).collect();
                        self.take_best(aim, offers, depth);
                    }
                }
                (Claim::Labelled(labels), _) => {
                    let givers = Givers::of(&self.context.plans[*side]);
                    let mut offers = Vec::new();
                    for way in labels.iter().flat_map(|label| givers.ways(label)) {
                        let texts = way.sought.as_ref().map_or_else(|| vec!["hello".to_owned()], examples::holding);
                        let texts = texts.into_iter().map(Value::from);
                        offers.extend(match way.texts {
                            Texts::Prompts => texts.map(Event::Prompt).map(Offer::Other).collect(),
                            Texts::Replies => texts.map(Event::Reply).map(Offer::Other).collect(),
                            Texts::Results(tools) if way.sought.is_some() => self.calls(
                                aim,
                                &Calls::to(tools.clone()),
                                &texts.map(End::Succeeds).collect::<Vec<_>>(),
                            ),
                            Texts::Results(tools) => {
                                let calls = Calls { filter: way.filter.cloned(), ..Calls::to(tools.clone()) };
                                self.calls(aim, &calls, &[End::plain(), End::Fails, End::IsReleased])
                            }
                        });
                    }
                    self.take_best(aim, offers, depth);
                }
                (Claim::Called { calls, .. }, _) => {
                    let offers = self.calls(aim, calls, &[End::plain(), End::Fails]);
                    self.take_best(aim, offers, depth);
                }
                _ => {}
            }
        }
        // Only the latest result counts, so these come last, with all the fields of one call together.
        let mut results: Vec<(&Calls, Value)> = Vec::new();
        for (returned, value) in aim.sample.past.returned.iter().filter(|_| depth <= DEEPEST) {
            let known = results.iter().position(|(by, _)| **by == returned.by);
            let mut result = known.map(|at| results.remove(at).1).unwrap_or_default();
            put_field(&mut result, &returned.field, Value::clone(value));
            results.push((&returned.by, result));
        }
        for (by, result) in results {
            self.take_best(aim, self.calls(aim, by, &[End::Succeeds(result)]), depth);
        }
        // Where the model has a field stale, a later call must change it.
        for truth @ (side, test, _) in
            aim.model.truths.iter().filter(|truth| truth.2 == Truth::Unknown && depth <= DEEPEST)
        {
            for same in test.claim.returned().into_iter().flat_map(Returned::stale_by) {
                if !self.has_value(aim, &self.replayer.steps, truth) {
                    let tools = self.context.plans[*side].tools.iter();
                    let changing = tools.filter(|it| it.state.changes.iter().any(|key| key.same == *same));
                    let offers = changing.map(|it| Offer::Call {
                        tool: it.tool.full_name(),
                        pins: aim.pins(std::slice::from_ref(same)),
                        filter: None,
                        end: End::plain(),
                    });
                    self.take_best(aim, offers.collect(), depth);
                }
            }
        }
        // Where the model has no recent call or result, enough time must pass, or another call come between.
        for truth @ (_, test, _) in aim.model.truths.iter().filter(|_| depth <= DEEPEST) {
            if self.has_value(aim, &self.replayer.steps, truth) {
                continue;
            }
            let (calls, others) = match &test.claim {
                Claim::Called { calls, recency: Some(Recency::Since(since)) } => (calls, since.clone()),
                Claim::Called { calls, recency: Some(Recency::Previous) } => (calls, Calls::default()),
                Claim::Called { recency: Some(Recency::Within(seconds)), .. } => {
                    self.at += seconds;
                    continue;
                }
                claim => {
                    self.at += claim.returned().iter().filter_map(|it| it.within_seconds).max().unwrap_or(0);
                    continue;
                }
            };
            let offers =
                [calls, &others].into_iter().flat_map(|calls| self.calls(aim, calls, &[End::plain(), End::Fails]));
            self.take_best(aim, offers.collect(), depth);
        }
    }

    fn calls(&self, aim: &Aim<'_>, calls: &Calls, ends: &[End]) -> Vec<Offer<'a>> {
        let tools = lemmas::names(&calls.tools, &self.context.plan().catalog);
        let offer = |tool, end: &End| Offer::Call {
            tool,
            pins: aim.pins(&calls.same),
            filter: calls.filter.clone(),
            end: end.clone(),
        };
        ends.iter().flat_map(|end| tools.iter().map(move |tool| offer(*tool, end))).collect()
    }

    /// Steps by which a value comes from a source.
    fn sourcing(&self, aim: &Aim<'_>, source: &Source, value: &Value) -> Vec<Offer<'a>> {
        let mut result = Value::List(vec![value.clone()]);
        if let Source::Field(returned) = source {
            put_field(&mut result, &returned.field, value.clone());
        }
        match source.calls() {
            Some(calls) => self.calls(aim, calls, &[End::Succeeds(result)]),
            None => {
                vec![Offer::Other(Event::Prompt(value.as_text().map_or_else(|| value.to_string(), Into::into).into()))]
            }
        }
    }

    /// Takes the offer that would give the most tests their values, of those that can be taken.
    fn take_best(&mut self, aim: &Aim<'_>, mut offers: Vec<Offer<'_>>, depth: usize) {
        let mut imagined = self.replayer.steps.clone();
        offers.sort_by_cached_key(|offer| {
            imagined.push(self.step(match offer {
                Offer::Other(event) => event.clone(),
                Offer::Call { tool, pins, end, .. } => {
                    let mut args = Value::Null;
                    pins.iter().for_each(|(path, value)| put_field(&mut args, path, value.clone()));
                    Event::Call(TraceCall { tool: (*tool).to_owned(), args, ..aim.call(end.clone()) })
                }
            }));
            let lacking = aim.model.truths.iter().filter(|truth| !self.has_value(aim, &imagined, truth)).count();
            imagined.pop();
            lacking
        });
        let mut tried = 0;
        for offer in offers {
            let is_taken = match offer {
                Offer::Other(event) => self.take(event),
                Offer::Call { tool, pins, filter, end } => {
                    let Some((encoding, model)) = self.allowed(tool, None, filter.as_ref()) else { continue };
                    [false, true].into_iter().any(|from_model| {
                        let sample = model.0.sample(&encoding, from_model, &pins);
                        self.bring(&Aim { encoding: &encoding, model: &model.0, sample }, &end, depth)
                    })
                }
            };
            tried += 1;
            if is_taken || tried == MOST_OFFERS || self.is_over() {
                return;
            }
        }
    }

    /// Makes a call, after what it needs if it is not allowed at once.
    fn bring(&mut self, aim: &Aim<'_>, end: &End, depth: usize) -> bool {
        let event = Event::Call(aim.call(end.clone()));
        self.take(event.clone()) || {
            let before = self.replayer.steps.len();
            self.prepare(aim, depth + 1);
            self.replayer.steps.len() > before && self.take(event)
        }
    }

    /// An allowed call to the tool that meets a `where`. With a path, the largest that is found there, unless it has no bound.
    fn allowed(
        &mut self,
        tool: &str,
        path: Option<&str>,
        filter: Option<&Filter>,
    ) -> Option<(Rc<Encoding<'a>>, Rc<Largest>)> {
        let (context, asker) = (self.context, self.context.asker);
        let find = || {
            let encoding = match filter {
                Some(filter) => Rc::new(Encoding::new(context.plans, tool, &filter.tests_on(tool)).ok()?),
                None => context.encoding(tool).ok()?,
            };
            let surely = filter.cloned().map(|mut filter| {
                filter.takes_unknown = Some(false);
                filter
            });
            let runs = (0..encoding.plans.len()).map(|side| encoding.runs(side));
            let runs = Formula::all(runs.chain([is_counted(&encoding, surely.as_ref()).ok()?]));
            let thousandth = Number::parse("0.001")?;
            let near = |number: Number| [number.minus(&1.into()), number.minus(&thousandth), number];
            let mut amounts: Vec<_> =
                encoding.numbers().into_iter().flat_map(near).filter(|it| *it > 0.into()).collect();
            amounts.sort();
            let beyond = amounts.last().map_or(1.into(), |most| most.plus(&1.into()));
            for amount in amounts.iter().chain([&beyond]).rev() {
                let Some(Ok(reaches)) =
                    path.map(|path| encoding.surely(lemmas::exceeds(&encoding, path, Bound::AtLeast, amount)))
                else {
                    break;
                };
                if encoding.is_possible(asker, &runs.and(&reaches)).ok()? {
                    let model = Model::find(&encoding, asker, &runs.and(&reaches)).ok()??;
                    return Some((
                        encoding.clone(),
                        Rc::new((model, Some(amount.clone()).filter(|amount| *amount != beyond))),
                    ));
                }
            }
            let model = Model::find(&encoding, asker, &runs).ok()??;
            Some((encoding, Rc::new((model, None))))
        };
        self.models.entry((tool.to_owned(), path.map(str::to_owned), filter.cloned())).or_insert_with(find).clone()
    }

    /// Repeats the largest calls that add to a sum, until a test of it has its value.
    fn fill(&mut self, aim: &Aim<'_>, sum: &Sum<'_>, truth: &(usize, Test, Truth), depth: usize) {
        let is_plain = truth.1.claim.subject() == Some(sum.subject);
        let limit = &encoding::limits(&truth.1).max().filter(|_| is_plain).cloned().unwrap_or(FAR.into());
        if sum.of == Aggregated::Denials {
            while !self.has_value(aim, &self.replayer.steps, truth)
                && Number::from(self.replayer.steps.len() as i64) <= limit.plus(&(LONGEST_SHORTENED as i64).into())
                && self.take(Event::Denial(aim.sample.agent.clone()))
            {}
            return;
        }
        let tools = lemmas::names(&sum.calls.tools, &self.context.plan().catalog).into_iter();
        let sources = tools.filter_map(|tool| self.allowed(tool, sum.summed(), sum.calls.filter.as_ref()));
        let mut sources: Vec<_> = sources.take(2 * MOST_OFFERS).collect();
        sources.sort_by_key(|(_, model)| std::cmp::Reverse((model.1.is_none(), model.1.clone())));
        let mut samples: HashMap<(usize, Vec<Pin>), Sample> = HashMap::new();

        'filling: while !self.is_over() && !self.has_value(aim, &self.replayer.steps, truth) {
            let step = self.step(Event::Call(aim.call(End::plain())));
            let whole = FullHistory::new(self.context.plan(), &self.replayer.steps, &step);
            let held = aim.situation(&whole).one(sum.subject).given().and_then(Value::as_number).cloned();
            if held.is_none_or(|held| held > *limit) {
                return;
            }
            let key = aim.situation(&whole).key(&sum.calls).flatten();
            let lacking = limit.minus(&whole.so_far(sum, key.as_deref()));
            // Waiting empties shorter windows, and a new session its own sums. Neither may empty this one.
            let waits = self.waits();
            let waits = waits.iter().copied().filter(|wait| sum.per.seconds().is_none_or(|seconds| *wait < seconds));
            let sessions = 0..=usize::from(sum.per.seconds().is_some());
            let changes: Vec<_> = sessions.flat_map(|session| waits.clone().map(move |wait| (session, wait))).collect();
            for (prepared, (session, wait)) in
                [false, true].into_iter().flat_map(|it| changes.iter().map(move |change| (it, change)))
            {
                for (index, (encoding, model)) in sources.iter().enumerate() {
                    for pins in pins(aim, sum, &lacking, model.1.as_ref()) {
                        let fitted = || model.0.sample(encoding, encoding.customs().next().is_some(), &pins);
                        let mut sample = samples.entry((index, pins.clone())).or_insert_with(fitted).clone();
                        if let Some(attribute) = sum.per.attribute() {
                            sample.set_attribute(attribute, attribute.of(&aim.sample.agent));
                        }
                        let number = self.replayer.steps.len();
                        if let Aggregated::Different(path) = &sum.of {
                            sample = with_new_values(encoding, &sample, [path], number);
                        }
                        let keys = Sum::all(encoding);
                        let keys =
                            keys.iter().flat_map(|other| &other.calls.same).filter(|key| !sum.calls.same.contains(key));
                        let varied =
                            Some(with_new_values(encoding, &sample, keys, number)).filter(|it| it.args != sample.args);
                        let other = self.another_agent(&sample.agent, sum.per.scope());
                        let by_another = other.map(|agent| sample.with(|sample| sample.agent = agent));
                        for sample in std::iter::once(sample).chain(varied).chain(by_another) {
                            let (aim, before) = (Aim { encoding, model: &model.0, sample }, self.replayer.steps.len());
                            (self.session, self.at) = (self.session + session, self.at + wait);
                            if self.bring(&aim, &End::plain(), if prepared { depth } else { DEEPEST }) {
                                continue 'filling;
                            }
                            if self.replayer.steps.len() == before {
                                (self.session, self.at) = (step.session, step.at);
                            } else {
                                continue 'filling;
                            }
                        }
                    }
                }
            }
            return;
        }
    }
}

/// What a call that adds to a sum should hold: the shared values, and the amount that passes the limit or else its most.
fn pins(aim: &Aim<'_>, sum: &Sum<'_>, lacking: &Number, most: Option<&Number>) -> Vec<Vec<Pin>> {
    let shared = aim.pins(&sum.calls.same);
    let Some(path) = sum.summed() else { return vec![shared] };
    let passing = ["1", "0.001", "0"].into_iter().filter_map(Number::parse).map(|more| lacking.plus(&more));
    let amounts = passing.filter(|amount| most.is_none_or(|most| amount <= most)).chain(most.cloned());
    amounts
        .filter(|amount| *amount > 0.into())
        .map(|amount| [&shared[..], &[(path.to_owned(), amount.into())]].concat())
        .collect()
}

/// The call with values at these paths that the first `number` steps have not had.
fn with_new_values<'p>(
    encoding: &Encoding<'_>,
    sample: &Sample,
    paths: impl IntoIterator<Item = &'p String>,
    number: usize,
) -> Sample {
    sample.with(|sample| {
        for argument in paths.into_iter().filter_map(|path| Argument::resolve(encoding.tool, path, true).ok()) {
            let value = match (&argument.end.choices, argument.end.kind) {
                (Some(choices), _) => choices.iter().cycle().nth(number).cloned().unwrap_or_default(),
                (None, Kind::Text) => format!("text{}", number + 1).into(),
                (None, Kind::Bool) => number.is_multiple_of(2).into(),
                _ => i64::try_from(number + 1).unwrap_or_default().into(),
            };
            sample.put(&argument.segments, &[value]);
        }
    })
}
