//! What is made of a text: by `${name…}`, `dirname` and `basename`.

use super::values::{Text, Value};
use super::word::{ANY, BELOW, DIGITS, GLOB, NAME, is_anchor, is_fresh, is_hole};

/// The value of `${name…}`, where `operation` follows the name.
pub(super) fn applied(value: &Value, operation: &str) -> Value {
    if operation == "[@]" {
        return value.map(|text| Some(text.clone()).filter(|text| matches!(text, Text::Array(_))));
    }
    let value = value.map(|text| Some(text.clone()).filter(|text| !matches!(text, Text::Array(_))));
    let is_empty = |text: &Text| text.single() == Some("");
    // A hole may be filled with nothing, and a text with only holes is then empty.
    let is_sure = |text: &&Text| !text.single().is_some_and(|text| text.contains(ANY) && text.chars().all(is_hole));
    if operation.is_empty() {
        value
    } else if operation.starts_with(":?") {
        value.beside(value.texts.iter().filter(|text| !is_empty(text)).cloned().collect())
    } else if operation.contains(['\'', '"', '\\', '$', '`', '~', '{', '[', '(', '&', '<', '>']) {
        Value::any()
    } else if let Some(other) = operation.strip_prefix(":-") {
        value.map(|text| Some(text).filter(is_sure).map(|it| if is_empty(it) { Text::new(other) } else { it.clone() }))
    } else if let Some(other) = operation.strip_prefix(":+") {
        value.map(|text| Some(text).filter(is_sure).map(|it| Text::new(if is_empty(it) { "" } else { other })))
    } else if let Some(other) = operation.strip_prefix('-') {
        let is_unset = value.texts.contains(&Text::Missing);
        if is_unset { value.or(&Value::new(other)) } else { value }
    } else {
        value.map(|text| match text {
            Text::One(text) => edited(text, operation).map(|text| Text::new(&text)),
            _ => Some(text.clone()).filter(|_| is_empty(text) && operation.starts_with(['%', '#'])),
        })
    }
}

/// Only patterns of plain text are followed, with a star at their open end at most.
fn edited(text: &str, operation: &str) -> Option<String> {
    let operator = ["%%", "%", "##", "#", "//", "/%", "/#", "/"].into_iter().find(|it| operation.starts_with(it))?;
    let pattern = &operation[operator.len()..];
    let (pattern, new) =
        if operator.starts_with('/') { pattern.split_once('/').unwrap_or((pattern, "")) } else { (pattern, "") };
    let starred = match operator {
        "%" | "%%" => pattern.strip_suffix('*'),
        "#" | "##" => pattern.strip_prefix('*'),
        _ => None,
    };
    let plain = starred.unwrap_or(pattern);
    if plain.is_empty() || plain.contains(['*', '?']) || text.len() * (1 + new.len()) > 65_536 {
        return None;
    }
    // No hole in `part` can hide a match.
    let shows_all = |part: &str| !part.contains(|c| is_hole(c) && !(plain == "/" && is_in_one_name(c)));
    let unchanged = || shows_all(text).then(|| text.to_owned());
    // An anchor is written with a slash before it, which is part of the folder that it stands for.
    let is_anchored = text.chars().nth(1).is_some_and(is_anchor);
    match (operator, starred) {
        ("%" | "##", Some(_)) => match text.rsplit_once(plain) {
            Some((before, after)) if shows_all(after) => Some(if operator == "%" { before } else { after }.to_owned()),
            Some(_) => None,
            None => unchanged(),
        },
        (_, Some(_)) => match text.split_once(plain).filter(|_| !is_anchored) {
            Some((before, after)) if shows_all(before) => Some(if operator == "#" { after } else { before }.to_owned()),
            Some(_) => None,
            None => unchanged(),
        },
        ("%" | "%%" | "/%", None) => text.strip_suffix(plain).map(|rest| format!("{rest}{new}")).or_else(unchanged),
        _ if is_anchored => None,
        ("#" | "##" | "/#", None) => text.strip_prefix(plain).map(|rest| format!("{new}{rest}")).or_else(unchanged),
        ("/", None) => unchanged().map(|text| text.replacen(plain, new, 1)),
        _ => unchanged().map(|text| text.replace(plain, new)),
    }
}

fn is_in_one_name(hole: char) -> bool {
    hole == GLOB || hole == DIGITS || is_fresh(hole)
}

/// A path's folder and its last name.
fn parted(path: &str) -> (&str, &str) {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some((folder, name)) => (Some(folder.trim_end_matches('/')).filter(|it| !it.is_empty()).unwrap_or("/"), name),
        None if path.starts_with('/') => ("/", "/"),
        None => (".", path.trim_end_matches('/')),
    }
}

pub(super) fn dirname(path: &str) -> Option<String> {
    let (folder, name) = parted(path);
    if name.chars().count() == 1 && name.starts_with(is_anchor) {
        return Some(format!("{path}/.."));
    }
    let is_sure = name.chars().all(|c| !is_hole(c) || is_in_one_name(c)) && !path.contains([ANY, BELOW]);
    (is_sure && name != "..").then(|| folder.to_owned())
}

pub(super) fn basename(path: &str, suffix: Option<&str>) -> Option<String> {
    let name = parted(path).1;
    if name.contains(ANY) || name == ".." {
        return None;
    }
    // A hole that may hold a slash hides what stands before it.
    let name = match name.char_indices().rfind(|(_, c)| is_hole(*c) && !is_in_one_name(*c)) {
        Some((at, c)) => format!("{}{}", if c == BELOW { BELOW } else { NAME }, &name[at + c.len_utf8()..]),
        None => name.to_owned(),
    };
    match suffix.map(|suffix| name.strip_suffix(suffix).filter(|stem| !stem.is_empty())) {
        Some(Some(stem)) => Some(stem.to_owned()),
        Some(None) if name.contains(is_hole) && !name.ends_with(is_hole) => None,
        _ => Some(name),
    }
}
