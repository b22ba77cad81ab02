//! Finds the value that belongs to a secret's name, and where it ends.

use super::bytes::{after, before, is_among, is_blank, is_in_word, line_before, lower, run_end, run_start};
use super::names::{self, Kind};
use super::values::{
    is_chosen, is_code, is_generated, is_mixed, is_of_words, is_passphrase, is_placeholder, is_random, is_reference,
    kinds_of, runs_of_digits,
};
use super::{Place, tables};

/// A value is judged by so many bytes, and read to its end only if it is a secret.
const JUDGED: usize = 200;
const QUOTES: &[u8] = b"\"'`";

/// A value's start, and what its surroundings say of its end.
struct Value {
    start: usize,
    quote: Option<u8>,
    /// What parts it from the next setting, as `&` does in a query.
    parting: Option<u8>,
}

impl Value {
    fn at(text: &[u8], at: usize, parting: Option<u8>) -> Self {
        // A quote may be escaped, or have a prefix as in `b"…"`.
        let opening = run_end(text, at, 3, |byte| b"\\bruf@".contains(&byte));
        match text.get(opening).filter(|byte| QUOTES.contains(byte)) {
            Some(quote) => Self { start: run_end(text, opening, 3, |it| it == *quote), quote: Some(*quote), parting },
            None => Self { start: at, quote: None, parting },
        }
    }

    fn place(&self, text: &[u8], most: usize) -> Place {
        let rest = after(text, self.start, most);
        let is_end = |at: &usize| {
            let (byte, next) = (rest[*at], rest.get(at + 1).copied().unwrap_or(b' '));
            // A quote or a bracket that the value goes on after is part of it.
            let goes_on = next.is_ascii_alphanumeric() || b"!#$%*@^~".contains(&next);
            match self.quote {
                _ if byte == b'\n' || byte == b'\r' => true,
                Some(quote) => {
                    byte == quote && !goes_on && (*at == 0 || rest[at - 1] != b'\\' || self.is_escaped(text))
                }
                None if byte == b'<' => next == b'/' && rest[*at..].iter().take(40).any(|byte| *byte == b'>'),
                None => {
                    byte.is_ascii_whitespace() || Some(byte) == self.parting || (QUOTES.contains(&byte) && !goes_on)
                }
            }
        };
        let end = self.start + (0..rest.len()).find(is_end).unwrap_or(rest.len());
        let closing: &[u8] = if self.quote.is_some() { b"\\" } else { b",;.)}]\\" };
        self.start..run_start(text, end, end - self.start, |byte| closing.contains(&byte))
    }

    fn is_escaped(&self, text: &[u8]) -> bool {
        before(text, self.start, 2).first() == Some(&b'\\')
    }
}

pub(super) fn provider_token(text: &[u8], place: Place) -> Option<Place> {
    let found = String::from_utf8_lossy(&text[place.clone()]);
    let is_filler = ["EXAMPLE", "xxxxxxxx", "XXXXXXXX", "your", "YOUR"].iter().any(|word| found.contains(word));
    let is_in_token = |byte| is_in_word(byte) || b"-+/=.".contains(&byte);
    let end = || run_start(text, run_end(text, place.end, usize::MAX, is_in_token), 3, |byte| byte == b'.');
    (!is_filler).then(|| place.start..end())
}

pub(super) fn in_url(text: &[u8], place: Place) -> Option<Place> {
    let login = place.start + "://".len();
    let place = login + memchr::memchr(b':', &text[login..place.end])? + 1..place.end - 1;
    let password = text.get(place.clone())?;
    let port = password.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_port = port > 1 && password.get(port).is_some_and(|byte| b"?#,;".contains(byte)) && is_of_words(password);
    let is_varied = kinds_of(password) > 1 || is_passphrase(password);
    (is_varied && !is_port && !is_placeholder(password) && !is_reference(password)).then_some(place)
}

/// The match ends where the password starts.
pub(super) fn in_command(text: &[u8], place: Place) -> Option<Place> {
    let value = Value::at(text, place.end, None);
    let head = &text[value.place(text, JUDGED)];
    let is_option = head.starts_with(b"-") && text[place.clone()].ends_with(b" ") && is_of_words(head);
    let is_other = value.quote.is_none() && (is_option || text[place].trim_ascii_end().ends_with(b","));
    let is_found = is_secret(head, Kind::Password, true) || is_passphrase(head);
    (is_found && !is_other).then(|| value.place(text, usize::MAX))
}

/// What `echo` gives to a program that reads a password. The match starts at the pipe.
pub(super) fn echoed(text: &[u8], reader: Place) -> Option<Place> {
    let line = line_before(text, reader.start, JUDGED);
    let start = reader.start - line.len() + memchr::memmem::rfind(line, b"echo ")? + "echo ".len();
    let start = start + if after(text, start, 3) == b"-n " { 3 } else { 0 };
    let mut place = Value::at(text, start, Some(b'|')).place(text, JUDGED);
    if text[reader].ends_with(b"chpasswd") {
        place.start += memchr::memchr(b':', &text[place.clone()])? + 1;
    }
    is_secret(&text[place.clone()], Kind::Password, true).then_some(place)
}

