//! A store that is damaged, tampered with or newer denies, and never starts clean.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use cedargate::{Code, ErrorKind, Gate, Options};
use rusqlite::Connection;
use tempfile::TempDir;

use crate::common::{self, Clock};
use crate::{expect_code, expect_error, fetch, gate, look_up, open, refund};

const RULES: &str = "Any agent may call any tool.
    Calls to refund with the same invoice_id are limited to 1 per session.
    Results of lookup_customer are labelled pii. No agent may call fetch_url when the session is labelled pii.";
const KEY: &str = "a key of at least sixteen bytes";
const INVOICES: [&str; 5] = ["a", "b", "c", "d", "e"];

/// Leaves out the rows that hold the store's time, the names that its rules use, and the suspensions.
const OF_SESSIONS: &str = "coalesce(body, '') NOT LIKE '{\"trusted%' AND coalesce(body, '') NOT LIKE '{\"layouts%'
    AND coalesce(body, '') NOT LIKE '{\"suspensions%'";

type Harm = fn(&Used);

/// A store with one session that has used up each invoice, and has a label.
struct Used {
    _folder: TempDir,
    path: PathBuf,
    gate: Gate,
}

impl Used {
    fn new(options: Options) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("sessions.db");
        let gate = gate(RULES, options.store(format!("sqlite:{}", path.display())));
        let session = open(&gate, "s");
        for decision in INVOICES.map(|invoice| refund(&session, invoice, 1)).into_iter().chain([look_up(&session)]) {
            assert!(decision.allowed);
            let _ = session.record(&decision.id, "done", false).unwrap();
        }
        Self { _folder: folder, path, gate }
    }

    fn reopen(&self, options: Options) -> cedargate::Result<Gate> {
        Gate::from_rules(RULES, &common::support(), options.store(format!("sqlite:{}", self.path.display())))
    }

    fn sql(&self, script: &str) {
        Connection::open(&self.path).unwrap().execute_batch(script).unwrap();
    }

    fn rows(&self) -> i64 {
        Connection::open(&self.path)
            .unwrap()
            .query_row(&format!("SELECT count(*) FROM cedargate_records WHERE {OF_SESSIONS}"), [], |row| row.get(0))
            .unwrap()
    }
}

#[test]
fn no_edit_or_deletion_of_a_row_lets_a_call_through() {
    let used = Used::new(Options::default().key(KEY));
    used.sql(&format!("CREATE TABLE intact AS SELECT * FROM cedargate_records WHERE {OF_SESSIONS}"));
    assert_eq!(used.rows(), 6);
    for change in [
        "DELETE FROM cedargate_records",
        "UPDATE cedargate_records SET body = '{}'",
        "UPDATE cedargate_records SET body = NULL",
        "UPDATE cedargate_records SET next = x'ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff', expires = 1",
        "UPDATE cedargate_records SET seal = x''",
        "UPDATE cedargate_records SET key = substr(key, 2)",
        "UPDATE cedargate_records SET shelf = zeroblob(32)",
    ] {
        for row in 0..used.rows() {
            let key = format!("(SELECT key FROM intact ORDER BY key LIMIT 1 OFFSET {row})");
            used.sql(&format!("{change} WHERE key = {key} AND {OF_SESSIONS}"));
            let session = open(&used.gate, "s");
            let codes: Vec<_> = INVOICES
                .iter()
                .map(|invoice| refund(&session, invoice, 1).code)
                .chain([fetch(&session).code])
                .collect();
            assert!(
                codes.contains(&Code::Error) && !codes.contains(&Code::Permitted),
                "{change}, row {row}: {codes:?}"
            );
            used.sql("DELETE FROM cedargate_records; INSERT INTO cedargate_records SELECT * FROM intact");
        }
    }
    expect_code(fetch(&open(&used.gate, "s")), Code::Forbidden);
}

