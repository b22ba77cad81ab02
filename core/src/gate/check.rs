//! Decides a call, and reserves its share in the same transaction.

use std::sync::Arc;

use super::admit::{Attempt, OnAsk};
use super::host_checks::HostChecks;
use super::reason::{self, Judgement};
use super::session::{Session, Step, logged_name};
use crate::cedar::request::Caller;
use crate::content::Inspector;
use crate::decision::{Code, Decision, Mode, Verdict};
use crate::error::{Error, ErrorKind, Result};
use crate::lang::ir::Environment;
use crate::log::{self, Answered, CheckAnswer, Event};
use crate::plan::Ruling;
use crate::principal::Principal;
use crate::safety;
use crate::state::{Approval, CallRef, Ledger, Past, Query, Start, StateAccess};
use crate::value::Value;

/// What a decision may change.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// An allowed call takes its share, and an ask becomes pending.
    Check,
    /// Only an ask becomes pending.
    Ask,
    /// Nothing changes.
    Peek,
    /// The call has run already, so it counts and labels whatever its verdict.
    Report,
}

/// One of the host's checks that a call needs.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Question {
    /// The check's name.
    pub check: String,
    /// `server.tool`.
    pub tool: String,
    /// The agent to ask about: the caller, or one above it.
    pub principal: Arc<Principal>,
}

/// A decision, with what a host must know of how it came about.
pub(super) struct Checked {
    pub(super) decision: Decision,
    /// Why a call that needs approval is not left waiting for one.
    pub(super) closed: Option<String>,
    /// False where the decision only repeats an ask that is open.
    pub(super) is_new: bool,
    /// The ask that [`OnAsk::Approve`] answered.
    pub(super) asked: Option<Decision>,
}

/// One call on its way to a decision.
struct Check<'a> {
    step: Step<'a>,
    purpose: Purpose,
    /// Its arguments have moved to the decision.
    attempt: &'a Attempt,
    /// A deny, until it has been decided otherwise.
    decision: Decision,
    checks: HostChecks,
    inspector: Inspector<'a>,
    approval: Option<Approval>,
    /// Whether the call had an approval that is too old.
    has_lapsed: bool,
    closed: Option<String>,
    is_new: bool,
    asked: Option<Decision>,
}

impl Session {
    /// Decides a call to `tool`, named as in rules. Every failure is a deny with a reason.
    ///
    /// An allowed call has its share of counts and totals from now on, and an ask is pending.
    pub fn check(&self, tool: &str, args: impl Into<Value>) -> Decision {
        self.observed(self.decide(Attempt::new(tool, args), Purpose::Check).decision)
    }

    /// For an adapter that cannot put a call to the rules, as when its tool's schema has changed. It gives a deny
    /// with the code `error`, which is logged and shown to `on_decision`. In monitor mode it is `allowed`.
    pub fn deny(&self, tool: &str, args: impl Into<Value>, cause: &str) -> Decision {
        let attempt = Attempt { fault: Some(cause.to_owned()), ..Attempt::new(tool, args) };
        self.observed(self.decide(attempt, Purpose::Check).decision)
    }

    /// Says what [`Session::check`] would. It reserves nothing, asks nothing and is not logged.
    pub fn peek(&self, tool: &str, args: impl Into<Value>) -> Decision {
        self.decide(Attempt::new(tool, args), Purpose::Peek).decision
    }

    /// The host's checks that deciding this call will ask, in that order. It decides nothing and reads no store.
    ///
    /// A host that must await its checks answers these first.
    pub fn questions(&self, tool: &str, args: &Value) -> Vec<Question> {
        let enforced = self.gate().shared.enforced.load();
        let plan = &enforced.plan;
        let Some(tool) = plan.catalog.index_of(tool).filter(|_| self.0.callers.is_ok()) else { return Vec::new() };
        let (names, full_name) = (&enforced.plan.tools[tool].state.checks, plan.catalog.tool(tool).full_name());
        let is_valid = || safety::catching(|| plan.with_stack(|| plan.check_arguments(tool, args))).flatten();
        if names.is_empty() || is_valid().is_err() {
            return Vec::new();
        }
        let pairs = self.0.agents.iter().flat_map(|agent| names.iter().map(move |name| (agent, name)));
        pairs
            .map(|(agent, name)| Question { check: name.clone(), tool: full_name.to_owned(), principal: agent.clone() })
            .collect()
    }

