//! A sentence as conditions on claims and raw arguments, or why it has none.
//!
//! A gate fills in defaults and refuses invalid calls before Cedar sees them. Here the policies must do both.

use super::AgentCore;
use super::input::{self, choice, present};
use crate::catalog::{Argument, Item, Kind, Tool};
use crate::cedar::forms::{self, Asked};
use crate::cedar::needs::Needs;
use crate::error::Diagnostic;
use crate::expr::Expr;
use crate::lang::ir::Outcome;
use crate::lang::ir::{Attribute, Claim, Condition, Meaning, Predicate, Rule, Term, Test};
use crate::lang::ir::{Clause, ClauseKind, Who};
use crate::lang::ops;
use crate::lang::ops::Bound;
use crate::plan::Plan;
use crate::prove::sample::Sample;

const TASK_CLAIM: &str = "task";
const KEEP_A_GATE: &str = "enforce it with a gate in the agent, and export a draft without it";

/// One effect of a sentence on one tool.
pub(super) struct Part {
    pub(super) permits: bool,
    pub(super) tool: usize,
    /// Its `when` clauses.
    pub(super) when: Vec<Expr>,
}

pub(super) struct Lowering<'a> {
    plan: &'a Plan,
    gateway: &'a AgentCore,
    pub(super) warnings: Vec<Diagnostic>,
}

impl<'a> Lowering<'a> {
    pub(super) fn new(plan: &'a Plan, gateway: &'a AgentCore) -> Self {
        Self { plan, gateway, warnings: Vec::new() }
    }

    pub(super) fn rule(&mut self, rule: &Rule) -> Result<Vec<Part>, Diagnostic> {
        let (plan, catalog) = (self.plan, &self.plan.catalog);
        match &rule.meaning {
            Meaning::Clauses(_) | Meaning::Group { .. } | Meaning::Zone(_) | Meaning::Synonym { .. } => {}
            Meaning::Custom(_) => {
                let error = Diagnostic::error("it is in `custom.cedar`, written for another schema");
                return Err(error.with_help("write it for AgentCore by hand, and export a draft without it"));
            }
            Meaning::ApprovalsLast(_) => return Err(beyond("it is about a person's approval")),
            _ => return Err(beyond("it is about a session's texts and labels")),
        }
        if rule.clauses().iter().any(|clause| clause.effect.reads_approval()) {
            return Err(beyond("it needs a person's approval"));
        }
        if rule.clause(ClauseKind::Limit).is_some() {
            return Err(beyond("it counts earlier calls"));
        }
        let mut parts = Vec::new();
        for tool in rule.tools().map(|tools| tools.indexes(catalog)).unwrap_or_default() {
            for clause in rule.clauses() {
                let Some(applies) = self.applies(clause, catalog.tool(tool))? else { continue };
                let permits = clause.effect.permits();
                let when = std::iter::once(applies).chain(permits.then(|| input::is_valid(plan, tool))).collect();
                parts.push(Part { permits, tool, when });
            }
        }
        Ok(parts)
    }

    /// When the clause applies to a call to this tool. `None` if it never does.
    fn applies(&mut self, clause: &Clause, tool: &Tool) -> Result<Option<Expr>, Diagnostic> {
        let Some(clause) = clause.on(tool.full_name()) else { return Ok(None) };
        let asked = Asked::by(clause.effect);
        let who = match &clause.who {
            Who::Anyone => None,
            Who::WithRole(roles) if clause.effect.permits() => Some(self.has_role(roles, asked.or_unknown)?),
            Who::WithRole(roles) => {
                let test = format!("the agent's role is exactly \"{}\"", roles.join("\" or \""));
                return Err(near_matches("its role", &format!("`No agent may call … when {test}`")));
            }
            Who::WithoutRole(roles) => Some(self.has_role(roles, !asked.or_unknown)?.negated()),
            Who::OnTask { except, .. } if except.contains(tool.full_name()) => return Ok(None),
            Who::OnTask { task, .. } => {
                let test = format!("the agent's task is present and the agent's task is exactly \"{task}\"");
                return Err(near_matches("its task", &format!("`No agent may call any tool except … when {test}`")));
            }
        };
        let when = clause.when.as_ref().map(|when| self.condition(when, asked, tool)).transpose()?;
        Ok(Some(all(who.into_iter().chain(when))))
    }

