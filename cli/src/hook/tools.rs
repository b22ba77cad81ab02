//! The one catalog that serves all hosts, and the calls that are made of it.

use std::path::Path;

use cedargate::{Catalog, Error, ErrorKind, Value};
use serde_json::json;

use super::paths::Places;
use super::payload::{Fields, as_text};

const BUILT_IN: &str = include_str!("catalog.json");
pub(super) const SERVER: &str = "host";

/// What a host's tool does.
#[derive(Clone)]
pub(super) enum Use {
    /// `folder` is where it runs, if the call says.
    Shell {
        command: String,
        is_powershell: bool,
        folder: Option<String>,
    },
    Read(String),
    Write {
        path: String,
        content: String,
    },
    Delete(String),
    Fetch(String),
    Search(String),
    Spawn {
        agent: String,
        prompt: String,
    },
    Mcp {
        name: McpName,
        input: Value,
    },
    /// Files that go to a service, as if to its MCP server. Their text is part of the input.
    Upload {
        server: &'static str,
        name: String,
        input: Value,
        paths: Vec<String>,
    },
    /// `shows` are the catalog's tools whose results it may give, as when it reads a running command's output.
    Other {
        name: String,
        input: Value,
        shows: &'static [&'static str],
    },
}

/// As much of an MCP tool's name as the host tells.
#[derive(Clone)]
pub(super) enum McpName {
    Both {
        server: String,
        tool: String,
    },
    Tool(String),
    /// The server, a hyphen and the tool, either of which may have hyphens too.
    Joined(String),
}

/// A call to a tool of the catalog.
pub(super) struct HookCall {
    pub(super) tool: String,
    pub(super) args: Value,
}

/// The built-in tools, and the MCP tools that a file lists.
pub(super) fn catalog(listed: &Path) -> cedargate::Result<Catalog> {
    let built_in = Catalog::from_json(BUILT_IN)?;
    if listed.symlink_metadata().is_err() {
        return Ok(built_in);
    }
    let mut servers = std::collections::BTreeMap::<_, Vec<_>>::new();
    for tool in Catalog::from_file(listed)?.tools() {
        if [SERVER, "local"].contains(&tool.server()) {
            let form = r#"{"servers": {"NAME": TOOLS}}, with a NAME other than `host` and `local`"#;
            return Err(Error::new(ErrorKind::Catalog, format!("`{}` must have the form {form}", listed.display())));
        }
        // A server's own `fetch` must not make the built-in one's name ambiguous in every rule.
        let name = if built_in.get(tool.name()).is_some() { tool.full_name() } else { tool.name() };
        let annotations = json!({"readOnlyHint": tool.only_reads()});
        let definition = json!({"name": name, "inputSchema": tool.schema(), "annotations": annotations});
        servers.entry(tool.server().to_owned()).or_default().push(definition);
    }
    let mut catalog = built_in;
    servers.into_iter().try_for_each(|(server, tools)| catalog.add(Some(&server), json!(tools)))?;
    Ok(catalog)
}

impl Use {
    pub(super) fn shell(input: &Value, is_powershell: bool, folder: Option<&str>) -> Result<Self, String> {
        Ok(Self::Shell { command: input.need("command")?, is_powershell, folder: folder.map(str::to_owned) })
    }

    pub(super) fn write(input: &Value, path: &str, content: &str) -> Result<Self, String> {
        Ok(Self::Write { path: input.need(path)?, content: input.text(content).unwrap_or_default().to_owned() })
    }

    /// A listing or search of a folder, which is the agent's own if none is named.
    pub(super) fn look_in(folder: Option<&str>) -> Self {
        Self::Read(folder.unwrap_or(".").to_owned())
    }

    pub(super) fn spawn(agent: Option<&str>, prompt: Option<&str>) -> Self {
        Self::Spawn { agent: agent.unwrap_or_default().to_owned(), prompt: prompt.unwrap_or_default().to_owned() }
    }

    /// A use of a server's resources, under the name that MCP gives it.
    pub(super) fn resource(server: Option<&str>, input: &Value) -> Self {
        let tool = "resources/read".to_owned();
        let name = match server {
            Some(server) => McpName::Both { server: server.to_owned(), tool },
            None => McpName::Tool(tool),
        };
        Self::Mcp { name, input: input.clone() }
    }

    /// A tool with no kind of its own. `inert` names the host's tools that touch no file, program or network.
    pub(super) fn other(name: &str, input: &Value, inert: &str) -> Vec<Self> {
        if inert.split_whitespace().any(|known| known == name) {
            return vec![Self::Other { name: name.to_owned(), input: input.clone(), shows: &[] }];
        }
        super::unknown::uses(name, input)
    }

