//! Text that was written as a pattern or with escapes, and is compared as it stands.

use super::boundaries;
use super::conditions::{Mistake, Site, Texts};
use crate::catalog::{Argument, Category};
use crate::lang::ir::{Op, Test};
use crate::lang::ops;

/// What follows the dot of a hidden folder, of one that holds a user's keys, of a short whole name, and of a long extension.
const FOLDERS: &str = "ssh git github aws gnupg kube docker config azure npm vscode";
const HOME_FOLDERS: &str = "ssh aws gnupg kube azure";
const WHOLE_NAMES: &str = "env venv idea svn hg tox next nuxt yarn";
const LONG_EXTENSIONS: &str = "sqlite sqlite3 keystore parquet tfstate tfvars ipynb properties backup pickle";

/// The folders of a project. The others lie in the agent's home.
const PROJECT_FOLDERS: [&str; 3] = [".git", ".github", ".vscode"];

const MOST_NAMES: usize = 32;

pub(super) fn check(test: &Test, site: &Site<'_>) -> Option<Mistake> {
    let predicate = test.claim.predicate()?;
    let is_listed = |text: &str| predicate.operands().any(|operand| operand.text() == Some(text));
    let is_choice = |text: &str| {
        let arguments =
            site.tools().filter_map(|tool| Argument::resolve(tool, test.claim.subject()?.argument()?, true).ok());
        arguments.flat_map(|argument| argument.end.choices).any(|choices| choices.contains(&text.into()))
    };
    let keeps_out = test.negated != site.stops;
    let is_path = || test.claim.subject().is_some_and(|it| boundaries::categories(it, site).contains(&Category::Path));
    Mistake::in_texts(test, |text| match predicate.op {
        op if op == ops::NAMED => {
            (!is_listed(&format!("*{text}"))).then(|| in_a_name(text, keeps_out && is_path())).flatten()
        }
        op if op == ops::INSIDE => {
            let first = text.split('/').next()?;
            let is_of_home = is_among(HOME_FOLDERS, first.strip_prefix('.')?) && !is_listed(&format!("~/{text}"));
            let both = Texts::Any(vec![(op, format!("~/{text}")), (op, text.to_owned())]);
            (keeps_out && is_of_home)
                .then_some(("is the folder of that name in the project, and not the one in the agent's home", both))
        }
        op if op == ops::IS
            && text.contains('*')
            && !text.contains(['/', '\\'])
            && has_wildcard(text, op)
            && is_path() =>
        {
            Some(("has a `*`, which here matches only a `*`", Texts::one(ops::NAMED, text)))
        }
        op if is_choice_of_words(text) && !is_choice(text) => {
            let words = text.trim_matches(['(', ')']).split('|').map(|word| (op, word.to_owned()));
            Some(("has a `|`, which here matches only a `|`", Texts::Any(words.collect())))
        }
        _ if is_regular_expression(text) => Some((
            "is compared as it stands, and not as a regular expression, which takes `matches pattern`",
            Texts::Any(Vec::new()),
        )),
        _ if ["\\n", "\\r", "\\r\\n", "\\t"].contains(&text) => {
            Some(("is matched with its backslash, as quoted text has no escapes", Texts::Any(Vec::new())))
        }
        op => (has_wildcard(text, op) && !is_choice(text))
            .then(|| ("has a `*`, which here matches only a `*`", without_stars(text, op))),
    })
}

/// Whether it reads as `password|secret`. The bars of `a || b`, `curl | sh` and `|sh` do not.
fn is_choice_of_words(text: &str) -> bool {
    let is_words = |piece: &str| {
        piece.starts_with(|c: char| c.is_alphanumeric() || c == '.') && piece.ends_with(char::is_alphanumeric)
    };
    let bare = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(text);
    bare.contains('|') && bare.split('|').all(is_words)
}

fn is_regular_expression(text: &str) -> bool {
    let marks = ["(?i)", "[0-9]", "[a-z]", "[A-Z]", "\\d+", "\\d{", "\\s+", "\\s*", "\\w+"];
    let is_anchored =
        text.strip_prefix('^').is_some_and(|rest| rest.starts_with(char::is_alphabetic) && rest.len() > 1);
    marks.iter().any(|mark| text.contains(mark)) || is_anchored || (text.starts_with("\\b") && text.ends_with("\\b"))
}

