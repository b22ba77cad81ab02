//! `cedargate draft`

use std::path::{Path, PathBuf, is_separator};

use cedargate::{Catalog, Result, Signatures};

use super::prose::{self, ModelFlags};
use super::{Exit, usage};
use crate::console::{Console, counted, inline, with_warnings};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The rules, in English or Spanish
    #[arg(long, value_name = "RULES", required_unless_present = "prose", requires = "out")]
    #[arg(conflicts_with_all = ["prose", "ModelFlags"])]
    file: Option<PathBuf>,
    /// Free prose, to turn into a rules file for you to review. With --model, a model gets what cannot be read
    #[arg(long, value_name = "FILE")]
    prose: Option<PathBuf>,
    /// Tool definitions as JSON. Without SERVER, they are of the servers that the file names, or of `local`
    #[arg(long, value_name = "[SERVER=]FILE", required = true, num_args = 1..)]
    catalog: Vec<PathBuf>,
    /// YARA rules of your own: a .yar file, or a folder of them. By default, those that DIR already has
    #[arg(long, value_name = "PATH")]
    signatures: Option<PathBuf>,
    /// The folder to write, which after an error is as it was. With --prose, a new file, or else standard output
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    model: ModelFlags,
}

pub(super) fn run(arguments: &Arguments, console: &mut Console) -> Result<Exit> {
    let catalog = read_catalog(&arguments.catalog)?;
    let signatures = arguments.signatures.as_ref().map(Signatures::from_path).transpose()?;
    let (file, out) = match (&arguments.prose, &arguments.file, arguments.out.as_deref()) {
        (Some(file), _, out) => {
            return prose::run(file, &catalog, &signatures.unwrap_or_default(), &arguments.model, out, console);
        }
        (None, Some(file), Some(out)) => (file, out),
        _ => return Err(usage("give `--file` and `--out`, or `--prose`")),
    };
    let rules = cedargate::read_rules(file)?;
    let signatures = signatures.map_or_else(|| Signatures::of_draft(out), Ok)?;
    let draft = cedargate::draft_for(out, &rules, &catalog, &signatures)?;
    let readings = draft.readings()?;
    draft.save(out)?;

    console.diagnostics(draft.findings());
    for rule in readings.iter().filter(|rule| rule.differs()) {
        console.say(format_args!(
            "{}: {}\n  reading  {}",
            inline(&rule.id),
            inline(&rule.sentence),
            inline(&rule.reading)
        ));
    }
    console.say(format_args!(
        "Drafted {} over {} into {}{}",
        inline(file.display()),
        counted(catalog.tools().len(), "tool"),
        inline(out.display()),
        with_warnings(draft.findings()),
    ));
    Ok(Exit::Success)
}

pub(super) fn read_catalog(files: &[PathBuf]) -> Result<Catalog> {
    let mut catalog = Catalog::default();
    for (server, file) in files.iter().map(|given| split_server(given)) {
        catalog.add_file(server, file)?;
    }
    Ok(catalog)
}

/// An `=` after a path separator belongs to the path, so `./a=b.json` is a file.
fn split_server(given: &Path) -> (Option<&str>, &Path) {
    match given.to_str().and_then(|text| text.split_once('=')) {
        Some((server, file)) if !server.contains(is_separator) => (Some(server), Path::new(file)),
        _ => (None, given),
    }
}
