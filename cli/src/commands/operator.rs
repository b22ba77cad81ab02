//! `cedargate approvals`, `cedargate suspend`, `cedargate resume` and `cedargate suspensions`

use std::path::PathBuf;

use cedargate::{Approver, Operator, Options, PendingAsk, Principal, Result, Suspension, Target};

use super::approvers::By;
use super::log::date;
use super::{Exit, key, usage};
use crate::console::{Console, inline};
use crate::proxy::known;

/// Holds the store's address where `--store` would show its password to every user of the machine.
const STORE_VARIABLE: &str = "CEDARGATE_STORE";

/// Where the gates keep their state.
#[derive(clap::Args)]
pub(crate) struct Place {
    /// The gates' store, as sqlite:PATH or postgresql://...; by default CEDARGATE_STORE
    #[arg(long, value_name = "STORE", global = true)]
    store: Option<String>,
    /// The gates' namespace
    #[arg(long, value_name = "NAME", global = true)]
    namespace: Option<String>,
    /// Append what is done to this audit log
    #[arg(long, value_name = "FILE", global = true)]
    log: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Listing {
    #[command(flatten)]
    place: Place,
    /// Print each as a line of JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
#[command(disable_help_subcommand = true)]
pub(crate) struct Approvals {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    listing: Listing,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Approve an ask, so that its call runs when it is made again
    Approve(Answer),
    /// Refuse an ask, or take back an approval that has not been used
    Refuse(Answer),
}

#[derive(clap::Args)]
struct Answer {
    /// The ask's id
    id: String,
    /// Who answers: a name, or {"id": ID, "roles": [R]}
    #[arg(long, value_name = "WHO", value_parser = By::parse)]
    by: By,
    /// One of that person's roles; repeat it for more
    #[arg(long, value_name = "R")]
    role: Vec<String>,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Whose {
    /// The calls of the agent with this id, and of its sub-agents
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    agent: Option<String>,
    /// The calls in this session
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    session: Option<String>,
    /// Every call in the namespace
    #[arg(long)]
    all: bool,
}

#[derive(clap::Args)]
pub(crate) struct Order {
    #[command(flatten)]
    whose: Whose,
    /// Who gives the order
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
pub(crate) struct Suspend {
    #[command(flatten)]
    order: Order,
    /// Why, for the log and for other operators
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub(super) fn approvals(Approvals { command, listing }: Approvals, console: &mut Console) -> Result<Exit> {
    let operator = listing.place.open()?;
    match command {
        None => list(&operator.pending()?, listing.json, "No ask is pending.", show_ask, console),
        Some(Command::Approve(answer)) if operator.approve(&answer.id, answer.person())? => {
            console.say("Approved. The call runs when it is made again, if the rules still allow it.");
        }
        Some(Command::Approve(_)) => {
            console.say("The approval counts, and the ask waits for more.");
            return Ok(Exit::Ask);
        }
        Some(Command::Refuse(answer)) => {
            operator.refuse(&answer.id, answer.person())?;
            console.say("Refused.");
        }
    }
    Ok(Exit::Success)
}

pub(super) fn suspend(Suspend { order, reason }: Suspend, console: &mut Console) -> Result<Exit> {
    let target = Target::of(order.whose.agent, order.whose.session)?;
    order.place.open()?.suspend(target.clone(), order.by.as_deref(), reason.as_deref())?;
    console.say(format_args!("Suspended {}.", inline(target)));
    Ok(Exit::Success)
}

pub(super) fn resume(Order { whose, by, place }: Order, console: &mut Console) -> Result<Exit> {
    let (operator, target) = (place.open()?, Target::of(whose.agent, whose.session)?);
    let was_suspended = operator.resume(target.clone(), by.as_deref())?;
    match was_suspended {
        true => console.say(format_args!("Resumed {}.", inline(target))),
        false => console.complain(format_args!("error: there is no suspension of {}", inline(target))),
    }
    for other in operator.suspensions()? {
        console.say(format_args!("Still suspended: {}.", inline(other.target)));
    }
    Ok(if was_suspended { Exit::Success } else { Exit::Failure })
}

pub(super) fn suspensions(Listing { place, json }: &Listing, console: &mut Console) -> Result<Exit> {
    list(&place.open()?.suspensions()?, *json, "Nothing is suspended.", show_suspension, console);
    Ok(Exit::Success)
}

impl Place {
    fn open(&self) -> Result<Operator> {
        let store = self.store.clone().or_else(|| std::env::var(STORE_VARIABLE).ok());
        let store = store.ok_or_else(|| {
            let proxies = known::commands(|proxy| proxy.approvals.clone());
            usage(format!("name the gates' store with `--store`, or in {STORE_VARIABLE}{proxies}"))
        })?;
        let mut options = self.namespace.iter().fold(Options::default().store(store), Options::namespace);
        options = self.log.iter().fold(options, Options::log);
        Operator::open(key()?.into_iter().fold(options, Options::key))
    }
}

impl Answer {
    fn person(&self) -> Approver {
        let By(Approver { id, roles, .. }) = &self.by;
        roles.iter().chain(&self.role).fold(Principal::new(id), Principal::with_role).into()
    }
}

fn list<T: serde::Serialize>(all: &[T], json: bool, none: &str, show: fn(&T, &mut Console), console: &mut Console) {
    all.iter().for_each(|item| if json { console.json(item) } else { show(item, console) });
    if all.is_empty() && !json {
        console.say(none);
    }
}

/// The arguments are shown whole, since they are what the person approves.
fn show_ask(PendingAsk { decision, since, .. }: &PendingAsk, console: &mut Console) {
    console.say(format_args!("{} {} {}", inline(&decision.id), inline(&decision.tool), inline(&decision.args)));
    console.say(format_args!("  agent:   {}", inline(&decision.principal.id)));
    console.say(format_args!("  session: {}", inline(&decision.session)));
    since.iter().for_each(|since| console.say(format_args!("  since:   {}", date(*since))));
    console.say(format_args!("  reason:  {}", inline(&decision.reason)));
}

fn show_suspension(Suspension { target, by, reason, time, .. }: &Suspension, console: &mut Console) {
    let by = by.as_ref().map(|by| format!(", by {by}")).unwrap_or_default();
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    console.say(inline(format_args!("{} {target}{by}{reason}", date(*time))));
}
