//! One rules file, in each host's own terms.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::agent::{Agent, CARD, HOSTS, Outcome, feed};

#[test]
fn each_kind_of_tool_meets_the_same_rules() {
    let rules = r#"
        [shell] No agent may call shell when command runs "rm".
        [read] No agent may call read when path is inside "private".
        [write] No agent may call write when path is inside "private".
        [fetch] No agent may call fetch when url contains "private".
        [search] No agent may call search when query contains "private".
        [spawn] No agent may call spawn when prompt contains "private".
        [other] No agent may call other when name is "brand_new"."#;
    for host in HOSTS {
        let agent = Agent::new(host, rules);
        for (kind, passes, fails) in [
            ("shell", "echo rm", "sudo rm a"),
            ("read", "public/a", "public/../private/a"),
            ("write", "privateer", "private/a"),
            ("fetch", "https://example.com/a", "https://example.com/private"),
            ("search", "cedar", "private"),
            ("spawn", "Look around", "Look in private"),
        ] {
            agent.call(kind, passes).proceeds();
            agent.call(kind, fails).is_blocked(&format!("Prohibited by {kind}"));
        }
        agent.before(&agent.named("brand_new", json!({}))).is_blocked("Prohibited by other");
    }
}

#[test]
fn an_ask_that_says_who_approves_is_a_deny() {
    for host in HOSTS {
        let agent = Agent::new(host, "Calls to shell need approval from someone else.");
        agent.call("shell", "ls").is_blocked("It awaits a person other than the caller");
    }
}

#[test]
fn an_ask_is_a_deny_where_nobody_would_be_asked() {
    for host in HOSTS {
        let mut agent = Agent::new(host, "[careful] Calls to shell need approval.");
        // The second shows that the first left no approval behind.
        for _ in 0..2 {
            match agent.call("shell", "ls") {
                Outcome::Asks(reason) => assert!(reason.contains("careful") && agent.its([true, false, false, true])),
                other => {
                    other.is_blocked("Nobody can be asked");
                    assert!(agent.its([false, true, true, false]), "{host}");
                }
            }
        }
        for mode in ["dontAsk", "bypassPermissions"].into_iter().filter(|_| host == "claude-code") {
            agent.fields = json!({"permission_mode": mode});
            agent.call("shell", "ls").is_blocked("Nobody can be asked");
        }
    }
}

