//! Grants with conditions that read as if all had to hold, though any one lets a call through.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::probe::{self, Row};
use super::{Grant, Lint};
use crate::catalog::Tool;
use crate::error::Diagnostic;
use crate::lang::ir::{Claim, Clause, ClauseKind, Condition, Effect, Rule, Term, Test, Tools};
use crate::lang::ops;
use crate::wording;

/// A grant is compared with this many earlier ones for its agents, from among this many of its tools' latest.
const MOST_COMPARED: usize = 8;
const MOST_SEARCHED: usize = 256;

/// A grant that has a condition and prohibits nothing by it.
struct Conditional<'a> {
    grant: Grant<'a>,
    /// The condition, with no `unless` in it.
    when: Condition,
}

impl<'a> Lint<'a> {
    pub(super) fn alternatives(&mut self, grants: &[Grant<'a>]) {
        let is_open = |grant: &&Grant<'a>| {
            grant.rule.clause(ClauseKind::OnlyWhen).is_none() && !self.refused.contains(&*grant.rule.id)
        };
        let conditional =
            |grant: &Grant<'a>| Some(Conditional { grant: *grant, when: grant.clause.when.as_ref()?.without_unless() });
        let all: Vec<_> = grants.iter().filter(is_open).filter_map(conditional).collect();
        let mut by_tool = vec![Vec::new(); self.grants.len()];
        for (index, later) in all.iter().enumerate() {
            let tools = later.grant.clause.tools.indexes(self.catalog);
            let recent =
                tools.iter().flat_map(|tool| by_tool[*tool].iter().rev().take(MOST_SEARCHED).map(|it| (*it, *tool)));
            let mut seen = HashSet::new();
            let earlier =
                recent.filter(|(other, _)| seen.insert(*other)).map(|(other, tool): (usize, _)| (&all[other], tool));
            let related = |(other, _): &(&Conditional<'a>, _)| {
                other.grant.covers_agents(&later.grant) || later.grant.covers_agents(&other.grant)
            };
            let earlier: Vec<_> = earlier.filter(related).take(MOST_COMPARED).collect();
            self.compare(later, &earlier);
            tools.into_iter().for_each(|tool| by_tool[tool].push(index));
        }
    }

