//! Who called in a saved conversation, and when. The message formats say neither.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::principal::Principal;
use crate::time::Time;
use crate::value::Value;
use crate::wording;

/// Where the principal and the time of each saved conversation come from.
///
/// A field is a key of the object that holds the messages, or a dotted path into it. Where a conversation lacks one,
/// what is given here for all stands in, and with nothing given that is an error.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ConversationFields {
    /// Who calls. With no id, and no field for one, it is `agent`.
    pub principal: Principal,
    /// The time, as RFC 3339 or as Unix seconds.
    pub time: Option<String>,
    /// The IANA zone of times that have no offset. Without it they are refused.
    pub time_zone: Option<String>,
    /// Names the conversation in the outcome.
    pub id_field: Option<String>,
    /// Holds the agent's id.
    pub agent_field: Option<String>,
    /// Holds a role, or a list of them.
    pub role_field: Option<String>,
    /// Holds the task.
    pub task_field: Option<String>,
    /// The field of each attribute, by the attribute's name.
    pub attribute_fields: BTreeMap<String, String>,
    /// Holds the time. A message that has it too moves the clock on.
    pub time_field: Option<String>,
}

impl ConversationFields {
    pub(crate) fn given_time(&self) -> Result<Option<Time>> {
        let read = || self.zone().and_then(|_| self.time.as_deref().map(|time| self.parse(&time.into())).transpose());
        read().map_err(|cause| Error::new(ErrorKind::Usage, cause))
    }

    pub(super) fn time_of(&self, holder: &Value) -> Result<Option<Time>, Diagnostic> {
        let time = self.time_field.as_ref().and_then(|path| find(holder, path));
        time.filter(|time| **time != Value::Null).map(|time| self.parse(time)).transpose()
    }

    pub(super) fn id_of(&self, holder: &Value) -> Result<Option<String>, Diagnostic> {
        Ok(names(holder, self.id_field.as_ref(), false)?.map(|names| names.join(", ")))
    }

    pub(super) fn principal_of(&self, holder: &Value) -> Result<Principal, Diagnostic> {
        let mut principal = self.principal.clone();
        if let Some(id) = name(holder, self.agent_field.as_ref(), !principal.id.is_empty())? {
            principal.id = id;
        }
        if principal.id.is_empty() {
            principal.id = match &self.agent_field {
                Some(path) => return Err(Diagnostic::error(format!("`{path}` is empty, so it names no agent"))),
                None => "agent".to_owned(),
            };
        }
        if let Some(roles) = names(holder, self.role_field.as_ref(), !principal.roles.is_empty())? {
            principal.roles = roles;
        }
        principal.task = name(holder, self.task_field.as_ref(), principal.task.is_some())?.or(principal.task);
        for (attribute, path) in &self.attribute_fields {
            let value = name(holder, Some(path), principal.attributes.contains_key(attribute))?;
            principal.attributes.extend(value.map(|value| (attribute.clone(), value)));
        }
        Ok(principal)
    }

    fn zone(&self) -> Result<Option<TimeZone>, Diagnostic> {
        let unknown = |name: &str| {
            Diagnostic::error(format!("there is no time zone `{}`", wording::shortened(name)))
                .with_help("give an IANA name, such as `UTC` or `America/New_York`")
        };
        self.time_zone.as_deref().map(|name| TimeZone::get(name).map_err(|_| unknown(name))).transpose()
    }

    fn parse(&self, value: &Value) -> Result<Time, Diagnostic> {
        let fault = |why: &str, help: &str| Diagnostic::error(format!("{} {why}", value.shown())).with_help(help);
        let no_time = || fault("is not a time", "write it as `2024-05-15T15:00:00-05:00`, or in Unix seconds");
        let text = scalar(value).ok_or_else(no_time)?;
        let text = text.trim();
        if let Ok(number) = text.parse::<f64>() {
            // As seconds, a count of milliseconds since 1973 would lie thousands of years ahead.
            return Time::from_seconds(number).or_else(|| Time::from_seconds(number / 1000.0)).ok_or_else(no_time);
        }
        let moment = match (text.parse::<Timestamp>(), text.parse::<DateTime>(), self.zone()?) {
            (Ok(moment), ..) => moment,
            (_, Ok(local), Some(zone)) => zone.to_timestamp(local).map_err(|_| no_time())?,
            (_, Ok(_), None) => {
                return Err(fault("has no offset", "name its time zone; on the command line, `--time-zone UTC`"));
            }
            _ => return Err(no_time()),
        };
        Time::from_seconds(moment.as_microsecond() as f64 / 1e6).ok_or_else(no_time)
    }
}

pub(super) fn lacking(path: &str, holder: &Value) -> Diagnostic {
    let keys = holder.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
    Diagnostic::error(format!("the conversation has no field `{}`", wording::shortened(path)))
        .with_help(wording::choose_from(path, keys, "its fields are"))
}

/// The texts in a field. It is `None` where the field is not named or is null, or is left out and `may_lack`.
fn names(holder: &Value, path: Option<&String>, may_lack: bool) -> Result<Option<Vec<String>>, Diagnostic> {
    let Some(path) = path else { return Ok(None) };
    let items = match find(holder, path) {
        None if !may_lack => return Err(lacking(path, holder)),
        None | Some(Value::Null) => return Ok(None),
        Some(value) => value.as_list().unwrap_or(std::slice::from_ref(value)),
    };
    let fault = |item: &Value| Diagnostic::error(format!("`{path}` holds {}, and not text or a number", item.shown()));
    items.iter().map(|item| scalar(item).ok_or_else(|| fault(item))).collect::<Result<_, _>>().map(Some)
}

fn name(holder: &Value, path: Option<&String>, may_lack: bool) -> Result<Option<String>, Diagnostic> {
    match (names(holder, path, may_lack)?, path) {
        (Some(names), Some(path)) if names.len() > 1 => {
            Err(Diagnostic::error(format!("`{path}` holds several values")))
        }
        (names, _) => Ok(names.and_then(|mut names| names.pop())),
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::Text(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn find<'a>(holder: &'a Value, path: &str) -> Option<&'a Value> {
    holder.get(path).or_else(|| path.split('.').try_fold(holder, Value::get))
}
