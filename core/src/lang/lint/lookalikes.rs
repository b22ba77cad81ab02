//! Words in which a Cyrillic or Greek letter stands for the Latin one that it looks like. They match nothing.

use super::Lint;
use super::conditions::{Mistake, Site, Texts};
use crate::error::Diagnostic;
use crate::lang::ir::{Rule, Test, Who};

/// Each letter of the first text looks like the one at its place in the second.
const LOOKALIKES: [&str; 2] = ["аеорсухіјѕАВЕКМНОРСТХІЈЅοΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "aeopcyxijsABEKMHOPCTXIJSoABEZHIKMNOPTYX"];

const CAUSE: &str = "has a letter of another alphabet that only looks like a Latin one";

pub(super) fn check(test: &Test, _: &Site<'_>) -> Option<Mistake> {
    let op = test.claim.predicate()?.op;
    Mistake::in_texts(test, |text| Some((CAUSE, Texts::one(op, in_latin(text)?))))
}

impl<'a> Lint<'a> {
    /// A role or task that a sentence restricts, and that no agent will have.
    pub(super) fn lookalike_agents(&mut self, rule: &'a Rule) {
        let Some(clause) = rule.clauses().first().filter(|clause| !clause.effect.permits()) else { return };
        let names =
            if let Who::OnTask { task, .. } = &clause.who { std::slice::from_ref(task) } else { clause.who.roles() };
        if let Some((name, latin)) = names.iter().find_map(|name| Some((name, in_latin(name)?))) {
            let help = self.help(|| [("write", vec![rule.sentence.replace(name, &latin)])]);
            self.report(Diagnostic::error(format!("`{name}` {CAUSE}")).with_help(help), rule, &rule.span);
        }
    }
}

/// The text with Latin letters alone in each word that seems to have no others. `None` if that changes nothing.
fn in_latin(text: &str) -> Option<String> {
    let latin =
        |c: char| LOOKALIKES[0].chars().zip(LOOKALIKES[1].chars()).find(|(other, _)| *other == c).map(|it| it.1);
    let corrected = |word: &str| {
        let letters: String = word.chars().map(|c| latin(c).unwrap_or(c)).collect();
        let seems_latin = letters.chars().all(|c| c.is_ascii() || !c.is_alphabetic());
        if seems_latin && word.contains(|c: char| c.is_ascii_alphabetic()) { letters } else { word.to_owned() }
    };
    let words = (!text.is_ascii()).then(|| text.split_inclusive(|c: char| !c.is_alphabetic()))?;
    Some(words.map(corrected).collect()).filter(|corrected| corrected != text)
}
