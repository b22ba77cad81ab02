//! Two calls that one rule tells apart. The second is sought from the first, so that they differ in little else.

use std::sync::Arc;

use super::Example;
use super::goal::{Goal, Need};
use super::scene::Scene;
use super::search::Search;
use crate::analysis::simulation::replay::Replayer;
use crate::decision::{Code, Decision, Verdict};
use crate::lang::ir::{Clause, Rule, Who};
use crate::plan::{Access, Plan};
use crate::principal::Principal;

const MOST_TOOLS: usize = 8;

#[derive(Default)]
pub(super) struct Pair {
    pub(super) passes: Option<Example>,
    pub(super) stopped: Option<Example>,
    /// Whether the call would be stopped without the rule too, as no other was found.
    pub(super) is_stopped_anyway: bool,
}

pub(super) fn find(plan: &Arc<Plan>, rule: &Rule) -> Pair {
    let finder = Finder { plan, rule, search: Search::new(plan) };
    let found = match rule.grant() {
        Some(grant) => finder.of_grant(grant),
        None => rule.clauses().first().and_then(|clause| finder.of_restriction(clause)),
    };
    found.unwrap_or_default()
}

struct Finder<'a> {
    plan: &'a Arc<Plan>,
    rule: &'a Rule,
    search: Search<'a>,
}

impl<'a> Finder<'a> {
    fn of_grant(&self, grant: &'a Clause) -> Option<Pair> {
        let applies = || Goal::default().with(Need::Applies(grant));
        let (scene, passes) = self.first(
            self.starts(grant),
            |tool| Goal::passing(self.plan, tool).with(Need::Applies(grant)),
            |scene, said| said.verdict != Verdict::Deny && self.meets(scene, &applies()),
        )?;
        let mut own = self.rule.clauses().iter().filter(|clause| !clause.effect.permits());
        let stopped = own.find_map(|clause| self.stopped_by(clause, vec![scene.clone()], true)).or_else(|| {
            let is_worse = |said: &Decision| {
                said.code == Code::NoGrant || (said.verdict, passes.verdict) == (Verdict::Ask, Verdict::Allow)
            };
            let lacks = Goal::default().with(Need::DoesNotApply(grant));
            self.first(
                self.then_other_tools(&scene, Access::Never),
                |tool| Goal::ungranted(self.plan, tool, grant),
                |scene, said| is_worse(said) && self.meets(scene, &lacks) && self.is_for_want_of_a_grant(said),
            )
        });
        Some(Pair { passes: Some(passes), stopped: stopped.map(|(_, example)| example), is_stopped_anyway: false })
    }

    fn of_restriction(&self, clause: &'a Clause) -> Option<Pair> {
        let alone = self.stopped_by(clause, self.starts(clause), true);
        let is_stopped_anyway = alone.is_none();
        let (scene, stopped) = alone.or_else(|| self.stopped_by(clause, self.starts(clause), false))?;
        let passes = self.first(
            self.then_other_tools(&scene, Access::Always),
            |tool| Goal::passing(self.plan, tool).with(Need::DoesNotApply(clause)),
            |_, said| {
                said.verdict == Verdict::Allow || (said.verdict, stopped.verdict) == (Verdict::Ask, Verdict::Deny)
            },
        );
        Some(Pair { passes: passes.map(|(_, example)| example), stopped: Some(stopped), is_stopped_anyway })
    }

    /// A call that the clause stops. With `alone`, it is one that would get further without the rule.
    fn stopped_by(&self, clause: &'a Clause, starts: Vec<Scene>, alone: bool) -> Option<(Scene, Example)> {
        let goal = |tool| Goal::stopped_by(self.plan, tool, self.rule, clause);
        self.first(starts, goal, |scene, said| {
            let is_cited = said.verdict != Verdict::Allow && said.rules.contains(&self.rule.id);
            is_cited && (!alone || self.meets(scene, &goal(scene.tool)))
        })
    }

    /// The first call that a gate decides as is `wanted`, of those that the search finds from each start.
    fn first(
        &self,
        starts: Vec<Scene>,
        goal: impl Fn(usize) -> Goal<'a>,
        wanted: impl Fn(&Scene, &Decision) -> bool,
    ) -> Option<(Scene, Example)> {
        starts.into_iter().find_map(|start| {
            let goal = goal(start.tool);
            let (scene, _) = self.search.approach(start, &goal)?;
            let plans = std::slice::from_ref(self.plan);
            let mut trace = Replayer::confirm(plans, &scene.steps(), &|_, _, said| wanted(&scene, &said[0]))?;
            let tools = trace.steps.iter().filter_map(|step| self.plan.catalog.index_of(&step.call()?.tool));
            let mut tests = tools.flat_map(|tool| self.plan.rules_of(tool)).flat_map(Rule::tests);
            trace.shows_time =
                trace.shows_time && tests.any(|test| test.with_inner().iter().any(|it| it.claim.reads_clock()));
            let Decision { tool, args, verdict, rules, .. } = trace.decisions.last()?.first()?.clone();
            let example =
                Example { tool, args, principal: scene.call.agent.clone(), verdict, rules, steps: trace.lines(&[]) };
            Some((scene, example))
        })
    }

    fn meets(&self, scene: &Scene, goal: &Goal<'_>) -> bool {
        Search::new(self.plan).measure(scene, goal).is_some_and(|(distance, _)| distance == 0)
    }

    /// An approval rule would have asked about the call even with the grant.
    fn is_for_want_of_a_grant(&self, said: &Decision) -> bool {
        self.plan.rules.rules.iter().filter(|rule| said.rules.contains(&rule.id)).all(Rule::permits)
    }

    /// A plain call to each of the first tools that a clause can apply to. Those that something grants come first.
    fn starts(&self, clause: &Clause) -> Vec<Scene> {
        let mut tools = clause.tools.indexes(&self.plan.catalog);
        tools.retain(|tool| {
            let name = self.plan.catalog.tool(*tool).full_name();
            clause.on(name).is_some() && !matches!(&clause.who, Who::OnTask { except, .. } if except.contains(name))
        });
        let anyone = Principal::new("agent");
        tools.sort_by_cached_key(|tool| {
            (!self.plan.rules_of(*tool).any(Rule::permits), self.plan.access(&anyone, *tool) == Access::Never)
        });
        tools.into_iter().take(MOST_TOOLS).map(|tool| Scene::plain(self.plan, tool)).collect()
    }

    /// The scene, and then plain calls to tools that the rule is not about. Those with this access come first.
    fn then_other_tools(&self, scene: &Scene, access: Access) -> Vec<Scene> {
        let is_other = |tool: &usize| self.plan.rules_of(*tool).all(|rule| rule.id != self.rule.id);
        let mut tools: Vec<_> = (0..self.plan.tools.len()).filter(is_other).collect();
        tools.sort_by_cached_key(|tool| {
            let is_granted = self.plan.rules_of(*tool).any(Rule::permits);
            (self.plan.access(&scene.call.agent, *tool) != access, is_granted == (access == Access::Never))
        });
        let others = tools.into_iter().take(MOST_TOOLS).map(|tool| scene.beside(self.plan, tool));
        std::iter::once(scene.clone()).chain(others).collect()
    }
}
