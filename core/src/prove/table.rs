//! The `table` stage: each policy says what its sentence does.
//!
//! The policy must be its clause's and/or tree over the fixed forms of its tests, and Cedar must
//! agree with the oracle on every cell of each form. By induction on the tree, the two agree on
//! every call. Probing the whole policy could not show that: it would miss `|| amount == 31337`.

use std::collections::HashSet;

use parking_lot::Mutex;

use super::form::{Form, Parser};
use super::sample::Sample;
use super::{approvers, cells, oracle};
use crate::approver::Quorum;
use crate::catalog::{Catalog, Tool};
use crate::cedar::approvers::is_approved;
use crate::cedar::forms::{self, Asked};
use crate::cedar::needs::Needs;
use crate::cedar::policies::is_about;
use crate::cedar::readback;
use crate::cedar::request::Caller;
use crate::error::Diagnostic;
use crate::expr::Expr;
use crate::lang::ir::{Approved, Attribute, Clause, Condition, Effect, Rule, Test, Who};
use crate::plan::Explained;
use crate::text::near::respelt;
use crate::truth::Truth;
use crate::{parallel, wording};

/// Checks each policy against its clause, and gives the number of cells that it took.
pub(super) fn check(
    policies: &[(Explained, &Clause)],
    rules: &[Rule],
    catalog: &Catalog,
) -> impl Iterator<Item = Result<usize, Diagnostic>> + use<> {
    let shared = Shared::default();
    let check = |(policy, clause): &(Explained, &Clause)| {
        check_policy(policy, clause, catalog, &shared).map_err(|cause| cause.about(&rules[policy.rule].id))
    };
    parallel::map(policies, check).into_iter()
}

/// What many policies have in common, and is worked out once.
#[derive(Default)]
struct Shared {
    parser: Parser,
    /// The tests of who calls whose comparisons have been checked.
    callers: Mutex<HashSet<Vec<Expr>>>,
}

fn check_policy(
    explained: &Explained,
    clause: &Clause,
    catalog: &Catalog,
    shared: &Shared,
) -> Result<usize, Diagnostic> {
    let id = explained.policy.annotation("id").unwrap_or_default();
    let mut table = Table { tool: catalog.tool(explained.tool.unwrap_or(0)), cells: 0, shared };
    let unexplained = || format!("no sentence calls for the policy `{id}`");
    let clause = clause.on(table.tool.full_name()).ok_or_else(unexplained)?;
    let mut parts: Vec<_> = explained
        .tool
        .map(|_| Expr::Variable("action").infix("==", Expr::entity("Action", &table.tool.action())))
        .into_iter()
        .collect();
    parts.extend(table.who(clause, catalog)?);
    match clause.effect {
        Effect::PermitOnceApproved => parts.push(table.approval(clause.quorum.as_ref(), true)?),
        Effect::RequireApproval => parts.push(table.approval(clause.quorum.as_ref(), false)?),
        Effect::Permit | Effect::Forbid => {}
    }
    if let Some(condition) = &clause.when {
        // Unknown counts against the call. This is stated afresh, so that a fault in the drafter's version shows.
        let or_unknown = matches!(clause.effect, Effect::Forbid | Effect::RequireApproval);
        let asked = Asked { holds: true, or_unknown };
        parts.push(table.tree(condition, asked).map_err(|cause| format!("the policy `{id}` is not proved: {cause}"))?);
    }
    let expected = readback::flattened(Expr::And(parts));
    if explained.when.as_ref() != Some(&expected) {
        let meant = wording::shortened_to(&expected.written(2), 600);
        let help = format!("by its sentence it applies when\n  {meant}\nchange `rules.txt` and draft again");
        let message = format!("the policy `{id}` does not say what its sentence does");
        return Err(Diagnostic::error(message).with_help(help));
    }
    Ok(table.cells)
}

struct Table<'a> {
    tool: &'a Tool,
    cells: usize,
    shared: &'a Shared,
}

