//! The gate against the model of `common/model.rs`, on generated rules.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::common;
use crate::model::{self, KINDS, SHARED_RULES, Test};

/// Each test and its negative is a grant, so a decision's rules tell whether it was true, false or unknown.
fn agree(store: &str, seed: u64, seen: &mut BTreeSet<(u8, Option<bool>)>) {
    let mut random = Rng::with_seed(seed);
    let mut tests: Vec<_> = (0..KINDS).chain(0..6).map(|kind| (kind, Test::random(&mut random, kind))).collect();
    tests.extend(tests.clone().into_iter().map(|(kind, test)| (kind, test.negated())));
    // A role of its own keeps the drafter from taking two grants for halves of one rule.
    let grant = |id: usize, test: &Test| {
        format!("[{id}] Agents with role probe or \"{id}\" may call pay when {}.\n", test.text())
    };
    let grants = tests.iter().enumerate().map(|(id, (_, test))| grant(id, test));
    let rules = SHARED_RULES.to_owned() + &grants.collect::<String>();
    model::play(&mut random, &rules, common::fresh(store), 500, |asked, decision| {
        for (id, (kind, test)) in tests.iter().enumerate() {
            let (expected, applies) = (test.value(asked, true), decision.rules.contains(&id.to_string()));
            assert_eq!(applies, expected == Some(true), "seed {seed}: {}\n{:?}", test.text(), asked.call);
            seen.insert((*kind, expected));
        }
    });
}

#[test]
fn generated_rules_agree_with_the_whole_history() {
    let seeds: u64 = std::env::var("CEDARGATE_SEEDS").map_or(8, |seeds| seeds.parse().unwrap());
    let (folder, mut seen) = (tempfile::tempdir().unwrap(), BTreeSet::new());
    for (index, store) in common::stores(folder.path()).iter().enumerate() {
        for seed in if index == 0 { 10..10 + seeds } else { index as u64..index as u64 + 1 } {
            agree(store, seed, &mut seen);
        }
    }
    assert!((0..KINDS).all(|kind| seen.contains(&(kind, Some(true))) && seen.contains(&(kind, Some(false)))));
    // Only the three tests of the clock and the count of denials are never unknown.
    assert_eq!(seen.iter().filter(|(_, truth)| truth.is_none()).count(), usize::from(KINDS) - 4);
}
