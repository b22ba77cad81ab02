//! `cedargate replay --messages`

use std::fs::File;
use std::io::Write;

use serde_json::{Value, json};

use crate::harness::{REFUNDS, Ran, Scratch};

const FROM_USER: &str = "Any agent may call get_invoice.
    Any agent may call fetch_url when url came from the user.";
const LOOK_FIRST: &str = "Any agent may call get_invoice.
    Any agent may call refund when get_invoice was called with the same invoice_id.";
const DAILY: &str = "Any agent may call refund.
    [daily] The total of amount in calls to refund is limited to 100 per day.";

fn refund(amount: i64) -> Value {
    json!({"invoice_id": "i1", "amount": amount, "currency": "USD"})
}

fn calls(calls: &[(&str, &str, Value)]) -> Value {
    let call = |(id, name, args): &(&str, &str, Value)| {
        let arguments = args.as_str().map_or_else(|| args.to_string(), str::to_owned);
        json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
    };
    json!({"role": "assistant", "content": null, "function_call": null, "tool_calls": Vec::from_iter(calls.iter().map(call))})
}

fn refunding(amount: i64) -> Value {
    calls(&[("r", "refund", refund(amount))])
}

fn result(id: &str, content: &str) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": content})
}

fn tool_use(id: &str, name: &str, input: Value) -> Value {
    json!({"role": "assistant", "content": [
        {"type": "thinking", "thinking": "…", "signature": "x"},
        {"type": "tool_use", "id": id, "name": name, "input": input},
    ]})
}

fn lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

fn replay(scratch: &Scratch, file: impl AsRef<[u8]>, flags: &str) -> Ran {
    scratch.write("saved", file);
    scratch.run(&[vec!["replay", "draft", "--messages", "saved"], flags.split_whitespace().collect()].concat())
}

/// Each held call, as `CONVERSATION.MESSAGE CODE`.
#[track_caller]
fn held(scratch: &Scratch, file: impl AsRef<[u8]>, flags: &str) -> Vec<String> {
    let ran = replay(scratch, file, &format!("--json {flags}"));
    assert_ne!(ran.code, Some(1), "{}", ran.err);
    let told =
        |it: &Value| format!("{}.{} {}", it["conversation"], it["message"], it["decision"]["code"].as_str().unwrap());
    ran.json()["held"].as_array().unwrap().iter().map(told).collect()
}

#[test]
fn it_shows_what_is_held_and_why_with_totals() {
    let scratch = Scratch::with_draft(REFUNDS);
    let file = lines(&[
        json!({"id": "a", "messages": [refunding(5)]}),
        json!({"id": "b", "messages": [refunding(700), result("r", "done"), refunding(800), refunding(2000)]}),
        json!({"id": "c", "messages": [refunding(9000), refunding(900)]}),
    ]);
    replay(&scratch, &file, "--role support --id-field id")
        .exits(2)
        .says("line 3, conversation c, message 1: billing.refund {")
        .says("  deny   (forbidden: ceiling)\n  reason Here amount is 9000.")
        .says("    3              2  ask      large\n")
        .says("    1              1  deny     (no_grant)\n")
        .says("6 calls in 3 conversations replayed: 2 denied and 3 asked about, in 2 conversations")
        .complains("no time was given");
    let ran = replay(&scratch, &file, "--role support --json --time 2024-05-15T15:00:00-05:00");
    assert_eq!((&ran.exits(2).json()["fixed_time"], ran.err.as_str()), (&json!(1_715_803_200.0), ""));
    assert_eq!(
        ran.json()["totals"][0],
        json!({"rule": "large", "code": "needs_approval", "calls": 3, "conversations": 2})
    );
    assert_eq!(ran.json()["held"][0]["decision"]["allowed"], false);
    replay(&scratch, lines(&[refunding(5)]), "--role support").exits(0);
}

