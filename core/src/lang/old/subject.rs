//! What a test is about, and its type in each of the sentence's tools.

use super::lexer::Token;
use super::parser::{Fault, Parsed, Parser};
use super::vocabulary::Keyword as K;
use crate::catalog::{Argument, Kind, Level, Tool};
use crate::lang::ir::*;

/// A subject, with what is known of its values.
pub(super) struct Typed {
    pub(super) subject: Term,
    pub(super) quantifier: Option<Quantifier>,
    pub(super) span: Span,
    /// Each type that it has, with how a message names it. A returned field has none.
    pub(super) types: Vec<(String, Level)>,
}

/// A value that is named, and so known only when a call is made.
pub(super) enum Reference<'a> {
    Agent(Attribute),
    Returned(Returned),
    Argument(&'a Token<'a>),
}

impl<'a> Parser<'a> {
    pub(super) fn subject(&mut self, tools: &Tools) -> Parsed<Typed> {
        let start = self.position;
        let is_itself_the_argument = self.ahead(|parser| parser.next().is_name() && parser.sees_predicate());
        let quantifiers = [(K::Every, Quantifier::Every), (K::Some, Quantifier::Some)];
        let quantifier = if is_itself_the_argument { None } else { self.takes_one(&quantifiers) };
        let (subject, types) = if quantifier.is_some() && self.takes(K::LinkIn) {
            self.links(tools)?
        } else if quantifier.is_some() {
            self.plain_subject(tools, true)?
        } else if self.takes(K::LengthOf) {
            self.length(tools)?
        } else if self.takes(K::NumberOfCalls) {
            let counted = if self.takes(K::To) { self.tool(false)? } else { tools.clone() };
            let same = self.shared_argument(tools, &counted)?;
            (
                Term::Count { calls: Calls { tools: counted, same }, per: self.period()? },
                typed("a count", Kind::Integer),
            )
        } else if self.takes(K::TotalOf) {
            let argument = self.name("an argument")?;
            self.check_summed(argument, tools)?;
            let total = Term::Total { argument: argument.text.to_owned(), tools: tools.clone(), per: self.period()? };
            (total, typed("a total", Kind::Number))
        } else {
            self.plain_subject(tools, false)?
        };
        Ok(Typed { subject, quantifier, span: self.since(start), types })
    }

    fn plain_subject(&mut self, tools: &Tools, each: bool) -> Parsed<(Term, Vec<(String, Level)>)> {
        let start = self.position;
        match self.reference(tools)? {
            Reference::Agent(_) if each => Err(Fault::new(
                self.since(start),
                "`every` and `some` go with a list, and the agent's attributes are text",
            )),
            Reference::Agent(attribute) => Ok((Term::Agent(attribute), typed("an attribute of the agent", Kind::Text))),
            Reference::Returned(returned) => Ok((Term::Returned(returned), Vec::new())),
            Reference::Argument(name) => {
                let mut types: Vec<(String, Level)> = Vec::new();
                let arguments = self.arguments(name, tools, each).map_err(|fault| self.with_slip(fault, name))?;
                for (tool, argument) in arguments {
                    if argument.is_many() != each {
                        return Err(self.wrong_quantity(name.span.clone(), name.text, &of_tool(name, tool), each));
                    }
                    if types.last().is_none_or(|(_, last)| *last != argument.end) {
                        types.push((of_tool(name, tool), argument.end));
                    }
                }
                Ok((Term::Argument(name.text.to_owned()), types))
            }
        }
    }

    /// Better help where the word just taken was never meant as an argument's name.
    fn with_slip(&self, fault: Box<Fault>, word: &Token<'_>) -> Box<Fault> {
        let pick = |english, spanish| self.tongue.pick(english, spanish);
        let before = self.position.checked_sub(2).map_or("", |at| &self.tokens[at].folded);
        let follows_and = K::And.matched(self.tongue, &std::iter::once(before)).is_some();
        let starts_test = |keyword: &K| {
            let words = self.tokens[self.position - 1..].iter().map(|token| token.folded.as_str());
            keyword.matched(self.tongue, &words).is_some()
        };
        let help = match &*word.folded {
            "role" | "rol" | "task" | "tarea" if self.sees_predicate() => {
                let (english, spanish) = (format!("the agent's {}", word.text), format!("el {} del agente", word.text));
                format!(
                    "for the agent's own, write `{}`",
                    self.tongue.pick(english, spanish).replace("el tarea", "la tarea")
                )
            }
            _ if self.sees_predicate() => return fault,
            "any" | "all" | "none" | "todos" | "todas" | "cualquier" | "ningun" => {
                format!("the items of a list take {}", pick("`every` or `some`", "`cada` or `algún`"))
            }
            "not" | "no" => format!("negate the test itself, as in {}", pick("`ARG is not …`", "`ARG no es …`")),
            _ if [K::Is, K::AtMost, K::AtLeast, K::Under, K::Over, K::StartsWith, K::EndsWith, K::Contains]
                .iter()
                .any(starts_test) =>
            {
                "each test names its own subject; write the argument again before this one".to_owned()
            }
            _ if follows_and && !self.token(0).is_name() => {
                format!("the values of a list are joined by commas and `{}`", K::Or.shown(self.tongue))
            }
            _ => return fault,
        };
        fault.help(help)
    }

