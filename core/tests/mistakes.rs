//! Sentences that protect less than they read are refused, and what the error offers drafts.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod common;

use cedargate::{Catalog, Diagnostic, draft};
use serde_json::json;

const OPEN: &str = "Any agent may call any tool.";

fn catalog() -> Catalog {
    let mut catalog = common::support();
    catalog.add_file(None, common::root().join("tests/catalogs/workshop.json")).unwrap();
    let branch = |kind: &str, field: &str| json!({"type": "object", "properties": {"kind": {"const": kind}, field: {"type": "string"}}, "required": ["kind"]});
    let only = |field: &str| json!({"type": "object", "properties": {field: {"type": "string"}}});
    let tools = json!([
        {"name": "load", "inputSchema": {"anyOf": [branch("disk", "path"), branch("web", "url")]}},
        {"name": "pick", "inputSchema": {"anyOf": [only("name"), only("code")]}},
        {"name": "ping", "inputSchema": only("host")},
    ]);
    catalog.add(None, tools).unwrap();
    catalog
}

/// The sentences under each heading of a diagnostic's help.
fn offered(diagnostic: &Diagnostic) -> Vec<String> {
    let mut choices: Vec<Vec<_>> = Vec::new();
    for line in diagnostic.help.as_deref().unwrap_or_default().lines() {
        match line.strip_prefix("  ") {
            Some(sentence) => choices.last_mut().unwrap().push(sentence),
            None => choices.push(Vec::new()),
        }
    }
    choices.iter().map(|sentences| sentences.join(" ")).collect()
}

/// Checks that `faulty` gets one error, which offers `first` and then `count - 1` more choices that all draft.
fn check(catalog: &Catalog, kept: &str, faulty: &str, first: &str, count: usize) -> Option<String> {
    let Err(error) = draft(&format!("{kept}\n{faulty}"), catalog) else { return Some(format!("accepted: {faulty}")) };
    let choices = offered(&error.diagnostics()[0]);
    if error.diagnostics().len() != 1 || choices.len() != count || !choices[0].ends_with(first) {
        return Some(error.to_string());
    }
    let refused = choices.iter().find_map(|choice| draft(&format!("{kept}\n{choice}"), catalog).err());
    refused.map(|second| format!("{error}\nand then\n{second}"))
}

