//! How a gate works, beside its rules.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::Telemetry;
use crate::checks::{CheckOutcome, EarlierResults};
use crate::content::{Answers, Classifier, Targets};
use crate::decision::{Decision, Mode};
use crate::error::{Diagnostic, Error, ErrorKind};
use crate::principal::Principal;
use crate::prove::prover::Prover;
use crate::seal::Sealer;
use crate::signatures::Signatures;
use crate::state::{self, AskTerms};
use crate::store::{self, Opening, Store};
use crate::time::Time;
use crate::value::Value;
use crate::{log, safety};

const DAY_SECONDS: u64 = 24 * 60 * 60;

/// How long an approval lasts where no sentence says.
pub(crate) const APPROVAL_SECONDS: u64 = DAY_SECONDS;

/// How long a session must be idle to lose its texts, results and asks.
const IDLE_SECONDS: u64 = 7 * DAY_SECONDS;

type Clock = dyn Fn() -> Result<f64, String> + Send + Sync;
type Answering = dyn Fn(&Call<'_>) -> Result<CheckOutcome, String> + Send + Sync;
type Recall = dyn Fn() -> (Answers, Targets) + Send + Sync;
type Observer<T> = dyn Fn(&T) + Send + Sync;
type Reloaded = dyn Fn(Result<&[Diagnostic], &Error>) + Send + Sync;

/// A call with valid arguments, as a check of the host's sees it.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Call<'a> {
    /// `server.tool`.
    pub tool: &'a str,
    /// Its arguments, as they were given.
    pub args: &'a Value,
    /// The session's id.
    pub session: &'a str,
    /// Who calls. In a child session the check is asked about each ancestor too.
    pub principal: &'a Principal,
    /// The earlier results that the check reads. See [`Options::check_with`].
    pub results: &'a EarlierResults,
}

#[derive(Clone)]
pub(super) struct Check {
    pub(super) reads: Vec<String>,
    pub(super) answer: Arc<Answering>,
}

/// How a [`Gate`](super::Gate) works. Its functions run on the caller's thread and stack, under no lock.
#[derive(Clone)]
#[must_use]
pub struct Options {
    pub(super) store: Option<String>,
    pub(super) namespace: String,
    pub(super) mode: Mode,
    pub(super) idle_timeout: Option<Duration>,
    /// How long an approval lasts where no sentence says. It has no end in the replay of a log of format 1.
    pub(super) approval_seconds: u64,
    pub(super) log: Option<PathBuf>,
    pub(super) log_content: bool,
    pub(super) key: Option<Vec<u8>>,
    pub(super) clock: Option<Arc<Clock>>,
    pub(super) checks: BTreeMap<String, Check>,
    pub(super) on_decision: Option<Arc<Observer<Decision>>>,
    pub(super) on_telemetry: Option<Arc<Observer<Telemetry>>>,
    pub(super) watch: bool,
    pub(super) on_reload: Option<Arc<Reloaded>>,
    pub(super) is_lazy: bool,
    pub(super) classifier: Option<Arc<Classifier>>,
    pub(crate) signatures: Option<Signatures>,
    pub(crate) prover: Prover,
    /// In a replay, stands for the classifier and the disk.
    pub(super) recalled: Option<Arc<Recall>>,
    /// Whether the gate only plays the solver's examples or saved conversations, and so must not read the disk.
    pub(super) is_simulated: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            store: None,
            namespace: "default".to_owned(),
            mode: Mode::Enforce,
            idle_timeout: None,
            approval_seconds: APPROVAL_SECONDS,
            log: None,
            log_content: false,
            key: None,
            clock: None,
            checks: BTreeMap::new(),
            on_decision: None,
            on_telemetry: None,
            watch: false,
            on_reload: None,
            is_lazy: false,
            classifier: None,
            signatures: None,
            prover: Prover::default(),
            recalled: None,
            is_simulated: false,
        }
    }
}

impl Options {
    /// What proves the rules when a gate loads or reloads them.
    pub fn prover(self, prover: Prover) -> Self {
        Self { prover, ..self }
    }

    /// Keeps sessions in `memory`, in `sqlite:PATH` or in `postgresql://…`.
    ///
    /// Rules with a sliding window or `Labels follow` need it. For other rules the default is `memory`.
    pub fn store(self, address: impl Into<String>) -> Self {
        Self { store: Some(address.into()), ..self }
    }

    /// Gates on one store share their sessions and windows only within one namespace.
    pub fn namespace(self, name: impl Into<String>) -> Self {
        Self { namespace: name.into(), ..self }
    }

