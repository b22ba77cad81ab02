//! What a draft does to results, prompts and replies, and where two drafts mean different things by one name.

use std::collections::{BTreeMap, BTreeSet};

use super::examples;
use crate::catalog::Catalog;
use crate::content::Scan;
use crate::lang::ir::{Filter, Meaning, OperandType, Predicate, Rule, Screening, Source, Test, Texts, Tools};
use crate::plan::Plan;
use crate::plan::Screened;
use crate::value::Value;

/// Where a text comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin<'a> {
    Results(&'a str),
    Prompts,
    Replies,
}

impl<'a> Origin<'a> {
    fn all(texts: &Texts, catalog: &'a Catalog) -> Vec<Self> {
        match texts {
            Texts::Results(tools) => names(tools, catalog).into_iter().map(Self::Results).collect(),
            Texts::Prompts => vec![Self::Prompts],
            Texts::Replies => vec![Self::Replies],
        }
    }

    pub(crate) fn is_among(self, texts: &Texts) -> bool {
        match (self, texts) {
            (Self::Results(tool), Texts::Results(tools)) => tools.contains(tool),
            (Self::Prompts, Texts::Prompts) | (Self::Replies, Texts::Replies) => true,
            _ => false,
        }
    }

    /// What the gate's own screening makes of a text from here.
    pub(crate) fn screened(self, plan: &Plan, text: &Value) -> Screened {
        let is_meant = |meaning: &Meaning| matches!(meaning, Meaning::Screen { texts, .. } if self.is_among(texts));
        let rules = plan.rules.rules.iter().enumerate();
        let places: Vec<_> = rules.filter(|(_, rule)| is_meant(&rule.meaning)).map(|(place, _)| place).collect();
        if places.is_empty() { Screened::default() } else { plan.screen(&examples::inspector(plan), &places, text) }
    }
}

/// One thing that a scan looks for, by its name and by what the draft defines it as.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Sought<'a> {
    /// With the draft's own files that add to it.
    Signature(&'a str, BTreeSet<&'a str>),
    /// With its description.
    Class(&'a str, Option<&'a str>),
}

impl<'a> Sought<'a> {
    fn signature(name: &'a str, plan: &'a Plan) -> Self {
        Self::Signature(name, plan.rules.signatures.sources(name))
    }

    fn class(name: &'a str, plan: &'a Plan) -> Self {
        Self::Class(name, plan.rules.classes.get(name).map(String::as_str))
    }

    pub(crate) fn all(scan: &'a Scan, plan: &'a Plan) -> Vec<Self> {
        match scan {
            Scan::Signatures(names) => names.iter().map(|name| Self::signature(name, plan)).collect(),
            Scan::Classes(names) => names.iter().map(|name| Self::class(name, plan)).collect(),
        }
    }

    pub(crate) fn by(predicate: &'a Predicate, plan: &'a Plan) -> Vec<Self> {
        let signatures = predicate.texts_of(OperandType::Signatures).map(|name| Self::signature(name, plan));
        signatures.chain(predicate.texts_of(OperandType::Classes).map(|name| Self::class(name, plan))).collect()
    }

    pub(crate) fn words(&self) -> String {
        match self {
            Self::Signature(name, _) => format!("the signature `{name}`"),
            Self::Class(name, _) => format!("the class `{name}`"),
        }
    }
}

/// One thing that a sentence does to some texts.
pub(crate) struct Treatment<'a> {
    pub(crate) rule: &'a str,
    pub(crate) texts: &'a Texts,
    pub(crate) effect: Screening,
    /// `None` if it does so to each of them.
    pub(crate) sought: Option<Sought<'a>>,
    /// The calls whose results it does so to, if not all.
    pub(crate) filter: Option<&'a Filter>,
}

impl<'a> Treatment<'a> {
    pub(crate) fn all(plan: &'a Plan) -> Vec<Self> {
        let mut all = Vec::new();
        for (rule, meaning) in plan.rules.rules.iter().map(|rule| (rule.id.as_str(), &rule.meaning)) {
            // No wildcard: a new way to treat a text must be weighed here.
            match meaning {
                Meaning::Label { texts, label, when } => {
                    all.push(Self {
                        rule,
                        texts,
                        effect: Screening::Label(label.clone()),
                        sought: None,
                        filter: when.as_ref(),
                    });
                }
                Meaning::Screen { texts, scan, effect } => {
                    let each =
                        |sought| Self { rule, texts, effect: effect.clone(), sought: Some(sought), filter: None };
                    all.extend(Sought::all(scan, plan).into_iter().map(each));
                }
                Meaning::Carry { .. }
                | Meaning::ApprovalsLast(_)
                | Meaning::Clauses(_)
                | Meaning::Class { .. }
                | Meaning::Group { .. }
                | Meaning::Zone(_)
                | Meaning::Synonym { .. }
                | Meaning::Custom(_) => {}
            }
        }
        all
    }

    pub(crate) fn label(&self) -> Option<&str> {
        if let Screening::Label(label) = &self.effect { Some(label) } else { None }
    }

