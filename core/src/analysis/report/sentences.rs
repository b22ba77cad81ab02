//! Each sentence beside its Cedar.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use cedar_policy::Policy;

use super::html::Text;
use crate::draft::readings::{Reading, Role};
use crate::expr::quoted;
use crate::lang::ir::{Clause, ClauseKind, Effect, Meaning, Screening};
use crate::plan::Plan;
use crate::wording::counted;

pub(super) fn write(page: &mut String, plan: &Plan) -> fmt::Result {
    writeln!(
        page,
        "<section id=\"rules\"><h2>The rules</h2><p>A call runs when some grant covers it, and no prohibition, task \
         or limit stops it. Approval never lifts a prohibition. Beside each sentence is the Cedar that enforces it, \
         which was proved to say the same: you need read only the sentence, and its reading where one is shown.</p>"
    )?;
    articles(page, plan)?;
    for (name, text) in &plan.rules.signatures.own.files {
        writeln!(
            page,
            "<article class=\"rule\"><div><h3><code>{}</code> <span>Signatures</span></h3><p><strong>These patterns \
             are the author’s own, and no check says that they find what their names suggest.</strong></p></div>\
             <div class=\"cedar\"><details><summary>The YARA rules</summary><pre>{}</pre></details></div></article>",
            Text(name),
            Text(text)
        )?;
    }
    writeln!(page, "</section>")
}

/// `plan` is that of the rules on trial.
pub(super) fn write_trial(page: &mut String, plan: &Plan) -> fmt::Result {
    writeln!(
        page,
        "<section id=\"trial\"><h2>On trial</h2><p><strong>These sentences stop nothing, and protect nothing.</strong> \
         A decision only names them where they would have denied a call or asked about it. Nothing else on this page \
         counts them.</p>"
    )?;
    articles(page, plan)?;
    writeln!(page, "</section>")
}

fn articles(page: &mut String, plan: &Plan) -> fmt::Result {
    let (anchor, status) = if plan.rules.are_on_trial { ("trial", ", on trial") } else { ("rule", "") };
    let mut policies = vec![BTreeMap::new(); plan.rules.rules.len()];
    for (policy, rule, _) in (0..plan.tools.len()).flat_map(|tool| plan.policies(tool)) {
        policies[rule].insert(policy.annotation("id"), policy);
    }
    for (place, (rule, policies)) in plan.rules.rules.iter().zip(policies).enumerate() {
        let (kind, id, sentence) = (kind(&rule.meaning), Text(&rule.id), Text(&rule.sentence));
        write!(
            page,
            r#"<article class="rule" id="{anchor}-{place}"><div><h3><code>{id}</code> <span>{kind}{status}</span></h3>"#
        )?;
        if matches!(rule.meaning, Meaning::Custom(_)) {
            write!(
                page,
                "<p class=\"note\">Its author’s words, <strong>not checked</strong>: {sentence}</p><p><strong>No \
                 sentence stands behind this policy. Have it read by someone who knows Cedar.</strong></p>"
            )?;
        } else {
            write!(page, r#"<p class="sentence" dir="auto">{sentence}</p>"#)?;
            write_reading(page, &Reading::of(rule, Role::Rule, &plan.rules, &plan.catalog))?;
        }
        if let Some(quorum) = rule.quorum() {
            let who = quorum.to_string().replace('`', "");
            write!(
                page,
                "<p class=\"note\">It takes {}. Nobody counts twice, and neither the agent that calls nor one above \
                 it counts at all. The application says who answers.</p>",
                Text(&who)
            )?;
        }
        for (tool, paths) in rule.arguments_taken(&plan.catalog) {
            let paths: Vec<_> = paths.into_iter().map(|path| format!("<code>{}</code>", Text(path))).collect();
            write!(page, r#"<p class="note">In <code>{}</code> it reads {}.</p>"#, Text(tool), paths.join(", "))?;
        }
        write!(page, r#"</div><div class="cedar">"#)?;
        cedar(page, &rule.meaning, &policies.into_values().collect::<Vec<_>>())?;
        writeln!(page, "</div></article>")?;
    }
    Ok(())
}

/// The reading is what is enforced and proved. That of a fixed sentence would only spell out its tools, page after page.
pub(super) fn write_reading(page: &mut String, reading: &Reading) -> fmt::Result {
    if !reading.is_typed || !reading.differs() {
        return Ok(());
    }
    write!(
        page,
        r#"<p class="reading"><strong>Read as:</strong> <span dir="auto">{}</span></p>"#,
        Text(&reading.reading)
    )
}

fn cedar(page: &mut String, meaning: &Meaning, policies: &[&Policy]) -> fmt::Result {
    let block = |policy: &&Policy| format!("<pre>{}</pre>", Text(&body(policy)));
    // A sentence about many tools has a policy for each, and they differ little.
    let (shown, folded) = policies.split_at(if policies.len() <= 2 { policies.len() } else { 1 });
    page.extend(shown.iter().map(block));
    if !folded.is_empty() {
        let (more, blocks) = (counted(folded.len(), "more policy", "more policies"), folded.iter().map(block));
        write!(page, "<details><summary>{more} for this sentence</summary>{}</details>", blocks.collect::<String>())?;
    }
    match meaning {
        _ if !policies.is_empty() => Ok(()),
        Meaning::Group { .. } => write!(page, r#"<p class="note">No Cedar: it names tools for other sentences.</p>"#),
        Meaning::Synonym { .. } => {
            write!(page, r#"<p class="note">No Cedar: it defines a word for other sentences.</p>"#)
        }
        Meaning::Zone(_) => write!(page, r#"<p class="note">No Cedar: other sentences’ times are in this zone.</p>"#),
        Meaning::Class { .. } => {
            write!(page, r#"<p class="note">No Cedar: the application’s classifier is given this description.</p>"#)
        }
        _ => write!(page, r#"<p class="note">No Cedar: the gate does this itself, which is tested, not proved.</p>"#),
    }
}

/// The policy as its file has it, without the annotations that the page shows already.
fn body(policy: &Policy) -> String {
    let shown = ["id", "rule", "sentence"].into_iter();
    let shown: Vec<_> = shown.filter_map(|key| Some(format!("@{key}({})", quoted(policy.annotation(key)?)))).collect();
    let text = policy.to_string();
    text.lines().skip_while(|line| shown.iter().any(|known| known == line)).collect::<Vec<_>>().join("\n")
}

fn kind(meaning: &Meaning) -> &'static str {
    match meaning {
        Meaning::Clauses(clauses) => match clauses.as_slice() {
            [Clause { effect: Effect::Permit, .. }] => "Grant",
            [Clause { effect: Effect::PermitOnceApproved, .. }] => "Grant, with approval",
            [Clause { effect: Effect::RequireApproval, .. }] => "Approval",
            [Clause { kind: ClauseKind::Scope, .. }] => "Task",
            [Clause { kind: ClauseKind::Limit, .. }] => "Limit",
            [_] => "Prohibition",
            _ => "Grant and prohibition",
        },
        Meaning::ApprovalsLast(_) => "Approval",
        Meaning::Group { .. } => "Group",
        Meaning::Custom(_) => "Written in Cedar",
        Meaning::Label { .. } | Meaning::Carry { .. } | Meaning::Screen { effect: Screening::Label(_), .. } => "Label",
        Meaning::Screen { effect: Screening::Withhold, .. } => "Withholding",
        Meaning::Screen { effect: Screening::Redact, .. } => "Redaction",
        Meaning::Class { .. } => "Class",
        Meaning::Zone(_) => "Time zone",
        Meaning::Synonym { .. } => "Word",
    }
}
