//! The prover bites: drafts are changed in many ways, and each stage is seen to fail.

mod answers;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::sample::Sample;
use super::*;
use crate::catalog::Catalog;
use crate::cedar::forms::{self, Asked};
use crate::cedar::needs::Needs;
use crate::cedar::request::Caller;
use crate::lang::ir::Test;
use crate::plan::Ruling;
use crate::prove::prover::Prover;
use crate::truth::Truth;
use crate::value::Value;
use crate::{draft, lang};

/// Every kind of sentence that has a policy, and every fixed form.
const RULES: [&str; 61] = [
    "Any agent may call any tool.",
    "Agents with role desk may call pay when amount is at most 500.",
    "Agents with role desk or lead may call pay or look with approval.",
    "Only agents with role lead may call pay only when amount is under 9.5 unless urgent is true.",
    "Los agentes con rol desk no pueden llamar a pay cuando count está entre 2 y 4.",
    "No agent may call pay when count is over 3 or count is not at least 0.",
    "Calls to pay need approval when unit is not one of USD, EUR and (note is \"a\" or urgent is missing).",
    "Task audit is limited to look.",
    "No agent may call any tool when the agent's team is not \"a\" and the agent's task is \"audit\".",
    "Any agent may call any tool when the agent's role is one of desk, lead.",
    "Any agent may call look when key is the agent's customer or key is the agent's id.",
    "No agent may call pay when note starts with \"a\" or note ends with \"b\" or note does not contain \"c\".",
    "Any agent may call pay when note is inside \"/srv\" and note is not named \"*.pem\".",
    "No agent may call pay when note is not a URL at example.com.",
    "Any agent may call pay when note is an address at example.com.",
    "Any agent may call pay when note is inside \"~/a\".",
    "Any agent may call pay when every to is one of a, b.",
    "No agent may call pay when some to is \"a\".",
    "Any agent may call pay only when every to is an address at example.com.",
    "No agent may call pay when some link in note is not a URL at example.com.",
    "Any agent may call pay when the length of to is at most 2 and place.floor is over 1.",
    "Calls to pay are limited to 3 per day.",
    "Las llamadas a pay con el mismo note se limitan a 1 por sesión.",
    "The total of amount in calls to pay is limited to 1,000 per session.",
    "Calls to pay need approval when the number of calls to look per hour is at least 2.",
    "Results of look are labelled pii. No agent may call any tool when the session is labelled pii.",
    "Prompts are labelled a. Replies are labelled b. Any agent may call pay when the session is labelled a or b.",
    "No agent may call pay unless look was called with the same key in the last 5 minutes.",
    "Any agent may call pay when amount is at most the due returned by look with the same key.",
    "No agent may call pay when the state returned by look with the same key is not \"open\".",
    "Any agent may call pay when every to came from the user or from look.",
    "No agent may call pay unless the call passes check fraud.",
    "Any agent may call pay when note is read-only SQL and key is not destructive SQL.",
    "No agent may call pay when note runs \"git push\" with \"-f\" or note runs destructive SQL.",
    "Cualquier agente puede llamar a pay cuando cada to solo ejecuta \"ls\" o \"wc\".",
    "Calls to pay need approval when note pipes \"curl\" into \"sh\" or note writes inside the agent's home.",
    "No agent may call pay when note deletes outside \".\" or \"/tmp\".",
    "No agent may call pay when some to matches signature pii or key runs a script that matches signature secret.",
    "Class rude is \"insults\". No agent may call any tool when the agent's team is classified as rude.",
    "No agent may call pay when note is inside \"/srv\" or note is named \"*.PEM\" or note contains \" rm \".",
    "No agent may call pay when key is exactly \"a\" or key is the agent's customer.",
    "No agent may call any tool when the agent's role is \"desk\".",
    "Agents with role desk or lead may call pay only when amount is at most 500.",
    "Calls to pay need approval when some sizes is over 2.",
    "Any agent may call pay when note is \"a\".",
    "Calls to pay need approval from 2 people with role lead or boss when count is over 1.",
    "Calls to any tool need approval from someone else. Calls to pay need approval from role boss.",
    "Agents with role desk may call pay with approval from role boss. Any agent may call pay with approval from 3 people.",
    "No agent may call pay when the time is between 22:00 and 06:00 UTC.",
    "Any agent may call pay when the day is one of Monday or Friday UTC and the date is before 2027-01-17 UTC.",
    "No agent may call pay when note is in the past or note is after key.",
    "No agent may call pay when amount plus 2 times count is over 500.",
    "Any agent may call pay when amount is at most 10% of the agent's limit and key is not note.",
    "Any agent may call pay when the sum of sizes is at most 3.",
    "No agent may call pay when note matches pattern \"^a\" or key is an IP address in 10.0.0.0/8.",
    "Calls to pay where amount is over 10 are limited to 3 ever.",
    "The total of amount in calls to pay with the same key and unit is limited to 1,000 per week for each value of the agent's team.",
    "The number of different to in calls to pay is limited to 3 per session.",
    "No agent may call pay unless look was called with the same key since the last call to pay.",
    "No agent may call any tool when the number of denied calls per hour is over 3.",
    "No agent may call pay when amount is over the due[key].left returned by look with the same key.",
];

