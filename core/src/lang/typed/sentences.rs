//! Puts a statement's tools and tests together as sentences of the fixed grammar.

use super::condition::{Condition, listed};
use super::item::{Item, Zone};
use super::joining::{check_reach, focus, joined};
use super::scan::{Findings, Role, Topic};
use super::statement::{Force, Statement};
use super::tools::{Context, Grounded};
use super::vocabulary::written;
use super::{Attempt, Miss, Outcome, Reading};
use crate::lang::syntax::typed::{Comparison, Part};

/// What stands for the list of tools in a sentence, until the tools with the same sentence are known.
pub(super) const TOOLS: &str = "\0";

/// The conditions of one statement on one tool.
struct Conditions {
    scope: Option<Condition>,
    required: Option<Condition>,
    exception: Option<Condition>,
}

impl Attempt<'_> {
    pub(super) fn reading(&self, statements: &[Statement]) -> Outcome<Reading> {
        let mut all: Vec<Grounded> = Vec::new();
        for (index, statement) in statements.iter().enumerate() {
            self.traits.set(statement.traits);
            let others = statements.iter().enumerate().filter(|(other, _)| *other != index).flat_map(|(_, it)| &it.act);
            let neighbour: Vec<_> = others.chain(statement.earlier.iter().flat_map(|it| &it.items)).cloned().collect();
            let grounded = self.tools_of(statement, &neighbour, all.last())?;
            check_reach(statement, &grounded)?;
            all.push(grounded);
        }
        // In `under 50 is fine, and over 50 needs approval`, the second half is granted too, and bounds the first.
        let goes_on = |first: usize| {
            let (Some(own), Some(next)) = (all.get(first), all.get(first + 1)) else { return false };
            let topics = |it: &Grounded| {
                it.iter()
                    .map(|(tool, findings)| {
                        (*tool, findings.tests.iter().map(|test| test.topic.clone()).collect::<Vec<_>>())
                    })
                    .collect::<Vec<_>>()
            };
            statements[first].force == Force::Allow
                && statements[first + 1].force == Force::Forbid
                && topics(own) == topics(next)
        };
        let mut reading = Reading { beside_a_grant: Some(Vec::new()), ..Reading::default() };
        for (index, (statement, grounded)) in statements.iter().zip(&all).enumerate() {
            self.traits.set(statement.traits);
            let follows_grant = index > 0 && goes_on(index - 1) && statement.approvers.is_some();
            let is_restricted_later = goes_on(index) && statement.act.iter().any(|item| item.amount().is_some());
            let mut each = Vec::new();
            for (tool, findings) in grounded {
                each.push((*tool, self.sentences(statement, *tool, findings, follows_grant, is_restricted_later)?));
            }
            let is_whole = each.iter().all(|(_, it)| it.sentences.is_empty());
            if !is_whole && each.iter().any(|(_, it)| it.sentences.is_empty()) {
                return Err(Miss::at(&statement.act, "it is not clear what this requires of each tool"));
            }
            if grounded.iter().any(|(_, it)| it.tally.is_some())
                && each.iter().any(|(_, it)| it.beside_a_grant != each[0].1.beside_a_grant)
            {
                return Err(Miss::at(&statement.act, "these tools cannot share one limit; write a sentence for each"));
            }
            let own = if is_whole { self.exclusive(statement, grounded)? } else { self.merged(&each, statement) };
            reading.sentences.extend(own.sentences);
            reading.beside_a_grant =
                reading.beside_a_grant.zip(own.beside_a_grant).map(|(first, next)| [first, next].concat());
            reading.grants |= statement.force == Force::Allow || statement.traits.also_grants;
            reading.roles.extend(
                statement
                    .roles
                    .iter()
                    .filter(|_| statement.force != Force::Allow && !statement.traits.also_grants)
                    .cloned(),
            );
        }
        Ok(reading)
    }

    /// The tools of a statement. One that names none goes on about those of the statement before it.
    fn tools_of(&self, statement: &Statement, neighbour: &[Item], previous: Option<&Grounded>) -> Outcome<Grounded> {
        let is_grant = statement.force == Force::Allow
            || statement.traits.is_exclusive
                && statement.earlier.is_empty()
                && !statement.act.iter().any(Item::is_in_test);
        let context = Context::new(if is_grant { Role::Grant } else { Role::Restriction }, neighbour);
        let Some(first) = statement.act.first() else {
            return Err(Miss::at(neighbour, "this names no tool"));
        };
        let own = self.ground(&statement.act, context);
        let is_elliptical = !statement.act.iter().any(Item::names_tool) || own.is_err();
        let Some(previous) = previous.filter(|_| is_elliptical) else { return own };
        let inherit = |(tool, _): &(usize, Findings)| {
            let name =
                Item { zone: Zone::Scope, ..first.implied(Part::Tool, super::item::Content::Tools(vec![*tool])) };
            self.ground_one(&[&[name], &statement.act[..]].concat(), context)
        };
        let inherited = previous.iter().map(inherit).collect::<Outcome<Vec<_>>>()?.concat();
        match inherited.iter().any(|(_, findings)| findings.is_empty()) && statement.earlier.is_empty() {
            true => Err(Miss::at(&statement.act, "it is not clear which calls this is about")),
            false => Ok(inherited),
        }
    }

    /// `Only use these tools`.
    fn exclusive(&self, statement: &Statement, grounded: &Grounded) -> Outcome<Reading> {
        let kept: Vec<_> = grounded.iter().map(|(tool, _)| *tool).collect();
        if !statement.traits.is_exclusive || statement.approvers.is_some() || kept.len() == self.vocabulary.tools.len()
        {
            return Err(Miss::at(&statement.act, "this requires nothing that a call can be tested for"));
        }
        let names = self.names(&kept, "and");
        let prohibition = format!("{} call any tool except {names}.", prohibited(&statement.roles));
        let grant = statement.traits.also_grants.then(|| format!("{} call {names}.", granted(&statement.roles)));
        Ok(Reading {
            sentences: grant.into_iter().chain([prohibition.clone()]).collect(),
            beside_a_grant: Some(vec![prohibition]),
            ..Reading::default()
        })
    }

    /// One sentence for all the tools that have the same one.
    fn merged(&self, each: &[(usize, Reading)], statement: &Statement) -> Reading {
        let is_any =
            statement.act.iter().any(|item| item.part == Part::Anything) || !statement.act.iter().any(Item::names_tool);
        let merge = |of: &dyn Fn(&Reading) -> &[String]| {
            let mut groups: Vec<(&String, Vec<usize>)> = Vec::new();
            for (tool, sentence) in
                each.iter().flat_map(|(tool, reading)| of(reading).iter().map(move |it| (*tool, it)))
            {
                match groups.iter_mut().find(|(own, _)| *own == sentence) {
                    Some((_, tools)) if tools.contains(&tool) => {}
                    Some((_, tools)) => tools.push(tool),
                    None => groups.push((sentence, vec![tool])),
                }
            }
            let all = self.vocabulary.tools.len();
            let filled = |(sentence, tools): (&String, Vec<usize>)| {
                // A test of a category passes over the tools that have none, and takes in those that are added later.
                let is_by_category = statement.force != Force::Allow
                    && sentence.contains(" argument ")
                    && !sentence.contains("number of calls")
                    && !statement.act.iter().any(Item::names_tool)
                    && !sentence.contains(" or ")
                    && !sentence.contains(" and ");
                let names = match is_any && (tools.len() == all || is_by_category) {
                    true => "any tool".to_owned(),
                    false
                        if is_any
                            && statement.act.iter().any(|it| it.part == Part::Except)
                            && !sentence.contains(" when ")
                            && !sentence.contains(" unless ") =>
                    {
                        format!(
                            "any tool except {}",
                            self.names(&(0..all).filter(|it| !tools.contains(it)).collect::<Vec<_>>(), "and")
                        )
                    }
                    false => self.names(&tools, "and"),
                };
                sentence.replace(TOOLS, &names)
            };
            groups.into_iter().map(filled).collect()
        };
        let beside_a_grant = each
            .iter()
            .all(|(_, it)| it.beside_a_grant.is_some())
            .then(|| merge(&|it| it.beside_a_grant.as_deref().unwrap_or_default()));
        Reading { sentences: merge(&|it| &it.sentences), beside_a_grant, ..Reading::default() }
    }

    pub(super) fn names(&self, tools: &[usize], joiner: &str) -> String {
        listed(&tools.iter().map(|tool| &self.vocabulary.tools[*tool].written).collect::<Vec<_>>(), joiner)
    }

    /// The sentences for one tool. There are none if the statement requires nothing of its calls.
    fn sentences(
        &self,
        statement: &Statement,
        tool: usize,
        findings: &Findings,
        follows_grant: bool,
        is_restricted_later: bool,
    ) -> Outcome<Reading> {
        let Conditions { scope, required, exception } = self.conditions(statement, tool, findings)?;
        if let Some(link) = findings
            .link
            .as_ref()
            .filter(|link| findings.is_empty() && (statement.earlier.is_empty() || !link.says("go goes")))
        {
            return Err(Miss::unknown(link));
        }
        // `Members can book 3 classes a day` may be about the `member_id` of a call, and about no role.
        let is_party = |role: &&String| {
            let role = self.vocabulary.word(role, self.language).0;
            self.vocabulary.tools[tool]
                .has_any(|it| it.is_identifier() && it.words.len() == 2 && role.fits(&it.words[0]))
        };
        if let Some(role) = statement
            .roles
            .iter()
            .find(is_party)
            .filter(|_| !statement.traits.names_a_role && statement.force != Force::Allow)
        {
            return Err(Miss::at(
                &statement.act,
                format!(
                    "`{role}` could be the caller's role, or whom the call is for; write `agents with the role`, or name the argument"
                ),
            ));
        }
        let Statement { force, roles, approvers, traits, .. } = statement;
        let grant = |approval: Option<&String>, when: &str| {
            let approval = approval.map(|approvers| format!(" with approval{approvers}")).unwrap_or_default();
            format!("{} call {TOOLS}{approval}{when}.", granted(roles))
        };
        let both = |sentences: Vec<String>| Reading {
            beside_a_grant: Some(sentences.clone()),
            sentences,
            ..Reading::default()
        };
        // `Managers can refund up to 1000` may be meant to keep others out too, where `at most` is only a bound.
        let most = statement
            .act
            .iter()
            .find(|it| matches!(it.part, Part::Compare(Comparison::AtMost) | Part::Trailing(Comparison::AtMost)));
        let is_bound = roles.is_empty() || most.is_some_and(|most| !most.says("up hasta"));
        if let Some(tally) = &findings.tally {
            let limit = self.limit(
                statement,
                tally,
                findings,
                Condition::all(scope.iter().cloned().chain(required).collect()),
                exception,
            )?;
            let grant = (*force == Force::Allow || traits.also_grants)
                .then(|| grant(None, &clause(" when ", scope.as_ref(), false)));
            return Ok(Reading {
                sentences: grant.into_iter().chain(limit.clone()).collect(),
                beside_a_grant: Some(limit).filter(|_| *force != Force::Allow || is_bound),
                ..Reading::default()
            });
        }
        if !findings.keys.is_empty() && statement.earlier.is_empty()
            || findings.recent.is_some()
            || findings.period.as_ref().is_some_and(|it| it != "per session" || statement.earlier.is_empty())
        {
            return Err(Miss::at(&statement.act, "this has a period or a `per`, and no number of calls or total"));
        }
        if *force == Force::Allow {
            let (when, unless) =
                (clause(" when ", scope.as_ref(), false), clause(" unless ", exception.as_ref(), true));
            let plain = grant(approvers.as_ref().filter(|_| !traits.is_unasked), &format!("{when}{unless}"));
            let beside_a_grant = match (approvers, &scope, &exception) {
                _ if is_restricted_later => Some(Vec::new()),
                _ if !is_bound => None,
                (None, None, None) => Some(vec![plain.clone()]),
                (Some(_), None, None) if !traits.is_unasked => Some(vec![restriction(statement, None, None)]),
                (Some(_), Some(_), None) if traits.is_unasked => {
                    Some(vec![restriction(statement, None, scope.clone())])
                }
                (None, Some(_), None) if most.is_some() && findings.tests.len() == 1 => {
                    Some(vec![restriction(statement, None, scope.clone())])
                }
                (None, None, Some(_)) => Some(vec![restriction(statement, exception.clone(), None)]),
                _ => None,
            };
            // `Refunds over 100 are allowed with approval` must ask, though another sentence grants up to 500.
            // With no condition but a most, it is a wider tier than the others, and leaves their calls unasked.
            let is_tier = roles.is_empty() && (scope.is_none() || most.is_some());
            let asks = (approvers.is_some() && !traits.is_unasked && !is_tier)
                .then(|| restriction(statement, scope, exception));
            return Ok(Reading {
                sentences: [plain].into_iter().chain(asks).collect(),
                beside_a_grant,
                ..Reading::default()
            });
        }
        if *force == Force::Require && required.is_none() {
            let is_bare = scope.is_none() && exception.is_none();
            return if is_bare {
                Ok(Reading::default())
            } else {
                Err(Miss::at(&statement.act, "it is not clear what this requires"))
            };
        }
        let unless = Condition::any(required.iter().chain(&exception).cloned().collect());
        let restriction = restriction(statement, scope.clone(), unless);
        let has_all_roles =
            findings.tests.iter().all(|test| test.topic == Topic::Caller) && statement.earlier.is_empty();
        let only_roles = statement
            .act
            .iter()
            .find(|item| item.part == Part::HasRole)
            .filter(|_| has_all_roles && findings.tests.len() == 1);
        let sentences = match (only_roles, &required) {
            _ if follows_grant => {
                vec![grant(approvers.as_ref(), &clause(" when ", scope.as_ref(), false)), restriction.clone()]
            }
            // `Only managers can refund over 100` gives managers no more than other sentences do.
            _ if !traits.also_grants
                || exception.is_some()
                || scope.is_some() && findings.tests.iter().any(|it| it.topic == Topic::Caller) =>
            {
                return Ok(both(vec![restriction]));
            }
            (Some(item), _) if roles.is_empty() => {
                vec![format!("Only agents with role {} may call {TOOLS}.", role_names(item.names()))]
            }
            (_, None) => vec![grant(approvers.as_ref(), &clause(" when ", scope.as_ref(), false)), restriction.clone()],
            (_, Some(_)) if scope.is_none() && approvers.is_none() => {
                vec![grant(None, &clause(" only when ", required.as_ref(), false))]
            }
            (_, Some(required)) => {
                let all = Condition::all(scope.iter().chain([required]).cloned().collect());
                vec![grant(None, &clause(" when ", all.as_ref(), false)), restriction.clone()]
            }
        };
        Ok(Reading { sentences, beside_a_grant: Some(vec![restriction]), ..Reading::default() })
    }

    fn conditions(&self, statement: &Statement, tool: usize, findings: &Findings) -> Outcome<Conditions> {
        let mut tests = findings.tests.clone();
        if findings.tally.is_some() {
            tests.iter_mut().filter(|test| test.zone == Zone::Required).for_each(|test| test.zone = Zone::Scope);
        }
        focus(&mut tests, statement)?;
        let of = |zone| {
            let own: Vec<_> = tests.iter().filter(|test| test.zone == zone).collect();
            let stops = (zone == Zone::Scope) != (statement.force == Force::Allow) && zone != Zone::Required;
            let mut parts: Vec<_> = joined(&own, stops)?.into_iter().collect();
            for earlier in statement.earlier.iter().filter(|earlier| earlier.zone == zone) {
                parts.push(self.earlier(earlier, statement, tool, findings, stops != earlier.is_negated)?);
            }
            Ok(if zone == Zone::Exception { Condition::any(parts) } else { Condition::all(parts) })
        };
        Ok(Conditions { scope: of(Zone::Scope)?, required: of(Zone::Required)?, exception: of(Zone::Exception)? })
    }
}

