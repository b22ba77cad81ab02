//! `draft.json`: a draft's sentences and what each means. Its types are the stored format, and nothing else uses them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::Catalog;
use crate::lang::ir::Rule;
use crate::lang::{self, Language, Packs, Rules, ToolNames};

/// The version of a draft folder's format.
pub(crate) const FORMAT: u64 = 2;

/// A draft's `draft.json`.
#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "draft.json")]
pub(crate) struct Manifest {
    /// The version of the folder's format.
    format: u64,
    /// The sentences, in file order.
    rules: Vec<Sentence>,
    /// The sentences that the rules must imply, if there are any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    guarantees: Vec<Sentence>,
    /// The sentences on trial, if there are any. They stop nothing, and `policies.cedar` has no policy of theirs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    trials: Vec<Sentence>,
    /// The SHA-256 of each file in `signatures`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    signatures: BTreeMap<String, String>,
    /// The rules of each included pack, as they were drafted. They stay so until the next drafting.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    packs: Packs,
}

/// One sentence of `rules.txt`.
#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
struct Sentence {
    /// Its `[name]`, or else `rule-N`.
    id: String,
    /// Its words, on one line.
    sentence: String,
    /// What it means, in the fixed English grammar and with each tool's full name.
    reading: String,
    /// The label that it gives to a session, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    /// By tool, the declared arguments that `every recipient`, `some path argument` and their like stand for.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    arguments: BTreeMap<String, Vec<String>>,
}

impl Manifest {
    pub(crate) fn new(rules: &Rules, catalog: &Catalog) -> Self {
        let stored = |rule: &Rule, reading| {
            let taken = rule.arguments_taken(catalog).into_iter();
            let arguments =
                taken.map(|(tool, paths)| (tool.to_owned(), paths.into_iter().map(str::to_owned).collect()));
            let (id, sentence, label) = (rule.id.clone(), rule.sentence.clone(), rule.label().map(str::to_owned));
            Sentence { id, sentence, reading, label, arguments: arguments.collect() }
        };
        let rule =
            |rule: &Rule| stored(rule, lang::reading_like(rule, &rule.meaning, ToolNames::Full, Language::English));
        let guarantee =
            |rule: &Rule| stored(rule, lang::guarantee_reading(rule.clauses(), ToolNames::Full, Language::English));
        let signatures = rules.signatures.own.digests().into_iter();
        Self {
            format: FORMAT,
            rules: rules.rules.iter().map(rule).collect(),
            guarantees: rules.guarantees.iter().map(guarantee).collect(),
            trials: rules.trials.iter().map(rule).collect(),
            signatures: signatures.map(|(name, digest)| (name.to_owned(), digest)).collect(),
            packs: rules.source.packs.clone(),
        }
    }

    /// The readings of each sentence, by its words.
    pub(super) fn readings(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for Sentence { sentence, reading, .. } in self.rules.iter().chain(&self.guarantees).chain(&self.trials) {
            let own = all.entry(sentence.as_str()).or_default();
            own.extend((!own.contains(&reading.as_str())).then_some(reading.as_str()));
        }
        all
    }
}

/// The packs that a `draft.json` records. One that cannot be read has none, and is refused when it is proved.
pub(super) fn packs_of(manifest: &str) -> Packs {
    #[derive(Deserialize)]
    struct Including {
        packs: Packs,
    }
    serde_json::from_str(manifest).map(|Including { packs }| packs).unwrap_or_default()
}

/// The format that a `draft.json` says it is in.
pub(crate) fn format_of(manifest: &str) -> serde_json::Result<u64> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u64,
    }
    serde_json::from_str(manifest).map(|Versioned { format }| format)
}
