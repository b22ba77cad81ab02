//! Shell lines, read as bash reads them and never run.
//!
//! A line becomes a flat list of its commands and of the files that it writes. The parser never
//! backtracks, spends from one allowance of work and reads a line a few times at most, so its time is linear.

mod anchors;
#[cfg(test)]
#[cfg(unix)]
mod bash_tests;
mod builds;
mod builtins;
mod changes;
mod compound;
mod databases;
mod elsewhere;
mod expansion;
mod fields;
mod flags;
mod gives;
mod grammar;
mod interpreters;
mod listings;
mod network;
mod options;
mod parallel;
mod parameters;
mod pipes;
mod places;
mod printed;
#[cfg(test)]
mod program_tests;
mod programs;
mod redirection;
mod runners;
mod runs;
mod scripts;
mod simple;
mod state;
mod synonyms;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod value_tests;
mod values;
mod word;
mod wrappers;
mod writes;

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use crate::limits;
use elsewhere::Place;
use state::{Changes, Lessons};
use values::Value;
use word::Word;

/// Why a line cannot be read.
type Parsed<T = ()> = Result<T, &'static str>;

const TOO_DEEP: &str = "it nests too deeply";
const TOO_MUCH: &str = "it expands to too much";
const EXPANDED: &str = "a program or its code comes from an expansion";
const MOST_FOLDERS: usize = 32;
/// How often a line is read with its values, and then how often without them.
const MOST_READINGS: usize = 4;

/// All that a shell line does, as far as its text shows.
#[derive(Debug, Default)]
pub(crate) struct Line {
    commands: Vec<Command>,
    /// Here-documents and here-strings.
    documents: Vec<Word>,
    /// Where output is redirected.
    outputs: Vec<Output>,
    /// Whether it sets a variable or defines a function, either of which can change what a name runs.
    defines: bool,
    /// Whether it has bash evaluate a variable's value, which can hold a command.
    evaluates: bool,
    /// Whether `HOME` or `PWD` may no longer be the agent's.
    moves_home: bool,
    /// Why it may run more than `commands`.
    doubt: Option<&'static str>,
    /// Bytes that may still be read or copied.
    allowance: usize,
    /// What these commands print, where a pipe takes it.
    printed: HashMap<Range<usize>, Value>,
    /// How many names `mktemp` has made.
    temporaries: usize,
    changes: Changes,
    lessons: Lessons,
}

#[derive(Debug, Clone)]
struct Command {
    /// Never empty.
    words: Vec<Word>,
    input: Input,
    folders: Folders,
    /// The wrapper or shell that runs it.
    parent: Option<usize>,
    depth: usize,
    /// Whether it was found behind a runner, such as `uv run`, which `runs only` takes as one command.
    is_implied: bool,
    place: Place,
}

/// What a command reads on its standard input.
#[derive(Debug, Clone, PartialEq)]
enum Input {
    Inherited,
    Document(usize),
    File(Word),
    /// The output of these commands.
    Pipe(Range<usize>),
    Unknown,
}

#[derive(Debug)]
struct Output {
    path: Word,
    folders: Folders,
    /// The simple command whose standard output replaces the file.
    replaced_by: Option<usize>,
}

/// The folders that a command may run in, as paths from the agent's `cwd`.
#[derive(Debug, Clone, PartialEq)]
struct Folders(Rc<Vec<Word>>);

impl Line {
    /// What cannot be parsed has no commands, and a doubt.
    pub(crate) fn parse(text: &str) -> Self {
        let parsed = if text.len() > limits::CODE_BYTES {
            Err("it is over the limit of 1 MB for a shell line")
        } else if text.contains(|c| c == '\0' || word::is_hole(c)) {
            Err("it holds a character that is no text")
        } else {
            Self::settled(text)
        };
        parsed.unwrap_or_else(|cause| Self { doubt: Some(cause), ..Self::default() })
    }

