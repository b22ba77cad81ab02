//! Whose calls share a window, and which values share a key.

use cedargate::Code::{Forbidden, NoGrant, Permitted};
use cedargate::{Gate, Principal, Session};
use serde_json::json;

use crate::conformance::on_each_store;
use crate::{expect, expect_code, gate, open, refund};

fn of(gate: &Gate, agent: &str) -> Session {
    gate.session(agent, Principal::new(agent))
}

fn limit(rest: &str) -> String {
    format!("Any agent may call refund. The total of amount in calls to refund is limited to {rest}.")
}

#[test]
fn a_sub_agents_call_counts_once_in_a_shared_window_and_is_given_back_to_it() {
    on_each_store(|options, _| {
        let gate = gate(&limit("100 per day"), options);
        let child = of(&gate, "a").child(Principal::new("b")).child(Principal::new("c"));
        expect_code(refund(&child, "i1", 60), Permitted);
        child.release(&expect(refund(&child, "i1", 40), Permitted).id).unwrap();
        assert_eq!([41, 40].map(|amount| refund(&of(&gate, "d"), "i1", amount).code), [Forbidden, Permitted]);
    });
}

#[test]
fn both_scopes_of_one_total_count_a_call_once() {
    on_each_store(|options, _| {
        let rules =
            limit("100 per day") + " The total of amount in calls to refund is limited to 60 per day for each agent.";
        let gate = gate(&rules, options);
        let calls = [("a", 30), ("a", 30), ("a", 1), ("b", 41), ("b", 40)];
        let allowed = calls.map(|(agent, amount)| refund(&of(&gate, agent), "i1", amount).allowed);
        assert_eq!(allowed, [true, true, false, false, true]);
    });
}

#[test]
fn a_change_of_scope_gives_no_agent_a_fresh_budget() {
    let (shared, each) = (limit("100 per day"), limit("100 per day for each agent"));
    for (before, after) in [(&shared, &each), (&each, &shared)] {
        on_each_store(|options, _| {
            let gate = gate(before, options);
            expect_code(refund(&of(&gate, "a"), "i1", 70), Permitted);
            gate.reload(Some(after), None).unwrap();
            assert_eq!([31, 30].map(|amount| refund(&of(&gate, "a"), "i1", amount).code), [Forbidden, Permitted]);
        });
    }
}

#[test]
fn the_histories_of_several_agents_add_up_in_a_shared_window_once() {
    on_each_store(|options, _| {
        let gate = gate(&limit("100 per day"), options);
        for (session, agent, amount) in [("s", "a", 60), ("t", "b", 30), ("u", "a", 60)] {
            let history = [("refund", json!({"invoice_id": "i1", "amount": amount}).into())];
            gate.session(session, Principal::new(agent)).adopt(history).unwrap();
        }
        assert_eq!([11, 10].map(|amount| refund(&of(&gate, "c"), "i1", amount).code), [Forbidden, Permitted]);
    });
}

#[test]
fn a_call_under_a_near_key_is_named_as_the_cause() {
    on_each_store(|options, _| {
        let rules = "Any agent may call get_invoice. Any agent may call refund when get_invoice was called with the same invoice_id.";
        let session = open(&gate(rules, options), "s");
        let _ =
            session.record(&session.check("get_invoice", json!({"invoice_id": "INV-1"})).id, "found", false).unwrap();
        assert!(expect(refund(&session, "Inv-1", 1), NoGrant).reason.contains("spelt invoice_id another way"));
        assert!(!expect(refund(&session, "INV-2", 1), NoGrant).reason.contains("another way"));
    });
}

#[test]
fn no_number_of_spellings_hides_a_call() {
    on_each_store(|options, _| {
        let rules = "Any agent may call any tool. No agent may call refund when get_invoice was called with the same invoice_id.";
        let session = open(&gate(rules, options), "s");
        let look_up =
            |spaces: usize| session.check("get_invoice", json!({"invoice_id": "a".to_owned() + &" ".repeat(spaces)}));
        (1..10).for_each(|spaces| session.release(&look_up(spaces).id).unwrap());
        expect_code(refund(&session, "A", 1), Permitted);
        (10..40).for_each(|spaces| session.release(&look_up(spaces).id).unwrap());
        expect_code(look_up(40), Permitted);
        expect_code(refund(&session, "A", 1), Forbidden);
    });
}
