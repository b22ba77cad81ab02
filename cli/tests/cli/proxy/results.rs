//! Each way in which a server can give a tool's output.

use serde_json::{Value, json};

use super::ends::{Ends, refund, request, stateless, text, with};
use crate::harness::Scratch;

const REDACT: &str = "Any agent may call any tool. Results of refund are redacted where they match signature pii.";
const ADDRESS: &str = "ann@corp.example.com";

#[track_caller]
fn is_redacted(shown: &Value) {
    assert!(!shown.to_string().contains(ADDRESS) && shown.to_string().contains("[redacted: pii]"), "{shown}");
}

#[test]
fn a_redacted_result_fits_its_output_schema_or_is_withheld() {
    let result = with(text(ADDRESS), json!({"structuredContent": {"to": ADDRESS}}));
    for (field, fits) in [(json!({"type": "string"}), true), (json!({"type": "string", "format": "email"}), false)] {
        let scratch = Scratch::new();
        let mut ends = Ends::new(&scratch, REDACT, &[]);
        ends.tools[0]["outputSchema"] = json!({"type": "object", "properties": {"to": field}});
        let shown = ends.runs(refund(1), result.clone());
        if fits {
            is_redacted(&shown["structuredContent"]);
            is_redacted(&shown["content"]);
        } else {
            assert!(shown["isError"] == true && !shown.to_string().contains(ADDRESS), "{shown}");
        }
    }
}

#[test]
fn errors_and_odd_responses_are_screened_too() {
    let scratch = Scratch::new();
    let mut ends = Ends::new(&scratch, REDACT, &[]);
    for response in [
        json!({"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": "no", "data": ADDRESS}}),
        json!([{"jsonrpc": "2.0", "id": "1", "result": text(ADDRESS)}]),
        json!({"jsonrpc": "2.0", "id": 1, "result": with(text(ADDRESS), json!({"task": {"taskId": "t"}}))}),
    ] {
        ends.send(request(1, "tools/call", refund(1)));
        ends.server.next();
        ends.server.say(response);
        let shown = ends.client.next();
        is_redacted(&shown);
        assert_eq!(shown["id"], 1);
    }
    ends.send(request(1, "tools/call", refund(1)));
    ends.server.next();
    ends.server.say(json!({"id": 1, "method": "note", "result": text(ADDRESS)}));
    ends.server.say(r#"{"id":1,"result":{},"result":{}}"#);
    assert!(ends.client.next()["error"]["message"].as_str().unwrap().contains("its answer cannot be read"));
}

#[test]
fn a_task_is_judged_when_it_starts_and_screened_however_its_result_comes() {
    let scratch = Scratch::new();
    let mut ends = Ends::new(&scratch, &format!("{REDACT} No agent may call refund when amount is over 500."), &[]);
    ends.send(request(1, "tools/call", with(refund(900), json!({"task": {}}))));
    assert!(ends.client.next()["error"]["message"].as_str().unwrap().starts_with("The call did not run."));
    ends.server_got_nothing();

    let task = |id| json!({"taskId": id, "status": "working", "statusMessage": ADDRESS});
    is_redacted(&ends.runs(with(refund(1), json!({"task": {}})), json!({"task": task("old")})));
    is_redacted(&ends.runs(stateless(refund(1)), with(task("new"), json!({"resultType": "task"}))));
    let completed = json!({"taskId": "new", "status": "completed", "result": text(ADDRESS)});
    for (method, id, result) in [
        ("tasks/result", "old", text(ADDRESS)),
        ("tasks/result", "old", text(ADDRESS)),
        ("tasks/get", "new", completed.clone()),
        ("tasks/list", "", json!({"tasks": [task("old"), task("other")]})),
    ] {
        ends.client.say(request(2, method, json!({"taskId": id})));
        let asked = ends.server.next();
        ends.server.reply(&asked, result);
        is_redacted(&ends.client.next());
    }
    ends.server.say(json!({"jsonrpc": "2.0", "method": "notifications/tasks", "params": completed}));
    is_redacted(&ends.client.next());

    ends.client.say(request(2, "tasks/result", json!({"taskId": "other"})));
    assert!(ends.client.next()["error"].is_object());
    ends.server_got_nothing();
}

#[test]
fn the_rounds_of_one_call_are_each_screened_and_count_once() {
    let scratch = Scratch::new();
    let mut ends = Ends::new(&scratch, &format!("{REDACT} Calls to refund are limited to 1 per session."), &[]);
    let question = json!({"q": {"method": "elicitation/create", "params": {"message": ADDRESS}}});
    let asking = json!({"resultType": "input_required", "inputRequests": question, "requestState": "s"});
    is_redacted(&ends.runs(stateless(refund(1)), asking));

    let round = json!({"requestState": "s", "inputResponses": {}});
    assert!(ends.stops(stateless(refund(1))).contains("limited to 1"));
    assert!(ends.stops(stateless(with(refund(2), round.clone()))).contains("limited to 1"));
    is_redacted(&ends.runs(stateless(with(refund(1), round.clone())), text(ADDRESS)));
    assert!(ends.stops(stateless(with(refund(1), round))).contains("limited to 1"));
}

#[test]
fn half_an_emoji_or_a_number_that_json_lacks_loses_no_result() {
    let scratch = Scratch::new();
    let mut ends = Ends::new(&scratch, REDACT, &[]);
    for (written, read) in [
        (r#""é\ud83d\ude00 \ude00\\ud83d \ud83d""#, json!("é😀 \u{fffd}\\ud83d \u{fffd}")),
        (r#"[NaN, -Infinity, Infinity, -1, "\"NaN"]"#, json!([null, null, null, -1, "\"NaN"])),
    ] {
        ends.send(request(1, "tools/call", refund(1)));
        ends.server.next();
        ends.server.say(format!(r#"{{"id":1,"result":{{"structuredContent":{{"a":{written},"to":"{ADDRESS}"}}}}}}"#));
        assert_eq!(ends.client.next()["result"]["structuredContent"], json!({"a": read, "to": "[redacted: pii]"}));
    }
}

#[test]
fn binary_data_is_whole_or_withheld() {
    let scratch = Scratch::new();
    let mut ends = Ends::new(&scratch, &REDACT.replace("pii", "secret"), &[]);
    let key = ["AAAA/AKIA", "IOSFODNN7ABCDEFG/AA"].concat();
    let image = |data: &str| json!({"type": "image", "mimeType": "image/png", "data": data});
    for block in [image(&key), json!({"type": "resource", "resource": {"uri": "file:///a", "blob": key}})] {
        assert_eq!(ends.runs(refund(1), json!({"content": [block]}))["isError"], true);
    }
    let shown = ends.runs(refund(1), json!({"content": [image("AAAA"), {"type": "text", "text": key}]}));
    assert_eq!(shown["content"], json!([image("AAAA"), {"type": "text", "text": "AAAA/[redacted: secret]"}]));
}
