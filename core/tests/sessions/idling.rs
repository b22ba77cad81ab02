//! An idle session loses its bulk and keeps what restricts it, and an approval lapses.

use std::time::Duration;

use cedargate::Code::{Forbidden, NeedsApproval, NoGrant, Permitted};
use cedargate::{Admission, Answer, Attempt, Gate, OnAsk, Options, Session};
use rusqlite::Connection;
use serde_json::json;

use crate::common::{self, Clock};
use crate::conformance::on_each_store;
use crate::{expect, expect_code, fetch, gate, look_up, open, refund};

const DAY: f64 = 86_400.0;

const RESTRICTS: &str = "Any agent may call any tool. Calls to deploy need approval.
    Results of lookup_customer are labelled pii. No agent may call fetch_url when the session is labelled pii.
    Calls to refund with the same invoice_id are limited to 1 per session.
    The total of amount in calls to refund is limited to 100 per session.
    No agent may call grant_credit when lookup_customer was called with the same customer_id.
    No agent may call web.search when text came from lookup_customer.
    No agent may call crm.search when text came from get_invoice.";
const GRANTS: &str = "Any agent may call lookup_customer. Any agent may call web.search when text came from the user.
    Any agent may call grant_credit when lookup_customer was called with the same customer_id.
    Any agent may call fetch_url when lookup_customer was called.";

/// Lets other sessions run until the store trusts this time, and has swept by it.
pub(crate) fn sweep_at(gate: &Gate, clock: &Clock, seconds: f64) {
    for later in [0.0, 3_600.0, 3_700.0] {
        clock.set(seconds + later);
        (0..3).for_each(|_| drop(fetch(&open(gate, "another"))));
    }
}

fn use_up(session: &Session) {
    let _ = session.record(&look_up(session).id, "canary", false).unwrap();
    expect_code(refund(session, "INV-1", 60), Permitted);
    expect_code(session.check("deploy", json!({"service": "canary"})), NeedsApproval);
}

#[test]
fn what_restricts_outlasts_idling_and_what_was_dropped_is_unknown() {
    for is_swept in [false, true] {
        on_each_store(|options, clock| {
            let gate = gate(RESTRICTS, options);
            let session = open(&gate, "s");
            let search = |tool: &str| session.check(tool, json!({"text": "never seen"}));
            use_up(&session);
            expect_code(search("web.search"), Permitted);
            for days in [30.0, 4_000.0] {
                clock.set(days * DAY);
                if is_swept {
                    sweep_at(&gate, &clock, days * DAY);
                }
                expect_code(fetch(&session), Forbidden);
                assert_eq!([("inv-1", 1), ("i2", 41)].map(|(id, sum)| refund(&session, id, sum).code), [Forbidden; 2]);
                let credit = |customer: &str| session.check("grant_credit", json!({"customer_id": customer})).code;
                assert_eq!(["c1", "C1", "c2"].map(credit), [Forbidden, Forbidden, Permitted]);
                assert!(expect(search("web.search"), Forbidden).reason.contains("while the session was idle"));
                expect_code(search("crm.search"), Permitted);
                assert!(session.pending().unwrap().is_empty());
                expect_code(session.check("deploy", json!({"service": "a"})), NeedsApproval);
                assert_eq!(session.pending().unwrap().len(), 1);
            }
            expect_code(refund(&session, "i2", 40), Permitted);
            session.end().unwrap();
            expect_code(fetch(&session), Permitted);
        });
    }
}

#[test]
fn history_alone_keeps_a_session_where_a_rule_prohibits_by_it() {
    for rule in [
        "No agent may call fetch_url when lookup_customer was called.",
        "Calls to fetch_url need approval when url came from lookup_customer.",
        "No agent may call fetch_url unless lookup_customer was not called.",
        "No agent may call fetch_url when the url returned by lookup_customer is present.",
    ] {
        on_each_store(|options, clock| {
            let gate = gate(&format!("Any agent may call any tool. {rule}"), options);
            let session = open(&gate, "s");
            let _ = session.record(&look_up(&session).id, json!({"url": "https://example.com"}), false).unwrap();
            sweep_at(&gate, &clock, 30.0 * DAY);
            assert!(!fetch(&session).allowed && fetch(&open(&gate, "new")).allowed, "{rule}");
        });
    }
}

