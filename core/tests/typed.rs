//! The reader of typed sentences, on the sets in `tests/typed` and on seeded changes to their sentences.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod common;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use cedargate::{Catalog, Gate, Options, Value, draft};
use common::cases::{run, text, texts};
use fastrand::Rng;
use serde_json::json;

/// Words that narrow a rule, or turn it round. The first few are in no table of the reader.
const ENGLISH: [&str; 16] = [
    "frobbed",
    "sometimes",
    "suspicious",
    "large",
    "urgent",
    "old",
    "internal",
    "half",
    "most",
    "few",
    "usually",
    "other",
    "unless",
    "without",
    "twice",
    "outside",
];
const SPANISH: [&str; 8] = ["frobado", "quizá", "grandes", "urgentes", "pocos", "casi", "sin", "salvo"];

struct Case {
    value: Value,
    catalog: Rc<Catalog>,
}

impl Case {
    fn name(&self) -> &str {
        text(&self.value, "name").unwrap()
    }

    fn rules(&self) -> Vec<&str> {
        texts(&self.value, "rules").unwrap()
    }

    fn sentence(&self) -> &str {
        self.rules().pop().unwrap()
    }

    /// The readings of another sentence in the place of its own, after these lines. `None` if it is refused.
    fn readings(&self, before: &[&str], sentence: &str) -> Option<Vec<String>> {
        let drafted = draft(&[before, &[sentence]].concat().join("\n"), &self.catalog).ok()?;
        Some(drafted.readings().unwrap().into_iter().skip(before.len()).map(|rule| rule.reading).collect())
    }
}

fn set(name: &str) -> Vec<Case> {
    let file = std::fs::read_to_string(common::root().join(format!("tests/typed/{name}.json"))).unwrap();
    let file = Value::from_json(&file).unwrap();
    let catalogs = file.get("catalogs").unwrap().as_object().unwrap().iter();
    let catalogs: BTreeMap<_, _> =
        catalogs.map(|(name, tools)| (name.as_str(), Rc::new(Catalog::from_value(tools.clone()).unwrap()))).collect();
    let case =
        |value: &Value| Case { catalog: catalogs[text(value, "catalog").unwrap()].clone(), value: value.clone() };
    file.get("cases").unwrap().as_list().unwrap().iter().map(case).collect()
}

/// The clear rules of a set that are accepted, each with the lines before it and its readings.
fn accepted(cases: &[Case]) -> impl Iterator<Item = (&Case, Vec<&str>, Vec<String>)> {
    cases.iter().filter(|case| case.value.get("steps").is_some()).filter_map(|case| {
        let mut before = case.rules();
        before.pop();
        let readings = case.readings(&before, case.sentence())?;
        Some((case, before, readings))
    })
}

