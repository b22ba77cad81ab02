//! The gate.

use std::path::PathBuf;
use std::time::Duration;

use cedargate::Mode;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::draft::{Catalog, rules_text};
use crate::error::{detached, diagnostics};
use crate::options::Options;
use crate::principal::Principal;
use crate::session::{Session, agent};

#[pyclass(module = "cedargate._native", frozen)]
pub(crate) struct Gate(cedargate::Gate);

#[pymethods]
impl Gate {
    #[staticmethod]
    fn from_rules(rules: &Bound<'_, PyString>, tools: &Catalog, options: &Options) -> PyResult<Self> {
        let text = rules_text(rules)?;
        detached(rules.py(), || cedargate::Gate::from_rules(text, &tools.0, options.0.clone())).map(Self)
    }

    #[staticmethod]
    fn load(py: Python<'_>, folder: PathBuf, tools: Option<&Catalog>, options: &Options) -> PyResult<Self> {
        detached(py, || cedargate::Gate::load(folder, tools.map(|tools| &tools.0), options.0.clone())).map(Self)
    }

    fn reload(&self, py: Python<'_>, rules: Option<&Bound<'_, PyString>>, tools: Option<&Catalog>) -> PyResult<()> {
        let text = rules.map(rules_text).transpose()?;
        detached(py, || self.0.reload(text, tools.map(|tools| &tools.0)))
    }

    fn check_tools(&self, py: Python<'_>, tools: &Catalog) -> PyResult<()> {
        detached(py, || self.0.check_tools(&tools.0))
    }

    #[getter]
    fn findings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        diagnostics(py, &self.0.findings())
    }

    #[getter]
    fn can_block(&self) -> bool {
        self.0.can_block()
    }

    #[getter]
    fn monitors(&self) -> bool {
        self.0.mode() == Mode::Monitor
    }

    fn session(&self, id: Option<String>, principal: Option<&Principal>) -> Session {
        Session(id.map_or_else(|| self.0.session_of(agent(principal)), |id| self.0.session(id, agent(principal))))
    }

    fn after_waiting<'py>(&self, seconds: f64, step: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.0.after_waiting(Duration::try_from_secs_f64(seconds).unwrap_or_default(), || step.call0())
    }
}
