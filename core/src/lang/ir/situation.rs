//! One call in its session, and the value that each term has there.

use std::borrow::Cow;
use std::sync::Arc;

use super::{
    Arguments, Attribute, Calls, Checks, Content, Environment, History, Operands, Outcome, Predicate, Returned, Term,
};
use crate::catalog::{Item, Tool};
use crate::principal::Principal;
use crate::text::links;
use crate::value::Value;

/// What a subject, or one item of it, holds.
#[derive(Debug, Clone)]
pub(crate) enum Held<'a> {
    Given(Cow<'a, Value>),
    Kept(Arc<Value>),
    /// An argument that was left out.
    Missing,
    /// An attribute or a field that is not there: unknown, except to `is present`.
    Unset,
    Unknown,
}

impl Held<'_> {
    pub(crate) fn given(&self) -> Option<&Value> {
        match self {
            Self::Given(value) => Some(value),
            Self::Kept(value) => Some(value),
            _ => None,
        }
    }

    pub(crate) fn is_negative(&self) -> bool {
        self.given().and_then(Value::as_number).is_some_and(|number| number.is_negative())
    }

    /// How a search of its content comes out where it has no value. A left-out text holds nothing.
    pub(crate) fn as_empty(&self) -> Outcome {
        if matches!(self, Self::Missing) { Outcome::Missing } else { Outcome::Unknown }
    }

    fn owned(value: impl Into<Value>) -> Self {
        Self::Given(Cow::Owned(value.into()))
    }
}

impl<'a> From<Item<'a>> for Held<'a> {
    fn from(item: Item<'a>) -> Self {
        match item {
            Item::Given(value) => Self::Given(Cow::Borrowed(value)),
            Item::Missing => Self::Missing,
            Item::Unknown => Self::Unknown,
        }
    }
}

/// A call whose arguments have passed [`Arguments::check`].
#[derive(Clone, Copy)]
pub(crate) struct Situation<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) arguments: &'a Arguments,
    pub(crate) args: &'a Value,
    pub(crate) agent: &'a Principal,
    pub(crate) history: &'a dyn History,
    pub(crate) checks: &'a dyn Checks,
    pub(crate) content: &'a dyn Content,
}

impl<'a> Situation<'a> {
    pub(crate) fn new(
        tool: &'a Tool,
        arguments: &'a Arguments,
        args: &'a Value,
        agent: &'a Principal,
        environment: impl Into<Environment<'a>>,
    ) -> Self {
        let Environment { history, checks, content } = environment.into();
        Self { tool, arguments, args, agent, history, checks, content }
    }

    /// The same call in another environment.
    pub(crate) fn within(self, environment: impl Into<Environment<'a>>) -> Self {
        Self::new(self.tool, self.arguments, self.args, self.agent, environment)
    }

