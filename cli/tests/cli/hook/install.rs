//! `install` and `uninstall`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use super::agent::{Agent, BEFORE, HOSTS, feed};

const FILES: [&str; 4] =
    [".claude/settings.local.json", ".cursor/hooks.json", ".gemini/settings.json", ".github/hooks/cedargate.json"];

fn settings(agent: &Agent) -> Value {
    serde_json::from_str(&agent.text(agent.its(FILES))).unwrap()
}

/// What the host runs before a call.
fn entry(agent: &Agent) -> Value {
    let entry = settings(agent)["hooks"][agent.its(BEFORE)].as_array().unwrap().last().unwrap().clone();
    entry.pointer("/hooks/0").unwrap_or(&entry).clone()
}

#[test]
fn the_installed_line_gates_from_any_folder_and_fails_closed() {
    for host in HOSTS {
        let agent = Agent::new(host, "[none] No agent may call shell.");
        agent.run(&["install", host]).exits(0).says("kept").says("written");
        let entry = entry(&agent);
        let run = |line: &str| {
            let mut shell = agent.command("sh");
            shell.args(["-c", line]).current_dir(agent.home());
            feed(shell, agent.event(agent.its(BEFORE), &agent.tool("shell", "ls")).to_string())
        };
        let line = entry["command"].as_str().unwrap();
        agent.outcome(&run(line).exits(0).json()).is_blocked("none");
        if host != "cursor" {
            for broken in ["false", "./missing"] {
                run(&line.replace(env!("CARGO_BIN_EXE_cedargate"), broken)).exits(2).complains("hook failed");
            }
        }
        match host {
            "claude-code" => assert_eq!((&entry["onFailure"], &entry["timeout"]), (&json!("block"), &json!(60))),
            "cursor" => assert_eq!((&entry["failClosed"], &entry["timeout"]), (&json!(true), &json!(60))),
            "gemini" => assert_eq!(entry["timeout"], 60_000),
            _ => assert_eq!(entry["timeoutSec"], 60),
        }
    }
}

#[test]
fn twice_is_once_and_new_flags_replace_the_old() {
    for host in HOSTS {
        let agent = Agent::new(host, "");
        agent.run(&["install", host]).exits(0);
        let first = agent.text(agent.its(FILES));
        agent.run(&["install", host]).exits(0).says("unchanged");
        assert_eq!(agent.text(agent.its(FILES)), first);
        agent.run(&["install", host, "--log", "audit.jsonl"]).exits(0);
        assert_eq!(settings(&agent)["hooks"][agent.its(BEFORE)].as_array().unwrap().len(), 1);
        assert!(entry(&agent)["command"].as_str().unwrap().contains("--log audit.jsonl"));

        agent.run(&["uninstall", host]).exits(0).says("Removed");
        assert!(!agent.path(agent.its(FILES)).exists() && agent.path(".cedargate/rules.txt").exists());
        agent.run(&["uninstall", host]).exits(0).says("No hook");
    }
}

#[test]
fn other_settings_come_back_byte_for_byte() {
    for host in HOSTS {
        let agent = Agent::new(host, "");
        let (file, event) = (agent.its(FILES), agent.its(BEFORE));
        let theirs = json!({"version": 1, "zeta": "año", "hooks": {event: [{"command": "lint"}]}, "alpha": [1.5]});
        let pretty = format!("{theirs:#}\n").replace("1.5", "1.50");
        for saved in [pretty.clone(), pretty.replace("  ", "\t").replace('\n', "\r\n")] {
            agent.save(file, &saved);
            agent.run(&["install", host]).exits(0);
            assert_eq!(settings(&agent)["hooks"][event][0]["command"], "lint");
            assert!(entry(&agent)["command"].as_str().unwrap().contains("cedargate"));
            agent.run(&["uninstall", host]).exits(0);
            assert_eq!(agent.text(file), saved);
        }
        for saved in [format!("\u{feff}{pretty}"), theirs.to_string()] {
            agent.save(file, saved);
            agent.run(&["install", host]).exits(0);
            agent.run(&["uninstall", host]).exits(0);
            assert_eq!(settings(&agent), theirs);
        }
        agent.save(file, "\n");
        agent.run(&["install", host]).exits(0);
        assert!(entry(&agent).is_object());
    }
}

#[test]
fn geminis_comments_stay() {
    let agent = Agent::new("gemini", "");
    let saved = "// Ours\n{\n    /* dark */\n    \"theme\": \"a//b\" // for now\n}\n";
    agent.save(FILES[2], saved);
    agent.run(&["install", "gemini"]).exits(0);
    assert!(
        ["// Ours", "/* dark */", "// for now", "BeforeTool"].iter().all(|part| agent.text(FILES[2]).contains(part))
    );
    agent.run(&["uninstall", "gemini"]).exits(0);
    assert_eq!(agent.text(FILES[2]), saved);
}

