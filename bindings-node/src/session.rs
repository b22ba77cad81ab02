//! The steps of a session. Each runs on the caller's thread or on another, through the same code.

use cedargate::{Decision, Error, ErrorKind, Principal, Value};
use napi::bindgen_prelude::{Function, Object};
use napi::threadsafe_function::ThreadsafeFunction;
use napi::{Env, Result, Status};
use napi_derive::napi;
use serde_json::to_string;

use crate::classifier::{self, Line, Query};
use crate::host::{self, Inputs};
use crate::request::{self, Circumstances, Request};
use crate::threads;
use crate::wire::{self, Wire, thrown, written};

/// One conversation, as one principal takes part in it.
#[napi]
#[derive(Clone)]
pub struct Session(pub(crate) cedargate::Session, pub(crate) cedargate::Gate);

#[napi]
impl Session {
    /// The conversation's id.
    #[napi(catch_unwind)]
    pub fn id(&self) -> &str {
        self.0.id()
    }

    /// Who calls, as JSON.
    #[napi(catch_unwind)]
    pub fn principal(&self) -> Result<String> {
        written(to_string(self.0.principal()))
    }

    /// False where the principal's roles and task alone rule out every call to the tool.
    #[napi(catch_unwind)]
    pub fn can_ever_call(&self, tool: String) -> bool {
        self.0.can_ever_call(&tool)
    }

    /// Whether any rule scans the tool's results. For a name that is not known, whether one scans any tool's.
    #[napi(catch_unwind)]
    pub fn scans_results(&self, tool: String) -> bool {
        self.0.scans_results(&tool)
    }

    /// The host's checks that a call needs, as JSON.
    #[napi(catch_unwind)]
    pub fn questions(&self, tool: String, args: Wire) -> Result<String> {
        let questions = self.0.questions(&tool, &wire::value(args));
        written(to_string(&questions.iter().map(|one| (&one.check, &one.tool, &*one.principal)).collect::<Vec<_>>()))
    }

    /// Whether a decision, given as JSON and its arguments, is about this very call.
    #[napi(catch_unwind)]
    pub fn is_same_call(&self, decision: String, decided_args: Wire, tool: String, args: Wire) -> bool {
        serde_json::from_str(&decision).is_ok_and(|mut decision: Decision| {
            decision.args = wire::value(decided_args);
            self.0.is_same_call(&decision, &tool, &wire::value(args))
        })
    }

    /// Takes a step, and gives its answer as JSON.
    #[napi(catch_unwind)]
    pub fn run(
        &self,
        env: &Env,
        request: Request,
        inputs: Inputs,
        ask: Option<Function<'_, Query, ()>>,
    ) -> Result<String> {
        let line = ask.map(|ask| ask.create_ref()).transpose()?.map(|ask| Line::Direct(*env, ask));
        classifier::with(line, || run(self, request, inputs))
    }

    /// The same, on another thread.
    #[napi(catch_unwind)]
    pub fn run_async<'env>(
        &self,
        env: &'env Env,
        request: Request,
        inputs: Inputs,
        ask: Option<ThreadsafeFunction<Query, (), Query, Status, false>>,
    ) -> Result<Object<'env>> {
        let session = self.clone();
        threads::promise(env, move || classifier::with(ask.map(Line::Queued), || run(&session, request, inputs)))
    }

    /// The step `Check`, with no inputs. This and the next two spare the commonest steps the reading of objects.
    #[napi(catch_unwind)]
    pub fn check(&self, tool: String, args: Wire) -> Result<String> {
        run(self, Request::Check { tool, args }, Inputs::default())
    }

    /// The step `Admit`, or else `Ask`, with no inputs, for a call with no answer and no fault.
    #[napi(catch_unwind)]
    #[allow(clippy::too_many_arguments, reason = "an object would cost a Node-API call for each field")]
    pub fn attempt(
        &self,
        admits: bool,
        tool: String,
        args: Wire,
        call_id: Option<String>,
        why_no_ask: Option<String>,
        interrupts: Option<bool>,
        leaves_ask: Option<bool>,
        sees_messages: bool,
    ) -> Result<String> {
        let circumstances =
            Circumstances { call_id, answer: None, why_no_ask, interrupts, leaves_ask, fault: None, sees_messages };
        let request = if admits {
            Request::Admit { tool, args, circumstances }
        } else {
            Request::Ask { tool, args, circumstances }
        };
        run(self, request, Inputs::default())
    }

    /// The step `Finish`, with no inputs.
    #[napi(catch_unwind)]
    pub fn finish(&self, id: String, ending: String, result: Wire) -> Result<String> {
        run(self, Request::Finish { id, ending, result }, Inputs::default())
    }

    /// A sub-agent's session.
    #[napi(catch_unwind)]
    pub fn child(&self, agent: Wire, inputs: Inputs) -> Result<Session> {
        child(self, agent, inputs)
    }

    /// The same, on another thread, as it is logged.
    #[napi(catch_unwind)]
    pub fn child_async<'env>(&self, env: &'env Env, agent: Wire, inputs: Inputs) -> Result<Object<'env>> {
        let session = self.clone();
        threads::promise(env, move || child(&session, agent, inputs))
    }
}

fn child(Session(session, gate): &Session, agent: Wire, inputs: Inputs) -> Result<Session> {
    let agent = principal(agent)?;
    Ok(Session(host::with(gate, inputs, || session.child(agent)), gate.clone()))
}

fn run(Session(session, gate): &Session, request: Request, inputs: Inputs) -> Result<String> {
    written(host::with(gate, inputs, || request::answer(session, request)).map_err(thrown)?)
}

pub(crate) fn principal(agent: Wire) -> Result<Principal> {
    let refused = |cause| thrown(Error::new(ErrorKind::Usage, format!("the principal is not valid: {cause}")));
    read_principal(wire::value(agent)).map_err(refused)
}

fn read_principal(value: Value) -> std::result::Result<Principal, String> {
    // Serde would write a `Map` as an object, and read that back as attributes.
    if let Some(Value::Opaque(what)) = value.get("attributes") {
        return Err(format!("`attributes` must be a plain object, not {what}"));
    }
    match value {
        Value::Object(_) => {
            serde_json::to_value(&value).and_then(serde_json::from_value).map_err(|cause| cause.to_string())
        }
        Value::Invalid(cause) => Err(cause),
        _ => Err("it must be a plain object with an `id`".to_owned()),
    }
}