    fn has_role(&self, roles: &[String], or_unknown: bool) -> Result<Expr, Diagnostic> {
        names(&self.gateway.role_claim, roles, or_unknown)
    }

    fn condition(&mut self, condition: &Condition, asked: Asked, tool: &Tool) -> Result<Expr, Diagnostic> {
        let (parts, is_and) = match condition {
            Condition::Test(test) => return self.test(test, asked, tool),
            Condition::Not(inner) => return self.condition(inner, asked.negated(), tool),
            Condition::And(parts) => (parts, asked.holds),
            Condition::Or(parts) => (parts, !asked.holds),
        };
        let parts = parts.iter().map(|part| self.condition(part, asked, tool)).collect::<Result<Vec<_>, _>>()?;
        Ok(if is_and { all(parts) } else { Expr::or(parts) })
    }

    fn test(&mut self, test: &Test, asked: Asked, tool: &Tool) -> Result<Expr, Diagnostic> {
        let words = format!("`{}`", crate::wording::shortened(&self.plan.rules.source.words(&test.span)));
        let needs_more =
            || beyond(format!("{words} takes more than Cedar can read from a token and the call's arguments"));
        let Claim::Value { quantifier, subject, predicate } = &test.claim else { return Err(needs_more()) };
        let accepts = |outcome: Outcome| asked.accepts(outcome.truth(test.negated));
        let mut needs = Needs::default();
        let form = forms::form(test, asked, tool, &mut needs)?;
        let form = match (subject, quantifier) {
            // Its guards below say it all, of a list or an object too.
            (Term::Argument(_), None) if predicate.op == ops::PRESENT => Expr::Bool(accepts(Outcome::Yes)),
            _ if !needs.facts.is_empty() => {
                let Some(near) = predicate.op.near_match() else { return Err(needs_more()) };
                let (predicate, mut needs) = (predicate.with_op(near.exact), Needs::default());
                let claim = Claim::Value { quantifier: *quantifier, subject: subject.clone(), predicate };
                forms::form(&Test { claim, ..test.clone() }, asked, tool, &mut needs)?;
                let instead = format!("`{}`", near.exact.name());
                return Err(if needs.facts.is_empty() { near_matches(&words, &instead) } else { needs_more() });
            }
            (Term::Agent(Attribute::Role), ..) => {
                let roles: Vec<_> = test.roles().into_iter().map(str::to_owned).collect();
                let has_role = self.has_role(&roles, accepts(Outcome::Unknown) == accepts(Outcome::Yes))?;
                if accepts(Outcome::Yes) { has_role } else { has_role.negated() }
            }
            _ => on_claims(form),
        };
        let Some((argument, each)) = needs.arguments.iter().next() else { return Ok(form) };
        input::check_shape(argument, tool)?;
        let favours_call = |outcome| accepts(outcome) != asked.or_unknown;
        self.check_decimals(argument, predicate, favours_call)?;
        if each && argument.end.choices.is_none() && favours_call(Outcome::No) {
            let warning = format!("an item of `{}` that has the wrong type gets past this rule", argument.path);
            self.warn(warning, "Cedar cannot test the type of a list's items: have the tool refuse such a call");
        }

        // What the test gives with a segment left out is a constant: it reads the default, or nothing.
        let plain = Sample::plain(tool, &needs.arguments);
        let mut form = form;
        for (index, _) in argument.segments.iter().enumerate().rev().filter(|(_, segment)| segment.may_be_absent()) {
            let call = plain.with(|call| call.cut(&argument.segments[..=index], false));
            let is_constant = predicate.constants().is_some();
            if !is_constant && argument.items(&call.args).iter().any(|item| matches!(item, Item::Given(_))) {
                return Err(beyond(format!("it compares the default of `{}` with the agent", argument.path)));
            }
            let left_out = asked.accepts(call.situation(tool, &needs.arguments).truth(test));
            form = choice(present(&argument.segments[..=index]), form, left_out);
        }
        Ok(form)
    }

