//! The cases in `tests/cases`, which every language runs.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod common;

use cedargate::Value;
use common::cases::{run, text, texts};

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

/// Whether a line of a case is a whole restriction that needs no other sentence.
fn can_be_tried(line: &&str) -> bool {
    let starts = ["No agent", "Ningún agente", "Calls to", "Las llamadas", "The total", "Never"];
    let needs_another = ["label", "etiquet", "group", "grupo", "classified", "clasifica", "check", "comprobación"];
    starts.iter().any(|start| line.starts_with(start))
        && line.find(". ").is_none()
        && line.ends_with('.')
        && !needs_another.iter().any(|word| line.contains(word))
}

/// The steps expect verdicts, rules, labels, redactions, approvals and budgets.
#[test]
fn cases_pass_with_the_restrictions_of_others_on_trial() {
    let mut files: Vec<_> =
        std::fs::read_dir(common::root().join("tests/cases")).unwrap().map(Result::unwrap).collect();
    files.retain(|file| !["guarantees", "trial"].iter().any(|it| file.file_name().to_str().unwrap().starts_with(it)));
    files.sort_by_key(std::fs::DirEntry::file_name);
    let read = |file: &std::fs::DirEntry| Value::from_json(&std::fs::read_to_string(file.path()).unwrap()).unwrap();
    let files: Vec<_> = files.iter().map(read).collect();
    let cases: Vec<_> =
        files.iter().flat_map(|file| file.as_list().unwrap()).filter(|it| it.get("steps").is_some()).collect();

    let count = std::env::var("CEDARGATE_SEEDS").map_or(100, |seeds| seeds.parse().unwrap());
    let (mut random, mut played) = (fastrand::Rng::with_seed(1), 0);
    for case in random.choose_multiple(&cases, count) {
        let Some(catalog) = common::catalog(text(case, "catalog").unwrap()) else { continue };
        let alike = cases.iter().filter(|other| text(other, "catalog") == text(case, "catalog"));
        let pool = alike.flat_map(|other| texts(other, "rules").unwrap()).filter(can_be_tried);
        let own = texts(case, "rules").unwrap();
        // Its own restrictions share the most state with it.
        let tried = random.choose_multiple(pool, 4).into_iter().chain(own.iter().copied().filter(can_be_tried));
        let tried: Vec<_> = tried.map(|line| format!("Trial: {line}")).collect();
        let rules = format!("{}\n\n{}", own.join("\n"), tried.join("\n"));
        let mut entries = case.as_object().unwrap().to_vec();
        entries
            .iter_mut()
            .filter(|(key, _)| key == "rules")
            .for_each(|(_, it)| *it = Value::List(vec![rules.as_str().into()]));
        match run(&Value::Object(entries), &catalog, common::fresh("memory")) {
            Ok(()) => played += 1,
            // A sentence may need the zone of its own case, or the grant that stands beside it there.
            Err(cause) => assert!(cedargate::draft(&rules, &catalog).is_err(), "{rules}\n{cause}"),
        }
    }
    assert!(played > count.min(cases.len()) / 2, "{played}");
}
