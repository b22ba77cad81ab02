//! Commands that other commands run.

use super::interpreters::{self, Code};
use super::options::{Options, Valued, valued};
use super::word::{ANY, Count, Word, is_hole, is_in_name};
use super::{Command, Folders, Input, Line, Parsed, Source, TOO_DEEP, grammar};
use crate::limits;

const EXPANDED: &str = "a program or its code comes from an expansion";

/// Each with its options that take a value, and the number of operands before the command.
const WRAPPERS: [(&str, Valued, usize); 8] = [
    (
        "sudo",
        valued("CDghpRrTtUu", "chdir chroot close-from command-timeout group host other-user prompt role type user"),
        0,
    ),
    ("env", valued("aCSu", "argv0 chdir split-string unset"), 0),
    ("timeout", valued("ks", "kill-after signal"), 1),
    ("nohup", valued("", ""), 0),
    ("nice", valued("n", "adjustment"), 0),
    ("time", valued("fo", "format output"), 0),
    ("command", valued("", ""), 0),
    ("exec", valued("a", ""), 0),
];

/// Like wrappers, but `runs only` does not look behind them.
const RUNNERS: [(&str, Valued, usize); 22] = [
    ("builtin", valued("", ""), 0),
    ("busybox", valued("", ""), 0),
    ("doas", valued("Cu", ""), 0),
    ("flock", valued("wE", "timeout conflict-exit-code"), 1),
    ("ionice", valued("cn", "class classdata"), 0),
    ("setsid", valued("", ""), 0),
    ("stdbuf", valued("ioe", "input output error"), 0),
    ("npx", valued("p", "package"), 0),
    ("bunx", valued("p", "package"), 0),
    ("uvx", valued("pw", "from python with"), 0),
    ("npm exec", valued("w", "package workspace"), 0),
    ("pipx run", valued("", "python spec"), 0),
    ("pnpm dlx", valued("", "package"), 0),
    ("yarn dlx", valued("p", "package"), 0),
    ("yarn exec", valued("", ""), 0),
    ("bundle exec", valued("", ""), 0),
    ("conda run", valued("np", "name prefix"), 0),
    ("pdm run", valued("", ""), 0),
    ("pipenv run", valued("", ""), 0),
    ("pnpm exec", valued("", ""), 0),
    ("poetry run", valued("", ""), 0),
    (
        "uv run",
        valued(
            "pw",
            "directory env-file extra group index package project python with with-editable with-requirements",
        ),
        0,
    ),
];

/// Adds the commands behind each command, and those behind them.
pub(super) fn unwrap_all(line: &mut Line) -> Parsed {
    let mut index = 0;
    while let Some(outer) = line.commands.get(index).cloned() {
        let first = line.commands.len();
        if outer.depth >= limits::NESTING {
            return Err(TOO_DEEP);
        }
        line.spend(outer.words.len())?;
        let is_implied = unwrap(&outer, line)? || outer.is_implied;
        line.feed(first, &outer.input);
        for inner in &mut line.commands[first..] {
            (inner.parent, inner.is_implied) = (Some(index), is_implied);
        }
        index += 1;
    }
    Ok(())
}

/// Gives whether `outer` is a runner.
fn unwrap(outer: &Command, line: &mut Line) -> Parsed<bool> {
    let Some(program) = outer.program() else {
        line.doubt = Some(EXPANDED);
        return Ok(false);
    };
    let arguments = outer.arguments();
    for (index, (name, valued, skipped)) in WRAPPERS.iter().chain(&RUNNERS).enumerate() {
        let (name, verb) = name.split_once(' ').map_or((*name, None), |(name, verb)| (name, Some(verb)));
        if name == program && verb.is_none_or(|verb| arguments.first().is_some_and(|word| word.text() == verb)) {
            let options = Options::leading(&arguments[usize::from(verb.is_some())..], *valued);
            wrapped(outer, &options, *skipped, line)?;
            return Ok(index >= WRAPPERS.len());
        }
    }
    match program {
        "xargs" => xargs(outer, line)?,
        "find" => find(outer, line)?,
        "trap" => Options::leading(arguments, Valued::default())
            .operands
            .first()
            .map_or(Ok(()), |code| read(code, outer, line))?,
        "su" => {
            let options = Options::anywhere(arguments, valued("cgGs", "command group shell"));
            options.values("c command").iter().try_for_each(|code| read(code, outer, line))?;
        }
        "watch" => {
            let options = Options::leading(arguments, valued("n", "interval"));
            read(&Word::joined(&arguments[arguments.len() - options.operands.len()..]), outer, line)?;
            return Ok(true);
        }
        _ if interpreters::unversioned(program) == "python" => return module(outer, line).map(|()| true),
        _ if interpreters::is_shell(program) => shell(outer, line)?,
        _ => {}
    }
    Ok(false)
}

