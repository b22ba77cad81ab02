//! The cells of every test as whole calls, in the form that `cedar run-tests` reads.

use std::collections::{BTreeSet, HashSet};

use cedar_policy::{Authorizer, Context, Decision, PolicySet, Request};
use serde_json::json;

use super::cedar::{TESTS, entity_of};
use crate::cedar::forms;
use crate::cedar::request::Caller;
use crate::error::Diagnostic;
use crate::lang::ir::{Approved, Clause, Condition, Rule, Tools};
use crate::limits;
use crate::plan::Plan;
use crate::prove::sample::Sample;
use crate::prove::{approvers, calls, cells, oracle};
use crate::truth::Truth;

/// Each test, as one line of JSON.
pub(super) fn tests(plan: &Plan) -> Result<Vec<String>, Diagnostic> {
    let (mut tests, mut bytes) = (Vec::new(), 0);
    for (tool, rules) in oracle::rules_by_tool(&plan.rules.rules, &plan.catalog).into_iter().enumerate() {
        let mut table = Table::new(plan, tool, rules)?;
        for (name, sample) in table.samples() {
            let quorum = plan.rules_of(tool).find(|rule| rule.id == name).and_then(Rule::quorum);
            let people = quorum.map(approvers::around).unwrap_or_default();
            let plain = [false, true].into_iter().filter(|approved| plan.tools[tool].has_approvals || !approved);
            for approved in plain.map(Approved::from).chain(people.iter().map(|people| Approved::By(people))) {
                let test = table.test(name, &sample, approved)?;
                bytes += test.as_ref().map_or(0, String::len);
                tests.extend(test);
            }
            if bytes > limits::DRAFT_FILE_BYTES {
                let limit = limits::megabytes(limits::DRAFT_FILE_BYTES);
                return Err(format!("`{TESTS}` is over the limit of {limit}").into());
            }
        }
    }
    Ok(tests)
}

/// The tests of one tool.
struct Table<'a> {
    plan: &'a Plan,
    tool: usize,
    rules: Vec<(usize, &'a Rule)>,
    policies: PolicySet,
    /// Whether `custom.cedar` has a say, so that the sentences alone do not give the verdict.
    has_custom: bool,
    /// The requests so far. Many calls look alike to Cedar.
    seen: HashSet<String>,
}

