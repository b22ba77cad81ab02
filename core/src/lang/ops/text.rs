//! Parts of a text: `starts with`, `ends with` and `contains`.

use super::are_sublists;
use crate::catalog::Level;
use crate::content::Finding;
use crate::expr::Expr;
use crate::lang::ir::{Op, OperandType, Operands, Operator, Scalar, Situation, SubjectType, Term};
use crate::value::Value;

pub(crate) const STARTS_WITH: Op = Op(&Part::Start);
pub(crate) const ENDS_WITH: Op = Op(&Part::End);
pub(crate) const CONTAINS: Op = Op(&Part::Anywhere);

pub(super) const ALL: &[Op] = &[STARTS_WITH, ENDS_WITH, CONTAINS];

enum Part {
    Start,
    End,
    Anywhere,
}

impl Operator for Part {
    fn name(&self) -> &'static str {
        match self {
            Self::Start => "starts with",
            Self::End => "ends with",
            Self::Anywhere => "contains",
        }
    }

    fn subject(&self) -> SubjectType {
        SubjectType::Text
    }

    fn operands(&self) -> &'static [OperandType] {
        &[OperandType::Texts]
    }

    fn holds(&self, value: &Value, operands: &Operands<'_>, _: &Situation<'_>) -> Finding {
        operands.any_text(value, |text, part| Some(self.is_in(text, part)))
    }

    fn could_hold(&self, choice: &str, part: &str) -> bool {
        self.is_in(choice, part)
    }

    fn is_native(&self) -> bool {
        true
    }

    fn cedar(&self, value: &Expr, _: Scalar, constants: &[&Value]) -> Option<Expr> {
        any_of(constants, |part| {
            Some(vec![match self {
                Self::Start => value.clone().like(&[part, ""]),
                Self::End => value.clone().like(&["", part]),
                Self::Anywhere => value.clone().like(&["", part, ""]),
            }])
        })
    }

    fn samples(&self, part: &Value, _: Option<&Level>) -> Vec<Value> {
        around(part.as_text().unwrap_or_default())
    }

    fn is_implied(&self, narrow: &[Vec<Term>], wide: &[Vec<Term>]) -> bool {
        are_sublists(narrow, wide)
    }
}

impl Part {
    fn is_in(&self, text: &str, part: &str) -> bool {
        match self {
            Self::Start => text.starts_with(part),
            Self::End => text.ends_with(part),
            Self::Anywhere => text.contains(part),
        }
    }
}

/// One `||` over the comparisons that each constant text gives.
pub(super) fn any_of(constants: &[&Value], comparisons: impl Fn(&str) -> Option<Vec<Expr>>) -> Option<Expr> {
    let each = constants.iter().map(|constant| comparisons(constant.as_text()?));
    Some(Expr::or(each.collect::<Option<Vec<_>>>()?.concat()))
}

/// A text alone and with more at either end. A star in it is also tried as a wildcard.
pub(super) fn around(text: &str) -> Vec<Value> {
    let starred = text.contains('*').then(|| [text.replace('*', ""), text.replace('*', "ab")]);
    let padded = [text.to_owned(), format!("{text}q"), format!("q{text}"), format!("q{text}q"), "\\".to_owned()];
    padded.into_iter().chain(starred.into_iter().flatten()).map(Value::from).collect()
}
