//! The kinds of sentence.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::condition::test;
use super::{Resolved, Resolver, Statement};
use crate::content::Scan;
use crate::lang::filters;
use crate::lang::ir::{
    Aggregate, Aggregated, Calls, Claim, Clause, ClauseKind, Condition, Meaning, OperandType, Screening, Span, Term,
    Texts, Tools, Who,
};
use crate::lang::ops::Bound;
use crate::lang::syntax::{Fault, Form, Node, guarantee_help};
use crate::signatures::NOT_BUILT;
use crate::value::Number;

impl Resolver<'_> {
    pub(super) fn statement(&mut self, tree: &Node) -> Resolved<Statement> {
        let is_guarantee = tree.form == Form::Guarantee;
        let sentence = if is_guarantee { tree.child(0) } else { tree };
        let mut meaning = if is_guarantee { self.guarantee(sentence)? } else { self.meaning(sentence)? };
        self.check_zones(sentence)?;
        filters::settle(&mut meaning).map_err(|span| {
            Fault::new(span, "it is not clear here whether a call that may meet the `where` should count")
                .help("compare it by `is over`, `is at least`, `is under` or `is at most`, and multiply it by plain numbers only")
        })?;
        Ok(Statement { meaning, is_guarantee, wording: self.wording(sentence)? })
    }

    fn meaning(&mut self, tree: &Node) -> Resolved<Meaning> {
        let [first, second, third] = tree.parts();
        let clause = |clause| Meaning::Clauses(vec![clause]);
        Ok(match tree.form {
            Form::Grant | Form::ExclusiveGrant => Meaning::Clauses(self.grant(tree)?),
            Form::Prohibition => Meaning::Clauses(self.prohibition(tree)?),
            Form::Approval => {
                let tools = self.tools(first, false)?;
                let (quorum, when) = (self.quorum(second)?, self.conditions(third, tree.child(3), &tools)?);
                clause(Clause::approval(tools, whole(when)).with_quorum(quorum))
            }
            Form::ApprovalsLast => Meaning::ApprovalsLast(self.seconds(first)?),
            Form::CallLimit | Form::TotalLimit | Form::DifferentLimit => clause(self.limit(tree)?),
            Form::Zone => Meaning::Zone(self.zone(first)?),
            Form::Scope => clause(Clause::scope(self.name(first)?.to_owned(), self.tools(second, false)?)),
            Form::Group => Meaning::Group { name: self.name(first)?.to_owned(), tools: self.tools(second, false)? },
            Form::Class if second.form != Form::Quoted || second.text.trim().is_empty() => {
                return Err(self.expected(second, "a description in quotes"));
            }
            Form::Class => Meaning::Class { name: self.name(first)?.to_owned(), description: second.text.clone() },
            Form::Synonym if first.text.trim().is_empty() => {
                return Err(self.expected(first, "a word in quotes"));
            }
            Form::Synonym => Meaning::Synonym { word: first.text.clone(), name: self.name(second)?.to_owned() },
            Form::Carry => {
                let (from, to) = (self.tools(second, false)?, self.tools(third, false)?);
                Meaning::Carry { argument: self.shared_argument(first, &from, &to)?, from, to }
            }
            Form::Label => {
                let (texts, label) = (self.texts(first)?, self.name(second)?.to_owned());
                match (third.form, &texts) {
                    (Form::Absent, _) => Meaning::Label { texts, label, when: None },
                    (Form::When, Texts::Results(tools)) => {
                        Meaning::Label { when: Some(self.filter_of_calls(third, tools)?), texts, label }
                    }
                    (Form::When, _) => {
                        return Err(self.fault(third, "only a call has arguments to test").far_fetched());
                    }
                    _ => self.screen(texts, third, Screening::Label(label))?,
                }
            }
            Form::Withhold | Form::Redact => {
                let texts = self.texts(first)?;
                self.screen(
                    texts,
                    second,
                    if tree.form == Form::Redact { Screening::Redact } else { Screening::Withhold },
                )?
            }
            _ => return Err(self.expected(tree, "a sentence")),
        })
    }

    fn grant(&mut self, tree: &Node) -> Resolved<Vec<Clause>> {
        let [roles, named, approval, when, unless] = tree.parts();
        let (who, tools) = (Who::with_roles(self.names(roles)?), self.tools(named, false)?);
        let except = named.child(1).present();
        if let (Some(except), Some(condition)) = (except, when.present().or(unless.present())) {
            return Err(self.except_with_condition(self.span(except).start..self.token(condition).span.end));
        }
        let conditions = self.conditions(when, unless, &tools)?;
        let required = conditions[0].clone().filter(|_| when.form == Form::OnlyWhen);
        let grant = Clause::grant(who, tools, approval.present().is_some(), whole(conditions));
        let grant = grant.with_quorum(self.quorum(approval.child(0))?);
        let only_when = required.map(|required| grant.only_when(required));
        let only_roles = (tree.form == Form::ExclusiveGrant).then(|| grant.only_roles());
        Ok([Some(grant), only_when, only_roles].into_iter().flatten().collect())
    }

    fn except_with_condition(&self, span: Span) -> Box<Fault> {
        let forms = self.language.pick(
            "`Any agent may call any tool.` and `No agent may call TOOL when …`",
            "`Cualquier agente puede llamar a cualquier herramienta.` and \
             `Ningún agente puede llamar a TOOL cuando …`",
        );
        let message = "`except` with a condition reads two ways: the condition could narrow the grant or the exception";
        Fault::new(span, message).help(format!("write two sentences, such as {forms}"))
    }

    fn prohibition(&mut self, tree: &Node) -> Resolved<Vec<Clause>> {
        let [roles, named, when, unless, asks] = tree.parts();
        let (who, tools) = (Who::with_roles(self.names(roles)?), self.tools(named, true)?);
        let conditions = self.conditions(when, unless, &tools)?;
        let written = Clause::prohibition(who, tools, whole(conditions));
        if asks.present().is_none() {
            return Ok(vec![written]);
        }
        written.asking_if_unsure().map(Vec::from).ok_or_else(|| {
            self.fault(asks, "this is about tests of a shell line that stop a call, and the sentence has none")
                .help("take these words out: any other test that is unknown denies the call")
        })
    }

    /// The conditions of a sentence's `when` and of its `unless`.
    fn conditions(&mut self, when: &Node, unless: &Node, tools: &Tools) -> Resolved<[Option<Condition>; 2]> {
        let mut resolve = |part: &Node| part.present().map(|part| self.condition(part.child(0), tools)).transpose();
        Ok([resolve(when)?, resolve(unless)?])
    }

    fn limit(&mut self, tree: &Node) -> Resolved<Clause> {
        let first = usize::from(tree.form != Form::CallLimit);
        let [named, same, filter, number, per] = std::array::from_fn(|index| tree.child(first + index));
        let tools = self.tools(named, false)?;
        let calls = self.calls(tools.clone(), same, filter, &tools)?;
        let (of, most) = match tree.form {
            Form::CallLimit => (Aggregated::Calls, self.whole_number(number, "a number of calls")?.into()),
            Form::TotalLimit => (self.total_of(tree.child(0), &calls, &tools)?, self.number(number, false)?),
            _ => (
                self.different_of(tree.child(0), &calls, &tools)?,
                self.whole_number(number, "a number of values")?.into(),
            ),
        };
        if most.is_negative() {
            return Err(self.fault(number, "a limit may not be negative"));
        }
        Ok(limit(Aggregate::new(of, calls, self.period(per)?), most, self.span_between(tree.child(0), tree)))
    }

    fn texts(&mut self, node: &Node) -> Resolved<Texts> {
        Ok(match node.form {
            Form::Prompts => Texts::Prompts,
            Form::Replies => Texts::Replies,
            _ => Texts::Results(self.tools(node.child(0), false)?),
        })
    }

    fn screen(&mut self, texts: Texts, node: &Node, effect: Screening) -> Resolved<Meaning> {
        let (list, is_class) = (node.child(0), self.operator(node)?.operands() == [OperandType::Classes]);
        if is_class && effect == Screening::Redact {
            return Err(self
                .fault(node, "a class says nothing of where in a text to redact")
                .help("redact by a signature, or withhold by the class"));
        }
        if !(is_class || cfg!(feature = "content")) {
            return Err(self.fault(node, NOT_BUILT));
        }
        self.check_nor(list, false)?;
        let names = self.names(list)?;
        self.check_scanned(list, if is_class { OperandType::Classes } else { OperandType::Signatures })?;
        Ok(Meaning::Screen {
            texts,
            scan: if is_class { Scan::Classes(names) } else { Scan::Signatures(names) },
            effect,
        })
    }

    /// The clauses that a guarantee says would stop no call if they were added.
    fn guarantee(&mut self, tree: &Node) -> Resolved<Meaning> {
        if tree.form == Form::NoLeak {
            return self.no_leak(tree).map(Meaning::Clauses);
        }
        if let Some(asks) = tree.children.iter().find(|part| part.form == Form::AskIfUnsure) {
            return Err(self.fault(asks, "a guarantee cannot ask").help("guarantee that such calls need approval"));
        }
        let restricts =
            |clause: &Clause| matches!(clause.kind, ClauseKind::Prohibition | ClauseKind::Approval | ClauseKind::Limit);
        match self.meaning(tree)? {
            Meaning::Clauses(clauses) if clauses.iter().all(restricts) => Ok(Meaning::Clauses(clauses)),
            _ => Err(self
                .fault(tree, "a guarantee says what cannot happen, and this does not")
                .help(guarantee_help(self.language))),
        }
    }

    /// No call that sends comes after one that brought untrusted text and one that read private data.
    fn no_leak(&mut self, tree: &Node) -> Resolved<Vec<Clause>> {
        let [private, sending, untrusted, without_approval] = tree.parts();
        let (private, sending) = (self.tools(private, true)?, self.tools(sending, true)?);
        let (untrusted, quorum) = (self.tools(untrusted, true)?, self.quorum(without_approval.child(0))?);
        let called = |tools: &Tools| {
            test(Claim::Called { calls: Calls::to(tools.clone()), recency: None }, false, self.span(tree))
        };
        // A tool such as a shell reads and sends in one call, so it needs no earlier read.
        let names = sending.members(self.catalog).map(|tool| tool.full_name().to_owned());
        let (reading, others): (BTreeSet<_>, _) = names.partition(|name| private.contains(name));
        let parts =
            [(reading, called(&untrusted)), (others, Condition::And(vec![called(&untrusted), called(&private)]))];
        let clause = |(names, when)| match (Tools::Listed(Arc::new(names)), without_approval.present()) {
            (tools, Some(_)) => Clause::approval(tools, Some(when)).with_quorum(quorum.clone()),
            (tools, None) => Clause::prohibition(Who::Anyone, tools, Some(when)),
        };
        Ok(parts.into_iter().filter(|(names, _)| !names.is_empty()).map(clause).collect())
    }
}

/// A sentence's `when`, and not its `unless`.
pub(super) fn whole([when, unless]: [Option<Condition>; 2]) -> Option<Condition> {
    match (when, unless.map(|condition| Condition::Not(Box::new(condition)))) {
        (Some(when), Some(unless)) => Some(Condition::And(vec![when, unless])),
        (when, unless) => when.or(unless),
    }
}

/// Forbids those of an aggregate's own calls that would take it over `most`.
pub(super) fn limit(aggregate: Aggregate, most: Number, span: Span) -> Clause {
    let (tools, is_one) = (aggregate.calls.tools.clone(), aggregate.calls.filter.as_ref().map(|it| it.when().clone()));
    let (subject, predicate) = (Term::Aggregate(aggregate), Bound::Over.predicate(most));
    let is_over = test(Claim::Value { quantifier: None, subject, predicate }, false, span);
    Clause::limit(tools, is_one.map_or(is_over.clone(), |is_one| Condition::And(vec![is_one, is_over])))
}
