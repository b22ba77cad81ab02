//! Cuts a sentence into statements, and a statement into its main clause and the others.

use super::Outcome;
use super::item::{Content, Item, Zone};
use super::marks::{is_force, is_major};
use super::statement::{Force, Statement, is_verb, part_at};
use crate::lang::syntax::Language;
use crate::lang::syntax::typed::{Comparison, Part};

/// A clause about an earlier call.
#[derive(Debug, Clone)]
pub(super) struct Earlier {
    pub(super) items: Vec<Item>,
    pub(super) zone: Zone,
    pub(super) is_negated: bool,
    /// Whether it may be about the state of the world, as `after it was shipped` is, and not about this session.
    pub(super) may_be_state: bool,
    /// Whether it says which thing the later call is about, as in `a shipment you already cancelled`.
    pub(super) is_relative: bool,
}

pub(super) struct Clause {
    pub(super) link: Item,
    pub(super) items: Vec<Item>,
    pub(super) follows_only: bool,
}

impl Clause {
    /// Whether its tense shows it to be about an earlier call.
    pub(super) fn is_history(&self) -> bool {
        let is_done = |pair: &[Item]| {
            let is_finite = is_verb(&pair[1]) && !pair[1].word.folded.ends_with("ing") && pair[1].part != Part::Tool;
            let is_past = pair[1].word.folded.ends_with("ed")
                || pair[1].word.is_among("read ran run sent made wrote written paid got done seen");
            is_finite && matches!(pair[0].part, Part::Has | Part::Agent | Part::It) && is_past
        };
        let is_past = |item: &Item| {
            matches!(item.part, Part::Was | Part::First)
                || item.plain().is_some_and(|word| {
                    is_verb(item) && ["ó", "aste", "iste"].iter().any(|end| word.text.ends_with(end))
                })
        };
        self.link.part != Part::Before && (self.items.iter().any(is_past) || self.items.windows(2).any(is_done))
    }
}

impl Earlier {
    pub(super) fn new(items: Vec<Item>, zone: Zone, may_be_state: bool) -> Self {
        let first_test = items
            .iter()
            .position(|item| matches!(item.part, Part::With | Part::Which | Part::Compare(_)))
            .unwrap_or(items.len());
        let negative = items[..first_test].iter().position(|item| matches!(item.part, Part::Not | Part::No));
        let is_own = |item: &Item| {
            matches!(item.part, Part::Agent | Part::Tool | Part::Period | Part::Recent) || item.says("you've we've")
        };
        let may_be_state = may_be_state
            && items.iter().any(|item| matches!(item.part, Part::Was | Part::Is))
            && !items.iter().any(is_own);
        let is_auxiliary = |(at, item): &(usize, &Item)| {
            Some(*at) == negative
                || matches!(item.part, Part::Was | Part::First | Part::Agent)
                || matches!(item.part, Part::Has | Part::Is)
                    && items.get(at + 1).is_none_or(|next| {
                        is_verb(next) || next.names_tool() || matches!(next.part, Part::First | Part::Not)
                    })
        };
        let kept = items
            .iter()
            .enumerate()
            .filter(|each| !is_auxiliary(each))
            .map(|(_, item)| Item { zone: Zone::Scope, ..item.clone() });
        Self { items: kept.collect(), zone, is_negated: negative.is_some(), may_be_state, is_relative: false }
    }
}

