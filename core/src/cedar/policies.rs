//! Clauses to the text of `policies.cedar`.

use std::fmt::Write;

use super::approvers::is_approved;
use super::facts::Fact;
use super::forms::{self, Asked};
use super::needs::Needs;
use crate::catalog::{Catalog, Tool};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::expr::{Expr, quoted};
use crate::lang::Rules;
use crate::lang::ir::{Arguments, Attribute, Clause, Condition, Effect, Meaning, Rule, Term, Tools, Who};
use crate::limits;
use crate::text::near::folded;

/// The policies of a rules file, and what each tool's context must hold for them.
pub(crate) struct Policies {
    pub(crate) text: String,
    /// In the catalog's order.
    pub(crate) needs: Vec<Needs>,
}

pub(crate) fn write(rules: &Rules, catalog: &Catalog) -> Result<Policies> {
    let mut writer = Writer::new(catalog);
    for rule in &rules.rules {
        let written = writer.rule(rule);
        written.map_err(|cause| Error::new(ErrorKind::Rule, rules.source.locate(cause, &rule.span, &rule.span)))?;
    }
    writer.out.needs.iter_mut().for_each(|needs| needs.facts.extend(writer.shared.facts.clone()));
    writer.out.needs.iter_mut().for_each(|needs| needs.approvers.extend(writer.shared.approvers.clone()));
    Ok(writer.out)
}

/// The arguments that one rule reads from calls to the tool with this index.
pub(crate) fn arguments_read(rule: &Rule, catalog: &Catalog, tool: usize) -> Result<Arguments, Diagnostic> {
    let mut writer = Writer::new(catalog);
    writer.rule(rule)?;
    Ok(writer.out.needs.swap_remove(tool).arguments)
}

/// The tools that each get a policy of the clause, by their indexes. One `None` stands for a policy that serves all.
pub(crate) fn tools_of(clause: &Clause, catalog: &Catalog) -> Vec<Option<usize>> {
    if clause.tools == Tools::Any && clause.tests().into_iter().all(forms::is_tool_free) {
        return vec![None];
    }
    let can_apply = |index: &usize| clause.on(catalog.tool(*index).full_name()).is_some();
    clause.tools.indexes(catalog).into_iter().filter(can_apply).map(Some).collect()
}

/// The conditions under which a clause is about the caller. One that restricts takes in near matches.
pub(crate) fn is_about(clause: &Clause, catalog: &Catalog, needs: &mut Needs) -> Result<Vec<Expr>, Diagnostic> {
    Ok(match &clause.who {
        Who::Anyone => Vec::new(),
        Who::WithRole(roles) if clause.effect.permits() => vec![Expr::has_role(roles)],
        Who::WithRole(roles) => vec![needs.may_have_role(roles.iter().map(String::as_str))?],
        Who::WithoutRole(roles) => vec![Expr::has_role(roles).negated()],
        Who::OnTask { task, except } => {
            let mut actions: Vec<_> = except.members(catalog).map(Tool::action).collect();
            actions.sort();
            let actions = Expr::Set(actions.iter().map(|action| Expr::entity("Action", action)).collect());
            vec![
                Expr::Variable("context").has("task"),
                needs
                    .sure_fact(Fact::folded(&Term::Agent(Attribute::Task), false))?
                    .infix("==", Expr::Text(folded(task))),
                Expr::Variable("action").infix("in", actions).negated(),
            ]
        }
    })
}

/// The `@id` of a rule's policy. No rule's id holds a slash.
pub(crate) fn policy_id(rule: &Rule, clause: &Clause, tool: Option<&Tool>) -> String {
    let part = clause.kind.name();
    match tool {
        Some(tool) => format!("{}/{part}/{}", rule.id, tool.full_name()),
        None => format!("{}/{part}", rule.id),
    }
}

struct Writer<'a> {
    catalog: &'a Catalog,
    count: usize,
    /// What the policies that serve every tool read.
    shared: Needs,
    out: Policies,
}

impl<'a> Writer<'a> {
    fn new(catalog: &'a Catalog) -> Self {
        let out = Policies { text: String::new(), needs: vec![Needs::default(); catalog.tools().len()] };
        Self { catalog, count: 0, shared: Needs::default(), out }
    }

    fn rule(&mut self, rule: &Rule) -> Result<(), Diagnostic> {
        self.note_reads(rule)?;
        rule.clauses().iter().try_for_each(|clause| self.clause(rule, clause))
    }

