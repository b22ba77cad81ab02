//! The frame of a sentence: whether it prohibits, grants or requires, for whom, and what each of its clauses is for.

use super::clauses::{Clause, Earlier, clauses, rephrase};
use super::item::{Content, Item, Zone};
use super::lexicon::Class;
use super::marks::{Marks, is_force, is_major};
use super::roles::{license_roles, subject};
use super::{Miss, Outcome};
use crate::lang::syntax::Language;
use crate::lang::syntax::typed::{Comparison, Part};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Force {
    /// The calls in scope are stopped.
    Forbid,
    Allow,
    /// The calls in scope are stopped unless they meet what is required.
    Require,
}

#[derive(Debug, Clone)]
pub(super) struct Statement {
    pub(super) force: Force,
    /// Who approves, if a person's approval lets through what the statement would stop, or is the price of its grant.
    pub(super) approvers: Option<String>,
    pub(super) roles: Vec<String>,
    /// The words for the calls that it is about, and for their tests.
    pub(super) act: Vec<Item>,
    pub(super) earlier: Vec<Earlier>,
    pub(super) traits: Traits,
}

/// How a statement was put, where that bears on what it means.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Traits {
    /// It says `only`, or `limited to`.
    pub(super) is_exclusive: bool,
    /// It grants what it requires, as `Allow … only if` does.
    pub(super) also_grants: bool,
    /// A bare number in it is a most.
    pub(super) is_cap: bool,
    /// No word parts the tests that say which calls it is about from those that it requires.
    pub(super) has_no_pivot: bool,
    /// It speaks of an approval.
    pub(super) asks: bool,
    /// It has the word `role`.
    pub(super) names_a_role: bool,
    /// It says `cap`, which is of a value, where `limit` may be of calls too.
    pub(super) caps_a_value: bool,
    /// It grants `without approval`, which leaves the other calls to a person.
    pub(super) is_unasked: bool,
}

pub(super) fn is_verb(item: &Item) -> bool {
    item.part == Part::Tool
        || item.plain().is_some_and(|word| [Class::Verb, Class::Using, Class::Making].iter().any(|it| word.is(*it)))
}

pub(super) fn part_at(items: &[Item], at: usize) -> Option<Part> {
    items.get(at).map(|item| item.part)
}

