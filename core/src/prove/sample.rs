//! A made-up call, with a made-up past.

use std::sync::Arc;

use crate::catalog::{Argument, Category, Level, Segment, Tool};
use crate::content::{Finding, Question, Symlinks};
use crate::lang::ir::Arguments;
use crate::lang::ir::Situation;
use crate::lang::ir::{Aggregate, Attribute, Calls, Held, Pick, Recency, Returned, Source, Term};
use crate::lang::ir::{Checks, Content, History};
use crate::principal::Principal;
use crate::time::Time;
use crate::truth::Truth;
use crate::value::{Number, Value};

/// When a sample is made, unless a test of the clock moves it: on a Friday at 08:00 UTC.
const NOW_IN_SECONDS: u64 = 1_800_000_000;

#[derive(Debug, Clone)]
pub(crate) struct Sample {
    pub(crate) args: Value,
    pub(crate) agent: Principal,
    pub(crate) past: Supplied,
}

/// Facts of a session that are given outright. One answer serves every question of its kind.
#[derive(Debug, Clone)]
pub(crate) struct Supplied {
    pub(crate) labels: Vec<(String, Truth)>,
    pub(crate) returned: Vec<(Returned, Arc<Value>)>,
    /// Whether those fields are unknown, as when a later call may have changed them.
    pub(crate) is_stale: bool,
    pub(crate) was_called: Truth,
    pub(crate) came_from: Truth,
    pub(crate) passes: Truth,
    pub(crate) content: Vec<(Question, Truth)>,
    /// How symbolic links make a test of a path come out, if they change it.
    pub(crate) linked: Option<Truth>,
    /// Every count and total so far.
    pub(crate) so_far: Number,
    pub(crate) now: Time,
    pub(crate) extra_length: i64,
    /// Values in the place of those that terms would work out. `None` is unknown.
    pub(crate) values: Vec<(Term, Option<Value>)>,
    /// How every test of a value comes out, in the place of what its operator says.
    pub(crate) truth: Option<Truth>,
}

impl Sample {
    /// A call that gives only what it must, by an agent with no role, in a new session.
    pub(crate) fn plain(tool: &Tool, arguments: &Arguments) -> Self {
        let past = Supplied {
            labels: Vec::new(),
            returned: Vec::new(),
            is_stale: false,
            was_called: Truth::False,
            came_from: Truth::False,
            passes: Truth::False,
            content: Vec::new(),
            linked: None,
            so_far: Number::default(),
            now: Time::default().plus(NOW_IN_SECONDS),
            extra_length: 0,
            values: Vec::new(),
            truth: None,
        };
        let args = Value::object(tool.fields().needed().map(|name| (name, Value::Null)));
        let mut sample = Self { args, agent: Principal::new("agent"), past };
        sample.repair(arguments);
        sample
    }

