//! Where a path leads on the gate's own disk. Only names are looked up, and no file is opened.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};
use crate::limits;
use crate::principal::Principal;
use crate::text::paths::{self, Resolved};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;
/// No file system takes a longer name.
const LONGEST_NAME: usize = 255;

const LOOPS: &str = "it leads through too many links";
const UNREADABLE: &str = "the disk does not tell where it leads";
const TOO_MANY: &str = "the call's paths are over the limit of 250,000 parts";

/// The target of each link that was met, by the link's path, or `None` where a name could not be looked up. The log
/// keeps it for replays.
pub(crate) type Targets = BTreeMap<String, Option<String>>;

/// The places that a path stands for once links are followed, or why they are not known. With no link there are none.
type Places = Result<Vec<String>, &'static str>;

/// What a program does where the last part of a path is a link.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum LastLink {
    Followed,
    /// It acts on the link itself, as `rm` does.
    #[cfg_attr(not(feature = "content"), allow(dead_code, reason = "only shell lines say what a program does"))]
    Kept,
}

/// The disk's links as one call sees them. Each name is looked up once, so all the call's tests see the same.
pub(crate) struct Symlinks {
    /// False where `targets` holds all the links that there are.
    reads_disk: bool,
    targets: RefCell<Targets>,
    entries: RefCell<HashMap<PathBuf, Entry>>,
    walked: RefCell<HashMap<(String, LastLink), Places>>,
    parts_left: Cell<usize>,
}

#[derive(Clone)]
enum Entry {
    Link(String),
    Folder,
    /// Nothing below it can be a link: it is a file, or is not there.
    End,
    Unreadable,
}

/// Where an absolute path leads once every symbolic link in it is followed, whether or not it exists yet.
///
/// Rules follow links by themselves. This is for a host that must know a file under one name.
pub fn real_path(path: impl AsRef<Path>) -> Result<PathBuf> {
    let path = path.as_ref();
    let places =
        if path.is_absolute() { Symlinks::on_disk().walk(path, LastLink::Followed) } else { Err("it is relative") };
    let refused = |cause| Error::new(ErrorKind::Usage, format!("`{}` cannot be followed: {cause}", path.display()));
    let real = places.map_err(refused)?.0.pop().unwrap_or_default();
    // On macOS this gives the letter case that is on disk. On Windows it would give a `\\?\` path.
    let existing = real.ancestors().filter(|_| cfg!(target_os = "macos")).find_map(|above| {
        let below = real.strip_prefix(above).ok()?;
        Some(above.canonicalize().ok()?.components().chain(below.components()).collect())
    });
    Ok(existing.unwrap_or(real))
}

impl Symlinks {
    pub(super) fn on_disk() -> Self {
        Self { reads_disk: true, ..Self::recorded(Targets::new()) }
    }

    /// A disk with these links and no others.
    pub(super) fn recorded(targets: Targets) -> Self {
        let (entries, walked) = Default::default();
        let parts_left = Cell::new(limits::PATH_PARTS);
        Self { reads_disk: false, targets: RefCell::new(targets), entries, walked, parts_left }
    }

    pub(crate) fn targets(&self) -> Targets {
        self.targets.borrow().clone()
    }

    /// The other places that an agent's path stands for.
    pub(crate) fn of_path(&self, path: &str, agent: &Principal, last: LastLink) -> Places {
        let Some(spelt) = paths::unresolved(path, agent).filter(|_| is_local(agent)) else { return Ok(Vec::new()) };
        let last = if spelt.ends_with('/') || spelt.ends_with("/.") { LastLink::Followed } else { last };
        let mut places = self.places(&spelt, last)?;
        // The system takes `..` after it has followed a link. Many tools take it first, as text.
        if let Some(tidied) = Resolved::absolute(&spelt).map(|it| it.to_string()).filter(|tidied| *tidied != spelt) {
            places.extend(self.places(&tidied, last)?);
        }
        Ok(places)
    }

    /// The other places that a rule's folder stands for.
    pub(crate) fn of_folder(&self, folder: &str, agent: &Principal) -> Places {
        let folder = Resolved::of_folder(folder, agent).filter(|_| is_local(agent));
        folder.map_or(Ok(Vec::new()), |folder| self.places(&folder.to_string(), LastLink::Followed))
    }

