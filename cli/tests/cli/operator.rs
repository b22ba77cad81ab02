//! `cedargate approvals`, `suspend`, `resume` and `suspensions`, beside gates in other processes.

use crate::harness::{Ran, Scratch};

const RULES: &str = "Any agent may call lookup_customer.
    Any agent may call refund with approval from 2 people with role manager.";
const REFUND: &str = r#"{"invoice_id": "i1\u001b[2J", "amount": 900, "currency": "USD"}"#;

fn operate(scratch: &Scratch, words: &str) -> Ran {
    let words: Vec<_> = words.split(' ').collect();
    scratch.command(&words).env("CEDARGATE_STORE", "sqlite:s.db").output().unwrap().into()
}

#[test]
fn managers_see_an_ask_and_answer_it() {
    let scratch = Scratch::with_draft(RULES);
    let refund = || scratch.gate("--tool refund --store sqlite:s.db --session s --json", REFUND);
    let id = refund().exits(3).json()["id"].as_str().unwrap().to_owned();
    let listed = operate(&scratch, "approvals");
    listed.exits(0).says(&format!("{id} billing.refund")).says("900").says("2 people with role `manager`");
    assert!(!listed.out.contains('\u{1b}'));
    assert_eq!(operate(&scratch, "approvals --json").json()["session"], "s");

    operate(&scratch, &format!("approvals approve {id} --by ana")).exits(1).complains("has no role");
    operate(&scratch, &format!("approvals approve {id} --by ana --role manager")).exits(3);
    operate(&scratch, &format!("approvals approve {id} --by bo --role manager --log log")).exits(0).says("Approved");
    operate(&scratch, "approvals").exits(0).says("No ask is pending.");
    operate(&scratch, "log log").says("by bo (manager)");
    refund().exits(0);

    let id = refund().exits(3).json()["id"].as_str().unwrap().to_owned();
    operate(&scratch, &format!("approvals --store sqlite:s.db refuse {id} --by ana")).exits(0);
    operate(&scratch, &format!("approvals refuse {id} --by ana")).exits(1).complains("no ask with the id");
}

#[test]
fn a_suspension_holds_from_the_next_call_and_is_logged() {
    let scratch = Scratch::with_draft(RULES);
    let look_up = || scratch.gate("--tool lookup_customer --store sqlite:s.db --session s", r#"{"customer_id": "c"}"#);
    operate(&scratch, "suspend --all").exits(1).complains("cannot be opened");
    look_up().exits(0);
    operate(&scratch, "suspend").exits(1).complains("--all");
    operate(&scratch, "suspend --all --namespace typo").exits(1).complains("no gate has used");
    operate(&scratch, "suspend --agent a1 --by ana --reason loop --log log").exits(0);
    look_up().exits(2).says("(suspended)");
    operate(&scratch, "suspensions").says("the agent `a1`, by ana: loop");
    operate(&scratch, "resume --all").exits(1).says("Still suspended: the agent `a1`");
    operate(&scratch, "resume --agent a1 --log log").exits(0);
    look_up().exits(0);
    operate(&scratch, "log log --agent a1").says("suspend  agent by ana loop").says("resume   agent");
    operate(&scratch, "log verify log").exits(0);
}
