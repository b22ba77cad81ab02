//! The settings of a proof.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const LONGEST_TIME_LIMIT: Duration = Duration::from_secs(86_400);

type Progress = dyn Fn(usize, usize) + Send + Sync;

/// Proves drafts, with other settings than those of [`prove`](crate::prove).
#[derive(Clone)]
#[must_use]
pub struct Prover {
    pub(crate) findings: bool,
    solver: Option<Vec<OsString>>,
    preferred_solver: Option<Vec<OsString>>,
    time_limit: Option<Duration>,
    pub(crate) cedar_cli: Option<OsString>,
    pub(crate) progress: Option<Arc<Progress>>,
}

impl Default for Prover {
    fn default() -> Self {
        Self { findings: true, solver: None, preferred_solver: None, time_limit: None, cedar_cli: None, progress: None }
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

    /// A command to try before `cvc5` on `PATH`, such as one that came with your package. `CVC5` still comes first.
    pub fn prefer_solver(self, command: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { preferred_solver: Some(command.into_iter().map(Into::into).collect()), ..self }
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

    /// The commands to try, in order.
    pub(crate) fn commands(&self) -> Vec<Vec<OsString>> {
        let named = || std::env::var_os("CVC5").filter(|path| !path.is_empty()).map(|path| vec![path]);
        match self.solver.clone().or_else(named) {
            Some(command) => vec![command],
            None => self.preferred_solver.clone().into_iter().chain([vec!["cvc5".into()]]).collect(),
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
}

pub(crate) const HOW_TO_GET_ONE: &str =
    "install cvc5 (`apt install cvc5`, or `pip install cvc5` for Python), or name it in `CVC5`";
