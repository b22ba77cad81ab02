//! `export`, and the `cedar-cli` stage, which runs the official command on an export.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::harness::{REFUNDS, Ran, Scratch, catalog, project};

const ARN: &str = "arn:aws:bedrock-agentcore:us-east-1:123456789012:gateway/desk-a1b2c3d4e5";
const TO_CEDAR: [&str; 6] = ["export", "draft", "--to", "cedar", "--out", "out"];

/// The official command, as `scripts/setup-cedar` installs it.
fn official() -> Option<String> {
    let path = project(".tools/bin/cedar");
    if !Path::new(&path).exists() {
        crate::harness::skip("the Cedar CLI is not installed; run scripts/setup-cedar");
        return None;
    }
    Some(path)
}

/// `args` are parted by spaces.
fn cedar(program: &str, scratch: &Scratch, args: &str) -> Ran {
    Command::new(program).args(args.split(' ')).current_dir(scratch.path("out")).output().unwrap().into()
}

fn prove_with(scratch: &Scratch, program: &str) -> Ran {
    scratch.run(&["prove", "draft", &format!("--cedar-cli={program}")])
}

#[test]
fn the_official_command_agrees_on_the_examples() {
    let Some(program) = official() else { return };
    let own = |name| Some((name, project(&format!("examples/{name}/catalog.json"))));
    let examples = [own("support"), own("workspace"), catalog("tau-retail").map(|tools| ("tau-retail", tools))];
    for (name, tools) in examples.into_iter().flatten() {
        let scratch = Scratch::new();
        scratch.draft(std::fs::read(project(&format!("examples/{name}/rules.txt"))).unwrap(), &[&tools]).exits(0);
        prove_with(&scratch, &program).exits(0).says("ok      cedar-cli cedar-policy-cli 4.14.1 validates");
    }
}

