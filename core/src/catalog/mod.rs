//! Tools with JSON Schemas, grouped by server.

mod argument;
mod category;
mod forms;
mod kind;
mod outline;
mod shape;
mod verbs;
mod working_folder;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

pub(crate) use argument::{Absent, Argument, Item, Level, Segment};
pub(crate) use category::Category;
pub(crate) use kind::Kind;
pub(crate) use outline::Outline;
pub(crate) use shape::{Fallback, Fields, Shape};
pub(crate) use verbs::words;

use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::value::Value;
use crate::{files, limits, wording};

/// The server of tools that name none.
pub(crate) const LOCAL: &str = "local";

/// The tools that rules may name.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    tools: Vec<Arc<Tool>>,
    /// By `server.tool`, and by the tool's own name.
    by_name: HashMap<String, Vec<usize>>,
    by_action: HashMap<String, usize>,
    /// About how much JSON the tools are. They may come as values, or from many files.
    bytes: usize,
}

/// One tool of a [`Catalog`].
#[derive(Debug)]
pub struct Tool {
    server: String,
    name: String,
    full_name: String,
    description: Option<String>,
    schema: Value,
    /// Its annotation `readOnlyHint`, if it has one.
    read_only_hint: Option<bool>,
    /// What the schema declares at its top, where every call is checked against it.
    fields: Arc<Fields>,
    outline: OnceLock<Outline>,
}

impl Tool {
    /// The server that has the tool.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// The tool's own name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `server.tool`.
    pub fn full_name(&self) -> &str {
        &self.full_name
    }

    /// The JSON Schema of its arguments.
    pub fn schema(&self) -> &Value {
        &self.schema
    }

    /// Whether it changes nothing: by its annotation `readOnlyHint`, or else by the verb that leads its name.
    pub fn only_reads(&self) -> bool {
        self.read_only_hint.unwrap_or_else(|| verbs::only_reads(&self.server, &self.name))
    }

    fn with_schema_of(&self, other: &Self) -> Self {
        Self {
            server: self.server.clone(),
            name: self.name.clone(),
            full_name: self.full_name.clone(),
            description: self.description.clone(),
            schema: other.schema.clone(),
            read_only_hint: self.read_only_hint,
            fields: other.fields.clone(),
            outline: OnceLock::new(),
        }
    }

    pub(crate) fn read_only_hint(&self) -> Option<bool> {
        self.read_only_hint
    }

    pub(crate) fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    pub(crate) fn fields(&self) -> &Arc<Fields> {
        &self.fields
    }

    /// Where its calls hold recipients, paths and URLs.
    pub(crate) fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::of(self))
    }

    /// The id of the tool's Cedar action.
    pub(crate) fn action(&self) -> String {
        format!("{}___{}", self.server, self.name)
    }
}

