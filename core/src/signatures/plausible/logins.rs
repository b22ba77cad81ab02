//! A key that `ssh -i` logs in with stays on this machine, whatever is sent near it.

use super::Place;

/// As in the rule, a file counts if something is sent within so many bytes of it.
const NEAR: usize = 600;

/// All the matches, unless each credential file near a network call is only a login's key.
pub(super) fn others_sent(text: &[u8], matches: &[(&str, Place)]) -> Vec<Place> {
    let (files, sends): (Vec<_>, Vec<_>) = matches.iter().partition(|(name, _)| name.contains("file_"));
    let is_sent = |(_, file): &&(&str, Place)| {
        let next = sends.get(sends.partition_point(|(_, send)| send.start + NEAR < file.start));
        next.is_some_and(|(_, send)| send.start <= file.start + NEAR) && !is_login_key(text, file.start)
    };
    if files.iter().any(is_sent) { matches.iter().map(|(_, place)| place.clone()).collect() } else { Vec::new() }
}

fn is_login_key(text: &[u8], at: usize) -> bool {
    let before = String::from_utf8_lossy(&text[at.saturating_sub(200)..at]);
    let command = before.rsplit(['\n', ';', '|', '&', '(', '`', '<']).next().unwrap_or_default();
    let words: Vec<_> = command.split(' ').map(|word| word.trim_matches(['"', '\''])).collect();
    let [earlier @ .., option, path] = &words[..] else { return false };
    let is_client = |word: &&str| ["ssh", "scp", "sftp"].contains(word);
    earlier.iter().any(is_client) && (*option == "-i" || (*option == "-o" && path.starts_with("IdentityFile=")))
}
