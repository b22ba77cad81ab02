//! What a call should be like, and how far a given one is from that.

use std::cell::Cell;

use crate::lang::ir::{Clause, Condition, Effect, Rule, Situation, Test, Who};
use crate::plan::Plan;
use crate::truth::Truth;

/// The weight of the rule that is being explained, of what else decides the verdict, and of running without approval.
const OWN: usize = 64;
pub(super) const DECISIVE: usize = 4;
const PREFERRED: usize = 1;

/// The distance to what no change of the call brings about.
const OUT_OF_REACH: usize = 1_000;

/// Each entry is met by any one of its needs, and has a weight.
#[derive(Default)]
pub(super) struct Goal<'a>(Vec<(Vec<Need<'a>>, usize)>);

#[derive(Clone, Copy)]
pub(super) enum Need<'a> {
    Applies(&'a Clause),
    DoesNotApply(&'a Clause),
    Holds(&'a Condition),
}

/// Something that stands between a call and its goal.
#[derive(Clone, Copy)]
pub(super) enum Obstacle<'a> {
    Test(&'a Test),
    Agent(&'a Who),
}

impl<'a> Goal<'a> {
    /// A call to this tool that runs, if possible with no approval.
    pub(super) fn passing(plan: &'a Plan, tool: usize) -> Self {
        let with = |effect| clauses(plan, tool, None).filter(move |clause| clause.effect == effect);
        let mut goal = Self::default().granted(plan, tool);
        goal.avoid(with(Effect::Forbid), DECISIVE);
        goal.avoid(with(Effect::RequireApproval), PREFERRED);
        if with(Effect::Permit).next().is_some() {
            goal.0.push((with(Effect::Permit).map(Need::Applies).collect(), PREFERRED));
        }
        goal
    }

    /// A call that a clause of `rule` stops, and that would run but for that rule.
    pub(super) fn stopped_by(plan: &'a Plan, tool: usize, rule: &'a Rule, clause: &'a Clause) -> Self {
        let mut goal = Self::default().with(Need::Applies(clause));
        let with = |effect| clauses(plan, tool, Some(rule)).filter(move |other| other.effect == effect);
        goal.avoid(with(Effect::Forbid), DECISIVE);
        goal.avoid(with(Effect::RequireApproval).filter(|_| clause.effect == Effect::RequireApproval), DECISIVE);
        if rule.grant().is_some() { goal } else { goal.granted(plan, tool) }
    }

    /// A call that nothing prohibits, and that lacks this grant and all that could stand in for it.
    pub(super) fn ungranted(plan: &'a Plan, tool: usize, grant: &'a Clause) -> Self {
        let mut goal = Self::default().with(Need::DoesNotApply(grant));
        let with = |effect| clauses(plan, tool, None).filter(move |other| other.effect == effect);
        goal.avoid(with(Effect::Forbid).chain(with(Effect::Permit)), DECISIVE);
        goal.avoid(with(Effect::PermitOnceApproved), if grant.effect == Effect::Permit { PREFERRED } else { DECISIVE });
        goal
    }

    /// Adds a need that comes before all the others.
    pub(super) fn with(mut self, need: Need<'a>) -> Self {
        self.0.insert(0, (vec![need], OWN));
        self
    }

    fn granted(mut self, plan: &'a Plan, tool: usize) -> Self {
        let grants = clauses(plan, tool, None).filter(|clause| clause.effect.permits());
        self.0.push((grants.map(Need::Applies).collect(), DECISIVE));
        self
    }

    fn avoid(&mut self, clauses: impl Iterator<Item = &'a Clause>, weight: usize) {
        self.0.extend(clauses.map(|clause| (vec![Need::DoesNotApply(clause)], weight)));
    }

    /// How far a call is from the goal, what stands in its way, and how many tests it took to tell.
    pub(super) fn distance(&self, call: &Situation<'_>) -> (usize, Vec<Obstacle<'a>>, usize) {
        let (mut sum, mut all, gauge) = (0, Vec::new(), Gauge { call, tests: Cell::new(0) });
        for (needs, weight) in &self.0 {
            let (distance, obstacles) = nearest(needs.iter().map(|need| gauge.need(*need)));
            sum += weight * distance;
            all.extend(obstacles);
        }
        (sum, all, gauge.tests.get() + self.0.len())
    }
}

/// The clauses that decide calls to a tool, but for those of one rule.
fn clauses<'a>(plan: &'a Plan, tool: usize, except: Option<&'a Rule>) -> impl Iterator<Item = &'a Clause> {
    plan.rules_of(tool).filter(move |rule| except.is_none_or(|except| except.id != rule.id)).flat_map(Rule::clauses)
}

type Gap<'a> = (usize, Vec<Obstacle<'a>>);

/// The gap where any one of several will do. The obstacles of the nearest come first.
fn nearest<'a>(gaps: impl Iterator<Item = Gap<'a>>) -> Gap<'a> {
    let mut open = Vec::new();
    for gap in gaps {
        if gap.0 == 0 {
            return gap;
        }
        open.push(gap);
    }
    open.sort_by_key(|(distance, _)| *distance);
    (open.first().map_or(OUT_OF_REACH, |gap| gap.0), open.into_iter().flat_map(|gap| gap.1).collect())
}

fn summed<'a>(gaps: impl Iterator<Item = Gap<'a>>) -> Gap<'a> {
    gaps.fold((0, Vec::new()), |sum, gap| (sum.0 + gap.0, [sum.1, gap.1].concat()))
}

struct Gauge<'c, 's> {
    call: &'c Situation<'s>,
    tests: Cell<usize>,
}

impl Gauge<'_, '_> {
    fn need<'a>(&self, need: Need<'a>) -> Gap<'a> {
        let (clause, wanted) = match need {
            Need::Holds(condition) => return self.condition(condition, true),
            Need::Applies(clause) => (clause, true),
            Need::DoesNotApply(clause) => (clause, false),
        };
        let tool = self.call.tool.full_name();
        let is_exempt = |clause: &Clause| matches!(&clause.who, Who::OnTask { except, .. } if except.contains(tool));
        let Some(clause) = clause.on(tool).filter(|clause| clause.tools.contains(tool) && !is_exempt(clause)) else {
            return (if wanted { OUT_OF_REACH } else { 0 }, Vec::new());
        };
        let agent = match (clause.is_about(self.call.agent, tool) == wanted, &clause.who) {
            (true, _) => (0, Vec::new()),
            (false, Who::Anyone) => (OUT_OF_REACH, Vec::new()),
            (false, who) => (1, vec![Obstacle::Agent(who)]),
        };
        let gaps = clause.when.iter().map(|when| self.condition(when, wanted)).chain([agent]);
        if wanted { summed(gaps) } else { nearest(gaps) }
    }

    /// An unknown test is as far from true as from false, so that an example does not rest on a doubt.
    fn condition<'a>(&self, condition: &'a Condition, wanted: bool) -> Gap<'a> {
        match condition {
            Condition::And(parts) | Condition::Or(parts) => {
                let gaps = parts.iter().map(|part| self.condition(part, wanted));
                if matches!(condition, Condition::And(_)) == wanted { summed(gaps) } else { nearest(gaps) }
            }
            Condition::Not(inner) => self.condition(inner, !wanted),
            Condition::Test(test) => {
                self.tests.set(self.tests.get() + 1);
                let is_met = self.call.truth(test) == Truth::from(wanted);
                if is_met { (0, Vec::new()) } else { (1, vec![Obstacle::Test(test)]) }
            }
        }
    }
}
