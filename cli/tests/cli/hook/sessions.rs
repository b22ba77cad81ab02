//! What one run of the hook leaves for the next.

use serde_json::json;

use super::agent::{Agent, CARD, HOSTS, Outcome};

const OFFLINE: &str = "
    Results of read are labelled pii when they match signature pii.
    [offline] No agent may call fetch when the session is labelled pii.";

const URL: &str = "https://example.com/a";

#[test]
fn a_label_outlasts_turns_and_compaction_and_stays_in_its_conversation() {
    for host in HOSTS {
        let mut agent = Agent::new(host, OFFLINE);
        agent.flags = vec!["--log=audit.jsonl".to_owned()];
        agent.read("notes", "nothing of note");
        agent.call("fetch", URL).proceeds();
        agent.read("customers", CARD);
        agent.send(["PreCompact", "preCompact", "PreCompress", "preCompact"], &json!({"trigger": "auto"}));
        agent.prompt("Go on.");
        agent.call("fetch", URL).is_blocked("offline");
        let log = agent.text("audit.jsonl");
        assert!(["compaction", r#""prompt""#, r#""result""#].iter().all(|kind| log.contains(kind)), "{log}");
        assert!(!log.contains("6467"));
        agent.fields = json!({"session_id": "two", "conversation_id": "two", "sessionId": "two"});
        agent.call("fetch", URL).proceeds();
        assert!(agent.store().is_file() && !agent.store().starts_with(agent.path("")));
    }
}

#[test]
fn a_result_with_no_call_before_it_still_labels() {
    for host in HOSTS {
        let agent = Agent::new(host, OFFLINE);
        agent.result_of_read("customers", CARD);
        agent.call("fetch", URL).is_blocked("offline");
    }
}

#[test]
fn a_failed_or_unfinished_call_leaves_the_network_open() {
    let agent = Agent::new("claude-code", OFFLINE);
    let mut read = agent.tool("read", "missing");
    agent.before(&read).proceeds();
    read["error"] = json!("No such file");
    assert_eq!(agent.send(["PostToolUseFailure"; 4], &read), json!({}));
    agent.call("read", "refused by the user").proceeds();
    agent.call("fetch", URL).proceeds();
}

#[test]
fn a_sub_agent_and_its_parent_share_what_either_has_read() {
    for (host, start, fields) in [
        ("claude-code", json!({"agent_id": "a1"}), json!({"agent_id": "a1", "agent_type": "Explore"})),
        ("cursor", json!({"subagent_id": "a1", "parent_conversation_id": "one"}), json!({"conversation_id": "a1"})),
        ("copilot", json!({}), json!({"sessionId": "a1", "agentId": "a1", "parentAgentId": "one"})),
    ] {
        for (reader, fetcher) in [(&fields, &json!({})), (&json!({}), &fields)] {
            let mut agent = Agent::new(host, OFFLINE);
            agent.send(["SubagentStart", "subagentStart", "", "subagentStart"], &start);
            agent.fields = reader.clone();
            agent.read("customers", CARD);
            agent.fields = fetcher.clone();
            agent.call("fetch", URL).is_blocked("offline");
        }
    }
}

#[test]
fn rules_can_name_a_sub_agent() {
    let mut agent = Agent::new("claude-code", "[helpers] No agent with role subagent may call shell.");
    agent.call("shell", "ls").proceeds();
    agent.fields = json!({"agent_id": "a1", "agent_type": "Explore"});
    agent.call("shell", "ls").is_blocked("helpers");
}

#[test]
fn a_fork_keeps_its_originals_labels() {
    let mut agent = Agent::new("claude-code", OFFLINE);
    agent.read("customers", CARD);
    agent.send(["Stop"; 4], &json!({"last_assistant_message": "Done."}));
    agent.fields = json!({"session_id": "copy"});
    agent.send(["SessionStart"; 4], &json!({"source": "fork", "seconds_since_last_response": 1}));
    agent.call("fetch", URL).is_blocked("offline");
}

#[test]
fn what_version_0_1_kept_in_files_stays_in_force() {
    let mut agent = Agent::new("claude-code", OFFLINE);
    agent.read("customers", CARD);
    let all = agent.store().with_file_name("claude-code");
    // Each folder is named by the digest of its conversation's id.
    for (folder, file, text) in [
        ("615f69ed4e249a34955fc08be20fc324", "replied", "one"),
        ("b718ff68243b664c90e1c1934f006817", "root", "one"),
        ("22fe317ca24ab15a9ceac5b0856470e7", "unseen", "a cause"),
    ] {
        std::fs::create_dir_all(all.join(folder)).unwrap();
        std::fs::write(all.join(folder).join(file), text).unwrap();
    }
    agent.fields = json!({"session_id": "copy"});
    agent.call("fetch", URL).is_blocked("offline");
    assert!(!all.exists());
    agent.fields = json!({"session_id": "blind"});
    agent.call("shell", "ls").is_blocked("unchecked (a cause)");
    agent.fields = json!({"session_id": "later copy"});
    agent.send(["SessionStart"; 4], &json!({"source": "fork", "seconds_since_last_response": 1}));
    agent.call("fetch", URL).is_blocked("offline");
}

#[test]
fn twenty_at_once_lose_no_count_and_no_label() {
    let mut agent = Agent::new("claude-code", &format!("{OFFLINE}\nCalls to read are limited to 30 per session."));
    agent.flags = vec!["--deadline=50".to_owned()];
    let burst = |work: &(dyn Fn(usize) -> bool + Sync)| {
        std::thread::scope(|scope| {
            let all: Vec<_> = (0..20).map(|number| scope.spawn(move || work(number))).collect();
            all.into_iter().map(|one| usize::from(one.join().unwrap())).sum::<usize>()
        })
    };
    let read = |number: usize| agent.call("read", &number.to_string()) == Outcome::Proceeds;
    let result = |number: usize| agent.result_of_read(&number.to_string(), if number == 7 { CARD } else { "" });
    // The first burst also makes the store.
    assert_eq!([burst(&read), burst(&|number| result(number) == json!({})), burst(&read)], [20, 20, 10]);
    agent.call("fetch", URL).is_blocked("offline");
}

#[test]
fn guarantees_need_the_solver_only_after_a_change() {
    if !crate::harness::has_solver() {
        return;
    }
    let agent = Agent::new("claude-code", "[none] No agent may call shell.\nGuarantee: no agent may call shell.");
    agent.call("shell", "ls").is_blocked("none");
    let proof = agent.store().with_file_name("draft").join("proof.json");
    let written = || proof.metadata().unwrap().modified().unwrap();
    let first = written();
    agent.call("shell", "ls").is_blocked("none");
    assert_eq!(written(), first);

    for file in [proof.clone(), proof.with_file_name("policies.cedar")] {
        std::fs::write(&file, "torn").unwrap();
        agent.call("shell", "ls").is_blocked("none");
        assert_ne!(std::fs::read_to_string(&file).unwrap(), "torn");
    }

    // It drafts, and only a proof refuses it.
    agent.save(".cedargate/rules.txt", "Any agent may call any tool.\nGuarantee: no agent may call shell.");
    for _ in 0..2 {
        agent.call("shell", "ls").is_blocked("could not be checked");
    }
}
