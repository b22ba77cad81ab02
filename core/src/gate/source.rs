//! The file or the draft's folder that a gate's rules came from, and whether that has changed.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use arc_swap::ArcSwapOption;

use crate::catalog::Catalog;
use crate::draft::Draft;

/// A file that was written more lately may be half written, and could then lack its last restrictions.
const SETTLING: Duration = Duration::from_secs(1);

/// Where a gate reads its rules again. With both, it reads the file.
#[derive(Clone, Default)]
pub(crate) struct Source {
    pub(crate) file: Option<PathBuf>,
    pub(crate) folder: Option<PathBuf>,
    /// The tools that will run, where the host has given them. A changed draft must fit them.
    pub(crate) tools: Option<Catalog>,
    /// What its files were just before they were last read.
    pub(crate) read: Stamp,
    /// Why the store kept the last reload from taking effect. That one is tried again, and reported once.
    pub(crate) store_failure: Option<String>,
    /// A change that has been seen and not read, and when it was first seen.
    noticed: Arc<ArcSwapOption<(Stamp, Instant)>>,
}

/// Tells one version of some files from another, without reading them. A file that is missing has `None`.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Stamp(Vec<(PathBuf, Option<Version>)>);

#[derive(Clone, PartialEq)]
struct Version {
    length: u64,
    modified: Option<SystemTime>,
    /// Builds of images give every file one date, so on Unix the inode and its time of change count too.
    inode: (u64, i64, i64),
}

impl Source {
    pub(crate) fn with_file(self, path: &Path) -> Self {
        Self { file: Some(absolute(path)), ..self }.stamped()
    }

    pub(crate) fn of_folder(path: &Path) -> Self {
        Self { folder: Some(absolute(path)), ..Self::default() }.stamped()
    }

    pub(crate) fn stamped(self) -> Self {
        Self { read: self.stamp(), store_failure: None, noticed: Arc::default(), ..self }
    }

    /// With these tools, if any are given.
    pub(crate) fn with_tools(self, tools: Option<&Catalog>) -> Self {
        Self { tools: tools.cloned().or(self.tools), ..self }
    }

    pub(crate) fn with_store_failure(self, store_failure: Option<String>) -> Self {
        Self { store_failure, ..self }
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.file.as_deref().or(self.folder.as_deref())
    }

    pub(crate) fn stamp(&self) -> Stamp {
        let paths = match (&self.file, &self.folder) {
            (None, Some(folder)) => Draft::paths(folder),
            (file, _) => file.iter().cloned().collect(),
        };
        Stamp(paths.into_iter().map(|path| (path.clone(), path.metadata().ok().as_ref().map(Version::of))).collect())
    }

    /// Whether the files differ from those that were read, and have been left alone for long enough.
    pub(crate) fn has_changed(&self) -> bool {
        let stamp = self.stamp();
        if stamp == self.read && self.store_failure.is_none() {
            self.noticed.store(None);
            return false;
        }
        let is_old = |file @ (_, version): &(PathBuf, Option<Version>)| match version {
            Some(version) => version.modified.and_then(|at| at.elapsed().ok()).is_some_and(|age| age >= SETTLING),
            None => self.read.0.contains(file),
        };
        stamp.0.iter().all(is_old) || self.has_stayed(stamp)
    }

    /// No date tells the age of a file's removal, or of a write by a clock that is ahead, so those are timed here.
    fn has_stayed(&self, stamp: Stamp) -> bool {
        if let Some((_, since)) = self.noticed.load().as_deref().filter(|(noticed, _)| *noticed == stamp) {
            return since.elapsed() >= SETTLING;
        }
        self.noticed.store(Some(Arc::new((stamp, Instant::now()))));
        false
    }
}

impl Version {
    fn of(file: &Metadata) -> Self {
        #[cfg(unix)]
        let inode = {
            use std::os::unix::fs::MetadataExt;
            (file.ino(), file.ctime(), file.ctime_nsec())
        };
        #[cfg(not(unix))]
        let inode = (0, 0, 0);
        Self { length: file.len(), modified: file.modified().ok(), inode }
    }
}

/// The process may change its folder before it reloads.
fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}
