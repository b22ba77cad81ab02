//! Proves sentences once for many processes, as a hook starts anew for every call.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::catalog::Catalog;
use crate::draft::{Draft, drafted};
use crate::error::{Error, ErrorKind, Result};
use crate::plan::Plan;
use crate::prove::{Origin, Proven, ids, validate};
use crate::safety;
use crate::signatures::Signatures;

impl Proven {
    /// Drafts and proves sentences, unless `receipt` says that this version has proved that very draft.
    ///
    /// The draft is always made afresh, so no receipt can bring in other policies. A forged one skips the guarantees:
    /// keep it with the sessions. Without a proof, the findings are only the drafter's.
    #[doc(hidden)]
    pub fn once(rules: &str, catalog: &Catalog, signatures: &Signatures, receipt: &Path) -> Result<Self> {
        safety::on_large_stack(ErrorKind::Proof, || {
            let (draft, rules, needs) = drafted(rules, catalog, signatures)?;
            let wanted = receipt_of(&draft);
            let is_proved = || fs::read(receipt).is_ok_and(|kept| kept == wanted.as_bytes());
            if !is_proved() {
                // Processes that start together wait for one proof. Any failure here only costs another.
                let _turn = fs::File::create(receipt.with_extension("lock")).inspect(|file| drop(file.lock()));
                if !is_proved() {
                    let proven = Self::new(&draft)?;
                    let _ = fs::write(receipt, &wanted);
                    return Ok(proven);
                }
            }
            let policies = validate::parse(&draft.policies, "policies.cedar")
                .map_err(|cause| Error::new(ErrorKind::Proof, cause))?;
            let explained = ids::explain(&policies, &rules.rules, catalog)
                .map_err(|errors| Error::all(ErrorKind::Proof, errors))?;
            let explained: Vec<_> = explained.into_iter().map(|(policy, _)| policy).collect();
            let plan = Plan::new(catalog.clone(), rules, needs, &explained, 0)
                .map_err(|cause| Error::new(ErrorKind::Proof, cause))?;
            let (digest, findings) = (draft.digest(), draft.findings().to_vec());
            Ok(Self { plan: Arc::new(plan), origin: Origin { findings, digest, custom: None, record: None } })
        })
    }
}

fn receipt_of(draft: &Draft) -> String {
    let parts = [crate::VERSION, &draft.digest(), &draft.manifest, &draft.policies, &draft.schema];
    hex::encode(parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(Sha256::digest(part))).finalize())
}
