//! Runs all the stages of a proof: the structural ones, then the solver where it is needed or wanted.

use std::ffi::OsString;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::record::Record;
use crate::draft::Draft;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::plan::Plan;
use crate::prove::{GuaranteeStatus, Proof, Proven, StageStatus, located};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const LONGEST_TIME_LIMIT: Duration = Duration::from_secs(86_400);

/// The solver that came with the host's package.
static BUNDLED: OnceLock<Vec<OsString>> = OnceLock::new();

type Progress = dyn Fn(usize, usize) + Send + Sync;

/// Proves drafts, with other settings than those of [`prove`](crate::prove).
#[derive(Clone)]
#[must_use]
pub struct Prover {
    pub(crate) findings: bool,
    solver: Option<Vec<OsString>>,
    time_limit: Option<Duration>,
    cedar_cli: Option<OsString>,
    pub(crate) progress: Option<Arc<Progress>>,
}

/// Proves that a draft's Cedar says what its sentences do and that its guarantees hold, and looks for findings.
pub fn prove(draft: &Draft) -> Proof {
    Prover::default().prove(draft)
}

impl Proven {
    /// Proves what a gate needs. It runs a solver only for guarantees or `custom.cedar` with no fresh `proof.json`.
    pub fn new(draft: &Draft) -> Result<Self> {
        Prover::default().findings(false).prove(draft).into_proven()
    }
}

impl Default for Prover {
    fn default() -> Self {
        Self { findings: true, solver: None, time_limit: None, cedar_cli: None, progress: None }
    }
}

impl Prover {
    /// Whether the solver looks for findings. If not, it runs only where the draft needs it.
    pub fn findings(self, findings: bool) -> Self {
        Self { findings, ..self }
    }

    /// The program and first arguments that start cvc5. The default is `CVC5`, or else `cvc5` on `PATH`.
    pub fn solver(self, command: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { solver: Some(command.into_iter().map(Into::into).collect()), ..self }
    }

    /// How long the solver may take over one question. The default is `CEDARGATE_SOLVER_SECONDS`, or else 10 seconds.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Adds the `cedar-cli` stage, in which this program, Cedar's official `cedar`, must agree.
    pub fn cedar_cli(self, program: impl Into<OsString>) -> Self {
        Self { cedar_cli: Some(program.into()), ..self }
    }

    /// Tells `progress` how many of the solver's tasks are done, and how many there are.
    pub fn progress(self, progress: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(progress)), ..self }
    }

    /// For a binding whose package brings a solver: it is tried before `PATH`, unless `CVC5` is set.
    #[doc(hidden)]
    pub fn bundle(command: Vec<OsString>) {
        let _ = BUNDLED.set(command);
    }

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

    /// The commands to try, in order.
    pub(crate) fn commands(&self) -> Vec<Vec<OsString>> {
        let named = || std::env::var_os("CVC5").filter(|path| !path.is_empty()).map(|path| vec![path]);
        match self.solver.clone().or_else(named) {
            Some(command) => vec![command],
            None => BUNDLED.get().cloned().into_iter().chain([vec!["cvc5".into()]]).collect(),
        }
    }

    pub(crate) fn limit(&self) -> Result<Duration, String> {
        let limit = match (self.time_limit, std::env::var("CEDARGATE_SOLVER_SECONDS")) {
            (None, Ok(text)) if !text.is_empty() => {
                let limit = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                limit.ok_or("CEDARGATE_SOLVER_SECONDS is no number of seconds")?
            }
            (limit, _) => limit.unwrap_or(TIME_LIMIT),
        };
        // To cvc5, no time at all means no limit.
        Ok(limit.clamp(Duration::from_millis(1), LONGEST_TIME_LIMIT))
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

pub(crate) const HOW_TO_GET_ONE: &str =
    "install cvc5 (`apt install cvc5`, or `pip install cvc5` for Python), or name it in `CVC5`";
