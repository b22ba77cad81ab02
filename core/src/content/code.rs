//! A text read as SQL or as a shell line, once for all the tests of a call.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use super::disk::Disk;
use super::shell::Line;
use super::{Dialect, Finding, Inspector, Outside, Question, sql};
use crate::principal::Principal;

#[derive(Default)]
pub(super) struct Code {
    line: OnceCell<Line>,
    effects: RefCell<HashMap<Option<Dialect>, sql::Effects>>,
}

impl Code {
    /// Also gives whether it took the disk to tell.
    pub(super) fn test(
        &self,
        text: &str,
        question: &Question,
        agent: &Principal,
        inspector: &Inspector<'_>,
    ) -> (Finding, bool) {
        fn texts(list: &[String]) -> Vec<&str> {
            list.iter().map(String::as_str).collect()
        }
        let line = || self.line.get_or_init(|| Line::parse(text));
        let effects = |named| self.effects.borrow_mut().entry(named).or_insert_with(|| sql::read(text, named)).clone();
        let disk = Disk::new(matches!(inspector.outside, Outside::Live(_)));
        let found = match question {
            Question::ReadOnlySql => effects(None).read_only,
            Question::DestructiveSql => effects(None).destructive,
            Question::ReadOnlySqlIn(dialect) => effects(Some(*dialect)).read_only,
            Question::DestructiveSqlIn(dialect) => effects(Some(*dialect)).destructive,
            Question::Runs { programs, flags } => line().runs(&texts(programs), &texts(flags)),
            Question::RunsOnly(programs) => line().runs_only(&texts(programs)),
            Question::RunsScript(names) => line().runs_script(agent, &disk, &|code| inspector.matches(names, code)),
            Question::RunsDestructiveSql => line().runs_destructive_sql(agent, &disk),
            Question::Pipes { from, into } => line().pipes(&texts(from), &texts(into)),
            Question::DeletesOutside(folders) => {
                line().deletes_outside(&texts(folders), agent, &inspector.symlinks, &disk)
            }
            Question::WritesInside(folders) => line().writes_inside(&texts(folders), agent, &inspector.symlinks, &disk),
            Question::Gives { words, programs } => line().gives(&texts(words), &texts(programs)),
            Question::ContactsAnotherMachine => line().contacts_another_machine(text),
            Question::Scan(scan) => inspector.scan(scan, text),
        };
        (found, disk.was_asked())
    }
}
