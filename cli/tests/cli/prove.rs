//! `cedargate prove`

use crate::harness::{REFUNDS, Scratch, support};

#[test]
fn a_fresh_draft_passes_every_stage() {
    let scratch = Scratch::with_draft(REFUNDS);
    scratch.run(&["prove", "draft", "--deny-warnings"]).exits(0).says("ok      table").says("Accepted");
    let proof = scratch.run(&["prove", "draft", "--json"]).exits(0).json();
    assert_eq!(proof["accepted"], true);
    let stages = proof["stages"].as_array().unwrap();
    let passed: Vec<_> =
        stages.iter().filter(|stage| stage["status"] == "passed").map(|stage| &stage["name"]).collect();
    assert_eq!(passed[..6], ["intent", "link", "validate", "ids", "table", "gate"]);
}

#[test]
fn an_edited_policy_is_rejected_by_every_command() {
    let scratch = Scratch::with_draft(REFUNDS);
    let policies = scratch.read("draft/policies.cedar");
    scratch.write("draft/policies.cedar", policies.replace("decimal(\"500.0\")", "decimal(\"900.0\")"));
    assert_ne!(scratch.read("draft/policies.cedar"), policies);

    scratch.run(&["prove", "draft"]).exits(1).says("FAILED  table").says("Rejected").complains("[small]");
    let proof = scratch.run(&["prove", "draft", "--json"]).exits(1).json();
    assert_eq!((&proof["accepted"], &proof["errors"][0]["rules"][0]), (&false.into(), &"small".into()));
    let gated = scratch.gate("--role support --tool refund", r#"{"invoice_id": "i", "amount": 1, "currency": "USD"}"#);
    assert_eq!(gated.exits(1).out, "");
    scratch.test(r#"[{"as": {"id": "a"}, "steps": [{"call": "x", "expect": "unknown_tool"}]}]"#).exits(1);
}

#[test]
fn warnings_reject_only_on_request() {
    let scratch = Scratch::new();
    let rules = "Any agent may call send_email when every to is an address at example.com.";
    scratch.draft(rules, &[&support()]).exits(0).says("1 warning").complains("no rule reads `cc`");
    scratch.run(&["prove", "draft"]).exits(0).says("Accepted, with 1 warning").complains("no rule reads `cc`");
    scratch.run(&["prove", "draft", "--deny-warnings"]).exits(1).says("Rejected");
    let proof = scratch.run(&["prove", "draft", "--deny-warnings", "--json"]).exits(1).json();
    assert_eq!((&proof["accepted"], &proof["findings"][0]["line"]), (&false.into(), &1.into()));
}

#[test]
fn a_folder_that_is_no_draft_is_rejected_in_json_too() {
    let scratch = Scratch::new();
    scratch.run(&["prove", "."]).exits(1).complains("is no draft");
    let proof = scratch.run(&["prove", ".", "--json"]).exits(1).json();
    assert_eq!(proof["accepted"], false);
    assert!(proof["errors"][0]["message"].as_str().unwrap().contains("is no draft"));
}
