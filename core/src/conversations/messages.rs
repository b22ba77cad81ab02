//! What one message holds for a gate. Chat Completions, Responses and Anthropic's Messages use no key in two senses,
//! so one reader serves all three.

use super::{given, text_at};
use crate::error::Diagnostic;
use crate::value::Value;
use crate::wording;

const TEXT_PARTS: [&str; 3] = ["text", "input_text", "output_text"];

/// No rule reads these, and a signature could match their encoded bytes by chance.
const MEDIA_PARTS: [&str; 6] = ["image", "image_url", "input_image", "input_audio", "input_file", "file"];

/// How other formats spell a call or a result. To pass over one would show a conversation as clean.
const FOREIGN_PARTS: [&str; 4] = ["tool-call", "tool-result", "tool_call", "function_call"];
const FOREIGN_KEYS: [&str; 4] = ["toolUse", "toolResult", "toolCalls", "parts"];

pub(crate) enum Event {
    Prompt(String),
    Reply(String),
    Call {
        id: Option<String>,
        tool: String,
        args: Value,
    },
    Result {
        id: Option<String>,
        tool: Option<String>,
        content: Value,
        failed: bool,
    },
    /// A call to one of the provider's own tools, by its type. No gate is shown those.
    BuiltIn(String),
}

pub(super) fn events(message: &Value) -> Result<Vec<Event>, Diagnostic> {
    refuse_foreign_keys(message)?;
    let content = given(message, "content");
    match (text_at(message, "role"), text_at(message, "type")) {
        // The host writes these, so nothing comes from the user by them.
        (Some("system" | "developer"), _) => Ok(Vec::new()),
        (Some("user"), _) => turn(content, Event::Prompt),
        (Some("assistant"), _) => {
            let mut events = turn(content, Event::Reply)?;
            let calls = given(message, "tool_calls").map_or(Some(&[][..]), Value::as_list);
            for listed in calls.ok_or_else(|| Diagnostic::error("`tool_calls` is not a list"))? {
                let named = given(listed, "function").or(given(listed, "custom"));
                let named = named.ok_or_else(|| foreign("an item of `tool_calls` has no `function`"))?;
                events.push(call(listed.get("id"), named)?);
            }
            events.extend(given(message, "function_call").map(|named| call(None, named)).transpose()?);
            Ok(events)
        }
        (Some("tool" | "function"), _) => {
            content.and_then(Value::as_list).into_iter().flatten().try_for_each(refuse_foreign_part)?;
            Ok(vec![result(message, "tool_call_id", "content")])
        }
        (Some(role), _) => Err(foreign(&format!("there is no role `{}`", wording::shortened(role)))),
        (None, Some("function_call" | "custom_tool_call")) => Ok(vec![call(message.get("call_id"), message)?]),
        (None, Some("function_call_output" | "custom_tool_call_output")) => {
            Ok(vec![result(message, "call_id", "output")])
        }
        (None, Some(kind)) if kind.ends_with("_call") => Ok(vec![Event::BuiltIn(wording::shortened(kind))]),
        // Other items, such as `reasoning`, hold nothing that a gate sees.
        (None, Some(kind)) if kind == "reasoning" || kind.ends_with("_output") => Ok(Vec::new()),
        (None, Some(kind)) if !matches!(kind, "tool_use" | "tool_result") && !holds_a_turn(message) => Ok(Vec::new()),
        (None, _) => Err(foreign("it has no `role`")),
    }
}

fn holds_a_turn(item: &Value) -> bool {
    ["content", "message", "data", "tool_calls"].iter().any(|key| given(item, key).is_some())
}

/// The results in a turn, then its text, and then its calls.
fn turn(content: Option<&Value>, written: fn(String) -> Event) -> Result<Vec<Event>, Diagnostic> {
    let parts = content.map_or(&[][..], |content| content.as_list().unwrap_or(std::slice::from_ref(content)));
    let (mut events, mut texts, mut calls) = (Vec::new(), Vec::new(), Vec::new());
    for part in parts {
        refuse_foreign_part(part)?;
        match text_at(part, "type") {
            Some("tool_result") => events.push(result(part, "tool_use_id", "content")),
            Some("tool_use") => calls.push(call(part.get("id"), part)?),
            Some(kind) if kind.ends_with("_tool_use") => calls.push(Event::BuiltIn(wording::shortened(kind))),
            // A document or a search result that is attached to a turn is not what the user wrote.
            _ => texts.extend(part.as_text().or_else(|| text_of(part)).filter(|text| !text.is_empty())),
        }
    }
    events.extend((!texts.is_empty()).then(|| written(texts.join("\n"))));
    events.extend(calls);
    Ok(events)
}

fn call(id: Option<&Value>, named: &Value) -> Result<Event, Diagnostic> {
    let tool = text_at(named, "name").ok_or_else(|| Diagnostic::error("a call has no `name`"))?;
    let args = match (given(named, "arguments"), given(named, "input")) {
        (Some(Value::Text(json)), _) if !json.trim().is_empty() => Value::from_json_arguments(json),
        // Some models write nothing for a tool that takes no arguments.
        (Some(Value::Text(_)), _) | (None, None) => Value::Object(Vec::new()),
        (Some(args), _) | (None, Some(args)) => args.clone(),
    };
    Ok(Event::Call { id: id_of(id), tool: tool.to_owned(), args })
}

fn result(holder: &Value, id_key: &str, content_key: &str) -> Event {
    let content = match holder.get(content_key) {
        Some(Value::List(parts)) => {
            let is_kept = |part: &&Value| !text_at(part, "type").is_some_and(|kind| MEDIA_PARTS.contains(&kind));
            let block = |text: &str| Value::object([("type", "text".into()), ("text", text.into())]);
            let parts = parts.iter().filter(is_kept).map(|part| text_of(part).map_or_else(|| part.clone(), block));
            Value::List(parts.collect())
        }
        content => content.cloned().unwrap_or_default(),
    };
    let failed =
        holder.get("is_error") == Some(&true.into()) || matches!(text_at(holder, "status"), Some("failed" | "error"));
    Event::Result { id: id_of(holder.get(id_key)), tool: text_at(holder, "name").map(str::to_owned), content, failed }
}

fn id_of(id: Option<&Value>) -> Option<String> {
    match id? {
        Value::Text(id) if !id.is_empty() => Some(id.clone()),
        Value::Number(id) => Some(id.to_string()),
        _ => None,
    }
}

fn text_of(part: &Value) -> Option<&str> {
    text_at(part, "text").filter(|_| text_at(part, "type").is_some_and(|kind| TEXT_PARTS.contains(&kind)))
}

fn refuse_foreign_part(part: &Value) -> Result<(), Diagnostic> {
    match text_at(part, "type").filter(|kind| FOREIGN_PARTS.contains(kind)) {
        Some(kind) => Err(foreign(&format!("a part has the type `{kind}`"))),
        None => refuse_foreign_keys(part),
    }
}

fn refuse_foreign_keys(holder: &Value) -> Result<(), Diagnostic> {
    let key = FOREIGN_KEYS.iter().find(|key| given(holder, key).is_some());
    key.map_or(Ok(()), |key| Err(foreign(&format!("it has `{key}`"))))
}

fn foreign(cause: &str) -> Diagnostic {
    Diagnostic::error(cause).with_help(
        "messages must be in the format of OpenAI's Chat Completions or Responses, or of Anthropic's Messages",
    )
}
