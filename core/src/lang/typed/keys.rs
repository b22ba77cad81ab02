//! The arguments that calls must share, as in `per customer` and `the same invoice`.

use super::item::Item;
use super::lexicon::Class;
use super::mention::{self, Mention, Precision};
use super::scan::Scan;
use super::vocabulary::Parameter;
use super::{Miss, Outcome};
use crate::catalog::{Category, Kind};
use crate::lang::syntax::typed::Part;

impl<'a> Scan<'a> {
    /// `the same invoice`, or `per customer`.
    pub(super) fn key(&mut self, item: &'a Item) -> Outcome<()> {
        self.at += 1;
        self.found.refers_back |= item.part == Part::Same;
        self.keys(item)
    }

    /// Whether a noun is what a limit is kept for, as in `Charge each customer once a day`.
    pub(super) fn is_key(&self, mention: &Mention<'_>, is_incidental: bool) -> bool {
        let before = self.at.checked_sub(1).map(|at| &self.items[at]);
        let is_each = before.is_some_and(|it| it.says("each every cada"));
        let is_one = before.is_none_or(|it| matches!(it.part, Part::The | Part::Any))
            && !is_incidental
            && mention.precision < Precision::Exact;
        let stands_alone = self.rest().get(mention.length).is_none_or(|next| {
            next.zone != self.items[self.at].zone || next.part != Part::Word || next.word.is(Class::Linking)
        });
        self.has_tally()
            && (is_each || is_one)
            && stands_alone
            && !self.items[self.at].word.is_plural()
            && mention.arguments.iter().all(|it| it.is_identifier() || is_each && it.is_free_text())
    }

    /// Reads the arguments that calls must share, after the word that says so.
    pub(super) fn keys(&mut self, item: &'a Item) -> Outcome<()> {
        loop {
            let mention = mention::find(self.entry, self.rest());
            let is_key =
                |it: &&Parameter| !it.is_many && it.kind != Kind::Bool && it.kind.is_scalar() && !it.is_money();
            let mut keys: Vec<_> = mention.iter().flat_map(|it| it.arguments.iter().copied()).filter(is_key).collect();
            if keys.iter().any(|it| it.is_identifier()) {
                keys.retain(|it| it.is_identifier());
            }
            let next = self.rest().first().ok_or_else(|| item.miss("nothing follows this word"))?;
            if keys.is_empty() && self.entry.noun.as_ref().is_some_and(|noun| next.word.fits(noun)) {
                // `per pod` of `delete_pod` is per `name`; `per refund` of `create_refund` is for each call.
                let is_made = self.entry.verb.as_ref().is_some_and(|verb| verb.is(Class::Producing));
                keys = self.entry.those(|it| {
                    !is_made
                        && it.is_required
                        && it.is_free_text()
                        && (it.is_identifier() || it.path == "name" || it.category == Some(Category::Path))
                });
            }
            match keys.is_empty() {
                true if item.part != Part::Same && self.entry.is_called(&next.word) => self.at += 1,
                true if item.part != Part::Same && next.word.means("user") => {
                    (self.found.is_per_agent, self.at) = (true, self.at + 1)
                }
                true => return Err(Miss::no_argument(next, self.entry)),
                false => {
                    self.found.keys.push(self.one(&keys).written.clone());
                    self.at += mention.map_or(1, |mention| mention.length);
                }
            }
            if self.part(0) != Some(Part::And) || mention::find(self.entry, &self.rest()[1..]).is_none() {
                return Ok(());
            }
            self.at += 1;
        }
    }
}
