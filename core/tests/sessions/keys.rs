//! What `with the same` takes for one file or one recipient.

use cedargate::{Catalog, Gate, Options, Principal, Session};
use serde_json::{Value as Json, json};

use crate::common;

fn gate(rules: &str, options: Options) -> Gate {
    let text = json!({"type": "string"});
    let tool = |name, properties| json!({"name": name, "inputSchema": {"properties": properties}});
    let tools = json!({"tools": [
        tool("read_file", json!({"path": text})),
        tool("write_file", json!({"path": text, "cwd": text, "mode": text})),
        tool("send_email", json!({"to": text, "subject": text})),
    ]});
    let rules = format!("Any agent may call any tool. {rules}");
    Gate::from_rules(&rules, &Catalog::from_value(tools).unwrap(), options).unwrap_or_else(|error| panic!("{error}"))
}

fn placed() -> Principal {
    Principal::new("a").with_attribute("cwd", "/home/ana/app").with_attribute("home", "/home/ana")
}

fn session(rules: &str, agent: Principal) -> Session {
    gate(rules, Options::default()).session("s", agent)
}

fn runs(session: &Session, tool: &str, args: Json) -> bool {
    let decision = session.check(tool, args);
    let _ = session.record(&decision.id, "done", false).unwrap();
    decision.allowed
}

fn writes(session: &Session, path: &str) -> bool {
    runs(session, "write_file", json!({"path": path, "mode": "w"}))
}

fn sends(session: &Session, to: &str) -> bool {
    runs(session, "send_email", json!({"to": to}))
}

#[test]
fn the_spellings_of_a_file_share_a_limit_on_every_store() {
    let folder = tempfile::tempdir().unwrap();
    let spellings = ["src/a.rs", "/home/ana/app/src/a.rs", "~/app/src/a.rs", "../app/src/a.rs"];
    for store in common::stores(folder.path()) {
        for limit in ["path are limited to 1 per day", "path and mode are limited to 1 per session"] {
            for (agent, first) in [placed(), Principal::new("a")].iter().flat_map(|it| spellings.map(|path| (it, path)))
            {
                let gate = gate(&format!("Calls to write_file with the same {limit}."), common::fresh(&store));
                let session = gate.session("s", agent.clone());
                assert!(writes(&session, first) && writes(&session, "src/b.rs"));
                assert_eq!(spellings.map(|path| writes(&session, path)), [false; 4], "{first}, {limit}, {agent:?}");
            }
        }
    }
}

#[test]
fn other_files_of_one_name_have_their_own_counts_and_none_counts_twice() {
    let rules = "Calls to write_file with the same path are limited to 2 per session.";
    for (agent, paths) in [
        (placed(), ["src/mod.rs", "/src/mod.rs"]),
        (Principal::new("a"), ["src/mod.rs", "lib/mod.rs"]),
        (Principal::new("a"), ["/src/mod.rs", "/lib/mod.rs"]),
        (Principal::new("a"), ["s3://one/mod.rs", "s3://two/mod.rs"]),
    ] {
        let session = session(rules, agent);
        assert_eq!(paths.map(|path| [0; 3].map(|_| writes(&session, path))), [[true, true, false]; 2], "{paths:?}");
    }
}

#[test]
fn a_path_starts_at_the_calls_own_folder() {
    let session = session("Calls to write_file with the same path are limited to 1 per session.", placed());
    assert!(runs(&session, "write_file", json!({"path": "a.rs", "cwd": "/srv"})));
    assert!(!writes(&session, "/srv/a.rs"));
}

#[test]
fn another_spelling_of_a_file_prohibits_and_does_not_grant() {
    for agent in [placed(), Principal::new("a")] {
        let after_reading = |rule: &str, paths: [&str; 2]| {
            let session = session(&format!("No agent may call write_file {rule}."), agent.clone());
            assert!(runs(&session, "read_file", json!({"path": "a.rs"})));
            paths.map(|path| writes(&session, path))
        };
        let read = "read_file was called with the same path";
        assert_eq!(after_reading(&format!("when {read}"), ["/home/ana/app/a.rs", "b.rs"]), [false, true]);
        assert_eq!(after_reading(&format!("unless {read}"), ["/home/ana/app/a.rs", "a.rs"]), [false, true]);
        let counted = "unless the number of calls to read_file with the same path per session is at least 1";
        assert_eq!(after_reading(counted, ["/etc/a.rs", "a.rs"]), [false, true]);
    }
}

#[test]
fn a_text_of_several_addresses_counts_for_each() {
    let once = session("Calls to send_email with the same to are limited to 1 per session.", placed());
    assert!(sends(&once, "ana@example.com, Bo <bo@example.com>"));
    let later = ["bo@example.com", "cy@example.com; ANA@example.com", "cy@example.com, di@example.com"];
    assert_eq!(later.map(|to| sends(&once, to)), [false, false, true]);

    let after = session("No agent may call send_email when send_email was called with the same to.", placed());
    assert!(sends(&after, "ana@example.com, Bo <bo@example.com>"));
    assert_eq!(later.map(|to| sends(&after, to)), [false, false, true]);

    let many: Vec<_> = (0..1_000).map(|number| format!("u{number}@example.com")).collect();
    let decision = once.check("send_email", json!({"to": many.join(", ")}));
    assert!(!decision.allowed && decision.reason.contains("too many recipients"), "{}", decision.reason);
}

#[test]
fn a_value_is_not_new_under_another_spelling_of_its_key() {
    let rules = "The number of different mode in calls to write_file with the same path is limited to 1 per session.";
    let session = session(rules, placed());
    assert!(writes(&session, "/home/ana/app/a.rs"));
    assert_eq!(
        ["a", "w"].map(|mode| runs(&session, "write_file", json!({"path": "a.rs", "mode": mode}))),
        [false, true]
    );
}
