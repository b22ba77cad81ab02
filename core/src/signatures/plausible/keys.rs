//! Where a private key ends. Its lines may have any prefix and any line end, so only its runs of Base64 are read.

use memchr::memmem;

use super::Place;
use super::bytes::{after, before, run_end, run_start};
use super::values::is_scrambled;

/// What may stand between two lines of a key: a file's path from `grep`, or headers such as `DEK-Info`.
const LONGEST_GAP: usize = 300;
const SHORTEST_LINE: usize = 24;
const DASHES: &[u8] = b"----";

/// The key after its first line, or before its last. Those lines alone are no key, as parsers hold them too.
pub(super) fn pem(text: &[u8], line: Place) -> Option<Place> {
    let is_dash = |byte| byte == b'-';
    let line = run_start(text, line.start, 1, is_dash)..run_end(text, line.end, 1, is_dash);
    // Each search stops at the next such line, so the searches of a text do not overlap.
    if memmem::find(&text[line.clone()], b"BEGIN").is_some() {
        let next = memmem::find(&text[line.end..], DASHES).map_or(text.len(), |at| line.end + at);
        let end = line.end + length_of_body(&text[line.end..next], false)?;
        let is_closed = next - end <= LONGEST_GAP && memmem::find(after(text, next, 12), b"END").is_some();
        let cut_short = || end + length_of_last_line(after(&text[..next], end, LONGEST_GAP));
        Some(line.start..if is_closed { end_of_dashed_line(text, next) } else { cut_short() })
    } else {
        let start = run_start(text, line.start, 8, is_dash);
        let previous = memmem::rfind(&text[..start], DASHES).map_or(0, |at| at + DASHES.len());
        Some(start - length_of_body(&text[previous..start], true)?..line.end)
    }
}

/// A key that has neither line, from the Base64 with which its kind starts.
pub(super) fn bare(text: &[u8], start: Place) -> Option<Place> {
    if memmem::find(before(text, start.start, LONGEST_GAP), b"KEY----").is_some() {
        return None;
    }
    let end = start.start + length_of_body(&text[start.start..], false)?;
    Some(start.start..end + length_of_last_line(after(text, end, LONGEST_GAP)))
}

/// The lines after PuTTY's `Private-Lines`.
pub(super) fn putty(text: &[u8], heading: Place) -> Option<Place> {
    let next = memmem::find(&text[heading.end..], b"Private-").map_or(text.len(), |at| heading.end + at);
    let end = heading.end + length_of_body(&text[heading.end..next], false)?;
    Some(heading.end..end + length_of_last_line(after(&text[..next], end, LONGEST_GAP)))
}

/// `%` is for a key in a URL.
fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=%".contains(byte)
}

/// How far lines of Base64 reach from the start of a text, or from its end.
fn length_of_body(text: &[u8], is_from_end: bool) -> Option<usize> {
    let (mut forward, mut backward) = (text.split(|byte| !is_base64(byte)), text.rsplit(|byte| !is_base64(byte)));
    let runs: &mut dyn Iterator<Item = &[u8]> = if is_from_end { &mut backward } else { &mut forward };
    let (mut at, mut length) = (0, None);
    for run in runs {
        if at - length.unwrap_or(0) > LONGEST_GAP {
            break;
        }
        // A key's zeros give lines that are mostly `A`.
        if run.len() >= SHORTEST_LINE && (is_scrambled(run) || memmem::find(run, b"AAAA").is_some()) {
            length = Some(at + run.len());
        }
        at += run.len() + 1;
    }
    length
}

/// A key that was cut short may end in part of a line.
fn length_of_last_line(text: &[u8]) -> usize {
    let end = memchr::memchr_iter(b'\n', text).nth(1).unwrap_or(text.len());
    let (mut at, mut length) = (0, 0);
    for run in text[..end].split(|byte| !is_base64(byte)) {
        if run.len() >= 4 && (run.ends_with(b"==") || is_scrambled(run)) {
            length = at + run.len();
        }
        at += run.len() + 1;
    }
    length
}

fn end_of_dashed_line(text: &[u8], start: usize) -> usize {
    let words = run_end(text, start, 12, |byte| byte == b'-');
    let dashes =
        run_end(text, words, 48, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || b" %+".contains(&byte));
    run_end(text, dashes, 5, |byte| byte == b'-')
}
