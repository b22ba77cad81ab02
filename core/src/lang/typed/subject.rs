//! The argument that a clause has named, and what it says with no test after it.

use super::condition::{Condition, quoted};
use super::item::{Item, Zone};
use super::lexicon::{Class, EXTRAS};
use super::mention::{Mention, Precision};
use super::scan::{Role, Scan, Topic};
use super::tools::Fit;
use super::vocabulary::Parameter;
use super::word::Word;
use super::{Miss, Outcome};
use crate::catalog::Kind;
use crate::lang::syntax::typed::{Part, leaves};
use crate::lang::syntax::{Language, parts};
use std::rc::Rc;

/// An argument that has been named, and awaits its test.
#[derive(Clone)]
pub(super) struct Subject<'a> {
    pub(super) mention: Mention<'a>,
    pub(super) is_negated: bool,
    /// Whether `with`, `has` or the like comes before it.
    pub(super) is_given: bool,
    /// Whether its words may be there only to name the tool.
    pub(super) is_incidental: bool,
    /// Whether it follows `to`, `for`, `from` or `by`.
    pub(super) is_object: bool,
    pub(super) is_tested: bool,
    /// Whether an `is` follows it.
    pub(super) is_linked: bool,
    pub(super) zone: Zone,
}

impl<'a> Scan<'a> {
    /// In `claim notes` and `table access`, the first word says which notes or access, and is no subject.
    pub(super) fn drop_modifier(&mut self) -> Outcome<()> {
        let (word, before) = (&self.items[self.at].word, self.at.checked_sub(1).map(|at| &self.items[at]));
        let is_modifier = self.subject.as_ref().is_some_and(|it| {
            !it.is_tested
                && before.is_some_and(|before| {
                    before.span.end == it.mention.span.end && before.zone == self.items[self.at].zone
                })
        });
        let is_noun = !word.is_adjective()
            && !word.is(Class::Generic)
            && !word.is(Class::Linking)
            && !word.is(Class::Giving)
            && !word.means("length");
        if is_modifier && is_noun && !self.awaits_flag() && self.attempt.language == Language::English {
            self.settle()?;
        }
        Ok(())
    }

