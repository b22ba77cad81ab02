//! What earlier releases stored still opens, whole. The files are in `tests/formats`.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod common;

use std::fs;
use std::path::{Path, PathBuf};

use cedargate::{Catalog, Code, Draft, Gate, Options, Principal, Proven, Replay, Session, Signatures, Value, log};
use serde_json::{Value as Json, json};

const DAY: f64 = 86_400.0;
const KEY: &str = "the key of the stored formats' test";

/// The newest folder that a release has written.
const LAST_RELEASED: u32 = 1;

fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(common::root().join("tests/formats")).unwrap().map(|entry| entry.unwrap().path());
    let folders: Vec<_> = entries.filter(|path| path.join("draft").is_dir()).collect();
    assert!(!folders.is_empty());
    folders
}

fn number(release: &Path) -> u32 {
    release.file_name().unwrap().to_str().unwrap().parse().unwrap()
}

fn open(draft: &Path, store: &str, log: &Path, seconds_from_start: f64) -> Gate {
    let clock = common::Clock::default();
    clock.set(seconds_from_start);
    let options = Options::default()
        .store(store)
        .log(log)
        .log_content(true)
        .key(KEY)
        .check("change_window", |_| Ok(true))
        .classifier(|_, _| Ok(Vec::new()));
    Gate::load(draft, None, clock.drive(options)).unwrap_or_else(|error| panic!("{error}"))
}

fn desk(gate: &Gate, conversation: &str) -> Session {
    gate.session(conversation, Principal::new("desk-1").with_role("support").with_role("ops"))
}

fn refund(invoice: &str, amount: f64) -> Json {
    json!({"invoice_id": invoice, "amount": amount})
}

/// Leaves each kind of record in the store, and each kind of event in the log.
fn write(release: &Path) {
    let folder = release.join("draft");
    let rules = cedargate::read_rules(folder.join("rules.txt")).unwrap();
    let signatures = Signatures::of_draft(&folder).unwrap();
    let mut tools = Catalog::default();
    for example in ["support", "workspace"] {
        tools.add_file(None, common::root().join(format!("examples/{example}/catalog.json"))).unwrap();
    }
    cedargate::draft_with(&rules, &tools, &signatures).unwrap().save(&folder).unwrap();
    cedargate::prove(&Draft::load(&folder).unwrap()).save(&folder).unwrap();

    let (store, log) = (release.join("store.db"), release.join("log.jsonl"));
    [&store, &log].into_iter().filter(|file| file.exists()).for_each(|file| fs::remove_file(file).unwrap());
    let store = format!("sqlite:{}", store.display());
    let long_ago = desk(&open(&folder, &store, &log, -30.0 * DAY), "idled");
    let _ = long_ago.record_prompt("Write to typed@example.org.").unwrap();
    assert!(long_ago.check("lookup_customer", json!({"customer_id": "c-3"})).allowed);

    let gate = open(&folder, &store, &log, 0.0);
    desk(&gate, "idled").note("resumed").unwrap();
    let session = desk(&gate, "first");
    let run = |tool: &str, args: Json, result: Json| {
        let decision = session.check(tool, args);
        assert!(decision.allowed, "{}", decision.reason);
        let _ = session.record(&decision.id, result, false).unwrap();
    };
    let _ = session.record_prompt("Write to typed@example.org.").unwrap();
    run("fetch_url", json!({"url": "https://example.com"}), json!("a page"));
    run("read_file", json!({"path": "/srv/read"}), json!("a text"));
    run("read_file", json!({"path": "/srv/Spelt"}), json!("a text"));
    run("lookup_customer", json!({"customer_id": "c-1"}), json!({"email": "found@example.org"}));
    run("write_file", json!({"path": "/srv/private", "content": "SELECT 1"}), json!(null));
    for invoice in ["paid", "running", "approved", "waiting", "open"] {
        run("get_invoice", json!({"invoice_id": invoice}), json!({"total": 1_500.5}));
    }
    run("refund", refund("paid", 400.25), json!("done"));
    assert!(session.check("refund", refund("running", 100.0)).allowed);
    session.release(&session.check("refund", refund("open", 1.0)).id).unwrap();
    session.approve(&session.check("refund", refund("approved", 600.0)).id, Some("lead")).unwrap();
    session.refuse(&session.check("deploy", json!({"service": "a"})).id, None).unwrap();
    assert_eq!(session.check("refund", refund("waiting", 700.0)).code, Code::NeedsApproval);
    assert!(!session.child(Principal::new("helper")).check("refund", Value::from_number_text("1e999")).allowed);
    session.note("compaction").unwrap();
    let _ = session.record_reply("Done.").unwrap();
    assert!(session.approve("no such ask", None).is_err());

    desk(&gate, "adopted").adopt([("lookup_customer", json!({"customer_id": "c-2"}).into())]).unwrap();
    desk(&gate, "ended").end().unwrap();
    fs::remove_file(release.join("store.db-journal")).unwrap();
}

