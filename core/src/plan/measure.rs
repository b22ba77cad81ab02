//! The things that a store keeps of earlier calls, and the keys of their records.

use crate::lang::ir::{Aggregate, Aggregated, Calls, Claim, Filter, Period, Recency, Scope, Source, Term, Tools};
use crate::seal::Digest;

/// One thing that is kept of earlier calls.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Measure {
    pub(crate) kind: Kind,
    /// The arguments for each of whose values it is kept apart.
    pub(crate) same: Vec<String>,
    /// The calls that it is kept of, if not all.
    pub(crate) filter: Option<Filter>,
    /// Whether it is text that rules on trial search. That has a cap of its own, so that it pushes out no other.
    pub(crate) is_apart: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// A count or a total.
    Sum {
        of: Aggregated,
        per: Period,
        /// Whether near matches of `same` are counted apart.
        is_exact: bool,
        /// The tools in words, for a number of different values. Unlike other sums, those of two tools do not add up.
        among: Option<String>,
        only_successes: bool,
    },
    Called,
    /// A field of the latest result.
    Returned(String),
    /// The text of a field of every result, or else all their text.
    Text(Option<String>),
    Prompts,
}

impl Measure {
    pub(crate) fn new(kind: Kind, calls: &Calls) -> Self {
        Self { kind, same: calls.same.clone(), filter: calls.filter.clone(), is_apart: false }
    }

    /// The measure as a rule has it that may be on trial. All but the text of results is shared with enforced rules.
    pub(crate) fn for_trial(self, is_on_trial: bool) -> Self {
        Self { is_apart: is_on_trial && matches!(self.kind, Kind::Text(_)), ..self }
    }

    pub(crate) fn of_aggregate(Aggregate { of, calls, per, only_successes, .. }: &Aggregate) -> Self {
        let among = matches!(of, Aggregated::Different(_)).then(|| calls.tools.to_string());
        Self::new(
            Kind::Sum {
                of: of.clone(),
                per: per.clone(),
                is_exact: calls.is_exact,
                among,
                only_successes: *only_successes,
            },
            calls,
        )
    }

    pub(crate) fn of_source(source: &Source) -> Self {
        match source {
            Source::User => Self::new(Kind::Prompts, &Calls::default()),
            Source::Results(calls) => Self::new(Kind::Text(None), calls),
            Source::Field(returned) => Self::new(Kind::Text(Some(returned.field.clone())), &returned.by),
        }
    }

    /// What it adds up, if it is a count or a total.
    pub(crate) fn aggregated(&self) -> Option<&Aggregated> {
        if let Kind::Sum { of, .. } = &self.kind { Some(of) } else { None }
    }

    pub(crate) fn only_successes(&self) -> bool {
        matches!(self.kind, Kind::Sum { only_successes: true, .. })
    }

    pub(crate) fn window(&self) -> Option<u64> {
        if let Kind::Sum { per, .. } = &self.kind { per.seconds() } else { None }
    }

    pub(crate) fn scope(&self) -> Option<&Scope> {
        if let Kind::Sum { per, .. } = &self.kind { per.scope() } else { None }
    }

    /// The arguments of `same` as one name.
    pub(crate) fn key_name(&self) -> String {
        self.same.join("\0")
    }

    /// The key of its record, for one value of `same`. A window has the same key in every scope.
    pub(crate) fn key(&self, value: Option<Digest>) -> Digest {
        let (kind, name) = match &self.kind {
            Kind::Sum { of: Aggregated::Calls, .. } => ("count", ""),
            Kind::Sum { of: Aggregated::Total(argument), .. } => ("total", argument.as_str()),
            Kind::Sum { of: Aggregated::Different(argument), .. } => ("different", argument.as_str()),
            Kind::Sum { of: Aggregated::Denials, .. } => ("denials", ""),
            Kind::Called => ("called", ""),
            Kind::Returned(field) => ("returned", field.as_str()),
            Kind::Text(None) => ("results", ""),
            Kind::Text(Some(field)) => ("field", field.as_str()),
            Kind::Prompts => ("prompts", ""),
        };
        let (window, same) = (self.window().unwrap_or(0).to_be_bytes(), self.key_name());
        let key =
            Digest::of(&[kind.as_bytes(), name.as_bytes(), &window, same.as_bytes(), &value.unwrap_or(Digest::ZERO).0]);
        let key = if self.is_apart { Digest::of(&[b"on trial", &key.0]) } else { key };
        self.narrowing().map_or(key, |words| Digest::of(&[&key.0, words.as_bytes()]))
    }

    /// What sets it apart from the same measure of all calls, in words.
    pub(crate) fn narrowing(&self) -> Option<String> {
        let among = if let Kind::Sum { among: Some(tools), .. } = &self.kind {
            Some(format!("in calls to {tools}"))
        } else {
            None
        };
        among
            .into_iter()
            .chain(self.filter.as_ref().map(Filter::to_string))
            .chain(self.only_successes().then(|| "that succeeded".to_owned()))
            .reduce(|among, filter| among + " " + &filter)
    }
}

/// What a claim reads, each with the tools whose calls it is kept for.
pub(super) fn measures(claim: &Claim) -> Vec<(Measure, Option<&Tools>)> {
    if let Claim::Called { recency, .. } = claim {
        // The previous call is the latest of all.
        let all = (*recency == Some(Recency::Previous))
            .then(|| (Measure::new(Kind::Called, &Calls::default()), Some(&Tools::Any)));
        let named = claim.calls().into_iter().map(|calls| (Measure::new(Kind::Called, calls), Some(&calls.tools)));
        return named.chain(all).collect();
    }
    let each = claim.terms().filter_map(|term| match term {
        Term::Aggregate(aggregate) => Some((Measure::of_aggregate(aggregate), Some(&aggregate.calls.tools))),
        Term::Source(source) => Some((Measure::of_source(source), source.calls().map(|calls| &calls.tools))),
        term => term.returned().map(|it| (Measure::new(Kind::Returned(it.field.clone()), &it.by), Some(&it.by.tools))),
    });
    each.collect()
}
