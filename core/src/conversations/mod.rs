//! Saved conversations, in OpenAI's and Anthropic's message formats.

mod fields;
mod messages;
mod shapes;

pub use fields::ConversationFields;
pub(crate) use messages::Event;

use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::principal::Principal;
use crate::time::Time;
use crate::value::Value;

/// One conversation, with only what a gate would have been shown of it.
pub(crate) struct Conversation {
    /// The line of the file on which it starts.
    pub(crate) line: usize,
    pub(crate) id: Option<String>,
    pub(crate) principal: Principal,
    pub(crate) events: Vec<Dated>,
}

/// An event, with where and when it happened.
pub(crate) struct Dated {
    pub(crate) event: Event,
    /// Its message's place in the conversation, from 1.
    pub(crate) message: usize,
    /// It is never before that of the event before it.
    pub(crate) time: Time,
}

/// Reads JSON or JSON Lines. `now` is the time of a conversation for which none is given.
pub(crate) fn read(text: &str, fields: &ConversationFields, now: Time) -> Result<Vec<Conversation>> {
    let given = fields.given_time()?;
    let mut conversations = Vec::new();
    shapes::each(text, |line, holder, messages| {
        let mut times = Vec::with_capacity(messages.len());
        let mut events = Vec::new();
        for (index, (own_line, message)) in messages.iter().enumerate() {
            let fault = |cause| at_line(*own_line, within(index, cause));
            times.push(fields.time_of(message).map_err(fault)?);
            events.extend(messages::events(message).map_err(fault)?.into_iter().map(|event| (index, event)));
        }
        let fault = |cause| at_line(line, cause);
        let start = fields.time_of(holder).map_err(fault)?.or(times.iter().flatten().next().copied()).or(given);
        let mut time = match (start, &fields.time_field) {
            (None, Some(path)) => return Err(fault(fields::lacking(path, holder))),
            (start, _) => start.unwrap_or(now),
        };
        let advance = |own: Option<Time>| {
            time = own.map_or(time, |own| own.max(time));
            time
        };
        let times: Vec<_> = times.into_iter().map(advance).collect();
        let events = events.into_iter().map(|(index, event)| Dated { event, message: index + 1, time: times[index] });
        let (id, principal) = (fields.id_of(holder).map_err(fault)?, fields.principal_of(holder).map_err(fault)?);
        conversations.push(Conversation { line, id, principal, events: events.collect() });
        Ok(())
    })?;
    Ok(conversations)
}

fn within(index: usize, mut cause: Diagnostic) -> Diagnostic {
    cause.message.insert_str(0, &format!("message {}: ", index + 1));
    cause
}

fn at_line(line: usize, mut cause: Diagnostic) -> Error {
    cause.message.insert_str(0, &format!("line {line}: "));
    Error::new(ErrorKind::Usage, cause)
}

/// SDKs save a field that is not set as null.
fn given<'a>(holder: &'a Value, key: &str) -> Option<&'a Value> {
    holder.get(key).filter(|value| **value != Value::Null)
}

fn text_at<'a>(holder: &'a Value, key: &str) -> Option<&'a str> {
    holder.get(key)?.as_text()
}
