//! Tests that look at one command of a shell line, or one statement of SQL, and say nothing of the others.

use super::conditions::{Mistake, Site, saying, with_predicate};
use crate::catalog::{Argument, Tool};
use crate::lang::ir::{Condition, Op, Predicate, Term, Test};
use crate::lang::ops;
use crate::wording;

const COMMAND_NAMES: [&str; 6] = ["command", "commands", "cmd", "cmdline", "comando", "comandos"];
const QUERY_NAMES: [&str; 5] = ["query", "queries", "statement", "statements", "consulta"];
const READING_VERBS: [&str; 5] = ["select", "with", "show", "explain", "describe"];
const WRITING_VERBS: [&str; 9] =
    ["insert", "update", "delete", "merge", "create", "alter", "drop", "truncate", "grant"];

pub(super) fn check(test: &Test, site: &Site<'_>) -> Option<Mistake> {
    let (subject, predicate) = (test.claim.subject()?, test.claim.predicate()?);
    let keeps_out = test.negated != site.stops;
    if predicate.op == ops::RUNS {
        return (!keeps_out && !site.is_earlier_call).then(|| runs_in_a_grant(test, predicate));
    }
    if predicate.op == ops::MATCHES {
        let is_open = |pattern: &str| {
            !pattern.ends_with('$') && pattern.contains('^') || pattern.contains(".*") || pattern.contains(".+")
        };
        let is_covered = site.also_demands(subject).any(|(other, must_hold)| must_hold && other.op == ops::RUNS_ONLY);
        let is_lax = !keeps_out && !is_covered && predicate.operands().filter_map(Term::text).any(is_open);
        let cause = "this admits any other command on the same line, as after a `;`, which `runs only` does not";
        return (is_lax && !site.is_earlier_call && is_command(subject.argument()?)).then(|| Mistake {
            cause: cause.to_owned(),
            meant: None,
            on_purpose: None,
        });
    }
    let is_part = [ops::CONTAINS, ops::ENDS_WITH].contains(&predicate.op);
    if !(predicate.op == ops::STARTS_WITH || is_part && !keeps_out) {
        return None;
    }
    let (path, texts) = (subject.argument()?, predicate.operands().map(Term::text).collect::<Option<Vec<_>>>()?);
    let is_free = |tool: &Tool| Argument::resolve(tool, path, true).is_ok_and(|it| it.end.choices.is_none());
    // Another test of the sentence may speak for the whole text.
    let mut others = site.also_demands(subject);
    let is_covered = others.any(|(other, must_hold)| match must_hold {
        true => other.op == ops::RUNS_ONLY || other.op.name().starts_with("is read-only SQL"),
        false => {
            other.op == ops::CONTAINS
                && other.operands().any(|operand| operand.text() == Some(";"))
                && !is_command(path)
        }
    });
    if !site.tools().any(is_free) || is_covered && !keeps_out {
        return None;
    }
    let (cause, meant) = if is_command(path) {
        in_a_line(test, &texts, keeps_out)?
    } else if predicate.op == ops::STARTS_WITH && texts.iter().all(|text| is_sql(text, path, site)) {
        in_sql(test, &texts, keeps_out)
    } else {
        return None;
    };
    let exact = with_predicate(test, predicate.op.near_match()?.exact, predicate.operands().cloned().collect());
    Some(Mistake { cause: cause.to_owned(), meant, on_purpose: Some(exact) })
}

fn runs_in_a_grant(test: &Test, predicate: &Predicate) -> Mistake {
    let (programs, flags) = (predicate.lists.first().cloned().unwrap_or_default(), predicate.lists.get(1));
    let with_flags = |program: Term| match (program.text(), flags.filter(|flags| !flags.is_empty())) {
        (Some(program), Some(flags)) => {
            flags.iter().filter_map(Term::text).map(|flag| text(&format!("{program} {flag}"))).collect()
        }
        _ => vec![program],
    };
    Mistake {
        cause: "one such command lets the whole line through, whatever else it runs".to_owned(),
        meant: Some(with_predicate(test, ops::RUNS_ONLY, programs.into_iter().flat_map(with_flags).collect())),
        on_purpose: Some(saying(test, predicate.with_op(ops::RUNS_AT_LEAST))),
    }
}

