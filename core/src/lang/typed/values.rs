//! The values that a clause spells out, and which argument each is a value of.

use super::condition::{Condition, Items};
use super::forms;
use super::inference::directed;
use super::item::Item;
use super::lexicon::{Class, KNOWN_VALUES, PROGRAMS, SQL_KEYWORDS, lists};
use super::mention::{self, Mention, Precision};
use super::scan::{Scan, Topic};
use super::tools::Fit;
use super::vocabulary::Parameter;
use super::word::{Shape, Word};
use super::{Miss, Outcome};
use crate::catalog::{Category, Kind};
use crate::lang::syntax::parts;
use crate::lang::syntax::typed::{Comparison, Part};

/// A value as it was written.
#[derive(Clone)]
pub(super) struct Value<'a> {
    pub(super) item: &'a Item,
    pub(super) text: String,
    /// Its words, if it is several.
    pub(super) words: &'a [Item],
    /// Whether `folder` or `directory` stands beside it.
    pub(super) is_folder: bool,
}

impl Value<'_> {
    pub(super) fn shape(&self) -> Shape {
        self.item.word.shape
    }

    /// Whether nothing in its spelling shows it to be a value.
    pub(super) fn is_plain(&self) -> bool {
        !self.item.is_quoted
            && (self.shape() == Shape::Plain
                || self.text.contains('-') && self.item.word.is_adjective() && !self.text.contains(char::is_numeric))
            && !self.text.starts_with(char::is_uppercase)
            && self.words.len() == 1
    }

    /// The value of an enum that it stands for.
    pub(super) fn choice<'p>(&self, argument: &'p Parameter) -> Option<&'p str> {
        let likeness = |(text, words): &(String, Vec<std::rc::Rc<Word>>)| match self.words {
            _ if text.eq_ignore_ascii_case(&self.text) => 3,
            [one] if one.is_quoted || one.word.shape != Shape::Plain => {
                2 * u8::from(parts(&self.text).eq(words.iter().map(|word| word.folded.clone())))
            }
            all if all.len() == words.len() => {
                all.iter().zip(words).map(|(item, word)| item.word.likeness(word)).min().map_or(0, |it| it as u8)
            }
            _ => 0,
        };
        let best = argument.choices.iter().map(likeness).max().filter(|best| *best > 0)?;
        let mut fitting = argument.choices.iter().filter(|choice| likeness(choice) == best);
        fitting.next().filter(|_| fitting.next().is_none()).map(|(text, _)| text.as_str())
    }
}

