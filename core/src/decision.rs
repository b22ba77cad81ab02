//! The gate's answer about one call.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::approver::{Approver, Quorum};
use crate::error::{Error, ErrorKind};
use crate::principal::Principal;
use crate::value::Value;

/// What should happen to a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It may run.
    Allow,
    /// It may not.
    Deny,
    /// It may not as it stands, and would once a person approved it.
    Ask,
}

/// Why a call got its [`Verdict`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Code {
    /// A grant covers it, and nothing prohibits it.
    Permitted,
    /// Approval alone is lacking.
    NeedsApproval,
    /// A prohibition, scope or limit applies.
    Forbidden,
    /// No grant covers it.
    NoGrant,
    /// The catalog has no such tool.
    UnknownTool,
    /// Its arguments do not fit the tool's schema.
    InvalidArguments,
    /// An operator has suspended the agent, the session or everything.
    Suspended,
    /// It could not be decided.
    Error,
}

/// The gate's answer about one call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct Decision {
    /// What should happen to the call.
    pub verdict: Verdict,
    /// Whether to run it. In monitor mode it is true unless the call is suspended.
    pub allowed: bool,
    /// Why, for programs.
    pub code: Code,
    /// The ids of the rules that decided, in file order.
    pub rules: Vec<String>,
    /// Why, in words that let a model correct itself.
    pub reason: String,
    /// Names this decision. A peek at a call that waits for approval has the id of the ask that waits.
    pub id: String,
    /// `server.tool`, or an unknown tool's name as it was given.
    pub tool: String,
    /// The arguments that were judged.
    pub args: Value,
    /// The session's id.
    pub session: String,
    /// Who called.
    pub principal: Arc<Principal>,
    /// Who must still approve an ask whose rules say who does: every entry, and of each entry any one quorum.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub awaits: Vec<Vec<Quorum>>,
    /// Who has approved the call so far, as far as they were named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approved_by: Vec<Approver>,
    /// The ids of the rules on trial that would have denied the call or asked about it, in file order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trial: Vec<String>,
}

/// Whether a gate acts on its verdicts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Only what the rules allow is allowed.
    #[default]
    Enforce,
    /// Every call is allowed, counts and labels, and has the verdict that the rules give it.
    Monitor,
}

impl std::str::FromStr for Mode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "enforce" => Ok(Self::Enforce),
            "monitor" => Ok(Self::Monitor),
            _ => Err(Error::new(ErrorKind::Usage, format!("the mode is `enforce` or `monitor`, not `{name}`"))),
        }
    }
}

impl Verdict {
    /// `allow`, `deny` or `ask`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Deny => "deny",
            Self::Ask => "ask",
        }
    }
}

impl Code {
    /// The code as JSON and the bindings spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Permitted => "permitted",
            Self::NeedsApproval => "needs_approval",
            Self::Forbidden => "forbidden",
            Self::NoGrant => "no_grant",
            Self::UnknownTool => "unknown_tool",
            Self::InvalidArguments => "invalid_arguments",
            Self::Suspended => "suspended",
            Self::Error => "error",
        }
    }

    /// The verdict that goes with it.
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Permitted => Verdict::Allow,
            Self::NeedsApproval => Verdict::Ask,
            _ => Verdict::Deny,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
