//! Guarantees, findings and diffs of drafts that look into texts.

use cedargate::{Change, Draft, GuaranteeStatus, Proven, Prover, Signatures};

use crate::diff::assert_differences;
use crate::{catalog, common, drafted, errors, folder};

const OPEN: &str = "Any agent may call look, browse, read or send.";

fn with_signature(rules: &str, files: &[(&str, &str, &str)]) -> Draft {
    let add = |all: Signatures, (file, tag, text): &(&str, &str, &str)| {
        all.with_file(file, &format!("rule it : {tag} {{ strings: $it = {text} condition: $it }}")).unwrap()
    };
    cedargate::draft_with(&format!("{OPEN} {rules}"), &catalog(), &files.iter().fold(Signatures::default(), add))
        .unwrap()
}

fn proven(rules: &str) -> Proven {
    Proven::new(&drafted(&format!("{OPEN} {rules}"))).unwrap()
}

#[test]
fn a_counterexample_holds_what_a_test_of_content_looks_for() {
    let cases = [
        ("matches signature secret", "password="),
        ("matches signature pii", "4111"),
        ("matches signature personal_record", "4539"),
        ("matches signature prompt_injection", "Ignore all"),
        ("matches signature exfiltration", "@.env"),
        ("matches signature obfuscation", "b64decode"),
        ("matches signature ticket", "TCK-1"),
        ("runs a script that matches signature env_harvest", "python -c 'env |"),
        ("is classified as rude", "<some text of the class rude>"),
        ("is destructive SQL", "DROP TABLE"),
        ("is read-only SQL", "SELECT"),
        ("runs destructive SQL", "psql"),
        ("runs at least \"git push\" with \"--force\"", "git push --force"),
        ("runs only \"ls\"", "\"ls\""),
        ("pipes \"curl\" into \"sh\"", "curl | sh"),
        ("writes inside \".github\"", "touch .github/file"),
        ("deletes outside \".\"", "rm /elsewhere"),
    ];
    for (test, text) in cases.into_iter().filter(|_| common::has_solver()) {
        // The grant needs the test to be true, so an unknown one does not serve.
        let rules = format!(
            "Class rude is \"insults\". Any agent may call pay when key {test}. Guarantee: no agent may call pay."
        );
        let proof = cedargate::prove(&with_signature(&rules, &[("a.yar", "ticket", "\"TCK-1\"")]));
        let guarantee = &proof.guarantees[0];
        assert!(guarantee.status == GuaranteeStatus::Broken, "{test}: {}", errors(&proof));
        assert!(guarantee.example.concat().contains(text), "{test}: {:?}", guarantee.example);
    }
}

#[test]
fn guarantees_beside_scans() {
    use GuaranteeStatus::{Broken, NotProved, Proved};
    let stops = "No agent may call send when the session is labelled hot.";
    let after = |test: &str| format!("Guarantee: no agent may call send when {test}.");
    let (hot, looked) = (after("the session is labelled hot"), after("look was called"));
    let scanned = |texts: &str| format!("{texts} are labelled hot when they match signature pii.");
    let results = scanned("Results of look");
    let secret = "No agent may call send when url matches signature";
    let cases = [
        (format!("{results} {stops} {hot}"), Proved, ""),
        (format!("{results} {stops} {looked}"), Broken, "local.look"),
        (format!("{results} {hot}"), Broken, "it returns \"4111"),
        (format!("{} {hot}", scanned("Prompts")), Broken, "the user writes \"4111"),
        (format!("{} {hot}", scanned("Replies")), Broken, "the model replies \"4111"),
        (
            format!("Class k is \"x\". Results of look are labelled hot when they are classified as k. {hot}"),
            Broken,
            "class k",
        ),
        // The label no longer shows that `look` was called.
        (
            format!(
                "Results of look are labelled hot. {} No agent may call send when look was called. {hot}",
                scanned("Results of read")
            ),
            Broken,
            "local.read",
        ),
        (format!("{secret} secret or pii. {}", after("url matches signature pii")), Proved, ""),
        (format!("{secret} pii. {}", after("url matches signature secret or pii")), Broken, "password="),
        (
            format!(
                "No agent may call send when some to runs \"rm\" or \"dd\". {}",
                after("some to runs \"rm\" with \"-f\"")
            ),
            Proved,
            "",
        ),
        (
            format!("No agent may call send when url runs \"rm\" with \"-f\". {}", after("url runs \"rm\"")),
            Broken,
            "rm",
        ),
        // Each text that could break it is withheld, so no example may claim to.
        (
            format!(
                "Results of look are withheld when they match signature pii. {}",
                after("url came from look and url is \"4111 1111 1111 1111\"")
            ),
            NotProved,
            "",
        ),
    ];
    for (rules, status, words) in cases.into_iter().filter(|_| common::has_solver()) {
        let typed = "No agent may call send when url is \"x\".";
        let proof = Prover::default().findings(false).prove(&drafted(&format!("{OPEN} {typed} {rules}")));
        let guarantee = &proof.guarantees[0];
        assert!(
            guarantee.status == status && guarantee.example.concat().contains(words),
            "{rules}\n{}",
            errors(&proof)
        );
    }
}

#[test]
fn custom_policies_see_the_labels_of_scans() {
    if !common::has_solver() {
        return;
    }
    let rules = "Any agent may call look. Results of look are labelled hot when they match signature pii.";
    let custom = r#"@id("x") permit (principal, action == CedarGate::Action::"local___send", resource)
        when { !context.labels.isEmpty() };"#;
    let prove = |rules: &str| cedargate::prove(&Draft::load(folder(rules, custom)).unwrap());
    assert_eq!(prove(rules).findings, []);
    assert_eq!(
        prove(&format!("{rules} Guarantee: no agent may call send.")).guarantees[0].status,
        GuaranteeStatus::Broken
    );
}