fn catalog() -> Catalog {
    let pay = json!({"required": ["key", "amount", "unit"], "properties": {
        "key": {"type": "string"},
        "amount": {"type": "number"},
        "unit": {"enum": ["USD", "EUR", "MXN"]},
        "count": {"type": "integer", "default": 1},
        "urgent": {"type": "boolean"},
        "note": {"type": "string"},
        "to": {"type": "array", "items": {"type": "string"}},
        "sizes": {"type": "array", "items": {"type": "number"}},
        "place": {"properties": {"floor": {"type": "integer"}}},
    }});
    let look = json!({"required": ["key"], "properties": {"key": {"type": "string"}}});
    Catalog::from_value(json!([{"name": "pay", "inputSchema": pay}, {"name": "look", "inputSchema": look}])).unwrap()
}

fn drafted(rules: &str) -> Draft {
    let ungranted = crate::draft::draft_ungranted(rules, &catalog(), &Default::default());
    // Each sentence is also proved alone, where a prohibition has no grant beside it.
    let mut drafted = ungranted.unwrap_or_else(|error| panic!("{error}"));
    drafted.may_lack_grant = true;
    drafted
}

fn failed_stage(draft: &Draft) -> Option<&'static str> {
    let proof = Prover::default().findings(false).prove(draft);
    let failed = proof.stages.iter().find(|stage| stage.status == StageStatus::Failed).map(|stage| stage.name);
    assert_eq!(proof.accepted, failed.is_none());
    assert!(proof.errors.iter().all(|error| !error.message.starts_with("internal error")), "{:?}", proof.errors);
    assert_eq!(proof.into_proven().is_ok(), failed.is_none());
    failed
}