    pub(super) fn wrong_quantity(&self, span: Span, path: &str, described: &str, each: bool) -> Box<Fault> {
        let path = super::written_name(path);
        if each {
            return Fault::new(span, format!("{described} is no list")).help(format!("write `{path}` alone"));
        }
        let (every, some) = self.tongue.pick(("every", "some"), ("cada", "algún"));
        Fault::new(span, format!("{described} stands for a list of values"))
            .help(format!("say which items are meant: `{every} {path}` or `{some} {path}`"))
    }

    fn links(&mut self, tools: &Tools) -> Parsed<(Term, Vec<(String, Level)>)> {
        self.skip_article();
        let name = self.name("an argument")?;
        for (tool, argument) in self.arguments(name, tools, true)? {
            if argument.end.kind != Kind::Text {
                return Err(wrong_type(name, tool, argument.end.kind.described(), "links are found in text"));
            }
        }
        Ok((Term::Links(name.text.to_owned()), typed("a link", Kind::Text)))
    }

    fn length(&mut self, tools: &Tools) -> Parsed<(Term, Vec<(String, Level)>)> {
        let start = self.position;
        let of = match self.reference(tools)? {
            Reference::Agent(_) => {
                return Err(Fault::new(self.since(start), "a length is of an argument or a returned field"));
            }
            Reference::Returned(returned) => Term::Returned(returned),
            Reference::Argument(name) => {
                for (tool, argument) in self.arguments(name, tools, false)? {
                    let fits = matches!(argument.end.kind, Kind::Text | Kind::List);
                    require_one(name, tool, &argument, fits, "a length is of one list or text")?;
                }
                Term::Argument(name.text.to_owned())
            }
        };
        Ok((Term::Length(Box::new(of)), typed("a length", Kind::Integer)))
    }

