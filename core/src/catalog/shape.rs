//! What a JSON Schema says of one value. Children are resolved only when a rule reads them,
//! so recursion and exotic keywords elsewhere in a schema cost nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::category::categories_of_name;
use super::kind::Kind;
use crate::value::{Number, Value};
use crate::wording;

/// How many subschemas one value may take to resolve; `$ref`s can multiply or loop.
const MOST_SUBSCHEMAS: usize = 20_000;
const MOST_DEPTH: usize = 48;

/// What a left-out value means to the tool.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Fallback {
    None,
    Value(Value),
    /// Branches of a union disagree, or the default is not of its own type.
    Unsure,
}

/// A subschema that has not been resolved yet.
#[derive(Debug, Clone)]
pub(crate) enum Pending {
    Schema(Arc<Value>),
    Either(Vec<Pending>),
    Both(Vec<Pending>),
    /// A field that only some branches of a union declare.
    Partial(Box<Pending>),
}

impl Pending {
    fn either(self, other: Self) -> Self {
        match self {
            Self::Either(mut branches) => {
                branches.push(other);
                Self::Either(branches)
            }
            first => Self::Either(vec![first, other]),
        }
    }

    fn partial(self) -> Self {
        if matches!(self, Self::Partial(_)) { self } else { Self::Partial(Box::new(self)) }
    }

    fn both(self, other: Self) -> Self {
        match self {
            Self::Both(mut parts) => {
                parts.push(other);
                Self::Both(parts)
            }
            first => Self::Both(vec![first, other]),
        }
    }
}

/// What a schema declares of an object.
#[derive(Debug, Clone, Default)]
pub(crate) struct Fields {
    declared: BTreeMap<String, Pending>,
    /// Those that a call must give: required, and with no default.
    needed: BTreeSet<String>,
    required: BTreeSet<String>,
    /// What `additionalProperties` says, if anything.
    open: Option<bool>,
}

impl Fields {
    pub(super) fn of_arguments(schema: &Value) -> Result<Arc<Self>, String> {
        if !matches!(schema, Value::Object(_) | Value::Bool(true)) {
            return Err("is not a JSON Schema object".to_owned());
        }
        let shape = Shape::resolve(&Pending::Schema(Arc::new(schema.clone())), schema);
        if shape.kind.is_scalar() || shape.kind == Kind::List {
            return Err(format!("takes {}, and arguments must be an object", shape.kind.described()));
        }
        let mut fields = shape.fields;
        let has_default = |name: &String| fields.shape(name, schema).is_some_and(|shape| shape.has_default);
        fields.needed = fields.required.iter().filter(|name| !has_default(name)).cloned().collect();
        fields.open = fields.open.or(Some(false));
        Ok(Arc::new(fields))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.declared.keys().map(String::as_str)
    }

    pub(crate) fn needed(&self) -> impl Iterator<Item = &str> {
        self.needed.iter().map(String::as_str)
    }

    pub(crate) fn declares(&self, name: &str) -> bool {
        self.declared.contains_key(name)
    }

    pub(crate) fn requires(&self, name: &str) -> bool {
        self.required.contains(name)
    }

    pub(crate) fn shape(&self, name: &str, root: &Value) -> Option<Shape> {
        self.declared.get(name).map(|pending| Shape::resolve(pending, root))
    }

