//! Tests that compare the text of a path, a URL or a recipient, which a call can write in other ways.
//!
//! Such a test is unknown where it comes out otherwise on what the tool makes of the text. `exactly` turns that off.

use super::{CONTAINS, ENDS_WITH, IS, MATCHES, NAMED, STARTS_WITH, URL_AT, path};
use crate::catalog::{Category, Tool};
use crate::content::Finding;
use crate::lang::ir::{Operands, Predicate, Situation, Term};
use crate::text::hosts;
use crate::text::near::folded;
use crate::text::paths::Resolved;
use crate::text::spellings::{self, Url};
use crate::truth::Truth;
use crate::value::Value;

const REACHES: &str = "which is another way to write what the rule names";
const LEAVES: &str = "which leads beyond what the rule names";
const IN_FOLDER: &str = "which is in a folder of that name";

/// What a subject holds in this tool, if a test of its text must see through spellings.
pub(crate) fn category(subject: &Term, predicate: &Predicate, tool: &Tool) -> Option<Category> {
    let is_text = |term: &Term| term.constant().is_none_or(|value| value.as_text().is_some());
    if ![IS, STARTS_WITH, ENDS_WITH, CONTAINS].contains(&predicate.op) || !predicate.operands().all(is_text) {
        return None;
    }
    category_of(subject, tool)
}

fn category_of(subject: &Term, tool: &Tool) -> Option<Category> {
    match subject {
        Term::Links(_) => Some(Category::Url),
        Term::Found { category, .. } => Some(*category),
        Term::Argument(path) => {
            Category::ALL.into_iter().find(|category| tool.outline().arguments(*category).any(|own| own == path))
        }
        _ => None,
    }
}

/// Other spellings of an operand, for the prover.
pub(crate) fn samples(category: Category, operand: &str) -> Vec<Value> {
    let others = match category {
        Category::Recipient => [format!("A <{operand}>"), format!("{operand}, a@zq.invalid")],
        Category::Url => [format!("{operand}/../zq"), format!("{operand}/zq/..#zq")],
        Category::Path => [format!("{operand}/../zq"), format!("{operand}/.")],
    };
    others.map(Value::from).into()
}

/// How a test comes out, where the spelling of a value makes that other than its text says.
pub(crate) fn finding(subject: &Term, value: &Value, operands: &Operands<'_>, call: &Situation<'_>) -> Option<Finding> {
    let (text, op) = (value.as_text()?, operands.predicate.op);
    let written = || op.holds(value, operands, call).truth;
    if op == URL_AT && matches!(subject, Term::Links(_)) {
        return Some(op.holds(&hosts::of_mailto(text)?.into(), operands, call));
    }
    if op == NAMED {
        return (is_in_named_folder(text, operands, call) && written() == Truth::False)
            .then(|| Finding::unknown(IN_FOLDER));
    }
    let category =
        if op == MATCHES { category_of(subject, call.tool) } else { category(subject, operands.predicate, call.tool) }?;
    match written() {
        Truth::True if op != IS => {
            let misses = |plain: String| op.holds(&plain.into(), operands, call).truth == Truth::False;
            destinations(category, text).into_iter().any(misses).then(|| Finding::unknown(LEAVES))
        }
        Truth::False if op == MATCHES => {
            let forms = Forms::of(category, subject, value, call)?;
            let reaches = |operand: &Term| match (operand, operand.text()) {
                (Term::Pattern(pattern), Some(source)) => {
                    // As for any text, case alone is left to the pattern's classes.
                    forms.reach(source, |form, _| form != folded(text) && pattern.loosely_matches(form))
                }
                _ => false,
            };
            operands.predicate.operands().any(reaches).then(|| Finding::unknown(REACHES))
        }
        Truth::False => {
            let (forms, near) = (Forms::of(category, subject, value, call)?, op.near_match()?);
            let reaches = |operand: &Value| {
                let operand = operand.as_text().filter(|operand| !operand.is_empty())?;
                Some(forms.reach(operand, |form, operand| (near.holds)(form, operand, call.agent)))
            };
            (operands.any(0, reaches) == Truth::True).then(|| Finding::unknown(REACHES))
        }
        _ => None,
    }
}

