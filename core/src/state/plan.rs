//! What the rules need to have remembered, worked out once for each tool.

use std::collections::BTreeSet;

use crate::engine::Engine;
use crate::rules::{Calls, Claim, Effect, Intent, Period, Predicate, Scan, Source, Subject, Texts, Tools};
use crate::seal::Digest;

/// One thing that is kept of earlier calls.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Measure {
    pub(super) kind: Kind,
    /// An argument for each of whose values it is kept apart.
    pub(super) same: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// The total of an argument, or else the number of calls; in a window of seconds, or else in the session.
    Sum {
        of: Option<String>,
        window: Option<u64>,
    },
    Called,
    /// A field of the latest result.
    Returned(String),
    /// The text of a field of every result, or else all their text.
    Text(Option<String>),
    Prompts,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Plan {
    /// By the tools' places in the catalog.
    pub(crate) tools: Vec<ToolPlan>,
    pub(crate) prompt_labels: BTreeSet<String>,
    pub(crate) reply_labels: BTreeSet<String>,
    /// Every label that a prompt or a reply may give.
    pub(super) message_labels: BTreeSet<String>,
    /// Every label that a call may give.
    pub(super) call_labels: BTreeSet<String>,
    /// The tools whose results a rule redacts.
    pub(super) redacted_tools: Vec<String>,
    /// The signatures by which a rule redacts prompts or results.
    pub(super) redacted_signatures: BTreeSet<String>,
    /// The places of the rules that screen prompts, replies, and any tool's results.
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
}

/// What calls to one tool leave behind, and what deciding them takes beside their session.
#[derive(Debug, Clone, Default)]
pub(crate) struct ToolPlan {
    pub(super) kept: BTreeSet<Measure>,
    pub(super) labels: BTreeSet<String>,
    /// The arguments on whose values a call leaves the session's labels.
    pub(super) leaves: BTreeSet<String>,
    /// The arguments from whose values it takes up the labels that some tools left.
    pub(super) takes: Vec<(String, Tools)>,
    pub(super) windows_read: BTreeSet<Measure>,
    pub(crate) checks: BTreeSet<String>,
    /// The places of the rules that screen its results, and the labels that they may give.
    pub(crate) screens: Vec<usize>,
    pub(super) scanned_labels: BTreeSet<String>,
    /// Whether a result must be told from other tools', which are screened otherwise.
    is_followed: bool,
    /// Whether a rule tests the content of its calls.
    pub(crate) is_inspected: bool,
}

impl Measure {
    pub(super) fn new(kind: Kind, calls: &Calls) -> Self {
        Self { kind, same: calls.same.clone() }
    }

    pub(super) fn count(calls: &Calls, per: Period) -> Self {
        Self::new(Kind::Sum { of: None, window: per.seconds() }, calls)
    }

    pub(super) fn total(argument: &str, per: Period) -> Self {
        Self { kind: Kind::Sum { of: Some(argument.to_owned()), window: per.seconds() }, same: None }
    }

    pub(super) fn of_source(source: &Source) -> Self {
        match source {
            Source::User => Self { kind: Kind::Prompts, same: None },
            Source::Results(calls) => Self::new(Kind::Text(None), calls),
            Source::Field(returned) => Self::new(Kind::Text(Some(returned.field.clone())), &returned.by),
        }
    }

    pub(super) fn window(&self) -> Option<u64> {
        match self.kind {
            Kind::Sum { window, .. } => window,
            _ => None,
        }
    }