#[test]
fn settings_that_the_host_would_not_act_on_are_refused_and_left_alone() {
    let agent = Agent::new("claude-code", "");
    for (saved, cause) in [
        (&b"{\"a\": 1,}"[..], "railing comma"),
        (b"{ // mine\n}", "line 1"),
        (b"{} // mine", "line 1"),
        (b"[]", "another kind of value"),
        (b"{\"hooks\": []}", "is no object"),
        (b"{\"disableAllHooks\": true}", "turns hooks off"),
        (b"\xff\xfe{\0}\0", "UTF-8"),
    ] {
        agent.save(FILES[0], saved);
        agent.run(&["install", "claude-code"]).exits(1).complains(cause).complains("settings.local.json");
        assert_eq!(fs::read(agent.path(FILES[0])).unwrap(), saved);
    }
}

#[test]
fn hooks_that_another_of_the_hosts_files_turns_off_are_refused() {
    for (host, file, saved) in [
        ("claude-code", ".claude/settings.json", json!({"disableAllHooks": true})),
        ("claude-code", "../home/.claude/settings.json", json!({"disableAllHooks": true})),
        ("gemini", "../home/.gemini/settings.json", json!({"hooksConfig": {"enabled": false}})),
        ("copilot", ".github/copilot/settings.json", json!({"disableAllHooks": true})),
        ("copilot", ".github/copilot/settings.local.json", json!({"disableAllHooks": true})),
    ] {
        let agent = Agent::new(host, "");
        agent.save(file, saved.to_string());
        agent.run(&["install", host]).exits(1).complains("turns hooks off");
    }
    let off = r#"{"disableAllHooks": true, "hooksConfig": {"enabled": false}}"#;
    for (host, variable, file, saved) in [
        ("claude-code", "CLAUDE_CONFIG_DIR", "own/settings.json", off),
        ("copilot", "COPILOT_HOME", "own/settings.json", off),
        ("gemini", "GEMINI_CLI_HOME", "own/.gemini/settings.json", off),
        ("codex", "CODEX_HOME", "own/config.toml", "[features]\nhooks = false # for now\n"),
    ] {
        let agent = Agent::new(host, "");
        agent.save(file, saved);
        let mut install = agent.hook(&["install", host]);
        install.env(variable, agent.path("own"));
        feed(install, "").exits(1).complains("turns hooks off");
    }
}

#[test]
fn cursors_settings_hold_nothing_that_it_takes_for_a_comment() {
    let agent = Agent::new("cursor", "");
    agent.save(FILES[1], json!({"version": 1, "hooks": {"stop": [{"command": "lint a/*/b file:///c"}]}}).to_string());
    agent.run(&["install", "cursor"]).exits(0);
    let (text, before) = (agent.text(FILES[1]), settings(&agent));
    assert!(!text.contains("//") && !text.contains("/*"), "{text}");
    assert_eq!(before["hooks"]["stop"][0]["command"], "lint a/*/b file:///c");
    // Version 0.1 wrote them as they are.
    agent.save(FILES[1], before.to_string());
    agent.run(&["install", "cursor"]).exits(0).says("written");
    assert!(!agent.text(FILES[1]).contains("//"));
}

#[test]
fn claude_codes_line_takes_its_event_from_a_here_document_as_cursor_gives_it() {
    let agent = Agent::new("claude-code", "[none] No agent may call shell.");
    agent.run(&["install", "claude-code"]).exits(0);
    let event = agent.event("PreToolUse", &agent.tool("shell", "ls"));
    let mut shell = agent.command("sh");
    shell.args(["-c", &format!("{} <<'END'\n{event}\nEND", entry(&agent)["command"].as_str().unwrap())]);
    agent.outcome(&feed(shell, "").exits(0).json()).is_blocked("none");
}

#[test]
fn rules_with_an_error_are_not_installed() {
    let agent = Agent::new("cursor", "No agent may call shel.");
    agent.run(&["install", "cursor"]).exits(1).complains("did you mean");
    assert!(!agent.path(FILES[1]).exists());
}

#[test]
fn a_linked_private_file_stays_linked_and_private() {
    let agent = Agent::new("cursor", "");
    agent.save(".cursor/real.json", "{}");
    fs::set_permissions(agent.path(".cursor/real.json"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("real.json", agent.path(FILES[1])).unwrap();
    agent.run(&["install", "cursor"]).exits(0);
    assert!(agent.path(FILES[1]).is_symlink() && agent.text(".cursor/real.json").contains("preToolUse"));
    assert_eq!(agent.path(FILES[1]).metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn shared_settings_hold_no_path_and_replace_the_local_ones() {
    let agent = Agent::new("claude-code", "");
    agent.run(&["install", "claude-code"]).exits(0);
    agent.run(&["install", "claude-code", "--shared"]).exits(0);
    assert!(agent.text(".claude/settings.json").contains(r#" sh cedargate hook claude-code""#));
    assert!(!agent.path(FILES[0]).exists());
}
