//! libpq's service file and password file.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::store::failure;

/// The settings of a service, from the first file that has its section.
pub(super) fn service<'a>(name: &str, files: impl Iterator<Item = &'a PathBuf>) -> Result<Vec<(String, String)>> {
    let heading = format!("[{name}]");
    for text in files.filter_map(|path| fs::read_to_string(path).ok()) {
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        if lines.any(|line| line.starts_with(&heading)) {
            let pair = |line: &str| line.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
            let pairs: Option<_> = lines.take_while(|line| !line.starts_with('[')).map(pair).collect();
            return pairs.ok_or_else(|| failure(format!("the service `{name}` has a line that is not `NAME=VALUE`")));
        }
    }
    Err(failure(format!("no service file has the service `{name}`, which `service` or `PGSERVICE` names")))
}

/// The password for a host, port, database and user. As in libpq, a file that others can read is passed over.
pub(super) fn password(path: &Path, wanted: [&str; 4]) -> Option<String> {
    #[cfg_attr(not(unix), allow(unused_variables))]
    let metadata = path.metadata().ok().filter(fs::Metadata::is_file)?;
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0 {
        return None;
    }
    let text = fs::read_to_string(path).ok()?;
    text.lines().filter(|line| !line.starts_with('#')).map(fields).find_map(|fields| {
        let matches = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.into_iter().nth(4).filter(|_| matches)
    })
}

/// Colons part the fields of a line, and a backslash escapes the next character.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}
