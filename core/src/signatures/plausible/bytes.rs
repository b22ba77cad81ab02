//! Ways to look around a place in a text, which may be no valid UTF-8.

use super::Place;

/// At most so many bytes that end at `at`.
pub(super) fn before(text: &[u8], at: usize, most: usize) -> &[u8] {
    &text[at.saturating_sub(most)..at]
}

/// At most so many bytes that start at `at`.
pub(super) fn after(text: &[u8], at: usize, most: usize) -> &[u8] {
    text.get(at..text.len().min(at.saturating_add(most))).unwrap_or_default()
}

/// The end of the run of such bytes that starts at `at`.
pub(super) fn run_end(text: &[u8], at: usize, most: usize, is_in: impl Fn(u8) -> bool) -> usize {
    at + after(text, at, most).iter().take_while(|byte| is_in(**byte)).count()
}

/// The start of the run of such bytes that ends at `at`.
pub(super) fn run_start(text: &[u8], at: usize, most: usize, is_in: impl Fn(u8) -> bool) -> usize {
    at - before(text, at, most).iter().rev().take_while(|byte| is_in(**byte)).count()
}

/// What stands before `at` on its line.
pub(super) fn line_before(text: &[u8], at: usize, most: usize) -> &[u8] {
    let near = before(text, at, most);
    &near[memchr::memrchr(b'\n', near).map_or(0, |end| end + 1)..]
}

pub(super) fn lower(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).to_ascii_lowercase()
}

pub(super) fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

pub(super) fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// Whether a word is in a list that is parted by white space.
pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// The place without such bytes at its ends.
pub(super) fn trimmed(text: &[u8], place: Place, is_cut: impl Fn(u8) -> bool) -> Place {
    let start = run_end(text, place.start, place.len(), &is_cut);
    start..run_start(text, place.end, place.end - start, &is_cut)
}
