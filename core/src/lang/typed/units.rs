//! The unit that an argument counts in, and an amount in that unit.

use super::condition::Condition;
use super::lexicon::lists;
use super::vocabulary::{Entry, Parameter};
use crate::lang::syntax::typed::Unit;
use crate::lang::syntax::{Language, parts};
use crate::value::Number;

/// The words by which a name or a description gives a unit. Of two in one text, the earlier row counts.
const UNITS: [(&str, Unit); 22] = [
    ("cent cents centavos centimos pence minor smallest", Unit::Cents),
    ("percent percentage pct porcentaje", Unit::Percent),
    ("usd dollars dolares", Unit::Money("USD")),
    ("eur euros", Unit::Money("EUR")),
    ("gbp", Unit::Money("GBP")),
    ("mxn", Unit::Money("MXN")),
    ("pen soles", Unit::Money("PEN")),
    ("pesos clp ars cop uyu", Unit::Money("peso")),
    ("ms millis milliseconds milisegundos", Unit::Milliseconds(1)),
    ("secs sec seconds segundos", Unit::Milliseconds(1_000)),
    ("mins minutes minutos", Unit::Milliseconds(60_000)),
    ("hours hrs horas", Unit::Milliseconds(3_600_000)),
    ("days dias", Unit::Milliseconds(86_400_000)),
    ("weeks semanas", Unit::Milliseconds(604_800_000)),
    ("gib", Unit::Bytes(1 << 30)),
    ("mib", Unit::Bytes(1 << 20)),
    ("gb gigabytes", Unit::Bytes(1_000_000_000)),
    ("mb megabytes", Unit::Bytes(1_000_000)),
    ("kb kilobytes", Unit::Bytes(1_000)),
    ("bytes", Unit::Bytes(1)),
    ("celsius", Unit::Degrees(Some('C'))),
    ("fahrenheit", Unit::Degrees(Some('F'))),
];

const PESOS: &str = "MXN CLP ARS COP UYU";

/// What the name of an argument says that it counts in, or else its description.
pub(super) fn of_argument(name: &str, description: &str) -> Option<Unit> {
    [name, description].into_iter().find_map(|text| {
        let words: Vec<_> = parts(text).collect();
        UNITS.iter().find(|(signs, _)| words.iter().any(|word| lists(signs, word))).map(|(_, unit)| *unit)
    })
}

/// Whether an amount in this unit could be a value of the argument, by what its schema says.
pub(super) fn suits(unit: Unit, argument: &Parameter) -> bool {
    match (unit, argument.unit) {
        (Unit::Money(_) | Unit::Cents, _) => argument.is_money(),
        (Unit::Degrees(_), None) => argument.says("temperature temp degrees"),
        (_, Some(own)) => std::mem::discriminant(&own) == std::mem::discriminant(&unit),
        (_, None) => false,
    }
}

/// An amount as a number in the argument's own unit, or why it has none.
pub(super) fn converted(number: &Number, unit: Unit, argument: &Parameter) -> Result<Number, String> {
    let ratio = |from: u64, to: u64| {
        let [from, to] = [from, to].map(|scale| Number::from(i64::try_from(scale).unwrap_or(i64::MAX)));
        let (whole, path) = (number.times(&from), &argument.path);
        let quotient = whole.floor_of_quotient(&to, 3);
        (quotient.times(&to) == whole)
            .then_some(quotient)
            .ok_or(format!("this is no exact number in the unit of `{path}`"))
    };
    let named_currency = || {
        let words: Vec<_> = parts(&argument.path).chain(parts(&argument.description)).collect();
        let is_named = |(signs, _): &&(&str, Unit)| words.iter().any(|word| lists(signs, word));
        UNITS
            .iter()
            .filter(is_named)
            .find_map(|(_, unit)| if let Unit::Money(code) = unit { Some(*code) } else { None })
    };
    let contradiction = || Err(format!("`{}` counts in another unit, by its name or description", argument.path));
    match (unit, argument.unit) {
        (Unit::Money(code), _) if named_currency().is_some_and(|own| !could_be(code, own)) => contradiction(),
        (Unit::Money(_), Some(Unit::Cents)) => ratio(100, 1),
        (Unit::Cents, Some(Unit::Money(_))) => ratio(1, 100),
        (Unit::Money(_), None | Some(Unit::Money(_))) | (Unit::Degrees(None), None | Some(Unit::Degrees(_))) => {
            Ok(number.clone())
        }
        (Unit::Milliseconds(from), Some(Unit::Milliseconds(to))) | (Unit::Bytes(from), Some(Unit::Bytes(to))) => {
            ratio(from, to)
        }
        (_, Some(own)) if own == unit => Ok(number.clone()),
        (_, Some(_)) => contradiction(),
        (_, None) => Err(format!("the catalog does not say what `{}` counts in; write the bare number", argument.path)),
    }
}

/// Whether a currency as a sentence names it can be the one that an argument names.
fn could_be(written: &str, own: &str) -> bool {
    let is_peso = |code| code == "peso" || lists(PESOS, code);
    written == own
        || written == "$" && (own == "USD" || is_peso(own))
        || is_peso(written) && is_peso(own) && [written, own].contains(&"peso")
}

/// That a call is in the currency of an amount, if the tool takes one.
pub(super) fn in_currency(unit: Unit, entry: &Entry<'_>, language: Language) -> Result<Option<Condition>, String> {
    let currencies =
        entry.those(|it| it.kind == crate::catalog::Kind::Text && !it.is_many && it.says("currency moneda"));
    let (Unit::Money(code), [currency, others @ ..]) = (unit, &currencies[..]) else { return Ok(None) };
    if !others.is_empty() {
        return Err("this tool takes several currencies, so write the bare number and a test of each".to_owned());
    }
    // In Spanish the sign is also that of pesos.
    let code = if code == "$" && language == Language::English { "USD" } else { code };
    let listed = currency.choices.iter().map(|(choice, _)| choice.clone());
    let values: Vec<_> = match currency.choices.is_empty() {
        true if code.len() == 3 => vec![code.to_owned(), code.to_lowercase()],
        _ => listed.filter(|choice| could_be(code, &choice.to_uppercase())).collect(),
    };
    if values.is_empty() || (values.len() > 1 && !currency.choices.is_empty()) {
        return Err(format!(
            "it is not clear which value of `{}` this currency is; write its code, as in `500 USD`",
            currency.path
        ));
    }
    Ok(Some(Condition::on(currency, "is", &values)))
}
