//! The names that a file defines: groups, labels, classes and its time zone. Each may be used above the sentence that defines it.

use std::collections::{BTreeMap, BTreeSet};

use super::{Resolved, Resolver, Statement};
use crate::calendar::Zone;
use crate::lang::ir::{Meaning, OperandType, Tools};
use crate::lang::ops;
use crate::lang::syntax::{self, Fault, Form, Node, Parse, Sentence, Token, written_name};
use crate::{limits, wording};

/// Those of refused sentences are here too, so that a use of one is no second error.
#[derive(Default)]
pub(super) struct Definitions<'a> {
    /// Each with the first sentence that defines it.
    groups: BTreeMap<&'a str, (&'a Sentence, Group)>,
    classes: BTreeMap<&'a str, &'a Sentence>,
    labels: BTreeSet<&'a str>,
    signatures: BTreeSet<&'a str>,
    /// The first sentence that names the file's zone.
    zone: Option<&'a Sentence>,
    /// How many groups are waiting for one that they name.
    depth: usize,
}

enum Group {
    Unread,
    BeingRead,
    Read(Box<Resolved<Statement>>),
}

impl<'a> Definitions<'a> {
    pub(super) fn new(sentences: &'a [Sentence], tokens: &[Token<'a>], signatures: BTreeSet<&'a str>) -> Self {
        let mut all = Self { signatures, ..Self::default() };
        for sentence in sentences {
            for (form, name) in sentence.definitions(tokens) {
                match form {
                    Form::Group => _ = all.groups.entry(name).or_insert((sentence, Group::Unread)),
                    Form::Class => _ = all.classes.entry(name).or_insert(sentence),
                    Form::Zone => _ = all.zone.get_or_insert(sentence),
                    _ => _ = all.labels.insert(name),
                }
            }
        }
        all
    }

    pub(super) fn has_group(&self, name: &str) -> bool {
        self.groups.contains_key(name)
    }
}

/// Whether a sentence may need the user's own signatures, which are slow to compile.
pub(super) fn names_a_signature(sentence: &Sentence) -> bool {
    fn does(node: &Node) -> bool {
        let op = if let Form::Operator(name) = node.form { ops::named(name) } else { None };
        op.is_some_and(|op| op.operands().contains(&OperandType::Signatures)) || node.children.iter().any(does)
    }
    sentence.parses.as_ref().unwrap_or_else(|failure| &failure.beginnings).iter().any(|parse| does(&parse.tree))
}

