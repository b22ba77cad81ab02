//! What the client is shown of all that a server says about an admitted call.

use std::sync::atomic::{AtomicBool, Ordering};

use cedargate::{Decision, Ending, Recorded, Session, Value};

use super::peers::log;
use super::{asks, schema};
use crate::jsonrpc::{INTERNAL_ERROR, Message, given, object};

/// The members that steer a task or a round. A client acts on them, and shows them to no model.
const STEERING: [&str; 10] = [
    "resultType",
    "requestState",
    "taskId",
    "status",
    "createdAt",
    "lastUpdatedAt",
    "ttl",
    "ttlMs",
    "pollInterval",
    "pollIntervalMs",
];

const UNFIT: &str = "The result is withheld because, once redacted, it may not fit the tool's output schema.";
const BINARY: &str = "The result is withheld because a rule matched in its binary data, which cannot be redacted.";

/// What may be shown of a value, or else the notice that stands for it.
type Shown = Result<Value, Value>;

/// A call that has been admitted. Each of its steps may wait on the store.
pub(super) struct Call {
    session: Session,
    decision: Decision,
    output_schema: Option<Value>,
    has_rounds: bool,
    has_ended: AtomicBool,
}

impl Call {
    pub(super) fn new(session: Session, mut decision: Decision, output_schema: Option<Value>, call: &Message) -> Self {
        decision.args = Value::Null;
        Self { session, decision, output_schema, has_rounds: asks::has_rounds(call), has_ended: AtomicBool::new(false) }
    }

    pub(super) fn give_back(&self, ending: Ending) {
        self.end(ending);
    }

    /// Ends a call whose result will never be shown. It keeps its share, as it may have had its effect.
    pub(super) fn lose(&self) {
        self.end(Ending::Failed(Value::Null));
    }

    /// Screens the response that ends the call.
    pub(super) fn ended(&self, response: Message) -> Message {
        let (key, shown) = match response.error() {
            Some(error) => ("error", self.error(error)),
            None => ("result", self.result(response.result())),
        };
        response.with(key, shown)
    }

    /// Screens a response that tells of a task, or asks for another round.
    pub(super) fn under_way(&self, response: Message) -> Message {
        match self.progress(response.result()) {
            Ok(shown) => response.with("result", shown),
            Err(notice) => response.with("result", tool_error(notice, self.has_rounds)),
        }
    }

    /// Screens the state of a task or a round. It gives a notice, and ends the call, if a question in it is withheld.
    pub(super) fn progress(&self, state: &Value) -> Shown {
        let mut shown = Vec::new();
        for (key, value) in state.as_object().unwrap_or_default() {
            let value = match key.as_str() {
                key if STEERING.contains(&key) || *value == Value::Null => value.clone(),
                "task" => self.progress(value)?,
                "result" => self.result(value),
                "error" => self.error(value),
                _ => match self.partial(value) {
                    Err(notice) if key == "inputRequests" => {
                        self.lose();
                        return Err(notice);
                    }
                    Err(_) if key != "statusMessage" => continue,
                    Ok(shown) | Err(shown) => shown,
                },
            };
            shown.push((key.clone(), value));
        }
        if state.get("status").and_then(Value::as_text) == Some("cancelled") {
            self.lose();
        }
        Ok(Value::Object(shown))
    }

    /// Screens what is said beside the call's result.
    pub(super) fn partial(&self, value: &Value) -> Shown {
        let partial = cedargate::Message::Partial { tool: self.decision.tool.clone(), value: value.clone() };
        self.session.screen(partial).map_or_else(|_| Err("The result is withheld.".into()), shown)
    }

    fn result(&self, result: &Value) -> Value {
        // A task's result can be fetched again.
        let shown = self.end(Ending::Returned(result.clone())).unwrap_or_else(|| self.partial(result));
        let fitting = shown.and_then(|shown| {
            let [before, after] = [result, &shown].map(|it| given(it, "structuredContent").unwrap_or(&Value::Null));
            let fits = self.output_schema.as_ref().is_none_or(|schema| schema::still_fits(schema, before, after));
            match fits {
                _ if !binary_parts(result).eq(binary_parts(&shown)) => Err(BINARY.into()),
                true => Ok(shown),
                false => Err(UNFIT.into()),
            }
        });
        fitting.unwrap_or_else(|notice| tool_error(notice, self.has_rounds))
    }

    fn error(&self, error: &Value) -> Value {
        let shown = self.end(Ending::Failed(error.clone())).unwrap_or_else(|| self.partial(error));
        shown.unwrap_or_else(|notice| object([("code", INTERNAL_ERROR.into()), ("message", notice)]))
    }

    /// It does nothing if the call has ended before.
    fn end(&self, ending: Ending) -> Option<Shown> {
        let is_first = !self.has_ended.swap(true, Ordering::Relaxed);
        is_first.then(|| shown(self.session.finish(&self.decision.id, ending)))
    }
}

/// The base64 in a result. A client refuses the whole of one in which that is damaged.
fn binary_parts(result: &Value) -> impl Iterator<Item = &Value> {
    let blocks = result.get("content").and_then(Value::as_list).unwrap_or_default();
    blocks.iter().filter_map(|block| block.get("data").or_else(|| block.get("resource")?.get("blob")))
}

fn shown(recorded: Recorded) -> Shown {
    recorded.failure.iter().for_each(|cause| log(format_args!("a result could not be recorded: {cause}")));
    if recorded.withheld { Err(recorded.content) } else { Ok(recorded.content) }
}

pub(super) fn tool_error(text: Value, has_rounds: bool) -> Value {
    let content = Value::List(vec![object([("type", "text".into()), ("text", text)])]);
    let kind = has_rounds.then(|| ("resultType", "complete".into()));
    object([("content", content), ("isError", true.into())].into_iter().chain(kind))
}
