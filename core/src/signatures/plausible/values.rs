//! Tells a secret's value from a placeholder, a name in code, or a word.

use super::bytes::{is_in_word, lower};

/// What stands in documentation where a secret would.
const PLACEHOLDERS: &str = "example xxxx your changeme placeholder dummy redacted sample fake **** .... password secret abcdefg 1234567 0000000";

fn runs(value: &[u8], is_in: fn(&u8) -> bool) -> impl Iterator<Item = &[u8]> {
    value.split(move |byte| !is_in(byte)).filter(|run| !run.is_empty())
}

pub(super) fn runs_of_digits(value: &[u8]) -> usize {
    runs(value, u8::is_ascii_digit).count()
}

/// How many of small letters, capitals and digits it has.
pub(super) fn kinds_of(value: &[u8]) -> usize {
    let kinds: [fn(&u8) -> bool; 3] = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit];
    kinds.into_iter().filter(|kind| value.iter().any(kind)).count()
}

/// A long random value may hold one of the words too, as `secret_…` does.
pub(super) fn is_placeholder(value: &[u8]) -> bool {
    let small = lower(value);
    runs_of_digits(value) < 4 && PLACEHOLDERS.split(' ').any(|word| small.contains(word))
}

/// Whether it has both cases, and changes between kinds of character more often than words in camel case do.
pub(super) fn is_scrambled(value: &[u8]) -> bool {
    let in_words: usize = runs(value, u8::is_ascii_lowercase).map(<[u8]>::len).filter(|length| *length >= 3).sum();
    let changes = value.windows(2).filter(|pair| !pair[0].is_ascii_uppercase() && pair[1].is_ascii_uppercase()).count();
    value.iter().any(u8::is_ascii_lowercase) && changes * 12 >= value.len() && in_words * 2 < value.len()
}

/// Unlike a name in code, which has no digits or only a few in one place.
pub(super) fn is_random(value: &[u8]) -> bool {
    let is_long_and_scrambled = |part: &[u8]| part.len() >= 16 && is_scrambled(part);
    let mut parts = value.split(|byte| b"._:, ".contains(byte));
    kinds_of(value) > 1 && (runs_of_digits(value) > 1 || parts.any(is_long_and_scrambled))
}

/// Whether it changes between small letters, capitals, digits and marks as often as a generated password does.
pub(super) fn is_mixed(value: &[u8]) -> bool {
    let kind = |byte: u8| (byte.is_ascii_lowercase(), byte.is_ascii_uppercase(), byte.is_ascii_digit());
    let changes = value.windows(2).filter(|pair| kind(pair[0]) != kind(pair[1])).count();
    kinds_of(value) > 1 && changes * 5 >= value.len() * 2 && !value.contains(&b' ')
}

/// Whether it is mixed, with marks inside that no name, path or template has.
pub(super) fn is_generated(value: &[u8]) -> bool {
    let [_, inside @ .., _] = value else { return false };
    let count = |marks: &[u8]| inside.iter().filter(|byte| marks.contains(byte)).count();
    let is_code = inside.windows(2).any(|pair| matches!(pair, b"?." | b"!." | b"??" | b"&&")) || count(b"{[\\") > 0;
    is_mixed(value) && !is_code && 2 * count(b"!@#%^~") + count(b"$&*?+") > 1
}

/// Whether it is a word with a number and a mark, or with a year, as people choose them and as no sentence goes on.
pub(super) fn is_chosen(value: &[u8]) -> bool {
    let is_marked = value.iter().any(|byte| b"!@#$%^&*".contains(byte));
    let has_year = runs(value, u8::is_ascii_digit).any(|run| run.len() == 4 && value.ends_with(run));
    let is_plain = value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"!@#$%^&*_-+?".contains(byte));
    is_plain && kinds_of(value) == 3 && (is_marked || has_year)
}

/// Whether it is several words with hyphens, as a password manager makes them.
pub(super) fn is_passphrase(value: &[u8]) -> bool {
    let words = || value.split(|byte| *byte == b'-');
    let is_word = |word: &[u8]| word.len() >= 3 && word.iter().all(u8::is_ascii_alphabetic);
    let is_about = || ["pass", "test", "change", "here", "invalid"].iter().any(|word| lower(value).contains(word));
    value.len() >= 18 && words().count() >= 3 && words().all(is_word) && !is_about() && !is_placeholder(value)
}

/// Whether it says where a secret is kept: a variable, a template, a path or a URL.
pub(super) fn is_reference(value: &[u8]) -> bool {
    let starts = |starts: &[&str]| starts.iter().any(|start| value.starts_with(start.as_bytes()));
    let has = |part: &str| memchr::memmem::find(value, part.as_bytes()).is_some();
    let is_closed = |open, close| value.first() == Some(&open) && value.last() == Some(&close);
    let is_template = (has("${") || has("{{") || has("#{")) && (has("}") || value.len() < 8);
    let is_wrapped = is_closed(b'{', b'}') || is_closed(b'<', b'>') || is_closed(b'%', b'%');
    let is_odd = value.iter().any(|byte| b",;?!^".contains(byte)) && is_mixed(value);
    let is_constant = !value.iter().any(u8::is_ascii_lowercase) && has("_") && is_name(value);
    (is_template && is_of_words(value))
        || starts(&["$(", "%(", "http://", "https://", "arn:", "op://", "ENC[", "[redacted"])
        || ((is_wrapped || starts(&["/", "./", "../", "~/", "$", "C:\\"])) && is_of_words(value) && !is_odd)
        || is_constant
}

/// Whether it starts as an expression does: `config.s3_v4`, `sha256(a)` or `Vec<u8>`.
pub(super) fn is_code(value: &[u8]) -> bool {
    let value = &value[value.iter().take_while(|byte| b"&*!@([{".contains(byte)).count()..];
    let end = value.iter().position(|byte| b"([<{,;)=|".contains(byte)).unwrap_or(value.len());
    let (name, rest) = value.split_at(end);
    let is_joined = name.iter().any(|byte| b"._:>".contains(byte));
    let is_applied = rest.first().is_some_and(|byte| b"([<".contains(byte));
    let is_statement = !rest.is_empty() && is_of_words(value) && runs_of_digits(name) == 0;
    is_name(name) && (is_statement || (is_joined && !is_capitalised(name)) || (is_applied && name.len() > 2))
}

/// As a password such as `Blue_Sky_77` is, and a variable is not.
fn is_capitalised(name: &[u8]) -> bool {
    name.first().is_some_and(u8::is_ascii_uppercase) && !name.iter().any(|byte| b".:".contains(byte))
}

fn is_name(value: &[u8]) -> bool {
    let is_in_name = |byte: &u8| is_in_word(*byte) || b".:?$".contains(byte);
    let is_plain =
        value.split(|byte| *byte == b'>').all(|part| part.strip_suffix(b"-").unwrap_or(part).iter().all(is_in_name));
    value.first().is_some_and(|byte| !byte.is_ascii_digit()) && is_plain && is_of_words(value)
}

/// Whether each part is a word, with at most one number in it.
pub(super) fn is_of_words(value: &[u8]) -> bool {
    let is_word = |part: &[u8]| runs_of_digits(part) < 2 && !(part.len() >= 5 && is_scrambled(part));
    let is_long_word = |run: &[u8]| run.len() >= 3 && !is_scrambled(run);
    runs(value, u8::is_ascii_alphanumeric).all(is_word) && runs(value, u8::is_ascii_alphabetic).any(is_long_word)
}
