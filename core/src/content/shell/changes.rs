//! The paths that one command names and changes. `writers.txt` lists the programs whose options tell enough.

use super::flags::Reading;
use super::options::{Options, Valued};
use super::word::{ANY, GLOB, NAME, Word};
use super::writes::Reach;
use super::{Command, wrappers};
use crate::content::LastLink;

pub(super) struct Change {
    pub(super) path: Word,
    pub(super) kind: Kind,
    pub(super) reach: Reach,
    pub(super) last_link: LastLink,
    /// Whether the command itself names another machine or a container for it.
    pub(super) is_remote: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Only its mode, owner or time changes.
    Touches,
    Writes,
    /// It writes the file only if that exists.
    Edits,
    Deletes,
    /// It deletes some of what is there, and the line does not show what. That counts only as a deletion.
    Clears,
}

impl Change {
    fn new(path: &Word, kind: Kind, reach: Reach) -> Self {
        let last_link = if kind == Kind::Deletes { LastLink::Kept } else { LastLink::Followed };
        Self { path: path.clone(), kind, reach, last_link, is_remote: false }
    }

    fn file(path: &Word) -> Self {
        Self::new(path, Kind::Writes, Reach::File)
    }

    fn edited(path: &Word) -> Self {
        Self::new(path, Kind::Edits, Reach::File)
    }

    fn deleted(path: &Word) -> Self {
        Self::new(path, Kind::Deletes, Reach::Tree)
    }

    fn cleared(folder: &Word) -> Self {
        Self::new(&folder.join(&Word::new(&GLOB.to_string())), Kind::Clears, Reach::Tree)
    }

    pub(super) fn is_deletion(&self) -> bool {
        matches!(self.kind, Kind::Deletes | Kind::Clears)
    }
}

pub(super) fn changed_by(command: &Command) -> Vec<Change> {
    let mut changes = match command.program().unwrap_or_default() {
        "find" => deleted_by_find(command),
        "perl" | "ruby" => edited_by_script(command.arguments()),
        _ if command.entry().is_some() => {
            let reading = Reading::new(command, None);
            if reading.is_dry() || reading.has_role("READS") { Vec::new() } else { of_listed(command, &reading) }
        }
        _ => Vec::new(),
    };
    changes.retain(|change| !change.path.text().is_empty());
    changes
}

fn of_listed(command: &Command, reading: &Reading<'_>) -> Vec<Change> {
    let mut changes = match command.program().unwrap_or_default() {
        "git" => by_git(command, reading),
        "tar" | "gtar" => by_tar(reading),
        "dd" => {
            let output = |word: &Word| Some(Change::file(&word.with_text(word.text().strip_prefix("of=")?)));
            reading.arguments.iter().filter_map(output).collect()
        }
        "curl" if reading.has("-O") => named_by_urls(reading),
        // Otherwise it leaves a file that exists alone.
        "wget" if reading.has("-N -c") && !reading.has_role("OUT") => named_by_urls(reading),
        _ if reading.is("copies") => copied(command, reading),
        _ => of_operands(reading),
    };
    changes.extend(reading.values("OUT").iter().filter(|path| path.text() != "-").map(Change::file));
    changes
}

fn of_operands(reading: &Reading<'_>) -> Vec<Change> {
    let has_own_first = reading.is("skips") && !reading.has_role("FIRST");
    // On macOS, `sed -i ''` has its empty suffix as a word of its own.
    let operands = reading.operands.iter().copied().filter(|word| !word.text().is_empty()).skip(has_own_first.into());
    let reach = if reading.has_role("DEEP") { Reach::Tree } else { Reach::File };
    if reading.is("deletes") {
        operands.map(Change::deleted).collect()
    } else if reading.is("overwrites") {
        operands.map(|path| Change { last_link: LastLink::Followed, ..Change::deleted(path) }).collect()
    } else if reading.is("first") {
        let change = |(at, path)| if at == 0 { Change::file(path) } else { Change::deleted(path) };
        operands.enumerate().filter(|(at, _)| *at == 0 || reading.has_role("MOVES")).map(change).collect()
    } else if reading.is("touches") {
        operands.map(|path| Change::new(path, Kind::Touches, reach)).collect()
    } else if reading.is("writes") {
        operands.map(Change::file).collect()
    } else if reading.has_role("EDITS") {
        operands.map(Change::edited).collect()
    } else {
        Vec::new()
    }
}

