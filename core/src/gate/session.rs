//! One conversation, and the steps that steer it.

use std::sync::Arc;

use super::{Enforced, Gate, Shared};
use crate::cedar::request::Caller;
use crate::content::{Inspector, Outside};
use crate::decision::Mode;
use crate::error::{Error, ErrorKind, Result};
use crate::log::{self, Entry, Event, Failure, Note};
use crate::plan::Access;
use crate::principal::Principal;
use crate::seal::Digest;
use crate::state::{self, Address, Idling, Ledger, StateAccess};
use crate::time::Time;
use crate::value::Value;
use crate::{safety, wording};

/// One conversation, as one principal takes part in it. Clones are the same session.
#[derive(Debug, Clone)]
pub struct Session(pub(super) Arc<Opened>);

#[derive(Debug)]
pub(super) struct Opened {
    gate: Gate,
    pub(super) id: Arc<str>,
    partition: Digest,
    /// The principal, and then those of the sessions above this one.
    pub(super) agents: Vec<Arc<Principal>>,
    pub(super) callers: Result<Vec<Caller>, String>,
}

/// One step of a session: one set of rules, and one moment.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub(super) session: &'a Opened,
    pub(super) gate: &'a Shared,
    pub(super) enforced: &'a Enforced,
    pub(super) now: Time,
    pub(super) mode: Mode,
}

impl Session {
    pub(super) fn new(gate: Gate, id: String, agents: Vec<Arc<Principal>>) -> Self {
        let caller = |agent: &Arc<Principal>| match agent.id.as_str() {
            "" => Err("there is no principal".to_owned()),
            // Every conversation that lost its id would share one state.
            _ if id.is_empty() => Err("the session's id is empty".to_owned()),
            _ => Ok(Caller::new(agent.clone())),
        };
        let callers = agents.iter().map(caller).collect();
        let partition = state::partition_of_session(&gate.shared.namespace, &id);
        Self(Arc::new(Opened { gate, id: id.into(), partition, agents, callers }))
    }

    /// The conversation's id.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Who calls.
    pub fn principal(&self) -> &Principal {
        &self.0.agents[0]
    }

    /// A sub-agent's session. It shares this one's state, and its calls must pass for both principals.
    pub fn child(&self, principal: Principal) -> Self {
        let agents = std::iter::once(Arc::new(principal.composed())).chain(self.0.agents.iter().cloned()).collect();
        let child = Self::new(self.0.gate.clone(), self.id().to_owned(), agents);
        // While the log cannot be written, the child's calls are denied.
        let _ = child.step("child", |step| step.log(|_| Event::Child {}));
        child
    }

    /// The session's labels, sorted, those that are not sure included.
    pub fn labels(&self) -> Result<Vec<String>> {
        self.step("labels", |step| step.open(Vec::new())?.labels())
    }

    /// Logs something that happened to the conversation, such as a `compaction`. It clears nothing.
    pub fn note(&self, kind: &str) -> Result<()> {
        self.step("note", |step| step.commit(step.open(Vec::new())?, |_| Event::Note(Note { kind: kind.to_owned() })))
    }

    /// Forgets the session. Ending a child session forgets nothing, as the state is its parent's.
    pub fn end(&self) -> Result<()> {
        self.step("end", |step| {
            step.log(|_| Event::End {})?;
            if self.0.agents.len() == 1 { step.gate.store.forget(self.0.partition) } else { Ok(()) }
        })
    }

    /// False where the principal's roles and task alone rule out every call to `tool`.
    pub fn can_ever_call(&self, tool: &str) -> bool {
        let enforced = self.0.gate.shared.enforced.load();
        let plan = &enforced.plan;
        let Some(index) = plan.catalog.index_of(tool).filter(|_| self.0.callers.is_ok()) else { return false };
        self.0.agents.iter().all(|agent| plan.access(agent, index) != Access::Never)
    }

    pub(super) fn gate(&self) -> &Gate {
        &self.0.gate
    }