impl Table<'_> {
    /// That the call has the approval which a clause wants, or lacks it, as a form that has been checked.
    fn approval(&mut self, quorum: Option<&Quorum>, has_it: bool) -> Result<Expr, String> {
        let mut needs = Needs::default();
        let form = is_approved(quorum, &mut needs);
        let form = if has_it { form } else { form.negated() };
        let Some(quorum) = quorum else { return Ok(form) };
        let parsed = Form::new(&form, &needs, &self.shared.parser)?;
        let (sample, people) = (Sample::plain(self.tool, &needs.arguments), approvers::around(quorum));
        let (call, caller) = (sample.situation(self.tool, &needs.arguments), Caller::new(sample.agent.clone()));
        for approved in people.iter().map(|people| Approved::By(people)).chain([Approved::No, Approved::ByAll]) {
            let expected = oracle::meets(approved, Some(quorum)) == has_it;
            if parsed.on(&call, &caller, approved)? != expected.into() {
                return Err(format!("`{}` should be {expected} for the approval {approved:?}", parsed.text()));
            }
            self.cells += 1;
        }
        Ok(form)
    }

    /// That the clause is about the caller. The `gate` stage checks what that means, and this checks its comparisons.
    fn who(&self, clause: &Clause, catalog: &Catalog) -> Result<Vec<Expr>, Diagnostic> {
        let mut needs = Needs::default();
        let parts = is_about(clause, catalog, &mut needs)?;
        let (attribute, names) = match &clause.who {
            Who::Anyone => return Ok(parts),
            _ if !self.shared.callers.lock().insert(parts.clone()) => return Ok(parts),
            Who::WithRole(roles) | Who::WithoutRole(roles) => (Attribute::Role, &roles[..]),
            Who::OnTask { task, .. } => (Attribute::Task, std::slice::from_ref(task)),
        };
        let (form, base) = (
            Form::new(&Expr::and(parts.clone()), &needs, &self.shared.parser)?,
            Sample::plain(self.tool, &needs.arguments),
        );
        for name in cells::ends(names).flat_map(|name| [Some(name.clone()), Some(respelt(name))]).chain([None]) {
            let cell = base.with(|sample| sample.set_attribute(&attribute, name.as_deref()));
            form.on(&cell.situation(self.tool, &needs.arguments), &Caller::new(cell.agent.clone()), Approved::No)?;
        }
        Ok(parts)
    }

    /// The condition with its negations pushed onto its tests, each as a form that has been checked.
    fn tree(&mut self, condition: &Condition, asked: Asked) -> Result<Expr, String> {
        let mut each = |parts: &[Condition]| parts.iter().map(|part| self.tree(part, asked)).collect::<Result<_, _>>();
        match (condition, asked.holds) {
            (Condition::And(parts), true) | (Condition::Or(parts), false) => each(parts).map(Expr::And),
            (Condition::Or(parts), true) | (Condition::And(parts), false) => each(parts).map(Expr::Or),
            (Condition::Not(inner), holds) => self.tree(inner, Asked { holds: !holds, ..asked }),
            (Condition::Test(test), _) => {
                let mut needs = Needs::default();
                let form = forms::form(test, asked, self.tool, &mut needs).map_err(|cause| cause.message)?;
                self.cells += agrees_on_cells(&form, test, asked, self.tool, &needs, &self.shared.parser)?;
                Ok(form)
            }
        }
    }
}

pub(super) fn agrees_on_cells(
    form: &Expr,
    test: &Test,
    asked: Asked,
    tool: &Tool,
    needs: &Needs,
    parser: &Parser,
) -> Result<usize, String> {
    let form = Form::new(form, needs, parser)?;
    let base = Sample::plain(tool, &needs.arguments);
    let usual_caller = Caller::new(base.agent.clone());
    let cells = cells::of_test(test, tool, &needs.arguments, &base);
    if cells.is_empty() {
        return Err(format!("no valid call to `{}` reaches `{}`", tool.full_name(), wording::shortened(&form.text())));
    }
    for cell in &cells {
        let call = cell.situation(tool, &needs.arguments);
        let own_caller = (cell.agent != base.agent).then(|| Caller::new(cell.agent.clone()));
        let expected = match call.truth(test) {
            Truth::Unknown => asked.or_unknown,
            truth => truth == asked.holds.into(),
        };
        if form.on(&call, own_caller.as_ref().unwrap_or(&usual_caller), Approved::No)? != expected.into() {
            let args = wording::shortened_to(&cell.args.to_string(), 200);
            return Err(format!("`{}` should be {expected} for the arguments {args}", form.text()));
        }
    }
    Ok(cells.len())
}
