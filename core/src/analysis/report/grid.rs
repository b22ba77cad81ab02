//! Who may call what: a grid of roles by tools.

use std::collections::{BTreeSet, HashMap};
use std::fmt::{self, Write};

use super::html::{Text, badge, link};
use crate::lang::ir::{Clause, ClauseKind, Rule, Who};
use crate::plan::Access;
use crate::principal::Principal;
use crate::prove::Proven;
use crate::wording;
use crate::wording::counted;

/// More do not fit across a sheet of paper, so they go into a further table.
const COLUMNS_PER_TABLE: usize = 5;
const MOST_CELLS: usize = 200_000;
const DESCRIPTION_LENGTH: usize = 110;

const LEGEND: [(Access, &str); 4] = [
    (Access::Always, "Every call with valid arguments runs, and nobody is asked."),
    (
        Access::UnderConditions,
        "It depends on the call, the conversation so far or the agent’s task. A call may run, wait for a person or \
         be refused.",
    ),
    (Access::WithApproval, "No call runs until a person approves it. Some may be refused even so."),
    (Access::Never, "No call runs, and no approval changes that."),
];

#[derive(Clone, PartialEq, Eq, Hash)]
struct Cell {
    access: Access,
    /// The places of the sentences that bear on it. None, where nothing grants the tool.
    rules: Vec<usize>,
}

/// Roles that the rules treat alike. `None` is an agent with no role.
type Column<'a> = (Vec<Option<&'a str>>, Vec<Cell>);

pub(super) fn write(page: &mut String, proven: &Proven) -> fmt::Result {
    let roles = proven.plan.rules.roles();
    let tools = proven.plan.tools.len();
    writeln!(page, r#"<section id="grid"><h2>Who may call what</h2>"#)?;
    if (roles.len() + 1) * tools > MOST_CELLS {
        let size = format!("{} by {}", counted(roles.len(), "role", "roles"), counted(tools, "tool", "tools"));
        return writeln!(
            page,
            "<p>The grid is left out: {size} is over its limit of {MOST_CELLS} cells.</p></section>"
        );
    }
    writeln!(
        page,
        "<p>A column is an agent that has <strong>that one role and no other</strong>. An agent with several gets the \
         grants of each, and the prohibitions of each. Below each answer are the sentences that bear on it.</p>\
         <dl class=\"legend\">"
    )?;
    for (access, meaning) in LEGEND {
        writeln!(page, "<div><dt>{}</dt><dd>{meaning}</dd></div>", label(access))?;
    }
    writeln!(page, "</dl>")?;
    let columns = columns(proven, &roles);
    let tables = columns.len().div_ceil(COLUMNS_PER_TABLE);
    columns.chunks(columns.len().div_ceil(tables)).try_for_each(|columns| table(page, proven, columns))?;
    writeln!(page, "<p class=\"note\">A call to a tool that is not listed here is refused.</p></section>")
}

fn columns<'a>(proven: &Proven, roles: &BTreeSet<&'a str>) -> Vec<Column<'a>> {
    let (mut columns, mut places) = (Vec::<Column<'a>>::new(), HashMap::new());
    for role in roles.iter().copied().map(Some).chain([None]) {
        let cells: Vec<_> = (0..proven.plan.tools.len()).map(|tool| cell(proven, role, tool)).collect();
        let place = *places.entry(cells.clone()).or_insert(columns.len());
        match columns.get_mut(place) {
            Some((alike, _)) => alike.push(role),
            None => columns.push((vec![role], cells)),
        }
    }
    columns
}

fn cell(proven: &Proven, role: Option<&str>, tool: usize) -> Cell {
    let plan = &proven.plan;
    let name = plan.catalog.tool(tool).full_name();
    let agent = role.into_iter().fold(Principal::new("agent"), Principal::with_role);
    // The column is about every task, so a scope bears on each tool that it leaves out.
    let is_confined = |clause: &Clause| matches!(&clause.who, Who::OnTask { except, .. } if !except.contains(name));
    let bears = |rule: &Rule| {
        rule.custom().is_some() || rule.clauses().iter().any(|it| it.is_about(&agent, name) || is_confined(it))
    };
    let mut rules: Vec<_> = plan.tools[tool].rules.iter().copied().filter(|rule| bears(plan.rule(*rule))).collect();
    let any = |is_kind: fn(&Rule) -> bool| rules.iter().any(|rule| is_kind(plan.rule(*rule)));
    let access = match plan.access(&agent, tool) {
        Access::Always if any(|rule| rule.clause(ClauseKind::Scope).is_some()) => Access::UnderConditions,
        access => access,
    };
    if access == Access::Never && !any(|rule| rule.grant().is_some() || rule.custom().is_some()) {
        rules.clear();
    }
    Cell { access, rules }
}

fn table(page: &mut String, proven: &Proven, columns: &[Column<'_>]) -> fmt::Result {
    let plan = &proven.plan;
    write!(page, r#"<div class="wide"><table class="grid"><thead><tr><th scope="col">Tool</th>"#)?;
    for (roles, _) in columns {
        let name = |role: &Option<&str>| match role {
            Some(role) => format!(r#"<span class="role" dir="auto">{}</span>"#, Text(role)),
            None => r#"<span class="others">No role, or one that no rule names</span>"#.to_owned(),
        };
        write!(page, r#"<th scope="col">{}</th>"#, roles.iter().map(name).collect::<String>())?;
    }
    writeln!(page, "</tr></thead><tbody>")?;
    let mut server = None;
    for (place, tool) in plan.catalog.tools().enumerate() {
        if server.replace(tool.server()) != Some(tool.server()) {
            let (span, name) = (columns.len() + 1, Text(tool.server()));
            writeln!(page, r#"<tr class="server"><th colspan="{span}">Server <code>{name}</code></th></tr>"#)?;
        }
        let description = tool.description().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        let description = wording::shortened_to(&description, DESCRIPTION_LENGTH);
        let (name, description) = (Text(tool.name()), Text(&description));
        write!(page, r#"<tr><th scope="row"><code>{name}</code><small dir="auto">{description}</small></th>"#)?;
        for Cell { access, rules } in columns.iter().map(|(_, cells)| &cells[place]) {
            let links: Vec<_> = rules.iter().map(|rule| link(*rule, &plan.rule(*rule).id)).collect();
            let why = if links.is_empty() { "nothing grants it".to_owned() } else { links.join(", ") };
            write!(page, r#"<td class="{}">{}<small>{why}</small></td>"#, words(*access).0, label(*access))?;
        }
        writeln!(page, "</tr>")?;
    }
    writeln!(page, "</tbody></table></div>")
}

fn label(access: Access) -> String {
    let (class, words) = words(access);
    badge(class, words)
}

fn words(access: Access) -> (&'static str, &'static str) {
    match access {
        Access::Always => ("always", "Always"),
        Access::UnderConditions => ("conditions", "Under conditions"),
        Access::WithApproval => ("approval", "With approval"),
        Access::Never => ("never", "Never"),
    }
}
