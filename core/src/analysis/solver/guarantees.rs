//! A guarantee holds if its sentence, added as a rule, would stop no call that is allowed.

use super::approvers;
use super::context::Context;
use super::encoding::Encoding;
use super::full_history::FullHistory;
use super::invariants::{Invariants, unchecked};
use super::lemmas::names;
use super::logic::{Answer, Formula};
use super::replay::Replayer;
use super::search;
use super::trace::{Trace, TraceStep};
use crate::cedar::needs::Needs;
use crate::cedar::policies;
use crate::decision::{Decision, Verdict};
use crate::error::Diagnostic;
use crate::expr::Expr;
use crate::lang::ir::Situation;
use crate::lang::ir::{Approved, Clause, Effect, Rule, Test};
use crate::prove::sample::Sample;
use crate::prove::{Guarantee, GuaranteeStatus};
use crate::wording;

/// Tools on which a guarantee that is not proved is tried for a counterexample.
const MOST_SEARCHES: usize = 4;

/// Why a guarantee is refused.
enum Failure {
    /// With the line that says who approved the last call, if it needed that.
    Broken(Trace, Option<String>),
    NotProved(String),
}

/// Notes in `outcome` whether the guarantee holds, and says why if it does not.
pub(super) fn check<'a>(
    context: &'a Context<'a>,
    invariants: &Invariants<'_>,
    guarantee: &Rule,
    outcome: &mut Guarantee,
) -> Result<(), Diagnostic> {
    let (mut doubts, mut unread) = (Vec::new(), Vec::new());
    for clause in guarantee.clauses() {
        for tool in names(&clause.tools, &context.plan().catalog) {
            match on_tool(context, invariants, clause, tool, &mut unread)
                .unwrap_or_else(|why| Some(Failure::NotProved(why)))
            {
                None => {}
                Some(Failure::Broken(trace, approval)) => {
                    return Err(broken(guarantee, &trace, approval, &unread, outcome));
                }
                Some(Failure::NotProved(why)) => doubts.push(format!("for `{tool}`: {why}")),
            }
            if doubts.len() >= MOST_SEARCHES {
                break;
            }
        }
    }
    let Some(doubt) = doubts.first() else {
        outcome.status = GuaranteeStatus::Proved;
        return Ok(());
    };
    let help = format!("to enforce it, add the same sentence without `Guarantee:`{}", note_on(&unread));
    Err(Diagnostic::error(format!("the guarantee `{}` is not proved {doubt}", guarantee.id))
        .with_help(help)
        .about(&guarantee.id))
}

