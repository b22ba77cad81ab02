//! The definitions of a server's tools that the user has accepted, and those that wait for that.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use cedargate::Value;
use serde::{Deserialize, Serialize};

use super::quoted;
use crate::jsonrpc::replaced;
use crate::state::digest;

const FILE: &str = "pins.json";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pins {
    pub(crate) pinned: Vec<Value>,
    /// The definitions of the latest listing that are new or have changed.
    pub(crate) held: Vec<Value>,
}

impl Pins {
    pub(crate) fn read(state: &Path) -> Result<Self, String> {
        Self::update(state, |pins| pins.ok_or_else(|| none_in(state)))
    }

    /// Compares a listing with the pins. The first listing of all is pinned as it is.
    pub(super) fn review(state: &Path, listed: &[Value]) -> Result<Self, String> {
        Self::update(state, |pins| {
            let pinned = pins.map_or_else(|| first_of_each_name(listed), |pins| pins.pinned);
            let by_name: HashMap<_, _> = pinned.iter().map(|tool| (name_of(tool), tool)).collect();
            let is_pinned =
                |tool: &Value| by_name.get(name_of(tool)).is_some_and(|pin| *pin == tool || id_of(pin) == id_of(tool));
            let held = listed.iter().filter(|tool| !is_pinned(tool)).cloned().collect();
            Ok(Self { pinned, held })
        })
    }

    /// Pins the held definitions with these ids, or none of them, and gives their tools' names.
    pub(crate) fn accept(state: &Path, ids: &[String]) -> Result<Vec<String>, String> {
        let mut names = Vec::new();
        Self::update(state, |pins| {
            let mut pins = pins.ok_or_else(|| none_in(state))?;
            for id in ids {
                let place = pins.held.iter().position(|tool| id_of(tool) == *id).ok_or_else(|| {
                    format!("no held tool has the id `{id}`; it may have changed again: see `{}`", command(state))
                })?;
                let tool = pins.held.remove(place);
                names.push(name_of(&tool).to_owned());
                match pins.pinned.iter_mut().find(|pin| name_of(pin) == name_of(&tool)) {
                    Some(pin) => *pin = tool,
                    None => pins.pinned.push(tool),
                }
            }
            Ok(pins)
        })?;
        Ok(names)
    }

    pub(crate) fn pinned_as(&self, name: &str) -> Option<&Value> {
        self.pinned.iter().find(|tool| name_of(tool) == name)
    }

    /// Other proxies and `cedargate pins` may use the file at the same time. One that is damaged is never replaced.
    fn update(state: &Path, change: impl FnOnce(Option<Self>) -> Result<Self, String>) -> Result<Self, String> {
        let path = state.join(FILE);
        let failed = |cause: io::Error| format!("cannot use the pinned tools in `{}`: {cause}", path.display());
        let lock = File::create(state.join("pins.lock")).map_err(failed)?;
        lock.lock().map_err(failed)?;
        let before: Option<Self> = match fs::read_to_string(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            text => Some(text.and_then(|text| Ok(serde_json::from_str(&text)?)).map_err(failed)?),
        };
        let after = change(before.clone())?;
        if before.as_ref() != Some(&after) {
            after.write(&path).map_err(failed)?;
        }
        Ok(after)
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        let beside = path.with_extension("new");
        let mut file = File::create(&beside)?;
        file.write_all(&serde_json::to_vec_pretty(self)?)?;
        file.sync_all()?;
        fs::rename(beside, path)
    }
}

/// The command that shows what is held.
pub(crate) fn command(state: &Path) -> String {
    format!("cedargate pins {}", quoted(&state.to_string_lossy()))
}

pub(crate) fn name_of(tool: &Value) -> &str {
    tool.get("name").and_then(Value::as_text).unwrap_or_default()
}

/// Names a definition by all that it tells a model or the gate, so that a person accepts the very one that they read.
pub(crate) fn id_of(tool: &Value) -> String {
    let told = replaced(replaced(tool.clone(), "_meta", None), "icons", None);
    digest(&[&sorted(told, false).to_string()])
}

/// Some servers list keys, required names and choices in another order at each start.
fn sorted(value: Value, is_set: bool) -> Value {
    match value {
        Value::List(items) => {
            let mut items: Vec<_> = items.into_iter().map(|item| sorted(item, false)).collect();
            if is_set {
                items.sort_by_cached_key(Value::to_string);
            }
            Value::List(items)
        }
        Value::Object(mut entries) => {
            entries.sort_by(|(one, _), (other, _)| one.cmp(other));
            let entries = entries.into_iter().map(|(key, value)| {
                let is_set = key == "required" || key == "enum";
                (key, sorted(value, is_set))
            });
            Value::Object(entries.collect())
        }
        value => value,
    }
}

pub(super) fn first_of_each_name(tools: &[Value]) -> Vec<Value> {
    let mut names = std::collections::HashSet::new();
    tools.iter().filter(|tool| names.insert(name_of(tool))).cloned().collect()
}

fn none_in(state: &Path) -> String {
    format!("no proxy has pinned any tools in `{}`", state.display())
}
