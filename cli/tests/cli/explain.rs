//! `cedargate explain`, and the readings that other commands show.

use serde_json::{Value, json};

use crate::harness::{REFUNDS, Ran, Scratch, support};

fn explain(scratch: &Scratch, flags: &[&str]) -> Ran {
    scratch.run(&[&["explain", "--file", "rules.txt", "--catalog", &support()], flags].concat())
}

fn explained(rules: &str) -> Vec<Value> {
    let scratch = Scratch::new();
    scratch.write("rules.txt", rules);
    explain(&scratch, &["--json"]).exits(0).json()["rules"].as_array().unwrap().clone()
}

#[test]
fn another_gate_decides_each_example_as_it_is_shown() {
    let scratch = Scratch::with_draft(REFUNDS);
    let rules = explained(REFUNDS);
    let verdicts = |rule: &Value| json!([rule["id"], rule["passes"]["verdict"], rule["stopped"]["verdict"]]);
    let expected = json!([["small", "allow", "deny"], ["large", "allow", "deny"], ["ceiling", "allow", "deny"]]);
    assert_eq!(rules.iter().map(verdicts).collect::<Value>(), expected);
    for example in rules.iter().flat_map(|rule| [&rule["passes"], &rule["stopped"]]) {
        let roles = example["principal"]["roles"].as_array().unwrap().iter();
        let roles: String = roles.map(|role| format!(" --role {}", role.as_str().unwrap())).collect();
        let flags = format!("--json --tool {}{roles}", example["tool"].as_str().unwrap());
        let decision = scratch.gate(&flags, &example["args"].to_string()).json();
        assert_eq!((&decision["verdict"], &decision["rules"]), (&example["verdict"], &example["rules"]));
    }
}

#[test]
fn each_kind_of_restriction_stops_a_call_that_passes_without_it() {
    for (rule, shown) in [
        ("No agent may call refund when amount is over 500.", "\"amount\":501"),
        ("No agent may call deploy.", "`ops.deploy`"),
        ("Agents with role intern may not call deploy.", "role `intern`"),
        ("Task review is limited to get_invoice.", "task \"review\""),
        ("Calls to refund need approval from role manager when amount is over 100.", "put to a person"),
        ("Calls to send_email are limited to 3 per session.", "1 to 3."),
        ("The total of amount in calls to refund is limited to 1000 per day.", "\"amount\":1000"),
        ("No agent may call refund unless get_invoice was called with the same invoice_id.", "`billing.get_invoice`"),
        (
            "No agent may call refund when amount is over the total returned by get_invoice with the same invoice_id.",
            "it returns {\"total\"",
        ),
        ("No agent may call deploy when the day is Friday UTC.", "at 2027-01-15"),
        ("No agent may call deploy when the time is between 22:00 and 06:00 UTC.", "22:00"),
        ("No agent may call shell when command runs \"git push\".", "git push"),
        ("No agent may call send_email when body matches signature secret.", "password"),
        ("No agent may call send_email when some recipient is not an address at example.com.", "@example.com"),
        ("No agent may call fetch_url unless url came from the user.", "the user writes"),
        ("No agent may call deploy unless the call passes check ticket.", "the check `ticket`"),
        (
            "No agent may call send_email when the session is labelled pii. Results of lookup_customer are labelled pii.",
            "`crm.lookup_customer`",
        ),
    ] {
        let rule = &explained(&format!("Any agent may call any tool.\n[own] {rule}"))[1];
        assert_eq!(
            (&rule["passes"]["verdict"], &rule["stopped"]["rules"]),
            (&json!("allow"), &json!(["own"])),
            "{rule}"
        );
        let steps = ["passes", "stopped"].into_iter().flat_map(|side| rule[side]["steps"].as_array().unwrap());
        assert!(steps.map(|step| step.as_str().unwrap()).any(|step| step.contains(shown)), "{rule}");
    }
}

