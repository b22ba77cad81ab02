//! Codex CLI. It takes an ask, or any field that it does not know, for a failed hook.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use cedargate::Value;
use serde_json::json;

use crate::hook::event::{Answer, Event, Kind};
use crate::hook::payload::{Fields, as_text};
use crate::hook::tools::Use;

pub(super) const EVENTS: &[(&str, bool)] = &[
    ("PreToolUse", true),
    ("PostToolUse", true),
    ("UserPromptSubmit", true),
    ("Stop", false),
    ("SubagentStart", false),
    ("PreCompact", false),
];

/// The tools that touch no file, program or network.
const INERT: &str = "update_plan request_user_input tool_search list_agent_models list_agents send_input send_message \
    followup_task wait_agent close_agent resume_agent interrupt_agent create_goal get_goal update_goal \
    list_mcp_resources list_mcp_resource_templates";

pub(super) fn read(name: &str, payload: &Value) -> Option<Event> {
    let subagent = payload.text("agent_id").map(|_| payload.text("agent_type").unwrap_or("agent").to_owned());
    let kind = match name {
        "PreToolUse" => Kind::Call { uses: uses(payload), can_ask: false },
        "PostToolUse" => {
            let content = payload.field("tool_response").clone();
            Kind::Result { uses: uses(payload), content, failed: false, can_withhold: true }
        }
        // A sub-agent's prompt is the model's writing.
        "UserPromptSubmit" if subagent.is_some() => Kind::Nothing,
        "UserPromptSubmit" => Kind::Prompt(payload.field("prompt").clone()),
        "Stop" => Kind::Reply(payload.field("last_assistant_message").clone()),
        "SubagentStart" => Kind::Note("subagent"),
        "PreCompact" => Kind::Note("compaction"),
        _ => return None,
    };
    Some(Event {
        subagent,
        mode: payload.text("permission_mode").map(str::to_owned),
        transcript: payload.text("transcript_path").map(str::to_owned),
        ..Event::new(payload.text("session_id"), payload.text("cwd"), kind)
    })
}

fn uses(payload: &Value) -> Result<Vec<Use>, String> {
    let (name, input) = (payload.need("tool_name")?, payload.field("tool_input"));
    Ok(vec![match name.as_str() {
        "Bash" => {
            let shell = Use::shell(input, cfg!(windows), None)?;
            return Ok([shell].into_iter().chain(patched_by(&input.need("command")?)?).collect());
        }
        "apply_patch" => return super::copilot::patched(&input.need("command")?),
        "view_image" => Use::Read(input.need("path")?),
        "spawn_agent" => Use::spawn(input.text("agent_type").or(Some("default")), input.text("message")),
        "read_mcp_resource" => Use::resource(input.text("server"), input),
        _ => match super::claude::mcp_name(&name, None) {
            Some(name) => Use::Mcp { name, input: input.clone() },
            None => return Ok(Use::other(&name, input, INERT)),
        },
    }])
}

/// Codex also applies a patch that a shell line gives to `apply_patch`, perhaps after a `cd`.
fn patched_by(line: &str) -> Result<Vec<Use>, String> {
    let is_program = |word: &str| word == "apply_patch" || word == "applypatch";
    let start = line.find("*** Begin Patch");
    let head = &line[..start.unwrap_or(line.len())];
    let words: Vec<_> =
        head.split(|c: char| c.is_whitespace() || "&|;<(".contains(c)).filter(|it| !it.is_empty()).collect();
    let Some(start) = start.filter(|_| words.iter().any(|word| is_program(word))) else {
        let is_run = words.first().is_some_and(|first| is_program(first));
        return if is_run {
            Err("its patch is not in the line; use the `apply_patch` tool".to_owned())
        } else {
            Ok(Vec::new())
        };
    };
    let folder = match words[..] {
        ["cd", folder, next, ..] if is_program(next) && !folder.contains(['$', '`', '*', '?', '\\']) => {
            folder.trim_matches(['"', '\''])
        }
        _ if words.iter().any(|word| ["cd", "pushd"].contains(word)) => {
            return Err("the folder of its patch is unknown; use the `apply_patch` tool".to_owned());
        }
        _ => "",
    };
    let mut uses = super::copilot::patched(&line[start..])?;
    for used in &mut uses {
        if let Use::Write { path, .. } | Use::Delete(path) = used {
            *path = Path::new(folder).join(&path).to_string_lossy().into_owned();
        }
    }
    Ok(uses)
}

/// What commands printed while they still ran, for which no hook fires. It reads on from `place`, and moves it.
pub(in crate::hook) fn early_output(transcript: &Path, place: &mut u64) -> io::Result<Vec<Value>> {
    let mut file = BufReader::new(File::open(transcript)?);
    if *place > file.get_ref().metadata()?.len() {
        *place = 0;
    }
    file.seek(SeekFrom::Start(*place))?;
    let (mut outputs, mut line) = (Vec::new(), Vec::new());
    // A line with no end is still being written.
    while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        *place += line.len() as u64;
        let text = String::from_utf8_lossy(&line);
        if text.contains("Process running with session ID") {
            let entry: serde_json::Value = serde_json::from_str(&text)?;
            let output = entry["payload"]["output"].as_str().and_then(|output| output.split_once("\nOutput:\n"));
            outputs.extend(output.filter(|(head, _)| head.contains("Process running")).map(|(_, text)| text.into()));
        }
        line.clear();
    }
    Ok(outputs)
}

/// Whether a `config.toml` turns hooks off, if it says.
pub(in crate::hook) fn turns_hooks_off(config: &str) -> Option<bool> {
    let mut table = String::new();
    config.lines().find_map(|line| {
        let line = line.split('#').next()?.replace([' ', '\t', '"', '\''], "");
        if let Some(name) = line.strip_prefix('[') {
            table = name.replace(']', ".");
        }
        let (key, value) = line.split_once('=')?;
        ["features.hooks", "features.codex_hooks"].contains(&format!("{table}{key}").as_str()).then(|| value == "false")
    })
}

pub(super) fn write(name: &str, answer: Answer) -> serde_json::Value {
    let reason = match answer {
        Answer::Proceed => return json!({}),
        Answer::Block(reason) | Answer::Ask(reason) => reason,
        // A block is the one way to change a result: its reason takes the result's place.
        Answer::Replace(content) if name == "PostToolUse" => {
            format!("Parts are redacted. The rest:\n{}", as_text(&content))
        }
        Answer::Replace(content) => super::redacted_prompt(&content),
    };
    match name {
        "PreToolUse" => super::claude::decision(name, "deny", &reason),
        _ => json!({"decision": "block", "reason": reason}),
    }
}
