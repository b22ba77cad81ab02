//! Words to trees and back, by one table of patterns for each language. Nothing here knows a catalog.
//!
//! `productions`, `phrases`, `words` and `mistakes` are the tables, and `pattern` has their notation. The parser keeps
//! every reading of a sentence; it is for [`super::resolve`] to choose.

mod chart;
mod failure;
mod fault;
mod forest;
mod grammar;
mod language;
mod lexer;
mod markdown;
mod mistakes;
mod numbering;
pub(crate) mod numerals;
mod pattern;
mod phrases;
pub(crate) mod printer;
mod productions;
mod sentence;
mod source;
mod starts;
mod tree;
mod trial;
pub(crate) mod typed;
mod words;

use std::ops::Range;

pub(crate) use failure::guarantee_help;
pub(crate) use fault::Fault;
pub(crate) use language::Language;
pub(crate) use lexer::{Token, TokenKind, fold, parts, spelt};
pub(crate) use printer::{written_name, written_text};
pub(crate) use sentence::{Parse, Sentence, sentences};
pub(crate) use source::{Included, SourceText};
pub(crate) use tree::{Form, Node};
pub(crate) use trial::on_trial;

/// Bytes of the rules text.
pub(crate) type Span = Range<usize>;

/// The tokens of a text whose lines end in `\n`. The last marks its end.
pub(crate) fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens = lexer::tokens(text);
    // A line that may be a comment must never go on with the sentence above it.
    for at in (0..tokens.len()).filter(|at| tokens[*at].follows_hash_number).collect::<Vec<_>>() {
        if tokens[at].is_name() && sentence::opener(&tokens, at).is_none() && trial::mark_length(&tokens[at..]) == 0 {
            let cause =
                "this is numbered like a rule, and no sentence starts so; for a comment, put a space after the `#`";
            (tokens[at].kind, tokens[at].folded) = (lexer::TokenKind::Bad(cause.to_owned()), String::new());
        }
    }
    chart::mark_sentence_starts(&mut tokens);
    tokens
}

/// The bytes of a run of tokens. An empty run gives those of the token before it.
pub(crate) fn span_of(tokens: &[Token<'_>], run: &Range<usize>) -> Span {
    let last = run.end.saturating_sub(1);
    tokens[run.start.min(last)].span.start..tokens[last].span.end
}

/// Whether a folded word is one that this phrase of one word takes.
pub(crate) fn is_phrase(phrase: &str, word: &str, language: Language) -> bool {
    let grammar = grammar::Grammar::of(language);
    grammar.symbols[grammar.id(phrase)].patterns.iter().any(|pattern| match &pattern.elements[..] {
        [pattern::Element::Word(only)] => only.choices.iter().any(|choice| choice == word),
        _ => false,
    })
}

/// The name of each operator that has words, and how many lists of operands each of its patterns has.
#[cfg(test)]
pub(crate) fn operators() -> Vec<(&'static str, usize)> {
    let all = words::OPERATORS.iter().flat_map(|(name, english, spanish)| {
        assert!(!english.is_empty() && !spanish.is_empty(), "{name}");
        english.iter().chain(*spanish).map(|pattern| (*name, pattern.matches('{').count()))
    });
    all.collect()
}