/// The columns whose headings are a secret's name.
pub(super) fn in_tables(text: &[u8], words: impl Iterator<Item = Place>) -> Vec<Place> {
    let column = |name: &[u8]| {
        let is_plain = name.len() <= 30 && name.iter().all(|byte| is_in_word(*byte) || *byte == b' ');
        is_plain.then(|| names::kind_of(name)).flatten()
    };
    let is_proof = |kind, value: &[u8]| {
        let is_one_word = value.len() <= JUDGED && !value.iter().any(|byte| b" ()[]{}\"'`".contains(byte));
        is_one_word && is_plainly_secret(value, kind) && is_secret(value, kind, true) && !is_code(value)
    };
    tables::find(text, words, &tables::Sought { column, has_columns: |kinds| !kinds.is_empty(), is_proof: &is_proof })
}

/// Whether it is no word that could follow a secret's name by chance.
fn is_plainly_secret(value: &[u8], kind: Kind) -> bool {
    (is_random(value) && !is_of_words(value)) || (kind == Kind::Password && is_chosen(value))
}

/// The values of the names that hold these words.
pub(super) fn named(text: &[u8], words: impl Iterator<Item = Place>) -> Vec<Place> {
    let is_in_name = |byte| is_in_word(byte) || b"-.".contains(&byte);
    let (mut found, mut last_name) = (Vec::<Place>::new(), 0);
    for word in words {
        let name = run_start(text, word.start, 64, is_in_name)..run_end(text, word.end, 40, is_in_name);
        // A name at the very end of one secret may have a value of its own.
        if name.end != last_name && found.last().is_none_or(|last| last.end <= name.end + 3) {
            last_name = name.end;
            found.extend(value_of(text, name));
        }
    }
    found
}

fn value_of(text: &[u8], name: Place) -> Option<Place> {
    let (at, is_assigned) = after_separator(text, &name)?;
    let kind = names::kind_of(&text[name.clone()])?;
    let parting = match before(text, name.start, 1) {
        b"?" | b"&" => Some(b'&'),
        b";" => Some(b';'),
        _ => None,
    };
    let mut value = Value::at(text, at, parting);
    if kind == Kind::Header {
        let scheme = run_end(text, value.start, 24, |byte| is_in_word(byte) || byte == b'-');
        if text.get(scheme) == Some(&b' ') && is_of_words(&text[value.start..scheme]) {
            value.start = run_end(text, scheme, 4, is_blank);
        }
    }
    let judged = value.place(text, JUDGED);
    let head = &text[judged.clone()];
    let is_capitals = !text[name.clone()].iter().any(u8::is_ascii_lowercase);
    // Code has a space or a bracket before such a name, and a file of settings or a query has none.
    let stands_first = parting.is_some() || matches!(before(text, name.start, 1), b"" | b"\n");
    let is_setting = (is_capitals || stands_first) && before(text, at, 1) == b"=";
    let is_password = names::is_only_password(&text[name.clone()]);
    // In code, a comma or a bracket would follow a variable, and a type would have a capital.
    let is_last = matches!(after(text, judged.end, 2), b"" | [b'\n' | b'\r', ..] | b"</");
    let is_text = is_password && is_last && matches!(after(text, name.end, 1), b":" | b">");
    let is_word = head.iter().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    let is_literal = value.quote.is_some() || is_setting || text[name.start] == b'-' || (is_text && is_word);
    let is_sure = is_assigned || (is_literal && value.quote != Some(b'`')) || is_plainly_secret(head, kind);
    let may_be_code = value.quote.is_none() && (!is_literal || kind != Kind::Password || lower(head).contains("env"));
    let is_found = is_secret(head, kind, is_literal) || (is_password && is_passphrase(head));
    if !is_sure || !is_found || (may_be_code && is_code(head) && !is_generated(head)) {
        return None;
    }
    let place = value.place(text, usize::MAX);
    // A field of a result has no quotes, and nor have the further parameters of a header.
    let starts_line = line_before(text, name.start, 80).iter().all(|byte| is_blank(*byte));
    let is_field = kind == Kind::Password && starts_line && after(text, name.end, 2) == b": ";
    let has_parameters =
        kind == Kind::Header && head.trim_ascii_end().split(|it| *it == b'=').nth(1).is_some_and(|it| !it.is_empty());
    let goes_on =
        (is_field && after(text, place.end, 1) == b" " && after(text, place.end, 2) != b" #") || has_parameters;
    if value.quote.is_none() && goes_on {
        let quote = before(text, name.start, 1).first().filter(|byte| QUOTES.contains(byte));
        return Some(
            place.start..run_end(text, place.end, usize::MAX, |it| !b"\r\n".contains(&it) && Some(&it) != quote),
        );
    }
    Some(place)
}

