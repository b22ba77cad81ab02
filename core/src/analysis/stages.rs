//! Runs all the stages of a proof: the structural ones, and then the solver where it is needed or wanted.

use std::sync::Arc;

use super::record::Record;
use crate::draft::Draft;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::plan::Plan;
use crate::prove::prover::{HOW_TO_GET_ONE, Prover};
use crate::prove::{GuaranteeStatus, Proof, Proven, StageStatus, located};

/// Proves that a draft's Cedar says what its sentences do and that its guarantees hold, and looks for findings.
pub fn prove(draft: &Draft) -> Proof {
    Prover::default().prove(draft)
}

impl Proven {
    /// Proves what a gate needs. It runs a solver only for guarantees or `custom.cedar` with no fresh `proof.json`.
    pub fn new(draft: &Draft) -> Result<Self> {
        Prover::default().proven(draft)
    }
}

impl Prover {
    /// Runs every stage.
    pub fn prove(&self, draft: &Draft) -> Proof {
        Proof::of(draft, self.cedar_cli.is_some(), |plan, proof| {
            self.solver_stage(draft, plan, proof)?;
            if let Some(program) = &self.cedar_cli {
                proof.pass(super::export::cli::stage(program, draft, plan)?);
            }
            Ok(())
        })
    }

    /// [`Proven::new`], with these settings.
    pub fn proven(&self, draft: &Draft) -> Result<Proven> {
        self.clone().findings(false).prove(draft).into_proven()
    }

    fn solver_stage(&self, draft: &Draft, plan: &Arc<Plan>, proof: &mut Proof) -> Result<()> {
        let is_needed = !plan.rules.guarantees.is_empty() || draft.custom.is_some();
        let record = is_needed.then(|| Record::of(draft));
        let lacking = if self.findings || matches!(record, Some(Err(_))) {
            match self.solve(plan, proof, is_needed) {
                Ok(solved) => {
                    let (solver, detail) = solved?;
                    proof.record = matches!(record, Some(Err(_))).then(|| Record::text(draft, &solver)).flatten();
                    proof.pass(detail);
                    return Ok(());
                }
                Err(lacking) => lacking,
            }
        } else {
            "none was asked for".to_owned()
        };
        match record {
            Some(Ok(record)) => {
                proof.guarantees.iter_mut().for_each(|guarantee| guarantee.status = GuaranteeStatus::Proved);
                let solver = crate::wording::shortened(&record.solver);
                proof.pass(format!("{solver} accepted these files, by `proof.json`; no findings, as {lacking}"));
            }
            Some(Err(stale)) => {
                let needing = match plan.rules.guarantees.first() {
                    Some(guarantee) => format!("the guarantee `{}`", guarantee.id),
                    None => "`custom.cedar`".to_owned(),
                };
                let error =
                    Diagnostic::error(format!("{needing} is not proved: {lacking}, and {stale}")).with_help(format!(
                        "{HOW_TO_GET_ONE};\nor run `cedargate prove DIR` where there is one, and ship its `proof.json`"
                    ));
                let error = plan.rules.guarantees.iter().fold(error, |error, guarantee| error.about(&guarantee.id));
                return Err(Error::all(ErrorKind::Proof, located(vec![error], &plan.rules)));
            }
            None if self.findings => {
                proof.close_stage(StageStatus::Skipped, format!("no findings, as {lacking}; {HOW_TO_GET_ONE}"))
            }
            None => proof.close_stage(StageStatus::Skipped, "the draft needs no solver".to_owned()),
        }
        Ok(())
    }

    /// The solver's name and what it showed, or its refusal. The outer error says why there was no solver to ask.
    #[cfg(feature = "solver")]
    fn solve(&self, plan: &Arc<Plan>, proof: &mut Proof, is_needed: bool) -> Result<Solved, String> {
        crate::analysis::solver::stage(self, plan, proof, is_needed)
    }

    #[cfg(not(feature = "solver"))]
    fn solve(&self, _: &Arc<Plan>, _: &mut Proof, _: bool) -> Result<Solved, String> {
        Err("cedargate was built without its `solver` feature".to_owned())
    }
}

type Solved = Result<(String, String)>;
