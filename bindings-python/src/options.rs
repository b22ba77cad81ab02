//! A gate's options, the host's functions among them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use cedargate::{Call, CheckOutcome, Diagnostic, Error, Value};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::decision::Decision;
use crate::error::{cause, detached, exception};
use crate::principal::Principal;
use crate::value;

/// A function, and what it reads.
type Check = (Py<PyAny>, Vec<String>);

#[pyclass(module = "cedargate._native", frozen)]
pub(crate) struct Options(pub(crate) cedargate::Options);

#[pymethods]
impl Options {
    #[new]
    #[pyo3(signature = (
        *, store=None, namespace=None, mode=None, idle_timeout=None, log=None, log_content=false, key=None,
        clock=None, checks=None, on_decision=None, classifier=None, signatures=None, watch=false, lazy=false,
        on_telemetry=None,
    ))]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        py: Python<'_>,
        store: Option<String>,
        namespace: Option<String>,
        mode: Option<&str>,
        idle_timeout: Option<f64>,
        log: Option<PathBuf>,
        log_content: bool,
        key: Option<&[u8]>,
        clock: Option<Py<PyAny>>,
        checks: Option<BTreeMap<String, Check>>,
        on_decision: Option<Py<PyAny>>,
        classifier: Option<Py<PyAny>>,
        signatures: Option<PathBuf>,
        watch: bool,
        lazy: bool,
        on_telemetry: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let mut options = cedargate::Options::default().prover(crate::draft::prover()).log_content(log_content);
        options = options.lazy(lazy).watch(watch).on_reload(|outcome| drop(in_python(|py| log_reload(py, outcome))));
        if let Some(store) = store {
            options = options.store(store);
        }
        if let Some(namespace) = namespace {
            options = options.namespace(namespace);
        }
        if let Some(mode) = mode {
            options = options.mode(mode.parse().map_err(|error| exception(py, &error))?);
        }
        if let Some(seconds) = idle_timeout {
            let refused = |_| PyValueError::new_err(format!("`idle_timeout` is a number of seconds, not {seconds}"));
            options = options.idle_timeout(Duration::try_from_secs_f64(seconds).map_err(refused)?);
        }
        if let Some(log) = log {
            options = options.log(log);
        }
        if let Some(key) = key {
            options = options.key(key);
        }
        if let Some(clock) = clock {
            options = options.clock(move || in_python(|py| clock.call0(py)?.extract(py)));
        }
        for (name, (check, reads)) in checks.into_iter().flatten() {
            let reads: Vec<_> = reads.iter().map(String::as_str).collect();
            options = options.check_with(name, &reads, move |call| in_python(|py| ask(py, &check, call)));
        }
        if let Some(observer) = on_decision {
            options = options.on_decision(move |decision| {
                drop(in_python(|py| observer.call1(py, (Decision::from(decision.clone()),)).map(drop)));
            });
        }
        if let Some(emit) = on_telemetry {
            options =
                options.on_telemetry(move |told| drop(in_python(|py| emit.call1(py, (told.to_json(),)).map(drop))));
        }
        if let Some(classifier) = classifier {
            options = options
                .classifier(move |text, classes| in_python(|py| classifier.call1(py, (text, classes))?.extract(py)));
        }
        if let Some(path) = signatures {
            options = options.signatures(detached(py, || cedargate::Signatures::from_path(path))?);
        }
        Ok(Self(options))
    }
}

fn log_reload(py: Python<'_>, outcome: Result<&[Diagnostic], &Error>) -> PyResult<()> {
    let logger = py.import("logging")?.call_method1("getLogger", ("cedargate",))?;
    let log = |level: &str, text: String| logger.call_method1(level, ("%s", text)).map(drop);
    match outcome {
        Ok(findings) => {
            log("info", "the rules were reloaded".to_owned())?;
            findings.iter().try_for_each(|finding| log("warning", finding.to_string()))
        }
        Err(cause) => log("error", cause.to_string()),
    }
}

fn ask(py: Python<'_>, check: &Py<PyAny>, call: &Call<'_>) -> PyResult<CheckOutcome> {
    let mut results = BTreeMap::new();
    for (name, result) in call.results {
        results.insert(name, (result.status(), value::to_python(py, result.value().unwrap_or(&Value::Null))?));
    }
    let (args, principal) = (value::to_python(py, call.args)?, Principal(call.principal.clone()));
    let (passed, reason): (bool, Option<String>) =
        check.call1(py, (call.tool, args, call.session, principal, results))?.extract(py)?;
    Ok(reason.map_or(passed.into(), |reason| CheckOutcome::new(passed, reason)))
}

fn in_python<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T, String> {
    let done = Python::try_attach(|py| work(py).map_err(|error| cause(py, &error)));
    done.unwrap_or_else(|| Err("Python is shutting down".to_owned()))
}
