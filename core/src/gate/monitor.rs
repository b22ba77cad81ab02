//! Keeps a monitoring gate's state apart from that of the gates that enforce.

use super::Options;
use super::session::Step;
use crate::decision::Mode;
use crate::error::Result;
use crate::seal::Digest;
use crate::state::{self, Address, Ledger};

impl Options {
    /// The namespace of the gate's sessions, windows and approvals.
    pub(super) fn state_namespace(&self) -> String {
        if self.mode == Mode::Monitor { monitored(&self.namespace) } else { self.namespace.clone() }
    }
}

impl<'a> Step<'a> {
    /// Opens the session for a call. A conversation that was only monitored so far brings its labels along, as unknown.
    ///
    /// Beside a monitoring gate this takes nothing: both see a call before it runs, and so before its labels are sure.
    pub(super) fn open_for_call(&self, partitions: impl Fn() -> Vec<Digest>) -> Result<Ledger<'a>> {
        let (options, known) = (&self.gate.options, &self.enforced.plan.session);
        let mut ledger = self.open(partitions())?;
        if options.mode == Mode::Monitor || known.call_labels.is_empty() || ledger.has_history()? {
            return Ok(ledger);
        }
        drop(ledger);
        let namespace = monitored(&options.namespace);
        let partition = state::partition_of_session(&namespace, self.session_id());
        let address = Address { namespace: &namespace, partition, ..self.address() };
        let labels = Ledger::open(address, Vec::new(), self.now)?.sure_labels()?;
        let mut ledger = self.open(partitions())?;
        let of_calls = |label: &&String| known.call_labels.contains(*label) && !known.message_labels.contains(*label);
        ledger.add_labels(labels.iter().filter(of_calls).map(|label| (label, false)))?;
        Ok(ledger)
    }
}

fn monitored(namespace: &str) -> String {
    format!("{namespace}\0monitor")
}
