//! Numbers as each tongue writes them. One that reads two ways is refused.

use super::lexer::TokenKind;
use super::parser::{Fault, Parsed, Parser};
use super::vocabulary::Tongue;
use crate::error::Diagnostic;
use crate::value::Number;
use crate::wording;

const SIGNS_OF_UNITS: &str = "$€£¥₹₩₽¢%";
const UNITS: [&str; 26] = [
    "usd", "eur", "gbp", "mxn", "jpy", "cad", "dollar", "dollars", "dolar", "dolares", "euro", "euros", "peso",
    "pesos", "pounds", "cent", "cents", "centavos", "centimos", "percent", "k", "kb", "mb", "gb", "thousand",
    "million",
];

impl Parser<'_> {
    pub(super) fn number(&mut self, in_list: bool) -> Parsed<Number> {
        let (start, token) = (self.position, self.token(0));
        if token.kind == TokenKind::Quoted {
            return Err(self.expected("a number").help("numbers go without quotes"));
        }
        let is_unit = |ahead| {
            let next = self.token(ahead);
            let is_sign = !next.folded.is_empty() && next.text.chars().all(|c| SIGNS_OF_UNITS.contains(c));
            (ahead == 0 || !next.starts_line) && (is_sign || UNITS.contains(&&*next.folded))
        };
        if (is_unit(0) && looks_numeric(self.token(1).text)) || (looks_numeric(token.text) && is_unit(1)) {
            let words = format!("{} {}", self.next().text, self.next().text);
            return Err(Fault::new(self.since(start), has_unit(&words)));
        }
        if token.kind != TokenKind::Word || !looks_numeric(token.text) {
            let help = "write it in digits; an argument is compared with a constant, never with another argument";
            return Err(self.expected("a number").help(help));
        }
        self.next();
        if self.token(0).folded.starts_with(|c: char| c.is_ascii_digit()) {
            self.next();
            return Err(
                Fault::new(self.since(start), "a number may not hold a space").help("write its digits together")
            );
        }
        read(token.text, self.tongue, in_list).map_err(|cause| Fault::new(token.span.clone(), cause))
    }

    pub(super) fn whole_number(&mut self, what: &str) -> Parsed<i64> {
        let span = self.token(0).span.clone();
        let whole = self.number(false)?.as_i64().filter(|whole| *whole >= 0);
        whole.ok_or_else(|| Fault::new(span, format!("{what} must be whole, and not negative")))
    }
}

/// Whether a word starts as a number does, or is an amount such as `US$5`.
pub(super) fn looks_numeric(word: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let is_amount = word.contains(is_digit) && word.contains(|c| SIGNS_OF_UNITS.contains(c));
    is_amount || word.trim_start_matches(['+', '-', '−', '.']).starts_with(is_digit)
}

pub(super) fn comma_in_list(word: &str) -> Diagnostic {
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

fn read(word: &str, tongue: Tongue, in_list: bool) -> Result<Number, Diagnostic> {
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
    let decimal_mark = match tongue {
        Tongue::English => '.',
        Tongue::Spanish => spanish_decimal_mark(digits).ok_or_else(|| {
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
        let help = tongue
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
    fn each_tongue_reads_its_numbers() {
        use Tongue::{English, Spanish};
        for (word, tongue, expected) in [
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
            assert_eq!(read(word, tongue, false).ok().map(|number| number.to_string()).as_deref(), expected, "{word}");
        }
    }
}