#[test]
fn every_shape_of_file_reads_alike() {
    let scratch = Scratch::with_draft(REFUNDS);
    let messages = [json!({"role": "user", "content": "Hello"}), refunding(9000)];
    let (bare, object) = (json!(messages), json!({"messages": messages}));
    let saved = json!({"messages": [messages[0]], "choices": [{"message": messages[1]}]});
    let windows = format!("\u{feff}{object:#}\n\n").replace('\n', "\r\n");
    let nested = json!({"messages": [messages[0]], "response": {"choices": saved["choices"]}});
    let input = json!({"invoice_id": "i", "amount": 9000, "currency": "USD"});
    let used = json!([{"type": "tool_use", "id": "t", "name": "refund", "input": input}]);
    let merged = json!({"messages": [messages[0]], "role": "assistant", "content": used});
    let with_responses = [saved, nested, merged].map(|it| it.to_string());
    for one in [format!("{bare:#}"), format!("{object}"), lines(&messages), windows].into_iter().chain(with_responses) {
        assert_eq!(held(&scratch, &one, ""), ["1.2 forbidden"], "{one}");
    }
    let both = [bare, object];
    let mut packed = Vec::new();
    for part in &both {
        let mut member = flate2::write::GzEncoder::new(&mut packed, flate2::Compression::fast());
        writeln!(member, "{part}").and_then(|()| member.finish()).unwrap();
    }
    for two in [lines(&both).into_bytes(), format!("{:#}", json!(both)).into_bytes(), packed.clone()] {
        assert_eq!(held(&scratch, two, ""), ["1.2 forbidden", "2.2 forbidden"]);
    }
    let mut piped = scratch.command(&["replay", "draft", "--messages", "-"]);
    Ran::from(piped.stdin(File::open(scratch.path("saved")).unwrap()).output().unwrap()).exits(2).says("2 denied");
    replay(&scratch, &packed[..packed.len() - 20], "").exits(1).complains("cannot read `saved`");
}

#[test]
fn only_the_users_own_words_come_from_the_user() {
    let scratch = Scratch::with_draft(FROM_USER);
    let url = "https://example.org/a";
    let fetch = tool_use("f", "fetch_url", json!({"url": url}));
    let user = |content: Value| json!({"role": "user", "content": content});
    for said in [json!(url), json!([{"type": "text", "text": url}]), json!([{"type": "input_text", "text": url}])] {
        assert_eq!(held(&scratch, json!([user(said), fetch]).to_string(), ""), [""; 0]);
    }
    let others = [
        json!({"role": "system", "content": url}),
        json!({"role": "developer", "content": url}),
        json!({"role": "assistant", "content": url}),
        result("g", url),
        user(json!([{"type": "tool_result", "tool_use_id": "g", "content": [{"type": "text", "text": url}]}])),
        user(json!([{"type": "document", "source": {"type": "text", "data": url}}])),
    ];
    let look_up = tool_use("g", "get_invoice", json!({"invoice_id": "i1"}));
    let file = others.map(|other| json!({"system": url, "messages": [look_up, other, fetch]}));
    assert_eq!(held(&scratch, lines(&file), ""), Vec::from_iter((1..=6).map(|at| format!("{at}.3 no_grant"))));
}

#[test]
fn a_call_succeeds_only_by_its_own_result() {
    let scratch = Scratch::with_draft(LOOK_FIRST);
    let get = |id, invoice| (id, "get_invoice", json!({"invoice_id": invoice}));
    let ended = |id: &str, is_error: bool| json!({"type": "tool_result", "tool_use_id": id, "content": "x", "is_error": is_error});
    let both = calls(&[get("a", "i1"), get("b", "i2")]);
    let file = [
        json!([both, {"role": "user", "content": [ended("b", true), ended("a", false)]}, refunding(1)]),
        json!([both, {"role": "user", "content": [ended("b", false), ended("a", true)]}, refunding(1)]),
        // A call in the same turn has not seen the look-up's result.
        json!([calls(&[get("a", "i1"), ("r", "refund", refund(1))]), result("a", "x"), result("r", "x")]),
        // The id is used again, and its first call never ended.
        json!([calls(&[get("a", "i1")]), {"role": "user", "content": "No"}, calls(&[get("a", "i2")]), result("a", "x"), refunding(1)]),
        json!([calls(&[get("a", "i1")]), result("other", "x"), refunding(1)]),
        json!([
            {"role": "assistant", "function_call": {"name": "get_invoice", "arguments": "{\"invoice_id\": \"i1\"}"}},
            {"role": "function", "name": "get_invoice", "content": "x"},
            refunding(1),
        ]),
    ];
    assert_eq!(held(&scratch, lines(&file), ""), ["2.3 no_grant", "3.1 no_grant", "4.5 no_grant", "5.3 no_grant"]);
    replay(&scratch, lines(&file), "").says("Matched to no call: 1 result");
}

