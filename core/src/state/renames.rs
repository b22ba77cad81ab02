//! Keeps state in force when a reload or a restart renames labels, servers or tools.
//!
//! Records are never rewritten for that, as gates with the earlier rules may still be running. The store remembers the
//! layout of the rules that last used it, and a gate reads what was kept under the earlier names too.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::layout::{Layout, Pairs};
use super::{Labels, Ledger};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::lang::ir::Tools;
use crate::plan::Plan;
use crate::seal::Sealer;
use crate::store::{FIRST_KEY, Place, Store, Transaction, is_damage};
use crate::time::Time;

/// How many unrelated sets of rules one namespace remembers.
const MOST_LAYOUTS: usize = 16;

/// Rules succeed earlier ones if they have this many hundredths of their tools.
const LEAST_SHARE: usize = 50;

/// What a namespace remembers of the rules that have used it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Layouts {
    /// The latest last.
    layouts: Vec<Layout>,
    renamed_labels: Pairs,
    renamed_tools: Pairs,
}

/// The earlier names of what some rules name, by the present name.
#[derive(Debug, Clone, Default)]
pub(crate) struct Renames {
    labels: BTreeMap<String, BTreeSet<String>>,
    tools: BTreeMap<String, BTreeSet<String>>,
}

/// Rules that are about to use a namespace.
pub(crate) struct Succession<'a> {
    pub(crate) plan: &'a Plan,
    /// Those that a reload replaces.
    pub(crate) replaced: Option<&'a Plan>,
    /// Whether a limit may start again from nothing, as one that only monitors may.
    pub(crate) may_reset: bool,
}

impl Succession<'_> {
    /// Notes the rules in the store, unless they would reset a limit. It gives warnings about names that change.
    pub(crate) fn register(
        &self,
        store: &dyn Store,
        sealer: &Sealer,
        namespace: &str,
    ) -> Result<(Renames, Vec<Diagnostic>)> {
        // A gate with another key cannot read this one's state, and so succeeds nothing of it.
        let place = Place { partition: sealer.seal(&[b"layouts", namespace.as_bytes()]), key: FIRST_KEY };
        match self.register_at(store, place) {
            Err(cause) if is_damage(&cause) => {
                store.forget(place.partition)?;
                let (renames, mut warnings) = self.register_at(store, place)?;
                let loss =
                    "the store's record of earlier rules was damaged, so state under an earlier name is not found";
                warnings.push(Diagnostic::warning(loss));
                Ok((renames, warnings))
            }
            registered => registered,
        }
    }

    fn register_at(&self, store: &dyn Store, place: Place) -> Result<(Renames, Vec<Diagnostic>)> {
        let mut records = Transaction::lock(store, vec![place.partition], Time::default())?;
        let (stored, next) = (records.read::<Layouts>(place)?, Layout::of(self.plan));
        let (mut known, mut warnings) = (Layouts::clone(&stored), Vec::new());
        let likest = known.take_likest(&next);
        let replaced = self.replaced.map(Layout::of);
        known.layouts.retain(|layout| Some(layout) != replaced.as_ref());
        for earlier in likest.iter().filter(|likest| Some(*likest) != replaced.as_ref()).chain(&replaced) {
            let tools = earlier.renamed_tools(&next);
            let (labels, resets) = (earlier.renamed_labels(&next, &tools), earlier.resets(&next, &tools));
            if !(resets.is_empty() || self.may_reset) {
                return Err(Error::all(ErrorKind::Rule, resets));
            }
            warnings.extend(warning("what was kept of calls to", &tools));
            warnings.extend(warning("a session's label", &labels));
            chain(&mut known.renamed_tools, tools);
            chain(&mut known.renamed_labels, labels);
        }
        // A name that is in use again stands for itself.
        let labels = next.labels();
        let renames = Renames {
            labels: by_new_name(&known.renamed_labels, |name| labels.contains(name)),
            tools: by_new_name(&known.renamed_tools, |name| next.has_tool(name)),
        };
        known.layouts.extend(next.keeps_state().then_some(next));
        known.layouts.drain(..known.layouts.len().saturating_sub(MOST_LAYOUTS));
        if known != *stored {
            records.put(place, known);
            records.write()?;
        }
        Ok((renames, warnings))
    }
}

impl Layouts {
    /// Takes out the layout that `next` succeeds, if there is one.
    fn take_likest(&mut self, next: &Layout) -> Option<Layout> {
        let rank = |(index, layout): (usize, &Layout)| (layout == next, layout.share_in(next), index);
        let (is_same, share, index) = self.layouts.iter().enumerate().map(rank).max()?;
        (is_same || share >= LEAST_SHARE).then(|| self.layouts.remove(index))
    }
}

impl Renames {
    pub(super) fn has_labels(&self) -> bool {
        !self.labels.is_empty()
    }

    /// These tools under their earlier names too, if one of them has any.
    pub(super) fn with_earlier_names(&self, tools: &Tools) -> Option<Tools> {
        let Tools::Listed(names) = tools else { return None };
        let mut earlier = self.tools.iter().filter(|(new, _)| names.contains(*new)).flat_map(|(_, old)| old).peekable();
        earlier.peek()?;
        Some(Tools::Listed(Arc::new(earlier.chain(names.iter()).cloned().collect())))
    }

    /// Adds each label that is there under an earlier name. That is unknown, as the match is a guess.
    pub(super) fn add_new_names(&self, labels: &mut Labels) {
        for (new, old) in &self.labels {
            if old.iter().any(|old| labels.contains_key(old)) {
                labels.entry(new.clone()).or_default();
            }
        }
    }
}

impl Ledger<'_> {
    pub(super) fn rename_labels(&mut self) -> Result<()> {
        if self.renames.labels.is_empty() {
            return Ok(());
        }
        let mut labels = self.header()?.labels.clone();
        self.renames.add_new_names(&mut labels);
        self.add_labels(labels.keys().map(|label| (label, false)))
    }
}

/// Adds pairs, and lets each name that led to an old one lead to its new one too.
fn chain(known: &mut Pairs, pairs: Pairs) {
    for (old, new) in pairs {
        let older = known.iter().filter(|(older, later)| *later == old && *older != new);
        let older: Vec<_> = older.map(|(older, _)| (older.clone(), new.clone())).collect();
        known.extend(older.into_iter().chain([(old, new)]));
    }
}

fn by_new_name(pairs: &Pairs, is_in_use: impl Fn(&String) -> bool) -> BTreeMap<String, BTreeSet<String>> {
    let mut names = BTreeMap::<_, BTreeSet<_>>::new();
    for (old, new) in pairs.iter().filter(|(old, new)| is_in_use(new) && !is_in_use(old)) {
        names.entry(new.clone()).or_default().insert(old.clone());
    }
    names
}

fn warning(what: &str, pairs: &Pairs) -> Option<Diagnostic> {
    let (old, new) = pairs.first()?;
    let others = if pairs.len() > 1 { format!(", and likewise for {} more", pairs.len() - 1) } else { String::new() };
    Some(Diagnostic::warning(format!("{what} `{old}` goes on restricting under the name `{new}`{others}")))
}
