//! Prose to rules, a question at a time. `_translate.py` asks the model.

use cedargate::{PassageStatus, Signatures};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::draft::{Catalog, rules_text};
use crate::error::{detached, diagnostics};

/// The fields of `cedargate.Passage`.
type Passage = (String, usize, &'static str, Vec<String>, Option<String>);

#[pyclass(module = "cedargate._native")]
pub(crate) struct Translator(cedargate::Translator);

#[pymethods]
impl Translator {
    #[classattr]
    const REPAIRS: usize = cedargate::Translator::REPAIRS;

    #[new]
    fn new(prose: &Bound<'_, PyString>, catalog: &Catalog, repairs: usize) -> PyResult<Self> {
        let text = rules_text(prose)?;
        detached(prose.py(), || cedargate::Translator::new(text, &catalog.0, &Signatures::default(), repairs)).map(Self)
    }

    fn prompt(&self) -> Option<String> {
        self.0.prompt()
    }

    fn answer(&mut self, text: &Bound<'_, PyString>) {
        let answer = text.to_string_lossy();
        text.py().detach(|| self.0.answer(&answer));
    }

    fn skip_rest(&mut self, py: Python<'_>) {
        py.detach(|| self.0.skip_rest());
    }

    fn finish<'py>(&self, py: Python<'py>) -> PyResult<(String, Vec<Passage>, Bound<'py, PyList>)> {
        let translation = detached(py, || self.0.finish())?;
        let passages = translation.passages.into_iter().map(|passage| {
            let status = match passage.status {
                PassageStatus::Kept => "kept",
                PassageStatus::Translated => "translated",
                PassageStatus::Heading => "heading",
                PassageStatus::NoRule => "no_rule",
                _ => "not_enforced",
            };
            (passage.text, passage.line, status, passage.sentences, passage.reason)
        });
        Ok((translation.rules, passages.collect(), diagnostics(py, &translation.findings)?))
    }
}
