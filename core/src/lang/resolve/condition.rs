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
        let [first, second, third] = node.parts();
        let (claim, negated) = match node.form {
            Form::Labelled => {
                self.check_nor(first, node.negated)?;
                let labels = self.names(first)?;
                self.check_labels(first)?;
                (Claim::Labelled(labels), node.negated)
            }
            Form::Passes => (Claim::Passes(self.name(first)?.to_owned()), node.negated),
            Form::Called => {
                let called = self.tool_item(first, node.negated)?;
                let calls = self.calls(called, second, tools)?;
                let within_seconds = third.present().map(|duration| self.seconds(duration)).transpose()?;
                (Claim::Called { calls, within_seconds }, node.negated)
            }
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

    pub(super) fn seconds(&self, duration: &Node) -> Resolved<u64> {
        let [count, unit] = duration.parts();
        let count = count.present().map_or(Ok(1), |count| self.whole_number(count, "a number"))?;
        let seconds = if let Form::Seconds(unit) = unit.form { count.unsigned_abs().checked_mul(unit) } else { None };
        let seconds = seconds.filter(|seconds| (1..=u64::from(u32::MAX)).contains(seconds));
        seconds.ok_or_else(|| self.fault(duration, "this time must be between a second and a century"))
    }
}

pub(super) fn test(claim: Claim, negated: bool, span: Span) -> Condition {
    Condition::Test(Arc::new(Test::new(claim, negated, span)))
}
