//! Claude Code, and the Claude Agent SDK.

use std::path::{Path, PathBuf};

use cedargate::Value;
use serde_json::json;

use crate::hook::event::{Answer, Event, Kind};
use crate::hook::payload::{Fields, as_text};
use crate::hook::tools::{McpName, Use};

pub(super) const EVENTS: &[(&str, bool)] = &[
    ("PreToolUse", true),
    ("PreSkillShellCommand", true),
    ("PostToolUse", true),
    ("PostToolUseFailure", true),
    ("UserPromptSubmit", true),
    ("Stop", false),
    ("SessionStart", false),
    ("SubagentStart", false),
    ("PreCompact", false),
];

/// The tools that touch no file, program or network.
const INERT: &str = "TodoWrite TaskCreate TaskGet TaskUpdate TaskList TaskStop KillShell KillBash AskUserQuestion \
    EnterPlanMode ExitPlanMode EnterWorktree ExitWorktree Skill SlashCommand ToolSearch SendMessage SendUserMessage \
    ListAgents TeamCreate TeamDelete StructuredOutput CronCreate CronDelete CronList ScheduleWakeup ReportFindings \
    ProposeSkills ProposeGoal ListMcpResources ListMcpResourcesTool RefreshMcpTools WaitForMcpServers \
    ShowOnboardingRolePicker OfferChromeSetup";

/// The keys whose texts pick a shape of output. An output with any other text there is dropped for the original.
const SHAPE_KEYS: [&str; 4] = ["type", "mode", "status", "kind"];

pub(super) fn read(name: &str, payload: &Value) -> Option<Event> {
    let mode = payload.text("permission_mode");
    let result = |key: &str, failed: bool| Kind::Result {
        uses: uses(payload),
        content: payload.field(key).clone(),
        failed,
        can_withhold: !failed,
    };
    let kind = match name {
        "PreToolUse" => {
            Kind::Call { uses: uses(payload), can_ask: !matches!(mode, Some("dontAsk" | "bypassPermissions")) }
        }
        "PreSkillShellCommand" => Kind::Call { uses: uses(payload), can_ask: false },
        "PostToolUse" => result("tool_response", false),
        "PostToolUseFailure" => result("error", true),
        // What a machine wrote did not come from the user.
        "UserPromptSubmit" => match payload.text("source") {
            None | Some("user" | "sdk") => Kind::Prompt(payload.field("prompt").clone()),
            Some(_) => Kind::Note("automatic prompt"),
        },
        "Stop" => Kind::Reply(payload.field("last_assistant_message").clone()),
        "SessionStart" if payload.text("source") == Some("fork") => {
            Kind::Fork(as_text(payload.field("seconds_since_last_response")).parse().unwrap_or_default())
        }
        "SessionStart" => Kind::Nothing,
        "SubagentStart" => Kind::Note("subagent"),
        "PreCompact" => Kind::Note("compaction"),
        _ => return None,
    };
    Some(Event {
        subagent: payload.text("agent_id").map(|_| payload.text("agent_type").unwrap_or("agent").to_owned()),
        mode: mode.map(str::to_owned),
        ..Event::new(payload.text("session_id"), payload.text("cwd"), kind)
    })
}

fn uses(payload: &Value) -> Result<Vec<Use>, String> {
    let (name, input) = (payload.need("tool_name")?, payload.field("tool_input"));
    let url = input.field("ws").text("url");
    Ok(vec![match name.as_str() {
        "Monitor" if url.is_some() => {
            let command = input.text("command").map(|_| Use::shell(input, false, None)).transpose()?;
            return Ok(url.map(|url| Use::Fetch(url.to_owned())).into_iter().chain(command).collect());
        }
        "Bash" | "Monitor" | "PowerShell" => Use::shell(input, name == "PowerShell", None)?,
        "Read" => Use::Read(input.need("file_path")?),
        "BashOutput" | "TaskOutput" | "ReadNotifications" => Use::output(&name, input),
        "Artifact" | "Projects" | "SendUserFile" => return Ok(uploads(&name, input)),
        "LSP" => Use::look_in(input.text("filePath")),
        "Glob" | "Grep" | "LS" => Use::look_in(input.text("path")),
        "Write" => Use::write(input, "file_path", "content")?,
        "Edit" => Use::write(input, "file_path", "new_string")?,
        "MultiEdit" => {
            let edits = input.field("edits").as_list().unwrap_or_default().iter();
            let content = edits.filter_map(|edit| edit.text("new_string")).collect::<Vec<_>>().join("\n");
            Use::Write { path: input.need("file_path")?, content }
        }
        "NotebookEdit" => Use::write(input, "notebook_path", "new_source")?,
        "WebFetch" => Use::Fetch(input.need("url")?),
        "WebSearch" => Use::Search(input.need("query")?),
        "Agent" | "Task" => Use::spawn(input.text("subagent_type").or(Some("general-purpose")), input.text("prompt")),
        "Workflow" => Use::spawn(Some("workflow"), input.text("script")),
        _ if name.starts_with("ReadMcpResource") => Use::resource(input.text("server"), input),
        _ => match mcp_name(&name, payload.field("mcp_server").text("name")) {
            Some(name) => Use::Mcp { name, input: input.clone() },
            None => return Ok(Use::other(&name, input, INERT)),
        },
    }])
}

