//! What the sentences say of a whole call, worked out from their clauses with no Cedar.
//!
//! The prover compares the gate's rulings with these. No verdict ever comes from here.

use std::collections::BTreeSet;

use crate::approver::{Approver, Quorum};
use crate::catalog::Catalog;
use crate::lang::ir::{Approved, Effect, Rule, Situation};
use crate::plan::Ruling;
use crate::text::near::folded;

/// For each tool, the rules that decide its calls, each with its index. They come from the sentences, because a
/// tool's plan would not list a rule that it had lost.
pub(crate) fn rules_by_tool<'a>(rules: &'a [Rule], catalog: &Catalog) -> Vec<Vec<(usize, &'a Rule)>> {
    let mut by_tool = vec![Vec::new(); catalog.tools().len()];
    for (place, rule) in rules.iter().enumerate() {
        let tools = rule.tools().map(|tools| tools.indexes(catalog));
        tools.into_iter().flatten().for_each(|tool| by_tool[tool].push((place, rule)));
    }
    by_tool
}

/// `rules` are those of the call's tool.
pub(crate) fn ruling(rules: &[(usize, &Rule)], call: &Situation<'_>, approved: Approved<'_>) -> Ruling {
    let applying = |effect| -> Vec<_> {
        let applies = |rule: &Rule| rule.clauses().iter().any(|clause| clause.effect == effect && call.applies(clause));
        rules.iter().filter(|(_, rule)| applies(rule)).map(|(index, _)| *index).collect()
    };
    let [plain, once_approved, asking, prohibiting] =
        [Effect::Permit, Effect::PermitOnceApproved, Effect::RequireApproval, Effect::Forbid].map(applying);
    let merged = |a: Vec<usize>, b: Vec<usize>| Vec::from_iter(a.into_iter().chain(b).collect::<BTreeSet<_>>());
    let is_met = |index: &usize| rules.iter().any(|(own, rule)| own == index && meets(approved, rule.quorum()));
    let asking: Vec<_> = asking.into_iter().filter(|index| !is_met(index)).collect();
    let granting = merged(plain.clone(), once_approved.iter().copied().filter(is_met).collect());
    if !prohibiting.is_empty() {
        Ruling::Forbidden(prohibiting)
    } else if plain.is_empty() && once_approved.is_empty() {
        Ruling::NoGrant
    } else if asking.is_empty() && !granting.is_empty() {
        Ruling::Permitted(granting)
    } else if plain.is_empty() {
        Ruling::NeedsApproval(merged(asking, once_approved))
    } else {
        Ruling::NeedsApproval(asking)
    }
}

/// Those of some restrictions that would each deny the call, or ask about it, if a grant covered it.
pub(super) fn stopping(rules: &[(usize, &Rule)], call: &Situation<'_>, approved: Approved<'_>) -> Vec<usize> {
    let stops = |rule: &Rule| {
        let is_lifted = |effect| effect == Effect::RequireApproval && meets(approved, rule.quorum());
        rule.clauses().iter().any(|clause| call.applies(clause) && !is_lifted(clause.effect))
    };
    rules.iter().filter(|(_, rule)| stops(rule)).map(|(index, _)| *index).collect()
}

/// Whether an approval is the one that a sentence wants. It counts afresh, so that a fault in the gate's count shows.
pub(super) fn meets(approved: Approved<'_>, quorum: Option<&Quorum>) -> bool {
    let (Approved::By(people), Some(Quorum { people: wanted, roles })) = (approved, quorum) else {
        return approved != Approved::No;
    };
    let qualifies = |person: &&Approver| roles.is_empty() || person.roles.iter().any(|role| roles.contains(role));
    let mut ids: Vec<_> = people.iter().filter(qualifies).map(|person| folded(&person.id)).collect();
    ids.sort();
    ids.dedup();
    ids.len() >= *wanted
}
