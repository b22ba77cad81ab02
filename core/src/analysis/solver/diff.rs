//! What a change of rules lets through.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;

use super::context::Context;
use super::encoding::Encoding;
use super::logic::{Answer, Formula};
use super::replay::{Replayer, enough_for};
use super::texts::{Origin, Treatment};
use super::trace::{Trace, TraceStep, shown};
use super::{approvers, examples, search, start};
use crate::catalog::{Argument, Tool};
use crate::decision::{Decision, Verdict};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::gate::APPROVAL_SECONDS;
use crate::lang::ir::Rule;
use crate::lang::ir::{Approved, Claim, Screening};
use crate::plan::Plan;
use crate::prove::Proven;
use crate::prove::prover::HOW_TO_GET_ONE;
use crate::prove::prover::Prover;
use crate::prove::sample::Sample;
use crate::safety;
use crate::value::Value;

const OLD: usize = 0;
const NEW: usize = 1;

/// How the verdicts of two drafts differ, after the same steps.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// Whether the new draft lets more through, or that could not be ruled out.
    pub may_widen: bool,
    /// Each tool of either draft, by name.
    pub tools: Vec<ToolDiff>,
    /// What users write.
    pub prompts: TextDiff,
    /// What the model writes.
    pub replies: TextDiff,
    /// The ids of the new draft's rules on trial. They stop nothing, and so make no tool narrower.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trial: Vec<String>,
}

/// How the screening of some texts differs. It is wider where less is withheld, redacted or labelled.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TextDiff {
    /// Whether less is done to some text.
    pub wider: Change,
    /// Whether more is.
    pub narrower: Change,
}

/// How the verdicts on one tool differ, or the screening of its results. Allow is wider than ask, and ask than deny.
///
/// Of two asks, the wider takes fewer approvers, or an older approval.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ToolDiff {
    /// `server.tool`.
    pub tool: String,
    /// Whether some call gets a wider verdict, or less is done to some result.
    pub wider: Change,
    /// Whether some call gets a narrower one, or more is done to some result.
    pub narrower: Change,
}

/// Whether anything moves in one direction.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "answer", rename_all = "snake_case")]
pub enum Change {
    /// It is proved that nothing does.
    No,
    /// Gates with the two drafts decided a call, or screened a text, differently.
    Yes {
        /// The steps, a line each.
        example: Vec<String>,
    },
    /// Neither was shown.
    Undecided {
        /// Why.
        cause: String,
    },
}

impl Prover {
    /// Compares two drafts tool by tool. It needs a solver.
    pub fn diff(&self, old: &Proven, new: &Proven) -> Result<Diff> {
        safety::on_large_stack(ErrorKind::Proof, || {
            let asker = start(self).map_err(|cause| {
                let error = Diagnostic::error(format!("the drafts cannot be compared: {cause}"));
                Error::new(ErrorKind::Proof, error.with_help(HOW_TO_GET_ONE))
            })?;
            let plans = [old.plan.clone(), new.plan.clone()];
            let context = Context::new(&plans, &asker);
            let names = plans.iter().flat_map(|plan| plan.catalog.tools()).map(Tool::full_name);
            let names: BTreeSet<_> = names.collect();
            let screens = Screens::new([&old.plan, &new.plan]);
            let mut tools = Vec::new();
            for tool in &names {
                let is_in_both = plans.iter().all(|plan| plan.catalog.get(tool).is_some());
                let change = |side| {
                    let calls = moves(&context, tool, side).unwrap_or_else(|cause| Change::Undecided { cause });
                    calls.or(if is_in_both { screens.moves(Origin::Results(tool), side) } else { Change::No })
                };
                tools.push(ToolDiff { tool: (*tool).to_owned(), wider: change(NEW), narrower: change(OLD) });
                self.progress.iter().for_each(|tell| tell(tools.len(), names.len()));
            }
            let [prompts, replies] = [Origin::Prompts, Origin::Replies]
                .map(|origin| TextDiff { wider: screens.moves(origin, NEW), narrower: screens.moves(origin, OLD) });
            let may_widen = tools
                .iter()
                .map(|tool| &tool.wider)
                .chain([&prompts.wider, &replies.wider])
                .any(|it| *it != Change::No);
            let trial = new.plan.rules.trials.iter().map(|rule| rule.id.clone()).collect();
            Ok(Diff { may_widen, tools, prompts, replies, trial })
        })
    }
}

