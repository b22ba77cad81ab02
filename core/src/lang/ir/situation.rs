//! One call in its session.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Arguments, Attribute, Calls, Checks, Content, Environment, History, Outcome, Returned};
use crate::catalog::{Item, Tool};
use crate::principal::Principal;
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

    pub(crate) fn owned(value: impl Into<Value>) -> Self {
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
    /// Inside the `where` of a list: the list's path, and the item that stands for it.
    pub(crate) item: Option<(&'a str, Item<'a>)>,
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
        Self { tool, arguments, args, agent, history, checks, content, item: None }
    }

    /// The same call in another environment.
    pub(crate) fn within(self, environment: impl Into<Environment<'a>>) -> Self {
        Self::new(self.tool, self.arguments, self.args, self.agent, environment)
    }

    /// What the call holds at a path that stands for one value.
    pub(crate) fn argument(&self, path: &str) -> Item<'a> {
        if self.item.is_some() {
            return self.items(path, false).pop().unwrap_or(Item::Missing);
        }
        self.arguments.get(path, false).map_or(Item::Unknown, |argument| argument.item(self.args))
    }

    /// What the call holds at a path. With `each`, a list at its end stands for its items.
    pub(crate) fn items(&self, path: &str, each: bool) -> Vec<Item<'a>> {
        let Some(argument) = self.arguments.get(path, each) else { return vec![Item::Unknown] };
        match self.item.and_then(|(list, item)| Some((self.arguments.get(list, true)?, item))) {
            Some((list, item)) if argument.starts_with(list) => argument.items_below(list, item),
            _ => argument.items(self.args),
        }
    }

    /// The value that earlier calls must share with this one. The outer `None` stands for a call that lacks it.
    pub(crate) fn key(&self, calls: &Calls) -> Option<Option<Cow<'a, Value>>> {
        self.arguments.key(&calls.same, self.args)
    }

    pub(crate) fn attribute(&self, attribute: &Attribute) -> Option<&'a str> {
        attribute.of(self.agent)
    }

    pub(crate) fn returned(&self, returned: &Returned) -> Held<'a> {
        match self.key(&returned.by) {
            Some(key) => self.history.returned(returned, key.as_deref()),
            None => Held::Unknown,
        }
    }
}

impl Attribute {
    /// Its one value, which a role does not have.
    pub(crate) fn of<'a>(&self, agent: &'a Principal) -> Option<&'a str> {
        match self {
            Self::Id => Some(&agent.id),
            Self::Task => agent.task.as_deref(),
            Self::Named(name) => agent.attribute(name),
            Self::Role => None,
        }
    }
}
