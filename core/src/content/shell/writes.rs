//! The paths that redirections and the usual file programs change.

use super::options::{Options, Valued, valued};
use super::word::{ANY, DIGITS, GLOB, Word, could_be, is_hole};
use super::{Command, Folders, Line, wrappers};
use crate::content::LastLink;
use crate::principal::Principal;
use crate::text::paths::Resolved;
use crate::truth::Truth;

/// How much of a path is changed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Reach {
    File,
    /// The path and all below it.
    Tree,
}

pub(super) struct Write {
    pub(super) path: Word,
    pub(super) folders: Folders,
    pub(super) reach: Reach,
    pub(super) last_link: LastLink,
    /// False where only its mode, owner or time changes.
    pub(super) changes_content: bool,
    pub(super) replaced_by: Option<usize>,
}

impl Line {
    pub(super) fn writes(&self) -> impl Iterator<Item = Write> {
        let redirected = self.outputs.iter().filter(|output| !output.path.text().is_empty()).map(|output| Write {
            path: output.path.clone(),
            folders: output.folders.clone(),
            reach: Reach::File,
            last_link: LastLink::Followed,
            changes_content: true,
            replaced_by: output.replaced_by,
        });
        redirected.chain(self.commands.iter().flat_map(Command::writes)).filter(|write| !is_stream(&write.path))
    }

    pub(super) fn deletes(&self) -> impl Iterator<Item = Write> {
        let deletes = |command: &&Command| {
            matches!(command.program(), Some("rm" | "rmdir" | "unlink" | "shred" | "trash" | "rimraf" | "find"))
        };
        self.commands.iter().filter(deletes).flat_map(Command::writes)
    }
}

impl Command {
    fn writes(&self) -> impl Iterator<Item = Write> {
        let changes_content = !matches!(self.program(), Some("chmod" | "chown" | "chgrp" | "touch" | "mkdir"));
        let last_link = match self.program() {
            Some("rm" | "rmdir" | "unlink" | "trash" | "rimraf" | "find" | "mv" | "ln" | "git") => LastLink::Kept,
            _ => LastLink::Followed,
        };
        let paths = changed_by(self).into_iter().filter(|(path, _)| !path.text().is_empty());
        paths.map(move |(path, reach)| Write {
            path,
            folders: self.folders.clone(),
            reach,
            last_link,
            changes_content,
            replaced_by: None,
        })
    }
}

/// Whether writing there changes no file. The digits stand for a process substitution.
fn is_stream(path: &Word) -> bool {
    let is_output = |name: &str| ["null", "stdout", "stderr", "tty", "fd/1", "fd/2"].contains(&name);
    path.text().strip_prefix("/dev/").is_some_and(|name| is_output(name) || name == format!("fd/{DIGITS}"))
}

/// With its holes. `None` where an expansion decides where it starts.
pub(super) fn resolved(path: &Word, agent: &Principal) -> Option<Resolved> {
    let text = path.text();
    let climbs = text.find(ANY).is_some_and(|hole| text[hole..].split('/').any(|part| part == ".."));
    Resolved::new(text, agent).filter(|_| !text.starts_with(ANY) && !climbs)
}

