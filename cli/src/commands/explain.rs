//! `cedargate explain`

use std::path::PathBuf;

use cedargate::{Example, Explanation, Result, Signatures};
use serde_json::json;

use super::Exit;
use super::draft::read_catalog;
use crate::console::{Console, inline};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The rules, in English or Spanish
    #[arg(long, value_name = "RULES")]
    file: PathBuf,
    /// Tool definitions as JSON. Without SERVER, they are of the servers that the file names, or of `local`
    #[arg(long, value_name = "[SERVER=]FILE", required = true, num_args = 1..)]
    catalog: Vec<PathBuf>,
    /// YARA rules of your own: a .yar file, or a folder of them
    #[arg(long, value_name = "PATH")]
    signatures: Option<PathBuf>,
    /// Also rewrite the file in the fixed grammar, with each of your sentences as a comment above its reading
    #[arg(long)]
    write: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(super) fn run(arguments: &Arguments, console: &mut Console) -> Result<Exit> {
    let catalog = read_catalog(&arguments.catalog)?;
    let signatures = arguments.signatures.as_ref().map(Signatures::from_path).transpose()?.unwrap_or_default();
    let draft = cedargate::draft_with(&cedargate::read_rules(&arguments.file)?, &catalog, &signatures)?;
    let rules = cedargate::explain(&draft)?;
    let is_rewritten = arguments.write && cedargate::rewrite_file(&arguments.file, &catalog, &signatures)?;
    if arguments.json {
        console.json(&json!({"rules": rules, "findings": draft.findings(), "rewritten": is_rewritten}));
        return Ok(Exit::Success);
    }
    console.diagnostics(draft.findings());
    console.say(rules.iter().map(in_words).collect::<Vec<_>>().join("\n\n"));
    let file = inline(arguments.file.display());
    if is_rewritten {
        console.say(format_args!("\nRewrote {file} in the fixed grammar"));
    } else if arguments.write {
        console.say(format_args!("\n{file} is in the fixed grammar already"));
    }
    Ok(Exit::Success)
}

fn in_words(Explanation { rule, passes, stopped, note, .. }: &Explanation) -> String {
    let mut text = format!("{}: {}\n  reading  {}", inline(&rule.id), inline(&rule.sentence), inline(&rule.reading));
    let steps = |example: &Example| example.steps.iter().map(inline).collect::<Vec<_>>().join("\n           ");
    for (title, words) in
        [("passes", passes.as_ref().map(steps)), ("stopped", stopped.as_ref().map(steps)), ("note", note.clone())]
    {
        text.extend(words.map(|words| format!("\n  {title:<9}{words}")));
    }
    text
}
