//! The `link` and `validate` stages: Cedar's own checks of the schema and the policies.

use std::collections::{BTreeSet, HashMap};

use cedar_policy::{
    ActionConstraint, Policy, PolicyId, PolicySet, Schema, SchemaFragment, ValidationMode, ValidationWarning, Validator,
};
use miette::Diagnostic as _;

use super::POLICY_DEPTH;
use crate::catalog::Catalog;
use crate::cedar::needs::Needs;
use crate::cedar::schema::{self, BASE_SCHEMA};
use crate::error::Diagnostic;
use crate::parallel;

/// Validation costs policies times actions, and each schema has a fixed cost too.
const TOOLS_PER_SCHEMA: usize = 4;

/// Links the draft's fragment with the base, once it is seen to be the one that the catalog gives.
pub(super) fn link(fragment: &str, catalog: &Catalog, needs: &[Needs]) -> Result<Schema, Diagnostic> {
    let expected = schema::fragment(catalog, needs, 0..needs.len());
    fn lines(text: &str) -> impl Iterator<Item = &str> {
        text.lines().map(str::trim).filter(|line| !line.is_empty())
    }
    if !lines(fragment).eq(lines(&expected)) {
        return Err(Diagnostic::error(
            "`schema.fragment.cedarschema` is not the schema that the catalog and the sentences give",
        )
        .with_help("draft again"));
    }
    linked(&expected)
}

pub(crate) fn linked(fragment: &str) -> Result<Schema, Diagnostic> {
    let read = |text| {
        let (fragment, _) = SchemaFragment::from_cedarschema_str(text)
            .map_err(|cause| format!("the schema does not parse: {cause}"))?;
        Schema::from_schema_fragments([fragment]).map_err(|cause| format!("the schema is ill-formed: {cause}"))
    };
    Ok(Schema::schema_link_complete([read(BASE_SCHEMA)?, read(fragment)?])
        .map_err(|cause| format!("the schema does not link: {cause}"))?)
}

pub(super) fn parse(text: &str, file: &str) -> Result<PolicySet, Diagnostic> {
    if bracket_depth(text) > POLICY_DEPTH {
        return Err(format!("nesting in `{file}` is over the limit of {POLICY_DEPTH} levels").into());
    }
    PolicySet::from_str_with_depth_limit(text, POLICY_DEPTH).map_err(|cause| {
        let offset = cause.labels().and_then(|mut labels| labels.next()).map(|label| label.offset());
        let line = offset
            .and_then(|offset| text.get(..offset))
            .map(|before| format!(" at line {}", before.matches('\n').count() + 1));
        format!("`{file}` does not parse{}: {cause}", line.unwrap_or_default()).into()
    })
}

/// How deep brackets nest outside strings and comments. Cedar measures that only once it has parsed them all.
fn bracket_depth(text: &str) -> usize {
    let (mut bytes, mut depth, mut deepest) = (text.bytes().peekable(), 0usize, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b'/' if bytes.peek() == Some(&b'/') => while bytes.next_if(|byte| !b"\r\n".contains(byte)).is_some() {},
            b'"' => {
                while let Some(byte) = bytes.next().filter(|byte| *byte != b'"') {
                    bytes.next_if(|_| byte == b'\\');
                }
            }
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// Validates strictly, and gives the warnings that do not refuse.
pub(super) fn validate(
    policies: &PolicySet,
    whole: Schema,
    catalog: &Catalog,
    needs: &[Needs],
) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
    let places: HashMap<_, _> = catalog.tools().enumerate().map(|(index, tool)| (tool.action(), index)).collect();
    let mut by_tool: Vec<Vec<&Policy>> = vec![Vec::new(); needs.len()];
    let mut others = Vec::new();
    for policy in policies.policies() {
        let place = match policy.action_constraint() {
            ActionConstraint::Eq(action) => places.get(action.id().unescaped()),
            _ => None,
        };
        place.map_or(&mut others, |place| &mut by_tool[*place]).push(policy);
    }
    let mut report = Report { policies, errors: Vec::new(), findings: Vec::new() };
    report.add(whole, others);
    let with_policies: Vec<_> = (0..needs.len()).filter(|tool| !by_tool[*tool].is_empty()).collect();
    let parts = parallel::map(&with_policies.chunks(TOOLS_PER_SCHEMA).collect::<Vec<_>>(), |tools| {
        let schema = linked(&schema::fragment(catalog, needs, tools.iter().copied())).map_err(|cause| vec![cause])?;
        let mut part = Report { policies, errors: Vec::new(), findings: Vec::new() };
        part.add(schema, tools.iter().flat_map(|tool| by_tool[*tool].iter().copied()).collect());
        Ok::<_, Vec<_>>(part)
    });
    for part in parts {
        let Report { errors, findings, .. } = part?;
        report.errors.extend(errors);
        report.findings.extend(findings);
    }
    let mut seen = BTreeSet::new();
    report.findings.retain(|finding| seen.insert((finding.rules.clone(), finding.message.clone())));
    report.findings.sort_by(|a, b| (&a.rules, &a.message).cmp(&(&b.rules, &b.message)));
    if report.errors.is_empty() { Ok(report.findings) } else { Err(report.errors) }
}

struct Report<'a> {
    policies: &'a PolicySet,
    errors: Vec<Diagnostic>,
    findings: Vec<Diagnostic>,
}

impl Report<'_> {
    fn add(&mut self, schema: Schema, policies: Vec<&Policy>) {
        let policies = match PolicySet::from_policies(policies.into_iter().cloned()) {
            Ok(policies) => policies,
            Err(cause) => return self.errors.push(cause.to_string().into()),
        };
        let result = Validator::new(schema).validate(&policies, ValidationMode::Strict);
        for error in result.validation_errors() {
            self.errors.push(self.described(error.policy_id(), error, Diagnostic::error));
        }
        for warning in result.validation_warnings() {
            match warning {
                ValidationWarning::MixedScriptString(_)
                | ValidationWarning::MixedScriptIdentifier(_)
                | ValidationWarning::ConfusableIdentifier(_) => {
                    let finding = self.described(warning.policy_id(), warning, Diagnostic::warning);
                    self.findings
                        .push(finding.with_help("a letter of another alphabet can look the same and match nothing"));
                }
                ValidationWarning::ImpossiblePolicy(_) => {
                    let never = "this applies to no valid call, by the types of its tool's arguments";
                    self.findings.push(self.about(warning.policy_id(), Diagnostic::warning(never)));
                }
                _ => self.errors.push(self.described(warning.policy_id(), warning, Diagnostic::error)),
            }
        }
    }

    /// Cedar's message, which names a policy by its place, with its `@id` for a name.
    fn described(&self, id: &PolicyId, cause: &dyn std::fmt::Display, make: fn(String) -> Diagnostic) -> Diagnostic {
        let name = self.policies.annotation(id, "id").unwrap_or(id.as_ref());
        self.about(id, make(cause.to_string().replace(&format!("`{id}`"), &format!("`{name}`"))))
    }

    fn about(&self, id: &PolicyId, diagnostic: Diagnostic) -> Diagnostic {
        // A policy of `custom.cedar` is a rule by itself.
        let rule = self.policies.annotation(id, "rule").or(self.policies.annotation(id, "id"));
        rule.into_iter().fold(diagnostic, Diagnostic::about)
    }
}
