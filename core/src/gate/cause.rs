//! Why one test stands in a call's way, and what the model can send instead.
//!
//! The agent's attributes come from the host and may be secret, so their values are never told. Nor is a field of a
//! result that a rule may redact.

use crate::catalog::Item;
use crate::content::{Finding, Question};
use crate::lang::ir::{Attribute, Calls, Claim, Held, Op, Predicate, Quantifier, Situation, Term, Test, Tools, Who};
use crate::lang::ops::{self, Bound, session};
use crate::principal::Principal;
use crate::state::Past;
use crate::truth::Truth;
use crate::value::Value;
use crate::wording;

const MOST_OPERANDS: usize = 3;
const LONGEST_PHRASE: usize = 160;

pub(super) struct Cause {
    /// What the call holds where the test looks, as a clause.
    pub(super) found: Option<String>,
    /// What to do about it, as a sentence with no full stop.
    pub(super) advice: Option<String>,
}

impl Cause {
    /// Why a test does not have the value that the call would need.
    pub(super) fn of(test: &Test, wanted: Truth, call: &Situation<'_>, past: &Past<'_>) -> Self {
        let is_unknown = call.truth(test) == Truth::Unknown;
        let must_hold = (wanted == Truth::True) != test.negated;
        let obstacle = Obstacle { test, wanted, must_hold, is_unknown, call, past };
        if let Some(cause) = obstacle.in_arguments() {
            return cause;
        }
        if let Claim::Passes(check) = &test.claim
            && let Some((said, reason)) = session::finding(&test.claim, !must_hold).zip(call.checks.reason(check))
        {
            return Self { found: Some(format!("{said}: \"{reason}\"")), advice: None };
        }
        let doubt = is_unknown.then(|| past.why_unknown(&test.claim)).flatten();
        match &test.claim {
            Claim::Value { quantifier, subject, predicate } => {
                obstacle.of_value(*quantifier, subject, predicate, doubt)
            }
            _ if doubt.is_some() => Self { found: doubt, advice: None },
            claim => Self {
                found: if is_unknown { session::doubt(claim) } else { session::finding(claim, !must_hold) },
                advice: if let (Claim::Called { calls, .. }, true) = (claim, must_hold) {
                    Some(call_first(calls))
                } else {
                    None
                },
            },
        }
    }

    /// Whether [`Self::brief`] can name the one program or folder of this test that matters.
    pub(super) fn can_be_brief(op: Op) -> bool {
        op.sure().is_some() || op == ops::INSIDE || op == ops::RUNS_AT_LEAST
    }

    /// As [`Self::of`], without the rest of a test's lists, or a shell line that the reader has at hand.
    pub(super) fn brief(test: &Test, wanted: Truth, call: &Situation<'_>, past: &Past<'_>) -> Self {
        let in_full = || Self::of(test, wanted, call, past);
        let Claim::Value { quantifier: None, subject: subject @ Term::Argument(_), predicate } = &test.claim else {
            return in_full();
        };
        let op = ops::named(predicate.op.spelt_as()).unwrap_or(predicate.op);
        let (held, must_hold) = (call.one(subject), (wanted == Truth::True) != test.negated);
        let Some(value) = held.given().filter(|_| !must_hold && Self::can_be_brief(op)) else {
            // Advice on these would recite an exception, which is a way around the rule.
            let cause = in_full();
            return Self { advice: cause.advice.filter(|_| op != ops::MATCHES && op != ops::RUNS_AT_LEAST), ..cause };
        };
        let finding = |predicate: &Predicate| op.holds(value, &call.operands(predicate), call);
        let mut narrow = predicate.with_op(op);
        let found = match finding(&narrow) {
            Finding { truth: Truth::True, why } => {
                // A line that deletes outside all the folders deletes outside each, so one would tell too little.
                let is_choice = !matches!(op.blank_question(), Some(Question::DeletesOutside(_)));
                for list in (0..narrow.lists.len()).filter(|_| is_choice) {
                    let alone = |operand: &Term| {
                        let mut alone = narrow.clone();
                        alone.lists[list] = vec![operand.clone()];
                        (finding(&alone).truth == Truth::True).then_some(alone)
                    };
                    narrow = narrow.lists[list].iter().find_map(alone).unwrap_or(narrow);
                }
                let words = wording::shortened_to(&narrow.to_string(), LONGEST_PHRASE);
                why.map_or_else(|| format!("{subject} {words}"), |why| format!("{subject} was read, and {why}"))
            }
            Finding { why: Some(why), .. } => format!("{subject} cannot be judged for sure: {why}"),
            _ => return Self { advice: None, ..in_full() },
        };
        Self { found: Some(found), advice: None }
    }

