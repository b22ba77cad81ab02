//! Reads sentences as people type them, into sentences of the fixed grammar.
//!
//! | Step | File | Gives |
//! |---|---|---|
//! | phrases | `item` | the sentence as phrases of [`super::syntax::typed`], and other words |
//! | order | `order` | a miss, if one cannot follow another |
//! | frame | `clauses`, `statement` | what it does, for whom, and what each clause is for |
//! | tools | `tools` | the tools that its words could mean, the likeliest first |
//! | tests | `scan` | for one tool, the tests that account for every word |
//! | reading | `sentences` | the fixed sentences |
//!
//! Where words can be taken in several ways, a step calls [`Attempt::choose`], and the sentence is read once for each
//! way. It is for [`super::resolve`] to check those readings, and to accept them only if they mean the same.

mod amounts;
mod clauses;
mod clock;
mod comparisons;
mod condition;
mod conjuncts;
mod earlier;
mod filler;
mod forms;
mod inference;
mod item;
mod joining;
mod keys;
mod lexicon;
mod marks;
mod measure;
mod mention;
mod order;
mod ranking;
mod roles;
mod scan;
mod sentences;
mod slots;
mod statement;
mod subject;
mod synonyms;
mod tools;
mod units;
mod values;
mod vocabulary;
mod word;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::syntax::typed::{self, Part, Phrases};
use super::syntax::{Fault, Language, Span, Token, TokenKind, parts};
use crate::catalog::Catalog;
use crate::{limits, wording};
use item::Item;
use statement::Traits;
use vocabulary::{Entry, Presence, Vocabulary};
use word::{Shape, Word};

/// One way to read a sentence.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Reading {
    pub(super) language: Language,
    /// In the fixed English grammar.
    pub(super) sentences: Vec<String>,
    /// What it says in a file that grants every call anyway, where `may refund up to 50` can only be meant to restrict.
    /// `None` if it could restrict there in more than one way.
    pub(super) beside_a_grant: Option<Vec<String>>,
    /// Whether it lets any call through.
    pub(super) grants: bool,
    /// The roles that it restricts.
    pub(super) roles: Vec<String>,
}

pub(super) struct Reader<'a> {
    vocabulary: Vocabulary<'a>,
    /// The author's own words, the longest first, and what each stands for.
    synonyms: Vec<(Vec<Rc<Word>>, String)>,
    /// How many times a clause has been checked against a tool.
    work: Cell<usize>,
}

/// One pass over a sentence, which takes one way at each choice.
struct Attempt<'a> {
    vocabulary: &'a Vocabulary<'a>,
    synonyms: &'a [(Vec<Rc<Word>>, String)],
    work: &'a Cell<usize>,
    language: Language,
    /// The way to take at each choice, and how many there are.
    choices: RefCell<Vec<(usize, usize)>>,
    made: Cell<usize>,
    /// Whether this pass takes some words of a longer phrase for names.
    splits_a_phrase: Cell<bool>,
    /// Those of the statement at hand.
    traits: Cell<Traits>,
}

type Outcome<T> = Result<T, Miss>;

/// Why some words do not read in one way.
#[derive(Debug, Clone)]
struct Miss {
    span: Span,
    cause: Cause,
    message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    UnknownWord,
    NoArgument,
    Other,
}

impl<'a> Reader<'a> {
    pub(super) fn new(catalog: &'a Catalog, synonyms: &[(&str, &str)]) -> Self {
        let words = |text: &str| text.split_whitespace().map(|word| Rc::new(Word::new(word, None))).collect::<Vec<_>>();
        let mut synonyms: Vec<_> = synonyms.iter().map(|(own, meant)| (words(own), (*meant).to_owned())).collect();
        synonyms.retain(|(own, _)| !own.is_empty());
        synonyms.sort_by_key(|(own, _)| std::cmp::Reverse(own.len()));
        Self { vocabulary: Vocabulary::new(catalog), synonyms, work: Cell::new(0) }
    }

