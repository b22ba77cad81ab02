//! Who makes a call.

use std::collections::BTreeMap;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyString, PyTuple};

/// The agent that calls. It comes from the host, never from the model.
#[pyclass(module = "cedargate", frozen, eq)]
#[derive(PartialEq)]
pub(crate) struct Principal(pub(crate) cedargate::Principal);

/// A person who answers an ask.
#[derive(FromPyObject)]
pub(crate) enum By<'py> {
    #[pyo3(annotation = "str")]
    Name(String),
    #[pyo3(annotation = "Principal")]
    Principal(PyRef<'py, Principal>),
}

impl By<'_> {
    pub(crate) fn approver(&self) -> cedargate::Approver {
        match self {
            Self::Name(name) => name.as_str().into(),
            Self::Principal(principal) => (&principal.0).into(),
        }
    }
}

#[pymethods]
impl Principal {
    #[new]
    #[pyo3(signature = (id, roles=None, task=None, attributes=None))]
    #[pyo3(text_signature = "(id, roles=(), task=None, attributes=None)")]
    fn new(
        id: String,
        roles: Option<&Bound<'_, PyAny>>,
        task: Option<String>,
        attributes: Option<&Bound<'_, PyMapping>>,
    ) -> PyResult<Self> {
        let mut principal = cedargate::Principal::new(id);
        principal.task = task;
        if let Some(roles) = roles {
            if roles.is_instance_of::<PyString>() {
                return Err(PyTypeError::new_err(format!("`roles` is a list of names: write `roles=[{roles:?}]`")));
            }
            principal.roles = roles.try_iter()?.map(|role| text(&role?, "a role")).collect::<PyResult<_>>()?;
        }
        for entry in attributes.map(PyMappingMethods::items).transpose()?.into_iter().flatten() {
            let name = text(&entry.get_item(0)?, "an attribute's name")?;
            let value = text(&entry.get_item(1)?, &format!("the attribute `{name}`"))?;
            principal.attributes.insert(name, value);
        }
        Ok(Self(principal))
    }

    #[getter]
    fn id(&self) -> &str {
        &self.0.id
    }

    #[getter]
    fn roles<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.0.roles)
    }

    #[getter]
    fn task(&self) -> Option<&str> {
        self.0.task.as_deref()
    }

    #[getter]
    fn attributes(&self) -> &BTreeMap<String, String> {
        &self.0.attributes
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (self.id(), self.roles(py)?, self.task(), self.attributes()).into_pyobject(py)
    }

    /// LangGraph's checkpointer saves an object that has this method, and so a principal can be in a resume value.
    fn _asdict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let fields = PyDict::new(py);
        for (name, value) in ["id", "roles", "task", "attributes"].into_iter().zip(self.__getnewargs__(py)?) {
            fields.set_item(name, value)?;
        }
        Ok(fields)
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        PyString::new(py, self.id()).hash()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let form = PyString::new(py, "Principal({!r}, roles={!r}, task={!r}, attributes={!r})");
        form.call_method1("format", self.__getnewargs__(py)?)?.extract()
    }
}

fn text(value: &Bound<'_, PyAny>, what: &str) -> PyResult<String> {
    match value.cast::<PyString>() {
        Ok(text) => Ok(text.to_str()?.to_owned()),
        Err(_) => Err(PyTypeError::new_err(format!("{what} must be a str, not {}", value.get_type().name()?))),
    }
}
