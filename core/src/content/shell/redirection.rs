//! Redirections and here-documents.

use std::ops::Range;

use super::grammar::{NO_BASH, Parser};
use super::state::State;
use super::word::{ANY, Count, Word, is_in_name};
use super::{Input, Output, Parsed};

/// The longer before those that start them.
const OPERATORS: [&str; 12] = ["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">"];

/// A here-document whose text has not been reached.
pub(super) struct Pending {
    document: usize,
    delimiter: String,
    is_quoted: bool,
    strips_tabs: bool,
    /// As it was at the command that reads the document.
    state: State,
}

/// What the redirections of one command do.
pub(super) struct Redirected {
    pub(super) input: Input,
    /// The places among the line's outputs of the file that standard output replaces.
    pub(super) replaced: Range<usize>,
    pub(super) has_any: bool,
    /// Whether what the command prints may differ from its own standard output.
    pub(super) changes_output: bool,
}

impl Redirected {
    pub(super) fn new() -> Self {
        Self { input: Input::Inherited, replaced: 0..0, has_any: false, changes_output: false }
    }
}

impl Parser<'_> {
    /// Reads a redirection, if one is next.
    pub(super) fn redirection(&mut self, redirected: &mut Redirected) -> Parsed<bool> {
        self.skip_blanks();
        let named = self.rest.strip_prefix('{').and_then(|rest| rest.trim_start_matches(is_in_name).strip_prefix('}'));
        let after = named.unwrap_or_else(|| self.rest.trim_start_matches(|c: char| c.is_ascii_digit()));
        let descriptor = &self.rest[..self.rest.len() - after.len()];
        let operator = OPERATORS.into_iter().find(|operator| after.starts_with(operator));
        let is_substitution = after.starts_with("<(") || after.starts_with(">(");
        let Some(operator) = operator.filter(|op| !is_substitution && (descriptor.is_empty() || !op.starts_with('&')))
        else {
            return Ok(false);
        };
        if named.is_some() {
            self.line.defines = true;
            self.line.lessons.unfollow(descriptor.trim_matches(['{', '}']));
        }
        self.rest = &after[operator.len()..];
        self.skip_blanks();
        let before = self.rest;
        let word = self.written()?;
        let written = &before[..before.len() - self.rest.len()];
        let targets = if operator == "<<<" {
            let texts = self.unsplit(&word)?.texts;
            let made = |text: &str| Word::made(text, Count::One, word.substituted.clone());
            texts.iter().map(|text| made(text.single().unwrap_or(&ANY.to_string()))).collect()
        } else {
            self.variants(std::slice::from_ref(&word))?.concat()
        };

        let first = self.line.outputs.len();
        for target in &targets {
            let is_descriptor =
                target.literal().is_some_and(|text| text.chars().all(|c| c.is_ascii_digit() || c == '-'));
            let writes = (operator.contains('>') && !(operator == ">&" && is_descriptor) && !written.starts_with(">("))
                // Bash opens a connection for these.
                || (operator == "<" && ["/dev/tcp/", "/dev/udp/"].iter().any(|net| target.text().starts_with(net)));
            if writes {
                let folders = self.state.folders.clone();
                self.line.outputs.push(Output { path: target.clone(), folders, replaced_by: None });
            }
        }
        let target = match targets.as_slice() {
            [target] => target.clone(),
            _ => Word::made(&ANY.to_string(), Count::One, word.substituted),
        };
        let read = match operator {
            "<<" | "<<-" => Some(self.await_document(written, operator == "<<-")?),
            "<<<" => Some(self.document(target)),
            "<" if written.starts_with("<(") => Some(Input::Pipe(target.substituted)),
            "<" | "<>" => Some(Input::File(target)),
            "<&" => Some(Input::Unknown),
            _ => None,
        };
        if let Some(read) = read.filter(|_| descriptor.trim_start_matches('0').is_empty()) {
            redirected.input = read;
        }
        if matches!((descriptor, operator), ("" | "1", ">" | ">|")) {
            redirected.replaced = first..self.line.outputs.len();
        }
        redirected.has_any = true;
        redirected.changes_output |= !(descriptor.is_empty() && operator.starts_with('<'))
            && (descriptor, operator, written) != ("2", ">", "/dev/null");
        Ok(true)
    }

    fn document(&mut self, text: Word) -> Input {
        self.line.documents.push(text);
        Input::Document(self.line.documents.len() - 1)
    }

    fn await_document(&mut self, written: &str, strips_tabs: bool) -> Parsed<Input> {
        let quoted = |mark| written.strip_prefix(mark)?.strip_suffix(mark);
        let delimiter = quoted('\'').or_else(|| quoted('"')).or_else(|| written.strip_prefix('\\')).unwrap_or(written);
        if delimiter.contains(['\'', '"', '\\', '$', '`']) {
            return Err("a here-document's delimiter is no plain word");
        }
        let (document, is_quoted) = (self.line.documents.len(), delimiter != written);
        let state = self.state.clone();
        self.pending.push(Pending { document, delimiter: delimiter.to_owned(), is_quoted, strips_tabs, state });
        Ok(self.document(Word::new("")))
    }

    /// Reads the here-documents that the line just ended has opened.
    pub(super) fn read_documents(&mut self) -> Parsed {
        for pending in std::mem::take(&mut self.pending) {
            let mut text = String::new();
            while !self.rest.is_empty() {
                let line = self.document_line(pending.is_quoted);
                let line = if pending.strips_tabs { line.trim_start_matches('\t') } else { &line };
                match line.strip_prefix(&pending.delimiter) {
                    Some("") => break,
                    // Versions of bash differ on whether `EOF)` ends it.
                    Some(rest) if self.is_in_substitution && rest.contains(')') => return Err(NO_BASH),
                    _ => text.extend([line, "\n"]),
                }
            }
            self.line.documents[pending.document] = if pending.is_quoted {
                Word::new(&text)
            } else {
                Parser::new(&text, self.line, pending.state, self.depth)?.nested(Parser::expanded_document)?
            };
        }
        Ok(())
    }

    fn document_line(&mut self, is_quoted: bool) -> String {
        let mut whole = String::new();
        loop {
            let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
            self.rest = rest;
            whole.push_str(line);
            if is_quoted || (line.len() - line.trim_end_matches('\\').len()).is_multiple_of(2) {
                return whole;
            }
            whole.pop();
        }
    }
}
