//! Whether a result says that its call went wrong, although the tool returned it as it would any other.

use super::results::{Outcome, is_error};
use crate::catalog::Tool;
use crate::value::Value;

/// How many envelopes are opened.
const LEVELS: usize = 6;

/// How much of a text's first line is read.
const LONGEST_LINE: usize = 200;

/// The keys under which frameworks and protocols put a tool's own result.
const ENVELOPES: &str = "result output response content text json value data body";

/// The keys that stand beside those, or that only tell how a call went. An object with any other is a record.
const NOTES: &str = "type jsonrpc status statuscode code message msg reason detail details description success ok \
    error errors iserror meta tooluseid toolcallid requestid timestamp headers exitcode returncode stdout stderr";

/// Words that say there is no error.
const NO_ERROR: [&str; 9] = ["", "0", "none", "null", "false", "ok", "success", "no error", "no errors"];

/// After `Error`, these make a topic of it, as in "Error handling guide" or "Error rates fell".
const TOPICS: &str = "handling handler handlers rate rates code codes message messages log logs budget budgets bar \
    bars correction recovery report reports reporting analysis types page pages boundary boundaries tracking";

/// Other openings of an error's text.
const OPENINGS: &[&str] = &[
    "an error occurred",
    "an error has occurred",
    "an unexpected error",
    "traceback (most recent call last)",
    "failed to ",
    "failed:",
    "failure:",
    "fatal:",
    "fatal error",
    "tool error",
    "tool_use_error>",
    "mcp error",
    "http error",
    "api error",
    "ocurrió un error",
    "se produjo un error",
    "ha ocurrido un error",
    "se ha producido un error",
    "hubo un error",
    "fallo:",
    "falló:",
    "fallido:",
    "fallo al ",
    "falló al ",
    "excepción:",
    "no se pudo ",
    "no se ha podido ",
    "exception:",
    "could not ",
    "unable to ",
];

/// How a call that ran came out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Succeeded,
    /// It returned a result that reports an error in a usual way. That proves nothing, but its fields can be read.
    ReportedError,
    Failed,
}

/// What a result of this tool says of its call.
pub(crate) fn status_of(result: &Value, tool: Option<&Tool>) -> Status {
    if is_error(result) {
        Status::Failed
    } else if reports(result, tool.is_some_and(Tool::only_reads), LEVELS) {
        Status::ReportedError
    } else {
        Status::Succeeded
    }
}

/// A look-up that returns a record may tell of something else that has failed, such as a payment.
fn reports(result: &Value, is_look_up: bool, levels: usize) -> bool {
    let Some(levels) = levels.checked_sub(1) else { return false };
    let inside = |inner: &Value| reports(inner, is_look_up, levels);
    if let Some(parts) = Outcome::leading_parts(result) {
        return parts.into_iter().any(inside);
    }
    match result {
        Value::Text(text) => match &*result.parsed() {
            inner if inner != result => inside(inner),
            _ => starts_as_error(text),
        },
        // A list of records may well hold errors, as a log does.
        Value::List(items) => matches!(items.as_slice(), [only] if !is_record(only) && inside(only)),
        Value::Object(entries) => {
            let is_record = is_record(result);
            entries.iter().any(|(key, value)| {
                let key = plain(key);
                says_so(&key, value, is_record, is_look_up) || !is_record && is_in(ENVELOPES, &key) && inside(value)
            })
        }
        _ => false,
    }
}

