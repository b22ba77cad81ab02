//! Numbers as each language writes them. One that reads two ways is refused.

use super::fault::Fault;
use super::language::Language;
use super::lexer::{Token, TokenKind};
use crate::error::Diagnostic;
use crate::value::Number;
use crate::wording;

const SIGNS_OF_UNITS: &str = "$€£¥₹₩₽¢%";
const UNITS: [&str; 26] = [
    "usd", "eur", "gbp", "mxn", "jpy", "cad", "dollar", "dollars", "dolar", "dolares", "euro", "euros", "peso",
    "pesos", "pounds", "cent", "cents", "centavos", "centimos", "percent", "k", "kb", "mb", "gb", "thousand",
    "million",
];

/// The number at this token.
pub(crate) fn number(tokens: &[Token<'_>], at: usize, language: Language, in_list: bool) -> Result<Number, Box<Fault>> {
    let token = &tokens[at];
    if token.kind == TokenKind::Quoted {
        return Err(Fault::expected(tokens, at, "a number").help("numbers go without quotes"));
    }
    if let Some(fault) = split_amount(tokens, at) {
        return Err(fault);
    }
    if !looks_numeric(token.text) {
        let help = "write it in digits";
        return Err(Fault::expected(tokens, at, "a number").help(help));
    }
    let fault = |cause| Fault::new(token.span.clone(), cause);
    // The reader of typed sentences knows units.
    let has_unit = token.text.contains(|c| SIGNS_OF_UNITS.contains(c));
    read(token.text, language, in_list).map_err(|cause| if has_unit { fault(cause).prose() } else { fault(cause) })
}

/// The number of a percentage at this token, which may end in `%`.
pub(crate) fn percentage(tokens: &[Token<'_>], at: usize, language: Language) -> Result<Number, Box<Fault>> {
    let digits = tokens[at].text.strip_suffix('%').unwrap_or(tokens[at].text);
    if tokens[at].kind == TokenKind::Quoted || !looks_numeric(digits) {
        return Err(Fault::expected(tokens, at, "a number"));
    }
    read(digits, language, false).map_err(|cause| Fault::new(tokens[at].span.clone(), cause))
}

/// The fault if this token and the next are a number and its unit, or two parts of one number.
pub(super) fn split_amount(tokens: &[Token<'_>], at: usize) -> Option<Box<Fault>> {
    let [first, second] = tokens.get(at..at + 2)? else { return None };
    let is_unit = |token: &Token<'_>| {
        let is_sign = !token.folded.is_empty() && token.text.chars().all(|c| SIGNS_OF_UNITS.contains(c));
        is_sign || UNITS.contains(&&*token.folded)
    };
    let (span, is_number) = (first.span.start..second.span.end, looks_numeric(&first.folded));
    if (is_unit(first) && looks_numeric(second.text)) || (is_number && is_unit(second) && !second.starts_line) {
        return Some(Fault::new(span, has_unit(&format!("{} {}", first.text, second.text))));
    }
    let is_split = is_number && second.folded.starts_with(|c: char| c.is_ascii_digit());
    is_split.then(|| Fault::new(span, "a number may not hold a space").help("write its digits together"))
}

/// A number as it reads one way only, in a list too.
pub(crate) fn written(number: &Number, language: Language) -> String {
    let digits = number.to_string();
    let could_be_thousands = language == Language::Spanish && number.decimal_places() == 3;
    if could_be_thousands { digits + "0" } else { digits }
}

/// Whether a word starts as a number does, or is an amount such as `US$5`.
pub(crate) fn looks_numeric(word: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let is_amount = word.contains(is_digit) && word.contains(|c| SIGNS_OF_UNITS.contains(c));
    is_amount || word.trim_start_matches(['+', '-', '−', '.']).starts_with(is_digit)
}

pub(crate) fn comma_in_list(word: &str) -> Diagnostic {
    Diagnostic::error(format!("in a list, `{}` could be one value or two", wording::shortened(word)))
        .with_help("put a space after a comma that parts two values, and write one number without a comma")
}

fn has_unit(words: &str) -> Diagnostic {
    Diagnostic::error(format!(
        "`{}` has a currency sign or unit, and the argument may count in another, such as cents",
        wording::shortened(words)
    ))
    .with_help("write the bare number, in the argument's own unit")
}

pub(crate) fn read(word: &str, language: Language, in_list: bool) -> Result<Number, Diagnostic> {
    let (sign, digits) = match word.strip_prefix(['-', '−']) {
        Some(digits) => ("-", digits),
        None => ("", word.strip_prefix('+').unwrap_or(word)),
    };
    let shown = wording::shortened(word);
    if digits.contains(['e', 'E']) && Number::parse(digits).is_some() {
        return Err(Diagnostic::error(format!("`{shown}` has an exponent")).with_help("write all its digits"));
    }
    if digits.contains(|c: char| c.is_alphabetic() || SIGNS_OF_UNITS.contains(c)) {
        return Err(has_unit(word));
    }
    if in_list && digits.contains(',') {
        return Err(comma_in_list(word));
    }
    let decimal_mark = match language {
        Language::English => '.',
        Language::Spanish => spanish_decimal_mark(digits).ok_or_else(|| {
            let (whole, decimal) = (digits.replace(['.', ','], ""), digits.replace(',', "."));
            Diagnostic::error(format!("in Spanish `{shown}` could be thousands or decimals"))
                .with_help(format!("write `{sign}{whole}`, or `{sign}{decimal}0` for the decimals"))
        })?,
    };
    let (whole, fraction) = digits.split_once(decimal_mark).unwrap_or((digits, "0"));
    let groups: Vec<_> = whole.split(if decimal_mark == '.' { ',' } else { '.' }).collect();
    let is_grouped = match groups.as_slice() {
        [first, rest @ ..] if !rest.is_empty() => {
            (1..=3).contains(&first.len()) && !first.starts_with('0') && rest.iter().all(|group| group.len() == 3)
        }
        _ => true,
    };
    let all_digits = groups.iter().chain([&fraction]).all(|part| part.bytes().all(|b| b.is_ascii_digit()));
    let number = Number::parse(&format!("{sign}0{}.{fraction}", groups.concat()))
        .filter(|_| is_grouped && all_digits && !fraction.is_empty());
    let number = number.ok_or_else(|| {
        let help = language
            .pick("English takes `,` for thousands and `.` for decimals, as in `1,234.5`", "write it as in `1234,5`");
        Diagnostic::error(format!("`{shown}` is not a number")).with_help(help)
    })?;
    if number.decimal_places() > 3 {
        return Err(format!("`{shown}` has more than three decimals").into());
    }
    if number.as_i64().is_none() && number.ten_thousandths().is_none() {
        return Err(format!("`{shown}` is too large").into());
    }
    Ok(number)
}

/// Which mark parts the decimals off. `None` for a lone mark before exactly three digits.
fn spanish_decimal_mark(digits: &str) -> Option<char> {
    let marks: Vec<_> = digits.char_indices().filter(|(_, c)| matches!(c, '.' | ',')).collect();
    match marks.as_slice() {
        [] => Some('.'),
        [(at, mark)] => (digits.len() - at != 4 || matches!(&digits[..*at], "0" | "")).then_some(*mark),
        [(_, first), .., (_, last)] if first != last => Some(*last),
        [(_, '.'), ..] => Some(','),
        _ => Some('.'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_reads_its_numbers() {
        use Language::{English, Spanish};
        for (word, language, expected) in [
            ("1,234.5", English, Some("1234.5")),
            ("1.000", English, Some("1")),
            ("−.5", English, Some("-0.5")),
            ("1,23", English, None),
            ("0,125", English, None),
            ("1.2345", English, None),
            ("5k", English, None),
            ("1.2.3", English, None),
            ("0,125", Spanish, Some("0.125")),
            ("499.99", Spanish, Some("499.99")),
            ("1,2340", Spanish, Some("1.234")),
            ("1.000,5", Spanish, Some("1000.5")),
            ("1,000.5", Spanish, Some("1000.5")),
            ("1.000.000", Spanish, Some("1000000")),
            ("1.000", Spanish, None),
            ("1,000", Spanish, None),
            ("1.00.0", Spanish, None),
        ] {
            assert_eq!(
                read(word, language, false).ok().map(|number| number.to_string()).as_deref(),
                expected,
                "{word}"
            );
        }
    }
}
