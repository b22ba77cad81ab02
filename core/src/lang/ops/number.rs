//! Bounds on a number: `is at most`, `is under`, `is at least`, `is over` and `is between`.

use crate::catalog::{Kind, Level};
use crate::content::Finding;
use crate::error::Diagnostic;
use crate::expr::Expr;
use crate::lang::ir::{Op, OperandType, Operands, Operator, Predicate, Scalar, Situation, SubjectType, Term};
use crate::value::{Number, Value};

pub(crate) const BETWEEN: Op = Op(&Between);

pub(super) const ALL: &[Op] = &[Op(&Bound::AtMost), Op(&Bound::Under), Op(&Bound::AtLeast), Op(&Bound::Over), BETWEEN];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bound {
    AtMost,
    Under,
    AtLeast,
    Over,
}

struct Between;

impl Bound {
    /// The predicate that compares a value with this limit.
    pub(crate) fn predicate(self, limit: Number) -> Predicate {
        self.against(Term::Constant(limit.into()))
    }

    /// The same for any term.
    pub(crate) fn against(self, limit: Term) -> Predicate {
        let op = match self {
            Self::AtMost => Op(&Self::AtMost),
            Self::Under => Op(&Self::Under),
            Self::AtLeast => Op(&Self::AtLeast),
            Self::Over => Op(&Self::Over),
        };
        Predicate::new(op, vec![limit])
    }

    /// The bound that an operator is, if it is one.
    pub(crate) fn of(op: Op) -> Option<Self> {
        [Self::AtMost, Self::Under, Self::AtLeast, Self::Over].into_iter().find(|bound| bound.name() == op.name())
    }

    fn admits(self, value: &Value, limit: &Value) -> Option<bool> {
        let (value, limit) = (value.as_number()?, limit.as_number()?);
        Some(match self {
            Self::AtMost => value <= limit,
            Self::Under => value < limit,
            Self::AtLeast => value >= limit,
            Self::Over => value > limit,
        })
    }
}

impl Operator for Bound {
    fn name(&self) -> &'static str {
        match self {
            Self::AtMost => "is at most",
            Self::Under => "is under",
            Self::AtLeast => "is at least",
            Self::Over => "is over",
        }
    }

    fn subject(&self) -> SubjectType {
        SubjectType::Number
    }

    fn operands(&self) -> &'static [OperandType] {
        &[OperandType::Number]
    }

    fn holds(&self, value: &Value, operands: &Operands<'_>, _: &Situation<'_>) -> Finding {
        operands.any(0, |limit| self.admits(value, limit)).into()
    }

    fn holds_below_zero(&self) -> Option<bool> {
        Some(matches!(self, Self::AtMost | Self::Under))
    }

    fn is_native(&self) -> bool {
        true
    }

    fn cedar(&self, value: &Expr, scalar: Scalar, constants: &[&Value]) -> Option<Expr> {
        let (operator, method) = match self {
            Self::AtMost => ("<=", "lessThanOrEqual"),
            Self::Under => ("<", "lessThan"),
            Self::AtLeast => (">=", "greaterThanOrEqual"),
            Self::Over => (">", "greaterThan"),
        };
        let (value, limit) = (value.clone(), scalar.literal(constants.first()?)?);
        Some(if scalar == Scalar::Long { value.infix(operator, limit) } else { value.method(method, limit) })
    }

    fn samples(&self, limit: &Value, subject: Option<&Level>) -> Vec<Value> {
        limit.as_number().map(|limit| around(limit, subject)).unwrap_or_default()
    }

    fn sample_operand(&self, _: Option<&Level>) -> Value {
        5.into()
    }
}

impl Operator for Between {
    fn name(&self) -> &'static str {
        "is between"
    }

    fn subject(&self) -> SubjectType {
        SubjectType::Number
    }

    fn operands(&self) -> &'static [OperandType] {
        &[OperandType::Number, OperandType::Number]
    }

    fn holds(&self, value: &Value, operands: &Operands<'_>, _: &Situation<'_>) -> Finding {
        let is_high_enough = operands.any(0, |low| Bound::AtLeast.admits(value, low));
        is_high_enough.min(operands.any(1, |high| Bound::AtMost.admits(value, high))).into()
    }

    fn holds_below_zero(&self) -> Option<bool> {
        Some(false)
    }

    fn check(&self, _: &Term, predicate: &Predicate) -> Result<(), Diagnostic> {
        match predicate.constants().as_deref() {
            Some([low, high]) if Bound::Over.admits(low, high) == Some(true) => {
                Err(Diagnostic::error("no number lies between these").with_help("put the lower one first"))
            }
            _ => Ok(()),
        }
    }

    fn is_native(&self) -> bool {
        true
    }

    fn cedar(&self, value: &Expr, scalar: Scalar, constants: &[&Value]) -> Option<Expr> {
        let low = Bound::AtLeast.cedar(value, scalar, constants)?;
        Some(Expr::And(vec![low, Bound::AtMost.cedar(value, scalar, constants.get(1..)?)?]))
    }

    fn samples(&self, end: &Value, subject: Option<&Level>) -> Vec<Value> {
        Bound::AtMost.samples(end, subject)
    }

    fn sample_operand(&self, subject: Option<&Level>) -> Value {
        Bound::AtMost.sample_operand(subject)
    }

    fn words(&self, lists: &[String]) -> String {
        format!("is between {}", lists.join(" and "))
    }
}

/// Zero, and the nearest negative number of the subject's type.
pub(crate) fn around_zero(subject: Option<&Level>) -> impl Iterator<Item = Value> + use<> {
    around(&0.into(), subject).into_iter().take(2)
}

/// A number, and its nearest neighbours of the subject's type.
pub(super) fn around(number: &Number, subject: Option<&Level>) -> Vec<Value> {
    // The step is finer than Cedar's decimals, so that the rounding is probed too.
    let is_whole = subject.is_some_and(|level| level.kind == Kind::Integer);
    let step = Number::parse(if is_whole { "1" } else { "0.00001" }).unwrap_or_default();
    [number.clone(), number.minus(&step), number.plus(&step)].map(Value::from).into()
}
