//! `cedargate hook`, with `install`, `uninstall` and `pack`.

use std::error::Error;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cedargate::Prover;
use cedargate::{Mode, Options, PACKS, Result, limits};

use super::classifier::Classifier;
use super::{Exit, key, seconds, usage};
use crate::console::{Console, inline, with_warnings};
use crate::hook::install::{NODE_LAUNCHER, PYTHON_LAUNCHER, Settings, base_python, ensure_launcher, turned_off_by};
use crate::hook::line::Line;
use crate::hook::starter::{Rules, ensure_rules};
use crate::hook::{DEADLINE_SECONDS, Host, Project, Request, Setup, within};

/// Room for a call's arguments and its result, each at its limit and escaped.
const EVENT_BYTES: usize = 8 * limits::VALUE_BYTES;

type Failure = Box<dyn Error + Send + Sync>;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    change: Option<Change>,
    /// The coding agent whose event is on standard input
    #[arg(required = true)]
    host: Option<Host>,
    /// The event's name, which Copilot's events lack
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Subcommand)]
enum Change {
    /// Set up a project's hooks, with the starter rules if it has none
    Install {
        /// The coding agent
        host: Host,
        /// Write settings to commit, with no path of this machine: `cedargate` must be on everyone's PATH
        #[arg(long)]
        shared: bool,
        #[command(flatten)]
        flags: Flags,
    },
    /// Take the hooks out of a project. Its rules and sessions stay
    Uninstall {
        /// The coding agent
        host: Host,
        /// The project's folder; by default, this one
        #[arg(long, value_name = "DIR", default_value = ".", hide_default_value = true)]
        project: PathBuf,
    },
    /// Print a pack of rules that a rules file can include, or list them all
    Pack {
        /// The pack
        #[arg(value_parser = clap::builder::PossibleValuesParser::new(PACKS.iter().map(|(name, _)| *name)))]
        name: Option<String>,
    },
}

/// What `install` hands on to the hook.
#[derive(clap::Args)]
struct Flags {
    /// The folder that holds .cedargate/rules.txt; by default the host's project, or else this folder
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Block nothing, and only log
    #[arg(long, requires = "log")]
    monitor: bool,
    /// Append every event to this audit log; a relative path starts at the project
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Log arguments, results and messages too
    #[arg(long, requires = "log")]
    log_content: bool,
    /// Block if there is no answer by then; 20 by default, and at most 50
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    deadline: Option<f64>,
    #[command(flatten)]
    classifier: Classifier,
}

pub(super) fn run(arguments: Arguments, prover: &Prover, console: &mut Console) -> Result<Exit> {
    let done = match (arguments.change, arguments.host) {
        (Some(Change::Install { host, shared, flags }), _) => install(host, shared, &flags, prover, console),
        (Some(Change::Uninstall { host, project }), _) => uninstall(host, &project, console),
        (Some(Change::Pack { name }), _) => {
            print_pack(name.as_deref(), console);
            Ok(())
        }
        (None, Some(host)) => {
            let Err(cause) = serve(host, arguments.event.as_deref(), &arguments.flags, prover, console) else {
                return Ok(Exit::Success);
            };
            if arguments.flags.monitor {
                console.complain(format_args!("cedargate: {cause}"));
                console.say("{}");
                return Ok(Exit::Success);
            }
            // This code, with a reason and no other output, blocks in every host.
            console.complain(format_args!("cedargate blocked this because it could not be checked: {cause}"));
            return Ok(Exit::Deny);
        }
        (None, None) => Err("name the host".into()),
    };
    done.map(|()| Exit::Success)
        .map_err(|cause| cause.downcast().map_or_else(|cause| usage(cause.to_string()), |own| *own))
}

/// Whether a host runs this command line, and takes only exit code 2 for a reason to block.
pub(crate) fn is_served(args: &[std::ffi::OsString]) -> bool {
    matches!(args, [first, rest @ ..] if first == "hook" && !rest.first().is_some_and(|word| word == "install" || word == "uninstall" || word == "pack"))
}

