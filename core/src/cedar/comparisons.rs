//! The comparisons in policies, worked out on a call's slots with no Cedar.
//!
//! A policy is `&&`, `||`, `!` and `if` over its comparisons. So Cedar gives one answer for all calls to a tool on
//! which each comparison comes out the same. This file knows nothing of sentences, and decides nothing.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use foldhash::HashSet;

use super::context::{Layout, Slot};
use crate::expr::Expr;
use crate::principal::Principal;
use crate::value::Number;

/// How a comparison comes out in Cedar.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compared {
    False,
    True,
    /// It reads something that is absent, and so fails if Cedar gets to it.
    Fails,
}

impl From<bool> for Compared {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

#[derive(Debug)]
pub(crate) enum Comparison {
    /// The index of a record, unless it is the context, and that of one of its attributes.
    Has(Option<usize>, usize),
    HasTag(String),
    HasRole(Vec<String>),
    /// A slot against a constant, with whether it holds where the slot is less, equal and greater.
    Whole(usize, i64, [bool; 3]),
    Decimal(usize, i64, [bool; 3]),
    /// Whether the two must be equal, or must differ.
    Equal(Operand, Operand, bool),
    Like(Operand, Vec<String>),
    IsListed(Operand, Listed),
    /// Whether some item of a slot's set is listed.
    AnyListed(usize, Listed),
    AllListed(usize, Listed),
}

#[derive(Debug)]
pub(crate) enum Operand {
    Slot(usize),
    Constant(Slot<'static>),
    Id,
    Tag(String),
}

type Listed = HashSet<Slot<'static>>;

/// Compiles comparisons for the slots of one layout.
pub(crate) struct Compiler<'a>(BTreeMap<(Option<usize>, &'a str), usize>);

/// The parts of these conditions that are no `&&`, `||`, `!`, `if` or constant, each once.
pub(crate) fn within<'a>(conditions: impl IntoIterator<Item = &'a Expr>) -> Vec<&'a Expr> {
    let (mut found, mut seen) = (Vec::new(), HashSet::default());
    let mut rest: Vec<_> = conditions.into_iter().collect();
    while let Some(part) = rest.pop() {
        match part {
            Expr::Bool(_) => {}
            Expr::Not(inner) => rest.push(inner),
            Expr::And(parts) | Expr::Or(parts) => rest.extend(parts),
            Expr::If(parts) => rest.extend(&**parts),
            _ => found.extend(seen.insert(part).then_some(part)),
        }
    }
    found
}

/// Whether a comparison is of the action with constants, and so comes out the same on all calls to one tool.
pub(crate) fn is_of_action(comparison: &Expr) -> bool {
    let Expr::Infix(_, sides) = comparison else { return false };
    sides[0] == Expr::Variable("action") && items(&sides[1]).iter().all(|item| matches!(item, Expr::Entity(..)))
}

impl<'a> Compiler<'a> {
    pub(crate) fn new(layout: &'a Layout) -> Self {
        Self(layout.indexes())
    }

    /// `None` for a comparison of a kind that no sentence gives.
    pub(crate) fn compile(&self, comparison: &Expr) -> Option<Comparison> {
        Some(match comparison {
            Expr::Get(..) => Comparison::Equal(self.operand(comparison)?, Operand::Constant(Slot::Bool(true)), true),
            Expr::Has(holder, name) => {
                let holder = self.holder(holder)?;
                Comparison::Has(holder, *self.0.get(&(holder, name))?)
            }
            Expr::Like(text, pieces) => Comparison::Like(self.operand(text)?, pieces.clone()),
            Expr::Infix(operator, sides) | Expr::Method(operator, sides) => self.binary(operator, sides)?,
            _ => return None,
        })
    }

    fn binary(&self, operator: &str, [left, right]: &[Expr; 2]) -> Option<Comparison> {
        let whole = |holds| match constant(right)? {
            Slot::Long(bound) => Some(Comparison::Whole(self.slot(left)?, bound, holds)),
            _ => None,
        };
        let decimal = |holds| match constant(right)? {
            Slot::Decimal(bound) => Some(Comparison::Decimal(self.slot(left)?, bound, holds)),
            _ => None,
        };
        let role = |role: &Expr| match role {
            Expr::Entity(kind, name) if kind == "Role" => Some(name.clone()),
            _ => None,
        };
        let listed = |items: &[Expr]| items.iter().map(constant).collect::<Option<Listed>>();
        Some(match (left, operator, right) {
            (Expr::Variable("principal"), "in", _) => {
                Comparison::HasRole(items(right).iter().map(role).collect::<Option<_>>()?)
            }
            (Expr::Variable("principal"), "hasTag", Expr::Text(name)) => Comparison::HasTag(name.clone()),
            (_, "==" | "!=", _) => Comparison::Equal(self.operand(left)?, self.operand(right)?, operator == "=="),
            (_, "<", _) => whole([true, false, false])?,
            (_, "<=", _) => whole([true, true, false])?,
            (_, ">", _) => whole([false, false, true])?,
            (_, ">=", _) => whole([false, true, true])?,
            (_, "lessThan", _) => decimal([true, false, false])?,
            (_, "lessThanOrEqual", _) => decimal([true, true, false])?,
            (_, "greaterThan", _) => decimal([false, false, true])?,
            (_, "greaterThanOrEqual", _) => decimal([false, true, true])?,
            (Expr::Set(all), "contains", _) => Comparison::IsListed(self.operand(right)?, listed(all)?),
            (_, "contains", _) => Comparison::AnyListed(self.slot(left)?, listed(std::slice::from_ref(right))?),
            (_, "containsAny", Expr::Set(all)) => Comparison::AnyListed(self.slot(left)?, listed(all)?),
            (Expr::Set(all), "containsAll", _) => Comparison::AllListed(self.slot(right)?, listed(all)?),
            _ => return None,
        })
    }

