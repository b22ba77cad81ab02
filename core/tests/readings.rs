//! A sentence means the same in each language and synonym, and `draft.json` records what.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod common;

use cedargate::{Catalog, Draft, Gate, Options, Proven, draft};
use serde_json::{Value, json};

fn manifest(drafted: &Draft) -> Value {
    let folder = tempfile::tempdir().unwrap();
    drafted.save(&folder).unwrap();
    serde_json::from_slice(&std::fs::read(folder.path().join("draft.json")).unwrap()).unwrap()
}

/// The reading of the last sentence of rules that prove.
fn reading(rules: &str) -> String {
    // A file needs a grant, or else must say that it denies everything.
    let rules = format!("No agent may call any tool.\n{rules}");
    let drafted = draft(&rules, &common::support()).unwrap_or_else(|error| panic!("{error}"));
    Proven::new(&drafted).unwrap_or_else(|error| panic!("{error}"));
    manifest(&drafted)["rules"].as_array().unwrap().last().unwrap()["reading"].as_str().unwrap().to_owned()
}

#[test]
fn kinds_of_sentence() {
    for (sentences, expected) in [
        (
            "Calls to refund are limited to 3 per day. | Calls to refund are limited to 3 times a day. \
             | Las llamadas a refund se limitan a 3 por día. | Las llamadas a refund están limitadas a 3 al día.",
            "Calls to billing.refund are limited to 3 per day.",
        ),
        (
            "Calls to refund and get_invoice with the same invoice_id are limited to 1 per minute. \
             | Las llamadas a refund y a get_invoice con el mismo invoice_id se limitan a 1 por minuto.",
            "Calls to billing.get_invoice and billing.refund with the same invoice_id are limited to 1 per minute.",
        ),
        (
            "The total of amount in calls to refund is limited to 1,000 per session. \
             | El total de amount en las llamadas a refund se limita a 1000 por sesión.",
            "The total of amount in calls to billing.refund is limited to 1000 per session.",
        ),
        (
            "Results of refund are labelled pii. | Results of refund are labeled pii. \
             | Los resultados de refund llevan la etiqueta pii.",
            "Results of billing.refund are labelled pii.",
        ),
        ("Prompts are labelled pii. | Los mensajes del usuario llevan la etiqueta pii.", "Prompts are labelled pii."),
        ("Replies are labelled pii. | Las respuestas llevan la etiqueta pii.", "Replies are labelled pii."),
        (
            "Labels follow invoice_id from refund to refund or get_invoice. \
             | Las etiquetas se propagan por invoice_id desde refund hasta refund o get_invoice.",
            "Labels follow invoice_id from billing.refund to billing.get_invoice and billing.refund.",
        ),
        (
            "Only agents with role lead can use refund with approval only if amount is up to 5 unless currency is USD \
             | Solo los agentes con rol lead pueden usar refund con aprobación solo si amount no supera 5 salvo que \
             currency sea USD",
            "Only agents with role lead may call billing.refund with approval only when amount is at most 5 \
             unless currency is \"USD\".",
        ),
        (
            "No agent with role intern may call any tool on server web. \
             | Los agentes con rol intern no pueden llamar a ninguna herramienta del servidor web.",
            "Agents with role intern may not call web.fetch_url or web.search.",
        ),
    ] {
        for sentence in sentences.split(" | ") {
            assert_eq!(reading(sentence), expected, "{sentence}");
        }
    }
}

#[test]
fn tests_of_a_session() {
    let due = "a.due returned by billing.get_invoice with the same invoice_id";
    for (english, spanish, expected) in [
        ("the session is labelled x or z", "la sesión tiene la etiqueta x o z", "the session is labelled x or z"),
        ("the session is not labeled x", "la sesión no tenga la etiqueta x", "the session is not labelled x"),
        ("shell was called", "se llamó a shell", "ops.shell was called"),
        (
            "get_invoice was not called with the same invoice_id in the last 5 minutes",
            "no se llamó a get_invoice con el mismo invoice_id en los últimos 5 minutos",
            "billing.get_invoice was not called with the same invoice_id in the last 5 minutes",
        ),
        (
            "any tool on server web was called in the last 120 minutes",
            "se haya llamado a cualquier herramienta del servidor web en las últimas 2 horas",
            "any of (web.fetch_url or web.search) was called in the last 2 hours",
        ),
        (
            "any of (shell or fetch_url) was called in the last hour",
            "se llamó a cualquiera de (shell o fetch_url) en la última hora",
            "any of (ops.shell or web.fetch_url) was called in the last 60 minutes",
        ),
        ("the call passes the check kyc", "la llamada pasa la comprobación kyc", "the call passes check kyc"),
        (
            "the call doesn't pass check kyc",
            "la llamada no pase la comprobación kyc",
            "the call does not pass check kyc",
        ),
        (
            "amount is over the a.due returned by get_invoice with the same invoice_id",
            "amount es superior al a.due devuelto por get_invoice con el mismo invoice_id",
            "amount is over the DUE",
        ),
        (
            "some a.due returned by get_invoice with the same invoice_id is over 5",
            "alguna a.due devuelta por get_invoice con la misma invoice_id es mayor que 5",
            "some DUE is over 5",
        ),
        (
            "the length of the a.due returned by get_invoice with the same invoice_id is over 5",
            "la longitud del a.due devuelto por get_invoice con el mismo invoice_id es mayor que 5",
            "the length of the DUE is over 5",
        ),
        (
            "the a.due returned by get_invoice with the same invoice_id is not present",
            "falta el a.due devuelto por get_invoice con el mismo invoice_id",
            "the DUE is missing",
        ),
        (
            "the number of calls an hour exceeds 5",
            "el número de llamadas por hora es mayor que 5",
            "the number of calls per hour is over 5",
        ),
        (
            "the number of calls to get_invoice with the same invoice_id per session is over 5",
            "el número de llamadas a get_invoice con el mismo invoice_id por sesión es mayor que 5",
            "the number of calls to billing.get_invoice with the same invoice_id per session is over 5",
        ),
        (
            "the total of amount a day is over 5",
            "el total de amount al día es mayor que 5",
            "the total of amount per day is over 5",
        ),
        (
            "note came from the user or from shell",
            "note proviene del usuario o de shell",
            "note came from the user or from ops.shell",
        ),
        (
            "note did not come from the a.due returned by get_invoice with the same invoice_id or from the user",
            "note no proviene del a.due devuelto por get_invoice con el mismo invoice_id ni del usuario",
            "note does not come from the DUE or from the user",
        ),
    ] {
        let expected = format!("No agent may call billing.refund when {}.", expected.replace("DUE", due));
        for rule in [
            format!("No agent may call refund when {english}."),
            format!("Ningún agente puede llamar a refund cuando {spanish}."),
        ] {
            assert_eq!(
                reading(&format!("Prompts are labelled x. Replies are labelled z.\n{rule}")),
                expected,
                "{rule}"
            );
        }
    }
}

