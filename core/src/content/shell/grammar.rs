//! Lists and pipelines.

use super::redirection::{Pending, Redirected};
use super::state::{Place, State};
use super::values::{Text, Value};
use super::word::Word;
use super::{Command, Folders, Input, Line, Parsed, TOO_DEEP};
use crate::limits;

pub(super) const NO_BASH: &str = "it does not parse as bash";

/// The reserved words that end a list.
pub(super) const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];

pub(super) struct Parser<'a> {
    pub(super) rest: &'a str,
    pub(super) line: &'a mut Line,
    /// Here-documents whose text starts at the next line.
    pub(super) pending: Vec<Pending>,
    length: usize,
    /// As the next command finds it. While there is a `succeeded`, this holds only if the last command failed.
    pub(super) state: State,
    pub(super) succeeded: Option<State>,
    /// What the next command reads, unless it is redirected.
    pub(super) input: Value,
    pub(super) depth: usize,
    pub(super) is_in_substitution: bool,
    /// Whether a substitution takes what is printed here.
    pub(super) is_heard: bool,
    pub(super) is_in_function: bool,
    /// Whether this is within a loop, a function or a trap.
    pub(super) is_repeated: bool,
    /// Whether this shell may have changed its folder.
    pub(super) has_moved: bool,
}

/// Adds the commands of `text` to `line`.
pub(super) fn parse(text: &str, line: &mut Line, folders: Folders, depth: usize) -> Parsed {
    Parser::new(text, line, State::new(folders), depth)?.whole().map(drop)
}

