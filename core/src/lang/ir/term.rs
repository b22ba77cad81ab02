//! Terms: the values that a test is about, and those that it compares them with.

use std::sync::Arc;

use super::{Aggregate, Calls, Clock, Filter, Pattern, Returned, Source};
use crate::calendar::Zone;
use crate::catalog::Category;
use crate::value::{Number, Value};

/// Something that has a value when a call is decided.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    Constant(Value),
    /// A constant text that has been compiled as a regular expression.
    Pattern(Arc<Pattern>),
    /// A dotted path into the call's arguments.
    Argument(String),
    /// The links in an argument.
    Links(String),
    /// All of a tool's recipients, paths or URLs. For each tool it is expanded to tests of that tool's arguments.
    Category(Category),
    /// The values of a category in an argument that may be blank or has no one type, or else under undeclared keys.
    Found {
        category: Category,
        argument: Option<String>,
    },
    Length(Box<Term>),
    /// The sum of a list's items.
    Sum(Box<Term>),
    /// How many items of a list meet a condition. Its paths that start with the list's are read in each item.
    Matching {
        list: String,
        filter: Filter,
    },
    Arithmetic(Operation, Box<[Term; 2]>),
    Agent(Attribute),
    /// The number that an attribute spells.
    AgentNumber(Attribute),
    Clock(Clock),
    Returned(Returned),
    /// What this call's arguments pick from a field of a result.
    Entry {
        of: Returned,
        picks: Vec<Pick>,
    },
    Aggregate(Aggregate),
    /// Earlier texts that a value is looked for in. They have no one value, so only `came from` takes them.
    Source(Source),
    /// The zone of dates that have no offset. Only tests of dates take it.
    Zone(Zone),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Attribute {
    Id,
    Task,
    Role,
    Named(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Plus,
    Minus,
    Times,
    /// The first side is a constant.
    PercentOf,
}

/// One `[argument].field` of an entry.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Pick {
    pub(crate) argument: String,
    /// A dotted path into the entry, which may be empty.
    pub(crate) field: String,
}

impl Term {
    pub(crate) fn constant(&self) -> Option<&Value> {
        match self {
            Self::Constant(value) => Some(value),
            Self::Pattern(pattern) => Some(&pattern.source),
            _ => None,
        }
    }

    /// The text of a constant.
    pub(crate) fn text(&self) -> Option<&str> {
        self.constant()?.as_text()
    }

    /// The number of a constant.
    pub(crate) fn number(&self) -> Option<&Number> {
        self.constant()?.as_number()
    }

    /// The term, and then all that it is made of.
    pub(crate) fn with_parts(&self) -> Vec<&Self> {
        let parts: Vec<_> = match self {
            Self::Length(of) | Self::Sum(of) => of.with_parts(),
            Self::Arithmetic(_, sides) => sides.iter().flat_map(Self::with_parts).collect(),
            Self::Matching { filter, .. } => {
                filter.when().tests().into_iter().flat_map(|it| it.claim.terms()).collect()
            }
            _ => Vec::new(),
        };
        std::iter::once(self).chain(parts).collect()
    }

    /// The one argument of this call that the term is, or measures.
    pub(crate) fn argument(&self) -> Option<&str> {
        match self {
            Self::Argument(path) | Self::Links(path) | Self::Matching { list: path, .. } => Some(path),
            Self::Found { argument, .. } => argument.as_deref(),
            Self::Length(of) | Self::Sum(of) => of.argument(),
            _ => None,
        }
    }

