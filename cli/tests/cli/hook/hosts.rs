//! What one host alone does: Cursor's later events, VS Code's own agent, Copilot's cloud agent and Codex.

use serde_json::{Value, json};

use super::agent::{Agent, CARD, Outcome, feed};

pub(super) const LOCK: &str = "Results of read, shell and fetch are labelled pii when they match signature pii.
    [locked] No agent may call search when the session is labelled pii.\n";

fn answer(agent: &Agent, words: &[&str], event: &str, fields: Value) -> Value {
    let mut whole = json!({"hook_event_name": event, "session_id": "one", "cwd": agent.path("")});
    whole.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    feed(agent.hook(words), whole.to_string()).exits(0).json()
}

fn cursor(rules: &str) -> Agent {
    let mut agent = Agent::new("cursor", rules);
    agent.run(&["install", "cursor"]).exits(0);
    assert!(agent.text(".cursor/hooks.json").contains("--event preToolUse"));
    agent.flags = vec!["--event=preToolUse".to_owned()];
    agent
}

#[test]
fn cursor_asks_about_a_command_and_counts_it_once() {
    let agent = cursor(
        r#"[careful] Calls to shell need approval when command runs "rm".
        [never] No agent may call shell when command runs "dd".
        [few] Calls to shell are limited to 2 per session."#,
    );
    let run = |command: &str| {
        agent.call("shell", command).proceeds();
        agent.outcome(&agent.send(["beforeShellExecution"; 4], &json!({"command": command})))
    };
    agent.call("shell", "dd").is_blocked("never");
    assert!(matches!(run("rm a"), Outcome::Asks(reason) if reason.contains("careful")));
    run("ls").proceeds();
    agent.call("shell", "ls").is_blocked("few");
}

#[test]
fn cursor_names_an_mcp_calls_server_and_its_result_ends_that_call() {
    let agent = cursor(
        r#"[bank] No agent may call mcp when server is "bank".
        [careful] Calls to mcp need approval when tool is "erase".
        [few] Calls to mcp are limited to 2 per session."#,
    );
    let call = |server: &str, tool: &str| {
        let named =
            json!({"tool_name": format!("MCP:{tool}"), "tool_input": {}, "tool_use_id": "1", "tool_output": "ok"});
        agent.before(&named).proceeds();
        let later = json!({"tool_name": tool, "tool_input": "{}", "tool_use_id": "1", "mcp_server_name": server});
        let outcome = agent.outcome(&agent.send(["beforeMCPExecution"; 4], &later));
        if outcome == Outcome::Proceeds {
            agent.send(["postToolUse"; 4], &named);
        }
        outcome
    };
    call("bank", "save").is_blocked("bank");
    call("wiki", "erase").is_blocked("Nobody can be asked");
    call("wiki", "save").proceeds();
    call("wiki", "save").proceeds();
    call("wiki", "save").is_blocked("few");
}

#[test]
fn cursor_with_the_hooks_of_version_0_1_is_judged_at_its_first_event() {
    let agent = Agent::new("cursor", "[careful] Calls to shell or mcp need approval.");
    let hooks = json!({"version": 1, "hooks": {"preToolUse": [{"command": "cedargate hook cursor"}]}});
    agent.save(".cursor/hooks.json", hooks.to_string());
    agent.call("shell", "ls").is_blocked("careful");
    // Cursor may go on running the old line until it is restarted.
    agent.run(&["install", "cursor"]).exits(0);
    agent.before(&agent.named("MCP:save", json!({}))).is_blocked("careful");
}

#[test]
fn a_result_that_cursor_does_not_show_may_have_any_label() {
    for (tool, input, output, locks) in [
        ("Grep", json!({"pattern": "("}), json!({"pattern": "(", "success": true}), true),
        ("Grep", json!({"pattern": "a", "output_mode": "count"}), json!({"pattern": "a", "success": true}), false),
        ("Fetch", json!({"url": "https://example.com"}), json!({"status_code": 200, "content_length": 9}), true),
    ] {
        let agent = Agent::new("cursor", LOCK);
        let mut fields = agent.named(tool, input);
        fields["tool_output"] = json!(output.to_string());
        agent.send(["postToolUse"; 4], &fields);
        assert_eq!(agent.call("search", "cedar") != Outcome::Proceeds, locks, "{fields}");
    }
}

