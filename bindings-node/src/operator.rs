//! What JavaScript can ask of a gate as its operator, and the answers as JSON.

use cedargate::{Approver, Gate, Suspension, Target};
use napi::Result;
use napi_derive::napi;
use serde_json::{json, to_string};

use crate::host::{self, Inputs};
use crate::request::NativeApprover;
use crate::wire::{thrown, written};

/// One of an operator's steps, as `lib/native.ts` describes it.
#[napi(discriminant = "step", object_to_js = false)]
#[allow(missing_docs, reason = "these are the methods of the core's `Operator`")]
pub enum Operation {
    Pending {},
    Approve { id: String, by: Option<NativeApprover> },
    Refuse { id: String, by: Option<NativeApprover> },
    Suspend { agent: Option<String>, session: Option<String>, by: Option<String>, reason: Option<String> },
    Resume { agent: Option<String>, session: Option<String>, by: Option<String> },
    Suspensions {},
}

pub(crate) fn run(gate: &Gate, operation: Operation, inputs: Inputs) -> Result<String> {
    written(host::with(gate, inputs, || answer(gate, operation)).map_err(thrown)?)
}

fn answer(gate: &Gate, operation: Operation) -> cedargate::Result<serde_json::Result<String>> {
    Ok(match operation {
        Operation::Pending {} => to_string(&gate.pending()?),
        Operation::Approve { id, by } => to_string(&gate.approve(&id, by.map(Approver::from))?),
        Operation::Refuse { id, by } => to_string(&gate.refuse(&id, by.map(Approver::from))?),
        Operation::Suspend { agent, session, by, reason } => {
            to_string(&gate.suspend(Target::of(agent, session)?, by.as_deref(), reason.as_deref())?)
        }
        Operation::Resume { agent, session, by } => {
            to_string(&gate.resume(Target::of(agent, session)?, by.as_deref())?)
        }
        Operation::Suspensions {} => {
            let fields = |Suspension { target, by, reason, time, .. }: &Suspension| {
                let (agent, session, time) = (target.agent(), target.session(), time * 1000.0);
                json!({"agent": agent, "session": session, "by": by, "reason": reason, "time": time})
            };
            to_string(&gate.suspensions()?.iter().map(fields).collect::<Vec<_>>())
        }
    })
}
