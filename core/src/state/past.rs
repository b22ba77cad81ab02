//! Answers the rules' questions about a session from its records.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::Ledger;
use super::tally::Tally;
use super::window::Window;
use crate::content::{Finding, Inspector, Question};
use crate::error::{Error, ErrorKind, Result};
use crate::lang::ir::History;
use crate::lang::ir::{Calls, Claim, Period, Returned, Source, Tools};
use crate::limits;
use crate::log::CheckAnswer;
use crate::plan::{Kind, Measure, Plan};
use crate::principal::Principal;
use crate::seal::Digest;
use crate::truth::Truth;
use crate::value::{Number, Value};

const UNSEEN_CALLS: &str = "the conversation's earlier turns came without their tool calls, and the gate's store has not \
    seen them (the host must send the calls too, or give the conversation an id and a store that outlives a turn)";

const UNSEEN_MESSAGES: &str = "the gate has been shown none of this conversation's messages, which rules label (the \
    host must name the `session`, and record its prompts and replies)";

/// A session as one agent's call finds it. Its answers hold only if [`Past::finish`] succeeds.
pub(crate) struct Past<'a, 'store> {
    ledger: RefCell<&'a mut Ledger<'store>>,
    plan: &'a Plan,
    agent: &'a str,
    checks: &'a [CheckAnswer],
    inspector: &'a Inspector<'a>,
    /// Whether the host that brings the call would have recorded the conversation's messages.
    sees_messages: bool,
    /// The sources that were searched in vain, and of which the cap has cost some text.
    over_cap: RefCell<BTreeSet<Measure>>,
    failure: RefCell<Option<Error>>,
}

impl<'a, 'store> Past<'a, 'store> {
    pub(crate) fn new(
        ledger: &'a mut Ledger<'store>,
        plan: &'a Plan,
        agent: &'a str,
        checks: &'a [CheckAnswer],
        inspector: &'a Inspector<'a>,
        sees_messages: bool,
    ) -> Self {
        Self {
            ledger: RefCell::new(ledger),
            plan,
            agent,
            checks,
            inspector,
            sees_messages,
            over_cap: RefCell::default(),
            failure: RefCell::new(None),
        }
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.failure.into_inner().map_or(Ok(()), Err)
    }

    /// After one failure the store is left alone, as each further read could wait out its time limit.
    fn read<T>(&self, read: impl FnOnce(&mut Ledger<'store>) -> Result<T>) -> Option<T> {
        let mut failure = self.failure.borrow_mut();
        if failure.is_some() {
            return None;
        }
        read(&mut self.ledger.borrow_mut()).map_err(|cause| *failure = Some(cause)).ok()
    }

    fn has_unseen_calls(&self) -> bool {
        self.read(Ledger::header).is_some_and(|header| header.has_unseen_calls)
    }

    fn has_unseen_messages(&self) -> bool {
        !self.sees_messages
            && !self.plan.session.message_labels.is_empty()
            && self.read(Ledger::header).is_some_and(|header| !header.has_messages)
    }

    /// What is not found among the known calls may be among those that were not seen.
    fn unless_unseen(&self, found: Truth) -> Truth {
        if found == Truth::False && self.has_unseen_calls() { Truth::Unknown } else { found }
    }

    fn sum(&self, measure: &Measure, value: Option<&Value>, tools: &Tools) -> Number {
        let key = key(measure, value);
        let sum = self.read(|ledger| match measure.window() {
            Some(seconds) => {
                Ok(ledger.slide(Window::new(ledger.namespace, self.agent, key, seconds))?.sums.over(tools))
            }
            // Cedar is promised a number here, so the call cannot be decided at all.
            None if ledger.header()?.has_lost_counts => {
                Err(Error::new(ErrorKind::Usage, format!("a rule counts this session's calls, but {UNSEEN_CALLS}")))
            }
            None => Ok(ledger.records.read::<Tally>(ledger.place(key))?.over(tools)),
        });
        sum.unwrap_or_default()
    }
}

impl History for Past<'_, '_> {
    fn labels(&self) -> Vec<(String, Truth)> {
        let header = self.read(Ledger::header).unwrap_or_default();
        let truth = |is_sure: &bool| if *is_sure { Truth::True } else { Truth::Unknown };
        let mut labels: Vec<_> = header.labels.iter().map(|(label, is_sure)| (label.clone(), truth(is_sure))).collect();
        if self.has_unseen_messages() {
            let possible = self.plan.session.message_labels.iter().filter(|label| !header.labels.contains_key(*label));
            labels.extend(possible.map(|label| (label.clone(), Truth::Unknown)));
        }
        labels
    }