pub(super) fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str, line: &'a mut Line, state: State, depth: usize) -> Parsed<Self> {
        line.spend(text.len())?;
        Ok(Self {
            rest: text,
            line,
            pending: Vec::new(),
            length: text.len(),
            state,
            succeeded: None,
            input: Value::any(),
            depth,
            is_in_substitution: false,
            is_heard: false,
            is_in_function: false,
            is_repeated: false,
            has_moved: false,
        })
    }

    fn whole(&mut self) -> Parsed<Value> {
        let printed = self.list()?;
        if self.rest.is_empty() { Ok(printed) } else { Err(NO_BASH) }
    }

    /// Parses other code that starts from this shell's state, and gives what it prints.
    pub(super) fn inner(&mut self, code: &str) -> Parsed<Value> {
        let parser = Parser::new(code, self.line, self.state.clone(), self.depth)?;
        Parser { is_heard: true, is_in_function: self.is_in_function, is_repeated: self.is_repeated, ..parser }.whole()
    }

    pub(super) fn place(&self) -> Place {
        (self.length, self.rest.len())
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

    /// Parses what runs in a process of its own, where neither a `cd` nor a variable lasts.
    pub(super) fn apart<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = (self.state.clone(), self.succeeded.take(), self.has_moved);
        let parsed = parse(self)?;
        (self.state, self.succeeded, self.has_moved) = outer;
        Ok(parsed)
    }

    /// The states after the last command has succeeded and after it has failed.
    pub(super) fn outcomes(&mut self) -> (State, State) {
        (self.succeeded.take().unwrap_or_else(|| self.state.clone()), self.state.clone())
    }

    /// Goes on whatever the last command's status.
    pub(super) fn settle(&mut self) -> Parsed {
        match self.succeeded.take() {
            Some(succeeded) => self.or_else(&succeeded),
            None => Ok(()),
        }
    }

    /// Goes on from this state or from another.
    pub(super) fn or_else(&mut self, other: &State) -> Parsed {
        self.state = self.state.or(other, self.line)?;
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

    /// Reads commands up to whatever closes them, and gives what they print.
    pub(super) fn list(&mut self) -> Parsed<Value> {
        let mut printed = None;
        loop {
            self.skip_lines()?;
            let ends_case = |rest: &str| rest.starts_with(";;") || rest.starts_with(";&");
            let is_closed = self.rest.starts_with(')') || CLOSERS.iter().any(|closer| self.sees_keyword(closer));
            if self.rest.is_empty() || is_closed || ends_case(self.rest) {
                break;
            }
            self.settle()?;
            let (before, own) = (self.state.clone(), self.chain()?);
            let is_in_background = self.takes("&");
            printed = Some(if printed.is_none() && !is_in_background { own } else { Value::any() });
            if is_in_background {
                (self.state, self.succeeded) = (before, None);
            } else if ends_case(self.rest) || !(self.takes(";") || self.rest.starts_with('\n')) {
                break;
            }
        }
        Ok(printed.unwrap_or_else(Value::any))
    }

    /// Pipelines joined by `&&` and `||`. Only after `&&` is a `cd` known to have worked.
    fn chain(&mut self) -> Parsed<Value> {
        let mut printed = self.pipeline()?;
        loop {
            self.skip_blanks();
            let is_and = self.takes("&&");
            if !is_and && !self.takes("||") {
                return Ok(printed);
            }
            self.skip_lines()?;
            let (succeeded, failed) = self.outcomes();
            self.state = if is_and { succeeded.clone() } else { failed.clone() };
            let next = self.pipeline()?;
            let (next_succeeded, _) = self.outcomes();
            if is_and {
                self.or_else(&failed)?;
                self.succeeded = Some(next_succeeded);
            } else {
                self.succeeded = Some(succeeded.or(&next_succeeded, self.line)?);
            }
            let is_silent = |printed: &Value| printed.texts.iter().all(|text| *text == Text::new(""));
            printed = match is_and {
                true if is_silent(&printed) => next.or(&Value::one(Text::Failed)),
                false if is_silent(&next) => printed.whatever_the_status(),
                false if printed.texts.iter().all(|text| text.single().is_some()) => printed.on_success().or(&next),
                _ => Value::any(),
            };
        }
    }

    fn pipeline(&mut self) -> Parsed<Value> {
        let mut is_negated = false;
        loop {
            if self.takes_keyword("!") {
                is_negated = !is_negated;
            } else if self.takes_time() {
                self.push(vec![Word::new("time")]);
            } else {
                break;
            }
        }
        let (before, input, mut earlier) = (self.state.clone(), self.input.clone(), None);
        let printed = loop {
            let (first, had_moved) = (self.line.commands.len(), self.has_moved);
            let printed = self.nested(Self::command)?;
            let (stage, is_piped) = (first..self.line.commands.len(), earlier.is_some());
            if let Some(earlier) = earlier.replace(stage.clone()) {
                self.line.feed(first, &Input::Pipe(earlier));
            }
            self.skip_blanks();
            self.input = if self.takes("|&") {
                Value::any()
            } else if !self.rest.starts_with("||") && self.takes("|") {
                printed
            } else if is_piped {
                // The last command of a pipeline runs in the shell itself in zsh, and apart in bash.
                self.settle()?;
                self.or_else(&before)?;
                break printed.whatever_the_status();
            } else {
                break printed;
            };
            self.line.printed.insert(stage, self.input.clone());
            (self.state, self.succeeded, self.has_moved) = (before.clone(), None, had_moved);
            self.skip_lines()?;
        };
        self.input = input;
        if is_negated {
            let (succeeded, failed) = self.outcomes();
            (self.state, self.succeeded) = (succeeded, Some(failed));
            return Ok(Value::any());
        }
        Ok(printed)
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

    pub(super) fn command(&mut self) -> Parsed<Value> {
        let (first, place, before) = (self.line.commands.len(), self.place(), self.state.clone());
        let learnt = self.line.lessons.inputs.get(&place).cloned();
        let assumed = learnt.unwrap_or_else(|| self.input.clone());
        let inherited = std::mem::replace(&mut self.input, assumed.clone());
        let is_compound = self.compound()?;
        self.input = inherited;
        if !is_compound {
            return self.simple();
        }
        // Its redirections come first, and it does not run if one fails.
        let ((succeeded, failed), mut redirected) = (self.outcomes(), Redirected::new());
        self.state = before;
        while self.redirection(&mut redirected)? {}
        self.state = if redirected.has_any { self.state.or(&failed, self.line)? } else { failed };
        self.succeeded = Some(succeeded);
        self.line.feed(first, &redirected.input);
        let input = self.input_of(&redirected);
        if input.texts != assumed.texts {
            self.line.lessons.inputs.insert(place, input);
            self.line.lessons.are_new = true;
        }
        Ok(Value::any())
    }

    pub(super) fn input_of(&self, redirected: &Redirected) -> Value {
        if redirected.input == Input::Inherited { self.input.clone() } else { self.line.piped(&redirected.input) }
    }

    pub(super) fn push(&mut self, words: Vec<Word>) -> usize {
        let (folders, depth) = (self.state.folders.clone(), self.depth);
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
