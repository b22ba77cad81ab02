//! The commands that the programs of `runners.txt` run.

use super::elsewhere::Place;
use super::flags::Reading;
use super::interpreters::Code;
use super::programs::{self, Program};
use super::word::{ANY, Count, GLOB, Word, is_in_name};
use super::wrappers::{Behind, push, read};
use super::{Command, EXPANDED, Folders, Input, Line, Parsed, Source, grammar, interpreters};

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
        let first = target.unwrap_or(own.len());
        if let Some(later) = known_command(words).filter(|_| reading.may_be_value(first)) {
            push(named(entry, outer, later.to_vec()), inner.folders.clone(), outer, line)?;
        }
        let start = start_of(outer, &reading, target, words);
        let words = if entry.is("packages") { words } else { without_assignments(words, line) };
        push(named(entry, outer, [&start, words].concat()), inner.folders.clone(), outer, line)?;
    }
    Ok(behind)
}

/// Reads the code of a shell in a container or on another machine, and gives whether that was all to do.
pub(super) fn read_shell_elsewhere(shell: &Command, line: &mut Line) -> Parsed<bool> {
    if !shell.program().is_some_and(|program| interpreters::is_shell(program) && program != "eval") {
        return Ok(false);
    }
    let (code, is_input) = match (interpreters::code_of(shell).as_slice(), line.source_of(&shell.input)) {
        ([Code::Inline(code)], _) => (code.clone(), false),
        ([Code::Input], Source::Text(code)) => (code, true),
        // With no input it waits for a person, or ends.
        ([Code::Input], Source::Nothing) => return Ok(true),
        _ => return Ok(false),
    };
    let first = line.commands.len();
    grammar::parse(code.text(), line, shell.folders.clone(), shell.depth + 1)?;
    if is_input {
        line.feed(first, &Input::Unknown);
    }
    Ok(true)
}

/// `fd -x` runs a command on each path that it finds, and passes over hidden ones unless it is told not to.
pub(super) fn unwrap_fd(fd: &Command, line: &mut Line) -> Parsed {
    let Some(at) = fd.entry().and_then(|entry| place_of_rest(fd.arguments(), entry)) else { return Ok(()) };
    let (own, rest) = fd.words.split_at(at + 1);
    let mut parts = rest[1..].splitn(2, |word| word.text() == ";");
    let (template, later) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let search = Command { words: [own, later].concat(), ..fd.clone() };
    let reading = Reading::new(&search, None);
    let mut starts: Vec<_> = reading.operands.iter().skip(1).map(|start| start.text()).collect();
    starts.extend(starts.is_empty().then_some("."));
    let ends =
        if reading.has("-H -u") { vec![ANY.to_string()] } else { vec![GLOB.to_string(), format!("{GLOB}/{ANY}")] };
    let marks = ["{}", "{.}", "{/}", "{//}", "{/.}"];
    let has_mark = template.iter().any(|word| marks.iter().any(|mark| word.text().contains(mark)));
    for path in starts.iter().flat_map(|start| ends.iter().map(move |end| format!("{start}/{end}"))) {
        line.spend(template.iter().map(|word| word.text().matches('{').count() * path.len()).sum())?;
        let filled = |word: &Word| {
            word.with_text(&marks.iter().fold(word.text().to_owned(), |text, mark| text.replace(mark, &path)))
        };
        let last = (!has_mark && !template.is_empty()).then(|| Word::new(&path));
        push(template.iter().map(filled).chain(last).collect(), fd.folders.clone(), fd, line)?;
    }
    Ok(())
}

/// The place of the option after which all words are a command.
fn place_of_rest(arguments: &[Word], entry: &Program) -> Option<usize> {
    let flags = || entry.flags.iter().filter(|flag| flag.role == Some("REST"));
    arguments.iter().position(|word| flags().any(|flag| flag.spellings.contains(&word.text())))
}

/// The place of the operand that says where or how to run, if there is one, and the words of the command.
fn parts<'a>(reading: &Reading<'a>, entry: &Program, end: usize) -> (Option<usize>, &'a [Word]) {
    let arguments = reading.arguments;
    if entry.flags.iter().any(|flag| flag.role == Some("REST")) {
        return (None, place_of_rest(arguments, entry).map_or(&[], |at| &arguments[at + 1..]));
    }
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
    match words {
        [first, ..] if first.text().starts_with('-') => true,
        [first, second, ..] => !is_known(first) && is_known(second),
        _ => false,
    }
}

/// The command if the first word is only an option's value, as in `uv run --resolution lowest rm a`.
fn known_command(words: &[Word]) -> Option<&[Word]> {
    words.first().filter(|first| !is_known(first))?;
    let at = (1..words.len()).find(|at| !words[*at].text().starts_with('-'))?;
    is_known(&words[at]).then(|| &words[at..])
}

fn is_known(word: &Word) -> bool {
    let name = word.text().split(' ').next().unwrap_or_default();
    programs::named(name).is_some() || interpreters::is_interpreter(name)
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
