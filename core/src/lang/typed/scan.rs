//! Accounts for each item of a clause as a word of one tool, an argument of it or a test. One left over is a miss.

use std::rc::Rc;

use super::amounts::Tally;
use super::condition::{Condition, quoted};
use super::item::{Content, Item, Zone};
use super::lexicon::{Class, EXTRAS};
use super::mention::{self, Mention, Precision};
use super::tools::Fit;
use super::vocabulary::{Entry, Parameter};
use super::word::Word;
use super::{Attempt, Miss, Outcome};
use crate::catalog::{Category, Kind};
use crate::lang::syntax::{Language, Span, parts};
use crate::lang::syntax::typed::{Comparison, Part, leaves};

/// What a clause does with the calls that it is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Restriction,
    Grant,
    /// They are earlier calls that bring a restriction on.
    Trigger,
    /// They are earlier calls that let a later one through.
    Prerequisite,
}

/// What a clause says of the calls to one tool.
#[derive(Debug, Clone, Default)]
pub(super) struct Findings {
    pub(super) tests: Vec<Qualifier>,
    pub(super) tally: Option<Tally>,
    /// The arguments of `the same invoice` and `per customer`.
    pub(super) keys: Vec<String>,
    pub(super) period: Option<String>,
    pub(super) recent: Option<String>,
    pub(super) is_per_agent: bool,
    /// A verb such as `go` or `set`, which means nothing with no test.
    pub(super) link: Option<Item>,
    /// Whether an `it`, a `the` or a `the same` ties it to another clause.
    pub(super) refers_back: bool,
    /// Whether some test tells this tool from the others, with no help from its name.
    pub(super) is_telling: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Qualifier {
    pub(super) condition: Condition,
    pub(super) zone: Zone,
    /// `and`, `or` or a comma, if one stands between it and the test before.
    pub(super) joiner: Option<Item>,
    pub(super) topic: Topic,
    pub(super) span: Span,
    /// Whether it is in a clause of its own, as after `if`.
    pub(super) is_in_clause: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Topic {
    /// It picks a kind of call by this argument, as `to production` does.
    Kind(String),
    Argument(String),
    Clock(&'static str),
    Caller,
}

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

pub(super) struct Scan<'a> {
    pub(super) attempt: &'a Attempt<'a>,
    pub(super) entry: &'a Entry<'a>,
    pub(super) items: &'a [Item],
    pub(super) at: usize,
    pub(super) fit: Fit,
    pub(super) role: Role,
    pub(super) subject: Option<Subject<'a>>,
    /// The first of `origin and destination`.
    partner: Option<Mention<'a>>,
    pub(super) negative: Option<&'a Item>,
    /// The preposition, or the `has`, that the next words are the object of.
    pub(super) preposition: Option<&'a Item>,
    joiner: Option<&'a Item>,
    is_in_clause: bool,
    /// Whether the clause is about giving an argument, as `Never set acl to public` is.
    pub(super) is_giving: bool,
    /// The word that starts an exception.
    exception: Option<&'a Item>,
    /// Whether the tool's own verb has been read.
    pub(super) has_verb: bool,
    pub(super) found: Findings,
}

impl Findings {
    pub(super) fn is_empty(&self) -> bool {
        self.tests.is_empty() && self.tally.is_none() && self.keys.is_empty()
    }
}

impl<'a> Scan<'a> {
    pub(super) fn read(attempt: &'a Attempt<'a>, entry: &'a Entry<'a>, items: &'a [Item], fit: Fit, role: Role) -> Outcome<Findings> {
        let (subject, partner, negative, preposition, joiner) = (None, None, None, None, None);
        let found = Findings::default();
        let mut scan = Self { attempt, entry, items, at: 0, fit, role, subject, partner, negative, preposition, joiner, is_in_clause: false, is_giving: false, exception: None, has_verb: false, found };
        while let Some(item) = items.get(scan.at) {
            scan.step(item)?;
        }
        scan.end_clause()?;
        match scan.exception.filter(|_| scan.found.tests.iter().all(|test| test.zone != Zone::Exception)) {
            Some(word) => Err(word.miss("no test follows this word")),
            None => Ok(scan.found),
        }
    }

    pub(super) fn rest(&self) -> &'a [Item] {
        self.items.get(self.at..).unwrap_or_default()
    }

    pub(super) fn part(&self, ahead: usize) -> Option<Part> {
        self.rest().get(ahead).map(|item| item.part)
    }

    pub(super) fn skip(&mut self, parts: &[Part]) {
        self.at += self.rest().iter().take_while(|item| parts.contains(&item.part)).count();
    }

    /// Reads one item, and any that go with it.
    fn step(&mut self, item: &'a Item) -> Outcome<()> {
        // In `Messages to buyers must not contain`, the buyers are no subject of the verb.
        if item.follows_verb && self.subject.as_ref().is_some_and(|it| it.is_object && it.mention.precision < Precision::Exact) {
            self.settle()?;
        }
        match item.part {
            Part::Word => return self.word(item),
            Part::To | Part::From if mention::find(self.entry, self.rest()).is_some() => return self.word(item),
            Part::Amount | Part::Times => return self.amount(None),
            Part::Compare(Comparison::AtMost) if self.part(1).is_none() && self.found.tally.is_some() => {}
            Part::Compare(comparison) => return self.comparison(item, comparison),
            Part::Clock(_) => return self.clock(item, false),
            Part::OwnId => return self.own_id(item, false),
            Part::Same | Part::Per => return self.key(item),
            Part::By if item.says("por") && self.has_tally() && self.part(1) == Some(Part::Word) => return self.key(item),
            Part::HasRole | Part::LacksRole | Part::OtherRoles => {
                self.settle()?;
                self.add(Condition::has_role(item.names()).negated_if(item.part != Part::HasRole), item, Topic::Caller)?;
            }
            Part::NamedAgent => {
                self.settle()?;
                self.add(Condition::test("the agent's id", "is", [quoted(item.text())]), item, Topic::Caller)?;
            }
            Part::Truth(_) | Part::Present(_) | Part::Future(_) | Part::Mutual(_) => self.predicate(item)?,
            Part::In if item.says("on") && self.awaits_flag() && self.part(1).is_none_or(|next| !matches!(next, Part::Word | Part::The | Part::Any | Part::Tool)) => {
                self.predicate(&item.implied(Part::Truth(true), Content::None))?;
            }
            Part::Not | Part::No | Part::Without => {
                if self.awaits_flag() && item.part == Part::Without {
                    self.settle()?;
                }
                if self.negative.replace(item).is_some() {
                    return Err(item.miss("two negatives read more than one way"));
                }
                self.preposition = if item.part == Part::Without || item.part == Part::No && item.says("no") && self.part(1) == Some(Part::Word) { Some(item) } else { self.preposition };
            }
            Part::To | Part::From | Part::In | Part::With | Part::Of | Part::For | Part::By | Part::Has | Part::Needs => {
                if self.part(1).is_none() && !self.rest()[0].says("'s") {
                    return Err(item.miss("nothing follows this word"));
                }
                self.preposition = Some(item);
            }
            Part::Is => {
                let before = self.at.checked_sub(1).map(|at| &self.items[at]).filter(|it| !matches!(it.part, Part::Which));
                let is_next = |subject: &&mut Subject<'_>| !subject.is_tested && before.is_some_and(|it| it.span.end == subject.mention.span.end || it.word.is(Class::Generic) || it.part == Part::Tool);
                self.subject.iter_mut().filter(is_next).for_each(|subject| subject.is_linked = true);
            }
            Part::Agent if self.preposition.is_some_and(|it| it.part == Part::To) && !item.says("anyone anybody cualquiera") => return Err(Miss::unknown(item)),
            Part::And | Part::Or | Part::Comma => self.join(item)?,
            Part::If | Part::Unless | Part::Except | Part::Before | Part::After => {
                self.exception = self.exception.or(Some(item).filter(|_| item.zone == Zone::Exception));
                let subject = self.subject.clone().filter(|subject| subject.is_tested && item.part == Part::Except);
                self.end_clause()?;
                (self.subject, self.is_in_clause) = (subject, !matches!(item.part, Part::Before | Part::After));
            }
            Part::Period | Part::Recent => {
                let place = if item.part == Part::Period { &mut self.found.period } else { &mut self.found.recent };
                if place.replace(item.text().to_owned()).is_some_and(|first| first != item.text()) {
                    return Err(item.miss("this is a second period; write a sentence for each"));
                }
            }
            Part::Total if !self.has_tally() => return Err(item.miss("a total needs a period, such as `per day`")),
            Part::Then if item.says("->") || self.part(1).is_none() => {}
            Part::EachAgent => self.found.is_per_agent = true,
            Part::It if self.at == 0 && item.says("this those ese esa esos esas dicho dicha") && self.role == Role::Restriction && self.part(1) == Some(Part::Word) => return Err(item.miss("it is not clear what this word refers to")),
            Part::It => self.found.refers_back = true,
            Part::Tool if item.tools().iter().any(|tool| std::ptr::eq(&self.attempt.vocabulary.tools[*tool], self.entry)) => self.preposition = None,
            Part::Anything | Part::ReadOnlyTools | Part::WritingTools if item.zone != Zone::Exception => {}
            Part::Zone if self.items.iter().any(|item| matches!(item.part, Part::Clock(_))) => {}
            Part::The | Part::Any | Part::Agent | Part::Which | Part::Colon | Part::Further | Part::PerCall | Part::Total => {}
            Part::Trailing(Comparison::AtMost) if self.found.tally.is_some() || self.attempt.traits.get().is_cap && self.part(1).is_none() && !self.found.is_empty() => {}
            _ => return Err(Miss::unknown(item)),
        }
        self.at += 1;
        Ok(())
    }

    fn join(&mut self, item: &'a Item) -> Outcome<()> {
        let is_pair = item.part == Part::And && self.rest().iter().any(|item| matches!(item.part, Part::Mutual(_)));
        if is_pair && let Some(subject) = self.subject.take().filter(|subject| !subject.is_tested) {
            self.partner = Some(subject.mention);
            return Ok(());
        }
        let is_in_name = self.entry.words.iter().any(|own| own.folded == item.word.folded);
        if item.part == Part::Comma || is_in_name && self.found.tests.is_empty() {
            self.joiner = self.joiner.or(Some(item)).filter(|_| item.part == Part::Comma);
            return Ok(());
        }
        self.settle()?;
        if self.found.tests.is_empty() && self.found.tally.is_none() {
            return Err(Miss::unknown(item));
        }
        self.joiner = Some(item);
        Ok(())
    }

    fn end_clause(&mut self) -> Outcome<()> {
        self.settle()?;
        self.subject = None;
        self.preposition = None;
        let joiner = self.joiner.take().filter(|joiner| joiner.part != Part::Comma);
        match self.negative.or(joiner) {
            Some(item) => Err(item.miss("no test follows this word")),
            None if self.partner.is_some() => Err(Miss::at(self.items, "two arguments are named, and not compared")),
            None => Ok(()),
        }
    }

    fn word(&mut self, item: &'a Item) -> Outcome<()> {
        let word = &*item.word;
        let mention = mention::find(self.entry, self.rest());
        let is_own = self.is_own_word(item);
        if self.is_value_of_subject(item, mention.as_ref(), is_own) {
            return self.values(None);
        }
        if let Some(mention) = mention.clone().filter(|it| it.precision >= Precision::Partial && (it.length > 1 || !self.is_choice(item) || is_own)) {
            // A flag that only the description repeats, as in `permanently delete`, is still a test.
            let is_flag = mention.arguments.iter().all(|it| it.kind == Kind::Bool);
            let is_called = |it: &Item| if is_flag { self.entry.is_named(&it.word) } else { self.entry.is_called(&it.word) };
            let is_incidental = is_own && mention.length == 1 && !is_flag || self.fit != Fit::Argument && self.rest()[..mention.length].iter().all(is_called);
            self.has_verb |= is_incidental && self.is_verb_of_tool(word);
            return self.name(mention, is_incidental);
        }
        if !is_own && self.starts_value(item) {
            return self.values(None);
        }
        let is_light = !is_own && self.is_light(item);
        match mention {
            Some(mention) if mention.precision == Precision::Category || !is_own && !is_light => return self.name(mention, is_own),
            _ if is_own || is_light => self.drop_modifier()?,
            _ => return Err(Miss::unknown(item)),
        }
        let is_giving = word.is(Class::Giving) && !self.entry.is_called(word);
        let is_linking = is_giving || is_light && word.is(Class::Linking);
        if let Some(negative) = self.negative.filter(|_| !is_linking && !word.is(Class::Using)) {
            return Err(negative.miss("no test follows this word"));
        }
        if is_light && is_linking && !word.is(Class::Using) {
            self.found.link = Some(item.clone());
        }
        self.is_giving |= is_giving && !word.is(Class::Using);
        if is_giving || !(word.is(Class::Generic) || word.is(Class::Linking)) {
            self.preposition = is_giving.then_some(item);
        }
        self.has_verb |= is_own && self.is_verb_of_tool(word);
        self.found.refers_back |= is_own && self.at > 0 && matches!(self.items[self.at - 1].part, Part::The | Part::Which);
        self.at += 1;
        Ok(())
    }

    /// In `claim notes` and `table access`, the first word says which notes or access, and is no subject.
    fn drop_modifier(&mut self) -> Outcome<()> {
        let (word, before) = (&self.items[self.at].word, self.at.checked_sub(1).map(|at| &self.items[at]));
        let is_modifier = self.subject.as_ref().is_some_and(|it| !it.is_tested && before.is_some_and(|before| before.span.end == it.mention.span.end && before.zone == self.items[self.at].zone));
        let is_noun = !word.is_adjective() && !word.is(Class::Generic) && !word.is(Class::Linking) && !word.is(Class::Giving) && !word.means("length");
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
        if mention.precision == Precision::Described && item.word.means("name") && self.items[..self.at].last().is_none_or(|it| it.part == Part::The) {
            return Err(Miss::no_argument(item, self.entry));
        }
        // Those who act in `Customers cannot cancel` are no argument.
        let acts = self.rest().get(mention.length).is_some_and(|next| next.follows_verb && next.plain().is_some_and(|word| word.is(Class::Verb)));
        if self.at == 0 && acts && leaves::role(&item.word.text, self.attempt.language).is_some() && mention.precision < Precision::Exact {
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
            let is_within = first.mention.arguments.iter().all(|own| mention.arguments.iter().any(|it| it.path == own.path));
            is_incidental && !first.is_incidental || is_within && mention.precision <= first.mention.precision
        });
        self.at += mention.length;
        if is_vaguer {
            self.preposition = None;
            return Ok(());
        }
        self.settle()?;
        // `Never delete branches` does not mean a tool that deletes files on a branch.
        let is_object = self.preposition.is_none() && self.at > mention.length && self.found.tests.iter().all(|it| matches!(it.topic, Topic::Caller | Topic::Clock(_))) && !self.is_in_clause;
        let is_thing = mention.arguments.iter().all(|it| it.is_free_text() && it.category.is_none() && !it.is_prose());
        let is_general = |verb: &Rc<Word>| ["create", "get", "list", "update", "delete"].iter().any(|sense| verb.means(sense));
        let is_only = self.entry.verb.as_ref().is_some_and(|verb| !is_general(verb) && (verb.is(Class::Producing) || self.entry.those(|it| it.is_required && it.is_free_text()).len() == 1));
        let has_noun = self.entry.noun.as_ref().is_none_or(|noun| self.items.iter().any(|it| it.word.fits(noun)));
        if self.fit == Fit::Half && is_object && is_thing && !is_incidental && !has_noun && !is_only && mention.precision < Precision::Exact {
            return Err(Miss::unknown(item));
        }
        let is_object = self.preposition.is_some_and(|it| matches!(it.part, Part::To | Part::For | Part::From | Part::By));
        // `The address` of a tool with several is one of them.
        let is_one = self.at > mention.length && self.items[self.at - mention.length - 1].part == Part::The && item.word.means("address");
        let mention = Mention { is_all: mention.is_all && !is_one, ..mention };
        let is_given = self.preposition.take().is_some_and(|it| matches!(it.part, Part::With | Part::Has | Part::Needs | Part::Without | Part::No | Part::Word));
        let is_negated = self.negative.take().is_some();
        self.found.refers_back |= self.at > mention.length && matches!(self.items[self.at - mention.length - 1].part, Part::The | Part::Which);
        self.subject = Some(Subject { mention, is_negated, is_given, is_incidental, is_object, is_tested: false, is_linked: false, zone });
        Ok(())
    }

