//! A snapshot of what one call's rules read from its session. Once it is loaded, deciding the call reads no store.

use std::collections::HashSet;
use std::sync::Arc;

use foldhash::HashMap;
use once_cell::sync::Lazy;

use super::calls::Lately;
use super::different::{CountedValue, Counter};
use super::doubts::UNSEEN_CALLS;
use super::hidden::Salt;
use super::kept::Field;
use super::keys::{Keys, key, too_many_recipients};
use super::{Labels, Ledger, SessionHeader, StateAccess, Unchanged};
use crate::content::Inspector;
use crate::error::{Error, ErrorKind, Result};
use crate::lang::ir::{
    Aggregate, Aggregated, Attribute, Calls, Checks, Claim, Environment, Held, History, Recency, Returned, Situation,
    Source, Term, Tools,
};
use crate::log::CheckAnswer;
use crate::plan::{Kind, Measure, Plan};
use crate::principal::Principal;
use crate::time::Time;
use crate::truth::Truth;
use crate::value::{Number, Value};

/// One agent's call, whose past is to be loaded.
#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub(crate) plan: &'a Plan,
    /// The tool's index in the catalog.
    pub(crate) tool: usize,
    pub(crate) args: &'a Value,
    pub(crate) access: &'a StateAccess<'a>,
    pub(crate) agent: &'a Principal,
    pub(crate) inspector: &'a Inspector<'a>,
    /// Whether the host that brings the call would have recorded the conversation's messages.
    pub(crate) sees_messages: bool,
}

/// A session as one agent's call finds it. The answers are for that call's keys alone.
pub(crate) struct Past<'a> {
    pub(super) plan: &'a Plan,
    /// `None` for a session that was never stored.
    header: Option<Arc<SessionHeader>>,
    pub(super) has_unseen_messages: bool,
    /// The labels that follow a value into the call. They restrict it already, as it may read and send in one step.
    pub(super) taken: Labels,
    salt: Option<Salt<'a>>,
    now: Time,
    called: HashMap<(&'a Calls, Option<&'a Recency>), Truth>,
    sums: HashMap<&'a Aggregate, Number>,
    /// For each count of different values, those of this call that it has taken in already.
    counted: HashMap<&'a Aggregate, HashSet<Value>>,
    pub(super) fields: HashMap<&'a Returned, Field>,
    found: HashMap<&'a Source, HashMap<Value, Truth>>,
    /// The sources that were searched in vain, and of which the cap has cost some text.
    pub(super) over_cap: HashSet<&'a Source>,
    /// The earlier calls of which nothing was found under this call's key, and something under a near match of it.
    pub(super) near: HashSet<&'a Calls>,
}

impl<'a> Past<'a> {
    /// A past of which only the header has been read.
    fn of_header(plan: &'a Plan, header: Option<Arc<SessionHeader>>, now: Time, sees_messages: bool) -> Self {
        let (called, sums, counted, fields, found, over_cap, near) = Default::default();
        let has_messages = header.as_ref().is_some_and(|header| header.has_messages);
        Self {
            plan,
            header,
            has_unseen_messages: !sees_messages && !plan.session.message_labels.is_empty() && !has_messages,
            taken: Labels::new(),
            salt: None,
            called,
            sums,
            counted,
            now,
            fields,
            found,
            over_cap,
            near,
        }
    }

    /// All that a stateless call reads.
    pub(crate) fn of_unchanged(plan: &'a Plan, state: &Unchanged, now: Time, sees_messages: bool) -> Self {
        Self::of_header(plan, state.0.clone(), now, sees_messages)
    }

    pub(super) fn header(&self) -> &SessionHeader {
        static EMPTY: Lazy<SessionHeader> = Lazy::new(SessionHeader::default);
        self.header.as_deref().unwrap_or_else(|| &EMPTY)
    }

