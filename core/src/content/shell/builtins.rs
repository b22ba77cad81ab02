//! What a command does to the shell that runs it.

use std::collections::{HashMap, HashSet};

use super::grammar::Parser;
use super::options::{Options, valued};
use super::values::{Text, Value};
use super::word::{ANY, Count, DIGITS, SET_UP, Word, is_hole, is_in_name};
use super::{Folders, Parsed, listings};
use crate::truth::Truth;

/// Their arguments are assignments.
pub(super) const DECLARERS: [&str; 5] = ["export", "local", "declare", "typeset", "readonly"];

/// The other builtins whose effects are followed. A function of such a name leaves them in doubt.
const FOLLOWED: [&str; 8] = ["cd", "pushd", "read", "unset", "printf", "exit", "builtin", "command"];

/// The ends of the paths of files that set up a tool, and the starts of the variables that such code sets.
const SET_UP_FILES: [&str; 7] =
    ["/bin/activate", "/nvm.sh", "/.cargo/env", "/conda.sh", "/sdkman-init.sh", "/asdf.sh", "/.local/bin/env"];
const SET_UP_VARIABLES: &str = "_ PATH MANPATH INFOPATH FPATH PS1 PROMPT VIRTUAL_ENV PYTHON PYENV RBENV NODE NVM FNM CONDA \
    MAMBA SDKMAN JAVA ASDF SSH HOMEBREW DOCKER LUA OPAM CAML OCAML LS_COLORS";

/// These print code that sets whatever a project's own files tell them to.
const PROJECT_SET_UPS: [&str; 6] = ["direnv", "mise", "rtx", "pixi", "devbox", "conda"];

/// After a trap on any other signal, the line goes on.
const LAST_SIGNALS: [&str; 8] = ["EXIT", "0", "INT", "TERM", "HUP", "SIGINT", "SIGTERM", "SIGHUP"];

/// Programs take their settings from names in capitals, from those with an underscore, and in zsh from `path`.
pub(super) fn is_setting(name: &str) -> bool {
    name == "path" || name.contains('_') || name.contains(char::is_uppercase)
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_in_name)
}

