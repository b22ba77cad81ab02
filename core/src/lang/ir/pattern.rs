//! A regular expression of a rule, compiled once.

use std::hash::{Hash, Hasher};

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

use crate::error::Diagnostic;
use crate::text::near;
use crate::truth::Truth;
use crate::value::Value;
use crate::{limits, wording};

#[derive(Debug)]
pub(crate) struct Pattern {
    /// Its text.
    pub(crate) source: Value,
    anywhere: Regex,
    /// The same over a whole text, unless the pattern has anchors of its own.
    whole: Option<Regex>,
    /// The same with its literal letters in either case, unless the pattern says itself whether case counts.
    near: Option<Regex>,
}

impl Pattern {
    pub(crate) fn new(source: &str) -> Result<Self, Diagnostic> {
        let refused = |cause: String| {
            Diagnostic::error(format!("`{}` is no pattern: {cause}", wording::shortened(source)))
                .with_help("patterns have the syntax of Rust's `regex`, with no look-around and no back-references")
        };
        if let Some(help) = copied_from_code(source) {
            let cause =
                format!("`{}` is written as in a program's source, and would not match", wording::shortened(source));
            return Err(Diagnostic::error(cause).with_help(help));
        }
        let parsed = regex_syntax::parse(source).map_err(|cause| {
            refused(match cause {
                regex_syntax::Error::Parse(cause) => cause.kind().to_string(),
                regex_syntax::Error::Translate(cause) => cause.kind().to_string(),
                other => other.to_string(),
            })
        })?;
        let compile = |text: &str| {
            RegexBuilder::new(text).size_limit(limits::PATTERN_BYTES).build().map_err(|_| {
                let limit = limits::megabytes(limits::PATTERN_BYTES);
                Diagnostic::error(format!(
                    "once compiled, `{}` is over the limit of {limit}",
                    wording::shortened(source)
                ))
                .with_help(
                    "repeat less, or write `[0-9]` and `[A-Za-z]` for `\\d` and `\\w`, which take in all of Unicode",
                )
            })
        };
        // The printed form has no comments and no flags that could reach past the group.
        let whole = (!is_anchored(&parsed)).then(|| compile(&format!("\\A(?:{parsed})\\z")));
        let near = (!source.contains("(?-i")).then(|| compile(&in_either_case(&parsed).to_string()));
        Ok(Self {
            source: source.into(),
            anywhere: compile(source)?,
            whole: whole.transpose()?,
            near: near.transpose()?,
        })
    }

    /// Readers differ on whether a pattern with no anchor must match the whole text, so a match in part is unknown.
    /// So is a near match, as for any test of text.
    pub(crate) fn matches(&self, text: &str) -> Truth {
        match (self.anywhere.is_match(text), &self.whole) {
            (true, Some(whole)) if !whole.is_match(text) => Truth::Unknown,
            (false, _) if self.nearly_matches(text) => Truth::Unknown,
            (is_found, _) => is_found.into(),
        }
    }

    /// Whether it matches at all, with its letters in any case.
    pub(crate) fn loosely_matches(&self, text: &str) -> bool {
        self.near.as_ref().is_some_and(|near| near.is_match(text))
    }

    fn nearly_matches(&self, text: &str) -> bool {
        // A text that differs from its folded form by case alone is left to the pattern's classes.
        self.loosely_matches(text)
            || Some(near::folded(text)).is_some_and(|it| it != text.to_lowercase() && self.loosely_matches(&it))
    }
}

/// Whether its author has said where it starts or ends. `^a|b$` says that of neither end for all its choices.
fn is_anchored(expression: &Hir) -> bool {
    let looks = expression.properties();
    match expression.kind() {
        HirKind::Alternation(_) => looks.look_set_prefix().union(looks.look_set_suffix()).contains_anchor(),
        _ => looks.look_set().contains_anchor(),
    }
}

/// What to write for a JavaScript literal, or for a string with its backslashes doubled.
fn copied_from_code(source: &str) -> Option<&'static str> {
    let (body, flags) = source.strip_prefix('/').and_then(|rest| rest.rsplit_once('/')).unwrap_or_default();
    if body.starts_with('^') || body.ends_with('$') || ["i", "g", "gi", "ig"].contains(&flags) {
        return Some("leave out the slashes around it, and write `(?i)` at its start for the flag `i`");
    }
    let is_escape = |rest: &str| {
        let mut next = rest.chars();
        match (next.next(), next.next()) {
            (Some('d' | 'w' | 's'), after) => after.is_none_or(|after| "+*{?$]".contains(after)),
            (Some('.'), after) => after.is_some_and(char::is_alphabetic),
            _ => false,
        }
    };
    let is_doubled = source.split("\\\\").skip(1).any(is_escape);
    is_doubled
        .then_some("quoted text has no escapes, so write one backslash, as in `\\d`; for a real one, write `\\x5c`")
}

/// Classes are left as they are, since `[A-Z]` is written to tell capitals apart.
fn in_either_case(expression: &Hir) -> Hir {
    let letter = |c: char| {
        let mut class = ClassUnicode::new([ClassUnicodeRange::new(c, c)]);
        class.case_fold_simple();
        Hir::class(Class::Unicode(class))
    };
    match expression.kind() {
        HirKind::Literal(literal) => Hir::concat(String::from_utf8_lossy(&literal.0).chars().map(letter).collect()),
        HirKind::Repetition(repetition) => Hir::repetition(repetition.with(in_either_case(&repetition.sub))),
        HirKind::Capture(capture) => in_either_case(&capture.sub),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(in_either_case).collect()),
        HirKind::Alternation(choices) => Hir::alternation(choices.iter().map(in_either_case).collect()),
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(_) => expression.clone(),
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Eq for Pattern {}

impl Hash for Pattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.source.hash(state);
    }
}
