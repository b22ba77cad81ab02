//! What tests read beside the call itself: the session's past, the host's checks, and what texts hold.

use super::{Aggregate, Calls, Held, Recency, Returned, Source, Term};
use crate::content::{Finding, Inspector, Question, Symlinks};
use crate::principal::Principal;
use crate::time::Time;
use crate::truth::Truth;
use crate::value::{Number, Value};

/// What a session knows of its earlier events. `key` is this call's value of `with the same ARG`.
pub(crate) trait History {
    /// Each label on the session: true where it is sure, else unknown.
    fn labels(&self) -> Vec<(String, Truth)>;
    fn was_called(&self, calls: &Calls, key: Option<&Value>, recency: Option<&Recency>) -> Truth;
    /// A count or a total so far, without this call's share.
    fn so_far(&self, aggregate: &Aggregate, key: Option<&Value>) -> Number;
    /// Whether a count of different values has yet to take in this one.
    fn is_new(&self, aggregate: &Aggregate, key: Option<&Value>, value: &Value) -> bool;
    /// The field of the latest result. It is unset if there is none, and unknown if it may have changed since.
    fn returned(&self, returned: &Returned, key: Option<&Value>) -> Held<'static>;
    fn came_from(&self, source: &Source, key: Option<&Value>, value: &Value) -> Truth;
    /// The time of the call that is being decided.
    fn now(&self) -> Option<Time>;

    /// Whether two values are equal, where one is opaque because a database holds only its digest.
    fn equals_hidden(&self, _: &Value, _: &Value) -> Option<bool> {
        None
    }
}

/// What the host's checks say of the call.
pub(crate) trait Checks {
    fn passes(&self, check: &str) -> Truth;

    /// Why a check answered as it did, if it said.
    fn reason(&self, _check: &str) -> Option<&str> {
        None
    }
}

/// Answers questions about a text, such as what a shell line runs.
pub(crate) trait Content {
    fn inspect(&self, question: &Question, text: &str, agent: &Principal) -> Finding;

    /// What `judge` finds with the disk's symbolic links. The prover and the solver have no disk.
    fn with_links(&self, _judge: &dyn Fn(&Symlinks) -> Option<Finding>) -> Option<Finding> {
        None
    }

    /// What to add to every length. The prover probes large bounds so, without building texts that long.
    fn extra_length(&self) -> i64 {
        0
    }

    /// A value that the prover puts in the place of a term's own. So it reaches every value that Cedar can be given.
    fn supplied_value(&self, _term: &Term) -> Option<Held<'static>> {
        None
    }

    /// The same for how a test comes out on a value, where the gate works that out for Cedar.
    fn supplied_truth(&self) -> Option<Truth> {
        None
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Environment<'a> {
    pub(crate) history: &'a dyn History,
    pub(crate) checks: &'a dyn Checks,
    pub(crate) content: &'a dyn Content,
}

/// The prover and the solver make up all three parts in one value.
impl<'a, T: History + Checks + Content> From<&'a T> for Environment<'a> {
    fn from(all: &'a T) -> Self {
        Self { history: all, checks: all, content: all }
    }
}

impl Content for Inspector<'_> {
    fn inspect(&self, question: &Question, text: &str, agent: &Principal) -> Finding {
        self.test(question, text, agent)
    }

    fn with_links(&self, judge: &dyn Fn(&Symlinks) -> Option<Finding>) -> Option<Finding> {
        judge(&self.symlinks)
    }
}

/// An environment of which nothing is known, for reading a call's own arguments.
pub(crate) struct Unread;

impl History for Unread {
    fn labels(&self) -> Vec<(String, Truth)> {
        Vec::new()
    }

    fn was_called(&self, _: &Calls, _: Option<&Value>, _: Option<&Recency>) -> Truth {
        Truth::Unknown
    }

    fn so_far(&self, _: &Aggregate, _: Option<&Value>) -> Number {
        i64::MAX.into()
    }

    fn is_new(&self, _: &Aggregate, _: Option<&Value>, _: &Value) -> bool {
        true
    }

    fn returned(&self, _: &Returned, _: Option<&Value>) -> Held<'static> {
        Held::Unknown
    }

    fn came_from(&self, _: &Source, _: Option<&Value>, _: &Value) -> Truth {
        Truth::Unknown
    }

    fn now(&self) -> Option<Time> {
        None
    }
}

impl Checks for Unread {
    fn passes(&self, _: &str) -> Truth {
        Truth::Unknown
    }
}

impl Content for Unread {
    fn inspect(&self, _: &Question, _: &str, _: &Principal) -> Finding {
        Truth::Unknown.into()
    }
}

impl<'a> Environment<'a> {
    /// One that can look into texts, and knows nothing of a session.
    pub(crate) fn of_content(content: &'a dyn Content) -> Self {
        Self { history: &Unread, checks: &Unread, content }
    }
}
