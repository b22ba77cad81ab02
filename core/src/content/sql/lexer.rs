//! A text as statements of words, names and marks, by one database's rules for quotes and comments.
//!
//! What one database takes for text, another may run. The parser's own tokenizer knows neither a server's settings
//! nor all of these rules.

use crate::content::Dialect;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Word,
    Number,
    Mark,
    Text,
    /// A name in quotes.
    Name,
    /// Plain words in brackets, which are a name or a subscript.
    Bracketed,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Piece {
    pub(super) kind: Kind,
    /// It has no quotes around it, and its ASCII letters are small.
    pub(super) text: String,
    /// Whether a space or a comment comes before it.
    pub(super) is_spaced: bool,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Reading {
    pub(super) statements: Vec<Vec<Piece>>,
    /// Whether a last statement is left out, which cannot run as its quotes do not pair up.
    pub(super) is_cut: bool,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Rules {
    pub(super) dialect: Dialect,
    /// The quotes within which a backslash escapes.
    escaping: &'static str,
    nests_comments: bool,
}

/// A dialect has a row for each setting of its server that moves the end of a quote or a comment.
pub(super) const RULES: [Rules; 10] = {
    const fn row(dialect: Dialect, escaping: &'static str, nests_comments: bool) -> Rules {
        Rules { dialect, escaping, nests_comments }
    }
    [
        row(Dialect::Postgres, "", true),
        // This is with `standard_conforming_strings` off.
        row(Dialect::Postgres, "'", true),
        row(Dialect::MySql, "'\"", false),
        // These are with `ANSI_QUOTES`, and with `NO_BACKSLASH_ESCAPES`.
        row(Dialect::MySql, "'", false),
        row(Dialect::MySql, "", false),
        row(Dialect::Sqlite, "", false),
        row(Dialect::SqlServer, "", true),
        row(Dialect::BigQuery, "'\"`", false),
        row(Dialect::Snowflake, "'", false),
        row(Dialect::Snowflake, "'", true),
    ]
};

/// The error names what cannot be read with certainty.
pub(super) fn read(text: &str, rules: Rules, is_named: bool) -> Result<Reading, &'static str> {
    if text.contains('\0') {
        return Err("a NUL");
    }
    let mut lexer = Lexer { rules, is_named, pieces: Vec::new(), is_escape_string: false };
    let (mut reading, mut rest, mut is_spaced) = (Reading::default(), text, false);
    // No statement starts after this, however the quotes before it are read.
    let last_start = text.trim_end().trim_end_matches(';').rfind(';').unwrap_or(0);
    while let Some(first) = rest.chars().next() {
        let blank = if first.is_whitespace() && lexer.ends_word(first) { Some(first.len_utf8()) } else { None };
        if let Some(length) = blank.or(lexer.comment(rest)?) {
            (rest, is_spaced) = (&rest[length..], true);
        } else if first == ';' {
            reading.statements.push(std::mem::take(&mut lexer.pieces));
            rest = &rest[1..];
        } else if text.len() - rest.len() >= last_start && lexer.is_stray_backslash(rest) {
            reading.is_cut = true;
            lexer.pieces.clear();
            break;
        } else if let Some((kind, inside, after)) = lexer.piece(rest, first, is_spaced)? {
            lexer.pieces.push(Piece { kind, text: inside.to_ascii_lowercase(), is_spaced });
            (rest, is_spaced) = (after, false);
        } else if lexer.pieces.iter().any(|piece| piece.kind == Kind::Mark && piece.text == "\\") {
            // A client runs its own command without waiting for the statement's end.
            return Err("a backslash outside quotes");
        } else {
            reading.is_cut = true;
            lexer.pieces.clear();
            break;
        }
    }
    reading.statements.push(lexer.pieces);
    reading.statements.retain(|statement| !statement.is_empty());
    Ok(reading)
}

struct Lexer {
    rules: Rules,
    /// Whether the rule names this dialect.
    is_named: bool,
    /// The current statement so far.
    pieces: Vec<Piece>,
    /// Whether the last text was PostgreSQL's `E'…'`, whose escapes go on in a text that follows it.
    is_escape_string: bool,
}

/// A piece's kind, its text and what follows it, or nothing if it is never closed.
type Found<'a> = Option<(Kind, &'a str, &'a str)>;

impl Lexer {
    fn is(&self, dialects: &[Dialect]) -> bool {
        dialects.contains(&self.rules.dialect)
    }

    /// MySQL's usual escapes leave one outside quotes under its other settings, where the statement then cannot run.
    fn is_stray_backslash(&self, rest: &str) -> bool {
        rest.strip_prefix('\\').is_some_and(|after| after.starts_with(['\'', '"']))
            && self.is_named
            && self.is(&[Dialect::MySql])
            && !self.rules.escaping.contains('"')
    }

    fn ends_word(&self, c: char) -> bool {
        let takes_any = self.is(&[Dialect::Postgres, Dialect::MySql, Dialect::Sqlite]);
        !(c.is_alphanumeric() || c == '_' || c == '$' || takes_any && !c.is_ascii())
    }

    /// The length of the comment that starts here.
    fn comment(&self, rest: &str) -> Result<Option<usize>, &'static str> {
        if rest.starts_with("/*") {
            return self.block_comment(rest).map(Some);
        }
        let starts = rest.starts_with("--")
            || rest.starts_with('#') && self.is(&[Dialect::MySql, Dialect::BigQuery])
            || rest.starts_with("//") && self.is(&[Dialect::Snowflake]);
        if !starts {
            return Ok(None);
        }
        // MySQL takes `--` for two minus signs unless a space follows.
        if self.is(&[Dialect::MySql]) && rest.strip_prefix("--").is_some_and(is_code_after_dashes) {
            return Ok(None);
        }
        let line = &rest[..rest.find('\n').unwrap_or(rest.len())];
        if line.trim_end().contains(['\r', '\u{85}', '\u{2028}', '\u{2029}']) {
            return Err("a line end in a comment");
        }
        Ok(Some(line.len()))
    }

    /// One that is never closed takes the rest of the text, as in SQLite.
    fn block_comment(&self, rest: &str) -> Result<usize, &'static str> {
        let (bytes, mut at, mut depth) = (rest.as_bytes(), 2, 1_usize);
        while depth > 0 && at < bytes.len() {
            match &bytes[at..] {
                [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
                [b'/', b'*', ..] if self.rules.nests_comments => (at, depth) = (at + 2, depth + 1),
                _ => at += 1,
            }
        }
        let inside = &rest[2..at];
        if self.is(&[Dialect::MySql]) {
            if ["!", "M!", "T!"].iter().any(|start| inside.starts_with(start)) {
                return Err("`/*!`");
            } else if inside.starts_with('+') && inside.contains(['\'', '"', '`']) {
                return Err("a quote in a hint");
            }
        }
        Ok(at)
    }

    fn piece<'a>(&mut self, rest: &'a str, first: char, is_spaced: bool) -> Result<Found<'a>, &'static str> {
        let split = |kind, length| Some((kind, &rest[..length], &rest[length..]));
        let (mark, after) = rest.split_at(first.len_utf8());
        if self.is(&[Dialect::Sqlite]) && "$@:#".contains(first) && is_variable_with_marks(after) {
            return Err("a quote or comment in a variable's name");
        }
        Ok(match first {
            '\'' | '"' => self.string(rest, mark, is_spaced)?,
            '`' if self.is(&[Dialect::MySql, Dialect::Sqlite, Dialect::BigQuery]) => {
                quoted(Kind::Name, after, "`", self.rules.escaping.contains('`'), true)
            }
            '`' => plain(Kind::Name, after, '`', "-.").or(split(Kind::Mark, 1)),
            '[' => plain(Kind::Bracketed, after, ']', "").or_else(|| match self.rules.dialect {
                Dialect::Sqlite => quoted(Kind::Name, after, "]", false, false),
                Dialect::SqlServer => quoted(Kind::Name, after, "]", false, true),
                _ => split(Kind::Mark, 1),
            }),
            '$' => match self.dollar_tag(rest) {
                Some(tag) => rest[tag.len()..].split_once(tag).map(|(inside, next)| (Kind::Text, inside, next)),
                None => split(Kind::Mark, 1),
            },
            '0'..='9' => split(Kind::Number, number_length(rest)),
            _ if self.ends_word(first) => split(Kind::Mark, mark.len()),
            _ => split(Kind::Word, rest.find(|c| self.ends_word(c)).unwrap_or(rest.len())),
        })
    }

    fn string<'a>(&mut self, rest: &'a str, quote: &str, is_spaced: bool) -> Result<Found<'a>, &'static str> {
        let last = self.pieces.last();
        let prefix = last.filter(|last| !is_spaced && last.kind != Kind::Text).map_or("", |last| &last.text);
        let is_word = last.is_some_and(|last| last.kind == Kind::Word);
        if !self.is_named && is_word && ["q", "nq"].contains(&prefix) {
            return Err("`q'…'`");
        }
        if quote == "\"" && prefix == "&" && self.pieces.iter().rev().nth(1).is_some_and(|piece| piece.text == "u") {
            return Err("`U&\"…\"`");
        }
        let goes_on = self.is_escape_string && last.is_some_and(|last| last.kind == Kind::Text);
        self.is_escape_string = self.is(&[Dialect::Postgres]) && quote == "'" && (is_word && prefix == "e" || goes_on);
        let escapes = self.is_escape_string || self.rules.escaping.contains(quote);
        // With no dialect, `"id"` is taken for the column that it is in most of them.
        let is_text = quote == "'" || self.is_named && self.rules.escaping.contains('"');
        let kind = if is_text { Kind::Text } else { Kind::Name };
        let triple = quote.repeat(3);
        Ok(match rest.strip_prefix(&triple).filter(|_| self.is(&[Dialect::BigQuery])) {
            Some(after) => quoted(Kind::Text, after, &triple, true, false),
            None => quoted(kind, &rest[1..], quote, escapes, true),
        })
    }

    fn dollar_tag<'a>(&self, rest: &'a str) -> Option<&'a str> {
        let name = &rest[1..][..rest[1..].find(|c| c == '$' || self.ends_word(c))?];
        let is_tag = match self.rules.dialect {
            Dialect::Postgres => !name.starts_with(|c: char| c.is_ascii_digit()),
            Dialect::Snowflake => name.is_empty(),
            _ => false,
        };
        (is_tag && rest[1 + name.len()..].starts_with('$')).then(|| &rest[..name.len() + 2])
    }
}

