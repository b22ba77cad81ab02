//! A draft's folder: saved, carried through other tools, and loaded beside tools that have changed.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod common;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use cedargate::{Catalog, ErrorKind, Gate, Options, Principal, draft, read_rules};
use serde_json::json;
use tempfile::TempDir;

const RULES: &str = "Group g is any tool on server billing, shell and send_email.
Agents with role b or a may call any tool in group g only when the agent's team is not \"ñ\".
No agent may call send_email when some to is not an address at example.com or the length of body is over 9.
Task t is limited to any tool in group g.
Calls to refund with the same invoice_id are limited to 1 per day.
";

fn saved(rules: &str, catalog: &Catalog) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    draft(rules, catalog).unwrap().save(&folder).unwrap();
    folder
}

fn files(folder: &impl AsRef<Path>) -> BTreeMap<String, String> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file());
    entries.map(|entry| (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap())).collect()
}

fn refusal(folder: &TempDir) -> String {
    Gate::load(folder, None, Options::default()).err().unwrap().to_string()
}

#[test]
fn equal_input_gives_equal_bytes() {
    let first = files(&saved(RULES, &common::support()));
    let names = ["catalog.json", "draft.json", "policies.cedar", "rules.txt", "schema.fragment.cedarschema"];
    assert!(first.keys().eq(names));
    let again = Catalog::from_json(&first["catalog.json"]).unwrap();
    for rules in [RULES.to_owned(), format!("\u{feff}{}", RULES.replace('\n', "\r\n")), RULES.replace('\n', "\r")] {
        assert_eq!(files(&saved(&rules, &again)), first);
    }
}

#[test]
fn a_draft_loads_with_crlf_and_a_byte_order_mark() {
    let folder = saved(RULES, &common::support());
    for (name, text) in files(&folder) {
        fs::write(folder.path().join(name), format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    }
    let gate = Gate::load(&folder, None, Options::default().store("memory")).unwrap();
    let agent = Principal::new("a").with_role("a").with_attribute("team", "n");
    assert!(gate.session("main", agent).check("shell", json!({"command": "ls"})).allowed);
}

#[test]
fn a_file_that_is_missing_or_not_utf8_is_named() {
    for name in files(&saved(RULES, &common::support())).keys() {
        let folder = saved(RULES, &common::support());
        let path = folder.path().join(name);
        fs::write(&path, b"\xff\xfeA\0").unwrap();
        assert!(refusal(&folder).contains(&format!("{name}` is not UTF-8")));
        assert_eq!(read_rules(&path).unwrap_err().kind(), ErrorKind::Rule);
        fs::remove_file(&path).unwrap();
        assert!(refusal(&folder).contains(name));
    }
}

#[test]
fn a_failed_save_leaves_the_folder_whole() {
    let other = draft("Any agent may call any tool.", &common::support()).unwrap();
    let folder = saved(RULES, &common::support());
    let blocked = folder.path().join("schema.fragment.cedarschema");
    fs::remove_file(&blocked).unwrap();
    fs::create_dir(&blocked).unwrap();
    let before = files(&folder);
    assert!(other.save(&folder).is_err());
    assert!(other.save(folder.path().join("rules.txt/below")).is_err());
    assert_eq!(files(&folder), before);

    fs::remove_dir(blocked).unwrap();
    fs::write(folder.path().join("notes.md"), "mine").unwrap();
    other.save(&folder).unwrap();
    let after = files(&folder);
    assert_eq!((after.len(), &*after["notes.md"], &*after["rules.txt"]), (6, "mine", other.rules()));
}

/// The folder's path leaves room for each file's name, but not for the longest name of a file written aside.
#[cfg(target_os = "linux")]
#[test]
fn a_save_that_fails_halfway_leaves_the_folder_whole() {
    let (original, root) = (saved(RULES, &common::support()), tempfile::tempdir().unwrap());
    let mut folder = root.path().to_owned();
    while folder.as_os_str().len() < 4_040 {
        folder.push("d".repeat((4_040 - folder.as_os_str().len()).min(200)));
    }
    fs::create_dir_all(&folder).unwrap();
    files(&original).iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    let error = draft("Any agent may call any tool.", &common::support()).unwrap().save(&folder).unwrap_err();
    assert!(error.summary().contains("cannot save"));
    assert_eq!(files(&folder), files(&original));
}

#[test]
fn a_file_of_the_users_own_is_not_replaced() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("policies.cedar"), "// mine").unwrap();
    assert!(draft(RULES, &common::support()).unwrap().save(&folder).is_err());
    assert!(files(&folder).values().eq(["// mine"]));
}

#[test]
fn a_schema_may_change_only_where_no_rule_reads_it() {
    let tools = r#"[{"name": "pay", "inputSchema": {"required": ["amount"], "properties": {
        "amount": {"type": "number"}, "unit": {"enum": ["a", "b"], "default": "a"},
        "to": {"type": "array", "items": {"type": "string"}}, "note": {"description": "free"}}}}]"#;
    let mut proved = Catalog::default();
    proved.add(Some("bank"), cedargate::Value::from_json(tools).unwrap()).unwrap();
    let folder = saved("Any agent may call pay when amount is under 5 and unit is a and every to is \"x\".", &proved);
    for (old, new, drifted) in [
        ("\"number\"", "\"string\"", Some("amount")),
        ("\"amount\": {", "\"cents\": {", Some("amount")),
        ("[\"amount\"]", "[]", Some("amount")),
        ("\"default\": \"a\"", "\"default\": \"b\"", Some("unit")),
        ("[\"a\", \"b\"]", "[\"a\", \"b\", \"c\"]", Some("unit")),
        ("\"string\"", "\"integer\"", Some("to")),
        ("[\"a\", \"b\"]", "[\"b\", \"a\"]", None),
        ("\"description\": \"free\"", "\"type\": \"boolean\"", None),
        ("[{", "[{\"name\": \"added\"}, {", None),
    ] {
        assert!(tools.contains(old), "{old}");
        let live = Catalog::from_json(&tools.replace(old, new)).unwrap();
        match (Gate::load(&folder, Some(&live), Options::default().store("memory")), drifted) {
            (Ok(gate), None) => {
                let decision = gate.session("main", Principal::new("a")).check("added", json!({}));
                assert_eq!(decision.code.as_str(), "unknown_tool");
            }
            (Err(error), Some(path)) => {
                assert!(
                    error.kind() == ErrorKind::Catalog && error.summary().contains(&format!("at `{path}`")),
                    "{error}"
                );
            }
            (result, _) => panic!("{old} to {new}: {:?}", result.err()),
        }
    }
}
