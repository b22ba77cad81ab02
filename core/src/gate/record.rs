//! The texts of a session: results, prompts and replies.

use std::collections::BTreeSet;

use super::session::{Session, Step, logged_name};
use crate::content::Answers;
use crate::decision::Mode;
use crate::error::{Error, Result};
use crate::log::{self, Event, Outcome, Text};
use crate::plan::{Plan, Screened};
use crate::state::{self, Content, Ledger, Status};
use crate::value::Value;

/// What to pass on in the place of a text that was recorded.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct Recorded {
    /// The text, or what stands for it.
    pub content: Value,
    /// Whether `content` is a notice, and none of the text.
    pub withheld: bool,
    /// Whether `content` differs from the text.
    pub changed: bool,
    /// Why it could not be recorded, where the step goes on all the same. It is for the host's log, not for the model.
    pub failure: Option<String>,
}

/// Who wrote a message.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Author {
    User,
    Model,
}

/// A text that the rules have been applied to.
pub(super) struct Screening<'a> {
    text: &'a Value,
    pub(super) screened: Screened,
    answers: Answers,
    classifier_failure: Option<String>,
    is_enforced: bool,
}

impl Session {
    /// Records how an allowed call ended, by its decision's id. Only its first result counts.
    ///
    /// After an error the result must not go on to the model.
    pub fn record(&self, id: &str, result: impl Into<Value>, failed: bool) -> Result<Recorded> {
        let result = result.into();
        let screened = self.record_result(id, &result, failed)?;
        Ok(Recorded::new(result, screened, "result"))
    }

    pub(super) fn record_result(&self, id: &str, result: &Value, failed: bool) -> Result<Screened> {
        self.step_for_host("record", |step| {
            let (plan, catalog) = (&step.enforced.plan, &step.enforced.plan.catalog);
            let running = (!plan.session.result_screens.is_empty())
                .then(|| step.with_stack(|| step.open(Vec::new())?.running_tool(id)))
                .transpose()?;
            // A result of no running call could be any tool's.
            let tool = running.flatten().and_then(|tool| catalog.index_of(&tool));
            let screening =
                step.screen(tool.map_or(&plan.session.result_screens, |tool| &plan.tools[tool].state.screens), result);
            step.with_stack(|| {
                let mut ledger = step.open(Vec::new())?;
                let partitions = ledger.partitions_to_settle(id)?;
                if !partitions.is_empty() {
                    drop(ledger);
                    ledger = step.open(partitions)?;
                }
                let status = match ledger.running_tool(id)? {
                    Some(tool) if !failed => state::status_of(result, catalog.get(&tool)),
                    _ => Status::Failed,
                };
                screening.label(&mut ledger, status == Status::Succeeded && tool.is_some())?;
                ledger.settle(id, plan, screening.source(), status)?;
                if !step.enforced.reads.is_empty() {
                    let status =
                        |tool: &str| if failed { Status::Failed } else { state::status_of(result, catalog.get(tool)) };
                    ledger.end_for_checks(id, screening.source(), status)?;
                }
                step.commit(ledger, |log| Event::Result(Outcome { failed, ..screening.outcome(id, log) }))
            })?;
            Ok(screening.enforced())
        })
    }

    /// Whether a rule looks into this tool's results. If none does, a host need not turn them into text.
    ///
    /// For a name that the catalog lacks, it is whether a rule looks into any tool's.
    pub fn scans_results(&self, tool: &str) -> bool {
        !self.gate().shared.enforced.load().result_screens(tool).is_empty()
    }

    /// A tool may yield many values, so only one that a rule applies to is stored and logged.
    pub(super) fn record_partial(&self, tool: &str, value: &Value) -> Result<Screened> {
        if !self.scans_results(tool) {
            return Ok(Screened::default());
        }
        self.step_for_host("record", |step| {
            let screening = step.screen(step.enforced.result_screens(tool), value);
            if !screening.screened.rules.is_empty() {
                step.with_stack(|| {
                    let mut ledger = step.open(Vec::new())?;
                    screening.label(&mut ledger, false)?;
                    let partial_of = Some(logged_name(step.full_name(tool)));
                    step.commit(ledger, |log| Event::Result(Outcome { partial_of, ..screening.outcome("", log) }))
                })?;
            }
            Ok(screening.enforced())
        })
    }

    /// Records what the user wrote.
    pub fn record_prompt(&self, text: impl Into<Value>) -> Result<Recorded> {
        let text = text.into();
        let screened = self.record_message(Author::User, &text)?;
        Ok(Recorded::new(text, screened, Author::User.noun()))
    }

