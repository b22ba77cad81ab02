//! The gate behind a coding agent's hooks. Each host is a thin translation to one catalog and one kind of event.

mod conversations;
mod event;
#[cfg(feature = "fuzzing")]
mod fuzzing;
mod hosts;
pub(crate) mod install;
mod jsonc;
mod judge;
pub(crate) mod line;
mod migration;
mod paths;
mod payload;
mod project;
mod search;
pub(crate) mod starter;
mod tools;
mod unchecked;
mod unknown;

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use cedargate::{Diagnostic, Error, ErrorKind, Mode, Options, Prover};

use event::{Answer, Kind};
#[cfg(feature = "fuzzing")]
pub use fuzzing::translate_both_ways;
pub(crate) use hosts::Host;
use payload::Fields;
use project::{Failure, Folders};
pub(crate) use project::{Project, Setup};
pub use starter::STARTER_RULES;
use tools::Use;

/// How long a host is told to wait for a hook.
pub const TIMEOUT_SECONDS: u64 = 60;

/// The hook blocks by itself well before that, as some hosts would let the call go ahead.
pub(crate) const DEADLINE_SECONDS: f64 = 20.0;

/// Cedar needs more than a thread's usual stack.
const STACK_BYTES: usize = 8 * 1024 * 1024;

/// The Claude Agent SDK's hooks, for the bindings. It proves its rules once.
#[derive(Clone)]
pub struct ClaudeHooks {
    setup: Setup,
    project: Arc<Project>,
}

impl ClaudeHooks {
    /// `rules` are sentences; without them, the project's own file is read. The hook chooses the store.
    pub fn new(
        project: PathBuf,
        rules: Option<String>,
        mode: Mode,
        options: Options,
        prover: Prover,
    ) -> cedargate::Result<Self> {
        let setup = Setup { project, rules, mode, options, prover };
        Ok(Self { project: Arc::new(Project::load(&setup)?), setup })
    }

    /// The events to register for, each with whether a failure must block it.
    pub fn events() -> &'static [(&'static str, bool)] {
        Host::ClaudeCode.events()
    }

    /// The warnings about the rules.
    pub fn findings(&self) -> Vec<Diagnostic> {
        self.project.findings()
    }

    /// Answers an event, both as JSON. It fails only where it cannot tell what the event is.
    pub fn answer(&self, event: &str) -> cedargate::Result<String> {
        let deadline = Instant::now() + Duration::from_secs_f64(DEADLINE_SECONDS);
        let project = self.project.clone();
        let request = Request { host: Host::ClaudeCode, event: None, setup: &self.setup, deadline };
        let reply = request.answer(event, move || Ok(project));
        reply.map(|reply| reply.json.to_string()).map_err(|cause| Error::new(ErrorKind::Usage, cause))
    }
}

/// One run of a hook.
pub(crate) struct Request<'a> {
    pub(crate) host: Host,
    /// The event's name, for a host whose payloads lack it.
    pub(crate) event: Option<&'a str>,
    pub(crate) setup: &'a Setup,
    pub(crate) deadline: Instant,
}

pub(crate) struct Reply {
    pub(crate) json: serde_json::Value,
    /// A failure that blocked nothing.
    pub(crate) warning: Option<String>,
}

impl Request<'_> {
    /// Any failure, once the event is known, is a reply that blocks.
    pub(crate) fn answer(
        &self,
        json: &str,
        load: impl FnOnce() -> cedargate::Result<Arc<Project>> + Send + 'static,
    ) -> Result<Reply, String> {
        let payload = payload::parse(json)?;
        let host = self.host.sender_of(&payload);
        let name = payload.text("hook_event_name").or(payload.text("hookEventName")).or(self.event);
        let name = name.ok_or("the event has no name")?;
        let mut event = host.read(name, &payload)?;
        let is_installed = |event| install::is_installed(host, &self.setup.project, event);
        if host.name() != self.host.name() && is_installed(None) {
            // That host's own hook sees it too, and would count it again.
            event.kind = Kind::Nothing;
        } else if event.judged_at.is_some() && self.event.is_some() && is_installed(event.judged_at) {
            // A line with no `--event` is of version 0.1, and a host that still runs it has loaded no later hook.
            event.kind = match event.kind {
                // A deny here holds even if the later event never comes.
                Kind::Call { uses: Ok(uses), .. } if matches!(uses[..], [Use::Shell { .. }]) => Kind::Preview(uses),
                _ => Kind::Nothing,
            };
        }
        let event = Arc::new(event);
        let judged = match event.kind {
            Kind::Nothing => Ok(Answer::Proceed),
            _ => {
                let event = event.clone();
                within(self.deadline, move || judge::answer(&*load()?, host, &event))
            }
        };
        let (answer, warning) = match judged {
            Ok(answer) => (answer, None),
            Err(cause) if self.setup.mode == Mode::Monitor || !event.kind.is_guarded() => {
                (Answer::Proceed, Some(format!("cedargate: {cause}")))
            }
            Err(cause) => {
                if let Kind::Result { can_withhold: false, .. } = event.kind {
                    // If this fails too, so will the next call, which needs the same folder.
                    let conversation = event.parent.as_ref().unwrap_or(&event.conversation);
                    let note = |state| unchecked::note(state, host.name(), conversation, &cause.to_string());
                    let _ = Folders::of(&self.setup.project).as_ref().map(|folders| note(&folders.state));
                }
                (Answer::Block(format!("cedargate blocked this because it could not be checked: {cause}")), None)
            }
        };
        Ok(Reply { json: host.write(name, &payload, answer), warning })
    }
}

/// Works on another thread, so that neither a panic nor a wait gets past the deadline.
pub(crate) fn within<T: Send + 'static>(
    deadline: Instant,
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let (send, done) = mpsc::channel();
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || drop(send.send(work())))?;
    done.recv_timeout(deadline.saturating_duration_since(Instant::now())).map_err(|cause| match cause {
        mpsc::RecvTimeoutError::Timeout => "the hook's deadline has passed",
        mpsc::RecvTimeoutError::Disconnected => "the hook panicked",
    })?
}

#[cfg(test)]
#[allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]
mod tests {
    use super::*;

    #[test]
    fn a_panic_blocks() {
        let setup = Setup {
            project: ".".into(),
            rules: None,
            mode: Mode::Enforce,
            options: Options::default(),
            prover: Prover::default(),
        };
        let deadline = Instant::now() + Duration::from_secs(60);
        let request = Request { host: Host::Gemini, event: None, setup: &setup, deadline };
        let event = r#"{"hook_event_name": "BeforeTool", "session_id": "s", "tool_name": "ask_user"}"#;
        let reply = request.answer(event, || panic!("on purpose")).unwrap().json;
        assert_eq!(reply["decision"], "deny");
        assert!(reply["reason"].as_str().unwrap().ends_with("the hook panicked"));
    }
}
