//! Marks the counts and results that only rules on trial read, so that they do not change what idling leaves.
//!
//! The mark is on the name of an entry, and every reader passes over it. So a count goes on when its trial ends.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::seal::Digest;

const MARK: &str = "\u{1}tried ";

/// The keys of the session's records that one call adds to for rules on trial alone.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Tried(pub(super) BTreeSet<Digest>);

impl Tried {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The name of the call's entry in the record with this key.
    pub(super) fn name<'n>(&self, key: Digest, name: &'n str) -> Cow<'n, str> {
        marked_if(self.0.contains(&key), name)
    }
}

pub(super) fn marked_if(is_tried: bool, name: &str) -> Cow<'_, str> {
    if is_tried { format!("{MARK}{name}").into() } else { name.into() }
}

pub(super) fn is_marked(name: &str) -> bool {
    name.starts_with(MARK)
}

pub(super) fn unmarked(name: &str) -> &str {
    name.strip_prefix(MARK).unwrap_or(name)
}
