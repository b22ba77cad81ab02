//! Sentences and a catalog to a folder that people review and commit.

pub(crate) mod folder;
pub(crate) mod manifest;
pub(crate) mod readings;
pub(crate) mod recorded;
pub(crate) mod stricter;
mod upgrade;

use std::io;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::catalog::Catalog;
use crate::cedar::{policies, schema};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::signatures::Signatures;
use crate::{lang, limits, safety};

/// Sentences, the Cedar that was drafted from them, and all that it takes to prove the two alike.
///
/// A draft enforces nothing until [`prove`](crate::prove) accepts it.
#[derive(Debug, Clone)]
pub struct Draft {
    pub(crate) rules: String,
    pub(crate) catalog: String,
    pub(crate) manifest: String,
    pub(crate) policies: String,
    pub(crate) schema: String,
    pub(crate) custom: Option<String>,
    /// `proof.json`, which may be stale.
    pub(crate) record: Option<String>,
    pub(crate) signatures: Signatures,
    /// Whether it was stored in format 1, and has been drafted again.
    pub(crate) is_upgraded: bool,
    /// Whether its sentences were taken before, and so stay valid though they grant nothing.
    pub(crate) may_lack_grant: bool,
    findings: Vec<Diagnostic>,
    /// The sentences as the drafter read them, with the text of the catalog that it had. The first proof takes them.
    just_read: Arc<Mutex<Option<(lang::Rules, String)>>>,
}

/// Drafts Cedar policies from sentences. Equal input gives equal bytes.
pub fn draft(rules: &str, catalog: &Catalog) -> Result<Draft> {
    draft_with(rules, catalog, &Signatures::default())
}

/// [`draft`], for sentences that may name signatures of your own. The draft keeps their files.
pub fn draft_with(rules: &str, catalog: &Catalog, signatures: &Signatures) -> Result<Draft> {
    safety::on_large_stack(ErrorKind::Rule, || drafted(rules, catalog, signatures, true))
}

/// [`draft_with`], for a draft that will be saved in `folder`. If that has a `custom.cedar`, the grants may all be there.
pub fn draft_for(folder: impl AsRef<Path>, rules: &str, catalog: &Catalog, signatures: &Signatures) -> Result<Draft> {
    let has_custom = folder.as_ref().join(folder::CUSTOM).is_file();
    safety::on_large_stack(ErrorKind::Rule, || drafted(rules, catalog, signatures, !has_custom))
}

/// [`draft_with`], which leaves it to the prover to refuse rules that lack a grant.
pub(crate) fn draft_ungranted(rules: &str, catalog: &Catalog, signatures: &Signatures) -> Result<Draft> {
    safety::on_large_stack(ErrorKind::Rule, || drafted(rules, catalog, signatures, false))
}

/// This needs a large stack.
fn drafted(rules: &str, catalog: &Catalog, signatures: &Signatures, needs_grant: bool) -> Result<Draft> {
    let rules = lang::read(rules, catalog, signatures)?;
    let policies::Policies { text, needs } = policies::write(&rules, catalog)?;
    // No file holds the policies on trial, but a sentence that cannot be put into Cedar is refused here all the same.
    rules.on_trial().map(|tried| policies::write(&tried, catalog)).transpose()?;
    if let Some(error) = lang::missing_grant(&rules, catalog).filter(|_| needs_grant) {
        return Err(Error::new(ErrorKind::Rule, error));
    }
    let catalog_text = pretty_json(&catalog.to_value(), folder::CATALOG)?;
    Ok(Draft {
        catalog: catalog_text.clone(),
        manifest: pretty_json(&manifest::Manifest::new(&rules, catalog), folder::MANIFEST)?,
        policies: text,
        schema: schema::fragment(catalog, &needs, 0..needs.len()),
        rules: rules.source.text().to_owned(),
        custom: None,
        record: None,
        is_upgraded: false,
        may_lack_grant: false,
        signatures: signatures.clone(),
        findings: rules.warnings.clone(),
        just_read: Arc::new(Mutex::new(Some((rules, catalog_text)))),
    })
}

impl Draft {
    /// The text of `rules.txt`. [`Draft::readings`] has each rule of it.
    pub fn rules(&self) -> &str {
        &self.rules
    }

    /// The text of `policies.cedar`.
    pub fn policies(&self) -> &str {
        &self.policies
    }

    /// The text of `schema.fragment.cedarschema`.
    pub fn schema(&self) -> &str {
        &self.schema
    }

    /// The drafter's warnings. Those of a draft that was loaded come with its proof.
    pub fn findings(&self) -> &[Diagnostic] {
        &self.findings
    }

    /// Names the draft by what it decides from: its sentences and packs, its catalog, its own policies and its signatures.
    pub(crate) fn digest(&self) -> String {
        let mut hasher = Sha256::new();
        let custom = self.custom.iter().flat_map(|text| ["\0"].into_iter().chain(text.lines()));
        for line in self.rules.lines().chain(["\0"]).chain(self.catalog.lines()).chain(custom) {
            hasher.update(line);
            hasher.update("\n");
        }
        manifest::packs_of(&self.manifest).values().flatten().for_each(|rule| hasher.update(rule));
        self.signatures.digests().values().for_each(|digest| hasher.update(digest));
        hex::encode(&hasher.finalize()[..16])
    }
}

fn pretty_json(value: &impl Serialize, file: &str) -> Result<String> {
    let mut text = Bounded(Vec::new());
    let too_large = |_| {
        Error::new(
            ErrorKind::Rule,
            format!("`{file}` is over the limit of {}", limits::megabytes(limits::DRAFT_FILE_BYTES)),
        )
    };
    serde_json::to_writer_pretty(&mut text, value).map_err(too_large)?;
    Ok(format!("{}\n", String::from_utf8_lossy(&text.0)))
}

/// Takes bytes up to the limit of a draft's file.
struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() >= limits::DRAFT_FILE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
