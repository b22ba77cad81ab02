//! Whether the tools that will run still are the ones that the rules were proved against.

use crate::catalog::{Argument, Catalog, LOCAL, Tool};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::plan::Plan;

/// Refuses a tool whose schema changed where a rule reads it. Tools may be added or left out.
pub(crate) fn check(plan: &Plan, live: &Catalog) -> Result<()> {
    let mut errors = Vec::new();
    for tool in live.tools() {
        // A framework's tool objects name no server, whichever one the draft has them on.
        let by_own_name = || {
            plan.catalog
                .index_of(tool.name())
                .filter(|index| [tool, plan.catalog.tool(*index)].iter().any(|tool| tool.server() == LOCAL))
        };
        let Some(index) = plan.catalog.index_of(tool.full_name()).or_else(by_own_name) else {
            continue;
        };
        let read = plan.tools[index].needs.arguments.iter();
        errors.extend(read.filter(|(argument, each)| has_changed(tool, argument, *each)).map(|(argument, _)| {
            let message =
                format!("the schema of `{}` has changed at `{}`, which a rule reads", tool.full_name(), argument.path);
            Diagnostic::error(message).with_help("draft again from the tools as they are now")
        }));
    }
    errors.dedup();
    if errors.is_empty() { Ok(()) } else { Err(Error::all(ErrorKind::Catalog, errors)) }
}

fn has_changed(tool: &Tool, proved: &Argument, each: bool) -> bool {
    !Argument::resolve(tool, &proved.path, each).is_ok_and(|live| live.reads_like(proved))
}
