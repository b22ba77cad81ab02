//! Named sets of rules that are built in, and the lines of a rules file that include them.
//!
//! A pack's rules are read after the file's own, so they shift no line and no `rule-N`. Each has the id `PACK.NAME`.
//! Files name these ids, so a released one must stay.

use std::collections::BTreeMap;

use super::syntax::{self, Fault, Included, SourceText, Span, Token, TokenKind};
use crate::error::{Error, ErrorKind, Result};
use crate::wording;

/// The name and the text of each pack that `Include pack NAME.` can name. They are rules on the coding agents' tools.
pub const PACKS: &[(&str, &str)] = &[
    ("system", include_str!("system.txt")),
    ("git", include_str!("git.txt")),
    ("data", include_str!("data.txt")),
    ("cloud", include_str!("cloud.txt")),
    ("secrets", include_str!("secrets.txt")),
    ("privacy", include_str!("privacy.txt")),
    ("hook", include_str!("hook.txt")),
];

/// The rules of some packs, by the pack's name. Each is one line, and starts with its `[id]`.
pub(crate) type Packs = BTreeMap<String, Vec<String>>;

const OPENERS: [&[&str]; 4] =
    [&["include", "pack"], &["include", "the", "pack"], &["incluye", "el", "paquete"], &["incluir", "el", "paquete"]];
const EXCEPT: [&str; 3] = ["except", "excepto", "salvo"];
const AND: [&str; 3] = ["and", "y", "e"];

type Read<T> = Result<T, Box<Fault>>;

/// The text with the rules that its lines include. A pack that `pinned` has is taken from there.
pub(super) fn include(source: SourceText, pinned: &Packs) -> Result<SourceText> {
    let tokens = syntax::tokens(source.text());
    let (mut packs, mut included, mut errors) = (Packs::new(), Vec::new(), Vec::new());
    let mut refuse = |fault: Box<Fault>| errors.push(source.locate(fault.diagnostic, &fault.span, &fault.span));
    for (line, words) in (0..tokens.len()).filter_map(|at| sentence_at(&tokens[at..])) {
        match kept_rules(&line, words, pinned, &mut packs) {
            Ok(rules) => included.push(Included { line, rules }),
            Err(fault) => refuse(fault),
        }
    }
    // The first included rule would be taken for this name's sentence.
    if let ([.., last, _], false) = (&tokens[..], included.is_empty())
        && last.kind == TokenKind::Id
    {
        refuse(Fault::new(last.span.clone(), "a sentence must follow this name"));
    }
    for name in tokens.iter().filter(|token| token.kind == TokenKind::Id) {
        check_replacement(name, &packs).unwrap_or_else(&mut refuse);
        included.iter_mut().for_each(|pack| pack.rules.retain(|rule| id_of(rule) != name.text));
    }
    if errors.is_empty() { Ok(source.including(included, packs)) } else { Err(Error::all(ErrorKind::Rule, errors)) }
}