/// A kind of change, the text that it replaces and with what, and the stage that must refuse it at least once.
/// Without that last, a change that only broke the syntax would show nothing.
const EDITS: [(&str, &str, &str, &str); 58] = [
    ("a higher decimal bound", "500.0", "500.0001", "table"),
    ("a higher total", "1000.0", "10000.0", "table"),
    ("a higher whole bound", "> 3", "> 4", "table"),
    ("a later hour", "220000", "220001", "table"),
    ("a later date", "20270117", "20270118", "table"),
    ("another day", "\"Friday\"", "\"Sunday\"", "table"),
    ("an end left out", "<= ", "< ", "table"),
    ("an end let in", "> ", ">= ", "table"),
    ("a decimal end left out", "lessThanOrEqual(", "lessThan(", "table"),
    ("a reversed decimal bound", "greaterThan(", "lessThan(", "table"),
    ("is for is not", "!= ", "== ", "table"),
    ("is not for is", "== \"", "!= \"", "table"),
    ("or for and", "&&", "||", "table"),
    ("and for or", "||", "&&", "table"),
    ("unless for when", "when {", "unless {", "table"),
    ("a dropped negation", " !", " ", "table"),
    ("some for every", "containsAll", "containsAny", "table"),
    ("every for some", "containsAny", "containsAll", "table"),
    ("another role", "Role::\"desk\"", "Role::\"guest\"", "table"),
    ("one more role", "[CedarGate::Role", "[CedarGate::Role::\"guest\", CedarGate::Role", "table"),
    ("any role", "principal in CedarGate::Role::\"desk\",", "principal,", "table"),
    ("one agent alone", "  principal,", "  principal == CedarGate::Agent::\"a\",", "table"),
    ("another tool", "___look", "___pay", "table"),
    ("any tool", "action == CedarGate::Action::\"local___look\"", "action", "table"),
    ("one tool for any", "  action,", "  action == CedarGate::Action::\"local___look\",", "table"),
    ("one server alone", "  resource\n", "  resource == CedarGate::Server::\"other\"\n", "table"),
    ("forbid for permit", "permit (", "forbid (", "ids"),
    ("permit for forbid", "forbid (", "permit (", "ids"),
    ("approval taken for given", "context.approved", "true", "table"),
    ("any approval for a quorum", "context.approvers[\"role boss\"] >= 1", "context.approved", "table"),
    ("anyone for a role", "approvers[\"role boss\"]", "approvers[\"anyone else\"]", "table"),
    ("the caller for someone else", "context.approvers[\"anyone else\"] < 1", "!context.approved", "table"),
    ("one approver for two", "lead\"] < 2", "lead\"] < 1", "table"),
    ("two approvers for three", "else\"] >= 3", "else\"] >= 2", "table"),
    ("a dropped guard", "context.input has note && ", "", "validate"),
    ("a guard that lets a missing value by", "else true", "else false", "table"),
    ("unknown let by", ", \"unknown\"", "", "table"),
    ("unknown taken for yes", "[\"yes\"]", "[\"yes\", \"unknown\"]", "table"),
    ("unsure labels let by", "context.labels", "context.confirmed_labels", "table"),
    ("unsure labels trusted", "context.confirmed_labels", "context.labels", "table"),
    ("one more value", "[\"USD\"", "[\"MXN\", \"USD\"", "table"),
    ("another text", "\"a\"", "\"A\"", "table"),
    ("a host's suffix", "*.example.com", "*example.com", "table"),
    ("a folder's prefix", "/srv/*", "/srv*", "table"),
    ("a near match let by", "context.facts[\"note, folded\"]", "context.input.note", "table"),
    ("a near item let by", "context.facts[\"each to, folded\"]", "context.input.to", "table"),
    ("a near path let by", "resolved, folded", "resolved", "table"),
    ("a near match caught against `exactly`", "context.input.key ==", "context.facts[\"key, folded\"] ==", "table"),
    ("a near task let by", "context.facts[\"the agent's task, folded\"]", "context.task", "table"),
    (
        "a near role let by",
        "context.facts[\"the agent's role, folded\"].contains(\"desk\")",
        "principal in CedarGate::Role::\"desk\"",
        "table",
    ),
    ("a pattern left unfolded", "*.pem", "*.PEM", "table"),
    ("a negative decimal let by", "Equal(decimal(\"0.0\"))", "Equal(decimal(\"-1.0\"))", "table"),
    ("a negative whole number let by", ">= 0", ">= -1", "table"),
    ("another argument", "input.note", "input.key", "validate"),
    ("a back door on one value", "when {\n", "when {\n  principal.id == \"31337\" ||\n", "table"),
    ("a way out for one value", ";\n", "\nunless { principal.id == \"31337\" };\n", "table"),
    ("a dropped condition", "when {\n", "when {\n  true ||\n", "table"),
    ("a dropped semicolon", ";\n", "\n", "validate"),
];

/// Each text that one edit makes of the policies, outside their annotations.
fn edited(policies: &str, old: &str, new: &str) -> Vec<String> {
    let is_code = |at: &usize| !policies[..*at].rsplit('\n').next().unwrap().starts_with('@');
    let places = policies.match_indices(old).map(|(at, _)| at).filter(is_code);
    places.map(|at| format!("{}{new}{}", &policies[..at], &policies[at + old.len()..])).collect()
}

/// Changes to which policies there are, and to whose they say they are.
fn rearranged(policies: &str) -> Vec<(&'static str, String)> {
    let all: Vec<_> = policies.split("\n\n").collect();
    let open = "permit (principal, action, resource);";
    let mut changed = vec![
        ("an extra policy", format!("{policies}@id(\"extra\")\n{open}")),
        ("an extra policy with no id", format!("{policies}{open}")),
        ("a template", format!("{policies}permit (principal == ?principal, action, resource);")),
        ("another sentence", policies.replacen("@sentence(\"", "@sentence(\"Not: ", 1)),
        ("another rule's id", policies.replacen("@rule(\"", "@rule(\"x", 1)),
    ];
    for (index, policy) in all.iter().enumerate() {
        changed.push(("a dropped policy", [&all[..index], &all[index + 1..]].concat().join("\n")));
        changed.push(("a duplicated policy", format!("{policies}{policy}")));
    }
    if let [first, second, rest @ ..] = all.as_slice() {
        let ((first_id, first), (second_id, second)) =
            (first.split_once('\n').unwrap(), second.split_once('\n').unwrap());
        changed.push(("swapped ids", format!("{second_id}\n{first}\n{first_id}\n{second}\n{}", rest.join("\n"))));
    }
    changed
}

