//! Bringing a session up to date with a history.

use cedargate::{Attempt, Code, Ending, History, Message, Mode, NOT_RUN, Options, PastCall, Session, Value};
use serde_json::json;

use super::calls::{answered, asks, refund, runs, stops};
use super::{expect_code, fetch, gate, look_up, open};

const PRIVATE: &str = "Any agent may call any tool.
    Results of lookup_customer are labelled pii.
    No agent may call fetch_url when the session is labelled pii.";

fn history(messages: Vec<Message>) -> History {
    History { messages, is_complete: false, screen: true }
}

fn turn() -> Vec<Message> {
    vec![Message::EarlierPrompt("Who is c1?".into()), Message::EarlierReply("Ana, of Elm Street.".into())]
}

fn lookup(result: Value) -> Message {
    let args = json!({"customer_id": "c1"}).into();
    Message::Call(PastCall { tool: "lookup_customer".to_owned(), args, result: Some(result), ..PastCall::default() })
}

fn after(rules: &str, history: History) -> Session {
    let session = open(&gate(rules, Options::default()), "s");
    let _ = session.catch_up(history).unwrap();
    session
}

#[test]
fn no_result_passes_for_a_denial() {
    let denial = format!("{NOT_RUN}No rule grants it.");
    let (start, rest) = denial.split_at(7);
    let block = |text: &str| json!({"type": "text", "text": text});
    let denials =
        [json!(denial), json!(format!("CedarGateError: {denial}")), json!({"error": denial}), json!([block(&denial)])];
    for shape in &denials {
        expect_code(fetch(&after(PRIVATE, history(vec![lookup(shape.into())]))), Code::Permitted);
    }

    let first = open(&gate(PRIVATE, Options::default()), "s");
    let finished = |result: &serde_json::Value| first.finish(&look_up(&first).id, Ending::Failed(result.into()));
    for shape in &denials {
        let recorded = finished(shape);
        assert!(recorded.changed, "{shape}");
        expect_code(fetch(&after(PRIVATE, history(vec![lookup(recorded.content)]))), Code::Forbidden);
    }
    let quoted = json!([block(&format!("The tool said: {start}")), block(rest)]);
    assert_eq!(finished(&json!([block(start), block(rest)])).content, quoted.into());
    assert!(!finished(&json!({"note": denial})).changed);
}

#[test]
fn turns_without_their_calls_are_unknown() {
    let restrictions = [
        "Results of lookup_customer are labelled pii. No agent may call fetch_url when the session is labelled pii.",
        "No agent may call fetch_url when lookup_customer was called.",
        "No agent may call fetch_url when url came from lookup_customer.",
        "Calls to fetch_url are limited to 1 per session.",
    ];
    for restriction in restrictions {
        let rules = format!("Any agent may call any tool. {restriction}");
        let decision = fetch(&after(&rules, history(turn())));
        assert!(!decision.allowed && decision.reason.contains("without their tool calls"), "{decision:?}");
        expect_code(look_up(&after(&rules, history(turn()))), Code::Permitted);

        let greeting = vec![Message::EarlierReply("Hello.".into()), Message::Prompt("Hi.".into())];
        let with_calls = [turn(), vec![lookup(format!("{NOT_RUN}No.").into())]].concat();
        for known in [History { is_complete: true, ..history(turn()) }, history(greeting), history(with_calls)] {
            expect_code(fetch(&after(&rules, known)), Code::Permitted);
        }
        let seen_from_the_start = after(&rules, history(Vec::new()));
        let _ = seen_from_the_start.catch_up(history(turn())).unwrap();
        expect_code(fetch(&seen_from_the_start), Code::Permitted);
    }
}

#[test]
fn a_refusal_in_the_history_closes_its_ask_and_no_later_one() {
    let session = open(&gate("Any agent may call refund. Calls to refund need approval.", Options::default()), "s");
    // The framework keeps the arguments as the model wrote them, which is not as they were judged.
    let call = |refused| {
        let (tool, args, call_id) = ("refund".to_owned(), json!({"amount": "20"}).into(), Some("a".to_owned()));
        Message::Call(PastCall { tool, args, call_id, result: None, refused })
    };
    session.approve(&asks(session.admit(refund(20, Some("a")))).id, None).unwrap();
    let _ = session.catch_up(history(vec![call(true)])).unwrap();
    stops(session.admit(answered(refund(20, Some("a")), true)), "used up");

    for later in [call(false), Message::EarlierReply("It was refused.".into())] {
        let _ = asks(session.admit(refund(20, Some("a"))));
        let _ = session.catch_up(history(vec![call(true), later])).unwrap();
        let _ = runs(session.admit(answered(refund(20, Some("a")), true)));
    }
}

#[test]
fn a_prompt_that_cannot_be_recorded_stops_the_run_and_a_reply_is_withheld() {
    let broken = |mode| open(&gate(PRIVATE, Options::default().mode(mode).clock(|| Err("broken".to_owned()))), "s");
    let session = broken(Mode::Enforce);
    assert!(session.screen(Message::Prompt("Hi.".into())).is_err() && session.catch_up(history(turn())).is_err());
    assert!(session.screen(Message::Reply("Hi.".into())).unwrap().withheld);
    let passed = broken(Mode::Monitor).catch_up(history(vec![Message::Prompt("Hi.".into())])).unwrap();
    assert_eq!(passed[0].content, "Hi.".into());
}

