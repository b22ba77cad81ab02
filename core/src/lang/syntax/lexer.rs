//! Text as people type it, to tokens.

use super::Span;
use super::markdown::{self, Emphasis};
use super::numbering::after_hash_number;
pub(crate) use crate::wording::{fold, parts};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum TokenKind {
    Word,
    Quoted,
    /// A rule's `[name]`.
    Id,
    Comma,
    Colon,
    Open,
    Close,
    FullStop,
    /// What cannot be read, and why.
    Bad(String),
    End,
}

#[derive(Debug, Clone)]
pub(crate) struct Token<'a> {
    pub(crate) kind: TokenKind,
    /// Without quotes or brackets.
    pub(crate) text: &'a str,
    /// A word as keywords match it; empty for all else.
    pub(crate) folded: String,
    pub(crate) span: Span,
    pub(crate) starts_line: bool,
    /// Whether a blank line or a list marker comes before it.
    pub(crate) starts_item: bool,
    /// Whether it starts a line as only a sentence does. The lexer leaves this to the grammar.
    pub(crate) starts_sentence: bool,
    /// Whether a `#` follows it with no space between.
    pub(crate) touches_comment: bool,
    /// Whether a number such as `#1` comes before it.
    pub(super) follows_hash_number: bool,
}

impl Token<'_> {
    pub(crate) fn is_name(&self) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::Quoted)
    }
}

/// The tokens of `text`, whose lines end in `\n`. The last is always `End`.
pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let (mut line_start, mut after_blank) = (0, true);
    let is_numbered = |line: &str| line.starts_with(|c: char| c.is_ascii_digit()) && without_marker(line) != line;
    let has_plain_numbers = text.split('\n').any(|line| is_numbered(line.trim_start_matches(is_space)));
    for line in text.split('\n') {
        let indented = line.trim_start_matches(is_space);
        let unmarked = without_marker(markdown::without_quote(indented));
        let indented = if markdown::is_layout(indented) { "" } else { indented };
        let first = tokens.len();
        if !indented.is_empty() {
            read_line(unmarked, line_start + line.len(), &mut tokens);
        }
        if let Some(token) = tokens.get_mut(first) {
            token.starts_line = true;
            token.starts_item = after_blank || token.follows_hash_number || unmarked.len() < indented.len();
            after_blank = false;
            if has_plain_numbers && after_hash_number(unmarked).is_some_and(|(_, is_marked)| is_marked) {
                let cause = "other lines are numbered without `#`, so this may be a rule or a comment; \
                             take the `#` out, or put a space after it";
                (token.kind, token.folded) = (TokenKind::Bad(cause.to_owned()), String::new());
            }
        }
        after_blank |= indented.is_empty();
        line_start += line.len() + 1;
    }
    let end = tokens.last().map_or(0, |last: &Token<'_>| last.span.end);
    tokens.push(Token {
        kind: TokenKind::End,
        text: "",
        folded: String::new(),
        span: end..end,
        starts_line: true,
        starts_item: true,
        starts_sentence: true,
        touches_comment: false,
        follows_hash_number: false,
    });
    tokens
}

/// The tokens of a sentence as they were typed, with single spaces where it had any.
pub(super) fn on_one_line(text: &str) -> String {
    spelt(&tokens(text), text)
}

