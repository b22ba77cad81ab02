//! A draft of format 1 is drafted again from its sentences, catalog and signatures. Its stored Cedar is never used.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::folder::{CATALOG, MANIFEST};
use super::recorded::unreadable;
use super::{Draft, draft_ungranted};
use crate::catalog::Catalog;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::value::Value;

/// The part of `draft.json` that every format has.
#[derive(PartialEq, Deserialize)]
struct Inputs {
    rules: Vec<Sentence>,
    #[serde(default)]
    guarantees: Vec<Sentence>,
    #[serde(default)]
    signatures: BTreeMap<String, String>,
}

#[derive(PartialEq, Deserialize)]
struct Sentence {
    id: String,
    sentence: String,
}

/// Gives a draft of format 1 in today's format. Any other is left for the prover to judge.
pub(super) fn upgraded(stored: Draft) -> Result<Draft> {
    if !matches!(super::manifest::format_of(&stored.manifest), Ok(1)) {
        return Ok(stored);
    }
    let catalog = Value::from_json(&stored.catalog).map_err(|cause| unreadable(CATALOG, &cause))?;
    let fresh = draft_ungranted(&stored.rules, &Catalog::from_value(catalog)?, &stored.signatures)?;
    let inputs =
        |draft: &Draft| serde_json::from_str::<Inputs>(&draft.manifest).map_err(|it| unreadable(MANIFEST, &it));
    if inputs(&stored)? != inputs(&fresh)? {
        let message = format!("`rules.txt` and any signatures do not give the sentences that `{MANIFEST}` records");
        return Err(Error::new(ErrorKind::Proof, Diagnostic::error(message).with_help("review them, and draft again")));
    }
    Ok(Draft { custom: stored.custom, record: stored.record, is_upgraded: true, may_lack_grant: true, ..fresh })
}
