//! Whether a value stands in a text as a whole, and not as a part of a longer name or number.

use memchr::memmem::Finder;
use unicode_normalization::char::is_combining_mark;

use crate::text::{hosts, links};
use crate::truth::Truth;
use crate::value::{Number, Value};

/// Parts one text from the next.
pub(super) const BREAK: char = '\0';

/// Bytes to compare for each byte of the text. Only a text that repeats itself at length takes more.
const EFFORT: usize = 64;

pub(super) fn stands_in(text: &str, value: &Value) -> Truth {
    match value {
        Value::Text(wanted) if !wanted.contains(BREAK) => {
            // Where the text has a scheme of its own, another one makes another URL.
            let is_bare = |start: usize| !text[..start].ends_with(['/', ':']);
            let bare = without_scheme(wanted).map_or(Truth::False, |link| text_stands_in(text, link, is_bare));
            bare.max(text_stands_in(text, wanted, |_| true))
        }
        Value::Number(wanted) if wanted.to_string().contains(['e', 'E']) => {
            text_stands_in(text, &wanted.to_string(), |_| true)
        }
        Value::Number(wanted) => number_stands_in(text, wanted),
        _ => Truth::Unknown,
    }
}

/// People write `www.example.com`, and models put a scheme before it. A word or a mail address is no such link.
fn without_scheme(url: &str) -> Option<&str> {
    let link = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?;
    (hosts::of_url(url)?.contains('.') && links::find(link) == [link]).then_some(link)
}

fn text_stands_in(text: &str, wanted: &str, may_start: impl Fn(usize) -> bool) -> Truth {
    let finder = Finder::new(wanted);
    let mut from = 0;
    for _ in 0..=text.len() * EFFORT / wanted.len().max(1) {
        let Some(start) = text.as_bytes().get(from..).and_then(|rest| finder.find(rest)).map(|at| from + at) else {
            return Truth::False;
        };
        if may_start(start) && is_whole(text, start, start + wanted.len()) {
            return Truth::True;
        }
        from = start + 1;
    }
    Truth::Unknown
}

fn number_stands_in(text: &str, wanted: &Number) -> Truth {
    let bytes = text.as_bytes();
    let is_digit = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_digit);
    let (mut found, mut end) = (Truth::False, 0);
    while let Some(mut start) = (end..bytes.len()).find(|at| is_digit(*at)) {
        end = start;
        while is_digit(end) || (matches!(bytes.get(end), Some(b'.' | b',')) && is_digit(end + 1)) {
            end += 1;
        }
        // `.5` is no 5.
        start -= usize::from(text[..start].ends_with('.'));
        start -= usize::from(text[..start].ends_with('-'));
        if is_whole(text, start, end) {
            found = found.max(numeral_is(&text[start..end], wanted));
        }
        if found == Truth::True {
            break;
        }
    }
    found
}

/// A comma may group thousands, part a list or mark decimals. Where it may, the value is unknown.
fn numeral_is(numeral: &str, wanted: &Number) -> Truth {
    let is = |text: &str| Number::parse(text).as_ref() == Some(wanted);
    let Some((first, rest)) = numeral.split_once(',') else {
        return is(numeral).into();
    };
    let digits = first.trim_start_matches('-');
    let is_grouped = (1..=3).contains(&digits.len())
        && !digits.starts_with('0')
        && !digits.contains('.')
        && rest.split('.').next().is_some_and(|whole| whole.split(',').all(|group| group.len() == 3));
    let as_decimal = format!("{}.{rest}", first.replace('.', ""));
    let is_a_part = numeral.split(',').any(is);
    if is_grouped && is(&numeral.replace(',', "")) || !is_grouped && is_a_part && rest.contains(',') {
        Truth::True
    } else if is_a_part || is(&as_decimal) {
        Truth::Unknown
    } else {
        Truth::False
    }
}

fn is_whole(text: &str, start: usize, end: usize) -> bool {
    let after = &text[end..];
    let after = after.strip_prefix("'s").or_else(|| after.strip_prefix("’s")).unwrap_or(after);
    !joins(text[..start].chars().rev()) && !joins(after.chars())
}

/// Whether the characters, read outward from a value, make it part of something longer.
fn joins(mut outward: impl Iterator<Item = char>) -> bool {
    let is_letter_or_digit = |c: char| c.is_alphanumeric() || is_combining_mark(c);
    match outward.next() {
        Some('_' | '-' | '@') => true,
        Some('.' | '/' | '+' | '\'' | '’') => outward.next().is_some_and(is_letter_or_digit),
        touching => touching.is_some_and(is_letter_or_digit),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::truth::Truth::{False, True, Unknown};

    #[test]
    fn text_stands_only_as_a_whole() {
        for (text, wanted, expected) in [
            ("Write to ana@example.com.", "ana@example.com", True),
            ("<ana@example.com>, 'bo'", "bo", True),
            ("ana@example.com's inbox", "ana@example.com", True),
            ("ana@example.com’s inbox", "ana@example.com", True),
            ("xana@example.com ana@example.com", "ana@example.com", True),
            ("a a a-", "a a", True),
            ("-a a a", "a a", True),
            ("ana@example.com", "na@example.com", False),
            ("ana@example.com.mx", "ana@example.com", False),
            ("j.ana@example.com", "ana@example.com", False),
            ("bo+ana@example.com", "ana@example.com", False),
            ("o'ana@example.com", "ana@example.com", False),
            ("ana@example.com", "example.com", False),
            ("example.com/help", "example.com", False),
            ("Read www.example.com.", "http://www.example.com", True),
            ("Read example.com/help", "https://example.com/help", True),
            ("Read example.com/help", "https://example.com", False),
            ("Read example.com", "https://example.com/?q=1", False),
            ("Read www.example.com", "https://example.com", False),
            ("Read https://example.com", "http://example.com", False),
            ("Ask the admin", "http://admin", False),
            ("Open report.pdf", "http://report.pdf", False),
            ("ana@example.com", "http://ana@example.com", False),
            ("ana@example.com", "http://example.com", False),
            ("ana'smith", "ana", False),
            ("jose\u{301}", "jose", False),
            ("ñandú", "andú", False),
            ("Ana", "ana", False),
            ("a\0b", "a\0b", Unknown),
        ] {
            assert_eq!(stands_in(text, &wanted.into()), expected, "{wanted} in {text}");
        }
        assert_eq!(stands_in(&"a".repeat(200_000), &"a".repeat(100_000).into()), Unknown);
    }

    #[test]
    fn a_number_stands_by_its_value() {
        for (text, wanted, expected) in [
            ("pay $42.50.", "42.5", True),
            ("pay 1,200.00 now", "1200", True),
            ("it is -5", "-5", True),
            ("ids 7,8,9", "8", True),
            ("ids 7, 8", "8", True),
            ("pay 42.50", "42", False),
            ("pay 42.50", "50", False),
            ("pay .5", "5", False),
            ("it is -5", "5", False),
            ("2024-05-01", "5", False),
            ("2024-05-01", "-5", False),
            ("room 12b", "12", False),
            ("10.0.0.1", "10", False),
            ("pay 1,200", "200", Unknown),
            ("paga 1,200", "1.2", Unknown),
            ("paga 12,50", "50", Unknown),
            ("paga 1.012,50", "1012.5", Unknown),
        ] {
            assert_eq!(stands_in(text, &Value::from_number_text(wanted)), expected, "{wanted} in {text}");
        }
    }
}
