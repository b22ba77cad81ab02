//! The approval that a call has, as rules read it.

use std::collections::BTreeSet;

use crate::approver::{Approver, Quorum};
use crate::limits;
use crate::text::near::folded;

/// Who has approved a call.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Approved<'a> {
    No,
    /// Somebody has. These are the people who are named, but for the caller and the agents above it.
    By(&'a [Approver]),
    /// All whom any sentence could want.
    ByAll,
}

impl From<bool> for Approved<'_> {
    fn from(approved: bool) -> Self {
        if approved { Self::ByAll } else { Self::No }
    }
}

impl Approved<'_> {
    /// How many different people have approved with one of these roles, or at all if there are none.
    pub(crate) fn count(self, roles: &[String]) -> usize {
        let has_role = |person: &&Approver| roles.is_empty() || roles.iter().any(|role| person.roles.contains(role));
        match self {
            Self::No => 0,
            Self::By(people) => people.iter().filter(has_role).map(|it| folded(&it.id)).collect::<BTreeSet<_>>().len(),
            Self::ByAll => limits::APPROVERS,
        }
    }

    /// Whether it is the approval that a clause wants. One that has no quorum takes any.
    pub(crate) fn meets(self, quorum: Option<&Quorum>) -> bool {
        self != Self::No && quorum.is_none_or(|quorum| self.count(&quorum.roles) >= quorum.people)
    }
}
