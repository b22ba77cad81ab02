//! Runs the real executable, as users do.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod api;
mod case_studies;
mod cases;
#[cfg(feature = "mcp")]
mod catalog;
mod classifier;
mod conversations;
mod corpus;
mod draft;
mod endpoint;
mod explain;
mod export;
mod gate;
mod harness;
mod hook;
mod log;
#[cfg(feature = "mcp")]
mod mcp;
mod operator;
mod process;
mod prose;
mod prove;
#[cfg(all(unix, feature = "mcp"))]
mod proxy;
mod real_catalogs;
mod report;
mod score;
mod sessions;
mod solver;
mod trial;
