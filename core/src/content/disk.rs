//! Reads the files that a shell line runs or may change, without ever waiting on one.

use std::cell::{Cell, OnceCell};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::text::paths::Resolved;
use crate::{limits, wording};

/// How ELF and Mach-O programs start. A shell would run a file that only starts like PE's `MZ`.
const COMPILED: [&[u8; 4]; 4] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];

/// How many entries of folders one test may read.
const MOST_NAMES: usize = 50_000;

pub(super) enum File {
    Absent,
    /// Compiled, and so no script.
    Program,
    Text(Vec<u8>),
    Unreadable(String),
}

/// The disk as one test sees it.
pub(crate) struct Disk {
    /// False in a replay, as the files of the time are gone, and for the solver's examples.
    is_there: bool,
    bytes_left: Cell<usize>,
    names_left: Cell<usize>,
    was_asked: Cell<bool>,
    /// A test has one agent, and so one folder to look from.
    repository: OnceCell<Option<String>>,
    names_at_root: OnceCell<Option<Vec<String>>>,
}

impl Disk {
    pub(super) fn new(is_there: bool) -> Self {
        let (was_asked, repository, names_at_root) = Default::default();
        let (bytes_left, names_left) = (Cell::new(limits::VALUE_BYTES), Cell::new(MOST_NAMES));
        Self { is_there, bytes_left, names_left, was_asked, repository, names_at_root }
    }

    pub(super) fn was_asked(&self) -> bool {
        self.was_asked.get()
    }

    /// Only a file that `is_executed` can be a program: an interpreter reads on past a header.
    pub(super) fn read(&self, path: &Resolved, is_executed: bool) -> File {
        self.was_asked.set(true);
        let name = path.to_string();
        self.try_read(Path::new(&name), is_executed).unwrap_or_else(|cause| match cause.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => File::Absent,
            _ => File::Unreadable(format!("`{}` cannot be read: {cause}", wording::shortened_to(&name, 200))),
        })
    }

    /// The nearest folder at or above `folder` that holds a repository.
    pub(super) fn repository_of(&self, folder: &str) -> Option<String> {
        self.was_asked.set(true);
        let folder = Some(Path::new(folder)).filter(|folder| self.is_there && folder.is_absolute())?;
        let is_root = |above: &&Path| above.join(".git").is_file() || above.join(".git/HEAD").is_file();
        self.repository.get_or_init(|| folder.ancestors().find(is_root)?.to_str().map(str::to_owned)).clone()
    }

    pub(super) fn names_at_root(&self) -> Option<&[String]> {
        self.was_asked.set(true);
        let name = |entry: io::Result<fs::DirEntry>| Some(entry.ok()?.file_name().to_string_lossy().into_owned());
        let names = || fs::read_dir("/").ok().filter(|_| self.is_there)?.map(name).collect();
        self.names_at_root.get_or_init(names).as_deref()
    }

    pub(super) fn is_folder(&self, path: &str) -> bool {
        self.was_asked.set(true);
        self.is_there && Path::new(path).is_dir()
    }

    /// Whether surely no name below `folder` fits. A link there may lead to any.
    pub(super) fn lacks_names(&self, folder: &Resolved, fits: impl Fn(&str) -> bool) -> bool {
        self.was_asked.set(true);
        let mut folders = vec![PathBuf::from(folder.to_string())];
        while let Some(folder) = folders.pop().filter(|_| self.is_there) {
            let entries = match fs::read_dir(folder) {
                Ok(entries) => entries,
                Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                    continue;
                }
                Err(_) => return false,
            };
            for entry in entries {
                let Some(left) = self.names_left.get().checked_sub(1) else { return false };
                self.names_left.set(left);
                let Ok((kind, entry)) = entry.and_then(|entry| Ok((entry.file_type()?, entry))) else { return false };
                if kind.is_symlink() || fits(&entry.file_name().to_string_lossy()) {
                    return false;
                }
                folders.extend(kind.is_dir().then(|| entry.path()));
            }
        }
        self.is_there
    }

    fn try_read(&self, path: &Path, is_executed: bool) -> io::Result<File> {
        // What these hold depends on the process that reads them.
        if !self.is_there || path.starts_with("/dev/fd") || path.starts_with("/proc") {
            return Err(io::Error::other("it is not there for the gate"));
        }
        let plain = |about: fs::Metadata| {
            let other = if about.is_dir() { "it is a folder; name the file to run" } else { "it is no plain file" };
            if about.is_file() { Ok(about.len()) } else { Err(io::Error::other(other)) }
        };
        // Opening a device can have effects, and the path may have become a FIFO by the time it is opened.
        plain(fs::metadata(path)?)?;
        let mut options = fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
        let file = options.read(true).open(path)?;
        let (length, left, mut bytes) = (plain(file.metadata()?)?, self.bytes_left.get(), Vec::new());
        (&file).take(16).read_to_end(&mut bytes)?;
        if is_executed && bytes.contains(&0) && COMPILED.iter().any(|start| bytes.starts_with(*start)) {
            return Ok(File::Program);
        }
        if length <= left as u64 {
            file.take(left as u64).read_to_end(&mut bytes)?;
        }
        let limit = limits::megabytes(limits::VALUE_BYTES);
        let left = left.checked_sub(bytes.len()).filter(|_| length <= left as u64);
        self.bytes_left.set(left.ok_or_else(|| io::Error::other(format!("it is over the limit of {limit}")))?);
        Ok(File::Text(bytes))
    }
}
