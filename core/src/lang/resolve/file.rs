//! A whole file: the id and meaning of each sentence, or all its errors.

use std::collections::HashSet;

use super::definitions::{self, Definitions};
use super::typed::{self, Readings};
use super::{Resolved, Resolver, Statement};
use crate::catalog::Catalog;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::lang::ir::{Meaning, Rule, Span, Tools, Who};
use crate::lang::syntax::{self, Fault, Language, Sentence, SourceText, Token};
use crate::lang::typed::Reader;
use crate::limits;
use crate::signatures::{Library, Signatures};

/// The sentences of a file that were accepted, and an error for each of the others.
pub(crate) struct File {
    pub(crate) source: SourceText,
    pub(crate) rules: Vec<Rule>,
    pub(crate) guarantees: Vec<Rule>,
    pub(crate) trials: Vec<Rule>,
    pub(crate) errors: Vec<Diagnostic>,
    /// Those of the sentences on trial.
    pub(crate) trial_errors: Vec<Diagnostic>,
    pub(crate) signatures: Library,
}

/// What a sentence says, with the bytes of each of its statements. One of the fixed grammar has just one.
type Said = Resolved<Vec<(Statement, Span)>>;

pub(crate) fn read(source: SourceText, catalog: &Catalog, signatures: &Signatures) -> Result<File> {
    let tokens = syntax::tokens(source.expanded());
    let sentences: Vec<_> = syntax::sentences(&tokens, 0).take(limits::SENTENCES + 1).collect();
    if sentences.len() > limits::SENTENCES {
        let message = format!("the rules are over the limit of {} sentences", limits::SENTENCES);
        return Err(Error::new(ErrorKind::Rule, message));
    }
    let signatures = Library::new(signatures, sentences.iter().any(definitions::names_a_signature))?;
    let mut resolver = Resolver::new(catalog, &tokens, Definitions::new(&sentences, &tokens, signatures.names()));
    let mut said: Vec<Said> = Vec::new();
    for sentence in &sentences {
        said.push(
            resolver.whole(sentence).map(|statement| vec![(statement, syntax::span_of(&tokens, &sentence.tokens))]),
        );
        if resolver.is_over_pairs() {
            break;
        }
    }
    let mut on_trial: Vec<_> = sentences.iter().map(Sentence::has_mark).collect();
    let readings = resolver.read_typed(&source, &sentences, &mut said, &mut on_trial, &signatures);
    let whole = source.clone().with_readings(readings.text, readings.origins);

    let (mut rules, mut guarantees, mut trials, mut ids) = (Vec::new(), Vec::new(), Vec::new(), HashSet::new());
    let (mut errors, mut trial_errors, mut consequences) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (sentence, said)) in sentences.iter().zip(said).enumerate() {
        let written = syntax::span_of(&tokens, &sentence.tokens);
        let said = if on_trial[index] { resolver.tried(sentence, said) } else { said };
        let count = said.as_ref().map_or(1, Vec::len);
        match resolver.ids(sentence, index + 1, count, &mut ids).and_then(|ids| Ok(ids.into_iter().zip(said?))) {
            Ok(statements) => {
                for (id, (Statement { meaning, is_guarantee, wording }, span)) in statements {
                    let rule = Rule {
                        id,
                        sentence: syntax::spelt(&tokens[sentence.tokens.clone()], source.expanded()),
                        meaning,
                        span,
                        wording,
                    };
                    match (on_trial[index], is_guarantee) {
                        (true, _) => trials.push(rule),
                        (false, true) => guarantees.push(rule),
                        (false, false) => rules.push(rule),
                    }
                }
            }
            Err(fault) => {
                let list = match (fault.is_consequence, on_trial[index]) {
                    (true, _) => &mut consequences,
                    (false, true) => &mut trial_errors,
                    (false, false) => &mut errors,
                };
                list.push(whole.locate(fault.diagnostic, &written, &fault.span));
            }
        }
    }
    let starts = sentences.iter().map(|sentence| tokens[sentence.tokens.start].span.start);
    let starts = starts.map(|start| source.inclusion(start).map_or(start, |(_, line)| line.start));
    errors.extend(typed::rules_in_headings(catalog, &source, starts));
    // One mistake gives one error. What follows from it is reported only if the mistake itself was never reached.
    let errors = if errors.is_empty() && trial_errors.is_empty() { consequences } else { errors };
    Ok(File { source: whole, rules, guarantees, trials, errors, trial_errors, signatures })
}

