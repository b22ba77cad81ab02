//! The code that a line executes or hands to an interpreter.

use std::cell::OnceCell;

use super::anchors::{anchor_of, placed};
use super::interpreters::{self, Code};
use super::word::{ANY, GLOB, INSTALLED, STRAY, TEMP, Word, is_fresh, is_hole};
use super::writes::{self, Reach};
use super::{Command, Line, Source};
use crate::content::Finding;
use crate::content::disk::{Disk, File};
use crate::principal::Principal;
use crate::text::paths::Resolved;
use crate::truth::Truth;

/// More files than this in one line are not looked up.
const MOST_FILES: usize = 256;

const UNPLACED: &str = "a file that it runs cannot be placed for sure (it needs the agent's cwd, and no expansion)";

/// A path whose content the line changes, with the command whose output becomes that content.
type Written = (Option<Resolved>, Reach, Option<usize>);

/// Judges code wherever a line keeps it.
pub(super) struct Reader<'a> {
    line: &'a Line,
    agent: &'a Principal,
    disk: &'a Disk,
    judge: &'a dyn Fn(&[u8]) -> Finding,
    written: OnceCell<Vec<Written>>,
    changes_installed: OnceCell<bool>,
    files_left: usize,
    bytes_left: usize,
}

impl Line {
    pub(crate) fn runs_script(&self, agent: &Principal, disk: &Disk, judge: &dyn Fn(&[u8]) -> Finding) -> Finding {
        let mut reader = Reader::new(self, agent, disk, judge);
        let mut found = Finding::NO;
        for command in &self.commands {
            // A bare name is looked up in `PATH`, among installed programs.
            if command.words[0].text().contains('/') && command.is_here() {
                found = found.or(reader.script(&command.words[0], command));
            }
            for code in interpreters::code_of(command) {
                found = found.or(match code {
                    Code::Inline(code) => reader.source(&Source::Text(code), command),
                    // A file in a container or on another machine is no more scanned than an installed program.
                    Code::File(_) | Code::Module(_) if !command.is_here() => Finding::NO,
                    Code::File(path) => reader.script(&path, command),
                    Code::Module(name) => reader.module(&name, command),
                    Code::SetUp(_) => Finding::NO,
                    Code::Input => {
                        let (source, reader_of_it) = self.input_of(command);
                        reader.source(&source, reader_of_it)
                    }
                });
            }
        }
        self.unless_more(found)
    }
}

