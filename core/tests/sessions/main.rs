//! Sessions, on every store.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "../common/mod.rs"]
mod common;
#[path = "../common/model.rs"]
mod model;

mod approvers;
mod calls;
mod checks;
mod clocks;
mod concurrency;
mod conformance;
mod damage;
mod generated;
mod growth;
mod hidden;
mod history;
mod idling;
mod keys;
mod monitor;
mod naive;
mod operator;
mod options;
mod postgres;
mod privacy;
mod renames;
mod results;
mod scopes;
mod stale;
mod stalls;
mod stateless;
mod telemetry;
mod trial;
mod upgrade;
mod watch;

use cedargate::{Code, Decision, Gate, Options, Principal, Session};
use serde_json::json;

fn gate(rules: &str, options: Options) -> Gate {
    Gate::from_rules(rules, &common::support(), options).unwrap_or_else(|error| panic!("{error}"))
}

fn open(gate: &Gate, id: &str) -> Session {
    gate.session(id, Principal::new("desk"))
}

fn refund(session: &Session, invoice: &str, amount: i64) -> Decision {
    session.check("refund", json!({"invoice_id": invoice, "amount": amount, "currency": "USD"}))
}

fn look_up(session: &Session) -> Decision {
    session.check("lookup_customer", json!({"customer_id": "c1"}))
}

fn fetch(session: &Session) -> Decision {
    session.check("fetch_url", json!({"url": "https://example.com"}))
}

#[track_caller]
fn expect(decision: Decision, code: Code) -> Decision {
    assert_eq!(decision.code, code, "{}", decision.reason);
    decision
}

#[track_caller]
fn expect_code(decision: Decision, code: Code) {
    let _ = expect(decision, code);
}

#[track_caller]
fn expect_error(decision: Decision, cause: &str) {
    assert!(decision.code == Code::Error && !decision.allowed && decision.reason.contains(cause), "{decision:?}");
}
