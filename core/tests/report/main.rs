//! The report, as a browser shows it.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod browser;
#[path = "../common/mod.rs"]
mod common;

use std::collections::BTreeSet;
use std::fs;

use browser::Page;
use cedargate::{Catalog, Gate, Options, Principal, Prover, Report, Verdict};
use serde_json::json;
use tempfile::TempDir;

const RULES: &str = r#"
    [read] Any agent may call get_invoice and lookup_customer.
    [small] Agents with role support or sales may call refund when amount is at most 500.
    [large] Agents with role support or sales may call refund with approval when amount is at most 1,000.
    [credit] Agents with role finance may call grant_credit with approval.
    [mail] Any agent may call send_email and fetch_url.
    [consent] Calls to send_email need approval unless the agent's role is "finance".
    [interns] Agents with role intern may not call lookup_customer.
    [ops] Only agents with role ops may call deploy.
    [quota] Calls to fetch_url are limited to 1 per session.
    [triage] Task triage is limited to any tool except deploy."#;

fn drafted(rules: &str, catalog: &Catalog) -> TempDir {
    let folder = TempDir::new().unwrap();
    cedargate::draft(rules, catalog).unwrap_or_else(|error| panic!("{error}")).save(folder.path()).unwrap();
    folder
}

fn no_solver() -> Prover {
    Prover::default().solver(["./no-such-solver"])
}

fn has_solver() -> bool {
    cfg!(feature = "solver") && common::has_solver()
}

#[test]
fn the_grid_says_what_a_gate_does() {
    let catalog = common::support();
    let report = Report::new(drafted(RULES, &catalog).path(), &no_solver()).unwrap();
    let Some(page) = Page::open(report.html()) else { return };
    let gate = Gate::from_rules(RULES, &catalog, Options::default()).unwrap();
    let calls = |tool: &str| match tool {
        "billing.refund" => [5, 900, 9_000].map(|n| json!({"invoice_id": "i", "amount": n, "currency": "USD"})).into(),
        "mail.send_email" => vec![json!({"to": [], "body": ""})],
        _ => {
            let schema = serde_json::to_value(catalog.get(tool).unwrap().schema()).unwrap();
            let required = schema["required"].as_array().unwrap().iter();
            vec![required.map(|name| (name.as_str().unwrap(), "text")).collect(); 2]
        }
    };
    assert_eq!(page.cells.len(), 6 * catalog.tools().len(), "five roles, and none");
    for (index, (role, tool, shown)) in page.cells.iter().enumerate() {
        let mut verdicts = Vec::new();
        for task in [None, Some("triage")] {
            let mut agent = Principal::new("a").with_role(role.as_deref().unwrap_or("stranger"));
            agent.task = task.map(str::to_owned);
            let session = gate.session(format!("{index} {task:?}"), agent);
            verdicts.extend(calls(tool).into_iter().map(|args| session.check(tool, args).verdict));
        }
        let expected = match [Verdict::Allow, Verdict::Ask, Verdict::Deny].map(|verdict| verdicts.contains(&verdict)) {
            [true, false, false] => "Always",
            [true, ..] => "Under conditions",
            [false, true, _] => "With approval",
            _ => "Never",
        };
        assert_eq!(shown, expected, "{role:?} on {tool}: {verdicts:?}");
    }
    assert_eq!(page.cells.iter().map(|(.., shown)| shown).collect::<BTreeSet<_>>().len(), 4);
    assert_eq!(page.shapes.len(), 4, "each answer has a shape of its own: {:?}", page.shapes);
    page.says("Agents with role finance may call grant_credit with approval.").says("context.approved").is_sound();
}

#[test]
fn without_a_solver_the_page_says_what_did_not_run() {
    let report = Report::new(drafted(RULES, &common::support()).path(), &no_solver()).unwrap();
    assert!(report.proof().accepted);
    let Some(page) = Page::open(report.html()) else { return };
    page.says("The solver did not search").says("The search is incomplete").says("was not found");
    assert_eq!(page.stages, [&["Passed"; 6][..], &["Did not run"; 2]].concat());
}

#[test]
fn a_rejected_draft_shows_nothing_as_proved() {
    let folder = drafted(RULES, &common::support());
    let policies = folder.path().join("policies.cedar");
    fs::write(&policies, fs::read_to_string(&policies).unwrap().replace("\"500.0\"", "\"900.0\"")).unwrap();
    let report = Report::new(folder.path(), &Prover::default()).unwrap();
    assert!(
        !report.proof().accepted
            && !report.html().contains("Accepted")
            && !report.html().contains("<table class=\"grid")
    );
    let Some(page) = Page::open(report.html()) else { return };
    page.says("Rejected").says("does not say what its sentence does").is_sound();
    assert_eq!(page.stages, [&["Passed"; 4][..], &["Failed"], &["Did not run"; 3]].concat());
}

