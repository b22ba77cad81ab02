//! What every store must do alike.

use std::time::Duration;

use cedargate::Code::{Forbidden, NeedsApproval, NoGrant, Permitted};
use cedargate::{ErrorKind, Gate, Mode, Options, Principal, Value, Verdict, limits};
use serde_json::json;

use crate::common::{self, Clock};
use crate::{expect, expect_code, fetch, gate, look_up, open, refund};

const BUDGET: &str = "Any agent may call any tool.
    The total of amount in calls to refund is limited to 100 per session.
    Results of lookup_customer are labelled pii.
    No agent may call fetch_url when the session is labelled pii.";
const ASKS: &str = "Any agent may call refund with approval.";

pub(crate) fn on_each_store(test: impl Fn(Options, Clock)) {
    let folder = tempfile::tempdir().unwrap();
    for store in common::stores(folder.path()) {
        eprintln!("on {}", store.split(':').next().unwrap());
        let clock = Clock::default();
        test(clock.drive(common::fresh(&store)), clock);
    }
}

fn refund_args(amount: i64) -> Value {
    json!({"invoice_id": "i1", "amount": amount, "currency": "USD"}).into()
}

#[test]
fn a_peek_reserves_and_asks_nothing() {
    on_each_store(|options, _| {
        let rules = format!("{BUDGET} Calls to refund need approval when amount is 7.");
        let session = open(&gate(&rules, options), "s");
        for _ in 0..3 {
            expect_code(session.peek("refund", refund_args(100)), Permitted);
            expect_code(session.peek("refund", refund_args(7)), NeedsApproval);
            expect_code(session.peek("lookup_customer", json!({"customer_id": "c1"})), Permitted);
        }
        assert!(session.pending().unwrap().is_empty() && session.labels().unwrap().is_empty());
        let asked = refund(&session, "i1", 7);
        assert_eq!(session.peek("refund", refund_args(7)).id, asked.id);
    });
}

#[test]
fn a_share_is_given_back_once_and_only_while_its_call_runs() {
    on_each_store(|options, _| {
        let gate = gate(BUDGET, options);
        let session = open(&gate, "s");
        let (ran, never_ran) = (refund(&session, "i1", 50), refund(&session, "i1", 50));
        let _ = session.record(&ran.id, "done", false).unwrap();
        open(&gate, "other").release(&never_ran.id).unwrap();
        expect_code(refund(&session, "i1", 1), Forbidden);
        for id in [&ran.id, &never_ran.id, &never_ran.id] {
            session.release(id).unwrap();
        }
        expect_code(refund(&session, "i1", 51), Forbidden);
        expect_code(refund(&session, "i1", 50), Permitted);
        session.release(&look_up(&session).id).unwrap();
        expect_code(fetch(&session), Forbidden);
    });
}

#[test]
fn a_result_of_a_call_that_was_not_allowed_proves_nothing() {
    on_each_store(|options, _| {
        let rules = r#"Any agent may call get_invoice when invoice_id is "i1".
            Any agent may call fetch_url when get_invoice was called."#;
        let session = open(&gate(rules, options), "s");
        let denied = session.check("get_invoice", json!({"invoice_id": "i2"}));
        let peeked = session.peek("get_invoice", json!({"invoice_id": "i1"}));
        for id in [&denied.id, &peeked.id, "made-up"] {
            let _ = session.record(id, "found", false).unwrap();
        }
        expect_code(fetch(&session), NoGrant);
    });
}

#[test]
fn an_approval_is_for_one_agent_and_call_once() {
    on_each_store(|options, _| {
        let gate = gate(ASKS, options);
        let session = open(&gate, "s");
        let asked = expect(refund(&session, "i1", 5), NeedsApproval);
        assert_eq!(session.pending().unwrap(), std::slice::from_ref(&asked));
        assert_eq!(open(&gate, "other").approve(&asked.id, None).unwrap_err().kind(), ErrorKind::Usage);

        let reviewer = gate.session("s", Principal::new("reviewer"));
        reviewer.approve(&asked.id, Some("lead")).unwrap();
        assert!(session.pending().unwrap().is_empty());
        assert!(session.approve(&asked.id, None).is_err());
        expect_code(refund(&reviewer, "i1", 5), NeedsApproval);
        expect_code(session.peek("refund", refund_args(5)), Permitted);
        expect_code(session.check("refund", json!({"currency": "USD", "amount": 5.0, "invoice_id": "i1"})), Permitted);
        assert!(session.approve(&asked.id, None).is_err());

        let again = expect(refund(&session, "i1", 5), NeedsApproval);
        session.approve(&again.id, None).unwrap();
        session.refuse(&again.id, None).unwrap();
        assert!(session.approve(&again.id, None).is_err());
        expect_code(refund(&session, "i1", 5), NeedsApproval);
    });
}

