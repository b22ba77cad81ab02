//! The cases in `tests/cases`. Each has rules of its own, so it is drafted first and then tested.

use cedargate::Value;

use crate::harness::{Ran, Scratch, catalog, entries, has_solver};

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value.get(key).and_then(Value::as_text).unwrap()
}

fn run(case: &Value, catalog: &str) -> Result<(), Ran> {
    let scratch = Scratch::new();
    let lines = case.get("rules").and_then(Value::as_list).unwrap();
    let rules = lines.iter().map(|line| line.as_text().unwrap()).collect::<Vec<_>>().join("\n");
    let drafted = scratch.draft(rules, &[catalog]);

    if let Some(refused) = case.get("refused") {
        let ran = if drafted.code == Some(0) { scratch.run(&["prove", "draft"]) } else { drafted };
        let shows = |line: &Value| ran.err.lines().any(|shown| shown.trim_start().starts_with(&format!("{line} |")));
        let is_refused =
            ran.code == Some(1) && ran.err.contains(text(refused, "mentions")) && refused.get("line").is_none_or(shows);
        return if is_refused { Ok(()) } else { Err(ran) };
    }
    if drafted.code != Some(0) {
        return Err(drafted);
    }
    let mut keys = case.as_object().unwrap().to_vec();
    keys.retain(|(key, _)| key != "rules" && key != "catalog");
    let tested = scratch.test(format!("[{}]", Value::Object(keys)));
    if tested.code == Some(0) && tested.out.contains("1 passed") { Ok(()) } else { Err(tested) }
}

#[test]
fn every_case_passes() {
    let (mut count, mut failures) = (0, Vec::new());
    for file in entries("tests/cases").iter().filter(|path| path.extension().is_some_and(|end| end == "json")) {
        if file.file_name().is_some_and(|name| name.to_string_lossy().starts_with("guarantees")) && !has_solver() {
            continue;
        }
        for case in Value::from_json(&std::fs::read_to_string(file).unwrap()).unwrap().as_list().unwrap() {
            let Some(catalog) = catalog(text(case, "catalog")) else { continue };
            count += 1;
            if let Err(ran) = run(case, &catalog) {
                failures.push(format!("{}:\n{}{}", text(case, "name"), ran.out, ran.err));
            }
        }
    }
    assert!(count >= 25, "ran only {count} cases");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
