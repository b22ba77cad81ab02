//! `custom.cedar`: policies that people wrote themselves.
//!
//! Cedar's validator takes `context.input has typo` for false, so a `forbid` could protect nothing
//! and still validate. Each path that a policy reads is therefore looked up here.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use cedar_policy::pst::{self, Clause, Literal, UnaryOp, Var};
use cedar_policy::{ActionConstraint, Policy, PolicyId, PrincipalConstraint};

use super::{MOST_ERRORS, validate};
use crate::catalog::{Argument, Catalog, Kind};
use crate::cedar::needs::{Needs, fits_cedar};
use crate::cedar::schema;
use crate::draft::folder::CUSTOM;
use crate::error::Diagnostic;
use crate::lang::Rules;
use crate::lang::ir::Effect;
use crate::lang::ir::{Custom, Meaning, Rule, Tools};
use crate::plan::Explained;
use crate::plan::Plan;
use crate::value::Number;
use crate::{limits, wording};

/// Levels of operators in one policy.
const DEEPEST: usize = 256;

const CONTEXT: [&str; 6] = ["input", "facts", "approved", "labels", "confirmed_labels", "task"];

/// The file's policies, once they have validated.
pub(super) struct Own {
    pub(super) rules: Vec<Rule>,
    pub(super) findings: Vec<Diagnostic>,
    explained: Vec<Explained>,
    /// Those of the sentences, with the arguments that these policies read.
    needs: Vec<Needs>,
    depth: usize,
}

pub(super) fn read(text: &str, rules: &Rules, catalog: &Catalog, needs: &[Needs]) -> Result<Own, Vec<Diagnostic>> {
    let parsed = validate::parse(text, CUSTOM).map_err(|cause| vec![cause])?;
    if parsed.templates().next().is_some() {
        return Err(vec![format!("`{CUSTOM}` holds a template, which nothing would link").into()]);
    }
    let mut policies: Vec<_> = parsed.policies().collect();
    if policies.len() > limits::SENTENCES {
        return Err(vec![format!("`{CUSTOM}` is over the limit of {} policies", limits::SENTENCES).into()]);
    }
    // Cedar calls them `policy0`, `policy1` and so on.
    policies.sort_by_cached_key(|policy| (policy.id().to_string().len(), policy.id().to_string()));

    let mut own =
        Own { rules: Vec::new(), findings: Vec::new(), explained: Vec::new(), needs: needs.to_vec(), depth: 0 };
    let unenforced = rules.guarantees.iter().chain(&rules.trials).map(|rule| rule.id.as_str());
    let mut ids: HashSet<_> = rules.rules.iter().map(|rule| rule.id.as_str()).chain(unenforced).collect();
    let mut errors = Vec::new();
    for (index, policy) in policies.iter().enumerate() {
        let Some(id) = policy.annotation("id").filter(|id| !id.trim().is_empty()) else {
            let error = Diagnostic::error(format!("policy {} of `{CUSTOM}` has no `@id`", index + 1));
            errors.push(error.with_help("put `@id(\"a-name\")` before it; decisions cite it by that name"));
            continue;
        };
        let added = match ids.insert(id) {
            true => own.add(policy, id, rules.rules.len(), catalog),
            false => Err("another rule has the same id".into()),
        };
        if let Err(mut cause) = added {
            cause.message = format!("the policy `{}` of `{CUSTOM}`: {}", wording::shortened(id), cause.message);
            errors.push(cause.about(id));
        }
    }
    errors.truncate(MOST_ERRORS);
    if !errors.is_empty() {
        return Err(errors);
    }
    let fragment = schema::fragment(catalog, &own.needs, 0..needs.len());
    let schema = validate::linked(&fragment).map_err(|cause| vec![cause])?;
    own.findings = validate::validate(&parsed, schema, catalog, &own.needs)?;
    Ok(own)
}

impl Own {
    /// A plan with these policies beside those of the sentences.
    pub(super) fn join(self, plan: Plan, mut explained: Vec<Explained>) -> Result<Plan, String> {
        let Plan { catalog, mut rules, .. } = plan;
        rules.rules.extend(self.rules);
        explained.extend(self.explained);
        Plan::new(catalog, rules, self.needs, &explained, self.depth)
    }

