//! `cedargate gate`

use serde_json::json;

use crate::harness::{REFUNDS, Scratch};

fn refund(amount: &str) -> String {
    format!(r#"{{"invoice_id": "i1", "amount": {amount}, "currency": "USD"}}"#)
}

#[test]
fn the_exit_code_is_the_verdict() {
    let scratch = Scratch::with_draft(REFUNDS);
    let flags = "--role sales --role support --tool refund";
    scratch.gate(flags, &refund("500")).exits(0).says("allow billing.refund (permitted)").says("small");
    scratch.gate(flags, &refund("500.0000000000000000001")).exits(3).says("ask billing.refund").says("large");
    scratch.gate(flags, &refund("1001")).exits(2).says("(no_grant)").says("1001");
    scratch.gate(flags, &refund("5001")).exits(2).says("(forbidden)").says("ceiling");
    scratch.gate("--tool refund", &refund("1")).exits(2).says("(no_grant)");
}

#[test]
fn json_holds_the_whole_decision() {
    let ran = Scratch::with_draft(REFUNDS).gate("--role support --tool refund --json", &refund("600"));
    let decision = ran.exits(3).json();
    for (key, value) in [
        ("verdict", json!("ask")),
        ("allowed", json!(false)),
        ("code", json!("needs_approval")),
        ("rules", json!(["large"])),
        ("tool", json!("billing.refund")),
        ("args", json!({"invoice_id": "i1", "amount": 600, "currency": "USD"})),
    ] {
        assert_eq!(decision[key], value);
    }
}

#[test]
fn bad_arguments_are_a_deny() {
    let scratch = Scratch::with_draft(REFUNDS);
    let repeated = refund(r#"1, "amount": 9000"#);
    for args in ["", "{", "[]", "-5", "--help", &refund("\"5\""), &refund("NaN"), &repeated, &"[".repeat(10_000)] {
        scratch.gate("--role support --tool refund", args).exits(2).says("(invalid_arguments)");
    }
}

#[test]
fn a_value_that_looks_like_the_help_flag_is_no_allow() {
    let scratch = Scratch::with_draft(REFUNDS);
    for flags in [
        "--tool --help",
        "--tool -h",
        "--server --help --tool refund",
        "--role --help --tool refund",
        "--task --help --tool refund",
    ] {
        scratch.gate(flags, &refund("1")).exits(2);
    }
    scratch.gate("--attr --help --tool refund", &refund("1")).exits(1);
    scratch.run(&["gate", "draft", "--agent", "--help", "--tool", "refund", "--args", &refund("1")]).exits(2);
}

#[test]
fn the_task_and_attributes_reach_the_rules() {
    let scratch = Scratch::with_draft(
        "Any agent may call lookup_customer when customer_id is the agent's customer.
         Task billing is limited to refund.",
    );
    let args = r#"{"customer_id": "c=1"}"#;
    scratch.gate("--attr customer=c=1 --attr other= --tool lookup_customer", args).exits(0);
    scratch.gate("--attr customer=c=2 --tool lookup_customer", args).exits(2);
    scratch.gate("--attr customer=c=1 --task billing --tool lookup_customer", args).exits(2).says("forbidden");
    scratch.gate("--attr customer --tool lookup_customer", args).exits(1).complains("NAME=VALUE");
    scratch.gate("--attr customer=x --attr customer=c=1 --tool lookup_customer", args).exits(1).complains("twice");
}

#[test]
fn a_call_on_one_server_is_never_judged_as_that_of_another() {
    let scratch = Scratch::new();
    scratch.write("tools.json", r#"[{"name": "bank.pay"}]"#);
    scratch.draft("Any agent may call any tool.", &["tools.json"]).exits(0);
    scratch.gate("--server local --tool bank.pay", "{}").exits(0);
    scratch.gate("--server bank --tool pay", "{}").exits(1).complains("a tool of server `local`");
    scratch.gate("--server shop --tool pay", "{}").exits(2).says("unknown_tool");
}

#[test]
fn approvers_add_up_over_runs_that_share_a_store() {
    let scratch = Scratch::with_draft("Any agent may call refund with approval from 2 people with role finance.");
    let by = |id: &str| format!(r#"--by {{"id":"{id}","roles":["finance"]}}"#);
    let run = |flags: &str| scratch.gate(&format!("--tool refund --store sqlite:db --session s {flags}"), &refund("5"));
    run("--role any").exits(3).says("It awaits 2 people with role `finance`");
    run("--by fe").exits(3).complains("`fe` has no role");
    let decision = run(&format!("--json {}", by("fe"))).exits(3).json();
    assert_eq!(decision["awaits"], json!([[{"people": 1, "roles": ["finance"]}]]));
    assert_eq!(decision["approved_by"], json!([{"id": "fe", "roles": ["finance"]}]));
    run(&by("gus")).exits(0);
    run(&by("gus")).exits(3);
    scratch.gate(&format!("--tool refund {} {}", by("fe"), by("gus")), &refund("5")).exits(0);
    run(r#"--by {"id":"fe","role":"finance"}"#).exits(1).complains("unknown field `role`");
}
