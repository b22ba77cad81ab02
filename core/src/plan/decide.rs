//! Asks Cedar about one call, with only the policies of its tool.

use cedar_policy::{Authorizer, Decision};

use super::{Plan, ToolPlan, in_file_order};
use crate::approver::Quorum;
use crate::cedar::request::{self, Caller};
use crate::lang::ir::{Approved, Effect, Situation};

/// What the rules say of a valid call, with the indexes of those that say it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Ruling {
    Permitted(Vec<usize>),
    NeedsApproval(Vec<usize>),
    Forbidden(Vec<usize>),
    NoGrant,
}

impl Plan {
    /// Decides a valid call to the tool with this index.
    pub(crate) fn decide(
        &self,
        tool: usize,
        call: &Situation<'_>,
        caller: &Caller,
        approved: Approved<'_>,
    ) -> Result<Ruling, String> {
        let tool_plan = &self.tools[tool];
        let attributes = request::attributes(&tool_plan.needs, call, tool_plan.takes_whole_context)?;
        let may_want_more = approved == Approved::No || !tool_plan.needs.approvers.is_empty();
        let kept = (tool_plan.has_approvals && may_want_more).then(|| attributes.clone());
        let (allowed, deciding) = self.ask(tool_plan, caller, attributes, approved)?;
        let with_effect = |deciding: &[(usize, Effect)], effect| {
            in_file_order(deciding.iter().filter(|(_, theirs)| *theirs == effect).map(|(rule, _)| *rule))
        };
        if allowed {
            return Ok(Ruling::Permitted(in_file_order(deciding.iter().map(|(rule, _)| *rule))));
        }
        let prohibitions = with_effect(&deciding, Effect::Forbid);
        if !prohibitions.is_empty() {
            return Ok(Ruling::Forbidden(prohibitions));
        }
        match kept.map(|attributes| self.ask(tool_plan, caller, attributes, Approved::ByAll)).transpose()? {
            Some((true, grants)) => {
                let has_plain_grant = grants.iter().any(|(_, effect)| *effect == Effect::Permit);
                let asking = deciding.iter().chain(if has_plain_grant { &[][..] } else { &grants });
                Ok(Ruling::NeedsApproval(in_file_order(asking.map(|(rule, _)| *rule))))
            }
            // A custom policy can read `approved` and forbid the call either way.
            Some((false, forbids)) if !forbids.is_empty() => {
                Ok(Ruling::Forbidden(in_file_order(forbids.iter().map(|(rule, _)| *rule))))
            }
            None if !deciding.is_empty() => Ok(Ruling::Forbidden(with_effect(&deciding, Effect::RequireApproval))),
            _ => Ok(Ruling::NoGrant),
        }
    }

    /// Who must approve a call that these rules ask about while it has no approval: of each list, any one quorum.
    ///
    /// What any approval would satisfy is left out.
    pub(crate) fn quorums(&self, asking: &[usize]) -> Vec<Vec<Quorum>> {
        let (grants, others): (Vec<_>, Vec<_>) =
            asking.iter().map(|rule| self.rule(*rule)).partition(|it| it.permits());
        let alternatives = grants.iter().map(|rule| rule.quorum().cloned()).collect::<Option<Vec<_>>>();
        let each = others.iter().filter_map(|rule| Some(vec![rule.quorum()?.clone()]));
        each.chain(alternatives.filter(|quorums| !quorums.is_empty())).collect()
    }

    /// Whether Cedar allows, and the policies that decided.
    pub(super) fn ask(
        &self,
        tool_plan: &ToolPlan,
        caller: &Caller,
        mut attributes: request::Attributes,
        approved: Approved<'_>,
    ) -> Result<(bool, Vec<(usize, Effect)>), String> {
        if tool_plan.has_approvals || tool_plan.takes_whole_context {
            attributes.extend(request::approval(&tool_plan.needs, approved)?);
        }
        let request = caller.request(tool_plan.action.clone(), tool_plan.server.clone(), attributes)?;
        let response = Authorizer::new().is_authorized(&request, &tool_plan.policies, caller.entities());
        // Cedar skips a policy that errors, even one that forbids.
        if let Some(cause) = response.diagnostics().errors().next() {
            return Err(format!("a policy could not be evaluated: {cause}"));
        }
        let deciding = response.diagnostics().reason().map(|id| self.effects.get(id).copied());
        let deciding = deciding.collect::<Option<_>>().ok_or("a policy of no rule decided")?;
        Ok((response.decision() == Decision::Allow, deciding))
    }
}
