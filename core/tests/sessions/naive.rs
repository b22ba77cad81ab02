//! The gate's facts against a model that keeps the whole history, and reads all of it for each call.

mod approvers;

use std::collections::BTreeSet;

use cedargate::{Code, Principal, Session};
use serde_json::{Value as Json, json};

use crate::common::{self, Clock};
use crate::gate;

/// A test, as written and negated, and what the model makes of it. `None` is unknown.
type Probe = (&'static str, &'static str, fn(&Asked<'_>) -> Option<bool>);

const PROBES: [Probe; 16] = [
    ("the session is labelled seen", "the session is not labelled seen", |it| {
        let calls: Vec<_> = it.in_session().filter(|call| call.tool == "get_invoice").collect();
        succeeded(&calls).or(Some(false).filter(|_| calls.is_empty()))
    }),
    ("the session is labelled spoken", "the session is not labelled spoken", |it| {
        Some(it.prompts.iter().any(|(session, _)| *session == it.call.session))
    }),
    ("get_invoice was called with any invoice_id", "get_invoice was not called", |it| {
        was_called(it.looked_up().collect())
    }),
    ("get_invoice was called with the same invoice_id", "get_invoice was not called with the same invoice_id", |it| {
        let exact = was_called(it.looked_up().filter(|call| call.invoice == it.call.invoice).collect());
        exact.filter(|found| *found || !it.looked_up().any(|call| call.invoice.eq_ignore_ascii_case(it.call.invoice)))
    }),
    (
        "get_invoice was called with any invoice_id in the last 20 seconds",
        "get_invoice was not called in the last 20 seconds",
        |it| was_called(it.looked_up().filter(|call| it.call.at - call.at < 20).collect()),
    ),
    ("the number of calls per session is over 4", "the number of calls per session is at most 4", |it| {
        Some(it.in_session().filter(is_refund).count() + 1 > 4)
    }),
    (
        "the number of calls to get_invoice with the same invoice_id per minute is over 1",
        "the number of calls to get_invoice with the same invoice_id per minute is at most 1",
        |it| {
            let same = |call: &&Call| call.tool == "get_invoice" && call.invoice.eq_ignore_ascii_case(it.call.invoice);
            Some(it.in_window(60).filter(same).count() > 1)
        },
    ),
    ("the number of calls per hour is over 35", "the number of calls per hour is at most 35", |it| {
        Some(it.in_window(3_600).filter(is_refund).count() + 1 > 35)
    }),
    (
        "the number of calls per minute for each agent is over 2",
        "the number of calls per minute for each agent is at most 2",
        |it| Some(it.in_window(60).filter(is_refund).filter(|call| call.agent == it.call.agent).count() + 1 > 2),
    ),
    ("the total of amount per session is over 1", "the total of amount per session is at most 1", |it| {
        (it.call.tenths >= 0).then(|| it.total(it.in_session()) > 10)
    }),
    ("the total of amount per minute is over 0.9", "the total of amount per minute is at most 0.9", |it| {
        (it.call.tenths >= 0).then(|| it.total(it.in_window(60)) > 9)
    }),
    (
        r#"the status returned by get_invoice with the same invoice_id is "paid""#,
        r#"the status returned by get_invoice with the same invoice_id is not "paid""#,
        |it| {
            let (look_up, result) = it.latest()?;
            let has_changed = |refund: &Call| match &refund.end {
                End::Running => refund.started > look_up.started,
                End::Failed(order, _) => *order > look_up.started,
                End::Succeeded(order, shown) | End::ReportedError(order, shown) => {
                    *order > look_up.started && shown["status"] != result["status"]
                }
                End::Released => false,
            };
            let mut refunds =
                it.in_session().filter(is_refund).filter(|call| call.invoice.eq_ignore_ascii_case(it.call.invoice));
            Some(result["status"].as_str()? == "paid").filter(|_| !refunds.any(has_changed))
        },
    ),
    (
        r#"the status as last returned by get_invoice with the same invoice_id is "paid""#,
        r#"the status as last returned by get_invoice with the same invoice_id is not "paid""#,
        |it| Some(it.latest()?.1["status"].as_str()? == "paid"),
    ),
    ("invoice_id came from the user", "invoice_id did not come from the user", |it| {
        let said = it.prompts.iter().filter(|(session, _)| *session == it.call.session);
        Some(said.flat_map(|(_, text)| text.split(' ')).any(|word| word == it.call.invoice))
    }),
    ("invoice_id came from get_invoice", "invoice_id did not come from get_invoice", |it| {
        let names_it = |result: &Json| result["next"] == it.call.invoice || result["note"] == it.call.invoice;
        let is_in_an_error = it
            .looked_up()
            .any(|call| matches!(&call.end, End::Failed(_, error) | End::ReportedError(_, error) if names_it(error)));
        Some(it.looked_up().any(|call| matches!(&call.end, End::Succeeded(_, result) if names_it(result))))
            .filter(|found| *found || !is_in_an_error)
    }),
    (
        "invoice_id came from the next returned by get_invoice",
        "invoice_id did not come from the next returned by get_invoice",
        |it| Some(it.results().any(|(.., result)| result["next"] == it.call.invoice)),
    ),
];

const INVOICES: [&str; 4] = ["i1", "I1", "i12", "i-1"];

#[derive(Debug)]
struct Call {
    id: String,
    /// Which of the open sessions, and how often that one had ended.
    session: (usize, usize),
    agent: usize,
    tool: &'static str,
    invoice: &'static str,
    tenths: i64,
    at: u64,
    /// At which step it was allowed.
    started: usize,
    end: End,
}

#[derive(Debug, PartialEq)]
enum End {
    Running,
    Released,
    /// At which step, and with what.
    Succeeded(usize, Json),
    ReportedError(usize, Json),
    Failed(usize, Json),
}

struct Asked<'a> {
    call: &'a Call,
    earlier: &'a [Call],
    prompts: &'a [((usize, usize), String)],
}

impl Asked<'_> {
    fn in_session(&self) -> impl Iterator<Item = &Call> {
        self.earlier.iter().filter(|call| call.session == self.call.session)
    }

    fn in_window(&self, seconds: u64) -> impl Iterator<Item = &Call> {
        let is_in = move |call: &&Call| self.call.at - call.at < seconds;
        self.earlier.iter().filter(is_in).filter(|call| call.end != End::Released)
    }

    fn looked_up(&self) -> impl Iterator<Item = &Call> {
        self.in_session().filter(|call| call.tool == "get_invoice" && call.end != End::Released)
    }

    fn results(&self) -> impl Iterator<Item = (&Call, usize, &Json)> {
        self.looked_up().filter_map(|call| match &call.end {
            End::Succeeded(order, result) | End::ReportedError(order, result) => Some((call, *order, result)),
            _ => None,
        })
    }

    /// The look-up of this call's invoice whose result came last.
    fn latest(&self) -> Option<(&Call, &Json)> {
        let results = self.results().filter(|(call, ..)| call.invoice == self.call.invoice);
        results.max_by_key(|(_, order, _)| *order).map(|(call, _, result)| (call, result))
    }

    fn total<'a>(&'a self, calls: impl Iterator<Item = &'a Call>) -> i64 {
        calls.filter(is_refund).chain([self.call]).map(|call| call.tenths.max(0)).sum()
    }
}

