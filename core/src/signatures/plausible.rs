//! What YARA cannot say of the built-in rules' matches: checksums, placeholders, and where a value ends.

use std::ops::Range;

use memchr::memmem;

/// What stands in documentation where a secret would.
const PLACEHOLDERS: [&str; 16] = [
    "example",
    "xxxx",
    "your",
    "changeme",
    "placeholder",
    "dummy",
    "redacted",
    "sample",
    "fake",
    "****",
    "....",
    "password",
    "secret",
    "abcdefg",
    "1234567",
    "0000000",
];

/// An address near one of these is a credit in a source file.
const CREDITS: [&str; 9] =
    ["author", "copyright", "maintainer", "contributor", "signed-off", "(c)", "\u{a9}", "written by", "contributed"];

/// The part of a match that is sensitive. `None` if it is a false alarm.
pub(super) fn narrowed(rule: &str, text: &[u8], place: Range<usize>) -> Option<Range<usize>> {
    let found = String::from_utf8_lossy(&text[place.clone()]);
    let run_on = |from: usize| {
        from..place.end + text[place.end..].iter().take(16_384).take_while(|byte| is_in_token(**byte)).count()
    };
    let last_part = |parted_by: &[char]| found.rfind(parted_by).map_or(place.start, |at| place.start + at + 1);
    match rule {
        "provider_token" => {
            let is_filler = ["EXAMPLE", "xxxxxxxx", "XXXXXXXX", "your", "YOUR"].iter().any(|word| found.contains(word));
            (!is_filler).then(|| run_on(place.start))
        }
        "private_key" => Some(place.start..end_of_key(text, place.end)),
        "named_secret" | "authorization_header" => {
            let start =
                last_part(&[' ', '\t', '"', '\'', ':']).max(place.start + found.find('=').map_or(0, |at| at + 1));
            let start = if rule == "named_secret" { start } else { last_part(&[' ']) };
            let is_call = text.get(place.end).is_some_and(|next| b"([".contains(next));
            (is_random(&String::from_utf8_lossy(text.get(start..place.end)?)) && !is_call).then(|| run_on(start))
        }
        "password_in_url" => {
            let place = last_part(&[':'])..place.end - 1;
            let password = String::from_utf8_lossy(text.get(place.clone())?);
            (password.len() >= 6 && !is_placeholder(&password) && kinds_of(&password) > 1).then_some(place)
        }
        "card_number" => card(text, place),
        "iban" => iban(text, place),
        "social_security_number" => {
            let is_issued = !found.starts_with(['9']) && !["000-", "666-"].iter().any(|area| found.starts_with(area));
            (is_issued && !found.contains("-00-") && !found.ends_with("0000") && stands_alone(text, &place))
                .then_some(place)
        }
        "phone_number" => stands_alone(text, &place).then_some(place),
        "named_personal_field" => {
            let start = place.start + found.find([':', '='])? + 1;
            Some(
                start + text.get(start..place.end)?.iter().take_while(|byte| b" \t\"'".contains(byte)).count()
                    ..place.end,
            )
        }
        "email_address" => is_personal_address(text, &place, &found).then_some(place),
        _ => Some(place),
    }
}

fn is_in_token(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-+/=".contains(&byte)
}

fn is_placeholder(value: &str) -> bool {
    let value = value.to_lowercase();
    PLACEHOLDERS.iter().any(|word| value.contains(word))
}

fn kinds_of(value: &str) -> usize {
    let kinds: [fn(&u8) -> bool; 3] = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit];
    kinds.into_iter().filter(|kind| value.as_bytes().iter().any(kind)).count()
}

/// Unlike a name in code, which has no digits or only a few in one place.
fn is_random(value: &str) -> bool {
    let runs_of_digits = value.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty()).count();
    let has_marks = value.contains(['!', '@', '#', '%', '^']);
    kinds_of(value) > 1 && (runs_of_digits > 1 || (runs_of_digits == 1 && has_marks)) && !is_placeholder(value)
}

/// Up to the end of its last line, or of its Base64 where it was cut short.
fn end_of_key(text: &[u8], from: usize) -> usize {
    let body = &text[from..text.len().min(from + 32_768)];
    let last_line = memmem::find(body, b"-----END").map(|at| at + 8);
    let end = last_line.map(|at| at + memmem::find(&body[at..], b"-----").map_or(0, |dashes| dashes + 5));
    from + end.unwrap_or_else(|| body.iter().take_while(|byte| is_in_token(**byte) || b"\r\n\\".contains(byte)).count())
}

