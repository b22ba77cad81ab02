//! The forms in which tool definitions come, and the one in which they are saved.

use super::{Catalog, Fields, LOCAL, Tool};
use crate::error::Diagnostic;
use crate::value::Value;
use crate::{limits, wording};

/// MCP's, Anthropic's, OpenAI's and Gemini's names for a tool's schema.
const SCHEMA_KEYS: [&str; 5] =
    ["inputSchema", "input_schema", "parameters", "parametersJsonSchema", "parameters_json_schema"];

const FORMS: &str = "give an MCP `tools/list` result, a list of MCP, OpenAI or Anthropic tool definitions, \
                     or `{\"servers\": {NAME: any of those}}`";

pub(super) fn read(server: Option<&str>, value: &Value) -> Result<Vec<Tool>, Diagnostic> {
    let Some(servers) = only(value, "servers")? else {
        return read_server(server.unwrap_or(LOCAL), value);
    };
    if let Some(server) = server {
        let message = format!("this catalog names its own servers, so it cannot be the server `{server}`");
        return Err(Diagnostic::error(message).with_help("give it without a server name"));
    }
    if value.get("tools").is_some() {
        return Err(Diagnostic::error("the catalog has both `servers` and `tools`").with_help(FORMS));
    }
    let servers =
        servers.as_object().ok_or_else(|| Diagnostic::error("`servers` is not an object").with_help(FORMS))?;
    let mut tools = Vec::new();
    for (server, listed) in servers {
        tools.extend(read_server(server, listed)?);
    }
    Ok(tools)
}

fn read_server(server: &str, value: &Value) -> Result<Vec<Tool>, Diagnostic> {
    check_name("server", server)?;
    let result = only(value, "result")?.unwrap_or(value);
    if let Some(failure) = value.get("error").filter(|failure| **failure != Value::Null) {
        let cause = failure.get("message").unwrap_or(failure).shown();
        return Err(format!("server `{server}` answered with an error in the place of its tools: {cause}").into());
    }
    let listed = only(result, "tools")?.unwrap_or(result);
    let Some(definitions) = listed.as_list() else {
        let message = match listed {
            Value::Invalid(cause) => format!("the tools of server `{server}` cannot be read: {cause}"),
            _ => format!("found no list of tools for server `{server}`"),
        };
        return Err(Diagnostic::error(message).with_help(FORMS));
    };
    if definitions.len() > limits::TOOLS {
        return Err(format!("the catalog is over the limit of {} tools", limits::TOOLS).into());
    }
    let read = |(index, definition)| {
        read_tool(server, definition).map_err(|mut cause: Diagnostic| {
            cause.message = format!("tool {} of server `{server}`: {}", index + 1, cause.message);
            cause
        })
    };
    definitions.iter().enumerate().map(read).collect()
}

fn read_tool(server: &str, definition: &Value) -> Result<Tool, Diagnostic> {
    // A provider's own kind of tool, such as Anthropic's `bash_20250124`, takes arguments that it does not declare.
    let kind = definition.get("type").and_then(Value::as_text).filter(|kind| *kind != "function");
    let definition = only(definition, "function")?.or(only(definition, "custom")?).unwrap_or(definition);
    let name = only(definition, "name")?.and_then(Value::as_text);
    let name = name.ok_or_else(|| match kind {
        Some(kind) => Diagnostic::error(format!("it is of type `{}`, and has no `name`", wording::shortened(kind)))
            .with_help("leave out the tools that the model's provider runs: their calls never reach the gate"),
        None => Diagnostic::error("it has no `name`").with_help(FORMS),
    })?;
    check_name("tool", name)?;
    let mut schema = None;
    for key in SCHEMA_KEYS {
        schema = schema.or(only(definition, key)?.filter(|schema| **schema != Value::Null));
    }
    if schema.is_none() && lists_arguments(definition) {
        let message = format!(
            "`{name}` has `arguments` and no schema, as in Docker's catalogs, which leave out defaults and fields"
        );
        let help = "list the server's own tools: `cedargate catalog --out tools.json -- docker run -i --rm IMAGE`";
        return Err(Diagnostic::error(message).with_help(help));
    }
    let readable = schema.map_or(Ok(()), Value::check_readable);
    readable.map_err(|cause| format!("the schema of `{name}` cannot be read: {cause}"))?;
    let unwritten = || Value::object(kind.map(|_| ("additionalProperties", Value::Bool(true))));
    let schema = schema.cloned().unwrap_or_else(unwritten);
    let fields = Fields::of_arguments(&schema).map_err(|cause| format!("the schema of `{name}` {cause}"))?;
    Ok(Tool {
        server: server.to_owned(),
        name: name.to_owned(),
        full_name: format!("{server}.{name}"),
        description: definition.get("description").and_then(Value::as_text).map(str::to_owned),
        schema,
        read_only_hint: read_only_hint(definition),
        fields,
        outline: Default::default(),
    })
}

/// Docker's form has no defaults, and calls every union a `string`. A rule would judge other values than the tool uses.
fn lists_arguments(definition: &Value) -> bool {
    definition.get("arguments").is_some_and(|listed| *listed != Value::Null && listed.as_list() != Some(&[]))
}

/// MCP's annotation, as it is sent or as its Python SDK names it.
fn read_only_hint(definition: &Value) -> Option<bool> {
    let annotations = definition.get("annotations")?;
    match annotations.get("readOnlyHint").or_else(|| annotations.get("read_only_hint"))? {
        Value::Bool(hint) => Some(*hint),
        _ => None,
    }
}

/// The value under `key`. JSON readers disagree on which of two counts, so two are refused.
fn only<'a>(value: &'a Value, key: &str) -> Result<Option<&'a Value>, Diagnostic> {
    let mut found = value.as_object().into_iter().flatten().filter(|(name, _)| name == key);
    match (found.next(), found.next()) {
        (first, None) => Ok(first.map(|(_, value)| value)),
        _ => Err(format!("the key `{key}` is repeated").into()),
    }
}

fn check_name(what: &str, name: &str) -> Result<(), Diagnostic> {
    if name.trim().is_empty() || name.contains(char::is_control) {
        let name = wording::shortened(name);
        return Err(format!("the {what} name {name:?} is empty or holds a control character").into());
    }
    Ok(())
}

pub(super) fn write(catalog: &Catalog) -> Value {
    let mut servers: Vec<(&str, Vec<Value>)> = Vec::new();
    for tool in catalog.tools() {
        let description = tool.description().map(|text| ("description", text.into()));
        let hint = tool.read_only_hint.map(|hint| ("annotations", Value::object([("readOnlyHint", hint.into())])));
        let entries =
            [Some(("name", tool.name().into())), description, Some(("inputSchema", tool.schema.clone())), hint];
        let definition = Value::object(entries.into_iter().flatten());
        match servers.iter_mut().rev().find(|(server, _)| *server == tool.server) {
            Some((_, tools)) => tools.push(definition),
            None => servers.push((&tool.server, vec![definition])),
        }
    }
    let servers = servers.into_iter().map(|(name, tools)| (name, Value::object([("tools", Value::List(tools))])));
    Value::object([("servers", Value::object(servers))])
}
