//! The arguments of a tool that a sentence could test, and what calls held there.

use std::collections::{BTreeSet, VecDeque};

use super::seen::Seen;
use super::words;
use crate::catalog::{Argument, Item, Kind, Tool};
use crate::principal::Principal;
use crate::value::Value;

const MOST_ARGUMENTS: usize = 64;
const MOST_LEVELS: usize = 3;

pub(super) struct Arguments {
    watched: Vec<Watched>,
    /// Some of the names that calls gave and that are not watched.
    others: BTreeSet<String>,
}

struct Watched {
    path: String,
    /// Where there is a catalog.
    declared: Option<Argument>,
    is_many: bool,
    was_missing: bool,
    /// Whether some call would fail any test of it.
    is_spoilt: bool,
    seen: Seen,
}

/// Tests that every call meets, and comments on what they rest on.
#[derive(Default)]
pub(super) struct Drawn {
    pub(super) tests: Vec<String>,
    pub(super) notes: Vec<String>,
}

impl Arguments {
    /// With no schema, a default could stand in for what a call leaves out. So only what all
    /// calls give can be tested, and the `first` call names all of that.
    pub(super) fn new(tool: Option<&Tool>, first: &Value) -> Self {
        let given = first.as_object().unwrap_or_default().iter().take(MOST_ARGUMENTS);
        let watched = match tool {
            Some(tool) => {
                declared(tool).map(|found| Watched::new(&found.path.clone(), found.is_many(), Some(found))).collect()
            }
            None => given.map(|(name, value)| Watched::new(name, value.as_list().is_some(), None)).collect(),
        };
        Self { watched, others: BTreeSet::new() }
    }

    pub(super) fn add(&mut self, args: &Value, agent: &Principal) {
        self.watched.iter_mut().for_each(|watched| watched.add(args, agent));
        for (name, _) in args.as_object().unwrap_or_default() {
            if self.others.len() < MOST_ARGUMENTS && !self.watched.iter().any(|watched| watched.top() == name) {
                self.others.insert(name.clone());
            }
        }
    }

    /// The JSON Schema of each argument that can be tested, going by its values.
    pub(super) fn schemas(&self) -> impl Iterator<Item = (&str, Value)> {
        self.watched.iter().filter(|watched| watched.test().is_some()).map(|watched| {
            let one = Value::object([("type", watched.seen.json_type().into())]);
            (watched.path.as_str(), if watched.is_many { Value::object([("items", one)]) } else { one })
        })
    }

    pub(super) fn conclude(&self, is_supported: &dyn Fn(&str) -> bool) -> Drawn {
        let (mut drawn, mut open) = (Drawn::default(), self.others.clone());
        for watched in &self.watched {
            match watched.test().filter(|(test, _)| is_supported(test)) {
                Some((test, basis)) => {
                    drawn.tests.push(test);
                    drawn.notes.push(format!("{}: {basis}", words::in_comment(&watched.path)));
                }
                None => drop(open.insert(watched.path.clone())),
            }
        }
        if !open.is_empty() {
            drawn.notes.push(format!("any value passes for {}", words::all_in_comment(&open)));
        }
        drawn
    }
}

impl Watched {
    fn new(path: &str, is_many: bool, declared: Option<Argument>) -> Self {
        let seen = Seen::new(path, declared.as_ref().is_some_and(|declared| declared.end.choices.is_some()));
        Self { path: path.to_owned(), declared, is_many, was_missing: false, is_spoilt: false, seen }
    }

    fn top(&self) -> &str {
        self.declared
            .as_ref()
            .and_then(|declared| declared.segments.first())
            .map_or(&self.path, |segment| &segment.name)
    }

    fn add(&mut self, args: &Value, agent: &Principal) {
        let items = match (&self.declared, args.get(&self.path)) {
            (Some(declared), _) => declared.items(args),
            (None, Some(Value::List(items))) if self.is_many => items.iter().map(Item::Given).collect(),
            (None, Some(value)) if !self.is_many => vec![Item::Given(value)],
            (None, _) => vec![Item::Unknown],
        };
        for item in items {
            match item {
                Item::Given(value) => self.seen.add(value, agent),
                Item::Missing if !self.is_many => self.was_missing = true,
                _ => self.is_spoilt = true,
            }
        }
    }

    /// A test, and what it rests on.
    fn test(&self) -> Option<(String, String)> {
        let name = words::name(&self.path).filter(|_| !self.is_spoilt)?;
        if self.seen.is_empty() {
            return Some(match self.is_many {
                true => (format!("the length of {name} is 0"), "never had an item".to_owned()),
                false => (format!("{name} is missing"), "never given".to_owned()),
            });
        }
        let (predicate, basis) = self.seen.predicate()?;
        Some(match (self.is_many, self.was_missing) {
            (true, _) => (format!("every {name} {predicate}"), basis),
            (false, true) => (format!("({name} is missing or {name} {predicate})"), basis + ", and at times left out"),
            (false, false) => (format!("{name} {predicate}"), basis),
        })
    }
}

/// The paths that a schema declares, the shallow ones first. An object stands for its fields.
fn declared(tool: &Tool) -> impl Iterator<Item = Argument> {
    let (mut paths, mut objects) = (BTreeSet::new(), VecDeque::from([(String::new(), (**tool.fields()).clone(), 1)]));
    let mut visits = 0..4 * MOST_ARGUMENTS;
    while let Some((prefix, fields, level)) = objects.pop_front() {
        for (name, _) in fields.names().zip(&mut visits) {
            let Some(shape) = fields.shape(name, tool.schema()) else { continue };
            let shape = if shape.kind == Kind::List { shape.item(tool.schema()) } else { shape };
            if shape.kind == Kind::Object && level < MOST_LEVELS && shape.fields.names().next().is_some() {
                objects.push_back((format!("{prefix}{name}."), shape.fields, level + 1));
            } else if paths.len() < MOST_ARGUMENTS {
                paths.insert(format!("{prefix}{name}"));
            }
        }
    }
    paths.into_iter().filter_map(|path| Argument::resolve(tool, &path, true).ok())
}