#[test]
fn two_equal_calls_take_two_approvals() {
    on_each_store(|options, _| {
        let session = open(&gate(ASKS, options), "s");
        for asked in [refund(&session, "i1", 5), refund(&session, "i1", 5)] {
            session.approve(&asked.id, None).unwrap();
        }
        assert_eq!([(); 3].map(|()| refund(&session, "i1", 5).code), [Permitted, Permitted, NeedsApproval]);
    });
}

#[test]
fn past_the_limit_the_oldest_ask_is_withdrawn() {
    let session = open(&gate(ASKS, Options::default()), "s");
    let ids: Vec<_> = (0..=limits::PENDING_ASKS).map(|n| refund(&session, &n.to_string(), 5).id).collect();
    assert_eq!(session.pending().unwrap().into_iter().map(|ask| ask.id).collect::<Vec<_>>(), ids[1..]);
    assert!(session.approve(&ids[0], None).is_err());
}

#[test]
fn a_child_shares_state_and_has_no_more_rights_than_its_ancestors() {
    on_each_store(|options, _| {
        let rules = "Agents with role support may call refund. Any agent may call lookup_customer and fetch_url.
            Calls to refund are limited to 2 per hour for each agent.
            Results of lookup_customer are labelled pii. No agent may call fetch_url when the session is labelled pii.";
        let gate = gate(rules, options);
        let support = |id: &str| Principal::new(id).with_role("support");
        let parent = gate.session("s", support("parent"));
        expect_code(refund(&parent.child(Principal::new("intern")).child(support("helper")), "i1", 1), NoGrant);
        expect_code(refund(&parent.child(Principal::new("")), "i1", 1), cedargate::Code::Error);
        let codes = ["a", "b", "c"].map(|id| refund(&parent.child(support(id)), "i1", 1).code);
        assert_eq!(codes, [Permitted, Permitted, Forbidden]);

        let child = parent.child(support("parent"));
        expect_code(look_up(&child), Permitted);
        child.end().unwrap();
        expect_code(fetch(&parent), Forbidden);
    });
}

#[test]
fn adopted_calls_label_and_count_once_and_satisfy_nothing() {
    on_each_store(|options, _| {
        let rules = "Any agent may call refund, lookup_customer and fetch_url.
            The total of amount in calls to refund is limited to 100 per session.
            Results of lookup_customer are labelled pii. No agent may call fetch_url when the session is labelled pii.
            Any agent may call deploy when lookup_customer was called or the session is labelled pii.
            Any agent may call crm.search when text did not come from lookup_customer.
            Any agent may call web.search when text did not come from the user.";
        let session = open(&gate(rules, options), "s");
        let history =
            [("refund", refund_args(60)), ("lookup_customer", json!({"stray": 1}).into()), ("unknown", Value::Null)];
        let _ = session.record_prompt("hello").unwrap();
        session.adopt(history.clone()).unwrap();
        session.adopt(history).unwrap();
        expect_code(fetch(&session), Forbidden);
        expect_code(session.check("deploy", json!({"service": "a"})), NoGrant);
        expect_code(session.check("crm.search", json!({"text": "a"})), NoGrant);
        expect_code(session.check("web.search", json!({"text": "a"})), NoGrant);
        assert_eq!([41, 40].map(|amount| refund(&session, "i1", amount).code), [Forbidden, Permitted]);
    });
}

#[test]
fn a_call_that_was_denied_or_asked_about_is_not_adopted_later() {
    on_each_store(|options, _| {
        let gate = gate(&format!("{BUDGET} Calls to refund need approval when amount is 70."), options);
        for amount in [900, 70] {
            let session = open(&gate, &amount.to_string());
            assert!(!refund(&session, "i1", amount).allowed);
            session.adopt([("refund", refund_args(amount))]).unwrap();
            expect_code(refund(&session, "i1", 100), Permitted);
        }
    });
}

