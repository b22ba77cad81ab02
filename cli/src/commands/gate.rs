//! `cedargate gate`

use std::collections::BTreeMap;
use std::path::PathBuf;

use cedargate::Prover;
use cedargate::{Catalog, Decision, Diagnostic, Gate, Options, Principal, Result, Value, Verdict};

use super::approvers::{By, check_with};
use super::checks::Checks;
use super::classifier::Classifier;
use super::{Exit, key, proven, usage};
use crate::console::{Console, inline};

// Every value may start with a hyphen. Otherwise a tool that a model named `--help` would
// print the help and exit 0, which means allow.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The draft's folder
    #[arg(value_name = "DIR")]
    draft: PathBuf,
    /// The id of the agent that calls
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    agent: String,
    /// One of the agent's roles; repeat it for more
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    role: Vec<String>,
    /// The agent's task
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    task: Option<String>,
    /// One of the agent's attributes; repeat it for more
    #[arg(long, value_name = "K=V", allow_hyphen_values = true, value_parser = attribute)]
    attr: Vec<(String, String)>,
    /// The tool's server
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    server: Option<String>,
    /// The tool, named as in rules
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    tool: String,
    /// The call's arguments, as a JSON object
    #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
    args: String,
    /// What a check of the host's says of this call; repeat it for more. One with no answer is unknown
    #[arg(long, value_name = "NAME=true|false", allow_hyphen_values = true, value_parser = answer)]
    check: Vec<(String, bool)>,
    /// A person who approves the call if it needs that: a name, or {"id": ID, "roles": [R]}; repeat it for more
    #[arg(long, value_name = "WHO", allow_hyphen_values = true, value_parser = By::parse)]
    by: Vec<By>,
    /// The conversation's id
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    session: Option<String>,
    /// Keep the session between runs, in sqlite:PATH or postgresql://...; with memory, nothing is kept
    #[arg(long, value_name = "STORE", allow_hyphen_values = true)]
    store: Option<String>,
    /// Keep these sessions apart from others in the store
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    namespace: Option<String>,
    /// Append the decision to this audit log
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    log: Option<PathBuf>,
    /// Log the arguments, the reason and the agent's attributes too
    #[arg(long, requires = "log")]
    log_content: bool,
    /// Print the decision as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    classifier: Classifier,
}

pub(super) fn run(arguments: Arguments, prover: &Prover, console: &mut Console) -> Result<Exit> {
    let is_kept = arguments.store.as_ref().is_some_and(|store| store.trim() != "memory");
    if is_kept && arguments.session.is_none() {
        return Err(usage("a `--store` that keeps sessions needs `--session`, to name the conversation"));
    }
    let options = options(&arguments)?;
    let principal = principal(&arguments.agent, &arguments.role, arguments.task.as_deref(), &arguments.attr)?;

    let proven = proven(&arguments.draft, prover)?;
    let checks = Checks::new(&proven);
    checks.answer(answers(arguments.check)?)?;
    let gate = Gate::new(proven, checks.install(options))?;
    let tool = match &arguments.server {
        Some(server) => on_server(&gate.catalog(), server, &arguments.tool)?,
        None => arguments.tool,
    };
    let session = gate.session(arguments.session.as_deref().unwrap_or("cli"), principal);
    let (decision, rejections) =
        check_with(&session, &tool, Value::from_json_arguments(&arguments.args), &arguments.by);

    for cause in rejections {
        console.diagnostics(&[Diagnostic::warning(inline(cause))]);
    }
    for name in checks.take_unanswered().iter().map(inline) {
        let warning = Diagnostic::warning(format!("the check `{name}` has no answer, which counts against the call"));
        console.diagnostics(&[warning.with_help(format!("add `--check {name}=true` or `--check {name}=false`"))]);
    }
    if !is_kept {
        // So that a replay of the log starts each run empty too. The decision is logged and stands.
        let _ = session.end();
        if arguments.session.is_some() {
            let warning = Diagnostic::warning("this run started with an empty session, and the next one will too");
            console.diagnostics(&[warning.with_help("to carry limits and labels over, add `--store sqlite:PATH`")]);
        }
    }

    if arguments.json {
        console.json(&decision);
    } else {
        show(&decision, console);
    }
    Ok(match decision.verdict {
        Verdict::Allow => Exit::Success,
        Verdict::Deny => Exit::Deny,
        Verdict::Ask => Exit::Ask,
    })
}

pub(super) fn principal(
    id: &str,
    roles: &[String],
    task: Option<&str>,
    attributes: &[(String, String)],
) -> Result<Principal> {
    let mut principal = Principal::new(id);
    principal.roles = roles.to_vec();
    principal.task = task.map(str::to_owned);
    for (name, value) in attributes {
        if principal.attributes.insert(name.clone(), value.clone()).is_some() {
            return Err(usage(format!("`--attr` sets `{}` twice", inline(name))));
        }
    }
    Ok(principal)
}

fn options(arguments: &Arguments) -> Result<Options> {
    let mut options = arguments.classifier.install(Options::default().log_content(arguments.log_content))?;
    options = arguments.store.iter().fold(options, Options::store);
    options = arguments.namespace.iter().fold(options, Options::namespace);
    options = arguments.log.iter().fold(options, Options::log);
    Ok(key()?.into_iter().fold(options, Options::key))
}

pub(super) fn answers(given: Vec<(String, bool)>) -> Result<BTreeMap<String, Option<bool>>> {
    let mut answers = BTreeMap::new();
    for (name, passes) in given {
        if answers.insert(name.clone(), Some(passes)).is_some() {
            return Err(usage(format!("`--check` answers `{}` twice", inline(name))));
        }
    }
    Ok(answers)
}

pub(super) fn answer(text: &str) -> Result<(String, bool), &'static str> {
    let pair = text.rsplit_once('=').and_then(|(name, passes)| Some((name.to_owned(), passes.parse().ok()?)));
    pair.ok_or("write it as NAME=true or NAME=false")
}

pub(super) fn attribute(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("write it as NAME=VALUE")
}

/// Names may hold dots, so `server.tool` can spell a tool of another server.
fn on_server(catalog: &Catalog, server: &str, tool: &str) -> Result<String> {
    let name = format!("{server}.{tool}");
    match catalog.get(&name) {
        Some(other) if other.server() != server => Err(usage(format!(
            "server `{server}` has no tool `{tool}`: `{name}` is a tool of server `{}`",
            other.server()
        ))),
        _ => Ok(name),
    }
}

fn show(decision: &Decision, console: &mut Console) {
    console.say(format_args!("{} {} ({})", decision.verdict, inline(&decision.tool), decision.code));
    if !decision.rules.is_empty() {
        console.say(format_args!("  rules:  {}", inline(decision.rules.join(", "))));
    }
    if !decision.trial.is_empty() {
        console.say(format_args!("  trial:  {}", inline(decision.trial.join(", "))));
    }
    console.say(format_args!("  reason: {}", inline(&decision.reason)));
}
