//! `runs destructive SQL`: what a line gives to a database's own client.

use super::flags::Reading;
use super::scripts::Reader;
use super::word::Word;
use super::{Command, Line, Source};
use crate::content::disk::Disk;
use crate::content::{Finding, sql};
use crate::principal::Principal;

/// Clients' own commands that only show or format.
const HARMLESS: &str = "\\l \\l+ \\c \\connect \\conninfo \\x \\q \\timing \\pset \\echo \\a \\t \\z \\sf \\sv \
    .tables .schema .fullschema .indexes .indices .databases .dump .headers .header .mode .width .timer .quit .exit";

/// SQL without one of these destroys nothing, and need not parse.
const DANGERS: [&str; 14] = [
    "drop",
    "truncate",
    "delete",
    "update",
    "merge",
    "replace",
    "overwrite",
    "discard",
    "exec",
    "prepare",
    "source",
    "system",
    "\\",
    "\n.",
];

impl Line {
    pub(crate) fn runs_destructive_sql(&self, agent: &Principal, disk: &Disk) -> Finding {
        let mut reader = Reader::new(self, agent, disk, &is_destructive);
        let mut found = Finding::NO;
        for command in &self.commands {
            let Some((texts, files)) = sql_of(command) else { continue };
            let (input, reader_of_it) = self.input_of(command);
            // With SQL among its arguments, a client takes what is piped to it as data.
            if texts.is_empty() || !files.is_empty() || matches!(input, Source::Text(_)) {
                found = found.or(reader.source(&input, reader_of_it));
            }
            let file = |path: Word| match path.text() {
                "-" => Source::Nothing,
                _ if !command.is_here() => Source::Unknown,
                _ => Source::File(path),
            };
            for source in texts.into_iter().map(Source::Text).chain(files.into_iter().map(file)) {
                found = found.or(reader.source(&source, command));
            }
        }
        self.unless_more(found)
    }
}

/// The texts and the files of SQL among a client's arguments. `None` for a program that is no client.
fn sql_of(command: &Command) -> Option<(Vec<Word>, Vec<Word>)> {
    if matches!(command.program()?, "sqlite3" | "duckdb") {
        return Some(of_sqlite(command.arguments()));
    }
    let renamed = command.renamed("manage.py");
    let command = renamed.as_ref().unwrap_or(command);
    let reading = command.entry().map(|_| Reading::new(command, None)).filter(|reading| reading.is("client"))?;
    let operands = reading.operands.iter().copied().skip(reading.is("skips").into()).filter(|_| reading.is("queries"));
    Some((reading.values("SQL").into_iter().chain(operands.cloned()).collect(), reading.values("SQLFILE")))
}

/// Its options have one dash or two, and every operand after the database is SQL.
fn of_sqlite(arguments: &[Word]) -> (Vec<Word>, Vec<Word>) {
    let (mut words, mut texts, mut files, mut has_database) = (arguments.iter(), Vec::new(), Vec::new(), false);
    while let Some(word) = words.next() {
        let option = word.text().strip_prefix('-').filter(|name| !name.contains(char::is_whitespace));
        match option.map(|name| name.trim_start_matches('-')) {
            Some("cmd" | "c" | "s") => texts.extend(words.next().cloned()),
            Some("init" | "f") => files.extend(words.next().cloned()),
            Some("separator" | "newline" | "nullvalue" | "vfs") => drop(words.next()),
            Some(_) => {}
            None if has_database => texts.push(word.clone()),
            None => has_database = true,
        }
    }
    (texts, files)
}

fn is_destructive(code: &[u8]) -> Finding {
    let is_harmless = |line: &&str| {
        let (name, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        let is_shown = name.starts_with("\\d") || HARMLESS.split_whitespace().any(|known| known == name);
        // The line could stand within a quote, which it must then leave open.
        let is_paired = rest.split_whitespace().all(|word| word.matches('"').count() % 2 == 0);
        is_shown && is_paired && !rest.contains(['\\', '`', ';', '\'', '$', '/'])
    };
    let code = String::from_utf8_lossy(code);
    let lines = code.lines().filter(|line| !is_harmless(line)).map(|line| line.strip_suffix("\\G").unwrap_or(line));
    let code: String = lines.flat_map(|line| ["\n", line]).collect();
    let lower = code.to_lowercase();
    if DANGERS.iter().any(|danger| lower.contains(danger)) { sql::read(&code, None).destructive } else { Finding::NO }
}
