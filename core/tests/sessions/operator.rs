//! What an operator does across sessions and gates: answers, suspensions, and the log of both.

use std::time::Duration;

use cedargate::log::Event;
use cedargate::{Approver, Code, Gate, Mode, Operator, Options, Principal, Replay, Target};

use crate::{common, expect, expect_code, expect_error, gate, look_up, open, refund};

const RULES: &str = "Any agent may call lookup_customer. Any agent may call refund with approval.";

/// Two gates that share each kind of store, as two workers do.
fn on_each_store(rules: &str, options: impl Fn(Options) -> Options, test: impl Fn(&Gate, &Gate, Options)) {
    let folder = tempfile::tempdir().unwrap();
    for store in common::stores(folder.path()) {
        let options = options(common::fresh(&store));
        let one = gate(rules, options.clone());
        test(&one, &if store == "memory" { one.clone() } else { gate(rules, options.clone()) }, options);
    }
}

fn pending(gate: &Gate) -> Vec<String> {
    gate.pending().unwrap().into_iter().map(|ask| ask.id).collect()
}

fn agent(id: &str) -> Target {
    Target::Agent(id.to_owned())
}

fn manager(name: &str) -> Approver {
    Principal::new(name).with_role("manager").into()
}

fn sqlite(folder: &tempfile::TempDir) -> Options {
    Options::default().store(format!("sqlite:{}", folder.path().join("s.db").display()))
}

#[test]
fn asks_of_all_sessions_are_listed_oldest_first_and_answered_by_id() {
    let clock = common::Clock::default();
    on_each_store(
        RULES,
        |options| clock.drive(options),
        |one, other, _| {
            let ask = |number: i64| {
                clock.set(number as f64);
                expect(refund(&open(one, &format!("s{}", number % 5)), "i1", number), Code::NeedsApproval)
            };
            let asks: Vec<_> = (0..12).map(ask).collect();
            assert_eq!(other.pending().unwrap(), asks);

            assert!(other.approve(&asks[3].id, Approver::from("ana")).unwrap());
            assert!(other.approve(&asks[3].id, None).unwrap_err().to_string().contains("approved already"));
            other.refuse(&asks[4].id, None).unwrap();
            assert!(other.approve(&asks[4].id, None).unwrap_err().to_string().contains("no ask with the id"));
            assert_eq!(other.pending().unwrap(), [&asks[..3], &asks[5..]].concat());

            expect_code(refund(&open(one, "s4"), "i1", 3), Code::NeedsApproval);
            assert_eq!(expect(refund(&open(one, "s3"), "i1", 3), Code::Permitted).approved_by[0].id, "ana");
            expect_code(refund(&open(one, "s3"), "i1", 3), Code::NeedsApproval);

            other.approve(&asks[0].id, None).unwrap();
            other.refuse(&asks[0].id, None).unwrap();
            expect_code(refund(&open(one, "s0"), "i1", 0), Code::NeedsApproval);
        },
    );
}

#[test]
fn an_ask_leaves_the_list_with_its_session_and_an_answer_keeps_that_alive() {
    let clock = common::Clock::default();
    let options = |options| clock.drive(options).idle_timeout(Duration::from_secs(100));
    on_each_store(RULES, options, |one, other, _| {
        clock.set(0.0);
        let [ended, idle, answered] = ["ended", "idle", "answered"].map(|id| refund(&open(one, id), "i1", 1).id);
        open(one, "ended").end().unwrap();
        clock.set(90.0);
        other.approve(&answered, None).unwrap();
        assert_eq!(pending(other), std::slice::from_ref(&idle));
        clock.set(150.0);
        assert!(pending(other).is_empty());
        assert!(other.approve(&ended, None).is_err() && other.approve(&idle, None).is_err());
        expect_code(refund(&open(one, "answered"), "i1", 1), Code::Permitted);
    });
}

#[test]
fn an_operator_without_rules_keeps_to_who_approves_and_for_how_long() {
    let (folder, clock) = (tempfile::tempdir().unwrap(), common::Clock::default());
    let rules = "Any agent may call refund with approval from 2 people with role manager. Approvals last 10 minutes.";
    let session = open(&gate(rules, clock.drive(sqlite(&folder))), "s");
    let operator = Operator::open(clock.drive(sqlite(&folder))).unwrap();
    let ask = refund(&session, "i1", 1).id;
    assert!(operator.approve(&ask, Approver::from("ana")).unwrap_err().to_string().contains("has no role"));
    assert!(operator.approve(&ask, manager("desk")).unwrap_err().to_string().contains("the agent that calls"));
    assert!(!operator.approve(&ask, manager("ana")).unwrap());
    clock.set(700.0);
    assert!(!operator.approve(&ask, manager("bo")).unwrap());
    assert!(operator.approve(&ask, manager("ana")).unwrap());
    expect_code(refund(&session, "i1", 1), Code::Permitted);
}