    /// Whether the catalog has a tool, an argument or a value of this name, or it is a role's.
    pub(super) fn knows(&self, name: &str) -> bool {
        let is_known = |word: String| self.vocabulary.word(&word, Language::English).1 != Presence::Nowhere;
        !self.vocabulary.named(name).is_empty()
            || parts(name).all(is_known)
            || typed::leaves::role(name, Language::English).is_some()
    }

    pub(super) fn is_tool(&self, name: &str) -> bool {
        !self.vocabulary.named(name).is_empty()
    }

    /// Whether a heading has a word that would limit a grant, such as a role or `only`, and that a sentence lacks.
    pub(super) fn limits(&self, heading: &[Token<'_>], sentence: &[Token<'_>]) -> bool {
        let words = typed::words(&heading[..heading.len() - 1]);
        let limits_in = |language| {
            let Ok(items) = Attempt::new(self, language).items(&words, &mut Phrases::new(&words, language)) else {
                return false;
            };
            let is_said = |item: &Item| {
                let own = |text| self.vocabulary.word(text, language).0;
                item.word.folded.split(' ').any(|word| sentence.iter().any(|token| own(token.text).fits(&own(word))))
            };
            let is_value = |item: &Item| {
                lexicon::KNOWN_VALUES.iter().any(|(values, _)| item.word.is_among(values))
                    || self.vocabulary.tools.iter().any(|entry| {
                        entry.has_any(|it| {
                            it.choices.iter().any(|(choice, _)| choice.eq_ignore_ascii_case(&item.word.text))
                        })
                    })
            };
            let limits = |item: &&Item| match item.part {
                Part::Roles => item.word.is_plural() || items.len() > 1,
                Part::Word => item.presence != Presence::InTools && is_value(item),
                part => matches!(
                    part,
                    Part::Never
                        | Part::No
                        | Part::Only
                        | Part::If
                        | Part::Unless
                        | Part::After
                        | Part::Ask
                        | Part::WithApproval
                        | Part::Clock(_)
                ),
            };
            items.iter().filter(limits).any(|item| !is_said(item))
        };
        !words.is_empty() && self.languages(&words).into_iter().take(1).any(limits_in)
    }