    /// The first key of `entries` that the schema neither declares nor admits.
    pub(crate) fn stray_key<'a>(&self, entries: &'a [(String, Value)]) -> Option<&'a str> {
        if self.open.unwrap_or(self.declared.is_empty()) {
            return None;
        }
        entries.iter().map(|(key, _)| key.as_str()).find(|key| !self.declares(key) && !self.requires(key))
    }

    /// The first undeclared key of a nested object that a rule on its field `read` cannot pass over.
    ///
    /// JSON Schema admits such keys unless it says otherwise. But a tool may take one for `read`: any key if `read` is
    /// left out, and else one that is its name in another style. One more recipient, path or URL would go untested too.
    pub(super) fn stray_key_beside<'a>(&self, read: &str, entries: &'a [(String, Value)]) -> Option<&'a str> {
        let first = self.stray_key(entries)?;
        if self.is_closed() || !entries.iter().any(|(key, value)| key == read && *value != Value::Null) {
            return Some(first);
        }
        let letters = |name: &str| wording::parts(&name.to_uppercase()).collect::<String>();
        let (own_letters, own_categories) = (letters(read), categories_of_name(read));
        let mut keys =
            entries.iter().map(|(key, _)| key.as_str()).filter(|key| !self.declares(key) && !self.requires(key));
        keys.find(|key| {
            letters(key) == own_letters
                || (!own_categories.is_empty() && categories_of_name(key).iter().any(|it| own_categories.contains(it)))
        })
    }

    /// Whether the schema itself forbids undeclared keys.
    pub(crate) fn is_closed(&self) -> bool {
        self.open == Some(false)
    }

    pub(super) fn admits_undeclared(&self) -> bool {
        self.open.unwrap_or(self.declared.is_empty()) || self.required.iter().any(|name| !self.declares(name))
    }

    /// Keys that this object admits and `other` does not. A made-up one stands for all that neither declares.
    pub(crate) fn admitted_beyond(&self, other: &Self) -> Vec<String> {
        let admits = |fields: &Self, key: &String| fields.stray_key(&[(key.clone(), Value::Null)]).is_none();
        let keys = self.declared.keys().chain(&self.required).cloned().chain(["an undeclared key".to_owned()]);
        keys.filter(|key| admits(self, key) && !admits(other, key)).collect()
    }

    /// Says what is wrong with the top of a call's arguments.
    pub(crate) fn check(&self, args: &Value) -> Result<(), String> {
        let entries = args.as_object().ok_or_else(|| format!("they must be an object, not {}", args.shown()))?;
        if let Some(key) = self.stray_key(entries) {
            let (key, declared) = (wording::shortened(key), wording::listed(self.names()));
            return Err(format!("the tool has no argument `{key}` (it has {declared})"));
        }
        match self.needed().find(|name| args.get(name).is_none()) {
            Some(name) => Err(format!("`{name}` is required")),
            None => Ok(()),
        }
    }

    /// Adds the fields of another branch of a union.
    fn merge_branch(&mut self, mut theirs: BTreeMap<String, Pending>) {
        let ours = std::mem::take(&mut self.declared);
        for (name, pending) in ours {
            let joined = match (pending, theirs.remove(&name)) {
                (Pending::Partial(pending), Some(other)) => pending.either(other).partial(),
                (pending, Some(other)) => pending.either(other),
                (pending, None) => pending.partial(),
            };
            self.declared.insert(name, joined);
        }
        self.declared.extend(theirs.into_iter().map(|(name, pending)| (name, pending.partial())));
    }

    fn merge(&mut self, other: BTreeMap<String, Pending>) {
        for (name, theirs) in other {
            let joined = joined(self.declared.remove(&name), Some(theirs), Pending::both);
            self.declared.extend(joined.map(|pending| (name, pending)));
        }
    }
}

/// One value's schema, with `$ref`s, unions and intersections folded in.
#[derive(Debug, Clone)]
pub(crate) struct Shape {
    pub(crate) kind: Kind,
    pub(crate) nullable: bool,
    /// The values of its enum, but for `null`.
    pub(crate) choices: Option<Vec<Value>>,
    pub(crate) fallback: Fallback,
    /// Its `minimum` or `exclusiveMinimum`. Calls are not checked against it.
    minimum: Option<Number>,
    pub(crate) fields: Fields,
    pub(super) format: Option<String>,
    pub(crate) description: Option<String>,
    /// Whether it is a field that some branch of a union lacks.
    pub(crate) is_partial: bool,
    /// Whether a default is given at all, be it `null`.
    has_default: bool,
    items: Option<Pending>,
}

impl Shape {
    /// The shape of a list's items.
    pub(crate) fn item(&self, root: &Value) -> Self {
        self.items.as_ref().map_or_else(|| Self::of_kind(Kind::Any), |items| Self::resolve(items, root))
    }

    /// Whether the schema says that negative values are meant, by a negative minimum or by listing one.
    ///
    /// Generators write the least value of an integer type as a minimum, as zod does. That says nothing of the tool.
    pub(crate) fn is_signed(&self) -> bool {
        let listed = self.choices.iter().flatten().filter_map(Value::as_number);
        let minimum = self.minimum.iter().filter(|minimum| **minimum > Number::from(-i64::from(i32::MAX)));
        minimum.chain(listed).any(Number::is_negative)
    }

