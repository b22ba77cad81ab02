//! Asks whose rules say who approves.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use cedargate::log::{self, Event};
use cedargate::{Admission, Answer, Approver, Code, Decision, OnAsk, Options, Principal, Proven, Replay};
use serde_json::json;

use crate::calls::{self, asks, runs};
use crate::{common, expect, gate, open, refund};

/// What a worker process is to do: store, namespace, the ask's id, and who approves it.
const JOB: &str = "CEDARGATE_TEST_APPROVER";

fn needing(approvers: &str) -> String {
    format!("Any agent may call refund. Calls to refund need approval {approvers}.")
}

fn person(id: &str, role: &str) -> Approver {
    Principal::new(id).with_role(role).into()
}

fn proven(rules: &str) -> Proven {
    Proven::new(&cedargate::draft(rules, &common::support()).unwrap()).unwrap()
}

fn awaits(ask: &Decision) -> serde_json::Value {
    json!(ask.awaits)
}

#[test]
fn each_wrong_answer_names_its_cause_and_the_ask_says_who_is_left() {
    let gate = gate(&needing("from 2 people with role finance"), Options::default());
    let parent = gate.session("s", Principal::new("lead"));
    let ask = expect(refund(&parent.child(Principal::new("desk")), "i1", 5), Code::NeedsApproval);
    assert!(ask.reason.ends_with("It awaits 2 people with role `finance`."), "{}", ask.reason);
    assert_eq!(parent.pending().unwrap(), std::slice::from_ref(&ask));

    // The session that brings an answer need not be the caller's.
    let outsider = gate.session("s", Principal::new("console"));
    assert!(!outsider.approve_as(&ask.id, person("fe", "finance")).unwrap());
    for (by, cause) in [
        (None, "does not say who"),
        (Some("gus".into()), "`gus` has no role"),
        (Some(person("gus", "Finance")), "`gus` lacks the role"),
        (Some(person("FE", "finance")), "`FE` has approved already"),
        (Some(person("Desk ", "finance")), "is the agent that calls"),
        (Some(person("lead", "finance")), "an agent that the caller works for"),
    ] {
        let error = outsider.approve_as(&ask.id, by).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("awaits a person with role `finance`"), "{error}");
    }
    let [pending] = &parent.pending().unwrap()[..] else { panic!("one ask should wait") };
    assert_eq!(awaits(pending), json!([[{"people": 1, "roles": ["finance"]}]]));
    assert_eq!(pending.approved_by, [person("fe", "finance")]);
    assert!(pending.reason.contains("approved by `fe`, and still awaits a person"), "{}", pending.reason);
}

#[test]
fn an_approver_does_not_count_for_a_call_that_is_made_under_them() {
    let gate = gate(&needing("from role manager"), Options::default());
    let alone = open(&gate, "s");
    assert!(alone.approve_as(&refund(&alone, "i1", 5).id, person("mia", "manager")).unwrap());
    let under_mia = gate.session("s", Principal::new("mia")).child(Principal::new("desk"));
    let again = expect(refund(&under_mia, "i1", 5), Code::NeedsApproval);
    assert_eq!(awaits(&again), json!([[{"people": 1, "roles": ["manager"]}]]));
}

#[test]
fn an_approval_does_not_serve_rules_that_want_more() {
    let folder = tempfile::tempdir().unwrap();
    for store in common::stores(folder.path()) {
        let gate = gate(&needing(""), common::fresh(&store));
        let session = open(&gate, "s");
        let ask = refund(&session, "i1", 5);
        session.approve(&ask.id, Some("mia")).unwrap();
        for (approvers, by) in [("from role manager", "mia"), ("from 2 people with role manager", "max")] {
            gate.reload(Some(&needing(approvers)), None).unwrap();
            assert_eq!(expect(refund(&session, "i1", 5), Code::NeedsApproval).id, ask.id);
            assert_eq!(session.pending().unwrap().len(), 1);
            assert!(session.approve_as(&ask.id, person(by, "manager")).unwrap());
        }
        assert!(refund(&session, "i1", 5).allowed && !refund(&session, "i1", 5).allowed);
    }
}

#[test]
fn an_answer_that_resumes_a_call_is_heard_under_the_rules_of_that_moment() {
    let gate = gate(&needing("from role manager"), Options::default());
    let session = open(&gate, "s");
    let resume = |by: Approver| {
        let mut attempt = calls::refund(5, Some("c1"));
        attempt.answer = Some(Answer { approved: true, by: vec![by], ..Answer::default() });
        session.admit(attempt)
    };
    let ask = asks(session.admit(calls::refund(5, Some("c1"))));
    gate.reload(Some(&needing("from role finance")), None).unwrap();
    let again = asks(resume(person("mia", "manager")));
    assert!(again.id == ask.id && again.reason.contains("`mia` lacks the role"), "{again:?}");
    assert_eq!(runs(resume(person("fe", "finance"))).approved_by, [person("fe", "finance")]);
    assert!(session.pending().unwrap().is_empty());
}

