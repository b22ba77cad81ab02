//! A test of a field that only some branches of a union have. A call in another branch can give it to no effect.

use super::conditions::{Mistake, Site};
use crate::catalog::{Argument, Tool};
use crate::lang::ir::{Claim, Condition, Predicate, Quantifier, Term, Test};
use crate::lang::ops;
use crate::value::Value;

pub(super) fn check(test: &Test, site: &Site<'_>) -> Option<Mistake> {
    let Claim::Value { subject: Term::Argument(path), predicate, .. } = &test.claim else { return None };
    // A prohibition of one value of the field holds as it reads. One that asks for a good value does not.
    if test.negated != site.stops || predicate.op == ops::PRESENT {
        return None;
    }
    let (tool, (tells, in_branch)) =
        site.tools().find_map(|tool| Some((tool, branch_tests(tool, path, test, site)?)))?;
    let is_shared = |tool: &Tool| tells.iter().all(|path| Argument::resolve(tool, path, true).is_ok());
    let parts = in_branch.into_iter().map(|mut test| {
        test.negated ^= site.stops;
        if let (Claim::Value { quantifier: Some(quantifier), .. }, true) = (&mut test.claim, site.stops) {
            *quantifier = Quantifier::Some;
        }
        Condition::from(test)
    });
    let meant = Condition::joined(parts.chain([test.clone().into()]).collect(), !site.stops);
    Some(Mistake {
        cause: format!(
            "only some forms of a call to `{}` have `{path}` and the others may ignore it, so test `{}` too",
            tool.full_name(),
            tells.join("` and `")
        ),
        meant: meant.filter(|_| site.tools().all(is_shared)),
        on_purpose: None,
    })
}

/// The fields that tell the branches with this one from the others, and the tests that a call is in such a branch.
/// `None` if the field is in every branch, nothing tells them apart, or the sentence tests what does.
fn branch_tests(tool: &Tool, path: &str, test: &Test, site: &Site<'_>) -> Option<(Vec<String>, Vec<Test>)> {
    let argument = Argument::resolve(tool, path, true).ok()?;
    let at = argument.segments.iter().position(|segment| segment.is_partial)?;
    let (segment, mut branches) = (&argument.segments[at], Vec::new());
    objects_with(tool.schema(), &segment.name, &mut branches);
    let above: String = argument.segments[..at].iter().map(|segment| format!("{}.", segment.name)).collect();
    let sibling = |name: &'_ str| Argument::resolve(tool, &format!("{above}{name}"), true).ok();
    let is_tested = |sibling: &Argument| {
        site.rule.tests().iter().any(|test| test.claim.subject().and_then(Term::argument) == Some(&sibling.path))
    };
    let (mut tag, mut foreign) = (None, Vec::new());
    for (name, sibling) in segment.holder.names().filter_map(|name| Some((name, sibling(name)?))) {
        let schemas = branches.iter().filter_map(|properties| properties.get(name));
        let is_tag = sibling.end.choices.is_some() && !sibling.is_partial();
        let is_foreign = schemas.clone().next().is_none() && sibling.is_partial();
        if (is_tag || is_foreign) && is_tested(&sibling) {
            return None;
        }
        let listed = |schema: &Value| {
            let values = schema.get("const").map(std::slice::from_ref).or_else(|| schema.get("enum")?.as_list());
            values.unwrap_or_default().iter().cloned().map(Term::Constant).collect::<Vec<_>>()
        };
        let values: Vec<_> = schemas.flat_map(listed).collect();
        if is_tag && (1..sibling.end.choices.as_ref()?.len()).contains(&values.len()) {
            tag = Some((sibling, Predicate::new(ops::IS, values)));
        } else if is_foreign && sibling.segments.last()?.levels.len() == 1 {
            foreign.push((sibling, Predicate { op: ops::PRESENT, lists: Vec::new() }));
        }
    }
    let as_test = |(sibling, predicate): (Argument, Predicate)| {
        let (quantifier, negated) = (sibling.is_many().then_some(Quantifier::Every), predicate.op == ops::PRESENT);
        let claim = Claim::Value { quantifier, subject: Term::Argument(sibling.path.clone()), predicate };
        (sibling.path, Test::new(claim, negated, test.span.clone()))
    };
    let tells = tag.map_or(foreign, |tag| vec![tag]);
    (!tells.is_empty()).then(|| tells.into_iter().map(as_test).unzip())
}

/// Adds the `properties` of each object in a schema that declares this name.
fn objects_with<'a>(schema: &'a Value, name: &str, found: &mut Vec<&'a Value>) {
    found.extend(schema.get("properties").filter(|properties| properties.get(name).is_some()));
    let entries = schema.as_object().into_iter().flatten().map(|(_, value)| value);
    entries.chain(schema.as_list().into_iter().flatten()).for_each(|inner| objects_with(inner, name, found));
}
