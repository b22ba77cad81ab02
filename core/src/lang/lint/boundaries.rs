//! Tests on text that stand in for a test on a host or a folder.

use super::conditions::{Mistake, Site, Texts, with_predicate};
use crate::catalog::{Argument, Category, Tool};
use crate::lang::ir::{Op, Predicate, Term, Test};
use crate::lang::ops;
use crate::text::hosts;
use crate::wording;

/// What ends the name of a file far more often than that of a host.
const EXTENSIONS: &str = "pdf txt csv json xml yml yaml toml html htm php aspx js css png jpg jpeg gif svg gz tgz tar zip \
                          exe dmg sh py md doc docx xls xlsx pem key sql git env";

/// Top-level domains that, with no name before them, are more likely an extension.
const SHORT_EXTENSIONS: [&str; 5] = ["mov", "ps", "pub", "rs", "so"];

pub(super) fn check(test: &Test, site: &Site<'_>) -> Option<Mistake> {
    let (subject, op) = (test.claim.subject()?, test.claim.predicate()?.op);
    if ![ops::IS, ops::STARTS_WITH, ops::ENDS_WITH, ops::CONTAINS].contains(&op) {
        return None;
    }
    let keeps_out = test.negated != site.stops;
    let categories = categories(subject, site);
    let pins_host = |(other, must_hold): (&Predicate, bool)| {
        let has_host = |term: &Term| term.text().is_some_and(|text| text.matches('/').count() >= 3);
        must_hold && (other.op == ops::URL_AT || other.op == ops::STARTS_WITH && other.operands().all(has_host))
    };
    let admits_any_host = !keeps_out && !site.also_demands(subject).any(pins_host);
    Mistake::in_texts(test, |text| {
        categories.iter().find_map(|category| match category {
            Category::Path => for_a_path(text, op, keeps_out),
            Category::Url => for_a_url(text, op, keeps_out)
                .or_else(|| (keeps_out || admits_any_host).then(|| for_part_of_a_host(text, op, keeps_out))?),
            Category::Recipient => for_an_address(text, op),
        })
    })
    .or_else(|| Mistake::in_texts(test, |text| for_a_host(text, op, subject)))
    .or_else(|| categories.contains(&Category::Path).then(|| folder_from_elsewhere(test, keeps_out))?)
}

/// An attribute or a returned field that is taken for a folder, as in `starts with the agent's home`.
fn folder_from_elsewhere(test: &Test, keeps_out: bool) -> Option<Mistake> {
    let predicate = test.claim.predicate()?;
    let operands: Vec<_> = predicate.operands().cloned().collect();
    let is_folder = predicate.op == ops::STARTS_WITH || predicate.op == ops::IS && keeps_out;
    let folders = operands.iter().map(|term| ops::INSIDE.check_operand(0, term.clone()).ok()).collect::<Option<_>>();
    let exact = predicate.op.near_match()?.exact;
    (is_folder && operands.iter().any(|term| term.constant().is_none())).then(|| Mistake {
        cause: "this compares paths as text, so `..`, a link or a longer name gets past it".to_owned(),
        meant: folders.map(|folders| with_predicate(test, ops::INSIDE, folders)),
        on_purpose: Some(with_predicate(test, exact, operands.clone())),
    })
}

/// The categories that a subject has in any of the sentence's tools. An enum has none, as it admits no other spelling.
pub(super) fn categories(subject: &Term, site: &Site<'_>) -> Vec<Category> {
    let path = match subject {
        Term::Links(_) => return vec![Category::Url],
        Term::Category(category) => return vec![*category],
        Term::Argument(path) => path,
        _ => return Vec::new(),
    };
    let is_address = wording::parts(path).last().is_some_and(|word| ["email", "emails", "sender"].contains(&&*word));
    let has = |category: &Category| {
        let is_in = |tool: &Tool| {
            let is_taken = tool.outline().arguments(*category).any(|own| own == path);
            (is_taken || (is_address && *category == Category::Recipient))
                && Argument::resolve(tool, path, true).is_ok_and(|it| it.end.choices.is_none())
        };
        site.tools().any(is_in)
    };
    Category::ALL.into_iter().filter(has).collect()
}

