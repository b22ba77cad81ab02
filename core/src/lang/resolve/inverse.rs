//! Meanings to trees, and so to sentences of the fixed grammar. Reading such a sentence gives the same meaning.

use crate::catalog::Catalog;
use crate::content::Scan;
use crate::lang::ir::{
    Aggregated, Claim, Clause, ClauseKind, Condition, Effect, Meaning, OperandType, Predicate, Quantifier, Recency,
    Rule, Screening, Term, Test, Texts, Tools, Who,
};
use crate::lang::ops;
use crate::lang::syntax::{Form, Language, Node, on_trial, printer};

use super::inverse_terms::duration;

/// How a reading names a tool.
#[derive(Clone, Copy)]
pub(crate) enum ToolNames<'a> {
    /// As `server.tool`.
    Full,
    /// Without its server, if no other server of this catalog has a tool of that name.
    Shortest(&'a Catalog),
}

/// A meaning as a sentence. It is empty for a policy of `custom.cedar`, which has none.
pub(crate) fn reading(meaning: &Meaning, names: ToolNames<'_>, language: Language) -> String {
    written(names, language, |writer| printer::sentence(&writer.meaning(meaning)?, writer.language))
}

/// As [`reading`], with `Trial:` before it if `rule` has that.
pub(crate) fn reading_like(rule: &Rule, meaning: &Meaning, names: ToolNames<'_>, language: Language) -> String {
    let sentence = reading(meaning, names, language);
    if rule.wording.is_on_trial { on_trial(&sentence, language) } else { sentence }
}

/// A guarantee, as one sentence for each of its clauses.
pub(crate) fn guarantee_reading(clauses: &[Clause], names: ToolNames<'_>, language: Language) -> String {
    written(names, language, |writer| {
        let tree = |clause| Some(Node::new(Form::Guarantee, [writer.clauses(std::slice::from_ref(clause))?]));
        let sentences = clauses.iter().map(|clause| printer::sentence(&tree(clause)?, writer.language));
        Some(sentences.collect::<Option<Vec<_>>>()?.join(" "))
    })
}

pub(crate) fn condition_reading(when: &Condition, tools: &Tools, names: ToolNames<'_>, language: Language) -> String {
    written(names, language, |writer| printer::part("Condition", &writer.condition(when, tools)?, writer.language))
}

/// Falls back on English, as only English can name an attribute that is called `tarea` or `rol`.
fn written(names: ToolNames<'_>, language: Language, write: impl Fn(&Writer<'_>) -> Option<String>) -> String {
    let mut languages = [language, Language::English].into_iter();
    languages.find_map(|language| write(&Writer { names, language, stops: None, list: None })).unwrap_or_default()
}

/// Builds trees. A method gives `None` for what no sentence of the language means.
#[derive(Clone, Copy)]
pub(super) struct Writer<'a> {
    pub(super) names: ToolNames<'a>,
    pub(super) language: Language,
    /// Whether a true condition counts against the call, if that is known.
    pub(super) stops: Option<bool>,
    /// Inside the `where` of a list, the path of that list.
    pub(super) list: Option<&'a str>,
}

