//! Catalogs, drafts and proofs: the slow steps, which run without the GIL.

use std::path::PathBuf;

use cedargate::{Error, ErrorKind, GuaranteeStatus, StageStatus};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::error::{detached, diagnostics, exception};
use crate::value;

#[pyclass(module = "cedargate._native")]
pub(crate) struct Catalog(pub(crate) cedargate::Catalog);

#[pymethods]
impl Catalog {
    #[new]
    fn new() -> Self {
        Self(cedargate::Catalog::default())
    }

    fn add(&mut self, server: Option<&str>, tools: &Bound<'_, PyAny>) -> PyResult<()> {
        let definitions = value::read_catalog(tools);
        detached(tools.py(), || self.0.add(server, definitions))
    }

    fn add_json(&mut self, py: Python<'_>, server: Option<&str>, text: &str) -> PyResult<()> {
        let refused = |cause| Error::new(ErrorKind::Catalog, format!("the catalog is not JSON: {cause}"));
        detached(py, || self.0.add(server, cedargate::Value::from_json(text).map_err(refused)?))
    }

    fn add_file(&mut self, py: Python<'_>, server: Option<&str>, path: PathBuf) -> PyResult<()> {
        detached(py, || self.0.add_file(server, path))
    }
}

#[pyfunction]
pub(crate) fn read_rules(py: Python<'_>, path: PathBuf) -> PyResult<String> {
    detached(py, || cedargate::read_rules(path))
}

pub(crate) fn rules_text<'a>(rules: &'a Bound<'_, PyString>) -> PyResult<&'a str> {
    let refused = |cause| Error::new(ErrorKind::Rule, format!("the rules are not Unicode text: {cause}"));
    rules.to_str().map_err(|cause| exception(rules.py(), &refused(cause)))
}

/// Sentences and the Cedar that was drafted from them. It enforces nothing until it is proved.
#[pyclass(module = "cedargate", frozen)]
pub(crate) struct Draft(cedargate::Draft);

#[pymethods]
impl Draft {
    #[staticmethod]
    fn _write(rules: &Bound<'_, PyString>, catalog: &Catalog, signatures: Option<PathBuf>) -> PyResult<Self> {
        let text = rules_text(rules)?;
        detached(rules.py(), || {
            let signatures = signatures.map(cedargate::Signatures::from_path).transpose()?.unwrap_or_default();
            cedargate::draft_with(text, &catalog.0, &signatures).map(Self)
        })
    }

    #[staticmethod]
    fn _load(py: Python<'_>, folder: PathBuf) -> PyResult<Self> {
        detached(py, || cedargate::Draft::load(folder)).map(Self)
    }

    /// With a folder, it also writes `proof.json` there.
    fn _prove(&self, py: Python<'_>, folder: Option<PathBuf>) -> PyResult<Proof> {
        detached(py, || {
            let proof = prover().prove(&self.0);
            folder.map_or(Ok(()), |folder| proof.save(folder)).map(|()| Proof(proof))
        })
    }

    /// Writes the draft's files into `folder`. After an error an earlier draft there is whole.
    fn save(&self, py: Python<'_>, folder: PathBuf) -> PyResult<()> {
        detached(py, || self.0.save(folder))
    }

    #[getter]
    fn policies(&self) -> &str {
        self.0.policies()
    }

    #[getter]
    fn findings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        diagnostics(py, self.0.findings())
    }

    /// Each rule and guarantee, in file order.
    #[getter]
    fn rules(&self, py: Python<'_>) -> PyResult<Vec<Reading>> {
        detached(py, || self.0.readings()).map(|readings| readings.into_iter().map(Reading).collect())
    }
}

/// One rule or guarantee, as it was written and as it was read.
#[pyclass(module = "cedargate", frozen, eq)]
#[derive(PartialEq)]
pub(crate) struct Reading(cedargate::Reading);

#[pymethods]
impl Reading {
    #[getter]
    fn id(&self) -> &str {
        &self.0.id
    }

    #[getter]
    fn sentence(&self) -> &str {
        &self.0.sentence
    }

    #[getter]
    fn reading(&self) -> &str {
        &self.0.reading
    }

    fn __repr__(&self) -> String {
        format!("<Reading {}: {}>", self.id(), self.reading())
    }
}

/// What the prover found. It is falsy unless the draft was accepted.
#[pyclass(module = "cedargate", frozen)]
pub(crate) struct Proof(cedargate::Proof);

#[pymethods]
impl Proof {
    #[getter]
    fn accepted(&self) -> bool {
        self.0.accepted
    }

    #[getter]
    fn stages(&self) -> Vec<Stage> {
        self.0.stages.iter().cloned().map(Stage).collect()
    }

    #[getter]
    fn findings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        diagnostics(py, &self.0.findings)
    }

    #[getter]
    fn errors<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        diagnostics(py, &self.0.errors)
    }

    #[getter]
    fn guarantees(&self) -> Vec<Guarantee> {
        self.0.guarantees.iter().cloned().map(Guarantee).collect()
    }

    fn __bool__(&self) -> bool {
        self.0.accepted
    }

    fn __repr__(&self) -> &str {
        if self.0.accepted { "<Proof accepted>" } else { "<Proof rejected>" }
    }
}

/// One stage of a proof.
#[pyclass(module = "cedargate._native", frozen)]
pub(crate) struct Stage(cedargate::Stage);

#[pymethods]
impl Stage {
    #[getter]
    fn name(&self) -> &str {
        self.0.name
    }

    #[getter]
    fn status(&self) -> &str {
        match self.0.status {
            StageStatus::Passed => "passed",
            StageStatus::Skipped => "skipped",
            _ => "failed",
        }
    }

    #[getter]
    fn detail(&self) -> &str {
        &self.0.detail
    }

    fn __repr__(&self) -> String {
        format!("<Stage {} {}: {}>", self.name(), self.status(), self.detail())
    }
}

/// What became of one `Guarantee:` sentence.
#[pyclass(module = "cedargate._native", frozen)]
pub(crate) struct Guarantee(cedargate::Guarantee);

#[pymethods]
impl Guarantee {
    #[getter]
    fn id(&self) -> &str {
        &self.0.id
    }

    #[getter]
    fn sentence(&self) -> &str {
        &self.0.sentence
    }

    #[getter]
    fn status(&self) -> &str {
        match self.0.status {
            GuaranteeStatus::Proved => "proved",
            GuaranteeStatus::Broken => "broken",
            GuaranteeStatus::NotProved => "not_proved",
        }
    }

    #[getter]
    fn example(&self) -> Vec<String> {
        self.0.example.clone()
    }

    fn __repr__(&self) -> String {
        format!("<Guarantee {} {}>", self.id(), self.status())
    }
}

/// Names the command that runs the cvc5 wheel as a solver.
#[pyfunction]
pub(crate) fn bundle_solver(command: Vec<std::ffi::OsString>) {
    let _ = WHEEL_SOLVER.set(command);
}

static WHEEL_SOLVER: std::sync::OnceLock<Vec<std::ffi::OsString>> = std::sync::OnceLock::new();

/// The prover for all that this package does.
pub(crate) fn prover() -> cedargate::Prover {
    WHEEL_SOLVER.get().into_iter().fold(cedargate::Prover::default(), cedargate::Prover::prefer_solver)
}