/// How many clear rules of a set are right. Each of the others must be refused, or be one of those that are `stricter`.
fn right_in(name: &str, stricter: &[&str]) -> usize {
    let (mut right, mut wrong) = (0, Vec::new());
    for case in set(name) {
        let is_clear = case.value.get("steps").is_some();
        match run(&case.value, &case.catalog, common::fresh("memory")) {
            Ok(()) => right += usize::from(is_clear),
            Err(cause) if is_clear && cause.starts_with("error") => {}
            Err(cause) if stricter.contains(&case.name()) && cause.contains("got forbidden") => {}
            Err(cause) => wrong.push(format!("{}: {}\n{cause}", case.name(), case.sentence())),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    right
}

#[test]
fn the_measured_sets_read_as_well_as_the_docs_say() {
    assert!(["measured-1", "measured-2", "measured-3"].map(|name| right_in(name, &[])).iter().sum::<usize>() >= 393);
}

#[test]
fn sentences_that_were_written_to_mislead_are_read_right_or_refused() {
    // This case takes a day to end at midnight, and a gate's days are sliding windows.
    assert!(right_in("word-order", &["en-099-rate"]) >= 120);
    assert!(right_in("shared-words", &[]) >= 130);
}

#[test]
fn one_more_word_refuses_a_sentence_or_changes_its_meaning() {
    let (cases, mut random) = (set("measured-1"), Rng::with_seed(14));
    let (mut tried, mut ignored) = (0, Vec::new());
    for (case, before, readings) in accepted(&cases) {
        let words: Vec<_> = case.sentence().trim_end_matches('.').split(' ').collect();
        let others = if case.name().starts_with("es") { &SPANISH[..] } else { &ENGLISH[..] };
        for _ in 0..12 {
            let (at, word) = (random.usize(1..=words.len()), random.choice(others).unwrap());
            let longer = [&words[..at], &[word], &words[at..]].concat().join(" ") + ".";
            tried += 1;
            ignored.extend((case.readings(&before, &longer).as_ref() == Some(&readings)).then_some(longer));
        }
    }
    assert!(tried > 1_000 && ignored.is_empty(), "{ignored:#?}");
}

#[test]
fn a_negated_sentence_grants_nothing() {
    let negations = [
        (" may ", " may not "),
        (" may ", " may never "),
        (" can ", " cannot "),
        (" must ", " must not "),
        (" is ", " is not "),
        (" are ", " are not "),
        (" pueden ", " no pueden "),
        (" puede ", " no puede "),
    ];
    let (mut read, mut granted) = (0, Vec::new());
    for cases in ["measured-1", "word-order", "shared-words"].map(set) {
        for (case, ..) in accepted(&cases) {
            let sentence = case.sentence();
            // A negative after `if` or `when` narrows a grant in another way, and leaves it a grant.
            let main = sentence
                .split([',', ';'])
                .next()
                .unwrap()
                .split(" if ")
                .next()
                .unwrap()
                .split(" when ")
                .next()
                .unwrap();
            let inside = negations.iter().filter(|(plain, _)| main.contains(plain) && !main.contains(" that "));
            let inside = inside.map(|(plain, negated)| sentence.replacen(plain, negated, 1));
            let starts = if case.name().starts_with("es") { ["No", "Nunca"] } else { ["Never", "Don't"] };
            for negated in inside.chain(starts.map(|start| format!("{start} {sentence}"))) {
                let Some(readings) = case.readings(&["No agent may call any tool.", "Times are in UTC."], &negated)
                else {
                    continue;
                };
                let starts = ["Any agent may", "Only agents", "Cualquier agente", "Solo los agentes"];
                let is_grant = |it: &String| {
                    starts.iter().any(|start| it.starts_with(start))
                        || it.starts_with("Agents with") && !it.contains(" may not ")
                        || it.starts_with("Los agentes") && !it.contains(" no pueden ")
                };
                read += 1;
                granted.extend(readings.iter().any(is_grant).then_some(negated));
            }
        }
    }
    assert!(read > 100 && granted.is_empty(), "{read} {granted:#?}");
}

#[test]
fn another_tool_never_changes_a_saved_draft_silently() {
    let (cases, mut random) = (set("shared-words"), Rng::with_seed(14));
    let mut outcomes = BTreeSet::new();
    for (case, ..) in accepted(&cases).step_by(2) {
        let (rules, folder) = (case.rules().join("\n"), tempfile::tempdir().unwrap());
        let saved = draft(&rules, &case.catalog).unwrap();
        saved.save(&folder).unwrap();
        // A sibling of the tool that the case is about is the likeliest to fit the same words.
        let tool =
            case.catalog.get(text(&case.value.get("steps").unwrap().as_list().unwrap()[0], "call").unwrap()).unwrap();
        let name = tool.name().replacen('_', random.choice(["_bulk_", "_other_", "_shared_"]).unwrap(), 1);
        let schema: serde_json::Value = serde_json::from_str(&tool.schema().to_string()).unwrap();
        let mut grown = (*case.catalog).clone();
        grown.add(None, json!([{"name": name, "inputSchema": schema}])).unwrap();

        let is_same = draft(&rules, &grown).is_ok_and(|again| again.readings().unwrap() == saved.readings().unwrap());
        let loaded = Gate::load(&folder, Some(&grown), Options::default().store("memory"));
        assert_eq!(loaded.is_ok(), is_same, "{} with {name}", case.sentence());
        outcomes.insert(is_same);
    }
    assert_eq!(outcomes.len(), 2);
}

#[test]
fn the_error_marks_the_word_and_suggests_no_sentence() {
    let error = draft("Allow everything.\nNever deploy unless the board agrees.", &common::support()).unwrap_err();
    let diagnostic = &error.diagnostics()[0];
    assert_eq!((diagnostic.line, diagnostic.column), (Some(2), Some(25)));
    assert!(diagnostic.message.contains("`board`, `agrees`") && !error.to_string().contains("may call"), "{error}");
}

#[test]
fn a_sentence_with_several_readings_in_a_row_gives_each_an_id() {
    let rules = "[desk] Allow refunds; never deploy.\nAllow get_invoice.";
    let rules = draft(rules, &common::support()).unwrap().readings().unwrap();
    assert_eq!(rules.iter().map(|rule| rule.id.as_str()).collect::<Vec<_>>(), ["desk", "desk.2", "rule-2"]);
    assert_eq!(rules[0].sentence, rules[1].sentence);
}

#[test]
fn a_restricted_role_that_nothing_grants_to_is_a_finding() {
    let findings = |rules| draft(rules, &common::support()).unwrap().findings().to_vec();
    assert!(findings("Allow everything. Interns cannot deploy.")[0].message.contains("the role `intern`"));
    assert!(findings("Interns can deploy. Interns cannot deploy with force.").is_empty());
}