#[test]
fn a_rule_with_no_example_says_so_and_no_solver_is_needed() {
    let scratch = Scratch::new();
    let rules = "Any agent may call any tool.\nGuarantee: No agent may call deploy.\nGroup ops is deploy and shell.\n\
                 Calls to refund are limited to 1000000 per session.";
    scratch.write("rules.txt", rules);
    let mut command = scratch.command(&["explain", "--file", "rules.txt", "--catalog", &support()]);
    let ran: Ran = command.env("CVC5", "absent").output().unwrap().into();
    ran.exits(0)
        .says("no call was found that is stopped")
        .says("rule-2: Guarantee:")
        .says("a guarantee decides no call");
    ran.says("it decides no call by itself").says("no call was found that this rule decides");
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 1, "nothing is written");
}

#[test]
fn a_file_that_is_refused_or_in_the_fixed_grammar_is_not_rewritten() {
    let scratch = Scratch::new();
    let fixed =
        "\u{feff}Group ops is deploy and shell.\r\n\r\n- Any agent may call any tool in group ops # for now\r\n";
    for (rules, code) in [(fixed, 0), ("Any agent may call refnud.", 1)] {
        scratch.write("rules.txt", rules);
        explain(&scratch, &["--write"]).exits(code);
        assert_eq!(scratch.read("rules.txt"), rules);
    }
}

#[test]
fn a_draft_whose_recorded_reading_differs_is_refused_with_both() {
    let scratch = Scratch::with_draft(REFUNDS);
    let earlier =
        scratch.read("draft/draft.json").replace("billing.refund when amount is over", "ops.shell when amount is over");
    scratch.write("draft/draft.json", earlier);
    for ran in [scratch.run(&["prove", "draft"]), scratch.gate("--tool refund", "{}")] {
        ran.exits(1).complains("the reading of `ceiling` has changed").complains("No agent may call refund when");
        ran.complains("No agent may call ops.shell when").complains("No agent may call billing.refund when");
    }
}

