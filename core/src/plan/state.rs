//! What the rules need to have remembered, worked out once for each tool.

use std::collections::BTreeSet;

use super::changes::{self, Changed};
use crate::catalog::Catalog;
use crate::content::Scan;
use crate::lang::Rules;
use crate::lang::ir::{Calls, Claim, Condition, Meaning, Period, Rule, Scope, Screening, Source, Term, Texts, Tools};
use crate::lang::ops;
use crate::seal::Digest;

/// One thing that is kept of earlier calls.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Measure {
    pub(crate) kind: Kind,
    /// An argument for each of whose values it is kept apart.
    pub(crate) same: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// The total of an argument, or else the number of calls; in a window of seconds, or else in the session.
    Sum {
        of: Option<String>,
        window: Option<(u64, Scope)>,
        /// Whether near matches of `same` are counted apart.
        is_exact: bool,
    },
    Called,
    /// A field of the latest result.
    Returned(String),
    /// The text of a field of every result, or else all their text.
    Text(Option<String>),
    Prompts,
}

/// What the rules do with a session as a whole, whichever tools it calls.
#[derive(Debug, Clone, Default)]
pub(crate) struct SessionPlan {
    pub(crate) prompt_labels: BTreeSet<String>,
    pub(crate) reply_labels: BTreeSet<String>,
    /// Every label that a prompt or a reply may give.
    pub(crate) message_labels: BTreeSet<String>,
    /// Every label that a call may give.
    pub(crate) call_labels: BTreeSet<String>,
    /// The tools whose results a rule redacts.
    pub(crate) redacted_tools: Vec<String>,
    /// The signatures by which a rule redacts prompts or results.
    pub(crate) redacted_signatures: BTreeSet<String>,
    /// The indexes of the rules that screen prompts, replies, and any tool's results.
    pub(crate) prompt_screens: Vec<usize>,
    pub(crate) reply_screens: Vec<usize>,
    pub(crate) result_screens: Vec<usize>,
    /// Whether some rule asks the classifier.
    pub(crate) classifies: bool,
    /// Whether some rule reads the files that a shell line runs.
    pub(crate) reads_files: bool,
    pub(crate) keeps_prompts: bool,
    /// Whether any call leaves something to remember.
    pub(crate) keeps_calls: bool,
    /// Whether some rule would allow more if the session's earlier calls, texts or results were forgotten.
    pub(crate) history_restricts: bool,
    /// The index of the first rule whose state outlasts a session: one with a window, or `Labels follow`.
    pub(crate) first_across_sessions: Option<usize>,
}

/// What calls to one tool leave behind, and what deciding them takes beside their session.
#[derive(Debug, Clone, Default)]
pub(crate) struct StatePlan {
    pub(crate) kept: BTreeSet<Measure>,
    pub(crate) labels: BTreeSet<String>,
    /// The arguments on whose values a call leaves the session's labels.
    pub(crate) leaves: BTreeSet<String>,
    /// The arguments from whose values it takes up the labels that some tools left.
    pub(crate) takes: Vec<(String, Tools)>,
    /// The keys whose looked-up fields its calls make stale.
    pub(crate) changes: Vec<Changed>,
    pub(crate) windows_read: BTreeSet<Measure>,
    pub(crate) checks: BTreeSet<String>,
    /// The indexes of the rules that screen its results, and the labels that they may give.
    pub(crate) screens: Vec<usize>,
    pub(crate) scanned_labels: BTreeSet<String>,
    /// Whether a result must be told from other tools', which are screened otherwise.
    is_followed: bool,
    /// Whether a rule tests the content of its calls, or a path in them.
    pub(crate) is_inspected: bool,
}

impl Measure {
    pub(crate) fn new(kind: Kind, calls: &Calls) -> Self {
        Self { kind, same: calls.same.clone() }
    }

    pub(crate) fn count(calls: &Calls, per: Period) -> Self {
        Self::new(Kind::Sum { of: None, window: per.seconds().zip(per.scope()), is_exact: calls.is_exact }, calls)
    }

    pub(crate) fn total(argument: &str, per: Period) -> Self {
        let window = per.seconds().zip(per.scope());
        Self { kind: Kind::Sum { of: Some(argument.to_owned()), window, is_exact: false }, same: None }
    }

    pub(crate) fn of_source(source: &Source) -> Self {
        match source {
            Source::User => Self { kind: Kind::Prompts, same: None },
            Source::Results(calls) => Self::new(Kind::Text(None), calls),
            Source::Field(returned) => Self::new(Kind::Text(Some(returned.field.clone())), &returned.by),
        }
    }