    /// Takes a mention as the subject of what follows.
    pub(super) fn name(&mut self, mention: Mention<'a>, is_incidental: bool) -> Outcome<()> {
        let (item, zone) = (&self.items[self.at], self.items[self.at].zone);
        if self.is_key(&mention, is_incidental) {
            return self.keys(item);
        }
        // Most descriptions have the word `name`, so it says which argument only after another noun.
        if mention.precision == Precision::Described
            && item.word.means("name")
            && self.items[..self.at].last().is_none_or(|it| it.part == Part::The)
        {
            return Err(Miss::no_argument(item, self.entry));
        }
        // Those who act in `Customers cannot cancel` are no argument.
        let acts = self
            .rest()
            .get(mention.length)
            .is_some_and(|next| next.follows_verb && next.plain().is_some_and(|word| word.is(Class::Verb)));
        if self.at == 0
            && acts
            && leaves::role(&item.word.text, self.attempt.language).is_some()
            && mention.precision < Precision::Exact
        {
            return Err(Miss::unknown(item));
        }
        if is_incidental {
            self.drop_modifier()?;
        } else if self.joiner.is_some() && item.names_tool() && mention.precision < Precision::Whole {
            // In `refunds up to 60, charges up to 600`, the second noun is another tool, and no `charge_id`.
            return Err(Miss::unknown(item));
        }
        let waiting = self.subject.as_ref().filter(|subject| !subject.is_tested);
        // In `the title of the note` and `file names`, the later word adds nothing to the subject.
        let is_vaguer = waiting.is_some_and(|first| {
            let is_within =
                first.mention.arguments.iter().all(|own| mention.arguments.iter().any(|it| it.path == own.path));
            is_incidental && !first.is_incidental || is_within && mention.precision <= first.mention.precision
        });
        self.at += mention.length;
        if is_vaguer {
            self.preposition = None;
            return Ok(());
        }
        self.settle()?;
        // `Never delete branches` does not mean a tool that deletes files on a branch.
        let is_object = self.preposition.is_none()
            && self.at > mention.length
            && self.found.tests.iter().all(|it| matches!(it.topic, Topic::Caller | Topic::Clock(_)))
            && !self.is_in_clause;
        let is_thing = mention.arguments.iter().all(|it| it.is_free_text() && it.category.is_none() && !it.is_prose());
        let is_general =
            |verb: &Rc<Word>| ["create", "get", "list", "update", "delete"].iter().any(|sense| verb.means(sense));
        let is_only = self.entry.verb.as_ref().is_some_and(|verb| {
            !is_general(verb)
                && (verb.is(Class::Producing) || self.entry.those(|it| it.is_required && it.is_free_text()).len() == 1)
        });
        let has_noun = self.entry.noun.as_ref().is_none_or(|noun| self.items.iter().any(|it| it.word.fits(noun)));
        if self.fit == Fit::Half
            && is_object
            && is_thing
            && !is_incidental
            && !has_noun
            && !is_only
            && mention.precision < Precision::Exact
        {
            return Err(Miss::unknown(item));
        }
        let is_object =
            self.preposition.is_some_and(|it| matches!(it.part, Part::To | Part::For | Part::From | Part::By));
        // `The address` of a tool with several is one of them.
        let is_one = self.at > mention.length
            && self.items[self.at - mention.length - 1].part == Part::The
            && item.word.means("address");
        let mention = Mention { is_all: mention.is_all && !is_one, ..mention };
        let is_given = self.preposition.take().is_some_and(|it| {
            matches!(it.part, Part::With | Part::Has | Part::Needs | Part::Without | Part::No | Part::Word)
        });
        let is_negated = self.negative.take().is_some();
        self.found.refers_back |= self.at > mention.length
            && matches!(self.items[self.at - mention.length - 1].part, Part::The | Part::Which);
        self.subject = Some(Subject {
            mention,
            is_negated,
            is_given,
            is_incidental,
            is_object,
            is_tested: false,
            is_linked: false,
            zone,
        });
        Ok(())
    }

    pub(super) fn awaits_flag(&self) -> bool {
        self.subject
            .as_ref()
            .is_some_and(|it| !it.is_tested && it.mention.arguments.iter().all(|it| it.kind == Kind::Bool))
    }

    /// Gives a subject that no test has taken the test that it implies by itself, as `with a note` does.
    pub(super) fn settle(&mut self) -> Outcome<()> {
        let is_flag = self.awaits_flag();
        let Some(subject) = self.subject.clone().filter(|subject| !subject.is_tested) else { return Ok(()) };
        self.subject = None;
        let Subject { mention, is_negated, is_given, is_incidental, is_linked, zone, .. } = subject;
        let item = Item { span: mention.span.clone(), zone, ..self.items[0].clone() };
        let is_stated = is_given || is_negated;
        let can_be_empty = |it: &&Parameter| !it.is_required || it.is_prose() || it.is_list;
        let negative = self.negative.take();
        let result = if is_flag && (!is_incidental || is_stated) && mention.precision > Precision::Described {
            let flag = self.one(&mention.arguments);
            self.add(
                Condition::test(&flag.written, "is", ["true".to_owned()]).negated_if(is_negated != mention.is_opposite),
                &item,
                Topic::Kind(flag.path.clone()),
            )
        } else if is_stated
            && !is_incidental
            && mention.precision > Precision::Category
            && mention.arguments.iter().all(can_be_empty)
        {
            let argument = self.one(&mention.arguments);
            self.add(is_present(argument).negated_if(is_negated), &item, Topic::Argument(argument.path.clone()))
        } else if is_negated && !is_incidental
            || is_linked && zone == Zone::Required && mention.precision == Precision::Exact && !is_incidental
        {
            Err(item.miss("no test follows this argument"))
        } else if is_incidental
            || mention.precision == Precision::Category
            || mention.precision > Precision::Described
                && mention.arguments.iter().any(|it| {
                    it.is_required
                        && (it.is_free_text()
                            || it.is_identifier()
                            || it.is_list
                            || it.is_money()
                            || it.kind == Kind::Object)
                })
        {
            if is_negated { Err(item.miss("no test follows this negative")) } else { Ok(()) }
        } else {
            Err(Miss::unknown(&item))
        };
        self.negative = negative;
        result
    }

