//! What each command makes of a sentence on trial.

use serde_json::json;

use crate::harness::{Ran, Scratch, has_solver, support};

const ENFORCED: &str = "Any agent may call refund.\n";
const TRIED: &str = "Any agent may call refund.\n[cap] Trial: Never refund more than 100.\n";
const LARGE: &str = r#"{"invoice_id": "i1", "amount": 101, "currency": "USD"}"#;

fn run(scratch: &Scratch, line: &str) -> Ran {
    scratch.run(&line.split(' ').collect::<Vec<_>>())
}

#[test]
fn no_cedar_file_holds_a_rule_on_trial() {
    let [plain, tried] = [ENFORCED, TRIED].map(Scratch::with_draft);
    assert_eq!(plain.draft_files().len(), tried.draft_files().len());
    run(&plain, "export draft --to cedar --out out").exits(0);
    run(&tried, "export draft --to cedar --out out").exits(0).complains("on trial, and so left out: `cap`");
    for file in ["draft/policies.cedar", "draft/schema.fragment.cedarschema", "out/policies.cedar", "out/tests.json"] {
        assert_eq!(plain.read(file), tried.read(file), "{file}");
    }
    assert!(!plain.read("draft/draft.json").contains("trials"));
    assert!(
        tried.read("draft/draft.json").contains("Trial: No agent may call billing.refund when amount is over 100.")
    );
    run(&tried, "prove draft").exits(0).says("1 policy on trial passed these stages too");

    tried.write("draft/rules.txt", TRIED.replace("Trial: ", ""));
    run(&tried, "prove draft").exits(1);
}

#[test]
fn decisions_logs_replays_and_cases_name_it() {
    let scratch = Scratch::with_draft(TRIED);
    scratch.gate("--tool refund --log log --log-content", LARGE).exits(0).says("trial:  cap");
    assert_eq!(scratch.gate("--tool refund --json", LARGE).json()["trial"], json!(["cap"]));
    run(&scratch, "log log").exits(0).says("[trial: cap]");
    run(&scratch, "replay draft log")
        .exits(0)
        .says("On trial: cap would have stopped 1 call")
        .says("0 decided differently");

    let call = json!({"id": "1", "type": "function", "function": {"name": "refund", "arguments": LARGE}});
    scratch.write("saved.json", json!([{"role": "assistant", "tool_calls": [call]}]).to_string());
    run(&scratch, "replay draft --messages saved.json").exits(0).says("On trial: cap would have stopped 1 call");

    let step = format!(r#"{{"call": "refund", "args": {LARGE}, "expect": "allow", "trial": []}}"#);
    let cases = format!(r#"[{{"name": "large", "as": {{"id": "a"}}, "steps": [{step}]}}]"#);
    scratch.test(cases).exits(1).says("expected trial []").says("got      trial [cap]");
}

#[test]
fn explain_and_the_report_show_it_as_on_trial() {
    let scratch = Scratch::with_draft(TRIED);
    scratch.write("mine.txt", TRIED);
    let explained = scratch.run(&["explain", "--file", "mine.txt", "--catalog", &support(), "--write"]);
    explained.exits(0).says("reading  Trial: No agent may call refund").says("it is on trial, and stops no call");
    let rewritten =
        "# Trial: Never refund more than 100.\n[cap] Trial: No agent may call refund when amount is over 100.\n";
    assert_eq!(scratch.read("mine.txt"), format!("{ENFORCED}{rewritten}"));

    run(&scratch, "report draft --out page.html").exits(0);
    let page = scratch.read("page.html");
    let (enforced, tried) = page.split_once(r#"<section id="trial">"#).unwrap();
    assert!(!enforced.contains("Never refund") && tried.contains("Prohibition, on trial") && tried.contains("forbid"));
}

#[test]
fn no_guarantee_diff_or_warning_counts_it() {
    let scratch = Scratch::new();
    let rules = "Any agent may call send_email when every to is an address at example.com.
        Trial: No agent may call send_email unless every cc is an address at example.com.";
    scratch.draft(rules, &[&support()]).exits(0).complains("no rule reads `cc`");
    if !has_solver() {
        return;
    }
    let promised = Scratch::with_draft(&format!("{TRIED}Guarantee: No agent may call refund when amount is over 100."));
    run(&promised, "prove draft").exits(1).complains("guarantee");

    let [old, new] = [&TRIED.replace("Trial: ", ""), TRIED].map(Scratch::with_draft);
    let diff = old.run(&["diff", "draft", new.path("draft").to_str().unwrap()]);
    diff.exits(2).says("wider: billing.refund").says("on trial, and so not compared: cap");
}
