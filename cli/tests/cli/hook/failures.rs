//! Whatever goes wrong, the call does not run.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use super::agent::{Agent, BEFORE, CARD, HOSTS, feed};
use crate::harness::Ran;

#[test]
fn bad_rules_stores_and_calls_block_with_the_cause() {
    for host in HOSTS {
        Agent::without_rules(host).call("shell", "ls").is_blocked("there are no rules at");
        Agent::new(host, "No agent may call shel.").call("shell", "ls").is_blocked("did you mean");

        let mut agent = Agent::new(host, "Calls to shell are limited to 9 per session.");
        let shell = agent.its(["Bash", "Shell", "run_shell_command", "bash"]);
        agent.before(&agent.named(shell, json!({"command": ["ls"]}))).is_blocked("`command` is missing, or is no text");
        agent.call("shell", "ls").proceeds();
        fs::write(agent.store(), "This is no database. ".repeat(100)).unwrap();
        agent.call("shell", "ls").is_blocked("cannot be opened");

        agent = Agent::new(host, "");
        agent.fields = json!({"session_id": null, "conversation_id": null, "sessionId": null});
        agent.call("shell", "ls").is_blocked("names no conversation");
    }
}

#[test]
fn an_event_that_cannot_be_read_exits_2_with_a_reason_and_no_output() {
    for host in HOSTS {
        let agent = Agent::new(host, "");
        let unknown = br#"{"hook_event_name": "Unheard"}"#;
        for input in [&b""[..], b"{", b"[]", b"{}", b"\xff", unknown] {
            assert_eq!(feed(agent.hook(&[host]), input).exits(2).complains("cedargate blocked this").out, "");
        }
        assert_eq!(feed(agent.hook(&[host, "--no-such-flag"]), "{}").exits(2).complains("--no-such-flag").out, "");
    }
}

#[test]
fn a_wait_ends_in_a_block_at_the_deadline() {
    for host in HOSTS {
        let mut agent = Agent::new(host, "");
        agent.call("shell", "ls").proceeds();
        let lock = fs::File::create(agent.path("audit.jsonl")).unwrap();
        lock.lock().unwrap();
        agent.flags = vec!["--deadline=0.5".to_owned(), "--log=audit.jsonl".to_owned()];
        let event = agent.event(agent.its(BEFORE), &agent.tool("shell", "ls"));
        fs::write(agent.path("event"), event.to_string()).unwrap();
        let mut hook = agent.hook(&[host, "--event", "preToolUse"]);
        let ran = Ran::from(hook.stdin(fs::File::open(agent.path("event")).unwrap()).output().unwrap());
        agent.outcome(&ran.exits(0).json()).is_blocked("deadline has passed");

        let mut silent = hook.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let _open = silent.stdin.take();
        Ran::from(silent.wait_with_output().unwrap()).exits(2).complains("deadline has passed");
    }
}

#[test]
fn a_result_that_could_not_be_checked_is_kept_from_the_model() {
    for host in HOSTS {
        let agent = Agent::new(host, "");
        agent.call("read", "a").proceeds();
        agent.save(".cedargate/rules.txt", "Half a sen");
        let answer = agent.result_of_read("a", CARD).to_string();
        assert!(answer.contains("could not be checked") && !answer.contains("6467"), "{answer}");
    }
}

#[test]
fn an_unchecked_result_that_the_host_cannot_withhold_stops_later_calls() {
    let agent = Agent::new("cursor", "");
    let mut shell = agent.tool("shell", "cat a");
    agent.before(&shell).proceeds();
    let rules = agent.text(".cedargate/rules.txt");
    agent.save(".cedargate/rules.txt", "Half a sen");
    shell["tool_output"] = json!(CARD);
    agent.send(["postToolUse"; 4], &shell);
    agent.save(".cedargate/rules.txt", rules);
    agent.call("shell", "ls").is_blocked("reached the model unchecked");
}

#[test]
fn a_failure_at_the_end_of_a_turn_does_not_start_another() {
    let agent = Agent::without_rules("claude-code");
    assert_eq!(agent.send(["Stop"; 4], &json!({"last_assistant_message": "Done."})), json!({}));
}

#[test]
fn monitor_mode_logs_and_blocks_nothing() {
    for host in HOSTS {
        let mut agent = Agent::new(host, "[none] No agent may call shell.");
        agent.flags = vec!["--monitor".to_owned(), "--log=audit.jsonl".to_owned()];
        agent.call("shell", "ls").proceeds();
        assert!(agent.text("audit.jsonl").contains("forbidden"));
        agent.save(".cedargate/rules.txt", "Half a sen");
        agent.call("shell", "ls").proceeds();
        feed(agent.hook(&[host]), "{").exits(0).complains("no JSON object");
    }
}

#[test]
fn a_new_tool_that_changes_a_reading_blocks_until_the_rules_are_edited() {
    let agent = Agent::new(HOSTS[0], "Never call drop_*.");
    let list = |names: &[&str]| {
        let tools: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
        agent.save(".cedargate/tools.json", json!({"servers": {"db": tools}}).to_string());
    };
    list(&["drop_table"]);
    agent.call("shell", "ls").proceeds();
    list(&["drop_table", "query"]);
    agent.call("shell", "ls").proceeds();
    list(&["drop_table", "query", "drop_index"]);
    agent.call("shell", "ls").is_blocked("the reading of `rule-2` has changed");
    agent.save(".cedargate/rules.txt", "Any agent may call any tool.\nNo agent may call drop_table or drop_index.");
    agent.call("shell", "ls").proceeds();
}
