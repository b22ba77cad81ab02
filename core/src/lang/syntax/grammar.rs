//! The tables, compiled once for each language.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use super::language::Language;
use super::mistakes::{MISTAKES, Mistake};
use super::pattern::{Element, Pattern, SymbolId};
use super::phrases::{DESCRIPTIONS, PHRASES};
use super::productions::{CONDITIONS, Production, SENTENCES, SEPARATORS, TERMS, TIMES, TOOLS};
use super::starts::Starts;
use super::tree::Form;
use super::typed::leaves;
use super::words::{self, OPERATORS};

#[derive(Default)]
pub(super) struct Symbol {
    pub(super) patterns: Vec<Pattern>,
    /// What an error calls it.
    pub(super) description: Option<String>,
    /// Whether it is any one word or quoted text.
    pub(super) is_leaf: bool,
    /// What that word must be like, if not any will do.
    pub(super) test: Option<leaves::Test>,
    /// Whether its readings go into one node, so that the resolver chooses among them there.
    pub(super) keeps_rivals: bool,
    /// Which of its patterns are worth trying at a token. Without this, all are, and each says what it expected.
    pub(super) starts: Option<Starts>,
}

pub(super) struct Grammar {
    pub(super) language: Language,
    pub(super) symbols: Vec<Symbol>,
    /// Each with the symbol that it stands in for.
    pub(super) mistakes: Vec<(SymbolId, Pattern, &'static Mistake)>,
    ids: HashMap<String, SymbolId>,
    words: HashSet<String>,
}

impl Grammar {
    pub(super) fn of(language: Language) -> &'static Self {
        static GRAMMARS: [LazyLock<Grammar>; 2] =
            [LazyLock::new(|| Grammar::new(Language::English)), LazyLock::new(|| Grammar::new(Language::Spanish))];
        &GRAMMARS[language as usize]
    }

    /// The symbol of this name. A name that no table has gives a symbol that matches nothing.
    pub(super) fn id(&self, name: &str) -> SymbolId {
        debug_assert!(self.ids.contains_key(name), "no symbol is named {name}");
        self.ids.get(name).copied().unwrap_or(0)
    }

    /// Whether a folded word is in some pattern.
    pub(super) fn has_word(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    /// The symbols that are named, and have patterns neither here nor in the other language.
    #[cfg(test)]
    pub(super) fn undefined(&self, other: &Self) -> Vec<&str> {
        let has_patterns = |grammar: &Self, name: &str| !grammar.symbols[grammar.id(name)].patterns.is_empty();
        let names = self.ids.iter().filter(|(_, id)| !self.symbols[**id].is_leaf).map(|(name, _)| name.as_str());
        names.filter(|name| !has_patterns(self, name) && !has_patterns(other, name)).collect()
    }

    /// A grammar that is never printed, so that each pattern has its children in its own order.
    pub(super) fn of_phrases(language: Language, productions: &[Production]) -> Self {
        let mut grammar = Self::empty(language);
        for (symbol, form, english, spanish) in productions {
            grammar.intern(symbol);
            language.pick(english, spanish).iter().for_each(|pattern| grammar.add(symbol, *form, &[pattern]));
        }
        let starts: Vec<_> = (0..grammar.symbols.len()).map(|id| Starts::new(&grammar.symbols, id)).collect();
        grammar.symbols.iter_mut().zip(starts).for_each(|(symbol, starts)| symbol.starts = Some(starts));
        grammar
    }

    fn empty(language: Language) -> Self {
        let symbols = vec![Symbol::default()];
        Self { language, symbols, mistakes: Vec::new(), ids: HashMap::default(), words: HashSet::default() }
    }

    fn new(language: Language) -> Self {
        let mut grammar = Self::empty(language);
        // The printer takes the first pattern that fits, so `is missing` must come before `is not present`.
        grammar.add_operators(false);
        for (symbol, form, english, spanish) in [SENTENCES, TOOLS, CONDITIONS, TERMS, TIMES, SEPARATORS].concat() {
            grammar.add(symbol, form, language.pick(english, spanish));
        }
        grammar.add_operators(true);
        grammar.add("Test", Form::NoTest, &["{Subject}"]);
        for (symbol, english, spanish) in PHRASES {
            grammar.add(symbol, Form::Phrase, language.pick(english, spanish));
        }
        for (symbol, descriptions) in DESCRIPTIONS {
            let id = grammar.intern(symbol);
            grammar.symbols[id].description = Some(descriptions[language as usize].to_owned());
        }
        for mistake in MISTAKES {
            for text in mistake.patterns[language as usize] {
                let pattern = Pattern::new(text, Form::Phrase, None, language, &mut |name| grammar.intern(name));
                let id = grammar.intern(mistake.symbol);
                grammar.mistakes.push((id, pattern, mistake));
            }
        }
        grammar
    }

    fn add_operators(&mut self, negated: bool) {
        for (name, english, spanish) in OPERATORS {
            let expand = |phrase: &&str| words::expand(phrase, self.language)[usize::from(negated)].clone();
            let patterns: Vec<_> = self.language.pick(english, spanish).iter().map(expand).collect();
            self.add("Predicate", Form::Operator(name), &patterns);
        }
    }

    fn add(&mut self, symbol: &str, form: Form, texts: &[impl AsRef<str>]) {
        let (id, language) = (self.intern(symbol), self.language);
        let mut patterns: Vec<Pattern> = Vec::new();
        for text in texts {
            let pattern = Pattern::new(text.as_ref(), form, patterns.first(), language, &mut |name| self.intern(name));
            for element in &pattern.elements {
                if let Element::Word(word) = element {
                    self.words.extend(word.choices.iter().cloned());
                }
            }
            patterns.push(pattern);
        }
        self.symbols[id].patterns.extend(patterns);
    }

    fn intern(&mut self, name: &str) -> SymbolId {
        *self.ids.entry(name.to_owned()).or_insert_with(|| {
            let is_leaf = name.starts_with(char::is_lowercase);
            let description = is_leaf.then(|| name.replace('_', " "));
            let (test, keeps_rivals) = (leaves::test(name), name == "Test");
            self.symbols.push(Symbol { patterns: Vec::new(), description, is_leaf, test, keeps_rivals, starts: None });
            self.symbols.len() - 1
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_symbol_that_is_named_has_patterns() {
        let [english, spanish] = Language::ALL.map(Grammar::of);
        assert_eq!([english.undefined(spanish), spanish.undefined(english)].concat(), Vec::<&str>::new());
    }

    #[test]
    fn no_two_slots_of_a_pattern_give_one_child() {
        for pattern in
            Language::ALL.iter().flat_map(|language| &Grammar::of(*language).symbols).flat_map(|s| &s.patterns)
        {
            let places: HashSet<_> = pattern.places.iter().collect();
            assert_eq!(places.len(), pattern.places.len(), "{:?}", pattern.form);
        }
    }
}
