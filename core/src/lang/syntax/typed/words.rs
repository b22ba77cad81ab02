//! The tokens of a typed sentence, with signs and units parted from what they touch, as in `amount>=$5k`.

use std::sync::LazyLock;

use regex::Regex;

use super::leaves;
use crate::lang::syntax::lexer::{self, Token, TokenKind, fold};

/// Each sign, and how the tables write it.
const SIGNS: [(&str, &str); 17] = [
    ("<=", "<="),
    (">=", ">="),
    ("==", "="),
    ("!=", "!="),
    ("<>", "!="),
    ("->", "->"),
    ("=>", "->"),
    ("≤", "<="),
    ("≥", ">="),
    ("≠", "!="),
    ("→", "->"),
    ("<", "<"),
    (">", ">"),
    ("=", "="),
    (";", ";"),
    ("–", "-"),
    ("∈", "="),
];

/// Words that are several, with a group around each. The first pattern that fits is taken.
const COMPOUNDS: [&str; 8] = [
    r"(US\$|MX\$|S/|[$€£])([0-9].*)",
    r"([0-9][0-9.,]*)(%|€|\$|£|\+|°[CF]?|k|x|[kmgt]i?b|ms|s|mins?|h|hs|hrs?|d|[ap]\.?m)",
    r"([0-9]{1,2}:[0-9]{2})(h|hs|[ap]\.?m)",
    r"([0-9][0-9.,:]*(?:[ap]m|k|%)?)(-)([$€£]?[0-9][0-9.,:]*(?:[ap]m|k|%|h)?)",
    r"([0-9]+|one|two|five|seven|ten|thirty)-(second|minute|hour|day|week|character)",
    r"([^/]+)(/)((?:[0-9]+)?(?:s|sec|second|min|minute|minuto|h|hr|hour|hora|d|day|día|week|semana|session|sesión|call))",
    r"(non)-([a-z]+)",
    r"(.+)-(only)",
];

/// The words of a sentence, with a full stop and an end after them.
pub(crate) fn words<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut words: Vec<Token<'a>> = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let follows_negative = || words.last().is_some_and(|last| ["not", "no"].contains(&&*last.folded));
        match token.kind {
            // A parenthesis only sets words apart, unless it says how far a negative reaches.
            TokenKind::Open if follows_negative() => words.push(token.clone()),
            TokenKind::Open | TokenKind::Close | TokenKind::FullStop => {}
            TokenKind::Word if index + 1 == tokens.len() && token.text.len() > 1 => {
                split(piece(token, 0..token.text.trim_end_matches('!').len().max(1)), &mut words);
            }
            TokenKind::Word => split(piece(token, 0..token.text.len()), &mut words),
            // Brackets hold a list of values, and code marks may hold a whole test.
            TokenKind::Id | TokenKind::Quoted if token.kind == TokenKind::Id || is_test(token.text) => {
                let start = token.span.start + token.span.len().saturating_sub(token.text.len()) / 2;
                let mut inner = lexer::tokens(token.text);
                inner.pop();
                inner.iter_mut().for_each(|word| word.span = start + word.span.start..start + word.span.end);
                inner.into_iter().for_each(|word| {
                    if word.kind == TokenKind::Word { split(word, &mut words) } else { words.push(word) }
                });
            }
            _ => words.push(token.clone()),
        }
    }
    words.iter_mut().for_each(|word| word.starts_sentence = false);
    if let Some(last) = tokens.last() {
        let stop = Token {
            kind: TokenKind::FullStop,
            text: ".",
            folded: String::new(),
            starts_sentence: false,
            ..last.clone()
        };
        words.extend([stop.clone(), Token { kind: TokenKind::End, starts_sentence: true, ..stop }]);
    }
    words
}

fn is_test(text: &str) -> bool {
    static TEST: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"^[a-z][A-Za-z_.]* ?(?:(?:[<>=!]=|[<>]) ?[0-9.,]+|(?:==?|:) ?(?:true|false))$").ok()
    });
    TEST.as_ref().is_some_and(|test| test.is_match(text))
}

fn piece<'a>(token: &Token<'a>, bytes: std::ops::Range<usize>) -> Token<'a> {
    let (text, start) = (&token.text[bytes.clone()], token.span.start);
    Token { text, folded: fold(text), span: start + bytes.start..start + bytes.end, ..token.clone() }
}

fn split<'a>(token: Token<'a>, words: &mut Vec<Token<'a>>) {
    static PATTERNS: LazyLock<Vec<Regex>> =
        LazyLock::new(|| COMPOUNDS.iter().filter_map(|pattern| Regex::new(&format!("(?i)^{pattern}$")).ok()).collect());
    let text = token.text;
    if text.is_empty() {
        return;
    }
    if text.starts_with('{') || text.ends_with('}') && !text.contains('{') {
        let start = usize::from(text.starts_with('{'));
        return split(piece(&token, start..text.trim_end_matches('}').len().max(start)), words);
    }
    if text.chars().all(|c| c.is_alphabetic() || c == '_') || text.bytes().all(|byte| byte.is_ascii_digit()) {
        return words.push(token);
    }
    // The `=` of `--force=yes` or of a URL's query is part of that value.
    let is_value = text.starts_with("--") || text.contains("://");
    let signs = SIGNS.iter().filter(|(sign, _)| !is_value || (*sign == ";" && text.ends_with(';')));
    let first =
        signs.filter_map(|(sign, written)| Some((text.find(sign)?, *sign, *written))).min_by_key(|found| found.0);
    if let Some((at, sign, written)) = first {
        split(piece(&token, 0..at), words);
        words.push(Token { folded: written.to_owned(), ..piece(&token, at..at + sign.len()) });
        return split(piece(&token, at + sign.len()..text.len()), words);
    }
    let owner = ["'s", "’s", "'", "’"].iter().find_map(|end| text.strip_suffix(end));
    if let Some(owner) = owner.filter(|owner| !["it", "that", ""].contains(&&*fold(owner))) {
        split(piece(&token, 0..owner.len()), words);
        return words.push(Token { folded: "'s".to_owned(), ..piece(&token, owner.len()..text.len()) });
    }
    let days = text.split_once(['-', '/']).filter(|(a, b)| [a, b].iter().all(|day| leaves::day(&fold(day)).is_some()));
    if let Some((first, _)) = days {
        let ends = [0..first.len(), first.len()..first.len() + 1, first.len() + 1..text.len()];
        return words.extend(ends.map(|bytes| piece(&token, bytes)));
    }
    let is_whole = token.folded == "read-only" || text.starts_with('/') && text.matches('/').count() > 1;
    match PATTERNS.iter().filter(|_| !is_whole).find_map(|pattern| pattern.captures(text)) {
        Some(found) => found.iter().skip(1).flatten().for_each(|group| split(piece(&token, group.range()), words)),
        None => words.push(token),
    }
}
