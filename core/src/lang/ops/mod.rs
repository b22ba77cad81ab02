//! The tests of the language, one file for each family.
//!
//! A family's file has all that is particular to its tests: their types, when they hold, their Cedar form, the
//! prover's samples, the solver's lemmas and the words of a reason.

mod clock;
mod date;
mod equality;
mod host;
mod inspection;
mod ip;
mod near;
mod number;
mod path;
mod pattern;
mod presence;
mod provenance;
mod scan;
pub(crate) mod session;
mod shell;
pub(crate) mod spelling;
mod sql;
mod text;

pub(crate) use clock::{CLOCK_AFTER, CLOCK_BEFORE, CLOCK_BETWEEN};
pub(crate) use date::DATE_BETWEEN;
pub(crate) use equality::{IS, IS_EXACTLY};
pub(crate) use host::{ADDRESS_AT, URL_AT, names_own_host};
pub(crate) use number::{BETWEEN, Bound, around_zero};
pub(crate) use path::{INSIDE, NAMED, in_working_folder, placed};
pub(crate) use pattern::MATCHES;
pub(crate) use presence::PRESENT;
pub(crate) use shell::{RUNS, RUNS_AT_LEAST, RUNS_ONLY};
pub(crate) use text::{CONTAINS, ENDS_WITH, STARTS_WITH};

use super::ir::{Op, Term};

/// The operators of each family.
const FAMILIES: &[&[Op]] = &[
    number::ALL,
    equality::ALL,
    presence::ALL,
    text::ALL,
    path::ALL,
    host::ALL,
    ip::ALL,
    pattern::ALL,
    date::ALL,
    clock::ALL,
    provenance::ALL,
    scan::ALL,
    sql::ALL,
    shell::ALL,
];

pub(crate) fn all() -> impl Iterator<Item = Op> {
    FAMILIES.iter().flat_map(|family| family.iter().copied())
}

/// The operator with this name.
pub(crate) fn named(name: &str) -> Option<Op> {
    all().find(|op| op.name() == name)
}

/// The test that this one is with `exactly`, or else this one.
pub(crate) fn without_exactly(op: Op) -> Op {
    all().find(|other| other.near_match().is_some_and(|near| near.exact == op)).unwrap_or(op)
}

/// Whether it is `is`, with `exactly` or without.
pub(crate) fn is_equality(op: Op) -> bool {
    op == IS || op == IS_EXACTLY
}

/// Whether each list of `narrow` is part of its counterpart. For a test that is an `or` over its lists, that is a lemma.
fn are_sublists(narrow: &[Vec<Term>], wide: &[Vec<Term>]) -> bool {
    narrow.iter().zip(wide).all(|(narrow, wide)| narrow.iter().all(|term| wide.contains(term)))
}

/// An error about one operand, which the message starts with.
fn refused(text: &str, cause: &str) -> crate::error::Diagnostic {
    crate::error::Diagnostic::error(format!("`{}` {cause}", crate::wording::shortened(text)))
}
