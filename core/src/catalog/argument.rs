//! An argument that a rule reads: where it lies in a call, and what it must be.

use std::collections::HashSet;
use std::sync::Arc;

use super::Tool;
use super::kind::Kind;
use super::shape::{Fallback, Fields, Shape};
use crate::error::Diagnostic;
use crate::value::Value;
use crate::{limits, wording};

/// What a call holds at an argument, or at one item of it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Item<'a> {
    Given(&'a Value),
    /// Left out or `null`, with no default.
    Missing,
    /// What the tool will use cannot be told.
    Unknown,
}

/// What it means that a segment has no value, once defaults are filled in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Absent {
    Never,
    Missing,
    Unknown,
}

/// One name of a dotted path.
#[derive(Debug, Clone)]
pub(crate) struct Segment {
    pub(crate) name: String,
    pub(crate) required: bool,
    /// The value's type, then that of its items, and so on through lists of lists.
    pub(crate) levels: Vec<Level>,
    fallback: Fallback,
    /// Whether some branch of a union lacks it.
    pub(crate) is_partial: bool,
    /// The object that declares this segment.
    pub(crate) holder: Arc<Fields>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Level {
    pub(crate) kind: Kind,
    pub(crate) nullable: bool,
    pub(crate) choices: Option<Vec<Value>>,
}

/// A path into one tool's arguments.
#[derive(Debug, Clone)]
pub(crate) struct Argument {
    pub(crate) path: String,
    pub(crate) segments: Vec<Segment>,
    /// The type that the path ends in: that of the items, if a last list is looked into.
    pub(crate) end: Level,
    /// Whether the schema says that negative values are meant there.
    pub(crate) is_signed: bool,
}

impl Argument {
    /// Finds `path` in the tool's schema. With `each`, a list at its end stands for its items.
    pub(crate) fn resolve(tool: &Tool, path: &str, each: bool) -> Result<Self, Diagnostic> {
        let (mut holder, mut rest, mut segments) = (tool.fields().clone(), path, Vec::new());
        loop {
            // A name may hold dots itself, so the longest declared one wins.
            let ends = std::iter::once(rest.len()).chain(rest.rmatch_indices('.').map(|(end, _)| end));
            let found = ends.into_iter().find_map(|end| Some((end, holder.shape(&rest[..end], tool.schema())?)));
            let Some((end, mut shape)) = found.filter(|_| segments.len() < limits::NESTING) else {
                return Err(undeclared(tool, path, rest, &holder));
            };
            let is_last = end == rest.len();
            let mut segment = Segment {
                name: rest[..end].to_owned(),
                required: holder.requires(&rest[..end]),
                levels: vec![Level::of(&shape)],
                fallback: shape.fallback.clone(),
                is_partial: shape.is_partial,
                holder,
            };
            while shape.kind == Kind::List && (each || !is_last) && segment.levels.len() <= limits::NESTING {
                shape = shape.item(tool.schema());
                segment.levels.push(Level::of(&shape));
            }
            if matches!(&segment.fallback, Fallback::Value(default) if segment.levels[0].check(default).is_err()) {
                segment.fallback = Fallback::Unsure;
            }
            segments.push(segment);
            if is_last {
                return Ok(Self {
                    path: path.to_owned(),
                    segments,
                    end: Level::of(&shape),
                    is_signed: shape.is_signed(),
                });
            }
            if shape.kind != Kind::Object {
                let (parent, kind) = (&path[..path.len() - rest.len() + end], shape.kind.described());
                return Err(format!("`{parent}` of `{}` is {kind}, so it has no fields", tool.full_name()).into());
            }
            (holder, rest) = (Arc::new(shape.fields), &rest[end + 1..]);
        }
    }

    /// Whether the path looks into a list, and so stands for any number of values.
    pub(crate) fn is_many(&self) -> bool {
        self.segments.iter().any(|segment| segment.levels.len() > 1)
    }

    /// Whether a valid call can leave it out, with no default to stand in.
    pub(crate) fn can_be_missing(&self) -> bool {
        self.segments.iter().any(|segment| segment.absent() == Absent::Missing)
    }

    /// Whether an item of it can be missing, or it has empty text for a default. A list that is left out has no items.
    pub(crate) fn may_be_blank(&self) -> bool {
        let last_list = self.segments.iter().rposition(|segment| segment.levels.len() > 1);
        let is_blank =
            |segment: &Segment| segment.absent() == Absent::Missing || segment.fallback == Fallback::Value("".into());
        last_list.and_then(|index| self.segments[index].levels.last()).is_some_and(|items| items.nullable)
            || self.segments[last_list.map_or(0, |index| index + 1)..].iter().any(is_blank)
    }

