//! Keeps redacted text out of a database, while rules can still tell whether a value equals it.
//!
//! The memory store holds originals, as the process has them anyway.

use super::Ledger;
use crate::content::REDACTION;
use crate::error::Result;
use crate::lang::ir::Tools;
use crate::seal::{Digest, Sealer};
use crate::text::near::folded;
use crate::truth::Truth;
use crate::value::Value;

/// Starts what stands for a redacted value.
const MARK: &str = "redacted";

/// Parts of one value that are looked for among the digests. With more, `came from` is unknown.
const MOST_PARTS: usize = 100;

/// A prompt or a result that is not withheld.
#[derive(Clone, Copy)]
pub(crate) struct Content<'a> {
    pub(crate) original: &'a Value,
    /// What the model was given, where that differs.
    pub(crate) redacted: Option<&'a Value>,
    /// The texts that were taken out of it.
    pub(crate) hidden: &'a [String],
}

/// What the digests of one session's redacted values are made with.
#[derive(Clone, Copy)]
pub(super) struct Salt<'a> {
    sealer: &'a Sealer,
    partition: Digest,
}

impl<'a> Ledger<'a> {
    pub(super) fn salt(&self) -> Salt<'a> {
        Salt { sealer: self.sealer, partition: self.partition }
    }

    /// The part of some content that may be written to this store.
    pub(super) fn storable<'v>(&self, content: Content<'v>) -> &'v Value {
        content.redacted.filter(|_| self.is_database).unwrap_or(content.original)
    }

    /// A digest of each hidden text, for `came from` to find. `within` narrows them to those of one field.
    pub(super) fn hidden_digests(&self, content: Content<'_>, within: Option<&Value>) -> Value {
        let hidden = content.hidden.iter().filter(|_| self.is_database);
        let within = within.filter(|_| !content.hidden.is_empty()).map(Value::to_string);
        let is_within = |text: &&String| within.as_ref().is_none_or(|field| field.contains(text.as_str()));
        Value::List(hidden.filter(is_within).map(|text| self.digest_of_text(text)).collect())
    }

    /// Whether a text came from what was redacted in a source. `parts` are those of it that would be redacted too.
    ///
    /// A text that only contains a hidden one may have stood there whole, which a digest cannot show.
    pub(super) fn came_from_hidden(
        &mut self,
        key: Digest,
        tools: Option<&Tools>,
        text: &str,
        parts: Option<Vec<&str>>,
    ) -> Result<Truth> {
        let mut found = self.came_from(key, tools, &self.digest_of_text(text))?;
        let Some(parts) = parts.filter(|parts| parts.len() <= MOST_PARTS) else { return Ok(found.max(Truth::Unknown)) };
        for part in parts.into_iter().filter(|part| *part != text) {
            found = found.max(self.came_from(key, tools, &self.digest_of_text(part))?.min(Truth::Unknown));
        }
        Ok(found)
    }

    /// What `came from` finds in the place of a hidden text.
    fn digest_of_text(&self, text: &str) -> Value {
        self.salt().salted(&text.trim().into()).to_string().into()
    }

    /// A field in which each part that differs from the storable one is replaced by a digest.
    pub(super) fn with_digests(&self, original: Value, storable: &Value) -> Value {
        match (original, storable) {
            (original, _) if original == *storable || original == Value::Null => original,
            (Value::List(items), Value::List(others)) if items.len() == others.len() => {
                Value::List(items.into_iter().zip(others).map(|(item, other)| self.with_digests(item, other)).collect())
            }
            (Value::Object(entries), Value::Object(others))
                if entries.iter().map(|it| &it.0).eq(others.iter().map(|it| &it.0)) =>
            {
                let each = entries.into_iter().zip(others);
                Value::Object(each.map(|((key, item), (_, other))| (key, self.with_digests(item, other))).collect())
            }
            (original, _) => Value::Opaque(self.salt().mark(&original)),
        }
    }
}

impl Salt<'_> {
    /// Whether two values are equal, where at least one is a digest. Values of different types cannot be compared,
    /// and a near match is left in doubt.
    pub(super) fn equals_hidden(&self, one: &Value, other: &Value) -> Option<bool> {
        let (one, other) = (self.digest(one)?, self.digest(other)?);
        let (kind, other_kind) = (one.rsplit_once(' ')?.0, other.rsplit_once(' ')?.0);
        let is_near = one != other && one.split('/').next() == other.split('/').next();
        (kind == other_kind && kind != MARK && !is_near).then(|| one == other)
    }

    /// The same for a value and for what stands for it once it is redacted.
    pub(super) fn digest(&self, value: &Value) -> Option<String> {
        match value {
            Value::Opaque(mark) => mark.starts_with(MARK).then(|| mark.clone()),
            value => Some(self.mark(value)),
        }
    }

    /// The value's type and digest. That of a text follows the digest of its folded form.
    fn mark(&self, value: &Value) -> String {
        let kind = match value {
            Value::Text(_) => " text",
            Value::Number(_) => " number",
            Value::Bool(_) => " bool",
            _ => "",
        };
        let near = value.as_text().map(|text| format!("{}/", self.salted(&folded(text).into())));
        format!("{MARK}{kind} {}{}", near.unwrap_or_default(), self.salted(value))
    }

    /// It differs from session to session. With the gate's key, it cannot be used to test a guess.
    fn salted(&self, value: &Value) -> Digest {
        self.sealer.seal(&[b"hidden", &self.partition.0, &Digest::of_value(value).0])
    }
}

/// A redacted value as a source for `came from`. Its markers are the gate's words, and nothing comes from those.
pub(super) fn without_markers(value: &Value) -> Value {
    let text = |text: &str| {
        let mut pieces = text.split(REDACTION);
        let first = pieces.next().unwrap_or_default().to_owned();
        // The underscores keep a word that a match has cut from looking whole.
        pieces.fold(first, |kept, piece| kept + "_\0_" + piece.split_once(']').map_or(piece, |(_, rest)| rest))
    };
    match value {
        Value::Text(redacted) => text(redacted).into(),
        Value::List(items) => Value::List(items.iter().map(without_markers).collect()),
        Value::Object(entries) => Value::object(entries.iter().map(|(key, item)| (text(key), without_markers(item)))),
        _ => value.clone(),
    }
}
