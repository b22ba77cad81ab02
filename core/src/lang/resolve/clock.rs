//! Tests of the clock: its time, day and date, each in a zone.

use super::{Resolved, Resolver};
use crate::calendar::{Moment, Zone};
use crate::lang::ir::{Claim, Clock, ClockPart, DAYS, Predicate, Term};
use crate::lang::ops;
use crate::lang::syntax::{Form, Language, Node, fold};
use crate::wording;

const SPANISH_DAYS: [&str; 7] = ["lunes", "martes", "miércoles", "jueves", "viernes", "sábado", "domingo"];

impl Resolver<'_> {
    pub(super) fn clock_test(&mut self, node: &Node) -> Resolved<Claim> {
        let [subject, predicate, zone] = node.parts();
        let part =
            ClockPart::ALL.into_iter().find(|part| subject.form == Form::Clock(part.name())).unwrap_or(ClockPart::Time);
        let mut lists = Vec::new();
        let op = match (part, self.operator(predicate)?.name()) {
            (ClockPart::Day | ClockPart::Date, "is") | (ClockPart::Day, "is between") => ops::IS_EXACTLY,
            (ClockPart::Time | ClockPart::Date, "is before") => ops::CLOCK_BEFORE,
            (ClockPart::Time | ClockPart::Date, "is after") => ops::CLOCK_AFTER,
            (ClockPart::Time | ClockPart::Date, "is between") => ops::CLOCK_BETWEEN,
            _ => {
                return Err(self
                    .fault(predicate, "the clock takes no such test")
                    .help(self.examples(part))
                    .far_fetched());
            }
        };
        for list in &predicate.children {
            self.check_nor(list, predicate.negated)?;
            lists.push(list.items().map(|word| self.clock_value(word, part)).collect::<Resolved<Vec<_>>>()?);
        }
        if let [first, last] = &lists.concat()[..]
            && lists.len() == 2
        {
            match part {
                ClockPart::Day => lists = vec![days_between(first, last)],
                ClockPart::Date if first > last => {
                    return Err(self.fault(predicate, "no date lies between these").help("put the earlier one first"));
                }
                ClockPart::Time if first == last => {
                    return Err(self.fault(predicate, "this could mean no time, or all day").help(self.examples(part)));
                }
                ClockPart::Time if first > last && first.as_str() < "13" && is_bare_hour(predicate.child(1)) => {
                    let help = "for the afternoon write `17:00` or `5pm`; for the next morning, `05:00`";
                    return Err(self.fault(predicate, "this end could be before noon, or after it").help(help));
                }
                _ => {}
            }
        }
        if matches!(&lists.concat()[..], [only] if ["00:00:00", "24:00:00"].contains(&only.as_str())) {
            let message = "every time is after one midnight, and before the next";
            return Err(self.fault(predicate, message).help(self.examples(part)));
        }
        let zone = match zone.present() {
            Some(name) => self.zone(name).map_err(|fault| fault.far_fetched())?,
            None => self.file_zone()?.ok_or_else(|| {
                let sentence = self.language.pick("Times are in Europe/Madrid.", "Las horas están en Europe/Madrid.");
                self.fault(node, "the time zone of this test is not known")
                    .help(format!("add a sentence such as `{sentence}`, or end the test with a zone such as `UTC`"))
            })?,
        };
        let lists = lists.into_iter().map(|list| list.into_iter().map(|text| Term::Constant(text.into())).collect());
        let predicate = Predicate { op, lists: lists.collect() };
        Ok(Claim::Value { quantifier: None, subject: Term::Clock(Clock { part, zone }), predicate })
    }

    /// A reader takes a zone at the end of a sentence for that of all its tests.
    pub(super) fn check_zones(&self, sentence: &Node) -> Resolved<()> {
        let mut tests = Vec::new();
        sentence.find(Form::ClockTest, &mut tests);
        let Some(plain) = tests.iter().find(|test| test.child(2).present().is_none()) else { return Ok(()) };
        let Some(usual) = self.file_zone()? else { return Ok(()) };
        let mut named = tests.iter().filter_map(|test| self.zone(test.child(2).present()?).ok());
        named.find(|zone| *zone != usual).map_or(Ok(()), |zone| {
            let message = format!("this test is in {}, and another in {}", usual.name(), zone.name());
            Err(self.fault(plain, message).help("end each test of the clock with its zone"))
        })
    }

    pub(super) fn zone(&self, name: &Node) -> Resolved<Zone> {
        Zone::named(&name.text).map_err(|cause| self.fault(name, cause))
    }

    /// A time, day or date as the clock gives it.
    fn clock_value(&self, node: &Node, part: ClockPart) -> Resolved<String> {
        // Spanish says `las 09:00` and `el viernes`.
        let word = if node.form == Form::Argument { node.child(0) } else { node };
        let value = match part {
            _ if !word.is_leaf() => None,
            ClockPart::Time => time_of_day(&word.text),
            ClockPart::Day => day_number(&word.text).map(|day| DAYS[day].to_owned()),
            ClockPart::Date => match Moment::parse(&word.text) {
                Some(Moment::Day(day)) if day.to_string() == word.text && day.year() >= 0 => Some(day.to_string()),
                _ => None,
            },
        };
        value.ok_or_else(|| {
            let words = wording::shortened(&word.text);
            let what = if word.is_leaf() { format!("`{words}`") } else { "this".to_owned() };
            self.fault(node, format!("{what} is no {}", part.name())).help(self.examples(part))
        })
    }

    fn examples(&self, part: ClockPart) -> String {
        let examples = match part {
            ClockPart::Time => [
                "`the time is between 09:00 and 17:00` or `the time is before 17:00`",
                "`la hora está entre 09:00 y 17:00` or `la hora es anterior a 17:00`",
            ],
            ClockPart::Day => [
                "`the day is one of Saturday or Sunday` or `the day is between Monday and Friday`",
                "`el día es sábado o domingo` or `el día está entre lunes y viernes`",
            ],
            ClockPart::Date => [
                "`the date is between 2027-01-06 and 2027-01-08` or `the date is after 2027-01-06`",
                "`la fecha está entre 2027-01-06 y 2027-01-08` or `la fecha es posterior a 2027-01-06`",
            ],
        };
        format!("write it as in {}", self.language.pick(examples[0], examples[1]))
    }
}