    /// One of the arguments that some words fit equally. Each gives a rival reading.
    pub(super) fn one(&self, arguments: &[&'a Parameter]) -> &'a Parameter {
        arguments[self.attempt.choose(arguments.len())]
    }

    /// Uses up the subject, and any negative before it, for the test at hand.
    pub(super) fn take_subject(&mut self) -> bool {
        self.subject.as_mut().is_some_and(|subject| {
            subject.is_tested = true;
            std::mem::take(&mut subject.is_negated)
        })
    }

    /// Spares the calls that leave an argument out, where that plainly does not do what the test is against.
    ///
    /// An update leaves such a field as it is. Any other tool may pick a value of its own, so the test stays unknown.
    pub(super) fn where_given(&self, condition: Condition, zone: Zone, topic: &Topic) -> Condition {
        let (Topic::Kind(path) | Topic::Argument(path)) = topic else { return condition };
        let is_optional = |it: &&Parameter| {
            it.path == *path && !it.is_required && !it.has_default && !it.is_many && it.kind != Kind::Bool
        };
        let words = condition.written(true);
        let is_direct = |it: &&Parameter| {
            words.trim_start_matches('(').starts_with(&format!("{} ", it.written)) && !words.contains(" present")
        };
        let Some(argument) = self.entry.arguments.iter().find(is_optional).filter(is_direct) else { return condition };
        let is_update = self.entry.verb.as_ref().is_some_and(|verb| verb.means("update"));
        // A description may name the value that the tool picks, where the schema has no `default`.
        let usual = argument
            .description
            .to_lowercase()
            .split_once("default")
            .map(|(_, rest)| parts(rest).collect::<Vec<_>>())
            .unwrap_or_default();
        let usual: Vec<_> =
            argument.choices.iter().filter(|(choice, _)| usual.iter().take(3).any(|word| word == choice)).collect();
        let is_other =
            matches!(&usual[..], [(choice, _)] if !words.contains(&quoted(choice)) && !words.contains(" not "));
        let is_given = Condition::test(&argument.written, "is present", []);
        match zone {
            _ if self.role != Role::Restriction => condition,
            Zone::Scope | Zone::Required if argument.is_number() && argument.says(EXTRAS) => match zone {
                Zone::Scope => Condition::All(vec![is_given, condition]),
                _ => Condition::Any(vec![is_given.negated_if(true), condition]),
            },
            Zone::Scope if is_update || is_other || self.is_giving || argument.category.is_some() => {
                Condition::All(vec![is_given, condition])
            }
            Zone::Required if argument.category.is_some() || is_update && argument.is_number() => {
                Condition::Any(vec![is_given.negated_if(true), condition])
            }
            _ => condition,
        }
    }

    /// The subject that the words at hand are about.
    pub(super) fn tested(&mut self, item: &Item, fits: impl Fn(&Parameter) -> bool) -> Outcome<(&'a Parameter, bool)> {
        let arguments = self.subject.iter().flat_map(|subject| &subject.mention.arguments);
        let arguments: Vec<_> = arguments.copied().filter(|argument| fits(argument)).collect();
        if arguments.is_empty() {
            return Err(Miss::no_argument(item, self.entry));
        }
        Ok((self.one(&arguments), self.take_subject()))
    }
}

/// An empty text or list gives no more than a missing one does.
pub(super) fn is_present(argument: &Parameter) -> Condition {
    match argument.is_list || argument.is_free_text() && !argument.is_many {
        true => Condition::test(format!("the length of {}", argument.written), "is over", ["0".to_owned()]),
        false => Condition::test(&argument.written, "is present", []),
    }
}