    pub(super) fn awaits_flag(&self) -> bool {
        self.subject.as_ref().is_some_and(|it| !it.is_tested && it.mention.arguments.iter().all(|it| it.kind == Kind::Bool))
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
            self.add(Condition::test(&flag.written, "is", ["true".to_owned()]).negated_if(is_negated != mention.is_opposite), &item, Topic::Kind(flag.path.clone()))
        } else if is_stated && !is_incidental && mention.precision > Precision::Category && mention.arguments.iter().all(can_be_empty) {
            let argument = self.one(&mention.arguments);
            self.add(is_present(argument).negated_if(is_negated), &item, Topic::Argument(argument.path.clone()))
        } else if is_negated && !is_incidental || is_linked && zone == Zone::Required && mention.precision == Precision::Exact && !is_incidental {
            Err(item.miss("no test follows this argument"))
        } else if is_incidental || mention.precision == Precision::Category || mention.precision > Precision::Described && mention.arguments.iter().any(|it| it.is_required && (it.is_free_text() || it.is_identifier() || it.is_list || it.is_money() || it.kind == Kind::Object)) {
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

    /// Adds a test, with the negative that stands before it.
    pub(super) fn add(&mut self, condition: Condition, item: &Item, topic: Topic) -> Outcome<()> {
        let condition = condition.negated_if(self.negative.take().is_some());
        let condition = self.where_given(condition, item.zone, &topic);
        let follows = self.found.tests.last().is_some_and(|last| last.zone == item.zone);
        let joiner = self.joiner.take().filter(|joiner| follows || joiner.part != Part::Comma).cloned();
        if let Some(joiner) = joiner.as_ref().filter(|_| !follows) {
            return Err(joiner.miss("it is not clear what this word joins"));
        }
        self.found.is_telling |= matches!(topic, Topic::Kind(_) | Topic::Argument(_));
        self.found.tests.push(Qualifier { condition, zone: item.zone, joiner, topic, span: item.span.clone(), is_in_clause: self.is_in_clause });
        self.preposition = None;
        Ok(())
    }

    /// Spares the calls that leave an argument out, where that plainly does not do what the test is against.
    ///
    /// An update leaves such a field as it is. Any other tool may pick a value of its own, so the test stays unknown.
    fn where_given(&self, condition: Condition, zone: Zone, topic: &Topic) -> Condition {
        let (Topic::Kind(path) | Topic::Argument(path)) = topic else { return condition };
        let is_optional = |it: &&Parameter| it.path == *path && !it.is_required && !it.has_default && !it.is_many && it.kind != Kind::Bool;
        let words = condition.written(true);
        let is_direct = |it: &&Parameter| words.trim_start_matches('(').starts_with(&format!("{} ", it.written)) && !words.contains(" present");
        let Some(argument) = self.entry.arguments.iter().find(is_optional).filter(is_direct) else { return condition };
        let is_update = self.entry.verb.as_ref().is_some_and(|verb| verb.means("update"));
        // A description may name the value that the tool picks, where the schema has no `default`.
        let usual = argument.description.to_lowercase().split_once("default").map(|(_, rest)| parts(rest).collect::<Vec<_>>()).unwrap_or_default();
        let usual: Vec<_> = argument.choices.iter().filter(|(choice, _)| usual.iter().take(3).any(|word| word == choice)).collect();
        let is_other = matches!(&usual[..], [(choice, _)] if !words.contains(&quoted(choice)) && !words.contains(" not "));
        let is_given = Condition::test(&argument.written, "is present", []);
        match zone {
            _ if self.role != Role::Restriction => condition,
            Zone::Scope | Zone::Required if argument.is_number() && argument.says(EXTRAS) => match zone {
                Zone::Scope => Condition::All(vec![is_given, condition]),
                _ => Condition::Any(vec![is_given.negated_if(true), condition]),
            },
            Zone::Scope if is_update || is_other || self.is_giving || argument.category.is_some() => Condition::All(vec![is_given, condition]),
            Zone::Required if argument.category.is_some() || is_update && argument.is_number() => Condition::Any(vec![is_given.negated_if(true), condition]),
            _ => condition,
        }
    }

    /// The subject that the words at hand are about.
    fn tested(&mut self, item: &Item, fits: impl Fn(&Parameter) -> bool) -> Outcome<(&'a Parameter, bool)> {
        let arguments = self.subject.iter().flat_map(|subject| &subject.mention.arguments);
        let arguments: Vec<_> = arguments.copied().filter(|argument| fits(argument)).collect();
        if arguments.is_empty() {
            return Err(Miss::no_argument(item, self.entry));
        }
        Ok((self.one(&arguments), self.take_subject()))
    }

    /// A test that takes no value, such as `is true` or `are the same`.
    fn predicate(&mut self, item: &Item) -> Outcome<()> {
        let is_opposite = self.subject.as_ref().is_some_and(|subject| subject.mention.is_opposite);
        let (argument, condition) = match item.part {
            Part::Truth(is_true) => {
                let (flag, is_negated) = self.tested(item, |it| it.kind == Kind::Bool)?;
                (flag, Condition::test(&flag.written, "is", ["true".to_owned()]).negated_if((is_true == is_opposite) != is_negated))
            }
            Part::Present(is_there) => {
                let (argument, is_negated) = self.tested(item, |_| true)?;
                (argument, is_present(argument).negated_if(is_there == is_negated))
            }
            Part::Future(is_ahead) => {
                let date = self.date_argument(item)?;
                (date, Condition::test(&date.written, if is_ahead { "is in the future" } else { "is in the past" }, []))
            }
            _ => {
                let partner = self.partner.take().ok_or_else(|| item.miss("this compares two arguments, and they are not named"))?;
                let (first, (second, is_negated)) = (self.one(&partner.arguments), self.tested(item, |_| true)?);
                let is_same = Condition::test(&first.written, equality(first), [format!("the {}", second.written)]);
                (first, is_same.negated_if((item.part == Part::Mutual(Comparison::Different)) != is_negated))
            }
        };
        self.add(condition, item, Topic::Argument(argument.path.clone()))
    }

    /// The date that is the subject, or else the one that the tool requires.
    pub(super) fn date_argument(&mut self, item: &Item) -> Outcome<&'a Parameter> {
        if self.subject.as_ref().is_some_and(|it| it.mention.arguments.iter().any(|it| it.is_date())) {
            let (date, is_negated) = self.tested(item, Parameter::is_date)?;
            return if is_negated { Err(item.miss("it is not clear what the negative is about")) } else { Ok(date) };
        }
        self.settle()?;
        let dates = self.entry.those(|it| it.is_date() && it.is_required);
        if dates.is_empty() { Err(Miss::no_argument(item, self.entry)) } else { Ok(self.one(&dates)) }
    }

