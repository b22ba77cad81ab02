//! `matches pattern`: a regular expression, matched in time that is linear in the text.

use std::sync::Arc;

use regex_syntax::hir::{Class, Hir, HirKind};

use super::are_sublists;
use crate::catalog::Level;
use crate::content::Finding;
use crate::error::Diagnostic;
use crate::lang::ir::{
    Held, Op, OperandType, Operands, Operator, Outcome, Pattern, Predicate, Situation, SubjectType, Term,
};
use crate::truth::Truth;
use crate::value::Value;

pub(crate) const MATCHES: Op = Op(&Matches);

pub(super) const ALL: &[Op] = &[MATCHES];

struct Matches;

impl Operator for Matches {
    fn name(&self) -> &'static str {
        "matches pattern"
    }

    fn subject(&self) -> SubjectType {
        SubjectType::Text
    }

    fn operands(&self) -> &'static [OperandType] {
        &[OperandType::Patterns]
    }

    fn holds(&self, value: &Value, operands: &Operands<'_>, _: &Situation<'_>) -> Finding {
        let matches = |term: &Term| match (term, value.as_text()) {
            (Term::Pattern(pattern), Some(text)) => pattern.matches(text),
            _ => Truth::Unknown,
        };
        Truth::any(operands.predicate.operands().map(matches)).into()
    }

    /// Like `contains`, it finds nothing in a text that is left out.
    fn without_value(&self, held: &Held<'_>, _: &Predicate) -> Outcome {
        held.as_empty()
    }

    fn check_operand(&self, _: usize, operand: Term) -> Result<Term, Diagnostic> {
        Ok(Term::Pattern(Arc::new(Pattern::new(operand.text().unwrap_or_default())?)))
    }

    fn could_hold(&self, choice: &str, operand: &str) -> bool {
        Pattern::new(operand).is_ok_and(|pattern| pattern.matches(choice) != Truth::False)
    }

    fn samples(&self, pattern: &Value, _: Option<&Level>) -> Vec<Value> {
        let matching = pattern.as_text().and_then(|source| regex_syntax::parse(source).ok()).map(|it| example(&it));
        let others = matching.iter().map(|text| format!("~{text}~")).chain(["~".to_owned()]).collect::<Vec<_>>();
        matching.into_iter().chain(others).map(Value::from).collect()
    }

    fn is_implied(&self, narrow: &[Vec<Term>], wide: &[Vec<Term>]) -> bool {
        are_sublists(narrow, wide)
    }

    fn doubt(&self) -> &'static str {
        "which the pattern matches only in part, or only nearly"
    }

    fn remedy(&self) -> Option<&'static str> {
        Some("a text that the pattern matches whole or not at all")
    }
}

/// A short text that the expression matches, unless its anchors rule that out.
fn example(expression: &Hir) -> String {
    match expression.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => String::new(),
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
        HirKind::Class(Class::Unicode(class)) => {
            let has = |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
            ['a', 'A', '1']
                .into_iter()
                .find(has)
                .or(class.iter().next().map(|range| range.start()))
                .into_iter()
                .collect()
        }
        HirKind::Repetition(repetition) => example(&repetition.sub).repeat(repetition.min as usize),
        HirKind::Capture(capture) => example(&capture.sub),
        HirKind::Concat(parts) => parts.iter().map(example).collect(),
        HirKind::Alternation(choices) => choices.first().map(example).unwrap_or_default(),
    }
}