    /// Reads a line until a reading takes nothing for granted that it then finds to be wrong.
    fn settled(text: &str) -> Parsed<Self> {
        let moves_home = ["HOME", "PWD"].iter().any(|name| word::names_variable(text, name));
        let mut lessons = Lessons::new(text);
        for reading in 0..2 * MOST_READINGS {
            (lessons.are_new, lessons.is_lost) = (false, lessons.is_lost || reading >= MOST_READINGS);
            let was_lost = lessons.is_lost;
            let mut line = Self { allowance: 16 * text.len() + 262_144, moves_home, lessons, ..Self::default() };
            let parsed =
                grammar::parse(text, &mut line, Folders::start(), 0).and_then(|()| wrappers::unwrap_all(&mut line));
            line.lessons.review(&line.changes);
            match parsed {
                Err(TOO_MUCH) if !was_lost => line.lessons.lose(),
                Err(cause) => return Err(cause),
                Ok(()) if !line.lessons.are_new => return Ok(line),
                Ok(()) => {}
            }
            lessons = line.lessons;
        }
        Err("its loops and functions change too much to follow")
    }

    fn spend(&mut self, bytes: usize) -> Parsed {
        self.allowance = self.allowance.checked_sub(bytes).ok_or(TOO_MUCH)?;
        Ok(())
    }

    /// Gives an input to the commands from `first` on that have none.
    fn feed(&mut self, first: usize, input: &Input) {
        for command in self.commands[first..].iter_mut().filter(|command| command.input == Input::Inherited) {
            command.input = input.clone();
        }
    }

    /// The document or file that an input is, also where `cat` or `echo` passes it on.
    fn source_of(&self, input: &Input) -> Source {
        match input {
            Input::Inherited => Source::Nothing,
            Input::Document(index) => Source::Text(self.documents[*index].clone()),
            Input::File(path) => Source::File(path.clone()),
            Input::Pipe(stage) if stage.len() == 1 => self.output_of(&self.commands[stage.start]),
            Input::Pipe(_) | Input::Unknown => Source::Unknown,
        }
    }

    fn output_of(&self, command: &Command) -> Source {
        let is_option = |word: &Word| word.text().starts_with('-');
        let has_escape = |word: &Word| word.text().contains('\\');
        match (command.program(), command.arguments()) {
            (Some("cat"), []) if !matches!(command.input, Input::Pipe(_)) => self.source_of(&command.input),
            (Some("cat"), [path]) if !is_option(path) => Source::File(path.clone()),
            (Some("echo"), words) if !words.first().is_some_and(is_option) && !words.iter().any(has_escape) => {
                Source::Text(Word::joined(words))
            }
            _ => Source::Unknown,
        }
    }
}

/// Where a program's code comes from.
#[derive(Debug, Clone)]
enum Source {
    Nothing,
    Text(Word),
    File(Word),
    Unknown,
}

impl Command {
    /// The program's name, under any folder. `None` if it comes from an expansion.
    fn program(&self) -> Option<&str> {
        self.words[0].last_part()
    }

    fn arguments(&self) -> &[Word] {
        &self.words[1..]
    }
}

impl Folders {
    fn start() -> Self {
        Self(Rc::new(vec![Word::new(".")]))
    }

    fn unknown() -> Self {
        Self(Rc::new(vec![Word::any()]))
    }

    /// Where `path` leads from each.
    fn paths(&self, path: &Word) -> Vec<Word> {
        if path.is_rooted() { vec![path.clone()] } else { self.0.iter().map(|folder| folder.join(path)).collect() }
    }

    fn entered(&self, path: &Word) -> Self {
        let paths = self.paths(path);
        let is_too_long = paths.iter().any(|path| path.text().len() > 1_024);
        if is_too_long { Self::unknown() } else { Self(Rc::new(paths)) }
    }

    fn or(&self, other: &Self) -> Self {
        if Rc::ptr_eq(&self.0, &other.0) {
            return self.clone();
        }
        let all: Vec<_> = self.0.iter().chain(other.0.iter().filter(|new| !self.0.contains(new))).cloned().collect();
        if all.len() > MOST_FOLDERS { Self::unknown() } else { Self(Rc::new(all)) }
    }
}
