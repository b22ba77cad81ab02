//! The test that a value stands for on one argument: a folder on a path, a domain on a URL, a program on a command.

use super::condition::{Condition, quoted};
use super::item::Item;
use super::lexicon::{EXTENSIONS, SQL_KEYWORDS, lists};
use super::values::Value;
use super::vocabulary::{Entry, Parameter};
use super::word::Shape;
use crate::catalog::Category;
use crate::lang::syntax::typed::Comparison::{self, *};

/// What a text can be searched for by name, and the words for it.
const CONTENTS: [(&str, Content); 6] = [
    (
        "credit card numbers,credit card number,card numbers,card number,numeros de tarjeta,numero de tarjeta",
        Content::Pattern(r"(?s)^.*\b[2-6](?:[ -]?[0-9]){12,18}\b.*$"),
    ),
    (
        "social security numbers,social security number,ssn,ssns",
        Content::Pattern(r"(?s)^.*\b[0-9]{3}-[0-9]{2}-[0-9]{4}\b.*$"),
    ),
    ("api keys,api key", Content::Signature("secret")),
    ("pii", Content::Signature("pii")),
    ("read-only,readonly", Content::Sql("is read-only SQL")),
    ("destructive", Content::Sql("is destructive SQL")),
];

#[derive(Clone, Copy)]
enum Content {
    Pattern(&'static str),
    Signature(&'static str),
    Sql(&'static str),
}

/// How many of these items name some content, and the test for it on an argument.
pub(super) fn content(items: &[Item]) -> Option<(usize, impl Fn(&Parameter) -> Option<Condition> + use<>)> {
    let is_here = |phrase: &&str| {
        phrase
            .split(' ')
            .enumerate()
            .all(|(at, word)| items.get(at).is_some_and(|it| !it.is_quoted && it.word.folded == word))
    };
    let (phrase, content) =
        CONTENTS.iter().find_map(|(phrases, content)| Some((phrases.split(',').find(is_here)?, *content)))?;
    let test = move |argument: &Parameter| match content {
        Content::Pattern(pattern) => Some(Condition::on(argument, "matches pattern", &[pattern])),
        Content::Signature(name) => Some(Condition::on(argument, "matches signature", &[name])),
        Content::Sql(verb) => {
            argument.says("sql query statement").then(|| Condition::test(&argument.written, verb, []))
        }
    };
    Some((phrase.split(' ').count(), test))
}

/// Whether a text is a host's name, and not a file's.
pub(super) fn is_domain(text: &str) -> bool {
    let end = text.rsplit('.').next().unwrap_or_default();
    text.contains('.')
        && !lists(EXTENSIONS, end)
        && !lists("md py sh rs so pl", end)
        && (psl::suffix(text.to_lowercase().as_bytes()).is_some_and(|it| it.is_known())
            || lists("internal local example test corp", end)
            || end.parse::<u8>().is_ok())
}

pub(super) fn is_top_domain(text: &str) -> bool {
    text.trim_start_matches('*')
        .strip_prefix('.')
        .is_some_and(|end| !end.contains('/') && is_domain(&format!("a.{end}")))
}

pub(super) fn is_host_and_path(text: &str) -> bool {
    text.split_once('/').is_some_and(|(host, _)| !host.starts_with('.') && is_domain(host))
}

/// `None` where the argument cannot be tested so. The caller negates `other than` and `outside`.
pub(super) fn test(
    entry: &Entry<'_>,
    argument: &Parameter,
    comparison: Option<Comparison>,
    value: &Value<'_>,
) -> Option<Condition> {
    let (comparison, text) = (comparison.unwrap_or(Equal), value.text.as_str());
    let on = |verb, text: &str| Some(Condition::on(argument, verb, &[text]));
    if let Some(choice) = value.choice(argument) {
        return matches!(comparison, Equal | Different | Named | Outside | Within | Contains | Matches)
            .then(|| on("is", choice))?;
    }
    if comparison == Matches && text.contains(['^', '$', '[', '\\', '+', '{']) {
        return on("matches pattern", text);
    }
    // In quotes, the star of `contains "SELECT *"` is no wildcard.
    if comparison == Contains && value.item.is_quoted && text.contains('*') && !text.starts_with('*') {
        return on("matches pattern", &format!("(?is)^.*{}.*$", regex::escape(text)));
    }
    let is_host = value.shape() == Shape::Dotted && is_domain(text) || is_top_domain(text) || text == "localhost";
    let host = text.trim_start_matches(['*', '@']).trim_start_matches('.');
    match argument.category {
        Some(Category::Path) => return path(entry, argument, comparison, value),
        Some(Category::Url) if !is_host || comparison == Contains => return url(argument, comparison, text),
        Some(Category::Url) => return on("is a URL at", host),
        _ if is_host && argument.says("host hostname domain") && !argument.says("email") => {
            return on("is a URL at", host);
        }
        category if is_host && (category.is_some() || argument.says("email from sender")) => {
            return on("is an address at", host);
        }
        _ if argument.is_command() => return command(argument, comparison, text),
        _ if text.starts_with(['/', '~'])
            && !argument.says("key prefix")
            && (matches!(comparison, Under | Within | Outside) || !argument.is_prose() && comparison == Equal) =>
        {
            return path(entry, argument, comparison, value);
        }
        _ if argument.is_sql(entry) && comparison != Contains => return sql(argument, comparison, text),
        _ => {}
    }
    let is_folder = text.contains('/') && argument.says("key prefix") || text.ends_with('/');
    match (comparison, text.trim_matches('*'), text.starts_with('*'), text.ends_with('*')) {
        (_, inner, ..) if inner.contains('*') || inner.is_empty() => None,
        (Contains, inner, ..) if argument.is_list && !argument.is_prose() => on("is", inner),
        (Contains, inner, ..) | (Equal | Different | Matches | Named, inner, true, true) => on("contains", inner),
        (Starts, inner, false, _)
        | (Equal | Different | Matches | Named | Under | Within | Outside, inner, false, true) => {
            on("starts with", inner)
        }
        (Ends, inner, _, false) | (Equal | Different | Matches | Named, inner, true, _) => on("ends with", inner),
        (Equal | Different, ..) if text.starts_with('.') && argument.says("key") => on("ends with", text),
        (Under | Within | Outside | Equal | Different, ..)
            if is_folder && (comparison != Equal || !text.rsplit('/').next()?.contains('.')) =>
        {
            on("starts with", &format!("{}/", text.trim_end_matches('/')))
        }
        (Equal | Different | Named | Matches | Within | Outside, ..) => Some(named(argument, value)),
        _ => None,
    }
}

/// That an argument is a value, under each name that people give it.
fn named(argument: &Parameter, value: &Value<'_>) -> Condition {
    let text = value.text.as_str();
    match text.strip_prefix('#') {
        Some(channel) => Condition::on(argument, "is", &[text, channel]),
        None if value.item.word.means("production") && !value.item.is_quoted => {
            let own = if text.starts_with("producci") { "production" } else { text };
            Condition::sided(
                Condition::on(argument, "is", &["production", "prod"]),
                Condition::on(argument, "is", &[own]),
            )
        }
        None => Condition::on(argument, "is", &[text]),
    }
}

fn path(entry: &Entry<'_>, argument: &Parameter, comparison: Comparison, value: &Value<'_>) -> Option<Condition> {
    let on = |verb, texts: &[&str]| Condition::on(argument, verb, texts);
    let text = value.text.strip_prefix("**/").unwrap_or(&value.text);
    let is_anywhere = text.len() < value.text.len();
    let folder = text.trim_end_matches("**/*").trim_end_matches('*').trim_end_matches('/');
    let inside = |folder: &str| {
        // A path in a remote repository is relative to its root, and to no folder of the agent's.
        let is_remote =
            entry.has_any(|it| !it.says("path dir root") && it.says("repo repository project bucket branch"));
        match folder.trim_start_matches("./") {
            "" => on("is inside", &["/"]),
            _ if folder.starts_with(['/', '~']) || folder.contains(':') || !is_remote => on("is inside", &[folder]),
            relative => on("matches pattern", &[&format!("^(\\./|/)?{}(/.*)?$", regex::escape(relative))]),
        }
    };
    let extension = text.to_lowercase();
    let extension = Some(extension.trim_end_matches('s')).filter(|it| lists(EXTENSIONS, it) && !value.item.is_quoted);
    let is_place = matches!(comparison, Under | Within | Outside) || value.is_folder || text.ends_with('/');
    Some(match comparison {
        Contains => on("contains", &[text]),
        Ends if !text.contains('/') => on("is named", &[&format!("*{}", text.trim_start_matches('*'))]),
        Starts if !text.contains('/') => on("is named", &[&format!("{}*", text.trim_end_matches('*'))]),
        Equal | Different | Named | Matches | Under | Within | Outside | Starts => match text.rsplit_once('/') {
            _ if extension.is_some() => on("is named", &[&format!("*.{}", extension?)]),
            Some((above, name)) if name.contains('*') && !name.trim_matches('*').is_empty() => {
                let (above, is_deep) = above.strip_suffix("/**").map_or((above, false), |above| (above, true));
                let both = Condition::All(vec![inside(above), on("is named", &[name])]);
                (!above.contains('*') && (is_deep || !argument.is_many)).then_some(both)?
            }
            // A folder such as `.git` or `node_modules` is meant wherever it is.
            _ if is_place
                && !folder.contains(['/', '*'])
                && (is_anywhere || folder.starts_with('.') && folder.len() > 2) =>
            {
                Condition::sided(on("contains", &[&format!("/{folder}/")]), inside(folder))
            }
            None if !is_place && text == ".env" => {
                Condition::sided(on("is named", &["*.env", ".env.*"]), on("is named", &[text]))
            }
            None if !is_place && text.starts_with('.') && !text.contains('*') => on("is named", &[&format!("*{text}")]),
            None if !is_place && text.contains(['.', '*']) => on("is named", &[text]),
            _ if folder.contains('*') || is_anywhere || !is_place && !text.contains(['/', '\\']) => return None,
            _ => inside(folder),
        },
        _ => return None,
    })
}

fn url(argument: &Parameter, comparison: Comparison, text: &str) -> Option<Condition> {
    let on = |verb, text: &str| Some(Condition::on(argument, verb, &[text]));
    let (scheme, rest) = text.split_once("://").unwrap_or(("", text));
    let scheme = if ["http", "https"].contains(&&*rest.to_lowercase()) { rest } else { scheme }.to_lowercase();
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    match comparison {
        Contains if is_domain(text) => {
            let anywhere = on("matches pattern", &format!("(?is)^.*{}.*$", regex::escape(text)))?;
            Some(Condition::sided(anywhere, on("is a URL at", text)?))
        }
        Contains => on("contains", text),
        Ends => on("ends with", text.trim_start_matches('*')),
        Equal | Different | Starts | Under | Within | Outside | Matches => match path.trim_end_matches('*') {
            _ if host.is_empty() || host.eq_ignore_ascii_case(&scheme) => {
                on("matches pattern", &format!("(?i)^{}://", regex::escape(&scheme)))
            }
            "" if text.starts_with(['.', '*']) && scheme.is_empty() => on("ends with", text.trim_start_matches('*')),
            _ if !is_domain(host.split(':').next()?) && host != "localhost" => None,
            "" if scheme.is_empty() => on("is a URL at", host),
            "" => Some(Condition::sided(on("is a URL at", host)?, on("starts with", &format!("{scheme}://{host}/"))?)),
            path => {
                on("starts with", &format!("{}://{host}/{path}", if scheme.is_empty() { "https" } else { &scheme }))
            }
        },
        _ => None,
    }
}

fn command(argument: &Parameter, comparison: Comparison, text: &str) -> Option<Condition> {
    let contains = Condition::on(argument, "contains", &[text]);
    let (flags, program): (Vec<_>, Vec<_>) = text.split_whitespace().partition(|word| word.starts_with('-'));
    let runs = match &flags[..] {
        _ if program.is_empty() || text.contains(['|', ';', '&', '>', '/']) => contains.clone(),
        [] => Condition::on(argument, "runs", &[text]),
        [flag] => Condition::test(
            &argument.written,
            "runs",
            [format!("{} with {}", quoted(&program.join(" ")), quoted(flag))],
        ),
        _ => contains.clone(),
    };
    match comparison {
        Contains => Some(contains),
        Equal | Different | Starts | Named => {
            Some(Condition::sided(runs, Condition::on(argument, "runs only", &[text.trim_end()])))
        }
        _ => None,
    }
}

fn sql(argument: &Parameter, comparison: Comparison, text: &str) -> Option<Condition> {
    let words: Vec<_> = text.split_whitespace().map(str::to_uppercase).collect();
    if words == ["SELECT"] {
        let reads = Condition::test(&argument.written, "is read-only SQL", []);
        let starts = Condition::on(argument, "matches pattern", &[r"(?i)^\s*SELECT\b"]);
        return Some(if comparison == Starts {
            Condition::sided(starts.clone(), Condition::All(vec![starts, reads]))
        } else {
            reads
        });
    }
    lists(SQL_KEYWORDS, words.first()?).then_some(())?;
    let keywords = words.iter().map(|word| regex::escape(word)).collect::<Vec<_>>().join(r"\b.*\b");
    let anywhere = Condition::on(argument, "matches pattern", &[format!(r"(?is)^.*\b{keywords}\b.*$")]);
    let alone = Condition::on(argument, "matches pattern", &[format!(r"(?is)^\s*{keywords}\b[^;]*;?\s*$")]);
    Some(Condition::sided(anywhere, alone))
}