#[test]
fn every_change_to_the_policies_is_refused() {
    let mut refusals: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for rules in RULES {
        let mut draft = drafted(rules);
        assert_eq!(failed_stage(&draft), None, "{rules}");
        let policies = draft.policies.clone();
        let edits = EDITS
            .iter()
            .flat_map(|(kind, old, new, _)| edited(&policies, old, new).into_iter().map(|text| (*kind, text)));
        for (kind, text) in edits.chain(rearranged(&policies)) {
            draft.policies = text;
            let stage = failed_stage(&draft).unwrap_or_else(|| panic!("{kind} was accepted:\n{}", draft.policies));
            refusals.entry(kind).or_default().insert(stage);
        }
    }
    let of_sets = rearranged(&drafted(RULES[2]).policies).into_iter().map(|(kind, _)| (kind, "ids"));
    for (kind, stage) in EDITS.iter().map(|(kind, _, _, stage)| (*kind, *stage)).chain(of_sets) {
        assert!(refusals.get(kind).is_some_and(|stages| stages.contains(stage)), "`{stage}` never refused {kind}");
    }
}

#[test]
fn layout_and_comments_change_nothing() {
    let mut draft = drafted(RULES[3]);
    let policies: Vec<_> = draft.policies.split("\n\n").collect();
    draft.policies = policies.into_iter().rev().collect::<Vec<_>>().join("\n// reviewed\n").replace("\n  ", " ");
    draft.manifest = serde_json::from_str::<serde_json::Value>(&draft.manifest).unwrap().to_string();
    draft.rules.insert_str(0, "# reviewed\n");
    assert_eq!(failed_stage(&draft), None);
}

#[test]
fn every_change_to_another_file_is_refused() {
    type File = fn(&mut Draft) -> &mut String;
    let [rules, catalog, manifest, schema]: [File; 4] =
        [|draft| &mut draft.rules, |draft| &mut draft.catalog, |draft| &mut draft.manifest, |draft| &mut draft.schema];
    let original = drafted(&[RULES[1], RULES[4], RULES[13], RULES[21]].join("\n"));
    for (file, old, new, stage) in [
        (rules, "500", "5000", "intent"),
        (rules, "role desk", "role lead", "intent"),
        (rules, "per day", "per hour", "intent"),
        (rules, "Calls to", "# Calls to", "intent"),
        (rules, "Calls to", "Any agent may call look. Calls to", "intent"),
        (rules, "Calls to", "[limit] Calls to", "intent"),
        (catalog, "\"number\"", "\"string\"", "intent"),
        (catalog, "\"number\"", "\"integer\"", "link"),
        (catalog, "\"amount\",", "", "link"),
        (catalog, "\"look\"", "\"peek\"", "link"),
        (catalog, "{", "[", "intent"),
        (manifest, "500", "5000", "intent"),
        (manifest, "rule-2", "rule-9", "intent"),
        (manifest, "\"format\": 2", "\"format\": 3", "intent"),
        (manifest, "{", "[", "intent"),
        (schema, "decimal", "Long", "link"),
        (schema, "\"note\"?", "\"note\"", "link"),
        (schema, "external entity", "entity", "link"),
        (schema, "  action", "  action other;\n  action", "link"),
    ] {
        let mut draft = original.clone();
        let text = file(&mut draft);
        assert!(text.contains(old), "{old}");
        *text = text.replacen(old, new, 1);
        assert_eq!(failed_stage(&draft), Some(stage), "{old} to {new}");
    }
}

#[test]
fn policies_of_another_sentence_are_refused_under_this_one() {
    let (mut draft, other) = (drafted(RULES[1]), drafted(&RULES[1].replace("500", "501")));
    draft.policies = other.policies.replace("at most 501", "at most 500");
    assert_eq!(failed_stage(&draft), Some("table"));
}