    /// Runs a step that can fail, and logs it if it does.
    pub(super) fn step<T>(&self, name: &str, work: impl FnOnce(&Step<'_>) -> Result<T>) -> Result<T> {
        self.step_for_host(name, |step| step.with_stack(|| work(step)))
    }

    /// A step that stays on the caller's stack, and so can call the host's functions.
    pub(super) fn step_for_host<T>(&self, name: &str, work: impl FnOnce(&Step<'_>) -> Result<T>) -> Result<T> {
        self.with_step(|step, clock| {
            let done = clock.and_then(|()| {
                safety::catching(|| work(step)).unwrap_or_else(|cause| Err(Error::new(ErrorKind::Store, cause)))
            });
            done.inspect_err(|cause| {
                let _ = step.log(|_| Event::Error(Failure { step: name.to_owned(), cause: cause.summary() }));
            })
        })
    }

    /// `work` is also told whether the gate has started and the clock worked. If not, the step serves the log alone.
    pub(super) fn with_step<T>(&self, work: impl FnOnce(&Step<'_>, Result<()>) -> T) -> T {
        let gate = &*self.0.gate.shared;
        self.0.gate.after_waiting(std::time::Duration::ZERO, || {
            let started = self.0.gate.keep_watching().and_then(|()| gate.start());
            let enforced = gate.enforced.load();
            let clock = gate.options.now();
            let now = clock.as_ref().map_or_else(|_| Time::now(), |now| *now);
            let step = Step { session: &self.0, gate, enforced: &enforced, now, mode: gate.options.mode };
            work(&step, started.and(clock).map(drop))
        })
    }
}

impl<'a> Step<'a> {
    pub(super) fn session_id(&self) -> &'a str {
        &self.session.id
    }

    /// `server.tool`, or an unknown tool's name as it is given.
    pub(super) fn full_name<'n>(&self, name: &'n str) -> &'n str
    where
        'a: 'n,
    {
        let catalog = &self.enforced.plan.catalog;
        catalog.index_of(name).map_or(name, |tool| catalog.tool(tool).full_name())
    }

    /// No function of the host's may run inside: an interpreter cannot work on a stack that it does not know.
    pub(super) fn with_stack<T>(&self, work: impl FnOnce() -> T) -> T {
        self.enforced.plan.with_stack(work)
    }

    pub(super) fn inspector(&self) -> Inspector<'a> {
        let options = &self.gate.options;
        let classifier = options.classifier.as_deref();
        self.enforced.plan.inspector(match options.recalled.as_ref().map(|recall| recall()) {
            Some((answers, links)) => Outside::Recalled(answers, links),
            None if options.is_simulated => Outside::Simulated(classifier),
            None => Outside::Live(classifier),
        })
    }

    pub(super) fn open(&self, partitions: Vec<Digest>) -> Result<Ledger<'a>> {
        Ledger::open(self.address(), partitions, self.now)
    }

    pub(super) fn address(&self) -> Address<'a> {
        let options = &self.gate.options;
        // A check may allow a call because some result is absent.
        let history_restricts = self.enforced.plan.session.history_restricts || !self.enforced.reads.is_empty();
        Address {
            renames: &self.enforced.renames,
            store: &*self.gate.store,
            sealer: &self.gate.sealer,
            namespace: &self.gate.namespace,
            partition: self.session.partition,
            idle_seconds: options.idle_seconds(),
            idling: Idling::new(history_restricts, options.idle_timeout.is_some()),
        }
    }

    pub(super) fn access(&self, tool: usize, args: &Value, inspector: &Inspector<'_>) -> StateAccess<'a> {
        StateAccess::new(&self.enforced.plan, tool, args, &self.gate.namespace, &self.session.agents, inspector)
    }

    /// Logs under the session's lock, so that the log has the store's order and lacks nothing that it holds.
    pub(super) fn commit(&self, ledger: Ledger<'_>, event: impl FnOnce(&log::Writer) -> Event) -> Result<()> {
        self.log(event)?;
        ledger.commit()
    }

    pub(super) fn log(&self, event: impl FnOnce(&log::Writer) -> Event) -> Result<()> {
        let Some(log) = &self.gate.log else { return Ok(()) };
        let logged = |agent: &Arc<Principal>| {
            let mut agent = Principal::clone(agent);
            agent.attributes.retain(|_, _| log.has_content);
            agent
        };
        log.append(&Entry {
            format: log::Writer::FORMAT,
            time: self.now.seconds(),
            namespace: self.gate.options.namespace.clone(),
            mode: self.mode,
            idle_timeout: self.gate.options.idle_seconds(),
            keeps_restrictions: self.gate.options.idle_timeout.is_none(),
            draft: self.enforced.origin.digest.clone(),
            session: self.session_id().to_owned(),
            agent: logged(&self.session.agents[0]),
            ancestors: self.session.agents[1..].iter().map(logged).collect(),
            has_content: log.has_content,
            event: event(log),
        })
    }
}

/// A model may have made the name up, at any length.
pub(super) fn logged_name(tool: &str) -> String {
    wording::shortened_to(tool, 1_000)
}
