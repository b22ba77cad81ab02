//! What a test says of its subject.

use super::lexer::TokenKind;
use super::operand::Wanted;
use super::parser::{Fault, Parsed, Parser};
use super::subject::Typed;
use super::vocabulary::Keyword as K;
use crate::catalog::Kind;
use crate::lang::ir::*;
use crate::lang::ops;

const BOUNDS: [(K, &str); 4] =
    [(K::AtMost, "is at most"), (K::AtLeast, "is at least"), (K::Under, "is under"), (K::Over, "is over")];

const COMPLEMENTS: [(K, &str); 7] = [
    (K::ReadOnlySql, "is read-only SQL"),
    (K::DestructiveSql, "is destructive SQL"),
    (K::ClassifiedAs, "is classified as"),
    (K::Inside, "is inside"),
    (K::Named, "is named"),
    (K::UrlAt, "is a URL at"),
    (K::AddressAt, "is an address at"),
];

const VERBS: [(K, &str); 14] = [
    (K::MatchesSignature, "matches signature"),
    (K::ClassifiedVerb, "is classified as"),
    (K::RunsOnly, "runs only"),
    (K::RunsScript, "runs a script that matches signature"),
    (K::RunsDestructiveSql, "runs destructive SQL"),
    (K::Runs, "runs"),
    (K::Pipes, "pipes"),
    (K::WritesInside, "writes inside"),
    (K::DeletesOutside, "deletes outside"),
    (K::StartsWith, "starts with"),
    (K::EndsWith, "ends with"),
    (K::Contains, "contains"),
    (K::HasName, "is named"),
    (K::Exceeds, "is over"),
];

/// What people write from habit, and the words for it.
const SIGNS: [(&[&str], &str, &str); 6] = [
    (&[">"], "is over", "es mayor que"),
    (&[">=", "≥"], "is at least", "es al menos"),
    (&["<"], "is under", "es menor que"),
    (&["<=", "≤"], "is at most", "es como máximo"),
    (&["=", "=="], "is", "es"),
    (&["!=", "<>", "≠"], "is not", "no es"),
];