fn deleted_by_find(find: &Command) -> Vec<Change> {
    let deletes = find.arguments().iter().any(|word| word.text() == "-delete");
    let starts = if deletes { wrappers::starting_points(find) } else { return Vec::new() };
    let found = wrappers::found(find, &Word::new(""));
    starts.iter().map(|start| Change::deleted(&found.with_text(&format!("{}{}", start.text(), found.text())))).collect()
}

fn edited_by_script(arguments: &[Word]) -> Vec<Change> {
    let options = Options::anywhere(arguments, Valued { short: "eEI", attached: "i", long: "" });
    let files = options.operands.iter().copied().skip((!options.has("e E")).into());
    files.filter(|_| options.has("i")).map(Change::edited).collect()
}

/// The files that downloads are saved to under their own names.
fn named_by_urls(reading: &Reading<'_>) -> Vec<Change> {
    // Without quotes, the `?` of a query reads as a glob.
    let name = |url: &Word| Some(url.with_text(url.text().split(['?', GLOB, '#']).next()?.rsplit_once('/')?.1));
    // What an expansion names is still in this folder, and far more often an archive than a guarded file.
    let names =
        reading.operands.iter().filter_map(|url| name(url)).filter(|name| !name.text().starts_with([ANY, NAME]));
    names.map(|name| Change::file(&name)).collect()
}

fn by_tar(reading: &Reading<'_>) -> Vec<Change> {
    if reading.has("-x") {
        return reading.values("DIR").iter().map(Change::file).collect();
    }
    // In `tar czf a.tgz b`, the first operand is the options and the second is the archive.
    let is_dashless = reading.arguments.first().is_some_and(|word| !word.text().starts_with('-'));
    let mut operands = reading.operands.iter().copied().skip(is_dashless.into());
    let archive = reading.values("ARCHIVE").pop().or_else(|| operands.next().filter(|_| reading.has("-f")).cloned());
    let archive = archive.filter(|path| reading.has("-c -r -u") && path.text() != "-");
    let moved = operands.filter(|_| reading.has_role("MOVES")).map(|path| Change::deleted(&in_folder(reading, path)));
    archive.iter().map(Change::file).chain(moved).collect()
}

/// The path in `host:path`, from that machine's home folder.
fn remote_path(word: &Word) -> Option<Word> {
    let (_, path) = word.text().split_once(':').filter(|(host, _)| !host.contains('/'))?;
    Some(word.with_text(&if path.starts_with('/') { path.to_owned() } else { format!("~/{path}") }))
}

