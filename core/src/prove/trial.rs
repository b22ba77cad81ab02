//! The policies of the sentences on trial. They go through the stages that the others do.
//!
//! No file holds them, so that no other Cedar tool can be given them by mistake. They are drafted anew for each proof.

use super::{calls, ids, summed, table, validate};
use crate::catalog::Catalog;
use crate::cedar::{policies, schema};
use crate::error::Diagnostic;
use crate::lang::Rules;
use crate::plan::Plan;

/// The proven plan of some rules on trial.
pub(super) struct Tried {
    pub(super) plan: Plan,
    pub(super) policies: usize,
    pub(super) findings: Vec<Diagnostic>,
}

pub(super) fn prove(rules: Rules, catalog: &Catalog) -> Result<Tried, Vec<Diagnostic>> {
    let written = policies::write(&rules, catalog).map_err(|error| error.diagnostics().to_vec())?;
    prove_text(written, rules, catalog)
}

pub(super) fn prove_text(
    policies::Policies { text, needs }: policies::Policies,
    rules: Rules,
    catalog: &Catalog,
) -> Result<Tried, Vec<Diagnostic>> {
    let schema = validate::linked(&schema::fragment(catalog, &needs, 0..needs.len())).map_err(|cause| vec![cause])?;
    let parsed = validate::parse(&text, "the policies on trial").map_err(|cause| vec![cause])?;
    let findings = validate::validate(&parsed, schema, catalog, &needs)?;
    let explained = ids::explain(&parsed, &rules.rules, catalog)?;
    summed(table::check(&explained, &rules.rules, catalog))?;
    let explained: Vec<_> = explained.into_iter().map(|(policy, _)| policy).collect();
    let plan = Plan::new(catalog.clone(), rules, needs, &explained, 0).map_err(|cause| vec![cause.into()])?;
    summed(calls::check(&plan))?;
    Ok(Tried { plan, policies: explained.len(), findings })
}
