//! Refuses words in an order that no sentence has, such as `in unless` or `the from`.
//!
//! The later steps pass over articles and prepositions, and would otherwise find a rule in a sentence that has a slip.

use super::Outcome;
use super::item::Item;
use super::lexicon::Class;
use crate::lang::syntax::typed::Comparison;
use crate::lang::syntax::typed::Part::{self, *};

fn is_preposition(part: Part) -> bool {
    matches!(part, To | From | In | With | Of | For | By)
}

fn is_link(part: Part) -> bool {
    matches!(part, If | Unless | Except | Before | After | Until | But | Then | Which)
}

fn is_separator(part: Part) -> bool {
    matches!(part, And | Or | Comma | Colon | Semicolon)
}

fn is_verb(part: Part) -> bool {
    matches!(part, Never | May | Allow | Must | Needs | LimitedTo | Ask)
}

pub(super) fn check(items: &[Item]) -> Outcome<()> {
    if let Some(first) = items.first().filter(|first| {
        first.word.is_among("should do does did is are can may will shall would")
            && items.get(1).is_none_or(|next| !next.says("nothing"))
    }) {
        return Err(first.miss("this starts a question, or a sentence with no subject"));
    }
    // `Don't always deploy` and `Never delete all files` leave some calls alone, and do not say which.
    let negative = items.iter().position(|item| {
        matches!(item.part, Never | No)
            && item.says("not don't dont never cannot can't no nunca")
            && !item.says("allowed permitted")
    });
    let is_partial =
        |(at, item): &(usize, &Item)| {
            let is_object = *at > 0 && (matches!(items[at - 1].part, Word | Tool) || item.part == Always);
            is_object
                && (item.part == Always
                    || item.word.folded.split(' ').next().is_some_and(|word| {
                        ["all", "every", "everything", "everyone", "todos", "todas"].contains(&word)
                    }) && matches!(item.part, Any | Anything | Agent))
        };
    let clause = items
        .iter()
        .enumerate()
        .skip(negative.unwrap_or(items.len()))
        .take_while(|(_, it)| !is_link(it.part) && !is_separator(it.part));
    if let Some((_, item)) = clause.into_iter().find(is_partial) {
        return Err(item.miss("after a negative this could mean none, or not all; write `any`, or leave it out"));
    }
    for (at, item) in items.iter().enumerate() {
        let (before, next) = (at.checked_sub(1).map(|at| &items[at]), items.get(at + 1));
        if !can_precede(before, item, next) {
            return Err(item.miss(if next.is_some() {
                "the next word cannot follow this one"
            } else {
                "nothing follows this word"
            }));
        }
    }
    Ok(())
}

fn can_precede(before: Option<&Item>, item: &Item, next: Option<&Item>) -> bool {
    // An argument may be named `to` or `from`.
    let is_name = |item: &Item| matches!(item.part, To | From) && item.says("to from");
    let is_argument = is_name(item)
        && before.is_none_or(|it| {
            is_preposition(it.part) || is_link(it.part) || is_separator(it.part) || matches!(it.part, The | Any | Tool)
        });
    let Some(next) = next else {
        return is_argument
            || item.says("on nada")
            || item.part == Comma
            || matches!(item.part, Before | Semicolon)
            || !(is_preposition(item.part)
                || is_link(item.part)
                || is_separator(item.part)
                || matches!(item.part, The | Any | Not | No | Without | Per | Same));
    };
    let breaks = is_link(next.part) || is_separator(next.part) || is_verb(next.part);
    let is_negative = matches!(next.part, Not | No | Without) && !next.says("non neither ningun ninguna nada");
    match item.part {
        // In `that call`, the first word points at something that the sentence does not name.
        Which
            if before.is_none_or(|it| {
                is_verb(it.part)
                    || it.part == Limit
                    || it.word.is(Class::Using) && it.word.folded != "call" && !it.word.is_plural()
            }) =>
        {
            false
        }
        _ if is_argument && !matches!(next.part, Word | The | Any) => true,
        // `Never delete some files` does not say which.
        Any if item.says("some unos unas") && !before.is_some_and(|it| matches!(it.part, If | Unless)) => false,
        The | Any => {
            !(breaks
                || is_negative
                || matches!(next.part, The | Any | Is | Has | Only)
                || is_preposition(next.part) && !is_name(next))
        }
        part if is_preposition(part) => {
            let is_double = is_preposition(next.part) && !is_name(next) && !item.says("'s");
            !(breaks && !item.says("on")
                || next.part == WithoutApproval && !item.says("on")
                || is_double
                || is_negative && !matches!(part, With | To)
                || next.part == Is && part != To && !next.says("being ser"))
        }
        Compare(Comparison::AtMost) => {
            !is_link(next.part)
                || next.part == After
                || before.is_some_and(|it| matches!(it.part, Amount | Times | Period | Word))
        }
        Compare(_) => !(breaks && next.part != Colon && !next.says("once") || is_negative),
        Without => {
            !(breaks
                || is_negative
                || is_preposition(next.part)
                || matches!(next.part, Compare(_) | Is | Has | Clock(_)))
        }
        // `No need to` and `no tienes que` exempt from a rule, and prohibit nothing.
        No | Never | Nobody
            if matches!(next.part, Must | Needs) && !next.says("must shall should debe deben debera") =>
        {
            false
        }
        Not | No => {
            !(is_negative
                || next.part == Never
                || is_link(next.part) && next.part != Before && next.part != Until && !item.says("nada nothing"))
        }
        Never | Nobody => {
            !(next.part == Not && !next.says("non") || next.part == No && next.says("no") || next.part == Without)
        }
        Must | May | Always => !matches!(next.part, Without | Except | But),
        If | Unless | Until | After => {
            !(is_link(next.part) || is_separator(next.part) || is_verb(next.part) && next.part != Ask)
        }
        And | Or => !matches!(next.part, And | Or | Comma),
        _ => true,
    }
}
