//! Exact numbers.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive};

/// Every float fits well within this many digits and powers of ten, and arithmetic stays cheap.
const MOST_DIGITS: usize = 1_000;

/// A number, exactly as its text gave it. `500` and `500.0` are the same number.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Number(Repr);

/// Each number has one form, so that the derived equality holds.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Repr {
    Whole(i64),
    /// In ten-thousandths. It is no whole number. Prices are such, and need no allocation.
    Fraction(i64),
    Other(BigDecimal),
}

impl Number {
    /// Reads decimal text, with or without an exponent. `None` past 1,000 digits.
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_within(text, MOST_DIGITS)
    }

    /// Reads a stored sum, which can be longer than any of its terms.
    pub(super) fn parse_sum(text: &str) -> Option<Self> {
        Self::parse_within(text, 3 * MOST_DIGITS)
    }

    fn parse_within(text: &str, digits: usize) -> Option<Self> {
        if let Ok(whole) = text.parse() {
            return Some(Self(Repr::Whole(whole)));
        }
        if let Some((whole, decimals)) = text.split_once('.')
            && (1..=4).contains(&decimals.len())
            && decimals.bytes().all(|byte| byte.is_ascii_digit())
            && let (Ok(units), Ok(fraction)) = (whole.parse::<i32>(), decimals.parse::<i64>())
        {
            let size = i64::from(units).abs() * 10_000 + fraction * 10_i64.pow(4 - decimals.len() as u32);
            return Some(Self::from_ten_thousandths(if whole.starts_with('-') { -size } else { size }));
        }
        let is_numeric = |byte: u8| byte.is_ascii_digit() || b"+-.eE".contains(&byte);
        if text.len() > digits || !text.bytes().all(is_numeric) {
            return None;
        }
        let number = BigDecimal::from_str(text).ok()?;
        (number.fractional_digit_count().unsigned_abs() <= digits as u64).then(|| Self::exact(&number))
    }

    /// The shortest decimal that means this float. `None` for NaN and the infinities.
    pub fn from_f64(float: f64) -> Option<Self> {
        // A decimal of up to 15 digits is the shortest that means its nearest float.
        let units = (float * 10_000.0).round();
        if units.abs() < 1e15 && units / 10_000.0 == float {
            return Some(Self::from_ten_thousandths(units as i64));
        }
        Self::parse(&float.to_string())
    }

    /// The number, if it is whole and fits.
    pub fn as_i64(&self) -> Option<i64> {
        match self.0 {
            Repr::Whole(whole) => Some(whole),
            Repr::Fraction(_) | Repr::Other(_) => None,
        }
    }

    /// The nearest float.
    pub fn to_f64(&self) -> f64 {
        self.to_string().parse().unwrap_or(f64::NAN)
    }

    /// Whether it has no fraction.
    pub fn is_whole(&self) -> bool {
        self.decimal_places() == 0
    }

    pub(crate) fn is_negative(&self) -> bool {
        *self < Self::from(0)
    }

    pub(crate) fn decimal_places(&self) -> i64 {
        match &self.0 {
            Repr::Whole(_) => 0,
            Repr::Fraction(units) => {
                4 - [10, 100, 1_000].map(|power| i64::from(units % power == 0)).iter().sum::<i64>()
            }
            Repr::Other(number) => number.fractional_digit_count().max(0),
        }
    }

    pub(crate) fn plus(&self, other: &Self) -> Self {
        let whole = self.as_i64().zip(other.as_i64()).and_then(|(a, b)| a.checked_add(b));
        whole.map_or_else(|| Self::exact(&(self.big() + other.big())), Self::from)
    }

    pub(crate) fn minus(&self, other: &Self) -> Self {
        Self::exact(&(self.big() - other.big()))
    }

    pub(crate) fn times(&self, other: &Self) -> Self {
        Self::exact(&(self.big() * other.big()))
    }

    /// A hundredth of it.
    pub(crate) fn percent(&self) -> Self {
        Self::exact(&(self.big() * BigDecimal::new(1.into(), 2)))
    }

    /// The greatest number with so many decimals that is at most `self / divisor`. The divisor must not be zero.
    pub(crate) fn floor_of_quotient(&self, divisor: &Self, decimals: i64) -> Self {
        Self::exact(&(self.big() / divisor.big()).with_scale_round(decimals, RoundingMode::Floor))
    }

    /// Whether it has more digits than any number that is read.
    pub(crate) fn is_too_long(&self) -> bool {
        let Repr::Other(number) = &self.0 else { return false };
        number.digits().max(number.fractional_digit_count().unsigned_abs()) > MOST_DIGITS as u64
    }

    /// The number as Cedar's decimals count: in ten-thousandths. `None` past their range.
    ///
    /// What lies between two of them goes to the odd one. A rule's number has three decimals
    /// at most, so it is even, and every comparison with it comes out as it would exactly.
    pub(crate) fn ten_thousandths(&self) -> Option<i64> {
        match &self.0 {
            Repr::Whole(whole) => whole.checked_mul(10_000),
            Repr::Fraction(units) => Some(*units),
            Repr::Other(number) => {
                let floor = number.with_scale_round(4, RoundingMode::Floor);
                let units = floor.as_bigint_and_scale().0.to_i64()?;
                Some(if floor == *number { units } else { units | 1 })
            }
        }
    }

    /// As [`Self::ten_thousandths`], with the ends of the range standing for all beyond them.
    pub(crate) fn saturating_ten_thousandths(&self) -> i64 {
        self.ten_thousandths().unwrap_or_else(|| if self.is_negative() { -i64::MAX } else { i64::MAX })
    }

    fn from_ten_thousandths(units: i64) -> Self {
        Self(if units % 10_000 == 0 { Repr::Whole(units / 10_000) } else { Repr::Fraction(units) })
    }

    fn exact(number: &BigDecimal) -> Self {
        let number = number.normalized();
        let whole = number.is_integer().then(|| number.to_i64()).flatten();
        let has_few_decimals = (1..=4).contains(&number.fractional_digit_count());
        let units = has_few_decimals.then(|| number.with_scale(4).as_bigint_and_scale().0.to_i64()).flatten();
        Self(whole.map(Repr::Whole).or(units.map(Repr::Fraction)).unwrap_or(Repr::Other(number)))
    }

    fn big(&self) -> BigDecimal {
        match &self.0 {
            Repr::Whole(whole) => BigDecimal::from(*whole),
            Repr::Fraction(units) => BigDecimal::new((*units).into(), 4),
            Repr::Other(number) => number.clone(),
        }
    }
}