    fn comparison(&mut self, item: &'a Item, comparison: Comparison) -> Outcome<()> {
        self.at += 1;
        // `isn't` and `other than` negate whichever test follows.
        if comparison == Comparison::Different && item.says("isn't aren't other") && !self.starts_operand() {
            self.subject.iter_mut().for_each(|subject| subject.is_linked = true);
            return self.negative.replace(item).map_or(Ok(()), |_| Err(item.miss("two negatives read more than one way")));
        }
        let start = self.at;
        self.skip(&[Part::The, Part::Any, Part::Of, Part::Is, Part::Colon, Part::Total, Part::It]);
        let operand = self.rest().first().ok_or_else(|| item.miss("nothing follows this comparison"))?;
        let is_negative = comparison == Comparison::Different;
        // In `up to an amount of 3000`, the subject comes after the comparison.
        if let Some(mention) = mention::find(self.entry, self.rest()).filter(|it| self.part(it.length) == Some(Part::Of) && self.part(it.length + 1) == Some(Part::Amount)) {
            self.name(mention, false)?;
            self.at += 1;
            return self.amount(Some(comparison));
        }
        match operand.part {
            Part::Amount | Part::Times => self.amount(Some(comparison)),
            Part::Clock(_) if matches!(comparison, Comparison::Outside | Comparison::Within) => self.clock(operand, comparison == Comparison::Outside),
            Part::OwnId if matches!(comparison, Comparison::Equal | Comparison::Different | Comparison::Matches) => self.own_id(operand, is_negative),
            Part::Truth(_) if comparison == Comparison::Equal => Ok(()),
            Part::Truth(is_true) if is_negative => {
                self.at += 1;
                self.predicate(&operand.implied(Part::Truth(!is_true), Content::None))
            }
            // `at most one` is spelt `un` in Spanish, and `max per day: 5` has its number later.
            _ if self.at > start && self.items[self.at - 1].says("un una") && matches!(comparison, Comparison::Over | Comparison::AtMost | Comparison::AtLeast) => {
                self.at -= 1;
                self.amount_of_one(comparison)
            }
            _ => self.other_argument(item, comparison).unwrap_or_else(|| self.values(Some(comparison))),
        }
    }