    /// Each of the `earlier` grants comes with a tool that it shares with the `later`.
    fn compare(&mut self, later: &Conditional<'a>, earlier: &[(&Conditional<'a>, usize)]) {
        let catalog = self.catalog;
        // `when A` beside `unless A` shows that the author means to grant both halves.
        if earlier.iter().any(|(other, _)| later.is_other_half_of(other)) {
            return;
        }
        for (other, tool) in earlier {
            let rows = probe::rows(&[&other.when, &later.when], catalog.tool(*tool)).unwrap_or_default();
            let adds = |own: usize| rows.iter().any(|row| row.holds[own] && !row.holds[1 - own]);
            for (narrow, wide, own) in [(later, *other, 1), (*other, later, 0)] {
                let is_within = rows.iter().any(|row| row.holds[own]) && !adds(own) && wide.covers(narrow, self);
                if is_within && (adds(1 - own) || narrow.grant.clause.effect == Effect::PermitOnceApproved) {
                    return self.within(narrow.grant, wide.grant);
                }
            }
            if later.is_peer_of(other) && self.each_undoes_the_other(other, later, catalog.tool(*tool)) {
                return;
            }
        }
        let Some(tool) = earlier.first().map(|(_, tool)| catalog.tool(*tool)) else { return };
        let is_peer =
            |other: &&Conditional<'a>| later.is_peer_of(other) && other.grant.clause.tools.contains(tool.full_name());
        let peers: Vec<_> = earlier.iter().rev().map(|(other, _)| *other).filter(is_peer).chain([later]).collect();
        let has_halves = peers.iter().any(|one| peers.iter().any(|other| one.is_other_half_of(other)));
        let conditions: Vec<_> = peers.iter().map(|peer| &peer.when).collect();
        if peers.len() > 2 && !has_halves && probe::rows(&conditions, tool).is_some_and(|rows| admit_everything(&rows))
        {
            self.refuse_together(&peers, Vec::new(), conditions.into_iter().cloned().collect(), tool, None);
        }
    }

    fn within(&mut self, narrow: Grant<'a>, wide: Grant<'a>) {
        let id = &wide.rule.id;
        let error = Diagnostic::error(format!("this restricts nothing: `{id}` already grants these calls and more"));
        let mark = narrow.rule.wording.narrowing.as_ref().unwrap_or(&narrow.rule.span);
        self.report(error.with_help(self.as_restriction(narrow)).about(id), narrow.rule, mark);
    }

    /// Reports two grants for the same agents if, beside what they share, each admits what the other keeps out.
    fn each_undoes_the_other(&mut self, first: &Conditional<'a>, second: &Conditional<'a>, tool: &Tool) -> bool {
        let (ours, theirs) = (first.parts(), second.parts());
        let shared: Vec<_> = ours.iter().filter(|part| theirs.contains(part)).cloned().collect();
        let rest = |parts: &[Condition]| {
            Condition::joined(parts.iter().filter(|part| !shared.contains(part)).cloned().collect(), true)
        };
        let (Some(one), Some(other)) = (rest(ours), rest(theirs)) else { return false };
        let only_excludes =
            |when: &Condition| when.tests().iter().all(|test| test.negated && probe::is_tried_on_values(test));
        let cause = match (arguments_tested(&one), arguments_tested(&other)) {
            (Some(ours), Some(theirs)) if shared.is_empty() && ours.iter().all(|name| !theirs.contains(name)) => {
                let (id, ours, theirs) = (&first.grant.rule.id, wording::listed(ours), wording::listed(theirs));
                Some(format!("`{id}` tests {ours}, and this one {theirs}"))
            }
            (Some(_), Some(_)) if only_excludes(&one) && only_excludes(&other) => {
                Some(format!("`{}` and this one each admit what the other keeps out", first.grant.rule.id))
            }
            _ if probe::rows(&[&one, &other], tool).is_some_and(|rows| admit_everything(&rows)) => None,
            _ => return false,
        };
        self.refuse_together(&[first, second], shared, vec![one, other], tool, cause);
        true
    }

    /// Reports the last of some grants, each of which has the `shared` parts and one of `rests`.
    /// With no `cause`, they admit everything between them.
    fn refuse_together(
        &mut self,
        grants: &[&Conditional<'a>],
        shared: Vec<Condition>,
        rests: Vec<Condition>,
        tool: &Tool,
        cause: Option<String>,
    ) {
        let Some((Conditional { grant: Grant { rule, clause }, .. }, earlier)) = grants.split_last() else { return };
        let is_common = |tool: &&Tool| grants.iter().all(|it| it.grant.clause.tools.contains(tool.full_name()));
        let sentence = |more: Option<Condition>| {
            let parts = shared.iter().chain(&more).flat_map(|part| and_parts(part).iter().cloned());
            let when = Condition::joined(parts.collect(), true);
            if grants.iter().all(|it| it.grant.clause.tools == clause.tools) {
                return vec![self.reworded(rule, when, false)];
            }
            let common = clause.tools.members(self.catalog).filter(is_common).map(|tool| tool.full_name().to_owned());
            let (tools, asks) = (Tools::Listed(Arc::new(common.collect())), clause.effect.reads_approval());
            vec![self.sentence(
                rule,
                vec![Clause::grant(clause.who.clone(), tools, asks, when).with_quorum(clause.quorum.clone())],
            )]
        };
        let mut help = self.help(|| {
            let all = Condition::joined(rests.clone(), true);
            let is_met =
                |all: &Condition| probe::rows(&[all], tool).is_none_or(|rows| rows.iter().any(|row| row.holds[0]));
            let any = Condition::joined(rests.clone(), false).filter(|any| {
                cause.is_some() && probe::rows(&[any], tool).is_none_or(|rows| rows.iter().any(|row| !row.holds[0]))
            });
            [
                ("if each must hold, join them", all.filter(is_met).map(|all| sentence(Some(all))).unwrap_or_default()),
                ("or, if any one is enough, put this in their place", sentence(any)),
            ]
        });
        let is_about_tool = |guarantee: &&Rule| guarantee.tools().is_some_and(|tools| tools.contains(tool.full_name()));
        let waiting: Vec<_> = self.guarantees.iter().filter(is_about_tool).map(|guarantee| &guarantee.id).collect();
        if !waiting.is_empty() {
            help +=
                &format!("\nuntil then, what is guaranteed of these calls is not proved: {}", wording::listed(waiting));
        }
        let (ids, tool) = (earlier.iter().map(|it| &it.grant.rule.id), tool.full_name());
        let message = match cause {
            Some(cause) => format!("either grant alone lets a call to `{tool}` through: {cause}"),
            None => {
                let tests = rests.iter().flat_map(Condition::tests);
                let names: BTreeSet<_> = tests.map(|test| name_of(&test.claim)).collect();
                let (ids, names) = (wording::listed(ids.clone()), wording::listed(names));
                format!(
                    "grants are alternatives, so together with {ids} this lets a call to `{tool}` through whatever {names} is"
                )
            }
        };
        let error = ids.fold(Diagnostic::error(message).with_help(help), |error, id| error.about(id));
        self.report(error, rule, &rule.span);
    }
}

