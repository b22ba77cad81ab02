//! Finds every way in which a symbol matches the tokens from some place on, and works each out only once.

use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use super::forest::{Chain, Entry, EntryId, Forest, MOST_READINGS, TooMuch};
use super::grammar::{Grammar, Symbol};
use super::language::Language;
use super::lexer::{Token, TokenKind};
use super::pattern::{Element, Pattern, Slot, SymbolId, Word};
use super::starts::Starts;
use super::tree::Form;
use crate::limits;

/// A test takes about 500 steps for three tokens, so only a sentence that is built to be slow comes near this.
const STEPS_PER_TOKEN: usize = 5_000;

/// The token that each match ends before, in rising order, and what it matched.
pub(super) type Matches = Rc<[(usize, EntryId)]>;

/// What would have let a match go on.
#[derive(Clone, Copy)]
pub(super) enum Expected {
    /// The fixed words at the start of these elements.
    Words(&'static [Element]),
    Described(&'static str),
    /// An optional part, which is not worth naming.
    Nothing,
}

pub(super) struct Chart<'a> {
    pub(super) grammar: &'static Grammar,
    pub(super) forest: Forest,
    /// The furthest token at which a match failed, and what was expected there.
    pub(super) furthest: usize,
    pub(super) expected: Vec<Expected>,
    /// A bound that was passed, and where. No match is found after that.
    pub(super) too_much: Option<(TooMuch, usize)>,
    /// Whether a subject alone may stand for a test, which serves only to word an error.
    pub(super) is_lenient: bool,
    tokens: &'a [Token<'a>],
    start: usize,
    known: HashMap<(SymbolId, usize), Matches>,
    none: Matches,
    /// What a failure at this token is reported as, whichever element fails.
    reported_as: Option<(usize, Expected)>,
    depth: usize,
    steps: usize,
    reached: usize,
}