    /// Reads an attribute of the agent, a returned field, or else an argument's name.
    pub(super) fn reference(&mut self, tools: &Tools) -> Parsed<Reference<'a>> {
        if self.takes(K::AgentsBefore) {
            return Ok(Reference::Agent(self.attribute()?));
        }
        self.skip_article();
        if self.length_of(K::AgentsAfter, 1).is_some() {
            let attribute = self.attribute()?;
            self.takes(K::AgentsAfter);
            return Ok(Reference::Agent(attribute));
        }
        let name = self.name("an argument")?;
        if !self.takes(K::ReturnedBy) {
            return Ok(Reference::Argument(name));
        }
        Ok(Reference::Returned(self.returned(name, tools)?))
    }

    /// Reads what follows `FIELD returned by`.
    pub(super) fn returned(&mut self, field: &Token<'_>, tools: &Tools) -> Parsed<Returned> {
        if field.text.split('.').any(str::is_empty) {
            return Err(Fault::new(field.span.clone(), "a field is names joined by single dots"));
        }
        Ok(Returned { field: field.text.to_owned(), by: self.earlier_calls(tools)? })
    }

    /// Reads `TOOL [with the same ARG]`.
    pub(super) fn earlier_calls(&mut self, tools: &Tools) -> Parsed<Calls> {
        let earlier = self.tool(false)?;
        Ok(Calls { same: self.shared_argument(tools, &earlier)?, tools: earlier })
    }

    /// Passes over a reference without resolving its names.
    pub(super) fn skim_reference(&mut self) -> bool {
        if !self.takes(K::AgentsBefore) {
            self.skip_article();
        }
        if !self.next().is_name() {
            return false;
        }
        if !self.takes(K::AgentsAfter) && self.takes(K::ReturnedBy) {
            if !self.takes(K::AnyTool) || self.takes(K::OnServer) || self.takes(K::InGroup) {
                self.next();
            }
            if self.takes(K::WithTheSame) {
                self.next();
            }
        }
        true
    }

    /// Whether the agent's attribute or a returned field is named here.
    pub(super) fn sees_reference(&mut self) -> bool {
        self.sees(K::AgentsBefore)
            || self.ahead(|parser| {
                parser.skip_article();
                parser.next().is_name() && parser.sees_any(&[K::AgentsAfter, K::ReturnedBy])
            })
    }

    fn skip_article(&mut self) {
        let is_the_name = self.ahead(|parser| {
            parser.next();
            let ends = [K::AgentsAfter, K::ReturnedBy, K::And, K::Or];
            !parser.token(0).is_name() || parser.sees_predicate() || parser.sees_any(&ends)
        });
        if !is_the_name {
            self.takes(K::Article);
        }
    }

    fn attribute(&mut self) -> Parsed<Attribute> {
        let name = self.name("an attribute")?;
        let word = if name.folded.is_empty() { name.text } else { &name.folded };
        let is = |keyword: K| keyword.matched(self.tongue, &std::iter::once(word)).is_some();
        let built_in =
            [(K::IdAttribute, Attribute::Id), (K::TaskAttribute, Attribute::Task), (K::RoleAttribute, Attribute::Role)];
        let found = built_in.into_iter().find(|(keyword, _)| is(*keyword));
        Ok(found.map_or_else(|| Attribute::Named(name.text.to_owned()), |(_, attribute)| attribute))
    }

    pub(super) fn period(&mut self) -> Parsed<Period> {
        let periods = [
            (K::Session, Period::Session),
            (K::Minute, Period::Minute),
            (K::Hour, Period::Hour),
            (K::Day, Period::Day),
        ];
        let found = if self.takes(K::Per) { self.takes_one(&periods) } else { None };
        let forms = self.tongue.pick(
            "`per session`, `per minute`, `per hour` or `per day`",
            "`por sesión`, `por minuto`, `por hora` or `por día`",
        );
        found.ok_or_else(|| self.expected(forms))
    }

    /// Reads `with the same ARG`, if it is here.
    pub(super) fn shared_argument(&mut self, tools: &Tools, others: &Tools) -> Parsed<Option<String>> {
        if !self.takes(K::WithTheSame) {
            return Ok(None);
        }
        let name = self.name("an argument")?;
        self.check_shared(name, tools, others)?;
        Ok(Some(name.text.to_owned()))
    }

    /// Checks that two calls could have the same value of this argument.
    pub(super) fn check_shared(&mut self, name: &Token<'_>, tools: &Tools, others: &Tools) -> Parsed<()> {
        let mut arguments = self.arguments(name, tools, false)?;
        arguments.extend(self.arguments(name, others, false)?);
        let Some((first_tool, first)) = arguments.first() else {
            return Ok(());
        };
        for (tool, argument) in &arguments {
            let (kind, first_kind) = (argument.end.kind, first.end.kind);
            require_one(
                name,
                tool,
                argument,
                kind.is_scalar(),
                "calls are matched by one text, number or truth value",
            )?;
            let alike = kind == first_kind || (kind.is_numeric() && first_kind.is_numeric());
            let why = format!(
                "in `{}` it is {}, so the two are never the same",
                first_tool.full_name(),
                first_kind.described()
            );
            require_one(name, tool, argument, alike, &why)?;
        }
        Ok(())
    }

    pub(super) fn check_summed(&mut self, name: &Token<'_>, tools: &Tools) -> Parsed<()> {
        for (tool, argument) in self.arguments(name, tools, false)? {
            require_one(
                name,
                tool,
                &argument,
                argument.end.kind.is_numeric(),
                "a total is of one number in each call",
            )?;
        }
        Ok(())
    }

    fn arguments(&mut self, name: &Token<'_>, tools: &Tools, each: bool) -> Parsed<Vec<(&'a Tool, Argument)>> {
        let resolve = |tool| match Argument::resolve(tool, name.text, each) {
            Ok(argument) => Ok((tool, argument)),
            Err(cause) => Err(Fault::new(name.span.clone(), cause)),
        };
        let arguments = tools.members(self.catalog).map(resolve).collect::<Parsed<Vec<_>>>()?;
        self.count_pairs(arguments.len(), self.position - 1)?;
        Ok(arguments)
    }
}

/// Refuses an argument whose type does not `fit`, or that is a field of a list's items.
fn require_one(name: &Token<'_>, tool: &Tool, argument: &Argument, fits: bool, why: &str) -> Parsed<()> {
    if fits && !argument.is_many() {
        return Ok(());
    }
    Err(wrong_type(name, tool, if fits { "inside a list" } else { argument.end.kind.described() }, why))
}

fn wrong_type(name: &Token<'_>, tool: &Tool, found: &str, why: &str) -> Box<Fault> {
    Fault::new(name.span.clone(), format!("{} is {found}, and {why}", of_tool(name, tool)))
}

fn of_tool(name: &Token<'_>, tool: &Tool) -> String {
    format!("`{}` of `{}`", name.text, tool.full_name())
}

fn typed(described: &str, kind: Kind) -> Vec<(String, Level)> {
    vec![(described.to_owned(), Level { kind, nullable: false, choices: None })]
}
