//! `runs destructive SQL`: what a line gives to a database's own client.

use std::collections::BTreeSet;

use super::options::{Options, valued};
use super::scripts::Reader;
use super::word::{Word, is_in_name};
use super::{Command, Line, Source, TOO_DEEP, interpreters};
use crate::content::disk::Disk;
use crate::content::{Finding, sql};
use crate::principal::Principal;

const CLIENTS: [&str; 5] = ["psql", "mysql", "mariadb", "sqlite3", "duckdb"];
/// These run a command elsewhere, after options of their own.
const CARRIERS: [&str; 5] = ["docker", "docker-compose", "podman", "kubectl", "ssh"];
/// Carriers' options whose value is a name, and no program.
const NAMING: [&str; 7] =
    ["--name", "--network", "--network-alias", "--link", "--hostname", "--namespace", "--project-name"];

/// How many carriers are followed, one inside another.
const MOST_HOPS: usize = 3;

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
        self.destructive_sql(agent, disk, MOST_HOPS)
    }

    fn destructive_sql(&self, agent: &Principal, disk: &Disk, hops_left: usize) -> Finding {
        let mut reader = Reader::new(self, agent, disk, &is_destructive);
        let mut found = Finding::NO;
        for command in &self.commands {
            for source in self.sql_of(command) {
                found = found.or(reader.source(&source, command));
            }
            for code in carried_lines(command) {
                let Some(left) = hops_left.checked_sub(1) else { return found.or(Finding::unknown(TOO_DEEP)) };
                // Its files are on the other machine, and its input is the carrier's.
                let line = Line::parse(code.text());
                found = found.or(line.destructive_sql(agent, &Disk::new(false), left));
                found = found.or(reader.source(&self.source_of(&command.input), command));
            }
        }
        self.unless_more(found)
    }

    fn sql_of(&self, command: &Command) -> Vec<Source> {
        if !command.program().is_some_and(|program| CARRIERS.contains(&program)) {
            return self.sql_of_client(command, 0, false);
        }
        // A container, a host or a database may be named after a client, so the first and last of each name are tried.
        let words = &command.words;
        let mut starts = BTreeSet::new();
        for client in CLIENTS {
            let is_client = |at: &usize| words[*at].last_part() == Some(client);
            let mut places = (1..words.len()).filter(is_client).filter(|at| !NAMING.contains(&words[at - 1].text()));
            starts.extend(places.next().into_iter().chain(places.next_back()));
        }
        starts.into_iter().flat_map(|at| self.sql_of_client(command, at, true)).collect()
    }

    fn sql_of_client(&self, command: &Command, at: usize, is_carried: bool) -> Vec<Source> {
        let Some((client, arguments)) = command.words[at..].split_first() else { return Vec::new() };
        let (texts, files) = match client.last_part() {
            Some("psql") => {
                let options = Options::anywhere(arguments, valued("cfdhpUvoLFPRT", "command file"));
                (options.values("c command"), options.values("f file"))
            }
            Some("mysql" | "mariadb") => {
                let valued = super::options::Valued { short: "eDhPSu", attached: "p", long: "execute init-command" };
                (Options::anywhere(arguments, valued).values("e execute init-command"), Vec::new())
            }
            Some("sqlite3" | "duckdb") => of_sqlite(arguments),
            _ => return Vec::new(),
        };
        let file = |path: Word| match path.text() {
            "-" => Source::Nothing,
            _ if is_carried => Source::Unknown,
            _ => Source::File(path),
        };
        let input = self.source_of(&command.input);
        // With SQL among its arguments, a client takes what is piped to it as data.
        let is_data = !texts.is_empty() && files.is_empty() && !matches!(input, Source::Text(_));
        let input = if is_data { Source::Nothing } else { input };
        texts.into_iter().map(Source::Text).chain(files.into_iter().map(file)).chain([input]).collect()
    }
}

/// The shell lines that a carrier is given whole and that name a client, as in `ssh db "psql -c …"`.
fn carried_lines(command: &Command) -> Vec<&Word> {
    let Some(program) = command.program().filter(|program| CARRIERS.contains(program)) else { return Vec::new() };
    let words = command.arguments();
    let is_shell = |word: &Word| word.last_part().is_some_and(interpreters::is_shell);
    let is_client = |word: &Word| word.last_part().is_some_and(|name| CLIENTS.contains(&name));
    let start = match words.iter().position(is_shell) {
        Some(shell) => shell,
        None if program == "ssh" && !words.iter().any(is_client) => 0,
        None => return Vec::new(),
    };
    let names_client = |word: &&Word| word.text().split(|c| !is_in_name(c)).any(|name| CLIENTS.contains(&name));
    words[start..].iter().filter(names_client).collect()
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