#[test]
fn restrictions_with_no_grant_are_refused_with_the_sentence_to_add() {
    let scratch = Scratch::new();
    for (rules, grant) in [
        ("No agent may call shell.", "Any agent may call any tool."),
        ("Calls to refund need approval.", "Any agent may call any tool."),
        ("Ningún agente puede llamar a shell.", "Cualquier agente puede llamar a cualquier herramienta."),
    ] {
        scratch.draft(rules, &[&support()]).exits(1).complains("no sentence grants a call").complains(grant);
        scratch.draft(format!("{rules}\n{grant}"), &[&support()]).exits(0);
    }
    scratch.draft("No agent may call any tool.", &[&support()]).exits(0);
    scratch.gate("--tool crm.search", r#"{"text": "x"}"#).exits(2);
}

#[test]
fn the_grants_may_all_be_in_custom_cedar() {
    if !crate::harness::has_solver() {
        return;
    }
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("draft")).unwrap();
    scratch.write("draft/custom.cedar", "@id(\"all\")\npermit (principal, action, resource);");
    scratch.draft("No agent may call shell.", &[&support()]).exits(0);
    scratch.gate("--tool crm.search", r#"{"text": "x"}"#).exits(0);
    scratch.gate("--tool shell", r#"{"command": "ls"}"#).exits(2);
    scratch.write("draft/custom.cedar", "@id(\"none\")\nforbid (principal, action, resource);");
    scratch.run(&["prove", "draft"]).exits(1).complains("no sentence grants a call");
}

#[test]
fn a_stored_draft_of_format_1_with_no_grant_still_opens() {
    let scratch = Scratch::with_draft(REFUNDS);
    let sentence = "No agent may call shell.";
    scratch.write("draft/rules.txt", sentence);
    scratch
        .write("draft/draft.json", json!({"format": 1, "rules": [{"id": "rule-1", "sentence": sentence}]}).to_string());
    scratch.run(&["prove", "draft", "--no-findings"]).exits(0).complains("warning: no sentence grants a call");
    scratch.gate("--tool shell", r#"{"command": "ls"}"#).exits(2).says("forbidden");
}

#[test]
fn the_draft_and_the_report_show_each_reading_whose_words_differ() {
    let scratch = Scratch::new();
    let ran = scratch.draft("Any agent may call refund and deploy.\nNever refund more than 500.", &[&support()]);
    let reading = "No agent may call refund when amount is over 500.";
    ran.exits(0).says(&format!("rule-2: Never refund more than 500.\n  reading  {reading}\n"));
    assert!(!ran.out.contains("rule-1"), "{}", ran.out);
    scratch.run(&["report", "draft"]).exits(0);
    let page = scratch.read("report.html");
    assert!(page.contains(reading) && page.matches("Read as:").count() == 1);
}

#[test]
fn a_rewritten_file_keeps_its_layout_and_its_ids_and_is_not_rewritten_again() {
    let before = "\u{feff}## Desk\n\nAny agent may call any tool. # for now\n  - **Never** refund more than 500. # cap\n\n\
                  [mail] Máximo 2 correos\n  por sesión.\nNever deploy. No agent may call shell.";
    let after = "\u{feff}## Desk\n\nAny agent may call any tool. # for now\n  # **Never** refund more than 500.\n  \
                 - No agent may call refund when amount is over 500. # cap\n\n# Máximo 2 correos\n# por sesión.\n\
                 [mail] Las llamadas a send_email se limitan a 2 por sesión.\n\
                 # Never deploy.\nNo agent may call deploy. No agent may call shell.";
    for end in ["\n", "\r\n"] {
        let scratch = Scratch::new();
        scratch.write("rules.txt", before.replace('\n', end));
        for said in ["Rewrote rules.txt", "in the fixed grammar already"] {
            explain(&scratch, &["--write"]).exits(0).says(said);
            assert_eq!(scratch.read("rules.txt"), after.replace('\n', end));
        }
    }
}

#[test]
fn the_rules_after_a_sentence_that_becomes_two_keep_their_ids() {
    let scratch = Scratch::new();
    let rules = "Any agent may call any tool.\nTWO\nNo agent may call shell.\n[last] No agent may call run_sql.\n";
    scratch.write("rules.txt", rules.replace("TWO", "Never refund more than 500, and never deploy."));
    let readings = |ran: Ran| {
        let rules = ran.exits(0).json()["rules"].as_array().unwrap().clone();
        rules.iter().map(|rule| [rule["id"].clone(), rule["reading"].clone()]).collect::<Vec<_>>()
    };
    let before = readings(explain(&scratch, &["--json", "--write"]));
    assert_eq!(before[2][0], "rule-2.2");
    assert_eq!(readings(explain(&scratch, &["--json"])), before);
    assert!(
        scratch.read("rules.txt").ends_with("\n[rule-3] No agent may call shell.\n[last] No agent may call run_sql.\n")
    );
}

#[cfg(unix)]
#[test]
fn a_rewritten_file_stays_behind_its_link_with_its_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::new();
    let real = scratch.path("real.txt");
    scratch.write("real.txt", "Any agent may call any tool.\nNever deploy.\n");
    std::os::unix::fs::symlink(&real, scratch.path("rules.txt")).unwrap();
    for (mode, code) in [(0o440, 1), (0o640, 0)] {
        std::fs::set_permissions(&real, std::fs::Permissions::from_mode(mode)).unwrap();
        explain(&scratch, &["--write"]).exits(code);
        assert_eq!(scratch.read("real.txt").contains("No agent"), code == 0);
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, mode);
    }
}

#[test]
fn a_call_that_would_be_stopped_without_the_rule_is_marked() {
    let rules = explained(
        "Any agent may call refund.\nNever refund more than $500.\nRefunds over 100 need approval.\n\
         No agent may call refund when amount is over 900.\nNever deploy.",
    );
    assert_eq!(rules[1]["stopped"]["args"]["amount"], 501);
    let is_marked = |rule: &Value| rule["note"].as_str().is_some_and(|note| note.contains("stopped anyway"));
    assert_eq!(rules.iter().map(is_marked).collect::<Vec<_>>(), [false, false, false, true, true]);
}