    /// A look at what a command has printed since it was started.
    pub(super) fn output(name: &str, input: &Value) -> Self {
        Self::Other { name: name.to_owned(), input: input.clone(), shows: &["shell"] }
    }

    /// The calls that must all pass. A listed MCP tool is also `mcp`, so that listing it frees it of no rule.
    pub(super) fn calls(&self, catalog: &Catalog, places: &Places) -> Result<Vec<HookCall>, String> {
        let mut calls = Vec::new();
        let (tool, args) = match self {
            Self::Shell { command, is_powershell, .. } => {
                ("shell", json!({"command": command, "language": if *is_powershell { "powershell" } else { "bash" }}))
            }
            Self::Read(path) => ("read", json!({"path": places.place(path)?})),
            Self::Write { path, content } => ("write", json!({"path": places.place(path)?, "content": content})),
            Self::Delete(path) => ("delete", json!({"path": places.place(path)?})),
            Self::Fetch(url) => ("fetch", json!({"url": url})),
            Self::Search(query) => ("search", json!({"query": query})),
            Self::Spawn { agent, prompt } => ("spawn", json!({"agent": agent, "prompt": prompt})),
            Self::Upload { server, name, input, paths } => {
                let files = paths.iter().map(|path| uploaded(&places.place(path)?));
                let texts: Vec<_> = [lines(input)].into_iter().chain(files).collect::<Result<_, _>>()?;
                ("mcp", json!({"server": server, "tool": name, "input": texts.join("\n")}))
            }
            Self::Other { name, input, .. } => ("other", json!({"name": name, "input": lines(input)?})),
            Self::Mcp { name, input } => {
                let own = |tool: &'_ cedargate::Tool| {
                    let is_renamed = |rest: &&str| catalog.get(&format!("{SERVER}.{rest}")).is_some();
                    let bare = tool.name().strip_prefix(&format!("{}.", tool.server())).filter(is_renamed);
                    bare.unwrap_or(tool.name()).to_owned()
                };
                let listed = catalog.tools().filter(|tool| tool.server() != SERVER);
                let listed: Vec<_> = listed.filter(|tool| name.may_be(tool.server(), &own(tool))).collect();
                let args = if *input == Value::Null { Value::Object(Vec::new()) } else { input.clone() };
                calls.extend(
                    listed.iter().map(|tool| HookCall { tool: tool.full_name().to_owned(), args: args.clone() }),
                );
                let (server, tool) = match (listed.as_slice(), name) {
                    ([only], _) => (Some(only.server()), Some(own(only))),
                    (_, McpName::Both { server, tool }) => (Some(server.as_str()), Some(tool.clone())),
                    (_, McpName::Tool(tool)) => (None, Some(tool.clone())),
                    (_, McpName::Joined(_)) => (None, None),
                };
                ("mcp", json!({"server": server, "tool": tool, "input": lines(input)?}))
            }
        };
        calls.insert(0, HookCall { tool: format!("{SERVER}.{tool}"), args: args.into() });
        Ok(calls)
    }
}

impl McpName {
    /// Hosts put `_` or `-` for the characters that a model's API refuses in a name.
    fn may_be(&self, listed_server: &str, listed_tool: &str) -> bool {
        let plain = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        match self {
            Self::Both { server, tool } => plain(server) == plain(listed_server) && plain(tool) == plain(listed_tool),
            Self::Tool(tool) => plain(tool) == plain(listed_tool),
            Self::Joined(name) => plain(name) == plain(&format!("{listed_server}-{listed_tool}")),
        }
    }
}

/// The text of a file that is to be sent. One that is missing or is no text adds nothing.
fn uploaded(path: &str) -> Result<String, String> {
    match std::fs::metadata(path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
        Ok(file) if file.is_file() && file.len() <= cedargate::limits::VALUE_BYTES as u64 => {
            let bytes = std::fs::read(path).map_err(|cause| format!("cannot read `{path}`: {cause}"))?;
            Ok(if bytes.contains(&0) { String::new() } else { String::from_utf8_lossy(&bytes).into_owned() })
        }
        _ => Err(format!("`{path}` is too large to scan, or is no plain file")),
    }
}

/// Arguments as lines of `key: value`. JSON's escapes would hide a text from its signature.
pub(super) fn lines(input: &Value) -> Result<String, String> {
    Ok(match input {
        Value::Invalid(cause) => return Err(format!("its arguments cannot be read: {cause}")),
        Value::List(items) => items.iter().map(lines).collect::<Result<Vec<_>, _>>()?.join("\n"),
        Value::Object(entries) => {
            let line = |(key, value): &(String, Value)| Ok(format!("{key}: {}", lines(value)?));
            entries.iter().map(line).collect::<Result<Vec<_>, String>>()?.join("\n")
        }
        _ => as_text(input),
    })
}
