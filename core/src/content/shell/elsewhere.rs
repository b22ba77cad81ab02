//! Commands that run in a container or on another machine, whose paths are not this machine's.

use std::rc::Rc;

use super::flags::Reading;
use super::word::{ANY, ROOT, START, TEMP, Word, anchor, could_be, is_hole};
use super::writes::Reach;
use super::{Command, Folders, Line, Output, Parsed, Source};
use crate::content::Finding;
use crate::text::paths::Resolved;

const ELSEWHERE: &str = "it deletes files in a container, in a volume or on another machine";
const OWN_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
/// A container with more is taken to have one that could be any folder.
const MOST_MOUNTS: usize = 16;

/// Where a command runs.
#[derive(Debug, Clone)]
pub(super) enum Place {
    Here,
    /// On another machine, or in a container that outlasts it.
    Elsewhere,
    /// In a new container, where only what is mounted can be lost.
    Container(Rc<[Mount]>),
}

#[derive(Debug)]
pub(super) struct Mount {
    /// The parts of its path in the container.
    target: Vec<String>,
    /// What it may be on this machine. There is none for a volume.
    sources: Vec<Word>,
}

/// Where a changed path lies.
pub(super) enum Lies {
    Here(Word),
    Elsewhere(Word),
}

impl Place {
    /// Where a runner takes its command, if it leaves its own place, and the folders that the command starts in.
    pub(super) fn behind(outer: &Command, reading: &Reading<'_>, target: Option<&Word>) -> (Option<Self>, Folders) {
        let home = || Folders::start().entered(&Word::new("~"));
        let is_own = |host: &Word| host.text().rsplit('@').next().is_some_and(|name| OWN_NAMES.contains(&name));
        let (place, folders) = if reading.is("machine") {
            (Some(Self::Elsewhere).filter(|_| !target.is_some_and(is_own)), home())
        } else if reading.is("image") && outer.is_here() {
            let mounts = mounts(outer, reading);
            // The image's own folder is not known, and is usually where the project is mounted.
            let projects = mounts.iter().filter(|mount| mount.sources.iter().any(is_project));
            let projects = projects.map(|mount| Word::new(&format!("/{}", mount.target.join("/"))));
            let folders = Folders(Rc::new(projects.chain([Word::new("/")]).collect()));
            (Some(Self::Container(mounts)), folders)
        } else if reading.is("image") || reading.is("container") {
            (Some(Self::Elsewhere), Folders::start())
        } else {
            (None, outer.folders.clone())
        };
        (place, folders.as_given(reading))
    }

    /// What changing a path there changes.
    pub(super) fn locate(&self, path: Word, reach: Reach) -> Vec<Lies> {
        match self {
            Self::Here => vec![Lies::Here(path)],
            Self::Elsewhere => vec![Lies::Elsewhere(path)],
            Self::Container(mounts) => mounts.iter().flat_map(|mount| mount.locate(&path, reach)).collect(),
        }
    }
}

/// Whether a path is `.`, `$PWD` or the repository's root.
fn is_project(source: &Word) -> bool {
    source.text().chars().all(|c| ['.', '/', START, ROOT].contains(&c)) && source.text() != "/"
}

fn parts_of(path: &str) -> Vec<String> {
    Resolved::absolute(&format!("/{}", path.trim_start_matches('/'))).map_or(Vec::new(), |path| path.parts().to_vec())
}

fn mounts(outer: &Command, reading: &Reading<'_>) -> Rc<[Mount]> {
    let given = reading.values("MOUNT");
    if given.len() > MOST_MOUNTS {
        return Rc::new([Mount { target: Vec::new(), sources: vec![Word::any()] }]);
    }
    let mount = |word: &Word| {
        let text = word.text();
        let field = |names: &[&str]| {
            text.split(',').filter_map(|field| field.split_once('=')).find(|(name, _)| names.contains(name))
        };
        let (source, target, options) = match field(&["target", "dst", "destination"]) {
            Some((_, target)) => (field(&["source", "src"])?.1, target, text),
            None => {
                let mut parts = text.splitn(3, ':');
                (parts.next()?, parts.next()?, parts.next().unwrap_or_default())
            }
        };
        let is_read_only = options.split(',').any(|it| ["ro", "readonly", "ro=true", "readonly=true"].contains(&it));
        let is_path = source.starts_with(['/', '.', '~', ANY]);
        let sources = if is_path { outer.folders.paths(&word.with_text(source)) } else { Vec::new() };
        (!is_read_only).then(|| Mount { target: parts_of(target), sources })
    };
    given.iter().filter_map(mount).collect()
}

