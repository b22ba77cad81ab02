//! Calls that need approval.

use serde_json::{Value, json};

use super::ends::{Ends, refund, request, stateless, stderr, suggested, text, with};
use crate::harness::Scratch;

const ASK: &str = "Any agent may call refund with approval.";

fn yes() -> Value {
    json!({"action": "accept", "content": {"approve": true}})
}

#[test]
fn only_a_yes_to_the_elicitation_runs_the_call() {
    let scratch = Scratch::new();
    let mut ends = Ends::new(&scratch, ASK, &[]);
    ends.shake_hands(json!({"elicitation": {}}));
    for (said, outcome) in [
        (json!({"action": "decline"}), "was refused"),
        (json!({"action": "accept", "content": {"approve": false}}), "was refused"),
        (json!({"action": "accept", "content": {}}), "waits for approval"),
        (json!({"action": "cancel"}), "waits for approval"),
    ] {
        ends.send(request(1, "tools/call", refund(900)));
        let question = ends.client.next();
        assert!(question["params"]["message"].as_str().unwrap().contains(r#"{"amount":900}"#));
        ends.client.reply(&question, said);
        assert!(ends.was_stopped().contains(outcome));
    }

    ends.send(request(1, "tools/call", refund(900)));
    let question = ends.client.next();
    ends.client.say(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}));
    assert_eq!(ends.client.next()["params"]["requestId"], question["id"]);
    ends.client.reply(&question, yes());
    ends.server_got_nothing();

    ends.send(request(2, "tools/call", refund(900)));
    let question = ends.client.next();
    ends.client.reply(&question, yes());
    assert_eq!(ends.server.next()["params"], refund(900));
}

#[test]
fn an_answer_in_the_next_round_serves_its_own_call_once() {
    let scratch = Scratch::new();
    let mut ends = Ends::new(&scratch, ASK, &[]);
    let asked = |ends: &mut Ends, params| {
        ends.send(request(1, "tools/call", stateless(params)));
        let result = ends.client.next()["result"].take();
        assert_eq!(result["resultType"], "input_required");
        ends.server_got_nothing();
        let key = result["inputRequests"].as_object().unwrap().keys().next().unwrap();
        json!({"requestState": result["requestState"], "inputResponses": {key: yes()}})
    };
    let answer = asked(&mut ends, refund(900));
    asked(&mut ends, with(refund(901), answer));

    let answer = asked(&mut ends, refund(900));
    ends.send(request(1, "tools/call", stateless(with(refund(900), answer.clone()))));
    let call = ends.server.next();
    assert_eq!(call["params"], stateless(refund(900)));
    // The server's own question takes no second approval.
    ends.server.reply(&call, json!({"resultType": "input_required", "requestState": "s"}));
    ends.client.next();
    let next = stateless(with(refund(900), json!({"requestState": "s"})));
    assert_eq!(ends.runs(next.clone(), text("done")), text("done"));
    asked(&mut ends, next);
    asked(&mut ends, with(refund(900), answer));
}

#[test]
fn an_ask_that_the_client_cannot_answer_waits_once_or_says_that_nobody_can() {
    let scratch = Scratch::new();
    let mut ends = Ends::new(&scratch, "Any agent may call refund with approval from someone with role manager.", &[]);
    ends.shake_hands(json!({"elicitation": {}}));
    let waits = ends.stops(refund(900));
    assert!(waits.contains("Only a person may answer"), "{waits}");
    assert_eq!(ends.stops(refund(900)), waits);
    drop(ends);
    assert!(Ends::new(&scratch, ASK, &["--store", "memory"]).stops(refund(900)).contains("Nobody can be asked"));
}

#[test]
fn the_user_finds_the_command_that_answers_an_ask_and_the_model_is_not_given_it() {
    let scratch = Scratch::new();
    let mut ends = Ends::new(&scratch, ASK, &["--namespace", "shop"]);
    let waits = ends.stops(refund(900));
    assert!(!waits.contains("cedargate") && !waits.contains("sqlite"), "{waits}");
    let id = waits.split_once("as ask ").unwrap().1.split_once('.').unwrap().0;

    let list = suggested(&scratch, "approvals");
    scratch.run(&list.split(' ').collect::<Vec<_>>()).exits(0).says(id).says(r#"{"amount":900}"#);
    let approve = format!("{list} approve {id} --by NAME");
    assert!(stderr(&scratch).contains(&format!("to approve it: cedargate {approve}")));
    scratch.run(&approve.split(' ').collect::<Vec<_>>()).exits(0);
    assert_eq!(ends.runs(refund(900), text("done")), text("done"));
}
