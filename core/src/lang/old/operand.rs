//! What a subject is compared with, checked against the subject's type.

use super::lexer::{Token, TokenKind};
use super::numerals;
use super::parser::{Fault, Parsed, Parser};
use super::subject::{Reference, Typed};
use super::vocabulary::Keyword as K;
use crate::catalog::{Kind, Level};
use crate::lang::ir::*;
use crate::value::Value;
use crate::wording;

/// The place that an operand stands in.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Bound,
    Value { may_be_bare: bool, in_list: bool },
    Text(Op),
}

impl Typed {
    /// Whether an enum of the subject lists this text.
    pub(super) fn lists(&self, text: &str) -> bool {
        self.choices().any(|choice| choice == text)
    }

    fn choices(&self) -> impl Iterator<Item = &str> + Clone {
        self.types.iter().flat_map(|(_, level)| level.choices.iter().flatten()).filter_map(Value::as_text)
    }

    fn is_text(&self) -> bool {
        self.types.first().is_some_and(|(_, level)| level.kind == Kind::Text)
    }
}

impl Parser<'_> {
    pub(super) fn operand(&mut self, subject: &Typed, tools: &Tools, wanted: Wanted) -> Parsed<Term> {
        let start = self.position;
        if self.sees_reference() {
            return match self.reference(tools)? {
                Reference::Returned(returned) => Ok(Term::Returned(returned)),
                Reference::Agent(attribute) => {
                    check_attribute(&attribute, subject, wanted)
                        .map_err(|cause| Fault::new(self.since(start), cause))?;
                    Ok(Term::Agent(attribute))
                }
                Reference::Argument(name) => Err(bare_word(name)),
            };
        }
        let value = match wanted {
            Wanted::Bound => self.number(false)?.into(),
            Wanted::Value { may_be_bare, in_list } => self.value(subject, may_be_bare, in_list)?,
            Wanted::Text(test) => self.pattern(test)?.into(),
        };
        for (described, level) in &subject.types {
            if let Err(fault) = check_constant(&value, level, wanted) {
                return Err(self.ruled_out(&value, described, level, &fault, start));
            }
        }
        Ok(Term::Constant(value))
    }

    fn value(&mut self, subject: &Typed, may_be_bare: bool, in_list: bool) -> Parsed<Value> {
        let token = self.token(0);
        if token.kind == TokenKind::Quoted {
            return Ok(self.next().text.into());
        }
        let is_text = subject.is_text() && (may_be_bare || subject.lists(token.text));
        if !is_text {
            if let Some(flag) = self.takes_one(&[(K::True, true), (K::False, false)]) {
                return Ok(flag.into());
            }
            if numerals::looks_numeric(token.text) {
                // A number is in a list too when more follow it.
                let more = self.token(1).kind == TokenKind::Comma
                    || ([K::Or, K::Nor].iter().any(|word| self.length_of(*word, 1).is_some())
                        && numerals::looks_numeric(self.token(2).text));
                return Ok(self.number(in_list || more)?.into());
            }
        }
        let word = self.name("a value")?;
        if word.text.contains(',') {
            return Err(Fault::new(word.span.clone(), numerals::comma_in_list(word.text)));
        }
        if word.touches_comment {
            return Err(Fault::new(word.span.clone(), "the `#` after this could be part of it, or start a comment")
                .help("put the value in quotes, or a space before the comment"));
        }
        if !subject.lists(word.text) {
            self.refuse_absence(word)?;
        }
        if is_text || may_be_bare {
            return Ok(word.text.into());
        }
        let fault = bare_word(word);
        Err(match subject.choices().next() {
            Some(_) => fault.help(wording::choose_from(word.text, subject.choices(), "its values are")),
            None if subject.types.first().is_some_and(|(_, level)| level.kind != Kind::Text) => fault.help(format!(
                "write a number in digits, `{}` or `{}`",
                K::True.shown(self.tongue),
                K::False.shown(self.tongue)
            )),
            None => fault,
        })
    }

    /// In `is one of a, b or missing`, the last word would be read as text and match nothing.
    fn refuse_absence(&self, word: &Token<'_>) -> Parsed<()> {
        let words = ["missing", "present", "null", "empty", "falta", "ausente", "presente", "nulo", "vacio"];
        if !words.contains(&&*word.folded) {
            return Ok(());
        }
        let tests = self.tongue.pick(
            "`ARG is missing`, `ARG is present` or `the length of ARG is 0`",
            "`falta ARG`, `ARG está presente` or `la longitud de ARG es 0`",
        );
        Err(bare_word(word).help(format!("write a whole test, {tests}; for the text, \"{}\" in quotes", word.text)))
    }

    fn pattern(&mut self, test: Op) -> Parsed<String> {
        let is_domain = test.operands() == [OperandType::Hosts];
        let token = match self.token(0).kind {
            TokenKind::Quoted => self.next(),
            _ if is_domain => self.name("a domain")?,
            _ => {
                let word = self.name("quoted text")?;
                return self.refuse_absence(word).and(Err(bare_word(word)));
            }
        };
        self.refuse_absence(token)?;
        if token.text.is_empty() {
            return Err(Fault::new(token.span.clone(), "this text is empty, so it tests nothing"));
        }
        Ok(token.text.to_owned())
    }

    fn ruled_out(&self, value: &Value, described: &str, level: &Level, cause: &str, start: usize) -> Box<Fault> {
        let fault = Fault::new(self.since(start), format!("{described} {cause}"));
        let choices = level.choices.iter().flatten().filter_map(Value::as_text);
        match (value, level.kind) {
            (Value::Text(text), Kind::Text) => match wording::nearest(text, choices) {
                Some(choice) => fault.help(format!("did you mean `{choice}`? Text compares exactly, case included")),
                None => fault,
            },
            (Value::Text(_), _) => fault.help("numbers, `true` and `false` go without quotes"),
            (_, Kind::Text) => fault.help(format!("for text, write \"{value}\" in quotes")),
            _ => fault,
        }
    }
}

fn check_constant(value: &Value, level: &Level, wanted: Wanted) -> Result<(), String> {
    match (wanted, value, &level.choices) {
        (Wanted::Value { .. }, ..) => level.check(value),
        (Wanted::Bound, ..) => Level { choices: None, ..*level }.check(value),
        (Wanted::Text(test), Value::Text(part), Some(choices)) => {
            let could_hold = choices.iter().filter_map(Value::as_text).any(|choice| test.could_hold(choice, part));
            let listed = || wording::joined(choices.iter().map(Value::shown));
            if could_hold { Ok(()) } else { Err(format!("is one of {}, so this never holds", listed())) }
        }
        (Wanted::Text(_), ..) => Ok(()),
    }
}

fn check_attribute(attribute: &Attribute, subject: &Typed, wanted: Wanted) -> Result<(), String> {
    if let Some((described, level)) = subject.types.iter().find(|(_, level)| level.kind != Kind::Text) {
        return Err(format!("the agent's attributes are text, and {described} is {}", level.kind.described()));
    }
    match (wanted, attribute) {
        (Wanted::Bound, _) => Err("the agent's attributes are text, and a bound needs a number".to_owned()),
        (Wanted::Text(_), Attribute::Role) => {
            Err("the agent's role goes with `is`, `is not` and `is one of`".to_owned())
        }
        _ => Ok(()),
    }
}

fn bare_word(word: &Token<'_>) -> Box<Fault> {
    let text = wording::shortened(word.text);
    Fault::new(word.span.clone(), format!("`{text}` is neither a test nor a value"))
        .help(format!("for the text itself, write \"{text}\" in quotes"))
}
