//! A guarantee holds if its sentence, added as a rule, would stop no call that is allowed.

use super::context::Context;
use super::encoding::Encoding;
use super::invariants::{Invariants, unchecked};
use super::lemmas::names;
use super::logic::{Answer, Formula};
use super::search;
use super::trace::{FullHistory, Trace, TraceStep};
use crate::cedar::needs::Needs;
use crate::cedar::policies;
use crate::decision::{Decision, Verdict};
use crate::error::Diagnostic;
use crate::expr::Expr;
use crate::lang::ir::Situation;
use crate::lang::ir::{Clause, Effect, Rule, Test};
use crate::prove::sample::Sample;
use crate::prove::{Guarantee, GuaranteeStatus};
use crate::wording;

/// Tools on which a guarantee that is not proved is tried for a counterexample.
const MOST_SEARCHES: usize = 4;

/// Why a guarantee is refused.
enum Failure {
    Broken(Trace),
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
                Some(Failure::Broken(trace)) => return Err(broken(guarantee, &trace, &unread, outcome)),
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
    let allowed = if clause.effect == Effect::RequireApproval { encoding.allows(0, false) } else { encoding.runs(0) };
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
        breaks(&encoding, clause, before, step, said[0].verdict)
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
    Ok(Some(trace.map_or_else(doubt, Failure::Broken)))
}

/// Whether a call runs although the sentence applies to it, by the whole history and with no Cedar.
fn breaks(encoding: &Encoding<'_>, clause: &Clause, before: &[TraceStep], step: &TraceStep, verdict: Verdict) -> bool {
    let runs = verdict == Verdict::Allow || (verdict == Verdict::Ask && clause.effect != Effect::RequireApproval);
    runs && applies(encoding, clause, before, step)
}

/// Whether a clause applies to a call to the encoding's tool.
pub(super) fn applies(encoding: &Encoding<'_>, clause: &Clause, before: &[TraceStep], step: &TraceStep) -> bool {
    let Some(call) = step.call().filter(|call| call.tool == encoding.tool.full_name()) else { return false };
    let history = &FullHistory::new(&encoding.plans[0], before, step);
    let arguments = &encoding.needs.arguments;
    let situation = Situation::new(encoding.tool, arguments, &call.args, &call.agent, history);
    situation.applies(clause) && !history.is_in_doubt.get()
}

fn broken(guarantee: &Rule, trace: &Trace, unread: &[String], outcome: &mut Guarantee) -> Diagnostic {
    (outcome.status, outcome.example) = (GuaranteeStatus::Broken, trace.lines(&[]));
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