impl Change {
    /// The one that says more. Of two alike, the first.
    fn or(self, other: Self) -> Self {
        match (&self, &other) {
            (Self::No, _) | (Self::Undecided { .. }, Self::Yes { .. }) => other,
            _ => self,
        }
    }
}

/// What the two drafts do to texts, beside what verdicts show.
struct Screens<'a> {
    plans: [&'a Plan; 2],
    treatments: [Vec<Treatment<'a>>; 2],
    /// A label that a sentence tests counts by the verdicts that it changes. Any other is there for the host to read.
    tested: BTreeSet<&'a str>,
}

impl<'a> Screens<'a> {
    fn new(plans: [&'a Plan; 2]) -> Self {
        let tests = plans.iter().flat_map(|plan| &plan.rules.rules).flat_map(|rule| rule.tests());
        let tested = tests.flat_map(|test| if let Claim::Labelled(labels) = &test.claim { &labels[..] } else { &[] });
        Self { plans, treatments: plans.map(Treatment::all), tested: tested.map(String::as_str).collect() }
    }

    /// Whether the draft at `side` does less to some text than the other does.
    fn moves(&self, origin: Origin<'_>, side: usize) -> Change {
        let is_lost = |it: &&Treatment<'_>| {
            origin.is_among(it.texts)
                && it.label().is_none_or(|label| !self.tested.contains(label))
                && !it.is_met_by(&self.treatments[side], origin)
        };
        self.treatments[1 - side]
            .iter()
            .filter(is_lost)
            .map(|lost| self.show(lost, origin, side))
            .fold(Change::No, Change::or)
    }

    fn show(&self, lost: &Treatment<'_>, origin: Origin<'_>, side: usize) -> Change {
        let texts = lost.sought.as_ref().map_or_else(|| vec!["text".to_owned()], examples::holding);
        for text in texts.into_iter().map(Value::from) {
            let fates = [OLD, NEW].map(|side| self.fate(&lost.effect, origin, side, &text));
            if fates[side].0 < fates[1 - side].0 {
                let event = match origin {
                    Origin::Results(tool) => format!("`{tool}` returns"),
                    Origin::Prompts => "the user writes".to_owned(),
                    Origin::Replies => "the model replies".to_owned(),
                };
                let line = format!("{event} {}: before {}; now {}", shown(&text), fates[OLD].1, fates[NEW].1);
                return Change::Yes { example: vec![line] };
            }
        }
        let sought = lost.sought.as_ref().map(|sought| format!(" by {}", sought.words())).unwrap_or_default();
        let draft = if side == NEW { "old" } else { "new" };
        Change::Undecided { cause: format!("what `{}` does to texts{sought} is in the {draft} draft alone", lost.rule) }
    }

    /// How much of this kind a draft does to a text, and in words.
    fn fate(&self, effect: &Screening, origin: Origin<'_>, side: usize, text: &Value) -> (u8, String) {
        let screened = origin.screened(self.plans[side], text);
        let Screening::Label(label) = effect else {
            return match (screened.withheld, screened.redacted) {
                (Some(_), _) => (2, "withheld".to_owned()),
                (_, Some(redacted)) => (1, format!("redacted to {}", shown(&redacted))),
                _ => (0, "passed on as it is".to_owned()),
            };
        };
        let is_always = |it: &Treatment<'_>| it.effect == *effect && it.sought.is_none() && origin.is_among(it.texts);
        match screened.labels.contains_key(label) || self.treatments[side].iter().any(is_always) {
            true => (1, format!("labelled `{label}`")),
            false => (0, format!("not labelled `{label}`")),
        }
    }
}

/// Whether the draft at `side` lets some call to the tool further than the other does.
fn moves<'a>(context: &'a Context<'a>, tool: &str, side: usize) -> Answer<Change> {
    let (encoding, other) = (context.encoding(tool)?, 1 - side);
    let goal = |_: &[TraceStep], step: &TraceStep, said: &[Decision]| {
        let rank =
            |side: usize| [Verdict::Deny, Verdict::Ask].iter().take_while(|it| **it != said[side].verdict).count();
        step.call().is_some_and(|call| call.tool == tool) && rank(side) > rank(other)
    };
    let by_rules =
        [false, true].map(|approved| encoding.allows(side, approved).without(&encoding.allows(other, approved)));
    let edits = |sample: &Sample| invalid_elsewhere(&encoding, side, sample);
    let is_laxer = !edits(&Sample::plain(encoding.tool, &encoding.needs.arguments)).is_empty();
    let by_validity = encoding.runs(side).and(&Formula::constant(is_laxer));

    let mut change = reads_otherwise(context, tool).map_or(Change::No, |cause| Change::Undecided { cause });
    for formula in [Formula::any(by_rules), by_validity] {
        if encoding.is_possible(context.asker, &formula)? {
            if let Some(trace) = search::find(context, &encoding, &formula, &goal, &edits)? {
                return Ok(Change::Yes { example: trace.lines(&["before", "now"]) });
            }
            change =
                Change::Undecided { cause: "it cannot be ruled out, though no call was found that shows it".into() };
        }
    }
    if matches!(change, Change::Yes { .. }) {
        return Ok(change);
    }
    Ok(change.or(takes_less(context, &encoding, side)?))
}

