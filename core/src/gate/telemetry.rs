//! What telemetry says of a decision. The host's own OpenTelemetry SDK takes it from there.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::session::Step;
use crate::decision::{Code, Decision};
use crate::time::Time;

/// The name of the tracer and of the meter.
pub const TELEMETRY_SCOPE: &str = "cedargate";

const SPAN: &str = "cedargate.decision";
const DECISIONS: &str = "cedargate.decisions";
const RULE_DECISIONS: &str = "cedargate.rule.decisions";
const TRIAL_DECISIONS: &str = "cedargate.trial.decisions";

/// A value is text, a boolean or a list of texts.
type Attributes = Map<String, Value>;

/// One decision as a span and as counts. It has no argument, reason, session or principal.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Telemetry {
    /// The span's name.
    pub name: &'static str,
    /// When deciding began, in Unix seconds by the system's clock.
    pub start: f64,
    /// When it ended.
    pub end: f64,
    /// Whether the call could not be decided. A deny by the rules is no failure.
    pub failed: bool,
    /// The span's attributes.
    pub attributes: Attributes,
    /// Each counter to add one to, with its attributes.
    pub counts: Vec<(&'static str, Attributes)>,
}

/// What a decision does not say of itself.
pub(super) struct Measurement {
    start: Time,
    end: Time,
    draft: String,
    namespace: String,
    is_known_tool: bool,
}

impl Telemetry {
    /// For a host in another language.
    pub fn to_json(&self) -> String {
        json!(self).to_string()
    }
}

impl Measurement {
    pub(super) fn new(start: Time, step: &Step<'_>, tool: &str) -> Self {
        Self {
            start,
            end: Time::now().max(start),
            draft: step.enforced.origin.digest.clone(),
            namespace: step.gate.options.namespace.clone(),
            is_known_tool: step.enforced.plan.catalog.index_of(tool).is_some(),
        }
    }

    pub(super) fn of(&self, decision: &Decision) -> Telemetry {
        // A model makes up an unknown tool's name, so it could hold anything, and would be a new series each time.
        let tool = if self.is_known_tool { decision.tool.as_str() } else { "_OTHER" };
        let common = [
            ("gen_ai.tool.name", json!(tool)),
            ("cedargate.verdict", json!(decision.verdict)),
            ("cedargate.code", json!(decision.code)),
            ("cedargate.allowed", json!(decision.allowed)),
            ("cedargate.draft", json!(self.draft)),
            ("cedargate.namespace", json!(self.namespace)),
        ];
        let with = |more: &[(&str, Value)]| -> Attributes {
            common.iter().chain(more).map(|(name, value)| ((*name).to_owned(), value.clone())).collect()
        };
        let (rules, trial) = (&decision.rules, &decision.trial);
        let by_rule =
            rules.iter().map(|rule| (RULE_DECISIONS, rule)).chain(trial.iter().map(|it| (TRIAL_DECISIONS, it)));
        let by_rule = by_rule.map(|(counter, rule)| (counter, with(&[("cedargate.rule", json!(rule))])));
        let failed = decision.code == Code::Error;
        let mut attributes = with(&[
            ("cedargate.rules", json!(rules)),
            ("cedargate.trial", json!(trial)),
            ("cedargate.decision.id", json!(decision.id)),
        ]);
        // OpenTelemetry wants a type on each failed span. The cause can quote an argument, so it is the fallback.
        attributes.extend(failed.then(|| ("error.type".to_owned(), json!("_OTHER"))));
        Telemetry {
            name: SPAN,
            start: self.start.seconds(),
            end: self.end.seconds(),
            failed,
            attributes,
            counts: [(DECISIONS, with(&[]))].into_iter().chain(by_rule).collect(),
        }
    }
}

#[cfg(feature = "telemetry")]
impl Telemetry {
    /// The providers are looked up each time, as the host may install them after it has built the gate.
    pub(super) fn emit(&self) {
        use std::time::{Duration, UNIX_EPOCH};

        use opentelemetry::trace::{Span, Status, Tracer};
        use opentelemetry::{Array, KeyValue, global};

        let text = |value: &Value| opentelemetry::StringValue::from(value.as_str().unwrap_or_default().to_owned());
        let pair = |(name, value): (&String, &Value)| match value {
            Value::Bool(flag) => KeyValue::new(name.clone(), *flag),
            Value::Array(all) => {
                KeyValue::new(name.clone(), opentelemetry::Value::Array(Array::String(all.iter().map(text).collect())))
            }
            _ => KeyValue::new(name.clone(), text(value)),
        };
        let time = |seconds| UNIX_EPOCH + Duration::try_from_secs_f64(seconds).unwrap_or_default();
        let (tracer, meter) = (global::tracer(TELEMETRY_SCOPE), global::meter(TELEMETRY_SCOPE));
        let span = tracer.span_builder(self.name).with_start_time(time(self.start));
        let mut span = span.with_attributes(self.attributes.iter().map(pair)).start(&tracer);
        if self.failed {
            span.set_status(Status::error(""));
        }
        span.end_with_timestamp(time(self.end));
        for (name, attributes) in &self.counts {
            meter.u64_counter(*name).build().add(1, &attributes.iter().map(pair).collect::<Vec<_>>());
        }
    }
}