    /// The different readings of a sentence. There is at least one.
    pub(super) fn readings(&self, tokens: &[Token<'_>]) -> Result<Vec<Reading>, Box<Fault>> {
        let span = tokens.first().zip(tokens.last()).map_or(0..0, |(first, last)| first.span.start..last.span.end);
        let words = typed::words(&tokens[..tokens.len().min(limits::TYPED_WORDS + 1)]);
        if tokens.len() > limits::TYPED_WORDS || words.len() > limits::TYPED_WORDS {
            return Err(Fault::new(
                span,
                format!(
                    "this is no sentence of the fixed grammar, and is over the limit of {} words for any other",
                    limits::TYPED_WORDS
                ),
            ));
        }
        let count = |kind| tokens.iter().filter(|token| token.kind == kind).count();
        if count(TokenKind::Open) != count(TokenKind::Close) {
            return Err(Fault::new(span, "a parenthesis here is not closed, or not opened"));
        }
        if let [.., comma, _, _] = &words[..]
            && comma.kind == TokenKind::Comma
        {
            return Err(Fault::new(comma.span.clone(), "a sentence may not end in a comma"));
        }
        if words.len() <= 2 {
            return Err(Fault::new(span, "this holds no word"));
        }
        let mut faults = Vec::new();
        for language in self.languages(&words) {
            match self.readings_in(&words, language, &span) {
                Ok(readings) => return Ok(readings),
                Err(fault) => faults.push(fault),
            }
        }
        Err(faults.swap_remove(0))
    }

    fn readings_in(&self, words: &[Token<'_>], language: Language, span: &Span) -> Result<Vec<Reading>, Box<Fault>> {
        let mut phrases = Phrases::new(words, language);
        let attempt = Attempt::new(self, language);
        let (mut readings, mut best) = (Vec::<(bool, Reading)>::new(), None::<Miss>);
        for _ in 0..limits::READINGS {
            let statements = attempt
                .items(words, &mut phrases)
                .and_then(|items| order::check(&items).and_then(|()| clauses::statements(items, language)));
            match statements.and_then(|statements| attempt.reading(&statements)) {
                Ok(reading) => readings.push((attempt.splits_a_phrase.get(), Reading { language, ..reading })),
                Err(miss) => best = Some(best.map_or(miss.clone(), |best| best.or(miss))),
            }
            if attempt.take_next_way() {
                continue;
            }
            // Several words of the grammar in a row are hardly there by chance.
            let keeps_phrases = readings.iter().any(|(splits, _)| !splits);
            let mut different = Vec::new();
            for (_, reading) in
                readings.into_iter().filter(|(splits, it)| *splits != keeps_phrases && !it.sentences.is_empty())
            {
                different.extend((!different.contains(&reading)).then_some(reading));
            }
            return if different.is_empty() {
                Err(self.fault(best, words, language, span.clone()))
            } else {
                Ok(different)
            };
        }
        Err(Fault::new(span.clone(), format!("this sentence is over the limit of {} readings", limits::READINGS))
            .help("name its tools and arguments exactly"))
    }

    /// The languages whose grammar has some word of a sentence that the other lacks, the likelier first.
    fn languages(&self, words: &[Token<'_>]) -> Vec<Language> {
        let has = |word: &Token<'_>, language| typed::is_grammar(&word.folded, language);
        let count = |own, other| {
            words
                .iter()
                .filter(|word| {
                    has(word, own)
                        && !has(word, other)
                        && self.vocabulary.word(word.text, Language::English).1 == Presence::Nowhere
                })
                .count()
        };
        let is_spanish = |word: &Token<'_>| {
            word.kind == TokenKind::Word
                && Word::new(word.text, Some(Language::Spanish)).is_known()
                && !Word::new(word.text, Some(Language::English)).is_known()
        };
        match (count(Language::English, Language::Spanish), count(Language::Spanish, Language::English)) {
            (0, 0) if words.iter().any(is_spanish) => vec![Language::Spanish, Language::English],
            (0, 0) => Language::ALL.into(),
            (_, 0) => vec![Language::English],
            (0, _) => vec![Language::Spanish],
            (english, spanish) if english > spanish => Language::ALL.into(),
            _ => vec![Language::Spanish, Language::English],
        }
    }

    /// Marks the words that neither the grammar nor the catalog has, if that is why a sentence does not read.
    fn fault(&self, miss: Option<Miss>, words: &[Token<'_>], language: Language, sentence: Span) -> Box<Fault> {
        let miss = miss.unwrap_or_else(|| Miss::new(sentence.clone(), "this says nothing of any call"));
        let is_unknown = |token: &&Token<'_>| {
            let (word, presence) = self.vocabulary.word(token.text, language);
            let is_open = token.kind == TokenKind::Word
                && word.folded.starts_with(char::is_alphabetic)
                && (word.shape == Shape::Plain || word.text.contains('_'));
            let is_leaf = typed::leaves::is_leaf(&word.folded, language);
            is_open
                && presence == Presence::Nowhere
                && !word.is_known()
                && !is_leaf
                && !typed::is_grammar(&word.folded, language)
                && self.vocabulary.named(token.text).is_empty()
                && !self.vocabulary.has_argument(token.text)
        };
        let is_missed = |token: &&Token<'_>| {
            miss.cause == Cause::UnknownWord
                && token.span == miss.span
                && words.iter().any(|it| it.span.start > token.span.start && is_unknown(&it))
        };
        let unknown: Vec<_> = words.iter().filter(|token| is_unknown(token) || is_missed(token)).collect();
        let is_whole = miss.span.len() * 2 > sentence.len();
        let first = unknown.iter().find(|token| {
            miss.cause == Cause::UnknownWord && token.span.start >= miss.span.start
                || is_whole && miss.span.contains(&token.span.start)
        });
        let Some(first) = first else { return Fault::new(miss.span, miss.message) };
        let names =
            wording::listed(unknown.iter().filter(|it| it.span.start >= first.span.start).map(|token| token.text));
        let start = if miss.cause == Cause::UnknownWord { miss.span.start } else { first.span.start };
        let nearest = wording::nearest(first.text, self.vocabulary.tools.iter().map(|entry| entry.tool.name()))
            .filter(|_| first.text.contains('_'));
        let help = nearest.map_or(
            "a rule can test only a call's tool and arguments, its caller, the clock and earlier calls.\n\
             Say it with those, put a value in quotes, or define a word: `\"WORD\" means NAME.`"
                .to_owned(),
            |name| format!("did you mean `{name}`?"),
        );
        Fault::new(
            start..unknown[unknown.len() - 1].span.end,
            format!("not understood, as the catalog has no such tool, argument or value: {names}"),
        )
        .help(help)
    }
}

impl<'a> Attempt<'a> {
    fn new(Reader { vocabulary, synonyms, work }: &'a Reader<'a>, language: Language) -> Self {
        let (choices, made, splits_a_phrase, traits) = Default::default();
        Self { vocabulary, synonyms, work, language, choices, made, splits_a_phrase, traits }
    }

