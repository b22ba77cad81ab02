//! Cursor. `preToolUse` sees every call, but it ignores an ask and names no MCP server. Later events do one each.

use std::path::Path;

use cedargate::Value;
use serde_json::json;

use crate::hook::event::{Answer, Event, Kind};
use crate::hook::payload::Fields;
use crate::hook::search::Search;
use crate::hook::tools::{McpName, Use};

pub(super) const EVENTS: &[(&str, bool)] = &[
    ("preToolUse", true),
    ("beforeShellExecution", true),
    ("beforeMCPExecution", true),
    ("beforeReadFile", true),
    ("postToolUse", true),
    ("postToolUseFailure", true),
    ("beforeSubmitPrompt", true),
    ("afterAgentResponse", false),
    ("subagentStart", false),
    ("preCompact", false),
];

/// The tools that touch no file, program or network.
const INERT: &str = "TodoWrite AskQuestion SwitchMode CreatePlan ListMcpResources";

pub(super) fn read(name: &str, payload: &Value) -> Option<Event> {
    let tool = payload.text("tool_name").unwrap_or_default();
    let kind = match name {
        "preToolUse" => Kind::Call { uses: uses(payload), can_ask: false },
        "beforeShellExecution" => {
            Kind::Call { uses: Use::shell(payload, cfg!(windows), None).map(|shell| vec![shell]), can_ask: true }
        }
        // The documents offer an ask here too, but the runner goes ahead after anything but a deny.
        "beforeMCPExecution" => {
            let name = payload.need("tool_name").map(|tool| match payload.text("mcp_server_name") {
                Some(server) => McpName::Both { server: server.to_owned(), tool },
                None => McpName::Tool(tool),
            });
            let input = payload.opened("tool_input").into_owned();
            Kind::Call { uses: name.map(|name| vec![Use::Mcp { name, input }]), can_ask: false }
        }
        // It comes after the read, with the content, of which `postToolUse` has only the length.
        "beforeReadFile" => Kind::Result {
            uses: payload.need("file_path").map(|path| vec![Use::Read(path)]),
            content: payload.field("content").clone(),
            failed: false,
            can_withhold: true,
        },
        "postToolUse" if tool == "Read" => Kind::Nothing,
        "postToolUse" => Kind::Result {
            uses: uses(payload),
            content: output(tool, payload),
            failed: false,
            can_withhold: tool.starts_with("MCP:"),
        },
        // It also reports the calls that a hook denied.
        "postToolUseFailure" if payload.text("failure_type") == Some("permission_denied") => Kind::Nothing,
        "postToolUseFailure" => {
            let content = payload.field("error_message").clone();
            Kind::Result { uses: uses(payload), content, failed: true, can_withhold: false }
        }
        "beforeSubmitPrompt" => Kind::Prompt(payload.field("prompt").clone()),
        "afterAgentResponse" => Kind::Reply(payload.field("text").clone()),
        "subagentStart" => Kind::Note("subagent"),
        "preCompact" => Kind::Note("compaction"),
        // These come through Claude Code's settings.
        "sessionStart" | "stop" => Kind::Nothing,
        _ => return None,
    };
    let judged_at = match (name, tool) {
        ("preToolUse", "Shell") => Some("beforeShellExecution"),
        ("preToolUse", _) if tool.starts_with("MCP:") => Some("beforeMCPExecution"),
        _ => None,
    };
    let call = payload.text("tool_use_id").map(str::to_owned);
    let is_hidden = tool == "Grep" && matches!(kind, Kind::Result { content: Value::Opaque(_), .. });
    let input = payload.opened("tool_input");
    // With several folders open, it is not told which of them a relative path is in.
    let has_several = matches!(payload.field("workspace_roots"), Value::List(roots) if roots.len() > 1);
    let is_placed = !has_several || input.text("file_path").is_some_and(|path| Path::new(path).is_absolute());
    let search = input.text("pattern").filter(|_| is_hidden && is_placed);
    let search =
        search.map(|pattern| Search { pattern: pattern.to_owned(), glob: input.text("glob").map(str::to_owned) });
    let event =
        Event { call, judged_at, search, ..Event::new(payload.text("conversation_id"), payload.text("cwd"), kind) };
    Some(match (payload.text("subagent_id"), payload.text("parent_conversation_id")) {
        (Some(own), Some(parent)) => Event { conversation: own.to_owned(), parent: Some(parent.to_owned()), ..event },
        _ if name != "beforeSubmitPrompt" => event,
        _ => Event { enters_mode: Some(payload.text("composer_mode").unwrap_or("default").to_owned()), ..event },
    })
}

