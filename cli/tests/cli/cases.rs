//! `cedargate test`

use crate::harness::{REFUNDS, Scratch, entries};

const CALL: &str = r#""call": "refund", "args": {"invoice_id": "i1", "amount": 500, "currency": "USD"}"#;

/// One case, with more keys on the case and on its one call.
fn case(on_case: &str, on_step: &str) -> String {
    format!(
        r#"[{{"name": "a bound", "as": {{"id": "a", "roles": ["support"]}}, {on_case} "steps": [{{{CALL}{on_step}}}]}}]"#
    )
}

#[test]
fn a_step_passes_only_with_its_code_and_rules() {
    let scratch = Scratch::with_draft(REFUNDS);
    scratch.test(case("", r#", "expect": "permitted""#)).exits(0).says("1 case, 1 step: 1 passed, 0 failed");
    scratch.test(format!("\u{feff}{}\r\n", case("", r#", "expect": "permitted", "rules": ["small"]"#))).exits(0);
    scratch.test(case("", r#", "expect": "no_grant", "as": {"id": "b"}"#)).exits(0);
    scratch
        .test(case("", r#", "expect": "forbidden""#))
        .exits(1)
        .says("FAILED  a bound")
        .says("step 1: refund")
        .says("expected forbidden")
        .says("got      permitted [small]");
    scratch.test(case("", r#", "expect": "permitted", "rules": []"#)).exits(1).says("expected permitted []");
}

#[test]
fn numbers_in_cases_stay_exact() {
    let cases = case("", r#", "expect": "needs_approval""#).replace("500", "500.0000000000000000001");
    Scratch::with_draft(REFUNDS).test(cases).exits(0);
}

#[test]
fn a_verdict_is_met_only_by_a_valid_call() {
    let scratch = Scratch::with_draft(REFUNDS);
    scratch.test(case("", r#", "expect": "allow""#)).exits(0);
    scratch.test(case("", r#", "expect": "ask""#)).exits(1).says("expected ask");
    scratch.test(case("", r#", "expect": "deny", "as": {"id": "guest"}"#)).exits(0);
    scratch.test(case("", r#", "expect": "deny""#).replace("refund", "refnud")).exits(1).says("unknown_tool");
}

#[test]
fn the_clock_starts_on_a_monday_and_takes_iso_times() {
    let scratch = Scratch::with_draft("Any agent may call refund. Calls to refund are limited to 1 per hour.");
    let steps = [("0", "allow"), (r#""2027-01-04T11:59:00+01:00""#, "deny"), (r#""2027-01-04T11:01:00Z""#, "allow")];
    let steps = steps.map(|(at, expect)| format!(r#"{{{CALL}, "at": {at}, "expect": "{expect}"}}"#)).join(",");
    scratch.test(format!(r#"[{{"as": {{"id": "a"}}, "steps": [{steps}]}}]"#)).exits(0);
}

#[test]
fn a_failure_hides_no_later_case() {
    let scratch = Scratch::with_draft(REFUNDS);
    scratch.write("wrong.json", case("", r#", "expect": "no_grant""#));
    scratch.write("right.json", case("", r#", "expect": "permitted""#));
    scratch.run(&["test", "draft", "wrong.json", "right.json"]).exits(1).says("1 passed, 1 failed");
}

#[test]
fn what_would_test_nothing_is_an_error() {
    let scratch = Scratch::with_draft(REFUNDS);
    let expect = r#", "expect": "permitted""#;
    for (cases, cause) in [
        (String::new(), "not JSON"),
        ("[]".to_owned(), "one or more cases"),
        ("{}".to_owned(), "one or more cases"),
        (r#"[{"as": {"id": "a"}, "steps": []}]"#.to_owned(), "case 1 has no steps"),
        (r#"[{"as": {"id": "a"}}]"#.to_owned(), "missing field `steps`"),
        (format!(r#"[{{"steps": [{{{CALL}{expect}}}]}}]"#), "does not say who calls"),
        (case("", ""), "step 1 of case 1 has `call` and no `expect`"),
        (case("", r#", "expect": "allowed""#), "`permitted`"),
        (case("", &format!(r#"{expect}, "at": "2027-01-09T10:00:00""#)), "a time with its offset"),
        (case("", &format!(r#", "expect": "forbidden"{expect}"#)), "duplicate field `expect`"),
        (case("", &format!(r#"{expect}, "rule": ["large"]"#)), "unknown field `rule`"),
        (case("", &format!(r#"{expect}, "as": {{"id": "a", "role": "support"}}"#)), "unknown field `role`"),
        (case(r#""step": [],"#, expect), "unknown field `step`"),
        (case(r#""rules": ["Any agent may call refund."],"#, expect), "case 1 has `rules`"),
        (case(r#""catalog": "support","#, expect), "case 1 has `catalog`"),
        (case(r#""refused": {"mentions": "x"},"#, expect), "case 1 has `refused`"),
        (case("", &format!(r#"{expect}, "failed": true"#)), "has `failed` and no `result`"),
        (case("", &format!(r#"{expect}, "content_lacks": "x""#)), "has `content_lacks` and no single `result`"),
        (case("", &format!(r#"{expect}, "then": "deny""#)), "`approve`"),
        (case("", &format!(r#"{expect}, "checks": {{"open": true}}"#)), "no rule calls for the check `open`"),
        (r#"[{"as": {"id": "a"}, "steps": [{"expect": "permitted"}]}]"#.to_owned(), "has `expect` and no `call`"),
        (r#"[{"as": {"id": "a"}, "steps": [{"prompt": "hello"}]}]"#.to_owned(), "case 1 expects nothing"),
        (r#"[{"as": {"id": "a"}, "steps": [{}]}]"#.to_owned(), "step 1 of case 1 does nothing"),
    ] {
        assert_eq!(scratch.test(cases).exits(1).complains(cause).out, "");
    }
}

#[test]
fn the_examples_pass_their_cases() {
    let examples: Vec<_> = entries("examples").into_iter().filter(|path| path.join("cases.json").exists()).collect();
    assert!(examples.len() >= 2);
    for example in examples {
        let scratch = Scratch::new();
        let file = |name| std::fs::read(example.join(name)).unwrap();
        scratch.write("catalog.json", file("catalog.json"));
        scratch.draft(file("rules.txt"), &["catalog.json"]).exits(0);
        scratch.run(&["prove", "draft", "--deny-warnings"]).exits(0);
        scratch.test(file("cases.json")).exits(0);
    }
}
