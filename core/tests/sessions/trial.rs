//! Rules on trial, where what they keep could get in the way of the rules that are enforced.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use cedargate::{Catalog, Code, Gate, History, Message, Options, Principal};
use fastrand::Rng;
use serde_json::json;

use crate::conformance::on_each_store;
use crate::idling::sweep_at;
use crate::model::{self, KINDS, SHARED_RULES, Test};
use crate::{common, expect, expect_code, fetch, gate, look_up, open, refund};

const MONTH: f64 = 30.0 * 86_400.0;
const ALL: &str = "Any agent may call any tool.\n";

#[test]
fn generated_rules_on_trial_change_no_decision_and_agree_with_the_whole_history() {
    let seeds: u64 = std::env::var("CEDARGATE_SEEDS").map_or(4, |seeds| seeds.parse().unwrap());
    let mut named = BTreeSet::new();
    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed);
        let [enforced, tried] =
            [(); 2].map(|()| (0..KINDS).map(|kind| Test::random(&mut random, kind)).collect::<Vec<_>>());
        // Each is a grant, so a decision's rules tell the value of every test.
        let grant = |(id, test): (usize, &Test)| {
            format!("[{id}] Agents with role probe or \"{id}\" may call pay when {}.\n", test.text())
        };
        let rules = SHARED_RULES.to_owned() + &enforced.iter().enumerate().map(grant).collect::<String>();
        let trial =
            |(id, test): (usize, &Test)| format!("[t{id}] Trial: No agent may call pay when {}.\n", test.text());
        let with_trial = rules.clone() + &tried.iter().enumerate().map(trial).collect::<String>();

        let (mut before, mut after) = (Vec::new(), Vec::new());
        model::play(&mut random.clone(), &rules, common::fresh("memory"), 300, |_, decision| {
            before.push((decision.code, decision.rules.clone(), decision.reason.clone()));
        });
        model::play(&mut random, &with_trial, common::fresh("memory"), 300, |asked, decision| {
            after.push((decision.code, decision.rules.clone(), decision.reason.clone()));
            for (id, test) in tried.iter().enumerate() {
                let is_named = decision.trial.contains(&format!("t{id}"));
                assert_eq!(is_named, test.value(asked, false) != Some(false), "seed {seed}: {}", test.text());
                named.insert((id, is_named));
            }
        });
        assert_eq!(before, after, "seed {seed}");
    }
    assert!(named.len() > usize::from(KINDS) * 3 / 2, "{named:?}");
}

#[test]
fn a_limit_keeps_its_count_when_its_trial_ends() {
    let folder = tempfile::tempdir().unwrap();
    for store in common::stores(folder.path()) {
        for period in ["per session", "per day"] {
            let limit = format!("Calls to refund are limited to 2 {period}.");
            // The limit that it replaces has another period, which is refused where a count would start afresh.
            let rules = format!("{ALL}Calls to refund are limited to 9 per hour.\n[two] Trial: {limit}");
            let gate = gate(&rules, common::fresh(&store));
            let session = open(&gate, "a");
            let named = [(); 3].map(|()| expect(refund(&session, "i", 1), Code::Permitted).trial.len());
            assert_eq!(named, [0, 0, 1]);
            gate.reload(Some(&format!("{ALL}[two] {limit}")), None).unwrap();
            let decision = expect(refund(&session, "i", 1), Code::Forbidden);
            assert!(decision.rules == ["two"] && decision.trial.is_empty());
        }
    }
}

#[test]
fn a_limit_on_trial_may_get_another_period_and_needs_a_store_as_any_other() {
    let rules = |period| format!("{ALL}[few] Trial: Calls to refund are limited to 2 per {period}.");
    gate(&rules("hour"), common::fresh("memory")).reload(Some(&rules("day")), None).unwrap();
    let error = Gate::from_rules(&rules("hour"), &common::support(), Options::default()).unwrap_err();
    assert!(error.to_string().contains("each restart: few: Trial:"), "{error}");
}

