//! JSON-RPC messages that keep their unknown fields and their digits, which `rmcp`'s own types do not.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read};

use cedargate::{Value, limits};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

/// The largest value that a gate reads, with room for JSON's escapes.
pub(crate) const MESSAGE_BYTES: usize = 2 * limits::VALUE_BYTES;

pub(crate) const INVALID_REQUEST: i64 = -32600;
pub(crate) const INVALID_PARAMS: i64 = -32602;
pub(crate) const INTERNAL_ERROR: i64 = -32603;

const ENVELOPE_KEYS: [&str; 5] = ["id", "method", "params", "result", "error"];
const PARAMS_KEYS: [&str; 3] = ["name", "arguments", "taskId"];

/// One message that every JSON reader takes for the same request or response.
#[derive(Debug, Clone)]
pub(crate) struct Message {
    value: Value,
    /// It has no line break.
    text: String,
}

/// Text that is no such message.
pub(crate) struct Unreadable {
    pub(crate) id: Option<Value>,
    pub(crate) is_response: bool,
    pub(crate) cause: String,
}

impl Message {
    /// Reads one message, or each of a batch.
    pub(crate) fn all_in(text: &str) -> Vec<Result<Self, Unreadable>> {
        match serde_json::from_str::<Vec<&RawValue>>(text) {
            Ok(batch) => batch.iter().map(|item| Self::read(item.get())).collect(),
            Err(_) => vec![Self::read(text)],
        }
    }

    pub(crate) fn read(text: &str) -> Result<Self, Unreadable> {
        let value = Value::from_json(text).map_err(|cause| cause.to_string());
        match value.and_then(|value| check(&value).map(|()| value)) {
            // JSON takes a carriage return for a space, and Python's readers take it for the end of a message.
            Ok(value) => Ok(Self { value, text: text.trim().replace(['\r', '\n'], " ") }),
            Err(cause) => Err(Unreadable::of(text, cause)),
        }
    }

    pub(crate) fn request(id: Value, method: &str, params: Value) -> Self {
        Self::of([("id", id), ("method", method.into()), ("params", params)])
    }

    pub(crate) fn notification(method: &str, params: Value) -> Self {
        Self::of([("method", method.into()), ("params", params)])
    }

    pub(crate) fn success(id: Value, result: Value) -> Self {
        Self::of([("id", id), ("result", result)])
    }

    pub(crate) fn failure(id: Value, code: i64, message: &str) -> Self {
        Self::of([("id", id), ("error", object([("code", code.into()), ("message", message.into())]))])
    }

    fn of<const N: usize>(entries: [(&str, Value); N]) -> Self {
        let value = object([("jsonrpc", "2.0".into())].into_iter().chain(entries));
        Self { text: value.to_string(), value }
    }

    /// The same message with this member. If it has that already, its text stays as it was sent.
    pub(crate) fn with(self, key: &str, member: Value) -> Self {
        if self.value.get(key) == Some(&member) {
            return self;
        }
        let value = replaced(self.value, key, Some(member));
        Self { text: value.to_string(), value }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn id(&self) -> Option<&Value> {
        self.member("id")
    }

    pub(crate) fn method(&self) -> Option<&str> {
        self.member("method")?.as_text()
    }

    pub(crate) fn params(&self) -> &Value {
        self.member("params").unwrap_or(&Value::Null)
    }

    pub(crate) fn result(&self) -> &Value {
        self.member("result").unwrap_or(&Value::Null)
    }

    pub(crate) fn error(&self) -> Option<&Value> {
        self.member("error")
    }

    fn member(&self, key: &str) -> Option<&Value> {
        given(&self.value, key)
    }
}

impl Unreadable {
    fn of(text: &str, cause: String) -> Self {
        #[derive(Deserialize)]
        struct Outline {
            id: Option<Value>,
            method: Option<IgnoredAny>,
        }
        match serde_json::from_str(text) {
            Ok(Outline { id, method }) => Self { is_response: id.is_some() && method.is_none(), id, cause },
            Err(_) => Self { id: None, is_response: false, cause },
        }
    }
}

fn check(message: &Value) -> Result<(), String> {
    check_keys(message, &ENVELOPE_KEYS)?;
    message.get("params").map_or(Ok(()), |params| check_keys(params, &PARAMS_KEYS))?;
    let has_id = matches!(message.get("id"), Some(Value::Text(_) | Value::Number(_)));
    match (message.get("method"), given(message, "result"), given(message, "error")) {
        (Some(Value::Text(_)), None, None) if has_id || message.get("id").is_none() => Ok(()),
        (None, _, None) if has_id && message.get("result").is_some() => Ok(()),
        (None, None, Some(_)) => Ok(()),
        _ => Err("it is no JSON-RPC request, notification or response".to_owned()),
    }
}

/// Readers disagree on which of two equal keys counts, and Go's takes `Name` for `name`.
fn check_keys(value: &Value, known: &[&str]) -> Result<(), String> {
    let mut seen = HashSet::new();
    for (key, _) in value.as_object().unwrap_or_default() {
        if !seen.insert(key) {
            return Err("one of its keys is repeated".to_owned());
        }
        if let Some(known) = known.iter().find(|known| *known != key && folded(known) == folded(key)) {
            return Err(format!("one of its keys is another spelling of `{known}`"));
        }
    }
    Ok(())
}

/// A name as a reader that ignores case and padding takes it.
pub(crate) fn folded(name: &str) -> String {
    name.trim_matches(|c: char| c.is_whitespace() || c.is_control()).to_uppercase().to_lowercase()
}

/// Names a request by its id. Some peers answer the id `1` with `"1"`.
pub(crate) fn key_of(id: &Value) -> String {
    id.as_text().map_or_else(|| id.to_string(), str::to_owned)
}

/// An object's member, unless it is missing or null.
pub(crate) fn given<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    value.get(key).filter(|member| **member != Value::Null)
}

pub(crate) fn object<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Value::Object(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}

/// The object with another member under `key`, or with none. No other spelling of the key is left.
pub(crate) fn replaced(value: Value, key: &str, member: Option<Value>) -> Value {
    let mut entries = if let Value::Object(entries) = value { entries } else { Vec::new() };
    let is_key = |name: &str| folded(name) == folded(key);
    let place = entries.iter().position(|(name, _)| is_key(name)).unwrap_or(entries.len());
    entries.retain(|(name, _)| !is_key(name));
    entries.splice(place..place, member.map(|member| (key.to_owned(), member)));
    Value::Object(entries)
}

/// The lines of a pipe that are not blank. One over [`MESSAGE_BYTES`] is an error.
pub(crate) fn lines(pipe: impl Read) -> impl Iterator<Item = io::Result<String>> {
    let mut pipe = BufReader::new(pipe);
    let lines = std::iter::from_fn(move || {
        let mut line = Vec::new();
        match pipe.by_ref().take(MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line) {
            Ok(0) => None,
            Ok(length) if length > MESSAGE_BYTES => Some(Err(too_large())),
            read => Some(read.map(|_| String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').to_owned())),
        }
    });
    lines.filter(|line| !line.as_ref().is_ok_and(|line| line.trim().is_empty()))
}

pub(crate) fn too_large() -> io::Error {
    io::Error::other(format!("a message is over the limit of {} MB", MESSAGE_BYTES >> 20))
}
