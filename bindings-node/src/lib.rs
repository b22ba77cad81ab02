//! The native half of the Node package. `lib/native.ts` declares it, and only that package calls it.
//!
//! Data crosses as JSON text, which costs less than a Node-API call for each field. Rust calls
//! JavaScript only for the classifier: elsewhere the core may be on a stack of its own, where V8 cannot run.

pub mod classifier;
pub mod drafting;
pub mod gate;
pub mod hooks;
pub mod host;
pub mod operator;
pub mod request;
pub mod session;
mod threads;
pub mod translate;
pub mod wire;

use cedargate::limits;
use napi_derive::napi;

/// Levels of lists and objects that a value may have.
#[napi]
pub const NESTING: u32 = limits::NESTING as u32;

/// Bytes that a value may have.
#[napi]
pub const VALUE_BYTES: u32 = limits::VALUE_BYTES as u32;

/// Starts the text that a model gets for a call that was stopped.
#[napi]
pub const NOT_RUN: &str = cedargate::NOT_RUN;

/// The name of the tracer and of the meter.
#[napi]
pub const TELEMETRY_SCOPE: &str = cedargate::TELEMETRY_SCOPE;

/// Milliseconds between two looks at the files of watched rules.
#[napi]
pub const WATCH_INTERVAL: u32 = cedargate::WATCH_INTERVAL.as_millis() as u32;

/// Runs the `cedargate` command, and gives its exit code.
#[napi(catch_unwind)]
pub fn run_command(args: Vec<String>) -> u8 {
    cedargate_cli::run(args)
}
