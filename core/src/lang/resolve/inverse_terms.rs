//! Terms to trees: the part of [`super::inverse`] that is below a test.

use super::clock::day_name;
use super::inverse::{ToolNames, Writer, list};
use super::subject::{BUILT_IN, attribute_named};
use crate::lang::ir::{
    Aggregate, Aggregated, Attribute, Calls, Clock, ClockPart, EVER, Operation, Period, Pick, Predicate, Returned,
    Scope, Source, Term, Tools,
};
use crate::lang::ops;
use crate::lang::syntax::{Form, Node, numerals};
use crate::value::Value;

impl Writer<'_> {
    /// A term of a sentence about `tools`.
    pub(super) fn term(&self, term: &Term, tools: &Tools) -> Option<Node> {
        Some(match term {
            Term::Constant(Value::Number(number)) => Node::leaf(Form::Word, numerals::written(number, self.language)),
            Term::Constant(Value::Bool(flag)) => self.phrase(if *flag { "True" } else { "False" }),
            Term::Constant(_) | Term::Pattern(_) => Node::leaf(Form::Quoted, term.text()?),
            // People write these two without quotes, and as subjects they read one way.
            Term::Argument(path) if matches!((self.names, path.as_str()), (ToolNames::Shortest(_), "to" | "url")) => {
                Node::leaf(Form::Word, path)
            }
            Term::Argument(path) => self.name(self.within_item(path)),
            Term::Category(category) => Node::bare(Form::Category(category.name())),
            Term::Links(path) => Node::new(Form::Links, [self.name(self.within_item(path))]),
            Term::Length(of) => Node::new(Form::Length, [self.term(of, tools)?]),
            Term::Sum(of) => Node::new(Form::Sum, [self.term(of, tools)?]),
            Term::Matching { list, filter } => {
                let writer = Writer { list: Some(list), stops: filter.takes_unknown, ..*self };
                Node::new(
                    Form::Matching,
                    [self.name(list), Node::new(Form::Where, [writer.condition(filter.when(), tools)?])],
                )
            }
            Term::Arithmetic(operation, sides) => self.arithmetic(*operation, sides, tools)?,
            Term::Agent(attribute) | Term::AgentNumber(attribute) => self.attribute(attribute)?,
            Term::Returned(returned) => self.returned(returned, &[], self.key(&returned.by, tools)),
            Term::Entry { of, picks } => self.returned(of, picks, self.key(&of.by, tools)),
            Term::Aggregate(aggregate) => self.aggregate(aggregate, tools)?,
            Term::Source(Source::User) => Node::bare(Form::User),
            Term::Source(Source::Results(calls)) => Node::new(Form::Calls, [self.item(&calls.tools), self.same(calls)]),
            Term::Source(Source::Field(returned)) => self.returned(returned, &[], self.same(&returned.by)),
            Term::Found { .. } | Term::Clock(_) | Term::Zone(_) => return None,
        })
    }

    pub(super) fn clock_test(&self, clock: &Clock, Predicate { op, lists }: &Predicate, negated: bool) -> Option<Node> {
        let word = |term: &Term| {
            let text = term.text()?;
            let word = match clock.part {
                ClockPart::Time => text.strip_suffix(":00").unwrap_or(text),
                ClockPart::Day => day_name(text, self.language)?,
                ClockPart::Date => text,
            };
            Some(Node::leaf(Form::Word, word))
        };
        let words = |terms: &Vec<Term>| Some(list(terms.iter().map(word).collect::<Option<_>>()?, Form::Or));
        let name = if ops::is_equality(*op) { ops::IS.name() } else { op.spelt_as() };
        let predicate = Node::new(Form::Operator(name), lists.iter().map(words).collect::<Option<Vec<_>>>()?);
        let (part, zone) = (Node::bare(Form::Clock(clock.part.name())), Node::leaf(Form::Word, clock.zone.name()));
        Some(Node::new(Form::ClockTest, [part, predicate.negated(negated), zone]))
    }

    pub(super) fn same(&self, calls: &Calls) -> Node {
        let same = list(calls.same.iter().map(|path| self.name(path)).collect(), Form::And);
        if calls.is_exact { Node::new(Form::ExactlySame, [same]) } else { same }
    }

    /// As [`Self::same`], with `with any ARG` where a reader would take the calls to share an argument.
    pub(super) fn key(&self, calls: &Calls, tools: &Tools) -> Node {
        let key = if let ToolNames::Shortest(catalog) = self.names {
            calls.unmatched_keys(tools, catalog).into_iter().next()
        } else {
            None
        };
        key.map_or_else(|| self.same(calls), |key| Node::new(Form::AnyValue, [self.name(&key)]))
    }

    pub(super) fn filter(&self, calls: &Calls) -> Option<Node> {
        let Some(filter) = &calls.filter else { return Some(Node::bare(Form::Absent)) };
        let writer = Writer { list: None, stops: filter.takes_unknown.or(self.stops), ..*self };
        Some(Node::new(Form::Where, [writer.condition(filter.when(), &calls.tools)?]))
    }

    pub(super) fn period(&self, per: &Period) -> Option<Node> {
        let whose = match per.scope() {
            Some(Scope::EachAgent) => Node::bare(Form::EachAgent),
            Some(Scope::EachValue(attribute)) => Node::new(Form::EachValue, [self.attribute(attribute)?]),
            Some(Scope::AllAgents) | None => Node::bare(Form::Absent),
        };
        let length = match per.seconds() {
            None => Node::bare(Form::Session),
            Some(EVER) => return Some(Node::new(Form::Ever, [whose])),
            Some(seconds) if seconds == 1 || UNITS.contains(&seconds) => Node::bare(Form::Seconds(seconds)),
            Some(seconds) => duration(seconds),
        };
        Some(Node::new(Form::Period, [length, whose]))
    }

    fn aggregate(&self, Aggregate { of, calls, per, .. }: &Aggregate, tools: &Tools) -> Option<Node> {
        let counted = if calls.tools == *tools { Node::bare(Form::Absent) } else { self.item(&calls.tools) };
        let parts = [counted, self.same(calls), self.filter(calls)?, self.period(per)?];
        Some(match of {
            Aggregated::Calls => Node::new(Form::Count, parts),
            Aggregated::Total(path) => Node::new(Form::Total, [self.name(path)].into_iter().chain(parts)),
            Aggregated::Different(path) => Node::new(Form::Different, [self.name(path)].into_iter().chain(parts)),
            Aggregated::Denials => Node::new(Form::Denials, [self.period(per)?]),
        })
    }

    /// Each side that is arithmetic itself stands in parentheses.
    fn arithmetic(&self, operation: Operation, [left, right]: &[Term; 2], tools: &Tools) -> Option<Node> {
        let side = |term: &Term| {
            let node = self.term(term, tools)?;
            Some(if matches!(term, Term::Arithmetic(..)) { Node::new(Form::Parenthesized, [node]) } else { node })
        };
        let between = match operation {
            Operation::Plus => Form::Plus,
            Operation::Minus => Form::Minus,
            Operation::Times => Form::Times,
            Operation::PercentOf => {
                let percentage = Node::leaf(Form::Word, side(left)?.text + "%");
                return Some(Node::new(Form::PercentOf, [percentage, side(right)?]));
            }
        };
        Some(Node::new(Form::Arithmetic, [side(left)?, Node::bare(between), side(right)?]))
    }

    fn returned(&self, returned: &Returned, picks: &[Pick], same: Node) -> Node {
        let dotted = |field: &str| if field.is_empty() { String::new() } else { format!(".{field}") };
        let picked = picks.iter().map(|pick| format!("[{}]{}", self.within_item(&pick.argument), dotted(&pick.field)));
        let field = self.name(&std::iter::once(returned.field.clone()).chain(picked).collect::<String>());
        let as_last = Node::bare(if returned.as_last { Form::AsLast } else { Form::Absent });
        let within = returned.within_seconds.map_or(Node::bare(Form::Absent), duration);
        Node::new(
            Form::Returned,
            [field, as_last, Node::new(Form::Calls, [self.item(&returned.by.tools), same]), within],
        )
    }

    fn attribute(&self, attribute: &Attribute) -> Option<Node> {
        let name = match attribute {
            Attribute::Named(name) => attribute_named(name, self.language).is_none().then(|| self.name(name)),
            _ => BUILT_IN.iter().find(|(_, other)| other == attribute).map(|(phrase, _)| self.phrase(phrase)),
        };
        Some(Node::new(Form::Attribute, [name?]))
    }

    /// In the `where` of a list, a field of its items goes by its own name.
    fn within_item<'p>(&self, path: &'p str) -> &'p str {
        self.list.and_then(|list| path.strip_prefix(list)?.strip_prefix('.')).unwrap_or(path)
    }
}

const UNITS: [u64; 4] = [604_800, 86_400, 3_600, 60];

/// A time in the largest unit of which it is several.
pub(super) fn duration(seconds: u64) -> Node {
    let unit = UNITS.into_iter().find(|unit| seconds.is_multiple_of(*unit) && seconds > *unit).unwrap_or(1);
    Node::new(Form::Duration, [Node::leaf(Form::Word, (seconds / unit).to_string()), Node::bare(Form::Seconds(unit))])
}
