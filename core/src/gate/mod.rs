//! Decides tool calls in the caller's own process.

mod admit;
mod answers;
mod asynchronous;
mod cause;
mod check;
mod conversations;
mod denial;
pub(crate) mod drift;
mod finish;
mod history;
mod host_checks;
mod inspect;
mod memo;
mod monitor;
mod operator;
mod options;
mod reason;
mod record;
mod replay;
mod session;
mod source;
mod stateless;
mod telemetry;
mod trial;
mod watcher;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwap;
use parking_lot::Mutex;

pub use admit::{Admission, Answer, Attempt, OnAsk};
pub use check::Question;
pub use conversations::{ConversationReplay, HeldCall, HiddenText, MessagePlace, RuleTotal};
pub use denial::NOT_RUN;
pub use finish::Ending;
pub use history::{History, Message, PastCall};
pub use operator::{Operator, PendingAsk};
#[cfg(feature = "solver")]
pub(crate) use options::APPROVAL_SECONDS;
pub use options::{Call, Options};
pub use record::Recorded;
pub use replay::{Difference, Replay};
pub use session::Session;
pub(crate) use source::Source;
pub use stateless::LazyDecision;
pub use telemetry::{TELEMETRY_SCOPE, Telemetry};
pub use watcher::WATCH_INTERVAL;

use crate::catalog::Catalog;
use crate::decision::Mode;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::lang::ir::Rule;
use crate::plan::{CheckReads, Plan};
use crate::principal::Principal;
use crate::prove::{Origin, Proven};
use crate::seal::Sealer;
use crate::state::{Renames, Succession};
use crate::store::{Opening, Store};
use crate::{log, safety, state, wording};

/// Starts the id of the session that an agent has outside any conversation.
const AGENT_SESSION: &str = "cedargate:agent:";

/// Enforces proven rules. Clones share everything, and any thread may use one.
#[derive(Clone)]
pub struct Gate {
    shared: Arc<Shared>,
}

struct Shared {
    enforced: ArcSwap<Enforced>,
    /// False for a lazy gate until a step has reached its store.
    has_started: AtomicBool,
    reloading: ArcSwap<Mutex<()>>,
    source: ArcSwap<Source>,
    watcher: OnceLock<watcher::Watcher>,
    store: Arc<dyn Store>,
    log: Option<Arc<log::Writer>>,
    sealer: Sealer,
    /// Refusals that came while the store or the log was down.
    unstored: Mutex<Vec<admit::Refusal>>,
    workers: Arc<asynchronous::Workers>,
    /// Where its state is kept, which for a monitoring gate is apart from the namespace of its options.
    namespace: String,
    options: Options,
}

/// What a reload swaps. Each step of a session uses one from its start to its end.
#[derive(Clone)]
struct Enforced {
    plan: Arc<Plan>,
    origin: Origin,
    renames: Renames,
    reads: CheckReads,
}

impl Gate {
    /// A gate for rules that have been proved.
    pub fn new(proven: Proven, options: Options) -> Result<Self> {
        Self::build(proven, Source::default(), options)
    }

    /// A gate in memory, for the solver's examples and for saved conversations. It guards no tool, and reads no disk.
    pub(crate) fn simulated(plan: Arc<Plan>, options: Options) -> Result<Self> {
        Self::new(Proven { plan, origin: Origin::default() }, Options { is_simulated: true, ..options.store("memory") })
    }

    pub(crate) fn options(&self) -> &Options {
        &self.shared.options
    }

    /// The rules in force.
    pub(crate) fn proven(&self) -> Proven {
        let enforced = self.shared.enforced.load();
        Proven { plan: enforced.plan.clone(), origin: enforced.origin.clone() }
    }

    pub(crate) fn source(&self) -> Arc<Source> {
        self.shared.source.load_full()
    }

    /// Runs one reload at a time.
    pub(crate) fn reloading<T>(&self, reload: impl FnOnce(Source) -> Result<T>) -> Result<T> {
        let lock = self.shared.reloading.load_full();
        let _one_at_a_time = lock.lock();
        reload(Source::clone(&self.source()))
    }

