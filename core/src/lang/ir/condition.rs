//! Conditions: tests, joined by `and`, `or` and `unless`.

use std::sync::Arc;

use super::{Arguments, Attribute, Calls, Op, OperandType, Recency, Returned, Source, Span, Term};
use crate::catalog::Argument;
use crate::truth::Truth;
use crate::value::Value;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Condition {
    And(Vec<Condition>),
    Or(Vec<Condition>),
    Not(Box<Condition>),
    Test(Arc<Test>),
}

/// One test. Negating it differs from `unless` where a value is missing.
#[derive(Debug, Clone)]
pub(crate) struct Test {
    pub(crate) claim: Claim,
    pub(crate) negated: bool,
    /// The arguments whose negative values make it unknown. The rest of its sentence settles which.
    pub(crate) doubted: Vec<String>,
    pub(crate) span: Span,
}

/// What a test says.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Claim {
    /// The predicate holds of the subject or, with a quantifier, of its items.
    Value {
        quantifier: Option<Quantifier>,
        subject: Term,
        predicate: Predicate,
    },
    /// The session has one of these labels.
    Labelled(Vec<String>),
    Called {
        calls: Calls,
        recency: Option<Recency>,
    },
    /// The host's check of this name says yes.
    Passes(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Quantifier {
    Every,
    Some,
}

/// What is said of a value.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Predicate {
    pub(crate) op: Op,
    /// One list for each of the operator's operand types. The members of a list are alternatives.
    pub(crate) lists: Vec<Vec<Term>>,
}

/// How a test comes out on one value, before any negation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    Yes,
    No,
    /// The value was left out, so nothing is found in it. The test is false, and its negation is unknown.
    Missing,
    Unknown,
}

impl Condition {
    /// The parts joined by `and` or by `or`. One part stands alone.
    pub(crate) fn joined(mut parts: Vec<Self>, is_and: bool) -> Option<Self> {
        match (parts.len(), is_and) {
            (0 | 1, _) => parts.pop(),
            (_, true) => Some(Self::And(parts)),
            (_, false) => Some(Self::Or(parts)),
        }
    }

    pub(crate) fn tests(&self) -> Vec<&Test> {
        match self {
            Self::And(parts) | Self::Or(parts) => parts.iter().flat_map(Self::tests).collect(),
            Self::Not(inner) => inner.tests(),
            Self::Test(test) => vec![test],
        }
    }

    /// Calls `change` on each test, with whether a true test makes the whole less true.
    pub(crate) fn change_tests(&mut self, is_negated: bool, change: &mut impl FnMut(&mut Test, bool)) {
        match self {
            Self::And(parts) | Self::Or(parts) => {
                parts.iter_mut().for_each(|part| part.change_tests(is_negated, change))
            }
            Self::Not(inner) => inner.change_tests(!is_negated, change),
            Self::Test(test) => change(Arc::make_mut(test), is_negated),
        }
    }

    /// The same condition with negated tests in the place of `unless`. It differs only where a value is missing.
    pub(crate) fn without_unless(&self) -> Self {
        self.signed(false)
    }

    fn signed(&self, negate: bool) -> Self {
        match self {
            Self::And(parts) | Self::Or(parts) => {
                let parts = parts.iter().map(|part| part.signed(negate)).collect();
                if matches!(self, Self::And(_)) != negate { Self::And(parts) } else { Self::Or(parts) }
            }
            Self::Not(inner) => inner.signed(!negate),
            Self::Test(test) if negate => {
                let mut test = Test { negated: !test.negated, ..Test::clone(test) };
                if let Claim::Value { quantifier: Some(quantifier), .. } = &mut test.claim {
                    *quantifier = if *quantifier == Quantifier::Every { Quantifier::Some } else { Quantifier::Every };
                }
                test.into()
            }
            Self::Test(_) => self.clone(),
        }
    }

    /// The value of the whole in Kleene's logic, given that of each test.
    pub(crate) fn truth(&self, of_test: &impl Fn(&Test) -> Truth) -> Truth {
        match self {
            Self::And(parts) => Truth::all(parts.iter().map(|part| part.truth(of_test))),
            Self::Or(parts) => Truth::any(parts.iter().map(|part| part.truth(of_test))),
            Self::Not(inner) => !inner.truth(of_test),
            Self::Test(test) => of_test(test),
        }
    }
}

