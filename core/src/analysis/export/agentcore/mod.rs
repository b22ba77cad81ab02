//! The export for Amazon Bedrock AgentCore, whose policies see a token's claims and one call's arguments.

mod input;
mod lower;
mod statements;

use std::collections::BTreeMap;

use cedar_policy::{PolicySet, Schema, ValidationMode, Validator};
use serde_json::json;

use super::{Export, POLICIES, SCHEMA, json_lines};
use crate::catalog::{Catalog, LOCAL, Tool};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::expr::quoted;
use crate::plan::Plan;
use crate::prove::located;
use crate::wording;
use lower::Lowering;
use statements::Statement;

const REQUESTS: &str = "policies.json";
/// A gateway with semantic search lists this beside its targets' tools.
const SEARCH: &str = "x_amz_bedrock_agentcore_search";
const HEADING: &str = "// Exported by cedargate for AgentCore.";

/// A gateway of Amazon Bedrock AgentCore that takes OAuth tokens, and how a draft's names map to it.
#[derive(Debug, Clone)]
#[must_use]
pub struct AgentCore {
    arn: String,
    role_claim: String,
    targets: BTreeMap<String, String>,
    four_decimals: bool,
}

impl AgentCore {
    /// The gateway with this ARN.
    pub fn new(arn: impl Into<String>) -> Self {
        Self { arn: arn.into(), role_claim: "role".to_owned(), targets: BTreeMap::new(), four_decimals: false }
    }

    /// The token's claim that holds one role, or a list of them. The default is `role`.
    pub fn role_claim(self, claim: impl Into<String>) -> Self {
        Self { role_claim: claim.into(), ..self }
    }

    /// The gateway's target for a server of the catalog. The default is the server's name.
    pub fn target(mut self, server: impl Into<String>, target: impl Into<String>) -> Self {
        self.targets.insert(server.into(), target.into());
        self
    }

    /// Whether to export rules that hold only of numbers with at most four decimals, which is all that AgentCore sees.
    pub fn assume_four_decimals(self, four_decimals: bool) -> Self {
        Self { four_decimals, ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        let cause = if !is_gateway_arn(&self.arn) {
            Diagnostic::error(format!("`{}` is not a gateway's ARN", wording::shortened_to(&self.arn, 200)))
                .with_help("one looks like `arn:aws:bedrock-agentcore:us-east-1:123456789012:gateway/desk-a1b2c3d4e5`")
        } else if self.role_claim.trim().is_empty() {
            Diagnostic::error("the claim for roles has no name")
        } else if ["scope", "scp"].contains(&self.role_claim.as_str()) {
            Diagnostic::error(format!("`{}` holds words parted by spaces, which would be one role", self.role_claim))
                .with_help("name a claim that holds one role, or a list of roles")
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Usage, cause))
    }

    /// The action of each tool, by its place in the catalog.
    fn actions(&self, catalog: &Catalog) -> Result<Vec<String>, Diagnostic> {
        let servers = catalog.tools().map(Tool::server);
        if let Some(server) = self.targets.keys().find(|server| servers.clone().all(|known| known != *server)) {
            let error = Diagnostic::error(format!("the catalog has no server `{}`", wording::shortened(server)));
            let servers: std::collections::BTreeSet<_> = servers.collect();
            return Err(error.with_help(wording::choose_from(server, servers.iter().copied(), "its servers are")));
        }
        // A gateway's own list of tools names the target of each, whatever the catalog calls the gateway.
        let unprefixed = catalog.tools().filter(|tool| tool.name() != SEARCH && prefixed(tool).is_none());
        let plain: std::collections::BTreeSet<_> = unprefixed.map(Tool::server).collect();
        let action = |tool: &Tool| self.action(tool, tool.server() == LOCAL || !plain.contains(tool.server()));
        let actions = catalog.tools().map(action).collect::<Result<Vec<_>, _>>()?;
        let mut owners = BTreeMap::new();
        for (action, tool) in actions.iter().zip(catalog.tools()) {
            if let Some(other) = owners.insert(action, tool.full_name()) {
                return Err(format!("`{other}` and `{}` would both be `{action}`", tool.full_name()).into());
            }
        }
        Ok(actions)
    }

    fn action(&self, tool: &Tool, is_gateways: bool) -> Result<String, Diagnostic> {
        if tool.name() == SEARCH {
            return Err(Diagnostic::error(format!("`{SEARCH}` is the gateway's own tool, and has no target"))
                .with_help("take it out of the catalog, and draft again"));
        }
        let (target, name) = match (self.targets.get(tool.server()), prefixed(tool).filter(|_| is_gateways)) {
            (Some(target), Some(named)) if named.0 == target => named,
            (Some(target), _) => (target.as_str(), tool.name()),
            (None, Some(named)) => named,
            (None, _) => (tool.server(), tool.name()),
        };
        if !is_hyphenated(target, 100, char::is_ascii_alphanumeric) {
            let (target, server) = (wording::shortened(target), wording::shortened(tool.server()));
            return Err(Diagnostic::error(format!("`{target}` is no name for a gateway's target")).with_help(format!(
                "a target's name is letters and digits with single hyphens; give it with `--target {server}=TARGET`"
            )));
        }
        Ok(format!("{target}___{name}"))
    }
}

