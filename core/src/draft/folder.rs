//! A draft on disk.

use std::fs;
use std::path::{Path, PathBuf};

use super::Draft;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::signatures::{self, Signatures};
use crate::{files, limits};

const RULES: &str = "rules.txt";
pub(super) const CATALOG: &str = "catalog.json";
pub(crate) const MANIFEST: &str = "draft.json";
const POLICIES: &str = "policies.cedar";
const SCHEMA: &str = "schema.fragment.cedarschema";
pub(crate) const CUSTOM: &str = "custom.cedar";
pub(crate) const RECORD: &str = "proof.json";

impl Draft {
    /// Reads a draft's folder. Nothing in it is trusted until it is proved.
    ///
    /// A draft of format 1 is drafted again from its sentences. The folder is not changed.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        if !folder.join(MANIFEST).exists() {
            let message = format!("`{}` is no draft: it has no `{MANIFEST}`", folder.display());
            let help = "make one with `cedargate draft --file RULES --catalog FILE --out DIR`";
            return Err(Error::new(ErrorKind::Proof, Diagnostic::error(message).with_help(help)));
        }
        let read = |name, limit| files::read_text(&folder.join(name), limit, ErrorKind::Proof);
        // A link that leads nowhere is an error, and not a draft without these policies.
        let has_custom = folder.join(CUSTOM).symlink_metadata().is_ok();
        super::upgrade::upgraded(Self {
            is_upgraded: false,
            may_lack_grant: false,
            custom: has_custom.then(|| read(CUSTOM, limits::RULES_BYTES)).transpose()?,
            record: read(RECORD, limits::RULES_BYTES).ok(),
            rules: read(RULES, limits::RULES_BYTES)?,
            catalog: read(CATALOG, limits::DRAFT_FILE_BYTES)?,
            manifest: read(MANIFEST, limits::DRAFT_FILE_BYTES)?,
            policies: read(POLICIES, limits::DRAFT_FILE_BYTES)?,
            schema: read(SCHEMA, limits::DRAFT_FILE_BYTES)?,
            signatures: Signatures::of_draft(folder)?,
            findings: Vec::new(),
            just_read: Default::default(),
        })
    }

    /// The files that [`Draft::load`] reads, or would read if they were there.
    pub(crate) fn paths(folder: &Path) -> Vec<PathBuf> {
        let signatures = folder.join(crate::signatures::FOLDER).read_dir().into_iter().flatten().flatten();
        let mut paths =
            [MANIFEST, CUSTOM, RECORD, RULES, CATALOG, POLICIES, SCHEMA].map(|name| folder.join(name)).to_vec();
        paths.extend(signatures.map(|entry| entry.path()));
        paths.sort();
        paths
    }

    /// Writes the draft's files into `folder`, and leaves any others there alone.
    ///
    /// All are written aside before any replaces an earlier one. In a folder that is not yet a
    /// draft, no file is replaced by one that differs.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        let files = self.files();
        let is_draft = folder.join(MANIFEST).is_file();
        for (name, text) in &files {
            let path = folder.join(name);
            let is_same = || {
                files::read_text(&path, limits::DRAFT_FILE_BYTES, ErrorKind::Usage)
                    .is_ok_and(|old| old.lines().eq(text.lines()))
            };
            if path.is_dir() || (path.exists() && !is_draft && !is_same()) {
                let message = format!("`{}` is not a draft's file, and saving here would replace it", path.display());
                return Err(Error::new(
                    ErrorKind::Usage,
                    Diagnostic::error(message).with_help("give the draft a folder of its own"),
                ));
            }
        }
        self.save_signatures(folder, is_draft)?;
        let files = files.iter().map(|(name, text)| (name, text.as_str()));
        fs::create_dir_all(folder).and_then(|()| files::replace(folder, files)).map_err(|cause| {
            Error::new(ErrorKind::Usage, format!("cannot save the draft in `{}`: {cause}", folder.display()))
        })
    }

    /// A file that the draft lacks is the user's, so it is never removed; but the folder would not prove with it.
    fn save_signatures(&self, folder: &Path, may_replace: bool) -> Result<()> {
        let (ours, theirs) = (&self.signatures.files, Signatures::of_draft(folder)?.files);
        let folder = &folder.join(signatures::FOLDER);
        let is_in_the_way =
            |(name, text): &(&String, &String)| ours.get(*name).is_none_or(|own| own != *text && !may_replace);
        if let Some((name, _)) = theirs.iter().find(is_in_the_way) {
            let message = format!("`{}` is not among this draft's signatures", folder.join(name).display());
            return Err(Error::new(
                ErrorKind::Usage,
                Diagnostic::error(message).with_help("draft with it, or remove it"),
            ));
        }
        if *ours == theirs {
            return Ok(());
        }
        let files = ours.iter().map(|(name, text)| (name, text.as_str()));
        fs::create_dir_all(folder).and_then(|()| files::replace(folder, files)).map_err(|cause| {
            Error::new(ErrorKind::Usage, format!("cannot save the signatures in `{}`: {cause}", folder.display()))
        })
    }

    /// Each file that a proof depends on, with its text. The manifest, which makes a folder a draft, is last.
    /// It holds the digests of the signatures.
    pub(crate) fn files(&self) -> Vec<(&str, &String)> {
        let Self {
            rules,
            catalog,
            manifest,
            policies,
            schema,
            custom,
            record: _,
            signatures: _,
            findings: _,
            just_read: _,
            is_upgraded: _,
            may_lack_grant: _,
        } = self;
        let mut files = vec![(RULES, rules), (CATALOG, catalog), (POLICIES, policies), (SCHEMA, schema)];
        files.extend(custom.iter().map(|text| (CUSTOM, text)));
        files.push((MANIFEST, manifest));
        files
    }
}

/// Drafts are equal when all that a proof depends on is.
impl PartialEq for Draft {
    fn eq(&self, other: &Self) -> bool {
        self.files() == other.files() && self.signatures == other.signatures
    }
}
