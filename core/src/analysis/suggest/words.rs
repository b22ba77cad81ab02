//! The only ways in which logged text, which may be an attacker's, gets into a rules file.

use crate::lang::written_name;
use crate::lang::written_text;
use crate::wording;

const LONGEST_TEXT: usize = 200;

/// In quotes. `None` for what is too long to review, cannot be seen, or would not read back as itself.
pub(super) fn text(text: &str) -> Option<String> {
    let plain = text.replace(['"', '\'', '\\'], "_");
    let is_legible = text.len() <= LONGEST_TEXT && format!("_{plain}").escape_debug().skip(1).eq(plain.chars());
    written_text(text).filter(|_| is_legible)
}

/// A role or an argument. It is always quoted, as it could be a word of the language.
pub(super) fn name(name: &str) -> Option<String> {
    let quoted = text(name).filter(|_| !name.is_empty())?;
    Some(if written_name(name) == name { format!("`{name}`") } else { quoted })
}

/// No word of the language has the dot of `server.tool`.
pub(super) fn tool(tool: &str) -> Option<String> {
    let quoted = text(tool)?;
    Some(if tool.contains('.') { written_name(tool) } else { quoted })
}

/// On one line, whatever it holds.
pub(super) fn in_comment(text: &str) -> String {
    format!("`{}`", wording::shortened(text).escape_debug())
}

pub(super) fn all_in_comment<'a>(texts: impl IntoIterator<Item = &'a String>) -> String {
    wording::joined(texts.into_iter().map(|text| in_comment(text)))
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
