//! Small texts that a host keeps in the gate's store, so that it needs no store of its own.

use std::time::Duration;

use super::Gate;
use crate::error::{Error, ErrorKind, Result};
use crate::safety;
use crate::seal::Digest;
use crate::store::{FIRST_KEY, Place, Transaction};

impl Gate {
    /// The text that was left under `key` in this gate's store and namespace. No rule reads it.
    pub fn memo(&self, key: &str) -> Result<Option<String>> {
        let mut found = None;
        self.update_memo(key, |text| {
            found = text.map(str::to_owned);
            None
        })?;
        Ok(found)
    }

    /// Replaces that text with what `change` gives, if it gives one, in one transaction. It is then kept for the
    /// gate's idle time-out, or for good if there is none. `change` runs under the store's lock, and must not use the gate.
    pub fn update_memo(&self, key: &str, change: impl FnOnce(Option<&str>) -> Option<String>) -> Result<()> {
        let (gate, options) = (&self.shared, &self.shared.options);
        let partition = Digest::of(&[b"memo", options.namespace.as_bytes(), key.as_bytes()]);
        let update = || {
            let (now, place) = (gate.options.now()?, Place { partition, key: FIRST_KEY });
            let mut records = Transaction::begin(&*gate.store, vec![partition], now)?;
            let Some(text) = change(records.get::<String>(place)?.as_deref().map(String::as_str)) else {
                return Ok(());
            };
            records.put(place, text);
            if let Some(timeout) = options.idle_timeout {
                records.keep_until(partition, now.plus(timeout.as_secs()))?;
            }
            records.commit()
        };
        safety::catching(|| self.after_waiting(Duration::ZERO, update))
            .map_err(|cause| Error::new(ErrorKind::Store, cause))?
    }
}
