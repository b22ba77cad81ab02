//! Joins the tests of a statement, where it is plain what `and`, `or` and `except` reach.

use super::condition::Condition;
use super::item::{Item, Zone};
use super::scan::{Findings, Qualifier, Topic};
use super::statement::{Force, Statement};
use super::tools::Grounded;
use super::{Miss, Outcome};
use crate::lang::syntax::typed::Part;

/// With two lists and an exception, or a list of tools and one of unlike tests, nothing says what goes with what.
pub(super) fn check_reach(statement: &Statement, grounded: &Grounded) -> Outcome<()> {
    let is_joiner = |item: &&Item| matches!(item.part, Part::And | Part::Or) && item.zone != Zone::Exception;
    let joiners: Vec<_> = statement.act.iter().filter(is_joiner).collect();
    let has_exception = statement.act.iter().any(|item| item.part == Part::Except);
    let is_loose = |pair: &[Qualifier]| {
        pair[1].joiner.as_ref().is_some_and(|it| it.part == Part::Or)
            && !pair[1].is_in_clause
            && !is_kin(&pair[0].topic, &pair[1].topic)
    };
    let has_loose_or = grounded.iter().any(|(_, findings)| findings.tests.windows(2).any(is_loose));
    // `Only write in /data, except /data/payroll` could take a folder away, or add one.
    let is_required = |test: &Qualifier, tests: &[Qualifier]| {
        tests.iter().any(|it| it.zone == Zone::Required && is_kin(&it.topic, &test.topic))
    };
    let narrows = grounded
        .iter()
        .any(|(_, it)| it.tests.iter().any(|test| test.zone == Zone::Exception && is_required(test, &it.tests)));
    if let Some(except) = statement.act.iter().find(|item| item.part == Part::Except).filter(|_| narrows) {
        return Err(except.miss("this could allow more, or less; write the exception as a sentence of its own"));
    }
    let has_unless = statement.act.iter().any(|item| item.part == Part::Unless);
    let is_mixed = joiners.iter().any(|it| it.part != joiners[0].part);
    let is_qualified = has_exception || has_unless || statement.approvers.is_some();
    let joins_tests = grounded
        .iter()
        .flat_map(|(_, it)| &it.tests)
        .any(|it| !it.is_in_clause && it.joiner.as_ref().is_some_and(|it| it.part == Part::And));
    let has_loose_or =
        has_loose_or || joins_tests && statement.force == Force::Forbid && joiners.iter().any(|it| it.part == Part::Or);
    // In `No a in /x and no b in /y, except for admins`, the halves are nearly two sentences.
    let scope = |findings: &Findings| {
        findings.tests.iter().filter(|it| it.zone == Zone::Scope).map(|it| it.span.clone()).collect::<Vec<_>>()
    };
    let has_halves = grounded.iter().any(|(_, it)| scope(it) != scope(&grounded[0].1))
        || statement.act.windows(2).any(|pair| pair[0].part == Part::And && pair[1].part == Part::No);
    // `If instant or wire and over 5000` has no second subject to show where the list ends.
    let is_bare = |pair: &[Item]| pair[0].part == Part::And && matches!(pair[1].part, Part::Compare(_));
    let has_loose_or = has_loose_or || is_mixed && statement.act.windows(2).any(is_bare);
    match joiners[..] {
        [.., last] if has_halves && is_mixed => {
            Err(last.miss("it is not clear how far this word reaches; write two sentences"))
        }
        [.., last] if has_halves && (has_exception || has_unless) => {
            Err(last.miss("it is not clear whether the exception reaches back past this word; write two sentences"))
        }
        [.., last]
            if has_loose_or && (joiners.len() > 1 || is_qualified)
                || has_exception && joiners.len() > 1
                || has_unless && is_mixed =>
        {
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
pub(super) fn focus(tests: &mut [Qualifier], statement: &Statement) -> Outcome<()> {
    let required: Vec<_> =
        (0..tests.len()).filter(|at| tests[*at].zone == Zone::Required && !tests[*at].is_in_clause).collect();
    let is_clock = |at: &usize| matches!(tests[*at].topic, Topic::Clock(_));
    let stands_apart = |at: &usize| tests[*at].joiner.is_none() && !(is_clock(at) && is_clock(&(at - 1)));
    if !statement.traits.has_no_pivot || !required.iter().skip(1).any(stands_apart) {
        return Ok(());
    }
    if let [others @ .., last] = &required[..]
        && tests[*last].topic == Topic::Caller
    {
        others.iter().for_each(|at| tests[*at].zone = Zone::Scope);
        return Ok(());
    }
    let kinds: Vec<_> = required.iter().copied().take_while(|at| matches!(tests[*at].topic, Topic::Kind(_))).collect();
    if kinds.len() == required.len() || !required[kinds.len()..].iter().all(is_clock) || !statement.roles.is_empty() {
        return Err(Miss::at(
            &statement.act,
            "it is not clear which of these tests is required, and which picks the calls; join them with `and`, or use `when`",
        ));
    }
    kinds.into_iter().for_each(|at| tests[at].zone = Zone::Scope);
    Ok(())
}

/// The tests of one zone as one condition. `and` and `or` may mix only where it is plain which binds first.
pub(super) fn joined(tests: &[&Qualifier], stops: bool) -> Outcome<Option<Condition>> {
    let has = |part| tests.iter().filter_map(|test| test.joiner.as_ref()).find(|joiner| joiner.part == part);
    if let (Some(_), Some(or)) = (has(Part::And), has(Part::Or)) {
        return Err(or.miss(
            "mixing `and` with `or` reads more than one way; write parentheses in the fixed grammar, or two sentences",
        ));
    }
    let mut groups: Vec<Vec<&Qualifier>> = Vec::new();
    for (at, test) in tests.iter().enumerate() {
        let joiner = test.joiner.as_ref().filter(|_| at > 0);
        let is_kin = at > 0 && is_kin(&test.topic, &tests[at - 1].topic);
        // `No deploys on weekends and after 6pm` may mean either time, or both at once.
        let is_range = is_kin && matches!(test.topic, Topic::Argument(_)) && test.is_in_clause;
        if let Some(and) = joiner.filter(|it| it.part == Part::And && stops && !test.is_in_clause && !is_range) {
            return Err(and.miss(
                "this could mean calls that meet both tests, or those that meet either; write `or`, or `when … and …`",
            ));
        }
        let is_either =
            joiner.is_some_and(|it| it.part == Part::Or || it.part == Part::Comma && has(Part::Or).is_some());
        if at > 0
            && is_either
            && !test.is_in_clause
            && matches!(tests[at - 1].condition, Condition::Not(_))
            && !matches!(test.topic, Topic::Clock(_))
        {
            return Err(Miss::new(
                test.span.clone(),
                "it is not clear whether the negative before this reaches it; write two sentences",
            ));
        }
        if is_kin
            && !is_either
            && !matches!(test.topic, Topic::Clock(_))
            && joiner.is_none_or(|it| it.part != Part::And)
            && !matches!(test.condition, Condition::Not(_))
        {
            return Err(Miss::new(
                test.span.clone(),
                "this is a second test of the same argument; join the two with `and` or `or`",
            ));
        }
        match groups.last_mut() {
            Some(group) if is_either => group.push(test),
            _ => groups.push(vec![test]),
        }
    }
    let is_loose = |group: &&Vec<&Qualifier>| group.windows(2).any(|pair| !is_kin(&pair[0].topic, &pair[1].topic));
    let shares_clause = |group: &&Vec<&Qualifier>| {
        tests.iter().filter(|it| it.is_in_clause == group[0].is_in_clause).count() > group.len()
    };
    let splits_kin = |pair: &[Vec<&Qualifier>]| {
        pair.iter().any(|it| it.len() > 1)
            && is_kin(&pair[0][0].topic, &pair[1][0].topic)
            && matches!(pair[0][0].topic, Topic::Clock(_))
            && pair[0].len() == 1
            && pair[1][0].topic != pair[1][1].topic
    };
    if let Some(or) = has(Part::Or)
        .filter(|_| groups.iter().filter(is_loose).any(|it| shares_clause(&it)) || groups.windows(2).any(splits_kin))
    {
        return Err(or.miss("it is not clear how far this `or` reaches; write two sentences"));
    }
    let any = |group: Vec<&Qualifier>| Condition::any(group.into_iter().map(|test| test.condition.clone()).collect());
    Ok(Condition::all(groups.into_iter().filter_map(any).collect()))
}
