//! The paths that redirections and the usual file programs change.

use super::changes::{Change, Kind, changed_by};
use super::elsewhere::Lies;
use super::word::{ANY, DIGITS, Word, could_be, is_hole};
use super::{Command, Folders, Line};
use crate::content::LastLink;
use crate::content::disk::Disk;
use crate::principal::Principal;
use crate::text::paths::Resolved;
use crate::truth::Truth;

/// How much of a path is changed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Reach {
    File,
    /// The path and all below it.
    Tree,
}

pub(super) struct Write {
    pub(super) path: Word,
    pub(super) folders: Folders,
    pub(super) reach: Reach,
    pub(super) last_link: LastLink,
    /// False where only its mode, owner or time changes.
    pub(super) changes_content: bool,
    /// False where it changes only what exists.
    pub(super) creates: bool,
    pub(super) replaced_by: Option<usize>,
}

impl Line {
    pub(super) fn writes(&self) -> impl Iterator<Item = Write> {
        let redirected = self.outputs.iter().filter(|output| !output.path.text().is_empty()).map(|output| Write {
            path: output.path.clone(),
            folders: output.folders.clone(),
            reach: Reach::File,
            last_link: LastLink::Followed,
            changes_content: true,
            creates: true,
            replaced_by: output.replaced_by,
        });
        redirected.chain(self.commands.iter().flat_map(Command::writes)).filter(|write| !is_stream(&write.path))
    }

    pub(super) fn deletes(&self) -> impl Iterator<Item = Write> {
        self.commands.iter().flat_map(|command| command.of_this_machine(changed_by(command), Change::is_deletion))
    }

    /// The paths that it deletes in containers, in volumes and on other machines.
    pub(super) fn deleted_elsewhere(&self) -> impl Iterator<Item = Word> {
        self.commands.iter().flat_map(|command| {
            let deleted = changed_by(command).into_iter().filter(Change::is_deletion);
            deleted.flat_map(|change| command.locate(&change)).filter_map(|lies| match lies {
                Lies::Here(_) => None,
                Lies::Elsewhere(path) => Some(path),
            })
        })
    }
}

impl Command {
    fn writes(&self) -> impl Iterator<Item = Write> {
        self.of_this_machine(changed_by(self), |change| change.kind != Kind::Clears)
    }

    fn of_this_machine(&self, changes: Vec<Change>, counts: fn(&Change) -> bool) -> impl Iterator<Item = Write> {
        let folders = if self.is_here() { self.folders.clone() } else { Folders::start() };
        changes.into_iter().filter(counts).flat_map(move |change| {
            let paths = match self.is_here() && !change.is_remote {
                true => vec![Lies::Here(change.path.clone())],
                false => self.locate(&change),
            };
            let folders = folders.clone();
            paths.into_iter().filter_map(move |lies| {
                let Lies::Here(path) = lies else { return None };
                Some(Write {
                    path,
                    folders: folders.clone(),
                    reach: change.reach,
                    last_link: change.last_link,
                    changes_content: change.kind != Kind::Touches,
                    creates: matches!(change.kind, Kind::Touches | Kind::Writes),
                    replaced_by: None,
                })
            })
        })
    }

    fn locate(&self, change: &Change) -> Vec<Lies> {
        if change.is_remote {
            return vec![Lies::Elsewhere(change.path.clone())];
        }
        self.folders.paths(&change.path).into_iter().flat_map(|path| self.place.locate(path, change.reach)).collect()
    }
}

/// Whether writing there changes no file. The digits stand for a process substitution.
fn is_stream(path: &Word) -> bool {
    let is_output = |name: &str| ["null", "stdout", "stderr", "tty", "fd/1", "fd/2"].contains(&name);
    path.text().strip_prefix("/dev/").is_some_and(|name| is_output(name) || name == format!("fd/{DIGITS}"))
}

/// With its holes. `None` where an expansion decides where it starts.
pub(super) fn resolved(path: &Word, agent: &Principal) -> Option<Resolved> {
    let text = path.text();
    let climbs = text.find(ANY).is_some_and(|hole| text[hole..].split('/').any(|part| part == ".."));
    Resolved::new(text, agent).filter(|_| !text.starts_with(ANY) && !climbs)
}

/// Whether changing `path` changes something in `folder`.
pub(super) fn touches(path: &Resolved, reach: Reach, folder: &Resolved) -> Truth {
    if !path.parts().iter().any(|part| part.contains(is_hole)) {
        let holds_it = if reach == Reach::Tree { folder.is_inside(path) } else { Some(false) };
        return Truth::any([path.is_inside(folder).into(), holds_it.into()]);
    }
    let mut truth = Truth::True;
    for (at, (ours, theirs)) in path.parts().iter().zip(folder.parts()).enumerate() {
        if let Some((start, _)) = ours.split_once(ANY) {
            // An expansion may hold slashes, so only what comes before it and the last name tell anything.
            let name = path.parts().last().filter(|_| at + 1 < path.parts().len());
            let is_spared =
                |name: &String| is_left_by_builds(name) && !folder.parts().iter().any(|part| could_be(name, part));
            let is_possible = could_be(&format!("{start}{ANY}"), theirs) && !name.is_some_and(is_spared);
            return if is_possible { Truth::Unknown } else { Truth::False };
        }
        // A glob passes over names that start with a dot.
        let is_hidden = theirs.starts_with('.') && !ours.starts_with('.');
        match ours == theirs {
            true => {}
            false if ours.contains(is_hole) && !is_hidden && could_be(ours, theirs) => truth = Truth::Unknown,
            false => return Truth::False,
        }
    }
    if path.parts().len() >= folder.parts().len() || reach == Reach::Tree { truth } else { Truth::False }
}

/// Whether a path such as `find . -name '*.log'` gives can be nothing that the disk has in `folder`, nor above it.
pub(super) fn finds_nothing(path: &Resolved, folder: &Resolved, disk: &Disk) -> bool {
    let Some((name, above)) = path.parts().split_last() else { return false };
    let Some(at) = above.iter().position(|part| part.contains(ANY)) else { return false };
    // Some file systems ignore letter case.
    let pattern = name.to_lowercase();
    let fits = |name: &str| could_be(&pattern, &name.to_lowercase());
    // If the folder that the search starts in is missing, this is not the disk that the line runs on.
    name.contains(|c| !is_hole(c))
        && !folder.parts().iter().any(|part| fits(part))
        && disk.is_folder(&format!("/{}", above[..at].join("/")))
        && disk.lacks_names(folder, fits)
}

/// What `find` is most often asked to delete, and nobody protects.
fn is_left_by_builds(name: &str) -> bool {
    let endings = [".pyc", ".pyo", ".o", ".orig", ".rej", ".class", ".DS_Store", "__pycache__", ".egg-info", "~"];
    endings.iter().any(|ending| name.ends_with(ending))
}
