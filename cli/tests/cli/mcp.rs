//! `mcp`, line by line. The Python and Node tests drive it with the official clients.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::harness::{REFUNDS, Scratch, has_solver, support};

struct Client {
    scratch: Scratch,
    server: Child,
    output: BufReader<ChildStdout>,
}

impl Client {
    fn start() -> Self {
        let scratch = Scratch::new();
        let mut command = scratch.command(&["mcp", "--dir", "drafts"]);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut client = Self { output: BufReader::new(server.stdout.take().unwrap()), server, scratch };
        let info = json!({"name": "test", "version": "1"});
        client.ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info}));
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, line: impl std::fmt::Display) {
        self.server.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let answers = (&mut self.output).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        answers.into_iter().find(|answer| answer["id"] == 1).unwrap()
    }

    /// The structured result, or that of the tool's error.
    fn call(&mut self, tool: &str, arguments: Value) -> Result<Value, Value> {
        let result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take();
        let content = result["structuredContent"].clone();
        if result["isError"] == true { Err(content) } else { Ok(content) }
    }

    fn draft(&mut self, name: &str, rules: &str) -> Result<Value, Value> {
        let catalog: Value = serde_json::from_slice(&std::fs::read(support()).unwrap()).unwrap();
        self.call("draft_policy", json!({"name": name, "rules": rules, "catalog": catalog}))
    }

    fn refund(&mut self, amount: &str, session: Option<&str>) -> Result<Value, Value> {
        let args = format!(r#"{{"invoice_id": "i", "amount": {amount}, "currency": "USD"}}"#);
        let call = json!({"name": "desk", "agent": "a", "roles": ["support"], "tool": "refund", "args": args, "session": session});
        self.call("gate_call", call).map(|mut decision| decision["verdict"].take())
    }

    fn read(&mut self, part: &str) -> String {
        let answer = self.ask("resources/read", json!({"uri": format!("cedargate://drafts/desk/{part}")}));
        answer["result"]["contents"][0]["text"].as_str().unwrap().to_owned()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Waiting closes its input, which must be enough to end it.
        assert!(self.server.wait().unwrap().success() || std::thread::panicking());
    }
}

#[track_caller]
fn refused(result: Result<Value, Value>, cause: &str) {
    let error = result.unwrap_err();
    assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
}

#[test]
fn only_a_draft_that_proves_decides_a_call() {
    let mut client = Client::start();
    refused(client.refund("5", None), "there is no draft `desk`");
    client.draft("desk", REFUNDS).unwrap();
    for (amount, verdict) in [("500", "allow"), ("500.00000000000000000001", "ask"), ("9000", "deny")] {
        assert_eq!(client.refund(amount, None).unwrap(), verdict);
    }
    client.scratch.run(&["prove", "drafts/desk", "--no-findings"]).exits(0);

    let path = "drafts/desk/policies.cedar";
    client.scratch.write(path, client.scratch.read(path).replace("\"500.0\"", "\"900.0\""));
    assert_eq!(client.call("prove_policy", json!({"name": "desk"})).unwrap()["accepted"], false);
    assert_eq!(client.refund("5", None).unwrap_err()["kind"], "proof");
}

#[test]
fn an_error_carries_its_diagnostics_and_leaves_the_draft_and_the_server_as_they_were() {
    let mut client = Client::start();
    client.draft("desk", REFUNDS).unwrap();
    let error = client.draft("desk", "Any agent may call deploy.\nNo agent may call refnd.").unwrap_err();
    assert_eq!(
        (&error["diagnostics"][0]["line"], &error["diagnostics"][0]["help"]),
        (&json!(2), &json!("did you mean `refund`?"))
    );
    refused(client.call("draft_policy", json!({"name": "desk", "rules": REFUNDS, "catalog": support()})), "not JSON");
    refused(client.call("gate_call", json!({"name": "desk", "role": "support"})), "unknown field `role`");
    assert_eq!(client.ask("tools/call", json!({"name": "absent"}))["error"]["code"], -32602);
    client.send("{ not JSON");
    assert_eq!(client.refund("5", None).unwrap(), "allow");
}

#[test]
fn a_call_can_be_tried_with_its_approvers() {
    let mut client = Client::start();
    client.draft("desk", "Any agent may call get_invoice with approval from role manager.").unwrap();
    let mut call = |by: Value| {
        let call = json!({"name": "desk", "agent": "a", "tool": "get_invoice", "args": {"invoice_id": "i"}, "by": by});
        client.call("gate_call", call).unwrap()
    };
    let refused = call(json!(["mia"]));
    assert_eq!(refused["verdict"], "ask");
    assert!(refused["rejected_approvals"][0].as_str().unwrap().contains("`mia` has no role"), "{refused}");
    assert_eq!(call(json!([{"id": "mia", "roles": ["manager"]}]))["verdict"], "allow");
}