    fn resolve(pending: &Pending, root: &Value) -> Self {
        let mut resolver = Resolver { root, budget: MOST_SUBSCHEMAS, gave_up: false };
        let mut shape = stacker::maybe_grow(512 * 1024, 4 * 1024 * 1024, || resolver.pending(pending));
        if resolver.gave_up {
            shape.kind = Kind::Any;
            shape.choices = None;
        } else if shape.kind == Kind::Any && !shape.fields.declared.is_empty() {
            shape.kind = Kind::Object;
        } else if shape.kind == Kind::Any && shape.items.is_some() {
            shape.kind = Kind::List;
        }
        shape
    }

    fn of_kind(kind: Kind) -> Self {
        Self {
            kind,
            nullable: matches!(kind, Kind::Any | Kind::Nothing),
            choices: None,
            fallback: Fallback::None,
            minimum: None,
            fields: Fields::default(),
            format: None,
            description: None,
            is_partial: false,
            has_default: false,
            items: None,
        }
    }

    fn of_values(values: &[Value]) -> Self {
        Self {
            nullable: values.contains(&Value::Null),
            choices: Some(values.iter().filter(|value| **value != Value::Null).cloned().collect()),
            ..Self::of_kind(values.iter().map(Kind::of).fold(Kind::Nothing, Kind::or))
        }
    }

    fn or(mut self, mut other: Self) -> Self {
        if self.kind == Kind::Nothing {
            std::mem::swap(&mut self, &mut other);
        }
        self.nullable |= other.nullable;
        self.take_notes(&mut other);
        if other.kind == Kind::Nothing {
            return self;
        }
        self.kind = self.kind.or(other.kind);
        self.choices = self.choices.zip(other.choices).map(|(mut ours, theirs)| {
            ours.extend(theirs);
            ours
        });
        if self.fallback != other.fallback {
            self.fallback = Fallback::Unsure;
        }
        self.has_default |= other.has_default;
        self.minimum = self.minimum.into_iter().chain(other.minimum).min();
        self.items = joined(self.items, other.items, Pending::either);
        self.is_partial |= other.is_partial;
        self.fields.merge_branch(other.fields.declared);
        self.fields.required.retain(|name| other.fields.required.contains(name));
        self.fields.open = self.fields.open.max(other.fields.open);
        self
    }

    fn take_notes(&mut self, other: &mut Self) {
        self.format = self.format.take().or(other.format.take());
        self.description = self.description.take().or(other.description.take());
    }

    /// The field in a union that may take a branch without it, where its default does not hold.
    fn partial(mut self) -> Self {
        self.is_partial = true;
        if self.fallback != Fallback::None {
            self.fallback = Fallback::Unsure;
        }
        self
    }

    fn and(mut self, mut other: Self) -> Self {
        // One branch's enum does not bind a field that is also declared for all of them.
        if self.is_partial != other.is_partial {
            *(if self.is_partial { &mut self.choices } else { &mut other.choices }) = None;
        }
        self.take_notes(&mut other);
        self.is_partial &= other.is_partial;
        self.kind = self.kind.and(other.kind);
        self.nullable &= other.nullable;
        self.minimum = self.minimum.max(other.minimum);
        self.choices = match (self.choices, other.choices) {
            (Some(ours), Some(theirs)) => Some(ours.into_iter().filter(|value| theirs.contains(value)).collect()),
            (ours, theirs) => ours.or(theirs),
        };
        if !self.has_default {
            (self.fallback, self.has_default) = (other.fallback, other.has_default);
        }
        self.items = joined(self.items, other.items, Pending::both);
        self.fields.merge(other.fields.declared);
        self.fields.required.extend(other.fields.required);
        self.fields.open = self.fields.open.or(other.fields.open);
        self
    }
}

fn joined(a: Option<Pending>, b: Option<Pending>, join: fn(Pending, Pending) -> Pending) -> Option<Pending> {
    match (a, b) {
        (Some(a), Some(b)) => Some(join(a, b)),
        (a, b) => a.or(b),
    }
}

struct Resolver<'a> {
    root: &'a Value,
    budget: usize,
    gave_up: bool,
}

