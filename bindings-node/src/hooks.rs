//! The hook command's translation of Claude Code's events, in process.

use cedargate_cli::hook;
use napi::bindgen_prelude::Object;
use napi::{Env, Result};
use napi_derive::napi;
use serde_json::json;

use crate::gate::Settings;
use crate::threads;
use crate::wire::thrown;

/// The rules that `cedargate hook install` writes.
#[napi]
pub const STARTER_RULES: &str = hook::STARTER_RULES;

/// The Claude Agent SDK's hooks.
#[napi]
pub struct ClaudeHooks(hook::ClaudeHooks);

#[napi]
impl ClaudeHooks {
    /// Proves the rules, or else the project's own, and opens the store.
    #[napi(constructor, catch_unwind)]
    pub fn new(project: String, rules: Option<String>, settings: Settings) -> Result<Self> {
        let mode = settings.mode.as_deref().unwrap_or("enforce").parse().map_err(thrown)?;
        let options = settings.options().map_err(thrown)?;
        hook::ClaudeHooks::new(project.into(), rules, mode, options, cedargate::Prover::default())
            .map(Self)
            .map_err(thrown)
    }

    /// What to register, and the warnings about the rules, as JSON.
    #[napi(catch_unwind)]
    pub fn describe(&self) -> String {
        let warnings: Vec<_> = self.0.findings().iter().map(ToString::to_string).collect();
        json!({"events": hook::ClaudeHooks::events(), "timeout": hook::TIMEOUT_SECONDS, "warnings": warnings})
            .to_string()
    }

    /// Answers an event on another thread, both as JSON.
    #[napi(catch_unwind)]
    pub fn answer<'env>(&self, env: &'env Env, event: String) -> Result<Object<'env>> {
        let hooks = self.0.clone();
        threads::promise(env, move || hooks.answer(&event).map_err(thrown))
    }
}
