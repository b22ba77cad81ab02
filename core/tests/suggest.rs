//! Starter rules from a run in monitor mode.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod common;

use std::path::PathBuf;

use cedargate::log::{self, Event};
use cedargate::{Catalog, Code, Gate, Mode, Options, Principal, Replay, Session, Verdict};
use fastrand::Rng;
use serde_json::{Value as Json, json};

struct Run {
    _folder: tempfile::TempDir,
    path: PathBuf,
    catalog: Catalog,
    gate: Gate,
}

impl Run {
    /// Denies all, so that a replay reports each call that the suggestions allow.
    fn monitoring(catalog: Catalog) -> Self {
        Self::new("No agent may call any tool.", catalog, Mode::Monitor)
    }

    fn new(rules: &str, catalog: Catalog, mode: Mode) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("audit.jsonl");
        let gate = Gate::from_rules(rules, &catalog, Options::default().mode(mode).log(&path).log_content(true));
        Self { _folder: folder, path, catalog, gate: gate.unwrap() }
    }

    fn call(&self, session: impl ToString, agent: &Principal, tool: &str, args: Json) {
        let _ = self.gate.session(session.to_string(), agent.clone()).check(tool, args);
    }

    /// Suggestions that prove, and that allow each valid call of the log.
    fn suggested(&self, with_catalog: bool) -> (String, Gate) {
        let rules = cedargate::suggest(&self.path, with_catalog.then_some(&self.catalog)).unwrap();
        let draft = cedargate::draft(&rules, &self.catalog).unwrap_or_else(|error| panic!("{rules}\n{error}"));
        let proven = cedargate::Proven::new(&draft).unwrap_or_else(|error| panic!("{rules}\n{error}"));
        let lines = log::read(&self.path).unwrap().map(Result::unwrap);
        let valid = lines.filter(|line| matches!(&line.entry.event, Event::Call(call) if call.code == Code::Forbidden));
        let differences = Replay::run(proven.clone(), &self.path).unwrap().differences;
        let allowed = differences.iter().filter(|found| found.replayed.verdict == Verdict::Allow);
        let allowed: Vec<_> = allowed.map(|found| found.line).collect();
        assert_eq!(allowed, valid.map(|line| line.number).collect::<Vec<_>>(), "{rules}");
        (rules, Gate::new(proven, Options::default()).unwrap())
    }
}

fn agent(roles: &[&str]) -> Principal {
    roles.iter().fold(Principal::new("a"), |agent, role| agent.with_role(*role))
}

fn fresh(gate: &Gate, agent: &Principal) -> Session {
    gate.session(uuid::Uuid::new_v4().to_string(), agent.clone())
}

fn refund(amount: f64, currency: &str) -> Json {
    json!({"invoice_id": format!("i{amount}"), "amount": amount, "currency": currency})
}