/// Whether changing `path` changes something in `folder`.
pub(super) fn touches(path: &Resolved, reach: Reach, folder: &Resolved) -> Truth {
    if !path.parts().iter().any(|part| part.contains(is_hole)) {
        let holds_it = if reach == Reach::Tree { folder.is_inside(path) } else { Some(false) };
        return Truth::any([path.is_inside(folder).into(), holds_it.into()]);
    }
    let mut truth = Truth::True;
    for (at, (ours, theirs)) in path.parts().iter().zip(folder.parts()).enumerate() {
        if let Some((start, _)) = ours.split_once(ANY) {
            // An expansion may hold slashes, so only what comes before it and the last name tell anything.
            let name = path.parts().last().filter(|_| at + 1 < path.parts().len());
            let is_spared =
                |name: &String| is_left_by_builds(name) && !folder.parts().iter().any(|part| could_be(name, part));
            let is_possible = could_be(&format!("{start}{ANY}"), theirs) && !name.is_some_and(is_spared);
            return if is_possible { Truth::Unknown } else { Truth::False };
        }
        // A glob passes over names that start with a dot.
        let is_hidden = theirs.starts_with('.') && !ours.starts_with('.');
        match ours == theirs {
            true => {}
            false if ours.contains(is_hole) && !is_hidden && could_be(ours, theirs) => truth = Truth::Unknown,
            false => return Truth::False,
        }
    }
    if path.parts().len() >= folder.parts().len() || reach == Reach::Tree { truth } else { Truth::False }
}

/// What `find` is most often asked to delete, and nobody protects.
fn is_left_by_builds(name: &str) -> bool {
    let endings = [".pyc", ".pyo", ".o", ".orig", ".rej", ".class", ".DS_Store", "__pycache__", ".egg-info", "~"];
    endings.iter().any(|ending| name.ends_with(ending))
}

fn changed_by(command: &Command) -> Vec<(Word, Reach)> {
    let arguments = command.arguments();
    let split = |valued: Valued| Options::anywhere(arguments, valued);
    let operands = |options: Options<'_>, skipped: usize, reach: Reach| -> Vec<_> {
        options.operands.into_iter().skip(skipped).map(|word| (word.clone(), reach)).collect()
    };
    let files = |words: Vec<Word>| words.into_iter().map(|word| (word, Reach::File)).collect();
    match command.program().unwrap_or_default() {
        "rm" | "rmdir" | "trash" | "rimraf" => operands(split(Valued::default()), 0, Reach::Tree),
        "tee" | "unlink" | "shred" | "sponge" | "gzip" | "patch" | "ed" | "ex" | "vi" | "vim" | "nano" => {
            operands(split(Valued::default()), 0, Reach::File)
        }
        "touch" | "truncate" | "mkdir" => operands(split(valued("dmrst", "date mode reference size")), 0, Reach::File),
        "sqlite3" => operands(split(Valued::default()), 0, Reach::File).into_iter().take(1).collect(),
        "chmod" | "chown" | "chgrp" | "chattr" => {
            let options = split(Valued::default());
            // A mode such as `-x` reads as an option.
            let (skipped, is_deep) = (usize::from(!options.has("r w x i reference")), options.has("R recursive"));
            operands(options, skipped, if is_deep { Reach::Tree } else { Reach::File })
        }
        program @ ("cp" | "mv" | "ln" | "install" | "rsync" | "scp") => copied(program, arguments),
        program @ ("sed" | "perl" | "ruby") => {
            let short = if program == "sed" { "ef" } else { "eEI" };
            let options = split(Valued { short, attached: "i", long: "expression file" });
            let has_script = options.has("e f expression file") || (program != "sed" && options.has("E"));
            if options.has("i in-place") {
                operands(options, usize::from(!has_script), Reach::File)
            } else {
                Vec::new()
            }
        }
        "dd" => {
            files(arguments.iter().filter_map(|word| Some(word.with_text(word.text().strip_prefix("of=")?))).collect())
        }
        "curl" => {
            let options = split(valued("oHdXAuFbe", "output"));
            files([options.values("o output"), named_by_urls(&options, "O remote-name")].concat())
        }
        "wget" => {
            let options = split(valued("OP", "output-document directory-prefix"));
            let named = options.values("O P output-document directory-prefix");
            // Otherwise it leaves a file that exists alone.
            files(if named.is_empty() { named_by_urls(&options, "N c timestamping continue") } else { named })
        }
        "sort" => files(split(valued("okt", "output")).values("o output")),
        "unzip" => files(split(valued("d", "")).values("d")),
        "tar" => {
            let options = split(valued("Cf", "directory file"));
            let extracts =
                options.has("x extract") || arguments.first().is_some_and(|word| word.text().starts_with('x'));
            files(options.values(if extracts {
                "C directory"
            } else if options.has("c create") {
                "f file"
            } else {
                ""
            }))
        }
        "find" if arguments.iter().any(|word| word.text() == "-delete") => {
            let start = wrappers::starting_points(command);
            let found = wrappers::found(command, &Word::new(""));
            start
                .iter()
                .map(|start| (found.with_text(&format!("{}{}", start.text(), found.text())), Reach::Tree))
                .collect()
        }
        "git" => changed_by_git(arguments),
        _ => Vec::new(),
    }
}

