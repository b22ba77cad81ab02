//! The values that `with the same` compares, and their near matches.
//!
//! Calls, results and texts are kept under the exact value, since only that can grant. A session also lists the ways in
//! which it has spelt each value, so that what is known under another spelling is not taken for absent.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Ledger;
use super::aliases::Aliases;
use crate::error::{Error, ErrorKind, Result};
use crate::lang::ir::Situation;
use crate::limits::KEY_RECIPIENTS;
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
    /// Those that were kept for rules on trial. They do not count towards the most, past which enforced rules deny.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tried: Vec<Digest>,
}

impl Key {
    pub(super) fn of(value: &Value) -> Self {
        let near = folded(value).map(|folded| Digest::of_value(&folded));
        Self { exact: Digest::of_value(value), near }
    }
}

/// One call's value of `with the same`, with its [`Aliases`]. Each list has the value as it is written first.
///
/// A measure without `with the same` has the one key `None`.
pub(super) struct Keys {
    pub(super) written: Option<Key>,
    pub(super) kept: Vec<Option<Key>>,
    pub(super) groups: Vec<Vec<Option<Key>>>,
    /// False if it has too many aliases, which are then left out.
    pub(super) is_whole: bool,
}

impl Keys {
    /// `None` for a call that lacks one of the arguments.
    pub(super) fn of(call: &Situation<'_>, paths: &[String]) -> Option<Self> {
        let value = call.arguments.key(paths, call.args)?;
        let written = value.as_deref().map(Key::of);
        let alone = Self { written, kept: vec![written], groups: vec![vec![written]], is_whole: true };
        let Some((value, own)) = value.zip(written.filter(|key| key.near.is_some())) else { return Some(alone) };
        let Some(Aliases { kept, groups }) = Aliases::of(call, paths, &value) else {
            return Some(Self { is_whole: false, ..alone });
        };
        let key = |alias: &Value| {
            let digest = Digest::of_value(alias);
            Some(if own.near == Some(digest) { own } else { Key { exact: digest, near: Some(digest) } })
        };
        let groups = groups.iter().map(|group| group.iter().map(key).collect()).collect();
        Some(Self { kept: kept.iter().map(key).collect(), groups, ..alone })
    }

    /// The same with no aliases.
    pub(super) fn as_written(&self) -> Self {
        Self { written: self.written, kept: vec![self.written], groups: vec![vec![self.written]], is_whole: true }
    }

    /// Each way in which the session is to list this spelling.
    pub(super) fn spellings(&self) -> impl Iterator<Item = Key> {
        self.kept.iter().filter_map(|alias| Some(Key { exact: self.written?.exact, near: (*alias)?.near }))
    }
}

pub(super) fn too_many_recipients() -> Error {
    let cause = format!("the call has too many recipients for `with the same`, which takes {KEY_RECIPIENTS}");
    Error::new(ErrorKind::Usage, cause)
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
    pub(super) fn note_spelling(&mut self, key: Key, is_tried: bool) -> Result<()> {
        let Some(near) = key.near.filter(|near| *near != key.exact) else { return Ok(()) };
        let place = self.spellings_place(near);
        let known = self.records.read::<Spellings>(place)?;
        let listed = if is_tried { &known.tried } else { &known.spellings };
        if listed.len() > MOST_SPELLINGS || listed.contains(&key.exact) {
            return Ok(());
        }
        self.records.update(place, |known: &mut Spellings| {
            if is_tried { &mut known.tried } else { &mut known.spellings }.push(key.exact);
        })
    }

    /// Whether `find` may find something in a measure's record for another spelling of a key.
    pub(super) fn is_under_near_match(
        &mut self,
        measure: &Measure,
        keys: Option<Keys>,
        mut find: impl FnMut(&mut Self, Digest) -> Result<Truth>,
    ) -> Result<bool> {
        let Some(Keys { written: Some(written), groups, is_whole, .. }) = keys else { return Ok(false) };
        let (mut has_too_many, mut seen) = (!is_whole, BTreeSet::from([written.exact]));
        for near in groups.iter().flatten().flatten().filter_map(|alias| alias.near) {
            let known = self.records.read::<Spellings>(self.spellings_place(near))?;
            for other in known.spellings.iter().chain(&known.tried).chain([&near]).filter(|other| seen.insert(**other))
            {
                if find(self, measure.key(Some(*other)))? != Truth::False {
                    return Ok(true);
                }
            }
            has_too_many |= known.spellings.len() > MOST_SPELLINGS;
        }
        Ok(has_too_many)
    }

    fn spellings_place(&self, near: Digest) -> Place {
        self.place(Digest::of(&[b"spellings", &near.0]))
    }
}
