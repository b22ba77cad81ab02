//! Gates from sentences, from files and from drafts' folders. These run the whole prover, so they come after it.

use std::path::Path;

use crate::catalog::Catalog;
use crate::draft::recorded::check_with_tools;
use crate::draft::{Draft, draft_ungranted, draft_with};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::gate::{Gate, Options, Source, drift};
use crate::prove::Proven;
use crate::read_rules;

impl Gate {
    /// Drafts, proves and builds.
    pub fn from_rules(rules: &str, catalog: &Catalog, options: Options) -> Result<Self> {
        Self::new(proven(rules, catalog, &options)?, options)
    }

    /// The same for the rules in a file, which the gate can then reload and watch.
    pub fn from_file(path: impl AsRef<Path>, catalog: &Catalog, options: Options) -> Result<Self> {
        let source = Source::default().with_file(path.as_ref());
        Self::build(proven(&read_rules(path)?, catalog, &options)?, source, options)?.watching(Self::reload_if_changed)
    }

    /// Proves the draft in a folder, and builds. With `tools`, it also runs [`Gate::check_tools`], and refuses new
    /// tools with which a sentence in ordinary words would be read otherwise.
    pub fn load(folder: impl AsRef<Path>, tools: Option<&Catalog>, options: Options) -> Result<Self> {
        let source = Source::of_folder(folder.as_ref()).with_tools(tools);
        let proven = fitting(options.prover.proven(&Draft::load(&folder)?)?, &source)?;
        Self::build(proven, source, options)?.watching(Self::reload_if_changed)
    }

    /// Swaps in other rules, other tools or both, and keeps all state. After an error nothing has changed.
    ///
    /// State goes on restricting under a label's or a tool's new name. Rules that replace a limit by one with another
    /// period or key are refused, as it would start afresh.
    ///
    /// With neither, a gate that came from a file or a folder reads it again. Otherwise a draft's `custom.cedar` stays.
    /// With tools alone, a draft's gate refuses those with which a sentence in ordinary words would be read otherwise.
    pub fn reload(&self, rules: Option<&str>, tools: Option<&Catalog>) -> Result<()> {
        self.reloading(|source| {
            if rules.is_some() || tools.is_some() {
                return self.replace_rules(self.redrafted(&source, rules, tools)?, source.with_tools(tools));
            }
            let source = source.stamped();
            self.replace_rules(self.read_again(&source)?, source)
        })
    }

    /// [`Gate::reload`] with the rules in a file, which is from then on the one that it reads again and watches.
    pub fn reload_from(&self, path: impl AsRef<Path>, tools: Option<&Catalog>) -> Result<()> {
        self.reloading(|source| {
            let source = source.with_file(path.as_ref());
            self.replace_rules(self.redrafted(&source, Some(&read_rules(path)?), tools)?, source)
        })
    }

    /// Reloads if the gate's file or draft has changed and was last written a second ago or more, and says whether it did.
    ///
    /// Each change gives its error once. [`Options::watch`] calls this from a thread.
    pub fn reload_if_changed(&self) -> Result<bool> {
        if !self.source().has_changed() {
            return Ok(false);
        }
        self.reloading(|earlier| {
            if !earlier.has_changed() {
                return Ok(false);
            }
            let source = earlier.clone().stamped();
            let proven = self.read_again(&source).and_then(|proven| fitting(proven, &source));
            // Somebody wrote while it was being read.
            if source.stamp() != source.read {
                return Ok(false);
            }
            let Err(cause) = proven.and_then(|proven| self.replace_rules(proven, source.clone())) else {
                return Ok(true);
            };
            let store_failure = (cause.kind() == ErrorKind::Store).then(|| cause.summary());
            let is_known = store_failure.is_some() && store_failure == earlier.store_failure;
            let path = source.path().unwrap_or(Path::new("")).display();
            let kept = Diagnostic::error(format!("`{path}` has changed and was not reloaded, so the old rules stay"));
            self.keep_rules(source.with_store_failure(store_failure));
            let error = Error::all(cause.kind(), [&[kept], cause.diagnostics()].concat());
            if is_known { Ok(false) } else { Err(error) }
        })
    }

    fn read_again(&self, source: &Source) -> Result<Proven> {
        match (&source.file, &source.folder) {
            (None, Some(folder)) => self.options().prover.proven(&Draft::load(folder)?),
            (file, _) => self.redrafted(source, file.as_ref().map(read_rules).transpose()?.as_deref(), None),
        }
    }

    /// The present rules and tools, with those that are given in their place.
    fn redrafted(&self, source: &Source, rules: Option<&str>, tools: Option<&Catalog>) -> Result<Proven> {
        let Proven { plan, origin } = self.proven();
        let (text, tools) = (rules.unwrap_or(plan.rules.source.text()), tools.unwrap_or(&plan.catalog));
        if source.folder.is_some() && rules.is_none() {
            check_with_tools(&plan.rules, &plan.catalog, tools)?;
        }
        let drafter = if rules.is_some() && origin.custom.is_none() { draft_with } else { draft_ungranted };
        let mut draft = drafter(text, tools, &plan.rules.signatures.own)?;
        draft.may_lack_grant = rules.is_none();
        (draft.custom, draft.record) = (origin.custom, origin.record);
        self.options().prover.proven(&draft)
    }
}

/// Refuses a draft that was made for other tools than those which will run.
fn fitting(proven: Proven, source: &Source) -> Result<Proven> {
    if let Some(tools) = source.tools.as_ref().filter(|_| source.file.is_none()) {
        drift::check(&proven.plan, tools)?;
        drift::check_readings(&proven.plan, tools, true)?;
    }
    Ok(proven)
}

fn proven(rules: &str, catalog: &Catalog, options: &Options) -> Result<Proven> {
    options.prover.proven(&draft_with(rules, catalog, &options.signatures.clone().unwrap_or_default())?)
}
