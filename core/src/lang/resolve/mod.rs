//! Trees to meanings: looks up names, checks types, and accepts a sentence only if it has one meaning.
//!
//! [`inverse`] goes the other way, so that any meaning can be shown as a sentence.

mod ambiguity;
mod approvers;
mod arithmetic;
mod clock;
mod condition;
mod definitions;
mod earlier;
mod file;
mod inverse;
mod inverse_terms;
mod operand;
mod predicate;
#[cfg(test)]
mod round_trip;
mod sentence;
mod subject;
mod tools;
mod trial;
mod typed;
mod wording;

pub(super) use file::{File, read};
pub(crate) use inverse::{ToolNames, condition_reading, guarantee_reading, reading, reading_like};

use super::ir::{Meaning, Span, Wording};
use super::syntax::{self, Fault, Form, Language, Node, Token, numerals};
use crate::catalog::Catalog;
use crate::error::Diagnostic;
use crate::value::Number;
use definitions::Definitions;

/// Searching for "did you mean" is slow in a large catalog, and nobody reads past this many.
const MOST_HINTS: usize = 100;

type Resolved<T> = Result<T, Box<Fault>>;

/// What one sentence says.
#[derive(Clone)]
struct Statement {
    meaning: Meaning,
    /// Whether the other rules must imply its clauses, which then enforce nothing.
    is_guarantee: bool,
    wording: Wording,
}

struct Resolver<'a> {
    catalog: &'a Catalog,
    tokens: &'a [Token<'a>],
    definitions: Definitions<'a>,
    /// The language of the sentence at hand.
    language: Language,
    /// The tools that sentences have named so far, and the work of checking tests against them.
    pairs: usize,
    hints_left: usize,
    /// Inside the `where` of a list, the path of that list.
    list: Option<String>,
}

impl<'a> Resolver<'a> {
    fn new(catalog: &'a Catalog, tokens: &'a [Token<'a>], definitions: Definitions<'a>) -> Self {
        Self { catalog, tokens, definitions, language: Language::English, pairs: 0, hints_left: MOST_HINTS, list: None }
    }

    fn span(&self, node: &Node) -> Span {
        syntax::span_of(self.tokens, &node.tokens)
    }

    /// From the start of one node to the end of another.
    fn span_between(&self, first: &Node, last: &Node) -> Span {
        syntax::span_of(self.tokens, &(first.tokens.start..last.tokens.end))
    }

    fn token(&self, node: &Node) -> &'a Token<'a> {
        &self.tokens[node.tokens.start]
    }

    fn fault(&self, node: &Node, diagnostic: impl Into<Diagnostic>) -> Box<Fault> {
        Fault::new(self.span(node), diagnostic)
    }

    fn expected(&self, node: &Node, what: &str) -> Box<Fault> {
        Fault::expected(self.tokens, node.tokens.start, what)
    }

    /// Adds help that takes a search to find, while the budget for that lasts.
    fn hinted(&mut self, fault: Box<Fault>, help: impl FnOnce(&Self) -> String) -> Box<Fault> {
        if self.hints_left == 0 {
            return fault;
        }
        self.hints_left -= 1;
        fault.help(help(self))
    }

    /// The words of a phrase of the grammar, in the language of the sentence.
    fn phrase(&self, name: &str) -> String {
        syntax::printer::phrase(name, self.language)
    }

    /// The text of a word or quoted text that stands for a name.
    fn name<'n>(&self, node: &'n Node) -> Resolved<&'n str> {
        let text = node.text.as_str();
        if text.trim() != text || text.is_empty() {
            return Err(self.fault(node, "a name may not be empty, or start or end with a space"));
        }
        // Taken into the name, the mark of `staging;` or `a|b` would make it match nothing.
        if node.form == Form::Word && (text.contains([';', '|']) || text.ends_with(['.', '!', '?', '…', '。'])) {
            return Err(self
                .fault(node, format!("`{}` holds a mark that may be punctuation", crate::wording::shortened(text)))
                .help("part values with commas, and end a sentence with one full stop; or put the name in quotes"));
        }
        Ok(text)
    }

    fn names(&self, list: &Node) -> Resolved<Vec<String>> {
        list.items().map(|item| Ok(self.name(item)?.to_owned())).collect()
    }

    /// Refuses a `nor` in a list that follows no negative.
    fn check_nor(&self, list: &Node, is_negative: bool) -> Resolved<()> {
        match list.separators().find(|separator| separator.form == Form::Nor && !is_negative) {
            Some(nor) => Err(self
                .fault(nor, "this word goes only after a negative")
                .help(format!("write `{}`", self.phrase("Or")))),
            None => Ok(()),
        }
    }

    fn number(&self, node: &Node, in_list: bool) -> Resolved<Number> {
        numerals::number(self.tokens, node.tokens.start, self.language, in_list)
    }

    fn whole_number(&self, node: &Node, what: &str) -> Resolved<i64> {
        let whole = self.number(node, false)?.as_i64().filter(|whole| *whole >= 0);
        whole.ok_or_else(|| self.fault(node, format!("{what} must be whole, and not negative")))
    }
}
