//! One module for each command.

mod approvers;
#[cfg(feature = "mcp")]
mod catalog;
mod checks;
mod classifier;
mod diff;
mod draft;
mod explain;
mod export;
mod gate;
pub(crate) mod hook;
mod log;
#[cfg(feature = "mcp")]
mod mcp;
mod operator;
#[cfg(feature = "mcp")]
mod pins;
mod prose;
mod prove;
#[cfg(feature = "mcp")]
mod proxy;
mod replay;
mod report;
mod score;
mod suggest;
mod test;

use std::path::Path;

use cedargate::{Diagnostic, Draft, Error, ErrorKind, Proven, Prover, Result};
use clap::Subcommand;

use crate::console::Console;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Write the catalog of a live MCP server
    #[cfg(feature = "mcp")]
    Catalog(catalog::Arguments),
    /// Draft Cedar policies from rules and a catalog of tools, or write rules from prose
    #[command(after_help = "Exit code: 0 written, 2 written but some prose is not enforced, 1 any error")]
    Draft(draft::Arguments),
    /// Show how each rule is read, with a call that passes and one that does not
    Explain(explain::Arguments),
    /// Measure how well a model turns prose into rules, on a built-in set
    Score(score::Arguments),
    /// Serve drafting, proving and gating to an agent, as MCP tools on standard input and output
    #[cfg(feature = "mcp")]
    Mcp(mcp::Arguments),
    /// Gate any MCP server: serve it on standard input and output, and put each tool call to the rules
    #[cfg(feature = "mcp")]
    #[command(after_help = "The key for the store and the log is read from CEDARGATE_KEY.")]
    Proxy(Box<proxy::Arguments>),
    /// Show the tools that a proxy holds because they are new or have changed, or accept them
    #[cfg(feature = "mcp")]
    Pins(pins::Arguments),
    /// Prove that a draft's Cedar says what its sentences do, and that its guarantees hold
    #[command(after_help = "Exit code: 0 accepted, 1 rejected")]
    Prove(prove::Arguments),
    /// Show, tool by tool, what a change of rules lets through and what it stops
    #[command(after_help = "Exit code: 0 nothing is wider, 2 something is or may be, 1 any error")]
    Diff(diff::Arguments),
    /// Decide one tool call. Without --store, each run starts with an empty session
    #[command(after_help = "The key for the store and the log is read from CEDARGATE_KEY.\n\
        Exit code: 0 allow, 2 deny, 3 ask, 1 any error")]
    Gate(Box<gate::Arguments>),
    /// List the asks that wait for a person in a store, or answer one
    #[command(after_help = "The key for the store and the log is read from CEDARGATE_KEY.\n\
        Exit code: 0 done, 3 the ask waits for more approvals, 1 any error")]
    Approvals(operator::Approvals),
    /// Stop the calls of an agent, of a session or of everything, in every gate on a store
    Suspend(operator::Suspend),
    /// End a suspension
    Resume(operator::Order),
    /// List the suspensions in force
    Suspensions(operator::Listing),
    /// Check a draft against calls and the decisions that you expect
    #[command(after_help = "Exit code: 0 every case passed, 1 otherwise")]
    Test(test::Arguments),
    /// Read an audit log, or verify it
    #[command(after_help = "Exit code: 0 every line was read, 1 otherwise")]
    Log(log::Arguments),
    /// Show the calls in a log that a draft would decide differently, or those in saved conversations that it would hold
    #[command(after_help = "Exit code: 0 no verdict differs or nothing is held, 2 otherwise, 1 any error")]
    Replay(Box<replay::Arguments>),
    /// Write starter rules that grant what agents did in a log
    Suggest(suggest::Arguments),
    /// Write one HTML page on a draft, for a reviewer who knows no Cedar
    #[command(after_help = "Exit code: 0 accepted, 1 rejected or any error")]
    Report(report::Arguments),
    /// Write a draft's rules for Cedar's own tools, or for Amazon Bedrock AgentCore
    Export(export::Arguments),
    /// Gate a coding agent: install its hooks, or answer the event on standard input
    #[command(after_help = "Exit code of a hook: 0 with the host's JSON, 2 if it cannot tell what the event is")]
    Hook(hook::Arguments),
}

/// The process's exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Success = 0,
    Failure = 1,
    Deny = 2,
    Ask = 3,
}

impl Exit {
    /// What was compared differs, which is no error.
    const DIFFERENT: Self = Self::Deny;
    /// Rules were written, and lack some of what the prose says.
    const INCOMPLETE: Self = Self::Deny;
}

impl Command {
    pub(crate) fn run(self, prover: &Prover, console: &mut Console) -> Result<Exit> {
        match self {
            Self::Draft(arguments) => draft::run(&arguments, console),
            Self::Explain(arguments) => explain::run(&arguments, console),
            #[cfg(feature = "mcp")]
            Self::Catalog(arguments) => catalog::run(&arguments, console),
            Self::Score(arguments) => score::run(&arguments, console),
            #[cfg(feature = "mcp")]
            Self::Mcp(arguments) => mcp::run(&arguments, prover),
            #[cfg(feature = "mcp")]
            Self::Proxy(arguments) => proxy::run(&arguments, prover),
            #[cfg(feature = "mcp")]
            Self::Pins(arguments) => pins::run(&arguments, console),
            Self::Prove(arguments) => Ok(prove::run(&arguments, prover, console)),
            Self::Diff(arguments) => diff::run(&arguments, prover, console),
            Self::Gate(arguments) => gate::run(*arguments, prover, console),
            Self::Approvals(arguments) => operator::approvals(arguments, console),
            Self::Suspend(arguments) => operator::suspend(arguments, console),
            Self::Resume(arguments) => operator::resume(arguments, console),
            Self::Suspensions(arguments) => operator::suspensions(&arguments, console),
            Self::Test(arguments) => test::run(&arguments, prover, console),
            Self::Log(arguments) => log::run(&arguments, console),
            Self::Replay(arguments) => replay::run(&arguments, prover, console),
            Self::Hook(arguments) => hook::run(arguments, prover, console),
            Self::Suggest(arguments) => suggest::run(&arguments, console),
            Self::Report(arguments) => report::run(&arguments, prover, console),
            Self::Export(arguments) => export::run(&arguments, prover, console),
        }
    }
}

fn proven(folder: &Path, prover: &Prover) -> Result<Proven> {
    prover.proven(&Draft::load(folder)?)
}

/// A flag would show the key to every user of the machine. An empty one is refused, not taken for none.
fn key() -> Result<Option<Vec<u8>>> {
    match std::env::var_os("CEDARGATE_KEY") {
        Some(key) if key.is_empty() => Err(usage("CEDARGATE_KEY is set and empty: give it the key, or unset it")),
        key => Ok(key.map(std::ffi::OsString::into_encoded_bytes)),
    }
}

fn usage(cause: impl Into<Diagnostic>) -> Error {
    Error::new(ErrorKind::Usage, cause)
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|seconds| *seconds > 0.0 && *seconds <= 50.0).ok_or("give seconds over 0 and up to 50")
}