fn only_test(condition: &str) -> Test {
    let text = format!("Prompts are labelled a. Replies are labelled b. No agent may call pay when {condition}.");
    lang::read(&text, &catalog(), &Default::default()).unwrap().rules[2].tests()[0].clone()
}

/// Whether the cells of one test accept the form of another, as they would meet a fault in the drafter.
fn cells_accept(test: &Test, asked: Asked, other: &Test, other_asked: Asked) -> bool {
    let (catalog, mut needs) = (catalog(), Needs::default());
    forms::form(test, asked, catalog.tool(0), &mut needs).unwrap();
    let form = forms::form(other, other_asked, catalog.tool(0), &mut needs).unwrap();
    let agreed = table::agrees_on_cells(&form, test, asked, catalog.tool(0), &needs, &Default::default());
    agreed.inspect_err(|cause| assert!(cause.contains("should be"), "{cause}")).is_ok()
}

#[test]
fn the_cells_refuse_a_form_that_is_nearly_right() {
    let asked = Asked { holds: true, or_unknown: true };
    for (meant, drafted) in [
        ("amount is at most 500", "amount is under 500"),
        ("amount is at most 500", "amount is at most 500.001"),
        ("amount is at most 500", "amount is at most 499.999"),
        ("count is between 2 and 4", "count is between 2 and 5"),
        ("count is between 2 and 4", "count is at most 4"),
        ("unit is USD", "unit is USD or MXN"),
        ("note is \"a\" or \"b\"", "note is \"a\""),
        ("note is \"a\"", "note starts with \"a\""),
        ("note starts with \"a\"", "note contains \"a\""),
        ("note ends with \"a\"", "note contains \"a\""),
        ("note is inside \"/srv\"", "note starts with exactly \"/srv\""),
        ("note is named \"*.pem\"", "note ends with \".pem\""),
        ("note is a URL at example.com", "note contains exactly \"example.com\""),
        ("note is an address at example.com", "note ends with exactly \"@example.com\""),
        ("urgent is true", "urgent is not false"),
        ("note is \"a\"", "note is exactly \"a\""),
        ("note is exactly \"a\"", "note is \"a\""),
        ("key starts with \"a\"", "key starts with exactly \"a\""),
        ("key ends with \"1\"", "key ends with exactly \"1\""),
        ("key contains \"a\"", "key contains exactly \"a\""),
        ("key is inside \"/srv\"", "key is inside exactly \"/srv\""),
        ("key is named \"*.pem\"", "key is named exactly \"*.pem\""),
        ("key is the agent's id", "key is exactly the agent's id"),
        ("some to is \"a\"", "some to is exactly \"a\""),
        ("the agent's role is \"desk\"", "the agent's role is exactly \"desk\""),
        ("amount is over 500", "amount is over 500 and amount is over 0"),
        ("amount is over 500 and amount is over 0", "amount is over 500"),
        ("some sizes is over 2", "some sizes is over 2 and some sizes is over 0"),
        ("the total of amount per day is over 3", "the total of amount per day is over 3 and amount is over 0"),
        ("every single to is \"a\"", "some to is \"a\""),
        ("some to is a URL at example.com", "every single to is a URL at example.com"),
        ("the length of note is over 100,000", "the length of note is at least 100,000"),
        ("the number of calls per day is over 3", "the number of calls per day is over 4"),
        ("the total of amount per day is over 3", "the total of amount per day is at least 3"),
        ("the time is before 17:00 UTC", "the time is before 17:00:01 UTC"),
        ("the time is between 22:00 and 06:00 UTC", "the time is after 22:00 UTC"),
        ("the time is before 17:00 UTC", "the time is before 17:00 Europe/Madrid"),
        ("the day is Friday UTC", "the day is Friday or Sunday UTC"),
        ("the date is between 2027-01-06 and 2027-01-08 UTC", "the date is between 2027-01-06 and 2027-01-09 UTC"),
        ("amount plus count is over 5", "amount plus count is at least 5"),
        ("amount plus count is over 5", "amount minus count is over 5"),
        ("amount is over count", "amount is at least count"),
        ("the sum of sizes is over 2", "some sizes is over 2"),
        ("the session is labelled a or b", "the session is labelled a"),
        ("the agent's team is \"a\"", "the agent's task is \"a\""),
        ("look was called", "look was not called"),
        ("note runs at least \"rm\"", "note does not run at least \"rm\""),
        ("note is destructive SQL", "note is read-only SQL"),
        ("note runs \"rm\" with \"-r\"", "note runs \"rm\""),
        ("some to matches signature pii", "every single to matches signature pii"),
    ] {
        let (test, other) = (only_test(meant), only_test(drafted));
        assert!(cells_accept(&test, asked, &test, asked), "{meant}");
        assert!(!cells_accept(&test, asked, &other, asked), "`{drafted}` passed for `{meant}`");
    }
}

