//! Plays a log's sessions again under other rules.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;

use super::history::Earlier;
use super::{Enforced, Gate, Options, Session, Shared, trial};
use crate::approver::Approver;
use crate::checks::CheckOutcome;
use crate::content::{Answers, Targets};
use crate::decision::{Code, Decision, Mode, Verdict};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{self, Adoption, CheckAnswer, Entry, Event, Line};
use crate::prove::Proven;
use crate::seal::Sealer;
use crate::store::{Opening, Store};
use crate::value::Value;

/// What other rules would have made of a log.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// How many calls were decided again.
    pub calls: usize,
    /// How many were not, as they had been denied for an error or a suspension, and not by any rule.
    pub errors: usize,
    /// How many lines were passed over, as a writer had died in the middle of them.
    pub torn_lines: usize,
    /// The calls whose verdict differs, in the log's order.
    pub differences: Vec<Difference>,
    /// How many calls each of these rules on trial would have denied or asked about, by its id.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub trial: BTreeMap<String, usize>,
}

/// A call that other rules decide differently.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// Its line in the log.
    pub line: usize,
    /// How it was decided.
    pub recorded: log::Call,
    /// How it would be.
    pub replayed: Decision,
}

/// What the clock, the host's functions and the disk said at the entry that is being played.
#[derive(Default)]
struct Moment {
    time: f64,
    checks: Vec<CheckAnswer>,
    answers: Answers,
    links: Targets,
}

struct Player {
    proven: Proven,
    store: Arc<dyn Store>,
    moment: Arc<Mutex<Moment>>,
    /// By namespace, whether it only monitors, the idle time-out if one was set, and the log's format.
    gates: HashMap<(String, bool, Option<u64>, u64), Gate>,
    /// By namespace, whether it only monitors, and session.
    open: HashMap<(String, bool, String), Open>,
    replay: Replay,
}

/// The replayed decisions that left something in a session, by their recorded ids.
#[derive(Default)]
struct Open {
    running: HashMap<String, String>,
    asks: HashMap<String, Ask>,
}

struct Ask {
    id: String,
    /// The people whose approvals have been played.
    heard: Vec<String>,
}

impl Replay {
    /// Decides each call of a log again, at its time, in its mode and on empty state.
    ///
    /// The host's checks answer as they did, and are unknown where they were not asked. Outside monitor
    /// mode, a call that these rules deny has no effect, and one that they alone allow never ends.
    /// The classifier and scripts' files answer as checks do, and the disk has the symbolic links that the gate met.
    /// A log with no content or no call is an error.
    pub fn run(proven: Proven, log: impl AsRef<Path>) -> Result<Self> {
        let store = Options::default().idle_timeout(Duration::MAX).open_store(&Sealer::new(None)?, Opening::Create)?;
        let (moment, gates, open) = Default::default();
        let replay = Self { trial: trial::no_calls(&proven.plan), ..Self::default() };
        let mut player = Player { proven, store, moment, gates, open, replay };
        let torn_lines = log::each_with_content(log.as_ref(), |line| player.play(line))?;
        if player.replay.calls == 0 {
            return Err(Error::new(ErrorKind::Usage, "the log has no call that rules decided, so none to replay"));
        }
        Ok(Self { torn_lines, ..player.replay })
    }
}

impl Player {
    fn play(&mut self, Line { number, entry }: Line) -> Result<()> {
        let session = self.session(&entry)?;
        let answers = match &entry.event {
            Event::Call(log::Call { answers, .. }) | Event::Result(log::Outcome { answers, .. }) => answers.clone(),
            Event::Prompt(text)
            | Event::Reply(text)
            | Event::Adoption(Adoption { prompt: Some(text), .. } | Adoption { reply: Some(text), .. }) => {
                text.answers.clone()
            }
            _ => Answers::new(),
        };
        *self.moment.lock() = Moment { time: entry.time, answers, ..Moment::default() };
        let place = (entry.namespace, entry.mode == Mode::Monitor, entry.session);
        let mut open = self.open.remove(&place).unwrap_or_default();
        match entry.event {
            Event::Call(call) => self.call(number, call, &session, &mut open)?,
            Event::Prompt(prompt) => drop(session.record_prompt(prompt.text.unwrap_or_default())?),
            Event::Reply(reply) => drop(session.record_reply(reply.text.unwrap_or_default())?),
            Event::Result(log::Outcome { partial_of: Some(tool), result, .. }) => {
                drop(session.record_partial(&tool, &result.unwrap_or_default())?);
            }
            // With an id that is not running, these two still keep the session from idling.
            Event::Result(ended) => {
                let id = open.running.remove(&ended.id).unwrap_or_default();
                drop(session.record(&id, ended.result.unwrap_or_default(), ended.failed)?);
            }
            Event::Release(release) => {
                session.give_back(&open.running.remove(&release.id).unwrap_or_default(), release.paused)?;
            }
            // These rules may not have asked.
            Event::Approval(log::Answered { id, by, roles, is_unnamed }) => {
                let by = by.filter(|_| !is_unnamed).map(|id| Approver { id, roles });
                if let Some(ask) = open.asks.get_mut(&id) {
                    ask.heard.extend(by.iter().map(|person| person.id.clone()));
                    let _ = session.approve_as(&ask.id, by);
                }
            }
            Event::Refusal(answer) => drop(open.asks.remove(&answer.id).map(|ask| session.refuse(&ask.id, None))),
            Event::Adoption(Adoption { prompt: Some(prompt), .. }) => {
                drop(session.screen_prompt(prompt.text.unwrap_or_default())?)
            }
            Event::Adoption(Adoption { reply: Some(reply), .. }) => {
                drop(session.screen_reply(reply.text.unwrap_or_default())?)
            }
            Event::Adoption(history) => {
                let calls: Vec<_> = history
                    .calls
                    .iter()
                    .map(|call| (&*call.tool, call.args.as_ref().unwrap_or(&Value::Null)))
                    .collect();
                session.adopt_calls(
                    &calls,
                    Earlier {
                        has_prompts: history.has_prompts,
                        has_unseen_calls: history.has_unseen_calls,
                        denials: history.denials,
                    },
                )?;
            }
            Event::Note(note) => session.note(&note.kind)?,
            Event::End {} if entry.ancestors.is_empty() => return session.end(),
            Event::End {} | Event::Child {} | Event::Error(_) | Event::Suspension(_) | Event::Resumption(_) => {}
        }
        if !(open.running.is_empty() && open.asks.is_empty()) {
            self.open.insert(place, open);
        }
        Ok(())
    }

