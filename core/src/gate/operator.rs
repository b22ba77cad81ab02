//! What a person who runs agents does across all sessions: answer asks, and stop calls.

use std::sync::Arc;

use super::answers::answered;
use super::{Gate, Options};
use crate::approver::Approver;
use crate::decision::{Decision, Mode};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::log::{self, Entry, Event};
use crate::principal::Principal;
use crate::seal::Sealer;
use crate::state::{self, AskTerms, Heard, Ledger, Said, Sessions};
use crate::store::{self, Store};
use crate::suspension::{Suspension, Target};
use crate::time::Time;
use crate::{safety, wording};

/// Answers asks and suspends calls for every gate on a store's namespace. It needs no rules.
///
/// A [`Gate`] has the same methods.
pub struct Operator {
    store: Arc<dyn Store>,
    log: Option<Arc<log::Writer>>,
    sealer: Sealer,
    options: Options,
    /// The digest of the gate's rules, for the log. It is empty where there is no gate.
    draft: String,
}

/// An ask that waits for an answer.
#[derive(Debug, Clone, serde::Serialize)]
#[non_exhaustive]
pub struct PendingAsk {
    /// The ask.
    #[serde(flatten)]
    pub decision: Decision,
    /// When it was made, in Unix seconds. A store of format 1 did not say.
    pub since: Option<f64>,
}

impl Operator {
    /// Opens the `store` that gates use, with their `namespace`, `key` and `log`. It reads no other option but `clock`.
    ///
    /// A store or a namespace that no gate has used is an error, as a suspension there would stop nothing.
    pub fn open(options: Options) -> Result<Self> {
        let sealer = Sealer::new(options.key.as_deref())?;
        let store = options.open_store(&sealer, store::Opening::Existing)?;
        if !store.blocks() {
            return Err(usage("an operator needs the gates' database", "give `sqlite:PATH` or `postgresql://…`"));
        }
        // A record that is damaged shows that the namespace is in use, and is repaired from here.
        let found = state::suspensions(&*store).map(|all| all.is_some());
        if !found.or_else(|cause| if store::is_damage(&cause) { Ok(true) } else { Err(cause) })? {
            let key = if options.key.is_some() { "with this key" } else { "without a key" };
            let namespace = wording::shortened(&options.namespace);
            let message = format!("no gate has used the namespace `{namespace}` of this store {key}");
            return Err(usage(message, "give the store, the namespace and the key that the gates have"));
        }
        let log = options.open_log(&sealer, &*store)?;
        log.as_ref().map_or(Ok(()), |log| log.check())?;
        Ok(Self { log, store, sealer, options, draft: String::new() })
    }

    /// The asks that wait in all sessions, the oldest first.
    pub fn pending(&self) -> Result<Vec<PendingAsk>> {
        let asks = self.step(|sessions| sessions.pending(self.options.approval_seconds))?;
        Ok(asks.into_iter().map(|(at, decision)| PendingAsk { decision, since: at.map(Time::seconds) }).collect())
    }

    /// [`Session::approve_as`](super::Session::approve_as), for an ask of any session.
    pub fn approve(&self, id: &str, by: impl Into<Option<Approver>>) -> Result<bool> {
        let by = by.into();
        self.answer(id, Event::Approval(answered(id, by.as_ref())), |ledger, seconds| {
            if !ledger.is_waiting(id)? {
                let message = format!("the ask `{}` has been approved already", wording::shortened(id));
                return Err(usage(message, "its call runs when it is made again"));
            }
            match ledger.approve(id, Said { by: by.as_ref(), ..Said::default() }, seconds)? {
                Heard::Rejected(cause) => Err(cause),
                heard => Ok(matches!(heard, Heard::Approved)),
            }
        })
    }

    /// [`Session::refuse_as`](super::Session::refuse_as), for an ask of any session.
    pub fn refuse(&self, id: &str, by: impl Into<Option<Approver>>) -> Result<()> {
        self.answer(id, Event::Refusal(answered(id, by.into().as_ref())), |ledger, _| ledger.close_ask(id))
    }

    /// Denies the target's calls from the next one on, in monitor mode too. A call that is running goes on.
    pub fn suspend(&self, target: Target, by: Option<&str>, reason: Option<&str>) -> Result<()> {
        self.step(|Sessions { store, now, .. }| {
            let suspension = Suspension::new(target, by, reason, now.seconds())?;
            // The calls must stop even if the log is down, so here the store comes first.
            state::suspend(store, &suspension)?;
            self.log_order(suspension, Event::Suspension, now)
                .map_err(|cause| Error::new(cause.kind(), format!("the suspension holds, but {}", cause.summary())))
        })
    }

