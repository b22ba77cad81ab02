//! The words of each operator, as an affirmative phrase. Its negative is derived.
//!
//! A phrase that starts with `is`, `es` or `está` takes every form of that verb. An English phrase that starts with
//! another verb gives the form that follows `does not` as its second choice.

use super::language::Language;
use super::productions::Patterns;

/// An operator's name, and its English and Spanish patterns. Each slot is one of its lists of operands, in order.
#[rustfmt::skip]
pub(super) const OPERATORS: &[(&str, Patterns, Patterns)] = &[
    ("is at most",
        &["is at most {Operand}", "is no more than {Operand}", "is up to {Operand}",
          "is less than or equal to {Operand}"],
        &["es como máximo {Operand}", "es a lo sumo {Operand}", "es hasta {Operand}",
          "es menor|menores o igual|iguales que|a {Operand}"]),
    ("is under",
        &["is under|below {Operand}", "is less|fewer than {Operand}"],
        &["es menor|menores que|a|de {Operand}", "es menos de {Operand}", "es inferior|inferiores a {Operand}"]),
    ("is at least",
        &["is at least {Operand}", "is no less than {Operand}", "is greater than or equal to {Operand}"],
        &["es al menos {Operand}", "es como mínimo {Operand}", "es por lo menos {Operand}",
          "es mayor|mayores o igual|iguales que|a {Operand}"]),
    ("is over",
        &["is over|above {Operand}", "is more|greater than {Operand}", "exceeds|exceed {Operand}"],
        &["es mayor|mayores que|a|de {Operand}", "es más de {Operand}", "es superior|superiores a {Operand}"]),
    ("is between", &["is between {Operand} <And> {Operand}"], &["está entre {Operand} <And> {Operand}"]),
    ("is",
        &["is {Operand,ListOr}", "is equal to {Operand,ListOr}"],
        &["es {Operand,ListOr}", "es igual|iguales a {Operand,ListOr}"]),
    ("is exactly",
        &["is exactly {Operand,ListOr}", "is exactly one of {Operand,ListOr}", "is exactly equal to {Operand,ListOr}"],
        &["es exactamente {Operand,ListOr}", "es exactamente uno|una de {Operand,ListOr}",
          "es exactamente igual|iguales a {Operand,ListOr}"]),
    ("is present", &["is present"], &["está presente|presentes"]),

    ("starts with",
        &["starts|start|begins|begin with {Operand,ListOr}"],
        &["empieza|empiece|empiezan|empiecen|comienza|comience|comienzan|comiencen por|con {Operand,ListOr}"]),
    ("ends with",
        &["ends|end with|in {Operand,ListOr}"],
        &["termina|termine|terminan|terminen|acaba|acabe|acaban|acaben en|con {Operand,ListOr}"]),
    ("contains", &["contains|contain {Operand,ListOr}"], &["contiene|contenga|contienen|contengan {Operand,ListOr}"]),
    ("is inside", &["is inside {Operand,ListOr}"], &["está dentro de {Operand,ListOr}"]),
    ("is named", &["is named {Operand,ListOr}"], &["tiene|tenga|tienen|tengan el nombre {Operand,ListOr}"]),
    ("starts with exactly",
        &["starts|start|begins|begin with exactly {Operand,ListOr}",
          "starts|start|begins|begin exactly with {Operand,ListOr}"],
        &["empieza|empiece|empiezan|empiecen|comienza|comience|comienzan|comiencen exactamente por|con {Operand,ListOr}",
          "empieza|empiece|empiezan|empiecen|comienza|comience|comienzan|comiencen por|con exactamente {Operand,ListOr}"]),
    ("ends with exactly",
        &["ends|end with|in exactly {Operand,ListOr}", "ends|end exactly with|in {Operand,ListOr}"],
        &["termina|termine|terminan|terminen|acaba|acabe|acaban|acaben exactamente en|con {Operand,ListOr}",
          "termina|termine|terminan|terminen|acaba|acabe|acaban|acaben en|con exactamente {Operand,ListOr}"]),
    ("contains exactly",
        &["contains|contain exactly {Operand,ListOr}"],
        &["contiene|contenga|contienen|contengan exactamente {Operand,ListOr}"]),
    ("is inside exactly",
        &["is inside exactly {Operand,ListOr}", "is exactly inside {Operand,ListOr}"],
        &["está exactamente dentro de {Operand,ListOr}", "está dentro de exactamente {Operand,ListOr}"]),
    ("is named exactly",
        &["is named exactly {Operand,ListOr}", "is exactly named {Operand,ListOr}"],
        &["tiene|tenga|tienen|tengan exactamente el nombre {Operand,ListOr}",
          "tiene|tenga|tienen|tengan el nombre exacto|exactamente {Operand,ListOr}"]),
    ("is a URL at",
        &["is a|an URL at {Operand,ListOr}", "is URLs at {Operand,ListOr}"],
        &["es una|un URL de {Operand,ListOr}", "es URL|URLs de {Operand,ListOr}"]),
    ("is an address at",
        &["is an ?email address at {Operand,ListOr}", "is addresses at {Operand,ListOr}"],
        &["es una dirección de {Operand,ListOr}", "es una dirección de correo de {Operand,ListOr}",
          "es direcciones de {Operand,ListOr}"]),
    ("is an IP address in",
        &["is an IP +address in {Operand,ListOr}"], &["es una +dirección IP de|en {Operand,ListOr}"]),
    ("matches pattern",
        &["matches|match ?the pattern|patterns {Operand,ListOr}"],
        &["coincide|coincida|coinciden|coincidan con el|los patrón|patrones {Operand,ListOr}"]),
    ("came from",
        &["came|come|comes from {Source,OrFrom}"], &["proviene|provenga|provienen|provengan +de {Source,OrFrom}"]),

    ("is in the past", &["is in the past"], &["está en el pasado"]),
    ("is in the future", &["is in the future"], &["está en el futuro"]),
    ("is within the last",
        &["is within|in the last|past {Length}"],
        &["está dentro de los|las|el|la últimos|últimas|último|última {Length}",
          "está en los|las|el|la últimos|últimas|último|última {Length}"]),
    ("is within the next",
        &["is within|in the next {Length}"],
        &["está dentro de los|las|el|la próximos|próximas|próximo|próxima {Length}",
          "está en los|las|el|la próximos|próximas|próximo|próxima {Length}"]),
    ("is ago by at least", &["is at least {Length} ago"], &["es de hace al menos {Length}"]),
    ("is from now by at least",
        &["is at least {Length} from now"], &["es dentro de al menos {Length}", "está a al menos {Length} de ahora"]),
    ("is before",
        &["is before {Operand}", "is earlier than {Operand}"],
        &["es anterior|anteriores a {Operand}", "es antes de {Operand}"]),
    ("is after",
        &["is after {Operand}", "is later than {Operand}"],
        &["es posterior|posteriores a {Operand}", "es después de {Operand}"]),

    ("matches signature",
        &["matches|match ?the signature|signatures {a_signature,ListOr}"],
        &["coincide|coincida|coinciden|coincidan con la|las firma|firmas {a_signature,ListOr}"]),
    ("is classified as",
        &["is classified as {a_class,ListOr}"],
        &["se clasifica|clasifique|clasifican|clasifiquen como {a_class,ListOr}",
          "es clasificado|clasificada|clasificados|clasificadas como {a_class,ListOr}"]),
    ("is read-only SQL", &["is read-only SQL", "is read only SQL"], &["es SQL de solo lectura"]),
    ("is destructive SQL", &["is destructive SQL"], &["es SQL destructivo"]),
    ("runs",
        &["runs|run {Operand,ListOr} {?Flags}"], &["ejecuta|ejecute|ejecutan|ejecuten {Operand,ListOr} {?Flags}"]),
    ("runs at least",
        &["runs|run at least {Operand,ListOr} {?Flags}"],
        &["ejecuta|ejecute|ejecutan|ejecuten al menos {Operand,ListOr} {?Flags}"]),
    ("runs only",
        &["runs|run only {Operand,ListOr}", "only runs|run {Operand,ListOr}"],
        &["solo|solamente ejecuta|ejecute|ejecutan|ejecuten {Operand,ListOr}",
          "ejecuta|ejecute|ejecutan|ejecuten solo|solamente {Operand,ListOr}"]),
    ("runs a script that matches signature",
        &["runs|run a script that matches ?the signature {a_signature,ListOr}"],
        &["ejecuta|ejecute|ejecutan|ejecuten un script que coincide|coincida con la firma {a_signature,ListOr}"]),
    ("runs destructive SQL", &["runs|run destructive SQL"], &["ejecuta|ejecute|ejecutan|ejecuten SQL destructivo"]),
    ("pipes",
        &["pipes|pipe {Operand,ListOr} into|to {Operand,ListOr}"],
        &["canaliza|canalice|canalizan|canalicen {Operand,ListOr} hacia|a {Operand,ListOr}"]),
    ("writes inside",
        &["writes|write inside {Operand,ListOr}"], &["escribe|escriba|escriben|escriban dentro de {Operand,ListOr}"]),
    ("deletes outside",
        &["deletes|delete outside {Operand,ListOr}"], &["borra|borre|borran|borren fuera de {Operand,ListOr}"]),
];

/// The affirmative and the negative pattern of one phrase of the table.
pub(super) fn expand(phrase: &str, language: Language) -> [String; 2] {
    let (verb, rest) = phrase.split_once(' ').unwrap_or((phrase, ""));
    match (language, verb) {
        (Language::English, "is") | (Language::Spanish, "es") => {
            [format!("<Is> {rest}"), format!("NOT <IsNot> {rest}")]
        }
        (Language::Spanish, "está") => [format!("<Is:2> {rest}"), format!("NOT <IsNot:2> {rest}")],
        (Language::Spanish, _) => [phrase.to_owned(), format!("NOT <DoesNot> {phrase}")],
        (Language::English, _) => {
            let mut forms: Vec<_> = verb.split('|').collect();
            forms.rotate_left(1);
            [phrase.to_owned(), format!("NOT <DoesNot> {} {rest}", forms.join("|"))]
        }
    }
}
