//! The rules for tau-bench's shop and airline, over their real catalogs.

use serde_json::Value;

use crate::harness::{Scratch, catalog, project};

#[test]
fn the_retail_rules_pass_their_conversations() {
    passes_its_conversations("tau-retail");
}

#[test]
fn the_airline_rules_pass_their_conversations() {
    passes_its_conversations("tau-airline");
}

fn passes_its_conversations(example: &str) {
    let Some(tools) = catalog(example) else { return };
    let file = |name| std::fs::read(project(&format!("examples/{example}/{name}"))).unwrap();
    let scratch = Scratch::new();
    scratch.draft(file("rules.txt"), &[&tools]).exits(0);
    scratch.run(&["prove", "draft", "--deny-warnings"]).exits(0);
    scratch.test(file("conversations.json")).exits(0);

    // The file shows results as objects, to be readable. The real tools return them as JSON text.
    let mut cases: Vec<Value> = serde_json::from_slice(&file("conversations.json")).unwrap();
    let steps = cases.iter_mut().flat_map(|case| case["steps"].as_array_mut().unwrap());
    for result in steps.filter_map(|step| step.get_mut("result")).filter(|result| result.is_object()) {
        *result = result.to_string().into();
    }
    scratch.test(serde_json::to_vec(&cases).unwrap()).exits(0);
}
