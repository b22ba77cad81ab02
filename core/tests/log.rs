//! The audit log, as a gate writes it and as it reads back.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod common;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cedargate::log::{self, Entry, Event};
use cedargate::{Code, ErrorKind, Gate, Options, Principal, Replay, Session, Value};
use serde_json::json;
use tempfile::TempDir;

const RULES: &str = "\
    [reads] Any agent may call get_invoice when the call passes check open.
    [once] Calls to get_invoice are limited to 1 per session.
    [look] Any agent may call lookup_customer.
    [ask] Any agent may call fetch_url with approval.
    [mail] Any agent may call send_email when every to is an address at example.com.";
const KEY: &[u8] = b"a key of ample length";

struct Log {
    folder: TempDir,
    path: PathBuf,
}

fn gate(options: Options) -> cedargate::Result<Gate> {
    let open =
        |call: &cedargate::Call<'_>| if call.session == "shut" { Err("SECRET-failure".into()) } else { Ok(true) };
    Gate::from_rules(RULES, &common::support(), options.check("open", open))
}

fn look(session: &Session, customer: impl Into<Value>) -> cedargate::Decision {
    session.check("lookup_customer", Value::Object(vec![("customer_id".to_owned(), customer.into())]))
}

impl Log {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { path: folder.path().join("audit.jsonl"), folder }
    }

    /// A log with content, of this many calls.
    fn of(calls: usize) -> Self {
        let log = Self::new();
        let session = log.session();
        (0..calls).for_each(|number| assert!(look(&session, format!("ñ{number}")).allowed));
        log
    }

    fn options(&self) -> Options {
        Options::default().log(&self.path).key(KEY)
    }

    fn session(&self) -> Session {
        gate(self.options().log_content(true)).unwrap().session("s", Principal::new("a"))
    }

    fn text(&self) -> String {
        fs::read_to_string(&self.path).unwrap()
    }

    fn entries(&self) -> Vec<Entry> {
        log::read(&self.path).unwrap().map(|line| line.unwrap().entry).collect()
    }

    fn problems(&self) -> Vec<String> {
        log::verify(&self.path, Some(KEY)).unwrap().problems.into_iter().map(|problem| problem.message).collect()
    }

    #[track_caller]
    fn is_intact(&self, entries: u64) {
        let found = log::verify(&self.path, Some(KEY)).unwrap();
        assert_eq!((found.problems, found.entries), (Vec::new(), entries));
    }
}

/// Every kind of event, with `SECRET` in all that is content.
fn converse(gate: &Gate) {
    let agent = Principal::new("desk").with_role("support").with_attribute("tenant", "SECRET-attribute");
    let session = gate.session("s", agent.clone());
    session.adopt([("lookup_customer", json!({"customer_id": "SECRET-adopted"}).into())]).unwrap();
    let _ = session.record_prompt("SECRET-prompt").unwrap();
    let _ = session.record(&look(&session, "SECRET-argument").id, "SECRET-result", false).unwrap();
    session.release(&look(&session, "c").id).unwrap();
    let fetch = || session.check("fetch_url", json!({"url": "u"}));
    session.refuse(&fetch().id, Some("first")).unwrap();
    session.approve(&fetch().id, Some("second")).unwrap();
    assert!(fetch().allowed);
    assert!(session.check("send_email", json!({"to": ["SECRET@example.net"], "body": ""})).reason.contains("SECRET"));
    assert!(session.approve("none", None).is_err());
    let _ = session.peek("lookup_customer", json!({"customer_id": "c"}));
    let _ = session.child(Principal::new("helper")).record_reply("SECRET-reply").unwrap();
    session.note("compaction").unwrap();
    session.end().unwrap();
    assert!(!gate.session("shut", agent).check("get_invoice", json!({"invoice_id": "i"})).allowed);
    assert_eq!(look(&gate.session("s", Principal::new("")), "SECRET-nobody").code, Code::Error);
}

