//! The values that a clause spells out, and which argument each is a value of.

use super::condition::{Condition, Items};
use super::forms;
use super::item::Item;
use super::lexicon::{COMMON_NAMES, Class, EXTENSIONS, KNOWN_VALUES, PROGRAMS, SQL_KEYWORDS, lists};
use super::mention::{self, Mention, Precision};
use super::scan::{Scan, Topic};
use super::tools::Fit;
use super::vocabulary::Parameter;
use super::word::{Shape, Word};
use super::{Miss, Outcome};
use crate::catalog::{Category, Kind};
use crate::lang::syntax::parts;
use crate::lang::syntax::typed::{Comparison, Part, leaves};

/// A value as it was written.
#[derive(Clone)]
pub(super) struct Value<'a> {
    pub(super) item: &'a Item,
    pub(super) text: String,
    /// Its words, if it is several.
    words: &'a [Item],
    /// Whether `folder` or `directory` stands beside it.
    pub(super) is_folder: bool,
}

impl Value<'_> {
    pub(super) fn shape(&self) -> Shape {
        self.item.word.shape
    }

    /// Whether nothing in its spelling shows it to be a value.
    fn is_plain(&self) -> bool {
        !self.item.is_quoted && (self.shape() == Shape::Plain || self.text.contains('-') && self.item.word.is_adjective() && !self.text.contains(char::is_numeric)) && !self.text.starts_with(char::is_uppercase) && self.words.len() == 1
    }

    /// The value of an enum that it stands for.
    pub(super) fn choice<'p>(&self, argument: &'p Parameter) -> Option<&'p str> {
        let likeness = |(text, words): &(String, Vec<std::rc::Rc<Word>>)| match self.words {
            _ if text.eq_ignore_ascii_case(&self.text) => 3,
            [one] if one.is_quoted || one.word.shape != Shape::Plain => 2 * u8::from(parts(&self.text).eq(words.iter().map(|word| word.folded.clone()))),
            all if all.len() == words.len() => all.iter().zip(words).map(|(item, word)| item.word.likeness(word)).min().map_or(0, |it| it as u8),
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
        let run = |goes_on: &dyn Fn(&Item) -> bool| 1 + items[1..].iter().take_while(|next| !next.is_quoted && goes_on(next)).count();
        let is_capitals = |item: &Item| item.part == Part::Word && item.word.text.starts_with(char::is_uppercase);
        Some(of(match (2..=items.len().min(4)).rev().find(is_choice) {
            Some(length) => length,
            None if item.is_quoted => 1,
            // `git push --force` and `DROP TABLE` need no quotes.
            None if item.word.is_among(PROGRAMS) && self.entry.has_any(Parameter::is_command) => {
                run(&|next| next.word.text.starts_with('-') || std::ptr::eq(next, &items[1]) && next.part == Part::Word && item.word.is_among("git npm npx yarn pip docker kubectl terraform cargo") && !next.word.means("command"))
            }
            None if is_capitals(item) => run(&|next| is_capitals(next) && !next.word.is_among("url urls sql id")),
            None => 1,
        }))
    }

    pub(super) fn is_choice(&self, item: &'a Item) -> bool {
        let value = self.value(&self.items[self.index(item)..]);
        value.is_some_and(|value| self.entry.has_any(|argument| value.choice(argument).is_some()))
    }

    fn index(&self, item: &Item) -> usize {
        self.items.iter().position(|own| std::ptr::eq(own, item)).unwrap_or(self.at)
    }

    /// Whether an item is a value, though no subject awaits one.
    pub(super) fn starts_value(&self, item: &'a Item) -> bool {
        let rest = &self.items[self.index(item)..];
        let Some(value) = self.value(rest) else { return false };
        let is_mention = || mention::find(self.entry, rest).is_some_and(|it| it.precision >= Precision::Partial);
        self.is_choice(item)
            || !is_mention() && !item.is_grammar && (!value.is_plain() && !self.is_term(&value) || !self.inferred_for(&value, None).is_empty() || self.is_apposed(rest))
            || forms::content(rest).is_some()
    }

    /// Whether a word in capitals is a noun, as `URL` and `VM` are.
    fn is_term(&self, value: &Value<'_>) -> bool {
        let word = &value.item.word;
        !value.item.is_quoted && word.text.chars().all(char::is_alphabetic) && !lists(SQL_KEYWORDS, &word.text) && (self.entry.is_called(word) || word.is(Class::Site) || word.means("query"))
    }

    /// Whether a plain word names one of the things that the noun after it stands for, as in `the users table`.
    fn is_apposed(&self, items: &[Item]) -> bool {
        let at = self.index(&items[0]);
        let names = items.iter().take_while(|item| matches!(item.part, Part::Word | Part::Or | Part::And | Part::Comma));
        let noun = names.enumerate().skip(1).find_map(|(at, _)| mention::find(self.entry, &items[at..]).filter(|_| at == 1 || items[1].part != Part::Word));
        let is_definite = at > 0 && self.items[at - 1].part == Part::The;
        is_definite && !items[0].word.is_adjective() && noun.is_some_and(|noun| noun.precision >= Precision::Partial && noun.arguments.iter().all(|it| takes_words(it)))
    }

    /// Whether a value is the second of `the users or audit table`, or has the `=` of `table = audit` before it.
    fn follows_apposed(&self, value: &Value<'_>) -> bool {
        let before = &self.items[..self.index(value.item)];
        let start = before.iter().rposition(|item| !matches!(item.part, Part::Word | Part::Or | Part::And | Part::Comma));
        let is_listed = before.last().is_some_and(|last| last.part != Part::Word);
        start.is_some_and(|start| is_listed && (before[start].says("= !=") || start + 1 < before.len() && self.is_apposed(&self.items[start + 1..])))
    }

    /// Whether a word is the value of the argument that has just been named.
    pub(super) fn is_value_of_subject(&self, item: &'a Item, mention: Option<&Mention<'_>>, is_own: bool) -> bool {
        let Some(subject) = self.subject.as_ref().filter(|subject| !subject.is_tested) else { return false };
        let Some(value) = self.value(self.rest()) else { return false };
        let is_next = self.at > 0 && self.items[self.at - 1].span.end == subject.mention.span.end;
        let arguments = &subject.mention.arguments;
        let is_name = mention.is_some_and(|it| it.precision >= Precision::Partial);
        let is_said = subject.is_linked || is_next && !subject.is_incidental || self.preposition.is_some_and(|it| it.part == Part::To) && subject.is_given && self.is_giving;
        arguments.iter().any(|it| value.choice(it).is_some()) && (is_said || !is_own)
            || is_said && !is_name && !is_own && !item.word.is(Class::Generic) && !item.word.is(Class::Giving) && !item.word.is(Class::Linking)
                && arguments.iter().any(|it| self.could_be(&value, it, None))
            || subject.is_linked && is_name && arguments.iter().all(|it| it.kind != Kind::Bool) && mention.is_some_and(|it| it.arguments.iter().all(|it| it.kind != Kind::Bool)) && !is_own
    }

    /// Whether a value can be that of an argument which a word names for it.
    fn could_be(&self, value: &Value<'_>, argument: &Parameter, comparison: Option<Comparison>) -> bool {
        if !argument.choices.is_empty() || argument.kind != Kind::Text {
            return value.choice(argument).is_some();
        }
        let word = &value.item.word;
        let is_part = matches!(comparison, Some(Comparison::Contains | Comparison::Starts | Comparison::Ends | Comparison::Named));
        let is_exact = self.subject.as_ref().is_some_and(|it| it.mention.precision >= Precision::Whole);
        if argument.is_identifier() && argument.category.is_none() && !is_exact
            && (comparison == Some(Comparison::Contains) || matches!(value.shape(), Shape::Address | Shape::Dotted | Shape::Path | Shape::Url))
        {
            return false;
        }
        let is_unlike = matches!(value.shape(), Shape::Plain | Shape::Code) || argument.category == Some(Category::Path) && value.shape() != Shape::Path;
        if argument.category.is_some() && !is_part && !value.item.is_quoted && is_unlike {
            return value.is_folder && !word.is_adjective() || self.inferred_for(value, comparison).iter().any(|it| it.path == argument.path);
        }
        let is_known = KNOWN_VALUES.iter().any(|(values, _)| word.is_among(values)) && (is_exact || takes_words(argument)) || examples(argument).any(|own| own == word.text);
        // A word that is not plainly a noun may describe the value, as in `the table is full`.
        let is_name = word.is_plural() && !word.means("name") && !word.is(Class::Generic) || word.is_among(COMMON_NAMES) || leaves::role(&word.text, self.attempt.language).is_some();
        let is_spelt = matches!(comparison, Some(Comparison::Starts | Comparison::Ends | Comparison::Named))
            || self.items[..self.at].last().is_some_and(|it| it.says("= != word palabra"));
        !value.is_plain() || is_spelt || is_known && !argument.is_prose() || takes_words(argument) && !word.is_adjective() && (is_name || self.is_apposed(&self.items[self.index(value.item)..]) || self.follows_apposed(value))
            || self.inferred_for(value, comparison).iter().any(|it| it.path == argument.path)
    }

    /// The arguments that a value could belong to by its own look.
    fn inferred_for(&self, value: &Value<'_>, comparison: Option<Comparison>) -> Vec<&'a Parameter> {
        let (entry, word) = (self.entry, &*value.item.word);
        let of = |category| entry.those(|it| it.category == Some(category));
        let texts = |fits: &dyn Fn(&Parameter) -> bool| entry.those(|it| it.is_free_text() && fits(it));
        let is_spelt = !value.is_plain();
        let is_part = matches!(comparison, Some(Comparison::Contains | Comparison::Starts | Comparison::Ends));
        let known = KNOWN_VALUES.iter().find(|(values, _)| word.is_among(values)).map(|(_, names)| *names);
        let is_extension = lists(EXTENSIONS, word.folded.trim_end_matches('s')) && !value.item.is_quoted;
        let is_host = value.shape() == Shape::Dotted && forms::is_domain(&value.text) || value.shape() == Shape::Path && forms::is_host_and_path(&value.text) || word.is_among("localhost") || forms::is_top_domain(&value.text);
        let is_path = matches!(value.shape(), Shape::Path | Shape::Dotted) || is_extension;
        let is_file = value.shape() == Shape::Path && !forms::is_host_and_path(&value.text) || !forms::is_domain(&value.text);
        let when = |is_so: bool, arguments: Vec<&'a Parameter>| if is_so { arguments } else { Vec::new() };
        let is_program = word.is_among(PROGRAMS) || value.item.is_quoted && !value.text.starts_with(['/', '.', '~']) || value.words.len() > 1 && !value.text.starts_with(char::is_uppercase);
        let mut paths = of(Category::Path);
        // The folder that a tool works in is no file that it works on.
        if !value.text.starts_with(['/', '~']) || paths.iter().any(|it| !it.says("repo cwd workdir working")) {
            paths.retain(|it| !it.says("repo cwd workdir working"));
        }
        // So is a `project` that its description calls a path.
        let is_named_so = |it: &Parameter| it.has_word(Class::Place) || it.has_word(Class::Source) || it.has_word(Class::Target);
        if paths.iter().any(|it| is_named_so(it)) {
            paths.retain(|it| is_named_so(it) || !it.has_word(Class::Named));
        }
        // The `host` beside a `url` is where the tool runs.
        let mut urls = of(Category::Url);
        if urls.iter().any(|it| it.says("url")) {
            urls.retain(|it| it.path != "host");
        }
        let listing = texts(&|it| it.category.is_none() && examples(it).any(|own| own == value.text));
        let choices = [
            entry.those(|it| value.choice(it).is_some()),
            when(is_program, entry.those(Parameter::is_command)),
            when(is_spelt && (lists(SQL_KEYWORDS, value.text.split(' ').next().unwrap_or_default()) || is_part), entry.those(|it| it.is_sql(entry))),
            when(is_path && is_file, paths.clone()),
            when((is_host || value.shape() == Shape::Address) && self.preposition.is_some_and(|it| it.part == Part::From), texts(&|it| it.says("from sender"))),
            when(value.shape() == Shape::Address || value.text.starts_with(['@', '+']), of(Category::Recipient)),
            when(is_host || value.shape() == Shape::Url || word.is_among("https http"), urls),
            when(is_host, of(Category::Recipient)),
            when(is_host || value.shape() == Shape::Address, texts(&|it| it.says("host hostname domain email") && !it.is_identifier())),
            when(is_path && !is_host || is_path && value.shape() == Shape::Dotted && !forms::is_domain(&value.text), paths),
            when(is_path && is_file, texts(&|it| it.says("key prefix save") || it.described.iter().any(|own| own.means("path")))),
            when(value.text.starts_with('+'), texts(&|it| it.says("to phone"))),
            when(value.shape() == Shape::Channel, texts(&|it| it.says("channel canal"))),
            known.map_or(Vec::new(), |names| texts(&|it| it.says(names) || it.described.iter().take(3).any(|own| own.is_among("branch") && lists(names, "branch")))),
            when(is_spelt && word.text.len() == 3 && lists("USD EUR GBP MXN JPY CAD", &word.text), texts(&|it| it.says("currency"))),
            when(is_spelt && word.text.len() == 2 && word.text.chars().all(|c| c.is_ascii_uppercase()) && self.fit < Fit::Noun, texts(&|it| it.says("country"))),
            when(is_spelt && !is_part, texts(&|it| listing.iter().any(|own| is_described_like(it, own)))),
            when(is_spelt && is_part && self.fit != Fit::Argument, texts(&|it| it.is_prose() && it.is_required || entry.arguments.len() == 1)),
        ];
        choices.into_iter().find(|arguments| !arguments.is_empty()).unwrap_or_default()
    }

    /// Reads a list of values, and any noun after it.
    fn list(&mut self) -> Outcome<(Vec<Value<'a>>, Option<Mention<'a>>, bool)> {
        let mut noun = None;
        // In `inside the folder /tmp`, the noun comes first.
        while let Some(mention) = mention::find(self.entry, self.rest()).filter(|it| !self.rest()[0].is_quoted && it.precision > Precision::Described && !self.is_choice(&self.rest()[0]))
            && let Some(gap) = self.rest()[mention.length..].iter().position(|it| !matches!(it.part, Part::Of | Part::In))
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
            let is_between = |item: &&Item| matches!(item.part, Part::Or | Part::And | Part::Comma | Part::The | Part::Any) || self.preposition.is_some_and(|it| it.part == item.part);
            let gap = self.rest().iter().take_while(is_between).count();
            let is_listed = matches!(self.part(0), Some(Part::Or | Part::And | Part::Comma));
            let next = self.value(&self.rest()[gap..]).filter(|next| is_listed && next.item.zone == first.zone && self.is_like(next, &values[0], &self.rest()[gap..]));
            let Some(next) = next else { break };
            has_and |= self.rest()[..gap].iter().any(|item| item.part == Part::And);
            self.at += gap;
            values.push(next);
        }
        let after = mention::find(self.entry, self.rest()).filter(|it| {
            it.arguments.iter().any(|it| self.could_be(&values[0], it, None)) && self.rest().get(it.length).is_none_or(|next| next.amount().is_none())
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
        let is_passed = |item: &Item| matches!(item.part, Part::The | Part::Any | Part::Tool) || item.plain().is_some_and(|word| self.entry.is_called(word));
        let holds = |it: &Mention<'_>| it.precision >= Precision::Partial && it.arguments.iter().all(|it| it.is_prose() || it.is_list);
        let ends = (0..=rest.iter().take_while(|item| is_passed(item)).count()).rev();
        let (gap, mention) = ends.into_iter().find_map(|gap| Some((gap, mention::find(self.entry, &rest[gap..]).filter(holds)?)))?;
        self.at += 1 + gap + mention.length;
        Some(mention)
    }

    /// Whether a value can follow another in one list.
    fn is_like(&self, next: &Value<'_>, first: &Value<'_>, items: &[Item]) -> bool {
        let choices = self.entry.those(|it| first.choice(it).is_some());
        let is_known = KNOWN_VALUES.iter().any(|(values, _)| next.item.word.is_among(values));
        let is_subject = !next.item.is_quoted && !is_known && mention::find(self.entry, items).is_some_and(|it| it.precision >= Precision::Partial);
        match choices.is_empty() {
            false => choices.iter().any(|it| next.choice(it).is_some()),
            true => !is_subject && !self.entry.has_any(|it| next.choice(it).is_some()) && (first.is_plain() == next.is_plain() || next.item.presence == super::vocabulary::Presence::Nowhere || next.item.word.is_among(PROGRAMS)),
        }
    }

    /// Reads a test of an argument against the values that start here.
    pub(super) fn values(&mut self, comparison: Option<Comparison>) -> Outcome<()> {
        if let Some((length, content)) = forms::content(self.rest()).filter(|_| comparison.is_none_or(|it| it == Comparison::Contains)) {
            return self.content(length, &content);
        }
        let item = &self.items[self.at.min(self.items.len() - 1)];
        let is_linked = self.items[..self.at].iter().rfind(|it| it.part != Part::The).is_some_and(|it| it.part == Part::Is);
        if let Some(result) = (comparison.is_none() && is_linked && !self.is_choice(item)).then(|| self.other_argument(item, Comparison::Equal)).flatten() {
            return result;
        }
        // In `de /a a /b`, the first word is `from`.
        let from = self.preposition.filter(|it| it.part == Part::Of && self.part(1) == Some(Part::To)).map(|it| it.implied(Part::From, super::item::Content::None));
        let preposition = from.as_ref().or(self.preposition);
        let (values, mut noun, has_and) = self.list()?;
        if let Some(next) = self.rest().first().filter(|next| values.len() > 1 && matches!(next.part, Part::Compare(Comparison::Over | Comparison::Under)) && self.part(1) == Some(Part::Amount) && next.zone == item.zone && noun.is_none()) {
            return Err(next.miss("this could be about each value of the list, or about the last; put it before the list"));
        }
        let mut comparison = comparison;
        if let Some(text) = noun.is_none().then(|| self.text_that_holds(&values[0])).flatten() {
            (noun, comparison) = (Some(text), comparison.or(Some(Comparison::Contains)));
        }
        let (arguments, is_all, is_named, is_negated) = self.arguments_for(&values[0], noun, comparison)?;
        // Guests from a domain are invited at it.
        let is_origin_of_people = arguments.iter().all(|it| it.category == Some(Category::Recipient)) && !self.entry.words.iter().any(|it| it.means("email") || it.means("send"));
        let arguments = directed(arguments, preposition.filter(|_| !is_origin_of_people), is_named).map_err(|_| Miss::no_argument(item, self.entry))?;
        let category = arguments[0].category.filter(|category| is_all && arguments.iter().all(|it| it.category == Some(*category)));
        let arguments = if category.is_some() || is_all && arguments.iter().all(|it| it.is_prose()) { arguments } else { vec![self.one(&arguments)] };

        // In `Never update archived products`, the word is the state that a product is in, and not one that it is given.
        let is_adjective = self.rest().first().into_iter().chain(self.index(item).checked_sub(1).map(|at| &self.items[at])).any(|it| it.plain().is_some_and(|word| self.entry.noun.as_ref().is_some_and(|noun| word.fits(noun))));
        let is_update = self.entry.verb.as_ref().is_some_and(|verb| !verb.is(Class::Producing) || verb.means("update")) && !self.entry.tool.only_reads();
        if is_adjective && is_update && !is_named && arguments[0].says("status state stage") && !self.items.iter().any(|it| self.entry.is_moved_by(&it.word) || it.word.is(Class::Giving)) {
            return Err(item.miss("this could be the state that it is in, which no call shows, or the one that it is given"));
        }
        let is_held = preposition.is_some_and(|it| it.part == Part::Has || it.part == Part::With && !is_named);
        let mut conditions = Vec::new();
        for argument in &arguments {
            let comparison = comparison.or((is_held && (argument.is_prose() && !argument.is_command() || argument.is_list && is_named && argument.category.is_none())).then_some(Comparison::Contains));
            let test = |value: &Value<'_>| match self.could_be(value, argument, comparison) {
                true => forms::test(self.entry, argument, comparison, value).ok_or_else(|| Miss::no_argument(value.item, self.entry)),
                false => Err(Miss::unknown(value.item)),
            };
            let tests = values.iter().map(test).collect::<Outcome<Vec<_>>>()?;
            let is_each = has_and && comparison == Some(Comparison::Contains);
            let any = Condition::any(tests.clone()).map(|any| if is_each { Condition::sided(any, Condition::All(tests)) } else { any });
            let is_member = argument.is_list && (comparison == Some(Comparison::Contains) && !argument.is_prose() && argument.category != Some(Category::Path));
            conditions.extend(any.map(|any| if is_member { any.over(Items::Member) } else { any }));
        }
        let is_whole = category.filter(|category| arguments.len() == self.entry.those(|it| it.category == Some(*category)).len());
        let condition = match is_whole.filter(|category| arguments.len() > 1 || *category == Category::Recipient || self.fit == Fit::Argument) {
            Some(category) => conditions.swap_remove(0).changed(&|test| {
                test.subject = if category == Category::Recipient { "recipient".to_owned() } else { format!("{} argument", category.name()) };
                test.items = if test.items == Items::Member { Items::Member } else { Items::Strict };
            }),
            None if conditions.len() == 1 => conditions.swap_remove(0),
            None => Condition::sided(Condition::Any(conditions.clone()), if comparison == Some(Comparison::Contains) { Condition::Any(conditions) } else { Condition::All(conditions) }),
        };
        let is_opposite = matches!(comparison, Some(Comparison::Different | Comparison::Outside));
        let path = arguments[0].path.clone();
        let is_kind = category.is_none() && arguments[0].category.is_none() && comparison.is_none_or(|it| it == Comparison::Equal);
        self.add(condition.negated_if(is_opposite != is_negated), item, if is_kind { Topic::Kind(path) } else { Topic::Argument(path) })
    }

    /// The arguments that a value is of; whether all of them are meant; whether a word names them; whether it is negated.
    fn arguments_for(&mut self, value: &Value<'a>, noun: Option<Mention<'a>>, comparison: Option<Comparison>) -> Outcome<(Vec<&'a Parameter>, bool, bool, bool)> {
        let inferred = self.inferred_for(value, comparison);
        let subject = self.subject.clone();
        let is_direct = self.preposition.is_none_or(|it| matches!(it.part, Part::Has | Part::Of | Part::Word) || it.part == Part::To && subject.as_ref().is_some_and(|it| it.is_given && self.is_giving || !it.is_given && it.mention.precision == Precision::Exact && !it.is_incidental));
        let of_subject = subject.as_ref().map(|subject| {
            let is_open = !subject.is_tested && is_direct && (comparison.is_some() || inferred.is_empty() || !subject.is_incidental && (subject.mention.precision > Precision::Category || !subject.mention.is_all && subject.is_linked));
            let is_inferred = |it: &Parameter| inferred.iter().any(|own| own.path == it.path) && (!subject.is_tested || comparison.is_some());
            let goes_on = subject.is_tested && comparison.is_some() && inferred.is_empty();
            let fits = |it: &&Parameter| self.could_be(value, it, comparison) && (is_open || goes_on || is_inferred(it));
            subject.mention.arguments.iter().copied().filter(fits).collect::<Vec<_>>()
        });
        // In `production flags`, the value is no `flag_key`, since it is plainly an environment.
        let is_apt = |it: &Mention<'_>| it.precision != Precision::Partial || inferred.is_empty() || it.arguments.iter().any(|own| inferred.iter().any(|it| it.path == own.path));
        let (noun, subject) = (noun.filter(is_apt), subject.filter(|it| is_apt(&it.mention) || it.is_linked));
        let is_sharper = |noun: &Mention<'_>| noun.precision >= Precision::Partial || of_subject.as_ref().is_none_or(Vec::is_empty);
        match (noun.filter(is_sharper), subject.zip(of_subject.clone()).filter(|(_, arguments)| !arguments.is_empty())) {
            (noun, Some((subject, arguments))) if noun.as_ref().is_none_or(|noun| noun.arguments.iter().any(|it| it.path == arguments[0].path)) => {
                // `Emails to gmail.com` is about each recipient, though the tool has an argument named `email`.
                let is_loose = subject.is_incidental && arguments.iter().all(|it| it.category.is_some()) && !inferred.is_empty();
                let is_negated = self.take_subject();
                Ok(if is_loose { (inferred, true, false, is_negated) } else { (arguments, subject.mention.is_all, subject.mention.precision > Precision::Category, is_negated) })
            }
            (Some(noun), _) => {
                self.settle()?;
                let arguments: Vec<_> = noun.arguments.iter().copied().filter(|it| self.could_be(value, it, comparison)).collect();
                let is_category = noun.precision == Precision::Category && !inferred.is_empty();
                // `Python packages` are a kind of package, where `the Payroll table` is one by its name.
                let follows_the = self.index(value.item).checked_sub(1).is_some_and(|at| self.items[at].part == Part::The);
                let is_one = follows_the && !self.items[self.at - 1].word.is_plural() || noun.span.start < value.item.span.start;
                let is_letters = !value.item.is_quoted && value.text.chars().all(|c| c.is_alphabetic() || c == ' ');
                if is_letters && !is_one && inferred.is_empty() {
                    return Err(Miss::unknown(value.item));
                }
                let arguments = if is_category { inferred } else { arguments };
                if arguments.is_empty() { Err(Miss::unknown(value.item)) } else { Ok((arguments, noun.is_all || is_category, false, false)) }
            }
            (None, _) => {
                if self.subject.as_ref().is_some_and(|it| !it.is_tested && it.is_linked && !it.is_incidental && it.mention.precision >= Precision::Whole && self.preposition.is_none()) {
                    return Err(if value.is_plain() { Miss::unknown(value.item) } else { Miss::no_argument(value.item, self.entry) });
                }
                // `any PO` is a noun, and no value.
                let follows_article = self.index(value.item).checked_sub(1).is_some_and(|at| self.items[at].says("a an any every each"));
                if follows_article && value.item.word.is_letters() && !value.item.is_quoted && !self.is_choice(value.item) && !inferred.iter().all(|it| it.is_sql(self.entry) || it.category.is_some()) {
                    return Err(Miss::unknown(value.item));
                }
                self.settle()?;
                match inferred.is_empty() {
                    true if value.is_plain() => Err(Miss::unknown(value.item)),
                    true => Err(Miss::no_argument(value.item, self.entry)),
                    false => Ok((inferred, true, false, false)),
                }
            }
        }
    }

    /// A test for something such as card numbers, in the subject or else in each text of the call.
    fn content(&mut self, length: usize, test: &dyn Fn(&Parameter) -> Option<Condition>) -> Outcome<()> {
        let item = &self.items[self.at];
        self.at += length;
        let named = self.subject.iter().filter(|it| !it.is_tested && !it.is_incidental).flat_map(|it| it.mention.arguments.iter().copied());
        let mut arguments: Vec<_> = named.filter(|it| it.is_free_text()).collect();
        let is_negated = !arguments.is_empty() && self.take_subject();
        if arguments.is_empty() {
            self.settle()?;
            arguments = self.entry.those(|it| it.is_prose() && self.fit != Fit::Argument && (it.is_sql(self.entry) || !item.word.folded.starts_with("read")));
        }
        let condition = Condition::any(arguments.iter().filter_map(|it| test(it)).collect()).ok_or_else(|| Miss::no_argument(item, self.entry))?;
        self.add(condition.negated_if(is_negated), item, Topic::Argument(arguments[0].path.clone()))
    }
}

