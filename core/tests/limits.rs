//! Input past a limit is refused by name, and input within one crashes nothing.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod common;

use cedargate::{Catalog, Draft, Gate, Options, Principal, Value, draft, limits, prove, read_rules};
use serde_json::json;

fn assert_names<T>(result: cedargate::Result<T>, limit: &str) {
    let error = result.err().unwrap_or_else(|| panic!("{limit} was passed")).summary();
    assert!(error.contains(&format!("limit of {limit}")), "{error}");
}

fn tools(count: usize) -> serde_json::Value {
    (0..count).map(|index| json!({"name": format!("t{index}")})).collect()
}

fn on_small_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(128 * 1024).spawn(work).unwrap().join().unwrap();
}

/// `and` and `or` in turn, so that no level can be flattened. It holds when the innermost test does.
fn nested_condition(levels: usize) -> String {
    let opener = |level| if level % 2 == 0 { "amount is not 2 and (" } else { "amount is 3 or (" };
    format!("{}amount is 1{}", (0..levels).map(opener).collect::<String>(), ")".repeat(levels))
}

#[test]
fn each_limit_on_rules_is_named() {
    let catalog = common::support();
    let long = format!("Any agent may call any tool.\n#{}", " ".repeat(limits::RULES_BYTES));
    assert_names(draft(&long, &catalog), "2 MB");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, long).unwrap();
    assert_names(read_rules(&file), "2 MB");
    let sentences = |count| "Prompts are labelled a.\n".repeat(count);
    assert!(draft(&sentences(limits::SENTENCES), &catalog).is_ok());
    assert_names(draft(&sentences(limits::SENTENCES + 1), &catalog), "10000 sentences");
    for levels in [limits::NESTING + 1, 20_000] {
        assert_names(
            draft(&format!("Any agent may call refund when {}.", nested_condition(levels)), &catalog),
            "64 levels",
        );
    }
    let groups = |order: &mut dyn Iterator<Item = usize>| -> String {
        let chain = order.map(|index| format!("Group g{} is any tool in group g{index}.\n", index + 1));
        chain.chain(["Group g0 is refund.".to_owned()]).collect()
    };
    assert!(draft(&groups(&mut (0..500)), &catalog).is_ok());
    assert_names(draft(&groups(&mut (0..500).rev()), &catalog), "64 levels");
    let wide = Catalog::from_value(tools(1_000)).unwrap();
    assert_names(draft(&"No agent may call any tool on server local.\n".repeat(101), &wide), "100000 policies");
    assert_names(draft(&"No agent may call any tool.\n".repeat(1_001), &wide), "1000000 pairs");
}

#[test]
fn each_limit_on_a_catalog_is_named() {
    let mut full = Catalog::from_value(tools(limits::TOOLS)).unwrap();
    assert_names(full.add(Some("more"), tools(1)), "5000 tools");
    assert_names(Catalog::from_value(tools(limits::TOOLS + 1)), "5000 tools");
    assert_names(Catalog::from_json(&" ".repeat(limits::CATALOG_BYTES + 1)), "32 MB");
    let half = |name| json!({"name": name, "description": " ".repeat(limits::CATALOG_BYTES / 2)});
    assert_names(Catalog::from_value(json!([half("a"), half("b")])), "32 MB");
    assert_names(Catalog::from_json(&"[".repeat(1_000_000)), "64 levels");
    let deep = (0..limits::NESTING).fold(json!({}), |inner, _| json!({"not": inner}));
    assert_names(Catalog::from_value(json!([{"name": "a", "inputSchema": deep}])), "64 levels");
}

#[test]
fn each_limit_on_a_call_is_named() {
    let session = common::gate("Any agent may call any tool.").session("main", Principal::new("a"));
    let nested = |levels| format!("{{\"command\": {}{}}}", "[".repeat(levels), "]".repeat(levels));
    assert!(session.check("shell", Value::from_json_arguments(&nested(limits::NESTING - 1))).allowed);
    for (args, limit) in [
        (Value::from_json_arguments(&nested(limits::NESTING)), "64 levels"),
        (Value::from_json_arguments(&nested(1_000_000)), "64 levels"),
        (json!({"command": " ".repeat(limits::VALUE_BYTES)}).into(), "32 MB"),
    ] {
        let decision = session.check("shell", args);
        assert!(
            decision.code.as_str() == "invalid_arguments" && decision.reason.contains(limit),
            "{}",
            decision.reason
        );
    }
}

#[test]
fn the_deepest_and_widest_rules_run_on_a_small_stack() {
    let listed = (0..1_000).map(|index| format!("\"{index}-\"")).collect::<Vec<_>>().join(", ");
    let chain = (10..300).map(|amount| format!("amount is {amount}")).collect::<Vec<_>>().join(" or ");
    let wide = (0..limits::NESTING).fold("amount is 1".to_owned(), |inner, level| {
        let (test, joiner) = if level % 2 == 0 { ("amount is not 2", " and ") } else { ("amount is 3", " or ") };
        format!("({inner}){}", format!("{joiner}{test}").repeat(7))
    });
    let conditions = [
        nested_condition(limits::NESTING),
        wide,
        format!("invoice_id starts with {listed}"),
        format!("{chain} or amount is 1"),
    ];
    for condition in conditions {
        on_small_stack(move || {
            let gate = common::gate(&format!("Any agent may call refund only when {condition}."));
            let session = gate.session("main", Principal::new("a"));
            assert!(session.check("refund", json!({"invoice_id": "999-", "amount": 1, "currency": "USD"})).allowed);
            let denied = session.check("refund", json!({"invoice_id": "", "amount": 4, "currency": "USD"}));
            assert_eq!(denied.code.as_str(), "forbidden");
        });
    }
}

