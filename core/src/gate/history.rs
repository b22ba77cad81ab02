//! Brings a session up to date with a conversation's messages.
//!
//! A client may have written a history, so what it holds can only restrict.

use std::collections::HashSet;
use std::time::Duration;

use super::AGENT_SESSION;
use super::admit::Answer;
use super::denial;
use super::record::{Author, Recorded};
use super::session::{Session, logged_name};
use crate::decision::Mode;
use crate::error::Result;
use crate::lang::ir::{Meaning, Screening};
use crate::log::{AdoptedCall, Adoption, Event};
use crate::plan::Screened;
use crate::state::{CallRef, StateAccess};
use crate::value::Value;

/// A conversation as the model is about to be shown it.
#[derive(Debug, Clone, Default)]
pub struct History {
    /// The oldest first.
    pub messages: Vec<Message>,
    /// Whether the framework itself keeps it, with every tool call. It is false if a client may have sent it.
    pub is_complete: bool,
    /// Whether to screen each message too. A host that is only about to run a call need not.
    pub screen: bool,
}

/// One message of a conversation.
#[derive(Debug, Clone)]
pub enum Message {
    /// What the user has just written.
    Prompt(Value),
    /// What the model has just written to the user.
    Reply(Value),
    /// A prompt of an earlier turn.
    EarlierPrompt(Value),
    /// A reply of an earlier turn.
    EarlierReply(Value),
    /// A result that the host hands in after its call. It is screened as any tool's, and is no source for a rule.
    LateResult(Value),
    /// What a running call shows beside its result, such as a value that it yields. It is screened as that tool's
    /// result, its labels are set as unknown, and it is no source for a rule.
    Partial {
        /// Named as in rules.
        tool: String,
        /// What it shows.
        value: Value,
    },
    /// An earlier call, with its result.
    Call(PastCall),
}

/// A call of a history.
#[derive(Debug, Clone, Default)]
pub struct PastCall {
    /// As the history names it.
    pub tool: String,
    /// As the model wrote them, or as JSON text. It is null where the history has the result alone.
    pub args: Value,
    /// The framework's id for the call.
    pub call_id: Option<String>,
    /// `None` for a call that may have run and shows no result yet.
    pub result: Option<Value>,
    /// Whether the framework says that a person refused it, or that it was skipped.
    pub refused: bool,
}

/// What a history tells of its earlier turns, beside their calls.
#[derive(Clone, Copy, Default)]
pub(super) struct Earlier {
    pub(super) has_prompts: bool,
    pub(super) has_unseen_calls: bool,
    /// How many of their calls a gate stopped.
    pub(super) denials: usize,
}

impl Session {
    /// Brings the session up to date with a history, and gives what goes on in the place of each message.
    ///
    /// If the store does not know the conversation, it [adopts](Session::adopt) the calls that ran. Where earlier
    /// turns show no calls at all, what they called is unknown. It closes the asks of calls that a person refused.
    /// After an error the run must stop. In monitor mode it does not fail.
    pub fn catch_up(&self, history: History) -> Result<Vec<Recorded>> {
        // All its transactions share one time-out.
        self.gate().after_waiting(Duration::ZERO, || self.take_on(history))
    }

    fn take_on(&self, history: History) -> Result<Vec<Recorded>> {
        let ran: Vec<_> = history.calls().filter(|call| call.ran()).map(|call| (&*call.tool, &call.args)).collect();
        let done = self.adopt_calls(&ran, history.earlier()).and_then(|()| self.close_refused(&history));
        if self.gate().mode() == Mode::Enforce {
            done?;
        }
        let pass_on = |message| if history.screen { self.screen(message) } else { Ok(unscreened(message)) };
        history.messages.into_iter().map(pass_on).collect()
    }

    /// Records a new message, or screens an earlier one, and gives what goes on in its place.
    ///
    /// A reply, or a late or partial result, that cannot be recorded is withheld. For any other message that is an error, after
    /// which the run must stop. In monitor mode it does not fail.
    pub fn screen(&self, message: Message) -> Result<Recorded> {
        let (user, model) = (Author::User, Author::Model);
        let (screened, noun) = match &message {
            Message::Prompt(text) => (self.record_message(user, text), user.noun()),
            Message::Reply(text) => (self.record_message(model, text), model.noun()),
            Message::EarlierPrompt(text) => (self.screen_message(user, text), user.noun()),
            Message::EarlierReply(text) => (self.screen_message(model, text), model.noun()),
            Message::LateResult(result) => (self.record_result("late", result, false), "result"),
            Message::Partial { tool, value } => (self.record_partial(tool, value), "result"),
            Message::Call(PastCall { tool, result: Some(result), .. }) => (self.screen_earlier(tool, result), "result"),
            Message::Call(_) => return Ok(unscreened(message)),
        };
        let may_go_on = matches!(message, Message::Reply(_) | Message::LateResult(_) | Message::Partial { .. });
        let was_denied = matches!(&message, Message::Call(call) if call.result.as_ref().is_some_and(denial::is_denial));
        let mut recorded = match screened {
            Err(cause) if !may_go_on && self.gate().mode() == Mode::Enforce => return Err(cause),
            screened => self.or_withheld(unscreened(message).content, screened, noun),
        };
        // A denial may be older than the rule that hides what it quotes. It must still read as a denial afterwards.
        if let Value::Text(notice) = &mut recorded.content
            && was_denied
            && recorded.withheld
        {
            notice.insert_str(0, denial::NOT_RUN);
        }
        Ok(recorded)
    }