    pub(crate) fn window(&self) -> Option<u64> {
        match self.kind {
            Kind::Sum { window, .. } => window.map(|(seconds, _)| seconds),
            _ => None,
        }
    }

    pub(crate) fn scope(&self) -> Option<Scope> {
        match self.kind {
            Kind::Sum { window, .. } => window.map(|(_, scope)| scope),
            _ => None,
        }
    }

    /// The key of its record, for one value of `same`. A window has the same key in every scope.
    pub(crate) fn key(&self, value: Option<Digest>) -> Digest {
        let (kind, name) = match &self.kind {
            Kind::Sum { of: None, .. } => ("count", ""),
            Kind::Sum { of: Some(argument), .. } => ("total", argument.as_str()),
            Kind::Called => ("called", ""),
            Kind::Returned(field) => ("returned", field.as_str()),
            Kind::Text(None) => ("results", ""),
            Kind::Text(Some(field)) => ("field", field.as_str()),
            Kind::Prompts => ("prompts", ""),
        };
        let window = self.window().unwrap_or(0).to_be_bytes();
        let same = self.same.as_deref().unwrap_or_default();
        Digest::of(&[kind.as_bytes(), name.as_bytes(), &window, same.as_bytes(), &value.unwrap_or(Digest::ZERO).0])
    }
}

impl StatePlan {
    pub(crate) fn keeps_nothing(&self) -> bool {
        !self.is_followed
            && self.kept.is_empty()
            && self.labels.is_empty()
            && self.leaves.is_empty()
            && self.takes.is_empty()
            && self.changes.is_empty()
    }
}

/// The plan of the session, and that of each tool in the catalog's order.
pub(super) fn plan(rules: &Rules, catalog: &Catalog) -> (SessionPlan, Vec<StatePlan>) {
    let tools = vec![StatePlan::default(); catalog.tools().len()];
    let mut planner = Planner { catalog, session: SessionPlan::default(), tools };
    for (index, rule) in rules.rules.iter().enumerate() {
        planner.sentence(index, &rule.meaning);
        planner.session.history_restricts |= is_restricted_by_history(rule);
        planner.session.first_across_sessions =
            planner.session.first_across_sessions.or(spans_sessions(rule).then_some(index));
        let Some(decided) = rule.tools() else { continue };
        rule.tests().into_iter().for_each(|test| planner.claim(&test.claim, decided));
    }
    let Planner { mut session, mut tools, .. } = planner;
    session.message_labels.extend(session.prompt_labels.iter().chain(&session.reply_labels).cloned());
    let looked_up = changes::looked_up(rules);
    for (tool, declared) in tools.iter_mut().zip(catalog.tools()) {
        tool.changes = Changed::by(declared, &looked_up);
        tool.is_followed = !session.result_screens.is_empty();
        session.call_labels.extend(tool.labels.iter().chain(&tool.scanned_labels).cloned());
        // A call that takes up labels may get any that another session had.
        session.call_labels.extend(session.message_labels.iter().filter(|_| !tool.takes.is_empty()).cloned());
    }
    session.keeps_calls = tools.iter().any(|tool| !tool.keeps_nothing());
    (session, tools)
}

fn spans_sessions(rule: &Rule) -> bool {
    let mut measures = rule.tests().into_iter().flat_map(|test| measures(&test.claim));
    matches!(rule.meaning, Meaning::Carry { .. }) || measures.any(|(measure, _)| measure.window().is_some())
}

/// Whether the rule can allow a call because some call, text or result is absent. A custom policy may read any fact.
fn is_restricted_by_history(rule: &Rule) -> bool {
    fn absence_allows(condition: &Condition, false_allows: bool) -> bool {
        match condition {
            Condition::And(parts) | Condition::Or(parts) => parts.iter().any(|part| absence_allows(part, false_allows)),
            Condition::Not(inner) => absence_allows(inner, !false_allows),
            Condition::Test(test) => false_allows != test.negated && is_false_in_an_empty_session(&test.claim),
        }
    }
    let mut clauses = rule.clauses().iter().filter_map(|clause| Some((clause.when.as_ref()?, clause.effect.permits())));
    rule.custom().is_some() || clauses.any(|(when, permits)| absence_allows(when, !permits))
}

/// Any other test of a result that is not there is unknown.
fn is_false_in_an_empty_session(claim: &Claim) -> bool {
    let asks_for_presence = claim.predicate().is_some_and(|predicate| predicate.op == ops::PRESENT);
    matches!(claim, Claim::Called { .. })
        || !claim.sources().is_empty()
        || asks_for_presence && !claim.returned().is_empty()
}

