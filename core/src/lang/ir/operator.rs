//! What each kind of test must say about itself. The tests themselves are in `lang::ops`.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use super::{Held, Outcome, Predicate, Situation, Term};
use crate::catalog::{Kind, Level, Tool};
use crate::content::{Finding, Question};
use crate::error::Diagnostic;
use crate::expr::{Expr, decimal_digits};
use crate::principal::Principal;
use crate::time::Time;
use crate::truth::Truth;
use crate::value::Value;

/// One kind of test of a value, such as `is at most` or `is inside`.
///
/// The first four methods are all that a test needs. The gate then works out its outcome, and gives that to Cedar as
/// a fact. The others let Cedar compare the value itself, and so let the solver reason about it.
pub(crate) trait Operator: Sync {
    /// Its plain English words. They identify it, and name its facts.
    fn name(&self) -> &'static str;

    /// The operator whose words it has in sentences, where only the subject's type or the rest of the sentence tells the two apart.
    fn spelt_as(&self) -> &'static str {
        self.name()
    }

    fn subject(&self) -> SubjectType;

    /// The type of each list that follows its words.
    fn operands(&self) -> &'static [OperandType];

    /// Whether it holds of a value that is there.
    fn holds(&self, value: &Value, operands: &Operands<'_>, call: &Situation<'_>) -> Finding;

    /// How it comes out where the subject has no value. A tool may put any value in the place of a left-out one.
    fn without_value(&self, _held: &Held<'_>, _predicate: &Predicate) -> Outcome {
        Outcome::Unknown
    }

    /// The same test, but false where this one is unknown. No words stand for it alone, so no rule can pass that case.
    fn sure(&self) -> Option<Op> {
        None
    }

    /// What else it takes for a possible match, if it is unknown of near matches.
    fn near_match(&self) -> Option<&NearMatch> {
        None
    }

    /// The values that it does not hold of, and by which this tool reaches its operands all the same.
    fn indirect(&self, _tool: &Tool) -> Option<&'static Indirect> {
        None
    }

    /// Whether its subject is a path, which is judged as the disk's symbolic links lead too.
    fn follows_links(&self) -> bool {
        false
    }

    /// For a bound: whether plain arithmetic has it hold of a negative value, when its own numbers are positive.
    fn holds_below_zero(&self) -> Option<bool> {
        None
    }

    /// Refuses an operand that cannot mean what its author wants, and else gives it in its normal form.
    fn check_operand(&self, _list: usize, operand: Term) -> Result<Term, Diagnostic> {
        Ok(operand)
    }

    /// Whether it might hold of one of an enum's values with this operand. If it holds of none, the test is refused.
    fn could_hold(&self, _choice: &str, _operand: &str) -> bool {
        true
    }

    /// Refuses a whole test, once its operands have passed.
    fn check(&self, _subject: &Term, _predicate: &Predicate) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Whether Cedar's own operators can decide it against constants.
    fn is_native(&self) -> bool {
        false
    }

    /// What Cedar must be given in the place of a text, such as a URL's host.
    fn derivation(&self) -> Option<&'static Derivation> {
        None
    }

    /// Cedar that is true where it holds of `value`. `None` if Cedar cannot say so for these constants.
    fn cedar(&self, _value: &Expr, _scalar: Scalar, _constants: &[&Value]) -> Option<Expr> {
        None
    }

    /// What it asks a parser, a scanner or the classifier about a text, given the texts of its operands.
    fn question(&self, _lists: Vec<Vec<String>>) -> Option<Question> {
        None
    }

    /// Values at an operand and just to each side of it. The prover compares Cedar with `holds` on each.
    fn samples(&self, _operand: &Value, _subject: Option<&Level>) -> Vec<Value> {
        Vec::new()
    }

    /// Values to each side of where it starts to hold at this time, if it reads the clock.
    fn samples_at(&self, _now: Time, _predicate: &Predicate) -> Vec<Value> {
        Vec::new()
    }

    /// A value to try for an operand that is known only when a call is made.
    fn sample_operand(&self, _subject: Option<&Level>) -> Value {
        "example.com".into()
    }

    /// Texts on which it may hold, for the solver's examples. `found` are texts that its signatures or classes match.
    fn examples(&self, _lists: &[Vec<&str>], _found: Vec<String>) -> Vec<String> {
        Vec::new()
    }

    /// A lemma for the solver: on any value, it comes out no less true with the `wide` lists than with the `narrow`.
    fn is_implied(&self, _narrow: &[Vec<Term>], _wide: &[Vec<Term>]) -> bool {
        false
    }

    /// A lemma for the solver: what another predicate surely says of any value that this one surely holds of.
    fn entails(&self, _own: &Predicate, _other: &Predicate) -> Option<bool> {
        None
    }

    /// Its words around those of its lists.
    fn words(&self, lists: &[String]) -> String {
        std::iter::once(self.name()).chain(lists.iter().map(String::as_str)).collect::<Vec<_>>().join(" ")
    }

    /// Why it is unknown of a value that is there. In a reason, this follows the value and a comma.
    fn doubt(&self) -> &'static str {
        "which the test cannot judge for sure"
    }

    /// What to send in the place of such a value. In a reason, this follows "Give ARG as".
    fn remedy(&self) -> Option<&'static str> {
        None
    }
}