    pub(crate) fn load<'store: 'a>(ledger: &mut Ledger<'store>, query: Query<'a>) -> Result<Self> {
        let Query { plan, agent, .. } = query;
        if query.access.has_too_many_keys {
            return Err(too_many_recipients());
        }
        let (header, reads) = (ledger.header()?, &plan.tools[query.tool].reads);
        let mut past = Self::of_header(plan, Some(header), ledger.now, query.sees_messages);
        past.salt = Some(ledger.salt());
        past.taken = ledger.labels_taken(query.access)?;

        let call = plan.situation(query.tool, query.args, agent, Environment::of_content(query.inspector));
        for (calls, recency) in &reads.called {
            let lately = match recency {
                None => Lately::Ever,
                Some(Recency::Within(seconds)) => Lately::Within(*seconds),
                Some(Recency::Previous) => Lately::After(ledger.as_latest()?),
                Some(Recency::Since(since)) => {
                    let Some(same) = call.key(since) else { continue };
                    Lately::After(ledger.after(since, same.as_deref(), query.keys(since))?)
                }
            };
            let Some(same) = call.key(calls) else { continue };
            let found = past.load_called(ledger, query, calls, same.as_deref(), lately)?;
            past.called.insert((calls, recency.as_ref()), past.unless_unseen(found));
        }
        reads.sums.iter().try_for_each(|aggregate| past.load_sum(ledger, query, aggregate, &call))?;
        for returned in &reads.fields {
            let Some(same) = call.key(&returned.by) else { continue };
            let field = past.load_field(ledger, query, returned, same.as_deref())?;
            past.fields.insert(returned, field);
        }
        // These come last, as the value to look for may be a returned field.
        for claim in &reads.searches {
            for value in sought(claim, &query.situation(&past)) {
                for source in claim.sources() {
                    let Some(same) = source.calls().map_or(Some(None), |calls| call.key(calls)) else { continue };
                    if past.search(ledger, query, source, same.as_deref(), &value)? == Truth::True {
                        break;
                    }
                }
            }
        }
        Ok(past)
    }

    fn load_called(
        &mut self,
        ledger: &mut Ledger<'_>,
        query: Query<'_>,
        calls: &'a Calls,
        same: Option<&Value>,
        lately: Lately,
    ) -> Result<Truth> {
        let measure = Measure::new(Kind::Called, calls);
        let find = |ledger: &mut Ledger<'_>, key| ledger.was_called(key, &calls.tools, lately);
        let mut found = find(ledger, key(&measure, same))?;
        if let Some(wider) = ledger.renames.with_earlier_names(&calls.tools) {
            found = found.max(ledger.was_called(key(&measure, same), &wider, lately)?.min(Truth::Unknown));
        }
        if found == Truth::False && !calls.is_exact && ledger.is_under_near_match(&measure, query.keys(calls), find)? {
            self.near.insert(calls);
            return Ok(Truth::Unknown);
        }
        Ok(found)
    }

    /// A sum that the call lacks a key or an amount for is left out, since no test reads it.
    fn load_sum(
        &mut self,
        ledger: &mut Ledger<'_>,
        query: Query<'_>,
        aggregate: &'a Aggregate,
        call: &Situation<'_>,
    ) -> Result<()> {
        let Some(keys) = query.keys(&aggregate.calls).filter(|_| call.share(aggregate).is_some()) else {
            return Ok(());
        };
        let measure = Measure::of_aggregate(aggregate);
        // Calls that may be about another file or recipient must let none through.
        let keys = if measure.is_exact() || aggregate.only_checked { keys.as_written() } else { keys };
        let is_lost = measure.window().is_none() && self.header().has_lost_counts;
        // A sum that is not loaded is past every limit, so the limit on trial is named, and the other rules are decided.
        if self.plan.rules.are_on_trial && (is_lost || !keys.is_whole) {
            return Ok(());
        }
        if !keys.is_whole {
            return Err(too_many_recipients());
        }
        // Cedar is promised a number here, so the call cannot be decided at all.
        if is_lost {
            return Err(Error::new(
                ErrorKind::Usage,
                format!("a rule counts this session's calls, but {UNSEEN_CALLS}"),
            ));
        }
        let wider = ledger.renames.with_earlier_names(&aggregate.calls.tools);
        let tools = match aggregate.of {
            Aggregated::Different(_) | Aggregated::Denials => &Tools::Any,
            _ => wider.as_ref().unwrap_or(&aggregate.calls.tools),
        };
        let values = match &aggregate.of {
            Aggregated::Different(path) => call.different(path).unwrap_or_default(),
            _ => HashSet::new(),
        };
        // Of the files or recipients that the key names, the one with the greatest sum after this call decides.
        let mut sums = Vec::new();
        for group in &keys.groups {
            let (mut sum, mut counted) = (Number::default(), HashSet::new());
            for same in group.iter().copied() {
                sum = sum.plus(&ledger.sum_so_far(&measure, same, tools, call.agent, aggregate.only_checked)?);
                let counter = match measure.window() {
                    None => Some(Counter::Session(measure.sum_key(same))),
                    Some(_) => measure.window_of(ledger.namespace, same, call.agent).map(Counter::Window),
                };
                for (value, counter) in values.iter().filter_map(|value| Some((value, counter?))) {
                    if !ledger.is_new(CountedValue::new(counter, value))? {
                        counted.insert(value.clone());
                    }
                }
            }
            sums.push((sum, counted));
        }
        let less_counted = |(sum, counted): &(Number, HashSet<Value>)| {
            sum.minus(&i64::try_from(counted.len()).unwrap_or(i64::MAX).into())
        };
        if let Some((sum, counted)) = sums.into_iter().max_by_key(less_counted) {
            self.sums.insert(aggregate, sum);
            self.counted.insert(aggregate, counted);
        }
        Ok(())
    }