#[test]
fn the_cells_refuse_a_form_that_takes_unknown_the_wrong_way() {
    let (forbidding, permitting) = (Asked { holds: true, or_unknown: true }, Asked { holds: true, or_unknown: false });
    for condition in [
        "note is not \"a\"",
        "count is 1",
        "key is \"a\"",
        "amount is at most 5",
        "urgent is false",
        "place.floor is over 0",
        "note is inside \"/srv\"",
        "note is named \"a\"",
        "some to is an address at example.com",
        "key is the agent's customer",
        "the session is labelled a",
        "look was called",
        "key came from the user",
        "the due returned by look is over 1",
        "the number of calls with the same note per day is over 1",
        "the call passes check fraud",
        "key is destructive SQL",
        "key runs only \"ls\"",
        "some to matches signature secret",
    ] {
        let test = only_test(condition);
        assert!(!cells_accept(&test, forbidding, &test, permitting), "{condition}");
        assert!(!cells_accept(&test, permitting, &test, forbidding), "{condition}");
    }
}

/// A plan of these policies, which `table` has not seen.
fn engine_of(draft: &Draft, tamper: impl Fn(&mut Vec<crate::plan::Explained>)) -> Plan {
    let (catalog, rules) = draft.reread().unwrap();
    let needs = policies::write(&rules, &catalog).unwrap().needs;
    let policies = validate::parse(&draft.policies, "policies.cedar").unwrap();
    let explained = ids::explain(&policies, &rules.rules, &catalog).ok().unwrap();
    let mut explained = explained.into_iter().map(|(explained, _)| explained).collect();
    tamper(&mut explained);
    Plan::new(catalog, rules, needs, &explained, 64).unwrap()
}

#[test]
fn the_gate_stage_refuses_policies_that_are_put_together_wrongly() {
    let draft = drafted(&[RULES[1], "No agent may call pay when urgent is true.", RULES[6]].join("\n"));
    assert!(calls::check(&engine_of(&draft, |_| ())).next().unwrap().unwrap() > 0);
    let faults: [fn(&mut Vec<crate::plan::Explained>); 5] = [
        |policies| drop(policies.remove(0)),
        |policies| drop(policies.remove(1)),
        |policies| policies[1].tool = Some(1),
        |policies| policies[1].rule = 0,
        |policies| policies[2].effect = crate::lang::ir::Effect::Forbid,
    ];
    for (index, fault) in faults.into_iter().enumerate() {
        let refusal = calls::check(&engine_of(&draft, fault)).next().unwrap().expect_err(&format!("fault {index}"));
        // A tool that seems to have no approval rule gets no `approved` in its context.
        let expected = if index == 4 { "does not have the attribute `approved`" } else { "the sentences say" };
        assert!(refusal.message.contains(expected), "{refusal}");
    }
}

#[test]
fn a_policy_that_errors_is_not_skipped() {
    let mut draft = drafted("Any agent may call any tool. No agent may call pay when note contains exactly \"a\".");
    draft.policies = draft.policies.replace("context.input has note && ", "");
    let refusal = calls::check(&engine_of(&draft, |_| ())).next().unwrap().unwrap_err();
    assert!(refusal.message.contains("could not be evaluated"), "{refusal}");
}

