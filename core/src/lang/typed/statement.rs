//! The frame of a sentence: whether it prohibits, grants or requires, for whom, and what each of its clauses is for.

use super::item::{Content, Item, Zone};
use super::lexicon::{Class, PARTIES, lists};
use super::vocabulary::Presence;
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

struct Clause {
    link: Item,
    items: Vec<Item>,
    follows_only: bool,
}

fn is_major(part: Part) -> bool {
    use Part::*;
    matches!(part, Never | Nobody | May | Allow | Must | Needs | Limit | LimitedTo | Ask | Disables)
}

fn is_force(part: Part) -> bool {
    is_major(part) || matches!(part, Part::Only | Part::Always | Part::Hold | Part::WithApproval | Part::WithoutApproval)
}

fn is_verb(item: &Item) -> bool {
    item.part == Part::Tool || item.plain().is_some_and(|word| [Class::Verb, Class::Using, Class::Making].iter().any(|it| word.is(*it)))
}

fn part_at(items: &[Item], at: usize) -> Option<Part> {
    items.get(at).map(|item| item.part)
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
            (true, Some(verb)) => shared = items[..verb].iter().take_while(|item| !is_force(item.part)).cloned().collect(),
            (false, Some(0)) => drop(items.splice(..0, shared.iter().cloned())),
            _ => {}
        }
        let mut statement = Statement::new(items.clone(), language)?;
        if let Some(first) = statements.first() {
            if statement.force == Force::Allow && first.force != Force::Allow {
                return Err(items[0].miss("a grant makes no exception to a restriction; write `unless`, or two sentences"));
            }
            if let Some(except) = statement.act.iter().find(|item| matches!(item.part, Part::Except | Part::Unless)).filter(|_| items.iter().any(Item::names_tool)) {
                return Err(except.miss("this exception could be to both halves of the sentence, or to the last; write two sentences"));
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
            Part::May | Part::Allow if !is_major(items[first].part) || items[first].part == Part::Nobody => return items.len(),
            Part::Must if items[first].part == Part::Nobody => return items.len(),
            Part::Never if at + 1 == items.len() && items[first].says("keep") => return items.len(),
            part if is_major(part) && joint.is_some() => return joint.unwrap_or(at),
            _ => {}
        }
    }
    items.len()
}

