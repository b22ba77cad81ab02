//! Work that may wait, away from the event loop.
//!
//! Not on libuv's four threads: a store that hangs would stall the host's files and DNS with it.
//! `lib/queue.ts` bounds how many threads there are.

use std::panic::{AssertUnwindSafe, catch_unwind};

use napi::bindgen_prelude::{Object, ToNapiValue};
use napi::{Env, Error, Result};

/// A promise of what `work` gives.
pub(crate) fn promise<'env, T: ToNapiValue + Send + 'static>(
    env: &'env Env,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<Object<'env>> {
    let (deferred, promise) = env.create_deferred()?;
    let (hand_over, handed) = std::sync::mpsc::channel();
    let started = std::thread::Builder::new().name("cedargate".to_owned()).spawn(move || {
        let done = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::from_reason("a panic")));
        if let Ok(deferred) = handed.recv() {
            napi::JsDeferred::resolve(deferred, move |_| done);
        }
    });
    // A promise that is never settled would keep the process alive.
    match started {
        Ok(_) => drop(hand_over.send(deferred)),
        Err(cause) => deferred.reject(Error::from_reason(format!("no thread could be started: {cause}"))),
    }
    Ok(promise)
}