    pub(crate) fn situation<'a>(&'a self, tool: &'a Tool, arguments: &'a Arguments) -> Situation<'a> {
        Situation::new(tool, arguments, &self.args, &self.agent, &self.past)
    }

    /// A copy with one thing changed.
    pub(crate) fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }

    /// Puts values at a path: one, or through a list one for each item.
    pub(crate) fn put(&mut self, segments: &[Segment], values: &[Value]) {
        put(&mut self.args, segments, values);
    }

    /// Puts values under a key of their category that the tool admits and does not declare.
    pub(crate) fn put_undeclared(&mut self, tool: &Tool, category: Category, values: &[Value]) {
        let (key, values) = (format!("another {}", category.name()), Value::List(values.to_vec()));
        match tool.outline().opening(category).map(|name| Argument::resolve(tool, name, true)) {
            Some(Ok(holder)) => self.put(&holder.segments, &[Value::object([(key.as_str(), values)])]),
            _ => *field(&mut self.args, &key).unwrap_or(&mut Value::Null) = values,
        }
    }

    /// Leaves the last of these segments out, or makes it `null`.
    pub(crate) fn cut(&mut self, segments: &[Segment], as_null: bool) {
        self.put(segments, &[Value::Null]);
        cut(&mut self.args, segments, as_null);
    }

    /// Gives a term this value, or none. One that is worked out from others has it supplied outright.
    pub(crate) fn set(&mut self, term: &Term, value: Option<Value>, arguments: &Arguments) {
        match (term, term.argument().and_then(|path| arguments.get(path, false))) {
            (Term::Constant(_) | Term::Pattern(_), _) => {}
            (Term::Argument(_), Some(argument)) => self.put(&argument.segments, &[value.unwrap_or_default()]),
            (Term::Agent(attribute), _) => self.set_attribute(attribute, value.as_ref().and_then(Value::as_text)),
            (Term::AgentNumber(attribute), _) => {
                self.set_attribute(attribute, value.map(|it| it.to_string()).as_deref())
            }
            (Term::Returned(returned), _) => self.set_returned(returned, value),
            (Term::Entry { of, picks }, _) => {
                let within = |inner: Value, Pick { argument, field }: &Pick| {
                    let key = arguments.given(argument, &self.args).cloned().unwrap_or_default();
                    let entry = if field.is_empty() { inner } else { Value::object([(field, inner)]) };
                    Value::object([(key.as_text().map_or_else(|| key.to_string(), str::to_owned), entry)])
                };
                self.set_returned(of, value.map(|value| picks.iter().rev().fold(value, within)));
            }
            _ => self.past.values.push((term.clone(), value)),
        }
    }

    /// Drops all that was supplied in the place of what a real call would give.
    pub(crate) fn make_real(&mut self) {
        (self.past.extra_length, self.past.values, self.past.truth) = (0, Vec::new(), None);
    }

    pub(crate) fn set_attribute(&mut self, attribute: &Attribute, text: Option<&str>) {
        let text = text.map(str::to_owned);
        match (attribute, text) {
            (Attribute::Id, text) => self.agent.id = text.unwrap_or_else(|| "agent".to_owned()),
            (Attribute::Task, text) => self.agent.task = text,
            (Attribute::Role, text) => self.agent.roles = text.into_iter().collect(),
            (Attribute::Named(name), Some(text)) => drop(self.agent.attributes.insert(name.clone(), text)),
            (Attribute::Named(name), None) => drop(self.agent.attributes.remove(name)),
        }
    }

    pub(crate) fn set_returned(&mut self, returned: &Returned, value: Option<Value>) {
        self.past.returned.retain(|(other, _)| other != returned);
        self.past.returned.extend(value.map(|value| (returned.clone(), Arc::new(value))));
    }

    /// Replaces whatever would make the call invalid.
    pub(crate) fn repair(&mut self, arguments: &Arguments) {
        arguments.iter().for_each(|(argument, _)| repair(&mut self.args, &argument.segments));
    }
}

fn field<'a>(holder: &'a mut Value, name: &str) -> Option<&'a mut Value> {
    if holder.as_object().is_none() {
        *holder = Value::Object(Vec::new());
    }
    let Value::Object(entries) = holder else { return None };
    let index = entries.iter().position(|(key, _)| key == name).unwrap_or_else(|| {
        entries.push((name.to_owned(), Value::Null));
        entries.len() - 1
    });
    entries.get_mut(index).map(|(_, value)| value)
}

fn put(holder: &mut Value, segments: &[Segment], values: &[Value]) {
    match segments.split_first() {
        Some((segment, rest)) => field(holder, &segment.name)
            .into_iter()
            .for_each(|slot| put_in_lists(slot, segment.levels.len() - 1, rest, values)),
        None => *holder = values.first().cloned().unwrap_or_default(),
    }
}