impl From<i64> for Number {
    fn from(whole: i64) -> Self {
        Self(Repr::Whole(whole))
    }
}

impl Default for Number {
    fn default() -> Self {
        Self::from(0)
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Whole(a), Repr::Whole(b)) | (Repr::Fraction(a), Repr::Fraction(b)) => a.cmp(b),
            (Repr::Whole(a), Repr::Fraction(b)) => (i128::from(*a) * 10_000).cmp(&i128::from(*b)),
            (Repr::Fraction(_), Repr::Whole(_)) => other.cmp(self).reverse(),
            _ => self.big().cmp(&other.big()),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Writes a JSON number, with an exponent only where the plain form would be very long.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Whole(whole) => whole.fmt(f),
            Repr::Fraction(_) => self.big().normalized().write_plain_string(f),
            Repr::Other(number) if number.fractional_digit_count().abs() > 40 => number.write_scientific_notation(f),
            Repr::Other(number) => number.write_plain_string(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Number {
        Number::parse(text).unwrap()
    }

    #[test]
    fn spellings_of_one_number_are_equal() {
        for text in ["500.0", "5e2", "5000E-1", "500"] {
            assert_eq!(number(text), Number::from(500));
        }
        assert_eq!(number("-0.0"), Number::from(0));
        assert_eq!(number("0.1").plus(&number("0.2")), number("0.30"));
    }

    #[test]
    fn rounding_keeps_every_comparison_with_three_decimals() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let bound = number(&format!("{}e-3", random.i64(-3..=3)));
            let value = number(&format!("{}e-{}", random.i64(-400..=400), random.u32(3..9)));
            let rounded = value.ten_thousandths().cmp(&bound.ten_thousandths());
            assert_eq!(rounded, value.cmp(&bound), "{value} against {bound}");
        }
    }

    #[test]
    fn short_decimals_read_as_long_ones_do() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let (whole, sign) = (random.u64(..) >> random.u32(..64), if random.bool() { "-" } else { "" });
            let decimals: String = (0..random.u8(1..7)).map(|_| random.choice(['0', '0', '5', '9']).unwrap()).collect();
            let text = format!("{sign}{whole}.{decimals}");
            let exact = BigDecimal::from_str(&text).unwrap().normalized();
            let (read, float) = (number(&text), text.parse::<f64>().unwrap());
            assert_eq!((read.big(), &read), (exact.clone(), &number(&format!("{text}e0"))), "{text}");
            assert_eq!(
                (read.to_string(), read.decimal_places()),
                (exact.to_plain_string(), exact.fractional_digit_count().max(0))
            );
            assert_eq!(Number::from_f64(float), Some(number(&format!("{float:e}"))), "{text}");
        }
    }

    #[test]
    fn what_is_no_number_is_none() {
        for text in ["", "1_000", "NaN", "inf", "1e99999999", "1e-99999999", "-"] {
            assert_eq!(Number::parse(text), None, "{text}");
        }
        assert_eq!(number("9223372036854775808").as_i64(), None);
        assert_eq!(number("1e15").ten_thousandths(), None);
    }
}