    /// Takes on the calls of a conversation's history, each a tool and its arguments, unless the
    /// store has seen this conversation's calls. They label and count, and satisfy no precondition.
    pub fn adopt<T: AsRef<str>>(&self, calls: impl IntoIterator<Item = (T, Value)>) -> Result<()> {
        let calls: Vec<_> = calls.into_iter().collect();
        let calls: Vec<_> = calls.iter().map(|(tool, args)| (tool.as_ref(), args)).collect();
        self.adopt_calls(&calls, Earlier::default())
    }

    /// Withholds or redacts an earlier prompt. Nothing comes from the user by it, and labels that the session lacks
    /// are set as unknown. After an error the text must not go on to the model.
    pub fn screen_prompt(&self, text: impl Into<Value>) -> Result<Recorded> {
        let text = text.into();
        let screened = self.screen_message(Author::User, &text)?;
        Ok(Recorded::new(text, screened, Author::User.noun()))
    }

    /// The same for an earlier reply.
    pub fn screen_reply(&self, text: impl Into<Value>) -> Result<Recorded> {
        let text = text.into();
        let screened = self.screen_message(Author::Model, &text)?;
        Ok(Recorded::new(text, screened, Author::Model.noun()))
    }

    /// Withholds or redacts an earlier result of `tool`, and changes nothing: [`Session::adopt`] sets its labels.
    ///
    /// The result of a tool that the catalog lacks gets the rules for every tool's.
    pub fn screen_result(&self, tool: &str, result: impl Into<Value>) -> Result<Recorded> {
        let result = result.into();
        let screened = self.screen_earlier(tool, &result)?;
        Ok(Recorded::new(result, screened, "result"))
    }

    pub(super) fn adopt_calls(&self, calls: &[(&str, &Value)], earlier: Earlier) -> Result<()> {
        self.step("adopt", |step| {
            let (plan, catalog) = (&step.enforced.plan, &step.enforced.plan.catalog);
            if !step.enforced.keeps_history() {
                return Ok(());
            }
            let Earlier { has_prompts, has_unseen_calls, denials } = earlier;
            let tools = calls.iter().filter_map(|(tool, args)| Some((catalog.index_of(tool)?, args)));
            let spans_conversations = self.id().starts_with(AGENT_SESSION);

            // Asking first spares a known conversation the locks of its whole history.
            let mut ledger = step.open(Vec::new())?;
            let mut is_changed = !ledger.has_history()?;
            let accesses = || {
                let inspector = step.inspector();
                tools.clone().map(|(tool, args)| step.access(tool, &args.parsed(), &inspector)).collect::<Vec<_>>()
            };
            if is_changed {
                drop(ledger);
                let accesses = accesses();
                ledger = step.open(accesses.iter().flat_map(StateAccess::partitions).collect())?;
                is_changed = !ledger.has_history()?;
                if is_changed {
                    ledger.adopt(&accesses)?;
                    let mut reads = tools.clone().filter_map(|(tool, _)| step.enforced.reads.by_tool.get(&tool));
                    reads.try_for_each(|reads| ledger.adopt_for_checks(reads))?;
                    ledger.adopt_denials(plan, denials)?;
                    if plan.session.keeps_prompts && (has_prompts || !calls.is_empty()) {
                        ledger.note_lost_prompts()?;
                    }
                }
            }
            // An agent's own session may know other conversations and not this one. Calls could count twice there,
            // but a label can be set again.
            if spans_conversations {
                is_changed |= ledger.adopt_labels(&accesses())?;
            }
            if has_unseen_calls && (is_changed || spans_conversations) {
                is_changed |= ledger.adopt_unseen_calls(plan, !spans_conversations)?;
            }
            if !is_changed {
                return Ok(());
            }
            step.commit(ledger, |log| {
                let logged = |(tool, args): &(&str, &Value)| {
                    let (digest, args) = log.content(args);
                    AdoptedCall { tool: logged_name(tool), digest, args }
                };
                let calls = calls.iter().map(logged).collect();
                Event::Adoption(Adoption { calls, has_prompts, has_unseen_calls, denials, ..Adoption::default() })
            })
        })
    }