fn quoted<'a>(kind: Kind, after: &'a str, close: &str, escapes: bool, doubles: bool) -> Found<'a> {
    let (bytes, close, mut at) = (after.as_bytes(), close.as_bytes(), 0);
    while at < bytes.len() {
        match bytes[at..].strip_prefix(close) {
            Some(next) if doubles && next.starts_with(close) => at += 2,
            Some(_) => return Some((kind, &after[..at], &after[at + close.len()..])),
            None => at += if escapes && bytes[at] == b'\\' { 2 } else { 1 },
        }
    }
    None
}

/// Words with no other marks than these can do nothing, even where the dialect takes them for code.
fn plain<'a>(kind: Kind, after: &'a str, close: char, marks: &str) -> Found<'a> {
    let end = after.find(|c: char| !(c.is_alphanumeric() || c == '_' || c == ' ' || marks.contains(c)))?;
    let (inside, next) = (&after[..end], after[end..].strip_prefix(close)?);
    (!next.starts_with(close) && !inside.contains("--")).then_some((kind, inside, next))
}

/// A word may follow with no space, as in SQL Server's `1eDELETE`. Its money has no exponent, so `$1EXEC` runs.
fn number_length(rest: &str) -> usize {
    let digits = |text: &'_ str| text.len() - text.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    if let Some(hex) = rest.strip_prefix("0x").or(rest.strip_prefix("0X")) {
        return rest.len() - hex.trim_start_matches(|c: char| c.is_ascii_hexdigit()).len();
    }
    let mut at = digits(rest);
    for marks in [".", "eE"] {
        let starts = |word: &str| rest.get(at..at + word.len()).is_some_and(|next| next.eq_ignore_ascii_case(word));
        if rest[at..].starts_with(|c| marks.contains(c)) && !["exec", "enable", "end"].into_iter().any(starts) {
            at += 1 + digits(&rest[at + 1..]);
        }
    }
    at
}

