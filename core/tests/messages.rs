//! What people read: errors, warnings, suggestions and reasons.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod common;

use cedargate::{Catalog, Gate, Options, Principal, draft};
use serde_json::json;

fn both_catalogs() -> Catalog {
    let mut catalog = common::support();
    catalog.add_file(None, common::root().join("tests/catalogs/workshop.json")).unwrap();
    catalog
}

fn findings(rules: &str) -> Vec<String> {
    let gate = Gate::from_rules(rules, &both_catalogs(), Options::default().store("memory"))
        .unwrap_or_else(|error| panic!("{error}"));
    gate.findings()
        .iter()
        .map(|finding| format!("{} / {}", finding.message, finding.help.as_deref().unwrap_or("")))
        .collect()
}

#[test]
fn a_denial_says_what_to_send_in_the_place_of_a_line_or_a_url() {
    for (condition, tool, args, advice) in [
        (
            r#"shell unless command runs "rm""#,
            "shell",
            r#"{"command": "rm a"}"#,
            "Give `command` as text that does not run 'rm'.",
        ),
        (
            r#"shell when command runs only "ls""#,
            "shell",
            r#"{"command": "ls; pwd"}"#,
            "Give `command` as text that runs only 'ls'",
        ),
        (
            "fetch_url unless url is a URL at localhost",
            "fetch_url",
            r#"{"url": "http://127.0.0.1"}"#,
            "the URL of another machine",
        ),
        (
            r#"fetch_url unless url ends with ".exe""#,
            "fetch_url",
            r#"{"url": "https://example.com/a.exe?b"}"#,
            "however it is written",
        ),
    ] {
        let rules = format!("Any agent may call {condition}.");
        let gate = Gate::from_rules(&rules, &common::support(), Options::default()).unwrap();
        let session = gate.session("s", Principal::new("a"));
        let reason = session.check(tool, cedargate::Value::from_json(args).unwrap()).reason;
        assert!(reason.contains(advice), "{reason}");
    }
}

#[test]
fn an_error_shows_the_sentence_the_words_and_the_fix() {
    let rules = "# Límites\r\nNingún agente puede llamar a refund\r\n  cuando «amout» es 5.";
    let error = draft(rules, &common::support()).unwrap_err();
    let expected = "\
error: `billing.refund` has no argument `amout`
  |
2 | Ningún agente puede llamar a refund
3 |   cuando «amout» es 5.
  |          ^^^^^^^
  |
  = help: did you mean `amount`?";
    assert_eq!(error.to_string(), expected);
    assert_eq!((error.diagnostics()[0].line, error.diagnostics()[0].column), (Some(3), Some(10)));
}

#[test]
fn all_errors_come_together_and_none_follows_from_another() {
    let rules = "No agent may call any tool in group g.
        [money] Group g is refnud.
        Los resultados de lookup llevan la etiqueta pii
        No agent may call shell when the session is labelled pii.
        Be careful.
        No agent may call any tool in group h.";
    let error = draft(rules, &common::support()).unwrap_err();
    let lines: Vec<_> = error.diagnostics().iter().map(|diagnostic| diagnostic.line.unwrap()).collect();
    assert_eq!(lines, [2, 3, 5, 6], "{error}");
}

#[test]
fn a_circle_of_groups_is_one_error() {
    let rules =
        "No agent may call any tool in group a. Group a is any tool in group b. Group b is any tool in group a.";
    let error = draft(rules, &common::support()).unwrap_err();
    let messages: Vec<_> = error.diagnostics().iter().map(|diagnostic| &diagnostic.message).collect();
    assert_eq!(messages, ["the group `a` is defined in terms of itself"]);
}

#[test]
fn a_slip_is_not_blamed_on_the_words_around_it() {
    for (rules, says) in [
        ("No agent may call refund when note is the owner.", "`the agent's NAME`"),
        ("No agent may call refund when note does not shine.", "expected a test, found `shine`"),
        ("No agent may call refund when amount seems high.", "`is at most`"),
        ("No agent may call refund when amout seems high.", "did you mean `amount`"),
        ("No agent may call refund when task is \"a\".", "`the agent's task`"),
        ("Any agent may call refund nor shell.", "only after a negative"),
        ("Ningún agente puede llamar a.", "expected a tool"),
    ] {
        let error = draft(rules, &common::support()).unwrap_err().to_string();
        assert!(error.contains(says), "{error}");
    }
}

#[test]
fn a_file_without_sentences_is_refused() {
    for rules in ["", "\u{feff}\r\n# nothing yet\n"] {
        assert!(draft(rules, &common::support()).unwrap_err().to_string().contains("no sentence"));
    }
}

#[test]
fn a_rule_that_no_valid_call_meets_gets_a_warning() {
    let found = findings("Any agent may call any tool. No agent may call shell when command is missing.");
    assert!(found.len() == 1 && found[0].contains("no valid call"), "{found:#?}");
}