fn put_in_lists(slot: &mut Value, lists: usize, rest: &[Segment], values: &[Value]) {
    if lists == 0 {
        return put(slot, rest, values);
    }
    let mut items = slot.as_list().unwrap_or_default().to_vec();
    items.resize(values.len(), Value::Null);
    items.iter_mut().zip(values.chunks(1)).for_each(|(item, value)| put_in_lists(item, lists - 1, rest, value));
    *slot = Value::List(items);
}

fn cut(holder: &mut Value, segments: &[Segment], as_null: bool) {
    match (holder, segments) {
        (Value::List(items), _) => items.iter_mut().for_each(|item| cut(item, segments, as_null)),
        (Value::Object(entries), [last]) if !as_null => entries.retain(|(key, _)| *key != last.name),
        (holder, [last]) => field(holder, &last.name).into_iter().for_each(|slot| *slot = Value::Null),
        (holder, [segment, rest @ ..]) => {
            field(holder, &segment.name).into_iter().for_each(|slot| cut(slot, rest, as_null))
        }
        (_, []) => {}
    }
}

fn repair(holder: &mut Value, segments: &[Segment]) {
    let Some((segment, rest)) = segments.split_first() else { return };
    let is_wrong = segment.read(holder).is_err();
    let is_given = holder.get(&segment.name).is_some_and(|value| *value != Value::Null);
    if let Some(slot) = (is_wrong || is_given).then(|| field(holder, &segment.name)).flatten() {
        repair_levels(slot, &segment.levels, rest);
    }
}

fn repair_levels(slot: &mut Value, levels: &[Level], rest: &[Segment]) {
    let Some((level, inner)) = levels.split_first() else { return };
    if *slot == Value::Null && level.nullable {
        return;
    }
    if *slot == Value::Null || level.check(slot).is_err() {
        *slot = level.example();
    }
    match slot {
        Value::List(items) => items.iter_mut().for_each(|item| repair_levels(item, inner, rest)),
        _ => repair(slot, rest),
    }
}

impl History for Supplied {
    fn labels(&self) -> Vec<(String, Truth)> {
        self.labels.clone()
    }

    fn was_called(&self, _: &Calls, _: Option<&Value>, _: Option<&Recency>) -> Truth {
        self.was_called
    }

    fn so_far(&self, aggregate: &Aggregate, _: Option<&Value>) -> Number {
        // A fraction was chosen for a total, and a count of another rule stays whole.
        if aggregate.summed().is_some() { self.so_far.clone() } else { self.so_far.as_i64().unwrap_or(0).into() }
    }

    fn is_new(&self, _: &Aggregate, _: Option<&Value>, _: &Value) -> bool {
        true
    }

    fn now(&self) -> Option<Time> {
        Some(self.now)
    }

    fn returned(&self, returned: &Returned, _: Option<&Value>) -> Held<'static> {
        match self.returned.iter().find(|(other, _)| other == returned) {
            _ if self.is_stale => Held::Unknown,
            Some((_, value)) => Held::Kept(value.clone()),
            None => Held::Unset,
        }
    }

    fn came_from(&self, _: &Source, _: Option<&Value>, _: &Value) -> Truth {
        self.came_from
    }
}

impl Checks for Supplied {
    fn passes(&self, _: &str) -> Truth {
        self.passes
    }
}

impl Content for Supplied {
    fn inspect(&self, question: &Question, _: &str, _: &Principal) -> Finding {
        self.content.iter().rfind(|(other, _)| other == question).map_or(Truth::False, |(_, truth)| *truth).into()
    }

    fn with_links(&self, _: &dyn Fn(&Symlinks) -> Option<Finding>) -> Option<Finding> {
        self.linked.map(Finding::from)
    }

    fn extra_length(&self) -> i64 {
        self.extra_length
    }

    fn supplied_value(&self, term: &Term) -> Option<Held<'static>> {
        let (_, value) = self.values.iter().rfind(|(other, _)| other == term)?;
        Some(value.clone().map_or(Held::Unknown, Held::owned))
    }

    fn supplied_truth(&self) -> Option<Truth> {
        self.truth
    }
}
