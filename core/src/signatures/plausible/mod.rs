//! What YARA cannot say of the built-in rules' matches: checksums, placeholders, and where a value ends.
//!
//! To keep a scan linear, each match is judged on a bounded part of the text. What reads further does so only once.

mod addresses;
mod bytes;
mod environment;
mod keys;
mod names;
mod numbers;
mod records;
mod secrets;
mod values;

use std::ops::Range;

type Place = Range<usize>;

/// The sensitive parts of a text, given a rule's matches with the names of their strings.
pub(super) fn places(rule: &str, text: &[u8], mut matches: Vec<(&str, Place)>) -> Vec<Place> {
    matches.sort_by_key(|(_, place)| place.start);
    let all = matches.iter().map(|(_, place)| place.clone());
    let each = |narrow: fn(&[u8], Place) -> Option<Place>| all.clone().filter_map(|it| narrow(text, it)).collect();
    match rule {
        "provider_token" => apart(text, all, secrets::provider_token),
        "private_key" => each(keys::pem),
        "putty_key" => each(keys::putty),
        "named_secret" => secrets::named(text, all),
        "password_in_command" => apart(text, all, secrets::in_command),
        "password_in_url" => each(secrets::in_url),
        "card_number" => each(numbers::card),
        "iban" => each(numbers::iban),
        "social_security_number" => each(numbers::social_security),
        "international_phone_number" => each(numbers::international_phone),
        "national_phone_number" => each(numbers::national_phone),
        "named_phone_number" | "named_personal_field" => each(numbers::named),
        "email_address" => each(addresses::personal),
        "list_of_addresses" => addresses::list(text, all),
        "table_of_people" => records::tables(text, all),
        "fields_of_a_person" => all.filter_map(|place| records::fields(text, place)).flatten().collect(),
        "environment_is_sent" => environment::sent(text, &matches),
        _ => all.collect(),
    }
}

/// Passes over matches inside a part that is already found, so that no long value is read twice.
fn apart(text: &[u8], all: impl Iterator<Item = Place>, narrow: fn(&[u8], Place) -> Option<Place>) -> Vec<Place> {
    let mut found: Vec<Place> = Vec::new();
    for place in all {
        if found.last().is_none_or(|last| last.end <= place.end) {
            found.extend(narrow(text, place));
        }
    }
    found
}