impl Resolver<'_> {
    /// The meaning of a sentence that parsed, unless it defines a group or class for the second time.
    pub(super) fn checked_definition(&mut self, sentence: &Sentence, parses: &[Parse]) -> Resolved<Statement> {
        let (kind, name, first) = match sentence.definitions(self.tokens).first() {
            Some((Form::Group, name)) => ("group", *name, self.definitions.groups.get(name).map(|(first, _)| *first)),
            Some((Form::Class, name)) => ("class", *name, self.definitions.classes.get(name).copied()),
            Some((Form::Zone, _)) if self.definitions.zone.is_some_and(|first| !std::ptr::eq(first, sentence)) => {
                let help = "keep one, and end any test of the clock in another zone with that zone's name";
                return Err(self.fault(&parses[0].tree, "two sentences name the time zone").help(help));
            }
            _ => return self.one_statement(parses),
        };
        if first.is_some_and(|first| !std::ptr::eq(first, sentence)) {
            return Err(self.fault(&parses[0].tree, format!("the {kind} `{name}` is defined twice")));
        }
        (kind == "group").then(|| self.read_group(name)).flatten().unwrap_or_else(|| self.one_statement(parses))
    }

    /// The zone that the file names, if any.
    pub(super) fn file_zone(&self) -> Resolved<Option<Zone>> {
        let Some(sentence) = self.definitions.zone else { return Ok(None) };
        let name = sentence.definitions(self.tokens).first().map_or("", |(_, name)| *name);
        Zone::named(name).map(Some).map_err(|cause| {
            let mut fault = Fault::new(syntax::span_of(self.tokens, &sentence.tokens), cause);
            fault.is_consequence = true;
            fault
        })
    }

    /// The tools of the group that a node names.
    pub(super) fn group(&mut self, node: &Node) -> Resolved<Tools> {
        let name = self.name(node)?;
        let shown = wording::shortened(name);
        match self.definitions.groups.get(name) {
            None => {
                let fault = self.fault(node, format!("no sentence defines the group `{shown}`"));
                return Err(self.hinted(fault, |resolver| resolver.help_for_group(name)));
            }
            Some((_, Group::BeingRead)) => {
                return Err(self.fault(node, format!("the group `{shown}` is defined in terms of itself")));
            }
            Some((_, Group::Unread)) if self.definitions.depth == limits::NESTING => {
                let message = format!("groups that name later groups are over the limit of {} levels", limits::NESTING);
                return Err(self.fault(node, message).help("define each group above those that name it"));
            }
            Some(_) => {}
        }
        if let Some(Ok(Statement { meaning: Meaning::Group { tools, .. }, .. })) = self.read_group(name) {
            return Ok(tools);
        }
        let mut fault = self.fault(node, format!("the sentence that defines the group `{shown}` is refused"));
        fault.is_consequence = true;
        Err(fault)
    }

    /// The sentence that defines a group, which is resolved when it is first needed. `None` if it does not parse.
    fn read_group(&mut self, name: &str) -> Option<Resolved<Statement>> {
        let (sentence, state) = self.definitions.groups.get_mut(name)?;
        if let Group::Read(statement) = state {
            return Some(*statement.clone());
        }
        let (parses, language) = (sentence.parses.as_ref().ok()?, self.language);
        *state = Group::BeingRead;
        self.definitions.depth += 1;
        let statement = self.one_statement(parses);
        self.definitions.depth -= 1;
        self.language = language;
        self.definitions.groups.get_mut(name)?.1 = Group::Read(Box::new(statement.clone()));
        Some(statement)
    }

    fn help_for_group(&self, name: &str) -> String {
        if self.definitions.groups.is_empty() {
            let (group, is) = (self.phrase("Group"), self.phrase("Is"));
            return format!("add a sentence `{group} {} {is} …`", written_name(name));
        }
        wording::choose_from(name, self.definitions.groups.keys().copied(), "the groups are")
    }

    /// A test of a label that nothing gives would protect nothing.
    pub(super) fn check_labels(&mut self, list: &Node) -> Resolved<()> {
        let Some(label) = list.items().find(|label| !self.definitions.labels.contains(&*label.text)) else {
            return Ok(());
        };
        let name = wording::shortened(&label.text);
        let fault = self.fault(label, format!("no sentence gives the label `{name}`"));
        Err(self.hinted(fault, |resolver| {
            match wording::nearest(&label.text, resolver.definitions.labels.iter().copied()) {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => format!("add a sentence such as `Results of TOOL are labelled {name}.`"),
            }
        }))
    }

    /// A signature or class that does not exist would match nothing. Lists of other types pass.
    pub(super) fn check_scanned(&mut self, list: &Node, kind: OperandType) -> Resolved<()> {
        let is_class = match kind {
            OperandType::Classes => true,
            OperandType::Signatures => false,
            _ => return Ok(()),
        };
        let Definitions { classes, signatures, .. } = &self.definitions;
        let is_known = |name: &str| if is_class { classes.contains_key(name) } else { signatures.contains(name) };
        let Some(name) = list.items().find(|name| !is_known(&name.text)) else { return Ok(()) };
        let (kind, known, how): (_, Vec<_>, _) = if is_class {
            ("class", classes.keys().copied().collect(), "declare one with `Class K is \"a description\".`")
        } else {
            ("signature", signatures.iter().copied().collect(), "one of your own is a tag in a `.yar` file")
        };
        let fault = self.fault(name, format!("there is no {kind} `{}`", wording::shortened(&name.text)));
        if known.is_empty() {
            return Err(fault.help(how));
        }
        Err(self.hinted(fault, |_| format!("{}\n{how}", wording::choose_from(&name.text, known, "there are"))))
    }
}
