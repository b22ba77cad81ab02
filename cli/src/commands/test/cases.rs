//! A file of cases. Whatever could pass without testing the draft is an error.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use cedargate::{Diagnostic, Principal, Result, Value};
use serde::Deserialize;

use super::step::CaseStep;
use crate::commands::usage;
use crate::console::inline;

const FILE_MEGABYTES: usize = 64;

/// Keys of a case that is about rules of its own, and so says nothing of the draft.
const OWN_RULES_KEYS: [&str; 3] = ["rules", "catalog", "refused"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a case: an object with `name`, `as` and `steps`")]
pub(super) struct Case {
    #[serde(default)]
    pub(super) name: String,
    #[serde(rename = "as")]
    principal: Option<Principal>,
    pub(super) steps: Vec<CaseStep>,
}

impl Case {
    pub(super) fn principal_of<'a>(&'a self, step: &'a CaseStep) -> Result<&'a Principal> {
        step.principal.as_ref().or(self.principal.as_ref()).ok_or_else(|| {
            let message = format!("`{}` does not say who calls", inline(&self.name));
            let help = r#"add `"as": {"id": "agent-1", "roles": []}` to the case or the step"#;
            usage(Diagnostic::error(message).with_help(help))
        })
    }
}

pub(super) fn read(path: &Path) -> Result<Vec<Case>> {
    let name = inline(path.display());
    let text = read_text(path).map_err(|cause| usage(format!("cannot read `{name}`: {cause}")))?;
    parse(text.trim_start_matches('\u{feff}')).map_err(|mut cause| {
        cause.message = format!("in `{name}`: {}", inline(&cause.message));
        usage(cause)
    })
}

fn read_text(path: &Path) -> io::Result<String> {
    let limit = FILE_MEGABYTES << 20;
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::other(format!("it is over the limit of {FILE_MEGABYTES} MB")));
    }
    String::from_utf8(bytes).map_err(|cause| io::Error::other(format!("it is not UTF-8 text: {cause}")))
}

fn parse(text: &str) -> Result<Vec<Case>, Diagnostic> {
    let file = Value::from_json(text).map_err(|cause| format!("this is not JSON: {cause}"))?;
    let listed = file.as_list().filter(|cases| !cases.is_empty()).ok_or("expected a list of one or more cases")?;
    listed.iter().zip(1..).try_for_each(|(case, number)| check_keys(case, number))?;

    let mut cases: Vec<Case> = serde_json::from_str(text).map_err(|cause| cause.to_string())?;
    for (case, number) in cases.iter_mut().zip(1..) {
        if case.steps.is_empty() {
            return Err(format!("case {number} has no steps").into());
        }
        for (step, position) in case.steps.iter().zip(1..) {
            step.check_keys().map_err(|cause| format!("step {position} of case {number} {cause}"))?;
        }
        if !case.steps.iter().any(CaseStep::expects_something) {
            return Err(format!("case {number} expects nothing").into());
        }
        if case.name.is_empty() {
            case.name = format!("case {number}");
        }
    }
    Ok(cases)
}

/// Explains the keys that the format has and this command does not take.
fn check_keys(case: &Value, number: usize) -> Result<(), Diagnostic> {
    if let Some(key) = OWN_RULES_KEYS.iter().find(|key| case.get(key).is_some()) {
        let message = format!("case {number} has `{key}`, but every case runs against the draft's rules and catalog");
        let help = "remove `rules`, `catalog` and `refused` from the case; to test other rules, draft them first";
        return Err(Diagnostic::error(message).with_help(help));
    }
    Ok(())
}