#[test]
fn null_stands_for_an_argument_that_is_left_out() {
    let mut client = Client::start();
    client.draft("desk", "Any agent may call get_invoice.").unwrap();
    let call = json!({"name": "desk", "agent": "a", "tool": "get_invoice", "args": {"invoice_id": "i"},
        "roles": null, "attributes": null, "checks": null});
    assert_eq!(client.call("gate_call", call).unwrap()["verdict"], "allow");
    refused(client.call("prove_policy", json!({"name": null})), "missing field `name`");
}

#[test]
fn a_name_never_leads_out_of_the_folder_or_into_other_files() {
    let mut client = Client::start();
    let outside = client.scratch.path("outside").display().to_string();
    for name in ["../outside", &outside, "a/b", "a\\b", "..", ".", ".git", "", "C:x", "a\0", &"a".repeat(101)] {
        refused(client.draft(name, REFUNDS), "no path");
        refused(client.call("prove_policy", json!({"name": name})), "no path");
    }
    assert!(client.ask("resources/read", json!({"uri": "cedargate://drafts/../rules"}))["error"].is_object());
    std::fs::create_dir(client.scratch.path("drafts/src")).unwrap();
    client.scratch.write("drafts/src/main.rs", "");
    refused(client.draft("src", REFUNDS), "a folder of other files");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(client.scratch.path(""), client.scratch.path("drafts/link")).unwrap();
        refused(client.draft("link", REFUNDS), "is a link");
    }
    assert_eq!(std::fs::read_dir(client.scratch.path("")).unwrap().count(), 1);
}

#[test]
fn a_session_lasts_until_its_draft_changes() {
    let mut client = Client::start();
    let rules = "Any agent may call refund. Calls to refund are limited to 1 per session.";
    client.draft("desk", rules).unwrap();
    for (session, verdict) in
        [(None, "allow"), (None, "allow"), (Some("s"), "allow"), (Some("s"), "deny"), (Some("t"), "allow")]
    {
        assert_eq!(client.refund("5", session).unwrap(), verdict);
    }
    client.call("prove_policy", json!({"name": "desk"})).unwrap();
    assert_eq!(client.refund("5", Some("s")).unwrap(), "deny");
    client.draft("desk", &rules.replace("1 per", "2 per")).unwrap();
    assert_eq!(["allow", "allow", "deny"].map(Value::from), [(); 3].map(|()| client.refund("5", Some("s")).unwrap()));
}

#[test]
fn a_call_without_a_session_leaves_no_trace() {
    let mut client = Client::start();
    client.draft("desk", "Any agent may call refund. Calls to refund are limited to 1 per day.").unwrap();
    for (session, verdict) in
        [(None, "allow"), (None, "allow"), (Some("s"), "allow"), (Some("t"), "deny"), (None, "allow")]
    {
        assert_eq!(client.refund("5", session).unwrap(), verdict);
    }
}

#[test]
fn results_labels_and_signatures_can_be_tried_and_read() {
    let mut client = Client::start();
    let labelling =
        ["Results of lookup_customer are labelled pii.", "Prompts are labelled hot when they match signature secret."];
    let rules = "Any agent may call get_invoice. Any agent may call refund when amount is at most the total returned by get_invoice with the same invoice_id.";
    client.draft("desk", &format!("{rules} {}", labelling.join(" "))).unwrap();
    assert_eq!(client.refund("5", Some("s")).unwrap(), "deny");
    let look = json!({"name": "desk", "agent": "a", "roles": ["support"], "tool": "get_invoice", "args": {"invoice_id": "i"},
        "session": "s", "prompt": "Refund me.", "result": {"total": 5}});
    let looked = client.call("gate_call", look).unwrap();
    assert_eq!(
        (&looked["prompt"]["content"], &looked["result"]["content"]["total"]),
        (&json!("Refund me."), &json!(5))
    );
    assert_eq!(client.refund("5", Some("s")).unwrap(), "allow");

    let labels: Value = serde_json::from_str(&client.read("labels")).unwrap();
    assert_eq!(labels, json!({"pii": [labelling[0]], "hot": [labelling[1]]}));
    assert!(client.read("signatures").contains("\"prompt_injection\""));
    assert!(client.read("schema").contains("billing___refund"));
}

#[test]
fn a_diff_shows_what_gets_wider() {
    if !has_solver() {
        return;
    }
    let mut client = Client::start();
    client.draft("old", "Any agent may call refund when amount is at most 5.").unwrap();
    client.draft("new", "Any agent may call refund when amount is at most 6.").unwrap();
    for (old, new, may_widen) in [("old", "new", true), ("new", "old", false)] {
        assert_eq!(client.call("diff_policy", json!({"old": old, "new": new})).unwrap()["may_widen"], may_widen);
    }
}

#[test]
fn a_draft_comes_with_its_readings_and_is_explained() {
    let mut client = Client::start();
    let drafted = client.draft("desk", "Allow refunds.\nNever refund more than 500.").unwrap();
    assert_eq!(drafted["rules"][1]["reading"], "No agent may call refund when amount is over 500.");
    let explained = client.call("explain_policy", json!({"name": "desk"})).unwrap();
    let amounts = ["passes", "stopped"].map(|side| explained["rules"][1][side]["args"]["amount"].clone());
    assert_eq!(amounts, [500, 501]);
}
