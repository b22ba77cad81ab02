//! A sequence of steps in a user's terms.

use std::collections::BTreeMap;

use crate::decision::{Code, Decision};
use crate::principal::Principal;
use crate::time::Time;
use crate::value::Value;
use crate::{calendar, wording};

/// Of a longer trace, the first and last few lines are shown.
const MOST_LINES: usize = 10;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct TraceStep {
    pub(crate) session: usize,
    /// Seconds since 1970.
    pub(crate) at: u64,
    pub(crate) event: Event,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Event {
    Prompt(Value),
    Reply(Value),
    Call(TraceCall),
    /// A call by this agent that every gate denies.
    Denial(Principal),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct TraceCall {
    pub(crate) tool: String,
    pub(crate) args: Value,
    pub(crate) agent: Principal,
    /// What the host's checks say. Any other fails.
    pub(crate) checks: BTreeMap<String, bool>,
    pub(crate) end: End,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum End {
    Succeeds(Value),
    Fails,
    IsReleased,
}

impl TraceStep {
    pub(crate) fn time(&self) -> Time {
        Time::default().plus(self.at)
    }

    pub(crate) fn agent(&self) -> Option<&Principal> {
        match &self.event {
            Event::Call(TraceCall { agent, .. }) | Event::Denial(agent) => Some(agent),
            Event::Prompt(_) | Event::Reply(_) => None,
        }
    }

    pub(crate) fn call(&self) -> Option<&TraceCall> {
        if let Event::Call(call) = &self.event { Some(call) } else { None }
    }
}

impl End {
    pub(crate) fn plain() -> Self {
        Self::Succeeds(Value::Null)
    }

    /// What is recorded.
    pub(crate) fn result(&self) -> Option<&Value> {
        match self {
            Self::Succeeds(result) => Some(result),
            Self::Fails => Some(&Value::Null),
            Self::IsReleased => None,
        }
    }
}

/// Steps that have been replayed on real gates. Each call but the last ran.
pub(crate) struct Trace {
    pub(crate) steps: Vec<TraceStep>,
    /// For each step, what each gate said before any approval.
    pub(crate) decisions: Vec<Vec<Decision>>,
    /// Whether a rule reads the clock, so that it matters when the first step is taken.
    pub(crate) shows_time: bool,
}

impl Trace {
    /// A line for each step. `drafts` name the gates, where there are two.
    pub(crate) fn lines(&self, drafts: &[&str]) -> Vec<String> {
        let mut runs: Vec<(String, usize)> = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            let line = self.line(index, step, drafts);
            match runs.last_mut() {
                Some((last, times)) if *last == line => *times += 1,
                _ => runs.push((line, 1)),
            }
        }
        let mut next = 1;
        let numbered = |(line, times): (String, usize)| {
            next += times;
            match (self.steps.len(), times) {
                (1, _) => line,
                (_, 1) => format!("{}. {line}", next - 1),
                _ => format!("{} to {}. {line}", next - times, next - 1),
            }
        };
        let mut lines: Vec<_> = runs.into_iter().map(numbered).collect();
        if lines.len() > MOST_LINES {
            lines.splice(MOST_LINES - 4..lines.len() - 3, ["…".to_owned()]);
        }
        lines
    }

    fn line(&self, index: usize, step: &TraceStep, drafts: &[&str]) -> String {
        let mut line = String::new();
        if index == 0 && self.shows_time {
            line += &format!("at {}, ", calendar::written(step.time()));
        }
        if let Some(before) = index.checked_sub(1).map(|before| &self.steps[before]) {
            line.extend((step.at > before.at).then(|| format!("{} seconds later, ", step.at - before.at)));
            line.extend((step.session != before.session).then_some("in a new session, "));
        }
        let call = match &step.event {
            Event::Prompt(text) => return format!("{line}the user writes {}", shown(text)),
            Event::Reply(text) => return format!("{line}the model replies {}", shown(text)),
            Event::Denial(caller) => return format!("{line}{} makes a call that is denied", agent(caller)),
            Event::Call(call) => call,
        };
        line += &format!("{} calls `{}` with {}", agent(&call.agent), call.tool, shown(&call.args));
        for (check, passes) in &call.checks {
            line += &format!(", the check `{check}` {}", if *passes { "passes" } else { "says no" });
        }
        let decisions = &self.decisions[index];
        if index + 1 == self.steps.len() && decisions.len() > 1 {
            let each = drafts.iter().zip(decisions).map(|(draft, said)| format!("{draft} {}", verdict(said)));
            return format!("{line}: {}", each.collect::<Vec<_>>().join("; "));
        }
        let decision = decisions.iter().find(|decision| decision.code == Code::NeedsApproval).or(decisions.last());
        line += &format!(": {}", decision.map(verdict).unwrap_or_default());
        if index + 1 < self.steps.len() {
            line.extend(decision.filter(|decision| decision.code == Code::NeedsApproval).map(|_| ", and approved"));
            match &call.end {
                End::Succeeds(Value::Null) => {}
                End::Succeeds(result) => line += &format!("; it returns {}", shown(result)),
                End::Fails => line += "; it fails",
                End::IsReleased => line += "; it is released and never runs",
            }
        }
        line
    }
}

pub(crate) fn shown(value: &Value) -> String {
    wording::shortened_to(&value.to_string(), 300)
}

fn agent(agent: &Principal) -> String {
    let mut words = if agent.id == "agent" { "an agent".to_owned() } else { format!("the agent {:?}", agent.id) };
    words += &match agent.roles.len() {
        0 => " with no role".to_owned(),
        1 => format!(" with role {}", wording::listed(&agent.roles)),
        _ => format!(" with roles {}", wording::listed(&agent.roles)),
    };
    let task = agent.task.iter().map(|task| ("task", task));
    for (name, value) in task.chain(agent.attributes.iter().map(|(name, value)| (name.as_str(), value))) {
        words += &format!(" and {name} {value:?}");
    }
    words
}

fn verdict(decision: &Decision) -> String {
    let rules = wording::listed(&decision.rules);
    match decision.code {
        Code::Permitted => format!("allowed by {rules}"),
        Code::NeedsApproval => format!("put to a person by {rules}"),
        Code::Forbidden => format!("prohibited by {rules}"),
        Code::NoGrant => "denied, as nothing grants it".to_owned(),
        code => format!("denied as `{code}`"),
    }
}
