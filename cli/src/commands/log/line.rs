//! An entry in words, on one line.

use cedargate::log::{Answered, Call, Event, Line, Text};
use cedargate::{Code, Suspension, Value, Verdict};
use chrono::DateTime;

const LONGEST_CONTENT: usize = 200;
/// Enough of a decision's id to find its result or its answer by eye.
const ID_CHARACTERS: usize = 8;

pub(super) fn describe(Line { number, entry, .. }: &Line) -> String {
    let time = date(entry.time);
    let agents: Vec<_> = entry.ancestors.iter().rev().chain([&entry.agent]).map(|agent| word(&agent.id)).collect();
    let (kind, details) = match &entry.event {
        Event::Prompt(text) => ("prompt", of_text(text)),
        Event::Reply(text) => ("reply", of_text(text)),
        Event::Call(call) => (call.verdict.as_str(), of_call(call)),
        Event::Result(ended) => {
            let (failed, withheld) = (flag(ended.failed, "failed"), flag(ended.withheld, "withheld"));
            ("result", vec![Some(id(&ended.id)), failed, withheld, ended.result.as_ref().map(brief)])
        }
        Event::Approval(answer) => ("approval", vec![Some(of_answer(answer))]),
        Event::Refusal(answer) => ("refusal", vec![Some(of_answer(answer))]),
        Event::Release(release) => ("release", vec![Some(id(&release.id))]),
        Event::Adoption(history) => {
            let tools = history.calls.iter().map(|call| call.tool.as_str().into());
            ("adoption", vec![Some(brief(&Value::List(tools.collect())))])
        }
        Event::Child {} => ("child", Vec::new()),
        Event::Note(note) => ("note", vec![Some(word(&note.kind))]),
        Event::End {} => ("end", Vec::new()),
        Event::Error(failure) => ("error", vec![Some(word(&failure.step)), Some(word(&failure.cause))]),
        Event::Suspension(order) => ("suspend", of_order(order)),
        Event::Resumption(order) => ("resume", of_order(order)),
        _ => ("other", Vec::new()),
    };
    let details = details.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let line = format!("{number} {time} {} {} {kind:<8} {details}", word(&entry.session), agents.join(">"));
    line.trim_end().to_owned()
}

/// Unix seconds as a date and a time in UTC.
pub(crate) fn date(seconds: f64) -> String {
    DateTime::from_timestamp(seconds.floor() as i64, 0).map_or_else(|| seconds.to_string(), |time| format!("{time:?}"))
}

/// `(forbidden: ceiling, budget)`.
pub(crate) fn ruling(code: Code, rules: &[String]) -> String {
    if rules.is_empty() { format!("({code})") } else { format!("({code}: {})", rules.join(", ")) }
}

/// The start of a value's JSON.
pub(crate) fn brief(value: &Value) -> String {
    let text = value.to_string();
    text.char_indices().nth(LONGEST_CONTENT).map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end]))
}

fn of_call(call: &Call) -> Vec<Option<String>> {
    vec![
        Some(format!("{} {} {}", id(&call.id), word(&call.tool), ruling(call.code, &call.rules))),
        flag(call.allowed && call.verdict != Verdict::Allow, "not enforced"),
        flag(!call.trial.is_empty(), &format!("trial: {}", call.trial.join(", "))),
        call.approval.as_ref().map(|answer| {
            let earlier = call.approvers.iter().rev().skip(1).map(|person| format!(" and {}", word(&person.id)));
            format!("[approved {}{}]", of_answer(answer), earlier.collect::<String>())
        }),
        call.reason.as_deref().filter(|_| call.code == Code::Error).map(word),
        call.args.as_ref().map(brief),
    ]
}

fn of_order(Suspension { target, by, reason, .. }: &Suspension) -> Vec<Option<String>> {
    let kind = if target.agent().is_some() { "agent" } else { target.session().map_or("everything", |_| "session") };
    vec![Some(kind.to_owned()), by.as_deref().map(|by| format!("by {}", word(by))), reason.as_deref().map(word)]
}

fn of_text(text: &Text) -> Vec<Option<String>> {
    vec![flag(text.withheld, "withheld"), text.text.as_ref().map(brief)]
}

fn of_answer(answer: &Answered) -> String {
    let by = answer.by.as_deref().map(|by| format!(" by {}", word(by))).unwrap_or_default();
    let roles: Vec<_> = answer.roles.iter().map(|role| word(role)).collect();
    let roles = if roles.is_empty() { String::new() } else { format!(" ({})", roles.join(", ")) };
    format!("{}{by}{roles}", id(&answer.id))
}

fn flag(is_set: bool, name: &str) -> Option<String> {
    is_set.then(|| format!("[{name}]"))
}

fn id(id: &str) -> String {
    format!("#{}", word(&id.chars().take(ID_CHARACTERS).collect::<String>()))
}

/// A name as one word, in quotes where it could pass for more of the line.
fn word(name: &str) -> String {
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_./:@".contains(c));
    if is_plain { name.to_owned() } else { Value::from(name).to_string() }
}
