//! The `intent` stage: the sentences still parse to what the draft records.

use crate::catalog::Catalog;
use crate::cedar::needs::Needs;
use crate::cedar::policies;
use crate::draft::Draft;
use crate::draft::manifest::{FORMAT, Manifest, format_of};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::lang;
use crate::lang::Rules;
use crate::value::Value;

/// What the draft's sentences and catalog give when they are read afresh.
pub(super) struct Reread {
    pub(super) catalog: Catalog,
    pub(super) rules: Rules,
    pub(super) needs: Vec<Needs>,
}

pub(super) fn reread(draft: &Draft) -> Result<Reread> {
    let refused = |cause: Diagnostic| Error::new(ErrorKind::Proof, cause);
    let unreadable = |file: &str, cause: serde_json::Error| refused(format!("`{file}` cannot be read: {cause}").into());
    let format = format_of(&draft.manifest).map_err(|cause| unreadable("draft.json", cause))?;
    if format != FORMAT {
        let message =
            format!("the draft is in format {format}, and this version of cedargate reads none after {FORMAT}");
        return Err(refused(Diagnostic::error(message).with_help("upgrade cedargate")));
    }
    let catalog =
        Catalog::from_value(Value::from_json(&draft.catalog).map_err(|cause| unreadable("catalog.json", cause))?)?;
    let rules = lang::read(&draft.rules, &catalog, &draft.signatures)?;
    let needs = policies::write(&rules, &catalog)?.needs;
    let recorded: Manifest = serde_json::from_str(&draft.manifest).map_err(|cause| unreadable("draft.json", cause))?;
    if recorded != Manifest::new(&rules, &catalog) {
        let message = "`rules.txt`, `catalog.json` and any signatures do not give what `draft.json` records";
        return Err(refused(Diagnostic::error(message).with_help("one of them changed after drafting; draft again")));
    }
    Ok(Reread { catalog, rules, needs })
}
