//! Replays steps on real gates, with a clock, checks and a classifier of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::examples;
use super::full_history::FullHistory;
use super::trace::{End, Event, Trace, TraceStep};
use crate::approver::Approver;
use crate::decision::{Code, Decision};
use crate::gate::{Gate, Options, Session};
use crate::lang::ir::{History, Rule, Test};
use crate::plan::Plan;
use crate::principal::Principal;

const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);

/// Whether a call is the one that is looked for, given the steps before it and what each gate says of it.
pub(crate) type Goal<'a> = dyn Fn(&[TraceStep], &TraceStep, &[Decision]) -> bool + 'a;

/// What the clock and the checks say.
#[derive(Default)]
struct Moment {
    at: u64,
    checks: BTreeMap<String, bool>,
}

pub(crate) struct Replayer {
    gates: Vec<Gate>,
    moment: Arc<Mutex<Moment>>,
    pub(crate) steps: Vec<TraceStep>,
}

impl Replayer {
    pub(crate) fn new(plans: &[Arc<Plan>]) -> Option<Self> {
        let moment = Arc::<Mutex<Moment>>::default();
        let gate = |plan: &Arc<Plan>| {
            let clock = moment.clone();
            let options = Options::default().idle_timeout(CENTURY).clock(move || Ok(clock.lock().at as f64));
            let options = options.classifier(examples::classify);
            let options = plan.checks().into_iter().cloned().fold(options, |options, name| {
                let moment = moment.clone();
                options.check(name.clone(), move |_| moment.lock().checks.get(&name).copied().ok_or_else(String::new))
            });
            Gate::simulated(plan.clone(), options).ok()
        };
        Some(Self { gates: plans.iter().map(gate).collect::<Option<_>>()?, moment, steps: Vec::new() })
    }

    /// Replays all the steps anew, and gives their trace if the last is the call that is looked for.
    pub(crate) fn confirm(plans: &[Arc<Plan>], steps: &[TraceStep], goal: &Goal<'_>) -> Option<Trace> {
        let (last, before) = steps.split_last()?;
        let mut replayer = Self::new(plans)?;
        let mut decisions: Vec<_> = before.iter().map(|step| replayer.replay(step)).collect::<Option<_>>()?;
        let (call, sessions) = (last.call()?, replayer.sessions(last));
        // The whole history knows of no label that followed a value.
        let agrees = |(plan, session): (&Arc<Plan>, &Session)| {
            let labels = FullHistory::new(plan, before, last).labels().into_iter().map(|(label, _)| label);
            session.labels().is_ok_and(|real| real.into_iter().eq(labels))
        };
        if !plans.iter().zip(&sessions).all(agrees) {
            return None;
        }
        let said: Vec<_> = sessions.iter().map(|session| session.check(&call.tool, call.args.clone())).collect();
        let is_settled =
            |(session, said): (&Session, &Decision)| said.code != Code::NeedsApproval || run(session, said).is_some();
        let is_it = sessions.iter().zip(&said).all(is_settled) && goal(before, last, &said);
        decisions.push(said);
        let rules = plans.iter().flat_map(|plan| plan.rules.rules.iter().chain(&plan.rules.guarantees));
        let shows_time = rules.flat_map(Rule::tests).flat_map(Test::with_inner).any(|test| test.claim.reads_clock());
        is_it.then(|| Trace { steps: steps.to_vec(), decisions, shows_time })
    }

    /// Replays a trace, and says of each gate whether the last call runs `wait` seconds after these people approve it.
    pub(crate) fn runs_with(plans: &[Arc<Plan>], trace: &Trace, people: &[Approver], wait: u64) -> Option<Vec<bool>> {
        let (last, before) = trace.steps.split_last()?;
        let (mut replayer, call) = (Self::new(plans)?, last.call()?);
        before.iter().try_for_each(|step| replayer.replay(step).map(drop))?;
        let check = |session: &Session| session.check(&call.tool, call.args.clone());
        let at_once = |session: &Session| {
            let said = check(session);
            approve(session, &said, people);
            said.allowed
        };
        let ran: Vec<_> = replayer.sessions(last).iter().map(at_once).collect();
        let later = replayer.sessions(&TraceStep { at: last.at + wait, ..last.clone() });
        Some(later.iter().zip(ran).map(|(session, ran)| ran || check(session).allowed).collect())
    }

    /// What each gate would say of a call.
    pub(crate) fn peek(&self, step: &TraceStep) -> Vec<Decision> {
        let Some(call) = step.call() else { return Vec::new() };
        self.sessions(step).iter().map(|session| session.peek(&call.tool, call.args.clone())).collect()
    }

    /// Takes a step on every gate, and approves where one asks. `None` if one denies it.
    pub(crate) fn replay(&mut self, step: &TraceStep) -> Option<Vec<Decision>> {
        let mut decisions = Vec::new();
        for session in self.sessions(step) {
            match &step.event {
                Event::Prompt(text) => drop(session.record_prompt(text.clone()).ok()?),
                Event::Reply(text) => drop(session.record_reply(text.clone()).ok()?),
                // No catalog has a tool with an empty name.
                Event::Denial(_) => drop(session.check("", crate::value::Value::Null)),
                Event::Call(call) => {
                    let decision = session.check(&call.tool, call.args.clone());
                    let id = run(&session, &decision)?;
                    match &call.end {
                        End::Succeeds(result) => drop(session.record(&id, result.clone(), false).ok()?),
                        End::Fails => drop(session.record(&id, crate::value::Value::Null, true).ok()?),
                        End::IsReleased => session.release(&id).ok()?,
                    }
                    decisions.push(decision);
                }
            }
        }
        self.steps.push(step.clone());
        Some(decisions)
    }

    fn sessions(&self, step: &TraceStep) -> Vec<Session> {
        let checks = step.call().map(|call| call.checks.clone()).unwrap_or_default();
        *self.moment.lock() = Moment { at: step.at, checks };
        let agent = step.agent().cloned().unwrap_or_else(|| Principal::new("agent"));
        self.gates.iter().map(|gate| gate.session(step.session.to_string(), agent.clone())).collect()
    }
}

/// The id under which a call runs, once it is approved if it must be.
fn run(session: &Session, decision: &Decision) -> Option<String> {
    if decision.code != Code::NeedsApproval {
        return decision.allowed.then(|| decision.id.clone());
    }
    approve(session, decision, &enough_for(decision));
    let again = session.check(&decision.tool, decision.args.clone());
    again.allowed.then_some(again.id)
}

/// Has each of these people approve, or else somebody who is not named. Only the next check tells whether they count.
fn approve(session: &Session, ask: &Decision, people: &[Approver]) {
    for person in people.iter().cloned().map(Some).chain(people.is_empty().then_some(None)) {
        let _ = session.approve_as(&ask.id, person);
    }
}

/// People whose approval is all that an ask awaits.
pub(crate) fn enough_for(ask: &Decision) -> Vec<Approver> {
    let quorums = || ask.awaits.iter().flatten();
    let roles: BTreeSet<_> = quorums().flat_map(|quorum| quorum.roles.iter().cloned()).collect();
    let people = quorums().map(|quorum| quorum.people).max().unwrap_or(0);
    (1..=people).map(|number| Approver { id: approver_name(number), roles: roles.iter().cloned().collect() }).collect()
}

pub(crate) fn approver_name(number: usize) -> String {
    format!("approver-{number}")
}