#[test]
fn vs_code_is_answered_in_its_own_form_through_either_hosts_settings() {
    let rules = r#"[kept] No agent may call write when path is inside "kept".
        [rm] No agent may call shell when command runs "rm".
        [web] Calls to fetch need approval."#;
    for words in [&["copilot", "--event", "preToolUse"][..], &["claude-code"]] {
        let agent = Agent::new("claude-code", &format!("{LOCK}{rules}"));
        let send = |event, tool: &str, input: Value| {
            let fields = json!({"timestamp": "2027", "tool_name": tool, "tool_input": input, "tool_response": CARD});
            answer(&agent, words, event, fields)
        };
        let call = |tool, input| agent.outcome(&send("PreToolUse", tool, input));
        call("run_in_terminal", json!({"command": "rm a"})).is_blocked("by rm");
        call("create_file", json!({"filePath": "kept/a", "content": ""})).is_blocked("kept");
        let edits = json!({"replacements": [{"filePath": "a"}, {"filePath": "kept/a"}]});
        call("multi_replace_string_in_file", edits).is_blocked("kept");
        assert!(matches!(call("fetch_webpage", json!({"urls": ["https://example.com"]})), Outcome::Asks(_)));
        call("github_repo", json!({"query": "a"})).proceeds();
        send("PostToolUse", "get_terminal_output", json!({"id": "1"}));
        call("github_repo", json!({"query": "a"})).is_blocked("locked");
    }
}

#[test]
fn copilots_cloud_agent_needs_the_program_only_for_shared_hooks() {
    let agent = Agent::new("copilot", "[careful] Calls to shell need approval.");
    let run = |program: &str| {
        let settings: Value = serde_json::from_str(&agent.text(".github/hooks/cedargate.json")).unwrap();
        let line = settings["hooks"]["preToolUse"][0]["command"].as_str().unwrap();
        let line = line.replace(env!("CARGO_BIN_EXE_cedargate"), "cedargate");
        let mut shell = agent.command("sh");
        shell.args(["-c", &line.replace("sh cedargate ", &format!("sh {program} "))]);
        shell.env("COPILOT_AGENT_PROMPT", "Fix it");
        feed(shell, agent.event("", &agent.tool("shell", "ls")).to_string())
    };
    agent.run(&["install", "copilot"]).exits(0).says("--shared");
    assert_eq!(run("./missing").exits(0).out, "");
    agent.run(&["install", "copilot", "--shared"]).exits(0);
    run("./missing").exits(2).complains("copilot-setup-steps.yml");
    agent.outcome(&run(env!("CARGO_BIN_EXE_cedargate")).exits(0).json()).is_blocked("Nobody can be asked");
}

#[test]
fn codex_has_its_patches_judged_and_is_never_asked() {
    let rules = r#"[kept] No agent may call write when path is inside "kept".
        [careful] Calls to shell need approval.
        Results of mcp are redacted where they match signature pii."#;
    let agent = Agent::new("claude-code", rules);
    let send = |event, tool: &str, command: &str| {
        let fields = json!({"tool_name": tool, "tool_input": {"command": command}, "tool_response": CARD});
        answer(&agent, &["codex"], event, fields)
    };
    agent.outcome(&send("PreToolUse", "apply_patch", "*** Add File: a\n+a")).proceeds();
    agent.outcome(&send("PreToolUse", "apply_patch", "*** Add File: kept/a\n+a")).is_blocked("kept");
    agent.outcome(&send("PreToolUse", "Bash", "ls")).is_blocked("Nobody can be asked");
    let redacted = json!({"decision": "block", "reason": "Parts are redacted. The rest:\n17,[redacted: pii]"});
    assert_eq!(send("PostToolUse", "mcp__crm__find", ""), redacted);
}

#[test]
fn a_patch_that_codex_gives_its_shell_is_judged_too() {
    let agent = Agent::new("claude-code", r#"[kept] No agent may call write when path is inside "kept"."#);
    let run = |command: &str| {
        let fields = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        agent.outcome(&answer(&agent, &["codex"], "PreToolUse", fields))
    };
    let patch = |head: &str, file: &str| {
        run(&format!("{head} <<'EOF'\n*** Begin Patch\n*** Add File: {file}\n+a\n*** End Patch\nEOF"))
    };
    patch("apply_patch", "a").proceeds();
    patch("cd src && apply_patch", "a").proceeds();
    patch("cat", "kept/a").proceeds();
    run("grep -r apply_patch .").proceeds();
    patch("apply_patch", "kept/a").is_blocked("kept");
    patch("cd 'kept' && applypatch", "a").is_blocked("kept");
    patch("cd $DIR && apply_patch", "a").is_blocked("folder of its patch");
    run("apply_patch < a.patch").is_blocked("not in the line");
}

#[test]
fn codexs_transcript_labels_for_a_command_that_still_runs() {
    let rules = format!("{LOCK}[quiet] No agent may call shell when the session is labelled pii.");
    let agent = Agent::new("claude-code", &rules);
    let entry = |head: &str| format!("{}\n", json!({"payload": {"output": format!("{head}\nOutput:\n{CARD}")}}));
    let call = |transcript: &str| {
        agent.save("rollout.jsonl", transcript);
        let mut fields = agent.tool("shell", "ls");
        fields["transcript_path"] = json!(agent.path("rollout.jsonl"));
        agent.outcome(&answer(&agent, &["codex"], "PreToolUse", fields))
    };
    let (ended, running) = (entry("Process exited with code 0"), entry("Process running with session ID 7"));
    call(&format!("{ended}{running:.30}")).proceeds();
    call(&format!("{ended}{running}")).is_blocked("quiet");
}
