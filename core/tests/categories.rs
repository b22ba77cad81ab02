//! `every recipient`, `some path argument` and `every URL argument`: which arguments they take, and that none gets round.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod common;

use std::collections::{BTreeMap, BTreeSet};

use cedargate::{Catalog, Gate, Options, Principal, draft};
use serde_json::{Value, json};

const SUBJECTS: [&str; 3] = ["recipient", "path argument", "URL argument"];
const INTERNAL: &str = "Any agent may call any tool when every recipient is an address at example.com.";

/// For each subject, the arguments of each tool that `draft.json` lists.
fn taken(catalog: &Catalog) -> [BTreeMap<String, Vec<String>>; 3] {
    let rules = SUBJECTS.map(|subject| format!("No agent may call any tool when some {subject} contains \"q\"."));
    let folder = tempfile::tempdir().unwrap();
    draft(&(rules.join("\n") + "\nAny agent may call any tool."), catalog)
        .unwrap()
        .save(folder.path().join("draft"))
        .unwrap();
    let text = std::fs::read_to_string(folder.path().join("draft/draft.json")).unwrap();
    let manifest: Value = serde_json::from_str(&text).unwrap();
    [0, 1, 2].map(|rule| serde_json::from_value(manifest["rules"][rule]["arguments"].clone()).unwrap_or_default())
}

fn names(catalog: &Catalog) -> [String; 3] {
    taken(catalog).map(|by_tool| Vec::from_iter(by_tool.into_values().flatten().collect::<BTreeSet<_>>()).join(" "))
}

/// A tool whose properties are schemas, or the descriptions of texts.
fn tool(name: &str, description: &str, mut properties: Value) -> Catalog {
    for schema in properties.as_object_mut().unwrap().values_mut().filter(|schema| schema.is_string()) {
        *schema = json!({"type": "string", "description": schema});
    }
    let schema = json!({"type": "object", "properties": properties});
    Catalog::from_value(json!([{"name": name, "description": description, "inputSchema": schema}])).unwrap()
}

fn allowed(gate: &Gate, tool: &str, args: &Value) -> bool {
    gate.session("main", Principal::new("a")).check(tool, args).allowed
}

#[test]
fn the_arguments_of_real_catalogs() {
    for (name, expected) in [
        ("support", ["cc to", "", "url"]),
        ("filesystem", ["", "destination path paths source", ""]),
        ("git", ["", "files repo_path", ""]),
        ("github", ["", "filename files.path path", ""]),
        ("fetch", ["", "", "url"]),
        ("everything", ["", "", "data"]),
        ("time", [""; 3]),
        ("aws-cloudwatch", [""; 3]),
        ("tau-airline", [""; 3]),
        ("tau-retail", [""; 3]),
    ] {
        common::catalog(name).into_iter().for_each(|catalog| assert_eq!(names(&catalog), expected, "{name}"));
    }
}

#[test]
fn arguments_are_known_by_name_format_and_description() {
    let object = |properties: Value| json!({"type": "array", "items": {"type": "object", "properties": properties}});
    let text = json!({"type": "string"});
    for (name, description, properties, expected) in [
        (
            "send",
            "",
            json!({"toAddresses": "", "BCC": "", "from_email": "", "in_reply_to": "Message ID", "subject": ""}),
            ["BCC toAddresses", "", ""],
        ),
        ("email_file", "", json!({"to": "", "file": "", "max_recipients": {"type": "integer"}}), ["to", "file", ""]),
        (
            "book",
            "",
            json!({"host": {"type": "string", "format": "email"}, "who": "The invitees"}),
            ["host who", "", ""],
        ),
        ("share_file", "", json!({"email": "", "file_id": ""}), ["email", "", ""]),
        ("find_user", "", json!({"email": {"type": "string", "format": "email"}}), [""; 3]),
        ("mail", "", json!({"cc": object(json!({"address": text, "name": text}))}), ["cc.address", "", ""]),
        ("list_events", "", json!({"from": "", "to": ""}), [""; 3]),
        ("convert", "", json!({"to": "Target currency"}), [""; 3]),
        ("relocate", "Moves a file.", json!({"from": "", "to": ""}), ["", "from to", ""]),
        ("translate_file", "", json!({"path": "", "source": "", "target": ""}), ["", "path", ""]),
        ("compile_file", "", json!({"source": "Source language", "out": "Output directory"}), ["", "out", ""]),
        ("upload", "", json!({"file": "Base64 content", "folder": {"enum": ["inbox", "sent"]}}), [""; 3]),
        ("download_file", "", json!({"source": "", "destination": ""}), ["", "destination", "source"]),
        ("post", "", json!({"imageURLs": "", "hook": {"format": "uri"}, "url_path": ""}), ["", "", "hook imageURLs"]),
    ] {
        assert_eq!(names(&tool(name, description, properties)), expected, "{name}");
    }
}

