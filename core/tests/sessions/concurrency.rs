//! Budgets under threads, processes and sudden death.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Barrier;
use std::time::Duration;

use cedargate::{Code, Gate, Options, Principal};

use crate::{common, expect, expect_code, gate, open, refund};

const PER_SESSION: &str =
    "Any agent may call refund. The total of amount in calls to refund is limited to 300 per session.";
const PER_HOUR: &str = "Any agent may call refund. Calls to refund are limited to 100 per hour.";
const PER_CUSTOMER: &str = "Any agent may call refund.
    The total of amount in calls to refund with the same invoice_id is limited to 300 per week.";
const EVER: &str = "Any agent may call refund. Calls to refund where amount is over 1 are limited to 100 ever.";
const AMPLE: &str =
    "Any agent may call refund. The total of amount in calls to refund is limited to 1,000,000 per session.";
const ASKS: &str = "Any agent may call refund with approval.";

/// What a worker process is to do: store, namespace, rules, session, how many calls.
const JOB: &str = "CEDARGATE_TEST_JOB";
type Job = (String, String, String, String, usize);

struct Place {
    store: String,
    namespace: String,
}

impl Place {
    fn new(store: &str) -> Self {
        Self { store: store.to_owned(), namespace: uuid::Uuid::new_v4().to_string() }
    }

    fn gate(&self, rules: &str) -> Gate {
        gate(rules, Options::default().store(&self.store).namespace(&self.namespace))
    }

    /// Starts this test program again, as `worker`. It waits for a line before its first call.
    fn worker(&self, rules: &str, session: &str, calls: usize) -> Child {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "concurrency::worker", "--ignored", "--nocapture"]);
        command.env(JOB, serde_json::to_string(&(&self.store, &self.namespace, rules, session, calls)).unwrap());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
    }
}

#[test]
#[ignore = "other tests run it as their second process"]
fn worker() {
    let Ok(job) = std::env::var(JOB) else { return };
    let (store, namespace, rules, session, calls): Job = serde_json::from_str(&job).unwrap();
    // Each session has an agent id of its own.
    let session = Place { store, namespace }.gate(&rules).session(&session, Principal::new(&session));
    println!("\n> ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
    for _ in 0..calls {
        let decision = refund(&session, "i1", 3);
        println!("> {}", if decision.code == Code::Error { &decision.reason } else { decision.code.as_str() });
    }
}

/// Lets all start together, and gives what each goes on to say.
fn start(workers: &mut [Child]) -> Vec<impl Iterator<Item = String> + use<>> {
    let said = |worker: &mut Child| {
        let lines = BufReader::new(worker.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut lines = lines.filter_map(|line| line.strip_prefix("> ").map(str::to_owned));
        assert_eq!(lines.next().unwrap(), "ready");
        lines
    };
    let outputs = workers.iter_mut().map(said).collect();
    workers.iter_mut().for_each(|worker| writeln!(worker.stdin.take().unwrap()).unwrap());
    outputs
}

fn run(mut workers: Vec<Child>) -> Vec<String> {
    let codes = start(&mut workers).into_iter().flatten().collect();
    assert!(workers.iter_mut().all(|worker| worker.wait().unwrap().success()));
    codes
}

#[track_caller]
fn assert_exactly_a_hundred_pass(mut codes: Vec<String>, calls: usize) {
    assert_eq!(codes.len(), calls);
    codes.retain(|code| code != "forbidden");
    assert_eq!(codes, ["permitted"; 100]);
}

#[test]
fn sixteen_threads_spend_exactly_a_budget() {
    let folder = tempfile::tempdir().unwrap();
    for store in common::stores(folder.path()) {
        for (rules, sessions) in [(PER_SESSION, 1), (PER_HOUR, 16), (EVER, 16)] {
            let (gate, barrier) = (&Place::new(&store).gate(rules), &Barrier::new(16));
            let spend = move |thread: usize| {
                let session = open(gate, &(thread % sessions).to_string());
                barrier.wait();
                [(); 15].map(|()| refund(&session, "i1", 3).code.to_string())
            };
            let codes = std::thread::scope(|scope| {
                let threads: Vec<_> = (0..16).map(|thread| scope.spawn(move || spend(thread))).collect();
                threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
            });
            assert_exactly_a_hundred_pass(codes, 240);
        }
    }
}

#[test]
fn six_processes_spend_exactly_a_budget() {
    let folder = tempfile::tempdir().unwrap();
    for store in &common::stores(folder.path())[1..] {
        for (rules, sessions) in [(PER_SESSION, 1), (PER_HOUR, 6), (EVER, 6)] {
            let place = Place::new(store);
            let workers = (0..6).map(|worker| place.worker(rules, &(worker % sessions).to_string(), 40));
            assert_exactly_a_hundred_pass(run(workers.collect()), 240);
        }
    }
}

#[test]
fn six_agents_in_six_processes_spend_exactly_the_budget_of_one_key() {
    let folder = tempfile::tempdir().unwrap();
    for store in &common::stores(folder.path())[1..] {
        let place = Place::new(store);
        let workers = (0..6).map(|agent| place.worker(PER_CUSTOMER, &format!("agent-{agent}"), 40));
        assert_exactly_a_hundred_pass(run(workers.collect()), 240);
        let late = open(&place.gate(PER_CUSTOMER), "late");
        expect_code(refund(&late, "i1", 1), Code::Forbidden);
        expect_code(refund(&late, "i2", 300), Code::Permitted);
    }
}

#[test]
fn nothing_that_was_allowed_is_forgotten_when_processes_are_killed() {
    const ROUNDS: i64 = 8;
    let folder = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(9);
    for store in &common::stores(folder.path())[1..] {
        let (place, mut allowed) = (Place::new(store), 0);
        for _ in 0..ROUNDS {
            let mut workers = [(); 3].map(|()| place.worker(AMPLE, "s", usize::MAX));
            let mut outputs = start(&mut workers);
            let first = outputs[0].next();
            for worker in &mut workers {
                std::thread::sleep(Duration::from_micros(random.u64(..30_000)));
                worker.kill().unwrap();
                worker.wait().unwrap();
            }
            for code in first.into_iter().chain(outputs.into_iter().flatten()) {
                assert_eq!(code, "permitted");
                allowed += 1;
            }
        }
        // Each worker may have died between its last commit and saying so.
        let (session, left) = (open(&place.gate(AMPLE), "s"), 1_000_000 - 3 * allowed);
        expect_code(refund(&session, "i1", left + 1), Code::Forbidden);
        expect_code(refund(&session, "i1", left - 3 * 3 * ROUNDS), Code::Permitted);
    }
}

#[test]
fn an_approval_is_resumed_by_exactly_one_other_process() {
    let folder = tempfile::tempdir().unwrap();
    for store in &common::stores(folder.path())[1..] {
        let place = Place::new(store);
        assert_eq!(run(vec![place.worker(ASKS, "s", 1)]), ["needs_approval"]);
        let session = open(&place.gate(ASKS), "s");
        let asked = expect(session.pending().unwrap().remove(0), Code::NeedsApproval);
        session.approve(&asked.id, Some("lead")).unwrap();
        let mut codes = run((0..3).map(|_| place.worker(ASKS, "s", 1)).collect());
        codes.sort();
        assert_eq!(codes, ["needs_approval", "needs_approval", "permitted"]);
    }
}
