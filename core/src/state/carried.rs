//! Labels that follow a value, such as a file's path, from one session into later ones.
//!
//! Values share a partition by their last part. That brings together the spellings of one file, even
//! those that cannot be resolved, and a label that may have followed is taken up as unknown.
//!
//! Where many files have one name, their marks are split up by the folder above, and so on, into a trie.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::{Labels, Ledger, merge};
use crate::error::Result;
use crate::lang::ir::Tools;
use crate::principal::Principal;
use crate::seal::Digest;
use crate::store::{FIRST_KEY, Place};
use crate::text::paths::Resolved;
use crate::text::{composed, near};
use crate::truth::Truth;
use crate::value::Value;

/// A longer list of marks is split.
const MOST_MARKS: usize = 16;

/// The most parts of a path that the trie tells apart.
const DEEPEST: usize = 64;

/// One value of one argument, which labels can be left on.
pub(super) struct Carrier {
    path: Path,
    route: Route,
    /// Where format 1 kept its marks, if that is elsewhere. It joined fewer spellings.
    old_route: Option<Route>,
}

/// A way down a trie: its partition, and the parts of a path.
struct Route {
    partition: Digest,
    parts: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Path {
    text: String,
    is_resolved: bool,
}

/// The labels that one tool has left on one value.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Mark {
    path: Path,
    tool: String,
    labels: Labels,
}

/// The marks of all paths that end in the same parts.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Node {
    Leaf(Vec<Mark>),
    Branch(Branch),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Branch {
    /// Those of paths with no further part.
    marks: Vec<Mark>,
    /// All the labels that each tool has left on longer paths, whose marks are in this node's children.
    on_resolved: BTreeMap<String, Labels>,
    on_unresolved: BTreeMap<String, Labels>,
}

impl Default for Node {
    fn default() -> Self {
        Self::Leaf(Vec::new())
    }
}

impl Carrier {
    /// Calls that leave the argument out all mean the tool's own choice, and so share their labels.
    pub(super) fn new(namespace: &str, argument: &str, value: Option<&Value>, agent: &Principal) -> Self {
        let text = value.map(|value| value.as_text().map_or_else(|| value.to_string(), str::to_owned));
        let text = text.unwrap_or_default();
        let path = match Resolved::new(&text, agent) {
            Some(resolved) => Path { text: resolved.to_string(), is_resolved: true },
            None => Path { text, is_resolved: false },
        };
        let route = |parts: Vec<String>| {
            let last = parts.last().map_or(&[][..], String::as_bytes);
            Route { partition: Digest::of(&[b"carried", namespace.as_bytes(), argument.as_bytes(), last]), parts }
        };
        let (parts, old_parts) = (path.parts(), path.lowercase_parts());
        Self { path, old_route: (old_parts != parts).then(|| route(old_parts)), route: route(parts) }
    }

    pub(super) fn partitions(&self) -> impl Iterator<Item = Digest> {
        self.routes().map(|route| route.partition)
    }

    fn routes(&self) -> impl Iterator<Item = &Route> {
        std::iter::once(&self.route).chain(&self.old_route)
    }
}

impl Route {
    fn place(&self) -> Place {
        Place { partition: self.partition, key: FIRST_KEY }
    }
}

impl Path {
    /// Its parts as the most lenient tool would read them. Near matches have the same parts.
    fn parts(&self) -> Vec<String> {
        let folded = self.lowercase_parts().into_iter().map(|part| composed(&near::folded(&part)));
        folded.filter(|part| !part.is_empty()).collect()
    }

    fn lowercase_parts(&self) -> Vec<String> {
        let mut parts = Vec::new();
        for part in composed(&percent_decode_str(self.text.trim()).decode_utf8_lossy()).split(['/', '\\']) {
            match part {
                "" | "." | "~" => {}
                ".." => drop(parts.pop()),
                _ => parts.push(part.trim_end_matches(['.', ' ']).to_lowercase()),
            }
        }
        parts
    }

