//! What is built on proved rules and on the gate: the solver, the exports, the report, explanations, suggestions and translation.

pub(crate) mod suggest;
pub(crate) mod translate;

pub(crate) mod simulation;

pub(crate) mod explain;

pub(crate) mod record;
#[cfg(feature = "solver")]
pub(crate) mod solver;

pub(crate) mod export;

pub(crate) mod stages;

pub(crate) mod report;
