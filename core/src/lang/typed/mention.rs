//! The arguments that some words stand for.

use super::item::Item;
use super::lexicon::Class;
use super::vocabulary::{Entry, Parameter};
use super::word::{Likeness, Word};
use crate::catalog::{Category, Kind};
use crate::lang::syntax::typed::Part;
use crate::lang::syntax::{Span, parts};

#[derive(Clone)]
pub(super) struct Mention<'a> {
    /// Those that the words fit equally well.
    pub(super) arguments: Vec<&'a Parameter>,
    /// How many items it takes.
    pub(super) length: usize,
    pub(super) span: Span,
    pub(super) precision: Precision,
    /// Whether it means all its arguments, as `recipients` does.
    pub(super) is_all: bool,
    /// Whether it names a flag by its opposite, as `public` does `private`.
    pub(super) is_opposite: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precision {
    /// A word of the argument's description.
    Described,
    /// A noun for its category, such as `file` or `site`.
    Category,
    /// Some words of its name.
    Partial,
    /// All the words of its name.
    Whole,
    /// Its name, as the schema spells it.
    Exact,
}

/// Words that a flag's name has for its grammar alone.
const FLAG_WORDS: &str = "is has allow enable include use with should";

/// The longest mention that starts at the first of these items.
pub(super) fn find<'a>(entry: &'a Entry<'_>, items: &[Item]) -> Option<Mention<'a>> {
    let first = items.first()?;
    let mention = |arguments: Vec<&'a Parameter>, length: usize, precision| {
        let span = first.span.start..items[length - 1].span.end;
        (!arguments.is_empty()).then_some(Mention {
            arguments,
            length,
            span,
            precision,
            is_all: false,
            is_opposite: false,
        })
    };
    let word = &*first.word;
    if first.part != Part::Word {
        // `to` and `from` are arguments where no preposition could stand.
        let is_subject = items.get(1).is_none_or(|next| {
            next.zone != first.zone
                || matches!(next.part, Part::Is | Part::Has | Part::No)
                || next.says("field argument list campo")
                || matches!(next.part, Part::Compare(_)) && next.says("contains contiene = !=")
        });
        let is_preposition = matches!(first.part, Part::To | Part::From);
        return mention(entry.those(|it| is_preposition && is_subject && it.path == word.folded), 1, Precision::Exact);
    }
    let is_spelt = first.is_quoted || !word.is_letters();
    if is_spelt {
        let exact = entry.those(|it| it.path.eq_ignore_ascii_case(&word.text));
        let own: Vec<_> = parts(&word.text).collect();
        let is_alike = |it: &Parameter| it.words.iter().map(|word| &word.folded).eq(&own);
        return mention(exact, 1, Precision::Exact)
            .or_else(|| mention(entry.those(|it| !first.is_quoted && is_alike(it)), 1, Precision::Whole));
    }

    let scores = entry.arguments.iter().filter_map(|argument| Some((score(argument, items)?, argument)));
    let scores: Vec<_> = scores
        .filter(|((length, is_whole, ..), _)| {
            !first.is_grammar
                || *is_whole
                || *length > 1
                || word.is_among("days hours minutes seconds nights dias horas minutos")
        })
        .collect();
    if let Some(best) = scores.iter().map(|(score, _)| *score).max() {
        let (length, is_whole, likeness, _) = best;
        let arguments: Vec<_> =
            scores.iter().filter(|(score, _)| *score == best).map(|(_, argument)| *argument).collect();
        let is_exact = length == 1 && arguments[0].path == word.text;
        let precision = if is_exact {
            Precision::Exact
        } else if is_whole {
            Precision::Whole
        } else {
            Precision::Partial
        };
        // `the path` of a tool with `source_path` and `target_path` is one of them, and `paths` are both.
        let is_all = word.is_plural() && arguments.iter().all(|it| it.category.is_some());
        let is_category = likeness == Likeness::Synonym && word.means("recipient");
        // `the number` of a tool is any of its numbers, though only one has `count` in its name.
        let arguments = if length == 1 && !is_whole && word.means("count") && arguments[0].is_number() {
            entry.those(Parameter::is_number)
        } else if length == 1 && !is_whole && word.means("amount") && arguments[0].is_money() {
            entry.those(Parameter::is_money)
        } else {
            arguments
        };
        // `the code` is no more `student_code` than a `course` whose description starts with `Code of`.
        let is_rival = |it: &Parameter| {
            length == 1
                && !is_whole
                && it.kind == arguments[0].kind
                && it.described.first().is_some_and(|own| word.fits(own))
                && arguments.iter().all(|own| own.path != it.path)
        };
        let arguments = [
            arguments.clone(),
            entry.those(|it| is_rival(it) && !arguments[0].is_identifier() && arguments[0].category.is_none()),
        ]
        .concat();
        if !is_category {
            return mention(arguments, length, precision).map(|mention| Mention { is_all, ..mention });
        }
    }
    let opposite = if word.means("public") {
        "private"
    } else if word.means("private") {
        "public"
    } else {
        ""
    };
    let flags = entry.those(|it| it.kind == Kind::Bool && it.words.last().is_some_and(|own| own.means(opposite)));
    let of_category =
        || {
            let classes =
                [(Class::Place, Category::Path), (Class::Site, Category::Url), (Class::Recipient, Category::Recipient)];
            let arguments = classes
                .iter()
                .filter(|(class, _)| word.is(*class))
                .map(|(_, category)| entry.those(|it| it.category == Some(*category)));
            let mut arguments = arguments.into_iter().find(|arguments| !arguments.is_empty())?;
            // One address may be the sender's.
            arguments.extend(entry.those(|it| {
                word.means("address") && !word.is_plural() && it.category.is_none() && it.says("from sender")
            }));
            let mention = mention(arguments, 1, Precision::Category)?;
            Some(Mention { is_all: word.is_plural() || !(word.means("path") || word.means("url")), ..mention })
        };
    let is_one_of_many = word.is(Class::Prose) && entry.those(Parameter::is_prose).len() > 1;
    let is_telling = !is_one_of_many
        && !word.is_vague()
        && !word.is(Class::Generic)
        && !word.means("count")
        && !word.means("amount")
        && !word.is(Class::Identifier)
        && !first.is_grammar
        && !entry.is_called(word);
    let described = || {
        let leads = is_telling && entry.has_any(|it| it.described.iter().take(3).any(|own| word.fits(own)));
        mention(entry.those(|it| leads && it.described.iter().any(|own| word.fits(own))), 1, Precision::Described)
    };
    mention(flags, 1, Precision::Whole)
        .map(|mention| Mention { is_opposite: true, ..mention })
        .or_else(of_category)
        .or_else(described)
}

