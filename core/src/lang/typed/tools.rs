//! Which tools the words of a clause mean.

use std::collections::BTreeMap;

use super::conjuncts::conjuncts;
use super::item::{Item, Zone};
use super::lexicon::{Class, PROGRAMS};
use super::ranking::Wording;
use super::scan::{Findings, Role, Scan};
use super::vocabulary::Entry;
use super::word::Word;
use super::{Attempt, Cause, Miss, Outcome};
use crate::lang::syntax::typed::Part;

/// Each tool that a clause is about, with what the clause says of its calls.
pub(super) type Grounded = Vec<(usize, Findings)>;

/// How a tool comes to be meant. Tools are tried in this order, and the first kind that accounts for every word wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    /// By its name, or by its verb and its noun, as `deleting files`.
    Whole,
    /// By its noun alone, as `refunds` means `create_refund`; or by its verb alone, as `push` means `push_files`.
    Half,
    /// By its noun, though its verb does something else to it.
    Noun,
    /// By an argument alone, or as one of all the tools.
    Argument,
}

/// What is known of a clause from the rest of its sentence.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) role: Role,
    /// The items of a neighbouring clause, whose nouns an `it` or a lone verb refers to.
    pub(super) neighbour: &'a [Item],
    /// Whether it is one of a list of tools, so that it must name its own.
    is_listed: bool,
}

impl<'a> Context<'a> {
    pub(super) fn new(role: Role, neighbour: &'a [Item]) -> Self {
        Self { role, neighbour, is_listed: false }
    }
}

/// The items that can name the tool of a clause.
fn naming(items: &[Item]) -> impl Iterator<Item = &Item> + Clone {
    items.iter().filter(|item| item.zone != Zone::Exception)
}

