//! A gate that monitors, on the store and namespace of one that enforces.

use cedargate::{Code, Mode, Session};

use crate::{common, expect, expect_code, fetch, gate, look_up, open, refund};

fn on_each_database(rules: &str, test: impl Fn(Session, Session)) {
    let folder = tempfile::tempdir().unwrap();
    for store in &common::stores(folder.path())[1..] {
        let options = common::fresh(store);
        test(open(&gate(rules, options.clone().mode(Mode::Monitor)), "s"), open(&gate(rules, options), "s"));
    }
}

fn run_look_up(session: &Session) {
    let _ = session.record(&look_up(session).id, "i1", false).unwrap();
}

#[test]
fn its_calls_meet_no_precondition() {
    let rules = "Any agent may call lookup_customer. Results of lookup_customer are labelled known.
        Any agent may call refund when lookup_customer was called or the session is labelled known
            or invoice_id came from lookup_customer.";
    on_each_database(rules, |monitor, enforcing| {
        run_look_up(&monitor);
        expect_code(refund(&monitor, "i1", 1), Code::Permitted);
        expect_code(refund(&enforcing, "i1", 1), Code::NoGrant);
    });
}

#[test]
fn its_calls_spend_no_budget_and_its_end_clears_none() {
    let rules = "Any agent may call refund. Calls to refund are limited to 1 per session.
        The total of amount in calls to refund is limited to 10 per day.";
    on_each_database(rules, |monitor, enforcing| {
        expect_code(refund(&monitor, "i1", 10), Code::Permitted);
        expect_code(refund(&enforcing, "i1", 10), Code::Permitted);
        monitor.end().unwrap();
        assert_eq!(refund(&enforcing, "i1", 1).rules.len(), 2);
    });
}

#[test]
fn it_neither_gives_nor_uses_an_approval() {
    on_each_database("Any agent may call refund with approval.", |monitor, enforcing| {
        let ask = expect(refund(&enforcing, "i1", 1), Code::NeedsApproval);
        assert!(monitor.approve(&ask.id, None).is_err());
        enforcing.approve(&ask.id, None).unwrap();
        expect_code(refund(&monitor, "i1", 1), Code::NeedsApproval);
        expect_code(refund(&enforcing, "i1", 1), Code::Permitted);
    });
}

#[test]
fn a_conversation_keeps_its_labels_when_enforcement_starts() {
    let rules = "Any agent may call any tool. Results of lookup_customer are labelled pii.
        No agent may call fetch_url when the session is labelled pii.";
    on_each_database(rules, |monitor, enforcing| {
        run_look_up(&monitor);
        assert_eq!([(); 2].map(|()| fetch(&enforcing).code), [Code::Forbidden; 2]);
    });
}

#[test]
fn its_labels_stop_nothing_while_both_see_the_calls() {
    let rules = "Any agent may call any tool. Results of fetch_url are labelled web.
        No agent may call fetch_url when the session is labelled web.";
    on_each_database(rules, |monitor, enforcing| {
        expect_code(fetch(&monitor), Code::Permitted);
        expect_code(fetch(&enforcing), Code::Permitted);
    });
}
