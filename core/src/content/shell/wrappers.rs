//! Commands that other commands run.

use super::elsewhere::Place;
use super::interpreters::{self, Code};
use super::options::{Options, Valued, valued};
use super::word::{ANY, Count, Word, is_hole, is_safe_in_code};
use super::{Command, EXPANDED, Folders, Input, Line, Parsed, Source, TOO_DEEP, grammar};
use super::{parallel, runners};
use crate::limits;

/// How the commands behind a command are run.
#[derive(Default)]
pub(super) struct Behind {
    /// Whether `runs only` takes them for a part of the outer command.
    pub(super) is_implied: bool,
    /// Where they run, if not where the outer command does.
    pub(super) place: Option<Place>,
}

/// Adds the commands behind each command, and those behind them.
pub(super) fn unwrap_all(line: &mut Line) -> Parsed {
    let mut index = 0;
    while let Some(outer) = line.commands.get(index).cloned() {
        let first = line.commands.len();
        if outer.depth >= limits::NESTING {
            return Err(TOO_DEEP);
        }
        line.spend(outer.words.len())?;
        let (outputs, before) = (line.outputs.len(), (line.defines, line.evaluates));
        let behind = unwrap(&outer, line)?;
        let is_implied = behind.is_implied || outer.is_implied;
        let place = behind.place.unwrap_or(outer.place);
        if is_implied {
            (line.defines, line.evaluates) = before;
        }
        line.keep_own_outputs(outputs, &place)?;
        line.feed(first, &outer.input);
        for inner in &mut line.commands[first..] {
            (inner.parent, inner.is_implied, inner.place) = (Some(index), is_implied, place.clone());
        }
        index += 1;
    }
    Ok(())
}

fn unwrap(outer: &Command, line: &mut Line) -> Parsed<Behind> {
    let Some(program) = outer.program() else {
        line.doubt = Some(EXPANDED);
        return Ok(Behind::default());
    };
    let (arguments, implied) = (outer.arguments(), Behind { is_implied: true, place: None });
    match program {
        "xargs" => xargs(outer, line)?,
        "find" => find(outer, line)?,
        "su" => {
            let options = Options::anywhere(arguments, valued("cgGs", "command group shell"));
            options.values("c command").iter().try_for_each(|code| read(code, outer, line))?;
        }
        "fd" | "fdfind" => return runners::unwrap_fd(outer, line).map(|()| implied),
        "parallel" => return parallel::unwrap(outer, line).map(|()| implied),
        _ if interpreters::unversioned(program) == "python" => return module(outer, line).map(|()| implied),
        _ if !outer.is_here() && runners::read_shell_elsewhere(outer, line)? => {}
        _ if interpreters::is_shell(program) => shell(outer, line)?,
        _ if outer.entry().is_some() => return runners::unwrap(outer, line),
        _ => {}
    }
    Ok(Behind::default())
}

/// `python -m pip install` runs `pip install`.
fn module(outer: &Command, line: &mut Line) -> Parsed {
    let is_module = |code: &Code| matches!(code, Code::Module(name) if !name.text().contains(is_hole));
    let at = outer.words.iter().position(|word| word.text() == "-m");
    let at = at.filter(|_| interpreters::code_of(outer).iter().any(is_module));
    at.map_or(Ok(()), |at| push(outer.words[at + 1..].to_vec(), outer.folders.clone(), outer, line))
}

fn xargs(outer: &Command, line: &mut Line) -> Parsed {
    let long = "arg-file delimiter max-args max-chars max-procs process-slot-var";
    let options = Options::leading(outer.arguments(), Valued { short: "adEIJLnPs", attached: "eil", long });
    if options.all_values().any(|word| word.count != Count::One) {
        line.doubt = Some(EXPANDED);
    }
    let words: Vec<_> = options.operands.iter().copied().cloned().collect();
    let (replaces, first) = (options.has("I J i replace"), line.commands.len());
    let mark = options.values("I J i replace").pop().filter(|mark| !mark.text().is_empty());
    let mark = mark.as_ref().map_or("{}", Word::text);
    for items in line.taken_by(outer, &options).into_iter().filter(|_| !words.is_empty()) {
        let command = match items.as_slice() {
            [item] if replaces => {
                words.iter().map(|word| word.with_text(&word.text().replace(mark, item.text()))).collect()
            }
            _ if replaces => continue,
            _ => [words.clone(), items].concat(),
        };
        push(command, outer.folders.clone(), outer, line)?;
    }
    line.feed(first, &Input::File(Word::new("/dev/null")));
    Ok(())
}

