//! Starter sentences that grant what a log shows agents doing, and little else.

mod arguments;
mod seen;
mod sessions;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::catalog::Catalog;
use crate::decision::{Code, Verdict};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::log::{self, Entry, Event};
use crate::value::Value;
use arguments::Arguments;
use sessions::Sessions;
use words::counted;

/// Fewer sessions say nothing about the next one.
const SESSIONS_FOR_A_LIMIT: usize = 3;

const HEADING: &str = "\
# Suggested from a log. These sentences grant what agents did, an attacker's doing included.
# Read each one, and widen or remove it, before you enforce it.";

type Roles = BTreeSet<String>;

/// The calls to one tool by agents with one set of roles.
struct Calls {
    count: usize,
    /// How many the rules of the time denied, or sent for approval.
    doubted: usize,
    arguments: Arguments,
}

#[derive(Default)]
struct Evidence<'a> {
    catalog: Option<&'a Catalog>,
    tools: BTreeMap<String, BTreeMap<Roles, Calls>>,
    sessions: Sessions,
    used: usize,
    left_out: usize,
}

/// Writes a rules file that grants the valid calls that ran in a log with content, with comments on what
/// each sentence rests on. A `catalog` keeps it to tests that the tools' schemas support, and allows more of them.
pub fn suggest(log: impl AsRef<Path>, catalog: Option<&Catalog>) -> Result<String> {
    let mut evidence = Evidence { catalog, ..Evidence::default() };
    let torn = log::each_with_content(log.as_ref(), |line| {
        evidence.add(&line.entry);
        Ok(())
    })?;
    if evidence.used == 0 {
        let which = if catalog.is_some() { " to a tool of the catalog" } else { "" };
        let cause = Diagnostic::error(format!("the log has no valid call{which} that ran"));
        return Err(Error::new(ErrorKind::Usage, cause.with_help("record a run of the agent in `monitor` mode")));
    }
    Ok(evidence.write(torn))
}

impl Evidence<'_> {
    fn add(&mut self, entry: &Entry) {
        self.sessions.add(entry);
        let Event::Call(call) = &entry.event else { return };
        let args = call.args.as_ref().unwrap_or(&Value::Null);
        let tool = self.catalog.map(|catalog| catalog.get(&call.tool));
        let is_valid = !matches!(call.code, Code::UnknownTool | Code::InvalidArguments | Code::Error)
            && tool.is_none_or(|tool| tool.is_some_and(|tool| tool.fields().check(args).is_ok()));
        if !(call.allowed && is_valid) {
            self.left_out += 1;
            return;
        }
        self.used += 1;
        let by_roles = self.tools.entry(call.tool.clone()).or_default();
        // A child's call must pass for each of its ancestors too.
        let mut counted_for = BTreeSet::new();
        for agent in std::iter::once(&entry.agent).chain(&entry.ancestors) {
            let roles: Roles = agent.roles.iter().cloned().collect();
            let new = || Calls { count: 0, doubted: 0, arguments: Arguments::new(tool.flatten(), args) };
            let calls = by_roles.entry(roles.clone()).or_insert_with(new);
            calls.arguments.add(args, agent);
            if counted_for.insert(roles) {
                calls.count += 1;
                calls.doubted += usize::from(call.verdict != Verdict::Allow || call.approval.is_some());
            }
        }
    }

    fn write(self, torn: usize) -> String {
        let mut lines = vec![HEADING.to_owned(), format!("# They rest on {}.", counted(self.used, "call"))];
        if self.left_out > 0 {
            lines.push(format!("# Left out: {}, as not valid or not run.", counted(self.left_out, "call")));
        }
        if torn > 0 {
            lines.push(format!("# Left out: {} that a writer did not finish.", counted(torn, "line")));
        }
        let per_session = self.sessions.finish();
        for (name, by_roles) in &self.tools {
            let Some(tool) = words::tool(name) else {
                lines.push(format!("\n# No sentence can name the tool {}.", words::in_comment(name)));
                continue;
            };
            lines.extend(grants(self.catalog, name, &tool, by_roles));
            if let Some(usage) = per_session.get(name).filter(|usage| usage.sessions >= SESSIONS_FOR_A_LIMIT) {
                lines.push(format!("# The most in any of the {} sessions that called it.", usage.sessions));
                lines.push(format!("Calls to {tool} are limited to {} per session.", usage.most));
            }
        }
        lines.join("\n") + "\n"
    }
}

