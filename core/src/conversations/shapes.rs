//! Finds the conversations in a text, whether it holds one, a list of them, or one on each line.

use serde_json::value::RawValue;

use super::{at_line, given, text_at};
use crate::error::{Diagnostic, Result};
use crate::value::Value;

const SHAPES: &str = "a conversation is a list of messages, or an object that holds them in `messages` or `input`";

/// Messages, each with the line on which it, or else its conversation, starts.
type Messages = Vec<(usize, Value)>;

/// Counts lines up to ever later places of one text.
struct Lines<'a> {
    text: &'a str,
    counted: usize,
    line: usize,
}

/// Gives `take` each conversation's line, the object that holds it (or null), and its messages.
pub(super) fn each(text: &str, mut take: impl FnMut(usize, &Value, Messages) -> Result<()>) -> Result<()> {
    let text = text.trim_start_matches('\u{feff}');
    let mut lines = Lines { text, counted: 0, line: 1 };
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    // A file may also be one conversation, with a message on each line.
    let mut loose = Messages::new();
    loop {
        // The parser notices a line that was cut short only on a later one.
        let line = lines.of(text[values.byte_offset()..].trim_start());
        let Some(value) = values.next() else { break };
        let not_json = |cause| at_line(line, Diagnostic::error(format!("what starts here is not JSON: {cause}")));
        let value = value.map_err(not_json)?;
        if !value.get().starts_with('[') {
            sort(line, value, &mut loose, &mut take)?;
            continue;
        }
        let mut listed = Messages::new();
        for item in serde_json::from_str::<Vec<&RawValue>>(value.get()).map_err(not_json)? {
            sort(lines.of(item.get()), item, &mut listed, &mut take)?;
        }
        if !listed.is_empty() {
            take(line, &Value::Null, listed)?;
        }
    }
    loose.first().map(|(line, _)| *line).map_or(Ok(()), |line| take(line, &Value::Null, loose))
}

/// Hands on a conversation, or adds a message to those around it.
fn sort(
    line: usize,
    json: &RawValue,
    around: &mut Messages,
    take: &mut impl FnMut(usize, &Value, Messages) -> Result<()>,
) -> Result<()> {
    let fault = |cause: String| at_line(line, Diagnostic::error(cause).with_help(SHAPES));
    let value = Value::from_json(json.get())
        .map_err(|cause| at_line(line, Diagnostic::error(format!("what starts here cannot be read: {cause} of it"))))?;
    let on_line = |messages: Vec<Value>| messages.into_iter().map(|message| (line, message)).collect();
    let is_message = text_at(&value, "role").or(text_at(&value, "type")).is_some();
    let mut messages = match (&value, given(&value, "messages"), given(&value, "input")) {
        (Value::List(messages), ..) => return take(line, &Value::Null, on_line(messages.clone())),
        (_, Some(Value::List(messages)), _) | (_, None, Some(Value::List(messages))) => messages.clone(),
        (_, Some(other), _) => return Err(fault(format!("`messages` is {}, and not a list", other.shown()))),
        _ if is_message => {
            around.push((line, value));
            return Ok(());
        }
        (_, _, Some(prompt @ Value::Text(_))) => {
            vec![Value::object([("role", "user".into()), ("content", prompt.clone())])]
        }
        _ => return Err(fault(format!("{} is neither a conversation nor a message", value.shown()))),
    };
    // A request that was saved with its response has the model's last turn there.
    let response = value.get("response").filter(|it| it.as_object().is_some());
    let own_output = value.get("output").filter(|_| given(&value, "messages").is_none());
    let output = response.and_then(|it| it.get("output")).or(own_output).and_then(Value::as_list);
    let response = response.unwrap_or(&value);
    let choice = response.get("choices").and_then(Value::as_list).and_then(|choices| choices.first()?.get("message"));
    messages.extend(output.into_iter().flatten().chain(choice).cloned());
    if let (Some("assistant"), Some(content)) = (response.get("role").and_then(Value::as_text), response.get("content"))
    {
        messages.push(Value::object([("role", "assistant".into()), ("content", content.clone())]));
    }
    take(line, &value, on_line(messages))
}

impl Lines<'_> {
    /// The line on which this part of the text starts.
    fn of(&mut self, part: &str) -> usize {
        let start = (part.as_ptr().addr() - self.text.as_ptr().addr()).max(self.counted);
        self.line += memchr::memchr_iter(b'\n', &self.text.as_bytes()[self.counted..start]).count();
        self.counted = start;
        self.line
    }
}
