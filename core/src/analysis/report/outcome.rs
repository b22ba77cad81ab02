//! What became of the proof: its verdict, guarantees, findings and stages.

use std::fmt::{self, Write};

use super::html::{Message, Text, badge};
use crate::draft::readings::Reading;
use crate::error::Diagnostic;
use crate::prove::{GuaranteeStatus, Proof, StageStatus};
use crate::wording::counted;

const CEDAR_CLI: &str = "cedar-cli";

/// What each stage shows, for someone who has not read the manual.
const STAGES: [(&str, &str); 8] = [
    ("intent", "Every sentence is understood, and names real tools and arguments"),
    ("link", "The Cedar schema is that of these tools"),
    ("validate", "The policies pass Cedar’s own strict checks"),
    ("ids", "Every sentence has its policies, and none was slipped in"),
    ("table", "Each policy means what its sentence says"),
    ("gate", "Sample calls are decided as the sentences say"),
    ("solver", "No policy can fail, guarantees hold, and idle rules are looked for"),
    (CEDAR_CLI, "Cedar’s official command agrees"),
];

const NEVER_PROVED: [&str; 5] = [
    "<strong>That the sentences are what their author meant.</strong> That is the reviewer’s part.",
    "<strong>That the gate reads calls rightly.</strong> The code that parses sentences, finds a link’s host, \
     resolves a path and counts calls is tested, not proved.",
    "<strong>That a scan finds everything.</strong> Signatures match known forms, a classifier can be wrong, and tests \
     of SQL and shell lines are no sandbox.",
    "<strong>That a tool does what it says.</strong> Descriptions come from the tools themselves. The gate judges a \
     call’s arguments, not what the tool then does.",
    "<strong>That these rules are in force.</strong> The application must load this draft, send every call through \
     the gate in enforcing mode, and tell it the agent’s true roles.",
];

/// Why the solver's search for findings is missing or partial, if it is.
fn unsearched(proof: &Proof) -> Option<&str> {
    let detail = proof.stages.iter().find(|stage| stage.name == "solver").map_or("", |stage| &stage.detail);
    (!proof.is_searched).then_some(detail)
}

