//! `context.approvers`: for each set of roles that a sentence names, how many different people approved with one.

use super::needs::Needs;
use crate::approver::Quorum;
use crate::expr::Expr;
use crate::lang::written_name;

pub(crate) const APPROVERS: &str = "approvers";

/// That the call has the approval which a clause wants.
pub(crate) fn is_approved(quorum: Option<&Quorum>, needs: &mut Needs) -> Expr {
    let Some(Quorum { people, roles }) = quorum else { return Expr::context("approved") };
    let name = count_name(roles);
    let count = Expr::context(APPROVERS).get(&name);
    needs.approvers.insert(name, roles.clone());
    count.infix(">=", Expr::Long(i64::try_from(*people).unwrap_or(i64::MAX)))
}

/// The key of a count. It is in English, so that a policy reads by itself.
pub(crate) fn count_name(roles: &[String]) -> String {
    let names: Vec<_> = roles.iter().map(|role| written_name(role)).collect();
    if names.is_empty() { "anyone else".to_owned() } else { format!("role {}", names.join(" or ")) }
}