    /// Swaps in other rules, inside [`Gate::reloading`].
    pub(crate) fn replace_rules(&self, proven: Proven, source: Source) -> Result<()> {
        let Shared { store, sealer, options, enforced, has_started, .. } = &*self.shared;
        let mut next = Enforced::of(proven);
        next.check(options)?;
        // A lazy gate's first rules may be ones that the store refuses, and it must be possible to replace those.
        if has_started.load(Ordering::Acquire) {
            next.take_over(Some(&enforced.load().plan), &**store, sealer, options)?;
        } else {
            self.shared.start_with(&mut next)?;
        }
        enforced.store(Arc::new(next));
        has_started.store(true, Ordering::Release);
        self.keep_rules(source);
        Ok(())
    }

    /// Notes what a reload has read, and leaves the rules as they are.
    pub(crate) fn keep_rules(&self, source: Source) {
        self.shared.source.store(Arc::new(source));
    }

    /// Refuses a tool whose schema differs from the proven one where a rule reads it.
    pub fn check_tools(&self, tools: &Catalog) -> Result<()> {
        drift::check(&self.shared.enforced.load().plan, tools)
    }

    /// The tools that the rules were proved against.
    pub fn catalog(&self) -> Catalog {
        self.shared.enforced.load().plan.catalog.clone()
    }

    /// The warnings about the rules.
    pub fn findings(&self) -> Vec<Diagnostic> {
        self.shared.enforced.load().origin.findings.clone()
    }

    /// Whether it acts on its verdicts.
    pub fn mode(&self) -> Mode {
        self.shared.options.mode
    }

    /// Whether a step of a session can wait: on a database, the log, a script's file, a check or the classifier.
    ///
    /// Following a path's symbolic links opens no file, and is not counted as waiting. A reload can change it.
    pub fn can_block(&self) -> bool {
        let Shared { store, log, options, enforced, .. } = &*self.shared;
        let asks_the_host = !options.checks.is_empty() || options.classifier.is_some();
        store.blocks() || log.is_some() || asks_the_host || enforced.load().plan.session.reads_files
    }

    /// Opens or resumes a conversation. Its state belongs to the id, whichever principal opens it.
    pub fn session(&self, id: impl Into<String>, principal: Principal) -> Session {
        Session::new(self.clone(), id.into(), vec![Arc::new(principal.composed())])
    }

    /// The one session of a principal whose calls name no conversation. Every gate on the store shares it.
    pub fn session_of(&self, principal: Principal) -> Session {
        self.session(format!("{AGENT_SESSION}{}", principal.id), principal)
    }

    pub(crate) fn build(proven: Proven, source: Source, options: Options) -> Result<Self> {
        let misuse = |cause: &str| Err(Error::new(ErrorKind::Usage, cause));
        if options.idle_seconds() == 0 {
            return misuse("the idle time-out is at least a second");
        }
        if options.log_content && options.log.is_none() {
            return misuse("content is to be logged, and no log is named");
        }
        if options.watch && source.path().is_none() {
            return misuse("the rules are to be watched, and are given as text: give their file, or a draft's folder");
        }
        if options.signatures.as_ref().is_some_and(|given| *given != proven.plan.rules.signatures.own) {
            return misuse("a draft holds its own signatures, and these are others; give them when you draft");
        }
        let mut enforced = Enforced::of(proven);
        enforced.check(&options)?;
        let sealer = Sealer::new(options.key.as_deref())?;
        let store = safety::catching(|| options.open_store(&sealer, Opening::Create))
            .map_err(|cause| Error::new(ErrorKind::Store, cause))??;
        let mut shared = Shared::new(enforced, store, sealer, options)?;
        shared.source = ArcSwap::from_pointee(source);
        if !shared.options.is_lazy {
            shared.start()?;
        }
        Ok(Self { shared: Arc::new(shared) })
    }
}

impl std::fmt::Debug for Gate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Gate").field("draft", &self.shared.enforced.load().origin.digest).finish_non_exhaustive()
    }
}

impl Shared {
    fn new(enforced: Enforced, store: Arc<dyn Store>, sealer: Sealer, options: Options) -> Result<Self> {
        Ok(Self {
            enforced: ArcSwap::from_pointee(enforced),
            has_started: AtomicBool::new(false),
            reloading: ArcSwap::default(),
            source: ArcSwap::default(),
            watcher: OnceLock::new(),
            log: options.open_log(&sealer, &*store)?,
            store,
            sealer,
            unstored: Mutex::default(),
            workers: Arc::default(),
            namespace: options.state_namespace(),
            options,
        })
    }

