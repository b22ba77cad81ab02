//! How each rule was read, with a call that passes and one that does not.

mod changes;
mod earlier;
mod goal;
mod pair;
mod rewrite;
mod scene;
mod search;

use serde::Serialize;

pub use rewrite::{rewrite, rewrite_file};

use crate::decision::Verdict;
use crate::draft::Draft;
use crate::draft::readings::{Reading, Role, in_file_order};
use crate::error::{ErrorKind, Result};
use crate::principal::Principal;
use crate::prove::{Proof, Proven};
use crate::safety;
use crate::value::Value;
use pair::Pair;

/// One rule, as it was read and as a gate applies it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// Its id, its sentence and its reading.
    #[serde(flatten)]
    pub rule: Reading,
    /// A call that runs. It waits for approval first only if none was found that runs at once.
    pub passes: Option<Example>,
    /// A call that is denied or put to a person, because this rule stops it or does not grant it.
    pub stopped: Option<Example>,
    /// Why either is lacking, or that other rules stop that call too.
    pub note: Option<String>,
}

/// A call that a gate has decided.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Example {
    /// `server.tool`.
    pub tool: String,
    /// Its arguments.
    pub args: Value,
    /// Who calls.
    pub principal: Principal,
    /// What the gate said.
    pub verdict: Verdict,
    /// The ids of the rules that decided.
    pub rules: Vec<String>,
    /// The steps of the session in words, with this call last.
    pub steps: Vec<String>,
}

/// Explains each rule and guarantee of a draft, in file order. It runs no solver, and so proves no guarantee.
///
/// The search for calls is bounded, so a rule may have calls that it does not find.
pub fn explain(draft: &Draft) -> Result<Vec<Explanation>> {
    let Proven { plan, .. } = Proof::of(draft, false, |_, _| Ok(())).into_proven()?;
    safety::on_large_stack(ErrorKind::Proof, || {
        let sentences = in_file_order(&plan.rules).into_iter().filter(|(rule, _)| rule.custom().is_none());
        let explained = sentences.map(|(rule, role)| {
            let decides = role == Role::Rule && !rule.clauses().is_empty();
            let Pair { passes, stopped, is_stopped_anyway } =
                if decides { pair::find(&plan, rule) } else { Pair::default() };
            let note = match (&passes, &stopped) {
                _ if role == Role::Guarantee => {
                    Some("a guarantee decides no call; `prove` checks that the rules keep it")
                }
                _ if role == Role::Trial => {
                    Some("it is on trial, and stops no call; decisions name it where it would have")
                }
                _ if !decides => Some("it decides no call by itself"),
                _ if is_stopped_anyway => {
                    Some("no call was found that only this rule stops; this one is stopped anyway")
                }
                (None, None) => Some("no call was found that this rule decides"),
                (None, _) => Some("no call was found that passes"),
                (_, None) => Some("no call was found that is stopped for want of this rule's permission"),
                _ => None,
            };
            Explanation {
                rule: Reading::of(rule, role, &plan.rules, &plan.catalog),
                passes,
                stopped,
                note: note.map(str::to_owned),
            }
        });
        Ok(explained.collect())
    })
}
