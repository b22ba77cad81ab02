//! The Cedar schema of a draft: one action for each tool, with the context that its policies read.

use std::collections::BTreeMap;

use super::approvers::APPROVERS;
use super::needs::{Input, Needs};
use crate::catalog::{Absent, Catalog};
use crate::expr::{NAMESPACE, quoted};
use crate::lang::ir::Scalar;

/// Defines `Role`, `Agent` and `Server`, which every fragment declares as external.
pub(crate) const BASE_SCHEMA: &str = include_str!("base.cedarschema");

/// The fragment for the tools at these places in the catalog.
pub(crate) fn fragment(catalog: &Catalog, needs: &[Needs], tools: impl IntoIterator<Item = usize>) -> String {
    fragment_of(tools.into_iter().map(|index| (catalog.tool(index).action(), &needs[index])))
}

/// The fragment for these actions.
pub(crate) fn fragment_of<'a>(actions: impl IntoIterator<Item = (String, &'a Needs)>) -> String {
    format!("namespace {NAMESPACE} {{\n  external entity Role, Agent, Server;\n{}}}\n", declared(actions))
}

/// The base and these actions as one schema, for tools that cannot link.
pub(crate) fn whole<'a>(actions: impl IntoIterator<Item = (String, &'a Needs)>) -> String {
    format!("{}{}}}\n", BASE_SCHEMA.trim_end().trim_end_matches('}'), declared(actions))
}

fn declared<'a>(actions: impl IntoIterator<Item = (String, &'a Needs)>) -> String {
    let actions: BTreeMap<_, _> = actions.into_iter().collect();
    actions.iter().map(|(id, needs)| action(id, needs)).collect()
}

fn action(id: &str, needs: &Needs) -> String {
    let facts = needs.facts.iter().map(|(name, declared)| {
        let (scalar, is_set) = declared.cedar_type();
        (name, declared.is_sure, type_name(scalar, is_set))
    });
    let counts = needs.approvers.keys().map(|name| (name, true, type_name(Scalar::Long, false)));
    let approvers =
        if counts.len() == 0 { String::new() } else { format!("\n      {APPROVERS}: {},", record(counts, 6)) };
    format!(
        "
  action {} appliesTo {{
    principal: [Agent],
    resource: [Server],
    context: {{
      input: {},
      facts: {},
      approved: Bool,{approvers}
      labels: Set<String>,
      confirmed_labels: Set<String>,
      task?: String
    }}
  }};
",
        quoted(id),
        inputs(&needs.input, 6),
        record(facts, 6),
    )
}

fn inputs(fields: &BTreeMap<String, Input>, indent: usize) -> String {
    let attributes = fields.iter().map(|(name, input)| {
        let written = input.scalar.map_or_else(
            || inputs(&input.fields, indent + 2),
            |scalar| type_name(scalar, input.segment.levels.len() > 1),
        );
        (name, input.segment.absent() == Absent::Never, written)
    });
    record(attributes, indent)
}

fn record<'a>(attributes: impl Iterator<Item = (&'a String, bool, String)>, indent: usize) -> String {
    let pad = " ".repeat(indent);
    let line = |(name, is_required, written): (&String, bool, String)| {
        format!("{pad}  {}{}: {written}", quoted(name), if is_required { "" } else { "?" })
    };
    let lines: Vec<_> = attributes.map(line).collect();
    if lines.is_empty() { "{}".to_owned() } else { format!("{{\n{}\n{pad}}}", lines.join(",\n")) }
}

fn type_name(scalar: Scalar, is_set: bool) -> String {
    let name = match scalar {
        Scalar::Long => "Long",
        Scalar::Decimal => "decimal",
        Scalar::Bool => "Bool",
        Scalar::Text => "String",
    };
    if is_set { format!("Set<{name}>") } else { name.to_owned() }
}
