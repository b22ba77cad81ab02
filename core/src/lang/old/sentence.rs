//! The kinds of sentence.

use std::sync::Arc;

use super::lexer::TokenKind;
use super::parser::{Fault, Parsed, Parser};
use super::tools::NamedTools;
use super::vocabulary::Keyword as K;
use crate::lang::ir::*;
use crate::value::Number;

/// The `when` and `unless` of a sentence.
struct Conditions {
    when: Option<Condition>,
    unless: Option<Condition>,
    is_only: bool,
    /// Where the first that is no `only when` starts.
    plain_start: Option<usize>,
}

impl Conditions {
    fn whole(self) -> Option<Condition> {
        let unless = self.unless.map(|condition| Condition::Not(Box::new(condition)));
        match (self.when, unless) {
            (Some(when), Some(unless)) => Some(Condition::And(vec![when, unless])),
            (when, unless) => when.or(unless),
        }
    }
}

impl Parser<'_> {
    /// Reads one sentence, up to its full stop.
    pub(super) fn sentence(&mut self) -> Parsed<Meaning> {
        let Some(tongue) = self.opener() else {
            return Err(match self.token(0).kind {
                TokenKind::Word | TokenKind::Quoted => {
                    Fault::new(self.token(0).span.clone(), "this is no sentence of the rule language").prose()
                }
                _ => self.expected("a sentence"),
            });
        };
        self.tongue = tongue;
        let intent = self.intent()?;
        self.end_of_sentence()?;
        Ok(intent)
    }

    fn intent(&mut self) -> Parsed<Meaning> {
        if self.takes(K::CallsTo) {
            self.about_calls()
        } else if self.takes(K::TotalOf) {
            self.total_limit()
        } else if self.takes(K::Task) {
            let task = self.name("the task's name")?.text.to_owned();
            self.expect(K::LimitedTo)?;
            Ok(Meaning::Clauses(vec![Clause::scope(task, self.tools(false)?.tools)]))
        } else if self.takes(K::Group) {
            let name = self.name("the group's name")?.text.to_owned();
            self.expect(K::Is)?;
            Ok(Meaning::Group { name, tools: self.tools(false)?.tools })
        } else if self.takes(K::Class) {
            self.class()
        } else if self.takes(K::LabelsFollow) {
            self.carry()
        } else if self.takes(K::ResultsOf) {
            let tools = self.tools(false)?.tools;
            self.about_texts(Texts::Results(tools))
        } else if self.takes(K::Prompts) {
            self.about_texts(Texts::Prompts)
        } else if self.takes(K::Replies) {
            self.about_texts(Texts::Replies)
        } else {
            self.about_agents()
        }
    }

    fn about_agents(&mut self) -> Parsed<Meaning> {
        let start = self.position;
        let opener = self.takes_one(&[K::NoAgent, K::OnlyAgents, K::Agents].map(|keyword| (keyword, keyword)));
        let (no_agent, only) = (opener == Some(K::NoAgent), opener == Some(K::OnlyAgents));
        let roles = if only || self.sees(K::WithRole) { self.roles()? } else { Vec::new() };
        let may_not = self.takes(K::MayNot);
        if may_not && (no_agent || only) {
            let form =
                self.tongue.pick("Agents with role R may not call …", "Los agentes con rol R no pueden llamar a …");
            return Err(Fault::new(self.since(start), "this negation reads two ways").help(format!("write `{form}`")));
        }
        if !may_not {
            self.expect(K::May)?;
        }
        self.expect(K::Call)?;
        if !(no_agent || may_not) {
            return self.grant(roles, only);
        }
        let NamedTools { tools, except, .. } = self.tools(true)?;
        self.wording.except_when = except.filter(|_| self.sees(K::When));
        let when = self.conditions(&tools, false)?.whole();
        Ok(Meaning::Clauses(vec![Clause::prohibition(Who::with_roles(roles), tools, when)]))
    }

    fn roles(&mut self) -> Parsed<Vec<String>> {
        self.expect(K::WithRole)?;
        let mut roles = Vec::new();
        loop {
            roles.push(self.name("a role")?.text.to_owned());
            if self.sees(K::And) {
                let help = format!(
                    "join roles with `{}`: the sentence is about an agent that has any of them",
                    K::Or.shown(self.tongue)
                );
                return Err(
                    Fault::new(self.token(0).span.clone(), "this could mean either role, or both at once").help(help)
                );
            }
            let comma = self.takes_mark(&TokenKind::Comma);
            if comma && self.sees_any(&[K::May, K::MayNot]) {
                return Err(self.comma_ends_list());
            }
            if !(self.takes(K::Or) || comma) {
                return Ok(roles);
            }
        }
    }

    fn grant(&mut self, roles: Vec<String>, only_these_roles: bool) -> Parsed<Meaning> {
        let named = self.tools(false)?;
        let approval_start = self.position;
        let with_approval = self.takes(K::WithApproval);
        if let Some(except) = named.except.filter(|_| self.sees_any(&[K::When, K::OnlyWhen, K::Unless])) {
            return Err(self.except_with_condition(except.start..self.token(0).span.end));
        }
        let conditions = self.conditions(&named.tools, true)?;
        let narrowing =
            with_approval.then_some(approval_start).or(conditions.plain_start).map(|start| self.since(start));
        (self.wording.narrowing, self.wording.names_its_tools) = (narrowing, named.each_by_name);
        let only_when = conditions.when.clone().filter(|_| conditions.is_only);
        let grant = Clause::grant(Who::with_roles(roles), named.tools, with_approval, conditions.whole());
        let more = [only_when.map(|when| grant.only_when(when)), only_these_roles.then(|| grant.only_roles())];
        Ok(Meaning::Clauses(std::iter::once(grant).chain(more.into_iter().flatten()).collect()))
    }

    fn except_with_condition(&self, span: Span) -> Box<Fault> {
        let forms = self.tongue.pick(
            "`Any agent may call any tool.` and `No agent may call TOOL when …`",
            "`Cualquier agente puede llamar a cualquier herramienta.` and `Ningún agente puede llamar a TOOL cuando …`",
        );
        Fault::new(
            span,
            "`except` with a condition reads two ways: the condition could narrow the grant or the exception",
        )
        .help(format!("write two sentences, such as {forms}"))
    }

    fn conditions(&mut self, tools: &Tools, in_grant: bool) -> Parsed<Conditions> {
        let start = self.position;
        let is_only = self.takes(K::OnlyWhen);
        if is_only && !in_grant {
            let help = format!("write `{}` or `{}`", K::When.shown(self.tongue), K::Unless.shown(self.tongue));
            return Err(Fault::new(self.since(start), "`only` goes with a grant; here it reads two ways").help(help));
        }
        let has_when = is_only || self.takes(K::When);
        let when = has_when.then(|| self.condition(tools, 0)).transpose()?;
        let unless_start = self.position;
        let unless = self.takes(K::Unless).then(|| self.condition(tools, 0)).transpose()?;
        let plain_start = (has_when && !is_only).then_some(start).or(unless.as_ref().map(|_| unless_start));
        Ok(Conditions { when, unless, is_only, plain_start })
    }

    fn about_calls(&mut self) -> Parsed<Meaning> {
        let start = self.position;
        let tools = self.tools(false)?.tools;
        if self.takes(K::NeedApproval) {
            let when = self.conditions(&tools, false)?.whole();
            return Ok(Meaning::Clauses(vec![Clause::approval(tools, when)]));
        }
        let same = self.shared_argument(&tools, &tools)?;
        if !self.takes(K::LimitedTo) {
            let (approval, limit) =
                (K::NeedApproval.shown(self.tongue), self.tongue.pick("are limited to", "se limitan a"));
            return Err(self.expected(&format!("`{approval}` or `{limit}`")).prose());
        }
        let most = self.whole_number("a number of calls")?;
        self.takes(K::Times);
        let subject = Term::Count { calls: Calls { tools: tools.clone(), same }, per: self.period()? };
        Ok(self.limit(tools, subject, most.into(), start))
    }

    fn total_limit(&mut self) -> Parsed<Meaning> {
        let start = self.position;
        let argument = self.name("an argument")?;
        self.expect(K::InCallsTo)?;
        let tools = self.tools(false)?.tools;
        self.check_summed(argument, &tools)?;
        self.expect(K::LimitedTo)?;
        let span = self.token(0).span.clone();
        let most = self.number(false)?;
        if most < Number::from(0) {
            return Err(Fault::new(span, "a limit may not be negative"));
        }
        let subject = Term::Total { argument: argument.text.to_owned(), tools: tools.clone(), per: self.period()? };
        Ok(self.limit(tools, subject, most, start))
    }

    fn limit(&self, tools: Tools, subject: Term, most: Number, start: usize) -> Meaning {
        let predicate = crate::lang::ops::Bound::Over.predicate(most);
        let test = Test {
            claim: Claim::Value { quantifier: None, subject, predicate },
            negated: false,
            span: self.since(start),
        };
        Meaning::Clauses(vec![Clause::limit(tools, Condition::Test(Arc::new(test)))])
    }

    fn carry(&mut self) -> Parsed<Meaning> {
        let argument = self.name("an argument")?;
        self.expect(K::CarriedFrom)?;
        let from = self.tools(false)?.tools;
        self.expect(K::CarriedTo)?;
        let to = self.tools(false)?.tools;
        self.check_shared(argument, &from, &to)?;
        Ok(Meaning::Carry { argument: argument.text.to_owned(), from, to })
    }

    pub(super) fn end_of_sentence(&mut self) -> Parsed<()> {
        let token = self.token(0);
        let next_is_a_sentence = token.starts_item || token.kind == TokenKind::Id || self.opener().is_some();
        if self.takes_mark(&TokenKind::FullStop) || (token.starts_line && next_is_a_sentence) {
            return Ok(());
        }
        let fault = self.expected("a full stop");
        Err(if token.kind == TokenKind::Comma {
            fault.help("take the comma out")
        } else if self.sees(K::WithApproval) {
            fault.help("`with approval` goes in a grant, straight after its tools")
        } else if self.sees_any(&[K::When, K::OnlyWhen, K::Unless]) {
            fault.help(
                "a grant, prohibition or approval rule takes one `when` and then one `unless`, and other sentences \
                 take neither;\nfor a limit with a condition, write `No agent may call … when … and the number of \
                 calls per day is over 3`",
            )
        } else if token.starts_line {
            Fault::new(token.span.clone(), "this line neither goes on with the sentence above it nor starts a new one")
                .prose()
        } else {
            fault.prose()
        })
    }
}
