//! A whole file: the id and meaning of each sentence, or all its errors.

use std::collections::HashSet;

use super::definitions::{self, Definitions};
use super::{Resolved, Resolver, Statement, prose};
use crate::catalog::Catalog;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::lang::ir::Rule;
use crate::lang::syntax::{self, Fault, Sentence, SourceText};
use crate::limits;
use crate::signatures::{Library, Signatures};

/// The sentences of a file that were accepted, and an error for each of the others.
pub(crate) struct File {
    pub(crate) rules: Vec<Rule>,
    pub(crate) guarantees: Vec<Rule>,
    pub(crate) errors: Vec<Diagnostic>,
    pub(crate) signatures: Library,
}

pub(crate) fn read(source: &SourceText, catalog: &Catalog, signatures: &Signatures) -> Result<File> {
    let tokens = syntax::tokens(source.text());
    let sentences: Vec<_> = syntax::sentences(&tokens).take(limits::SENTENCES + 1).collect();
    if sentences.len() > limits::SENTENCES {
        let message = format!("the rules are over the limit of {} sentences", limits::SENTENCES);
        return Err(Error::new(ErrorKind::Rule, message));
    }
    let signatures = Library::new(signatures, sentences.iter().any(definitions::names_a_signature))?;
    let mut resolver = Resolver::new(catalog, &tokens, Definitions::new(&sentences, &tokens, signatures.names()));

    let (mut rules, mut guarantees, mut ids) = (Vec::new(), Vec::new(), HashSet::new());
    let (mut errors, mut consequences) = (Vec::new(), Vec::new());
    for (index, sentence) in sentences.iter().enumerate() {
        let span = syntax::span_of(&tokens, &sentence.tokens);
        match resolver.id(sentence, index + 1, &mut ids).and_then(|id| Ok((id, resolver.whole(sentence)?))) {
            Ok((id, Statement { meaning, is_guarantee, wording })) => {
                let rule = Rule { id, sentence: source.words(&span), meaning, span, wording };
                if is_guarantee { &mut guarantees } else { &mut rules }.push(rule);
            }
            Err(fault) => {
                let list = if fault.is_consequence { &mut consequences } else { &mut errors };
                list.push(source.locate(fault.diagnostic, &span, &fault.span));
                if resolver.is_over_pairs() {
                    break;
                }
            }
        }
    }
    // One mistake gives one error. What follows from it is reported only if the mistake itself was never reached.
    let errors = if errors.is_empty() { consequences } else { errors };
    Ok(File { rules, guarantees, errors, signatures })
}

impl Resolver<'_> {
    fn id(&self, sentence: &Sentence, number: usize, taken: &mut HashSet<String>) -> Resolved<String> {
        let first = &self.tokens[sentence.name.unwrap_or(sentence.tokens.start)];
        let id = if sentence.name.is_some() { first.text.to_owned() } else { format!("rule-{number}") };
        if id.is_empty() || !id.chars().all(|c| c.is_alphanumeric() || "-_.: ".contains(c)) {
            let message = "a rule's name is letters, digits, spaces, `-`, `_`, `.` and `:`";
            return Err(Fault::new(first.span.clone(), message));
        }
        if !taken.insert(id.clone()) {
            return Err(Fault::new(first.span.clone(), format!("two rules have the id `{id}`")).help(
                "give each a `[name]` of its own; a sentence without one is `rule-N`, by its place in the file",
            ));
        }
        Ok(id)
    }

    /// The meaning of a sentence, or the best error for it.
    fn whole(&mut self, sentence: &Sentence) -> Resolved<Statement> {
        let failure = match &sentence.parses {
            Ok(parses) => return self.checked_definition(sentence, parses),
            Err(failure) => failure,
        };
        let earlier = (!failure.beginnings.is_empty()).then(|| self.one_statement(&failure.beginnings).err());
        if let Some(fault) = earlier.flatten().filter(|fault| !fault.is_consequence) {
            return Err(fault);
        }
        let mut fault = failure.fault.clone();
        if !fault.is_prose {
            return Err(fault);
        }
        let stop = &self.tokens[failure.at];
        let start = if stop.starts_line && stop.span == fault.span { failure.at } else { sentence.tokens.start };
        if failure.at == sentence.tokens.start {
            fault.span = syntax::span_of(self.tokens, &sentence.tokens);
        }
        let words = &self.tokens[start..sentence.tokens.end.max(start)];
        Err(self.hinted(fault, |resolver| prose::nearest_forms(words, resolver.catalog)))
    }
}

/// Whether a text is one sentence that means something with this catalog, by itself.
pub(super) fn is_sentence(text: &str, catalog: &Catalog) -> bool {
    let tokens = syntax::tokens(text);
    let parses = syntax::sentences(&tokens).next().and_then(|sentence| sentence.parses.ok());
    let mut resolver = Resolver { hints_left: 0, ..Resolver::new(catalog, &tokens, Definitions::default()) };
    parses.is_some_and(|parses| resolver.one_statement(&parses).is_ok())
}
