//! Prints generated meanings in each language, and reads them back.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::json;

use super::sentence::{limit, whole};
use super::{ToolNames, condition, guarantee_reading, reading};
use crate::calendar::Zone;
use crate::catalog::{Catalog, Category};
use crate::content::Scan;
use crate::lang::filters;
use crate::lang::ir::{
    Aggregate, Aggregated, Attribute, Calls, Claim, Clause, Clock, ClockPart, Condition, DAYS, EVER, Filter, Meaning,
    Op, OperandType, Operation, Period, Pick, Predicate, Quantifier, Recency, Returned, Scope, Screening, Source,
    SubjectType, Term, Texts, Tools, Who,
};
use crate::lang::ops;
use crate::lang::syntax::{self, Language, SourceText};
use crate::value::{Number, Value};

const NAMES: [&str; 17] = [
    "plain",
    "path",
    "ruta",
    "url",
    "to",
    "a",
    "user",
    "the",
    "del",
    "y",
    "When",
    "sesión",
    "two words",
    "5",
    "a;b",
    "it's",
    "missing",
];
const NUMERIC: [&str; 3] = ["amount", "total", "es"];
const LISTS: [&str; 6] = ["items", "some", "recipient", "destinatario", "single", "argument"];
const TEXTS: [&str; 9] =
    ["rm", "true", "a, b or c", "say \"hi\"", "\"`", "\"`«»", "\"`»”›", "# no. (comment", "año 😀"];
const ZONES: [&str; 3] = ["Europe/Madrid", "UTC", "UTC-05:30"];
const SECONDS: [u64; 8] = [1, 60, 90, 3_600, 7_200, 86_400, 604_800, 1_209_600];
const NUMBERS: [&str; 7] = ["0", "-3", "1000", "0.5", "1.234", "-0.125", "900000000000.001"];

fn catalog() -> Catalog {
    let of_type = |names: &[&str], schema: serde_json::Value| -> Vec<_> {
        names.iter().map(|name| ((*name).to_owned(), schema.clone())).collect()
    };
    let properties = [
        of_type(&NAMES, json!({"type": "string"})),
        of_type(&NUMERIC, json!({"type": "number"})),
        of_type(&LISTS, json!({"type": "array", "items": {"type": "string"}})),
        of_type(
            &["rows"],
            json!({"type": "array", "items": {"properties": {"size": {"type": "number"}, "name": {"type": "string"}}}}),
        ),
        of_type(&["not"], json!({"type": "boolean"})),
    ];
    let schema = json!({"required": ([&NAMES[..], &NUMERIC].concat()), "properties": properties.concat().into_iter().collect::<serde_json::Map<_, _>>()});
    let tools = |names: &[&str]| -> serde_json::Value {
        names.iter().map(|name| json!({"name": name, "inputSchema": schema})).collect()
    };
    let mut catalog = Catalog::from_value(tools(&["plain", "a", "user", "usuario", "any", "si", "two words"])).unwrap();
    catalog.add(Some("other"), tools(&["plain", "for"])).unwrap();
    catalog
}

struct Generator<'a> {
    random: fastrand::Rng,
    catalog: &'a Catalog,
    operators_used: HashSet<&'static str>,
}

