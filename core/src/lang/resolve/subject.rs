//! What a test is about, and its type in each of the sentence's tools.

use super::arithmetic::is_worked_out;
use super::{Resolved, Resolver};
use crate::catalog::{Argument, Category, Kind, Level, Tool};
use crate::lang::ir::{Attribute, Quantifier, Term, Tools};
use crate::lang::syntax::{self, Fault, Form, Language, Node, written_name};
use crate::value::Value;

/// The grammar's phrase for each of the principal's own fields.
pub(super) const BUILT_IN: [(&str, Attribute); 3] =
    [("IdAttribute", Attribute::Id), ("TaskAttribute", Attribute::Task), ("RoleAttribute", Attribute::Role)];

/// Each type that a subject has, with how a message names it. A returned field has none.
pub(super) type Types = Vec<(String, Level)>;

/// A subject, with what is known of its values.
pub(super) struct Subject<'n> {
    pub(super) node: &'n Node,
    pub(super) term: Term,
    pub(super) quantifier: Option<Quantifier>,
    pub(super) types: Types,
}

impl Subject<'_> {
    /// The texts that its enums list.
    pub(super) fn choices(&self) -> impl Iterator<Item = &str> + Clone {
        self.types.iter().flat_map(|(_, level)| level.choices.iter().flatten()).filter_map(Value::as_text)
    }

    pub(super) fn kind(&self) -> Option<Kind> {
        self.types.first().map(|(_, level)| level.kind)
    }
}

