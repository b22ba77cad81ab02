//! Rows of people that have no heading right above them: SQL dumps, tuples, HTML, and a part of a long table.
//!
//! A cell is told by its form alone, so only plain forms count, and a date only after a column for births was named.

use super::Place;
use super::bytes::{after, before, is_among, is_blank, is_in_word, lower, run_end, run_start, trimmed};
use super::made_up::{self, Wanted};
use super::names::words_of;
use super::records::{FEWEST_DOUBTFUL, Field, most_different};

const LONGEST_CELL: usize = 160;
/// How many cells after a name a fact may stand.
const NEAR: usize = 8;
const STREET_WORDS: &str = "st street ave avenue rd road ln lane dr drive blvd boulevard way ct court pl place terrace \
    close square parkway pkwy highway hwy calle avenida av avda paseo plaza carrera camino rue rua via";

/// The facts in such rows, and the names or email addresses before them. `births` are words for a date of birth.
pub(super) fn people(text: &[u8], mut births: impl Iterator<Item = Place>, wanted: Wanted) -> Vec<Place> {
    let dates_from = births.find(|word| is_column_of_births(text, word)).map_or(usize::MAX, |word| word.end);
    let (mut sure, mut doubtful, mut identities) = (Vec::new(), Vec::new(), Vec::new());
    each_cell(text, |earlier, cell| {
        let value = &text[cell.clone()];
        let Some(field) = fact(value, cell.start > dates_from).filter(|it| wanted.takes(*it, value)) else { return };
        let near: Vec<_> = earlier.iter().filter_map(|it| Some((identity(&text[it.clone()])?, it.clone()))).collect();
        let is_made_up = |kind| near.iter().any(|(it, place)| *it == kind && made_up::is(kind, &text[place.clone()]));
        let is_whole = |(kind, place): &(Field, Place)| *kind == Field::Email || text[place.clone()].contains(&b' ');
        let is_named = near.iter().any(is_whole) || near.len() > 1 || !near.is_empty() && field == Field::Birth;
        if is_named && !(wanted == Wanted::Real && is_made_up(Field::Name)) {
            let is_doubtful = wanted == Wanted::Real && is_made_up(Field::Email);
            if is_doubtful { &mut doubtful } else { &mut sure }.push((field, cell.clone()));
            identities.extend(near.into_iter().map(|(_, place)| place));
        }
    });
    let is_sure = sure.iter().any(|(field, _)| *field == Field::Birth) || most_different(text, &sure) > 1;
    sure.extend(doubtful);
    if !is_sure && most_different(text, &sure) < FEWEST_DOUBTFUL {
        return Vec::new();
    }
    identities.sort_by_key(|place| place.start);
    identities.dedup();
    identities.into_iter().chain(sure.into_iter().map(|(_, place)| place)).collect()
}

/// Whether the word is in a name that starts a cell or a line, and is not in a sentence.
fn is_column_of_births(text: &[u8], word: &Place) -> bool {
    let name = run_start(text, word.start, 30, is_in_word)..run_end(text, word.end, 30, is_in_word);
    let earlier = lower(before(text, name.start, 8));
    let starts = earlier.ends_with("date of ") || !earlier.trim_end_matches(' ').ends_with(char::is_alphabetic);
    starts && Field::named(&text[name]) == Some(Field::Birth)
}

fn fact(value: &[u8], takes_dates: bool) -> Option<Field> {
    if value.len() < 8 || !value.iter().any(u8::is_ascii_digit) {
        return None;
    }
    let is_of = |marks: &[u8]| value.iter().all(|byte| byte.is_ascii_digit() || marks.contains(byte));
    let has_word = |list| words_of(value).iter().any(|word| is_among(word, list));
    let groups = value.split(|byte| !byte.is_ascii_digit()).map(<[u8]>::len).filter(|length| *length > 0);
    match groups.collect::<Vec<_>>()[..] {
        [4, 2, 2] | [1 | 2, 1 | 2, 4] if is_of(b"-/.") => takes_dates.then_some(Field::Birth),
        [4, 2, 2, 2, 2, 2] if value.ends_with(b" 00:00:00") => takes_dates.then_some(Field::Birth),
        [3, 3, 4] | [1, 3, 3, 4] if is_of(b"+()- ") && !is_of(b" ") => Some(Field::Phone),
        ref groups if value[0] == b'+' && is_of(b"+()- ") => {
            (10..=15).contains(&groups.iter().sum::<usize>()).then_some(Field::Phone)
        }
        _ => {
            let small = value.split(|byte| *byte == b' ').filter(|it| it.first().is_some_and(u8::is_ascii_lowercase));
            (Field::Street.is_fact(value) && small.count() < 3 && has_word(STREET_WORDS)).then_some(Field::Street)
        }
    }
}

