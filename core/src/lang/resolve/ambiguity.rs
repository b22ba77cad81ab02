//! Chooses among the readings of the same words. Those that resolve must all mean the same.

use super::inverse::{self, ToolNames};
use super::{Resolved, Resolver, Statement};
use crate::lang::ir::{Condition, Meaning, Tools};
use crate::lang::syntax::{Fault, Form, Node, Parse};

const QUOTE_NAMES: &str = "put each name in quotes, or use other words";

impl Resolver<'_> {
    /// What a sentence says, given its trees.
    pub(super) fn one_statement(&mut self, parses: &[Parse]) -> Resolved<Statement> {
        let resolve = |resolver: &mut Self, parse: &Parse| {
            resolver.language = parse.language;
            resolver.statement(&parse.tree)
        };
        let is_same = |a: &Statement, b: &Statement| a.meaning == b.meaning && a.is_guarantee == b.is_guarantee;
        let mut statements = self.different(parses, resolve, is_same)?;
        if statements.len() == 1 {
            return Ok(statements.remove(0));
        }
        let names = ToolNames::Shortest(self.catalog);
        let printed = statements.iter().map(|statement| match &statement.meaning {
            Meaning::Clauses(clauses) if statement.is_guarantee => {
                inverse::guarantee_reading(clauses, names, self.language)
            }
            meaning => inverse::reading(meaning, names, self.language),
        });
        let mut filters = Vec::new();
        parses[0].tree.find(Form::Where, &mut filters);
        let help = if filters.is_empty() { QUOTE_NAMES } else { "put parentheses around the condition after `where`" };
        Err(self.ambiguous(&parses[0].tree, "this sentence reads more than one way", help, printed))
    }

    /// What a test says, given a node of its rival readings.
    pub(super) fn one_test(&mut self, rivals: &Node, tools: &Tools) -> Resolved<Condition> {
        let mut tests = self.different(&rivals.children, |resolver, test| resolver.test(test, tools), Condition::eq)?;
        // A word of the grammar, as in `note is missing`, keeps its meaning where an argument has that name. Within one
        // test, an article names an argument, though a preposition may also take one, as in `dentro del "path"`.
        let predicate = |test: &Condition| test.tests().first().and_then(|it| it.claim.predicate()).cloned();
        let arguments = |test: &Condition| {
            predicate(test).map_or(0, |it| it.operands().filter(|operand| operand.argument().is_some()).count())
        };
        let op = |test: &Condition| predicate(test).map(|it| it.op);
        let counts = tests.iter().map(arguments);
        let kept = if tests.iter().all(|test| op(test) == op(&tests[0])) {
            counts.max()
        } else {
            counts.min().filter(|n| *n == 0)
        };
        tests.retain(|test| kept.is_none_or(|kept| arguments(test) == kept));
        if tests.len() == 1 {
            return Ok(tests.remove(0));
        }
        let (names, language) = (ToolNames::Shortest(self.catalog), self.language);
        let printed = tests.iter().map(|test| inverse::condition_reading(test, tools, names, language));
        // The usual cause is an enum that lists a word of the grammar, as in `position is missing`.
        let values = rivals.children.iter().map(|test| test.child(1)).filter(|it| it.form == Form::Operator("is"));
        Err(match values.flat_map(|is| is.child(0).items()).find(|value| value.form == Form::Word) {
            Some(word) => {
                let example =
                    language.pick("`is not missing` for `is present`", "`no está ausente` for `está presente`");
                let help = format!("for the value, put it in quotes; for the test, use other words, such as {example}");
                self.ambiguous(word, &format!("`{}` is also a value of this argument", word.text), &help, printed)
            }
            None if rivals.children.iter().any(|test| test.form == Form::ClockTest) => {
                let help = language.pick(
                    "for the clock, write `the current …`; for the argument, leave `the` out",
                    "for the clock, add `actual`; for the argument, leave the article out",
                );
                self.ambiguous(rivals, "this could be about the clock, or about an argument", help, printed)
            }
            None => self.ambiguous(rivals, "this test reads more than one way", QUOTE_NAMES, printed),
        })
    }

    /// The different meanings of the readings that resolve. If none does, the fault of the first and most specific.
    pub(super) fn different<R, T>(
        &mut self,
        readings: &[R],
        resolve: impl Fn(&mut Self, &R) -> Resolved<T>,
        is_same: impl Fn(&T, &T) -> bool,
    ) -> Resolved<Vec<T>> {
        let (mut meanings, mut faults) = (Vec::new(), Vec::new());
        let (before, mut after) = (self.pairs, self.pairs);
        for reading in readings {
            // Only one reading becomes a rule, so each is counted from the same start.
            self.pairs = before;
            match resolve(self, reading) {
                Ok(meaning) if meanings.iter().any(|other| is_same(other, &meaning)) => {}
                Ok(meaning) => meanings.push(meaning),
                // Such a fault does not show that the reading is wrong, so no other may win in its place.
                Err(fault) if fault.is_consequence || self.is_over_pairs() => return Err(fault),
                Err(fault) => faults.push(fault),
            }
            after = after.max(self.pairs);
        }
        self.pairs = after;
        let likeliest = faults.into_iter().min_by_key(|fault| fault.is_far_fetched);
        likeliest.filter(|_| meanings.is_empty()).map_or(Ok(meanings), Err)
    }

    fn ambiguous(&self, node: &Node, message: &str, help: &str, readings: impl Iterator<Item = String>) -> Box<Fault> {
        let readings: Vec<_> = readings.collect();

        self.fault(node, message).help(format!("{help}. The readings are:\n  {}", readings.join("\n  ")))
    }
}
