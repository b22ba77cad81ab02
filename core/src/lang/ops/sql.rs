//! What a SQL text does: `is read-only SQL` and `is destructive SQL`, in any dialect or in a named one.

use super::inspection::{Inspection, Lists};
use crate::content::{Dialect, Question};
use crate::lang::ir::Op;

macro_rules! test {
    ($name:expr, $question:expr) => {
        Op(&Inspection { examples, ..Inspection::new($name, |_| $question) })
    };
}

macro_rules! with_dialects {
    ($($name:literal => $dialect:ident,)*) => {
        &[
            test!("is read-only SQL", Question::ReadOnlySql),
            test!("is destructive SQL", Question::DestructiveSql),
            $(test!(concat!("is read-only SQL in ", $name), Question::ReadOnlySqlIn(Dialect::$dialect)),)*
            $(test!(concat!("is destructive SQL in ", $name), Question::DestructiveSqlIn(Dialect::$dialect)),)*
        ]
    };
}

pub(super) const ALL: &[Op] = with_dialects! {
    "PostgreSQL" => Postgres,
    "MySQL" => MySql,
    "SQLite" => Sqlite,
    "SQL Server" => SqlServer,
    "BigQuery" => BigQuery,
    "Snowflake" => Snowflake,
};

fn examples(_: Lists<&str>, _: Vec<String>) -> Vec<String> {
    ["SELECT 1", "DROP TABLE t", "INSERT INTO t VALUES (1)"].map(str::to_owned).into()
}
