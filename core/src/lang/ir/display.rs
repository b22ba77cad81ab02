//! Terms and claims in short English. Reasons use these words, and so do the names of facts.

use std::fmt;

use super::{Attribute, Calls, Claim, OperandType, Period, Predicate, Returned, Scope, Source, Term, Tools};
use crate::value::Value;

fn either(names: impl Iterator<Item = String>) -> String {
    names.collect::<Vec<_>>().join(" or ")
}

/// A name, in quotes unless it is one plain word.
fn word(name: &str) -> String {
    if name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)) { name.to_owned() } else { quoted(name) }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// The claim without its quantifier.
impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value { subject, predicate, .. } => write!(f, "{subject} {predicate}"),
            Self::Labelled(labels) => write!(f, "labelled {}", either(labels.iter().map(|label| word(label)))),
            Self::Called { calls, within_seconds: None } => write!(f, "called {calls}"),
            Self::Called { calls, within_seconds: Some(seconds) } => {
                write!(f, "called {calls} in the last {seconds} seconds")
            }
            Self::Passes(check) => write!(f, "passes check {}", word(check)),
        }
    }
}

impl fmt::Display for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = |(kind, list): (&OperandType, &Vec<Term>)| {
            let are_names = matches!(kind, OperandType::Signatures | OperandType::Classes);
            either(list.iter().map(|term| term.text().filter(|_| are_names).map_or_else(|| term.to_string(), word)))
        };
        f.write_str(&self.op.words(&self.op.operands().iter().zip(&self.lists).map(listed).collect::<Vec<_>>()))
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant(Value::Text(text)) => f.write_str(&quoted(text)),
            Self::Constant(value) => value.fmt(f),
            Self::Source(Source::User) => f.write_str("from the user"),
            Self::Source(Source::Results(calls)) => write!(f, "from {calls}"),
            Self::Source(Source::Field(returned)) => write!(f, "from {returned}"),
            Self::Argument(path) => f.write_str(&word(path)),
            Self::Links(path) => write!(f, "link in {}", word(path)),
            Self::Category(category) => f.write_str(category.name()),
            Self::Found { category, argument: Some(path) } => write!(f, "{} in {}", category.name(), word(path)),
            Self::Found { category, argument: None } => write!(f, "{} under an undeclared key", category.name()),
            Self::Length(of) => write!(f, "the length of {of}"),
            Self::Agent(attribute) => attribute.fmt(f),
            Self::Returned(returned) => returned.fmt(f),
            Self::Count { calls, per } => write!(f, "the number of calls to {calls} per {per}"),
            Self::Total { argument, tools, per } => {
                write!(f, "the total of {} in calls to {tools} per {per}", word(argument))
            }
        }
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id => f.write_str("the agent's id"),
            Self::Task => f.write_str("the agent's task"),
            Self::Role => f.write_str("the agent's role"),
            Self::Named(name) => write!(f, "the agent's {}", word(name)),
        }
    }
}

impl fmt::Display for Returned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {}{} returned by {}", word(&self.field), if self.as_last { " as last" } else { "" }, self.by)
    }
}

impl fmt::Display for Calls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tools.fmt(f)?;
        let exactly = if self.is_exact { "exactly " } else { "" };
        self.same.iter().try_for_each(|same| write!(f, " with {exactly}the same {}", word(same)))
    }
}

impl fmt::Display for Tools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("any tool"),
            Self::Listed(names) => f.write_str(&names.iter().map(|name| word(name)).collect::<Vec<_>>().join(", ")),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.seconds() {
            None => f.write_str("session"),
            Some(60) => f.write_str("minute"),
            Some(3_600) => f.write_str("hour"),
            Some(86_400) => f.write_str("day"),
            Some(seconds) => write!(f, "{seconds} seconds"),
        }?;
        f.write_str(if self.scope() == Some(Scope::EachAgent) { " for each agent" } else { "" })
    }
}
