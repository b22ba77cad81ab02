//! `draft --prose`, against local servers that answer as each provider documents.

use std::time::Duration;

use serde_json::{Value, json};

use crate::endpoint::{Endpoint, completion, response};
use crate::harness::{Ran, Scratch, support};

const KEY: &str = "key-0123456789";
const RULE: &str = "No agent may call deploy.";
const GEMINI: [&str; 2] = ["--provider", "gemini"];
const NOW: &str = "Retry-After: 0\r\n";

fn run_in(scratch: &Scratch, endpoint: &Endpoint, flags: &[&str], key: &str) -> Ran {
    let (catalog, url) = (support(), format!("{}/v1/", endpoint.url));
    let args = ["draft", "--prose", "handbook.md", "--catalog", &catalog, "--model", "small", "--url", &url];
    let mut command = scratch.command(&[&args, flags].concat());
    if flags.contains(&"gemini") {
        command.args(["--key-env", "GEMINI_API_KEY"]);
    }
    command.env("OPENAI_BASE_URL", &url).env("OPENAI_API_KEY", key).env("GEMINI_API_KEY", key);
    let ran: Ran = command.output().unwrap().into();
    assert!(!ran.out.contains(KEY) && !ran.err.contains(KEY), "{ran:?}");
    ran
}

fn handbook() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("handbook.md", "Any agent may call any tool.\n\nNever be hasty.\n");
    scratch
}

fn run(responses: &[String], flags: &[&str]) -> (Ran, Endpoint) {
    let endpoint = Endpoint::scripted(responses);
    (run_in(&handbook(), &endpoint, flags, KEY), endpoint)
}

fn candidate(parts: Value, finish: &str) -> String {
    response(200, "", json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish}]}))
}

fn openai_error(status: u16, headers: &str, code: &str, message: &str) -> String {
    response(status, headers, json!({"error": {"message": message, "type": code, "param": null, "code": code}}))
}

fn gemini_error(code: u16, status: &str, detail: Value) -> String {
    response(code, "", json!({"error": {"code": code, "message": "No.", "status": status, "details": [detail]}}))
}

fn retry_in(delay: &str) -> String {
    let detail = json!({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay});
    gemini_error(429, "RESOURCE_EXHAUSTED", detail)
}