/// As [`on_one_line`], for some tokens of a text.
pub(crate) fn spelt(tokens: &[Token<'_>], text: &str) -> String {
    let (mut line, mut end) = (String::new(), 0);
    for token in tokens {
        if !line.is_empty() && text[end..token.span.start].contains(|c| c != '*') {
            line.push(' ');
        }
        end = token.span.end;
        line.push_str(&text[token.span.clone()]);
    }
    line
}

/// A byte order mark is left inside a file when two are joined.
fn is_space(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

/// Characters that make a name differ from the one that a reader sees.
fn is_hidden(c: char) -> bool {
    let formats = matches!(c, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}');
    let blanks = matches!(c, '\u{34f}' | '\u{61c}' | '\u{180e}' | '\u{3164}' | '\u{e0000}'..='\u{e01ef}');
    formats || blanks || matches!(c, '\u{feff}' | '\u{fffd}') || (c.is_control() && c != '\t')
}

fn without_marker(line: &str) -> &str {
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_digits.len() < line.len() {
        after_digits.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+', '•', '–', '—'])
    };
    // With nothing after it, `500.` is the end of a wrapped sentence.
    let has_words = |rest: &&str| {
        let words = rest.trim_start_matches(is_space);
        words.starts_with(|c| c != '#') || (after_digits == line && after_hash_number(words).is_some())
    };
    rest.filter(|rest| rest.starts_with(is_space)).filter(has_words).unwrap_or(line)
}

fn read_line<'a>(mut rest: &'a str, line_end: usize, tokens: &mut Vec<Token<'a>>) {
    let (first_token, is_numbered) = (tokens.len(), after_hash_number(rest.trim_start_matches(is_space)).is_some());
    let mut emphasis = Emphasis::default();
    loop {
        rest = emphasis.skip(rest.trim_start_matches(is_space)).trim_start_matches(is_space);
        // On a line that starts with such a number, one after a full stop starts the next sentence.
        let can_start = is_numbered && tokens[first_token..].last().is_none_or(|last| last.kind == TokenKind::FullStop);
        let numbered = can_start.then(|| after_hash_number(rest)).flatten();
        let follows_hash_number = numbered.is_some();
        rest = numbered.map_or(rest, |(words, _)| words);
        let Some(first) = rest.chars().next().filter(|c| *c != '#' || is_channel(rest, &tokens[first_token..])) else {
            return;
        };
        let (mut kind, text, length) = read_token(emphasis.before_close(rest), first);
        let is_joiner = |c| matches!(c, '\u{200c}' | '\u{200d}') && kind == TokenKind::Word;
        if let Some(hidden) = text.chars().find(|c| is_hidden(*c) || is_joiner(*c)) {
            kind = TokenKind::Bad(format!(
                "this holds the invisible or damaged character U+{:04X}; type it again",
                u32::from(hidden)
            ));
        }
        let folded = if kind == TokenKind::Word { fold(text) } else { String::new() };
        let start = line_end - rest.len();
        rest = &rest[length..];
        let (span, touches_comment) = (start..start + length, rest.starts_with('#'));
        tokens.push(Token {
            kind,
            text,
            folded,
            span,
            starts_line: false,
            starts_item: false,
            starts_sentence: false,
            touches_comment,
            follows_hash_number,
        });
    }
}

/// Whether a `#` starts a name such as `#general`, as it does after a word that no sentence ends in.
fn is_channel(rest: &str, line: &[Token<'_>]) -> bool {
    const BEFORE: &str = "to in into on from the of outside inside except but than channel is not = == != \
                          a al en el de del canal es salvo excepto";
    let follows = |last: &Token<'_>| {
        let is_in_list = || line.iter().rev().take(3).any(|token| token.text.starts_with('#'));
        BEFORE.split(' ').any(|word| word == last.folded)
            || (last.kind != TokenKind::FullStop
                && (last.kind == TokenKind::Comma || last.text.len() <= 3)
                && is_in_list())
    };
    rest[1..].starts_with(char::is_alphabetic) && line.last().is_some_and(follows)
}

/// The kind, text and length of the token that `rest` starts with.
fn read_token(rest: &str, first: char) -> (TokenKind, &str, usize) {
    let (opener, after) = rest.split_at(first.len_utf8());
    if let Some(closers) = closers(first) {
        // An apostrophe inside a word closes nothing.
        let closes = |(end, closer): &(usize, &str)| {
            !matches!(*closer, "'" | "’") || !after[end + closer.len()..].starts_with(char::is_alphanumeric)
        };
        return match after.match_indices(closers).find(closes) {
            Some((end, closer)) if first == '[' => (TokenKind::Id, after[..end].trim(), 1 + end + closer.len()),
            Some((end, closer)) => (TokenKind::Quoted, &after[..end], opener.len() + end + closer.len()),
            None => (TokenKind::Bad(format!("this `{first}` is not closed on its line")), rest, rest.len()),
        };
    }
    let kind = match first {
        ',' => TokenKind::Comma,
        '(' => TokenKind::Open,
        ')' => TokenKind::Close,
        ':' if ends_word(after) => TokenKind::Colon,
        '.' if ends_word(after) => TokenKind::FullStop,
        _ => {
            let word = &rest[..word_length(rest)];
            return (TokenKind::Word, word, word.len());
        }
    };
    (kind, opener, opener.len())
}

fn closers(opener: char) -> Option<&'static [char]> {
    Some(match opener {
        '"' => &['"'],
        '\'' => &['\''],
        '`' => &['`'],
        '“' | '”' | '„' => &['”', '“'],
        '‘' | '’' => &['’'],
        '«' => &['»'],
        '‹' => &['›'],
        '[' => &[']'],
        _ => return None,
    })
}

fn ends_word(after: &str) -> bool {
    after.chars().next().is_none_or(|c| is_space(c) || c == '#')
}

fn word_length(rest: &str) -> usize {
    let (mut previous, mut bracket_end) = (' ', 0);
    let end = rest.char_indices().find(|(index, c)| {
        let after = &rest[index + c.len_utf8()..];
        let before = std::mem::replace(&mut previous, *c);
        match c {
            _ if *index == 0 || *index <= bracket_end => false,
            // In `methods[id].amount`, an argument picks an entry of a field.
            '[' if before != '.' => {
                let name = after.find(|c: char| !(c.is_alphanumeric() || "_-.".contains(c)));
                name.filter(|end| after[*end..].starts_with(']')).map(|end| bracket_end = index + 1 + end).is_none()
            }
            ',' => !(before.is_ascii_digit() && after.starts_with(|c: char| c.is_ascii_digit())),
            '.' | ':' => ends_word(after),
            '\'' | '’' => false,
            '(' | ')' | '#' => true,
            _ => c.is_whitespace() || closers(*c).is_some(),
        }
    });
    end.map_or(rest.len(), |(index, _)| index)
}
