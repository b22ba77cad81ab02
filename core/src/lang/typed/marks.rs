//! The words of a main clause that say whether it prohibits, grants, requires or asks.

use super::Outcome;
use super::item::Item;
use super::statement::Force;
use crate::lang::syntax::Language;
use crate::lang::syntax::typed::Part;

/// The words of a main clause that say what kind of statement it is.
#[derive(Default)]
pub(super) struct Marks {
    forbids: Option<Item>,
    pub(super) may: Option<Item>,
    pub(super) allow: Option<Item>,
    pub(super) must: Option<Item>,
    pub(super) limit: Option<Item>,
    pub(super) only: Option<Item>,
    pub(super) ask: Option<Item>,
    pub(super) with_approval: Option<Item>,
    pub(super) without_approval: Option<Item>,
    has_always: bool,
    holds: bool,
    pub(super) has_agent: bool,
}

impl Marks {
    /// Reads the marks of a main clause. A `no` that prohibits becomes [`Part::Never`] in it.
    pub(super) fn new(main: &mut [Item], language: Language) -> Outcome<Self> {
        let mut marks = Self::default();
        let has_force = main.iter().any(|item| is_major(item.part));
        for at in 0..main.len() {
            let starts = main[..at].iter().all(|item| matches!(item.part, Part::Comma | Part::Then | Part::First));
            let is_in_test = main[..at].iter().any(|item| matches!(item.part, Part::Which | Part::With | Part::Has));
            let is_last = at + 1 == main.len();
            let item = &mut main[at];
            // Spanish repeats a negative, as in `no borres nada`.
            let repeats = language == Language::Spanish
                && marks.forbids.is_some()
                && item.says("nada ningun ninguna nadie nunca jamas");
            match item.part {
                _ if repeats => item.part = if item.says("nada") { Part::Anything } else { Part::Any },
                Part::No if marks.forbids.is_none() && (starts || !has_force && !is_in_test && !is_last) => {
                    item.part = Part::Never
                }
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

    pub(super) fn approval(&self) -> Option<&Item> {
        self.ask.as_ref().or(self.with_approval.as_ref()).or(self.without_approval.as_ref())
    }

    /// `None` if no word gives one.
    pub(super) fn force(&self) -> Outcome<Option<Force>> {
        let grants = self.may.as_ref().or(self.allow.as_ref());
        let requires = self.must.as_ref().or(self.limit.as_ref()).or(self.only.as_ref());
        let clash = |item: &Item| Err(item.miss("this does not go with the sentence's other verb"));
        if let [_, second, ..] =
            [&self.ask, &self.with_approval, &self.without_approval].into_iter().flatten().collect::<Vec<_>>()[..]
        {
            return clash(second);
        }
        if let Some(limit) = self.limit.as_ref().filter(|it| {
            it.part == Part::Limit && (self.must.as_ref()).is_some_and(|must| must.span.start > it.span.start)
        }) {
            return clash(limit);
        }
        if let Some(forbids) = &self.forbids {
            // `No tool may` and `Nobody is allowed to` prohibit, and `Never allow` is one phrase.
            let is_subject = forbids.part == Part::Nobody
                || forbids.says("no nothing none ningun ninguna nada") && forbids.word.folded.len() < 8;
            let other = self
                .ask
                .as_ref()
                .or(self.with_approval.as_ref())
                .or(self.limit.as_ref().filter(|it| !it.says("keep")))
                .or(self.only.as_ref());
            let must = self
                .must
                .as_ref()
                .filter(|must| !is_subject || must.part == Part::Needs || must.says("has have needs"));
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

pub(super) fn is_major(part: Part) -> bool {
    use Part::*;
    matches!(part, Never | Nobody | May | Allow | Must | Needs | Limit | LimitedTo | Ask | Disables)
}

pub(super) fn is_force(part: Part) -> bool {
    is_major(part)
        || matches!(part, Part::Only | Part::Always | Part::Hold | Part::WithApproval | Part::WithoutApproval)
}
