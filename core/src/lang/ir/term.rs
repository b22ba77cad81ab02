//! Terms: the values that a test is about, and those that it compares them with.

use super::Tools;
use crate::catalog::{Argument, Catalog, Category, Tool};
use crate::value::Value;
use crate::wording;

/// Something that has a value when a call is decided.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    Constant(Value),
    /// A dotted path into the call's arguments.
    Argument(String),
    /// The links in an argument.
    Links(String),
    /// All of a tool's recipients, paths or URLs. For each tool it is expanded to tests of that tool's arguments.
    Category(Category),
    /// The values of a category in an argument that may be blank or has no one type, or else under undeclared keys.
    Found {
        category: Category,
        argument: Option<String>,
    },
    Length(Box<Term>),
    Agent(Attribute),
    Returned(Returned),
    Count {
        calls: Calls,
        per: Period,
    },
    Total {
        argument: String,
        tools: Tools,
        per: Period,
    },
    /// Earlier texts that a value is looked for in. They have no one value, so only `came from` takes them.
    Source(Source),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Attribute {
    Id,
    Task,
    Role,
    Named(String),
}

/// Earlier calls to some tools.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Calls {
    pub(crate) tools: Tools,
    /// An argument that they must share with this call.
    pub(crate) same: Option<String>,
    /// Whether a near match of that argument is another value.
    pub(crate) is_exact: bool,
}

/// A field of an earlier result.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Returned {
    pub(crate) field: String,
    pub(crate) by: Calls,
    /// Whether the sentence says `as last returned`, and so takes the value even if it may have changed since.
    pub(crate) as_last: bool,
}

/// Where a value may have come from.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    User,
    Results(Calls),
    Field(Returned),
}

/// Which earlier calls a count or a total takes in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Period {
    /// Those of this session, whichever agent made them.
    Session,
    /// Those of the last so many seconds, in any session.
    Window { seconds: u64, scope: Scope },
}

/// Whose calls share a window.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Scope {
    /// Those of every agent in the namespace.
    AllAgents,
    /// Those of one agent id, and of its sub-agents.
    EachAgent,
}

impl Term {
    pub(crate) fn constant(&self) -> Option<&Value> {
        if let Self::Constant(value) = self { Some(value) } else { None }
    }

    /// The text of a constant.
    pub(crate) fn text(&self) -> Option<&str> {
        self.constant()?.as_text()
    }

    /// The argument of this call that the term reads, if any.
    pub(crate) fn argument(&self) -> Option<&str> {
        match self {
            Self::Argument(path) | Self::Links(path) | Self::Total { argument: path, .. } => Some(path),
            Self::Found { argument, .. } => argument.as_deref(),
            Self::Length(of) => of.argument(),
            Self::Category(_) => None,
            Self::Constant(_) | Self::Agent(_) | Self::Returned(_) | Self::Count { .. } | Self::Source(_) => None,
        }
    }

    /// The argument that it adds up, if it is a total.
    pub(crate) fn summed(&self) -> Option<&str> {
        if let Self::Total { argument, .. } = self { Some(argument) } else { None }
    }

    /// The field of an earlier result whose value the term reads, if any.
    pub(crate) fn returned(&self) -> Option<&Returned> {
        match self {
            Self::Returned(returned) => Some(returned),
            Self::Length(of) => of.returned(),
            _ => None,
        }
    }

    /// The same term, with a field that it reads taken `as last returned`.
    pub(crate) fn as_last_returned(&self) -> Self {
        match self {
            Self::Returned(returned) => Self::Returned(Returned { as_last: true, ..returned.clone() }),
            Self::Length(of) => Self::Length(Box::new(of.as_last_returned())),
            other => other.clone(),
        }
    }

    /// The earlier calls that the term looks at one by one, if any.
    pub(crate) fn calls(&self) -> Option<&Calls> {
        match self {
            Self::Count { calls, .. } => Some(calls),
            Self::Source(source) => source.calls(),
            _ => self.returned().map(|returned| &returned.by),
        }
    }

    /// Whether it is a length, a count or a total.
    pub(crate) fn is_measure(&self) -> bool {
        matches!(self, Self::Length(_) | Self::Count { .. } | Self::Total { .. })
    }
}

impl Returned {
    /// The argument by which a later call makes the field stale, if one can.
    pub(crate) fn stale_by(&self) -> Option<&String> {
        self.by.same.as_ref().filter(|_| !self.as_last)
    }
}

impl Calls {
    /// An argument that says which thing a call is about, where these calls and those to `tools` must all give it and
    /// need not agree on it.
    pub(crate) fn unmatched_key(&self, tools: &Tools, catalog: &Catalog) -> Option<String> {
        let both: Vec<_> = tools.members(catalog).chain(self.tools.members(catalog)).collect();
        let is_key = |name: &&str| {
            let words: Vec<_> = wording::parts(name).collect();
            words.last().is_some_and(|last| last == "id" || last == "number")
                || ["path", "filepath", "filename"].contains(&&*words.concat())
        };
        let kind =
            |tool: &Tool, name: &str| Argument::resolve(tool, name, false).ok().map(|argument| argument.end.kind);
        let first = both.first().filter(|_| self.same.is_none())?;
        let is_shared = |name: &&str| {
            let own = kind(first, name).filter(|kind| kind.is_scalar());
            own.is_some() && both.iter().all(|tool| tool.fields().requires(name) && kind(tool, name) == own)
        };
        first.fields().names().filter(is_key).find(is_shared).map(str::to_owned)
    }
}

impl Source {
    pub(crate) fn calls(&self) -> Option<&Calls> {
        match self {
            Self::User => None,
            Self::Results(calls) | Self::Field(Returned { by: calls, .. }) => Some(calls),
        }
    }
}

impl Period {
    /// The length of a sliding window. A session has none.
    pub(crate) fn seconds(self) -> Option<u64> {
        match self {
            Self::Session => None,
            Self::Window { seconds, .. } => Some(seconds),
        }
    }

    pub(crate) fn scope(self) -> Option<Scope> {
        if let Self::Window { scope, .. } = self { Some(scope) } else { None }
    }

    /// How many such periods, end to end, hold all the calls of `other`. A window spans sessions, and a session outlasts
    /// any window, so neither holds the other. No number of one agent's windows holds everyone's calls.
    pub(crate) fn needed_to_hold(self, other: Self) -> Option<u64> {
        match (self, other) {
            (Self::Session, Self::Session) => Some(1),
            (Self::Window { seconds, scope }, Self::Window { seconds: wanted, scope: theirs }) => {
                (scope == theirs || scope == Scope::AllAgents).then(|| wanted.div_ceil(seconds))
            }
            _ => None,
        }
    }
}
