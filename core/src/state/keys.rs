//! The values that `with the same` compares, and their near matches.
//!
//! Calls, results and texts are kept under the exact value, since only that can grant. A session also lists the ways in
//! which it has spelt each value, so that what is known under another spelling is not taken for absent.

use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::error::Result;
use crate::plan::Measure;
use crate::seal::Digest;
use crate::store::Place;
use crate::text::{near, spellings};
use crate::truth::Truth;
use crate::value::Value;

/// The spellings of one value that a session tells apart. With more, anything may be known under one of them.
const MOST_SPELLINGS: usize = 16;

/// The digests of one value.
#[derive(Debug, Clone, Copy)]
pub(super) struct Key {
    pub(super) exact: Digest,
    /// That of its folded form, if it is a text or holds one. All its near matches have the same.
    pub(super) near: Option<Digest>,
}

/// The exact digests under one near digest, without that one itself.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Spellings {
    spellings: Vec<Digest>,
}

impl Key {
    pub(super) fn of(value: &Value) -> Self {
        let near = folded(value).map(|folded| Digest::of_value(&folded));
        Self { exact: Digest::of_value(value), near }
    }
}

/// The form that a key's near matches share. The values of several arguments come as a list.
pub(crate) fn folded(key: &Value) -> Option<Value> {
    match key {
        Value::Text(text) => Some(plainly(near::folded(text)).into()),
        Value::List(parts) => {
            Some(Value::List(parts.iter().map(|part| folded(part).unwrap_or(part.clone())).collect()))
        }
        _ => None,
    }
}

/// A path with no `.`, `..` or doubled slash, or an address with no name before it.
fn plainly(text: String) -> String {
    if text.contains('@') && text.ends_with('>') {
        spellings::recipients(&text).join(", ")
    } else if text.contains('/') && !text.contains("://") {
        spellings::of_path(&text)
    } else {
        text
    }
}

/// The key of a measure's record for one exact value of `with the same`.
pub(super) fn key(measure: &Measure, same: Option<&Value>) -> Digest {
    measure.key(same.map(Digest::of_value))
}

impl Ledger<'_> {
    pub(super) fn note_spelling(&mut self, key: Key) -> Result<()> {
        let Some(near) = key.near.filter(|near| *near != key.exact) else { return Ok(()) };
        let place = self.spellings_place(near);
        let known = self.records.read::<Spellings>(place)?;
        if known.spellings.len() > MOST_SPELLINGS || known.spellings.contains(&key.exact) {
            return Ok(());
        }
        self.records.update(place, |known: &mut Spellings| known.spellings.push(key.exact))
    }

    /// Whether `find` may find something in a measure's record for another spelling of `same`.
    pub(super) fn is_under_near_match(
        &mut self,
        measure: &Measure,
        same: Option<&Value>,
        mut find: impl FnMut(&mut Self, Digest) -> Result<Truth>,
    ) -> Result<bool> {
        let Some(Key { exact, near: Some(near) }) = same.map(Key::of) else { return Ok(false) };
        let known = self.records.read::<Spellings>(self.spellings_place(near))?;
        for other in known.spellings.iter().chain([&near]).filter(|other| **other != exact) {
            if find(self, measure.key(Some(*other)))? != Truth::False {
                return Ok(true);
            }
        }
        Ok(known.spellings.len() > MOST_SPELLINGS)
    }

    fn spellings_place(&self, near: Digest) -> Place {
        self.place(Digest::of(&[b"spellings", &near.0]))
    }
}