/// An operator as a value that can be copied and compared.
#[derive(Clone, Copy)]
pub(crate) struct Op(pub(crate) &'static dyn Operator);

/// The subjects that a test takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SubjectType {
    Any,
    Scalar,
    Number,
    Text,
    TextOrNumber,
    /// The clock's time or date.
    Clock,
}

/// What may stand in one list of a test. The first six also take an argument, an attribute or a returned field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OperandType {
    /// Exactly one number.
    Number,
    /// Values of the subject's own type.
    Values,
    /// Quoted texts.
    Texts,
    /// Quoted paths of folders.
    Folders,
    /// Host names, which need no quotes.
    Hosts,
    /// Exactly one date, or date and time, which needs no quotes.
    Moment,
    /// Quoted regular expressions.
    Patterns,
    /// Exactly one length of time, as a number of seconds.
    Duration,
    /// The rules' zone, if they name one. It has no words in the sentence.
    Zone,
    /// Names of signatures, as constants.
    Signatures,
    /// Names of classes, as constants.
    Classes,
    Sources,
}

/// A predicate's lists, and what their terms hold for one call.
pub(crate) struct Operands<'a> {
    pub(crate) predicate: &'a Predicate,
    pub(crate) lists: Vec<Vec<Held<'a>>>,
}

/// The Cedar type of a single value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scalar {
    Long,
    Decimal,
    Bool,
    Text,
}

/// How a value is turned into something that Cedar compares.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Conversion {
    /// It is passed as it is, if it has this type.
    Plain(Scalar),
    Derived(&'static Derivation),
    /// A time or date is passed as the number that its digits make: `09:30:00` as 93000.
    Digits,
}

/// Text that is worked out from other text.
#[derive(Debug)]
pub(crate) struct Derivation {
    /// The name of its fact, with `{}` for the subject.
    pub(crate) name: &'static str,
    /// Gives `None` where the result is not certain.
    pub(crate) derive: fn(&str, &Principal) -> Option<String>,
    /// Some text from which this result is derived, for the solver's examples.
    pub(crate) example: fn(&str) -> String,
}

/// How a test finds near matches. It looks at the folded text, or the folded result of its derivation.
///
/// Each exact match must be a near match too: policies that restrict ask for no more, and the solver takes it as a lemma.
pub(crate) struct NearMatch {
    /// The same test with `exactly`.
    pub(crate) exact: Op,
    /// Whether the folded text matches an operand.
    pub(crate) holds: fn(&str, &str, &Principal) -> bool,
    /// The same in Cedar, for any of these constants. `None` if Cedar cannot say so.
    pub(crate) cedar: fn(&Expr, &[&Value]) -> Option<Expr>,
}

/// How a value reaches a test's operand without matching it, as `/srv` reaches `/srv/secrets`. The test is then unknown.
pub(crate) struct Indirect {
    /// Whether a text reaches an operand.
    pub(crate) holds: fn(&str, &str, &Principal) -> bool,
    /// The same in Cedar, on the result of the test's derivation. `None` if nothing reaches these constants.
    pub(crate) cedar: fn(&Expr, &[&Value]) -> Option<Expr>,
    /// As for [`Operator::doubt`].
    pub(crate) doubt: &'static str,
    /// As for [`Operator::remedy`].
    pub(crate) remedy: &'static str,
    /// The same, where the call must keep away from the operand.
    pub(crate) way_around: &'static str,
}