    fn places(&self, path: &str, last: LastLink) -> Places {
        // Looking up a Windows share would reach out to a host that the agent chose.
        if !Path::new(path).is_absolute() || (cfg!(windows) && path.starts_with(['/', '\\'])) {
            return Ok(Vec::new());
        }
        let mut walked = self.walked.borrow_mut();
        let places = walked.entry((path.to_owned(), last)).or_insert_with(|| {
            let (places, has_link) = self.walk(Path::new(path), last)?;
            Ok(places.iter().filter(|_| has_link).map(|place| place.to_string_lossy().into_owned()).collect())
        });
        places.clone()
    }

    /// Each link that the path's last part is in turn, and then where it ends. Also gives whether it met any link.
    fn walk(&self, path: &Path, last: LastLink) -> Result<(Vec<PathBuf>, bool), &'static str> {
        let (mut pending, mut places, mut reached) = (Vec::new(), Vec::new(), PathBuf::new());
        self.push_parts(path, &mut pending)?;
        // `unseen` counts the last parts of `reached` in which there is nothing to look up.
        let (mut links, mut unseen) = (0, 0_usize);
        while let Some(part) = pending.pop() {
            match Path::new(&part).components().next() {
                Some(Component::ParentDir) => {
                    reached.pop();
                    unseen = unseen.saturating_sub(1);
                    continue;
                }
                Some(Component::Normal(_)) => reached.push(part),
                _ => {
                    reached.push(part);
                    continue;
                }
            }
            let is_kept = pending.is_empty() && last == LastLink::Kept;
            match if unseen > 0 || is_kept { Entry::End } else { self.entry(&reached) } {
                Entry::Folder => {}
                Entry::End => unseen += 1,
                Entry::Unreadable => return Err(UNREADABLE),
                Entry::Link(_) if links == MOST_LINKS => return Err(LOOPS),
                Entry::Link(target) => {
                    links += 1;
                    places.extend(pending.is_empty().then(|| reached.clone()));
                    reached.pop();
                    self.push_parts(Path::new(&target), &mut pending)?;
                }
            }
        }
        places.push(reached);
        Ok((places, links > 0))
    }

    /// Parts are counted whether or not they are looked up, so that a replay meets the limit where the gate did.
    fn push_parts(&self, path: &Path, pending: &mut Vec<OsString>) -> Result<(), &'static str> {
        let parts = || path.components().filter(|part| *part != Component::CurDir);
        let left = self.parts_left.get();
        self.parts_left.set(left.checked_sub(parts().take(left + 1).count()).ok_or(TOO_MANY)?);
        pending.extend(parts().rev().map(|part| part.as_os_str().to_owned()));
        Ok(())
    }

    fn entry(&self, path: &Path) -> Entry {
        if !self.reads_disk {
            let targets = self.targets.borrow();
            let target = targets.get(&*path.to_string_lossy());
            return target.map_or(Entry::Folder, |target| target.clone().map_or(Entry::Unreadable, Entry::Link));
        }
        if let Some(known) = self.entries.borrow().get(path) {
            return known.clone();
        }
        let entry = look_up(path);
        let noted = |target| drop(self.targets.borrow_mut().insert(path.to_string_lossy().into_owned(), target));
        match &entry {
            Entry::Link(target) => noted(Some(target.clone())),
            Entry::Unreadable => noted(None),
            Entry::Folder | Entry::End => {}
        }
        self.entries.borrow_mut().insert(path.to_owned(), entry.clone());
        entry
    }
}

/// Whether the agent's paths are on the gate's own disk.
fn is_local(agent: &Principal) -> bool {
    agent.attribute("filesystem") != Some("remote")
}

fn look_up(path: &Path) -> Entry {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound, PermissionDenied};
    let is_no_name = || cfg!(windows) || path.file_name().is_some_and(|name| name.len() > LONGEST_NAME);
    match path.symlink_metadata() {
        Ok(about) if about.is_symlink() => {
            let target = path.read_link().ok().and_then(|target| target.into_os_string().into_string().ok());
            target.map_or(Entry::Unreadable, Entry::Link)
        }
        Ok(about) if about.is_dir() => Entry::Folder,
        Ok(_) => Entry::End,
        // A tool with the gate's rights cannot pass a closed folder either, and a container's `/root` is not this one.
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory | PermissionDenied) => Entry::End,
        Err(cause) if cause.kind() == InvalidFilename && is_no_name() => Entry::End,
        // Links can lead deeper than the longest path that the system looks up, so that is no sign of absence.
        Err(_) => Entry::Unreadable,
    }
}
