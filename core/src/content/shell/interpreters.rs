//! Where shells and other interpreters take their code from.

use super::Command;
use super::options::{Options, Valued, valued};
use super::word::{SET_UP, Word};

const SHELLS: [&str; 12] = ["sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh", "eval", "source", "."];
const ENDINGS: [&str; 7] = [".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx"];

const NODE: Valued = valued(
    "eprCP",
    "eval print require import loader experimental-loader conditions input-type env-file env-file-if-exists watch-path \
     tsconfig project include exclude ignore",
);

/// Each with its options that take a value, those of them that give code, and those with which it runs none.
const INTERPRETERS: [(&str, Valued, &str, &str); 13] = [
    ("python", valued("cmWX", "check-hash-based-pycs"), "c", "V h version help"),
    ("pypy", valued("cmWX", ""), "c", "V h version help"),
    ("node", NODE, "e p eval print", "v h version help test run"),
    ("nodejs", NODE, "e p eval print", "v h version help test run"),
    ("tsx", NODE, "e p eval print", "v h version help test"),
    ("ts-node", NODE, "e p eval print", "v h version help"),
    ("ruby", Valued { short: "eIrCE", attached: "ixFW", long: "" }, "e", "v h version help"),
    ("perl", Valued { short: "eEI", attached: "imMxFVCdD", long: "" }, "e E", "v V h version"),
    ("php", valued("rdcSt", ""), "r", "v h i m S version help"),
    ("lua", valued("el", ""), "e", "v"),
    ("Rscript", valued("e", ""), "e", "version help"),
    ("osascript", valued("els", ""), "e", ""),
    ("julia", valued("eE", "eval print"), "e E eval print", "v h version help"),
];

pub(super) enum Code {
    Inline(Word),
    File(Word),
    /// Python's `-m`, which may name a file of the folder.
    Module(Word),
    /// What an installed tool prints to set up a shell.
    SetUp(Word),
    Input,
}

pub(super) fn is_shell(program: &str) -> bool {
    SHELLS.contains(&program)
}

pub(super) fn is_interpreter(program: &str) -> bool {
    is_shell(program) || described(program).is_some() || matches!(program, "deno" | "bun")
}

/// Without its version, as `python` for `python3.12`.
pub(super) fn unversioned(program: &str) -> &str {
    Some(program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
        .filter(|name| INTERPRETERS.iter().any(|(known, ..)| known == name))
        .unwrap_or(program)
}

fn described(program: &str) -> Option<(Valued, &'static str, &'static str)> {
    let known = INTERPRETERS.iter().find(|(name, ..)| *name == unversioned(program));
    known.map(|(_, valued, inline, idle)| (*valued, *inline, *idle))
}

/// Empty for a program that is no interpreter.
pub(super) fn code_of(command: &Command) -> Vec<Code> {
    let (program, arguments) = (command.program().unwrap_or_default(), command.arguments());
    match program {
        _ if arguments.len() == 1 && arguments[0].text().chars().eq([SET_UP]) => {
            vec![Code::SetUp(arguments[0].clone())]
        }
        "eval" => vec![Code::Inline(Word::joined(arguments))],
        "source" | "." => arguments.iter().find(|word| word.text() != "--").map(script).into_iter().collect(),
        "deno" | "bun" => of_runtime(arguments),
        _ if is_shell(program) => of_shell(arguments).into_iter().collect(),
        _ => described(program).map(|described| of_interpreter(program, arguments, described)).unwrap_or_default(),
    }
}

fn script(path: &Word) -> Code {
    if ["-", "/dev/stdin", "/dev/fd/0"].contains(&path.text()) { Code::Input } else { Code::File(path.clone()) }
}

fn of_shell(arguments: &[Word]) -> Option<Code> {
    let (mut words, mut is_inline, mut reads_input) = (arguments.iter(), false, false);
    let operand = loop {
        let Some(word) = words.next() else { break None };
        match word.text() {
            "--version" | "--help" => return None,
            "--" | "-" => break words.next(),
            "--rcfile" | "--init-file" => drop(words.next()),
            long if long.starts_with("--") => is_inline |= long == "--command",
            bundle if bundle.starts_with(['-', '+']) && word.literal().is_some() => {
                is_inline |= bundle.contains('c');
                reads_input |= bundle.contains('s');
                words.by_ref().take(bundle.matches(['o', 'O']).count()).for_each(drop);
            }
            _ => break Some(word),
        }
    };
    Some(match operand {
        Some(code) if is_inline => Code::Inline(code.clone()),
        Some(path) if !reads_input => script(path),
        _ => Code::Input,
    })
}

fn of_interpreter(program: &str, arguments: &[Word], (valued, inline, idle): (Valued, &str, &str)) -> Vec<Code> {
    let is_python = matches!(unversioned(program), "python" | "pypy");
    // What follows Python's `-c CODE` or `-m NAME` is for that code.
    let own = arguments.iter().position(|word| is_python && ["-c", "-m"].contains(&word.text()));
    let arguments = &arguments[..own.map_or(arguments.len(), |at| arguments.len().min(at + 2))];
    let is_watched = program == "tsx" && arguments.first().is_some_and(|first| first.text() == "watch");
    let options = Options::leading(&arguments[usize::from(is_watched)..], valued);
    let mut code: Vec<_> = options.values(inline).into_iter().map(Code::Inline).collect();
    code.extend(options.values(if is_python { "m" } else { "" }).into_iter().map(Code::Module));
    // In `node -pe CODE`, the `e` is a second option.
    let is_printed = matches!(code.as_slice(), [Code::Inline(word)] if word.text() == "e");
    match options.operands.first() {
        Some(word) if is_printed => code.push(Code::Inline((*word).clone())),
        _ if !code.is_empty() => {}
        Some(_) if options.has("test run") => {}
        Some(path) => code.push(script(path)),
        None if options.has(idle) => {}
        None => code.push(Code::Input),
    }
    let preloaded = options.values("r require import").into_iter().filter(|_| valued.long == NODE.long);
    code.extend(preloaded.filter(|path| path.text().starts_with(['.', '/'])).map(Code::File));
    code
}

/// Deno and Bun, whose first operand is often a subcommand.
fn of_runtime(arguments: &[Word]) -> Vec<Code> {
    let options = Options::anywhere(arguments, valued("ep", "eval print"));
    let mut code: Vec<_> = options.values("e p eval print").into_iter().map(Code::Inline).collect();
    let is_script = |word: &Word| word.text() == "-" || ENDINGS.iter().any(|ending| word.text().ends_with(ending));
    match options.operands.as_slice() {
        [verb, inline, ..] if verb.text() == "eval" => code.push(Code::Inline((*inline).clone())),
        [verb, path, ..] if verb.text() == "run" && (is_script(path) || path.literal().is_none()) => {
            code.push(script(path));
        }
        [path, ..] if is_script(path) => code.push(script(path)),
        _ => {}
    }
    code
}
