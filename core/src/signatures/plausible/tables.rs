//! Tables with headings: CSV, TSV, Markdown, and the aligned or boxed columns that programs print.

use super::Place;
use super::bytes::{after, before, is_in_word, line_before, run_end, trimmed};

const LONGEST_HEADING: usize = 2000;
/// A table is given up if none of so many first rows has what is sought.
const ROWS_TRIED: usize = 6;
const PARTINGS: [&str; 6] = [",", "|", "\u{2502}", ";", "\t", " "];

/// What is sought in tables. `C` is what a heading says of its column.
pub(super) struct Sought<'a, C> {
    pub(super) column: fn(&[u8]) -> Option<C>,
    pub(super) has_columns: fn(&[C]) -> bool,
    /// One such cell shows that the table is one, and all cells of its known columns are then found.
    pub(super) is_proof: &'a dyn Fn(C, &[u8]) -> bool,
}

/// The sought cells of each table that has one of these words in its heading.
pub(super) fn find<C: Copy>(text: &[u8], words: impl Iterator<Item = Place>, sought: &Sought<'_, C>) -> Vec<Place> {
    let (mut found, mut read) = (Vec::new(), 0);
    for word in words {
        if word.start < read {
            continue;
        }
        let start = word.start - line_before(text, word.start, LONGEST_HEADING).len();
        read = run_end(text, word.end, LONGEST_HEADING, |byte| byte != b'\n');
        if text.get(read) == Some(&b'\n') {
            let parted = |parting: &&str| table(text, start..read, parting.as_bytes(), sought);
            let cells = PARTINGS.iter().find_map(parted).unwrap_or_default();
            read = cells.last().map_or(read, |cell| cell.end);
            found.extend(cells);
        }
    }
    found
}

fn table<C: Copy>(text: &[u8], heading: Place, parting: &[u8], sought: &Sought<'_, C>) -> Option<Vec<Place>> {
    // The first cell may start with a line's number, a key or `INSERT INTO t (`.
    let column = |cell: Place| {
        let mut parts = text[cell].rsplit(|byte| b":(\t".contains(byte));
        (sought.column)(parts.find(|it| it.iter().any(u8::is_ascii_alphabetic))?)
    };
    let names = cells(text, heading.clone(), parting);
    let columns: Vec<_> = (names.len() > 1).then_some(names)?.into_iter().map(column).collect();
    if !(sought.has_columns)(&columns.iter().flatten().copied().collect::<Vec<_>>()) {
        return None;
    }
    // A dump of PostgreSQL's names its columns with commas, and parts their values with tabs.
    let is_dump = text[heading.clone()].trim_ascii_end().ends_with(b"FROM stdin;");
    let (mut found, mut is_proved, mut start) = (Vec::new(), false, heading.end + 1);
    for (number, line) in text[start..].split(|byte| *byte == b'\n').enumerate() {
        let row = start..start + line.len();
        start = row.end + 1;
        if !is_proved && number == ROWS_TRIED {
            break;
        } else if is_rule(line) {
            continue;
        }
        let cells = cells(text, row.clone(), if is_dump { b"\t" } else { parting });
        if cells.len() < 2 || cells.len() * 2 <= columns.len() {
            break;
        }
        // A data frame's rows start with an index that has no heading, and a dump's may with a line's number.
        let index = usize::from((parting == b" " || is_dump) && cells.len() == columns.len() + 1);
        let is_ragged = cells.len() > columns.len() + index;
        let known = columns.iter().zip(cells.into_iter().skip(index)).filter_map(|(it, cell)| Some(((*it)?, cell)));
        for (column, cell) in known.filter(|(_, cell)| !cell.is_empty()) {
            is_proved = is_proved || (sought.is_proof)(column, &text[cell.clone()]);
            found.push(cell);
        }
        // With more cells than headings, any of them may be the sought one.
        found.extend(is_ragged.then_some(row));
    }
    is_proved.then_some(found)
}

/// Whether it is a line between rows, after any path that `grep` puts before it.
fn is_rule(line: &[u8]) -> bool {
    let mut strokes = ["---", "===", "\u{2500}\u{2500}"].into_iter();
    strokes.find_map(|stroke| memchr::memmem::find(line, stroke.as_bytes())).is_some_and(|at| {
        let path = line[..at].iter().rposition(|byte| *byte == b':').map_or(0, |end| end + 1);
        !line[path..].iter().any(u8::is_ascii_alphabetic)
    })
}

/// The cells of a line, without their quotes. A space as `parting` stands for two or more.
fn cells(text: &[u8], line: Place, parting: &[u8]) -> Vec<Place> {
    let line = if parting == b"\t" { line } else { after_line_number(text, &line)..line.end };
    let line = if parting == b" " { trimmed(text, line, |byte| byte.is_ascii_whitespace()) } else { line };
    let (mut cells, mut start, mut quote) = (Vec::new(), line.start, None);
    for at in line.clone() {
        let byte = text[at];
        if quote == Some(byte) {
            quote = None;
        } else if quote.is_none()
            && (byte == b'"' || (byte == b'\'' && !before(text, at, 1).iter().any(|it| is_in_word(*it))))
        {
            quote = Some(byte);
        } else if quote.is_none()
            && text[at..line.end].starts_with(parting)
            && (parting != b" " || (after(text, at + 1, 1) != b" " && before(text, at, 1) == b" "))
        {
            cells.push(start..at);
            start = at + parting.len();
        }
    }
    cells.push(start..line.end);
    // A row of SQL ends in `),`.
    let is_outside = |byte: u8| byte.is_ascii_whitespace() || b"\"';".contains(&byte);
    let unwrapped = |cell: Place| {
        let cell = trimmed(text, cell, is_outside);
        let (opens, closes) = (text[cell.clone()].starts_with(b"('"), text[cell.clone()].ends_with(b"')"));
        trimmed(text, cell, |byte| is_outside(byte) || (opens && byte == b'(') || (closes && byte == b')'))
    };
    cells.into_iter().map(unwrapped).collect()
}

/// A coding agent reads a file with a number before each line.
fn after_line_number(text: &[u8], line: &Place) -> usize {
    let digits = run_end(text, line.start, line.len().min(12), |byte| byte.is_ascii_digit() || byte == b' ');
    let sign = ["\t", "\u{2192}"].iter().find(|sign| text[digits..line.end].starts_with(sign.as_bytes()));
    sign.map_or(line.start, |sign| digits + sign.len())
}
