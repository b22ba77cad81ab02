//! A store that several agents used in format 1 restricts as much after the upgrade, in SQLite and in PostgreSQL.

use std::time::Duration;

use cedargate::{Gate, Options, Principal, Session};
use rusqlite::Connection;
use serde_json::json;

use crate::common::{self, Clock};
use crate::idling::sweep_at;
use crate::{gate, refund};

/// When the store was written, by the test's clock.
const WRITTEN: f64 = 1_798_601_229.0 - 1_800_000_000.0;
const DAY: f64 = 86_400.0;

fn rules() -> String {
    std::fs::read_to_string(common::root().join("tests/formats/1-without-key/rules.txt")).unwrap()
}

fn on_each_copy(test: impl Fn(Options, &Clock)) {
    common::on_each_copy(&common::root().join("tests/formats/1-without-key/store.db"), |store| {
        let clock = Clock::default();
        clock.set(WRITTEN + 60.0);
        test(clock.drive(Options::default().store(store)), &clock);
    });
}

fn of(gate: &Gate, agent: &str, session: &str) -> Session {
    gate.session(session, Principal::new(agent))
}

/// The rules that prohibit a refund.
fn against(session: &Session, invoice: &str, amount: i64) -> String {
    let decision = refund(session, invoice, amount);
    if decision.allowed {
        String::new()
    } else {
        decision.rules.join(" ") + if decision.rules.is_empty() { &decision.reason } else { "" }
    }
}

#[test]
fn a_shared_window_starts_with_what_every_agent_had_spent() {
    on_each_copy(|options, clock| {
        drop(gate("Any agent may call refund.", options.clone()));
        // A gate with the wrong key can read no window, and so must not count as having pooled them.
        drop(gate(&rules(), options.clone().key("a key that the store never had")));
        let session = of(&gate(&rules(), options.clone()), "newcomer", "n");
        assert_eq!([("a", 101), ("b", 99)].map(|(id, sum)| against(&session, id, sum)), ["budget", ""]);
        let session = of(&gate(&rules(), options), "ana", "later");
        assert_eq!([("c", 2), ("d", 1), ("e", 0)].map(|(id, sum)| against(&session, id, sum)), ["budget", "", "calls"]);
        clock.set(WRITTEN + DAY);
        assert_eq!([("f", 901), ("g", 900)].map(|(id, sum)| against(&session, id, sum)), ["budget", ""]);
    });
}

#[test]
fn a_window_for_each_agent_goes_on_as_it_was() {
    on_each_copy(|options, _| {
        let gate = gate(&rules().replace("per day", "per day for each agent"), options);
        for (agent, left) in [("ana", 400), ("bo", 700), ("newcomer", 1_000)] {
            let session = of(&gate, agent, &format!("{agent} later"));
            assert_eq!([left + 1, left].map(|sum| against(&session, "a", sum)), ["budget", ""], "{agent}");
        }
    });
}

#[test]
fn what_was_kept_under_an_exact_key_stays_in_force() {
    on_each_copy(|options, _| {
        assert_eq!(against(&of(&gate(&rules(), options), "ana", "ana"), "INV-1", 1), "once");
    });
    on_each_copy(|options, _| {
        let gate = gate(&rules().replace("the same invoice_id", "exactly the same invoice_id"), options);
        assert_eq!(["INV-1", "inv-1"].map(|id| against(&of(&gate, "ana", "ana"), id, 1)), ["once", ""]);
        assert_eq!(of(&gate, "bo", "later").check("grant_credit", json!({"customer_id": "C-1"})).rules, ["credit"]);
        for (invoice, labels) in [("inv-1", 1), ("Straße", 1), ("INV-3", 0)] {
            let reader = of(&gate, "reader", invoice);
            assert!(reader.check("get_invoice", json!({"invoice_id": invoice})).allowed);
            assert_eq!(reader.labels().unwrap().len(), labels, "{invoice}");
        }
    });
}

#[test]
fn its_sessions_outlast_idling_unless_the_user_has_set_a_time_out() {
    for (is_swept, is_set) in [(false, false), (true, false), (false, true), (true, true)] {
        on_each_copy(|options, clock| {
            let options = if is_set { options.idle_timeout(Duration::from_secs(7 * 86_400)) } else { options };
            let gate = gate(&rules(), options);
            clock.set(WRITTEN + 30.0 * DAY);
            if is_swept {
                sweep_at(&gate, clock, WRITTEN + 30.0 * DAY);
            }
            let session = of(&gate, "ana", "ana");
            assert_eq!(session.labels().unwrap().is_empty(), is_set);
            assert_eq!(against(&session, "INV-1", 1), if is_set { "" } else { "once" });
        });
    }
}

#[test]
fn the_store_then_names_a_format_that_earlier_releases_refuse() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.db");
    std::fs::copy(common::root().join("tests/formats/1-without-key/store.db"), &path).unwrap();
    let format =
        || Connection::open(&path).unwrap().query_row("SELECT format FROM cedargate_store", [], |row| row.get(0));
    assert_eq!(format(), Ok(1));
    drop(gate(&rules(), Options::default().store(format!("sqlite:{}", path.display()))));
    assert_eq!(format(), Ok(2));
}

#[test]
fn a_gate_with_the_wrong_key_or_none_does_not_upgrade_the_store() {
    for (release, key) in
        [("1", None), ("1", Some("a key that it never had")), ("1-without-key", Some("a key that it never had"))]
    {
        common::on_each_copy(&common::root().join(format!("tests/formats/{release}/store.db")), |store| {
            let options = key.into_iter().fold(Options::default().store(store), Options::key);
            // The second attempt shows that the first left the format as it was.
            for _ in 0..2 {
                let error = Gate::from_rules(&rules(), &common::support(), options.clone()).unwrap_err().to_string();
                assert!(error.contains("has format 1 and was not upgraded"), "{error}");
            }
        });
    }
}

#[test]
fn a_role_that_may_not_upgrade_the_store_is_told_what_to_run() {
    common::on_each_copy(&common::root().join("tests/formats/1-without-key/store.db"), |store| {
        let Some((url, schema)) = store.split_once("?schema=") else { return };
        common::sql(
            url,
            &format!(
                "CREATE ROLE {schema}; GRANT USAGE ON SCHEMA {schema} TO {schema};
                 GRANT SELECT ON {schema}.cedargate_store TO {schema}; GRANT ALL ON {schema}.cedargate_records TO {schema}"
            ),
        );
        let options = Options::default().store(format!("{store}&options=-c%20role%3D{schema}"));
        let build = || Gate::from_rules(&rules(), &common::support(), options.clone());
        let help = build().unwrap_err().diagnostics()[0].help.clone().unwrap();
        common::sql(url, &format!("SET search_path = {schema}; {}", help.split_once(": ").unwrap().1));
        assert_eq!(of(&build().unwrap(), "ana", "nothing").labels().unwrap(), [""; 0]);
        common::sql(url, &format!("DROP OWNED BY {schema}; DROP ROLE {schema}"));
    });
}