    fn add(&mut self, policy: &Policy, id: &str, first_rule: usize, catalog: &Catalog) -> Result<(), Diagnostic> {
        let mut reads = Reads::of(policy)?;
        let tools = tools_of(policy, catalog)?;
        let covered = tools.indexes(catalog);
        for (path, is_value) in &reads.paths {
            match path.split_first() {
                Some((first, rest)) if first == "input" && !rest.is_empty() => {
                    self.read_input(rest, *is_value, &covered, catalog)?
                }
                Some((first, [fact, ..])) if first == "facts" => self.read_fact(fact, &covered, catalog)?,
                Some((first, _)) if !CONTEXT.contains(&first.as_str()) => {
                    let error = Diagnostic::error(format!("the context has no `{}`", wording::shortened(first)));
                    return Err(error.with_help(wording::choose_from(first, CONTEXT, "it has")));
                }
                Some((first, _)) if !(*is_value && ["input", "facts"].contains(&first.as_str())) => {
                    reads.custom.reads_approval |= first == "approved"
                }
                _ => return Err(whole_record(path)),
            }
        }
        let custom =
            Custom { tools: tools.clone(), permits: policy.effect() == cedar_policy::Effect::Permit, ..reads.custom };
        let effect = match (custom.permits, custom.reads_approval) {
            (true, false) => Effect::Permit,
            (true, true) => Effect::PermitOnceApproved,
            (false, true) => Effect::RequireApproval,
            (false, false) => Effect::Forbid,
        };
        let rule = first_rule + self.rules.len();
        let renamed = policy.new_id(PolicyId::new(format!("custom{rule}")));
        let places = if tools == Tools::Any { vec![None] } else { covered.into_iter().map(Some).collect() };
        self.explained.extend(places.into_iter().map(|tool| Explained {
            policy: renamed.clone(),
            when: None,
            rule,
            effect,
            tool,
        }));
        let sentence = policy.annotation("sentence").map_or_else(|| format!("a policy of {CUSTOM}"), str::to_owned);
        self.rules.push(Rule {
            id: id.to_owned(),
            sentence,
            meaning: Meaning::Custom(custom),
            span: 0..0,
            wording: Default::default(),
        });
        self.depth = self.depth.max(reads.depth);
        Ok(())
    }

    /// Puts an argument into the context of each tool that declares it. Some tool must.
    fn read_input(
        &mut self,
        names: &[String],
        is_value: bool,
        tools: &[usize],
        catalog: &Catalog,
    ) -> Result<(), Diagnostic> {
        let path = names.join(".");
        let (mut is_declared, mut undeclared) = (false, None);
        for index in tools {
            let tool = catalog.tool(*index);
            let argument = match Argument::resolve(tool, &path, true) {
                Ok(argument) => argument,
                Err(cause) => {
                    undeclared.get_or_insert(cause);
                    continue;
                }
            };
            if !fits_cedar(&argument) || !argument.segments.iter().map(|segment| &segment.name).eq(names) {
                let error = Diagnostic::error(format!("`{path}` of `{}` has no type in Cedar", tool.full_name()));
                return Err(error.with_help("Cedar is given text, numbers, truth values, lists of those, and objects"));
            }
            if is_value && argument.end.kind == Kind::Object {
                return Err(whole_record(&[&["input".to_owned()], names].concat()));
            }
            self.needs[*index].read(tool, &path, argument.is_many())?;
            self.needs[*index].pass_to_cedar(&argument);
            is_declared = true;
        }
        undeclared.filter(|_| !is_declared).map_or(Ok(()), Err)
    }

    /// Every tool must have the fact: the solver adds facts of its own, which no policy may see.
    fn read_fact(&self, name: &str, tools: &[usize], catalog: &Catalog) -> Result<(), Diagnostic> {
        let Some(lacking) = tools.iter().find(|tool| !self.needs[**tool].facts.contains_key(name)) else {
            return Ok(());
        };
        let (tool, name) = (catalog.tool(*lacking).full_name(), wording::shortened(name));
        let facts = self.needs[*lacking].facts.keys().map(String::as_str);
        Err(Diagnostic::error(format!("no sentence gives `{tool}` the fact `{name}`")).with_help(wording::choose_from(
            &name,
            facts,
            "its facts are",
        )))
    }
}

fn whole_record(path: &[String]) -> Diagnostic {
    let path = wording::shortened(&[&["context".to_owned()], path].concat().join("."));
    Diagnostic::error(format!("it uses `{path}` as a whole")).with_help("a record holds only what is read by name")
}

fn tools_of(policy: &Policy, catalog: &Catalog) -> Result<Tools, Diagnostic> {
    let actions = match policy.action_constraint() {
        ActionConstraint::Any => return Ok(Tools::Any),
        ActionConstraint::Eq(action) => vec![action],
        ActionConstraint::In(actions) => actions,
    };
    let known: Vec<_> = catalog.tools().map(|tool| tool.action()).collect();
    let tool = |action: &cedar_policy::EntityUid| {
        let name = action.id().unescaped();
        let index = known.iter().position(|known| known == name).ok_or_else(|| {
            Diagnostic::error(format!("no tool has the action `{}`", wording::shortened(name)))
                .with_help(wording::choose_from(name, known.iter().map(String::as_str), "the actions are"))
        })?;
        Ok(catalog.tool(index).full_name().to_owned())
    };
    Ok(Tools::Listed(Arc::new(actions.iter().map(tool).collect::<Result<_, Diagnostic>>()?)))
}

