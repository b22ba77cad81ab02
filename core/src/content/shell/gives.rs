//! `gives … to`: arguments by their form, for programs with more subcommands or tasks than a rule could list.

use super::flags::{Reading, Subcommand};
use super::word::{ANY, GLOB, Word, could_be, is_hole};
use super::{Command, Line, Source};
use crate::content::Finding;
use crate::text::matches_pattern;
use crate::truth::Truth;

impl Line {
    /// A pattern has `*` for any text, and fits one argument or as many in a row as it has words.
    pub(crate) fn gives(&self, patterns: &[&str], programs: &[&str]) -> Finding {
        let is_listed = |command: &&Command| programs.iter().any(|program| command.is(program.trim()));
        let truths = self.commands.iter().filter(is_listed).map(|command| self.is_given(command, patterns));
        self.unless_more(Finding::of(Truth::any(truths), "an expansion in it could complete a match"))
    }

    fn is_given(&self, command: &Command, patterns: &[&str]) -> Truth {
        let lower = |word: &Word| word.with_text(&word.text().trim().to_lowercase());
        let mut words: Vec<_> = command.arguments().iter().map(lower).collect();
        let reading = Reading::new(command, None);
        // The first argument, or one of two subcommands, chooses what to do. A later expansion is nearly always a name.
        let subcommand = match reading.subcommand {
            Subcommand::Expanded(_, at) if reading.places_of_operands().take(2).any(|place| place == at) => Some(at),
            _ => None,
        };
        let mut choices = subcommand.into_iter().chain([0]).filter_map(|at| words.get(at));
        let is_open = choices.any(|word| word.text().starts_with(ANY) && !word.text().contains('/'));
        if let Source::Text(input) = self.source_of(&command.input) {
            words.push(lower(&input));
        }
        // A dry run counts only for a pattern that asks about one.
        let is_idle = reading.is_idle();
        let counts = |pattern: &&&str| !is_idle || pattern.split_whitespace().any(|part| reading.is_idle_flag(part));
        let found = patterns.iter().filter(counts).map(|pattern| {
            let pattern = pattern.trim().to_lowercase();
            let parts: Vec<_> = pattern.split_whitespace().collect();
            let fit = |row: &[Word]| Truth::all(row.iter().zip(&parts).map(|(word, part)| fits(word, part)));
            let is_in_one = words.iter().any(|word| matches_pattern(word.text(), &pattern));
            let doubt = (is_open && pattern.starts_with(char::is_alphabetic)).then_some(Truth::Unknown);
            Truth::any(words.windows(parts.len().max(1)).map(fit).chain([is_in_one.into()]).chain(doubt))
        });
        Truth::any(found)
    }
}

fn fits(word: &Word, pattern: &str) -> Truth {
    let text = word.text();
    if matches_pattern(text, pattern) {
        return Truth::True;
    }
    let is_glob = text.contains(GLOB) && !text.contains(|c| is_hole(c) && c != GLOB);
    let has_fixed_start = text.contains(ANY) && !text.starts_with(ANY);
    let stays_in_folder = text.matches('/').count() == pattern.matches('/').count();
    let is_possible = ((is_glob && stays_in_folder) || has_fixed_start) && could_be(text, &pattern.replace('*', ""));
    if is_possible { Truth::Unknown } else { Truth::False }
}
