//! A log, decided again.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod common;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use cedargate::log::{self, Event};
use cedargate::{Gate, Mode, Options, Principal, Proven, Replay, Session, Value, Verdict};
use common::Clock;
use fastrand::Rng;
use serde_json::json;

const RULES: &str = r#"
    Agents with role support may call lookup_customer and refund.
    Any agent may call get_invoice when invoice_id came from the user or from lookup_customer.
    [large] Calls to refund need approval when amount is over 60.
    [budget] The total of amount in calls to refund is limited to 300 per session.
    [burst] Calls to lookup_customer are limited to 3 per minute.
    Results of get_invoice are labelled private.
    [open] Any agent may call fetch_url when the call passes check open.
    [leak] No agent may call fetch_url when the session is labelled private.
    [known] Any agent may call grant_credit when lookup_customer was called with the same customer_id
      and the plan returned by lookup_customer with the same customer_id is "gold"."#;

fn proven(rules: &str) -> Proven {
    cedargate::Proven::new(&cedargate::draft(rules, &common::support()).unwrap()).unwrap()
}

fn logging(path: &Path) -> Options {
    Options::default().store("memory").log(path).log_content(true)
}

fn refund(amount: impl Into<serde_json::Value>) -> serde_json::Value {
    json!({"invoice_id": "i0", "amount": amount.into(), "currency": "USD"})
}

fn random_call(random: &mut Rng) -> (&'static str, Value) {
    let (tool, args) = match random.u8(..12) {
        0..3 => ("refund", refund([0.1, 50.0, 70.0][random.usize(..3)])),
        3..6 => ("lookup_customer", json!({"customer_id": format!("c{}", random.u8(..2))})),
        6 => ("get_invoice", json!({"invoice_id": format!("i{}", random.u8(..3))})),
        7..9 => ("fetch_url", json!({"url": "u"})),
        9..11 => ("grant_credit", json!({"customer_id": format!("c{}", random.u8(..2))})),
        _ => {
            return [("nothing", Value::Null), ("refund", refund("9").into()), ("refund", Value::too_deep())]
                [random.usize(..3)]
            .clone();
        }
    };
    (tool, args.into())
}

fn random_result(random: &mut Rng) -> Value {
    let results = [
        json!({"plan": "gold", "invoice": "i1"}).into(),
        json!({"plan": "gold"}).into(),
        json!({"plan": "basic"}).into(),
        json!({"$invalid": "i2"}).into(),
        Value::List(vec![Value::Opaque("i2".to_owned())]),
        Value::too_large(),
    ];
    random.choice(results).unwrap()
}

/// Steps in any order, right or wrong, on two namespaces that share a log.
fn play(seed: u64, path: &Path, rules: &Proven) {
    let (mut random, clock, mut now) = (Rng::with_seed(seed), Clock::default(), 0.0);
    let mode = if seed.is_multiple_of(3) { Mode::Monitor } else { Mode::Enforce };
    let gates = ["one", "two"].map(|namespace| {
        let answers = std::sync::Mutex::new(random.fork());
        let answer = move |_: &cedargate::Call<'_>| match answers.lock().unwrap().u8(..5) {
            0 => Err("down".to_owned()),
            number => Ok(number > 1),
        };
        let options = logging(path).mode(mode).namespace(namespace);
        let options = if seed.is_multiple_of(2) { options.idle_timeout(Duration::from_secs(200)) } else { options };
        Gate::new(rules.clone(), clock.drive(options).check("open", answer)).unwrap()
    });
    let agent = |random: &mut Rng| {
        Principal::new(format!("a{}", random.u8(..2))).with_role(if random.u8(..8) == 0 { "guest" } else { "support" })
    };
    let mut made: Vec<(Session, cedargate::Decision)> = Vec::new();
    for _ in 0..400 {
        now += [0.0, 0.0, 0.0, 0.0, 0.0, 0.000_001, 0.1, 20.0][random.usize(..8)];
        now += if random.u8(..100) == 0 { 8.0 * 86_400.0 } else { 0.0 };
        clock.set(now);
        let mut session =
            gates[usize::from(random.u8(..6) == 0)].session(format!("s{}", random.u8(..2)), agent(&mut random));
        if random.u8(..5) == 0 {
            session = session.child(agent(&mut random));
        }
        let earlier = made.iter().rev().nth(random.usize(..3)).cloned();
        match (random.u8(..40), earlier) {
            (0..8, Some((own, call))) => drop(own.record(&call.id, random_result(&mut random), random.u8(..6) == 0)),
            (8..14, Some((own, call))) => drop(own.approve(&call.id, Some("lead"))),
            (14, Some((own, call))) => drop(own.refuse(&call.id, None)),
            (15, Some((own, call))) => drop(own.release(&call.id)),
            (16, Some((_, call))) => drop(session.release(&call.id)),
            (17..22, Some((own, call))) => made.push((own.clone(), own.check(&call.tool, call.args))),
            (22, _) => drop(session.record_prompt("about i0")),
            (23, _) => drop(session.record_reply("done").and(Ok(session.note("compaction")))),
            (24, _) => drop(session.end().and_then(|()| session.adopt([random_call(&mut random)]))),
            _ => {
                let (tool, args) = random_call(&mut random);
                made.push((session.clone(), session.check(tool, args)));
            }
        }
    }
}

