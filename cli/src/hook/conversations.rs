//! What one hook process leaves for the next about a conversation. It is kept in the gate's store, as memos.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use cedargate::Gate;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::project::Failure;
use crate::state::digest;

/// How long a conversation's latest reply is remembered.
const REPLY_SECONDS: f64 = 366.0 * 24.0 * 60.0 * 60.0;

/// One host's conversations in one project.
#[derive(Clone, Copy)]
pub(super) struct Conversations<'a> {
    pub(super) gate: &'a Gate,
    pub(super) host: &'a str,
}

/// What is known of one conversation.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Facts {
    /// The conversation that this one is part of, as a sub-agent or a copy.
    pub(super) root: Option<String>,
    /// The agent's mode, for hosts that seldom tell it.
    pub(super) mode: Option<String>,
    /// Why a result went to the model unchecked.
    pub(super) unchecked: Option<String>,
    /// The ids of the MCP calls that are running, each with its server, for a host whose results do not name it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) servers: Vec<(String, String)>,
    /// How many bytes of each transcript have been read, by the digest of its path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) transcripts: BTreeMap<String, u64>,
}

/// Each conversation's id, with the Unix time of its latest reply.
type Replies = Vec<(String, f64)>;

impl Conversations<'_> {
    /// The id and the facts of the conversation that `id` is, or is part of.
    pub(super) fn root_of(self, id: &str) -> Result<(String, Facts), Failure> {
        let own: Facts = self.read(&digest(&[id]))?;
        match own.root {
            Some(root) => self.read(&digest(&[&root])).map(|facts| (root, facts)),
            None => Ok((id.to_owned(), own)),
        }
    }

    pub(super) fn update(self, id: &str, change: impl FnOnce(&mut Facts)) -> Result<(), Failure> {
        self.update_memo(&digest(&[id]), change)
    }

    /// Notes when each of these conversations last replied, and forgets those that are a year old.
    pub(super) fn note_replies(self, latest: &[(String, SystemTime)]) -> Result<(), Failure> {
        let oldest = seconds(SystemTime::now()) - REPLY_SECONDS;
        self.update_memo("replies", |replies: &mut Replies| {
            replies.retain(|(id, at)| *at > oldest && latest.iter().all(|(other, _)| other != id));
            replies.extend(latest.iter().map(|(id, at)| (id.clone(), seconds(*at))));
        })
    }

    /// The conversation whose latest reply is nearest to this long ago.
    pub(super) fn replied_at(self, seconds_ago: f64) -> Result<Option<String>, Failure> {
        let distance = |(_, at): &(String, f64)| (seconds(SystemTime::now()) - seconds_ago - at).abs();
        let replies: Replies = self.read("replies")?;
        Ok(replies.into_iter().min_by(|a, b| distance(a).total_cmp(&distance(b))).map(|(id, _)| id))
    }

    /// Changes the memo of this name, which for a conversation is its id's digest. It writes only what has changed.
    pub(super) fn update_memo<T>(self, name: &str, change: impl FnOnce(&mut T)) -> Result<(), Failure>
    where
        T: Clone + Default + PartialEq + Serialize + DeserializeOwned,
    {
        let mut changed = Ok(None);
        self.gate.update_memo(&self.key(name), |text| {
            changed = parsed(text).and_then(|before: T| {
                let mut after = before.clone();
                change(&mut after);
                (after != before).then(|| serde_json::to_string(&after)).transpose()
            });
            changed.as_mut().ok()?.take()
        })?;
        Ok(changed.map(drop)?)
    }

    fn read<T: Default + DeserializeOwned>(self, name: &str) -> Result<T, Failure> {
        Ok(parsed(self.gate.memo(&self.key(name))?.as_deref())?)
    }

    fn key(self, name: &str) -> String {
        format!("{}/{name}", self.host)
    }
}

fn parsed<T: Default + DeserializeOwned>(text: Option<&str>) -> serde_json::Result<T> {
    text.map_or_else(|| Ok(T::default()), serde_json::from_str)
}

fn seconds(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}
