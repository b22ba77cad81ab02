//! `Trial:` before a sentence. It is taken off before parsing, so that the rest reads just as it would alone.

use super::language::Language;
use super::lexer::{Token, TokenKind};

/// The folded words that may stand before the colon.
const MARKS: [&[&str]; 4] = [&["trial"], &["prueba"], &["en", "prueba"], &["a", "prueba"]];

/// How many tokens the mark has with which these start. It is zero if there is none.
pub(crate) fn mark_length(tokens: &[Token<'_>]) -> usize {
    let is_there = |words: &&[&str]| {
        tokens.get(words.len()).is_some_and(|after| after.kind == TokenKind::Colon)
            && words.iter().zip(tokens).all(|(word, token)| token.folded == *word)
    };
    MARKS.into_iter().find(is_there).map_or(0, |words| words.len() + 1)
}

/// A sentence with the mark before it.
pub(crate) fn on_trial(sentence: &str, language: Language) -> String {
    format!("{} {sentence}", language.pick("Trial:", "Prueba:"))
}
