//! The gate.

use std::path::PathBuf;
use std::time::Duration;

use cedargate::{Mode, Suspension, Target};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::decision::Decision;
use crate::draft::{Catalog, rules_text};
use crate::error::{detached, diagnostics};
use crate::options::Options;
use crate::principal::{By, Principal};
use crate::session::{Session, agent};

/// The agent, the session, who gave the order, why and when.
type Suspended = (Option<String>, Option<String>, Option<String>, Option<String>, f64);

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
    fn from_file(py: Python<'_>, path: PathBuf, tools: &Catalog, options: &Options) -> PyResult<Self> {
        detached(py, || cedargate::Gate::from_file(path, &tools.0, options.0.clone())).map(Self)
    }

    #[staticmethod]
    fn load(py: Python<'_>, folder: PathBuf, tools: Option<&Catalog>, options: &Options) -> PyResult<Self> {
        detached(py, || cedargate::Gate::load(folder, tools.map(|tools| &tools.0), options.0.clone())).map(Self)
    }

    fn reload(&self, py: Python<'_>, rules: Option<&Bound<'_, PyString>>, tools: Option<&Catalog>) -> PyResult<()> {
        let text = rules.map(rules_text).transpose()?;
        detached(py, || self.0.reload(text, tools.map(|tools| &tools.0)))
    }

    fn reload_from(&self, py: Python<'_>, path: PathBuf, tools: Option<&Catalog>) -> PyResult<()> {
        detached(py, || self.0.reload_from(path, tools.map(|tools| &tools.0)))
    }

    fn pending(&self, py: Python<'_>) -> PyResult<Vec<Decision>> {
        Ok(detached(py, || self.0.pending())?.into_iter().map(Decision::from).collect())
    }

    fn approve(&self, py: Python<'_>, id: &str, by: Option<By<'_>>) -> PyResult<bool> {
        let by = by.as_ref().map(By::approver);
        detached(py, || self.0.approve(id, by))
    }

    fn refuse(&self, py: Python<'_>, id: &str, by: Option<By<'_>>) -> PyResult<()> {
        let by = by.as_ref().map(By::approver);
        detached(py, || self.0.refuse(id, by))
    }

    fn suspend(
        &self,
        py: Python<'_>,
        agent: Option<String>,
        session: Option<String>,
        by: Option<&str>,
        reason: Option<&str>,
    ) -> PyResult<()> {
        detached(py, || self.0.suspend(Target::of(agent, session)?, by, reason))
    }

    fn resume(
        &self,
        py: Python<'_>,
        agent: Option<String>,
        session: Option<String>,
        by: Option<&str>,
    ) -> PyResult<bool> {
        detached(py, || self.0.resume(Target::of(agent, session)?, by))
    }

    fn suspensions(&self, py: Python<'_>) -> PyResult<Vec<Suspended>> {
        let fields = |Suspension { target, by, reason, time, .. }| {
            (target.agent().map(str::to_owned), target.session().map(str::to_owned), by, reason, time)
        };
        Ok(detached(py, || self.0.suspensions())?.into_iter().map(fields).collect())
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
