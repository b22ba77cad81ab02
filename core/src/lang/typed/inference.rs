//! Which arguments a value can belong to, by its look and by the words around it.

use super::forms;
use super::item::Item;
use super::lexicon::{COMMON_NAMES, Class, EXTENSIONS, KNOWN_VALUES, PROGRAMS, SQL_KEYWORDS, lists};
use super::mention::{self, Mention, Precision};
use super::scan::Scan;
use super::tools::Fit;
use super::values::Value;
use super::vocabulary::Parameter;
use super::word::Shape;
use super::{Miss, Outcome};
use crate::catalog::{Category, Kind};
use crate::lang::syntax::typed::{Comparison, Part, leaves};

impl<'a> Scan<'a> {
    /// Whether a plain word names one of the things that the noun after it stands for, as in `the users table`.
    pub(super) fn is_apposed(&self, items: &[Item]) -> bool {
        let at = self.index(&items[0]);
        let names =
            items.iter().take_while(|item| matches!(item.part, Part::Word | Part::Or | Part::And | Part::Comma));
        let noun = names.enumerate().skip(1).find_map(|(at, _)| {
            mention::find(self.entry, &items[at..]).filter(|_| at == 1 || items[1].part != Part::Word)
        });
        let is_definite = at > 0 && self.items[at - 1].part == Part::The;
        is_definite
            && !items[0].word.is_adjective()
            && noun.is_some_and(|noun| {
                noun.precision >= Precision::Partial && noun.arguments.iter().all(|it| takes_words(it))
            })
    }

    /// Whether a value is the second of `the users or audit table`, or has the `=` of `table = audit` before it.
    fn follows_apposed(&self, value: &Value<'_>) -> bool {
        let before = &self.items[..self.index(value.item)];
        let start =
            before.iter().rposition(|item| !matches!(item.part, Part::Word | Part::Or | Part::And | Part::Comma));
        let is_listed = before.last().is_some_and(|last| last.part != Part::Word);
        start.is_some_and(|start| {
            is_listed
                && (before[start].says("= !=") || start + 1 < before.len() && self.is_apposed(&self.items[start + 1..]))
        })
    }

    /// Whether a value can be that of an argument which a word names for it.
    pub(super) fn could_be(&self, value: &Value<'_>, argument: &Parameter, comparison: Option<Comparison>) -> bool {
        if !argument.choices.is_empty() || argument.kind != Kind::Text {
            return value.choice(argument).is_some();
        }
        let word = &value.item.word;
        let is_part = matches!(
            comparison,
            Some(Comparison::Contains | Comparison::Starts | Comparison::Ends | Comparison::Named)
        );
        let is_exact = self.subject.as_ref().is_some_and(|it| it.mention.precision >= Precision::Whole);
        if argument.is_identifier()
            && argument.category.is_none()
            && !is_exact
            && (comparison == Some(Comparison::Contains)
                || matches!(value.shape(), Shape::Address | Shape::Dotted | Shape::Path | Shape::Url))
        {
            return false;
        }
        let is_unlike = matches!(value.shape(), Shape::Plain | Shape::Code)
            || argument.category == Some(Category::Path) && value.shape() != Shape::Path;
        if argument.category.is_some() && !is_part && !value.item.is_quoted && is_unlike {
            return value.is_folder && !word.is_adjective()
                || self.inferred_for(value, comparison).iter().any(|it| it.path == argument.path);
        }
        let is_known = KNOWN_VALUES.iter().any(|(values, _)| word.is_among(values))
            && (is_exact || takes_words(argument))
            || examples(argument).any(|own| own == word.text);
        // A word that is not plainly a noun may describe the value, as in `the table is full`.
        let is_name = word.is_plural() && !word.means("name") && !word.is(Class::Generic)
            || word.is_among(COMMON_NAMES)
            || leaves::role(&word.text, self.attempt.language).is_some();
        let is_spelt = matches!(comparison, Some(Comparison::Starts | Comparison::Ends | Comparison::Named))
            || self.items[..self.at].last().is_some_and(|it| it.says("= != word palabra"));
        !value.is_plain()
            || is_spelt
            || is_known && !argument.is_prose()
            || takes_words(argument)
                && !word.is_adjective()
                && (is_name || self.is_apposed(&self.items[self.index(value.item)..]) || self.follows_apposed(value))
            || self.inferred_for(value, comparison).iter().any(|it| it.path == argument.path)
    }