/// A day's name in one language, from its name in [`DAYS`].
pub(super) fn day_name(day: &str, language: Language) -> Option<&'static str> {
    Some(language.pick(DAYS, SPANISH_DAYS)[day_number(day)?])
}

/// The place of a day from Monday on. Its name may be in either language, and in the plural.
fn day_number(word: &str) -> Option<usize> {
    let word = fold(word);
    let is_it = |name: &&str| [&*word, word.strip_suffix('s').unwrap_or_default()].contains(&&*fold(name));
    DAYS.iter().position(is_it).or(SPANISH_DAYS.iter().position(is_it))
}

/// Both are included, and the days may run over the end of a week.
fn days_between(first: &str, last: &str) -> Vec<String> {
    let (first, last) = (day_number(first).unwrap_or(0), day_number(last).unwrap_or(0));
    (0..=(last + 7 - first) % 7).map(|days| DAYS[(first + days) % 7].to_owned()).collect()
}

/// Whether a time is written as `5:00` is, with no sign of which half of the day it is in.
fn is_bare_hour(operands: &Node) -> bool {
    let word = |node: &Node| if node.form == Form::Argument { node.child(0).text.clone() } else { node.text.clone() };
    operands.items().map(word).any(|time| time.find(':') == Some(1) && !time.ends_with(['m', 'M']))
}

/// Reads `9:00`, `09:00:30`, `24:00` or `5:30pm`.
fn time_of_day(word: &str) -> Option<String> {
    let word = word.to_ascii_lowercase();
    let half = [("am", 0), ("pm", 12)].into_iter().find_map(|(end, hours)| Some((word.strip_suffix(end)?, hours)));
    let parts: Vec<_> = half.map_or(&*word, |(digits, _)| digits).split(':').collect();
    let is_written = |(index, part): (usize, &&str)| {
        part.bytes().all(|byte| byte.is_ascii_digit()) && (part.len() == 2 || index == 0 && part.len() == 1)
    };
    (parts.len() <= 3 && (parts.len() > 1 || half.is_some()) && parts.iter().enumerate().all(is_written))
        .then_some(())?;
    let [hour, minute, second] =
        std::array::from_fn(|at| parts.get(at).and_then(|part| part.parse().ok()).unwrap_or(0_u8));
    let hour = match half {
        Some((_, hours)) => (1..=12).contains(&hour).then_some(hour % 12 + hours)?,
        None => hour,
    };
    let is_valid = minute < 60 && second < 60 && (hour < 24 || (hour, minute, second) == (24, 0, 0));
    is_valid.then(|| format!("{hour:02}:{minute:02}:{second:02}"))
}
