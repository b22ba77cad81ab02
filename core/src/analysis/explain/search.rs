//! Changes a call one step at a time, each step nearer to a goal. It only proposes: a gate has the last word.

use std::cell::Cell;

use super::goal::{Goal, Obstacle};
use super::scene::Scene;
use crate::analysis::simulation::full_history::FullHistory;
use crate::plan::Plan;

/// How many tests may be worked out for one rule. A test counts once more for each earlier step that it may read.
const BUDGET: usize = 200_000;
const MOST_STEPS: usize = 16;
const MOST_OBSTACLES: usize = 12;

/// How long a chain of calls may be in which each needs the one before.
const LONGEST_CHAIN: usize = 4;

pub(super) struct Search<'a> {
    pub(super) plan: &'a Plan,
    budget: Cell<usize>,
    depth: Cell<usize>,
}

impl<'a> Search<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        Self { plan, budget: Cell::new(BUDGET), depth: Cell::new(0) }
    }

    /// The nearest call to the goal that was found from `scene`, and its distance.
    pub(super) fn approach(&self, mut scene: Scene, goal: &Goal<'_>) -> Option<(Scene, usize)> {
        let (mut distance, mut obstacles) = self.measure(&scene, goal).filter(|_| self.depth.get() < LONGEST_CHAIN)?;
        self.depth.set(self.depth.get() + 1);
        for _ in 0..MOST_STEPS {
            let mut best = None;
            let tried = std::mem::take(&mut obstacles).into_iter().take(MOST_OBSTACLES);
            for changed in tried.flat_map(|obstacle| self.changes(&scene, obstacle)) {
                if let Some(nearer) = self.measure(&changed, goal).filter(|(own, _)| *own < distance) {
                    ((distance, obstacles), best) = (nearer, Some(changed));
                }
                if distance == 0 || self.budget.get() == 0 {
                    break;
                }
            }
            let Some(best) = best else { break };
            scene = best;
        }
        self.depth.set(self.depth.get() - 1);
        Some((scene, distance))
    }

    /// `None` for an invalid call, and once the budget is spent.
    pub(super) fn measure<'g>(&self, scene: &Scene, goal: &Goal<'g>) -> Option<(usize, Vec<Obstacle<'g>>)> {
        self.budget.set(self.budget.get().checked_sub(1)?);
        self.plan.check_arguments(scene.tool, &scene.call.args).ok()?;
        let steps = scene.steps();
        let (last, before) = steps.split_last()?;
        let history = &FullHistory::new(self.plan, before, last);
        let call = self.plan.situation(scene.tool, &scene.call.args, &scene.call.agent, history);
        let (distance, obstacles, tests) = goal.distance(&call);
        self.budget.set(self.budget.get().saturating_sub(tests * steps.len()));
        Some((distance, obstacles))
    }
}
