//! The cases in `tests/cases`, which every language runs.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod common;

use cedargate::Value;
use common::cases::{run, text};

/// Runs the files whose names start so, and gives the number of their cases.
fn run_files(prefix: &str, store: &str) -> usize {
    let (mut count, mut failures) = (0, Vec::new());
    for file in std::fs::read_dir(common::root().join("tests/cases")).unwrap().map(Result::unwrap) {
        let can_run = |name: &str| name.ends_with(".json") && (!name.starts_with("guarantees") || common::has_solver());
        if file.file_name().to_str().is_some_and(|name| name.starts_with(prefix) && can_run(name)) {
            for case in Value::from_json(&std::fs::read_to_string(file.path()).unwrap()).unwrap().as_list().unwrap() {
                count += 1;
                let catalog = common::catalog(text(case, "catalog").unwrap());
                let failure = catalog.and_then(|catalog| run(case, &catalog, common::fresh(store)).err());
                failures.extend(failure.map(|cause| format!("{}: {cause}", text(case, "name").unwrap())));
            }
        }
    }
    assert!(failures.is_empty(), "on {store}:\n{}", failures.join("\n\n"));
    count
}

#[test]
fn every_case_passes() {
    assert!(run_files("", "memory") > 30);
}

#[test]
fn session_cases_pass_on_every_store() {
    let folder = tempfile::tempdir().unwrap();
    for store in common::stores(folder.path()) {
        assert!(run_files("sessions", &store) > 10 && run_files("reach", &store) > 40);
    }
}
