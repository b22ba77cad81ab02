//! Spans and counts, as the real OpenTelemetry SDK exports them.

use std::sync::Arc;
use std::time::Duration;

use cedargate::Options;
use opentelemetry::trace::{TraceContextExt, Tracer};
use opentelemetry::{KeyValue, global};
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::metrics::data::{AggregatedMetrics, MetricData, ResourceMetrics};
use opentelemetry_sdk::metrics::exporter::PushMetricExporter;
use opentelemetry_sdk::metrics::{SdkMeterProvider, Temporality};
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use parking_lot::Mutex;
use serde_json::json;

use crate::{gate, open, refund};

#[derive(Debug, Clone, Default)]
struct Exported {
    spans: Arc<Mutex<Vec<SpanData>>>,
    counts: Arc<Mutex<Vec<String>>>,
}

impl SpanExporter for Exported {
    async fn export(&self, spans: Vec<SpanData>) -> OTelSdkResult {
        self.spans.lock().extend(spans);
        Ok(())
    }
}

impl PushMetricExporter for Exported {
    async fn export(&self, metrics: &ResourceMetrics) -> OTelSdkResult {
        for metric in metrics.scope_metrics().flat_map(|scope| scope.metrics()) {
            let AggregatedMetrics::U64(MetricData::Sum(sum)) = metric.data() else { panic!("it is no counter") };
            for point in sum.data_points() {
                let about = shown(point.attributes(), &["gen_ai.tool.name", "cedargate.verdict", "cedargate.rule"]);
                self.counts.lock().push(format!("{} {about} {}", metric.name(), point.value()));
            }
        }
        Ok(())
    }

    fn force_flush(&self) -> OTelSdkResult {
        Ok(())
    }

    fn shutdown_with_timeout(&self, _: Duration) -> OTelSdkResult {
        Ok(())
    }

    fn temporality(&self) -> Temporality {
        Temporality::Delta
    }
}

fn shown<'a>(attributes: impl Iterator<Item = &'a KeyValue>, names: &[&str]) -> String {
    let all: Vec<_> = attributes.collect();
    let value = |name: &&str| Some(all.iter().find(|pair| pair.key.as_str() == *name)?.value.to_string());
    names.iter().filter_map(value).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_decision_is_a_span_and_counts_with_nothing_of_the_call() {
    let rules = "[small] Any agent may call refund when amount is at most 500.
        [tiny] Trial: No agent may call refund when amount is 2.";
    let session = open(&gate(rules, Options::default().telemetry(true)), "private-session");
    let exported = Exported::default();
    global::set_tracer_provider(SdkTracerProvider::builder().with_simple_exporter(exported.clone()).build());
    let meters = SdkMeterProvider::builder().with_periodic_exporter(exported.clone()).build();
    global::set_meter_provider(meters.clone());

    let request = global::tracer("host").in_span("request", |context| {
        let _ = [1, 2, 501].map(|amount| refund(&session, "private-invoice", amount));
        let _ = session.check("private-tool", json!({}));
        let _ = session.deny("private-tool", json!({}), "private-cause");
        let _ = session.peek("refund", json!({}));
        let _ = refund(&open(&gate(rules, Options::default()), "untraced"), "i1", 1);
        context.span().span_context().span_id()
    });
    meters.force_flush().unwrap();

    let spans = exported.spans.lock().clone();
    let decisions = spans.iter().filter(|span| span.name == "cedargate.decision" && span.parent_span_id == request);
    let names = ["gen_ai.tool.name", "cedargate.code", "cedargate.rules", "error.type"];
    let allowed = r#"billing.refund permitted ["small"]"#;
    assert_eq!(
        decisions.map(|span| shown(span.attributes.iter(), &names)).collect::<Vec<_>>(),
        [allowed, allowed, "billing.refund no_grant []", "_OTHER unknown_tool []", "_OTHER error [] _OTHER"]
    );
    assert!(!shown(spans[0].attributes.iter(), &["cedargate.draft"]).is_empty());
    assert_eq!(shown(spans[1].attributes.iter(), &["cedargate.trial"]), r#"["tiny"]"#);
    assert!(!format!("{spans:?}").contains("private-"));
    exported.counts.lock().sort();
    assert_eq!(
        *exported.counts.lock(),
        [
            "cedargate.decisions _OTHER deny 1",
            "cedargate.decisions _OTHER deny 1",
            "cedargate.decisions billing.refund allow 2",
            "cedargate.decisions billing.refund deny 1",
            "cedargate.rule.decisions billing.refund allow small 2",
            "cedargate.trial.decisions billing.refund allow tiny 1",
        ]
    );
}
