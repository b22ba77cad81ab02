//! Rules that are reloaded when their files change.

use std::fs::{self, File};
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use cedargate::{Gate, Options};

use crate::{common, open, refund};

fn up_to(amount: i64) -> String {
    format!("Any agent may call refund when amount is at most {amount}. Calls to refund are limited to 3 per session.")
}

fn allows(gate: &Gate, amount: i64) -> bool {
    refund(&open(gate, &uuid::Uuid::new_v4().to_string()), "i1", amount).allowed
}

fn backdate(path: &Path) {
    File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
}

fn save(path: &Path, text: &str) {
    fs::write(path, text).unwrap();
    backdate(path);
}

#[test]
fn a_change_is_loaded_once_and_an_error_keeps_the_old_rules() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rules.txt");
    save(&path, &up_to(100));
    let gate = Gate::from_file(&path, &common::support(), Options::default()).unwrap();
    assert!(!gate.reload_if_changed().unwrap());
    let broken: [&dyn Fn(); 4] = [
        &|| save(&path, "Any agent may call refnd."),
        &|| save(&path, ""),
        &|| save(&path, &up_to(900).replace("session", "day")),
        &|| fs::remove_file(&path).unwrap(),
    ];
    for break_it in broken {
        break_it();
        assert!(gate.reload_if_changed().unwrap_err().to_string().contains("the old rules stay"));
        assert!(!gate.reload_if_changed().unwrap() && allows(&gate, 100) && !allows(&gate, 101));
    }
    save(&path, &up_to(200));
    assert!(gate.reload_if_changed().unwrap() && !gate.reload_if_changed().unwrap() && allows(&gate, 200));
}

#[test]
fn a_file_that_is_being_written_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rules.txt");
    save(&path, &up_to(100));
    let gate = Gate::from_file(&path, &common::support(), Options::default()).unwrap();
    let started = SystemTime::now();
    fs::write(&path, "Any agent may call refund.").unwrap();
    let has_reloaded = gate.reload_if_changed().unwrap();
    assert!(!has_reloaded || started.elapsed().unwrap() > Duration::from_millis(900));
}

#[test]
fn the_thread_follows_a_draft_and_keeps_the_counts() {
    let folder = tempfile::tempdir().unwrap();
    let write = |amount| cedargate::draft(&up_to(amount), &common::support()).unwrap().save(folder.path()).unwrap();
    write(100);
    let (tell, told) = mpsc::channel();
    let options = Options::default().watch(true).on_reload(move |outcome| tell.send(outcome.is_ok()).unwrap());
    let session = open(&Gate::load(folder.path(), None, options).unwrap(), "s");
    assert!(refund(&session, "i1", 100).allowed && !refund(&session, "i1", 200).allowed);
    write(200);
    assert_eq!(told.recv_timeout(Duration::from_secs(120)), Ok(true));
    assert_eq!([(); 3].map(|()| refund(&session, "i1", 200).allowed), [true, true, false]);

    drop(session);
    assert_eq!(told.recv_timeout(Duration::from_secs(120)), Err(mpsc::RecvTimeoutError::Disconnected));
}

#[test]
fn text_cannot_be_watched() {
    let refusal = Gate::from_rules(&up_to(1), &common::support(), Options::default().watch(true)).unwrap_err();
    assert!(refusal.to_string().contains("give their file"));
}
