//! Whether a command gives a flag, under any of its spellings.

use super::Command;
use super::options::{Given, Options, Syntax, Takes};
use super::programs::{Flag, Program};
use super::word::{ANY, Count, DIGITS, GLOB, Word, could_be, is_hole};
use crate::truth::Truth;

const HELP: [&str; 3] = ["--help", "-help", "-h"];
/// No program has more levels of subcommands, and each level reads all the words after it.
const MOST_LEVELS: usize = 12;

/// A command's arguments, read as its program reads them.
pub(super) struct Reading<'a> {
    pub(super) arguments: &'a [Word],
    /// The program and then each subcommand, as a letter can mean one thing before a subcommand and another after it.
    levels: Vec<Level>,
    pub(super) subcommand: Subcommand,
    /// For each argument, whether it is only the value of the option before it.
    pub(super) is_value: Vec<bool>,
    /// Those of the last subcommand.
    pub(super) operands: Vec<&'a Word>,
}

/// How well a command's subcommands are known.
#[derive(Clone, Copy)]
pub(super) enum Subcommand {
    /// Each is in the table, or there is none.
    Listed,
    /// One is not in the table, or follows an option that is not, so a later word may be the real one.
    Unlisted,
    /// The argument at this place is an expansion, where this entry takes a subcommand.
    Expanded(&'static Program, usize),
}

/// A program or a subcommand, with the options that follow it.
struct Level {
    entry: Option<&'static Program>,
    /// The place of the first argument after its name.
    start: usize,
    /// The place of its first operand, where that ends its options.
    end: usize,
    known: Known,
    given: Vec<Named>,
    /// The values of the options that have a role, each with that role.
    roles: Vec<(&'static str, Option<Word>)>,
}

/// An option by its name in the table, or else as it is spelt, with its value.
type Named = (String, Option<Word>);

/// The entries that list the options of one level. The first to list a spelling decides.
#[derive(Clone, Default)]
struct Known(Vec<&'static Program>);

impl<'a> Reading<'a> {
    /// `expected` is the subcommand that a rule names. Its options are used where the line shows none that is listed.
    pub(super) fn new(command: &'a Command, expected: Option<&'static Program>) -> Self {
        let arguments = command.arguments();
        let is_value = vec![false; arguments.len()];
        let mut reading =
            Self { arguments, levels: Vec::new(), subcommand: Subcommand::Listed, is_value, operands: Vec::new() };
        let (mut entry, mut shared, mut start) = (command.entry(), Vec::new(), 0);
        loop {
            let known = Known(entry.or(expected).into_iter().chain(shared.iter().rev().copied()).collect());
            let at = reading.read_level(entry, known.clone(), start);
            if entry.is_some_and(|entry| entry.is("resumes")) && at < arguments.len() {
                reading.read_level(entry, known.clone(), at + 1);
            }
            let Some((group, word)) = entry.filter(|entry| entry.has_subcommands()).zip(arguments.get(at)) else {
                return reading;
            };
            if group.is("paths") && at > start && !reading.is_value[at - 1] && arguments[at - 1].text() == "--" {
                return reading;
            }
            shared.extend(entry.filter(|entry| entry.is("shared")));
            let listed = word.literal().and_then(|name| group.subcommand(name));
            let may_be_value = at > start && !reading.is_value[at - 1] && known.may_take_next(&arguments[at - 1]);
            if word.literal().is_none() || reading.levels.len() >= MOST_LEVELS {
                (entry, reading.subcommand) = (None, Subcommand::Expanded(group, at));
            } else if word.text().starts_with('+') {
                // It picks a toolchain, as in `cargo +nightly`.
            } else if listed.is_none() || may_be_value {
                reading.subcommand = Subcommand::Unlisted;
                entry = listed.or(if may_be_value { entry } else { group.other_subcommands() });
            } else {
                entry = listed;
            }
            start = at + 1;
        }
    }

    /// Reads the options from `start` on. Where the first operand ends them, it gives that operand's place.
    fn read_level(&mut self, entry: Option<&'static Program>, known: Known, start: usize) -> usize {
        let words = &self.arguments[start..];
        let is_leading = entry.is_some_and(Program::has_leading_options);
        let options = if is_leading { Options::leading(words, &known) } else { Options::anywhere(words, &known) };
        let mut given = known.named(&options);
        for option in options.given.iter().filter(|option| option.is_value_apart) {
            self.is_value[start + option.at + 1] = true;
        }
        for flag in known.flags().filter(|flag| options.operands.iter().any(|word| flag.is_given_by(word.text()))) {
            given.extend(flag.means.iter().map(|name| ((*name).to_owned(), None)));
        }
        let is_dashless = known.0.iter().any(|program| program.is("dashless"));
        if let Some(first) = words.first().filter(|first| is_dashless && !first.text().starts_with('-')) {
            given.extend(first.text().chars().flat_map(|letter| known.meaning(&format!("-{letter}"), None)));
        }
        let end = self.arguments.len() - options.operands.len();
        self.levels.push(Level { entry, start, end, roles: known.roles(&options), known, given });
        self.operands = options.operands;
        end
    }

    /// The last program or subcommand that is listed, and where its options end if they lead.
    pub(super) fn listed(&self) -> Option<(&'static Program, usize)> {
        self.levels.iter().rev().find_map(|level| Some((level.entry?, level.end)))
    }

    /// Whether the last listed program or subcommand has this trait.
    pub(super) fn is(&self, name: &str) -> bool {
        self.listed().is_some_and(|(entry, _)| entry.is(name))
    }

    /// Whether it surely gives one of these options, which are parted by spaces.
    pub(super) fn has(&self, spellings: &str) -> bool {
        spellings.split(' ').any(|it| self.levels.iter().any(|level| level.gives(it, None) == Truth::True))
    }

    pub(super) fn has_role(&self, role: &str) -> bool {
        self.with_role(role).next().is_some()
    }

    pub(super) fn values(&self, role: &str) -> Vec<Word> {
        self.with_role(role).flatten().cloned().collect()
    }

    /// The place of the first argument after this program or subcommand, if the command has it.
    pub(super) fn after(&self, entry: &Program) -> Option<usize> {
        let is_it = |level: &&Level| level.entry.is_some_and(|own| std::ptr::eq(own, entry));
        self.levels.iter().find(is_it).map(|level| level.start)
    }

    /// The place of the first argument after the last subcommand.
    pub(super) fn start(&self) -> usize {
        self.levels.last().map_or(0, |level| level.start)
    }

    /// The value, if any, of each given option that has this role.
    pub(super) fn with_role(&self, role: &str) -> impl Iterator<Item = Option<&Word>> {
        let roles = self.levels.iter().flat_map(|level| &level.roles);
        roles.filter(move |(own, _)| *own == role).map(|(_, value)| value.as_ref())
    }

    /// Whether a rule's flag is one of those that keep a command from acting.
    pub(super) fn is_idle_flag(&self, flag: &str) -> bool {
        let is_dry = |known: &Known| {
            known.parts(flag).iter().any(|(part, _)| known.flag(part).is_some_and(|flag| flag.role == Some("DRY")))
        };
        HELP.contains(&flag) || self.levels.iter().any(|level| is_dry(&level.known))
    }

    /// Whether the command only shows its help, or what it would do.
    pub(super) fn is_idle(&self) -> bool {
        self.is_dry() || self.shows_help()
    }

    pub(super) fn is_dry(&self) -> bool {
        let is_on = |value: Option<&Word>| value.is_none_or(|it| ["true", "client", "server"].contains(&it.text()));
        // Git, npm and rsync take `--no-` before an option or its start, and npm takes `--dry-run false`.
        let names_dry_flag = |name: &str| {
            let flags = self.levels.iter().flat_map(|level| level.known.flags()).filter(|it| it.role == Some("DRY"));
            flags.flat_map(|flag| &flag.spellings).any(|it| it.trim_start_matches('-').starts_with(name))
        };
        let undoes =
            |word: &Word| word.text().strip_prefix("--no-").is_some_and(names_dry_flag) || word.text() == "false";
        self.has_role("DRY")
            && self.with_role("DRY").all(is_on)
            && !self.has_role("REAL")
            && !self.is("live")
            && !self.arguments.iter().any(undoes)
    }

    fn shows_help(&self) -> bool {
        let (Some(first), Some(last)) = (self.levels.first(), self.levels.last()) else { return false };
        let Some(program) = first.entry else { return false };
        let own = &self.arguments[last.start..];
        if let [word] = own {
            // What follows a script's name is for the script, which may not know it.
            let is_for_script = last.entry.is_none() && program.is("scripts");
            let is_short = program.has_subcommands() && last.known.flag(word.text()).is_none();
            let is_word = program.is("helps") && word.text() == "help";
            return !is_for_script && (word.text() == "--help" || is_word || (is_short && HELP.contains(&word.text())));
        }
        let is_help = |pair: &[Word]| pair[1].text() == "--help" && !last.known.may_take_next(&pair[0]);
        program.is("shared")
            && last.entry.is_some_and(|entry| !entry.is("leading") && !entry.carries())
            && last.given.iter().any(|(name, _)| name == "--help")
            && own.windows(2).any(is_help)
    }

    /// Whether the argument at this place follows an option that is not listed, and so could be its value.
    pub(super) fn may_be_value(&self, at: usize) -> bool {
        let before = at.checked_sub(1).filter(|before| !self.is_value[*before]);
        before.is_some_and(|before| self.levels.iter().all(|level| level.known.may_take_next(&self.arguments[before])))
    }

    /// The place of each argument that is neither an option nor the value of one.
    pub(super) fn places_of_operands(&self) -> impl Iterator<Item = usize> {
        (0..self.arguments.len()).filter(|at| !self.is_value[*at] && !self.arguments[*at].text().starts_with('-'))
    }

    /// Whether the command gives a rule's flag, and else which of its arguments could complete it.
    pub(super) fn gives(&self, flag: &str) -> (Truth, Vec<bool>) {
        // Other programs may hand what follows `--` to one that takes it for flags.
        let is_getopt = |program: &&Program| program.is("prefixes") && !program.is("leading") && !program.carries();
        let dashes_end = flag.starts_with('-')
            && flag != "--"
            && self.levels.last().is_some_and(|level| level.known.0.iter().any(is_getopt));
        let words = self.arguments.iter().zip(&self.is_value).filter(|(_, is_value)| !**is_value).map(|(word, _)| word);
        let is_written =
            words.take_while(|word| !dashes_end || word.text() != "--").any(|word| name_in(word, flag) == flag);
        let Some(last) = self.levels.last().filter(|_| !is_written) else {
            return (Truth::True, Vec::new());
        };
        let (mut truth, mut candidates) = (Truth::True, vec![false; self.arguments.len()]);
        let mut can_be_completed = true;
        for (spelling, value) in last.known.parts(flag) {
            let found = Truth::any(self.levels.iter().map(|level| level.gives(&spelling, value.as_ref())));
            truth = truth.min(found);
            if found != Truth::True {
                let spellings = last.known.spellings(&spelling);
                let could: Vec<_> = self.could_be_any(&spellings, &last.known).collect();
                can_be_completed &= found == Truth::Unknown || could.contains(&true);
                candidates.iter_mut().zip(could).for_each(|(candidate, could)| *candidate |= could);
            }
        }
        (truth, if can_be_completed { candidates } else { Vec::new() })
    }

    /// For each argument, whether running the line could make it one of these spellings.
    fn could_be_any(&self, spellings: &[&str], known: &Known) -> impl Iterator<Item = bool> {
        // After `--` an expansion is an operand.
        let end = self.arguments.iter().position(|word| word.text() == "--").unwrap_or(self.arguments.len());
        self.arguments.iter().zip(&self.is_value).enumerate().map(move |(at, (word, is_value))| {
            let is_free = at < end && !(*is_value && (word.count == Count::One || at < self.start()));
            is_free && spellings.iter().any(|spelling| could_be_flag(word, spelling, known))
        })
    }
}

impl Level {
    fn gives(&self, spelling: &str, value: Option<&Word>) -> Truth {
        let meaning = self.known.meaning(spelling, value.cloned());
        let is_given = Truth::all(meaning.iter().map(|(name, value)| self.has(name, value.as_ref().map(Word::text))));
        // An expansion can be the value that makes one option another, as in `kill -s "$SIGNAL"`.
        let spellings = self.known.flag(spelling).into_iter().flat_map(|flag| &flag.spellings);
        let by_value =
            spellings.filter_map(|both| both.split_once('=')).map(|(name, value)| self.has(name, Some(value)));
        is_given.max(Truth::any(by_value))
    }

    fn has(&self, name: &str, wanted: Option<&str>) -> Truth {
        let values = self.given.iter().filter(|(given, _)| given == name).map(|(_, value)| value);
        Truth::any(values.map(|value| match (wanted, value) {
            (None, _) => Truth::True,
            (Some(wanted), Some(value)) => value.is(wanted),
            (Some(_), None) => Truth::False,
        }))
    }
}

impl Known {
    fn flags(&self) -> impl Iterator<Item = &'static Flag> {
        self.0.iter().flat_map(|program| &program.flags)
    }

    fn flag(&self, spelling: &str) -> Option<&'static Flag> {
        self.flags().find(|flag| flag.spellings.contains(&spelling)).or_else(|| {
            let is_prefix = is_long(spelling) && self.0.iter().any(|program| program.is("prefixes"));
            let starts = |flag: &&Flag| is_prefix && flag.spellings.iter().any(|whole| whole.starts_with(spelling));
            let mut flags = self.flags().filter(starts);
            flags.next().filter(|_| flags.next().is_none())
        })
    }

