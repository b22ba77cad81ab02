//! Tests of what is inside a text, and the sentences that screen results, prompts and replies.

use std::collections::BTreeSet;

use super::File;
use super::lexer::TokenKind;
use super::parser::{Fault, Parsed, Parser};
use super::vocabulary::Keyword as K;
use crate::content::Scan;
use crate::error::Diagnostic;
use crate::lang::ir::*;
use crate::signatures::{self, Library};
use crate::wording;

impl Parser<'_> {
    /// Reads what follows `Results of TOOLS`, `Prompts` or `Replies`.
    pub(super) fn about_texts(&mut self, texts: Texts) -> Parsed<Meaning> {
        let effect = match self.takes_one(&[(K::AreWithheld, true), (K::AreRedacted, false)]) {
            Some(true) => Screening::Withhold,
            Some(false) => Screening::Redact,
            None => {
                self.expect(K::AreLabelled)?;
                let label = self.name("a label")?.text.to_owned();
                if !self.sees(K::When) {
                    return Ok(Meaning::Label { texts, label });
                }
                Screening::Label(label)
            }
        };
        self.expect(if effect == Screening::Redact { K::Where } else { K::When })?;
        self.takes(K::They);
        let start = self.position;
        let scan = if self.takes(K::MatchesSignature) {
            self.require_feature(false, start)?;
            Scan::Signatures(self.signatures(false)?)
        } else if self.takes(K::ClassifiedVerb) || (self.takes(K::Is) && self.takes(K::ClassifiedAs)) {
            Scan::Classes(self.classes(false)?)
        } else {
            let forms = self.tongue.pick(
                "`they match signature S` or `they are classified as K`",
                "`coinciden con la firma S` or `se clasifican como K`",
            );
            return Err(self.expected(forms));
        };
        if effect == Screening::Redact && !scan.classes().is_empty() {
            return Err(Fault::new(self.since(start), "a class says nothing of where in a text to redact")
                .help("redact by a signature, or withhold by the class"));
        }
        Ok(Meaning::Screen { texts, scan, effect })
    }

    pub(super) fn class(&mut self) -> Parsed<Meaning> {
        let name = self.name("the class's name")?.text.to_owned();
        self.expect(K::Is)?;
        let description = self.token(0);
        if description.kind != TokenKind::Quoted || description.text.trim().is_empty() {
            return Err(self.expected("a description in quotes"));
        }
        Ok(Meaning::Class { name, description: self.next().text.to_owned() })
    }

    fn require_feature(&self, is_class: bool, start: usize) -> Parsed<()> {
        if is_class || cfg!(feature = "content") {
            Ok(())
        } else {
            Err(Fault::new(self.since(start), signatures::NOT_BUILT))
        }
    }

    pub(super) fn signatures(&mut self, negated: bool) -> Parsed<Vec<String>> {
        let names = self.list(negated, |parser| parser.name("a signature"))?;
        self.signatures_read.extend(&names);
        Ok(names.iter().map(|name| name.text.to_owned()).collect())
    }

    pub(super) fn classes(&mut self, negated: bool) -> Parsed<Vec<String>> {
        let names = self.list(negated, |parser| parser.name("a class"))?;
        self.classes_read.extend(&names);
        Ok(names.iter().map(|name| name.text.to_owned()).collect())
    }
}

impl File<'_> {
    /// A signature or class that does not exist would match nothing.
    pub(super) fn check_content(&mut self, library: &Library) {
        let mut classes = BTreeSet::new();
        for rule in &self.rules {
            if let Meaning::Class { name, .. } = &rule.meaning
                && !classes.insert(name.as_str())
            {
                let twice = Diagnostic::error(format!("the class `{name}` is defined twice"));
                self.diagnostics.push(self.source.locate(twice, &rule.span, &rule.span));
            }
        }
        let signatures = library.names();
        for (read, known, kind, how) in [
            (&self.parser.signatures_read, &signatures, "signature", "one of your own is a tag in a `.yar` file"),
            (&self.parser.classes_read, &classes, "class", "declare one with `Class K is \"a description\".`"),
        ] {
            for name in read.iter().filter(|name| !known.contains(name.text)).take(super::MOST_HINTS) {
                let choices =
                    (!known.is_empty()).then(|| wording::choose_from(name.text, known.iter().copied(), "there are"));
                let help = choices.map_or(how.to_owned(), |choices| format!("{choices}\n{how}"));
                let unknown = Diagnostic::error(format!("there is no {kind} `{}`", wording::shortened(name.text)));
                self.diagnostics.push(self.source.locate(unknown.with_help(help), &name.span, &name.span));
            }
        }
    }
}
