//! `cedargate report`

use std::path::PathBuf;

use cedargate::Prover;
use cedargate::{Report, Result};

use super::Exit;
use super::prove::CedarCli;
use crate::console::{Console, inline, progress, with_warnings};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The draft's folder
    #[arg(value_name = "DIR")]
    draft: PathBuf,
    /// The page to write. It replaces an earlier report, and no other file
    #[arg(long, value_name = "FILE", default_value = "report.html")]
    out: PathBuf,
    #[command(flatten)]
    official: CedarCli,
}

pub(super) fn run(arguments: &Arguments, prover: &Prover, console: &mut Console) -> Result<Exit> {
    let report = Report::new(&arguments.draft, &arguments.official.added_to(prover).progress(progress("Solving")))?;
    report.save(&arguments.out)?;

    let page = inline(arguments.out.display());
    console.diagnostics(&report.proof().errors);
    if report.proof().accepted {
        console.say(format_args!("Wrote {page}: the draft is accepted{}", with_warnings(&report.proof().findings)));
        Ok(Exit::Success)
    } else {
        console.say(format_args!("Wrote {page}: the draft is rejected"));
        Ok(Exit::Failure)
    }
}
