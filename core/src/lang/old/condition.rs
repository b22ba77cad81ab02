//! Conditions: tests joined by `and` or by `or`.

use std::sync::Arc;

use super::lexer::TokenKind;
use super::parser::{Fault, Parsed, Parser};
use super::vocabulary::Keyword as K;
use crate::lang::ir::*;
use crate::limits;

/// The keywords that only a test starts with.
const TEST_OPENERS: [K; 11] = [
    K::Every,
    K::Some,
    K::LengthOf,
    K::NumberOfCalls,
    K::TotalOf,
    K::SessionLabelled,
    K::SessionNotLabelled,
    K::PassesCheck,
    K::FailsCheck,
    K::CalledBefore,
    K::Lacks,
];

impl Parser<'_> {
    /// Reads a condition on calls to `tools`, inside `depth` parentheses.
    pub(super) fn condition(&mut self, tools: &Tools, depth: usize) -> Parsed<Condition> {
        let mut parts = vec![self.part(tools, depth)?];
        let mut joiner = None;
        loop {
            let start = self.position;
            let Some(next) = self.takes_one(&[(K::And, K::And), (K::Or, K::Or)]) else {
                break;
            };
            if joiner.replace(next).is_some_and(|earlier| earlier != next) {
                let forms =
                    self.tongue.pick("`(A or B) and C`, or `A or (B and C)`", "`(A o B) y C`, or `A o (B y C)`");
                return Err(Fault::new(self.since(start), "mixing `and` with `or` needs parentheses")
                    .help(format!("write {forms}")));
            }
            parts.push(self.part(tools, depth)?);
        }
        Ok(match joiner {
            Some(K::And) => Condition::And(parts),
            Some(_) => Condition::Or(parts),
            None => parts.remove(0),
        })
    }

    fn part(&mut self, tools: &Tools, depth: usize) -> Parsed<Condition> {
        let start = self.position;
        if !self.takes_mark(&TokenKind::Open) {
            let (claim, negated) = self.claim(tools)?;
            return Ok(Condition::Test(Arc::new(Test { claim, negated, span: self.since(start) })));
        }
        if depth == limits::NESTING {
            return Err(Fault::new(
                self.since(start),
                format!("nesting is over the limit of {} levels", limits::NESTING),
            ));
        }
        let inner = self.condition(tools, depth + 1)?;
        if !self.takes_mark(&TokenKind::Close) {
            return Err(self.expected("`)`"));
        }
        Ok(inner)
    }

    /// Reads one test, and whether it is negated.
    fn claim(&mut self, tools: &Tools) -> Parsed<(Claim, bool)> {
        if let Some(negated) = self.takes_one(&[(K::SessionLabelled, false), (K::SessionNotLabelled, true)]) {
            let labels = self.list(negated, |parser| parser.name("a label"))?;
            self.labels_read.extend(&labels);
            return Ok((Claim::Labelled(labels.iter().map(|label| label.text.to_owned()).collect()), negated));
        }
        if let Some(negated) = self.takes_one(&[(K::PassesCheck, false), (K::FailsCheck, true)]) {
            return Ok((Claim::Passes(self.name("the check's name")?.text.to_owned()), negated));
        }
        if let Some(negated) = self.leading_verb(K::CalledBefore) {
            let called = self.tool(negated)?;
            return Ok((self.called(called, tools)?, negated));
        }
        if self.sees_called_tool() {
            let called = self.tool(false)?;
            let negated = self.takes(K::WasNotCalled);
            if !negated {
                self.expect(K::WasCalled)?;
            }
            return Ok((self.called(called, tools)?, negated));
        }
        let is_present = self.leading_verb(K::Lacks);
        let subject = self.subject(tools)?;
        let (predicate, negated) = match is_present {
            Some(is_present) => (Predicate { op: crate::lang::ops::PRESENT, lists: Vec::new() }, !is_present),
            None => self.predicate(&subject, tools)?,
        };
        self.check_predicate(&subject, &predicate)?;
        Ok((Claim::Value { quantifier: subject.quantifier, subject: subject.subject, predicate }, negated))
    }

    /// Takes a verb that comes before its subject, and gives whether `no` came before it.
    fn leading_verb(&mut self, verb: K) -> Option<bool> {
        let negation = self.length_of(K::DoesNot, 0).unwrap_or(0);
        self.position += negation + self.length_of(verb, negation)?;
        Some(negation > 0)
    }

    fn sees_called_tool(&self) -> bool {
        self.sees(K::AnyTool) || [K::WasCalled, K::WasNotCalled].iter().any(|verb| self.length_of(*verb, 1).is_some())
    }

    fn called(&mut self, called: Tools, tools: &Tools) -> Parsed<Claim> {
        let same = self.shared_argument(tools, &called)?;
        let within_seconds = self.takes(K::InTheLast).then(|| self.duration()).transpose()?;
        Ok(Claim::Called { calls: Calls { tools: called, same }, within_seconds })
    }

    fn duration(&mut self) -> Parsed<u64> {
        let units = [(K::Second, 1), (K::Minute, 60), (K::Hour, 3_600), (K::Day, 86_400)];
        let start = self.position;
        let count = if self.sees_any(&units.map(|(unit, _)| unit)) { 1 } else { self.whole_number("a number")? };
        let unit = self.takes_one(&units).ok_or_else(|| {
            self.expected(self.tongue.pick("`seconds`, `minutes` or `hours`", "`segundos`, `minutos` or `horas`"))
        })?;
        let seconds =
            count.unsigned_abs().checked_mul(unit).filter(|seconds| (1..=u64::from(u32::MAX)).contains(seconds));
        seconds.ok_or_else(|| Fault::new(self.since(start), "this time must be between a second and a century"))
    }

    /// Reads items joined by commas and `or`, up to where the next words form a test.
    pub(super) fn list<T>(&mut self, negated: bool, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        loop {
            let before = self.position;
            let comma = self.takes_mark(&TokenKind::Comma);
            let joined = self.takes(K::Or) || (negated && self.takes(K::Nor));
            if !(comma || joined) {
                return Ok(items);
            }
            let is_over = !joined && (!self.token(0).is_name() || self.sees_any(&[K::And, K::Unless]));
            if is_over || self.sees_test() {
                self.position = before + usize::from(comma);
                return if comma { Err(self.comma_ends_list()) } else { Ok(items) };
            }
            items.push(item(self)?);
        }
    }

    /// Whether the next words form a test, and not one more value of a list.
    pub(super) fn sees_test(&mut self) -> bool {
        let opens = self.token(0).kind == TokenKind::Open || self.sees_called_tool();
        // A keyword of one word, with nothing after it, is a value such as `some`.
        let has_opener = TEST_OPENERS.iter().any(|opener| {
            let length = self.length_of(*opener, 0);
            length.is_some_and(|length| {
                self.token(length).is_name()
                    && ![K::Or, K::And, K::Unless].iter().any(|word| self.length_of(*word, length).is_some())
            })
        });
        opens
            || has_opener
            || self.ahead(|parser| {
                let is_negated_verb =
                    [K::CalledBefore, K::Lacks].into_iter().any(|verb| parser.leading_verb(verb) == Some(true));
                is_negated_verb || (parser.skim_reference() && parser.sees_predicate())
            })
    }
}
