//! Asks that wait for a person, and approvals that wait for their call.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::decision::Decision;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::principal::Principal;
use crate::seal::Digest;
use crate::store::Place;
use crate::time::Time;
use crate::value::Value;
use crate::value::marked::Stored;
use crate::{limits, wording};

/// A person's yes to one ask.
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
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Ask {
    /// The key of its [`Asks`].
    call: Digest,
    /// Without its arguments.
    decision: Decision,
    args: Stored,
    /// The framework's id for the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    call_id: Option<String>,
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

    /// Closes this call's asks that were approved `seconds` ago or more, and says whether there was one.
    pub(crate) fn close_lapsed(&mut self, call: CallRef<'_>, seconds: u64) -> Result<bool> {
        let Some(asks) = self.asks_of(call)? else { return Ok(false) };
        let (now, undated) = (self.now, self.header()?.last_used_in_format_1);
        // An approval that a wrong clock dated far ahead must not last until then.
        let holds = |at: Time| now < at.plus(seconds) && at <= now.plus(seconds);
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

    pub(crate) fn ask(&mut self, decision: &Decision, call_id: Option<&str>) -> Result<()> {
        let call = key_of_call(CallRef::new(decision, call_id));
        self.records.update(self.place(call), |asks: &mut Asks| asks.waiting.push(decision.id.clone()))?;
        let mut bare = decision.clone();
        let args = Stored(Arc::new(std::mem::take(&mut bare.args)));
        self.put_ask(&decision.id, Ask { call, decision: bare, args, call_id: call_id.map(str::to_owned) })?;
        let too_many = self.records.update(self.waiting_place(), |waiting: &mut Waiting| {
            waiting.push(decision.id.clone());
            (waiting.len() > limits::PENDING_ASKS).then(|| waiting[0].clone())
        })?;
        too_many.map_or(Ok(()), |oldest| self.close_ask(&oldest))
    }

    pub(crate) fn approve(&mut self, id: &str, by: Option<&str>) -> Result<()> {
        let call = self.open_ask(id)?.call;
        if !self.stop_waiting(id, call)? {
            return Err(not_pending(id));
        }
        let approval = Approval { ask: id.to_owned(), by: by.map(str::to_owned), only_for: None, at: Some(self.now) };
        self.records.update(self.place(call), |asks: &mut Asks| asks.approved.push(approval))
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

    pub(crate) fn pending(&mut self) -> Result<Vec<Decision>> {
        let waiting = self.records.read::<Waiting>(self.waiting_place())?;
        waiting.iter().map(|id| self.asked(id)).collect()
    }

    /// The decision of an ask that is known to be open.
    pub(crate) fn asked(&mut self, id: &str) -> Result<Decision> {
        let ask = self.records.need::<Ask>(self.ask_place(id))?;
        Ok(Decision { args: Value::clone(&ask.args.0), ..ask.decision.clone() })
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
        self.records.update(self.place(call), |asks: &mut Asks| asks.waiting.retain(|other| other != id))?;
        self.records.update(self.waiting_place(), |waiting: &mut Waiting| waiting.retain(|other| other != id))?;
        Ok(true)
    }

    fn open_ask(&mut self, id: &str) -> Result<Arc<Ask>> {
        self.records.get(self.ask_place(id))?.ok_or_else(|| not_pending(id))
    }

    fn ask_place(&self, id: &str) -> Place {
        self.place(Digest::of(&[b"ask", id.as_bytes()]))
    }

    /// Where the ids of the asks for one of the framework's calls are listed.
    fn call_id_place(&self, agent: &Principal, call_id: Option<&str>) -> Option<Place> {
        Some(self.place(Digest::of(&[b"asks by call id", agent.id.as_bytes(), call_id?.as_bytes()])))
    }

    fn waiting_place(&self) -> Place {
        self.place(Digest::of(&[b"waiting"]))
    }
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
