//! What the rules make of a result, prompt or reply: labels, a notice in its place, or redaction.

use std::collections::{BTreeMap, BTreeSet};

use super::Plan;
use crate::content::Scan;
use crate::content::{Document, Finding, Inspector};
use crate::lang::ir::{Meaning, Rule, Screening};
use crate::truth::Truth;
use crate::value::Value;
use crate::wording;

#[derive(Debug, Default)]
pub(crate) struct Screened {
    /// Each with whether it is sure.
    pub(crate) labels: BTreeMap<String, bool>,
    /// The ids of the rules that applied, in file order.
    pub(crate) rules: Vec<String>,
    /// Why it is withheld, to follow "The result is withheld".
    pub(crate) withheld: Option<String>,
    pub(crate) redacted: Option<Value>,
    /// The texts that redaction took out.
    pub(crate) hidden: Vec<String>,
}

impl Plan {
    /// Applies the rules with these indexes. It may ask the classifier, so it must run under no lock.
    pub(crate) fn screen(&self, inspector: &Inspector<'_>, places: &[usize], value: &Value) -> Screened {
        let screens = places.iter().map(|place| &self.rules.rules[*place]).filter_map(|rule| match &rule.meaning {
            Meaning::Screen { scan, effect, .. } => Some((rule, scan, effect)),
            _ => None,
        });
        let screens: Vec<_> = screens.collect();
        let unreadable = stacker::maybe_grow(256 * 1024, 1024 * 1024, || value.check_readable()).err();
        let hides = screens.iter().any(|(.., effect)| !matches!(effect, Screening::Label(_)));
        let is_limit =
            |cause: &str| [Value::too_deep(), Value::too_large()].contains(&Value::Invalid(cause.to_owned()));
        let withheld = unreadable.as_ref().map(|cause| match hides && !is_limit(cause) {
            // The cause may quote a key or an exception, which nothing has scanned.
            true => "because it could not be read.".to_owned(),
            false => format!("because it could not be read: {cause}."),
        });
        let mut screened = Screened { withheld, ..Screened::default() };
        let document = (unreadable.is_none() && !screens.is_empty()).then(|| Document::new(value, true));
        // A rule may have been written for the JSON as it stands.
        let raw = document.as_ref().filter(|document| document.has_json).map(|_| Document::new(value, false));
        if let Some(document) = &document {
            let classes = screens.iter().flat_map(|(_, scan, _)| scan.classes()).collect::<BTreeSet<_>>();
            if !classes.is_empty() {
                inspector.classify(&document.text, &classes);
            }
        }
        let mut redacting = Vec::new();
        for (rule, scan, effect) in screens {
            let found = document.as_ref().map_or(Finding::unknown("it could not be read"), |document| {
                let as_it_stands =
                    raw.iter().filter(|_| scan.classes().is_empty()).map(|raw| inspector.scan(scan, &raw.text));
                let gap = document.has_gap.then(|| Finding::unknown("part of it is no text"));
                Finding::any([inspector.scan(scan, &document.text)].into_iter().chain(as_it_stands).chain(gap))
            });
            if found.truth == Truth::False {
                continue;
            }
            screened.rules.push(rule.id.clone());
            match (effect, scan) {
                (Screening::Label(label), _) => {
                    *screened.labels.entry(label.clone()).or_default() |= found.truth == Truth::True;
                }
                (Screening::Redact, Scan::Signatures(names)) => redacting.extend(names.iter().map(|name| (rule, name))),
                _ => {
                    let doubt = found.why.filter(|_| found.truth == Truth::Unknown);
                    screened.withheld.get_or_insert_with(|| notice(rule, doubt.as_deref()));
                }
            }
        }
        if let Some(document) = document.filter(|_| screened.withheld.is_none() && !redacting.is_empty()) {
            match self.redact(value, &document, &redacting, &mut screened.hidden) {
                Ok(redacted) => screened.redacted = redacted,
                Err(notice) => screened.withheld = Some(notice),
            }
        }
        screened
    }

    fn redact(
        &self,
        value: &Value,
        document: &Document,
        by: &[(&Rule, &String)],
        hidden: &mut Vec<String>,
    ) -> Result<Option<Value>, String> {
        let mut once = |value: &Value, document: &Document| {
            let mut marks = Vec::new();
            for (rule, name) in by {
                let found = self.rules.signatures.find(name, document.text.as_bytes());
                match found.map_err(|cause| notice(rule, Some(&cause)))? {
                    Some(places) if places.is_empty() => {
                        return Err(notice(rule, Some("its signature marks no place")));
                    }
                    places => marks.extend(places.into_iter().flatten().map(|place| (place, name.as_str()))),
                }
            }
            hidden.extend(marks.iter().filter_map(|(place, _)| document.text.get(place.clone())).map(str::to_owned));
            Ok(document.redacted(value, marks, by.first().map_or("", |(_, name)| name)))
        };
        let first = once(value, document)?;
        if !document.has_json {
            return Ok(first);
        }
        let so_far = first.as_ref().unwrap_or(value);
        Ok(once(so_far, &Document::new(so_far, false))?.or(first))
    }
}

fn notice(rule: &Rule, doubt: Option<&str>) -> String {
    let sentence = wording::shortened_to(&rule.sentence, 400);
    let doubt = doubt.map(|doubt| format!(" It could not be scanned: {doubt}.")).unwrap_or_default();
    format!("by {}: {}.{doubt}", rule.id, sentence.trim_end_matches('.'))
}
