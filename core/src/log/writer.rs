//! Appends entries, from any number of threads and processes.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{
    AFTER_SEAL, BEFORE_NUMBER, BEFORE_SEAL, BYTE_ORDER_MARK, Entry, FORMAT, LONGEST_LINE, Sealed, sealed_parts,
    starts_as_entry,
};
use crate::error::{Error, ErrorKind, Result};
use crate::seal::{Digest, Sealer};
use crate::timeout::Timeout;
use crate::value::Value;
use crate::{files, limits};

pub(crate) struct Writer {
    path: PathBuf,
    sealer: Sealer,
    timeout: Timeout,
    pub(crate) has_content: bool,
}

/// Where the next entry joins on.
struct Tail {
    number: u64,
    seal: Digest,
    /// Whether a writer died in the middle of a line.
    is_torn: bool,
}

impl Writer {
    pub(crate) const FORMAT: u64 = FORMAT;

    pub(crate) fn new(path: &Path, sealer: Sealer, has_content: bool, timeout: Duration) -> Result<Self> {
        Ok(Self {
            path: std::path::absolute(path).map_err(|cause| failed(path, &cause))?,
            sealer,
            timeout: Timeout::new(timeout),
            has_content,
        })
    }

    /// Fails where the file cannot be written, or holds something else.
    pub(crate) fn check(&self) -> Result<()> {
        self.with_tail(|_, _| Ok(()))?;
        let first = super::read(&self.path)?.next();
        first.filter(|line| line.as_ref().is_err_and(super::reader::is_newer)).transpose().map(drop)
    }

    /// A digest of some content, and the content if it is to be logged. A key keeps short values from being guessed.
    pub(crate) fn content(&self, value: &Value) -> (String, Option<Value>) {
        let unreadable = value.check_readable().err().map(Value::Invalid);
        let value = unreadable.as_ref().unwrap_or(value);
        let digest = self.sealer.seal(&[b"content", &Digest::of_value(value).0]);
        (digest.to_string(), self.has_content.then(|| value.clone()))
    }

    pub(crate) fn append(&self, entry: &Entry) -> Result<()> {
        let mut line = serde_json::to_vec(entry).map_err(|cause| failed(&self.path, &cause.into()))?;
        line.pop();
        self.with_tail(|mut file, tail| {
            write!(line, "{BEFORE_NUMBER}{}", tail.number.saturating_add(1))?;
            let seal = self.sealer.seal(&sealed_parts(&tail.seal, &line));
            writeln!(line, "{BEFORE_SEAL}{seal}{AFTER_SEAL}")?;
            if tail.is_torn {
                line.insert(0, b'\n');
            }
            if line.len() >= LONGEST_LINE {
                let limit = limits::megabytes(LONGEST_LINE);
                return Err(io::Error::other(format!("the entry is over the limit of {limit}")));
            }
            let length = file.metadata()?.len();
            file.write_all(&line).inspect_err(|_| drop(file.set_len(length)))
        })
    }

    /// The file is opened anew each time, so a forked child has a lock of its own, and a log can be rotated.
    fn with_tail(&self, work: impl FnOnce(&File, Tail) -> io::Result<()>) -> Result<()> {
        let file = files::private().read(true).append(true).create(true).open(&self.path);
        let done = file.and_then(|file| {
            self.lock(&file)?;
            let done = tail(&file).and_then(|tail| {
                // Each time, as the tool that rotates a log may make the new file for all to read.
                if self.has_content {
                    files::make_private(&file.metadata()?, |mode| file.set_permissions(mode))?;
                }
                work(&file, tail)
            });
            // Closing would leave the lock with a child that another thread has forked meanwhile.
            file.unlock().and(done)
        });
        done.map_err(|cause| failed(&self.path, &cause))
    }

    /// The system's own wait for a file lock has no time-out, so this tries again and again.
    fn lock(&self, file: &File) -> io::Result<()> {
        self.timeout.wait(|deadline| {
            let mut pause = Duration::from_micros(50);
            loop {
                match file.try_lock() {
                    Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(pause),
                    Err(TryLockError::WouldBlock) => {
                        let limit = self.timeout.limit().as_secs();
                        return Err(io::Error::other(format!("another process holds its lock, and {limit} s ran out")));
                    }
                    locked => return Ok(locked?),
                }
                pause = (pause * 2).min(Duration::from_millis(5));
            }
        })
    }
}

fn tail(mut file: &File) -> io::Result<Tail> {
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is no regular file"));
    }
    let (length, mut size) = (file.metadata()?.len(), 256);
    loop {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(length.saturating_sub(size)))?;
        file.take(size).read_to_end(&mut bytes)?;
        let is_torn = bytes.last().is_some_and(|last| *last != b'\n');
        if let Some(Sealed { number, seal, .. }) = bytes.rsplit(|byte| *byte == b'\n').find_map(Sealed::of) {
            return Ok(Tail { number, seal, is_torn });
        }
        // Asking now spares reading all of a large file that was named by mistake.
        if !starts_as_log(file)? {
            return Err(io::Error::other("it holds something other than a log"));
        }
        if size >= length {
            return Ok(Tail { number: 0, seal: Digest::ZERO, is_torn });
        }
        size *= 16;
    }
}

fn starts_as_log(mut file: &File) -> io::Result<bool> {
    let mut start = Vec::new();
    file.rewind()?;
    file.take(256).read_to_end(&mut start)?;
    Ok(starts_as_entry(start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&start)))
}

fn failed(path: &Path, cause: &io::Error) -> Error {
    Error::new(ErrorKind::Store, format!("the log `{}` cannot be written: {cause}", path.display()))
}