/// Whether a star looks like a wildcard. Those of `SELECT *` within a query, `count(*)` and `/*` do not.
fn has_wildcard(text: &str, op: Op) -> bool {
    let (opens, closes) = (text.starts_with('*'), text.ends_with('*'));
    let is_at_open_end = match op {
        _ if op == ops::STARTS_WITH => closes,
        _ if op == ops::ENDS_WITH => opens,
        _ if op == ops::CONTAINS => opens && closes,
        _ => opens || closes,
    };
    let is_of_word = |c: char| c.is_alphanumeric() || ".-_@".contains(c);
    let is_gap = |c: char| is_of_word(c) || c == ' ' || c == '/';
    let touches_word = |(at, _): (usize, &str)| {
        let beside = [text[..at].chars().next_back(), text[at + 1..].chars().next()].into_iter().flatten();
        beside.clone().any(is_of_word) && beside.into_iter().all(is_gap)
    };
    let ends_path = text.ends_with("/*") && !text.contains(' ');
    text.contains(char::is_alphanumeric) && (is_at_open_end || ends_path || text.match_indices('*').any(touches_word))
}

fn without_stars(text: &str, op: Op) -> Texts {
    let pieces: Vec<_> = text.split('*').collect();
    let op_of = |index: usize| match index {
        0 if op == ops::IS || op == ops::STARTS_WITH => ops::STARTS_WITH,
        _ if index + 1 == pieces.len() && (op == ops::IS || op == ops::ENDS_WITH) => ops::ENDS_WITH,
        _ => ops::CONTAINS,
    };
    let pieces = pieces.iter().enumerate().filter(|(_, piece)| !piece.trim().is_empty());
    Texts::All(pieces.map(|(index, piece)| (op_of(index), (*piece).to_owned())).collect())
}

/// A pattern of `named` that was meant to match more than it does.
fn in_a_name(text: &str, keeps_paths_out: bool) -> Option<(&'static str, Texts)> {
    if keeps_paths_out && PROJECT_FOLDERS.contains(&text) {
        // `inside` follows links into the project's own, and `contains` finds those of other projects.
        let anywhere = Texts::Any(vec![(ops::INSIDE, text.to_owned()), (ops::CONTAINS, format!("/{text}/"))]);
        return Some(("is the name of a folder, and of no file in it", anywhere));
    }
    if text.contains(['?', '[', '{', '|', ',']) {
        let names = names_in(text)
            .into_iter()
            .map(|name| in_a_plain_name(&name).map_or((ops::NAMED, name), |(_, op, meant)| (op, meant)));
        return Some(("is matched with `*` as its only wildcard", Texts::Any(names.collect())));
    }
    in_a_plain_name(text).map(|(cause, op, meant)| (cause, Texts::one(op, meant)))
}

fn in_a_plain_name(text: &str) -> Option<(&'static str, Op, String)> {
    let rest = text.strip_prefix('.')?;
    if is_among(FOLDERS, rest) {
        let folder = if PROJECT_FOLDERS.contains(&text) { text.to_owned() } else { format!("~/{text}") };
        return Some(("is the name of a folder, and of no file in it", ops::INSIDE, folder));
    }
    let is_short = |part: &str| (1..=4).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_whole_name = rest.ends_with("rc") || is_among(WHOLE_NAMES, rest.split('.').next()?);
    let is_extension = is_among(LONG_EXTENSIONS, rest) || (rest.split('.').all(is_short) && !is_whole_name);
    is_extension.then(|| ("matches only a file of that whole name", ops::NAMED, format!("*{text}")))
}

/// The patterns that a shell's braces, or a list in one text, stand for. Other wildcards become `*`.
fn names_in(text: &str) -> Vec<String> {
    let mut names = vec![String::new()];
    for (index, piece) in text.split(['{', '}']).enumerate() {
        let choices: Vec<_> = if index % 2 == 1 { piece.split([',', '|']).collect() } else { vec![piece] };
        let longer = names.iter().flat_map(|name| choices.iter().map(move |choice| format!("{name}{}", choice.trim())));
        names = longer.take(MOST_NAMES).collect();
    }
    let starred = |name: &str| {
        let outside_brackets: Vec<_> = name.trim().split(['[', ']']).step_by(2).collect();
        outside_brackets.join("*").replace('?', "*")
    };
    names.iter().flat_map(|name| name.split([',', '|'])).map(starred).filter(|name| !name.is_empty()).collect()
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}
