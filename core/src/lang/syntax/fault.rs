//! Why a sentence was refused.

use super::Span;
use super::lexer::{Token, TokenKind};
use crate::error::Diagnostic;
use crate::wording;

#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub(crate) span: Span,
    pub(crate) diagnostic: Diagnostic,
    /// Whether the words may be ordinary ones that were never meant as the fixed grammar.
    pub(crate) is_prose: bool,
    /// Whether it is a known way to be misread, so that no other reading is looked for.
    pub(crate) is_final: bool,
    /// Whether it only follows from the fault of another sentence.
    pub(crate) is_consequence: bool,
    /// Whether it shows that the words were not meant this way at all, so that another reading's fault says more.
    pub(crate) is_far_fetched: bool,
}

impl Fault {
    pub(crate) fn new(span: Span, diagnostic: impl Into<Diagnostic>) -> Box<Self> {
        Box::new(Self {
            span,
            diagnostic: diagnostic.into(),
            is_prose: false,
            is_final: false,
            is_consequence: false,
            is_far_fetched: false,
        })
    }

    /// The fault of finding this token where `what` has to stand.
    pub(crate) fn expected(tokens: &[Token<'_>], at: usize, what: &str) -> Box<Self> {
        let token = &tokens[at];
        match &token.kind {
            TokenKind::Bad(cause) => Self::new(token.span.clone(), cause.clone()),
            _ if token.starts_sentence => {
                let last = &tokens[at.saturating_sub(1)];
                Self::new(last.span.clone(), format!("the sentence ends here, but {what} must follow"))
            }
            _ => Self::new(token.span.clone(), format!("expected {what}, found `{}`", wording::shortened(token.text))),
        }
    }

    pub(crate) fn help(mut self: Box<Self>, help: impl Into<String>) -> Box<Self> {
        self.diagnostic.help = Some(help.into());
        self
    }

    pub(crate) fn far_fetched(mut self: Box<Self>) -> Box<Self> {
        self.is_far_fetched = true;
        self
    }

    pub(crate) fn final_if(mut self: Box<Self>, is_final: bool) -> Box<Self> {
        self.is_final = is_final;
        self
    }

    pub(crate) fn prose(mut self: Box<Self>) -> Box<Self> {
        self.is_prose = true;
        self
    }
}
