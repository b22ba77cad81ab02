//! What `diff` says of each kind of change.

use cedargate::{Catalog, Change, Proven, Prover};
use serde_json::json;

use crate::{common, drafted};

/// How each expected difference starts, and words in it.
type Changes = &'static [(&'static str, &'static str)];

/// Each difference, as `wider TOOL: EXAMPLE`. The comparison the other way round must mirror it.
fn differences(old: &Proven, new: &Proven) -> Vec<String> {
    let [there, back] = [(old, new), (new, old)].map(|(old, new)| Prover::default().diff(old, new).unwrap());
    let mut found = Vec::new();
    for (tool, mirrored) in there.tools.iter().zip(&back.tools) {
        assert_eq!(
            (tool.wider == Change::No, tool.narrower == Change::No),
            (mirrored.narrower == Change::No, mirrored.wider == Change::No)
        );
        for (direction, change) in [("wider", &tool.wider), ("narrower", &tool.narrower)] {
            match change {
                Change::No => {}
                Change::Yes { example } => found.push(format!("{direction} {}: {}", tool.tool, example.join("\n"))),
                Change::Undecided { cause } => found.push(format!("maybe {direction} {}: {cause}", tool.tool)),
            }
        }
    }
    assert_eq!(there.may_widen, found.iter().any(|it| it.starts_with("wider") || it.starts_with("maybe wider")));
    found
}

/// Each expected difference is how it starts, and words in it.
pub(crate) fn assert_differences(old: &Proven, new: &Proven, expected: &[(&str, &str)]) {
    let found = differences(old, new);
    let fits = |(found, (start, words)): (&String, &(&str, &str))| found.starts_with(start) && found.contains(words);
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(fits), "{found:#?}\nis not {expected:?}");
}

#[test]
fn changes_of_clocks_terms_and_scopes() {
    let when = |test: &str| format!("Times are in UTC. Any agent may call pay when {test}.");
    let limit = |limit: &str| format!("Any agent may call pay. Calls to pay are limited to {limit}.");
    let cases: [(String, String, Changes); 6] = [
        (when("the time is before 17:00"), when("the time is not after 17:00"), &[]),
        (when("the time is before 17:00"), when("the time is before 17:30"), &[("wider local.pay", "17:")]),
        (when("the day is Monday"), when("the day is Monday or Friday"), &[("wider local.pay", "allowed")]),
        (when("2 times amount is at most 10"), when("amount is at most 6"), &[("wider local.pay", "allowed")]),
        (limit("2 ever"), limit("2 per week"), &[("wider local.pay", "604800 seconds later")]),
        (
            limit("1 per day"),
            limit("1 per day for each value of the agent's team"),
            &[("wider local.pay", "team"), ("narrower local.pay", "prohibited")],
        ),
    ];
    for (old, new, expected) in cases.iter().filter(|_| common::has_solver()) {
        let [old, new] = [old, new].map(|rules| Proven::new(&drafted(rules)).unwrap());
        assert_differences(&old, &new, expected);
    }
}

