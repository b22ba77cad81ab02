//! What SQL does: whether it only reads, and whether it destroys.

mod dialect;
mod disputed;
mod filter;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use sqlparser::ast::{AlterTableOperation, Expr, Ident, Select, Statement, Visit, Visitor};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::Finding;
use crate::limits;
use crate::truth::Truth;
use dialect::Common;

/// Enough for the parser's own limit on nesting, unoptimised.
const STACK: usize = 16 * 1024 * 1024;
/// A chain of operators is as deep as it is long, and is dropped by recursion.
const STACK_PER_BYTE: usize = 256;

/// SQL Server needs no `;`, so in `SELECT 1 DELETE FROM t` it sees no alias.
const STATEMENT_WORDS: [&str; 6] = ["delete", "drop", "update", "exec", "execute", "shutdown"];

#[derive(Debug, Clone)]
pub(crate) struct Effects {
    pub(crate) read_only: Finding,
    pub(crate) destructive: Finding,
}

pub(crate) fn read(text: &str) -> Effects {
    let effects = if text.len() > limits::CODE_BYTES {
        Err("it is over the limit of 1 MB for SQL".to_owned())
    } else {
        stacker::grow(STACK + STACK_PER_BYTE * text.len(), || effects(text))
    };
    effects.unwrap_or_else(|cause| {
        let unknown = Finding::unknown(cause);
        Effects { read_only: unknown.clone(), destructive: unknown }
    })
}

fn effects(text: &str) -> Result<Effects, String> {
    let may_hold_comment = disputed::check(text).map_err(|what| format!("dialects of SQL read {what} differently"))?;
    let unparsed = |cause: String| format!("it does not parse as SQL ({})", crate::wording::shortened_to(&cause, 120));
    let dialect = Common::for_text(text);
    let mut tokens =
        Tokenizer::new(&dialect, text).tokenize_with_location().map_err(|cause| unparsed(cause.message))?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));

    let mut seen = Seen { only_reads: true, destructive: Finding::NO, may_hold_comment };
    let mut statements =
        tokens.split(|token| token.token == Token::SemiColon).filter(|part| !part.is_empty()).peekable();
    statements.peek().ok_or("it holds no statement")?;
    // One at a time, as the parser's own loop stops without a word at `END`.
    for statement in statements {
        let mut parser = Parser::new(&dialect).with_tokens_with_locations(statement.to_vec());
        let parsed = parser.parse_statement().and_then(|parsed| parser.expect_token(&Token::EOF).map(|_| parsed));
        let parsed = parsed.map_err(|cause| unparsed(cause.to_string().replace("sql parser error: ", "")))?;
        if let ControlFlow::Break(word) = parsed.visit(&mut seen) {
            return Err(format!("`{word}` could start a statement of its own"));
        }
        match first_keyword(statement) {
            Keyword::DROP => seen.note(Finding::yes("a statement is a DROP")),
            Keyword::SHOW => {}
            _ => seen.only_reads &= reads(&parsed),
        }
    }
    let read_only = Truth::from(seen.only_reads && seen.destructive.truth == Truth::False).into();
    Ok(Effects { read_only, destructive: seen.destructive })
}

fn first_keyword(statement: &[TokenWithSpan]) -> Keyword {
    match statement.first().map(|first| &first.token) {
        Some(Token::Word(word)) => word.keyword,
        _ => Keyword::NoKeyword,
    }
}

fn reads(statement: &Statement) -> bool {
    match statement {
        Statement::Explain { statement, .. } => reads(statement),
        _ => matches!(statement, Statement::Query(_) | Statement::ExplainTable { .. }),
    }
}

fn drops_data(operation: &AlterTableOperation) -> bool {
    matches!(operation, AlterTableOperation::DropColumn { .. } | AlterTableOperation::DropPartitions { .. })
}

struct Seen {
    only_reads: bool,
    destructive: Finding,
    /// Whether MySQL takes part of a line for a comment.
    may_hold_comment: bool,
}

impl Seen {
    fn note(&mut self, found: Finding) {
        self.destructive = self.destructive.clone().or(found);
    }

    fn note_filter(&mut self, filter: Option<&Expr>, everything: &'static str) {
        self.only_reads = false;
        self.note(match filter.map_or(Truth::True, filter::needs_no_column) {
            Truth::True => Finding::yes(everything),
            Truth::False if !self.may_hold_comment => Finding::NO,
            _ => Finding::unknown("dialects of SQL read its WHERE differently"),
        });
    }
}

impl Visitor for Seen {
    type Break = String;

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<String> {
        match statement {
            Statement::Drop { .. } => self.note(Finding::yes("a statement is a DROP")),
            Statement::Truncate(_) => self.note(Finding::yes("a statement is a TRUNCATE")),
            Statement::AlterTable(alter) if alter.operations.iter().any(drops_data) => {
                self.note(Finding::yes("an ALTER TABLE drops a column or a partition"));
            }
            Statement::Delete(delete) => self.note_filter(
                delete.selection.as_ref(),
                "a DELETE would remove every row; give it a WHERE that picks rows by a column",
            ),
            Statement::Update(update) => self.note_filter(
                update.selection.as_ref(),
                "an UPDATE would change every row; give it a WHERE that picks rows by a column",
            ),
            Statement::Merge(merge) => self.note_filter(Some(&merge.on), "a MERGE would match every row"),
            Statement::Insert(_) => self.only_reads = false,
            Statement::Execute { .. } => self.note(Finding::unknown("what EXECUTE runs is not in the text")),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<String> {
        self.only_reads &= select.into.is_none();
        ControlFlow::Continue(())
    }

    fn pre_visit_ident(&mut self, name: &Ident) -> ControlFlow<String> {
        let is_statement = STATEMENT_WORDS.iter().any(|word| name.value.eq_ignore_ascii_case(word));
        if is_statement && name.quote_style.is_none() {
            ControlFlow::Break(name.value.clone())
        } else {
            ControlFlow::Continue(())
        }
    }
}
