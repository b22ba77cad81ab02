//! What a shell line does: `runs`, `runs only`, `pipes`, `writes inside` and their like.

use super::inspection::Inspection;
use super::{are_sublists, path};
use crate::content::Question;
use crate::error::Diagnostic;
use crate::lang::ir::OperandType::{Folders, Signatures, Texts};
use crate::lang::ir::{Op, Term};

/// A test, with the sure form that `but ask if unsure` puts in its place.
macro_rules! with_sure_form {
    ($name:literal, $question:expr, $($field:ident: $value:expr,)*) => {{
        const TEST: Inspection = Inspection { $($field: $value,)* ..Inspection::new($name, $question) };
        const SURE: Op = Op(&Inspection { name: concat!("surely ", $name), sure_of: Some($name), ..TEST });
        Op(&Inspection { sure: Some(SURE), ..TEST })
    }};
}

pub(crate) const RUNS: Op = Op(&Inspection { sure: Some(SURELY_RUNS), ..runs("runs") });

const SURELY_RUNS: Op = Op(&Inspection { sure_of: Some("runs"), ..runs("surely runs") });

/// `runs`, in words that show the line may run other programs too.
pub(crate) const RUNS_AT_LEAST: Op = Op(&runs("runs at least"));

pub(crate) const RUNS_ONLY: Op = Op(&Inspection {
    operands: &[Texts],
    // This test compares the start of a command, where a flag has one place.
    check_operand: |_, operand| match operand.text() {
        Some(text) if text.trim().starts_with('-') => check_program(operand),
        _ => check_words(operand),
    },
    examples: |[programs, _], _| pairs(&programs, "", &[""]),
    is_implied: are_sublists,
    ..Inspection::new("runs only", |[programs, _]| Question::RunsOnly(programs))
});

const fn runs(name: &'static str) -> Inspection {
    Inspection {
        // The list of flags may be empty.
        operands: &[Texts, Texts],
        joiner: "with",
        check_operand: |list, operand| if list == 0 { check_program(operand) } else { check_flag(operand) },
        examples: |[programs, flags], _| [pairs(&programs, " ", &flags), pairs(&programs, "", &[""])].concat(),
        is_implied: |narrow, wide| match (narrow, wide) {
            // With no flags listed, any will do.
            ([_, few], [_, many]) if many.is_empty() || few.is_empty() => {
                many.is_empty() && are_sublists(&narrow[..1], wide)
            }
            _ => are_sublists(narrow, wide),
        },
        ..Inspection::new(name, |[programs, flags]| Question::Runs { programs, flags })
    }
}

pub(super) const ALL: &[Op] = &[
    RUNS,
    RUNS_AT_LEAST,
    RUNS_ONLY,
    with_sure_form!("runs a script that matches signature", |[names, _]| Question::RunsScript(names),
        operands: &[Signatures],
        examples: |_, found| found.iter().map(|code| format!("python -c {}", quoted(code))).collect(),
        is_implied: are_sublists,
    ),
    with_sure_form!("runs destructive SQL", |_| Question::RunsDestructiveSql,
        examples: |_, _| vec!["psql -c 'DROP TABLE t'".to_owned()],
    ),
    with_sure_form!("pipes", |[from, into]| Question::Pipes { from, into },
        operands: &[Texts, Texts],
        joiner: "into",
        check_operand: |_, operand| check_program(operand),
        examples: |[from, into], _| pairs(&from, " | ", &into),
    ),
    with_sure_form!("writes inside", |[folders, _]| Question::WritesInside(folders),
        operands: &[Folders],
        check_operand: |_, operand| path::check_folder(operand),
        examples: |[folders, _], _| folders.iter().map(|folder| format!("touch {}", file_in(folder))).collect(),
        is_implied: are_sublists,
    ),
    with_sure_form!("deletes outside", |[folders, _]| Question::DeletesOutside(folders),
        operands: &[Folders],
        check_operand: |_, operand| path::check_folder(operand),
        examples: |[folders, _], _| {
            folders.into_iter().chain(["/elsewhere"]).map(|folder| format!("rm {}", file_in(folder))).collect()
        },
    ),
    with_sure_form!("gives", |[words, programs]| Question::Gives { words, programs },
        operands: &[Texts, Texts],
        joiner: "to",
        check_operand: |list, operand| if list == 0 { check_given(operand) } else { check_name(operand) },
        examples: |[words, programs], _| {
            pairs(&programs, " ", &words).iter().map(|line| line.replace('*', "a")).collect()
        },
        is_implied: are_sublists,
    ),
    with_sure_form!("contacts another machine", |_| Question::ContactsAnotherMachine,
        examples: |_, _| vec!["curl https://example.com".to_owned()],
    ),
];

fn check_given(operand: Term) -> Result<Term, Diagnostic> {
    match operand.text() {
        Some(text) if !text.trim().is_empty() => Ok(operand),
        _ => check_words(operand),
    }
}

fn check_name(operand: Term) -> Result<Term, Diagnostic> {
    if operand.text().is_some_and(|text| text.trim().contains(char::is_whitespace)) {
        return Err(Diagnostic::error("this takes a program's name alone").with_help("put its other words first"));
    }
    check_words(operand)
}

/// Refuses an operand that could never equal the plain words of one command.
fn check_words(operand: Term) -> Result<Term, Diagnostic> {
    let cause = match (&operand, operand.text()) {
        (Term::Returned(_), _) => "a program or flag cannot come from an earlier result",
        (_, Some(text)) if text.trim().is_empty() => "this text is empty, so it tests nothing",
        (_, Some(text)) if text.contains(['|', '&', ';', '<', '>', '(', ')', '$', '`', '"', '\'', '\\', '*']) => {
            "this is compared with the plain words of one command, so its shell syntax would never match"
        }
        _ => return Ok(operand),
    };
    Err(Diagnostic::error(cause).with_help(
        "write, say, `runs \"git push\" with \"--force\"`, `pipes \"curl\" into \"sh\"` or `writes inside \"/etc\"`\n\
         (`ejecuta \"git push\" con \"--force\"`, `canaliza \"curl\" hacia \"sh\"`, `escribe dentro de \"/etc\"`)",
    ))
}

fn check_program(operand: Term) -> Result<Term, Diagnostic> {
    let operand = check_words(operand)?;
    let words = operand.text().unwrap_or_default().split_whitespace();
    let (flags, words): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with('-'));
    let Some(flag) = flags.first() else { return Ok(operand) };
    let program = words.join(" ");
    Err(Diagnostic::error(format!("`{flag}` is a flag, which a command may give elsewhere or bundled"))
        .with_help(format!("write `runs \"{program}\" with \"{flag}\"` (`ejecuta \"{program}\" con \"{flag}\"`)")))
}

fn check_flag(operand: Term) -> Result<Term, Diagnostic> {
    let operand = check_words(operand)?;
    if operand.text().is_some_and(|text| text.contains(char::is_whitespace)) {
        let help = "give one flag in each pair of quotes, joined by `or` (`o`)";
        return Err(Diagnostic::error("no one argument holds these words").with_help(help));
    }
    Ok(operand)
}

fn pairs(firsts: &[&str], between: &str, seconds: &[&str]) -> Vec<String> {
    firsts.iter().flat_map(|first| seconds.iter().map(move |second| format!("{first}{between}{second}"))).collect()
}

fn file_in(folder: &str) -> String {
    let path = format!("{}/file", folder.trim_end_matches('/'));
    path.strip_prefix("~/").map_or_else(|| quoted(&path), |rest| format!("~/{}", quoted(rest)))
}

fn quoted(word: &str) -> String {
    if word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