fn wrapped(outer: &Command, options: &Options<'_>, skipped: usize, line: &mut Line) -> Parsed {
    let program = outer.program().unwrap_or_default();
    if program == "command" && options.has("v V") {
        return Ok(());
    }
    let (before, mut words) = options.operands.split_at(skipped.min(options.operands.len()));
    if options.all_values().chain(before.iter().copied()).any(|word| word.count != Count::One) {
        line.doubt = Some(EXPANDED);
    }
    let sets = |word: &Word| word.text() == "-" || word.text().trim_start_matches(is_in_name).starts_with('=');
    while let Some((first, rest)) = words.split_first().filter(|(first, _)| sets(first)) {
        line.defines = true;
        line.doubt = line.doubt.or((first.count != Count::One).then_some(EXPANDED));
        words = rest;
    }
    let words: Vec<_> = words.iter().copied().cloned().collect();
    let (folder, split) = match program {
        "env" => (options.values("C chdir"), options.values("S split-string")),
        "sudo" => (options.values("D chdir"), Vec::new()),
        _ => (options.values("directory"), Vec::new()),
    };
    let folders = folder.last().map_or(outer.folders.clone(), |folder| outer.folders.entered(folder));
    if !split.is_empty() {
        line.doubt = Some("`env -S` splits a command in its own way");
        return read(&Word::joined(&[split, words].concat()), outer, line);
    }
    if words.is_empty() && matches!(program, "sudo" | "doas") && options.has("s i shell login") {
        return push(vec![Word::new("sh")], folders, outer, line);
    }
    let is_script = program == "uv" && words.first().is_some_and(|word| word.text().ends_with(".py"));
    push(is_script.then(|| Word::new("python")).into_iter().chain(words).collect(), folders, outer, line)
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
    let mut words: Vec<_> = options.operands.iter().copied().cloned().collect();
    if options.has("I J i replace") {
        let mark = options.values("I J i replace").pop().filter(|mark| !mark.text().is_empty());
        let mark = mark.as_ref().map_or("{}", Word::text);
        words.iter_mut().for_each(|word| *word = word.with_text(&word.text().replace(mark, &ANY.to_string())));
    } else if !words.is_empty() {
        words.push(Word::made(&ANY.to_string(), Count::Split, 0..0));
    }
    let first = line.commands.len();
    push(words, outer.folders.clone(), outer, line)?;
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
    let is_narrowed = !words.iter().any(|word| ["-o", "-or", "!", "-not", ","].contains(&word.text()));
    let mut tests = words.windows(2).take_while(|pair| !["-delete", "-exec", "-execdir"].contains(&pair[0].text()));
    let name = tests.find(|pair| pair[0].text() == "-name").filter(|_| is_narrowed).map(|pair| pair[1].text());
    let name = name.filter(|name| !name.contains('[')).map(|name| name.replace(['*', '?'], &ANY.to_string()));
    let last = name.map_or_else(String::new, |name| format!("/{name}"));
    Word::made(&format!("{}/{ANY}{last}", start.text()), Count::Many, 0..0)
}

fn find(outer: &Command, line: &mut Line) -> Parsed {
    let start = <[Word; 1]>::try_from(starting_points(outer)).map_or(Word::new(&format!("/{ANY}")), |[start]| start);
    let path = found(outer, &start);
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
            Code::File(_) | Code::Module(_) => {}
        }
    }
    Ok(())
}

fn read(code: &Word, outer: &Command, line: &mut Line) -> Parsed {
    if code.text().contains(is_hole) {
        line.doubt = Some(EXPANDED);
    }
    grammar::parse(code.text(), line, outer.folders.clone(), outer.depth + 1)
}

fn push(words: Vec<Word>, folders: Folders, outer: &Command, line: &mut Line) -> Parsed {
    line.spend(words.iter().map(|word| word.text().len()).sum())?;
    if !words.is_empty() {
        let depth = outer.depth + 1;
        line.commands.push(Command { words, input: Input::Inherited, folders, parent: None, depth, is_implied: false });
    }
    Ok(())
}