impl<'a> Table<'a> {
    fn new(plan: &'a Plan, tool: usize, rules: Vec<(usize, &'a Rule)>) -> Result<Self, String> {
        let policies = plan.policies(tool).into_iter().map(|(policy, ..)| policy.clone());
        let policies = PolicySet::from_policies(policies).map_err(|cause| cause.to_string())?;
        let has_custom = plan.rules_of(tool).any(|rule| rule.custom().is_some());
        Ok(Self { plan, tool, rules, policies, has_custom, seen: HashSet::new() })
    }

    /// Valid calls, each with the id of the rule that it probes.
    fn samples(&self) -> Vec<(&'a str, Sample)> {
        let (plan, tool) = (self.plan, self.tool);
        let tool_plan = &plan.tools[tool];
        let outsider = Sample::plain(plan.catalog.tool(tool), &tool_plan.needs.arguments);
        let rules = tool_plan.rules.iter().map(|rule| plan.rule(*rule));
        // What forbids shows in the verdict only on a call that would otherwise run.
        let grant = rules.clone().find(|rule| rule.grant().is_some());
        let granted = grant.map_or_else(|| outsider.clone(), |grant| calls::aimed_at(grant, plan, tool, &outsider));
        let mut samples = vec![("outsider", outsider.clone())];
        for rule in rules {
            let base = if rule.grant().is_some() { &outsider } else { &granted };
            let mut aimed = calls::aimed_at(rule, plan, tool, base);
            if let Some(custom) = rule.custom() {
                aimed.agent.roles.extend(custom.roles.iter().cloned());
            }
            let mut probes = vec![aimed.clone(), aimed.with(|sample| sample.agent.roles.clear())];
            let clause = rule.clauses().first().and_then(|clause| clause.on(tool_plan.tool.full_name()));
            if let Some(Clause { tools, when: Some(condition), .. }) = clause {
                // One policy serves every tool, so one tool serves to probe it.
                let is_bare = *tools == Tools::Any && condition.tests().into_iter().all(forms::is_tool_free);
                if !is_bare || tool == 0 {
                    self.probe(condition, &aimed, &mut probes);
                }
            }
            samples.extend(probes.into_iter().map(|sample| (rule.id.as_str(), sample)));
        }
        samples.retain(|(_, sample)| plan.check_arguments(tool, &sample.args).is_ok());
        samples
    }

    /// Adds the cells of each test, with the tests beside it aimed so that it settles the condition.
    fn probe(&self, condition: &Condition, base: &Sample, probes: &mut Vec<Sample>) {
        let (plan, tool) = (self.plan, self.tool);
        let (parts, neutral) = match condition {
            Condition::Test(test) => {
                let arguments = &plan.tools[tool].needs.arguments;
                return probes.extend(cells::of_test(test, plan.catalog.tool(tool), arguments, base));
            }
            Condition::Not(inner) => return self.probe(inner, base, probes),
            Condition::And(parts) => (parts, Truth::True),
            Condition::Or(parts) => (parts, Truth::False),
        };
        let base = base.with(|sample| calls::aim(condition, neutral, plan, tool, sample, &mut { usize::MAX }));
        parts.iter().for_each(|part| self.probe(part, &base, probes));
    }

    /// The test of one call, unless an earlier one made the same request.
    fn test(&mut self, probed: &str, sample: &Sample, approved: Approved<'_>) -> Result<Option<String>, Diagnostic> {
        let (plan, name) = (self.plan, self.plan.catalog.tool(self.tool).full_name());
        let failed = |cause: &dyn std::fmt::Display| format!("a call to `{name}` has no form in Cedar's JSON: {cause}");
        let caller = Caller::new(sample.agent.clone());
        let call = plan.situation(self.tool, &sample.args, &sample.agent, &sample.past);
        let request = caller.whole_request(&plan.tools[self.tool].needs, &call, approved)?;
        let (Some(principal), Some(action), Some(resource), Some(context)) =
            (request.principal(), request.action(), request.resource(), request.context())
        else {
            return Err(failed(&"the request is partial").into());
        };
        let mut context = context.to_json_value().map_err(|cause| failed(&cause))?;
        context.sort_all_objects();
        let agent = entity_of(&sample.agent);
        if !self.seen.insert(format!("{agent}{context}")) {
            return Ok(None);
        }
        // What is expected is the gate's answer, once that is seen to be what the sentences say.
        if !self.has_custom {
            calls::compare(plan, self.tool, &self.rules, sample, approved)?;
        }
        let reread = Context::from_json_value(context.clone(), None).map_err(|cause| failed(&cause))?;
        let reread = Request::new(principal.clone(), action.clone(), resource.clone(), reread, None);
        let reread = reread.map_err(|cause| failed(&cause))?;
        let response = Authorizer::new().is_authorized(&reread, &self.policies, caller.entities()?);
        let deciding = response.diagnostics().reason().filter_map(|id| self.policies.annotation(id, "id"));
        let test = json!({
            "name": format!("{name} {} ({probed})", self.seen.len()),
            "request": {
                "principal": principal.to_string(),
                "action": action.to_string(),
                "resource": resource.to_string(),
                "context": context,
            },
            "entities": [agent],
            "decision": if response.decision() == Decision::Allow { "allow" } else { "deny" },
            "reason": deciding.collect::<BTreeSet<_>>(),
            "num_errors": 0,
        });
        Ok(Some(test.to_string()))
    }
}
