//! Which earlier calls a test looks at, and what it reads of their results.

use super::{Filter, Tools};
use crate::catalog::{Argument, Catalog, Tool};
use crate::wording;

/// The first words of arguments within which an id or a path names one thing, as a pull request's number does in a repository.
const CONTAINERS: [&str; 11] = [
    "owner",
    "repo",
    "repository",
    "org",
    "organization",
    "project",
    "workspace",
    "namespace",
    "tenant",
    "bucket",
    "database",
];

/// Earlier calls to some tools.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Calls {
    pub(crate) tools: Tools,
    /// The arguments that they must share with this call, sorted.
    pub(crate) same: Vec<String>,
    /// Whether a near match of those arguments is another value.
    pub(crate) is_exact: bool,
    /// What their own arguments must be like.
    pub(crate) filter: Option<Filter>,
}

/// How lately a call must have been made.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Recency {
    /// In the last so many seconds.
    Within(u64),
    /// After all of these calls.
    Since(Calls),
    /// As the session's latest call.
    Previous,
}

/// A field of an earlier result.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Returned {
    pub(crate) field: String,
    pub(crate) by: Calls,
    /// Whether the sentence says `as last returned`, and so takes the value even if it may have changed since.
    pub(crate) as_last: bool,
    /// The most that its call may be old.
    pub(crate) within_seconds: Option<u64>,
}

/// Where a value may have come from.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    User,
    Results(Calls),
    Field(Returned),
}

impl Calls {
    /// All calls to these tools.
    pub(crate) fn to(tools: Tools) -> Self {
        Self { tools, ..Self::default() }
    }

    /// Whether, tools and filters aside, `other` takes in every call that these do.
    pub(crate) fn is_keyed_within(&self, other: &Self) -> bool {
        other.same.is_empty()
            || other.same.iter().all(|path| self.same.contains(path)) && (self.is_exact || !other.is_exact)
    }

    /// The arguments that say which thing a call is about, where these calls and those to `tools` must all give them and
    /// need not agree on them. An id comes first, and then what it is an id within.
    pub(crate) fn unmatched_keys(&self, tools: &Tools, catalog: &Catalog) -> Vec<String> {
        let both: Vec<_> = tools.members(catalog).chain(self.tools.members(catalog)).collect();
        let is_key = |name: &&str| {
            let words: Vec<_> = wording::parts(name).collect();
            words.last().is_some_and(|last| last == "id" || last == "number")
                || ["path", "filepath", "filename"].contains(&&*words.concat())
        };
        let kind =
            |tool: &Tool, name: &str| Argument::resolve(tool, name, false).ok().map(|argument| argument.end.kind);
        let Some(first) = both.first().filter(|_| self.same.is_empty()) else { return Vec::new() };
        let is_shared = |name: &&str| {
            let own = kind(first, name).filter(|kind| kind.is_scalar());
            own.is_some() && both.iter().all(|tool| tool.fields().requires(name) && kind(tool, name) == own)
        };
        // A `where` on that argument says which calls are meant.
        let is_open = |name: &&str| {
            self.filter.iter().flat_map(|filter| filter.arguments(first.full_name())).all(|(path, _)| path != *name)
        };
        let is_container = |name: &&str| wording::parts(name).next().is_some_and(|word| CONTAINERS.contains(&&*word));
        let (keys, others): (Vec<_>, Vec<_>) =
            first.fields().names().filter(is_open).filter(is_shared).partition(is_key);
        let containers = others.into_iter().filter(is_container).filter(|_| !keys.is_empty());
        keys.iter().copied().chain(containers).map(str::to_owned).collect()
    }
}

impl Returned {
    /// The arguments by which a later call makes the field stale.
    pub(crate) fn stale_by(&self) -> &[String] {
        if self.as_last { &[] } else { &self.by.same }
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
