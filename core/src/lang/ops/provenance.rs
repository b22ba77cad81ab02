//! `came from`: whether a value stood in the user's prompts or in a tool's results.

use super::are_sublists;
use crate::content::Finding;
use crate::error::Diagnostic;
use crate::lang::ir::{
    Held, Op, OperandType, Operands, Operator, Outcome, Predicate, Situation, Source, SubjectType, Term,
};
use crate::truth::Truth;
use crate::value::Value;

pub(super) const ALL: &[Op] = &[Op(&CameFrom)];

struct CameFrom;

impl Operator for CameFrom {
    fn name(&self) -> &'static str {
        "came from"
    }

    fn subject(&self) -> SubjectType {
        SubjectType::TextOrNumber
    }

    fn operands(&self) -> &'static [OperandType] {
        &[OperandType::Sources]
    }

    fn holds(&self, value: &Value, operands: &Operands<'_>, call: &Situation<'_>) -> Finding {
        let came_from = |source: &Source| match (value, source.calls().map_or(Some(None), |calls| call.key(calls))) {
            (Value::Text(text), _) if text.trim().is_empty() => Truth::False,
            (Value::Text(_) | Value::Number(_), Some(key)) => call.history.came_from(source, key.as_deref(), value),
            _ => Truth::Unknown,
        };
        Truth::any(operands.predicate.sources().map(came_from)).into()
    }

    fn without_value(&self, held: &Held<'_>, _: &Predicate) -> Outcome {
        held.as_empty()
    }

    fn check(&self, subject: &Term, _: &Predicate) -> Result<(), Diagnostic> {
        if subject.is_measure() { Err("a length, count or total is compared with numbers".into()) } else { Ok(()) }
    }

    fn is_implied(&self, narrow: &[Vec<Term>], wide: &[Vec<Term>]) -> bool {
        are_sublists(narrow, wide)
    }

    /// Each source says `from` itself.
    fn words(&self, lists: &[String]) -> String {
        format!("came {}", lists.concat())
    }
}
