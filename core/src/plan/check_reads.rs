//! The earlier results that the host's checks read. The gate's options name them, and the rules say which checks are used.

use std::collections::{BTreeMap, BTreeSet};

use super::{Changed, Plan};
use crate::catalog::{Argument, Item, Tool};
use crate::error::Diagnostic;
use crate::value::Value;

/// What parts a tool's name from its key, as in rules.
const WITH_THE_SAME: [&str; 3] = [" with the same ", " con el mismo ", " con la misma "];

/// One tool's latest result.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Read {
    /// `server.tool`.
    pub(crate) tool: String,
    /// An argument for each of whose values it is kept apart.
    pub(crate) same: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct CheckReads {
    /// By check, and then by the tool's name as that check gave it.
    pub(crate) by_check: BTreeMap<String, BTreeMap<String, Read>>,
    /// By the index of each tool whose results are read, or whose calls make some stale.
    pub(crate) by_tool: BTreeMap<usize, ToolReads>,
}

#[derive(Debug, Clone)]
pub(crate) struct ToolReads {
    pub(crate) kept: BTreeSet<Read>,
    pub(crate) changes: Vec<Changed>,
}

impl CheckReads {
    /// `named` gives what a check reads. Those that no rule calls for are passed over.
    pub(crate) fn new<'a>(plan: &Plan, named: impl Fn(&str) -> &'a [String]) -> Result<Self, Diagnostic> {
        let mut by_check = BTreeMap::<String, BTreeMap<_, _>>::new();
        for (check, text) in plan.checks().into_iter().flat_map(|check| named(check).iter().map(move |it| (check, it)))
        {
            let about = |mut cause: Diagnostic| {
                cause.message.insert_str(0, &format!("the check `{check}` reads `{text}`, but "));
                cause
            };
            let (name, read) = Read::parse(plan, check, text).map_err(about)?;
            if by_check.entry(check.clone()).or_default().insert(name.to_owned(), read).is_some() {
                return Err(about(Diagnostic::error("it names that tool twice")));
            }
        }
        let all = || by_check.values().flat_map(BTreeMap::values);
        let keys = all().filter_map(|read| Some((read.same.as_ref()?, BTreeSet::new()))).collect();
        let of_tool = |(index, tool): (usize, &Tool)| {
            let kept: BTreeSet<_> = all().filter(|read| read.tool == tool.full_name()).cloned().collect();
            let changes = Changed::by(tool, &keys);
            (!(kept.is_empty() && changes.is_empty())).then_some((index, ToolReads { kept, changes }))
        };
        let by_tool = plan.catalog.tools().enumerate().filter_map(of_tool).collect();
        Ok(Self { by_check, by_tool })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_check.is_empty()
    }
}

impl Read {
    /// Also gives the tool's name as it is written.
    fn parse<'t>(plan: &Plan, check: &str, text: &'t str) -> Result<(&'t str, Self), Diagnostic> {
        let keyed = WITH_THE_SAME.iter().find_map(|words| text.split_once(words));
        let (name, same) = keyed.map_or((text.trim(), None), |(name, same)| (name.trim(), Some(same.trim())));
        let catalog = &plan.catalog;
        let unknown = || Diagnostic::error(catalog.why_unknown(name)).with_help(catalog.help_for_unknown(name));
        let tool = catalog.get(name).ok_or_else(unknown)?;
        if let Some(same) = same {
            let checked = plan.tools.iter().filter(|it| it.state.checks.contains(check)).map(|it| &*it.tool);
            for tool in checked.chain([tool]) {
                if Argument::resolve(tool, same, false)?.is_many() {
                    return Err(Diagnostic::error(format!("`{same}` of `{}` lies in a list", tool.full_name())));
                }
            }
        }
        Ok((name, Self { tool: tool.full_name().to_owned(), same: same.map(str::to_owned) }))
    }

    /// The value of its key in a call. The outer `None` stands for a call that lacks it.
    pub(crate) fn key(&self, tool: &Tool, args: &Value) -> Option<Option<Value>> {
        let Some(same) = &self.same else { return Some(None) };
        match Argument::resolve(tool, same, false).ok()?.item(args) {
            Item::Given(value) => Some(Some(value.clone())),
            _ => None,
        }
    }
}
