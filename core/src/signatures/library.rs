//! Compiles signatures, and finds where they match.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;
use std::time::Duration;

use boreal::compiler::CompilerParams;
use boreal::scanner::{EvaluatedRule, ScanParams};
use boreal::{Compiler, Scanner};

use super::{Signatures, choices, plausible};
use crate::error::{Diagnostic, Error, ErrorKind, Result};

/// A scan with this many matches of one string is given up, as it would miss the rest.
const MOST_MATCHES: u32 = 1_000_000;
/// A user's rule may loop for as long as it likes.
const LONGEST_SCAN: Duration = Duration::from_secs(if cfg!(debug_assertions) { 300 } else { 20 });
const STACK: usize = 1024 * 1024;

macro_rules! built_in {
    ($($name:literal $(and $other:literal)?),*) => {
        [$((
            &[$name $(, $other)?],
            LazyLock::new(|| compile([($name, include_str!(concat!("builtin/", $name, ".yar")))])),
        )),*]
    };
}

type Compiled = LazyLock<Result<Scanner, String>>;

/// The signatures of each file. It is compiled when it is first used, since a hook starts anew for every call.
static BUILT_IN: [(&[&str], Compiled); 6] =
    built_in!("env_harvest", "exfiltration", "obfuscation", "pii" and "personal_record", "prompt_injection", "secret");

/// The built-in signatures, and a draft's own.
#[derive(Clone)]
pub(crate) struct Library {
    pub(crate) own: Signatures,
    scanner: Option<Scanner>,
}

impl Library {
    /// The draft's own are compiled only if some sentence names a signature, and so `is_used`.
    pub(crate) fn new(own: &Signatures, is_used: bool) -> Result<Self> {
        let scanner = (is_used && !own.files.is_empty()).then(|| compile_own(own)).transpose();
        let scanner = scanner.map_err(|cause| Error::new(ErrorKind::Rule, cause))?;
        let mut rules = scanner.iter().flat_map(Scanner::rules);
        if let Some(rule) = rules.find(|rule| rule.is_private && !rule.tags.is_empty()) {
            let message =
                format!("the rule `{}` of `{}` is private, so its tags never match", rule.name, rule.namespace);
            return Err(Error::new(ErrorKind::Rule, Diagnostic::error(message).with_help("take out one or the other")));
        }
        drop(rules);
        Ok(Self { own: own.clone(), scanner })
    }

    pub(crate) fn names(&self) -> BTreeSet<&str> {
        let tags = self
            .scanner
            .iter()
            .flat_map(|scanner| scanner.rules().flat_map(|rule| rule.tags).map(|tag| scanner.get_string_symbol(*tag)));
        BUILT_IN.iter().flat_map(|(names, _)| names.iter().copied()).chain(tags).collect()
    }

    /// The texts of the draft's own files that add to a signature. No other file bears on it.
    pub(crate) fn sources(&self, name: &str) -> BTreeSet<&str> {
        let Some(scanner) = &self.scanner else { return BTreeSet::new() };
        let tagged = scanner.rules().filter(|rule| is_tagged(scanner, rule.tags, name));
        tagged.filter_map(|rule| self.own.files.get(rule.namespace)).map(String::as_str).collect()
    }

    /// `None` if the signature does not match. There are no places if a rule matches with no string to show for it.
    pub(crate) fn find(&self, name: &str, text: &[u8]) -> Result<Option<Vec<Range<usize>>>, String> {
        stacker::maybe_grow(STACK, 8 * STACK, || {
            let mut by_rule = Vec::new();
            if let Some((_, scanner)) = BUILT_IN.iter().find(|(known, _)| known.contains(&name)) {
                for rule in matching(scanner.as_ref()?, name, text)? {
                    let plausible = plausible::places(name, rule.name, text, places(&rule).collect());
                    by_rule.extend(Some(plausible).filter(|places| !places.is_empty()));
                }
            }
            let has_tag = |scanner: &&Scanner| scanner.rules().any(|rule| is_tagged(scanner, rule.tags, name));
            if let Some(scanner) = self.scanner.as_ref().filter(has_tag) {
                by_rule.extend(
                    matching(scanner, name, text)?.iter().map(|rule| places(rule).map(|(_, place)| place).collect()),
                );
            }
            let is_placed = by_rule.iter().all(|places| !places.is_empty());
            Ok((!by_rule.is_empty()).then(|| if is_placed { by_rule.concat() } else { Vec::new() }))
        })
    }
}

impl std::fmt::Debug for Library {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}

/// Each file is a namespace, so that its global rules hold back no other file's.
fn compile_own(own: &Signatures) -> Result<Scanner, String> {
    let names = || own.files.keys().map(String::as_str);
    let texts: Vec<_> = own.files.values().map(|text| choices::matched_whole(text)).collect();
    // An error should quote the text as the user wrote it.
    let as_written = |cause| compile(names().zip(own.files.values().map(String::as_str))).err().unwrap_or(cause);
    compile(names().zip(texts.iter().map(String::as_str))).map_err(as_written)
}

pub(super) fn compile<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Scanner, String> {
    let mut compiler = Compiler::new();
    compiler.set_params(CompilerParams::default().disable_includes(true));
    for (name, text) in files {
        compiler.add_rules_str_in_namespace(text, name).map_err(|cause| {
            let place = boreal::compiler::generate_description(&cause.to_diagnostic(), name, text);
            format!("the signatures do not compile: {}", place.trim())
        })?;
    }
    let mut scanner = compiler.finalize();
    let params = ScanParams::default().compute_full_matches(true).match_max_length(0);
    scanner.set_scan_params(params.string_max_nb_matches(MOST_MATCHES).timeout_duration(Some(LONGEST_SCAN)));
    Ok(scanner)
}

fn is_tagged(scanner: &Scanner, tags: &[boreal::StringSymbol], name: &str) -> bool {
    tags.iter().any(|tag| scanner.get_string_symbol(*tag) == name)
}

fn matching<'s>(scanner: &'s Scanner, name: &str, text: &[u8]) -> Result<Vec<EvaluatedRule<'s>>, String> {
    let failed = |cause: &dyn std::fmt::Display| format!("the scan for {name} failed: {cause}");
    let mut rules = scanner.scan_mem(text).map_err(|(cause, _)| failed(&cause))?.rules;
    rules.retain(|rule| is_tagged(scanner, rule.tags, name));
    if rules.iter().flat_map(|rule| &rule.matches).any(|string| string.matches.len() >= MOST_MATCHES as usize) {
        return Err(failed(&format!("it is over the limit of {MOST_MATCHES} matches")));
    }
    Ok(rules)
}

/// Each match, with the name of its string.
fn places<'a>(rule: &'a EvaluatedRule<'_>) -> impl Iterator<Item = (&'a str, Range<usize>)> + 'a {
    rule.matches
        .iter()
        .flat_map(|string| string.matches.iter().map(|it| (string.name, it.offset..it.offset + it.length)))
}
