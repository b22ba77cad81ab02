//! The arguments that the rules of one tool read.

use std::borrow::Cow;

use crate::catalog::{Argument, Item};
use crate::value::{Number, Value};

/// The arguments of one tool that some rule reads.
#[derive(Debug, Clone, Default)]
pub(crate) struct Arguments(Vec<(bool, Argument)>);

impl Arguments {
    /// The argument at `path`; with `each`, the one that looks into a last list.
    pub(crate) fn get(&self, path: &str, each: bool) -> Option<&Argument> {
        self.place(path, each).ok().map(|index| &self.0[index].1)
    }

    pub(crate) fn insert(&mut self, argument: Argument, each: bool) {
        if let Err(index) = self.place(&argument.path, each) {
            self.0.insert(index, (each, argument));
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Argument, bool)> {
        self.0.iter().map(|(each, argument)| (argument, *each))
    }

    /// The value that a call gives at a path that looks into no list.
    pub(crate) fn given<'a>(&'a self, path: &str, args: &'a Value) -> Option<&'a Value> {
        match self.get(path, false)?.item(args) {
            Item::Given(value) => Some(value),
            Item::Missing | Item::Unknown => None,
        }
    }

    /// What a call gives for `with the same`: one value, or a list of several. The outer `None` stands for a call that
    /// lacks one of them, and the inner for no paths.
    pub(crate) fn key<'a>(&'a self, paths: &[String], args: &'a Value) -> Option<Option<Cow<'a, Value>>> {
        Some(match paths {
            [] => None,
            [path] => Some(Cow::Borrowed(self.given(path, args)?)),
            _ => {
                let values = paths.iter().map(|path| self.given(path, args).cloned());
                Some(Cow::Owned(Value::List(values.collect::<Option<_>>()?)))
            }
        })
    }

    /// What a call adds to the total of an argument. A negative value adds nothing.
    pub(crate) fn share(&self, path: &str, args: &Value) -> Option<Number> {
        Some(self.given(path, args)?.as_number()?.clone().max(0.into()))
    }

    /// Says why a call is invalid at one of them.
    pub(crate) fn check(&self, args: &Value) -> Result<(), String> {
        self.iter().try_for_each(|(argument, _)| argument.check(args))
    }

    fn place(&self, path: &str, each: bool) -> Result<usize, usize> {
        self.0.binary_search_by(|(is_each, argument)| (argument.path.as_str(), *is_each).cmp(&(path, each)))
    }
}
