//! What rules read from a trace when all of it is at hand.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use super::examples;
use super::texts::{Givers, Origin};
use super::trace::{End, Event, TraceCall, TraceStep};
use crate::catalog::Argument;
use crate::content::{Finding, Question};
use crate::lang::ir::{
    Aggregate, Aggregated, Arguments, Calls, Checks, Content, Environment, Filter, Held, History, Period, Recency,
    Returned, Scope, Situation, Source,
};
use crate::plan::{Plan, Screened};
use crate::principal::Principal;
use crate::state::{self, Status};
use crate::text::near;
use crate::time::Time;
use crate::truth::Truth;
use crate::value::{Number, Value};

/// A call that was not released, with its place in the trace and its value of `with the same`.
#[derive(Clone)]
struct Made<'a> {
    index: usize,
    at: u64,
    call: &'a TraceCall,
    key: Option<Value>,
    /// Whether it meets the `where`, which is never false.
    is_picked: Truth,
}

/// The whole history before a call, read afresh for each question. It shares no code with a session's records.
pub(crate) struct FullHistory<'a> {
    plan: &'a Plan,
    before: &'a [TraceStep],
    step: &'a TraceStep,
    /// Whether it was asked something that it cannot tell.
    pub(crate) is_in_doubt: Cell<bool>,
    /// A long trace repeats a few texts.
    screenings: RefCell<Vec<(Origin<'a>, &'a Value, Rc<Screened>)>>,
}

impl<'a> FullHistory<'a> {
    pub(crate) fn new(plan: &'a Plan, before: &'a [TraceStep], step: &'a TraceStep) -> Self {
        Self { plan, before, step, is_in_doubt: Cell::new(false), screenings: RefCell::default() }
    }

    fn screened(&self, origin: Origin<'a>, text: &'a Value) -> Rc<Screened> {
        let mut screenings = self.screenings.borrow_mut();
        if let Some((.., known)) = screenings.iter().find(|known| (known.0, known.1) == (origin, text)) {
            return known.clone();
        }
        let screened = Rc::new(origin.screened(self.plan, text));
        screenings.push((origin, text, screened.clone()));
        screened
    }

