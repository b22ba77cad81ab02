//! A draft and its proof as one HTML page, for a reviewer who knows no Cedar.

mod grid;
mod html;
mod outcome;
mod sentences;

use std::fmt::{self, Write};
use std::path::Path;

use crate::draft::Draft;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::prove::Proof;
use crate::prove::prover::Prover;
use crate::wording::counted;
use crate::{VERSION, files, safety};
use html::Text;

const STYLE: &str = include_str!("style.css");

/// How every report starts, and so how one is told from a file that must not be replaced.
const OPENING: &str = "<!doctype html><!-- cedargate report -->";

/// One self-contained HTML page on a draft: who may call what, the rules, and what was and was not proved.
#[derive(Debug, Clone)]
pub struct Report {
    html: String,
    proof: Proof,
}

impl Report {
    /// Proves the draft in `folder`, and describes it. One that is rejected or cannot be read gets a page that says so.
    pub fn new(folder: impl AsRef<Path>, prover: &Prover) -> Result<Self> {
        let folder = folder.as_ref();
        let draft = Draft::load(folder);
        let proof = draft.as_ref().map_or_else(|error| Proof::unrun(error.diagnostics()), |draft| prover.prove(draft));
        // The rest of the path is of the author's machine, and no business of the reader's.
        let whole = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        let name = whole.file_name().unwrap_or(folder.as_os_str()).to_string_lossy();
        let html = safety::on_large_stack(ErrorKind::Proof, || {
            let mut html = String::new();
            let written = page(&mut html, &name, draft.as_ref().ok(), &proof);
            written.map(|()| html).map_err(|cause| Error::new(ErrorKind::Proof, cause.to_string()))
        })?;
        Ok(Self { html, proof })
    }

    /// The page.
    pub fn html(&self) -> &str {
        &self.html
    }

    /// The proof that it describes.
    pub fn proof(&self) -> &Proof {
        &self.proof
    }

    /// Writes the page. It replaces an earlier report, and no other file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let is_free = !path.exists() || files::starts_with(path, OPENING);
        let Some((folder, name)) = path.parent().zip(path.file_name()).filter(|_| is_free) else {
            let error = Diagnostic::error(format!("`{}` is there already, and is no report", path.display()));
            return Err(Error::new(ErrorKind::Usage, error.with_help("give the page a file name of its own")));
        };
        files::replace(folder, [(name, self.html.as_str())]).map_err(|cause| {
            Error::new(ErrorKind::Usage, format!("cannot save the report as `{}`: {cause}", path.display()))
        })
    }
}

fn page(page: &mut String, name: &str, draft: Option<&Draft>, proof: &Proof) -> fmt::Result {
    let (name, verdict) = (Text(name), if proof.accepted { "Accepted" } else { "Rejected" });
    let digest = draft.map(|draft| format!(" · Draft <code>{}</code>", draft.digest())).unwrap_or_default();
    writeln!(
        page,
        r#"{OPENING}
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{verdict}: {name} · cedargate</title>
<style>
{STYLE}</style></head><body><header><p class="kicker">What agents may do</p><h1 dir="auto">{name}</h1>"#
    )?;
    let proven = proof.clone().into_proven().ok();
    write!(page, r#"<p class="note">"#)?;
    if let Some(plan) = proven.as_ref().map(|proven| &proven.plan) {
        let (rules, tools) = (plan.rules.rules.len(), plan.tools.len());
        write!(page, "{} over {} · ", counted(rules, "rule", "rules"), counted(tools, "tool", "tools"))?;
        if !plan.rules.trials.is_empty() {
            write!(page, r##"<a href="#trial">{} more on trial</a> · "##, plan.rules.trials.len())?;
        }
    }
    writeln!(page, "cedargate {VERSION}{digest}</p></header><main>")?;
    outcome::verdict(page, proof)?;
    let with_guarantees = draft.filter(|_| !proof.guarantees.is_empty());
    let readings = with_guarantees.and_then(|draft| draft.readings().ok()).unwrap_or_default();
    if let Some(proven) = &proven {
        writeln!(
            page,
            r##"<nav><a href="#guarantees">Guarantees</a> <a href="#findings">Findings</a>
<a href="#grid">Who may call what</a> <a href="#rules">The rules</a> <a href="#checks">What was proved</a></nav>"##
        )?;
        outcome::guarantees(page, proof, &readings)?;
        outcome::findings(page, proof)?;
        grid::write(page, proven)?;
        sentences::write(page, &proven.plan)?;
        proven.plan.trial.iter().try_for_each(|trial| sentences::write_trial(page, trial))?;
        outcome::stages(page, proof)?;
    } else {
        outcome::errors(page, &proof.errors)?;
        outcome::guarantees(page, proof, &readings)?;
        outcome::findings(page, proof)?;
        outcome::stages(page, proof)?;
        if let Some(rules) = draft.map(|draft| Text(draft.rules())) {
            writeln!(page, r#"<section><h2>The rules, unproved</h2><pre class="source">{rules}</pre></section>"#)?;
        }
    }
    writeln!(page, "</main></body></html>")
}
