//! Paths of files: `is inside` and `is named`.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::near::Near;
use super::{are_sublists, refused, text};
use crate::catalog::{Item, Level, Tool};
use crate::content::Finding;
use crate::error::Diagnostic;
use crate::expr::Expr;
use crate::lang::ir::{
    Derivation, Indirect, NearMatch, Op, OperandType, Operands, Operator, Scalar, Situation, SubjectType, Term,
};
use crate::principal::Principal;
use crate::text::near::{folded, folded_part, respelt};
use crate::text::paths::{self, Resolved};
use crate::text::{composed, matches_pattern};
use crate::value::Value;

pub(crate) const INSIDE: Op =
    Op(&Near("is inside", NearMatch { exact: Op(&Inside), holds: is_nearly_inside, cedar: cedar_nearly_inside }));
pub(crate) const NAMED: Op =
    Op(&Near("is named", NearMatch { exact: Op(&Named), holds: is_nearly_named, cedar: cedar_nearly_named }));

pub(super) const ALL: &[Op] = &[INSIDE, NAMED, Op(&Inside), Op(&Named)];

static RESOLVED: Derivation = Derivation {
    name: "{}, resolved",
    derive: |path, agent| Resolved::new(path, agent).filter(|path| !path.is_windows()).map(|path| path.to_string()),
    example: |path| format!("{}/", path.trim_end_matches('/')),
};

static LAST_PART: Derivation = Derivation { name: "last part of {}", derive: paths::last_part, example: str::to_owned };

static ENCLOSING: Indirect = Indirect {
    holds: |path, folder, agent| {
        let both = Resolved::new(path, agent).zip(Resolved::of_folder(folder, agent));
        both.is_some_and(|(path, folder)| folder.is_inside(&path) == Some(true))
    },
    cedar: |path, folders| {
        let folders = folders.iter().filter_map(|folder| Resolved::absolute(folder.as_text()?));
        let above: BTreeSet<_> = folders.flat_map(|folder| folder.ancestors()).collect();
        (!above.is_empty()).then(|| path.clone().one_of(above.into_iter().map(Expr::Text).collect()))
    },
    doubt: "which holds a folder that the rule names, and this tool reaches all that a folder holds",
    remedy: "a narrower path",
    way_around: "a narrower path",
};

/// The words by which a tool's name says that it moves, copies, deletes, searches or lists a folder with all that it holds.
const RECURSIVE: &str = "move mv rename copy cp delete remove rm rmdir rmtree trash search grep ripgrep archive zip tar \
    compress sync rsync upload chmod chown tree walk glob find recursive recursively \
    mover renombrar copiar borrar eliminar buscar comprimir sincronizar subir arbol árbol";

const DOUBT: &str = "which cannot be placed for sure (a relative path needs the agent's cwd, and `~` its home)";
const REMEDY: &str = "a plain, absolute path";

struct Inside;
struct Named;

