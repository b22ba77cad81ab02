//! A field that was looked up goes stale when a later call may have changed it.

use cedargate::{Catalog, Decision, Gate, Options, Session, draft};
use serde_json::{Value as Json, json};

use crate::conformance::on_each_store;
use crate::open;

const RULES: &str = r#"Any agent may call any tool.
    No agent may call cancel unless the cabin returned by get_booking with the same id is "business"."#;

fn catalog() -> Catalog {
    let tool = |name: &str, properties: Json| json!({"name": name, "inputSchema": {"properties": properties}});
    let id = || json!({"id": {"type": "string"}});
    let hinted = |name: &str, hint: bool| json!({"name": name, "inputSchema": {"properties": id()}, "annotations": {"readOnlyHint": hint}});
    let tools = ["get_booking", "cancel", "update", "listSeats"].map(|name| tool(name, id()));
    let others = [
        tool("update_many", json!({"ids": {"type": "array", "items": {"type": "string"}}})),
        tool("update_by_number", json!({"ID": {"type": "integer"}})),
        tool("update_usual", json!({"id": {"type": "string", "default": "R"}})),
        tool("send_note", json!({"text": {"type": "string"}})),
        hinted("price", true),
        hinted("get_upgrade", false),
    ];
    Catalog::from_value(Json::from_iter(tools.into_iter().chain(others))).unwrap()
}

fn session(rules: &str, options: Options) -> Session {
    open(&Gate::from_rules(rules, &catalog(), options).unwrap_or_else(|error| panic!("{error}")), "s")
}

fn start(session: &Session, tool: &str, args: Json) -> String {
    let decision = session.check(tool, args);
    assert!(decision.allowed, "{}", decision.reason);
    decision.id
}

fn end(session: &Session, id: &str, result: Json) {
    let _ = session.record(id, result, false).unwrap();
}

fn run(session: &Session, tool: &str, id: &str, cabin: &str) {
    end(session, &start(session, tool, json!({"id": id})), json!({"cabin": cabin}));
}

fn cancel(session: &Session, id: &str) -> Decision {
    session.peek("cancel", json!({"id": id}))
}

#[test]
fn only_a_call_that_may_change_the_same_thing_makes_a_field_stale() {
    on_each_store(|options, _| {
        let session = session(RULES, options);
        for (tool, args, id, stays) in [
            ("update", json!({"id": "R"}), "R", false),
            ("cancel", json!({"id": "R"}), "R", false),
            ("update", json!({"id": " r"}), "R", false),
            ("update", json!({"id": 7}), "7", false),
            ("update_many", json!({"ids": ["Q", "R"]}), "R", false),
            ("update_by_number", json!({"ID": 7}), "7", false),
            ("update_usual", json!({}), "R", false),
            ("get_upgrade", json!({"id": "R"}), "R", false),
            ("update", json!({"id": "Q"}), "R", true),
            ("update", json!({}), "R", true),
            ("listSeats", json!({"id": "R"}), "R", true),
            ("price", json!({"id": "R"}), "R", true),
            ("send_note", json!({"text": "R"}), "R", true),
        ] {
            run(&session, "get_booking", id, "business");
            assert!(cancel(&session, id).allowed, "before {tool} {args}");
            end(&session, &start(&session, tool, args.clone()), json!("done"));
            assert_eq!(cancel(&session, id).allowed, stays, "{tool} {args}");
        }
    });
}

#[test]
fn the_reason_names_the_tool_to_call() {
    let session = session(RULES, Options::default());
    run(&session, "get_booking", "R", "business");
    run(&session, "update", "R", "economy");
    let reason = cancel(&session, "R").reason;
    assert!(reason.contains("look it up again: call `get_booking` first"), "{reason}");
}

#[test]
fn a_result_that_shows_the_same_value_keeps_it_and_brings_none_back() {
    on_each_store(|options, _| {
        let session = session(RULES, options);
        run(&session, "get_booking", "R", "business");
        let stays = ["business", "business", "economy", "business"].map(|cabin| {
            run(&session, "update", "R", cabin);
            cancel(&session, "R").allowed
        });
        assert_eq!(stays, [true, true, false, false]);
    });
}

#[test]
fn a_change_counts_while_it_runs_and_after_it_fails_but_not_once_released() {
    on_each_store(|options, _| {
        let session = session(RULES, options);
        let update = || start(&session, "update", json!({"id": "R"}));
        run(&session, "get_booking", "R", "business");
        let running = update();
        assert!(!cancel(&session, "R").allowed);
        session.release(&running).unwrap();
        assert!(cancel(&session, "R").allowed);
        let _ = session.record(&update(), json!({"cabin": "business"}), true).unwrap();
        assert!(!cancel(&session, "R").allowed);
    });
}

#[test]
fn a_look_up_that_overlaps_a_change_may_have_read_the_old_value() {
    on_each_store(|options, _| {
        let session = session(RULES, options);
        let look_up = start(&session, "get_booking", json!({"id": "R"}));
        run(&session, "update", "R", "economy");
        end(&session, &look_up, json!({"cabin": "business"}));
        assert!(!cancel(&session, "R").allowed);

        // A call that never ends must not close the booking for good.
        let update = start(&session, "update", json!({"id": "R"}));
        run(&session, "get_booking", "R", "business");
        assert!(cancel(&session, "R").allowed);
        end(&session, &update, json!("done"));
        assert!(!cancel(&session, "R").allowed);
    });
}

#[test]
fn as_last_returned_and_a_look_up_with_no_key_do_not_go_stale() {
    for condition in [
        r#"No agent may call cancel unless the cabin as last returned by get_booking with the same id is "business"."#,
        r#"No agent may call cancel unless the cabin returned by get_booking is "business"."#,
    ] {
        let session = session(&format!("Any agent may call any tool. {condition}"), Options::default());
        run(&session, "get_booking", "R", "business");
        run(&session, "update", "R", "economy");
        assert!(cancel(&session, "R").allowed, "{condition}");
    }
}

#[test]
fn a_field_that_is_stale_or_was_not_seen_is_not_taken_for_missing() {
    let rules = "Any agent may call any tool.
        No agent may call cancel when the hold returned by update with the same id is present.";
    let own = session(rules, Options::default());
    assert!(cancel(&own, "R").allowed);
    run(&own, "update", "R", "economy");
    assert!(cancel(&own, "R").allowed, "a tool does not make its own result stale");
    run(&own, "get_upgrade", "R", "economy");
    assert_eq!(["R", "r", "Q"].map(|id| cancel(&own, id).allowed), [false, false, true]);

    let adopted = session(rules, Options::default());
    adopted.adopt([("update", json!({"id": "R"}).into())]).unwrap();
    assert_eq!(["R", "Q"].map(|id| cancel(&adopted, id).allowed), [false, true]);
}

#[test]
fn a_saved_draft_keeps_the_annotation() {
    let folder = tempfile::tempdir().unwrap();
    draft(RULES, &catalog()).unwrap().save(folder.path()).unwrap();
    let tools = Gate::load(folder.path(), None, Options::default()).unwrap().catalog();
    assert_eq!(["price", "get_upgrade"].map(|name| tools.get(name).unwrap().only_reads()), [true, false]);
}
