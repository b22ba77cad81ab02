//! Keeps panics and deep recursion away from the host.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::{Error, ErrorKind, Result};

/// Address space, not memory: only the pages that are touched count.
pub(crate) const LARGE_STACK: usize = 256 * 1024 * 1024;

/// Runs `work`, and turns a panic into its message.
pub(crate) fn catching<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        format!("internal error: {}", message.unwrap_or("a panic"))
    })
}

/// Runs `work` on a stack of our own. Cedar's validator passes an ill-typed policy without a
/// word when its stack runs low, and the host's may be small.
pub(crate) fn on_large_stack<T>(kind: ErrorKind, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catching(|| stacker::grow(LARGE_STACK, work)).map_err(|cause| Error::new(kind, cause))?
}
