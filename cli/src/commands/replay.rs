//! `cedargate replay`

use std::path::PathBuf;

use cedargate::Prover;
use cedargate::{Difference, Replay, Result};

use super::log::{brief, ruling};
use super::{Exit, proven};
use crate::console::{Console, counted, inline};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder of the draft to try
    #[arg(value_name = "DIR")]
    draft: PathBuf,
    /// A log with content
    #[arg(value_name = "LOG")]
    log: PathBuf,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(arguments: &Arguments, prover: &Prover, console: &mut Console) -> Result<Exit> {
    let replay = Replay::run(proven(&arguments.draft, prover)?, &arguments.log)?;
    if arguments.json {
        console.json(&replay);
    } else {
        show(&replay, console);
    }
    Ok(if replay.differences.is_empty() { Exit::Success } else { Exit::DIFFERENT })
}

fn show(replay: &Replay, console: &mut Console) {
    for Difference { line, recorded, replayed, .. } in &replay.differences {
        for text in [
            format!("line {line}: {} {}", recorded.tool, brief(&replayed.args)),
            format!("  by     {} in session {}", replayed.principal.id, replayed.session),
            format!("  was    {} {}", recorded.verdict, ruling(recorded.code, &recorded.rules)),
            format!("  now    {} {}", replayed.verdict, ruling(replayed.code, &replayed.rules)),
            format!("  reason {}", replayed.reason),
        ] {
            console.say(inline(text));
        }
    }
    if replay.errors > 0 {
        console.say(format_args!("Left out: {} that no rule decided, after an error", counted(replay.errors, "call")));
    }
    if replay.torn_lines > 0 {
        console.say(format_args!("Left out: {} that a writer did not finish", counted(replay.torn_lines, "line")));
    }
    let (calls, different) = (counted(replay.calls, "call"), replay.differences.len());
    console.say(format_args!("{calls} replayed: {different} decided differently"));
}