impl Statement {
    pub(super) fn new(items: Vec<Item>, language: Language) -> Outcome<Self> {
        let whole = Miss::new(items[0].span.start..items[items.len() - 1].span.end, "");
        let (mut main, mut clauses) = clauses(items);
        if let Some(last) = main.last().filter(|last| last.part == Part::Never && last.says("does doesn't do don't")) {
            return Err(last.miss("nothing follows this word"));
        }
        rephrase(&mut main, &mut clauses);
        // In `Only refunds over 100 need approval`, the first word adds nothing that a rule could enforce.
        if main.len() > 2
            && main[0].part == Part::Only
            && !main.iter().any(|it| it.part == Part::Roles)
            && !is_force(main[1].part)
            && main.iter().any(|it| it.part == Part::Ask)
        {
            main.remove(0);
        }
        let marks = Marks::new(&mut main, language)?;
        let is_order = clauses.iter().any(|clause| clause.link.part == Part::Before || clause.link.says("comes come"));
        let is_bound = |item: &Item| {
            matches!(
                item.part,
                Part::Compare(Comparison::AtMost | Comparison::NoLonger)
                    | Part::Trailing(Comparison::AtMost)
                    | Part::Colon
                    | Part::Per
            ) || item.part == Part::Period && main.iter().any(|it| it.amount().is_some())
                || item.part == Part::Total && item.says("budget allowance presupuesto")
        };
        let force = match marks.force()? {
            Some(force) => force,
            None if is_order || main.iter().any(is_bound) => Force::Require,
            None => return Err(whole.because("no word here says whether to allow, to forbid or to ask")),
        };
        if let Some(hold) = main.iter().find(|item| item.part == Part::Hold).filter(|_| marks.approval().is_none()) {
            return Err(hold.miss("this could mean to ask or to deny; write `needs approval`, or `never`"));
        }
        // `Archive emails, never delete them` has a command before the one that prohibits.
        let command = main.windows(2).position(|pair| {
            pair[0].part == Part::Comma
                && is_force(pair[1].part)
                && pair[1].says("never don't do no nunca always siempre")
        });
        if let Some(comma) = command.filter(|at| {
            matches!(main[0].part, Part::Word | Part::Tool)
                && *at > 1
                && !main[..*at].iter().any(|it| is_force(it.part))
        }) {
            return Err(Miss::at(
                &main[..comma],
                "these words say neither to allow nor to forbid; write two sentences",
            ));
        }
        if let Some(pair) =
            main.windows(2).find(|pair| pair[0].part == Part::Roles && pair[1].part == Part::WithApproval)
        {
            return Err(pair[1].miss("this could be about the agents before it, or about the call; put it at the end"));
        }
        let names_a_role = main.iter().any(|item| item.part == Part::Roles && item.says("role roles rol"));
        let roles = subject(&mut main)?;
        let traits = Traits {
            asks: marks.ask.is_some(),
            names_a_role,
            is_exclusive: marks.only.is_some()
                || marks
                    .limit
                    .as_ref()
                    .is_some_and(|it| it.says("to a") || main.iter().any(|item| item.part == Part::To)),
            is_cap: marks.limit.is_some() || marks.only.is_none() && marks.must.is_none() && force == Force::Require,
            caps_a_value: marks.limit.as_ref().is_some_and(|it| it.says("cap capped at")),
            is_unasked: force == Force::Allow && marks.without_approval.is_some(),
            ..Traits::default()
        };
        if let Some(item) = marks.without_approval.as_ref().filter(|it| traits.is_unasked && !it.says("without sin")) {
            return Err(item.miss("this does not go with a grant"));
        }
        let approvers = marks.approval().map(|item| item.text().to_owned());
        let mut statement = Self { force, approvers, roles, act: Vec::new(), earlier: Vec::new(), traits };
        statement.place(main, clauses, &marks)?;
        Ok(statement)
    }

