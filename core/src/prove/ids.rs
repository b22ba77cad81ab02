//! The `ids` stage: each clause has its policies, and no policy is without a clause.

use std::collections::HashMap;

use cedar_policy::{Policy, PolicySet};

use crate::catalog::Catalog;
use crate::cedar::policies::{policy_id, tools_of};
use crate::cedar::readback;
use crate::error::Diagnostic;
use crate::lang::ir::{Clause, Effect, Rule};
use crate::plan::Explained;
use crate::{parallel, wording};

/// Pairs each policy with its clause, or says which are missing and which are unexplained.
pub(super) fn explain<'a>(
    policies: &PolicySet,
    rules: &'a [Rule],
    catalog: &Catalog,
) -> Result<Vec<(Explained, &'a Clause)>, Vec<Diagnostic>> {
    let mut errors = Vec::new();
    let mut by_id: HashMap<&str, &Policy> = HashMap::new();
    for policy in policies.policies() {
        match policy.annotation("id") {
            Some(id) if by_id.insert(id, policy).is_some() => {
                errors.push(format!("two policies have the `@id` `{id}`").into())
            }
            Some(_) => {}
            None => errors.push(format!("a policy has no `@id`: {}", wording::shortened(&policy.to_string())).into()),
        }
    }
    if policies.templates().next().is_some() {
        errors.push("`policies.cedar` holds a template, which no sentence calls for".into());
    }
    let mut found = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        let policies_of = |clause| tools_of(clause, catalog).into_iter().map(move |tool| (clause, tool));
        for (clause, tool) in rule.clauses().iter().flat_map(policies_of) {
            let id = policy_id(rule, clause, tool.map(|tool| catalog.tool(tool)));
            match by_id.remove(id.as_str()).ok_or("is missing").and_then(|policy| check(policy, rule, clause.effect)) {
                Ok(policy) => found.push((policy, index, tool, clause)),
                Err(fault) => errors.push(Diagnostic::error(format!("the policy `{id}` {fault}")).about(&rule.id)),
            }
        }
    }
    let mut unexplained: Vec<_> = by_id.into_keys().collect();
    unexplained.sort_unstable();
    errors.extend(unexplained.iter().map(|id| Diagnostic::error(format!("no sentence calls for the policy `{id}`"))));
    if !errors.is_empty() {
        return Err(errors);
    }
    Ok(parallel::map(&found, |&(policy, rule, tool, clause): &(&Policy, _, _, &Clause)| {
        let when = readback::applies_when(policy);
        (Explained { policy: policy.clone(), when, rule, effect: clause.effect, tool }, clause)
    }))
}

fn check<'a>(policy: &'a Policy, rule: &Rule, effect: Effect) -> Result<&'a Policy, &'static str> {
    if effect.permits() != (policy.effect() == cedar_policy::Effect::Permit) {
        Err("has the wrong effect")
    } else if policy.annotation("rule") != Some(&rule.id) || policy.annotation("sentence") != Some(&rule.sentence) {
        Err("does not carry its rule's id and sentence")
    } else {
        Ok(policy)
    }
}
