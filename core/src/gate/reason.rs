//! A ruling in words that let a model correct itself.
//!
//! The agent's attributes come from the host and may be secret, so their values are never told. Nor is a field of a
//! result that a rule may redact.

use std::fmt;

use crate::content::Question;
use crate::decision::Code;
use crate::lang::ir::Held;
use crate::lang::ir::Situation;
use crate::lang::ir::{Attribute, Claim, Condition, Quantifier, Rule, Term, Test};
use crate::lang::ops::session;
use crate::plan::Plan;
use crate::plan::Ruling;
use crate::state::Past;
use crate::truth::Truth;
use crate::wording;

const MOST_SENTENCES: usize = 3;
const LONGEST_SENTENCE: usize = 400;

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
    let cited = |rules: &[usize], with_values: bool| {
        let cite = |rule: &usize| {
            let rule = plan.rule(*rule);
            let sentence = wording::shortened_to(&rule.sentence, LONGEST_SENTENCE);
            let stop = if sentence.ends_with('.') { "" } else { "." };
            let here = with_values
                .then(|| why_it_applies(rule, call, past))
                .flatten()
                .map(|values| format!(" Here {values}."));
            format!("{}: {sentence}{stop}{}", rule.id, here.unwrap_or_default())
        };
        rules.iter().take(MOST_SENTENCES).map(cite).collect::<Vec<_>>().join(" Also by ")
    };
    match ruling {
        Ruling::Permitted(rules) => Judgement {
            code: Code::Permitted,
            rules: ids(rules),
            reason: format!("Granted by {}", cited(rules, false)),
        },
        Ruling::Forbidden(rules) => Judgement {
            code: Code::Forbidden,
            rules: ids(rules),
            reason: format!("Prohibited by {}", cited(rules, true)),
        },
        Ruling::NeedsApproval(rules) => Judgement {
            code: Code::NeedsApproval,
            rules: ids(rules),
            reason: format!("A person's approval is required by {}", cited(rules, true)),
        },
        Ruling::NoGrant => Judgement::denial(Code::NoGrant, nearest_grant(plan, tool, call, past)),
    }
}

fn nearest_grant(plan: &Plan, tool: usize, call: &Situation<'_>, past: &Past<'_>) -> String {
    let name = call.tool.full_name();
    let grants = plan.rules_of(tool).filter_map(|rule| Some((rule, rule.grant()?)));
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
        let unmet = |(test, wanted): &(&Test, Truth)| {
            let words = wording::shortened_to(&plan.rules.source.words(&test.span), LONGEST_SENTENCE);
            let needs = if *wanted == Truth::True { "when" } else { "unless" };
            let values =
                values(test, *wanted, call, past).map_or_else(String::new, |values| format!(", and here {values}"));
            format!("{needs} {words}{values}")
        };
        let unmet = tests.iter().take(MOST_SENTENCES).map(unmet).collect::<Vec<_>>().join("; and ");
        return format!("No rule grants this call to {name}. The nearest, {}, grants it {unmet}.", rule.id);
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

/// The values that made a prohibition or an approval rule apply.
fn why_it_applies(rule: &Rule, call: &Situation<'_>, past: &Past<'_>) -> Option<String> {
    let clause = rule.clauses().iter().find(|clause| !clause.effect.permits() && call.applies(clause))?;
    let mut told: Vec<_> = in_the_way(clause.when.as_ref()?, Truth::False, call)
        .into_iter()
        .take(MOST_SENTENCES)
        .filter_map(|(test, wanted)| values(test, wanted, call, past))
        .collect();
    told.dedup();
    (!told.is_empty()).then(|| told.join(", and "))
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

/// What the call holds where a test looks.
fn values(test: &Test, wanted: Truth, call: &Situation<'_>, past: &Past<'_>) -> Option<String> {
    let is_unknown = call.truth(test) == Truth::Unknown;
    let doubt = is_unknown.then(|| past.why_unknown(&test.claim)).flatten();
    let Claim::Value { quantifier, subject, predicate } = &test.claim else {
        return doubt.or_else(|| is_unknown.then(|| session::doubt(&test.claim)).flatten());
    };
    let mut told = Vec::new();
    let held = match quantifier {
        None => Some(call.one(subject)),
        Some(quantifier) => {
            let truths = call.outcomes(subject, predicate).into_iter().map(|outcome| outcome.truth(test.negated));
            let one_item_decides = (*quantifier == Quantifier::Every) == (wanted == Truth::True);
            call.each(subject)
                .into_iter()
                .zip(truths)
                .find(|(_, truth)| one_item_decides && *truth != wanted)
                .map(|(item, _)| item)
        }
    };
    let shown = |name: &str, subject: &Term, held: &Held<'_>| shown(name, subject, held, is_hidden(subject, past));
    let name = match (quantifier, subject) {
        (None, _) => subject.to_string(),
        (Some(_), Term::Links(_)) => format!("a {subject}"),
        (Some(_), _) => format!("an item of {subject}"),
    };
    if let (Some(question), Some(value)) = (predicate.op.blank_question(), held.as_ref().and_then(Held::given)) {
        let why = predicate.op.holds(value, &call.operands(predicate), call).why.filter(|_| !is_hidden(subject, past));
        // What a scan looks for is not to be repeated.
        let subject = match shown(&name, subject, held.as_ref()?) {
            Some(shown) if !matches!(question, Question::Scan(_)) => shown,
            _ => format!("{name} was read"),
        };
        return Some(match why {
            Some(why) if is_unknown => format!("{subject}, which cannot be judged for sure: {why}"),
            None if is_unknown => format!("{subject}, and something that the test needs is not set"),
            Some(why) => format!("{subject}, and {why}"),
            None => subject,
        });
    }
    told.extend(held.as_ref().and_then(|held| shown(&name, subject, held)));
    let mut is_explained = held.is_some_and(|held| held.given().is_none());
    for operand in predicate.operands().filter(|operand| operand.constant().is_none()).take(MOST_SENTENCES) {
        let held = call.one(operand);
        is_explained |= held.given().is_none();
        told.extend(shown(&operand.to_string(), operand, &held));
    }
    let unclear = match doubt {
        Some(doubt) => format!(", and {doubt}"),
        None if is_unknown && !is_explained => format!(", {}", predicate.op.doubt()),
        None => String::new(),
    };
    (!told.is_empty()).then(|| format!("{}{unclear}", told.join(" and ")))
}

fn is_hidden(subject: &Term, past: &Past<'_>) -> bool {
    matches!(subject, Term::Returned(returned) if past.may_be_redacted(returned))
}

fn shown(name: &str, subject: &Term, held: &Held<'_>, is_hidden: bool) -> Option<String> {
    let name = wording::shortened_to(name, 160);
    Some(match (held.given(), subject, held) {
        (Some(_), Term::Agent(_), _) | (_, Term::Agent(Attribute::Role), _) => return None,
        (Some(_), ..) if is_hidden => format!("{name} is not repeated, as a rule redacts that result"),
        (Some(value), Term::Count { .. } | Term::Total { .. }, _) => format!("{name} would be {}", value.shown()),
        (Some(value), ..) => format!("{name} is {}", value.shown()),
        (None, _, Held::Missing) => format!("{name} is missing"),
        (None, Term::Agent(_), _) => format!("{name} is not set"),
        (None, ..) => format!("{name} is not known"),
    })
}