#[test]
fn a_reason_lets_a_model_correct_itself_and_tells_no_attribute() {
    let gate = common::gate(
        "Any agent may call refund when amount is at most 500 and currency is USD.
         Any agent may call send_email only when every to is an address at example.com.
         Agents with role ops may call shell.
         Any agent may call lookup_customer when customer_id is the agent's customer.",
    );
    let session = gate.session("main", Principal::new("a").with_attribute("customer", "c-secret"));
    for (tool, args, says) in [
        (
            "refund",
            json!({"invoice_id": "i", "amount": 900, "currency": "EUR"}),
            "Here amount is 900, and currency is \"EUR\". Give `amount` as a value that is at most 500. Give `currency`",
        ),
        (
            "refund",
            json!({"invoice_id": "i", "amount": 9, "currency": "GBP"}),
            "one of \"USD\", \"EUR\", \"MXN\", not \"GBP\"",
        ),
        (
            "send_email",
            json!({"to": ["a@example.com", "b@example.net"], "body": ""}),
            "an item of to is \"b@example.net\"",
        ),
        ("send_email", json!({"to": ["a@example.com, b@example.com"], "body": ""}), "not exactly one plain address"),
        ("shell", json!({"command": "ls"}), "the role `ops`"),
        ("lookup_customer", json!({"customer_id": "c2"}), "customer_id is \"c2\""),
    ] {
        let reason = session.check(tool, args).reason;
        assert!(reason.contains(says) && !reason.contains("c-secret"), "{reason}");
    }
    let long = session.check("lookup_customer", json!({"customer_id": "x".repeat(100_000)})).reason;
    assert!(long.len() < 400, "{long}");
}

#[test]
fn a_denial_advises_on_the_unless_and_not_on_a_way_around_the_when() {
    let gate = common::gate(
        "Any agent may call any tool. No agent may call refund when currency is EUR unless amount is at most 5.",
    );
    let session = gate.session("main", Principal::new("a"));
    let reason = session.check("refund", json!({"invoice_id": "i", "amount": 9, "currency": "EUR"})).reason;
    let expected = "Here currency is \"EUR\", and amount is 9. Give `amount` as a value that is at most 5. Prohibited";
    assert!(reason.starts_with(expected), "{reason}");
}

#[test]
fn a_denial_leads_with_its_cause_and_says_what_to_send() {
    let reason = |rule: &str, tool: &str, args: serde_json::Value| {
        let gate = common::gate(&format!("Any agent may call any tool. {rule}"));
        let agent = Principal::new("a").with_role("Intern").with_attribute("home_service", "db");
        gate.session("main", agent).check(tool, args).reason
    };
    let production = "No agent may call deploy when environment is \"production\".";
    let deploy = |environment: Option<&str>| json!({"service": "DB", "environment": environment});
    let refund = |amount: i64| json!({"invoice_id": "i", "amount": amount, "currency": "USD"});
    let negative = "Here amount is -5, and the rule cannot judge a negative number. Give `amount` as zero or more.";
    for (rule, tool, args, lead) in [
        (production, "deploy", deploy(None), "Here environment is missing. Give `environment`."),
        (
            production,
            "deploy",
            deploy(Some("Production")),
            "Here environment is \"Production\", which is a near match. \
             Give `environment` as a value that is not 'production', however it is spelt.",
        ),
        (
            "Any agent may call deploy only when environment is \"staging\".",
            "deploy",
            deploy(Some("Staging")),
            "Here environment is \"Staging\", which is a near match. \
             Give `environment` as a value that is 'staging', spelt exactly so.",
        ),
        (
            "Any agent may call deploy only when service is the agent's home_service.",
            "deploy",
            deploy(None),
            "Here service is \"DB\". Give `service` as a value that is the agent's home_service.",
        ),
        ("No agent may call refund when amount is over 9.", "refund", refund(-5), negative),
        ("The total of amount in calls to refund is limited to 9 per session.", "refund", refund(-5), negative),
        (
            "No agent may call refund when amount is over 9.",
            "refund",
            refund(10),
            "Here amount is 10. Give `amount` as a value that is not over 9.",
        ),
        (
            "No agent may call refund unless get_invoice was called with the same invoice_id.",
            "refund",
            refund(1),
            "Here billing.get_invoice with the same invoice_id was not called. \
             First call billing.get_invoice with the same invoice_id.",
        ),
        (
            "The total of amount in calls to refund is limited to 9 per session.",
            "refund",
            refund(10),
            "Here the total of amount in calls to billing.refund per session would be 10. Give `amount` as at most 9.",
        ),
        (
            "Agents with role intern may not call refund.",
            "refund",
            refund(1),
            "Here the agent's role is a near match of the rule's.",
        ),
    ] {
        assert_eq!(reason(rule, tool, args), format!("{lead} Prohibited by rule-2: {rule}"));
    }
}

#[test]
fn a_restriction_in_a_heading_alone_is_refused() {
    let drafted = |rest: &str| draft(&format!("Any agent may call any tool.\n{rest}"), &common::support());
    for rest in
        ["## Never call refund", "### Refunds need approval\n## Mail\nNever call shell.", "## Nunca llames a shell"]
    {
        let error = drafted(rest).unwrap_err().to_string();
        assert!(error.contains("this heading reads as a rule"), "{error}");
    }
    for rest in ["## No refunds\n### Ever\nNever call refund.", "# Never call refund", "## Refunds", "## ", "## ..."] {
        drafted(rest).unwrap();
    }
}

#[test]
fn a_grant_under_a_heading_that_seems_to_limit_it_is_refused() {
    let error = draft("## Admins only\n- You can issue refunds", &common::support()).unwrap_err().to_string();
    assert!(error.contains("does not limit this grant"), "{error}");
    draft("## Billing\n- You can issue refunds", &common::support()).unwrap();
}

#[test]
fn a_name_with_no_sentence_after_it_is_refused() {
    for rules in ["[last]", "Any agent may call refund.\n[last] "] {
        assert!(draft(rules, &common::support()).unwrap_err().to_string().contains("expected a sentence"));
    }
}
