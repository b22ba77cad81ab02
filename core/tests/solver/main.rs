//! The `solver` stage and `diff`, with a real cvc5.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod approvers;
#[path = "../common/mod.rs"]
mod common;
#[path = "../common/model.rs"]
mod model;

mod content;
mod custom;
mod diff;
mod findings;
mod guarantees;
#[cfg(unix)]
mod process;
mod soundness;
mod terms;

use cedargate::{Catalog, Draft, Proof};
use serde_json::json;
use tempfile::TempDir;

fn catalog() -> Catalog {
    let tool = |name: &str, required: &[&str], mut properties: serde_json::Value| {
        properties["key"] = json!({"type": "string"});
        json!({"name": name, "inputSchema": {"properties": properties, "required": required}})
    };
    let pay = json!({"amount": {"type": "number"}, "unit": {"enum": ["USD", "EUR"]}});
    let send = json!({"to": {"type": "array", "items": {"type": "string"}}, "url": {"type": "string"}});
    Catalog::from_value(json!([
        tool("pay", &["key", "amount"], pay),
        tool("tip", &["key"], json!({"amount": {"type": "integer"}})),
        tool("credit", &["key"], json!({"amount": {"type": "integer", "default": 5}})),
        tool("look", &["key"], json!({})),
        tool("browse", &[], json!({})),
        tool("read", &[], json!({"path": {"type": "string"}})),
        tool("send", &[], send),
    ]))
    .unwrap()
}

fn drafted(rules: &str) -> Draft {
    cedargate::draft(rules, &catalog()).unwrap_or_else(|error| panic!("{error}"))
}

/// A draft's folder, with `custom.cedar` if that is not empty.
fn folder(rules: &str, custom: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    drafted(rules).save(&folder).unwrap();
    if !custom.is_empty() {
        std::fs::write(folder.path().join("custom.cedar"), custom).unwrap();
    }
    folder
}

fn errors(proof: &Proof) -> String {
    proof.errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}
