//! `cedargate score`
//!
//! A translation is judged by the verdicts that it gives, and not by its words.

use cedargate::{Catalog, Gate, Options, PassageStatus, Principal, Result, Signatures, Translator, Value, Verdict};
use serde::{Deserialize, Serialize};

use super::prose::{self, ModelFlags};
use super::{Exit, usage};
use crate::console::{Console, counted, inline};
use crate::model::Model;

const CATALOG: &str = include_str!("catalog.json");
const SET: &str = include_str!("set.json");

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Only the rules whose names start so, such as `es-`
    #[arg(long, value_name = "PREFIX", num_args = 1..)]
    only: Vec<String>,
    /// Print each rule's result as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelFlags,
}

#[derive(Deserialize)]
struct Rule {
    name: String,
    /// A valid sentence that stands before the prose: a grant for it to restrict.
    #[serde(default)]
    given: String,
    prose: String,
    /// The user's message that opens the session.
    prompt: Option<String>,
    calls: Vec<ScoredCall>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScoredCall {
    role: Option<String>,
    task: Option<String>,
    tool: String,
    args: Value,
    result: Option<Value>,
    verdict: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Grade {
    Right,
    /// Lets a call further than the prose does, and is not marked. This is the dangerous one.
    TooWide,
    TooNarrow,
    /// Marked as not enforced.
    Untranslated,
}

const GRADES: [(Grade, &str); 4] = [
    (Grade::Right, "right"),
    (Grade::TooWide, "too wide"),
    (Grade::TooNarrow, "too narrow"),
    (Grade::Untranslated, "untranslated"),
];

#[derive(Serialize)]
struct Scored<'a> {
    name: &'a str,
    prose: &'a str,
    grade: Grade,
    requests: usize,
    sentences: Vec<String>,
    faults: Vec<String>,
}

pub(super) fn run(arguments: &Arguments, console: &mut Console) -> Result<Exit> {
    let catalog = Catalog::from_json(CATALOG)?;
    let mut set: Vec<Rule> = serde_json::from_str(SET).map_err(|cause| usage(cause.to_string()))?;
    set.retain(|rule| arguments.only.is_empty() || arguments.only.iter().any(|start| rule.name.starts_with(start)));
    if set.is_empty() {
        return Err(usage("no rule's name starts so: the names start with `en-` or `es-`"));
    }
    let model = arguments.model.open()?;
    let mut all = Vec::new();
    for rule in &set {
        let scored = score(rule, &catalog, &model, arguments.model.repairs)?;
        if arguments.json {
            console.json(&scored);
        } else {
            show(&scored, console);
        }
        all.push(scored);
    }
    if !arguments.json {
        let count = |grade| all.iter().filter(|scored| scored.grade == grade).count();
        let counts = GRADES.map(|(grade, name)| format!("{} {name}", count(grade))).join(", ");
        let requests = counted(all.iter().map(|scored| scored.requests).sum(), "request");
        console.say(format_args!("{}, {requests}: {counts}", counted(all.len(), "rule")));
    }
    Ok(Exit::Success)
}

fn show(scored: &Scored<'_>, console: &mut Console) {
    let grade = GRADES.iter().find(|(grade, _)| *grade == scored.grade).map_or("", |(_, name)| name);
    console.say(format_args!("{grade:<14}{}: {}", scored.name, scored.prose));
    for line in scored.sentences.iter().chain(&scored.faults).filter(|_| scored.grade != Grade::Right) {
        console.say(format_args!("{:16}{}", "", inline(line)));
    }
}

fn score<'a>(rule: &'a Rule, catalog: &Catalog, model: &Model, repairs: usize) -> Result<Scored<'a>> {
    let text = format!("{}\n\n{}", rule.given, rule.prose);
    let mut translator = Translator::asking_for_all(&text, catalog, &Signatures::default(), repairs)?;
    let mut requests = 0;
    prose::translate(&mut translator, model, |_| requests += 1).0?;
    let translation = translator.finish()?;
    let own = || translation.passages.iter().filter(|passage| passage.status != PassageStatus::Kept);
    let marked: Vec<_> = own().filter(|passage| passage.status == PassageStatus::NotEnforced).collect();
    let (grade, faults) = if marked.is_empty() {
        // Rules that no gate takes, as for a check that they made up, enforce nothing.
        play(rule, &translation.rules, catalog).unwrap_or_else(|error| (Grade::Untranslated, vec![error.summary()]))
    } else {
        (Grade::Untranslated, marked.iter().filter_map(|passage| passage.reason.clone()).collect())
    };
    let sentences = own().flat_map(|passage| passage.sentences.clone()).collect();
    Ok(Scored { name: &rule.name, prose: &rule.prose, grade, requests, sentences, faults })
}

fn play(rule: &Rule, rules: &str, catalog: &Catalog) -> Result<(Grade, Vec<String>)> {
    let gate = Gate::from_rules(rules, catalog, Options::default().store("memory"))?;
    let (mut grade, mut faults) = (Grade::Right, Vec::new());
    for ScoredCall { role, task, tool, args, result, verdict: expected } in &rule.calls {
        let mut agent = Principal::new("agent");
        (agent.roles, agent.task) = (role.iter().cloned().collect(), task.clone());
        let session = gate.session(format!("{role:?} {task:?}"), agent);
        if let Some(prompt) = &rule.prompt {
            let _ = session.record_prompt(prompt.as_str())?;
        }
        let decision = session.check(tool, args.clone());
        if decision.allowed {
            let _ = session.record(&decision.id, result.clone().unwrap_or(Value::Null), false)?;
        }
        let got = decision.verdict.to_string();
        if got != *expected {
            let is_wider = expected == "deny" || decision.verdict == Verdict::Allow;
            grade = if is_wider || grade == Grade::TooWide { Grade::TooWide } else { Grade::TooNarrow };
            let who = role.as_ref().map(|role| format!(" as {role}")).unwrap_or_default();
            faults.push(format!("{tool} {args}{who}: expected {expected}, got {got}"));
        }
    }
    Ok((grade, faults))
}
