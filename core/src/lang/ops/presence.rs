//! `is present`, and its negation `is missing`.

use crate::content::Finding;
use crate::error::Diagnostic;
use crate::lang::ir::{
    Attribute, Held, Op, OperandType, Operands, Operator, Outcome, Predicate, Situation, SubjectType, Term,
};
use crate::truth::Truth;
use crate::value::Value;

pub(crate) const PRESENT: Op = Op(&Present);

pub(super) const ALL: &[Op] = &[PRESENT];

struct Present;

impl Operator for Present {
    fn name(&self) -> &'static str {
        "is present"
    }

    fn subject(&self) -> SubjectType {
        SubjectType::Any
    }

    fn operands(&self) -> &'static [OperandType] {
        &[]
    }

    fn holds(&self, _: &Value, _: &Operands<'_>, _: &Situation<'_>) -> Finding {
        Truth::True.into()
    }

    fn without_value(&self, held: &Held<'_>, _: &Predicate) -> Outcome {
        if matches!(held, Held::Missing | Held::Unset) { Outcome::No } else { Outcome::Unknown }
    }

    fn check(&self, subject: &Term, _: &Predicate) -> Result<(), Diagnostic> {
        match subject {
            _ if subject.is_measure() => Err("a length, count or total is compared with numbers".into()),
            Term::Links(_) | Term::Clock(_) | Term::Agent(Attribute::Id) => Err("this is always present".into()),
            _ => Ok(()),
        }
    }

    /// Its Cedar form is the `has` guards that come before any other test of the value.
    fn is_native(&self) -> bool {
        true
    }
}
