//! Words the error for a sentence that does not parse, from the furthest token that any match reached.

use super::chart::{Chart, Expected};
use super::fault::Fault;
use super::forest::TooMuch;
use super::language::Language;
use super::lexer::{Token, TokenKind};
use super::mistakes::{COMMA_ENDS_LIST, COMMA_HELP, SIGNS};
use super::sentence::{Parse, opener};
use super::{numerals, printer, span_of};

#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) fault: Box<Fault>,
    /// The token at which parsing stopped.
    pub(crate) at: usize,
    /// The trees of the words before that token, if they make a sentence. A fault in them is the better error,
    /// as it comes first. They serve no other purpose: they are not what the sentence means.
    pub(crate) beginnings: Vec<Parse>,
    /// Whether it starts as some sentence of the fixed grammar does.
    pub(crate) has_opener: bool,
}

pub(super) fn too_much(bound: TooMuch, tokens: &[Token<'_>], at: usize) -> Failure {
    Failure {
        fault: Fault::new(tokens[at].span.clone(), bound.message()).final_if(true),
        at,
        beginnings: Vec::new(),
        has_opener: true,
    }
}

pub(super) fn explain(charts: [Chart<'_>; Language::ALL.len()], tokens: &[Token<'_>], start: usize) -> Failure {
    let first = opener(tokens, start);
    let alone = |fault, at| Failure { fault, at, beginnings: Vec::new(), has_opener: first.is_some() };
    let best = charts.into_iter().max_by_key(|chart| (chart.furthest, Some(chart.grammar.language) == first));
    let Some(mut chart) = best.filter(|_| first.is_some()) else {
        let fault = if tokens[start].is_name() {
            Fault::new(tokens[start].span.clone(), "this is no sentence of the rule language").prose()
        } else {
            Fault::expected(tokens, start, "a sentence")
        };
        return alone(fault, start);
    };
    let (at, language) = (chart.furthest, chart.grammar.language);
    let (what, is_prose) = expectation(&chart);
    let fault = Fault::expected(tokens, at, &what);
    if matches!(tokens[at].kind, TokenKind::Bad(_)) {
        return alone(fault, at);
    }
    if let Some(fault) = mistake(&mut chart, tokens, &fault).or_else(|| slip(tokens, at, language, &fault)) {
        return alone(fault, at);
    }
    let fault = match what.as_str() {
        "a full stop" if tokens[at].starts_line => {
            let message = "this line neither goes on with the sentence above it nor starts a new one";
            Fault::new(tokens[at].span.clone(), message).prose()
        }
        "what is guaranteed" => fault.help(guarantee_help(language)),
        _ if is_prose => fault.prose(),
        _ => fault,
    };
    let beginnings = [false, true].into_iter().find_map(|lenient| beginnings(language, tokens, start, at, lenient));
    Failure { fault, at, beginnings: beginnings.unwrap_or_default(), has_opener: true }
}

/// The forms that a guarantee can take.
pub(crate) fn guarantee_help(language: Language) -> &'static str {
    language.pick(
        "write `No agent may call …`, `Calls to … need approval`, a limit, or\n`no session sends private data \
         from TOOLS through TOOLS after untrusted text from TOOLS without approval`",
        "write `Ningún agente puede llamar a …`, `Las llamadas a … requieren aprobación`, a limit, or\n`ninguna \
         sesión envía datos privados de TOOLS mediante TOOLS tras texto no confiable de TOOLS sin aprobación`",
    )
}

/// What was expected at the furthest token, and whether the words may be ordinary prose.
fn expectation(chart: &Chart<'_>) -> (String, bool) {
    let (mut described, mut words) = (Vec::new(), Vec::new());
    for expected in &chart.expected {
        match expected {
            Expected::Described(description) => described.push(*description),
            Expected::Words(elements) => words.push(format!("`{}`", printer::fixed_words(chart.grammar, elements))),
            Expected::Nothing => {}
        }
    }
    // Where the sentence could end, or a parenthesis could close, all else that might follow is a distraction.
    if described.contains(&"a full stop") {
        return ("a full stop".to_owned(), true);
    }
    if words.iter().any(|word| word == "`)`") {
        return ("`)`".to_owned(), false);
    }
    if let Some(description) = described.first() {
        return ((*description).to_owned(), false);
    }
    words.sort();
    words.dedup();
    words.retain(|word| word != "`,`");
    let what = match words.split_last() {
        None => "the rest of the sentence".to_owned(),
        Some((only, [])) => only.clone(),
        // Only after `does not` can so many words follow.
        Some((_, others)) if others.len() > 5 => "a test".to_owned(),
        Some((last, others)) => format!("{} or {last}", others.join(", ")),
    };
    (what, true)
}

/// The first of the known mistakes that covers the furthest token.
fn mistake(chart: &mut Chart<'_>, tokens: &[Token<'_>], plain: &Fault) -> Option<Box<Fault>> {
    let (at, grammar) = (chart.furthest, chart.grammar);
    // Matching a mistake looks for more symbols, so the places that the sentence itself reached are taken first.
    let places: Vec<_> = grammar.mistakes.iter().map(|(symbol, ..)| chart.tried(*symbol)).collect();
    grammar.mistakes.iter().zip(places).find_map(|((_, pattern, mistake), places)| {
        let covers = |start: usize| Some((start, chart.end_of(pattern, start).filter(|end| *end >= at)?));
        let is_in_sentence = |start: &usize| *start < at || (*start == at && !tokens[at].starts_sentence);
        let (start, end) = places.into_iter().filter(is_in_sentence).filter_map(covers).max()?;
        let fault = match mistake.message {
            Some(message) if tokens[start].kind == TokenKind::Comma => Fault::new(tokens[start].span.clone(), message),
            Some(message) => Fault::new(span_of(tokens, &(start..end)), message),
            None if start == at => Box::new(plain.clone()),
            None => return None,
        };
        Some(
            fault
                .help(mistake.help[grammar.language as usize])
                .final_if(matches!(mistake.symbol, "Sentence" | "RoleOr" | "ApproverOr")),
        )
    })
}

/// A fault that the tokens around the furthest one show by themselves.
fn slip(tokens: &[Token<'_>], at: usize, language: Language, plain: &Fault) -> Option<Box<Fault>> {
    let (before, token) = (&tokens[at.checked_sub(1)?], &tokens[at]);
    if before.kind == TokenKind::Comma && (!token.is_name() || token.starts_sentence) {
        return Some(Fault::new(before.span.clone(), COMMA_ENDS_LIST).help(COMMA_HELP));
    }
    if token.kind == TokenKind::Comma {
        return Some(Box::new(plain.clone()).help("take the comma out"));
    }
    let sign = token.folded.trim_end_matches(|c: char| c.is_alphanumeric() || c == '.');
    if let Some((_, operator, negated)) = SIGNS.iter().find(|(signs, ..)| signs.contains(&sign)) {
        let words = printer::operator_words(operator, *negated, language);
        return Some(Box::new(plain.clone()).help(format!("tests are written in words: `{words}`")));
    }
    numerals::split_amount(tokens, at - 1)
}

fn beginnings(language: Language, tokens: &[Token<'_>], start: usize, at: usize, lenient: bool) -> Option<Vec<Parse>> {
    let mut chart = Chart::new(language, tokens, start);
    chart.is_lenient = lenient;
    let (_, entry) = *chart.named("Statement", start).iter().find(|(end, _)| *end == at)?;
    Some(chart.forest.trees(entry, tokens)?.into_iter().map(|tree| Parse { language, tree }).collect())
}
