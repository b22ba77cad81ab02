//! Asks Cedar about one call, with only the policies of its tool.

use std::sync::Arc;

use cedar_policy::{Authorizer, Decision};

use super::answers::Answer;
use super::{Plan, ToolPlan, in_file_order};
use crate::approver::Quorum;
use crate::cedar::context::Context;
use crate::cedar::request::Caller;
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
        let mut context = tool_plan.layout.read(call, approved)?;
        let answer = self.ask(tool_plan, caller, &context)?;
        let deciding = &answer.deciding;
        let with_effect = |deciding: &[(usize, Effect)], effect| {
            in_file_order(deciding.iter().filter(|(_, theirs)| *theirs == effect).map(|(rule, _)| *rule))
        };
        if answer.allows {
            return Ok(Ruling::Permitted(in_file_order(deciding.iter().map(|(rule, _)| *rule))));
        }
        let prohibitions = with_effect(deciding, Effect::Forbid);
        if !prohibitions.is_empty() {
            return Ok(Ruling::Forbidden(prohibitions));
        }
        let may_want_more = approved == Approved::No || !tool_plan.needs.approvers.is_empty();
        let once_approved = (tool_plan.has_approvals && may_want_more).then(|| {
            context.approve(Approved::ByAll);
            self.ask(tool_plan, caller, &context)
        });
        match once_approved.transpose()?.as_deref() {
            Some(Answer { allows: true, deciding: grants }) => {
                let has_plain_grant = grants.iter().any(|(_, effect)| *effect == Effect::Permit);
                let asking = deciding.iter().chain(if has_plain_grant { &[][..] } else { grants });
                Ok(Ruling::NeedsApproval(in_file_order(asking.map(|(rule, _)| *rule))))
            }
            // A custom policy can read `approved` and forbid the call either way.
            Some(Answer { deciding: forbids, .. }) if !forbids.is_empty() => {
                Ok(Ruling::Forbidden(in_file_order(forbids.iter().map(|(rule, _)| *rule))))
            }
            None if !deciding.is_empty() => Ok(Ruling::Forbidden(with_effect(deciding, Effect::RequireApproval))),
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

    /// Cedar's answer for this call, or for an earlier one on which every comparison came out the same.
    pub(super) fn ask(&self, tool: &ToolPlan, caller: &Caller, context: &Context<'_>) -> Result<Arc<Answer>, String> {
        match &tool.answers {
            Some(answers) => {
                answers.get_or_ask(context.slots(), &caller.agent, || self.ask_cedar(tool, caller, context))
            }
            None => self.ask_cedar(tool, caller, context).map(Arc::new),
        }
    }

    fn ask_cedar(&self, tool: &ToolPlan, caller: &Caller, context: &Context<'_>) -> Result<Answer, String> {
        let request = caller.request(&tool.tool, context)?;
        let response = Authorizer::new().is_authorized(&request, &tool.policies, caller.entities()?);
        // Cedar skips a policy that errors, even one that forbids.
        if let Some(cause) = response.diagnostics().errors().next() {
            return Err(format!("a policy could not be evaluated: {cause}"));
        }
        let deciding = response.diagnostics().reason().map(|id| self.effects.get(id).copied());
        let mut deciding: Vec<_> = deciding.collect::<Option<_>>().ok_or("a policy of no rule decided")?;
        deciding.sort_by_key(|(rule, effect)| (*rule, *effect as u8));
        Ok(Answer { allows: response.decision() == Decision::Allow, deciding })
    }
}

#[cfg(test)]
impl Plan {
    /// The answer that was kept for a call like this one, if there is one, and Cedar's own.
    pub(crate) fn both_answers(
        &self,
        tool: usize,
        call: &Situation<'_>,
        caller: &Caller,
        approved: Approved<'_>,
    ) -> Option<(Option<Arc<Answer>>, Option<Answer>)> {
        let (tool, mut was_kept) = (&self.tools[tool], true);
        let context = tool.layout.read(call, approved).ok()?;
        let kept = tool.answers.as_ref()?.get_or_ask(context.slots(), &caller.agent, || {
            was_kept = false;
            self.ask_cedar(tool, caller, &context)
        });
        Some((kept.ok().filter(|_| was_kept), self.ask_cedar(tool, caller, &context).ok()))
    }
}

#[cfg(test)]
impl ToolPlan {
    pub(crate) fn keeps_answers(&self) -> bool {
        self.answers.is_some()
    }
}
