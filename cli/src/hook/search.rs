//! What a search of files can have shown the model, for a host that shows the hook only what was searched for.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use cedargate::Value;
use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use regex::RegexSet;

/// The scan that follows must still fit within the hook's deadline.
const MOST_BYTES: usize = 16 * 1024 * 1024;
const LONGEST: Duration = Duration::from_secs(8);

/// A run of ripgrep with `--hidden` and `--follow`.
pub(super) struct Search {
    pub(super) pattern: String,
    pub(super) glob: Option<String>,
}

impl Search {
    /// The whole of each file with a match, as the host tells neither how many lines around one it showed, nor whether
    /// case counted. `None` if that cannot be worked out.
    pub(super) fn most_shown(&self, root: &Path, cwd: &Path) -> Option<Value> {
        let modes = ["(?m)", "(?mi)", "(?ms)", "(?msi)"];
        let patterns = RegexSet::new(modes.map(|mode| format!("{mode}{}", self.pattern))).ok()?;
        let mut globs = OverrideBuilder::new(cwd);
        globs.case_insensitive(true).ok()?;
        if let Some(glob) = self.glob.as_ref().filter(|glob| !glob.is_empty()) {
            globs.add(glob).ok()?;
        }
        root.metadata().ok()?;
        let walk = WalkBuilder::new(root)
            .hidden(false)
            .follow_links(true)
            .add_custom_ignore_filename(".rgignore")
            .overrides(globs.build().ok()?)
            .build();
        let (mut texts, mut room, started) = (Vec::new(), MOST_BYTES, Instant::now());
        // Ripgrep too passes over what it cannot open.
        for entry in walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
            let Ok(file) = File::open(entry.path()) else { continue };
            let text = text_of(file, entry.depth() == 0).filter(|_| started.elapsed() < LONGEST)?;
            // Lines are searched one by one, so `\A` is the start of each.
            if patterns.is_match(&text) || text.lines().any(|line| patterns.is_match(line)) {
                room = room.checked_sub(text.len())?;
                texts.push(text.into());
            }
        }
        Some(Value::List(texts))
    }
}

/// Ripgrep decodes UTF-16, and otherwise stops at a NUL unless it was given the file by name.
fn text_of(file: File, is_named: bool) -> Option<String> {
    let (mut reader, mut bytes) = (BufReader::new(file.take(MOST_BYTES as u64 + 1)), Vec::new());
    let unit: Option<fn([u8; 2]) -> u16> = match reader.fill_buf().ok()? {
        [0xff, 0xfe, ..] => Some(u16::from_le_bytes),
        [0xfe, 0xff, ..] => Some(u16::from_be_bytes),
        _ => None,
    };
    let length =
        if is_named || unit.is_some() { reader.read_to_end(&mut bytes) } else { reader.read_until(0, &mut bytes) };
    length.ok().filter(|length| *length <= MOST_BYTES)?;
    Some(match unit {
        Some(unit) => {
            let units = bytes.chunks(2).filter_map(|pair| pair.try_into().ok());
            String::from_utf16_lossy(&units.map(unit).collect::<Vec<_>>())
        }
        None => String::from_utf8_lossy(&bytes).into_owned(),
    })
}