    /// A text as rules read it: one that is withheld holds nothing.
    fn source(&self, origin: Origin<'a>, text: &'a Value) -> &'a Value {
        if self.screened(origin, text).withheld.is_some() { &Value::Null } else { text }
    }

    fn in_session(&self) -> impl Iterator<Item = &'a TraceStep> {
        self.before.iter().filter(|earlier| earlier.session == self.step.session)
    }

    fn is_in(&self, per: &Period, step: &TraceStep) -> bool {
        let Period::Window { seconds, scope } = per else { return step.session == self.step.session };
        let value = |step: &TraceStep| match scope {
            Scope::AllAgents => None,
            Scope::EachAgent => Some(step.agent()?.id.clone()),
            Scope::EachValue(attribute) => attribute.of(step.agent()?).map(near::folded),
        };
        value(step) == value(self.step) && self.step.at - step.at < *seconds
    }

    /// Reads an earlier call at some paths. A guarantee may name arguments that no rule does.
    fn read<T>(&self, call: &TraceCall, paths: Vec<(&str, bool)>, read: impl FnOnce(Situation<'_>) -> T) -> Option<T> {
        let (tool, mut arguments) = (self.plan.catalog.get(&call.tool)?, Arguments::default());
        for (path, each) in paths {
            arguments.insert(Argument::resolve(tool, path, each).ok()?, each);
        }
        Some(read(Situation::new(tool, &arguments, &call.args, &call.agent, Environment::of_content(self))))
    }

    fn meets(&self, call: &TraceCall, filter: Option<&Filter>) -> Truth {
        let meets = |filter: &Filter| self.read(call, filter.arguments(&call.tool), |call| call.meets(filter));
        filter.map_or(Truth::True, |filter| meets(filter).unwrap_or(Truth::Unknown))
    }

    /// All of these calls in a period, whatever their keys.
    fn calls(&self, calls: &Calls, per: &Period) -> Vec<Made<'a>> {
        let made = |(index, step): (usize, &'a TraceStep)| {
            let call = step
                .call()
                .filter(|it| it.end != End::IsReleased && calls.tools.contains(&it.tool) && self.is_in(per, step))?;
            let paths = calls.same.iter().map(|path| (&**path, false)).collect();
            let key = self.read(call, paths, |call| call.key(calls).map(|key| key.map(|key| key.into_owned())))??;
            let is_picked = Some(self.meets(call, calls.filter.as_ref())).filter(|truth| *truth != Truth::False)?;
            Some(Made { index, at: step.at, call, key, is_picked })
        };
        self.before.iter().enumerate().filter_map(made).collect()
    }

    fn matching(&self, calls: &Calls, key: Option<&Value>) -> impl Iterator<Item = Made<'a>> {
        self.calls(calls, &Period::Session).into_iter().filter(move |made| made.key.as_ref() == key)
    }

    /// The calls whose key is this one, or a near match of it unless the rule says `exactly`.
    fn nearly_matching(&self, calls: &Calls, key: Option<&Value>, per: &Period) -> Vec<Made<'a>> {
        let fold =
            |value: &Value| state::folded_key(value).filter(|_| !calls.is_exact).unwrap_or_else(|| value.clone());
        let (all, key) = (self.calls(calls, per).into_iter(), key.map(fold));
        all.filter(|made| made.key.as_ref().map(fold) == key).collect()
    }

    /// The calls that a count or a total takes in.
    fn counted(
        &self,
        Aggregate { calls, per, only_successes, .. }: &Aggregate,
        key: Option<&Value>,
    ) -> impl Iterator<Item = &'a TraceCall> {
        let takes_unknown = calls.filter.as_ref().is_some_and(|filter| filter.takes_unknown == Some(true));
        let mut all = self.nearly_matching(calls, key, per);
        all.retain(|made| !only_successes || self.success(made.call) == Truth::True);
        all.into_iter().filter(move |made| takes_unknown || made.is_picked == Truth::True).map(|made| made.call)
    }

    fn different(&self, aggregate: &Aggregate, key: Option<&Value>) -> HashSet<Value> {
        let values = |call, path| self.read(call, vec![(path, true)], |call| call.different(path))?;
        self.counted(aggregate, key).filter_map(|call| values(call, aggregate.argument()?.0)).flatten().collect()
    }

    /// Whether a call was made as lately as a rule asks.
    fn is_recent(&self, made: &Made<'_>, recency: Option<&Recency>) -> Truth {
        match recency {
            None => Truth::True,
            Some(Recency::Within(seconds)) => (self.step.at - made.at < *seconds).into(),
            Some(Recency::Previous) => self
                .calls(&Calls::default(), &Period::Session)
                .last()
                .is_some_and(|last| last.index == made.index)
                .into(),
            Some(Recency::Since(since)) => {
                let paths = since.same.iter().map(|path| (&**path, false)).collect();
                let own_key = |call| self.read(call, paths, |call| call.key(since)?.map(|key| key.into_owned()))?;
                let key = self.step.call().and_then(own_key);
                let later = self
                    .nearly_matching(since, key.as_ref(), &Period::Session)
                    .into_iter()
                    .filter(|it| it.index >= made.index);
                let is_sure = |other: Made<'_>| {
                    let is_exact = if other.key == key { Truth::True } else { Truth::Unknown };
                    self.success(other.call).min(other.is_picked).min(is_exact)
                };
                !Truth::any(later.map(is_sure))
            }
        }
    }

    /// The results whose fields can be read. With `only_successes`, none that reports an error.
    fn results(&self, calls: &Calls, key: Option<&Value>, only_successes: bool) -> Vec<&'a Value> {
        let calls = self.matching(calls, key).map(|made| made.call);
        calls
            .filter(|call| !only_successes || self.success(call) == Truth::True)
            .filter_map(|call| self.result(call))
            .collect()
    }

    fn result(&self, call: &'a TraceCall) -> Option<&'a Value> {
        let result = call.end.result().filter(|_| self.status(call) != Status::Failed)?;
        Some(self.source(Origin::Results(&call.tool), result))
    }

    fn status(&self, call: &TraceCall) -> Status {
        match &call.end {
            End::Succeeds(result) => state::status_of(result, self.plan.catalog.get(&call.tool)),
            End::Fails | End::IsReleased => Status::Failed,
        }
    }

    fn success(&self, call: &TraceCall) -> Truth {
        if self.status(call) == Status::Succeeded { Truth::True } else { Truth::Unknown }
    }

    /// Whether a call that ran may have changed the thing with this key.
    fn may_change(&self, call: &TraceCall, same: &str, key: &Value) -> bool {
        let fold = |value: &Value| value.as_text().map_or_else(|| value.to_string(), near::folded);
        let keys =
            self.plan.catalog.index_of(&call.tool).into_iter().flat_map(|tool| &self.plan.tools[tool].state.changes);
        let mut values = keys.filter(|changed| changed.same == same).flat_map(|changed| changed.values(&call.args));
        call.end != End::IsReleased && values.any(|value| fold(&value) == fold(key))
    }
}

