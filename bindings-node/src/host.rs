//! What the host's functions said, for the core to read during one step.
//!
//! JavaScript reads its clock and runs its checks beforehand, so a step can run on any thread, and
//! no thread waits for the event loop.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::Duration;

use cedargate::{Call, CheckOutcome, Gate, Telemetry};
use napi::Either;
use napi_derive::napi;

/// What a check of the host's said about one agent.
#[napi(object, object_to_js = false)]
pub struct CheckAnswer {
    /// The check's name.
    pub check: String,
    /// The agent's id.
    pub agent: String,
    /// Whether the call passed, or why the check failed.
    pub passed: Either<bool, String>,
    /// The reason that it gave.
    pub reason: Option<String>,
    /// The JSON of the earlier results that it was shown.
    pub results: String,
}

/// What JavaScript found out before a step.
#[napi(object, object_to_js = false)]
#[derive(Default)]
pub struct Inputs {
    /// Unix seconds, or why the host's clock failed.
    pub time: Option<Either<f64, String>>,
    /// In the order of the session's questions.
    pub checks: Vec<CheckAnswer>,
    /// Milliseconds that the step has spent in the gate's queue.
    pub waited: f64,
}

#[derive(Default)]
struct Host {
    time: Option<Either<f64, String>>,
    checks: VecDeque<CheckAnswer>,
    has_decided: bool,
    telemetry: Option<Telemetry>,
}

thread_local! {
    static HOST: RefCell<Host> = RefCell::default();
}

pub(crate) fn with<T>(gate: &Gate, Inputs { time, checks, waited }: Inputs, step: impl FnOnce() -> T) -> T {
    // The classifier may take a step inside another.
    let outer = HOST.replace(Host { time, checks: checks.into(), ..Host::default() });
    let done = gate.after_waiting(Duration::try_from_secs_f64(waited / 1000.0).unwrap_or_default(), step);
    HOST.set(outer);
    done
}

/// The core's `on_decision`. JavaScript calls the host's own once the step is over.
pub(crate) fn note_decision() {
    HOST.with_borrow_mut(|host| host.has_decided = true);
}

pub(crate) fn has_decided() -> bool {
    HOST.with_borrow(|host| host.has_decided)
}

/// The core's `on_telemetry`. JavaScript hands it to the host's SDK, in the caller's context.
pub(crate) fn note_telemetry(told: &Telemetry) {
    HOST.with_borrow_mut(|host| host.telemetry = Some(told.clone()));
}

pub(crate) fn take_telemetry() -> Option<Telemetry> {
    HOST.with_borrow_mut(|host| host.telemetry.take())
}

pub(crate) fn now() -> Result<f64, String> {
    HOST.with_borrow(|host| match &host.time {
        Some(Either::A(seconds)) => Ok(*seconds),
        Some(Either::B(failure)) => Err(failure.clone()),
        None => Err("it was not read".to_owned()),
    })
}

pub(crate) fn passes(check: &str, call: &Call<'_>) -> Result<CheckOutcome, String> {
    let answer = HOST.with_borrow_mut(|host| host.checks.pop_front());
    let is_about_call = |answer: &CheckAnswer| {
        answer.check == check
            && answer.agent == call.principal.id
            && serde_json::to_string(call.results).is_ok_and(|results| results == answer.results)
    };
    match answer.filter(is_about_call).map(|answer| (answer.passed, answer.reason)) {
        Some((Either::A(passed), Some(reason))) => Ok(CheckOutcome::new(passed, reason)),
        Some((Either::A(passed), None)) => Ok(passed.into()),
        Some((Either::B(failure), _)) => Err(failure),
        None => Err("the rules were reloaded, or a result that it reads changed, while it ran".to_owned()),
    }
}