#[test]
fn a_guarantee_is_shown_as_proved_only_in_a_draft_that_is_accepted() {
    if !has_solver() {
        return;
    }
    let kept = "Any agent may call refund when amount is at most 500. Any agent may call refund when amount is 9.
        Guarantee: no agent may call refund when amount is over 1,000.";
    let shown = |folder: &TempDir, prover: &Prover| Page::open(Report::new(folder.path(), prover).unwrap().html());
    let folder = drafted(kept, &common::support());
    let Some(page) = shown(&folder, &Prover::default()) else { return };
    assert_eq!((page.guarantees.as_slice(), page.stages[6].as_str()), (&["Proved".to_owned()][..], "Passed"));
    page.says("is redundant beside").says("1 guarantee holds");
    assert!(!page.text.contains("incomplete"));
    assert_eq!(shown(&folder, &no_solver()).unwrap().says("Rejected").guarantees, ["Not proved"]);

    // By `proof.json` the guarantee stands, but nobody has looked for findings.
    Report::new(folder.path(), &Prover::default()).unwrap().proof().save(folder.path()).unwrap();
    let page = shown(&folder, &no_solver()).unwrap();
    assert_eq!(page.says("The search is incomplete").says("proof.json").stages[6], "In part");

    let broken =
        drafted(&format!("{kept}\nGuarantee: no agent may call refund when amount is over 99."), &common::support());
    let page = shown(&broken, &Prover::default()).unwrap();
    assert_eq!(page.says("Rejected").guarantees, ["Void, as the draft is rejected", "Broken"]);
}

#[test]
fn a_custom_policy_is_not_passed_off_as_a_proved_sentence() {
    if !has_solver() {
        return;
    }
    let folder = drafted("Any agent may call get_invoice.", &common::support());
    let custom = r#"@id("<b>door") @sentence("Nobody may do anything.")
        permit (principal in CedarGate::Role::"root", action, resource); "#;
    fs::write(folder.path().join("custom.cedar"), custom).unwrap();
    let Some(page) = Page::open(Report::new(folder.path(), &Prover::default()).unwrap().html()) else { return };
    page.says("<b>door").says("not checked: Nobody may do anything.").says("permit (principal in").is_sound();
    let of_root: Vec<_> = page.cells.iter().filter(|(role, ..)| role.as_deref() == Some("root")).collect();
    assert!(!of_root.is_empty() && of_root.iter().all(|(.., shown)| shown != "Never"));
}

#[test]
fn users_text_stays_text() {
    let markup = "</td></pre><img src=x onerror=alert(1)><script>1</script>&amp;<!--";
    let (server, tool, role) = (format!("s{markup}"), format!("t{markup}"), format!("r{markup}"));
    let description = format!("d{markup}\"'\u{202e}\u{0}");
    let schema = json!({"properties": {"note": {"type": "string"}}});
    let tools = json!({"servers": {&server: [{"name": tool, "description": description, "inputSchema": schema}]}});
    let rules = format!(
        "Agents with role \"{role}\" may call any tool.\nNo agent may call \"{tool}\" when note is \"v{markup}\".
         # NOT ENFORCED: f{markup}"
    );
    let parent = TempDir::new().unwrap();
    let name = if cfg!(unix) { "<img src=x>&lt;" } else { "&lt;" };
    let folder = parent.path().join(name);
    cedargate::draft(&rules, &Catalog::from_value(tools).unwrap()).unwrap().save(&folder).unwrap();
    let report = Report::new(&folder, &no_solver()).unwrap();
    assert!(!report.proof().findings.is_empty() && !report.html().contains(parent.path().to_str().unwrap()));
    let Some(page) = Page::open(report.html()) else { return };
    page.is_sound().says(name).says(&format!("v{markup}")).says(&format!("d{markup}\"'\\u{{202e}}\\u{{0}}"));
    assert_eq!(page.cells[0], (Some(role), format!("{server}.{tool}"), "Under conditions".to_owned()));

    fs::write(folder.join("rules.txt"), format!("Any agent may call \"x{markup}\".")).unwrap();
    let page = Page::open(Report::new(&folder, &no_solver()).unwrap().html()).unwrap();
    page.is_sound().says("Rejected").says(&format!("x{markup}"));
}

#[test]
fn a_hundred_tools_and_a_dozen_roles_fit_a_screen_and_a_sheet_of_paper() {
    let name = |index: usize| format!("add_a_pending_review_comment_to_the_pull_request_{index}");
    let tool = |index| json!({"name": name(index), "description": "Does it. ".repeat(99), "inputSchema": {}});
    let catalog = Catalog::from_value(json!((0..100).map(tool).collect::<Vec<_>>())).unwrap();
    let grant = |role| format!("Agents with role department-{role} may call any tool except {}.\n", name(role));
    let report = Report::new(drafted(&(0..12).map(grant).collect::<String>(), &catalog).path(), &no_solver()).unwrap();
    let Some(page) = Page::open(report.html()) else { return };
    assert_eq!(page.is_sound().cells.len(), 1_300);
    assert_eq!(page.cells.iter().filter(|(.., shown)| shown == "Never").count(), 112);
    let sheets = browser::printed_sheets(report.html());
    // It varies with the fonts. With the 1,188 policies unfolded it would be hundreds.
    assert!((5..70).contains(&sheets), "{sheets} sheets");
}
