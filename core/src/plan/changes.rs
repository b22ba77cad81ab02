//! Which tools may change what a look-up `with the same` key has returned.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::{Argument, Item, Tool, words};
use crate::lang::Rules;
use crate::lang::ir::Rule;
use crate::value::Value;

/// A key whose looked-up fields a call to one tool makes stale.
#[derive(Debug, Clone)]
pub(crate) struct Changed {
    /// The key, as rules name it.
    pub(crate) same: String,
    /// The fields that rules read by it.
    pub(crate) fields: BTreeSet<String>,
    /// Where the tool takes values of it.
    arguments: Vec<Argument>,
}

/// The fields that can go stale, by their keys.
pub(super) fn looked_up(rules: &Rules) -> BTreeMap<&String, BTreeSet<String>> {
    let mut fields = BTreeMap::<_, BTreeSet<_>>::new();
    for returned in rules.rules.iter().chain(&rules.trials).flat_map(Rule::tests).flat_map(|test| test.claim.returned())
    {
        for same in returned.stale_by() {
            fields.entry(same).or_default().insert(returned.field.clone());
        }
    }
    fields
}

impl Changed {
    pub(super) fn by(tool: &Tool, looked_up: &BTreeMap<&String, BTreeSet<String>>) -> Vec<Self> {
        if looked_up.is_empty() || tool.only_reads() {
            return Vec::new();
        }
        let changed = |(same, fields): (&&String, &BTreeSet<String>)| {
            let arguments = arguments_for(tool, same);
            (!arguments.is_empty()).then(|| Self { same: (*same).clone(), fields: fields.clone(), arguments })
        };
        looked_up.iter().filter_map(changed).collect()
    }

    /// The values of the key that a call names.
    pub(crate) fn values(&self, args: &Value) -> Vec<Value> {
        let mut values = Vec::new();
        for argument in &self.arguments {
            // No rule need read the argument, so the gate may have let through a value of another type.
            let written = argument.segments.iter().fold(vec![args], |holders, segment| {
                holders.into_iter().filter_map(|holder| holder.get(&segment.name)).flat_map(with_items).collect()
            });
            values.extend(written.into_iter().cloned());
            values.extend(argument.items(args).into_iter().filter_map(|item| match item {
                Item::Given(value) => Some(value.clone()),
                _ => None,
            }));
        }
        values.retain(|value| *value != Value::Null);
        values
    }
}

/// The key itself, and the arguments that name it in another style or in the plural: `orderId`, `order_ids`.
fn arguments_for(tool: &Tool, same: &str) -> Vec<Argument> {
    let name = words(same).concat();
    let is_alike = |other: &&str| {
        let other = words(other).concat();
        other == name || other.strip_suffix('s') == Some(&name)
    };
    let paths: BTreeSet<_> = tool.fields().names().filter(is_alike).chain([same]).collect();
    paths.into_iter().filter_map(|path| Argument::resolve(tool, path, true).ok()).collect()
}

fn with_items(value: &Value) -> impl Iterator<Item = &Value> {
    std::iter::once(value).chain(value.as_list().unwrap_or_default())
}
