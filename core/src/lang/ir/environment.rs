//! What tests read beside the call itself: the session's past, the host's checks, and what texts hold.

use super::{Calls, Held, Period, Returned, Source, Tools};
use crate::content::{Finding, Inspector, Question, Symlinks};
use crate::principal::Principal;
use crate::truth::Truth;
use crate::value::{Number, Value};

/// What a session knows of its earlier events. `key` is this call's value of `with the same ARG`.
pub(crate) trait History {
    /// Each label on the session: true where it is sure, else unknown.
    fn labels(&self) -> Vec<(String, Truth)>;
    fn was_called(&self, calls: &Calls, key: Option<&Value>, within_seconds: Option<u64>) -> Truth;
    /// Allowed calls so far, without this one.
    fn count(&self, calls: &Calls, key: Option<&Value>, per: Period) -> i64;
    /// The sum so far, without this call's share.
    fn total(&self, argument: &str, tools: &Tools, per: Period) -> Number;
    /// The field of the latest result. It is unset if there is none, and unknown if it may have changed since.
    fn returned(&self, returned: &Returned, key: Option<&Value>) -> Held<'static>;
    fn came_from(&self, source: &Source, key: Option<&Value>, value: &Value) -> Truth;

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