    /// Whether to act on verdicts.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Forgets a session that has been idle this long, with its labels and counts.
    ///
    /// Without it, a session loses its texts, results and asks after seven idle days, and keeps all that restricts it.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout: Some(idle_timeout), ..self }
    }

    /// Appends every event and verdict to a JSON Lines file. A call that cannot be logged is denied.
    pub fn log(self, path: impl Into<PathBuf>) -> Self {
        Self { log: Some(path.into()), ..self }
    }

    /// Logs arguments, results, messages and attributes themselves, beside their digests.
    pub fn log_content(self, log_content: bool) -> Self {
        Self { log_content, ..self }
    }

    /// Authenticates the log and what a database holds, with a secret of at least 16 bytes.
    pub fn key(self, key: impl Into<Vec<u8>>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Takes the time, in Unix seconds, from `clock`. A call is denied if the clock fails.
    pub fn clock(self, clock: impl Fn() -> Result<f64, String> + Send + Sync + 'static) -> Self {
        Self { clock: Some(Arc::new(clock)), ..self }
    }

    /// Answers `the call passes check NAME`. The test is unknown if `check` fails.
    pub fn check(
        self,
        name: impl Into<String>,
        check: impl Fn(&Call<'_>) -> Result<bool, String> + Send + Sync + 'static,
    ) -> Self {
        self.check_with(name, &[], move |call| check(call).map(CheckOutcome::from))
    }

    /// The same for a check that gives a reason, or reads earlier results.
    ///
    /// Each of `reads` is `TOOL` or `TOOL with the same ARG`, and [`Call::results`] has its latest result under `TOOL`.
    /// If one of them changes before the call is decided, the check is asked again.
    pub fn check_with(
        mut self,
        name: impl Into<String>,
        reads: &[&str],
        check: impl Fn(&Call<'_>) -> Result<CheckOutcome, String> + Send + Sync + 'static,
    ) -> Self {
        let reads = reads.iter().map(|read| (*read).to_owned()).collect();
        self.checks.insert(name.into(), Check { reads, answer: Arc::new(check) });
        self
    }

    /// Answers `is classified as`. It gets a text and each class's description by its name, and gives the
    /// names of the classes that the text is in. The test is unknown if it fails.
    pub fn classifier(
        self,
        classify: impl Fn(&str, &BTreeMap<String, String>) -> Result<Vec<String>, String> + Send + Sync + 'static,
    ) -> Self {
        Self { classifier: Some(Arc::new(classify)), ..self }
    }

    /// Signatures of your own, for [`Gate::from_rules`](super::Gate::from_rules). A draft holds its own.
    pub fn signatures(self, signatures: Signatures) -> Self {
        Self { signatures: Some(signatures), ..self }
    }

    /// Shows `observer` the decision of every check. It cannot change one.
    pub fn on_decision(self, observer: impl Fn(&Decision) + Send + Sync + 'static) -> Self {
        Self { on_decision: Some(Arc::new(observer)), ..self }
    }

    /// Gives a span and counts for every decision to the global providers of the `opentelemetry` crate.
    #[cfg(feature = "telemetry")]
    pub fn telemetry(self, is_on: bool) -> Self {
        Self { on_telemetry: is_on.then(|| Arc::new(Telemetry::emit) as _), ..self }
    }

    /// Gives them to `observer` instead, for a host with another SDK or with another version of that crate.
    pub fn on_telemetry(self, observer: impl Fn(&Telemetry) + Send + Sync + 'static) -> Self {
        Self { on_telemetry: Some(Arc::new(observer)), ..self }
    }

    /// Reloads the rules, on a thread of its own, when their file or their draft changes. After an error the old ones stay.
    pub fn watch(self, watch: bool) -> Self {
        Self { watch, ..self }
    }

    /// Shows `observer` the warnings or the error of each such reload. Without one, an error goes to standard error.
    pub fn on_reload(self, observer: impl Fn(Result<&[Diagnostic], &Error>) + Send + Sync + 'static) -> Self {
        Self { on_reload: Some(Arc::new(observer)), ..self }
    }

    /// Opens the store and the log at the first step, and not when the gate is built. Until that works, calls are denied.
    pub fn lazy(self, is_lazy: bool) -> Self {
        Self { is_lazy, ..self }
    }

    pub(super) fn open_store(&self, sealer: &Sealer, opening: Opening) -> Result<Arc<dyn Store>, Error> {
        let settings = store::Settings {
            namespace: &self.namespace,
            sealer,
            remainder: state::remainder(self.idle_timeout.is_some()),
            shared_partition: state::partition_of_suspensions(sealer, &self.namespace),
            opening,
        };
        store::open(self.store.as_deref().unwrap_or("memory"), &settings)
    }

    pub(super) fn open_log(&self, sealer: &Sealer, store: &dyn Store) -> Result<Option<Arc<log::Writer>>, Error> {
        let open = |path: &PathBuf| log::Writer::new(path, sealer.clone(), self.log_content, store.timeout());
        Ok(self.log.as_ref().map(open).transpose()?.map(Arc::new))
    }

    pub(super) fn now(&self) -> Result<Time, Error> {
        let Some(clock) = &self.clock else { return Ok(Time::now()) };
        let read = |seconds| Time::from_seconds(seconds).ok_or_else(|| format!("{seconds} is no time in Unix seconds"));
        let time = safety::catching(|| clock()).flatten().and_then(read);
        time.map_err(|cause| Error::new(ErrorKind::Usage, format!("the clock failed: {cause}")))
    }

    pub(super) fn ask_terms(&self, at: Time, approval_seconds: u64) -> AskTerms {
        let (idle_seconds, keeps_restrictions) = (self.idle_seconds(), self.idle_timeout.is_none());
        AskTerms { at, approval_seconds, idle_seconds, keeps_restrictions }
    }

    /// The seconds after which an idle session is forgotten, or else loses its texts, results and asks.
    pub(super) fn idle_seconds(&self) -> u64 {
        self.idle_timeout.map_or(IDLE_SECONDS, |timeout| timeout.as_secs())
    }
}
