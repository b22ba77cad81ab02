//! A session's steps. Each that may wait runs without the GIL, as it may wait on a thread that needs the GIL.

use cedargate::{Admission, Answer, Attempt, Ending, History, Message, OnAsk, PastCall, Recorded, Value};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::decision::Decision;
use crate::error::detached;
use crate::principal::{By, Principal};
use crate::value;

/// Larger arguments can take long enough to judge that other threads should go on meanwhile.
const MOST_BYTES_WITH_GIL: usize = 16 * 1024;

/// What takes a text's place and whether that is a notice, or `None` where the text stands.
type Replacement<'py> = Option<(Bound<'py, PyAny>, bool)>;

/// An `Answer` of `_calls.py`.
type Said<'py> = (bool, Vec<By<'py>>, Option<String>, bool, Option<u32>);

#[pyclass(module = "cedargate._native", frozen)]
pub(crate) struct Session(pub(crate) cedargate::Session);

#[pymethods]
impl Session {
    #[getter]
    fn id(&self) -> &str {
        self.0.id()
    }

    #[getter]
    fn principal(&self) -> Principal {
        Principal(self.0.principal().clone())
    }

    fn check(&self, tool: &Bound<'_, PyAny>, args: &Bound<'_, PyAny>) -> Decision {
        let (name, (values, bytes)) = (value::read_name(tool), value::read_sized(args));
        let wait = |values| tool.py().detach(|| self.0.check(&name, values)).into();
        let at_once = if bytes <= MOST_BYTES_WITH_GIL { self.0.try_check(&name, values) } else { Err(values) };
        Decision(at_once.unwrap_or_else(wait))
    }

    fn peek(&self, tool: &Bound<'_, PyAny>, args: &Bound<'_, PyAny>) -> Decision {
        let (name, values) = (value::read_name(tool), value::read(args));
        Decision::from(tool.py().detach(|| self.0.peek(&name, values)))
    }

    #[allow(clippy::too_many_arguments, reason = "they are the fields of an attempt")]
    fn admit(
        &self,
        tool: &Bound<'_, PyAny>,
        args: &Bound<'_, PyAny>,
        call_id: Option<String>,
        answer: Option<Said<'_>>,
        why_not: Option<String>,
        fault: Option<String>,
        sees_messages: bool,
        leaves_ask: bool,
    ) -> (Decision, Option<String>) {
        let mut attempt = Attempt::new(value::read_name(tool), value::read(args));
        attempt.answer = answer.map(|(approved, by, ask, may_ask_again, turn)| Answer {
            approved,
            by: by.iter().map(By::approver).collect(),
            ask,
            may_ask_again,
            turn,
        });
        attempt.on_ask = if leaves_ask { OnAsk::Leave } else { why_not.map_or(OnAsk::Wait, OnAsk::Refuse) };
        (attempt.call_id, attempt.fault, attempt.sees_messages) = (call_id, fault, sees_messages);
        match tool.py().detach(|| self.0.admit(attempt)) {
            Admission::Run(decision) | Admission::Ask(decision) | Admission::Resume(decision) => {
                (Decision::from(decision), None)
            }
            Admission::Stop(decision, text) => (Decision::from(decision), Some(text)),
        }
    }

    fn ask(&self, tool: &Bound<'_, PyAny>, args: &Bound<'_, PyAny>, call_id: Option<String>) -> Option<Decision> {
        let mut attempt = Attempt::new(value::read_name(tool), value::read(args));
        attempt.call_id = call_id;
        tool.py().detach(|| self.0.ask(attempt)).map(Decision::from)
    }

    fn is_same_call(&self, decision: &Decision, tool: &str, args: &Bound<'_, PyAny>) -> bool {
        self.0.is_same_call(decision.0.get(), tool, &value::read(args))
    }

