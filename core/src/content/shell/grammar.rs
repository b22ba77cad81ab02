//! Lists, pipelines and simple commands.

use super::redirection::Pending;
use super::word::{Word, is_in_name};
use super::{Command, Folders, Input, Line, Parsed, TOO_DEEP};
use crate::limits;

pub(super) const NO_BASH: &str = "it does not parse as bash";

/// The reserved words that end a list.
const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
const OPENERS: [&str; 11] = ["!", "{", "[[", "if", "for", "select", "while", "until", "case", "function", "coproc"];

pub(super) struct Parser<'a> {
    pub(super) rest: &'a str,
    pub(super) line: &'a mut Line,
    /// Here-documents whose text starts at the next line.
    pub(super) pending: Vec<Pending>,
    /// Where the next command runs.
    pub(super) folders: Folders,
    /// Where it runs if the last command succeeded, when that was a `cd`.
    entered: Option<Folders>,
    pub(super) depth: usize,
    pub(super) is_in_substitution: bool,
}

/// Adds the commands of `text` to `line`.
pub(super) fn parse(text: &str, line: &mut Line, folders: Folders, depth: usize) -> Parsed {
    let mut parser = Parser::new(text, line, folders, depth)?;
    parser.list()?;
    if parser.rest.is_empty() { Ok(()) } else { Err(NO_BASH) }
}

