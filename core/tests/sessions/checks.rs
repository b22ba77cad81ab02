//! Checks that give a reason, and read earlier results.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use cedargate::{Call, CheckOutcome, Code, Gate, Options, Replay, Session, Value, limits};
use serde_json::json;

use crate::common::{self, Clock};
use crate::{expect, expect_code, gate, look_up, open, refund};

const RULES: &str = "Any agent may call get_invoice and lookup_customer.
    Any agent may call refund when the call passes check paid.";
const INVOICE: &str = "get_invoice with the same invoice_id";

/// Passes a paid invoice, and otherwise tells what it was shown.
fn is_paid(call: &Call<'_>) -> Result<CheckOutcome, String> {
    let invoice = &call.results["get_invoice"];
    let passed = invoice.fresh().and_then(|it| it.get("state")) == Some(&"paid".into());
    Ok(CheckOutcome::new(passed, format!("{} {}", invoice.status(), invoice.value().unwrap_or(&Value::Null))))
}

fn get(session: &Session, invoice: &str, result: impl Into<Value>) {
    let decision = expect(session.check("get_invoice", json!({"invoice_id": invoice})), Code::Permitted);
    let _ = session.record(&decision.id, result, false).unwrap();
}

fn paid() -> Value {
    r#"{"state": "paid"}"#.into()
}

#[track_caller]
fn sees(session: &Session, invoice: &str, shown: &str) {
    let reason = expect(refund(session, invoice, 1), Code::NoGrant).reason;
    assert!(reason.starts_with(&format!("Here the check paid said no: \"{shown}")), "{reason}");
}

fn on_each_store(test: impl Fn(Options)) {
    let folder = tempfile::tempdir().unwrap();
    common::stores(folder.path()).iter().for_each(|store| test(common::fresh(store)));
}