    /// Which of so many ways this pass takes.
    fn choose(&self, ways: usize) -> usize {
        if ways < 2 {
            return 0;
        }
        let (mut choices, made) = (self.choices.borrow_mut(), self.made.replace(self.made.get() + 1));
        if made == choices.len() {
            choices.push((0, ways));
        }
        choices[made].0.min(ways - 1)
    }

    /// Sets up the next pass, and says whether any way is left.
    fn take_next_way(&self) -> bool {
        let mut choices = self.choices.borrow_mut();
        choices.truncate(self.made.take());
        self.splits_a_phrase.set(false);
        while choices.pop_if(|(way, ways)| *way + 1 == *ways).is_some() {}
        choices.last_mut().map(|(way, _)| *way += 1).is_some()
    }

    /// Counts one check of a clause against a tool.
    fn spend(&self, items: &[Item]) -> Outcome<()> {
        match self.work.replace(self.work.get() + 1) < limits::RULE_TOOL_PAIRS {
            true => Ok(()),
            false => Err(Miss::at(
                items,
                format!(
                    "the rules are over the limit of {} pairs of a rule or test and a tool",
                    limits::RULE_TOOL_PAIRS
                ),
            )),
        }
    }
}

impl Miss {
    fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, cause: Cause::Other, message: message.into() }
    }

    fn at(items: &[Item], message: impl Into<String>) -> Self {
        let (start, end) = (items.iter().map(|it| it.span.start).min(), items.iter().map(|it| it.span.end).max());
        Self::new(start.unwrap_or_default()..end.unwrap_or_default(), message)
    }

    fn unknown(item: &Item) -> Self {
        Self { cause: Cause::UnknownWord, ..item.miss("this was not understood here") }
    }

    fn no_argument(item: &Item, entry: &Entry<'_>) -> Self {
        let message = format!(
            "it is not clear which argument of `{}` this is about; name one of {}",
            entry.tool.name(),
            wording::listed(entry.tool.fields().names())
        );
        Self { cause: Cause::NoArgument, ..item.miss(message) }
    }

    fn because(self, message: &str) -> Self {
        Self { message: message.to_owned(), ..self }
    }

    /// Of two misses, the one that got further.
    fn or(self, other: Self) -> Self {
        if (other.span.start, other.cause) > (self.span.start, self.cause) { other } else { self }
    }
}