    fn starts_operand(&self) -> bool {
        self.rest().iter().find(|item| !matches!(item.part, Part::The | Part::Any)).is_some_and(|item| {
            matches!(item.part, Part::Word | Part::Amount | Part::OwnId | Part::Truth(_))
        })
    }

    /// A comparison of the subject with another argument, if one is named here.
    pub(super) fn other_argument(&mut self, item: &Item, comparison: Comparison) -> Option<Outcome<()>> {
        let other = mention::find(self.entry, self.rest())?;
        // In `A refund can't be over the order total`, the subject is the tool's other amount.
        let amounts = self.entry.those(|it| it.is_money() && other.arguments.iter().all(|own| own.is_money() && own.path != it.path));
        if amounts.len() == 1 && self.subject.as_ref().is_none_or(|it| it.is_incidental && !it.is_negated) {
            let mention = Mention { arguments: amounts, precision: Precision::Partial, ..other };
            self.subject = Some(Subject { mention, is_negated: false, is_given: false, is_incidental: false, is_object: false, is_tested: false, is_linked: false, zone: item.zone });
        }
        let subject = self.subject.as_ref().filter(|subject| !subject.is_tested && subject.mention.precision >= Precision::Partial)?;
        let other = mention::find(self.entry, self.rest()).filter(|it| it.precision >= Precision::Partial && !self.rest()[0].is_quoted || it.precision == Precision::Exact && self.rest()[0].word.shape != super::word::Shape::Plain)?;
        let is_alike = |a: &Parameter, b: &Parameter| a.path != b.path && !b.is_many && (a.kind == b.kind || a.is_number() && b.is_number());
        let others: Vec<_> = other.arguments.iter().copied().filter(|it| subject.mention.arguments.iter().any(|own| is_alike(own, it))).collect();
        if others.is_empty() || self.rest().get(other.length).is_some_and(|next| self.starts_value(next)) {
            return None;
        }
        let second = self.one(&others);
        let verb = match (comparison, second.is_number()) {
            (Comparison::Equal | Comparison::Different | Comparison::Matches, _) => equality(second),
            (Comparison::Before | Comparison::Under, false) if second.is_date() => "is before",
            (Comparison::After | Comparison::Over, false) if second.is_date() => "is after",
            (_, true) => super::amounts::verb(comparison)?,
            _ => return None,
        };
        self.at += other.length;
        Some(self.tested(item, |own| is_alike(own, second)).and_then(|(first, is_negated)| {
            let test = Condition::on(first, verb, &[""]).changed(&|test| test.operands = vec![format!("the {}", second.written)]);
            self.add(test.negated_if((comparison == Comparison::Different) != is_negated), item, Topic::Argument(first.path.clone()))
        }))
    }

