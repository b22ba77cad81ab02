//! `runs` and `runs only`.

use super::word::{ANY, Count, DIGITS, GLOB, Word, could_be, is_hole};
use super::{Command, Line, interpreters};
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
                || (name == "mkfs" && program.starts_with("mkfs."))
        })
    }

    pub(super) fn matches(&self, program: &str, flags: &[&str]) -> Truth {
        let mut words = program.split_whitespace();
        if !words.next().is_some_and(|name| self.is(name)) {
            return Truth::False;
        }
        let (wanted, arguments): (Vec<_>, _) = (words.collect(), self.arguments());
        // After `--` an expansion is an operand.
        let options = arguments.iter().position(|word| word.text() == "--").unwrap_or(arguments.len());
        let is_flag = |at: usize| match Truth::any(flags.iter().map(|flag| is_flag(&arguments[at], flag))) {
            Truth::Unknown if at > options => Truth::False,
            truth => truth,
        };
        let has_flag = flags.is_empty() || flags.iter().any(|flag| has_letters_apart(arguments, flag));

        // How surely so many of the wanted words have been seen, without a flag and with one.
        let mut seen = vec![[Truth::False; 2]; wanted.len() + 1];
        seen[0][usize::from(has_flag)] = Truth::True;
        for (at, argument) in arguments.iter().enumerate() {
            let flag = is_flag(at);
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

/// The letters of a word such as `-rf`.
fn bundle(text: &str) -> Option<&str> {
    let letters = text.strip_prefix('-')?;
    Some(&letters[..letters.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(letters.len())])
}

/// A flag that may be short ones, as `-rf` is and `-delete` is not.
fn short_letters(flag: &str) -> Option<&str> {
    bundle(flag).filter(|letters| (1..=3).contains(&letters.len()) && letters.len() + 1 == flag.len())
}

/// Whether `-rf` is given as `-fr` or as `-r -f`.
fn has_letters_apart(arguments: &[Word], flag: &str) -> bool {
    let is_given = |letter| arguments.iter().filter_map(|word| bundle(word.text())).any(|given| given.contains(letter));
    short_letters(flag).is_some_and(|letters| letters.chars().all(is_given))
}

fn is_flag(word: &Word, flag: &str) -> Truth {
    let text = word.text();
    let name = if flag.starts_with('-') && !flag.contains('=') { text.split('=').next().unwrap_or(text) } else { text };
    if name == flag {
        return Truth::True;
    }
    let could_be_bundle = || {
        let letters = text.strip_prefix('-').or(text.starts_with([ANY, GLOB]).then_some(text));
        letters.is_some_and(|letters| {
            letters.contains([ANY, GLOB]) && letters.chars().all(|c| c.is_ascii_alphanumeric() || is_hole(c))
        })
    };
    // Most programs take the start of a long option for the whole.
    let is_shortened = name.len() > 2 && name.starts_with("--") && flag.starts_with(name);
    let could_be_flag = word.count == Count::Split
        || (name.contains([ANY, GLOB, DIGITS]) && could_be(name, flag))
        || (short_letters(flag).is_some() && could_be_bundle());
    if could_be_flag || is_shortened { Truth::Unknown } else { Truth::False }
}
