//! A language model behind an HTTP API, as a function from text to text.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value as Json, json};
use ureq::Agent;
use ureq::http::{Response, StatusCode};

use crate::console::counted;
use crate::http;

const ANSWER_BYTES: u64 = 4 << 20;
/// A longer wait means a spent quota, which retries do not cure.
const LONGEST_WAIT: Duration = Duration::from_secs(90);
/// The codes with which OpenAI and Azure refuse a prompt for what it says.
const FILTERED: [&str; 4] = ["content_filter", "content_policy_violation", "invalid_prompt", "moderation_blocked"];

/// The protocol that an endpoint speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Provider {
    /// Chat completions, of OpenAI or of any compatible server
    Openai,
    /// Google's Gemini API
    Gemini,
}

pub(crate) struct Model {
    provider: Provider,
    agent: Agent,
    endpoint: String,
    name: String,
    key: Option<String>,
    /// What to say if the server wants a key and there is none.
    without_key: &'static str,
    /// For each attempt.
    timeout: Duration,
    retries: u32,
    /// Whether the server has shown that it refuses the field `store`.
    refuses_store: AtomicBool,
}

/// Why there is no text, in words for the user.
pub(crate) enum Failure {
    /// The model refused this prompt, or did not finish its answer. It may answer another.
    Unanswered(String),
    /// The endpoint refused this request as invalid. The cause may be this prompt, or hold for every one.
    Rejected(String),
    /// The endpoint does not serve.
    Unavailable(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Unanswered(cause) | Self::Rejected(cause) | Self::Unavailable(cause)) = self;
        out.write_str(cause)
    }
}

/// An attempt that failed.
struct Setback {
    cause: String,
    may_pass: bool,
    /// Whether a field that the server does not know could be the cause.
    is_malformed: bool,
    /// What it comes to, if no attempt follows.
    failure: fn(String) -> Failure,
    /// How long the server asks to be left alone.
    wait: Option<Duration>,
}

