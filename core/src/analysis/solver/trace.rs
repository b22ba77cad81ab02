//! A sequence of steps in a user's terms, and what rules read from it when all of it is at hand.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::examples;
use super::texts::{Givers, Origin};
use crate::catalog::{Argument, Item};
use crate::content::{Finding, Question};
use crate::decision::{Code, Decision};
use crate::lang::ir::{Calls, Held, Period, Returned, Scope, Source, Tools};
use crate::lang::ir::{Checks, Content, History};
use crate::plan::Plan;
use crate::plan::Screened;
use crate::principal::Principal;
use crate::state::{self, Status};
use crate::text::near;
use crate::truth::Truth;
use crate::value::{Number, Value};
use crate::wording;

/// Of a longer trace, the first and last few lines are shown.
const MOST_LINES: usize = 10;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct TraceStep {
    pub(super) session: usize,
    /// Seconds from the start.
    pub(super) at: u64,
    pub(super) event: Event,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Event {
    Prompt(Value),
    Reply(Value),
    Call(TraceCall),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct TraceCall {
    pub(super) tool: String,
    pub(super) args: Value,
    pub(super) agent: Principal,
    /// What the host's checks say. Any other fails.
    pub(super) checks: BTreeMap<String, bool>,
    pub(super) end: End,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum End {
    Succeeds(Value),
    Fails,
    IsReleased,
}

impl TraceStep {
    pub(super) fn call(&self) -> Option<&TraceCall> {
        if let Event::Call(call) = &self.event { Some(call) } else { None }
    }
}

impl End {
    pub(super) fn plain() -> Self {
        Self::Succeeds(Value::Null)
    }

    /// What is recorded.
    fn result(&self) -> Option<&Value> {
        match self {
            Self::Succeeds(result) => Some(result),
            Self::Fails => Some(&Value::Null),
            Self::IsReleased => None,
        }
    }
}

/// Steps that have been replayed on real gates. Each call but the last ran.
pub(super) struct Trace {
    pub(super) steps: Vec<TraceStep>,
    /// For each step, what each gate said before any approval.
    pub(super) decisions: Vec<Vec<Decision>>,
}

impl Trace {
    /// A line for each step. `drafts` name the gates, where there are two.
    pub(super) fn lines(&self, drafts: &[&str]) -> Vec<String> {
        let mut runs: Vec<(String, usize)> = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            let line = self.line(index, step, drafts);
            match runs.last_mut() {
                Some((last, times)) if *last == line => *times += 1,
                _ => runs.push((line, 1)),
            }
        }
        let mut next = 1;
        let numbered = |(line, times): (String, usize)| {
            next += times;
            match (self.steps.len(), times) {
                (1, _) => line,
                (_, 1) => format!("{}. {line}", next - 1),
                _ => format!("{} to {}. {line}", next - times, next - 1),
            }
        };
        let mut lines: Vec<_> = runs.into_iter().map(numbered).collect();
        if lines.len() > MOST_LINES {
            lines.splice(MOST_LINES - 4..lines.len() - 3, ["…".to_owned()]);
        }
        lines
    }

    fn line(&self, index: usize, step: &TraceStep, drafts: &[&str]) -> String {
        let mut line = String::new();
        if let Some(before) = index.checked_sub(1).map(|before| &self.steps[before]) {
            line.extend((step.at > before.at).then(|| format!("{} seconds later, ", step.at - before.at)));
            line.extend((step.session != before.session).then_some("in a new session, "));
        }
        let call = match &step.event {
            Event::Prompt(text) => return format!("{line}the user writes {}", shown(text)),
            Event::Reply(text) => return format!("{line}the model replies {}", shown(text)),
            Event::Call(call) => call,
        };
        line += &format!("{} calls `{}` with {}", agent(&call.agent), call.tool, shown(&call.args));
        for (check, passes) in &call.checks {
            line += &format!(", the check `{check}` {}", if *passes { "passes" } else { "says no" });
        }
        let decisions = &self.decisions[index];
        if index + 1 == self.steps.len() && decisions.len() > 1 {
            let each = drafts.iter().zip(decisions).map(|(draft, said)| format!("{draft} {}", verdict(said)));
            return format!("{line}: {}", each.collect::<Vec<_>>().join("; "));
        }
        let decision = decisions.iter().find(|decision| decision.code == Code::NeedsApproval).or(decisions.last());
        line += &format!(": {}", decision.map(verdict).unwrap_or_default());
        if index + 1 < self.steps.len() {
            line.extend(decision.filter(|decision| decision.code == Code::NeedsApproval).map(|_| ", and approved"));
            match &call.end {
                End::Succeeds(Value::Null) => {}
                End::Succeeds(result) => line += &format!("; it returns {}", shown(result)),
                End::Fails => line += "; it fails",
                End::IsReleased => line += "; it is released and never runs",
            }
        }
        line
    }
}

pub(super) fn shown(value: &Value) -> String {
    wording::shortened_to(&value.to_string(), 300)
}

fn agent(agent: &Principal) -> String {
    let mut words = if agent.id == "agent" { "an agent".to_owned() } else { format!("the agent {:?}", agent.id) };
    words += &match agent.roles.len() {
        0 => " with no role".to_owned(),
        1 => format!(" with role {}", wording::listed(&agent.roles)),
        _ => format!(" with roles {}", wording::listed(&agent.roles)),
    };
    let task = agent.task.iter().map(|task| ("task", task));
    for (name, value) in task.chain(agent.attributes.iter().map(|(name, value)| (name.as_str(), value))) {
        words += &format!(" and {name} {value:?}");
    }
    words
}

fn verdict(decision: &Decision) -> String {
    let rules = wording::listed(&decision.rules);
    match decision.code {
        Code::Permitted => format!("allowed by {rules}"),
        Code::NeedsApproval => format!("put to a person by {rules}"),
        Code::Forbidden => format!("prohibited by {rules}"),
        Code::NoGrant => "denied, as nothing grants it".to_owned(),
        code => format!("denied as `{code}`"),
    }
}

/// The whole history before a call, read afresh for each question. It shares no code with a session's records.
pub(super) struct FullHistory<'a> {
    plan: &'a Plan,
    before: &'a [TraceStep],
    step: &'a TraceStep,
    /// Whether it was asked something that it cannot tell.
    pub(super) is_in_doubt: Cell<bool>,
    /// A long trace repeats a few texts.
    screenings: RefCell<Vec<(Origin<'a>, &'a Value, Rc<Screened>)>>,
}

impl<'a> FullHistory<'a> {
    pub(super) fn new(plan: &'a Plan, before: &'a [TraceStep], step: &'a TraceStep) -> Self {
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

    /// The calls to these tools that were not released, each with its value of an argument.
    fn calls(&self, tools: &Tools, per: Period, path: Option<&str>) -> Vec<(u64, &'a TraceCall, Option<Value>)> {
        let mut arguments = BTreeMap::new();
        let agent = self.step.call().map(|call| &call.agent.id);
        let is_in_period = |step: &TraceStep, call: &TraceCall| match per {
            Period::Window { seconds, scope } => {
                (scope == Scope::AllAgents || Some(&call.agent.id) == agent) && self.step.at - step.at < seconds
            }
            Period::Session => step.session == self.step.session,
        };
        let calls = self.before.iter().filter_map(|step| Some((step, step.call()?)));
        let calls = calls.filter(|(step, call)| is_in_period(step, call) && tools.contains(&call.tool));
        let with_value = |(step, call): (&TraceStep, &'a TraceCall)| {
            let resolve = || Argument::resolve(self.plan.catalog.get(&call.tool)?, path?, false).ok();
            let argument = arguments.entry(&call.tool).or_insert_with(resolve).as_ref();
            let given = |item| if let Item::Given(value) = item { Some(value.clone()) } else { None };
            (step.at, call, argument.and_then(|argument| given(argument.item(&call.args))))
        };
        calls.filter(|(_, call)| call.end != End::IsReleased).map(with_value).collect()
    }

    fn matching(&self, calls: &Calls, key: Option<&Value>, per: Period) -> impl Iterator<Item = (u64, &'a TraceCall)> {
        let all = self.calls(&calls.tools, per, calls.same.as_deref()).into_iter();
        all.filter(move |(.., value)| value.as_ref() == key).map(|(at, call, _)| (at, call))
    }

    /// The calls whose key is this one, or a near match of it unless the rule says `exactly`.
    fn nearly_matching(&self, calls: &Calls, key: Option<&Value>, per: Period) -> Vec<(u64, &'a TraceCall)> {
        let fold = |value: &Value| match value.as_text() {
            Some(text) if !calls.is_exact => near::folded(text).into(),
            _ => value.clone(),
        };
        let (all, key) = (self.calls(&calls.tools, per, calls.same.as_deref()).into_iter(), key.map(fold));
        all.filter(|(.., value)| value.as_ref().map(fold) == key).map(|(at, call, _)| (at, call)).collect()
    }

    /// The results whose fields can be read. With `only_successes`, none that reports an error.
    fn results(&self, calls: &Calls, key: Option<&Value>, only_successes: bool) -> Vec<&'a Value> {
        let calls = self.matching(calls, key, Period::Session).map(|(_, call)| call);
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
            };
            let screened = text.map(|text| self.screened(origin, text)).unwrap_or_default();
            let scanned = screened.labels.iter().map(|(label, is_sure)| (label.as_str(), *is_sure));
            let always = givers.labels().filter(|label| givers.gives(origin, label)).map(|label| (label, true));
            for (label, is_sure) in always.chain(scanned) {
                let truth = labels.entry(label.to_owned()).or_insert(Truth::Unknown);
                *truth = if is_sure { sureness.max(*truth) } else { *truth };
            }
        }
        labels.into_iter().collect()
    }

    fn was_called(&self, calls: &Calls, key: Option<&Value>, within_seconds: Option<u64>) -> Truth {
        let is_recent = |at: u64| within_seconds.is_none_or(|seconds| self.step.at - at < seconds);
        let is_near = self.nearly_matching(calls, key, Period::Session).iter().any(|(at, _)| is_recent(*at));
        let calls = self.matching(calls, key, Period::Session);
        Truth::from(is_near)
            .min(Truth::Unknown)
            .max(Truth::any(calls.filter(|(at, _)| is_recent(*at)).map(|(_, call)| self.success(call))))
    }

    fn count(&self, calls: &Calls, key: Option<&Value>, per: Period) -> i64 {
        i64::try_from(self.nearly_matching(calls, key, per).len()).unwrap_or(i64::MAX)
    }

    fn total(&self, argument: &str, tools: &Tools, per: Period) -> Number {
        let calls = self.calls(tools, per, Some(argument));
        let shares = calls.iter().filter_map(|(.., value)| value.as_ref()?.as_number());
        shares.filter(|share| **share > 0.into()).fold(Number::default(), |sum, share| sum.plus(share))
    }

    fn returned(&self, returned: &Returned, key: Option<&Value>) -> Held<'static> {
        let look_ups = self.matching(&returned.by, key, Period::Session);
        let Some((look_up, result)) = look_ups.filter_map(|(_, call)| Some((call, self.result(call)?))).last() else {
            let near = self.nearly_matching(&returned.by, key, Period::Session);
            let spelt = self.calls(&returned.by.tools, Period::Session, returned.by.same.as_deref());
            let may_be_set = spelt.iter().any(|(_, call, other)| {
                near.iter().any(|(_, near)| std::ptr::eq(*near, *call))
                    && self.result(call).is_some()
                    && !matches!(self.returned(returned, other.as_ref()), Held::Unset)
            });
            return if may_be_set { Held::Unknown } else { Held::Unset };
        };
        let value = field(result, &returned.field);
        let later =
            self.in_session().filter_map(TraceStep::call).skip_while(|call| !std::ptr::eq(*call, look_up)).skip(1);
        let changes = |call: &&TraceCall| {
            returned.stale_by().zip(key).is_some_and(|(same, key)| self.may_change(call, same, key))
        };
        let shows_it =
            |call| value.is_some() && self.result(call).and_then(|result| field(result, &returned.field)) == value;
        let is_withheld =
            look_up.end.result().is_some_and(|it| self.screened(Origin::Results(&look_up.tool), it).withheld.is_some());
        if is_withheld || !later.filter(changes).all(shows_it) {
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
pub(super) fn put_field(result: &mut Value, path: &str, value: Value) {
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