/// Whether digits are not part of a longer number, a decimal or an identifier.
fn stands_alone(text: &[u8], place: &Range<usize>) -> bool {
    let joins = |near: Option<&u8>, far: Option<&u8>| match near {
        Some(b'.' | b'-') => far.is_some_and(u8::is_ascii_alphanumeric),
        // The `n` of an escaped line end.
        Some(b'n' | b't') if far == Some(&b'\\') => false,
        _ => near.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_'),
    };
    let before = |steps| text.get(place.start.checked_sub(steps)?);
    !joins(before(1), before(2)) && !joins(text.get(place.end), text.get(place.end + 1))
}

/// The longest start of a match that is a card's number, since a date or code may follow it.
fn card(text: &[u8], place: Range<usize>) -> Option<Range<usize>> {
    (place.start + 13..=place.end).rev().map(|end| place.start..end).find(|place| {
        let found = &text[place.clone()];
        let digits: Vec<_> =
            found.iter().filter(|byte| byte.is_ascii_digit()).map(|byte| u32::from(byte - b'0')).collect();
        let is_issued = matches!(
            (digits.as_slice(), digits.len()),
            ([3, 4 | 7, ..], 15)
                | ([3, 0 | 6 | 8, ..], 14)
                | ([4, ..] | [5, 1..=5, ..] | [2, 2..=7, ..] | [3, 5, ..] | [6, 0 | 2 | 4 | 5, ..], 16)
        );
        let doubled = |(at, digit): (usize, &u32)| if at % 2 == 1 { digit * 2 % 10 + digit * 2 / 10 } else { *digit };
        let passes_luhn = digits.iter().rev().enumerate().map(doubled).sum::<u32>().is_multiple_of(10);
        is_issued && passes_luhn && found.last().is_some_and(u8::is_ascii_digit) && stands_alone(text, place)
    })
}

fn iban(text: &[u8], place: Range<usize>) -> Option<Range<usize>> {
    (place.start + 15..=place.end).rev().map(|end| place.start..end).find(|place| {
        let (country, account) = text[place.clone()].split_at(4);
        let values = account.iter().chain(country).filter_map(|byte| char::from(*byte).to_digit(36));
        let rest = values.fold(0, |rest, value| (rest * if value > 9 { 100 } else { 10 } + value) % 97);
        rest == 1 && !account.ends_with(b" ") && stands_alone(text, place)
    })
}

fn is_personal_address(text: &[u8], place: &Range<usize>, found: &str) -> bool {
    let before = String::from_utf8_lossy(&text[place.start.saturating_sub(120)..place.start]).to_lowercase();
    let word = before.rsplit(|c: char| c.is_whitespace() || "\"'`(,".contains(c)).next().unwrap_or_default();
    let is_whole = !before.ends_with(|c: char| c.is_ascii_alphanumeric() || "._%+-".contains(c));
    let is_role = ["git@", "noreply@", "no-reply@", "user@", "username@"].iter().any(|name| found.starts_with(name));
    let endings = [".png", ".jpg", ".svg", ".js", ".py", ".ts", ".json", ".tgz", ".gz", ".patch", ".service"];
    let is_file = endings.iter().any(|end| found.ends_with(end));
    // Only what stands before a URL's host is a login. An address in its path or query is someone's.
    let is_in_authority = word.rsplit_once("://").is_some_and(|(_, rest)| !rest.contains(['/', '?', '#']));
    let is_login = is_in_authority || before.ends_with("ssh ");
    // "Authorized" and "authority" credit nobody.
    let is_credit = CREDITS.iter().any(|credit| before.replace("authori", "").contains(credit));
    is_whole && !is_role && !is_file && !is_login && !is_credit && !is_in_deprecation(&text[..place.start])
}

/// An ordinary `npm install` prints maintainers' addresses in these notices.
fn is_in_deprecation(before: &[u8]) -> bool {
    let line = before[before.len().saturating_sub(500)..].rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    memmem::find(&line.to_ascii_lowercase(), b"npm warn deprecated ").is_some()
}
