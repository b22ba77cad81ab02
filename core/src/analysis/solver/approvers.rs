//! The approvals that the solver's questions range over.
//!
//! More approvers never stop a call. So where some people let a call run under some rules and not under others, the
//! most people who still fall short of the others' quorums do so too. A call fails for one approval rule's quorum, or
//! for those of all the grants that cover it, which makes few such sets of people, and each is tried in turn.

use std::collections::BTreeSet;

use super::encoding::Encoding;
use super::logic::Answer;
use super::replay::approver_name;
use crate::approver::{Approver, Quorum};
use crate::decision::{Decision, Verdict};
use crate::lang::ir::Approved;
use crate::wording;

/// Each subset of the quorums of one tool's grants is a question of its own.
const MOST_GRANT_QUORUMS: usize = 8;

/// Every set of approvers that could tell the tool's rules apart. There is none if no rule says who approves.
pub(super) fn telling(encoding: &Encoding<'_>) -> Answer<Vec<Vec<Approver>>> {
    let mut failing = BTreeSet::new();
    for policies in &encoding.policies {
        let quorums = |permits| policies.iter().filter(move |it| it.permits() == permits).flat_map(|it| &it.quorum);
        failing.extend(quorums(false).map(|quorum| vec![quorum]));
        let granting: BTreeSet<_> = quorums(true).collect();
        if granting.len() > MOST_GRANT_QUORUMS {
            return Err(format!("its grants want more than {MOST_GRANT_QUORUMS} different kinds of approvers"));
        }
        for subset in 1..1_usize << granting.len() {
            let members = granting.iter().enumerate().filter(|(place, _)| subset >> place & 1 == 1);
            failing.insert(members.map(|(_, quorum)| *quorum).collect());
        }
    }
    Ok(failing.iter().map(|quorums| short_of(encoding, quorums)).collect())
}

/// No approval, every approval, and each of these.
pub(super) fn every_way(telling: &[Vec<Approver>]) -> impl Iterator<Item = Approved<'_>> {
    [Approved::No, Approved::ByAll].into_iter().chain(telling.iter().map(|people| Approved::By(people)))
}

/// People who meet none of these quorums, and meet each of the tool's others that such people can.
pub(super) fn short_of(encoding: &Encoding<'_>, failing: &[&Quorum]) -> Vec<Approver> {
    let all = || encoding.policies.iter().flatten().flat_map(|policy| &policy.quorum);
    let roles: BTreeSet<_> = all().flat_map(|quorum| &quorum.roles).collect();
    let person = |number: usize| {
        let full = || failing.iter().filter(move |quorum| number >= quorum.people);
        let roles = roles.iter().filter(|role| full().all(|quorum| !quorum.roles.contains(role)));
        let roles = roles.map(|role| (*role).clone()).collect();
        full().all(|quorum| !quorum.roles.is_empty()).then(|| Approver { id: approver_name(number), roles })
    };
    (1..=all().map(|quorum| quorum.people).max().unwrap_or(1)).filter_map(person).collect()
}

/// Whether a call with this decision would run, given that approval.
pub(super) fn would_run(said: &Decision, approved: Approved<'_>) -> bool {
    let is_met = |any: &Vec<Quorum>| any.iter().any(|quorum| approved.meets(Some(quorum)));
    said.verdict == Verdict::Allow
        || (said.verdict == Verdict::Ask && approved != Approved::No && said.awaits.iter().all(is_met))
}

/// The fewest of these people, with the fewest of their roles, whose approval lets the call run.
pub(super) fn needed(said: &Decision, people: &[Approver]) -> Vec<Approver> {
    let mut people = people.to_vec();
    for place in (0..people.len()).rev() {
        let mut person = people.remove(place);
        if would_run(said, Approved::By(&people)) {
            continue;
        }
        for role in person.roles.clone() {
            let fewer =
                Approver { roles: person.roles.iter().filter(|it| **it != role).cloned().collect(), ..person.clone() };
            if would_run(said, Approved::By(&[&people[..], std::slice::from_ref(&fewer)].concat())) {
                person = fewer;
            }
        }
        people.insert(place, person);
    }
    people
}

/// Who approves, for a line of an example.
pub(super) fn in_words(people: &[Approver]) -> String {
    let one = |person: &Approver| match person.roles.len() {
        0 => "a person with no role".to_owned(),
        1 => format!("a person with role {}", wording::listed(&person.roles)),
        _ => format!("a person with roles {}", wording::listed(&person.roles)),
    };
    let each: Vec<_> = people.iter().map(one).collect();
    if each.is_empty() { "somebody who is not named".to_owned() } else { each.join(", and by ") }
}
