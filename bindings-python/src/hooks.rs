//! The hook command's translation of Claude Code's events, in process.

use std::path::PathBuf;

use cedargate_cli::hook;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::draft::rules_text;
use crate::error::{detached, diagnostics};
use crate::options::Options;

#[pyclass(module = "cedargate._native", frozen)]
pub(crate) struct ClaudeHooks(hook::ClaudeHooks);

#[pymethods]
impl ClaudeHooks {
    #[classattr]
    const STARTER_RULES: &str = hook::STARTER_RULES;

    #[classattr]
    const TIMEOUT_SECONDS: u64 = hook::TIMEOUT_SECONDS;

    #[new]
    fn new(
        py: Python<'_>,
        project: PathBuf,
        rules: Option<&Bound<'_, PyString>>,
        mode: &str,
        options: &Options,
    ) -> PyResult<Self> {
        let rules = rules.map(rules_text).transpose()?.map(str::to_owned);
        detached(py, || {
            hook::ClaudeHooks::new(project, rules, mode.parse()?, options.0.clone(), crate::draft::prover())
        })
        .map(Self)
    }

    #[staticmethod]
    fn events() -> Vec<(&'static str, bool)> {
        hook::ClaudeHooks::events().to_vec()
    }

    #[getter]
    fn findings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        diagnostics(py, &self.0.findings())
    }

    fn answer(&self, py: Python<'_>, event: &str) -> PyResult<String> {
        detached(py, || self.0.answer(event))
    }
}