    /// Whether it lies in a union, some branch of which lacks it.
    pub(crate) fn is_partial(&self) -> bool {
        self.segments.iter().any(|segment| segment.is_partial)
    }

    /// What stands in when it is left out.
    pub(crate) fn default(&self) -> Option<&Value> {
        if let Fallback::Value(default) = &self.segments.last()?.fallback { Some(default) } else { None }
    }

    /// Whether two schemas say the same of this path.
    pub(crate) fn reads_like(&self, other: &Self) -> bool {
        let same = |(a, b): (&Segment, &Segment)| {
            (&a.name, a.required, &a.fallback) == (&b.name, b.required, &b.fallback)
                && a.levels.iter().map(Level::unordered).eq(b.levels.iter().map(Level::unordered))
        };
        (self.segments.len(), self.is_signed) == (other.segments.len(), other.is_signed)
            && self.segments.iter().zip(&other.segments).all(same)
    }

    /// Says why a call is invalid at this path.
    pub(crate) fn check(&self, args: &Value) -> Result<(), String> {
        self.visit(args, &mut |_| ())
    }

    /// What a checked call holds here: one item, unless the path looks into a list.
    pub(crate) fn items<'a>(&'a self, args: &'a Value) -> Vec<Item<'a>> {
        let mut items = Vec::new();
        match self.visit(args, &mut |item| items.push(item)) {
            Ok(()) => items,
            Err(_) => vec![Item::Unknown],
        }
    }

    /// Whether this path is that of `list`, or leads through it.
    pub(crate) fn starts_with(&self, list: &Self) -> bool {
        self.segments.len() >= list.segments.len()
            && self.segments.iter().zip(&list.segments).all(|(own, theirs)| own.name == theirs.name)
    }

    /// What one `item` of a list that this path starts with holds here.
    pub(crate) fn items_below<'a>(&'a self, list: &Self, item: Item<'a>) -> Vec<Item<'a>> {
        let Item::Given(value) = item else { return vec![item] };
        let mut items = Vec::new();
        match visit_field(&self.segments[list.segments.len()..], value, &mut |item| items.push(item)) {
            Ok(()) => items,
            Err(_) => vec![Item::Unknown],
        }
    }

    /// What a checked call holds at a path that looks into no list.
    pub(crate) fn item<'a>(&'a self, args: &'a Value) -> Item<'a> {
        let mut only = Item::Unknown;
        self.visit(args, &mut |item| only = item).map_or(Item::Unknown, |()| only)
    }

    fn visit<'a>(&'a self, args: &'a Value, found: &mut dyn FnMut(Item<'a>)) -> Result<(), String> {
        visit_field(&self.segments, args, found).map_err(|cause| format!("`{}` {cause}", self.path))
    }
}

fn visit_field<'a>(segments: &'a [Segment], holder: &'a Value, found: &mut dyn FnMut(Item<'a>)) -> Result<(), String> {
    let Some((segment, rest)) = segments.split_first() else {
        found(Item::Given(holder));
        return Ok(());
    };
    match segment.read(holder)? {
        Item::Given(value) => visit_levels(&segment.levels, rest, value, found),
        Item::Missing => {
            visit_missing(&segment.levels, rest, found);
            Ok(())
        }
        Item::Unknown => {
            found(Item::Unknown);
            Ok(())
        }
    }
}

/// A list that is missing has no items; any other missing value is one.
fn visit_missing<'a>(levels: &[Level], rest: &[Segment], found: &mut dyn FnMut(Item<'a>)) {
    if levels.len() <= 1 && rest.iter().all(|segment| segment.levels.len() == 1) {
        found(Item::Missing);
    }
}

