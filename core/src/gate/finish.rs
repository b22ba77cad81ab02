//! The end of a call that was admitted.

use super::admit::Attempt;
use super::check::Purpose;
use super::denial;
use super::record::Recorded;
use super::session::Session;
use crate::decision::{Code, Mode};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Event, Release};
use crate::value::Value;

/// How an admitted call ended.
#[derive(Debug, Clone)]
pub enum Ending {
    /// Its body gave this.
    Returned(Value),
    /// Its body failed. This holds every form of the error that the model may be shown.
    Failed(Value),
    /// The framework will start it again. It gives its share back, and keeps its approval.
    Paused,
    /// Its body never started. It gives its share back.
    NeverRan,
}

impl Session {
    /// Ends a call by its decision's id, and gives what goes on to the model.
    ///
    /// A result that cannot be recorded is withheld. One that reads like a denial is marked as the tool's own words.
    pub fn finish(&self, id: &str, ending: Ending) -> Recorded {
        let (result, failed) = match ending {
            Ending::Returned(result) => (result, false),
            Ending::Failed(error) => (error, true),
            Ending::Paused | Ending::NeverRan => {
                let failure = self.give_back(id, matches!(ending, Ending::Paused)).err();
                return Recorded { failure: failure.map(|cause| cause.summary()), ..Recorded::unchanged(Value::Null) };
            }
        };
        let screened = self.record_result(id, &result, failed);
        let mut recorded = self.or_withheld(result, screened, "result");
        if self.gate().mode() == Mode::Enforce {
            recorded.changed |= denial::quote_denials(&mut recorded.content);
        }
        recorded
    }

    /// Records the result of the latest running call that was admitted with this attempt's `key`.
    ///
    /// With no such call, it ran past the gate, and so it is counted and labelled first, whatever its verdict.
    /// After an error the result must not go on to the model.
    pub fn finish_by_key(&self, mut attempt: Attempt, result: Value, failed: bool) -> Result<Recorded> {
        let key = attempt.key.take().unwrap_or_default();
        let running = self.step("record", |step| {
            let mut ledger = step.open(Vec::new())?;
            let id = ledger.take_running(&key)?;
            ledger.commit().map(|()| id)
        })?;
        let id = match running {
            Some(id) => id,
            None => match self.decide_observed(attempt, Purpose::Report) {
                failed if failed.code == Code::Error => return Err(Error::new(ErrorKind::Store, failed.reason)),
                counted => counted.id,
            },
        };
        self.record(&id, result, failed)
    }

    /// Gives back the share of an allowed call that never ran. Its labels stay.
    ///
    /// It does nothing for a call that has been recorded or released.
    pub fn release(&self, id: &str) -> Result<()> {
        self.give_back(id, false)
    }

    pub(super) fn give_back(&self, id: &str, paused: bool) -> Result<()> {
        self.step("release", |step| {
            let partitions = step.open(Vec::new())?.partitions_to_release(id)?;
            let mut ledger = step.open(partitions)?;
            ledger.release(id, paused)?;
            if !step.enforced.reads.is_empty() {
                ledger.release_for_checks(id)?;
            }
            step.commit(ledger, |_| Event::Release(Release { id: id.to_owned(), paused }))
        })
    }
}
