//! What a test says of its subject. All that differs between operators comes from their [`Op`].

use super::operand::Place;
use super::subject::Subject;
use super::{Resolved, Resolver};
use crate::calendar::Moment;
use crate::catalog::Kind;
use crate::lang::ir::{Attribute, Claim, Op, OperandType, Predicate, SubjectType, Term, Tools};
use crate::lang::ops;
use crate::lang::syntax::{Fault, Form, Node, numerals, printer};

impl Resolver<'_> {
    pub(super) fn operator(&self, node: &Node) -> Resolved<Op> {
        let op = if let Form::Operator(name) = node.form { ops::named(name) } else { None };
        op.or((node.form == Form::OneOf).then_some(ops::IS)).ok_or_else(|| self.expected(node, "a test"))
    }

    /// The claim that `op` holds of a subject, with the children of `node` as its operands.
    pub(super) fn claim(&mut self, subject: Subject<'_>, op: Op, node: &Node, tools: &Tools) -> Resolved<Claim> {
        let op = if op == ops::BETWEEN && is_about_dates(&subject, node) { ops::DATE_BETWEEN } else { op };
        let subject = if op.subject() == SubjectType::Number { self.as_number(subject)? } else { subject };
        self.check_subject(&subject, op)?;
        let mut lists = Vec::new();
        for (index, kind) in op.operands().iter().enumerate() {
            if *kind == OperandType::Zone {
                lists.push(self.file_zone()?.map(Term::Zone).into_iter().collect());
                continue;
            }
            let list = node.child(index);
            self.check_nor(list, node.negated)?;
            let is_one_of = node.form == Form::OneOf;
            // `100,200` could be two values wherever another number stands beside it.
            let has_more = list.child(1).form == Form::Comma || numerals::looks_numeric(&list.child(2).text);
            let operand = |(position, item)| {
                let in_list = is_one_of || position > 0 || (list.form == Form::List && has_more);
                self.operand(item, &subject, tools, Place { op, list: index, kind: *kind, is_one_of, in_list })
            };
            lists.push(list.items().enumerate().map(operand).collect::<Resolved<_>>()?);
        }
        let predicate = Predicate { op, lists };
        op.check(&subject.term, &predicate).map_err(|cause| {
            Fault::new(self.span_between(subject.node, node.present().unwrap_or(subject.node)), cause)
        })?;
        for (list, kind) in node.children.iter().zip(op.operands()) {
            self.check_scanned(list, *kind)?;
        }
        Ok(Claim::Value { quantifier: subject.quantifier, subject: subject.term, predicate })
    }

    fn check_subject(&self, subject: &Subject<'_>, op: Op) -> Resolved<()> {
        if let Some((described, level)) = subject.types.iter().find(|(_, level)| !op.subject().admits(level.kind)) {
            let (node, kind) = (subject.node, level.kind.described());
            return Err(match (&subject.term, level.kind) {
                (Term::Argument(path), Kind::List) => self.wrong_quantity(node, path, described, false),
                (_, Kind::Any | Kind::Mixed | Kind::Nothing) => {
                    self.fault(node, format!("{described} is {kind}, so a rule cannot read it")).help(
                        "give it one type in the tool's schema; \
                         until then only `is present` and `is missing` can test it",
                    )
                }
                _ => self.fault(node, format!("{described} is {kind}, and {}", op.subject().requirement())),
            });
        }
        if subject.term == Term::Agent(Attribute::Role) && !ops::is_equality(op) {
            return Err(self.fault(subject.node, "the agent's role takes `is`, `is not` and `is one of`"));
        }
        Ok(())
    }

    /// The fault for a subject that no predicate follows, with the tests that fit its type.
    pub(super) fn lacks_predicate(&self, subject: &Subject<'_>) -> Box<Fault> {
        let kind = subject.kind().unwrap_or(Kind::Text);
        let tests: Vec<_> = match kind {
            Kind::Bool => ["True", "False"].map(|word| format!("`{} {}`", self.phrase("Is"), self.phrase(word))).into(),
            _ => ops::all()
                .filter(|op| op.subject().admits(kind) && !op.inspects() && ops::without_exactly(*op) == *op)
                .filter(|op| !op.operands().contains(&OperandType::Zone))
                .map(|op| format!("`{}`", printer::operator_words(op.name(), false, self.language)))
                .collect(),
        };
        let lines: Vec<_> = tests.chunks(6).map(|line| line.join(", ")).collect();
        Fault::expected(self.tokens, subject.node.tokens.end, "a test")
            .help(format!("write a test such as {}", lines.join(",\n")))
    }
}

/// Whether `is between` compares dates, and not numbers.
fn is_about_dates(subject: &Subject<'_>, predicate: &Node) -> bool {
    let is_date = |end: &Node| end.is_leaf() && end.text.contains('-') && Moment::parse(&end.text).is_some();
    let is_number = |end: &Node| end.is_leaf() && numerals::looks_numeric(&end.text);
    let is_text = subject.kind() == Some(Kind::Text) && !matches!(subject.term, Term::Agent(_));
    predicate.children.iter().any(is_date) || (is_text && !predicate.children.iter().any(is_number))
}
