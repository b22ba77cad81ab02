//! What a check of the host's is shown of earlier results, and what it answers.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::value::Value;
use crate::{limits, wording};

/// What a check says of a call.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckOutcome {
    /// Whether the call passes.
    pub passed: bool,
    /// Why. The model is told it where this answer stands in the call's way.
    pub reason: Option<String>,
}

/// What a session has of the latest result of a tool that a check reads.
///
/// A value is as the model was given it, so redacted text is redacted. JSON text is parsed, and an MCP result is opened.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "status", content = "value", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EarlierResult {
    /// The result.
    Fresh(Value),
    /// A result that reports an error, such as `Error: no such order`.
    Error(Value),
    /// No such call has returned.
    None,
    /// A call since then may have changed the thing that it describes.
    Stale,
    /// A rule withheld it.
    Withheld,
    /// There may have been one that the session does not have, or this call lacks the argument that names it.
    Unknown,
}

/// The results that one check reads, by each tool's name as the check gave it.
pub type EarlierResults = BTreeMap<String, EarlierResult>;

impl CheckOutcome {
    /// An answer with a reason.
    pub fn new(passed: bool, reason: impl Into<String>) -> Self {
        Self { passed, reason: Some(reason.into()) }
    }

    /// The reason as one short line of visible text, as it may repeat what a tool returned.
    pub(crate) fn plain_reason(&self) -> Option<String> {
        let is_invisible = |c: &char| {
            matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}')
                || matches!(c, '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
        };
        let visible: String = self.reason.as_ref()?.chars().filter(|c| !is_invisible(c)).collect();
        let words = visible.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        let line = words.take(limits::CHECK_REASON_CHARACTERS).collect::<Vec<_>>().join(" ");
        (!line.is_empty()).then(|| wording::shortened_to(&line, limits::CHECK_REASON_CHARACTERS))
    }
}

impl From<bool> for CheckOutcome {
    fn from(passed: bool) -> Self {
        Self { passed, reason: None }
    }
}

impl EarlierResult {
    /// The result, if it is fresh.
    pub fn fresh(&self) -> Option<&Value> {
        if let Self::Fresh(value) = self { Some(value) } else { None }
    }

    /// The result, if it is fresh or reports an error.
    pub fn value(&self) -> Option<&Value> {
        if let Self::Fresh(value) | Self::Error(value) = self { Some(value) } else { None }
    }

    /// Its kind, as JSON and the bindings spell it.
    pub fn status(&self) -> &'static str {
        match self {
            Self::Fresh(_) => "fresh",
            Self::Error(_) => "error",
            Self::None => "none",
            Self::Stale => "stale",
            Self::Withheld => "withheld",
            Self::Unknown => "unknown",
        }
    }
}
