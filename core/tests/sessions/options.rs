//! The host's functions, reloading, and the async steps.

use std::sync::{Arc, Mutex, OnceLock};

use cedargate::{Catalog, Code, ErrorKind, Gate, Options, Principal, Value, draft};
use pollster::block_on;
use serde_json::json;

use crate::{common, expect, expect_code, expect_error, fetch, gate, look_up, open, refund};

const CHECKED: &str = "Any agent may call refund when the call passes check fraud.
    Any agent may call fetch_url unless the call passes check fraud.";

#[test]
fn a_check_that_fails_is_unknown() {
    let answered = |check: fn() -> Result<bool, String>| {
        let session = open(&gate(CHECKED, Options::default().check("fraud", move |_| check())), "s");
        (refund(&session, "i1", 1).allowed, fetch(&session).allowed)
    };
    assert_eq!(answered(|| Ok(true)), (true, false));
    assert_eq!(answered(|| Ok(false)), (false, true));
    assert_eq!(answered(|| Err("down".to_owned())), (false, false));
    assert_eq!(answered(|| panic!("a fault of the host's")), (false, false));
}

#[test]
fn a_check_that_is_not_given_refuses_the_rules() {
    let options = Options::default().check("frauds", |_| Ok(true));
    let error = Gate::from_rules(CHECKED, &common::support(), options.clone()).unwrap_err();
    assert!(error.to_string().contains("did you mean `frauds`?"), "{error}");
    let gate = gate("Any agent may call fetch_url.", options);
    assert_eq!(gate.reload(Some(CHECKED), None).unwrap_err().kind(), ErrorKind::Rule);
    expect_code(fetch(&open(&gate, "s")), Code::Permitted);
}

#[test]
fn a_check_sees_valid_calls_for_each_agent_and_may_use_the_gate() {
    let (seen, own) = (Arc::new(Mutex::new(Vec::new())), Arc::new(OnceLock::<Gate>::new()));
    let (told, inner) = (seen.clone(), own.clone());
    let options = Options::default().check("fraud", move |call| {
        told.lock().unwrap().push(format!("{} {} {}", call.principal.id, call.tool, call.args.get("amount").unwrap()));
        Ok(open(inner.get().unwrap(), call.session).labels().is_ok() && call.principal.id != "desk")
    });
    let session = open(own.get_or_init(|| gate(CHECKED, options)), "s").child(Principal::new("helper"));
    expect_code(session.check("refund", json!({"amount": 1})), Code::InvalidArguments);
    expect_code(look_up(&session), Code::NoGrant);
    expect_code(refund(&session, "i1", 2), Code::NoGrant);
    assert_eq!(*seen.lock().unwrap(), ["helper billing.refund 2", "desk billing.refund 2"]);
}

#[test]
fn the_observer_sees_each_check_and_changes_none() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let told = seen.clone();
    let options = Options::default().on_decision(move |decision| {
        told.lock().unwrap().push(decision.clone());
        panic!("a fault of the host's");
    });
    let session = open(&gate("Any agent may call fetch_url.", options), "s");
    let _ = session.peek("fetch_url", json!({}));
    let decisions = [expect(fetch(&session), Code::Permitted), look_up(&session), session.check("nothing", json!({}))];
    assert_eq!(*seen.lock().unwrap(), decisions);
}

#[test]
fn a_clock_that_fails_or_counts_milliseconds_denies() {
    for time in [Err("stopped".to_owned()), Ok(f64::NAN), Ok(1.8e12)] {
        let session = open(&gate("Any agent may call fetch_url.", Options::default().clock(move || time.clone())), "s");
        expect_error(fetch(&session), "the clock failed");
        assert!(session.record_prompt("hello").is_err());
    }
}

#[test]
fn a_clock_that_runs_backwards_frees_nothing() {
    let clock = common::Clock::default();
    let rules = "Any agent may call refund. Calls to refund are limited to 2 per minute.";
    let session = open(&gate(rules, clock.drive(Options::default().store("memory"))), "s");
    let at = |seconds| {
        clock.set(seconds);
        refund(&session, "i1", 1).allowed
    };
    assert_eq!([100.0, 0.0, 0.0, 159.0, 160.0].map(at), [true, true, false, false, true]);
}

#[test]
fn a_slow_check_does_not_shorten_a_window() {
    let clock = common::Clock::default();
    let slow = clock.clone();
    let options = clock.drive(Options::default().store("memory")).check("fraud", move |call| {
        slow.set(call.args.get("amount").and_then(Value::as_number).unwrap().to_f64());
        Ok(true)
    });
    let session = open(&gate(&format!("{CHECKED} Calls to refund are limited to 1 per minute."), options), "s");
    assert_eq!([59, 60, 61, 119].map(|until| refund(&session, "i1", until).allowed), [true, false, false, true]);
}

