//! What is known of the shell at one point of a line: its folder and its variables.
//!
//! The parser meets a loop's body once, before it knows what that body changes for its next round. So it notes what it
//! took for granted wrongly, and the line is parsed again with those lessons, a few times at most.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::grammar::Parser;
use super::values::{Text, Value};
use super::word::{DIGITS, HOME, INSTALLED, NAME, START, TEMP, anchor, is_hole, is_in_name, names_variable};
use super::{Folders, Line, Parsed};

const MOST_VARIABLES: usize = 64;
const LONGEST_VALUE: usize = 8_192;

/// The shell sets these itself, or does not keep what they are given. So it is with each that starts with `BASH`.
const SPECIAL: &str = "_ DIRSTACK EPOCHREALTIME EPOCHSECONDS EUID FUNCNAME GROUPS HISTCMD LINENO MAPFILE OLDPWD OPTARG \
    OPTIND PIPESTATUS PPID PWD RANDOM REPLY SECONDS SHELLOPTS SRANDOM UID";

/// These change how later words are expanded.
const EXPANDING: [&str; 2] = ["IFS", "GLOBIGNORE"];

/// What the environment is taken to hold, unless the line names the variable other than to read it.
const INHERITED: [(&str, char); 4] = [
    ("TMPDIR", TEMP),
    ("USER LOGNAME HOSTNAME", NAME),
    ("UID EUID PPID BASHPID SECONDS EPOCHSECONDS LINENO", DIGITS),
    ("NVM_DIR SDKMAN_DIR ASDF_DIR PYENV_ROOT CARGO_HOME VIRTUAL_ENV CONDA_PREFIX JAVA_HOME HOMEBREW_PREFIX", INSTALLED),
];

#[derive(Debug, Clone)]
pub(super) struct State {
    pub(super) folders: Folders,
    /// One that is not here is unknown.
    variables: Rc<BTreeMap<Rc<str>, Value>>,
    /// Whether the shell has exited.
    pub(super) is_over: bool,
}

/// A place in the code: the length of its text, and of what follows it.
pub(super) type Place = (usize, usize);

/// What earlier readings of a line have shown.
#[derive(Debug, Default)]
pub(super) struct Lessons {
    /// Whether the last reading added something.
    pub(super) are_new: bool,
    /// Whether no value is followed at all.
    pub(super) is_lost: bool,
    unfollowed: HashSet<String>,
    /// The inherited variables that the line may set.
    named: HashSet<&'static str>,
    functions: HashSet<String>,
    /// The variables that some function sets, and whether that outlasts its call.
    set_by_functions: HashMap<String, bool>,
    functions_move: bool,
    /// What may have changed by the time that the code at a place runs. `PWD` stands for the folder.
    changed: HashMap<Place, HashSet<Rc<str>>>,
    /// What the redirection after a compound command gives it to read.
    pub(super) inputs: HashMap<Place, Value>,
}

/// When things last changed in this reading, by a count of all changes.
#[derive(Debug, Default)]
pub(super) struct Changes {
    now: usize,
    variables: HashMap<String, usize>,
    moved: usize,
    /// The functions and traps, each with what it took to be known, and since when.
    deferred: Vec<(Place, State, usize)>,
}

impl State {
    pub(super) fn new(folders: Folders) -> Self {
        Self { folders, variables: Rc::default(), is_over: false }
    }

    /// What holds after either. The line pays for the values that differ.
    pub(super) fn or(&self, other: &Self, line: &mut Line) -> Parsed<Self> {
        if self.is_over != other.is_over {
            return Ok(if self.is_over { other.clone() } else { self.clone() });
        }
        let mut variables = self.variables.clone();
        if !Rc::ptr_eq(&variables, &other.variables) {
            let (mut both, mut cost) = (BTreeMap::new(), 0);
            for (name, value) in variables.iter() {
                let Some(either) = other.get(name).map(|other| value.or(other)) else { continue };
                cost += 1 + if either.goes_with(value) { 0 } else { either.len() * value.texts.len() };
                both.extend((either.goes_with(value) || is_kept(&either)).then(|| (name.clone(), either)));
            }
            line.spend(cost / 8)?;
            variables = Rc::new(both);
        }
        Ok(Self { folders: self.folders.or(&other.folders), variables, is_over: self.is_over })
    }

    fn get(&self, name: &str) -> Option<&Value> {
        self.variables.get(name)
    }

