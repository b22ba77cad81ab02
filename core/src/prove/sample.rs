//! A made-up call, with a made-up past.

use std::sync::Arc;

use crate::catalog::{Argument, Category, Level, Segment, Tool};
use crate::content::{Finding, Question, Symlinks};
use crate::lang::ir::Arguments;
use crate::lang::ir::Situation;
use crate::lang::ir::{Attribute, Calls, Held, Period, Returned, Source, Term, Tools};
use crate::lang::ir::{Checks, Content, History};
use crate::principal::Principal;
use crate::truth::Truth;
use crate::value::{Number, Value};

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
    pub(crate) count: i64,
    pub(crate) total: Number,
    pub(crate) extra_length: i64,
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
            count: 0,
            total: Number::default(),
            extra_length: 0,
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

    /// Gives an attribute or a returned field this value, or none. Other terms are left as they are.
    pub(crate) fn set(&mut self, term: &Term, value: Option<Value>) {
        match term {
            Term::Agent(attribute) => self.set_attribute(attribute, value.as_ref().and_then(Value::as_text)),
            Term::Returned(returned) => self.set_returned(returned, value),
            _ => {}
        }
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

    fn was_called(&self, _: &Calls, _: Option<&Value>, _: Option<u64>) -> Truth {
        self.was_called
    }

    fn count(&self, _: &Calls, _: Option<&Value>, _: Period) -> i64 {
        self.count
    }

    fn total(&self, _: &str, _: &Tools, _: Period) -> Number {
        self.total.clone()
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
}
