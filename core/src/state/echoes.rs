//! The parts of a result that only repeat what the tool was asked. The model chose those, so they vouch for no value.

use std::borrow::Cow;

use crate::catalog::words;
use crate::value::Value;

/// The keys under which a result repeats its request.
const REQUEST_KEYS: &str = "q query queries search searchterm searchquery searchparameters term keyword keywords \
    request params arguments args";

/// A longer text has more to say than that nothing was found.
const LONGEST_NOTICE: usize = 500;

/// Words that say so.
const NOTHING_FOUND: [&str; 12] = [
    "not found",
    "no result",
    "no match",
    "no such",
    "nothing found",
    "found nothing",
    "could not find",
    "couldn't find",
    "does not exist",
    "no se encontr",
    "no encontrad",
    "sin resultados",
];

/// Splits the parts of a result into what the tool says itself, and what it repeats.
pub(super) fn split<'a>(parts: Vec<&'a Value>) -> (Vec<Cow<'a, Value>>, Vec<Cow<'a, Value>>) {
    let (mut own, mut repeated) = (Vec::new(), Vec::new());
    for part in parts {
        // MCP's Python SDK and ADK wrap what a tool returns.
        let inner = match part.as_object() {
            Some([(key, wrapped)]) if key == "result" => wrapped.parsed(),
            _ => Cow::Borrowed(part),
        };
        let entries = inner.as_object().unwrap_or_default();
        if finds_nothing(&inner) {
            repeated.push(Cow::Borrowed(part));
        } else if entries.iter().any(is_repeated) {
            let (theirs, ours) = entries.iter().cloned().partition(is_repeated);
            own.push(Cow::Owned(Value::Object(ours)));
            repeated.push(Cow::Owned(Value::Object(theirs)));
        } else {
            own.push(Cow::Borrowed(part));
        }
    }
    (own, repeated)
}

fn is_repeated((key, value): &(String, Value)) -> bool {
    let key = words(key).concat();
    REQUEST_KEYS.split(' ').any(|listed| listed == key) || key == "message" && finds_nothing(value)
}

/// Whether it is one short line such as "No results for X" or "No contacts found for X".
fn finds_nothing(value: &Value) -> bool {
    let line = value.as_text().map(str::trim).filter(|text| text.len() <= LONGEST_NOTICE && !text.contains('\n'));
    line.map(str::to_lowercase).is_some_and(|line| {
        NOTHING_FOUND.iter().any(|words| line.contains(words))
            || line.starts_with("no ") && [" found", " match"].iter().any(|word| line.contains(word))
    })
}
