//! Guarantees, differences and findings about who approves.

use cedargate::Proven;

use crate::diff::assert_differences;
use crate::findings::findings;
use crate::guarantees::expect;
use crate::{common, drafted};

fn needing(approval: &str) -> String {
    format!("Any agent may call pay. Calls to pay need {approval}.")
}

#[test]
fn a_quorum_implies_those_that_want_less() {
    let (two, boss) = (needing("approval from 2 people with role boss"), needing("approval from role boss"));
    let both = format!("{boss} Calls to pay need approval from role cfo.");
    let either =
        "Any agent may call pay with approval from role boss. Any agent may call pay with approval from role cfo.";
    let large = needing("approval from role boss when amount is over 500");
    let leak = "no session sends private data from read through send after untrusted text from browse without approval";
    let after_look = format!("{two} Any agent may call send when pay was called.");
    expect(&[
        (&two, "calls to pay need approval from role boss", ""),
        (&two, "calls to pay need approval from 3 people", "role `boss`, and by a person with role `boss`, and runs"),
        (&boss, "calls to pay need approval from someone else", ""),
        (&boss, "calls to pay need approval", ""),
        (&boss, "no agent may call pay", "put to a person"),
        (&needing("approval"), "calls to pay need approval from someone else", "somebody who is not named"),
        (&needing("approval from 2 people"), "calls to pay need approval from role boss", "a person with no role"),
        (&both, "calls to pay need approval from role cfo", ""),
        (&both, "calls to pay need approval from 2 people", "a person with roles `boss`, `cfo`"),
        (either, "calls to pay need approval from role cfo or boss", ""),
        (either, "calls to pay need approval from role boss", "a person with role `cfo`"),
        (&large, "calls to pay need approval from role boss when amount is over 500", ""),
        (&large, "calls to pay need approval from role boss when amount is at least 500", "allowed by"),
        ("OPEN Calls to send need approval from role boss.", &format!("{leak} from role boss"), ""),
        ("OPEN Calls to send need approval from role cfo.", &format!("{leak} from role boss"), "role `cfo`, and runs"),
        (&after_look, "no agent may call send", "and approved"),
    ]);
}

#[test]
fn fewer_approvers_and_older_approvals_are_wider() {
    let (boss, plain) = (needing("approval from role boss"), needing("approval"));
    let two_grants =
        "Any agent may call pay with approval from role a. Any agent may call pay with approval from role b.";
    type Changes = &'static [(&'static str, &'static str)];
    let cases: [(&str, &str, Changes); 6] = [
        (&boss, &plain, &[("wider local.pay", "not named: before it does not run; now it runs")]),
        (&boss, &needing("approval from 2 people with role boss"), &[("narrower local.pay", "before it runs")]),
        (&boss, &needing("approval from role cfo"), &[("wider", "role `cfo`"), ("narrower", "role `boss`")]),
        (two_grants, &needing("approval from role b or a"), &[]),
        (&boss, &format!("{boss} Approvals last 2 days."), &[("wider local.pay", "86400 seconds later")]),
        (&plain, &format!("{plain} Approvals last 15 minutes."), &[("narrower local.pay", "900 seconds later")]),
    ];
    for (old, new, expected) in cases.into_iter().filter(|_| common::has_solver()) {
        let [old, new] = [old, new].map(|rules| Proven::new(&drafted(rules)).unwrap());
        assert_differences(&old, &new, expected);
    }
}

#[test]
fn a_rule_is_redundant_only_beside_one_that_wants_as_much() {
    let cases: [(&str, &str, &[&str]); 4] = [
        (" from 2 people with role boss", " from role boss", &["`b` is redundant beside `a`"]),
        ("", " from someone else", &["`a` is redundant beside `b`"]),
        (" from role boss", " from role cfo", &[]),
        (" from 2 people", " from role cfo", &[]),
    ];
    for (a, b, expected) in cases.into_iter().filter(|_| common::has_solver()) {
        let rules =
            format!("Any agent may call pay. [a] Calls to pay need approval{a}. [b] Calls to pay need approval{b}.");
        let found: Vec<_> = findings(&rules).into_iter().map(|finding| finding.message).collect();
        assert_eq!(found, expected, "{rules}");
    }
}
