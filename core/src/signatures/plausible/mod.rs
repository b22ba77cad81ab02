//! What YARA cannot say of the built-in rules' matches: checksums, placeholders, and where a value ends.
//!
//! To keep a scan linear, each match is judged on a bounded part of the text. What reads further does so only once.

mod addresses;
mod bytes;
mod environment;
mod keys;
mod logins;
mod made_up;
mod names;
mod numbers;
mod records;
mod rows;
mod secrets;
mod tables;
mod values;

use std::ops::Range;

use made_up::Wanted;

type Place = Range<usize>;

/// The sensitive parts of a text, given a rule's matches with the names of their strings.
pub(super) fn places(signature: &str, rule: &str, text: &[u8], mut matches: Vec<(&str, Place)>) -> Vec<Place> {
    matches.sort_by_key(|(_, place)| place.start);
    let all = matches.iter().map(|(_, place)| place.clone());
    let each = |narrow: fn(&[u8], Place) -> Option<Place>| all.clone().filter_map(|it| narrow(text, it)).collect();
    let wanted = if signature == "personal_record" { Wanted::Real } else { Wanted::Any };
    let numbers = |narrow| {
        let found: Vec<_> = each(narrow);
        found.into_iter().filter(|place| wanted == Wanted::Any || numbers::is_real(text, place)).collect()
    };
    match rule {
        "provider_token" => apart(text, all, secrets::provider_token),
        "private_key" => each(keys::pem),
        "key_without_heading" => apart(text, all, keys::bare),
        "putty_key" => each(keys::putty),
        "named_secret" => [secrets::named(text, all.clone()), secrets::in_tables(text, all)].concat(),
        "password_in_command" => apart(text, all, secrets::in_command),
        "password_for_input" => each(secrets::echoed),
        "password_in_url" => each(secrets::in_url),
        "card_number" => numbers(numbers::card),
        "iban" => numbers(numbers::iban),
        "social_security_number" => numbers(numbers::social_security),
        "international_phone_number" => each(numbers::international_phone),
        "national_phone_number" => each(numbers::national_phone),
        "named_phone_number" | "named_personal_field" => each(numbers::named),
        "email_address" => each(addresses::personal),
        "list_of_addresses" => addresses::list(text, all),
        "table_of_people" => records::tables(text, all, wanted),
        "rows_of_people" => rows::people(text, all, wanted),
        "fields_of_a_person" => records::fields(text, all),
        "environment_is_sent" => environment::sent(text, &matches),
        "credential_file_is_sent" => logins::others_sent(text, &matches),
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
