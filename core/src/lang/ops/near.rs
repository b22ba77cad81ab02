//! What the tests with a form in `exactly` share: without that word, a near match makes them unknown.

use crate::catalog::{Level, Tool};
use crate::content::Finding;
use crate::error::Diagnostic;
use crate::expr::Expr;
use crate::lang::ir::{
    Derivation, Held, Indirect, NearMatch, OperandType, Operands, Operator, Outcome, Predicate, Scalar, Situation,
    SubjectType, Term,
};
use crate::text::near::folded;
use crate::truth::Truth;
use crate::value::Value;

/// A test by its name. It is its exact form in all but near matches.
pub(super) struct Near(pub(super) &'static str, pub(super) NearMatch);

impl Operator for Near {
    fn name(&self) -> &'static str {
        self.0
    }

    fn subject(&self) -> SubjectType {
        self.1.exact.subject()
    }

    fn operands(&self) -> &'static [OperandType] {
        self.1.exact.operands()
    }

    fn holds(&self, value: &Value, operands: &Operands<'_>, call: &Situation<'_>) -> Finding {
        let exactly = self.1.exact.holds(value, operands, call);
        let (Truth::False, Some(text)) = (exactly.truth, value.as_text()) else { return exactly };
        let text = match self.derivation() {
            Some(derivation) => (derivation.derive)(text, call.agent).map(|derived| folded(&derived)),
            None => Some(folded(text)),
        };
        let is_near = operands.any(0, |other| Some((self.1.holds)(text.as_ref()?, other.as_text()?, call.agent)));
        if is_near == Truth::True { Truth::Unknown.into() } else { exactly }
    }

    fn without_value(&self, held: &Held<'_>, predicate: &Predicate) -> Outcome {
        self.1.exact.without_value(held, predicate)
    }

    fn near_match(&self) -> Option<&NearMatch> {
        Some(&self.1)
    }

    fn indirect(&self, tool: &Tool) -> Option<&'static Indirect> {
        self.1.exact.indirect(tool)
    }

    fn follows_links(&self) -> bool {
        self.1.exact.follows_links()
    }

    fn check_operand(&self, list: usize, operand: Term) -> Result<Term, Diagnostic> {
        self.1.exact.check_operand(list, operand)
    }

    fn could_hold(&self, choice: &str, operand: &str) -> bool {
        self.1.exact.could_hold(choice, operand)
    }

    fn check(&self, subject: &Term, predicate: &Predicate) -> Result<(), Diagnostic> {
        self.1.exact.check(subject, predicate)
    }

    fn is_native(&self) -> bool {
        self.1.exact.is_native()
    }

    fn derivation(&self) -> Option<&'static Derivation> {
        self.1.exact.derivation()
    }

    fn cedar(&self, value: &Expr, scalar: Scalar, constants: &[&Value]) -> Option<Expr> {
        self.1.exact.cedar(value, scalar, constants)
    }

    fn samples(&self, operand: &Value, subject: Option<&Level>) -> Vec<Value> {
        self.1.exact.samples(operand, subject)
    }

    fn sample_operand(&self, subject: Option<&Level>) -> Value {
        self.1.exact.sample_operand(subject)
    }

    fn is_implied(&self, narrow: &[Vec<Term>], wide: &[Vec<Term>]) -> bool {
        self.1.exact.is_implied(narrow, wide)
    }

    fn doubt(&self) -> &'static str {
        self.1.exact.doubt()
    }

    fn remedy(&self) -> Option<&'static str> {
        self.1.exact.remedy()
    }
}
