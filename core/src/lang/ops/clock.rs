//! Tests of the clock's time or date against constants. A test of its day is a plain `is`.

use crate::calendar::Moment;
use crate::catalog::Level;
use crate::content::Finding;
use crate::expr::Expr;
use crate::lang::ir::{Conversion, Op, OperandType, Operands, Operator, Scalar, Situation, SubjectType};
use crate::principal::Principal;
use crate::truth::Truth;
use crate::value::Value;

pub(crate) const CLOCK_BEFORE: Op = Op(&ClockTest::Before);
pub(crate) const CLOCK_AFTER: Op = Op(&ClockTest::After);
pub(crate) const CLOCK_BETWEEN: Op = Op(&ClockTest::Between);

pub(super) const ALL: &[Op] = &[CLOCK_BEFORE, CLOCK_AFTER, CLOCK_BETWEEN];

/// A time is an instant, so `after 17:00` starts then, and `between` stops short of its end. A date is a whole day.
enum ClockTest {
    Before,
    After,
    /// With times, it passes midnight if the second is the earlier.
    Between,
}

fn is_time(constant: &Value) -> bool {
    constant.as_text().is_some_and(|text| text.contains(':'))
}

fn digits(value: &Value) -> Option<i64> {
    Conversion::Digits.of(value, &Principal::default())?.as_number()?.as_i64()
}

impl Operator for ClockTest {
    fn name(&self) -> &'static str {
        match self {
            Self::Before => "is before, on the clock,",
            Self::After => "is after, on the clock,",
            Self::Between => "is between, on the clock,",
        }
    }

    fn spelt_as(&self) -> &'static str {
        match self {
            Self::Before => "is before",
            Self::After => "is after",
            Self::Between => "is between",
        }
    }

    fn subject(&self) -> SubjectType {
        SubjectType::Clock
    }

    fn operands(&self) -> &'static [OperandType] {
        if matches!(self, Self::Between) { &[OperandType::Moment; 2] } else { &[OperandType::Moment] }
    }

    fn holds(&self, value: &Value, operands: &Operands<'_>, _: &Situation<'_>) -> Finding {
        let constants: Vec<_> = operands.predicate.operands().filter_map(|term| term.text()).collect();
        let Some(shown) = value.as_text().filter(|_| digits(value).is_some()) else { return Truth::Unknown.into() };
        Truth::from(match (self, &constants[..], is_time(value)) {
            (Self::Before, [end], _) => Some(shown < *end),
            (Self::After, [start], true) => Some(shown >= *start),
            (Self::After, [start], false) => Some(shown > *start),
            (Self::Between, [start, end], true) if start > end => Some(!(*end..*start).contains(&shown)),
            (Self::Between, [start, end], true) => Some((*start..*end).contains(&shown)),
            (Self::Between, [start, end], false) => Some((*start..=*end).contains(&shown)),
            _ => None,
        })
        .into()
    }

    fn is_native(&self) -> bool {
        true
    }

    fn cedar(&self, value: &Expr, _: Scalar, constants: &[&Value]) -> Option<Expr> {
        let is = |operator, constant: &Value| Some(value.clone().infix(operator, Expr::Long(digits(constant)?)));
        match (self, constants) {
            (Self::Before, [end]) => is("<", end),
            (Self::After, [start]) => is(if is_time(start) { ">=" } else { ">" }, start),
            (Self::Between, [start, end]) => {
                let ends = vec![is(">=", start)?, is(if is_time(end) { "<" } else { "<=" }, end)?];
                Some(if digits(start) > digits(end) { Expr::Or(ends) } else { Expr::And(ends) })
            }
            _ => None,
        }
    }

    /// The constant, and the second or the day to each side of it.
    fn samples(&self, constant: &Value, _: Option<&Level>) -> Vec<Value> {
        let text = constant.as_text().unwrap_or_default();
        if let Some(Moment::Day(day)) = Moment::parse(text) {
            return [Ok(day), day.yesterday(), day.tomorrow()]
                .into_iter()
                .flatten()
                .map(|it| it.to_string().into())
                .collect();
        }
        let seconds = text.split(':').fold(0, |seconds, part| seconds * 60 + part.parse().unwrap_or(0));
        let written = |at: i32| format!("{:02}:{:02}:{:02}", at / 3_600, at / 60 % 60, at % 60).into();
        [seconds, seconds - 1, seconds + 1].map(|at: i32| written(at.rem_euclid(86_400))).into()
    }

    fn words(&self, lists: &[String]) -> String {
        format!("{} {}", self.spelt_as(), lists.join(" and "))
    }
}