/// How many items name the argument, whether they have all its words, how closely, and whether it is at the top.
fn score(argument: &Parameter, items: &[Item]) -> Option<(usize, bool, Likeness, bool)> {
    let mut left: Vec<&Word> = argument.words.iter().map(|word| &**word).collect();
    let (mut length, mut likeness) = (0, Likeness::Same);
    for (at, item) in items.iter().enumerate().take(6) {
        let is_open = item.plain().is_some_and(|word| word.is_letters() && !item.is_grammar);
        let found = left.iter().enumerate().map(|(index, own)| (item.word.likeness(own), index)).max();
        match found.filter(|(own, _)| if is_open { *own > Likeness::None } else { *own == Likeness::Same }) {
            Some((own, index)) if item.zone == items[0].zone => {
                left.remove(index);
                (length, likeness) = (at + 1, likeness.min(own));
            }
            _ if at > 0 && matches!(item.part, Part::The | Part::Of | Part::Any) => {}
            _ => break,
        }
    }
    let is_whole = left.iter().all(|own| {
        argument.kind == Kind::Bool && own.is_among(FLAG_WORDS)
            || length > 0 && argument.is_number() && super::units::of_argument(&own.folded, "").is_some()
    });
    // `attendees` does not stand for the flag `notify_attendees`, as `notify` does.
    let lead = argument.words.iter().find(|own| !own.is_among(FLAG_WORDS));
    let lacks_lead =
        argument.kind == Kind::Bool && lead.is_some_and(|lead| left.iter().any(|own| own.folded == lead.folded));
    (length > 0 && !lacks_lead).then_some((length, is_whole, likeness, !argument.is_nested))
}
