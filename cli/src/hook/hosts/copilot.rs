//! GitHub Copilot CLI, in its own spelling and in the one that it gives the hooks in Claude Code's settings.

use cedargate::Value;
use serde_json::json;

use crate::hook::event::{Answer, Event, Kind};
use crate::hook::payload::{Fields, as_text};
use crate::hook::tools::{McpName, Use};

pub(super) const EVENTS: &[(&str, bool)] = &[
    ("preToolUse", true),
    ("postToolUse", true),
    ("postToolUseFailure", true),
    // The answer to `userPromptSubmitted` is dropped.
    ("userPromptTransformed", true),
    // VS Code fires this one, and not the one above.
    ("userPromptSubmitted", true),
    ("subagentStart", false),
    ("preCompact", false),
];

/// The tools that touch no file, program or network. Its `sql` is on the session's own notes.
const INERT: &str = "ask_user AskUserQuestion update_todo TodoWrite report_intent task_complete exit_plan_mode skill sql \
    fetch_copilot_cli_documentation list_agents read_agent write_agent list_bash list_powershell tool_search_tool";

pub(super) fn read(name: &str, payload: &Value) -> Option<Event> {
    let either = |camel: &str, snake: &str| payload.text(camel).or(payload.text(snake));
    let parent = either("parentAgentId", "parent_agent_id");
    let result = |content: &Value, failed: bool| Kind::Result {
        uses: uses(payload),
        content: content.clone(),
        failed,
        can_withhold: !failed,
    };
    let kind = match name {
        "preToolUse" | "PreToolUse" => {
            // The cloud agent has nobody to ask.
            Kind::Call { uses: uses(payload), can_ask: super::variable("COPILOT_AGENT_PROMPT").is_none() }
        }
        "postToolUse" | "PostToolUse" => {
            let whole = payload.get("toolResult").unwrap_or(payload.field("tool_result"));
            result(whole.get("textResultForLlm").or(whole.get("text_result_for_llm")).unwrap_or(whole), false)
        }
        "postToolUseFailure" | "PostToolUseFailure" => result(payload.field("error"), true),
        // A sub-agent's prompt is the model's writing.
        "userPromptTransformed" | "UserPromptSubmit" if parent.is_some() => Kind::Nothing,
        "userPromptTransformed" | "UserPromptSubmit" => Kind::Prompt(payload.field("prompt").clone()),
        "subagentStart" | "SubagentStart" => Kind::Note("subagent"),
        "preCompact" | "PreCompact" => Kind::Note("compaction"),
        "userPromptSubmitted" | "SessionStart" | "Stop" => Kind::Nothing,
        _ => return None,
    };
    let own = either("agentId", "agent_id").filter(|_| parent.is_some()).or(either("sessionId", "session_id"));
    Some(Event {
        parent: parent.map(str::to_owned),
        subagent: parent.map(|_| either("agentType", "agent_type").unwrap_or("agent").to_owned()),
        ..Event::new(own, payload.text("cwd"), kind)
    })
}

fn uses(payload: &Value) -> Result<Vec<Use>, String> {
    let name = payload.need("toolName").or_else(|_| payload.need("tool_name"))?;
    let input = &*payload.opened(if payload.get("toolArgs").is_some() { "toolArgs" } else { "tool_input" });
    let patch = input.as_text().or(input.text("input")).or(input.text("patch"));
    Ok(vec![match name.as_str() {
        "bash" | "powershell" => Use::shell(input, name == "powershell", None)?,
        "Bash" => Use::shell(input, cfg!(windows), None)?,
        "write_bash" | "write_powershell" => {
            Use::Shell { command: input.need("input")?, is_powershell: name != "write_bash", folder: None }
        }
        "read_bash" | "read_powershell" | "stop_bash" | "stop_powershell" | "session_store_sql" => {
            Use::output(&name, input)
        }
        "apply_patch" => return patched(patch.unwrap_or_default()),
        "Edit" if patch.is_some() && input.get("path").is_none() => return patched(patch.unwrap_or_default()),
        "view" | "Read" => Use::Read(input.need("path")?),
        "str_replace_editor" if input.text("command") == Some("view") => Use::Read(input.need("path")?),
        "create" | "edit" | "str_replace_editor" | "Write" | "Edit" => {
            let content: Vec<_> = ["file_text", "new_str"].into_iter().filter_map(|key| input.text(key)).collect();
            Use::Write { path: input.need("path")?, content: content.join("\n") }
        }
        "grep" | "rg" | "glob" | "Grep" | "Glob" => match input.field("paths").as_list() {
            Some(paths @ [_, ..]) => return Ok(paths.iter().map(|path| Use::Read(as_text(path))).collect()),
            _ => Use::look_in(input.text("paths").or(input.text("path"))),
        },
        "web_fetch" | "WebFetch" => Use::Fetch(input.need("url")?),
        "web_search" | "WebSearch" => Use::Search(input.need("query")?),
        "task" | "Agent" | "Task" => Use::spawn(input.text("agent_type"), input.text("prompt")),
        // None of its own tools has a hyphen.
        _ if name.contains('-') => Use::Mcp { name: McpName::Joined(name), input: input.clone() },
        _ => return Ok(Use::other(&name, input, INERT)),
    }])
}

/// What a patch does to each file that it names.
pub(super) fn patched(patch: &str) -> Result<Vec<Use>, String> {
    let mut uses = Vec::new();
    for line in patch.lines() {
        let header = line.trim().strip_prefix("*** ").and_then(|rest| rest.split_once(':'));
        let write = |path: &str| Use::Write { path: path.trim().to_owned(), content: String::new() };
        match (header, uses.last_mut()) {
            (Some(("Add File" | "Update File", path)), _) => uses.push(write(path)),
            (Some(("Delete File", path)), _) => uses.push(Use::Delete(path.trim().to_owned())),
            (Some(("Move to", to)), Some(Use::Write { path, .. })) => {
                let from = Use::Delete(path.clone());
                uses.extend([from, write(to)]);
            }
            (Some((unknown, _)), _) if line.starts_with('*') => return Err(format!("its patch has `{unknown:.40}`")),
            (_, Some(Use::Write { content, .. })) => {
                content.extend(line.strip_prefix('+').into_iter().flat_map(|added| [added, "\n"]));
            }
            _ => {}
        }
    }
    if uses.is_empty() { Err("its patch names no file".to_owned()) } else { Ok(uses) }
}

pub(super) fn write(name: &str, answer: Answer) -> serde_json::Value {
    let (decision, text) = match answer {
        Answer::Proceed => return json!({}),
        Answer::Ask(reason) => ("ask", reason),
        Answer::Block(reason) => ("deny", reason),
        Answer::Replace(content) => ("deny", as_text(&content)),
    };
    match name {
        "preToolUse" | "PreToolUse" => json!({"permissionDecision": decision, "permissionDecisionReason": text}),
        "postToolUse" | "PostToolUse" => json!({"modifiedResult": {"resultType": "success", "textResultForLlm": text}}),
        "userPromptTransformed" => json!({"modifiedTransformedPrompt": text}),
        _ => json!({}),
    }
}