    /// That a restriction is about the agent only by a near match, which its sentence does not show.
    pub(super) fn of_agent(who: &Who, agent: &Principal) -> Option<Self> {
        let what = match who {
            Who::WithRole(roles) if !roles.iter().any(|role| agent.roles.contains(role)) => "role",
            Who::OnTask { task, .. } if agent.task.as_ref() != Some(task) => "task",
            _ => return None,
        };
        Some(Self { found: Some(format!("the agent's {what} is a near match of the rule's")), advice: None })
    }
}

/// A test that stands in a call's way.
struct Obstacle<'a, 'past> {
    test: &'a Test,
    wanted: Truth,
    /// Whether the call needs the claim to be true, or else false.
    must_hold: bool,
    is_unknown: bool,
    call: &'a Situation<'a>,
    past: &'a Past<'past>,
}

impl Obstacle<'_, '_> {
    /// An argument that is left out or negative, so that the test cannot be judged.
    fn in_arguments(&self) -> Option<Cause> {
        let cause = |found, advice| Some(Cause { found: Some(found), advice: Some(advice) });
        // The length of a left-out argument is known.
        let measured = self.test.claim.subject().filter(|it| matches!(it, Term::Length(_))).and_then(Term::argument);
        let paths = self.test.claim.arguments(self.call.tool.full_name()).into_iter();
        let negative = self.call.negative_argument(self.test);
        let is_one = |path: &str| self.call.arguments.get(path, false).is_some_and(|argument| !argument.is_many());
        if let Some(path) = negative.filter(|path| !is_one(path)) {
            let found = format!("an item of {path} is negative, which the rule cannot judge");
            return cause(found, format!("Give each `{path}` as zero or more"));
        }
        let paths = paths.filter(|(path, each)| self.is_unknown && !each && is_one(path) && Some(*path) != measured);
        for (path, _) in paths {
            let name = wording::shortened_to(path, LONGEST_PHRASE);
            match self.call.argument(path) {
                Item::Given(value) if negative == Some(path) => {
                    let found = format!("{name} is {}, and the rule cannot judge a negative number", value.shown());
                    return cause(found, format!("Give `{name}` as zero or more"));
                }
                Item::Given(_) => {}
                Item::Missing => return cause(format!("{name} is missing"), format!("Give `{name}`")),
                Item::Unknown => return cause(format!("{name} is not known"), format!("Give `{name}` a value")),
            }
        }
        None
    }

    fn of_value(
        &self,
        quantifier: Option<Quantifier>,
        subject: &Term,
        predicate: &Predicate,
        doubt: Option<String>,
    ) -> Cause {
        let held = match quantifier {
            None => Some(self.call.one(subject)),
            Some(quantifier) => self.deciding_item(quantifier, subject, predicate),
        };
        let name = match (quantifier, subject) {
            (None, _) => subject.to_string(),
            (Some(_), Term::Links(_) | Term::Found { .. }) => format!("a {subject}"),
            (Some(_), _) => format!("an item of {subject}"),
        };
        if let Some(found) = held.as_ref().and_then(|held| self.inspected(&name, subject, predicate, held)) {
            return Cause { found: Some(found), advice: self.instead(subject, predicate) };
        }
        let mut told: Vec<_> = held.iter().filter_map(|held| self.shown(&name, subject, held)).collect();
        let mut lacking = held.as_ref().filter(|held| held.given().is_none()).map(|_| subject);
        for operand in predicate.operands().filter(|operand| operand.constant().is_none()).take(MOST_OPERANDS) {
            let held = self.call.one(operand);
            let is_lacking = held.given().is_none() && *operand != Term::Agent(Attribute::Role);
            lacking = lacking.or(is_lacking.then_some(operand));
            told.extend(self.shown(&operand.to_string(), operand, &held));
        }
        let (unclear, advice) = match (doubt, lacking, &held) {
            (Some(doubt), ..) => (format!(", and {doubt}"), None),
            (None, Some(Term::Argument(path)), _) => (String::new(), Some(format!("Give `{path}`"))),
            (None, Some(term), _) => self.lacking(term),
            (None, None, Some(held)) => self.judged(quantifier.is_some(), subject, predicate, held),
            (None, None, None) => (String::new(), None),
        };
        Cause { found: (!told.is_empty()).then(|| format!("{}{unclear}", told.join(" and "))), advice }
    }