#[test]
fn text_that_is_kept_for_a_trial_pushes_out_no_other() {
    let rules = "No agent may call send_email unless every to came from lookup_customer.
        Trial: No agent may call deploy unless service came from fetch_url.";
    let session = open(&gate(&format!("{ALL}{rules}"), Options::default()), "a");
    let _ = session.record(&look_up(&session).id, "ana@example.com", false).unwrap();
    for page in ["a ", "b "] {
        let _ = session.record(&fetch(&session).id, page.repeat(cedargate::limits::SOURCE_BYTES / 2), false).unwrap();
    }
    expect_code(session.check("send_email", json!({"to": ["ana@example.com"], "body": ""})), Code::Permitted);
}

#[test]
fn spellings_that_are_kept_for_a_trial_leave_other_tests_sure() {
    let rules = "No agent may call refund when refund was called with the same invoice_id.
        Trial: No agent may call refund unless get_invoice was called with the same invoice_id.";
    let session = open(&gate(&format!("{ALL}{rules}"), Options::default()), "a");
    for capitals in 1..32 {
        let letter =
            |(at, letter): (usize, char)| if capitals >> at & 1 == 1 { letter.to_ascii_uppercase() } else { letter };
        let id: String = "abcde".char_indices().map(letter).collect();
        expect_code(session.check("get_invoice", json!({"invoice_id": id})), Code::Permitted);
    }
    assert_eq!(expect(refund(&session, "abcde", 1), Code::Permitted).trial, ["rule-3"]);
}

#[test]
fn a_limit_on_trial_that_cannot_be_decided_is_named_alone() {
    let rules = "[each] Trial: Calls to send_email with the same to are limited to 5 per session.
        [count] Trial: Calls to refund are limited to 5 per session.
        [ops] Trial: Agents with role ops may not call refund or send_email.";
    let schema = json!({"properties": {"to": {"type": "string"}}, "required": ["to"]});
    let tools = json!([{"name": "send_email", "inputSchema": schema}, {"name": "refund", "inputSchema": {}}]);
    let gate =
        Gate::from_rules(&format!("{ALL}{rules}"), &Catalog::from_value(tools).unwrap(), Options::default()).unwrap();
    let to: Vec<_> = (0..=cedargate::limits::KEY_RECIPIENTS).map(|number| format!("{number}@example.com")).collect();
    let decision = open(&gate, "a").check("send_email", json!({"to": to.join(", ")}));
    assert_eq!(expect(decision, Code::Permitted).trial, ["each"]);

    // A client may have left the calls out of this history, so the session's counts are not known.
    let session = open(&gate, "b");
    let messages = vec![Message::EarlierPrompt("a".into()), Message::EarlierReply("b".into())];
    let _ = session.catch_up(History { messages, ..History::default() }).unwrap();
    assert_eq!(expect(session.check("refund", json!({})), Code::Permitted).trial, ["count"]);
}

#[test]
fn a_trial_changes_no_question_to_the_classifier_and_its_failing_check_stops_nothing() {
    let rules = r#"Class rude is "rude". Class vague is "vague".
        No agent may call send_email when body is classified as rude.
        [vague] Trial: No agent may call send_email when body is classified as vague.
        [screen] Trial: No agent may call send_email unless the call passes check screen."#;
    let asked = Arc::new(Mutex::new(Vec::new()));
    let noted = asked.clone();
    let classify = move |_: &str, classes: &BTreeMap<String, String>| {
        noted.lock().unwrap().push(classes.keys().cloned().collect::<Vec<_>>());
        Ok(classes.keys().filter(|name| *name == "vague").cloned().collect())
    };
    let options = Options::default().classifier(classify).check("screen", |_| Err("down".to_owned()));
    let decision =
        open(&gate(&format!("{ALL}{rules}"), options), "a").check("send_email", json!({"to": [], "body": "hm"}));
    assert_eq!(expect(decision, Code::Permitted).trial, ["vague", "screen"]);
    assert_eq!(*asked.lock().unwrap(), [["rude"], ["vague"]]);
}

#[test]
fn a_rule_on_trial_hides_no_tool_and_binds_the_agents_above() {
    let rules = "Calls to refund need approval. [interns] Trial: Agents with role intern may not call refund.";
    let parent =
        gate(&format!("{ALL}{rules}"), Options::default()).session("a", Principal::new("p").with_role("intern"));
    assert!(parent.can_ever_call("refund"));
    assert_eq!(expect(refund(&parent.child(Principal::new("c")), "i", 1), Code::NeedsApproval).trial, ["interns"]);
    assert_eq!(parent.pending().unwrap()[0].trial, ["interns"]);
}

