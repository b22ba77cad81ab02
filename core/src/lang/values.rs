//! The value that each term has for one call.

use std::borrow::Cow;
use std::collections::HashSet;

use super::ir::{
    Aggregate, Aggregated, Attribute, Filter, Held, Operands, Operation, Pick, Predicate, Situation, Term,
};
use crate::catalog::{Category, Item};
use crate::text::{links, near, spellings};
use crate::truth::Truth;
use crate::value::{Number, Value};

impl<'a> Situation<'a> {
    /// The value of a term without a quantifier.
    pub(crate) fn one(&self, subject: &Term) -> Held<'a> {
        let known = |value: Option<Value>| value.map_or(Held::Unknown, Held::owned);
        if let Some(supplied) = self.content.supplied_value(subject) {
            return supplied;
        }
        match subject {
            Term::Constant(_) | Term::Pattern(_) => known(subject.constant().cloned()),
            Term::Argument(path) => self.argument(path).into(),
            Term::Agent(attribute) => self.attribute(attribute).map_or(Held::Unset, Held::owned),
            Term::AgentNumber(attribute) => match self.attribute(attribute) {
                Some(text) => known(Number::parse(text.trim()).map(Value::from)),
                None => Held::Unset,
            },
            Term::Clock(clock) => known(self.history.now().and_then(|now| clock.at(now)).map(Value::from)),
            Term::Returned(returned) => self.returned(returned),
            Term::Entry { of, picks } => picks.iter().fold(self.returned(of), |holder, pick| self.entry(holder, pick)),
            Term::Length(of) => known(self.length(of).map(Value::from)),
            Term::Sum(of) => {
                let add = |sum: Number, item: &Held<'_>| Some(sum.plus(item.given()?.as_number()?));
                known(self.each(of).iter().try_fold(Number::default(), add).map(Value::from))
            }
            Term::Matching { list, filter } => known(self.matching(list, filter).map(Value::from)),
            Term::Arithmetic(operation, sides) => known(self.arithmetic(*operation, sides).map(Value::from)),
            Term::Aggregate(aggregate) => known(self.aggregate(aggregate).map(Value::from)),
            Term::Links(_) | Term::Category(_) | Term::Found { .. } | Term::Source(_) | Term::Zone(_) => Held::Unknown,
        }
    }

    /// The items of a subject after `every` or `some`.
    pub(crate) fn each(&self, subject: &Term) -> Vec<Held<'a>> {
        match subject {
            Term::Argument(path) => self.items(path, true).into_iter().map(Held::from).collect(),
            Term::Agent(Attribute::Role) => self.agent.roles.iter().map(|role| Held::owned(role.as_str())).collect(),
            Term::Found { category, argument: None } => {
                self.tool.outline().undeclared(*category, self.args).into_iter().map(Held::from).collect()
            }
            Term::Found { category, argument: Some(path) } => {
                let found = |item| match item {
                    Item::Given(value) => self.tool.outline().items(*category, value),
                    Item::Missing => Vec::new(),
                    Item::Unknown => vec![Item::Unknown],
                };
                self.items(path, true).into_iter().flat_map(found).map(Held::from).collect()
            }
            Term::Links(path) => {
                let links = |item| match item {
                    Item::Given(Value::Text(text)) => links::find(text).into_iter().map(Held::owned).collect(),
                    Item::Missing => Vec::new(),
                    _ => vec![Held::Unknown],
                };
                self.items(path, true).into_iter().flat_map(links).collect()
            }
            _ => match self.one(subject) {
                Held::Unset => vec![Held::Unset],
                held => held.given().filter(|list| list.as_list().is_some()).map_or(vec![Held::Unknown], flattened),
            },
        }
    }

    /// What a test is about: the subject's items after `every` or `some`, and else its one value.
    pub(crate) fn values(&self, each: bool, subject: &Term) -> Vec<Held<'a>> {
        if each { self.each(subject) } else { vec![self.one(subject)] }
    }

    /// The values that a predicate compares with. The agent's role stands for each role that the agent has.
    pub(crate) fn operands<'p>(&self, predicate: &'p Predicate) -> Operands<'p>
    where
        'a: 'p,
    {
        let held = |list: &'p Vec<Term>| {
            let mut values = Vec::with_capacity(list.len());
            for term in list {
                match (term, term.constant()) {
                    (_, Some(value)) => values.push(Held::Given(Cow::Borrowed(value))),
                    (Term::Agent(Attribute::Role), _) => values.extend(self.each(term)),
                    _ => values.push(self.one(term)),
                }
            }
            values
        };
        Operands { predicate, lists: predicate.lists.iter().map(held).collect() }
    }

    /// Whether this call, or this item of it, meets a `where`.
    pub(crate) fn meets(&self, filter: &Filter) -> Truth {
        filter.on(self.tool.full_name()).map_or(Truth::False, |when| when.truth(&|test| self.truth(test)))
    }

    /// Whether a count or a total takes in this call, or this item of it. `None` if doubt makes the answer unknown.
    pub(crate) fn is_counted(&self, filter: Option<&Filter>) -> Option<bool> {
        match filter.map(|filter| (self.meets(filter), filter.takes_unknown)) {
            Some((Truth::Unknown, takes_unknown)) => takes_unknown,
            met => Some(met.is_none_or(|(truth, _)| truth == Truth::True)),
        }
    }

    /// The different values that this call gives an argument. `None` if one is left to the tool.
    pub(crate) fn different(&self, path: &str) -> Option<HashSet<Value>> {
        let is_recipient = self.tool.outline().arguments(Category::Recipient).any(|own| own == path);
        let mut values = HashSet::new();
        for item in self.items(path, true) {
            let Item::Given(value) = item else { return None };
            // One text can name several recipients.
            let several =
                value.as_text().filter(|_| is_recipient).map(spellings::recipients).filter(|all| all.len() > 1);
            values
                .extend(several.map_or_else(|| vec![value.clone()], |all| all.into_iter().map(Value::from).collect()));
        }
        Some(values)
    }

    /// What this call adds to a count or a total.
    pub(crate) fn share(&self, aggregate: &Aggregate) -> Option<Number> {
        if !(aggregate.takes_in(self.tool.full_name()) && self.is_counted(aggregate.calls.filter.as_ref())?) {
            return Some(0.into());
        }
        match &aggregate.of {
            Aggregated::Total(path) => self.arguments.share(path, self.args),
            Aggregated::Different(path) => {
                let key = self.key(&aggregate.calls)?;
                let is_new = |value: &&Value| self.history.is_new(aggregate, key.as_deref(), value);
                i64::try_from(self.different(path)?.iter().filter(is_new).count()).ok().map(Number::from)
            }
            Aggregated::Calls | Aggregated::Denials => Some(1.into()),
        }
    }

    fn aggregate(&self, aggregate: &Aggregate) -> Option<Number> {
        aggregate.per.attribute().map_or(Some(""), |attribute| self.attribute(attribute))?;
        let (key, share) = (self.key(&aggregate.calls)?, self.share(aggregate)?);
        let sum = self.history.so_far(aggregate, key.as_deref()).plus(&share);
        // Cedar holds a count in 64 bits.
        Some(if aggregate.summed().is_none() { sum.min(i64::MAX.into()) } else { sum })
    }

    fn length(&self, of: &Term) -> Option<i64> {
        let held = self.one(of);
        let length = match (held.given(), &held) {
            (Some(Value::Text(text)), _) => text.chars().count(),
            (Some(Value::List(items)), _) => items.len(),
            (_, Held::Missing) => 0,
            _ => return None,
        };
        Some(i64::try_from(length).unwrap_or(i64::MAX).saturating_add(self.content.extra_length()))
    }

    fn matching(&self, list: &str, filter: &Filter) -> Option<i64> {
        let count = |count: i64, item: Item<'_>| {
            // Of a list that the tool fills in, not even the number of items is known.
            let within = Situation { item: Some((list, Some(item).filter(|item| *item != Item::Unknown)?)), ..*self };
            Some(count + i64::from(within.is_counted(Some(filter))?))
        };
        self.items(list, true).into_iter().try_fold(0, count)
    }

    fn arithmetic(&self, operation: Operation, [left, right]: &[Term; 2]) -> Option<Number> {
        let result = operation.apply(self.one(left).given()?.as_number()?, self.one(right).given()?.as_number()?);
        // Only a product of two values that the call brings can grow without a bound.
        let can_overflow = operation == Operation::Times && left.constant().is_none() && right.constant().is_none();
        Some(result).filter(|result| !(can_overflow && result.is_too_long()))
    }

    fn entry(&self, holder: Held<'a>, Pick { argument, field }: &Pick) -> Held<'a> {
        let (Some(entries), Item::Given(key)) = (holder.given(), self.argument(argument)) else {
            return if matches!(holder, Held::Unset) { holder } else { Held::Unknown };
        };
        let name = |key: &Value| key.as_text().map_or_else(|| key.to_string(), str::to_owned);
        let entries = entries.parsed();
        let named: Vec<_> = match &*entries {
            Value::Object(entries) => entries.iter().map(|(key, entry)| (key.clone(), entry)).collect(),
            // A list's entries go by a field with the argument's name, or else by their `id`.
            Value::List(items) => {
                let own = argument.rsplit('.').next().unwrap_or_default();
                let id = |item: &'_ Value| {
                    item.get(own).or(item.get("id")).filter(|id| !matches!(id, Value::Opaque(_))).map(name)
                };
                let Some(named) = items.iter().map(|item| Some((id(item)?, item))).collect() else {
                    return Held::Unknown;
                };
                named
            }
            _ => return Held::Unknown,
        };
        let (key, folded) = (name(key), near::folded(&name(key)));
        match named.iter().filter(|(other, _)| *other == key).collect::<Vec<_>>()[..] {
            [(_, entry)] => match entry.field(field) {
                Value::Null => Held::Unset,
                value => Held::owned(value),
            },
            [] if named.iter().all(|(other, _)| near::folded(other) != folded) => Held::Unset,
            _ => Held::Unknown,
        }
    }
}

fn flattened<'a>(value: &Value) -> Vec<Held<'a>> {
    match value {
        Value::List(items) => items.iter().flat_map(flattened).collect(),
        Value::Null => vec![Held::Unset],
        _ => vec![Held::owned(value.clone())],
    }
}
