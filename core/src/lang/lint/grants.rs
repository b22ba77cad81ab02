//! A file that restricts calls and grants none. It reads as if all else were allowed, and denies everything.

use crate::catalog::Catalog;
use crate::error::Diagnostic;
use crate::lang::ir::{Clause, Effect, Meaning, Rule, Texts, Tools, Who};
use crate::lang::{Language, Rules, ToolNames, reading};

/// The error for such a file. Whoever knows the draft's `custom.cedar`, which may hold the grants, raises it.
pub(crate) fn missing_grant(rules: &Rules, catalog: &Catalog) -> Option<Diagnostic> {
    let rule = rules.rules.iter().chain(&rules.trials).find(|rule| restricts_calls(rule))?;
    if rules.rules.iter().any(|rule| rule.permits() || denies_everything(rule, catalog)) {
        return None;
    }
    let spanish = rules.rules.iter().filter(|rule| rule.wording.language == Language::Spanish).count();
    let language = if 2 * spanish > rules.rules.len() { Language::Spanish } else { Language::English };
    let sentence = |clause| reading(&Meaning::Clauses(vec![clause]), ToolNames::Full, language);
    let help = format!(
        "to allow all that these rules do not stop, add:\n  {}\n\
         or grant only the tools that are needed; or, to deny every call, add:\n  {}",
        sentence(Clause::grant(Who::Anyone, Tools::Any, false, None)),
        sentence(Clause::prohibition(Who::Anyone, Tools::Any, None)),
    );
    let error =
        Diagnostic::error("no sentence grants a call, so every call is denied, and not just what the rules stop");
    Some(rules.source.locate(error.with_help(help).about(&rule.id), &rule.span, &rule.span))
}

/// Whether it is about calls or their results, and so expects some call to run.
pub(super) fn restricts_calls(rule: &Rule) -> bool {
    matches!(rule.meaning, Meaning::Clauses(_) | Meaning::Screen { texts: Texts::Results(_), .. })
}

fn denies_everything(rule: &Rule, catalog: &Catalog) -> bool {
    rule.clauses().iter().any(|clause| {
        (clause.effect, &clause.who, &clause.when) == (Effect::Forbid, &Who::Anyone, &None)
            && clause.tools.indexes(catalog).len() == catalog.tools().len()
    })
}