#[test]
fn the_rules_that_wrote_a_log_decide_it_alike() {
    let (folder, rules) = (tempfile::tempdir().unwrap(), proven(RULES));
    let stricter = proven(&RULES.replace("3 per minute", "2 per minute"));
    let (mut deciding, mut approved) = (BTreeSet::new(), 0);
    for seed in 0..24 {
        let path = folder.path().join(format!("{seed}.jsonl"));
        play(seed, &path, &rules);
        let replay = Replay::run(rules.clone(), &path).unwrap();
        assert!(replay.differences.is_empty() && replay.calls > 100, "seed {seed}: {:#?}", replay.differences.first());
        if seed < 3 {
            assert!(!Replay::run(stricter.clone(), &path).unwrap().differences.is_empty(), "seed {seed}");
        }
        for line in log::read(&path).unwrap() {
            if let Event::Call(call) = line.unwrap().entry.event {
                approved += usize::from(call.approval.is_some());
                deciding.extend(call.rules);
            }
        }
    }
    // Otherwise the sessions would not have tried every rule.
    assert_eq!(Vec::from_iter(deciding), ["budget", "burst", "known", "large", "leak", "open", "rule-1", "rule-2"]);
    assert!(approved >= 10, "{approved}");
}

#[test]
fn a_call_that_was_resumed_counts_once_under_rules_that_do_not_ask() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("audit.jsonl");
    let gate = Gate::new(proven("Any agent may call refund with approval."), logging(&path)).unwrap();
    let session = gate.session("s", Principal::new("a"));
    session.approve(&session.check("refund", refund(5)).id, None).unwrap();
    assert!(session.check("refund", refund(5)).allowed);

    let once = proven("Any agent may call refund. Calls to refund are limited to 1 per session.");
    let found = Replay::run(once, &path).unwrap().differences;
    assert!(matches!(&found[..], [only] if only.line == 1 && only.replayed.verdict == Verdict::Allow), "{found:#?}");
}

#[test]
fn a_check_that_was_never_asked_is_unknown() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("audit.jsonl");
    let gate = Gate::new(proven("Any agent may call refund."), logging(&path)).unwrap();
    assert!(gate.session("s", Principal::new("a")).check("refund", refund(5)).allowed);
    assert!(!gate.session("s", Principal::new("")).check("refund", refund(5)).allowed);

    let replay = Replay::run(proven("Any agent may call refund when the call passes check open."), &path).unwrap();
    assert_eq!((replay.calls, replay.errors, replay.differences[0].replayed.verdict), (1, 1, Verdict::Deny));
}

#[test]
fn in_a_log_of_format_1_approvals_last_and_idle_sessions_are_forgotten() {
    let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::default());
    let path = folder.path().join("audit.jsonl");
    let rules = proven("Any agent may call refund with approval. Calls to refund are limited to 1 per session.");
    let week = Duration::from_secs(7 * 86_400);
    let gate = Gate::new(rules.clone(), clock.drive(logging(&path).idle_timeout(week))).unwrap();
    let session = gate.session("s", Principal::new("a"));
    session.approve(&session.check("refund", refund(5)).id, None).unwrap();
    clock.set(1.0);
    assert!(session.check("refund", refund(5)).allowed);
    clock.set(1_000_000.0);
    assert_eq!(session.check("refund", refund(5)).verdict, Verdict::Ask);

    // The approval is now used two days after it was given, and no entry says what idling keeps.
    let text = std::fs::read_to_string(&path).unwrap().replace(r#""time":1800000001.0"#, r#""time":1800172800.0"#);
    let differences = |text: &str| {
        std::fs::write(&path, text).unwrap();
        Replay::run(rules.clone(), &path).unwrap().differences.len()
    };
    assert_eq!(differences(&text), 1);
    let old = text.replace(r#"{"format":2,"#, r#"{"format":1,"#).replace(r#""keeps_restrictions":false,"#, "");
    assert_eq!(differences(&old), 0);
}