#[test]
fn damage_stays_within_its_session_until_the_host_ends_it() {
    let clock = Clock::default();
    let used = Used::new(clock.drive(Options::default()));
    used.sql("UPDATE cedargate_records SET expires = 1 WHERE expires IS NOT NULL AND body NOT LIKE '{\"suspensions%'");
    clock.set(1_000.0);
    expect_code(look_up(&open(&used.gate, "other")), Code::Permitted);
    let session = open(&used.gate, "s");
    expect_error(fetch(&session), "damaged");
    assert_eq!(session.labels().unwrap_err().kind(), ErrorKind::Store);
    session.end().unwrap();
    expect_code(fetch(&session), Code::Permitted);
}

#[test]
fn state_that_was_written_with_another_key_or_none_is_denied() {
    for (writer, reader) in [(Some(KEY), None), (None, Some(KEY)), (Some(KEY), Some("another key, just as long"))] {
        let options = |key: Option<&str>| key.map_or(Options::default(), |key| Options::default().key(key));
        let used = Used::new(options(writer));
        expect_error(fetch(&open(&used.reopen(options(reader)).unwrap(), "s")), "another key");
    }
}

#[test]
fn a_file_that_is_lost_or_replaced_under_a_gate_denies() {
    let harms: [Harm; 7] = [
        |used| used.sql("UPDATE cedargate_store SET format = 3"),
        |used| used.sql("UPDATE cedargate_store SET identity = 'another'; DELETE FROM cedargate_records"),
        |used| fs::write(&used.path, "no database").unwrap(),
        |used| fs::write(&used.path, "").unwrap(),
        |used| used.sql("DROP TABLE cedargate_records"),
        |used| fs::remove_file(&used.path).unwrap(),
        |used| {
            fs::remove_file(&used.path).unwrap();
            used.reopen(Options::default()).unwrap();
        },
    ];
    for harm in harms {
        let used = Used::new(Options::default());
        harm(&used);
        // This call would write nothing.
        expect_error(fetch(&open(&used.gate, "unknown")), "store");
        for _ in 0..3 {
            expect_error(refund(&open(&used.gate, "s"), "new", 1), "store");
        }
    }
}

#[test]
fn a_damaged_or_newer_store_is_refused_and_left_as_it_is() {
    let harms: [(Harm, &str); 6] = [
        (|used| used.sql("DROP TABLE cedargate_store; ALTER TABLE cedargate_records RENAME TO app"), "its own"),
        (|used| used.sql("UPDATE cedargate_store SET format = 3"), "has format 3"),
        (|used| used.sql("DELETE FROM cedargate_store"), "damaged"),
        (|used| used.sql("DROP TABLE cedargate_store"), "cedargate_store"),
        (|used| used.sql("DROP TABLE cedargate_records"), "cedargate_records"),
        (
            |used| fs::write(&used.path, "no database, and long enough to be told from one".repeat(9)).unwrap(),
            "not a database",
        ),
    ];
    for (harm, cause) in harms {
        let used = Used::new(Options::default());
        harm(&used);
        let before = fs::read(&used.path).unwrap();
        let error = used.reopen(Options::default()).unwrap_err();
        assert!(error.kind() == ErrorKind::Store && error.to_string().contains(cause), "{error}");
        assert_eq!(fs::read(&used.path).unwrap(), before);
    }
}

#[test]
fn rows_of_idle_sessions_are_deleted() {
    let clock = Clock::default();
    let used = Used::new(clock.drive(Options::default()).idle_timeout(Duration::from_secs(100)));
    for id in 0..70 {
        expect_code(refund(&open(&used.gate, &id.to_string()), "a", 1), Code::Permitted);
    }
    assert!(used.rows() > 200);
    clock.set(100.0);
    for _ in 0..3 {
        expect_code(fetch(&open(&used.gate, "late")), Code::Permitted);
    }
    assert_eq!(used.rows(), 1, "only the late session is left");
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_read_a_new_file() {
    use std::os::unix::fs::PermissionsExt;
    assert_eq!(fs::metadata(&Used::new(Options::default()).path).unwrap().permissions().mode() & 0o077, 0);
}