    fn finish<'py>(&self, decision: &Decision, ending: &str, result: &Bound<'py, PyAny>) -> PyResult<Replacement<'py>> {
        replaced(result, self.scans_results(&decision.0.get().tool), |content| {
            let ending = match ending {
                "returned" => Ending::Returned(content),
                "paused" => Ending::Paused,
                "never_ran" => Ending::NeverRan,
                _ => Ending::Failed(content),
            };
            Ok(self.0.finish(&decision.0.get().id, ending))
        })
    }

    fn screen<'py>(&self, message: &Bound<'py, PyTuple>) -> PyResult<Replacement<'py>> {
        let (message, original, is_scanned) = self.message(message)?;
        replacement(&original, is_scanned, detached(original.py(), || self.0.screen(message))?)
    }

    fn screen_partial<'py>(&self, tool: String, value: &Bound<'py, PyAny>) -> PyResult<Replacement<'py>> {
        replaced(value, self.scans_results(&tool), |value| self.0.screen(Message::Partial { tool, value }))
    }

    fn catch_up<'py>(
        &self,
        py: Python<'py>,
        messages: Vec<Bound<'py, PyTuple>>,
        is_complete: bool,
        screen: bool,
    ) -> PyResult<Vec<Replacement<'py>>> {
        let read = messages.into_iter().map(|each| self.message(&each).map(|(read, py, scans)| (read, (py, scans))));
        let (messages, originals): (Vec<_>, Vec<_>) = read.collect::<PyResult<_>>()?;
        let all = detached(py, || self.0.catch_up(History { messages, is_complete, screen }))?;
        originals
            .iter()
            .zip(all)
            .map(|((original, is_scanned), each)| replacement(original, *is_scanned, each))
            .collect()
    }

    fn scans_results(&self, tool: &str) -> bool {
        self.0.scans_results(tool)
    }

    fn record<'py>(
        &self,
        id: &str,
        tool: &str,
        result: &Bound<'py, PyAny>,
        failed: bool,
    ) -> PyResult<Replacement<'py>> {
        replaced(result, self.scans_results(tool), |result| self.0.record(id, result, failed))
    }

    fn record_prompt<'py>(&self, text: &Bound<'py, PyAny>) -> PyResult<Replacement<'py>> {
        replaced(text, true, |text| self.0.record_prompt(text))
    }

    fn record_reply<'py>(&self, text: &Bound<'py, PyAny>) -> PyResult<Replacement<'py>> {
        replaced(text, true, |text| self.0.record_reply(text))
    }

    fn approve(&self, py: Python<'_>, id: &str, by: Option<By<'_>>) -> PyResult<bool> {
        let by = by.as_ref().map(By::approver);
        detached(py, || self.0.approve_as(id, by))
    }

    fn refuse(&self, py: Python<'_>, id: &str, by: Option<By<'_>>) -> PyResult<()> {
        let by = by.as_ref().map(By::approver);
        detached(py, || self.0.refuse_as(id, by))
    }

    fn release(&self, py: Python<'_>, id: &str) -> PyResult<()> {
        detached(py, || self.0.release(id))
    }

    fn pending(&self, py: Python<'_>) -> PyResult<Vec<Decision>> {
        Ok(detached(py, || self.0.pending())?.into_iter().map(Decision::from).collect())
    }

    fn labels(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        detached(py, || self.0.labels())
    }

    fn child(&self, py: Python<'_>, principal: Option<&Principal>) -> Self {
        Self(py.detach(|| self.0.child(agent(principal))))
    }

    fn adopt(&self, py: Python<'_>, calls: Vec<(Bound<'_, PyAny>, Bound<'_, PyAny>)>) -> PyResult<()> {
        let calls: Vec<_> =
            calls.into_iter().map(|(tool, args)| (value::read_name(&tool).into_owned(), value::read(&args))).collect();
        detached(py, || self.0.adopt(calls))
    }

    fn note(&self, py: Python<'_>, kind: &str) -> PyResult<()> {
        detached(py, || self.0.note(kind))
    }

    fn end(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || self.0.end())
    }

    fn can_ever_call(&self, tool: &str) -> bool {
        self.0.can_ever_call(tool)
    }
}

impl Session {
    /// Reads a `Message` or a `PastCall` of `_guard.py`. It also gives the content, and whether a rule may scan that.
    fn message<'py>(&self, message: &Bound<'py, PyTuple>) -> PyResult<(Message, Bound<'py, PyAny>, bool)> {
        if let Ok((kind, original)) = message.extract::<(String, Bound<'py, PyAny>)>() {
            let (make, is_scanned): (fn(Value) -> Message, _) = match kind.as_str() {
                "prompt" => (Message::Prompt, true),
                "reply" => (Message::Reply, true),
                "earlier_prompt" => (Message::EarlierPrompt, true),
                "earlier_reply" => (Message::EarlierReply, true),
                _ => (Message::LateResult, self.0.scans_results("")),
            };
            return Ok((make(value::read_content(&original, is_scanned)), original, is_scanned));
        }
        let (tool, args, call_id, original, has_result, refused): (Bound<'_, _>, Bound<'_, _>, _, _, bool, _) =
            message.extract()?;
        let (tool, args) = (value::read_name(&tool).into_owned(), value::read(&args));
        let is_scanned = self.scans_results(&tool);
        let result = has_result.then(|| value::read_content(&original, is_scanned));
        Ok((Message::Call(PastCall { tool, args, call_id, result, refused }), original, is_scanned))
    }
}

/// The core denies every call of a principal with no id.
pub(crate) fn agent(principal: Option<&Principal>) -> cedargate::Principal {
    principal.map(|principal| principal.0.clone()).unwrap_or_default()
}

fn replaced<'py>(
    original: &Bound<'py, PyAny>,
    is_scanned: bool,
    record: impl FnOnce(Value) -> cedargate::Result<Recorded> + Send,
) -> PyResult<Replacement<'py>> {
    let content = value::read_content(original, is_scanned);
    replacement(original, is_scanned, detached(original.py(), || record(content))?)
}

fn replacement<'py>(original: &Bound<'py, PyAny>, is_scanned: bool, recorded: Recorded) -> PyResult<Replacement<'py>> {
    let py = original.py();
    if let Some(failure) = recorded.failure {
        let logger = py.import("logging")?.call_method1("getLogger", ("cedargate",))?;
        logger.call_method1("warning", ("a step could not be recorded: %s", failure))?;
    }
    if !recorded.changed {
        return Ok(None);
    }
    let copy = (original, value::to_python(py, &recorded.content)?, is_scanned);
    Ok(Some((py.import("cedargate._shown")?.call_method1("restored", copy)?, recorded.withheld)))
}
