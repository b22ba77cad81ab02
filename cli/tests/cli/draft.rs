//! `cedargate draft`

use crate::harness::{REFUNDS, Scratch, support};

const PING: &str = r#"[{"name": "ping", "inputSchema": {"type": "object"}}]"#;

#[test]
fn bad_input_is_named_and_leaves_an_existing_draft_whole() {
    let scratch = Scratch::with_draft(REFUNDS);
    let before = scratch.draft_files();
    assert_eq!(before.len(), 5);
    scratch.write("cut.json", &PING[..20]);
    scratch.write("other.json", r#"{"hello": 1}"#);
    let (support, oversized) = (support(), vec![b'#'; cedargate::limits::RULES_BYTES + 1]);
    for (rules, catalog, cause) in [
        (&b"Any agent may call refnud."[..], &*support, "did you mean `refund`"),
        (b"Be careful with refunds.", &support, "not understood"),
        (b"# nothing yet", &support, "hold no sentence"),
        (b"Ning\xfan agente puede llamar a refund.", &support, "not UTF-8"),
        (&oversized, &support, "limit of 2 MB"),
        (REFUNDS.as_bytes(), "cut.json", "`cut.json` is not JSON"),
        (REFUNDS.as_bytes(), "other.json", "no list of tools"),
        (REFUNDS.as_bytes(), "absent.json", "cannot read `absent.json`"),
        (REFUNDS.as_bytes(), &format!("desk={support}"), "names its own servers"),
    ] {
        scratch.draft(rules, &[catalog]).exits(1).complains(cause);
        assert_eq!(scratch.draft_files(), before, "after: {cause}");
    }
    scratch.run(&["prove", "draft"]).exits(0);
}

#[test]
fn every_error_of_a_file_is_shown_and_no_folder_is_made() {
    let scratch = Scratch::new();
    let ran = scratch.draft("Any agent may call refnud.\nAny agent may call refund when amout is 5.", &[&support()]);
    ran.exits(1).complains("1 | Any agent may call refnud.").complains("did you mean `amount`");
    assert!(!scratch.path("draft").exists());
}

#[test]
fn catalogs_join_under_their_servers() {
    let scratch = Scratch::new();
    scratch.write("ping.json", PING);
    scratch.write("a=b.json", PING);
    scratch.write("rules.txt", "Any agent may call east.ping and local.ping.");
    let line = "draft --file rules.txt --catalog east=ping.json west=a=b.json --catalog ./a=b.json --out draft";
    scratch.run(&line.split(' ').collect::<Vec<_>>()).exits(0).says("3 tools");
    scratch.gate("--server east --tool ping", "{}").exits(0);
    scratch.gate("--tool local.ping", "{}").exits(0);
    scratch.gate("--server west --tool ping", "{}").exits(2).says("no_grant");
    scratch.gate("--tool ping", "{}").exits(2).says("more than one server");
}

#[test]
fn files_saved_on_windows_give_the_same_draft() {
    let scratch = Scratch::with_draft(REFUNDS);
    let before = scratch.draft_files();
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    scratch.write("tools.json", windows(&std::fs::read_to_string(support()).unwrap()));
    scratch.draft(windows(REFUNDS), &["tools.json"]).exits(0);
    assert_eq!(scratch.draft_files(), before);
}

#[test]
fn a_draft_is_redone_from_its_own_files() {
    let scratch = Scratch::with_draft("Any agent may call refund.");
    scratch.write("draft/rules.txt", "Any agent may call crm.search.");
    scratch.run(&["draft", "--file", "draft/rules.txt", "--catalog", "draft/catalog.json", "--out", "draft"]).exits(0);
    scratch.gate("--tool crm.search", r#"{"text": "x"}"#).exits(0);
}