impl Operator for Inside {
    fn name(&self) -> &'static str {
        "is inside exactly"
    }

    fn subject(&self) -> SubjectType {
        SubjectType::Text
    }

    fn operands(&self) -> &'static [OperandType] {
        &[OperandType::Folders]
    }

    fn holds(&self, value: &Value, operands: &Operands<'_>, call: &Situation<'_>) -> Finding {
        operands.any_text(value, |path, folder| {
            Resolved::new(path, call.agent)?.is_inside(&Resolved::of_folder(folder, call.agent)?)
        })
    }

    fn indirect(&self, tool: &Tool) -> Option<&'static Indirect> {
        let is_recursive = |word: &String| RECURSIVE.split(' ').any(|listed| listed == word);
        let summary =
            tool.description().and_then(|text| text.trim_start().split(['.', '\n']).next()).unwrap_or_default();
        let says_so = words(summary).iter().any(|word| word.starts_with("recursiv"));
        (says_so || words(tool.name()).iter().any(is_recursive)).then_some(&ENCLOSING)
    }

    fn follows_links(&self) -> bool {
        true
    }

    fn check_operand(&self, _: usize, operand: Term) -> Result<Term, Diagnostic> {
        check_folder(operand)
    }

    fn is_native(&self) -> bool {
        true
    }

    fn derivation(&self) -> Option<&'static Derivation> {
        Some(&RESOLVED)
    }

    /// A relative folder depends on the agent, so it has no form.
    fn cedar(&self, path: &Expr, _: Scalar, constants: &[&Value]) -> Option<Expr> {
        text::any_of(constants, |folder| {
            let folder = Resolved::absolute(folder).filter(|folder| !folder.is_windows())?.to_string();
            let below = format!("{}/", folder.trim_end_matches('/'));
            Some(vec![path.clone().infix("==", Expr::text(&folder)), path.clone().like(&[&below, ""])])
        })
    }

    fn samples(&self, folder: &Value, _: Option<&Level>) -> Vec<Value> {
        let folder = folder.as_text().unwrap_or_default();
        let near = [respelt(folder), format!("{}/a", respelt(folder))];
        let paths = ["", "/a", "a", "/..", "/../a", "\\a"].map(|end| format!("{folder}{end}"));
        paths.into_iter().chain(near).map(Value::from).collect()
    }

    fn sample_operand(&self, _: Option<&Level>) -> Value {
        "/srv/data".into()
    }

    fn is_implied(&self, narrow: &[Vec<Term>], wide: &[Vec<Term>]) -> bool {
        are_sublists(narrow, wide)
    }

    fn doubt(&self) -> &'static str {
        DOUBT
    }

    fn remedy(&self) -> Option<&'static str> {
        Some(REMEDY)
    }
}

impl Operator for Named {
    fn name(&self) -> &'static str {
        "is named exactly"
    }

    fn subject(&self) -> SubjectType {
        SubjectType::Text
    }

    fn operands(&self) -> &'static [OperandType] {
        &[OperandType::Texts]
    }

    fn holds(&self, value: &Value, operands: &Operands<'_>, call: &Situation<'_>) -> Finding {
        operands.any_text(value, |path, pattern| {
            Some(matches_pattern(&paths::last_part(path, call.agent)?, &composed(pattern)))
        })
    }

    fn follows_links(&self) -> bool {
        true
    }

    fn check_operand(&self, _: usize, operand: Term) -> Result<Term, Diagnostic> {
        match operand.text() {
            Some(text) if text.contains(['/', '\\']) => {
                let name = text.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or("NAME");
                Err(refused(text, "has a slash, and a path's last part never does").with_help(format!(
                    "write `is named \"{name}\"` (`tiene el nombre \"{name}\"`), or for a folder `is inside` (`está dentro de`)"
                )))
            }
            Some(text @ ("." | "..")) => {
                Err(refused(text, "is resolved before a path is tested, so no path is named so")
                    .with_help("name the folder that paths must stay inside"))
            }
            _ => Ok(operand),
        }
    }

    fn is_native(&self) -> bool {
        true
    }

    fn derivation(&self) -> Option<&'static Derivation> {
        Some(&LAST_PART)
    }

    fn cedar(&self, name: &Expr, _: Scalar, constants: &[&Value]) -> Option<Expr> {
        text::any_of(constants, |pattern| Some(vec![name.clone().like(&pattern.split('*').collect::<Vec<_>>())]))
    }

    fn samples(&self, pattern: &Value, _: Option<&Level>) -> Vec<Value> {
        text::around(pattern.as_text().unwrap_or_default())
    }

    fn is_implied(&self, narrow: &[Vec<Term>], wide: &[Vec<Term>]) -> bool {
        are_sublists(narrow, wide)
    }

    fn doubt(&self) -> &'static str {
        DOUBT
    }

    fn remedy(&self) -> Option<&'static str> {
        Some(REMEDY)
    }
}

