//! Simple commands and assignments.

use std::collections::HashMap;

use super::builtins::DECLARERS;
use super::fields::{Choices, Part, Written};
use super::grammar::{CLOSERS, NO_BASH, Parser};
use super::redirection::Redirected;
use super::state::State;
use super::values::{Text, Value, held};
use super::word::{Count, SET_UP, Word, is_in_name};
use super::{Input, Parsed};

const OPENERS: [&str; 11] = ["!", "{", "[[", "if", "for", "select", "while", "until", "case", "function", "coproc"];

/// Set for one command, these do not change the kind of thing that it prints.
const HARMLESS: [&str; 4] = ["LC_ALL", "LC_COLLATE", "LANG", "TZ"];

/// A simple command as it is read.
struct Simple<'a> {
    words: Vec<Written>,
    redirected: Redirected,
    /// The assignments before its program.
    assigned: Vec<(&'a str, Value)>,
    /// Those among the arguments of `export` or its like.
    declared: HashMap<&'a str, Value>,
}

impl<'a> Parser<'a> {
    /// Reads a simple command, and gives what it prints.
    pub(super) fn simple(&mut self) -> Parsed<Value> {
        let (start, before) = (self.rest.len(), self.state.clone());
        let (simple, assigned) = self.read_simple()?;
        if simple.words.len() == 1 && self.takes("(") {
            self.expect(")")?;
            let name = self.variants(&simple.words)?.concat();
            return self.function_body(name.first().map_or("", Word::text)).map(|()| Value::any());
        }
        let is_reserved = |word: &Written| OPENERS.iter().chain(&CLOSERS).any(|reserved| word.is_bare(reserved));
        if self.rest.len() == start || simple.words.first().is_some_and(is_reserved) {
            return Err(NO_BASH);
        }
        if simple.words.is_empty() {
            self.state = assigned;
            self.keep_assignments(&simple);
            return Ok(Value::any());
        }
        // They last only for the command, unless it turns out to be none, or a special builtin of `sh`.
        let is_read = simple.words[0].is_bare("read");
        for (name, _) in simple.assigned.iter().filter(|(name, _)| !(is_read && *name == "IFS")) {
            self.line.defines = true;
            self.forget(name);
        }
        let (forgotten, first) = (std::mem::replace(&mut self.state, before), self.line.commands.len());
        let variants = self.expanded(&simple.words)?;
        self.state = forgotten;
        let printed = self.run_each(variants, &simple)?;
        if self.line.commands.len() == first + 1 {
            self.line.outputs[simple.redirected.replaced]
                .iter_mut()
                .for_each(|output| output.replaced_by = Some(first));
        }
        Ok(printed)
    }

    /// Also gives the state that its assignments would leave. Its other words do not see them.
    fn read_simple(&mut self) -> Parsed<(Simple<'a>, State)> {
        let (words, assigned, declared) = Default::default();
        let (mut simple, mut state) =
            (Simple { words, redirected: Redirected::new(), assigned, declared }, self.state.clone());
        loop {
            if self.redirection(&mut simple.redirected)? {
                continue;
            }
            if !self.sees_word() {
                return Ok((simple, state));
            }
            let (before, first) = (self.rest, self.line.commands.len());
            let declares = simple.words.first().map(|first| DECLARERS.iter().any(|name| first.is_bare(name)));
            match (assigned_name(before), declares) {
                (Some(name), None) => {
                    std::mem::swap(&mut self.state, &mut state);
                    let value = self.assignment(name)?;
                    // Whether this `IFS` is only for `read` shows later.
                    if name != "IFS" {
                        self.set(name, &value, false);
                    }
                    std::mem::swap(&mut self.state, &mut state);
                    simple.assigned.push((name, value));
                }
                (Some(name), Some(true)) => {
                    let (value, mut word) = (self.assignment(name)?, Written::new());
                    word.push(&format!("{name}="));
                    word.value(value.map(|text| text.single().map(Text::new)), true);
                    word.substituted = first..self.line.commands.len();
                    simple.words.push(word);
                    simple.declared.insert(name, value);
                }
                _ => {
                    let word = self.written()?;
                    let written = &before[..before.len() - self.rest.len()];
                    let is_assignment = is_assignment(written, simple.words.is_empty())?;
                    if is_assignment && written.ends_with('=') && self.takes("(") {
                        self.array()?;
                    }
                    if is_assignment && simple.words.is_empty() {
                        self.line.defines = true;
                        self.line.lessons.unfollow(written.split('[').next().unwrap_or_default());
                        self.evaluate(written.rsplit_once(']').map_or(written, |(index, _)| index))?;
                    } else {
                        simple.words.push(word);
                    }
                }
            }
        }
    }