/// Plain words there are a syntax error or a subtraction, so they may as well be a comment.
fn is_code_after_dashes(after: &str) -> bool {
    // A longer line is not searched again for each `--` in it.
    const LONGEST: usize = 400;
    if after.starts_with(|c: char| c.is_ascii_whitespace() || c.is_ascii_control()) {
        return false;
    }
    let line: String = after.chars().take_while(|c| *c != '\n').take(LONGEST).collect();
    // These widen a WHERE or write. MySQL's other functions that write have a `_` in their names.
    let is_active = |word: &str| ["or", "into", "next", "val"].iter().any(|known| word.ends_with(known));
    line.len() >= LONGEST
        || line.contains([';', '\'', '"', '`', '#', '|', '(', ')', '_'])
        || line.contains("/*")
        || line.to_ascii_lowercase().split(|c: char| !c.is_alphabetic()).any(is_active)
}

/// SQLite takes all of `$a(…)` for one name, up to a space or a `)`.
fn is_variable_with_marks(after: &str) -> bool {
    let name = after.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_' || !c.is_ascii());
    let Some(inside) = name.strip_prefix('(') else { return false };
    let stop = |(at, c): &(usize, char)| c.is_ascii_whitespace() || ")'\"`[;-/".contains(*c) || *at > 200;
    inside.char_indices().find(stop).is_some_and(|(_, c)| c != ')' && !c.is_ascii_whitespace())
}
