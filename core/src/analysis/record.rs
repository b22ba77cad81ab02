//! `proof.json`: that a solver accepted exactly these files. It shows staleness, not forgery.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::draft::Draft;
use crate::draft::folder::RECORD;
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::prove::Proof;
use crate::{VERSION, wording};

const FORMAT: u64 = 1;

/// A draft's `proof.json`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(title = "proof.json")]
pub(crate) struct Record {
    /// The version of this file's format.
    format: u64,
    /// The version of cedargate that made the proof. No other trusts it.
    cedargate: String,
    /// The solver's name and version.
    pub(super) solver: String,
    /// The SHA-256 of each of the draft's files, without a byte order mark and with `\n` after every line.
    files: BTreeMap<String, String>,
}

impl Record {
    pub(super) fn text(draft: &Draft, solver: &str) -> Option<String> {
        let record =
            Self { format: FORMAT, cedargate: VERSION.to_owned(), solver: solver.to_owned(), files: digests(draft) };
        serde_json::to_string_pretty(&record).ok().map(|text| text + "\n")
    }

    /// The draft's record if it is fresh, or else why it is not.
    pub(super) fn of(draft: &Draft) -> Result<Self, String> {
        let text = draft.record.as_ref().ok_or("the draft has no `proof.json`")?;
        let record: Self =
            serde_json::from_str(text).map_err(|cause| format!("`proof.json` cannot be read: {cause}"))?;
        if record.format != FORMAT {
            return Err(format!("`proof.json` is in format {}, and this version reads format {FORMAT}", record.format));
        }
        if record.cedargate != VERSION {
            let theirs = wording::shortened(&record.cedargate);
            return Err(format!("`proof.json` is stale: it is from cedargate {theirs}, and this is {VERSION}"));
        }
        let now = digests(draft);
        match now.keys().chain(record.files.keys()).find(|name| now.get(*name) != record.files.get(*name)) {
            Some(name) => Err(format!("`proof.json` is stale: `{}` has changed", wording::shortened(name))),
            None => Ok(record),
        }
    }
}

/// Line ends do not count, as a checkout may change them.
fn digests(draft: &Draft) -> BTreeMap<String, String> {
    let digest = |text: &str| {
        hex::encode(text.lines().fold(Sha256::new(), |sum, line| sum.chain_update(line).chain_update("\n")).finalize())
    };
    draft.files().into_iter().map(|(name, text)| (name.to_owned(), digest(text))).collect()
}

impl Proof {
    /// Writes `proof.json` into the draft's folder, so that it loads where there is no solver.
    ///
    /// It writes nothing for a draft that was refused, that needs no solver, or whose `proof.json` is fresh.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        let (folder, Some(text)) = (folder.as_ref(), &self.record) else { return Ok(()) };
        files::replace(folder, [(RECORD, text.as_str())]).map_err(|cause| {
            Error::new(ErrorKind::Usage, format!("cannot write `{}`: {cause}", folder.join(RECORD).display()))
        })
    }
}
