//! Whether a WHERE can be made true without reading a column of the table that it changes.

use std::ops::ControlFlow;

use sqlparser::ast::{BinaryOperator as Op, Expr, InTarget, UnaryOperator, Value, visit_expressions};

use super::scope::{Scope, is_column};
use crate::truth::Truth;

pub(super) fn needs_no_column(filter: &Expr, scope: &Scope, pipes_may_be_or: bool) -> Truth {
    can_be(filter, true, &|test| {
        if !scope.is_read_by(test) || compares_with_itself(test) {
            Truth::True
        } else if pipes_may_be_or && holds(test, may_be_or) {
            Truth::Unknown
        } else {
            Truth::False
        }
    })
}

/// `is_free` says whether one comparison can come out either way without a column.
fn can_be(test: &Expr, wanted: bool, is_free: &dyn Fn(&Expr) -> Truth) -> Truth {
    stacker::maybe_grow(256 * 1024, 4 * 1024 * 1024, || match test {
        Expr::Nested(inner) | Expr::IsTrue(inner) | Expr::IsNotFalse(inner) => can_be(inner, wanted, is_free),
        Expr::UnaryOp { op: UnaryOperator::Not, expr: inner } | Expr::IsFalse(inner) | Expr::IsNotTrue(inner) => {
            can_be(inner, !wanted, is_free)
        }
        Expr::BinaryOp { left, op: op @ (Op::And | Op::Or), right } => {
            let sides = [can_be(left, wanted, is_free), can_be(right, wanted, is_free)];
            if (*op == Op::And) == wanted { Truth::all(sides) } else { Truth::any(sides) }
        }
        _ => value_of(test).map_or_else(|| is_free(test), |value| (value == wanted).into()),
    })
}

/// The value of the constant tests that query builders start from, such as `1 = 0`.
fn value_of(test: &Expr) -> Option<bool> {
    let number = |operand: &Expr| match operand {
        Expr::Value(value) => match &value.value {
            Value::Number(digits, _) => digits.parse::<u32>().ok(),
            Value::Boolean(flag) => Some(u32::from(*flag)),
            _ => None,
        },
        _ => None,
    };
    match test {
        Expr::BinaryOp { left, op: op @ (Op::Eq | Op::NotEq), right } => {
            Some((number(left)? == number(right)?) == (*op == Op::Eq))
        }
        _ => Some(number(test)? != 0),
    }
}

fn holds(test: &Expr, is_wanted: fn(&Expr) -> bool) -> bool {
    visit_expressions(test, |part| if is_wanted(part) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        .is_break()
}

/// In MySQL `||` is `OR`, so `id = 1 || 1` holds for every row.
fn may_be_or(part: &Expr) -> bool {
    let Expr::BinaryOp { op: Op::StringConcat, right, .. } = part else { return false };
    match &**right {
        Expr::Value(value) => match &value.value {
            Value::SingleQuotedString(text) => text.trim_start().starts_with(|c: char| c.is_ascii_digit()),
            other => !matches!(other, Value::Placeholder(_)),
        },
        other => !is_column(other),
    }
}

fn compares_with_itself(test: &Expr) -> bool {
    match test {
        Expr::BinaryOp { left, right, .. }
        | Expr::IsDistinctFrom(left, right)
        | Expr::IsNotDistinctFrom(left, right)
        | Expr::Like { expr: left, pattern: right, .. }
        | Expr::ILike { expr: left, pattern: right, .. } => Operand::of(left).is(&Operand::of(right)),
        Expr::Between { expr, low, high, .. } => [low, high].iter().all(|end| Operand::of(expr).is(&Operand::of(end))),
        Expr::In { expr, target: InTarget::List(items), .. } => {
            let operand = Operand::of(expr);
            items.iter().any(|item| operand.is(&Operand::of(item)))
        }
        _ => false,
    }
}

/// A column with its table, or any other expression, in small letters.
struct Operand(Vec<String>);

impl Operand {
    fn of(mut operand: &Expr) -> Self {
        while let Expr::Nested(inner) = operand {
            operand = inner;
        }
        Self(match operand {
            Expr::Identifier(name) => vec![name.value.to_lowercase()],
            Expr::CompoundIdentifier(names) => names.iter().map(|name| name.value.to_lowercase()).collect(),
            other => vec![other.to_string().to_lowercase()],
        })
    }

    fn is(&self, other: &Self) -> bool {
        self.0.ends_with(&other.0) || other.0.ends_with(&self.0)
    }
}
