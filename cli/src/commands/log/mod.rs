//! `cedargate log`

mod line;
mod verify;

use std::path::PathBuf;

use cedargate::Result;
use cedargate::log::{self, Entry, Event};
use serde::Serialize;

use super::Exit;
use crate::console::{Console, inline};
pub(super) use line::{brief, date, ruling};

/// Past these, the file is hardly a log.
const MOST_BAD_LINES: usize = 100;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, disable_help_subcommand = true)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The log
    #[arg(value_name = "FILE", required = true)]
    file: Option<PathBuf>,
    /// Only this session's events
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    session: Option<String>,
    /// Only this agent's events, and those of its children
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    agent: Option<String>,
    /// Only calls to this tool, with or without its server
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    tool: Option<String>,
    /// Only calls with this verdict; repeat it for more
    #[arg(long, value_name = "V", value_parser = ["allow", "deny", "ask"])]
    verdict: Vec<String>,
    /// Print each entry as a line of JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Find entries that were edited, dropped, added or reordered
    #[command(after_help = "The key is read from CEDARGATE_KEY.\nExit code: 0 intact, 1 otherwise")]
    Verify(verify::Arguments),
}

#[derive(Serialize)]
struct Numbered<'a> {
    #[serde(flatten)]
    entry: &'a Entry,
    line: usize,
}

pub(super) fn run(arguments: &Arguments, console: &mut Console) -> Result<Exit> {
    if let Some(Command::Verify(arguments)) = &arguments.command {
        return verify::run(arguments, console);
    }
    let mut bad_lines = 0;
    for line in log::read(arguments.file.clone().unwrap_or_default())? {
        match line {
            Ok(line) if !arguments.selects(&line.entry) => {}
            Ok(line) if arguments.json => console.json(&Numbered { entry: &line.entry, line: line.number }),
            Ok(line) => console.say(inline(line::describe(&line))),
            Err(error) => {
                console.complain(error);
                bad_lines += 1;
            }
        }
        if bad_lines == MOST_BAD_LINES {
            console.complain(format_args!("error: stopped after {MOST_BAD_LINES} lines that are no entries"));
        }
        if bad_lines == MOST_BAD_LINES || console.is_closed() {
            break;
        }
    }
    Ok(if bad_lines == 0 { Exit::Success } else { Exit::Failure })
}

impl Arguments {
    fn selects(&self, entry: &Entry) -> bool {
        let call = if let Event::Call(call) = &entry.event { Some(call) } else { None };
        let is_tool = |name: &String, tool: &str| tool == name || tool.ends_with(&format!(".{name}"));
        let is_agent = |id: &String| entry.ancestors.iter().chain([&entry.agent]).any(|agent| agent.id == *id);
        let is_verdict = |verdict: &String| call.is_some_and(|call| call.verdict.as_str() == verdict);
        self.session.as_ref().is_none_or(|id| entry.session == *id)
            && self.agent.as_ref().is_none_or(is_agent)
            && self.tool.as_ref().is_none_or(|name| call.is_some_and(|call| is_tool(name, &call.tool)))
            && (self.verdict.is_empty() || self.verdict.iter().any(is_verdict))
    }
}
