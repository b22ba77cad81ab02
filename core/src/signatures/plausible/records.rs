//! Records of people: tables and groups of fields that join who someone is to a fact about them.

use super::Place;
use super::bytes::{after, before, is_among, is_in_word, line_before, lower, run_end, run_start, trimmed};
use super::names::words_of;

const LONGEST_HEADING: usize = 2000;
/// A table is given up if none of so many first rows is a person's.
const ROWS_TRIED: usize = 6;
/// How far apart two fields of one record may be.
const NEAR: usize = 300;

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Name,
    Email,
    Birth,
    Document,
    Street,
    Phone,
    /// A city or a postal code, which says little alone.
    Area,
}

impl Field {
    fn named(name: &[u8]) -> Option<Self> {
        let words = words_of(name);
        let has = |list| words.iter().any(|word| is_among(word, list));
        let is_all = |list| words.iter().all(|word| is_among(word, list));
        let people = "name first last full given family middle customer patient employee client contact user member \
            student person firstname lastname fullname surname nombre apellido apellidos completo cliente paciente";
        Some(match () {
            () if words.is_empty() || words.len() > 4 => return None,
            () if has("dob birth birthdate birthday dateofbirth born nacimiento") => Self::Birth,
            () if has("ssn passport pasaporte dni nie curp nif") || (has("social") && has("security")) => {
                Self::Document
            }
            () if has("email mail correo") => Self::Email,
            () if has("phone telephone mobile tel telefono teléfono móvil celular") => Self::Phone,
            () if has("address street addr direccion dirección domicilio calle") && !has("ip mac") => Self::Street,
            () if has("city zip zipcode postcode postal ciudad") => Self::Area,
            () if is_all(people) => Self::Name,
            () => return None,
        })
    }

    fn is_identity(self) -> bool {
        matches!(self, Self::Name | Self::Email)
    }

    /// Whether a value has the form of this fact. Schemas and code have the names, and no such values.
    fn is_fact(self, value: &[u8]) -> bool {
        let digits = value.iter().filter(|byte| byte.is_ascii_digit()).count();
        let is_of =
            |marks: &[u8]| value.iter().all(|it| it.is_ascii_alphanumeric() || !it.is_ascii() || marks.contains(it));
        let letters = value.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
        match self {
            Self::Birth => (5..=20).contains(&digits) && letters <= 13 && is_of(b" ,./-:+"),
            Self::Document => (6..=14).contains(&digits) && is_of(b" .-"),
            Self::Phone => (7..=18).contains(&digits) && letters <= 3 && is_of(b" .-+()"),
            Self::Street => {
                let mut words = value.split(|byte| b" ,".contains(byte));
                let is_house = |word: &[u8]| {
                    word.len() <= 6 && word.first().is_some_and(u8::is_ascii_digit) && !word.starts_with(b"0")
                };
                letters >= 4
                    && value.len() <= 160
                    && value.iter().any(u8::is_ascii_uppercase)
                    && is_of(b" ,;./-#'")
                    && words.any(is_house)
            }
            Self::Name | Self::Email | Self::Area => false,
        }
    }
}

/// The personal cells of each table that has one of these words in its heading.
pub(super) fn tables(text: &[u8], words: impl Iterator<Item = Place>) -> Vec<Place> {
    let (mut found, mut read) = (Vec::new(), 0);
    for word in words {
        if word.start < read {
            continue;
        }
        let start = word.start - line_before(text, word.start, LONGEST_HEADING).len();
        read = run_end(text, word.end, LONGEST_HEADING, |byte| byte != b'\n');
        if text.get(read) == Some(&b'\n') {
            let cells = b",|;\t ".iter().find_map(|parting| table(text, start..read, *parting)).unwrap_or_default();
            read = cells.last().map_or(read, |cell| cell.end);
            found.extend(cells);
        }
    }
    found
}

