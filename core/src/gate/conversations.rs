//! Plays saved conversations through the rules, to show what they would have held.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;

use super::admit::Attempt;
use super::check::Purpose;
use super::record::Author;
use super::{Gate, Options, Session, denial, trial};
use crate::conversations::{self, Conversation, ConversationFields, Dated, Event};
use crate::decision::{Code, Decision, Mode, Verdict};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::plan::Screened;
use crate::prove::Proven;
use crate::time::Time;
use crate::value::Value;

/// What rules would have made of saved conversations.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct ConversationReplay {
    /// How many conversations were played.
    pub conversations: usize,
    /// How many calls were decided.
    pub calls: usize,
    /// The calls that would have been denied or asked about, in the file's order.
    pub held: Vec<HeldCall>,
    /// The prompts, replies and results that would have been withheld or redacted, in the file's order.
    pub hidden: Vec<HiddenText>,
    /// What each rule held, the most first.
    pub totals: Vec<RuleTotal>,
    /// How many calls each rule on trial would have denied or asked about, by its id. None is held for that.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub trial: BTreeMap<String, usize>,
    /// The calls to the provider's own tools, by their type. No gate sees those, so they were not decided.
    pub built_in_calls: BTreeMap<String, usize>,
    /// How many results belong to no call. They were screened, and are no source for a rule.
    pub unmatched_results: usize,
    /// The time at which the clock stood throughout, in Unix seconds. It is `None` where a field gave the times.
    pub fixed_time: Option<f64>,
}

/// A message of a saved conversation.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct MessagePlace {
    /// The conversation's place in the file, from 1.
    pub conversation: usize,
    /// What the conversation's id field holds, if one was named.
    pub id: Option<String>,
    /// The line on which the conversation starts.
    pub line: usize,
    /// The message's place in the conversation, from 1.
    pub message: usize,
    /// What the clock read, in Unix seconds.
    pub time: f64,
}

/// A saved call that the rules would have denied or asked about.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct HeldCall {
    /// Where it stands.
    #[serde(flatten)]
    pub place: MessagePlace,
    /// The id that the model gave it.
    pub call_id: Option<String>,
    /// What a gate would have said.
    pub decision: Decision,
}

/// A saved text that the rules would have withheld or redacted.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct HiddenText {
    /// Where it stands.
    #[serde(flatten)]
    pub place: MessagePlace,
    /// `prompt`, `reply` or `result`.
    pub kind: &'static str,
    /// False where it would only have been redacted.
    pub withheld: bool,
    /// The ids of the rules that applied to it.
    pub rules: Vec<String>,
}

/// The calls that one rule held. A call that two rules held counts for both.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RuleTotal {
    /// The rule's id. It is `None` for calls that no one rule held, such as those with no grant.
    pub rule: Option<String>,
    /// Why they were held.
    pub code: Code,
    /// How many calls.
    pub calls: usize,
    /// In how many conversations.
    pub conversations: usize,
}

/// One conversation while it is played.
struct Playing {
    session: Session,
    running: Vec<Running>,
    /// Counts the model's turns. The calls of one turn are made in parallel.
    turn: usize,
    is_calling: bool,
}

/// A call that has no result yet.
struct Running {
    call_id: Option<String>,
    tool: String,
    turn: usize,
    decision: String,
}

impl ConversationReplay {
    /// Decides each call of the conversations in `text`, which is JSON or JSON Lines.
    ///
    /// A held call did run, so it counts and labels, and its result is recorded. With a field for the time, the
    /// conversations share their windows and are played in the order of their times. Otherwise each starts on empty state.
    ///
    /// Of `options`, the checks and the classifier are used. State is in memory, nothing is logged, and no file is read.
    pub fn run(proven: &Proven, text: &str, fields: &ConversationFields, options: Options) -> Result<Self> {
        let now = fields.given_time()?.unwrap_or_else(Time::now);
        let mut conversations = conversations::read(text, fields, now)?;
        let shares_state = fields.time_field.is_some();

        let mut events: Vec<(usize, Dated)> = Vec::new();
        let mut left: Vec<_> = conversations.iter().map(|conversation| conversation.events.len()).collect();
        for (index, conversation) in conversations.iter_mut().enumerate() {
            events.extend(std::mem::take(&mut conversation.events).into_iter().map(|event| (index, event)));
        }
        // The sort is stable, so events of one time keep the file's order.
        events.sort_by_key(|(_, event)| event.time);

        let clock = Arc::new(Mutex::new(events.first().map_or(now, |(_, event)| event.time)));
        let Options { checks, classifier, .. } = options;
        let reading = clock.clone();
        let options = Options { checks, classifier, mode: Mode::Enforce, ..Options::default() }
            .clock(move || Ok(reading.lock().seconds()));
        let new_gate = || Gate::simulated(proven.plan.clone(), options.clone());
        let shared = new_gate()?;

        let fixed_time = (!shares_state).then(|| now.seconds());
        let trial = trial::no_calls(&proven.plan);
        let mut replay = Self { conversations: conversations.len(), fixed_time, trial, ..Self::default() };
        let mut open = BTreeMap::new();
        for (index, Dated { event, message, time }) in events {
            *clock.lock() = time;
            let Conversation { line, id, principal, .. } = &conversations[index];
            let mut playing = match open.remove(&index) {
                Some(playing) => playing,
                None => {
                    let gate = if shares_state { shared.clone() } else { new_gate()? };
                    let session = gate.session((index + 1).to_string(), principal.clone());
                    Playing { session, running: Vec::new(), turn: 0, is_calling: false }
                }
            };
            let place =
                MessagePlace { conversation: index + 1, id: id.clone(), line: *line, message, time: time.seconds() };
            replay.play(&mut playing, event, place).map_err(|cause| {
                Error::new(cause.kind(), format!("line {line}: message {message}: {}", cause.summary()))
            })?;
            left[index] -= 1;
            if left[index] == 0 {
                playing.session.end()?;
            } else {
                open.insert(index, playing);
            }
        }
        replay.finished()
    }