    /// The arguments that a value could belong to by its own look.
    pub(super) fn inferred_for(&self, value: &Value<'_>, comparison: Option<Comparison>) -> Vec<&'a Parameter> {
        let (entry, word) = (self.entry, &*value.item.word);
        let of = |category| entry.those(|it| it.category == Some(category));
        let texts = |fits: &dyn Fn(&Parameter) -> bool| entry.those(|it| it.is_free_text() && fits(it));
        let is_spelt = !value.is_plain();
        let is_part = matches!(comparison, Some(Comparison::Contains | Comparison::Starts | Comparison::Ends));
        let known = KNOWN_VALUES.iter().find(|(values, _)| word.is_among(values)).map(|(_, names)| *names);
        let is_extension = lists(EXTENSIONS, word.folded.trim_end_matches('s')) && !value.item.is_quoted;
        let is_host = value.shape() == Shape::Dotted && forms::is_domain(&value.text)
            || value.shape() == Shape::Path && forms::is_host_and_path(&value.text)
            || word.is_among("localhost")
            || forms::is_top_domain(&value.text);
        let is_path = matches!(value.shape(), Shape::Path | Shape::Dotted) || is_extension;
        let is_file =
            value.shape() == Shape::Path && !forms::is_host_and_path(&value.text) || !forms::is_domain(&value.text);
        let when = |is_so: bool, arguments: Vec<&'a Parameter>| if is_so { arguments } else { Vec::new() };
        let is_program = word.is_among(PROGRAMS)
            || value.item.is_quoted && !value.text.starts_with(['/', '.', '~'])
            || value.words.len() > 1 && !value.text.starts_with(char::is_uppercase);
        let mut paths = of(Category::Path);
        // The folder that a tool works in is no file that it works on.
        if !value.text.starts_with(['/', '~']) || paths.iter().any(|it| !it.says("repo cwd workdir working")) {
            paths.retain(|it| !it.says("repo cwd workdir working"));
        }
        // So is a `project` that its description calls a path.
        let is_named_so =
            |it: &Parameter| it.has_word(Class::Place) || it.has_word(Class::Source) || it.has_word(Class::Target);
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
            when(
                is_spelt && (lists(SQL_KEYWORDS, value.text.split(' ').next().unwrap_or_default()) || is_part),
                entry.those(|it| it.is_sql(entry)),
            ),
            when(is_path && is_file, paths.clone()),
            when(
                (is_host || value.shape() == Shape::Address)
                    && self.preposition.is_some_and(|it| it.part == Part::From),
                texts(&|it| it.says("from sender")),
            ),
            when(value.shape() == Shape::Address || value.text.starts_with(['@', '+']), of(Category::Recipient)),
            when(is_host || value.shape() == Shape::Url || word.is_among("https http"), urls),
            when(is_host, of(Category::Recipient)),
            when(
                is_host || value.shape() == Shape::Address,
                texts(&|it| it.says("host hostname domain email") && !it.is_identifier()),
            ),
            when(
                is_path && !is_host || is_path && value.shape() == Shape::Dotted && !forms::is_domain(&value.text),
                paths,
            ),
            when(
                is_path && is_file,
                texts(&|it| it.says("key prefix save") || it.described.iter().any(|own| own.means("path"))),
            ),
            when(value.text.starts_with('+'), texts(&|it| it.says("to phone"))),
            when(value.shape() == Shape::Channel, texts(&|it| it.says("channel canal"))),
            known.map_or(Vec::new(), |names| {
                texts(&|it| {
                    it.says(names)
                        || it.described.iter().take(3).any(|own| own.is_among("branch") && lists(names, "branch"))
                })
            }),
            when(
                is_spelt && word.text.len() == 3 && lists("USD EUR GBP MXN JPY CAD", &word.text),
                texts(&|it| it.says("currency")),
            ),
            when(
                is_spelt
                    && word.text.len() == 2
                    && word.text.chars().all(|c| c.is_ascii_uppercase())
                    && self.fit < Fit::Noun,
                texts(&|it| it.says("country")),
            ),
            when(is_spelt && !is_part, texts(&|it| listing.iter().any(|own| is_described_like(it, own)))),
            when(
                is_spelt && is_part && self.fit != Fit::Argument,
                texts(&|it| it.is_prose() && it.is_required || entry.arguments.len() == 1),
            ),
        ];
        choices.into_iter().find(|arguments| !arguments.is_empty()).unwrap_or_default()
    }

