//! Moves into the store what version 0.1 kept beside it: a folder for each host, with one for each conversation.

use std::fs;
use std::path::Path;

use super::conversations::{Conversations, Facts};
use super::project::{Failure, unless_missing};

/// Several hooks may do this at once, and one may die on the way, so a folder goes only once the store has its facts.
pub(super) fn move_into_store(state: &Path, conversations: Conversations<'_>) -> Result<(), Failure> {
    let all = state.join(conversations.host);
    let Some(entries) = unless_missing(fs::read_dir(&all))? else { return Ok(()) };
    let folders: Vec<_> = entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    let reply = |file: &Path| Some((fs::read_to_string(file).ok()?, file.metadata().ok()?.modified().ok()?));
    let replies: Vec<_> = folders.iter().filter_map(|folder| reply(&folder.join("replied"))).collect();
    conversations.note_replies(&replies)?;
    for folder in folders {
        let read = |name: &str| unless_missing(fs::read_to_string(folder.join(name)));
        let (root, mode, unchecked) = (read("root")?, read("mode")?, read("unseen")?);
        // The folder's name is the digest of its conversation's id.
        conversations.update_memo(&folder.file_name().unwrap_or_default().to_string_lossy(), |facts: &mut Facts| {
            facts.root = facts.root.take().or(root);
            facts.mode = facts.mode.take().or(mode);
            facts.unchecked = facts.unchecked.take().or(unchecked);
        })?;
        unless_missing(fs::remove_dir_all(folder))?;
    }
    unless_missing(fs::remove_dir_all(all))?;
    Ok(())
}
