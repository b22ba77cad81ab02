//! Reading users' text files, within a limit, and writing ours.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read, Write};
use std::path::Path;

use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::limits;

/// Reads a UTF-8 file of at most `limit` bytes, without its byte order mark.
pub(crate) fn read_text(path: &Path, limit: usize, kind: ErrorKind) -> Result<String> {
    let name = path.display();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::new(kind, format!("cannot read `{name}`: {cause}")))?;
    if bytes.len() > limit {
        let limit = limits::megabytes(limit);
        return Err(Error::new(kind, format!("`{name}` is over the limit of {limit}")));
    }
    let text = std::str::from_utf8(&bytes).map_err(|cause| {
        let message = format!("`{name}` is not UTF-8 text: {cause}");
        Error::new(kind, Diagnostic::error(message).with_help("save it as UTF-8"))
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Whether there is a file here that starts with this text.
pub(crate) fn starts_with(path: &Path, opening: &str) -> bool {
    let mut start = vec![0; opening.len()];
    // Opening a pipe would wait for its writer.
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == opening.as_bytes()
}

/// Writes files into a folder. All are written aside before any replaces an earlier one.
pub(crate) fn replace<'a>(
    folder: &Path,
    files: impl IntoIterator<Item = (impl AsRef<OsStr>, &'a str)>,
) -> io::Result<()> {
    let (tag, files): (_, Vec<_>) = (uuid::Uuid::new_v4().simple(), files.into_iter().collect());
    let aside = |name: &OsStr| folder.join(format!(".{}.{tag}", name.display()));
    let names = || files.iter().map(|(name, _)| name.as_ref());
    let write = |name, text: &str| {
        let mut file = File::create_new(aside(name))?;
        file.write_all(text.as_bytes()).and_then(|()| file.sync_all())
    };
    let written = files.iter().try_for_each(|(name, text)| write(name.as_ref(), text));
    written
        .and_then(|()| names().try_for_each(|name| fs::rename(aside(name), folder.join(name))))
        .inspect_err(|_| names().for_each(|name| drop(fs::remove_file(aside(name)))))
}

/// Replaces the text of a user's file at once. A link to it stays a link, and it keeps its permissions.
pub(crate) fn replace_text(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize()?;
    let metadata = path.metadata()?;
    if !metadata.is_file() || metadata.permissions().readonly() {
        return Err(io::Error::other("it is read-only, or no plain file"));
    }
    let aside = path.with_file_name(format!(".cedargate.{}", uuid::Uuid::new_v4().simple()));
    let mut file = private().write(true).create_new(true).open(&aside)?;
    file.write_all(text.as_bytes())
        .and_then(|()| file.set_permissions(metadata.permissions()))
        .and_then(|()| file.sync_all())
        .and_then(|()| fs::rename(&aside, &path))
        .inspect_err(|_| drop(fs::remove_file(&aside)))
}

/// Options for a file that only its owner may read, should they create it.
pub(crate) fn private() -> std::fs::OpenOptions {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Takes a file from all but its owner, if every user has access to it. One that is shared with a group alone is meant to be.
#[cfg(unix)]
pub(crate) fn make_private(file: &Metadata, set: impl FnOnce(Permissions) -> io::Result<()>) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let mode = file.permissions().mode();
    if mode & 0o006 == 0 {
        return Ok(());
    }
    set(Permissions::from_mode(mode & 0o700)).map_err(|cause| {
        io::Error::other(format!("every user has access to it, and its owner must run `chmod o-rw` on it ({cause})"))
    })
}

/// Elsewhere a file has the access rules of its folder.
#[cfg(not(unix))]
pub(crate) fn make_private(_: &Metadata, _: impl FnOnce(Permissions) -> io::Result<()>) -> io::Result<()> {
    Ok(())
}
