//! What a statement's words show without a parse: the functions that it calls, and statements within it.

use super::Effects;
use super::lexer::Piece;
use super::phrases;
use super::tables::{self, Function};
use crate::content::Finding;
use crate::truth::Truth;
use crate::wording;

/// What the statement does wherever its parts stand. `runs_on` is whether a statement may follow with no `;`.
pub(super) fn effects(statement: &[Piece], runs_on: bool) -> Effects {
    let mut found = Effects::READ;
    for (phrases, why) in tables::DESTROYS {
        if phrases::holds(phrases, statement) {
            found = found.and(Effects::destroying(Finding::yes(*why)));
        }
    }
    if statement.first().is_some_and(|first| first.is_among("drop")) {
        found = found.and(Effects::destroying(Finding::yes("a statement is a DROP")));
    }
    if phrases::holds(tables::WRITING_PHRASES, statement) {
        found = found.and(Effects::WRITE);
    }
    if phrases::holds(tables::RUNNING_PHRASES, statement) {
        found = found.and(Effects::unknown("a function runs what it is given as text".to_owned()));
    }
    for at in (0..statement.len()).filter(|at| statement[*at].is_name()) {
        found = found.and(of_function(statement, at)).and(of_word(statement, at, runs_on));
    }
    found
}

fn before(statement: &[Piece], at: usize, steps: usize) -> Option<&Piece> {
    statement.get(at.checked_sub(steps)?)
}

fn of_function(statement: &[Piece], at: usize) -> Effects {
    // A quoted name may hold the schema's too.
    let name = statement[at].text.rsplit('.').next().unwrap_or_default();
    // PostgreSQL reads `(1).f` as `f(1)`, and Snowflake has `s.nextval`.
    let is_field = before(statement, at, 1).is_some_and(|last| last.is_among("."));
    let is_called = statement.get(at + 1).is_some_and(|next| next.is_among("("));
    if !(is_called || is_field && !tables::ALSO_COLUMNS.split(' ').any(|column| column == name)) {
        return Effects::READ;
    }
    let fits = |known: &str| known.strip_suffix('*').map_or(known == name, |start| name.starts_with(start));
    let row = tables::FUNCTIONS.iter().find(|(_, names)| names.split_ascii_whitespace().any(fits));
    let says = |what: &str| format!("`{}` {what}", wording::shortened(name));
    match row.map_or(Function::Reads, |(function, _)| *function) {
        Function::Reads => Effects::READ,
        Function::Writes => Effects::WRITE,
        Function::Destroys => Effects::destroying(Finding::yes(says("drops data"))),
        Function::Runs => Effects::unknown(says("runs what it is given as text")),
    }
}

fn of_word(statement: &[Piece], at: usize, runs_on: bool) -> Effects {
    let word = &statement[at];
    let follows = |steps, list| before(statement, at, steps).is_some_and(|piece| piece.is_among(list));
    let is_chained = follows(1, ">") && follows(2, ">") && follows(3, "-");
    let (writes, starts) = (word.is_among(tables::WRITES), word.is_among(tables::STATEMENT_WORDS));
    if is_chained && (writes || starts || word.is_among(tables::OTHER_STATEMENTS) || word.is_among(tables::KEEPS)) {
        return second_statement(word);
    }
    if !(writes || starts && runs_on) {
        return Effects::READ;
    }
    let is_field = follows(1, ".") && before(statement, at, 2).is_some_and(Piece::is_name);
    let is_operand = || {
        // A sign may also end a number, as in SQL Server's `1e+`.
        let is_summand = follows(1, "+ -") && (follows(2, ")") || before(statement, at, 2).is_some_and(Piece::is_name));
        let is_piped = follows(1, ">") && follows(2, "|");
        is_summand
            || follows(1, "@") && !word.is_spaced
            || follows(1, tables::BEFORE_OPERANDS) && !is_piped
            || statement.get(at + 1).is_some_and(|next| next.is_among(tables::AFTER_OPERANDS))
    };
    // SQL Server would run `SHOW` as a procedure, and then a whole `CREATE` after it.
    let creates = || at == 1 && word.text == "create" && statement.iter().any(|piece| piece.is_among("( as"));
    if is_field && word.text != "pragma_optimize" || is_in_clause(statement, at) && !creates() {
        Effects::READ
    } else if writes {
        Effects::WRITE
    } else if is_operand() {
        Effects::READ
    } else {
        Effects { destructive: Finding::NO, ..second_statement(word) }
    }
}