    /// `user_id is the caller's id`, `with the caller's id as user_id`, or `to themselves`.
    fn own_id(&mut self, item: &'a Item, is_different: bool) -> Outcome<()> {
        self.at += 1;
        let after = (self.part(0) == Some(Part::With)).then(|| mention::find(self.entry, &self.rest()[1..])).flatten();
        let is_named = self.subject.as_ref().is_some_and(|it| !it.is_tested && !it.is_incidental && (self.preposition.is_none() || it.is_given) && it.mention.arguments.iter().any(|it| it.is_free_text()));
        let (arguments, is_negated) = match after {
            Some(mention) => {
                self.settle()?;
                self.at += 1 + mention.length;
                (mention.arguments, false)
            }
            None if is_named => (self.subject.iter().flat_map(|it| it.mention.arguments.clone()).collect(), self.take_subject()),
            None => {
                self.settle()?;
                (self.entry.those(|it| it.is_free_text() && it.says("user employee assignee grantee owner member username")), false)
            }
        };
        if arguments.is_empty() {
            return Err(Miss::no_argument(item, self.entry));
        }
        let argument = self.one(&arguments);
        let test = Condition::on(argument, "is", &[""]).changed(&|test| test.operands = vec!["the agent's id".to_owned()]);
        self.add(test.negated_if(is_different != is_negated), item, Topic::Argument(argument.path.clone()))
    }

