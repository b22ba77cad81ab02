//! One call in its session: the values that tests are about, and how tests come out on them.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Arguments, Outcome};
use crate::catalog::{Item, Tool};
use crate::content::Finding;
use crate::principal::Principal;
use crate::rules::{
    Attribute, Bound, Calls, Claim, Content, Operand, Period, Predicate, Returned, Source, Subject, TextTest, Tools,
    Truth,
};
use crate::text::{self, hosts, links, paths};
use crate::value::{Number, Value};

/// What a session knows of its earlier events. `key` is this call's value of `with the same ARG`.
pub(crate) trait History {
    /// Each label on the session: true where it is sure, else unknown.
    fn labels(&self) -> Vec<(String, Truth)>;
    fn was_called(&self, calls: &Calls, key: Option<&Value>, within_seconds: Option<u64>) -> Truth;
    /// Allowed calls so far, without this one.
    fn count(&self, calls: &Calls, key: Option<&Value>, per: Period) -> i64;
    /// The sum so far, without this call's share.
    fn total(&self, argument: &str, tools: &Tools, per: Period) -> Number;
    /// The field of the latest successful result.
    fn returned(&self, returned: &Returned, key: Option<&Value>) -> Option<Arc<Value>>;
    fn came_from(&self, source: &Source, key: Option<&Value>, value: &Value) -> Truth;
    fn passes(&self, check: &str) -> Truth;
    /// `operands` are the texts of the test's own.
    fn content(&self, test: &Content, operands: &[&str], text: &str, agent: &Principal) -> Finding;

    /// Whether a rule may have kept this field from the model.
    fn may_be_redacted(&self, _: &Returned) -> bool {
        false
    }

    /// Whether two values are equal, where one is opaque because a database holds only its digest.
    fn equals_hidden(&self, _: &Value, _: &Value) -> Option<bool> {
        None
    }

    /// Why a claim is unknown, where the cause is something that the gate was not shown or could not keep.
    fn why_unknown(&self, _: &Claim) -> Option<String> {
        None
    }

    /// What to add to every length. The prover probes large bounds so, without building texts that long.
    fn extra_length(&self) -> i64 {
        0
    }
}

/// What a subject, or one item of it, holds.
#[derive(Debug, Clone)]
pub(crate) enum Held<'a> {
    Given(Cow<'a, Value>),
    Kept(Arc<Value>),
    /// An argument that was left out.
    Missing,
    /// An attribute or a field that is not there: unknown, except to `is present`.
    Unset,
    Unknown,
}

impl Held<'_> {
    pub(crate) fn given(&self) -> Option<&Value> {
        match self {
            Self::Given(value) => Some(value),
            Self::Kept(value) => Some(value),
            _ => None,
        }
    }

    fn owned(value: impl Into<Value>) -> Self {
        Self::Given(Cow::Owned(value.into()))
    }
}

impl<'a> From<Item<'a>> for Held<'a> {
    fn from(item: Item<'a>) -> Self {
        match item {
            Item::Given(value) => Self::Given(Cow::Borrowed(value)),
            Item::Missing => Self::Missing,
            Item::Unknown => Self::Unknown,
        }
    }
}

/// A call whose arguments have passed [`Arguments::check`].
#[derive(Clone, Copy)]
pub(crate) struct Situation<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) arguments: &'a Arguments,
    pub(crate) args: &'a Value,
    pub(crate) agent: &'a Principal,
    pub(crate) history: &'a dyn History,
}

impl<'a> Situation<'a> {
    /// How a claim without a quantifier comes out.
    pub(crate) fn outcome(&self, claim: &Claim) -> Outcome {
        match claim {
            Claim::Value { subject: Subject::Agent(Attribute::Role), predicate, .. } => {
                let operands = self.operands(predicate);
                Truth::any(self.agent.roles.iter().map(|role| self.holds(predicate, &operands, &role.as_str().into())))
                    .into()
            }
            Claim::Value { subject, predicate, .. } => {
                self.outcome_on(&self.one(subject), predicate, &self.operands(predicate))
            }
            Claim::Labelled(wanted) => {
                let labels = self.history.labels().into_iter();
                Truth::any(labels.filter(|(label, _)| wanted.contains(label)).map(|(_, truth)| truth)).into()
            }
            Claim::Called { calls, within_seconds } => {
                let called = self.key(calls).map(|key| self.history.was_called(calls, key, *within_seconds));
                called.unwrap_or(Truth::Unknown).into()
            }
            Claim::Passes(check) => self.history.passes(check).into(),
        }
    }

    /// How a predicate comes out on each item of a subject.
    pub(crate) fn outcomes(&self, subject: &Subject, predicate: &Predicate) -> Vec<Outcome> {
        let operands = self.operands(predicate);
        self.each(subject).iter().map(|item| self.outcome_on(item, predicate, &operands)).collect()
    }

