//! The proxies that keep their state in the default place, where a folder's name tells a person nothing.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::console::inline;
use crate::state::home_and_state;

const FILE: &str = "proxy.json";

/// A proxy as it was last started.
#[derive(Serialize, Deserialize)]
pub(crate) struct Known {
    pub(crate) rules: String,
    pub(crate) server: String,
    /// The command that lists its asks, if another process can.
    pub(crate) approvals: Option<String>,
    #[serde(skip)]
    pub(crate) state: PathBuf,
}

impl Known {
    pub(crate) fn save(&self) -> io::Result<()> {
        fs::write(self.state.join(FILE), serde_json::to_vec_pretty(self)?)
    }

    fn read(state: &Path) -> Option<Self> {
        let known = serde_json::from_slice(&fs::read(state.join(FILE)).ok()?).ok()?;
        Some(Self { state: state.to_owned(), ..known })
    }
}

/// Lines to follow an error, which give `command` for each of this user's proxies. With no proxy there are none.
pub(crate) fn commands(command: impl Fn(&Known) -> Option<String>) -> String {
    let folders = home_and_state().ok().and_then(|(_, all)| fs::read_dir(all).ok()).into_iter().flatten().flatten();
    let lines = folders.filter_map(|folder| {
        let known = Known::read(&folder.path())?;
        let (rules, server) = (inline(&known.rules), inline(&known.server));
        Some(format!("\nFor the proxy with the rules `{rules}` and the server `{server}`:\n  {}", command(&known)?))
    });
    let mut lines: Vec<_> = lines.collect();
    lines.sort();
    lines.concat()
}
