//! The audit log: a JSON Lines file of every event and verdict, each line sealed to the one before.
//!
//! A gate writes one where [`Options::log`](crate::Options::log) says. This module reads it.

mod entry;
mod reader;
mod writer;

#[cfg(test)]
pub(crate) use entry::LogLine;
pub use entry::{
    AdoptedCall, Adoption, Answered, Call, CheckAnswer, Entry, Event, Failure, Note, Outcome, Release, Text,
};
pub(crate) use reader::each_with_content;
pub use reader::{Line, Verification, read, verify};
pub(crate) use writer::Writer;

use crate::limits;
use crate::seal::Digest;

/// The version of the entries that are written, and the newest that can be read.
const FORMAT: u64 = 2;

/// JSON can take six bytes for one.
const LONGEST_LINE: usize = 8 * limits::VALUE_BYTES;

const LINE_START: &[u8] = b"{\"format\":";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A line ends in its number and its seal, so that a writer finds both without reading all of it.
const BEFORE_NUMBER: &str = ",\"seq\":";
const BEFORE_SEAL: &str = ",\"seal\":\"";
const AFTER_SEAL: &str = "\"}";

/// A line, taken apart at its end.
struct Sealed<'a> {
    /// All that the seal covers.
    text: &'a [u8],
    number: u64,
    seal: Digest,
}

impl<'a> Sealed<'a> {
    fn of(line: &'a [u8]) -> Option<Self> {
        let rest = line.trim_ascii().strip_suffix(AFTER_SEAL.as_bytes())?;
        let (rest, seal) =
            rest.split_last_chunk::<64>().filter(|(_, seal)| !seal.iter().any(u8::is_ascii_uppercase))?;
        let text = rest.strip_suffix(BEFORE_SEAL.as_bytes())?;
        let (rest, number) = text.split_at(text.iter().rposition(|byte| !byte.is_ascii_digit())? + 1);
        let number = str::from_utf8(number).ok()?.parse().ok().filter(|_| rest.ends_with(BEFORE_NUMBER.as_bytes()))?;
        Some(Self { text, number, seal: Digest(hex::FromHex::from_hex(seal).ok()?) })
    }
}

/// Whether these bytes are an entry's first, as far as they go.
fn starts_as_entry(bytes: &[u8]) -> bool {
    LINE_START.iter().zip(bytes.trim_ascii()).all(|(ours, theirs)| ours == theirs)
}

fn sealed_parts<'a>(before: &'a Digest, text: &'a [u8]) -> [&'a [u8]; 3] {
    [b"entry", &before.0, text]
}
