//! Decides a call that leaves nothing behind, with no transaction. Any other call goes through `check.rs`.

use std::cell::Cell;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::check::new_id;
use super::reason::{self, Judgement};
use super::session::{Session, Step};
use crate::content::{Finding, Question, Symlinks};
use crate::decision::{Code, Decision, Mode};
use crate::lang::ir::{Approved, Content, Environment, Unread};
use crate::plan::{Plan, Ruling};
use crate::principal::Principal;
use crate::safety;
use crate::state::{Past, Unchanged};
use crate::time::Time;
use crate::value::Value;

/// A [`Decision`] whose reason and id are written when they are first asked for.
pub struct LazyDecision {
    code: Code,
    allowed: bool,
    unwritten: Mutex<Option<(Ruled, Value)>>,
    written: OnceLock<Box<Decision>>,
}

/// The ruling on a stateless call, with all that its reason is written from but the arguments.
pub(super) struct Ruled {
    plan: Arc<Plan>,
    session: Arc<str>,
    principal: Arc<Principal>,
    tool: usize,
    ruling: Ruling,
    allowed: bool,
    state: Unchanged,
    now: Time,
    sees_messages: bool,
}

/// Notes that a test asked for a parser or the disk, which only a full check has.
#[derive(Default)]
struct NoContent {
    was_asked: Cell<bool>,
}

impl Session {
    /// [`Session::check`], if that needs no wait, no write and no function of the host's. Otherwise it does nothing,
    /// and gives the arguments back.
    ///
    /// It serves a host that must leave its interpreter's lock or its event loop for any step that may wait.
    pub fn try_check(&self, tool: &str, args: Value) -> Result<LazyDecision, Value> {
        let gate = &*self.gate().shared;
        let options = &gate.options;
        let calls_host = options.clock.is_some() || options.on_decision.is_some() || options.on_telemetry.is_some();
        if calls_host || !gate.has_started.load(Ordering::Acquire) || self.gate().has_lost_watcher() {
            return Err(args);
        }
        let enforced = gate.enforced.load();
        let step = Step { session: &self.0, gate, enforced: &enforced, now: Time::now(), mode: options.mode };
        let Some(ruled) = step.rule_stateless(tool, &args, true) else { return Err(args) };
        Ok(LazyDecision {
            code: reason::code(&ruled.ruling),
            allowed: ruled.allowed,
            unwritten: Mutex::new(Some((ruled, args))),
            written: OnceLock::new(),
        })
    }
}

impl Step<'_> {
    /// `None` for every call that is not plainly allowed or denied, such as an invalid one or one that needs approval.
    pub(super) fn rule_stateless(&self, name: &str, args: &Value, sees_messages: bool) -> Option<Ruled> {
        let (Step { session, gate, enforced, now, mode }, plan) = (*self, &self.enforced.plan);
        let ([caller], tool) = (session.callers.as_deref().ok()?, plan.catalog.index_of(name)?) else { return None };
        if !plan.tools[tool].is_stateless || gate.log.is_some() || plan.trial.is_some() || !enforced.reads.is_empty() {
            return None;
        }
        let rule = || {
            let state = self.address().unchanged(now, enforced.keeps_history(), self.session_id(), &session.agents)?;
            plan.check_arguments(tool, args).ok()?;
            let (past, content) = (Past::of_unchanged(plan, &state, now, sees_messages), NoContent::default());
            let environment = Environment { history: &past, checks: &Unread, content: &content };
            let ruling =
                plan.decide(tool, &plan.situation(tool, args, &caller.agent, environment), caller, Approved::No);
            Some((ruling.ok().filter(|_| !content.was_asked.get())?, state))
        };
        let (ruling, state) = safety::catching(|| plan.with_stack(rule)).ok()??;
        let allowed = match ruling {
            Ruling::Permitted(_) => true,
            Ruling::Forbidden(_) | Ruling::NoGrant if plan.session.denials.is_empty() => mode == Mode::Monitor,
            _ => return None,
        };
        let (session, principal) = (session.id.clone(), caller.agent.clone());
        Some(Ruled { plan: plan.clone(), session, principal, tool, ruling, allowed, state, now, sees_messages })
    }
}

impl Ruled {
    pub(super) fn into_decision(self, args: Value) -> Decision {
        let Self { plan, principal, tool, ruling, allowed, .. } = &self;
        let judge = || {
            let past = Past::of_unchanged(plan, &self.state, self.now, self.sees_messages);
            let environment = Environment { history: &past, checks: &Unread, content: &Unread };
            reason::judgement(plan, *tool, &plan.situation(*tool, &args, principal, environment), &past, ruling)
        };
        // The verdict may have been acted on, so a failure here changes only the words.
        let Judgement { code, rules, reason } = safety::catching(|| plan.with_stack(judge)).unwrap_or_else(|cause| {
            Judgement::denial(reason::code(ruling), format!("There is no reason to give: {cause}."))
        });
        Decision {
            verdict: code.verdict(),
            allowed: *allowed,
            code,
            rules,
            reason,
            id: new_id(),
            tool: plan.catalog.tool(*tool).full_name().to_owned(),
            args,
            session: self.session.as_ref().to_owned(),
            principal: self.principal,
            awaits: Vec::new(),
            approved_by: Vec::new(),
            trial: Vec::new(),
        }
    }
}

impl LazyDecision {
    /// Whether to run the call.
    pub fn allowed(&self) -> bool {
        self.allowed
    }

    /// Why, for programs.
    pub fn code(&self) -> Code {
        self.code
    }

    /// The whole decision.
    pub fn get(&self) -> &Decision {
        self.written.get_or_init(|| match self.unwritten.lock().take() {
            Some((ruled, args)) => Box::new(ruled.into_decision(args)),
            None => unreachable!("a decision is either written or unwritten"),
        })
    }
}

impl From<Decision> for LazyDecision {
    fn from(decision: Decision) -> Self {
        let (code, allowed) = (decision.code, decision.allowed);
        Self { code, allowed, unwritten: Mutex::new(None), written: Box::new(decision).into() }
    }
}

impl std::fmt::Debug for LazyDecision {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.get().fmt(f)
    }
}

impl Content for NoContent {
    fn inspect(&self, question: &Question, text: &str, agent: &Principal) -> Finding {
        self.was_asked.set(true);
        Unread.inspect(question, text, agent)
    }

    fn with_links(&self, _: &dyn Fn(&Symlinks) -> Option<Finding>) -> Option<Finding> {
        self.was_asked.set(true);
        None
    }
}