    /// The key of its record, for one value of `same`.
    pub(super) fn key(&self, value: Option<Digest>) -> Digest {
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

impl ToolPlan {
    pub(crate) fn keeps_nothing(&self) -> bool {
        !self.is_followed
            && self.kept.is_empty()
            && self.labels.is_empty()
            && self.leaves.is_empty()
            && self.takes.is_empty()
    }
}

impl Plan {
    pub(crate) fn new(engine: &Engine) -> Self {
        let mut plan = Self { tools: vec![ToolPlan::default(); engine.slices.len()], ..Self::default() };
        let for_tools = |plan: &mut Self, tools: &Tools, note: &dyn Fn(&mut ToolPlan) -> bool| {
            for index in tools.indexes(&engine.catalog) {
                note(&mut plan.tools[index]);
            }
        };
        for (place, rule) in engine.rules.rules.iter().enumerate() {
            match &rule.intent {
                Intent::Label { texts: Texts::Prompts, label } => drop(plan.prompt_labels.insert(label.clone())),
                Intent::Label { texts: Texts::Replies, label } => drop(plan.reply_labels.insert(label.clone())),
                Intent::Label { texts: Texts::Results(tools), label } => {
                    for_tools(&mut plan, tools, &|tool| tool.labels.insert(label.clone()));
                }
                Intent::Screen { texts, scan, effect } => {
                    plan.classifies |= !scan.classes().is_empty();
                    if let (Scan::Signatures(names), Effect::Redact) = (scan, effect) {
                        plan.redacted_signatures.extend(names.iter().cloned());
                    }
                    plan.screen(place, texts, effect, engine);
                }
                Intent::Carry { argument, from, to } => {
                    for_tools(&mut plan, from, &|tool| tool.leaves.insert(argument.clone()));
                    for index in to.indexes(&engine.catalog) {
                        plan.tools[index].takes.push((argument.clone(), from.clone()));
                    }
                }
                _ => {}
            }
            let Some((decided, _)) = rule.intent.decides() else { continue };
            for test in rule.intent.tests() {
                if let Claim::Passes(check) = &test.claim {
                    for_tools(&mut plan, decided, &|tool| tool.checks.insert(check.clone()));
                }
                if let Claim::Value { predicate: Predicate::Content(content), .. } = &test.claim {
                    plan.classifies |= !content.classes().is_empty();
                    plan.reads_files |= content.reads_files();
                    for_tools(&mut plan, decided, &|tool| std::mem::replace(&mut tool.is_inspected, true));
                }
                for (measure, tools) in measures(&test.claim) {
                    match tools {
                        Some(tools) => for_tools(&mut plan, tools, &|tool| tool.kept.insert(measure.clone())),
                        None => plan.keeps_prompts = true,
                    }
                    if measure.window().is_some() {
                        for_tools(&mut plan, decided, &|tool| tool.windows_read.insert(measure.clone()));
                    }
                }
            }
        }
        plan.tools.iter_mut().for_each(|tool| tool.is_followed = !plan.result_screens.is_empty());
        plan.message_labels.extend(plan.prompt_labels.iter().chain(&plan.reply_labels).cloned());
        for tool in &plan.tools {
            plan.call_labels.extend(tool.labels.iter().chain(&tool.scanned_labels).cloned());
            // A call that takes up labels may get any that another session had.
            plan.call_labels.extend(plan.message_labels.iter().filter(|_| !tool.takes.is_empty()).cloned());
        }
        plan.keeps_calls = plan.tools.iter().any(|tool| !tool.keeps_nothing());
        plan
    }

    fn screen(&mut self, place: usize, texts: &Texts, effect: &Effect, engine: &Engine) {
        match (texts, effect) {
            (Texts::Prompts | Texts::Replies, Effect::Label(label)) => drop(self.message_labels.insert(label.clone())),
            (Texts::Results(tools), Effect::Redact) => {
                let names =
                    tools.indexes(&engine.catalog).into_iter().map(|tool| engine.catalog.tool(tool).full_name());
                self.redacted_tools.extend(names.map(str::to_owned));
            }
            _ => {}
        }
        match texts {
            Texts::Prompts => self.prompt_screens.push(place),
            Texts::Replies => self.reply_screens.push(place),
            Texts::Results(tools) => {
                self.result_screens.push(place);
                for index in tools.indexes(&engine.catalog) {
                    self.tools[index].screens.push(place);
                    if let Effect::Label(label) = effect {
                        self.tools[index].scanned_labels.insert(label.clone());
                    }
                }
            }
        }
    }

    /// The names of the host's checks that the rules call for.
    pub(crate) fn checks(&self) -> BTreeSet<&String> {
        self.tools.iter().flat_map(|tool| &tool.checks).collect()
    }
}

/// What a claim reads, each with the tools whose calls it is kept for.
fn measures(claim: &Claim) -> Vec<(Measure, Option<&Tools>)> {
    let returned = claim.returned().into_iter();
    let mut all: Vec<_> = returned
        .map(|returned| (Measure::new(Kind::Returned(returned.field.clone()), &returned.by), Some(&returned.by.tools)))
        .collect();
    match claim {
        Claim::Called { calls, .. } => all.push((Measure::new(Kind::Called, calls), Some(&calls.tools))),
        Claim::Value { subject: Subject::Count { calls, per }, .. } => {
            all.push((Measure::count(calls, *per), Some(&calls.tools)));
        }
        Claim::Value { subject: Subject::Total { argument, tools, per }, .. } => {
            all.push((Measure::total(argument, *per), Some(tools)));
        }
        _ => {}
    }
    if let Claim::Value { predicate: Predicate::CameFrom(sources), .. } = claim {
        all.extend(sources.iter().map(|source| (Measure::of_source(source), source.calls().map(|calls| &calls.tools))));
    }
    all
}
