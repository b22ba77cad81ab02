//! Which tools the words of a clause mean.

use std::collections::BTreeMap;

use super::item::{Item, Zone};
use super::lexicon::{Class, PROGRAMS};
use super::scan::{Findings, Role, Scan};
use super::vocabulary::Entry;
use super::word::{Likeness, Word};
use super::{Attempt, Cause, Miss, Outcome};
use crate::catalog::Kind;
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

fn is_joiner(item: &Item) -> bool {
    matches!(item.part, Part::And | Part::Or | Part::Comma)
}

fn is_determiner(item: &Item) -> bool {
    matches!(item.part, Part::The | Part::Any | Part::No)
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
                let each = |piece: &Vec<Item>| self.ground_one(piece, Context { neighbour: &items, is_listed: true, ..context });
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
        let Some(start) = start.filter(|at| items[..*at].iter().any(is_wide)) else { return Ok((items.to_vec(), Vec::new())) };
        let own = items[start + 1..].iter().take_while(|item| item.zone == Zone::Exception && item.part != Part::Unless);
        let exception: Vec<_> = own.map(|item| Item { zone: Zone::Scope, ..item.clone() }).collect();
        if !exception.iter().any(Item::names_tool) {
            return Ok((items.to_vec(), Vec::new()));
        }
        let role = if context.role == Role::Grant { Role::Restriction } else { Role::Grant };
        let excepted = self.ground(&exception, Context::new(role, &[]))?;
        if excepted.iter().any(|(_, findings)| !findings.is_empty()) || start + 1 + exception.len() < items.len() {
            return Err(Miss::at(&exception, "a condition after `except` could be about the exception, or about the rest"));
        }
        Ok((items[..start].to_vec(), excepted.into_iter().map(|(tool, _)| tool).collect()))
    }

    /// The tools of a clause that lists none.
    pub(super) fn ground_one(&self, items: &[Item], context: Context<'_>) -> Outcome<Grounded> {
        let (mut best, mut was_named) = (None::<Miss>, false);
        for (fit, tools) in self.candidates(items, context)? {
            // Where some tool has the sentence's verb or noun, and the rest does not fit it, no unlike tool is meant.
            let leads_with_argument = || tools.iter().any(|tool| items.iter().find(|it| it.part == Part::Word).is_some_and(|it| self.vocabulary.tools[*tool].has_any(|own| own.path == it.word.text)));
            if context.is_listed && fit >= Fit::Noun || was_named && fit >= Fit::Noun && !naming(items).any(|item| item.part == Part::Anything) && !leads_with_argument() {
                break;
            }
            was_named |= fit < Fit::Noun;
            let mut grounded = Grounded::new();
            for tool in &tools {
                self.spend(items)?;
                match Scan::read(self, &self.vocabulary.tools[*tool], items, fit, context.role) {
                    Ok(findings) => grounded.push((*tool, findings)),
                    // A tool that lacks what the sentence tests is not meant, unless the sentence names it.
                    Err(miss) if miss.cause == Cause::Other && fit < Fit::Noun || is_named(items, *tool) => return Err(miss),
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
        Err(best.filter(|_| items.iter().any(Item::names_tool)).unwrap_or_else(|| Miss::at(items, "no tool of the catalog fits these words")))
    }

    /// Of several tools that fit, all if the words plainly mean them all, and else one.
    fn narrowed(&self, mut grounded: Grounded, items: &[Item], fit: Fit, role: Role) -> Grounded {
        let words: Vec<_> = naming(items).filter_map(Item::plain).collect();
        let is_listed = naming(items).any(|item| matches!(item.part, Part::Anything | Part::ReadOnlyTools | Part::WritingTools) || item.word.text.contains('*') && item.part == Part::Tool);
        if grounded.len() == 1 || is_listed || fit == Fit::Argument {
            return grounded;
        }
        let entry = |tool: &usize| &self.vocabulary.tools[*tool];
        let is_noun = |item: &Item| item.plain().is_some_and(|word| !word.is_plural() && grounded.iter().all(|(tool, _)| entry(tool).words.iter().any(|own| word.fits(own))));
        let is_definite = items.windows(2).any(|pair| pair[0].part == Part::The && is_noun(&pair[1]));
        let is_one_tool = words.iter().any(|word| word.is(Class::Tool) && !word.is_plural()) || names_one_call(items);
        let is_plural = words.iter().any(|word| word.is(Class::Tool) && word.is_plural());
        let is_wide = match role {
            Role::Restriction | Role::Trigger => true,
            Role::Prerequisite if fit > Fit::Whole => false,
            Role::Grant if grounded.windows(2).any(|pair| entry(&pair[0].0).tool.name() == entry(&pair[1].0).tool.name()) => false,
            Role::Grant | Role::Prerequisite => grounded.iter().all(|(tool, _)| entry(tool).tool.only_reads()),
        };
        if is_plural || is_wide && !is_definite && !is_one_tool {
            return grounded;
        }
        let is_spelt = |tool: &usize| {
            let is_implied = |at: usize, own: &Word| at == 0 && own.is(Class::Producing) && fit == Fit::Half;
            entry(tool).words.iter().enumerate().all(|(at, own)| is_implied(at, own) || words.iter().any(|word| word.fits(own)))
        };
        if !is_one_tool && grounded.iter().any(|(tool, _)| is_spelt(tool)) {
            grounded.retain(|(tool, _)| is_spelt(tool));
        }
        vec![grounded.swap_remove(self.choose(grounded.len()))]
    }

    /// The tools that a clause could mean, the likeliest first.
    fn candidates(&self, items: &[Item], context: Context<'_>) -> Outcome<Vec<(Fit, Vec<usize>)>> {
        let vocabulary = &self.vocabulary;
        if let Some(item) = naming(items).find(|item| matches!(item.part, Part::Tool | Part::ReadOnlyTools | Part::WritingTools)) {
            if item.part == Part::Tool {
                return Ok(vec![(Fit::Whole, item.tools().to_vec())]);
            }
            let reads = |entry: &Entry<'_>| entry.tool.read_only_hint() == Some(true);
            if !vocabulary.tools.iter().any(reads) {
                return Err(item.miss("no tool of the catalog has the annotation `readOnlyHint`"));
            }
            return Ok(vec![(Fit::Whole, vocabulary.those(|entry| reads(entry) == (item.part == Part::ReadOnlyTools)))]);
        }
        let words: Vec<_> = naming(items).filter_map(Item::plain).filter(|word| word.is_letters()).collect();
        let borrowed: Vec<_> = context.neighbour.iter().filter_map(Item::plain).collect();
        let named = context.neighbour.iter().flat_map(Item::tools).filter_map(|tool| vocabulary.tools[*tool].noun.as_deref());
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
        let runs = items.iter().position(is_program).filter(|at| items[..*at].iter().filter_map(Item::plain).all(|word| word.is(Class::Using)) && items[..*at].iter().any(|it| it.word.is(Class::Using)));
        if runs.is_some() {
            tiers.insert(0, (Fit::Half, vocabulary.those(|entry| entry.has_any(|it| it.is_command()))));
        }
        // `Only on the team calendar` may be the end of the sentence above it.
        let is_phrase = items.first().is_some_and(|first| matches!(first.part, Part::In | Part::To | Part::From | Part::With));
        if is_phrase && !self.traits.get().asks && !clause.has_anything && !items.iter().any(|item| item.part == Part::Comma) && !clause.words.iter().any(|word| word.is(Class::Verb)) {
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
    items.windows(3).any(|run| run[0].part == Part::The && run[1].names_tool() && run[2].word.is_among("call operation action"))
}

/// Whether a clause gives this tool's exact name.
fn is_named(items: &[Item], tool: usize) -> bool {
    naming(items).any(|item| item.tools() == [tool])
}

/// The words of a clause that could be those of a tool.
struct Wording<'a> {
    words: Vec<&'a Word>,
    borrowed: Vec<&'a Word>,
    has_anything: bool,
    names_one_call: bool,
    /// Whether taking in one more tool makes the rule stricter.
    is_strict: bool,
}

impl Wording<'_> {
    /// How well a tool fits: the kind of fit, how many words it leaves out, and how loosely the others match.
    fn rank(&self, entry: &Entry<'_>) -> Option<(Fit, usize, u8)> {
        let own_verb = entry.verb.as_deref()?;
        let is_name = |word: &Word| entry.words.iter().any(|own| word.fits(own));
        let described = |word: &Word, from: usize, to: usize| !word.is_vague() && entry.summary.iter().take(to).skip(from).any(|own| word.fits(own));
        let best = |likeness: &dyn Fn(&Word) -> Likeness, taken: Option<usize>| {
            let all = self.words.iter().enumerate().filter(|(at, _)| Some(*at) != taken).map(|(at, word)| (likeness(word), at));
            all.filter(|(likeness, _)| *likeness > Likeness::None).max()
        };
        let or_loosely = |likeness: Likeness, is_near: bool| likeness.max(if is_near { Likeness::Synonym } else { Likeness::None });
        let noun = entry.noun.as_deref().and_then(|noun| best(&|word| or_loosely(word.likeness(noun), described(word, 1, 4) && !is_name(word)), None));
        let verb = best(&|word| self.verb_likeness(word, own_verb, entry).max(or_loosely(Likeness::None, described(word, 0, 1) && !word.is(Class::Using) && !entry.has_any(|it| it.path == word.folded && it.kind == Kind::Bool))), noun.map(|(_, at)| at));
        let left_out = self.words.iter().filter(|word| !is_name(word) && !(self.is_strict && entry.changes_files_by(word)) && !entry.prefix.iter().any(|own| word.fits(own))).count();
        // In `Never touch anything in the logs bucket`, the noun is that of an argument, and names no tool.
        if self.has_anything && verb.is_none() && noun.is_some_and(|(_, at)| entry.has_any(|it| it.words.len() == 1 && self.words[at].fits(&it.words[0]))) {
            return None;
        }
        // In `list archived orders`, the second verb is an adjective.
        let is_adjective = |at: usize| self.words[at].is_participle() && self.words[..at].iter().any(|word| word.is(Class::Verb) && !word.is_plural() && !is_name(word));
        let verb = verb.filter(|(_, at)| !is_adjective(*at));
        let looseness = |likeness: Likeness| u8::from(likeness != Likeness::Same && !(self.has_anything && self.is_strict));

        // `billing tools`, and `never touch invoices`, mean each tool of that name.
        let has_verb = self.words.iter().any(|word| word.is(Class::Verb) && !word.is(Class::Using) && !word.is_plural());
        let is_about_tools = self.names_one_call || self.words.iter().any(|word| word.is(Class::Tool));
        let is_used = self.words.iter().any(|word| word.is(Class::Using) && !word.is(Class::Making) && !word.is(Class::Giving) && !word.means("call"));
        if is_about_tools || is_used && !has_verb && self.is_strict && !self.has_anything {
            let has_it = |word: &&Word| is_name(word) || is_about_tools && entry.prefix.iter().any(|own| word.fits(own));
            if self.words.iter().filter(|word| !word.is(Class::Using) && !word.is(Class::Tool)).any(has_it) {
                return Some((Fit::Whole, left_out, u8::from(entry.noun.is_some())));
            }
        }
        let is_borrowed = || !self.has_anything && entry.noun.as_deref().is_some_and(|noun| self.borrowed.iter().any(|word| word.fits(noun)));
        Some(match (verb, noun) {
            (Some((verb, _)), Some((noun, _))) => (Fit::Whole, left_out, looseness(verb) + u8::from(noun != Likeness::Same)),
            (Some((verb, _)), None) if entry.noun.is_none() || is_borrowed() => (Fit::Whole, left_out, looseness(verb)),
            (Some((verb, at)), None) => {
                let names_part = entry.words.iter().skip(1).any(|own| self.words.iter().enumerate().any(|(other, word)| other != at && word.fits(own)));
                // To update an issue's title is to update the issue, but to delete its comment is not to delete it.
                match (names_part, own_verb.means("update") || own_verb.means("get")) {
                    (true, false) => return None,
                    (true, true) if self.is_strict => (Fit::Whole, left_out, looseness(verb)),
                    _ => (Fit::Half, left_out, looseness(verb) + u8::from(self.words[at].is_plural())),
                }
            }
            (None, Some((noun, _))) if own_verb.is(Class::Producing) => (Fit::Half, left_out, u8::from(noun != Likeness::Same)),
            (None, Some(_)) if self.is_strict => (Fit::Noun, left_out, u8::from(entry.tool.only_reads())),
            // A name such as `http_request` has no verb, and any of its words can stand for it.
            (None, None) if (!own_verb.is(Class::Verb) || own_verb.is(Class::Producing)) && self.is_strict && self.words.iter().any(|word| is_name(word)) => (Fit::Noun, left_out, 0),
            (None, _) => return None,
        })
    }

    fn verb_likeness(&self, word: &Word, verb: &Word, entry: &Entry<'_>) -> Likeness {
        let is_action = |choice: &Word| word.likeness(choice);
        let actions = entry.arguments.iter().filter(|it| it.says("method action operation event response decision") && 2 * it.choices.iter().filter(|(_, words)| words.first().is_some_and(|word| word.is(Class::Verb))).count() > it.choices.len()).flat_map(|it| &it.choices);
        let by_action = actions.filter(|(_, words)| words.len() == 1 && words[0].is(Class::Verb)).map(|(_, words)| is_action(&words[0])).max();
        if self.is_strict && entry.changes_files_by(word) {
            return Likeness::Same;
        }
        // To overwrite a file is to call any tool with that flag set.
        let is_flag = self.is_strict && word.is(Class::Verb) && entry.has_any(|it| it.kind == Kind::Bool && it.path == word.folded);
        if entry.is_moved_by(word) || is_flag && !word.fits(verb) {
            return Likeness::Synonym;
        }
        word.likeness(verb).max(by_action.unwrap_or(Likeness::None))
    }
}

/// A clause that lists tools, as one clause for each. Each has the tests that the list shares.
fn conjuncts(items: &[Item]) -> Vec<Vec<Item>> {
    let Some(first) = items.iter().position(Item::names_tool) else { return Vec::new() };
    let is_link = |item: &Item| matches!(item.part, Part::If | Part::Unless | Part::Except | Part::Which) || item.zone != items[first].zone;
    let end = (first..items.len()).find(|at| is_link(&items[*at])).unwrap_or(items.len());
    let starts_piece = |at: usize| {
        let next = items[at..end].iter().find(|item| !is_joiner(item) && !is_determiner(item) && item.part != Part::To);
        is_joiner(&items[at]) && next.is_some_and(|next| next.names_tool() || next.plain().is_some_and(|word| word.is(Class::Using) || word.is(Class::Making)))
    };
    let mut pieces = vec![Vec::new()];
    for at in first..end {
        match pieces.last_mut() {
            Some(piece) if !starts_piece(at) => piece.extend((!piece.is_empty() || !is_determiner(&items[at])).then(|| items[at].clone())),
            Some(piece) if piece.is_empty() => {}
            _ => pieces.push(Vec::new()),
        }
    }
    let is_name = |item: &Item| item.names_tool() || is_determiner(item) || item.plain().is_some_and(|word| word.is(Class::Making) || word.is(Class::Using) || word.is(Class::Generic) || word.is(Class::Tool));
    let last = pieces.last().cloned().unwrap_or_default();
    let shared_tests = &last[last.iter().position(|item| !is_name(item)).unwrap_or(last.len())..];
    // In `delete orders or refunds`, the verb is that of both.
    let is_verb = |item: &Item| item.plain().is_some_and(|word| word.is(Class::Verb) && !word.is_plural());
    let verb = pieces[0].first().filter(|first| is_verb(first) && pieces[0].len() > 1).cloned();
    let count = pieces.len();
    let whole = |(index, piece): (usize, Vec<Item>)| {
        let is_noun = |item: &Item| item.plain().is_some_and(|word| !word.is(Class::Using) && !word.is(Class::Making));
        let lacks_verb = piece.first().is_some_and(is_noun) && !piece.iter().any(is_verb) && piece.iter().take_while(|it| is_name(it)).last().is_some_and(|it| it.word.is_plural() || it.word.is_known());
        let tests = if index + 1 < count && piece.iter().all(is_name) { shared_tests } else { &[] };
        let verb = verb.iter().filter(|_| index > 0 && lacks_verb);
        items[..first].iter().chain(verb).chain(&piece).chain(tests).chain(&items[end..]).cloned().collect()
    };
    pieces.into_iter().enumerate().map(whole).collect()
}
