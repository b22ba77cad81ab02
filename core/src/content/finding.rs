//! How a test of content came out, and why.

use std::borrow::Cow;

use crate::truth::Truth;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Finding {
    pub(crate) truth: Truth,
    /// For a decision's reason.
    pub(crate) why: Option<Cow<'static, str>>,
}

impl Finding {
    pub(crate) const NO: Self = Self { truth: Truth::False, why: None };

    pub(crate) fn yes(why: impl Into<Cow<'static, str>>) -> Self {
        Self { truth: Truth::True, why: Some(why.into()) }
    }

    pub(crate) fn unknown(why: impl Into<Cow<'static, str>>) -> Self {
        Self { truth: Truth::Unknown, why: Some(why.into()) }
    }

    /// `doubt` says why, should it be unknown.
    pub(crate) fn of(truth: Truth, doubt: &'static str) -> Self {
        Self { truth, why: (truth == Truth::Unknown).then_some(doubt.into()) }
    }

    /// Kleene's `or`. Of two alike, the first is kept.
    pub(crate) fn or(self, other: Self) -> Self {
        if other.truth > self.truth { other } else { self }
    }

    pub(crate) fn any(findings: impl IntoIterator<Item = Self>) -> Self {
        findings.into_iter().fold(Self::NO, Self::or)
    }
}

impl From<Truth> for Finding {
    fn from(truth: Truth) -> Self {
        Self { truth, why: None }
    }
}
