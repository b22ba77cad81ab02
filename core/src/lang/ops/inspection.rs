//! What the tests of SQL, shell lines, signatures and classes share: each asks one question about a text.

use crate::content::{Finding, Question};
use crate::error::Diagnostic;
use crate::lang::ir::{Held, Op, OperandType, Operands, Operator, Outcome, Predicate, Situation, SubjectType, Term};
use crate::signatures::NOT_BUILT;
use crate::truth::Truth;
use crate::value::Value;

/// The texts of a test's first list and of its second. A list that it lacks is empty.
pub(super) type Lists<T> = [Vec<T>; 2];

/// One such test. The methods of [`Operator`] say what each field is for.
pub(super) struct Inspection {
    pub(super) name: &'static str,
    pub(super) operands: &'static [OperandType],
    /// The word before its second list.
    pub(super) joiner: &'static str,
    pub(super) question: fn(Lists<String>) -> Question,
    pub(super) check_operand: fn(usize, Term) -> Result<Term, Diagnostic>,
    pub(super) examples: fn(Lists<&str>, Vec<String>) -> Vec<String>,
    pub(super) is_implied: fn(&Terms, &Terms) -> bool,
    pub(super) sure: Option<Op>,
    /// In a sure form, the name of the test that it is made from.
    pub(super) sure_of: Option<&'static str>,
}

impl Inspection {
    /// A test with no operands, no examples and no lemma.
    pub(super) const fn new(name: &'static str, question: fn(Lists<String>) -> Question) -> Self {
        Self {
            name,
            operands: &[],
            joiner: "",
            question,
            check_operand: |_, operand| Ok(operand),
            examples: |_, _| Vec::new(),
            is_implied: |_, _| false,
            sure: None,
            sure_of: None,
        }
    }
}

impl Operator for Inspection {
    fn name(&self) -> &'static str {
        self.name
    }

    fn spelt_as(&self) -> &'static str {
        self.sure_of.unwrap_or(self.name)
    }

    fn sure(&self) -> Option<Op> {
        self.sure
    }

    fn subject(&self) -> SubjectType {
        SubjectType::Text
    }

    fn operands(&self) -> &'static [OperandType] {
        self.operands
    }

    fn holds(&self, value: &Value, operands: &Operands<'_>, call: &Situation<'_>) -> Finding {
        let found = match (operands.question(), value.as_text()) {
            (Some(question), Some(text)) => call.content.inspect(&question, text, &super::in_working_folder(call)),
            _ => Truth::Unknown.into(),
        };
        if self.sure_of.is_some() && found.truth == Truth::Unknown { Finding::NO } else { found }
    }

    fn without_value(&self, held: &Held<'_>, _: &Predicate) -> Outcome {
        held.as_empty()
    }

    fn check_operand(&self, list: usize, operand: Term) -> Result<Term, Diagnostic> {
        (self.check_operand)(list, operand)
    }

    fn check(&self, subject: &Term, _: &Predicate) -> Result<(), Diagnostic> {
        let question = (self.question)(Lists::default());
        if !(cfg!(feature = "content") || question.asks_classifier()) {
            return Err(NOT_BUILT.into());
        }
        // These are answered before the session is locked, when its results cannot be read yet.
        if matches!(subject, Term::Returned(_)) && (question.asks_classifier() || question.reads_files()) {
            let help = "test an argument, or write `Results of TOOL are labelled L when …` and test the label";
            return Err(Diagnostic::error("this test cannot read an earlier result").with_help(help));
        }
        Ok(())
    }

    fn question(&self, lists: Vec<Vec<String>>) -> Option<Question> {
        Some((self.question)(two(lists)))
    }

    fn examples(&self, lists: &[Vec<&str>], found: Vec<String>) -> Vec<String> {
        (self.examples)(two(lists.to_vec()), found)
    }

    fn is_implied(&self, narrow: &[Vec<Term>], wide: &[Vec<Term>]) -> bool {
        // One operand that is not set, or is blank, makes the whole test unknown.
        let is_set = |operand: &Term| operand.text().is_some_and(|text| !text.trim().is_empty());
        narrow.iter().chain(wide).flatten().all(is_set) && (self.is_implied)(narrow, wide)
    }

    fn words(&self, lists: &[String]) -> String {
        let lists = [self.name, self.joiner].into_iter().zip(lists).filter(|(_, list)| !list.is_empty());
        let words: Vec<_> = lists.map(|(before, list)| format!("{before} {list}")).collect();
        if words.is_empty() { self.name.to_owned() } else { words.join(" ") }
    }
}

fn two<T>(lists: Vec<Vec<T>>) -> Lists<T> {
    let mut lists = lists.into_iter();
    [(); 2].map(|()| lists.next().unwrap_or_default())
}

/// The operands of a predicate.
type Terms = [Vec<Term>];