/// Each line is a faulty sentence, the end of the first that is offered, and the number of choices.
fn check_all(kept: &str, table: &str) {
    let catalog = catalog();
    let failures = table.lines().map(str::trim).filter(|line| !line.is_empty()).filter_map(|line| {
        let [faulty, first, count] = line.split(" => ").collect::<Vec<_>>()[..] else { panic!("{line}") };
        check(&catalog, kept, faulty, first, count.parse().unwrap())
    });
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn a_pattern_that_would_be_taken_literally() {
    let table = r#"
        No agent may call deploy when service is "prod-*". => No agent may call deploy when service starts with "prod-". => 2
        No agent may call deploy when service is "prod-*-eu". => service starts with "prod-" and service ends with "-eu". => 2
        No agent may call deploy unless service is one of "a" or "b*". => unless service is "a" or service starts with "b". => 2
        No agent may call deploy when service is not one of "a" or "*b*". => is not "a" and service does not contain "b". => 2
        No agent may call read_file when path ends with "*.pem". => path ends with ".pem". => 2
        No agent may call read_file when path contains "*.pem". => path contains ".pem". => 2
        No agent may call read_file when path is "/etc/*". => path is inside "/etc". => 2
        No agent may call send_email unless every to is "*@example.com". => every to is an address at "example.com". => 2
        No agent may call read_file when path is named "*.{pem,key}". => is named "*.pem" or "*.key". => 2
        No agent may call read_file when path is named ".pem, .key". => is named "*.pem" or "*.key". => 2
        No agent may call read_file when path is named "id_?sa" or "log[0-9]". => is named "id_*sa" or "log*". => 2
        No agent may call read_file when path is named ".kdbx" or ".env". => is named "*.kdbx" or ".env". => 2
        No agent may call read_file when path is "*.env". => when path is named "*.env". => 2
        No agent may call read_file when path is named ".git". => is inside ".git" or path contains "/.git/". => 2
        No agent may call read_file when path is inside ".ssh". => is inside "~/.ssh" or ".ssh". => 2
        No agent may call send_email when body contains "password|secret". => contains "password" or "secret". => 2
        No agent may call send_email when body contains "key\s+is". => contains exactly "key\s+is". => 1
        No agent may call read_file when path is named ".ssh". => is inside "~/.ssh". => 2
        Ningún agente puede usar read_file si path tiene el nombre ".pem". => Ningún agente puede usar read_file cuando path tiene el nombre "*.pem". => 2
        No agent may call send_email when body contains "\n". => contains exactly "\n". => 1
        No agent may call shell when command contains "pаypal". => contains "paypal". => 2
        Agents with role intеrn may not call shell. => Agents with role intern may not call shell. => 1
    "#;
    check_all(OPEN, table);
}

#[test]
fn text_in_the_place_of_a_host_or_a_folder() {
    let table = r#"
        No agent may call read_file when path starts with "/etc/". => when path is inside "/etc". => 2
        No agent may call read_file unless path starts with "src/". => unless path is inside "src". => 2
        No agent may call read_file unless path contains "/srv/app". => unless path is inside "/srv/app". => 2
        No agent may call read_file when path is "/etc/passwd". => when path is inside "/etc/passwd". => 2
        No agent may call read_file when path is ".env". => when path is named ".env". => 2
        No agent may call any tool when some path argument starts with "/etc". => some path argument is inside "/etc". => 2
        No agent may call fetch_url unless url starts with "https://example.com". => url starts with "https://example.com/" or url is "https://example.com". => 2
        No agent may call fetch_url unless url ends with ".gov". => unless url is a URL at "gov". => 2
        No agent may call fetch_url when url ends with ".ru". => when url is a URL at "ru". => 2
        No agent may call fetch_url when url contains "localhost". => when url is a URL at "localhost". => 2
        No agent may call fetch_url unless url contains "github". => unless url is a URL at "github.com". => 2
        No agent may call read_file unless path starts with the agent's home. => unless path is inside the agent's home. => 2
        No agent may call fetch_url when url starts with "https://example.net/". => url is a URL at "example.net". => 2
        No agent may call fetch_url when url is "https://example.net". => url is a URL at "example.net". => 2
        No agent may call fetch_url unless url contains "example.com" or "example.org". => at "example.com" or "example.org". => 2
        No agent may call fetch_url unless url ends with ".example.com". => url is a URL at "example.com". => 2
        No agent may call fetch_url unless url contains "example.com/a". => at "example.com" and url contains "/a". => 2
        No agent may call ping unless host ends with "example.com". => host is a URL at "example.com". => 2
        No agent may call send_email unless every to ends with "@example.com". => every to is an address at "example.com". => 2
        Las llamadas a send_email requieren aprobación si algún destinatario no contiene "example.com". => algún destinatario no es una dirección de "example.com". => 2
        Guarantee: no agent may call read_file when path starts with "/etc". => Guarantee: no agent may call read_file when path is inside "/etc". => 2
    "#;
    check_all(OPEN, table);
}

#[test]
fn a_condition_that_stops_less_than_it_reads() {
    let table = r#"
        No agent may call send_email when every to is not an address at example.com. => when some to is not an address at "example.com". => 2
        No agent may call send_email unless some to is an address at example.com. => unless every to is an address at "example.com". => 2
        Any agent may call send_email only when some recipient ends with "@example.com". => only when every recipient is an address at "example.com". => 2
        Las llamadas a send_email requieren aprobación si cada to no es "a". => cuando algún to no es "a". => 2
        No agent may call shell when command is "a" and command is "b" and command is "c". => when command is "a" or command is "b" or command is "c". => 1
        No agent may call deploy when force is true and service is "a" and service is "b". => force is true and (service is "a" or service is "b"). => 1
        No agent may call read_file when path is inside "/a" and path is inside "/b". => inside "/a" or path is inside "/b". => 1
        No agent may call read_file when path is named "*.pem" and path is named "*.key". => "*.pem" or path is named "*.key". => 1
        Las llamadas a refund requieren aprobación si amount es menor que 5 y amount es al menos 5. => menor que 5 o amount es al menos 5. => 1
        No agent may call refund unless amount is over 0 or amount is at most 500. => over 0 and amount is at most 500. => 1
        Any agent may call shell only when command is not "a" or command is not "b". => is not "a" and command is not "b". => 1
        No agent may call read_file when path is not inside "/srv" or path is not inside "/tmp". => "/srv" and path is not inside "/tmp". => 1
        No agent may call any tool when some path argument is not inside "/srv" or some path argument is not inside "/tmp". => is not inside "/srv" or "/tmp". => 1
        No agent may call grant_credit when cents is missing. => when cents is 9999. => 1
        No agent may call refund unless get_invoice was called. => was called with the same invoice_id. => 2
        Ningún agente puede llamar a refund si amount supera el due devuelto por get_invoice. => con el mismo invoice_id. => 2
        No agent may call load unless path is inside "/srv". => unless kind is "disk" and path is inside "/srv". => 1
        No agent may call pick when name is not "a". => when code is present or name is not "a". => 1
        No agent may call refund or get_invoice except get_invoice when invoice_id is "a". => No agent may call get_invoice unless invoice_id is "a". => 2
    "#;
    check_all(OPEN, table);
}

#[test]
fn one_command_or_statement_that_speaks_for_the_whole_text() {
    let table = r#"
        Any agent may call shell only when command runs "ls". => only when command runs only "ls". => 2
        No agent may call shell unless command runs "ls" or "cat". => unless command runs only "ls" or "cat". => 2
        No agent may call shell when command does not run "git push" with "--dry-run". => "git push --dry-run". => 2
        Las llamadas a shell requieren aprobación salvo si command ejecuta "ls". => command solo ejecuta "ls". => 2
        Any agent may call shell only when command starts with "git ". => command runs only "git". => 2
        No agent may call shell unless command contains "pytest". => command runs only "pytest". => 2
        No agent may call shell when command starts with "rm -rf". => command runs "rm" with "-rf". => 2
        Any agent may call run_sql only when query starts with "SELECT". => query is read-only SQL. => 2
        No agent may call run_sql unless query starts with "insert". => "insert" and query does not contain ";". => 2
        No agent may call run_sql when query starts with "DROP". => query contains "DROP". => 2
    "#;
    check_all(OPEN, table);
}

#[test]
fn a_grant_within_another() {
    let table = r#"
        Agents with role lead may call refund. => Only agents with role lead may call refund. => 1
        Any agent may call any tool except shell. => No agent may call shell. => 1
        Any agent may call refund when amount is at most 5. => Any agent may call refund only when amount is at most 5. => 1
        Cualquier agente puede llamar a deploy salvo si force es verdadero. => Ningún agente puede llamar a deploy cuando force es verdadero. => 1
        Agents with role lead may call refund with approval. => Calls to refund need approval when the agent's role is "lead". => 1
    "#;
    check_all(OPEN, table);
    let table = r#"
        Any agent may call refund or get_invoice when invoice_id is "a". => only when invoice_id is "a". => 1
        Agents with role intern may call refund when amount is at most 100. => only when amount is at most 100. => 1
        Any agent may call refund with approval when amount is between 500 and 900. => need approval when amount is between 500 and 900. => 1
    "#;
    check_all("Any agent may call get_invoice. Any agent may call refund when amount is at most 1000.", table);
}

#[test]
fn grants_that_undo_each_other() {
    let catalog = catalog();
    let failures = [
        (
            "refund",
            &["when amount is at most 500", "when amount is over 0"][..],
            "at most 500 and amount is over 0.",
            2,
        ),
        ("refund", &["when amount is between 1 and 500", "when amount is over 100"], "500 and amount is over 100.", 2),
        ("refund", &["unless amount is over 500", "unless amount is under 1"], "and amount is not under 1.", 2),
        ("refund", &["when amount is at most 500", "when amount is over 500"], "may call refund.", 1),
        (
            "refund",
            &["when amount is under 9", "when amount is between 5 and 50", "when amount is over 20"],
            "refund.",
            1,
        ),
        ("refund", &["when amount is at most 5", "when currency is USD"], "at most 5 and currency is \"USD\".", 2),
        (
            "refund",
            &["when currency is USD and amount is under 50", "when currency is USD and amount is over 5"],
            "when currency is \"USD\" and amount is under 50 and amount is over 5.",
            2,
        ),
        ("refund with approval", &["when amount is under 50", "when amount is over 5"], "and amount is over 5.", 2),
        ("shell", &["when command is not \"a\"", "when command is not \"b\""], "\"a\" and command is not \"b\".", 2),
        ("shell", &["unless command contains \"a\"", "unless command contains \"b\""], "does not contain \"b\".", 2),
        ("read_file", &["when path is inside \"/a\"", "unless path is inside \"/a/b\""], "is not inside \"/a/b\".", 2),
    ]
    .into_iter()
    .filter_map(|(tool, conditions, first, count)| {
        let grants: Vec<_> = conditions.iter().map(|when| format!("Any agent may call {tool} {when}.")).collect();
        check(&catalog, "", &grants.join("\n"), first, count)
    });
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn what_only_denies_more_or_leaves_a_sibling_open_gets_one_warning() {
    let catalog = catalog();
    for (rules, says) in [
        ("Any agent may call shell. Calls to refund need approval.", "nothing grants `billing.refund`"),
        ("Prompts are labelled typed.", "every call is denied"),
        ("Any agent may call any tool on server crm when every recipient is \"a\".", "declares a recipient"),
        ("Any agent may call send_email when every to is an address at example.com.", "no rule reads `cc`"),
    ] {
        let drafted = draft(rules, &catalog).unwrap_or_else(|error| panic!("{error}"));
        let [finding] = drafted.findings() else { panic!("{rules}: {:#?}", drafted.findings()) };
        assert!(finding.message.contains(says), "{finding}");
        if says.contains("cc") {
            assert_eq!(draft(&offered(finding)[0], &catalog).unwrap().findings(), []);
        }
    }
}

#[test]
fn careful_rules_get_no_error_and_no_warning() {
    let rules = r#"
        Agents with role admin may call any tool.
        Any agent may call any tool on server crm or get_invoice.
        Agents with role support may call refund when amount is at most 50.
        Agents with role support may call refund when amount is at most 500 and currency is USD.
        Agents with role support may call refund when amount is at most the total returned by get_invoice with the same invoice_id.
        Agents with role support may call refund with approval when amount is over 0.
        Agents with role lead may call refund when amount is over 50.
        Agents with role clerk may call refund when amount is between -20 and 0.
        Agents with role clerk may call refund when amount is between 100 and 200.
        Any agent may call deploy when service is "a".
        Any agent may call deploy when service is one of "a" or "b".
        Any agent may call grant_credit.
        Agents with role lead may call grant_credit.
        Any agent may call read_file when path is inside "/srv".
        Any agent may call read_file when path is named "*.md".
        Any agent may call read_file when path is "/etc/hosts".
        Any agent may call fetch_url when url is a URL at example.com.
        Any agent may call fetch_url when url starts with "https://example.org/docs/".
        Agents with role "atención al cliente" may call shell only when command is "año" or command is "привет".
        No agent may call deploy when environment is "prod".
        Calls to deploy need approval unless environment is missing or environment is "staging".
        No agent may call grant_credit when cents is missing or cents is over 100.
        No agent may call refund unless get_invoice was called with the same invoice_id.
        No agent may call refund unless get_invoice was called with any invoice_id.
        No agent may call refund when refund was called.
        No agent may call refund unless lookup_customer was called.
        No agent may call send_email when some cc is not an address at example.com.
        Any agent may call send_email only when every to is an address at example.com.
        No agent may call send_email unless some to is "audit@example.com".
        No agent may call send_email unless at least one recipient is an address at example.com.
        Calls to send_email need approval when every single to is an address at example.net.
        No agent may call send_email when some to is an address at a.example and some to is an address at b.example.
        No agent may call run_sql when query contains "SELECT *" or query starts with "/*!" or query contains "count(*)".
        No agent may call shell when command contains "rm -rf /*" or command is exactly "ls *".
        No agent may call read_file when path is named ".env" or ".npmrc" or ".env.local" or ".gitignore" or "*.pem".
        No agent may call read_file when path contains "../" or path starts with "~" or path contains ".ssh/".
        No agent may call read_file when path is named "id*" and path is named "*.pub".
        No agent may call read_file when path is inside "~/a" and path is not inside "~/a/b".
        No agent may call read_file unless path is "/srv/a" or path is "/srv/b".
        No agent may call refund when amount is at least 5 and amount is at most 5.
        No agent may call refund when amount is under 1 or amount is over 500.
        No agent may call shell when command contains "rm" and command contains "-f".
        No agent may call fetch_url when url ends with ".tar.gz" or url contains "report.pdf" or url starts with "http://".
        No agent may call fetch_url unless url is a URL at example.com and url contains "docs".
        No agent may call run_sql unless query is read-only SQL and query starts with "SELECT".
        No agent may call shell when command contains "curl | sh" or command contains "a || b".
        No agent may call read_file when path is not inside "/srv" or path is not inside "/srv/app".
        No agent may call load when path is inside "/etc" or url is a URL at example.net.
        No agent may call any tool except get_invoice when the agent's team is "gone".
        No agent may call refund or shell except shell when amount is over 900.
        Calls to any tool need approval when the agent's team is "new".
    "#;
    assert_eq!(draft(rules, &catalog()).unwrap_or_else(|error| panic!("{error}")).findings(), []);
}
