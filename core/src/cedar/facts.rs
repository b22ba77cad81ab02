//! Facts: what the gate works out for Cedar, which cannot parse a URL or count earlier calls.

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};

use crate::lang::ir::{Claim, Conversion, Predicate, Scalar, Situation, Term};
use crate::value::Value;

/// A longer name is cut, and ends in a digest of the whole.
const LONGEST_NAME: usize = 120;

/// An entry of `context.facts`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Fact {
    /// A value for Cedar to compare. It is left out where it is unknown.
    Measure { of: Term, read_as: Conversion },
    /// How a test that Cedar has no operator for came out, before any negation.
    Outcome(Claim),
    /// The set of outcomes among the items of a list, for Cedar to quantify over.
    Outcomes { subject: Term, predicate: Predicate },
}

impl Fact {
    /// The fact's value for one call.
    pub(crate) fn compute(&self, call: &Situation<'_>) -> Option<Value> {
        match self {
            Self::Measure { of, read_as } => read_as.of(call.one(of).given()?, call.agent),
            Self::Outcome(claim) => Some(call.outcome(claim).name().into()),
            Self::Outcomes { subject, predicate } => {
                let seen: BTreeSet<_> = call.outcomes(subject, predicate).into_iter().collect();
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
            Self::Measure { of, .. } if of.is_measure() => of.to_string(),
            Self::Measure { of, read_as: Conversion::Plain(scalar) } => match scalar {
                Scalar::Long | Scalar::Decimal => format!("{of}, as a number"),
                Scalar::Bool => format!("{of}, as true or false"),
                Scalar::Text => format!("{of}, as text"),
            },
            Self::Outcome(claim) => claim.to_string(),
            Self::Outcomes { subject, predicate } => format!("each {subject} {predicate}"),
        };
        match name.char_indices().nth(LONGEST_NAME) {
            Some((end, _)) => format!("{}... {}", &name[..end], hex::encode(&Sha256::digest(&name)[..8])),
            None => name,
        }
    }
}
