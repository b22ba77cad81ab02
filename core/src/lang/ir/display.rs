//! Terms and claims in short English. Reasons use these words, and so do the names of facts.

use std::fmt;

use super::{
    Aggregate, Aggregated, Attribute, Calls, Claim, Condition, EVER, Filter, OperandType, Period, Predicate,
    Quantifier, Recency, Returned, Scope, Source, Term, Tools,
};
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
            Self::Called { calls, recency: None } => write!(f, "called {calls}"),
            Self::Called { calls, recency: Some(recency) } => write!(f, "called {calls} {recency}"),
            Self::Passes(check) => write!(f, "passes check {}", word(check)),
        }
    }
}

impl fmt::Display for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = |(kind, list): (&OperandType, &Vec<Term>)| {
            let written = |term: &Term| match (kind, term.text(), term.number().and_then(|it| it.as_i64())) {
                (OperandType::Signatures | OperandType::Classes, Some(name), _) => word(name),
                (OperandType::Duration, _, Some(seconds)) => duration_words(seconds.unsigned_abs()),
                _ => term.to_string(),
            };
            either(list.iter().map(written))
        };
        f.write_str(&self.op.words(&self.op.operands().iter().zip(&self.lists).map(listed).collect::<Vec<_>>()))
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant(Value::Text(text)) => f.write_str(&quoted(text)),
            Self::Constant(value) => value.fmt(f),
            Self::Pattern(pattern) => Self::Constant(pattern.source.clone()).fmt(f),
            Self::Source(Source::User) => f.write_str("from the user"),
            Self::Source(Source::Results(calls)) => write!(f, "from {calls}"),
            Self::Source(Source::Field(returned)) => write!(f, "from {returned}"),
            Self::Argument(path) => f.write_str(&word(path)),
            Self::Links(path) => write!(f, "link in {}", word(path)),
            Self::Category(category) => f.write_str(category.name()),
            Self::Found { category, argument: Some(path) } => write!(f, "{} in {}", category.name(), word(path)),
            Self::Found { category, argument: None } => write!(f, "{} under an undeclared key", category.name()),
            Self::Length(of) => write!(f, "the length of {of}"),
            Self::Sum(of) => write!(f, "the sum of {of}"),
            Self::Matching { list, filter } => {
                // It names another fact than the count that takes in the items in doubt.
                let exact = if filter.takes_unknown.is_none() { "exact " } else { "" };
                write!(f, "the {exact}number of {} {filter}", word(list))
            }
            Self::Arithmetic(operation, sides) => {
                let side = |term: &Self| match term {
                    Self::Arithmetic(..) => format!("({term})"),
                    _ => term.to_string(),
                };
                write!(f, "{} {} {}", side(&sides[0]), operation.name(), side(&sides[1]))
            }
            Self::Agent(attribute) => attribute.fmt(f),
            Self::AgentNumber(attribute) => write!(f, "the number in {attribute}"),
            Self::Clock(clock) => write!(f, "the {} in {}", clock.part.name(), clock.zone.name()),
            Self::Returned(returned) => returned.fmt(f),
            Self::Entry { of, picks } => {
                let dotted = |field: &str| if field.is_empty() { String::new() } else { format!(".{}", word(field)) };
                let picks = picks.iter().map(|pick| format!("[{}]{}", word(&pick.argument), dotted(&pick.field)));
                of.write(f, &picks.collect::<String>())
            }
            Self::Aggregate(aggregate) => aggregate.fmt(f),
            Self::Zone(zone) => f.write_str(zone.name()),
        }
    }
}

impl fmt::Display for Aggregate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { of, calls, per, only_successes, only_checked } = self;
        let checked = if *only_checked { "checked " } else { "" };
        let ending = if *only_successes { "successful " } else { checked };
        match of {
            Aggregated::Calls => write!(f, "the number of {ending}calls to {calls} {per}"),
            Aggregated::Total(path) => write!(f, "the total of {} in {ending}calls to {calls} {per}", word(path)),
            Aggregated::Different(path) => {
                write!(f, "the number of different {} in {ending}calls to {calls} {per}", word(path))
            }
            Aggregated::Denials => write!(f, "the number of {checked}denied calls {per}"),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let grouped = |part: &Self| if matches!(part, Self::Test(_)) { part.to_string() } else { format!("({part})") };
        match self {
            Self::And(parts) => f.write_str(&parts.iter().map(grouped).collect::<Vec<_>>().join(" and ")),
            Self::Or(parts) => f.write_str(&either(parts.iter().map(grouped))),
            Self::Not(inner) => write!(f, "unless {}", grouped(inner)),
            Self::Test(test) => {
                let not = if test.negated { "not " } else { "" };
                match &test.claim {
                    Claim::Value { quantifier: Some(Quantifier::Every), .. } => {
                        write!(f, "for every, {not}{}", test.claim)
                    }
                    Claim::Value { quantifier: Some(Quantifier::Some), .. } => {
                        write!(f, "for some, {not}{}", test.claim)
                    }
                    claim => write!(f, "{not}{claim}"),
                }
            }
        }
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let doubt = if self.takes_unknown == Some(false) { "surely " } else { "" };
        write!(f, "where {doubt}({})", self.words())
    }
}

impl fmt::Display for Recency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Within(seconds) => write!(f, "in the last {seconds} seconds"),
            Self::Since(calls) => write!(f, "since the last call to {calls}"),
            Self::Previous => f.write_str("as the previous call"),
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

impl Returned {
    fn write(&self, f: &mut fmt::Formatter<'_>, picks: &str) -> fmt::Result {
        let as_last = if self.as_last { " as last" } else { "" };
        write!(f, "the {}{picks}{as_last} returned by {}", word(&self.field), self.by)?;
        self.within_seconds.map_or(Ok(()), |seconds| write!(f, " in the last {}", duration_words(seconds)))
    }
}

impl fmt::Display for Returned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, "")
    }
}

impl fmt::Display for Calls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tools.fmt(f)?;
        if !self.same.is_empty() {
            let (exactly, same) =
                (if self.is_exact { "exactly " } else { "" }, self.same.iter().map(|path| word(path)));
            write!(f, " with {exactly}the same {}", same.collect::<Vec<_>>().join(" and "))?;
        }
        self.filter.iter().try_for_each(|filter| write!(f, " {filter}"))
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
            None => f.write_str("per session"),
            Some(EVER) => f.write_str("ever"),
            Some(seconds) => write!(f, "per {}", duration_words(seconds).trim_start_matches("1 ")),
        }?;
        match self.scope() {
            Some(Scope::EachAgent) => f.write_str(" for each agent"),
            Some(Scope::EachValue(attribute)) => write!(f, " for each value of {attribute}"),
            Some(Scope::AllAgents) | None => Ok(()),
        }
    }
}

/// A length of time in the largest unit of which it is a whole number.
pub(crate) fn duration_words(seconds: u64) -> String {
    let mut units = [(604_800, "week"), (86_400, "day"), (3_600, "hour"), (60, "minute")].into_iter();
    let (unit, name) = units.find(|(unit, _)| seconds.is_multiple_of(*unit)).unwrap_or((1, "second"));
    format!("{} {name}{}", seconds / unit, if seconds == unit { "" } else { "s" })
}
