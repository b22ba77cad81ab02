//! The server's tools. The comments on their arguments are what an agent reads.

use std::collections::BTreeMap;

use cedargate::{Catalog, Principal, Result, Signatures, Value};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::drafts::Drafts;
use crate::commands::approvers::{By, check_with};
use crate::commands::usage;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DraftPolicy {
    /// The draft's name: letters, digits, `-` and `_`. It replaces an earlier draft of that name.
    name: String,
    /// All the rules, a sentence on each line, in the language of cedargate://guide.
    rules: String,
    /// The tools as JSON, never a path: a tools/list result, a list of definitions, or {"servers": {NAME: either}}.
    #[schemars(extend("anyOf" = [{"type": "object"}, {"type": "array", "items": {"type": "object"}}, {"type": "string"}]))]
    catalog: Json,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Named {
    /// The draft's name.
    name: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DiffPolicy {
    /// The name of the draft as it was.
    old: String,
    /// The name of the draft as it is now.
    new: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GateCall {
    /// The draft's name.
    name: String,
    /// The id of the agent that calls.
    agent: String,
    /// The agent's roles.
    #[serde(default)]
    roles: Vec<String>,
    /// The agent's task.
    task: Option<String>,
    /// The agent's attributes, such as `cwd`.
    #[serde(default)]
    attributes: BTreeMap<String, String>,
    /// The tool, named as in rules.
    tool: String,
    /// The call's arguments: an object, or its JSON text, which keeps every digit of a number.
    #[schemars(extend("anyOf" = [{"type": "object"}, {"type": "string"}]))]
    args: Json,
    /// Calls with one session share its limits, labels and history. Without one, nothing is remembered.
    session: Option<String>,
    /// A message of the user's to record before the call, for `came from the user`.
    prompt: Option<String>,
    /// What the tool returns, to record if the call is allowed, for `was called` and `returned by`.
    #[schemars(extend("anyOf" = [{"type": "object"}, {"type": "array", "items": {}}, {"type": "string"}]))]
    #[serde(default)]
    result: Json,
    /// What each `the call passes check NAME` says. One with no answer counts against the call.
    #[serde(default)]
    checks: BTreeMap<String, bool>,
    /// People who approve the call if it needs that, to try out `approval from`: each a name, or {"id", "roles"}.
    #[schemars(with = "Vec<Json>")]
    #[schemars(extend("items" = {"anyOf": [{"type": "string"}, {"type": "object"}]}))]
    #[serde(default)]
    by: Vec<By>,
}

pub(super) fn list() -> Vec<Tool> {
    let repeats = |is_destructive| ToolAnnotations::new().destructive(is_destructive).idempotent(true);
    vec![
        tool::<DraftPolicy>(
            "draft_policy",
            "Draft Cedar policies from rules, and save them under a name. An error saves nothing, and gives each \
             fault's line and help. `rules` has each sentence's `reading`, which is what will be enforced. `findings` \
             are warnings: rules that may stop less than they seem to.",
            repeats(true),
        ),
        tool::<Named>(
            "prove_policy",
            "Prove that a draft's Cedar says what its sentences do, and that its guarantees hold. Read `accepted`, \
             then `errors` and `findings`.",
            repeats(false),
        ),
        tool::<GateCall>(
            "gate_call",
            "Decide one tool call by a draft that proves, without running it. `verdict` is allow, deny or ask; \
             `rules` and `reason` say why.",
            ToolAnnotations::new().destructive(false),
        ),
        tool::<DiffPolicy>(
            "diff_policy",
            "Compare two drafts that prove, tool by tool, with an example of each change. `may_widen` is false only \
             if it is proved that the new one lets nothing more through.",
            ToolAnnotations::new().read_only(true),
        ),
        tool::<Named>(
            "explain_policy",
            "Show each rule of a draft with its `reading`, a call that `passes` and one that is `stopped`, both \
             decided by a gate. A `note` says where there is none.",
            ToolAnnotations::new().read_only(true),
        ),
    ]
}

fn tool<Arguments: JsonSchema + 'static>(name: &'static str, about: &'static str, hints: ToolAnnotations) -> Tool {
    Tool::new(name, about, JsonObject::new()).with_input_schema::<Arguments>().annotate(hints.open_world(false))
}

/// `None` if there is no such tool.
pub(super) fn call(drafts: &Drafts, tool: &str, arguments: Json) -> Option<Result<Json>> {
    Some(match tool {
        "draft_policy" => read(arguments).and_then(|arguments| draft_policy(drafts, arguments)),
        "prove_policy" => read(arguments).and_then(|arguments| prove_policy(drafts, arguments)),
        "gate_call" => read(arguments).and_then(|arguments| gate_call(drafts, arguments)),
        "diff_policy" => read(arguments).and_then(|arguments| diff_policy(drafts, arguments)),
        "explain_policy" => read(arguments).and_then(|arguments| explain_policy(drafts, arguments)),
        _ => return None,
    })
}

fn read<Arguments: DeserializeOwned>(mut arguments: Json) -> Result<Arguments> {
    // Models that must fill in every argument give `null` for those that they leave out.
    if let Some(fields) = arguments.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    serde_json::from_value(arguments).map_err(|cause| usage(format!("the arguments do not fit the tool: {cause}")))
}

fn draft_policy(drafts: &Drafts, DraftPolicy { name, rules, catalog }: DraftPolicy) -> Result<Json> {
    let (folder, signatures) = drafts.with_folder(&name, |it| Ok((it.to_owned(), Signatures::of_draft(it)?)))?;
    let catalog = match catalog {
        Json::String(text) => Catalog::from_json(&text),
        tools => Catalog::from_value(tools),
    }?;
    let draft = cedargate::draft_for(folder, &rules, &catalog, &signatures)?;
    let rules = draft.readings()?;
    drafts.save(&name, &draft)?;
    Ok(json!({"name": name, "tools": catalog.tools().len(), "rules": rules, "findings": draft.findings()}))
}

fn explain_policy(drafts: &Drafts, Named { name }: Named) -> Result<Json> {
    Ok(json!({"rules": cedargate::explain(&drafts.load(&name)?)?}))
}

fn prove_policy(drafts: &Drafts, Named { name }: Named) -> Result<Json> {
    let proof = drafts.prover.prove(&drafts.load(&name)?);
    drafts.with_draft(&name, |folder| proof.save(folder))?;
    Ok(json!(proof))
}

fn diff_policy(drafts: &Drafts, DiffPolicy { old, new }: DiffPolicy) -> Result<Json> {
    let (old, new) = (drafts.prover.proven(&drafts.load(&old)?)?, drafts.prover.proven(&drafts.load(&new)?)?);
    Ok(json!(drafts.prover.diff(&old, &new)?))
}

fn gate_call(drafts: &Drafts, call: GateCall) -> Result<Json> {
    let mut principal = Principal::new(call.agent);
    (principal.roles, principal.task, principal.attributes) = (call.roles, call.task, call.attributes);
    let args = match call.args {
        Json::String(text) => Value::from_json_arguments(&text),
        args => args.into(),
    };
    drafts.with_gate(&call.name, call.session.is_some(), |gate, checks| {
        checks.answer(call.checks.into_iter().map(|(name, passes)| (name, Some(passes))).collect())?;
        let session = gate.session(call.session.as_deref().unwrap_or("alone"), principal);
        let prompt = call.prompt.map(|prompt| session.record_prompt(prompt)).transpose()?;
        let (decision, rejections) = check_with(&session, &call.tool, args, &call.by);
        let mut answer = json!(decision);
        if !rejections.is_empty() {
            answer["rejected_approvals"] = json!(rejections);
        }
        if let Some(recorded) = prompt {
            answer["prompt"] = json!({"content": recorded.content, "withheld": recorded.withheld});
        }
        if decision.allowed && !call.result.is_null() {
            let recorded = session.record(&decision.id, call.result, false)?;
            answer["result"] = json!({"content": recorded.content, "withheld": recorded.withheld});
        }
        Ok(answer)
    })
}