    /// A field of which the session has no result is lost, and not absent, where there may have been one.
    fn load_field(
        &mut self,
        ledger: &mut Ledger<'_>,
        query: Query<'_>,
        returned: &'a Returned,
        same: Option<&Value>,
    ) -> Result<Field> {
        let (measure, tools) = (Measure::new(Kind::Returned(returned.field.clone()), &returned.by), &returned.by.tools);
        let (own, field) = (key(&measure, same), ledger.field(key(&measure, same), returned, same)?);
        if !matches!(field, Field::NoResult) {
            return Ok(field);
        }
        let may_be_set = |ledger: &mut Ledger<'_>, key| Ok(Truth::from(!ledger.field(key, returned, same)?.is_unset()));
        if !returned.by.is_exact && ledger.is_under_near_match(&measure, query.keys(&returned.by), may_be_set)? {
            self.near.insert(&returned.by);
            return Ok(Field::Lost);
        }
        let is_renamed =
            ledger.renames.with_earlier_names(tools).map_or(Ok(false), |wider| ledger.has_field(own, &wider))?;
        Ok(if is_renamed || self.header().has_unseen_calls || self.header().has_lost_results {
            Field::Lost
        } else {
            Field::NoResult
        })
    }

    /// Looks for a value in a source, unless that has been done, and notes the answer.
    fn search(
        &mut self,
        ledger: &mut Ledger<'_>,
        query: Query<'_>,
        source: &'a Source,
        same: Option<&Value>,
        value: &Value,
    ) -> Result<Truth> {
        if let Some(known) = self.found.get(source).and_then(|found| found.get(value)) {
            return Ok(*known);
        }
        let measure = Measure::of_source(source).for_trial(self.plan.rules.are_on_trial);
        let (key, tools) = (key(&measure, same), source.calls().map(|calls| &calls.tools));
        let (mut found, signatures) = (ledger.came_from(key, tools, value)?, &self.plan.session.redacted_signatures);
        if found != Truth::True && !signatures.is_empty() && ledger.is_database {
            let text = value.as_text().map_or_else(|| value.to_string(), str::to_owned);
            let parts = query.inspector.matched_parts(signatures, &text);
            found = found.max(ledger.came_from_hidden(key, tools, &text, parts)?);
        }
        if let Some(wider) = tools.and_then(|tools| ledger.renames.with_earlier_names(tools)) {
            found = found.max(ledger.came_from(key, Some(&wider), value)?.min(Truth::Unknown));
        }
        if found == Truth::Unknown && ledger.is_over_cap(key, tools)? {
            self.over_cap.insert(source);
        }
        let find = |ledger: &mut Ledger<'_>, key| ledger.came_from(key, tools, value);
        let is_exact = source.calls().is_some_and(|calls| calls.is_exact);
        let keys = || source.calls().and_then(|calls| query.keys(calls));
        if found == Truth::False && !is_exact && ledger.is_under_near_match(&measure, keys(), find)? {
            self.near.extend(source.calls());
            found = Truth::Unknown;
        }
        let found = if tools.is_some() { self.unless_unseen(found) } else { found };
        self.found.entry(source).or_default().insert(value.clone(), found);
        Ok(found)
    }