struct Planner<'a> {
    catalog: &'a Catalog,
    session: SessionPlan,
    tools: Vec<StatePlan>,
}

impl Planner<'_> {
    fn for_tools<T>(&mut self, tools: &Tools, note: impl Fn(&mut StatePlan) -> T) {
        for index in tools.indexes(self.catalog) {
            note(&mut self.tools[index]);
        }
    }

    /// Notes what a sentence about labels or texts calls for.
    fn sentence(&mut self, index: usize, meaning: &Meaning) {
        match meaning {
            Meaning::Label { texts: Texts::Prompts, label } => drop(self.session.prompt_labels.insert(label.clone())),
            Meaning::Label { texts: Texts::Replies, label } => drop(self.session.reply_labels.insert(label.clone())),
            Meaning::Label { texts: Texts::Results(tools), label } => {
                self.for_tools(tools, |tool| tool.labels.insert(label.clone()));
            }
            Meaning::Screen { texts, scan, effect } => {
                self.session.classifies |= !scan.classes().is_empty();
                if let (Scan::Signatures(names), Screening::Redact) = (scan, effect) {
                    self.session.redacted_signatures.extend(names.iter().cloned());
                }
                self.screen(index, texts, effect);
            }
            Meaning::Carry { argument, from, to } => {
                self.for_tools(from, |tool| tool.leaves.insert(argument.clone()));
                self.for_tools(to, |tool| tool.takes.push((argument.clone(), from.clone())));
            }
            Meaning::Clauses(_) | Meaning::Group { .. } | Meaning::Class { .. } | Meaning::Custom(_) => {}
            Meaning::ApprovalsLast(_) => {}
        }
    }

    fn screen(&mut self, index: usize, texts: &Texts, effect: &Screening) {
        let session = &mut self.session;
        match (texts, effect) {
            (Texts::Prompts | Texts::Replies, Screening::Label(label)) => {
                session.message_labels.insert(label.clone());
            }
            (Texts::Results(tools), Screening::Redact) => {
                session.redacted_tools.extend(tools.members(self.catalog).map(|tool| tool.full_name().to_owned()));
            }
            _ => {}
        }
        match texts {
            Texts::Prompts => session.prompt_screens.push(index),
            Texts::Replies => session.reply_screens.push(index),
            Texts::Results(tools) => {
                session.result_screens.push(index);
                self.for_tools(tools, |tool| tool.screens.push(index));
                if let Screening::Label(label) = effect {
                    self.for_tools(tools, |tool| tool.scanned_labels.insert(label.clone()));
                }
            }
        }
    }

    /// Notes what it takes to answer a claim about calls to the `decided` tools.
    fn claim(&mut self, claim: &Claim, decided: &Tools) {
        if let Claim::Passes(check) = claim {
            self.for_tools(decided, |tool| tool.checks.insert(check.clone()));
        }
        if let Some(question) = claim.predicate().and_then(|predicate| predicate.op.blank_question()) {
            self.session.classifies |= question.asks_classifier();
            self.session.reads_files |= question.reads_files();
            self.for_tools(decided, |tool| tool.is_inspected = true);
        }
        if claim.predicate().is_some_and(|predicate| predicate.op.follows_links()) {
            self.for_tools(decided, |tool| tool.is_inspected = true);
        }
        for (measure, tools) in measures(claim) {
            match tools {
                Some(tools) => self.for_tools(tools, |tool| tool.kept.insert(measure.clone())),
                None => self.session.keeps_prompts = true,
            }
            if measure.window().is_some() {
                self.for_tools(decided, |tool| tool.windows_read.insert(measure.clone()));
            }
        }
    }
}

/// What a claim reads, each with the tools whose calls it is kept for.
fn measures(claim: &Claim) -> Vec<(Measure, Option<&Tools>)> {
    if let Claim::Called { calls, .. } = claim {
        return vec![(Measure::new(Kind::Called, calls), Some(&calls.tools))];
    }
    let each = claim.terms().filter_map(|term| match term {
        Term::Count { calls, per } => Some((Measure::count(calls, *per), Some(&calls.tools))),
        Term::Total { argument, tools, per } => Some((Measure::total(argument, *per), Some(tools))),
        Term::Source(source) => Some((Measure::of_source(source), source.calls().map(|calls| &calls.tools))),
        term => term.returned().map(|it| (Measure::new(Kind::Returned(it.field.clone()), &it.by), Some(&it.by.tools))),
    });
    each.collect()
}
