//! What the policies of one tool read from a call, and so what its Cedar context holds.

use std::collections::BTreeMap;

use super::facts::Fact;
use crate::catalog::{Argument, Kind, Segment, Tool};
use crate::error::Diagnostic;
use crate::lang::ir::Arguments;
use crate::lang::ir::Scalar;

/// Whether `context.input` can hold the argument: as a single value, a set of them, or a record.
pub(crate) fn fits_cedar(argument: &Argument) -> bool {
    let Some((last, above)) = argument.segments.split_last() else { return false };
    let end = &argument.end;
    above.iter().all(|segment| segment.levels.len() == 1)
        && match last.levels.len() {
            1 => end.kind.is_scalar() || end.kind == Kind::Object,
            2 => end.kind.is_scalar() && !end.nullable,
            _ => false,
        }
}

/// An attribute of `context.input`, or of a record in it.
#[derive(Debug, Clone)]
pub(crate) struct Input {
    pub(crate) segment: Segment,
    /// The type of the value or of its items; `None` for a record.
    pub(crate) scalar: Option<Scalar>,
    pub(crate) fields: BTreeMap<String, Input>,
}

/// An attribute of `context.facts`.
#[derive(Debug, Clone)]
pub(crate) struct Declared {
    pub(crate) fact: Fact,
    /// Whether every valid call has it.
    pub(crate) is_sure: bool,
}

impl Declared {
    /// The type of the fact or of its items, and whether it is a set.
    pub(crate) fn cedar_type(&self) -> (Scalar, bool) {
        match self.fact {
            Fact::Measure { read_as, .. } => (read_as.scalar(), false),
            Fact::Folded { each, .. } | Fact::Respelt { each, .. } => (Scalar::Text, each),
            Fact::Outcome(_) | Fact::Linked { .. } => (Scalar::Text, false),
            Fact::Outcomes { .. } => (Scalar::Text, true),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Needs {
    /// Every argument that a rule reads, in Cedar or through a fact.
    pub(crate) arguments: Arguments,
    pub(crate) input: BTreeMap<String, Input>,
    pub(crate) facts: BTreeMap<String, Declared>,
    /// The roles that each attribute of `context.approvers` counts.
    pub(crate) approvers: BTreeMap<String, Vec<String>>,
}

impl Needs {
    /// Notes that a rule reads this argument, so that a call must give it rightly.
    pub(crate) fn read(&mut self, tool: &Tool, path: &str, each: bool) -> Result<(), Diagnostic> {
        if self.arguments.get(path, each).is_none() {
            self.arguments.insert(Argument::resolve(tool, path, each)?, each);
        }
        Ok(())
    }

    pub(crate) fn pass_to_cedar(&mut self, argument: &Argument) {
        let mut fields = &mut self.input;
        for (index, segment) in argument.segments.iter().enumerate() {
            let scalar = Scalar::of(argument.end.kind).filter(|_| index + 1 == argument.segments.len());
            let input = || Input { segment: segment.clone(), scalar, fields: BTreeMap::new() };
            fields = &mut fields.entry(segment.name.clone()).or_insert_with(input).fields;
        }
    }

    /// Declares a fact, and gives its name.
    pub(super) fn declare(&mut self, fact: Fact, is_sure: bool) -> Result<String, Diagnostic> {
        let name = fact.name();
        match self.facts.get(&name) {
            Some(known) if known.fact != fact => {
                return Err(format!("two different tests both read as `{name}`").into());
            }
            Some(_) => {}
            None => drop(self.facts.insert(name.clone(), Declared { fact, is_sure })),
        }
        Ok(name)
    }
}