fn is_refund(call: &&Call) -> bool {
    call.tool == "refund" && call.end != End::Released
}

fn succeeded(calls: &[&Call]) -> Option<bool> {
    calls.iter().any(|call| matches!(call.end, End::Succeeded(..))).then_some(true)
}

fn was_called(calls: Vec<&Call>) -> Option<bool> {
    succeeded(&calls).or(Some(false).filter(|_| calls.is_empty()))
}

/// Each probe is two grants, so a decision's rules tell whether it was true, false or unknown.
fn rules() -> String {
    let grants = PROBES.iter().enumerate().map(|(index, (yes, no, _))| {
        // A role of its own keeps the drafter from taking two grants for halves of one rule.
        let grant = |id, when| format!("[{id}] Agents with role probe or \"{id}\" may call refund when {when}.\n");
        grant(format!("{index} true"), yes) + &grant(format!("{index} false"), no)
    });
    format!(
        "Any agent may call get_invoice. Results of get_invoice are labelled seen. Prompts are labelled spoken.\n{}",
        grants.collect::<String>()
    )
}

fn play(store: &str, seed: u64, steps: usize, seen: &mut BTreeSet<(usize, Option<bool>)>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let clock = Clock::default();
    let gate = gate(&rules(), clock.drive(common::fresh(store)));
    let open = |slot: usize, agent: usize| -> Session {
        gate.session(slot.to_string(), Principal::new(agent.to_string()).with_role("probe"))
    };
    let (mut calls, mut prompts, mut endings, mut now) = (Vec::<Call>::new(), Vec::new(), [0; 2], 0);
    for step in 0..steps {
        now += random.choice([0, 0, 0, 1, 4, 5, 10, 20]).unwrap() + if random.u8(..) == 0 { 3_000 } else { 0 };
        clock.set(now as f64);
        let (slot, agent) = (random.usize(..2), random.usize(..2));
        let (session, which) = (open(slot, agent), (slot, endings[slot]));
        let mut invoice = || random.choice(INVOICES).unwrap();
        let (invoice, next, note) = (invoice(), invoice(), invoice());
        let mut call = Call {
            id: String::new(),
            session: which,
            agent,
            tool: "refund",
            invoice,
            tenths: 0,
            at: now,
            started: step,
            end: End::Running,
        };
        match random.u8(..100) {
            0..2 => {
                session.end().unwrap();
                endings[slot] += 1;
            }
            2..6 => {
                prompts.push((which, format!("about {invoice} please")));
                let _ = session.record_prompt(format!("about {invoice} please")).unwrap();
            }
            6..28 => {
                let id = session.check("get_invoice", json!({"invoice_id": invoice})).id;
                calls.push(Call { id, tool: "get_invoice", ..call });
            }
            28..60 => {
                call.tenths = random.i64(-1..=4);
                let args = json!({"invoice_id": invoice, "amount": call.tenths as f64 / 10.0, "currency": "USD"});
                let decision = session.check("refund", args);
                assert_eq!(decision.code, Code::Permitted, "{}", decision.reason);
                let asked = Asked { call: &call, earlier: &calls, prompts: &prompts };
                let truths: Vec<_> = PROBES.iter().map(|(.., model)| model(&asked)).enumerate().collect();
                let known = truths.iter().filter_map(|(index, truth)| Some(format!("{index} {}", (*truth)?)));
                assert_eq!(decision.rules, known.collect::<Vec<_>>(), "seed {seed}, step {step}");
                seen.extend(truths);
                calls.push(Call { id: decision.id, ..call });
            }
            _ => {
                let running = calls.iter_mut().filter(|call| call.session == which && call.end == End::Running);
                let Some(call) = random.choice(running.collect::<Vec<_>>()) else { continue };
                let status = random.choice([json!("paid"), json!("open"), json!(null), json!(7)]).unwrap();
                let result = json!({"status": status, "next": next, "note": note});
                let text = json!([{"type": "text", "text": result.to_string()}]);
                let (sent, failed, end) = match random.u8(..10) {
                    0 | 1 => {
                        session.release(&call.id).unwrap();
                        call.end = End::Released;
                        continue;
                    }
                    2 => (result.clone(), true, End::Failed(step, result)),
                    3 => (json!({"content": text, "isError": true}), false, End::Failed(step, result)),
                    4 => (json!({"content": text, "isError": false}), false, End::Succeeded(step, result)),
                    5 => (json!({"content": [], "structuredContent": result}), false, End::Succeeded(step, result)),
                    6 => (text, false, End::Succeeded(step, result)),
                    8 => {
                        let error = json!({"success": false, "status": status, "next": next, "note": note});
                        (error.clone(), false, End::ReportedError(step, error))
                    }
                    7 => (json!(result.to_string()), false, End::Succeeded(step, result)),
                    _ => (result.clone(), false, End::Succeeded(step, result)),
                };
                let _ = session.record(&call.id, sent, failed).unwrap();
                call.end = end;
            }
        }
    }
}

#[test]
fn facts_agree_with_the_whole_history() {
    let folder = tempfile::tempdir().unwrap();
    let mut seen = BTreeSet::new();
    for (index, store) in common::stores(folder.path()).iter().enumerate() {
        for seed in if index == 0 { 10..16 } else { index..index + 1 } {
            play(store, seed as u64, 1_000, &mut seen);
        }
    }
    for (probe, (test, ..)) in PROBES.iter().enumerate() {
        assert!(seen.contains(&(probe, Some(true))) && seen.contains(&(probe, Some(false))), "{test}");
    }
    assert_eq!(seen.iter().filter(|(_, truth)| truth.is_none()).count(), 9);
}
