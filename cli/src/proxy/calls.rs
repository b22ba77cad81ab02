//! The life of one `tools/call`.

use std::sync::{Arc, Mutex};

use cedargate::{Admission, Ending, OnAsk, Value};

use super::asks::{self, Asked};
use super::results::{Call, tool_error};
use super::{Cancellation, Failure, Proxy, apart};
use crate::jsonrpc::{INTERNAL_ERROR, Message, given, object};
use crate::state::digest;
use crate::upstream::locked;

/// The calls that the server has answered with `input_required`. Each keeps its share until its next round comes.
#[derive(Default)]
pub(super) struct Paused(Mutex<Vec<Pause>>);

struct Pause {
    /// Of its tool and arguments.
    digest: String,
    request_state: Option<Value>,
    call: Arc<Call>,
}

impl Proxy {
    pub(super) async fn call(&self, request: Message, cancelled: &mut Cancellation) -> Result<Message, Failure> {
        let name = request.params().get("name").and_then(Value::as_text);
        let name = name.ok_or_else(|| Failure::invalid("the call names no tool"))?.to_owned();
        let args = given(request.params(), "arguments").cloned().unwrap_or_else(|| object([]));
        let digest = digest(&[&name, &args.to_string()]);
        let listing = cancelled.or(self.listing_for(&request)).await?;
        let (request, mut answer) = self.asks.take_answer(request, &digest);

        let mut attempt = listing.attempt(&self.setup, &name, args);
        // Equal calls share an id, so that a model which tries again finds the ask that waits and opens no other.
        attempt.call_id = Some(digest.clone());
        let can_elicit = self.can_elicit(&request);
        if !can_elicit && self.setup.approvals.is_none() {
            attempt.on_ask = OnAsk::Refuse(asks::NOBODY.to_owned());
        }
        let mut earlier_round = self.paused.take(&digest, request.params());
        let decision = loop {
            let (session, mut attempt, earlier_round) =
                (listing.session.clone(), attempt.clone(), earlier_round.take());
            let was_dismissed = matches!(answer, Some(None));
            attempt.answer = answer.take().flatten();
            let admission = apart(move || {
                // Each round is judged, and all of them together count once.
                earlier_round.iter().for_each(|call| call.give_back(Ending::Paused));
                session.admit(attempt)
            });
            let ask = match admission.await? {
                Admission::Run(decision) => break decision,
                Admission::Stop(_, text) => return stopped(&request, text),
                Admission::Ask(ask) | Admission::Resume(ask) => ask,
            };
            // A client cannot show who answered, which counts where the rules say who approves.
            if !can_elicit || was_dismissed || !ask.awaits.is_empty() {
                return stopped(&request, self.announce(&ask));
            }
            match self.elicit(&request, &digest, &ask, cancelled).await? {
                Asked::Answered(given) => answer = Some(given),
                Asked::InNextRound(result) => return Ok(Message::success(Value::Null, result)),
            }
        };

        let call = Arc::new(Call::new(listing.session.clone(), decision, listing.output_schema(&name), &request));
        let sent = if cancelled.has_come() { Err(Failure::Cancelled) } else { Ok(()) };
        let response = match sent.and_then(|()| Ok(self.server.request(request)?)) {
            Ok(response) => cancelled.or(response).await,
            Err(failure) => return apart(move || call.give_back(Ending::NeverRan)).await.map(|()| Err(failure))?,
        };
        match response {
            Ok(response) => self.conclude(call, digest, response).await,
            Err(failure) => apart(move || call.lose()).await.map(|()| Err(failure))?,
        }
    }

    async fn conclude(&self, call: Arc<Call>, digest: String, response: Message) -> Result<Message, Failure> {
        let result = response.result();
        let has_output = given(result, "content").is_some_and(|content| content.as_list() != Some(&[]))
            || given(result, "structuredContent").is_some();
        let kind = result.get("resultType").and_then(Value::as_text);
        let task = if kind == Some("task") { Some(result) } else { result.get("task") };
        match task.and_then(|task| task.get("taskId")?.as_text()) {
            _ if has_output => return Ok(apart(move || call.ended(response)).await?),
            Some(task) => self.tasks.insert(task, Arc::clone(&call)),
            None if kind == Some("input_required") => {
                let request_state = given(result, "requestState").cloned();
                locked(&self.paused.0).push(Pause { digest, request_state, call: Arc::clone(&call) });
            }
            None => return Ok(apart(move || call.ended(response)).await?),
        }
        Ok(apart(move || call.under_way(response)).await?)
    }
}

impl Paused {
    /// The call of which these parameters are the next round.
    fn take(&self, digest: &str, params: &Value) -> Option<Arc<Call>> {
        let state = given(params, "requestState");
        state.or(given(params, "inputResponses"))?;
        let mut paused = locked(&self.0);
        let place = paused.iter().position(|it| it.digest == digest && it.request_state.as_ref() == state)?;
        Some(paused.remove(place).call)
    }
}

fn stopped(request: &Message, text: String) -> Result<Message, Failure> {
    // A client that has asked for a task reads no result but a task.
    if given(request.params(), "task").is_some() {
        return Err(Failure::Error(INTERNAL_ERROR, text));
    }
    Ok(Message::success(Value::Null, tool_error(text.into(), asks::has_rounds(request))))
}
