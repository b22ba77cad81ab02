//! Puts the hook into a host's settings for one project, and takes it out.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::hosts::codex;
use super::jsonc;
use super::line::Line;
use super::project::{Failure, Folders};
use super::{Host, TIMEOUT_SECONDS};

/// A host's settings file, and what it holds.
pub(crate) struct Settings {
    host: Host,
    pub(crate) path: PathBuf,
    text: String,
    before: Map<String, Value>,
    after: Map<String, Value>,
    has_hook: bool,
}

/// The scripts that run a package's hook even after the package has been removed, each after its file's name.
pub(crate) const NODE_LAUNCHER: (&str, &str) = ("launcher.cjs", include_str!("launcher.cjs"));
pub(crate) const PYTHON_LAUNCHER: (&str, &str) = ("launcher.py", include_str!("launcher.py"));

/// The Python that a script's virtual environment was made from, which stays when that is removed.
pub(crate) fn base_python(script: &Path, running: &Path) -> Option<PathBuf> {
    let settings = fs::read_to_string(script.canonicalize().ok()?.parent()?.with_file_name("pyvenv.cfg")).ok()?;
    let (_, home) = settings.lines().filter_map(|line| line.split_once('=')).find(|(key, _)| key.trim() == "home")?;
    // On macOS the running program may be a framework's `Python`, which is not in that folder.
    let names = [running.file_name()?, "python3".as_ref()];
    names.into_iter().map(|name| Path::new(home.trim()).join(name)).find(|python| python.is_file())
}

pub(crate) fn ensure_launcher(project: &Path, (name, text): (&str, &str)) -> Result<PathBuf, Failure> {
    let state = Folders::of(project)?.state;
    crate::state::make_private(&state)?;
    let file = state.join(name);
    save(&file, text).map(|()| file)
}

/// Whether the host runs the hook from its own settings, at all or for one event.
pub(super) fn is_installed(host: Host, project: &Path, event: Option<&str>) -> bool {
    Settings::read(host, project, false).is_ok_and(|mut settings| {
        settings.remove();
        let hooks = |all: &Map<String, Value>| match event {
            Some(event) => all.get("hooks")?.get(event).cloned(),
            None => all.get("hooks").cloned(),
        };
        let is_loaded = host != Host::Cursor || without_comment_marks(&settings.text) == settings.text;
        hooks(&settings.after) != hooks(&settings.before) && is_loaded && turned_off_by(host, project).is_none()
    })
}

/// The file, of the project's or the user's, that keeps the host from running this hook.
pub(crate) fn turned_off_by(host: Host, project: &Path) -> Option<PathBuf> {
    let own: &[&str] = match host {
        Host::ClaudeCode => &[".claude/settings.local.json", ".claude/settings.json"],
        Host::Cursor => return None,
        Host::Gemini => &[".gemini/settings.json"],
        Host::Copilot => {
            &[".github/hooks/cedargate.json", ".github/copilot/settings.local.json", ".github/copilot/settings.json"]
        }
        Host::VsCode => return None,
        Host::Codex => &[".codex/config.toml"],
    };
    let users = if host == Host::Codex { "config.toml" } else { "settings.json" };
    let users = std::env::home_dir().map(|home| host.user_folder(&home).join(users));
    // The nearest file that says anything decides.
    let says = |file: PathBuf| {
        let text = text_of(&file).ok()?;
        if host == Host::Codex {
            return Some((codex::turns_hooks_off(&text)?, file));
        }
        let settings = Value::Object(jsonc::read(&text, true).ok()?);
        let config = &settings["hooksConfig"];
        let is_named = config["disabled"].as_array().is_some_and(|names| names.contains(&json!("cedargate")));
        let is_off = settings["disableAllHooks"].as_bool().or(config["enabled"].as_bool().map(|is_on| !is_on));
        Some((is_named.then_some(true).or(is_off)?, file))
    };
    let files = own.iter().map(|file| project.join(file)).chain(users);
    files.filter_map(says).next().and_then(|(is_off, file)| is_off.then_some(file))
}

/// The same JSON with no `//` or `/*`, which Cursor strips even inside a text, and then loads no hook.
fn without_comment_marks(json: &str) -> String {
    // The first pass leaves every other pair of a longer run.
    json.replace("//", r"/\/").replace("//", r"/\/").replace("/*", r"/\u002a")
}

/// A missing file is an empty one.
fn text_of(file: &Path) -> Result<String, String> {
    match fs::read_to_string(file) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').to_owned()),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
        Err(cause) => Err(format!("cannot read `{}`: {cause}", file.display())),
    }
}

impl Settings {
    /// Claude Code alone has a file for what is not to be committed.
    pub(crate) fn read(host: Host, project: &Path, is_shared: bool) -> Result<Self, Failure> {
        let path = project.join(match host {
            Host::ClaudeCode if is_shared => ".claude/settings.json",
            Host::ClaudeCode => ".claude/settings.local.json",
            Host::Cursor => ".cursor/hooks.json",
            Host::Gemini => ".gemini/settings.json",
            Host::Copilot | Host::VsCode => ".github/hooks/cedargate.json",
            Host::Codex => ".codex/hooks.json",
        });
        let text = text_of(&path)?;
        // A host that cannot read its settings runs no hook, and Gemini alone is known to take comments.
        let before = jsonc::read(&text, host == Host::Gemini).map_err(|cause| {
            format!("`{}` is no JSON object that {} reads, and is left as it is: {cause}", path.display(), host.name())
        })?;
        Ok(Self { host, path, text, after: before.clone(), before, has_hook: false })
    }

