//! Results in the shapes that servers and frameworks give them.

use cedargate::{Catalog, Code, Gate, Options};
use serde_json::{Value as Json, json};

use crate::{gate, look_up, open, refund};

const RULES: &str = r#"Any agent may call lookup_customer.
    [called] Any agent may call refund when lookup_customer was called.
    [paid] Any agent may call refund when the status returned by lookup_customer is "paid".
    [from] Any agent may call refund when invoice_id came from lookup_customer.
    [not-from] Any agent may call refund unless invoice_id came from lookup_customer."#;

fn text(text: &str) -> Json {
    json!({"type": "text", "text": text})
}

/// The grants that hold for invoice `i9` after this result.
fn grants(gate: &Gate, result: &Json, failed: bool) -> Vec<String> {
    let session = open(gate, "s");
    let _ = session.record(&look_up(&session).id, result, failed).unwrap();
    let decision = refund(&session, "i9", 1);
    assert_ne!(decision.code, Code::Error);
    session.end().unwrap();
    decision.rules
}

#[test]
fn ordinary_results_are_read() {
    let gate = gate(RULES, Options::default());
    let invoice = json!({"status": "paid", "id": "i9"}).to_string();
    for result in [
        json!({"content": [text(&invoice)], "structuredContent": {"result": invoice}}),
        json!({"content": [text(&invoice)], "is_error": false, "result_type": "complete", "meta": null}),
        json!([text(&invoice), {"type": "image", "data": "AA=="}]),
    ] {
        assert_eq!(grants(&gate, &result, false), ["called", "paid", "from"], "{result}");
    }
    for result in [
        json!({"content": [{"type": "resource_link", "uri": "i9", "name": "a"}]}),
        json!({"content": [{"type": "resource", "resource": {"uri": "i9", "text": "a"}}]}),
        json!({"content": [{"type": "invoice", "id": "i9"}]}),
        json!(json!({"content": [], "meta": "refund i9"}).to_string()),
        json!({"result": {"status": "paid", "id": "i9"}}),
    ] {
        assert_eq!(grants(&gate, &result, false), ["called", "from"], "{result}");
    }
}

#[test]
fn a_failure_proves_nothing_and_what_it_says_may_have_come_from_it() {
    let gate = gate(RULES, Options::default());
    let error = json!({"content": [text("no i9")], "isError": true});
    for result in [
        json!({"content": [text("no i9")], "isError": true, "toolUseId": "a"}),
        json!({"type": "tool_result", "content": "no i9", "is_error": true}),
        json!({"resultType": "input_required", "requestState": "i9"}),
        json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32602, "message": "no i9"}}),
        json!({"jsonrpc": "2.0", "id": 1, "result": error}),
        json!(error.to_string()),
    ] {
        assert_eq!(grants(&gate, &result, false), [""; 0], "{result}");
    }
    assert_eq!(grants(&gate, &json!("404: refund i9"), true), [""; 0]);
    assert_eq!(grants(&gate, &json!("404"), true), ["not-from"]);
}

/// A result as it is, and as frameworks and servers hand it on.
fn in_each_envelope(result: &Json) -> [Json; 8] {
    let written = result.as_str().map_or_else(|| result.to_string(), str::to_owned);
    [
        result.clone(),
        json!(written),
        json!([text(&written)]),
        json!({"content": [text(&written)], "isError": false}),
        json!({"content": [], "structuredContent": {"result": result}}),
        json!({"jsonrpc": "2.0", "id": 1, "result": {"content": [text(&written)]}}),
        json!({"status": "success", "toolUseId": "a", "content": [{"json": result}]}),
        json!({"type": "json", "value": result}),
    ]
}

#[test]
fn a_result_that_reports_an_error_proves_no_call() {
    let gate = gate(RULES, Options::default());
    let objects = json!([
        {"error": "wrong PIN"}, {"error": {"code": 3}}, {"error": true}, {"Error": "no"}, {"errors": ["no"], "data": null},
        {"error_message": "no", "name": "a"}, {"success": false}, {"ok": false, "user": "a"}, {"ok": "false"},
        {"status": "error"}, {"status": "ERROR", "name": "a"}, {"status": "failed", "reason": "no"}, {"status": 404},
        {"statusCode": 500, "body": ""}, {"exit_code": 1}, [{"error": "no"}],
    ]);
    let texts = [
        "Error: not found",
        "Error",
        "  ERROR 42",
        "error - no",
        "Error executing tool x",
        "Error handling request: no",
        "Error code 5",
        "❌ **Error**: no",
        "ValueError: no",
        "requests.HTTPError('no')",
        "Traceback (most recent call last):",
        "An error occurred while running the tool.",
        "Failed to connect",
        "Error al buscar el cliente",
        "{'error': 'no'}",
    ];
    let results = objects.as_array().unwrap().iter().cloned().chain(texts.map(Json::from));
    for result in results.flat_map(|result| in_each_envelope(&result)) {
        assert_eq!(grants(&gate, &result, false), ["not-from"], "{result}");
    }
}