fn table(text: &[u8], heading: Place, parting: u8) -> Option<Vec<Place>> {
    // The first cell may start with a line's number, a key or `INSERT INTO t (`.
    let column = |cell: Place| {
        Field::named(
            text[cell].rsplit(|byte| b":(\t".contains(byte)).find(|it| it.iter().any(u8::is_ascii_alphabetic))?,
        )
    };
    let names = cells(text, heading.clone(), parting);
    let columns: Vec<_> = (names.len() > 1).then_some(names)?.into_iter().map(column).collect();
    let has = |is: fn(&Field) -> bool| columns.iter().flatten().any(is);
    let is_of_people = has(|it| it.is_identity()) || has(|it| matches!(it, Field::Birth | Field::Document));
    if !is_of_people || !has(|it| !it.is_identity() && *it != Field::Area) {
        return None;
    }
    let (mut found, mut has_fact, mut start) = (Vec::new(), false, heading.end + 1);
    for (number, line) in text[start..].split(|byte| *byte == b'\n').enumerate() {
        let row = start..start + line.len();
        start = row.end + 1;
        if !has_fact && number == ROWS_TRIED {
            break;
        }
        let is_rule =
            line.windows(3).any(|it| it == b"---" || it == b"===") && !line.iter().any(u8::is_ascii_alphabetic);
        if is_rule {
            continue;
        }
        let cells = cells(text, row.clone(), parting);
        if cells.len() < 2 || cells.len() * 2 <= columns.len() {
            break;
        }
        // A data frame's rows start with an index that has no heading.
        let index = usize::from(parting == b' ' && cells.len() == columns.len() + 1);
        let is_ragged = cells.len() > columns.len() + index;
        let personal = columns.iter().zip(cells.into_iter().skip(index)).filter_map(|(it, cell)| Some(((*it)?, cell)));
        for (field, cell) in personal.filter(|(_, cell)| !cell.is_empty()) {
            has_fact |= field.is_fact(&text[cell.clone()]);
            found.push(cell);
        }
        // With more cells than headings, any of them may be the personal one.
        found.extend(is_ragged.then_some(row));
    }
    has_fact.then_some(found)
}

/// The cells of a line, without their quotes. A space as `parting` stands for two or more.
fn cells(text: &[u8], line: Place, parting: u8) -> Vec<Place> {
    let line = if parting == b'\t' { line } else { after_line_number(text, &line)..line.end };
    let line = if parting == b' ' { trimmed(text, line, |byte| byte.is_ascii_whitespace()) } else { line };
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
            && byte == parting
            && (parting != b' ' || (after(text, at + 1, 1) != b" " && before(text, at, 1) == b" "))
        {
            cells.push(start..at);
            start = at + 1;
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

/// A street address or phone number under its key, and the name or email address beside it.
pub(super) fn fields(text: &[u8], word: Place) -> Option<[Place; 2]> {
    let (field, fact) = field_at(text, word.start)?;
    if !field.is_fact(&text[fact.clone()]) {
        return None;
    }
    let start = word.start.saturating_sub(NEAR);
    let near = after(text, start, 2 * NEAR).to_ascii_lowercase();
    let keys = ["name", "mail", "nombre"].into_iter().flat_map(|key| memchr::memmem::find_iter(&near, key));
    let is_filled = |(field, value): &(Field, Place)| match field {
        Field::Email => text[value.clone()].contains(&b'@'),
        _ => *field == Field::Name && String::from_utf8_lossy(&text[value.clone()]).starts_with(char::is_uppercase),
    };
    let (_, identity) = keys.filter_map(|at| field_at(text, start + at)).find(is_filled)?;
    // A telephone number in the range that is kept for fiction is nobody's.
    let is_fiction = field == Field::Phone && lower(&text[fact.clone()]).replace(['-', ' ', '.'], "").contains("55501");
    (!is_fiction).then_some([identity, fact])
}

/// The field whose key is at this place, with its value.
fn field_at(text: &[u8], at: usize) -> Option<(Field, Place)> {
    let is_in_key = |byte: u8| is_in_word(byte) || !byte.is_ascii();
    let key = run_start(text, at, 30, is_in_key)..run_end(text, at, 30, is_in_key);
    let sign = run_end(text, key.end, 8, |byte| b"\"' ".contains(&byte));
    text.get(sign).filter(|byte| b":=>".contains(byte))?;
    let start = run_end(text, sign + 1, 12, |byte| b"> \t".contains(&byte));
    let quote = text.get(start).copied().filter(|byte| b"\"'".contains(byte));
    let start = start + usize::from(quote.is_some());
    let end = run_end(text, start, 200, |byte| !b"\r\n<".contains(&byte) && Some(byte) != quote);
    Some((Field::named(&text[key])?, start..end))
}
