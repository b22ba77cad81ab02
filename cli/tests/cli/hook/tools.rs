//! Tools with no kind of their own: those that show a command's output, upload files, or are not known.

use serde_json::json;

use super::agent::{Agent, CARD, HOSTS};
use super::hosts::LOCK;

#[test]
fn background_output_and_an_unknown_tools_result_label_and_count_as_no_command() {
    for host in HOSTS {
        for is_known in [true, false] {
            let agent = Agent::new(host, &format!("{LOCK}Calls to shell are limited to 1 per session."));
            let known = agent.its(["TaskOutput", "Await", "read_background_output", "read_bash"]);
            let mut fields = agent.named(if is_known { known } else { "brand_new" }, json!({"id": "1"}));
            fields[agent.its(["tool_response", "tool_output", "tool_response", "toolResult"])] = json!(CARD);
            agent.send(["PostToolUse", "postToolUse", "AfterTool", "postToolUse"], &fields);
            agent.call("search", "cedar").is_blocked("locked");
            agent.call("shell", "ls").proceeds();
        }
    }
}

#[test]
fn an_unknown_tool_is_held_as_all_that_its_arguments_show() {
    let rules = r#"[rm] No agent may call shell when command runs "rm".
        [kept] No agent may call write when path is inside "kept".
        [web] No agent may call fetch when url contains "private".
        [servers] No agent may call mcp when input contains "secret"."#;
    for host in HOSTS {
        let agent = Agent::new(host, rules);
        let call = |name, input| agent.before(&agent.named(name, input));
        call("brand_new", json!({"command": "ls", "path": "a"})).proceeds();
        call("brand_new", json!({"steps": [{"cmd": ["rm", "a b"]}]})).is_blocked("by rm");
        call("brand_new", json!({"targetFiles": ["a", "kept/a"]})).is_blocked("kept");
        call("brand_new", json!({"to": "https://example.com/private"})).is_blocked("web");
        call("brand_new", json!({"note": "secret"})).is_blocked("servers");
        call(agent.its(["TodoWrite", "TodoWrite", "write_todos", "update_todo"]), json!({"note": "secret"})).proceeds();
    }
}

#[test]
fn an_upload_reads_its_files_and_sends_their_text() {
    let rules = r#"[kept] No agent may call read when path is inside "kept".
        [servers] No agent may call mcp when input contains "secret".
        Results of read are labelled pii when they match signature pii.
        [web] No agent may call fetch when the session is labelled pii."#;
    let agent = Agent::new("claude-code", rules);
    agent.save("page.html", "Hello");
    agent.save("notes", "A secret");
    let call = |name, input| agent.before(&agent.named(name, input));
    call("Artifact", json!({"file_path": "page.html"})).proceeds();
    call("Artifact", json!({"file_paths": ["page.html", "kept/a"]})).is_blocked("kept");
    call("Projects", json!({"method": "project_write", "local_path": "notes"})).is_blocked("servers");
    agent.read("a", CARD);
    call("Artifact", json!({"file_path": "page.html"})).is_blocked("web");
}