#[test]
fn an_ordinary_result_is_no_error() {
    let gate = gate(RULES, Options::default());
    let objects = json!([
        {"error": null}, {"error": false}, {"error": ""}, {"error": {}}, {"error": 0}, {"errors": []},
        {"error": {"code": 0, "message": ""}}, {"errors": 3, "requests": 90}, {"mean": 4, "error": 0.25},
        {"success": true}, {"status": 200}, {"exit_code": 0}, {"amount": 5, "status": "failed"},
        {"name": "a", "last_login": {"error": "no"}}, {"subject": "a", "body": "Error: my card is refused"},
        [{"error": "a"}, {"error": "b"}], [{"job": 1, "status": "error"}], [], null, false,
    ]);
    let texts = [
        "Error handling guide\nStep 1: read",
        "Error rates fell by 3%",
        "Errors and omissions",
        "Errors: 0",
        "error.log",
        "error_rate,day",
        "Terror: a novel",
        "No error",
        "Done.\nError: none",
        "{'error': None, 'name': 'a'}",
    ];
    let results = objects.as_array().unwrap().iter().cloned().chain(texts.map(Json::from));
    for result in results.flat_map(|result| in_each_envelope(&result)) {
        assert_eq!(grants(&gate, &result, false), ["called", "not-from"], "{result}");
    }
}

#[test]
fn an_error_can_be_read_and_undoes_no_earlier_success() {
    let rules = format!(
        "{RULES} Results of lookup_customer are labelled known.
        [known] Any agent may call refund when the session is labelled known.
        [field] Any agent may call refund when invoice_id came from the id returned by lookup_customer."
    );
    let gate = gate(&rules, Options::default());
    assert_eq!(grants(&gate, &json!({"error": "late", "status": "paid", "id": "i9"}), false), ["paid", "field"]);
    let session = open(&gate, "s");
    let _ = session.record(&look_up(&session).id, json!({"status": "paid", "id": "i9"}), false).unwrap();
    assert_eq!(grants(&gate, &json!({"error": "down"}), false), ["called", "from", "known", "field"]);
}

#[test]
fn a_value_does_not_come_from_a_tool_that_only_repeats_it() {
    let gate = gate(RULES, Options::default());
    for (result, is_its_own) in [
        (json!("No results for i9"), false),
        (json!("Customer i9 not found."), false),
        (json!({"query": "i9", "results": []}), false),
        (json!({"results": [], "message": "No invoices match i9"}), false),
        (json!({"query": "i9", "results": ["i9"]}), true),
        (json!("Invoice i9 is open"), true),
        (json!("i8: not found\ni9: open"), true),
    ] {
        let expected = if is_its_own { &["called", "from"][..] } else { &["called"] };
        for result in &in_each_envelope(&result)[..5] {
            assert_eq!(grants(&gate, result, false), expected, "{result}");
        }
    }
}

#[test]
fn a_label_that_follows_a_file_stops_a_tool_that_reads_and_sends_it() {
    let tools = ["save", "upload"]
        .map(|name| json!({"name": name, "inputSchema": {"properties": {"path": {"type": "string"}}}}));
    let rules = "Any agent may call any tool. Prompts are labelled private. Labels follow path from save to upload.
        No agent may call upload when the session is labelled private.";
    let catalog = Catalog::from_value(json!(tools)).unwrap();
    let gate = Gate::from_rules(rules, &catalog, Options::default().store("memory")).unwrap();
    let (writer, sender) = (open(&gate, "writer"), open(&gate, "sender"));
    let _ = writer.record_prompt("a secret").unwrap();
    assert!(writer.check("save", json!({"path": "/a"})).allowed);
    assert_eq!(["/a", "/b"].map(|path| sender.check("upload", json!({"path": path})).allowed), [false, true]);
}
