//! Sentences to typed intent: one grammar, and a vocabulary for each tongue.

mod condition;
mod content;
mod guarantee;
pub(super) mod lexer;
mod numerals;
mod operand;
mod parser;
mod predicate;
pub(super) mod prose;
mod sentence;
mod source;
mod subject;
mod tools;
mod vocabulary;

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Rules;
use super::ir::*;
use super::lint::{self, unenforced};
pub(crate) use source::SourceText;

use crate::catalog::Catalog;
use crate::error::{Diagnostic, Error, ErrorKind, Result, Severity};
use crate::signatures::{Library, Signatures};
use crate::{limits, wording};
use lexer::{Token, TokenKind};
use parser::{Fault, Parsed, Parser};
use vocabulary::Keyword;

/// How many times a group may be defined by one that comes later in the file.
const MOST_PASSES: usize = 8;
const MOST_HINTS: usize = 100;

/// Reads a whole rules file, or reports all its errors together.
pub(crate) fn parse(text: &str, catalog: &Catalog, signatures: &Signatures) -> Result<Rules> {
    if text.len() > limits::RULES_BYTES {
        let limit = limits::megabytes(limits::RULES_BYTES);
        return Err(Error::new(ErrorKind::Rule, format!("the rules are over the limit of {limit}")));
    }
    let source = SourceText::new(text);
    let tokens = lexer::tokens(source.text());
    let mut file = File::read(&source, &tokens, catalog, HashMap::new())?;
    // A group may be used above its definition; it is known on the next pass.
    for _ in 0..MOST_PASSES {
        let known = file.parser.groups.len();
        if file.groups_missed.is_empty() || known == 0 {
            break;
        }
        file = File::read(&source, &tokens, catalog, file.parser.groups)?;
        if file.parser.groups.len() == known {
            break;
        }
    }
    file.check_groups();
    file.check_labels();
    let signatures = Library::new(signatures, !file.parser.signatures_read.is_empty())?;
    file.check_content(&signatures);
    let File { rules, guarantees, mut diagnostics, .. } = file;
    if rules.is_empty() && guarantees.is_empty() && diagnostics.is_empty() {
        let help = "a call runs only when a sentence grants it, such as `Any agent may call any tool.`";
        diagnostics.push(Diagnostic::error("the rules hold no sentence").with_help(help));
    }
    let is_whole = diagnostics.is_empty();
    diagnostics.extend(lint::check(&rules, &source, catalog, is_whole));
    diagnostics.extend(lint::check_guarantees(&guarantees, &source, catalog));
    diagnostics.extend(unenforced::warnings(&source));
    diagnostics.sort_by_key(|diagnostic| (diagnostic.line, diagnostic.column));
    let (errors, warnings): (Vec<_>, _) =
        diagnostics.into_iter().partition(|diagnostic| diagnostic.severity == Severity::Error);
    if !errors.is_empty() {
        return Err(Error::all(ErrorKind::Rule, errors));
    }
    let classes = rules.iter().filter_map(|rule| match &rule.meaning {
        Meaning::Class { name, description } => Some((name.clone(), description.clone())),
        _ => None,
    });
    let classes = classes.collect();
    Ok(Rules { source, rules, guarantees, warnings, signatures, classes })
}