#[test]
fn a_guarantee_against_leaks_reads_as_plain_guarantees() {
    let rules = "Guarantee: no session sends private data from shell through shell and send_email \
        after untrusted text from fetch_url.";
    assert_eq!(
        manifest(&draft(rules, &common::support()).unwrap())["guarantees"][0]["reading"],
        "Guarantee: No agent may call ops.shell when web.fetch_url was called. \
         Guarantee: No agent may call mail.send_email when web.fetch_url was called and ops.shell was called."
    );
}

/// A label leaves no trace in the policies, so only its reading shows that the tools have changed.
#[test]
fn a_saved_draft_is_refused_once_its_catalog_gives_a_sentence_another_meaning() {
    let catalog = |server: &str| {
        let mut catalog = Catalog::from_value(json!([{"name": "send"}])).unwrap();
        catalog.add(Some(server), json!([{"name": "read"}])).unwrap();
        catalog
    };
    let rules = "Any agent may call send. Results of read are labelled pii.";
    let (folder, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    draft(rules, &catalog("crm")).unwrap().save(&folder).unwrap();
    draft(rules, &catalog("wiki")).unwrap().save(&other).unwrap();
    Proven::new(&Draft::load(&folder).unwrap()).unwrap();

    std::fs::copy(other.path().join("catalog.json"), folder.path().join("catalog.json")).unwrap();
    let error = Proven::new(&Draft::load(&folder).unwrap()).err().unwrap().to_string();
    assert!(error.contains("Results of crm.read are") && error.contains("Results of wiki.read are"), "{error}");
}

#[test]
fn words_that_read_two_ways_are_refused_with_each_reading() {
    let schema = json!({"properties": {"state": {"enum": ["present", "gone"]}}});
    let catalog = Catalog::from_value(json!([{"name": "mark", "inputSchema": schema}])).unwrap();
    // Forty such tests would have 2^40 readings if each were not settled by itself.
    let rules = format!("Any agent may call mark when {}.", ["state is present"; 40].join(" or "));
    let help = draft(&rules, &catalog).unwrap_err().diagnostics()[0].help.clone().unwrap();
    assert_eq!(help.lines().skip(1).collect::<Vec<_>>(), ["  state is present", "  state is \"present\""]);
    draft(&rules.replace("present", "missing"), &catalog).unwrap();
}

#[test]
fn tools_that_change_a_saved_reading_are_refused_with_both_readings() {
    let tools = |unit: &str, more: &[&str]| {
        let schema =
            json!({"properties": {"amount": {"type": "integer", "description": unit}}, "required": ["amount"]});
        let others = more.iter().map(|name| json!({"name": name}));
        let all = [json!({"name": "refund", "inputSchema": schema}), json!({"name": "drop_table"})];
        Catalog::from_value(json!(all.into_iter().chain(others).collect::<Vec<_>>())).unwrap()
    };
    let rules = "Any agent may call any tool.\nNever refund more than $500.\nNever call drop_*.";
    let folder = tempfile::tempdir().unwrap();
    let drafted = draft(rules, &tools("In dollars", &[])).unwrap();
    drafted.save(&folder).unwrap();
    assert_eq!(Draft::load(&folder).unwrap().readings().unwrap(), drafted.readings().unwrap());

    let load = |tools| Gate::load(&folder, Some(&tools), Options::default());
    let gate = load(tools("Dollars", &["ping"])).unwrap();
    let in_cents = || tools("In cents", &[]);
    for error in [load(in_cents()).map(drop), gate.check_tools(&in_cents()), gate.reload(None, Some(&in_cents()))] {
        let error = error.unwrap_err().to_string();
        assert!(["more than $500", "over 500.", "over 50000."].iter().all(|part| error.contains(part)), "{error}");
    }
    let grown = || tools("In dollars", &["drop_index"]);
    for error in [load(grown()).map(drop), gate.reload(None, Some(&grown()))] {
        assert!(error.unwrap_err().to_string().contains("drop_index"));
    }
    gate.reload(None, Some(&tools("In dollars", &["ping"]))).unwrap();
    gate.reload(Some(rules), Some(&grown())).unwrap();
}
