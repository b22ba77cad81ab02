//! Cedar's answers for one tool, kept by how the comparisons of its policies came out.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;
use smallvec::SmallVec;

use crate::cedar::comparisons::{self, Comparison, Compiler};
use crate::cedar::context::{Layout, Slot};
use crate::expr::Expr;
use crate::lang::ir::Effect;
use crate::principal::Principal;

/// About the most memory that the tables of all tools take together.
const MOST_BYTES: usize = 64 * 1024 * 1024;

/// About what an entry takes beside its key and its policies.
const ENTRY_BYTES: usize = 128;

/// Two bits for each comparison.
type Key = SmallVec<[u64; 2]>;

/// Whether Cedar allows a call, and the rule and effect of each policy that decided, in file order.
#[derive(Debug, PartialEq)]
pub(crate) struct Answer {
    pub(crate) allows: bool,
    pub(crate) deciding: Vec<(usize, Effect)>,
}

#[derive(Debug)]
pub(super) struct Answers {
    comparisons: Vec<Comparison>,
    /// Nobody waits for this lock. Whoever finds it taken asks Cedar, as a forked child may find it taken for good.
    known: RwLock<Known>,
    most_bytes: usize,
}

#[derive(Debug, Default)]
struct Known {
    by_key: HashMap<Key, Arc<Answer>>,
    bytes: usize,
}

impl Answers {
    /// An empty table for the policies with these conditions, if each comparison of theirs can be worked out here.
    pub(super) fn new<'a>(
        conditions: impl IntoIterator<Item = &'a Expr>,
        layout: &Layout,
        tools: usize,
    ) -> Option<Self> {
        let compiler = Compiler::new(layout);
        let varying = comparisons::within(conditions).into_iter().filter(|it| !comparisons::is_of_action(it));
        let comparisons = varying.map(|comparison| compiler.compile(comparison)).collect::<Option<_>>()?;
        Some(Self { comparisons, known: RwLock::default(), most_bytes: MOST_BYTES / tools.max(1) })
    }

    /// The answer that Cedar gave for a call like this one, or else that of `ask_cedar`.
    pub(super) fn get_or_ask(
        &self,
        slots: &[Slot<'_>],
        agent: &Principal,
        ask_cedar: impl FnOnce() -> Result<Answer, String>,
    ) -> Result<Arc<Answer>, String> {
        let Some(key) = self.key(slots, agent) else { return ask_cedar().map(Arc::new) };
        if let Some(answer) = self.known.try_read().and_then(|known| known.by_key.get(&key).cloned()) {
            return Ok(answer);
        }
        let answer = Arc::new(ask_cedar()?);
        if let Some(mut known) = self.known.try_write() {
            let bytes = ENTRY_BYTES + size_of_val(&*key) + size_of_val(&*answer.deciding);
            // A full table starts afresh, so that a burst of odd calls does not keep the usual ones out.
            if known.bytes + bytes > self.most_bytes {
                *known = Known::default();
            }
            known.bytes += bytes;
            known.by_key.insert(key, answer.clone());
        }
        Ok(answer)
    }

    fn key(&self, slots: &[Slot<'_>], agent: &Principal) -> Option<Key> {
        let mut key = Key::new();
        for some in self.comparisons.chunks(32) {
            key.push(
                some.iter().try_fold(0, |bits, comparison| Some(bits << 2 | comparison.on(slots, agent)? as u64))?,
            );
        }
        Some(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_stays_within_its_bound() {
        let layout = Layout::default();
        let roles: Vec<_> = (0..12).map(|role| Expr::has_role([role.to_string()])).collect();
        let answers = Answers::new(&roles, &layout, MOST_BYTES / 10_000).unwrap();
        for bits in 0..4_096 {
            let roles = (0..12).filter(|role| bits >> role & 1 == 1).map(|role| role.to_string());
            let agent = roles.fold(Principal::new("a"), Principal::with_role);
            let answer = || Ok(Answer { allows: true, deciding: vec![(bits, Effect::Permit)] });
            assert_eq!(answers.get_or_ask(&[], &agent, answer).unwrap().deciding[0].0, bits);
            assert_eq!(answers.get_or_ask(&[], &agent, || Err(String::new())).unwrap().deciding[0].0, bits);
            assert!(answers.known.read().by_key.len() * ENTRY_BYTES <= 10_000);
        }
    }
}