impl Op {
    /// Whether it asks a [`Question`] about a text.
    pub(crate) fn inspects(self) -> bool {
        self.blank_question().is_some()
    }

    /// Its question with empty lists, which shows the kind of question that it asks.
    pub(crate) fn blank_question(self) -> Option<Question> {
        self.question(vec![Vec::new(); self.operands().len()])
    }
}

impl Deref for Op {
    type Target = dyn Operator;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl PartialEq for Op {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Op {}

impl Hash for Op {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl SubjectType {
    pub(crate) fn admits(self, kind: Kind) -> bool {
        match self {
            Self::Any => true,
            Self::Scalar => kind.is_scalar(),
            Self::Number => kind.is_numeric(),
            Self::Text => kind == Kind::Text,
            Self::Clock => false,
            Self::TextOrNumber => kind == Kind::Text || kind.is_numeric(),
        }
    }

    /// Why a subject of another type is refused.
    pub(crate) fn requirement(self) -> &'static str {
        match self {
            Self::Any | Self::Scalar => "only text, numbers and truth values can be compared",
            Self::Number => "a bound needs a number",
            Self::Text => "this test needs text",
            Self::TextOrNumber => "this test takes only text and numbers",
            Self::Clock => "this test is of the clock",
        }
    }
}

impl Operands<'_> {
    /// Whether `test` holds with some member of a list. It is unknown with one that has no value.
    pub(crate) fn any(&self, list: usize, test: impl Fn(&Value) -> Option<bool>) -> Truth {
        Truth::any(self.lists.get(list).into_iter().flatten().map(|operand| operand.given().and_then(&test).into()))
    }

    /// [`Self::any`] on the first list, for a test of two texts.
    pub(crate) fn any_text(&self, value: &Value, test: impl Fn(&str, &str) -> Option<bool>) -> Finding {
        // An attribute that was set to nothing must not match everything.
        self.any(0, |other| test(value.as_text()?, other.as_text().filter(|other| !other.is_empty())?)).into()
    }

    /// The operator's question, unless an operand is blank or has no value.
    pub(crate) fn question(&self) -> Option<Question> {
        let text = |held: &Held<'_>| held.given()?.as_text().filter(|text| !text.trim().is_empty()).map(str::to_owned);
        let lists = self.lists.iter().map(|list| list.iter().map(text).collect());
        self.predicate.op.question(lists.collect::<Option<_>>()?)
    }
}

impl Scalar {
    pub(crate) fn of(kind: Kind) -> Option<Self> {
        match kind {
            Kind::Integer => Some(Self::Long),
            Kind::Number => Some(Self::Decimal),
            Kind::Bool => Some(Self::Bool),
            Kind::Text => Some(Self::Text),
            _ => None,
        }
    }

    /// A constant in Cedar, if this type can hold it.
    pub(crate) fn literal(self, value: &Value) -> Option<Expr> {
        match (self, value) {
            (Self::Long, Value::Number(number)) => number.as_i64().map(Expr::Long),
            (Self::Decimal, Value::Number(number)) => {
                number.ten_thousandths().map(|units| Expr::Decimal(decimal_digits(units)))
            }
            (Self::Bool, Value::Bool(flag)) => Some(Expr::Bool(*flag)),
            (Self::Text, Value::Text(text)) => Some(Expr::text(text)),
            _ => None,
        }
    }
}

impl Conversion {
    pub(crate) fn scalar(self) -> Scalar {
        match self {
            Self::Plain(scalar) => scalar,
            Self::Derived(_) => Scalar::Text,
            Self::Digits => Scalar::Long,
        }
    }

    pub(crate) fn of(self, value: &Value, agent: &Principal) -> Option<Value> {
        match (self, value) {
            (Self::Plain(Scalar::Long | Scalar::Decimal), Value::Number(_))
            | (Self::Plain(Scalar::Bool), Value::Bool(_))
            | (Self::Plain(Scalar::Text), Value::Text(_)) => Some(value.clone()),
            (Self::Derived(derivation), Value::Text(text)) => (derivation.derive)(text, agent).map(Value::from),
            (Self::Digits, Value::Text(text)) => text.replace([':', '-'], "").parse::<i64>().ok().map(Value::from),
            _ => None,
        }
    }
}

impl PartialEq for Derivation {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Derivation {}