fn says_so(key: &str, value: &Value, is_record: bool, is_look_up: bool) -> bool {
    let word = || value.as_text().filter(|text| text.len() < 16).map(|text| text.trim().to_lowercase());
    let is_flag = |flag: bool| *value == Value::Bool(flag) || word().is_some_and(|word| word == flag.to_string());
    let whole = || value.as_number().and_then(|number| number.as_i64()).or_else(|| word()?.parse().ok());
    let is_http_error = || whole().is_some_and(|code| (400..600).contains(&code));
    let is_about_the_call = !(is_record && is_look_up);
    match key {
        "error" | "err" | "errormessage" | "errormsg" | "errorcode" | "errcode" | "exception" => {
            is_filled(value, LEVELS)
        }
        // A number here is a count, as in a service's metrics.
        "errors" | "errores" => value.as_number().is_none() && is_filled(value, LEVELS),
        "success" | "ok" | "succeeded" | "successful" | "issuccess" | "exito" | "éxito" => {
            is_flag(false) || whole() == Some(0)
        }
        "iserror" | "haserror" => is_flag(true),
        "failed" => is_about_the_call && is_flag(true),
        "status" | "result" | "outcome" | "estado" | "resultado" => match word().as_deref() {
            Some("error") => true,
            Some("fail" | "failed" | "failure" | "errored" | "fallo" | "fallido") => is_about_the_call,
            _ => key == "status" && is_http_error(),
        },
        "statuscode" | "httpstatus" => is_http_error(),
        "code" => !is_record && is_http_error(),
        "exitcode" | "returncode" | "exitstatus" => is_about_the_call && whole().is_some_and(|code| code != 0),
        "type" => !is_record && matches!(word().as_deref(), Some("error" | "error-text" | "error-json")),
        "message" => !is_record && value.as_text().is_some_and(starts_as_error),
        _ => false,
    }
}

fn is_filled(error: &Value, levels: usize) -> bool {
    let Some(levels) = levels.checked_sub(1) else { return true };
    match error {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        // A fraction is a measurement's margin.
        Value::Number(number) => number.as_i64().is_some_and(|code| code != 0),
        Value::Text(text) => !NO_ERROR.iter().any(|word| text.trim().eq_ignore_ascii_case(word)),
        Value::List(items) => items.iter().any(|item| is_filled(item, levels)),
        Value::Object(entries) => entries.iter().any(|(_, value)| is_filled(value, levels)),
        Value::Opaque(_) | Value::Invalid(_) => true,
    }
}

fn starts_as_error(text: &str) -> bool {
    // Marks may come first, as in `**Error**`, `[ERROR]` or an emoji.
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let line = text.chars().take_while(|c| *c != '\n').take(LONGEST_LINE).collect::<String>().to_lowercase();
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let (first, rest) = line.split_at(line.find(|c| !is_in_name(c)).unwrap_or(line.len()));
    let said = rest.trim_matches(|c: char| !c.is_alphanumeric());
    if first == "error" || first == "errors" && rest.starts_with(':') {
        // The rest of `error.log`, `error-prone` or a table's heading follows with no space.
        let is_joined =
            rest.strip_prefix(['.', '-', ',', '/']).is_some_and(|rest| rest.starts_with(char::is_alphabetic));
        let next = said.split(|c| !is_in_name(c)).next().unwrap_or_default();
        let is_topic =
            is_in(TOPICS, next) && !rest.contains(|c: char| c == ':' || c.is_ascii_digit() && next == "code");
        // Python writes a dictionary as `{'error': None, …}`.
        let says_none =
            !said.is_empty() && NO_ERROR.contains(&said) || rest.starts_with("':") && is_in("none false", next);
        return !(is_joined || is_topic || says_none);
    }
    // An exception's class, as in `ValueError: …` or `requests.HTTPError(…)`.
    let (class, after) = text.split_at(text.find(|c| !is_in_name(c) && c != '.').unwrap_or(text.len()));
    (class.ends_with("Error") || class.ends_with("Exception")) && after.starts_with([':', '('])
        || OPENINGS.iter().any(|opening| line.starts_with(opening))
        || matches!(line.trim_end_matches(['.', '!', ' ', '\r']), "failed" | "failure" | "fallo" | "falló" | "fallido")
}

fn is_record(value: &Value) -> bool {
    let is_response = value.get("jsonrpc").is_some();
    let is_data = |key: String| !(is_in(ENVELOPES, &key) || is_in(NOTES, &key));
    !is_response && value.as_object().is_some_and(|entries| entries.iter().any(|(key, _)| is_data(plain(key))))
}

/// A key as it reads in any style, so that `error_message` and `ErrorMessage` are one.
fn plain(key: &str) -> String {
    key.chars().filter(|c| !matches!(c, '_' | '-')).flat_map(char::to_lowercase).collect()
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