#[test]
fn a_history_counts_as_the_model_wrote_it() {
    let session = open(&gate(BUDGET, Options::default()), "s");
    let history = [refund_args(30).to_string().into(), json!({"amount": "30"}).into(), json!({"amount": "-9"}).into()];
    session.adopt(history.map(|args| ("refund", args))).unwrap();
    assert_eq!([41, 40].map(|amount| refund(&session, "i1", amount).code), [Forbidden, Permitted]);
}

#[test]
fn an_approval_stays_in_its_folder() {
    let gate = gate("Any agent may call shell with approval.", Options::default());
    let within = |folder: &str| gate.session("s", Principal::new("desk").with_attribute("cwd", folder));
    let clean = |folder: &str| within(folder).check("shell", json!({"command": "rm -r *"}));
    within("/").approve(&clean("/srv/build").id, None).unwrap();
    assert_eq!(["/srv", "/srv/build"].map(|folder| clean(folder).code), [NeedsApproval, Permitted]);
}

#[test]
fn a_history_that_each_run_adopts_fills_a_window_once() {
    on_each_store(|options, _| {
        let gate = gate("Any agent may call refund. Calls to refund are limited to 3 per hour.", options);
        for run in ["a", "b", "c"] {
            open(&gate, run).adopt([("refund", refund_args(1)), ("refund", refund_args(1))]).unwrap();
        }
        assert_eq!([(); 2].map(|()| refund(&open(&gate, "d"), "i1", 1).code), [Permitted, Forbidden]);
    });
}

#[test]
fn a_session_that_ends_or_idles_is_forgotten() {
    on_each_store(|options, clock| {
        let gate = gate(BUDGET, options.idle_timeout(Duration::from_secs(100)));
        let session = open(&gate, "s");
        expect_code(look_up(&session), Permitted);
        // Even a denied call that leaves nothing behind keeps the session alive.
        for seconds in [99.0, 198.0, 297.0] {
            clock.set(seconds);
            expect_code(fetch(&session), Forbidden);
        }
        session.note("compaction").unwrap();
        expect_code(refund(&session, "i1", 100), Permitted);
        clock.set(397.0);
        expect_code(refund(&session, "i1", 100), Permitted);
        expect_code(fetch(&session), Permitted);
        session.end().unwrap();
        expect_code(refund(&session, "i1", 100), Permitted);
    });
}

#[test]
fn state_outlives_a_change_of_wording_limit_and_tools() {
    on_each_store(|options, _| {
        let gate = gate("Any agent may call any tool. Calls to refund are limited to 2 per session.", options);
        let session = open(&gate, "s");
        expect_code(refund(&session, "i1", 90), Permitted);
        let rules = "Cualquier agente puede llamar a cualquier herramienta.
            [tope] Las llamadas a refund y fetch_url se limitan a 3 por sesión.
            The total of amount in calls to refund is limited to 20 per session.";
        gate.reload(Some(rules), None).unwrap();
        expect_code(refund(&session, "i1", 20), Permitted);
        assert_eq!(gate.reload(Some("Any agent may call nothing."), None).unwrap_err().kind(), ErrorKind::Rule);
        expect_code(fetch(&session), Permitted);
        assert_eq!(fetch(&session).rules, ["tope"]);
    });
}

#[test]
fn monitor_mode_allows_counts_and_labels_everything() {
    on_each_store(|options, _| {
        let rules = "Any agent may call refund. Any agent may call fetch_url with approval.
            The total of amount in calls to refund is limited to 100 per session.
            Results of lookup_customer are labelled pii.";
        let session = open(&gate(rules, options.mode(Mode::Monitor)), "s");
        let decisions = [refund(&session, "i1", 101), refund(&session, "i1", 1), look_up(&session), fetch(&session)];
        assert!(decisions.iter().all(|decision| decision.allowed) && session.check("nothing", Value::Null).allowed);
        assert_eq!(
            decisions.map(|decision| decision.verdict),
            [Verdict::Deny, Verdict::Deny, Verdict::Deny, Verdict::Ask]
        );
        assert_eq!((session.labels().unwrap(), session.pending().unwrap()), (vec!["pii".to_owned()], vec![]));
        assert!(!session.record_prompt(Value::too_large()).unwrap().changed);
    });
}

