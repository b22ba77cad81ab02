//! The drafts in the server's folder. Every path comes from [`Drafts::with_folder`].

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use cedargate::{Diagnostic, Draft, Gate, Options, Proven, Prover, Result};

use crate::commands::checks::Checks;
use crate::commands::usage;

const NAME_LENGTH: usize = 100;

pub(super) struct Drafts {
    root: PathBuf,
    pub(super) prover: Prover,
    /// Held while files are read or written, so that no request sees half of another's draft.
    disk: Mutex<()>,
    gates: Mutex<HashMap<String, Arc<Mutex<Option<Serving>>>>>,
}

/// A gate, with the very draft that was proved for it.
struct Serving {
    draft: Draft,
    proven: Proven,
    gate: Gate,
    checks: Checks,
}

impl Drafts {
    pub(super) fn open(root: &Path, prover: Prover) -> Result<Self> {
        let opened = fs::create_dir_all(root).and_then(|()| root.canonicalize());
        let root = opened.map_err(|cause| usage(format!("cannot use the folder `{}`: {cause}", root.display())))?;
        Ok(Self { root, prover, disk: Mutex::default(), gates: Mutex::default() })
    }

    pub(super) fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.root).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let names = folders.filter(|entry| is_draft(&entry.path())).flat_map(|entry| entry.file_name().into_string());
        let mut names: Vec<_> = names.filter(|name| is_name(name)).collect();
        names.sort();
        names
    }

    /// Runs quick work on the folder of this name, which need not exist yet.
    pub(super) fn with_folder<T>(&self, name: &str, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        if !is_name(name) {
            let help = format!("use up to {NAME_LENGTH} ASCII letters, digits, `-`, `_` and inner dots");
            return Err(usage(Diagnostic::error("a draft's name is one plain word, and no path").with_help(help)));
        }
        let (folder, _disk) = (self.root.join(name), locked(&self.disk));
        match irregular(&folder, 2) {
            Ok(None) => work(&folder),
            Ok(Some(path)) => {
                let path = path.strip_prefix(&self.root).unwrap_or(&path).display();
                Err(usage(format!("`{path}` is a link or a special file, which could lead out of the server's folder")))
            }
            Err(cause) => Err(usage(format!("cannot read `{name}`: {cause}"))),
        }
    }

    /// As [`Drafts::with_folder`], for a draft that exists.
    pub(super) fn with_draft<T>(&self, name: &str, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        self.with_folder(name, |folder| {
            if is_draft(folder) {
                return work(folder);
            }
            let help = format!("make it with `draft_policy`; the drafts are [{}]", self.names().join(", "));
            Err(usage(Diagnostic::error(format!("there is no draft `{name}`")).with_help(help)))
        })
    }

    pub(super) fn load(&self, name: &str) -> Result<Draft> {
        self.with_draft(name, |folder| Draft::load(folder))
    }

    pub(super) fn save(&self, name: &str, draft: &Draft) -> Result<()> {
        self.with_folder(name, |folder| {
            let mut entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
            if !is_draft(folder) && entries.any(|entry| entry != "signatures" && entry != "custom.cedar") {
                return Err(usage(format!("`{name}` is a folder of other files: give the draft another name")));
            }
            draft.save(folder)
        })
    }

    /// Runs `work` on a gate for the draft as it is on disk now. One that changed is proved again, and starts afresh.
    /// Unless it `remembers`, the gate is for this work alone, as limits by the hour span an agent's sessions.
    pub(super) fn with_gate<T>(
        &self,
        name: &str,
        remembers: bool,
        work: impl FnOnce(&Gate, &Checks) -> Result<T>,
    ) -> Result<T> {
        self.with_draft(name, |_| Ok(()))?;
        let slot = locked(&self.gates).entry(name.to_owned()).or_default().clone();
        let mut slot = locked(&slot);
        let draft = self.load(name)?;
        let serving = match slot.take().filter(|serving| serving.draft == draft) {
            Some(unchanged) => unchanged,
            None => {
                let proven = self.prover.proven(&draft)?;
                let checks = Checks::new(&proven);
                Serving {
                    gate: Gate::new(proven.clone(), checks.install(Options::default().store("memory")))?,
                    checks,
                    draft,
                    proven,
                }
            }
        };
        let Serving { gate, checks, proven, .. } = slot.insert(serving);
        if remembers {
            return work(gate, checks);
        }
        work(&Gate::new(proven.clone(), checks.install(Options::default().store("memory")))?, checks)
    }
}

fn is_name(name: &str) -> bool {
    (1..=NAME_LENGTH).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && name.split('.').all(|part| !part.is_empty())
}

fn is_draft(folder: &Path) -> bool {
    folder.join("draft.json").is_file()
}

/// The first thing, at `path` or up to `depth` levels below it, that is neither a plain file nor a plain folder.
fn irregular(path: &Path, depth: usize) -> io::Result<Option<PathBuf>> {
    let kind = match path.symlink_metadata() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        metadata => metadata?.file_type(),
    };
    if kind.is_dir() && depth > 0 {
        return fs::read_dir(path)?
            .find_map(|entry| entry.and_then(|entry| irregular(&entry.path(), depth - 1)).transpose())
            .transpose();
    }
    Ok((!kind.is_dir() && !kind.is_file()).then(|| path.to_owned()))
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
