//! An operator's order to stop calls.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};
use crate::{limits, wording};

/// Whose calls a suspension stops.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// Every call in the namespace.
    Everything,
    /// The calls of the principal with this id, and of the sub-agents that work for it, in every session.
    Agent(String),
    /// The calls in the session with this id.
    Session(String),
}

/// An operator's order to stop calls, or in the log the order to resume them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Suspension {
    /// Whose calls.
    pub target: Target,
    /// Who gave the order.
    pub by: Option<String>,
    /// Why. The model is not told.
    pub reason: Option<String>,
    /// When, in Unix seconds.
    pub time: f64,
}

impl Target {
    /// An agent or a session, or with neither everything. Both at once could mean either or both, and are refused.
    pub fn of(agent: Option<String>, session: Option<String>) -> Result<Self> {
        match (agent, session) {
            (None, None) => Ok(Self::Everything),
            (Some(agent), None) => Ok(Self::Agent(agent)),
            (None, Some(session)) => Ok(Self::Session(session)),
            _ => Err(Error::new(ErrorKind::Usage, "name an agent or a session, and not both")),
        }
    }

    /// The agent's id, if it is one.
    pub fn agent(&self) -> Option<&str> {
        if let Self::Agent(id) = self { Some(id) } else { None }
    }

    /// The session's id, if it is one.
    pub fn session(&self) -> Option<&str> {
        if let Self::Session(id) = self { Some(id) } else { None }
    }
}

impl Suspension {
    /// Every call reads every suspension, so their texts are kept short.
    pub(crate) fn new(target: Target, by: Option<&str>, reason: Option<&str>, time: f64) -> Result<Self> {
        let (id, most) = (target.agent().or(target.session()), limits::SUSPENSION_TEXT_BYTES);
        if id.is_some_and(|id| id.trim().is_empty()) {
            return Err(Error::new(ErrorKind::Usage, "the id of the agent or session is empty"));
        }
        if [id, by, reason].into_iter().flatten().any(|text| text.len() > most) {
            return Err(Error::new(ErrorKind::Usage, format!("an id, `by` or `reason` is over {most} bytes long")));
        }
        Ok(Self { target, by: by.map(str::to_owned), reason: reason.map(str::to_owned), time })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Everything => f.write_str("everything"),
            Self::Agent(id) => write!(f, "the agent `{}`", wording::shortened_to(id, 200)),
            Self::Session(id) => write!(f, "the session `{}`", wording::shortened_to(id, 200)),
        }
    }
}
