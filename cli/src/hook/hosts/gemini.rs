//! Gemini CLI. An ask would turn a deny of its own policy into a prompt, so it gets none.

use std::path::Path;

use cedargate::Value;
use serde_json::json;

use crate::hook::event::{Answer, Event, Kind};
use crate::hook::payload::{Fields, as_text};
use crate::hook::tools::{McpName, Use};

pub(super) const EVENTS: &[(&str, bool)] =
    &[("BeforeTool", true), ("AfterTool", true), ("BeforeAgent", true), ("AfterAgent", false), ("PreCompress", false)];

/// The tools that touch no file, program or network.
const INERT: &str = "ask_user write_todos activate_skill complete_task enter_plan_mode exit_plan_mode get_internal_docs \
    update_topic list_mcp_resources list_background_processes tracker_add_dependency tracker_create_task \
    tracker_get_task tracker_list_tasks tracker_update_task tracker_visualize";

pub(super) fn read(name: &str, payload: &Value) -> Option<Event> {
    let response = payload.field("tool_response");
    let failed = *response.field("error") != Value::Null;
    let kind = match name {
        "BeforeTool" => Kind::Call { uses: uses(payload), can_ask: false },
        "AfterTool" => Kind::Result { uses: uses(payload), content: content(response), failed, can_withhold: true },
        "BeforeAgent" => Kind::Prompt(payload.field("prompt").clone()),
        "AfterAgent" => Kind::Reply(payload.field("prompt_response").clone()),
        "PreCompress" => Kind::Note("compaction"),
        _ => return None,
    };
    // A switch by hand fires no hook, so a mode is known only until the user's next turn.
    let is_approved = response.text("llmContent").is_some_and(|text| text.starts_with("Plan approved"));
    let enters_mode = match (name, payload.text("tool_name")) {
        ("AfterTool", Some("enter_plan_mode")) if !failed => Some("plan".to_owned()),
        ("AfterTool", Some("exit_plan_mode")) if is_approved => Some("default".to_owned()),
        ("BeforeAgent", _) => Some("default".to_owned()),
        _ => None,
    };
    Some(Event { enters_mode, ..Event::new(payload.text("session_id"), payload.text("cwd"), kind) })
}

fn uses(payload: &Value) -> Result<Vec<Use>, String> {
    let (name, input, mcp) = (payload.need("tool_name")?, payload.field("tool_input"), payload.field("mcp_context"));
    let cwd = Path::new(payload.text("cwd").unwrap_or_default());
    let reads = |path: &str| readings(path, cwd).into_iter().map(Use::Read).collect::<Vec<_>>();
    let writes = |content: &str| {
        let content = input.text(content).unwrap_or_default();
        let paths = readings(&input.need("file_path")?, cwd).into_iter();
        Ok(paths.map(|path| Use::Write { path, content: content.to_owned() }).collect())
    };
    Ok(vec![match name.as_str() {
        _ if *mcp != Value::Null => {
            let name = McpName::Both { server: mcp.need("server_name")?, tool: mcp.need("tool_name")? };
            Use::Mcp { name, input: input.clone() }
        }
        "run_shell_command" => Use::shell(input, cfg!(windows), input.text("dir_path"))?,
        "read_background_output" => Use::output(&name, input),
        "read_file" => return Ok(reads(&input.need("file_path")?)),
        "read_many_files" => {
            let patterns = input.field("include").as_list().filter(|all| !all.is_empty());
            return Ok(patterns.ok_or("it names no files")?.iter().flat_map(|path| reads(&as_text(path))).collect());
        }
        "list_directory" | "glob" | "grep_search" | "search_file_content" => {
            return Ok(reads(input.text("dir_path").unwrap_or(".")));
        }
        "write_file" => return writes("content"),
        "replace" => {
            // Gemini would search the project for a file that ends so, and change that.
            let path = input.need("file_path")?;
            let is_there = Path::new(&path).is_absolute() || cwd.join(&path).exists();
            if !is_there && input.text("old_string").is_some() && payload.get("tool_response").is_none() {
                return Err(format!("there is no `{path}` in the working folder; give the file's absolute path"));
            }
            return writes("new_string");
        }
        "web_fetch" => {
            let prompt = input.text("prompt").unwrap_or_default();
            let urls = prompt.split_whitespace().filter(|word| word.contains("://")).chain(input.text("url"));
            let fetches: Vec<_> = urls.map(|url| Use::Fetch(url.to_owned())).collect();
            return if fetches.is_empty() { Err("it names no URL".to_owned()) } else { Ok(fetches) };
        }
        "google_web_search" => Use::Search(input.need("query")?),
        "invoke_agent" => Use::spawn(input.text("agent_name"), input.text("prompt")),
        "read_mcp_resource" => Use::resource(None, input),
        _ => match name.strip_prefix("mcp_") {
            Some(joined) => Use::Mcp { name: McpName::Joined(joined.to_owned()), input: input.clone() },
            None => return Ok(Use::other(&name, input, INERT)),
        },
    }])
}

/// The files that Gemini may take a path for: it decodes `%2E`, and drops an `@` before a name that is not there.
fn readings(path: &str, cwd: &Path) -> Vec<String> {
    let mut paths = vec![path.to_owned()];
    if let Some(rest) = path.strip_prefix('@').filter(|rest| !rest.is_empty() && !cwd.join(path).exists()) {
        paths.push(rest.trim_start_matches(['/', '\\']).to_owned());
    }
    // Some tools resolve a path more than once, and decode it each time.
    let mut next = 0;
    while let Some(path) = paths.get(next).filter(|_| next < 16) {
        let decoded = percent_encoding::percent_decode_str(path).decode_utf8().ok().filter(|decoded| decoded != path);
        paths.extend(decoded.map(std::borrow::Cow::into_owned));
        next += 1;
    }
    paths
}

/// What the model is given, without the marks that Gemini puts around a tool's own text.
fn content(response: &Value) -> Value {
    let content = response.get("llmContent").unwrap_or(response);
    let text = match content.as_list() {
        Some([only]) if only.as_object().is_some_and(|part| part.len() == 1) => only.text("text"),
        _ => content.as_text(),
    };
    let inner =
        text.and_then(|text| text.strip_prefix("<untrusted_context>\n")?.strip_suffix("\n</untrusted_context>"));
    inner.or(text).map_or_else(|| content.clone(), Value::from)
}

pub(super) fn write(name: &str, answer: Answer) -> serde_json::Value {
    let reason = match answer {
        Answer::Proceed => return json!({}),
        Answer::Block(reason) | Answer::Ask(reason) => reason,
        // A deny is the one way to change a result: its reason takes the result's place.
        Answer::Replace(content) if name == "AfterTool" => {
            format!("parts are redacted. The rest:\n<untrusted_context>\n{}\n</untrusted_context>", as_text(&content))
        }
        Answer::Replace(content) => super::redacted_prompt(&content),
    };
    json!({"decision": "deny", "reason": reason})
}