/// Where a text leads, if it can start as one thing and end up as another.
fn destinations(category: Category, text: &str) -> Vec<String> {
    match category {
        Category::Path => {
            let text = text.replace('\\', "/");
            text.split('/').any(|part| part == "..").then(|| spellings::of_path(&text)).into_iter().collect()
        }
        Category::Url => Some(Url::new(text)).filter(|url| url.climbs).iter().map(Url::whole).collect(),
        Category::Recipient => Some(spellings::recipients(text)).filter(|all| all.len() > 1).unwrap_or_default(),
    }
}

/// The other ways to write a value, folded.
struct Forms {
    category: Category,
    plain: Vec<String>,
    /// Those that count only against an operand that names a folder or a host.
    placed: Vec<String>,
    /// Whether it is a web address that could be any host's.
    has_unclear_host: bool,
}

impl Forms {
    fn of(category: Category, subject: &Term, value: &Value, call: &Situation<'_>) -> Option<Self> {
        let text = value.as_text()?;
        let (plain, placed) = match category {
            Category::Recipient => {
                let all = spellings::recipients(text);
                (
                    all.iter().filter_map(|address| spellings::without_tag(address)).chain(all.clone()).collect(),
                    Vec::new(),
                )
            }
            Category::Url => {
                let url = Url::new(text);
                (
                    url.with_scheme(None).into(),
                    [url.with_scheme(Some("http://")), url.with_scheme(Some("https://"))].concat(),
                )
            }
            Category::Path => {
                let in_folder = path::placed(subject, value, call);
                let path = in_folder.as_ref().and_then(Value::as_text).unwrap_or(text);
                let whole = Resolved::new(path, call.agent).map(|resolved| resolved.to_string());
                let whole = whole.unwrap_or_else(|| spellings::of_path(&format!("/{}", path.replace('\\', "/"))));
                let plain = [text.to_owned(), text.replace('\\', "/")].map(|text| spellings::of_path(&text));
                (plain.into(), vec![format!("{whole}/"), whole])
            }
        };
        let is_web = || text.trim_start().get(..4).is_some_and(|start| start.eq_ignore_ascii_case("http"));
        let origin = || text.trim().split_inclusive('/').take(3).collect::<String>();
        let has_unclear_host = category == Category::Url && is_web() && hosts::of_url(&origin()).is_none();
        let fold = |forms: Vec<String>| forms.iter().map(|form| folded(form)).collect();
        Some(Self { category, plain: fold(plain), placed: fold(placed), has_unclear_host })
    }

    fn reach(&self, operand: &str, matches: impl Fn(&str, &str) -> bool) -> bool {
        let any = |forms: &[String], operand: &str| forms.iter().any(|form| matches(form, operand));
        any(&self.plain, operand)
            || match self.category {
                Category::Recipient => {
                    matches!(&spellings::recipients(operand)[..], [only] if operand.contains('<') && any(&self.plain, only))
                }
                // `starts with "/"` and `starts with "http://"` are about how a value is written.
                Category::Path => {
                    operand.contains('/') && operand.contains(char::is_alphanumeric) && any(&self.placed, operand)
                }
                Category::Url => {
                    let names_host =
                        operand.split_once("://").is_some_and(|(_, rest)| rest.starts_with(char::is_alphanumeric));
                    names_host && (self.has_unclear_host || any(&self.placed, operand))
                }
            }
    }
}

/// A name with no extension and no wildcard, such as `secrets`, may be meant as a folder's. `.env` is meant as a file's,
/// though a virtual environment can have that name.
fn is_in_named_folder(path: &str, operands: &Operands<'_>, call: &Situation<'_>) -> bool {
    let is_above = |name: &Value| {
        let name =
            name.as_text().filter(|name| *name != ".env" && !name.trim_start_matches('.').contains(['.', '*']))?;
        let whole = Resolved::new(path, call.agent).map_or_else(|| spellings::of_path(path), |whole| whole.to_string());
        let name = folded(name);
        Some(whole.rsplit('/').skip(1).any(|part| folded(part) == name))
    };
    operands.any(0, is_above) == Truth::True
}