impl Model {
    /// `base` ends in the API's version, as `http://localhost:11434/v1` does.
    pub(crate) fn new(
        provider: Provider,
        base: &str,
        name: &str,
        key: Option<String>,
        timeout: Duration,
    ) -> Result<Self, String> {
        let (base, query) = base.split_at(base.find('?').unwrap_or(base.len()));
        let base = base.trim_end_matches('/');
        let endpoint = match provider {
            Provider::Openai => format!("{}/chat/completions{query}", base.trim_end_matches("/chat/completions")),
            Provider::Gemini => {
                let name = name.trim_start_matches("models/");
                if !name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c)) {
                    return Err("a Gemini model's name is letters, digits, `-`, `_` and `.`".to_owned());
                }
                format!("{base}/models/{name}:generateContent{query}")
            }
        };
        let agent = http::agent(&endpoint, key.is_some())?;
        Ok(Self {
            provider,
            agent,
            endpoint,
            name: name.to_owned(),
            key,
            without_key: "the endpoint wants a key, and none is set",
            timeout,
            retries: 0,
            refuses_store: AtomicBool::new(false),
        })
    }

    /// How many more times to try after a rate limit, a server's error or a time-out. The default is none.
    pub(crate) fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// Says how to give a key, should the server want one.
    pub(crate) fn without_key(self, without_key: &'static str) -> Self {
        Self { without_key, ..self }
    }

    /// The whole answer. One that was cut short is a failure, as half a sentence may say something else.
    pub(crate) fn ask(&self, prompt: &str) -> Result<String, Failure> {
        let body = match self.provider {
            Provider::Openai => json!({"model": self.name, "messages": [{"role": "user", "content": prompt}]}),
            Provider::Gemini => json!({"contents": [{"role": "user", "parts": [{"text": prompt}]}]}),
        };
        let mut attempts = 1;
        let cause = loop {
            match self.post_unstored(&body) {
                Ok(answer) => return self.text(&answer),
                Err(Setback { cause, may_pass: false, failure, .. }) => return Err(failure(cause)),
                Err(Setback { cause, wait: Some(wait), .. }) if wait > LONGEST_WAIT => {
                    break format!("{cause}; it asks for a wait of {} seconds", wait.as_secs());
                }
                Err(Setback { cause, .. }) if attempts > self.retries => {
                    break format!("{cause}; gave up after {}", counted(attempts as usize, "attempt"));
                }
                Err(Setback { wait, .. }) => {
                    std::thread::sleep(wait.unwrap_or(Duration::from_secs(1 << (attempts - 1).min(5))));
                }
            }
            attempts += 1;
        };
        Err(Failure::Unavailable(cause))
    }

    /// What an endpoint says ends up in a file that people share, so a key that it repeats is taken out.
    fn text(&self, answer: &Json) -> Result<String, Failure> {
        // A local server's placeholder, such as `anything`, may be a word of a sentence.
        let key = self.key.as_deref().filter(|key| key.len() >= 12);
        let clean = http::without_secret(&answer.to_string(), key);
        let answer = serde_json::from_str(&clean).unwrap_or_default();
        if self.provider == Provider::Openai { chat_text(&answer) } else { gemini_text(&answer) }
    }

    /// Asks the provider not to store the request. Some compatible servers refuse any field that they do not know.
    fn post_unstored(&self, body: &Json) -> Result<Json, Setback> {
        if !self.refuses_store.load(Ordering::Relaxed) {
            let mut unstored = body.clone();
            unstored["store"] = false.into();
            match self.post(&unstored.to_string()) {
                Err(Setback { is_malformed: true, .. }) => {}
                outcome => return outcome,
            }
        }
        self.post(&body.to_string()).inspect(|_| self.refuses_store.store(true, Ordering::Relaxed))
    }

    fn post(&self, body: &str) -> Result<Json, Setback> {
        let request = self.agent.post(&self.endpoint).content_type("application/json");
        let request = match (&self.key, self.provider) {
            (Some(key), Provider::Openai) => request.header("Authorization", format!("Bearer {key}")),
            (Some(key), Provider::Gemini) => request.header("x-goog-api-key", key),
            (None, _) => request,
        };
        let request = request.config().timeout_global(Some(self.timeout)).build();
        let mut response = request.send(body).map_err(|cause| self.broken(&cause))?;
        let bytes = response.body_mut().with_config().limit(ANSWER_BYTES).read_to_vec();
        let answer: Json = serde_json::from_slice(&bytes.map_err(|cause| self.broken(&cause))?).unwrap_or_default();
        // Some routers report an error with 200, and Google's compatible endpoint puts one in a list.
        let error = &answer.get(0).unwrap_or(&answer)["error"];
        if response.status().is_success() && error.is_null() {
            return Ok(answer);
        }
        Err(self.refused(&response, if error.is_null() { &answer["message"] } else { error }))
    }

    fn broken(&self, cause: &ureq::Error) -> Setback {
        use std::io::ErrorKind::{ConnectionAborted, ConnectionReset, UnexpectedEof};
        let (cause, may_pass) = match cause {
            ureq::Error::Timeout(_) => (format!("the model did not answer in {:?}", self.timeout), true),
            ureq::Error::BodyExceedsLimit(_) => (format!("the answer is over {} MB", ANSWER_BYTES >> 20), false),
            ureq::Error::Io(cause) if [ConnectionAborted, ConnectionReset, UnexpectedEof].contains(&cause.kind()) => {
                (format!("the connection to the model broke: {cause}"), true)
            }
            _ => (format!("cannot reach the model: {cause}"), false),
        };
        Setback { cause, may_pass, is_malformed: false, failure: Failure::Unavailable, wait: None }
    }

    fn refused<Body>(&self, response: &Response<Body>, error: &Json) -> Setback {
        let inner = error["code"].as_u64().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
        let status = inner.filter(|_| response.status().is_success()).unwrap_or(response.status());
        let details = || error["details"].as_array().into_iter().flatten();
        let is_unpaid = [&error["code"], &error["type"]].iter().any(|kind| *kind == "insufficient_quota");
        // Google asks for a wait of seconds even then.
        let mut quotas = details().flat_map(|detail| detail["violations"].as_array().into_iter().flatten());
        let is_spent = quotas.any(|quota| quota["quotaId"].as_str().is_some_and(|id| id.contains("PerDay")));
        let has_bad_key = details().any(|detail| detail["reason"] == "API_KEY_INVALID");
        // OpenRouter answers 403 for a prompt that its moderation flags.
        let is_filtered =
            FILTERED.iter().any(|code| error["code"] == *code) || error["metadata"]["flagged_input"].is_string();
        let is_invalid = matches!(status.as_u16(), 400 | 413 | 422) && !has_bad_key && !is_unpaid;
        let is_malformed = is_invalid && !is_filtered && status != StatusCode::PAYLOAD_TOO_LARGE;
        let failure = match (is_filtered, is_invalid) {
            (true, _) => Failure::Unanswered,
            (false, true) => Failure::Rejected,
            (false, false) => Failure::Unavailable,
        };
        let (meaning, may_pass) = match status.as_u16() {
            _ if is_filtered => ("the provider blocked the prompt", false),
            code if code == 402 || is_unpaid => ("the account has no credit left", false),
            _ if has_bad_key => ("the key was refused", false),
            401 | 403 if self.key.is_none() => (self.without_key, false),
            401 => ("the key was refused", false),
            403 => ("the key may not use this model", false),
            404 => ("there is no such model at this address", false),
            429 if is_spent => ("the day's quota is spent", false),
            429 => ("the rate limit was reached", true),
            408 | 409 | 500..=599 => ("the model's server failed", true),
            300..=399 => ("the address redirects: give the one that it leads to", false),
            _ => ("the request was refused", false),
        };
        let said =
            http::without_secret(error["message"].as_str().or(error.as_str()).unwrap_or(""), self.key.as_deref());
        let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
        let said = if said.is_empty() { said } else { format!(": {said:.400}") };

        let header = response.headers().get("Retry-After").and_then(|wait| wait.to_str().ok());
        let wait = header.or_else(|| details().find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s')));
        let cause = format!("{meaning} (HTTP {}{said})", status.as_u16());
        Setback { cause, may_pass, is_malformed, failure, wait: wait.and_then(delay) }
    }
}

