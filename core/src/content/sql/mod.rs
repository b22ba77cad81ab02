//! What SQL does: whether it only reads, and whether it destroys.
//!
//! The text is cut into statements by each dialect's rules for quotes and comments. Each such reading is judged by its
//! words and by its parse, and the answer is known only where the readings agree.

mod bounded;
mod filter;
mod grammar;
mod lexer;
mod phrases;
mod scope;
mod tables;
#[cfg(test)]
mod tests;
mod tree;
mod words;

use std::collections::HashMap;

use super::{Dialect, Finding};
use crate::truth::Truth;
use crate::{limits, wording};
use lexer::{Piece, Reading};

/// Enough for the parser's own limit on nesting, unoptimised.
const STACK: usize = 16 * 1024 * 1024;
/// A chain of operators is as deep as it is long, and is dropped by recursion.
const STACK_PER_BYTE: usize = 256;

#[derive(Debug, Clone)]
pub(crate) struct Effects {
    pub(crate) read_only: Finding,
    pub(crate) destructive: Finding,
}

impl Effects {
    const READ: Self = Self { read_only: Finding { truth: Truth::True, why: None }, destructive: Finding::NO };
    const WRITE: Self = Self { read_only: Finding::NO, destructive: Finding::NO };

    fn destroying(destructive: Finding) -> Self {
        Self { read_only: Finding::NO, destructive }
    }

    fn unknown(cause: String) -> Self {
        let unknown = Finding::unknown(cause);
        Self { read_only: unknown.clone(), destructive: unknown }
    }

    /// Of doing both.
    fn and(self, other: Self) -> Self {
        let read_only = if other.read_only.truth < self.read_only.truth { other.read_only } else { self.read_only };
        Self { read_only, destructive: self.destructive.or(other.destructive) }
    }

    /// Of doing one of the two, with no telling which.
    fn either(self, other: Self) -> Self {
        let agreed = |one: Finding, other: Finding| match one.truth == other.truth {
            true => one,
            false => Finding::unknown("dialects of SQL, or their settings, read its quotes or comments differently"),
        };
        Self {
            read_only: agreed(self.read_only, other.read_only),
            destructive: agreed(self.destructive, other.destructive),
        }
    }
}

/// With no dialect, the text could go to any database.
pub(crate) fn read(text: &str, named: Option<Dialect>) -> Effects {
    let effects = if text.len() > limits::CODE_BYTES {
        Err("it is over the limit of 1 MB for SQL".to_owned())
    } else {
        stacker::grow(STACK + STACK_PER_BYTE * text.len(), || effects(&readings(text, named)?, named))
    };
    effects.unwrap_or_else(Effects::unknown)
}

fn readings(text: &str, named: Option<Dialect>) -> Result<Vec<Reading>, String> {
    let mut readings = Vec::new();
    for rules in lexer::RULES.into_iter().filter(|rules| named.is_none_or(|named| named == rules.dialect)) {
        let reading = lexer::read(text, rules, named.is_some())
            .map_err(|what| format!("dialects of SQL read {what} differently"))?;
        if !readings.contains(&reading) {
            readings.push(reading);
        }
    }
    Ok(readings)
}

fn effects(readings: &[Reading], named: Option<Dialect>) -> Result<Effects, String> {
    let (mut parsed, mut outlines) = (HashMap::new(), HashMap::<_, Effects>::new());
    for statement in readings.iter().flat_map(|reading| &reading.statements) {
        parsed.entry(statement).or_insert_with(|| {
            let found = of_statement(statement, named)?;
            if readings.len() > 1 {
                let alike = outlines.entry(words::outline(statement)).or_insert_with(|| found.clone());
                *alike = alike.clone().either(found.clone());
            }
            Ok::<_, String>(found)
        });
    }
    let runs = || readings.iter().filter(|reading| !reading.statements.is_empty());
    let fault = |reading: &Reading| {
        let cause = reading.statements.iter().find_map(|statement| parsed[statement].as_ref().err().cloned());
        cause.or(reading.is_cut.then(|| unparsed("a quote is not closed")))
    };
    if runs().all(|reading| fault(reading).is_some()) {
        return Err(readings.iter().find_map(fault).unwrap_or_else(|| "it holds no statement".to_owned()));
    }
    // A database may run what the parser cannot parse, so such a reading counts too, by its words.
    let judge = |statement: &Vec<Piece>| {
        if words::only_prepares(statement) {
            return Effects::READ;
        }
        let whole = parsed[statement].clone().unwrap_or_else(|_| match outlines.get(&words::outline(statement)) {
            _ if words::is_query(statement) => Effects::READ,
            Some(alike) => alike.clone(),
            None => Effects::unknown("dialects of SQL read its quotes or comments differently".to_owned()),
        });
        whole.and(words::effects(statement, named.is_none_or(|named| named == Dialect::SqlServer)))
    };
    let each = runs().map(|reading| reading.statements.iter().map(judge).fold(Effects::READ, Effects::and));
    each.reduce(Effects::either).ok_or_else(|| "it holds no statement".to_owned())
}

fn of_statement(statement: &[Piece], named: Option<Dialect>) -> Result<Effects, String> {
    if words::has_client_command(statement) {
        return Err(unparsed("a backslash stands outside quotes"));
    }
    match grammar::parse(statement, named) {
        Ok(tree) if !statement.first().is_some_and(|first| first.is_among("pragma")) => {
            Ok(tree::effects(&tree, statement, named))
        }
        Ok(_) => Ok(words::of_opening(statement).unwrap_or(Effects::WRITE)),
        Err(cause) => words::of_opening(statement).ok_or_else(|| unparsed(&cause)),
    }
}

fn unparsed(cause: &str) -> String {
    format!("it does not parse as SQL ({})", wording::shortened_to(cause, 120))
}