impl Generator<'_> {
    fn one<T: Clone>(&mut self, choices: &[T]) -> T {
        self.random.choice(choices).unwrap().clone()
    }

    fn several<T>(&mut self, least: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.random.usize(least..=3)).map(|_| make(self)).collect()
    }

    fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.random.bool().then(|| make(self))
    }

    fn name(&mut self) -> String {
        self.one(&NAMES).to_owned()
    }

    fn number(&mut self) -> Number {
        Number::parse(self.one(&NUMBERS)).unwrap()
    }

    fn period(&mut self) -> Period {
        let named = Scope::EachValue(Attribute::Named(self.name()));
        let scope = self.one(&[Scope::AllAgents, Scope::EachAgent, Scope::EachValue(Attribute::Task), named]);
        let window = Period::Window { seconds: self.one(&[&SECONDS[..], &[EVER]].concat()), scope };
        self.one(&[Period::Session, window.clone(), window])
    }

    fn tools(&mut self) -> Tools {
        let all: Vec<_> = self.catalog.tools().map(|tool| tool.full_name().to_owned()).collect();
        let names = self.several(0, |it| it.one(&all));
        if names.is_empty() { Tools::Any } else { Tools::Listed(Arc::new(names.into_iter().collect())) }
    }

    fn calls(&mut self) -> Calls {
        let mut same = self.maybe(|it| it.several(1, Self::name)).unwrap_or_default();
        same.sort();
        same.dedup();
        Calls { tools: self.tools(), is_exact: !same.is_empty() && self.random.bool(), same, filter: None }
    }

    fn picked_calls(&mut self, tools: Tools) -> Calls {
        Calls { filter: self.maybe(|it| it.filter(&tools, "amount", "plain")), tools, ..self.calls() }
    }

    /// A condition on a number and a text.
    fn filter(&mut self, tools: &Tools, number: &str, text: &str) -> Filter {
        let said = |path: &str, predicate, negated| {
            condition::test(
                Claim::Value { quantifier: None, subject: Term::Argument(path.to_owned()), predicate },
                negated,
                0..0,
            )
        };
        let first = said(number, ops::Bound::Over.predicate(self.number()), self.random.bool());
        let second = said(text, Predicate::new(ops::IS, vec![Term::Constant(self.one(&TEXTS).into())]), false);
        let both = vec![first.clone(), second.clone()];
        Filter::new(self.one(&[first, second, Condition::And(both.clone()), Condition::Or(both)]), tools, self.catalog)
    }

    fn aggregate(&mut self, tools: Tools) -> Aggregate {
        let (total, different) = (self.one(&NUMERIC).to_owned(), self.one(&[&NAMES[..], &LISTS].concat()).to_owned());
        let of = self.one(&[Aggregated::Calls, Aggregated::Total(total), Aggregated::Different(different)]);
        Aggregate::new(of, self.picked_calls(tools), self.period())
    }

    fn returned(&mut self) -> Returned {
        let within_seconds = self.maybe(|it| it.one(&SECONDS));
        Returned { field: self.name(), by: self.calls(), as_last: self.random.bool(), within_seconds }
    }

    fn of_result(&mut self) -> Term {
        let pick = |it: &mut Self| Pick {
            argument: it.one(&["plain", "to"]).to_owned(),
            field: it.one(&["", "a.b"]).to_owned(),
        };
        let (of, picks) = (self.returned(), self.maybe(|it| it.several(1, pick)));
        picks.map_or(Term::Returned(of.clone()), |picks| Term::Entry { of, picks })
    }

    /// A number that is worked out.
    fn measure(&mut self, tools: &Tools, depth: usize) -> Term {
        let side = |it: &mut Self| match it.random.u8(..5) {
            0 => Term::Constant(it.number().into()),
            1 => Term::Argument(it.one(&NUMERIC).to_owned()),
            2 => it.of_result(),
            3 => Term::AgentNumber(Attribute::Named(it.name())),
            _ => it.measure(tools, depth + 1),
        };
        match self.random.u8(..if depth < 2 { 11 } else { 8 }) {
            0 => Term::Length(Box::new(Term::Argument(self.name()))),
            1 => Term::Length(Box::new(self.of_result())),
            2 => Term::Sum(Box::new(if self.random.bool() {
                self.of_result()
            } else {
                Term::Argument("rows.size".to_owned())
            })),
            3 => Term::Matching { list: "rows".to_owned(), filter: self.filter(tools, "rows.size", "rows.name") },
            4 => Term::Aggregate(Aggregate::new(Aggregated::Denials, Calls::default(), self.period())),
            5 => Term::Aggregate(self.aggregate(tools.clone())),
            6 | 7 => {
                let others = self.tools();
                Term::Aggregate(self.aggregate(others))
            }
            8 => Term::Arithmetic(Operation::PercentOf, Box::new([Term::Constant(self.number().into()), side(self)])),
            _ => Term::Arithmetic(
                self.one(&[Operation::Plus, Operation::Minus, Operation::Times]),
                Box::new([side(self), side(self)]),
            ),
        }
    }

    fn clock_claim(&mut self) -> Claim {
        let (part, zone) = (self.one(&ClockPart::ALL), Zone::named(self.one(&ZONES)).unwrap());
        let texts = |texts: &[&str]| texts.iter().map(|text| Term::Constant((*text).into())).collect::<Vec<_>>();
        let ends = if part == ClockPart::Time { ["22:00:00", "06:30:15"] } else { ["2027-01-06", "2027-01-08"] };
        let predicate = match self.one(&[ops::CLOCK_BEFORE, ops::CLOCK_AFTER, ops::CLOCK_BETWEEN]) {
            _ if part == ClockPart::Day => Predicate::new(ops::IS_EXACTLY, texts(&self.several(1, |it| it.one(&DAYS)))),
            op => Predicate { op, lists: ends.chunks(1).take(op.operands().len()).map(texts).collect() },
        };
        self.operators_used.insert(predicate.op.name());
        Claim::Value { quantifier: None, subject: Term::Clock(Clock { part, zone }), predicate }
    }

    fn attribute(&mut self) -> Term {
        let named = [self.name(), "tarea".to_owned()].map(Attribute::Named);
        Term::Agent(self.one(&[&named[..], &[Attribute::Id, Attribute::Task, Attribute::Role]].concat()))
    }

    fn scan(&mut self) -> Scan {
        match self.random.bool() || !cfg!(feature = "content") {
            true => Scan::Classes(self.several(1, Self::name)),
            false => Scan::Signatures(self.several(1, |it| it.one(&["pii", "secret"]).to_owned())),
        }
    }

    /// A subject, and a constant of its type.
    fn subject(&mut self, wanted: SubjectType, tools: &Tools) -> (Option<Quantifier>, Term, Value) {
        let quantifier = Some(self.one(&[Quantifier::Every, Quantifier::Some]));
        let (text, number) = (Value::from(self.one(&TEXTS)), Value::from(self.number()));
        let (numeric, whole) = (self.one(&NUMERIC).to_owned(), Value::from(self.random.i64(0..5_000)));
        let kinds = match wanted {
            SubjectType::Text | SubjectType::Clock => 0..6,
            SubjectType::Number => 6..11,
            SubjectType::TextOrNumber => 0..7,
            SubjectType::Any | SubjectType::Scalar => 0..12,
        };
        match self.random.u8(kinds) {
            0 => (None, Term::Argument(self.name()), text),
            1 => (quantifier, Term::Argument(self.one(&LISTS).to_owned()), text),
            2 if self.random.bool() => (quantifier, Term::Category(self.one(&Category::ALL)), text),
            2 => (quantifier, Term::Links(self.name()), text),
            3 => (None, self.attribute(), text),
            4 => (None, self.of_result(), text),
            5 => (quantifier, self.of_result(), text),
            6 => (None, Term::Argument(numeric), number),
            7..=10 => (None, self.measure(tools, 0), whole),
            _ => (None, Term::Argument("not".to_owned()), self.random.bool().into()),
        }
    }

    fn operand(&mut self, kind: OperandType, like: &Value, tools: &Tools) -> Term {
        let text = |text: &str| Term::Constant(text.into());
        match (kind, self.random.u8(..6)) {
            (OperandType::Signatures, _) => text(self.one(&["pii", "secret"])),
            (OperandType::Classes, _) => text(&self.name()),
            (OperandType::Sources, 0 | 1) => Term::Source(Source::User),
            (OperandType::Sources, 2 | 3) => Term::Source(Source::Results(self.calls())),
            (OperandType::Sources, _) => {
                Term::Source(Source::Field(Returned { as_last: false, within_seconds: None, ..self.returned() }))
            }
            (OperandType::Zone, _) => Term::Zone(Zone::named(ZONES[0]).unwrap()),
            (OperandType::Duration, _) => Term::Constant(i64::try_from(self.one(&SECONDS)).unwrap().into()),
            (OperandType::Patterns, _) => text(self.one(&["^[A-Z]{3}$", "a|\\d+ \"b\""])),
            (OperandType::Moment, 2..) => text(self.one(&["2027-01-06", "2027-01-06T10:00Z", "2027-01-06 10:00"])),
            (_, 0) => self.of_result(),
            (_, 2) if like.as_text().is_some() => Term::Argument(self.name()),
            (_, 2) if like.as_number().is_some() => Term::Argument(self.one(&NUMERIC).to_owned()),
            (_, 3) if like.as_number().is_some() => self.measure(tools, 1),
            (_, 1) if like.as_text().is_some() => self.attribute(),
            (OperandType::Number | OperandType::Values, _) => Term::Constant(like.clone()),
            (OperandType::Hosts | OperandType::Moment, _) => {
                text(self.one(&["example.com", "to", "10.0.0.1", "fc00::/7"]))
            }
            (OperandType::Texts | OperandType::Folders, _) => text(self.one(&TEXTS)),
        }
    }

    /// `None` where the operator refuses what was drawn.
    fn value_claim(&mut self, op: Op, tools: &Tools) -> Option<Claim> {
        let (quantifier, subject, like) = self.subject(op.subject(), tools);
        let mut lists = Vec::new();
        for (index, kind) in op.operands().iter().enumerate() {
            let mut list =
                self.several(usize::from((op.name(), index) != ("runs", 1)), |it| it.operand(*kind, &like, tools));
            list.truncate(
                if matches!(kind, OperandType::Number | OperandType::Moment | OperandType::Duration | OperandType::Zone)
                {
                    1
                } else {
                    3
                },
            );
            lists.push(list.into_iter().map(|term| op.check_operand(index, term).ok()).collect::<Option<_>>()?);
        }
        let (predicate, role) = (Predicate { op, lists }, Term::Agent(Attribute::Role));
        let names_role = subject == role || predicate.operands().any(|term| *term == role);
        // With no type and no date to go by, `is between` compares numbers.
        let is_plain = op != ops::DATE_BETWEEN || predicate.operands().any(|term| term.constant().is_some());
        let is_plain = is_plain && predicate.operands().all(|term| *term != subject);
        (is_plain && op.check(&subject, &predicate).is_ok() && (ops::is_equality(op) || !names_role)).then(|| {
            self.operators_used.insert(op.name());
            Claim::Value { quantifier, subject, predicate }
        })
    }

    fn condition(&mut self, tools: &Tools, depth: usize) -> Condition {
        let operators: Vec<_> = ops::all().filter(|op| op.subject() != SubjectType::Clock).collect();
        let claim = match self.random.u8(..if depth < 2 { 16 } else { 12 }) {
            0 => Claim::Labelled(self.several(1, Self::name)),
            1 => Claim::Passes(self.name()),
            2 => {
                let (tools, others) = (self.tools(), self.tools());
                let (calls, since) = (self.picked_calls(tools), self.picked_calls(others));
                let (is_other, within) = (calls != since, Recency::Within(self.one(&SECONDS)));
                let recency =
                    self.one(&[None, Some(within), Some(Recency::Previous), is_other.then_some(Recency::Since(since))]);
                Claim::Called { calls, recency }
            }
            3 => self.clock_claim(),
            12 | 13 => return Condition::And(self.several(2, |it| it.condition(tools, depth + 1))),
            14 | 15 => return Condition::Or(self.several(2, |it| it.condition(tools, depth + 1))),
            _ => loop {
                let op = self.one(&operators);
                // Some operators refuse most of what is drawn, and would seldom be met with one try.
                if let Some(claim) = (0..20).find_map(|_| self.value_claim(op, tools)) {
                    break claim;
                }
            },
        };
        condition::test(claim, self.random.bool(), 0..0)
    }

    /// A prohibition, an approval rule or a limit.
    fn restriction(&mut self) -> Clause {
        let tools = self.tools();
        let when = whole([(); 2].map(|()| self.maybe(|it| it.condition(&tools, 0))));
        match self.random.u8(..8) {
            0 | 1 => limit(self.aggregate(tools), self.random.i64(0..5_000).into(), 0..0),
            2 | 3 => Clause::approval(tools, when).with_quorum(self.quorum()),
            _ => Clause::prohibition(Who::with_roles(self.several(0, Self::name)), tools, when),
        }
    }

    fn quorum(&mut self) -> Option<crate::Quorum> {
        self.maybe(|it| crate::Quorum::new(it.one(&[1, 1, 2, 100]), it.several(0, Self::name)))
    }

    fn grant(&mut self) -> Vec<Clause> {
        let (tools, roles) = (self.tools(), self.several(0, Self::name));
        let conditions = [(); 2].map(|()| self.maybe(|it| it.condition(&tools, 0)));
        let required = conditions[0].clone().filter(|_| self.random.bool());
        let is_exclusive = !roles.is_empty() && self.random.bool();
        let grant = Clause::grant(Who::with_roles(roles), tools, self.random.bool(), whole(conditions));
        let grant = grant.with_quorum(self.quorum());
        let others = [required.map(|required| grant.only_when(required)), is_exclusive.then(|| grant.only_roles())];
        std::iter::once(grant).chain(others.into_iter().flatten()).collect()
    }

    fn meaning(&mut self, number: usize) -> Meaning {
        let results = Texts::Results(self.tools());
        let (texts, name) = (self.one(&[results, Texts::Prompts, Texts::Replies]), self.name());
        match self.random.u8(..16) {
            0 => Meaning::Group { name: format!("{name}{number}"), tools: self.tools() },
            1 => Meaning::Class { name: format!("{name}{number}"), description: self.one(&TEXTS).to_owned() },
            2 => Meaning::Carry { argument: name, from: self.tools(), to: self.tools() },
            3 => {
                let when = if let Texts::Results(tools) = &texts {
                    self.maybe(|it| it.filter(tools, "amount", "path"))
                } else {
                    None
                };
                Meaning::Label { texts, label: name, when }
            }
            4 => {
                let (scan, effects) = (self.scan(), [Screening::Label(name), Screening::Withhold, Screening::Redact]);
                let effect = self.one(&effects[..if matches!(scan, Scan::Classes(_)) { 2 } else { 3 }]);
                Meaning::Screen { texts, scan, effect }
            }
            5 => Meaning::Clauses(vec![Clause::scope(name, self.tools())]),
            15 => Meaning::ApprovalsLast(self.one(&[1, 90, 900, 3_600, 7_200, 259_200])),
            6..=10 => Meaning::Clauses(self.grant()),
            _ => Meaning::Clauses(vec![self.restriction()]),
        }
    }
}