/// Seconds, or the date until which to wait.
fn delay(text: &str) -> Option<Duration> {
    let until = || {
        let now = std::time::UNIX_EPOCH.elapsed().ok()?.as_secs_f64();
        Some(chrono::DateTime::parse_from_rfc2822(text).ok()?.timestamp() as f64 - now)
    };
    Duration::try_from_secs_f64(text.parse().ok().or_else(until)?).ok()
}

fn chat_text(answer: &Json) -> Result<String, Failure> {
    let choice = &answer["choices"][0];
    let message = choice.get("message").ok_or_else(|| foreign("chat completions"))?;
    match (message["refusal"].as_str(), choice["finish_reason"].as_str()) {
        (Some(why), _) if !why.is_empty() => Err(Failure::Unanswered(format!("the model refused: {why:.400}"))),
        (_, None | Some("" | "stop" | "eos" | "eos_token" | "end_turn")) => Ok(match &message["content"] {
            Json::String(text) => text.clone(),
            parts => texts(parts),
        }),
        (_, Some(why)) => Err(unfinished(why)),
    }
}

fn gemini_text(answer: &Json) -> Result<String, Failure> {
    if let Some(why) = answer["promptFeedback"]["blockReason"].as_str() {
        return Err(Failure::Unanswered(format!("the provider blocked the prompt ({why:.40})")));
    }
    let candidate = answer["candidates"].get(0).ok_or_else(|| foreign("the Gemini API"))?;
    match candidate["finishReason"].as_str() {
        None | Some("STOP") => Ok(texts(&candidate["content"]["parts"])),
        Some(why) => Err(unfinished(why)),
    }
}

fn texts(parts: &Json) -> String {
    let parts = parts.as_array().into_iter().flatten().filter(|part| part["thought"] != true);
    parts.filter_map(|part| part["text"].as_str()).collect()
}

fn unfinished(why: &str) -> Failure {
    Failure::Unanswered(format!("the model did not finish its answer ({why:.40})"))
}

fn foreign(protocol: &str) -> Failure {
    Failure::Unavailable(format!("the answer is not one of {protocol}: check the address"))
}
