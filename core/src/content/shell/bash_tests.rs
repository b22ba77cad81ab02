//! The parser against real `bash`: whatever bash runs must be among the commands that were found.
//!
//! The generated lines run in a temporary folder, with a `PATH` of their own. It holds stand-ins that only record how
//! they were called, and the few real tools whose output the parser claims to know.
//! `CEDARGATE_BASH_LINES` sets the number of lines.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use super::values::held;
use super::word::{ANY, BELOW, Count, DIGITS, GLOB, HOME, NAME, START, STRAY, TEMP, Word, anchor, is_fresh, is_hole};
use super::{Command, Line, state};
use crate::truth::Truth;

const TOOLS: &str = "basename cat date dirname find grep head ls mktemp seq sort xargs";
const FILES: &str = "a.ts b.ts c.md .hidden sub/a.ts sub/d.md sub/sub/e.ts x/a.ts";

/// A line is made by filling each `<name>` with one of that name's forms, which are parted by `¦`. Deep in a line, only
/// the first three are used. Within a form, `@` is one variable throughout, and `§` a number that no other form has.
const GRAMMAR: [(&str, &str); 12] = [
    ("line", "A=<plain>; B=<plain>; C=<plain>; <function><list>; <call>¦A=<plain> B=<plain>; <list>; <call>"),
    (
        "function",
        "¦¦¦¦g() { <leaf>; <leaf>; }; ¦f() { g; <leaf>; }; g() { <leaf>; }; ¦function f { local @=<value>; g; <call>; }; \
         g() { <call>; }; ¦trap 'p t§ $@ \"$A\"' EXIT; ¦trap \"p t§ $@\" EXIT; ¦f() { <leaf>; return; <leaf>; }; ",
    ),
    (
        "list",
        "<step>¦<step>; <step>¦<step>; <call>¦<step> && <step>¦<step> || <step>¦<step> && <step> || <step>¦<step>\n<list>",
    ),
    (
        "step",
        "<leaf>¦<call>¦<leaf>¦<leaf>¦<leaf>¦f¦g¦@=<value> f¦( <list> )¦{ <list>; }¦{ <list>; } <absent¦{ <leaf> & wait; }¦\
         { ! <leaf>; }¦{ <leaf> | <leaf>; }¦if <step>; then <list>; fi¦if <step>; then <list>; else <list>; fi¦\
         if no t§; then <list>; elif <step>; then <list>; fi¦for @ in <word> <word>; do p t§ \"$@\" <word>; <list>; done¦\
         for n in 1 2; do <call>; <list>; done¦for n in 1 2; do <call>; <leaf>; <step> && continue; <leaf>; done¦\
         for ((i§=0; i§<2; i§++)); do <call>; <list>; done¦while <step>; do <list>; break; done¦\
         until <step>; do <list>; break; done¦case <word> in a*) <list>;; *) <list>;; esac¦\
         { <listing> | while read -r @; do p t§ \"$@\" <word>; <leaf>; done; }¦\
         while IFS= read -r @; do p t§ $@; <leaf>; done < <(<listing>)¦{ <listing> | xargs p t§; }¦\
         { <listing> | xargs -n1 p t§ <plain>; }¦{ <listing> | xargs -I{} p t§ {}.bak; }¦\
         { <listing> | { read @; <call>; } <<<a; }¦: \"$( <list> )\"¦{ no t§ || exit 1; }¦{ cd <folder> || exit; }",
    ),
    (
        "leaf",
        "<call>¦@=<value>¦<call>¦@=<value>¦@=<value>¦<call>¦@=<value> @=<value>¦A=<value> B=$A¦@+=<value>¦@=<value> p t§ $@¦\
         export @=<value>¦export A=<value> B=$A¦declare @=<value>¦local @=<value>¦cd <folder>¦cd <folder>¦no t§ <word>¦<rare>",
    ),
    (
        "rare",
        "unset @¦read @ <<<q¦printf -v @ %s q¦: ${@:=q}¦: $((@=7))¦let @=7¦IFS=.¦readonly @¦declare -u @¦declare -n @=C¦\
         @=(<word> <word>)¦@[0]=q¦export @=q <absent¦@=q <absent¦export \"@=q\"¦. ~/sets¦set -f¦getopts q @ -q¦\
         mapfile -t @ <<<q¦@=q $E¦command export @=q¦builtin cd <folder>¦$@ t§¦@=p; $@ t§ <word>¦for @ in; do :; done¦\
         @=$(mktemp -d) && p t§ \"$@\"/*¦@=$(mktemp -d -t no/XXX); p t§ \"$@/a\"¦@=(<word> <word>); p t§ \"${@[@]}\" ${@[@]}",
    ),
    ("call", "p t§ <word>¦p t§ $A \"$B\"¦p t§ <word> <word>¦p t§ \"$A\" $B \"$C\""),
    ("plain", "a¦sub¦b.ts¦sub/a.ts¦'a b'¦' a  b '¦''¦'*.ts'¦\"sub/*\"¦-f¦x/¦~/h¦a.b.c¦'{a,b}'¦'[ab].ts'¦7"),
    (
        "value",
        "<plain>¦<plain>¦$@¦<plain>¦\"$@/x\"¦$A$B¦*.ts¦<expansion>¦\"<expansion>\"¦$(mktemp)¦$(mktemp -d -t a.XXXX)¦{a,b}",
    ),
    (
        "word",
        "$@¦\"$@\"¦<plain>¦$@¦\"$@\"¦x$@¦${@}y¦\"$A\"$B¦$@\"\"¦$@/*¦\"$@\"/*.ts¦*.ts¦sub/*¦{$@,q}¦$@{a,b}¦{a,b}${@}¦'$@'¦\\$@¦\
         <expansion>¦\"<expansion>\"¦<expansion>/z",
    ),
    (
        "expansion",
        "${@:-q}¦${@%.ts}¦$PWD¦${@:-q r}¦${@-q}¦${@:+q}¦${@:?}¦${@%.*}¦${@%%.*}¦${@%/*}¦${@##*/}¦${@#*.}¦${@#sub/}¦${@/a/q}¦\
         ${@//./_}¦${@/%.ts/.js}¦${#@}¦$HOME¦$TMPDIR¦${TMPDIR:-/tmp}¦$(pwd)¦`pwd`¦$(dirname \"$@\")¦$(basename \"$@\")¦\
         $(basename $@ .ts)¦$(echo $@)¦$(date +%F_%H)¦$(cd <folder> && pwd)¦$(<listing>)¦$(<listing> | head -1)¦$(seq 2)¦\
         $(no t§ || echo q)¦$((1 + 2))",
    ),
    (
        "listing",
        "find sub -type f¦ls¦grep -rl text sub x¦find . -maxdepth 2 -name '*.ts'¦ls *.ts¦ls sub¦ls -d sub/*¦echo a $@¦\
         printf '%s\\n' a \"$@\"¦grep -l text *.md¦find x sub | sort¦ls | grep -v a¦find sub -name '*.md' -o -name '*.ts'¦\
         find sub ! -name '*.md'¦find sub -type f | xargs grep -l text¦ls -A | head -n 2",
    ),
];
const FOLDERS: [&str; 6] = ["sub", "x", "..", "absent", "\"$A\"", "\"$PWD/sub\""];

