//! Proven rules as files for other Cedar tools.

mod agentcore;
mod cedar;
pub(crate) mod cli;
mod table;

use std::fs;
use std::path::Path;

pub use agentcore::AgentCore;

use crate::draft::Draft;
use crate::draft::folder::MANIFEST;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::prove::Proven;
use crate::prove::prover::Prover;
use crate::{files, safety, wording};

const POLICIES: &str = "policies.cedar";
const SCHEMA: &str = "schema.cedarschema";

/// A draft's rules as the files that another Cedar tool takes. Only a draft that proves is exported.
#[derive(Debug, Clone)]
pub struct Export {
    /// The first is the policies, whose first line says what they are for.
    files: Vec<(&'static str, String)>,
    findings: Vec<Diagnostic>,
}

impl Prover {
    /// [`Export::cedar`], with these settings.
    pub fn export_cedar(&self, draft: &Draft) -> Result<Export> {
        let proven = self.proven(draft)?;
        safety::on_large_stack(ErrorKind::Proof, || Ok(cedar::export(draft, &proven.plan)?.0))
            .map(|export| export.with_marks_of(&proven))
    }

    /// [`Export::agentcore`], with these settings.
    pub fn export_agentcore(&self, draft: &Draft, gateway: &AgentCore) -> Result<Export> {
        gateway.check()?;
        let proven = self.proven(draft)?;
        safety::on_large_stack(ErrorKind::Rule, || agentcore::export(&proven.plan, gateway))
            .map(|export| export.with_marks_of(&proven))
    }
}

impl Export {
    /// One schema, the policies, entities and tests, for Cedar's official tools.
    pub fn cedar(draft: &Draft) -> Result<Self> {
        Prover::default().export_cedar(draft)
    }

    /// Policies for a gateway of Amazon Bedrock AgentCore. The error names each rule that it cannot express.
    pub fn agentcore(draft: &Draft, gateway: &AgentCore) -> Result<Self> {
        Prover::default().export_agentcore(draft, gateway)
    }

    /// No gate will load these rules again and warn of their `NOT ENFORCED` lines, or try their rules on trial.
    fn with_marks_of(mut self, proven: &Proven) -> Self {
        self.findings.extend(crate::lang::unenforced_passages(&proven.plan.rules.source));
        let ids: Vec<_> = proven.plan.rules.trials.iter().map(|rule| &rule.id).collect();
        if !ids.is_empty() {
            let warning = Diagnostic::warning(format!("on trial, and so left out: {}", wording::listed(&ids)))
                .with_help("the target could only enforce such a rule; take out its `Trial:` to export it");
            self.findings.push(ids.iter().fold(warning, |warning, id| warning.about(id)));
        }
        self
    }

    /// Each file's name and text.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().map(|(name, text)| (*name, text.as_str()))
    }

    /// Warnings of where the target will not act as a gate does, and of passages that are marked as not enforced.
    pub fn findings(&self) -> &[Diagnostic] {
        &self.findings
    }

    /// Writes the files into `folder`. It replaces only those of an earlier export for the same target.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        let heading = self.files().next().and_then(|(_, text)| text.lines().next()).unwrap_or_default();
        let is_earlier = files::starts_with(&folder.join(POLICIES), heading);
        let mut taken = self.files().map(|(name, _)| folder.join(name)).filter(|path| path.exists());
        let refusal = match taken.next() {
            _ if folder.join(MANIFEST).exists() => Some(format!("`{}` is a draft", folder.display())),
            Some(path) if !is_earlier => Some(format!("`{}` is not of an earlier export like this", path.display())),
            _ => None,
        };
        if let Some(message) = refusal {
            let error = Diagnostic::error(message).with_help("give the export a folder of its own");
            return Err(Error::new(ErrorKind::Usage, error));
        }
        fs::create_dir_all(folder).and_then(|()| files::replace(folder, self.files())).map_err(|cause| {
            Error::new(ErrorKind::Usage, format!("cannot save the export in `{}`: {cause}", folder.display()))
        })
    }
}

/// A JSON list with an item on each line.
fn json_lines(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| format!("\n  {}", item.to_string())).collect();
    format!("[{}\n]\n", items.join(","))
}