/// A relative path, joined to the working folder that the call itself gives. It is null if that folder is unclear.
pub(crate) fn placed(subject: &Term, value: &Value, call: &Situation<'_>) -> Option<Value> {
    let argument = match subject {
        Term::Argument(path) => path,
        Term::Found { argument, .. } => argument.as_deref().unwrap_or_default(),
        _ => return None,
    };
    let path = value.as_text().filter(|path| paths::is_relative(path))?;
    let folder = match call.tool.outline().working_folders.of_argument(argument, call.args) {
        Item::Missing => return None,
        Item::Given(folder) => folder.as_text().filter(|folder| paths::is_plain(folder)),
        Item::Unknown => None,
    };
    Some(folder.map_or(Value::Null, |folder| format!("{folder}/{path}").into()))
}

/// The agent, moved to the folder in which the call runs its command. The rules' relative folders stay where they are.
pub(crate) fn in_working_folder<'a>(call: &Situation<'a>) -> Cow<'a, Principal> {
    let folder = match call.tool.outline().working_folders.of_argument("command", call.args) {
        Item::Missing => return Cow::Borrowed(call.agent),
        Item::Given(folder) => folder.as_text().and_then(|folder| paths::unresolved(folder, call.agent)),
        Item::Unknown => None,
    };
    let project = call.agent.attribute("project").or(call.agent.attribute("cwd")).unwrap_or_default();
    Cow::Owned(call.agent.clone().with_attribute("project", project).with_attribute("cwd", folder.unwrap_or_default()))
}

/// A folder as a folded path would be, and as one below it would start.
fn folded_folder(folder: &Resolved) -> [String; 2] {
    let folder = folder.to_string();
    [folded(&folder), folded(&format!("{}/", folder.trim_end_matches('/')))]
}

fn is_nearly_inside(path: &str, folder: &str, agent: &Principal) -> bool {
    let folder = Resolved::of_folder(folder, agent).map(|folder| folded_folder(&folder));
    folder.is_some_and(|[folder, below]| path == folder || path.starts_with(&below))
}

fn cedar_nearly_inside(path: &Expr, folders: &[&Value]) -> Option<Expr> {
    text::any_of(folders, |folder| {
        let [folder, below] = folded_folder(&Resolved::absolute(folder).filter(|folder| !folder.is_windows())?);
        Some(vec![path.clone().infix("==", Expr::Text(folder)), path.clone().like(&[&below, ""])])
    })
}

fn is_nearly_named(name: &str, pattern: &str, _: &Principal) -> bool {
    matches_pattern(name, &folded(pattern))
}

/// Folding can drop or join a space beside a wildcard, and can make a star, so such a pattern has no form.
fn cedar_nearly_named(name: &Expr, patterns: &[&Value]) -> Option<Expr> {
    text::any_of(patterns, |pattern| {
        let pieces: Vec<_> = pattern.split('*').map(folded_part).collect();
        let is_plain = pieces.iter().all(|piece| piece.trim() == piece && !piece.contains('*'));
        is_plain.then(|| vec![name.clone().like(&pieces.iter().map(String::as_str).collect::<Vec<_>>())])
    })
}

/// Refuses text that was written for a shell to expand, or that is no path.
pub(super) fn check_folder(operand: Term) -> Result<Term, Diagnostic> {
    match operand.text() {
        Some(text) if text.contains('*') => Err(refused(text, "has a `*`, and a folder is no pattern")
            .with_help("name the folder itself: all below it is inside it")),
        Some(text) if text.starts_with(['$', '%']) => {
            Err(refused(text, "starts with a variable, and none is expanded")
                .with_help("write `~` for the agent's home, or name an attribute of the agent"))
        }
        Some(text) if !paths::is_folder(text) => Err(refused(text, "is no folder's path")),
        _ => Ok(operand),
    }
}

fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in name.chars() {
        spaced.extend((c.is_uppercase() && spaced.ends_with(char::is_lowercase)).then_some(' '));
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}
