//! Tests that are valid, and seldom mean what they seem to.

use crate::catalog::{Argument, Catalog};
use crate::error::Diagnostic;
use crate::lang::ir::{Claim, Op, Term, Test, Tools};
use crate::lang::ops;
use crate::lang::syntax;
use crate::text::hosts;
use crate::wording;

/// What usually follows the dot of a file's extension, and of a hidden folder. `.env` is a whole name, and neither.
const EXTENSIONS: &str = "pem key crt p12 pfx sql db sh py js ts json yml yaml toml md txt csv pdf log lock exe";
const FOLDERS: &str = "ssh git github aws gnupg kube docker config";

/// A warning about one test of a sentence on these tools.
pub(super) fn check(test: &Test, tools: &Tools, catalog: &Catalog) -> Option<Diagnostic> {
    let Claim::Value { subject, predicate, .. } = &test.claim else {
        return None;
    };
    if let (Term::Argument(path), true) = (subject, predicate.op == ops::PRESENT) {
        return never_missing(path, tools, catalog);
    }
    predicate.operands().filter_map(Term::text).find_map(|text| {
        let (cause, help) =
            not_a_pattern(text, predicate.op).or_else(|| not_a_boundary(text, predicate.op, subject))?;
        Some(Diagnostic::warning(format!("`{}` {cause}", wording::shortened(text))).with_help(help))
    })
}

fn never_missing(path: &str, tools: &Tools, catalog: &Catalog) -> Option<Diagnostic> {
    let has_default = |tool: &_| Argument::resolve(tool, path, false).is_ok_and(|argument| argument.has_default());
    let tool = tools.members(catalog).find(|tool| has_default(tool))?.full_name();
    let message = format!("`{path}` of `{tool}` has a default, so it is present even when a call leaves it out");
    Some(Diagnostic::warning(message).with_help("test its value"))
}

/// Text that was written as a pattern or with escapes, and is compared as it stands.
fn not_a_pattern(text: &str, op: Op) -> Option<(&'static str, &'static str)> {
    let (opens, closes) = (text.starts_with('*'), text.ends_with('*'));
    let has_wildcard = match op {
        _ if op == ops::NAMED => return not_a_name(text),
        _ if op == ops::IS => opens || closes,
        _ if op == ops::STARTS_WITH => closes,
        _ if op == ops::ENDS_WITH => opens,
        _ if op == ops::CONTAINS => opens && closes,
        _ => return None,
    };
    if has_wildcard && text.contains(|c| c != '*') {
        return Some((
            "has a `*`, which here matches only a `*`",
            "leave it out, and test with `starts with`, `ends with` or `contains`; only `is named` takes a pattern",
        ));
    }
    ["\\n", "\\r", "\\r\\n", "\\t"].contains(&text).then_some((
        "is a backslash and a letter, as quoted text has no escapes",
        "a rule cannot hold a line end; test what the text may be, with `is one of` or `is an address at`",
    ))
}

/// A pattern of `named` that was meant to match more than it does.
fn not_a_name(text: &str) -> Option<(&'static str, &'static str)> {
    let is_among = |names: &str| text.strip_prefix('.').is_some_and(|rest| names.split(' ').any(|name| name == rest));
    if text.contains(['?', '[', '{', '|', ',']) {
        Some(("is matched with `*` as its only wildcard", "list each name, as in `is named \"*.pem\" or \"*.key\"`"))
    } else if is_among(EXTENSIONS) {
        Some(("matches only a file of that whole name", "for files that end so, put a `*` before it"))
    } else if is_among(FOLDERS) {
        Some(("matches the folder alone, and no file in it", "write `is inside` (`está dentro de`) and its path"))
    } else {
        None
    }
}

/// Whether `text` is an absolute path, in an argument whose name says that it holds one.
pub(super) fn is_path(subject: &Term, text: &str) -> bool {
    let name = subject.argument().unwrap_or_default().to_lowercase();
    text.starts_with(['/', '~']) && ["path", "file", "dir", "folder"].iter().any(|hint| name.contains(hint))
}

/// A domain that is looked for in the text of a URL or an address.
fn not_a_domain(text: &str, subject: &Term) -> Option<(&'static str, &'static str)> {
    hosts::host_name(text.trim_start_matches('@')).filter(|host| host.contains('.'))?;
    let word = syntax::parts(subject.argument()?).last()?;
    let is_among = |names: &str| names.split(' ').any(|name| name == word.trim_end_matches('s'));
    let help = if matches!(subject, Term::Links(_)) || is_among("url uri link") {
        "write `is a URL at` (`es una URL de`) and the host"
    } else if is_among("to cc bcc email recipient") {
        "write `is an address at` (`es una dirección de`) and the host"
    } else {
        return None;
    };
    Some(("can stand in text that leads to another host, and is only one way to write this one", help))
}

/// A test on text that stands in for one on a host or a folder.
fn not_a_boundary(text: &str, op: Op, subject: &Term) -> Option<(&'static str, &'static str)> {
    if op != ops::STARTS_WITH {
        return [ops::ENDS_WITH, ops::CONTAINS].contains(&op).then(|| not_a_domain(text, subject)).flatten();
    }
    if text.split_once("://").is_some_and(|(_, rest)| !rest.contains('/')) && hosts::of_url(text).is_some() {
        return Some((
            "also starts the URLs of other hosts, and is only one way to write this host's",
            "write `is a URL at` (`es una URL de`) and the host",
        ));
    }
    is_path(subject, text).then_some((
        "is compared as text, so a path with `..` gets past it",
        "write `is inside` (`está dentro de`), which resolves the path first",
    ))
}
