//! The tree of a sentence. The parser builds one from words, and the printer turns one into words.

use std::ops::Range;

use super::typed::Part;

/// What a node says. Each form lists its children; one in brackets may be [`Form::Absent`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// An optional part that was left out.
    Absent,
    /// A name or value, without quotes.
    Word,
    Quoted,
    /// Items, with a separator between each two.
    List,
    /// The readings of one run of words.
    Rivals,
    /// Fixed words that add nothing to the tree.
    Phrase,
    /// No node of its own: the production's one child takes its place.
    Inner,

    Comma,
    And,
    Or,
    Nor,

    /// (roles), tools, (with approval), (when), (unless).
    Grant,
    /// As a grant, for `Only agents with role`.
    ExclusiveGrant,
    /// (roles), tools, (when), (unless), (ask if unsure).
    Prohibition,
    AskIfUnsure,
    /// Tools, (approvers), (when), (unless).
    Approval,
    /// A duration.
    ApprovalsLast,
    /// Tools, (shared arguments), (where), number, period.
    CallLimit,
    /// Argument, tools, (shared arguments), (where), number, period.
    TotalLimit,
    /// As `TotalLimit`, for a number of different values.
    DifferentLimit,
    /// The zone's name.
    Zone,
    /// Task, tools.
    Scope,
    /// Name, tools.
    Group,
    /// Name, description.
    Class,
    /// A word of the author's own, and the name that it stands for.
    Synonym,
    /// Argument, tools, tools.
    Carry,
    /// Texts, label, (scan or when).
    Label,
    /// Texts, scan.
    Withhold,
    /// Texts, scan.
    Redact,
    /// A sentence.
    Guarantee,
    /// Tools that read private data, that send, and that bring untrusted text; (without approval).
    NoLeak,

    /// A session or a length of time, (whose calls).
    Period,
    /// (whose calls).
    Ever,
    EachAgent,
    /// Attribute.
    EachValue,
    /// A condition on earlier calls, or on a list's items.
    Where,
    /// Shared arguments, whose near matches are other values.
    ExactlySame,
    /// (approvers).
    WithApproval,
    /// (approvers).
    WithoutApproval,
    /// (number), (roles). With neither, it is `someone else`.
    Approvers,
    /// A condition: a list of tests and conditions.
    When,
    /// A condition.
    OnlyWhen,
    /// A condition.
    Unless,
    /// Tools.
    Results,
    Prompts,
    Replies,

    /// A list of items, (except). An item is a name or one of the three forms below `Except`.
    Tools,
    /// A list of items.
    Except,
    /// (server or group).
    AnyTool,
    /// (server or group). Spanish says "any tool" this way after a negative.
    NoTool,
    /// Tools.
    AnyOf,
    /// Name.
    Server,
    /// Name.
    InGroup,

    /// Subject, predicate.
    Test,
    /// A subject that no predicate follows. It is parsed only to word an error.
    NoTest,
    /// Subject.
    Missing,
    /// A list of labels.
    Labelled,
    /// The check's name.
    Passes,
    /// Item, (shared arguments), (where), (duration or since).
    Called,
    /// Item, (shared arguments), (where).
    Since,
    /// Item, (shared arguments), (where).
    Previous,
    /// Clock, predicate, (zone).
    ClockTest,
    /// The part of the clock with this name.
    Clock(&'static str),
    /// (number), unit.
    Duration,
    Session,
    /// A unit of time, by its length.
    Seconds(u64),

    /// A reference, or links.
    Every,
    /// A reference, or links.
    Some,
    /// As `Every`, for `every single`.
    EverySingle,
    /// As `Some`, for `at least one`.
    AtLeastOne,
    /// All the arguments of the category with this name.
    Category(&'static str),
    /// Argument. It stands in the place of a shared argument, and says that calls need not share it.
    AnyValue,
    /// Argument.
    Links,
    /// A reference: an argument, an attribute or a returned field.
    Length,
    /// A reference.
    Sum,
    /// The list's name, (where).
    Matching,
    /// (item), (shared arguments), (where), period.
    Count,
    /// Argument, (item), (shared arguments), (where), period.
    Total,
    /// As `Total`, for a number of different values.
    Different,
    /// Period.
    Denials,
    /// The name of an argument that stands where a value could.
    Argument,
    /// A factor, an operation, and a list of factors with operations between them.
    Arithmetic,
    /// Arithmetic.
    Parenthesized,
    /// A number, and what it is a percentage of.
    PercentOf,
    Plus,
    Minus,
    Times,
    /// Name.
    Attribute,
    /// Field, (`as last`), calls, (duration).
    Returned,
    AsLast,
    /// Item, (shared arguments).
    Calls,
    User,

    /// The operator of this name. Each child is an operand, or a list of them.
    Operator(&'static str),
    /// A list of operands. It is `is`, except that text needs no quotes.
    OneOf,

    /// A part of a typed sentence. Its children are in the order of its words.
    Part(Part),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Node {
    pub(crate) form: Form,
    pub(crate) negated: bool,
    pub(crate) children: Vec<Node>,
    /// The text of a word or quoted text.
    pub(crate) text: String,
    /// The tokens that it was parsed from.
    pub(crate) tokens: Range<usize>,
}

static ABSENT: Node = Node::bare(Form::Absent);

impl Node {
    pub(crate) const fn bare(form: Form) -> Self {
        Self { form, negated: false, children: Vec::new(), text: String::new(), tokens: 0..0 }
    }

    pub(crate) fn new(form: Form, children: impl IntoIterator<Item = Self>) -> Self {
        Self { children: children.into_iter().collect(), ..Self::bare(form) }
    }

    pub(crate) fn leaf(form: Form, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::bare(form) }
    }

    /// A list with `last` before its last item, and `other` between the rest.
    pub(crate) fn list(items: Vec<Self>, other: Form, last: Form) -> Self {
        let count = items.len();
        let separated = items.into_iter().enumerate().flat_map(|(index, item)| {
            let separator = (index > 0).then(|| Self::bare(if index + 1 == count { last } else { other }));
            separator.into_iter().chain([item])
        });
        Self::new(Form::List, separated)
    }

    pub(crate) fn negated(self, negated: bool) -> Self {
        Self { negated, ..self }
    }

    pub(crate) fn child(&self, index: usize) -> &Self {
        self.children.get(index).unwrap_or(&ABSENT)
    }

    /// The first children, with an absent node for each that it lacks.
    pub(crate) fn parts<const N: usize>(&self) -> [&Self; N] {
        std::array::from_fn(|index| self.child(index))
    }

    pub(crate) fn present(&self) -> Option<&Self> {
        (self.form != Form::Absent).then_some(self)
    }

    pub(crate) fn is_leaf(&self) -> bool {
        matches!(self.form, Form::Word | Form::Quoted)
    }

    /// The items of a list. Any other node is its own only item, unless it is absent.
    pub(crate) fn items(&self) -> impl Iterator<Item = &Self> {
        let all = match self.form {
            Form::List => &self.children[..],
            Form::Absent => &[],
            _ => std::slice::from_ref(self),
        };
        all.iter().step_by(2)
    }

    pub(crate) fn separators(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(|_| self.form == Form::List).skip(1).step_by(2)
    }

    /// Adds each node of this form in the tree.
    pub(crate) fn find<'a>(&'a self, form: Form, found: &mut Vec<&'a Self>) {
        found.extend((self.form == form).then_some(self));
        self.children.iter().for_each(|child| child.find(form, found));
    }

    /// How many words it takes as names or values. Of two readings, the one with fewer is the more specific.
    pub(super) fn leaves(&self) -> usize {
        match self.form {
            Form::Word | Form::Quoted => 1,
            Form::Rivals => self.child(0).leaves(),
            _ => self.children.iter().map(Self::leaves).sum(),
        }
    }
}