#[test]
fn every_event_is_logged_in_order() {
    let log = Log::new();
    converse(&gate(common::Clock::default().drive(log.options())).unwrap());
    let lines: Vec<serde_json::Value> = log.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let kinds: Vec<_> = lines.iter().map(|line| &**line["event"].as_object().unwrap().keys().next().unwrap()).collect();
    assert_eq!(
        kinds.join(" "),
        "adoption prompt call result call release call refusal call approval call call error child reply note end \
         call call"
    );
    log.is_intact(19);
    assert_eq!(log.entries().len(), 19);

    let (asked, resumed) = (&lines[8]["event"]["call"], &lines[10]["event"]["call"]);
    assert_eq!(
        (&asked["verdict"], &asked["rules"], &asked["tool"]),
        (&json!("ask"), &json!(["ask"]), &json!("web.fetch_url"))
    );
    assert_eq!(resumed["approval"], json!({"id": asked["id"], "by": "second"}));
    assert_eq!(resumed["digest"], asked["digest"]);
    assert_eq!((&lines[14]["agent"]["id"], &lines[14]["ancestors"][0]["id"]), (&json!("helper"), &json!("desk")));
    assert_eq!(lines[17]["event"]["call"]["checks"], json!([{"check": "open", "agent": "desk", "passed": null}]));
    assert!(lines[18]["event"]["call"]["reason"].as_str().unwrap().contains("no principal"));
    assert!(
        lines.iter().all(|line| line["time"] == 1.8e9 && line["draft"].as_str().is_some_and(|draft| !draft.is_empty()))
    );
}

#[test]
fn content_is_logged_only_on_request() {
    let (plain, full) = (Log::new(), Log::new());
    converse(&gate(plain.options()).unwrap());
    converse(&gate(full.options().log_content(true)).unwrap());
    assert!(!plain.text().contains("SECRET"), "{}", plain.text());
    for kind in ["attribute", "adopted", "prompt", "argument", "result", "reply", "failure", "nobody"] {
        assert!(full.text().contains(&format!("SECRET-{kind}")), "{kind}");
    }
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(&full.path).unwrap()) & 0o077, 0);
}

#[test]
fn digests_depend_on_the_key() {
    let digest = |key: &str| {
        let log = Log::new();
        let _ = look(&gate(log.options().key(key)).unwrap().session("s", Principal::new("a")), "c");
        let Event::Call(call) = log.entries().remove(0).event else { panic!() };
        call.digest
    };
    assert_eq!(digest("the first of two keys"), digest("the first of two keys"));
    assert_ne!(digest("the first of two keys"), digest("the second of two keys"));
}

#[test]
fn content_reads_back_as_the_gate_had_it() {
    let log = Log::new();
    let session = log.session();
    let json = [
        "null",
        "500.000000000000000001",
        r#"{"$invalid":"x"}"#,
        r#"[{"$$opaque":{"$number":"1"}},{"$ref":1},{"$opaque":"x","b":1}]"#,
        r#"{"a":1,"seq":1,"seal":"\n\u0000\u2028"}"#,
        &format!("{}{}", "[".repeat(64), "]".repeat(64)),
    ];
    let mut values = Vec::from(json.map(|text| Value::from_json(text).unwrap()));
    values.extend([Value::from_number_text("-1e400"), Value::List(vec![f64::NAN.into()]), Value::too_deep()]);
    values.iter().for_each(|value| drop(session.record_prompt(value.clone()).unwrap()));
    let read =
        log.entries().into_iter().map(|entry| if let Event::Prompt(text) = entry.event { text.text } else { None });
    assert_eq!(read.flatten().collect::<Vec<_>>(), values);
    log.is_intact(9);
}