#[test]
fn a_printed_meaning_reads_back_the_same() {
    let catalog = catalog();
    let mut generator =
        Generator { random: fastrand::Rng::with_seed(12), catalog: &catalog, operators_used: HashSet::new() };
    let definitions = NAMES.into_iter().flat_map(|name| {
        let class = Meaning::Class { name: name.to_owned(), description: "rude".to_owned() };
        [class, Meaning::Label { texts: Texts::Prompts, label: name.to_owned(), when: None }]
    });
    let definitions = definitions.chain([Meaning::Zone(Zone::named(ZONES[0]).unwrap())]);
    let settled = |mut meaning| filters::settle(&mut meaning).ok().map(|()| meaning);
    let rules: Vec<_> =
        definitions.chain((0..800).map(|number| generator.meaning(number))).filter_map(settled).collect();
    let guarantees = (0..60).filter_map(|_| settled(Meaning::Clauses(vec![generator.restriction()])));
    let guarantees: Vec<_> =
        guarantees.filter_map(|it| if let Meaning::Clauses(clauses) = it { Some(clauses) } else { None }).collect();
    let is_built = |op: &Op| cfg!(feature = "content") || !op.inspects();
    assert!(ops::all().filter(is_built).all(|op| generator.operators_used.contains(op.name())));

    for language in Language::ALL {
        for names in [ToolNames::Full, ToolNames::Shortest(&catalog)] {
            let lines = rules.iter().map(|meaning| reading(meaning, names, language));
            let lines: Vec<_> =
                lines.chain(guarantees.iter().map(|it| guarantee_reading(it, names, language))).collect();
            let file = super::read(SourceText::new(&lines.join("\n")), &catalog, &Default::default()).unwrap();
            assert!(file.errors.is_empty(), "{}", file.errors[0]);
            assert_eq!((file.rules.len(), file.guarantees.len()), (rules.len(), guarantees.len()));
            for (rule, meaning) in file.rules.iter().zip(&rules) {
                assert_eq!(rule.meaning, *meaning, "{}", rule.sentence);
            }
            for (rule, clauses) in file.guarantees.iter().zip(&guarantees) {
                assert_eq!(rule.clauses(), clauses, "{}", rule.sentence);
            }
            // Only a meaning with the attribute `tarea` may fall back on English.
            for line in lines.iter().filter(|line| !line.contains("the agent's tarea")) {
                let sentence = syntax::sentences(&syntax::tokens(line), 0).next().unwrap();
                assert_eq!(sentence.parses.unwrap()[0].language, language, "{line}");
            }
        }
    }
}

#[test]
fn each_operator_has_words_with_a_slot_for_each_of_its_lists() {
    let with_words: HashSet<_> = syntax::operators().into_iter().collect();
    assert_eq!(
        with_words,
        ops::all()
            .map(|op| (op.spelt_as(), op.operands().iter().filter(|it| **it != OperandType::Zone).count()))
            .collect()
    );
}