fn tools(name: &str, argument: &str) -> Catalog {
    let schema = json!({"properties": {argument: {"type": "integer"}}, "required": [argument]});
    Catalog::from_value(json!([{"name": name, "inputSchema": schema}])).unwrap()
}

#[test]
fn a_schema_may_change_where_only_a_rule_on_trial_reads_it() {
    let rules = format!("{ALL}Trial: Never refund more than 100.");
    let gate = Gate::from_rules(&rules, &tools("refund", "amount"), Options::default()).unwrap();
    gate.check_tools(&tools("refund", "cents")).unwrap();
}

#[test]
fn a_rule_about_a_tool_called_trial_is_still_enforced() {
    let built = |rule: &str| Gate::from_rules(&format!("{ALL}{rule}"), &tools("trial", "days"), Options::default());
    let decide = |rule| open(&built(rule).unwrap(), "a").check("trial", json!({"days": 30}));
    expect_code(decide("trial: days <= 14"), Code::Forbidden);
    let tried = expect(decide("Trial: No agent may call trial when days is over 14."), Code::Permitted);
    assert_eq!(tried.trial, ["rule-2"]);
    assert!(built("Trial: days <= 14").unwrap_err().to_string().contains("or be a word of the catalog"));
}

#[test]
fn a_count_on_trial_does_not_keep_an_idle_session_and_what_it_grants() {
    for tried in [
        "Calls to refund are limited to 5 per session.",
        "Calls to refund with the same invoice_id are limited to 5 per session.",
        "The total of amount in calls to refund is limited to 50 per session.",
        "No agent may call grant_credit unless cents is at most the total of amount in calls to refund per session.",
        "The number of different invoice_id in calls to refund is limited to 5 per session.",
        "No agent may call refund when the number of denied calls per session is at least 5.",
    ] {
        for (mark, after_idling) in [("Trial: ", Code::Forbidden), ("", Code::Permitted)] {
            on_each_store(|options, clock| {
                let rules =
                    format!("{ALL}No agent may call fetch_url unless lookup_customer was called.\n{mark}{tried}");
                let session = open(&gate(&rules, options), "s");
                expect_code(fetch(&session), Code::Forbidden);
                let _ = session.record(&look_up(&session).id, "found", false).unwrap();
                let _ = session.record(&refund(&session, "i1", 1).id, "done", false).unwrap();
                session.release(&refund(&session, "i2", 1).id).unwrap();
                expect_code(fetch(&session), Code::Permitted);
                clock.set(MONTH);
                assert_eq!(fetch(&session).code, after_idling, "{mark}{tried}");
            });
        }
    }
}

#[test]
fn a_session_that_outlasts_idling_keeps_its_counts_on_trial_and_misses_no_result_of_theirs() {
    let rules = "Calls to lookup_customer are limited to 5 per session.
        No agent may call fetch_url when the status returned by get_invoice is present.
        [one] Trial: Calls to refund are limited to 1 per session.
        Trial: No agent may call deploy when the tier returned by lookup_customer is present.";
    on_each_store(|options, clock| {
        let gate = gate(&format!("{ALL}{rules}"), options);
        let session = open(&gate, "s");
        let _ = session.record(&look_up(&session).id, json!({"tier": "free"}), false).unwrap();
        assert!(refund(&session, "i1", 1).trial.is_empty());
        sweep_at(&gate, &clock, MONTH);
        expect_code(fetch(&session), Code::Permitted);
        assert_eq!(refund(&session, "i1", 1).trial, ["one"]);
    });
}

#[test]
fn the_mark_does_not_reach_a_rule_that_is_set_apart() {
    let built = |rules: &str| Gate::from_rules(&format!("{ALL}{rules}"), &common::support(), Options::default());
    for joint in ["; n", ",\nN", ",\nn"] {
        let error = built(&format!("Trial: Never refund more than 500{joint}ever deploy.")).unwrap_err().to_string();
        assert!(error.contains("another rule seems to start here"), "{error}");
    }
    for (joint, code) in [(" and\nn", Code::Permitted), (";\nn", Code::Forbidden), (". N", Code::Forbidden)] {
        let gate = built(&format!("Trial: Never refund more than 500{joint}ever deploy.")).unwrap();
        expect_code(open(&gate, "a").check("deploy", json!({"service": "a"})), code);
    }
}