/// The target and the rest of a name such as `Desk___refund`.
fn prefixed(tool: &Tool) -> Option<(&str, &str)> {
    let is_target = |target| tool.server() == LOCAL || is_hyphenated(target, 100, char::is_ascii_alphanumeric);
    tool.name().split_once("___").filter(|(target, _)| is_target(target))
}

pub(super) fn export(plan: &Plan, gateway: &AgentCore) -> Result<Export> {
    let actions = gateway.actions(&plan.catalog).map_err(|cause| Error::new(ErrorKind::Usage, cause))?;
    let (mut statements, mut errors, mut findings) = (Vec::new(), Vec::new(), Vec::new());
    for rule in &plan.rules.rules {
        let mut lowering = Lowering::new(plan, gateway);
        match lowering.rule(rule).and_then(|parts| statements::of(rule, &parts, &actions, &gateway.arn)) {
            Ok(own) => statements.extend(own),
            Err(mut cause) => {
                cause.message = format!("AgentCore cannot express `{}`: {}", rule.id, cause.message);
                errors.push(cause.about(&rule.id));
            }
        }
        findings.extend(lowering.warnings.into_iter().map(|warning| warning.about(&rule.id)));
    }
    if !errors.is_empty() {
        return Err(Error::all(ErrorKind::Rule, located(errors, &plan.rules)));
    }
    // They are created one at a time, and no grant may be in force before what limits it.
    statements.sort_by_key(|statement| statement.permits);
    statements::check_limits(&statements).map_err(|cause| Error::new(ErrorKind::Rule, cause))?;

    let annotated = |Statement { name, rule, text, .. }: &Statement<'_>| {
        format!("\n@id({})\n@rule({})\n@sentence({})\n{text}\n", quoted(name), quoted(&rule.id), quoted(&rule.sentence))
    };
    let policies = format!("{HEADING}\n{}", statements.iter().map(annotated).collect::<String>());
    let schema = input::schema(plan, &actions);
    validate(&policies, &schema).map_err(|cause| Error::new(ErrorKind::Proof, cause))?;
    let request = |statement: &Statement<'_>| {
        let definition = json!({"cedar": {"statement": statement.text}});
        json!({"name": statement.name, "description": statement.description(), "definition": definition})
    };
    let files = vec![(POLICIES, policies), (SCHEMA, schema), (REQUESTS, json_lines(statements.iter().map(request)))];
    let mut findings = located(findings, &plan.rules);
    findings.extend(input::enum_warning(plan));
    Ok(Export { files, findings })
}

fn validate(policies: &str, schema: &str) -> Result<(), String> {
    let invalid = |cause: &dyn std::fmt::Display| format!("the export does not validate: {cause}");
    let (schema, _) = Schema::from_cedarschema_str(schema).map_err(|cause| invalid(&cause))?;
    let policies: PolicySet = policies.parse().map_err(|cause| invalid(&cause))?;
    let result = Validator::new(schema).validate(&policies, ValidationMode::Strict);
    result.validation_errors().next().map_or(Ok(()), |cause| Err(invalid(cause)))
}

fn is_gateway_arn(arn: &str) -> bool {
    let is_lower = |c: &char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let ["arn", "aws" | "aws-cn" | "aws-us-gov", "bedrock-agentcore", region, account, resource] =
        arn.split(':').collect::<Vec<_>>()[..]
    else {
        return false;
    };
    let is_id = |(name, suffix): (&str, &str)| {
        is_hyphenated(name, 48, is_lower) && suffix.len() == 10 && suffix.chars().all(|c| is_lower(&c))
    };
    is_hyphenated(region, 20, is_lower)
        && account.len() == 12
        && account.bytes().all(|digit| digit.is_ascii_digit())
        && resource.strip_prefix("gateway/").and_then(|id| id.rsplit_once('-')).is_some_and(is_id)
}

/// From one to `most` letters, each of which a hyphen may follow.
fn is_hyphenated(name: &str, most: usize, is_letter: fn(&char) -> bool) -> bool {
    let mut letters = name.chars().filter(|c| *c != '-');
    (1..=most).contains(&letters.clone().count())
        && letters.all(|c| is_letter(&c))
        && !name.starts_with('-')
        && !name.contains("--")
}
