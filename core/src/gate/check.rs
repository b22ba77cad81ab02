//! Decides a call, and reserves its share in the same transaction.

use std::sync::Arc;

use super::admit::{Answer, Attempt, OnAsk};
use super::answers::answered;
use super::host_checks::HostChecks;
use super::reason::{self, Judgement};
use super::session::{Session, Step, logged_name};
use super::telemetry::Measurement;
use super::trial::Decided;
use crate::approver::Approver;
use crate::cedar::request::Caller;
use crate::content::Inspector;
use crate::decision::{Code, Decision, Mode, Verdict};
use crate::error::{Error, ErrorKind, Result};
use crate::lang::ir::{Approved, Environment};
use crate::log::{self, Answered, CheckAnswer, Event};
use crate::plan::Ruling;
use crate::principal::Principal;
use crate::safety;
use crate::state::{self, Approval, CallRef, Ledger, Past, Query, Start, StateAccess, Wanted};
use crate::suspension::Target;
use crate::time::Time;
use crate::value::Value;

const STILL_PENDING: &str = "It stays pending, and can be made again once they have answered.";
const UNNAMED: &str = "This host cannot tell who answers its prompt, so nobody can approve it here.";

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
    /// Why a call that needs approval is stopped, and not paused.
    pub(super) closed: Option<String>,
    /// False where the decision only repeats an ask that is open.
    pub(super) is_new: bool,
    /// The ask that [`OnAsk::Approve`] answered.
    pub(super) asked: Option<Decision>,
    /// Set where the gate gives telemetry.
    pub(super) measurement: Option<Measurement>,
}

/// What deciding a call with valid arguments starts from.
struct Valid<'a> {
    tool: usize,
    callers: &'a [Caller],
    access: &'a StateAccess<'a>,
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
    /// Who must approve, if the call needs that.
    wanted: Wanted,
    /// Why some who gave the attempt's answer do not count.
    rejections: Vec<String>,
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
        self.decide_observed(Attempt::new(tool, args), Purpose::Check)
    }

    /// For an adapter that cannot put a call to the rules, as when its tool's schema has changed. It gives a deny
    /// with the code `error`, which is logged and shown to `on_decision`. In monitor mode it is `allowed`.
    pub fn deny(&self, tool: &str, args: impl Into<Value>, cause: &str) -> Decision {
        let attempt = Attempt { fault: Some(cause.to_owned()), ..Attempt::new(tool, args) };
        self.decide_observed(attempt, Purpose::Check)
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

    pub(super) fn decide_observed(&self, attempt: Attempt, purpose: Purpose) -> Decision {
        let Checked { decision, measurement, .. } = self.decide(attempt, purpose);
        self.observed(decision, measurement.as_ref())
    }

    /// Shows a decision to the gate's telemetry and to its `on_decision`.
    pub(super) fn observed(&self, decision: Decision, measurement: Option<&Measurement>) -> Decision {
        let options = self.gate().options();
        if let Some((observer, measurement)) = options.on_telemetry.as_ref().zip(measurement) {
            let _ = safety::catching(|| observer(&measurement.of(&decision)));
        }
        if let Some(observer) = &options.on_decision {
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
            awaits: Vec::new(),
            approved_by: Vec::new(),
            trial: Vec::new(),
        }
    }

    /// An attempt's answer must be a yes, if it has one.
    pub(super) fn decide(&self, mut attempt: Attempt, purpose: Purpose) -> Checked {
        let args = std::mem::take(&mut attempt.args);
        let start = self.gate().options().on_telemetry.is_some().then(Time::now);
        self.with_step(|step, clock| {
            let mode = if purpose == Purpose::Report { Mode::Monitor } else { step.mode };
            let measured = || start.map(|start| Measurement::new(start, step, &attempt.tool));
            let is_plain = attempt.answer.is_none() && attempt.fault.is_none() && attempt.key.is_none();
            if is_plain
                && clock.is_ok()
                && let Some(ruled) =
                    (Step { mode, ..*step }).rule_stateless(&attempt.tool, &args, attempt.sees_messages)
            {
                let decision = ruled.into_decision(args);
                return Checked { decision, closed: None, is_new: true, asked: None, measurement: measured() };
            }
            let mut check = Check {
                step: Step { mode, ..*step },
                purpose,
                attempt: &attempt,
                decision: self.undecided(step, &attempt.tool, args),
                checks: HostChecks::default(),
                inspector: step.inspector(),
                approval: None,
                wanted: Wanted::default(),
                rejections: Vec::new(),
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
                if check.decision.allowed {
                    step.with_stack(|| check.stops_undecided());
                }
                let _ = safety::catching(|| step.with_stack(|| check.log()));
            }
            let Check { decision, closed, is_new, asked, .. } = check;
            Checked { decision, closed, is_new, asked, measurement: measured() }
        })
    }
}