    /// Gives each test its zone, and sets the clauses about earlier calls apart.
    fn place(&mut self, mut main: Vec<Item>, mut clauses: Vec<Clause>, marks: &Marks) -> Outcome<()> {
        let grants = marks.may.is_some() || marks.allow.is_some();
        let is_imperative =
            marks.allow.as_ref().is_some_and(|it| it.says("allow let permit permitir permite ok okay fine"));
        // `X is allowed, but only …` grants in so many words.
        let is_imperative = is_imperative
            || main.windows(3).any(|run| run.iter().map(|it| it.part).eq([Part::Allow, Part::Comma, Part::Only]));
        let has_subject = marks.has_agent || !self.roles.is_empty();
        // `An email can have at most three addresses` bounds emails, and lets nobody send one.
        let is_bound = |item: &Item| {
            matches!(item.part, Part::Has | Part::Not)
                || item.part == Part::Compare(Comparison::AtMost) && !item.says("up hasta")
        };
        let is_unbounded = marks.limit.as_ref().filter(|it| it.says("keep") && self.force == Force::Require);
        if let Some(keep) = is_unbounded.filter(|_| {
            !main.iter().any(|it| matches!(it.part, Part::To | Part::In | Part::Compare(_) | Part::Truth(_)))
        }) {
            return Err(keep.miss("no bound follows this word"));
        }
        if self.force == Force::Allow
            && !has_subject
            && marks.may.as_ref().is_some_and(|it| !it.says("puedes podes"))
            && main.iter().any(is_bound)
        {
            self.force = Force::Require;
        }
        let before = clauses.iter().position(|clause| clause.link.part == Part::Before);
        let is_first = main.iter().any(|item| item.part == Part::First) && marks.approval().is_none();
        let target =
            before.or_else(|| clauses.iter().position(|it| is_first && it.link.part == Part::If && !it.is_history()));
        if let Some(target) = target.filter(|_| self.force == Force::Require) {
            let clause = clauses.remove(target);
            if self.traits.is_exclusive {
                return Err(clause.link.miss("with `only`, this reads more than one way; write `only after`"));
            }
            let items = std::mem::replace(&mut main, clause.items).into_iter().filter(|item| !is_force(item.part));
            self.earlier.push(Earlier::new(items.collect(), Zone::Required, false));
            self.roles.extend(subject(&mut main)?);
        } else if self.force == Force::Require {
            let has_focus = clauses.iter().any(|clause| clause.follows_only);
            let is_role_first = license_roles(&mut main);
            let comes_after = clauses.iter().any(|it| it.link.says("comes come"));
            let is_about_if = comes_after
                || marks.only.is_some()
                    && clauses.iter().any(|it| {
                        matches!(it.link.part, Part::If | Part::After)
                            && it.link.span.start > marks.only.as_ref().map_or(0, |only| only.span.start)
                    });
            match is_role_first {
                true => main
                    .iter_mut()
                    .filter(|item| item.part == Part::HasRole)
                    .for_each(|item| item.zone = Zone::Required),
                false if has_focus || is_about_if => clauses
                    .iter_mut()
                    .for_each(|it| it.follows_only |= !has_focus && it.link.span.start > main[0].span.start),
                false => self.require_after_pivot(&mut main, marks),
            }
            let is_whole_role = is_role_first && main[0].part == Part::Only && grants;
            self.traits.also_grants = marks.only.is_some()
                && (is_imperative
                    || is_whole_role
                    || grants
                        && (!self.roles.is_empty()
                            || marks.has_agent && (has_focus || !main.iter().any(Item::is_in_test))));
        }
        license_roles(&mut main);
        self.traits.also_grants |=
            self.force == Force::Forbid && marks.with_approval.is_some() && grants && (has_subject || is_imperative);
        let has_requirement = main
            .iter()
            .any(|item| item.zone == Zone::Required && !is_verb(item) && !is_force(item.part) && item.part != Part::Is);
        // `first` stresses an order that some other word gives.
        let has_order =
            marks.approval().is_some() || !self.earlier.is_empty() || clauses.iter().any(|it| it.link.part != Part::If);
        let is_spent =
            |item: &Item| is_force(item.part) && item.part != Part::Needs || item.part == Part::First && has_order;
        (1..main.len()).for_each(|at| main[at].follows_verb = is_major(main[at - 1].part));
        self.act = main.into_iter().filter(|item| !is_spent(item)).collect();
        clauses.into_iter().try_for_each(|clause| self.add(clause, marks, has_requirement))
    }

