//! Conditions: tests joined by `and` or by `or`.

use std::sync::Arc;

use super::{Resolved, Resolver};
use crate::lang::ir::{Claim, Condition, Span, Test, Tools};
use crate::lang::ops;
use crate::lang::syntax::{Form, Node};

impl Resolver<'_> {
    /// A condition on calls to `tools`.
    pub(super) fn condition(&mut self, node: &Node, tools: &Tools) -> Resolved<Condition> {
        match node.form {
            Form::List => {}
            Form::Rivals => return self.one_test(node, tools),
            _ => return self.test(node, tools),
        }
        let mut parts = node.items().map(|part| self.condition(part, tools)).collect::<Resolved<Vec<_>>>()?;
        let joiner = node.child(1).form;
        if let Some(other) = node.separators().find(|other| other.form != joiner) {
            let forms = self.language.pick("`(A or B) and C`, or `A or (B and C)`", "`(A o B) y C`, or `A o (B y C)`");
            return Err(self.fault(other, "mixing `and` with `or` needs parentheses").help(format!("write {forms}")));
        }
        Ok(match joiner {
            Form::And => Condition::And(parts),
            Form::Or => Condition::Or(parts),
            _ => parts.remove(0),
        })
    }

    pub(super) fn test(&mut self, node: &Node, tools: &Tools) -> Resolved<Condition> {
        let [first, second] = node.parts();
        let (claim, negated) = match node.form {
            Form::Labelled => {
                self.check_nor(first, node.negated)?;
                let labels = self.names(first)?;
                self.check_labels(first)?;
                (Claim::Labelled(labels), node.negated)
            }
            Form::Passes => (Claim::Passes(self.name(first)?.to_owned()), node.negated),
            Form::Called | Form::Previous => (self.called(node, tools)?, node.negated),
            Form::ClockTest => (self.clock_test(node)?, second.negated),
            Form::Missing => {
                let subject = self.subject(first, tools)?;
                (self.claim(subject, ops::PRESENT, &Node::bare(Form::Absent), tools)?, !node.negated)
            }
            Form::Test => {
                let subject = self.subject(first, tools)?;
                (self.claim(subject, self.operator(second)?, second, tools)?, second.negated)
            }
            _ => {
                let subject = self.subject(first, tools)?;
                return Err(self.lacks_predicate(&subject));
            }
        };
        Ok(test(claim, negated, self.span(node)))
    }
}

pub(super) fn test(claim: Claim, negated: bool, span: Span) -> Condition {
    Condition::Test(Arc::new(Test::new(claim, negated, span)))
}