#[test]
fn the_official_command_agrees_on_odd_names_sessions_and_custom_policies() {
    let Some(program) = official() else { return };
    let scratch = Scratch::with_draft(
        r#"[señal] Agents with role 'a"b\c' may call any tool when the agent's region is exactly "é*".
        Results of lookup_customer are labelled pii. No agent may call any tool when the session is labelled pii.
        No agent may call send_email when the length of to is over 9 or the length of body is the length of to.
        Task triage is limited to get_invoice. The total of amount in calls to refund is limited to 0.5 per day."#,
    );
    prove_with(&scratch, &program).exits(0).says("ok      cedar-cli");
    scratch.run(&TO_CEDAR).exits(0).complains("no policy stands for `rule-2`");
    if !crate::harness::has_solver() {
        return;
    }
    let custom = r#"@id("forced") forbid (principal, action == CedarGate::Action::"ops___deploy", resource)
        when { context.input has force && context.input.force };"#;
    scratch.write("draft/custom.cedar", custom);
    prove_with(&scratch, &program).exits(0).says("ok      cedar-cli");
    scratch.run(&TO_CEDAR).exits(0);
    assert!(scratch.read("out/policies.cedar").contains(custom));
    assert!(scratch.read("out/schema.cedarschema").contains(r#""force"?: Bool"#));
}

#[test]
fn the_exported_files_work_with_the_official_command_and_catch_a_changed_policy() {
    let Some(program) = official() else { return };
    let scratch = Scratch::with_draft(REFUNDS);
    scratch.run(&TO_CEDAR).exits(0);
    let files = "--policies policies.cedar --schema schema.cedarschema";
    cedar(&program, &scratch, &format!("validate {files}")).exits(0);
    cedar(&program, &scratch, &format!("run-tests {files} --tests tests.json")).exits(0);
    for (agent, code) in [("support-agent", 0), ("agent", 2)] {
        let context =
            r#"{"input": {"amount": "5.0"}, "facts": {}, "approved": false, "labels": [], "confirmed_labels": []}"#;
        scratch.write("out/context.json", context);
        let who = format!(r#"--principal CedarGate::Agent::"{agent}" --resource CedarGate::Server::"billing""#);
        let call = r#"--action CedarGate::Action::"billing___refund" --context context.json"#;
        cedar(&program, &scratch, &format!("authorize {files} --entities entities.json {who} {call}")).exits(code);
    }

    let policies = scratch.read("out/policies.cedar");
    for (from, to) in [
        (r#"lessThanOrEqual(decimal("500.0"))"#, r#"lessThan(decimal("500.0"))"#),
        (r#"decimal("1000.0")"#, r#"decimal("1000.001")"#),
        (r#"decimal("5000.0")"#, r#"decimal("5000.001")"#),
        (r#"principal in CedarGate::Role::"support""#, "principal"),
        ("context.approved", "true"),
    ] {
        assert!(policies.contains(from), "{from}");
        scratch.write("out/policies.cedar", policies.replacen(from, to, 1));
        cedar(&program, &scratch, "run-tests --policies policies.cedar --tests tests.json").exits(1).says("... fail");
    }
}

#[test]
fn the_tests_hold_each_bound_and_are_the_same_each_time() {
    let scratch = Scratch::with_draft(REFUNDS);
    scratch.run(&TO_CEDAR).exits(0).says("Exported policies.cedar, schema.cedarschema, entities.json, tests.json");
    let first = scratch.read("out/tests.json");
    let tests: Vec<Value> = serde_json::from_str(&first).unwrap();
    let outcome = |amount: &str, approved: bool| {
        let is_wanted = |test: &&Value| {
            let context = &test["request"]["context"];
            context["input"]["amount"]["__extn"]["arg"] == amount
                && context["approved"] == approved
                && test["entities"][0]["parents"][0]["id"] == "support"
        };
        tests.iter().find(is_wanted).map(|test| format!("{} {}", test["decision"], test["reason"])).unwrap()
    };
    assert_eq!(outcome("500.0", false), r#""allow" ["small/grant/billing.refund"]"#);
    assert_eq!(outcome("500.0001", false), r#""deny" []"#);
    assert_eq!(outcome("500.0001", true), r#""allow" ["large/grant/billing.refund"]"#);
    assert_eq!(outcome("5000.0001", true), r#""deny" ["ceiling/prohibition/billing.refund"]"#);
    scratch.run(&TO_CEDAR).exits(0);
    assert_eq!(scratch.read("out/tests.json"), first);
}

#[test]
fn a_missing_command_is_no_pass() {
    let scratch = Scratch::with_draft(REFUNDS);
    prove_with(&scratch, "./absent").exits(1).says("FAILED  cedar-cli cannot run the Cedar CLI").says("Rejected");
    let on_empty_path: Ran =
        scratch.command(&["prove", "--cedar-cli", "draft"]).env("PATH", "").output().unwrap().into();
    on_empty_path.exits(1).complains("cargo install --locked cedar-policy-cli");
    assert!(!scratch.run(&["prove", "draft"]).exits(0).out.contains("cedar-cli"));
}

/// Proves with a shell script in the command's place.
#[cfg(unix)]
fn prove_with_script(scratch: &Scratch, script: &str, seconds: &str) -> Ran {
    // Another thread's child could hold a file that this process wrote open, and then it would not start.
    let install = r#"printf '#!/bin/sh\n%s\n' "$1" > fake && chmod +x fake"#;
    assert!(
        Command::new("sh")
            .args(["-c", install, "sh", script])
            .current_dir(scratch.path(""))
            .status()
            .unwrap()
            .success()
    );
    let mut command = scratch.command(&["prove", "draft", "--cedar-cli=./fake"]);
    command.env("CEDARGATE_CEDAR_SECONDS", seconds).output().unwrap().into()
}

#[cfg(unix)]
#[test]
fn a_command_that_crashes_hangs_or_passes_everything_is_no_pass() {
    let scratch = Scratch::with_draft(REFUNDS);
    let named = |rest| format!("[ $1 = --version ] && echo cedar-policy-cli 4.14.1 && exit\n{rest}");
    for (script, seconds, cause) in [
        ("exit 0".to_owned(), "", "is not the Cedar CLI"),
        (named("echo policy set validation passed"), "", "did not refuse a policy that is ill-typed on purpose"),
        (named("[ $1 = validate ] && exit 3; exit 0"), "", "did not fail a test that is wrong on purpose"),
        (named("kill -9 $$"), "", "signal: 9"),
        ("exit 0".to_owned(), "soon", "CEDARGATE_CEDAR_SECONDS is no number of seconds"),
        ("echo $$ > pid; exec sleep 600".to_owned(), "2", "did not end within 2s"),
    ] {
        prove_with_script(&scratch, &script, seconds).exits(1).says("FAILED  cedar-cli").complains(cause);
    }
    let alive = Command::new("sh").args(["-c", "kill -0 $(cat pid)"]).current_dir(scratch.path("")).output().unwrap();
    assert!(!alive.status.success(), "the command that hung was left running");
}

/// The real command, with one of its files changed on the way to it.
#[cfg(unix)]
#[test]
fn the_stage_fails_when_the_official_command_disagrees() {
    let Some(program) = official() else { return };
    let scratch = Scratch::with_draft(REFUNDS);
    for (file, edit, cause) in [
        ("$3", "s/lessThanOrEqual/lessThan/", "fail: expected Allow, got Deny"),
        ("$3", "s/input.amount/input.amout/", "did not validate the policies"),
        ("$5", "/(outsider)/{/billing.refund/d;}", "did not pass all"),
    ] {
        let edited = format!(r#"sed '{edit}' "{file}" > edited && cp edited "{file}""#);
        let script = format!("[ $1 = --version ] || {{ {edited}; }}\nexec '{program}' \"$@\"");
        prove_with_script(&scratch, &script, "").exits(1).says("FAILED  cedar-cli").complains(cause);
    }
}

#[test]
fn a_rejected_draft_is_not_exported() {
    let scratch = Scratch::with_draft("Any agent may call grant_credit when cents is at most 500.");
    scratch.write("draft/policies.cedar", scratch.read("draft/policies.cedar").replace("<= 500", "<= 900"));
    let to_agentcore = ["export", "draft", "--to", "agentcore", "--gateway", ARN, "--out", "out"];
    for args in [&TO_CEDAR[..], &to_agentcore] {
        scratch.run(args).exits(1).complains("does not say what its sentence does");
        assert!(!scratch.path("out").exists());
    }
    prove_with(&scratch, "./absent").exits(1).says("skipped cedar-cli an earlier stage failed");
}

#[test]
fn an_export_replaces_no_file_but_its_own() {
    let scratch = Scratch::with_draft("Any agent may call get_invoice.");
    let before = scratch.draft_files();
    scratch.run(&["export", "draft", "--to", "cedar", "--out", "draft"]).exits(1).complains("is a draft");
    assert_eq!(scratch.draft_files(), before);
    scratch.write("tests.json", "mine");
    scratch.run(&["export", "draft", "--to", "cedar", "--out", "."]).exits(1).complains("tests.json");
    assert_eq!(scratch.read("tests.json"), "mine");
    scratch.run(&TO_CEDAR).exits(0);
    scratch.run(&["export", "draft", "--to", "agentcore", "--gateway", ARN, "--out", "out"]).exits(1);
}

#[test]
fn agentcore_takes_its_flags_and_names_what_it_cannot_express() {
    let to_agentcore = |scratch: &Scratch, flags: &str| {
        let flags: Vec<_> = flags.split_whitespace().collect();
        scratch.run(&[&["export", "draft", "--to", "agentcore", "--out", "out"], flags.as_slice()].concat())
    };
    let scratch = Scratch::with_draft(REFUNDS);
    to_agentcore(&scratch, "").exits(1).complains("--gateway");
    to_agentcore(&scratch, &format!("--gateway {ARN} --target billing")).exits(1).complains("SERVER=TARGET");
    to_agentcore(&scratch, &format!("--gateway {ARN} --assume-four-decimals"))
        .exits(1)
        .complains("AgentCore cannot express `large`: it needs a person's approval");
    assert!(!scratch.path("out").exists());
    scratch.run(&[&TO_CEDAR[..], &["--gateway", ARN]].concat()).exits(1).complains("goes with `--to agentcore`");

    let scratch = Scratch::with_draft(REFUNDS.lines().next().unwrap());
    to_agentcore(&scratch, &format!("--gateway {ARN} --assume-four-decimals --target billing=Pay --role-claim groups"))
        .exits(0)
        .says("with 1 warning")
        .says("`groups` claim");
    let policies = scratch.read("out/policies.cedar");
    assert!(policies.contains(r#"Action::"Pay___refund""#) && policies.contains(r#"getTag("groups")"#), "{policies}");
}

#[test]
fn an_export_warns_of_a_passage_that_is_not_enforced() {
    let scratch = Scratch::with_draft("Any agent may call get_invoice.\n# Never be rude.\n# NOT ENFORCED: tone\n");
    scratch.run(&TO_CEDAR).exits(0).complains("Never be rude.");
    let to_agentcore = ["export", "draft", "--to", "agentcore", "--gateway", ARN, "--out", "aws"];
    scratch.run(&to_agentcore).exits(0).complains("Never be rude.");
}
