//! Each kind of finding, with its rules and its example, and none where the rules are sound.

use cedargate::{Access, Diagnostic, Gate, Options, Principal, Proven, StageStatus};

use crate::{catalog, common, drafted};

/// Those that take a solver.
pub(crate) fn findings(rules: &str) -> Vec<Diagnostic> {
    let draft = drafted(rules);
    let proof = cedargate::prove(&draft);
    let stage = &proof.stages[6];
    assert!(stage.status == StageStatus::Passed && !stage.detail.contains("did not end"), "{stage:?}");
    proof.findings[Proven::new(&draft)
        .map(|it| Gate::new(it, Options::default().store("memory")).unwrap().findings().len())
        .unwrap()..]
        .to_vec()
}

#[test]
fn each_kind_names_its_rules_and_shows_a_call() {
    let small = "[small] Agents with role desk may call pay when amount is at most 500.";
    let cases: [(&str, &str, &[&str], &str); 9] = [
        (
            "[x] No agent may call pay when amount is over 9 unless amount is over 3.",
            "`x` never applies",
            &["x"],
            "allowed by `small`",
        ),
        (
            "[x] No agent may call pay when the number of calls per day is under 1.",
            "`x` never applies",
            &["x"],
            "local.pay",
        ),
        (
            "[x] Agents with role lead may call pay when amount is over 900. [top] No agent may call pay when amount is over 800.",
            "`x` has its grant cancelled by `top`",
            &["x", "top"],
            r#""amount":901,"key":"text"}: prohibited by `top`"#,
        ),
        (
            "[x] Agents with role lead may call look or tip. [no] No agent may call tip.",
            "`x` has its grant of `local.tip` cancelled by `no`",
            &["x", "no"],
            "prohibited by `no`",
        ),
        (
            "[x] Agents with role desk may call pay when amount is 20.",
            "`x` is redundant beside `small`",
            &["x", "small"],
            "allowed by `small`, `x`",
        ),
        (
            "[x] Agents with role desk may call pay when amount is at most 500.",
            "`x` is redundant beside `small`",
            &["x", "small"],
            "role `desk`",
        ),
        (
            "[day] Calls to pay are limited to 2 per day. [x] Calls to pay are limited to 2 per hour.",
            "`x` is redundant beside `day`",
            &["x", "day"],
            "3. ",
        ),
        (
            "[x] Calls to pay need approval when amount is over 600.",
            "`x` never asks for an approval, given `small`",
            &["x", "small"],
            "nothing grants it",
        ),
        (
            "[x] Any agent may call any tool except pay, tip, credit, look, browse, read.",
            "`local.send` is open to everyone",
            &["x"],
            "no role",
        ),
    ];
    for (rules, message, involved, example) in cases.into_iter().filter(|_| common::has_solver()) {
        let found = findings(&format!("{small}\n{rules}"));
        let shown = format!("{rules}\n{}", found.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
        let [finding] = found.as_slice() else { panic!("{shown}") };
        assert!(finding.message == message && finding.rules == involved && finding.line == Some(2), "{shown}");
        assert!(finding.help.as_ref().unwrap().contains(example), "{shown}");
    }
}

#[test]
fn sound_rules_have_none() {
    let rules = "Any agent may call look. Results of look are labelled seen.
        Agents with role desk may call pay when amount is at most 500.
        Agents with role desk may call pay with approval when amount is at most 5,000.
        Calls to pay need approval when unit is not USD.
        Calls to pay are limited to 2 per hour. Calls to pay are limited to 5 per day.
        Only agents with role lead may call send. No agent may call send when the session is labelled seen.
        No agent may call credit. Task audit is limited to look.";
    if common::has_solver() {
        assert_eq!(findings(rules), []);
    }
}

#[test]
fn a_rule_that_alone_has_an_enum_checked_is_not_idle() {
    let rules =
        "Any agent may call pay. [x] No agent may call pay when unit is present and unit is not one of USD, EUR.";
    if common::has_solver() {
        assert_eq!(findings(rules), []);
        let found = findings(&format!("{rules} Calls to pay need approval unless unit is USD."));
        assert_eq!(found.iter().map(|it| it.message.as_str()).collect::<Vec<_>>(), ["`x` never applies"]);
    }
}

#[test]
fn a_gate_is_built_without_them() {
    assert_eq!(
        Gate::from_rules("Any agent may call any tool.", &catalog(), Options::default()).unwrap().findings(),
        []
    );
}

#[test]
fn access_by_role_and_tool() {
    let rules = "Any agent may call look or browse. Agents with role desk may call pay when amount is at most 5.
        Agents with role lead may call pay. Agents with role desk may call tip with approval.
        Any agent may call send. Calls to send need approval unless the agent's role is \"lead\".
        Only agents with role lead may call read. Agents with role desk may not call browse.
        Any agent may call credit. Calls to credit are limited to 1 per day. Task audit is limited to look.";
    let proven = Proven::new(&drafted(rules)).unwrap();
    let row = |agent: Principal| {
        ["look", "browse", "pay", "tip", "send", "read", "credit"].map(|tool| proven.access(&agent, tool))
    };
    let (always, conditions, approval, never) =
        (Access::Always, Access::UnderConditions, Access::WithApproval, Access::Never);
    let agent = || Principal::new("a");
    assert_eq!(row(agent()), [always, always, never, never, approval, never, conditions]);
    assert_eq!(row(agent().with_role("desk")), [always, never, conditions, approval, approval, never, conditions]);
    assert_eq!(row(agent().with_role("Desk")), [always, never, never, never, approval, never, conditions]);
    assert_eq!(row(agent().with_role("Lead")), row(agent()));
    assert_eq!(row(agent().with_task("Audit")), [always, never, never, never, never, never, never]);
    assert_eq!(row(agent().with_role("lead")), [always, always, always, never, always, always, conditions]);
    assert_eq!(row(agent().with_role("lead").with_task("audit")), [always, never, never, never, never, never, never]);
}
