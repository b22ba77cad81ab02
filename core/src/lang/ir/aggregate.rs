//! Counts and totals over earlier calls, and the periods that they take in.

use super::{Attribute, Calls};

/// A count or a total. It takes in the call that is being decided, if that is one of its calls.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Aggregate {
    pub(crate) of: Aggregated,
    pub(crate) calls: Calls,
    pub(crate) per: Period,
    /// Whether an earlier call counts only once it has succeeded, as it must where more is better for this one.
    pub(crate) only_successes: bool,
    /// Whether it leaves out what was adopted from a history, which a client may have written.
    pub(crate) only_checked: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Aggregated {
    /// How many were allowed.
    Calls,
    /// The sum of this argument.
    Total(String),
    /// How many different values this argument had. A list gives each of its items.
    Different(String),
    /// How many were denied before this one.
    Denials,
}

/// Which earlier calls a count or a total takes in.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Period {
    /// Those of this session, whichever agent made them.
    Session,
    /// Those of the last so many seconds, in any session.
    Window { seconds: u64, scope: Scope },
}

/// The length of the window that no call ever leaves.
pub(crate) const EVER: u64 = u64::MAX;

/// Whose calls share a window.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Scope {
    /// Those of every agent in the namespace.
    AllAgents,
    /// Those of one agent id, and of its sub-agents.
    EachAgent,
    /// Those of the agents that have one value of this attribute, and of their sub-agents.
    EachValue(Attribute),
}

impl Aggregate {
    pub(crate) fn new(of: Aggregated, calls: Calls, per: Period) -> Self {
        Self { of, calls, per, only_successes: false, only_checked: false }
    }

    /// The argument that it adds up, if it is a total.
    pub(crate) fn summed(&self) -> Option<&str> {
        if let Aggregated::Total(path) = &self.of { Some(path) } else { None }
    }

    /// The argument whose values it goes by, and whether it looks into a last list.
    pub(crate) fn argument(&self) -> Option<(&str, bool)> {
        match &self.of {
            Aggregated::Total(path) => Some((path, false)),
            Aggregated::Different(path) => Some((path, true)),
            Aggregated::Calls | Aggregated::Denials => None,
        }
    }

    /// Whether an allowed call to this tool can add to it.
    pub(crate) fn takes_in(&self, tool: &str) -> bool {
        self.of != Aggregated::Denials && self.calls.tools.contains(tool)
    }
}

impl Period {
    /// The length of a sliding window. A session has none.
    pub(crate) fn seconds(&self) -> Option<u64> {
        match self {
            Self::Session => None,
            Self::Window { seconds, .. } => Some(*seconds),
        }
    }

    pub(crate) fn scope(&self) -> Option<&Scope> {
        if let Self::Window { scope, .. } = self { Some(scope) } else { None }
    }

    /// The attribute for each of whose values it is kept apart.
    pub(crate) fn attribute(&self) -> Option<&Attribute> {
        if let Some(Scope::EachValue(attribute)) = self.scope() { Some(attribute) } else { None }
    }

    /// How many such periods, end to end, hold all the calls of `other`. A window spans sessions, and a session outlasts
    /// any window but `ever`. Only a window over all agents holds one of another scope.
    pub(crate) fn needed_to_hold(&self, other: &Self) -> Option<u64> {
        match (self, other) {
            (Self::Session, Self::Session) | (Self::Window { seconds: EVER, scope: Scope::AllAgents }, _) => Some(1),
            (Self::Window { seconds, scope }, Self::Window { seconds: wanted, scope: theirs }) => {
                let can_hold = (scope == theirs || *scope == Scope::AllAgents) && (*wanted != EVER || *seconds == EVER);
                can_hold.then(|| wanted.div_ceil(*seconds))
            }
            _ => None,
        }
    }
}