    /// Shows a decision to the gate's `on_decision`.
    pub(super) fn observed(&self, decision: Decision) -> Decision {
        if let Some(observer) = &self.gate().shared.options.on_decision {
            let _ = safety::catching(|| observer(&decision));
        }
        decision
    }

    /// A deny with a new id and no reason yet.
    pub(super) fn undecided(&self, step: &Step<'_>, name: &str, args: Value) -> Decision {
        Decision {
            verdict: Verdict::Deny,
            allowed: false,
            code: Code::Error,
            rules: Vec::new(),
            reason: String::new(),
            id: new_id(),
            tool: step.full_name(name).to_owned(),
            args,
            session: self.id().to_owned(),
            principal: self.0.agents[0].clone(),
        }
    }

    /// An attempt's answer must be a yes, if it has one.
    pub(super) fn decide(&self, mut attempt: Attempt, purpose: Purpose) -> Checked {
        let args = std::mem::take(&mut attempt.args);
        self.with_step(|step, clock| {
            let mode = if purpose == Purpose::Report { Mode::Monitor } else { step.mode };
            let mut check = Check {
                step: Step { mode, ..*step },
                purpose,
                attempt: &attempt,
                decision: self.undecided(step, &attempt.tool, args),
                checks: HostChecks::default(),
                inspector: step.inspector(),
                approval: None,
                has_lapsed: false,
                closed: None,
                is_new: true,
                asked: None,
            };
            let done = safety::catching(|| match &attempt.fault {
                Some(cause) => Err(cause.clone()),
                None => clock
                    .and_then(|()| self.store_earlier_refusals())
                    .and_then(|()| check.run())
                    .map_err(|cause| cause.summary()),
            });
            if let Err(cause) = done.flatten() {
                (check.approval, check.closed, check.is_new) = (None, None, true);
                check.conclude(Judgement::error(cause));
                let _ = safety::catching(|| step.with_stack(|| check.log()));
            }
            Checked { decision: check.decision, closed: check.closed, is_new: check.is_new, asked: check.asked }
        })
    }
}

