//! The start of a call: a host brings it, with a person's answer if there is one, and learns what to do.

use super::answers::answered;
use super::check::{Checked, Purpose};
use super::denial::NOT_RUN;
use super::session::Session;
use crate::approver::Approver;
use crate::decision::{Code, Decision, Verdict};
use crate::error::Result;
use crate::log::Event;
use crate::seal::Digest;
use crate::state::CallRef;
use crate::value::Value;

const REFUSED: &str = "It needs approval, and was refused.";

/// A call that is about to run, with its arguments as the tool's body will get them.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Attempt {
    /// Named as in rules.
    pub tool: String,
    /// What the body will get.
    pub args: Value,
    /// The framework's id for the call. It ties an ask to this call, and to no other that equals it.
    pub call_id: Option<String>,
    /// What a person said about the call.
    pub answer: Option<Answer>,
    /// What happens if the call needs approval.
    pub on_ask: OnAsk,
    /// Why the call cannot be put to the rules, as when its tool's schema has changed. It is then denied.
    pub fault: Option<String>,
    /// False for a host that sees only calls. Labels of prompts and replies are then unknown until one is recorded.
    pub sees_messages: bool,
    /// Names the call for [`Session::finish_by_key`], in a host that cannot keep its decision's id.
    pub key: Option<String>,
}

/// What a person said about a call that needs approval.
#[derive(Debug, Clone, Default)]
pub struct Answer {
    /// Whether it may run.
    pub approved: bool,
    /// Who answered. Several people may approve at once, and a no is logged under the first.
    pub by: Vec<Approver>,
    /// The id of the ask, where the host has kept it.
    pub ask: Option<String>,
    /// Set where the answer may be to a question of the tool's own. A yes that finds no open ask then counts as no
    /// answer. Otherwise such a yes stops a call that needs approval.
    pub may_ask_again: bool,
    /// Which of the call's pauses it answers, in a framework that gives earlier answers again whenever a call
    /// resumes. A yes that was heard at that turn then does not renew an approval that has lapsed.
    pub turn: Option<u32>,
}

/// What happens to a call that needs approval.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum OnAsk {
    /// The ask stays pending. The host asks a person, and admits the call again with the answer.
    #[default]
    Wait,
    /// The same, for a framework that gives its answer only when it is asked again. An ask that is open for this
    /// call comes back before anything is decided, so that a no holds whatever the rules say by then.
    Interrupt,
    /// The call is stopped with a text that names its ask, which stays pending for an operator. The next equal call
    /// carries that ask on, or runs by its approval.
    Leave,
    /// Nobody can be asked, for this reason. An ask that has had an answer and wants more stays pending.
    Refuse(String),
    /// The host's own prompt will decide, and it will not tell the answer. The call takes its share now, and the
    /// log has this text as its approver. That names no person, so a call whose rules say who approves is stopped.
    Approve(String),
}

/// What a host must do with a call.
#[derive(Debug, Clone)]
#[must_use]
pub enum Admission {
    /// Run it, and then call [`Session::finish`] with the decision's id.
    Run(Decision),
    /// Ask a person. Under [`OnAsk::Approve`] the call has its share already, and the decision's id ends it.
    Ask(Decision),
    /// Only under [`OnAsk::Interrupt`]: this ask was open already, so fetch its answer. An answer that the framework
    /// holds for any other ask is older than that ask, and approves nothing.
    Resume(Decision),
    /// Do not run it, and give the model this text, which starts with [`NOT_RUN`].
    Stop(Decision, String),
}

/// A person's no to one call.
#[derive(Clone)]
pub(super) struct Refusal {
    call: Decision,
    call_id: Option<String>,
    no: Answer,
}

impl Attempt {
    /// A call with no answer, whose ask would wait.
    pub fn new(tool: impl Into<String>, args: impl Into<Value>) -> Self {
        Self {
            tool: tool.into(),
            args: args.into(),
            call_id: None,
            answer: None,
            on_ask: OnAsk::Wait,
            fault: None,
            sees_messages: true,
            key: None,
        }
    }
}