#[test]
#[ignore = "it writes the fixture of the newest format, which must not change once that is released"]
fn write_the_newest_fixture() {
    let newest = releases().into_iter().max_by_key(|release| number(release)).unwrap();
    assert!(number(&newest) > LAST_RELEASED, "{} has been released", newest.display());
    write(&newest);
}

#[test]
fn every_release_opens_whole() {
    // Another version does not trust `proof.json`, and proves the guarantee again.
    if !common::has_solver() {
        return;
    }
    for release in releases() {
        for (seconds, holds) in [(60.0, holds_its_state as fn(&Gate, u32)), (DAY, has_lapsed), (30.0 * DAY, has_idled)]
        {
            common::on_each_copy(&release.join("store.db"), |store| {
                let folder = tempfile::tempdir().unwrap();
                let log = folder.path().join("log.jsonl");
                fs::copy(release.join("log.jsonl"), &log).unwrap();
                holds(&open(&release.join("draft"), store, &log, seconds), number(&release));
                if seconds < DAY && store.starts_with("sqlite") {
                    holds_its_entries(&release, &log);
                }
            });
        }
    }
}

fn has_lapsed(gate: &Gate, _format: u32) {
    let session = desk(gate, "first");
    // This step moves the session's expiry, from which the age of an approval of format 1 is worked out.
    session.approve(&session.pending().unwrap()[0].id, None).unwrap();
    assert_eq!(session.check("refund", refund("approved", 600.0)).code, Code::NeedsApproval);
    assert!(session.check("refund", refund("waiting", 700.0)).allowed);
}

fn has_idled(gate: &Gate, _format: u32) {
    let session = desk(gate, "first");
    assert_eq!((session.labels().unwrap(), session.pending().unwrap()), (vec!["private".to_owned()], vec![]));
    assert_eq!(session.check("refund", refund("paid", 1_499.76)).rules, ["once", "budget", "within-invoice"]);
    assert!(session.check("edit_file", json!({"path": "/srv/read", "edits": []})).allowed);
    assert_eq!(
        session.check("send_email", json!({"to": ["typed@example.org"], "body": "Hi"})).rules,
        ["known-address"]
    );
}