fn absent(path: &Word) -> Finding {
    let path = crate::wording::shortened(&path.text().replace(is_hole, "…"));
    Finding::unknown(format!("the file `{path}` does not exist; if this line makes it, run it in a second call"))
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        line: &'a Line,
        agent: &'a Principal,
        disk: &'a Disk,
        judge: &'a dyn Fn(&[u8]) -> Finding,
    ) -> Self {
        let (written, changes_installed) = Default::default();
        Self {
            line,
            agent,
            disk,
            judge,
            written,
            changes_installed,
            files_left: MOST_FILES,
            bytes_left: line.allowance,
        }
    }

    pub(super) fn source(&mut self, source: &Source, command: &Command) -> Finding {
        match source {
            Source::Nothing => Finding::NO,
            Source::Text(code) => self.text(code),
            Source::File(path) if path.text() == "/dev/null" => Finding::NO,
            Source::File(path) => self.file(path, command),
            Source::Unknown => Finding::unknown("the code that it runs comes from another program"),
        }
    }

    fn text(&mut self, code: &Word) -> Finding {
        let Some(left) = self.bytes_left.checked_sub(code.text().len()) else {
            return Finding::unknown("it runs too much code");
        };
        self.bytes_left = left;
        let is_whole = !code.text().contains(ANY);
        let found = (self.judge)(code.text().replace(is_hole, "0").as_bytes());
        if is_whole { found } else { found.or(Finding::unknown("part of the code that it runs is an expansion")) }
    }

    /// An installed module is no more scanned than an installed program.
    fn module(&mut self, name: &Word, command: &Command) -> Finding {
        let path = name.text().replace('.', "/");
        let files = [".py", "/__init__.py", "/__main__.py"].map(|end| name.with_text(&format!("{path}{end}")));
        Finding::any(files.iter().filter_map(|file| self.existing(file, command)))
    }

    fn file(&mut self, path: &Word, command: &Command) -> Finding {
        self.existing(path, command).unwrap_or_else(|| absent(path))
    }

    fn script(&mut self, path: &Word, command: &Command) -> Finding {
        let mut found = self.existing(path, command);
        if found.is_none() && command.is("node") {
            found = self.existing(&path.with_text(&format!("{}.js", path.text())), command);
        }
        found.unwrap_or_else(|| if self.line.builds(path, command) { Finding::NO } else { absent(path) })
    }

    /// `None` if there is no such file in any folder that the command may run in.
    fn existing(&mut self, path: &Word, command: &Command) -> Option<Finding> {
        let (mut found, is_executed): (Option<Finding>, _) = (None, *path == command.words[0]);
        let (agent, disk, paths) = (self.agent, self.disk, command.folders.paths(path));
        let starts_at = |path: &Word, wanted| anchor_of(path).is_some_and(|(anchor, _)| anchor == wanted);
        // What is installed is not scanned, unless the line could have changed it.
        let is_installed =
            |path: &Word| starts_at(path, INSTALLED) && !path.text().contains(ANY) && !path.text().contains("..");
        if paths.iter().all(is_installed) {
            let is_changed = *self.changes_installed.get_or_init(|| {
                let is_near = |path: &Word| starts_at(path, INSTALLED) || path.text().starts_with(ANY);
                self.line.writes().any(|write| write.folders.paths(&write.path).iter().any(is_near))
            });
            return Some(if is_changed { Finding::unknown(UNPLACED) } else { Finding::NO });
        }
        let places =
            paths.iter().flat_map(|path| placed(path, agent, disk).into_iter().map(move |place| (path, place)));
        for (written, place) in places {
            let is_sure = place.path.text().chars().all(|c| !is_hole(c) || is_fresh(c));
            let Some(path) = Resolved::new(place.path.text(), agent).filter(|_| is_sure) else {
                return Some(Finding::unknown(UNPLACED));
            };
            let Some(left) = self.files_left.checked_sub(1) else {
                return Some(Finding::unknown("it runs too many files"));
            };
            self.files_left = left;
            // The gate does not know a temporary file's real path, so only what the line writes there tells anything.
            if starts_at(written, TEMP) || place.path.text().contains(is_fresh) {
                found = found.into_iter().chain(self.as_written(&path)).reduce(Finding::or);
                continue;
            }
            let on_disk = match self.disk.read(&path, is_executed) {
                // What a missing value makes of a path runs nothing. Another variant has the path that was meant.
                File::Absent if starts_at(written, STRAY) => Some(Finding::NO),
                File::Absent => None,
                File::Program => Some(Finding::NO),
                File::Text(code) => Some((self.judge)(&code)),
                File::Unreadable(cause) => Some(Finding::unknown(cause)),
            };
            found = found.into_iter().chain(on_disk).chain(self.as_written(&path)).reduce(Finding::or);
        }
        found
    }

    /// What the line itself puts in a file, which the disk does not show yet.
    fn as_written(&mut self, path: &Resolved) -> Option<Finding> {
        let (line, agent, disk) = (self.line, self.agent, self.disk);
        let written = self.written.get_or_init(|| {
            let writes = line.writes().filter(|write| write.changes_content).flat_map(|write| {
                let paths = write.folders.paths(&write.path).into_iter().flat_map(|path| placed(&path, agent, disk));
                paths.map(move |place| (writes::resolved(&place.path, agent), write.reach, write.replaced_by))
            });
            writes.take(16 * MOST_FILES + 1).collect()
        });
        let changed = || Finding::unknown("it changes a file and runs it; do these in two calls");
        if written.len() > 16 * MOST_FILES {
            return Some(changed());
        }
        let is_touched = |(written, reach, _): &&(Option<Resolved>, Reach, _)| {
            // Each name that `mktemp` makes differs from every other.
            let is_other = |(ours, theirs): (&String, &String)| ours.contains(is_fresh) && ours != theirs;
            let is_apart = |written: &Resolved| {
                let has_other = written
                    .parts()
                    .iter()
                    .zip(path.parts())
                    .any(|pair| is_other(pair) && !pair.0.contains([ANY, GLOB]));
                has_other || written.parts().len() > path.parts().len()
            };
            written
                .as_ref()
                .is_some_and(|written| !is_apart(written) && writes::touches(written, *reach, path) != Truth::False)
        };
        let writers: Vec<_> = written.iter().filter(is_touched).map(|(.., writer)| *writer).collect();
        let judged =
            writers.into_iter().map(|writer| match writer.map(|index| line.output_of(&line.commands[index])) {
                Some(Source::Text(code)) => self.text(&code),
                _ => changed(),
            });
        judged.reduce(Finding::or)
    }
}
