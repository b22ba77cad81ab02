//! Goes through the condition of one sentence, and corrects each mistake in it.

use super::{Lint, boundaries, contradictions, defaults, lookalikes, patterns, scope, statements, unions};
use crate::catalog::{Catalog, Tool};
use crate::error::Diagnostic;
use crate::lang::ir::{Claim, Condition, Filter, Op, Predicate, Rule, Span, Term, Test, Tools};
use crate::lang::{ToolNames, condition_reading};
use crate::wording;

/// What a check makes of a test goes on to the later checks alone, so that correcting ends.
const CHECKS: [fn(&Test, &Site<'_>) -> Option<Mistake>; 8] = [
    lookalikes::check,
    patterns::check,
    boundaries::check,
    statements::check,
    scope::one_item_excuses,
    scope::any_earlier_call_counts,
    defaults::check,
    unions::check,
];

/// Where a test stands.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub(super) catalog: &'a Catalog,
    pub(super) rule: &'a Rule,
    pub(super) tools: &'a Tools,
    /// Whether it counts against the call that the test is true.
    pub(super) stops: bool,
    /// The claims that a call must get past together with this test, each with whether it must be true.
    pub(super) beside: &'a [(&'a Claim, bool)],
    /// Whether it describes an earlier call that must have been made, and so lets nothing of that call through.
    pub(super) is_earlier_call: bool,
}

/// A test, or some that are joined, that protects less than it reads.
pub(super) struct Mistake {
    pub(super) cause: String,
    /// What its author is likely to have meant.
    pub(super) meant: Option<Condition>,
    /// What says the same as it does, and shows that this is on purpose.
    pub(super) on_purpose: Option<Condition>,
}

impl Site<'_> {
    pub(super) fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.tools.members(self.catalog)
    }

    /// What the same sentence also demands of a subject, each with whether it must be true.
    pub(super) fn also_demands(&self, subject: &Term) -> impl Iterator<Item = (&Predicate, bool)> {
        let own = self.beside.iter().filter(move |(claim, _)| claim.subject() == Some(subject));
        own.filter_map(|(claim, must_hold)| Some((claim.predicate()?, *must_hold)))
    }
}

impl Mistake {
    /// The mistake in a test, if `replace` finds one in any of its texts. That gives the cause and what was meant.
    pub(super) fn in_texts(test: &Test, replace: impl Fn(&str) -> Option<(&'static str, Texts)>) -> Option<Self> {
        let predicate = test.claim.predicate()?;
        let exact = predicate.op.near_match()?.exact;
        let (mut cause, mut is_complete) = (None, true);
        let (mut lists, mut compound) = (vec![(predicate.op, Vec::new())], Vec::new());
        for operand in predicate.operands() {
            let Some((text, (why, meant))) = operand.text().and_then(|text| Some((text, replace(text)?))) else {
                lists[0].1.push(operand.clone());
                continue;
            };
            cause.get_or_insert_with(|| format!("`{}` {why}", wording::shortened(text)));
            let valid = |(op, text): (Op, String)| Some((op, op.check_operand(0, Term::Constant(text.into())).ok()?));
            let (Texts::Any(tests) | Texts::All(tests)) = &meant;
            let tests: Vec<_> = tests.iter().cloned().map(valid).collect::<Option<_>>().unwrap_or_default();
            is_complete &= !tests.is_empty();
            if matches!(meant, Texts::All(_)) && tests.len() > 1 {
                let parts = tests.into_iter().map(|(op, term)| with_predicate(test, op, vec![term]));
                compound.extend(Condition::joined(parts.collect(), !test.negated));
                continue;
            }
            for (op, term) in tests {
                match lists.iter_mut().find(|(known, _)| *known == op) {
                    Some((_, terms)) => terms.push(term),
                    None => lists.push((op, vec![term])),
                }
            }
        }
        let cause = cause?;
        let lists = lists.into_iter().filter(|(_, terms)| !terms.is_empty());
        let parts = lists.map(|(op, terms)| with_predicate(test, op, terms)).chain(compound).collect();
        Some(Self {
            cause,
            meant: Condition::joined(parts, test.negated).filter(|_| is_complete),
            on_purpose: Some(with_predicate(test, exact, predicate.operands().cloned().collect())),
        })
    }
}

/// The tests that stand for one text of a test.
pub(super) enum Texts {
    Any(Vec<(Op, String)>),
    All(Vec<(Op, String)>),
}

impl Texts {
    pub(super) fn one(op: Op, text: impl Into<String>) -> Self {
        Self::Any(vec![(op, text.into())])
    }
}

pub(super) fn with_predicate(test: &Test, op: Op, operands: Vec<Term>) -> Condition {
    saying(test, Predicate::new(op, operands))
}

pub(super) fn saying(test: &Test, said: Predicate) -> Condition {
    let mut test = test.clone();
    if let Claim::Value { predicate, .. } = &mut test.claim {
        *predicate = said;
    }
    test.into()
}

struct Corrector {
    /// Whether to keep the meaning of the first mistake.
    keeps_first: bool,
    /// The cause and place of the first mistake, and whether it has a correction of the kind that is wanted.
    first: Option<(String, Span, bool)>,
}

impl Corrector {
    fn corrected(&mut self, condition: &Condition, site: &Site<'_>, first_check: usize) -> Condition {
        match condition {
            Condition::Not(inner) => {
                Condition::Not(Box::new(self.corrected(inner, &Site { stops: !site.stops, ..*site }, first_check)))
            }
            Condition::And(parts) | Condition::Or(parts) => {
                let is_and = matches!(condition, Condition::And(_));
                let all_needed = parts.iter().filter(|_| is_and != site.stops).filter_map(|part| match part {
                    Condition::Test(test) => Some((&test.claim, test.negated == site.stops)),
                    _ => None,
                });
                let beside: Vec<_> = site.beside.iter().copied().chain(all_needed).collect();
                let site = &Site { beside: &beside, ..*site };
                let mut parts: Vec<_> = parts.iter().map(|part| self.corrected(part, site, first_check)).collect();
                while let Some((cause, span)) = contradictions::correct(&mut parts, is_and, site) {
                    self.first.get_or_insert((cause, span, !self.keeps_first));
                }
                Condition::joined(parts, is_and).unwrap_or_else(|| condition.clone())
            }
            Condition::Test(test) => {
                let mut checks = CHECKS.iter().enumerate().skip(first_check);
                let Some((index, mistake)) = checks.find_map(|(index, check)| Some((index, check(test, site)?))) else {
                    return condition.clone();
                };
                let Mistake { cause, meant, on_purpose } = mistake;
                let (wanted, other) =
                    if self.keeps_first && self.first.is_none() { (on_purpose, meant) } else { (meant, on_purpose) };
                self.first.get_or_insert((cause, test.span.clone(), wanted.is_some()));
                self.corrected(wanted.or(other).as_ref().unwrap_or(condition), site, index + 1)
            }
        }
    }
}

impl<'a> Lint<'a> {
    /// Reports the first mistake in a `where`, or in the `when` of a label.
    pub(super) fn filters(&mut self, rule: &'a Rule) {
        for (filter, tools, stops) in filters_of(rule) {
            let is_earlier_call = !stops && filter.takes_unknown.is_none();
            let site = Site { catalog: self.catalog, rule, tools, stops, beside: &[], is_earlier_call };
            let mut corrector = Corrector { keeps_first: false, first: None };
            let meant = corrector.corrected(filter.when(), &site, 0);
            let Some((cause, span, is_offered)) = corrector.first else { continue };
            let (names, error) = (ToolNames::Shortest(self.catalog), Diagnostic::error(cause));
            let words = is_offered.then(|| condition_reading(&meant, tools, names, rule.wording.language));
            let help = words.map(|words| format!("in the place of that condition, write:\n  {words}"));
            self.report(help.into_iter().fold(error, Diagnostic::with_help), rule, &span);
        }
    }

