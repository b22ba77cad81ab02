//! The parser's state and its smallest steps. The grammar is in the modules beside this one.

use std::collections::HashMap;

use super::lexer::{Token, TokenKind};
use super::vocabulary::{Keyword, Tongue};
use crate::catalog::Catalog;
use crate::error::Diagnostic;
use crate::lang::ir::*;
use crate::wording;

/// Why a sentence was refused.
#[derive(Debug)]
pub(super) struct Fault {
    pub(super) span: Span,
    pub(super) diagnostic: Diagnostic,
    /// Whether the words fit no form at all, so that the nearest forms are the best help.
    pub(super) is_prose: bool,
}

pub(super) type Parsed<T> = Result<T, Box<Fault>>;

impl Fault {
    pub(super) fn new(span: Span, diagnostic: impl Into<Diagnostic>) -> Box<Self> {
        Box::new(Self { span, diagnostic: diagnostic.into(), is_prose: false })
    }

    pub(super) fn help(mut self: Box<Self>, help: impl Into<String>) -> Box<Self> {
        self.diagnostic.help = Some(help.into());
        self
    }

    pub(super) fn prose(mut self: Box<Self>) -> Box<Self> {
        self.is_prose = self.diagnostic.help.is_none();
        self
    }
}

pub(super) struct Parser<'a> {
    pub(super) catalog: &'a Catalog,
    pub(super) tokens: &'a [Token<'a>],
    pub(super) position: usize,
    pub(super) tongue: Tongue,
    pub(super) groups: HashMap<String, Tools>,
    /// The group that the last sentence named, if it was not defined yet.
    pub(super) missed_group: Option<&'a str>,
    /// An `except …` of this sentence that a `when` follows.
    pub(super) wording: Wording,
    /// Each label that a test read.
    pub(super) labels_read: Vec<&'a Token<'a>>,
    pub(super) signatures_read: Vec<&'a Token<'a>>,
    pub(super) classes_read: Vec<&'a Token<'a>>,
    /// The tools that sentences have named so far, and the work of checking tests against them.
    pub(super) pairs: usize,
    /// Searching for "did you mean" is slow in a large catalog, and nobody reads past this many.
    pub(super) hints_left: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn new(catalog: &'a Catalog, tokens: &'a [Token<'a>], hints_left: usize) -> Self {
        Self {
            catalog,
            tokens,
            position: 0,
            tongue: Tongue::English,
            groups: HashMap::new(),
            missed_group: None,
            wording: Wording::default(),
            labels_read: Vec::new(),
            signatures_read: Vec::new(),
            classes_read: Vec::new(),
            pairs: 0,
            hints_left,
        }
    }

    pub(super) fn token(&self, ahead: usize) -> &'a Token<'a> {
        &self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    pub(super) fn next(&mut self) -> &'a Token<'a> {
        let token = self.token(0);
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        token
    }

    /// How many tokens the keyword takes, `ahead` of here.
    pub(super) fn length_of(&self, keyword: Keyword, ahead: usize) -> Option<usize> {
        let words = self.tokens.get(self.position + ahead..)?.iter().map(|token| token.folded.as_str());
        keyword.matched(self.tongue, &words)
    }

    pub(super) fn sees(&self, keyword: Keyword) -> bool {
        self.length_of(keyword, 0).is_some()
    }

    pub(super) fn sees_any(&self, keywords: &[Keyword]) -> bool {
        keywords.iter().any(|keyword| self.sees(*keyword))
    }

    pub(super) fn takes(&mut self, keyword: Keyword) -> bool {
        self.length_of(keyword, 0).map(|length| self.position += length).is_some()
    }

    /// Takes the first of these keywords that is here, and gives what it stands for.
    pub(super) fn takes_one<T: Copy>(&mut self, choices: &[(Keyword, T)]) -> Option<T> {
        choices.iter().find(|(keyword, _)| self.takes(*keyword)).map(|(_, meaning)| *meaning)
    }

    pub(super) fn takes_mark(&mut self, kind: &TokenKind) -> bool {
        let is_here = self.token(0).kind == *kind;
        self.position += usize::from(is_here);
        is_here
    }

    pub(super) fn expect(&mut self, keyword: Keyword) -> Parsed<()> {
        if self.takes(keyword) {
            return Ok(());
        }
        Err(self.expected(&format!("`{}`", keyword.shown(self.tongue))).prose())
    }

    /// Takes a word or a quoted name.
    pub(super) fn name(&mut self, what: &str) -> Parsed<&'a Token<'a>> {
        let token = self.token(0);
        if !token.is_name() || self.is_at_new_item() {
            return Err(self.expected(what));
        }
        if token.text.trim() != token.text || token.text.is_empty() {
            return Err(Fault::new(token.span.clone(), "a name may not be empty, or start or end with a space"));
        }
        // Taken into the name, the mark of `staging;` or `a|b` would make it match nothing.
        let has_mark = token.text.contains([';', '|']) || token.text.ends_with(['.', '!', '?', '…', '。']);
        if token.kind == TokenKind::Word && has_mark {
            let message = format!("`{}` holds a mark that may be punctuation", wording::shortened(token.text));
            return Err(Fault::new(token.span.clone(), message)
                .help("part values with commas, and end a sentence with one full stop; or put the name in quotes"));
        }
        Ok(self.next())
    }

    /// Runs `look` and then goes back to where it started.
    pub(super) fn ahead<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.position;
        let seen = look(self);
        self.position = start;
        seen
    }

    /// From the token at `start` to the last one taken.
    pub(super) fn since(&self, start: usize) -> Span {
        self.tokens[start].span.start..self.tokens[self.position.max(start + 1) - 1].span.end
    }

    pub(super) fn expected(&self, what: &str) -> Box<Fault> {
        let token = self.token(0);
        match &token.kind {
            TokenKind::Bad(cause) => Fault::new(token.span.clone(), cause.clone()),
            kind if *kind == TokenKind::End || self.is_at_new_item() => {
                let last = &self.tokens[self.position.saturating_sub(1)];
                Fault::new(last.span.clone(), format!("the sentence ends here, but {what} must follow"))
            }
            _ => Fault::new(token.span.clone(), format!("expected {what}, found `{}`", wording::shortened(token.text))),
        }
    }

    /// Help that takes a search to find, while the budget for that lasts.
    pub(super) fn hinted(&mut self, fault: Box<Fault>, help: impl FnOnce(&Self) -> String) -> Box<Fault> {
        if self.hints_left == 0 {
            return fault;
        }
        self.hints_left -= 1;
        fault.help(help(self))
    }

    /// The tongue of the sentence that starts here, if one does.
    pub(super) fn opener(&self) -> Option<Tongue> {
        use Keyword as K;
        let openers = [
            K::Agents,
            K::NoAgent,
            K::OnlyAgents,
            K::CallsTo,
            K::Task,
            K::TotalOf,
            K::Group,
            K::Class,
            K::ResultsOf,
            K::Prompts,
            K::Replies,
            K::LabelsFollow,
            K::Guarantee,
        ];
        let words = self.tokens[self.position..].iter().map(|token| token.folded.as_str());
        Tongue::ALL.into_iter().find(|tongue| openers.iter().any(|keyword| keyword.matched(*tongue, &words).is_some()))
    }

    /// Whether a line starts here with `[name]` or with who a sentence is about: nothing else does.
    fn is_at_new_item(&self) -> bool {
        let token = self.token(0);
        let words = self.tokens[self.position..].iter().map(|token| token.folded.as_str());
        let opens = |tongue| {
            let keywords = [Keyword::Agents, Keyword::NoAgent, Keyword::OnlyAgents, Keyword::CallsTo];
            keywords.iter().any(|keyword| keyword.matched(tongue, &words).is_some_and(|length| length > 1))
        };
        token.starts_line && (token.kind == TokenKind::Id || Tongue::ALL.into_iter().any(opens))
    }
}
