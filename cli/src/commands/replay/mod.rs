//! `cedargate replay`

mod file;
mod messages;

use std::collections::BTreeMap;
use std::path::PathBuf;

use cedargate::Prover;
use cedargate::{Difference, Replay, Result};

use super::classifier::Classifier;
use super::log::{brief, ruling};
use super::{Exit, proven, usage};
use crate::console::{Console, counted, inline};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder of the draft to try
    #[arg(value_name = "DIR")]
    draft: PathBuf,
    /// A log with content
    #[arg(value_name = "LOG", required_unless_present = "messages", conflicts_with_all = ["messages", "classifier"])]
    log: Option<PathBuf>,
    /// Saved conversations in OpenAI's or Anthropic's message format: JSON or JSON Lines, plain or gzip; - for standard input
    #[arg(long, value_name = "FILE")]
    messages: Option<PathBuf>,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    of_messages: messages::Arguments,
    #[command(flatten)]
    classifier: Classifier,
}

pub(super) fn run(arguments: &Arguments, prover: &Prover, console: &mut Console) -> Result<Exit> {
    let proven = proven(&arguments.draft, prover)?;
    if let Some(path) = &arguments.messages {
        return messages::run(&proven, path, &arguments.of_messages, &arguments.classifier, arguments.json, console);
    }
    let log = arguments.log.as_ref().ok_or_else(|| usage("give a log, or `--messages FILE`"))?;
    let replay = Replay::run(proven, log)?;
    if arguments.json {
        console.json(&replay);
    } else {
        show(&replay, console);
    }
    Ok(if replay.differences.is_empty() { Exit::Success } else { Exit::DIFFERENT })
}

fn show_trial(trial: &BTreeMap<String, usize>, console: &mut Console) {
    for (id, calls) in trial {
        console.say(format_args!("On trial: {} would have stopped {}", inline(id), counted(*calls, "call")));
    }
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
    show_trial(&replay.trial, console);
    if replay.errors > 0 {
        console.say(format_args!(
            "Left out: {} that no rule decided, after an error or a suspension",
            counted(replay.errors, "call")
        ));
    }
    if replay.torn_lines > 0 {
        console.say(format_args!("Left out: {} that a writer did not finish", counted(replay.torn_lines, "line")));
    }
    let (calls, different) = (counted(replay.calls, "call"), replay.differences.len());
    console.say(format_args!("{calls} replayed: {different} decided differently"));
}