impl History for FullHistory<'_> {
    fn labels(&self) -> Vec<(String, Truth)> {
        let (givers, mut labels) = (Givers::of(self.plan), BTreeMap::new());
        for step in self.in_session() {
            let (origin, text, sureness) = match &step.event {
                Event::Prompt(text) => (Origin::Prompts, Some(text), Truth::True),
                Event::Reply(text) => (Origin::Replies, Some(text), Truth::True),
                Event::Call(call) => (Origin::Results(&call.tool), call.end.result(), self.success(call)),
                Event::Denial(_) => continue,
            };
            let screened = text.map(|text| self.screened(origin, text)).unwrap_or_default();
            let scanned = screened.labels.iter().map(|(label, is_sure)| (label.as_str(), *is_sure));
            let ways = givers.labels().flat_map(|label| givers.ways(label).iter().map(move |way| (label, way)));
            let always = ways.filter(|(_, way)| way.sought.is_none() && origin.is_among(way.texts)).filter_map(
                |(label, way)| {
                    let truth = step.call().map_or(Truth::True, |call| self.meets(call, way.filter));
                    (truth != Truth::False).then_some((label, truth == Truth::True))
                },
            );
            for (label, is_sure) in always.chain(scanned) {
                let truth = labels.entry(label.to_owned()).or_insert(Truth::Unknown);
                *truth = if is_sure { sureness.max(*truth) } else { *truth };
            }
        }
        labels.into_iter().collect()
    }

    fn was_called(&self, calls: &Calls, key: Option<&Value>, recency: Option<&Recency>) -> Truth {
        Truth::any(self.nearly_matching(calls, key, &Period::Session).iter().map(|made| {
            let is_exact = if made.key.as_ref() == key { Truth::True } else { Truth::Unknown };
            Truth::all([is_exact, made.is_picked, self.success(made.call), self.is_recent(made, recency)])
        }))
    }

    fn so_far(&self, aggregate: &Aggregate, key: Option<&Value>) -> Number {
        let count = match &aggregate.of {
            Aggregated::Calls => self.counted(aggregate, key).count(),
            Aggregated::Different(_) => self.different(aggregate, key).len(),
            Aggregated::Denials => self
                .before
                .iter()
                .filter(|step| matches!(step.event, Event::Denial(_)) && self.is_in(&aggregate.per, step))
                .count(),
            Aggregated::Total(path) => {
                let share =
                    |call| self.read(call, vec![(path, false)], |call| call.arguments.share(path, call.args))?;
                return self
                    .counted(aggregate, key)
                    .filter_map(share)
                    .fold(Number::default(), |sum, share| sum.plus(&share));
            }
        };
        i64::try_from(count).unwrap_or(i64::MAX).into()
    }

    fn is_new(&self, aggregate: &Aggregate, key: Option<&Value>, value: &Value) -> bool {
        !self.different(aggregate, key).contains(value)
    }

    fn now(&self) -> Option<Time> {
        Some(self.step.time())
    }

    fn returned(&self, returned: &Returned, key: Option<&Value>) -> Held<'static> {
        let look_ups =
            self.matching(&returned.by, key).filter_map(|made| Some((made.call, made.at, self.result(made.call)?)));
        let Some((look_up, at, result)) = look_ups.last() else {
            let may_be_set = self.nearly_matching(&returned.by, key, &Period::Session).iter().any(|made| {
                self.result(made.call).is_some() && !matches!(self.returned(returned, made.key.as_ref()), Held::Unset)
            });
            return if may_be_set { Held::Unknown } else { Held::Unset };
        };
        let value = field(result, &returned.field);
        let keys = key.map_or(&[][..], |key| key.as_list().unwrap_or(std::slice::from_ref(key)));
        let later =
            self.in_session().filter_map(TraceStep::call).skip_while(|call| !std::ptr::eq(*call, look_up)).skip(1);
        let changes = |call: &&TraceCall| {
            returned.stale_by().iter().zip(keys).any(|(same, key)| self.may_change(call, same, key))
        };
        let shows_it =
            |call| value.is_some() && self.result(call).and_then(|result| field(result, &returned.field)) == value;
        let is_withheld =
            look_up.end.result().is_some_and(|it| self.screened(Origin::Results(&look_up.tool), it).withheld.is_some());
        if is_withheld
            || returned.within_seconds.is_some_and(|seconds| self.step.at - at >= seconds)
            || !later.filter(changes).all(shows_it)
        {
            return Held::Unknown;
        }
        value.map_or(Held::Unset, |value| Held::Kept(Arc::new(value.clone())))
    }

    fn came_from(&self, source: &Source, key: Option<&Value>, value: &Value) -> Truth {
        let texts: Vec<Value> = match source {
            Source::User => self
                .in_session()
                .filter_map(|step| if let Event::Prompt(text) = &step.event { Some(text) } else { None })
                .map(|text| self.source(Origin::Prompts, text).clone())
                .collect(),
            Source::Results(calls) => self.results(calls, key, true).into_iter().cloned().collect(),
            Source::Field(Returned { field: path, by, .. }) => {
                self.results(by, key, false).into_iter().filter_map(|result| field(result, path).cloned()).collect()
            }
        };
        let bare = |value: &Value| value.as_text().map_or_else(|| value.to_string(), str::to_owned);
        fn holds(text: &Value, is_it: &dyn Fn(&Value) -> bool) -> bool {
            match text {
                Value::List(items) => items.iter().any(|item| holds(item, is_it)),
                Value::Object(entries) => entries.iter().any(|(_, entry)| holds(entry, is_it)),
                _ => is_it(text),
            }
        }
        let stands = texts.iter().any(|text| holds(text, &|leaf| bare(leaf) == bare(value)));
        // Whether a part of a text stands as a whole is not worked out here.
        if !stands && texts.iter().any(|text| bare(text).contains(&bare(value))) {
            self.is_in_doubt.set(true);
        }
        // What stands only in an error may have come from it.
        if let (Source::Results(calls), false) = (source, stands)
            && self.results(calls, key, false).iter().any(|text| holds(text, &|leaf| bare(leaf) == bare(value)))
        {
            return Truth::Unknown;
        }
        stands.into()
    }
}

impl Checks for FullHistory<'_> {
    fn passes(&self, check: &str) -> Truth {
        self.step.call().and_then(|call| call.checks.get(check).copied()).into()
    }
}

impl Content for FullHistory<'_> {
    fn inspect(&self, question: &Question, text: &str, agent: &Principal) -> Finding {
        let inspector = examples::inspector(self.plan);
        inspector.classify(text, &question.classes().iter().collect());
        inspector.test(question, text, agent)
    }
}

fn field<'a>(result: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(result, |holder, name| holder.get(name)).filter(|value| **value != Value::Null)
}

/// Puts a value at a dotted path of a result.
pub(crate) fn put_field(result: &mut Value, path: &str, value: Value) {
    let (name, rest) = path.split_once('.').map_or((path, None), |(name, rest)| (name, Some(rest)));
    let mut entries = result.as_object().unwrap_or_default().to_vec();
    let mut inner = entries.iter().position(|(key, _)| key == name).map(|at| entries.remove(at).1).unwrap_or_default();
    match rest {
        Some(rest) => put_field(&mut inner, rest, value),
        None => inner = value,
    }
    entries.push((name.to_owned(), inner));
    *result = Value::Object(entries);
}