/// The values that an argument's description gives as examples.
fn examples(argument: &Parameter) -> impl Iterator<Item = &str> {
    let start = ["e.g", "such as", "like ", "for example", "one of", ":", "(", "'", "\""].iter().filter_map(|sign| Some(argument.description.find(sign)? + sign.len())).min();
    let listed = argument.description[start.unwrap_or(argument.description.len())..].split([',', '(', ')', '\'', '"', ';', '|']).flat_map(|part| part.split(" or "));
    listed.map(|example| example.trim_matches([' ', '.']))
}

/// Whether two arguments are described much alike, so that an example of one is an example of the other.
fn is_described_like(argument: &Parameter, other: &Parameter) -> bool {
    let shared = argument.described.iter().filter(|word| other.described.iter().any(|own| own.folded == word.folded));
    argument.path == other.path || shared.count() > 1
}

/// Whether the values of an argument are plain words, as the names of tables are.
fn takes_words(argument: &Parameter) -> bool {
    let named = argument.words.iter().rfind(|word| !word.is_among("name names"));
    argument.is_free_text() && named.is_some_and(|word| word.is(Class::Named))
}

/// Of some arguments, those on the side that a `to` or a `from` speaks of. It fails if all are on the other.
fn directed<'a>(arguments: Vec<&'a Parameter>, preposition: Option<&Item>, is_named: bool) -> Result<Vec<&'a Parameter>, ()> {
    let (own, other) = match preposition.map(|item| item.part) {
        Some(Part::To) if !is_named => (Class::Target, Class::Source),
        Some(Part::From) if !is_named => (Class::Source, Class::Target),
        _ => return Ok(arguments),
    };
    let is_on = |it: &Parameter, side| it.has_word(side) || side == Class::Target && it.category == Some(Category::Recipient);
    let is_other = |it: &Parameter| is_on(it, other) && !is_on(it, own) && it.category != Some(Category::Url);
    let (near, far): (Vec<_>, Vec<_>) = arguments.into_iter().filter(|it| !is_other(it)).partition(|it| is_on(it, own));
    Some(if near.is_empty() { far } else { near }).filter(|arguments| !arguments.is_empty()).ok_or(())
}