impl<'a> Scan<'a> {
    /// The value that starts at the first of these items.
    fn value(&self, items: &'a [Item]) -> Option<Value<'a>> {
        let item = items.first().filter(|item| item.part == Part::Word)?;
        let of = |length: usize| {
            let texts: Vec<_> = items[..length].iter().map(|item| item.word.text.as_str()).collect();
            Value { item, text: texts.join(" "), words: &items[..length], is_folder: false }
        };
        let is_choice = |length: &usize| self.entry.has_any(|argument| of(*length).choice(argument).is_some());
        let run = |goes_on: &dyn Fn(&Item) -> bool| {
            1 + items[1..].iter().take_while(|next| !next.is_quoted && goes_on(next)).count()
        };
        let is_capitals = |item: &Item| item.part == Part::Word && item.word.text.starts_with(char::is_uppercase);
        Some(of(match (2..=items.len().min(4)).rev().find(is_choice) {
            Some(length) => length,
            None if item.is_quoted => 1,
            // `git push --force` and `DROP TABLE` need no quotes.
            None if item.word.is_among(PROGRAMS) && self.entry.has_any(Parameter::is_command) => run(&|next| {
                next.word.text.starts_with('-')
                    || std::ptr::eq(next, &items[1])
                        && next.part == Part::Word
                        && item.word.is_among("git npm npx yarn pip docker kubectl terraform cargo")
                        && !next.word.means("command")
            }),
            None if is_capitals(item) => run(&|next| is_capitals(next) && !next.word.is_among("url urls sql id")),
            None => 1,
        }))
    }

    pub(super) fn is_choice(&self, item: &'a Item) -> bool {
        let value = self.value(&self.items[self.index(item)..]);
        value.is_some_and(|value| self.entry.has_any(|argument| value.choice(argument).is_some()))
    }

    pub(super) fn index(&self, item: &Item) -> usize {
        self.items.iter().position(|own| std::ptr::eq(own, item)).unwrap_or(self.at)
    }

    /// Whether an item is a value, though no subject awaits one.
    pub(super) fn starts_value(&self, item: &'a Item) -> bool {
        let rest = &self.items[self.index(item)..];
        let Some(value) = self.value(rest) else { return false };
        let is_mention = || mention::find(self.entry, rest).is_some_and(|it| it.precision >= Precision::Partial);
        self.is_choice(item)
            || !is_mention()
                && !item.is_grammar
                && (!value.is_plain() && !self.is_term(&value)
                    || !self.inferred_for(&value, None).is_empty()
                    || self.is_apposed(rest))
            || forms::content(rest).is_some()
    }

    /// Whether a word in capitals is a noun, as `URL` and `VM` are.
    fn is_term(&self, value: &Value<'_>) -> bool {
        let word = &value.item.word;
        !value.item.is_quoted
            && word.text.chars().all(char::is_alphabetic)
            && !lists(SQL_KEYWORDS, &word.text)
            && (self.entry.is_called(word) || word.is(Class::Site) || word.means("query"))
    }

    /// Whether a word is the value of the argument that has just been named.
    pub(super) fn is_value_of_subject(&self, item: &'a Item, mention: Option<&Mention<'_>>, is_own: bool) -> bool {
        let Some(subject) = self.subject.as_ref().filter(|subject| !subject.is_tested) else { return false };
        let Some(value) = self.value(self.rest()) else { return false };
        let is_next = self.at > 0 && self.items[self.at - 1].span.end == subject.mention.span.end;
        let arguments = &subject.mention.arguments;
        let is_name = mention.is_some_and(|it| it.precision >= Precision::Partial);
        let is_said = subject.is_linked
            || is_next && !subject.is_incidental
            || self.preposition.is_some_and(|it| it.part == Part::To) && subject.is_given && self.is_giving;
        arguments.iter().any(|it| value.choice(it).is_some()) && (is_said || !is_own)
            || is_said
                && !is_name
                && !is_own
                && !item.word.is(Class::Generic)
                && !item.word.is(Class::Giving)
                && !item.word.is(Class::Linking)
                && arguments.iter().any(|it| self.could_be(&value, it, None))
            || subject.is_linked
                && is_name
                && arguments.iter().all(|it| it.kind != Kind::Bool)
                && mention.is_some_and(|it| it.arguments.iter().all(|it| it.kind != Kind::Bool))
                && !is_own
    }

    /// Reads a list of values, and any noun after it.
    fn list(&mut self) -> Outcome<(Vec<Value<'a>>, Option<Mention<'a>>, bool)> {
        let mut noun = None;
        // In `inside the folder /tmp`, the noun comes first.
        while let Some(mention) = mention::find(self.entry, self.rest()).filter(|it| {
            !self.rest()[0].is_quoted && it.precision > Precision::Described && !self.is_choice(&self.rest()[0])
        }) && let Some(gap) =
            self.rest()[mention.length..].iter().position(|it| !matches!(it.part, Part::Of | Part::In))
            && self.starts_value(&self.rest()[mention.length + gap])
        {
            self.at += mention.length + gap;
            noun = Some(mention);
        }
        let first = self.rest().first().unwrap_or(&self.items[self.items.len() - 1]);
        let mut values = vec![self.value(self.rest()).ok_or_else(|| Miss::unknown(first))?];
        let mut has_and = false;
        loop {
            self.at += values[values.len() - 1].words.len();
            let is_between = |item: &&Item| {
                matches!(item.part, Part::Or | Part::And | Part::Comma | Part::The | Part::Any)
                    || self.preposition.is_some_and(|it| it.part == item.part)
            };
            let gap = self.rest().iter().take_while(is_between).count();
            let is_listed = matches!(self.part(0), Some(Part::Or | Part::And | Part::Comma));
            let next = self.value(&self.rest()[gap..]).filter(|next| {
                is_listed && next.item.zone == first.zone && self.is_like(next, &values[0], &self.rest()[gap..])
            });
            let Some(next) = next else { break };
            has_and |= self.rest()[..gap].iter().any(|item| item.part == Part::And);
            self.at += gap;
            values.push(next);
        }
        let after = mention::find(self.entry, self.rest()).filter(|it| {
            it.arguments.iter().any(|it| self.could_be(&values[0], it, None))
                && self.rest().get(it.length).is_none_or(|next| next.amount().is_none())
        });
        let is_folder = |at: usize| self.items.get(at).is_some_and(|item| item.word.means("folder"));
        let is_folder = is_folder(self.at) || is_folder(self.index(first).wrapping_sub(1));
        values.iter_mut().for_each(|value| value.is_folder = is_folder);
        self.at += after.as_ref().map_or(0, |mention| mention.length);
        Ok((values, after.or(noun), has_and))
    }

    /// Reads the `in the subject` that follows a value.
    fn text_that_holds(&mut self, value: &Value<'_>) -> Option<Mention<'a>> {
        let rest = self.rest().split_first().filter(|(first, _)| first.part == Part::In && !value.is_plain())?.1;
        let is_passed = |item: &Item| {
            matches!(item.part, Part::The | Part::Any | Part::Tool)
                || item.plain().is_some_and(|word| self.entry.is_called(word))
        };
        let holds = |it: &Mention<'_>| {
            it.precision >= Precision::Partial && it.arguments.iter().all(|it| it.is_prose() || it.is_list)
        };
        let ends = (0..=rest.iter().take_while(|item| is_passed(item)).count()).rev();
        let (gap, mention) =
            ends.into_iter().find_map(|gap| Some((gap, mention::find(self.entry, &rest[gap..]).filter(holds)?)))?;
        self.at += 1 + gap + mention.length;
        Some(mention)
    }

    /// Whether a value can follow another in one list.
    fn is_like(&self, next: &Value<'_>, first: &Value<'_>, items: &[Item]) -> bool {
        let choices = self.entry.those(|it| first.choice(it).is_some());
        let is_known = KNOWN_VALUES.iter().any(|(values, _)| next.item.word.is_among(values));
        let is_subject = !next.item.is_quoted
            && !is_known
            && mention::find(self.entry, items).is_some_and(|it| it.precision >= Precision::Partial);
        match choices.is_empty() {
            false => choices.iter().any(|it| next.choice(it).is_some()),
            true => {
                !is_subject
                    && !self.entry.has_any(|it| next.choice(it).is_some())
                    && (first.is_plain() == next.is_plain()
                        || next.item.presence == super::vocabulary::Presence::Nowhere
                        || next.item.word.is_among(PROGRAMS))
            }
        }
    }

    /// Reads a test of an argument against the values that start here.
    pub(super) fn values(&mut self, comparison: Option<Comparison>) -> Outcome<()> {
        if let Some((length, content)) =
            forms::content(self.rest()).filter(|_| comparison.is_none_or(|it| it == Comparison::Contains))
        {
            return self.content(length, &content);
        }
        let item = &self.items[self.at.min(self.items.len() - 1)];
        let is_linked =
            self.items[..self.at].iter().rfind(|it| it.part != Part::The).is_some_and(|it| it.part == Part::Is);
        if let Some(result) = (comparison.is_none() && is_linked && !self.is_choice(item))
            .then(|| self.other_argument(item, Comparison::Equal))
            .flatten()
        {
            return result;
        }
        // In `de /a a /b`, the first word is `from`.
        let from = self
            .preposition
            .filter(|it| it.part == Part::Of && self.part(1) == Some(Part::To))
            .map(|it| it.implied(Part::From, super::item::Content::None));
        let preposition = from.as_ref().or(self.preposition);
        let (values, mut noun, has_and) = self.list()?;
        if let Some(next) = self.rest().first().filter(|next| {
            values.len() > 1
                && matches!(next.part, Part::Compare(Comparison::Over | Comparison::Under))
                && self.part(1) == Some(Part::Amount)
                && next.zone == item.zone
                && noun.is_none()
        }) {
            return Err(
                next.miss("this could be about each value of the list, or about the last; put it before the list")
            );
        }
        let mut comparison = comparison;
        if let Some(text) = noun.is_none().then(|| self.text_that_holds(&values[0])).flatten() {
            (noun, comparison) = (Some(text), comparison.or(Some(Comparison::Contains)));
        }
        let (arguments, is_all, is_named, is_negated) = self.arguments_for(&values[0], noun, comparison)?;
        // Guests from a domain are invited at it.
        let is_origin_of_people = arguments.iter().all(|it| it.category == Some(Category::Recipient))
            && !self.entry.words.iter().any(|it| it.means("email") || it.means("send"));
        let arguments = directed(arguments, preposition.filter(|_| !is_origin_of_people), is_named)
            .map_err(|_| Miss::no_argument(item, self.entry))?;
        let category = arguments[0]
            .category
            .filter(|category| is_all && arguments.iter().all(|it| it.category == Some(*category)));
        let arguments = if category.is_some() || is_all && arguments.iter().all(|it| it.is_prose()) {
            arguments
        } else {
            vec![self.one(&arguments)]
        };

        // In `Never update archived products`, the word is the state that a product is in, and not one that it is given.
        let is_adjective = self
            .rest()
            .first()
            .into_iter()
            .chain(self.index(item).checked_sub(1).map(|at| &self.items[at]))
            .any(|it| it.plain().is_some_and(|word| self.entry.noun.as_ref().is_some_and(|noun| word.fits(noun))));
        let is_update = self.entry.verb.as_ref().is_some_and(|verb| !verb.is(Class::Producing) || verb.means("update"))
            && !self.entry.tool.only_reads();
        if is_adjective
            && is_update
            && !is_named
            && arguments[0].says("status state stage")
            && !self.items.iter().any(|it| self.entry.is_moved_by(&it.word) || it.word.is(Class::Giving))
        {
            return Err(
                item.miss("this could be the state that it is in, which no call shows, or the one that it is given")
            );
        }
        let is_held = preposition.is_some_and(|it| it.part == Part::Has || it.part == Part::With && !is_named);
        let mut conditions = Vec::new();
        for argument in &arguments {
            let comparison = comparison.or((is_held
                && (argument.is_prose() && !argument.is_command()
                    || argument.is_list && is_named && argument.category.is_none()))
            .then_some(Comparison::Contains));
            let test = |value: &Value<'_>| match self.could_be(value, argument, comparison) {
                true => forms::test(self.entry, argument, comparison, value)
                    .ok_or_else(|| Miss::no_argument(value.item, self.entry)),
                false => Err(Miss::unknown(value.item)),
            };
            let tests = values.iter().map(test).collect::<Outcome<Vec<_>>>()?;
            let is_each = has_and && comparison == Some(Comparison::Contains);
            let any = Condition::any(tests.clone())
                .map(|any| if is_each { Condition::sided(any, Condition::All(tests)) } else { any });
            let is_member = argument.is_list
                && (comparison == Some(Comparison::Contains)
                    && !argument.is_prose()
                    && argument.category != Some(Category::Path));
            conditions.extend(any.map(|any| if is_member { any.over(Items::Member) } else { any }));
        }
        let is_whole =
            category.filter(|category| arguments.len() == self.entry.those(|it| it.category == Some(*category)).len());
        let condition = match is_whole
            .filter(|category| arguments.len() > 1 || *category == Category::Recipient || self.fit == Fit::Argument)
        {
            Some(category) => conditions.swap_remove(0).changed(&|test| {
                test.subject = if category == Category::Recipient {
                    "recipient".to_owned()
                } else {
                    format!("{} argument", category.name())
                };
                test.items = if test.items == Items::Member { Items::Member } else { Items::Strict };
            }),
            None if conditions.len() == 1 => conditions.swap_remove(0),
            None => Condition::sided(
                Condition::Any(conditions.clone()),
                if comparison == Some(Comparison::Contains) {
                    Condition::Any(conditions)
                } else {
                    Condition::All(conditions)
                },
            ),
        };
        let is_opposite = matches!(comparison, Some(Comparison::Different | Comparison::Outside));
        let path = arguments[0].path.clone();
        let is_kind = category.is_none()
            && arguments[0].category.is_none()
            && comparison.is_none_or(|it| it == Comparison::Equal);
        self.add(
            condition.negated_if(is_opposite != is_negated),
            item,
            if is_kind { Topic::Kind(path) } else { Topic::Argument(path) },
        )
    }

    /// A test for something such as card numbers, in the subject or else in each text of the call.
    fn content(&mut self, length: usize, test: &dyn Fn(&Parameter) -> Option<Condition>) -> Outcome<()> {
        let item = &self.items[self.at];
        self.at += length;
        let named = self
            .subject
            .iter()
            .filter(|it| !it.is_tested && !it.is_incidental)
            .flat_map(|it| it.mention.arguments.iter().copied());
        let mut arguments: Vec<_> = named.filter(|it| it.is_free_text()).collect();
        let is_negated = !arguments.is_empty() && self.take_subject();
        if arguments.is_empty() {
            self.settle()?;
            arguments = self.entry.those(|it| {
                it.is_prose()
                    && self.fit != Fit::Argument
                    && (it.is_sql(self.entry) || !item.word.folded.starts_with("read"))
            });
        }
        let condition = Condition::any(arguments.iter().filter_map(|it| test(it)).collect())
            .ok_or_else(|| Miss::no_argument(item, self.entry))?;
        self.add(condition.negated_if(is_negated), item, Topic::Argument(arguments[0].path.clone()))
    }
}
