//! Asks that wait for a person, and approvals that wait for their call.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Ledger;
use super::approvers::{Said, Wanted, Yes, in_words, is_named};
use crate::approver::Approver;
use crate::decision::Decision;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::principal::Principal;
use crate::seal::Digest;
use crate::store::Place;
use crate::time::Time;
use crate::value::Value;
use crate::value::marked::Stored;
use crate::{limits, wording};

/// The last yes to one ask.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Approval {
    pub(crate) ask: String,
    pub(crate) by: Option<String>,
    /// The framework's id of the one call that it serves, which used it and then paused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    only_for: Option<String>,
    /// When it was given. Format 1 did not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    at: Option<Time>,
}

/// An approval that a running call has used up, with all that it takes to put it back.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct UsedApproval {
    approval: Approval,
    ask: Ask,
}

/// One call, as asks tell it from others.
#[derive(Clone, Copy)]
pub(crate) struct CallRef<'a> {
    pub(crate) agent: &'a Principal,
    pub(crate) tool: &'a str,
    pub(crate) args: &'a Value,
    /// The framework's id for it.
    pub(crate) id: Option<&'a str>,
}

/// The ids of the open asks that an answer about one call can be meant for, the likeliest first.
#[derive(Default)]
pub(crate) struct OpenAsks {
    /// Those for its very arguments.
    pub(crate) own: Vec<String>,
    /// Those that were made for it while it had other arguments.
    pub(crate) edited: Vec<String>,
}

impl<'a> CallRef<'a> {
    /// Some models give every call an empty id, which then names none of them.
    pub(crate) fn new(decision: &'a Decision, id: Option<&'a str>) -> Self {
        Self {
            agent: &decision.principal,
            tool: &decision.tool,
            args: &decision.args,
            id: id.filter(|id| !id.is_empty()),
        }
    }
}

/// The open asks for one agent, tool and arguments, the oldest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Asks {
    waiting: Vec<String>,
    approved: Vec<Approval>,
    /// Those of `waiting` that somebody has answered, and that want more.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    begun: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Ask {
    /// The key of its [`Asks`].
    call: Digest,
    /// Without its arguments, and without who may answer.
    decision: Decision,
    args: Stored,
    /// The framework's id for the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    call_id: Option<String>,
    #[serde(default, skip_serializing_if = "Wanted::is_anyone")]
    wanted: Wanted,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    yeses: Vec<Yes>,
    /// Format 1 had none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    terms: Option<AskTerms>,
}

/// When an ask was made, and those settings of its gate that someone without the rules needs to answer it.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct AskTerms {
    pub(crate) at: Time,
    pub(crate) approval_seconds: u64,
    pub(crate) idle_seconds: u64,
    pub(crate) keeps_restrictions: bool,
}

/// What came of one person's yes.
pub(crate) enum Heard {
    /// The ask has all that it wants.
    Approved,
    /// It counts, and the ask waits for more.
    Counted,
    /// It does not count, for this reason, and the ask waits as it did.
    Rejected(Error),
}

/// The ids of all asks that wait, the oldest first.
type Waiting = Vec<String>;

