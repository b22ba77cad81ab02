//! `cedargate replay --messages`

use std::collections::BTreeMap;
use std::path::Path;

use cedargate::{
    ConversationFields, ConversationReplay, Diagnostic, HeldCall, HiddenText, MessagePlace, Options, Proven, Result,
    RuleTotal, Verdict,
};
use chrono::DateTime;

use super::file;
use crate::commands::checks::Checks;
use crate::commands::classifier::Classifier;
use crate::commands::gate::{answer, answers, attribute};
use crate::commands::log::{brief, ruling};
use crate::commands::{Exit, usage};
use crate::console::{Console, counted, inline};

/// A log says all of this itself, so none of it goes with one.
#[derive(clap::Args)]
#[group(id = "of_messages", multiple = true, conflicts_with = "log")]
#[command(next_help_heading = "With --messages")]
pub(super) struct Arguments {
    /// The id of the agent that calls; `agent` by default
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// One of the agent's roles; repeat it for more
    #[arg(long, value_name = "R")]
    role: Vec<String>,
    /// The agent's task
    #[arg(long, value_name = "T")]
    task: Option<String>,
    /// One of the agent's attributes; repeat it for more
    #[arg(long, value_name = "K=V", value_parser = attribute)]
    attr: Vec<(String, String)>,
    /// When the conversations took place, as 2024-05-15T15:00:00-05:00 or in Unix seconds; now by default
    #[arg(long, value_name = "TIME")]
    time: Option<String>,
    /// The zone of times that have no offset, such as UTC or America/New_York
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    /// The field that names each conversation. A field is a key or a dotted path
    #[arg(long, value_name = "FIELD")]
    id_field: Option<String>,
    /// The field that holds the agent's id
    #[arg(long, value_name = "FIELD")]
    agent_field: Option<String>,
    /// The field that holds the agent's role or roles
    #[arg(long, value_name = "FIELD")]
    role_field: Option<String>,
    /// The field that holds the agent's task
    #[arg(long, value_name = "FIELD")]
    task_field: Option<String>,
    /// The field that holds one of the agent's attributes; repeat it for more
    #[arg(long, value_name = "K=FIELD", value_parser = attribute)]
    attr_field: Vec<(String, String)>,
    /// The field of a conversation or a message that holds its time. Conversations then share their windows
    #[arg(long, value_name = "FIELD")]
    time_field: Option<String>,
    /// What a check of the host's says of every call; repeat it for more. One with no answer is unknown
    #[arg(long, value_name = "NAME=true|false", value_parser = answer)]
    check: Vec<(String, bool)>,
}

impl Arguments {
    fn fields(&self) -> Result<ConversationFields> {
        let mut fields = ConversationFields::default();
        fields.principal.id = self.agent.clone().unwrap_or_default();
        (fields.principal.roles, fields.principal.task) = (self.role.clone(), self.task.clone());
        fields.principal.attributes = once_each(&self.attr, "--attr")?;
        (fields.time, fields.time_zone) = (self.time.clone(), self.time_zone.clone());
        (fields.id_field, fields.agent_field) = (self.id_field.clone(), self.agent_field.clone());
        (fields.role_field, fields.task_field) = (self.role_field.clone(), self.task_field.clone());
        fields.attribute_fields = once_each(&self.attr_field, "--attr-field")?;
        fields.time_field.clone_from(&self.time_field);
        Ok(fields)
    }
}

