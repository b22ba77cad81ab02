//! Plays one case on a gate of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cedargate::{Decision, Gate, Options, Principal, Proven, Recorded, Result, Session, Value, Verdict};

use super::cases::Case;
use super::step::{CaseStep, Moment, Then};
use crate::commands::approvers::approve_all;
use crate::commands::checks::Checks;

/// Returns the lines that say what went wrong.
pub(super) fn play(case: &Case, proven: &Proven, options: Options) -> Result<Vec<String>> {
    let (checks, at) = (Checks::new(proven), Arc::new(AtomicU64::new(Moment::START.0.to_bits())));
    let clock = at.clone();
    let options = options.store("memory").clock(move || Ok(f64::from_bits(clock.load(Ordering::Relaxed))));
    let gate = Gate::new(proven.clone(), checks.install(options))?;

    let mut principals: Vec<&Principal> = Vec::new();
    let mut lines = Vec::new();
    for (step, number) in case.steps.iter().zip(1..) {
        let principal = case.principal_of(step)?;
        // State belongs to a session's id, so each principal gets ids of its own.
        let place = principals.iter().position(|known| *known == principal).unwrap_or_else(|| {
            principals.push(principal);
            principals.len() - 1
        });
        let session = gate.session(format!("{}/{place}", step.session.as_deref().unwrap_or("main")), principal.clone());
        if let Some(Moment(seconds)) = step.at {
            at.store(seconds.to_bits(), Ordering::Relaxed);
        }
        checks.answer(step.checks.clone().unwrap_or_default())?;

        let mut turn = Turn { step, session, faults: Vec::new() };
        if let Err(cause) = turn.play() {
            turn.faults.push(format!("error    {}", cause.summary()));
        }
        let unanswered = checks.take_unanswered().into_iter();
        turn.faults.extend(unanswered.map(|name| format!("error    `checks` has no answer for the check `{name}`")));
        if !turn.faults.is_empty() {
            let call = step.call.as_ref().map(|tool| format!(" {tool} {}", arguments(step)));
            lines.push(format!("step {number}:{}", call.unwrap_or_default()));
            lines.extend(turn.faults.iter().map(|fault| format!("  {fault}")));
        }
    }
    Ok(lines)
}

struct Turn<'a> {
    step: &'a CaseStep,
    session: Session,
    faults: Vec<String>,
}

impl Turn<'_> {
    fn play(&mut self) -> Result<()> {
        let step = self.step;
        if let Some(prompt) = &step.prompt {
            self.compare_content(&self.session.record_prompt(prompt.as_str())?);
        }
        if let Some(tool) = &step.call {
            let mut decision = self.session.check(tool, arguments(step));
            self.compare_decision(&decision);
            if let (Some(people), Some(holds), Verdict::Ask) = (&step.by, step.approval_holds, decision.verdict) {
                let (_, causes) = approve_all(&self.session, &decision, people);
                decision = self.session.check(tool, arguments(step));
                if decision.allowed != holds {
                    self.mismatch(&format!("approval_holds: {holds}"), &format!("approval_holds: {}", !holds));
                    self.faults.extend(causes.iter().chain([&decision.reason]).map(|why| format!("reason   {why}")));
                }
            }
            if let Some(result) = &step.result {
                self.compare_content(&self.session.record(&decision.id, result.clone(), step.failed == Some(true))?);
            }
            match step.then {
                // The people of `by` have answered already.
                Some(Then::Approve) if step.by.is_some() => {}
                Some(Then::Approve) => self.session.approve(&decision.id, None)?,
                Some(Then::Refuse) => self.session.refuse(&decision.id, None)?,
                Some(Then::Release) => self.session.release(&decision.id)?,
                None => {}
            }
        }
        if let Some(reply) = &step.reply {
            self.compare_content(&self.session.record_reply(reply.as_str())?);
        }
        if let Some(mut expected) = step.labels.clone() {
            expected.sort();
            let labels = self.session.labels()?;
            if labels != expected {
                self.mismatch(&format!("the labels{}", listed(&expected)), &format!("the labels{}", listed(&labels)));
            }
        }
        Ok(())
    }

    fn compare_decision(&mut self, decision: &Decision) {
        let CaseStep { expect: Some(expect), rules, trial, .. } = self.step else { return };
        if !expect.is_met_by(decision.code) || rules.as_ref().is_some_and(|rules| *rules != decision.rules) {
            let expected = format!("{expect}{}", rules.as_deref().map(listed).unwrap_or_default());
            self.mismatch(&expected, &format!("{}{}", decision.code, listed(&decision.rules)));
            self.faults.push(format!("reason   {}", decision.reason));
        }
        if let Some(trial) = trial.as_ref().filter(|trial| **trial != decision.trial) {
            self.mismatch(&format!("trial{}", listed(trial)), &format!("trial{}", listed(&decision.trial)));
        }
    }

    fn compare_content(&mut self, Recorded { content, withheld, .. }: &Recorded) {
        let step = self.step;
        if step.withheld == Some(!withheld) {
            self.mismatch(&format!("withheld: {}", !withheld), &format!("withheld: {withheld}"));
        }
        for (part, is_wanted, word) in [(&step.content_has, true, "with"), (&step.content_lacks, false, "without")] {
            if let Some(part) = part.as_ref().filter(|part| holds(content, part) != is_wanted) {
                self.mismatch(&format!("content {word} `{part}`"), &content.to_string());
            }
        }
    }

    fn mismatch(&mut self, expected: &str, got: &str) {
        self.faults.extend([format!("expected {expected}"), format!("got      {got}")]);
    }
}

/// Looks at each text itself, as JSON's escapes would hide a part that holds a quote or a line end.
fn holds(content: &Value, part: &str) -> bool {
    match content {
        Value::Text(text) => text.contains(part),
        Value::List(items) => items.iter().any(|item| holds(item, part)),
        Value::Object(entries) => entries.iter().any(|(key, value)| key.contains(part) || holds(value, part)),
        _ => content.to_string().contains(part),
    }
}

fn arguments(step: &CaseStep) -> Value {
    step.args.clone().unwrap_or(Value::Object(Vec::new()))
}

fn listed(names: &[String]) -> String {
    format!(" [{}]", names.join(", "))
}
