//! Conditions on earlier calls, and limits on the calls of a period.

use super::amounts::Tally;
use super::clauses::Earlier;
use super::condition::{Condition, listed};
use super::item::{Item, Zone};
use super::joining::joined;
use super::scan::{Findings, Role, Topic};
use super::sentences::TOOLS;
use super::sentences::restriction;
use super::statement::{Force, Statement};
use super::tools::Context;
use super::vocabulary::{Entry, written};
use super::{Attempt, Miss, Outcome};
use crate::lang::ir::{Calls, Tools};
use crate::lang::syntax::typed::{Comparison, Part};
use std::collections::BTreeSet;
use std::sync::Arc;

impl Attempt<'_> {
    /// That some call came earlier. Where that `stops` this one, any call counts; else it must be about the same thing.
    pub(super) fn earlier(
        &self,
        earlier: &Earlier,
        statement: &Statement,
        tool: usize,
        own: &Findings,
        stops: bool,
    ) -> Outcome<Condition> {
        let role = if stops { Role::Trigger } else { Role::Prerequisite };
        if earlier.items.is_empty() {
            return Err(Miss::at(&statement.act, "the earlier call is not named"));
        }
        let grounded = self.ground(&earlier.items, Context::new(role, &statement.act))?;
        let mut calls: Vec<(String, Vec<usize>)> = Vec::new();
        for (other, findings) in &grounded {
            let entry = &self.vocabulary.tools[*other];
            if stops && earlier.may_be_state && !entry.tool.only_reads() {
                return Err(Miss::at(
                    &earlier.items,
                    "this may have happened outside the session, where the gate cannot see it; name the tool",
                ));
            }
            if !stops && *other == tool {
                return Err(Miss::at(&earlier.items, "a tool would have to be called before its own first call"));
            }
            if let Some(link) = findings.link.as_ref().filter(|_| findings.tests.is_empty()) {
                return Err(Miss::unknown(link));
            }
            let refers_back = findings.refers_back
                || own.refers_back
                || earlier.items.iter().all(|item| {
                    item.plain().is_none_or(|word| entry.noun.as_ref().is_none_or(|noun| !word.fits(noun)))
                        && item.part != Part::Tool
                });
            let mut keys: Vec<_> =
                findings.keys.iter().chain(own.keys.iter().filter(|_| own.tally.is_none())).cloned().collect();
            let is_object = |items: &[Item]| {
                items.iter().any(|item| item.part == Part::It && item.says("it them lo le"))
                    && (items[0].part != Part::It || items[0].says("lo le"))
            };
            let has_pronoun = is_object(&statement.act) || is_object(&earlier.items);
            if !stops || has_pronoun || earlier.is_relative {
                keys.extend(self.shared_keys(&self.vocabulary.tools[tool], entry, refers_back && keys.is_empty()));
            }
            let keys: Vec<_> = keys.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
            if has_pronoun && keys.is_empty() {
                return Err(Miss::at(
                    &statement.act,
                    "no argument of both tools shows whether two calls are about the same thing",
                ));
            }
            // A folder's path is never that of a file in it.
            let is_on_folder = |entry: &Entry<'_>| entry.noun.as_ref().is_some_and(|noun| noun.means("folder"));
            let same = match &keys[..] {
                [] => String::new(),
                [key]
                    if key == "path"
                        && is_on_folder(entry) != is_on_folder(&self.vocabulary.tools[tool])
                        && findings.keys.is_empty()
                        && !has_pronoun =>
                {
                    " with any path".to_owned()
                }
                keys => format!(" with the same {}", listed(keys, "and")),
            };
            let filter = joined(&findings.tests.iter().collect::<Vec<_>>(), stops)?;
            if findings.tests.iter().any(|test| matches!(test.topic, Topic::Clock(_) | Topic::Caller))
                || findings.period.as_ref().is_some_and(|it| it != "per session")
            {
                return Err(Miss::at(
                    &earlier.items,
                    "an earlier call can be told only by its arguments, and by `in the last …`",
                ));
            }
            let filter = filter.map(|filter| format!(" where ({})", filter.written(stops))).unwrap_or_default();
            let recent = findings.recent.as_ref().map(|length| format!(" in the last {length}")).unwrap_or_default();
            let rest = format!("{same}{filter}{recent}");
            match calls.iter_mut().find(|(own, _)| *own == rest) {
                Some((_, tools)) => tools.push(*other),
                None => calls.push((rest, vec![*other])),
            }
        }
        let fact = |rest: &str, tools: &[usize]| {
            let names =
                if tools.len() > 1 { format!("any of ({})", self.names(tools, "or")) } else { self.names(tools, "or") };
            Condition::Fact([format!("{names} was called{rest}"), format!("{names} was not called{rest}")])
        };
        let is_each = earlier.items.iter().any(|item| item.part == Part::And)
            && grounded.iter().all(|(_, it)| it.tests.len() < 2);
        let condition = match is_each && grounded.len() > 1 {
            true => Condition::all(
                calls.iter().flat_map(|(rest, tools)| tools.chunks(1).map(|tool| fact(rest, tool))).collect(),
            ),
            false => Condition::any(calls.iter().map(|(rest, tools)| fact(rest, tools)).collect()),
        };
        condition
            .map(|it| it.negated_if(earlier.is_negated))
            .ok_or_else(|| Miss::at(&earlier.items, "this names no tool"))
    }

    /// The arguments by which calls to two tools are about the same thing.
    fn shared_keys(&self, own: &Entry<'_>, other: &Entry<'_>, refers_back: bool) -> Vec<String> {
        let tools = |entry: &Entry<'_>| Tools::Listed(Arc::new([entry.tool.full_name().to_owned()].into()));
        let keys = Calls::to(tools(other)).unmatched_keys(&tools(own), self.vocabulary.catalog);
        let names_thing = |it: &&super::vocabulary::Parameter| {
            it.is_required && it.is_free_text() && !it.is_many && !it.is_prose() && !it.is_date()
        };
        let shared = own
            .arguments
            .iter()
            .filter(names_thing)
            .filter(|it| other.arguments.iter().filter(names_thing).any(|theirs| theirs.path == it.path));
        let is_noun = |it: &&super::vocabulary::Parameter| {
            refers_back
                || [own, other].iter().any(|entry| {
                    entry.noun.as_ref().is_some_and(|noun| it.words[..].first().is_some_and(|word| word.fits(noun)))
                })
        };
        keys.iter().map(|key| written(key)).chain(shared.filter(is_noun).map(|it| it.written.clone())).collect()
    }

    /// A bound on the calls of a period.
    pub(super) fn limit(
        &self,
        statement: &Statement,
        tally: &Tally,
        findings: &Findings,
        scope: Option<Condition>,
        exception: Option<Condition>,
    ) -> Outcome<Vec<String>> {
        let is_over = match (statement.force == Force::Forbid, tally.comparison) {
            (true, Some(Comparison::Over)) | (false, None | Some(Comparison::AtMost | Comparison::Within)) => true,
            (true, Some(Comparison::AtLeast)) | (false, Some(Comparison::Under)) => false,
            (true, None) if tally.item.part == Part::Times && tally.number > 1.into() => false,
            _ => return Err(tally.item.miss("it is not clear whether this is a least or a most")),
        };
        let (is_over, number) = if !is_over && tally.total_of.is_none() {
            (true, tally.number.minus(&1.into()))
        } else {
            (is_over, tally.number.clone())
        };
        let recent = findings.recent.as_ref().map(|length| format!("per {length}"));
        let period = findings.period.clone().or(recent).or((!findings.keys.is_empty()).then(|| "ever".to_owned()));
        let period =
            period.ok_or_else(|| tally.item.miss("this needs a period, such as `per session` or `per day`"))?;
        let whose = if findings.is_per_agent && period != "per session" { " for each agent" } else { "" };
        let same = if findings.keys.is_empty() {
            String::new()
        } else {
            format!(" with the same {}", listed(&findings.keys, "and"))
        };
        let own: Vec<_> = findings
            .tests
            .iter()
            .filter(|it| it.zone != Zone::Exception && matches!(it.topic, Topic::Kind(_) | Topic::Argument(_)))
            .collect();
        let filter = joined(&own, true)?.map(|filter| format!(" where ({})", filter.written(true))).unwrap_or_default();
        let is_plain = statement.roles.is_empty()
            && statement.approvers.is_none()
            && exception.is_none()
            && statement.earlier.is_empty();
        let other_currency = tally.in_currency.clone().map(|is_in| Condition::Not(Box::new(is_in)));
        if is_plain && is_over && own.len() == findings.tests.len() && other_currency.is_none() {
            return Ok(vec![match &tally.total_of {
                None => format!("Calls to {TOOLS}{same}{filter} are limited to {number} {period}{whose}."),
                Some(argument) => format!(
                    "The total of {argument} in calls to {TOOLS}{same}{filter} is limited to {number} {period}{whose}."
                ),
            }]);
        }
        let measure = tally
            .total_of
            .as_ref()
            .map_or("the number of calls".to_owned(), |argument| format!("the total of {argument}"));
        let is_past = Condition::test(
            format!("{measure}{same}{filter} {period}{whose}"),
            if is_over { "is over" } else { "is at least" },
            [number.to_string()],
        );
        let is_past = Condition::any([is_past].into_iter().chain(other_currency).collect());
        Ok(vec![restriction(statement, Condition::all(scope.into_iter().chain(is_past).collect()), exception)])
    }
}
