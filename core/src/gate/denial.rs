//! How a history tells a call that the gate stopped from one that ran.
//!
//! A stopped call is not adopted. So a result that passed for a denial would lose its labels after a restart.

use crate::value::Value;

/// Starts the text that a model gets for a call that was stopped.
pub const NOT_RUN: &str = "The call did not run. ";

/// Goes in front of a tool's own text that reads like a denial.
const QUOTED: &str = "The tool said: ";

/// Some frameworks put an error's class before its message.
const ERROR_CLASS: &str = "CedarGateError: ";

/// The keys under which frameworks keep a tool's error or text.
const TEXT_KEYS: [&str; 3] = ["error", "text", "content"];

/// How deep in a result a framework may find the text that it shows.
const LEVELS: usize = 4;

/// Whether a result of a history is the gate's own denial.
pub(super) fn is_denial(result: &Value) -> bool {
    let mut result = result;
    for _ in 0..LEVELS {
        let inner = match result {
            Value::Text(text) => return reads_as_denial(text),
            Value::List(blocks) if blocks.len() == 1 => blocks.first(),
            _ => TEXT_KEYS.iter().find_map(|key| result.get(key)),
        };
        let Some(inner) = inner else { break };
        result = inner;
    }
    false
}

/// Changes each text of a tool's result that could pass for a denial, and says whether there was one.
///
/// It covers more than [`is_denial`] accepts, as a framework may keep one part of a result, or join its blocks.
pub(super) fn quote_denials(result: &mut Value) -> bool {
    quote_within(result, LEVELS + 1)
}

fn quote_within(value: &mut Value, levels: usize) -> bool {
    let Some(levels) = levels.checked_sub(1) else { return false };
    match value {
        Value::Text(text) => reads_as_denial(text).then(|| text.insert_str(0, QUOTED)).is_some(),
        Value::List(items) => {
            let has_quoted = items.iter_mut().fold(false, |any, item| quote_within(item, levels) | any);
            let mut texts: Vec<_> = items.iter_mut().filter_map(text_of_block).collect();
            let start = texts.iter().flat_map(|text| text.chars()).take(ERROR_CLASS.len() + NOT_RUN.len());
            let joins_to_one = reads_as_denial(&start.collect::<String>());
            if joins_to_one {
                texts[0].insert_str(0, QUOTED);
            }
            has_quoted || joins_to_one
        }
        Value::Object(entries) => {
            let shown = entries.iter_mut().filter(|(key, _)| TEXT_KEYS.contains(&key.as_str()) || key == "message");
            shown.fold(false, |any, (_, value)| quote_within(value, levels) | any)
        }
        _ => false,
    }
}

fn text_of_block(block: &mut Value) -> Option<&mut String> {
    match block {
        Value::Text(text) => Some(text),
        Value::Object(entries) => entries.iter_mut().find_map(|entry| match entry {
            (key, Value::Text(text)) if key == "text" => Some(text),
            _ => None,
        }),
        _ => None,
    }
}

fn reads_as_denial(text: &str) -> bool {
    text.strip_prefix(ERROR_CLASS).unwrap_or(text).starts_with(NOT_RUN)
}