fn clause(word: &str, condition: Option<&Condition>, stops: bool) -> String {
    condition.map(|condition| format!("{word}{}", condition.written(stops))).unwrap_or_default()
}

/// A prohibition, or an approval rule if the statement lets a person decide.
pub(super) fn restriction(statement: &Statement, when: Option<Condition>, unless: Option<Condition>) -> String {
    let unless = clause(" unless ", unless.as_ref(), false);
    match &statement.approvers {
        None => {
            format!("{} call {TOOLS}{}{unless}.", prohibited(&statement.roles), clause(" when ", when.as_ref(), true))
        }
        Some(approvers) => {
            let has_role = (!statement.roles.is_empty()).then(|| Condition::has_role(&statement.roles));
            let when = Condition::all(has_role.into_iter().chain(when).collect());
            format!("Calls to {TOOLS} need approval{approvers}{}{unless}.", clause(" when ", when.as_ref(), true))
        }
    }
}

fn role_names(roles: &[String]) -> String {
    listed(&roles.iter().map(|role| written(role)).collect::<Vec<_>>(), "or")
}

fn granted(roles: &[String]) -> String {
    if roles.is_empty() { "Any agent may".to_owned() } else { format!("Agents with role {} may", role_names(roles)) }
}

fn prohibited(roles: &[String]) -> String {
    if roles.is_empty() { "No agent may".to_owned() } else { format!("Agents with role {} may not", role_names(roles)) }
}