    /// Whether a word is an option that is not listed, so that the next word could be its value.
    fn may_take_next(&self, word: &Word) -> bool {
        Options::anywhere(std::slice::from_ref(word), self).given.last().is_some_and(|last| self.may_take_value(last))
    }

    fn may_take_value(&self, option: &Given<'_>) -> bool {
        option.value.is_none() && !option.name.starts_with("no-") && self.flag(&option.spelling()).is_none()
    }

    fn roles(&self, options: &Options<'_>) -> Vec<(&'static str, Option<Word>)> {
        let with_role = |(index, option): (usize, &Given<'_>)| {
            let role = self.flag(&option.spelling())?.role?;
            let before = options.given[..index].last().filter(|before| before.at + 1 >= option.at);
            let is_doubtful = role == "DRY" && before.is_some_and(|before| self.may_take_value(before));
            (!is_doubtful).then(|| (role, option.value.clone()))
        };
        options.given.iter().enumerate().filter_map(with_role).collect()
    }

    /// The options that one spelling gives.
    fn meaning(&self, spelling: &str, value: Option<Word>) -> Vec<Named> {
        // Go's programs take `-n=prod` for `-n prod`.
        let value = value.map(|value| value.with_text(value.text().strip_prefix('=').unwrap_or(value.text())));
        let value = value.filter(|value| !value.text().is_empty());
        let Some(flag) = self.flag(spelling) else { return vec![(spelling.to_owned(), value)] };
        let with_value = value.as_ref().map(|value| format!("{}={}", flag.spellings[0], value.text()));
        match with_value.and_then(|both| self.flags().find(|flag| flag.spellings.contains(&&*both))) {
            Some(other) => other.means.iter().map(|name| ((*name).to_owned(), None)).collect(),
            None => flag.means.iter().map(|name| ((*name).to_owned(), value.clone())).collect(),
        }
    }

