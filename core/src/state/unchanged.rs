//! Tells a call that would leave its session as it is, and so needs no transaction.

use std::sync::Arc;

use super::{Address, SessionHeader, suspensions};
use crate::principal::Principal;
use crate::time::Time;

/// The header of a session that a stateless call can be decided from. A session that was never stored has none.
#[derive(Clone)]
pub(crate) struct Unchanged(pub(super) Option<Arc<SessionHeader>>);

impl Address<'_> {
    /// `None` if the store cannot tell at once, if the call is suspended, or if a [`Ledger`](super::Ledger) would have
    /// anything to do for it: an ask to look at, a lifetime to extend, or a header to bring up to date.
    pub(crate) fn unchanged(
        &self,
        now: Time,
        keeps_history: bool,
        session: &str,
        agents: &[Arc<Principal>],
    ) -> Option<Unchanged> {
        let expiry = self.store.expiry();
        if expiry.has_work(now) || self.renames.has_labels() {
            return None;
        }
        let found = self.store.read_at_once(self.partition)?;
        if found.shared_record.is_some_and(|record| suspensions::may_cover(&record, session, agents)) {
            return None;
        }
        let (expires, header) = match found.first_records {
            [None, None] => return (!keeps_history).then_some(Unchanged(None)),
            [Some(only), None] | [None, Some(only)] => only,
            [Some(_), Some(_)] => return None,
        };
        let header = header?.decode::<SessionHeader>()?;
        let is_renewed = expires != Time::NEVER && expires >= expiry.start_of_lifetime(now).plus(self.idle_seconds);
        let is_current =
            header.idling == Some(self.idling.after(header.idling)) && (header.has_history || !keeps_history);
        (is_renewed && is_current && header.open_asks == 0).then_some(Unchanged(Some(header)))
    }
}
