//! The approvals on which a sentence's approvers are checked: one for each way to meet a quorum, or to fall short.

use crate::approver::{Approver, Quorum};
use crate::text::near::respelt;

/// People who just meet the quorum, and then others who just fail to.
pub(crate) fn around(quorum: &Quorum) -> Vec<Vec<Approver>> {
    let person = |number: usize| {
        let role = quorum.roles.iter().cycle().nth(number).cloned();
        Approver { id: format!("person-{number}"), roles: role.into_iter().collect() }
    };
    let with_last = |last: Approver| (1..quorum.people).map(person).chain([last]).collect();
    vec![
        with_last(person(0)),
        with_last(Approver { roles: quorum.roles.clone(), ..person(0) }),
        (0..=quorum.people).map(person).collect(),
        (1..quorum.people).map(person).collect(),
        with_last(Approver { roles: Vec::new(), ..person(0) }),
        with_last(Approver { roles: quorum.roles.iter().map(|role| respelt(role)).collect(), ..person(0) }),
        with_last(Approver { id: respelt(&person(1).id), ..person(0) }),
    ]
}