impl Resolver<'_> {
    /// The id of a sentence, and `ID.2` and so on if it is read as several.
    fn ids(
        &self,
        sentence: &Sentence,
        number: usize,
        count: usize,
        taken: &mut HashSet<String>,
    ) -> Resolved<Vec<String>> {
        let first = &self.tokens[sentence.name.unwrap_or(sentence.tokens.start)];
        let id = if sentence.name.is_some() { first.text.to_owned() } else { format!("rule-{number}") };
        if id.is_empty() || !id.chars().all(|c| c.is_alphanumeric() || "-_.: ".contains(c)) {
            let message = "a rule's name is letters, digits, spaces, `-`, `_`, `.` and `:`";
            return Err(Fault::new(first.span.clone(), message));
        }
        let ids: Vec<_> = [id.clone()].into_iter().chain((2..=count).map(|part| format!("{id}.{part}"))).collect();
        if let Some(id) = ids.iter().find(|id| !taken.insert((*id).clone())) {
            return Err(Fault::new(first.span.clone(), format!("two rules have the id `{id}`")).help(
                "give each a `[name]` of its own; a sentence without one is `rule-N`, by its place in the file",
            ));
        }
        Ok(ids)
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
        Err(failure.fault.clone())
    }

    /// Reads the sentences that the fixed grammar refused, unless it found them to be its own and wrong.
    fn read_typed(
        &self,
        source: &SourceText,
        sentences: &[Sentence],
        said: &mut [Said],
        on_trial: &mut [bool],
        signatures: &Library,
    ) -> Readings {
        // A guarantee enforces nothing, so one with a slip must never be read as a rule.
        let is_guarantee = |first: &Token<'_>| {
            Language::ALL.iter().any(|language| syntax::is_phrase("Guarantee", &first.folded, *language))
        };
        let is_typed = |(sentence, said): &(&Sentence, &Said)| {
            let is_open = |fault: &Fault| {
                !fault.is_consequence && !fault.is_final && (fault.is_prose || sentence.parses.is_err())
            };
            said.as_ref().is_err_and(|fault| is_open(fault))
                && self
                    .tokens
                    .get(sentence.body)
                    .filter(|_| sentence.body < sentence.tokens.end)
                    .is_some_and(|first| !is_guarantee(first))
        };
        let mut typed: Vec<_> =
            sentences.iter().zip(&*said).enumerate().filter(|(_, each)| is_typed(each)).map(|(at, _)| at).collect();
        let meanings = || {
            said.iter()
                .flatten()
                .flatten()
                .map(|(statement, _)| statement)
                .filter(|it| !it.is_guarantee)
                .map(|it| &it.meaning)
        };
        let synonyms: Vec<_> = meanings().filter_map(Meaning::synonym).collect();
        if typed.is_empty() && synonyms.is_empty() || self.is_over_pairs() {
            return Readings::default();
        }
        let reader = Reader::new(self.catalog, &synonyms);
        let is_blanket = |meaning: &Meaning| {
            let Meaning::Clauses(clauses) = meaning else { return false };
            let [grant] = &clauses[..] else { return false };
            grant.is_outright_grant() && grant.who == Who::Anyone && grant.tools == Tools::Any
        };
        let has_blanket_grant = meanings().any(is_blanket);
        typed.retain(|at| match self.mark_names_a_tool(&reader, &sentences[*at]) {
            Ok(names_a_tool) => {
                on_trial[*at] &= !names_a_tool;
                true
            }
            Err(fault) => {
                said[*at] = Err(fault);
                false
            }
        });
        let words = |at: &usize| {
            let Sentence { tokens, body, .. } = &sentences[*at];
            let start = if on_trial[*at] { *body } else { tokens.start };
            (&self.tokens[start..tokens.end], syntax::span_of(self.tokens, tokens))
        };
        let words: Vec<_> = typed.iter().map(words).collect();
        let mut readings = Readings::new(&reader, source, &words, has_blanket_grant);
        check_synonyms(&reader, said);

        let (mut own, start) = (syntax::tokens(&readings.text), source.start_of_readings());
        own.iter_mut().for_each(|token| token.span = start + token.span.start..start + token.span.end);
        let tokens: Vec<_> = self.tokens.iter().cloned().chain(own).collect();
        let fixed: Vec<_> = syntax::sentences(&tokens, self.tokens.len()).collect();
        let definitions = Definitions::new(sentences, &tokens, signatures.names());
        let mut resolver = Resolver { pairs: self.pairs, ..Resolver::new(self.catalog, &tokens, definitions) };
        for (at, rivals) in typed.into_iter().zip(std::mem::take(&mut readings.rivals)) {
            let origin = syntax::span_of(&tokens, &sentences[at].tokens);
            let is_read = rivals.as_ref().map_or_else(|fault| fault.is_final, |_| true);
            match rivals.and_then(|rivals| resolver.one_reading(&rivals, &fixed, &origin)) {
                Err(_) if !is_read && is_meant_as_fixed(&sentences[at], &said[at]) => {}
                result => said[at] = result,
            }
        }
        readings
    }
}

/// Whether the fixed grammar's own error says more, because the sentence follows that grammar up to a slip.
fn is_meant_as_fixed(sentence: &Sentence, said: &Said) -> bool {
    said.as_ref().is_err_and(|fault| !fault.is_prose)
        || sentence.parses.as_ref().map_or_else(|failure| failure.at > sentence.body + 2, |_| true)
}

/// A word that stands for nothing in the catalog would leave the sentences that use it unread, or be no use.
fn check_synonyms(reader: &Reader<'_>, said: &mut [Said]) {
    let mut defined = HashSet::new();
    for said in said {
        let Some((statement, span)) = said.iter().flatten().next() else { continue };
        let Some((word, name)) = statement.meaning.synonym() else { continue };
        if !reader.knows(name) {
            *said = Err(Fault::new(
                span.clone(),
                format!("the catalog has no tool, argument or value `{name}`, and it is no role"),
            ));
        } else if reader.is_tool(word) {
            *said =
                Err(Fault::new(span.clone(), format!("`{word}` is the name of a tool, and cannot mean another thing")));
        } else if !defined.insert(syntax::fold(word)) {
            *said = Err(Fault::new(span.clone(), format!("the word `{word}` is defined twice")));
        }
    }
}