impl Parser<'_> {
    pub(super) fn sees_predicate(&self) -> bool {
        let negation = self.length_of(K::DoesNot, 0).unwrap_or(0);
        let mut verbs = VERBS.iter().map(|(verb, _)| *verb).chain([K::CameFrom]);
        self.sees_any(&[K::Is, K::IsNot, K::NotExceeding]) || verbs.any(|verb| self.length_of(verb, negation).is_some())
    }

    /// Reads a predicate, and whether it is negated.
    pub(super) fn predicate(&mut self, subject: &Typed, tools: &Tools) -> Parsed<(Predicate, bool)> {
        if self.takes(K::NotExceeding) {
            return Ok((self.lists("is at most", subject, tools, false)?, false));
        }
        if let Some(negated) = self.takes_one(&[(K::IsNot, true), (K::Is, false)]) {
            return self.complement(subject, tools, negated);
        }
        let negated = self.takes(K::DoesNot);
        let predicate = if let Some(name) = self.takes_one(&VERBS) {
            self.lists(name, subject, tools, negated)?
        } else if self.takes(K::CameFrom) {
            self.came_from(tools, negated)?
        } else {
            return Err(self.expected("a test").help(self.tests_for(subject)));
        };
        Ok((predicate, negated))
    }

    /// The words for the sign that stands here, or else the tests that fit the subject's type.
    fn tests_for(&self, subject: &Typed) -> String {
        let sign = self.token(0).text.trim_end_matches(|c: char| c.is_alphanumeric() || c == '.');
        if let Some((_, english, spanish)) = SIGNS.iter().find(|(signs, ..)| signs.contains(&sign)) {
            return format!("tests are written in words: `{}`", self.tongue.pick(english, spanish));
        }
        let (english, spanish) = match subject.types.first().map(|(_, level)| level.kind) {
            Some(Kind::Bool) => ("`is true` or `is false`", "`es verdadero` or `es falso`"),
            Some(Kind::Integer | Kind::Number) => (
                "`is`, `is at most`, `is under`, `is at least`, `is over` or `is between`",
                "`es`, `es como máximo`, `es menor que`, `es al menos`, `es mayor que` or `está entre`",
            ),
            _ => (
                "`is`, `is not`, `is one of`, `is present`, `starts with`, `ends with`, `contains`,\n\
                 `is inside`, `is named`, `is a URL at`, `is an address at` or `came from`",
                "`es`, `no es`, `es uno de`, `está presente`, `empieza por`, `termina en`, `contiene`,\n\
                 `está dentro de`, `tiene el nombre`, `es una URL de`, `es una dirección de` or `proviene de`",
            ),
        };
        format!("write a test such as {}", self.tongue.pick(english, spanish))
    }

    /// Reads what follows `is` or `is not`.
    fn complement(&mut self, subject: &Typed, tools: &Tools, negated: bool) -> Parsed<(Predicate, bool)> {
        let word = self.token(0);
        if let Some(is_missing) = self.takes_one(&[(K::Present, false), (K::Missing, true)]) {
            if subject.lists(word.text) {
                let opposite = if is_missing { K::Present } else { K::Missing }.shown(self.tongue);
                let help = format!("for the value, write \"{}\" in quotes; for the test, use `{opposite}`", word.text);
                let message = format!("`{}` is also a value of this argument", word.text);
                return Err(Fault::new(word.span.clone(), message).help(help));
            }
            return Ok((Predicate { op: ops::PRESENT, lists: Vec::new() }, negated != is_missing));
        }
        // An enum may list `above` or `inside`. With no operand after it, the word is that value.
        let next = self.token(1);
        let ends = [K::And, K::Or, K::Unless].iter().any(|word| self.length_of(*word, 1).is_some());
        let is_listed = subject.lists(word.text) && (ends || !next.is_name() || next.starts_line);
        let predicate = if is_listed && next.kind != TokenKind::Quoted {
            self.values(subject, tools, negated, false)?
        } else if let Some(bound) = self.takes_one(&BOUNDS) {
            self.lists(bound, subject, tools, negated)?
        } else if self.takes(K::Between) {
            self.lists("is between", subject, tools, negated)?
        } else if let Some(test) = self.takes_one(&COMPLEMENTS) {
            self.lists(test, subject, tools, negated)?
        } else {
            let is_one_of = self.takes(K::OneOf);
            self.takes(K::EqualTo);
            self.require(subject, Kind::is_scalar, "only text, numbers and truth values can be compared")?;
            self.values(subject, tools, negated, is_one_of)?
        };
        Ok((predicate, negated))
    }

    fn lists(&mut self, name: &str, subject: &Typed, tools: &Tools, negated: bool) -> Parsed<Predicate> {
        let op = ops::named(name).ok_or_else(|| self.expected("a test"))?;
        self.require(subject, |kind| op.subject().admits(kind), op.subject().requirement())?;
        let mut lists = Vec::new();
        for (index, kind) in op.operands().iter().enumerate() {
            match (index, name) {
                (0, _) => {}
                (_, "runs") if !self.takes(K::WithFlag) => {
                    lists.push(Vec::new());
                    continue;
                }
                (_, "runs") => {}
                (_, "pipes") => self.expect(K::Into)?,
                _ => self.expect(K::And)?,
            }
            let names = |names: Vec<String>| names.into_iter().map(|name| Term::Constant(name.into())).collect();
            lists.push(match kind {
                OperandType::Number => vec![self.operand(subject, tools, Wanted::Bound)?],
                OperandType::Signatures => names(self.signatures(negated)?),
                OperandType::Classes => names(self.classes(negated)?),
                _ => self.list(negated, |parser| {
                    let start = parser.position;
                    let operand = parser.operand(subject, tools, Wanted::Text(op))?;
                    op.check_operand(index, operand).map_err(|cause| Fault::new(parser.since(start), cause))
                })?,
            });
        }
        Ok(Predicate { op, lists })
    }

    fn values(&mut self, subject: &Typed, tools: &Tools, negated: bool, is_one_of: bool) -> Parsed<Predicate> {
        let mut is_first = true;
        let values = self.list(negated, |parser| {
            let in_list = is_one_of || !std::mem::take(&mut is_first);
            parser.operand(subject, tools, Wanted::Value { may_be_bare: is_one_of, in_list })
        })?;
        Ok(Predicate::new(ops::IS, values))
    }

    fn came_from(&mut self, tools: &Tools, negated: bool) -> Parsed<Predicate> {
        self.takes(K::SourceFrom);
        let mut sources = vec![self.source(tools)?];
        loop {
            let before = self.position;
            self.takes_mark(&TokenKind::Comma);
            let joined = self.takes(K::Or) || (negated && self.takes(K::Nor)) || self.position > before;
            // An argument may be named `from`.
            if !joined || self.sees_test() || !self.takes(K::SourceFrom) {
                self.position = before;
                return Ok(Predicate::new(
                    ops::named("came from").ok_or_else(|| self.expected("a test"))?,
                    sources.into_iter().map(Term::Source).collect(),
                ));
            }
            sources.push(self.source(tools)?);
        }
    }

    fn source(&mut self, tools: &Tools) -> Parsed<Source> {
        let has_article = self.takes(K::Article) || self.tokens[self.position - 1].folded == "del";
        if self.length_of(K::ReturnedBy, 1).is_some() {
            let field = self.name("a field")?;
            self.takes(K::ReturnedBy);
            return Ok(Source::Field(self.returned(field, tools)?));
        }
        if has_article && self.takes(K::User) {
            return Ok(Source::User);
        }
        Ok(Source::Results(self.earlier_calls(tools)?))
    }

    /// Refuses the pairs of subject and predicate that no operand gives away.
    pub(super) fn check_predicate(&self, subject: &Typed, predicate: &Predicate) -> Parsed<()> {
        if subject.subject == Term::Agent(Attribute::Role) && predicate.op != ops::IS {
            return Err(Fault::new(subject.span.clone(), "the agent's role takes `is`, `is not` and `is one of`"));
        }
        predicate.op.check(&subject.subject, predicate).map_err(|cause| Fault::new(subject.span.clone(), cause))?;
        self.require(subject, |kind| predicate.op.subject().admits(kind), predicate.op.subject().requirement())
    }

    pub(super) fn require(&self, subject: &Typed, fits: impl Fn(Kind) -> bool, why: &str) -> Parsed<()> {
        let Some((described, level)) = subject.types.iter().find(|(_, level)| !fits(level.kind)) else {
            return Ok(());
        };
        let span = subject.span.clone();
        match (&subject.subject, level.kind) {
            (Term::Argument(path), Kind::List) => Err(self.wrong_quantity(span, path, described, false)),
            (_, Kind::Any | Kind::Mixed | Kind::Nothing) => Err(Fault::new(
                span,
                format!("{described} is {}, so a rule cannot read it", level.kind.described()),
            )
            .help("give it one type in the tool's schema; until then only `is present` and `is missing` can test it")),
            (_, kind) => Err(Fault::new(span, format!("{described} is {}, and {why}", kind.described()))),
        }
    }
}