/// Two tests are equal when they mean the same, wherever they stand.
impl PartialEq for Test {
    fn eq(&self, other: &Self) -> bool {
        self.claim == other.claim && self.negated == other.negated
    }
}

impl From<Test> for Condition {
    fn from(test: Test) -> Self {
        Self::Test(Arc::new(test))
    }
}

impl Quantifier {
    /// Whether one harmless item is enough to let a call through. With `stops`, a true test counts against the call.
    pub(crate) fn is_lenient(self, stops: bool) -> bool {
        (self == Self::Every) == stops
    }
}

impl Test {
    pub(crate) fn new(claim: Claim, negated: bool, span: Span) -> Self {
        Self { claim, negated, doubted: Vec::new(), span }
    }

    /// The arguments of a tool whose negative values make the whole test unknown. Its schema may mean one to have some.
    pub(crate) fn doubted<'a>(&self, tool: &str, arguments: &'a Arguments) -> Vec<&'a Argument> {
        let Claim::Value { quantifier, subject, predicate } = &self.claim else { return Vec::new() };
        let terms = quantifier.is_none().then_some(subject).into_iter().chain(predicate.operands());
        let amounts = terms.filter(|_| !self.doubted.is_empty()).flat_map(|term| term.amounts(Some(tool)));
        amounts.filter_map(|(path, each)| self.doubted_at(path, each, arguments)).collect()
    }

    /// After `every` or `some`, whether a negative item makes the test unknown of that item.
    pub(crate) fn doubts_items(&self, arguments: &Arguments) -> bool {
        let Claim::Value { quantifier: Some(_), subject: Term::Argument(path), .. } = &self.claim else { return false };
        self.doubted_at(path, true, arguments).is_some()
    }

    fn doubted_at<'a>(&self, path: &str, each: bool, arguments: &'a Arguments) -> Option<&'a Argument> {
        let is_doubted = self.doubted.iter().any(|doubted| doubted == path);
        is_doubted.then(|| arguments.get(path, each)).flatten().filter(|argument| !argument.is_signed)
    }

    /// The test, and those in the `where` of each list that it counts.
    pub(crate) fn with_inner(&self) -> Vec<&Self> {
        let filters = self
            .claim
            .terms()
            .filter_map(|term| if let Term::Matching { filter, .. } = term { Some(filter) } else { None });
        std::iter::once(self).chain(filters.flat_map(|filter| filter.when().tests())).collect()
    }

    /// The same test of another subject.
    pub(crate) fn about(&self, quantifier: Option<Quantifier>, subject: Term) -> Self {
        let mut test = self.clone();
        if let Claim::Value { quantifier: own_quantifier, subject: own_subject, .. } = &mut test.claim {
            (*own_quantifier, *own_subject) = (quantifier, subject);
        }
        test
    }

    /// Whether one harmless item lets a call through, where the test does not just ask if a list holds a value.
    pub(crate) fn is_lenient(&self, stops: bool) -> bool {
        let Claim::Value { quantifier: Some(quantifier), predicate, .. } = &self.claim else { return false };
        let asks_for_member =
            *quantifier == Quantifier::Some && !self.negated && predicate.op.operands() == [OperandType::Values];
        quantifier.is_lenient(stops) && !asks_for_member
    }

    /// The roles that it asks the agent for.
    pub(crate) fn roles(&self) -> Vec<&str> {
        match &self.claim {
            Claim::Value { subject: Term::Agent(Attribute::Role), predicate, .. } => {
                predicate.operands().filter_map(Term::text).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Claim {
    pub(crate) fn subject(&self) -> Option<&Term> {
        if let Self::Value { subject, .. } = self { Some(subject) } else { None }
    }

    pub(crate) fn predicate(&self) -> Option<&Predicate> {
        if let Self::Value { predicate, .. } = self { Some(predicate) } else { None }
    }

    /// Its subject, and then all that the predicate names.
    pub(crate) fn sides(&self) -> impl Iterator<Item = &Term> {
        self.subject().into_iter().chain(self.predicate().into_iter().flat_map(|it| it.lists.iter().flatten()))
    }

    /// Its sides, each followed by the terms that it is made of.
    pub(crate) fn terms(&self) -> impl Iterator<Item = &Term> {
        self.sides().flat_map(Term::with_parts)
    }

    /// Whether it depends on the time of day or on the date.
    pub(crate) fn reads_clock(&self) -> bool {
        matches!(self.subject(), Some(Term::Clock(_)))
            || self.predicate().is_some_and(|it| it.op.operands().contains(&OperandType::Zone))
    }

    /// The earlier texts that it looks for a value in.
    pub(crate) fn sources(&self) -> Vec<&Source> {
        self.predicate().map(|predicate| predicate.sources().collect()).unwrap_or_default()
    }

    /// The fields of earlier results whose values it reads.
    pub(crate) fn returned(&self) -> Vec<&Returned> {
        self.terms().filter_map(Term::returned).collect()
    }

    /// Every set of earlier calls that it looks at.
    pub(crate) fn calls(&self) -> Vec<&Calls> {
        match self {
            Self::Called { calls, recency: Some(Recency::Since(since)) } => vec![calls, since],
            Self::Called { calls, .. } => vec![calls],
            _ => self.terms().filter_map(Term::calls).collect(),
        }
    }

    /// The arguments that it reads of a call to this tool, each with whether it looks into a last list.
    pub(crate) fn arguments(&self, tool: &str) -> Vec<(&str, bool)> {
        let Self::Value { quantifier, subject, predicate } = self else {
            return self.calls().into_iter().flat_map(|calls| &calls.same).map(|path| (&**path, false)).collect();
        };
        let of_operands = predicate.lists.iter().flatten().flat_map(|term| term.arguments(tool, false));
        subject.arguments(tool, quantifier.is_some()).into_iter().chain(of_operands).collect()
    }
}

impl Predicate {
    /// A predicate with one list.
    pub(crate) fn new(op: Op, operands: Vec<Term>) -> Self {
        Self { op, lists: vec![operands] }
    }

    /// Its lists under another operator.
    pub(crate) fn with_op(&self, op: Op) -> Self {
        Self { op, lists: self.lists.clone() }
    }

    /// The terms that the value is compared with.
    pub(crate) fn operands(&self) -> impl Iterator<Item = &Term> + Clone {
        self.lists.iter().flatten().filter(|term| !matches!(term, Term::Source(_) | Term::Zone(_)))
    }

    /// The operands, if all of them are constants.
    pub(crate) fn constants(&self) -> Option<Vec<&Value>> {
        self.lists.iter().flatten().map(Term::constant).collect()
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = &Source> {
        self.lists.iter().flatten().filter_map(|term| if let Term::Source(source) = term { Some(source) } else { None })
    }

    /// The constant texts in its lists of one type, such as the names of classes.
    pub(crate) fn texts_of(&self, wanted: OperandType) -> impl Iterator<Item = &str> {
        let lists = self.op.operands().iter().zip(&self.lists).filter(move |(kind, _)| **kind == wanted);
        lists.flat_map(|(_, list)| list).filter_map(Term::text)
    }
}

impl Outcome {
    pub(crate) const ALL: [Self; 4] = [Self::Yes, Self::No, Self::Missing, Self::Unknown];

    /// The word that Cedar is given for it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Yes => "yes",
            Self::No => "no",
            Self::Missing => "missing",
            Self::Unknown => "unknown",
        }
    }

    /// The value of a test that came out so.
    pub(crate) fn truth(self, negated: bool) -> Truth {
        match (self, negated) {
            (Self::Yes, false) | (Self::No, true) => Truth::True,
            (Self::No | Self::Missing, false) | (Self::Yes, true) => Truth::False,
            (Self::Missing, true) | (Self::Unknown, _) => Truth::Unknown,
        }
    }
}

impl From<Truth> for Outcome {
    fn from(truth: Truth) -> Self {
        match truth {
            Truth::True => Self::Yes,
            Truth::False => Self::No,
            Truth::Unknown => Self::Unknown,
        }
    }
}