    /// The arguments that a value is of; whether all of them are meant; whether a word names them; and whether
    /// it is negated.
    pub(super) fn arguments_for(
        &mut self,
        value: &Value<'a>,
        noun: Option<Mention<'a>>,
        comparison: Option<Comparison>,
    ) -> Outcome<(Vec<&'a Parameter>, bool, bool, bool)> {
        let inferred = self.inferred_for(value, comparison);
        let subject = self.subject.clone();
        let is_direct = self.preposition.is_none_or(|it| {
            matches!(it.part, Part::Has | Part::Of | Part::Word)
                || it.part == Part::To
                    && subject.as_ref().is_some_and(|it| {
                        it.is_given && self.is_giving
                            || !it.is_given && it.mention.precision == Precision::Exact && !it.is_incidental
                    })
        });
        let of_subject = subject.as_ref().map(|subject| {
            let is_open = !subject.is_tested
                && is_direct
                && (comparison.is_some()
                    || inferred.is_empty()
                    || !subject.is_incidental
                        && (subject.mention.precision > Precision::Category
                            || !subject.mention.is_all && subject.is_linked));
            let is_inferred = |it: &Parameter| {
                inferred.iter().any(|own| own.path == it.path) && (!subject.is_tested || comparison.is_some())
            };
            let goes_on = subject.is_tested && comparison.is_some() && inferred.is_empty();
            let fits =
                |it: &&Parameter| self.could_be(value, it, comparison) && (is_open || goes_on || is_inferred(it));
            subject.mention.arguments.iter().copied().filter(fits).collect::<Vec<_>>()
        });
        // In `production flags`, the value is no `flag_key`, since it is plainly an environment.
        let is_apt = |it: &Mention<'_>| {
            it.precision != Precision::Partial
                || inferred.is_empty()
                || it.arguments.iter().any(|own| inferred.iter().any(|it| it.path == own.path))
        };
        let (noun, subject) = (noun.filter(is_apt), subject.filter(|it| is_apt(&it.mention) || it.is_linked));
        let is_sharper =
            |noun: &Mention<'_>| noun.precision >= Precision::Partial || of_subject.as_ref().is_none_or(Vec::is_empty);
        match (noun.filter(is_sharper), subject.zip(of_subject.clone()).filter(|(_, arguments)| !arguments.is_empty()))
        {
            (noun, Some((subject, arguments)))
                if noun.as_ref().is_none_or(|noun| noun.arguments.iter().any(|it| it.path == arguments[0].path)) =>
            {
                // `Emails to gmail.com` is about each recipient, though the tool has an argument named `email`.
                let is_loose =
                    subject.is_incidental && arguments.iter().all(|it| it.category.is_some()) && !inferred.is_empty();
                let is_negated = self.take_subject();
                Ok(if is_loose {
                    (inferred, true, false, is_negated)
                } else {
                    (arguments, subject.mention.is_all, subject.mention.precision > Precision::Category, is_negated)
                })
            }
            (Some(noun), _) => {
                self.settle()?;
                let arguments: Vec<_> =
                    noun.arguments.iter().copied().filter(|it| self.could_be(value, it, comparison)).collect();
                let is_category = noun.precision == Precision::Category && !inferred.is_empty();
                // `Python packages` are a kind of package, where `the Payroll table` is one by its name.
                let follows_the =
                    self.index(value.item).checked_sub(1).is_some_and(|at| self.items[at].part == Part::The);
                let is_one =
                    follows_the && !self.items[self.at - 1].word.is_plural() || noun.span.start < value.item.span.start;
                let is_letters = !value.item.is_quoted && value.text.chars().all(|c| c.is_alphabetic() || c == ' ');
                if is_letters && !is_one && inferred.is_empty() {
                    return Err(Miss::unknown(value.item));
                }
                let arguments = if is_category { inferred } else { arguments };
                if arguments.is_empty() {
                    Err(Miss::unknown(value.item))
                } else {
                    Ok((arguments, noun.is_all || is_category, false, false))
                }
            }
            (None, _) => {
                if self.subject.as_ref().is_some_and(|it| {
                    !it.is_tested
                        && it.is_linked
                        && !it.is_incidental
                        && it.mention.precision >= Precision::Whole
                        && self.preposition.is_none()
                }) {
                    return Err(if value.is_plain() {
                        Miss::unknown(value.item)
                    } else {
                        Miss::no_argument(value.item, self.entry)
                    });
                }
                // `any PO` is a noun, and no value.
                let follows_article =
                    self.index(value.item).checked_sub(1).is_some_and(|at| self.items[at].says("a an any every each"));
                if follows_article
                    && value.item.word.is_letters()
                    && !value.item.is_quoted
                    && !self.is_choice(value.item)
                    && !inferred.iter().all(|it| it.is_sql(self.entry) || it.category.is_some())
                {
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
}

/// The values that an argument's description gives as examples.
fn examples(argument: &Parameter) -> impl Iterator<Item = &str> {
    let start = ["e.g", "such as", "like ", "for example", "one of", ":", "(", "'", "\""]
        .iter()
        .filter_map(|sign| Some(argument.description.find(sign)? + sign.len()))
        .min();
    let listed = argument.description[start.unwrap_or(argument.description.len())..]
        .split([',', '(', ')', '\'', '"', ';', '|'])
        .flat_map(|part| part.split(" or "));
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
pub(super) fn directed<'a>(
    arguments: Vec<&'a Parameter>,
    preposition: Option<&Item>,
    is_named: bool,
) -> Result<Vec<&'a Parameter>, ()> {
    let (own, other) = match preposition.map(|item| item.part) {
        Some(Part::To) if !is_named => (Class::Target, Class::Source),
        Some(Part::From) if !is_named => (Class::Source, Class::Target),
        _ => return Ok(arguments),
    };
    let is_on =
        |it: &Parameter, side| it.has_word(side) || side == Class::Target && it.category == Some(Category::Recipient);
    let is_other = |it: &Parameter| is_on(it, other) && !is_on(it, own) && it.category != Some(Category::Url);
    let (near, far): (Vec<_>, Vec<_>) = arguments.into_iter().filter(|it| !is_other(it)).partition(|it| is_on(it, own));
    Some(if near.is_empty() { far } else { near }).filter(|arguments| !arguments.is_empty()).ok_or(())
}