#[test]
fn chat_completions_repair_a_rule_into_a_file_that_is_drafted_in_another_step() {
    let scratch = handbook();
    let endpoint = Endpoint::scripted(&[completion("No agent may call deplyo.", "stop"), completion(RULE, "stop")]);
    run_in(&scratch, &endpoint, &["--out", "new.txt"], KEY).exits(0).complains("2 passages: 1 translated, 1 kept");
    let requests = endpoint.requests();
    assert_eq!((requests.len(), &*requests[0].target), (2, "POST /v1/chat/completions"));
    assert_eq!(requests[0].headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(requests[0].headers["content-type"], "application/json");
    assert_eq!(
        (&requests[0].body["model"], &requests[0].body["messages"][0]["role"]),
        (&json!("small"), &json!("user"))
    );
    assert!(requests[1].body["messages"][0]["content"].as_str().unwrap().contains("did you mean `deploy`?"));

    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 2, "only the rules are written");
    scratch.draft(scratch.read("new.txt"), &[&support()]).exits(0);
    scratch.gate("--tool deploy", r#"{"service": "web"}"#).exits(2).says("No agent may call deploy");
}

#[test]
fn gemini_is_asked_with_its_key_in_a_header_and_its_thoughts_are_left_out() {
    let parts = json!([{"text": "Hm.", "thought": true}, {"text": "No agent may "}, {"text": "call deploy."}]);
    let (ran, endpoint) = run(&[candidate(parts, "STOP")], &GEMINI);
    ran.exits(0).says(&format!("# line 3: Never be hasty.\n{RULE}\n"));
    let request = &endpoint.requests()[0];
    assert_eq!((&*request.target, &*request.headers["x-goog-api-key"]), ("POST /v1/models/small:generateContent", KEY));
    assert!(request.body["contents"][0]["parts"][0]["text"].as_str().unwrap().ends_with("\"Never be hasty.\"\n"));
}

#[test]
fn a_rate_limit_is_waited_out_for_as_long_as_the_server_asks() {
    let limited = openai_error(429, "Retry-After: 2\r\n", "rate_limit_exceeded", "Slow down.");
    let answer = candidate(json!([{"text": RULE}]), "STOP");
    for (responses, flags) in [([limited, completion(RULE, "stop")], &[][..]), ([retry_in("1.9s"), answer], &GEMINI)] {
        let (ran, endpoint) = run(&responses, flags);
        ran.exits(0).says(RULE);
        let requests = endpoint.requests();
        assert!(requests[1].at - requests[0].at >= Duration::from_millis(1_900));
    }
}

#[test]
fn retries_are_bounded() {
    for (response, cause) in [
        (
            openai_error(429, NOW, "rate_limit_exceeded", "Slow down."),
            "the rate limit was reached (HTTP 429: Slow down.)",
        ),
        (response(409, NOW, ""), "(HTTP 409)"),
        (response(520, NOW, ""), "(HTTP 520)"),
        (response(503, NOW, "<html>"), "the model's server failed (HTTP 503)"),
        (response(200, NOW, json!({"error": {"code": 502, "message": "Upstream."}})), "(HTTP 502: Upstream.)"),
    ] {
        let (ran, endpoint) = run(&[response], &["--retries", "2"]);
        ran.exits(1).complains(&format!("{cause}; gave up after 3 attempts"));
        assert_eq!(endpoint.requests().len(), 3);
    }
    run(&[String::new()], &["--timeout", "1", "--retries", "0"]).0.exits(1).complains("did not answer in 1s");
    let broken = completion(RULE, "stop").replace("chat.completion", "");
    run(&[broken, completion(RULE, "stop")], &[]).0.exits(0).says(RULE);
}

#[test]
fn a_refusal_gets_a_plain_message_and_no_retry_and_writes_nothing() {
    let bad_key = json!({"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"});
    let daily = json!({"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]});
    let dated = "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT\r\n";
    for (response, provider, cause) in [
        (response(402, "", json!({"error": {"message": "Top up."}})), "openai", "no credit left (HTTP 402: Top up.)"),
        (openai_error(429, "", "insufficient_quota", "Check your plan."), "openai", "no credit left"),
        (
            openai_error(401, "", "invalid_api_key", &format!("Bad: {KEY}")),
            "openai",
            "key was refused (HTTP 401: Bad: [key])",
        ),
        (openai_error(404, "", "model_not_found", "None."), "openai", "no such model"),
        (response(429, dated, ""), "openai", "it asks for a wait of"),
        (response(307, "Location: /elsewhere\r\n", ""), "openai", "the address redirects"),
        (response(200, "", "<html>"), "openai", "not one of chat completions"),
        (response(200, "", "x".repeat(5 << 20)), "openai", "over 4 MB"),
        (gemini_error(400, "INVALID_ARGUMENT", bad_key), "gemini", "the key was refused"),
        (gemini_error(403, "PERMISSION_DENIED", json!({})), "gemini", "may not use this model"),
        (gemini_error(429, "RESOURCE_EXHAUSTED", daily), "gemini", "the day's quota is spent"),
        (retry_in("3600s"), "gemini", "a wait of 3600 seconds"),
        (completion(RULE, "stop"), "gemini", "not one of the Gemini API"),
    ] {
        let (scratch, endpoint) = (handbook(), Endpoint::scripted(&[response]));
        run_in(&scratch, &endpoint, &["--provider", provider, "--out", "new.txt"], KEY).exits(1).complains(cause);
        assert!(endpoint.requests().len() == 1 && !scratch.path("new.txt").exists(), "{cause}");
    }
}

#[test]
fn an_answer_that_is_cut_short_or_blocked_is_not_used_and_its_passage_is_marked() {
    let refusal = json!({"choices": [{"message": {"content": null, "refusal": "Sorry."}, "finish_reason": "stop"}]});
    for (response, provider, cause) in [
        (completion(RULE, "length"), "openai", "the model did not finish its answer (length)"),
        (completion(RULE, "content_filter"), "openai", "the model did not finish"),
        (completion(&format!("CANNOT: you sent {KEY}"), "stop"), "openai", "the model says: you sent [key]"),
        (response(200, "", refusal), "openai", "the model refused: Sorry."),
        (candidate(json!([{"text": RULE}]), "MAX_TOKENS"), "gemini", "the model did not finish"),
        (response(200, "", json!({"promptFeedback": {"blockReason": "SAFETY"}})), "gemini", "the provider blocked"),
    ] {
        let (ran, _) = run(&[response], &["--provider", provider]);
        ran.exits(2).says(&format!("# NOT ENFORCED: {cause}")).complains("nothing enforces it");
        assert!(!ran.out.contains(RULE));
    }
}

#[test]
fn answers_before_a_failure_are_kept_and_the_rest_is_marked() {
    let (scratch, endpoint) = (handbook(), Endpoint::scripted(&[completion(RULE, "stop"), response(402, "", "")]));
    scratch.write("handbook.md", "Never be hasty. Never be rude.");
    run_in(&scratch, &endpoint, &["--out", "new.txt"], KEY).exits(1).complains("no credit left");
    let end = format!("{RULE}\n\n# line 1: Never be rude.\n# NOT ENFORCED: the model did not answer\n");
    assert!(scratch.read("new.txt").ends_with(&end));
}

#[test]
fn a_refused_passage_is_marked_and_the_others_are_translated() {
    let flagged = json!({"error": {"code": 403, "message": "No.", "metadata": {"flagged_input": "rude"}}});
    for refusal in [
        openai_error(400, "", "content_filter", "No."),
        openai_error(400, "", "invalid_prompt", "No."),
        openai_error(400, "", "context_length_exceeded", "No."),
        response(403, "", flagged),
        response(413, "", ""),
    ] {
        let endpoint = Endpoint::new(move |request| {
            let prompt = request.body["messages"][0]["content"].as_str().unwrap();
            if prompt.ends_with("rude.\"\n") { refusal.clone() } else { completion(RULE, "stop") }
        });
        let scratch = Scratch::new();
        scratch.write("handbook.md", "Never be rude.\n\nNever be hasty.\n");
        let ran = run_in(&scratch, &endpoint, &[], KEY);
        ran.exits(2).says("Never be rude.\n# NOT ENFORCED: the ").says(&format!("Never be hasty.\n{RULE}"));
    }
}

#[test]
fn an_endpoint_that_rejects_every_request_is_given_up_on_and_nothing_is_written() {
    let (scratch, endpoint) = (Scratch::new(), Endpoint::scripted(&[response(413, "", "")]));
    scratch.write("handbook.md", "Never be rude. Never be hasty. Never be late. Never be dull. Never be loud.");
    run_in(&scratch, &endpoint, &["--out", "new.txt"], KEY).exits(1).complains("HTTP 413");
    assert!(endpoint.requests().len() == 3 && !scratch.path("new.txt").exists());
}

#[test]
fn a_local_server_needs_no_key() {
    let endpoint = Endpoint::scripted(&[completion(RULE, "stop"), response(401, "", "")]);
    run_in(&handbook(), &endpoint, &[], "").exits(0);
    assert!(!endpoint.requests()[0].headers.contains_key("authorization"));
    run_in(&handbook(), &endpoint, &[], "").exits(1).complains("wants a key, and none is set");
}

#[test]
fn a_providers_key_goes_to_no_other_server_unless_it_is_named() {
    let (scratch, endpoint) = (handbook(), Endpoint::scripted(&[response(401, "", "")]));
    let (catalog, elsewhere) = (support(), format!("{}/elsewhere", endpoint.url));
    for command in [&["draft", "--prose", "handbook.md", "--catalog", &catalog][..], &["score", "--only", "en-"]] {
        for (flags, is_sent) in [(&[][..], false), (&GEMINI, false), (&["--key-env", "OPENAI_API_KEY"], true)] {
            let mut command =
                scratch.command(&[command, &["--model", "small", "--url", &endpoint.url], flags].concat());
            command.env("OPENAI_BASE_URL", &elsewhere).env("OPENAI_API_KEY", KEY).env("GEMINI_API_KEY", KEY);
            let ran = Ran::from(command.output().unwrap());
            let headers = endpoint.requests().pop().unwrap().headers;
            assert_eq!(headers.values().any(|value| value.contains(KEY)), is_sent, "{flags:?}");
            ran.exits(1).complains(if is_sent { "the key was refused" } else { "with `--key-env`" });
        }
    }
}

#[test]
fn providers_are_asked_not_to_store_requests_and_a_server_that_refuses_the_field_still_serves() {
    let stores =
        |endpoint: Endpoint| endpoint.requests().iter().map(|it| it.body["store"].as_bool()).collect::<Vec<_>>();
    assert_eq!(stores(run(&[completion(RULE, "stop")], &[]).1), [Some(false)]);
    assert_eq!(stores(run(&[candidate(json!([{"text": RULE}]), "STOP")], &GEMINI).1), [Some(false)]);
    for status in [400, 422] {
        let (scratch, strict) =
            (handbook(), move |has_store| if has_store { response(status, "", "") } else { completion(RULE, "stop") });
        let endpoint = Endpoint::new(move |request| strict(request.body.get("store").is_some()));
        scratch.write("handbook.md", "Never be hasty. Do not be rude.");
        run_in(&scratch, &endpoint, &["--retries", "0"], KEY).exits(0).says(RULE);
        assert_eq!(stores(endpoint), [Some(false), None, None]);
    }
    let (ran, endpoint) = run(&[openai_error(400, "", "context_length_exceeded", "Too long.")], &[]);
    ran.exits(1).complains("was refused (HTTP 400: Too long.)");
    assert_eq!(stores(endpoint), [Some(false), None]);
}

#[test]
fn mistakes_are_refused_before_any_request() {
    let (scratch, endpoint) = (handbook(), Endpoint::scripted(&[completion(RULE, "stop")]));
    for (flags, cause) in [
        (["--out", "handbook.md"], "does not exist yet"),
        (["--out", "absent/rules.txt"], "cannot write"),
        (["--key-env", KEY], "is not set"),
        (["--repairs", "11"], "the limit is 10 repairs"),
        (["--file", "rules.txt"], "cannot be used with"),
    ] {
        run_in(&scratch, &endpoint, &flags, KEY).exits(1).complains(cause);
    }
    run_in(&scratch, &endpoint, &[], "two\nlines").exits(1).complains("OPENAI_API_KEY holds");
    assert!(endpoint.requests().is_empty() && scratch.read("handbook.md").contains("Never be hasty."));
    let with_file = ["draft", "--file", "handbook.md", "--catalog", &support(), "--out", "d", "--model", "small"];
    scratch.run(&with_file).exits(1).complains("cannot be used with");
}

#[test]
fn with_no_model_markdown_gives_its_rules_and_narrative_gives_no_grant() {
    let scratch = Scratch::new();
    let prose = "# Agent rules\n\nCustomers can request refunds by phone. Our team can deploy twice a day.\n\n\
                 Managers can deploy.\n\n## Rules\n\n- **Never** refund more than 500.\n- You can use `get_invoice`.\n\
                 - You can refund. But only on Mondays, and with a smile.\n- Never be rude.\n";
    scratch.write("handbook.md", prose);
    let ran = scratch.run(&["draft", "--prose", "handbook.md", "--catalog", &support()]);
    ran.exits(2).says("Never be rude.\n# NOT ENFORCED: no model was asked").says("not addressed to the agent");
    let rules: Vec<_> = ran.out.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    assert_eq!(rules, ["No agent may call refund when amount is over 500.", "Any agent may call get_invoice."]);

    for limited in
        ["## Staging\n\nYou can deploy.", "- You can refund\n  - up to 100", "You can deploy.\n\nHowever, only ours."]
    {
        scratch.write("handbook.md", limited);
        let ran = scratch.run(&["draft", "--prose", "handbook.md", "--catalog", &support()]);
        assert!(!ran.out.contains("\nAny agent may"), "{}", ran.out);
    }

    scratch.write("handbook.md", "No deploys on Fridays. Times are in Europe/Madrid.");
    scratch
        .run(&["draft", "--prose", "handbook.md", "--catalog", &support()])
        .exits(0)
        .says("day is Friday in Europe/Madrid");

    scratch.write("handbook.md", "Never deploy.");
    let ran = scratch.run(&["draft", "--prose", "handbook.md", "--catalog", &support()]);
    ran.exits(0).says(RULE).complains("warning: no sentence grants a call");
}

#[test]
fn a_model_is_asked_only_for_what_is_not_read_and_cannot_grant_by_repeating_it() {
    let scratch = Scratch::new();
    scratch.write("handbook.md", "Never refund more than 500.\n\nManagers can deploy.\n");
    let endpoint = Endpoint::scripted(&[completion("Managers can deploy.", "stop")]);
    let ran = run_in(&scratch, &endpoint, &["--repairs", "0"], KEY);
    assert!(!ran.exits(2).out.contains("may call deploy"), "{}", ran.out);
    assert_eq!(endpoint.requests().len(), 1);
}
