//! `cedargate diff`

use std::path::PathBuf;

use cedargate::{Change, Diff, Prover, Result};

use super::{Exit, proven};
use crate::console::{Console, counted, inline, progress};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder of the draft as it was
    #[arg(value_name = "OLD")]
    old: PathBuf,
    /// The folder of the draft as it is now
    #[arg(value_name = "NEW")]
    new: PathBuf,
    /// Print every tool's outcome as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(arguments: &Arguments, prover: &Prover, console: &mut Console) -> Result<Exit> {
    let (old, new) = (proven(&arguments.old, prover)?, proven(&arguments.new, prover)?);
    let diff = prover.clone().progress(progress("Comparing")).diff(&old, &new)?;
    if arguments.json {
        console.json(&diff);
    } else {
        show(&diff, console);
    }
    Ok(if diff.may_widen { Exit::DIFFERENT } else { Exit::Success })
}

fn show(diff: &Diff, console: &mut Console) {
    let (mut equivalent, mut wider, mut narrower, mut undecided) = (0, 0, 0, 0);
    for tool in &diff.tools {
        let changes = [&tool.wider, &tool.narrower];
        equivalent += usize::from(changes == [&Change::No; 2]);
        wider += usize::from(matches!(tool.wider, Change::Yes { .. }));
        narrower += usize::from(matches!(tool.narrower, Change::Yes { .. }));
        undecided += usize::from(changes.iter().any(|change| matches!(change, Change::Undecided { .. })));
        show_changes(&tool.tool, changes, console);
    }
    let mut rest = if undecided == 0 { String::new() } else { format!(", {undecided} undecided") };
    for (name, texts) in [("prompts", &diff.prompts), ("replies", &diff.replies)] {
        let changes = [&texts.wider, &texts.narrower];
        if changes != [&Change::No; 2] {
            rest += &format!("; {name} are screened differently");
        }
        show_changes(name, changes, console);
    }
    if !diff.trial.is_empty() {
        console.say(format_args!("on trial, and so not compared: {}", inline(diff.trial.join(", "))));
    }
    console.say(format_args!(
        "{}: {equivalent} equivalent, {narrower} narrower, {wider} wider{rest}",
        counted(diff.tools.len(), "tool")
    ));
}

fn show_changes(name: &str, changes: [&Change; 2], console: &mut Console) {
    let name = inline(name);
    for (direction, change) in ["wider", "narrower"].into_iter().zip(changes) {
        match change {
            Change::No => {}
            Change::Yes { example } => {
                console.say(format_args!("{direction}: {name}"));
                example.iter().for_each(|line| console.say(format_args!("  {}", inline(line))));
            }
            Change::Undecided { cause } => console.say(format_args!("may be {direction}: {name}\n  {}", inline(cause))),
        }
    }
}