#[test]
fn a_sweep_erases_the_bulk_and_the_sessions_that_hold_nothing_else() {
    let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::default());
    let path = folder.path().join("sessions.db");
    let options = clock.drive(Options::default().store(format!("sqlite:{}", path.display())));
    let (restricts, grants) = (gate(RESTRICTS, options.clone()), gate(GRANTS, options));
    use_up(&open(&restricts, "kept"));
    for id in 0..20 {
        let session = open(&grants, &id.to_string());
        let _ = session.record_prompt("canary").unwrap();
        let _ = session.record(&look_up(&session).id, "found", false).unwrap();
    }
    let has_canary = || String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains("canary");
    assert!(has_canary());
    sweep_at(&grants, &clock, 8.0 * DAY);
    assert!(!has_canary());

    // The session that is kept, the one that swept, and the store's time. The names that the rules use stay too.
    let sizes = "SELECT count(DISTINCT shelf), sum(length(body)) FROM cedargate_records WHERE coalesce(body, '') NOT LIKE '{\"layouts%'
        AND coalesce(body, '') NOT LIKE '{\"suspensions%'";
    let sizes = Connection::open(&path).unwrap().query_row(sizes, [], |row| Ok((row.get(0)?, row.get(1)?)));
    let (partitions, bytes): (i64, i64) = sizes.unwrap();
    assert!(partitions == 3 && bytes < 800, "{partitions} partitions, {bytes} bytes");
    expect_code(fetch(&open(&grants, "0")), NoGrant);
    expect_code(fetch(&open(&restricts, "kept")), Forbidden);
}

#[test]
fn a_session_idles_as_its_own_gate_says_whichever_gate_sweeps() {
    let folder = tempfile::tempdir().unwrap();
    for store in &common::stores(folder.path())[1..] {
        for sweeper in 0..2 {
            let clock = Clock::default();
            let options = clock.drive(common::fresh(store));
            let gates = [options.clone(), options.idle_timeout(Duration::from_secs(600))].map(|it| gate(RESTRICTS, it));
            let sessions = [open(&gates[0], "kept"), open(&gates[1], "forgotten")];
            sessions.iter().for_each(use_up);
            sweep_at(&gates[sweeper], &clock, 8.0 * DAY);
            assert_eq!(sessions.map(|session| fetch(&session).code), [Forbidden, Permitted]);
        }
    }
}

#[test]
fn an_approval_lapses_a_day_after_it_is_given() {
    on_each_store(|options, clock| {
        let session = open(&gate("Any agent may call refund with approval.", options), "s");
        let asks = ["a", "b", "c"].map(|invoice| refund(&session, invoice, 1));
        clock.set(3.0 * DAY);
        asks.iter().for_each(|ask| session.approve(&ask.id, None).unwrap());
        clock.set(4.0 * DAY - 1.0);
        expect_code(refund(&session, "a", 1), Permitted);
        clock.set(4.0 * DAY);
        let again = expect(refund(&session, "b", 1), NeedsApproval);
        assert!(again.reason.starts_with("The earlier approval of this call has lapsed."), "{}", again.reason);
        session.approve(&again.id, None).unwrap();
        expect_code(refund(&session, "b", 1), Permitted);

        // A framework that still holds the old yes does not revive it.
        let mut attempt = Attempt::new("refund", asks[2].args.clone());
        attempt.answer = Some(Answer { approved: true, ask: Some(asks[2].id.clone()), ..Answer::default() });
        attempt.on_ask = OnAsk::Interrupt;
        assert!(matches!(session.admit(attempt), Admission::Stop(_, text) if text.contains("lapsed")));
        assert!(session.pending().unwrap().is_empty());
    });
}