#[test]
fn responses_items_are_read_and_built_in_tools_are_counted() {
    let rules = "Any agent may call get_invoice.
        Any agent may call refund when amount is at most the total returned by get_invoice with the same invoice_id.";
    let scratch = Scratch::with_draft(rules);
    let call = |id, name, args: Value| json!({"type": "function_call", "id": "fc", "call_id": id, "name": name, "arguments": args.to_string()});
    let output = json!([{"type": "input_text", "text": "{\"total\": 50}"}, {"type": "input_image", "file_id": "f"}]);
    let file = json!({
        "input": [
            {"type": "reasoning", "summary": [], "content": []},
            {"type": "web_search_call", "id": "w", "status": "completed"},
            call("a", "get_invoice", json!({"invoice_id": "i1"})),
            {"type": "function_call_output", "call_id": "a", "output": output},
        ],
        "output": [call("b", "refund", refund(51))],
    });
    replay(&scratch, file.to_string(), "")
        .exits(2)
        .says("message 5")
        .says("is 50")
        .says("1 call of the type web_search_call");
}

#[test]
fn a_held_call_counts_unless_it_cannot_have_run() {
    let scratch = Scratch::with_draft(&format!("{REFUNDS}\nCalls to refund are limited to 1 per session."));
    let file = [
        json!([refunding(700), result("r", "done"), refunding(1)]),
        json!([calls(&[("r", "refund", json!("{\"amount\": "))]), result("r", "bad JSON"), refunding(1)]),
        json!([refunding(700), result("r", "The call did not run. It needs approval."), refunding(1)]),
    ];
    let expected = ["1.1 needs_approval", "1.3 forbidden", "2.1 invalid_arguments", "3.1 needs_approval"];
    assert_eq!(held(&scratch, lines(&file), "--role support"), expected);
}

#[test]
fn windows_span_conversations_in_the_order_of_their_times() {
    let scratch = Scratch::with_draft(DAILY);
    let at = |time: Value| json!({"meta": {"at": time}, "messages": [refunding(60)]});
    let file = lines(&[
        at(json!("2024-05-15T12:00:00Z")),
        at(json!("2024-05-15T13:00:00+02:00")),
        at(json!(1_716_000_000)),
        at(json!(1_716_000_001_000_i64)),
        at(json!("2024-06-01 09:00:00")),
    ]);
    assert_eq!(
        held(&scratch, &file, "--time-field meta.at --time-zone Europe/Madrid"),
        ["1.1 forbidden", "4.1 forbidden"]
    );
    replay(&scratch, &file, "--time-field meta.at").exits(1).complains("line 5: ").complains("has no offset");
    replay(&scratch, &file, "--time-field when").exits(1).complains("line 1: the conversation has no field `when`");
    replay(&scratch, &file, "--time Friday").exits(1).complains("is not a time");
    replay(&scratch, &file, "").exits(0).says("Each conversation started on empty state");

    let dated = |time: &str| json!({"role": "assistant", "at": time, "tool_calls": refunding(60)["tool_calls"]});
    let days = json!([dated("2024-05-15T12:00:00Z"), dated("2024-05-17T12:00:00Z"), dated("2024-05-17T13:00:00Z")]);
    assert_eq!(held(&scratch, days.to_string(), "--time-field at"), ["1.3 forbidden"]);
}