fn identity(value: &[u8]) -> Option<Field> {
    let value = std::str::from_utf8(value).ok()?;
    if let Some((mailbox, host)) = value.split_once('@') {
        return (!mailbox.is_empty() && host.contains('.') && !value.contains(' ')).then_some(Field::Email);
    }
    let is_word = |word: &str| {
        let is_capitalised =
            word.starts_with(char::is_uppercase) && (word.ends_with('.') || word.contains(char::is_lowercase));
        is_capitalised && word.chars().all(|c| c.is_alphabetic() || "'-.".contains(c))
            || is_among(word, "de del la van von")
    };
    (value.split(' ').count() <= 5 && value.split(' ').all(is_word)).then_some(Field::Name)
}

/// Visits each cell, with the last ones before it in its row.
fn each_cell(text: &[u8], mut visit: impl FnMut(&[Place], &Place)) {
    let (mut row, mut on_line, mut at) = (Vec::<Place>::new(), 0, 0);
    while at < text.len() {
        let (cell, end) = cell_at(text, at);
        if !text[cell.clone()].iter().all(u8::is_ascii_digit) && cell.len() <= LONGEST_CELL {
            visit(&row, &cell);
            row.drain(..row.len().saturating_sub(NEAR - 1));
            row.push(cell);
            on_line += 1;
        }
        let parting = after(text, end, parting_length(text, end));
        // A list in a result has each of its items on a line of its own.
        let is_row_of_lines = on_line == 1;
        if matches!(parting, b")" | b"]" | b"}" | b"</tr>") || parting == b"\n" && !is_row_of_lines {
            row.clear();
        }
        on_line = if parting == b"\n" { 0 } else { on_line };
        at = end + parting.len().max(1);
    }
}

/// A cell without its quotes, and where the parting after it starts.
fn cell_at(text: &[u8], start: usize) -> (Place, usize) {
    let mut at = start;
    while at < text.len() && parting_length(text, at) == 0 {
        let opens = b"\"'".contains(&text[at]) && (at == start || !is_in_word(text[at - 1]) || text[at - 1] == b'N');
        let close = opens.then(|| run_end(text, at + 1, LONGEST_CELL, |byte| byte != text[at] && byte != b'\n'));
        let is_area_code = text[at] == b'(';
        at = close.filter(|end| text.get(*end) == Some(&text[at])).unwrap_or(at + 4 * usize::from(is_area_code)) + 1;
    }
    let cell = trimmed(text, start..at, |byte| is_blank(byte) || byte == b'\r');
    // SQL Server writes `N'…'`.
    let prefix = usize::from(text[cell.clone()].starts_with(b"N'"));
    (trimmed(text, cell.start + prefix..cell.end, |byte| b"\"'".contains(&byte)), at)
}

fn parting_length(text: &[u8], at: usize) -> usize {
    match &text[at..] {
        // This is a telephone number's area code.
        [b'(', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b')', ..] => 0,
        [b',' | b';' | b'|' | b'\t' | b'\n' | b'(' | b')' | b'[' | b']' | b'{' | b'}', ..] => 1,
        // These are a box's bar, and the arrow after a line's number.
        [0xe2, 0x94, 0x82, ..] | [0xe2, 0x86, 0x92, ..] => 3,
        [b'<', ..] => {
            let end = run_end(text, at + 1, LONGEST_CELL, |byte| !b"<>\n".contains(&byte));
            if text.get(end) == Some(&b'>') { end + 1 - at } else { 1 }
        }
        _ => 0,
    }
}
