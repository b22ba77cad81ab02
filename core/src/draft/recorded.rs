//! A sentence keeps the reading that was reviewed. Where a catalog or a version would change it, the draft is refused.

use std::collections::HashSet;

use super::Draft;
use super::folder::{CATALOG, MANIFEST};
use super::manifest::{FORMAT, Manifest, format_of, packs_of};
use super::readings::{in_file_order, is_typed};
use crate::catalog::Catalog;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::lang::ir::Rule;
use crate::lang::{self, Rules};
use crate::value::Value;
use crate::{safety, wording};

/// More changed readings than this say nothing new.
const MOST_CHANGES: usize = 20;

const DRAFT_AGAIN: &str = "write the one that you mean in the sentence's place, or draft again to take the new one";

impl Draft {
    /// The catalog and the sentences, if they give what `draft.json` records. This needs a large stack.
    pub(crate) fn reread(&self) -> Result<(Catalog, Rules)> {
        let recorded = self.recorded()?;
        let (catalog, rules) = self.read()?;
        let now = Manifest::new(&rules, &catalog);
        if recorded == now {
            return Ok((catalog, rules));
        }
        refuse_changes(ErrorKind::Proof, changes(&recorded, &now, &rules, DRAFT_AGAIN, |_| true))?;
        let message = "`rules.txt`, `catalog.json` and any signatures do not give what `draft.json` records";
        let error = Diagnostic::error(message).with_help("one of them changed after drafting; draft again");
        Err(Error::new(ErrorKind::Proof, error))
    }

    /// Refuses a sentence in ordinary words that `earlier`, a draft of the very same text, read otherwise.
    ///
    /// It is for a host that drafts its rules at each start, and so has nobody to review a new reading.
    pub fn check_readings(&self, earlier: &Self) -> Result<()> {
        let recorded = earlier.recorded().ok();
        let Some(recorded) = recorded.filter(|_| self.rules == earlier.rules && self.manifest != earlier.manifest)
        else {
            return Ok(());
        };
        safety::on_large_stack(ErrorKind::Rule, || {
            let (catalog, rules) = self.read()?;
            let is_watched = |rule: &Rule| is_typed(rule, &rules) && !rule.wording.is_on_trial;
            let (now, help) = (Manifest::new(&rules, &catalog), "write the one that you mean in the sentence's place");
            refuse_changes(ErrorKind::Rule, changes(&recorded, &now, &rules, help, is_watched))
        })
    }

    fn read(&self) -> Result<(Catalog, Rules)> {
        let catalog = Catalog::from_value(Value::from_json(&self.catalog).map_err(|it| unreadable(CATALOG, &it))?)?;
        let is_current = |(rules, catalog): &(Rules, String)| {
            rules.source.text() == self.rules && *catalog == self.catalog && rules.signatures.own == self.signatures
        };
        let rules = match self.just_read.try_lock().and_then(|mut read| read.take()).filter(is_current) {
            Some((rules, _)) => rules,
            None => lang::read_pinned(&self.rules, &packs_of(&self.manifest), &catalog, &self.signatures)?,
        };
        Ok((catalog, rules))
    }

    fn recorded(&self) -> Result<Manifest> {
        let format = format_of(&self.manifest).map_err(|cause| unreadable(MANIFEST, &cause))?;
        if format != FORMAT {
            let message =
                format!("the draft is in format {format}, and this version of cedargate reads none after {FORMAT}");
            return Err(Error::new(ErrorKind::Proof, Diagnostic::error(message).with_help("upgrade cedargate")));
        }
        serde_json::from_str(&self.manifest).map_err(|cause| unreadable(MANIFEST, &cause))
    }
}

/// Refuses other tools, with which a sentence in ordinary words would be read otherwise, or not at all.
///
/// A sentence of the fixed grammar says itself whether it takes in tools to come, as `any tool on server` does.
/// One on trial is passed over, since a refusal here stops calls.
pub(crate) fn check_with_tools(rules: &Rules, drafted: &Catalog, tools: &Catalog) -> Result<()> {
    let typed: Vec<_> = rules.rules.iter().chain(&rules.guarantees).filter(|rule| is_typed(rule, rules)).collect();
    if typed.is_empty() || drafted.to_value() == tools.to_value() {
        return Ok(());
    }
    safety::on_large_stack(ErrorKind::Catalog, || {
        let (text, recorded) = (rules.source.text(), Manifest::new(rules, drafted));
        let errors = match lang::read_enforced(text, tools, &rules.signatures.own) {
            Ok(now) => changes(&recorded, &Manifest::new(&now, tools), &now, DRAFT_AGAIN, |rule| is_typed(rule, &now)),
            Err(error) => {
                let line_of = |byte: usize| text[..byte].matches('\n').count() + 1;
                let refused = error.diagnostics().iter().take(MOST_CHANGES).filter_map(|cause| {
                    let rule = typed.iter().find(|rule| {
                        let origin = rules.source.origin(&rule.span);
                        cause.line.is_some_and(|line| (line_of(origin.start)..=line_of(origin.end)).contains(&line))
                    })?;
                    let before = recorded.readings().remove(&*rule.sentence).unwrap_or_default();
                    let now = cause.help.iter().fold(cause.message.clone(), |now, help| format!("{now}\n{help}"));
                    let help = format!("it was read as:\n  {}\nand is now refused: {now}", before.join("\n  "));
                    Some(changed(rule, rules, help))
                });
                refused.collect()
            }
        };
        refuse_changes(ErrorKind::Catalog, errors)
    })
}

/// An error with both readings for each sentence that is `watched`, and that `recorded` read otherwise.
fn changes(
    recorded: &Manifest,
    now: &Manifest,
    rules: &Rules,
    advice: &str,
    watched: impl Fn(&Rule) -> bool,
) -> Vec<Diagnostic> {
    let (recorded, now, mut seen) = (recorded.readings(), now.readings(), HashSet::new());
    let change = |rule: &Rule| {
        let (before, after) = (recorded.get(&*rule.sentence)?, now.get(&*rule.sentence)?);
        let [was, is] = [before, after].map(|readings| readings.join("\n  "));
        let help = format!("it was read as:\n  {was}\nand would now be read as:\n  {is}\n{advice}");
        (before != after).then(|| changed(rule, rules, help))
    };
    let all = in_file_order(rules).into_iter().map(|(rule, _)| rule);
    all.filter(|rule| watched(rule) && seen.insert(&rule.sentence)).filter_map(change).take(MOST_CHANGES).collect()
}

fn changed(rule: &Rule, rules: &Rules, help: String) -> Diagnostic {
    let sentence = wording::shortened_to(&rule.sentence, 200);
    let error = Diagnostic::error(format!("the reading of `{}` has changed since it was drafted: {sentence}", rule.id));
    rules.source.locate(error.with_help(help).about(&rule.id), &rule.span, &rule.span)
}

fn refuse_changes(kind: ErrorKind, errors: Vec<Diagnostic>) -> Result<()> {
    if errors.is_empty() { Ok(()) } else { Err(Error::all(kind, errors)) }
}

pub(super) fn unreadable(file: &str, cause: &serde_json::Error) -> Error {
    Error::new(ErrorKind::Proof, format!("`{file}` cannot be read: {cause}"))
}
