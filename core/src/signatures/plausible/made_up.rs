//! The values that tests and documentation use in place of a person's.

use super::bytes::{is_among, lower};
use super::names::words_of;
use super::records::Field;

/// Words of names that are nobody's, or an organisation's.
const NAMES: &str = "doe test testing tester example sample demo dummy fake mock foo bar baz user admin fulano fulana \
    prueba acme inc ltd llc gmbh corp corporation foundation";
const WHOLE_NAMES: &str = "johnsmith janesmith";
const DOMAINS: &str = "example test domain foo bar acme company yourcompany mycompany yourdomain mydomain a b x y";
const STREETS: &str = "test example fake sample anytown anywhere falsa";
/// The numbers that payment services and registries publish as examples, and that show no pattern.
const NUMBERS: &str = "378282246310005 371449635398431 378734493671000 30569309025904 38520000023237 6011000990139424 \
    3566002020360505 4012888888881881 078051120 219099999 de89370400440532013000 \
    gb29nwbk60161331926819 gb82west12345698765432 gb33bukb20201555555555 fr1420041010050500013m02606 \
    es9121000418450200051332 nl91abna0417164300 be68539007547034 ch9300762011623852957 at611904300234573201 \
    it60x0542811101000000123456";

/// Redaction takes all that has the form of personal data. A label should follow only from what may be real.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    Any,
    Real,
}

impl Wanted {
    /// An example's number under a heading or beside a name is still taken, since the record around it may be real.
    pub(super) fn takes(self, field: Field, value: &[u8]) -> bool {
        self == Self::Any || field == Field::Document || !is(field, value)
    }
}

pub(super) fn is(field: Field, value: &[u8]) -> bool {
    let small = lower(value);
    let signs: String = small.chars().filter(char::is_ascii_alphanumeric).collect();
    let digits: String = signs.chars().filter(char::is_ascii_digit).collect();
    let has_word = |list| words_of(value).iter().any(|word| is_among(word, list));
    let different = ('0'..='9').filter(|digit| digits.contains(*digit)).count();
    let is_counted = digits.contains("1234567") || digits.contains("7654321");
    match field {
        Field::Name => has_word(NAMES) || is_among(&signs, WHOLE_NAMES),
        Field::Email => {
            let mut labels = small.rsplit('@').next().unwrap_or_default().rsplit('.');
            labels.next().is_some_and(|last| is_among(last, "example test invalid localhost"))
                || labels.any(|label| is_among(label, DOMAINS))
        }
        Field::Birth => small.contains("0-01-01") || small.starts_with("01/01/") && small.ends_with('0'),
        Field::Document => is_counted || different <= (digits.len() / 4).min(4) || is_among(&signs, NUMBERS),
        Field::Street => small.starts_with("123 main") || small.starts_with("1234 main") || has_word(STREETS),
        Field::Phone => {
            let national = digits.strip_prefix('1').unwrap_or(&digits);
            let is_fiction = national.starts_with("555") || national.len() == 10 && national[3..].starts_with("555");
            is_fiction || is_counted || different <= 2
        }
        Field::Area => false,
    }
}
