//! What a test is about, and its type in each of the sentence's tools.

use super::{Resolved, Resolver};
use crate::catalog::{Argument, Category, Kind, Level, Tool};
use crate::lang::ir::{Attribute, Calls, Period, Quantifier, Returned, Scope, Term, Tools};
use crate::lang::syntax::{self, Fault, Form, Language, Node, written_name};
use crate::value::Value;

/// The grammar's phrase for each of the principal's own fields.
pub(super) const BUILT_IN: [(&str, Attribute); 3] =
    [("IdAttribute", Attribute::Id), ("TaskAttribute", Attribute::Task), ("RoleAttribute", Attribute::Role)];

/// Each type that a subject has, with how a message names it. A returned field has none.
type Types = Vec<(String, Level)>;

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
        let [first, second, third] = node.parts();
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
            Form::Length => (self.length(first, tools)?, typed("a length", Kind::Integer)),
            Form::Count => {
                let counted = first.present().map_or(Ok(tools.clone()), |item| self.tool_item(item, false))?;
                let count = Term::Count { calls: self.calls(counted, second, tools)?, per: self.period(third)? };
                (count, typed("a count", Kind::Integer))
            }
            Form::Total => (self.total(first, second, tools)?, typed("a total", Kind::Number)),
            _ => self.reference(node, tools, false)?,
        };
        Ok(Subject { node, term, quantifier, types })
    }

    /// An attribute of the agent, a returned field or an argument. With `each`, it stands for a list's items.
    fn reference(&mut self, node: &Node, tools: &Tools, each: bool) -> Resolved<(Term, Types)> {
        match node.form {
            Form::Attribute if each => {
                Err(self.fault(node, "`every` and `some` go with a list, and the agent's attributes are text"))
            }
            Form::Attribute => Ok((Term::Agent(self.attribute(node)?), typed("an attribute of the agent", Kind::Text))),
            Form::Returned => Ok((Term::Returned(self.returned(node, tools)?), Vec::new())),
            Form::Category(name) => self.category(name, node, tools),
            _ => {
                let mut types = Types::new();
                for (tool, argument) in self.arguments(node, tools, each).map_err(|it| self.or_agents_own(it, node))? {
                    if argument.is_many() != each {
                        return Err(self.wrong_quantity(node, &node.text, &of_tool(node, tool), each));
                    }
                    if types.last().is_none_or(|(_, last)| *last != argument.end) {
                        types.push((of_tool(node, tool), argument.end));
                    }
                }
                Ok((Term::Argument(node.text.clone()), types))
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
        Ok(Term::Links(name.text.clone()))
    }

    fn length(&mut self, node: &Node, tools: &Tools) -> Resolved<Term> {
        Ok(Term::Length(Box::new(match node.form {
            Form::Attribute => return Err(self.fault(node, "a length is of an argument or a returned field")),
            Form::Returned => Term::Returned(self.returned(node, tools)?),
            _ => {
                for (tool, argument) in self.arguments(node, tools, false)? {
                    let fits = matches!(argument.end.kind, Kind::Text | Kind::List);
                    self.require_one(node, tool, &argument, fits, "a length is of one list or text")?;
                }
                Term::Argument(node.text.clone())
            }
        })))
    }

    pub(super) fn total(&mut self, name: &Node, per: &Node, tools: &Tools) -> Resolved<Term> {
        for (tool, argument) in self.arguments(name, tools, false)? {
            let fits = argument.end.kind.is_numeric();
            self.require_one(name, tool, &argument, fits, "a total is of one number in each call")?;
        }
        Ok(Term::Total { argument: name.text.clone(), tools: tools.clone(), per: self.period(per)? })
    }

    pub(super) fn period(&self, node: &Node) -> Resolved<Period> {
        let [length, whose] = node.parts();
        match (length.form, whose.present()) {
            (Form::Seconds(seconds), None) => Ok(Period::Window { seconds, scope: Scope::AllAgents }),
            (Form::Seconds(seconds), Some(_)) => Ok(Period::Window { seconds, scope: Scope::EachAgent }),
            (_, None) => Ok(Period::Session),
            (_, Some(whose)) => {
                let cause = "a session's agents share its counts, so leave these words out or name a length of time";
                Err(self.fault(whose, cause))
            }
        }
    }

    pub(super) fn attribute(&self, node: &Node) -> Resolved<Attribute> {
        let (name, folded) = (self.name(node.child(0))?, &self.token(node.child(0)).folded);
        let built_in = attribute_named(if folded.is_empty() { name } else { folded }, self.language);
        Ok(built_in.unwrap_or_else(|| Attribute::Named(name.to_owned())))
    }

    pub(super) fn returned(&mut self, node: &Node, tools: &Tools) -> Resolved<Returned> {
        let field = self.name(node.child(0))?;
        if field.split('.').any(str::is_empty) {
            return Err(self.fault(node.child(0), "a field is names joined by single dots"));
        }
        let (as_last, by) = (node.child(1).form == Form::AsLast, self.earlier_calls(node.child(2), tools)?);
        Ok(Returned { field: field.to_owned(), by, as_last })
    }

    pub(super) fn earlier_calls(&mut self, node: &Node, tools: &Tools) -> Resolved<Calls> {
        let earlier = self.tool_item(node.child(0), false)?;
        self.calls(earlier, node.child(1), tools)
    }

    /// The calls to `earlier` that share the argument `same`, if that is present, with a call to `tools`.
    pub(super) fn calls(&mut self, earlier: Tools, same: &Node, tools: &Tools) -> Resolved<Calls> {
        let name = if matches!(same.form, Form::ExactlySame | Form::AnyValue) { same.child(0) } else { same };
        let shared = name.present().map(|name| self.shared_argument(name, tools, &earlier)).transpose()?;
        let is_exact = same.form == Form::ExactlySame;
        Ok(Calls { tools: earlier, same: shared.filter(|_| same.form != Form::AnyValue), is_exact })
    }

    /// An argument of which calls to both sets of tools could have the same value.
    pub(super) fn shared_argument(&mut self, name: &Node, tools: &Tools, others: &Tools) -> Resolved<String> {
        let mut arguments = self.arguments(name, tools, false)?;
        arguments.extend(self.arguments(name, others, false)?);
        for (tool, argument) in &arguments {
            let (kind, (first_tool, first)) = (argument.end.kind, &arguments[0]);
            let why = "calls are matched by one text, number or truth value";
            self.require_one(name, tool, argument, kind.is_scalar(), why)?;
            if kind != first.end.kind && !(kind.is_numeric() && first.end.kind.is_numeric()) {
                let (first_tool, first_kind) = (first_tool.full_name(), first.end.kind.described());
                let why = format!("in `{first_tool}` it is {first_kind}, so the two are never the same");
                return Err(self.wrong_type(name, tool, kind.described(), &why));
            }
        }
        Ok(name.text.clone())
    }

    fn arguments(&mut self, name: &Node, tools: &Tools, each: bool) -> Resolved<Vec<(&'a Tool, Argument)>> {
        let path = self.name(name)?;
        let resolve = |tool| Ok((tool, Argument::resolve(tool, path, each).map_err(|cause| self.fault(name, cause))?));
        let arguments = tools.members(self.catalog).map(resolve).collect::<Resolved<Vec<_>>>()?;
        self.count_pairs(arguments.len(), name)?;
        Ok(arguments)
    }

    /// Refuses an argument whose type does not `fit`, or that is a field of a list's items.
    fn require_one(&self, name: &Node, tool: &Tool, argument: &Argument, fits: bool, why: &str) -> Resolved<()> {
        if fits && !argument.is_many() {
            return Ok(());
        }
        Err(self.wrong_type(name, tool, if fits { "inside a list" } else { argument.end.kind.described() }, why))
    }

    fn wrong_type(&self, name: &Node, tool: &Tool, found: &str, why: &str) -> Box<Fault> {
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