#[test]
fn no_argument_is_a_way_round() {
    let catalog = tool(
        "send",
        "",
        json!({
            "to": {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]},
            "cc": {"type": "string", "default": ""},
            "bcc": {},
            "attendees": {"type": "array", "items": {"type": "object", "properties": {"email": {"type": "string"}}}},
            "headers": {"type": "object"},
            "options": {"type": "object", "properties": {"urgent": {"type": "boolean"}}},
            "body": "",
        }),
    );
    let open = Catalog::from_value(json!([{"name": "send", "inputSchema": {"additionalProperties": true}}])).unwrap();
    let prohibition =
        "Any agent may call any tool. No agent may call any tool when some recipient is not an address at example.com.";
    for (catalog, rules) in [(&catalog, INTERNAL), (&catalog, prohibition), (&open, INTERNAL), (&open, prohibition)] {
        let gate = Gate::from_rules(rules, catalog, Options::default()).unwrap_or_else(|error| panic!("{error}"));
        for (address, is_allowed) in [("a@example.com", true), ("a@example.net", false)] {
            for args in [
                json!({"to": address}),
                json!({"to": ["b@example.com", address], "cc": "", "bcc": null, "body": "x@example.net"}),
                json!({"cc": address}),
                json!({"bcc": [[address]]}),
                json!({"bcc": [{"email": address, "name": "A"}]}),
                json!({"attendees": [{}, {"email": address}]}),
                json!({"headers": {"Bcc": address, "X-Priority": "1"}}),
                json!({"options": {"urgent": true, "more": [{"recipients": [address]}]}}),
            ] {
                assert_eq!(allowed(&gate, "send", &args), is_allowed, "{rules}\n{args}");
            }
        }
        assert!(!allowed(&gate, "send", &json!({"bcc": {"x": "a@example.net"}})));
        assert!(!allowed(&gate, "send", &json!({"bcc": 5})));
        let reason = gate.session("main", Principal::new("a")).check("send", json!({"bcc": "a@example.net"})).reason;
        assert!(reason.contains("a@example.net"), "{reason}");
    }
}

#[test]
fn an_argument_named_recipient_keeps_working() {
    let list = |kind: &str| json!({"type": "array", "items": {"type": kind}});
    for (schema, condition, good, bad) in [
        (json!(""), "recipient is \"a\"", json!("a"), json!("b")),
        (json!(""), "every recipient is \"a\"", json!("a"), json!("b")),
        (list("string"), "every recipient is \"a\"", json!(["a"]), json!(["a", "b"])),
        (list("string"), "every \"recipient\" is \"a\"", json!(["a"]), json!(["b"])),
        (list("integer"), "every recipient is at most 5", json!([5]), json!([6])),
    ] {
        let (rules, catalog) =
            (format!("Any agent may call t when {condition}."), tool("t", "", json!({"recipient": schema})));
        let gate = Gate::from_rules(&rules, &catalog, Options::default()).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(
            [good, bad].map(|value| allowed(&gate, "t", &json!({"recipient": value}))),
            [true, false],
            "{rules}"
        );
    }
}

#[test]
fn a_recursive_schema_is_read_to_any_depth() {
    let node = json!({"type": "object", "properties": {"path": {"type": "string"}, "child": {"$ref": "#"}}});
    let catalog = Catalog::from_value(json!([{"name": "t", "inputSchema": node}])).unwrap();
    let rules = "Any agent may call t when every path argument is inside \"/srv\".";
    let gate = Gate::from_rules(rules, &catalog, Options::default()).unwrap_or_else(|error| panic!("{error}"));
    for depth in 0..10 {
        let nested = |path: &str| (0..depth).fold(json!({"path": path}), |child, _| json!({"child": child}));
        assert_eq!(["/srv/a", "/etc"].map(|path| allowed(&gate, "t", &nested(path))), [true, false], "{depth}");
    }
}

#[test]
fn a_tool_that_gains_such_an_argument_is_noticed() {
    for before in [json!({"to": ""}), json!({"body": ""})] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("draft");
        draft(INTERNAL, &tool("send", "", before.clone())).unwrap().save(&path).unwrap();
        let load = |name: &str| {
            let mut properties = before.clone();
            properties[name] = json!("");
            Gate::load(&path, Some(&tool("send", "", properties)), Options::default()).err().map(|it| it.to_string())
        };
        assert_eq!(load("subject"), None);
        assert!(load("bcc").unwrap().contains("has gained the recipient `bcc`"));
    }
}

#[test]
fn guarantees_relate_a_category_to_its_arguments() {
    let guarantee = |subject: &str| {
        format!("Guarantee: no agent may call send_email when some {subject} is not an address at example.com.")
    };
    let only = |list: &str| format!("every {list} is an address at example.com");
    let grant = |when: String| format!("Any agent may call send_email when {when}.");
    for (rules, guarantee, holds) in [
        (INTERNAL.to_owned(), guarantee("cc"), true),
        (INTERNAL.to_owned(), guarantee("recipient"), true),
        (grant(format!("{} and {}", only("to"), only("cc"))), guarantee("recipient"), true),
        (grant(format!("{} and the length of cc is at most 5", only("to"))), guarantee("recipient"), false),
    ] {
        if common::has_solver() {
            let proof = cedargate::prove(&draft(&format!("{rules}\n{guarantee}"), &common::support()).unwrap());
            let is_broken = proof.guarantees[0].example.concat().contains("\"cc\":[");
            assert_eq!((proof.accepted, is_broken), (holds, !holds), "{rules}\n{:#?}", proof.errors);
        }
    }
}