pub(super) fn second_statement(word: &Piece) -> Effects {
    Effects::unknown(format!("`{}` could start a statement of its own; put a name in quotes", word.text.to_uppercase()))
}

fn is_in_clause(statement: &[Piece], at: usize) -> bool {
    tables::NO_STATEMENTS.iter().any(|(phrase, place)| {
        at.checked_sub(*place).is_some_and(|start| phrases::length(phrase, &statement[start..]).is_some())
    })
}

/// What a statement does apart from its [`effects`], if its first words settle that.
///
/// The parser lacks many clauses of valid queries, and a query writes only by words that the tables have.
pub(super) fn of_opening(statement: &[Piece]) -> Option<Effects> {
    let is_statistics =
        phrases::starts(&["update statistics"], statement) && !statement.iter().any(|piece| piece.is_among("set"));
    if may_destroy(statement) {
        None
    } else if is_reading_pragma(statement) || is_query(statement) && is_finished(statement) {
        Some(Effects::READ)
    } else if phrases::starts(tables::SHOWS, statement) {
        (phrases::starts(&["show"], statement) || is_alone(statement)).then_some(Effects::READ)
    } else {
        (is_statistics || statement.first()?.is_among(tables::KEEPS)).then_some(Effects::WRITE)
    }
}

pub(super) fn only_prepares(statement: &[Piece]) -> bool {
    tables::PREPARES.iter().any(|phrase| phrases::length(phrase, statement) == Some(statement.len()))
}

/// Whether it starts as a query, and no word of it could make it another statement.
pub(super) fn is_query(statement: &[Piece]) -> bool {
    statement.first().is_some_and(|first| first.is_among(tables::QUERIES))
        && !may_destroy(statement)
        && is_alone(statement)
}

/// Whether its brackets are closed, and no clause plainly lacks its operand.
fn is_finished(statement: &[Piece]) -> bool {
    let count = |marks| statement.iter().filter(|piece| piece.is_among(marks)).count();
    let lacks_operand = |(at, piece): (usize, &Piece)| {
        piece.is_among(tables::UNFINISHED) && statement.get(at + 1).is_none_or(|next| next.is_among(", ) where"))
    };
    statement.len() > 1 && count("( [") == count(") ]") && !statement.iter().enumerate().any(lacks_operand)
}

fn is_alone(statement: &[Piece]) -> bool {
    (0..statement.len()).all(|at| {
        let is_other = statement[at].is_among(tables::OTHER_STATEMENTS) && !is_in_clause(statement, at);
        !is_other && of_word(statement, at, true).read_only.truth != Truth::Unknown
    })
}

fn may_destroy(statement: &[Piece]) -> bool {
    let is_harmless =
        |at: usize| is_in_clause(statement, at) || phrases::starts(tables::NO_DANGERS, &statement[at - 1..]);
    (1..statement.len()).any(|at| statement[at].is_among(tables::DANGERS) && !is_harmless(at))
        || has_client_command(statement)
}

pub(super) fn has_client_command(statement: &[Piece]) -> bool {
    statement.iter().any(|piece| piece.is_among("\\"))
}

fn is_reading_pragma(statement: &[Piece]) -> bool {
    let start = phrases::length("pragma NAME .", statement).or_else(|| phrases::length("pragma", statement));
    let Some((name, rest)) = start.and_then(|start| statement[start..].split_first()) else { return false };
    let is_argument = |form: &&str| phrases::length(form, rest) == Some(rest.len());
    name.is_among(tables::READING_PRAGMAS) && (rest.is_empty() || ["( VALUE )", "= VALUE"].iter().any(is_argument))
        || name.is_among(tables::BARE_PRAGMAS) && rest.is_empty()
}

/// The words that settle what a statement does. Two readings that share them differ only in their operands.
pub(super) fn outline(statement: &[Piece]) -> Vec<&str> {
    let lists = [
        tables::DANGERS,
        tables::WRITES,
        tables::STATEMENT_WORDS,
        tables::OTHER_STATEMENTS,
        "where and or xor not | \\",
    ];
    let counts = |(at, piece): &(usize, &Piece)| *at == 0 || lists.iter().any(|list| piece.is_among(list));
    statement.iter().enumerate().filter(counts).map(|(_, piece)| &*piece.text).collect()
}