    /// A number that reads as the rule's own may lie to either side of it, so there the test must go against the call.
    fn check_decimals(
        &mut self,
        argument: &Argument,
        predicate: &Predicate,
        favours_call: impl Fn(Outcome) -> bool,
    ) -> Result<(), Diagnostic> {
        let is_strict = matches!(Bound::of(predicate.op), Some(Bound::Under | Bound::Over));
        let at_the_number = if is_strict { Outcome::No } else { Outcome::Yes };
        if predicate.op == ops::PRESENT || argument.end.kind != Kind::Number || !favours_call(at_the_number) {
            return Ok(());
        }
        let cause = format!(
            "AgentCore sees four decimals of `{}`, so a value less than 0.0001 past this rule's number would pass",
            argument.path
        );
        if !self.gateway.four_decimals {
            return Err(Diagnostic::error(cause).with_help(
                "pass `--assume-four-decimals` if that does no harm; or word the rule so that it refuses the number \
                 itself, as a grant with `is under` does",
            ));
        }
        self.warn(cause, "have the tool refuse numbers with more decimals");
        Ok(())
    }

    fn warn(&mut self, message: String, help: &str) {
        if self.warnings.iter().all(|known| known.message != message) {
            self.warnings.push(Diagnostic::warning(message).with_help(help));
        }
    }
}

fn beyond(cause: impl Into<String>) -> Diagnostic {
    Diagnostic::error(cause).with_help(KEEP_A_GATE)
}

fn near_matches(what: &str, instead: &str) -> Diagnostic {
    Diagnostic::error(format!(
        "{what} also restricts near matches, such as other capitals or spellings, which Cedar cannot find"
    ))
    .with_help(format!("if the one spelling is enough, write {instead}; or else {KEEP_A_GATE}"))
}

/// That a claim is one of these names, or a list that holds one.
///
/// A list comes as its JSON text. With an escape in it, a name can hide or be faked, so the answer is unknown.
fn names(claim: &str, names: &[String], or_unknown: bool) -> Result<Expr, Diagnostic> {
    let is_odd =
        |name: &&String| name.starts_with('[') || name.contains(['"', '\\']) || !name.contains(char::is_alphanumeric);
    if let Some(name) = names.iter().find(is_odd) {
        let cause = format!("the name `{}` cannot be told apart in a list's JSON", crate::wording::shortened(name));
        return Err(Diagnostic::error(cause).with_help("give it letters, and no quote, backslash or leading `[`"));
    }
    let tag = |method| Expr::Variable("principal").method(method, Expr::text(claim));
    let alone = names.iter().map(|name| tag("getTag").infix("==", Expr::text(name)));
    let listed = names.iter().map(|name| tag("getTag").like(&["[", &format!("\"{name}\""), "]"]));
    let has_escape = tag("getTag").like(&["[", "\\", "]"]);
    let matches = if or_unknown {
        alone.chain(listed).chain([has_escape]).collect()
    } else {
        alone.chain([Expr::and(vec![Expr::or(listed.collect()), has_escape.negated()])]).collect()
    };
    Ok(Expr::and(vec![tag("hasTag"), Expr::or(matches)]))
}

/// A drafted form with the task as a claim, and every segment of its argument taken to be there.
fn on_claims(form: Expr) -> Expr {
    let task = |method| Expr::Variable("principal").method(method, Expr::text(TASK_CLAIM));
    let each = |parts: Vec<Expr>| parts.into_iter().map(on_claims);
    match form {
        form if form == Expr::context("task") => task("getTag"),
        Expr::Has(holder, _) if *holder == Expr::Variable("context") => task("hasTag"),
        Expr::Has(..) => Expr::Bool(true),
        Expr::Not(inner) => on_claims(*inner).negated(),
        Expr::And(parts) => all(each(parts)),
        Expr::Or(parts) => Expr::or(each(parts).collect()),
        Expr::If(parts) => match parts.map(on_claims) {
            [Expr::Bool(true), then, _] => then,
            parts => Expr::If(Box::new(parts)),
        },
        Expr::Infix(operator, sides) => Expr::Infix(operator, Box::new(sides.map(on_claims))),
        Expr::Method(name, sides) => Expr::Method(name, Box::new(sides.map(on_claims))),
        Expr::Like(text, pieces) => Expr::Like(Box::new(on_claims(*text)), pieces),
        other => other,
    }
}

/// One flat `&&`, without the parts that are plainly true.
pub(super) fn all(parts: impl IntoIterator<Item = Expr>) -> Expr {
    let flat = parts.into_iter().flat_map(|part| if let Expr::And(inner) = part { inner } else { vec![part] });
    Expr::and(flat.filter(|part| *part != Expr::Bool(true)).collect())
}
