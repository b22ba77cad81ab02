//! The gate's answer about one call.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::principal::Principal;
use crate::value;

/// The gate's answer about one call. It is falsy unless the call is allowed.
#[pyclass(module = "cedargate", frozen)]
pub(crate) struct Decision(pub(crate) cedargate::LazyDecision);

impl From<cedargate::Decision> for Decision {
    fn from(decision: cedargate::Decision) -> Self {
        Self(decision.into())
    }
}

#[pymethods]
impl Decision {
    #[getter]
    fn verdict(&self) -> &str {
        self.0.code().verdict().as_str()
    }

    #[getter]
    fn allowed(&self) -> bool {
        self.0.allowed()
    }

    #[getter]
    fn code(&self) -> &str {
        self.0.code().as_str()
    }

    #[getter]
    fn rules(&self) -> &[String] {
        &self.0.get().rules
    }

    #[getter]
    fn reason(&self) -> &str {
        &self.0.get().reason
    }

    #[getter]
    fn id(&self) -> &str {
        &self.0.get().id
    }

    #[getter]
    fn tool(&self) -> &str {
        &self.0.get().tool
    }

    #[getter]
    fn args<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        value::to_python(py, &self.0.get().args)
    }

    #[getter]
    fn session(&self) -> &str {
        &self.0.get().session
    }

    #[getter]
    fn principal(&self) -> Principal {
        Principal(cedargate::Principal::clone(&self.0.get().principal))
    }

    #[getter]
    fn awaits<'py>(&self, py: Python<'py>) -> PyResult<Vec<Vec<Bound<'py, PyDict>>>> {
        let entry = |quorum: &cedargate::Quorum| {
            let entry = PyDict::new(py);
            entry.set_item("people", quorum.people)?;
            entry.set_item("roles", &quorum.roles).map(|()| entry)
        };
        self.0.get().awaits.iter().map(|any| any.iter().map(entry).collect()).collect()
    }

    #[getter]
    fn approved_by(&self) -> Vec<Principal> {
        let principal = |person: &cedargate::Approver| {
            person.roles.iter().fold(cedargate::Principal::new(&person.id), cedargate::Principal::with_role)
        };
        self.0.get().approved_by.iter().map(principal).map(Principal).collect()
    }

    #[getter]
    fn trial(&self) -> &[String] {
        &self.0.get().trial
    }

    fn __bool__(&self) -> bool {
        self.0.allowed()
    }

    fn __repr__(&self) -> String {
        format!(
            "<Decision {} {} ({}): {}>",
            self.0.get().verdict,
            self.0.get().tool,
            self.0.get().code,
            self.0.get().reason
        )
    }
}