pub(super) fn run(
    proven: &Proven,
    path: &Path,
    arguments: &Arguments,
    classifier: &Classifier,
    as_json: bool,
    console: &mut Console,
) -> Result<Exit> {
    let checks = Checks::new(proven);
    checks.answer(answers(arguments.check.clone())?)?;
    let options = checks.install(classifier.install(Options::default())?);
    let replay = ConversationReplay::run(proven, &file::read(path)?, &arguments.fields()?, options)?;

    for name in checks.take_unanswered().iter().map(inline) {
        let warning = Diagnostic::warning(format!("the check `{name}` has no answer, which counts against each call"));
        console.diagnostics(&[warning.with_help(format!("add `--check {name}=true` or `--check {name}=false`"))]);
    }
    if let Some(now) = replay.fixed_time.filter(|_| arguments.time.is_none()) {
        let warning = format!("no time was given, so every call was decided as if it were made now, {}", shown(now));
        let help = "for rules about the clock, add `--time TIME` or `--time-field FIELD`";
        console.diagnostics(&[Diagnostic::warning(warning).with_help(help)]);
    }
    if as_json {
        console.json(&replay);
    } else {
        show(&replay, console);
    }
    Ok(if replay.held.is_empty() && replay.hidden.is_empty() { Exit::Success } else { Exit::DIFFERENT })
}

fn show(replay: &ConversationReplay, console: &mut Console) {
    for HeldCall { place, decision, .. } in &replay.held {
        let when = if replay.fixed_time.is_none() { format!(" at {}", shown(place.time)) } else { String::new() };
        for text in [
            format!("{}: {} {}", named(place), decision.tool, brief(&decision.args)),
            format!("  by     {}{when}", decision.principal.id),
            format!("  {:<6} {}", decision.verdict, ruling(decision.code, &decision.rules)),
            format!("  reason {}", decision.reason),
        ] {
            console.say(inline(text));
        }
    }
    for HiddenText { place, kind, withheld, rules, .. } in &replay.hidden {
        let how = if *withheld { "withheld" } else { "redacted" };
        console.say(inline(format!("{}: the {kind} is {how} ({})", named(place), rules.join(", "))));
    }
    if !replay.totals.is_empty() {
        console.say("\nCalls  Conversations  Verdict  Rule");
        for RuleTotal { rule, code, calls, conversations, .. } in &replay.totals {
            let rule = rule.as_ref().map_or_else(|| format!("({code})"), inline);
            console.say(format_args!("{calls:>5}  {conversations:>13}  {:<7}  {rule}", code.verdict()));
        }
        console.say("");
    }
    super::show_trial(&replay.trial, console);
    for (kind, count) in &replay.built_in_calls {
        console.say(inline(format!("Left out: {} of the type {kind}, which no gate sees", counted(*count, "call"))));
    }
    if replay.unmatched_results > 0 {
        console.say(format_args!("Matched to no call: {}", counted(replay.unmatched_results, "result")));
    }
    if replay.fixed_time.is_some() && replay.conversations > 1 {
        console.say("Each conversation started on empty state. With --time-field they share their windows");
    }
    let asks = replay.held.iter().filter(|call| call.decision.verdict == Verdict::Ask).count();
    let affected = replay.held.chunk_by(|one, next| one.place.conversation == next.place.conversation).count();
    console.say(format_args!(
        "{} in {} replayed: {} denied and {asks} asked about, in {}",
        counted(replay.calls, "call"),
        counted(replay.conversations, "conversation"),
        replay.held.len() - asks,
        counted(affected, "conversation"),
    ));
}

fn named(MessagePlace { conversation, id, line, message, .. }: &MessagePlace) -> String {
    format!("line {line}, conversation {}, message {message}", id.clone().unwrap_or_else(|| conversation.to_string()))
}

fn shown(seconds: f64) -> String {
    DateTime::from_timestamp(seconds.floor() as i64, 0).map_or_else(|| seconds.to_string(), |time| format!("{time:?}"))
}

fn once_each(pairs: &[(String, String)], flag: &str) -> Result<BTreeMap<String, String>> {
    let mut all = BTreeMap::new();
    match pairs.iter().find(|(name, value)| all.insert(name.clone(), value.clone()).is_some()) {
        Some((name, _)) => Err(usage(format!("`{flag}` sets `{}` twice", inline(name)))),
        None => Ok(all),
    }
}
