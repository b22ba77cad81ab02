//! The life of a call as a host drives it: admitted with a person's answer, and then finished.

use cedargate::log::{self, Event};
use cedargate::{Admission, Answer, Attempt, Decision, Ending, Mode, NOT_RUN, OnAsk, Options, Principal, Session};
use serde_json::json;

use super::{common, gate, open};

const ASKS: &str = "Any agent may call any tool.
    Calls to refund need approval when amount is over 10.
    The total of amount in calls to refund is limited to 100 per session.";

fn on_each_store(rules: &str, test: impl Fn(&Session)) {
    let folder = tempfile::tempdir().unwrap();
    for store in common::stores(folder.path()) {
        test(&open(&gate(rules, common::fresh(&store)), "s"));
    }
}

pub(super) fn refund(amount: i64, call_id: Option<&str>) -> Attempt {
    let mut attempt = Attempt::new("refund", json!({"invoice_id": "i", "amount": amount, "currency": "USD"}));
    attempt.call_id = call_id.map(str::to_owned);
    attempt
}

pub(super) fn answered(mut attempt: Attempt, approved: bool) -> Attempt {
    attempt.answer = Some(Answer { approved, by: vec!["ana".into()], ..Answer::default() });
    attempt
}

fn asking(mut attempt: Attempt, on_ask: OnAsk) -> Attempt {
    attempt.on_ask = on_ask;
    attempt
}

#[track_caller]
pub(super) fn runs(admission: Admission) -> Decision {
    let Admission::Run(decision) = admission else { panic!("{admission:?}") };
    decision
}

#[track_caller]
pub(super) fn asks(admission: Admission) -> Decision {
    let Admission::Ask(decision) = admission else { panic!("{admission:?}") };
    decision
}

#[track_caller]
pub(super) fn stops(admission: Admission, cause: &str) {
    let is_so = matches!(&admission, Admission::Stop(decision, text)
        if !decision.allowed && text.starts_with(NOT_RUN) && text.contains(cause));
    assert!(is_so, "{admission:?}");
}

#[test]
fn a_yes_runs_its_call_once() {
    for id in [None, Some("call-1"), Some("")] {
        on_each_store(ASKS, |session| {
            let _ = asks(session.admit(refund(20, id)));
            let _ = runs(session.admit(answered(refund(20, id), true)));
            stops(session.admit(answered(refund(20, id), true)), "used up");
            assert_eq!(session.pending().unwrap(), []);
        });
    }
}

#[test]
fn a_no_takes_back_an_approval_and_is_logged() {
    for id in [None, Some("call-1")] {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("log");
        let session = open(&gate(ASKS, Options::default().log(&file)), "s");
        let ask = asks(session.admit(refund(20, id)));
        session.approve(&ask.id, None).unwrap();
        stops(session.admit(answered(refund(20, id), false)), "was refused");
        let last = log::read(&file).unwrap().last().unwrap().unwrap().entry.event;
        assert!(matches!(last, Event::Refusal(no) if no.id == ask.id && no.by.as_deref() == Some("ana")));
        let _ = asks(session.admit(refund(20, Some("the retry"))));
    }
}

#[test]
fn a_no_holds_where_the_rules_allow_the_call() {
    for mode in [Mode::Enforce, Mode::Monitor] {
        let session = open(&gate(ASKS, Options::default().mode(mode)), "s");
        stops(session.admit(answered(refund(5, None), false)), "was refused");
    }
}

#[test]
fn an_answer_is_for_its_own_call() {
    on_each_store(ASKS, |session| {
        let other = asks(session.admit(refund(20, Some("other"))));
        stops(session.admit(answered(refund(20, Some("replayed")), true)), "for another call");
        stops(session.admit(answered(refund(20, Some("replayed")), false)), "was refused");
        assert_eq!(session.pending().unwrap(), [other]);

        stops(session.admit(answered(refund(90, Some("other")), true)), "for another call");
        stops(session.admit(answered(refund(20, Some("other")), true)), "used up");
    });
}

#[test]
fn a_yes_from_another_process_names_the_store() {
    let session = open(&gate(ASKS, Options::default()), "s");
    stops(session.admit(answered(refund(20, None), true)), "give both the same `store`");

    let mut attempt = refund(20, None);
    attempt.answer = Some(Answer { approved: true, may_ask_again: true, ..Answer::default() });
    let _ = asks(session.admit(attempt));
}

#[test]
fn an_approval_that_meets_a_limit_serves_no_later_call() {
    on_each_store(ASKS, |session| {
        let _ = asks(session.admit(refund(95, None)));
        let small = runs(session.admit(refund(10, None)));
        stops(session.admit(answered(refund(95, None), true)), "limited to 100");
        let _ = session.finish(&small.id, Ending::NeverRan);
        let _ = asks(session.admit(refund(95, None)));
    });
}

#[test]
fn a_paused_call_keeps_its_approval_for_itself() {
    let unlimited = "Any agent may call any tool. Calls to refund need approval.";
    for rules in [ASKS, unlimited] {
        on_each_store(rules, |session| {
            let _ = asks(session.admit(refund(60, Some("a"))));
            let first = runs(session.admit(answered(refund(60, Some("a")), true)));
            let _ = session.finish(&first.id, Ending::Paused);
            assert_eq!(session.pending().unwrap(), []);
            stops(session.admit(asking(refund(60, Some("b")), OnAsk::Refuse("Nobody.".to_owned()))), "Nobody.");
            let second = runs(session.admit(refund(60, Some("a"))));
            let _ = session.finish(&second.id, Ending::NeverRan);
            let _ = asks(session.admit(refund(60, Some("a"))));
        });
    }
}

