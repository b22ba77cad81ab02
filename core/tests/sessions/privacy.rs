//! What the files of a SQLite store and a log give away, and to whom.

use std::fs;
use std::path::Path;
use std::time::Duration;

use cedargate::{Gate, Options};
use rusqlite::Connection;

use crate::common::Clock;
use crate::{fetch, gate, open};

const RULES: &str = "Any agent may call fetch_url when url came from the user.";

fn on_file(folder: &Path, options: Options) -> Gate {
    gate(RULES, options.store(format!("sqlite:{}", folder.join("sessions.db").display())))
}

/// Those of the marks that stand in some file of the folder. No step may be running, as reading drops SQLite's locks.
fn found<'a>(folder: &Path, marks: impl IntoIterator<Item = &'a String>) -> Vec<&'a String> {
    let bytes: Vec<_> =
        fs::read_dir(folder).unwrap().flat_map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
    let text = String::from_utf8_lossy(&bytes);
    marks.into_iter().filter(|mark| text.contains(mark.as_str())).collect()
}

#[test]
fn what_a_session_held_is_gone_from_the_files_once_it_ends_or_expires() {
    for journal in ["TRUNCATE", "WAL"] {
        let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::default());
        Connection::open(folder.path().join("sessions.db"))
            .unwrap()
            .pragma_update(None, "journal_mode", journal)
            .unwrap();
        let gate = on_file(folder.path(), clock.drive(Options::default()).idle_timeout(Duration::from_secs(100)));
        let marks: Vec<_> = (0..20).map(|number| format!("canary-{number}-")).collect();
        // Rows of many sizes that grow by turns make SQLite move them from page to page.
        let mut random = fastrand::Rng::with_seed(3);
        for round in 0..300 {
            let mark = &marks[random.usize(..marks.len())];
            let most = if round % 40 == 0 { 2_000 } else { 20 };
            let _ = open(&gate, mark).record_prompt(format!("{} {round}", mark.repeat(random.usize(1..most)))).unwrap();
        }
        assert_eq!(found(folder.path(), &marks).len(), marks.len());
        let (ended, idle) = marks.split_at(10);
        ended.iter().for_each(|mark| open(&gate, mark).end().unwrap());
        assert_eq!(found(folder.path(), &marks), Vec::from_iter(idle), "{journal}");
        clock.set(100.0);
        (0..3).for_each(|_| drop(fetch(&open(&gate, "late"))));
        assert_eq!(found(folder.path(), &marks), [""; 0], "{journal}");
    }
}

#[test]
fn a_stray_copy_of_a_row_goes_with_its_session() {
    let (folder, marks) = (tempfile::tempdir().unwrap(), ["canary".to_owned()]);
    let session = open(&on_file(folder.path(), Options::default()), "s");
    let _ = session.record_prompt("canary").unwrap();
    // SQLite leaves such copies itself, but only now and then.
    let stray = "PRAGMA secure_delete = OFF; CREATE TABLE copy AS SELECT * FROM cedargate_records; DROP TABLE copy";
    Connection::open(folder.path().join("sessions.db")).unwrap().execute_batch(stray).unwrap();
    session.end().unwrap();
    assert_eq!(found(folder.path(), &marks).len(), 0);
}

#[test]
fn what_lies_on_the_free_pages_of_an_older_file_is_gone_once_it_is_opened() {
    let (folder, marks) = (tempfile::tempdir().unwrap(), ["canary".to_owned()]);
    let _ = open(&on_file(folder.path(), Options::default()), "s").record_prompt("canary ".repeat(9_000)).unwrap();
    let deletion = "PRAGMA user_version = 0; PRAGMA secure_delete = FAST; DELETE FROM cedargate_records WHERE true";
    Connection::open(folder.path().join("sessions.db")).unwrap().execute_batch(deletion).unwrap();
    assert_eq!(found(folder.path(), &marks).len(), 1);
    on_file(folder.path(), Options::default());
    assert_eq!(found(folder.path(), &marks).len(), 0);
}

#[cfg(unix)]
mod modes {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn make(path: &Path, mode: u32) {
        fs::File::options().append(true).create(true).open(path).unwrap();
        fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    }

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_log_with_content_is_taken_from_other_users_also_after_a_rotation() {
        for (has_content, before, after) in [(true, 0o644, 0o600), (true, 0o640, 0o640), (false, 0o644, 0o644)] {
            let folder = tempfile::tempdir().unwrap();
            let log = folder.path().join("log.jsonl");
            make(&log, before);
            let gate = gate(RULES, Options::default().log(&log).log_content(has_content));
            assert_eq!(mode(&log), after);
            fs::rename(&log, folder.path().join("log.1")).unwrap();
            make(&log, before);
            let _ = open(&gate, "s").record_prompt("a secret").unwrap();
            assert_eq!(mode(&log), after);
        }
    }

    #[test]
    fn a_store_and_its_side_files_are_taken_from_other_users() {
        for (journal, files) in [("TRUNCATE", 2), ("WAL", 3)] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("sessions.db");
            Connection::open(&path).unwrap().pragma_update(None, "journal_mode", journal).unwrap();
            let _first = on_file(folder.path(), Options::default());
            let paths = || fs::read_dir(folder.path()).unwrap().map(|file| file.unwrap().path());
            paths().for_each(|path| fs::set_permissions(path, PermissionsExt::from_mode(0o644)).unwrap());
            let _ = open(&on_file(folder.path(), Options::default()), "s").record_prompt("a secret").unwrap();
            assert_eq!(paths().map(|path| mode(&path)).collect::<Vec<_>>(), vec![0o600; files], "{journal}");
        }
    }

    #[test]
    fn a_file_that_is_named_by_mistake_keeps_its_mode() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("notes.txt");
        fs::write(&path, "neither a log nor a database".repeat(9)).unwrap();
        make(&path, 0o644);
        let as_store = Options::default().store(format!("sqlite:{}", path.display()));
        for options in [Options::default().log(&path).log_content(true), as_store] {
            assert!(Gate::from_rules(RULES, &crate::common::support(), options).is_err());
            assert_eq!(mode(&path), 0o644);
        }
    }
}
