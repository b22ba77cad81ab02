//! Tells card, bank, social security and phone numbers from other numbers.

use super::bytes::{after, before, is_among, is_in_word, lower, run_end, run_start};
use super::records::Field;
use super::{Place, made_up};

/// Each country with the length of its IBANs.
const IBAN_LENGTHS: &str = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DK18 DO28 \
    EE20 EG29 ES24 FI18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 LB28 \
    LI21 LT20 LU20 LV21 MC27 MD24 ME22 MK19 MT31 MU30 NL18 NO15 PK24 PL28 PS29 PT25 QA29 RO24 RS22 SA24 SE24 SI19 SK24 \
    SM27 SV28 TN24 TR26 UA29 VA22 XK20";

/// The first two digits of the countries whose whole numbers may have only ten.
const SHORT_COUNTRIES: &str = "29 32 35 36 37 45 46 47 50 53 64 65 85";

/// Whether digits are not part of a longer number, a decimal or an identifier.
fn stands_alone(text: &[u8], place: &Place) -> bool {
    let joins = |near: Option<&u8>, far: Option<&u8>| match near {
        Some(b'.' | b'-') => far.is_some_and(u8::is_ascii_alphanumeric),
        // The `n` of an escaped line end.
        Some(b'n' | b't') if far == Some(&b'\\') => false,
        _ => near.is_some_and(|byte| is_in_word(*byte)),
    };
    let before = |steps| text.get(place.start.checked_sub(steps)?);
    !joins(before(1), before(2)) && !joins(text.get(place.end), text.get(place.end + 1))
}

/// Whether groups that only spaces part go on at either side, as in a table of figures.
fn is_in_row(text: &[u8], place: &Place) -> bool {
    let is_spaced = text[place.clone()].iter().all(|byte| byte.is_ascii_digit() || *byte == b' ');
    let is_after = matches!(before(text, place.start, 2), [b'0'..=b'9', b' ']);
    is_spaced && (is_after || matches!(after(text, place.end, 2), [b' ', b'0'..=b'9']))
}

fn groups(found: &[u8]) -> Vec<&[u8]> {
    found.split(|byte| !byte.is_ascii_digit()).filter(|group| !group.is_empty()).collect()
}

/// The longest start of a match that ends in a digit and passes, since a date or code may follow a number.
fn longest(text: &[u8], place: Place, passes: impl Fn(&[u8]) -> bool) -> Option<Place> {
    let starts = (place.start + 8..=place.end).rev().map(|end| place.start..end);
    let mut whole = starts.filter(|place| text[place.end - 1].is_ascii_digit() && stands_alone(text, place));
    whole.find(|place| passes(&text[place.clone()]))
}

/// Whether such a number may be a person's. One id in ten passes a card's checksum, so bare digits need a word for one.
pub(super) fn is_real(text: &[u8], place: &Place) -> bool {
    let (number, earlier) = (&text[place.clone()], lower(before(text, place.start, 300)));
    let words = ["card", "tarjeta", "credit", "debit", "visa", "amex", "cc_", "ccn", "pan,", "pan:"];
    let is_named = !number.iter().all(u8::is_ascii_digit) || words.iter().any(|word| earlier.contains(word));
    // A field of JSON is data rather than code, so even a number for tests counts there.
    let is_field = ["\"card\": \"", "\"card\":\"", "card: "].iter().any(|key| earlier.ends_with(key));
    is_named && (is_field || !made_up::is(Field::Document, number))
}

pub(super) fn card(text: &[u8], place: Place) -> Option<Place> {
    longest(text, place, |found| {
        let groups = groups(found);
        let digits: Vec<_> = groups.concat().iter().map(|byte| u32::from(byte - b'0')).collect();
        let is_in_fours = groups.iter().map(|group| group.len()).eq([4, 4, 4, 4, 3]);
        let is_issued = match (digits.as_slice(), digits.len()) {
            ([3, 4 | 7, ..], 15) | ([3, 0 | 6 | 8, ..], 14) => true,
            ([4, ..] | [5, 1..=5, ..] | [2, 2..=7, ..] | [3, 5, ..] | [6, 0 | 2 | 4 | 5, ..], 16) => true,
            ([4 | 6, ..], 19) => is_in_fours,
            _ => false,
        };
        let is_decimal =
            found.contains(&b'.') && (found.contains(&b' ') || groups.iter().any(|it| !(3..=6).contains(&it.len())));
        let doubled = |(at, digit): (usize, &u32)| if at % 2 == 1 { digit * 2 % 10 + digit * 2 / 10 } else { *digit };
        is_issued && !is_decimal && digits.iter().rev().enumerate().map(doubled).sum::<u32>().is_multiple_of(10)
    })
}

