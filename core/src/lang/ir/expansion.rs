//! Turns `every recipient` and its like into plain tests of each tool's own arguments.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Claim, Clause, Condition, Meaning, Quantifier, Rule, Term, Test};
use crate::catalog::{Argument, Catalog, Category, Kind, Tool};

/// A clause as it stands for each tool that it can apply to, if it names a category.
#[derive(Debug, Clone, Default)]
pub(crate) struct Expansions(Option<Arc<BTreeMap<String, Clause>>>);

/// They follow from the rest of a clause, so they add nothing to its meaning.
impl PartialEq for Expansions {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// A condition, or the value that it has for every call to a tool.
pub(super) enum Expanded {
    Always(bool),
    When(Condition),
}

impl Rule {
    /// Works out what [`Clause::on`] gives.
    pub(crate) fn expand(&mut self, catalog: &Catalog) {
        let Meaning::Clauses(clauses) = &mut self.meaning else { return };
        for clause in clauses.iter_mut().filter(|clause| !clause.categories().is_empty()) {
            let on_tool = |tool: &Tool| {
                let when = match expanded(clause.when.as_ref()?, tool, !clause.effect.permits()) {
                    Expanded::Always(false) => return None,
                    Expanded::Always(true) => None,
                    Expanded::When(condition) => Some(condition),
                };
                Some((tool.full_name().to_owned(), Clause { when, ..clause.clone() }))
            };
            let by_tool = clause.tools.members(catalog).filter_map(on_tool).collect();
            clause.expansions = Expansions(Some(Arc::new(by_tool)));
        }
    }

    /// The tests that decide calls to one tool, by its full name.
    pub(crate) fn tests_on(&self, tool: &str) -> Vec<&Test> {
        // The other clauses of a grant repeat its tests or have none, and a guarantee is never asked.
        self.clauses().first().and_then(|clause| clause.on(tool)).map(Clause::tests).unwrap_or_default()
    }

    /// For each tool that has any, the declared arguments that its categories stand for.
    pub(crate) fn arguments_taken<'a>(&self, catalog: &'a Catalog) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
        let mut taken = BTreeMap::<_, BTreeSet<_>>::new();
        for clause in self.clauses() {
            for category in clause.categories() {
                for tool in clause.tools.members(catalog) {
                    for path in tool.outline().arguments(category) {
                        taken.entry(tool.full_name()).or_default().insert(path);
                    }
                }
            }
        }
        taken
    }
}

impl Clause {
    /// The clause for calls to one of its tools, by its full name. `None` if it applies to no such call.
    pub(crate) fn on(&self, tool: &str) -> Option<&Self> {
        self.expansions.0.as_ref().map_or(Some(self), |by_tool| by_tool.get(tool))
    }

    /// Each form that it takes on some tool.
    pub(crate) fn expansions(&self) -> Vec<&Self> {
        self.expansions.0.as_ref().map_or_else(|| vec![self], |by_tool| by_tool.values().collect())
    }

    pub(crate) fn categories(&self) -> BTreeSet<Category> {
        let category = |test: &Test| if let Term::Category(it) = test.claim.subject()? { Some(*it) } else { None };
        self.tests().into_iter().filter_map(category).collect()
    }
}

/// With `stops`, a true condition counts against the call.
pub(super) fn expanded(condition: &Condition, tool: &Tool, stops: bool) -> Expanded {
    match condition {
        Condition::And(parts) | Condition::Or(parts) => {
            joined(parts.iter().map(|part| expanded(part, tool, stops)), matches!(condition, Condition::And(_)))
        }
        Condition::Not(inner) => match expanded(inner, tool, !stops) {
            Expanded::Always(value) => Expanded::Always(!value),
            Expanded::When(inner) => Expanded::When(Condition::Not(Box::new(inner))),
        },
        Condition::Test(test) => match &test.claim {
            Claim::Value { quantifier: Some(quantifier), subject: Term::Category(category), .. } => {
                let outline = tool.outline();
                let mut subjects: Vec<_> =
                    outline.arguments(*category).map(|path| subject(*category, tool, path)).collect();
                if outline.opening(*category).is_some() && !(subjects.is_empty() && quantifier.is_lenient(stops)) {
                    subjects.push((true, Term::Found { category: *category, argument: None }));
                }
                if subjects.is_empty() {
                    return Expanded::Always(!stops);
                }
                let of_one = |(is_many, subject): (bool, Term)| test.about(is_many.then_some(*quantifier), subject);
                let tests = subjects.into_iter().map(of_one).map(|test| Expanded::When(test.into()));
                joined(tests, *quantifier == Quantifier::Every)
            }
            _ => Expanded::When(condition.clone()),
        },
    }
}

/// The term for one argument of a category, and whether it stands for several values.
///
/// The plain argument serves wherever it means the same, so that the solver can relate this test to others of it.
fn subject(category: Category, tool: &Tool, path: &str) -> (bool, Term) {
    match Argument::resolve(tool, path, true) {
        Ok(argument) if argument.end.kind == Kind::Text && !argument.may_be_blank() => {
            (argument.is_many(), Term::Argument(path.to_owned()))
        }
        _ => (true, Term::Found { category, argument: Some(path.to_owned()) }),
    }
}

fn joined(parts: impl Iterator<Item = Expanded>, is_and: bool) -> Expanded {
    let mut open = Vec::new();
    for part in parts {
        match part {
            Expanded::Always(value) if value == is_and => {}
            Expanded::Always(value) => return Expanded::Always(value),
            Expanded::When(condition) => open.push(condition),
        }
    }
    Condition::joined(open, is_and).map_or(Expanded::Always(is_and), Expanded::When)
}
