//! What the rules need to have remembered, worked out once for each tool.

use std::collections::BTreeSet;

use super::changes::{self, Changed};
use super::measure::{Measure, measures};
use crate::catalog::Catalog;
use crate::content::Scan;
use crate::lang::Rules;
use crate::lang::ir::{Aggregated, Claim, Condition, Filter, Meaning, Recency, Rule, Screening, Test, Texts, Tools};
use crate::lang::ops;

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
    /// The counts of denied calls.
    pub(crate) denials: BTreeSet<Measure>,
    /// Those of them that only rules on trial read.
    pub(crate) tried_denials: BTreeSet<Measure>,
    /// Whether some rule asks which of two calls came first.
    pub(crate) orders_calls: bool,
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
    /// Those of `kept` that only rules on trial read.
    pub(crate) tried: BTreeSet<Measure>,
    pub(crate) labels: BTreeSet<String>,
    /// The labels that only some of its calls give.
    pub(crate) picked_labels: BTreeSet<(String, Filter)>,
    /// Whether a rule asks how old its result is.
    pub(crate) dates_results: bool,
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

impl StatePlan {
    /// Every label that its calls can give.
    pub(crate) fn all_labels(&self) -> impl Iterator<Item = &String> {
        self.labels.iter().chain(&self.scanned_labels).chain(self.picked_labels.iter().map(|(label, _)| label))
    }

    /// What is kept for the rules that are enforced.
    pub(crate) fn enforced(&self) -> impl Iterator<Item = &Measure> {
        self.kept.difference(&self.tried)
    }

    /// The conditions by which its calls are picked for those rules.
    pub(crate) fn filters(&self) -> impl Iterator<Item = &Filter> {
        let of_measures = self.enforced().filter_map(|measure| measure.filter.as_ref());
        of_measures.chain(self.picked_labels.iter().map(|(_, filter)| filter))
    }

    pub(crate) fn keeps_nothing(&self) -> bool {
        !self.is_followed
            && self.kept.is_empty()
            && self.labels.is_empty()
            && self.picked_labels.is_empty()
            && self.leaves.is_empty()
            && self.takes.is_empty()
            && self.changes.is_empty()
    }
}

/// The plan of the session, and that of each tool in the catalog's order.
pub(super) fn plan(rules: &Rules, catalog: &Catalog) -> (SessionPlan, Vec<StatePlan>) {
    let tools = vec![StatePlan::default(); catalog.tools().len()];
    let mut planner = Planner { catalog, session: SessionPlan::default(), tools, is_on_trial: false };
    for (index, rule) in rules.rules.iter().chain(&rules.trials).enumerate() {
        planner.is_on_trial = index >= rules.rules.len();
        planner.sentence(index, &rule.meaning);
        planner.session.history_restricts |= !planner.is_on_trial && is_restricted_by_history(rule);
        planner.session.first_across_sessions =
            planner.session.first_across_sessions.or(spans_sessions(rule).then_some(index));
        for (filter, tools) in rule.filters() {
            planner.inspections(filter.when().tests(), tools);
        }
        let Some(decided) = rule.tools() else { continue };
        planner.inspections(rule.tests(), decided);
        rule.tests().into_iter().for_each(|test| planner.claim(&test.claim, decided));
    }
    let Planner { mut session, mut tools, .. } = planner;
    session.message_labels.extend(session.prompt_labels.iter().chain(&session.reply_labels).cloned());
    let looked_up = changes::looked_up(rules);
    for (tool, declared) in tools.iter_mut().zip(catalog.tools()) {
        tool.changes = Changed::by(declared, &looked_up);
        tool.is_followed = !session.result_screens.is_empty();
        session.call_labels.extend(tool.all_labels().cloned());
        // A call that takes up labels may get any that another session had.
        session.call_labels.extend(session.message_labels.iter().filter(|_| !tool.takes.is_empty()).cloned());
    }
    session.keeps_calls = !session.denials.is_empty() || tools.iter().any(|tool| !tool.keeps_nothing());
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
    /// Whether the rule at hand is on trial. Those come last.
    is_on_trial: bool,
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
            Meaning::Label { texts: Texts::Prompts, label, .. } => {
                self.session.prompt_labels.insert(label.clone());
            }
            Meaning::Label { texts: Texts::Replies, label, .. } => {
                self.session.reply_labels.insert(label.clone());
            }
            Meaning::Label { texts: Texts::Results(tools), label, when: Some(filter) } => {
                self.for_tools(tools, |tool| tool.picked_labels.insert((label.clone(), filter.clone())));
            }
            Meaning::Label { texts: Texts::Results(tools), label, when: None } => {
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
            Meaning::Clauses(_)
            | Meaning::Group { .. }
            | Meaning::Class { .. }
            | Meaning::ApprovalsLast(_)
            | Meaning::Zone(_)
            | Meaning::Synonym { .. }
            | Meaning::Custom(_) => {}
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

    /// Notes which of these tests of calls to `tools` look into a text or at the disk.
    fn inspections(&mut self, tests: Vec<&Test>, tools: &Tools) {
        for predicate in tests.into_iter().flat_map(Test::with_inner).filter_map(|test| test.claim.predicate()) {
            let question = predicate.op.blank_question();
            self.session.classifies |= question.as_ref().is_some_and(|question| question.asks_classifier());
            self.session.reads_files |= question.as_ref().is_some_and(|question| question.reads_files());
            if question.is_some() || predicate.op.follows_links() {
                self.for_tools(tools, |tool| tool.is_inspected = true);
            }
        }
    }

    /// Notes what it takes to answer a claim about calls to the `decided` tools.
    fn claim(&mut self, claim: &Claim, decided: &Tools) {
        if let Claim::Passes(check) = claim {
            self.for_tools(decided, |tool| tool.checks.insert(check.clone()));
        }
        self.session.orders_calls |=
            matches!(claim, Claim::Called { recency: Some(Recency::Since(_) | Recency::Previous), .. });
        for returned in claim.returned().into_iter().filter(|returned| returned.within_seconds.is_some()) {
            self.for_tools(&returned.by.tools, |tool| tool.dates_results = true);
        }
        for (measure, tools) in measures(claim) {
            let (is_on_trial, measure) = (self.is_on_trial, measure.for_trial(self.is_on_trial));
            match tools {
                _ if measure.aggregated() == Some(&Aggregated::Denials) => {
                    if self.session.denials.insert(measure.clone()) && is_on_trial {
                        self.session.tried_denials.insert(measure.clone());
                    }
                }
                Some(tools) => self.for_tools(tools, |tool| {
                    if tool.kept.insert(measure.clone()) && is_on_trial {
                        tool.tried.insert(measure.clone());
                    }
                }),
                None => self.session.keeps_prompts = true,
            }
            if measure.window().is_some() {
                self.for_tools(decided, |tool| tool.windows_read.insert(measure.clone()));
            }
        }
    }
}
