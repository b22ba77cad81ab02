//! The `cedargate` command as a function, which the executable, the wheel and the npm package all call.

mod commands;
mod console;
pub mod hook;
mod http;
#[cfg(feature = "mcp")]
mod jsonrpc;
mod model;
#[cfg(feature = "mcp")]
mod proxy;
mod state;
#[cfg(feature = "mcp")]
mod upstream;

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cedargate::Prover;
use clap::Parser;

use commands::{Command, Exit};
use console::Console;

/// Rules for agents' tool calls in plain English or Spanish: drafted to Cedar, proved and enforced.
#[derive(Parser)]
#[command(name = "cedargate", bin_name = "cedargate", version, no_binary_name = true)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

/// Runs the command with `args`, which leave out the program's name, and returns its exit code.
///
/// It never ends the process or panics, and all its output is flushed when it returns.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    run_with(&Prover::default(), args)
}

/// [`run`], for a package that brings its own solver.
pub fn run_with(prover: &Prover, args: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let mut console = Console::default();
    let args: Vec<_> = args.into_iter().map(Into::into).collect();
    // Most hosts let a call through when its hook exits with 1.
    let failure = if commands::hook::is_served(&args) { Exit::Deny } else { Exit::Failure };
    let exit = catch_unwind(AssertUnwindSafe(|| dispatch(args, prover, &mut console)));
    match console.write_failure() {
        None => exit.ok().filter(|exit| *exit != Exit::Failure).unwrap_or(failure) as u8,
        Some(cause) => {
            console.complain(format_args!("error: cannot write the output: {cause}"));
            failure as u8
        }
    }
}

fn dispatch(args: Vec<OsString>, prover: &Prover, console: &mut Console) -> Exit {
    match CommandLine::try_parse_from(args) {
        Ok(line) => line.command.run(prover, console).unwrap_or_else(|error| {
            console.complain(error);
            Exit::Failure
        }),
        // clap's own code for a usage error is 2, which here means deny.
        Err(usage) if usage.use_stderr() => {
            console.complain(usage.to_string().trim_end());
            Exit::Failure
        }
        Err(help) => {
            console.say(help.to_string().trim_end());
            Exit::Success
        }
    }
}