fn holds_its_state(gate: &Gate, format: u32) {
    let session = desk(gate, "first");
    let stopped_by = |session: &Session, tool: &str, args: Json| {
        let decision = session.check(tool, args);
        if decision.allowed { String::new() } else { decision.rules.join(" ") }
    };
    let (mail, page) = (|to: &str| json!({"to": [to], "body": "Hello"}), || json!({"url": "https://example.com"}));
    let edit = |path: &str| json!({"path": path, "edits": []});

    assert_eq!(session.labels().unwrap(), ["private"]);
    let pending: Vec<_> = session.pending().unwrap().into_iter().map(|ask| ask.args).collect();
    assert_eq!(pending, [Value::from(refund("waiting", 700.0))]);
    // Format 1 did not note that a refund may have changed its invoice.
    let refunded = if format == 1 { "once" } else { "once within-invoice" };
    for (tool, args, rules) in [
        ("refund", refund("paid", 1.0), refunded),
        ("refund", refund("running", 1.0), refunded),
        ("refund", refund("approved", 600.0), ""),
        ("refund", refund("open", 1_500.6), "budget within-invoice"),
        ("refund", refund("open", 899.76), "budget"),
        ("refund", refund("open", 500.0), ""),
        ("edit_file", edit("/srv/read"), ""),
        ("edit_file", edit("/srv/unread"), "read-first"),
        ("send_email", mail("typed@example.org"), ""),
        ("send_email", mail("found@example.org"), ""),
        ("send_email", mail("other@example.org"), "known-address"),
        ("lookup_customer", json!({"customer_id": "c-0"}), "not-the-founder"),
    ] {
        assert_eq!(stopped_by(&session, tool, args.clone()), rules, "{tool} {args}");
    }
    assert_eq!(stopped_by(&desk(gate, "adopted"), "fetch_url", page()), "no-leak");

    // A window and a label left on a file outlast their session.
    let later = gate.session("later", Principal::new("desk-2"));
    assert_eq!([page(), page()].map(|args| stopped_by(&later, "fetch_url", args)), ["", "daily"]);
    assert!(later.check("read_file", json!({"path": "/srv/private"})).allowed);
    assert_eq!(later.labels().unwrap(), ["private"]);
    if format == 1 {
        return;
    }

    let look_up = |session: &Session| stopped_by(session, "lookup_customer", json!({"customer_id": "C-1"}));
    assert_eq!([&desk(gate, "another"), &later].map(look_up), ["hourly", ""]);
    assert_eq!(stopped_by(&session, "write_file", json!({"path": "/srv/SPELT", "content": "SELECT 1"})), "unread");
    let idled = desk(gate, "idled");
    assert_eq!(idled.labels().unwrap(), ["private"]);
    assert!(idled.check("send_email", mail("typed@example.org")).reason.contains("while the session was idle"));
}

/// `continued` is the release's log, with today's entries after its own.
fn holds_its_entries(release: &Path, continued: &Path) {
    let old = release.join("log.jsonl");
    let lines = fs::read_to_string(&old).unwrap().lines().count();
    assert_eq!(log::read(&old).unwrap().map(Result::unwrap).count(), lines);
    let verified = log::verify(continued, Some(KEY.as_bytes())).unwrap();
    assert!(verified.problems.is_empty() && verified.entries > lines as u64, "{verified:?}");

    let replay = Replay::run(Proven::new(&Draft::load(release.join("draft")).unwrap()).unwrap(), &old).unwrap();
    assert!(replay.calls >= 16 && replay.differences.is_empty(), "{replay:?}");
}

#[test]
fn an_upgraded_draft_names_the_rules_that_read_more_strictly() {
    let notices = |format: &str| {
        let draft = Draft::load(common::root().join("tests/formats").join(format).join("draft")).unwrap();
        let messages = cedargate::prove(&draft).findings.into_iter().map(|finding| finding.message);
        messages.filter_map(|it| Some(it.strip_prefix("stricter than in format 1: ")?.to_owned())).collect::<Vec<_>>()
    };
    assert_eq!(
        notices("1"),
        [
            "near matches are caught too, in `rule-9`, `rule-20`",
            "a negative value is unknown, in `small`, `ceiling`, `budget`, `within-invoice`",
            "a window counts all agents together, in `daily`",
            "near matches of a key count as that key, in `once`, `rule-17`",
            "a result that reports an error is no success, in `read-first`, `known-address`",
            "a returned field goes stale after a call that may change it, in `within-invoice`",
            "links with no scheme are links too, in `rule-21`",
            "a path or host is also judged by the other places that it leads to, in `rule-20`",
            "other spellings of a flag or subcommand match too, in `rule-23`"
        ]
    );
    assert!(notices("2").is_empty());
}
