//! A value as one text to scan, and the way back from places in that text to the value.

use std::collections::HashSet;
use std::ops::Range;

use crate::value::Value;

/// Levels of JSON within the strings of JSON.
const MOST_OPENED: usize = 8;

/// Starts what stands in the place of a match.
pub(crate) const REDACTION: &str = "[redacted: ";

/// Bytes to replace, and the signature that they match.
pub(crate) type Mark<'a> = (Range<usize>, &'a str);

/// Every key, text and number of a value, as lines of `key: value`. A bare text stands as it is.
pub(crate) struct Document {
    pub(crate) text: String,
    /// Whether some part has no text to scan.
    pub(crate) has_gap: bool,
    /// Whether some text was JSON, and stands here with its escapes undone.
    pub(crate) has_json: bool,
    opens_json: bool,
}

/// One pass over a value. Writing and redacting take the same path, and so count the same places.
struct Walk<'a> {
    document: Document,
    /// Sorted and apart. Those that have been passed are dropped.
    marks: &'a [Mark<'a>],
    /// What stands for a part that has no text.
    gap: Option<&'a str>,
}

impl Document {
    pub(crate) fn new(value: &Value, opens_json: bool) -> Self {
        let mut walk = Walk::new(opens_json, &[], None);
        walk.value(value, 0);
        walk.document
    }

    /// The value without the marked places, nor its gaps, which `gap` is blamed for. `None` if nothing changes.
    pub(crate) fn redacted(&self, value: &Value, mut marks: Vec<Mark<'_>>, gap: &str) -> Option<Value> {
        marks.sort_by_key(|(place, _)| place.start);
        marks.dedup_by(|(later, _), (earlier, _)| {
            let overlaps = later.start < earlier.end;
            earlier.end = if overlaps { earlier.end.max(later.end) } else { earlier.end };
            overlaps
        });
        Walk::new(self.opens_json, &marks, Some(gap)).value(value, 0)
    }
}

impl<'a> Walk<'a> {
    fn new(opens_json: bool, marks: &'a [Mark<'a>], gap: Option<&'a str>) -> Self {
        Self { document: Document { text: String::new(), has_gap: false, has_json: false, opens_json }, marks, gap }
    }

    /// Gives the value anew if it changes.
    fn value(&mut self, value: &Value, opened: usize) -> Option<Value> {
        stacker::maybe_grow(128 * 1024, 1024 * 1024, || match value {
            Value::Null | Value::Bool(_) | Value::Number(_) => self.text(&value.to_string()).map(Value::from),
            Value::Text(text) => match self.json_in(text) {
                None => self.text(text).map(Value::from),
                Some(_) if opened == MOST_OPENED => self.gap(),
                Some(inner) => self.value(&inner, opened + 1).map(|inner| inner.to_string().into()),
            },
            Value::List(items) => {
                let changed: Vec<_> = items.iter().map(|item| self.line(item, opened)).collect();
                changed.iter().any(Option::is_some).then(|| {
                    Value::List(
                        changed.into_iter().zip(items).map(|(new, old)| new.unwrap_or_else(|| old.clone())).collect(),
                    )
                })
            }
            Value::Object(entries) => self.object(entries, opened),
            // NaN and its like.
            Value::Opaque(what) if what.parse::<f64>().is_ok() => self.text(what).map(Value::from),
            Value::Opaque(_) | Value::Invalid(_) => self.gap(),
        })
    }

    fn line(&mut self, value: &Value, opened: usize) -> Option<Value> {
        let changed = self.value(value, opened);
        if !self.document.text.ends_with('\n') {
            self.document.text.push('\n');
        }
        changed
    }

    fn object(&mut self, entries: &[(String, Value)], opened: usize) -> Option<Value> {
        let mut entry = |(key, value): &(String, Value)| {
            let key = self.text(key);
            self.document.text.push_str(": ");
            (key, self.line(value, opened))
        };
        let changed: Vec<_> = entries.iter().map(&mut entry).collect();
        changed.iter().find(|(key, value)| key.is_some() || value.is_some())?;
        let mut taken: HashSet<_> = entries.iter().map(|(key, _)| key.clone()).collect();
        let anew = changed.into_iter().zip(entries).enumerate().map(|(index, ((key, value), (old_key, old_value)))| {
            // Two keys that are both redacted must stay two.
            let key = key.map(|key| if taken.insert(key.clone()) { key } else { format!("{key} ({})", index + 1) });
            (key.unwrap_or_else(|| old_key.clone()), value.unwrap_or_else(|| old_value.clone()))
        });
        Some(Value::Object(anew.collect()))
    }

    fn json_in(&mut self, text: &str) -> Option<Value> {
        let json = text.trim_start_matches('\u{feff}');
        let may_be_json = self.document.opens_json && json.trim_start().starts_with(['{', '[', '"']);
        let inner = may_be_json.then(|| Value::from_json(json).ok()).flatten();
        self.document.has_json |= inner.is_some();
        inner
    }

    fn gap(&mut self) -> Option<Value> {
        self.document.has_gap = true;
        self.gap.map(|signature| redaction(signature).into())
    }

    fn text(&mut self, text: &str) -> Option<String> {
        let start = self.document.text.len();
        self.document.text.push_str(text);
        let passed = self.marks.iter().take_while(|(place, _)| place.end <= start).count();
        self.marks = &self.marks[passed..];
        let (mut redacted, mut copied) = (String::new(), 0);
        for (place, signature) in self.marks.iter().take_while(|(place, _)| place.start < start + text.len()) {
            // A rule matches bytes, and may start or end within a character.
            let is_boundary = |at: &usize| text.is_char_boundary(*at);
            let from = (0..=place.start.saturating_sub(start)).rev().find(is_boundary).unwrap_or(0);
            redacted.extend([&text[copied..from.max(copied)], &redaction(signature)]);
            copied = (place.end - start..text.len()).find(is_boundary).unwrap_or(text.len());
        }
        (!redacted.is_empty() && !text.is_empty()).then(|| redacted + &text[copied..])
    }
}

fn redaction(signature: &str) -> String {
    format!("{REDACTION}{signature}]")
}
