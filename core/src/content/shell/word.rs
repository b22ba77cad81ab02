//! A word after quote removal, with a hole for each part that only running the line would fill.

use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

use crate::text;
use crate::truth::Truth;

// Holes are Unicode's noncharacters, and a line that holds one is not read.
/// Any text.
pub(super) const ANY: char = '\u{fdd0}';
/// Part of a file's name.
pub(super) const GLOB: char = '\u{fdd1}';
pub(super) const DIGITS: char = '\u{fdd2}';
/// The name of a branch, a user or the like. It has no blank, and is no option.
pub(super) const NAME: char = '\u{fdd3}';
/// Part of a listed path, which may go down into folders and never up.
pub(super) const BELOW: char = '\u{fdd4}';
/// The code by which an installed tool sets up a shell.
pub(super) const SET_UP: char = '\u{fdd5}';

// An anchor is a hole for a folder's whole path. It is written after a slash, so that the word reads as absolute.
/// The agent's `cwd`.
pub(super) const START: char = '\u{fdd6}';
pub(super) const HOME: char = '\u{fdd7}';
/// The folder for temporary files.
pub(super) const TEMP: char = '\u{fdd8}';
/// The root of the repository that holds the agent's `cwd`.
pub(super) const ROOT: char = '\u{fdd9}';
/// Where some tool is installed.
pub(super) const INSTALLED: char = '\u{fdda}';
/// Nothing, where a folder was meant.
pub(super) const STRAY: char = '\u{fddb}';

/// The random part of a name that `mktemp` makes. Each call has its own, while they last.
const FRESH: RangeInclusive<char> = '\u{fddc}'..='\u{fdef}';

/// How many words it becomes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Count {
    One,
    /// Each fits the text, as for `*.rs`.
    Many,
    /// They may be anything, as for `$FLAGS` without quotes.
    Split,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Word {
    text: Rc<str>,
    pub(super) count: Count,
    /// The commands that are substituted into it.
    pub(super) substituted: Range<usize>,
}

pub(super) fn is_hole(c: char) -> bool {
    (ANY..=*FRESH.end()).contains(&c)
}

pub(super) fn is_anchor(c: char) -> bool {
    (START..=STRAY).contains(&c)
}

pub(super) fn anchor(folder: char) -> String {
    format!("/{folder}")
}

pub(super) fn is_fresh(c: char) -> bool {
    FRESH.contains(&c)
}

/// The hole for the name that `mktemp` makes after so many others.
pub(super) fn fresh(earlier: usize) -> char {
    FRESH.clone().nth(earlier).unwrap_or(GLOB)
}

/// Whether a shell that reads this hole as code finds only part of a word there.
pub(super) fn is_safe_in_code(hole: char) -> bool {
    hole == DIGITS || is_anchor(hole) || is_fresh(hole)
}

pub(super) fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Whether a line uses the variable other than to read it.
pub(super) fn names_variable(line: &str, name: &str) -> bool {
    line.match_indices(name).any(|(at, _)| {
        let (before, after) = (&line[..at], &line[at + name.len()..]);
        !(before.ends_with(is_in_name)
            || before.ends_with('$')
            || before.ends_with("${")
            || after.starts_with(is_in_name))
    })
}

impl Word {
    pub(super) fn new(text: &str) -> Self {
        Self::made(text, Count::One, 0..0)
    }

    pub(super) fn made(text: &str, count: Count, substituted: Range<usize>) -> Self {
        Self { text: text.into(), count, substituted }
    }

    pub(super) fn any() -> Self {
        Self::new(&ANY.to_string())
    }

    pub(super) fn joined(words: &[Self]) -> Self {
        let ranges = || words.iter().map(|word| &word.substituted).filter(|range| !range.is_empty());
        let substituted =
            ranges().next().map_or(0, |first| first.start)..ranges().next_back().map_or(0, |last| last.end);
        Self { substituted, ..Self::new(&words.iter().map(Self::text).collect::<Vec<_>>().join(" ")) }
    }

    pub(super) fn with_text(&self, text: &str) -> Self {
        Self { text: text.into(), ..self.clone() }
    }

    /// With its holes.
    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn literal(&self) -> Option<&str> {
        Some(self.text()).filter(|text| !text.contains(is_hole))
    }

    /// What follows the last slash, if that is sure.
    pub(super) fn last_part(&self) -> Option<&str> {
        self.text.rsplit('/').next().filter(|name| self.count == Count::One && !name.contains(is_hole))
    }

    /// Whether it is what `<(…)` leaves.
    pub(super) fn is_substituted_file(&self) -> bool {
        self.text.strip_prefix("/dev/fd/").is_some_and(|number| number.chars().eq([DIGITS]))
    }

    /// Whether it is a path that no `cd` changes, or may be.
    pub(super) fn is_rooted(&self) -> bool {
        self.text.starts_with(['/', '~', ANY])
    }

    pub(super) fn join(&self, path: &Self) -> Self {
        path.with_text(&format!("{}/{}", self.text, path.text))
    }

    /// Whether it is, or becomes among other words, exactly `wanted`.
    pub(super) fn is(&self, wanted: &str) -> Truth {
        match self.literal() {
            Some(text) => (text == wanted).into(),
            None if self.count == Count::Split || could_be(&self.text, wanted) => Truth::Unknown,
            None => Truth::False,
        }
    }
}

/// Whether some filling of the holes gives `wanted`.
pub(super) fn could_be(holed: &str, wanted: &str) -> bool {
    let lacks_digits = holed.contains(DIGITS) && !wanted.contains(|c: char| c.is_ascii_digit());
    let starts_wrongly = (holed.starts_with(NAME) && wanted.starts_with(['-', '+', ':', '/']))
        || (holed.starts_with(BELOW) && wanted.starts_with(['-', '/']));
    // A star in the text matches itself among other things.
    let pattern = holed.replace(&anchor(STRAY), "").replace(is_hole, "*");
    // What is listed below a folder may be that folder, or stand directly in it.
    let pattern = if holed.contains(BELOW) { pattern.replace("/*", "*") } else { pattern };
    !lacks_digits && !starts_wrongly && text::matches_pattern(wanted, &pattern)
}