#[test]
fn a_path_is_judged_by_where_its_links_lead_and_as_it_is_written() {
    for host in HOSTS {
        let agent = Agent::new(host, r#"[kept] No agent may call write when path is inside "kept" or "alias"."#);
        agent.save("kept/deep/a", "");
        agent.save("free/a", "");
        for (link, target) in [("door", "kept/deep"), ("dangling", "kept/new"), ("alias", "free"), ("loop", "loop")] {
            symlink(target, agent.path(link)).unwrap();
        }
        agent.call("write", "other/a").proceeds();
        for path in ["door/new/file", "dangling", "alias/a", "free/a"] {
            agent.call("write", path).is_blocked("Prohibited by kept");
        }
        agent.call("write", "door/../b").is_blocked("reads two ways");
        agent.call("write", "loop").is_blocked("too many links");
    }
}

#[test]
fn a_rules_relative_folder_stays_when_the_agent_changes_its_own() {
    let mut agent = Agent::new("claude-code", r#"[kept] No agent may call shell when command writes inside "kept"."#);
    agent.fields = json!({"cwd": agent.path("src")});
    agent.call("shell", "touch kept/a").proceeds();
    agent.call("shell", "touch ../kept/a").is_blocked("kept");
}

#[test]
fn a_listed_mcp_tool_has_typed_arguments_and_stays_under_the_rules_for_all() {
    let rules = r#"
        [large] No agent may call refund when amount is over 500.
        [all] No agent may call mcp when input contains "private"."#;
    let refund = json!({"name": "refund", "inputSchema": {"properties": {"amount": {"type": "number"}, "note": {}}}});
    for host in HOSTS {
        let agent = Agent::new(host, rules);
        agent.save(".cedargate/tools.json", json!({"servers": {"billing": [refund]}}).to_string());
        let name = agent.its(["mcp__billing__refund", "MCP:refund", "mcp_billing_refund", "billing-refund"]);
        agent.before(&agent.named(name, json!({"amount": 500}))).proceeds();
        agent.before(&agent.named(name, json!({"amount": 501}))).is_blocked("large");
        agent.before(&agent.named(name, json!({"amount": 1, "note": "private"}))).is_blocked("Prohibited by all");
        let unlisted = agent.its(["mcp__wiki__save", "MCP:save", "mcp_wiki_save", "wiki-save"]);
        agent.before(&agent.named(unlisted, json!({"page": "public"}))).proceeds();
        agent.before(&agent.named(unlisted, json!({"page": "private"}))).is_blocked("Prohibited by all");
    }
}

#[test]
fn results_and_prompts_are_withheld_or_redacted_in_the_hosts_form() {
    for (effect, told) in [("withheld when", "withheld"), ("redacted where", "redact")] {
        for host in HOSTS {
            let scan = format!("are {effect} they match signature pii.");
            let agent = Agent::new(host, &format!("Results of read {scan}\nPrompts {scan}"));
            agent.outcome(&agent.read("a", "nothing of note")).proceeds();
            let result = agent.its([
                "/hookSpecificOutput/updatedToolOutput/file/content",
                "/user_message",
                "/reason",
                "/modifiedResult/textResultForLlm",
            ]);
            let prompt = agent.its(["/reason", "/user_message", "/reason", "/modifiedTransformedPrompt"]);
            for (answer, place) in [(agent.read("a", CARD), result), (agent.prompt(CARD), prompt)] {
                assert!(answer.pointer(place).is_some_and(|text| text.to_string().contains(told)), "{host}: {answer}");
                assert!(!answer.to_string().contains("6467"), "{host}: {answer}");
            }
        }
    }
}

#[test]
fn every_file_of_a_patch_and_every_url_of_a_prompt_is_judged() {
    let rules = r#"
        [kept] No agent may call write or delete when path is inside "kept".
        [web] No agent may call fetch when url contains "private"."#;
    let copilot = Agent::new("copilot", rules);
    let patch = |lines: &str| {
        let patch = format!("*** Begin Patch\n*** Add File: a\n+a\n{lines}\n*** End Patch");
        copilot.before(&json!({"toolName": "apply_patch", "toolArgs": patch}))
    };
    patch("*** Update File: b\n@@\n+b").proceeds();
    for lines in ["*** Delete File: kept/b", "*** Update File: b\n*** Move to: kept/b"] {
        patch(lines).is_blocked("kept");
    }
    let gemini = Agent::new("gemini", rules);
    gemini.call("fetch", "Compare https://example.com/a with https://example.com/private").is_blocked("web");
    gemini.call("write", "%6bept/a").is_blocked("kept");
}

#[test]
fn cursor_is_answered_in_its_own_form_through_claude_codes_settings_and_counted_once() {
    let cursor = Agent::new("cursor", "[none] No agent may call shell.");
    let mut event = cursor.event("preToolUse", &cursor.tool("shell", "ls"));
    event["cursor_version"] = json!("2.4");
    let outcome = || cursor.outcome(&feed(cursor.hook(&["claude-code"]), event.to_string()).exits(0).json());
    outcome().is_blocked("none");
    cursor.run(&["install", "cursor"]).exits(0);
    outcome().proceeds();
}

#[test]
fn half_an_emoji_and_a_byte_order_mark_are_read() {
    let agent = Agent::new("claude-code", "");
    let event = agent.event("PreToolUse", &agent.tool("shell", "echo HALF")).to_string().replace("HALF", r"\ud83d");
    agent.outcome(&feed(agent.hook(&[agent.host]), format!("\u{feff}{event}\r\n")).exits(0).json()).proceeds();
}

#[test]
fn cursors_other_names_for_a_write_are_writes() {
    let agent = Agent::new("cursor", r#"[kept] No agent may call write when path is inside "kept" or content is "x"."#);
    let call = |name, input| agent.before(&agent.named(name, input));
    call("StrReplace", json!({"path": "a", "new_string": "y"})).proceeds();
    call("StrReplace", json!({"path": "kept/a", "new_string": "y"})).is_blocked("kept");
    call("Write", json!({"path": "a", "contents": "x"})).is_blocked("kept");
    call("ApplyPatch", json!({"patch": "*** Add File: kept/a\n+y"})).is_blocked("kept");
    call("Edit", json!({"unheard": "a"})).is_blocked("`file_path` is missing");
}
