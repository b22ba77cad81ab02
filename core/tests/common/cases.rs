//! Plays a case on a real gate.

use cedargate::{Approver, Catalog, Code, Gate, Options, Principal, Recorded, Value};
use jiff::Timestamp;

use super::Clock;

/// Monday 2027-01-04 at 10:00 UTC, in Unix seconds.
const START: f64 = 1_799_056_800.0;

const STEP_KEYS: &str = "session as at prompt call args expect rules trial by approval_holds result failed then labels withheld content_has content_lacks";

pub(crate) fn text<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value.get(key).map(|text| text.as_text().unwrap())
}

pub(crate) fn texts<'a>(value: &'a Value, key: &str) -> Option<Vec<&'a str>> {
    value.get(key).map(|list| list.as_list().unwrap().iter().map(|text| text.as_text().unwrap()).collect())
}

pub(crate) fn run(case: &Value, catalog: &Catalog, options: Options) -> Result<(), String> {
    let clock = Clock::default();
    clock.set_unix(START);
    let built = Gate::from_rules(&texts(case, "rules").unwrap().join("\n"), catalog, clock.drive(options));
    if let Some(refused) = case.get("refused") {
        let error = built.err().ok_or("the rules were accepted")?;
        let line = refused.get("line").map(|line| line.to_string().parse().unwrap());
        let is_on_line = line.is_none() || error.diagnostics().iter().any(|diagnostic| diagnostic.line == line);
        let mentions = error.to_string().contains(text(refused, "mentions").unwrap());
        return if is_on_line && mentions { Ok(()) } else { Err(error.to_string()) };
    }
    let gate = built.map_err(|error| error.to_string())?;
    for step in case.get("steps").unwrap().as_list().unwrap() {
        if let Some(at) = step.get("at") {
            clock.set_unix(match at.as_text() {
                Some(time) => time.parse::<Timestamp>().unwrap().as_microsecond() as f64 / 1e6,
                None => START + at.as_number().unwrap().to_f64(),
            });
        }
        play(&gate, step, step.get("as").or(case.get("as")).unwrap()).map_err(|cause| format!("{step}\n  {cause}"))?;
    }
    Ok(())
}

fn play(gate: &Gate, step: &Value, agent: &Value) -> Result<(), Box<dyn std::error::Error>> {
    assert!(step.as_object().unwrap().iter().all(|(key, _)| STEP_KEYS.split(' ').any(|known| known == key)), "{step}");
    let agent: Principal = serde_json::from_str(&agent.to_string())?;
    let session = gate.session(format!("{} {agent:?}", text(step, "session").unwrap_or("main")), agent);
    if let Some(prompt) = text(step, "prompt") {
        compare(step, &session.record_prompt(prompt)?)?;
    }
    if let Some(tool) = text(step, "call") {
        let mut decision = session.check(tool, step.get("args").unwrap().clone());
        if !is_expected(decision.code, text(step, "expect").unwrap())
            || texts(step, "rules").is_some_and(|rules| rules != decision.rules)
        {
            return Err(format!("got {} {:?}: {}", decision.code, decision.rules, decision.reason).into());
        }
        if texts(step, "trial").is_some_and(|trial| trial != decision.trial) {
            return Err(format!("got the trial rules {:?}", decision.trial).into());
        }
        if let Some(people) = step.get("by") {
            for person in people.as_list().unwrap() {
                let principal = || serde_json::from_str::<Principal>(&person.to_string()).unwrap();
                let _ = session
                    .approve_as(&decision.id, person.as_text().map_or_else(|| principal().into(), Approver::from));
            }
            decision = session.check(tool, step.get("args").unwrap().clone());
            if step.get("approval_holds") != Some(&decision.allowed.into()) {
                return Err(format!("once approved, got {}: {}", decision.code, decision.reason).into());
            }
        }
        if let Some(result) = step.get("result") {
            let failed = step.get("failed") == Some(&Value::Bool(true));
            compare(step, &session.record(&decision.id, result.clone(), failed)?)?;
        }
        match text(step, "then") {
            Some("approve") if step.get("by").is_some() => {}
            Some("approve") => session.approve(&decision.id, None)?,
            Some("refuse") => session.refuse(&decision.id, None)?,
            Some("release") => session.release(&decision.id)?,
            other => assert_eq!(other, None),
        }
    }
    match texts(step, "labels") {
        Some(labels) if labels != session.labels()? => Err(format!("the labels are {:?}", session.labels()?).into()),
        _ => Ok(()),
    }
}

/// A verdict stands for the codes that a valid call can get.
fn is_expected(code: Code, expected: &str) -> bool {
    let is_valid = matches!(code, Code::Permitted | Code::NeedsApproval | Code::Forbidden | Code::NoGrant);
    code.as_str() == expected || (is_valid && code.verdict().as_str() == expected)
}

fn compare(step: &Value, recorded: &Recorded) -> Result<(), String> {
    let content = recorded.content.to_string();
    let is_right = step.get("withheld").is_none_or(|withheld| *withheld == recorded.withheld.into())
        && text(step, "content_has").is_none_or(|part| content.contains(part))
        && text(step, "content_lacks").is_none_or(|part| !content.contains(part));
    if is_right { Ok(()) } else { Err(format!("got {recorded:?}")) }
}
