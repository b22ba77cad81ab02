//! Time zones, and dates and times as ISO 8601 writes them.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};

use crate::error::Diagnostic;
use crate::time::Time;
use crate::wording;

/// A time zone, with the name that rules give it.
#[derive(Debug, Clone)]
pub(crate) struct Zone {
    name: Arc<str>,
    rules: TimeZone,
}

/// A date, or a date with a time.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Moment {
    Instant(Timestamp),
    /// It has no offset, so a zone says when it is.
    Local(DateTime),
    Day(Date),
}

impl Zone {
    /// Reads an IANA name, `UTC`, or an offset such as `UTC-5`.
    ///
    /// The database is the one built into this library, so that a verdict is the same on every machine.
    pub(crate) fn named(name: &str) -> Result<Self, Diagnostic> {
        let (shown, upper) = (wording::shortened(name), name.to_ascii_uppercase());
        let help =
            "write a place such as `Europe/Madrid` or `America/New_York`, or `UTC`, or an offset such as `UTC-5`";
        if let Some(offset) = ["UTC", "GMT"].iter().find_map(|prefix| upper.strip_prefix(prefix)).and_then(seconds_east)
        {
            return Self::fixed(offset)
                .ok_or_else(|| Diagnostic::error(format!("`{shown}` is no time zone")).with_help(help));
        }
        let database = TimeZoneDatabase::bundled();
        let Some((name, rules)) =
            database.get(name).ok().and_then(|rules| Some((rules.iana_name()?.to_owned(), rules)))
        else {
            let names: Vec<_> = database.available().map(|name| name.as_str().to_owned()).collect();
            let nearest = wording::nearest(name, names.iter().map(String::as_str).filter(|name| name.contains('/')));
            let help = nearest.map_or(help.to_owned(), |nearest| format!("did you mean `{nearest}`?"));
            return Err(Diagnostic::error(format!("`{shown}` is no time zone")).with_help(help));
        };
        // `EST` has no summer time though people mean it to, and the sign of `Etc/GMT+5` is the reverse of the usual one.
        if !name.contains(char::is_lowercase) || name.starts_with("Etc/GMT") {
            return Err(
                Diagnostic::error(format!("`{shown}` means different times to different readers")).with_help(help)
            );
        }
        Ok(Self { name: name.into(), rules })
    }

    pub(crate) fn utc() -> Self {
        Self { name: "UTC".into(), rules: TimeZone::UTC }
    }

    /// Every offset that a place on earth can have, in quarters of an hour.
    pub(crate) fn all_offsets() -> impl Iterator<Item = Self> {
        (-12 * 4..=14 * 4).filter_map(|quarters| Self::fixed(quarters * 900))
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// What a clock in this zone shows.
    pub(crate) fn local(&self, time: Time) -> Option<DateTime> {
        Some(self.rules.to_datetime(Timestamp::from_microsecond(time.0).ok()?))
    }

    /// The earliest and the latest time that a clock's reading can mean. They differ where summer time starts or ends.
    pub(crate) fn times(&self, local: DateTime) -> Option<(Time, Time)> {
        let readings = self.rules.to_ambiguous_timestamp(local);
        Some((Time(readings.earlier().ok()?.as_microsecond()), Time(readings.later().ok()?.as_microsecond())))
    }

    fn start_of(&self, day: Date) -> Option<Time> {
        Some(Time(self.rules.to_timestamp(day.into()).ok()?.as_microsecond()))
    }

    fn fixed(seconds: i32) -> Option<Self> {
        let offset = Offset::from_seconds(seconds).ok().filter(|_| seconds.abs() <= 14 * 3_600)?;
        let name = if seconds == 0 { "UTC".to_owned() } else { format!("UTC{offset}") };
        Some(Self { name: name.into(), rules: TimeZone::fixed(offset) })
    }
}

/// Reads nothing, `+2` or `-05:30`.
fn seconds_east(offset: &str) -> Option<i32> {
    if offset.is_empty() {
        return Some(0);
    }
    let (sign, digits) =
        offset.strip_prefix('+').map(|rest| (1, rest)).or(offset.strip_prefix(['-', '−']).map(|rest| (-1, rest)))?;
    let (hours, minutes) = digits.split_once(':').unwrap_or((digits, "0"));
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok().filter(|minutes| *minutes < 60)?);
    Some(sign * (i32::from(hours) * 3_600 + i32::from(minutes) * 60))
}

impl PartialEq for Zone {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Zone {}

impl Hash for Zone {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl Moment {
    /// Reads ISO 8601. A text that names a zone of its own and no offset is not read.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let pieces = Pieces::parse(text.trim()).ok()?;
        let local = pieces.time().map(|time| pieces.date().to_datetime(time));
        match (local, pieces.to_numeric_offset()) {
            (Some(local), Some(offset)) => offset.to_timestamp(within_range(local)).ok().map(Self::Instant),
            _ if pieces.time_zone_annotation().is_some() => None,
            (Some(local), None) => Some(Self::Local(within_range(local))),
            (None, _) => Some(Self::Day(pieces.date())),
        }
    }

    pub(crate) fn at(time: Time) -> Option<Self> {
        Timestamp::from_microsecond(time.0).ok().map(Self::Instant)
    }

    pub(crate) fn needs_zone(self) -> bool {
        !matches!(self, Self::Instant(_))
    }

    /// The earliest and the latest time that it can mean. A day means all of its times.
    pub(crate) fn times(self, zone: &Zone) -> Option<(Time, Time)> {
        match self {
            Self::Instant(instant) => Some((Time(instant.as_microsecond()), Time(instant.as_microsecond()))),
            Self::Local(local) => zone.times(local),
            Self::Day(day) => Some((zone.start_of(day)?, Time(zone.start_of(day.tomorrow().ok()?)?.0 - 1))),
        }
    }

    /// Which comes first. Where one is a day they are compared as days, so today is neither before now nor after it.
    pub(crate) fn order(self, other: Self, zone: &Zone) -> Option<Ordering> {
        if matches!(self, Self::Day(_)) || matches!(other, Self::Day(_)) {
            return Some(self.day(zone).cmp(&other.day(zone)));
        }
        let ((first, last), (their_first, their_last)) = (self.times(zone)?, other.times(zone)?);
        Some(first.cmp(&their_last)).filter(|order| *order == last.cmp(&their_first))
    }

    fn day(self, zone: &Zone) -> Date {
        match self {
            Self::Instant(instant) => zone.rules.to_datetime(instant).date(),
            Self::Local(local) => local.date(),
            Self::Day(day) => day,
        }
    }
}

/// `9999-12-31T23:59:59` often stands for never, and lies just past the last instant that can be held.
fn within_range(local: DateTime) -> DateTime {
    local.min(DateTime::constant(9999, 12, 29, 0, 0, 0, 0))
}

/// A time as ISO 8601, in UTC.
pub(crate) fn written(time: Time) -> String {
    Timestamp::from_microsecond(time.0).map(|instant| instant.to_string()).unwrap_or_default()
}
