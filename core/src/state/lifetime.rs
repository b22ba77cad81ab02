//! Forgets an idle session in a way that can be undone, should the clock turn out to have been ahead.
//! A session that has a remainder is not forgotten, but reduced to that at once.
//!
//! A session has two partitions, and normally only one exists. If it has expired by a time that the store does not trust yet,
//! the session starts anew in the other. The old one is deleted once that time is trusted, or put back if the clock returns.

use super::{Labels, SessionHeader};
use crate::error::Result;
use crate::seal::Digest;
use crate::store::{FIRST_KEY, Place, Transaction};
use crate::time::{SKEW_SECONDS, Time};

/// The partition that holds the session at this time, and the labels that it must take over from the other.
pub(super) fn choose(
    records: &mut Transaction<'_>,
    mut pair: [Digest; 2],
    now: Time,
    idle_seconds: u64,
) -> Result<(Digest, Labels)> {
    if records.expiry(pair[0]) > records.expiry(pair[1]) {
        pair.reverse();
    }
    let [older, newer] = pair;
    let (old_expiry, Some(new_expiry)) = (records.expiry(older), records.expiry(newer)) else {
        return Ok((older, Labels::new()));
    };
    if new_expiry <= now {
        records.clear(older)?;
        return Ok((if records.reduce(newer)? { newer } else { older }, Labels::new()));
    }
    // A clock that reads before the older one's last use is behind, and shows nothing about the expiry.
    if !old_expiry.is_some_and(|expiry| now < expiry && expiry <= now.plus(idle_seconds).plus(SKEW_SECONDS)) {
        return Ok((newer, Labels::new()));
    }
    let labels = records.read::<SessionHeader>(Place { partition: newer, key: FIRST_KEY })?.labels.clone();
    records.clear(newer)?;
    // The clock that is ahead will then share this state, and cannot start the session anew again.
    records.keep_until(older, new_expiry)?;
    Ok((older, labels))
}
