//! Putting an ask to the client's user, by elicitation.

use std::collections::HashMap;
use std::sync::Mutex;

use cedargate::{Answer, Decision, NOT_RUN, Value};
use rmcp::model::ProtocolVersion;
use serde_json::json;
use tokio::sync::oneshot;

use super::peers::log;
use super::{CANCELLED, Cancellation, Failure, Proxy};
use crate::console::inline;
use crate::jsonrpc::{Message, given, object, replaced};
use crate::upstream::locked;

/// Starts the names of the proxy's own questions. The rest is random, so that a server cannot ask in its name.
pub(super) const PREFIX: &str = "cedargate-ask-";

pub(super) const NOBODY: &str =
    "Nobody can be asked: this client has no elicitation, and no other process can reach the proxy's store.";

const ROUND_KEYS: [&str; 2] = ["requestState", "inputResponses"];

/// The questions that the next round of a call will answer, by their `requestState`.
#[derive(Default)]
pub(super) struct Asks(Mutex<HashMap<String, Question>>);

struct Question {
    ask: String,
    /// Of the call's tool and arguments.
    digest: String,
    /// What the call had under [`ROUND_KEYS`], which is for the server.
    round: [Option<Value>; 2],
}

pub(super) enum Asked {
    /// There is no answer if the person dismissed the question, or the client failed.
    Answered(Option<Answer>),
    /// The client must be given this result, and calls again with the answer.
    InNextRound(Value),
}

impl Asks {
    /// The call as the server is to get it, and if it was the round after a question, what came of that.
    pub(super) fn take_answer(&self, call: Message, digest: &str) -> (Message, Option<Option<Answer>>) {
        let state = call.params().get("requestState").and_then(Value::as_text);
        let Some(state) = state.filter(|state| state.starts_with(PREFIX)) else { return (call, None) };
        let question = locked(&self.0).remove(state).filter(|question| question.digest == digest);
        let said = call.params().get("inputResponses").and_then(|responses| responses.get(state));
        let answer = question.as_ref().map(|question| said.and_then(|said| answer(said, &question.ask)));
        let round = ROUND_KEYS.into_iter().zip(question.map(|question| question.round).unwrap_or_default());
        let params = round.fold(call.params().clone(), |params, (key, value)| replaced(params, key, value));
        (call.with("params", params), answer)
    }
}

impl Proxy {
    /// Whether the client of this call shows forms.
    pub(super) fn can_elicit(&self, call: &Message) -> bool {
        let declared = if has_rounds(call) {
            context(call, "clientCapabilities").cloned()
        } else {
            locked(&self.client.capabilities).clone()
        };
        let modes = declared.as_ref().and_then(|declared| given(declared, "elicitation"));
        modes.is_some_and(|modes| given(modes, "form").is_some() || given(modes, "url").is_none())
    }

    pub(super) async fn elicit(
        &self,
        call: &Message,
        digest: &str,
        ask: &Decision,
        cancelled: &mut Cancellation,
    ) -> Result<Asked, Failure> {
        let name = format!("{PREFIX}{}", uuid::Uuid::new_v4());
        if has_rounds(call) {
            let round = ROUND_KEYS.map(|key| call.params().get(key).cloned());
            let question = Question { ask: ask.id.clone(), digest: digest.to_owned(), round };
            locked(&self.asks.0).insert(name.clone(), question);
            let request = object([("method", "elicitation/create".into()), ("params", form(ask))]);
            return Ok(Asked::InNextRound(object([
                ("resultType", "input_required".into()),
                ("inputRequests", object([(&*name, request)])),
                ("requestState", name.as_str().into()),
            ])));
        }
        let (reader, response) = oneshot::channel();
        locked(&self.client.asked).insert(name.clone(), reader);
        self.client.send(&Message::request(name.as_str().into(), "elicitation/create", form(ask)));
        let response = cancelled.or(async { Ok::<_, Failure>(response.await.ok()) }).await;
        if locked(&self.client.asked).remove(&name).is_some() {
            self.client.send(&Message::notification(CANCELLED, object([("requestId", name.into())])));
        }
        Ok(Asked::Answered(response?.and_then(|response| answer(response.result(), &ask.id))))
    }

    /// Tells the user how to answer an ask that waits in the store, and gives what the model is told.
    ///
    /// That names no command, since an agent that has a shell would run it.
    pub(super) fn announce(&self, ask: &Decision) -> String {
        let Decision { id, tool, reason, .. } = ask;
        let Some(approvals) = &self.setup.approvals else {
            return format!("{NOT_RUN}{reason} It was not approved, and no other process can reach the proxy's store.");
        };
        log(format_args!(
            "a call to `{}` waits for approval\n  to see it: {approvals}\n  to approve it: {approvals} approve {id} --by NAME",
            inline(tool)
        ));
        format!(
            "{NOT_RUN}{reason} It waits for approval as ask {id}. Only a person may answer it: tell your user, \
             and make the same call again once it is approved."
        )
    }
}

/// Whether the call is of a version in which a server asks by `input_required`, and sends no requests.
pub(super) fn has_rounds(call: &Message) -> bool {
    let version = context(call, "protocolVersion").and_then(Value::as_text);
    version.is_some_and(|version| version >= ProtocolVersion::NO_INITIALIZE.as_str())
}

fn context<'a>(call: &'a Message, name: &str) -> Option<&'a Value> {
    call.params().get("_meta")?.get(&format!("io.modelcontextprotocol/{name}"))
}

/// Some clients accept a form with no fields unseen, so a yes takes a field.
fn form(ask: &Decision) -> Value {
    let message = format!("Approve this call?\n{} {}\n{}", inline(&ask.tool), inline(&ask.args), inline(&ask.reason));
    let field = json!({"type": "boolean", "title": "Allow this call"});
    let schema = json!({"type": "object", "properties": {"approve": field}, "required": ["approve"]});
    json!({"message": message, "requestedSchema": schema}).into()
}

fn answer(said: &Value, ask: &str) -> Option<Answer> {
    let approved = match (said.get("action")?.as_text()?, said.get("content").and_then(|form| form.get("approve"))) {
        ("accept", Some(Value::Bool(approved))) => *approved,
        ("decline", _) => false,
        _ => return None,
    };
    // An equal call may have used this ask up meanwhile. This one then asks for itself.
    Some(Answer { approved, ask: Some(ask.to_owned()), may_ask_again: true, ..Answer::default() })
}
