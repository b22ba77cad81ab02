//! Reads a log line by line, and checks its seals.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{BYTE_ORDER_MARK, Entry, FORMAT, LONGEST_LINE, Sealed, sealed_parts, starts_as_entry};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::limits;
use crate::seal::{Digest, Sealer};

const MOST_PROBLEMS: usize = 100;
const UPGRADE: &str = "upgrade cedargate";
const TORN: &str = "a writer that dies in the middle of a line leaves one such, and its step has no effect";

/// An entry, and where it stands in the file.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Line {
    /// From 1.
    pub number: usize,
    /// What it says.
    pub entry: Entry,
}

/// What [`verify`] found.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// How many entries the log has.
    pub entries: u64,
    /// The last entry's seal. Only a copy of it that is kept elsewhere can show that the end was cut off.
    pub last_seal: Option<String>,
    /// The first hundred things that are wrong, each with its line.
    pub problems: Vec<Diagnostic>,
}

/// Reads a log's entries in order, without checking their seals. A bad line is an error, and the rest follow.
pub fn read(path: impl AsRef<Path>) -> Result<impl Iterator<Item = Result<Line>>> {
    Ok(lines(path.as_ref())?.map(|line| {
        let (number, bytes) = line?;
        let entry = entry(&bytes).map_err(|cause| Error::new(ErrorKind::Store, on_line(number, cause)))?;
        Ok(Line { number, entry })
    }))
}

/// Hands over each entry of a log that must have content, and gives the number of torn lines that it passed.
pub(crate) fn each_with_content(path: &Path, mut take: impl FnMut(Line) -> Result<()>) -> Result<usize> {
    let mut torn = 0;
    for line in read(path)? {
        match line {
            Err(error) if has_help(&error, TORN) => torn += 1,
            Ok(line) if !(line.entry.has_content || line.entry.event.is_operators()) => {
                let cause = Diagnostic::error("it has no content, only digests of arguments and results").with_help(
                    "record the log with the gate's option `log_content` (`logContent` in Node, `--log-content` here)",
                );
                return Err(Error::new(ErrorKind::Usage, on_line(line.number, cause)));
            }
            line => take(line?)?,
        }
    }
    Ok(torn)
}

/// Finds entries that were edited, dropped, added or reordered. With no key it finds accidents alone.
pub fn verify(path: impl AsRef<Path>, key: Option<&[u8]>) -> Result<Verification> {
    let sealer = Sealer::new(key)?;
    let mut found = Verification { entries: 0, last_seal: None, problems: Vec::new() };
    let (mut last_number, mut last_seal) = (0_u64, Digest::ZERO);
    let mut broken_seals = 0;
    for line in lines(path.as_ref())? {
        let (number, bytes) = line?;
        let sealed = Sealed::of(&bytes);
        let problem = match (entry(&bytes), &sealed) {
            (Err(cause), _) => Some(cause),
            (_, None) => Some("it has no seal".into()),
            (_, Some(sealed)) if Some(sealed.number) != last_number.checked_add(1) => {
                let expected = last_number.saturating_add(1);
                Some(
                    format!("it is entry {} and should be {expected}: some were dropped or moved", sealed.number)
                        .into(),
                )
            }
            (_, Some(sealed)) if !sealer.is_seal_of(&sealed.seal.0, &sealed_parts(&last_seal, sealed.text)) => {
                broken_seals += 1;
                Some("its seal does not hold: it was edited, or was written with another key".into())
            }
            _ => None,
        };
        if found.problems.len() < MOST_PROBLEMS {
            found.problems.extend(problem.map(|cause| on_line(number, cause)));
        }
        if let Some(sealed) = sealed {
            (last_number, last_seal) = (sealed.number, sealed.seal);
            found.entries += 1;
        }
    }
    if broken_seals > 0 && broken_seals == found.entries {
        let cause = match key {
            Some(_) => "no seal holds: the log was written with another key or with none, or all of it was changed",
            None => "no seal holds: the log was written with a key, or all of it was changed",
        };
        found.problems = vec![cause.into()];
    }
    found.last_seal = (found.entries > 0).then(|| last_seal.to_string());
    Ok(found)
}

pub(super) fn is_newer(error: &Error) -> bool {
    has_help(error, UPGRADE)
}

fn has_help(error: &Error, help: &str) -> bool {
    error.diagnostics().iter().any(|diagnostic| diagnostic.help.as_deref() == Some(help))
}

fn entry(line: &[u8]) -> Result<Entry, Diagnostic> {
    #[derive(Deserialize)]
    struct Version {
        format: u64,
    }
    let torn = || Diagnostic::error("it breaks off").with_help(TORN);
    let text = str::from_utf8(line.trim_ascii()).map_err(|cause| match cause.error_len() {
        None if starts_as_entry(line) => torn(),
        _ => Diagnostic::error(format!("it is not UTF-8 text: {cause}")).with_help("save the log as UTF-8"),
    })?;
    let no_entry = |cause: serde_json::Error| match starts_as_entry(line) && is_cut_short(text) {
        true => torn(),
        false => {
            Diagnostic::error(format!("it is no log entry: {cause}")).with_help("a log has one entry on each line")
        }
    };
    let Version { format } = serde_json::from_str(text).map_err(no_entry)?;
    if format > FORMAT {
        let message = format!("it has format {format}, and this version reads format {FORMAT}");
        return Err(Diagnostic::error(message).with_help(UPGRADE));
    }
    serde_json::from_str(text).map_err(no_entry)
}

/// The parser takes a number that ends at its `-`, `.` or `e` for a wrong one, not a short one.
fn is_cut_short(json: &str) -> bool {
    let json = json.trim_end_matches(['-', '+', '.', 'e']);
    serde_json::from_str::<serde::de::IgnoredAny>(json).is_err_and(|cause| cause.is_eof())
}

fn on_line(number: usize, mut cause: Diagnostic) -> Diagnostic {
    cause.message = format!("line {number} of the log: {}", cause.message);
    cause.line = Some(number);
    cause
}

/// The lines that are not blank, with their numbers. It ends at the first that cannot be read.
fn lines(path: &Path) -> Result<impl Iterator<Item = Result<(usize, Vec<u8>)>> + use<>> {
    let name = path.display().to_string();
    let unreadable =
        move |cause: io::Error| Error::new(ErrorKind::Store, format!("cannot read the log `{name}`: {cause}"));
    let mut file = Some(BufReader::new(File::open(path).map_err(&unreadable)?));
    let next = move |number: usize| {
        let mut reader = file.take()?;
        let mut bytes = Vec::new();
        match reader.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut bytes) {
            Ok(0) => return None,
            Ok(LONGEST_LINE) => {
                let cause = format!("it is over the limit of {}", limits::megabytes(LONGEST_LINE));
                return Some(Err(Error::new(ErrorKind::Store, on_line(number, cause.into()))));
            }
            Ok(_) => file = Some(reader),
            Err(cause) => return Some(Err(unreadable(cause))),
        }
        if bytes.starts_with(BYTE_ORDER_MARK) {
            bytes.drain(..BYTE_ORDER_MARK.len());
        }
        Some(Ok((number, bytes)))
    };
    Ok((1..).map_while(next).filter(|line| !line.as_ref().is_ok_and(|(_, bytes)| bytes.trim_ascii().is_empty())))
}
