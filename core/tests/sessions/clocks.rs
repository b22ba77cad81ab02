//! A clock that is wrong jams no window, frees no budget and erases no session.

use std::time::Duration;

use cedargate::Code::{Forbidden, NoGrant, Permitted};
use cedargate::Session;
use serde_json::json;

use crate::common::{self, Clock};
use crate::conformance::on_each_store;
use crate::{expect_code, fetch, gate, look_up, open, refund};

const DAY: f64 = 86_400.0;
const MONTH: f64 = 30.0 * DAY;

const LABELS: &str = "Any agent may call any tool. Calls to refund are limited to 2 per session.
    Results of lookup_customer are labelled pii. No agent may call fetch_url when the session is labelled pii.
    Results of get_invoice are labelled billing.";

fn window(limit: &str) -> String {
    format!("Any agent may call refund. Calls to refund are limited to {limit}.")
}

/// How many refunds pass at this time, of ten.
fn spend(session: &Session, clock: &Clock, seconds: f64) -> usize {
    clock.set(seconds);
    (0..10).filter(|_| refund(session, "i1", 1).allowed).count()
}

#[test]
fn a_call_that_is_a_month_ahead_does_not_jam_a_window() {
    on_each_store(|options, clock| {
        let session = open(&gate(&window("2 per minute"), options), "s");
        clock.set(MONTH);
        expect_code(refund(&session, "i1", 1), Permitted);
        // That call counts as made when the clock came back.
        let spent = [0.0, 59.0, 60.0, 119.0, 120.0, 500.0].map(|seconds| spend(&session, &clock, seconds));
        assert_eq!(spent, [1, 0, 2, 0, 2, 2]);
    });
}

#[test]
fn a_call_that_is_ahead_does_not_empty_a_window() {
    for ahead in [MONTH, DAY / 2.0] {
        on_each_store(|options, clock| {
            let session = open(&gate(&window("5 per day"), options), "s");
            let refund_at = |seconds| {
                clock.set(seconds);
                expect_code(refund(&session, "i1", 1), Permitted);
            };
            [-0.75 * DAY, -0.75 * DAY, 0.0, ahead].into_iter().for_each(refund_at);
            assert_eq!(spend(&session, &clock, 10.0), 1);
            assert!(spend(&session, &clock, 0.9 * DAY) <= 2, "only the first two calls are a day old");
            assert_eq!(spend(&session, &clock, 2.0 * DAY), 5);
        });
    }
}

#[test]
fn two_clocks_that_stay_apart_share_one_limit() {
    for skew in [2.0, 90.0, 3_600.0, MONTH, -MONTH] {
        let clock = Clock::default();
        let session = open(&gate(&window("3 per minute"), clock.drive(common::fresh("memory"))), "s");
        let in_second = |second: u32| {
            clock.set(f64::from(second) + if second.is_multiple_of(2) { 0.0 } else { skew });
            refund(&session, "i1", 1).allowed
        };
        let passed: Vec<_> = (0..600).filter(|second| in_second(*second)).collect();
        assert!(passed.len() >= 27 && passed.windows(4).all(|four| four[3] - four[0] >= 57), "{skew}: {passed:?}");
    }
}

#[test]
fn a_call_that_is_far_behind_frees_nothing() {
    on_each_store(|options, clock| {
        let session = open(&gate(&window("2 per minute"), options), "s");
        let spent = [0.0, -MONTH, 1.0, -200.0, 2.0, 60.0].map(|seconds| spend(&session, &clock, seconds));
        assert_eq!(spent, [2, 0, 0, 0, 0, 2]);
    });
}

#[test]
fn calls_that_are_a_month_ahead_erase_no_other_session() {
    on_each_store(|options, clock| {
        let gate = gate(LABELS, options);
        let sessions: Vec<_> = (0..20).map(|id| open(&gate, &id.to_string())).collect();
        sessions.iter().for_each(|session| expect_code(look_up(session), Permitted));
        for round in 0..200 {
            clock.set(MONTH + f64::from(round) * 10.0);
            expect_code(fetch(&open(&gate, &format!("ahead {round}"))), Permitted);
        }
        clock.set(100.0);
        sessions.iter().for_each(|session| expect_code(fetch(session), Forbidden));
    });
}

#[test]
fn gates_that_make_one_call_each_erase_nothing_either() {
    let folder = tempfile::tempdir().unwrap();
    for store in &common::stores(folder.path())[1..] {
        let (options, clock) = (common::fresh(store), Clock::default());
        let session_at = |seconds, id| {
            clock.set(seconds);
            open(&gate(LABELS, clock.drive(options.clone())), id)
        };
        expect_code(look_up(&session_at(0.0, "s")), Permitted);
        for seconds in [60.0, MONTH, MONTH + 100.0] {
            expect_code(fetch(&session_at(seconds, "other")), Permitted);
        }
        expect_code(look_up(&session_at(-MONTH, "behind")), Permitted);
        for id in ["s", "behind"] {
            expect_code(fetch(&session_at(120.0, id)), Forbidden);
        }
    }
}

#[test]
fn a_session_that_a_wrong_clock_expired_is_back_with_the_clock() {
    on_each_store(|options, clock| {
        let session = open(&gate(LABELS, options.idle_timeout(Duration::from_secs(7 * 86_400))), "s");
        expect_code(look_up(&session), Permitted);
        assert_eq!(spend(&session, &clock, 0.0), 2);
        clock.set(MONTH);
        assert!(session.labels().unwrap().is_empty());
        expect_code(session.check("get_invoice", json!({"invoice_id": "i1"})), Permitted);
        assert_eq!([10.0, MONTH + 20.0].map(|seconds| spend(&session, &clock, seconds)), [0, 0]);
        assert_eq!(session.labels().unwrap(), ["billing", "pii"]);
    });
}

#[test]
fn a_session_that_really_idles_starts_anew_each_time_and_can_be_ended() {
    on_each_store(|options, clock| {
        let session = open(&gate(LABELS, options.idle_timeout(Duration::from_secs(600))), "s");
        for seconds in [0.0, 1_000.0, 2_000.0, DAY, 2.0 * DAY, 3.0 * DAY] {
            assert_eq!([seconds, seconds + 100.0].map(|seconds| spend(&session, &clock, seconds)), [2, 0]);
            session.end().unwrap();
            assert_eq!(spend(&session, &clock, seconds + 100.0), 2);
        }
    });
}

#[test]
fn a_call_that_is_dated_ahead_does_not_stay_recent() {
    on_each_store(|options, clock| {
        let rules = "Any agent may call lookup_customer.
            Any agent may call fetch_url when lookup_customer was called in the last 5 minutes.";
        let session = open(&gate(rules, options), "s");
        for (looked_up, code) in [(DAY, NoGrant), (3_500.0, Permitted)] {
            clock.set(looked_up);
            let _ = session.record(&look_up(&session).id, "found", false).unwrap();
            clock.set(3_600.0);
            expect_code(fetch(&session), code);
        }
    });
}