/// The bytes of the `Include pack` sentence that starts here, if one does, and its tokens from the pack's name on.
fn sentence_at<'a>(tokens: &'a [Token<'a>]) -> Option<(Span, &'a [Token<'a>])> {
    let is_there = |words: &&[&str]| words.iter().zip(tokens).all(|(word, token)| token.folded == *word);
    let start = OPENERS.into_iter().find(is_there).filter(|_| tokens[0].starts_line)?.len();
    let joins = |token: &Token<'_>| is_separator(token) || EXCEPT.contains(&&*token.folded);
    let ends = |at: &usize| {
        let (last, next) = (&tokens[at - 1], &tokens[*at]);
        last.kind == TokenKind::FullStop || next.starts_item || (next.starts_line && !joins(last) && !joins(next))
    };
    let end = (start..tokens.len()).find(ends)?;
    let has_stop = tokens[end - 1].kind == TokenKind::FullStop;
    Some((syntax::span_of(tokens, &(0..end)), &tokens[start..end - usize::from(has_stop)]))
}

fn is_separator(token: &Token<'_>) -> bool {
    token.kind == TokenKind::Comma || AND.contains(&&*token.folded)
}

/// The rules that a sentence does not leave out. Its whole pack is added to `packs`.
fn kept_rules(line: &Span, words: &[Token<'_>], pinned: &Packs, packs: &mut Packs) -> Read<Vec<String>> {
    let mut words = words.iter().filter(|token| !is_separator(token));
    let misshapen = |span: &Span| {
        Fault::new(span.clone(), "this sentence takes one pack, and after `except` the rules to leave out")
            .help("write, say, `Include pack git except discard and force-push.`")
    };
    let name = words.next().ok_or_else(|| misshapen(line))?;
    let built_in = || PACKS.iter().find(|(known, _)| *known == name.text).map(|(_, text)| rules_of(text));
    let all = pinned.get(name.text).cloned().or_else(built_in).ok_or_else(|| {
        Fault::new(name.span.clone(), format!("there is no pack `{}`", wording::shortened(name.text)))
            .help(wording::choose_from(name.text, PACKS.iter().map(|(known, _)| *known), "the packs"))
    })?;
    if packs.insert(name.text.to_owned(), all.clone()).is_some() {
        return Err(Fault::new(name.span.clone(), format!("the pack `{}` is included twice", name.text)));
    }
    let mut kept = all.clone();
    if let Some(except) = words.next() {
        let left_out: Vec<_> = words.collect();
        if !EXCEPT.contains(&&*except.folded) || left_out.is_empty() {
            return Err(misshapen(&except.span));
        }
        for word in left_out {
            let short = word.text.strip_prefix(&format!("{}.", name.text)).unwrap_or(word.text);
            check_rule(name.text, short, &all, &word.span)?;
            kept.retain(|rule| name_of(rule) != short);
        }
    }
    Ok(kept)
}

/// A misspelt id would leave the pack's rule in force beside the one that was meant to replace it.
fn check_replacement(id: &Token<'_>, packs: &Packs) -> Read<()> {
    let Some((pack, name)) = id.text.split_once('.') else { return Ok(()) };
    if let Some(rules) = packs.get(pack) {
        // The further readings of one sentence have a number after its id.
        let whole = name.rsplit_once('.').filter(|(_, part)| part.parse::<u32>().is_ok());
        return check_rule(pack, whole.map_or(name, |(name, _)| name), rules, &id.span);
    }
    let having = packs.iter().filter(|(_, rules)| rules.iter().any(|rule| name_of(rule) == name));
    wording::nearest(pack, having.map(|(pack, _)| pack.as_str())).map_or(Ok(()), |meant| {
        Err(Fault::new(id.span.clone(), format!("there is no pack `{}`", wording::shortened(pack)))
            .help(format!("did you mean `{meant}.{name}`?")))
    })
}

fn check_rule(pack: &str, name: &str, rules: &[String], span: &Span) -> Read<()> {
    let names = rules.iter().map(|rule| name_of(rule));
    if names.clone().any(|known| known == name) {
        return Ok(());
    }
    let message = format!("the pack `{pack}` has no rule `{}`", wording::shortened(name));
    Err(Fault::new(span.clone(), message).help(wording::choose_from(name, names, "its rules")))
}

/// In a pack's text, a rule starts with its `[id]` and goes on in indented lines.
fn rules_of(text: &str) -> Vec<String> {
    let mut rules = Vec::<String>::new();
    for line in text.lines() {
        match rules.last_mut() {
            _ if line.starts_with('[') => rules.push(line.to_owned()),
            Some(rule) if line.starts_with(' ') => rule.extend([" ", line.trim()]),
            _ => {}
        }
    }
    rules
}

fn id_of(rule: &str) -> &str {
    rule.trim_start_matches('[').split(']').next().unwrap_or_default()
}

fn name_of(rule: &str) -> &str {
    id_of(rule).split_once('.').map_or("", |(_, name)| name)
}