impl Resolver<'_> {
    fn pending(&mut self, pending: &Pending) -> Shape {
        let shape = match pending {
            Pending::Schema(schema) => Some(self.schema(schema, 0)),
            Pending::Either(branches) => branches.iter().map(|branch| self.pending(branch)).reduce(Shape::or),
            Pending::Both(parts) => parts.iter().map(|part| self.pending(part)).reduce(Shape::and),
            Pending::Partial(field) => Some(self.pending(field).partial()),
        };
        shape.unwrap_or_else(|| Shape::of_kind(Kind::Any))
    }

    fn schema(&mut self, schema: &Value, depth: usize) -> Shape {
        if self.budget == 0 || depth > MOST_DEPTH {
            self.gave_up = true;
            return Shape::of_kind(Kind::Any);
        }
        self.budget -= 1;
        let list = |key| schema.get(key).and_then(Value::as_list).unwrap_or_default();
        let mut shape = plain(schema);
        if let Some(target) = schema.get("$ref").and_then(Value::as_text).and_then(|to| follow(self.root, to)) {
            shape = shape.and(self.schema(target, depth + 1));
        }
        for part in list("allOf") {
            shape = shape.and(self.schema(part, depth + 1));
        }
        for key in ["anyOf", "oneOf"] {
            if let Some(union) = list(key).iter().map(|branch| self.schema(branch, depth + 1)).reduce(Shape::or) {
                shape = shape.and(union);
            }
        }
        shape.nullable |= schema.get("nullable") == Some(&Value::Bool(true));
        shape
    }
}

/// The keywords of one schema that do not lead to others for the same value.
fn plain(schema: &Value) -> Shape {
    // `{"not": {}}` is how zod 3 writes `undefined`, as a branch of an optional value.
    if *schema == Value::Bool(false) || schema.get("not").and_then(Value::as_object).is_some_and(<[_]>::is_empty) {
        return Shape { nullable: false, ..Shape::of_kind(Kind::Nothing) };
    }
    let of_type = |name: &Value| Shape::of_kind(name.as_text().map_or(Kind::Any, Kind::named));
    let types = schema.get("type").map(|names| names.as_list().unwrap_or(std::slice::from_ref(names)));
    let mut shape =
        types.into_iter().flatten().map(of_type).reduce(Shape::or).unwrap_or_else(|| Shape::of_kind(Kind::Any));
    let values = schema.get("const").map(std::slice::from_ref).or_else(|| schema.get("enum")?.as_list());
    if let Some(values) = values {
        // A type that lists `null` means it, though generators often leave it out of the enum.
        let nullable = shape.nullable && types.is_some();
        shape = shape.and(Shape::of_values(values));
        shape.nullable |= nullable;
    }
    if let Some(default) = schema.get("default") {
        shape.has_default = true;
        if *default != Value::Null {
            shape.fallback = Fallback::Value(default.clone());
        }
    }
    let minimums = ["minimum", "exclusiveMinimum"].into_iter().filter_map(|key| schema.get(key)?.as_number());
    shape.minimum = minimums.max().cloned();
    let note = |key| schema.get(key).and_then(Value::as_text).map(|text| wording::shortened_to(text, 200));
    (shape.format, shape.description) = (note("format"), note("description"));
    let pending = |schema: &Value| Pending::Schema(Arc::new(schema.clone()));
    let item_schemas = ["items", "prefixItems"].into_iter().filter_map(|key| schema.get(key));
    let item_schemas = item_schemas.flat_map(|items| items.as_list().unwrap_or(std::slice::from_ref(items)));
    shape.items = item_schemas.filter(|items| **items != Value::Bool(false)).map(pending).reduce(Pending::either);
    let properties = schema.get("properties").and_then(Value::as_object).unwrap_or_default();
    shape.fields.declared = properties.iter().map(|(name, schema)| (name.clone(), pending(schema))).collect();
    let required = schema.get("required").and_then(Value::as_list).unwrap_or_default();
    shape.fields.required = required.iter().filter_map(Value::as_text).map(str::to_owned).collect();
    shape.fields.open = match schema.get("patternProperties").and_then(Value::as_object) {
        Some([_, ..]) => Some(true),
        _ => schema.get("additionalProperties").map(|extras| *extras != Value::Bool(false)),
    };
    shape
}

/// Follows a `$ref` within the tool's own schema. Nothing is ever fetched.
fn follow<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
    let mut parts = pointer.split('/');
    parts.next().filter(|anchor| anchor.is_empty())?;
    parts.try_fold(root, |value, part| match value {
        Value::List(items) => items.get(part.parse::<usize>().ok()?),
        _ => value.get(&part.replace("~1", "/").replace("~0", "~")),
    })
}