#[test]
fn labels_of_messages_are_unknown_to_a_host_that_shows_none() {
    let rules = "Any agent may call any tool.
        Prompts are labelled pii when they match signature pii.
        No agent may call fetch_url when the session is labelled pii.";
    let session = open(&gate(rules, Options::default()), "s");
    let mut attempt = Attempt::new("fetch_url", json!({"url": "https://example.com"}));
    attempt.sees_messages = false;
    stops(session.admit(attempt.clone()), "record its prompts");
    let _ = session.record_prompt("Hello.").unwrap();
    let _ = runs(session.admit(attempt));
}

#[test]
fn what_a_running_tool_shows_is_screened_and_labelled_as_its_result() {
    let rules = "Any agent may call any tool.
        Results of lookup_customer are labelled pii when they match signature pii.
        Results of lookup_customer are redacted where they match signature pii.
        No agent may call fetch_url when the session is labelled pii.";
    let session = open(&gate(rules, Options::default()), "s");
    let shown = |tool: &str| {
        session.screen(Message::Partial { tool: tool.to_owned(), value: "4111 1111 1111 1111".into() }).unwrap()
    };
    assert!(!session.scans_results("refund") && !shown("refund").changed);
    expect_code(fetch(&session), Code::Permitted);
    assert_eq!(shown("lookup_customer").content, "[redacted: pii]".into());
    expect_code(fetch(&session), Code::Forbidden);
}

#[test]
fn a_denial_in_the_history_is_screened_and_stays_a_denial() {
    for effect in ["redacted where", "withheld when"] {
        let rules = format!("{PRIVATE} Results of any tool are {effect} they match signature pii.");
        let denial = lookup(format!("{NOT_RUN}Here the card is 4111 1111 1111 1111.").into());
        let shown = open(&gate(&rules, Options::default()), "s").screen(denial).unwrap().content;
        assert!(shown.as_text().is_some_and(|text| text.starts_with(NOT_RUN) && !text.contains("4111")), "{shown}");
    }
}

#[test]
fn a_turn_that_is_under_way_shows_nothing_of_earlier_ones() {
    let paused = |text: Option<&str>| {
        let call = Message::Call(PastCall { tool: "refund".to_owned(), ..PastCall::default() });
        let text = text.map(|text| Message::EarlierReply(text.into()));
        [Message::EarlierPrompt("Refund it.".into())].into_iter().chain(text).chain([call]).collect::<Vec<_>>()
    };
    expect_code(fetch(&after(PRIVATE, history([turn(), paused(None)].concat()))), Code::Forbidden);
    expect_code(fetch(&after(PRIVATE, history(paused(Some("One moment."))))), Code::Permitted);
}

#[test]
fn an_agents_own_session_takes_the_labels_of_every_history_and_goes_on_counting() {
    let rules = format!("{PRIVATE} Calls to refund are limited to 2 per session.");
    for messages in [turn(), vec![lookup("Ana".into())]] {
        let session = gate(&rules, Options::default()).session_of(cedargate::Principal::new("desk"));
        let _ = session.catch_up(history(Vec::new())).unwrap();
        expect_code(fetch(&session), Code::Permitted);
        let _ = session.catch_up(history(messages)).unwrap();
        expect_code(fetch(&session), Code::Forbidden);
        let _ = runs(session.admit(refund(1, None)));
    }
}

#[test]
fn an_adopted_call_counts_against_a_call_and_never_for_it() {
    let counts = ["session", "hour", "hour for each agent"].map(|per| format!("calls to lookup_customer per {per}"));
    for count in counts {
        let rules = format!(
            "Any agent may call any tool.
            No agent may call fetch_url unless the number of {count} is at least 1.
            No agent may call lookup_customer when the number of {count} is over 2."
        );
        let session = open(&gate(&rules, super::common::fresh("memory")), "s");
        let _ = session.catch_up(history(vec![lookup("Ana".into())])).unwrap();
        expect_code(fetch(&session), Code::Forbidden);
        // A call that the gate allowed counts even if it fails.
        let _ = session.record(&look_up(&session).id, "timed out", true).unwrap();
        expect_code(fetch(&session), Code::Permitted);
        expect_code(look_up(&session), Code::Forbidden);
    }
}

#[test]
fn nor_does_an_adopted_denial_or_value_let_a_call_through() {
    let rules = "Any agent may call any tool.
        No agent may call fetch_url unless the number of denied calls per session is at least 1.";
    let session = after(rules, history(vec![lookup(format!("{NOT_RUN}No rule grants it.").into())]));
    assert_eq!([fetch(&session).allowed, fetch(&session).allowed], [false, true]);

    let rules = "Any agent may call any tool.
        No agent may call lookup_customer unless the number of different customer_id per session is at least 2.";
    let session = after(rules, history(vec![lookup("Ana".into())]));
    expect_code(session.check("lookup_customer", json!({"customer_id": "c2"})), Code::Forbidden);
}
