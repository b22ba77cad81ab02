//! No random sequence breaks a proved guarantee on clocks, dates, terms, sums or the order of calls.

use std::collections::BTreeMap;

use cedargate::{GuaranteeStatus, Options, Prover};
use fastrand::Rng;

use crate::common;
use crate::model::{self, KINDS, SHARED_RULES, Test};

#[test]
fn no_sequence_breaks_a_proved_guarantee_on_terms() {
    if !common::has_solver() {
        return;
    }
    let seeds: u64 = std::env::var("CEDARGATE_SEEDS").map_or(KINDS.into(), |seeds| seeds.parse().unwrap());
    let (mut proved, mut shown, mut open, mut caught) = (0, 0, 0, 0);
    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed);
        let rule = Test::random(&mut random, (seed % u64::from(KINDS)) as u8);
        let rule = if random.u8(..3) == 0 { rule.negated() } else { rule };
        let sentence = |test: &Test| format!("No agent may call pay when {}.\n", test.text());
        let rules = format!("{SHARED_RULES}Any agent may call pay.\n{}", sentence(&rule));
        let mut promises: Vec<_> = (0..4).map(|_| rule.near(&mut random)).chain([rule.clone()]).collect();
        // The drafter refuses a test that is the same for every call.
        promises.retain(|test| cedargate::draft(&(rules.clone() + &sentence(test)), &model::catalog()).is_ok());
        let text = promises.iter().fold(rules.clone(), |text, test| format!("{text}Guarantee: {}", sentence(test)));
        let proof = Prover::default().findings(false).prove(&cedargate::draft(&text, &model::catalog()).unwrap());

        let mut broken = BTreeMap::new();
        model::play(&mut random, &rules, Options::default().store("memory"), 600, |asked, decision| {
            for (index, test) in promises.iter().enumerate().filter(|_| decision.allowed) {
                if test.value(asked, false) != Some(false) {
                    broken.entry(index).or_insert_with(|| asked.call.clone());
                }
            }
        });
        assert_eq!(proof.guarantees.len(), promises.len(), "seed {seed}: {:?}", proof.errors);
        for (index, guarantee) in proof.guarantees.iter().enumerate() {
            match (guarantee.status, broken.get(&index)) {
                (GuaranteeStatus::Proved, Some(call)) => {
                    panic!("seed {seed}:\n{rules}{}\nis broken by {call:?}", guarantee.sentence)
                }
                (GuaranteeStatus::Proved, None) => proved += 1,
                (GuaranteeStatus::Broken, _) => shown += 1,
                (GuaranteeStatus::NotProved, call) => {
                    eprintln!("seed {seed}, broken: {}\n{}{}\n", call.is_some(), sentence(&rule), guarantee.sentence);
                    open += 1;
                }
            }
            caught += u64::from(broken.contains_key(&index));
        }
    }
    let counts = format!("{proved} proved, {shown} broken, {open} not proved; the steps broke {caught}");
    println!("{counts}");
    assert!(proved >= 2 * seeds && 2 * shown >= seeds && 3 * open <= proved + shown, "{counts}");
    // The random steps find most false guarantees, so they would find one that was wrongly proved.
    assert!(caught * 2 >= shown, "{counts}");
}