#[test]
fn a_suspension_stops_its_target_alone_until_it_is_resumed() {
    on_each_store(
        RULES,
        |options| options,
        |one, other, _| {
            let desk = open(one, "s");
            let helper = desk.child(Principal::new("helper"));
            let sessions = [desk, helper, open(one, "t"), one.session("s", Principal::new("Jos\u{e9}"))];
            let stopped = || sessions.each_ref().map(|session| look_up(session).code == Code::Suspended);
            for (target, expected) in [
                (agent("desk"), [true, true, true, false]),
                (agent("helper"), [false, true, false, false]),
                (agent("Jose\u{301}"), [false, false, false, true]),
                (Target::Session("s".to_owned()), [true, true, false, true]),
                (Target::Everything, [true; 4]),
            ] {
                other.suspend(target.clone(), None, None).unwrap();
                assert_eq!(stopped(), expected, "{target}");
                assert!(other.resume(target.clone(), None).unwrap() && !other.resume(target, None).unwrap());
                assert_eq!(stopped(), [false; 4]);
            }

            other.suspend(agent("desk"), Some("ana"), Some("a loop")).unwrap();
            other.suspend(Target::Everything, None, None).unwrap();
            other.resume(Target::Everything, None).unwrap();
            sessions[0].end().unwrap();
            assert!(!expect(look_up(&sessions[0]), Code::Suspended).reason.contains("a loop"));
            let [only] = &one.suspensions().unwrap()[..] else { panic!("one is left") };
            assert_eq!((&only.target, only.reason.as_deref()), (&agent("desk"), Some("a loop")));
        },
    );
}

#[test]
fn a_suspended_call_spends_no_budget_or_approval_and_counts_as_no_denial() {
    let rules = format!(
        "{RULES} Calls to refund are limited to 1 per session.
        No agent may call refund when the number of denied calls per session is over 0."
    );
    on_each_store(
        &rules,
        |options| options,
        |one, other, _| {
            let session = open(one, "s");
            other.approve(&refund(&session, "i1", 1).id, None).unwrap();
            other.suspend(Target::Everything, None, None).unwrap();
            assert!(!expect(refund(&session, "i1", 1), Code::Suspended).allowed);
            other.resume(Target::Everything, None).unwrap();
            expect_code(refund(&session, "i1", 1), Code::Permitted);
        },
    );
}

#[test]
fn a_suspension_holds_in_monitor_mode_and_in_a_new_gate_but_in_no_other_namespace() {
    let folder = tempfile::tempdir().unwrap();
    gate(RULES, sqlite(&folder)).suspend(Target::Everything, None, None).unwrap();
    assert!(!look_up(&open(&gate(RULES, sqlite(&folder).mode(Mode::Monitor)), "s")).allowed);
    assert!(look_up(&open(&gate(RULES, sqlite(&folder).namespace("other")), "s")).allowed);
}

#[test]
fn an_operator_refuses_a_place_where_its_orders_would_reach_nobody() {
    let (folder, key) = (tempfile::tempdir().unwrap(), "a key of sixteen bytes");
    let refusal = |options| Operator::open(options).err().unwrap().to_string();
    assert!(refusal(sqlite(&folder)).contains("cannot be opened") && !folder.path().join("s.db").exists());
    assert!(refusal(Options::default()).contains("database"));
    gate(RULES, sqlite(&folder).key(key));
    assert!(refusal(sqlite(&folder)).contains("without a key"));
    assert!(refusal(sqlite(&folder).key(key).namespace("defualt")).contains("`defualt`"));
    let operator = Operator::open(sqlite(&folder).key(key)).unwrap();
    assert!(operator.suspend(agent(" "), None, None).is_err());
    assert!(operator.suspend(agent(&"a".repeat(1_001)), None, None).is_err());
}

#[test]
fn past_the_limit_of_suspensions_everything_can_still_be_stopped() {
    let gate = gate(RULES, Options::default());
    (0..1_000).for_each(|number| gate.suspend(agent(&number.to_string()), None, None).unwrap());
    assert!(gate.suspend(agent("desk"), None, None).unwrap_err().to_string().contains("limit of 1000"));
    gate.suspend(Target::Everything, None, None).unwrap();
    expect_code(look_up(&open(&gate, "s")), Code::Suspended);
}