/// What one policy reads and names.
#[derive(Default)]
struct Reads {
    /// Paths below `context`, each with whether its value is used or only its presence.
    paths: BTreeSet<(Vec<String>, bool)>,
    custom: Custom,
    depth: usize,
}

impl Reads {
    fn of(policy: &Policy) -> Result<Self, Diagnostic> {
        let mut reads = Self::default();
        if let PrincipalConstraint::Eq(uid) | PrincipalConstraint::In(uid) | PrincipalConstraint::IsIn(_, uid) =
            policy.principal_constraint()
        {
            let is_agent = uid.type_name().basename() == "Agent";
            if is_agent { &mut reads.custom.agents } else { &mut reads.custom.roles }.push(uid.id().unescaped().into());
        }
        for clause in policy.to_pst().map_err(|cause| cause.to_string())?.body().clauses() {
            let (Clause::When(condition) | Clause::Unless(condition)) = clause;
            // Cedar joins the clauses with `&&`, so each adds a level.
            reads.walk(condition, reads.depth + 1)?;
        }
        Ok(reads)
    }

    fn walk(&mut self, expr: &pst::Expr, depth: usize) -> Result<(), Diagnostic> {
        self.depth = self.depth.max(depth);
        if depth > DEEPEST {
            return Err(format!("it is over the limit of {DEEPEST} levels of operators").into());
        }
        if let Some(path) = context_path(expr) {
            self.depth = self.depth.max(depth + path.len());
            self.paths.insert((path, true));
            return Ok(());
        }
        let inner: Vec<&Arc<pst::Expr>> = match expr {
            pst::Expr::Literal(literal) => return self.literal(literal),
            pst::Expr::Var(_) => Vec::new(),
            pst::Expr::HasAttr { expr, attrs } => {
                let Some(mut path) = context_path(expr) else { return self.walk(expr, depth + 1) };
                path.extend(attrs.iter().map(ToString::to_string));
                self.depth = self.depth.max(depth + 2 * path.len());
                self.paths.insert((path, false));
                Vec::new()
            }
            pst::Expr::UnaryOp { op: UnaryOp::Decimal, expr } => return self.decimal(expr),
            pst::Expr::UnaryOp { expr, .. } | pst::Expr::GetAttr { expr, .. } | pst::Expr::Like { expr, .. } => {
                vec![expr]
            }
            pst::Expr::BinaryOp { left, right, .. } => vec![left, right],
            pst::Expr::VariadicOp { left, rights, .. } => std::iter::once(left).chain(rights).collect(),
            pst::Expr::Is { expr, in_expr, .. } => std::iter::once(expr).chain(in_expr).collect(),
            pst::Expr::IfThenElse { cond, then_expr, else_expr } => vec![cond, then_expr, else_expr],
            pst::Expr::Set(items) => items.iter().collect(),
            pst::Expr::Record(fields) => fields.values().collect(),
            _ => return Err("it holds an expression that cedargate does not know".into()),
        };
        inner.into_iter().try_for_each(|inner| self.walk(inner, depth + 1))
    }

    fn literal(&mut self, literal: &Literal) -> Result<(), Diagnostic> {
        match literal {
            Literal::Long(whole) => self.custom.numbers.push((*whole).into()),
            Literal::EntityUID(uid) if uid.ty.0.id.as_str() == "Role" => self.custom.roles.push(uid.eid.to_string()),
            // The solver takes every agent to exist, and Cedar is given the caller alone.
            Literal::EntityUID(uid) if uid.ty.0.id.as_str() == "Agent" => {
                let error = Diagnostic::error("a condition names an `Agent`, and only the caller is known");
                return Err(error.with_help("write `principal.id == \"…\"`"));
            }
            _ => {}
        }
        Ok(())
    }

    fn decimal(&mut self, digits: &pst::Expr) -> Result<(), Diagnostic> {
        let pst::Expr::Literal(Literal::String(digits)) = digits else {
            return Err("`decimal` takes a literal".into());
        };
        let number = Number::parse(digits);
        if number.as_ref().is_some_and(|number| number.decimal_places() > 3) {
            let error = Diagnostic::error(format!("`{}` has more than three decimals", wording::shortened(digits)));
            return Err(error.with_help("a call's numbers are rounded at the fourth, so only three compare exactly"));
        }
        self.custom.numbers.extend(number);
        Ok(())
    }
}

/// The names after `context`, if the expression is nothing else.
fn context_path(mut expr: &pst::Expr) -> Option<Vec<String>> {
    let mut path = Vec::new();
    while let pst::Expr::GetAttr { expr: holder, attr } = expr {
        path.insert(0, attr.to_string());
        expr = holder;
    }
    matches!(expr, pst::Expr::Var(Var::Context)).then_some(path)
}
