//! What a host reports and what it is told, in terms that all hosts share.

use cedargate::Value;

use super::search::Search;
use super::tools::Use;

/// One event of a host's.
pub(super) struct Event {
    /// The host's id for the conversation, or for a sub-agent that has an id of its own.
    pub(super) conversation: String,
    /// The id of the agent above, where `conversation` is a sub-agent's.
    pub(super) parent: Option<String>,
    /// The type of the sub-agent that acts.
    pub(super) subagent: Option<String>,
    pub(super) cwd: Option<String>,
    /// The agent's mode, where each event tells it.
    pub(super) mode: Option<String>,
    /// The mode from now on, where only some events tell it.
    pub(super) enters_mode: Option<String>,
    /// The host's id for the call, where only one of a call's events names its MCP server.
    pub(super) call: Option<String>,
    /// A later event of the same call that tells more or can ask. Hooks of version 0.1 are not installed for it.
    pub(super) judged_at: Option<&'static str>,
    /// The host's record of the conversation, where it holds output that no event shows.
    pub(super) transcript: Option<String>,
    /// The search whose result the host does not show.
    pub(super) search: Option<Search>,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    /// A call that has not run. It may come to several of the catalog's, as a patch of two files does.
    Call { uses: Result<Vec<Use>, String>, can_ask: bool },
    /// A call that a later event admits. It is only stopped here, if it would be denied.
    Preview(Vec<Use>),
    /// What a call gave. `can_withhold` is whether the host lets a hook keep it from the model.
    Result { uses: Result<Vec<Use>, String>, content: Value, failed: bool, can_withhold: bool },
    /// What the user wrote.
    Prompt(Value),
    /// What the model wrote to the user.
    Reply(Value),
    /// A copy of a conversation that last replied this many seconds ago. The host does not say which.
    Fork(f64),
    /// Something that is only logged.
    Note(&'static str),
    /// Something that no rule is about.
    Nothing,
}

/// What the host is to do.
#[derive(Debug)]
pub(super) enum Answer {
    /// As it would with no hook. This never skips the host's own prompt.
    Proceed,
    /// Stop the call, or keep the text from the model, for this reason.
    Block(String),
    /// Run the call only if a person agrees.
    Ask(String),
    /// Give the model this in the text's place.
    Replace(Value),
}

impl Event {
    pub(super) fn new(conversation: Option<&str>, cwd: Option<&str>, kind: Kind) -> Self {
        Self {
            conversation: conversation.unwrap_or_default().to_owned(),
            parent: None,
            subagent: None,
            cwd: cwd.map(str::to_owned),
            mode: None,
            enters_mode: None,
            call: None,
            judged_at: None,
            transcript: None,
            search: None,
            kind,
        }
    }
}

impl Kind {
    /// Whether a failure has something to block. To block the end of a turn would start another, without end.
    pub(super) fn is_guarded(&self) -> bool {
        matches!(self, Self::Call { .. } | Self::Preview(_) | Self::Result { .. } | Self::Prompt(_))
    }
}