#[test]
fn asking_beforehand_opens_one_ask_and_reserves_nothing() {
    on_each_store(ASKS, |session| {
        assert!((0..20).all(|_| session.ask(refund(10, None)).is_none()));
        let ask = session.ask(refund(100, Some("a"))).unwrap();
        assert_eq!(session.ask(refund(100, Some("a"))).as_ref(), Some(&ask));
        assert_eq!(asks(session.admit(refund(100, Some("a")))).id, ask.id);
        assert_eq!(session.pending().unwrap(), [ask]);
    });
}

#[test]
fn a_framework_that_interrupts_is_asked_again_before_an_approved_call() {
    on_each_store(ASKS, |session| {
        let attempt = || asking(refund(20, Some("a")), OnAsk::Interrupt);
        let ask = asks(session.admit(attempt()));
        session.approve(&ask.id, None).unwrap();
        assert!(matches!(session.admit(attempt()), Admission::Resume(open) if open.id == ask.id));
        let _ = runs(session.admit(answered(attempt(), true)));
    });
}

#[test]
fn a_call_that_is_left_to_the_hosts_prompt_takes_its_share() {
    on_each_store(ASKS, |session| {
        let attempt = || asking(refund(60, None), OnAsk::Approve("the host".to_owned()));
        let ask = asks(session.admit(attempt()));
        assert!(ask.reason.contains("approval is required") && session.pending().unwrap().is_empty());
        stops(session.admit(attempt()), "limited to 100");
        let _ = session.finish(&ask.id, Ending::NeverRan);
        let _ = asks(session.admit(refund(60, None)));
    });
}

#[test]
fn a_call_is_finished_by_its_key_or_else_counted() {
    on_each_store(ASKS, |session| {
        let keyed = |amount| {
            let mut attempt = refund(amount, None);
            attempt.key = Some(amount.to_string());
            attempt
        };
        let _ = runs(session.admit(keyed(10)));
        for amount in [10, 80] {
            let _ = session.finish_by_key(keyed(amount), "done".into(), false).unwrap();
        }
        let _ = runs(session.admit(refund(10, None)));
        stops(session.admit(refund(1, None)), "would be 101");
    });
}

#[test]
fn a_result_that_cannot_be_recorded_is_withheld_but_for_monitor_mode() {
    for (mode, content) in
        [(Mode::Enforce, "The result is withheld because it could not be recorded."), (Mode::Monitor, "secret")]
    {
        let session = open(&gate(ASKS, Options::default().mode(mode).clock(|| Err("broken".to_owned()))), "s");
        let recorded = session.finish("id", Ending::Returned("secret".into()));
        assert_eq!(recorded.content, content.into());
        assert!(recorded.failure.unwrap().contains("broken"));
    }
}

#[test]
fn questions_are_the_checks_that_a_decision_asks() {
    let asked = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let seen = asked.clone();
    let options = Options::default().check("fraud", move |call| {
        seen.lock().unwrap().push((call.tool.to_owned(), call.principal.id.clone()));
        Ok(true)
    });
    let gate = gate("Any agent may call refund when the call passes check fraud.", options);
    let child = open(&gate, "s").child(Principal::new("helper"));
    let questions = child.questions("refund", &refund(5, None).args);
    assert!(asked.lock().unwrap().is_empty() && child.questions("refund", &json!({"amount": "x"}).into()).is_empty());
    let _ = runs(child.admit(refund(5, None)));
    let listed: Vec<_> = questions.into_iter().map(|it| (it.tool, it.principal.id.clone())).collect();
    assert_eq!((listed.len(), &listed), (2, &*asked.lock().unwrap()));
}

#[test]
fn a_log_with_pauses_and_refusals_replays_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("log");
    let session = open(&gate(ASKS, Options::default().log(&file).log_content(true)), "s");
    let _ = asks(session.admit(refund(60, Some("a"))));
    let _ = session.finish(&runs(session.admit(answered(refund(60, Some("a")), true))).id, Ending::Paused);
    let _ = runs(session.admit(refund(60, Some("a"))));
    let _ = asks(session.admit(refund(20, Some("b"))));
    stops(session.admit(answered(refund(20, Some("b")), false)), "was refused");
    let _ = asks(session.admit(asking(refund(20, None), OnAsk::Approve("the host".to_owned()))));

    let proven = cedargate::Proven::new(&cedargate::draft(ASKS, &common::support()).unwrap()).unwrap();
    let replay = cedargate::Replay::run(proven, file).unwrap();
    assert_eq!((replay.calls, replay.differences.len()), (6, 0), "{replay:?}");
}

#[test]
fn a_no_that_could_not_be_stored_still_takes_back_the_approval() {
    let is_down = std::sync::Arc::new(std::sync::Mutex::new(false));
    let seen = is_down.clone();
    let clock = move || if *seen.lock().unwrap() { Err("down".to_owned()) } else { Ok(1_800_000_000.0) };
    let session = open(&gate(ASKS, Options::default().clock(clock)), "s");
    session.approve(&asks(session.admit(refund(20, Some("a")))).id, None).unwrap();
    *is_down.lock().unwrap() = true;
    stops(session.admit(answered(refund(20, Some("a")), false)), "was refused");
    *is_down.lock().unwrap() = false;
    let _ = asks(session.admit(refund(20, Some("the retry"))));
}