    /// Reports the first mistake in a sentence's condition. The sentences that it offers are free of the others too.
    pub(super) fn condition(&mut self, rule: &'a Rule) {
        let Some(clause) = rule.clauses().first().filter(|_| rule.wording.conditions.is_some()) else { return };
        let Some(when) = &clause.when else { return };
        let site = Site {
            catalog: self.catalog,
            rule,
            tools: &clause.tools,
            stops: !clause.effect.permits(),
            beside: &[],
            is_earlier_call: false,
        };
        let correct = |keeps_first| {
            let mut corrector = Corrector { keeps_first, first: None };
            let corrected = corrector.corrected(when, &site, 0);
            corrector.first.map(|(cause, span, is_offered)| (cause, span, is_offered.then_some(corrected)))
        };
        let Some((cause, span, meant)) = correct(false) else { return };
        let sentence = |when: Option<Condition>| when.map(|when| self.with_condition(rule, when)).into_iter().collect();
        let help = self.help(|| {
            let on_purpose = correct(true).and_then(|(.., when)| when);
            [("write", sentence(meant)), ("or, if that is what you mean, write", sentence(on_purpose))]
        });
        let error = Diagnostic::error(cause);
        self.report(if help.is_empty() { error } else { error.with_help(help) }, rule, &span);
    }
}

/// Each filter of a sentence, with its tools and with whether it counts against a call that something meets it.
fn filters_of(rule: &Rule) -> Vec<(&Filter, &Tools, bool)> {
    let Some(clause) = rule.clauses().first() else {
        return rule.filters().into_iter().map(|(filter, tools)| (filter, tools, true)).collect();
    };
    let mut found = Vec::new();
    let mut open: Vec<_> = clause.when.iter().map(|when| (when, !clause.effect.permits())).collect();
    while let Some((condition, stops)) = open.pop() {
        match condition {
            Condition::And(parts) | Condition::Or(parts) => open.extend(parts.iter().rev().map(|part| (part, stops))),
            Condition::Not(inner) => open.push((inner, !stops)),
            Condition::Test(test) => {
                // The second set of calls is that after `since`, which works against the first.
                for (index, calls) in test.claim.calls().into_iter().enumerate() {
                    let stops = (stops != test.negated) == (index == 0);
                    found.extend(calls.filter.iter().map(|it| (it, &calls.tools, it.takes_unknown.unwrap_or(stops))));
                }
                for term in test.claim.terms() {
                    if let Term::Matching { filter, .. } = term {
                        found.push((filter, &clause.tools, filter.takes_unknown.unwrap_or(true)));
                    }
                }
            }
        }
    }
    found
}