    fn named(&self, options: &Options<'_>) -> Vec<Named> {
        let (mut named, mut ended) = (Vec::new(), None);
        for option in &options.given {
            let spelling = option.spelling();
            // In `-I/usr/lib` the letters after the slash belong to a value.
            if !option.is_long && !option.name.starts_with(char::is_alphanumeric) && self.flag(&spelling).is_none() {
                ended = Some(option.at);
            }
            if ended != Some(option.at) {
                named.extend(self.meaning(&spelling, option.value.clone()));
            }
        }
        named
    }

    /// The options that a rule's flag is made of. `-rf` is two, and `-delete` is one.
    fn parts(&self, flag: &str) -> Vec<Named> {
        let words = [Word::new(flag)];
        let options = Options::anywhere(&words, self);
        let parts: Vec<_> = options.given.iter().map(|option| (option.spelling(), option.value.clone())).collect();
        let is_listed = !parts.is_empty() && parts.iter().all(|(spelling, _)| self.flag(spelling).is_some());
        if is_listed || is_long(flag) || is_short_bundle(flag) { parts } else { vec![(flag.to_owned(), None)] }
    }

    /// Every spelling that gives some of what this one does.
    fn spellings<'s>(&self, spelling: &'s str) -> Vec<&'s str> {
        let means = self.flag(spelling).map_or(&[][..], |flag| &flag.means);
        let related = self.flags().filter(|flag| flag.means.iter().any(|name| means.contains(name)));
        related.flat_map(|flag| flag.spellings.iter().copied()).chain([spelling]).collect()
    }
}

