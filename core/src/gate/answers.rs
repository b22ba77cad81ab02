//! People's answers to asks.

use super::admit::Answer;
use super::session::{Session, Step};
use crate::approver::Approver;
use crate::decision::Decision;
use crate::error::Result;
use crate::log::{Answered, Event, Failure};
use crate::state::{CallRef, Heard, Ledger, Said};

impl Session {
    /// Approves a pending ask by its decision's id, under a name or under none. See [`Session::approve_as`].
    pub fn approve(&self, id: &str, by: Option<&str>) -> Result<()> {
        self.approve_as(id, by.map(Approver::from)).map(drop)
    }

    /// Approves a pending ask, and says whether it now has all the approvals that it wants. The same call then
    /// passes once, if all else allows it, in the next 24 hours or for as long as the rules say that approvals last.
    ///
    /// Where the rules say who approves, an answer that does not count is an error, and the ask stays pending.
    pub fn approve_as(&self, id: &str, by: impl Into<Option<Approver>>) -> Result<bool> {
        let by = by.into();
        self.step("approve", |step| {
            let mut ledger = step.open(Vec::new())?;
            match step.approve_ask(&mut ledger, id, by.as_ref(), None)? {
                Heard::Rejected(cause) => Err(cause),
                heard => ledger.commit().map(|()| matches!(heard, Heard::Approved)),
            }
        })
    }

    /// Refuses a pending ask, or takes back an approval that has not been used. Anyone may.
    pub fn refuse(&self, id: &str, by: Option<&str>) -> Result<()> {
        self.refuse_as(id, by.map(Approver::from))
    }

    /// [`Session::refuse`], with the person's roles for the log.
    pub fn refuse_as(&self, id: &str, by: impl Into<Option<Approver>>) -> Result<()> {
        let by = by.into();
        self.step("refuse", |step| {
            let mut ledger = step.open(Vec::new())?;
            step.close_ask(&mut ledger, id, by.as_ref())?;
            ledger.commit()
        })
    }

    /// The asks that wait for an answer, the oldest first.
    pub fn pending(&self) -> Result<Vec<Decision>> {
        self.step("pending", |step| step.open(Vec::new())?.pending(step.approval_seconds()))
    }
}

impl Step<'_> {
    /// How long each person's approval lasts.
    pub(super) fn approval_seconds(&self) -> u64 {
        self.enforced.plan.approvals_last.unwrap_or(self.gate.options.approval_seconds)
    }

    /// The ask that is open for this very call, which a yes is to.
    pub(super) fn ask_answered(
        &self,
        ledger: &mut Ledger<'_>,
        call: CallRef<'_>,
        yes: &Answer,
    ) -> Result<Option<String>> {
        let open = ledger.asks_for_call(call, yes.ask.as_deref())?;
        if open.own.is_empty() {
            // The call was edited after the person saw it, so the answer is spent.
            open.edited.iter().try_for_each(|ask| self.close_ask(ledger, ask, None))?;
        }
        Ok(open.own.into_iter().next())
    }

    /// Hears each person of a yes while the ask waits, and gives the cause for each who does not count.
    pub(super) fn deliver_yes(&self, ledger: &mut Ledger<'_>, ask: &str, yes: &Answer) -> Result<Vec<String>> {
        let mut causes = Vec::new();
        for by in yes.by.iter().map(Some).chain(yes.by.is_empty().then_some(None)) {
            let is_repeated = by.zip(yes.turn).map_or(Ok(false), |(by, turn)| ledger.has_heard(ask, by, turn))?;
            if !is_repeated
                && ledger.is_waiting(ask)?
                && let Heard::Rejected(cause) = self.approve_ask(ledger, ask, by, yes.turn)?
            {
                self.log(|_| Event::Error(Failure { step: "approve".to_owned(), cause: cause.summary() }))?;
                causes.extend(cause.diagnostics().iter().map(|diagnostic| diagnostic.message.clone()));
            }
        }
        Ok(causes)
    }

    /// Closes the ask that is open for a call, approved or not, and gives its decision.
    pub(super) fn deliver_no(
        &self,
        ledger: &mut Ledger<'_>,
        call: CallRef<'_>,
        no: &Answer,
    ) -> Result<Option<Decision>> {
        for named in [no.ask.as_deref(), None] {
            let open = ledger.asks_for_call(call, named)?;
            if let Some(ask) = open.own.first().or(open.edited.first()) {
                let asked = ledger.asked(ask, self.approval_seconds())?;
                return self.close_ask(ledger, ask, no.by.first()).map(|()| Some(asked));
            }
        }
        Ok(None)
    }

    fn approve_ask(
        &self,
        ledger: &mut Ledger<'_>,
        id: &str,
        by: Option<&Approver>,
        turn: Option<u32>,
    ) -> Result<Heard> {
        let heard = ledger.approve(id, Said { by, label: None, turn }, self.approval_seconds())?;
        if !matches!(heard, Heard::Rejected(_)) {
            self.log(|_| Event::Approval(answered(id, by)))?;
        }
        Ok(heard)
    }

    /// Approves an ask for a host that cannot tell who will answer. `label` says so in the log.
    pub(super) fn approve_unnamed(&self, ledger: &mut Ledger<'_>, id: &str, label: &str) -> Result<()> {
        if let Heard::Rejected(cause) =
            ledger.approve(id, Said { label: Some(label), ..Said::default() }, self.approval_seconds())?
        {
            return Err(cause);
        }
        self.log(|_| Event::Approval(Answered { by: Some(label.to_owned()), is_unnamed: true, ..answered(id, None) }))
    }

    pub(super) fn close_ask(&self, ledger: &mut Ledger<'_>, id: &str, by: Option<&Approver>) -> Result<()> {
        ledger.close_ask(id)?;
        self.log(|_| Event::Refusal(answered(id, by)))
    }

    /// Why a yes found no ask.
    pub(super) fn why_stale(&self) -> String {
        let elsewhere = if self.gate.store.blocks() {
            "was asked for by a gate with another store, namespace or session"
        } else {
            "was asked for in another process, and this gate's store is its own memory: give both the same `store`"
        };
        format!("The approval that was given is used up or has lapsed, or is for another call, or {elsewhere}.")
    }
}

pub(super) fn answered(id: &str, by: Option<&Approver>) -> Answered {
    let roles = by.map(|person| person.roles.clone()).unwrap_or_default();
    Answered { id: id.to_owned(), by: by.map(|person| person.id.clone()), roles, is_unnamed: false }
}
