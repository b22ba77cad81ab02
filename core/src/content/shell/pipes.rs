//! `pipes … into`: one program's output as another's input or code.

use std::ops::Range;

use super::interpreters::{self, Code};
use super::{Command, Input, Line};
use crate::content::Finding;
use crate::truth::Truth;

impl Line {
    pub(crate) fn pipes(&self, sources: &[&str], sinks: &[&str]) -> Finding {
        let is_one_of = |command: &Command, programs: &[&str]| {
            Truth::any(programs.iter().map(|program| command.matches(program, &[])))
        };
        let mut is_source: Vec<_> = self.commands.iter().map(|command| is_one_of(command, sources)).collect();
        let is_sink: Vec<_> = self.commands.iter().map(|command| is_one_of(command, sinks)).collect();
        for (index, command) in self.commands.iter().enumerate().rev() {
            if let Some(parent) = command.parent {
                is_source[parent] = is_source[parent].max(is_source[index]);
            }
        }
        let reaches = |least: Truth| self.reaches(&is_source, &is_sink, least);
        let found = [Truth::True, Truth::Unknown].into_iter().find(|least| reaches(*least)).unwrap_or(Truth::False);
        // A shell that reads a pipe is what this test looks into, so that alone leaves no doubt.
        let hides = self.commands.is_empty() || self.commands.iter().any(|command| command.program().is_none());
        let found = Finding::of(found, "an expansion in it could complete a match");
        if hides { self.unless_more(found) } else { found }
    }

    fn reaches(&self, is_source: &[Truth], is_sink: &[Truth], least: Truth) -> bool {
        // How many commands before each place pass a source's output on.
        let mut carriers = vec![0];
        let sources: Vec<usize> = std::iter::once(0)
            .chain(is_source.iter().scan(0, |count, truth| {
                *count += usize::from(*truth >= least);
                Some(*count)
            }))
            .collect();
        for (index, command) in self.commands.iter().enumerate() {
            let holds = |range: &Range<usize>| {
                sources[range.end] > sources[range.start]
                    || carriers.get(range.end).is_some_and(|count| *count > carriers[range.start])
            };
            let is_fed = match &command.input {
                Input::Pipe(stage) => holds(stage),
                Input::Document(document) => holds(&self.documents[*document].substituted),
                // As in `curl … > >(sh)`.
                Input::Unknown => sources[self.commands.len()] > 0,
                Input::Inherited | Input::File(_) => false,
            };
            let takes_it = || match command.program().filter(|program| interpreters::is_interpreter(program)) {
                Some(_) => interpreters::code_of(command).iter().any(|code| match code {
                    Code::Inline(word) | Code::File(word) | Code::Module(word) | Code::SetUp(word) => {
                        holds(&word.substituted)
                    }
                    Code::Input => is_fed,
                }),
                None => is_fed || command.words.iter().any(|word| holds(&word.substituted)),
            };
            if is_sink[index] >= least && takes_it() {
                return true;
            }
            carriers.push(carriers[index] + usize::from(is_fed));
        }
        false
    }
}
