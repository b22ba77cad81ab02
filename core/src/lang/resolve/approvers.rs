//! Who approves: `from role manager`, `from 2 people with role finance`, `from someone else`.

use super::{Resolved, Resolver};
use crate::approver::Quorum;
use crate::lang::syntax::Node;
use crate::limits;

impl Resolver<'_> {
    /// `None` where the sentence does not say.
    pub(super) fn quorum(&self, approvers: &Node) -> Resolved<Option<Quorum>> {
        let Some([number, roles]) = approvers.present().map(Node::parts) else { return Ok(None) };
        let people = number.present().map_or(Ok(1), |number| self.whole_number(number, "a number of people"))?;
        match usize::try_from(people) {
            Ok(people @ 1..=limits::APPROVERS) => Ok(Some(Quorum::new(people, self.names(roles)?))),
            _ => Err(self.fault(number, format!("the number of people must be between 1 and {}", limits::APPROVERS))),
        }
    }
}