    /// Whether one of the others does as much to each text from there that this one does something to.
    pub(crate) fn is_met_by(&self, others: &[Treatment<'_>], origin: Origin<'_>) -> bool {
        others.iter().any(|other| {
            (other.effect == self.effect || (&other.effect, &self.effect) == (&Screening::Withhold, &Screening::Redact))
                && (other.sought.is_none() || other.sought == self.sought)
                && (other.filter.is_none() || other.filter == self.filter)
                && origin.is_among(other.texts)
        })
    }
}

/// How each label of a draft comes about.
pub(crate) struct Givers<'a> {
    catalog: &'a Catalog,
    by_label: BTreeMap<String, Vec<Treatment<'a>>>,
    /// Each argument that labels follow, with the tools that leave them and those that take them up.
    carries: Vec<(&'a str, &'a Tools, &'a Tools)>,
}

impl<'a> Givers<'a> {
    pub(crate) fn of(plan: &'a Plan) -> Self {
        let mut by_label = BTreeMap::<_, Vec<_>>::new();
        for treatment in Treatment::all(plan) {
            if let Some(label) = treatment.label() {
                by_label.entry(label.to_owned()).or_default().push(treatment);
            }
        }
        let carries = plan.rules.rules.iter().filter_map(|rule| match &rule.meaning {
            Meaning::Carry { argument, from, to } => Some((argument.as_str(), from, to)),
            _ => None,
        });
        Self { catalog: &plan.catalog, by_label, carries: carries.collect() }
    }

    /// Every label that a session can have.
    pub(crate) fn labels(&self) -> impl Iterator<Item = &str> {
        self.by_label.keys().map(String::as_str)
    }

    pub(crate) fn ways(&self, label: &str) -> &[Treatment<'a>] {
        self.by_label.get(label).map_or(&[], Vec::as_slice)
    }

    /// Whether every text from there gives the label. With a filter, only results of the calls that meet it need to.
    pub(crate) fn gives(&self, origin: Origin<'_>, label: &str, filter: Option<&Filter>) -> bool {
        let fits =
            |way: &&Treatment<'_>| way.filter.is_none_or(|own| filter.is_some_and(|it| it.words() == own.words()));
        self.ways(label).iter().filter(fits).any(|way| way.sought.is_none() && origin.is_among(way.texts))
    }

    /// The tools that give the label, if nothing else can. A scan can: it also sees results of no running call.
    pub(crate) fn only_from(&self, label: &str) -> Option<BTreeSet<&'a str>> {
        let tools = |way: &Treatment<'_>| match (way.texts, &way.sought) {
            (Texts::Results(tools), None) => Some(names(tools, self.catalog)),
            _ => None,
        };
        let each: Option<Vec<_>> = self.by_label.get(label)?.iter().map(tools).collect();
        each.filter(|_| self.carries.is_empty()).map(|each| each.into_iter().flatten().collect())
    }

    /// Whether `other` gives the label wherever these do.
    pub(crate) fn is_within(&self, other: &Self, label: &str) -> bool {
        let is_also_given = |way: &Treatment<'_>| {
            Origin::all(way.texts, self.catalog).into_iter().all(|origin| way.is_met_by(other.ways(label), origin))
        };
        self.ways(label).iter().all(is_also_given) && self.carries.iter().all(|carry| other.carries.contains(carry))
    }
}

/// Why tests of two drafts that read the same can come out differently after the same steps, if they can.
///
/// Labels aside, the solver has one value of each fact for both drafts, and lemmas that tie like facts together.
pub(crate) fn change_under(before: &[&Test], now: &[&Test], [old, new]: [&Plan; 2]) -> Option<String> {
    let (ours, theirs) = (sought_by(before, old), sought_by(now, new));
    let is_changed = |one: &&Sought<'_>| theirs.iter().any(|other| other != *one && other.words() == one.words());
    if let Some(changed) = ours.iter().find(is_changed) {
        return Some(format!("{} has changed, and a rule tests it", changed.words()));
    }
    // A text that is withheld is no source, and one that cannot be redacted is withheld.
    let (ours, theirs) = (origins_read(before, &old.catalog), origins_read(now, &new.catalog));
    let [old, new] = [old, new].map(Treatment::all);
    ours.into_iter().filter(|origin| theirs.contains(origin)).find_map(|origin| {
        [(&old, &new), (&new, &old)].into_iter().find_map(|(one, other)| {
            let mut hiding = one.iter().filter(|it| it.label().is_none() && origin.is_among(it.texts));
            let changed = hiding.find(|it| !it.is_met_by(other, origin))?;
            Some(format!("a rule reads earlier texts, and `{}` may withhold some in one draft alone", changed.rule))
        })
    })
}

fn sought_by<'a>(tests: &[&'a Test], plan: &'a Plan) -> Vec<Sought<'a>> {
    let of_labels =
        plan.rules.rules.iter().filter(|rule| rule.label().is_some()).flat_map(Rule::filters).map(|it| it.0);
    let of_calls = tests.iter().flat_map(|test| test.claim.calls()).filter_map(|calls| calls.filter.as_ref());
    let in_filters = of_labels.chain(of_calls).flat_map(|filter| filter.when().tests());
    let all = tests.iter().copied().chain(in_filters).flat_map(Test::with_inner);
    all.filter_map(|test| test.claim.predicate()).flat_map(|predicate| Sought::by(predicate, plan)).collect()
}

/// The texts that `came from` and `returned by` read.
fn origins_read<'a>(tests: &[&Test], catalog: &'a Catalog) -> BTreeSet<Origin<'a>> {
    let mut origins = BTreeSet::new();
    for Test { claim, .. } in tests {
        let sources = claim.sources();
        let returned = claim.returned().into_iter().map(|returned| &returned.by);
        for calls in returned.chain(sources.iter().filter_map(|source| source.calls())) {
            origins.extend(names(&calls.tools, catalog).into_iter().map(Origin::Results));
        }
        origins.extend(sources.contains(&&Source::User).then_some(Origin::Prompts));
    }
    origins
}

/// The full names of some tools.
pub(crate) fn names<'a>(tools: &Tools, catalog: &'a Catalog) -> BTreeSet<&'a str> {
    tools.members(catalog).map(|tool| tool.full_name()).collect()
}