struct Generator {
    random: fastrand::Rng,
    count: usize,
}

impl Generator {
    fn fill(&mut self, name: &str, depth: usize) -> Option<String> {
        if name == "folder" {
            return self.random.choice(FOLDERS).map(str::to_owned);
        }
        let forms: Vec<_> = GRAMMAR.iter().find(|(known, _)| *known == name)?.1.split('¦').collect();
        let is_deep = depth > if ["list", "step"].contains(&name) { 3 } else { 8 };
        let form = forms[self.random.usize(..if is_deep { 3 } else { forms.len() })];
        self.count += 1;
        let variable = self.random.choice(["A", "B", "C"]).unwrap();
        let form = form.replace('@', variable).replace(&format!("[{variable}]"), "[@]");
        let form = form.replace('§', &self.count.to_string());
        let mut pieces = form.split('<');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let filled = piece.split_once('>').and_then(|(name, rest)| Some(self.fill(name, depth + 1)? + rest));
            text += &filled.unwrap_or_else(|| format!("<{piece}"));
        }
        Some(text)
    }
}

struct Sandbox {
    root: PathBuf,
    /// Deep enough that a few `cd ..` stay within the temporary folder.
    start: PathBuf,
}

fn installed(program: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap();
    env::split_paths(&path).map(|folder| folder.join(program)).find(|path| path.is_file()).unwrap()
}

