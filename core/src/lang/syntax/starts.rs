//! The words with which each pattern of a symbol can start, so that the parser tries only a few at each token.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::grammar::Symbol;
use super::pattern::{Element, SymbolId};

/// Patterns by their places in their symbol.
#[derive(Default)]
pub(super) struct Starts {
    pub(super) by_word: HashMap<String, Vec<usize>>,
    /// Those that start with a leaf, such as a number.
    pub(super) by_leaf: Vec<(SymbolId, Vec<usize>)>,
    /// Those that can match no words at all.
    pub(super) always: Vec<usize>,
}

#[derive(Default)]
struct First<'a> {
    words: BTreeSet<&'a str>,
    leaves: BTreeSet<SymbolId>,
}

impl Starts {
    pub(super) fn new(symbols: &[Symbol], id: SymbolId) -> Self {
        let mut starts = Self::default();
        for (index, pattern) in symbols[id].patterns.iter().enumerate() {
            let mut first = First::default();
            if first.add(symbols, &pattern.elements) {
                starts.always.push(index);
            }
            first.words.into_iter().for_each(|word| starts.by_word.entry(word.to_owned()).or_default().push(index));
            for leaf in first.leaves {
                match starts.by_leaf.iter_mut().find(|(own, _)| *own == leaf) {
                    Some((_, patterns)) => patterns.push(index),
                    None => starts.by_leaf.push((leaf, vec![index])),
                }
            }
        }
        starts
    }
}

impl<'a> First<'a> {
    /// Adds what some elements can start with, and says whether they can all be left out. No symbol starts with itself.
    fn add(&mut self, symbols: &'a [Symbol], elements: &'a [Element]) -> bool {
        elements.iter().all(|element| {
            let (id, optional) = match element {
                Element::Word(word) => {
                    self.words.extend(word.choices.iter().map(String::as_str));
                    return word.optional;
                }
                Element::Ahead { .. } => return true,
                Element::Phrase { symbol, optional, .. } => (*symbol, *optional),
                Element::Slot(slot) => (slot.symbol, slot.optional),
            };
            self.leaves.extend(symbols[id].is_leaf.then_some(id));
            symbols[id]
                .patterns
                .iter()
                .fold(optional, |is_empty, pattern| self.add(symbols, &pattern.elements) | is_empty)
        })
    }
}