    /// Records what the model wrote to the user.
    pub fn record_reply(&self, text: impl Into<Value>) -> Result<Recorded> {
        let text = text.into();
        let screened = self.record_message(Author::Model, &text)?;
        Ok(Recorded::new(text, screened, Author::Model.noun()))
    }

    pub(super) fn record_message(&self, author: Author, text: &Value) -> Result<Screened> {
        let name = if author == Author::User { "record_prompt" } else { "record_reply" };
        self.step_for_host(name, |step| {
            let plan = &step.enforced.plan;
            let (screens, labels) = author.rules(plan);
            let screening = step.screen(screens, text);
            step.with_stack(|| {
                let mut ledger = step.open(Vec::new())?;
                ledger.note_message(plan)?;
                ledger.label(labels)?;
                screening.label(&mut ledger, true)?;
                if let Some(prompt) =
                    screening.source().filter(|_| author == Author::User && plan.session.keeps_prompts)
                {
                    ledger.keep_user_text(prompt)?;
                }
                let event = if author == Author::User { Event::Prompt } else { Event::Reply };
                step.commit(ledger, |log| event(screening.logged(log)))
            })?;
            Ok(screening.enforced())
        })
    }

    /// A text that could not be recorded is withheld, since its labels are lost. Monitor mode changes no text.
    pub(super) fn or_withheld(&self, original: Value, screened: Result<Screened>, noun: &str) -> Recorded {
        let failure = screened.as_ref().err().map(Error::summary);
        let notice = || (self.gate().mode() == Mode::Enforce).then(|| "because it could not be recorded.".to_owned());
        let screened = screened.unwrap_or_else(|_| Screened { withheld: notice(), ..Screened::default() });
        Recorded { failure, ..Recorded::new(original, screened, noun) }
    }
}

impl Author {
    /// What a notice calls the message.
    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::User => "message",
            Self::Model => "reply",
        }
    }

    /// The places of the rules that screen this author's messages, and the labels that each message gives.
    pub(super) fn rules(self, plan: &Plan) -> (&[usize], &BTreeSet<String>) {
        match self {
            Self::User => (&plan.session.prompt_screens, &plan.session.prompt_labels),
            Self::Model => (&plan.session.reply_screens, &plan.session.reply_labels),
        }
    }
}

impl Step<'_> {
    /// Runs under no lock and on the caller's stack, as it may ask the classifier.
    pub(super) fn screen<'v>(&self, rules: &[usize], text: &'v Value) -> Screening<'v> {
        let inspector = self.inspector();
        let screened = self.enforced.plan.screen(&inspector, rules, text);
        Screening {
            text,
            screened,
            answers: inspector.answers(),
            classifier_failure: inspector.failure(),
            is_enforced: self.mode == Mode::Enforce,
        }
    }
}

impl Screening<'_> {
    /// The text, if rules may read it.
    fn source(&self) -> Option<Content<'_>> {
        let Screened { withheld, redacted, hidden, .. } = &self.screened;
        withheld.is_none().then_some(Content { original: self.text, redacted: redacted.as_ref(), hidden })
    }

    fn label(&self, ledger: &mut Ledger<'_>, can_be_sure: bool) -> Result<()> {
        ledger.add_labels(self.screened.labels.iter().map(|(label, is_sure)| (label, *is_sure && can_be_sure)))
    }

    pub(super) fn logged(&self, log: &log::Writer) -> Text {
        let (digest, text) = log.content(self.text);
        let answers = if log.has_content { self.answers.clone() } else { Answers::new() };
        let withheld = self.is_enforced && self.screened.withheld.is_some();
        let classifier_failure = self.classifier_failure.clone().filter(|_| log.has_content);
        Text { withheld, rules: self.screened.rules.clone(), answers, classifier_failure, digest, text }
    }

    fn outcome(&self, id: &str, log: &log::Writer) -> Outcome {
        let Text { withheld, rules, answers, classifier_failure, digest, text: result } = self.logged(log);
        let id = id.to_owned();
        Outcome { id, partial_of: None, failed: false, withheld, rules, answers, classifier_failure, digest, result }
    }

    pub(super) fn enforced(self) -> Screened {
        if self.is_enforced { self.screened } else { Screened::default() }
    }
}

impl Recorded {
    pub(super) fn unchanged(content: Value) -> Self {
        Self { content, withheld: false, changed: false, failure: None }
    }

    pub(super) fn new(original: Value, screened: Screened, what: &str) -> Self {
        let notice = screened.withheld.map(|why| Value::from(format!("The {what} is withheld {why}")));
        let (withheld, other) = (notice.is_some(), notice.or(screened.redacted));
        Self { changed: other.is_some(), content: other.unwrap_or(original), withheld, failure: None }
    }
}
