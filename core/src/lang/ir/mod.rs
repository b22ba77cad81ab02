//! What sentences mean, with every name resolved. All that follows the parser works on these types.

mod aggregate;
mod approved;
mod arguments;
mod calls;
mod clause;
mod clock;
mod condition;
mod display;
mod environment;
mod expansion;
mod filter;
mod operator;
mod pattern;
mod situation;
mod term;
mod tools;

use std::ops::Range;

pub(crate) use aggregate::{Aggregate, Aggregated, EVER, Period, Scope};
pub(crate) use approved::Approved;
pub(crate) use arguments::Arguments;
pub(crate) use calls::{Calls, Recency, Returned, Source};
pub(crate) use clause::{Clause, ClauseKind, Effect, Who};
pub(crate) use clock::{Clock, ClockPart, DAYS};
pub(crate) use condition::{Claim, Condition, Outcome, Predicate, Quantifier, Test};
pub(crate) use display::duration_words;
pub(crate) use environment::{Checks, Content, Environment, History, Unread};
pub(crate) use filter::Filter;
pub(crate) use operator::{
    Conversion, Derivation, Indirect, NearMatch, Op, OperandType, Operands, Operator, Scalar, SubjectType,
};
pub(crate) use pattern::Pattern;
pub(crate) use situation::{Held, Situation};
pub(crate) use term::{Attribute, Operation, Pick, Term};
pub(crate) use tools::Tools;

use super::syntax::Language;
use crate::approver::Quorum;
use crate::calendar::Zone;
use crate::content::Scan;
use crate::value::Number;

/// A range of bytes in the rules text.
pub(crate) type Span = Range<usize>;

/// One sentence of a rules file, or one policy of `custom.cedar`.
#[derive(Debug, Clone)]
pub(crate) struct Rule {
    /// Its `[name]`, or else `rule-N`.
    pub(crate) id: String,
    /// Its words, on one line.
    pub(crate) sentence: String,
    pub(crate) meaning: Meaning,
    pub(crate) span: Span,
    pub(crate) wording: Wording,
}

/// How a sentence was put. The search for mistakes depends on this, and verdicts never do.
#[derive(Debug, Clone, Default)]
pub(crate) struct Wording {
    pub(crate) language: Language,
    /// The byte at which its `when` or `unless` starts.
    pub(crate) conditions: Option<usize>,
    /// The words that narrow a grant without prohibiting anything.
    pub(crate) narrowing: Option<Span>,
    /// Whether it names each of its tools, so that none came from `any tool`.
    pub(crate) names_its_tools: bool,
    /// The `except …` of a grant or prohibition, and the tools that it names.
    pub(crate) except: Option<(Span, Tools)>,
    /// The byte at which each `at least one` and `every single` starts.
    pub(crate) stressed_quantifiers: Vec<usize>,
    /// The byte at which each `with any ARG` starts.
    pub(crate) any_values: Vec<usize>,
    /// Whether it was typed in ordinary words, so that its spans are in an English reading.
    pub(crate) is_typed: bool,
    /// The roles that a typed sentence restricts, which it named by ordinary nouns.
    pub(crate) role_nouns: Vec<String>,
    /// Whether it has `Trial:` before it, as each reading of it and each sentence offered in its place then must.
    pub(crate) is_on_trial: bool,
}

/// The meaning of one sentence.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Meaning {
    /// A grant, prohibition, approval rule, scope or limit. The first clause is the main one.
    Clauses(Vec<Clause>),
    Group {
        name: String,
        tools: Tools,
    },
    Label {
        texts: Texts,
        label: String,
        /// What the arguments of a call must be like for its result to give the label.
        when: Option<Filter>,
    },
    /// Acts on the texts in which a scan finds something.
    Screen {
        texts: Texts,
        scan: Scan,
        effect: Screening,
    },
    Class {
        name: String,
        description: String,
    },
    /// A word of the author's own, and the name that it stands for in typed sentences.
    Synonym {
        word: String,
        name: String,
    },
    /// Labels follow the values of an argument from some tools to others.
    Carry {
        argument: String,
        from: Tools,
        to: Tools,
    },
    /// The seconds for which a person's approval serves.
    ApprovalsLast(u64),
    /// The zone of each clock test that names none, and of dates that have no offset.
    Zone(Zone),
    Custom(Custom),
}

