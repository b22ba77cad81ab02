//! Tools and arguments that the rules leave out.

use std::collections::HashSet;

use super::Lint;
use super::grants::restricts_calls;
use crate::catalog::{Category, Tool};
use crate::error::Diagnostic;
use crate::lang::ir::{Claim, ClauseKind, Condition, Quantifier, Rule, Term, Test, Tools};
use crate::lang::ops;
use crate::wording;

impl<'a> Lint<'a> {
    /// `every recipient` or its like, in a sentence whose tools have none.
    pub(super) fn category_of_no_argument(&mut self, rule: &'a Rule) {
        let Some(clause) = rule.clauses().first() else { return };
        let is_in = |category: &Category, tool: &Tool| {
            tool.outline().arguments(*category).next().is_some() || tool.outline().opening(*category) == Some("")
        };
        let is_absent = |category: &Category| !clause.tools.members(self.catalog).any(|tool| is_in(category, tool));
        let Some(noun) = clause.categories().into_iter().find(is_absent).map(Category::name) else { return };
        let message = format!("no tool of this sentence declares a {noun} that the drafter knows for one");
        let help =
            format!("test the argument by its name, or have its name, `format` or description say that it is a {noun}");
        // `any tool` may be meant for catalogs to come.
        let diagnostic =
            if rule.wording.names_its_tools { Diagnostic::error(message) } else { Diagnostic::warning(message) };
        self.report(diagnostic.with_help(help), rule, &rule.span);
    }

    /// Calls that are denied for want of a grant, where the rules seem to expect some.
    pub(super) fn ungranted(&mut self, rules: &'a [Rule]) {
        let approvals = rules.iter().filter_map(|rule| Some((rule, rule.clause(ClauseKind::Approval)?)));
        for (rule, clause) in approvals {
            let all = clause.tools.indexes(self.catalog);
            let ungranted: Vec<_> = all.iter().filter(|tool| self.grants[**tool].is_empty()).collect();
            if ungranted.is_empty() || (clause.tools == Tools::Any && ungranted.len() < all.len()) {
                continue;
            }
            let names = wording::listed(ungranted.iter().map(|tool| self.catalog.tool(**tool).full_name()));
            let warning =
                Diagnostic::warning(format!("nothing grants {names}, so calls are denied and nobody is asked"))
                    .with_help("approval never stands in for a grant; add one, or write `may call … with approval`");
            self.report(warning, rule, &rule.span);
        }
        // With a restriction on calls, the lack of a grant is an error of its own.
        if let Some(rule) = rules.first().filter(|_| !rules.iter().any(restricts_calls)) {
            let warning = Diagnostic::warning("no sentence grants a call, so every call is denied")
                .with_help("to allow all that is not prohibited, add `Any agent may call any tool.`");
            self.report(warning, rule, &rule.span);
        }
    }

    /// A restriction on a role that was read from a noun, and that no grant shows to be a real one.
    pub(super) fn roles_of_nobody(&mut self, rules: &'a [Rule], trials: &'a [Rule]) {
        let granted: HashSet<_> = rules.iter().filter(|rule| rule.permits()).flat_map(Rule::roles).collect();
        let mut seen = HashSet::new();
        for rule in rules.iter().chain(trials) {
            for role in
                rule.wording.role_nouns.iter().filter(|role| !granted.contains(role.as_str()) && seen.insert(*role))
            {
                let warning =
                    Diagnostic::warning(format!("this restricts the role `{role}`, and no sentence grants to it"))
                        .with_help("it binds only agents that have a role of that name; check that yours do");
                self.report(warning, rule, &rule.span);
            }
        }
    }

    /// A rule on one recipient, path or URL of a tool that has others, which no rule reads.
    pub(super) fn open_siblings(&mut self, rules: &'a [Rule]) {
        let mut read = HashSet::new();
        for (rule, tools) in rules.iter().filter_map(|rule| Some((rule, rule.tools()?))) {
            for tool in tools.members(self.catalog).filter(|_| !rule.tests().is_empty()).map(Tool::full_name) {
                let paths = rule.tests_on(tool).into_iter().filter_map(|test| test.claim.subject()?.argument());
                read.extend(paths.map(|path| (tool, path)));
            }
        }
        for rule in rules {
            let Some((clause, when)) = rule.clauses().first().and_then(|it| Some((it, it.when.as_ref()?))) else {
                continue;
            };
            let open_beside = |test: &'a Test| {
                let path = bounded_argument(test)?;
                clause.tools.members(self.catalog).find_map(|tool| {
                    let of = |category| tool.outline().arguments(category);
                    let category = Category::ALL.into_iter().find(|category| of(*category).any(|own| own == path))?;
                    let open: Vec<_> = of(category).filter(|own| !read.contains(&(tool.full_name(), *own))).collect();
                    (!open.is_empty()).then_some((test, path, tool.full_name(), category, open))
                })
            };
            let Some((test, path, tool, category, open)) = when.tests().into_iter().find_map(open_beside) else {
                continue;
            };
            let message = format!("this reads `{path}` of `{tool}`, and no rule reads {}", wording::listed(open));
            let widened = || widened(when, path, category, !clause.effect.permits());
            let help = self.help(|| [("to read them all, write", vec![self.with_condition(rule, widened())])]);
            self.report(Diagnostic::warning(message).with_help(help), rule, &test.span);
        }
    }
}

/// The argument whose text a test keeps within bounds.
fn bounded_argument(test: &Test) -> Option<&str> {
    let Claim::Value { subject: Term::Argument(path), predicate, .. } = &test.claim else { return None };
    let has_text = predicate.operands().all(|term| term.constant().is_none_or(|value| value.as_text().is_some()));
    (predicate.op != ops::PRESENT && !predicate.op.inspects() && has_text).then_some(path)
}

/// The condition with each test of one argument made a test of its whole category.
fn widened(condition: &Condition, path: &str, category: Category, stops: bool) -> Condition {
    let each = |parts: &[Condition]| parts.iter().map(|part| widened(part, path, category, stops)).collect();
    match condition {
        Condition::And(parts) => Condition::And(each(parts)),
        Condition::Or(parts) => Condition::Or(each(parts)),
        Condition::Not(inner) => Condition::Not(Box::new(widened(inner, path, category, !stops))),
        Condition::Test(test) if bounded_argument(test) == Some(path) => {
            test.about(Some(if stops { Quantifier::Some } else { Quantifier::Every }), Term::Category(category)).into()
        }
        Condition::Test(_) => condition.clone(),
    }
}