    /// The value of a subject without a quantifier.
    pub(crate) fn one(&self, subject: &Subject) -> Held<'a> {
        match subject {
            Subject::Argument(path) => self.argument(path).into(),
            Subject::Agent(attribute) => self.attribute(attribute).map_or(Held::Unset, Held::owned),
            Subject::Returned(returned) => self.returned(returned),
            Subject::Length(of) => {
                let held = self.one(of);
                let length = match (held.given(), &held) {
                    (Some(Value::Text(text)), _) => text.chars().count(),
                    (Some(Value::List(items)), _) => items.len(),
                    (_, Held::Missing) => 0,
                    _ => return Held::Unknown,
                };
                Held::owned(i64::try_from(length).unwrap_or(i64::MAX).saturating_add(self.history.extra_length()))
            }
            Subject::Count { calls, per } => self.key(calls).map_or(Held::Unknown, |key| {
                let own = i64::from(calls.tools.contains(self.tool.full_name()));
                Held::owned(self.history.count(calls, key, *per).saturating_add(own))
            }),
            Subject::Total { argument, tools, per } => self
                .arguments
                .share(argument, self.args)
                .map_or(Held::Unknown, |share| Held::owned(self.history.total(argument, tools, *per).plus(&share))),
            Subject::Links(_) => Held::Unknown,
        }
    }

    /// The items of a subject after `every` or `some`.
    pub(crate) fn each(&self, subject: &Subject) -> Vec<Held<'a>> {
        let items = |path: &str| {
            self.arguments.get(path, true).map_or(vec![Item::Unknown], |argument| argument.items(self.args))
        };
        match subject {
            Subject::Argument(path) => items(path).into_iter().map(Held::from).collect(),
            Subject::Links(path) => {
                let links = |item| match item {
                    Item::Given(Value::Text(text)) => links::find(text).into_iter().map(Held::owned).collect(),
                    Item::Missing => Vec::new(),
                    _ => vec![Held::Unknown],
                };
                items(path).into_iter().flat_map(links).collect()
            }
            _ => match self.one(subject) {
                Held::Kept(list) if list.as_list().is_some() => flattened(&list),
                Held::Unset => vec![Held::Unset],
                _ => vec![Held::Unknown],
            },
        }
    }

    pub(crate) fn argument(&self, path: &str) -> Item<'a> {
        self.arguments.get(path, false).map_or(Item::Unknown, |argument| argument.item(self.args))
    }

    /// The value that earlier calls must share with this one. `None` if this call lacks it.
    fn key(&self, calls: &Calls) -> Option<Option<&'a Value>> {
        match calls.same.as_deref().map(|path| self.argument(path)) {
            None => Some(None),
            Some(Item::Given(value)) => Some(Some(value)),
            Some(_) => None,
        }
    }

    fn attribute(&self, attribute: &Attribute) -> Option<&'a str> {
        match attribute {
            Attribute::Id => Some(&self.agent.id),
            Attribute::Task => self.agent.task.as_deref(),
            Attribute::Named(name) => self.agent.attribute(name),
            Attribute::Role => None,
        }
    }

    pub(crate) fn returned(&self, returned: &Returned) -> Held<'a> {
        match self.key(&returned.by) {
            Some(key) => self.history.returned(returned, key).map_or(Held::Unset, Held::Kept),
            None => Held::Unknown,
        }
    }

    /// The values that a predicate compares with; the agent's role stands for each of them.
    fn operands<'p>(&self, predicate: &'p Predicate) -> Vec<Held<'p>>
    where
        'a: 'p,
    {
        self.held(predicate.operands())
    }

    fn held<'p>(&self, operands: Vec<&'p Operand>) -> Vec<Held<'p>>
    where
        'a: 'p,
    {
        let mut values = Vec::new();
        for operand in operands {
            match operand {
                Operand::Constant(value) => values.push(Held::Given(Cow::Borrowed(value))),
                Operand::Agent(Attribute::Role) => {
                    values.extend(self.agent.roles.iter().map(|role| Held::owned(role.as_str())))
                }
                Operand::Agent(attribute) => values.push(self.attribute(attribute).map_or(Held::Unset, Held::owned)),
                Operand::Returned(returned) => values.push(self.returned(returned)),
            }
        }
        values
    }

    fn outcome_on(&self, held: &Held<'_>, predicate: &Predicate, operands: &[Held<'_>]) -> Outcome {
        match (held.given(), held, predicate) {
            (Some(value), ..) => self.holds(predicate, operands, value).into(),
            (_, Held::Missing | Held::Unset, Predicate::Present) => Outcome::No,
            (_, Held::Missing, _) => Outcome::Missing,
            _ => Outcome::Unknown,
        }
    }

    fn holds(&self, predicate: &Predicate, operands: &[Held<'_>], value: &Value) -> Truth {
        let each = |test: &dyn Fn(&Value) -> Option<bool>| {
            Truth::any(operands.iter().map(|operand| operand.given().and_then(test).into()))
        };
        match predicate {
            Predicate::Present => Truth::True,
            Predicate::Bound(bound, _) => each(&|limit| is_within(value, *bound, limit)),
            Predicate::Between(..) => {
                let ends = operands.iter().zip([Bound::AtLeast, Bound::AtMost]);
                Truth::all(ends.map(|(end, bound)| end.given().and_then(|end| is_within(value, bound, end)).into()))
            }
            Predicate::Is(listed) => each(&|other| match (value, other) {
                // Cedar compares a value with constants itself, and cannot read a digest.
                (Value::Opaque(_), _) | (_, Value::Opaque(_)) if listed.iter().any(|it| it.constant().is_none()) => {
                    self.history.equals_hidden(value, other)
                }
                (Value::Text(_), Value::Text(_))
                | (Value::Number(_), Value::Number(_))
                | (Value::Bool(_), Value::Bool(_)) => Some(value == other),
                _ => None,
            }),
            Predicate::Text(test, _) => each(&|other| self.text_holds(*test, value.as_text()?, other.as_text()?)),
            Predicate::CameFrom(sources) => Truth::any(sources.iter().map(|source| self.came_from(source, value))),
            Predicate::Content(test) => self.content(test, value).truth,
        }
    }

    /// How a test of content comes out on one value, and why.
    pub(crate) fn content(&self, test: &Content, value: &Value) -> Finding {
        self.content_by(test, value, |operands, text| self.history.content(test, operands, text, self.agent))
    }

    /// `find` is given the texts of the test's operands, and the value's.
    pub(crate) fn content_by(&self, test: &Content, value: &Value, find: impl Fn(&[&str], &str) -> Finding) -> Finding {
        let operands = self.held(test.operands());
        let texts = operands.iter().map(|held| held.given()?.as_text().filter(|text| !text.trim().is_empty()));
        match (texts.collect::<Option<Vec<_>>>(), value.as_text()) {
            (Some(operands), Some(text)) => find(&operands, text),
            _ => Finding::from(Truth::Unknown),
        }
    }

    /// What a test is about: the subject's items after `every` or `some`, else its one value.
    pub(crate) fn values(&self, each: bool, subject: &Subject) -> Vec<Held<'a>> {
        if each { self.each(subject) } else { vec![self.one(subject)] }
    }

    fn came_from(&self, source: &Source, value: &Value) -> Truth {
        let key = source.calls().map_or(Some(None), |calls| self.key(calls));
        match (value, key) {
            (Value::Text(text), _) if text.trim().is_empty() => Truth::False,
            (Value::Text(_) | Value::Number(_), Some(key)) => self.history.came_from(source, key, value),
            _ => Truth::Unknown,
        }
    }

    fn text_holds(&self, test: TextTest, text: &str, other: &str) -> Option<bool> {
        // An attribute that was set to nothing must not match everything.
        if other.is_empty() {
            return None;
        }
        match test {
            TextTest::StartsWith => Some(text.starts_with(other)),
            TextTest::EndsWith => Some(text.ends_with(other)),
            TextTest::Contains => Some(text.contains(other)),
            TextTest::Inside => {
                paths::Resolved::new(text, self.agent)?.is_inside(&paths::Resolved::of_folder(other, self.agent)?)
            }
            TextTest::Named => {
                Some(text::matches_pattern(&paths::last_part(text, self.agent)?, &text::composed(other)))
            }
            TextTest::UrlAt => Some(hosts::is_at(&hosts::of_url(text)?, &hosts::host_name(other)?)),
            TextTest::AddressAt => Some(hosts::is_at(&hosts::of_address(text)?, &hosts::host_name(other)?)),
        }
    }
}

fn is_within(value: &Value, bound: Bound, limit: &Value) -> Option<bool> {
    let (value, limit) = (value.as_number()?, limit.as_number()?);
    Some(match bound {
        Bound::AtMost => value <= limit,
        Bound::Under => value < limit,
        Bound::AtLeast => value >= limit,
        Bound::Over => value > limit,
    })
}

fn flattened<'a>(value: &Value) -> Vec<Held<'a>> {
    match value {
        Value::List(items) => items.iter().flat_map(flattened).collect(),
        Value::Null => vec![Held::Unset],
        _ => vec![Held::owned(value.clone())],
    }
}