impl Check<'_> {
    fn run(&mut self) -> Result<()> {
        let step = self.step;
        let plan = &step.enforced.plan;
        let callers = step.session.callers.as_ref().map_err(|cause| Error::new(ErrorKind::Usage, cause.as_str()))?;
        let Some(tool) = plan.catalog.index_of(&self.attempt.tool) else {
            let cause = plan.catalog.why_unknown(&self.decision.tool);
            self.conclude(Judgement::denial(Code::UnknownTool, format!("Unknown tool: {cause}.")));
            return step.with_stack(|| self.log());
        };
        let validity = step.with_stack(|| plan.check_arguments(tool, &self.decision.args));
        loop {
            if validity.is_ok() {
                self.checks.ask(&self.step, tool, &self.decision)?;
                step.inspect(tool, &self.decision.args, &self.inspector);
            }
            // A slow check must not date the call back, and so shorten its stay in a window.
            if !self.checks.answers.is_empty() {
                self.step.now = step.gate.now()?;
            }
            step.with_stack(|| self.run_locked(tool, callers, validity.clone()))?;
            if !self.checks.are_outdated {
                return Ok(());
            }
        }
    }

    fn run_locked(&mut self, tool: usize, callers: &[Caller], validity: Result<(), String>) -> Result<()> {
        let (step, attempt) = (self.step, self.attempt);
        let access = step.access(tool, &self.decision.args);
        let mut ledger = step.open_for_call(|| access.partitions())?;
        if !self.checks.confirm(&step, &mut ledger, tool, &self.decision.args)? {
            return Ok(());
        }
        self.has_lapsed = ledger.close_lapsed(self.call(), step.gate.options.approval_seconds)?;
        if self.repeats_open_ask(&mut ledger)? {
            return Ok(());
        }
        let approved = attempt.answer.as_ref().map(|yes| step.deliver_yes(&mut ledger, self.call(), yes));
        let approved = approved.transpose()?.flatten();
        match validity {
            Ok(()) => self.judge(tool, callers, &access, &mut ledger, approved.as_deref())?,
            Err(cause) => {
                self.conclude(Judgement::denial(Code::InvalidArguments, format!("Invalid arguments: {cause}.")));
            }
        }
        if self.purpose == Purpose::Peek || (self.purpose == Purpose::Ask && !self.is_ask()) {
            return Ok(());
        }
        // A call that is stopped here stands in the conversation's history too, and must not be adopted from it.
        if step.enforced.keeps_history() {
            ledger.note_history()?;
        }
        self.apply(&mut ledger, &access)?;

        let is_stale = attempt.answer.as_ref().is_some_and(|yes| !yes.may_ask_again);
        match &attempt.on_ask {
            _ if !self.is_ask() => {
                // An approval that waited here would serve a later call that nobody saw.
                if let Some(ask) = approved.filter(|_| !self.decision.allowed) {
                    step.close_ask(&mut ledger, &ask, None)?;
                }
            }
            _ if is_stale => self.close(&mut ledger, step.why_stale())?,
            OnAsk::Wait | OnAsk::Interrupt => {}
            OnAsk::Refuse(why) => self.close(&mut ledger, why.clone())?,
            OnAsk::Approve(by) => {
                self.asked = Some(self.decision.clone());
                let ask = std::mem::replace(&mut self.decision.id, new_id());
                step.approve_ask(&mut ledger, &ask, Some(by))?;
                self.judge(tool, callers, &access, &mut ledger, Some(&ask))?;
                self.apply(&mut ledger, &access)?;
                if !self.decision.allowed {
                    step.close_ask(&mut ledger, &ask, None)?;
                }
            }
        }
        ledger.commit()
    }

    fn call(&self) -> CallRef<'_> {
        CallRef::new(&self.decision, self.attempt.call_id.as_deref())
    }

    fn is_ask(&self) -> bool {
        !self.decision.allowed && self.decision.verdict == Verdict::Ask
    }

    /// A host that has yet to fetch a person's answer gets the open ask, since that answer may be a no.
    fn repeats_open_ask(&mut self, ledger: &mut Ledger<'_>) -> Result<bool> {
        let wants_it = match self.purpose {
            Purpose::Ask => self.call().id.is_some(),
            _ => self.attempt.on_ask == OnAsk::Interrupt && self.attempt.answer.is_none(),
        };
        if wants_it && let Some(ask) = ledger.asks_for_call(self.call(), None)?.own.first() {
            (self.decision, self.is_new) = (ledger.asked(ask)?, false);
        }
        Ok(!self.is_new)
    }

    /// Takes the strictest judgement for the caller and its ancestors. `approved` is the ask to use up first.
    fn judge(
        &mut self,
        tool: usize,
        callers: &[Caller],
        access: &StateAccess<'_>,
        ledger: &mut Ledger<'_>,
        approved: Option<&str>,
    ) -> Result<()> {
        let Step { enforced, session, .. } = self.step;
        let (plan, args) = (&enforced.plan, &self.decision.args);
        let approval = ledger.approval_for(self.call(), approved)?;

        let (inspector, sees_messages, no_answers) = (&self.inspector, self.attempt.sees_messages, Vec::new());
        let mut strictest: Option<(u8, Judgement)> = None;
        for (index, (agent, caller)) in session.agents.iter().zip(callers).enumerate() {
            let checks = self.checks.answers.get(index).unwrap_or(&no_answers);
            let past = Past::load(ledger, Query { plan, tool, args, access, agent, inspector, sees_messages })?;
            let call = plan.situation(tool, args, agent, Environment { history: &past, checks, content: inspector });
            let ruling = plan.decide(tool, &call, caller, approval.is_some());
            let ruling = ruling.map_err(|cause| Error::new(ErrorKind::Proof, cause))?;
            let strictness = match ruling {
                Ruling::Permitted(_) => 0,
                Ruling::NeedsApproval(_) => 1,
                Ruling::NoGrant => 2,
                Ruling::Forbidden(_) => 3,
            };
            if strictest.as_ref().is_none_or(|(so_far, _)| strictness > *so_far) {
                let mut judgement = reason::judgement(plan, tool, &call, &past, &ruling);
                if index > 0 {
                    judgement.reason.insert_str(0, "The call must also pass for an agent that this one works for. ");
                }
                strictest = Some((strictness, judgement));
            }
        }
        self.conclude(strictest.map_or_else(|| Judgement::error("there is no principal"), |(_, judgement)| judgement));
        self.approval = approval.filter(|_| self.decision.allowed);
        if self.has_lapsed && self.decision.code == Code::NeedsApproval {
            self.decision.reason.insert_str(0, "The earlier approval of this call has lapsed. ");
        }

        // A peek, or a call that the framework starts again, has the id of the ask that waits for it.
        let may_wait = self.purpose == Purpose::Peek || self.call().id.is_some();
        if self.decision.code == Code::NeedsApproval
            && (self.is_ask() || self.purpose == Purpose::Peek)
            && may_wait
            && let Some(ask) = ledger.waiting_ask(self.call())?
        {
            (self.decision.id, self.is_new) = (ask, false);
        }
        Ok(())
    }

    /// Gives an allowed call its share or makes an ask pending, and logs the decision.
    fn apply(&mut self, ledger: &mut Ledger<'_>, access: &StateAccess<'_>) -> Result<()> {
        if self.decision.allowed {
            let used = self.approval.clone().map(|approval| ledger.use_approval(approval, self.call().id));
            let start = Start { approval: used.transpose()?, key: self.attempt.key.clone() };
            ledger.admit(&self.decision.id, access, start)?;
            self.step.start_for_checks(ledger, &self.decision)?;
        } else if !self.is_new {
            return Ok(());
        } else if self.is_ask() {
            ledger.ask(&self.decision, self.call().id)?;
        }
        self.log()
    }

    fn close(&mut self, ledger: &mut Ledger<'_>, why: String) -> Result<()> {
        self.closed = Some(why);
        self.step.close_ask(ledger, &self.decision.id, None)
    }

    fn conclude(&mut self, Judgement { code, rules, reason }: Judgement) {
        let decision = &mut self.decision;
        (decision.verdict, decision.code, decision.rules, decision.reason) = (code.verdict(), code, rules, reason);
        decision.allowed = code == Code::Permitted || self.step.mode == Mode::Monitor;
    }

    fn log(&self) -> Result<()> {
        if self.purpose == Purpose::Peek || (self.purpose == Purpose::Ask && !self.is_ask()) {
            return Ok(());
        }
        let Decision { verdict, allowed, code, rules, reason, id, tool, args, .. } = &self.decision;
        self.step.log(|log| {
            let (digest, args) = log.content(args);
            let logged = |answer: &CheckAnswer| CheckAnswer {
                reason: answer.reason.clone().filter(|_| log.has_content),
                failure: answer.failure.clone().filter(|_| log.has_content),
                ..answer.clone()
            };
            Event::Call(log::Call {
                id: id.clone(),
                tool: logged_name(tool),
                verdict: *verdict,
                allowed: *allowed,
                code: *code,
                rules: rules.clone(),
                reason: (log.has_content || *code == Code::Error).then(|| reason.clone()),
                approval: self.approval.clone().map(|Approval { ask, by, .. }| Answered { id: ask, by }),
                checks: self.checks.answers.iter().flatten().map(logged).collect(),
                answers: if log.has_content { self.inspector.answers() } else { Default::default() },
                links: if log.has_content { self.inspector.symlinks.targets() } else { Default::default() },
                classifier_failure: self.inspector.failure().filter(|_| log.has_content),
                digest,
                args,
            })
        })
    }
}

fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}