/// The statements of a sentence. It has several where a `;`, a `but` or a comma stands between two verbs.
pub(super) fn statements(mut items: Vec<Item>, language: Language) -> Outcome<Vec<Statement>> {
    let mut statements: Vec<Statement> = Vec::new();
    let (mut is_contrast, mut shared) = (false, Vec::new());
    while !items.is_empty() {
        let rest = items.split_off(boundary(&items));
        // In `Files in /etc may be read but not written`, both halves have one subject.
        let own_subject = items.iter().position(|item| is_major(item.part));
        match (statements.is_empty(), own_subject) {
            (true, Some(verb)) => {
                shared = items[..verb].iter().take_while(|item| !is_force(item.part)).cloned().collect()
            }
            (false, Some(0)) => drop(items.splice(..0, shared.iter().cloned())),
            _ => {}
        }
        let mut statement = Statement::new(items.clone(), language)?;
        if let Some(first) = statements.first() {
            if statement.force == Force::Allow && first.force != Force::Allow {
                return Err(
                    items[0].miss("a grant makes no exception to a restriction; write `unless`, or two sentences")
                );
            }
            if let Some(except) = statement
                .act
                .iter()
                .find(|item| matches!(item.part, Part::Except | Part::Unless))
                .filter(|_| items.iter().any(Item::names_tool))
            {
                return Err(except.miss(
                    "this exception could be to both halves of the sentence, or to the last; write two sentences",
                ));
            }
            if statement.roles.is_empty() && (is_contrast || is_force(items[0].part)) {
                statement.roles.clone_from(&first.roles);
            }
        }
        statements.push(statement);
        let joins = |item: &Item| matches!(item.part, Part::Comma | Part::And | Part::But | Part::Semicolon);
        is_contrast = rest.iter().take_while(|item| joins(item)).any(|item| item.part == Part::But);
        items = rest.into_iter().skip_while(joins).collect();
        if let Some(first) = items.first_mut().filter(|first| is_contrast && first.part == Part::Not) {
            first.part = Part::Never;
        }
    }
    Ok(statements)
}

/// Where the first statement ends.
fn boundary(items: &[Item]) -> usize {
    let starts = |at: usize| is_major(items[at].part) || (at == 0 && matches!(items[at].part, Part::No | Part::Only));
    let Some(first) = (0..items.len()).find(|at| starts(*at)) else { return items.len() };
    let mut joint = None;
    for at in first + 1..items.len() {
        let negates = matches!(part_at(items, at + 1), Some(Part::Not | Part::No));
        match items[at].part {
            Part::Semicolon => return at,
            Part::But if negates => return at,
            Part::But | Part::Comma => joint = Some(at),
            Part::And if joint.is_none() || part_at(items, at + 1).is_some_and(is_force) => joint = Some(at),
            // `Only a, b and c may` and `Nobody but a may` have one verb between them.
            Part::May | Part::Allow if !is_major(items[first].part) || items[first].part == Part::Nobody => {
                return items.len();
            }
            Part::Must if items[first].part == Part::Nobody => return items.len(),
            Part::Never if at + 1 == items.len() && items[first].says("keep") => return items.len(),
            part if is_major(part) && joint.is_some() => return joint.unwrap_or(at),
            _ => {}
        }
    }
    items.len()
}