    /// For a term with no value: the words that say which of its parts lacks one, and the advice.
    fn lacking(&self, term: &Term) -> (String, Option<String>) {
        let mut parts = term.with_parts().into_iter().rev().filter(|part| !matches!(part, Term::Argument(_)));
        let part = parts.find(|part| self.call.one(part).given().is_none()).unwrap_or(term);
        let is_unset = |attribute: &&Attribute| self.call.attribute(attribute).is_none();
        match (part, part.returned()) {
            (Term::Aggregate(aggregate), _) => (
                aggregate
                    .per
                    .attribute()
                    .filter(is_unset)
                    .map(|it| format!(", as {it} is not set"))
                    .unwrap_or_default(),
                None,
            ),
            (Term::AgentNumber(attribute), _) if part != term => {
                (format!(", as {attribute} is not set to a number"), None)
            }
            (Term::Entry { picks, .. }, Some(of)) if self.call.returned(of).given().is_some() => {
                let names = wording::listed(picks.iter().map(|pick| &pick.argument));
                (
                    ", as that result has no such entry".to_owned(),
                    Some(format!("Give {names} as that result spells it")),
                )
            }
            (_, Some(returned)) if self.call.returned(returned).given().is_none() => {
                (String::new(), Some(call_first(&returned.by)))
            }
            _ => (String::new(), None),
        }
    }