    fn is(&self, other: &Self) -> Truth {
        if self == other {
            return Truth::True;
        }
        let (ours, theirs) = (self.parts(), other.parts());
        let may_be = if self.is_resolved && other.is_resolved {
            // Windows and macOS ignore letter case, and many a tool takes a near match for the same key.
            ours == theirs
        } else {
            ours.ends_with(&theirs) || theirs.ends_with(&ours)
        };
        if may_be { Truth::Unknown } else { Truth::False }
    }
}

impl Ledger<'_> {
    pub(super) fn leave_labels(&mut self, carrier: &Carrier, tool: &str) -> Result<()> {
        let labels = self.header()?.labels.clone();
        if labels.is_empty() {
            return Ok(());
        }
        self.insert_mark(carrier.route.place(), 1, Mark { path: carrier.path.clone(), tool: tool.to_owned(), labels })
    }

    pub(super) fn labels_left(&mut self, carrier: &Carrier, by: &Tools) -> Result<Labels> {
        let mut left = Labels::new();
        for route in carrier.routes() {
            merge(&mut left, &self.labels_along(route, &carrier.path, by)?);
        }
        Ok(left)
    }

    fn labels_along(&mut self, route: &Route, path: &Path, by: &Tools) -> Result<Labels> {
        let (mut left, mut place) = (Labels::new(), route.place());
        let mut take = |tool: &str, labels: &Labels, is_same: Truth| match is_same {
            _ if !by.contains(tool) => {}
            Truth::True => merge(&mut left, labels),
            Truth::Unknown => merge(&mut left, &labels.keys().map(|label| (label.clone(), false)).collect()),
            Truth::False => {}
        };
        let mut folders = route.parts.iter().rev().skip(1);
        loop {
            let node = self.records.read::<Node>(place)?;
            let (Node::Leaf(marks) | Node::Branch(Branch { marks, .. })) = &*node;
            marks.iter().for_each(|mark| take(&mark.tool, &mark.labels, mark.path.is(path)));
            let Node::Branch(branch) = &*node else { return Ok(left) };
            let Some(folder) = folders.next() else {
                // A longer path may name the same file, unless both are resolved.
                let resolved = branch.on_resolved.iter().filter(|_| !path.is_resolved);
                resolved.chain(&branch.on_unresolved).for_each(|(tool, labels)| take(tool, labels, Truth::Unknown));
                return Ok(left);
            };
            place = child(place, folder);
        }
    }

    /// `depth` is how many parts the paths of the node at `place` have in common.
    fn insert_mark(&mut self, mut place: Place, mut depth: usize, mark: Mark) -> Result<()> {
        let parts = mark.path.parts();
        loop {
            let mut node = Node::clone(&*self.records.read(place)?);
            match (&mut node, parts.iter().rev().nth(depth)) {
                (Node::Branch(branch), Some(folder)) => {
                    let below = if mark.path.is_resolved { &mut branch.on_resolved } else { &mut branch.on_unresolved };
                    let labels = below.entry(mark.tool.clone()).or_default();
                    if mark.labels.keys().any(|label| !labels.contains_key(label)) {
                        merge(labels, &mark.labels);
                        self.records.put(place, node);
                    }
                    (place, depth) = (child(place, folder), depth + 1);
                    continue;
                }
                (Node::Leaf(marks) | Node::Branch(Branch { marks, .. }), _) => {
                    match marks.iter_mut().find(|other| other.path == mark.path && other.tool == mark.tool) {
                        Some(other) => merge(&mut other.labels, &mark.labels),
                        None => marks.push(mark),
                    }
                }
            }
            return match node {
                Node::Leaf(marks) if marks.len() > MOST_MARKS && depth < DEEPEST => {
                    self.records.put(place, Node::Branch(Branch::default()));
                    marks.into_iter().try_for_each(|mark| self.insert_mark(place, depth, mark))
                }
                node => {
                    self.records.put(place, node);
                    Ok(())
                }
            };
        }
    }
}

fn child(parent: Place, folder: &str) -> Place {
    Place { key: Digest::of(&[b"folder", &parent.key.0, folder.as_bytes()]), ..parent }
}
