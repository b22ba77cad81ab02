//! The sentences that an error offers, in the language of the sentence at fault.

use std::fmt::Write;

use super::Lint;
use crate::lang::ir::{Clause, ClauseKind, Condition, Meaning, Rule};
use crate::lang::{ToolNames, reading_like};

/// Printing is slow where a sentence has thousands of tools, and nobody reads past this many errors.
const MOST_OFFERS: usize = 100;

impl Lint<'_> {
    /// Help that gives each choice under its heading, a sentence to a line. A choice with no sentence is left out.
    pub(super) fn help<const N: usize>(&self, choices: impl FnOnce() -> [(&'static str, Vec<String>); N]) -> String {
        if self.found.len() >= MOST_OFFERS {
            return "correct the sentences above, and draft again to see what to write".to_owned();
        }
        let mut help = String::new();
        for (heading, sentences) in choices().into_iter().filter(|(_, sentences)| !sentences.is_empty()) {
            let heading = if help.is_empty() { heading.trim_start_matches("or, ") } else { heading };
            let _ = write!(help, "{heading}:\n  {}\n", sentences.join("\n  "));
        }
        help.trim_end().to_owned()
    }

    pub(super) fn sentence(&self, rule: &Rule, clauses: Vec<Clause>) -> String {
        reading_like(rule, &Meaning::Clauses(clauses), ToolNames::Shortest(self.catalog), rule.wording.language)
    }

    /// A sentence with another condition. Its words up to there stay as they were typed, so that a group stays a group.
    pub(super) fn reworded(&self, rule: &Rule, when: Option<Condition>, is_only_when: bool) -> String {
        let Some(main) = rule.clauses().first() else { return String::new() };
        let print = |when: Option<Condition>| {
            let main = main.with_condition(when);
            let only_when = main.when.clone().filter(|_| is_only_when).map(|when| main.only_when(when));
            let only_roles = rule.clause(ClauseKind::OnlyRoles).cloned();
            self.sentence(rule, [Some(main), only_when, only_roles].into_iter().flatten().collect())
        };
        let (bare, whole) = (print(None), print(when));
        let typed = rule
            .wording
            .conditions
            .filter(|_| !rule.wording.is_typed)
            .map(|end| self.source.words(&(rule.span.start..end)));
        let conditions = bare.strip_suffix('.').and_then(|start| whole.strip_prefix(start));
        typed.zip(conditions).map_or_else(|| whole.clone(), |(typed, conditions)| typed + conditions)
    }

    /// As [`Self::reworded`], with `only when` if the sentence has it.
    pub(super) fn with_condition(&self, rule: &Rule, when: Condition) -> String {
        self.reworded(rule, Some(when), rule.clause(ClauseKind::OnlyWhen).is_some())
    }
}