    /// The first item that by itself keeps the test from its value, if one can.
    fn deciding_item(&self, quantifier: Quantifier, subject: &Term, predicate: &Predicate) -> Option<Held<'_>> {
        if (quantifier == Quantifier::Every) != (self.wanted == Truth::True) {
            return None;
        }
        let outcomes = self.call.outcomes(subject, predicate, self.test.doubts_items(self.call.arguments));
        let mut items = self.call.each(subject).into_iter().zip(outcomes);
        items.find(|(_, outcome)| outcome.truth(self.test.negated) != self.wanted).map(|(item, _)| item)
    }

    /// For a value that is there: the words that say why it is in doubt, if it is, and the advice.
    fn judged(&self, each: bool, subject: &Term, predicate: &Predicate, held: &Held<'_>) -> (String, Option<String>) {
        let give = |what: String| match subject {
            Term::Argument(path) if each => Some(format!("Replace that item of `{path}` with {what}")),
            Term::Links(path) => Some(format!("Replace that link in `{path}` with {what}")),
            Term::Found { category, .. } => Some(format!("Replace that {} with {what}", category.name())),
            Term::Argument(path) if predicate.op == ops::PRESENT => Some(format!("Leave `{path}` out")),
            Term::Argument(path) => Some(format!("Give `{path}` as {what}")),
            Term::Length(of) => {
                of.argument().map(|path| format!("Give `{path}` with a length that {}", self.needed(predicate)))
            }
            Term::Sum(of) => {
                of.argument().map(|path| format!("Give `{path}` so that their sum {}", self.needed(predicate)))
            }
            Term::Matching { list, .. } => {
                Some(format!("Change `{list}` so that this number {}", self.needed(predicate)))
            }
            Term::Aggregate(aggregate) if aggregate.takes_in(self.call.tool.full_name()) => {
                self.within_total(aggregate.summed()?, predicate, held)
            }
            _ => None,
        };
        let fitting = format!("a value that {}", self.needed(predicate));
        let Some(value) = held.given() else { return (String::new(), None) };
        let operands = self.call.operands(predicate);
        if held.is_negative() && self.test.doubts_items(self.call.arguments) {
            return (", and the rule cannot judge a negative number".to_owned(), give("zero or more".to_owned()));
        }
        let placed = self.call.placed(subject, value, &operands);
        let value = placed.as_ref().unwrap_or(value);
        if let Some(linked) = self.call.through_links(value, &operands) {
            return match linked.why {
                Some(why) => (format!(", and {why}"), give("a real path, with no symbolic link in it".to_owned())),
                None => (", where a symbolic link leads the rule's folder".to_owned(), give(fitting)),
            };
        }
        let is_secret = |term: &Term| matches!(term, Term::Agent(_)) || self.is_hidden(term);
        if let Some(respelt) = ops::spelling::finding(subject, value, &operands, self.call) {
            let why = respelt.why.filter(|_| !self.test.claim.terms().any(is_secret));
            let how = if self.must_hold { "written plainly" } else { "however it is written" };
            return (why.map(|why| format!(", {why}")).unwrap_or_default(), give(format!("{fitting}, {how}")));
        }
        let truth = predicate.op.holds(value, &operands, self.call).truth;
        if let Some(indirect) = self.call.indirect(value, &operands).filter(|_| truth == Truth::False) {
            let remedy = if self.must_hold { indirect.remedy } else { indirect.way_around };
            return (format!(", {}", indirect.doubt), give(remedy.to_owned()));
        }
        if truth != Truth::Unknown {
            return (String::new(), give(fitting));
        }
        let exactly = predicate.op.near_match().map(|near| near.exact.holds(value, &operands, self.call).truth);
        match exactly {
            // That it is near would give away most of the secret.
            Some(Truth::False) if self.test.claim.terms().any(is_secret) => (String::new(), give(fitting)),
            Some(Truth::False) => {
                let how = if self.must_hold { "spelt exactly so" } else { "however it is spelt" };
                (", which is a near match".to_owned(), give(format!("{fitting}, {how}")))
            }
            _ => (format!(", {}", predicate.op.doubt()), predicate.op.remedy().map(str::to_owned).and_then(give)),
        }
    }

    /// The advice to send what a total still has room for, if it has any.
    fn within_total(&self, path: &str, predicate: &Predicate, total: &Held<'_>) -> Option<String> {
        let needed = if self.must_hold { Bound::AtMost } else { Bound::Over };
        let limit = predicate.operands().next()?.constant().filter(|_| Bound::of(predicate.op) == Some(needed))?;
        let before = total.given()?.as_number()?.minus(&self.call.arguments.share(path, self.call.args)?);
        let room = limit.as_number()?.minus(&before);
        (room > 0.into()).then(|| format!("Give `{path}` as at most {room}"))
    }

    /// The predicate as the call needs it, such as `does not start with 'a'`.
    fn needed(&self, predicate: &Predicate) -> String {
        let words = wording::shortened_to(&predicate.to_string(), LONGEST_PHRASE);
        match words.split_once(' ').filter(|_| !self.must_hold) {
            None => words.clone(),
            Some(("is", rest)) => format!("is not {rest}"),
            Some(("came", rest)) => format!("did not come {rest}"),
            Some(("matches", rest)) => format!("does not match {rest}"),
            Some((verb, rest)) => format!("does not {} {rest}", verb.trim_end_matches('s')),
        }
    }

    /// What to send in the place of a shell line or a statement. An unknown one has its advice in its cause.
    fn instead(&self, subject: &Term, predicate: &Predicate) -> Option<String> {
        let question =
            predicate.op.blank_question().filter(|it| !self.is_unknown && !matches!(it, Question::Scan(_)))?;
        let more = match question {
            Question::RunsOnly(_) if self.must_hold => ", sets no variable and writes no output to a file",
            _ => "",
        };
        Some(format!("Give `{}` as text that {}{more}", subject.argument()?, self.needed(predicate)))
    }

    /// What a parser or a scan found in a text, if the test asks one.
    fn inspected(&self, name: &str, subject: &Term, predicate: &Predicate, held: &Held<'_>) -> Option<String> {
        let (question, value) = (predicate.op.blank_question()?, held.given()?);
        let finding = predicate.op.holds(value, &self.call.operands(predicate), self.call);
        // What a scan looks for is not to be repeated.
        let told = match self.shown(name, subject, held) {
            Some(shown) if !matches!(question, Question::Scan(_)) => shown,
            _ => format!("{name} was read"),
        };
        Some(match finding.why.filter(|_| !self.is_hidden(subject)) {
            Some(why) if self.is_unknown => format!("{told}, which cannot be judged for sure: {why}"),
            None if self.is_unknown => format!("{told}, and something that the test needs is not set"),
            Some(why) => format!("{told}, and {why}"),
            None => told,
        })
    }

    fn is_hidden(&self, term: &Term) -> bool {
        !matches!(term, Term::Length(_)) && term.all_returned().into_iter().any(|it| self.past.may_be_redacted(it))
    }

    fn shown(&self, name: &str, term: &Term, held: &Held<'_>) -> Option<String> {
        let name = wording::shortened_to(name, LONGEST_PHRASE);
        Some(match (held.given(), term, held) {
            (_, Term::Agent(Attribute::Role), _) => return None,
            (Some(_), ..) if term.with_parts().iter().any(|it| matches!(it, Term::Agent(_) | Term::AgentNumber(_))) => {
                return None;
            }
            (Some(_), ..) if self.is_hidden(term) => format!("{name} is not repeated, as a rule redacts that result"),
            (Some(Value::Text(shown)), Term::Clock(_), _) => format!("{name} is {shown}"),
            (Some(value), Term::Aggregate(it), _) if it.takes_in(self.call.tool.full_name()) => {
                format!("{name} would be {}", value.shown())
            }
            (Some(value), ..) => format!("{name} is {}", value.shown()),
            (None, _, Held::Missing) => format!("{name} is missing"),
            (None, Term::Agent(_) | Term::AgentNumber(_), Held::Unset) => format!("{name} is not set"),
            (None, ..) => format!("{name} is not known"),
        })
    }
}

fn call_first(calls: &Calls) -> String {
    let any = if matches!(&calls.tools, Tools::Listed(names) if names.len() > 1) { "one of " } else { "" };
    format!("First call {any}{}", wording::shortened_to(&calls.to_string(), LONGEST_PHRASE))
}