/// The paths that `find` starts from.
pub(super) fn starting_points(find: &Command) -> Vec<Word> {
    let words = find.arguments().iter().skip_while(|word| ["-H", "-L", "-P"].contains(&word.text()));
    let points: Vec<_> = words.take_while(|word| !word.text().starts_with(['-', '(', '!'])).cloned().collect();
    if points.is_empty() { vec![Word::new(".")] } else { points }
}

/// What stands for a path that `find` finds: its start, and its name where one `-name` must hold.
pub(super) fn found(find: &Command, start: &Word) -> Word {
    let words = find.arguments();
    let negates_name = |pair: &[Word]| {
        ["!", "-not"].contains(&pair[0].text()) && ["-name", "(", "!", "-not"].contains(&pair[1].text())
    };
    let has_choice = words.iter().any(|word| ["-o", "-or", ","].contains(&word.text()));
    let is_narrowed = !has_choice && !words.windows(2).any(negates_name);
    let mut tests = words.windows(2).take_while(|pair| !["-delete", "-exec", "-execdir"].contains(&pair[0].text()));
    let name = tests.find(|pair| pair[0].text() == "-name").filter(|_| is_narrowed).map(|pair| pair[1].text());
    let name = name.filter(|name| !name.contains('[')).map(|name| name.replace(['*', '?'], &ANY.to_string()));
    let last = name.map_or_else(String::new, |name| format!("/{name}"));
    Word::made(&format!("{}/{ANY}{last}", start.text()), Count::Many, 0..0)
}

fn find(outer: &Command, line: &mut Line) -> Parsed {
    starting_points(outer).iter().try_for_each(|start| actions_of_find(outer, &found(outer, start), line))
}

/// The commands that `find` runs on one path.
fn actions_of_find(outer: &Command, path: &Word, line: &mut Line) -> Parsed {
    line.spend(outer.arguments().len())?;
    let mut words = outer.arguments().iter();
    while let Some(action) = words.find(|word| ["-exec", "-execdir", "-ok", "-okdir"].contains(&word.text())) {
        let mut command: Vec<Word> = Vec::new();
        let mut is_after_path = false;
        for word in words.by_ref() {
            if word.text() == ";" || (word.text() == "+" && is_after_path) {
                break;
            }
            is_after_path = word.text() == "{}";
            line.spend(word.text().matches("{}").count() * path.text().len())?;
            command.push(word.with_text(&word.text().replace("{}", path.text())));
        }
        let folders = if action.text().ends_with("dir") { Folders::unknown() } else { outer.folders.clone() };
        push(command, folders, outer, line)?;
    }
    Ok(())
}

fn shell(outer: &Command, line: &mut Line) -> Parsed {
    for code in interpreters::code_of(outer) {
        match code {
            Code::Inline(code) => {
                line.doubt = line.doubt.or((outer.program() == Some("eval")).then_some("it uses `eval`"));
                read(&code, outer, line)?;
            }
            Code::Input => {
                line.doubt = Some("a shell reads its commands from its input");
                if let Source::Text(code) = line.source_of(&outer.input) {
                    let first = line.commands.len();
                    read(&code, outer, line)?;
                    line.feed(first, &Input::Unknown);
                }
            }
            // A word that starts with an expansion could be `-c`.
            Code::File(path) if path.text().starts_with("/dev/") || path.is("-c") != false.into() => {
                line.doubt = Some(EXPANDED);
            }
            Code::File(_) | Code::Module(_) | Code::SetUp(_) => {}
        }
    }
    Ok(())
}

pub(super) fn read(code: &Word, outer: &Command, line: &mut Line) -> Parsed {
    if code.text().contains(|c| is_hole(c) && !is_safe_in_code(c)) {
        line.doubt = Some(EXPANDED);
    }
    grammar::parse(code.text(), line, outer.folders.clone(), outer.depth + 1)
}

pub(super) fn push(words: Vec<Word>, folders: Folders, outer: &Command, line: &mut Line) -> Parsed {
    line.spend(words.iter().map(|word| word.text().len()).sum())?;
    if !words.is_empty() {
        let depth = outer.depth + 1;
        line.commands.push(Command {
            words,
            input: Input::Inherited,
            folders,
            parent: None,
            depth,
            is_implied: false,
            place: Place::Here,
        });
    }
    Ok(())
}