/// A catalog of one tool, whose arguments have the types that they were seen with.
fn as_logged(name: &str, by_roles: &BTreeMap<Roles, Calls>) -> Option<Catalog> {
    let properties: BTreeMap<_, _> = by_roles.values().flat_map(|calls| calls.arguments.schemas()).collect();
    let schema = Value::object([("properties", Value::object(properties))]);
    Catalog::from_value(Value::List(vec![Value::object([("name", name.into()), ("inputSchema", schema)])])).ok()
}

/// `tool` is the name as a sentence writes it.
fn grants(catalog: Option<&Catalog>, name: &str, tool: &str, by_roles: &BTreeMap<Roles, Calls>) -> Vec<String> {
    let is_supported = |test: &str| {
        let sentence = format!("Any agent may call {tool} when {test}.");
        catalog.is_none_or(|catalog| crate::lang::read(&sentence, catalog, &Default::default()).is_ok())
    };
    let drawn = by_roles.iter().map(|(roles, calls)| (roles, calls, calls.arguments.conclude(&is_supported)));
    let drawn: Vec<_> = drawn.collect();
    let outright = drawn.iter().filter(|(.., drawn)| drawn.tests.is_empty()).map(|(roles, ..)| *roles);
    let outright: Vec<_> = outright.collect();

    let (mut lines, mut sentences) = (Vec::new(), Vec::new());
    // Under an outright grant, one for agents with more roles would restrict nothing.
    let is_covered = |roles: &Roles| outright.iter().any(|fewer| *fewer != roles && fewer.is_subset(roles));
    for (roles, calls, drawn) in drawn.iter().filter(|(roles, ..)| !is_covered(roles)) {
        let by = if roles.is_empty() { " by agents with no role, so this is for every agent" } else { "" };
        lines.push(format!("\n# {}{by}.", counted(calls.count, "call")));
        let Some(written) = roles.iter().map(|role| words::name(role)).collect::<Option<Vec<_>>>() else {
            lines.push(format!("# Not granted: no sentence can name the roles {}.", words::all_in_comment(*roles)));
            continue;
        };
        if calls.doubted > 0 {
            lines.push(format!("# The rules of the time denied or asked about {} of them.", calls.doubted));
        }
        lines.extend(drawn.notes.iter().map(|note| format!("#   {note}")));
        let who = written.first().map_or("Any agent".to_owned(), |role| format!("Agents with role {role}"));
        let other_roles = written.iter().skip(1).map(|role| format!("the agent's role is {role}"));
        let tests: Vec<_> = other_roles.chain(drawn.tests.iter().cloned()).collect();
        let when = if tests.is_empty() { String::new() } else { format!("\n  when {}", tests.join("\n  and ")) };
        sentences.push(lines.len());
        lines.push(format!("{who} may call {tool}{when}."));
    }
    // The drafter refuses a grant that lies within another, and names the wider one first.
    let file: Vec<_> = sentences.iter().map(|line| format!("[{line}] {}", lines[*line])).collect();
    let read = |catalog: &Catalog| crate::lang::read(&file.join("\n"), catalog, &Default::default()).err();
    let refused = catalog.map_or_else(|| read(&as_logged(name, by_roles)?), read);
    for diagnostic in refused.iter().flat_map(|error| error.diagnostics()) {
        if let [_, narrower] = &diagnostic.rules[..]
            && let Ok(line) = narrower.parse::<usize>()
        {
            lines[line] = "# Another grant of this tool covers them.".to_owned();
        }
    }
    lines
}
