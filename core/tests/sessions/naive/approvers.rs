//! Who approves, against a model that keeps every answer and counts them afresh at each step.

use cedargate::{Approver, Code, Principal, Proven, Replay};
use fastrand::Rng;

use crate::common::{self, Clock};
use crate::{gate, refund};

/// How many people, and the roles of which each needs one.
type Quorum = (usize, &'static [&'static str]);

const QUORUMS: [Quorum; 6] = [(1, &[]), (2, &[]), (1, &["boss"]), (2, &["boss"]), (1, &["cfo"]), (2, &["boss", "cfo"])];
const LASTS: u64 = 100;

/// Approval rules, each with the amount over which it applies, and the grants of the caller and of its parent.
struct Rules {
    needs: Vec<(Quorum, i64)>,
    grants: [Vec<Quorum>; 2],
}

struct Yes {
    id: String,
    roles: Vec<&'static str>,
    at: u64,
}

impl Rules {
    fn random(random: &mut Rng) -> Self {
        let quorum = |random: &mut Rng| random.choice(QUORUMS).unwrap();
        let needs = (0..random.usize(1..3)).map(|number| (quorum(random), 5 * number as i64)).collect();
        Self { needs, grants: [(); 2].map(|()| (0..random.usize(..3)).map(|_| quorum(random)).collect()) }
    }

    fn text(&self) -> String {
        let from = |(people, roles): &Quorum| match roles {
            [] => format!("from {people} people"),
            _ => format!("from {people} people with role {}", roles.join(" or ")),
        };
        let mut text = format!("Approvals last {LASTS} seconds.\n");
        for (quorum, over) in &self.needs {
            text += &format!("Calls to refund need approval {} when amount is over {over}.\n", from(quorum));
        }
        for (role, quorums) in ["child", "parent"].into_iter().zip(&self.grants) {
            text.extend(quorums.is_empty().then(|| format!("Agents with role {role} may call refund.\n")));
            // A role of its own keeps the drafter from refusing a grant that another undoes.
            for (index, quorum) in quorums.iter().enumerate() {
                text +=
                    &format!("Agents with role {role} or r{index} may call refund with approval {}.\n", from(quorum));
            }
        }
        text
    }

    fn are_met(&self, amount: i64, answers: &[Yes], now: u64) -> bool {
        let is_met = |(people, roles): &Quorum| {
            let counts = |person: &&str| {
                let mut own = answers.iter().filter(|yes| yes.id.eq_ignore_ascii_case(person) && now - yes.at < LASTS);
                own.any(|yes| roles.is_empty() || roles.iter().any(|role| yes.roles.contains(role)))
            };
            ["ana", "bo", "cy"].into_iter().filter(counts).count() >= *people
        };
        self.needs.iter().all(|(quorum, over)| amount <= *over || is_met(quorum))
            && self.grants.iter().all(|any| any.is_empty() || any.iter().any(is_met))
    }
}

/// Gives how many calls ran, and how many answers were rejected.
fn play(store: &str, seed: u64) -> (usize, usize) {
    let (mut random, clock, folder) = (Rng::with_seed(seed), Clock::default(), tempfile::tempdir().unwrap());
    let (rules, log) = (Rules::random(&mut random), folder.path().join("log"));
    let gate = gate(&rules.text(), clock.drive(common::fresh(store)).log(&log).log_content(true));
    let parent = gate.session("s", Principal::new("lead").with_role("parent"));
    let session = parent.child(Principal::new("desk").with_role("child"));
    let (mut answers, mut now, mut ran, mut rejected) = ([Vec::new(), Vec::new()], 0, 0, 0);
    for step in 0..150 {
        now += random.choice([0, 0, 1, 10, 50]).unwrap();
        clock.set(now as f64);
        let which = random.usize(..2);
        let (amount, answers) = ([3, 8][which], &mut answers[which]);
        let decision = refund(&session, "i1", amount);
        let place = format!("seed {seed}, step {step}:\n{}{}", rules.text(), decision.reason);
        assert_eq!(decision.allowed, rules.are_met(amount, answers, now), "{place}");
        if decision.allowed {
            answers.clear();
            ran += 1;
            continue;
        }
        assert_eq!(decision.code, Code::NeedsApproval, "{place}");
        if random.u8(..20) == 0 {
            parent.refuse(&decision.id, None).unwrap();
            answers.clear();
            continue;
        }
        let id = random.choice(["ana", "Ana", "bo", "bo", "cy", "cy", "Desk", "lead"]).unwrap().to_owned();
        let roles: Vec<_> = ["boss", "cfo", "Boss"].into_iter().filter(|_| random.bool()).collect();
        let person = Approver::from(roles.iter().copied().fold(Principal::new(&id), Principal::with_role));
        let was_counted = parent.approve_as(&decision.id, person);
        answers.push(Yes { id, roles, at: now });
        // An answer that completes the ask is never rejected.
        assert_eq!(matches!(was_counted, Ok(true)), rules.are_met(amount, answers, now), "{place}\n{was_counted:?}");
        if was_counted.is_err() {
            answers.pop();
            rejected += 1;
        }
    }
    let proven = Proven::new(&cedargate::draft(&rules.text(), &common::support()).unwrap()).unwrap();
    let replay = Replay::run(proven, &log).unwrap();
    assert!(replay.differences.is_empty(), "seed {seed}: {:?}", replay.differences[0]);
    (ran, rejected)
}

#[test]
fn approvals_agree_with_every_answer_and_with_their_log() {
    let folder = tempfile::tempdir().unwrap();
    for (index, store) in common::stores(folder.path()).iter().enumerate() {
        let seeds = if index == 0 { 10..22 } else { index..index + 1 };
        for (ran, rejected) in seeds.map(|seed| play(store, seed as u64)) {
            assert!(ran >= 3 && rejected >= 10, "{ran} ran, and {rejected} answers were rejected");
        }
    }
}