    fn operand(&self, value: &Expr) -> Option<Operand> {
        match value {
            Expr::Get(holder, name) if **holder == Expr::Variable("principal") => (name == "id").then_some(Operand::Id),
            Expr::Get(..) => self.slot(value).map(Operand::Slot),
            Expr::Method("getTag", sides) => match &**sides {
                [Expr::Variable("principal"), Expr::Text(name)] => Some(Operand::Tag(name.clone())),
                _ => None,
            },
            _ => constant(value).map(Operand::Constant),
        }
    }

    fn slot(&self, value: &Expr) -> Option<usize> {
        let Expr::Get(holder, name) = value else { return None };
        self.0.get(&(self.holder(holder)?, name)).copied()
    }

    /// The inner `None` stands for the context itself.
    fn holder(&self, record: &Expr) -> Option<Option<usize>> {
        if *record == Expr::Variable("context") { Some(None) } else { self.slot(record).map(Some) }
    }
}

impl Comparison {
    /// `None` where a slot is not of the type that the comparison takes. Only Cedar knows what that means.
    #[inline]
    pub(crate) fn on(&self, slots: &[Slot<'_>], agent: &Principal) -> Option<Compared> {
        let by_order = |order: Ordering, holds: &[bool; 3]| holds[(order as isize + 1) as usize];
        let holds = match self {
            Self::Has(holder, own) => match holder.map(|holder| &slots[holder]) {
                None | Some(Slot::Record(_)) => !matches!(slots[*own], Slot::Absent),
                Some(other) => return if_absent(other),
            },
            Self::HasTag(name) => agent.attributes.contains_key(name),
            Self::HasRole(roles) => roles.iter().any(|role| agent.roles.contains(role)),
            Self::Whole(slot, bound, holds) => match &slots[*slot] {
                Slot::Long(whole) => by_order(whole.cmp(bound), holds),
                other => return if_absent(other),
            },
            Self::Decimal(slot, bound, holds) => match &slots[*slot] {
                Slot::Decimal(units) => by_order(units.cmp(bound), holds),
                other => return if_absent(other),
            },
            Self::Equal(left, right, wanted) => match (left.scalar(slots, agent)?, right.scalar(slots, agent)?) {
                (Slot::Absent, _) | (_, Slot::Absent) => return Some(Compared::Fails),
                (left, right) => (left == right) == *wanted,
            },
            Self::Like(text, pieces) => match text.scalar(slots, agent)? {
                Slot::Text(text) => is_like(&text, pieces),
                other => return if_absent(&other),
            },
            Self::IsListed(value, listed) => match value.scalar(slots, agent)? {
                Slot::Absent => return Some(Compared::Fails),
                value => is_listed(&value, listed),
            },
            Self::AnyListed(slot, listed) => match &slots[*slot] {
                Slot::Set(items) => items.iter().any(|item| is_listed(item, listed)),
                other => return if_absent(other),
            },
            Self::AllListed(slot, listed) => match &slots[*slot] {
                Slot::Set(items) => items.iter().all(|item| is_listed(item, listed)),
                other => return if_absent(other),
            },
        };
        Some(holds.into())
    }
}

impl Operand {
    /// Its value with no copy of a text. `None` for a set or a record, as slots do not compare as those do.
    #[inline]
    fn scalar<'a>(&'a self, slots: &'a [Slot<'_>], agent: &'a Principal) -> Option<Slot<'a>> {
        let slot = match self {
            Self::Slot(index) => &slots[*index],
            Self::Constant(constant) => constant,
            Self::Id => return Some(Slot::Text(agent.id.as_str().into())),
            Self::Tag(name) => {
                return Some(agent.attributes.get(name).map_or(Slot::Absent, |it| Slot::Text(it.into())));
            }
        };
        match slot {
            Slot::Set(_) | Slot::Record(_) => None,
            Slot::Text(text) => Some(Slot::Text((**text).into())),
            other => Some(other.clone()),
        }
    }
}

fn if_absent(slot: &Slot<'_>) -> Option<Compared> {
    matches!(slot, Slot::Absent).then_some(Compared::Fails)
}

/// A function of its own, so that the constants can be taken for slots that live as briefly as the call.
fn is_listed<'a>(value: &Slot<'a>, listed: &HashSet<Slot<'a>>) -> bool {
    listed.contains(value)
}

/// Whether the text is these pieces, with anything between each two.
fn is_like(text: &str, pieces: &[String]) -> bool {
    let [first, middle @ .., last] = pieces else { return pieces.first().map_or("", String::as_str) == text };
    let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.and_then(|rest| middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

fn items(list: &Expr) -> &[Expr] {
    if let Expr::Set(items) = list { items } else { std::slice::from_ref(list) }
}

fn constant(value: &Expr) -> Option<Slot<'static>> {
    Some(match value {
        Expr::Bool(flag) => Slot::Bool(*flag),
        Expr::Long(whole) => Slot::Long(*whole),
        Expr::Text(text) => Slot::Text(text.clone().into()),
        Expr::Decimal(digits) => {
            Slot::Decimal(Number::parse(digits).filter(|number| number.decimal_places() <= 4)?.ten_thousandths()?)
        }
        _ => return None,
    })
}
