//! Splits a file's tokens into sentences, and gives the trees of each.

use std::ops::Range;

use super::chart::{Chart, longest};
use super::failure::{self, Failure};
use super::forest::{EntryId, TooMuch};
use super::language::Language;
use super::lexer::{Token, TokenKind};
use super::tree::{Form, Node};
use super::{trial, typed};

/// One way to read a sentence.
#[derive(Debug)]
pub(crate) struct Parse {
    pub(crate) language: Language,
    pub(crate) tree: Node,
}

#[derive(Debug)]
pub(crate) struct Sentence {
    /// The token of its `[name]`.
    pub(crate) name: Option<usize>,
    /// Its tokens after that, with the full stop.
    pub(crate) tokens: Range<usize>,
    /// The first of those that is parsed. Any before it are its `Trial:`.
    pub(crate) body: usize,
    /// At least one, the most specific first.
    pub(crate) parses: Result<Vec<Parse>, Failure>,
}

/// The sentences from a token on, whether or not they parse.
pub(crate) fn sentences<'a>(tokens: &'a [Token<'a>], mut next: usize) -> impl Iterator<Item = Sentence> + 'a {
    std::iter::from_fn(move || {
        let name = (tokens[next].kind == TokenKind::Id).then_some(next);
        let sentence = (tokens[next].kind != TokenKind::End).then(|| Sentence::read(tokens, name, next))?;
        next = sentence.tokens.end;
        Some(sentence)
    })
}

impl Sentence {
    fn read(tokens: &[Token<'_>], name: Option<usize>, first: usize) -> Self {
        let mark = first + usize::from(name.is_some());
        let start = mark + trial::mark_length(&tokens[mark..]);
        let attempts = Language::ALL.map(|language| Attempt::new(language, tokens, start));
        let end = attempts.iter().filter_map(|attempt| attempt.whole).map(|(end, _)| end).max();
        let mut parses = Vec::new();
        let mut too_much = attempts.iter().find_map(|attempt| attempt.chart.too_much);
        for Attempt { chart, whole } in &attempts {
            let Some((_, entry)) = whole.filter(|(own, _)| Some(*own) == end) else { continue };
            match chart.forest.trees(entry, tokens) {
                Some(trees) => {
                    parses.extend(trees.into_iter().map(|tree| Parse { language: chart.grammar.language, tree }));
                }
                None => too_much = Some((TooMuch::Readings, start)),
            }
        }
        if let (Some(end), None) = (end, too_much) {
            return Self { name, tokens: mark..end, body: start, parses: Ok(parses) };
        }
        let failure = match too_much {
            Some((bound, at)) => failure::too_much(bound, tokens, at),
            None => failure::explain(attempts.map(|attempt| attempt.chart), tokens, start),
        };
        // A sentence of the fixed grammar may wrap anywhere, so one that got past its first line is taken for such.
        let typed_end = typed::end(tokens, mark);
        let end = if failure.at < typed_end || (failure.at == typed_end && tokens[failure.at].starts_item) {
            typed_end
        } else {
            skip(tokens, failure.at.max(first + 1))
        };
        Self { name, tokens: mark..end, body: start, parses: Err(failure) }
    }

    /// Whether it starts with `Trial:`.
    pub(crate) fn has_mark(&self) -> bool {
        self.body > self.tokens.start
    }

    /// The kind and name of each group, class, label or zone that the sentence defines, or was meant to.
    pub(crate) fn definitions<'a>(&self, tokens: &[Token<'a>]) -> Vec<(Form, &'a str)> {
        let name = |at: usize| tokens[at].text;
        if let Ok(parses) = &self.parses {
            let defined = parses.iter().filter_map(|Parse { tree, .. }| match tree.form {
                Form::Group | Form::Class | Form::Zone => Some((tree.form, name(tree.child(0).tokens.start))),
                Form::Label => Some((tree.form, name(tree.child(1).tokens.start))),
                _ => None,
            });
            return defined.collect();
        }
        let mut meant = Vec::new();
        for language in
            Language::ALL.into_iter().filter(|_| self.parses.as_ref().is_err_and(|failure| failure.has_opener))
        {
            let after = |phrase, at| longest(phrase, language, tokens, at).map(|phrase| name(phrase.end));
            meant.extend(after("Group", self.tokens.start).map(|name| (Form::Group, name)));
            meant.extend(after("Class", self.tokens.start).map(|name| (Form::Class, name)));
            meant.extend(after("TimesAreIn", self.tokens.start).map(|name| (Form::Zone, name)));
            if after("TextsOpener", self.tokens.start).is_some() {
                let labels = self.tokens.clone().filter_map(|at| after("AreLabelled", at));
                meant.extend(labels.map(|name| (Form::Label, name)));
            }
        }
        meant
    }
}

/// A sentence as one language reads it.
struct Attempt<'a> {
    chart: Chart<'a>,
    /// The longest match that ends where a sentence may, and the token after its full stop.
    whole: Option<(usize, EntryId)>,
}

impl<'a> Attempt<'a> {
    fn new(language: Language, tokens: &'a [Token<'a>], start: usize) -> Self {
        let mut chart = Chart::new(language, tokens, start);
        let whole = chart.named("Statement", start).iter().rev().find_map(|(end, entry)| {
            let next = &tokens[*end];
            // If the words after a blank line went on with the sentence and then failed, that failure is the error.
            let is_apart = next.starts_item || (next.starts_line && !typed::goes_on(tokens, start, *end));
            let ends_item = is_apart && chart.furthest <= *end;
            if next.starts_sentence || ends_item || (next.starts_line && opener(tokens, *end).is_some()) {
                return Some((*end, *entry));
            }
            chart.named("FullStop", *end).first().map(|(end, _)| (*end, *entry))
        });
        Self { chart, whole }
    }
}

/// The language of the sentence that could start at this token.
pub(super) fn opener(tokens: &[Token<'_>], at: usize) -> Option<Language> {
    Language::ALL.into_iter().find(|language| longest("Opener", *language, tokens, at).is_some())
}

/// Where the sentence after a refused one starts, looking from `from` on.
fn skip(tokens: &[Token<'_>], from: usize) -> usize {
    let starts = |at: &usize| {
        let token = &tokens[*at];
        tokens[at - 1].kind == TokenKind::FullStop
            || (token.starts_line && (token.starts_item || token.starts_sentence || opener(tokens, *at).is_some()))
    };
    (from..tokens.len()).find(starts).unwrap_or(tokens.len() - 1)
}