impl Check<'_> {
    fn run(&mut self) -> Result<()> {
        let step = self.step;
        let plan = &step.enforced.plan;
        let callers = step.session.callers.as_ref().map_err(|cause| Error::new(ErrorKind::Usage, cause.as_str()))?;
        let Some(tool) = plan.catalog.index_of(&self.attempt.tool) else {
            if step.with_stack(|| self.stops_undecided()) {
                return step.with_stack(|| self.log());
            }
            let cause = plan.catalog.why_unknown(&self.decision.tool);
            self.conclude(Judgement::denial(Code::UnknownTool, format!("Unknown tool: {cause}.")));
            return step.with_stack(|| self.deny_unknown_tool());
        };
        let validity = step.with_stack(|| plan.check_arguments(tool, &self.decision.args));
        loop {
            if validity.is_ok() {
                self.checks.ask(&self.step, tool, &self.decision)?;
                step.inspect(tool, &self.decision.args, &self.inspector);
            }
            // A slow check must not date the call back, and so shorten its stay in a window.
            if !self.checks.answers.is_empty() {
                self.step.now = step.gate.options.now()?;
            }
            step.with_stack(|| self.run_locked(tool, callers, validity.clone()))?;
            if !self.checks.are_outdated {
                return Ok(());
            }
        }
    }

    fn deny_unknown_tool(&self) -> Result<()> {
        let Step { enforced, session, gate, .. } = self.step;
        if enforced.plan.session.denials.is_empty() || matches!(self.purpose, Purpose::Peek | Purpose::Ask) {
            return self.log();
        }
        let mut ledger =
            self.step.open(state::partitions_of_denials(&enforced.plan, &gate.namespace, &session.agents))?;
        ledger.note_history()?;
        ledger.count_denial(&enforced.plan, &session.agents)?;
        self.log()?;
        ledger.commit()
    }

    fn run_locked(&mut self, tool: usize, callers: &[Caller], validity: Result<(), String>) -> Result<()> {
        let (step, attempt) = (self.step, self.attempt);
        let access = step.access(tool, &self.decision.args, &self.inspector);
        let mut ledger = step.open_for_call(|| access.partitions())?;
        if !self.checks.confirm(&step, &mut ledger, tool, &self.decision.args)? {
            return Ok(());
        }
        if let Some(target) = self.suspension(&mut ledger)? {
            return self.deny_suspended(ledger, &target);
        }
        self.has_lapsed = ledger.close_lapsed(self.call(), step.approval_seconds())?;
        if self.repeats_open_ask(&mut ledger)? {
            return Ok(());
        }
        let valid = Valid { tool, callers, access: &access };
        let approved =
            attempt.answer.as_ref().map(|yes| self.hear(yes, validity.is_ok().then_some(&valid), &mut ledger));
        let approved = approved.transpose()?.flatten();
        match validity {
            Ok(()) => self.judge(&valid, &mut ledger, approved.as_deref())?,
            Err(cause) => {
                self.conclude(Judgement::denial(Code::InvalidArguments, format!("Invalid arguments: {cause}.")));
            }
        }
        if self.purpose == Purpose::Peek || (self.purpose == Purpose::Ask && !self.is_ask()) {
            self.describe_new_ask();
            return Ok(());
        }
        // A call that is stopped here stands in the conversation's history too, and must not be adopted from it.
        if step.enforced.keeps_history() {
            ledger.note_history()?;
        }
        self.apply(&mut ledger, &access)?;

        let wants_more = approved.as_ref() == Some(&self.decision.id) && !self.wanted.is_anyone();
        let is_stale = !wants_more && attempt.answer.as_ref().is_some_and(|yes| !yes.may_ask_again);
        match &attempt.on_ask {
            _ if !self.is_ask() => {
                // An approval that waited here would serve a later call that nobody saw.
                if let Some(ask) = approved.filter(|ask| self.approval.as_ref().is_none_or(|used| used.ask != *ask)) {
                    step.close_ask(&mut ledger, &ask, None)?;
                }
            }
            _ if is_stale => self.close(&mut ledger, step.why_stale())?,
            OnAsk::Wait | OnAsk::Interrupt => {}
            OnAsk::Leave => {
                let id = &self.decision.id;
                self.closed =
                    Some(format!("It waits for an answer as the ask {id}. Make it again once that is given."));
                ledger.detach_ask(id)?;
            }
            OnAsk::Refuse(_) if wants_more || !self.decision.approved_by.is_empty() => {
                self.closed = Some(STILL_PENDING.to_owned());
                ledger.detach_ask(&self.decision.id)?;
            }
            OnAsk::Approve(_) if !self.wanted.is_anyone() => self.close(&mut ledger, UNNAMED.to_owned())?,
            OnAsk::Refuse(why) => self.close(&mut ledger, why.clone())?,
            OnAsk::Approve(by) => {
                self.asked = Some(self.decision.clone());
                let ask = std::mem::replace(&mut self.decision.id, new_id());
                step.approve_unnamed(&mut ledger, &ask, by)?;
                self.judge(&valid, &mut ledger, Some(&ask))?;
                self.apply(&mut ledger, &access)?;
                if !self.decision.allowed {
                    step.close_ask(&mut ledger, &ask, None)?;
                }
            }
        }
        if self.is_ask() && !self.rejections.is_empty() {
            self.decision.reason.insert_str(0, &format!("Somebody answered, but {}. ", self.rejections.join("; ")));
        }
        ledger.commit()
    }

    /// A call that has run already counts and labels as any other.
    fn suspension(&self, ledger: &mut Ledger<'_>) -> Result<Option<Target>> {
        if self.purpose == Purpose::Report {
            return Ok(None);
        }
        ledger.suspended(self.step.session_id(), &self.step.session.agents)
    }

    /// Denies a suspended call that the rules cannot be asked about, which monitor mode would otherwise let run.
    fn stops_undecided(&mut self) -> bool {
        if self.purpose == Purpose::Report {
            return false;
        }
        let Step { gate, session, .. } = self.step;
        let found = safety::catching(|| state::suspended(&*gate.store, self.step.session_id(), &session.agents));
        let Ok(Ok(Some(target))) = found else { return false };
        self.conclude_suspended(&target);
        true
    }

    fn conclude_suspended(&mut self, target: &Target) {
        let whom = match target {
            Target::Everything => "all tool calls",
            Target::Agent(_) => "this agent",
            Target::Session(_) => "this conversation",
        };
        let reason = format!("An operator has suspended {whom}. No call will run until that ends, so stop and say so.");
        self.conclude(Judgement::denial(Code::Suspended, reason));
        self.decision.allowed = false;
    }

    /// No rule has denied the call, so it adds to no count. Its ask and its approval wait until it is resumed.
    fn deny_suspended(&mut self, mut ledger: Ledger<'_>, target: &Target) -> Result<()> {
        self.conclude_suspended(target);
        if self.purpose != Purpose::Check {
            return Ok(());
        }
        if self.step.enforced.keeps_history() {
            ledger.note_history()?;
        }
        self.log()?;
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
            (self.decision, self.is_new) = (ledger.asked(ask, self.step.approval_seconds())?, false);
        }
        // A framework that gives its answers by their places must go through all of the gate's, before the tool's own.
        if let Some(yes @ Answer { turn: Some(turn), .. }) = &self.attempt.answer
            && self.attempt.on_ask == OnAsk::Interrupt
            && let Some(ask) = ledger.asks_for_call(self.call(), yes.ask.as_deref())?.own.first()
            && ledger.was_approved_after(ask, *turn)?
        {
            (self.decision, self.is_new) = (ledger.asked(ask, self.step.approval_seconds())?, false);
        }
        Ok(!self.is_new)
    }

    /// Delivers a yes, and gives the ask that it was to. Those of its people who do not count are noted.
    fn hear(&mut self, yes: &Answer, valid: Option<&Valid<'_>>, ledger: &mut Ledger<'_>) -> Result<Option<String>> {
        let Some(ask) = self.step.ask_answered(ledger, self.call(), yes)? else { return Ok(None) };
        // The rules, or the session, may want other people by now than when the ask was made.
        if let Some(valid) = valid
            && !(self.step.enforced.plan.tools[valid.tool].needs.approvers.is_empty() && ledger.takes_anyone(&ask)?)
        {
            let id = self.decision.id.clone();
            self.judge(valid, ledger, Some(&ask))?;
            (self.decision.id, self.is_new) = (id, true);
        }
        self.rejections = self.step.deliver_yes(ledger, &ask, yes)?;
        Ok(Some(ask))
    }

    /// Decides the call with the approval that it has. `named` is the ask to use up, or to carry on, first.
    fn judge(&mut self, valid: &Valid<'_>, ledger: &mut Ledger<'_>, named: Option<&str>) -> Result<()> {
        let seconds = self.step.approval_seconds();
        let continued = loop {
            let (given, continued) =
                (ledger.approval_for(self.call(), named)?, ledger.continued_ask(self.call(), named)?);
            let approval = match (&given, &continued) {
                (None, Some(ask)) => ledger.approval_so_far(ask, seconds)?,
                _ => given.clone(),
            };
            let people = approval.as_ref().map(|approval| ledger.approvers(&approval.ask, seconds)).transpose()?;
            self.rule(valid, ledger, people.as_deref())?;
            self.approval = approval.filter(|_| self.decision.allowed);
            self.decision.approved_by = people.filter(|_| self.decision.allowed).unwrap_or_default();
            match given.filter(|_| self.is_ask() && !self.wanted.is_anyone()) {
                // The rules want more than when it was approved, or one of its people's approvals has lapsed.
                Some(short) => self.renew(ledger, &short.ask)?,
                None => break continued,
            }
        };
        if self.decision.code != Code::NeedsApproval || !(self.is_ask() || self.purpose == Purpose::Peek) {
            return Ok(());
        }
        // A peek, a call that the framework starts again, or one that awaits more people, has the id of its ask.
        let peeked = if self.purpose == Purpose::Peek { ledger.waiting_ask(self.call())? } else { None };
        if let Some(ask) = continued.or(peeked) {
            self.renew(ledger, &ask)?;
            self.wanted.describe(&mut self.decision, ledger.approvers(&ask, seconds)?);
            (self.decision.id, self.is_new) = (ask, false);
        }
        Ok(())
    }

    /// Brings an open ask up to date with this decision. A replay must do the same, so a change is logged.
    fn renew(&mut self, ledger: &mut Ledger<'_>, ask: &str) -> Result<()> {
        if !ledger.renew_ask(ask, &self.decision, self.wanted.clone())? {
            return Ok(());
        }
        let own = std::mem::replace(&mut self.decision.id, ask.to_owned());
        let logged = self.log();
        self.decision.id = own;
        logged
    }

    /// Takes the strictest judgement for the caller and its ancestors. `people` have approved, if anybody has.
    fn rule(&mut self, valid: &Valid<'_>, ledger: &mut Ledger<'_>, people: Option<&[Approver]>) -> Result<()> {
        let (Step { enforced, session, .. }, &Valid { tool, callers, access }) = (self.step, valid);
        let (plan, args) = (&enforced.plan, &self.decision.args);
        let ids = session.agents.iter().map(|agent| agent.id.as_str());
        let others = people.map(|people| state::other_than(people, ids.clone()));
        let approved = others.as_deref().map_or(Approved::No, Approved::By);
        let says_who = !plan.tools[tool].needs.approvers.is_empty();

        let (inspector, sees_messages, no_answers) = (&self.inspector, self.attempt.sees_messages, Vec::new());
        let (mut strictest, mut quorums): (Option<(u8, Judgement)>, _) = (None, Vec::new());
        for (index, (agent, caller)) in session.agents.iter().zip(callers).enumerate() {
            let checks = self.checks.answers.get(index).unwrap_or(&no_answers);
            let past = Past::load(ledger, Query { plan, tool, args, access, agent, inspector, sees_messages })?;
            let call = plan.situation(tool, args, agent, Environment { history: &past, checks, content: inspector });
            let decide = |approved| {
                plan.decide(tool, &call, caller, approved).map_err(|cause| Error::new(ErrorKind::Proof, cause))
            };
            let ruling = decide(approved)?;
            // An ask keeps the quorums that are met too, as an approval can lapse.
            let unapproved = (says_who && people.is_some()).then(|| decide(Approved::No)).transpose()?;
            if let Ruling::NeedsApproval(asking) = unapproved.as_ref().unwrap_or(&ruling) {
                quorums.extend(plan.quorums(asking));
            }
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
        let (decision, inspector, checks) = (&self.decision, &self.inspector, &self.checks.answers);
        let decided = Decided { decision, tool, callers, access, inspector, checks, approved, sees_messages };
        self.decision.trial = self.step.tried(ledger, &decided);
        self.wanted = Wanted::new(quorums, ids);
        if self.has_lapsed && self.decision.code == Code::NeedsApproval {
            self.decision.reason.insert_str(0, "The earlier approval of this call has lapsed. ");
        }
        Ok(())
    }

    /// Adds who may answer to the decision of a new ask, once that has been stored without.
    fn describe_new_ask(&mut self) {
        if self.is_new && self.decision.code == Code::NeedsApproval {
            self.wanted.describe(&mut self.decision, Vec::new());
        }
    }

    /// Gives an allowed call its share or makes an ask pending, and logs the decision.
    fn apply(&mut self, ledger: &mut Ledger<'_>, access: &StateAccess<'_>) -> Result<()> {
        if self.decision.verdict == Verdict::Deny {
            ledger.count_denial(&self.step.enforced.plan, &self.step.session.agents)?;
        }
        if self.decision.allowed {
            let used = self.approval.clone().map(|approval| ledger.use_approval(approval, self.call().id));
            let start = Start { approval: used.transpose()?, key: self.attempt.key.clone() };
            ledger.admit(&self.decision.id, access, start)?;
            self.step.start_for_checks(ledger, &self.decision)?;
        } else if !self.is_new {
            return Ok(());
        } else if self.is_ask() {
            let terms = self.step.gate.options.ask_terms(self.step.now, self.step.approval_seconds());
            ledger.ask(&self.decision, self.call().id, self.wanted.clone(), terms)?;
        }
        self.describe_new_ask();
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
        (decision.awaits, decision.approved_by, decision.trial) = Default::default();
    }

    fn log(&self) -> Result<()> {
        if self.purpose == Purpose::Peek || (self.purpose == Purpose::Ask && !self.is_ask()) {
            return Ok(());
        }
        let Decision { verdict, allowed, code, rules, reason, id, tool, args, approved_by, .. } = &self.decision;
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
                trial: self.decision.trial.clone(),
                reason: (log.has_content || *code == Code::Error).then(|| reason.clone()),
                approval: self.approval.clone().map(|Approval { ask, by, .. }| Answered { by, ..answered(&ask, None) }),
                approvers: approved_by.clone(),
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

pub(super) fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}