    /// Some frameworks skip a refused call without a word to the gate. Its approval must not serve a retry.
    fn close_refused(&self, history: &History) -> Result<()> {
        let refused = history.latest_refusals();
        if refused.is_empty() {
            return Ok(());
        }
        self.step("refuse", |step| {
            let mut ledger = step.open(Vec::new())?;
            for call in refused {
                let (args, id) = (call.args.parsed(), call.call_id.as_deref().filter(|id| !id.is_empty()));
                let call = CallRef { agent: self.principal(), tool: step.full_name(&call.tool), args: &args, id };
                step.deliver_no(&mut ledger, call, &Answer::default())?;
            }
            ledger.commit()
        })
    }

    fn screen_earlier(&self, tool: &str, result: &Value) -> Result<Screened> {
        if !self.scans_results(tool) {
            return Ok(Screened::default());
        }
        self.step_for_host("screen", |step| {
            let plan = &step.enforced.plan;
            let rules = step.enforced.result_screens(tool);
            let labels =
                |rule: &usize| matches!(plan.rule(*rule).meaning, Meaning::Screen { effect: Screening::Label(_), .. });
            let rules: Vec<_> = rules.iter().copied().filter(|rule| !labels(rule)).collect();
            Ok(step.screen(&rules, result).enforced())
        })
    }

    fn screen_message(&self, author: Author, text: &Value) -> Result<Screened> {
        let enforced = self.gate().shared.enforced.load();
        let (screens, labels) = author.rules(&enforced.plan);
        if screens.is_empty() && labels.is_empty() {
            return Ok(Screened::default());
        }
        self.step_for_host("screen", |step| {
            let plan = &step.enforced.plan;
            let (screens, labels) = author.rules(plan);
            let screening = step.screen(screens, text);
            let labels: Vec<_> = labels.iter().chain(screening.screened.labels.keys()).collect();
            if !labels.is_empty() {
                step.with_stack(|| {
                    let mut ledger = step.open(Vec::new())?;
                    let held = ledger.labels()?;
                    if labels.iter().all(|label| held.contains(label)) {
                        return Ok(());
                    }
                    ledger.add_labels(labels.iter().map(|label| (*label, false)))?;
                    step.commit(ledger, |log| {
                        let text = Some(screening.logged(log));
                        let (prompt, reply) = if author == Author::User { (text, None) } else { (None, text) };
                        Event::Adoption(Adoption { prompt, reply, ..Adoption::default() })
                    })
                })?;
            }
            Ok(screening.enforced())
        })
    }
}

impl History {
    fn calls(&self) -> impl Iterator<Item = &PastCall> {
        self.messages.iter().filter_map(|message| if let Message::Call(call) = message { Some(call) } else { None })
    }

    fn earlier(&self) -> Earlier {
        let is_prompt = |message: &Message| matches!(message, Message::EarlierPrompt(_) | Message::Prompt(_));
        let is_reply = |message: &Message| matches!(message, Message::EarlierReply(_));
        // The calls of a turn that is under way are the framework's own, and do not show that a client kept the others.
        let finished = match self.messages.last() {
            Some(last) if is_reply(last) => &self.messages[..],
            _ => &self.messages[..self.messages.iter().rposition(is_prompt).unwrap_or(0)],
        };
        // A greeting before the user's first words is no turn in which a tool could have been called.
        let has_turns = finished.iter().skip_while(|message| !is_prompt(message)).any(is_reply);
        let shows_calls = finished.iter().any(|message| matches!(message, Message::Call(_)));
        let denials = self.calls().filter(|call| !call.refused && !call.ran()).count();
        Earlier { has_prompts: has_turns, has_unseen_calls: has_turns && !self.is_complete && !shows_calls, denials }
    }

    /// The refusals since the model last replied. An older one was dealt with then, and an equal call may wait now.
    fn latest_refusals(&self) -> Vec<&PastCall> {
        let is_reply = |message: &&Message| matches!(message, Message::Reply(_) | Message::EarlierReply(_));
        let (mut later_ids, mut refused) = (HashSet::new(), Vec::new());
        for message in self.messages.iter().rev().take_while(|message| !is_reply(message)) {
            // Some models use one id again, and the ask that has it is then the later call's.
            if let Message::Call(call) = message
                && call.call_id.as_ref().is_none_or(|id| id.is_empty() || later_ids.insert(id))
                && call.refused
            {
                refused.push(call);
            }
        }
        refused
    }
}

impl PastCall {
    fn ran(&self) -> bool {
        !self.refused && !self.result.as_ref().is_some_and(denial::is_denial)
    }
}

fn unscreened(message: Message) -> Recorded {
    Recorded::unchanged(match message {
        Message::Prompt(text) | Message::Reply(text) | Message::LateResult(text) => text,
        Message::EarlierPrompt(text) | Message::EarlierReply(text) => text,
        Message::Partial { value, .. } => value,
        Message::Call(call) => call.result.unwrap_or_default(),
    })
}
