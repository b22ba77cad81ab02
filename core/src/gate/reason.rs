//! A ruling in words that let a model correct itself: the cause, what to send instead, and then the rule.

use std::fmt;

use super::cause::Cause;
use crate::decision::Code;
use crate::lang::ir::{Clause, Condition, Rule, Situation, Test};
use crate::plan::{Plan, Ruling};
use crate::state::Past;
use crate::truth::Truth;
use crate::wording;

const MOST_SENTENCES: usize = 3;
const LONGEST_SENTENCE: usize = 400;
/// A longer sentence that lists programs or folders is cited by its id alone, as is one with `but ask if unsure`.
const LONGEST_LIST: usize = 120;

/// A decision before it is tied to a call.
#[derive(Debug, Clone)]
pub(super) struct Judgement {
    pub(super) code: Code,
    pub(super) rules: Vec<String>,
    pub(super) reason: String,
}

impl Judgement {
    pub(super) fn denial(code: Code, reason: String) -> Self {
        Self { code, rules: Vec::new(), reason }
    }

    pub(super) fn error(cause: impl fmt::Display) -> Self {
        Self::denial(Code::Error, format!("The call is denied because it could not be decided: {cause}."))
    }
}

pub(super) fn judgement(plan: &Plan, tool: usize, call: &Situation<'_>, past: &Past<'_>, ruling: &Ruling) -> Judgement {
    let ids = |rules: &[usize]| rules.iter().map(|rule| plan.rule(*rule).id.clone()).collect();
    let cited = |rules: &[usize]| {
        let cite = |rule: &usize| {
            let rule = plan.rule(*rule);
            if is_long_list(rule) {
                return format!("{}.", rule.id);
            }
            let sentence = wording::shortened_to(&rule.sentence, LONGEST_SENTENCE);
            format!("{}: {sentence}{}", rule.id, if sentence.ends_with('.') { "" } else { "." })
        };
        rules.iter().take(MOST_SENTENCES).map(cite).collect::<Vec<_>>().join(" Also by ")
    };
    let causes = |rules: &[usize]| -> Vec<_> {
        rules.iter().take(MOST_SENTENCES).flat_map(|rule| why_it_applies(plan.rule(*rule), call, past)).collect()
    };
    let (rules, reason) = match ruling {
        Ruling::Permitted(rules) => (rules, format!("Granted by {}", cited(rules))),
        Ruling::Forbidden(rules) => {
            let told = worth_telling(rules, plan, call);
            let causes = causes(&told);
            (rules, format!("{}{}Prohibited by {}", found(&causes), advice(&causes), cited(&told)))
        }
        // An ask is for a person to answer, so it does not tell the model how to avoid one.
        Ruling::NeedsApproval(rules) => {
            let told = worth_telling(rules, plan, call);
            let reason = format!("{}A person's approval is required by {}", found(&causes(&told)), cited(&told));
            (rules, reason)
        }
        Ruling::NoGrant => return Judgement::denial(Code::NoGrant, nearest_grant(plan, tool, call, past)),
    };
    Judgement { code: code(ruling), rules: ids(rules), reason }
}

pub(super) fn code(ruling: &Ruling) -> Code {
    match ruling {
        Ruling::Permitted(_) => Code::Permitted,
        Ruling::NeedsApproval(_) => Code::NeedsApproval,
        Ruling::Forbidden(_) => Code::Forbidden,
        Ruling::NoGrant => Code::NoGrant,
    }
}

fn is_long_list(rule: &Rule) -> bool {
    let lists = |test: &&Test| test.claim.predicate().is_some_and(|it| Cause::can_be_brief(it.op));
    let restricts = rule.clauses().iter().all(|clause| !clause.effect.permits());
    let asks_if_unsure = rule.clauses().len() > 1 && rule.clauses().iter().any(|it| it.effect.reads_approval());
    restricts && (asks_if_unsure || rule.sentence.len() > LONGEST_LIST) && rule.tests().iter().any(lists)
}

/// A line that cannot be settled makes every long list apply. Such a list is told only if no other rule is.
fn worth_telling(rules: &[usize], plan: &Plan, call: &Situation<'_>) -> Vec<usize> {
    let is_sure = |clause: &Clause| {
        let when = clause.on(call.tool.full_name()).and_then(|clause| clause.when.as_ref());
        when.is_some_and(|when| when.truth(&|test| call.truth(test)) == Truth::True)
    };
    let is_telling = |rule: &Rule| !is_long_list(rule) || rule.clauses().iter().any(is_sure);
    let told: Vec<_> = rules.iter().copied().filter(|rule| is_telling(plan.rule(*rule))).collect();
    if told.is_empty() { rules.iter().copied().take(1).collect() } else { told }
}

/// A sentence on what the call holds, with a space after it. It is empty if there is nothing to tell.
fn found(causes: &[Cause]) -> String {
    let found = distinct(causes.iter().filter_map(|cause| cause.found.as_deref()));
    if found.is_empty() { String::new() } else { format!("Here {}. ", found.join(", and ")) }
}

/// A sentence for each thing to change, with a space after it.
fn advice(causes: &[Cause]) -> String {
    let advice = distinct(causes.iter().filter_map(|cause| cause.advice.as_deref()));
    advice.iter().map(|advice| format!("{advice}. ")).collect()
}

fn distinct<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    texts.filter(|text| seen.insert(*text)).take(MOST_SENTENCES).collect()
}