/// One pass over the sentences of a file.
struct File<'a> {
    source: &'a SourceText,
    parser: Parser<'a>,
    rules: Vec<Rule>,
    guarantees: Vec<Rule>,
    diagnostics: Vec<Diagnostic>,
    ids: HashSet<String>,
    groups_defined: HashSet<String>,
    /// Each group that was named and not known, with the error for that.
    groups_missed: Vec<(&'a str, Diagnostic)>,
    /// The groups and labels that refused sentences were to define. A use of one is no second error.
    meant: HashSet<(Keyword, &'a str)>,
}

impl<'a> File<'a> {
    fn read(
        source: &'a SourceText,
        tokens: &'a [Token<'a>],
        catalog: &'a Catalog,
        groups: HashMap<String, Tools>,
    ) -> Result<Self> {
        let parser = Parser { groups, ..Parser::new(catalog, tokens, MOST_HINTS) };
        let mut file = Self {
            source,
            parser,
            rules: Vec::new(),
            guarantees: Vec::new(),
            diagnostics: Vec::new(),
            ids: HashSet::new(),
            groups_defined: HashSet::new(),
            groups_missed: Vec::new(),
            meant: HashSet::new(),
        };
        let mut number = 0;
        while file.parser.token(0).kind != TokenKind::End && file.parser.pairs <= limits::RULE_TOOL_PAIRS {
            number += 1;
            if number > limits::SENTENCES {
                return Err(Error::new(
                    ErrorKind::Rule,
                    format!("the rules are over the limit of {} sentences", limits::SENTENCES),
                ));
            }
            let start = file.parser.position;
            match file.rule(number) {
                Ok(rule) => file.rules.extend(rule),
                Err(fault) => file.refuse(*fault, start),
            }
        }
        Ok(file)
    }

    /// Reads one sentence. A guarantee is no rule, and is put aside.
    fn rule(&mut self, number: usize) -> Parsed<Option<Rule>> {
        let first = self.parser.token(0);
        let id = if self.parser.takes_mark(&TokenKind::Id) { first.text.to_owned() } else { format!("rule-{number}") };
        if id.is_empty() || !id.chars().all(|c| c.is_alphanumeric() || "-_.: ".contains(c)) {
            return Err(Fault::new(
                first.span.clone(),
                "a rule's name is letters, digits, spaces, `-`, `_`, `.` and `:`",
            ));
        }
        if !self.ids.insert(id.clone()) {
            return Err(Fault::new(first.span.clone(), format!("two rules have the id `{id}`")).help(
                "give each a `[name]` of its own; a sentence without one is `rule-N`, by its place in the file",
            ));
        }
        let start = self.parser.position;
        self.parser.wording = Wording::default();
        if let Some(intents) = self.parser.guarantee()? {
            let span = self.parser.since(start);
            self.guarantees.push(Rule {
                id,
                sentence: self.source.words(&span),
                meaning: Meaning::Clauses(intents),
                span,
                wording: Wording::default(),
            });
            return Ok(None);
        }
        let intent = self.parser.sentence()?;
        let span = self.parser.since(start);
        if let Meaning::Group { name, tools } = &intent {
            if self.groups_defined.insert(name.clone()) {
                self.parser.groups.insert(name.clone(), tools.clone());
            } else {
                let twice = Diagnostic::error(format!("the group `{name}` is defined twice"));
                self.diagnostics.push(self.source.locate(twice, &span, &span));
            }
        }
        let wording = std::mem::take(&mut self.parser.wording);
        Ok(Some(Rule { id, sentence: self.source.words(&span), meaning: intent, span, wording }))
    }

    /// Reports a sentence that started at token `start`, and goes on to the next.
    fn refuse(&mut self, mut fault: Fault, start: usize) {
        let stopped = self.parser.position;
        self.skip_sentence(start);
        let parser = &mut self.parser;
        let sentence = parser.since(start);
        if fault.is_prose && parser.hints_left > 0 {
            parser.hints_left -= 1;
            let has_no_opener = parser.tokens[start..stopped].iter().all(|token| token.kind == TokenKind::Id);
            let from = if parser.tokens[stopped].starts_line && parser.tokens[stopped].span == fault.span {
                stopped
            } else {
                start
            };
            fault.diagnostic.help =
                Some(prose::nearest_forms(&parser.tokens[from..parser.position.max(from)], parser.catalog));
            if has_no_opener {
                fault.span.end = sentence.end;
            }
        }
        let error = self.source.locate(fault.diagnostic, &sentence, &fault.span);
        match parser.missed_group.take() {
            Some(group) => self.groups_missed.push((group, error)),
            None => {
                self.diagnostics.push(error);
                self.note_meant(start);
            }
        }
    }

    /// Notes what the refused sentence that started at token `start` was to define.
    fn note_meant(&mut self, start: usize) {
        let tokens = &self.parser.tokens[start..self.parser.position];
        let first = tokens.iter().position(|token| token.kind != TokenKind::Id).unwrap_or(0);
        let opens = |keyword: Keyword, at: usize| {
            keyword.matched(self.parser.tongue, &tokens[at..].iter().map(|token| token.folded.as_str()))
        };
        let labels =
            [Keyword::ResultsOf, Keyword::Prompts, Keyword::Replies].iter().any(|k| opens(*k, first).is_some());
        let (keyword, places) =
            if labels { (Keyword::AreLabelled, first..tokens.len()) } else { (Keyword::Group, first..first + 1) };
        let names = places.filter_map(|at| tokens.get(at + opens(keyword, at)?));
        self.meant.extend(names.map(|name| (keyword, name.text)));
    }

    fn check_groups(&mut self) {
        let missed = self.groups_missed.drain(..).filter(|(group, _)| !self.meant.contains(&(Keyword::Group, group)));
        self.diagnostics.extend(missed.map(|(_, error)| error));
    }

    fn skip_sentence(&mut self, start: usize) {
        let parser = &mut self.parser;
        parser.position = parser.position.max(start + 1).min(parser.tokens.len() - 1);
        while parser.tokens[parser.position - 1].kind != TokenKind::FullStop {
            let token = parser.token(0);
            if token.starts_line && (token.starts_item || token.kind == TokenKind::Id || parser.opener().is_some()) {
                return;
            }
            parser.next();
        }
    }

    /// A test of a label that nothing gives would protect nothing.
    fn check_labels(&mut self) {
        let given = self.rules.iter().filter_map(|rule| match &rule.meaning {
            Meaning::Label { label, .. } | Meaning::Screen { effect: Screening::Label(label), .. } => {
                Some(label.as_str())
            }
            _ => None,
        });
        let given: BTreeSet<_> = given.collect();
        let is_given = |label| given.contains(label) || self.meant.contains(&(Keyword::AreLabelled, label));
        for (index, label) in self.parser.labels_read.iter().filter(|label| !is_given(label.text)).enumerate() {
            let name = wording::shortened(label.text);
            let help = match (index < MOST_HINTS).then(|| wording::nearest(label.text, given.iter().copied())).flatten()
            {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => format!("add a sentence such as `Results of TOOL are labelled {name}.`"),
            };
            let unknown = Diagnostic::error(format!("no sentence gives the label `{name}`")).with_help(help);
            self.diagnostics.push(self.source.locate(unknown, &label.span, &label.span));
        }
    }
}

/// A name as a sentence can hold it: bare where it reads as one word, else in quotes.
pub(crate) fn written_name(name: &str) -> String {
    let is_word = name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c))
        && !name.ends_with('.');
    if is_word { name.to_owned() } else { written_text(name).unwrap_or_else(|| name.to_owned()) }
}

/// Text in the first kind of quotes that it does not hold itself. `None` if a sentence cannot hold it.
pub(crate) fn written_text(text: &str) -> Option<String> {
    let reads_back = |quoted: &String| {
        let source = SourceText::new(quoted);
        let tokens = lexer::tokens(source.text());
        matches!(tokens.as_slice(), [token, _] if token.kind == TokenKind::Quoted && token.text == text)
    };
    [('"', '"'), ('`', '`'), ('«', '»')].iter().map(|(open, close)| format!("{open}{text}{close}")).find(reads_back)
}