fn serve(
    host: Host,
    event: Option<&str>,
    flags: &Flags,
    prover: &Prover,
    console: &mut Console,
) -> Result<(), Failure> {
    let deadline = Instant::now() + Duration::from_secs_f64(flags.deadline.unwrap_or(DEADLINE_SECONDS));
    let json = within(deadline, || {
        let mut bytes = Vec::new();
        std::io::stdin().take(EVENT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > EVENT_BYTES {
            return Err(format!("the event is over the limit of {} MB", EVENT_BYTES >> 20).into());
        }
        Ok(String::from_utf8(bytes)?)
    })?;
    let setup = flags.setup(host.project(), prover)?;
    let own = setup.clone();
    let load = move || Project::load(&own).map(Arc::new);
    let reply = Request { host, event, setup: &setup, deadline }.answer(&json, load)?;
    console.json(&reply.json);
    reply.warning.into_iter().for_each(|warning| console.complain(warning));
    Ok(())
}

fn install(host: Host, is_shared: bool, flags: &Flags, prover: &Prover, console: &mut Console) -> Result<(), Failure> {
    let setup = flags.setup(".".into(), prover)?;
    let project = folder(&setup.project)?;
    let mut words = if is_shared { vec!["cedargate".to_owned()] } else { launcher(&project)? };
    words.extend(["hook", host.name()].map(str::to_owned));
    if !is_shared {
        words.extend(["--project".to_owned(), text(&project)?]);
    }
    words.extend(flags.words()?);

    let mut settings = Settings::read(host, &project, is_shared)?;
    settings.add(&Line { words, is_shared, is_guarded: !flags.monitor })?;
    if let Some(file) = turned_off_by(host, &project) {
        return Err(format!("`{}` turns hooks off, so this one would not run", file.display()).into());
    }
    let (rules, outcome) = ensure_rules(&project)?;
    // Rules that do not prove would block everything.
    let loaded = Project::load(&setup)?;
    let changed = settings.save()?;
    if let Ok(mut other) = Settings::read(host, &project, !is_shared)
        && other.path != settings.path
    {
        other.remove();
        other.save()?;
    }

    console.diagnostics(&loaded.findings());
    let shown = |path: &Path| inline(path.strip_prefix(&project).unwrap_or(path).display());
    let kept = match outcome {
        Rules::Written => "the starter rules",
        Rules::Replaced => "the starter rules, in the place of earlier ones that were not edited",
        Rules::Kept | Rules::KeptWithoutPacks => "kept",
    };
    let warnings = with_warnings(&loaded.findings());
    console.say(format_args!("Rules     {} ({kept}; proved{warnings})", shown(&rules)));
    console.say(format_args!(
        "Hooks     {} ({})",
        shown(&settings.path),
        if changed { "written" } else { "unchanged" }
    ));
    console.say(format_args!("Sessions  {}", shown(loaded.state())));
    console.say(format_args!(
        "Restart {} here, and trust this folder if it asks: it runs no hook otherwise.",
        host.name()
    ));
    if outcome == Rules::KeptWithoutPacks {
        console.say(
            "Your rules are an edited copy of earlier starter rules, which gets no fixes. \
             Move the file away, install again, and add your own rules to the new one.",
        );
    }
    match host {
        Host::Codex => {
            console.say("Then trust these hooks in `/hooks`: it skips them until you do, and after each change.")
        }
        Host::Copilot if is_shared => {
            console.say("Copilot's cloud agent is denied every call until copilot-setup-steps.yml installs cedargate.");
        }
        Host::Copilot => {
            console.say("These hooks are for this machine. To gate Copilot's cloud agent, add `--shared`.")
        }
        _ => {}
    }
    Ok(())
}

fn print_pack(wanted: Option<&str>, console: &mut Console) {
    for (name, text) in PACKS {
        match wanted {
            None => console.say(format_args!("{name:<8}{}", text.lines().next().unwrap_or_default().trim_matches('#'))),
            Some(wanted) if wanted == *name => console.say(text.trim_end()),
            Some(_) => {}
        }
    }
}

fn uninstall(host: Host, project: &Path, console: &mut Console) -> Result<(), Failure> {
    let (project, mut removed) = (folder(project)?, false);
    for is_shared in [false, true] {
        let mut settings = Settings::read(host, &project, is_shared)?;
        settings.remove();
        if settings.save()? {
            removed = true;
            console.say(format_args!("Removed the hooks from {}", inline(settings.path.display())));
        }
    }
    if !removed {
        console.say(format_args!("No hook for {} is installed in {}", host.name(), inline(project.display())));
    }
    Ok(())
}

impl Flags {
    fn setup(&self, default_project: PathBuf, prover: &Prover) -> Result<Setup> {
        let project = self.project.clone().unwrap_or(default_project);
        let options = self.classifier.install(Options::default().log_content(self.log_content))?;
        let options = self.log.iter().map(|log| project.join(log)).fold(options, Options::log);
        let mode = if self.monitor { Mode::Monitor } else { Mode::Enforce };
        Ok(Setup {
            project,
            rules: None,
            mode,
            prover: prover.clone(),
            options: key()?.into_iter().fold(options, Options::key),
        })
    }

    fn words(&self) -> Result<Vec<String>, Failure> {
        let mut words = Vec::new();
        if let Some(log) = &self.log {
            words.extend(["--log".to_owned(), text(log)?]);
        }
        words.extend(self.log_content.then(|| "--log-content".to_owned()));
        words.extend(self.monitor.then(|| "--monitor".to_owned()));
        words.extend(self.deadline.into_iter().flat_map(|seconds| ["--deadline".to_owned(), seconds.to_string()]));
        words.extend(self.classifier.words());
        Ok(words)
    }
}

/// The words that start this command whatever the host's PATH is. The Python and npm packages' is a script.
fn launcher(project: &Path) -> Result<Vec<String>, Failure> {
    let is_ours = |path: &PathBuf| path.file_stem().is_some_and(|name| name == "cedargate");
    let program = std::env::current_exe()?;
    if is_ours(&program) {
        return Ok(vec![text(&program)?]);
    }
    match std::env::args_os().nth(1).map(PathBuf::from).filter(|script| is_ours(script) && script.is_file()) {
        // Node's script finds its interpreter on PATH. Python's names its own, which knows its environment.
        Some(script) if program.file_stem().is_some_and(|name| name == "node") => Ok(vec![
            text(&program)?,
            text(&ensure_launcher(project, NODE_LAUNCHER)?)?,
            text(&std::path::absolute(script)?)?,
        ]),
        Some(script) => {
            let mut words = Vec::new();
            if let Some(python) = base_python(&script, &program) {
                words.extend([text(&python)?, "-IS".to_owned(), text(&ensure_launcher(project, PYTHON_LAUNCHER)?)?]);
            }
            words.push(text(&std::path::absolute(script)?)?);
            Ok(words)
        }
        None => Err("cannot tell where the `cedargate` command is: run it by that name, or add `--shared`".into()),
    }
}

fn folder(project: &Path) -> Result<PathBuf, Failure> {
    if project.is_dir() {
        Ok(std::path::absolute(project)?)
    } else {
        Err(format!("`{}` is no folder", project.display()).into())
    }
}

fn text(path: &Path) -> Result<String, Failure> {
    Ok(path.to_str().ok_or_else(|| format!("`{}` is not UTF-8, as settings must be", path.display()))?.to_owned())
}
