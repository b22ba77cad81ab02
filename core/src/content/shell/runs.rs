//! `runs` and `runs only`.

use super::flags::{Reading, Subcommand};
use super::programs::Program;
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

/// The subcommands with which a rule's words start.
struct Named {
    /// The last that is listed.
    entry: Option<&'static Program>,
    /// How many words name that one.
    listed: usize,
    /// How many words are taken for subcommands, listed or not.
    subcommands: usize,
}

impl Named {
    fn new(program: Option<&'static Program>, words: &[&str]) -> Self {
        let (mut named, mut above) = (Self { entry: None, listed: 0, subcommands: 0 }, program);
        for word in words {
            let Some(group) = above.filter(|entry| entry.has_subcommands()) else { break };
            let listed = group.subcommand(word);
            if listed.is_none() && group.is("complete") {
                break;
            }
            if listed.is_some() && named.listed == named.subcommands {
                (named.entry, named.listed) = (listed, named.listed + 1);
            }
            named.subcommands += 1;
            above = listed.or(group.other_subcommands());
        }
        named
    }
}

impl Command {
    /// What the tables know of its program.
    pub(super) fn entry(&self) -> Option<&'static Program> {
        programs::named(programs::unversioned(self.program()?))
    }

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
        let renamed = words.first().and_then(|name| self.renamed(name));
        let command = renamed.as_ref().unwrap_or(self);
        if !words.first().is_some_and(|name| command.is(name)) {
            return Truth::False;
        }
        let by_synonym = command.synonym(&words).map_or(Truth::False, |other| other.has(&words[1..], flags));
        command.has(&words[1..], flags).max(by_synonym)
    }

    /// Whether its arguments hold the `wanted` words, and one of the flags if there are any.
    fn has(&self, wanted: &[&str], flags: &[&str]) -> Truth {
        if wanted.is_empty() && flags.is_empty() {
            let only_describes = matches!(self.arguments(), [word] if ["--help", "--version"].contains(&word.text()));
            return (!only_describes || self.entry().is_none()).into();
        }
        let named = Named::new(self.entry(), wanted);
        let reading = Reading::new(self, named.entry);
        // A dry run counts only for a rule that asks about one.
        let is_idle = reading.is_idle();
        let flags: Vec<_> = flags.iter().filter(|flag| !is_idle || reading.is_idle_flag(flag)).collect();
        let (given, candidates): (Vec<_>, Vec<_>) = flags.iter().map(|flag| reading.gives(flag)).unzip();
        let given = if flags.is_empty() { (!is_idle).into() } else { Truth::any(given) };

        // How surely it has the listed subcommand, how many wanted words that covers, and where the others may start.
        let (truth, covered, start) = match (named.entry.map(|entry| (entry, reading.after(entry))), reading.subcommand)
        {
            (None, _) => (Truth::True, 0, 0),
            (Some((_, Some(start))), _) => (Truth::True, named.listed, start),
            (Some((entry, None)), Subcommand::Expanded(group, at)) if group.leads_to(entry) => {
                (Truth::Unknown, named.listed, at)
            }
            (Some(_), Subcommand::Unlisted) => (Truth::True, 0, 0),
            (Some(_), _) => return Truth::False,
        };
        let is_settled = !matches!(reading.subcommand, Subcommand::Expanded(..));
        let meaning = self.meaning(&reading);
        let is_wanted = |at: usize, index: usize| match meaning.is(at, wanted[covered + index]) {
            _ if at < start => Truth::False,
            Truth::Unknown if is_settled && covered + index < named.subcommands => Truth::False,
            truth => truth,
        };
        truth.min(self.has_words(wanted.len() - covered, is_wanted, given, &candidates))
    }

    /// Whether so many `wanted` words come in order, with a flag that is `given` or that one of the `candidates` becomes.
    fn has_words(
        &self,
        wanted: usize,
        is_wanted: impl Fn(usize, usize) -> Truth,
        given: Truth,
        candidates: &[Vec<bool>],
    ) -> Truth {
        // How surely so many of the wanted words have been seen, without a flag and with one.
        let mut seen = vec![[Truth::False; 2]; wanted + 1];
        seen[0] = [Truth::True, given];
        for (at, argument) in self.arguments().iter().enumerate() {
            let could_be_flag = candidates.iter().any(|words| words.get(at) == Some(&true));
            let flag = if could_be_flag { Truth::Unknown } else { Truth::False };
            // One word plays one part, unless it becomes several.
            for _ in 0..if argument.count == Count::One { 1 } else { wanted + 1 } {
                for count in (0..=wanted).rev() {
                    seen[count][1] = seen[count][1].max(seen[count][0].min(flag));
                    if let Some(before) = count.checked_sub(1) {
                        let is_next = is_wanted(at, before);
                        seen[count] =
                            [0, 1].map(|flagged| seen[count][flagged].max(seen[before][flagged].min(is_next)));
                    }
                }
            }
        }
        seen[wanted][1]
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