impl Syntax for &Known {
    fn takes(&self, name: &str, is_long: bool) -> Takes {
        self.flag(&format!("{}{name}", if is_long { "--" } else { "-" })).map_or(Takes::Nothing, |flag| flag.takes)
    }

    fn is_one_option(&self, letters: &str) -> bool {
        letters.len() > 1 && self.flag(&format!("-{letters}")).is_some()
    }
}

fn is_long(spelling: &str) -> bool {
    spelling.len() > 2 && spelling.starts_with("--")
}

/// Whether a flag of a program that is not listed is taken for short ones, as `-rf` is and `-delete` is not.
fn is_short_bundle(flag: &str) -> bool {
    let letters = flag.strip_prefix('-').unwrap_or_default();
    (1..=3).contains(&letters.len()) && letters.bytes().all(|letter| letter.is_ascii_alphanumeric())
}

/// What of a word is compared with a flag. An attached value is, only if the flag has one too.
fn name_in<'w>(word: &'w Word, flag: &str) -> &'w str {
    let text = word.text();
    if flag.starts_with('-') && !flag.contains('=') { text.split('=').next().unwrap_or(text) } else { text }
}

fn could_be_flag(word: &Word, flag: &str, known: &Known) -> bool {
    let (text, name) = (word.text(), name_in(word, flag));
    let could_be_bundle = || {
        let letters = text.strip_prefix('-').or(text.starts_with([ANY, GLOB]).then_some(text));
        let is_value = |letter: char| known.takes(letter.encode_utf8(&mut [0; 4]), false) != Takes::Nothing;
        letters.is_some_and(|letters| {
            letters.contains([ANY, GLOB])
                && letters.chars().all(|c| c.is_ascii_alphanumeric() || is_hole(c))
                && !letters.chars().take_while(|c| !is_hole(*c)).any(is_value)
        })
    };
    // Most programs take the start of a long option for the whole, and the table may be of another version.
    let is_shortened = is_long(name) && name != flag && flag.starts_with(name) && known.flag(name).is_none();
    word.count == Count::Split
        || (name.contains([ANY, GLOB, DIGITS]) && could_be(name, flag))
        || (is_short_bundle(flag) && could_be_bundle())
        || is_shortened
}
