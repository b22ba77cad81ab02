//! `--url`, where the official SDKs do not go.

use std::process::Stdio;

use serde_json::json;

use super::ends::{ALL, End, request};
use crate::endpoint::{Endpoint, response};
use crate::harness::Scratch;

#[test]
fn a_call_keeps_its_digits_and_needs_no_end_to_the_handshake() {
    const DIGITS: &str = "0.10000000000000000001";
    let endpoint = Endpoint::new(|request| {
        let result = match request.body["method"].as_str().unwrap_or_default() {
            "initialize" => json!({}),
            "tools/list" => json!({"tools": [{"name": "a"}]}),
            "tools/call" => json!({"content": [], "structuredContent": {"n": "DIGITS"}}),
            _ => return response(202, "", ""),
        };
        let event = format!("data: {}\n\n", json!({"jsonrpc": "2.0", "id": request.body["id"], "result": result}));
        response(200, "Content-Type: text/event-stream\r\n", event.replace("\"DIGITS\"", DIGITS))
    });
    let scratch = Scratch::new();
    scratch.write("rules.txt", ALL);
    let mut command = scratch.command(&["proxy", "--rules", "rules.txt", "--state", "state", "--url", &endpoint.url]);
    let mut proxy = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut client = End::new(proxy.stdin.take().unwrap(), proxy.stdout.take().unwrap());
    let hello =
        json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    client.say(request(0, "initialize", hello));
    client.next();
    client.say(request(1, "tools/call", json!({"name": "a"})));
    assert!(client.line().contains(DIGITS));
    client.close();
    assert!(proxy.wait().unwrap().success());
}
