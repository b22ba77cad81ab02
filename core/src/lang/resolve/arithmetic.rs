//! Terms that are numbers: lengths, sums, counts of items, and arithmetic on them.

use super::{Resolved, Resolver};
use crate::catalog::Kind;
use crate::lang::ir::{Attribute, Claim, Filter, Operation, Term, Tools};
use crate::lang::negatives;
use crate::lang::syntax::{Fault, Form, Node, numerals};
use crate::limits;

/// Whether a node stands for a number that is worked out from other values.
pub(super) fn is_worked_out(form: Form) -> bool {
    matches!(
        form,
        Form::Length
            | Form::Sum
            | Form::Matching
            | Form::Count
            | Form::Total
            | Form::Different
            | Form::Denials
            | Form::Arithmetic
            | Form::Parenthesized
            | Form::PercentOf
    )
}

impl Resolver<'_> {
    pub(super) fn number_term(&mut self, node: &Node, tools: &Tools) -> Resolved<Term> {
        let [first, second] = node.parts();
        let term = match node.form {
            Form::Length => self.length(first, tools)?,
            Form::Sum => self.sum(first, tools)?,
            Form::Matching => self.matching(first, second, tools)?,
            Form::Count | Form::Total | Form::Different | Form::Denials => {
                Term::Aggregate(self.aggregate(node, tools)?)
            }
            Form::Arithmetic => self.arithmetic(node, tools)?,
            Form::Parenthesized => self.number_term(first, tools)?,
            Form::PercentOf => {
                let percentage = numerals::percentage(self.tokens, first.tokens.start, self.language)?;
                joined(Term::Constant(percentage.into()), Operation::PercentOf, self.number_term(second, tools)?)
            }
            Form::Attribute => self.agent_number(node)?,
            Form::Returned => self.returned_term(node, tools)?,
            Form::Word if numerals::looks_numeric(&node.text) => Term::Constant(self.number(node, false)?.into()),
            _ => {
                for (tool, argument) in self.arguments(node, tools, false)? {
                    self.require_one(
                        node,
                        tool,
                        &argument,
                        argument.end.kind.is_numeric(),
                        "arithmetic takes one number",
                    )?;
                }
                Term::Argument(self.path(node, tools)?)
            }
        };
        if term.with_parts().iter().filter(|part| matches!(part, Term::Arithmetic(..))).count() >= limits::TERMS {
            return Err(self.too_many_terms(node));
        }
        Ok(term)
    }

    /// The number that an attribute spells.
    pub(super) fn agent_number(&self, node: &Node) -> Resolved<Term> {
        match self.attribute(node)? {
            Attribute::Role => Err(self.fault(node, "the agent's role goes with `is`, `is not` and `is one of`")),
            attribute => Ok(Term::AgentNumber(attribute)),
        }
    }

    /// `times` binds more closely than `plus` and `minus`.
    fn arithmetic(&mut self, node: &Node, tools: &Tools) -> Resolved<Term> {
        let [first, between, rest] = node.parts();
        let factors: Vec<_> = std::iter::once(first).chain(rest.items()).collect();
        let operations: Vec<_> = std::iter::once(between).chain(rest.separators()).map(|it| it.form).collect();
        if factors.len() > limits::TERMS {
            return Err(self.too_many_terms(node));
        }
        let is_unclear = |at: &usize| {
            factors[*at].form == Form::PercentOf
                && factors[*at].child(1).form != Form::Parenthesized
                && operations[*at..].iter().any(|form| *form != Form::Times)
        };
        if let Some(at) = (0..operations.len()).find(is_unclear) {
            let forms = self
                .language
                .pick("`(10% of A) plus B`, or `10% of (A plus B)`", "`(el 10% de A) más B`, or `el 10% de (A más B)`");
            return Err(self
                .fault(factors[at], "the percentage could be of what follows too")
                .help(format!("write {forms}")));
        }
        let (mut sum, mut product) = (None, self.number_term(first, tools)?);
        let added = |sum: Option<(Term, Operation)>, product| match sum {
            Some((sum, operation)) => joined(sum, operation, product),
            None => product,
        };
        for (form, factor) in operations.into_iter().zip(&factors[1..]) {
            let factor = self.number_term(factor, tools)?;
            (sum, product) = match form {
                Form::Times => (sum, joined(product, Operation::Times, factor)),
                Form::Plus => (Some((added(sum, product), Operation::Plus)), factor),
                _ => (Some((added(sum, product), Operation::Minus)), factor),
            };
        }
        Ok(added(sum, product))
    }

    fn too_many_terms(&self, node: &Node) -> Box<Fault> {
        self.fault(node, format!("this is over the limit of {} numbers and arguments", limits::TERMS))
    }

    fn length(&mut self, node: &Node, tools: &Tools) -> Resolved<Term> {
        Ok(Term::Length(Box::new(match node.form {
            Form::Attribute => return Err(self.fault(node, "a length is of an argument or a returned field")),
            Form::Returned => self.returned_term(node, tools)?,
            _ => {
                for (tool, argument) in self.arguments(node, tools, false)? {
                    let fits = matches!(argument.end.kind, Kind::Text | Kind::List);
                    self.require_one(node, tool, &argument, fits, "a length is of one list or text")?;
                }
                Term::Argument(self.path(node, tools)?)
            }
        })))
    }

    fn sum(&mut self, node: &Node, tools: &Tools) -> Resolved<Term> {
        let (list, types) = self.reference(node, tools, true)?;
        if let Some((described, level)) = types.iter().find(|(_, level)| !level.kind.is_numeric()) {
            let message = format!("an item of {described} is {}, and a sum is of numbers", level.kind.described());
            return Err(self.fault(node, message));
        }
        Ok(Term::Sum(Box::new(list)))
    }

    fn matching(&mut self, name: &Node, filter: &Node, tools: &Tools) -> Resolved<Term> {
        if self.list.is_some() && filter.present().is_some() {
            return Err(self.fault(filter, "the `where` of a list cannot hold another"));
        }
        for (tool, argument) in self.arguments(name, tools, false).map_err(|fault| fault.far_fetched())? {
            self.require_one(
                name,
                tool,
                &argument,
                argument.end.kind == Kind::List,
                "only one list has a number of items",
            )?;
        }
        let list = self.path(name, tools)?;
        if filter.present().is_none() {
            return Ok(Term::Length(Box::new(Term::Argument(list))));
        }
        self.list = Some(list.clone());
        let when = self.condition(filter.child(0), tools);
        self.list = None;
        let mut when = when?;
        let is_beyond = |claim: &Claim| {
            let asks_host =
                claim.predicate().is_none_or(|it| it.op.blank_question().is_some_and(|it| it.asks_classifier()));
            asks_host
                || claim.terms().any(|term| matches!(term, Term::Aggregate(_) | Term::Source(_) | Term::Category(_)))
        };
        if let Some(test) = when.tests().into_iter().find(|test| is_beyond(&test.claim)) {
            let cause = "the `where` of a list compares values, and cannot hold this test";
            return Err(Fault::new(test.span.clone(), cause));
        }
        let is_of_item =
            |path: &str| path.strip_prefix(&list).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        if !when.tests().iter().any(|test| test.claim.arguments("").iter().any(|(path, _)| is_of_item(path))) {
            return Err(self.fault(filter, format!("this tests nothing of the items of `{list}`")));
        }
        negatives::mark_alone(&mut when);
        Ok(Term::Matching { filter: Filter::new(when, tools, self.catalog), list })
    }
}

fn joined(left: Term, operation: Operation, right: Term) -> Term {
    Term::Arithmetic(operation, Box::new([left, right]))
}