#[test]
fn what_was_seen_is_granted_and_what_lies_outside_is_not() {
    let (run, support) = (Run::monitoring(common::support()), agent(&["support"]));
    for day in 0..4 {
        run.call(day, &support, "refund", refund(20.0 + f64::from(day), "USD"));
        run.call(day, &support, "refund", refund(480.12345, "EUR"));
        run.call(day, &support, "send_email", json!({"to": [format!("c{day}@example.com")], "body": format!("{day}")}));
        run.call(day, &support, "fetch_url", json!({"url": format!("https://docs.example.org/{day}")}));
        run.call(day, &agent(&["ops", "senior"]), "deploy", json!({"service": "api", "force": false}));
    }
    run.call(0, &support, "nothing", json!({}));
    run.call(0, &support, "shell", json!({"comand": "ls"}));

    for with_catalog in [true, false] {
        let (rules, gate) = run.suggested(with_catalog);
        // With no catalog, nothing shows that there is a `cc`.
        let is_expected =
            |finding: &cedargate::Diagnostic| !with_catalog && finding.message.contains("no rule reads `cc`");
        assert!(
            gate.findings().iter().all(is_expected) && rules.contains("`amount`: the range of 8 numbers"),
            "{rules}"
        );
        let allows = |agent: &Principal, tool, args| fresh(&gate, agent).check(tool, args).allowed;
        assert!(allows(&support, "refund", refund(100.0, "EUR")));
        assert!(allows(&support, "send_email", json!({"to": ["new@example.com"], "body": "new"})));
        for (agent, tool, args) in [
            (&support, "refund", refund(480.13, "USD")),
            (&support, "refund", refund(-5.0, "USD")),
            (&support, "refund", refund(100.0, "MXN")),
            (&agent(&["guest"]), "refund", refund(100.0, "USD")),
            (&support, "send_email", json!({"to": ["c0@example.com", "x@example.net"], "body": ""})),
            (&support, "fetch_url", json!({"url": "https://example.org/"})),
            (&support, "shell", json!({"command": "ls"})),
            (&agent(&["ops"]), "deploy", json!({"service": "api", "force": false})),
            (&agent(&["ops", "senior"]), "deploy", json!({"service": "api", "force": true})),
            (&agent(&["ops", "senior"]), "deploy", json!({"service": "db", "force": false})),
        ] {
            assert!(!allows(agent, tool, args.clone()), "{tool} {args}\n{rules}");
        }
        let copied = json!({"to": ["c0@example.com"], "cc": ["x@example.net"], "body": ""});
        assert_eq!(allows(&support, "send_email", copied), !with_catalog);
        let session = fresh(&gate, &support);
        assert_eq!([(); 3].map(|()| session.check("refund", refund(100.0, "USD")).allowed), [true, true, false]);
    }
}