    /// Registers a shell line for every event, in the place of any earlier one.
    pub(crate) fn add(&mut self, line: &Line) -> Result<(), Failure> {
        let (host, shown) = (self.host, self.path.display());
        if matches!(host, Host::Cursor | Host::Copilot) {
            self.after.entry("version").or_insert(json!(1));
        }
        let hooks = self.after.entry("hooks").or_insert(json!({})).as_object_mut();
        let hooks = hooks.ok_or_else(|| format!("`hooks` in `{shown}` is no object"))?;
        for (event, is_guarded) in host.events() {
            let entries = hooks.entry(*event).or_insert(json!([])).as_array_mut();
            let entries = entries.ok_or_else(|| format!("`hooks.{event}` in `{shown}` is no list"))?;
            let wanted = entry(host, Line { is_guarded: line.is_guarded && *is_guarded, ..line.clone() }, event);
            if !entries.contains(&wanted) {
                remove_ours(host, entries);
                entries.push(wanted);
            }
        }
        self.has_hook = true;
        Ok(())
    }

    /// Takes out this hook, and what would be left empty.
    pub(crate) fn remove(&mut self) {
        let Some(hooks) = self.after.get_mut("hooks").and_then(Value::as_object_mut) else { return };
        let events = hooks.len();
        hooks.retain(|_, entries| !entries.as_array_mut().is_some_and(|entries| remove_ours(self.host, entries)));
        if hooks.is_empty() && events > 0 {
            self.after.shift_remove("hooks");
            if self.after.keys().all(|key| key == "version") {
                self.after.clear();
            }
        }
    }

    /// Says whether anything changed.
    pub(crate) fn save(&self) -> Result<bool, Failure> {
        let mut text =
            if self.after == self.before { self.text.clone() } else { jsonc::edited(&self.text, &self.after)? };
        if self.host == Host::Cursor && self.has_hook {
            text = without_comment_marks(&text);
        }
        if text == self.text {
            return Ok(false);
        }
        if text.split_whitespace().collect::<String>() == "{}" && !self.path.is_symlink() {
            fs::remove_file(&self.path)?;
        } else {
            save(&self.path, &text)?;
        }
        Ok(true)
    }
}

fn entry(host: Host, mut line: Line, event: &str) -> Value {
    if matches!(host, Host::Cursor | Host::Copilot) {
        line.words.extend(["--event", event].map(str::to_owned));
    }
    let on_failure = if line.is_guarded { "block" } else { "continue" };
    let mut hook =
        json!({"type": "command", "command": line.posix(), "timeout": TIMEOUT_SECONDS, "onFailure": on_failure});
    match host {
        // It has no `args`, since Copilot reads this file too, and drops them. Older releases ignore `onFailure`.
        Host::ClaudeCode if line.is_for_windows() => {
            hook["command"] = json!(line.powershell());
            hook["shell"] = json!("powershell");
        }
        Host::ClaudeCode => {}
        Host::Codex => hook["commandWindows"] = json!(line.powershell()),
        // It adds PowerShell's `&` by itself.
        Host::Cursor => {
            return json!({"command": line.bare(), "timeout": TIMEOUT_SECONDS, "failClosed": line.is_guarded});
        }
        Host::Gemini => {
            let (command, timeout) = (line.for_either(), TIMEOUT_SECONDS * 1_000);
            hook = json!({"name": "cedargate", "type": "command", "command": command, "timeout": timeout});
        }
        Host::Copilot | Host::VsCode => {
            let (command, powershell) = (line.posix_for_copilot(), line.powershell());
            return json!({"type": "command", "command": command, "powershell": powershell, "timeoutSec": TIMEOUT_SECONDS});
        }
    }
    json!({"hooks": [hook]})
}

/// Says whether that left the list empty. An entry is a hook, or a group of them.
fn remove_ours(host: Host, entries: &mut Vec<Value>) -> bool {
    let (count, mark) = (entries.len(), format!(" hook {}", host.name()));
    let is_ours = |command: &str| command.split_once(&mark).is_some_and(|(program, _)| program.contains("cedargate"));
    entries.retain_mut(|entry| match entry.get_mut("hooks").and_then(Value::as_array_mut) {
        Some(group) => !remove_ours(host, group),
        None => !entry["command"].as_str().is_some_and(is_ours),
    });
    entries.is_empty() && count > 0
}

/// Swaps the file in whole, since a running host watches it. A link and the file's permissions stay.
pub(super) fn save(path: &Path, text: &str) -> Result<(), Failure> {
    let target = super::paths::resolve(path)?;
    let draft = target.with_extension(format!("{}.tmp", std::process::id()));
    let saved = || {
        target.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = fs::File::create(&draft)?;
        target.metadata().map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
        std::io::Write::write_all(&mut file, text.as_bytes())?;
        fs::rename(&draft, &target)
    };
    saved().map_err(|cause| {
        let _ = fs::remove_file(&draft);
        format!("cannot write `{}`: {cause}", path.display()).into()
    })
}
