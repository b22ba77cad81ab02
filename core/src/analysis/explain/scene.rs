//! A made-up call, with all that a gate needs to decide it.

use std::collections::BTreeMap;

use crate::analysis::simulation::trace::{End, Event, TraceCall, TraceStep};
use crate::catalog::{Argument, Category, Fields, Kind, Level, Shape, Tool};
use crate::plan::Plan;
use crate::principal::Principal;
use crate::prove::sample::Sample;
use crate::time::Time;
use crate::value::Value;

/// Wednesday 13 January 2027 at 12:00 UTC, when few rules on the clock stop a call.
const NOON: u64 = 1_799_841_600;

/// A schema may refer to itself.
const DEEPEST_OBJECT: usize = 3;

/// Other text in such an argument would make its tests unknown.
const USUAL_VALUES: [(Category, &str); 3] =
    [(Category::Recipient, "a@example.com"), (Category::Url, "https://example.com/"), (Category::Path, "/notes.txt")];

#[derive(Clone)]
pub(super) struct Scene {
    /// The tool's index in the catalog.
    pub(super) tool: usize,
    pub(super) call: TraceCall,
    /// Seconds since 1970.
    pub(super) at: u64,
    pub(super) before: Vec<Earlier>,
}

#[derive(Clone)]
pub(super) struct Earlier {
    pub(super) event: Event,
    /// The call itself is in session 0.
    pub(super) session: usize,
    pub(super) seconds_ago: u64,
}

impl Scene {
    /// A call that gives only what it must, by an agent with no role, in a new session.
    pub(super) fn plain(plan: &Plan, tool: usize) -> Self {
        let own = plan.catalog.tool(tool);
        let call = TraceCall {
            tool: own.full_name().to_owned(),
            args: required(own, own.fields(), DEEPEST_OBJECT),
            agent: Principal::new("agent"),
            checks: BTreeMap::new(),
            end: End::plain(),
        };
        let mut scene = Self { tool, call, at: NOON, before: Vec::new() };
        for (category, text) in USUAL_VALUES {
            let given = own.outline().arguments(category).filter(|name| own.fields().requires(name));
            let given = given.filter_map(|name| {
                Argument::resolve(own, name, true).or_else(|_| Argument::resolve(own, name, false)).ok()
            });
            for argument in given.filter(|argument| argument.end.kind == Kind::Text && argument.end.choices.is_none()) {
                scene.put(plan, &argument, &[text.into()]);
            }
        }
        scene
    }

    /// The plainest call to another tool, by the same agent at the same time.
    pub(super) fn beside(&self, plan: &Plan, tool: usize) -> Self {
        Self::plain(plan, tool).with(|other| (other.call.agent, other.at) = (self.call.agent.clone(), self.at))
    }

    /// A copy with one thing changed.
    pub(super) fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }

    /// The earlier steps in the order of their times, and then the call.
    pub(super) fn steps(&self) -> Vec<TraceStep> {
        let earlier = self.before.iter().map(|Earlier { event, session, seconds_ago }| TraceStep {
            session: *session,
            at: self.at.saturating_sub(*seconds_ago),
            event: event.clone(),
        });
        let last = TraceStep { session: 0, at: self.at, event: Event::Call(self.call.clone()) };
        let mut steps: Vec<_> = earlier.chain([last]).collect();
        steps.sort_by_key(|step| step.at);
        steps
    }

    /// Its steps as the past of another call, where this call returns `result`.
    pub(super) fn into_earlier(mut self, result: Value) -> Vec<Earlier> {
        self.before.push(Earlier::now(Event::Call(TraceCall { end: End::Succeeds(result), ..self.call })));
        self.before
    }

    /// The call as the prover's samples have it.
    pub(super) fn sample(&self, plan: &Plan) -> Sample {
        let mut sample = Sample::plain(plan.catalog.tool(self.tool), &plan.tools[self.tool].needs.arguments);
        (sample.args, sample.agent) = (self.call.args.clone(), self.call.agent.clone());
        sample.past.now = Time::default().plus(self.at);
        sample
    }

    /// Puts values at an argument: one, or through a list one for each item.
    pub(super) fn put(&mut self, plan: &Plan, argument: &Argument, values: &[Value]) {
        let mut sample = self.sample(plan);
        sample.put(&argument.segments, values);
        sample.repair(&plan.tools[self.tool].needs.arguments);
        self.call.args = sample.args;
    }
}

impl Earlier {
    /// A step of the same session, a moment before the call.
    pub(super) fn now(event: Event) -> Self {
        Self { event, session: 0, seconds_ago: 0 }
    }
}

/// An object with a value of its type for each field that is required.
fn required(tool: &Tool, fields: &Fields, depth: usize) -> Value {
    let field = |name| fields.shape(name, tool.schema()).map_or("text".into(), |shape| of_shape(tool, &shape, depth));
    Value::object(fields.needed().map(|name| (name, field(name))))
}

fn of_shape(tool: &Tool, shape: &Shape, depth: usize) -> Value {
    match shape.kind {
        Kind::Object if depth > 0 => required(tool, &shape.fields, depth - 1),
        Kind::List if depth > 0 => Value::List(vec![of_shape(tool, &shape.item(tool.schema()), depth - 1)]),
        kind => Level { kind, nullable: false, choices: shape.choices.clone() }.example(),
    }
}