    fn was_called(&self, calls: &Calls, value: Option<&Value>, within_seconds: Option<u64>) -> Truth {
        let key = key(&Measure::new(Kind::Called, calls), value);
        self.unless_unseen(
            self.read(|ledger| ledger.was_called(key, &calls.tools, within_seconds)).unwrap_or(Truth::Unknown),
        )
    }

    fn count(&self, calls: &Calls, value: Option<&Value>, per: Period) -> i64 {
        self.sum(&Measure::count(calls, per), value, &calls.tools).as_i64().unwrap_or(i64::MAX)
    }

    fn total(&self, argument: &str, tools: &Tools, per: Period) -> Number {
        self.sum(&Measure::total(argument, per), None, tools)
    }

    fn returned(&self, returned: &Returned, value: Option<&Value>) -> Option<Arc<Value>> {
        let key = key(&Measure::new(Kind::Returned(returned.field.clone()), &returned.by), value);
        self.read(|ledger| ledger.returned(key, &returned.by.tools)).flatten()
    }

    fn came_from(&self, source: &Source, same: Option<&Value>, value: &Value) -> Truth {
        let (key, tools) = (key(&Measure::of_source(source), same), source.calls().map(|calls| &calls.tools));
        let found = self.read(|ledger| {
            let (found, signatures) = (ledger.came_from(key, tools, value)?, &self.plan.session.redacted_signatures);
            if found == Truth::True || signatures.is_empty() || !ledger.is_database {
                return Ok(found);
            }
            let text = value.as_text().map_or_else(|| value.to_string(), str::to_owned);
            let parts = self.inspector.matched_parts(signatures, &text);
            Ok(found.max(ledger.came_from_hidden(key, tools, &text, parts)?))
        });
        let found = found.unwrap_or(Truth::Unknown);
        if found == Truth::Unknown && self.read(|ledger| ledger.is_over_cap(key, tools)) == Some(true) {
            self.over_cap.borrow_mut().insert(Measure::of_source(source));
        }
        if tools.is_some() { self.unless_unseen(found) } else { found }
    }

    fn may_be_redacted(&self, returned: &Returned) -> bool {
        self.plan.session.redacted_tools.iter().any(|tool| returned.by.tools.contains(tool))
    }

    fn equals_hidden(&self, one: &Value, other: &Value) -> Option<bool> {
        self.ledger.borrow().equals_hidden(one, other)
    }

    fn why_unknown(&self, claim: &Claim) -> Option<String> {
        let is_about_calls = match claim {
            Claim::Labelled(labels)
                if self.has_unseen_messages()
                    && labels.iter().any(|label| self.plan.session.message_labels.contains(label)) =>
            {
                return Some(UNSEEN_MESSAGES.to_owned());
            }
            Claim::Labelled(labels) => labels.iter().any(|label| self.plan.session.call_labels.contains(label)),
            Claim::Called { .. } => true,
            Claim::Value { .. }
                if claim
                    .sources()
                    .iter()
                    .any(|source| self.over_cap.borrow().contains(&Measure::of_source(source))) =>
            {
                let cap = limits::megabytes(limits::SOURCE_BYTES);
                return Some(format!(
                    "it may be in text that was dropped, as a session keeps the newest {cap} of a source"
                ));
            }
            Claim::Value { .. } => claim.sources().iter().any(|source| source.calls().is_some()),
            _ => false,
        };
        (is_about_calls && self.has_unseen_calls()).then(|| UNSEEN_CALLS.to_owned())
    }

    fn passes(&self, check: &str) -> Truth {
        self.checks.iter().find(|answer| answer.check == check).and_then(|answer| answer.passed).into()
    }

    fn content(&self, question: &Question, text: &str, agent: &Principal) -> Finding {
        self.inspector.test(question, text, agent)
    }
}

fn key(measure: &Measure, value: Option<&Value>) -> Digest {
    measure.key(value.map(Digest::of_value))
}