#[test]
fn a_result_past_a_limit_is_withheld_by_name_and_replaces_the_latest() {
    on_each_store(|options, _| {
        let rules = "Any agent may call lookup_customer. Any agent may call fetch_url when the ok returned by lookup_customer is true.";
        let session = open(&gate(rules, options), "s");
        let recorded = session.record(&look_up(&session).id, json!({"ok": true}), false).unwrap();
        assert_eq!((recorded.content, recorded.withheld), (json!({"ok": true}).into(), false));
        expect_code(fetch(&session), Permitted);
        let deep = (0..limits::NESTING).fold(json!([]), |inner, _| json!([inner]));
        let recorded = session.record(&look_up(&session).id, json!({"ok": true, "deep": deep}), false).unwrap();
        assert!(recorded.withheld && recorded.content.as_text().unwrap().contains("64 levels"));
        expect_code(fetch(&session), NoGrant);
    });
}

#[test]
fn a_sum_of_very_unlike_numbers_is_read_back_exactly() {
    on_each_store(|options, _| {
        let session = open(&gate(BUDGET, options), "s");
        let spend = |amount: &str| {
            let args = format!(r#"{{"invoice_id": "i1", "amount": {amount}, "currency": "USD"}}"#);
            session.check("refund", Value::from_json_arguments(&args)).code
        };
        assert_eq!(["99", "1e-1000", "1", "0.5"].map(spend), [Permitted, Permitted, Forbidden, Permitted]);
    });
}

#[test]
fn values_that_json_cannot_carry_are_read_back_as_they_were() {
    on_each_store(|options, _| {
        let rules = "Any agent may call lookup_customer. Any agent may call crm.search with approval.
            Any agent may call fetch_url when at least one odd returned by lookup_customer is over 5.";
        let session = open(&gate(rules, options), "s");
        let odd = Value::List(vec![Value::from_number_text("1e400"), f64::NAN.into(), json!({"$opaque": "a"}).into()]);
        let holding = |key: &str| Value::Object(vec![(key.to_owned(), odd.clone())]);
        let asked = expect(session.check("crm.search", holding("text")), NeedsApproval);
        assert_eq!(session.pending().unwrap(), [asked]);
        let _ = session.record(&look_up(&session).id, holding("odd"), false).unwrap();
        expect_code(fetch(&session), Permitted);
    });
}

#[test]
fn labels_follow_a_file_however_its_path_is_spelt() {
    on_each_store(|options, _| {
        let rules = "Any agent may call any tool. Prompts are labelled private.
            Labels follow path from write_file to read_file.";
        let gate = Gate::from_rules(rules, &common::catalog("workshop").unwrap(), options).unwrap();
        let at_home = || Principal::new("a").with_attribute("cwd", "/srv/app");
        let writer = gate.session("writer", at_home());
        expect_code(writer.check("write_file", json!({"path": "clean.txt", "content": ""})), Permitted);
        let _ = writer.record_prompt("a secret").unwrap();
        expect_code(writer.check("write_file", json!({"path": "docs/../notes/a.txt", "content": ""})), Permitted);
        expect_code(writer.check("write_file", json!({"path": "caf\u{e9} 1.txt", "content": ""})), Permitted);
        writer.end().unwrap();
        for (path, agent, follows) in [
            ("/srv/app/notes/a.txt", Principal::new("b"), true),
            ("./notes//a.txt", at_home(), true),
            ("notes/a.txt", Principal::new("b"), true),
            ("file:///srv/app/notes/a.txt", at_home(), true),
            ("Notes/A.txt", at_home(), true),
            ("cafe\u{301} 1.txt", Principal::new("b"), true),
            ("file:///srv/app/caf%C3%A9%201.txt", at_home(), true),
            ("a.txt", at_home(), false),
            ("other/a.txt", Principal::new("b"), false),
            ("clean.txt", at_home(), false),
        ] {
            let reader = gate.session(path, agent);
            expect_code(reader.check("read_file", json!({"path": path})), Permitted);
            assert_eq!(reader.labels().unwrap().len(), usize::from(follows), "{path}");
        }
    });
}

#[test]
fn a_database_outlives_its_gate_and_keeps_namespaces_apart() {
    let folder = tempfile::tempdir().unwrap();
    for store in &common::stores(folder.path())[1..] {
        let options = common::fresh(store);
        // Text that would be SQL, or that a database's text cannot hold.
        let id = "'; DROP TABLE cedargate_records; --\0";
        expect_code(refund(&open(&gate(BUDGET, options.clone()), id), id, 100), Permitted);
        expect_code(refund(&open(&gate(BUDGET, options), id), id, 1), Forbidden);
        expect_code(refund(&open(&gate(BUDGET, common::fresh(store)), id), id, 1), Permitted);
    }
}