/// The files that downloads are saved to, where one of `flags` has them keep their own names.
fn named_by_urls(options: &Options<'_>, flags: &str) -> Vec<Word> {
    let urls = options.operands.iter().filter(|_| options.has(flags));
    // Without quotes, the `?` of a query reads as a glob.
    let name = |url: &Word| Some(url.with_text(url.text().split(['?', GLOB, '#']).next()?.rsplit_once('/')?.1));
    // What an expansion names is still in this folder, and far more often an archive than a guarded file.
    urls.filter_map(|url| name(url)).filter(|name| !name.text().starts_with(ANY)).collect()
}

fn copied(program: &str, arguments: &[Word]) -> Vec<(Word, Reach)> {
    let short = match program {
        "install" => "gmot",
        "rsync" => "e",
        "scp" => "ioP",
        _ => "St",
    };
    let options = Options::anywhere(arguments, valued(short, "target-directory exclude"));
    let mut sources = options.operands.clone();
    let Some(target) = options.values("t target-directory").pop().or_else(|| sources.pop().cloned()) else {
        return Vec::new();
    };
    // The target may be a folder, and then each source's name is written in it.
    let in_target = |source: &&Word| {
        let is_contents = options.has("T no-target-directory") || (program == "rsync" && source.text().ends_with('/'));
        let name = source.text().trim_end_matches('/').rsplit('/').next().filter(|_| !is_contents);
        (target.join(&Word::new(name.filter(|name| *name != "..").unwrap_or("."))), Reach::Tree)
    };
    let mut changed: Vec<_> = match sources.len().saturating_mul(target.text().len()) {
        0..=1_000_000 => sources.iter().map(in_target).collect(),
        _ => vec![(target.clone(), Reach::Tree)],
    };
    changed.push((target.clone(), Reach::File));
    // A link is a second way to write to its source.
    match program {
        "mv" => changed.extend(sources.into_iter().map(|source| (source.clone(), Reach::Tree))),
        "ln" => changed.extend(sources.into_iter().map(|source| (source.clone(), Reach::File))),
        _ => {}
    }
    changed
}

/// Only the paths that it names: what a checkout of a whole branch changes is not in the line.
fn changed_by_git(arguments: &[Word]) -> Vec<(Word, Reach)> {
    let options = Options::leading(arguments, valued("Cc", "git-dir work-tree"));
    let Some((verb, rest)) = options.operands.split_first() else { return Vec::new() };
    let named = Options::anywhere(&arguments[arguments.len() - rest.len()..], valued("bBse", "source exclude"));
    let reach = match verb.text() {
        "rm" if named.has("cached") => return Vec::new(),
        "rm" | "mv" => Reach::Tree,
        "checkout" | "restore" | "clean" => Reach::File,
        _ => return Vec::new(),
    };
    let folder = options.values("C").pop().filter(|folder| folder.text().len() < 1_024);
    let placed = |path: &Word| folder.as_ref().filter(|_| !path.is_rooted()).map_or(path.clone(), |at| at.join(path));
    // An expansion after `checkout` is a branch far more often than a path.
    let is_path = |word: &&&Word| reach == Reach::Tree || !word.text().starts_with(ANY);
    named.operands.iter().filter(is_path).map(|path| (placed(path), reach)).collect()
}