    fn remove(&mut self, name: &str) {
        if self.variables.contains_key(name) {
            Rc::make_mut(&mut self.variables).remove(name);
        }
    }
}

fn is_kept(value: &Value) -> bool {
    !value.is_any() && value.len() <= LONGEST_VALUE
}

impl Lessons {
    pub(super) fn new(text: &str) -> Self {
        let names = INHERITED.iter().flat_map(|(names, _)| names.split(' '));
        Self { named: names.filter(|name| names_variable(text, name)).collect(), ..Self::default() }
    }

    pub(super) fn lose(&mut self) {
        self.are_new |= !std::mem::replace(&mut self.is_lost, true);
    }

    pub(super) fn is_function(&self, name: &str) -> bool {
        self.functions.contains(name)
    }

    pub(super) fn define(&mut self, function: &str) {
        self.are_new |= self.functions.insert(function.to_owned());
    }

    /// For a variable that may change at a time that the line's order does not show.
    pub(super) fn unfollow(&mut self, name: &str) {
        if EXPANDING.contains(&name) {
            self.lose();
        }
        self.are_new |= self.unfollowed.insert(name.to_owned());
    }

    fn note_change(&mut self, place: Place, name: &str) {
        self.are_new |= self.changed.entry(place).or_default().insert(name.into());
    }

    fn note_changes(&mut self, place: Place, known: &State, since: usize, changes: &Changes) {
        let is_changed = |name: &&Rc<str>| changes.variables.get(&***name).is_some_and(|when| *when > since);
        known.variables.keys().filter(is_changed).for_each(|name| self.note_change(place, name));
    }

    /// Ends a reading. A function or a trap may run at any time after its definition.
    pub(super) fn review(&mut self, changes: &Changes) {
        for (place, known, since) in &changes.deferred {
            self.note_changes(*place, known, *since, changes);
            if changes.moved > *since {
                self.note_change(*place, "PWD");
            }
        }
    }
}