    /// Marks what follows `must`, `only` or `limited to` as required.
    fn require_after_pivot(&mut self, main: &mut [Item], marks: &Marks) {
        let is_pivot = |item: &Item| {
            matches!(item.part, Part::Must | Part::Needs | Part::Only | Part::LimitedTo | Part::May | Part::Always)
        };
        let is_last = |at: usize| main[at + 1..].iter().all(|item| is_force(item.part));
        let after_limit = || {
            let verb = main.iter().position(|item| item.part == Part::Limit)?;
            let is_bound = |item: &Item| item.part == Part::To || item.part == Part::In && item.says("at");
            let bound = main.iter().rposition(|item| matches!(item.part, Part::Compare(_)));
            let to = (verb..main.len()).rfind(|at| is_bound(&main[*at]) && main[at - 1].amount().is_none());
            Some(to.or(bound).unwrap_or(verb))
        };
        if main.last().is_some_and(|last| last.part == Part::Must) {
            return;
        }
        // In `Only main may be deployed to production`, it is the subject that is required.
        let verb = main.iter().position(|item| matches!(item.part, Part::May | Part::Allow));
        if let Some(verb) = verb.filter(|verb| {
            main[0].part == Part::Only && main[1..*verb].iter().any(|it| !matches!(it.part, Part::Is | Part::Agent))
        }) {
            main[..verb].iter_mut().for_each(|item| item.zone = Zone::Required);
            self.traits.has_no_pivot = true;
            return;
        }
        let pivot = main.iter().rposition(is_pivot).filter(|at| !is_last(*at));
        let pivot = pivot.or_else(after_limit).or_else(|| main.iter().position(|item| item.part == Part::Colon));
        let names_tool = |item: &Item| item.names_tool() || item.part == Part::Anything;
        self.traits.has_no_pivot = pivot.is_none_or(|at| {
            marks.limit.is_none() && main[at].part != Part::Colon && !main[..at].iter().any(names_tool)
        });
        main[pivot.unwrap_or(0)..].iter_mut().for_each(|item| item.zone = Zone::Required);
    }

    fn add(&mut self, mut clause: Clause, marks: &Marks, has_requirement: bool) -> Outcome<()> {
        if clause.items.is_empty() {
            return Err(clause.link.miss("nothing follows this word"));
        }
        let (link, is_history) = (clause.link.part, clause.is_history());
        let is_trailing = self.act.first().is_some_and(|first| first.span.start < clause.link.span.start);
        let is_required = self.force == Force::Require
            && (clause.follows_only || link == Part::After && is_trailing && !has_requirement);
        let zone = match link {
            Part::If | Part::After if is_required => Zone::Required,
            Part::If | Part::After => Zone::Scope,
            Part::Before if marks.ask.is_some() => Zone::Scope,
            Part::Before if self.force != Force::Forbid => {
                return Err(clause.link.miss("this does not go with a grant"));
            }
            _ => Zone::Exception,
        };
        let counts = link == Part::After
            && clause.items.iter().find(|item| item.part != Part::The).is_some_and(|item| item.amount().is_some());
        if is_history && !counts
            || matches!(link, Part::After | Part::Until | Part::Before)
                && !counts
                && (link != Part::Before || marks.ask.is_none())
        {
            let may_be_state = !clause.link.says("session conversation sesion conversacion");
            self.earlier.push(Earlier {
                is_relative: clause.link.says("you you've we"),
                ..Earlier::new(clause.items, zone, may_be_state)
            });
            return Ok(());
        }
        if link == Part::Before {
            clause.items.iter_mut().filter(|item| item.says("ningun ninguna")).for_each(|item| item.part = Part::Any);
            self.roles.extend(subject(&mut clause.items)?);
        }
        // `when merging` names the tool. Any other clause has to test something.
        let has_test = |item: &Item| {
            !item.names_tool() && !matches!(item.part, Part::The | Part::Any | Part::Is)
                || item.part == Part::Word && (item.word.folded.ends_with("ing") || item.word.folded.ends_with("ed"))
        };
        let has_verb = |item: &Item| {
            is_verb(item)
                || item.word.is(Class::Linking)
                || !matches!(
                    item.part,
                    Part::Word | Part::The | Part::Any | Part::To | Part::From | Part::In | Part::For | Part::Of
                )
        };
        if link != Part::Before && !clause.items.iter().any(has_test) && link != Part::Except
            || link == Part::If && !clause.items.iter().any(has_verb)
        {
            return Err(clause.link.miss("no test follows this word"));
        }
        let over = counts.then(|| clause.link.implied(Part::Compare(Comparison::Over), Content::None));
        let mut items: Vec<_> = [clause.link].into_iter().chain(over).chain(clause.items).collect();
        license_roles(&mut items);
        self.act.extend(items.into_iter().map(|item| Item { zone, ..item }));
        Ok(())
    }
}
