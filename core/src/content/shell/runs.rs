//! `runs` and `runs only`.

use super::flags::Reading;
use super::word::Count;
use super::{Command, Line, interpreters, programs};
use crate::content::Finding;
use crate::truth::Truth;

const COULD_MATCH: &str = "an expansion in it could complete a match; write the arguments out";

impl Line {
    /// What was found, or unknown if the line may do more than it shows.
    pub(super) fn unless_more(&self, found: Finding) -> Finding {
        Finding::any([found, self.doubt.map_or(Finding::NO, Finding::unknown)])
    }

    /// Each of `programs` is a name and the words that must follow it.
    pub(crate) fn runs(&self, programs: &[&str], flags: &[&str]) -> Finding {
        let runs = |program: &&str| Truth::any(self.commands.iter().map(|command| command.matches(program, flags)));
        self.unless_more(Finding::of(Truth::any(programs.iter().map(runs)), COULD_MATCH))
    }

    pub(crate) fn runs_only(&self, programs: &[&str]) -> Finding {
        let is_listed = |command: &Command| Truth::any(programs.iter().map(|program| command.starts_with(program)));
        let listed = self.commands.iter().filter(|command| !command.is_implied).map(is_listed);
        let discarded = self.outputs.iter().map(|output| output.path.is("/dev/null"));
        let is_empty = self.commands.is_empty() && self.doubt.is_none();
        match (Truth::all(listed.chain(discarded).chain([(!self.defines && !is_empty).into()])), self.doubt) {
            (Truth::False, _) => Finding::NO,
            (_, Some(doubt)) => Finding::unknown(doubt),
            _ if self.evaluates => Finding::unknown("it has the shell evaluate a variable, which can run a command"),
            (truth, _) => Finding::of(truth, COULD_MATCH),
        }
    }
}

impl Command {
    /// Whether it is this program, whatever its arguments.
    pub(super) fn is(&self, name: &str) -> bool {
        let name = name.rsplit('/').next().unwrap_or_default();
        self.program().is_some_and(|program| {
            program == name
                || interpreters::unversioned(program) == name
                || programs::unversioned(program) == name
                || (name == "mkfs" && program.starts_with("mkfs."))
        })
    }

    pub(super) fn matches(&self, program: &str, flags: &[&str]) -> Truth {
        let words: Vec<_> = program.split_whitespace().collect();
        let by_synonym = self.synonym(&words).map_or(Truth::False, |other| other.matches_as_written(&words, flags));
        self.matches_as_written(&words, flags).max(by_synonym)
    }

    fn matches_as_written(&self, words: &[&str], flags: &[&str]) -> Truth {
        let Some((name, wanted)) = words.split_first().filter(|(name, _)| self.is(name)) else {
            return Truth::False;
        };
        if wanted.is_empty() && flags.is_empty() {
            return Truth::True;
        }
        // The listed subcommand that the rule names, if any, and how many of the wanted words name it.
        let named = |count: usize| programs::named(&format!("{name} {}", wanted[..count].join(" ")));
        let expected = (1..=wanted.len()).rev().find_map(|count| Some((named(count)?, count)));
        let reading = Reading::new(self, expected.map(|(entry, _)| entry));
        let (given, candidates): (Vec<_>, Vec<_>) = flags.iter().map(|flag| reading.gives(flag)).unzip();
        let given = if flags.is_empty() { Truth::True } else { Truth::any(given) };

        // The line may give that subcommand under an alias, such as `npm i`.
        let alias = expected.and_then(|(entry, count)| {
            let is_it = |name: &&String| programs::named(name).is_some_and(|other| std::ptr::eq(other, entry));
            let alias = reading.names.iter().find(is_it)?.split(' ').skip(1);
            Some(alias.chain(wanted[count..].iter().copied()).collect::<Vec<_>>())
        });
        let has_words = |wanted: &[&str]| self.has_words(wanted, given, &candidates);
        has_words(wanted).max(alias.as_deref().map_or(Truth::False, has_words))
    }

    /// Whether the `wanted` words come in order, with a flag that is `given` or that one of the `candidates` becomes.
    fn has_words(&self, wanted: &[&str], given: Truth, candidates: &[Vec<bool>]) -> Truth {
        // How surely so many of the wanted words have been seen, without a flag and with one.
        let mut seen = vec![[Truth::False; 2]; wanted.len() + 1];
        seen[0] = [Truth::True, given];
        for (at, argument) in self.arguments().iter().enumerate() {
            let could_be_flag = candidates.iter().any(|words| words.get(at) == Some(&true));
            let flag = if could_be_flag { Truth::Unknown } else { Truth::False };
            // One word plays one part, unless it becomes several.
            for _ in 0..if argument.count == Count::One { 1 } else { wanted.len() + 1 } {
                for count in (0..=wanted.len()).rev() {
                    seen[count][1] = seen[count][1].max(seen[count][0].min(flag));
                    if let Some(before) = count.checked_sub(1) {
                        let is_next = argument.is(wanted[before]);
                        seen[count] =
                            [0, 1].map(|flagged| seen[count][flagged].max(seen[before][flagged].min(is_next)));
                    }
                }
            }
        }
        seen[wanted.len()][1]
    }

    fn starts_with(&self, program: &str) -> Truth {
        let mut truth = Truth::True;
        for (at, wanted) in program.split_whitespace().enumerate() {
            let Some(word) = self.words.get(at) else { return Truth::False };
            truth = truth.min(word.is(wanted));
            if word.count != Count::One {
                break;
            }
        }
        truth
    }
}