#[test]
fn changes_of_rules() {
    let up_to = |most: &str| format!("Agents with role desk may call pay when amount is at most {most}.");
    let stops = "Any agent may call look, read or send. No agent may call send when the session is labelled seen.";
    let seen = |tools: &str| format!("{stops} Results of {tools} are labelled seen.");
    let limit = |limit: &str| format!("Any agent may call pay. Calls to pay are limited to {limit}.");
    let no_key = |is: &str| format!("Any agent may call pay. No agent may call pay when key {is} \"main\".");
    let cases: [(String, String, Changes); 17] = [
        (up_to("500"), "Los agentes con rol desk pueden llamar a pay salvo si amount supera 500.".into(), &[]),
        (
            up_to("500"),
            up_to("600"),
            &[("wider local.pay", "before denied, as nothing grants it; now allowed by `rule-1`")],
        ),
        (up_to("500"), up_to("499.999"), &[("narrower local.pay", r#""amount":500"#)]),
        (
            up_to("5"),
            up_to("5").replace("desk", "lead"),
            &[("wider local.pay", "`lead`"), ("narrower local.pay", "`desk`")],
        ),
        (up_to("5"), up_to("5") + " Calls to pay need approval.", &[("narrower local.pay", "now put to a person")]),
        (
            up_to("5"),
            up_to("5") + " Any agent may call look with approval.",
            &[("wider local.look", "now put to a person")],
        ),
        (
            up_to("5") + " Task audit is limited to look.",
            up_to("5") + " Task audit is limited to look and pay.",
            &[("wider local.pay", "audit")],
        ),
        (up_to("5"), up_to("5 and amount is at least -1"), &[("wider local.pay", r#""amount":-"#)]),
        (no_key("is"), no_key("is exactly"), &[("wider local.pay", r#""key":"MAIN""#)]),
        (no_key("is"), no_key("is").replace("main", "Main"), &[]),
        (limit("2 per day"), limit("3 per day"), &[("wider local.pay", "3. ")]),
        (limit("2 per day"), limit("2 per hour"), &[("wider local.pay", "3600 seconds later")]),
        (limit("2 per day"), limit("2 per day for each agent"), &[("wider local.pay", "the agent \"agent-")]),
        (seen("look or read"), seen("read, look"), &[]),
        // No policy differs, but a call to `read` no longer stops `send`.
        (seen("look or read"), seen("look"), &[("wider local.send", "local.read")]),
        // A label no longer reaches later sessions, and nothing checks `key`.
        (
            seen("look") + " Labels follow key from look to read.",
            seen("look"),
            &[("wider local.look", "9999"), ("wider local.read", "9999"), ("maybe wider local.send", "")],
        ),
        (
            "Any agent may call pay when amount is at most 0 or amount is over 0.".into(),
            "Any agent may call pay.".into(),
            &[("wider local.pay", r#""amount":"9999""#)],
        ),
    ];
    for (old, new, expected) in cases.iter().filter(|_| common::has_solver()) {
        let [old, new] = [old, new].map(|rules| Proven::new(&drafted(rules)).unwrap());
        assert_differences(&old, &new, expected);
    }
}

#[test]
fn changes_of_tools() {
    let proven = |tools: &[(&str, serde_json::Value)]| {
        let tools = tools.iter().map(|(name, it)| json!({"name": name, "inputSchema": {"properties": it}}));
        let rules = "Any agent may call any tool. No agent may call run when size is over 3.";
        Proven::new(&cedargate::draft(rules, &Catalog::from_value(json!(tools.collect::<Vec<_>>())).unwrap()).unwrap())
            .unwrap()
    };
    let run = ("run", json!({"size": {"type": "integer"}}));
    let old = proven(std::slice::from_ref(&run));
    if common::has_solver() {
        assert_differences(&old, &proven(&[run, ("drop", json!({}))]), &[("wider local.drop", "`unknown_tool`")]);
        let forced = ("run", json!({"size": {"type": "integer"}, "force": {"type": "boolean"}}));
        assert_differences(&old, &proven(&[forced]), &[("wider local.run", r#""force":true"#)]);
        let retyped = proven(&[("run", json!({"size": {"type": "integer", "default": 9}}))]);
        assert_differences(&old, &retyped, &[("maybe wider", "changed at `size`"), ("maybe narrower", "")]);
    }
}

#[test]
fn fields_that_go_stale() {
    if !common::has_solver() {
        return;
    }
    for test in ["amount is at most the due FIELD", "the state FIELD is \"open\""] {
        let [fresh, last] = ["returned", "as last returned"].map(|words| {
            let test = test.replace("FIELD", &format!("{words} by look with the same key"));
            Proven::new(&drafted(&format!("Any agent may call look. Any agent may call pay when {test}."))).unwrap()
        });
        assert_differences(&fresh, &last, &[("wider local.pay", "3. ")]);
    }
}

#[test]
fn an_annotation_that_changes_is_not_taken_for_no_change() {
    if !common::has_solver() {
        return;
    }
    let [old, new] = [false, true].map(|hint| {
        let schema = json!({"properties": {"key": {"type": "string"}}});
        let tool = |name, hint| json!({"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": hint}});
        let catalog = Catalog::from_value(json!([tool("look", true), tool("pay", hint)])).unwrap();
        let rules = "Any agent may call look. Any agent may call pay when the due returned by look with the same key is over 0.";
        Proven::new(&cedargate::draft(rules, &catalog).unwrap()).unwrap()
    });
    assert_differences(
        &old,
        &new,
        &[("maybe wider local.pay", "only reads"), ("maybe narrower local.pay", "only reads")],
    );
}