    /// Reads `name=…` or `name+=…`, and gives the new value.
    fn assignment(&mut self, name: &str) -> Parsed<Value> {
        self.rest = &self.rest[name.len()..];
        let appends = self.takes("+");
        self.takes("=");
        if self.takes("(") {
            return self.array().map(|items| if appends { Value::any() } else { items });
        }
        let mut word = if self.sees_word() { self.written()? } else { Written::new() };
        if let [Part::Bare('~')] | [Part::Bare('~'), Part::Bare('/'), ..] = word.parts.as_slice() {
            word.parts[0] = Part::Value(Box::new(self.value_of("HOME")), true);
        }
        // A tilde is also expanded after a colon, and braces are after `export`.
        if word.count != Count::One || word.parts.iter().any(|part| matches!(part, Part::Bare('~' | '{'))) {
            return Ok(Value::any());
        }
        if appends {
            word.parts.insert(0, Part::Value(Box::new(self.value_of(name)), true));
        }
        self.unsplit(&word)
    }

    fn array(&mut self) -> Parsed<Value> {
        let start = self.rest;
        let variants = self.words(Self::skip_lines)?;
        self.expect(")")?;
        // An item may give its own index, as in `([2]=a)`.
        if start[..start.len() - self.rest.len()].contains("]=") {
            return Ok(Value::any());
        }
        let items = |words: &Vec<Word>| words.iter().map(|word| Word::made(&held(word), word.count, 0..0)).collect();
        Ok(Value::of(variants.iter().map(|words| Text::Array(items(words)))))
    }

    /// For a command that is only assignments. Its status is that of its last substitution.
    fn keep_assignments(&mut self, simple: &Simple<'_>) {
        for (name, _) in &simple.assigned {
            self.line.defines = true;
            // Shells differ on whether a redirection sees the new value.
            if simple.redirected.has_any || *name == "IFS" {
                self.line.lessons.unfollow(name);
            }
        }
        if let Some((name, value)) = simple.assigned.last().filter(|(_, value)| value.texts.contains(&Text::Failed)) {
            let failed = self.state.clone();
            self.set(name, &value.on_success(), false);
            self.succeeded = Some(std::mem::replace(&mut self.state, failed));
        }
    }

    /// The variants of a command's words, with a hole for the code of `eval "$(pyenv init -)"` and its like.
    fn expanded(&mut self, words: &[Written]) -> Parsed<Vec<Vec<Word>>> {
        if let [program, code] = words {
            let is_file = ["source", "."].iter().any(|name| program.is_bare(name))
                && self.variants(&words[1..])?.concat().iter().all(Word::is_substituted_file);
            let printed = match code.only_value() {
                _ if is_file => self.line.piped(&Input::Pipe(code.substituted.clone())),
                Some(printed) if program.is_bare("eval") => printed.clone(),
                _ => Value::any(),
            };
            if *printed.texts == [Text::SetUp] && !code.substituted.is_empty() {
                self.line.defines = true;
                let code = Word::made(&SET_UP.to_string(), Count::One, code.substituted.clone());
                return Ok(vec![[self.variants(&words[..1])?.concat(), vec![code]].concat()]);
            }
        }
        self.variants(words)
    }

    /// Adds a command for each variant, any one of which may be the one that runs.
    fn run_each(&mut self, variants: Vec<Vec<Word>>, simple: &Simple<'_>) -> Parsed<Value> {
        let (before, input) = (self.state.clone(), self.input_of(&simple.redirected));
        let is_piped = self.rest.starts_with('|') && !self.rest.starts_with("||");
        let is_heard = (self.is_heard || is_piped)
            && !simple.redirected.changes_output
            && simple.assigned.iter().all(|(name, _)| HARMLESS.contains(name));
        // With `IFS` set for it, `read` cuts a line in ways that are not followed.
        let cuts = |(name, value): &(&str, Value)| *name == "IFS" && *value.texts != [Text::new("")];
        let input = if simple.assigned.iter().any(cuts) { Value::any() } else { input };
        let (mut outcomes, mut printed): (Option<(State, State)>, _) = (None, Vec::new());
        for words in variants {
            self.state = before.clone();
            let own = if is_heard { self.printed_by(&words, &input) } else { Value::any() };
            self.line.spend((own.len() + input.len()) / 8)?;
            printed.extend(own.texts.iter().cloned());
            if let Some(program) = words.first() {
                if program.text() == "exec" && simple.redirected.input != Input::Inherited {
                    self.line.lessons.lose();
                }
                let index = self.push(words);
                self.line.commands[index].input = simple.redirected.input.clone();
                self.run(index, &simple.declared, &input)?;
            }
            let (succeeded, failed) = self.outcomes();
            outcomes = Some(match outcomes {
                Some(earlier) => (earlier.0.or(&succeeded, self.line)?, earlier.1.or(&failed, self.line)?),
                None => (succeeded, failed),
            });
        }
        if let Some((succeeded, failed)) = outcomes {
            (self.state, self.succeeded) = (failed, Some(succeeded));
        }
        // It does not run if a redirection fails.
        if simple.redirected.has_any {
            self.or_else(&before)?;
        }
        Ok(Choices::of(&simple.words).value(printed))
    }
}

/// The variable that a word sets as a whole, if `text` starts with such a word.
fn assigned_name(text: &str) -> Option<&str> {
    let after = text.trim_start_matches(is_in_name);
    let name = &text[..text.len() - after.len()];
    (name.starts_with(|c: char| !c.is_ascii_digit()) && (after.starts_with('=') || after.starts_with("+=")))
        .then_some(name)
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
