//! The earlier steps that may make a test come out the other way.

use super::changes::{MOST_VALUES, around};
use super::goal::{DECISIVE, Goal, Need};
use super::scene::{Earlier, Scene};
use super::search::Search;
use crate::analysis::simulation::examples;
use crate::analysis::simulation::full_history::put_field;
use crate::analysis::simulation::texts::Treatment;
use crate::analysis::simulation::trace::Event;
use crate::catalog::{Argument, Item};
use crate::lang::ir::{
    Aggregate, Aggregated, Calls, Claim, Recency, Returned, Rule, Screening, Source, Term, Test, Texts, Unread,
};
use crate::value::{Number, Value};

/// A limit that takes more calls than this to reach gets no example.
const MOST_CALLS: usize = 1_000;

/// The most time over which earlier calls are spread.
const LONGEST_SPREAD: u64 = 30 * 24 * 60 * 60;

impl Search<'_> {
    pub(super) fn of_history(&self, scene: &Scene, test: &Test) -> Vec<Scene> {
        let mut all = Vec::new();
        match &test.claim {
            Claim::Called { calls, recency } => {
                all.extend(self.after(scene, calls, Value::Null));
                if let Some(Recency::Since(since)) = recency {
                    all.extend(self.after(scene, since, Value::Null));
                }
                all.push(without(scene, calls));
            }
            Claim::Labelled(labels) => {
                let gives = |way: &Treatment<'_>| matches!(&way.effect, Screening::Label(it) if labels.contains(it));
                let ways = Treatment::all(self.plan).into_iter().filter(gives).take(MOST_VALUES);
                all.extend(ways.filter_map(|way| self.labelled(scene, &way)));
            }
            Claim::Value { quantifier, subject, predicate } => {
                for aggregate in test.claim.terms().filter_map(Term::aggregate) {
                    let bound = predicate.operands().find_map(Term::number);
                    let given = subject.argument().and_then(|path| scene.call.args.get(path)?.as_number());
                    all.extend(self.of_aggregate(scene, aggregate, bound.or(given).unwrap_or(&1.into())));
                }
                if predicate.sources().next().is_some() {
                    let call = self.plan.situation(scene.tool, &scene.call.args, &scene.call.agent, &Unread);
                    let values = call.values(quantifier.is_some(), subject);
                    let value = values.first().and_then(|held| held.given()).cloned().unwrap_or_default();
                    all.extend(predicate.sources().filter_map(|source| self.having_seen(scene, source, &value)));
                }
            }
            Claim::Passes(_) => {}
        }
        all.extend((!scene.before.is_empty()).then(|| scene.with(|scene| scene.before.clear())));
        all
    }

    /// The scene after a call whose result has this value in a field. An earlier such result keeps its other fields.
    pub(super) fn having_returned(&self, scene: &Scene, returned: &Returned, value: &Value) -> Option<Scene> {
        let mut results = scene.before.iter().filter_map(|earlier| match &earlier.event {
            Event::Call(call) if returned.by.tools.contains(&call.tool) => call.end.result(),
            _ => None,
        });
        let mut result = results.next_back().cloned().unwrap_or_default();
        put_field(&mut result, &returned.field, value.clone());
        self.after(&without(scene, &returned.by), &returned.by, result)
    }

    fn having_seen(&self, scene: &Scene, source: &Source, value: &Value) -> Option<Scene> {
        match source {
            Source::User => Some(scene.with(|scene| scene.before.push(Earlier::now(Event::Prompt(value.clone()))))),
            Source::Results(calls) => self.after(scene, calls, value.clone()),
            Source::Field(returned) => self.having_returned(scene, returned, value),
        }
    }

    fn labelled(&self, scene: &Scene, way: &Treatment<'_>) -> Option<Scene> {
        let text =
            way.sought.as_ref().map_or(Some("text".to_owned()), |it| examples::holding(it).into_iter().next())?;
        let event = match way.texts {
            Texts::Results(tools) => {
                let calls = Calls { filter: way.filter.cloned(), ..Calls::to(tools.clone()) };
                return self.after(scene, &calls, text.into());
            }
            Texts::Prompts => Event::Prompt(text.into()),
            Texts::Replies => Event::Reply(text.into()),
        };
        Some(scene.with(|scene| scene.before.push(Earlier::now(event))))
    }

    /// The scene after one of these calls has run and returned `result`.
    fn after(&self, scene: &Scene, calls: &Calls, result: Value) -> Option<Scene> {
        let earlier = self.one_of(scene, calls)?;
        Some(scene.with(|scene| scene.before.extend(earlier.into_earlier(result))))
    }

    /// One of these calls that runs, with the scene's values for the arguments that they must share.
    fn one_of(&self, scene: &Scene, calls: &Calls) -> Option<Scene> {
        let mut tools = calls.tools.indexes(&self.plan.catalog);
        tools.sort_by_key(|tool| (*tool != scene.tool, !self.plan.rules_of(*tool).any(Rule::permits)));
        tools.into_iter().take(MOST_VALUES).find_map(|tool| {
            let mut earlier = scene.beside(self.plan, tool);
            for path in &calls.same {
                let value = self.plan.tools[scene.tool].needs.arguments.given(path, &scene.call.args)?;
                let key = Argument::resolve(self.plan.catalog.tool(tool), path, false).ok()?;
                earlier.put(self.plan, &key, std::slice::from_ref(value));
            }
            let (earlier, distance) = self.approach(earlier, &self.runs_as_one_of(calls, tool)?)?;
            (distance < DECISIVE).then_some(earlier)
        })
    }

    fn runs_as_one_of<'g>(&'g self, calls: &'g Calls, tool: usize) -> Option<Goal<'g>> {
        let goal = Goal::passing(self.plan, tool);
        let Some(filter) = &calls.filter else { return Some(goal) };
        Some(goal.with(Need::Holds(filter.on(self.plan.catalog.tool(tool).full_name())?)))
    }

    /// The scene with as much counted or spent before it as brings its own call up to a bound, and past it.
    fn of_aggregate(&self, scene: &Scene, aggregate: &Aggregate, bound: &Number) -> Vec<Scene> {
        let own = aggregate.summed().map_or(Some(1.into()), |path| scene.call.args.get(path)?.as_number().cloned());
        let own = own.filter(|_| aggregate.takes_in(&scene.call.tool)).unwrap_or_default();
        let targets = around(&bound.minus(&own)).into_iter().chain([bound.clone()]).filter(|it| !it.is_negative());
        if aggregate.of == Aggregated::Denials {
            let denial = Earlier::now(Event::Denial(scene.call.agent.clone()));
            let counts = targets.filter_map(|target| count(&target));
            return counts.map(|count| scene.with(|scene| scene.before = vec![denial.clone(); count])).collect();
        }
        let Some(one) = self.one_of(scene, &aggregate.calls) else { return Vec::new() };
        let mut fresh = without(scene, &aggregate.calls);
        // A limit on some calls decides only those.
        if aggregate.calls.filter.is_some() && one.tool == scene.tool {
            fresh.call = one.call.clone();
        }
        fresh.before.extend(one.before.iter().filter(|_| scene.before.is_empty()).cloned());
        let with = |target: Number| {
            let calls = self.adding_up_to(&one, aggregate, &target)?;
            Some(fresh.with(|scene| scene.before.extend(self.placed(calls, &one, aggregate))))
        };
        targets.filter_map(with).collect()
    }

    /// Calls like `one` that together make a count or a total come to `target`.
    fn adding_up_to(&self, one: &Scene, aggregate: &Aggregate, target: &Number) -> Option<Vec<Scene>> {
        let Some((path, each)) = aggregate.argument() else { return Some(vec![one.clone(); count(target)?]) };
        let argument = self.plan.tools[one.tool].needs.arguments.get(path, each)?;
        let with = |value: Value| one.with(|scene| scene.put(self.plan, argument, &[value]));
        if aggregate.summed().is_none() {
            let other = |index: usize| match argument.items(&one.call.args).first() {
                Some(Item::Given(Value::Text(text))) => format!("{}-{text}", index + 1).into(),
                _ => Value::Number(Number::from(i64::try_from(index + 2).unwrap_or_default())),
            };
            return Some((0..count(target)?).map(other).map(with).collect());
        }
        let tests = self.plan.rules_of(one.tool).flat_map(Rule::tests);
        let bounds = tests.flat_map(|test| test.claim.terms()).filter_map(Term::number).take(4 * MOST_VALUES);
        let mut shares: Vec<_> = bounds.flat_map(around).filter(|it| it < target && *it > 0.into()).collect();
        shares.push(target.clone());
        shares.sort_by(|a, b| b.cmp(a));
        let goal = self.runs_as_one_of(&aggregate.calls, one.tool)?;
        let runs = |share: &Number| {
            self.measure(&with(Value::Number(share.clone())), &goal).is_some_and(|(distance, _)| distance < DECISIVE)
        };
        let (largest, mut left, mut calls) = (shares.into_iter().find(runs)?, target.clone(), Vec::new());
        while left > 0.into() && calls.len() < MOST_CALLS {
            let share = largest.clone().min(left.clone());
            left = left.minus(&share);
            calls.push(with(Value::Number(share)));
        }
        Some(calls)
    }

    /// Puts the calls just before the scene's own. Where another limit would stop them there, they are spread out.
    fn placed(&self, calls: Vec<Scene>, one: &Scene, aggregate: &Aggregate) -> Vec<Earlier> {
        let tests = self.plan.rules_of(one.tool).flat_map(Rule::tests);
        let mut periods = tests.flat_map(|test| test.claim.terms()).filter_map(Term::aggregate).map(|it| &it.per);
        let is_spread = one.before.is_empty() && periods.any(|per| *per != aggregate.per);
        let window = aggregate.per.seconds();
        let gap = window.unwrap_or(u64::MAX).min(LONGEST_SPREAD) / (calls.len() as u64 + 1);
        let place = |(scene, later): (Scene, usize)| Earlier {
            event: Event::Call(scene.call),
            session: if is_spread && window.is_some() { later } else { 0 },
            seconds_ago: if is_spread { gap * later as u64 } else { 0 },
        };
        let later = (1..=calls.len()).rev();
        calls.into_iter().zip(later).map(place).collect()
    }
}

fn count(number: &Number) -> Option<usize> {
    usize::try_from(number.as_i64()?).ok().filter(|count| *count <= MOST_CALLS)
}

fn without(scene: &Scene, calls: &Calls) -> Scene {
    let is_one = |earlier: &Earlier| matches!(&earlier.event, Event::Call(call) if calls.tools.contains(&call.tool));
    scene.with(|scene| scene.before.retain(|earlier| !is_one(earlier)))
}