#[test]
fn rules_whose_state_outlasts_a_session_need_a_store() {
    for rule in [
        "[it] Calls to refund are limited to 2 per hour for each agent.",
        "[it] Calls to refund need approval when the total of amount per day is over 5.",
        "Prompts are labelled seen. [it] Labels follow invoice_id from refund to get_invoice.",
    ] {
        let rules = format!("Any agent may call any tool. {rule}");
        let running =
            gate("Any agent may call refund. Calls to refund are limited to 2 per session.", Options::default());
        let at_build = Gate::from_rules(&rules, &common::support(), Options::default()).unwrap_err();
        for error in [at_build, running.reload(Some(&rules), None).unwrap_err()].map(|error| error.to_string()) {
            assert!(["`store`", " it: ", "sqlite:", "\"memory\""].iter().all(|part| error.contains(part)), "{error}");
        }
        expect_code(fetch(&open(&running, "s")), Code::NoGrant);
        expect_code(fetch(&open(&gate(&rules, Options::default().store("memory")), "s")), Code::Permitted);
    }
}

#[test]
fn a_session_with_no_id_denies() {
    expect_error(fetch(&open(&gate("Any agent may call fetch_url.", Options::default()), "")), "id is empty");
}

#[test]
fn options_that_cannot_work_are_refused() {
    for (options, cause) in [
        (Options::default().store("redis://user:hunter2@localhost"), "no known kind"),
        (Options::default().store("sqlite:"), "needs a file"),
        (Options::default().store("sqlite:///:memory:"), "needs a file"),
        (Options::default().store("sqlite:///no/such/a.db"), "`sqlite:no/such/a.db` or `sqlite:/no/such/a.db`"),
        (Options::default().store("sqlite:/no/such/folder/a.db"), "/no/such/folder/a.db"),
        (Options::default().key("short"), "16 bytes"),
        (Options::default().log_content(true), "no log"),
        (Options::default().idle_timeout(std::time::Duration::ZERO), "a second"),
    ] {
        let error =
            Gate::from_rules("Any agent may call refund.", &common::support(), options).unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn reload_takes_new_tools_or_reads_the_folder_again() {
    let folder = tempfile::tempdir().unwrap();
    let save = |rules: &str| draft(rules, &common::support()).unwrap().save(folder.path()).unwrap();
    save("Any agent may call refund.");
    let gate = Gate::load(folder.path(), None, Options::default()).unwrap();
    let session = open(&gate, "s");
    save("Any agent may call any tool.");
    expect_code(fetch(&session), Code::NoGrant);
    gate.reload(None, None).unwrap();
    expect_code(fetch(&session), Code::Permitted);
    gate.reload(None, Some(&Catalog::from_value(json!([{"name": "ping", "inputSchema": {}}])).unwrap())).unwrap();
    expect_code(session.check("ping", json!({})), Code::Permitted);
    expect_code(fetch(&session), Code::UnknownTool);
}

#[test]
fn a_budget_holds_while_the_rules_are_swapped() {
    let rules =
        ["Calls to refund are limited to 200 per session.", "Las llamadas a refund se limitan a 200 por sesión."];
    let rules = rules.map(|limit| format!("Any agent may call refund. {limit}"));
    let gate = gate(&rules[0], Options::default());
    let allowed = std::thread::scope(|scope| {
        let spender = scope.spawn(|| (0..400).filter(|_| refund(&open(&gate, "s"), "i1", 1).allowed).count());
        for text in rules.iter().cycle().take_while(|_| !spender.is_finished()) {
            gate.reload(Some(text), None).unwrap();
        }
        spender.join().unwrap()
    });
    assert_eq!(allowed, 200);
}

#[test]
fn tools_that_roles_and_task_rule_out_are_told_apart() {
    let rules = "Any agent may call refund when amount is 1. Any agent may call fetch_url and shell.
        Only agents with role ops may call deploy. Agents with role intern may not call shell.
        Task review is limited to fetch_url.";
    let gate = gate(rules, Options::default());
    let usable = |session: cedargate::Session| {
        let tools = ["refund", "fetch_url", "shell", "deploy", "run_sql", "nothing"].into_iter();
        tools.filter(|tool| session.can_ever_call(tool)).collect::<Vec<_>>()
    };
    let (ops, intern) = (Principal::new("a").with_role("ops"), Principal::new("b").with_role("intern"));
    assert_eq!(usable(gate.session("s", ops.clone())), ["refund", "fetch_url", "shell", "deploy"]);
    assert_eq!(usable(gate.session("s", intern).child(ops.clone())), ["refund", "fetch_url"]);
    assert_eq!(usable(gate.session("s", ops.with_task("review"))), ["fetch_url"]);
}

#[test]
fn async_steps_leave_the_executors_thread_where_a_step_can_block() {
    let executor = std::thread::current().id();
    let options = Options::default().check("elsewhere", move |_| Ok(std::thread::current().id() != executor));
    let rules = "Any agent may call get_invoice when the call passes check elsewhere.
        Any agent may call fetch_url when get_invoice was called.";
    let session = open(&gate(rules, options), "s");
    let args = json!({"invoice_id": "i1"});
    expect_code(session.peek("get_invoice", &args), Code::NoGrant);
    block_on(async {
        expect_code(session.peek_async("get_invoice", &args).await, Code::Permitted);
        let decision = session.check_async("get_invoice", &args).await;
        assert!(!session.record_async(&decision.id, "found", false).await.unwrap().withheld);
        expect_code(session.unblocked(fetch).await, Code::Permitted);
    });
}