    fn clock(&mut self, item: &'a Item, is_outside: bool) -> Outcome<()> {
        let Content::Clock(test) = &item.content else { return Err(Miss::unknown(item)) };
        // `Never book on Sundays` may be about the day of the booking, and not that of the call.
        let is_about_call = self.items.iter().any(|item| matches!(item.part, Part::Tool | Part::Anything) || item.word.is(Class::Using));
        let is_named = self.subject.as_ref().is_some_and(|it| !it.is_tested && it.mention.arguments.iter().all(|it| it.is_date()));
        let is_dated = self.entry.has_any(|it| it.is_date() && it.is_required && (test.part != "time" || it.path != "date")) && !self.entry.tool.only_reads();
        if is_named || is_dated && !is_about_call {
            return Err(item.miss("this could be about the time of the call, or about a date in it"));
        }
        self.settle()?;
        let zones: Vec<_> = self.items.iter().filter(|item| item.part == Part::Zone).collect();
        if let Some(other) = zones.iter().find(|zone| zone.text() != zones[0].text()) {
            return Err(other.miss("this is a second time zone"));
        }
        self.at += 1;
        self.add(test.in_zone(zones.first().map_or("", |zone| zone.text())).negated_if(is_outside), item, Topic::Clock(test.part))
    }

    /// `the same invoice`, or `per customer`.
    fn key(&mut self, item: &'a Item) -> Outcome<()> {
        self.at += 1;
        self.found.refers_back |= item.part == Part::Same;
        self.keys(item)
    }

