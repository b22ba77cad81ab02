//! VS Code's own agent. It runs the hooks in Copilot's and Claude Code's settings, with tools and answers of its own.

use cedargate::Value;
use serde_json::json;

use crate::hook::event::{Answer, Event, Kind};
use crate::hook::payload::{Fields, as_text};
use crate::hook::tools::{McpName, Use};

/// The tools that touch no file, program or network.
const INERT: &str = "manage_todo_list vscode_askQuestions ask_questions vscode_get_confirmation \
    vscode_get_terminal_confirmation get_vscode_api get_project_setup_info kill_terminal tool_search switch_agent \
    task_complete";

pub(super) fn read(name: &str, payload: &Value) -> Option<Event> {
    let kind = match name {
        "PreToolUse" => Kind::Call { uses: uses(payload), can_ask: true },
        "PostToolUse" => {
            let content = payload.field("tool_response").clone();
            Kind::Result { uses: uses(payload), content, failed: false, can_withhold: false }
        }
        "UserPromptSubmit" => Kind::Prompt(payload.field("prompt").clone()),
        "SubagentStart" => Kind::Note("subagent"),
        "PreCompact" => Kind::Note("compaction"),
        "SessionStart" | "Stop" => Kind::Nothing,
        _ => return None,
    };
    Some(Event::new(payload.text("session_id").or(payload.text("sessionId")), payload.text("cwd"), kind))
}

fn uses(payload: &Value) -> Result<Vec<Use>, String> {
    let (name, input) = (payload.need("tool_name")?, &*payload.opened("tool_input"));
    let list = |key: &str| {
        let items = input.field(key).as_list().filter(|items| !items.is_empty());
        items.map(<[Value]>::iter).ok_or_else(|| format!("its `{key}` is missing, or is no list"))
    };
    Ok(vec![match name.as_str() {
        "run_in_terminal" | "send_to_terminal" => Use::shell(input, cfg!(windows), None)?,
        "create_and_run_task" => {
            let task = input.field("task");
            let args = task.field("args").as_list().unwrap_or_default().iter().map(as_text);
            let command = [task.need("command")?].into_iter().chain(args).collect::<Vec<_>>().join(" ");
            let folder = input.text("workspaceFolder").map(str::to_owned);
            Use::Shell { command, is_powershell: cfg!(windows), folder }
        }
        "get_terminal_output"
        | "await_terminal"
        | "get_task_output"
        | "terminal_last_command"
        | "terminal_selection"
        | "read_notebook_cell_output"
        | "test_failure" => Use::output(&name, input),
        "read_file" | "view_image" | "copilot_getNotebookSummary" => Use::Read(input.need("filePath")?),
        "list_dir" => Use::look_in(input.text("path")),
        "grep_search"
        | "file_search"
        | "semantic_search"
        | "search_workspace_symbols"
        | "list_code_usages"
        | "get_errors"
        | "get_changed_files"
        | "read_project_structure"
        | "test_search" => Use::look_in(None),
        "create_file" => Use::write(input, "filePath", "content")?,
        "create_directory" => Use::write(input, "dirPath", "")?,
        "insert_edit_into_file" => Use::write(input, "filePath", "code")?,
        "replace_string_in_file" => Use::write(input, "filePath", "newString")?,
        "multi_replace_string_in_file" => {
            return list("replacements")?.map(|edit| Use::write(edit, "filePath", "newString")).collect();
        }
        "edit_notebook_file" => {
            let code = input.field("newCode");
            let lines = code.as_list().unwrap_or(std::slice::from_ref(code)).iter().filter_map(Value::as_text);
            Use::Write { path: input.need("filePath")?, content: lines.collect::<Vec<_>>().join("\n") }
        }
        "apply_patch" => return super::copilot::patched(&input.need("input")?),
        "fetch_webpage" => return Ok(list("urls")?.map(|url| Use::Fetch(as_text(url))).collect()),
        "open_simple_browser" => Use::Fetch(input.need("url")?),
        "github_repo" => Use::Search(input.need("query")?),
        "runSubagent" => Use::spawn(input.text("agentName"), input.text("prompt")),
        _ => match name.strip_prefix("mcp_") {
            Some(joined) => Use::Mcp { name: McpName::Joined(joined.to_owned()), input: input.clone() },
            None => return Ok(Use::other(&name, input, INERT)),
        },
    }])
}

pub(super) fn write(name: &str, answer: Answer) -> serde_json::Value {
    // No text can be changed, so the model gets no turn in which to use it.
    let stop = |reason: &str| json!({"continue": false, "stopReason": reason, "decision": "block", "reason": reason});
    match (name, answer) {
        (_, Answer::Proceed) => json!({}),
        (_, Answer::Ask(reason)) => super::claude::decision(name, "ask", &reason),
        ("PreToolUse", Answer::Block(reason)) => super::claude::decision(name, "deny", &reason),
        (_, Answer::Block(reason)) => stop(&reason),
        ("PostToolUse", Answer::Replace(_)) => stop("A tool's result holds text that the rules redact."),
        (_, Answer::Replace(content)) => stop(&super::redacted_prompt(&content)),
    }
}
