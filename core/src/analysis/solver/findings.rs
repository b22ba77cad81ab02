//! Rules that do less than they seem to, and tools that are more open than they may seem.
//!
//! A finding rests on the solver's proof that something cannot happen, so its example only illustrates.

use std::collections::BTreeSet;
use std::rc::Rc;

use cedar_policy::{Authorizer, PolicySet};

use super::approvers;
use super::context::Context;
use super::encoding::{Compiled, Encoding};
use super::full_history::FullHistory;
use super::guarantees::applies;
use super::lemmas::names;
use super::logic::{Answer, Formula};
use super::search;
use super::trace::TraceStep;
use crate::cedar::request::Caller;
use crate::decision::{Decision, Verdict};
use crate::error::Diagnostic;
use crate::lang::ir::Effect;
use crate::lang::ir::{Rule, Who};
use crate::wording;

pub(super) struct Findings<'a> {
    context: &'a Context<'a>,
    /// Of two rules that say the same, only one is redundant. The others are judged without it.
    redundant: BTreeSet<usize>,
}

/// One rule, with the encodings of its tools.
struct Examined<'a> {
    place: usize,
    rule: &'a Rule,
    encodings: Vec<Rc<Encoding<'a>>>,
}

impl Examined<'_> {
    /// That one of its policies of this kind applies, with an approval or without.
    fn matches(&self, encoding: &Encoding<'_>, is_meant: impl Fn(&Compiled) -> bool) -> Formula {
        let own = |policy: &Compiled| policy.rule == self.place && is_meant(policy);
        Formula::any([false, true].map(|approved| encoding.some(0, approved, own)))
    }

    fn grants(&self) -> bool {
        self.rule.permits()
    }
}

impl<'a> Findings<'a> {
    pub(super) fn new(context: &'a Context<'a>) -> Self {
        Self { context, redundant: BTreeSet::new() }
    }

    /// The first thing that is wrong with the rule at this place. Later rules are to be judged first.
    pub(super) fn of_rule(&mut self, place: usize) -> Answer<Option<Diagnostic>> {
        let plan = self.context.plan();
        let own = plan.rule(place);
        let Some(tools) = own.tools() else { return Ok(None) };
        let encodings = names(tools, &plan.catalog).into_iter().map(|tool| self.context.encoding(tool));
        let rule = Examined { place, rule: own, encodings: encodings.collect::<Answer<_>>()? };

        let main = |encoding: &Encoding<'_>| rule.matches(encoding, |policy| policy.permits() == rule.grants());
        // A negative value makes a prohibition apply without meeting its condition.
        let is_met = |encoding: &Encoding<'_>| main(encoding).and(&encoding.has_no_negatives(own));
        let Some(reached) = self.first(&rule, is_met)? else {
            if self.enforces_an_enum(&rule, main)? {
                return Ok(None);
            }
            let example = rule
                .encodings
                .first()
                .map(|encoding| self.example(encoding, &encoding.runs(0), None))
                .unwrap_or_default();
            let help = format!("no call can meet its condition{}", example.replace("as in", "so it has no part in"));
            return Ok(Some(self.finding(&rule, "never applies", &[], help)));
        };
        let example = |encoding: &Encoding<'_>, formula: Formula| self.example(encoding, &formula, Some(&rule));
        let stopping = |policy: &Compiled| !policy.permits();

        if rule.grants() {
            // Under a list of tools, each that is named should be of some use.
            let each_counts = own.wording.names_its_tools;
            let of_use = |encoding: &Encoding<'_>, kept: &dyn Fn(usize) -> bool| {
                Formula::any([false, true].map(|approved| {
                    let granted = encoding.some(0, approved, |policy| policy.rule == place && policy.permits());
                    granted.without(&encoding.some(0, approved, |policy| stopping(policy) && kept(policy.rule)))
                }))
            };
            let parts: Vec<_> = if each_counts { rule.encodings.chunks(1).collect() } else { vec![&rule.encodings] };
            for encodings in parts {
                let part = Examined { encodings: encodings.to_vec(), ..rule };
                if self.first(&part, |encoding| of_use(encoding, &|_| true))?.is_none()
                    && let Some(encoding) = self.first(&part, main)?
                {
                    let others = self.fewest(&part, stopping, of_use)?;
                    let which = if encodings.len() < rule.encodings.len() {
                        format!(" of `{}`", encoding.tool.full_name())
                    } else {
                        String::new()
                    };
                    let help =
                        format!("every call that it grants is prohibited{}", example(&encoding, main(&encoding)));
                    return Ok(Some(self.finding(&rule, &format!("has its grant{which} cancelled by"), &others, help)));
                }
            }
        }

