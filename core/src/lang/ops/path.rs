//! Paths of files: `is inside` and `is named`.

use super::{are_sublists, refused, text};
use crate::catalog::Level;
use crate::content::Finding;
use crate::error::Diagnostic;
use crate::expr::Expr;
use crate::lang::ir::{Derivation, Op, OperandType, Operands, Operator, Scalar, Situation, SubjectType, Term};
use crate::text::paths::{self, Resolved};
use crate::text::{composed, matches_pattern};
use crate::value::Value;

pub(crate) const INSIDE: Op = Op(&Inside);
pub(crate) const NAMED: Op = Op(&Named);

pub(super) const ALL: &[Op] = &[INSIDE, NAMED];

static RESOLVED: Derivation = Derivation {
    name: "{}, resolved",
    derive: |path, agent| Resolved::new(path, agent).filter(|path| !path.is_windows()).map(|path| path.to_string()),
    example: |path| format!("{}/", path.trim_end_matches('/')),
};

static LAST_PART: Derivation = Derivation { name: "last part of {}", derive: paths::last_part, example: str::to_owned };

const DOUBT: &str = "which cannot be placed for sure (a relative path needs the agent's cwd, and `~` its home)";

struct Inside;
struct Named;

impl Operator for Inside {
    fn name(&self) -> &'static str {
        "is inside"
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
        ["", "/a", "a", "/../a", "\\a"].map(|end| format!("{folder}{end}").into()).into()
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
}

impl Operator for Named {
    fn name(&self) -> &'static str {
        "is named"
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