impl Mount {
    fn locate(&self, path: &Word, reach: Reach) -> Vec<Lies> {
        let Some(rest) = self.below(&parts_of(path.text()), reach) else { return Vec::new() };
        match self.sources.as_slice() {
            [] => vec![Lies::Elsewhere(Word::any())],
            sources => sources.iter().map(|source| Lies::Here(source.join(&path.with_text(&rest)))).collect(),
        }
    }

    /// What of the mounted folder a path reaches, as a path from that folder.
    fn below(&self, parts: &[String], reach: Reach) -> Option<String> {
        for (at, (ours, theirs)) in parts.iter().zip(&self.target).enumerate() {
            if ours != theirs && ours.contains(ANY) {
                return Some(parts[at..].join("/"));
            }
            if ours != theirs && !(ours.contains(is_hole) && could_be(ours, theirs)) {
                return None;
            }
        }
        match parts.get(self.target.len()..) {
            Some(rest) if !rest.is_empty() => Some(rest.join("/")),
            rest => (rest.is_some() || reach == Reach::Tree).then(|| ".".to_owned()),
        }
    }
}

impl Command {
    pub(super) fn is_here(&self) -> bool {
        matches!(self.place, Place::Here)
    }
}

impl Line {
    /// Of the outputs from `first` on, which commands at `place` have, keeps those that reach this machine.
    pub(super) fn keep_own_outputs(&mut self, first: usize, place: &Place) -> Parsed {
        if matches!(place, Place::Here) {
            return Ok(());
        }
        for output in self.outputs.split_off(first) {
            for lies in output.folders.paths(&output.path).into_iter().flat_map(|path| place.locate(path, Reach::File))
            {
                if let Lies::Here(path) = lies {
                    self.spend(path.text().len())?;
                    self.outputs.push(Output { path, folders: Folders::start(), replaced_by: None });
                }
            }
        }
        Ok(())
    }

    /// What a command reads, and the command of this machine from whose folders a file is found.
    pub(super) fn input_of<'a>(&'a self, command: &'a Command) -> (Source, &'a Command) {
        let mut outers = std::iter::successors(Some(command), |inner| Some(&self.commands[inner.parent?]));
        let own = outers.find(|outer| outer.is_here()).filter(|outer| outer.input == command.input);
        match (self.source_of(&command.input), own) {
            (Source::File(path), None) if path.text() != "/dev/null" => (Source::Unknown, command),
            (source, own) => (source, own.unwrap_or(command)),
        }
    }

    /// A rule's folders are this machine's. Elsewhere only a path that is below one of them as written is let by.
    pub(super) fn deletes_elsewhere(&self, folders: &[&str]) -> Finding {
        // The working folder of a container stands for the project, under a name that no path has.
        let resolved = |path: &str| match path.chars().next() {
            Some('~' | ANY) => None,
            Some('/') => Resolved::absolute(&path.replace(&anchor(TEMP), "/tmp")),
            _ => Resolved::absolute(&format!("/{ANY}{ANY}/{path}")),
        };
        let folders: Vec<_> = folders.iter().filter_map(|folder| resolved(folder)).collect();
        let is_below = |path: &Word| {
            let path = resolved(path.text()).filter(|_| !path.text().split('/').any(|part| part == ".."));
            path.is_some_and(|path| folders.iter().any(|it| path != *it && path.is_inside(it) == Some(true)))
        };
        if self.deleted_elsewhere().all(|path| is_below(&path)) { Finding::NO } else { Finding::unknown(ELSEWHERE) }
    }
}
