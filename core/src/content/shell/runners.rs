//! The commands that the programs of `runners.txt` run.

use super::elsewhere::Place;
use super::flags::Reading;
use super::programs::{self, Program};
use super::word::{Count, Word, is_in_name};
use super::wrappers::{Behind, push, read};
use super::{Command, EXPANDED, Folders, Input, Line, Parsed, grammar, interpreters};

pub(super) fn unwrap(outer: &Command, line: &mut Line) -> Parsed<Behind> {
    let reading = Reading::new(outer, None);
    let codes = reading.values("CODE");
    let listed = reading.listed().filter(|(entry, _)| (entry.carries() || !codes.is_empty()) && !reading.is_dry());
    let Some((entry, end)) = listed else { return Ok(Behind::default()) };
    let (target, words) = parts(&reading, entry, end);
    let (place, folders) = Place::behind(outer, &reading, target.map(|at| &reading.arguments[at]));
    let is_here = outer.is_here() && place.is_none();
    let mut behind = Behind { is_implied: !entry.is("wrapper"), place };
    let inner = Command { folders, ..outer.clone() };

    let own = &reading.arguments[..reading.arguments.len() - words.len()];
    if entry.is("wrapper") && own.iter().any(|word| word.count != Count::One) {
        line.doubt = Some(EXPANDED);
    }
    if let Some(at) =
        target.filter(|at| reading.arguments[*at].count == Count::Split && !is_here && starts_later(words))
    {
        let mut without = outer.words.clone();
        without.remove(at + 1);
        behind.place = None;
        return push(without, outer.folders.clone(), outer, line).map(|()| behind);
    }

    // An expansion in a line for another machine is nearly always a name or a path, and is read as one.
    let read_line = |code: &Word, line: &mut Line| match is_here {
        true => read(code, &inner, line),
        false => grammar::parse(code.text(), line, inner.folders.clone(), inner.depth + 1),
    };
    codes.iter().try_for_each(|code| read_line(code, line))?;
    let split = reading.values("WORDS");
    if !split.is_empty() {
        line.doubt = Some("`env -S` splits a command in its own way");
        read(&Word::joined(&[&split, words].concat()), &inner, line)?;
    } else if words.is_empty() && (reading.has_role("SHELL") || (entry.is("login") && is_fed(outer))) {
        push(vec![Word::new("sh")], inner.folders.clone(), outer, line)?;
    } else if entry.is("lines") || (entry.is("line") && words.len() == 1) {
        words.iter().try_for_each(|code| read_line(code, line))?;
    } else if entry.is("joins") {
        read_line(&Word::joined(words), line)?;
    } else {
        let start = start_of(outer, &reading, target, words);
        let words = if entry.is("packages") { words } else { without_assignments(words, line) };
        push(named(entry, outer, [&start, words].concat()), inner.folders.clone(), outer, line)?;
    }
    Ok(behind)
}

/// The place of the operand that says where or how to run, if there is one, and the words of the command.
fn parts<'a>(reading: &Reading<'a>, entry: &Program, end: usize) -> (Option<usize>, &'a [Word]) {
    let arguments = reading.arguments;
    let (target, start) = match entry.is("skips") && end < arguments.len() {
        true => (Some(end), end + 1),
        false => (reading.start().checked_sub(1).filter(|_| entry.is("resumes")), end),
    };
    let after_dashes = (reading.start()..arguments.len()).find(|at| arguments[*at].text() == "--");
    let after_dashes = after_dashes.filter(|at| entry.is("dashes") || *at == start).map(|at| at + 1);
    (target, if entry.carries() { &arguments[after_dashes.unwrap_or(start)..] } else { &[] })
}

/// Whether the expansion before these words stands for options, as in `docker run $FLAGS alpine rm a`.
fn starts_later(words: &[Word]) -> bool {
    let is_known = |word: &Word| {
        let name = word.text().split(' ').next().unwrap_or_default();
        programs::named(name).is_some() || interpreters::is_interpreter(name)
    };
    match words {
        [first, ..] if first.text().starts_with('-') => true,
        [first, second, ..] => !is_known(first) && is_known(second),
        _ => false,
    }
}

fn is_fed(command: &Command) -> bool {
    command.input != Input::Inherited && command.input != Input::File(Word::new("/dev/null"))
}

/// The words that the runner itself puts before its operands.
fn start_of(outer: &Command, reading: &Reading<'_>, target: Option<usize>, words: &[Word]) -> Vec<Word> {
    if reading.is("again") {
        return outer.words[..1].to_vec();
    }
    // An image is often named after the program that it starts, as `hashicorp/terraform:1.9` is.
    let of_image = || {
        let image = reading.arguments[target.filter(|_| reading.is("image"))?].text();
        let name = image.rsplit('/').next()?.split([':', '@']).next()?.trim_end_matches("-cli");
        let first = words.iter().find(|word| !word.text().starts_with('-'))?;
        programs::named(name)?.subcommand(first.text()).map(|_| Word::new(name))
    };
    let given = reading.values("PROGRAM").pop().filter(|program| !program.text().is_empty());
    given.or_else(of_image).into_iter().collect()
}

fn without_assignments<'a>(mut words: &'a [Word], line: &mut Line) -> &'a [Word] {
    let sets = |word: &Word| word.text() == "-" || word.text().trim_start_matches(is_in_name).starts_with('=');
    while let Some((first, rest)) = words.split_first().filter(|(first, _)| sets(first)) {
        line.defines = true;
        line.doubt = line.doubt.or((first.count != Count::One).then_some(EXPANDED));
        words = rest;
    }
    words
}

/// The command under the name of the program that its first word leads to.
fn named(entry: &Program, outer: &Command, mut words: Vec<Word>) -> Vec<Word> {
    let Some(first) = words.first() else { return words };
    // A project's own script may have any name, and is no shell for being called `eval`.
    let is_own = |name: &str| name.contains('/') || interpreters::is_shell(name) || name == "watch";
    if entry.is("scripts") && first.literal().is_none_or(is_own) {
        return Vec::new();
    }
    if outer.is("uv") && first.text().ends_with(".py") {
        words.insert(0, Word::new("python"));
    } else if let Some(name) = program_of(first.text()).filter(|_| entry.is("packages")) {
        words[0] = Word::new(name);
    }
    words
}

/// The program of a package that is named with a scope or a version, as in `@scope/name@2` and `name==2`.
fn program_of(package: &str) -> Option<&str> {
    let (scope, name) = package.strip_prefix('@').and_then(|rest| rest.split_once('/')).unwrap_or(("", package));
    let bare = name.split(['@', '=']).next().filter(|bare| !bare.is_empty() && *bare != package)?;
    Some(if bare == "cli" && !scope.is_empty() { scope } else { bare })
}

impl Folders {
    /// Where the options that change folders lead.
    pub(super) fn as_given(&self, reading: &Reading<'_>) -> Self {
        reading.with_role("DIR").flatten().fold(self.clone(), |folders, path| folders.entered(path))
    }
}