fn on_tool<'a>(
    context: &'a Context<'a>,
    invariants: &Invariants<'_>,
    clause: &Clause,
    tool: &str,
    unread: &mut Vec<String>,
) -> Answer<Option<Failure>> {
    let Some(clause) = clause.on(tool) else { return Ok(None) };
    let (tests, when) = (clause.tests(), clause.when.as_ref());
    let encoding = Encoding::new(context.plans, tool, &tests)?;
    let too_few = clause.quorum.as_ref().map(|quorum| approvers::short_of(&encoding, &[quorum]));
    // The most approval with which the sentence would still stop a call.
    let approved = too_few.as_deref().map_or((clause.effect != Effect::RequireApproval).into(), Approved::By);
    let allowed = Formula::any([Approved::No, approved].map(|approved| encoding.allows(0, approved)));
    let is_about = policies::is_about(clause, &context.plan().catalog, &mut Needs::default());
    let allowed = allowed.and(&encoding.expr(0, Expr::and(is_about.map_err(|cause| cause.message)?))?);
    let breach = |is_unknown: &dyn Fn(&Test) -> bool| match when {
        Some(when) => encoding.may_be(when, true, is_unknown).map(|applies| allowed.and(&applies)),
        None => Ok(allowed.clone()),
    };
    // The gate lets anything through in an argument that no rule reads, such as "9999" for a number.
    let any_breach = breach(&|test| !unchecked(&encoding, test).is_empty())?;
    if !encoding.is_possible(context.asker, &any_breach)? {
        return Ok(None);
    }
    let invariants = invariants.of(&encoding, &tests)?;
    if !encoding.is_possible(context.asker, &any_breach.and(&invariants))? {
        return Ok(None);
    }

    let open: Vec<_> = tests.iter().flat_map(|test| unchecked(&encoding, test)).collect();
    let goal = |before: &[TraceStep], step: &TraceStep, said: &[Decision]| {
        approvers::would_run(&said[0], approved) && applies(&encoding, clause, before, step)
    };
    let typed = breach(&|_| false)?.and(&invariants);
    let mut trace = search::find(context, &encoding, &typed, &goal, &|_| Vec::new())?;
    if trace.is_none() && !open.is_empty() {
        unread.extend(open.iter().map(|argument| argument.path.clone()));
        let edits = |sample: &Sample| {
            let spoil = |samples: Vec<Sample>, argument| {
                let spoilt = samples.iter().flat_map(|sample| search::ill_typed(sample, argument));
                spoilt.chain(samples.clone()).take(32).collect()
            };
            open.iter().copied().fold(vec![sample.clone()], spoil)
        };
        trace = search::find(context, &encoding, &Formula::all([any_breach, invariants]), &goal, &edits)?;
    }
    let doubt =
        || Failure::NotProved("it does not follow from the rules, though no calls were found that break it".into());
    let confirmed = |trace: Trace| {
        let said = trace.decisions.last()?.first()?;
        let Some(people) = too_few.as_ref().filter(|_| said.verdict == Verdict::Ask) else {
            return Some(Failure::Broken(trace, None));
        };
        let people = approvers::needed(said, people);
        let line = format!("it is approved by {}, and runs", approvers::in_words(&people));
        (Replayer::runs_with(context.plans, &trace, &people, 0)? == [true])
            .then_some(Failure::Broken(trace, Some(line)))
    };
    Ok(Some(trace.and_then(confirmed).unwrap_or_else(doubt)))
}

/// Whether a clause applies to a call to the encoding's tool, by the whole history and with no Cedar.
pub(super) fn applies(encoding: &Encoding<'_>, clause: &Clause, before: &[TraceStep], step: &TraceStep) -> bool {
    let Some(call) = step.call().filter(|call| call.tool == encoding.tool.full_name()) else { return false };
    let history = &FullHistory::new(&encoding.plans[0], before, step);
    let arguments = &encoding.needs.arguments;
    let situation = Situation::new(encoding.tool, arguments, &call.args, &call.agent, history);
    situation.applies(clause) && !history.is_in_doubt.get()
}

fn broken(
    guarantee: &Rule,
    trace: &Trace,
    approval: Option<String>,
    unread: &[String],
    outcome: &mut Guarantee,
) -> Diagnostic {
    (outcome.status, outcome.example) = (GuaranteeStatus::Broken, trace.lines(&[]));
    outcome.example.extend(approval);
    let last = trace.decisions.last().and_then(|said| said.first());
    let (tool, rules) = last.map_or(("", &[][..]), |said| (said.tool.as_str(), said.rules.as_slice()));
    let message = format!("the guarantee `{}` does not hold: a call to `{tool}` breaks it", guarantee.id);
    let help = format!("a gate decided this:\n{}{}", outcome.example.join("\n"), note_on(unread));
    rules.iter().fold(Diagnostic::error(message).with_help(help).about(&guarantee.id), |error, rule| error.about(rule))
}

fn note_on(unread: &[String]) -> String {
    let unread: std::collections::BTreeSet<_> = unread.iter().collect();
    match unread.is_empty() {
        true => String::new(),
        false => format!("\nno rule reads {}, so the gate lets any value through there", wording::listed(unread)),
    }
}
