//! What a subject is compared with, checked against the subject's type.

use super::arithmetic::is_worked_out;
use super::subject::Subject;
use super::{Resolved, Resolver};
use crate::catalog::{Argument, Kind, Level};
use crate::lang::ir::{Attribute, Op, OperandType, Source, Term, Tools};
use crate::lang::syntax::{self, Fault, Form, Node, numerals};
use crate::value::Value;
use crate::wording;

/// Where an operand stands.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) op: Op,
    /// Which of the operator's lists it is in, and the type of that list.
    pub(super) list: usize,
    pub(super) kind: OperandType,
    /// After `is one of`, any word is a value.
    pub(super) is_one_of: bool,
    /// In a list, a number may hold no comma.
    pub(super) in_list: bool,
}

impl Resolver<'_> {
    pub(super) fn operand(
        &mut self,
        node: &Node,
        subject: &Subject<'_>,
        tools: &Tools,
        place: Place,
    ) -> Resolved<Term> {
        let is_numeric = place.kind == OperandType::Number
            || place.kind == OperandType::Values && subject.kind().is_some_and(Kind::is_numeric);
        let term = match (place.kind, node.form) {
            (OperandType::Signatures | OperandType::Classes, _) => return Ok(Term::Constant(self.name(node)?.into())),
            (OperandType::Sources, Form::User) => Term::Source(Source::User),
            (OperandType::Sources, Form::Returned) => Term::Source(Source::Field(self.source_field(node, tools)?)),
            (OperandType::Sources, _) => Term::Source(Source::Results(self.earlier_calls(node, tools)?)),
            (OperandType::Duration, _) => Term::Constant(i64::try_from(self.seconds(node)?).unwrap_or_default().into()),
            (OperandType::Patterns, Form::Word | Form::Quoted) => Term::Constant(self.text(node, false)?.into()),
            (OperandType::Patterns, _) => return Err(self.expected(node, "a pattern in quotes")),
            (_, Form::Returned) => self.returned_term(node, tools)?,
            (_, Form::Attribute) if is_numeric => self.agent_number(node)?,
            (_, Form::Attribute) => {
                let attribute = self.attribute(node)?;
                check_attribute(&attribute, subject, place.kind).map_err(|cause| self.fault(node, cause))?;
                Term::Agent(attribute)
            }
            (_, Form::Argument) => self.other_argument(node.child(0), subject, tools, place.kind)?,
            (_, form) if is_worked_out(form) => {
                if !(is_numeric || place.kind == OperandType::Values && subject.kind().is_none()) {
                    return Err(self
                        .fault(node, "this is a number, and the test does not compare numbers")
                        .far_fetched());
                }
                self.number_term(node, tools)?
            }
            _ if self.names_argument(node, subject, tools, place) => {
                self.other_argument(node, subject, tools, place.kind)?
            }
            (OperandType::Number, _) => Term::Constant(self.number(node, false)?.into()),
            (OperandType::Values, _) => Term::Constant(self.value(node, subject, place)?),
            (
                OperandType::Texts
                | OperandType::Folders
                | OperandType::Hosts
                | OperandType::Moment
                | OperandType::Zone,
                _,
            ) => {
                Term::Constant(self.text(node, matches!(place.kind, OperandType::Hosts | OperandType::Moment))?.into())
            }
        };
        if term == subject.term && subject.quantifier.is_none() && matches!(term, Term::Argument(_)) {
            return Err(self
                .fault(node, "this compares an argument with itself")
                .help("for the text, put it in quotes"));
        }
        let term = place.op.check_operand(place.list, term).map_err(|cause| self.fault(node, cause))?;
        if let Some(value) = term.constant() {
            for (described, level) in &subject.types {
                let ruled_out = |cause| self.ruled_out(node, value, level, format!("{described} {cause}"));
                check_constant(value, level, place).map_err(ruled_out)?;
            }
        }
        Ok(term)
    }

    /// Whether a bare word is another argument. It is not where it could be a value: of an enum, in a list, or a host.
    fn names_argument(&self, word: &Node, subject: &Subject<'_>, tools: &Tools, place: Place) -> bool {
        let is_value = place.is_one_of
            || place.kind == OperandType::Hosts
            || numerals::looks_numeric(&word.text)
            || subject.choices().any(|choice| choice == word.text)
            || ["True", "False"]
                .iter()
                .any(|phrase| syntax::is_phrase(phrase, &self.token(word).folded, self.language));
        let is_in =
            |path: String| tools.members(self.catalog).any(|tool| Argument::resolve(tool, &path, false).is_ok());
        word.form == Form::Word && !is_value && self.path(word, tools).is_ok_and(is_in)
    }

    /// An argument that the subject is compared with.
    fn other_argument(
        &mut self,
        name: &Node,
        subject: &Subject<'_>,
        tools: &Tools,
        kind: OperandType,
    ) -> Resolved<Term> {
        for (tool, argument) in self.arguments(name, tools, false).map_err(|fault| self.or_other_values(fault))? {
            let own = argument.end.kind;
            let (fits, why) = match (kind, subject.kind()) {
                (OperandType::Number, _) => (own.is_numeric(), "a bound needs one number"),
                (OperandType::Values, None) => {
                    (own.is_scalar(), "only one text, number or truth value can be compared")
                }
                (OperandType::Values, Some(theirs)) => (
                    own == theirs || own.is_numeric() && theirs.is_numeric(),
                    "it is compared with one value of another type",
                ),
                _ => (own == Kind::Text, "this test needs one text"),
            };
            self.require_one(name, tool, &argument, fits, why)?;
        }
        Ok(Term::Argument(self.path(name, tools)?))
    }

    fn or_other_values(&self, fault: Box<Fault>) -> Box<Fault> {
        let others = self.language.pick(
            "or write text in quotes, `the agent's NAME` or `the FIELD returned by TOOL`",
            "or write text in quotes, `el NAME del agente` or `el FIELD devuelto por TOOL`",
        );
        let help = fault.diagnostic.help.iter().map(String::as_str).chain([others]).collect::<Vec<_>>().join("\n");
        fault.help(help)
    }

    fn value(&self, node: &Node, subject: &Subject<'_>, place: Place) -> Resolved<Value> {
        let token = self.token(node);
        if node.form == Form::Quoted {
            return Ok(token.text.into());
        }
        let is_listed = subject.choices().any(|choice| choice == token.text);
        let is_text = subject.kind() == Some(Kind::Text) && (place.is_one_of || is_listed);
        if !is_text {
            let is_written = |(phrase, _): &(&str, bool)| syntax::is_phrase(phrase, &token.folded, self.language);
            if let Some((_, flag)) = [("True", true), ("False", false)].into_iter().find(is_written) {
                return Ok(flag.into());
            }
            if numerals::looks_numeric(token.text) {
                return Ok(self.number(node, place.in_list)?.into());
            }
        }
        let word = self.name(node)?;
        if word.contains(',') {
            return Err(self.fault(node, numerals::comma_in_list(word)));
        }
        if token.touches_comment {
            return Err(self
                .fault(node, "the `#` after this could be part of it, or start a comment")
                .help("put the value in quotes, or a space before the comment"));
        }
        if !is_listed {
            self.refuse_absence(node)?;
        }
        if is_text || place.is_one_of {
            return Ok(word.into());
        }
        let fault = self.bare_word(node);
        Err(match (subject.choices().next(), subject.kind()) {
            (Some(_), _) => fault.help(wording::choose_from(word, subject.choices(), "its values are")),
            (None, Some(Kind::Text) | None) => fault,
            (None, Some(_)) => {
                fault.help(format!("write a number in digits, `{}` or `{}`", self.phrase("True"), self.phrase("False")))
            }
        })
    }

    fn text<'n>(&self, node: &'n Node, may_be_bare: bool) -> Resolved<&'n str> {
        if node.form == Form::Word {
            self.name(node)?;
            self.refuse_absence(node)?;
            if !may_be_bare {
                return Err(self.bare_word(node));
            }
        }
        if node.text.is_empty() {
            return Err(self.fault(node, "this text is empty, so it tests nothing"));
        }
        Ok(&node.text)
    }

    /// In `is one of a, b or missing`, the last word would be read as text and match nothing.
    fn refuse_absence(&self, word: &Node) -> Resolved<()> {
        let words = ["missing", "present", "null", "empty", "falta", "ausente", "presente", "nulo", "vacio"];
        if !words.contains(&&*self.token(word).folded) {
            return Ok(());
        }
        let tests = self.language.pick(
            "`ARG is missing`, `ARG is present` or `the length of ARG is 0`",
            "`falta ARG`, `ARG está presente` or `la longitud de ARG es 0`",
        );
        let help = format!("write a whole test, {tests}; for the text, \"{}\" in quotes", word.text);
        Err(self.bare_word(word).help(help))
    }

    fn bare_word(&self, word: &Node) -> Box<Fault> {
        let text = wording::shortened(&word.text);
        self.fault(word, format!("`{text}` is neither a test nor a value"))
            .help(format!("for the text itself, write \"{text}\" in quotes"))
            .prose()
    }

    fn ruled_out(&self, node: &Node, value: &Value, level: &Level, message: String) -> Box<Fault> {
        let fault = self.fault(node, message);
        let choices = level.choices.iter().flatten().filter_map(Value::as_text);
        match (value, level.kind) {
            (Value::Text(text), Kind::Text) => match wording::nearest(text, choices) {
                Some(choice) => {
                    fault.help(format!("did you mean `{choice}`? Spell it as the schema does, case included"))
                }
                None => fault,
            },
            (Value::Text(_), _) => fault.help("numbers, `true` and `false` go without quotes"),
            (_, Kind::Text) => fault.help(format!("for text, write \"{value}\" in quotes")),
            _ => fault,
        }
    }
}

/// Says why no value of this type passes the test with this constant.
fn check_constant(value: &Value, level: &Level, place: Place) -> Result<(), String> {
    match (place.kind, value, &level.choices) {
        (OperandType::Values, ..) => level.check(value),
        (OperandType::Number, ..) => Level { choices: None, ..*level }.check(value),
        (_, Value::Text(part), Some(choices))
            if !choices.iter().filter_map(Value::as_text).any(|choice| place.op.could_hold(choice, part)) =>
        {
            Err(format!("is one of {}, so this never holds", wording::joined(choices.iter().map(Value::shown))))
        }
        _ => Ok(()),
    }
}

fn check_attribute(attribute: &Attribute, subject: &Subject<'_>, kind: OperandType) -> Result<(), String> {
    if let Some((described, level)) = subject.types.iter().find(|(_, level)| level.kind != Kind::Text) {
        return Err(format!("the agent's attributes are text, and {described} is {}", level.kind.described()));
    }
    match (kind, attribute) {
        (OperandType::Values, _) => Ok(()),
        (_, Attribute::Role) => Err("the agent's role goes with `is`, `is not` and `is one of`".to_owned()),
        _ => Ok(()),
    }
}
