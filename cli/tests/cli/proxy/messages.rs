//! What passes through, and what must not.

use serde_json::json;

use super::ends::{ALL, Ends, refund, request, text};
use crate::harness::Scratch;

const SMALL: &str = "Any agent may call refund when amount is at most 500.";
const ONCE: &str = "Any agent may call any tool. Calls to refund are limited to 1 per session.";

#[test]
fn other_messages_pass_both_ways_as_they_were_written() {
    let scratch = Scratch::new();
    let mut ends = Ends::new(&scratch, SMALL, &[]);
    let exact = r#"{"z":1.0,"a":0.10000000000000000001,"big":123456789012345678901234567890}"#;
    for line in [
        format!(r#"{{"jsonrpc":"2.0","id":"r","method":"future/thing","params":{exact},"extra":1}}"#),
        format!(r#"{{"jsonrpc":"2.0","method":"notifications/progress","params":{exact}}}"#),
    ] {
        ends.client.say(&line);
        assert_eq!(ends.server.line(), line);
        ends.server.say(&line);
        assert_eq!(ends.client.line(), line);
    }
    let response = format!(r#"{{"jsonrpc":"2.0","id":"r","result":{exact}}}"#);
    ends.client.say(&response);
    assert_eq!(ends.server.line(), response);
    ends.server.say("a banner");
    ends.server.say(&response);
    assert_eq!(ends.client.line(), response);

    let call = r#"{"jsonrpc":"2.0","id":"r","method":"tools/call","params":{"name":"refund","arguments":{"amount":5.0},"x":1}}"#;
    ends.send(call);
    assert_eq!(ends.server.line(), call);
    ends.server.say(&response);
    assert_eq!(ends.client.line(), response);
}

#[test]
fn no_spelling_of_a_call_reaches_the_server_unjudged() {
    let scratch = Scratch::new();
    let mut ends = Ends::new(&scratch, SMALL, &[]);
    let large = r#"{"name":"refund","arguments":{"amount":900}}"#;
    for members in [
        format!(r#""id":1,"method":"ping","method":"tools/call","params":{large}"#),
        format!(r#""id":1,"method":"ping","Method":"tools/call","params":{large}"#),
        format!(r#""id":1,"method":"Tools/Call ","params":{large}"#),
        format!(r#""id":1,"method":["tools/call"],"params":{large}"#),
        format!(r#""id":null,"method":"tools/call","params":{large}"#),
        r#""id":1,"method":"tools/call","params":["refund",{"amount":900}]"#.to_owned(),
        r#""id":1,"method":"tools/call","params":{"name":"refund","arguments":{"amount":1},"arguments":{}}"#.to_owned(),
        r#""id":1,"method":"tools/call","params":{"name":"refund","arguments":{"amount":1},"argumentſ":{}}"#.to_owned(),
    ] {
        ends.client.say(format!(r#"{{"jsonrpc":"2.0",{members}}}"#));
        assert!(ends.client.next()["error"].is_object(), "{members}");
        ends.server_got_nothing();
    }
    ends.client.say(format!(r#"{{"jsonrpc":"2.0","method":"tools/call","params":{large}}}"#));
    ends.server_got_nothing();

    ends.send(r#"{"id":1,"method":"tools/call","params":{"name":"refund","arguments":{"amount":1,"amount":900}}}"#);
    assert!(ends.was_stopped().contains("repeated"));
    ends.send(json!([request(1, "tools/call", refund(900))]));
    assert!(ends.was_stopped().contains("at most 500"));
    assert!(ends.stops(json!({"name": "local.refund", "arguments": {"amount": 1}})).contains("Unknown tool"));
    assert!(ends.stops(json!({"name": "lookup"})).starts_with("The call did not run."));

    ends.client.say(format!("{{\"method\":\"note\",\"params\":\r{}\r}}", request(1, "tools/call", refund(900))));
    assert!(!ends.server.line().contains('\r'));
}

#[test]
fn a_cancelled_call_keeps_its_share_and_its_late_result_goes_to_nobody() {
    let scratch = Scratch::new();
    let mut ends = Ends::new(&scratch, ONCE, &[]);
    ends.send(request(7, "tools/call", refund(1)));
    let call = ends.server.next();
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}});
    ends.client.say(&cancel);
    assert_eq!(ends.server.next(), cancel);
    ends.client.say(request(7, "ping", json!({})));
    assert_eq!(ends.client.next()["error"]["message"], "another request has this id");
    ends.server.reply(&call, text("late"));
    ends.server.reply(&call, text("again"));
    assert!(ends.stops(refund(1)).contains("limited to 1"));
}

#[test]
fn a_budget_outlasts_the_proxy_and_another_session_has_its_own() {
    let scratch = Scratch::new();
    assert_eq!(Ends::new(&scratch, ONCE, &[]).runs(refund(1), text("done")), text("done"));
    assert!(Ends::new(&scratch, ONCE, &[]).stops(refund(1)).contains("limited to 1"));
    assert_eq!(Ends::new(&scratch, ONCE, &["--session", "2"]).runs(refund(1), text("done")), text("done"));
}

#[test]
fn a_server_that_ends_fails_each_request_with_the_cause() {
    let scratch = Scratch::new();
    let mut ends = Ends::new(&scratch, ALL, &[]);
    ends.send(request(1, "tools/call", refund(1)));
    ends.server.next();
    ends.server.close();
    let ended = "the MCP server behind cedargate failed: it ended without an answer";
    assert_eq!(ends.client.next()["error"]["message"], ended);
    ends.client.say(request(2, "resources/list", json!({})));
    assert_eq!(ends.client.next()["error"]["message"], ended);
    assert_eq!(ends.exit_code(), Some(1));
    scratch
        .run(&["proxy", "--rules", "rules.txt", "--state", "s", "--", "./absent"])
        .exits(1)
        .complains("cannot start");
}

#[test]
fn rules_that_do_not_fit_the_tools_stop_every_call_and_say_why() {
    let scratch = Scratch::new();
    let mut ends = Ends::new(&scratch, &SMALL.replace("amount", "amout"), &[]);
    assert!(ends.list()["error"]["message"].as_str().unwrap().contains("did you mean `amount`?"));
    ends.send(request(1, "tools/call", refund(1)));
    assert!(ends.client.next()["error"].is_object());
    ends.server_got_nothing();
}
