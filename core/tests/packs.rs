//! Rules files that include the built-in packs.
#![cfg(feature = "content")]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::fs;

use cedargate::{Catalog, Draft, Gate, Options, PACKS, Principal, Signatures, draft, rewrite};
use serde_json::json;

fn catalog() -> Catalog {
    let tool = |name, argument: &str| json!({"name": name, "inputSchema": {"properties": {argument: {"type": "string"}}, "required": [argument]}});
    Catalog::from_value(json!([tool("shell", "command"), tool("write", "path"), tool("delete", "path")])).unwrap()
}

fn ids(rules: &str) -> String {
    let readings = draft(&format!("Any agent may call any tool.\n{rules}"), &catalog()).unwrap().readings().unwrap();
    readings.into_iter().map(|rule| rule.id).collect::<Vec<_>>().join(" ")
}

#[test]
fn rules_are_left_out_or_replaced_and_no_number_shifts() {
    let rest = "git.force-push git.objects git.hooks git.hook-files";
    for line in [
        "Include pack git except discard and history.",
        "- include the pack `git`, except git.discard,\n  history  # ours",
        "Incluye el paquete git excepto discard y history.",
    ] {
        assert_eq!(ids(&format!("{line}\nNo agent may call delete")), format!("rule-1 rule-2 {rest}"));
    }
    let replaced = "[git.history] Calls to delete need approval.\nInclude pack git except discard.";
    assert_eq!(ids(replaced), format!("rule-1 git.history {rest}"));
    assert_eq!(ids("# Include pack git."), "rule-1");
}

#[test]
fn errors_point_at_the_files_own_line() {
    for (rules, line, mentions) in [
        ("Include pack gti.", 2, "there is no pack `gti`"),
        ("Include pack git except discrad.", 2, "did you mean `discard`?"),
        ("Include pack git and data.", 2, "takes one pack"),
        ("Include pack git except.", 2, "takes one pack"),
        ("Include pack", 2, "takes one pack"),
        ("Include pack git.\nInclude pack git.", 3, "twice"),
        ("Include pack git.\n[git.histroy] No agent may call delete.", 3, "did you mean `history`?"),
        ("Include pack git.\n[gti.history] No agent may call delete.", 3, "did you mean `git.history`?"),
        ("Include pack git.\n\nNo agent may call shel.", 4, "shel"),
        ("Include pack git.\nNo agent may call shell when", 3, ""),
        ("Include pack git.\nNo agent may call shell when command runs \"a\" or", 3, ""),
        ("Include pack git.\n[alone]", 3, ""),
        ("Include pack git.\n## Never delete", 3, "heading"),
        ("\nInclude pack secrets.", 3, "in the included rule [secrets.urls]"),
        ("Trial: Include pack git.", 2, ""),
    ] {
        let error = draft(&format!("Any agent may call any tool.\n{rules}"), &catalog()).unwrap_err();
        assert!(error.diagnostics().iter().all(|it| it.line == Some(line)), "{rules}: {error}");
        assert!(error.to_string().contains(mentions), "{rules}: {error}");
    }
}

#[test]
fn a_rewrite_keeps_the_line_that_includes() {
    let text = rewrite("Allow everything.\nInclude pack git.\n", &catalog(), &Signatures::default()).unwrap();
    assert!(text.ends_with("Any agent may call any tool.\nInclude pack git.\n"), "{text}");
}

#[test]
fn a_saved_draft_keeps_the_pack_that_it_was_drafted_with() {
    let (folder, rules) = (tempfile::tempdir().unwrap(), "Allow everything.\nInclude pack git.");
    // This makes the draft of a release whose pack had one rule fewer.
    draft(&rules.replace("git.", "git except history."), &catalog()).unwrap().save(&folder).unwrap();
    fs::write(folder.path().join("rules.txt"), rules).unwrap();
    let manifest = fs::read_to_string(folder.path().join("draft.json")).unwrap();
    let lines: Vec<_> = manifest.lines().filter(|line| !line.contains("[git.history]")).collect();
    fs::write(folder.path().join("draft.json"), lines.join("\n")).unwrap();

    let allows = |gate: Gate| gate.session("s", Principal::new("a")).check("shell", json!({"command": "bfg"})).allowed;
    assert!(allows(Gate::load(&folder, None, Options::default()).unwrap()));
    assert!(!allows(Gate::from_rules(rules, &catalog(), Options::default()).unwrap()));
    draft(rules, &catalog()).unwrap().check_readings(&Draft::load(&folder).unwrap()).unwrap();
}

/// A file that names a rule would be refused by a release that lacks it, and the hook would then block every call.
#[test]
fn no_released_rule_is_gone() {
    let released = "cloud.infrastructure cloud.services cloud.repositories cloud.publishing data.sql data.databases \
        data.migrations data.containers data.files git.force-push git.objects git.discard git.history \
        git.hooks git.hook-files hook.plan-mode hook.plan-mode-shell hook.own-files hook.own-files-shell \
        privacy.label privacy.fetch privacy.search privacy.network privacy.pushes privacy.servers \
        secrets.commands secrets.hidden-commands secrets.urls secrets.searches secrets.servers \
        secrets.scripts system.piped-downloads system.deletes system.moves system.deleted-files system.core \
        system.core-files system.administration system.start-up system.start-up-files system.powershell";
    for id in released.split_whitespace() {
        let (_, text) = PACKS.iter().find(|(name, _)| id.starts_with(&format!("{name}."))).unwrap();
        assert!(text.contains(&format!("\n[{id}] ")), "{id}");
    }
}