impl Session {
    /// Delivers a person's answer, decides the call and reserves its share, all in one transaction.
    ///
    /// A yes that is not enough, or from the wrong person, leaves the ask pending, and its decision says why.
    ///
    /// A no stops the call whatever the rules say, and closes its ask even if that was approved by other means.
    pub fn admit(&self, mut attempt: Attempt) -> Admission {
        if let Some(no) = attempt.answer.take_if(|answer| !answer.approved) {
            return self.refused(attempt, &no);
        }
        let interrupts = attempt.on_ask == OnAsk::Interrupt && attempt.answer.is_none();
        let Checked { decision, closed, is_new, asked, measurement } = self.decide(attempt, Purpose::Check);
        let asked = asked.map(|ask| self.observed(ask, measurement.as_ref()));
        let decision = if is_new { self.observed(decision, measurement.as_ref()) } else { decision };
        let text = match (closed, asked) {
            (_, Some(ask)) if decision.allowed => return Admission::Ask(Decision { id: decision.id, ..ask }),
            _ if decision.allowed => return Admission::Run(decision),
            (None, _) if interrupts && !is_new => return Admission::Resume(decision),
            (None, _) if decision.verdict == Verdict::Ask => return Admission::Ask(decision),
            (None, _) => format!("{NOT_RUN}{}", decision.reason),
            (Some(why), _) => format!("{NOT_RUN}{} {why}", decision.reason),
        };
        Admission::Stop(decision, text)
    }

    /// For a framework that must know beforehand whether to pause. It gives the ask that is open for the call's id,
    /// or opens one if the call needs approval. Otherwise it changes and logs nothing.
    pub fn ask(&self, attempt: Attempt) -> Option<Decision> {
        let attempt = Attempt { answer: None, on_ask: OnAsk::Wait, ..attempt };
        let Checked { decision, is_new, measurement, .. } = self.decide(attempt, Purpose::Ask);
        let is_ask = !decision.allowed && decision.verdict == Verdict::Ask;
        is_ask.then(|| if is_new { self.observed(decision, measurement.as_ref()) } else { decision })
    }

    /// Whether `decision` is about this very call. A second layer of the gate around one body then need not check it.
    pub fn is_same_call(&self, decision: &Decision, tool: &str, args: &Value) -> bool {
        let enforced = self.gate().shared.enforced.load();
        let plan = &enforced.plan;
        let name = plan.catalog.index_of(tool).map_or(tool, |tool| plan.catalog.tool(tool).full_name());
        // A wrapped function may know its tool's own name, and not its server.
        let is_same_tool =
            decision.tool == name || decision.tool.strip_suffix(tool).is_some_and(|rest| rest.ends_with('.'));
        is_same_tool
            && decision.session == self.id()
            && *decision.principal == *self.principal()
            && plan.with_stack(|| Digest::of_value(&decision.args) == Digest::of_value(args))
    }

    fn refused(&self, Attempt { tool, args, call_id, .. }: Attempt, no: &Answer) -> Admission {
        let mut decision = self.with_step(|step, _| self.undecided(step, &tool, args));
        (decision.verdict, decision.code, decision.reason) = (Verdict::Ask, Code::NeedsApproval, REFUSED.to_owned());
        // The call stops even if the store or the log is down. The no is then kept, lest an approval serve a retry.
        let refusal = Refusal { call: decision.clone(), call_id, no: no.clone() };
        let asked = self.store_refusal(&refusal).inspect_err(|_| self.gate().shared.unstored.lock().push(refusal));
        Admission::Stop(asked.ok().flatten().unwrap_or(decision), format!("{NOT_RUN}{REFUSED}"))
    }

    /// Gives the decision of the ask that it closed.
    fn store_refusal(&self, Refusal { call, call_id, no }: &Refusal) -> Result<Option<Decision>> {
        self.step("refuse", |step| {
            let mut ledger = step.open(Vec::new())?;
            let asked = step.deliver_no(&mut ledger, CallRef::new(call, call_id.as_deref()), no)?;
            if asked.is_none() {
                step.log(|_| Event::Refusal(answered(no.ask.as_ref().unwrap_or(&call.id), no.by.first())))?;
            }
            ledger.commit().map(|()| asked)
        })
    }

    /// Stores the refusals of this session that failed earlier. Until that works, none of its calls may be decided.
    pub(super) fn store_earlier_refusals(&self) -> Result<()> {
        let unstored = &self.gate().shared.unstored;
        let own: Vec<_> = unstored.lock().iter().filter(|it| it.call.session == self.id()).cloned().collect();
        for refusal in own {
            self.store_refusal(&refusal)?;
            unstored.lock().retain(|other| other.call.id != refusal.call.id);
        }
        Ok(())
    }
}
