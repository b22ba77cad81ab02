//! What can be asked about the inside of a text.

use serde::Serialize;

/// One question. A list holds alternatives.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Question {
    Scan(Scan),
    ReadOnlySql,
    DestructiveSql,
    ReadOnlySqlIn(Dialect),
    DestructiveSqlIn(Dialect),
    /// With no flags, any use of a program counts.
    Runs {
        programs: Vec<String>,
        flags: Vec<String>,
    },
    RunsOnly(Vec<String>),
    /// Whether one of these signatures matches some script of a shell line.
    RunsScript(Vec<String>),
    RunsDestructiveSql,
    Pipes {
        from: Vec<String>,
        into: Vec<String>,
    },
    WritesInside(Vec<String>),
    DeletesOutside(Vec<String>),
    /// Whether one of the programs has arguments that fit one of the patterns.
    Gives {
        words: Vec<String>,
        programs: Vec<String>,
    },
    ContactsAnotherMachine,
}

/// A dialect of SQL that a rule can name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Dialect {
    Postgres,
    MySql,
    Sqlite,
    SqlServer,
    BigQuery,
    Snowflake,
}

/// What is looked for in a text: any one of these.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Scan {
    Signatures(Vec<String>),
    Classes(Vec<String>),
}

impl Question {
    pub(crate) fn reads_files(&self) -> bool {
        matches!(self, Self::RunsScript(_) | Self::RunsDestructiveSql)
    }

    pub(crate) fn asks_classifier(&self) -> bool {
        matches!(self, Self::Scan(Scan::Classes(_)))
    }

    pub(crate) fn classes(&self) -> &[String] {
        if let Self::Scan(scan) = self { scan.classes() } else { &[] }
    }
}

impl Scan {
    pub(crate) fn classes(&self) -> &[String] {
        if let Self::Classes(names) = self { names } else { &[] }
    }
}
