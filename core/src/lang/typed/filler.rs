//! The words of a clause that test nothing: those that name its tool, and light ones such as `use` and `field`.
//!
//! Each is passed over only where it can stand, since `open` says nothing in `open a ticket`,
//! and much in `close open tickets`.

use super::item::Item;
use super::lexicon::Class;
use super::scan::Scan;
use super::tools::Fit;
use super::vocabulary::{Parameter, Presence};
use super::word::{Likeness, Shape, Word};
use crate::catalog::Category;
use crate::lang::syntax::typed::Part;

impl<'a> Scan<'a> {
    /// Whether the word at hand says no more than that this tool is called.
    pub(super) fn is_own_word(&self, item: &'a Item) -> bool {
        let (Some(word), Some(verb)) = (item.plain().filter(|_| self.fit != Fit::Argument), self.entry.verb.as_deref())
        else {
            return false;
        };
        if item.is_grammar {
            return self.entry.words.iter().any(|own| word.likeness(own) == Likeness::Same);
        }
        self.entry.is_named(word)
            || self.entry.is_called(word) && !self.is_choice(item)
            || self.entry.changes_files_by(word)
            || self.entry.is_moved_by(word) && self.rest().iter().any(|item| self.is_choice(item))
            || self.stands_for_verb(word, verb)
    }

    pub(super) fn is_verb_of_tool(&self, word: &Word) -> bool {
        self.entry.noun.is_some() && !word.is_plural() && self.entry.verb.as_ref().is_some_and(|verb| word.fits(verb))
    }

    /// As `issue` does in `issue refunds`, `make` in `make a deletion`, and `new` in `new branches`.
    fn stands_for_verb(&self, word: &Word, verb: &Word) -> bool {
        let is_sent =
            word.means("send") && self.entry.has_any(|it| it.is_money() || it.category == Some(Category::Recipient));
        if word.is_among("new nuevo nueva nuevos nuevas") {
            return verb.is(Class::Producing)
                && (self.is_tool_word(-1) && word.folded != "new"
                    || self.rest().get(1).is_some_and(|next| {
                        self.entry.is_called(&next.word)
                            || next.part == Part::Tool
                            || next.presence == Presence::InArguments
                    }));
        }
        let object = self.rest()[1..].iter().find(|item| !matches!(item.part, Part::The | Part::Any));
        let has_verb_for_object = object.is_some_and(|item| item.part == Part::Tool || item.word.fits(verb));
        let produces = verb.is(Class::Producing) || self.entry.noun.is_none() || !verb.is(Class::Verb);
        let is_modifier = self.has_verb && self.is_tool_word(1);
        (word.is(Class::Making) || is_sent) && !is_modifier && (produces || has_verb_for_object)
    }

    /// Whether a test follows the word at hand, as in `last under an hour`, or comes before it, as in
    /// `5 minutes long`.
    fn is_before_test(&self) -> bool {
        matches!(self.part(1), Some(Part::Compare(_) | Part::Amount | Part::In))
            && self.items[self.at].word.folded != "long"
            || self.at > 0 && self.items[self.at - 1].part == Part::Amount && self.items[self.at].word.folded == "long"
    }

    /// Whether the item so far from the one at hand is a word of the tool's name.
    fn is_tool_word(&self, offset: isize) -> bool {
        let item = self.at.checked_add_signed(offset).and_then(|at| self.items.get(at));
        item.and_then(Item::plain).is_some_and(|word| self.entry.is_named(word))
    }

    /// Whether the word at hand adds nothing, though it is no word of the tool.
    pub(super) fn is_light(&self, item: &'a Item) -> bool {
        let Some(word) = item.plain().filter(|_| !item.is_grammar) else { return false };
        let (is_named, follows) = (self.fit < Fit::Noun, |part| self.preposition.is_some_and(|it| it.part == part));
        let before = &self.items[..self.at];

        // `wiki pages` are no more than pages, if the catalog describes them so.
        let is_described = self.entry.description.iter().any(|own| word.fits(own))
            || item.presence == Presence::Nowhere && self.attempt.vocabulary.is_domain_word(word);
        if is_named
            && is_described
            && !word.is_adjective()
            && (self.is_tool_word(1) || follows(Part::Of) && self.is_tool_word(-2))
        {
            return true;
        }
        if word.is(Class::Using) {
            return !(self.has_verb && self.is_tool_word(1) || follows(Part::In) && word.folded == "use");
        }
        if word.is(Class::Making)
            && is_named
            && before.last().is_some_and(|it| it.part == Part::Is)
            && word.is_among("made performed done processed")
        {
            return true;
        }
        if self.is_tool_word(1) {
            let is_verb = word.is(Class::Giving) || word.is_among("accept accepts acepta");
            return word.is(Class::Sort) && !self.found.tests.is_empty()
                || !self.has_verb && (word.is(Class::Tool) || is_verb);
        }
        let is_amount = word.means("amount") || word.is_among("money funds spend spending dinero fondos gastar");
        let has_path = self.items.iter().any(|it| it.word.shape == Shape::Path);
        let has_url = self.entry.has_any(|it| it.category == Some(Category::Url));
        [Class::Giving, Class::Linking, Class::Generic, Class::Tool].iter().any(|class| word.is(*class))
            && (!word.is_vague() || word.is_among("live long last") && self.is_before_test())
            || word.means("length")
            || word.is_among("people gente")
            || word.is(Class::Person) && self.rest().get(1).is_some_and(|next| next.says("'s"))
            || word.is(Class::Money) && self.entry.has_any(Parameter::is_money) && (is_named || is_amount)
            || (word.means("write") || word.means("store")) && is_named && has_path && !self.entry.tool.only_reads()
            || word.means("open") && has_path && before.iter().any(|it| it.part == Part::Tool)
            || word.means("get") && has_url && before.iter().any(|it| it.part == Part::Tool)
            || word.is(Class::Sort) && self.rest().get(1).is_some_and(|next| self.is_choice(next))
            || (word.is(Class::Sort) || word.is_among("domain domains dominio dominios"))
                && !self.found.tests.is_empty()
    }
}
