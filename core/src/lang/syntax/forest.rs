//! All the matches of one sentence, sharing their common parts, and the trees that they stand for.

use std::ops::Range;

use super::lexer::{Token, TokenKind};
use super::pattern::Pattern;
use super::tree::{Form, Node};
use crate::limits;

/// The most trees for one sentence, or for one test. The rivals of a test do not multiply those of its sentence.
pub(super) const MOST_READINGS: usize = 32;

pub(super) type EntryId = usize;
/// The last link of a sequence of entries. Each link points to the one before it, so sequences share their starts.
pub(super) type Chain = Option<usize>;

pub(super) enum Entry {
    Absent,
    Leaf(usize),
    Branch(&'static Pattern, Chain, Range<usize>),
    List(Chain, Range<usize>),
    /// Matches of one symbol over the same tokens. If they stay packed, they become one [`Form::Rivals`] node.
    Rivals {
        entries: Vec<EntryId>,
        stay_packed: bool,
    },
}

/// A bound on the work for one sentence.
#[derive(Clone, Copy)]
pub(super) enum TooMuch {
    Nesting,
    Readings,
    Steps,
}

impl TooMuch {
    pub(super) fn message(self) -> String {
        match self {
            Self::Nesting => format!("nesting is over the limit of {} levels", limits::NESTING),
            Self::Readings => {
                format!("this sentence is over the limit of {MOST_READINGS} readings; put its names in quotes")
            }
            Self::Steps => "this sentence takes too long to read; split it, or put its names in quotes".to_owned(),
        }
    }
}

#[derive(Default)]
pub(super) struct Forest {
    entries: Vec<Entry>,
    links: Vec<(Chain, EntryId)>,
}

impl Forest {
    pub(super) fn add(&mut self, entry: Entry) -> EntryId {
        self.entries.push(entry);
        self.entries.len() - 1
    }

    pub(super) fn link(&mut self, before: Chain, entry: EntryId) -> Chain {
        self.links.push((before, entry));
        Some(self.links.len() - 1)
    }

    /// The different trees of an entry, the most specific first. `None` if there are too many.
    pub(super) fn trees(&self, id: EntryId, tokens: &[Token<'_>]) -> Option<Vec<Node>> {
        Some(match &self.entries[id] {
            Entry::Absent => vec![Node::bare(Form::Absent)],
            Entry::Leaf(at) => vec![leaf(*at, tokens)],
            Entry::List(chain, range) => {
                let list = |children| Node { tokens: range.clone(), children, ..Node::bare(Form::List) };
                self.sequences(*chain, tokens)?.into_iter().map(list).collect()
            }
            Entry::Branch(pattern, chain, range) => {
                self.sequences(*chain, tokens)?.into_iter().map(|slots| branch(pattern, slots, range)).collect()
            }
            Entry::Rivals { entries, stay_packed } => {
                let mut trees = Vec::new();
                for entry in entries {
                    for tree in self.trees(*entry, tokens)? {
                        if !trees.contains(&tree) {
                            trees.push(tree);
                        }
                    }
                    (trees.len() <= MOST_READINGS).then_some(())?;
                }
                trees.sort_by_cached_key(Node::leaves);
                if *stay_packed && trees.len() > 1 {
                    trees = vec![Node { tokens: trees[0].tokens.clone(), ..Node::new(Form::Rivals, trees) }];
                }
                trees
            }
        })
    }

    /// The tree of an entry in which each choice falls to the first pattern in the tables.
    pub(super) fn first_tree(&self, id: EntryId, tokens: &[Token<'_>]) -> Node {
        let children = |last: Chain| {
            let links: Vec<_> = std::iter::successors(last, |link| self.links[*link].0).collect();
            links.into_iter().rev().map(|link| self.first_tree(self.links[link].1, tokens)).collect()
        };
        match &self.entries[id] {
            Entry::Absent => Node::bare(Form::Absent),
            Entry::Leaf(at) => leaf(*at, tokens),
            Entry::List(chain, range) => {
                Node { tokens: range.clone(), children: children(*chain), ..Node::bare(Form::List) }
            }
            Entry::Branch(pattern, chain, range) => branch(pattern, children(*chain), range),
            Entry::Rivals { entries, .. } => self.first_tree(entries[0], tokens),
        }
    }

    /// Each way to choose one tree for each entry of a chain.
    fn sequences(&self, last: Chain, tokens: &[Token<'_>]) -> Option<Vec<Vec<Node>>> {
        let links: Vec<_> = std::iter::successors(last, |link| self.links[*link].0).collect();
        let mut sequences = vec![Vec::new()];
        for link in links.into_iter().rev() {
            let mut trees = self.trees(self.links[link].1, tokens)?;
            match (sequences.len(), trees.len()) {
                (1, 1) => sequences[0].append(&mut trees),
                (_, 1) => sequences.iter_mut().for_each(|sequence| sequence.push(trees[0].clone())),
                (before, more) if before * more > MOST_READINGS => return None,
                _ => {
                    let pairs = sequences.iter().flat_map(|start| trees.iter().map(move |tree| (start, tree)));
                    sequences = pairs.map(|(start, tree)| start.iter().chain([tree]).cloned().collect()).collect();
                }
            }
        }
        Some(sequences)
    }
}

fn leaf(at: usize, tokens: &[Token<'_>]) -> Node {
    let form = if tokens[at].kind == TokenKind::Quoted { Form::Quoted } else { Form::Word };
    Node { tokens: at..at + 1, ..Node::leaf(form, tokens[at].text) }
}

fn branch(pattern: &Pattern, slots: Vec<Node>, tokens: &Range<usize>) -> Node {
    if pattern.form == Form::Inner {
        return slots.into_iter().next().unwrap_or(Node::bare(Form::Absent));
    }
    let mut children = vec![Node::bare(Form::Absent); pattern.places.iter().max().map_or(0, |last| last + 1)];
    for (place, child) in pattern.places.iter().zip(slots) {
        children[*place] = child;
    }
    Node { negated: pattern.negated, children, tokens: tokens.clone(), ..Node::bare(pattern.form) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn readings_multiply_up_to_the_limit_unless_they_stay_packed() {
        let tokens = crate::lang::syntax::tokens("a b");
        let readings = |items: usize, stay_packed| {
            let mut forest = Forest::default();
            let entries = vec![forest.add(Entry::Leaf(0)), forest.add(Entry::Leaf(1))];
            let rivals = forest.add(Entry::Rivals { entries, stay_packed });
            let chain = (0..items).fold(None, |chain, _| forest.link(chain, rivals));
            let list = forest.add(Entry::List(chain, 0..2));
            forest.trees(list, &tokens).map(|trees| trees.len())
        };
        assert_eq!([readings(5, false), readings(6, false), readings(100, true)], [Some(32), None, Some(1)]);
    }
}
