//! `cedargate test`

mod cases;
mod play;
mod step;

use std::path::PathBuf;

use cedargate::Prover;
use cedargate::{Options, Result};

use super::classifier::Classifier;
use super::{Exit, proven};
use crate::console::{Console, counted, inline};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The draft's folder
    #[arg(value_name = "DIR")]
    draft: PathBuf,
    /// JSON files, each a list of cases
    #[arg(value_name = "CASES", required = true)]
    cases: Vec<PathBuf>,
    #[command(flatten)]
    classifier: Classifier,
}

pub(super) fn run(arguments: &Arguments, prover: &Prover, console: &mut Console) -> Result<Exit> {
    let mut cases = Vec::new();
    for file in &arguments.cases {
        cases.extend(cases::read(file)?);
    }
    let proven = proven(&arguments.draft, prover)?;
    let options = arguments.classifier.install(Options::default())?;

    let mut failed = 0;
    for case in &cases {
        let mismatches = play::play(case, &proven, options.clone())?;
        let status = if mismatches.is_empty() { "ok" } else { "FAILED" };
        console.say(format_args!("{status:<8}{}", inline(&case.name)));
        for line in &mismatches {
            console.say(format_args!("{:8}{}", "", inline(line)));
        }
        failed += usize::from(!mismatches.is_empty());
    }
    let steps = counted(cases.iter().map(|case| case.steps.len()).sum(), "step");
    console.say(format_args!(
        "{}, {steps}: {} passed, {failed} failed",
        counted(cases.len(), "case"),
        cases.len() - failed
    ));
    Ok(if failed == 0 { Exit::Success } else { Exit::Failure })
}