fn copied(command: &Command, reading: &Reading<'_>) -> Vec<Change> {
    let mut sources = reading.operands.clone();
    if reading.has_role("FOLDERS") {
        return sources.into_iter().map(|path| Change::new(path, Kind::Touches, Reach::File)).collect();
    }
    let Some(target) = reading.values("TARGET").pop().or_else(|| sources.pop().cloned()) else { return Vec::new() };
    let remote = |path: &Word| remote_path(path).filter(|_| reading.is("hosts"));
    let (is_remote, target) = remote(&target).map_or((false, target), |path| (true, path));
    // The target may be a folder, and then each source's name is written in it.
    let (has_no_folder, is_rsync) = (reading.has("--no-target-directory"), command.is("rsync"));
    let in_target = |source: &&Word| {
        let source = remote(source).unwrap_or_else(|| (*source).clone());
        let is_contents = has_no_folder || (is_rsync && source.text().ends_with('/'));
        let name = source.text().trim_end_matches('/').rsplit('/').next().filter(|_| !is_contents);
        target.join(&Word::new(name.filter(|name| *name != "..").unwrap_or(".")))
    };
    let copies: Vec<_> = match sources.len().saturating_mul(target.text().len()) {
        0..=1_000_000 => sources.iter().map(in_target).collect(),
        _ => vec![target.clone()],
    };
    let last_link = if reading.is("moves") || reading.is("links") { LastLink::Kept } else { LastLink::Followed };
    let written = copies.iter().map(|path| Change::new(path, Kind::Writes, Reach::Tree)).chain([Change::file(&target)]);
    let written = written.map(|change| Change { last_link, ..change });
    let mirrors = reading.has_role("MIRRORS");
    let cleared = copies.iter().filter(|_| mirrors).map(Change::cleared);
    let mut changes: Vec<_> = written.chain(cleared).map(|change| Change { is_remote, ..change }).collect();
    if reading.is("moves") || reading.has_role("MOVES") {
        changes.extend(sources.into_iter().map(|source| match remote(source) {
            Some(path) => Change { is_remote: true, ..Change::deleted(&path) },
            None => Change::deleted(source),
        }));
    } else if reading.is("links") {
        // A link is a second way to write to its source.
        changes.extend(sources.into_iter().map(|source| Change { last_link, ..Change::file(source) }));
    }
    changes
}

/// A path from where an option such as `-C` leads.
fn in_folder(reading: &Reading<'_>, path: &Word) -> Word {
    let folders = reading.with_role("DIR").flatten().take(8).filter(|folder| folder.text().len() < 1_024);
    let folders: Vec<_> = folders.collect();
    folders.into_iter().rev().fold(path.clone(), |path, at| if path.is_rooted() { path } else { at.join(&path) })
}

/// Only the paths that it names: what a checkout of a whole branch changes is not in the line.
fn by_git(git: &Command, reading: &Reading<'_>) -> Vec<Change> {
    let has = |name: &str| git.entry().and_then(|entry| reading.after(entry.subcommand(name)?)).is_some();
    // An expansion after `checkout` is a branch far more often than a path.
    let named = || reading.operands.iter().copied().filter(|word| !word.text().starts_with([ANY, NAME]));
    let kept = |path: &Word, reach| Change { last_link: LastLink::Kept, ..Change::new(path, Kind::Writes, reach) };
    let mut changes: Vec<_> = if has("config") {
        configured(reading).iter().map(Change::file).collect()
    } else if has("clone") {
        named().skip(1).take(1).map(Change::file).collect()
    } else if has("mv") || has("rm") {
        // These take only tracked files, which git can bring back, so they count as no deletion.
        reading.operands.iter().map(|path| kept(path, Reach::Tree)).collect()
    } else if has("checkout") || has("restore") || has("clean") {
        named().map(|path| kept(path, Reach::File)).collect()
    } else if has("worktree") && reading.is("deletes") && !reading.has("-f") {
        // Without force it refuses a tree that holds anything unsaved.
        Vec::new()
    } else {
        of_operands(reading)
    };
    if has("clean") {
        changes.push(Change::cleared(&Word::new(".")));
    }
    changes.into_iter().map(|change| Change { path: in_folder(reading, &change.path), ..change }).collect()
}

/// The file that `git config` changes, if it changes one.
fn configured(reading: &Reading<'_>) -> Option<Word> {
    let changes = match reading.operands.first().map(|word| word.text()) {
        Some("get" | "list") => false,
        Some("edit") => true,
        _ => reading.operands.len() > 1 || reading.has_role("EDITS"),
    };
    let scopes = [("--global", "~/.gitconfig"), ("--system", "/etc/gitconfig")];
    let of_scope = scopes.into_iter().find(|(flag, _)| reading.has(flag)).map_or(".git/config", |(_, path)| path);
    changes.then(|| reading.values("TARGET").pop().unwrap_or_else(|| Word::new(of_scope)))
}
