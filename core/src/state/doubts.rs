//! What a reason may say about a session: why a test is unknown, and which values it must not repeat.

use super::Past;
use super::kept::Field;
use crate::lang::ir::{Claim, Returned, duration_words};
use crate::{limits, wording};

pub(super) const UNSEEN_CALLS: &str = "the conversation's earlier turns came without their tool calls, and the gate's store has not \
    seen them (the host must send the calls too, or give the conversation an id and a store that outlives a turn)";

const UNSEEN_MESSAGES: &str = "the gate has been shown none of this conversation's messages, which rules label (the \
    host must name the `session`, and record its prompts and replies)";

const IDLED: &str =
    "it may be in text that was dropped while the session was idle (get the value from its source again)";

impl Past<'_> {
    /// Whether a rule may have kept this field from the model, so that a reason must not repeat it.
    pub(crate) fn may_be_redacted(&self, returned: &Returned) -> bool {
        self.plan.session.redacted_tools.iter().any(|tool| returned.by.tools.contains(tool))
    }

    /// Why a claim is unknown, where the cause is something that the gate was not shown or could not keep.
    pub(crate) fn why_unknown(&self, claim: &Claim) -> Option<String> {
        if let Some(doubt) = claim.returned().into_iter().find_map(|returned| self.why_not_returned(returned)) {
            return Some(doubt);
        }
        if let Some(same) =
            claim.calls().into_iter().find(|calls| self.near.contains(calls)).map(|it| it.same.join(" or "))
        {
            return Some(format!("the earlier call spelt {same} another way (spell it exactly as that call did)"));
        }
        let is_taken = |label: &String| self.taken.contains_key(label) && !self.header().labels.contains_key(label);
        let is_about_calls = match claim {
            Claim::Labelled(labels) if labels.iter().any(is_taken) => {
                return Some("the label follows what this call would read".to_owned());
            }
            Claim::Labelled(labels)
                if self.has_unseen_messages
                    && labels.iter().any(|label| self.plan.session.message_labels.contains(label)) =>
            {
                return Some(UNSEEN_MESSAGES.to_owned());
            }
            Claim::Labelled(labels) => labels.iter().any(|label| self.plan.session.call_labels.contains(label)),
            Claim::Called { .. } => true,
            Claim::Value { .. } if claim.sources().iter().any(|source| self.over_cap.contains(source)) => {
                let cap = limits::megabytes(limits::SOURCE_BYTES);
                return Some(format!(
                    "it may be in text that was dropped, as a session keeps the newest {cap} of a source"
                ));
            }
            Claim::Value { .. } if self.header().has_idled && !claim.sources().is_empty() => {
                return Some(IDLED.to_owned());
            }
            Claim::Value { .. } => claim.sources().iter().any(|source| source.calls().is_some()),
            _ => false,
        };
        (is_about_calls && self.header().has_unseen_calls).then(|| UNSEEN_CALLS.to_owned())
    }

    /// What the model should do about a field that is out of date.
    fn why_not_returned(&self, returned: &Returned) -> Option<String> {
        let catalog = &self.plan.catalog;
        let tools = || wording::listed(returned.by.tools.members(catalog).map(|tool| catalog.short_name(tool)));
        match (self.fields.get(returned)?, returned.within_seconds) {
            (Field::Expired, Some(seconds)) => Some(format!(
                "that result is not from the last {} (look it up again: call {} first)",
                duration_words(seconds),
                tools()
            )),
            (Field::Stale, _) => Some(format!(
                "a later call with the same {} may have changed it (look it up again: call {} first)",
                returned.by.same.join(" or "),
                tools()
            )),
            (Field::Lost, _) if !self.near.contains(&returned.by) => {
                Some(format!("the session has not kept that result (look it up again: call {} first)", tools()))
            }
            _ => None,
        }
    }
}