pub(super) fn verdict(page: &mut String, proof: &Proof) -> fmt::Result {
    if !proof.accepted {
        return writeln!(
            page,
            "<div class=\"verdict bad\"><h2>{}</h2><p>This draft did not pass its checks. Take nothing on this page \
             as proved or in force.</p></div>",
            badge("bad", "Rejected")
        );
    }
    let class = if unsearched(proof).is_some() || !proof.findings.is_empty() { "open" } else { "good" };
    let mut title = "Accepted".to_owned();
    if !proof.findings.is_empty() {
        write!(title, ", with {}", counted(proof.findings.len(), "finding", "findings"))?;
    }
    write!(page, r#"<div class="verdict {class}"><h2>{}</h2>"#, badge(class, &title))?;
    write!(page, "<p>The Cedar drafted from these sentences was proved to say what they say.")?;
    if !proof.guarantees.is_empty() {
        write!(page, " {}.", counted(proof.guarantees.len(), "guarantee holds", "guarantees hold"))?;
    }
    write!(page, " Whether the sentences are the right ones is for you to judge.</p>")?;
    if unsearched(proof).is_some() {
        write!(
            page,
            "<p><strong>The solver did not search all the rules</strong> for those that cancel each other.</p>"
        )?;
    }
    writeln!(page, "</div>")
}

pub(super) fn errors(page: &mut String, errors: &[Diagnostic]) -> fmt::Result {
    writeln!(page, r#"<section id="errors"><h2>Why it was rejected</h2>"#)?;
    errors.iter().try_for_each(|error| diagnostic(page, error, "bad"))?;
    writeln!(page, "</section>")
}

pub(super) fn findings(page: &mut String, proof: &Proof) -> fmt::Result {
    writeln!(page, r#"<section id="findings"><h2>Findings</h2>"#)?;
    if !proof.findings.is_empty() {
        writeln!(page, "<p>These rules may not do what their author thinks. A finding does not reject a draft.</p>")?;
    }
    proof.findings.iter().try_for_each(|finding| diagnostic(page, finding, "open"))?;
    match unsearched(proof) {
        _ if !proof.accepted => write!(page, "<p>The search ends when a draft is rejected, so there may be more.</p>")?,
        Some(why) => write!(
            page,
            "<p><strong>The search is incomplete.</strong> Rules that never apply, are redundant or cancel each other \
             may have gone unseen.</p><p class=\"note\">Solver: {}</p>",
            Message(why)
        )?,
        None if proof.findings.is_empty() => write!(page, "<p>None. The solver searched every rule.</p>")?,
        None => {}
    }
    writeln!(page, "</section>")
}

fn diagnostic(page: &mut String, diagnostic: &Diagnostic, class: &str) -> fmt::Result {
    write!(page, r#"<article class="card {class}"><h3>{}</h3>"#, Message(&diagnostic.message))?;
    if let Some((line, text)) = diagnostic.line.zip(diagnostic.excerpt_text()) {
        write!(page, r#"<blockquote><small>Line {line}</small><span dir="auto">{}</span></blockquote>"#, Text(text))?;
    }
    diagnostic.help.iter().try_for_each(|help| write!(page, r#"<p class="help">{}</p>"#, Message(help)))?;
    writeln!(page, "</article>")
}

pub(super) fn guarantees(page: &mut String, proof: &Proof, readings: &[Reading]) -> fmt::Result {
    writeln!(page, r#"<section id="guarantees"><h2>Guarantees</h2>"#)?;
    let lead = match (proof.guarantees.is_empty(), proof.accepted) {
        (true, true) => "The draft states none. A guarantee is a promise that the other rules must be proved to keep.",
        (true, false) => "None is proved.",
        (false, _) => "A guarantee is a promise that the other rules must keep, over every sequence of calls.",
    };
    writeln!(page, "<p>{lead}</p>")?;
    for guarantee in &proof.guarantees {
        let (class, status) = match guarantee.status {
            GuaranteeStatus::Proved if proof.accepted => ("good", "Proved"),
            GuaranteeStatus::Proved => ("idle", "Void, as the draft is rejected"),
            GuaranteeStatus::Broken => ("bad", "Broken"),
            GuaranteeStatus::NotProved => ("bad", "Not proved"),
        };
        let (status, id, sentence) = (badge(class, status), Text(&guarantee.id), Text(&guarantee.sentence));
        write!(page, r#"<article class="card {class}"><h3>{status} <code>{id}</code></h3>"#)?;
        write!(page, r#"<p class="sentence" dir="auto">{sentence}</p>"#)?;
        if let Some(reading) = readings.iter().find(|reading| reading.id == guarantee.id) {
            super::sentences::write_reading(page, reading)?;
        }
        if !guarantee.example.is_empty() {
            write!(page, r#"<p class="help">{}</p>"#, Message(&guarantee.example.join("\n")))?;
        }
        writeln!(page, "</article>")?;
    }
    writeln!(page, "</section>")
}

pub(super) fn stages(page: &mut String, proof: &Proof) -> fmt::Result {
    writeln!(page, r#"<section id="checks"><h2>What was and was not proved</h2><table class="stages"><tbody>"#)?;
    for (name, shows) in STAGES {
        let stage = proof.stages.iter().find(|stage| stage.name == name);
        let (class, status) = match stage.map(|stage| stage.status) {
            Some(StageStatus::Passed) if name == "solver" && !proof.is_searched => ("open", "In part"),
            Some(StageStatus::Passed) => ("good", "Passed"),
            Some(StageStatus::Failed) => ("bad", "Failed"),
            Some(StageStatus::Skipped) | None => ("idle", "Did not run"),
        };
        let unrun = if name == CEDAR_CLI { "it runs on request, with `--cedar-cli`" } else { "the draft was not read" };
        let (status, detail) = (badge(class, status), Message(stage.map_or(unrun, |stage| &stage.detail)));
        writeln!(page, r#"<tr><td>{status}</td><th scope="row">{shows}<small>{name}: {detail}</small></th></tr>"#)?;
    }
    writeln!(page, "</tbody></table><h3>No check shows</h3><ul>")?;
    NEVER_PROVED.iter().try_for_each(|limit| writeln!(page, "<li>{limit}</li>"))?;
    writeln!(page, "</ul></section>")
}
