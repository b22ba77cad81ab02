//! `cedargate._native`: the core's types as Python sees them. `_native.pyi` documents them.

mod decision;
mod draft;
mod error;
mod gate;
mod hooks;
mod options;
mod principal;
mod session;
mod translate;
mod value;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::decision::Decision;
    #[pymodule_export]
    use crate::draft::{Catalog, Draft, Guarantee, Proof, Reading, Stage, bundle_solver, read_rules};
    #[pymodule_export]
    use crate::gate::Gate;
    #[pymodule_export]
    use crate::hooks::ClaudeHooks;
    #[pymodule_export]
    use crate::options::Options;
    #[pymodule_export]
    use crate::principal::Principal;
    #[pymodule_export]
    use crate::session::Session;
    #[pymodule_export]
    use crate::translate::Translator;

    #[pymodule_export]
    const VERSION: &str = cedargate::VERSION;

    #[pymodule_export]
    const NOT_RUN: &str = cedargate::NOT_RUN;

    #[pymodule_export]
    const TELEMETRY_SCOPE: &str = cedargate::TELEMETRY_SCOPE;

    #[pyfunction]
    fn run_command(py: Python<'_>, args: Vec<OsString>) -> u8 {
        py.detach(|| cedargate_cli::run_with(&crate::draft::prover(), args))
    }
}