    fn call(&mut self, line: usize, recorded: log::Call, session: &Session, open: &mut Open) -> Result<()> {
        if matches!(recorded.code, Code::Error | Code::Suspended) {
            self.replay.errors += 1;
            // The store failed after the call's first entry had been written.
            return open.running.remove(&recorded.id).map_or(Ok(()), |id| session.release(&id));
        }
        if let Some(approval) = &recorded.approval {
            // An operator's answer may be in another machine's log, or in none.
            if let Some(Ask { id, heard }) = open.asks.remove(&approval.id) {
                let unheard = recorded.approvers.iter().filter(|person| !heard.contains(&person.id)).cloned().map(Some);
                let unnamed = recorded.approvers.is_empty().then_some(None);
                unheard.chain(unnamed).for_each(|person| drop(session.approve_as(&id, person)));
            }
            // Rules that do not ask have allowed this call already, and it must count once.
            open.running.remove(&approval.id).map_or(Ok(()), |id| session.release(&id))?;
        }
        self.moment.lock().checks.clone_from(&recorded.checks);
        self.moment.lock().links.clone_from(&recorded.links);
        let replayed = session.check(&recorded.tool, recorded.args.clone().unwrap_or_default());
        self.replay.calls += 1;
        trial::count(&mut self.replay.trial, &replayed);
        if replayed.allowed && (recorded.approval.is_some() || leaves_state(session, &replayed.tool)) {
            open.running.insert(recorded.id.clone(), replayed.id.clone());
        } else if !replayed.allowed && replayed.verdict == Verdict::Ask && recorded.verdict == Verdict::Ask {
            open.asks.insert(recorded.id.clone(), Ask { id: replayed.id.clone(), heard: Vec::new() });
        }
        if replayed.verdict != recorded.verdict {
            self.replay.differences.push(Difference { line, recorded, replayed });
        }
        Ok(())
    }

    fn session(&mut self, entry: &Entry) -> Result<Session> {
        let kind = (entry.namespace.clone(), entry.mode == Mode::Monitor, idle_timeout(entry), entry.format);
        let gate = match self.gates.get(&kind) {
            Some(gate) => gate.clone(),
            None => self.gate(entry)?,
        };
        self.gates.insert(kind, gate.clone());
        let agents = std::iter::once(&entry.agent).chain(&entry.ancestors).cloned().map(Arc::new);
        Ok(Session::new(gate, entry.session.clone(), agents.collect()))
    }

    fn gate(&self, entry: &Entry) -> Result<Gate> {
        let moment = self.moment.clone();
        let mut options = Options::default()
            .namespace(&entry.namespace)
            .mode(entry.mode)
            .store("memory")
            .clock(move || Ok(moment.lock().time));
        options.idle_timeout = idle_timeout(entry).map(Duration::from_secs);
        if entry.format == 1 {
            options.approval_seconds = u64::MAX;
        }
        let moment = self.moment.clone();
        options.recalled = Some(Arc::new(move || {
            let moment = moment.lock();
            (moment.answers.clone(), moment.links.clone())
        }));
        for name in self.proven.checks() {
            let (moment, check) = (self.moment.clone(), name.clone());
            options = options.check_with(name, &[], move |call| {
                // Answers are used up in order, as a child and its parent may have one id.
                let answers = &mut moment.lock().checks;
                let at = answers.iter().position(|answer| answer.check == check && answer.agent == call.principal.id);
                let outcome = |it: CheckAnswer| Some(CheckOutcome { passed: it.passed?, reason: it.reason });
                at.and_then(|at| outcome(answers.remove(at))).ok_or_else(|| "the log has no answer".to_owned())
            });
        }
        let mut enforced = Enforced::of(self.proven.clone());
        enforced.check(&options)?;
        let mut shared = Shared::new(enforced, self.store.clone(), Sealer::new(None)?, options)?;
        // No earlier rules have used this store.
        shared.has_started = true.into();
        Ok(Gate { shared: Arc::new(shared) })
    }
}

/// The time-out after which the gate that wrote an entry forgot a session whole.
fn idle_timeout(entry: &Entry) -> Option<u64> {
    (!entry.keeps_restrictions).then_some(entry.idle_timeout)
}

fn leaves_state(session: &Session, tool: &str) -> bool {
    let enforced = session.gate().shared.enforced.load();
    enforced.plan.catalog.index_of(tool).is_some_and(|tool| !enforced.plan.tools[tool].state.keeps_nothing())
}