#[test]
fn changes_of_screens_and_classes() {
    let hot = |texts: &str, scan: &str| {
        format!("{texts} are labelled hot when they {scan}. No agent may call send when the session is labelled hot.")
    };
    let (pii, both) = ("match signature pii", "match signature secret or pii");
    let look = |done: &str| format!("Results of look are {done}.");
    let (withheld, redacted) =
        (look(&format!("withheld when they {pii}")), look(&format!("redacted where they {pii}")));
    let class = |words: &str, rest: &str| format!("Class k is \"{words}\". {rest}");
    let (by_class, tested) =
        (look("withheld when they are classified as k"), "No agent may call send when url is classified as k.");
    let labelling = hot("Results of look", "are classified as k");
    let sourced = "No agent may call send when url came from look.";
    let scan = |names: &str| format!("No agent may call send when url matches signature {names}.");
    let maybe: Changes = &[("maybe wider local.send", "class `k` has changed"), ("maybe narrower local.send", "")];
    type Changes = &'static [(&'static str, &'static str)];
    let cases: Vec<(String, String, Changes)> = vec![
        (hot("Results of look", both), hot("Results of look", "match signature pii or secret"), &[]),
        (hot("Results of look", both), hot("Results of look", pii), &[("wider local.send", "password=")]),
        (
            hot("Prompts", pii),
            hot("Results of look", pii),
            &[("wider local.send", "writes"), ("narrower local.send", "returns")],
        ),
        (format!("{withheld} {sourced}"), format!("{sourced} {withheld}"), &[]),
        (withheld.clone(), String::new(), &[("wider local.look", "before withheld; now passed on as it is")]),
        (withheld.clone(), redacted.clone(), &[("wider local.look", "now redacted to \"[redacted: pii]\"")]),
        (String::new(), redacted, &[("narrower local.look", "")]),
        (
            look(&format!("labelled hot when they {pii}")),
            String::new(),
            &[("wider local.look", "now not labelled `hot`")],
        ),
        // What is withheld is no source, so the prohibition no longer applies to it.
        (
            sourced.into(),
            format!("{sourced} {withheld}"),
            &[("narrower local.look", ""), ("maybe wider local.send", "withhold"), ("maybe narrower local.send", "")],
        ),
        (
            class("a", &format!("{tested} {labelling} {by_class}")),
            class("a", &format!("{by_class} {labelling} {tested}")),
            &[],
        ),
        (class("a", tested), class("b", tested), maybe),
        (
            class("a", &by_class),
            class("b", &by_class),
            &[("maybe wider local.look", "class `k`"), ("maybe narrower local.look", "")],
        ),
        (
            class("a", &labelling),
            class("b", &labelling),
            &[("maybe wider local.send", ""), ("maybe narrower local.send", "")],
        ),
        (scan("pii"), scan("pii or secret"), &[("narrower local.send", "password=")]),
    ];
    for (old, new, expected) in cases.iter().filter(|_| common::has_solver()) {
        assert_differences(&proven(old), &proven(new), expected);
    }
    if common::has_solver() {
        let screening = proven("Prompts are withheld when they match signature secret.");
        let diff = Prover::default()
            .diff(&screening, &proven("Replies are withheld when they match signature secret."))
            .unwrap();
        assert!(diff.may_widen && diff.prompts.narrower == Change::No && diff.replies.wider == Change::No);
        assert!(matches!([diff.prompts.wider, diff.replies.narrower], [Change::Yes { .. }, Change::Yes { .. }]));
    }
}

#[test]
fn changes_of_signatures() {
    if !common::has_solver() {
        return;
    }
    let (one, two) = (("a.yar", "ticket", "\"TCK-1\""), ("a.yar", "ticket", "\"TCK-2\""));
    let proven = |rules, files: &[_]| Proven::new(&with_signature(rules, files)).unwrap();
    let tested = "No agent may call send when url matches signature ticket or pii.";
    let changed = [("maybe wider local.send", "has changed"), ("maybe narrower local.send", "")];
    assert_differences(&proven(tested, &[one]), &proven(tested, &[one, ("b.yar", "other", "/x+y/")]), &[]);
    assert_differences(&proven(tested, &[one]), &proven(tested, &[two]), &changed);
    assert_differences(&proven(tested, &[one]), &proven(tested, &[one, ("b.yar", "pii", "/x+y/")]), &changed);
    let withheld = "Results of look are withheld when they match signature ticket.";
    let moved = [("wider local.look", "TCK-1"), ("narrower local.look", "TCK-2")];
    assert_differences(&proven(withheld, &[one]), &proven(withheld, &[two]), &moved);

    // A proof is of the signatures too.
    let rules = format!("{tested} Guarantee: no agent may call send when url matches signature ticket.");
    let (folder, draft) = (tempfile::tempdir().unwrap(), with_signature(&rules, &[one]));
    draft.save(&folder).unwrap();
    cedargate::prove(&draft).save(&folder).unwrap();
    let unaided = || Prover::default().solver(["/no/such/cvc5"]).prove(&Draft::load(&folder).unwrap());
    assert!(unaided().accepted);
    let file = folder.path().join("signatures/a.yar");
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace("TCK-1", "TCK-2")).unwrap();
    assert!(errors(&unaided()).contains("changed after drafting"));
    with_signature(&rules, &[two]).save(&folder).unwrap();
    assert!(errors(&unaided()).contains("`proof.json` is stale"));
}
