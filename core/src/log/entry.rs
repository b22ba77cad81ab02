//! A session's trajectory, one event at a time.
//!
//! Arguments, results and messages are content. An entry has their digests, and has the content
//! itself only where the gate was asked to log it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::approver::Approver;
use crate::decision::{Code, Mode, Verdict};
use crate::principal::Principal;
use crate::suspension::Suspension;
use crate::value::{Value, marked};

/// One event, with when, where and by whom.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Entry {
    /// The version of this format.
    pub format: u64,
    /// Unix seconds, by the gate's clock.
    pub time: f64,
    /// The gate's namespace.
    pub namespace: String,
    /// The gate's mode.
    pub mode: Mode,
    /// The seconds after which an idle session loses its texts, results and asks.
    pub idle_timeout: u64,
    /// Whether it then keeps its labels and counts. If not, as always in format 1, it is forgotten.
    #[serde(default)]
    pub keeps_restrictions: bool,
    /// A digest of the sentences, catalog and signatures that were in force. It is empty where an operator had no rules.
    pub draft: String,
    /// The session's id.
    pub session: String,
    /// Who acted. Its attributes are content.
    pub agent: Principal,
    /// In a child session, the agents above it, the nearest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ancestors: Vec<Principal>,
    /// Whether the entry holds content.
    pub has_content: bool,
    /// What happened.
    pub event: Event,
}

impl Event {
    /// Whether it is one that an operator may write, which is whole without content.
    pub(super) fn is_operators(&self) -> bool {
        matches!(self, Self::Approval(_) | Self::Refusal(_) | Self::Suspension(_) | Self::Resumption(_))
    }
}

/// One line of a cedargate audit log.
#[cfg(test)]
#[derive(Serialize, JsonSchema)]
pub(crate) struct LogLine {
    #[serde(flatten)]
    entry: Entry,
    /// The entry's number in its file, from 1.
    seq: u64,
    /// An HMAC-SHA-256 of the seal before it and of this line up to the end of `seq`.
    #[schemars(regex(pattern = "^[0-9a-f]{64}$"))]
    seal: String,
}

/// Something that happened in a session.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The user wrote.
    Prompt(Text),
    /// The model wrote.
    Reply(Text),
    /// A call was decided. A later entry with the same id takes the place of an earlier one.
    Call(Call),
    /// A call ended.
    Result(Outcome),
    /// A person approved an ask. One that wants several people has an entry for each.
    Approval(Answered),
    /// A person refused an ask.
    Refusal(Answered),
    /// An allowed call never ran.
    Release(Release),
    /// Calls were taken on from a conversation's history.
    Adoption(Adoption),
    /// A child session began.
    Child {},
    /// The host noted something, such as a compaction.
    Note(Note),
    /// The session ended.
    End {},
    /// A step other than a call failed, and had no effect.
    Error(Failure),
    /// An operator suspended calls. The entry's session and agent are empty, unless one is the target.
    Suspension(Suspension),
    /// An operator ended a suspension.
    Resumption(Suspension),
}

/// A prompt or a reply.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Text {
    /// Whether a notice took its place.
    pub withheld: bool,
    /// The ids of the rules that labelled, withheld or redacted it, or in monitor mode would have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// Content: what the classifier and the files of scripts showed, by a digest of each question.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<String, bool>,
    /// Content: why the classifier failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub classifier_failure: Option<String>,
    /// Of the text.
    pub digest: String,
    /// Content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(serialize_with = "marked::write", deserialize_with = "marked::read")]
    pub text: Option<Value>,
}

/// A call, and its verdict.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Call {
    /// The decision's id.
    pub id: String,
    /// `server.tool`, or the start of an unknown tool's name.
    pub tool: String,
    /// What the rules said.
    pub verdict: Verdict,
    /// Whether the host was told to run it.
    pub allowed: bool,
    /// Why, for programs.
    pub code: Code,
    /// The ids of the rules that decided.
    pub rules: Vec<String>,
    /// The ids of the rules on trial that would have denied the call or asked about it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trial: Vec<String>,
    /// Content, as it quotes arguments, unless the code is `error`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The approval that it used up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<Answered>,
    /// The named people whose approvals those were.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<Approver>,
    /// What the host's checks said.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<CheckAnswer>,
    /// Content: what the classifier and the files of scripts showed, by a digest of each question.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<String, bool>,
    /// Content: the target of each symbolic link that a path led through, or null where the disk did not tell.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub links: BTreeMap<String, Option<String>>,
    /// Content: why the classifier failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub classifier_failure: Option<String>,
    /// Of the arguments.
    pub digest: String,
    /// Content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(serialize_with = "marked::write", deserialize_with = "marked::read")]
    pub args: Option<Value>,
}

/// What one of the host's checks said of a call.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CheckAnswer {
    /// The check's name.
    pub check: String,
    /// The id of the agent that it was asked about.
    pub agent: String,
    /// `None` where it failed.
    pub passed: Option<bool>,
    /// The reason that it gave, shortened. Content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Why it failed. Content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// How a call ended.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Outcome {
    /// The id of the call's decision.
    pub id: String,
    /// The tool, where this is only something that a running call showed. The id is then empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partial_of: Option<String>,
    /// Whether the host reported a failure.
    pub failed: bool,
    /// Whether a notice took the result's place.
    pub withheld: bool,
    /// The ids of the rules that labelled, withheld or redacted it, or in monitor mode would have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// Content: what the classifier and the files of scripts showed, by a digest of each question.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<String, bool>,
    /// Content: why the classifier failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub classifier_failure: Option<String>,
    /// Of the result.
    pub digest: String,
    /// Content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(serialize_with = "marked::write", deserialize_with = "marked::read")]
    pub result: Option<Value>,
}

/// A person's answer to an ask.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Answered {
    /// The id of the decision that asked.
    pub id: String,
    /// Who answered, as the host names them.
    pub by: Option<String>,
    /// Their roles.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<String>,
    /// Whether the host could not tell who answered, so that `by` names no person.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unnamed: bool,
}

/// A call whose share was given back.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Release {
    /// The id of its decision.
    pub id: String,
    /// Whether it will be started again, and so keeps its approval.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
}

/// Part of a history that the store had not seen: its calls, or one message.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Adoption {
    /// In their order.
    pub calls: Vec<AdoptedCall>,
    /// Whether it had earlier turns and showed no calls, so that what they called is unknown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_unseen_calls: bool,
    /// Whether it had earlier prompts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_prompts: bool,
    /// How many of its calls a gate had stopped.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub denials: usize,
    /// An earlier prompt that gave the session a label.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<Text>,
    /// An earlier reply that did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply: Option<Text>,
}

/// One call of an [`Adoption`].
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AdoptedCall {
    /// As the history names it.
    pub tool: String,
    /// Of the arguments.
    pub digest: String,
    /// Content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(serialize_with = "marked::write", deserialize_with = "marked::read")]
    pub args: Option<Value>,
}

/// A note of the host's.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Note {
    /// What it is a note of.
    pub kind: String,
}

/// A step that failed.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Failure {
    /// The session's method, such as `record`.
    pub step: String,
    /// Why.
    pub cause: String,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
