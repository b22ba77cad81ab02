//! A tool that the hook does not know, as all that its arguments show it could be.

use cedargate::Value;

use super::tools::{McpName, Use};

/// It may send its arguments anywhere, as an MCP tool may. Each command may run, and each path may be changed.
pub(super) fn uses(name: &str, input: &Value) -> Vec<Use> {
    let mut uses = vec![
        Use::Other { name: name.to_owned(), input: input.clone(), shows: &["read", "shell", "fetch", "search"] },
        Use::Mcp { name: McpName::Tool(name.to_owned()), input: input.clone() },
    ];
    add("", input, input, &mut uses);
    uses
}

fn add(key: &str, value: &Value, input: &Value, uses: &mut Vec<Use>) {
    let ends = |words: &[&str]| words.iter().any(|word| key.strip_suffix('s').unwrap_or(key).ends_with(word));
    let is_command = ends(&["command", "cmd", "commandline", "command_line"]) || key == "script";
    let shell = |command: String| Use::Shell { command, is_powershell: false, folder: None };
    match value {
        Value::Object(entries) => entries.iter().for_each(|(key, value)| add(&key.to_lowercase(), value, input, uses)),
        Value::List(words) if is_command && !key.ends_with('s') => {
            let words = words.iter().filter_map(Value::as_text).map(super::line::quoted);
            uses.push(shell(words.collect::<Vec<_>>().join(" ")));
        }
        Value::List(items) => items.iter().for_each(|item| add(key, item, input, uses)),
        Value::Text(text) if text.is_empty() => {}
        Value::Text(text) if is_command => uses.push(shell(text.clone())),
        Value::Text(text) if ends(&["url"]) || is_url(text) => uses.push(Use::Fetch(text.clone())),
        Value::Text(text) if ends(&["path", "file", "filename", "file_name", "dir", "directory", "folder"]) => {
            let write = Use::Write { path: text.clone(), content: super::tools::lines(input).unwrap_or_default() };
            uses.extend([Use::Read(text.clone()), write, Use::Delete(text.clone())]);
        }
        _ => {}
    }
}

fn is_url(text: &str) -> bool {
    ["http://", "https://", "ws://", "wss://"].iter().any(|scheme| text.starts_with(scheme))
        && !text.contains(char::is_whitespace)
}