impl Catalog {
    /// Reads JSON text in any form that [`Catalog::add`] takes.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::from_value(parse(text, "the catalog")?)
    }

    /// Reads any form that [`Catalog::add`] takes.
    pub fn from_value(tools: impl Into<Value>) -> Result<Self> {
        let mut catalog = Self::default();
        catalog.add(None, tools)?;
        Ok(catalog)
    }

    /// Reads a JSON file in any form that [`Catalog::add`] takes.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let mut catalog = Self::default();
        catalog.add_file(None, path)?;
        Ok(catalog)
    }

    /// Adds the tools of a JSON file, as [`Catalog::add`] does.
    pub fn add_file(&mut self, server: Option<&str>, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let text = files::read_text(path, limits::CATALOG_BYTES, ErrorKind::Catalog)?;
        self.add(server, parse(&text, &format!("`{}`", path.display()))?)
    }

    /// Adds tools to `server`, or else to `local`. After an error the catalog is as it was.
    ///
    /// `tools` is an MCP `tools/list` result or whole response, a list of MCP, OpenAI or
    /// Anthropic tool definitions, or `{"servers": {NAME: any of those}}`.
    pub fn add(&mut self, server: Option<&str>, tools: impl Into<Value>) -> Result<()> {
        let mut grown = self.clone();
        forms::read(server, &tools.into())
            .and_then(|tools| tools.into_iter().try_for_each(|tool| grown.insert(tool)))
            .map_err(|cause| Error::new(ErrorKind::Catalog, cause))?;
        *self = grown;
        Ok(())
    }

    /// The tools, in the order given.
    pub fn tools(&self) -> impl ExactSizeIterator<Item = &Tool> + Clone {
        self.tools.iter().map(Arc::as_ref)
    }

    /// The tool that `name` means in a rule: `server.tool`, or a name that one server alone has.
    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.index_of(name).map(|index| self.tool(index))
    }

    /// The catalog as a draft's `catalog.json` holds it.
    pub fn to_value(&self) -> Value {
        forms::write(self)
    }

    pub(crate) fn shared_tools(&self) -> &[Arc<Tool>] {
        &self.tools
    }

    pub(crate) fn tool(&self, index: usize) -> &Tool {
        &self.tools[index]
    }

    pub(crate) fn index_of(&self, name: &str) -> Option<usize> {
        match self.by_name.get(name)?.as_slice() {
            [only] => Some(*only),
            _ => None,
        }
    }

    /// The tool that a running one stands for. A framework's tool objects name no server, whichever one it is on here.
    pub(crate) fn index_of_live(&self, tool: &Tool) -> Option<usize> {
        let is_local = |index: &usize| [tool, self.tool(*index)].iter().any(|tool| tool.server() == LOCAL);
        self.index_of(tool.full_name()).or_else(|| self.index_of(tool.name()).filter(is_local))
    }

    /// These tools with the schemas that they have in `live`, and if `adds`, with the tools that only `live` has.
    pub(crate) fn updated(&self, live: &Self, adds: bool) -> Self {
        let mut tools: Vec<_> = self.tools().map(|tool| tool.with_schema_of(tool)).collect();
        for tool in live.tools() {
            match self.index_of_live(tool) {
                Some(index) => tools[index] = self.tool(index).with_schema_of(tool),
                None => tools.extend(adds.then(|| tool.with_schema_of(tool))),
            }
        }
        let mut updated = Self::default();
        // A tool that cannot stand beside these could be in no draft with them.
        tools.into_iter().for_each(|tool| drop(updated.insert(tool)));
        updated
    }

    /// The shortest name that means this tool.
    pub(crate) fn short_name<'a>(&self, tool: &'a Tool) -> &'a str {
        if self.index_of(&tool.name).is_some() { &tool.name } else { &tool.full_name }
    }

    /// Why `name` means no tool.
    pub(crate) fn why_unknown(&self, name: &str) -> String {
        let shown = wording::shortened(name);
        match self.by_name.get(name) {
            Some(several) => {
                let names = wording::listed(several.iter().map(|index| self.tool(*index).full_name()));
                format!("more than one server has a tool `{shown}`: {names}")
            }
            None => format!("the catalog has no tool `{shown}`"),
        }
    }

    /// What to write in the place of a name that means no tool.
    pub(crate) fn help_for_unknown(&self, name: &str) -> String {
        if let Some(first) = self.by_name.get(name).and_then(|several| several.first()) {
            return format!("name the server, as in `{}`", self.tool(*first).full_name);
        }
        let names = self.tools().map(|tool| if name.contains('.') { &tool.full_name } else { self.short_name(tool) });
        wording::choose_from(name, names, "its tools are")
    }

    fn insert(&mut self, tool: Tool) -> Result<(), Diagnostic> {
        if self.tools.len() == limits::TOOLS {
            return Err(format!("the catalog is over the limit of {} tools", limits::TOOLS).into());
        }
        self.bytes += tool.name.len() + tool.description().map_or(0, str::len) + tool.schema.to_string().len();
        if self.bytes > limits::CATALOG_BYTES {
            return Err(format!("the catalog is over the limit of {}", limits::megabytes(limits::CATALOG_BYTES)).into());
        }
        if let Some(other) = self.collision(&tool) {
            let message = if other.server == tool.server && other.name == tool.name {
                format!("server `{}` has two tools named `{}`", tool.server, tool.name)
            } else {
                format!(
                    "tool `{}` of server `{}` cannot be told from tool `{}` of server `{}`",
                    tool.name, tool.server, other.name, other.server
                )
            };
            return Err(Diagnostic::error(message).with_help("rename one, or give it a server of its own"));
        }
        let index = self.tools.len();
        self.by_action.insert(tool.action(), index);
        for name in [&tool.full_name, &tool.name] {
            self.by_name.entry(name.clone()).or_default().push(index);
        }
        self.tools.push(Arc::new(tool));
        Ok(())
    }

    /// A tool with the same action, or whose full name is one of this tool's names.
    fn collision(&self, tool: &Tool) -> Option<&Tool> {
        let named = |name: &str| self.by_name.get(name).into_iter().flatten().map(|index| self.tool(*index));
        let same_action = self.by_action.get(&tool.action()).map(|index| self.tool(*index));
        same_action
            .or_else(|| named(&tool.full_name).next())
            .or_else(|| named(&tool.name).find(|other| other.full_name == tool.name))
    }
}

fn parse(text: &str, source: &str) -> Result<Value> {
    let refused = |cause: String| Error::new(ErrorKind::Catalog, format!("{source} {cause}"));
    if text.len() > limits::CATALOG_BYTES {
        return Err(refused(format!("is over the limit of {}", limits::megabytes(limits::CATALOG_BYTES))));
    }
    Value::from_json(text.trim_start_matches('\u{feff}')).map_err(|cause| refused(format!("is not JSON: {cause}")))
}
