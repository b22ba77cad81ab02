//! What a tool's result means: JSON text is parsed, and an MCP result is opened.

use std::borrow::Cow;

use crate::value::Value;

const MCP_KEYS: [&str; 9] = [
    "content",
    "structuredContent",
    "structured_content",
    "isError",
    "is_error",
    "_meta",
    "meta",
    "resultType",
    "result_type",
];

const BLOCK_TYPES: [&str; 5] = ["text", "image", "audio", "resource", "resource_link"];

/// What a model is told of a resource, beside its text.
const RESOURCE_KEYS: [&str; 4] = ["uri", "name", "title", "description"];

pub(super) struct Outcome<'a> {
    /// What fields are read from.
    data: Cow<'a, Value>,
    /// Whether that is an MCP result's `structuredContent`.
    is_structured: bool,
    /// What else the model may read.
    beside: Vec<Cow<'a, Value>>,
}

impl<'a> Outcome<'a> {
    pub(super) fn of(result: Option<&'a Value>) -> Self {
        let result = result.unwrap_or(&Value::Null);
        let Some(blocks) = blocks(result) else {
            // Some frameworks hand on an MCP result as its JSON text. A page can look like one, so all of it counts.
            return match result.parsed() {
                Cow::Owned(inner) if blocks(&inner).is_some() => {
                    let mut opened = Outcome::of(Some(&inner)).into_owned();
                    opened.beside.push(Cow::Owned(inner));
                    opened
                }
                data => Self { data, is_structured: false, beside: Vec::new() },
            };
        };
        let texts = blocks.iter().filter_map(|block| block.get("text").or_else(|| block.get("resource")?.get("text")));
        let mut texts: Vec<_> = texts.map(Value::parsed).collect();
        let structured = either(result, "structuredContent", "structured_content").filter(|data| **data != Value::Null);
        let mut outcome = match structured {
            Some(data) => Self { data: Cow::Borrowed(data), is_structured: true, beside: texts },
            None if texts.len() == 1 => Self { data: texts.remove(0), is_structured: false, beside: texts },
            None => Self {
                data: Cow::Owned(Value::List(texts.into_iter().map(Cow::into_owned).collect())),
                is_structured: false,
                beside: Vec::new(),
            },
        };
        let resources = blocks.iter().map(|block| block.get("resource").unwrap_or(block));
        let details = resources.flat_map(|resource| RESOURCE_KEYS.iter().filter_map(|key| resource.get(key)));
        outcome.beside.extend(details.map(Cow::Borrowed));
        outcome
    }

    /// The parts of an MCP result that tell how its call went: its structured content and its first text.
    pub(super) fn leading_parts(result: &Value) -> Option<Vec<&Value>> {
        let text = blocks(result)?.iter().find_map(|block| block.get("text"));
        Some(either(result, "structuredContent", "structured_content").into_iter().chain(text).collect())
    }

    /// The value at a dotted path, or a list of them where it leads through a list. What is lacking is null.
    pub(super) fn field(&self, path: &str) -> Value {
        match (self.data.field(path), self.data.as_object()) {
            // MCP's Python SDK wraps a text or a list that a tool returns.
            (Value::Null, Some([(key, wrapped)])) if key == "result" && self.is_structured => wrapped.field(path),
            (found, _) => found,
        }
    }

    pub(super) fn all(&self) -> Vec<&Value> {
        let others = self.beside.iter().filter(|text| **text != self.data);
        std::iter::once(&self.data).chain(others).map(Cow::as_ref).collect()
    }

    pub(super) fn into_data(self) -> Value {
        self.data.into_owned()
    }

    fn into_owned(self) -> Outcome<'static> {
        let owned = |value: Cow<'_, Value>| Cow::Owned(value.into_owned());
        Outcome {
            data: owned(self.data),
            is_structured: self.is_structured,
            beside: self.beside.into_iter().map(owned).collect(),
        }
    }
}

/// Whether it says, as MCP does, that the call failed or has not been carried out yet.
pub(super) fn is_error(result: &Value) -> bool {
    let may_say = |text: &str| {
        ["isError", "is_error", "resultType", "result_type", "jsonrpc"].iter().any(|key| text.contains(key))
    };
    let result = if result.as_text().is_some_and(may_say) { result.parsed() } else { Cow::Borrowed(result) };
    let says_so = |result: &Value| {
        either(result, "isError", "is_error") == Some(&Value::Bool(true))
            || matches!(
                either(result, "resultType", "result_type").and_then(Value::as_text),
                Some("input_required" | "task")
            )
    };
    let is_response = result.get("jsonrpc").is_some();
    says_so(&result)
        || is_response && result.get("error").is_some_and(|error| *error != Value::Null)
        || is_response && result.get("result").is_some_and(says_so)
}

/// The content blocks of an MCP result, or the bare list of them that frameworks make of one.
fn blocks(result: &Value) -> Option<&[Value]> {
    let is_block = |block: &Value| match block.get("type").and_then(Value::as_text) {
        Some("text") => block.get("text").is_some(),
        kind => kind.is_some_and(|kind| BLOCK_TYPES.contains(&kind)),
    };
    let is_text = |block: &Value| block.get("type").and_then(Value::as_text) == Some("text");
    match result {
        Value::List(blocks) => (blocks.iter().any(is_text) && blocks.iter().all(is_block)).then_some(blocks),
        Value::Object(entries) if entries.iter().all(|(key, _)| MCP_KEYS.contains(&key.as_str())) => {
            match result.get("content") {
                Some(content) => content.as_list().filter(|blocks| blocks.iter().all(is_block)),
                None => either(result, "structuredContent", "structured_content").map(|_| &[][..]),
            }
        }
        _ => None,
    }
}

fn either<'a>(result: &'a Value, on_the_wire: &str, in_python: &str) -> Option<&'a Value> {
    result.get(on_the_wire).or_else(|| result.get(in_python))
}
