//! Remembers that a result reached the model unchecked.
//!
//! That happens when the rules or the store have failed, so the gate cannot keep it. It waits in a file, and the next
//! hook that has a gate moves it into the store.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::conversations::Conversations;
use super::project::{Failure, unless_missing};
use crate::state::{digest, make_private};

pub(super) fn note(state: &Path, host: &str, conversation: &str, cause: &str) -> io::Result<()> {
    let folder = folder(state, host);
    make_private(&folder)?;
    // It is written outside the folder, so that a reader never finds a part of it.
    let name = digest(&[conversation, &format!("{} {:?}", std::process::id(), std::thread::current().id())]);
    fs::write(state.join(&name), serde_json::to_vec(&(conversation, cause))?)?;
    fs::rename(state.join(&name), folder.join(name))
}

pub(super) fn move_into_store(state: &Path, conversations: Conversations<'_>) -> Result<(), Failure> {
    for file in unless_missing(fs::read_dir(folder(state, conversations.host)))?.into_iter().flatten() {
        let file = file?.path();
        let Some(text) = unless_missing(fs::read(&file))? else { continue };
        let (id, cause): (String, String) = serde_json::from_slice(&text)?;
        conversations.update(&conversations.root_of(&id)?.0, |facts| facts.unchecked = Some(cause))?;
        unless_missing(fs::remove_file(file))?;
    }
    Ok(())
}

fn folder(state: &Path, host: &str) -> PathBuf {
    state.join(format!("unchecked-{host}"))
}