#[test]
fn the_principal_comes_from_fields_and_else_from_flags() {
    let scratch =
        Scratch::with_draft("Agents with role support may call refund when invoice_id is the agent's invoice.");
    let by = |who: Value| json!({"who": who, "messages": [refunding(1)]});
    let file = lines(&[
        by(json!({"id": 7, "roles": ["support", "x"], "invoice": "i1"})),
        by(json!({"id": "b", "roles": "guest", "invoice": "i1"})),
        by(json!({"id": "c", "roles": "support", "invoice": "i2"})),
        by(json!({"id": "d", "invoice": "i1"})),
    ]);
    let flags = "--agent-field who.id --role-field who.roles --attr-field invoice=who.invoice";
    replay(&scratch, &file, flags).exits(1).complains("line 4: the conversation has no field `who.roles`");
    assert_eq!(held(&scratch, &file, &format!("{flags} --role support")), ["2.1 no_grant", "3.1 no_grant"]);
    replay(&scratch, &file, &format!("{flags} --role support")).says("  by     c\n");
}

#[test]
fn checks_classes_and_hidden_texts_are_accounted_for() {
    let scratch = Scratch::with_draft(
        "Any agent may call refund when the call passes check fraud.
        [pii] Results of refund are redacted where they match signature pii.",
    );
    let file = json!([refunding(1), result("r", "card 4111 1111 1111 1111")]).to_string();
    replay(&scratch, &file, "").exits(2).says("1 denied").complains("--check fraud=true");
    replay(&scratch, &file, "--check fraud=true").exits(2).says("0 denied").says("the result is redacted (pii)");
    let scratch = Scratch::with_draft(
        "Class rude is \"an insult\".\nAny agent may call refund when invoice_id is not classified as rude.",
    );
    replay(&scratch, &file, "").exits(1).complains("--classifier URL");
}

#[test]
fn saved_text_cannot_steer_the_terminal() {
    let scratch = Scratch::with_draft(REFUNDS);
    let name = "x\u{1b}[2J\nforged\u{202e}";
    let file = json!({"id": name, "messages": [calls(&[("a", name, json!({"a": name}))])]}).to_string();
    for flags in ["--id-field id --agent-field id", "--id-field id --json"] {
        let out = replay(&scratch, &file, flags).exits(2).out.clone();
        assert!(!out.contains(['\u{1b}', '\u{202e}']) && !out.contains("\nforged"), "{out}");
    }
}

#[test]
fn a_file_that_cannot_be_read_whole_is_refused_by_its_line() {
    let scratch = Scratch::with_draft(REFUNDS);
    let good = json!([refunding(1)]).to_string();
    let faults = [
        ("{\"messages\": [", "line 2: what starts here is not JSON"),
        ("{\"turns\": []}", "line 2: an object is neither a conversation nor a message"),
        ("{\"messages\": \"hi\"}", "line 2: `messages` is \"hi\""),
        (r#"[{"role": "user"}, {"role": "human"}]"#, "line 2: message 2: there is no role `human`"),
        (r#"[{"type": "ai", "content": "x"}]"#, "line 2: message 1: it has no `role`"),
        (r#"[{"role": "assistant", "content": [{"type": "tool-call"}]}]"#, "a part has the type `tool-call`"),
        (r#"[{"role": "assistant", "tool_calls": [{"function": {}}]}]"#, "a call has no `name`"),
        (&format!("{}{}", "[".repeat(100), "]".repeat(100)), "line 2: what starts here cannot be read: nesting"),
    ];
    for (line, message) in faults {
        let ran = replay(&scratch, format!("{good}\n{line}\n{good}\n"), "");
        assert_eq!(ran.exits(1).complains(message).out, "");
    }
    replay(&scratch, b"[]\n\"\xe9\"", "").exits(1).complains("line 2 of `saved` is not UTF-8");
    replay(&scratch, "", "").exits(1).complains("no tool call");
    File::create(scratch.path("huge")).unwrap().set_len(1 << 30).unwrap();
    scratch.run(&["replay", "draft", "--messages", "huge"]).exits(1).complains("limit of 256 MB");
    for args in [&["log", "--messages", "saved"][..], &["log", "--role", "support"], &[]] {
        scratch.run(&[&["replay", "draft"], args].concat()).exits(1).complains("Usage:");
    }
}