    /// What is not found among the known calls may be among those that were not seen.
    fn unless_unseen(&self, found: Truth) -> Truth {
        if found == Truth::False && self.header().has_unseen_calls { Truth::Unknown } else { found }
    }
}

impl History for Past<'_> {
    fn labels(&self) -> Vec<(String, Truth)> {
        let held = &self.header().labels;
        let truth = |is_sure: &bool| if *is_sure { Truth::True } else { Truth::Unknown };
        let mut labels: Vec<_> = held.iter().map(|(label, is_sure)| (label.clone(), truth(is_sure))).collect();
        let of_messages = self.plan.session.message_labels.iter().filter(|_| self.has_unseen_messages);
        let possible = of_messages.filter(|label| !self.taken.contains_key(*label)).chain(self.taken.keys());
        labels.extend(possible.filter(|label| !held.contains_key(*label)).map(|label| (label.clone(), Truth::Unknown)));
        labels
    }

    fn was_called(&self, calls: &Calls, _: Option<&Value>, recency: Option<&Recency>) -> Truth {
        self.called.get(&(calls, recency)).copied().unwrap_or(Truth::Unknown)
    }

    /// A sum that was not loaded is past every limit.
    fn so_far(&self, aggregate: &Aggregate, _: Option<&Value>) -> Number {
        self.sums.get(aggregate).cloned().unwrap_or_else(|| i64::MAX.into())
    }

    fn is_new(&self, aggregate: &Aggregate, _: Option<&Value>, value: &Value) -> bool {
        !self.counted.get(aggregate).is_some_and(|counted| counted.contains(value))
    }

    fn now(&self) -> Option<Time> {
        Some(self.now)
    }

    fn returned(&self, returned: &Returned, _: Option<&Value>) -> Held<'static> {
        match self.fields.get(returned) {
            Some(field) if field.is_unset() => Held::Unset,
            Some(Field::Fresh(value)) => Held::Kept(value.clone()),
            _ => Held::Unknown,
        }
    }

    fn came_from(&self, source: &Source, _: Option<&Value>, value: &Value) -> Truth {
        self.found.get(source).and_then(|found| found.get(value)).copied().unwrap_or(Truth::Unknown)
    }

    fn equals_hidden(&self, one: &Value, other: &Value) -> Option<bool> {
        self.salt?.equals_hidden(one, other)
    }
}

impl Checks for Vec<CheckAnswer> {
    fn passes(&self, check: &str) -> Truth {
        self.iter().find(|answer| answer.check == check).and_then(|answer| answer.passed).into()
    }

    fn reason(&self, check: &str) -> Option<&str> {
        self.iter().find(|answer| answer.check == check)?.reason.as_deref()
    }
}

impl<'a> Query<'a> {
    fn keys(&self, calls: &Calls) -> Option<Keys> {
        let environment = Environment::of_content(self.inspector);
        Keys::of(&self.plan.situation(self.tool, self.args, &self.access.caller, environment), &calls.same)
    }

    /// The call with some past, and with no answer from the host's checks.
    fn situation<'s>(&self, history: &'s dyn History) -> Situation<'s>
    where
        'a: 's,
    {
        const NO_ANSWERS: &Vec<CheckAnswer> = &Vec::new();
        let environment = Environment { history, checks: NO_ANSWERS, content: self.inspector };
        self.plan.situation(self.tool, self.args, self.agent, environment)
    }
}

/// The values that a test of `came from` looks for.
fn sought(claim: &Claim, call: &Situation<'_>) -> Vec<Value> {
    let mut values: Vec<Value> = match claim {
        Claim::Value { subject: Term::Agent(Attribute::Role), .. } => {
            call.agent.roles.iter().map(|role| role.as_str().into()).collect()
        }
        Claim::Value { quantifier, subject, .. } => {
            call.values(quantifier.is_some(), subject).iter().filter_map(Held::given).cloned().collect()
        }
        _ => Vec::new(),
    };
    values.retain(|value| value.as_number().is_some() || value.as_text().is_some_and(|text| !text.trim().is_empty()));
    values
}
