//! State and the host's checks, in `cedargate test` and `cedargate gate`.

use serde_json::{Value, json};

use crate::harness::{Ran, Scratch};

const RULES: &str = "\
    Any agent may call lookup_customer and get_invoice.
    Calls to get_invoice are limited to 1 per session.
    Results of lookup_customer are labelled pii.
    Replies are labelled answered.
    Any agent may call grant_credit when lookup_customer was called with the same customer_id.
    Any agent may call fetch_url when the call passes check open.";
const INVOICE: &str = r#"{"invoice_id": "i1"}"#;

fn test(scratch: &Scratch, steps: Value) -> Ran {
    scratch.test(json!([{"as": {"id": "a"}, "steps": steps}]).to_string())
}

fn lookup(key: &str, value: Value) -> Value {
    let (args, result) = (json!({"customer_id": "c"}), json!({"note": "say \"hi\""}));
    let mut step = json!({"call": "lookup_customer", "args": args, "expect": "permitted", "result": result});
    step[key] = value;
    step
}

#[test]
fn each_expectation_can_fail() {
    let scratch = Scratch::with_draft(RULES);
    for (key, right, wrong, report) in [
        ("labels", json!(["pii"]), json!([]), "got      the labels [pii]"),
        ("withheld", json!(false), json!(true), "expected withheld: true"),
        ("content_has", json!("\"hi\""), json!("bye"), "expected content with `bye`"),
        ("content_lacks", json!("bye"), json!("\"hi\""), "expected content without"),
        ("then", json!("release"), json!("approve"), "no ask with the id"),
    ] {
        test(&scratch, json!([lookup(key, right)])).exits(0);
        test(&scratch, json!([lookup(key, wrong)])).exits(1).says(report);
    }
    test(&scratch, json!([lookup("reply", json!("done")), {"labels": ["pii", "answered"]}])).exits(0);
}

#[test]
fn null_is_a_result() {
    let credit = json!({"call": "grant_credit", "args": {"customer_id": "c"}, "expect": "permitted"});
    test(&Scratch::with_draft(RULES), json!([lookup("result", Value::Null), credit])).exits(0);
}

#[test]
fn each_case_starts_empty() {
    let step = |code| json!({"call": "get_invoice", "args": {"invoice_id": "i1"}, "expect": code});
    let case = json!({"as": {"id": "a"}, "steps": [step("permitted"), step("forbidden")]});
    Scratch::with_draft(RULES).test(json!([case, case]).to_string()).exits(0).says("2 passed");
}

#[test]
fn a_step_answers_the_checks_of_its_own_call() {
    let scratch = Scratch::with_draft(RULES);
    let fetch = |checks, code| json!({"call": "fetch_url", "args": {"url": "u"}, "checks": checks, "expect": code});
    let open = fetch(json!({"open": true}), "permitted");
    let (shut, broken) = (fetch(json!({"open": false}), "no_grant"), fetch(json!({"open": null}), "no_grant"));
    test(&scratch, json!([open, shut, broken])).exits(0);
    test(&scratch, json!([open, fetch(json!({}), "no_grant")])).exits(1).says("no answer for the check `open`");
}

#[test]
fn a_flag_answers_a_check() {
    let scratch = Scratch::with_draft(RULES);
    let fetch = |flags: &str| scratch.gate(format!("--tool fetch_url {flags}").trim_end(), r#"{"url": "u"}"#);
    assert_eq!(fetch("--check open=true").exits(0).err, "");
    assert_eq!(fetch("--check open=false").exits(2).err, "");
    fetch("").exits(2).complains("`open` has no answer");
    fetch("--check opne=true").exits(1).complains("no rule calls for the check `opne`");
    fetch("--check open=yes").exits(1).complains("NAME=true");
    fetch("--check open=false --check open=true").exits(1).complains("twice");
}

#[test]
fn a_window_needs_a_store_to_be_named() {
    let scratch =
        Scratch::with_draft("Any agent may call lookup_customer. Calls to lookup_customer are limited to 1 per day.");
    let call = |flags: &str| {
        let line = format!(r#"gate draft --tool lookup_customer --args {{"customer_id":"c"}} {flags}"#);
        scratch.run(&line.split(' ').collect::<Vec<_>>())
    };
    call("--agent a").exits(1).complains("`--store`");
    call("--agent a --store memory").exits(0);
    call("--agent a --session s --store sqlite:state.db").exits(0);
    call("--agent b --session t --store sqlite:state.db").exits(2);
}

#[test]
fn only_a_store_carries_a_session_over() {
    let scratch = Scratch::with_draft(RULES);
    let invoice = |flags: &str| scratch.gate(&format!("--tool get_invoice {flags}"), INVOICE);
    for flags in ["--session s", "--session s", "--session s --store memory"] {
        invoice(flags).exits(0).complains("started with an empty session");
    }
    assert_eq!(invoice("--session s --store sqlite:state.db").exits(0).err, "");
    invoice("--session s --store sqlite:state.db").exits(2);
    invoice("--session t --store sqlite:state.db").exits(0);
    invoice("--session s --store sqlite:state.db --namespace other").exits(0);
    invoice("--store sqlite:state.db").exits(1).complains("--session");
    invoice("--session s --store state.db").exits(1).complains("sqlite:PATH");
    invoice("--log-content").exits(1).complains("--log");
}

#[test]
fn the_key_comes_from_the_environment() {
    let scratch = Scratch::with_draft(RULES);
    let line = "gate draft --agent a --tool lookup_customer --session s --store sqlite:state.db --args";
    let args: Vec<_> = line.split(' ').chain([r#"{"customer_id": "c"}"#]).collect();
    let with_key = |key| Ran::from(scratch.command(&args).env("CEDARGATE_KEY", key).output().unwrap());
    with_key("the first of two keys").exits(0);
    with_key("the first of two keys").exits(0);
    assert_ne!(with_key("the second of two keys").code, Some(0));
    with_key("short").exits(1).complains("at least 16 bytes");
    with_key("").exits(1).complains("CEDARGATE_KEY is set and empty");
}
