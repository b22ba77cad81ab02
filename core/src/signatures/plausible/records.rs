//! Records of people: tables and groups of fields that join who someone is to a fact about them.

use std::collections::HashSet;

use super::bytes::{after, is_among, is_in_word, lower, run_end, run_start, trimmed};
use super::made_up::{self, Wanted};
use super::names::words_of;
use super::{Place, tables};

/// So many records are an export, though their email addresses are reserved ones or they name nobody.
pub(super) const FEWEST_DOUBTFUL: usize = 3;
/// How far apart two fields of one record may be.
const NEAR: usize = 500;
/// What MongoDB and DynamoDB put between a key and its value, in a text or in a result's lines.
const WRAPPERS: [&str; 5] = ["ISODate(", "$date: ", "{\"$date\":", "S: ", "{\"S\":"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Field {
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
    pub(super) fn named(name: &[u8]) -> Option<Self> {
        let words = words_of(name);
        let has = |list| words.iter().any(|word| is_among(word, list));
        let is_all = |list| words.iter().all(|word| is_among(word, list));
        let people = "name first last full given family middle customer patient employee client contact user member \
            student person firstname lastname fullname surname nombre apellido apellidos completo cliente paciente";
        Some(match () {
            () if words.is_empty() || words.len() > 4 => return None,
            () if has("dob birth birthdate birthday dateofbirth born nacimiento") => Self::Birth,
            () if has("ssn passport pasaporte dni nie curp nif iban")
                || (has("social") && has("security"))
                || (has("card") && has("credit number")) =>
            {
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
    pub(super) fn is_fact(self, value: &[u8]) -> bool {
        let digits = value.iter().filter(|byte| byte.is_ascii_digit()).count();
        let is_of =
            |marks: &[u8]| value.iter().all(|it| it.is_ascii_alphanumeric() || !it.is_ascii() || marks.contains(it));
        let letters = value.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
        match self {
            Self::Birth => {
                let is_decimal = value.iter().filter(|byte| !byte.is_ascii_digit()).eq(b".");
                (5..=20).contains(&digits) && letters <= 13 && is_of(b" ,./-:+") && !is_decimal
            }
            Self::Document => (6..=30).contains(&digits) && is_of(b" .-"),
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
pub(super) fn tables(text: &[u8], words: impl Iterator<Item = Place>, wanted: Wanted) -> Vec<Place> {
    let has_columns = |columns: &[Field]| {
        columns.iter().any(|it| it.is_identity() || matches!(it, Field::Birth | Field::Document))
            && columns.iter().any(|it| !it.is_identity() && *it != Field::Area)
    };
    let is_proof = |field: Field, value: &[u8]| field.is_fact(value) && wanted.takes(field, value);
    tables::find(text, words, &tables::Sought { column: Field::named, has_columns, is_proof: &is_proof })
}

/// Facts under their keys, with the name or email address beside each.
pub(super) fn fields(text: &[u8], words: impl Iterator<Item = Place>) -> Vec<Place> {
    let (mut sure, mut doubtful) = (Vec::new(), Vec::new());
    for entry in words.filter_map(|word| Entry::at(text, word.start)) {
        let (field, fact) = (entry.field, &text[entry.value.clone()]);
        if !field.is_fact(fact) || !Wanted::Real.takes(field, fact) {
            continue;
        }
        let near = identities(text, entry.value.start);
        // An export may have a test account or an employer beside real people, so the nearest of each kind decides.
        let nearest = |kind| near.iter().find(|it| it.field == kind);
        let is_made_up = |kind| nearest(kind).is_some_and(|it| made_up::is(kind, &text[it.value.clone()]));
        match near.first() {
            _ if is_made_up(Field::Name) => {}
            Some(identity) if !is_made_up(Field::Email) => sure.extend([identity.value.clone(), entry.value]),
            None if matches!(field, Field::Street | Field::Phone) => {}
            _ => doubtful.extend((!entry.is_code).then_some((field, entry.value))),
        }
    }
    if most_different(text, &doubtful) >= FEWEST_DOUBTFUL {
        sure.extend(doubtful.into_iter().map(|(_, place)| place));
    }
    sure
}

/// How many different values the commonest field has.
pub(super) fn most_different(text: &[u8], facts: &[(Field, Place)]) -> usize {
    let different: HashSet<_> = facts.iter().map(|(field, place)| (*field, &text[place.clone()])).collect();
    let count = |field| different.iter().filter(|(it, _)| *it == field).count();
    [Field::Birth, Field::Document, Field::Street, Field::Phone].map(count).into_iter().max().unwrap_or(0)
}

/// The names and email addresses under their keys near a place, the nearest first.
fn identities(text: &[u8], at: usize) -> Vec<Entry> {
    let start = at.saturating_sub(NEAR);
    let near = after(text, start, 2 * NEAR).to_ascii_lowercase();
    let keys = ["name", "mail", "nombre", "correo", "family", "patient", "paciente"];
    let keys = keys.into_iter().flat_map(|key| memchr::memmem::find_iter(&near, key));
    let is_filled = |entry: &Entry| match (entry.field, &text[entry.value.clone()]) {
        (Field::Email, value) => value.contains(&b'@'),
        (field, value) => field == Field::Name && String::from_utf8_lossy(value).starts_with(char::is_uppercase),
    };
    let mut found: Vec<_> = keys.filter_map(|at| Entry::at(text, start + at)).filter(is_filled).collect();
    found.sort_by_key(|entry| entry.value.start.abs_diff(at));
    found
}

/// A key with its value.
struct Entry {
    field: Field,
    value: Place,
    /// Whether only the value has quotes, as in a program's source.
    is_code: bool,
}

impl Entry {
    fn at(text: &[u8], at: usize) -> Option<Self> {
        let is_in_key = |byte: u8| is_in_word(byte) || !byte.is_ascii();
        let mut key = run_start(text, at, 30, is_in_key)..run_end(text, at, 30, is_in_key);
        let next = lower(after(text, key.end, 7)).replace('-', " ");
        key.end += [" date", " number"].into_iter().find(|word| next.starts_with(word)).map_or(0, str::len);
        let sign = run_end(text, key.end, 40, |byte| b"\"' *".contains(&byte));
        // A bar parts them in psql's expanded display.
        text.get(sign).filter(|byte| b":=>|".contains(byte))?;
        let start = run_end(text, sign + 1, 40, |byte| b"> \t*".contains(&byte));
        let wrapper = WRAPPERS.into_iter().find(|wrapper| text[start..].starts_with(wrapper.as_bytes()));
        let start = run_end(text, start + wrapper.map_or(0, str::len), 1, |byte| byte == b' ');
        let quote = text.get(start).copied().filter(|byte| b"\"'".contains(byte));
        let start = start + usize::from(quote.is_some());
        let mut end = run_end(text, start, 200, |byte| !b"\r\n<|".contains(&byte) && Some(byte) != quote);
        let next_sign = text[start..end].windows(2).position(|pair| pair[0] == b'=' || pair == b": ");
        if let Some(at) = next_sign.filter(|_| quote.is_none()) {
            end = run_start(text, start + at, at, is_in_word);
        }
        let is_code = quote.is_some() && !b"\"'".contains(&text[key.end]);
        let value = trimmed(text, start..end, |byte| b" ,;}".contains(&byte));
        Some(Self { field: Field::named(&text[key])?, value, is_code })
    }
}
