//! Reads a field of a result, in which JSON may stand as text.

use std::borrow::Cow;

use super::Value;
use crate::limits;

impl Value {
    /// The JSON that a text holds, or else the value itself. Text that reads two ways as JSON stays text.
    pub(crate) fn parsed(&self) -> Cow<'_, Self> {
        let json = self.as_text().map(|text| text.trim_start_matches('\u{feff}'));
        let json = json.filter(|text| text.trim_start().starts_with(['{', '[', '"']));
        let inner = json.and_then(|text| Self::from_json(text).ok()).filter(|inner| inner.check_readable().is_ok());
        inner.map_or(Cow::Borrowed(self), Cow::Owned)
    }

    /// The value at a dotted path, or a list of them where it leads through a list. What is lacking is null.
    pub(crate) fn field(&self, path: &str) -> Self {
        if path.is_empty() { self.clone() } else { field(self, path, limits::NESTING) }
    }
}

fn field(holder: &Value, path: &str, levels: usize) -> Value {
    let Some(levels) = levels.checked_sub(1) else { return Value::Null };
    match holder {
        Value::List(items) => Value::List(items.iter().map(|item| field(item, path, levels)).collect()),
        Value::Text(_) => match holder.parsed() {
            Cow::Owned(inner) => field(&inner, path, levels),
            Cow::Borrowed(_) => Value::Null,
        },
        // What is inside a hidden value is hidden too, and not absent.
        Value::Opaque(_) => Value::Opaque(String::new()),
        _ => {
            // A key may hold dots itself, so the longest one wins.
            let mut shorter = path.rmatch_indices('.').map(|(dot, _)| (&path[..dot], &path[dot + 1..]));
            let below = || shorter.find_map(|(key, rest)| Some(field(holder.get(key)?, rest, levels)));
            let found = holder.get(path).cloned().or_else(below).unwrap_or_default();
            // JSON inside JSON can be deeper than a store would read back.
            if found.check_readable().is_ok() { found } else { Value::Null }
        }
    }
}
