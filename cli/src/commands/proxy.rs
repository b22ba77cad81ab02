//! `cedargate proxy`

use std::path::{Path, PathBuf};

use cedargate::{Error, ErrorKind, Options, Prover, Result, Signatures};

use super::classifier::Classifier;
use super::gate::{attribute, principal};
use super::{Exit, key, usage};
use crate::proxy::known::Known;
use crate::proxy::{self, Setup, quoted};
use crate::state::{digest, home_and_state, make_private};
use crate::upstream::{self, Source};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The rules, in English or Spanish. The server's tools are their catalog
    #[arg(long, value_name = "FILE")]
    rules: PathBuf,
    /// Reload the rules when their file changes. After an error the old ones stay
    #[arg(long)]
    watch: bool,
    /// The server's name in rules. Servers that share a rules file each need their own
    #[arg(long, value_name = "NAME", default_value = "local")]
    server: String,
    /// YARA rules of your own: a .yar file, or a folder of them
    #[arg(long, value_name = "PATH")]
    signatures: Option<PathBuf>,
    /// The id of the agent that calls
    #[arg(long, value_name = "ID", default_value = "agent")]
    agent: String,
    /// One of the agent's roles; repeat it for more
    #[arg(long, value_name = "R")]
    role: Vec<String>,
    /// The agent's task
    #[arg(long, value_name = "T")]
    task: Option<String>,
    /// One of the agent's attributes; repeat it for more
    #[arg(long, value_name = "K=V", value_parser = attribute)]
    attr: Vec<(String, String)>,
    /// The conversation's id. Without it the agent has one session, which outlasts the proxy
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// The folder of the pinned tools and the default store. By default, one for this rules file and --server
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Keep sessions in sqlite:PATH, postgresql://... or memory. By default, in sessions.db in the state's folder
    #[arg(long, value_name = "STORE")]
    store: Option<String>,
    /// Keep these sessions apart from others in the store
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// Append each decision to this audit log
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Log arguments, results and the agent's attributes too
    #[arg(long, requires = "log")]
    log_content: bool,
    #[command(flatten)]
    classifier: Classifier,
    #[command(flatten)]
    source: Source,
}

pub(super) fn run(arguments: &Arguments, prover: &Prover) -> Result<Exit> {
    let rules = cedargate::read_rules(&arguments.rules)?;
    let state = state(arguments)?;
    let store = arguments.store.clone().unwrap_or_else(|| format!("sqlite:{}", state.join("sessions.db").display()));
    let options = Options::default().prover(prover.clone()).store(&store).log_content(arguments.log_content);
    let mut options = arguments.classifier.install(options)?;
    options = arguments.namespace.iter().fold(options, Options::namespace);
    options = arguments.log.iter().fold(options, Options::log);
    let setup = Setup {
        rules,
        watched: arguments.watch.then(|| arguments.rules.clone()),
        signatures: arguments.signatures.as_ref().map(Signatures::from_path).transpose()?.unwrap_or_default(),
        server: arguments.server.clone(),
        principal: principal(&arguments.agent, &arguments.role, arguments.task.as_deref(), &arguments.attr)?,
        session: arguments.session.clone(),
        options: key()?.into_iter().fold(options, Options::key),
        prover: prover.clone(),
        approvals: approvals(store.trim(), arguments),
        state,
    };
    let rules = std::path::absolute(&arguments.rules).unwrap_or_default().display().to_string();
    let known =
        Known { rules, server: setup.server.clone(), approvals: setup.approvals.clone(), state: setup.state.clone() };
    known.save().map_err(|cause| Error::new(ErrorKind::Store, format!("cannot write the proxy's state: {cause}")))?;
    upstream::block_on(proxy::serve(setup, &arguments.source)).map_err(usage)?;
    Ok(Exit::Success)
}

/// The command is no part of the name, or a new version of a server would have fresh budgets and no pins.
fn state(arguments: &Arguments) -> Result<PathBuf> {
    let failed = |cause| Error::new(ErrorKind::Store, format!("cannot make the folder of the proxy's state: {cause}"));
    let folder = match &arguments.state {
        Some(folder) => std::path::absolute(folder).map_err(failed)?,
        None => {
            // A link is not followed, as a deployment may point it at each new version of the file.
            let rules = std::path::absolute(&arguments.rules).map_err(failed)?;
            let plain: PathBuf = rules.components().fold(PathBuf::new(), |mut path, part| {
                if part != std::path::Component::ParentDir || !path.pop() {
                    path.push(part);
                }
                path
            });
            home_and_state()?.1.join(format!("proxy-{}", digest(&[&plain.to_string_lossy(), &arguments.server])))
        }
    };
    make_private(&folder).map_err(failed)?;
    Ok(folder)
}

/// The start of the command that answers an ask, unless no other process can reach the store.
fn approvals(store: &str, arguments: &Arguments) -> Option<String> {
    let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.into());
    let store = match store.strip_prefix("sqlite:") {
        Some(path) => quoted(&format!("sqlite:{}", absolute(path.as_ref()).display())),
        None if store == "memory" => return None,
        // Clients keep standard error in their logs, and a database's URL may hold a password.
        None => "STORE".to_owned(),
    };
    let namespace = arguments.namespace.as_deref().map(|name| format!(" --namespace {}", quoted(name)));
    let log = arguments.log.as_deref().map(|path| format!(" --log {}", quoted(&absolute(path).to_string_lossy())));
    Some(format!("cedargate approvals --store {store}{}{}", namespace.unwrap_or_default(), log.unwrap_or_default()))
}
