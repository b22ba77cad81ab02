//! Text that a rule redacts stays out of reasons and of a database, and rules can still compare with it.

use cedargate::{Code, Decision, Options, Session, Value};
use serde_json::json;

use super::{common, expect_code, gate, look_up, open};

const SSN: &str = "536-90-4399";
const CARD: &str = "4111 1111 1111 1111";

const REDACTS: &str = "Any agent may call any tool.
    Results of any tool are redacted where they match signature pii.
    Prompts are redacted where they match signature pii.";

fn refund(session: &Session, invoice: &str) -> Decision {
    super::refund(session, invoice, 1)
}

fn after_a_lookup(restriction: &str, options: Options) -> Session {
    let session = open(&gate(&format!("{REDACTS}\n{restriction}"), options), "s");
    assert!(session.record_prompt(format!("Use {CARD} for order A-7.")).unwrap().changed);
    let result = json!({"ssn": SSN, "plan": "gold", "all": [SSN, "none"]});
    assert!(session.record(&look_up(&session).id, result, false).unwrap().changed);
    let error = format!("no card {CARD}");
    assert!(session.record(&look_up(&session).id, error, true).unwrap().changed);
    session
}

#[test]
fn rules_compare_with_redacted_text_that_no_reason_or_file_holds() {
    let cases = [
        ("unless invoice_id is the ssn returned by lookup_customer", SSN, "[redacted: pii]"),
        ("when invoice_id is the ssn returned by lookup_customer", "123", SSN),
        ("when invoice_id is the ssn returned by lookup_customer", "123", "536–90–4399 "),
        ("unless invoice_id is the plan returned by lookup_customer", "gold", "tin"),
        ("unless invoice_id came from the user", CARD, "4012 8888 8888 1881"),
        ("unless invoice_id came from the user", "A-7", "A-8"),
        ("unless invoice_id came from the user", "order", "[redacted: pii]"),
        ("unless invoice_id came from lookup_customer", "gold", "pii"),
        ("when invoice_id came from the user", "Use 4012 8888 8888 1881", "Use 4111 1111 1111 1111"),
        ("unless invoice_id came from lookup_customer", SSN, "536-90-4398"),
        ("unless invoice_id came from the all returned by lookup_customer", SSN, "gold"),
    ];
    let folder = tempfile::tempdir().unwrap();
    for store in common::stores(folder.path()) {
        for (test, allowed, denied) in cases {
            let options = common::fresh(&store).log(folder.path().join("log"));
            let session = after_a_lookup(&format!("No agent may call refund {test}."), options);
            expect_code(refund(&session, allowed), Code::Permitted);
            let decision = refund(&session, denied);
            assert_eq!(decision.code, Code::Forbidden, "{test}");
            assert_eq!(decision.reason.matches(SSN).count(), usize::from(denied == SSN), "{}", decision.reason);
            for file in std::fs::read_dir(folder.path()).unwrap() {
                // Closing the database's file in this process would drop the store's locks on it.
                let bytes = std::process::Command::new("cat").arg(file.unwrap().path()).output().unwrap().stdout;
                let text = String::from_utf8_lossy(&bytes);
                assert!(!text.contains(SSN) && !text.contains(CARD), "{test}");
            }
        }
    }
}

#[test]
fn other_tests_of_a_redacted_field_need_the_memory_store() {
    let restriction = r#"No agent may call refund unless the ssn returned by lookup_customer starts with "536"."#;
    expect_code(refund(&after_a_lookup(restriction, Options::default()), "i"), Code::Permitted);

    let folder = tempfile::tempdir().unwrap();
    let store = format!("sqlite:{}", folder.path().join("sessions.db").display());
    let decision = refund(&after_a_lookup(restriction, Options::default().store(store)), "i");
    assert!(!decision.allowed && decision.reason.contains("a rule redacts that result"), "{decision:?}");
}

#[test]
fn a_notice_quotes_nothing_of_a_result_that_cannot_be_read() {
    let session = open(&gate(REDACTS, Options::default()), "s");
    let notice = |result: Value| session.record(&look_up(&session).id, result, false).unwrap().content.to_string();
    for result in [Value::Invalid(format!("it threw {SSN}")), Value::Object(vec![(SSN.to_owned(), Value::Null); 2])] {
        assert_eq!(notice(result), r#""The result is withheld because it could not be read.""#);
    }
    assert!(notice(Value::too_large()).contains("limit of 32 MB"));
}

#[test]
fn an_address_in_a_link_is_redacted_and_a_login_is_not() {
    let session = open(&gate(REDACTS, Options::default()), "s");
    let is_redacted = |text: &str| session.record_prompt(text).unwrap().changed;
    assert!(is_redacted("https://x.example/u?e=bo@example.com") && is_redacted("https://x.example/bo@example.com"));
    assert!(!is_redacted("https://bo@example.com/u"));
}
