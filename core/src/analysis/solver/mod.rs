//! The `solver` stage and `diff`: questions about every call, put to cvc5 through Cedar's symbolic compiler.

mod approvers;
mod context;
mod diff;
mod encoding;
mod findings;
mod guarantees;
mod inequalities;
mod invariants;
mod lemmas;
mod linear;
mod logic;
mod model;
mod near;
mod process;
mod search;
mod sums;
mod terms;

use std::sync::Arc;

pub use diff::{Change, Diff, TextDiff, ToolDiff};

use super::simulation::{examples, full_history, replay, texts, trace};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::plan::Plan;
use crate::prove::prover::Prover;
use crate::prove::{Proof, located};
use crate::wording::counted;
use context::Context;
use findings::Findings;
use invariants::Invariants;
use logic::{Answer, Asker};
use process::Cvc5;

/// Gives the solver's name and what it showed, or refuses the draft. The outer error says why no solver served.
///
/// Unless the draft `is_needy`, with guarantees or custom policies, nothing that the solver does refuses it.
pub(crate) fn stage(
    prover: &Prover,
    plan: &Arc<Plan>,
    proof: &mut Proof,
    is_needy: bool,
) -> Answer<Result<(String, String)>> {
    let solved = solve(prover, &start(prover)?, plan, proof, is_needy);
    // However it ended, no task is left.
    prover.progress.iter().for_each(|tell| tell(1, 1));
    solved
}

fn solve(
    prover: &Prover,
    asker: &Asker,
    plan: &Arc<Plan>,
    proof: &mut Proof,
    is_needy: bool,
) -> Answer<Result<(String, String)>> {
    let context = Context::new(std::slice::from_ref(plan), asker);
    let (rules, guarantees) = (&plan.rules.rules, &plan.rules.guarantees);
    let tasks = plan.tools.len() + guarantees.len() + if prover.findings { rules.len() + 1 } else { 0 };
    let mut done = 0;
    let mut advance = || {
        done += 1;
        prover.progress.iter().for_each(|tell| tell(done, tasks));
    };

    let mut errors = Vec::new();
    for tool in plan.catalog.tools().map(|tool| tool.full_name()) {
        match erring(&context, tool) {
            Ok(erring) => errors.extend(erring),
            Err(cause) if !is_needy => return Err(cause),
            Err(cause) => errors.push(format!("it is not proved that no policy errors on `{tool}`: {cause}").into()),
        }
        advance();
    }
    // What follows takes a policy that errors for one that does not apply, while the gate denies the call.
    errors.truncate(1);
    if errors.is_empty() {
        let invariants = Invariants::new(&context);
        for (guarantee, outcome) in guarantees.iter().zip(&mut proof.guarantees) {
            errors.extend(guarantees::check(&context, &invariants, guarantee, outcome).err());
            advance();
        }
    }
    if !errors.is_empty() {
        return Ok(Err(Error::all(ErrorKind::Proof, located(errors, &plan.rules))));
    }

    let mut shown = vec!["no policy can error".to_owned()];
    shown.extend((!guarantees.is_empty()).then(|| counted(guarantees.len(), "guarantee holds", "guarantees hold")));
    if prover.findings {
        let mut findings = Findings::new(&context);
        let mut answers = Vec::new();
        for place in (0..rules.len()).rev().map(Some).chain([None]) {
            answers.push(match (asker.failure(), place) {
                (Some(failure), _) => Err(failure),
                (None, Some(place)) => findings.of_rule(place),
                (None, None) => findings.of_open_tools(),
            });
            advance();
        }
        answers[..rules.len()].reverse();
        let failures: Vec<_> = answers.iter().filter_map(|answer| answer.as_ref().err()).collect();
        let found: Vec<_> = answers.iter().flatten().flatten().cloned().collect();
        // A warning without a solver about the same rules has said it already.
        let is_new = |finding: &Diagnostic| {
            proof.findings.iter().all(|known| known.rules.len() < 2 || !same_rules(known, finding))
        };
        let found = located(found.into_iter().filter(is_new).collect(), &plan.rules);
        shown.push(counted(found.len(), "finding", "findings"));
        let unjudged = counted(failures.len(), "search for findings", "searches for findings");
        shown.extend(failures.first().map(|cause| format!("{unjudged} did not end, as {cause}")));
        proof.is_searched = failures.is_empty();
        proof.findings.extend(found);
    }
    Ok(Ok((asker.name(), format!("{}: {}", asker.name(), shown.join("; ")))))
}

fn same_rules(one: &Diagnostic, other: &Diagnostic) -> bool {
    one.rules.len() == other.rules.len() && one.rules.iter().all(|rule| other.rules.contains(rule))
}

fn start(prover: &Prover) -> Answer<Asker> {
    Asker::new(Cvc5::start(&prover.commands(), prover.limit()?)?)
}

/// Says which of a tool's policies can error, if one can. In a policy that validates, only an overflow does.
fn erring(context: &Context<'_>, tool: &str) -> Answer<Option<Diagnostic>> {
    let encoding = context.encoding(tool)?;
    for policy in &encoding.policies[0] {
        if encoding.is_possible(context.asker, &policy.errs)? {
            let id = &context.plan().rule(policy.rule).id;
            let error = Diagnostic::error(format!("the policy `{id}` can fail to evaluate on a call to `{tool}`"));
            let help = "arithmetic can overflow, and Cedar then skips the policy: bound each number before you use it";
            return Ok(Some(error.with_help(help).about(id)));
        }
    }
    Ok(None)
}