impl Ledger<'_> {
    /// The open asks for a call: the one that is `named`, or else those with its id, or else those for an equal call.
    pub(crate) fn asks_for_call(&mut self, call: CallRef<'_>, named: Option<&str>) -> Result<OpenAsks> {
        let mut open = OpenAsks::default();
        if self.header()?.open_asks == 0 {
            return Ok(open);
        }
        let ids = match (named, self.call_id_place(call.agent, call.id)) {
            (Some(id), _) => vec![id.to_owned()],
            (None, Some(place)) => self.records.read::<Vec<String>>(place)?.to_vec(),
            (None, None) => Vec::new(),
        };
        let key = key_of_call(call);
        for id in ids {
            match self.records.get::<Ask>(self.ask_place(&id))? {
                Some(ask) if ask.call == key => open.own.push(id),
                // Some models use one id for several calls, so only a named ask can be another tool's.
                Some(ask)
                    if ask.decision.principal.id == call.agent.id
                        && (named.is_some() || ask.decision.tool == call.tool) =>
                {
                    open.edited.push(id)
                }
                _ => {}
            }
        }
        let equal = self.asks_of(call)?.filter(|_| named.is_none() && open.own.is_empty()).unwrap_or_default();
        for id in equal.approved.iter().map(|approval| &approval.ask).chain(&equal.waiting) {
            if call.id.is_none() || self.records.need::<Ask>(self.ask_place(id))?.call_id.is_none() {
                open.own.push(id.clone());
                break;
            }
        }
        Ok(open)
    }

    /// The ask that waits for this call, or for an equal one if the call has no id.
    pub(crate) fn waiting_ask(&mut self, call: CallRef<'_>) -> Result<Option<String>> {
        let Some(asks) = self.asks_of(call)? else { return Ok(None) };
        let own = self.call_id_place(call.agent, call.id).map(|place| self.records.read::<Vec<String>>(place));
        let own = own.transpose()?;
        Ok(asks.waiting.iter().find(|id| own.as_ref().is_none_or(|own| own.contains(id))).cloned())
    }

    /// The approval that a call would use up: that of the ask `first`, or else the oldest that serves it.
    pub(crate) fn approval_for(&mut self, call: CallRef<'_>, first: Option<&str>) -> Result<Option<Approval>> {
        let Some(asks) = self.asks_of(call)? else { return Ok(None) };
        let serves = |approval: &&Approval| approval.only_for.is_none() || approval.only_for.as_deref() == call.id;
        let approvals = asks.approved.iter().filter(serves);
        Ok(approvals.min_by_key(|approval| Some(approval.ask.as_str()) != first).cloned())
    }

    /// The waiting ask that a new decision on this call carries on: the one that is `named`, or else that of the
    /// call's id, or else an equal call's that somebody has answered, unless both calls have ids.
    pub(crate) fn continued_ask(&mut self, call: CallRef<'_>, named: Option<&str>) -> Result<Option<String>> {
        let Some(asks) = self.asks_of(call)? else { return Ok(None) };
        let own = if call.id.is_some() { self.waiting_ask(call)? } else { None };
        if let Some(id) = asks.waiting.iter().find(|id| Some(id.as_str()) == named).cloned().or(own) {
            return Ok(Some(id));
        }
        for id in &asks.begun {
            if call.id.is_none() || self.open_ask(id)?.call_id.is_none() {
                return Ok(Some(id.clone()));
            }
        }
        Ok(None)
    }

    /// The named people who approved an open ask less than `seconds` ago.
    pub(crate) fn approvers(&mut self, id: &str, seconds: u64) -> Result<Vec<Approver>> {
        let ask = self.open_ask(id)?;
        Ok(ask.yeses.iter().filter(|yes| holds(yes.at, self.now, seconds)).map(|yes| yes.by.clone()).collect())
    }

    /// What a waiting ask has so far, which may be enough if the rules have changed.
    pub(crate) fn approval_so_far(&mut self, id: &str, seconds: u64) -> Result<Option<Approval>> {
        let ask = self.open_ask(id)?;
        let last = ask.yeses.iter().rfind(|yes| holds(yes.at, self.now, seconds));
        Ok(last.map(|Yes { by, at, .. }| Approval {
            ask: id.to_owned(),
            by: Some(by.id.clone()),
            only_for: None,
            at: Some(*at),
        }))
    }

    /// Whether this person's yes at this turn has counted before.
    pub(crate) fn has_heard(&mut self, id: &str, by: &Approver, turn: u32) -> Result<bool> {
        Ok(self.open_ask(id)?.yeses.iter().any(|yes| yes.turn == Some(turn) && yes.by == *by))
    }

    /// Whether an ask was approved by an answer after the one at this turn.
    pub(crate) fn was_approved_after(&mut self, id: &str, turn: u32) -> Result<bool> {
        Ok(!self.is_waiting(id)? && self.open_ask(id)?.yeses.last().is_some_and(|yes| yes.turn > Some(turn)))
    }

    /// Frees a waiting ask from its call, which has been stopped, so that the next equal call carries it on.
    pub(crate) fn detach_ask(&mut self, id: &str) -> Result<()> {
        let ask = Ask::clone(&*self.open_ask(id)?);
        if let Some(place) = self.call_id_place(&ask.decision.principal, ask.call_id.as_deref()) {
            self.remove_id(place, id)?;
        }
        self.mark_begun(id, ask.call)?;
        self.records.put(self.ask_place(id), Ask { call_id: None, ..ask });
        Ok(())
    }

    fn mark_begun(&mut self, id: &str, call: Digest) -> Result<()> {
        self.records.update(self.place(call), |asks: &mut Asks| {
            asks.begun.extend((!asks.begun.iter().any(|other| other == id)).then(|| id.to_owned()));
        })
    }

    pub(crate) fn takes_anyone(&mut self, id: &str) -> Result<bool> {
        Ok(self.open_ask(id)?.wanted.is_anyone())
    }

    /// Notes what the rules now say of an open ask. One that was approved waits again, and keeps its approvers.
    ///
    /// It says whether that changes whom the ask awaits.
    pub(crate) fn renew_ask(&mut self, id: &str, decision: &Decision, wanted: Wanted) -> Result<bool> {
        let (mut ask, was_approved) = (Ask::clone(&*self.open_ask(id)?), !self.is_waiting(id)?);
        let has_changed = was_approved || ask.wanted != wanted;
        if was_approved {
            self.records.update(self.place(ask.call), |asks: &mut Asks| {
                asks.approved.retain(|approval| approval.ask != id);
                asks.waiting.push(id.to_owned());
                asks.begun.push(id.to_owned());
            })?;
            self.list_as_waiting(id)?;
        }
        if !(ask.wanted.is_anyone() && wanted.is_anyone()) {
            (ask.decision.rules, ask.decision.reason) = (decision.rules.clone(), decision.reason.clone());
            self.records.put(self.ask_place(id), Ask { wanted, ..ask });
        }
        Ok(has_changed)
    }

    /// Closes this call's asks that were approved `seconds` ago or more, and says whether there was one.
    pub(crate) fn close_lapsed(&mut self, call: CallRef<'_>, seconds: u64) -> Result<bool> {
        let Some(asks) = self.asks_of(call)? else { return Ok(false) };
        let (now, undated) = (self.now, self.header()?.last_used_in_format_1);
        let holds = |at: Time| holds(at, now, seconds);
        let lapsed: Vec<_> = asks.approved.iter().filter(|it| !it.at.or(undated).is_some_and(holds)).collect();
        lapsed.iter().try_for_each(|approval| self.close_ask(&approval.ask))?;
        Ok(!lapsed.is_empty())
    }

    /// Closes an approved ask for the call that runs by it.
    pub(crate) fn use_approval(&mut self, approval: Approval, call_id: Option<&str>) -> Result<UsedApproval> {
        let ask = Ask { call_id: call_id.map(str::to_owned), ..Ask::clone(&*self.open_ask(&approval.ask)?) };
        self.close_ask(&approval.ask)?;
        Ok(UsedApproval { approval: Approval { only_for: ask.call_id.clone(), ..approval }, ask })
    }

    /// Puts an approval back, for a call that has paused and will be admitted again.
    pub(super) fn restore_approval(&mut self, UsedApproval { approval, ask }: UsedApproval) -> Result<()> {
        self.records.update(self.place(ask.call), |asks: &mut Asks| asks.approved.push(approval.clone()))?;
        self.put_ask(&approval.ask, ask)
    }

    pub(crate) fn ask(
        &mut self,
        decision: &Decision,
        call_id: Option<&str>,
        wanted: Wanted,
        terms: AskTerms,
    ) -> Result<()> {
        let call = key_of_call(CallRef::new(decision, call_id));
        self.records.update(self.place(call), |asks: &mut Asks| asks.waiting.push(decision.id.clone()))?;
        let mut bare = decision.clone();
        let args = Stored(Arc::new(std::mem::take(&mut bare.args)));
        let call_id = call_id.map(str::to_owned);
        self.put_ask(
            &decision.id,
            Ask { call, decision: bare, args, call_id, wanted, yeses: Vec::new(), terms: Some(terms) },
        )?;
        self.list_as_waiting(&decision.id)
    }

    fn list_as_waiting(&mut self, id: &str) -> Result<()> {
        let too_many = self.records.update(self.waiting_place(), |waiting: &mut Waiting| {
            waiting.push(id.to_owned());
            (waiting.len() > limits::PENDING_ASKS).then(|| waiting[0].clone())
        })?;
        too_many.map_or(Ok(()), |oldest| self.close_ask(&oldest))
    }

    /// Hears one yes to a waiting ask. Each earlier yes lasts for `seconds`.
    pub(crate) fn approve(&mut self, id: &str, Said { by, label, turn }: Said<'_>, seconds: u64) -> Result<Heard> {
        let label = by.map(|person| person.id.as_str()).or(label);
        if !self.is_waiting(id)? {
            return Err(not_pending(id));
        }
        let (mut ask, mut people) = (Ask::clone(&*self.open_ask(id)?), self.approvers(id, seconds)?);
        if let Err(cause) = ask.wanted.check(&people, by) {
            let help = format!("the ask stays pending, and awaits {}", in_words(&ask.wanted.awaited(&people)));
            let error = Diagnostic::error(format!("the approval does not count: {cause}")).with_help(help);
            return Ok(Heard::Rejected(Error::new(ErrorKind::Usage, error)));
        }
        let (call, now, by) = (ask.call, self.now, by.filter(|person| is_named(person)));
        people.extend(by.cloned());
        let is_approved = ask.wanted.awaited(&people).is_empty();
        if let Some(by) = by {
            ask.yeses.retain(|yes| yes.turn.is_some() || holds(yes.at, now, seconds));
            ask.yeses.push(Yes { by: by.clone(), at: now, turn });
            self.records.put(self.ask_place(id), ask);
        }
        if !is_approved {
            self.mark_begun(id, call)?;
            return Ok(Heard::Counted);
        }
        self.stop_waiting(id, call)?;
        let approval = Approval { ask: id.to_owned(), by: label.map(str::to_owned), only_for: None, at: Some(now) };
        self.records.update(self.place(call), |asks: &mut Asks| asks.approved.push(approval))?;
        Ok(Heard::Approved)
    }

    /// Ends an ask, whether it waits or has been approved.
    pub(crate) fn close_ask(&mut self, id: &str) -> Result<()> {
        let ask = self.open_ask(id)?;
        let call = ask.call;
        self.stop_waiting(id, call)?;
        if let Some(place) = self.call_id_place(&ask.decision.principal, ask.call_id.as_deref()) {
            self.remove_id(place, id)?;
        }
        let is_last = self.records.update(self.place(call), |asks: &mut Asks| {
            asks.approved.retain(|approval| approval.ask != id);
            asks.approved.is_empty() && asks.waiting.is_empty()
        })?;
        if is_last {
            self.records.remove(self.place(call));
        }
        self.records.remove(self.ask_place(id));
        self.update_header(|header| header.open_asks = header.open_asks.saturating_sub(1))
    }

    pub(crate) fn pending(&mut self, seconds: u64) -> Result<Vec<Decision>> {
        self.waiting_asks()?.iter().map(|id| self.asked(id, seconds)).collect()
    }

    pub(super) fn waiting_asks(&mut self) -> Result<Arc<Waiting>> {
        self.records.read(self.waiting_place())
    }

    pub(super) fn terms_of(&mut self, id: &str) -> Result<Option<AskTerms>> {
        Ok(self.open_ask(id)?.terms)
    }

    /// The decision of an ask that is known to be open, with those who approved it less than `seconds` ago.
    pub(crate) fn asked(&mut self, id: &str, seconds: u64) -> Result<Decision> {
        let ask = self.records.need::<Ask>(self.ask_place(id))?;
        let mut decision = Decision { args: Value::clone(&ask.args.0), ..ask.decision.clone() };
        ask.wanted.describe(&mut decision, self.approvers(id, seconds)?);
        Ok(decision)
    }

    pub(crate) fn is_waiting(&mut self, id: &str) -> Result<bool> {
        let call = self.open_ask(id)?.call;
        Ok(self.records.read::<Asks>(self.place(call))?.waiting.iter().any(|other| other == id))
    }

    /// Takes an id off the list at `place`, and deletes a list that is left empty.
    pub(super) fn remove_id(&mut self, place: Place, id: &str) -> Result<()> {
        let is_last = self.records.update(place, |ids: &mut Vec<String>| {
            ids.retain(|other| other != id);
            ids.is_empty()
        })?;
        if is_last {
            self.records.remove(place);
        }
        Ok(())
    }

    fn put_ask(&mut self, id: &str, ask: Ask) -> Result<()> {
        if let Some(place) = self.call_id_place(&ask.decision.principal, ask.call_id.as_deref()) {
            self.records.update(place, |ids: &mut Vec<String>| ids.push(id.to_owned()))?;
        }
        self.records.put(self.ask_place(id), ask);
        self.update_header(|header| header.open_asks += 1)
    }

    fn asks_of(&mut self, call: CallRef<'_>) -> Result<Option<Arc<Asks>>> {
        if self.header()?.open_asks == 0 {
            return Ok(None);
        }
        self.records.get(self.place(key_of_call(call)))
    }

    /// Says whether it was waiting.
    fn stop_waiting(&mut self, id: &str, call: Digest) -> Result<bool> {
        if !self.is_waiting(id)? {
            return Ok(false);
        }
        self.records.update(self.place(call), |asks: &mut Asks| {
            asks.waiting.retain(|other| other != id);
            asks.begun.retain(|other| other != id);
        })?;
        self.remove_id(self.waiting_place(), id).map(|()| true)
    }

    fn open_ask(&mut self, id: &str) -> Result<Arc<Ask>> {
        self.records.get(self.ask_place(id))?.ok_or_else(|| not_pending(id))
    }

    fn ask_place(&self, id: &str) -> Place {
        self.place(key_of_ask(id))
    }

    /// Where the ids of the asks for one of the framework's calls are listed.
    fn call_id_place(&self, agent: &Principal, call_id: Option<&str>) -> Option<Place> {
        Some(self.place(Digest::of(&[b"asks by call id", agent.id.as_bytes(), call_id?.as_bytes()])))
    }

    fn waiting_place(&self) -> Place {
        self.place(key_of_waiting())
    }
}

pub(super) fn key_of_ask(id: &str) -> Digest {
    Digest::of(&[b"ask", id.as_bytes()])
}

/// A session has this record while any of its asks waits.
pub(super) fn key_of_waiting() -> Digest {
    Digest::of(&[b"waiting"])
}

/// Whether an approval still serves. One that a wrong clock dated far ahead must not last until then.
fn holds(given: Time, now: Time, seconds: u64) -> bool {
    now < given.plus(seconds) && given <= now.plus(seconds)
}

/// The same arguments name other files in another folder.
fn key_of_call(CallRef { agent, tool, args, .. }: CallRef<'_>) -> Digest {
    let [cwd, home] = ["cwd", "home"].map(|name| agent.attribute(name).unwrap_or_default().as_bytes());
    Digest::of(&[b"asks", agent.id.as_bytes(), cwd, home, tool.as_bytes(), &Digest::of_value(args).0])
}

fn not_pending(id: &str) -> Error {
    let message = format!("no ask with the id `{}` is pending in this session", wording::shortened(id));
    let help = "an ask comes from `check`, and is answered once, in its own session";
    Error::new(ErrorKind::Usage, Diagnostic::error(message).with_help(help))
}
