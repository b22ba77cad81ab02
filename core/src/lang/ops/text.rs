//! Parts of a text: `starts with`, `ends with` and `contains`.

use super::are_sublists;
use super::near::Near;
use crate::catalog::Level;
use crate::content::Finding;
use crate::expr::Expr;
use crate::lang::ir::{
    Held, NearMatch, Op, OperandType, Operands, Operator, Outcome, Predicate, Scalar, Situation, SubjectType, Term,
};
use crate::text::near::{folded_part, respelt};
use crate::value::Value;

pub(crate) const STARTS_WITH: Op = Op(&Near(
    "starts with",
    NearMatch {
        exact: Op(&Part::Start),
        holds: |text, part, _| Part::Start.is_nearly_in(text, part),
        cedar: |text, parts| Part::Start.cedar_nearly(text, parts),
    },
));

pub(crate) const ENDS_WITH: Op = Op(&Near(
    "ends with",
    NearMatch {
        exact: Op(&Part::End),
        holds: |text, part, _| Part::End.is_nearly_in(text, part),
        cedar: |text, parts| Part::End.cedar_nearly(text, parts),
    },
));

pub(crate) const CONTAINS: Op = Op(&Near(
    "contains",
    NearMatch {
        exact: Op(&Part::Anywhere),
        holds: |text, part, _| Part::Anywhere.is_nearly_in(text, part),
        cedar: |text, parts| Part::Anywhere.cedar_nearly(text, parts),
    },
));

pub(super) const ALL: &[Op] =
    &[STARTS_WITH, ENDS_WITH, CONTAINS, Op(&Part::Start), Op(&Part::End), Op(&Part::Anywhere)];

#[derive(PartialEq)]
enum Part {
    Start,
    End,
    Anywhere,
}

impl Operator for Part {
    fn name(&self) -> &'static str {
        match self {
            Self::Start => "starts with exactly",
            Self::End => "ends with exactly",
            Self::Anywhere => "contains exactly",
        }
    }

    fn subject(&self) -> SubjectType {
        SubjectType::Text
    }

    fn operands(&self) -> &'static [OperandType] {
        &[OperandType::Texts]
    }

    fn holds(&self, value: &Value, operands: &Operands<'_>, _: &Situation<'_>) -> Finding {
        operands.any_text(value, |text, part| Some(self.is_in(text, part)))
    }

    /// A left-out text contains nothing. How it starts or ends is the tool's choice, like what it is.
    fn without_value(&self, held: &Held<'_>, _: &Predicate) -> Outcome {
        if *self == Self::Anywhere { held.as_empty() } else { Outcome::Unknown }
    }

    fn could_hold(&self, choice: &str, part: &str) -> bool {
        self.is_in(choice, part)
    }

    fn is_native(&self) -> bool {
        true
    }

    fn cedar(&self, value: &Expr, _: Scalar, constants: &[&Value]) -> Option<Expr> {
        any_of(constants, |part| {
            Some(vec![match self {
                Self::Start => value.clone().like(&[part, ""]),
                Self::End => value.clone().like(&["", part]),
                Self::Anywhere => value.clone().like(&["", part, ""]),
            }])
        })
    }

    fn samples(&self, part: &Value, _: Option<&Level>) -> Vec<Value> {
        around(part.as_text().unwrap_or_default())
    }

    fn is_implied(&self, narrow: &[Vec<Term>], wide: &[Vec<Term>]) -> bool {
        are_sublists(narrow, wide)
    }
}

impl Part {
    fn is_in(&self, text: &str, part: &str) -> bool {
        match self {
            Self::Start => text.starts_with(part),
            Self::End => text.ends_with(part),
            Self::Anywhere => text.contains(part),
        }
    }

    /// A space at an end of the part marks the edge of a word, so it matches a space or that end of the text.
    /// A part of white space alone asks for just that, or else a tab would match every space.
    fn is_nearly_in(&self, text: &str, part: &str) -> bool {
        let folded = folded_part(part);
        if folded.trim().is_empty() {
            return false;
        }
        match self {
            Self::Start => format!("{text} ").starts_with(folded.trim_start()),
            Self::End => format!(" {text}").ends_with(folded.trim_end()),
            Self::Anywhere => format!(" {text} ").contains(&folded),
        }
    }

    /// [`Self::is_nearly_in`] in Cedar, which cannot add the spaces.
    fn cedar_nearly(&self, text: &Expr, parts: &[&Value]) -> Option<Expr> {
        any_of(parts, |part| {
            let folded = folded_part(part);
            let words = Some(folded.trim()).filter(|words| !words.is_empty())?;
            // What may stand on one side of the words: nothing, anything, or anything beyond a space.
            let side = |is_anchored: bool, has_space: bool| match (is_anchored, has_space) {
                (true, _) => vec![None],
                (false, false) => vec![Some("")],
                (false, true) => vec![Some(" "), None],
            };
            let mut patterns = Vec::new();
            for before in side(*self == Self::Start, folded.starts_with(' ')) {
                for after in side(*self == Self::End, folded.ends_with(' ')) {
                    let middle = format!("{}{words}{}", before.unwrap_or_default(), after.unwrap_or_default());
                    let pieces = [before.map(|_| ""), Some(middle.as_str()), after.map(|_| "")];
                    patterns.push(text.clone().like(&pieces.into_iter().flatten().collect::<Vec<_>>()));
                }
            }
            Some(patterns)
        })
    }
}

/// One `||` over the comparisons that each constant text gives.
pub(super) fn any_of(constants: &[&Value], comparisons: impl Fn(&str) -> Option<Vec<Expr>>) -> Option<Expr> {
    let each = constants.iter().map(|constant| comparisons(constant.as_text()?));
    Some(Expr::or(each.collect::<Option<Vec<_>>>()?.concat()))
}

/// A text alone, with more at either end, and as a near match. A star in it is also tried as a wildcard.
pub(super) fn around(text: &str) -> Vec<Value> {
    let starred = text.contains('*').then(|| [text.replace('*', ""), text.replace('*', "ab")]);
    let padded = [text.to_owned(), format!("{text}q"), format!("q{text}"), format!("q{text}q"), "\\".to_owned()];
    let near = [respelt(text), if text.trim() == text { format!(" {text} ") } else { text.trim().to_owned() }];
    padded.into_iter().chain(near).chain(starred.into_iter().flatten()).map(Value::from).collect()
}
