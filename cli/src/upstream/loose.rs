//! What servers write and their clients read, though a strict reader of JSON does not.
//!
//! JavaScript writes half a surrogate pair where a text was cut inside an emoji. Python writes `NaN` and `Infinity`.

/// The text with U+FFFD for each half of a pair that stands alone, and `null` for each number that JSON lacks.
pub(super) fn as_json(text: &str) -> String {
    let (mut json, mut rest, mut in_string) = (String::with_capacity(text.len()), text, false);
    while let Some(next) = rest.chars().next() {
        let (length, instead) = match next {
            '\\' => match (code_unit(rest), rest.get(6..).and_then(code_unit)) {
                (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (12, None),
                (Some(0xD800..0xE000), _) => (6, Some(r"\ufffd")),
                _ => (rest.chars().take(2).map(char::len_utf8).sum(), None),
            },
            _ => match ["NaN", "Infinity", "-Infinity"].iter().find(|word| !in_string && rest.starts_with(**word)) {
                Some(word) => (word.len(), Some("null")),
                None => (next.len_utf8(), None),
            },
        };
        in_string ^= next == '"';
        let (read, unread) = rest.split_at(length);
        json.push_str(instead.unwrap_or(read));
        rest = unread;
    }
    json
}

/// The value of the `\u` escape that starts the text.
fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix(r"\u")?.get(..4)?, 16).ok()
}