    /// All that it reads of a call to this tool, each with whether it looks into a last list, as it does with `each`.
    pub(crate) fn arguments(&self, tool: &str, each: bool) -> Vec<(&str, bool)> {
        let mut read = match self {
            Self::Argument(path) | Self::Links(path) | Self::Found { argument: Some(path), .. } => {
                vec![(&**path, each)]
            }
            Self::Length(of) => return of.arguments(tool, false),
            Self::Sum(of) => return of.arguments(tool, true),
            Self::Matching { list, filter } => [(&**list, true)].into_iter().chain(filter.arguments(tool)).collect(),
            Self::Arithmetic(_, sides) => sides.iter().flat_map(|side| side.arguments(tool, false)).collect(),
            Self::Entry { picks, .. } => picks.iter().map(|pick| (&*pick.argument, false)).collect(),
            Self::Aggregate(aggregate) if aggregate.takes_in(tool) => {
                let filter = aggregate.calls.filter.iter().flat_map(|filter| filter.arguments(tool));
                // The solver asks whether the argument is there, which does not look into a list.
                let whole = aggregate.argument().map(|(path, _)| (path, false));
                aggregate.argument().into_iter().chain(whole).chain(filter).collect()
            }
            _ => Vec::new(),
        };
        read.extend(self.calls().into_iter().flat_map(|calls| &calls.same).map(|path| (&**path, false)));
        read
    }

    /// The arguments whose numbers make up its value, as [`Self::arguments`] gives them. `None` stands for any tool.
    pub(crate) fn amounts(&self, tool: Option<&str>) -> Vec<(&str, bool)> {
        match self {
            Self::Argument(path) => vec![(path, false)],
            Self::Sum(of) => of.argument().map(|path| (path, true)).into_iter().collect(),
            Self::Arithmetic(_, sides) => sides.iter().flat_map(|side| side.amounts(tool)).collect(),
            Self::Aggregate(aggregate) if tool.is_none_or(|tool| aggregate.takes_in(tool)) => {
                aggregate.summed().map(|path| (path, false)).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    pub(crate) fn aggregate(&self) -> Option<&Aggregate> {
        if let Self::Aggregate(aggregate) = self { Some(aggregate) } else { None }
    }

    /// The field of an earlier result that the term is, or is an entry of.
    pub(crate) fn returned(&self) -> Option<&Returned> {
        if let Self::Returned(returned) | Self::Entry { of: returned, .. } = self { Some(returned) } else { None }
    }

    /// The fields of earlier results that the term or its parts read.
    pub(crate) fn all_returned(&self) -> Vec<&Returned> {
        self.with_parts().into_iter().filter_map(Self::returned).collect()
    }

    /// Calls `change` on the term, and then on each of its parts but those in a `where`.
    pub(crate) fn change(&mut self, change: &mut impl FnMut(&mut Self)) {
        change(self);
        match self {
            Self::Length(of) | Self::Sum(of) => of.change(change),
            Self::Arithmetic(_, sides) => sides.iter_mut().for_each(|side| side.change(change)),
            _ => {}
        }
    }

    /// The same term, with the fields that it reads taken `as last returned`.
    pub(crate) fn as_last_returned(&self) -> Self {
        let mut term = self.clone();
        term.change(&mut |part| {
            if let Self::Returned(returned) | Self::Entry { of: returned, .. } = part {
                returned.as_last = true;
            }
        });
        term
    }

    /// The earlier calls that the term itself looks at, if any.
    pub(crate) fn calls(&self) -> Option<&Calls> {
        match self {
            Self::Aggregate(aggregate) => Some(&aggregate.calls),
            Self::Source(source) => source.calls(),
            _ => self.returned().map(|returned| &returned.by),
        }
    }

    /// Whether it is a number whatever the call, though no argument holds it.
    pub(crate) fn is_measure(&self) -> bool {
        self.is_count()
            || matches!(self, Self::Aggregate(_) | Self::Sum(_) | Self::Arithmetic(..) | Self::AgentNumber(_))
    }

    /// Whether it is a length or a count, and so whole and not negative.
    pub(crate) fn is_count(&self) -> bool {
        matches!(self, Self::Length(_) | Self::Matching { .. })
            || self.aggregate().is_some_and(|it| it.summed().is_none())
    }
}

impl Operation {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Plus => "plus",
            Self::Minus => "minus",
            Self::Times => "times",
            Self::PercentOf => "percent of",
        }
    }

    /// The exact result.
    pub(crate) fn apply(self, left: &Number, right: &Number) -> Number {
        match self {
            Self::Plus => left.plus(right),
            Self::Minus => left.minus(right),
            Self::Times => left.times(right),
            Self::PercentOf => left.percent().times(right),
        }
    }
}
