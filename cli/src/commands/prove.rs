//! `cedargate prove`

use std::path::PathBuf;

use cedargate::{Diagnostic, Draft, Guarantee, Prover, Stage, StageStatus};
use serde::Serialize;

use super::Exit;
use crate::console::{Console, counted, inline, progress, with_warnings};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The draft's folder
    #[arg(value_name = "DIR")]
    draft: PathBuf,
    /// Print the proof as JSON
    #[arg(long)]
    json: bool,
    /// Reject a draft that has warnings
    #[arg(long)]
    deny_warnings: bool,
    /// Do not have the solver look for findings
    #[arg(long)]
    no_findings: bool,
    #[command(flatten)]
    official: CedarCli,
}

/// The flag for the `cedar-cli` stage.
#[derive(clap::Args)]
pub(super) struct CedarCli {
    /// Also have the official Cedar CLI validate and test the draft: `cedar` on PATH, or this program
    #[arg(long, value_name = "PROGRAM", num_args = 0..=1, require_equals = true, default_missing_value = "cedar")]
    cedar_cli: Option<PathBuf>,
}

impl CedarCli {
    pub(super) fn added_to(&self, prover: &Prover) -> Prover {
        self.cedar_cli.iter().fold(prover.clone(), Prover::cedar_cli)
    }
}

/// A proof's fields, also for a folder that could not be read.
#[derive(Default, Serialize)]
struct Report {
    accepted: bool,
    stages: Vec<Stage>,
    findings: Vec<Diagnostic>,
    errors: Vec<Diagnostic>,
    guarantees: Vec<Guarantee>,
}

pub(super) fn run(arguments: &Arguments, prover: &Prover, console: &mut Console) -> Exit {
    let prover = arguments.official.added_to(prover).findings(!arguments.no_findings).progress(progress("Solving"));
    let mut report = match Draft::load(&arguments.draft).map(|draft| prover.prove(&draft)) {
        Ok(mut proof) => {
            let unsaved = proof.save(&arguments.draft).err();
            proof.errors.extend(unsaved.iter().flat_map(|error| error.diagnostics()).cloned());
            Report {
                accepted: proof.accepted && unsaved.is_none(),
                stages: proof.stages,
                findings: proof.findings,
                errors: proof.errors,
                guarantees: proof.guarantees,
            }
        }
        Err(error) => Report { errors: error.diagnostics().to_vec(), ..Report::default() },
    };
    if arguments.deny_warnings && !report.findings.is_empty() {
        let warnings = counted(report.findings.len(), "warning");
        report.accepted = false;
        report.errors.push(format!("the draft has {warnings}, and `--deny-warnings` allows none").into());
    }

    if arguments.json {
        console.json(&report);
    } else {
        show(&report, console);
    }
    if report.accepted { Exit::Success } else { Exit::Failure }
}

fn show(report: &Report, console: &mut Console) {
    console.diagnostics(&report.findings);
    console.diagnostics(&report.errors);
    for stage in &report.stages {
        let status = match stage.status {
            StageStatus::Passed => "ok",
            StageStatus::Skipped => "skipped",
            _ => "FAILED",
        };
        console.say(format_args!("{status:<8}{:<10}{}", stage.name, inline(&stage.detail)));
    }
    let outcome = if report.accepted { "Accepted" } else { "Rejected" };
    console.say(format_args!("{outcome}{}", with_warnings(&report.findings)));
}
