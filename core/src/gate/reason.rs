//! A ruling in words that let a model correct itself.
//!
//! The agent's attributes come from the host and may be secret, so their values are never told. Nor is a field of a
//! result that a rule may redact.

use std::fmt;

use crate::decision::Code;
use crate::engine::{Engine, Ruling};
use crate::facts::{Held, Situation};
use crate::prove::oracle;
use crate::rules::{
    Claim, Condition, Content, Grant, Intent, Operand, Predicate, Quantifier, Rule, Subject, Test, TextTest, Truth,
};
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

pub(super) fn judgement(engine: &Engine, tool: usize, call: &Situation<'_>, ruling: &Ruling) -> Judgement {
    let ids = |rules: &[usize]| rules.iter().map(|rule| engine.rule(*rule).id.clone()).collect();
    let cited = |rules: &[usize], with_values: bool| {
        let cite = |rule: &usize| {
            let rule = engine.rule(*rule);
            let sentence = wording::shortened_to(&rule.sentence, LONGEST_SENTENCE);
            let stop = if sentence.ends_with('.') { "" } else { "." };
            let here =
                with_values.then(|| why_it_applies(rule, call)).flatten().map(|values| format!(" Here {values}."));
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
        Ruling::NoGrant => Judgement::denial(Code::NoGrant, nearest_grant(engine, tool, call)),
    }
}

fn nearest_grant(engine: &Engine, tool: usize, call: &Situation<'_>) -> String {
    let grants =
        engine.slices[tool].rules.iter().map(|rule| engine.rule(*rule)).filter_map(|rule| match &rule.intent {
            Intent::Grant(grant) => Some((rule, grant)),
            _ => None,
        });
    let own = grants.clone().filter(|(_, grant)| oracle::is_about(&grant.roles, call));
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
    let name = call.tool.full_name();
    if let Some((rule, tests)) = nearest.filter(|(_, tests)| !tests.is_empty()) {
        let unmet = |(test, wanted): &(&Test, Truth)| {
            let words = wording::shortened_to(&engine.rules.source.words(&test.span), LONGEST_SENTENCE);
            let needs = if *wanted == Truth::True { "when" } else { "unless" };
            let values = values(test, *wanted, call).map_or_else(String::new, |values| format!(", and here {values}"));
            format!("{needs} {words}{values}")
        };
        let unmet = tests.iter().take(MOST_SENTENCES).map(unmet).collect::<Vec<_>>().join("; and ");
        return format!("No rule grants this call to {name}. The nearest, {}, grants it {unmet}.", rule.id);
    }
    let roles: std::collections::BTreeSet<_> = grants.flat_map(|(_, grant)| &grant.roles).collect();
    let is_custom_permit =
        |rule: &usize| matches!(&engine.rule(*rule).intent, Intent::Custom(custom) if custom.permits);
    if engine.slices[tool].rules.iter().any(is_custom_permit) {
        return format!("No rule grants this call to {name}.");
    }
    if roles.is_empty() {
        return format!("No rule grants calls to {name}.");
    }
    let which = if roles.len() == 1 { "the role" } else { "one of the roles" };
    format!("No rule grants this agent calls to {name}. They are for agents with {which} {}.", wording::listed(roles))
}

/// The values that made a prohibition or an approval rule apply.
fn why_it_applies(rule: &Rule, call: &Situation<'_>) -> Option<String> {
    let (condition, wanted) = match &rule.intent {
        Intent::Grant(Grant { only_when, roles, .. }) => {
            (only_when.as_ref().filter(|_| oracle::is_about(roles, call))?, Truth::True)
        }
        intent => (intent.decides()?.1?, Truth::False),
    };
    let mut told: Vec<_> = in_the_way(condition, wanted, call)
        .into_iter()
        .take(MOST_SENTENCES)
        .filter_map(|(test, wanted)| values(test, wanted, call))
        .collect();
    told.dedup();
    (!told.is_empty()).then(|| told.join(", and "))
}

/// The tests that keep a condition from being `wanted`, each with the value that it would need.
fn in_the_way<'a>(condition: &'a Condition, wanted: Truth, call: &Situation<'_>) -> Vec<(&'a Test, Truth)> {
    match (condition, wanted) {
        (Condition::Test(test), _) => {
            (oracle::truth(test, call) != wanted).then_some((&**test, wanted)).into_iter().collect()
        }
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
fn values(test: &Test, wanted: Truth, call: &Situation<'_>) -> Option<String> {
    let is_unknown = oracle::truth(test, call) == Truth::Unknown;
    let doubt = is_unknown.then(|| call.history.why_unknown(&test.claim)).flatten();
    let Claim::Value { quantifier, subject, predicate } = &test.claim else {
        return match &test.claim {
            _ if doubt.is_some() => doubt,
            Claim::Passes(check) if is_unknown => Some(format!("the check {check} gave no answer")),
            Claim::Called { .. } if is_unknown => Some("no such call is known to have succeeded".to_owned()),
            Claim::Labelled(_) if is_unknown => Some("the call that gives the label has not succeeded".to_owned()),
            _ => None,
        };
    };
    let mut told = Vec::new();
    let held = match quantifier {
        None => Some(call.one(subject)),
        Some(quantifier) => {
            let truths = call
                .outcomes(subject, predicate)
                .into_iter()
                .map(|outcome| oracle::truth_of_outcome(outcome, test.negated));
            let one_item_decides = (*quantifier == Quantifier::Every) == (wanted == Truth::True);
            call.each(subject)
                .into_iter()
                .zip(truths)
                .find(|(_, truth)| one_item_decides && *truth != wanted)
                .map(|(item, _)| item)
        }
    };
    let shown = |name: &str, subject: &Subject, held: &Held<'_>| shown(name, subject, held, is_hidden(subject, call));
    let name = match (quantifier, subject) {
        (None, _) => subject.to_string(),
        (Some(_), Subject::Links(_)) => format!("a {subject}"),
        (Some(_), _) => format!("an item of {subject}"),
    };
    if let (Predicate::Content(content), Some(value)) = (predicate, held.as_ref().and_then(Held::given)) {
        let why = call.content(content, value).why.filter(|_| !is_hidden(subject, call));
        // What a scan looks for is not to be repeated.
        let subject = match shown(&name, subject, held.as_ref()?) {
            Some(shown) if !matches!(content, Content::Scan(_)) => shown,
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
    for operand in predicate.operands().into_iter().filter(|operand| operand.constant().is_none()).take(MOST_SENTENCES)
    {
        let other = match operand {
            Operand::Agent(attribute) => Subject::Agent(attribute.clone()),
            Operand::Returned(returned) => Subject::Returned(returned.clone()),
            Operand::Constant(_) => continue,
        };
        let held = call.one(&other);
        is_explained |= held.given().is_none();
        told.extend(shown(&other.to_string(), &other, &held));
    }
    let doubt = doubt.map(|doubt| format!(", and {doubt}"));
    let unclear = match predicate {
        _ if doubt.is_some() => doubt.as_deref().unwrap_or_default(),
        _ if !is_unknown || is_explained => "",
        Predicate::Text(TextTest::UrlAt, _) => ", which is not a plain http or https URL",
        Predicate::Text(TextTest::AddressAt, _) => ", which is not exactly one plain address",
        Predicate::Text(TextTest::Inside | TextTest::Named, _) => {
            ", which cannot be placed for sure (a relative path needs the agent's cwd, and `~` its home)"
        }
        _ => ", which the test cannot judge for sure",
    };
    (!told.is_empty()).then(|| format!("{}{unclear}", told.join(" and ")))
}

fn is_hidden(subject: &Subject, call: &Situation<'_>) -> bool {
    matches!(subject, Subject::Returned(returned) if call.history.may_be_redacted(returned))
}

fn shown(name: &str, subject: &Subject, held: &Held<'_>, is_hidden: bool) -> Option<String> {
    let name = wording::shortened_to(name, 160);
    Some(match (held.given(), subject, held) {
        (Some(_), Subject::Agent(_), _) | (_, Subject::Agent(crate::rules::Attribute::Role), _) => return None,
        (Some(_), ..) if is_hidden => format!("{name} is not repeated, as a rule redacts that result"),
        (Some(value), Subject::Count { .. } | Subject::Total { .. }, _) => format!("{name} would be {}", value.shown()),
        (Some(value), ..) => format!("{name} is {}", value.shown()),
        (None, _, Held::Missing) => format!("{name} is missing"),
        (None, Subject::Agent(_), _) => format!("{name} is not set"),
        (None, ..) => format!("{name} is not known"),
    })
}
