//! Gates from sentences and from drafts' folders. These run the whole prover, so they come after it.

use std::path::Path;

use crate::catalog::Catalog;
use crate::draft::recorded::check_with_tools;
use crate::draft::{Draft, draft_ungranted, draft_with};
use crate::error::Result;
use crate::gate::{Gate, Options, drift};

impl Gate {
    /// Drafts, proves and builds.
    pub fn from_rules(rules: &str, catalog: &Catalog, options: Options) -> Result<Self> {
        let draft = draft_with(rules, catalog, &options.signatures.clone().unwrap_or_default())?;
        Self::new(options.prover.proven(&draft)?, options)
    }

    /// Proves the draft in a folder, and builds. With `tools`, it also runs [`Gate::check_tools`], and refuses new
    /// tools with which a sentence in ordinary words would be read otherwise.
    pub fn load(folder: impl AsRef<Path>, tools: Option<&Catalog>, options: Options) -> Result<Self> {
        let proven = options.prover.proven(&Draft::load(&folder)?)?;
        if let Some(tools) = tools {
            drift::check(&proven.plan, tools)?;
            drift::check_readings(&proven.plan, tools, true)?;
        }
        Self::of_folder(proven, folder.as_ref(), options)
    }

    /// Swaps in other rules, other tools or both, and keeps all state. After an error nothing has changed.
    ///
    /// State goes on restricting under a label's or a tool's new name. Rules that replace a limit by one with another
    /// period or key are refused, as it would start afresh.
    ///
    /// With neither, a gate that was loaded from a folder reads it again. Otherwise its `custom.cedar` stays. With tools
    /// alone, such a gate refuses those with which a sentence in ordinary words would be read otherwise.
    pub fn reload(&self, rules: Option<&str>, tools: Option<&Catalog>) -> Result<()> {
        self.replace_rules(|plan, origin, folder| {
            if let (Some(folder), None, None) = (folder, rules, tools) {
                return self.options().prover.proven(&Draft::load(folder)?);
            }
            let (text, tools) = (rules.unwrap_or(plan.rules.source.text()), tools.unwrap_or(&plan.catalog));
            if folder.is_some() && rules.is_none() {
                check_with_tools(&plan.rules, &plan.catalog, tools)?;
            }
            let drafter = if rules.is_some() && origin.custom.is_none() { draft_with } else { draft_ungranted };
            let mut draft = drafter(text, tools, &plan.rules.signatures.own)?;
            draft.may_lack_grant = rules.is_none();
            (draft.custom, draft.record) = (origin.custom.clone(), origin.record.clone());
            self.options().prover.proven(&draft)
        })
    }
}
