//! `catalog`, against servers that misbehave. The Node tests run it against real ones.

use serde_json::{Value, json};

use crate::endpoint::{Endpoint, Request, response};
use crate::harness::{Ran, Scratch};

fn reply(request: &Request, result: Value) -> String {
    json!({"jsonrpc": "2.0", "id": request.body["id"], "result": result}).to_string()
}

fn failure(request: &Request, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": request.body["id"], "error": {"code": -32601, "message": message}})
}

/// A server that shakes hands, and has `list` answer for each page.
fn server(list: impl Fn(&Request) -> String + Send + 'static) -> Endpoint {
    Endpoint::new(move |request| match request.body["method"].as_str() {
        Some("initialize") => {
            let info = json!({"name": "scripted", "version": "1"});
            let result = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": info});
            response(200, "Mcp-Session-Id: s1\r\n", reply(request, result))
        }
        Some("tools/list") => list(request),
        _ => response(202, "", ""),
    })
}

fn catalog(endpoint: &Endpoint, flags: &[&str]) -> Ran {
    let scratch = Scratch::new();
    let mut command = scratch.command(&[&["catalog", "--url", &endpoint.url], flags].concat());
    command.env("TOKEN", "token-0123456789").output().unwrap().into()
}

#[test]
fn pages_are_followed_in_one_session_and_numbers_keep_their_digits() {
    let endpoint = server(|request| match request.body["params"]["cursor"].as_str() {
        None => response(200, "", reply(request, json!({"tools": [{"name": "a"}], "nextCursor": "2"}))),
        Some(_) => {
            let tool = json!({"name": "b", "inputSchema": {"properties": {"n": {"default": "DIGITS"}}}});
            let page = reply(request, json!({"tools": [tool]})).replace("\"DIGITS\"", "0.10000000000000000001");
            let note = json!({"jsonrpc": "2.0", "method": "notifications/message"});
            let events = format!(": hello\r\n\r\ndata: {note}\r\n\r\nevent: message\r\ndata: {page}\r\n\r\n");
            response(200, "Content-Type: text/event-stream\r\n", events)
        }
    });
    let ran = catalog(&endpoint, &["--server", "shop", "--token-env", "TOKEN"]);
    ran.exits(0).says("0.10000000000000000001");
    assert_eq!(ran.json()["servers"]["shop"]["tools"].as_array().unwrap().len(), 2);
    let requests = endpoint.requests();
    assert_eq!(requests.last().unwrap().target, "DELETE /");
    for Request { headers, .. } in &requests[1..] {
        let sent = ["mcp-session-id", "mcp-protocol-version", "authorization"].map(|name| headers[name].as_str());
        assert_eq!(sent, ["s1", "2025-06-18", "Bearer token-0123456789"]);
    }
}

#[test]
fn an_empty_cursor_is_followed_unless_it_starts_the_list_again() {
    let first = json!({"tools": [{"name": "a"}], "nextCursor": ""});
    for (second, tools) in [(json!({"tools": [{"name": "b"}]}), 2), (first.clone(), 1)] {
        let first = first.clone();
        let endpoint = server(move |request| {
            let page = if request.body["params"]["cursor"] == "" { &second } else { &first };
            response(200, "", reply(request, page.clone()))
        });
        assert_eq!(catalog(&endpoint, &[]).exits(0).json()["tools"].as_array().unwrap().len(), tools);
    }
}

#[test]
fn a_server_with_no_handshake_is_listed() {
    let endpoint = Endpoint::new(|request| {
        let version = &request.body["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"];
        let mut result = json!({"resultType": "complete", "ttlMs": 0, "cacheScope": "private"});
        match request.body["method"].as_str() {
            _ if version != "2026-07-28" => return response(400, "", failure(request, "no handshake here")),
            Some("tools/list") => result["tools"] = json!([{"name": "a"}]),
            _ => (result["supportedVersions"], result["capabilities"]) = (json!([version]), json!({})),
        }
        response(200, "", reply(request, result))
    });
    assert_eq!(catalog(&endpoint, &[]).exits(0).json(), json!({"tools": [{"name": "a"}]}));
}

#[test]
fn a_list_that_is_not_whole_is_an_error() {
    let page = |result: Value| server(move |request| response(200, "", reply(request, result.clone())));
    let fails_later = server(|request| match request.body["params"]["cursor"].as_str() {
        None => response(200, "", reply(request, json!({"tools": [{"name": "a"}], "nextCursor": "2"}))),
        Some(_) => response(200, "", failure(request, "token-0123456789?")),
    });
    for (endpoint, cause) in [
        (page(json!({"tools": [], "nextCursor": "same"})), "go round in a circle"),
        (page(json!({})), "no list of tools"),
        (page(json!({"tools": [{"name": "a"}, {"name": "a"}]})), "two tools named `a`"),
        (fails_later, "it answered \"[key]?\""),
        (Endpoint::scripted(&[response(401, "", "")]), "`--token-env`"),
        (Endpoint::scripted(&[response(404, "", "<html>")]), "streamable HTTP"),
    ] {
        assert!(catalog(&endpoint, &["--token-env", "TOKEN"]).exits(1).complains(cause).out.is_empty());
    }
    catalog(&server(|_| String::new()), &["--timeout", "1"]).exits(1).complains("did not finish in 1 second");
}

#[cfg(unix)]
#[test]
fn a_process_that_fails_is_explained_and_none_is_left_running() {
    let scratch = Scratch::new();
    scratch.run(&["catalog", "--", "./absent"]).exits(1).complains("cannot start `./absent`");
    let crash = scratch.run(&["catalog", "--", "sh", "-c", "echo banner; echo 'no folder given' >&2"]);
    crash.exits(1).complains("ended without an answer. It printed:").complains("no folder given");
    let hang = ["catalog", "--timeout", "2", "--", "sh", "-c", "sleep 600 & echo $! > pid; wait"];
    scratch.run(&hang).exits(1).complains("did not finish");
    // Where nothing reaps an orphan, it stays listed as a zombie.
    let ps = std::process::Command::new("ps").args(["-o", "stat=", "-p", scratch.read("pid").trim()]).output();
    let state = Ran::from(ps.unwrap()).out;
    assert!(state.trim().is_empty() || state.trim().starts_with('Z'), "the server's child is left in state {state}");
}
