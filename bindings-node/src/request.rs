//! The steps that JavaScript can ask of a session, as the core's types, and their answers as JSON.

use cedargate::{
    Admission, Answer, Approver, Attempt, Decision, Ending, Error, ErrorKind, History, Message, OnAsk, PastCall,
    Principal, Recorded, Session, Value,
};
use napi_derive::napi;
use serde_json::to_string;

use crate::host;
use crate::wire::{self, Wire};

/// One step, as `lib/native.ts` describes it.
#[napi(discriminant = "step", object_to_js = false)]
#[allow(missing_docs, reason = "these are the methods of the core's `Session`")]
pub enum Request {
    Check { tool: String, args: Wire },
    Peek { tool: String, args: Wire },
    Results { tool: String, args: Wire },
    Admit { tool: String, args: Wire, circumstances: Circumstances },
    Ask { tool: String, args: Wire, circumstances: Circumstances },
    Finish { id: String, ending: String, result: Wire },
    Screen { message: NativeMessage },
    CatchUp { messages: Vec<NativeMessage>, is_complete: bool, screen: bool },
    Record { id: String, result: Wire, failed: bool },
    RecordPrompt { text: Wire },
    RecordReply { text: Wire },
    Approve { id: String, by: Option<NativeApprover> },
    Refuse { id: String, by: Option<NativeApprover> },
    Release { id: String },
    Adopt { tools: Vec<String>, args: Vec<Wire> },
    Note { kind: String },
    Pending {},
    Labels {},
    End {},
}

/// An attempt, apart from its tool and its arguments.
#[napi(object, object_to_js = false)]
#[allow(missing_docs, reason = "these are the fields of the core's `Attempt`")]
pub struct Circumstances {
    pub call_id: Option<String>,
    pub answer: Option<NativeAnswer>,
    pub why_no_ask: Option<String>,
    pub interrupts: Option<bool>,
    pub leaves_ask: Option<bool>,
    pub fault: Option<String>,
    pub sees_messages: bool,
}

/// What a person said.
#[napi(object, object_to_js = false)]
#[allow(missing_docs, reason = "these are the fields of the core's `Answer`")]
pub struct NativeAnswer {
    pub approved: bool,
    pub by: Vec<NativeApprover>,
    pub ask: Option<String>,
    pub turn: Option<u32>,
}

/// A person who answers.
#[napi(object, object_to_js = false)]
#[allow(missing_docs, reason = "these are the fields of the core's `Approver`")]
pub struct NativeApprover {
    pub id: String,
    pub roles: Vec<String>,
}

impl From<NativeApprover> for Approver {
    fn from(NativeApprover { id, roles }: NativeApprover) -> Self {
        roles.into_iter().fold(Principal::new(id), Principal::with_role).into()
    }
}

/// One message of a conversation.
#[napi(object, object_to_js = false)]
#[allow(missing_docs, reason = "these are the fields of the core's `Message` and `PastCall`")]
pub struct NativeMessage {
    pub kind: String,
    pub content: Option<Wire>,
    pub tool: Option<String>,
    pub args: Option<Wire>,
    pub call_id: Option<String>,
    pub refused: Option<bool>,
}

