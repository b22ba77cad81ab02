//! The sentences that the fixed grammar refuses, as [`crate::lang::typed`] reads them.
//!
//! Their readings are text that follows the file's own, so that they are resolved, linted and proved like any other.

use std::cell::LazyCell;
use std::ops::Range;

use super::inverse::{self, ToolNames};
use super::{Resolved, Resolver, Statement};
use crate::catalog::Catalog;
use crate::error::Diagnostic;
use crate::lang::syntax::{self, Fault, Sentence, SourceText, Span, Token, TokenKind};
use crate::lang::typed::{Reader, Reading};
use crate::wording;

/// The grant beside which no other grant says anything.
const BLANKET_GRANT: &str = "Any agent may call any tool.";

/// The readings of some sentences of a file.
#[derive(Default)]
pub(super) struct Readings {
    /// Each of their sentences on a line of its own.
    pub(super) text: String,
    /// The byte at which each sentence's readings start, and that sentence.
    pub(super) origins: Vec<(usize, Span)>,
    /// For each sentence, its rival readings and the bytes of each.
    pub(super) rivals: Vec<Resolved<Vec<(Reading, Span)>>>,
}

impl Readings {
    /// Each sentence comes as the tokens to read, and the bytes that its readings stand for.
    pub(super) fn new(
        reader: &Reader<'_>,
        source: &SourceText,
        sentences: &[(&[Token<'_>], Span)],
        has_blanket_grant: bool,
    ) -> Self {
        let read = |(tokens, _): &(&[Token<'_>], Span)| {
            let readings = reader.readings(tokens)?;
            let grants = readings.iter().any(|reading| reading.grants);
            check_comments(tokens, source, grants)?;
            if grants { check_heading(reader, tokens, source) } else { Ok(()) }.map(|()| readings)
        };
        let all: Vec<_> = sentences.iter().map(read).collect();
        let is_blanket = |rivals: &Vec<Reading>| rivals.iter().all(|reading| reading.sentences == [BLANKET_GRANT]);
        let has_blanket_grant = has_blanket_grant || all.iter().flatten().any(is_blanket);
        let mut readings = Self::default();
        for ((_, origin), rivals) in sentences.iter().zip(all) {
            let start = source.start_of_readings();
            readings.origins.push((start + readings.text.len(), origin.clone()));
            let write = |reading: Reading| {
                let first = start + readings.text.len();
                let sentences =
                    if has_blanket_grant { reading.beside_a_grant.as_ref() } else { Some(&reading.sentences) };
                sentences
                    .ok_or_else(|| in_vain(origin))?
                    .iter()
                    .for_each(|sentence| readings.text.extend([sentence, "\n"]));
                Ok((reading, first..start + readings.text.len()))
            };
            let rivals = rivals.and_then(|rivals| rivals.into_iter().map(write).collect());
            readings.rivals.push(rivals);
        }
        readings
    }
}

fn in_vain(sentence: &Span) -> Box<Fault> {
    Fault::new(sentence.clone(), "this grant restricts nothing: another sentence already grants every call")
        .help("to restrict, say `only`, `never` or `needs approval`; or take out the sentence that grants everything")
        .final_if(true)
}

/// In `Never post #general` and `You can refund # up to 100`, the last words would be taken for a comment.
fn check_comments(tokens: &[Token<'_>], source: &SourceText, grants: bool) -> Resolved<()> {
    let may_go_on = |token: &&Token<'_>| {
        let after = source.expanded()[token.span.end..].trim_start_matches([' ', '\t']);
        let is_read = tokens.iter().any(|next| next.span.start == source.expanded().len() - after.len());
        let is_value = |rest: &str| {
            rest.starts_with(char::is_alphabetic) || rest.trim_start_matches(' ').starts_with(char::is_numeric)
        };
        let comment = after.strip_prefix('#').filter(|_| !is_read && token.kind != TokenKind::FullStop);
        comment.is_some_and(|rest| grants || token.touches_comment || is_value(rest))
    };
    tokens.iter().find(may_go_on).map_or(Ok(()), |token| {
        Err(Fault::new(token.span.clone(), "the `#` after this could start a value, or a comment")
            .help("put the value in quotes, or a full stop before the comment"))
    })
}

/// A reader takes `## Admins only` to limit the grants below it, and it is a comment.
fn check_heading(reader: &Reader<'_>, tokens: &[Token<'_>], source: &SourceText) -> Resolved<()> {
    let sentence = syntax::span_of(tokens, &(0..tokens.len()));
    let limits = |heading: &&str| reader.limits(&syntax::tokens(heading), tokens);
    source.headings_above(sentence.start).find(limits).map_or(Ok(()), |heading| {
        let message =
            format!("the heading `{}` is a comment, and does not limit this grant", wording::shortened(heading));
        Err(Fault::new(sentence, message).help("say it in the sentence too, or reword the heading").final_if(true))
    })
}

/// `## Never delete files` with no sentence under it is meant as a rule, and as a comment it would protect nothing.
pub(super) fn rules_in_headings(
    catalog: &Catalog,
    source: &SourceText,
    starts: impl Iterator<Item = usize>,
) -> Vec<Diagnostic> {
    let reader = LazyCell::new(|| Reader::new(catalog, &[]));
    let restricts = |heading: &&Span| {
        let tokens = syntax::tokens(&source.text()[(*heading).clone()]);
        reader
            .readings(&tokens[..tokens.len() - 1])
            .is_ok_and(|readings| readings.iter().any(|reading| !reading.grants))
    };
    let error = |heading: &Span| {
        let fault = Fault::new(heading.clone(), "this heading reads as a rule, but a heading is a comment")
            .help("take out the `#` marks to enforce it, or leave just one to keep it as a comment");
        source.locate(fault.diagnostic, heading, heading)
    };
    source.headings_above_none(starts).filter(restricts).map(error).collect()
}

impl Resolver<'_> {
    /// What a typed sentence says, with the bytes of each of its statements, if its readings that resolve mean the same.
    pub(super) fn one_reading(
        &mut self,
        rivals: &[(Reading, Span)],
        sentences: &[Sentence],
        origin: &Span,
    ) -> Resolved<Vec<(Statement, Span)>> {
        let resolve = |resolver: &mut Self, (reading, bytes): &(Reading, Span)| {
            let place =
                |byte: usize| sentences.partition_point(|it| resolver.tokens[it.tokens.start].span.start < byte);
            let own: Range<usize> = place(bytes.start)..place(bytes.end);
            let statement = |sentence: &Sentence| {
                let parses = sentence.parses.as_ref().map_err(|failure| failure.fault.clone())?;
                let mut statement = resolver.one_statement(parses)?;
                (statement.wording.language, statement.wording.is_typed) = (reading.language, true);
                statement.wording.role_nouns.clone_from(&reading.roles);
                Ok((statement, syntax::span_of(resolver.tokens, &sentence.tokens)))
            };
            sentences[own].iter().map(statement).collect::<Resolved<Vec<_>>>()
        };
        let is_same = |a: &Vec<(Statement, Span)>, b: &Vec<(Statement, Span)>| {
            a.iter().map(|it| &it.0.meaning).eq(b.iter().map(|it| &it.0.meaning))
        };
        let mut meanings = self.different(rivals, resolve, is_same)?;
        if meanings.len() == 1 {
            return Ok(meanings.remove(0));
        }
        let print = |(statement, _): &(Statement, Span)| {
            inverse::reading(&statement.meaning, ToolNames::Shortest(self.catalog), statement.wording.language)
        };
        let printed: Vec<_> =
            meanings.iter().map(|statements| statements.iter().map(print).collect::<Vec<_>>().join(" ")).collect();
        Err(Fault::new(origin.clone(), "this sentence reads more than one way")
            .help(format!("name the tool or the argument exactly. The readings are:\n  {}", printed.join("\n  "))))
    }
}