#[test]
fn a_host_that_names_nobody_approves_nothing_that_says_who_even_in_a_replay() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let gate = gate(&needing(""), Options::default().log(&path).log_content(true));
    let admit = || {
        let mut attempt = calls::refund(5, None);
        attempt.on_ask = OnAsk::Approve("the host's prompt".to_owned());
        open(&gate, "s").admit(attempt)
    };
    let _ = asks(admit());
    let replay = Replay::run(proven(&needing("from someone else")), &path).unwrap();
    assert_eq!(replay.differences.iter().map(|it| it.replayed.code).collect::<Vec<_>>(), [Code::NeedsApproval]);

    gate.reload(Some(&needing("from someone else")), None).unwrap();
    assert!(matches!(admit(), Admission::Stop(_, text) if text.contains("cannot tell who answers")));
    assert!(open(&gate, "s").pending().unwrap().is_empty());
}

#[test]
fn the_log_has_each_approver_with_their_roles() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let session = open(&gate(&needing("from 2 people"), Options::default().log(&path).log_content(true)), "s");
    let (ask, people) = (refund(&session, "i1", 5), [person("fe", "finance"), person("mia", "manager")]);
    assert_eq!(people.clone().map(|by| session.approve_as(&ask.id, by).unwrap()), [false, true]);
    assert!(refund(&session, "i1", 5).allowed);

    let text = std::fs::read_to_string(&path).unwrap();
    let events: Vec<_> = text.lines().map(|line| serde_json::from_str::<log::Entry>(line).unwrap().event).collect();
    let [_, Event::Approval(first), Event::Approval(second), Event::Call(call)] = &events[..] else { panic!("{text}") };
    assert_eq!([&first.roles[..], &second.roles].concat(), ["finance", "manager"]);
    assert_eq!(call.approvers, people);
    let differences = |approvers| Replay::run(proven(&needing(approvers)), &path).unwrap().differences.len();
    assert_eq!(["from role manager", "from 2 people with role manager"].map(differences), [0, 1]);
}

#[test]
#[ignore = "another test runs it as its other processes"]
fn worker() {
    let Ok(job) = std::env::var(JOB) else { return };
    let [store, namespace, ask, id]: [String; 4] = serde_json::from_str(&job).unwrap();
    let gate = gate(&needing("from 2 people with role finance"), Options::default().store(store).namespace(namespace));
    let session = open(&gate, "s");
    println!("\n> ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
    let is_approved = session.approve_as(&ask, person(&id, "finance")).unwrap();
    println!("> {is_approved} {}", (0..5).filter(|_| refund(&session, "i1", 5).allowed).count());
}

#[test]
fn two_approvers_in_two_other_processes_release_one_call_once() {
    let folder = tempfile::tempdir().unwrap();
    for store in common::stores(folder.path()).into_iter().skip(1) {
        let namespace = uuid::Uuid::new_v4().to_string();
        let options = Options::default().store(&store).namespace(&namespace);
        let session = open(&gate(&needing("from 2 people with role finance"), options), "s");
        let ask = expect(refund(&session, "i1", 5), Code::NeedsApproval);
        let mut workers = ["fe", "gus"].map(|id| {
            let mut command = Command::new(std::env::current_exe().unwrap());
            command.args(["--exact", "approvers::worker", "--ignored", "--nocapture"]);
            command.env(JOB, json!([store, namespace, ask.id, id]).to_string());
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
        });
        let outputs = workers.each_mut().map(|worker| {
            let lines = BufReader::new(worker.stdout.take().unwrap()).lines().map(Result::unwrap);
            let mut lines = lines.filter_map(|line| line.strip_prefix("> ").map(str::to_owned));
            assert_eq!(lines.next().unwrap(), "ready");
            lines
        });
        workers.iter_mut().for_each(|worker| writeln!(worker.stdin.take().unwrap()).unwrap());
        let mut said: Vec<_> = outputs.into_iter().flatten().collect();
        assert!(workers.iter_mut().all(|worker| worker.wait().unwrap().success()));
        said.sort();
        // One answer completed the ask, and one of the ten tries after the answers ran.
        assert!(said == ["false 0", "true 1"] || said == ["false 1", "true 0"], "{said:?}");
        assert!(!refund(&session, "i1", 5).allowed);
    }
}