    /// Whether a noun is what a limit is kept for, as in `Charge each customer once a day`.
    fn is_key(&self, mention: &Mention<'_>, is_incidental: bool) -> bool {
        let before = self.at.checked_sub(1).map(|at| &self.items[at]);
        let is_each = before.is_some_and(|it| it.says("each every cada"));
        let is_one = before.is_none_or(|it| matches!(it.part, Part::The | Part::Any)) && !is_incidental && mention.precision < Precision::Exact;
        let stands_alone = self.rest().get(mention.length).is_none_or(|next| next.zone != self.items[self.at].zone || next.part != Part::Word || next.word.is(Class::Linking));
        self.has_tally() && (is_each || is_one) && stands_alone && !self.items[self.at].word.is_plural() && mention.arguments.iter().all(|it| it.is_identifier() || is_each && it.is_free_text())
    }

    /// Reads the arguments that calls must share, after the word that says so.
    fn keys(&mut self, item: &'a Item) -> Outcome<()> {
        loop {
            let mention = mention::find(self.entry, self.rest());
            let is_key = |it: &&Parameter| !it.is_many && it.kind != Kind::Bool && it.kind.is_scalar() && !it.is_money();
            let mut keys: Vec<_> = mention.iter().flat_map(|it| it.arguments.iter().copied()).filter(is_key).collect();
            if keys.iter().any(|it| it.is_identifier()) {
                keys.retain(|it| it.is_identifier());
            }
            let next = self.rest().first().ok_or_else(|| item.miss("nothing follows this word"))?;
            if keys.is_empty() && self.entry.noun.as_ref().is_some_and(|noun| next.word.fits(noun)) {
                // `per pod` of `delete_pod` is per `name`; `per refund` of `create_refund` is for each call.
                let is_made = self.entry.verb.as_ref().is_some_and(|verb| verb.is(Class::Producing));
                keys = self.entry.those(|it| !is_made && it.is_required && it.is_free_text() && (it.is_identifier() || it.path == "name" || it.category == Some(Category::Path)));
            }
            match keys.is_empty() {
                true if item.part != Part::Same && self.entry.is_called(&next.word) => self.at += 1,
                true if item.part != Part::Same && next.word.means("user") => (self.found.is_per_agent, self.at) = (true, self.at + 1),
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

/// The fixed grammar compares two paths as text only if it is told to.
fn equality(argument: &Parameter) -> &'static str {
    if argument.category == Some(Category::Path) { "is exactly" } else { "is" }
}

/// An empty text or list gives no more than a missing one does.
fn is_present(argument: &Parameter) -> Condition {
    match argument.is_list || argument.is_free_text() && !argument.is_many {
        true => Condition::test(format!("the length of {}", argument.written), "is over", ["0".to_owned()]),
        false => Condition::test(&argument.written, "is present", []),
    }
}