/// The texts of a session that a sentence labels or screens.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Texts {
    Results(Tools),
    Prompts,
    Replies,
}

/// What becomes of a text in which a scan finds something.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Screening {
    Label(String),
    Withhold,
    Redact,
}

/// What is known of a policy of `custom.cedar` without evaluating it.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Custom {
    pub(crate) tools: Tools,
    pub(crate) permits: bool,
    pub(crate) reads_approval: bool,
    /// The roles, agents and numbers that it names.
    pub(crate) roles: Vec<String>,
    pub(crate) agents: Vec<String>,
    pub(crate) numbers: Vec<Number>,
}

impl Meaning {
    pub(crate) fn synonym(&self) -> Option<(&str, &str)> {
        if let Self::Synonym { word, name } = self { Some((word, name)) } else { None }
    }
}

impl Rule {
    pub(crate) fn clauses(&self) -> &[Clause] {
        if let Meaning::Clauses(clauses) = &self.meaning { clauses } else { &[] }
    }

    /// The clause that permits calls, if the sentence is a grant.
    pub(crate) fn grant(&self) -> Option<&Clause> {
        self.clause(ClauseKind::Grant)
    }

    pub(crate) fn clause(&self, kind: ClauseKind) -> Option<&Clause> {
        self.clauses().iter().find(|clause| clause.kind == kind)
    }

    /// Who must approve, if the sentence says so.
    pub(crate) fn quorum(&self) -> Option<&Quorum> {
        self.clauses().first()?.quorum.as_ref()
    }

    pub(crate) fn custom(&self) -> Option<&Custom> {
        if let Meaning::Custom(custom) = &self.meaning { Some(custom) } else { None }
    }

    /// The label that it gives to a session, if any.
    pub(crate) fn label(&self) -> Option<&str> {
        match &self.meaning {
            Meaning::Label { label, .. } | Meaning::Screen { effect: Screening::Label(label), .. } => Some(label),
            _ => None,
        }
    }

    /// Whether it can let a call run, as a grant or as a custom `permit`.
    pub(crate) fn permits(&self) -> bool {
        self.grant().is_some() || self.custom().is_some_and(|custom| custom.permits)
    }

    /// The tools whose calls it decides, if it decides any.
    pub(crate) fn tools(&self) -> Option<&Tools> {
        self.clauses().first().map(|clause| &clause.tools).or(self.custom().map(|custom| &custom.tools))
    }

    /// Every test of the sentence. The clause of an `only when` repeats those of its grant, so it is passed over.
    pub(crate) fn tests(&self) -> Vec<&Test> {
        self.clauses().iter().filter(|clause| clause.kind != ClauseKind::OnlyWhen).flat_map(Clause::tests).collect()
    }

    /// Each `where` or `when` by which it picks earlier calls, with the tools of those calls.
    pub(crate) fn filters(&self) -> Vec<(&Filter, &Tools)> {
        if let Meaning::Label { texts: Texts::Results(tools), when: Some(filter), .. } = &self.meaning {
            return vec![(filter, tools)];
        }
        let calls = self.tests().into_iter().flat_map(|test| test.claim.calls());
        calls.filter_map(|calls| Some((calls.filter.as_ref()?, &calls.tools))).collect()
    }

    /// The roles that it is about, and those that its tests name.
    pub(crate) fn roles(&self) -> impl Iterator<Item = &str> {
        let about = self.clauses().iter().flat_map(|clause| clause.who.roles());
        let about = about.chain(self.custom().into_iter().flat_map(|custom| &custom.roles));
        about.map(String::as_str).chain(self.tests().into_iter().flat_map(Test::roles))
    }
}