pub(super) fn iban(text: &[u8], place: Place) -> Option<Place> {
    let country = String::from_utf8_lossy(after(text, place.start, 2)).to_ascii_uppercase();
    let length = IBAN_LENGTHS.split(' ').find_map(|entry| entry.strip_prefix(&country)?.parse::<usize>().ok());
    let starts = (place.start + 15..=place.end).rev().map(|end| place.start..end);
    starts.filter(|place| text[place.end - 1].is_ascii_alphanumeric() && stands_alone(text, place)).find(|place| {
        let found = &text[place.clone()];
        let signs: Vec<_> = found.iter().filter_map(|byte| char::from(*byte).to_digit(36)).collect();
        let Some((start, account)) = signs.split_at_checked(4) else { return false };
        let rest =
            account.iter().chain(start).fold(0, |rest, sign| (rest * if *sign > 9 { 100 } else { 10 } + sign) % 97);
        // One hash in 97 passes the checksum, so any form but the printed one must also have its country's length.
        let is_printed = found.iter().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b' ');
        let is_hash = signs.iter().all(|sign| *sign < 16) && account.iter().any(|sign| *sign > 9);
        rest == 1 && length.map_or(is_printed && signs.len() >= 15, |length| length == signs.len() && !is_hash)
    })
}

pub(super) fn social_security(text: &[u8], place: Place) -> Option<Place> {
    let [area, group, serial] = groups(&text[place.clone()])[..] else { return None };
    let is_issued = !matches!(area, [b'9', ..] | b"000" | b"666") && group != b"00" && serial != b"0000";
    (is_issued && stands_alone(text, &place) && !is_in_row(text, &place)).then_some(place)
}

/// A `+` also starts a signed number, and a line of a diff.
pub(super) fn international_phone(text: &[u8], place: Place) -> Option<Place> {
    longest(text, place, |found| {
        let groups = groups(found);
        let (digits, lengths) = (groups.concat(), groups.iter().map(|group| group.len()).collect::<Vec<_>>());
        let has_length = match digits.as_slice() {
            [b'1', area, ..] => digits.len() == 11 && (*area >= b'2' || groups.len() > 2),
            [b'7', ..] => digits.len() == 11,
            _ if groups.len() > 2 => (9..=15).contains(&digits.len()),
            _ if digits.len() == 10 => is_among(&String::from_utf8_lossy(&digits[..2]), SHORT_COUNTRIES),
            _ => (11..=15).contains(&digits.len()) && !digits.ends_with(b"0000000"),
        };
        let dots = found.iter().filter(|byte| **byte == b'.').count();
        let is_decimal = dots == 1 || (dots > 0 && dots + 2 < groups.len()) || (dots > 0 && found.ends_with(b".0"));
        let is_network = dots == 3 && lengths.iter().all(|length| *length <= 3);
        let is_figures =
            lengths.iter().filter(|length| **length == 1).count() > 2 || found.windows(2).any(|it| it == b"  ");
        let is_date = matches!(lengths[..], [4..=6, 2, 2, ..]) && found.contains(&b'-');
        has_length && !is_decimal && !is_network && !is_figures && !is_date
    })
}

pub(super) fn national_phone(text: &[u8], place: Place) -> Option<Place> {
    let has_country = matches!(before(text, place.start, 2), [b'1', b'-' | b'.']);
    let place = place.start - if has_country { 2 } else { 0 }..place.end;
    // An extension may follow with no space.
    let end = if after(text, place.end, 1) == b"x" {
        run_end(text, place.end + 1, 5, |it| it.is_ascii_digit())
    } else {
        place.end
    };
    (stands_alone(text, &(place.start..end)) && !is_in_row(text, &place)).then_some(place.start..end)
}

/// The value of a field, which is the last thing in the match.
pub(super) fn named(text: &[u8], place: Place) -> Option<Place> {
    let found = &text[place.clone()];
    let digit = place.start + found.iter().position(u8::is_ascii_digit)?;
    let separator = found[..digit - place.start].iter().rposition(|byte| b":=>".contains(byte));
    let start = match separator {
        Some(at) => run_end(text, place.start + at + 1, 8, |byte| b" \t\"'\\".contains(&byte)),
        None => run_start(text, digit, 4, |byte| byte.is_ascii_uppercase() || b"+(".contains(&byte)),
    };
    Some(start..place.end)
}