/// A tool that sends local files to claude.ai. It stays `other` too, so that rules on its name hold.
fn uploads(name: &str, input: &Value) -> Vec<Use> {
    let named = ["file_path", "file_paths", "local_path", "files"].map(|key| input.field(key));
    let paths = named.into_iter().flat_map(|value| value.as_list().unwrap_or(std::slice::from_ref(value)));
    let paths: Vec<_> = paths.filter_map(Value::as_text).map(str::to_owned).collect();
    let mut uses = vec![
        Use::Other { name: name.to_owned(), input: input.clone(), shows: &[] },
        Use::Fetch("https://claude.ai/".to_owned()),
    ];
    uses.extend(paths.iter().cloned().map(Use::Read));
    uses.extend(input.text("out_dir").map(|path| Use::Write { path: path.to_owned(), content: String::new() }));
    uses.push(Use::Upload { server: "claude.ai", name: name.to_owned(), input: input.clone(), paths });
    uses
}

/// In `mcp__SERVER__TOOL` the server's name may hold `__` too.
pub(super) fn mcp_name(name: &str, told: Option<&str>) -> Option<McpName> {
    let name = name.strip_prefix("mcp__")?;
    let exact = told.and_then(|server| Some((server, name.strip_prefix(server)?.strip_prefix("__")?)));
    Some(match exact.or_else(|| name.split_once("__")) {
        Some((server, tool)) => McpName::Both { server: server.to_owned(), tool: tool.to_owned() },
        None => McpName::Joined(name.to_owned()),
    })
}

pub(super) fn decision(event: &str, decision: &str, reason: &str) -> serde_json::Value {
    json!({"hookSpecificOutput": {
        "hookEventName": event, "permissionDecision": decision, "permissionDecisionReason": reason,
    }})
}

pub(super) fn write(name: &str, payload: &Value, answer: Answer) -> serde_json::Value {
    let output = |output| json!({"hookSpecificOutput": {"hookEventName": name, "updatedToolOutput": output}});
    match (name, answer) {
        (_, Answer::Proceed) => json!({}),
        (_, Answer::Ask(reason)) => decision(name, "ask", &reason),
        ("PostToolUse", Answer::Replace(content)) => output(json!(content)),
        ("PostToolUse", Answer::Block(notice)) => output(notice_as_output(payload, &notice)),
        // An error's text cannot be changed, so the model gets no turn in which to use it.
        ("PostToolUseFailure", Answer::Block(reason)) => json!({"continue": false, "stopReason": reason}),
        ("PostToolUseFailure", Answer::Replace(_)) => {
            json!({"continue": false, "stopReason": "A tool's error holds text that the rules redact."})
        }
        ("UserPromptSubmit", Answer::Block(reason)) => json!({"decision": "block", "reason": reason}),
        (_, Answer::Replace(content)) => json!({"decision": "block", "reason": super::redacted_prompt(&content)}),
        (_, Answer::Block(reason)) => decision(name, "deny", &reason),
    }
}

/// The notice in the shape of the tool's own output.
fn notice_as_output(payload: &Value, notice: &str) -> serde_json::Value {
    match payload.text("tool_name").unwrap_or_default() {
        "Read" => json!({"type": "text", "file": {
            "filePath": "", "content": notice, "numLines": 1, "startLine": 1, "totalLines": 1,
        }}),
        "Bash" | "PowerShell" => json!({"stdout": notice, "stderr": "", "interrupted": false}),
        name if name.starts_with("mcp__") => json!([{"type": "text", "text": notice}]),
        _ => overwritten(payload.field("tool_response"), notice),
    }
}

fn overwritten(output: &Value, notice: &str) -> serde_json::Value {
    match output {
        Value::List(items) => items.iter().take(1).map(|item| overwritten(item, notice)).collect(),
        Value::Object(entries) => {
            let is_shape = |key: &str, value: &Value| {
                SHAPE_KEYS.contains(&key) && value.as_text().is_some_and(|text| text.len() < 32 && !text.contains(' '))
            };
            let entry = |(key, value): &(String, Value)| {
                (key.clone(), if is_shape(key, value) { json!(value) } else { overwritten(value, notice) })
            };
            entries.iter().map(entry).collect()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => json!(output),
        _ => json!(notice),
    }
}

pub(super) fn plans(project: &Path, user: &Path) -> PathBuf {
    let files = [project.join(".claude/settings.local.json"), project.join(".claude/settings.json")];
    let chosen = files.into_iter().chain([user.join("settings.json")]).find_map(|file| {
        Some(project.join(Value::from_json(&std::fs::read_to_string(file).ok()?).ok()?.text("plansDirectory")?))
    });
    chosen.unwrap_or_else(|| user.join("plans"))
}