    /// Notes the arguments that a rule reads from calls that it records and does not decide.
    fn note_reads(&mut self, rule: &Rule) -> Result<(), Diagnostic> {
        let mut reads: Vec<(&Tools, &str, bool)> = Vec::new();
        for claim in rule.tests().into_iter().map(|test| &test.claim) {
            for calls in claim.calls() {
                reads.extend(calls.same.iter().map(|path| (&calls.tools, &**path, false)));
            }
            for aggregate in claim.terms().filter_map(Term::aggregate) {
                reads.extend(aggregate.argument().map(|(path, each)| (&aggregate.calls.tools, path, each)));
            }
        }
        if let Meaning::Carry { argument, from, to } = &rule.meaning {
            reads.extend([(from, &**argument, false), (to, argument, false)]);
        }
        for (tools, path, each) in reads {
            for index in tools.indexes(self.catalog) {
                self.out.needs[index].read(self.catalog.tool(index), path, each)?;
            }
        }
        for (filter, tools) in rule.filters() {
            for (index, tool) in tools.indexes(self.catalog).into_iter().map(|index| (index, self.catalog.tool(index)))
            {
                let mut read = filter.arguments(tool.full_name()).into_iter();
                read.try_for_each(|(path, each)| self.out.needs[index].read(tool, path, each))?;
            }
        }
        Ok(())
    }

    fn clause(&mut self, rule: &Rule, clause: &Clause) -> Result<(), Diagnostic> {
        tools_of(clause, self.catalog).into_iter().try_for_each(|index| self.policy(rule, clause, index))
    }

    fn policy(&mut self, rule: &Rule, clause: &Clause, index: Option<usize>) -> Result<(), Diagnostic> {
        let tool = index.map(|index| self.catalog.tool(index));
        let needs = index.map_or(&mut self.shared, |index| &mut self.out.needs[index]);
        let clause = tool.and_then(|tool| clause.on(tool.full_name())).unwrap_or(clause);
        // A policy's scope can hold one role, and no more.
        let (principal, mut when) = match &clause.who {
            Who::WithRole(roles) if roles.len() == 1 && clause.effect.permits() => (Expr::has_role(roles), Vec::new()),
            _ => (Expr::Variable("principal"), is_about(clause, self.catalog, needs)?),
        };
        match clause.effect {
            Effect::PermitOnceApproved => when.push(is_approved(clause.quorum.as_ref(), needs)),
            Effect::RequireApproval => when.push(is_approved(clause.quorum.as_ref(), needs).negated()),
            Effect::Permit | Effect::Forbid => {}
        }
        if let Some(condition) = &clause.when {
            let (index, asked) = (index.unwrap_or(0), Asked::by(clause.effect));
            when.push(lowered(condition, asked, self.catalog.tool(index), needs)?);
        }
        let action = Expr::Variable("action");
        let action = tool.map_or(action.clone(), |tool| action.infix("==", Expr::entity("Action", &tool.action())));
        let text = &mut self.out.text;
        let _ = write!(
            text,
            "{}@id({})\n@rule({})\n@sentence({})\n{} (\n  {},\n  {},\n  resource\n)",
            if text.is_empty() { "" } else { "\n" },
            quoted(&policy_id(rule, clause, tool)),
            quoted(&rule.id),
            quoted(&rule.sentence),
            if clause.effect.permits() { "permit" } else { "forbid" },
            principal.written(2),
            action.written(2),
        );
        if !when.is_empty() {
            let _ = write!(text, "\nwhen {{\n  {}\n}}", Expr::and(when).written(2));
        }
        text.push_str(";\n");
        self.count += 1;
        if self.count > limits::POLICIES {
            return Err(format!("the draft is over the limit of {} policies", limits::POLICIES).into());
        }
        if text.len() > limits::DRAFT_FILE_BYTES {
            return Err(
                format!("the policies are over the limit of {}", limits::megabytes(limits::DRAFT_FILE_BYTES)).into()
            );
        }
        Ok(())
    }
}

fn lowered(condition: &Condition, asked: Asked, tool: &Tool, needs: &mut Needs) -> Result<Expr, Diagnostic> {
    let (parts, is_and) = match condition {
        Condition::Test(test) => return forms::form(test, asked, tool, needs),
        Condition::Not(inner) => return lowered(inner, asked.negated(), tool, needs),
        Condition::And(parts) => (parts, asked.holds),
        Condition::Or(parts) => (parts, !asked.holds),
    };
    let parts = parts.iter().map(|part| lowered(part, asked, tool, needs)).collect::<Result<_, _>>()?;
    Ok(if is_and { Expr::and(parts) } else { Expr::or(parts) })
}