/// The main clause and the others.
pub(super) fn clauses(items: Vec<Item>) -> (Vec<Item>, Vec<Clause>) {
    let (mut main, mut clauses, mut is_open) = (Vec::<Item>::new(), Vec::<Clause>::new(), false);
    for (at, item) in items.iter().enumerate() {
        let next = part_at(&items, at + 1);
        let is_gerund = |item: &Item| {
            item.part == Part::First
                || item.part == Part::Tool
                || is_verb(item) && (item.word.folded.ends_with("ing") || item.word.folded.ends_with('r'))
        };
        let link = match item.part {
            Part::But if next == Some(Part::Only) => continue,
            Part::But => Some(Part::Except),
            Part::Without if items[at + 1..].iter().find(|it| it.part != Part::Any).is_some_and(is_gerund) => {
                Some(Part::Until)
            }
            Part::Without if items.last().is_some_and(|last| last.part == Part::First) => Some(Part::Until),
            Part::Before if next.is_none() => {
                let first = item.implied(Part::First, Content::None);
                if is_open { clauses.last_mut().map_or(&mut main, |it| &mut it.items) } else { &mut main }.push(first);
                continue;
            }
            Part::Which if next == Some(Part::Was) && items[at..].iter().any(|it| it.part == Part::Period) => {
                Some(Part::After)
            }
            // `other than` before a tool or a role makes an exception.
            Part::Compare(Comparison::Different) if matches!(next, Some(Part::Tool | Part::Roles)) => {
                Some(Part::Except)
            }
            Part::If | Part::Unless | Part::Except | Part::Before | Part::After | Part::Until => Some(item.part),
            _ => None,
        };
        if let Some(link) = link {
            let follows_only = at > 0 && items[at - 1].part == Part::Only;
            clauses.push(Clause { link: item.implied(link, Content::None), items: Vec::new(), follows_only });
            is_open = true;
            continue;
        }
        let Some(clause) = clauses.last_mut().filter(|_| is_open) else {
            main.push(item.clone());
            continue;
        };
        // A comma between two values or two tools is that of a list.
        let is_in_list = || {
            let ahead = || items[at + 1..].iter().take_while(|it| !is_force(it.part));
            // In `After a, b and c are blocked`, the only comma has to end the clause.
            if main.is_empty() && !ahead().any(|it| it.part == Part::Comma) {
                return false;
            }
            let is_alike = next == part_at(&items, at - 1) && matches!(next, Some(Part::Word | Part::Tool));
            matches!(next, Some(Part::And | Part::Or))
                || is_alike && next == Some(Part::Tool) && !items[at..].iter().any(|it| is_force(it.part))
                || is_alike
                    && ahead().any(|it| matches!(it.part, Part::Or | Part::And))
                    && items[at - 1].word.shape == items[at + 1].word.shape
                || matches!(next, Some(Part::Clock(_))) && matches!(part_at(&items, at - 1), Some(Part::Clock(_)))
        };
        // What follows a comma in the last clause is still that clause.
        let is_last_clause = || {
            main.iter().any(|it| is_major(it.part) || it.part == Part::No)
                && main.iter().any(Item::names_tool)
                && !items[at..].iter().any(|it| is_force(it.part))
        };
        let has_role =
            clause.link.part == Part::Except && clause.items.last().is_some_and(|last| last.part == Part::Roles);
        match item.part {
            Part::Comma if is_in_list() || is_last_clause() => clause.items.push(item.clone()),
            Part::Comma | Part::Then => is_open = false,
            Part::Colon if main.is_empty() => is_open = false,
            part if is_force(part) || has_role && is_verb(item) => {
                main.push(item.clone());
                is_open = false;
            }
            _ => clause.items.push(item.clone()),
        }
    }
    (main, clauses)
}

/// Turns `A requires a prior B` and `A disables B` into the clauses that they stand for.
pub(super) fn rephrase(main: &mut Vec<Item>, clauses: &mut Vec<Clause>) {
    if let Some(at) = main.iter().position(|item| item.part == Part::Disables) {
        let items: Vec<_> = main.drain(..at).collect();
        main[0].part = Part::Never;
        clauses.push(Clause { link: main[0].implied(Part::After, Content::None), items, follows_only: false });
    }
    let away = main.iter().position(|item| item.part == Part::From && item.says("out away"));
    if let Some(away) = away.filter(|_| main[0].part == Part::Limit && main[0].says("keep")) {
        (main[0].part, main[away].part) = (Part::Never, Part::In);
    }
    // `A first, then B` is `A before B`.
    if let Some(at) = main
        .iter()
        .position(|item| item.part == Part::Then && !item.says("->"))
        .filter(|at| main[..*at].iter().any(|it| it.part == Part::First))
    {
        let items = main.split_off(at + 1);
        clauses.extend(main.pop().map(|then| Clause {
            link: then.implied(Part::Before, Content::None),
            items,
            follows_only: false,
        }));
    }
    let is_call = |item: &Item| matches!(item.part, Part::Tool | Part::First);
    let needs = main.iter().position(|item| item.part == Part::Needs);
    if let Some(at) = needs.filter(|at| main[..*at].iter().any(Item::names_tool) && main[*at..].iter().any(is_call)) {
        let items = main.split_off(at + 1);
        main[at].part = Part::Only;
        clauses.push(Clause { link: main[at].implied(Part::After, Content::None), items, follows_only: true });
    }
}