#[test]
fn the_deepest_arguments_run_on_a_small_stack() {
    on_small_stack(|| {
        let deep = format!("{}1{}", "[".repeat(limits::NESTING - 1), "]".repeat(limits::NESTING - 1));
        let schema =
            format!(r##"{{"properties": {{"n": {{"type": "integer"}}, "a": {{"$ref": "#"}}}}, "examples": {deep}}}"##);
        let catalog = Catalog::from_json(&format!(r#"[{{"name": "t", "inputSchema": {schema}}}]"#)).unwrap();
        let levels = limits::NESTING - 1;
        let rules = format!("Any agent may call t when {}n is not 2.", "a.".repeat(levels));
        let gate = Gate::from_rules(&rules, &catalog, Options::default()).unwrap_or_else(|error| panic!("{error}"));
        gate.check_tools(&catalog).unwrap();
        let args =
            Value::from_json_arguments(&format!("{}{{\"n\": 1}}{}", "{\"a\": ".repeat(levels), "}".repeat(levels)));
        let decision = gate.session("main", Principal::new("a")).check("t", args);
        assert!(decision.allowed, "{}", decision.reason);
    });
}

/// The gate takes a stack of its own below some size, so the sizes just above that are the tight ones.
#[test]
fn no_size_of_stack_changes_a_verdict() {
    let deep = format!("Any agent may call refund when {}.", nested_condition(12));
    let plain = "Agents with role a or b may call refund. Task t is limited to refund.";
    let guarded = "Agents with role a or b may call refund only when note is not a URL at example.com.";
    for gate in [&deep, plain, guarded].map(common::gate) {
        for kilobytes in (128..3_000).step_by(16) {
            let session = gate.session("main", Principal::new("a").with_role("a").with_task("t"));
            let args = json!({"invoice_id": "", "amount": 1, "currency": "USD", "note": "a"});
            let thread = std::thread::Builder::new().stack_size(kilobytes * 1024);
            let decision = thread.spawn(move || session.check("refund", args)).unwrap().join().unwrap();
            assert!(decision.allowed, "{kilobytes} KB: {}", decision.reason);
        }
    }
}

#[test]
fn brackets_in_text_are_no_nesting() {
    common::gate(&format!("Any agent may call shell when command is `\\\"{}\\`.", "(".repeat(5_000)));
}

#[test]
fn a_policy_of_any_depth_is_refused_without_a_crash() {
    let folder = tempfile::tempdir().unwrap();
    draft("Any agent may call any tool.", &common::support()).unwrap().save(&folder).unwrap();
    for condition in [
        format!("{}true{}", "(".repeat(1_000_000), ")".repeat(1_000_000)),
        "(".repeat(1_000_000),
        format!("{}1", "true || ".repeat(5_000)),
        // Within the depth that is parsed, and ill-typed at its deepest term.
        format!("1{}", " || context.approved".repeat(1_000)),
    ] {
        let policies = format!("permit (principal, action, resource) when {{ {condition} }};");
        std::fs::write(folder.path().join("policies.cedar"), policies).unwrap();
        let tampered = Draft::load(&folder).unwrap();
        on_small_stack(move || assert_eq!(prove(&tampered).stages[2].status, cedargate::StageStatus::Failed));
    }
}

#[test]
fn damaged_rules_give_errors_that_can_be_shown() {
    let rules = "[a] Only agents with role \"b\" may call any tool on server billing except refund.\n\
        - Ningún agente puede llamar a refund cuando (amount está entre 1,5 y 2 o falta note) \
        y note proviene del usuario.\n\
        Group g is shell # c\nCalls to refund with the same invoice_id are limited to 3 per day.\n\
        Results of any tool in group g are labelled p. \
        No agent may call send_email unless every link in body is a URL at a.b";
    let (catalog, mut random) = (common::support(), fastrand::Rng::with_seed(3));
    let (words, mut refused): (Vec<_>, _) = (rules.split(' ').collect(), 0);
    for _ in 0..1_500 {
        let mut damaged = words.clone();
        let at = random.usize(..damaged.len());
        match random.u8(..4) {
            0 => damaged.truncate(at),
            1 => drop(damaged.drain(..at)),
            2 => damaged[at] = random.choice(&words).unwrap(),
            _ => {
                damaged[at] =
                    random.choice(["", "\n", ".", ",", "(", "\"", "[", "[]", "«é»", "😀", "\0", "\t\u{301}"]).unwrap()
            }
        }
        if let Err(error) = draft(&damaged.join(" "), &catalog) {
            assert!(!error.to_string().contains("internal error"), "{}\n{error}", damaged.join(" "));
            refused += 1;
        }
    }
    assert!(refused > 1_000, "{refused}");
}

#[test]
fn many_threads_share_one_gate() {
    let gate =
        common::gate("Any agent may call grant_credit when cents is at most 50 and customer_id is the agent's id.");
    std::thread::scope(|threads| {
        for id in (0..16).map(|index| format!("agent-{index}")) {
            let gate = &gate;
            threads.spawn(move || {
                let session = gate.session(id.clone(), Principal::new(&id));
                for cents in 0..100 {
                    assert_eq!(
                        session.check("grant_credit", json!({"customer_id": id, "cents": cents})).allowed,
                        cents <= 50
                    );
                }
            });
        }
    });
}