/// For some tools the event only says that they succeeded, so what the model was given is unknown.
fn output(tool: &str, payload: &Value) -> Value {
    let (input, output) = (payload.opened("tool_input"), payload.opened("tool_output"));
    let shows_lines = tool == "Grep" && !matches!(input.text("output_mode"), Some("files_with_matches" | "count"));
    let is_summary = output.get("success").is_some() || output.get("content_length").is_some();
    if is_summary && (shows_lines || matches!(tool, "Fetch" | "WebFetch" | "FetchMcpResource")) {
        return Value::Opaque("a result that Cursor does not show".to_owned());
    }
    output.into_owned()
}

fn uses(payload: &Value) -> Result<Vec<Use>, String> {
    let (name, input) = (payload.need("tool_name")?, &*payload.opened("tool_input"));
    // The runner's names are not the only ones in use, and a write must never pass for `other`.
    let key = |keys: &[&'static str]| keys.iter().find(|key| input.get(key).is_some()).copied().unwrap_or(keys[0]);
    let path = key(&["file_path", "path", "target_directory", "target_notebook"]);
    Ok(vec![match name.as_str() {
        "Shell" => Use::shell(input, cfg!(windows), input.text("cwd").or(input.text("working_directory")))?,
        "Read" => Use::Read(input.need(path)?),
        "Grep" | "Glob" | "List" | "ReadLints" | "SemanticSearch" => Use::look_in(input.text(path)),
        "Write" | "Edit" | "StrReplace" | "EditNotebook" => {
            Use::write(input, path, key(&["content", "contents", "new_string"]))?
        }
        "ApplyPatch" => return super::copilot::patched(input.as_text().or(input.text("patch")).unwrap_or_default()),
        "Await" | "AwaitShell" => Use::output(&name, input),
        "Delete" => Use::Delete(input.need(path)?),
        "Fetch" | "WebFetch" => Use::Fetch(input.need("url")?),
        // Its fields are not documented, so the whole of them is the query.
        "WebSearch" => Use::Search(input.text("query").map_or_else(|| input.to_string(), str::to_owned)),
        "Task" => Use::spawn(input.text("subagent_type"), input.text("prompt")),
        "FetchMcpResource" => {
            let saved = input.text("download_path").map(|_| Use::write(input, "download_path", "")).transpose()?;
            return Ok([Use::resource(input.text("server"), input)].into_iter().chain(saved).collect());
        }
        _ => match name.strip_prefix("MCP:") {
            Some(tool) => Use::Mcp { name: McpName::Tool(tool.to_owned()), input: input.clone() },
            None => return Ok(Use::other(&name, input, INERT)),
        },
    }])
}

pub(super) fn write(name: &str, payload: &Value, answer: Answer) -> serde_json::Value {
    let is_mcp = payload.text("tool_name").is_some_and(|tool| tool.starts_with("MCP:"));
    // The documents give the model `agent_message`, and the runner gives it `user_message`.
    let say = |word: &str, reason: &str| json!({"permission": word, "user_message": reason, "agent_message": reason});
    let is_permission = matches!(
        name,
        "preToolUse" | "beforeShellExecution" | "beforeMCPExecution" | "beforeReadFile" | "subagentStart"
    );
    match (name, answer) {
        // Here an allow skips no prompt, and a hook that fails closed must say something.
        (_, Answer::Proceed) if is_permission => json!({"permission": "allow"}),
        ("beforeSubmitPrompt", Answer::Proceed) => json!({"continue": true}),
        ("beforeShellExecution", Answer::Ask(reason)) => say("ask", &reason),
        (_, Answer::Block(reason) | Answer::Ask(reason)) if is_permission => say("deny", &reason),
        ("beforeReadFile", Answer::Replace(_)) => say("deny", "The file holds text that the rules redact."),
        ("beforeSubmitPrompt", Answer::Block(reason)) => json!({"continue": false, "user_message": reason}),
        ("beforeSubmitPrompt", Answer::Replace(content)) => {
            json!({"continue": false, "user_message": super::redacted_prompt(&content)})
        }
        ("postToolUse", Answer::Block(notice)) if is_mcp => json!({"updated_mcp_tool_output": notice}),
        ("postToolUse", Answer::Replace(content)) if is_mcp => json!({"updated_mcp_tool_output": content}),
        _ => json!({}),
    }
}
