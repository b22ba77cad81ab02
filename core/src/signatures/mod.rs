//! Signatures: YARA rules, named by their tags.

#[cfg(feature = "content")]
mod choices;
#[cfg(test)]
#[cfg(feature = "content")]
mod forms;
#[cfg(feature = "content")]
mod library;
#[cfg(feature = "content")]
mod plausible;
#[cfg(test)]
#[cfg(feature = "content")]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::error::{Error, ErrorKind, Result};
use crate::{files, limits};
pub(crate) use library::Library;

/// Where a draft keeps them.
pub(crate) const FOLDER: &str = "signatures";
pub(crate) const NOT_BUILT: &str = "this build of cedargate lacks its `content` feature";

/// Signatures of your own: files of YARA rules, each of whose tags names a signature.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Signatures {
    /// The text of each file by its name, with `\n` line ends.
    pub(crate) files: BTreeMap<String, String>,
}

impl Signatures {
    /// Reads one file, or each `.yar` and `.yara` file of a folder. A folder without any is an error.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let found = if path.is_dir() { Self::in_folder(path)? } else { Self::default().with_path(path)? };
        if found.files.is_empty() {
            return Err(Error::new(ErrorKind::Rule, format!("`{}` holds no `.yar` file", path.display())));
        }
        Ok(found)
    }

    /// Those that a draft's folder holds, which may be none.
    pub fn of_draft(folder: impl AsRef<Path>) -> Result<Self> {
        Self::in_folder(&folder.as_ref().join(FOLDER))
    }

    /// Adds a file's text, under the name that it will have in a draft's `signatures` folder.
    pub fn with_file(mut self, name: &str, text: &str) -> Result<Self> {
        if !is_rules_file(name) || name.contains(['/', '\\', ':', '\0']) {
            return Err(Error::new(ErrorKind::Rule, format!("`{name}` is no name of a `.yar` file")));
        }
        self.files.insert(name.to_owned(), text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
        if self.files.values().map(String::len).sum::<usize>() > limits::SIGNATURE_BYTES {
            let limit = limits::megabytes(limits::SIGNATURE_BYTES);
            return Err(Error::new(ErrorKind::Rule, format!("the signatures are over the limit of {limit}")));
        }
        Ok(self)
    }

    /// Every signature that rules can name with these: the built-in ones, and your own.
    pub fn names(&self) -> Result<Vec<String>> {
        let names = || Ok(Library::new(self, true)?.names().into_iter().map(str::to_owned).collect());
        crate::safety::on_large_stack(ErrorKind::Rule, names)
    }

    /// None if there is no such folder.
    fn in_folder(folder: &Path) -> Result<Self> {
        let unread = |cause| Error::new(ErrorKind::Rule, format!("cannot read `{}`: {cause}", folder.display()));
        let mut found = Self::default();
        for entry in folder.exists().then(|| folder.read_dir()).transpose().map_err(unread)?.into_iter().flatten() {
            let entry = entry.map_err(unread)?;
            if is_rules_file(&entry.file_name().to_string_lossy()) {
                found = found.with_path(&entry.path())?;
            }
        }
        Ok(found)
    }

    fn with_path(self, path: &Path) -> Result<Self> {
        let text = files::read_text(path, limits::SIGNATURE_BYTES, ErrorKind::Rule)?;
        self.with_file(&path.file_name().unwrap_or_default().to_string_lossy(), &text)
    }

    /// The SHA-256 of each file.
    pub(crate) fn digests(&self) -> BTreeMap<&str, String> {
        self.files.iter().map(|(name, text)| (name.as_str(), hex::encode(Sha256::digest(text)))).collect()
    }
}

fn is_rules_file(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    !name.starts_with('.') && (name.ends_with(".yar") || name.ends_with(".yara"))
}

/// Without the feature, the drafter refuses every sentence that names a signature.
#[cfg(not(feature = "content"))]
mod library {
    use super::{NOT_BUILT, Result, Signatures};

    #[derive(Debug, Clone)]
    pub(crate) struct Library {
        pub(crate) own: Signatures,
    }

    impl Library {
        pub(crate) fn new(own: &Signatures, _: bool) -> Result<Self> {
            Ok(Self { own: own.clone() })
        }

        pub(crate) fn names(&self) -> std::collections::BTreeSet<&str> {
            Default::default()
        }

        pub(crate) fn sources(&self, _: &str) -> std::collections::BTreeSet<&str> {
            Default::default()
        }

        pub(crate) fn find(&self, _: &str, _: &[u8]) -> Result<Option<Vec<std::ops::Range<usize>>>, String> {
            Err(NOT_BUILT.to_owned())
        }
    }
}
