//! `cedargate pins`

use std::path::PathBuf;

use cedargate::{Result, Value};

use super::{Exit, usage};
use crate::console::{Console, inline};
use crate::proxy::known;
use crate::proxy::pins::{self, Pins, id_of, name_of};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder of a proxy's state, which it names on standard error. Without it, the folders are listed
    #[arg(value_name = "DIR")]
    state: Option<PathBuf>,
    /// Accept the definitions with these ids, in the place of those that were pinned
    #[arg(long, value_name = "ID", num_args = 1..)]
    accept: Vec<String>,
}

pub(super) fn run(arguments: &Arguments, console: &mut Console) -> Result<Exit> {
    let state = arguments.state.as_ref().ok_or_else(|| {
        let proxies = known::commands(|proxy| Some(pins::command(&proxy.state)));
        usage(format!("name the folder of a proxy's state{proxies}"))
    })?;
    if !arguments.accept.is_empty() {
        for name in Pins::accept(state, &arguments.accept).map_err(usage)? {
            console.say(format_args!("Accepted {}", inline(name)));
        }
        return Ok(Exit::Success);
    }
    let pins = Pins::read(state).map_err(usage)?;
    for tool in &pins.held {
        let pinned = pins.pinned_as(name_of(tool));
        let change = if pinned.is_some() { "has changed" } else { "is new" };
        console.say(format_args!("{} {change}", inline(name_of(tool))));
        for (sign, shown, other) in [('-', pinned, Some(tool)), ('+', Some(tool), pinned)] {
            for (key, value) in shown.and_then(Value::as_object).unwrap_or_default() {
                if other.and_then(|other| other.get(key)) != Some(value) {
                    console.say(inline(format_args!("  {sign} {key}: {value}")));
                }
            }
        }
        console.say(format_args!("  to accept it: {} --accept {}\n", pins::command(state), id_of(tool)));
    }
    console.say(format_args!("{} pinned, {} held", pins.pinned.len(), pins.held.len()));
    Ok(Exit::Success)
}
