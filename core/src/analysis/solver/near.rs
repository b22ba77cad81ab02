//! Near matches for the solver, to which a text and its folded form are unrelated variables.

use std::collections::{BTreeSet, HashSet};

use super::encoding::{Encoding, said};
use super::logic::{Answer, Formula};
use crate::cedar::facts::Fact;
use crate::expr::Expr;
use crate::lang::ir::{Attribute, Claim, Op, Predicate, Quantifier, Rule, Term, Who};
use crate::lang::ops;
use crate::principal::Principal;
use crate::text::near::{folded, respelt};
use crate::value::Value;

const ROLE: Term = Term::Agent(Attribute::Role);
const TASK: Term = Term::Agent(Attribute::Task);

/// Each claim of the encoding that a near match makes unknown. Those of roles and scopes name one role or task each.
fn claims(encoding: &Encoding<'_>) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (_, test) in &encoding.tests {
        let Claim::Value { quantifier, subject, predicate } = &test.claim else { continue };
        let op = ops::without_exactly(predicate.op);
        if op.near_match().is_some() && *subject != ROLE {
            let quantifiers = quantifier.map_or(vec![None], |_| vec![Some(Quantifier::Every), Some(Quantifier::Some)]);
            let claim =
                |quantifier| Claim::Value { quantifier, subject: subject.clone(), predicate: predicate.with_op(op) };
            claims.extend(quantifiers.into_iter().map(claim));
        }
    }
    if is_folded(encoding, &ROLE, true) {
        claims.extend(encoding.roles().into_iter().map(|role| is(&ROLE, ops::IS, role)));
    }
    claims.extend(tasks(encoding).into_iter().map(|task| is(&TASK, ops::IS, task)));
    let mut seen = HashSet::new();
    claims.retain(|claim| seen.insert(claim.clone()));
    claims
}

/// What surely holds may hold, which says that an exact match is a near match too. An enum's value folds as it does.
pub(super) fn lemmas(encoding: &Encoding<'_>) -> Answer<Vec<Formula>> {
    // A claim has no form if it reads a folded text that nothing else does, and then it needs no lemma.
    let lemma = |claim: Claim| Some(encoding.surely(claim.clone()).ok()?.implies(&encoding.maybe(claim).ok()?));
    let mut lemmas: Vec<_> = claims(encoding).into_iter().filter_map(lemma).collect();
    for (argument, _) in encoding.needs.arguments.iter().filter(|(_, each)| !each) {
        let subject = Term::Argument(argument.path.clone());
        let choices = argument.end.choices.iter().flatten().filter_map(Value::as_text);
        for choice in choices.filter(|_| is_folded(encoding, &subject, false)) {
            let fact = Expr::context("facts").get(&Fact::folded(&subject, false).name());
            let folds_so = encoding.expr(0, fact.infix("==", Expr::Text(folded(choice))))?;
            lemmas.push(encoding.surely(is(&subject, ops::IS_EXACTLY, choice))?.implies(&folds_so));
        }
    }
    Ok(lemmas)
}

/// That the agent's role, task and attributes are spelt as the rules spell them, which makes for plainer examples.
pub(super) fn preferences(encoding: &Encoding<'_>) -> Vec<Formula> {
    let is_exact = |claim: Claim| {
        let Claim::Value { subject: subject @ Term::Agent(_), predicate, .. } = &claim else { return None };
        let exactly = said(subject, predicate.with_op(predicate.op.near_match()?.exact));
        Some(encoding.maybe(claim).ok()?.implies(&encoding.maybe(exactly).ok()?))
    };
    claims(encoding).into_iter().filter_map(is_exact).collect()
}

/// Gives the agent a near match of each role or task that the model's facts have only in folded form.
pub(super) fn respell(encoding: &Encoding<'_>, facts: &Value, agent: &mut Principal) {
    let roles = facts.get(&Fact::folded(&ROLE, true).name()).and_then(Value::as_list).unwrap_or_default();
    for role in encoding.roles().into_iter().filter(|role| roles.contains(&folded(role).into())) {
        if agent.roles.iter().all(|own| folded(own) != folded(role)) {
            agent.roles.push(respelt(role));
        }
    }
    let Some((own, task)) = agent.task.as_mut().zip(facts.get(&Fact::folded(&TASK, false).name())) else { return };
    let named = tasks(encoding).into_iter().find(|named| task.as_text() == Some(&folded(named)));
    if let Some(named) = named.filter(|named| folded(named) != folded(own)) {
        *own = respelt(named);
    }
}

/// The tasks that the tool's scopes and tests name.
fn tasks<'a>(encoding: &'a Encoding<'_>) -> BTreeSet<&'a str> {
    let clauses = (0..encoding.plans.len()).flat_map(|side| encoding.rules(side)).flat_map(Rule::clauses);
    let scoped =
        clauses.filter_map(|it| if let Who::OnTask { task, .. } = &it.who { Some(task.as_str()) } else { None });
    let tests = encoding.tests.iter().filter(|(_, test)| test.claim.subject() == Some(&TASK));
    scoped.chain(tests.flat_map(|(_, test)| test.claim.terms()).filter_map(Term::text)).collect()
}

fn is_folded(encoding: &Encoding<'_>, subject: &Term, each: bool) -> bool {
    encoding.needs.facts.contains_key(&Fact::folded(subject, each).name())
}

fn is(subject: &Term, op: Op, text: &str) -> Claim {
    said(subject, Predicate::new(op, vec![Term::Constant(text.into())]))
}
