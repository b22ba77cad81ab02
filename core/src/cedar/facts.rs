//! Facts: what the gate works out for Cedar, which cannot parse a URL or count earlier calls.

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};

use crate::lang::ir::{Claim, Conversion, Held, Outcome, Predicate, Scalar, Situation, Term};
use crate::text::near::folded;
use crate::value::Value;

/// A longer name is cut, and ends in a digest of the whole.
const LONGEST_NAME: usize = 120;

/// An entry of `context.facts`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Fact {
    /// A value for Cedar to compare. It is left out where it is unknown.
    Measure { of: Term, read_as: Conversion },
    /// A text in the form that its near matches share, or with `each` the set of them for a list's items.
    /// It is empty where there is no text, which a policy learns from the text itself.
    Folded { of: Term, read_as: Conversion, each: bool },
    /// How a test that Cedar has no operator for came out, before any negation.
    Outcome(Claim),
    /// How a test of a path came out on the disk. It is there only where more than its text decides.
    Linked { subject: Term, predicate: Predicate },
    /// How a test of text came out, or with `each` the set of outcomes among a list's items. It is there only where the
    /// spelling of a path, a URL or a recipient changes an outcome.
    Respelt { subject: Term, predicate: Predicate, each: bool },
    /// The set of outcomes among the items of a list, for Cedar to quantify over.
    Outcomes { subject: Term, predicate: Predicate, doubts_negatives: bool },
}

impl Fact {
    /// The folded form of a text that is compared as it is.
    pub(crate) fn folded(of: &Term, each: bool) -> Self {
        Self::Folded { of: of.clone(), read_as: Conversion::Plain(Scalar::Text), each }
    }

    /// The fact's value for one call.
    pub(crate) fn compute(&self, call: &Situation<'_>) -> Option<Value> {
        match self {
            Self::Measure { of, read_as } => read_as.of(call.one(of).given()?, call.agent),
            Self::Folded { of, read_as, each } => {
                let fold = |held: &Held<'_>| {
                    let text = read_as.of(held.given()?, call.agent)?;
                    Some(Value::from(folded(text.as_text()?)))
                };
                Some(match each {
                    true => Value::List(call.each(of).iter().filter_map(fold).collect()),
                    false => fold(&call.one(of)).unwrap_or_else(|| "".into()),
                })
            }
            Self::Outcome(claim) => Some(call.outcome(claim).name().into()),
            Self::Respelt { subject, predicate, each: true } => {
                let (items, operands) = (call.each(subject), call.operands(predicate));
                items.iter().filter_map(Held::given).find_map(|item| call.beyond_text(subject, item, &operands))?;
                Self::Outcomes { subject: subject.clone(), predicate: predicate.clone(), doubts_negatives: false }
                    .compute(call)
            }
            Self::Linked { subject, predicate } | Self::Respelt { subject, predicate, .. } => {
                let found = call.beyond_text(subject, call.one(subject).given()?, &call.operands(predicate))?;
                Some(Outcome::from(found.truth).name().into())
            }
            Self::Outcomes { subject, predicate, doubts_negatives } => {
                let seen: BTreeSet<_> = call.outcomes(subject, predicate, *doubts_negatives).into_iter().collect();
                Some(Value::List(seen.into_iter().map(|outcome| outcome.name().into()).collect()))
            }
        }
    }

    /// The fact's key in `context.facts`. It says in English what the fact is, so that a policy reads by itself.
    pub(crate) fn name(&self) -> String {
        let name = match self {
            Self::Measure { of, read_as: Conversion::Derived(derivation) } => {
                derivation.name.replace("{}", &of.to_string())
            }
            Self::Measure { of, read_as: Conversion::Digits } => format!("{of}, as digits"),
            Self::Measure { of, .. } if of.is_measure() => of.to_string(),
            Self::Measure { of, read_as: Conversion::Plain(scalar) } => match scalar {
                Scalar::Long | Scalar::Decimal => format!("{of}, as a number"),
                Scalar::Bool => format!("{of}, as true or false"),
                Scalar::Text => format!("{of}, as text"),
            },
            Self::Folded { of, read_as: Conversion::Derived(derivation), .. } => {
                format!("{}, folded", derivation.name.replace("{}", &of.to_string()))
            }
            Self::Folded { of: of @ Term::Argument(_), each: true, .. } => format!("each {of}, folded"),
            Self::Folded { of, .. } => format!("{of}, folded"),
            Self::Outcome(claim) => claim.to_string(),
            Self::Linked { subject, predicate } => format!("through links, {subject} {predicate}"),
            Self::Respelt { subject, predicate, each } => {
                format!("in other spellings, {}{subject} {predicate}", if *each { "each " } else { "" })
            }
            Self::Outcomes { subject, predicate, doubts_negatives } => {
                format!("each {subject} {predicate}{}", if *doubts_negatives { ", if not negative" } else { "" })
            }
        };
        match name.char_indices().nth(LONGEST_NAME) {
            Some((end, _)) => format!("{}... {}", &name[..end], hex::encode(&Sha256::digest(&name)[..8])),
            None => name,
        }
    }
}
