//! What a parsed statement does.

use std::ops::ControlFlow;

use sqlparser::ast::{
    AlterTableOperation, Expr, Ident, Merge, MergeAction, MergeClauseKind, Select, Statement, Visit, Visitor,
};

use super::lexer::Piece;
use super::scope::Scope;
use super::{Effects, filter, tables, words};
use crate::content::{Dialect, Finding};
use crate::truth::Truth;

pub(super) fn effects(tree: &Statement, statement: &[Piece], named: Option<Dialect>) -> Effects {
    let runs_on = named.is_none_or(|named| named == Dialect::SqlServer);
    let mut dangers: Vec<_> = statement.iter().filter(|piece| runs_on && piece.is_among(tables::DANGERS)).collect();
    dangers.retain(|word| word.is_among(tables::STATEMENT_WORDS) || word.is_among(tables::WRITES));
    dangers.sort_by_key(|word| &word.text);
    dangers.dedup_by_key(|word| &word.text);
    // The parser takes any words after `SHOW` for a setting's name.
    let is_read = reads(tree) || statement.first().is_some_and(|first| first.is_among("show"));
    let mut seen = Seen {
        found: if is_read { Effects::READ } else { Effects::WRITE },
        pipes_may_be_or: named.is_none_or(|named| named == Dialect::MySql),
        dangers,
    };
    let _ = tree.visit(&mut seen);
    seen.found
}

fn reads(statement: &Statement) -> bool {
    match statement {
        Statement::Explain { statement, .. } => reads(statement),
        _ => matches!(statement, Statement::Query(_) | Statement::ExplainTable { .. } | Statement::List(_)),
    }
}

fn drops_data(operation: &AlterTableOperation) -> bool {
    matches!(operation, AlterTableOperation::DropColumn { .. } | AlterTableOperation::DropPartitions { .. })
}

fn changes_unmatched_rows(merge: &Merge) -> bool {
    merge.clauses.iter().any(|clause| {
        clause.clause_kind == MergeClauseKind::NotMatchedBySource
            && clause.predicate.is_none()
            && !matches!(clause.action, MergeAction::DoNothing { .. })
    })
}

struct Seen<'a> {
    found: Effects,
    pipes_may_be_or: bool,
    /// The words outside quotes that SQL Server would take for a statement, where the parser sees a name.
    dangers: Vec<&'a Piece>,
}

impl Seen<'_> {
    fn add(&mut self, effects: Effects) {
        self.found = self.found.clone().and(effects);
    }

    fn destroys(&mut self, why: &'static str) {
        self.add(Effects::destroying(Finding::yes(why)));
    }

    fn filters(&mut self, filter: Option<&Expr>, scopes: &[Scope], everything: &'static str) {
        let takes_all =
            |scope| filter.map_or(Truth::True, |it| filter::needs_no_column(it, scope, self.pipes_may_be_or));
        match Truth::any(scopes.iter().map(takes_all)) {
            Truth::True => self.destroys(everything),
            Truth::False => self.add(Effects::WRITE),
            Truth::Unknown => self.add(Effects::destroying(Finding::unknown("MySQL reads `||` in its WHERE as OR"))),
        }
    }
}

impl Visitor for Seen<'_> {
    type Break = ();

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        match statement {
            Statement::Drop { .. } => self.destroys("a statement is a DROP"),
            Statement::Remove(_) => self.destroys("a REMOVE deletes a stage's files"),
            Statement::Truncate(_) => self.destroys("a statement is a TRUNCATE"),
            Statement::AlterTable(alter) if alter.operations.iter().any(drops_data) => {
                self.destroys("an ALTER TABLE drops a column or a partition");
            }
            Statement::Delete(delete) => self.filters(
                delete.selection.as_ref(),
                &Scope::of_delete(delete),
                "a DELETE would remove every row; give it a WHERE that picks rows by a column",
            ),
            Statement::Update(update) => self.filters(
                update.selection.as_ref(),
                &Scope::of_update(update),
                "an UPDATE would change every row; give it a WHERE that picks rows by a column",
            ),
            Statement::Merge(merge) if changes_unmatched_rows(merge) => {
                self.destroys("a MERGE would change every row that its source lacks");
            }
            Statement::Merge(merge) => {
                self.filters(Some(&merge.on), &[Scope::of_merge(merge)], "a MERGE would match every row");
            }
            Statement::Insert(_) => self.add(Effects::WRITE),
            Statement::Execute { .. } => {
                self.add(Effects::destroying(Finding::unknown("what EXECUTE runs is not in the text")));
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        if select.into.is_some() {
            self.add(Effects::WRITE);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_ident(&mut self, name: &Ident) -> ControlFlow<()> {
        // `truncate` is also a function, and as a statement it needs `TABLE`, which no name is followed by.
        let is_named =
            |word: &&&Piece| name.quote_style.is_none() && word.text == name.value && word.text != "truncate";
        if let Some(word) = self.dangers.iter().find(is_named) {
            self.add(words::second_statement(word));
        }
        ControlFlow::Continue(())
    }
}