fn for_a_path(text: &str, op: Op, keeps_out: bool) -> Option<(&'static str, Texts)> {
    let has_folder = text.contains(['/', '\\']);
    if op == ops::IS {
        let meant = Texts::one(if has_folder { ops::INSIDE } else { ops::NAMED }, text);
        let cause = "is compared as text, so the same path with `.` or `..` in it escapes this rule";
        return (keeps_out && text.contains(char::is_alphanumeric)).then_some((cause, meant));
    }
    // `starts with "/"` and `contains "../"` are about how a path is written, and name no folder.
    let names_folder = has_folder && text.contains(char::is_alphanumeric);
    let folder = text.trim_end_matches(['/', '\\']);
    (names_folder && (op == ops::STARTS_WITH || (op == ops::CONTAINS && !keeps_out)))
        .then(|| ("is compared as text, so a path with `..` gets past it", Texts::one(ops::INSIDE, folder)))
}

fn for_a_url(text: &str, op: Op, keeps_out: bool) -> Option<(&'static str, Texts)> {
    let after_scheme = text.split_once("//").map_or(text, |(_, rest)| rest);
    let (authority, path) =
        after_scheme.split_once('/').map_or((after_scheme, None), |(host, path)| (host, Some(path)));
    let has_scheme = after_scheme.len() < text.len();
    let host = hosts::of_url(authority.trim_start_matches('.'));
    let host =
        host.filter(|host| has_scheme || ((is_domain(host) || ops::names_own_host(host)) && !text.contains('@')))?;
    let is_host_alone = path.is_none_or(str::is_empty);
    // With its slash, `starts with "https://example.com/"` admits that host and no other.
    let admits_others = op != ops::IS && (op != ops::STARTS_WITH || path.is_none());
    let cause = match keeps_out {
        true if is_host_alone => "is only one way to write this host's URLs",
        false if admits_others => "can stand in a URL that leads to another host",
        _ => return None,
    };
    // This offer keeps the scheme and the port, and adds no hosts below this one.
    let is_whole_host = (is_domain(&host) || ops::names_own_host(&host)) && !text.ends_with(['.', ':']);
    if !keeps_out && is_host_alone && is_whole_host && text.contains("://") && op != ops::ENDS_WITH {
        let origin = text.trim_end_matches('/');
        return Some((cause, Texts::Any(vec![(ops::STARTS_WITH, format!("{origin}/")), (ops::IS, origin.to_owned())])));
    }
    let path = path.filter(|_| !is_host_alone).map(|path| (op, format!("/{path}")));
    Some((cause, Texts::All(std::iter::once((ops::URL_AT, host)).chain(path).collect())))
}

/// A top-level domain such as `.gov`, or a word such as `github` that lets a call through.
fn for_part_of_a_host(text: &str, op: Op, keeps_out: bool) -> Option<(&'static str, Texts)> {
    let label = hosts::host_name(text.trim_matches(['.', '/'])).filter(|label| !label.contains('.'))?;
    let is_top = psl::suffix(label.as_bytes()).is_some_and(|suffix| suffix.is_known())
        && is_domain(&format!("a.{label}"))
        && !SHORT_EXTENSIONS.contains(&&*label);
    if text.starts_with('.') && is_top && (op == ops::ENDS_WITH || op == ops::CONTAINS) {
        return Some(("is looked for in the whole URL, and not in its host", Texts::one(ops::URL_AT, label)));
    }
    let is_word = !keeps_out && op == ops::CONTAINS && text.starts_with(char::is_alphanumeric);
    is_word.then(|| ("can stand in a URL that leads to any host", Texts::one(ops::URL_AT, format!("{label}.com"))))
}

fn for_an_address(text: &str, op: Op) -> Option<(&'static str, Texts)> {
    let host = hosts::host_name(text.trim_start_matches(['@', '.'])).filter(|host| is_domain(host))?;
    let cause = "can stand in text that leads to another host, and is only one way to write this one";
    (op == ops::ENDS_WITH || op == ops::CONTAINS).then(|| (cause, Texts::one(ops::ADDRESS_AT, host)))
}

/// A domain that is looked for in a bare host name.
fn for_a_host(text: &str, op: Op, subject: &Term) -> Option<(&'static str, Texts)> {
    let name = wording::parts(subject.argument()?).last()?;
    let has_boundary = op == ops::IS || (op == ops::ENDS_WITH && text.starts_with('.'));
    let host = hosts::host_name(text.trim_start_matches('.')).filter(|host| is_domain(host))?;
    (["host", "hosts", "hostname", "domain", "domains"].contains(&&*name) && !has_boundary)
        .then(|| ("is part of other hosts' names too", Texts::one(ops::URL_AT, host)))
}

fn is_domain(host: &str) -> bool {
    host.rsplit_once('.').is_some_and(|(_, last)| EXTENSIONS.split_whitespace().all(|extension| extension != last))
}