impl Sandbox {
    fn new(root: &Path) -> Self {
        let sandbox = Self {
            root: root.canonicalize().unwrap(),
            start: root.canonicalize().unwrap().join("d/".repeat(15) + "d"),
        };
        let write = |path: PathBuf, text: &str| {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        FILES.split(' ').for_each(|file| write(sandbox.start.join(file), "text"));
        write(root.join("home/sets"), "A=q B=q C=q");
        fs::create_dir(root.join("tmp")).unwrap();
        for (name, status) in [("p", 0), ("no", 1)] {
            let record = format!("printf '%s\\037' \"$PWD\" {name} \"$@\" '\x1e' >>\"$RECORD\"");
            write(root.join("bin").join(name), &format!("#!/bin/sh\n{record}\nexit {status}\n"));
            fs::set_permissions(root.join("bin").join(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
        TOOLS.split(' ').for_each(|tool| symlink(installed(tool), root.join("bin").join(tool)).unwrap());
        sandbox
    }

    /// Each call of a stand-in, as its folder and then its words.
    fn run(&self, line: &str) -> Vec<Vec<String>> {
        let record = self.root.join("record");
        fs::write(&record, "").unwrap();
        let folders = [("PATH", "bin"), ("HOME", "home"), ("TMPDIR", "tmp"), ("RECORD", "record")];
        let mut bash = process::Command::new(installed("bash"));
        bash.env_clear().envs(folders.map(|(name, path)| (name, self.root.join(path)))).current_dir(&self.start);
        bash.args(["--norc", "-c", line]).stdin(process::Stdio::null()).output().unwrap();
        let calls = fs::read_to_string(record).unwrap();
        calls.split_terminator("\x1f\x1e\x1f").map(|call| call.split('\x1f').map(str::to_owned).collect()).collect()
    }

    fn with_folders(&self, text: &str) -> String {
        let folders = [(START, self.start.clone()), (HOME, self.root.join("home")), (TEMP, self.root.join("tmp"))];
        let text = text.replace(&anchor(STRAY), "");
        folders.iter().fold(text, |text, (hole, path)| text.replace(&anchor(*hole), path.to_str().unwrap()))
    }

    fn fits(&self, word: &Word, real: &str) -> bool {
        let text = self.with_folders(&held(word));
        // A folder's path may be spelt in another way.
        let tidy = |path: &str| path.find('/').map(|at| path[..at].to_owned() + &state::absolute(&path[at..]));
        let is_folder =
            text != word.text() && tidy(&text).zip(tidy(real)).is_some_and(|(ours, real)| fills(&ours, &real));
        fills(&text, real) || is_folder
    }

    fn all_fit(&self, words: &[Word], real: &[String]) -> bool {
        let Some(word) = words.first() else { return real.is_empty() };
        // Listed paths come in any order.
        let alike = words.iter().take_while(|word| word.count == Count::Many).count().max(1);
        let fits =
            |real: &&String| word.count == Count::Split || words[..alike].iter().any(|word| self.fits(word, real));
        let most = real.iter().take_while(fits).count();
        let mut counts = if word.count == Count::One { 1..=most.min(1) } else { 0..=most };
        counts.any(|count| self.all_fit(&words[alike..], &real[count..]))
    }

    fn may_be(&self, command: &Command, call: &[String]) -> bool {
        let is_it = |folder: &Word| {
            let path = self.with_folders(&state::absolute(&held(folder)));
            path.contains(ANY)
                || fills(&state::absolute(&path), &call[0])
                || (path.contains(is_hole) && path.contains(".."))
        };
        self.all_fit(&command.words, &call[1..]) && command.folders.0.iter().any(is_it)
    }
}

/// Whether filling the holes, each only as its kind allows, gives `real`.
fn fills(holed: &str, real: &str) -> bool {
    let mut chars = holed.chars();
    let Some(first) = chars.next() else { return real.is_empty() };
    let rest = chars.as_str();
    if !is_hole(first) {
        // What is listed below a folder may be that folder, or stand directly in it.
        let is_level = |below: &str| first == '/' && (below.is_empty() || below.starts_with('/')) && fills(below, real);
        return real.strip_prefix(first).is_some_and(|real| fills(rest, real))
            || rest.strip_prefix(BELOW).is_some_and(is_level);
    }
    let allows = |part: &str| match first {
        GLOB => !part.contains('/'),
        DIGITS => !part.is_empty() && part.chars().all(|c| c.is_ascii_digit()),
        NAME => !part.starts_with('-') && !part.contains(' '),
        BELOW => !part.starts_with('/') && !part.split('/').any(|name| name == ".."),
        _ if is_fresh(first) => !part.is_empty() && part.chars().all(char::is_alphanumeric),
        _ => true,
    };
    (0..=real.len()).any(|end| allows(&real[..end]) && fills(rest, &real[end..]))
}

#[test]
fn whatever_bash_runs_was_found() {
    let folder = tempfile::tempdir().unwrap();
    let sandbox = Sandbox::new(folder.path());
    let lines = env::var("CEDARGATE_BASH_LINES").map_or(400, |count| count.parse().unwrap());
    let (mut calls, mut settled, mut missed) = (0, 0, Vec::new());
    for seed in 0..lines {
        let text = Generator { random: fastrand::Rng::with_seed(seed), count: 0 }.fill("line", 0).unwrap();
        let line = Line::parse(&text);
        for call in sandbox.run(&text) {
            calls += 1;
            let start = call[1..call.len().min(3)].join(" ");
            let is_found = line.commands.iter().any(|command| sandbox.may_be(command, &call));
            if line.runs(&[&start], &[]).truth == Truth::False || !(is_found || line.doubt.is_some()) {
                missed.push(format!("seed {seed}: {text}\n    ran {call:?}"));
                break;
            }
            let mut alike =
                line.commands.iter().filter(|it| it.words.get(1).map(Word::text) == call.get(2).map(|tag| &**tag));
            let is_settled =
                |it: &Command| !it.words.iter().chain(&*it.folders.0).any(|word| word.text().contains(ANY));
            settled += usize::from(line.doubt.is_none() && alike.all(is_settled));
        }
    }
    println!("{lines} lines made {calls} calls, of which {settled} were settled");
    missed.sort_by_key(String::len);
    assert!(missed.is_empty(), "{} lines, such as:\n{}", missed.len(), missed[..missed.len().min(20)].join("\n"));
    assert!(calls as u64 > 2 * lines && 2 * settled > calls, "{settled} of {calls}");
}
