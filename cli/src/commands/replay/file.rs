//! Reads a file of saved conversations, which may be compressed.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use cedargate::limits::CONVERSATIONS_BYTES;
use cedargate::{Diagnostic, Result};
use flate2::read::MultiGzDecoder;

use crate::commands::usage;

const GZIP: [u8; 2] = [0x1f, 0x8b];

/// `-` stands for standard input.
pub(super) fn read(path: &Path) -> Result<String> {
    let name = path.display();
    let bytes = bytes(path).map_err(|cause| usage(format!("cannot read `{name}`: {cause}")))?;
    let Some(bytes) = bytes else {
        let message = format!("`{name}` holds more than the limit of {} MB", CONVERSATIONS_BYTES >> 20);
        return Err(usage(Diagnostic::error(message).with_help("split it, and replay each part")));
    };
    String::from_utf8(bytes).map_err(|cause| {
        let before = &cause.as_bytes()[..cause.utf8_error().valid_up_to()];
        let line = before.split(|byte| *byte == b'\n').count();
        usage(Diagnostic::error(format!("line {line} of `{name}` is not UTF-8 text")).with_help("save it as UTF-8"))
    })
}

/// It is `None` past the limit.
fn bytes(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let limit = CONVERSATIONS_BYTES as u64;
    let mut source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else if path.metadata()?.len() > limit {
        return Ok(None);
    } else {
        Box::new(File::open(path)?)
    };
    let (mut start, mut bytes) = (Vec::new(), Vec::new());
    source.by_ref().take(GZIP.len() as u64).read_to_end(&mut start)?;
    let whole = start.as_slice().chain(source);
    if start == GZIP {
        MultiGzDecoder::new(whole).take(limit + 1).read_to_end(&mut bytes)?;
    } else {
        whole.take(limit + 1).read_to_end(&mut bytes)?;
    }
    Ok((bytes.len() <= CONVERSATIONS_BYTES).then_some(bytes))
}