impl<'a> Resolver<'a> {
    pub(super) fn subject<'n>(&mut self, node: &'n Node, tools: &Tools) -> Resolved<Subject<'n>> {
        let first = node.child(0);
        let quantifier = match node.form {
            Form::Every | Form::EverySingle => Some(Quantifier::Every),
            Form::Some | Form::AtLeastOne => Some(Quantifier::Some),
            _ => None,
        };
        let (term, types) = match node.form {
            _ if quantifier.is_some() && first.form == Form::Links => {
                (self.links(first.child(0), tools)?, typed("a link", Kind::Text))
            }
            _ if quantifier.is_some() => self.reference(first, tools, true)?,
            form if is_worked_out(form) => {
                let term = self.number_term(node, tools)?;
                let kind = if term.is_count() { Kind::Integer } else { Kind::Number };
                let described = match form {
                    Form::Length => "a length",
                    Form::Total => "a total",
                    _ if term.is_count() => "a count",
                    _ => "this",
                };
                (term, typed(described, kind))
            }
            _ => self.reference(node, tools, false)?,
        };
        Ok(Subject { node, term, quantifier, types })
    }

    /// The subject of a bound. An attribute then stands for the number that it spells.
    pub(super) fn as_number<'n>(&self, subject: Subject<'n>) -> Resolved<Subject<'n>> {
        let Term::Agent(_) = subject.term else { return Ok(subject) };
        let (term, types) = (self.agent_number(subject.node)?, typed("an attribute of the agent", Kind::Number));
        Ok(Subject { term, types, ..subject })
    }

    /// An attribute of the agent, a returned field or an argument. With `each`, it stands for a list's items.
    pub(super) fn reference(&mut self, node: &Node, tools: &Tools, each: bool) -> Resolved<(Term, Types)> {
        match node.form {
            Form::Attribute if each => {
                Err(self.fault(node, "`every` and `some` go with a list, and the agent's attributes are text"))
            }
            Form::Attribute => Ok((Term::Agent(self.attribute(node)?), typed("an attribute of the agent", Kind::Text))),
            Form::Returned => Ok((self.returned_term(node, tools)?, Vec::new())),
            Form::Category(name) => self.category(name, node, tools),
            _ => {
                let mut types = Types::new();
                let arguments = self.arguments(node, tools, each).map_err(|it| self.or_agents_own(it, node))?;
                let path = arguments.first().map_or(node.text.clone(), |(_, argument)| argument.path.clone());
                for (tool, argument) in arguments {
                    if self.is_many(tool, &argument) != each {
                        return Err(self.wrong_quantity(node, &node.text, &of_tool(node, tool), each));
                    }
                    if types.last().is_none_or(|(_, last)| *last != argument.end) {
                        types.push((of_tool(node, tool), argument.end));
                    }
                }
                Ok((Term::Argument(path), types))
            }
        }
    }

    fn category(&mut self, name: &str, node: &Node, tools: &Tools) -> Resolved<(Term, Types)> {
        // A list of numbers that is really named `recipient` takes tests that no category does.
        let word = Node { form: Form::Word, text: self.token(node).text.to_owned(), ..node.clone() };
        let is_other_list = |tool| {
            Argument::resolve(tool, &word.text, true).is_ok_and(|own| own.is_many() && own.end.kind.is_numeric())
        };
        let category = Category::ALL.into_iter().find(|category| category.name() == name);
        match category.filter(|_| node.tokens.len() > 1 || !tools.members(self.catalog).all(is_other_list)) {
            Some(category) => {
                let tests = tools.members(self.catalog).map(|tool| 1 + tool.outline().arguments(category).count());
                self.count_pairs(tests.sum(), node)?;
                Ok((Term::Category(category), typed(&format!("a {name}"), Kind::Text)))
            }
            None => self.reference(&word, tools, true),
        }
    }

    /// Better help where a word that is no argument was meant as the agent's role or task.
    fn or_agents_own(&self, fault: Box<Fault>, word: &Node) -> Box<Fault> {
        if matches!(attribute_named(&self.token(word).folded, self.language), Some(Attribute::Role | Attribute::Task)) {
            let own = Node::new(Form::Attribute, [word.clone()]);
            let words = syntax::printer::part("Attribute", &own, self.language).unwrap_or_default();
            return fault.help(format!("for the agent's own, write `{words}`"));
        }
        fault
    }

    pub(super) fn wrong_quantity(&self, node: &Node, path: &str, described: &str, each: bool) -> Box<Fault> {
        let path = written_name(path);
        if each {
            return self.fault(node, format!("{described} is no list")).help(format!("write `{path}` alone"));
        }
        let (every, some) = self.language.pick(("every", "some"), ("cada", "algún"));
        self.fault(node, format!("{described} stands for a list of values"))
            .help(format!("say which items are meant: `{every} {path}` or `{some} {path}`"))
    }

    fn links(&mut self, name: &Node, tools: &Tools) -> Resolved<Term> {
        for (tool, argument) in self.arguments(name, tools, true)? {
            if argument.end.kind != Kind::Text {
                return Err(self.wrong_type(name, tool, argument.end.kind.described(), "links are found in text"));
            }
        }
        Ok(Term::Links(self.path(name, tools)?))
    }

    pub(super) fn attribute(&self, node: &Node) -> Resolved<Attribute> {
        let (name, folded) = (self.name(node.child(0))?, &self.token(node.child(0)).folded);
        let built_in = attribute_named(if folded.is_empty() { name } else { folded }, self.language);
        Ok(built_in.unwrap_or_else(|| Attribute::Named(name.to_owned())))
    }

    /// The path that a name stands for. In the `where` of a list, that is a field of its items if they have one.
    pub(super) fn path(&self, name: &Node, tools: &Tools) -> Resolved<String> {
        let written = self.name(name)?;
        let Some(list) = self.list.as_ref().filter(|list| *list != written) else { return Ok(written.to_owned()) };
        let is_in_all =
            |path: &str| tools.members(self.catalog).all(|tool| Argument::resolve(tool, path, false).is_ok());
        let field = format!("{list}.{written}");
        Ok(if is_in_all(&field) || !is_in_all(written) { field } else { written.to_owned() })
    }

    pub(super) fn arguments(&mut self, name: &Node, tools: &Tools, each: bool) -> Resolved<Vec<(&'a Tool, Argument)>> {
        let path = self.path(name, tools)?;
        // In the `where` of a list, the list's own name stands for its item.
        let each = each || self.list.as_ref() == Some(&path);
        let resolve =
            |tool| Ok((tool, Argument::resolve(tool, &path, each).map_err(|cause| self.fault(name, cause).prose())?));
        let arguments = tools.members(self.catalog).map(resolve).collect::<Resolved<Vec<_>>>()?;
        self.count_pairs(arguments.len(), name)?;
        Ok(arguments)
    }

    /// Whether an argument stands for any number of values. In the `where` of a list, that list stands for one item.
    pub(super) fn is_many(&self, tool: &Tool, argument: &Argument) -> bool {
        let list = self.list.as_ref().and_then(|list| Argument::resolve(tool, list, true).ok());
        let above = list.filter(|list| argument.starts_with(list)).map_or(0, |list| list.segments.len());
        argument.segments[above..].iter().any(|segment| segment.levels.len() > 1)
    }

    /// Refuses an argument whose type does not `fit`, or that is a field of a list's items.
    pub(super) fn require_one(
        &self,
        name: &Node,
        tool: &Tool,
        argument: &Argument,
        fits: bool,
        why: &str,
    ) -> Resolved<()> {
        if fits && !self.is_many(tool, argument) {
            return Ok(());
        }
        Err(self.wrong_type(name, tool, if fits { "inside a list" } else { argument.end.kind.described() }, why))
    }

    pub(super) fn wrong_type(&self, name: &Node, tool: &Tool, found: &str, why: &str) -> Box<Fault> {
        self.fault(name, format!("{} is {found}, and {why}", of_tool(name, tool)))
    }
}

/// The principal's own field that a word names, if any.
pub(super) fn attribute_named(word: &str, language: Language) -> Option<Attribute> {
    BUILT_IN.into_iter().find(|(phrase, _)| syntax::is_phrase(phrase, word, language)).map(|(_, attribute)| attribute)
}

fn of_tool(name: &Node, tool: &Tool) -> String {
    format!("`{}` of `{}`", name.text, tool.full_name())
}

fn typed(described: &str, kind: Kind) -> Types {
    vec![(described.to_owned(), Level { kind, nullable: false, choices: None })]
}
