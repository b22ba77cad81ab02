//! State that grows large: text past its cap, many files of one name, and long histories.

use cedargate::Code::{Forbidden, NoGrant, Permitted};
use cedargate::{Gate, Options, Principal, Session, limits};
use serde_json::json;

use crate::conformance::on_each_store;
use crate::{common, expect, expect_code, gate, open, refund};

const FROM_USER: &str = "Any agent may call fetch_url when url came from the user.
    Any agent may call crm.search when text did not come from the user.";
const FOLLOW: &str = "Any agent may call any tool. Labels follow path from write_file to read_file.
    Prompts are labelled private. Replies are labelled told.";

/// A text of a little under a quarter of the cap, which starts with `word`.
fn quarter(word: &str) -> String {
    format!("{word} {}", "word ".repeat(limits::SOURCE_BYTES / 5 / 4 - 100))
}

#[test]
fn past_the_cap_the_text_that_was_said_longest_ago_goes() {
    on_each_store(|options, _| {
        let session = open(&gate(FROM_USER, options), "s");
        let say = |words: &[&str]| words.iter().for_each(|word| drop(session.record_prompt(quarter(word)).unwrap()));
        let fetch = |word: &str| session.check("fetch_url", json!({"url": word}));
        let search = || session.check("crm.search", json!({"text": "never said"}));
        // What is said again takes no more room, and counts as new.
        say(&["a", "b", "c", "d", "b", "d", "a"]);
        expect_code(search(), Permitted);
        assert!(!fetch("e").reason.contains("2 MB"));
        say(&["e", "f"]);
        assert_eq!(
            ["a", "b", "c", "d", "e", "f"].map(|word| fetch(word).allowed),
            [true, false, false, true, true, true]
        );
        for denied in [fetch("b"), search()] {
            assert!(expect(denied, NoGrant).reason.contains("the newest 2 MB"));
        }
        say(&["b"]);
        assert_eq!(["b", "d"].map(|word| fetch(word).allowed), [true, false]);
    });
}

#[test]
fn one_cap_covers_every_value_of_with_the_same() {
    on_each_store(|options, _| {
        let rules = "Any agent may call get_invoice.
            Any agent may call refund when amount came from get_invoice with the same invoice_id.";
        let session = open(&gate(rules, options), "s");
        let read = |invoice: &str, text: String| {
            let call = session.check("get_invoice", json!({"invoice_id": invoice}));
            let _ = session.record(&call.id, text, false).unwrap();
        };
        read("small", "6".to_owned());
        ["a", "b", "c", "d"].into_iter().for_each(|invoice| read(invoice, quarter("7")));
        // This joins the oldest page, which must not go for that.
        read("small", quarter("7"));
        let allowed = ["small", "a", "b", "d"].map(|invoice| refund(&session, invoice, 7).allowed);
        assert_eq!(allowed, [true, false, true, true]);
        read("huge", quarter("7").repeat(5));
        assert!(expect(refund(&session, "huge", 7), NoGrant).reason.contains("2 MB"));
        expect_code(refund(&session, "d", 7), Permitted);
    });
}

fn workshop(options: Options) -> Gate {
    Gate::from_rules(FOLLOW, &common::catalog("workshop").unwrap(), options).unwrap()
}

fn write(session: &Session, path: &str) {
    expect_code(session.check("write_file", json!({"path": path, "content": ""})), Permitted);
}

fn labels_on(gate: &Gate, path: &str) -> Vec<String> {
    let reader = gate.session(uuid::Uuid::new_v4().to_string(), Principal::new("reader"));
    expect_code(reader.check("read_file", json!({"path": path})), Permitted);
    reader.labels().unwrap()
}

#[test]
fn many_files_of_one_name_make_no_record_large() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sessions.db");
    let gate = workshop(Options::default().store(format!("sqlite:{}", path.display())));
    let writer = open(&gate, "writer");
    let _ = writer.record_prompt("a secret").unwrap();
    (0..300).for_each(|package| write(&writer, &format!("/app/package-{package}/src/index.js")));
    let longest = "SELECT max(length(body)) FROM cedargate_records";
    let longest: i64 = rusqlite::Connection::open(path).unwrap().query_row(longest, [], |row| row.get(0)).unwrap();
    assert!(longest < 4_000, "{longest}");
    for (path, labels) in [
        ("/app/package-0/src/index.js", 1),
        ("/APP/package-299/src/index.js", 1),
        ("src/index.js", 1),
        ("/src/index.js", 0),
        ("/app/package-300/src/index.js", 0),
        ("lib/index.js", 0),
    ] {
        assert_eq!(labels_on(&gate, path).len(), labels, "{path}");
    }
}

#[test]
fn labels_follow_among_many_files_as_they_do_among_few() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut path = || {
        let folders: String = (0..random.usize(..7)).map(|_| ["a/", "b/", "c/", "A/"][random.usize(..4)]).collect();
        let is_resolved = folders.len() < 8 && random.u8(..8) > 0 || random.bool();
        format!("{}{folders}mod.rs", if is_resolved { "/" } else { "" })
    };
    let written: Vec<_> = std::iter::repeat_with(&mut path).filter(|path| path.len() > 12).take(120).collect();
    let fill = |paths: &[String]| {
        let gate = workshop(Options::default().store("memory"));
        for path in paths {
            let writer = open(&gate, path);
            let _ = if path.contains('c') { writer.record_prompt("") } else { writer.record_reply("") }.unwrap();
            write(&writer, path);
        }
        gate
    };
    let (all, groups) = (fill(&written), written.chunks(15).map(fill).collect::<Vec<_>>());
    let mut counts = std::collections::BTreeSet::new();
    for path in std::iter::repeat_with(path).take(300) {
        let expected: std::collections::BTreeSet<_> = groups.iter().flat_map(|few| labels_on(few, &path)).collect();
        counts.insert(expected.len());
        assert_eq!(labels_on(&all, &path), Vec::from_iter(expected), "{path}");
    }
    assert_eq!(counts.len(), 3);
}

#[test]
fn thirty_thousand_calls_with_a_window_each_are_adopted() {
    let Some(url) = common::postgres() else { return };
    let rules = "Any agent may call refund. Calls to refund with the same invoice_id are limited to 1 per day.";
    let gate = gate(rules, common::fresh(&format!("{url}?connect_timeout=60")));
    let call = |number: u32| ("refund", json!({"invoice_id": number.to_string(), "amount": 1}).into());
    let other = open(&gate, "other");
    std::thread::scope(|scope| {
        scope.spawn(|| open(&gate, "s").adopt((0..30_000).map(call)).unwrap());
        // Calls that meet the adoption wait for it, and lose no share.
        (29_990..30_010)
            .for_each(|number| assert_ne!(refund(&other, &number.to_string(), 1).code, cedargate::Code::Error));
    });
    for (invoice, code) in [("0", Forbidden), ("29999", Forbidden), ("30009", Forbidden), ("30010", Permitted)] {
        expect_code(refund(&other, invoice, 1), code);
    }
}
