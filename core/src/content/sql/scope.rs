//! Which columns of a WHERE are those of the table that the statement changes.

use std::collections::HashSet;
use std::ops::ControlFlow;

use sqlparser::ast::{
    AssignmentTarget, Delete, Expr, FromTable, Join, JoinConstraint, JoinOperator, Merge, ObjectName, Select,
    TableFactor, TableWithJoins, Update, UpdateTableFromKind, Visit, Visitor,
};

/// Words that parse as names, and are no column.
const CONSTANTS: [&str; 6] = ["current_role", "current_schema", "rownum", "sysdate", "system_user", "systimestamp"];

/// MySQL joins no more.
const MOST_TABLES: usize = 61;

/// Tables, each by its alias or else its name.
#[derive(Default)]
pub(super) struct Scope {
    /// The changed tables, and those that a join ties to them.
    own: HashSet<String>,
    others: HashSet<String>,
}

impl Scope {
    /// One for each table that loses rows.
    pub(super) fn of_delete(delete: &Delete) -> Vec<Self> {
        let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
        let targets = match &delete.tables[..] {
            [] => from.iter().filter_map(|table| label(&table.relation)).collect(),
            tables => tables.iter().filter_map(last_part).collect(),
        };
        Self::each(targets, from.iter().chain(delete.using.iter().flatten()))
    }

    /// One for each table that may be changed. In MySQL that is any of those before `SET`.
    pub(super) fn of_update(update: &Update) -> Vec<Self> {
        let from = update.from.iter().flat_map(|from| {
            let (UpdateTableFromKind::BeforeSet(tables) | UpdateTableFromKind::AfterSet(tables)) = from;
            tables
        });
        let tables: HashSet<_> = labels(&update.table).collect();
        let named = update.assignments.iter().map(|assignment| {
            let AssignmentTarget::ColumnName(column) = &assignment.target else { return None };
            Some(column.0.iter().rev().nth(1)?.as_ident()?.value.clone()).filter(|table| tables.contains(table))
        });
        Self::each(named.collect::<Option<_>>().unwrap_or(tables), from.chain([&update.table]))
    }

    fn each<'a>(targets: HashSet<String>, groups: impl Iterator<Item = &'a TableWithJoins> + Clone) -> Vec<Self> {
        match targets.len() {
            0 | 1 => vec![Self::new(targets, groups)],
            2..=MOST_TABLES => targets.into_iter().map(|target| Self::new([target].into(), groups.clone())).collect(),
            // With none of them its own, no WHERE picks rows by a table's column.
            _ => vec![Self { own: HashSet::new(), others: targets }],
        }
    }

    pub(super) fn of_merge(merge: &Merge) -> Self {
        Self { own: label(&merge.table).into_iter().collect(), others: label(&merge.source).into_iter().collect() }
    }

    fn new<'a>(targets: HashSet<String>, groups: impl Iterator<Item = &'a TableWithJoins>) -> Self {
        let mut scope = Self::default();
        for group in groups {
            let is_tied = labels(group).any(|label| targets.contains(&label))
                && group.joins.iter().all(|join| ties(join, &group.relation));
            if is_tied { &mut scope.own } else { &mut scope.others }.extend(labels(group));
        }
        scope.own.extend(targets);
        scope
    }

    pub(super) fn is_read_by(&self, test: &Expr) -> bool {
        test.visit(&mut Search { scope: self, subqueries: Vec::new() }).is_break()
    }
}

pub(super) fn is_column(part: &Expr) -> bool {
    match part {
        Expr::Identifier(name) => !name.value.starts_with('@') && !CONSTANTS.contains(&&*name.value),
        _ => matches!(part, Expr::CompoundIdentifier(_) | Expr::MatchAgainst { .. }),
    }
}

/// An `ON` that reads only one of the two tables ties nothing.
fn ties(join: &Join, first: &TableFactor) -> bool {
    use JoinOperator::{Inner, Join, Left, LeftOuter, Right, RightOuter, StraightJoin};
    let (Join(how) | Inner(how) | Left(how) | LeftOuter(how) | Right(how) | RightOuter(how) | StraightJoin(how)) =
        &join.join_operator
    else {
        return false;
    };
    match how {
        JoinConstraint::On(test) => [first, &join.relation]
            .into_iter()
            .all(|table| Scope { own: HashSet::new(), others: label(table).into_iter().collect() }.is_read_by(test)),
        other => *other != JoinConstraint::None,
    }
}

fn labels(group: &TableWithJoins) -> impl Iterator<Item = String> {
    group.joins.iter().map(|join| &join.relation).chain([&group.relation]).filter_map(label)
}

fn label(table: &TableFactor) -> Option<String> {
    match table {
        TableFactor::Table { alias: Some(alias), .. }
        | TableFactor::Derived { alias: Some(alias), .. }
        | TableFactor::Function { alias: Some(alias), .. }
        | TableFactor::UNNEST { alias: Some(alias), .. } => Some(alias.name.value.clone()),
        TableFactor::Table { name, .. } => last_part(name),
        _ => None,
    }
}

fn last_part(name: &ObjectName) -> Option<String> {
    Some(name.0.last()?.as_ident()?.value.clone())
}

struct Search<'a> {
    scope: &'a Scope,
    /// The tables of each subquery that encloses the current part, whose names hide those outside it.
    subqueries: Vec<HashSet<String>>,
}

impl Visitor for Search<'_> {
    type Break = ();

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        self.subqueries.push(select.from.iter().flat_map(labels).collect());
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, _: &Select) -> ControlFlow<()> {
        self.subqueries.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, part: &Expr) -> ControlFlow<()> {
        let is_outside = self.subqueries.iter().all(HashSet::is_empty);
        let is_own = match part {
            Expr::CompoundIdentifier(names) => {
                let is_in = |tables: &HashSet<_>| names.iter().rev().skip(1).any(|name| tables.contains(&name.value));
                !self.subqueries.iter().any(is_in)
                    && (is_in(&self.scope.own) || is_outside && !is_in(&self.scope.others))
            }
            _ => is_outside && is_column(part),
        };
        if is_own { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