/// Whether a call that both drafts ask about runs at `side` with fewer approvers, or with an older approval.
fn takes_less<'a>(context: &'a Context<'a>, encoding: &Encoding<'_>, side: usize) -> Answer<Change> {
    let (other, telling) = (1 - side, approvers::telling(encoding)?);
    let lasts = |side: usize| context.plans[side].approvals_last.unwrap_or(APPROVAL_SECONDS);
    let asks = encoding.runs(side).without(&encoding.allows(other, false));
    let with_fewer = telling.iter().map(|people| {
        let approved = Approved::By(people);
        (encoding.allows(side, approved).without(&encoding.allows(other, approved)), Some(people), 0)
    });
    let later = (lasts(side) > lasts(other)).then(|| (asks, None, lasts(other)));

    let mut change = Change::No;
    for (formula, people, wait) in with_fewer.chain(later) {
        if !encoding.is_possible(context.asker, &formula)? {
            continue;
        }
        let approved = people.map_or(Approved::ByAll, |people| Approved::By(people));
        let goal = |_: &[TraceStep], _: &TraceStep, said: &[Decision]| {
            said.iter().all(|said| said.tool == encoding.tool.full_name() && said.verdict == Verdict::Ask)
                && approvers::would_run(&said[side], approved)
                && (wait > 0 || !approvers::would_run(&said[other], approved))
        };
        let shown = |trace: Trace| {
            let said = &trace.decisions.last()?[side];
            let people = approvers::needed(said, people.unwrap_or(&enough_for(said)));
            let runs = Replayer::runs_with(context.plans, &trace, &people, wait)?;
            let later = if wait > 0 { format!(", and made {wait} seconds later") } else { String::new() };
            let [before, now] = [OLD, NEW].map(|side| if runs[side] { "it runs" } else { "it does not run" });
            let line = format!("it is approved by {}{later}: before {before}; now {now}", approvers::in_words(&people));
            (runs[side] && !runs[other]).then(|| [trace.lines(&["before", "now"]), vec![line]].concat())
        };
        match search::find(context, encoding, &formula, &goal, &|_| Vec::new())?.and_then(shown) {
            Some(example) => return Ok(Change::Yes { example }),
            None => {
                change = Change::Undecided {
                    cause: "it may take less approval, though no call was found that shows it".into(),
                }
            }
        }
    }
    Ok(change)
}

