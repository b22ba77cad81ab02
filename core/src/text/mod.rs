//! How text reads as a path, a URL or an address. Whatever a tool might read another way is `None`.

pub(crate) mod hosts;
pub(crate) mod links;
pub(crate) mod near;
pub(crate) mod paths;
pub(crate) mod spellings;

use unicode_normalization::UnicodeNormalization;

/// Text with its accents composed, as those of the rules are.
pub(crate) fn composed(text: &str) -> String {
    if text.is_ascii() { text.to_owned() } else { text.nfc().collect() }
}

/// Whether `text` is `pattern`, where `*` stands for any run of characters.
pub(crate) fn matches_pattern(text: &str, pattern: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(mut rest) = pieces.next().and_then(|first| text.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = pieces.next_back() else {
        return rest.is_empty();
    };
    for piece in pieces {
        match rest.split_once(piece) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    rest.ends_with(last)
}

/// The scheme that `text` starts with, and what follows its colon.
fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = text.split_at(text.find(|c| !is_in_scheme(c))?);
    scheme.starts_with(|c: char| c.is_ascii_alphabetic()).then_some((scheme, rest.strip_prefix(':')?))
}

fn is_in_scheme(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+-.".contains(c)
}
