//! What the solver says of approvers, against every small set of people on a real gate.

use std::collections::BTreeSet;

use cedargate::{Approver, Change, Gate, GuaranteeStatus, Options, Principal, Proven, Prover};
use fastrand::Rng;
use serde_json::json;

use super::pick;
use crate::{catalog, common, drafted};

/// How many people, and the roles of which each needs one. With no people, any approval will do.
type Quorum = (usize, &'static [&'static str]);

const ROLES: [&[&str]; 4] = [&[], &["a"], &["b"], &["a", "b"]];
const AMOUNTS: [i64; 2] = [3, 8];

fn quorums() -> Vec<Quorum> {
    [1, 2].into_iter().flat_map(|people| ROLES.map(|roles| (people, roles))).chain([(0, ROLES[0])]).collect()
}

fn from((people, roles): Quorum) -> String {
    match (people, roles) {
        (0, _) => String::new(),
        (_, []) => format!(" from {people} people"),
        _ => format!(" from {people} people with role {}", roles.join(" or ")),
    }
}

fn rules(random: &mut Rng) -> String {
    let sentence = |random: &mut Rng, start: &str| {
        let when = pick(random, &["", "", " when amount is over 5"]);
        format!("{start} approval{}{when}.\n", from(pick(random, &quorums())))
    };
    loop {
        let mut text = String::new();
        (0..random.usize(..3)).for_each(|_| text += &sentence(random, "Any agent may call pay with"));
        text.extend(text.is_empty().then_some("Any agent may call pay.\n"));
        (0..random.usize(..3)).for_each(|_| text += &sentence(random, "Calls to pay need"));
        if cedargate::draft(&text, &catalog()).is_ok() {
            return text;
        }
    }
}

/// Each amount and approval with which a call runs. An approval is the roles of each person, and `None` is none at all.
fn runs(rules: &str) -> BTreeSet<(i64, Option<Vec<&'static [&'static str]>>)> {
    let gate = Gate::from_rules(rules, &catalog(), Options::default()).unwrap();
    // Up to two people of each kind, which is all that a quorum of two can tell apart.
    let people = |code: usize| (0..4).flat_map(move |kind| vec![ROLES[kind]; code / 3_usize.pow(kind as u32) % 3]);
    let approvals = (0..81).map(|code| Some(people(code).collect::<Vec<_>>())).chain([None]);
    let tries = approvals.flat_map(|approval| AMOUNTS.map(|amount| (amount, approval.clone())));
    let does_run = |number: usize, (amount, approval): &(i64, Option<Vec<&[&str]>>)| {
        let session = gate.session(number.to_string(), Principal::new("desk"));
        let check = || session.check("pay", json!({"key": "k", "amount": amount}));
        let first = check();
        let Some(people) = approval.as_ref().filter(|_| !first.allowed) else { return first.allowed };
        let _ = session.approve(&first.id, Some("desk"));
        for (id, roles) in people.iter().enumerate() {
            let person = roles.iter().copied().fold(Principal::new(id.to_string()), Principal::with_role);
            let _ = session.approve_as(&first.id, Approver::from(person));
        }
        check().allowed
    };
    tries.enumerate().filter(|(number, it)| does_run(*number, it)).map(|(_, it)| it).collect()
}

#[test]
fn guarantees_and_diffs_agree_with_every_set_of_approvers() {
    if !common::has_solver() {
        return;
    }
    let seeds: u64 = std::env::var("CEDARGATE_SEEDS").map_or(12, |seeds| seeds.parse().unwrap());
    let (mut earlier, mut outcomes) = (None, BTreeSet::new());
    for seed in 0..seeds {
        let rules = rules(&mut Rng::with_seed(seed));
        let runs = runs(&rules);
        let guarantee =
            |quorum| format!("Guarantee: calls to pay need approval{} when amount is over 5.\n", from(quorum));
        let text = rules.clone() + &quorums().into_iter().map(guarantee).collect::<String>();
        let proof = Prover::default().findings(false).prove(&drafted(&text));
        for ((wanted, roles), guarantee) in quorums().into_iter().zip(&proof.guarantees) {
            let counts = |own: &&&[&str]| roles.is_empty() || roles.iter().any(|role| own.contains(role));
            let is_met = |people: &Vec<&[&str]>| people.iter().filter(counts).count() >= wanted;
            let holds = runs.iter().all(|(amount, people)| *amount <= 5 || people.as_ref().is_some_and(is_met));
            let expected = if holds { GuaranteeStatus::Proved } else { GuaranteeStatus::Broken };
            assert_eq!(guarantee.status, expected, "{rules}{}", guarantee.sentence);
            outcomes.insert(("guarantee", holds));
        }
        let proven = Proven::new(&drafted(&rules)).unwrap();
        if let Some((old_rules, old, old_runs)) = earlier.replace((rules.clone(), proven.clone(), runs.clone())) {
            let diff = Prover::default().diff(&old, &proven).unwrap();
            let pay = diff.tools.iter().find(|tool| tool.tool == "local.pay").unwrap();
            // A rule that reads `amount` also refuses a call in which that is no number.
            let is_checked = old_rules.contains("amount") == rules.contains("amount");
            for (change, moves) in
                [(&pay.wider, !runs.is_subset(&old_runs)), (&pay.narrower, !old_runs.is_subset(&runs))]
            {
                let is_right =
                    if moves { matches!(change, Change::Yes { .. }) } else { *change == Change::No || !is_checked };
                assert!(is_right, "{old_rules}to\n{rules}{change:?}");
                outcomes.insert(("diff", moves));
            }
        }
    }
    assert_eq!(outcomes.len(), 4, "{outcomes:?}");
}