impl Writer<'_> {
    fn meaning(&self, meaning: &Meaning) -> Option<Node> {
        let tools = |tools| self.tools(tools, false);
        Some(match meaning {
            Meaning::Clauses(clauses) => self.clauses(clauses)?,
            Meaning::Group { name, tools: members } => Node::new(Form::Group, [self.name(name), tools(members)]),
            Meaning::Class { name, description } => {
                Node::new(Form::Class, [self.name(name), Node::leaf(Form::Quoted, description)])
            }
            Meaning::Synonym { word, name } => {
                Node::new(Form::Synonym, [Node::leaf(Form::Quoted, word), self.name(name)])
            }
            Meaning::Carry { argument, from, to } => {
                Node::new(Form::Carry, [self.name(argument), tools(from), tools(to)])
            }
            Meaning::Label { texts, label, when } => {
                let when = match (texts, when) {
                    (Texts::Results(tools), Some(when)) => {
                        Node::new(Form::When, [Self { stops: Some(true), ..*self }.condition(when.when(), tools)?])
                    }
                    _ => Node::bare(Form::Absent),
                };
                Node::new(Form::Label, [self.texts(texts), self.name(label), when])
            }
            Meaning::Zone(zone) => Node::new(Form::Zone, [Node::leaf(Form::Word, zone.name())]),
            Meaning::Screen { texts, scan, effect } => {
                let (operator, names) = match scan {
                    Scan::Signatures(names) => ("matches signature", names),
                    Scan::Classes(names) => ("is classified as", names),
                };
                let (texts, scan) = (self.texts(texts), Node::new(Form::Operator(operator), [self.any_name(names)]));
                match effect {
                    Screening::Label(label) => Node::new(Form::Label, [texts, self.name(label), scan]),
                    Screening::Withhold => Node::new(Form::Withhold, [texts, scan]),
                    Screening::Redact => Node::new(Form::Redact, [texts, scan]),
                }
            }
            Meaning::ApprovalsLast(seconds) => Node::new(Form::ApprovalsLast, [duration(*seconds)]),
            Meaning::Custom(_) => return None,
        })
    }

    fn clauses(&self, clauses: &[Clause]) -> Option<Node> {
        let main = clauses.first()?;
        let has = |kind| clauses.iter().any(|clause| clause.kind == kind);
        let (roles, tools) = (self.any_name(main.who.roles()), self.tools(&main.tools, false));
        if main.kind == ClauseKind::Limit {
            return self.limit(main, tools);
        }
        let [when, unless] =
            self.conditions(main, if has(ClauseKind::OnlyWhen) { Form::OnlyWhen } else { Form::When })?;
        Some(match (main.kind, &main.who) {
            (ClauseKind::Grant, _) => {
                let form = if has(ClauseKind::OnlyRoles) { Form::ExclusiveGrant } else { Form::Grant };
                let approval =
                    if main.effect == Effect::PermitOnceApproved { Form::WithApproval } else { Form::Absent };
                Node::new(form, [roles, tools, Node::new(approval, [self.approvers(main)]), when, unless])
            }
            (ClauseKind::Prohibition, _) => {
                let asks = Node::bare(if has(ClauseKind::Approval) { Form::AskIfUnsure } else { Form::Absent });
                Node::new(Form::Prohibition, [roles, self.tools(&main.tools, true), when, unless, asks])
            }
            (ClauseKind::Approval, _) => Node::new(Form::Approval, [tools, self.approvers(main), when, unless]),
            (ClauseKind::Scope, Who::OnTask { task, except }) => {
                Node::new(Form::Scope, [self.name(task), self.tools(except, false)])
            }
            _ => return None,
        })
    }

    fn approvers(&self, clause: &Clause) -> Node {
        let Some(quorum) = &clause.quorum else { return Node::bare(Form::Absent) };
        let number = (quorum.people > 1).then(|| Node::leaf(Form::Word, quorum.people.to_string()));
        Node::new(Form::Approvers, [number.unwrap_or(Node::bare(Form::Absent)), self.any_name(&quorum.roles)])
    }

    fn limit(&self, clause: &Clause, tools: Node) -> Option<Node> {
        let claim = &clause.tests().last().copied()?.claim;
        let (aggregate, writer) = (claim.subject()?.aggregate()?, Self { stops: Some(true), ..*self });
        let most = self.term(claim.predicate()?.operands().next()?, &clause.tools)?;
        let parts =
            [tools, self.same(&aggregate.calls), writer.filter(&aggregate.calls)?, most, self.period(&aggregate.per)?];
        let (form, argument) = match &aggregate.of {
            Aggregated::Calls => (Form::CallLimit, None),
            Aggregated::Total(path) => (Form::TotalLimit, Some(self.name(path))),
            Aggregated::Different(path) => (Form::DifferentLimit, Some(self.name(path))),
            Aggregated::Denials => return None,
        };
        Some(Node::new(form, argument.into_iter().chain(parts)))
    }

    /// The `when` and the `unless` of a clause.
    fn conditions(&self, clause: &Clause, when_form: Form) -> Option<[Node; 2]> {
        let (when, unless) = clause.when_and_unless();
        let part = |form, condition: Option<&Condition>| {
            let Some(condition) = condition else { return Some(Node::bare(Form::Absent)) };
            let writer = Self { stops: Some(clause.effect.permits() == (form == Form::Unless)), ..*self };
            Some(Node::new(form, [writer.condition(condition, &clause.tools)?]))
        };
        Some([part(when_form, when)?, part(Form::Unless, unless)?])
    }

    pub(super) fn condition(&self, condition: &Condition, tools: &Tools) -> Option<Node> {
        let (parts, joiner) = match condition {
            Condition::And(parts) => (parts, Form::And),
            Condition::Or(parts) => (parts, Form::Or),
            Condition::Test(test) => return self.test(test, tools),
            Condition::Not(_) => return None,
        };
        Some(Node::list(parts.iter().map(|part| self.condition(part, tools)).collect::<Option<_>>()?, joiner, joiner))
    }

    fn test(&self, test: &Test, tools: &Tools) -> Option<Node> {
        let node = match &test.claim {
            Claim::Labelled(labels) => Node::new(Form::Labelled, [self.any_name(labels)]),
            Claim::Passes(check) => Node::new(Form::Passes, [self.name(check)]),
            Claim::Called { calls, recency } => {
                let same = if self.stops == Some(test.negated) { self.key(calls, tools) } else { self.same(calls) };
                let writer = Self { stops: self.stops.map(|stops| stops != test.negated), ..*self };
                let parts = [self.item(&calls.tools), same, writer.filter(calls)?];
                let recency = match recency {
                    None => Node::bare(Form::Absent),
                    Some(Recency::Within(seconds)) => duration(*seconds),
                    Some(Recency::Since(since)) => {
                        let writer = Self { stops: writer.stops.map(|stops| !stops), ..writer };
                        Node::new(Form::Since, [self.item(&since.tools), self.same(since), writer.filter(since)?])
                    }
                    Some(Recency::Previous) => return Some(Node::new(Form::Previous, parts).negated(test.negated)),
                };
                Node::new(Form::Called, parts.into_iter().chain([recency]))
            }
            Claim::Value { subject: Term::Clock(clock), predicate, .. } => {
                return self.clock_test(clock, predicate, test.negated);
            }
            Claim::Value { quantifier, subject, predicate } => {
                let is_lenient = self.stops.is_some_and(|stops| test.is_lenient(stops));
                let subject = match (quantifier, self.term(subject, tools)?) {
                    (Some(Quantifier::Every), term) if is_lenient => Node::new(Form::EverySingle, [term]),
                    (Some(Quantifier::Some), term) if is_lenient => Node::new(Form::AtLeastOne, [term]),
                    (Some(Quantifier::Every), term) => Node::new(Form::Every, [term]),
                    (Some(Quantifier::Some), term) => Node::new(Form::Some, [term]),
                    (None, term) => term,
                };
                return Some(Node::new(Form::Test, [subject, self.predicate(predicate, tools)?.negated(test.negated)]));
            }
        };
        Some(node.negated(test.negated))
    }

    fn predicate(&self, Predicate { op, lists }: &Predicate, tools: &Tools) -> Option<Node> {
        let list = |(kind, terms): (&OperandType, &Vec<Term>)| {
            let operand = |term: &Term| match (kind, term.text()) {
                (OperandType::Signatures | OperandType::Classes, Some(name)) => Some(self.name(name)),
                (OperandType::Moment, Some(date))
                    if !date.contains(|c: char| c.is_whitespace() || "[,".contains(c)) =>
                {
                    Some(Node::leaf(Form::Word, date))
                }
                (OperandType::Duration, _) => Some(duration(term.number()?.as_i64()?.unsigned_abs())),
                _ if matches!(term, Term::Argument(_)) => Some(Node::new(Form::Argument, [self.term(term, tools)?])),
                _ => self.term(term, tools),
            };
            Some(list(terms.iter().map(operand).collect::<Option<_>>()?, Form::Or))
        };
        let is_one_of = *op == ops::IS && lists.iter().any(|values| values.len() > 1);
        let lists = op
            .operands()
            .iter()
            .zip(lists)
            .filter(|(kind, _)| **kind != OperandType::Zone)
            .map(list)
            .collect::<Option<Vec<_>>>()?;
        Some(Node::new(if is_one_of { Form::OneOf } else { Form::Operator(op.spelt_as()) }, lists))
    }

    fn texts(&self, texts: &Texts) -> Node {
        match texts {
            Texts::Results(tools) => Node::new(Form::Results, [self.tools(tools, false)]),
            Texts::Prompts => Node::bare(Form::Prompts),
            Texts::Replies => Node::bare(Form::Replies),
        }
    }

    fn tools(&self, tools: &Tools, is_negative: bool) -> Node {
        let (any, joiner) = match is_negative {
            true => self.language.pick((Form::AnyTool, Form::Or), (Form::NoTool, Form::Nor)),
            false => (Form::AnyTool, Form::And),
        };
        Node::new(Form::Tools, [self.tool_list(tools, any, joiner)])
    }

    /// Tools where the grammar has room for one item.
    pub(super) fn item(&self, tools: &Tools) -> Node {
        match self.tool_list(tools, Form::AnyTool, Form::Or) {
            several if several.form == Form::List => Node::new(Form::AnyOf, [Node::new(Form::Tools, [several])]),
            one => one,
        }
    }

    fn tool_list(&self, tools: &Tools, any: Form, joiner: Form) -> Node {
        let Tools::Listed(full_names) = tools else { return Node::bare(any) };
        let name = |full_name: &String| match self.names {
            ToolNames::Shortest(catalog) => {
                self.name(catalog.get(full_name).map_or(full_name, |tool| catalog.short_name(tool)))
            }
            ToolNames::Full => self.name(full_name),
        };
        list(full_names.iter().map(name).collect(), joiner)
    }

    fn any_name(&self, names: &[String]) -> Node {
        list(names.iter().map(|name| self.name(name)).collect(), Form::Or)
    }

    pub(super) fn name(&self, name: &str) -> Node {
        printer::name(name, self.language)
    }

    pub(super) fn phrase(&self, name: &str) -> Node {
        Node::leaf(Form::Word, printer::phrase(name, self.language))
    }
}

/// Nothing, one item, or items with commas and then `joiner`.
pub(super) fn list(mut items: Vec<Node>, joiner: Form) -> Node {
    if items.len() > 1 {
        Node::list(items, Form::Comma, joiner)
    } else {
        items.pop().unwrap_or(Node::bare(Form::Absent))
    }
}