#[test]
fn tampering_is_found_on_its_line() {
    let (log, other) = (Log::of(5), Log::of(5).text());
    let text = log.text();
    let (lines, foreign): (Vec<_>, _) = (text.lines().collect(), other.lines().nth(2).unwrap());
    let [a, b, c, d, e] = lines[..] else { panic!() };
    let renumbered = d.replace("\"seq\":4", "\"seq\":3");
    let unsealed = format!("{}}}", c.split_once(",\"seq\"").unwrap().0);
    for (lines, problem) in [
        (vec![a, b, &c.replace("ñ2", "ñ9"), d, e], "line 3 of the log: its seal does not hold"),
        (vec![a, b, c, d, &e.replace("\"allow\"", "\"deny\"")], "line 5 of the log: its seal does not hold"),
        (vec![a, b, d, e], "line 3 of the log: it is entry 4 and should be 3"),
        (vec![b, c, d, e], "line 1 of the log: it is entry 2 and should be 1"),
        (vec![a, b, &renumbered], "line 3 of the log: its seal does not hold"),
        (vec![a, c, b, d, e], "line 2 of the log: it is entry 3"),
        (vec![a, b, b, c, d, e], "line 3 of the log: it is entry 2"),
        (vec![a, b, foreign, d, e], "line 3 of the log: its seal does not hold"),
        (vec![a, b, &unsealed, c, d, e], "line 3 of the log: it has no seal"),
        (vec![a, b, "all is well", c, d, e], "line 3 of the log: it is no log entry"),
    ] {
        fs::write(&log.path, lines.join("\n")).unwrap();
        assert!(
            log.problems().first().is_some_and(|first| first.starts_with(problem)),
            "{problem}: {:?}",
            log.problems()
        );
    }
}

#[test]
fn no_byte_can_change_unseen() {
    let log = Log::of(2);
    let bytes = fs::read(&log.path).unwrap();
    for (at, bit) in (0..bytes.len() - 1).flat_map(|at| [(at, 0x01), (at, 0x20)]) {
        let mut changed = bytes.clone();
        changed[at] ^= bit;
        fs::write(&log.path, changed).unwrap();
        assert!(!log.problems().is_empty(), "byte {at}");
    }
}

#[test]
fn only_the_writers_key_verifies() {
    let (keyed, keyless) = (Log::of(3), Log::new());
    let _ = look(&gate(Options::default().log(&keyless.path)).unwrap().session("s", Principal::new("a")), "c");
    assert_eq!(log::verify(&keyless.path, None).unwrap().problems, []);
    for (log, key) in [(&keyed, Some(&b"another key, as long"[..])), (&keyed, None), (&keyless, Some(KEY))] {
        let problems = log::verify(&log.path, key).unwrap().problems;
        assert!(matches!(&problems[..], [only] if only.message.starts_with("no seal holds")), "{problems:?}");
    }
}

#[test]
fn a_cut_off_end_shows_only_in_the_last_seal() {
    let log = Log::of(3);
    let last_seal = || log::verify(&log.path, Some(KEY)).unwrap().last_seal.unwrap();
    let (text, before) = (log.text(), last_seal());
    assert!(text.ends_with(&format!("\"{before}\"}}\n")));
    fs::write(&log.path, text.split_inclusive('\n').take(2).collect::<String>()).unwrap();
    log.is_intact(2);
    assert_ne!(last_seal(), before);
}

fn write_from_threads(path: &Path) {
    let gate = gate(Options::default().log(path).key(KEY).log_content(true)).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let session = gate.session(format!("s{thread}"), Principal::new("a"));
            scope.spawn(move || (0..25).for_each(|size| assert!(look(&session, "x".repeat(size * 500)).allowed)));
        }
    });
}

#[test]
fn threads_and_processes_share_one_file() {
    const CHILD: &str = "CEDARGATE_TEST_SHARED_LOG";
    if let Some(path) = std::env::var_os(CHILD) {
        return write_from_threads(path.as_ref());
    }
    let log = Log::new();
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["--exact", "threads_and_processes_share_one_file"]).env(CHILD, &log.path).stdout(Stdio::null());
    let children: Vec<_> = (0..4).map(|_| again.spawn().unwrap()).collect();
    write_from_threads(&log.path);
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    log.is_intact(500);
}

