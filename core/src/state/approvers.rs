//! Who must approve one ask, and who has.
//!
//! This says when an ask has been answered. Whether its call then runs is Cedar's to say.

use serde::{Deserialize, Serialize};

use crate::approver::{Approver, Quorum};
use crate::decision::Decision;
use crate::lang::ir::Approved;
use crate::text::near::folded;
use crate::time::Time;
use crate::wording;

/// The people whom the rules wanted when the call was last decided.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Wanted {
    /// Of each list, any one quorum. With no list, any approval will do.
    quorums: Vec<Vec<Quorum>>,
    /// The ids of the caller and of the agents above it.
    callers: Vec<String>,
}

/// One named person's approval.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Yes {
    pub(super) by: Approver,
    pub(super) at: Time,
    /// Which of its call's pauses it answered, if the framework will give it again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) turn: Option<u32>,
}

/// A yes as it reaches an ask.
#[derive(Clone, Copy, Default)]
pub(crate) struct Said<'a> {
    pub(crate) by: Option<&'a Approver>,
    /// What the log calls an approver who is not named.
    pub(crate) label: Option<&'a str>,
    pub(crate) turn: Option<u32>,
}

impl Wanted {
    pub(crate) fn new<'a>(mut quorums: Vec<Vec<Quorum>>, callers: impl Iterator<Item = &'a str>) -> Self {
        for any in &mut quorums {
            any.sort();
            any.dedup();
        }
        quorums.sort();
        quorums.dedup();
        let callers = if quorums.is_empty() { Vec::new() } else { callers.map(str::to_owned).collect() };
        Self { quorums, callers }
    }

    pub(crate) fn is_anyone(&self) -> bool {
        self.quorums.is_empty()
    }

    /// The lists that these people do not meet, each quorum with the number that it still lacks.
    pub(super) fn awaited(&self, people: &[Approver]) -> Vec<Vec<Quorum>> {
        let people = other_than(people, self.callers.iter().map(String::as_str));
        let rest = |quorum: &Quorum| {
            let lacking = quorum.people.saturating_sub(Approved::By(&people).count(&quorum.roles));
            (lacking > 0).then(|| Quorum { people: lacking, ..quorum.clone() })
        };
        self.quorums.iter().filter_map(|any| any.iter().map(rest).collect()).collect()
    }

    /// Says why an answer would bring the ask no nearer to being approved, after those of `people`.
    pub(super) fn check(&self, people: &[Approver], answer: Option<&Approver>) -> Result<(), String> {
        let awaited = self.awaited(people);
        if awaited.is_empty() {
            return Ok(());
        }
        let cause = match answer.filter(|person| is_named(person)) {
            None => "it does not say who gives it".to_owned(),
            Some(person) if self.awaited(&[people, std::slice::from_ref(person)].concat()) != awaited => return Ok(()),
            Some(Approver { id, roles }) => {
                let (is_same, id) = (|other: &String| folded(other) == folded(id), wording::shortened(id));
                match self.callers.iter().position(is_same) {
                    Some(0) => format!("`{id}` is the agent that calls"),
                    Some(_) => format!("`{id}` is an agent that the caller works for"),
                    None if people.iter().any(|other| is_same(&other.id)) => format!("`{id}` has approved already"),
                    None if roles.is_empty() => format!("`{id}` has no role"),
                    None => format!("`{id}` lacks the role, and has only {}", wording::listed(roles)),
                }
            }
        };
        Err(cause)
    }

    /// Adds to an ask's decision who may answer it and who has.
    pub(crate) fn describe(&self, ask: &mut Decision, people: Vec<Approver>) {
        ask.awaits = self.awaited(&people);
        if !ask.awaits.is_empty() {
            let ids = wording::listed(people.iter().map(|person| &person.id));
            ask.reason += &match people.is_empty() {
                true => format!(" It awaits {}.", in_words(&ask.awaits)),
                false => format!(" It was approved by {ids}, and still awaits {}.", in_words(&ask.awaits)),
            };
        }
        ask.approved_by = people;
    }
}

/// The people who are none of these agents.
pub(crate) fn other_than<'a>(people: &[Approver], agents: impl Iterator<Item = &'a str> + Clone) -> Vec<Approver> {
    let is_other = |person: &&Approver| agents.clone().all(|agent| folded(agent) != folded(&person.id));
    people.iter().filter(is_other).cloned().collect()
}

/// A blank name is what a form sends for nobody.
pub(super) fn is_named(person: &Approver) -> bool {
    !folded(&person.id).is_empty()
}

pub(super) fn in_words(awaited: &[Vec<Quorum>]) -> String {
    let any = |quorums: &Vec<Quorum>| quorums.iter().map(Quorum::to_string).collect::<Vec<_>>().join(", or else ");
    awaited.iter().map(any).collect::<Vec<_>>().join("; and ")
}