impl Attempt<'_> {
    /// The tools of a clause, which may list several.
    pub(super) fn ground(&self, items: &[Item], context: Context<'_>) -> Outcome<Grounded> {
        let (items, excepted) = self.without_excepted_tools(items, context)?;
        let pieces = conjuncts(&items);
        let names_several = naming(&items).filter(|item| item.part == Part::Tool).count() > 1 && pieces.len() > 1;
        let whole = (!names_several).then(|| self.ground_one(&items, context));
        let mut grounded = match whole {
            Some(whole) if whole.is_ok() || pieces.len() < 2 => whole?,
            _ => {
                let each = |piece: &Vec<Item>| {
                    self.ground_one(piece, Context { neighbour: &items, is_listed: true, ..context })
                };
                let all = pieces.iter().map(each).collect::<Outcome<Vec<_>>>();
                all.map_err(|miss| whole.and_then(Result::err).map_or(miss.clone(), |other| other.or(miss)))?.concat()
            }
        };
        let count = grounded.len();
        grounded.retain(|(tool, _)| !excepted.contains(tool));
        if grounded.is_empty() || (!excepted.is_empty() && grounded.len() == count) {
            return Err(Miss::at(&items, "the exception leaves no tool, or takes none away"));
        }
        Ok(grounded)
    }

    /// The items of a clause without an exception that only names tools, and those tools.
    fn without_excepted_tools(&self, items: &[Item], context: Context<'_>) -> Outcome<(Vec<Item>, Vec<usize>)> {
        let is_wide = |item: &Item| {
            matches!(item.part, Part::Anything | Part::ReadOnlyTools | Part::WritingTools)
                || item.tools().len() > 1
                || item.plain().is_some_and(|word| word.is(Class::Tool))
        };
        let start = items.iter().position(|item| item.part == Part::Except);
        let Some(start) = start.filter(|at| items[..*at].iter().any(is_wide)) else {
            return Ok((items.to_vec(), Vec::new()));
        };
        let own =
            items[start + 1..].iter().take_while(|item| item.zone == Zone::Exception && item.part != Part::Unless);
        let exception: Vec<_> = own.map(|item| Item { zone: Zone::Scope, ..item.clone() }).collect();
        if !exception.iter().any(Item::names_tool) {
            return Ok((items.to_vec(), Vec::new()));
        }
        let role = if context.role == Role::Grant { Role::Restriction } else { Role::Grant };
        let excepted = self.ground(&exception, Context::new(role, &[]))?;
        if excepted.iter().any(|(_, findings)| !findings.is_empty()) || start + 1 + exception.len() < items.len() {
            return Err(Miss::at(
                &exception,
                "a condition after `except` could be about the exception, or about the rest",
            ));
        }
        Ok((items[..start].to_vec(), excepted.into_iter().map(|(tool, _)| tool).collect()))
    }

    /// The tools of a clause that lists none.
    pub(super) fn ground_one(&self, items: &[Item], context: Context<'_>) -> Outcome<Grounded> {
        let (mut best, mut was_named) = (None::<Miss>, false);
        for (fit, tools) in self.candidates(items, context)? {
            // Where some tool has the sentence's verb or noun, and the rest does not fit it, no unlike tool is meant.
            let leads_with_argument = || {
                tools.iter().any(|tool| {
                    items
                        .iter()
                        .find(|it| it.part == Part::Word)
                        .is_some_and(|it| self.vocabulary.tools[*tool].has_any(|own| own.path == it.word.text))
                })
            };
            if context.is_listed && fit >= Fit::Noun
                || was_named
                    && fit >= Fit::Noun
                    && !naming(items).any(|item| item.part == Part::Anything)
                    && !leads_with_argument()
            {
                break;
            }
            was_named |= fit < Fit::Noun;
            let mut grounded = Grounded::new();
            for tool in &tools {
                self.spend(items)?;
                match Scan::read(self, &self.vocabulary.tools[*tool], items, fit, context.role) {
                    Ok(findings) => grounded.push((*tool, findings)),
                    // A tool that lacks what the sentence tests is not meant, unless the sentence names it.
                    Err(miss) if miss.cause == Cause::Other && fit < Fit::Noun || is_named(items, *tool) => {
                        return Err(miss);
                    }
                    Err(miss) if fit == Fit::Argument && best.is_some() => drop(miss),
                    Err(miss) => best = Some(best.map_or(miss.clone(), |best| best.or(miss))),
                }
            }
            let is_all = naming(items).any(|item| item.part == Part::Anything);
            grounded.retain(|(_, findings)| fit < Fit::Noun || findings.is_telling || is_all && fit == Fit::Argument);
            if !grounded.is_empty() {
                return Ok(self.narrowed(grounded, items, fit, context.role));
            }
        }
        Err(best
            .filter(|_| items.iter().any(Item::names_tool))
            .unwrap_or_else(|| Miss::at(items, "no tool of the catalog fits these words")))
    }

    /// Of several tools that fit, all if the words plainly mean them all, and else one.
    fn narrowed(&self, mut grounded: Grounded, items: &[Item], fit: Fit, role: Role) -> Grounded {
        let words: Vec<_> = naming(items).filter_map(Item::plain).collect();
        let is_listed = naming(items).any(|item| {
            matches!(item.part, Part::Anything | Part::ReadOnlyTools | Part::WritingTools)
                || item.word.text.contains('*') && item.part == Part::Tool
        });
        if grounded.len() == 1 || is_listed || fit == Fit::Argument {
            return grounded;
        }
        let entry = |tool: &usize| &self.vocabulary.tools[*tool];
        let is_noun = |item: &Item| {
            item.plain().is_some_and(|word| {
                !word.is_plural() && grounded.iter().all(|(tool, _)| entry(tool).words.iter().any(|own| word.fits(own)))
            })
        };
        let is_definite = items.windows(2).any(|pair| pair[0].part == Part::The && is_noun(&pair[1]));
        let is_one_tool = words.iter().any(|word| word.is(Class::Tool) && !word.is_plural()) || names_one_call(items);
        let is_plural = words.iter().any(|word| word.is(Class::Tool) && word.is_plural());
        let is_wide = match role {
            Role::Restriction | Role::Trigger => true,
            Role::Prerequisite if fit > Fit::Whole => false,
            Role::Grant
                if grounded.windows(2).any(|pair| entry(&pair[0].0).tool.name() == entry(&pair[1].0).tool.name()) =>
            {
                false
            }
            Role::Grant | Role::Prerequisite => grounded.iter().all(|(tool, _)| entry(tool).tool.only_reads()),
        };
        if is_plural || is_wide && !is_definite && !is_one_tool {
            return grounded;
        }
        let is_spelt = |tool: &usize| {
            let is_implied = |at: usize, own: &Word| at == 0 && own.is(Class::Producing) && fit == Fit::Half;
            entry(tool)
                .words
                .iter()
                .enumerate()
                .all(|(at, own)| is_implied(at, own) || words.iter().any(|word| word.fits(own)))
        };
        if !is_one_tool && grounded.iter().any(|(tool, _)| is_spelt(tool)) {
            grounded.retain(|(tool, _)| is_spelt(tool));
        }
        vec![grounded.swap_remove(self.choose(grounded.len()))]
    }

    /// The tools that a clause could mean, the likeliest first.
    fn candidates(&self, items: &[Item], context: Context<'_>) -> Outcome<Vec<(Fit, Vec<usize>)>> {
        let vocabulary = &self.vocabulary;
        if let Some(item) =
            naming(items).find(|item| matches!(item.part, Part::Tool | Part::ReadOnlyTools | Part::WritingTools))
        {
            if item.part == Part::Tool {
                return Ok(vec![(Fit::Whole, item.tools().to_vec())]);
            }
            let reads = |entry: &Entry<'_>| entry.tool.read_only_hint() == Some(true);
            if !vocabulary.tools.iter().any(reads) {
                return Err(item.miss("no tool of the catalog has the annotation `readOnlyHint`"));
            }
            return Ok(vec![(
                Fit::Whole,
                vocabulary.those(|entry| reads(entry) == (item.part == Part::ReadOnlyTools)),
            )]);
        }
        let words: Vec<_> = naming(items).filter_map(Item::plain).filter(|word| word.is_letters()).collect();
        let borrowed: Vec<_> = context.neighbour.iter().filter_map(Item::plain).collect();
        let named =
            context.neighbour.iter().flat_map(Item::tools).filter_map(|tool| vocabulary.tools[*tool].noun.as_deref());
        let clause = Wording {
            borrowed: borrowed.into_iter().chain(named).collect(),
            has_anything: naming(items).any(|item| item.part == Part::Anything),
            names_one_call: names_one_call(items),
            is_strict: matches!(context.role, Role::Restriction | Role::Trigger),
            words,
        };
        let mut tiers = BTreeMap::<_, Vec<usize>>::new();
        let mut near: Vec<_> = clause.words.iter().flat_map(|word| vocabulary.near(word)).copied().collect();
        near.sort_unstable();
        near.dedup();
        for index in near {
            if let Some(rank) = clause.rank(&vocabulary.tools[index]) {
                tiers.entry(rank).or_default().push(index);
            }
        }
        let mut tiers: Vec<_> = tiers.into_iter().map(|((fit, ..), tools)| (fit, tools)).collect();
        // `Never run sudo` is about whichever tools take a command.
        let is_program = |item: &Item| item.part == Part::Word && (item.is_quoted || item.word.is_among(PROGRAMS));
        let runs = items.iter().position(is_program).filter(|at| {
            items[..*at].iter().filter_map(Item::plain).all(|word| word.is(Class::Using))
                && items[..*at].iter().any(|it| it.word.is(Class::Using))
        });
        if runs.is_some() {
            tiers.insert(0, (Fit::Half, vocabulary.those(|entry| entry.has_any(|it| it.is_command()))));
        }
        // `Only on the team calendar` may be the end of the sentence above it.
        let is_phrase =
            items.first().is_some_and(|first| matches!(first.part, Part::In | Part::To | Part::From | Part::With));
        if is_phrase
            && !self.traits.get().asks
            && !clause.has_anything
            && !items.iter().any(|item| item.part == Part::Comma)
            && !clause.words.iter().any(|word| word.is(Class::Verb))
        {
            return Err(Miss::at(items, "this names no tool"));
        }
        if clause.has_anything || context.role == Role::Restriction {
            tiers.push((Fit::Argument, vocabulary.those(|_| true)));
        }
        Ok(tiers)
    }
}

/// Whether a clause has words such as `the invoice call`, which are for one tool whatever its verb.
fn names_one_call(items: &[Item]) -> bool {
    items
        .windows(3)
        .any(|run| run[0].part == Part::The && run[1].names_tool() && run[2].word.is_among("call operation action"))
}

/// Whether a clause gives this tool's exact name.
fn is_named(items: &[Item], tool: usize) -> bool {
    naming(items).any(|item| item.tools() == [tool])
}
