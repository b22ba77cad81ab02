//! What a clock shows in a zone, as a term.

use crate::calendar::Zone;
use crate::time::Time;

/// The days of the week from Monday on, as a clock's value names them.
pub(crate) const DAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Clock {
    pub(crate) part: ClockPart,
    pub(crate) zone: Zone,
}

/// Each is a text. Times and dates have a fixed width, so that their order is that of their digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum ClockPart {
    /// Such as `09:30:00`.
    Time,
    /// One of [`DAYS`].
    Day,
    /// Such as `2027-01-06`.
    Date,
}

impl Clock {
    pub(crate) fn at(&self, now: Time) -> Option<String> {
        let local = self.zone.local(now).filter(|local| local.year() >= 0)?;
        Some(match self.part {
            ClockPart::Time => format!("{:02}:{:02}:{:02}", local.hour(), local.minute(), local.second()),
            ClockPart::Day => DAYS[usize::try_from(local.weekday().to_monday_zero_offset()).ok()?].to_owned(),
            ClockPart::Date => local.date().to_string(),
        })
    }
}

impl ClockPart {
    pub(crate) const ALL: [Self; 3] = [Self::Time, Self::Day, Self::Date];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Time => "time",
            Self::Day => "day",
            Self::Date => "date",
        }
    }
}
