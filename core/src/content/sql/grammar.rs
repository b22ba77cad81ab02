//! A statement's tree, by the first grammar that parses it.

use std::any::TypeId;

use sqlparser::ast::Statement;
use sqlparser::dialect::{
    BigQueryDialect, Dialect as Grammar, DuckDbDialect, GenericDialect, MsSqlDialect, MySqlDialect, PostgreSqlDialect,
    SQLiteDialect, SnowflakeDialect,
};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, Tokenizer, Whitespace};

use super::bounded::Bounded;
use super::lexer::{Kind, Piece};
use super::{phrases, tables};
use crate::content::Dialect;

const GRAMMARS: [(Option<Dialect>, &dyn Grammar); 8] = [
    (None, &Common),
    (Some(Dialect::Postgres), &PostgreSqlDialect {}),
    (Some(Dialect::SqlServer), &MsSqlDialect {}),
    (Some(Dialect::Sqlite), &SQLiteDialect {}),
    (Some(Dialect::MySql), &MySqlDialect {}),
    (Some(Dialect::Snowflake), &SnowflakeDialect),
    (Some(Dialect::BigQuery), &BigQueryDialect),
    (None, &DuckDbDialect),
];

/// The named dialect's grammar goes first. The others follow, as each lacks some syntax that its database has.
pub(super) fn parse(statement: &[Piece], named: Option<Dialect>) -> Result<Statement, String> {
    let mut grammars = GRAMMARS;
    grammars.sort_by_key(|(dialect, _)| *dialect != named || named.is_none());
    let statement = with_joins(simplified(statement));
    let mut first_cause = None;
    for (_, grammar) in grammars {
        match parse_by(grammar, &statement) {
            Ok(tree) => return Ok(tree),
            Err(ParserError::RecursionLimitExceeded) => return Err("it is nested too deeply".to_owned()),
            Err(ParserError::ParserError(cause) | ParserError::TokenizerError(cause)) => {
                first_cause.get_or_insert(cause);
            }
        }
    }
    Err(first_cause.unwrap_or_default())
}

fn parse_by(grammar: &'static dyn Grammar, statement: &[Piece]) -> Result<Statement, ParserError> {
    let text = written(statement, if grammar.is_delimited_identifier_start('`') { '`' } else { '"' });
    let grammar = Bounded::new(grammar, &text);
    let tokens = Tokenizer::new(&grammar, &text).tokenize()?;
    // The comments are gone, so this grammar would pass over code.
    if tokens.iter().any(|token| matches!(token, Token::Whitespace(space) if *space != Whitespace::Space)) {
        return Err(ParserError::ParserError("a mark starts a comment only in some dialects".to_owned()));
    }
    let mut parser = Parser::new(&grammar).with_tokens(tokens);
    let tree = parser.parse_statement()?;
    parser.expect_token(&Token::EOF).map(|_| tree)
}

/// Puts syntax that the grammars have in place of the clauses that they lack.
fn simplified(mut rest: &[Piece]) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while let Some(first) = rest.first() {
        let known = tables::UNPARSED.iter().find_map(|(clause, like)| Some((phrases::length(clause, rest)?, *like)));
        pieces.push(match known {
            Some((_, like)) => Piece { kind: Kind::Word, text: like.to_owned(), is_spaced: true },
            None => first.clone(),
        });
        rest = &rest[known.map_or(1, |(length, _)| length)..];
    }
    pieces
}

/// MySQL's `UPDATE a, b SET …` is a cross join, which the grammars do have.
fn with_joins(mut pieces: Vec<Piece>) -> Vec<Piece> {
    if pieces.first().is_some_and(|first| first.is_among("update")) {
        let mut depth = 0_isize;
        for piece in pieces.iter_mut().take_while(|piece| !piece.is_among("set")) {
            depth += isize::from(piece.is_among("(")) - isize::from(piece.is_among(")"));
            if depth == 0 && piece.is_among(",") {
                *piece = Piece { kind: Kind::Word, text: "cross join ".to_owned(), is_spaced: true };
            }
        }
    }
    pieces
}

/// What is in quotes loses its marks, so that every grammar ends it in the same place.
fn written(statement: &[Piece], quote: char) -> String {
    let mut text = String::new();
    let mut last = Kind::Mark;
    for piece in statement {
        let ends_number = last == Kind::Number && piece.kind == Kind::Word && !piece.text.starts_with('_');
        last = piece.kind;
        if piece.is_spaced || ends_number || piece.text == "-" && text.ends_with('-') {
            text.push(' ');
        }
        let (open, close) = match piece.kind {
            Kind::Word | Kind::Number | Kind::Mark => {
                text.push_str(&piece.text);
                continue;
            }
            Kind::Text => ('\'', '\''),
            Kind::Name => (quote, quote),
            Kind::Bracketed => ('[', ']'),
        };
        text.push(open);
        text.extend(piece.text.chars().map(|c| if c.is_alphanumeric() || c == ' ' { c } else { '_' }));
        text.push(close);
    }
    text
}

/// The syntax of the usual databases together.
#[derive(Debug)]
struct Common;

macro_rules! supported {
    ($($feature:ident)*) => { $(fn $feature(&self) -> bool { true })* };
}

impl Grammar for Common {
    fn dialect(&self) -> TypeId {
        TypeId::of::<GenericDialect>()
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        GenericDialect.is_delimited_identifier_start(c)
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c != '#' && GenericDialect.is_identifier_start(c)
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c != '#' && GenericDialect.is_identifier_part(c)
    }

    supported! {
        allow_extract_custom allow_extract_single_quotes supports_add_column_if_not_exists
        supports_alter_column_position supports_array_typedef_with_brackets supports_asc_desc_in_column_definition
        supports_bitwise_shift_operators supports_comma_separated_set_assignments supports_comma_separated_trim
        supports_comment_on supports_connect_by supports_create_index_with_clause supports_data_type_signed_suffix
        supports_dictionary_syntax supports_empty_projections supports_exclude_constraint
        supports_explain_with_utility_options supports_filter_during_aggregation supports_from_first_select
        supports_group_by_expr supports_group_by_with_modifier supports_interval_options supports_key_column_option
        supports_left_associative_joins_without_parens supports_limit_comma supports_match_against
        supports_named_fn_args_with_assignment_operator supports_parens_around_table_factor
        supports_projection_trailing_commas supports_select_wildcard_except supports_select_wildcard_exclude
        supports_select_wildcard_replace supports_set_names supports_start_transaction_modifier
        supports_string_escape_constant supports_struct_literal supports_tilde_like_match_operator
        supports_try_convert supports_unicode_string_literal supports_update_order_by
        supports_values_as_table_factor supports_window_clause_named_window_reference
        supports_window_function_null_treatment_arg
    }
}