impl<'a> Chart<'a> {
    pub(super) fn new(language: Language, tokens: &'a [Token<'a>], start: usize) -> Self {
        Self::with(Grammar::of(language), tokens, start)
    }

    pub(super) fn with(grammar: &'static Grammar, tokens: &'a [Token<'a>], start: usize) -> Self {
        Self {
            grammar,
            forest: Forest::default(),
            furthest: start,
            expected: Vec::new(),
            too_much: None,
            is_lenient: false,
            tokens,
            start,
            known: HashMap::default(),
            none: Rc::new([]),
            reported_as: None,
            depth: 0,
            steps: 0,
            reached: start,
        }
    }

    pub(super) fn named(&mut self, symbol: &str, at: usize) -> Matches {
        self.matches(self.grammar.id(symbol), at)
    }

    /// The places at which a symbol was looked for.
    pub(super) fn tried(&self, symbol: SymbolId) -> Vec<usize> {
        self.known.keys().filter(|(other, _)| *other == symbol).map(|(_, at)| *at).collect()
    }

    /// Where the longest match of a pattern that is in no symbol ends.
    pub(super) fn end_of(&mut self, pattern: &'static Pattern, at: usize) -> Option<usize> {
        let mut found = Vec::new();
        self.walk(&pattern.elements, at, None, &mut found);
        found.iter().map(|(end, _)| *end).max()
    }

    fn matches(&mut self, id: SymbolId, at: usize) -> Matches {
        if let Some(known) = self.known.get(&(id, at)) {
            return known.clone();
        }
        let symbol = &self.grammar.symbols[id];
        let described = symbol.description.as_deref().map(Expected::Described);
        let matches = self.reporting(at, described, |chart| {
            if symbol.is_leaf { chart.leaf(symbol, at) } else { chart.alternatives(symbol, at) }
        });
        self.known.insert((id, at), matches.clone());
        matches
    }

    /// Runs `work`, and reports its failures at this token as `expected`, unless an outer symbol already does so.
    fn reporting<T>(&mut self, at: usize, expected: Option<Expected>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.reported_as;
        if let Some(expected) = expected.filter(|_| outer.is_none_or(|(place, _)| place != at)) {
            self.reported_as = Some((at, expected));
        }
        let result = work(self);
        self.reported_as = outer;
        result
    }

    fn leaf(&mut self, symbol: &Symbol, at: usize) -> Matches {
        let token = &self.tokens[at];
        if !token.is_name()
            || token.starts_sentence
            || symbol.test.is_some_and(|test| !test(token, self.grammar.language))
        {
            self.fail(at, Expected::Nothing);
            return self.none.clone();
        }
        Rc::new([(at + 1, self.forest.add(Entry::Leaf(at)))])
    }

    fn alternatives(&mut self, symbol: &'static Symbol, at: usize) -> Matches {
        let (mut all, mut found) = (Vec::new(), Vec::new());
        let likely = symbol.starts.as_ref().map(|starts| self.likely(starts, at));
        for place in 0..likely.as_ref().map_or(symbol.patterns.len(), Vec::len) {
            let index = likely.as_ref().map_or(place, |likely| likely[place]);
            let pattern = &symbol.patterns[index];
            if pattern.form == Form::NoTest && !self.is_lenient {
                continue;
            }
            if pattern.has_parenthesis && self.depth > limits::NESTING {
                self.too_much.get_or_insert((TooMuch::Nesting, at.saturating_sub(1)));
            }
            self.depth += usize::from(pattern.has_parenthesis);
            let is_synonym = index > 0 && pattern.form == Form::Phrase;
            self.reporting(at, is_synonym.then_some(Expected::Nothing), |chart| {
                chart.walk(&pattern.elements, at, None, &mut found);
            });
            self.depth -= usize::from(pattern.has_parenthesis);
            for (end, children) in found.drain(..) {
                all.push((end, self.forest.add(Entry::Branch(pattern, children, at..end))));
            }
        }
        if all.is_empty() {
            return self.none.clone();
        }
        all.sort_by_key(|(end, _)| *end);

        let pack = |rivals: &[(usize, EntryId)]| match rivals {
            [only] if !symbol.keeps_rivals => *only,
            _ => {
                let entries = rivals.iter().map(|(_, entry)| *entry).collect();
                (rivals[0].0, self.forest.add(Entry::Rivals { entries, stay_packed: symbol.keeps_rivals }))
            }
        };
        all.chunk_by(|a, b| a.0 == b.0).map(pack).collect()
    }

    /// The patterns that can start with the token at hand, in the order of the tables.
    fn likely(&mut self, starts: &'static Starts, at: usize) -> Vec<usize> {
        let by_word = self.word(at).and_then(|word| starts.by_word.get(word));
        let mut likely: Vec<_> = by_word.into_iter().flatten().chain(&starts.always).copied().collect();
        for (leaf, patterns) in &starts.by_leaf {
            if !self.matches(*leaf, at).is_empty() {
                likely.extend(patterns);
            }
        }
        likely.sort_unstable();
        likely.dedup();
        likely
    }

    /// Adds to `found` each way in which `elements` match from `at` on, after the children in `chain`.
    fn walk(&mut self, elements: &'static [Element], at: usize, chain: Chain, found: &mut Vec<(usize, Chain)>) {
        if !self.step(at) {
            return;
        }
        let Some((element, rest)) = elements.split_first() else {
            return found.push((at, chain));
        };
        match element {
            Element::Word(word) => {
                let is_here = self.is_word(word, at);
                if is_here {
                    self.walk(rest, at + 1, chain, found);
                }
                if word.optional || (at > 0 && word.held_by.contains(&&*self.tokens[at - 1].folded)) {
                    self.walk(rest, at, chain, found);
                } else if !is_here {
                    self.fail(at, Expected::Words(elements));
                }
            }
            Element::Phrase { symbol, optional, .. } => {
                for (end, _) in self.matches_of(*symbol, *optional, at).iter() {
                    self.walk(rest, *end, chain, found);
                }
                if *optional {
                    self.walk(rest, at, chain, found);
                }
            }
            Element::Ahead { symbol, is_wanted } => {
                if self.matches_of(*symbol, true, at).is_empty() != *is_wanted {
                    self.walk(rest, at, chain, found);
                }
            }
            Element::Slot(slot) => {
                for (end, child) in self.slot(slot, at).iter() {
                    let chain = self.forest.link(chain, *child);
                    self.walk(rest, *end, chain, found);
                }
                if slot.optional {
                    let absent = self.forest.add(Entry::Absent);
                    let chain = self.forest.link(chain, absent);
                    self.walk(rest, at, chain, found);
                }
            }
        }
    }

    fn matches_of(&mut self, symbol: SymbolId, optional: bool, at: usize) -> Matches {
        self.reporting(at, optional.then_some(Expected::Nothing), |chart| chart.matches(symbol, at))
    }

    /// The matches of a slot. A list has one for each item that it could end with, and they share their starts.
    fn slot(&mut self, slot: &Slot, at: usize) -> Matches {
        let first = self.matches_of(slot.symbol, slot.optional, at);
        let Some(separator) = slot.separator.filter(|_| !first.is_empty()) else { return first };
        let mut open: Vec<_> = first.iter().map(|(end, item)| (*end, self.forest.link(None, *item))).collect();
        let (mut lists, mut ways) = (Vec::new(), HashMap::<usize, usize>::default());
        while let Some((end, chain)) = open.pop().filter(|(end, _)| self.step(*end)) {
            let count = ways.entry(end).or_default();
            *count += 1;
            if *count > MOST_READINGS {
                self.too_much.get_or_insert((TooMuch::Readings, at));
            }
            lists.push((end, self.forest.add(Entry::List(chain, at..end))));
            for (next, between) in self.matches_of(separator, true, end).iter() {
                let chain = self.forest.link(chain, *between);
                for (end, item) in self.matches(slot.symbol, *next).iter() {
                    open.push((*end, self.forest.link(chain, *item)));
                }
            }
        }
        lists.sort_by_key(|(end, _)| *end);
        lists.into()
    }

    fn is_word(&self, word: &Word, at: usize) -> bool {
        self.word(at).is_some_and(|text| word.choices.iter().any(|choice| choice == text))
    }

    /// A token as patterns have it, if it is a word or a mark.
    fn word(&self, at: usize) -> Option<&'a str> {
        let token = &self.tokens[at];
        match token.kind {
            TokenKind::Word => Some(&token.folded),
            TokenKind::Comma | TokenKind::Colon | TokenKind::Open | TokenKind::Close | TokenKind::FullStop => {
                Some(token.text)
            }
            _ => None,
        }
    }

    /// Counts one step, and says whether to go on.
    fn step(&mut self, at: usize) -> bool {
        self.steps += 1;
        self.reached = self.reached.max(at);
        if self.steps > STEPS_PER_TOKEN * (self.reached - self.start + 1) {
            self.too_much.get_or_insert((TooMuch::Steps, at));
        }
        self.too_much.is_none()
    }

    fn fail(&mut self, at: usize, expected: Expected) {
        // The `Any` of the next sentence also starts `any tool`, but the fault is that this sentence has ended.
        if at < self.furthest || (at > self.start + 1 && self.tokens[at - 1].starts_sentence) {
            return;
        }
        if at > self.furthest {
            self.furthest = at;
            self.expected.clear();
        }
        match self.reported_as.filter(|(place, _)| *place == at).map_or(expected, |(_, outer)| outer) {
            Expected::Nothing => {}
            expected => self.expected.push(expected),
        }
    }
}

/// The tokens of the longest match of a phrase that starts at `at`.
pub(super) fn longest(phrase: &str, language: Language, tokens: &[Token<'_>], at: usize) -> Option<Range<usize>> {
    Chart::new(language, tokens, at).named(phrase, at).last().map(|(end, _)| at..*end)
}

/// Marks each token that starts a line with `[name]`, with `Trial:` or with who a sentence is about. Nothing but a sentence does.
pub(super) fn mark_sentence_starts(tokens: &mut [Token<'_>]) {
    for at in (0..tokens.len()).filter(|at| tokens[*at].starts_line).collect::<Vec<_>>() {
        let opens = |language| longest("Who", language, tokens, at).is_some_and(|phrase| phrase.len() > 1);
        let is_marked = tokens[at].kind == TokenKind::Id || super::trial::mark_length(&tokens[at..]) > 0;
        tokens[at].starts_sentence = is_marked || Language::ALL.into_iter().any(opens);
    }
}
