//! Each lemma proves what it should, and each way around it is shown by real calls.

use cedargate::{Code, Gate, GuaranteeStatus, Options, Principal, Prover};
use serde_json::json;

use crate::{catalog, common, drafted, errors};

const OPEN: &str = "Any agent may call any tool.";
const TRIFECTA: &str = "no session sends private data from read through send after untrusted text from browse";

/// Rules, a guarantee, and words of its counterexample. With no words it is proved.
pub(crate) fn expect(cases: &[(&str, &str, &str)]) {
    let mut failures = Vec::new();
    for (rules, guarantee, words) in cases.iter().filter(|_| common::has_solver()) {
        let rules = rules.replace("OPEN", OPEN);
        let text = format!("{rules}\n[it] Guarantee: {}.", guarantee.replace("TRIFECTA", TRIFECTA));
        let proof = Prover::default().findings(false).prove(&drafted(&text));
        let (status, example) = (proof.guarantees[0].status, proof.guarantees[0].example.join("\n"));
        let is_right = match *words {
            "" => status == GuaranteeStatus::Proved && proof.accepted,
            "?" => status == GuaranteeStatus::NotProved && !proof.accepted,
            words => status == GuaranteeStatus::Broken && !proof.accepted && example.contains(words),
        };
        failures.extend((!is_right).then(|| format!("{text}\n-> {status:?}, not `{words}`\n{}", errors(&proof))));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn one_call() {
    let small = "Agents with role desk may call pay when amount is at most 500.";
    let mail = "Any agent may call send when every to is an address at example.com.";
    let web = "Any agent may call send when url is a URL at docs.example.com.";
    expect(&[
        (small, "no agent may call pay when amount is over 500", ""),
        (small, "no agent may call pay when amount is at least 500", r#""amount":500"#),
        (small, "no agent may call pay when amount is over 499.999", "role `desk`"),
        (small, "no agent may call pay when amount is under 0", ""),
        (small, "no agent may call pay unless the agent's role is \"desk\"", ""),
        (small, "agents with role intern may not call pay", "roles `desk`, `intern`"),
        (small, "no agent may call any tool except pay", ""),
        ("Any agent may call tip when amount is under 5.", "no agent may call tip when amount is over 4", ""),
        (
            "OPEN No agent may call tip when amount is present and amount is over 5.",
            "no agent may call tip unless amount is at most 5",
            r#"{"key":"text"}"#,
        ),
        (mail, "no agent may call send when some to is not an address at example.com", ""),
        (mail, "no agent may call send when the length of to is over 3", "@example.com"),
        (web, "no agent may call send when url is not a URL at example.com", ""),
        (web, "no agent may call send when url is not a URL at api.example.com", "docs.example.com"),
        (
            "Any agent may call read when path is inside \"/srv\".",
            "no agent may call read when path is inside \"/etc\"",
            "",
        ),
        (
            "Any agent may call read when path is inside \"/srv\".",
            "no agent may call read when path is named \"*.pem\"",
            ".pem",
        ),
        ("Any agent may call pay when unit is not EUR.", "no agent may call pay when unit is not USD", ""),
        (
            "OPEN Task audit is limited to look.",
            "no agent may call pay when the agent's task is present and the agent's task is \"audit\"",
            "",
        ),
        (
            "Any agent may call pay when the call passes check fraud.",
            "no agent may call pay unless the call passes check fraud",
            "",
        ),
        (
            "Any agent may call pay when the call passes check fraud.",
            "no agent may call pay",
            "the check `fraud` passes",
        ),
    ]);
}

#[test]
fn near_matches_and_left_out_and_negative_values() {
    let no_key = |test: &str| format!("no agent may call pay when key {test}");
    let signed = "Any agent may call pay when amount is between -20 and 500.";
    let no_intern = "agents with role intern may not call pay";
    let no_audit = "no agent may call pay when the agent's task is present and the agent's task is \"audit\"";
    expect(&[
        ("Any agent may call pay when key is one of a, b.", &no_key("is \"main\""), ""),
        ("Any agent may call pay when key is exactly \"a\".", &no_key("is \"main\""), ""),
        ("Any agent may call pay when key is \"Main\".", &no_key("is \"main\""), r#""key":"Main""#),
        ("Any agent may call pay when key starts with \"git \".", &no_key("starts with \"rm \""), ""),
        ("OPEN No agent may call pay when key starts with \"M\".", &no_key("is \"main\""), ""),
        ("OPEN No agent may call pay when key is \"main\".", &no_key("is exactly \"MAIN\""), ""),
        ("OPEN No agent may call pay when key is exactly \"main\".", &no_key("is \"main\""), r#""key":"MAIN""#),
        ("Any agent may call send when every to is one of a, b.", "no agent may call send when some to is \"c\"", ""),
        (
            "OPEN No agent may call read when path is inside exactly \"/etc\".",
            "no agent may call read when path is inside \"/etc\"",
            "/ETC",
        ),
        ("OPEN Agents with role Intern may not call pay.", no_intern, ""),
        ("OPEN No agent may call pay when the agent's role is exactly \"intern\".", no_intern, "role `INTERN`"),
        (&format!("OPEN {}.", no_audit.replace("is \"", "is exactly \"")), no_audit, "task \"AUDIT\""),
        ("OPEN No agent may call tip when amount is over 5.", "no agent may call tip when amount is missing", ""),
        ("OPEN No agent may call tip when amount is over 5.", "no agent may call tip when amount is under 0", ""),
        (signed, "no agent may call pay when amount is under 0", r#""amount":-1"#),
        (signed, "no agent may call pay when amount is over 500", ""),
        (
            "OPEN The total of amount in calls to pay is limited to 9 per session.",
            "no agent may call pay when amount is under 0",
            "",
        ),
    ]);
}

#[test]
fn approvals() {
    let tiers = "Any agent may call pay when amount is at most 100. Any agent may call pay with approval.";
    expect(&[
        (tiers, "calls to pay need approval when amount is over 100", ""),
        (tiers, "calls to pay need approval when amount is over 50", "allowed by `rule-1`"),
        (tiers, "no agent may call pay when amount is over 100", "put to a person by `rule-2`"),
        (
            &format!("{tiers} Calls to pay are limited to 2 per session."),
            "the total of amount in calls to pay is limited to 200 per session",
            "put to a person",
        ),
    ]);
}

#[test]
fn an_argument_that_no_rule_reads_may_hold_anything() {
    let in_enum = "no agent may call pay when unit is present and unit is not one of USD, EUR";
    expect(&[
        (OPEN, in_enum, r#""unit":"another""#),
        ("OPEN Calls to pay need approval when unit is EUR.", in_enum, ""),
        (OPEN, "no agent may call pay when amount is missing", r#""amount":"9999""#),
        (
            "OPEN Agents with role intern may not call pay.",
            "agents with role intern may not call pay when amount is over 5",
            "",
        ),
    ]);
}

#[test]
fn counts_and_totals() {
    let each = |limit: &str| format!("Any agent may call pay when amount is at most 500. {limit}");
    let twice = &each("Calls to pay are limited to 2 per session.");
    let hourly = &each("Calls to pay are limited to 2 per hour.");
    let total = |most: &str| format!("the total of amount in calls to pay is limited to {most}");
    let both =
        "Any agent may call pay when amount is at most 500. Any agent may call credit when amount is at most 10.";
    let apart = &format!("{both} Calls to pay are limited to 2 per day. Calls to credit are limited to 3 per day.");
    let of_both = |most: &str| format!("the total of amount in calls to pay or credit is limited to {most} per day");
    let budget = "OPEN The total of amount in calls to pay or tip is limited to 100 per day.";
    expect(&[
        (twice, &total("1,000 per session"), ""),
        (twice, &total("999.999 per session"), r#""amount":500"#),
        (twice, &total("1,000 per minute"), "in a new session"),
        (twice, "calls to pay are limited to 3 per session", ""),
        (twice, "calls to pay with the same key are limited to 2 per session", r#""key":9999"#),
        (
            &format!("{twice} No agent may call pay when key is \"x\"."),
            "calls to pay with the same key are limited to 2 per session",
            "",
        ),
        (twice, "calls to pay are limited to 1 per session", "1 to 2. "),
        (hourly, &total("1,000 per minute"), ""),
        (hourly, &total("1,000 per session"), "3600 seconds later"),
        (hourly, &total("24,000 per day"), ""),
        (hourly, &total("23,999 per day"), "3600 seconds later"),
        (&each("Calls to pay with the same key are limited to 2 per session."), &total("1,000 per session"), "3. "),
        (
            &each("No agent may call pay when the number of calls per session is at least 3."),
            &total("1,000 per session"),
            "",
        ),
        (
            &each("Agents with role desk may not call pay when the number of calls per session is over 2."),
            &total("1,000 per session"),
            "no role",
        ),
        (
            &each("Calls to pay need approval when the number of calls per session is over 2."),
            &total("1,000 per session"),
            "put to a person",
        ),
        (
            &each("No agent may call pay when unit is EUR and the number of calls per session is over 2."),
            &total("1,000 per session"),
            "3. ",
        ),
        (&each("Calls to pay or look are limited to 2 per session."), &total("1,000 per session"), ""),
        (
            &format!("{twice} Agents with role lead may call pay when amount is at most 900."),
            &total("1,799 per session"),
            "role `lead`",
        ),
        ("Any agent may call pay when amount is at most -5.", &total("0 per session"), ""),
        ("OPEN Calls to pay are limited to 1 per session.", &total("1,000 per session"), "1001"),
        (apart, &of_both("1,030"), ""),
        (apart, &of_both("1,029"), "local.credit"),
        (apart, "calls to any tool are limited to 5 per day", ""),
        (&format!("{both} Calls to pay are limited to 2 per day."), &of_both("1,030"), "local.credit"),
        (&format!("{both} Calls to pay or credit are limited to 2 per day."), &of_both("1,000"), ""),
        (budget, "no agent may call pay or tip when amount is over 100", ""),
        (budget, "no agent may call tip when amount is missing", ""),
        (budget, &total("100 per hour"), ""),
        (budget, &total("100 per session"), "86400 seconds later"),
        // A call with no amount makes the total unknown, and unknown counts against it.
        (
            "Any agent may call tip when amount is at most 5 or amount is missing. Calls to tip are limited to 1 per day.",
            "the total of amount in calls to tip is limited to 5 per day",
            r#"{"key":"text"}"#,
        ),
    ]);
}

#[test]
fn a_window_over_all_agents_holds_each_ones_own() {
    let shared = "OPEN Calls to pay are limited to 2 per hour.";
    let each = "OPEN Calls to pay are limited to 2 per hour for each agent.";
    expect(&[
        (shared, "calls to pay are limited to 2 per hour for each agent", ""),
        (shared, "calls to pay are limited to 48 per day for each agent", ""),
        (shared, "calls to pay are limited to 1 per hour for each agent", "1 to 2. "),
        (each, "calls to pay are limited to 2 per minute for each agent", ""),
        (each, "calls to pay are limited to 2 per hour", "the agent \"agent-"),
        (each, "calls to pay are limited to 7 per minute", "the agent \"agent-"),
    ]);
}

#[test]
fn near_keys_hold_exact_ones_and_not_the_reverse() {
    let limit = |same: &str| format!("calls to pay with {same} key are limited to 1 per session");
    let stop = |same: &str| format!("no agent may call pay when look was called with {same} key");
    let (near, exact) = ("the same", "exactly the same");
    let needs =
        |tool: &str, first: &str| format!("no agent may call {tool} unless {first} was called with the same key");
    expect(&[
        (&format!("OPEN {}.", limit(near)), &limit(exact), ""),
        (&format!("OPEN {}.", limit(exact)), &limit(near), "?"),
        (&format!("OPEN {}.", stop(near)), &stop(exact), ""),
        (&format!("OPEN {}.", stop(exact)), &stop(near), "?"),
        (&format!("OPEN {}. {}.", needs("look", "read"), needs("pay", "look")), &needs("pay", "read"), ""),
        // A call to `look` under a near key is counted, and shows no call to `read` under this one.
        (
            &format!(
                "OPEN {}. No agent may call pay when look was not called.
                No agent may call pay unless the number of calls to look with the same key per session is over 0.
                Calls to pay need approval when look was called with the same key.",
                needs("look", "read")
            ),
            &needs("pay", "read"),
            "?",
        ),
    ]);
}

#[test]
fn labels_and_earlier_calls() {
    let labelled = "OPEN Results of look are labelled seen.";
    let stops = &format!("{labelled} No agent may call send when the session is labelled seen.");
    let needs = &format!("{labelled} No agent may call pay unless the session is labelled seen.");
    let tied = "OPEN No agent may call pay unless look was called with the same key in the last 5 minutes.";
    let chain = "OPEN No agent may call pay unless look was called. No agent may call look unless read was called.";
    expect(&[
        (stops, "no agent may call send when look was called", ""),
        (stops, "no agent may call send when the number of calls to look per session is over 0", ""),
        (stops, "no agent may call send when the number of calls to look per day is over 0", "in a new session"),
        (stops, "no agent may call send when look was called with the same key", r#"`local.send` with {}"#),
        (stops, "no agent may call send when look was called or read was called", "local.read"),
        (needs, "no agent may call pay unless look was called", ""),
        (needs, "no agent may call pay unless look was called with the same key", "1. "),
        (
            &format!("{needs} Prompts are labelled seen."),
            "no agent may call pay unless look was called",
            "the user writes",
        ),
        (&format!("{needs} Labels follow key from send to read."), "no agent may call pay unless look was called", "?"),
        (
            &format!("{labelled} No agent may call send when look was called."),
            "no agent may call send when the session is labelled seen",
            "it is released",
        ),
        (
            &format!("{labelled} Calls to send need approval when the session is not labelled seen."),
            "no agent may call send when look was called",
            "local.look",
        ),
        (tied, "no agent may call pay unless look was called", ""),
        (tied, "no agent may call pay unless look was called in the last 1 minute", "60 seconds later"),
        (chain, "no agent may call pay unless read was called", ""),
        (chain, "no agent may call pay unless browse was called", "3. "),
        (
            "Any agent may call look. Any agent may call pay when amount is at most the due returned by look with the same key.",
            "no agent may call pay when amount is over 9,000",
            r#"it returns {"due":9001}"#,
        ),
        (
            "Any agent may call send when every to came from the user.",
            "no agent may call send when some to is \"a@b.c\"",
            "the user writes",
        ),
    ]);
}

#[test]
fn the_trifecta() {
    let labels = "OPEN Results of browse are labelled web. Results of read are labelled secret.";
    let asks = &format!(
        "{labels} Calls to send need approval when the session is labelled web and the session is labelled secret."
    );
    let one_way = "OPEN No agent may call read when browse was called.";
    let in_two_groups = "no session sends private data from read through read or send after untrusted text from browse";
    expect(&[
        (OPEN, "TRIFECTA without approval", "3. an agent with no role calls `local.send`"),
        (asks, "TRIFECTA without approval", ""),
        (asks, "TRIFECTA", "put to a person"),
        (&format!("{labels} No agent may call send when the session is labelled secret."), "TRIFECTA", ""),
        (
            asks,
            "no session sends private data from read or look through send after untrusted text from browse without approval",
            "local.look",
        ),
        (one_way, "TRIFECTA", "1. an agent with no role calls `local.read`"),
        (&format!("{one_way} No agent may call browse when read was called."), "TRIFECTA", ""),
        ("Any agent may call read or send.", "TRIFECTA", ""),
        (
            "OPEN No agent may call read or send when browse was called and read was called.",
            in_two_groups,
            "2. an agent with no role calls `local.read`",
        ),
    ]);
}

#[test]
fn spanish_reads_alike() {
    let text = "Cualquier agente puede llamar a cualquier herramienta. El grupo fuera es send y pay.
        Las llamadas a cualquier herramienta del grupo fuera requieren aprobación cuando se llamó a browse.
        Garantía: ninguna sesión envía datos privados de read y look mediante cualquier herramienta del grupo fuera
          tras texto no confiable de browse sin aprobación.
        Garantia: las llamadas a pay requieren aprobación cuando se llamó a browse
        GARANTÍA: Ningún agente puede llamar a tip.";
    let statuses: Vec<_> = cedargate::prove(&drafted(text)).guarantees.iter().map(|it| it.status).collect();
    if common::has_solver() {
        assert_eq!(statuses, [GuaranteeStatus::Proved, GuaranteeStatus::Proved, GuaranteeStatus::Broken]);
    }
}

#[test]
fn what_is_no_guarantee_is_refused() {
    for (sentence, cause) in [
        ("Guarantee: any agent may call pay.", "says what cannot happen"),
        ("Guarantee: Results of look are labelled a.", "says what cannot happen"),
        ("Guarantee no agent may call pay.", "expected `:`"),
        ("Guarantee: Guarantee: no agent may call pay.", "expected what is guaranteed"),
        ("Guarantee: money is safe.", "expected what is guaranteed"),
        ("Guarantee: no agent may call pay when the session is labelled x.", "no sentence gives the label"),
        ("Guarantee: no session sends private data from read through send.", "after untrusted text from"),
    ] {
        let error = cedargate::draft(&format!("{sentence}\n{OPEN}"), &catalog()).unwrap_err();
        assert!(error.summary().contains(cause) && error.diagnostics().len() == 1, "{sentence}\n{error}");
    }
}

#[test]
fn a_guarantee_changes_nothing_that_the_gate_does() {
    let rules = "Any agent may call pay. Agents with role intern may not call pay.";
    let promised = format!(
        "{rules} Guarantee: agents with role intern may not call pay when amount is over 5 and look was called
         and the call passes check nobody-gave."
    );
    let (plain, with) = (drafted(rules), drafted(&promised));
    assert_eq!((plain.policies(), plain.schema()), (with.policies(), with.schema()));
    if common::has_solver() {
        let gate = Gate::from_rules(&promised, &catalog(), Options::default()).unwrap();
        let decision = gate.session("s", Principal::new("a")).check("pay", json!({"key": "k", "amount": "9999"}));
        assert_eq!(decision.code, Code::Permitted);
    }
}