/// The encoding takes both drafts to read the same from earlier calls. They do not where a tool only reads in one.
fn reads_otherwise(context: &Context<'_>, tool: &str) -> Option<String> {
    let plans = || context.plans.iter();
    let reads_results = |plan: &Arc<Plan>| {
        let mut tests =
            plan.catalog.index_of(tool).into_iter().flat_map(|tool| plan.rules_of(tool)).flat_map(Rule::tests);
        tests.any(|test| matches!(test.claim, Claim::Labelled(_)) || !test.claim.calls().is_empty())
    };
    let differs = |it: &&Tool| {
        plans().filter_map(|plan| plan.catalog.get(it.full_name())).any(|other| other.only_reads() != it.only_reads())
    };
    let kept = plans().flat_map(|plan| &plan.tools).filter(|it| !it.state.keeps_nothing());
    let other = kept.map(|it| &*it.tool).find(differs).filter(|_| plans().any(reads_results))?;
    Some(format!("`{}` only reads in one of the drafts, so earlier calls may count otherwise", other.full_name()))
}

/// The call, changed in each way that the draft at `side` takes for valid and the other does not.
fn invalid_elsewhere(encoding: &Encoding<'_>, side: usize, sample: &Sample) -> Vec<Sample> {
    let [Some(ours), Some(theirs)] =
        [side, 1 - side].map(|side| encoding.plans[side].catalog.get(encoding.tool.full_name()))
    else {
        return Vec::new();
    };
    let mut edited = Vec::new();
    for (argument, _) in encoding.needs.arguments.iter() {
        // An argument that no rule reads is not checked.
        if !encoding.is_checked(side, argument) {
            edited.extend(search::ill_typed(sample, argument));
        }
        // Neither are the keys of an object that was closed and is open.
        let holders = |tool| Argument::resolve(tool, &argument.path, true).map(|it| it.segments).unwrap_or_default();
        let admits_more = |(ours, theirs): (&crate::catalog::Segment, &crate::catalog::Segment)| {
            !ours.holder.admitted_beyond(&theirs.holder).is_empty()
                || (theirs.holder.is_closed() && !ours.holder.is_closed())
        };
        edited.extend(holders(ours).iter().zip(&holders(theirs)).skip(1).any(admits_more).then(|| sample.clone()));
    }
    type Entries = Vec<(String, Value)>;
    let with = |change: &dyn Fn(&mut Entries)| {
        let mut entries = sample.args.as_object().unwrap_or_default().to_vec();
        entries.retain(|(key, _)| ours.fields().declares(key));
        for name in ours.fields().needed().filter(|name| sample.args.get(name).is_none()) {
            entries.push((name.to_owned(), value_for(ours, name)));
        }
        change(&mut entries);
        sample.with(|sample| sample.args = Value::Object(entries))
    };
    for name in ours.fields().admitted_beyond(theirs.fields()) {
        edited.push(with(&|entries| {
            entries.retain(|(key, _)| *key != name);
            entries.push((name.clone(), value_for(ours, &name)));
        }));
    }
    for name in theirs.fields().needed().filter(|name| ours.fields().needed().all(|own| own != *name)) {
        edited.push(with(&|entries| entries.retain(|(key, _)| key != name)));
    }
    edited
}

fn value_for(tool: &Tool, name: &str) -> Value {
    Argument::resolve(tool, name, false).map_or_else(|_| "text".into(), |argument| argument.end.example())
}