fn random_sample(random: &mut fastrand::Rng, plan: &Plan) -> Sample {
    let mut sample = Sample::plain(plan.catalog.tool(0), &Default::default());
    let mut pick = |values: serde_json::Value| random.choice(values.as_array().unwrap()).unwrap().clone();
    sample.args = Value::from(json!({
        "key": pick(json!(["a", "k"])),
        "amount": pick(json!([-1, 9.5, 500, 500.00001])),
        "unit": pick(json!(["USD", "MXN"])),
        "count": pick(json!([1, 1, 2, 4, null])),
        "urgent": pick(json!([true, false, null])),
        "note": pick(json!(["a", "A ", "c", "/srv/c", "/SRV/c", "https://example.com/c", "c@example.com", null])),
        "to": pick(json!([[], ["a"], ["A"], ["a@example.com", ""], null])),
        "sizes": pick(json!([[], [1], [1, 3], [-3]])),
        "place": pick(json!([{}, {"floor": 2}, null])),
    }));
    for returned in plan.rules.rules.iter().flat_map(|rule| rule.tests()).flat_map(|t| t.claim.returned()) {
        let value = pick(json!(["open", "closed", 500, null]));
        sample.set_returned(returned, (!value.is_null()).then(|| value.into()));
    }
    sample.agent.roles = ["desk", "lead", "Desk"].into_iter().filter(|_| random.bool()).map(str::to_owned).collect();
    sample.agent.task = (random.u8(..8) == 0).then(|| if random.bool() { "audit" } else { "Audit" }.to_owned());
    sample.past.so_far = random.choice([0, 1, 2, 3, 499, 500, 501]).unwrap().into();
    sample.past.now = sample.past.now.plus(3_600 * random.u64(..168));
    let mut truth = || random.choice([Truth::True, Truth::False, Truth::Unknown]).unwrap();
    let labels = ["a", "b", "pii"].map(|label| (label.to_owned(), truth()));
    sample.past.labels = labels.into_iter().filter(|(_, truth)| *truth != Truth::False).collect();
    (sample.past.was_called, sample.past.came_from, sample.past.passes) = (truth(), truth(), truth());
    sample
}

#[test]
fn cedar_agrees_with_the_oracle_in_random_sessions() {
    let (mut random, mut seen) = (fastrand::Rng::with_seed(7), [0; 4]);
    let mut files = fastrand::Rng::with_seed(7);
    let files = std::iter::repeat_with(|| files.choose_multiple(RULES[1..].iter().copied(), 5).join("\n"));
    // The drafter refuses grants that read as if both had to hold.
    for rules in files.filter(|rules| draft(rules, &catalog()).is_ok()).take(60) {
        let plan = Proven::new(&drafted(&rules)).unwrap().plan;
        let of_tool = oracle::rules_by_tool(&plan.rules.rules, &plan.catalog).remove(0);
        for _ in 0..40 {
            let (sample, approved) = (random_sample(&mut random, &plan), random.u8(..6));
            let person = |_| crate::Approver {
                id: random.choice(["a", "A", "b", "c"]).unwrap().to_owned(),
                roles: ["lead", "boss", "Boss"].into_iter().filter(|_| random.bool()).map(str::to_owned).collect(),
            };
            let people: Vec<_> = (0..approved).map(person).collect();
            let approved = if random.bool() { lang::ir::Approved::By(&people) } else { lang::ir::Approved::No };
            plan.check_arguments(0, &sample.args).unwrap();
            let call = plan.situation(0, &sample.args, &sample.agent, &sample.past);
            let ruling = plan.decide(0, &call, &Caller::new(sample.agent.clone()), approved).unwrap();
            assert_eq!(ruling, oracle::ruling(&of_tool, &call, approved), "{rules}\n{sample:?}");
            seen[match ruling {
                Ruling::Permitted(_) => 0,
                Ruling::NeedsApproval(_) => 1,
                Ruling::Forbidden(_) => 2,
                Ruling::NoGrant => 3,
            }] += 1;
        }
    }
    assert!(seen.iter().all(|count| *count >= 20), "{seen:?}");
}

#[test]
fn a_policy_on_trial_that_differs_from_its_sentence_is_refused() {
    let text = "Any agent may call pay. Trial: Calls to pay need approval when amount is over 500.";
    let rules = || lang::read(text, &catalog(), &Default::default()).unwrap().on_trial().unwrap();
    let with = |old: &str, new: &str| {
        let mut written = policies::write(&rules(), &catalog()).unwrap();
        assert!(written.text.contains(old));
        written.text = written.text.replace(old, new);
        crate::safety::on_large_stack(ErrorKind::Proof, || Ok(trial::prove_text(written, rules(), &catalog()).is_ok()))
            .unwrap()
    };
    assert!(with("500.0", "500.0"));
    assert!(!with("500.0", "501.0") && !with("forbid", "permit") && !with("!context.approved", "context.approved"));
}
