//! One project's rules, proved, and where its sessions are kept.

use std::error::Error as StdError;
use std::io;
use std::path::{Path, PathBuf};

use cedargate::{Diagnostic, Error, ErrorKind, Gate, Mode, Options, Prover, Signatures};

use super::{paths, tools};
use crate::state::{digest, home_and_state, make_private, prove};

/// Why the hook could not do its work.
pub(super) type Failure = Box<dyn StdError + Send + Sync>;

/// In the project, beside `tools.json` and `signatures/`.
pub(crate) const RULES: &str = ".cedargate/rules.txt";

/// What a hook is given, before anything is read.
#[derive(Clone)]
pub(crate) struct Setup {
    pub(crate) project: PathBuf,
    /// The sentences, where they are not the project's file.
    pub(crate) rules: Option<String>,
    pub(crate) mode: Mode,
    pub(crate) options: Options,
    pub(crate) prover: Prover,
}

/// The folders of a project and of its state.
#[derive(Clone)]
pub(super) struct Folders {
    pub(super) project: PathBuf,
    pub(super) home: PathBuf,
    /// The state of all projects.
    pub(super) store: PathBuf,
    /// This project's part of it.
    pub(super) state: PathBuf,
}

pub(crate) struct Project {
    pub(super) folders: Folders,
    pub(super) gate: Gate,
    rules: String,
}

impl Folders {
    pub(super) fn of(project: &Path) -> cedargate::Result<Self> {
        let misuse = |cause: String| Error::new(ErrorKind::Usage, cause);
        let (home, store) = home_and_state()?;
        let project = std::path::absolute(project).map_err(|cause| misuse(format!("the project's folder: {cause}")))?;
        let real = paths::resolve(&project).map_err(misuse)?;
        let name = real.file_name().unwrap_or_default().to_string_lossy();
        let state = store.join(format!("{name:.40}-{}", digest(&[&real.to_string_lossy()])));
        Ok(Self { project, home, store, state })
    }
}

impl Project {
    /// Drafts and proves the rules, and opens the store.
    pub(crate) fn load(setup: &Setup) -> cedargate::Result<Self> {
        let folders = Folders::of(&setup.project)?;
        let file = folders.project.join(RULES);
        let rules = setup.rules.clone().map_or_else(|| read_rules(&file), Ok)?;
        let catalog = tools::catalog(&file.with_file_name("tools.json"))?;
        let signatures = Signatures::of_draft(file.with_file_name(""))?;

        make_private(&folders.state).map_err(|cause| {
            Error::new(ErrorKind::Store, format!("cannot make `{}`: {cause}", folders.state.display()))
        })?;
        let draft = cedargate::draft_with(&rules, &catalog, &signatures)?;
        let saved = folders.state.join(if setup.rules.is_some() { "given-draft" } else { "draft" });
        let proven = prove(draft, &saved, &setup.prover)?;

        let store = format!("sqlite:{}", folders.state.join("sessions.db").display());
        let options = setup.options.clone().store(store).mode(setup.mode);
        Ok(Self { gate: Gate::new(proven, options)?, folders, rules })
    }

    pub(crate) fn findings(&self) -> Vec<Diagnostic> {
        self.gate.findings()
    }

    pub(crate) fn state(&self) -> &Path {
        &self.folders.state
    }

    /// The comment `# Instead: …` among those just above a named rule, where `explain --write` adds the rule's words.
    pub(super) fn advice(&self, rule: &str) -> Option<&str> {
        let texts = [self.rules.as_str()].into_iter().chain(cedargate::PACKS.iter().map(|(_, text)| *text));
        let (lines, name) = (texts.flat_map(str::lines).map(str::trim).collect::<Vec<_>>(), format!("[{rule}]"));
        let above = &lines[..lines.iter().position(|line| line.starts_with(&name))?];
        let mut comments = above.iter().rev().map_while(|line| Some(line.strip_prefix('#')?.trim()));
        comments.find(|comment| comment.starts_with("Instead:"))
    }
}

/// Another hook may have removed a file a moment ago.
pub(super) fn unless_missing<T>(done: io::Result<T>) -> io::Result<Option<T>> {
    match done {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        done => done.map(Some),
    }
}

fn read_rules(file: &Path) -> cedargate::Result<String> {
    if file.symlink_metadata().is_ok() {
        return cedargate::read_rules(file);
    }
    let missing = Diagnostic::error(format!("there are no rules at `{}`", file.display()));
    Err(Error::new(ErrorKind::Rule, missing.with_help("run `cedargate hook install` in the project")))
}
