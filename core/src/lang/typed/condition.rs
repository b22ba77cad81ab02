//! A condition that a sentence was read as, and its words in the fixed grammar.

use super::vocabulary::Parameter;
use crate::lang::syntax::written_text;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Condition {
    Test(Test),
    /// A whole test in the affirmative and in the negative.
    Fact([String; 2]),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    /// The first where its being true stops a call, and the second where that lets one through.
    Sided(Box<[Condition; 2]>),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Test {
    pub(super) subject: String,
    pub(super) items: Items,
    /// An operator's words, in the affirmative.
    pub(super) verb: &'static str,
    pub(super) operands: Vec<String>,
}

/// Which items of a list a test is about.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Items {
    /// The subject is one value.
    None,
    /// Any one is enough to stop a call, and it takes all to let one through.
    Strict,
    /// The list has such an item.
    Member,
}

impl Condition {
    pub(super) fn test(
        subject: impl Into<String>,
        verb: &'static str,
        operands: impl IntoIterator<Item = String>,
    ) -> Self {
        Self::Test(Test { subject: subject.into(), items: Items::None, verb, operands: operands.into_iter().collect() })
    }

    /// A test of an argument against some texts.
    pub(super) fn on(argument: &Parameter, verb: &'static str, texts: &[impl AsRef<str>]) -> Self {
        let operands = texts.iter().map(|text| quoted(text.as_ref()));
        Self::test(&argument.written, verb, operands).over(if argument.is_many { Items::Strict } else { Items::None })
    }

    pub(super) fn has_role(roles: &[String]) -> Self {
        Self::test("the agent's role", "is", roles.iter().map(|role| quoted(role)))
    }

    pub(super) fn sided(stops: Self, passes: Self) -> Self {
        Self::Sided(Box::new([stops, passes]))
    }

    pub(super) fn over(self, items: Items) -> Self {
        self.changed(&|test| test.items = items)
    }

    pub(super) fn changed(mut self, change: &impl Fn(&mut Test)) -> Self {
        let each = |parts: Vec<Self>| parts.into_iter().map(|part| part.changed(change)).collect();
        match self {
            Self::Test(ref mut test) => {
                change(test);
                self
            }
            Self::Fact(_) => self,
            Self::All(parts) => Self::All(each(parts)),
            Self::Any(parts) => Self::Any(each(parts)),
            Self::Not(inner) => Self::Not(Box::new(inner.changed(change))),
            Self::Sided(sides) => Self::Sided(Box::new(sides.map(|side| side.changed(change)))),
        }
    }

    pub(super) fn negated_if(self, is_negated: bool) -> Self {
        if is_negated { Self::Not(Box::new(self)) } else { self }
    }

    pub(super) fn all(mut parts: Vec<Self>) -> Option<Self> {
        if parts.len() > 1 { Some(Self::All(parts)) } else { parts.pop() }
    }

    /// Tests that differ only in their values become one, since each item of a list may meet another of them.
    pub(super) fn any(parts: Vec<Self>) -> Option<Self> {
        let mut merged: Vec<Self> = Vec::new();
        for part in parts {
            if !merged.iter_mut().any(|earlier| earlier.absorb(&part)) {
                merged.push(part);
            }
        }
        if merged.len() > 1 { Some(Self::Any(merged)) } else { merged.pop() }
    }

    fn absorb(&mut self, other: &Self) -> bool {
        match (self, other) {
            (Self::Test(own), Self::Test(other)) => {
                let takes_list =
                    other.operands.iter().all(|operand| !operand.starts_with(|c: char| c.is_ascii_alphanumeric()));
                let is_alike = (&own.subject, own.items, own.verb) == (&other.subject, other.items, other.verb);
                let has_flags =
                    own.operands.iter().chain(&other.operands).any(|operand| operand.contains("\" with \""));
                let new: Vec<_> = other.operands.iter().filter(|it| !own.operands.contains(it)).cloned().collect();
                (takes_list && is_alike && !has_flags).then(|| own.operands.extend(new)).is_some()
            }
            (Self::Sided(own), Self::Sided(other)) => {
                let either = |side: usize| Self::any(vec![own[side].clone(), other[side].clone()]);
                either(0).zip(either(1)).map(|(stops, passes)| **own = [stops, passes]).is_some()
            }
            _ => false,
        }
    }

    /// Its words, where its being true stops a call, or else lets one through.
    pub(super) fn written(&self, stops: bool) -> String {
        self.words(stops, false, None)
    }

    /// `outer` is the word that joins it to its neighbours, if it has any.
    fn words(&self, stops: bool, is_negated: bool, outer: Option<&str>) -> String {
        match self {
            Self::Test(test) => test.words(stops, is_negated),
            Self::Fact(forms) => forms[usize::from(is_negated)].clone(),
            Self::Not(inner) => inner.words(stops, !is_negated, outer),
            Self::Sided(sides) => sides[usize::from(stops == is_negated)].words(stops, is_negated, outer),
            Self::All(parts) | Self::Any(parts) => {
                let joiner = if matches!(self, Self::All(_)) == is_negated { " or " } else { " and " };
                let parts: Vec<_> = parts.iter().map(|part| part.words(stops, is_negated, Some(joiner))).collect();
                let joined = parts.join(joiner);
                if outer.is_some_and(|outer| outer != joiner) { format!("({joined})") } else { joined }
            }
        }
    }
}

impl Test {
    fn words(&self, stops: bool, is_negated: bool) -> String {
        let quantifier = match (self.items, stops, is_negated) {
            (Items::None, ..) => "",
            (Items::Member, false, false) => "at least one ",
            (Items::Member, true, true) => "every single ",
            (_, true, _) => "some ",
            (_, false, _) => "every ",
        };
        let verb = if self.verb == "is" && self.operands.len() > 1 { "is one of" } else { self.verb };
        let (first, rest) = verb.split_at(verb.find(' ').unwrap_or(verb.len()));
        let verb = match (is_negated, first) {
            (false, _) => verb.to_owned(),
            (true, "is") => format!("is not{rest}"),
            (true, "matches") => format!("does not match{rest}"),
            (true, _) => format!("does not {}{rest}", first.trim_end_matches('s')),
        };
        format!("{quantifier}{} {verb} {}", self.subject, listed(&self.operands, "or")).trim_end().to_owned()
    }
}

/// Text that no quotes can hold becomes an open quote, which no sentence parses with.
pub(super) fn quoted(text: &str) -> String {
    written_text(text).unwrap_or_else(|| "\"".to_owned())
}

/// `a, b or c`.
pub(super) fn listed(items: &[impl AsRef<str>], joiner: &str) -> String {
    let items: Vec<_> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, [])) => (*last).to_owned(),
        Some((last, others)) => format!("{} {joiner} {last}", others.join(", ")),
        None => String::new(),
    }
}
