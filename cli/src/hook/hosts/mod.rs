//! Each host's protocol: its events in, and its answers out.

mod claude;
pub(super) mod codex;
mod copilot;
mod cursor;
mod gemini;
mod vscode;

use std::path::{Path, PathBuf};

use cedargate::Value;

use super::event::{Answer, Event};
use super::payload::Fields;
use super::project::Folders;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Host {
    ClaudeCode,
    Cursor,
    Gemini,
    Copilot,
    Codex,
    /// It has no settings of its own, and goes by the name of Copilot, whose hooks it runs.
    #[value(skip)]
    VsCode,
}

impl Host {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Cursor => "cursor",
            Self::Gemini => "gemini",
            Self::Copilot | Self::VsCode => "copilot",
            Self::Codex => "codex",
        }
    }

    /// The events that the hook is installed for, each with whether a failure must block it.
    pub(super) fn events(self) -> &'static [(&'static str, bool)] {
        match self {
            Self::ClaudeCode => claude::EVENTS,
            Self::Cursor => cursor::EVENTS,
            Self::Gemini => gemini::EVENTS,
            Self::Copilot | Self::VsCode => copilot::EVENTS,
            Self::Codex => codex::EVENTS,
        }
    }

    /// Other hosts also run the hooks in Claude Code's and Copilot's settings, with payloads of their own.
    pub(super) fn sender_of(self, payload: &Value) -> Self {
        let has = |key: &str| payload.get(key).is_some();
        let is_foreign = has("timestamp") && !has("permission_mode");
        // VS Code may have been started from Copilot CLI, which gives no call an id.
        let is_cli = std::env::var_os("COPILOT_CLI").is_some() && !has("tool_use_id");
        let name = payload.text("hook_event_name").or(payload.text("hookEventName"));
        match self {
            Self::ClaudeCode if payload.text("cursor_version").is_some() => Self::Cursor,
            Self::ClaudeCode if has("timestamp") && is_cli => Self::Copilot,
            Self::ClaudeCode if is_foreign => Self::VsCode,
            Self::Copilot if !is_cli && name.is_some_and(|name| name.starts_with(char::is_uppercase)) => Self::VsCode,
            _ => self,
        }
    }

    /// An event that it does not know is an error: the hook may have been installed for another host.
    pub(super) fn read(self, name: &str, payload: &Value) -> Result<Event, String> {
        let event = match self {
            Self::ClaudeCode => claude::read(name, payload),
            Self::Cursor => cursor::read(name, payload),
            Self::Gemini => gemini::read(name, payload),
            Self::Copilot => copilot::read(name, payload),
            Self::Codex => codex::read(name, payload),
            Self::VsCode => vscode::read(name, payload),
        };
        event.ok_or_else(|| format!("the hook for {} does not serve the event `{name:.100}`", self.name()))
    }

    pub(super) fn write(self, name: &str, payload: &Value, answer: Answer) -> serde_json::Value {
        match self {
            Self::ClaudeCode => claude::write(name, payload, answer),
            Self::Cursor => cursor::write(name, payload, answer),
            Self::Gemini => gemini::write(name, answer),
            Self::Copilot => copilot::write(name, answer),
            Self::Codex => codex::write(name, answer),
            Self::VsCode => vscode::write(name, answer),
        }
    }

    /// Where the agent keeps its plans.
    pub(super) fn plans(self, folders: &Folders, conversation: &str) -> PathBuf {
        match self {
            Self::ClaudeCode => claude::plans(&folders.project, &self.user_folder(&folders.home)),
            Self::Cursor => folders.home.join(".cursor/plans"),
            Self::Gemini => variable("GEMINI_PLANS_DIR").unwrap_or_else(|| folders.home.join(".gemini/tmp")),
            Self::Copilot | Self::VsCode => self.user_folder(&folders.home).join("session-state").join(conversation),
            Self::Codex => self.user_folder(&folders.home).join("plans"),
        }
    }

    /// The folder of the user's own settings.
    pub(super) fn user_folder(self, home: &Path) -> PathBuf {
        let set = |name: &str, default: &str| variable(name).unwrap_or_else(|| home.join(default));
        match self {
            Self::ClaudeCode => set("CLAUDE_CONFIG_DIR", ".claude"),
            Self::Cursor => home.join(".cursor"),
            Self::Gemini => set("GEMINI_CLI_HOME", "").join(".gemini"),
            Self::Copilot | Self::VsCode => set("COPILOT_HOME", ".copilot"),
            Self::Codex => set("CODEX_HOME", ".codex"),
        }
    }

    /// The folder that the host was started in, which stays when the agent changes its own.
    pub(crate) fn project(self) -> PathBuf {
        let name = match self {
            Self::ClaudeCode => "CLAUDE_PROJECT_DIR",
            Self::Cursor => "CURSOR_PROJECT_DIR",
            Self::Gemini => "GEMINI_PROJECT_DIR",
            Self::Copilot | Self::VsCode => "COPILOT_PROJECT_DIR",
            // It names none, and may have been started below the folder whose hooks it loaded.
            Self::Codex => {
                let here = std::env::current_dir().unwrap_or_default();
                let project = here.ancestors().find(|folder| folder.join(".codex/hooks.json").exists());
                return project.unwrap_or(Path::new(".")).to_owned();
            }
        };
        variable(name).unwrap_or_else(|| ".".into())
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// For a host that can stop a prompt and cannot change one.
fn redacted_prompt(content: &Value) -> String {
    format!("The message holds text that the rules redact. Send it as: {}", super::payload::as_text(content))
}
