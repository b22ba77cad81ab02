//! JSON values with exact numbers: arguments, results and schemas.

mod field;
mod json;
pub(crate) mod marked;
mod number;

use std::collections::HashSet;

pub use number::Number;

use crate::{limits, wording};

/// A JSON value, or what a host gave in the place of one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Value {
    /// `null`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An exact number.
    Number(Number),
    /// A string.
    Text(String),
    /// An array.
    List(Vec<Value>),
    /// An object, in the order given. A repeated key makes a call invalid.
    Object(Vec<(String, Value)>),
    /// Something with no JSON form, such as NaN, with a description that tells it from others.
    /// A call that holds one is invalid only where a rule reads it.
    Opaque(String),
    /// Something that could not be read, such as a cycle, with the cause.
    /// A call that holds one anywhere is invalid.
    Invalid(String),
}

impl Value {
    /// Stands in for what lies below [`limits::NESTING`] levels.
    pub fn too_deep() -> Self {
        Self::Invalid(format!("nesting is over the limit of {} levels", limits::NESTING))
    }

    /// Stands in for a value of more than [`limits::VALUE_BYTES`].
    pub fn too_large() -> Self {
        Self::Invalid(format!("the size is over the limit of {}", limits::megabytes(limits::VALUE_BYTES)))
    }

    /// The value under `key`, if this is an object that has one.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let entry = self.as_object()?.iter().find(|(name, _)| name == key);
        entry.map(|(_, value)| value)
    }

    /// The text, if this is one.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The number, if this is one.
    pub fn as_number(&self) -> Option<&Number> {
        match self {
            Self::Number(number) => Some(number),
            _ => None,
        }
    }

    /// The items, if this is a list.
    pub fn as_list(&self) -> Option<&[Value]> {
        match self {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    /// The entries, if this is an object.
    pub fn as_object(&self) -> Option<&[(String, Value)]> {
        match self {
            Self::Object(entries) => Some(entries),
            _ => None,
        }
    }

    pub(crate) fn object<K: Into<String>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::Object(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// The value as a message shows it: short, on one line.
    pub(crate) fn shown(&self) -> String {
        match self {
            Self::Text(text) => Self::Text(wording::shortened(text)).to_string(),
            Self::List(_) => "a list".to_owned(),
            Self::Object(_) => "an object".to_owned(),
            Self::Opaque(what) | Self::Invalid(what) => wording::shortened(what),
            _ => wording::shortened(&self.to_string()),
        }
    }

    /// Says why the value cannot be judged, if it is past a limit or reads two ways.
    pub(crate) fn check_readable(&self) -> Result<(), String> {
        let mut room = limits::VALUE_BYTES;
        self.check_within(limits::NESTING, &mut room)
    }

    fn check_within(&self, levels: usize, room: &mut usize) -> Result<(), String> {
        let size = match self {
            Self::Invalid(cause) => return Err(cause.clone()),
            Self::List(_) | Self::Object(_) if levels == 0 => return Self::too_deep().check_readable(),
            Self::List(items) => {
                items.iter().try_for_each(|item| item.check_within(levels - 1, room))?;
                1
            }
            Self::Object(entries) => {
                if let Some(key) = repeated_key(entries) {
                    return Err(format!("the key `{}` is repeated", wording::shortened(key)));
                }
                entries.iter().try_for_each(|(_, value)| value.check_within(levels - 1, room))?;
                entries.iter().map(|(key, _)| key.len()).sum::<usize>() + 1
            }
            Self::Text(text) | Self::Opaque(text) => text.len() + 1,
            _ => 1,
        };
        match room.checked_sub(size) {
            Some(left) => *room = left,
            None => return Self::too_large().check_readable(),
        }
        Ok(())
    }

    fn from_serde(value: &serde_json::Value, levels: usize) -> Self {
        use serde_json::Value as Json;
        match value {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => Self::from_number_text(&number.to_string()),
            Json::String(text) => Self::Text(text.clone()),
            Json::Array(_) | Json::Object(_) if levels == 0 => Self::too_deep(),
            Json::Array(items) => Self::List(items.iter().map(|item| Self::from_serde(item, levels - 1)).collect()),
            Json::Object(entries) => {
                Self::object(entries.iter().map(|(key, value)| (key, Self::from_serde(value, levels - 1))))
            }
        }
    }

    /// The number that this text spells, or else an opaque value.
    pub fn from_number_text(text: &str) -> Self {
        Number::parse(text).map_or_else(|| Self::Opaque(text.to_owned()), Self::Number)
    }
}

fn repeated_key(entries: &[(String, Value)]) -> Option<&str> {
    let mut keys = entries.iter().map(|(key, _)| key.as_str());
    if entries.len() > 16 {
        let mut seen = HashSet::with_capacity(entries.len());
        return keys.find(|key| !seen.insert(*key));
    }
    let earlier = |index: usize, key: &str| entries[..index].iter().any(|(other, _)| other == key);
    keys.enumerate().find(|(index, key)| earlier(*index, key)).map(|(_, key)| key)
}

impl From<&serde_json::Value> for Value {
    fn from(value: &serde_json::Value) -> Self {
        Self::from_serde(value, json::MOST_LEVELS)
    }
}

impl From<serde_json::Value> for Value {
    fn from(value: serde_json::Value) -> Self {
        Self::from(&value)
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<i64> for Value {
    fn from(whole: i64) -> Self {
        Self::Number(whole.into())
    }
}

impl From<f64> for Value {
    fn from(float: f64) -> Self {
        Number::from_f64(float).map_or_else(|| Self::Opaque(float.to_string()), Self::Number)
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}