    /// Ends the suspension with this very target, and says whether there was one. The others stay.
    pub fn resume(&self, target: Target, by: Option<&str>) -> Result<bool> {
        self.step(|Sessions { store, now, .. }| {
            let order = Suspension::new(target.clone(), by, None, now.seconds())?;
            state::resume(store, &target, || self.log_order(order, Event::Resumption, now))
        })
    }

    /// The suspensions in force, the oldest first.
    pub fn suspensions(&self) -> Result<Vec<Suspension>> {
        self.step(|sessions| state::suspensions(sessions.store)).map(Option::unwrap_or_default)
    }

    fn step<T>(&self, work: impl FnOnce(Sessions<'_>) -> Result<T>) -> Result<T> {
        let (store, sealer, namespace) = (&*self.store, &self.sealer, &*self.options.namespace);
        let sessions = Sessions { store, sealer, namespace, now: self.options.now()? };
        safety::on_large_stack(ErrorKind::Store, || work(sessions))
    }

    /// Changes an ask and logs that, under its session's lock. `change` is also given how long an approval lasts.
    fn answer<T>(&self, id: &str, event: Event, change: impl FnOnce(&mut Ledger<'_>, u64) -> Result<T>) -> Result<T> {
        self.step(|sessions| {
            let Some((mut ledger, terms)) = sessions.with_ask(id)? else {
                let message = format!("no ask with the id `{}` is pending", wording::shortened(id));
                return Err(usage(message, "it was answered or has expired, or is in another store or namespace"));
            };
            let terms = terms.unwrap_or_else(|| self.own_terms(sessions.now));
            let Decision { session, principal, .. } = ledger.asked(id, terms.approval_seconds)?;
            let outcome = change(&mut ledger, terms.approval_seconds)?;
            // Attributes are content, and no reader of an answer needs them.
            let agent = Principal { attributes: Default::default(), ..Principal::clone(&principal) };
            self.log(AskTerms { at: sessions.now, ..terms }, session, agent, event)?;
            ledger.commit_answer().map(|()| outcome)
        })
    }

    fn own_terms(&self, now: Time) -> AskTerms {
        self.options.ask_terms(now, self.options.approval_seconds)
    }

    fn log_order(&self, order: Suspension, event: fn(Suspension) -> Event, now: Time) -> Result<()> {
        let (session, agent) = (order.target.session().unwrap_or_default(), order.target.agent().unwrap_or_default());
        self.log(self.own_terms(now), session.to_owned(), Principal::new(agent), event(order))
    }

    fn log(&self, terms: AskTerms, session: String, agent: Principal, event: Event) -> Result<()> {
        let Some(log) = &self.log else { return Ok(()) };
        log.append(&Entry {
            format: log::Writer::FORMAT,
            time: terms.at.seconds(),
            namespace: self.options.namespace.clone(),
            mode: Mode::Enforce,
            idle_timeout: terms.idle_seconds,
            keeps_restrictions: terms.keeps_restrictions,
            draft: self.draft.clone(),
            session,
            agent,
            ancestors: Vec::new(),
            has_content: log.has_content,
            event,
        })
    }
}

impl Gate {
    /// The asks that wait in all sessions of the store's namespace, the oldest first.
    pub fn pending(&self) -> Result<Vec<Decision>> {
        Ok(self.operator().pending()?.into_iter().map(|ask| ask.decision).collect())
    }

    /// [`Operator::approve`].
    pub fn approve(&self, id: &str, by: impl Into<Option<Approver>>) -> Result<bool> {
        self.operator().approve(id, by)
    }

    /// [`Operator::refuse`].
    pub fn refuse(&self, id: &str, by: impl Into<Option<Approver>>) -> Result<()> {
        self.operator().refuse(id, by)
    }

    /// [`Operator::suspend`].
    pub fn suspend(&self, target: Target, by: Option<&str>, reason: Option<&str>) -> Result<()> {
        self.operator().suspend(target, by, reason)
    }

    /// [`Operator::resume`].
    pub fn resume(&self, target: Target, by: Option<&str>) -> Result<bool> {
        self.operator().resume(target, by)
    }

    /// [`Operator::suspensions`].
    pub fn suspensions(&self) -> Result<Vec<Suspension>> {
        self.operator().suspensions()
    }

    fn operator(&self) -> Operator {
        let gate = &*self.shared;
        Operator {
            store: gate.store.clone(),
            log: gate.log.clone(),
            sealer: gate.sealer.clone(),
            options: gate.options.clone(),
            draft: gate.enforced.load().origin.digest.clone(),
        }
    }
}

fn usage(message: impl Into<String>, help: &str) -> Error {
    Error::new(ErrorKind::Usage, Diagnostic::error(message.into()).with_help(help))
}