pub(super) fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str, line: &'a mut Line, folders: Folders, depth: usize) -> Parsed<Self> {
        line.spend(text.len())?;
        Ok(Self { rest: text, line, pending: Vec::new(), folders, entered: None, depth, is_in_substitution: false })
    }

    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= limits::NESTING {
            return Err(TOO_DEEP);
        }
        self.depth += 1;
        let parsed = stacker::maybe_grow(64 * 1024, 1024 * 1024, || parse(self));
        self.depth -= 1;
        parsed
    }

    /// Parses what runs in a process of its own, where a `cd` does not last.
    pub(super) fn apart(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        let folders = self.folders.clone();
        parse(self)?;
        (self.folders, self.entered) = (folders, None);
        Ok(())
    }

    pub(super) fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    pub(super) fn takes(&mut self, mark: &str) -> bool {
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    pub(super) fn expect(&mut self, mark: &str) -> Parsed {
        self.skip_blanks();
        if self.takes(mark) { Ok(()) } else { Err(NO_BASH) }
    }

    pub(super) fn sees_keyword(&self, keyword: &str) -> bool {
        self.rest.strip_prefix(keyword).is_some_and(|rest| rest.is_empty() || rest.starts_with(ends_word))
    }

    pub(super) fn takes_keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        self.sees_keyword(keyword) && self.takes(keyword)
    }

    pub(super) fn expect_keyword(&mut self, keyword: &str) -> Parsed {
        if self.takes_keyword(keyword) { Ok(()) } else { Err(NO_BASH) }
    }

    /// Skips a comment too, up to its line's end.
    pub(super) fn skip_blanks(&mut self) {
        while self.takes(" ") || self.takes("\t") || self.takes("\\\n") {}
        if self.rest.starts_with('#') {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        }
    }

    pub(super) fn skip_lines(&mut self) -> Parsed {
        self.skip_blanks();
        while self.takes("\n") {
            self.read_documents()?;
            self.skip_blanks();
        }
        Ok(())
    }

    pub(super) fn sees_word(&self) -> bool {
        self.rest.starts_with(|c| !ends_word(c)) || self.rest.starts_with("<(") || self.rest.starts_with(">(")
    }

    /// Reads commands up to whatever closes them.
    pub(super) fn list(&mut self) -> Parsed {
        loop {
            self.skip_lines()?;
            let ends_case = |rest: &str| rest.starts_with(";;") || rest.starts_with(";&");
            let is_closed = self.rest.starts_with(')') || CLOSERS.iter().any(|closer| self.sees_keyword(closer));
            if self.rest.is_empty() || is_closed || ends_case(self.rest) {
                return Ok(());
            }
            self.chain()?;
            if ends_case(self.rest) || !(self.takes(";") || self.takes("&") || self.rest.starts_with('\n')) {
                return Ok(());
            }
        }
    }

    /// Pipelines joined by `&&` and `||`. Only after `&&` is a `cd` known to have worked.
    fn chain(&mut self) -> Parsed {
        let mut anywhere = self.folders.clone();
        let mut has_alternative = false;
        loop {
            self.pipeline()?;
            let on_success = self.entered.take().unwrap_or_else(|| self.folders.clone());
            anywhere = anywhere.or(&on_success);
            self.skip_blanks();
            if self.takes("&&") {
                self.folders = if has_alternative { anywhere.clone() } else { on_success };
            } else {
                self.folders = anywhere.clone();
                if !self.takes("||") {
                    return Ok(());
                }
                has_alternative = true;
            }
            self.skip_lines()?;
        }
    }

    fn pipeline(&mut self) -> Parsed {
        let (mut is_sure, mut earlier) = (true, None);
        loop {
            if self.takes_keyword("!") {
                is_sure = false;
            } else if self.takes_time() {
                self.push(vec![Word::new("time")]);
            } else {
                break;
            }
        }
        loop {
            let first = self.line.commands.len();
            self.nested(Self::command)?;
            if let Some(stage) = earlier.replace(first..self.line.commands.len()) {
                self.line.feed(first, &Input::Pipe(stage));
            }
            self.skip_blanks();
            let goes_on = !self.rest.starts_with("||") && (self.takes("|&") || self.takes("|"));
            is_sure &= !goes_on;
            if let Some(entered) = self.entered.take_if(|_| !is_sure) {
                self.folders = self.folders.or(&entered);
            }
            if !goes_on {
                return Ok(());
            }
            self.skip_lines()?;
        }
    }

    /// The keyword, and not the program with its options.
    fn takes_time(&mut self) -> bool {
        let before = self.rest;
        if self.takes_keyword("time") {
            self.takes_keyword("-p");
            self.skip_blanks();
            if self.rest.starts_with('(') || (self.sees_word() && !self.rest.starts_with('-')) {
                return true;
            }
        }
        self.rest = before;
        false
    }

    pub(super) fn command(&mut self) -> Parsed {
        let first = self.line.commands.len();
        if !self.compound()? {
            return self.simple();
        }
        let mut input = Input::Inherited;
        while self.redirection(&mut input)?.is_some() {}
        self.line.feed(first, &input);
        Ok(())
    }

    fn simple(&mut self) -> Parsed {
        let (start, mut words, mut input, mut replaced) = (self.rest.len(), Vec::new(), Input::Inherited, None);
        loop {
            if let Some(output) = self.redirection(&mut input)? {
                replaced = output.or(replaced);
                continue;
            }
            if !self.sees_word() {
                break;
            }
            let before = self.rest;
            let expanded = self.words()?;
            let written = &before[..before.len() - self.rest.len()];
            let is_assignment = is_assignment(written, words.is_empty())?;
            if is_assignment && written.ends_with('=') && self.takes("(") {
                self.array()?;
            }
            if is_assignment && words.is_empty() {
                self.line.defines = true;
            } else {
                words.extend(expanded);
            }
        }
        if words.len() == 1 && self.takes("(") {
            self.expect(")")?;
            return self.function_body();
        }
        let is_reserved = |word: &Word| OPENERS.contains(&word.text()) || CLOSERS.contains(&word.text());
        if self.rest.len() == start || words.first().is_some_and(is_reserved) {
            return Err(NO_BASH);
        }
        if !words.is_empty() {
            let index = self.push(words);
            self.line.commands[index].input = input;
            self.entered = entered(&self.line.commands[index]);
            replaced.into_iter().for_each(|output: usize| self.line.outputs[output].replaced_by = Some(index));
        }
        Ok(())
    }

    fn array(&mut self) -> Parsed {
        self.skip_lines()?;
        while !self.takes(")") {
            self.words()?;
            self.skip_lines()?;
        }
        Ok(())
    }

    pub(super) fn push(&mut self, words: Vec<Word>) -> usize {
        let (folders, depth) = (self.folders.clone(), self.depth);
        self.line.commands.push(Command {
            words,
            input: Input::Inherited,
            folders,
            parent: None,
            depth,
            is_implied: false,
            place: super::Place::Here,
        });
        self.line.commands.len() - 1
    }
}

fn is_assignment(written: &str, could_be_program: bool) -> Parsed<bool> {
    let after = written.trim_start_matches(is_in_name);
    if after.len() == written.len() || written.starts_with(|c: char| c.is_ascii_digit()) {
        return Ok(false);
    }
    match after.strip_prefix('[') {
        Some(index) if index.contains("]=") || index.contains("]+=") => Ok(true),
        // An index may hold spaces, and then the program comes later.
        Some(_) if could_be_program => Err(NO_BASH),
        _ => Ok(after.starts_with('=') || after.starts_with("+=")),
    }
}

/// Where a command leaves the shell, if it changes folders.
fn entered(command: &Command) -> Option<Folders> {
    let start = command.words.iter().position(|word| !["builtin", "command"].contains(&word.text()))?;
    let (program, arguments) = command.words[start..].split_first()?;
    let path = arguments.iter().find(|word| !["-L", "-P", "-e", "--"].contains(&word.text()));
    match (program.text(), path) {
        ("cd", None) => Some(command.folders.entered(&Word::new("~"))),
        ("cd" | "pushd", Some(path)) if !path.text().starts_with(['-', '+']) => Some(command.folders.entered(path)),
        ("cd" | "pushd" | "popd", _) => Some(Folders::unknown()),
        _ => None,
    }
}
