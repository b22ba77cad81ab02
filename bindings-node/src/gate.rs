//! Building and reloading gates.

use std::time::Duration;

use cedargate::{Error, ErrorKind, Options, Signatures};
use napi::bindgen_prelude::{Object, Uint8Array};
use napi::{Env, Result};
use napi_derive::napi;

use crate::drafting::Catalog;
use crate::host::Inputs;
use crate::operator::{self, Operation};
use crate::session::{Session, principal};
use crate::wire::{self, Wire, thrown};
use crate::{classifier, host, threads};

/// How a gate works. `lib/options.ts` has checked the types.
#[napi(object, object_to_js = false)]
#[allow(missing_docs, reason = "these are the core's options")]
pub struct Settings {
    pub store: Option<String>,
    pub namespace: Option<String>,
    pub mode: Option<String>,
    pub idle_timeout: Option<f64>,
    pub log: Option<String>,
    pub log_content: bool,
    pub key: Option<Uint8Array>,
    pub has_clock: bool,
    pub checks: Vec<(String, Vec<String>)>,
    pub has_classifier: bool,
    pub signatures: Option<String>,
    pub lazy: bool,
    pub telemetry: bool,
}

impl Settings {
    pub(crate) fn options(self) -> cedargate::Result<Options> {
        let mut options = Options::default().log_content(self.log_content).on_decision(|_| host::note_decision());
        options = options.lazy(self.lazy);
        if self.telemetry {
            options = options.on_telemetry(host::note_telemetry);
        }
        if let Some(store) = self.store {
            options = options.store(store);
        }
        if let Some(namespace) = self.namespace {
            options = options.namespace(namespace);
        }
        if let Some(mode) = self.mode {
            options = options.mode(mode.parse()?);
        }
        if let Some(milliseconds) = self.idle_timeout {
            let refused = |_| Error::new(ErrorKind::Usage, "`idleTimeout` must be a positive number of milliseconds");
            options = options.idle_timeout(Duration::try_from_secs_f64(milliseconds / 1000.0).map_err(refused)?);
        }
        if let Some(log) = self.log {
            options = options.log(log);
        }
        if let Some(key) = self.key {
            options = options.key(key.to_vec());
        }
        if self.has_clock {
            options = options.clock(host::now);
        }
        for (name, reads) in self.checks {
            let reads: Vec<_> = reads.iter().map(String::as_str).collect();
            options = options.check_with(name.clone(), &reads, move |call| host::passes(&name, call));
        }
        if self.has_classifier {
            options = options.classifier(classifier::classify);
        }
        if let Some(path) = self.signatures {
            options = options.signatures(Signatures::from_path(path)?);
        }
        Ok(options)
    }
}

/// Enforces proven rules.
#[napi]
pub struct Gate(cedargate::Gate);

/// Where rules are, as `lib/native.ts` describes it.
#[napi(discriminant = "kind", object_to_js = false)]
#[allow(missing_docs, reason = "each is named for what it holds")]
pub enum Source {
    Text { text: String },
    File { path: String },
    Folder { path: String },
}

fn reload(gate: &cedargate::Gate, rules: Option<Source>, tools: Option<&cedargate::Catalog>) -> Result<()> {
    match rules {
        None => gate.reload(None, tools),
        Some(Source::Text { text }) => gate.reload(Some(&text), tools),
        Some(Source::File { path } | Source::Folder { path }) => gate.reload_from(path, tools),
    }
    .map_err(thrown)
}

fn building(source: Source, tools: Option<&Catalog>, settings: Settings) -> impl FnOnce() -> Result<Gate> + use<> {
    let (tools, options) = (tools.map(|tools| tools.0.clone()), settings.options());
    move || {
        let built = options.and_then(|options| match source {
            Source::Text { text } => cedargate::Gate::from_rules(&text, &tools.unwrap_or_default(), options),
            Source::File { path } => cedargate::Gate::from_file(path, &tools.unwrap_or_default(), options),
            Source::Folder { path } => cedargate::Gate::load(path, tools.as_ref(), options),
        });
        built.map(Gate).map_err(thrown)
    }
}

#[napi]
impl Gate {
    /// Proves rules or a draft, and opens the store and the log.
    #[napi(factory, catch_unwind)]
    pub fn build(source: Source, tools: Option<&Catalog>, settings: Settings) -> Result<Self> {
        building(source, tools, settings)()
    }

    /// The same, on another thread.
    #[napi(catch_unwind)]
    pub fn build_async<'env>(
        env: &'env Env,
        source: Source,
        tools: Option<&Catalog>,
        settings: Settings,
    ) -> Result<Object<'env>> {
        threads::promise(env, building(source, tools, settings))
    }

    /// Swaps in other rules, other tools or both.
    #[napi(catch_unwind)]
    pub fn reload(&self, rules: Option<Source>, tools: Option<&Catalog>) -> Result<()> {
        reload(&self.0, rules, tools.map(|tools| &tools.0))
    }

    /// The same, on another thread.
    #[napi(catch_unwind)]
    pub fn reload_async<'env>(
        &self,
        env: &'env Env,
        rules: Option<Source>,
        tools: Option<&Catalog>,
    ) -> Result<Object<'env>> {
        let (gate, tools) = (self.0.clone(), tools.map(|tools| tools.0.clone()));
        threads::promise(env, move || reload(&gate, rules, tools.as_ref()))
    }

    /// Reloads on another thread if the rules' files have changed, and says whether it did.
    #[napi(catch_unwind)]
    pub fn reload_if_changed<'env>(&self, env: &'env Env) -> Result<Object<'env>> {
        let gate = self.0.clone();
        threads::promise(env, move || gate.reload_if_changed().map_err(thrown))
    }

    /// Takes one of an operator's steps, and gives its answer as JSON.
    #[napi(catch_unwind)]
    pub fn operate(&self, operation: Operation, inputs: Inputs) -> Result<String> {
        operator::run(&self.0, operation, inputs)
    }

    /// The same, on another thread.
    #[napi(catch_unwind)]
    pub fn operate_async<'env>(&self, env: &'env Env, operation: Operation, inputs: Inputs) -> Result<Object<'env>> {
        let gate = self.0.clone();
        threads::promise(env, move || operator::run(&gate, operation, inputs))
    }

    /// Refuses a tool whose schema differs from the proven one where a rule reads it.
    #[napi(catch_unwind)]
    pub fn check_tools(&self, tools: &Catalog) -> Result<()> {
        self.0.check_tools(&tools.0).map_err(thrown)
    }

    /// The warnings about the rules, as JSON.
    #[napi(catch_unwind)]
    pub fn findings(&self) -> Result<String> {
        wire::findings(&self.0.findings())
    }

    /// The same warnings as a person reads them.
    #[napi(catch_unwind)]
    pub fn warnings(&self) -> Vec<String> {
        self.0.findings().iter().map(ToString::to_string).collect()
    }

    /// Whether a step of a session can wait.
    #[napi(catch_unwind)]
    pub fn can_block(&self) -> bool {
        self.0.can_block()
    }

    /// Opens or resumes a conversation. With no id, it is the one session of that principal.
    #[napi(catch_unwind)]
    pub fn session(&self, id: Option<String>, agent: Wire) -> Result<Session> {
        let agent = principal(agent)?;
        let session = match id {
            Some(id) => self.0.session(id, agent),
            None => self.0.session_of(agent),
        };
        Ok(Session(session, self.0.clone()))
    }
}
