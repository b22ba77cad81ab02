//! The `gate` stage: sample calls go through the real decision path, and must get the verdict
//! and the rules that the oracle gives.

use super::sample::Sample;
use super::{approvers, cells, oracle};
use crate::cedar::request::Caller;
use crate::error::Diagnostic;
use crate::lang::ir::{Approved, Condition, Rule, Who};
use crate::plan::{Plan, Ruling};
use crate::text::near::respelt;
use crate::truth::Truth;
use crate::{parallel, wording};

/// `table` covers every policy. This stage checks how they are put together, which a few show.
const RULES_PER_TOOL: usize = 8;
const TESTS_PER_RULE: usize = 8;

/// Checks each tool, and gives the number of calls that it took.
pub(super) fn check(plan: &Plan) -> impl Iterator<Item = Result<usize, Diagnostic>> {
    let by_tool = oracle::rules_by_tool(&plan.rules.rules, &plan.catalog);
    let by_tool: Vec<_> = by_tool.into_iter().enumerate().collect();
    parallel::map(&by_tool, |(tool, rules)| check_tool(plan, *tool, rules)).into_iter()
}

fn check_tool(plan: &Plan, tool: usize, rules: &[(usize, &Rule)]) -> Result<usize, Diagnostic> {
    let tool_plan = &plan.tools[tool];
    let outsider = Sample::plain(plan.catalog.tool(tool), &tool_plan.needs.arguments);
    let (mut samples, mut calls) = (vec![outsider.clone()], 0);
    for (_, rule) in rules.iter().step_by(rules.len().div_ceil(RULES_PER_TOOL).max(1)) {
        let aimed = aimed_at(rule, plan, tool, &outsider);
        if !aimed.agent.roles.is_empty() {
            samples.push(aimed.with(|sample| sample.agent.roles.clear()));
            samples.push(outsider.with(|sample| sample.agent.roles.clone_from(&aimed.agent.roles)));
        }
        if !aimed.agent.roles.is_empty() || aimed.agent.task.is_some() {
            samples.push(aimed.with(|Sample { agent, .. }| {
                agent.roles.iter_mut().chain(&mut agent.task).for_each(|name| *name = respelt(name));
            }));
        }
        // An approval rule shows in the verdict only on a call that some grant covers.
        let grant =
            rules.iter().find(|(_, rule)| rule.permits()).filter(|_| rule.quorum().is_some() && !rule.permits());
        let granted = grant.map(|(_, grant)| aimed_at(rule, plan, tool, &aimed_at(grant, plan, tool, &outsider)));
        let probed = granted.as_ref().unwrap_or(&aimed);
        for people in rule.quorum().into_iter().flat_map(approvers::around) {
            if plan.check_arguments(tool, &probed.args).is_ok() {
                compare(plan, tool, rules, probed, Approved::By(&people))?;
                calls += 1;
            }
        }
        samples.push(aimed);
    }
    for sample in samples.iter().filter(|sample| plan.check_arguments(tool, &sample.args).is_ok()) {
        for approved in [false, true].into_iter().filter(|approved| tool_plan.has_approvals || !approved) {
            compare(plan, tool, rules, sample, approved.into())?;
            calls += 1;
        }
    }
    Ok(calls)
}

pub(crate) fn compare(
    plan: &Plan,
    tool: usize,
    rules: &[(usize, &Rule)],
    sample: &Sample,
    approved: Approved<'_>,
) -> Result<(), Diagnostic> {
    let call = plan.situation(tool, &sample.args, &sample.agent, &sample.past);
    let caller = Caller::new(sample.agent.clone());
    let (decided, meant) = if plan.rules.are_on_trial {
        let stopping = plan.stopping(tool, &call, &caller, approved)?;
        (Ruling::Forbidden(stopping), Ruling::Forbidden(oracle::stopping(rules, &call, approved)))
    } else {
        (plan.decide(tool, &call, &caller, approved)?, oracle::ruling(rules, &call, approved))
    };
    if decided == meant {
        return Ok(());
    }
    let (name, args) = (call.tool.full_name(), wording::shortened_to(&sample.args.to_string(), 200));
    let roles = wording::listed(&sample.agent.roles);
    Err(format!(
        "for `{name}` with {args} and roles {roles}, the gate says {decided:?} and the sentences say {meant:?}"
    )
    .into())
}

/// A call that the rule is likely to apply to.
pub(crate) fn aimed_at(rule: &Rule, plan: &Plan, tool: usize, base: &Sample) -> Sample {
    let mut sample = base.clone();
    let name = plan.catalog.tool(tool).full_name();
    let Some(clause) = rule.clauses().first().and_then(|clause| clause.on(name)) else { return sample };
    match &clause.who {
        Who::WithRole(roles) => sample.agent.roles.extend(roles.last().cloned()),
        Who::OnTask { task, .. } => sample.agent.task = Some(task.clone()),
        Who::Anyone | Who::WithoutRole(_) => {}
    }
    if let Some(condition) = &clause.when {
        aim(condition, Truth::True, plan, tool, &mut sample, &mut { TESTS_PER_RULE });
    }
    sample
}

pub(crate) fn aim(
    condition: &Condition,
    wanted: Truth,
    plan: &Plan,
    tool: usize,
    sample: &mut Sample,
    budget: &mut usize,
) {
    match condition {
        Condition::And(parts) | Condition::Or(parts) => {
            parts.iter().for_each(|part| aim(part, wanted, plan, tool, sample, budget))
        }
        Condition::Not(inner) => aim(inner, !wanted, plan, tool, sample, budget),
        Condition::Test(test) if *budget > 0 => {
            *budget -= 1;
            let (tool, arguments) = (plan.catalog.tool(tool), &plan.tools[tool].needs.arguments);
            let mut cells = cells::of_test(test, tool, arguments, sample).into_iter();
            if let Some(cell) = cells.find(|cell| cell.situation(tool, arguments).truth(test) == wanted) {
                *sample = cell;
            }
        }
        Condition::Test(_) => {}
    }
}
