//! Accounts for each item of a clause as a word of one tool, an argument of it or a test. One left over is a miss.

use super::amounts::Tally;
use super::condition::{Condition, quoted};
use super::item::{Content, Item, Zone};
use super::lexicon::Class;
use super::mention::{self, Mention, Precision};
use super::subject::Subject;
use super::tools::Fit;
use super::vocabulary::Entry;
use super::{Attempt, Miss, Outcome};
use crate::catalog::Kind;
use crate::lang::syntax::Span;
use crate::lang::syntax::typed::{Comparison, Part};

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

pub(super) struct Scan<'a> {
    pub(super) attempt: &'a Attempt<'a>,
    pub(super) entry: &'a Entry<'a>,
    pub(super) items: &'a [Item],
    pub(super) at: usize,
    pub(super) fit: Fit,
    pub(super) role: Role,
    pub(super) subject: Option<Subject<'a>>,
    /// The first of `origin and destination`.
    pub(super) partner: Option<Mention<'a>>,
    pub(super) negative: Option<&'a Item>,
    /// The preposition, or the `has`, that the next words are the object of.
    pub(super) preposition: Option<&'a Item>,
    pub(super) joiner: Option<&'a Item>,
    pub(super) is_in_clause: bool,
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
    pub(super) fn read(
        attempt: &'a Attempt<'a>,
        entry: &'a Entry<'a>,
        items: &'a [Item],
        fit: Fit,
        role: Role,
    ) -> Outcome<Findings> {
        let (subject, partner, negative, preposition, joiner) = (None, None, None, None, None);
        let found = Findings::default();
        let mut scan = Self {
            attempt,
            entry,
            items,
            at: 0,
            fit,
            role,
            subject,
            partner,
            negative,
            preposition,
            joiner,
            is_in_clause: false,
            is_giving: false,
            exception: None,
            has_verb: false,
            found,
        };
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
        if item.follows_verb
            && self.subject.as_ref().is_some_and(|it| it.is_object && it.mention.precision < Precision::Exact)
        {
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
            Part::By if item.says("por") && self.has_tally() && self.part(1) == Some(Part::Word) => {
                return self.key(item);
            }
            Part::HasRole | Part::LacksRole | Part::OtherRoles => {
                self.settle()?;
                self.add(
                    Condition::has_role(item.names()).negated_if(item.part != Part::HasRole),
                    item,
                    Topic::Caller,
                )?;
            }
            Part::NamedAgent => {
                self.settle()?;
                self.add(Condition::test("the agent's id", "is", [quoted(item.text())]), item, Topic::Caller)?;
            }
            Part::Truth(_) | Part::Present(_) | Part::Future(_) | Part::Mutual(_) => self.predicate(item)?,
            Part::In
                if item.says("on")
                    && self.awaits_flag()
                    && self
                        .part(1)
                        .is_none_or(|next| !matches!(next, Part::Word | Part::The | Part::Any | Part::Tool)) =>
            {
                self.predicate(&item.implied(Part::Truth(true), Content::None))?;
            }
            Part::Not | Part::No | Part::Without => {
                if self.awaits_flag() && item.part == Part::Without {
                    self.settle()?;
                }
                if self.negative.replace(item).is_some() {
                    return Err(item.miss("two negatives read more than one way"));
                }
                self.preposition = if item.part == Part::Without
                    || item.part == Part::No && item.says("no") && self.part(1) == Some(Part::Word)
                {
                    Some(item)
                } else {
                    self.preposition
                };
            }
            Part::To
            | Part::From
            | Part::In
            | Part::With
            | Part::Of
            | Part::For
            | Part::By
            | Part::Has
            | Part::Needs => {
                if self.part(1).is_none() && !self.rest()[0].says("'s") {
                    return Err(item.miss("nothing follows this word"));
                }
                self.preposition = Some(item);
            }
            Part::Is => {
                let before =
                    self.at.checked_sub(1).map(|at| &self.items[at]).filter(|it| !matches!(it.part, Part::Which));
                let is_next = |subject: &&mut Subject<'_>| {
                    !subject.is_tested
                        && before.is_some_and(|it| {
                            it.span.end == subject.mention.span.end
                                || it.word.is(Class::Generic)
                                || it.part == Part::Tool
                        })
                };
                self.subject.iter_mut().filter(is_next).for_each(|subject| subject.is_linked = true);
            }
            Part::Agent
                if self.preposition.is_some_and(|it| it.part == Part::To)
                    && !item.says("anyone anybody cualquiera") =>
            {
                return Err(Miss::unknown(item));
            }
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
            Part::It
                if self.at == 0
                    && item.says("this those ese esa esos esas dicho dicha")
                    && self.role == Role::Restriction
                    && self.part(1) == Some(Part::Word) =>
            {
                return Err(item.miss("it is not clear what this word refers to"));
            }
            Part::It => self.found.refers_back = true,
            Part::Tool
                if item.tools().iter().any(|tool| std::ptr::eq(&self.attempt.vocabulary.tools[*tool], self.entry)) =>
            {
                self.preposition = None
            }
            Part::Anything | Part::ReadOnlyTools | Part::WritingTools if item.zone != Zone::Exception => {}
            Part::Zone if self.items.iter().any(|item| matches!(item.part, Part::Clock(_))) => {}
            Part::The
            | Part::Any
            | Part::Agent
            | Part::Which
            | Part::Colon
            | Part::Further
            | Part::PerCall
            | Part::Total => {}
            Part::Trailing(Comparison::AtMost)
                if self.found.tally.is_some()
                    || self.attempt.traits.get().is_cap && self.part(1).is_none() && !self.found.is_empty() => {}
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
        if let Some(mention) = mention
            .clone()
            .filter(|it| it.precision >= Precision::Partial && (it.length > 1 || !self.is_choice(item) || is_own))
        {
            // A flag that only the description repeats, as in `permanently delete`, is still a test.
            let is_flag = mention.arguments.iter().all(|it| it.kind == Kind::Bool);
            let is_called =
                |it: &Item| if is_flag { self.entry.is_named(&it.word) } else { self.entry.is_called(&it.word) };
            let is_incidental = is_own && mention.length == 1 && !is_flag
                || self.fit != Fit::Argument && self.rest()[..mention.length].iter().all(is_called);
            self.has_verb |= is_incidental && self.is_verb_of_tool(word);
            return self.name(mention, is_incidental);
        }
        if !is_own && self.starts_value(item) {
            return self.values(None);
        }
        let is_light = !is_own && self.is_light(item);
        match mention {
            Some(mention) if mention.precision == Precision::Category || !is_own && !is_light => {
                return self.name(mention, is_own);
            }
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
        self.found.refers_back |=
            is_own && self.at > 0 && matches!(self.items[self.at - 1].part, Part::The | Part::Which);
        self.at += 1;
        Ok(())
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
        self.found.tests.push(Qualifier {
            condition,
            zone: item.zone,
            joiner,
            topic,
            span: item.span.clone(),
            is_in_clause: self.is_in_clause,
        });
        self.preposition = None;
        Ok(())
    }
}
