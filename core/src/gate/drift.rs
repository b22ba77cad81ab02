//! Whether the tools that will run still are the ones that the rules were proved against.

use std::collections::BTreeSet;

use crate::catalog::{Argument, Catalog, Tool};
use crate::draft::readings::is_typed;
use crate::draft::recorded::check_with_tools;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::lang::ir::{Clause, Rule};
use crate::plan::Plan;

const DRAFT_AGAIN: &str = "draft again from the tools as they are now";

/// Refuses a tool whose schema changed where a rule reads it, or so that a sentence reads otherwise. Tools may be added
/// or left out.
pub(crate) fn check(plan: &Plan, live: &Catalog) -> Result<()> {
    let mut errors = Vec::new();
    for tool in live.tools() {
        let Some(index) = plan.catalog.index_of_live(tool) else { continue };
        let read = plan.tools[index].needs.arguments.iter();
        errors.extend(read.filter(|(argument, each)| has_changed(tool, argument, *each)).map(|(argument, _)| {
            let message =
                format!("the schema of `{}` has changed at `{}`, which a rule reads", tool.full_name(), argument.path);
            Diagnostic::error(message).with_help(DRAFT_AGAIN)
        }));
        errors.extend(gained(plan, plan.catalog.tool(index), tool));
    }
    errors.dedup();
    if errors.is_empty() { check_readings(plan, live, false) } else { Err(Error::all(ErrorKind::Catalog, errors)) }
}

/// Refuses tools with which a sentence in ordinary words reads otherwise. Those that the plan lacks count if `adds`.
pub(crate) fn check_readings(plan: &Plan, live: &Catalog, adds: bool) -> Result<()> {
    let differs = |tool: &Tool| {
        plan.catalog.index_of_live(tool).map_or(adds, |index| plan.catalog.tool(index).schema() != tool.schema())
    };
    if !plan.rules.rules.iter().any(|rule| is_typed(rule, &plan.rules)) || !live.tools().any(differs) {
        return Ok(());
    }
    check_with_tools(&plan.rules, &plan.catalog, &plan.catalog.updated(live, adds))
}

/// An error for each recipient, path or URL that a tool has gained, where a rule reads all of them.
fn gained(plan: &Plan, proved: &Tool, live: &Tool) -> Vec<Diagnostic> {
    let clauses = plan.rules.rules.iter().flat_map(Rule::clauses).filter(|it| it.tools.contains(proved.full_name()));
    let mut errors = Vec::new();
    for category in clauses.flat_map(Clause::categories).collect::<BTreeSet<_>>() {
        let is_new = |path: &&str| proved.outline().arguments(category).all(|known| known != *path);
        errors.extend(live.outline().arguments(category).filter(is_new).map(|path| {
            let (tool, noun) = (live.full_name(), category.name());
            Diagnostic::error(format!("`{tool}` has gained the {noun} `{path}`, and a rule reads every {noun}"))
                .with_help(DRAFT_AGAIN)
        }));
    }
    errors
}

fn has_changed(tool: &Tool, proved: &Argument, each: bool) -> bool {
    !Argument::resolve(tool, &proved.path, each).is_ok_and(|live| live.reads_like(proved))
}
