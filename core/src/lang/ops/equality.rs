//! `is`, `is one of` and `is exactly`.

use std::collections::HashSet;

use super::near::Near;
use super::{are_sublists, number};
use crate::catalog::Level;
use crate::content::Finding;
use crate::error::Diagnostic;
use crate::expr::Expr;
use crate::lang::ir::{
    Held, NearMatch, Op, OperandType, Operands, Operator, Outcome, Predicate, Scalar, Situation, SubjectType, Term,
};
use crate::text::near::{folded, respelt};
use crate::value::Value;

pub(crate) const IS_EXACTLY: Op = Op(&Is);

pub(crate) const IS: Op = Op(&Near(
    "is",
    NearMatch {
        exact: IS_EXACTLY,
        holds: |text, other, _| text == folded(other),
        cedar: |text, constants| {
            let listed = constants.iter().map(|constant| Some(Expr::Text(folded(constant.as_text()?))));
            Some(text.clone().one_of(listed.collect::<Option<_>>()?))
        },
    },
));

pub(super) const ALL: &[Op] = &[IS, IS_EXACTLY];

struct Is;

impl Operator for Is {
    fn name(&self) -> &'static str {
        "is exactly"
    }

    fn subject(&self) -> SubjectType {
        SubjectType::Scalar
    }

    fn operands(&self) -> &'static [OperandType] {
        &[OperandType::Values]
    }

    fn holds(&self, value: &Value, operands: &Operands<'_>, call: &Situation<'_>) -> Finding {
        let equals = |other: &Value| match (value, other) {
            // Cedar compares a value with constants itself, and cannot read a digest.
            (Value::Opaque(_), _) | (_, Value::Opaque(_)) if operands.predicate.constants().is_none() => {
                call.history.equals_hidden(value, other)
            }
            (Value::Text(_), Value::Text(_))
            | (Value::Number(_), Value::Number(_))
            | (Value::Bool(_), Value::Bool(_)) => Some(value == other),
            _ => None,
        };
        operands.any(0, equals).into()
    }

    /// A flag that is left out is not `true`.
    fn without_value(&self, held: &Held<'_>, predicate: &Predicate) -> Outcome {
        let asks_for_true = predicate.operands().all(|operand| operand.constant() == Some(&Value::Bool(true)));
        if matches!(held, Held::Missing) && asks_for_true { Outcome::No } else { Outcome::Unknown }
    }

    fn could_hold(&self, choice: &str, operand: &str) -> bool {
        choice == operand
    }

    fn check(&self, _: &Term, predicate: &Predicate) -> Result<(), Diagnostic> {
        let types: HashSet<_> = predicate.operands().filter_map(Term::constant).map(std::mem::discriminant).collect();
        if types.len() > 1 { Err("the values of a list must be of one type".into()) } else { Ok(()) }
    }

    fn is_native(&self) -> bool {
        true
    }

    fn cedar(&self, value: &Expr, scalar: Scalar, constants: &[&Value]) -> Option<Expr> {
        Some(value.clone().one_of(constants.iter().map(|constant| scalar.literal(constant)).collect::<Option<_>>()?))
    }

    fn samples(&self, operand: &Value, subject: Option<&Level>) -> Vec<Value> {
        match operand {
            Value::Number(number) => number::around(number, subject),
            Value::Text(text) => vec![operand.clone(), format!("{text}~").into(), respelt(text).into()],
            _ => vec![true.into(), false.into()],
        }
    }

    fn sample_operand(&self, subject: Option<&Level>) -> Value {
        subject.map_or("text".into(), Level::example)
    }

    fn is_implied(&self, narrow: &[Vec<Term>], wide: &[Vec<Term>]) -> bool {
        are_sublists(narrow, wide)
    }
}
