//! Policies as AgentCore takes them: one statement each, named, and within its limits.

use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use super::lower::Part;
use crate::error::Diagnostic;
use crate::expr::{Expr, quoted};
use crate::lang::ir::Rule;
use crate::wording;

// AWS says 10 KB and 200 KB. These are the smaller readings.
const STATEMENT_BYTES: usize = 10_000;
const GATEWAY_BYTES: usize = 200_000;
const MOST_STATEMENTS: usize = 1_000;
const NAME_LENGTH: usize = 48;
const DESCRIPTION_LENGTH: usize = 4_096;

/// Hexadecimal digits at the end of a name.
const DIGEST_LENGTH: usize = 12;

pub(super) struct Statement<'a> {
    pub(super) name: String,
    pub(super) rule: &'a Rule,
    pub(super) permits: bool,
    pub(super) text: String,
}

impl Statement<'_> {
    pub(super) fn description(&self) -> String {
        wording::shortened_to(&format!("[{}] {}", self.rule.id, self.rule.sentence), DESCRIPTION_LENGTH - 1)
    }
}

/// A rule's statements. Tools with the same conditions share one, for as long as it fits.
pub(super) fn of<'a>(
    rule: &'a Rule,
    parts: &[Part],
    actions: &[String],
    arn: &str,
) -> Result<Vec<Statement<'a>>, Diagnostic> {
    let mut groups: Vec<(&Part, Vec<&str>)> = Vec::new();
    for part in parts {
        let action = actions[part.tool].as_str();
        match groups.iter_mut().find(|(first, _)| (first.permits, &first.when) == (part.permits, &part.when)) {
            Some((_, shared)) if shared.contains(&action) => {}
            Some((_, shared)) => shared.push(action),
            None => groups.push((part, vec![action])),
        }
    }
    let mut statements = Vec::new();
    for (part, actions) in &groups {
        let mut pending = vec![actions.as_slice()];
        while let Some(actions) = pending.pop() {
            let text = written(part, actions, arn);
            if text.len() <= STATEMENT_BYTES {
                statements.push(Statement { name: name(&rule.id, &text), rule, permits: part.permits, text });
            } else if actions.len() > 1 {
                let (first, second) = actions.split_at(actions.len() / 2);
                pending.extend([second, first]);
            } else {
                let cause = format!("its policy is {} bytes, over the limit of {STATEMENT_BYTES}", text.len());
                return Err(Diagnostic::error(cause).with_help("write it as several sentences"));
            }
        }
    }
    Ok(statements)
}

pub(super) fn check_limits(statements: &[Statement<'_>]) -> Result<(), String> {
    let (count, bytes) = (statements.len(), statements.iter().map(|statement| statement.text.len()).sum::<usize>());
    if count > MOST_STATEMENTS {
        Err(format!("the export has {count} policies, over AgentCore's limit of {MOST_STATEMENTS} for an engine"))
    } else if bytes > GATEWAY_BYTES {
        Err(format!("the policies are {bytes} bytes, over AgentCore's limit of {GATEWAY_BYTES} for a gateway"))
    } else {
        Ok(())
    }
}

fn written(part: &Part, actions: &[&str], arn: &str) -> String {
    let actions: Vec<_> = actions.iter().map(|action| format!("AgentCore::Action::{}", quoted(action))).collect();
    let action = match actions.as_slice() {
        [only] => format!("action == {only}"),
        _ => format!("action in [\n    {}\n  ]", actions.join(",\n    ")),
    };
    let effect = if part.permits { "permit" } else { "forbid" };
    let (principal, resource) = ("AgentCore::OAuthUser", format!("AgentCore::Gateway::{}", quoted(arn)));
    let clauses = part.when.iter().filter(|clause| **clause != Expr::Bool(true));
    let clauses: String = clauses.map(|clause| format!("\nwhen {{\n  {}\n}}", clause.written(2))).collect();
    format!("{effect} (\n  principal is {principal},\n  {action},\n  resource == {resource}\n){clauses};")
}

/// A name is unique in an account and never changes, so it ends in a digest of what it names.
fn name(id: &str, text: &str) -> String {
    let letters = id.nfd().filter(char::is_ascii).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    let mut stem: String = letters.collect();
    if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
        stem.insert_str(0, "rule_");
    }
    stem.truncate(NAME_LENGTH - DIGEST_LENGTH - 1);
    format!("{stem}_{}", hex::encode(&Sha256::digest(format!("{id}\n{text}"))[..DIGEST_LENGTH / 2]))
}
