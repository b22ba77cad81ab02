//! The people who approve calls, and those whom a sentence wants to.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::principal::Principal;
use crate::wording;

/// A person who answers an ask. It comes from the host, never from the model.
///
/// It is made from a [`Principal`], or from a name, which has no role.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Approver {
    /// Names the person. Ids that nearly match name the same one.
    pub id: String,
    /// What `approval from role R` reads.
    #[serde(default)]
    pub roles: Vec<String>,
}

/// A number of people, none of whom is the agent that calls or an agent above it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Quorum {
    /// How many.
    pub people: usize,
    /// Each must have one of these, sorted. If there are none, anyone will do.
    pub roles: Vec<String>,
}

impl From<Principal> for Approver {
    fn from(principal: Principal) -> Self {
        let Principal { id, roles, .. } = principal.composed();
        Self { id, roles }
    }
}

impl From<&Principal> for Approver {
    fn from(principal: &Principal) -> Self {
        principal.clone().into()
    }
}

impl From<&str> for Approver {
    fn from(name: &str) -> Self {
        Principal::new(name).into()
    }
}

impl Quorum {
    pub(crate) fn new(people: usize, mut roles: Vec<String>) -> Self {
        roles.sort();
        roles.dedup();
        Self { people, roles }
    }

    /// Whether any people who meet this one meet the other too.
    pub(crate) fn implies(&self, other: &Self) -> bool {
        let has_the_roles = !self.roles.is_empty() && self.roles.iter().all(|role| other.roles.contains(role));
        self.people >= other.people && (other.roles.is_empty() || has_the_roles)
    }
}

impl fmt::Display for Quorum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.people {
            1 => f.write_str("a person")?,
            people => write!(f, "{people} people")?,
        }
        let roles: Vec<_> = self.roles.iter().map(|role| format!("`{}`", wording::shortened(role))).collect();
        if roles.is_empty() {
            f.write_str(" other than the caller")
        } else {
            write!(f, " with role {}", roles.join(" or "))
        }
    }
}
