//! What must hold for any input. A panic anywhere is a finding too, even one that the gate would catch.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a fuzz target fails by panicking")]

use std::fs;
use std::sync::LazyLock;

use cedargate::{Catalog, Code, Draft, Gate, Options, Principal, Proven, Session, Value};

static SUPPORT: LazyLock<Catalog> = LazyLock::new(|| {
    let mut tools = Catalog::from_json(include_str!("../../tests/catalogs/support.json")).unwrap();
    tools.add(None, Value::from_json(include_str!("../../tests/catalogs/workshop.json")).unwrap()).unwrap();
    tools
});

/// Sentences are refused with a message that can be shown, or else their draft proves.
pub fn rules(text: &str) {
    // A guarantee would start a solver, and may rightly be false.
    if !["guarantee", "garant"].iter().any(|word| text.to_lowercase().contains(word)) {
        proves_if_drafted(text, &SUPPORT);
    }
}

/// A catalog reads back as it was saved, and rules on each of its arguments prove if they draft.
pub fn catalog(text: &str) {
    let Some(tools) = shown(Catalog::from_json(text)) else { return };
    assert_eq!(Catalog::from_value(tools.to_value()).unwrap().to_value(), tools.to_value());
    let Some(tool) = tools.tools().next() else { return };
    let arguments = tool.schema().get("properties").and_then(Value::as_object).unwrap_or_default();
    let tests = ["X is at most 5", "X is \"a\"", "some X is 1", "X.a is given"];
    for ((argument, _), test) in arguments.iter().zip(tests.iter().cycle().skip(text.len())).take(3) {
        let test = test.replace('X', argument);
        proves_if_drafted(&format!("Any agent may call \"{}\" when {test}.", tool.full_name()), &tools);
    }
}

/// The first line names one of a draft's files, and the rest replaces it. What still proves decides as before.
pub fn draft(text: &str) {
    static CALLS: [&str; 7] = ["-1", "0", "0.001", "500", "500.001", "5000", "31337"];
    static SOUND: LazyLock<Draft> = LazyLock::new(|| {
        let tools = Catalog::from_json(include_str!("../../examples/support/catalog.json")).unwrap();
        cedargate::draft(include_str!("../../examples/support/rules.txt"), &tools).unwrap()
    });
    static CODES: LazyLock<[Code; 7]> = LazyLock::new(|| codes(Proven::new(&SOUND).unwrap()));
    fn codes(proven: Proven) -> [Code; 7] {
        let session = session(&Gate::new(proven, Options::default().store("memory")).unwrap());
        let args = |amount| Value::from_json_arguments(&format!(r#"{{"invoice_id": "i", "amount": {amount}}}"#));
        CALLS.map(|amount| session.check("refund", args(amount)).code)
    }

    let Some((name, text)) = text.split_once('\n') else { return };
    if !["rules.txt", "catalog.json", "draft.json", "policies.cedar", "schema.fragment.cedarschema"].contains(&name) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    SOUND.save(&folder).unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    if let Some(proven) = shown(Draft::load(&folder).and_then(|draft| Proven::new(&draft))) {
        for (now, before) in codes(proven).into_iter().zip(*CODES) {
            // Another catalog can rightly ask for other arguments.
            assert!(now == before || (name == "catalog.json" && now == Code::InvalidArguments), "{now}, not {before}");
        }
    }
}

/// Any payload is read, or refused, by each host's translation.
pub fn hook(text: &str) {
    cedargate_cli::hook::translate_both_ways(text);
}

/// Any text gets a verdict as a shell line, as SQL, as a path, as a URL and under each built-in signature.
pub fn content(text: &str) {
    static GATE: LazyLock<Gate> = LazyLock::new(|| {
        let rules = r#"Any agent may call any tool.
            No agent may call shell when command runs destructive SQL.
            No agent may call shell when command pipes "curl" into "sh".
            No agent may call shell when command writes inside ".git" or command deletes outside ".".
            No agent may call shell when command runs "git push" with "--force" or "-f".
            No agent may call shell when command is not inside "/srv" and command is not a URL at example.com.
            No agent may call shell when some link in command is not a URL at example.com.
            No agent may call shell when command is destructive SQL.
            No agent may call shell when command matches signature secret or pii or obfuscation."#;
        Gate::from_rules(rules, &SUPPORT, Options::default().store("memory")).unwrap_or_else(|error| panic!("{error}"))
    });
    let decision = session(&GATE).check("shell", Value::Object(vec![("command".to_owned(), text.into())]));
    assert!(matches!(decision.code, Code::Permitted | Code::Forbidden), "{}", decision.reason);
}

fn proves_if_drafted(rules: &str, tools: &Catalog) {
    if let Some(draft) = shown(cedargate::draft(rules, tools)) {
        let proven = Proven::new(&draft).unwrap_or_else(|error| panic!("{rules}\n{error}"));
        drop(shown(Gate::new(proven, Options::default().store("memory"))));
    }
}

fn session(gate: &Gate) -> Session {
    gate.session("fuzz", Principal::new("a").with_role("support").with_attribute("cwd", "/srv/app"))
}

fn shown<T>(result: cedargate::Result<T>) -> Option<T> {
    result.inspect_err(|error| assert!(!error.to_string().is_empty())).ok()
}