fn nearest_grant(plan: &Plan, tool: usize, call: &Situation<'_>, past: &Past<'_>) -> String {
    let name = call.tool.full_name();
    let grants = plan.rules_of(tool).filter_map(|rule| Some((rule, rule.grant()?.on(name)?)));
    let own = grants.clone().filter(|(_, grant)| grant.is_about(call.agent, name));
    let failed = own.filter_map(|(rule, grant)| Some((rule, in_the_way(grant.when.as_ref()?, Truth::True, call))));
    let mut nearest: Option<(&Rule, Vec<_>)> = None;
    for (rule, tests) in failed {
        let is_nearest_possible = tests.len() <= 1;
        if nearest.as_ref().is_none_or(|(_, fewest)| tests.len() < fewest.len()) {
            nearest = Some((rule, tests));
        }
        if is_nearest_possible {
            break;
        }
    }
    if let Some((rule, tests)) = nearest.filter(|(_, tests)| !tests.is_empty()) {
        let tests = &tests[..tests.len().min(MOST_SENTENCES)];
        let unmet = |(test, wanted): &(&Test, Truth)| {
            let words = wording::shortened_to(&plan.rules.source.words(&test.span), LONGEST_SENTENCE);
            format!("{} {words}", if *wanted == Truth::True { "when" } else { "unless" })
        };
        let unmet = tests.iter().map(unmet).collect::<Vec<_>>().join("; and ");
        let causes: Vec<_> = tests.iter().map(|(test, wanted)| Cause::of(test, *wanted, call, past)).collect();
        let (found, advice, id) = (found(&causes), advice(&causes), &rule.id);
        return format!("{found}{advice}No rule grants this call to {name}. The nearest, {id}, grants it {unmet}.");
    }
    let roles: std::collections::BTreeSet<_> = grants.flat_map(|(_, grant)| grant.who.roles()).collect();
    if plan.rules_of(tool).filter_map(Rule::custom).any(|custom| custom.permits) {
        return format!("No rule grants this call to {name}.");
    }
    if roles.is_empty() {
        return format!("No rule grants calls to {name}.");
    }
    let which = if roles.len() == 1 { "the role" } else { "one of the roles" };
    format!("No rule grants this agent calls to {name}. They are for agents with {which} {}.", wording::listed(roles))
}

/// What made a prohibition or an approval rule apply.
fn why_it_applies(rule: &Rule, call: &Situation<'_>, past: &Past<'_>) -> Vec<Cause> {
    let mut clauses = rule.clauses().iter().filter_map(|clause| clause.on(call.tool.full_name()));
    let Some(clause) = clauses.find(|clause| !clause.effect.permits() && call.applies(clause)) else {
        return Vec::new();
    };
    if let Some(when) = clause.when.as_ref().filter(|_| is_long_list(rule)) {
        let tests = deciding(when, false, call).into_iter().take(MOST_SENTENCES);
        let causes = tests.map(|(test, wanted)| Cause::brief(test, wanted, call, past));
        return causes.chain(Cause::of_agent(&clause.who, call.agent)).collect();
    }
    let causes_in = |condition| {
        let tests = in_the_way(condition, Truth::False, call).into_iter().take(MOST_SENTENCES);
        tests.map(|(test, wanted)| Cause::of(test, wanted, call, past)).collect::<Vec<_>>()
    };
    let causes = match &clause.when {
        // The `when` picks the calls and the `unless` says what they must meet, so advice on the first would be a way around.
        Some(Condition::And(parts)) if matches!(parts[..], [_, Condition::Not(_)]) => {
            let (mut picked, unmet) = (causes_in(&parts[0]), causes_in(&parts[1]));
            if parts[0].truth(&|test| call.truth(test)) == Truth::True {
                picked.iter_mut().for_each(|cause| cause.advice = None);
            }
            picked.into_iter().chain(unmet).collect()
        }
        when => when.iter().flat_map(causes_in).collect::<Vec<_>>(),
    };
    causes.into_iter().chain(Cause::of_agent(&clause.who, call.agent)).collect()
}

/// The tests of one way in which a restriction's condition applies, each with the value that the call would need.
fn deciding<'a>(condition: &'a Condition, is_negated: bool, call: &Situation<'_>) -> Vec<(&'a Test, Truth)> {
    let truth = |part: &Condition| part.truth(&|test| call.truth(test));
    match condition {
        Condition::Test(test) => vec![(test, is_negated.into())],
        Condition::Not(inner) => deciding(inner, !is_negated, call),
        Condition::And(parts) | Condition::Or(parts) => {
            let whole = truth(condition);
            let needs_all = matches!(condition, Condition::And(_)) != is_negated;
            let alike = parts.iter().filter(|part| truth(part) == whole).take(if needs_all { usize::MAX } else { 1 });
            alike.flat_map(|part| deciding(part, is_negated, call)).collect()
        }
    }
}

/// The tests that keep a condition from being `wanted`, each with the value that it would need.
fn in_the_way<'a>(condition: &'a Condition, wanted: Truth, call: &Situation<'_>) -> Vec<(&'a Test, Truth)> {
    match (condition, wanted) {
        (Condition::Test(test), _) => (call.truth(test) != wanted).then_some((&**test, wanted)).into_iter().collect(),
        (Condition::Not(inner), _) => in_the_way(inner, !wanted, call),
        (Condition::And(parts), Truth::True) | (Condition::Or(parts), Truth::False) => {
            parts.iter().flat_map(|part| in_the_way(part, wanted, call)).collect()
        }
        (Condition::And(parts) | Condition::Or(parts), _) => {
            parts.iter().map(|part| in_the_way(part, wanted, call)).min_by_key(Vec::len).unwrap_or_default()
        }
    }
}
