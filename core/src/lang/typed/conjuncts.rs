//! Parts a clause that lists several tools into one clause for each.

use super::item::Item;
use super::lexicon::Class;
use crate::lang::syntax::typed::Part;

fn is_joiner(item: &Item) -> bool {
    matches!(item.part, Part::And | Part::Or | Part::Comma)
}

fn is_determiner(item: &Item) -> bool {
    matches!(item.part, Part::The | Part::Any | Part::No)
}

/// A clause that lists tools, as one clause for each. Each has the tests that the list shares.
pub(super) fn conjuncts(items: &[Item]) -> Vec<Vec<Item>> {
    let Some(first) = items.iter().position(Item::names_tool) else { return Vec::new() };
    let is_link = |item: &Item| {
        matches!(item.part, Part::If | Part::Unless | Part::Except | Part::Which) || item.zone != items[first].zone
    };
    let end = (first..items.len()).find(|at| is_link(&items[*at])).unwrap_or(items.len());
    let starts_piece = |at: usize| {
        let next = items[at..end].iter().find(|item| !is_joiner(item) && !is_determiner(item) && item.part != Part::To);
        is_joiner(&items[at])
            && next.is_some_and(|next| {
                next.names_tool() || next.plain().is_some_and(|word| word.is(Class::Using) || word.is(Class::Making))
            })
    };
    let mut pieces = vec![Vec::new()];
    for (at, item) in items.iter().enumerate().take(end).skip(first) {
        match pieces.last_mut() {
            Some(piece) if !starts_piece(at) => {
                piece.extend((!piece.is_empty() || !is_determiner(item)).then(|| item.clone()));
            }
            Some(piece) if piece.is_empty() => {}
            _ => pieces.push(Vec::new()),
        }
    }
    let is_name = |item: &Item| {
        item.names_tool()
            || is_determiner(item)
            || item.plain().is_some_and(|word| {
                word.is(Class::Making) || word.is(Class::Using) || word.is(Class::Generic) || word.is(Class::Tool)
            })
    };
    let last = pieces.last().cloned().unwrap_or_default();
    let shared_tests = &last[last.iter().position(|item| !is_name(item)).unwrap_or(last.len())..];
    // In `delete orders or refunds`, the verb is that of both.
    let is_verb = |item: &Item| item.plain().is_some_and(|word| word.is(Class::Verb) && !word.is_plural());
    let verb = pieces[0].first().filter(|first| is_verb(first) && pieces[0].len() > 1).cloned();
    let count = pieces.len();
    let whole = |(index, piece): (usize, Vec<Item>)| {
        let is_noun = |item: &Item| item.plain().is_some_and(|word| !word.is(Class::Using) && !word.is(Class::Making));
        let lacks_verb = piece.first().is_some_and(is_noun)
            && !piece.iter().any(is_verb)
            && piece
                .iter()
                .take_while(|it| is_name(it))
                .last()
                .is_some_and(|it| it.word.is_plural() || it.word.is_known());
        let tests = if index + 1 < count && piece.iter().all(is_name) { shared_tests } else { &[] };
        let verb = verb.iter().filter(|_| index > 0 && lacks_verb);
        items[..first].iter().chain(verb).chain(&piece).chain(tests).chain(&items[end..]).cloned().collect()
    };
    pieces.into_iter().enumerate().map(whole).collect()
}
