//! The phrases of sentences as people type them, in the same notation and by the same parser as the fixed grammar.
//!
//! This finds the parts of a sentence. It is for [`crate::lang::typed`] to put them together and find the other words
//! in the catalog.

mod frames;
pub(crate) mod leaves;
mod measures;
mod part;
mod words;

use std::sync::LazyLock;

pub(crate) use part::{Comparison, Part, Unit};
pub(crate) use words::words;

use super::chart::Chart;
use super::grammar::Grammar;
use super::language::Language;
use super::lexer::{Token, TokenKind};
use super::tree::Node;
use crate::wording::lists;

/// Words after which a line cannot end, or with which one cannot start, so that the sentence goes on.
const JOINING: &str = "and or but nor unless except than to of with without from in into by for per the a an that which \
    y o pero ni salvo excepto que de del con sin para por el la los las un una";

/// Words that start a rule, though they have no capital.
const OPENING: &str = "never don't do no ask allow let block deny always nunca jamas pregunta pide permite bloquea";

/// Words that end in a full stop without ending their sentence.
const ABBREVIATIONS: [&str; 7] = ["a.m", "p.m", "a", "p", "m", "max", "min"];

fn grammar(language: Language) -> &'static Grammar {
    fn new(language: Language) -> Grammar {
        use {frames::*, measures::*};
        Grammar::of_phrases(language, &[APPROVALS, FORCES, CLOCK, AMOUNTS, COMPARISONS, AGENTS, LINKS].concat())
    }
    static GRAMMARS: [LazyLock<Grammar>; 2] =
        [LazyLock::new(|| new(Language::English)), LazyLock::new(|| new(Language::Spanish))];
    &GRAMMARS[language as usize]
}

/// Whether a folded word is in some phrase of the language.
pub(crate) fn is_grammar(word: &str, language: Language) -> bool {
    grammar(language).has_word(word)
}

/// The phrases among a sentence's [`words`].
pub(crate) struct Phrases<'a> {
    chart: Chart<'a>,
    words: &'a [Token<'a>],
}

impl<'a> Phrases<'a> {
    pub(crate) fn new(words: &'a [Token<'a>], language: Language) -> Self {
        Self { chart: Chart::with(grammar(language), words, 0), words }
    }

    /// The longest phrase that starts at one word and ends no later than before another.
    pub(crate) fn longest(&mut self, at: usize, limit: usize) -> Option<Node> {
        let matches = self.chart.named("Part", at);
        let (_, entry) = matches.iter().rfind(|(end, _)| (at + 1..=limit).contains(end))?;
        Some(self.chart.forest.first_tree(*entry, self.words))
    }
}

/// The token after the typed sentence that starts at `start`.
///
/// A line that could be either the rest of a sentence or a new one is an error under the wrong choice, since half a
/// sentence lacks a tool or a verb, and two sentences have a verb too many.
pub(super) fn end(tokens: &[Token<'_>], start: usize) -> usize {
    let ends_before = |at: &usize| {
        let (last, next) = (&tokens[at - 1], &tokens[*at]);
        if last.kind == TokenKind::FullStop {
            let is_cut_short = *at > start + 1 && ABBREVIATIONS.contains(&&*tokens[at - 2].folded);
            let starts_anew = next.text.starts_with(char::is_uppercase) && next.text.contains(char::is_lowercase);
            return next.starts_line || !is_cut_short || starts_anew;
        }
        next.starts_line && !goes_on(tokens, start, *at)
    };
    (start + 1..tokens.len()).find(ends_before).unwrap_or(tokens.len() - 1)
}

/// Whether the line that starts at `at` is the rest of the sentence that starts at `start`.
pub(super) fn goes_on(tokens: &[Token<'_>], start: usize, at: usize) -> bool {
    let (last, next) = (&tokens[at - 1], &tokens[at]);
    let joins = |token: &Token<'_>| lists(JOINING, &token.folded);
    let is_small = !next.text.starts_with(char::is_uppercase);
    let is_wrapped = is_small
        && tokens[start].text.starts_with(char::is_uppercase)
        && !next.text.contains('_')
        && next.kind == TokenKind::Word
        && !lists(OPENING, &next.folded);
    !(next.starts_item || next.starts_sentence)
        && (last.kind == TokenKind::Comma || joins(last) || is_wrapped || (is_small && joins(next)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_symbol_that_is_named_has_patterns() {
        let [english, spanish] = Language::ALL.map(grammar);
        assert_eq!([english.undefined(spanish), spanish.undefined(english)].concat(), Vec::<&str>::new());
    }
}
