//! The export for Cedar's official tools, which cannot link schemas.

use serde_json::{Value as Json, json};

use super::{Export, POLICIES, SCHEMA, json_lines, table};
use crate::cedar::schema;
use crate::draft::Draft;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::expr::NAMESPACE;
use crate::lang::ir::{Meaning, Rule};
use crate::plan::Plan;
use crate::principal::Principal;
use crate::wording;

pub(super) const TESTS: &str = "tests.json";
const ENTITIES: &str = "entities.json";
const HEADING: &str = "// Exported by cedargate for Cedar's own tools.";

/// The files, and the number of tests in them.
pub(super) fn export(draft: &Draft, plan: &Plan) -> Result<(Export, usize)> {
    let tests = table::tests(plan).map_err(|cause| Error::new(ErrorKind::Proof, cause))?;
    let custom = draft.custom.as_ref().map(|text| format!("\n// custom.cedar\n{text}")).unwrap_or_default();
    let actions = plan.tools.iter().map(|it| (it.tool.action(), &it.needs));
    let files = vec![
        (POLICIES, format!("{HEADING}\n\n{}{custom}", draft.policies)),
        (SCHEMA, schema::whole(actions)),
        (ENTITIES, json_lines(entities(plan))),
        (TESTS, json_lines(&tests)),
    ];
    Ok((Export { files, findings: without_policies(plan).into_iter().collect() }, tests.len()))
}

/// The servers, the roles, an agent with no role, and one for each role that has its name.
fn entities(plan: &Plan) -> Vec<Json> {
    let plain = |kind, id| json!({"uid": uid(kind, id), "attrs": {}, "parents": []});
    let servers: std::collections::BTreeSet<_> = plan.catalog.tools().map(|tool| tool.server()).collect();
    let roles = plan.rules.roles();
    let agents = roles.iter().map(|role| Principal::new(format!("{role}-agent")).with_role(*role));
    let agents = [Principal::new("agent")].into_iter().chain(agents).map(|agent| entity_of(&agent));
    let servers = servers.into_iter().map(|server| plain("Server", server));
    servers.chain(roles.iter().map(|role| plain("Role", role))).chain(agents).collect()
}

pub(super) fn entity_of(agent: &Principal) -> Json {
    let roles: Vec<_> = agent.roles.iter().map(|role| uid("Role", role)).collect();
    json!({"uid": uid("Agent", &agent.id), "attrs": {"id": agent.id}, "parents": roles, "tags": agent.attributes})
}

fn uid(kind: &str, id: &str) -> Json {
    json!({"type": format!("{NAMESPACE}::{kind}"), "id": id})
}

/// Names the sentences that the gate carries out by itself.
fn without_policies(plan: &Plan) -> Option<Diagnostic> {
    let is_lost = |rule: &Rule| {
        rule.tools().is_none() && !matches!(rule.meaning, Meaning::Group { .. } | Meaning::Synonym { .. })
    };
    let ids: Vec<_> = plan.rules.rules.iter().filter(|rule| is_lost(rule)).map(|rule| &rule.id).collect();
    let warning = Diagnostic::warning(format!("no policy stands for {}", wording::listed(&ids)))
        .with_help("a gate labels texts, screens them and ends approvals by itself; another host of these policies must do the same");
    (!ids.is_empty()).then(|| ids.iter().fold(warning, |warning, id| warning.about(id)))
}