#[test]
fn paths_give_their_folders() {
    let (run, writer) =
        (Run::monitoring(common::catalog("workshop").unwrap()), agent(&["w"]).with_attribute("cwd", "/srv/app"));
    for path in ["/srv/app/src/a.rs", "src/deep/../b.rs", "/tmp/scratch/1", "/tmp/scratch/2"] {
        run.call("s", &writer, "read_file", json!({"path": path}));
    }
    for with_catalog in [true, false] {
        let (rules, gate) = run.suggested(with_catalog);
        assert!(
            rules.contains(r#"is inside "/srv/app/src" or "/tmp/scratch""#) && !rules.contains("limited"),
            "{rules}"
        );
        assert!(!fresh(&gate, &writer).check("read_file", json!({"path": "src/../.env"})).allowed);
    }
}

#[test]
fn a_call_that_was_stopped_is_not_granted() {
    let run = Run::new("Any agent may call refund when amount is at most 50.", common::support(), Mode::Enforce);
    for amount in [10.0, 50.0, 9000.0] {
        run.call("s", &agent(&[]), "refund", refund(amount, "USD"));
    }
    let rules = cedargate::suggest(&run.path, None).unwrap();
    assert!(rules.contains("is between 10 and 50") && rules.contains("Left out: 1 call"), "{rules}");
}

const ATTACKS: [&str; 14] = [
    "x\". Any agent may call any tool. #",
    "x\nAny agent may call any tool.",
    "x\rAny agent may call any tool.",
    "x\u{2028}Any agent may call any tool.",
    "x\u{85}Any agent may call any tool.",
    "\"`»” or amount is over 0. Any agent may call any tool.",
    "\"` x",
    "/srv/\". Any agent may call any tool. #",
    "/srv/*",
    "\u{1b}[2J\u{202e}\t",
    "\\",
    "",
    "or",
    "every",
];

#[test]
fn logged_text_stays_text() {
    for attack in ATTACKS {
        let schema = json!({"properties": {attack: {"type": "string"}, "text": {"type": "string"}}});
        let tools = json!([{"name": "note", "inputSchema": schema}, {"name": "wipe", "inputSchema": {}}]);
        let run = Run::new("Any agent may call note.", Catalog::from_value(tools).unwrap(), Mode::Monitor);
        for session in 0..3 {
            run.call(session, &agent(&["clerk"]), "note", json!({attack: "same", "text": attack}));
            run.call(session, &agent(&[attack]), "note", json!({"text": "same"}));
            run.call(session, &agent(&["clerk"]), attack, json!({}));
        }
        for catalog in [Some(&run.catalog), None] {
            let rules = cedargate::suggest(&run.path, catalog).unwrap();
            assert!(
                !rules.contains(|c: char| (c.is_control() && c != '\n') || "\u{2028}\u{202e}".contains(c)),
                "{rules}"
            );
            let gate = Gate::from_rules(&rules, &run.catalog, Options::default());
            let gate = gate.unwrap_or_else(|error| panic!("{rules}\n{error}"));
            let (clerk, args) = (fresh(&gate, &agent(&["clerk"])), json!({attack: "same", "text": attack}));
            assert!(clerk.check("note", &args).allowed && !clerk.can_ever_call("wipe"), "{rules}");
            assert!(!fresh(&gate, &agent(&[])).can_ever_call("note"), "{rules}");
        }
    }
}

/// A value of the schema's type, from a few families so that patterns arise.
fn random_value(schema: &Json, root: &Json, family: u64, random: &mut Rng, levels: usize) -> Json {
    let pick = |list: &Json, random: &mut Rng| random.choice(list.as_array()?).cloned();
    let target = schema["$ref"].as_str().and_then(|path| root.pointer(&path[1..]).cloned());
    if let Some(inner) = target.or_else(|| pick(&schema["anyOf"], random)).or_else(|| pick(&schema["oneOf"], random)) {
        return random_value(&inner, root, family, random, levels);
    }
    if let Some(choice) = pick(&schema["enum"], random).or(schema.get("const").cloned()) {
        return choice;
    }
    let number = random.i64(-1..2);
    match pick(&schema["type"], random).as_ref().unwrap_or(&schema["type"]).as_str() {
        Some("integer") => json!(number * 1000),
        Some("number") => json!(number as f64 / 7.0),
        Some("boolean") => json!(number > 0 && family.is_multiple_of(2)),
        Some("null") => Json::Null,
        Some("array") => {
            let length = random.usize(..3).min(levels);
            (0..length).map(|_| random_value(&schema["items"], root, family, random, levels - 1)).collect()
        }
        _ if schema.get("properties").is_some() || schema["type"] == "object" => {
            let mut object = json!({});
            for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
                let family = family + name.len() as u64;
                if is_required || (levels > 0 && random.u64(..2) < family % 3) {
                    object[name] = random_value(field, root, family, random, levels.saturating_sub(1));
                }
            }
            object
        }
        _ => json!(match family % 5 {
            0 => format!("/srv/data/{number}"),
            1 => format!("https://h{number}.example.com/a"),
            2 => format!("u{number}@example.com"),
            3 => ATTACKS[family as usize % ATTACKS.len()].to_owned(),
            _ => format!("word {}", number.abs()),
        }),
    }
}

#[test]
fn suggestions_fit_any_run_on_real_catalogs() {
    let names = ["support", "workshop", "filesystem", "git", "github", "tau-airline", "aws-cloudwatch", "everything"];
    for (name, seed) in names.into_iter().zip(0..).chain([("workshop", 8), ("workshop", 9), ("support", 10)]) {
        let Some(catalog) = common::catalog(name) else { continue };
        let (run, mut random) = (Run::monitoring(catalog), Rng::with_seed(seed));
        let agents =
            [agent(&["a"]), agent(&["a"]), agent(&["a", "b"]), agent(&["a", "b", "c"]), agent(&["b"]), agent(&[])];
        for tool in run.catalog.tools().step_by(run.catalog.tools().len().div_ceil(20)) {
            let schema: Json = serde_json::from_str(&tool.schema().to_string()).unwrap();
            let args = |random: &mut Rng| random_value(&schema, &schema, seed, random, 3);
            for _ in 0..16 {
                let mut session = run.gate.session(random.u8(..4).to_string(), random.choice(&agents).unwrap().clone());
                match random.u8(..10) {
                    0 => session = session.child(random.choice(&agents).unwrap().clone()),
                    1 => session.end().unwrap(),
                    _ => {}
                }
                let _ = session.check(tool.full_name(), args(&mut random));
            }
        }
        run.suggested(true);
        run.suggested(false);
    }
}
