//! Gates from sentences and from drafts' folders. These run the whole prover, so they come after it.

use std::path::Path;

use crate::catalog::Catalog;
use crate::draft::{Draft, draft_with};
use crate::error::Result;
use crate::gate::{Gate, Options, drift};

impl Gate {
    /// Drafts, proves and builds.
    pub fn from_rules(rules: &str, catalog: &Catalog, options: Options) -> Result<Self> {
        let draft = draft_with(rules, catalog, &options.signatures.clone().unwrap_or_default())?;
        Self::new(options.prover.proven(&draft)?, options)
    }

    /// Proves the draft in a folder, and builds. With `tools`, it also runs [`Gate::check_tools`].
    pub fn load(folder: impl AsRef<Path>, tools: Option<&Catalog>, options: Options) -> Result<Self> {
        let proven = options.prover.proven(&Draft::load(&folder)?)?;
        tools.map_or(Ok(()), |tools| drift::check(&proven.plan, tools))?;
        Self::of_folder(proven, folder.as_ref(), options)
    }

    /// Swaps in other rules, other tools or both, and keeps all state. After an error nothing has changed.
    ///
    /// State goes on restricting under a label's or a tool's new name. Rules that replace a limit by one with another
    /// period or key are refused, as it would start afresh.
    ///
    /// With neither, a gate that was loaded from a folder reads it again. Otherwise its `custom.cedar` stays.
    pub fn reload(&self, rules: Option<&str>, tools: Option<&Catalog>) -> Result<()> {
        self.replace_rules(|plan, origin, folder| {
            if let (Some(folder), None, None) = (folder, rules, tools) {
                return self.options().prover.proven(&Draft::load(folder)?);
            }
            let (rules, tools) = (rules.unwrap_or(plan.rules.source.text()), tools.unwrap_or(&plan.catalog));
            let mut draft = draft_with(rules, tools, &plan.rules.signatures.own)?;
            (draft.custom, draft.record) = (origin.custom.clone(), origin.record.clone());
            self.options().prover.proven(&draft)
        })
    }
}