#[test]
fn an_edited_suspension_denies_until_the_record_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let gate = gate(RULES, sqlite(&folder));
    gate.suspend(agent("desk"), None, None).unwrap();
    let database = rusqlite::Connection::open(folder.path().join("s.db")).unwrap();
    database.execute("UPDATE cedargate_records SET body = replace(body, 'desk', 'else')", []).unwrap();
    expect_error(look_up(&open(&gate, "s")), "suspend everything and resume");
    let operator = Operator::open(sqlite(&folder)).unwrap();
    operator.suspend(Target::Everything, None, None).unwrap();
    operator.resume(Target::Everything, None).unwrap();
    expect_code(look_up(&open(&gate, "s")), Code::Permitted);
}

#[test]
fn orders_are_logged_and_a_replay_agrees_even_without_the_approval() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log.jsonl");
    let session = open(&gate(RULES, sqlite(&folder).log(&log).log_content(true)), "s");
    let [logging, unlogged] = [sqlite(&folder).log(&log), sqlite(&folder)].map(|it| Operator::open(it).unwrap());
    for operator in [&logging, &unlogged] {
        operator.approve(&refund(&session, "i1", 1).id, Approver::from("ana")).unwrap();
        expect_code(refund(&session, "i1", 1), Code::Permitted);
    }
    logging.suspend(agent("desk"), Some("ana"), None).unwrap();
    expect_code(look_up(&session), Code::Suspended);
    logging.resume(agent("desk"), Some("bo")).unwrap();

    let told = cedargate::log::read(&log).unwrap().filter_map(|line| match line.unwrap().entry.event {
        Event::Approval(answer) => Some(format!("approved by {}", answer.by?)),
        Event::Suspension(order) => Some(format!("suspended by {}", order.by?)),
        Event::Resumption(order) => Some(format!("resumed by {}", order.by?)),
        Event::Call(call) => (call.code == Code::Suspended).then(|| "stopped".to_owned()),
        _ => None,
    });
    assert_eq!(told.collect::<Vec<_>>(), ["approved by ana", "suspended by ana", "stopped", "resumed by bo"]);
    let proven = cedargate::Prover::default().proven(&cedargate::draft(RULES, &common::support()).unwrap()).unwrap();
    let replay = Replay::run(proven, &log).unwrap();
    assert_eq!((replay.calls, replay.differences.len()), (4, 0));
}

#[test]
fn a_lazy_gate_opens_nothing_until_its_first_step_and_denies_until_it_can() {
    let folder = tempfile::tempdir().unwrap();
    let data = folder.path().join("data");
    let options = Options::default().store(format!("sqlite:{}/s.db", data.display())).log(data.join("log")).lazy(true);
    let limited =
        |period| format!("Any agent may call any tool. Calls to lookup_customer are limited to 1 per {period}.");
    let session = open(&gate(&limited("day"), options.clone()), "s");
    expect_error(look_up(&session), "cannot be opened");
    std::fs::create_dir(&data).unwrap();
    assert_eq!([(); 2].map(|()| look_up(&session).code), [Code::Permitted, Code::Forbidden]);
    // Rules that would start the limit afresh are refused as late as the store is opened.
    expect_code(look_up(&open(&gate(&limited("hour"), options), "s")), Code::Error);
    expect_error(look_up(&open(&gate(&limited("day"), Options::default().lazy(true)), "s")), "needs a `store`");
}

#[test]
fn a_suspension_stops_a_monitored_call_that_the_rules_cannot_be_asked_about() {
    on_each_store(
        RULES,
        |options| options.mode(Mode::Monitor),
        |one, other, _| {
            let (session, args) = (open(one, "s"), serde_json::json!({}));
            let calls = || {
                let unknown = session.check("no_such_tool", args.clone());
                let faulty = session.deny("refund", args.clone(), "its schema has changed");
                [unknown, faulty, look_up(&one.session("s", Principal::new("")))].map(|it| (it.code, it.allowed))
            };
            other.suspend(Target::Session("s".to_owned()), None, None).unwrap();
            assert_eq!(calls(), [(Code::Suspended, false); 3]);
            other.resume(Target::Session("s".to_owned()), None).unwrap();
            assert_eq!(calls(), [(Code::UnknownTool, true), (Code::Error, true), (Code::Error, true)]);
        },
    );
}
