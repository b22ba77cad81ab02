//! Which rules of a format 1 draft read more strictly today, so that an upgrade denies nothing by surprise.

use crate::catalog::{Argument, Catalog, Kind};
use crate::content::Question;
use crate::error::Diagnostic;
use crate::lang::ir::{Claim, Clause, Held, Meaning, Outcome, Rule, Scope, Term, Test, Who};
use crate::lang::{Rules, ops};

/// One way in which a sentence has come to mean more.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    NearMatches,
    LeftOut,
    Negatives,
    AllAgents,
    NearKeys,
    Errors,
    Stale,
    Links,
    Places,
    Flags,
    Recipients,
}

/// What each change does, and how to keep the earlier meaning where there is a way.
const CHANGES: [(Change, &str, Option<&str>); 11] = [
    (Change::NearMatches, "near matches are caught too", Some("test with `exactly`")),
    (Change::LeftOut, "a left-out argument is unknown", Some("start the condition with `ARG is present and`")),
    (Change::Negatives, "a negative value is unknown", Some("give the sentence a lower bound of zero or less")),
    (Change::AllAgents, "a window counts all agents together", Some("add `for each agent`")),
    (Change::NearKeys, "near matches of a key count as that key", Some("write `with exactly the same`")),
    (Change::Errors, "a result that reports an error is no success", None),
    (Change::Stale, "a returned field goes stale after a call that may change it", Some("write `as last returned`")),
    (Change::Links, "links with no scheme are links too", None),
    (Change::Places, "a path or host is also judged by the other places that it leads to", None),
    (Change::Flags, "other spellings of a flag or subcommand match too", None),
    (Change::Recipients, "`recipient` means all of a tool's recipients", Some("put the name in quotes")),
];

/// A warning that the draft was upgraded, and one for each change that names the rules which it affects.
pub(crate) fn notices(rules: &Rules, catalog: &Catalog) -> Vec<Diagnostic> {
    let changed: Vec<_> = rules.rules.iter().map(|rule| (rule.id.as_str(), of_rule(rule, catalog))).collect();
    let notice = |(change, effect, remedy): (Change, &str, Option<&str>)| {
        let affected = changed.iter().filter(|(_, changes)| changes.contains(&change));
        let named: Vec<_> = affected.map(|(id, _)| format!("`{id}`")).collect();
        let notice = Diagnostic::warning(format!("stricter than in format 1: {effect}, in {}", named.join(", ")));
        let help = remedy.map(|remedy| format!("to keep the earlier meaning, {remedy}"));
        (!named.is_empty()).then(|| help.into_iter().fold(notice, Diagnostic::with_help))
    };
    let upgraded = Diagnostic::warning("this draft was saved in format 1, and has been drafted again")
        .with_help("draft it again from its `rules.txt`, and review the changes");
    std::iter::once(upgraded).chain(CHANGES.into_iter().filter_map(notice)).collect()
}

fn of_rule(rule: &Rule, catalog: &Catalog) -> Vec<Change> {
    match &rule.meaning {
        Meaning::Carry { .. } => vec![Change::NearKeys],
        _ => rule.clauses().iter().flat_map(|clause| of_clause(clause, catalog)).collect(),
    }
}

fn of_clause(clause: &Clause, catalog: &Catalog) -> Vec<Change> {
    let restricts = !clause.effect.permits();
    let binds_names = restricts && matches!(clause.who, Who::WithRole(_) | Who::OnTask { .. });
    let mut changes = Vec::from_iter(binds_names.then_some(Change::NearMatches));
    let when = clause.when.as_ref().map(|when| when.without_unless());
    for test in when.iter().flat_map(|when| when.tests()) {
        let resolve = |tool| {
            let Claim::Value { subject, quantifier, .. } = &test.claim else { return None };
            Argument::resolve(tool, subject.argument().or_else(|| subject.aggregate()?.summed())?, quantifier.is_some())
                .ok()
        };
        let arguments: Vec<_> = clause.tools.members(catalog).filter_map(resolve).collect();
        changes.extend(of_test(test, restricts != test.negated, &arguments));
    }
    changes
}

/// With `match_stops`, a call is worse off where the claim is true. `arguments` are its subject in each tool.
fn of_test(test: &Test, match_stops: bool, arguments: &[Argument]) -> Vec<Change> {
    let claim = &test.claim;
    let is_shared = |term: &Term| term.aggregate().is_some_and(|it| it.per.scope() == Some(&Scope::AllAgents));
    let needs_success = matches!(claim, Claim::Called { .. } | Claim::Labelled(_))
        || claim.sources().iter().any(|source| source.calls().is_some());
    let is_counted = claim.subject().and_then(Term::aggregate).is_some();
    let mut changes = vec![
        (Change::AllAgents, claim.terms().any(is_shared)),
        (Change::NearKeys, (match_stops || is_counted) && claim.calls().iter().any(|calls| !calls.same.is_empty())),
        (Change::Errors, !match_stops && needs_success),
        (Change::Stale, claim.returned().iter().any(|returned| !returned.stale_by().is_empty())),
    ];
    if let Claim::Value { subject, predicate, .. } = claim {
        let (op, is_argument) = (predicate.op, matches!(subject, Term::Argument(_)));
        let is_free_text = |argument: &Argument| argument.end.kind == Kind::Text && argument.end.choices.is_none();
        let may_be_text =
            predicate.operands().any(|operand| operand.constant().is_none_or(|it| it.as_text().is_some()));
        let is_spelt = may_be_text && (!is_argument || arguments.iter().any(is_free_text));
        let doubts_absence = is_argument && op.without_value(&Held::Missing, predicate) == Outcome::Unknown;
        let was_let_through = is_counted || op.holds_below_zero() != Some(match_stops);
        let is_unsigned = arguments.iter().any(|argument| !argument.is_signed);
        let is_loopback = op == ops::URL_AT && predicate.operands().filter_map(Term::text).any(ops::names_own_host);
        let writes = matches!(op.blank_question(), Some(Question::WritesInside(_) | Question::DeletesOutside(_)));
        changes.extend([
            (Change::NearMatches, match_stops && op.near_match().is_some() && is_spelt),
            (Change::LeftOut, match_stops && doubts_absence && arguments.iter().any(Argument::can_be_missing)),
            (Change::Negatives, !test.doubted.is_empty() && was_let_through && is_unsigned),
            (Change::Links, matches!(subject, Term::Links(_))),
            (Change::Places, op.follows_links() || writes || (match_stops && is_loopback)),
            (Change::Flags, match_stops && matches!(op.blank_question(), Some(Question::Runs { .. }))),
            (Change::Recipients, matches!(subject, Term::Category(_))),
        ]);
    }
    changes.into_iter().filter_map(|(change, applies)| applies.then_some(change)).collect()
}
