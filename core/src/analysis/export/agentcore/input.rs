//! `context.input` as AgentCore gives it: the call's own arguments, with nothing filled in or checked by us.

use std::collections::{BTreeMap, BTreeSet};

use super::lower::all;
use crate::catalog::{Argument, Kind, Level, Segment, Tool};
use crate::error::Diagnostic;
use crate::expr::{Expr, quoted};
use crate::lang::ir::Scalar;
use crate::plan::Plan;
use crate::wording;

/// Refuses an argument whose Cedar type AWS does not document.
pub(super) fn check_shape(argument: &Argument, tool: &Tool) -> Result<(), Diagnostic> {
    let is_nullable = argument.segments.iter().flat_map(|segment| &segment.levels).any(|level| level.nullable);
    if is_nullable || argument.is_partial() || argument.end.kind == Kind::Mixed {
        let cause = format!("`{}` of `{}` may be null, or lies in a union", argument.path, tool.full_name());
        let help = "AWS does not say what Cedar is given for those: declare one type, and leave it out of `required`";
        return Err(Diagnostic::error(cause).with_help(help));
    }
    Ok(())
}

/// That each argument which a rule reads is of its type and in its enum.
///
/// Every grant asks this. Cedar skips a `forbid` that meets the wrong type, and then so it does the `permit`.
pub(super) fn is_valid(plan: &Plan, tool: usize) -> Expr {
    all(plan.tools[tool].needs.arguments.iter().map(|(argument, each)| {
        let guarded = |form, (index, segment): (usize, &Segment)| match segment.may_be_absent() {
            true if form != Expr::Bool(true) => choice(present(&argument.segments[..=index]), form, true),
            _ => form,
        };
        let has_type = has_type(read(&argument.segments), &argument.end, each);
        argument.segments.iter().enumerate().rev().fold(has_type, guarded)
    }))
}

/// False, or an error, for a value of another type. Cedar has no test of a type but its operators.
fn has_type(value: Expr, level: &Level, each: bool) -> Expr {
    let listed = |scalar: Scalar| {
        let choices = level.choices.as_ref()?.iter().filter_map(|choice| scalar.literal(choice));
        Some(choices.collect::<Vec<_>>()).filter(|choices| !choices.is_empty()).map(Expr::Set)
    };
    match (Scalar::of(level.kind).and_then(listed), level.kind) {
        (Some(listed), _) => listed.method(if each { "containsAll" } else { "contains" }, value),
        (None, kind) if each || kind == Kind::List => value.clone().method("containsAll", value),
        (None, Kind::Text) => value.like(&["", ""]),
        (None, Kind::Integer) => value.clone().infix("<=", value),
        (None, Kind::Number) => value.clone().method("lessThanOrEqual", value),
        (None, Kind::Bool) => Expr::Set(vec![Expr::Bool(true), Expr::Bool(false)]).method("contains", value),
        (None, _) => Expr::Or(vec![value.has("any"), Expr::Bool(true)]),
    }
}

fn read(segments: &[Segment]) -> Expr {
    segments.iter().fold(Expr::context("input"), |holder, segment| holder.get(&segment.name))
}

/// That the last of these segments is there, given that the others are.
pub(super) fn present(segments: &[Segment]) -> Expr {
    segments.split_last().map_or(Expr::Bool(true), |(last, above)| read(above).has(&last.name))
}

/// `if guard then form else otherwise`, as short as Cedar's validator follows.
pub(super) fn choice(guard: Expr, form: Expr, otherwise: bool) -> Expr {
    match (form, otherwise) {
        (Expr::Bool(false), true) => guard.negated(),
        (form, true) => Expr::If(Box::new([guard, form, Expr::Bool(true)])),
        (form, false) => all([guard, form]),
    }
}

/// AWS's pages give an enum of texts no type of its own, and the generator that they point to does.
pub(super) fn enum_warning(plan: &Plan) -> Option<Diagnostic> {
    let read = plan.tools.iter().flat_map(|tool_plan| tool_plan.needs.arguments.iter()).map(|(argument, _)| argument);
    let enums = read.filter(|argument| argument.end.kind == Kind::Text && argument.end.choices.is_some());
    let paths: BTreeSet<_> = enums.map(|argument| &argument.path).collect();
    let warning = Diagnostic::warning(format!("these enums are compared as strings: {}", wording::listed(&paths)));
    let help = "if the gateway gives an enum an entity type, AgentCore refuses the policy: drop `enum` from its target";
    (!paths.is_empty()).then(|| warning.with_help(help))
}

/// A schema of the shape that AWS documents, with the arguments that the rules read.
pub(super) fn schema(plan: &Plan, actions: &[String]) -> String {
    let action = |(action, tool_plan): (&String, &crate::plan::ToolPlan)| {
        let paths = tool_plan.needs.arguments.iter().map(|(argument, _)| argument.segments.as_slice());
        format!(
            "\n  action {} appliesTo {{\n    principal: [OAuthUser],\n    resource: [Gateway],\n    \
             context: {{ input: {} }}\n  }};\n",
            quoted(action),
            record(paths.collect()),
        )
    };
    let actions: String = actions.iter().zip(&plan.tools).map(action).collect();
    format!(
        "namespace AgentCore {{\n  entity OAuthUser {{ id: String }} tags String;\n  entity Gateway;\n{actions}}}\n"
    )
}

fn record(paths: Vec<&[Segment]>) -> String {
    let mut fields: BTreeMap<&str, (&Segment, Vec<&[Segment]>)> = BTreeMap::new();
    for (segment, rest) in paths.into_iter().filter_map(<[Segment]>::split_first) {
        let (known, inner) = fields.entry(&segment.name).or_insert((segment, Vec::new()));
        // The segment that looks into a list knows its items.
        *known = if segment.levels.len() > known.levels.len() { segment } else { known };
        inner.push(rest);
    }
    let field = |(segment, inner): (&Segment, Vec<&[Segment]>)| {
        format!(
            "{}{}: {}",
            quoted(&segment.name),
            if segment.required { "" } else { "?" },
            type_name(&segment.levels, inner)
        )
    };
    let fields: Vec<_> = fields.into_values().map(field).collect();
    if fields.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", fields.join(", ")) }
}

fn type_name(levels: &[Level], inner: Vec<&[Segment]>) -> String {
    match levels.split_first().map(|(level, items)| (level.kind, items)) {
        Some((Kind::List, items)) => format!("Set<{}>", type_name(items, inner)),
        Some((Kind::Object, _)) => record(inner),
        Some((Kind::Integer, _)) => "Long".to_owned(),
        Some((Kind::Number, _)) => "decimal".to_owned(),
        Some((Kind::Bool, _)) => "Bool".to_owned(),
        // Also the items of a list that no rule looks into.
        _ => "String".to_owned(),
    }
}