/// Where the value after a name starts, and whether more than white space joins the two.
fn after_separator(text: &[u8], name: &Place) -> Option<(usize, bool)> {
    let name_end = name.end;
    let blanks = |at| run_end(text, at, 60, is_blank);
    let is_quoted = |at| Value::at(text, at, None).quote.is_some();
    let closed = run_end(text, name_end, 4, |byte| b"\\\"'`]*".contains(&byte));
    let at = blanks(closed);
    if let Some(value) = after_value_key(text, at) {
        return Some((value, true));
    }
    let length = match after(text, at, 3) {
        [b'=', b'=', b'=' | b' ' | b'"' | b'\''] | [b':', b':', ..] => return None,
        [b'=', b'>', ..] | [b':' | b'?', b'=', ..] | [b':', b'-', ..] => 2,
        b":**" => 3,
        // A default, as in `process.env.TOKEN || "…"`.
        b"|| " | b"?? " => return is_quoted(at + 3).then_some((at + 3, true)),
        b") o" if after(text, at, 5) == b") or " => return is_quoted(at + 5).then_some((at + 5, true)),
        [b'(', ..] if at == name_end => {
            let method = text[name.clone()].rsplit(|byte| *byte == b'.').next().map(lower).unwrap_or_default();
            let is_setter = method.starts_with("set") || method.starts_with("with");
            return (is_setter && is_quoted(at + 1)).then_some((at + 1, true));
        }
        [b'|', b' ', ..] if at > name_end => return Some((blanks(at + 1), false)),
        b"for" if text.get(at + 3) == Some(&b' ') => {
            let owner = run_end(text, at + 4, 60, |byte| !byte.is_ascii_whitespace());
            let is_said = after(text, owner, 4) == b" is ";
            return (is_said || text[owner - 1] == b':').then(|| (blanks(owner + 3 * usize::from(is_said)), false));
        }
        [b'=' | b':', ..] => 1,
        [b'>', ..] if at == name_end => 1,
        // A pair of arguments, as in `define('DB_PASS', '…')`, which a list of names resembles.
        [b',', ..] if closed > name_end => {
            let value = Value::at(text, blanks(at + 1), None);
            let head = &text[value.place(text, JUDGED)];
            return (value.quote.is_some() && (!is_of_words(head) || is_chosen(head))).then(|| (blanks(at + 1), true));
        }
        b"is " | b"is:" | b"es " => return Some((blanks(at + 3), false)),
        _ => return (at > closed).then_some((at, false)),
    };
    let start = blanks(at + length);
    // A type may stand between a name and its value.
    let typed = blanks(run_end(text, start, 30, |byte| byte.is_ascii_alphabetic() || b"&[]".contains(&byte)));
    if text[at] == b':' && typed > start && after(text, typed, 2) == b"= " {
        return Some((blanks(typed + 1), true));
    }
    let line_end = run_end(text, start, 3, |byte| b"|>-(\r".contains(&byte));
    if after(text, line_end, 2).first() == Some(&b'\n') && blanks(line_end + 1) > line_end + 1 {
        return Some((blanks(line_end + 1), false));
    }
    Some((start, true))
}

/// A name may be given as a value, with the secret under the next key: `name: DB_PASS`, and then `value: …`.
fn after_value_key(text: &[u8], at: usize) -> Option<usize> {
    // Digits and an arrow are the next line's number.
    let key = run_end(text, at, 80, |byte| !byte.is_ascii_alphabetic() && !b"=}".contains(&byte));
    let end = run_end(text, key, 16, |byte| byte.is_ascii_alphabetic());
    let sign = run_end(text, end, 8, |byte| b"\\\"' ".contains(&byte));
    let is_key = is_among(&lower(&text[key..end]), "value parametervalue secretstring default");
    (is_key && b":=>".contains(text.get(sign)?)).then(|| run_end(text, sign + 1, 60, is_blank))
}

/// `is_literal` if the value cannot be a name in code.
fn is_secret(value: &[u8], kind: Kind, is_literal: bool) -> bool {
    let is_sentence = value.contains(&b' ') && is_of_words(value);
    if value.len() < 8 || is_placeholder(value) {
        return false;
    } else if kind == Kind::Password && is_generated(value) {
        return true;
    } else if is_reference(value) {
        return false;
    }
    let has_digit = runs_of_digits(value) > 0;
    let is_marked = has_digit && kinds_of(value) > 1 && value.iter().any(|byte| b"!@#$%^&*".contains(byte));
    if kind == Kind::Password {
        let ends_in_number = value.iter().rev().take(2).all(u8::is_ascii_digit);
        let is_chosen = is_marked || (has_digit && kinds_of(value) > 1 && (is_literal || ends_in_number));
        let is_made = is_random(value) || (is_literal && is_mixed(value));
        return !is_sentence && (is_made || is_chosen || (kinds_of(value) > 1 && !is_of_words(value)));
    }
    let is_wordy = is_of_words(value) && !is_marked;
    value.len() >= 12 && !is_sentence && !is_wordy && (is_random(value) || is_marked || kinds_of(value) == 3)
}