    /// Opens the store and the log, and takes over what earlier rules have left, unless that has been done.
    ///
    /// It takes no lock, so that steps which meet a store that is down do not wait for each other too.
    fn start(&self) -> Result<()> {
        if self.has_started.load(Ordering::Acquire) {
            return Ok(());
        }
        let present = self.enforced.load_full();
        let mut started = Enforced::clone(&present);
        self.start_with(&mut started)?;
        if !self.has_started.load(Ordering::Acquire) {
            self.enforced.compare_and_swap(&present, Arc::new(started));
        }
        self.has_started.store(true, Ordering::Release);
        Ok(())
    }

    fn start_with(&self, first: &mut Enforced) -> Result<()> {
        let start = || {
            state::mark_in_use(&*self.store)?;
            first.take_over(None, &*self.store, &self.sealer, &self.options)?;
            self.log.as_ref().map_or(Ok(()), |log| log.check())
        };
        safety::catching(start).map_err(|cause| Error::new(ErrorKind::Store, cause))?
    }
}

impl Enforced {
    /// The places of the rules that screen a tool's results. A tool that the catalog lacks gets those for every tool.
    fn result_screens(&self, tool: &str) -> &[usize] {
        let tool = self.plan.catalog.index_of(tool);
        tool.map_or(&self.plan.session.result_screens, |tool| &self.plan.tools[tool].state.screens)
    }

    fn of(Proven { plan, origin }: Proven) -> Self {
        Self { plan, origin, renames: Renames::default(), reads: CheckReads::default() }
    }

    /// Whether a session remembers any call or prompt, so that a history has something to add to it.
    fn keeps_history(&self) -> bool {
        self.plan.session.keeps_calls || self.plan.session.keeps_prompts || !self.reads.is_empty()
    }

    /// Takes over what earlier rules have left in the store, or refuses to if a limit would start afresh.
    fn take_over(
        &mut self,
        replaced: Option<&Plan>,
        store: &dyn Store,
        sealer: &Sealer,
        options: &Options,
    ) -> Result<()> {
        if let Some(cause) = no_store(&self.plan, options) {
            return Err(Error::new(ErrorKind::Rule, cause));
        }
        let (namespace, only_monitors) = (options.state_namespace(), options.mode == Mode::Monitor);
        if !only_monitors {
            state::pool_windows(store, &namespace, &self.plan)?;
        }
        let succession = Succession { plan: &self.plan, replaced, may_reset: only_monitors };
        let (renames, warnings) = succession.register(store, sealer, &namespace)?;
        self.renames = renames;
        self.origin.findings.extend(warnings);
        Ok(())
    }

    /// Refuses rules that call for something which the gate was not given, and works out what their checks read.
    fn check(&mut self, options: &Options) -> Result<()> {
        let plan = &self.plan;
        let given = || options.checks.keys().map(String::as_str);
        let lacking = plan.checks().into_iter().filter(|name| !options.checks.contains_key(*name)).map(|name| {
            let message =
                format!("a rule calls for the check `{name}`, and the gate's `checks` have none of that name");
            Diagnostic::error(message).with_help(wording::choose_from(name, given(), "those given are"))
        });
        let mut lacking: Vec<_> = lacking.collect();
        if plan.session.classifies && options.classifier.is_none() && options.recalled.is_none() {
            let help = "give the gate a `classifier`; on the command line, `--classifier URL --classifier-model NAME`";
            lacking.push(
                Diagnostic::error("a rule asks for a text's class, and the gate has no classifier").with_help(help),
            );
        }
        // A lazy gate may be built where its store's address is not known, and is refused when it starts.
        lacking.extend(no_store(plan, options).filter(|_| !options.is_lazy));
        match CheckReads::new(plan, |name| options.checks.get(name).map_or(&[], |check| &check.reads)) {
            Ok(reads) => self.reads = reads,
            Err(cause) => lacking.push(cause),
        }
        if lacking.is_empty() { Ok(()) } else { Err(Error::all(ErrorKind::Rule, lacking)) }
    }
}

fn no_store(plan: &Plan, options: &Options) -> Option<Diagnostic> {
    let Rule { id, sentence, .. } = plan.rule(plan.session.first_across_sessions.filter(|_| options.store.is_none())?);
    let message = format!(
        "the gate needs a `store`, or this rule would start afresh in each worker and at each restart: {id}: {}",
        wording::shortened_to(sentence, 200)
    );
    let help = "give `store` (on the command line, `--store`) as \"sqlite:cedargate.db\" for the processes of one machine, \
        as a PostgreSQL URL for several machines, or as \"memory\" for this process alone";
    Some(Diagnostic::error(message).with_help(help))
}
