//! Files that a line builds and then runs, which are no scripts although the disk cannot show that yet.

use super::anchors::anchor_of;
use super::word::Word;
use super::{Command, Line};

const COMPILERS: [&str; 20] = [
    "cc",
    "c++",
    "gcc",
    "g++",
    "clang",
    "clang++",
    "gfortran",
    "nvcc",
    "rustc",
    "ghc",
    "swiftc",
    "cargo build",
    "go build",
    "swift build",
    "zig build",
    "dotnet build",
    "cmake",
    "make",
    "meson",
    "ninja",
];

/// These bring in no file to run.
const BYSTANDERS: [&str; 15] = [
    "cd", "pwd", "mktemp", "mkdir", "rm", "ls", "echo", "export", "set", "true", "nproc", "head", "tail", "grep", "wc",
];

/// `python -m venv` is also the command `venv`.
const ENVIRONMENTS: [&str; 4] = ["venv", "virtualenv", "uv venv", "uv sync"];

impl Line {
    /// Whether `path`, which `command` runs and which does not exist, is what a build in the line leaves.
    pub(super) fn builds(&self, path: &Word, command: &Command) -> bool {
        let has = |programs: &[&str]| self.commands.iter().any(|other| other.is_one_of(programs));
        let is_of_environment = path.text().rsplit_once("/bin/").is_some_and(|(_, name)| {
            ["activate", "python", "pip"].contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
        });
        if is_of_environment {
            return has(&ENVIRONMENTS);
        }
        // A wrapper does what its own commands do, and a file that is run by its path is scanned in its turn.
        let wrappers: std::collections::HashSet<_> = self.commands.iter().filter_map(|inner| inner.parent).collect();
        let brings_nothing = |(index, other): (usize, &Command)| {
            wrappers.contains(&index)
                || other.is_one_of(&COMPILERS)
                || other.is_one_of(&BYSTANDERS)
                || other.words[0].literal().is_some_and(|name| name.contains('/') && !name.starts_with('/'))
                || anchor_of(&other.words[0]).is_some()
        };
        *path == command.words[0] && has(&COMPILERS) && self.commands.iter().enumerate().all(brings_nothing)
    }
}

impl Command {
    /// Each of `programs` is a name, perhaps with its first argument.
    fn is_one_of(&self, programs: &[&str]) -> bool {
        programs.iter().any(|program| match program.split_once(' ') {
            Some((name, verb)) => self.is(name) && self.arguments().first().is_some_and(|word| word.text() == verb),
            None => self.is(program),
        })
    }
}