#[test]
fn a_check_sees_the_latest_result_for_its_key_or_why_there_is_none() {
    let rules = format!("{RULES}\nResults of get_invoice are withheld when they match signature pii.");
    on_each_store(|options| {
        let gate = gate(&rules, options.check_with("paid", &[INVOICE], is_paid));
        let session = open(&gate, "s");
        sees(&session, "i1", "none");
        get(&session, "i1", Value::Null);
        sees(&session, "i1", "fresh null");
        get(&session, "i1", "Error: no such invoice");
        sees(&session, "i1", "error");
        get(&session, "i1", json!({"content": [{"type": "text", "text": "{\"state\": \"open\"}"}]}));
        sees(&session, "i1", r#"fresh {"state":"open"}"#);
        get(&session, "i1", paid());
        sees(&session, "i2", "none");
        sees(&session, "I1", "unknown");
        sees(&open(&gate, "other"), "i1", "none");

        let running = expect(refund(&session, "i1", 1), Code::Permitted);
        sees(&session, "i1", "stale");
        session.release(&running.id).unwrap();
        let ran = expect(refund(&session, "i1", 1), Code::Permitted);
        let overlapping = session.check("get_invoice", json!({"invoice_id": "i1"}));
        let _ = session.record(&ran.id, "done", false).unwrap();
        let _ = session.record(&overlapping.id, paid(), false).unwrap();
        sees(&session, "i1", "stale");

        get(&session, "i1", json!({"state": "paid", "card": "4111 1111 1111 1111"}));
        sees(&session, "i1", "withheld");
        let adopted = open(&gate, "adopted");
        adopted.adopt([("get_invoice", json!({"invoice_id": "i1"}).into())]).unwrap();
        sees(&adopted, "i1", "unknown");
    });
}

#[test]
fn what_is_kept_is_bounded_and_what_was_dropped_is_unknown() {
    on_each_store(|options| {
        let clock = Clock::default();
        let session = open(&gate(RULES, clock.drive(options).check_with("paid", &[INVOICE], is_paid)), "s");
        let large = |bytes| json!({"text": "x".repeat(bytes)});
        get(&session, "i1", paid());
        get(&session, "i1", large(limits::CHECK_RESULT_BYTES));
        sees(&session, "i1", "unknown");
        ["i2", "i3"].iter().for_each(|invoice| get(&session, invoice, large(limits::CHECK_RESULT_BYTES / 2)));
        sees(&session, "i2", "unknown");
        sees(&session, "i3", "fresh");
        clock.set(8.0 * 86_400.0);
        sees(&session, "i3", "unknown");
    });
    let session = open(&gate(RULES, Options::default().check_with("paid", &[INVOICE], is_paid)), "s");
    (0..=limits::CHECK_RESULTS).for_each(|number| get(&session, &format!("i{number}"), "open"));
    sees(&session, "i0", "unknown");
    sees(&session, "i1", "fresh");
}

#[test]
fn neither_a_check_nor_a_database_gets_redacted_text_or_a_result_that_is_not_read() {
    let rules = format!("{RULES}\nResults of get_invoice are redacted where they match signature pii.");
    let folder = tempfile::tempdir().unwrap();
    for store in common::stores(folder.path()) {
        let session = open(&gate(&rules, common::fresh(&store).check_with("paid", &["get_invoice"], is_paid)), "s");
        get(&session, "i9", json!({"canary": "4111 1111 1111 1111"}));
        let _ = session.record(&look_up(&session).id, "not-read", false).unwrap();
        sees(&session, "i1", r#"fresh {"canary":"[redacted: pii]"}"#);
    }
    let files = std::fs::read_dir(folder.path()).unwrap().flat_map(|file| std::fs::read(file.unwrap().path()).unwrap());
    let stored = String::from_utf8_lossy(&files.collect::<Vec<_>>()).into_owned();
    assert!(stored.contains("canary") && !stored.contains("4111 1111") && !stored.contains("not-read"));
}

#[test]
fn an_answer_about_a_result_that_has_changed_since_does_not_count() {
    on_each_store(|options| {
        let (own, asked) = (Arc::new(OnceLock::<Session>::new()), Arc::new(AtomicUsize::new(0)));
        let (session, count) = (own.clone(), asked.clone());
        let check = move |call: &Call<'_>| {
            let (session, round) = (session.get().unwrap(), count.fetch_add(1, Ordering::SeqCst));
            match call.args.get("invoice_id").and_then(Value::as_text) {
                Some("once") => get(session, "once", json!({"state": "refunded"})),
                _ => get(session, "always", json!({"state": "paid", "round": round})),
            }
            is_paid(call)
        };
        let session = own.get_or_init(|| open(&gate(RULES, options.check_with("paid", &[INVOICE], check)), "s"));
        ["once", "always"].iter().for_each(|invoice| get(session, invoice, paid()));
        sees(session, "once", r#"fresh {"state":"refunded"}"#);
        assert_eq!(asked.swap(0, Ordering::SeqCst), 2);
        assert!(expect(refund(session, "always", 1), Code::NoGrant).reason.contains("gave no answer"));
        assert_eq!(asked.load(Ordering::SeqCst), 3);
    });
}

#[test]
fn of_parallel_calls_on_one_result_only_one_passes() {
    on_each_store(|options| {
        let (all_asked, asked) = (std::sync::Barrier::new(4), AtomicUsize::new(0));
        let check = move |call: &Call<'_>| {
            if asked.fetch_add(1, Ordering::SeqCst) < 4 {
                all_asked.wait();
            }
            is_paid(call)
        };
        let session = open(&gate(RULES, options.check_with("paid", &[INVOICE], check)), "s");
        get(&session, "i1", paid());
        let allowed = std::thread::scope(|scope| {
            let threads = [(); 4].map(|()| scope.spawn(|| refund(&session, "i1", 1).allowed));
            threads.map(|thread| usize::from(thread.join().unwrap())).iter().sum::<usize>()
        });
        assert_eq!(allowed, 1);
    });
}

#[test]
fn a_reason_is_one_short_line_and_is_logged_only_as_content() {
    let folder = tempfile::tempdir().unwrap();
    let reason = format!("It is\r\n\u{1b}over\u{202e}due. {}", "x".repeat(5_000));
    for has_content in [false, true] {
        let (log, reason) = (folder.path().join(format!("{has_content}.jsonl")), reason.clone());
        let options = Options::default().log(&log).log_content(has_content);
        let options = options.check_with("paid", &[], move |_| Ok(CheckOutcome::new(false, &*reason)));
        let told = expect(refund(&open(&gate(RULES, options), "s"), "i1", 1), Code::NoGrant).reason;
        assert!(told.contains("said no: \"It is overdue. xxx") && told.contains("x…\"") && told.len() < 500, "{told}");
        assert_eq!(std::fs::read_to_string(&log).unwrap().contains("overdue"), has_content);
    }
    let replay = |rules: &str| {
        let proven = cedargate::Prover::default().proven(&cedargate::draft(rules, &common::support()).unwrap());
        Replay::run(proven.unwrap(), folder.path().join("true.jsonl")).unwrap().differences
    };
    assert!(replay(RULES).is_empty());
    let asking = replay("Any agent may call refund. Calls to refund need approval unless the call passes check paid.");
    assert!(asking[0].replayed.reason.contains("It is overdue."));
}

#[test]
fn a_check_that_reads_what_is_not_there_is_refused() {
    for (reads, cause) in [
        (&["get_invoce"][..], "did you mean `get_invoice`"),
        (&["get_invoice with the same amount"], "`billing.get_invoice` has no argument `amount`"),
        (&["lookup_customer with the same customer_id"], "`billing.refund` has no argument `customer_id`"),
        (&["get_invoice", INVOICE], "names that tool twice"),
    ] {
        let options = Options::default().check_with("paid", reads, is_paid);
        let error = Gate::from_rules(RULES, &common::support(), options).unwrap_err().to_string();
        assert!(error.contains("the check `paid` reads") && error.contains(cause), "{error}");
    }
    let unused = Options::default().check_with("unused", &["no_such_tool"], is_paid);
    expect_code(refund(&open(&gate("Any agent may call refund.", unused), "s"), "i1", 1), Code::Permitted);
}