fn visit_levels<'a>(
    levels: &[Level],
    rest: &'a [Segment],
    value: &'a Value,
    found: &mut dyn FnMut(Item<'a>),
) -> Result<(), String> {
    let Some((level, inner)) = levels.split_first() else {
        return Ok(());
    };
    if *value == Value::Null && level.nullable {
        visit_missing(levels, rest, found);
        return Ok(());
    }
    level.check(value)?;
    if !inner.is_empty() {
        let items = value.as_list().unwrap_or_default();
        let checked = items.iter().try_for_each(|item| visit_levels(inner, rest, item, found));
        return checked.map_err(|cause| if rest.is_empty() { format!("has an item that {cause}") } else { cause });
    }
    if let Some(key) = rest
        .first()
        .zip(value.as_object())
        .and_then(|(next, entries)| next.holder.stray_key_beside(&next.name, entries))
    {
        return Err(format!("lies in an object with the undeclared key `{}`", wording::shortened(key)));
    }
    visit_field(rest, value, found)
}

impl Segment {
    pub(crate) fn absent(&self) -> Absent {
        let is_sure = self.required && !self.levels[0].nullable;
        match self.fallback {
            Fallback::None | Fallback::Value(_) if is_sure => Absent::Never,
            Fallback::None => Absent::Missing,
            Fallback::Value(_) | Fallback::Unsure => Absent::Unknown,
        }
    }

    /// Whether a valid call can leave it out, or make it `null`.
    pub(crate) fn may_be_absent(&self) -> bool {
        self.absent() != Absent::Never || self.fallback != Fallback::None
    }

    /// This segment's value in the object that holds it, with its default filled in.
    pub(crate) fn read<'a>(&'a self, holder: &'a Value) -> Result<Item<'a>, String> {
        let is_sure = self.required && !self.levels[0].nullable;
        match (holder.get(&self.name), &self.fallback) {
            (Some(Value::Null), _) if is_sure => Err("may not be null".to_owned()),
            (None, Fallback::None) if is_sure => Err("is required".to_owned()),
            (None | Some(Value::Null), Fallback::None) => Ok(Item::Missing),
            (None, Fallback::Value(default)) => Ok(Item::Given(default)),
            (None | Some(Value::Null), _) => Ok(Item::Unknown),
            (Some(value), _) => Ok(Item::Given(value)),
        }
    }
}

impl Level {
    fn of(shape: &Shape) -> Self {
        Self { kind: shape.kind, nullable: shape.nullable, choices: shape.choices.clone() }
    }

    /// Some valid value of this type.
    pub(crate) fn example(&self) -> Value {
        let listed = self.choices.iter().flatten().find(|choice| self.check(choice).is_ok());
        listed.cloned().unwrap_or_else(|| match self.kind {
            Kind::Integer | Kind::Number => 1.into(),
            Kind::Bool => true.into(),
            Kind::List => Value::List(Vec::new()),
            Kind::Object => Value::Object(Vec::new()),
            _ => "text".into(),
        })
    }

    /// The type without the order of its enum, which some generators take from a hash set.
    fn unordered(&self) -> (Kind, bool, Option<HashSet<&Value>>) {
        (self.kind, self.nullable, self.choices.as_ref().map(|choices| choices.iter().collect()))
    }

    /// Says why a value is not of this type.
    pub(crate) fn check(&self, value: &Value) -> Result<(), String> {
        let (fits, in_range) = match (self.kind, value) {
            (Kind::Integer, Value::Number(number)) => (number.is_whole(), number.as_i64().is_some()),
            (Kind::Number, Value::Number(number)) => (true, number.ten_thousandths().is_some()),
            (Kind::Any | Kind::Mixed | Kind::Nothing, _) => (true, true),
            (kind, _) => (kind == Kind::of(value), true),
        };
        if !fits {
            return Err(format!("must be {}, not {}", self.kind.described(), value.shown()));
        }
        if !in_range {
            return Err(format!("is too large to judge: {}", value.shown()));
        }
        match &self.choices {
            Some(choices) if self.kind.is_scalar() && !choices.contains(value) => {
                let choices = wording::joined(choices.iter().map(Value::shown));
                Err(format!("must be one of {choices}, not {}", value.shown()))
            }
            _ => Ok(()),
        }
    }
}

fn undeclared(tool: &Tool, path: &str, rest: &str, holder: &Fields) -> Diagnostic {
    let message = format!("`{}` has no argument `{}`", tool.full_name(), wording::shortened(path));
    let parent = &path[..path.len() - rest.len()];
    let names: Vec<_> = holder.names().map(|name| format!("{parent}{name}")).collect();
    let typed = &path[..parent.len() + rest.find('.').unwrap_or(rest.len())];
    Diagnostic::error(message).with_help(wording::choose_from(
        typed,
        names.iter().map(String::as_str),
        "its arguments are",
    ))
}
