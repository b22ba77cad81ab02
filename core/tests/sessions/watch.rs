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

/// Looks until the gate has taken a change in, or refused it.
fn next_reload(gate: &Gate) -> cedargate::Result<()> {
    for _ in 0..1_000 {
        if gate.reload_if_changed()? {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    panic!("the change was never read");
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
        assert!(next_reload(&gate).unwrap_err().to_string().contains("the old rules stay"));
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

#[test]
fn a_change_that_no_date_shows_to_be_over_is_not_read_at_first_sight() {
    let folder = tempfile::tempdir().unwrap();
    cedargate::draft(&up_to(100), &common::support()).unwrap().save(folder.path()).unwrap();
    let custom = folder.path().join("custom.cedar");
    let forbid = || fs::write(&custom, "@id(\"none\") forbid (principal, action, resource);").unwrap();
    forbid();
    fs::read_dir(folder.path()).unwrap().for_each(|entry| backdate(&entry.unwrap().path()));
    let gate = Gate::load(folder.path(), None, Options::default()).unwrap();

    fs::remove_file(&custom).unwrap();
    assert!(!gate.reload_if_changed().unwrap() && !allows(&gate, 1));
    next_reload(&gate).unwrap();
    assert!(allows(&gate, 1));

    forbid();
    File::open(&custom).unwrap().set_modified(SystemTime::now() + Duration::from_secs(3_600)).unwrap();
    assert!(!gate.reload_if_changed().unwrap());
    next_reload(&gate).unwrap();
    assert!(!allows(&gate, 1));
}

#[test]
fn a_changed_draft_must_fit_the_tools_that_run() {
    let tools = |argument: &str| {
        let schema = serde_json::json!({"properties": {argument: {"type": "integer"}}});
        cedargate::Catalog::from_value(serde_json::json!([{"name": "refund", "inputSchema": schema}])).unwrap()
    };
    let folder = tempfile::tempdir().unwrap();
    let write = |argument: &str| {
        let rules = format!("Any agent may call refund when {argument} is absent or {argument} is at most 100.");
        cedargate::draft(&rules, &tools(argument)).unwrap().save(folder.path()).unwrap();
        fs::read_dir(folder.path()).unwrap().for_each(|entry| backdate(&entry.unwrap().path()));
    };
    write("amount");
    let gate = Gate::load(folder.path(), Some(&tools("amount")), Options::default()).unwrap();
    write("cents");
    assert!(next_reload(&gate).unwrap_err().to_string().contains("has changed at `cents`"));
    assert!(!open(&gate, "s").check("refund", serde_json::json!({"amount": 900})).allowed);
}

#[test]
fn a_lazy_gate_whose_first_rules_the_store_refuses_takes_others() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options::default().store(format!("sqlite:{}", folder.path().join("s.db").display()));
    let path = folder.path().join("rules.txt");
    drop(Gate::from_rules(&up_to(100), &common::support(), options.clone()).unwrap());
    save(&path, &up_to(100).replace("session", "day"));
    let gate = Gate::from_file(&path, &common::support(), options.lazy(true)).unwrap();
    assert!(!allows(&gate, 1));
    save(&path, &up_to(200));
    assert!(gate.reload_if_changed().unwrap() && allows(&gate, 200));
}
