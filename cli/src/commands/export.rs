//! `cedargate export`

use std::path::PathBuf;

use cedargate::Prover;
use cedargate::{AgentCore, Draft, Result};

use super::{Exit, usage};
use crate::console::{Console, inline, with_warnings};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The draft's folder
    #[arg(value_name = "DIR")]
    draft: PathBuf,
    /// What will read the files
    #[arg(long, value_enum)]
    to: Format,
    /// The folder to write. After an error it is as it was
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The gateway's ARN
    #[arg(long, value_name = "ARN", required_if_eq("to", "agentcore"), help_heading = "AgentCore")]
    gateway: Option<String>,
    /// The token's claim that holds one role, or a list of them
    #[arg(long, value_name = "CLAIM", default_value = "role", requires = "gateway", help_heading = "AgentCore")]
    role_claim: String,
    /// The gateway's target for a server, where their names differ
    #[arg(long, value_name = "SERVER=TARGET", requires = "gateway", help_heading = "AgentCore")]
    target: Vec<String>,
    /// Export rules that a number with more than four decimals could pass, by less than 0.0001
    #[arg(long, requires = "gateway", help_heading = "AgentCore")]
    assume_four_decimals: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Cedar's official tools: one schema, the policies, entities and tests
    Cedar,
    /// A gateway of Amazon Bedrock AgentCore
    Agentcore,
}

pub(super) fn run(arguments: &Arguments, prover: &Prover, console: &mut Console) -> Result<Exit> {
    let draft = Draft::load(&arguments.draft)?;
    let export = match (arguments.to, &arguments.gateway) {
        (Format::Cedar, None) => prover.export_cedar(&draft)?,
        (Format::Agentcore, Some(arn)) => prover.export_agentcore(&draft, &gateway(arn, arguments)?)?,
        _ => return Err(usage("`--gateway` goes with `--to agentcore`")),
    };
    export.save(&arguments.out)?;

    console.diagnostics(export.findings());
    let names: Vec<_> = export.files().map(|(name, _)| name).collect();
    let folder = inline(arguments.out.display());
    console.say(format_args!("Exported {} into {folder}{}", names.join(", "), with_warnings(export.findings())));
    // With the wrong claim, a prohibition for a role would apply to nobody.
    if arguments.gateway.is_some() {
        console.say(format_args!("Roles are read from the token's `{}` claim", inline(&arguments.role_claim)));
    }
    Ok(Exit::Success)
}

fn gateway(arn: &str, arguments: &Arguments) -> Result<AgentCore> {
    let gateway = AgentCore::new(arn).role_claim(&arguments.role_claim);
    arguments.target.iter().try_fold(gateway.assume_four_decimals(arguments.assume_four_decimals), |gateway, pair| {
        let malformed = || usage(format!("`--target` takes SERVER=TARGET, not `{}`", inline(pair)));
        pair.rsplit_once('=').map(|(server, target)| gateway.target(server, target)).ok_or_else(malformed)
    })
}