#[test]
fn a_line_torn_anywhere_is_named_and_the_log_goes_on() {
    let log = Log::new();
    let session = log.session();
    let _ = look(&session, "c");
    let first = log.text().len();
    let _ = session.record_prompt(Value::from_json(r#"["ñ\u0001\"", -1.5, 1e-50, true, false, null]"#).unwrap());
    let bytes = fs::read(&log.path).unwrap();
    for length in (1..first - 1).step_by(7).chain(first + 1..bytes.len() - 1) {
        fs::write(&log.path, &bytes[..length]).unwrap();
        let problem = [format!("line {} of the log: it breaks off", 1 + usize::from(length > first))];
        assert_eq!(log.problems(), problem, "{length}");
        assert!(look(&session, "c").allowed, "{length}");
        assert_eq!(log.problems(), problem, "{length}");
    }
    let proven = cedargate::Proven::new(&cedargate::draft(RULES, &common::support()).unwrap()).unwrap();
    let replay = Replay::run(proven, &log.path).unwrap();
    assert_eq!((replay.calls, replay.torn_lines), (2, 1));
}

#[test]
fn what_cannot_be_logged_has_no_effect() {
    let folder = TempDir::new().unwrap();
    for store in common::stores(folder.path()) {
        let log = Log::new();
        let session = gate(common::fresh(&store).log(&log.path).key(KEY)).unwrap().session("s", Principal::new("a"));
        let read = || session.check("get_invoice", json!({"invoice_id": "i"}));
        let ask = session.check("fetch_url", json!({"url": "u"}));

        // Permissions would not stop root.
        let aside = log.folder.path().join("aside");
        fs::rename(&log.path, &aside).and_then(|()| fs::create_dir(&log.path)).unwrap();
        let denied = read();
        assert!(denied.code == Code::Error && !denied.allowed && denied.reason.contains("cannot be written"));
        assert_eq!(session.approve(&ask.id, None).unwrap_err().kind(), ErrorKind::Store);
        assert!(session.record_prompt("hello").is_err());

        fs::remove_dir(&log.path).and_then(|()| fs::rename(&aside, &log.path)).unwrap();
        assert_eq!([read().code, read().code], [Code::Permitted, Code::Forbidden]);
        assert_eq!(session.pending().unwrap().len(), 1);
        log.is_intact(3);
    }
}

#[test]
fn a_gate_needs_a_file_that_can_be_a_log() {
    let log = Log::new();
    let refusal = |path: &Path| gate(Options::default().log(path)).unwrap_err().summary();
    assert!(refusal(&log.folder.path().join("absent/audit.jsonl")).contains("cannot be written"));
    assert!(refusal(log.folder.path()).contains("cannot be written"));
    for other in [RULES, "{\n  \"format\": 1\n}\n"] {
        fs::write(&log.path, other).unwrap();
        assert!(refusal(&log.path).contains("something other than a log"), "{other}");
        assert_eq!(log.text(), other);
    }
}

#[test]
fn a_rotated_log_starts_anew() {
    let (log, old) = (Log::of(2), Log::new());
    let session = log.session();
    fs::rename(&log.path, &old.path).unwrap();
    assert!(look(&session, "c").allowed);
    old.is_intact(2);
    log.is_intact(1);
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let log = Log::of(1);
    fs::write(&log.path, log.text().replace("{\"format\":2,", "{\"format\":3,")).unwrap();
    for message in [
        log.problems().remove(0),
        log::read(&log.path).unwrap().next().unwrap().unwrap_err().summary(),
        gate(log.options()).unwrap_err().summary(),
        cedargate::suggest(&log.path, None).unwrap_err().summary(),
    ] {
        assert!(message.contains("it has format 3, and this version reads format 2"), "{message}");
    }
}

#[test]
fn a_log_that_an_editor_saved_still_verifies_and_grows() {
    let log = Log::of(3);
    let (text, session) = (log.text(), log.session());
    for (saved, entries) in [
        (format!("\u{feff}{text}"), 3),
        (text.replace('\n', "\r\n"), 3),
        (text.replace('\n', " \t\n\n"), 3),
        (text.replace("\n{", "\n  {"), 3),
        (text.trim_end().to_owned(), 3),
        (format!("\n{text}{}", "\r\n".repeat(500)), 3),
        ("\u{feff}".to_owned(), 0),
    ] {
        fs::write(&log.path, saved).unwrap();
        log.is_intact(entries);
        assert!(look(&session, "c").allowed);
        log.is_intact(entries + 1);
        assert_eq!(log.entries().len() as u64, entries + 1);
    }
}
