//! How well the words of a clause fit the name of one tool.

use super::lexicon::Class;
use super::tools::Fit;
use super::vocabulary::Entry;
use super::word::{Likeness, Word};
use crate::catalog::Kind;

/// The words of a clause that could be those of a tool.
pub(super) struct Wording<'a> {
    pub(super) words: Vec<&'a Word>,
    pub(super) borrowed: Vec<&'a Word>,
    pub(super) has_anything: bool,
    pub(super) names_one_call: bool,
    /// Whether taking in one more tool makes the rule stricter.
    pub(super) is_strict: bool,
}

impl Wording<'_> {
    /// How well a tool fits: the kind of fit, how many words it leaves out, and how loosely the others match.
    pub(super) fn rank(&self, entry: &Entry<'_>) -> Option<(Fit, usize, u8)> {
        let own_verb = entry.verb.as_deref()?;
        let is_name = |word: &Word| entry.words.iter().any(|own| word.fits(own));
        let described = |word: &Word, from: usize, to: usize| {
            !word.is_vague() && entry.summary.iter().take(to).skip(from).any(|own| word.fits(own))
        };
        let best = |likeness: &dyn Fn(&Word) -> Likeness, taken: Option<usize>| {
            let all = self
                .words
                .iter()
                .enumerate()
                .filter(|(at, _)| Some(*at) != taken)
                .map(|(at, word)| (likeness(word), at));
            all.filter(|(likeness, _)| *likeness > Likeness::None).max()
        };
        let or_loosely =
            |likeness: Likeness, is_near: bool| likeness.max(if is_near { Likeness::Synonym } else { Likeness::None });
        let noun = entry.noun.as_deref().and_then(|noun| {
            best(&|word| or_loosely(word.likeness(noun), described(word, 1, 4) && !is_name(word)), None)
        });
        let verb = best(
            &|word| {
                self.verb_likeness(word, own_verb, entry).max(or_loosely(
                    Likeness::None,
                    described(word, 0, 1)
                        && !word.is(Class::Using)
                        && !entry.has_any(|it| it.path == word.folded && it.kind == Kind::Bool),
                ))
            },
            noun.map(|(_, at)| at),
        );
        let is_taken = |word: &Word| entry.is_named(word) || self.is_strict && entry.changes_files_by(word);
        let left_out = self.words.iter().filter(|word| !is_taken(word)).count();
        // In `Never touch anything in the logs bucket`, the noun is that of an argument, and names no tool.
        if self.has_anything
            && verb.is_none()
            && noun.is_some_and(|(_, at)| entry.has_any(|it| it.words.len() == 1 && self.words[at].fits(&it.words[0])))
        {
            return None;
        }
        // In `list archived orders`, the second verb is an adjective.
        let is_adjective = |at: usize| {
            self.words[at].is_participle()
                && self.words[..at].iter().any(|word| word.is(Class::Verb) && !word.is_plural() && !is_name(word))
        };
        let verb = verb.filter(|(_, at)| !is_adjective(*at));
        let looseness =
            |likeness: Likeness| u8::from(likeness != Likeness::Same && !(self.has_anything && self.is_strict));

        // `billing tools`, and `never touch invoices`, mean each tool of that name.
        let has_verb =
            self.words.iter().any(|word| word.is(Class::Verb) && !word.is(Class::Using) && !word.is_plural());
        let is_about_tools = self.names_one_call || self.words.iter().any(|word| word.is(Class::Tool));
        let is_used = self.words.iter().any(|word| {
            word.is(Class::Using) && !word.is(Class::Making) && !word.is(Class::Giving) && !word.means("call")
        });
        if is_about_tools || is_used && !has_verb && self.is_strict && !self.has_anything {
            let has_it =
                |word: &&Word| is_name(word) || is_about_tools && entry.prefix.iter().any(|own| word.fits(own));
            if self.words.iter().filter(|word| !word.is(Class::Using) && !word.is(Class::Tool)).any(has_it) {
                return Some((Fit::Whole, left_out, u8::from(entry.noun.is_some() || verb.is_none())));
            }
        }
        let is_borrowed = || {
            !self.has_anything
                && entry.noun.as_deref().is_some_and(|noun| self.borrowed.iter().any(|word| word.fits(noun)))
        };
        Some(match (verb, noun) {
            (Some((verb, _)), Some((noun, _))) => {
                (Fit::Whole, left_out, looseness(verb) + u8::from(noun != Likeness::Same))
            }
            (Some((verb, _)), None) if entry.noun.is_none() || is_borrowed() => (Fit::Whole, left_out, looseness(verb)),
            (Some((verb, at)), None) => {
                let names_part = entry
                    .words
                    .iter()
                    .skip(1)
                    .any(|own| self.words.iter().enumerate().any(|(other, word)| other != at && word.fits(own)));
                // To update an issue's title is to update the issue, but to delete its comment is not to delete it.
                match (names_part, own_verb.means("update") || own_verb.means("get")) {
                    (true, false) => return None,
                    (true, true) if self.is_strict => (Fit::Whole, left_out, looseness(verb)),
                    _ => (Fit::Half, left_out, looseness(verb) + u8::from(self.words[at].is_plural())),
                }
            }
            (None, Some((noun, _))) if own_verb.is(Class::Producing) => {
                (Fit::Half, left_out, u8::from(noun != Likeness::Same))
            }
            (None, Some(_)) if self.is_strict => (Fit::Noun, left_out, u8::from(entry.tool.only_reads())),
            // A name such as `http_request` has no verb, and any of its words can stand for it.
            (None, None)
                if (!own_verb.is(Class::Verb) || own_verb.is(Class::Producing))
                    && self.is_strict
                    && self.words.iter().any(|word| is_name(word)) =>
            {
                (Fit::Noun, left_out, 0)
            }
            (None, _) => return None,
        })
    }

    fn verb_likeness(&self, word: &Word, verb: &Word, entry: &Entry<'_>) -> Likeness {
        let is_action = |choice: &Word| word.likeness(choice);
        let actions = entry
            .arguments
            .iter()
            .filter(|it| {
                it.says("method action operation event response decision")
                    && 2 * it
                        .choices
                        .iter()
                        .filter(|(_, words)| words.first().is_some_and(|word| word.is(Class::Verb)))
                        .count()
                        > it.choices.len()
            })
            .flat_map(|it| &it.choices);
        let by_action = actions
            .filter(|(_, words)| words.len() == 1 && words[0].is(Class::Verb))
            .map(|(_, words)| is_action(&words[0]))
            .max();
        if self.is_strict && entry.changes_files_by(word) {
            return Likeness::Same;
        }
        // To overwrite a file is to call any tool with that flag set.
        let is_flag = self.is_strict
            && word.is(Class::Verb)
            && entry.has_any(|it| it.kind == Kind::Bool && it.path == word.folded);
        if entry.is_moved_by(word) || is_flag && !word.fits(verb) {
            return Likeness::Synonym;
        }
        word.likeness(verb).max(by_action.unwrap_or(Likeness::None))
    }
}
