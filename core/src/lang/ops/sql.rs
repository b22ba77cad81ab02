//! What a SQL text does: `is read-only SQL` and `is destructive SQL`.

use super::inspection::{Inspection, Lists};
use crate::content::Question;
use crate::lang::ir::Op;

pub(super) const ALL: &[Op] = &[
    Op(&Inspection { examples, ..Inspection::new("is read-only SQL", |_| Question::ReadOnlySql) }),
    Op(&Inspection { examples, ..Inspection::new("is destructive SQL", |_| Question::DestructiveSql) }),
];

fn examples(_: Lists<&str>, _: Vec<String>) -> Vec<String> {
    ["SELECT 1", "DROP TABLE t", "INSERT INTO t VALUES (1)"].map(str::to_owned).into()
}