        if own.clauses().iter().any(|clause| clause.effect.reads_approval()) {
            let asks = |encoding: &Encoding<'_>, kept: &dyn Fn(usize) -> bool| {
                let plain = encoding.some(0, false, |policy| policy.permits() && kept(policy.rule));
                let prohibited = encoding.some(0, true, |policy| stopping(policy) && kept(policy.rule));
                let decides = if rule.grants() { !plain } else { encoding.some(0, true, Compiled::permits) };
                Formula::all([main(encoding), decides, !prohibited])
            };
            if self.first(&rule, |encoding| asks(encoding, &|_| true))?.is_none() {
                // The drafter has said so already of a tool that nothing grants.
                if rule.encodings.iter().all(|encoding| !encoding.policies[0].iter().any(Compiled::permits)) {
                    return Ok(None);
                }
                let mut others = self.fewest(&rule, |policy| policy.effect != Effect::RequireApproval, asks)?;
                if others.is_empty() {
                    others = rule
                        .encodings
                        .iter()
                        .flat_map(|encoding| &encoding.policies[0])
                        .filter(|it| it.permits())
                        .map(|it| it.rule)
                        .collect();
                }
                let why = if rule.grants() { "runs without one or is prohibited" } else { "is denied anyway" };
                let help = format!("every call that it is about {why}{}", example(&reached, main(&reached)));
                return Ok(Some(self.finding(&rule, "never asks for an approval, given", &others, help)));
            }
        }

        // Where there are too many kinds of approvers to try, no rule is called redundant.
        if rule.encodings.iter().any(|encoding| approvers::telling(encoding).is_err()) {
            return Ok(None);
        }
        // A prohibition of what nothing grants is a second line of defence, and is not reported.
        let changes = |encoding: &Encoding<'_>, kept: &dyn Fn(usize) -> bool| {
            let telling = approvers::telling(encoding).unwrap_or_default();
            let is_other =
                |policy: &Compiled| policy.rule != place && !self.redundant.contains(&policy.rule) && kept(policy.rule);
            Formula::any(approvers::every_way(&telling).map(|approved| {
                let some = |own: bool, permits: bool| {
                    let is_meant = |policy: &Compiled| if own { policy.rule == place } else { is_other(policy) };
                    encoding.some(0, approved, |policy| is_meant(policy) && policy.permits() == permits)
                };
                let stopped = Formula::any([some(true, false), some(false, false)]);
                let granted_alone = some(true, true).without(&some(false, true)).without(&stopped);
                Formula::any([granted_alone, some(true, false).without(&some(false, false))])
            }))
        };
        if self.first(&rule, |encoding| changes(encoding, &|_| true))?.is_none() {
            let others = self.fewest(&rule, |_| true, changes)?;
            let shown = if rule.grants() { main(&reached).and(&reached.runs(0)) } else { main(&reached) };
            let help = format!("no verdict would change without it{}", example(&reached, shown));
            let finding = self.finding(&rule, "is redundant beside", &others, help);
            self.redundant.insert(place);
            return Ok(Some(finding));
        }
        Ok(None)
    }

    /// The tools that are open to everyone although no sentence names them and says so.
    pub(super) fn of_open_tools(&self) -> Answer<Option<Diagnostic>> {
        let plan = self.context.plan();
        let is_outright = |rule: &Rule| {
            rule.wording.names_its_tools
                && rule.grant().is_some_and(|grant| grant.who == Who::Anyone && grant.is_outright_grant())
        };
        let mut open = Vec::new();
        for tool in plan.catalog.tools() {
            let encoding = self.context.encoding(tool.full_name())?;
            if !encoding.rules(0).any(is_outright)
                && !encoding.is_possible(self.context.asker, &!encoding.allows(0, false))?
            {
                open.push(encoding);
            }
        }
        let Some(first) = open.first() else { return Ok(None) };
        let grants = open.iter().flat_map(|encoding| &encoding.policies[0]).filter(|policy| policy.permits());
        let grants: BTreeSet<_> = grants.map(|policy| policy.rule).collect();
        let tools = wording::listed(open.iter().map(|encoding| encoding.tool.full_name()));
        let verb = if open.len() == 1 { "is" } else { "are" };
        let help = format!(
            "if that is meant, grant each by name: `Any agent may call TOOL.`\nevery valid call runs{}",
            self.example(first, &first.runs(0), None)
        );
        let finding = Diagnostic::warning(format!("{tools} {verb} open to everyone")).with_help(help);
        Ok(Some(grants.into_iter().fold(finding, |finding, rule| finding.about(&plan.rule(rule).id))))
    }

    /// Whether the rule stops values outside an enum, which the gate checks only because this rule reads it.
    fn enforces_an_enum(&self, rule: &Examined<'a>, applies: impl Fn(&Encoding<'_>) -> Formula) -> Answer<bool> {
        let own = self.context.plan().rule(rule.place);
        for encoding in rule.encodings.iter().filter(|_| !rule.grants()) {
            let tool = encoding.tool.full_name();
            let others = encoding.rules(0).filter(|other| other.id != own.id).flat_map(|other| other.tests_on(tool));
            let shared: Vec<_> = others.flat_map(|test| test.claim.arguments(tool)).collect();
            let read = own.tests_on(tool).into_iter().flat_map(|test| test.claim.arguments(tool));
            let mut alone =
                read.filter(|it| !shared.contains(it)).filter_map(|it| encoding.needs.arguments.get(it.0, it.1));
            if alone.any(|argument| argument.end.choices.is_some())
                && encoding.is_possible_without_lemmas(self.context.asker, &applies(encoding))?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The first of the rule's encodings in which something is possible.
    fn first(
        &self,
        rule: &Examined<'a>,
        formula: impl Fn(&Encoding<'_>) -> Formula,
    ) -> Answer<Option<Rc<Encoding<'a>>>> {
        for encoding in &rule.encodings {
            if encoding.is_possible(self.context.asker, &formula(encoding))? {
                return Ok(Some(encoding.clone()));
            }
        }
        Ok(None)
    }

    /// Other rules that by themselves make something impossible, none of them needlessly.
    fn fewest(
        &self,
        rule: &Examined<'a>,
        is_candidate: impl Fn(&Compiled) -> bool,
        formula: impl Fn(&Encoding<'_>, &dyn Fn(usize) -> bool) -> Formula,
    ) -> Answer<Vec<usize>> {
        let mut needed = BTreeSet::from([rule.place]);
        for encoding in &rule.encodings {
            let candidates =
                encoding.policies[0].iter().filter(|policy| is_candidate(policy)).map(|policy| policy.rule);
            let mut kept: BTreeSet<_> = candidates.chain(needed.iter().copied()).collect();
            for other in (&kept - &needed).into_iter().rev() {
                if !encoding
                    .is_possible(self.context.asker, &formula(encoding, &|it| it != other && kept.contains(&it)))?
                {
                    kept.remove(&other);
                }
            }
            needed = kept;
        }
        Ok(needed.into_iter().filter(|other| *other != rule.place).collect())
    }

    /// Words that show a call of which the formula holds, and to which the rule applies. Empty if none is found.
    fn example(&self, encoding: &Encoding<'_>, formula: &Formula, rule: Option<&Examined<'_>>) -> String {
        let goal = |before: &[TraceStep], step: &TraceStep, said: &[Decision]| match rule {
            Some(Examined { place, rule, .. }) => match rule.clauses().first() {
                Some(clause) => applies(encoding, clause, before, step),
                None => custom_applies(encoding, *place, before, step),
            },
            None => said[0].tool == encoding.tool.full_name() && said[0].verdict != Verdict::Deny,
        };
        let trace = search::find(self.context, encoding, formula, &goal, &|_| Vec::new()).ok().flatten();
        trace.map(|trace| format!(", as in this:\n{}", trace.lines(&[]).join("\n"))).unwrap_or_default()
    }

    fn finding(&self, rule: &Examined<'_>, what: &str, others: &[usize], help: String) -> Diagnostic {
        let id = |place: usize| self.context.plan().rule(place).id.as_str();
        let others: BTreeSet<_> = others.iter().copied().collect();
        let named = match (others.is_empty(), what.rsplit_once(' ')) {
            (false, _) => format!("{what} {}", wording::listed(others.iter().map(|other| id(*other)))),
            (true, Some((_, "by"))) => format!("{what} itself"),
            (true, _) => what.to_owned(),
        };
        let finding = Diagnostic::warning(format!("`{}` {named}", id(rule.place))).with_help(help);
        others.into_iter().fold(finding.about(id(rule.place)), |finding, other| finding.about(id(other)))
    }
}

/// A custom policy has no meaning but Cedar's, so Cedar is asked.
fn custom_applies(encoding: &Encoding<'_>, place: usize, before: &[TraceStep], step: &TraceStep) -> bool {
    let plan = &encoding.plans[0];
    let ask = || {
        let call = step.call().filter(|call| call.tool == encoding.tool.full_name())?;
        let (index, history) = (plan.catalog.index_of(&call.tool)?, FullHistory::new(plan, before, step));
        let caller = Caller::new(call.agent.clone());
        let situation = plan.situation(index, &call.args, &call.agent, &history);
        let request = caller.whole_request(&plan.tools[index].needs, &situation, crate::lang::ir::Approved::No).ok()?;
        let own = plan.policies(index).into_iter().filter(|(_, rule, _)| *rule == place);
        let own = PolicySet::from_policies(own.map(|(policy, ..)| policy.clone())).ok()?;
        Some(
            Authorizer::new().is_authorized(&request, &own, caller.entities().ok()?).diagnostics().reason().count() > 0,
        )
    };
    ask() == Some(true)
}
