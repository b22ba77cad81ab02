//! Puts a statement's tools and tests together as sentences of the fixed grammar.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::amounts::Tally;
use super::condition::{Condition, listed};
use super::item::{Item, Zone};
use super::scan::{Findings, Qualifier, Role, Topic};
use super::statement::{Earlier, Force, Statement};
use super::tools::{Context, Grounded};
use super::vocabulary::{Entry, written};
use super::{Attempt, Miss, Outcome, Reading};
use crate::lang::ir::{Calls, Tools};
use crate::lang::syntax::typed::{Comparison, Part};

/// What stands for the list of tools in a sentence, until the tools with the same sentence are known.
const TOOLS: &str = "\0";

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
            let topics = |it: &Grounded| it.iter().map(|(tool, findings)| (*tool, findings.tests.iter().map(|test| test.topic.clone()).collect::<Vec<_>>())).collect::<Vec<_>>();
            statements[first].force == Force::Allow && statements[first + 1].force == Force::Forbid && topics(own) == topics(next)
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
            if grounded.iter().any(|(_, it)| it.tally.is_some()) && each.iter().any(|(_, it)| it.beside_a_grant != each[0].1.beside_a_grant) {
                return Err(Miss::at(&statement.act, "these tools cannot share one limit; write a sentence for each"));
            }
            let own = if is_whole { self.exclusive(statement, grounded)? } else { self.merged(&each, statement) };
            reading.sentences.extend(own.sentences);
            reading.beside_a_grant = reading.beside_a_grant.zip(own.beside_a_grant).map(|(first, next)| [first, next].concat());
            reading.grants |= statement.force == Force::Allow || statement.traits.also_grants;
            reading.roles.extend(statement.roles.iter().filter(|_| statement.force != Force::Allow && !statement.traits.also_grants).cloned());
        }
        Ok(reading)
    }

    /// The tools of a statement. One that names none goes on about those of the statement before it.
    fn tools_of(&self, statement: &Statement, neighbour: &[Item], previous: Option<&Grounded>) -> Outcome<Grounded> {
        let is_grant = statement.force == Force::Allow || statement.traits.is_exclusive && statement.earlier.is_empty() && !statement.act.iter().any(Item::is_in_test);
        let context = Context::new(if is_grant { Role::Grant } else { Role::Restriction }, neighbour);
        let Some(first) = statement.act.first() else {
            return Err(Miss::at(neighbour, "this names no tool"));
        };
        let own = self.ground(&statement.act, context);
        let is_elliptical = !statement.act.iter().any(Item::names_tool) || own.is_err();
        let Some(previous) = previous.filter(|_| is_elliptical) else { return own };
        let inherit = |(tool, _): &(usize, Findings)| {
            let name = Item { zone: Zone::Scope, ..first.implied(Part::Tool, super::item::Content::Tools(vec![*tool])) };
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
        if !statement.traits.is_exclusive || statement.approvers.is_some() || kept.len() == self.vocabulary.tools.len() {
            return Err(Miss::at(&statement.act, "this requires nothing that a call can be tested for"));
        }
        let names = self.names(&kept, "and");
        let prohibition = format!("{} call any tool except {names}.", prohibited(&statement.roles));
        let grant = statement.traits.also_grants.then(|| format!("{} call {names}.", granted(&statement.roles)));
        Ok(Reading { sentences: grant.into_iter().chain([prohibition.clone()]).collect(), beside_a_grant: Some(vec![prohibition]), ..Reading::default() })
    }

    /// One sentence for all the tools that have the same one.
    fn merged(&self, each: &[(usize, Reading)], statement: &Statement) -> Reading {
        let is_any = statement.act.iter().any(|item| item.part == Part::Anything) || !statement.act.iter().any(Item::names_tool);
        let merge = |of: &dyn Fn(&Reading) -> &[String]| {
            let mut groups: Vec<(&String, Vec<usize>)> = Vec::new();
            for (tool, sentence) in each.iter().flat_map(|(tool, reading)| of(reading).iter().map(move |it| (*tool, it))) {
                match groups.iter_mut().find(|(own, _)| *own == sentence) {
                    Some((_, tools)) if tools.contains(&tool) => {}
                    Some((_, tools)) => tools.push(tool),
                    None => groups.push((sentence, vec![tool])),
                }
            }
            let all = self.vocabulary.tools.len();
            let filled = |(sentence, tools): (&String, Vec<usize>)| {
                // A test of a category passes over the tools that have none, and takes in those that are added later.
                let is_by_category = statement.force != Force::Allow && sentence.contains(" argument ") && !sentence.contains("number of calls")
                    && !statement.act.iter().any(Item::names_tool) && !sentence.contains(" or ") && !sentence.contains(" and ");
                let names = match is_any && (tools.len() == all || is_by_category) {
                    true => "any tool".to_owned(),
                    false if is_any && statement.act.iter().any(|it| it.part == Part::Except) && !sentence.contains(" when ") && !sentence.contains(" unless ") => {
                        format!("any tool except {}", self.names(&(0..all).filter(|it| !tools.contains(it)).collect::<Vec<_>>(), "and"))
                    }
                    false => self.names(&tools, "and"),
                };
                sentence.replace(TOOLS, &names)
            };
            groups.into_iter().map(filled).collect()
        };
        let beside_a_grant = each.iter().all(|(_, it)| it.beside_a_grant.is_some()).then(|| merge(&|it| it.beside_a_grant.as_deref().unwrap_or_default()));
        Reading { sentences: merge(&|it| &it.sentences), beside_a_grant, ..Reading::default() }
    }

    fn names(&self, tools: &[usize], joiner: &str) -> String {
        listed(&tools.iter().map(|tool| &self.vocabulary.tools[*tool].written).collect::<Vec<_>>(), joiner)
    }

    /// The sentences for one tool. There are none if the statement requires nothing of its calls.
    fn sentences(&self, statement: &Statement, tool: usize, findings: &Findings, follows_grant: bool, is_restricted_later: bool) -> Outcome<Reading> {
        let Conditions { scope, required, exception } = self.conditions(statement, tool, findings)?;
        if let Some(link) = findings.link.as_ref().filter(|link| findings.is_empty() && (statement.earlier.is_empty() || !link.says("go goes"))) {
            return Err(Miss::unknown(link));
        }
        // `Members can book 3 classes a day` may be about the `member_id` of a call, and about no role.
        let is_party = |role: &&String| {
            let role = self.vocabulary.word(role, self.language).0;
            self.vocabulary.tools[tool].has_any(|it| it.is_identifier() && it.words.len() == 2 && role.fits(&it.words[0]))
        };
        if let Some(role) = statement.roles.iter().find(is_party).filter(|_| !statement.traits.names_a_role && statement.force != Force::Allow) {
            return Err(Miss::at(&statement.act, format!("`{role}` could be the caller's role, or whom the call is for; write `agents with the role`, or name the argument")));
        }
        let Statement { force, roles, approvers, traits, .. } = statement;
        let grant = |approval: Option<&String>, when: &str| {
            let approval = approval.map(|approvers| format!(" with approval{approvers}")).unwrap_or_default();
            format!("{} call {TOOLS}{approval}{when}.", granted(roles))
        };
        let both = |sentences: Vec<String>| Reading { beside_a_grant: Some(sentences.clone()), sentences, ..Reading::default() };
        // `Managers can refund up to 1000` may be meant to keep others out too, where `at most` is only a bound.
        let most = statement.act.iter().find(|it| matches!(it.part, Part::Compare(Comparison::AtMost) | Part::Trailing(Comparison::AtMost)));
        let is_bound = roles.is_empty() || most.is_some_and(|most| !most.says("up hasta"));
        if let Some(tally) = &findings.tally {
            let limit = self.limit(statement, tally, findings, Condition::all(scope.iter().cloned().chain(required).collect()), exception)?;
            let grant = (*force == Force::Allow || traits.also_grants).then(|| grant(None, &clause(" when ", scope.as_ref(), false)));
            return Ok(Reading { sentences: grant.into_iter().chain(limit.clone()).collect(), beside_a_grant: Some(limit).filter(|_| *force != Force::Allow || is_bound), ..Reading::default() });
        }
        if !findings.keys.is_empty() && statement.earlier.is_empty() || findings.recent.is_some() || findings.period.as_ref().is_some_and(|it| it != "per session" || statement.earlier.is_empty()) {
            return Err(Miss::at(&statement.act, "this has a period or a `per`, and no number of calls or total"));
        }
        if *force == Force::Allow {
            let (when, unless) = (clause(" when ", scope.as_ref(), false), clause(" unless ", exception.as_ref(), true));
            let plain = grant(approvers.as_ref().filter(|_| !traits.is_unasked), &format!("{when}{unless}"));
            let beside_a_grant = match (approvers, &scope, &exception) {
                _ if is_restricted_later => Some(Vec::new()),
                _ if !is_bound => None,
                (None, None, None) => Some(vec![plain.clone()]),
                (Some(_), None, None) if !traits.is_unasked => Some(vec![restriction(statement, None, None)]),
                (Some(_), Some(_), None) if traits.is_unasked => Some(vec![restriction(statement, None, scope.clone())]),
                (None, Some(_), None) if most.is_some() && findings.tests.len() == 1 => Some(vec![restriction(statement, None, scope.clone())]),
                (None, None, Some(_)) => Some(vec![restriction(statement, exception.clone(), None)]),
                _ => None,
            };
            // `Refunds over 100 are allowed with approval` must ask, though another sentence grants up to 500.
            // With no condition but a most, it is a wider tier than the others, and leaves their calls unasked.
            let is_tier = roles.is_empty() && (scope.is_none() || most.is_some());
            let asks = (approvers.is_some() && !traits.is_unasked && !is_tier).then(|| restriction(statement, scope, exception));
            return Ok(Reading { sentences: [plain].into_iter().chain(asks).collect(), beside_a_grant, ..Reading::default() });
        }
        if *force == Force::Require && required.is_none() {
            let is_bare = scope.is_none() && exception.is_none();
            return if is_bare { Ok(Reading::default()) } else { Err(Miss::at(&statement.act, "it is not clear what this requires")) };
        }
        let unless = Condition::any(required.iter().chain(&exception).cloned().collect());
        let restriction = restriction(statement, scope.clone(), unless);
        let has_all_roles = findings.tests.iter().all(|test| test.topic == Topic::Caller) && statement.earlier.is_empty();
        let only_roles = statement.act.iter().find(|item| item.part == Part::HasRole).filter(|_| has_all_roles && findings.tests.len() == 1);
        let sentences = match (only_roles, &required) {
            _ if follows_grant => vec![grant(approvers.as_ref(), &clause(" when ", scope.as_ref(), false)), restriction.clone()],
            // `Only managers can refund over 100` gives managers no more than other sentences do.
            _ if !traits.also_grants || exception.is_some() || scope.is_some() && findings.tests.iter().any(|it| it.topic == Topic::Caller) => return Ok(both(vec![restriction])),
            (Some(item), _) if roles.is_empty() => vec![format!("Only agents with role {} may call {TOOLS}.", role_names(item.names()))],
            (_, None) => vec![grant(approvers.as_ref(), &clause(" when ", scope.as_ref(), false)), restriction.clone()],
            (_, Some(_)) if scope.is_none() && approvers.is_none() => vec![grant(None, &clause(" only when ", required.as_ref(), false))],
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

    /// That some call came earlier. Where that `stops` this one, any call counts; else it must be about the same thing.
    fn earlier(&self, earlier: &Earlier, statement: &Statement, tool: usize, own: &Findings, stops: bool) -> Outcome<Condition> {
        let role = if stops { Role::Trigger } else { Role::Prerequisite };
        if earlier.items.is_empty() {
            return Err(Miss::at(&statement.act, "the earlier call is not named"));
        }
        let grounded = self.ground(&earlier.items, Context::new(role, &statement.act))?;
        let mut calls: Vec<(String, Vec<usize>)> = Vec::new();
        for (other, findings) in &grounded {
            let entry = &self.vocabulary.tools[*other];
            if stops && earlier.may_be_state && !entry.tool.only_reads() {
                return Err(Miss::at(&earlier.items, "this may have happened outside the session, where the gate cannot see it; name the tool"));
            }
            if !stops && *other == tool {
                return Err(Miss::at(&earlier.items, "a tool would have to be called before its own first call"));
            }
            if let Some(link) = findings.link.as_ref().filter(|_| findings.tests.is_empty()) {
                return Err(Miss::unknown(link));
            }
            let refers_back = findings.refers_back || own.refers_back || earlier.items.iter().all(|item| item.plain().is_none_or(|word| entry.noun.as_ref().is_none_or(|noun| !word.fits(noun))) && item.part != Part::Tool);
            let mut keys: Vec<_> = findings.keys.iter().chain(own.keys.iter().filter(|_| own.tally.is_none())).cloned().collect();
            let is_object = |items: &[Item]| items.iter().any(|item| item.part == Part::It && item.says("it them lo")) && (items[0].part != Part::It || items[0].says("lo"));
            let has_pronoun = is_object(&statement.act) || is_object(&earlier.items);
            if !stops || has_pronoun || earlier.is_relative {
                keys.extend(self.shared_keys(&self.vocabulary.tools[tool], entry, refers_back && keys.is_empty()));
            }
            let keys: Vec<_> = keys.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
            if has_pronoun && keys.is_empty() {
                return Err(Miss::at(&statement.act, "no argument of both tools shows whether two calls are about the same thing"));
            }
            // A folder's path is never that of a file in it.
            let is_on_folder = |entry: &Entry<'_>| entry.noun.as_ref().is_some_and(|noun| noun.means("folder"));
            let same = match &keys[..] {
                [] => String::new(),
                [key] if key == "path" && is_on_folder(entry) != is_on_folder(&self.vocabulary.tools[tool]) && findings.keys.is_empty() && !has_pronoun => " with any path".to_owned(),
                keys => format!(" with the same {}", listed(keys, "and")),
            };
            let filter = joined(&findings.tests.iter().collect::<Vec<_>>(), stops)?;
            if findings.tests.iter().any(|test| matches!(test.topic, Topic::Clock(_) | Topic::Caller)) || findings.period.as_ref().is_some_and(|it| it != "per session") {
                return Err(Miss::at(&earlier.items, "an earlier call can be told only by its arguments, and by `in the last …`"));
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
            let names = if tools.len() > 1 { format!("any of ({})", self.names(tools, "or")) } else { self.names(tools, "or") };
            Condition::Fact([format!("{names} was called{rest}"), format!("{names} was not called{rest}")])
        };
        let is_each = earlier.items.iter().any(|item| item.part == Part::And) && grounded.iter().all(|(_, it)| it.tests.len() < 2);
        let condition = match is_each && grounded.len() > 1 {
            true => Condition::all(calls.iter().flat_map(|(rest, tools)| tools.chunks(1).map(|tool| fact(rest, tool))).collect()),
            false => Condition::any(calls.iter().map(|(rest, tools)| fact(rest, tools)).collect()),
        };
        condition.map(|it| it.negated_if(earlier.is_negated)).ok_or_else(|| Miss::at(&earlier.items, "this names no tool"))
    }

    /// The arguments by which calls to two tools are about the same thing.
    fn shared_keys(&self, own: &Entry<'_>, other: &Entry<'_>, refers_back: bool) -> Vec<String> {
        let tools = |entry: &Entry<'_>| Tools::Listed(Arc::new([entry.tool.full_name().to_owned()].into()));
        let keys = Calls::to(tools(other)).unmatched_keys(&tools(own), self.vocabulary.catalog);
        let names_thing = |it: &&super::vocabulary::Parameter| it.is_required && it.is_free_text() && !it.is_many && !it.is_prose() && !it.is_date();
        let shared = own.arguments.iter().filter(names_thing).filter(|it| other.arguments.iter().filter(names_thing).any(|theirs| theirs.path == it.path));
        let is_noun = |it: &&super::vocabulary::Parameter| refers_back || [own, other].iter().any(|entry| entry.noun.as_ref().is_some_and(|noun| it.words[..].first().is_some_and(|word| word.fits(noun))));
        keys.iter().map(|key| written(key)).chain(shared.filter(is_noun).map(|it| it.written.clone())).collect()
    }

    /// A bound on the calls of a period.
    fn limit(&self, statement: &Statement, tally: &Tally, findings: &Findings, scope: Option<Condition>, exception: Option<Condition>) -> Outcome<Vec<String>> {
        let is_over = match (statement.force == Force::Forbid, tally.comparison) {
            (true, Some(Comparison::Over)) | (false, None | Some(Comparison::AtMost | Comparison::Within)) => true,
            (true, Some(Comparison::AtLeast)) | (false, Some(Comparison::Under)) => false,
            (true, None) if tally.item.part == Part::Times && tally.number > 1.into() => false,
            _ => return Err(tally.item.miss("it is not clear whether this is a least or a most")),
        };
        let (is_over, number) = if !is_over && tally.total_of.is_none() { (true, tally.number.minus(&1.into())) } else { (is_over, tally.number.clone()) };
        let recent = findings.recent.as_ref().map(|length| format!("per {length}"));
        let period = findings.period.clone().or(recent).or((!findings.keys.is_empty()).then(|| "ever".to_owned()));
        let period = period.ok_or_else(|| tally.item.miss("this needs a period, such as `per session` or `per day`"))?;
        let whose = if findings.is_per_agent && period != "per session" { " for each agent" } else { "" };
        let same = if findings.keys.is_empty() { String::new() } else { format!(" with the same {}", listed(&findings.keys, "and")) };
        let own: Vec<_> = findings.tests.iter().filter(|it| it.zone != Zone::Exception && matches!(it.topic, Topic::Kind(_) | Topic::Argument(_))).collect();
        let filter = joined(&own, true)?.map(|filter| format!(" where ({})", filter.written(true))).unwrap_or_default();
        let is_plain = statement.roles.is_empty() && statement.approvers.is_none() && exception.is_none() && statement.earlier.is_empty();
        let other_currency = tally.in_currency.clone().map(|is_in| Condition::Not(Box::new(is_in)));
        if is_plain && is_over && own.len() == findings.tests.len() && other_currency.is_none() {
            return Ok(vec![match &tally.total_of {
                None => format!("Calls to {TOOLS}{same}{filter} are limited to {number} {period}{whose}."),
                Some(argument) => format!("The total of {argument} in calls to {TOOLS}{same}{filter} is limited to {number} {period}{whose}."),
            }]);
        }
        let measure = tally.total_of.as_ref().map_or("the number of calls".to_owned(), |argument| format!("the total of {argument}"));
        let is_past = Condition::test(format!("{measure}{same}{filter} {period}{whose}"), if is_over { "is over" } else { "is at least" }, [number.to_string()]);
        let is_past = Condition::any([is_past].into_iter().chain(other_currency).collect());
        Ok(vec![restriction(statement, Condition::all(scope.into_iter().chain(is_past).collect()), exception)])
    }
}

/// With two lists and an exception, or a list of tools and one of unlike tests, nothing says what goes with what.
fn check_reach(statement: &Statement, grounded: &Grounded) -> Outcome<()> {
    let is_joiner = |item: &&Item| matches!(item.part, Part::And | Part::Or) && item.zone != Zone::Exception;
    let joiners: Vec<_> = statement.act.iter().filter(is_joiner).collect();
    let has_exception = statement.act.iter().any(|item| item.part == Part::Except);
    let is_loose = |pair: &[Qualifier]| pair[1].joiner.as_ref().is_some_and(|it| it.part == Part::Or) && !pair[1].is_in_clause && !is_kin(&pair[0].topic, &pair[1].topic);
    let has_loose_or = grounded.iter().any(|(_, findings)| findings.tests.windows(2).any(is_loose));
    // `Only write in /data, except /data/payroll` could take a folder away, or add one.
    let is_required = |test: &Qualifier, tests: &[Qualifier]| tests.iter().any(|it| it.zone == Zone::Required && is_kin(&it.topic, &test.topic));
    let narrows = grounded.iter().any(|(_, it)| it.tests.iter().any(|test| test.zone == Zone::Exception && is_required(test, &it.tests)));
    if let Some(except) = statement.act.iter().find(|item| item.part == Part::Except).filter(|_| narrows) {
        return Err(except.miss("this could allow more, or less; write the exception as a sentence of its own"));
    }
    let has_unless = statement.act.iter().any(|item| item.part == Part::Unless);
    let is_mixed = joiners.iter().any(|it| it.part != joiners[0].part);
    let is_qualified = has_exception || has_unless || statement.approvers.is_some();
    let joins_tests = grounded.iter().flat_map(|(_, it)| &it.tests).any(|it| !it.is_in_clause && it.joiner.as_ref().is_some_and(|it| it.part == Part::And));
    let has_loose_or = has_loose_or || joins_tests && statement.force == Force::Forbid && joiners.iter().any(|it| it.part == Part::Or);
    // In `No a in /x and no b in /y, except for admins`, the halves are nearly two sentences.
    let scope = |findings: &Findings| findings.tests.iter().filter(|it| it.zone == Zone::Scope).map(|it| it.span.clone()).collect::<Vec<_>>();
    let has_halves = grounded.iter().any(|(_, it)| scope(it) != scope(&grounded[0].1)) || statement.act.windows(2).any(|pair| pair[0].part == Part::And && pair[1].part == Part::No);
    match joiners[..] {
        [.., last] if has_halves && is_mixed => Err(last.miss("it is not clear how far this word reaches; write two sentences")),
        [.., last] if has_halves && (has_exception || has_unless) => Err(last.miss("it is not clear whether the exception reaches back past this word; write two sentences")),
        [.., last] if has_loose_or && (joiners.len() > 1 || is_qualified) || has_exception && joiners.len() > 1 || has_unless && is_mixed => {
            Err(last.miss("it is not clear how far this word reaches; write two sentences"))
        }
        _ => Ok(()),
    }
}

fn is_kin(a: &Topic, b: &Topic) -> bool {
    match (a, b) {
        (Topic::Kind(a) | Topic::Argument(a), Topic::Kind(b) | Topic::Argument(b)) => a == b,
        (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}

/// Where no word parts scope from requirement, `Only deploy to production on weekdays` requires the weekdays.
fn focus(tests: &mut [Qualifier], statement: &Statement) -> Outcome<()> {
    let required: Vec<_> = (0..tests.len()).filter(|at| tests[*at].zone == Zone::Required && !tests[*at].is_in_clause).collect();
    let is_clock = |at: &usize| matches!(tests[*at].topic, Topic::Clock(_));
    let stands_apart = |at: &usize| tests[*at].joiner.is_none() && !(is_clock(at) && is_clock(&(at - 1)));
    if !statement.traits.has_no_pivot || !required.iter().skip(1).any(stands_apart) {
        return Ok(());
    }
    if let [others @ .., last] = &required[..] && tests[*last].topic == Topic::Caller {
        others.iter().for_each(|at| tests[*at].zone = Zone::Scope);
        return Ok(());
    }
    let kinds: Vec<_> = required.iter().copied().take_while(|at| matches!(tests[*at].topic, Topic::Kind(_))).collect();
    if kinds.len() == required.len() || !required[kinds.len()..].iter().all(is_clock) || !statement.roles.is_empty() {
        return Err(Miss::at(&statement.act, "it is not clear which of these tests is required, and which picks the calls; join them with `and`, or use `when`"));
    }
    kinds.into_iter().for_each(|at| tests[at].zone = Zone::Scope);
    Ok(())
}

/// The tests of one zone as one condition. `and` and `or` may mix only where it is plain which binds first.
fn joined(tests: &[&Qualifier], stops: bool) -> Outcome<Option<Condition>> {
    let has = |part| tests.iter().filter_map(|test| test.joiner.as_ref()).find(|joiner| joiner.part == part);
    if let (Some(_), Some(or)) = (has(Part::And), has(Part::Or)) {
        return Err(or.miss("mixing `and` with `or` reads more than one way; write parentheses in the fixed grammar, or two sentences"));
    }
    let mut groups: Vec<Vec<&Qualifier>> = Vec::new();
    for (at, test) in tests.iter().enumerate() {
        let joiner = test.joiner.as_ref().filter(|_| at > 0);
        let is_kin = at > 0 && is_kin(&test.topic, &tests[at - 1].topic);
        // `No deploys on weekends and after 6pm` may mean either time, or both at once.
        let is_range = is_kin && matches!(test.topic, Topic::Argument(_)) && test.is_in_clause;
        if let Some(and) = joiner.filter(|it| it.part == Part::And && stops && !test.is_in_clause && !is_range) {
            return Err(and.miss("this could mean calls that meet both tests, or those that meet either; write `or`, or `when … and …`"));
        }
        let is_either = joiner.is_some_and(|it| it.part == Part::Or || it.part == Part::Comma && has(Part::Or).is_some());
        if at > 0 && is_either && !test.is_in_clause && matches!(tests[at - 1].condition, Condition::Not(_)) && !matches!(test.topic, Topic::Clock(_)) {
            return Err(Miss::new(test.span.clone(), "it is not clear whether the negative before this reaches it; write two sentences"));
        }
        if is_kin && !is_either && !matches!(test.topic, Topic::Clock(_)) && joiner.is_none_or(|it| it.part != Part::And) && !matches!(test.condition, Condition::Not(_)) {
            return Err(Miss::new(test.span.clone(), "this is a second test of the same argument; join the two with `and` or `or`"));
        }
        match groups.last_mut() {
            Some(group) if is_either => group.push(test),
            _ => groups.push(vec![test]),
        }
    }
    let is_loose = |group: &&Vec<&Qualifier>| group.windows(2).any(|pair| !is_kin(&pair[0].topic, &pair[1].topic));
    let shares_clause = |group: &&Vec<&Qualifier>| tests.iter().filter(|it| it.is_in_clause == group[0].is_in_clause).count() > group.len();
    let splits_kin = |pair: &[Vec<&Qualifier>]| pair.iter().any(|it| it.len() > 1) && is_kin(&pair[0][0].topic, &pair[1][0].topic) && matches!(pair[0][0].topic, Topic::Clock(_)) && pair[0].len() == 1 && pair[1][0].topic != pair[1][1].topic;
    if let Some(or) = has(Part::Or).filter(|_| groups.iter().filter(is_loose).any(|it| shares_clause(&it)) || groups.windows(2).any(splits_kin)) {
        return Err(or.miss("it is not clear how far this `or` reaches; write two sentences"));
    }
    let any = |group: Vec<&Qualifier>| Condition::any(group.into_iter().map(|test| test.condition.clone()).collect());
    Ok(Condition::all(groups.into_iter().filter_map(any).collect()))
}

fn clause(word: &str, condition: Option<&Condition>, stops: bool) -> String {
    condition.map(|condition| format!("{word}{}", condition.written(stops))).unwrap_or_default()
}

/// A prohibition, or an approval rule if the statement lets a person decide.
fn restriction(statement: &Statement, when: Option<Condition>, unless: Option<Condition>) -> String {
    let unless = clause(" unless ", unless.as_ref(), false);
    match &statement.approvers {
        None => format!("{} call {TOOLS}{}{unless}.", prohibited(&statement.roles), clause(" when ", when.as_ref(), true)),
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