impl Conditional<'_> {
    fn parts(&self) -> &[Condition] {
        and_parts(&self.when)
    }

    /// Whether both are about the same agents, and want the same approval or none.
    fn is_peer_of(&self, other: &Self) -> bool {
        self.grant.clause.effect == other.grant.clause.effect
            && self.grant.clause.quorum == other.grant.clause.quorum
            && self.grant.covers_agents(&other.grant)
            && other.grant.covers_agents(&self.grant)
    }

    /// Whether it would leave the other nothing to do, if its condition held wherever the other's does.
    fn covers(&self, other: &Self, lint: &Lint<'_>) -> bool {
        // Values that are listed for the same agents add up, as a reader expects.
        let lists_values =
            |test: &&Test| !test.negated && test.claim.predicate().is_some_and(|it| ops::is_equality(it.op));
        (self.grant.clause.effect == Effect::Permit || other.grant.clause.wants_more_than(self.grant.clause))
            && !(self.is_peer_of(other) && other.parts().len() == 1 && other.when.tests().iter().all(lists_values))
            && other.grant.rule.clause(ClauseKind::OnlyRoles).is_none()
            && self.grant.covers_agents(&other.grant)
            && self.grant.covers_tools(&other.grant, lint.catalog)
    }

    fn is_other_half_of(&self, other: &Self) -> bool {
        let ((when, unless), (their_when, their_unless)) =
            (self.grant.clause.when_and_unless(), other.grant.clause.when_and_unless());
        when == their_unless && unless == their_when
    }
}

fn and_parts(condition: &Condition) -> &[Condition] {
    if let Condition::And(parts) = condition { parts } else { std::slice::from_ref(condition) }
}

/// Whether some condition holds of every value, though each was written to keep some out.
///
/// `between 1 and 500` beside `over 100` has no upper bound left, so what lies below 1 does not count.
fn admit_everything(rows: &[Row]) -> bool {
    let in_range = || rows.iter().filter(|row| !row.is_below_range);
    let is_of_use = |own: usize| rows.iter().any(|row| row.holds[own] && row.holds.contains(&false));
    in_range().all(|row| row.holds.contains(&true))
        && in_range().any(|row| row.holds.contains(&false))
        && rows.first().is_some_and(|row| (0..row.holds.len()).all(is_of_use))
}

/// The arguments that a condition tests. `None` if it tests anything else.
fn arguments_tested(when: &Condition) -> Option<Vec<&str>> {
    let mut names = Vec::new();
    for test in when.tests() {
        names.push(match test.claim.subject()? {
            Term::Category(category) => category.name(),
            subject => subject.argument()?,
        });
    }
    names.dedup();
    Some(names)
}

fn name_of(claim: &Claim) -> String {
    claim.subject().map_or_else(|| claim.to_string(), Term::to_string)
}