fn in_a_line(test: &Test, texts: &[&str], keeps_out: bool) -> Option<(&'static str, Option<Condition>)> {
    let valid = |op: Op, list: usize, words: &str| op.check_operand(list, text(words.trim())).ok();
    if !keeps_out {
        let programs = texts.iter().map(|words| valid(ops::RUNS_ONLY, 0, words)).collect::<Option<_>>();
        let meant = programs.map(|programs| with_predicate(test, ops::RUNS_ONLY, programs));
        return Some(("this admits any other command on the same line, as after a `;`", meant));
    }
    // `starts with "/"` is about how a line is written, and names no program.
    texts.iter().any(|words| words.contains(char::is_alphanumeric)).then_some(())?;
    let runs = |words: &&str| {
        let (flags, program): (Vec<_>, Vec<_>) = words.split_whitespace().partition(|word| word.starts_with('-'));
        let flags = flags.into_iter().take(1).map(|flag| valid(ops::RUNS, 1, flag)).collect::<Option<_>>()?;
        Some(saying(
            test,
            Predicate { op: ops::RUNS, lists: vec![vec![valid(ops::RUNS, 0, &program.join(" "))?], flags] },
        ))
    };
    let meant = texts.iter().map(runs).collect::<Option<_>>().and_then(|parts| Condition::joined(parts, test.negated));
    Some(("this misses the same command later in the line, as after a `;` or `sudo`", meant))
}

fn in_sql(test: &Test, texts: &[&str], keeps_out: bool) -> (&'static str, Option<Condition>) {
    if keeps_out {
        let anywhere = with_predicate(test, ops::CONTAINS, texts.iter().copied().map(text).collect());
        return ("this misses the same statement after a `;` or a comment", Some(anywhere));
    }
    let read_only =
        ops::named("is read-only SQL").filter(|_| texts.iter().all(|it| READING_VERBS.contains(&&*verb(it))));
    let meant = read_only.map(|op| saying(test, Predicate { op, lists: Vec::new() })).or_else(|| {
        let mut opposite = test.clone();
        opposite.negated = !test.negated;
        Condition::joined(
            vec![test.clone().into(), with_predicate(&opposite, ops::CONTAINS, vec![text(";")])],
            !test.negated,
        )
    });
    ("this admits any other statement after a `;`", meant)
}

fn is_command(path: &str) -> bool {
    let words: Vec<_> = wording::parts(path).collect();
    words.last().is_some_and(|last| COMMAND_NAMES.contains(&&**last)) || words.concat() == "commandline"
}

/// A `query` may be a search's, so it takes a verb in capitals or a tool that speaks of SQL.
fn is_sql(start: &str, path: &str, site: &Site<'_>) -> bool {
    let says_sql = |words: &str| wording::parts(words).any(|word| word.contains("sql") || word == "database");
    let is_about_sql = |tool: &Tool| says_sql(tool.full_name()) || tool.description().is_some_and(says_sql);
    let is_query = wording::parts(path).last().is_some_and(|last| QUERY_NAMES.contains(&&*last));
    let (verb, is_in_capitals) = (verb(start), start.trim_start().chars().take(2).all(char::is_uppercase));
    (READING_VERBS.contains(&&*verb) || WRITING_VERBS.contains(&&*verb))
        && (says_sql(path) || is_query && (is_in_capitals || site.tools().any(is_about_sql)))
}

fn verb(statement: &str) -> String {
    statement.split_whitespace().next().unwrap_or_default().to_lowercase()
}

fn text(words: &str) -> Term {
    Term::Constant(words.into())
}