impl Parser<'_> {
    /// Follows the command at `index`. `declared` has the values of the assignments among its arguments.
    pub(super) fn run(&mut self, index: usize, declared: &HashMap<&str, Value>, input: &Value) -> Parsed {
        let words = self.line.commands[index].words.clone();
        let is_prefix = |word: &&Word| ["builtin", "command", "-p", "--"].contains(&word.text());
        let Some((first, arguments)) = words[words.iter().take_while(is_prefix).count()..].split_first() else {
            return Ok(());
        };
        let program = first.text();
        if self.line.lessons.is_function(words[0].text()) {
            self.call();
            if DECLARERS.iter().chain(&FOLLOWED).any(|name| *name == words[0].text()) {
                self.line.lessons.lose();
            }
        }
        match program {
            "cd" | "pushd" | "popd" => self.enter(program, arguments),
            "exit" => {
                let is_sure = arguments.iter().all(|word| word.text().chars().all(|c| c.is_numeric() || c == DIGITS));
                self.state.is_over |= is_sure && arguments.len() < 2 && !self.line.lessons.is_lost;
            }
            _ if DECLARERS.contains(&program) => self.declare(program, arguments, declared),
            "read" => self.read(arguments, input),
            "unset" | "mapfile" | "readarray" | "getopts" => {
                let options = Options::leading(arguments, valued("dnOsuCc", ""));
                let names = options.operands.iter().skip(usize::from(program == "getopts"));
                names.take(if program == "unset" { usize::MAX } else { 1 }).for_each(|name| self.overwrite(name));
                if options.has("C n f") {
                    self.line.evaluates |= options.has("C");
                    self.line.lessons.lose();
                }
            }
            "printf" | "wait" => {
                let options = Options::leading(arguments, valued("vp", ""));
                options.values("v p").iter().for_each(|name| self.overwrite(name));
                let could_be_option = |word: &&Word| word.text().starts_with(ANY) && program == "printf";
                if arguments
                    .first()
                    .filter(could_be_option)
                    .is_some_and(|it| it.count != Count::One || arguments.len() > 1)
                {
                    self.line.evaluates = true;
                    self.line.lessons.lose();
                }
            }
            "test" | "[" => {
                let has_index = |word: &Word| word.text().contains(['[', ANY]);
                let tests_name = |pair: &[Word]| pair[0].is("-v") != Truth::False && has_index(&pair[1]);
                self.line.evaluates |=
                    arguments.windows(2).any(tests_name) || arguments.iter().any(|word| word.count == Count::Split);
            }
            "let" => {
                (self.line.defines, self.line.evaluates) = (true, true);
                arguments.iter().try_for_each(|word| self.evaluate(word.text()))?;
            }
            "alias" | "enable" | "hash" | "shopt" | "setopt" if arguments.iter().any(changes_commands) => {
                self.line.defines = true;
                self.line.lessons.lose();
            }
            // With `-k`, an assignment among a command's arguments is none of them.
            "set" if Options::leading(arguments, valued("o", "")).has("k") => self.line.lessons.lose(),
            "eval" | "source" | "." => self.include(arguments),
            "trap" => self.trap(index, arguments)?,
            _ if first.last_part().is_none() => self.forget_all(),
            // An assignment whose name is broken over two lines reads as a program.
            _ if program.contains('=') => self.line.lessons.lose(),
            _ => {}
        }
        Ok(())
    }

    fn enter(&mut self, program: &str, arguments: &[Word]) {
        let path = arguments.iter().find(|word| !["-L", "-P", "-e", "--"].contains(&word.text()));
        let mut entered = self.state.clone();
        entered.folders = match (program, path) {
            _ if self.line.lessons.is_function(program) => Folders::unknown(),
            ("cd", None) if !self.line.moves_home => entered.folders.entered(&Word::new("~")),
            ("cd" | "pushd", Some(path)) if !path.text().starts_with(['-', '+']) => entered.folders.entered(path),
            _ => Folders::unknown(),
        };
        self.note_move();
        self.succeeded = Some(entered);
    }

    /// Sets the variable that a word names, to something unknown.
    fn overwrite(&mut self, name: &Word) {
        self.line.defines |= is_setting(name.text());
        if is_name(name.text()) {
            self.forget(name.text());
        } else {
            self.line.evaluates = true;
            self.line.lessons.lose();
        }
    }

    fn declare(&mut self, program: &str, arguments: &[Word], declared: &HashMap<&str, Value>) {
        let (options, mut seen) = (Options::leading(arguments, valued("", "")), HashSet::new());
        let is_local = program != "export" && !options.has("g");
        let is_plain = program != "readonly" && listings::has_only(&options, "x a g");
        if options.has("n") && program != "export" {
            self.line.lessons.lose();
        }
        for word in &options.operands {
            let (name, value) = word.text().split_once('=').map_or((word.text(), None), |(name, it)| (name, Some(it)));
            let name = name.trim_end_matches('+');
            self.line.defines = true;
            if !is_name(name) || word.count == Count::Split {
                self.line.evaluates = true;
                self.line.lessons.lose();
            } else if !is_plain {
                self.line.lessons.unfollow(name);
            } else if value.is_some() || program != "export" {
                // Outside a function, `local` fails.
                let is_sure = seen.insert(name) && value.is_some() && (program != "local" || self.is_in_function);
                self.set(name, &declared.get(name).filter(|_| is_sure).cloned().unwrap_or_else(Value::any), is_local);
            }
        }
    }

    fn read(&mut self, arguments: &[Word], input: &Value) {
        let options = Options::leading(arguments, valued("adinNptu", ""));
        options.values("a").iter().chain(options.operands.iter().copied()).for_each(|name| self.overwrite(name));
        let is_by_line =
            listings::has_only(&options, "r d") && options.values("d").iter().all(|it| it.text().is_empty());
        // What it takes off a line's ends depends on `IFS`.
        let is_kept = |line: &String| line.trim() == line && !line.contains('\\');
        let lines = input.patterns().filter(|lines| is_by_line && lines.iter().all(is_kept));
        if let ([name], Some(lines)) = (options.operands.as_slice(), lines) {
            let failed = self.state.clone();
            self.set(name.text(), &Value::of(lines.iter().map(|line| Text::new(line))), false);
            self.succeeded = Some(std::mem::replace(&mut self.state, failed));
        }
    }

    /// Runs code that the line does not show.
    fn include(&mut self, arguments: &[Word]) {
        let is_by_tool = |code: &Word| {
            let mut printers = self.line.commands[code.substituted.clone()].iter();
            printers.all(|printer| printer.program().is_some_and(|name| !PROJECT_SET_UPS.contains(&name)))
        };
        match arguments {
            [code] if code.text().chars().eq([SET_UP]) && is_by_tool(code) => {}
            [path] if !path.text().contains(' ') && SET_UP_FILES.iter().any(|end| path.text().ends_with(end)) => {}
            _ => return self.forget_all(),
        }
        self.forget_each(|_, name| SET_UP_VARIABLES.split(' ').any(|start| name.starts_with(start)));
    }

    fn trap(&mut self, index: usize, arguments: &[Word]) -> Parsed {
        let options = Options::leading(arguments, valued("", ""));
        let Some((code, signals)) = options.operands.split_first() else { return Ok(()) };
        if !signals.iter().all(|signal| LAST_SIGNALS.contains(&signal.text())) {
            self.line.lessons.lose();
        }
        // A folder that the shell or `mktemp` names is taken to hold no code.
        if code.text().contains(|c| is_hole(c) && !super::word::is_safe_in_code(c)) {
            self.line.doubt = Some(super::EXPANDED);
        }
        let first = self.line.commands.len();
        self.deferred(|parser| parser.nested(|parser| parser.inner(code.text()).map(drop)))?;
        for inner in &mut self.line.commands[first..] {
            inner.parent = inner.parent.or(Some(index));
        }
        Ok(())
    }
}

/// Whether an argument of `alias`, `shopt` or their like may change what a name runs or a word becomes.
fn changes_commands(word: &Word) -> bool {
    !["-s", "-u", "-r", "-q", "nullglob", "extglob", "failglob"].contains(&word.text())
}
