//! Names the rules on trial that would have stopped a call. Nothing here can fail a call, or change its verdict.

use std::collections::{BTreeMap, BTreeSet};

use super::session::Step;
use crate::cedar::request::Caller;
use crate::content::Inspector;
use crate::decision::{Decision, Verdict};
use crate::lang::ir::{Approved, ClauseKind, Environment};
use crate::log::CheckAnswer;
use crate::plan::Plan;
use crate::safety;
use crate::state::{Ledger, Past, Query, StateAccess};

/// A valid call that the enforced rules have decided, with all that they were given.
pub(super) struct Decided<'a> {
    pub(super) decision: &'a Decision,
    pub(super) tool: usize,
    pub(super) callers: &'a [Caller],
    pub(super) access: &'a StateAccess<'a>,
    pub(super) inspector: &'a Inspector<'a>,
    /// For each agent of the session, in their order.
    pub(super) checks: &'a [Vec<CheckAnswer>],
    pub(super) approved: Approved<'a>,
    pub(super) sees_messages: bool,
}

impl Step<'_> {
    /// The ids of the rules on trial that would have denied the call, or asked about it, in file order.
    pub(super) fn tried(&self, ledger: &mut Ledger<'_>, call: &Decided<'_>) -> Vec<String> {
        let Some(trial) = self.enforced.plan.trial.as_deref() else { return Vec::new() };
        let stopping = safety::catching(|| match trial.tools[call.tool].needs.arguments.check(&call.decision.args) {
            Ok(()) => self.stopping(trial, ledger, call),
            Err(_) => Ok(trial.invalidating(call.tool, &call.decision.args)),
        });
        // If they were enforced, rules that cannot be decided would deny the call.
        let stopping = stopping.flatten().unwrap_or_else(|_| trial.tools[call.tool].rules.clone());
        let rules = stopping.into_iter().map(|index| trial.rule(index));
        // Nobody is asked about a call that is denied anyway.
        let is_denied = call.decision.verdict == Verdict::Deny;
        let rules = rules.filter(|rule| !is_denied || rule.clause(ClauseKind::Approval).is_none());
        rules.map(|rule| rule.id.clone()).collect()
    }

    /// The indexes of those that stop the call for its own agent, or for one above it.
    fn stopping(&self, plan: &Plan, ledger: &mut Ledger<'_>, call: &Decided<'_>) -> Result<Vec<usize>, String> {
        let &Decided { decision: Decision { args, .. }, tool, access, inspector, sees_messages, .. } = call;
        if plan.tools[tool].rules.is_empty() {
            return Ok(Vec::new());
        }
        let (mut stopping, no_answers) = (BTreeSet::new(), Vec::new());
        for (index, (agent, caller)) in self.session.agents.iter().zip(call.callers).enumerate() {
            let checks = call.checks.get(index).unwrap_or(&no_answers);
            let past = Past::load(ledger, Query { plan, tool, args, access, agent, inspector, sees_messages });
            let past = past.map_err(|cause| cause.summary())?;
            let situation =
                plan.situation(tool, args, agent, Environment { history: &past, checks, content: inspector });
            stopping.extend(plan.stopping(tool, &situation, caller, call.approved)?);
        }
        Ok(stopping.into_iter().collect())
    }
}

/// What a replay starts from, so that it also lists a rule on trial that would have stopped nothing.
pub(super) fn no_calls(plan: &Plan) -> BTreeMap<String, usize> {
    plan.rules.trials.iter().map(|rule| (rule.id.clone(), 0)).collect()
}

pub(super) fn count(calls: &mut BTreeMap<String, usize>, decision: &Decision) {
    decision.trial.iter().for_each(|id| *calls.entry(id.clone()).or_default() += 1);
}