    /// The value of a term without a quantifier.
    pub(crate) fn one(&self, subject: &Term) -> Held<'a> {
        match subject {
            Term::Constant(value) => Held::owned(value.clone()),
            Term::Argument(path) => self.argument(path).into(),
            Term::Agent(attribute) => self.attribute(attribute).map_or(Held::Unset, Held::owned),
            Term::Returned(returned) => self.returned(returned),
            Term::Length(of) => {
                let held = self.one(of);
                let length = match (held.given(), &held) {
                    (Some(Value::Text(text)), _) => text.chars().count(),
                    (Some(Value::List(items)), _) => items.len(),
                    (_, Held::Missing) => 0,
                    _ => return Held::Unknown,
                };
                Held::owned(i64::try_from(length).unwrap_or(i64::MAX).saturating_add(self.content.extra_length()))
            }
            Term::Count { calls, per } => self.key(calls).map_or(Held::Unknown, |key| {
                let own = i64::from(calls.tools.contains(self.tool.full_name()));
                Held::owned(self.history.count(calls, key, *per).saturating_add(own))
            }),
            Term::Total { argument, tools, per } => self
                .arguments
                .share(argument, self.args)
                .map_or(Held::Unknown, |share| Held::owned(self.history.total(argument, tools, *per).plus(&share))),
            Term::Links(_) | Term::Category(_) | Term::Found { .. } | Term::Source(_) => Held::Unknown,
        }
    }

    /// The items of a subject after `every` or `some`.
    pub(crate) fn each(&self, subject: &Term) -> Vec<Held<'a>> {
        let items = |path: &str| {
            self.arguments.get(path, true).map_or(vec![Item::Unknown], |argument| argument.items(self.args))
        };
        match subject {
            Term::Argument(path) => items(path).into_iter().map(Held::from).collect(),
            Term::Agent(Attribute::Role) => self.agent.roles.iter().map(|role| Held::owned(role.as_str())).collect(),
            Term::Found { category, argument: None } => {
                self.tool.outline().undeclared(*category, self.args).into_iter().map(Held::from).collect()
            }
            Term::Found { category, argument: Some(path) } => {
                let found = |item| match item {
                    Item::Given(value) => self.tool.outline().items(*category, value),
                    Item::Missing => Vec::new(),
                    Item::Unknown => vec![Item::Unknown],
                };
                items(path).into_iter().flat_map(found).map(Held::from).collect()
            }
            Term::Links(path) => {
                let links = |item| match item {
                    Item::Given(Value::Text(text)) => links::find(text).into_iter().map(Held::owned).collect(),
                    Item::Missing => Vec::new(),
                    _ => vec![Held::Unknown],
                };
                items(path).into_iter().flat_map(links).collect()
            }
            _ => match self.one(subject) {
                Held::Kept(list) if list.as_list().is_some() => flattened(&list),
                Held::Unset => vec![Held::Unset],
                _ => vec![Held::Unknown],
            },
        }
    }

    pub(crate) fn argument(&self, path: &str) -> Item<'a> {
        self.arguments.get(path, false).map_or(Item::Unknown, |argument| argument.item(self.args))
    }

    /// The value that earlier calls must share with this one. `None` if this call lacks it.
    pub(crate) fn key(&self, calls: &Calls) -> Option<Option<&'a Value>> {
        match calls.same.as_deref().map(|path| self.argument(path)) {
            None => Some(None),
            Some(Item::Given(value)) => Some(Some(value)),
            Some(_) => None,
        }
    }

    fn attribute(&self, attribute: &Attribute) -> Option<&'a str> {
        match attribute {
            Attribute::Id => Some(&self.agent.id),
            Attribute::Task => self.agent.task.as_deref(),
            Attribute::Named(name) => self.agent.attribute(name),
            Attribute::Role => None,
        }
    }

    pub(crate) fn returned(&self, returned: &Returned) -> Held<'a> {
        match self.key(&returned.by) {
            Some(key) => self.history.returned(returned, key),
            None => Held::Unknown,
        }
    }

    /// The values that a predicate compares with. The agent's role stands for each role that the agent has.
    pub(crate) fn operands<'p>(&self, predicate: &'p Predicate) -> Operands<'p>
    where
        'a: 'p,
    {
        let held = |list: &'p Vec<Term>| {
            let mut values = Vec::with_capacity(list.len());
            for term in list {
                match term {
                    Term::Constant(value) => values.push(Held::Given(Cow::Borrowed(value))),
                    Term::Agent(Attribute::Role) => values.extend(self.each(term)),
                    term => values.push(self.one(term)),
                }
            }
            values
        };
        Operands { predicate, lists: predicate.lists.iter().map(held).collect() }
    }

    /// What a test is about: the subject's items after `every` or `some`, and else its one value.
    pub(crate) fn values(&self, each: bool, subject: &Term) -> Vec<Held<'a>> {
        if each { self.each(subject) } else { vec![self.one(subject)] }
    }
}

fn flattened<'a>(value: &Value) -> Vec<Held<'a>> {
    match value {
        Value::List(items) => items.iter().flat_map(flattened).collect(),
        Value::Null => vec![Held::Unset],
        _ => vec![Held::owned(value.clone())],
    }
}