impl Parser<'_> {
    pub(super) fn value_of(&self, name: &str) -> Value {
        let lessons = &self.line.lessons;
        match name {
            "#" | "?" | "$" | "!" | "RANDOM" if !lessons.is_lost || name != "RANDOM" => Value::new(&DIGITS.to_string()),
            "HOME" if !self.line.moves_home => Value::new(&anchor(HOME)),
            "PWD" if !self.line.moves_home => self.folder(),
            _ if lessons.is_lost || lessons.unfollowed.contains(name) => Value::any(),
            _ => self.state.get(name).cloned().or_else(|| self.inherited(name)).unwrap_or_else(Value::any),
        }
    }

    fn inherited(&self, name: &str) -> Option<Value> {
        let (_, hole) = INHERITED.iter().find(|(names, _)| names.split(' ').any(|known| known == name))?;
        let is_set = self.line.lessons.named.contains(name) || self.line.changes.variables.contains_key(name);
        (!is_set).then(|| match *hole {
            DIGITS => Value::new(&DIGITS.to_string()),
            NAME => Value::of([Text::new(&NAME.to_string()), Text::Missing]),
            folder => Value::of([Text::new(&anchor(folder)), Text::Missing]),
        })
    }

    /// The working folder, as a path that a later `cd` does not change.
    pub(super) fn folder(&self) -> Value {
        Value::of(self.state.folders.0.iter().map(|folder| Text::new(&absolute(&super::values::held(folder)))))
    }

    pub(super) fn set(&mut self, name: &str, value: &Value, is_local: bool) {
        let (changes, lessons) = (&mut self.line.changes, &mut self.line.lessons);
        changes.now += 1;
        changes.variables.insert(name.to_owned(), changes.now);
        if EXPANDING.contains(&name) {
            lessons.lose();
        }
        if self.is_in_function && lessons.set_by_functions.get(name).is_none_or(|lasts| !lasts && !is_local) {
            lessons.set_by_functions.insert(name.to_owned(), !is_local);
            lessons.are_new = true;
        }
        let is_special = name.starts_with("BASH") || SPECIAL.split(' ').any(|special| special == name);
        self.state.remove(name);
        if is_kept(value) && !is_special && self.state.variables.len() < MOST_VARIABLES {
            Rc::make_mut(&mut self.state.variables).insert(name.into(), value.whatever_the_status());
        }
    }

    pub(super) fn forget(&mut self, name: &str) {
        self.set(name, &Value::any(), false);
    }

    pub(super) fn forget_each(&mut self, may_change: impl Fn(&Self, &str) -> bool) {
        let names: Vec<_> = self.state.variables.keys().filter(|name| may_change(self, name)).cloned().collect();
        names.iter().for_each(|name| self.forget(name));
    }

    /// For code that the line does not show.
    pub(super) fn forget_all(&mut self) {
        if self.is_in_function {
            self.line.lessons.lose();
        }
        self.forget_each(|_, _| true);
    }

    pub(super) fn note_move(&mut self) {
        self.line.changes.now += 1;
        self.line.changes.moved = self.line.changes.now;
        self.has_moved = true;
    }

    /// Arithmetic sets the variables that it names, and evaluates their values in turn.
    pub(super) fn evaluate(&mut self, expression: &str) -> Parsed {
        self.line.spend(expression.len())?;
        let tested = ["==", "!=", " <=", " >="].iter().fold(expression.to_owned(), |rest, test| rest.replace(test, ""));
        let assigns = ["=", "++", "--"].iter().any(|operator| tested.contains(operator));
        let is_name = |name: &&str| name.starts_with(|c: char| !c.is_ascii_digit());
        for name in expression.split(|c| !is_in_name(c)).filter(is_name) {
            let is_number =
                |text: &Text| text.single().is_some_and(|it| it.chars().all(|c| c.is_numeric() || is_hole(c)));
            if self.state.get(name).is_some_and(|value| !value.texts.iter().all(is_number)) {
                self.line.lessons.lose();
            } else if assigns {
                self.line.lessons.unfollow(name);
            }
        }
        Ok(())
    }

    /// Calls one of the line's own functions.
    pub(super) fn call(&mut self) {
        self.forget_each(|parser, name| parser.line.lessons.set_by_functions.get(name) == Some(&true));
        if self.line.lessons.functions_move {
            self.note_move();
            self.state.folders = Folders::unknown();
        }
    }

    fn forget_changed(&mut self, place: Place) {
        let Some(changed) = self.line.lessons.changed.get(&place) else { return };
        if changed.contains("PWD") {
            self.state.folders = Folders::unknown();
        }
        Rc::make_mut(&mut self.state.variables).retain(|name, _| !changed.contains(name));
    }

    /// Parses what may run any number of times, and stop anywhere.
    pub(super) fn repeated(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        let place = self.place();
        self.forget_changed(place);
        let (known, since) = (self.state.clone(), self.line.changes.now);
        let outer = (std::mem::take(&mut self.has_moved), std::mem::replace(&mut self.is_repeated, true));
        parse(self)?;
        self.line.lessons.note_changes(place, &known, since, &self.line.changes);
        if self.has_moved {
            self.line.lessons.note_change(place, "PWD");
        }
        (self.state, self.succeeded) = (known, None);
        (self.has_moved, self.is_repeated) = (self.has_moved || outer.0, outer.1);
        Ok(())
    }

    /// Parses the body of a function or a trap, which knows only what nothing changes later.
    pub(super) fn deferred(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        let (place, outer) = (self.place(), (self.is_in_function, self.is_repeated));
        let input = std::mem::replace(&mut self.input, Value::any());
        self.apart(|parser| {
            parser.forget_changed(place);
            let set = &parser.line.lessons.set_by_functions;
            Rc::make_mut(&mut parser.state.variables).retain(|name, _| !outer.1 && !set.contains_key(&**name));
            let known = parser.state.clone();
            (parser.is_in_function, parser.is_repeated, parser.has_moved) = (true, true, false);
            parse(parser)?;
            let lessons = &mut parser.line.lessons;
            lessons.are_new |= parser.has_moved && !std::mem::replace(&mut lessons.functions_move, true);
            parser.line.changes.deferred.push((place, known, parser.line.changes.now));
            Ok(())
        })?;
        (self.input, (self.is_in_function, self.is_repeated)) = (input, outer);
        Ok(())
    }
}

/// A path from the agent's `cwd` as one from the root, without the `.` and `..` that can be taken out.
pub(super) fn absolute(path: &str) -> String {
    let whole = match path.strip_prefix('.') {
        Some(rest) => anchor(START) + rest,
        None => path.to_owned(),
    };
    let mut parts: Vec<&str> = Vec::new();
    for part in whole.split('/') {
        match part {
            "" | "." if !parts.is_empty() => {}
            ".." if parts.last().is_some_and(|last| !["", ".."].contains(last) && !last.contains(is_hole)) => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    if parts == [""] { "/".to_owned() } else { parts.join("/") }
}