pub(crate) fn answer(session: &Session, request: Request) -> cedargate::Result<serde_json::Result<String>> {
    Ok(match request {
        Request::Check { tool, args } => decided(Some(&session.check(&tool, wire::value(args))), None),
        Request::Peek { tool, args } => decided(Some(&session.peek(&tool, wire::value(args))), None),
        Request::Results { tool, args } => {
            // Each stays text, as JavaScript hands it back with the check's answer.
            let all = session.results_for_checks(&tool, &wire::value(args))?;
            let texts = all.iter().map(|(check, results)| Ok((check, to_string(results)?)));
            texts.collect::<serde_json::Result<Vec<_>>>().and_then(|texts| to_string(&texts))
        }
        Request::Admit { tool, args, circumstances } => match session.admit(circumstances.attempt(tool, args)) {
            Admission::Run(decision) | Admission::Resume(decision) | Admission::Ask(decision) => {
                decided(Some(&decision), None)
            }
            Admission::Stop(decision, text) => decided(Some(&decision), Some(&text)),
        },
        Request::Ask { tool, args, circumstances } => {
            decided(session.ask(circumstances.attempt(tool, args)).as_ref(), None)
        }
        Request::Finish { id, ending, result } => {
            let ending = match ending.as_str() {
                "Returned" => Ending::Returned(wire::value(result)),
                "Paused" => Ending::Paused,
                "NeverRan" => Ending::NeverRan,
                _ => Ending::Failed(wire::value(result)),
            };
            to_string(&recorded(&session.finish(&id, ending)))
        }
        Request::Screen { message } => to_string(&recorded(&session.screen(message.read()?)?)),
        Request::CatchUp { messages, is_complete, screen } => {
            let messages = messages.into_iter().map(NativeMessage::read).collect::<Result<_, _>>()?;
            let all = session.catch_up(History { messages, is_complete, screen })?;
            to_string(&all.iter().map(recorded).collect::<Vec<_>>())
        }
        Request::Record { id, result, failed } => {
            to_string(&recorded(&session.record(&id, wire::value(result), failed)?))
        }
        Request::RecordPrompt { text } => to_string(&recorded(&session.record_prompt(wire::value(text))?)),
        Request::RecordReply { text } => to_string(&recorded(&session.record_reply(wire::value(text))?)),
        Request::Approve { id, by } => to_string(&session.approve_as(&id, by.map(Approver::from))?),
        Request::Refuse { id, by } => to_string(&session.refuse_as(&id, by.map(Approver::from))?),
        Request::Release { id } => to_string(&session.release(&id)?),
        Request::Adopt { tools, args } => {
            to_string(&session.adopt(tools.into_iter().zip(args.into_iter().map(wire::value)))?)
        }
        Request::Note { kind } => to_string(&session.note(&kind)?),
        Request::Pending {} => to_string(&session.pending()?),
        Request::Labels {} => to_string(&session.labels()?),
        Request::End {} => to_string(&session.end()?),
    })
}

impl Circumstances {
    fn attempt(self, tool: String, args: Wire) -> Attempt {
        let mut attempt = Attempt::new(tool, wire::value(args));
        (attempt.call_id, attempt.fault, attempt.sees_messages) = (self.call_id, self.fault, self.sees_messages);
        attempt.answer = self.answer.map(|NativeAnswer { approved, by, ask, turn }| Answer {
            approved,
            by: by.into_iter().map(Approver::from).collect(),
            ask,
            turn,
            ..Answer::default()
        });
        attempt.on_ask = match self.why_no_ask {
            _ if self.leaves_ask == Some(true) => OnAsk::Leave,
            Some(why) => OnAsk::Refuse(why),
            None if self.interrupts == Some(true) => OnAsk::Interrupt,
            None => OnAsk::Wait,
        };
        attempt
    }
}

impl NativeMessage {
    fn read(self) -> cedargate::Result<Message> {
        let (result, tool) = (self.content.map(wire::value), self.tool.unwrap_or_default());
        if self.kind == "Call" {
            let (args, refused) = (self.args.map(wire::value).unwrap_or_default(), self.refused == Some(true));
            return Ok(Message::Call(PastCall { tool, args, call_id: self.call_id, result, refused }));
        }
        let value = result.unwrap_or_default();
        Ok(match self.kind.as_str() {
            "Prompt" => Message::Prompt(value),
            "Reply" => Message::Reply(value),
            "EarlierPrompt" => Message::EarlierPrompt(value),
            "EarlierReply" => Message::EarlierReply(value),
            "LateResult" => Message::LateResult(value),
            "Partial" => Message::Partial { tool, value },
            kind => return Err(Error::new(ErrorKind::Usage, format!("there is no message of the kind `{kind}`"))),
        })
    }
}

/// The fields of a decision that JavaScript does not hold already, the text that stops the call, whether it is new, and its telemetry.
fn decided(decision: Option<&Decision>, stop: Option<&str>) -> serde_json::Result<String> {
    let fields = decision.map(
        |Decision { verdict, allowed, code, rules, reason, id, tool, awaits, approved_by, trial, .. }| {
            (verdict, allowed, code, rules, reason, id, tool, awaits, approved_by, trial)
        },
    );
    to_string(&(fields, stop, host::has_decided(), host::take_telemetry()))
}

/// Content that has not changed is not sent back.
fn recorded(recorded: &Recorded) -> (bool, bool, Option<&Value>, Option<&str>) {
    let Recorded { withheld, changed, content, failure, .. } = recorded;
    (*withheld, *changed, changed.then_some(content), failure.as_deref())
}