/// The main clause and the others.
fn clauses(items: Vec<Item>) -> (Vec<Item>, Vec<Clause>) {
    let (mut main, mut clauses, mut is_open) = (Vec::<Item>::new(), Vec::<Clause>::new(), false);
    for (at, item) in items.iter().enumerate() {
        let next = part_at(&items, at + 1);
        let is_gerund = |item: &Item| item.part == Part::First || item.part == Part::Tool || is_verb(item) && (item.word.folded.ends_with("ing") || item.word.folded.ends_with('r'));
        let link = match item.part {
            Part::But if next == Some(Part::Only) => continue,
            Part::But => Some(Part::Except),
            Part::Without if items[at + 1..].iter().find(|it| it.part != Part::Any).is_some_and(is_gerund) => Some(Part::Until),
            Part::Without if items.last().is_some_and(|last| last.part == Part::First) => Some(Part::Until),
            Part::Before if next.is_none() => {
                let first = item.implied(Part::First, Content::None);
                if is_open { clauses.last_mut().map_or(&mut main, |it| &mut it.items) } else { &mut main }.push(first);
                continue;
            }
            Part::Which if next == Some(Part::Was) && items[at..].iter().any(|it| it.part == Part::Period) => Some(Part::After),
            // `other than` before a tool or a role makes an exception.
            Part::Compare(Comparison::Different) if matches!(next, Some(Part::Tool | Part::Roles)) => Some(Part::Except),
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
            matches!(next, Some(Part::And | Part::Or)) || is_alike && next == Some(Part::Tool) && !items[at..].iter().any(|it| is_force(it.part)) || is_alike && ahead().any(|it| matches!(it.part, Part::Or | Part::And)) && items[at - 1].word.shape == items[at + 1].word.shape
                || matches!(next, Some(Part::Clock(_))) && matches!(part_at(&items, at - 1), Some(Part::Clock(_)))
        };
        // What follows a comma in the last clause is still that clause.
        let is_last_clause = || main.iter().any(|it| is_major(it.part) || it.part == Part::No) && main.iter().any(Item::names_tool) && !items[at..].iter().any(|it| is_force(it.part));
        let has_role = clause.link.part == Part::Except && clause.items.last().is_some_and(|last| last.part == Part::Roles);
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

/// The words of a main clause that say what kind of statement it is.
#[derive(Default)]
struct Marks {
    forbids: Option<Item>,
    may: Option<Item>,
    allow: Option<Item>,
    must: Option<Item>,
    limit: Option<Item>,
    only: Option<Item>,
    ask: Option<Item>,
    with_approval: Option<Item>,
    without_approval: Option<Item>,
    has_always: bool,
    holds: bool,
    has_agent: bool,
}

impl Marks {
    /// Reads the marks of a main clause. A `no` that prohibits becomes [`Part::Never`] in it.
    fn new(main: &mut [Item], language: Language) -> Outcome<Self> {
        let mut marks = Self::default();
        let has_force = main.iter().any(|item| is_major(item.part));
        for at in 0..main.len() {
            let starts = main[..at].iter().all(|item| matches!(item.part, Part::Comma | Part::Then | Part::First));
            let is_in_test = main[..at].iter().any(|item| matches!(item.part, Part::Which | Part::With | Part::Has));
            let is_last = at + 1 == main.len();
            let item = &mut main[at];
            // Spanish repeats a negative, as in `no borres nada`.
            let repeats = language == Language::Spanish && marks.forbids.is_some() && item.says("nada ningun ninguna nadie nunca jamas");
            match item.part {
                _ if repeats => item.part = if item.says("nada") { Part::Anything } else { Part::Any },
                Part::No if marks.forbids.is_none() && (starts || !has_force && !is_in_test && !is_last) => item.part = Part::Never,
                _ => {}
            }
            let place = match item.part {
                Part::Never | Part::Nobody => &mut marks.forbids,
                Part::May => &mut marks.may,
                Part::Allow => &mut marks.allow,
                Part::Must | Part::Needs => &mut marks.must,
                Part::Limit | Part::LimitedTo => &mut marks.limit,
                Part::Only => &mut marks.only,
                Part::Ask => &mut marks.ask,
                Part::WithApproval => &mut marks.with_approval,
                Part::WithoutApproval => &mut marks.without_approval,
                part => {
                    marks.holds |= part == Part::Hold;
                    marks.has_always |= part == Part::Always;
                    marks.has_agent |= matches!(part, Part::Agent | Part::EachAgent);
                    continue;
                }
            };
            if place.replace(item.clone()).is_some_and(|first| first.part != Part::Limit) {
                return Err(item.miss("this says a second time what the sentence does, which reads more than one way"));
            }
        }
        Ok(marks)
    }

    fn approval(&self) -> Option<&Item> {
        self.ask.as_ref().or(self.with_approval.as_ref()).or(self.without_approval.as_ref())
    }

    /// `None` if no word gives one.
    fn force(&self) -> Outcome<Option<Force>> {
        let grants = self.may.as_ref().or(self.allow.as_ref());
        let requires = self.must.as_ref().or(self.limit.as_ref()).or(self.only.as_ref());
        let clash = |item: &Item| Err(item.miss("this does not go with the sentence's other verb"));
        if let [_, second, ..] = [&self.ask, &self.with_approval, &self.without_approval].into_iter().flatten().collect::<Vec<_>>()[..] {
            return clash(second);
        }
        if let Some(limit) = self.limit.as_ref().filter(|it| it.part == Part::Limit && (self.must.as_ref()).is_some_and(|must| must.span.start > it.span.start)) {
            return clash(limit);
        }
        if let Some(forbids) = &self.forbids {
            // `No tool may` and `Nobody is allowed to` prohibit, and `Never allow` is one phrase.
            let is_subject = forbids.part == Part::Nobody || forbids.says("no nothing none ningun ninguna nada") && forbids.word.folded.len() < 8;
            let other = self.ask.as_ref().or(self.with_approval.as_ref()).or(self.limit.as_ref().filter(|it| !it.says("keep"))).or(self.only.as_ref());
            let must = self.must.as_ref().filter(|must| !is_subject || must.part == Part::Needs || must.says("has have needs"));
            return other.or(must).or(grants.filter(|_| !is_subject)).map_or(Ok(Some(Force::Forbid)), clash);
        }
        Ok(match (&self.ask, grants, requires) {
            (Some(ask), Some(_), _) => return clash(ask),
            (Some(ask), _, _) if self.only.is_some() || self.limit.is_some() => return clash(ask),
            (Some(_), ..) => Some(Force::Forbid),
            (None, None, _) if self.with_approval.is_some() => Some(Force::Forbid),
            (None, Some(_), Some(_)) if self.with_approval.is_some() => Some(Force::Forbid),
            (None, _, Some(_)) => Some(Force::Require),
            (None, Some(_), None) => Some(Force::Allow),
            (None, None, None) if self.holds && self.without_approval.is_some() => Some(Force::Forbid),
            (None, None, None) => self.has_always.then_some(Force::Require),
        })
    }
}

impl Statement {
    fn new(items: Vec<Item>, language: Language) -> Outcome<Self> {
        let whole = Miss::new(items[0].span.start..items[items.len() - 1].span.end, "");
        let (mut main, mut clauses) = clauses(items);
        if let Some(last) = main.last().filter(|last| last.part == Part::Never && last.says("does doesn't do don't")) {
            return Err(last.miss("nothing follows this word"));
        }
        rephrase(&mut main, &mut clauses);
        // In `Only refunds over 100 need approval`, the first word adds nothing that a rule could enforce.
        if main.len() > 2 && main[0].part == Part::Only && !main.iter().any(|it| it.part == Part::Roles) && !is_force(main[1].part) && main.iter().any(|it| it.part == Part::Ask) {
            main.remove(0);
        }
        let marks = Marks::new(&mut main, language)?;
        let is_order = clauses.iter().any(|clause| clause.link.part == Part::Before || clause.link.says("comes come"));
        let is_bound = |item: &Item| {
            matches!(item.part, Part::Compare(Comparison::AtMost | Comparison::NoLonger) | Part::Trailing(Comparison::AtMost) | Part::Colon | Part::Per)
                || item.part == Part::Period && main.iter().any(|it| it.amount().is_some())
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
        let command = main.windows(2).position(|pair| pair[0].part == Part::Comma && is_force(pair[1].part) && pair[1].says("never don't do no nunca always siempre"));
        if let Some(comma) = command.filter(|at| matches!(main[0].part, Part::Word | Part::Tool) && *at > 1 && !main[..*at].iter().any(|it| is_force(it.part))) {
            return Err(Miss::at(&main[..comma], "these words say neither to allow nor to forbid; write two sentences"));
        }
        if let Some(pair) = main.windows(2).find(|pair| pair[0].part == Part::Roles && pair[1].part == Part::WithApproval) {
            return Err(pair[1].miss("this could be about the agents before it, or about the call; put it at the end"));
        }
        let names_a_role = main.iter().any(|item| item.part == Part::Roles && item.says("role roles rol"));
        let roles = subject(&mut main)?;
        let traits = Traits {
            asks: marks.ask.is_some(),
            names_a_role,
            is_exclusive: marks.only.is_some() || marks.limit.as_ref().is_some_and(|it| it.says("to a") || main.iter().any(|item| item.part == Part::To)),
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
        let is_imperative = marks.allow.as_ref().is_some_and(|it| it.says("allow let permit permitir permite ok okay fine"));
        // `X is allowed, but only …` grants in so many words.
        let is_imperative = is_imperative || main.windows(3).any(|run| run.iter().map(|it| it.part).eq([Part::Allow, Part::Comma, Part::Only]));
        let has_subject = marks.has_agent || !self.roles.is_empty();
        // `An email can have at most three addresses` bounds emails, and lets nobody send one.
        let is_bound = |item: &Item| matches!(item.part, Part::Has | Part::Not) || item.part == Part::Compare(Comparison::AtMost) && !item.says("up hasta");
        let is_unbounded = marks.limit.as_ref().filter(|it| it.says("keep") && self.force == Force::Require);
        if let Some(keep) = is_unbounded.filter(|_| !main.iter().any(|it| matches!(it.part, Part::To | Part::In | Part::Compare(_) | Part::Truth(_)))) {
            return Err(keep.miss("no bound follows this word"));
        }
        if self.force == Force::Allow && !has_subject && marks.may.as_ref().is_some_and(|it| !it.says("puedes podes")) && main.iter().any(is_bound) {
            self.force = Force::Require;
        }
        let before = clauses.iter().position(|clause| clause.link.part == Part::Before);
        let is_first = main.iter().any(|item| item.part == Part::First) && marks.approval().is_none();
        let target = before.or_else(|| clauses.iter().position(|it| is_first && it.link.part == Part::If && !it.is_history()));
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
            let is_about_if = comes_after || marks.only.is_some() && clauses.iter().any(|it| matches!(it.link.part, Part::If | Part::After) && it.link.span.start > marks.only.as_ref().map_or(0, |only| only.span.start));
            match is_role_first {
                true => main.iter_mut().filter(|item| item.part == Part::HasRole).for_each(|item| item.zone = Zone::Required),
                false if has_focus || is_about_if => clauses.iter_mut().for_each(|it| it.follows_only |= !has_focus && it.link.span.start > main[0].span.start),
                false => self.require_after_pivot(&mut main, marks),
            }
            let is_whole_role = is_role_first && main[0].part == Part::Only && grants;
            self.traits.also_grants = marks.only.is_some()
                && (is_imperative || is_whole_role || grants && (!self.roles.is_empty() || marks.has_agent && (has_focus || !main.iter().any(Item::is_in_test))));
        }
        license_roles(&mut main);
        self.traits.also_grants |= self.force == Force::Forbid && marks.with_approval.is_some() && grants && (has_subject || is_imperative);
        let has_requirement = main.iter().any(|item| item.zone == Zone::Required && !is_verb(item) && !is_force(item.part) && item.part != Part::Is);
        // `first` stresses an order that some other word gives.
        let has_order = marks.approval().is_some() || !self.earlier.is_empty() || clauses.iter().any(|it| it.link.part != Part::If);
        let is_spent = |item: &Item| is_force(item.part) && item.part != Part::Needs || item.part == Part::First && has_order;
        (1..main.len()).for_each(|at| main[at].follows_verb = is_major(main[at - 1].part));
        self.act = main.into_iter().filter(|item| !is_spent(item)).collect();
        clauses.into_iter().try_for_each(|clause| self.add(clause, marks, has_requirement))
    }

    /// Marks what follows `must`, `only` or `limited to` as required.
    fn require_after_pivot(&mut self, main: &mut [Item], marks: &Marks) {
        let is_pivot = |item: &Item| matches!(item.part, Part::Must | Part::Needs | Part::Only | Part::LimitedTo | Part::May | Part::Always);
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
        if let Some(verb) = verb.filter(|verb| main[0].part == Part::Only && main[1..*verb].iter().any(|it| !matches!(it.part, Part::Is | Part::Agent))) {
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
        let is_required = self.force == Force::Require && (clause.follows_only || link == Part::After && is_trailing && !has_requirement);
        let zone = match link {
            Part::If | Part::After if is_required => Zone::Required,
            Part::If | Part::After => Zone::Scope,
            Part::Before if marks.ask.is_some() => Zone::Scope,
            Part::Before if self.force != Force::Forbid => return Err(clause.link.miss("this does not go with a grant")),
            _ => Zone::Exception,
        };
        let counts = link == Part::After && clause.items.iter().find(|item| item.part != Part::The).is_some_and(|item| item.amount().is_some());
        if is_history && !counts || matches!(link, Part::After | Part::Until | Part::Before) && !counts && (link != Part::Before || marks.ask.is_none()) {
            let may_be_state = !clause.link.says("session conversation sesion conversacion");
            self.earlier.push(Earlier { is_relative: clause.link.says("you you've we"), ..Earlier::new(clause.items, zone, may_be_state) });
            return Ok(());
        }
        if link == Part::Before {
            clause.items.iter_mut().filter(|item| item.says("ningun ninguna")).for_each(|item| item.part = Part::Any);
            self.roles.extend(subject(&mut clause.items)?);
        }
        // `when merging` names the tool. Any other clause has to test something.
        let has_test = |item: &Item| !item.names_tool() && !matches!(item.part, Part::The | Part::Any | Part::Is) || item.part == Part::Word && (item.word.folded.ends_with("ing") || item.word.folded.ends_with("ed"));
        let has_verb = |item: &Item| is_verb(item) || item.word.is(Class::Linking) || !matches!(item.part, Part::Word | Part::The | Part::Any | Part::To | Part::From | Part::In | Part::For | Part::Of);
        if link != Part::Before && !clause.items.iter().any(has_test) && link != Part::Except || link == Part::If && !clause.items.iter().any(has_verb) {
            return Err(clause.link.miss("no test follows this word"));
        }
        let over = counts.then(|| clause.link.implied(Part::Compare(Comparison::Over), Content::None));
        let mut items: Vec<_> = [clause.link].into_iter().chain(over).chain(clause.items).collect();
        license_roles(&mut items);
        self.act.extend(items.into_iter().map(|item| Item { zone, ..item }));
        Ok(())
    }
}

/// Turns `A requires a prior B` and `A disables B` into the clauses that they stand for.
fn rephrase(main: &mut Vec<Item>, clauses: &mut Vec<Clause>) {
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
    if let Some(at) = main.iter().position(|item| item.part == Part::Then && !item.says("->")).filter(|at| main[..*at].iter().any(|it| it.part == Part::First)) {
        let items = main.split_off(at + 1);
        clauses.extend(main.pop().map(|then| Clause { link: then.implied(Part::Before, Content::None), items, follows_only: false }));
    }
    let is_call = |item: &Item| matches!(item.part, Part::Tool | Part::First);
    let needs = main.iter().position(|item| item.part == Part::Needs);
    if let Some(at) = needs.filter(|at| main[..*at].iter().any(Item::names_tool) && main[*at..].iter().any(is_call)) {
        let items = main.split_off(at + 1);
        main[at].part = Part::Only;
        clauses.push(Clause { link: main[at].implied(Part::After, Content::None), items, follows_only: true });
    }
}

/// Takes the roles that are the subject of a clause out of it.
fn subject(items: &mut Vec<Item>) -> Outcome<Vec<String>> {
    let is_lead = |item: &Item| {
        matches!(item.part, Part::Never | Part::Allow | Part::Limit | Part::To | Part::Comma | Part::Any | Part::Clock(_) | Part::Zone)
    };
    let at = items.iter().take_while(|item| is_lead(item)).count();
    let (Some(item), Some(next)) = (items.get(at), items.get(at + 1)) else { return Ok(Vec::new()) };
    let lead = items[..at].iter().find(|item| is_force(item.part));
    // In `Guests cannot be deleted` and `Guests must have a name`, the guests do nothing.
    let after_verb = items[at + 1..].iter().find(|item| !is_force(item.part));
    let is_active = next.part != Part::Is && after_verb.is_none_or(|item| !matches!(item.part, Part::Is | Part::Has | Part::Compare(_)) || next.part == Part::LimitedTo);
    let has_act = items[at + 1..].iter().any(|it| is_verb(it) || it.names_tool() || it.part == Part::Anything);
    let is_subject = is_active && has_act && (is_force(next.part) || matches!(next.part, Part::No | Part::Colon));
    let is_object = lead.is_some_and(|lead| matches!(next.part, Part::To | Part::From) || is_verb(next) && (item.word.is_plural() || lead.says("let permite permitir") || item.says("role rol")));
    let roles = match item.part {
        Part::Roles if is_subject || is_object || lead.is_none() && is_verb(next) && item.word.is_plural() => item.names().to_vec(),
        Part::Word if is_subject && item.presence == Presence::Nowhere && after_verb.is_some_and(is_verb) => {
            let is_doer = ["ers", "ors", "ists", "ees", "ians", "dores"].iter().any(|end| item.word.folded.ends_with(end));
            let singular = item.word.folded.strip_suffix(if item.word.folded.ends_with("dores") { "es" } else { "s" });
            match singular.filter(|_| is_doer && !item.is_quoted && !item.word.is_among("users callers others")) {
                Some(role) => vec![role.to_owned()],
                None if item.word.is_among("users callers") => Vec::new(),
                None => return Ok(Vec::new()),
            }
        }
        _ => return Ok(Vec::new()),
    };
    let length = 1 + usize::from(matches!(next.part, Part::To | Part::From | Part::Colon) && lead.is_none_or(|it| it.part != Part::Limit));
    let start = at - usize::from(at > 0 && items[at - 1].part == Part::To);
    items.drain(start..at + length);
    Ok(roles)
}

/// Makes a test of each role that stands where only the caller's can. It says whether one comes before the tool.
fn license_roles(items: &mut Vec<Item>) -> bool {
    let (mut is_first, mut at) = (false, 0);
    while at < items.len() {
        if items[at].part == Part::Roles {
            let is_preposition = at > 0 && matches!(items[at - 1].part, Part::For | Part::To | Part::Of | Part::By | Part::Is);
            let start = at - usize::from(is_preposition);
            let (before, preposition) = (start.checked_sub(1).map(|at| items[at].part), is_preposition.then(|| items[start].part));
            let is_limited = items.iter().any(|item| item.part == Part::Limit) && preposition == Some(Part::To);
            let is_licensed = !items[start].says("por") && (matches!(before, Some(Part::Only | Part::LimitedTo | Part::Except | Part::Unless | Part::Colon))
                || preposition == Some(Part::By) || is_limited || items[at].says("role rol")
                || preposition == Some(Part::Is) && before == Some(Part::Must) && (items[0].part == Part::Agent || items[start - 1].says("hay tienes debes"))
                || matches!(preposition, Some(Part::For | Part::To)) && before.is_some_and(is_force)
                // A call `for customers` is on their behalf.
                || preposition == Some(Part::For) && before.is_none_or(|it| it == Part::Tool) && !items[at].names().iter().any(|role| lists(PARTIES, role))
                || part_at(items, at + 1) == Some(Part::Only) && at + 2 == items.len());
            if is_licensed && !items.get(at + 1).is_some_and(|next| next.part == Part::Of) {
                items[at].part = Part::HasRole;
                is_first |= !items[..at].iter().any(|item| item.names_tool()) && items[at + 1..].iter().any(|it| it.names_tool() || is_verb(it));
                items.drain(start..at);
                at = start;
            }
        }
        at += 1;
    }
    is_first
}

impl Clause {
    /// Whether its tense shows it to be about an earlier call.
    fn is_history(&self) -> bool {
        let is_done = |pair: &[Item]| {
            let is_finite = is_verb(&pair[1]) && !pair[1].word.folded.ends_with("ing") && pair[1].part != Part::Tool;
            let is_past = pair[1].word.folded.ends_with("ed") || pair[1].word.is_among("read ran run sent made wrote written paid got done seen");
            is_finite && matches!(pair[0].part, Part::Has | Part::Agent | Part::It) && is_past
        };
        let is_past = |item: &Item| matches!(item.part, Part::Was | Part::First) || item.plain().is_some_and(|word| is_verb(item) && ["ó", "aste", "iste"].iter().any(|end| word.text.ends_with(end)));
        self.link.part != Part::Before && (self.items.iter().any(is_past) || self.items.windows(2).any(is_done))
    }
}

impl Earlier {
    fn new(items: Vec<Item>, zone: Zone, may_be_state: bool) -> Self {
        let first_test = items.iter().position(|item| matches!(item.part, Part::With | Part::Which | Part::Compare(_))).unwrap_or(items.len());
        let negative = items[..first_test].iter().position(|item| matches!(item.part, Part::Not | Part::No));
        let is_own = |item: &Item| matches!(item.part, Part::Agent | Part::Tool | Part::Period | Part::Recent) || item.says("you've we've");
        let may_be_state = may_be_state && items.iter().any(|item| matches!(item.part, Part::Was | Part::Is)) && !items.iter().any(is_own);
        let is_auxiliary = |(at, item): &(usize, &Item)| {
            Some(*at) == negative
                || matches!(item.part, Part::Was | Part::First | Part::Agent)
                || matches!(item.part, Part::Has | Part::Is) && items.get(at + 1).is_none_or(|next| is_verb(next) || next.names_tool() || matches!(next.part, Part::First | Part::Not))
        };
        let kept = items.iter().enumerate().filter(|each| !is_auxiliary(each)).map(|(_, item)| Item { zone: Zone::Scope, ..item.clone() });
        Self { items: kept.collect(), zone, is_negated: negative.is_some(), may_be_state, is_relative: false }
    }
}
