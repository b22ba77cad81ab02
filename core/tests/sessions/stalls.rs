//! A store or a log that has stalled denies within its time-out, and holds up nothing else.

use std::fs::File;
use std::pin::pin;
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use cedargate::{Code, Decision, Options, Session};
use pollster::block_on;
use serde_json::json;

use crate::postgres::Relay;
use crate::{common, expect_code, expect_error, fetch, gate, open};

const RULES: &str = "Any agent may call fetch_url. Calls to fetch_url are limited to 5 per session.";

/// With this much behind it, a step has one second left of the default time-out.
const QUEUED: Duration = Duration::from_secs(9);

#[track_caller]
fn within<T>(seconds: u64, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let outcome = work();
    assert!(started.elapsed() < Duration::from_secs(seconds), "it took {:?}", started.elapsed());
    outcome
}

/// Starts the check, and gives the future of its decision.
fn start_fetch(session: &Session) -> impl Future<Output = Decision> {
    let mut check = Box::pin(session.check_async("fetch_url", json!({"url": "https://example.com"})));
    let early = pin!(&mut check).poll(&mut Context::from_waker(Waker::noop()));
    async move {
        match early {
            std::task::Poll::Ready(decision) => decision,
            std::task::Poll::Pending => check.await,
        }
    }
}

#[test]
fn a_backlog_on_a_silent_store_ends_in_one_time_out_and_holds_up_no_other_gate() {
    let Some(relay) = Relay::start() else { return };
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log.jsonl");
    let stalled = open(&gate(RULES, common::fresh(&format!("{}?connect_timeout=3", relay.url)).log(&log)), "s");
    let other = open(&gate(RULES, Options::default().log(folder.path().join("other.jsonl"))), "s");
    relay.set_silent(true);
    within(8, || {
        let checks: Vec<_> = (0..2_000).map(|_| start_fetch(&stalled)).collect();
        expect_code(within(2, || block_on(start_fetch(&other))), Code::Permitted);
        checks.into_iter().for_each(|check| expect_error(block_on(check), " in 3 s"));
    });
    assert_eq!(cedargate::log::read(&log).unwrap().count(), 2_000);
    relay.set_silent(false);
    expect_code(fetch(&stalled), Code::Permitted);
}

#[test]
fn time_in_a_queue_and_every_wait_of_a_step_count_against_one_time_out() {
    let folder = tempfile::tempdir().unwrap();
    let (store, log) = (folder.path().join("sessions.db"), folder.path().join("log.jsonl"));
    let gate = gate(RULES, Options::default().store(format!("sqlite:{}", store.display())).log(&log));
    let session = open(&gate, "s");
    // A step that is late costs nothing while the store and the log answer.
    expect_code(gate.after_waiting(Duration::MAX, || fetch(&session)), Code::Permitted);

    let (database, log) = (rusqlite::Connection::open(&store).unwrap(), File::open(&log).unwrap());
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    log.lock().unwrap();
    let steps = || {
        expect_error(fetch(&session), "database is locked");
        (0..10).for_each(|_| expect_error(fetch(&session), "the store is busy"));
    };
    within(6, || gate.after_waiting(QUEUED, steps));
    drop((database, log));
    expect_code(fetch(&session), Code::Permitted);
}

#[test]
fn a_log_whose_lock_is_held_denies_in_time_and_reserves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log.jsonl");
    let gate = gate(RULES, Options::default().log(&log));
    let session = open(&gate, "s");
    let holder = File::open(&log).unwrap();
    holder.lock_shared().unwrap();
    let check = || gate.after_waiting(QUEUED, || fetch(&session));
    expect_error(within(6, check), "another process holds its lock");
    // These also wait for each other, as they are of one session.
    within(6, || {
        std::thread::scope(|scope| {
            for _ in 0..16 {
                scope.spawn(|| expect_code(check(), Code::Error));
            }
        });
    });
    holder.unlock().unwrap();
    assert_eq!([(); 6].map(|()| fetch(&session).allowed), [true, true, true, true, true, false]);
}