    fn play(&mut self, playing: &mut Playing, event: Event, place: MessagePlace) -> Result<()> {
        let session = playing.session.clone();
        let is_call = matches!(event, Event::Call { .. } | Event::BuiltIn(_));
        playing.turn += usize::from(is_call && !playing.is_calling);
        playing.is_calling = is_call;
        let (kind, screened) = match event {
            Event::Prompt(text) => ("prompt", session.record_message(Author::User, &text.into())?),
            Event::Reply(text) => ("reply", session.record_message(Author::Model, &text.into())?),
            Event::Result { id, tool, content, failed } => match playing.take_call(id.as_deref(), tool.as_deref()) {
                // A gate stopped this call at the time.
                Some(call) if denial::is_denial(&content) => return session.release(&call.decision),
                Some(call) => ("result", session.record_result(&call.decision, &content, failed)?),
                None => {
                    self.unmatched_results += 1;
                    ("result", session.record_result("unmatched", &content, failed)?)
                }
            },
            Event::Call { id, tool, args } => return self.call(playing, id, tool, args, place),
            Event::BuiltIn(kind) => {
                *self.built_in_calls.entry(kind).or_default() += 1;
                return Ok(());
            }
        };
        let Screened { withheld, redacted, rules, .. } = screened;
        if withheld.is_some() || redacted.is_some() {
            self.hidden.push(HiddenText { place, kind, withheld: withheld.is_some(), rules });
        }
        Ok(())
    }

    fn call(
        &mut self,
        playing: &mut Playing,
        call_id: Option<String>,
        tool: String,
        args: Value,
        place: MessagePlace,
    ) -> Result<()> {
        let is_json = !matches!(args, Value::Invalid(_));
        let decision = playing.session.decide(Attempt::new(&tool, args), Purpose::Report).decision;
        // No host can have run a tool on such arguments.
        if !is_json {
            playing.session.release(&decision.id)?;
        }
        self.calls += 1;
        trial::count(&mut self.trial, &decision);
        playing.running.push(Running {
            call_id: call_id.clone(),
            tool,
            turn: playing.turn,
            decision: decision.id.clone(),
        });
        if decision.verdict != Verdict::Allow {
            self.held.push(HeldCall { place, call_id, decision: Decision { allowed: false, ..decision } });
        }
        Ok(())
    }

    fn finished(mut self) -> Result<Self> {
        if self.calls == 0 {
            let help = "calls are read from `tool_calls`, `function_call` items and `tool_use` blocks; a provider's own tools are left out";
            let cause = Diagnostic::error("the conversations have no tool call, so none to replay").with_help(help);
            return Err(Error::new(ErrorKind::Usage, cause));
        }
        self.held.sort_by_key(|call| (call.place.conversation, call.place.message));
        self.hidden.sort_by_key(|text| (text.place.conversation, text.place.message));
        let mut totals = BTreeMap::<_, (Code, usize, BTreeSet<usize>)>::new();
        for HeldCall { place, decision: Decision { rules, code, .. }, .. } in &self.held {
            for rule in rules.iter().map(Some).chain(rules.is_empty().then_some(None)) {
                let (_, calls, conversations) = totals.entry((rule, code.as_str())).or_insert((*code, 0, [].into()));
                *calls += 1;
                conversations.insert(place.conversation);
            }
        }
        let totals = totals.into_iter().map(|((rule, _), (code, calls, conversations))| RuleTotal {
            rule: rule.cloned(),
            code,
            calls,
            conversations: conversations.len(),
        });
        self.totals = totals.collect();
        self.totals.sort_by_key(|total| std::cmp::Reverse(total.calls));
        Ok(self)
    }
}

impl Playing {
    /// The call that a result belongs to. Some models use an id again or give none, so the latest turn comes first.
    fn take_call(&mut self, id: Option<&str>, tool: Option<&str>) -> Option<Running> {
        let fits = |call: &Running| match id {
            Some(id) => call.call_id.as_deref() == Some(id),
            None => tool.is_none_or(|tool| call.tool == tool),
        };
        let turn = self.running.iter().rfind(|call| fits(call))?.turn;
        let index = self.running.iter().position(|call| call.turn == turn && fits(call))?;
        Some(self.running.remove(index))
    }
}
