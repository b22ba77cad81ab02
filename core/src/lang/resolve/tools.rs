//! The tools that a sentence names.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Resolved, Resolver};
use crate::lang::ir::Tools;
use crate::lang::syntax::{Form, Node, written_name};
use crate::{limits, wording};

impl Resolver<'_> {
    /// A list, less what follows its `except`. In a negative sentence, `ni` and `ninguna herramienta` fit too.
    pub(super) fn tools(&mut self, node: &Node, is_negative: bool) -> Resolved<Tools> {
        let tools = self.tool_list(node.child(0), is_negative, None)?;
        let Some(except) = node.child(1).present() else { return Ok(tools) };
        let excepted = self.tool_list(except.child(0), is_negative, Some(&tools))?;
        let names = tools.members(self.catalog).map(|tool| tool.full_name());
        let left: BTreeSet<_> = names.filter(|name| !excepted.contains(name)).map(str::to_owned).collect();
        if left.is_empty() {
            return Err(self.fault(node, "`except` leaves no tool"));
        }
        Ok(Tools::Listed(Arc::new(left)))
    }

    /// The items of an exception must each take something from the tools that it is `among`.
    fn tool_list(&mut self, list: &Node, is_negative: bool, among: Option<&Tools>) -> Resolved<Tools> {
        self.check_nor(list, is_negative)?;
        let (mut names, mut is_any) = (BTreeSet::new(), false);
        for item in list.items() {
            let tools = self.tool_item(item, is_negative)?;
            if among.is_some_and(|among| !tools.members(self.catalog).any(|tool| among.contains(tool.full_name()))) {
                return Err(self
                    .fault(item, "this is not among the tools before `except`")
                    .help("all that follows `except` is an exception; tools that the sentence covers go before it"));
            }
            match tools {
                Tools::Any => is_any = true,
                Tools::Listed(more) => names.extend(more.iter().cloned()),
            }
        }
        Ok(if is_any { Tools::Any } else { Tools::Listed(Arc::new(names)) })
    }

    /// One item: a tool, or any tool of the catalog, a server, a group or a list in parentheses.
    pub(super) fn tool_item(&mut self, item: &Node, is_negative: bool) -> Resolved<Tools> {
        let inner = item.child(0);
        let tools = match (item.form, inner.form) {
            (Form::AnyOf, _) => return self.tools(inner, is_negative),
            (Form::NoTool, _) if !is_negative => {
                return Err(self
                    .fault(item, "`ninguna herramienta` goes after a negative")
                    .help("write `Ningún agente puede llamar a ninguna herramienta`, or `cualquier herramienta`"));
            }
            (_, Form::Server) => self.server(inner.child(0))?,
            (_, Form::InGroup) => self.group(inner.child(0))?,
            (Form::AnyTool | Form::NoTool, _) => Tools::Any,
            _ => self.tool_by_name(item)?,
        };
        let count = match &tools {
            Tools::Any => self.catalog.tools().len(),
            Tools::Listed(names) => names.len(),
        };
        if count == 0 {
            return Err(self.fault(item, "the catalog has no tools"));
        }
        self.count_pairs(count, item)?;
        Ok(tools)
    }

    pub(super) fn count_pairs(&mut self, more: usize, node: &Node) -> Resolved<()> {
        self.pairs += more;
        if self.is_over_pairs() {
            let limit = limits::RULE_TOOL_PAIRS;
            let message = format!("the rules are over the limit of {limit} pairs of a rule or test and a tool");
            return Err(self.fault(node, message));
        }
        Ok(())
    }

    pub(super) fn is_over_pairs(&self) -> bool {
        self.pairs > limits::RULE_TOOL_PAIRS
    }

    fn server(&mut self, node: &Node) -> Resolved<Tools> {
        let name = self.name(node)?;
        let on_server = self.catalog.tools().filter(|tool| tool.server() == name);
        let names: BTreeSet<_> = on_server.map(|tool| tool.full_name().to_owned()).collect();
        if !names.is_empty() {
            return Ok(Tools::Listed(Arc::new(names)));
        }
        let fault = self.fault(node, format!("the catalog has no server `{}`", wording::shortened(name)));
        Err(self.hinted(fault, |resolver| {
            let servers: BTreeSet<_> = resolver.catalog.tools().map(|tool| tool.server()).collect();
            wording::choose_from(name, servers, "its servers are")
        }))
    }

    fn tool_by_name(&mut self, node: &Node) -> Resolved<Tools> {
        let name = self.name(node)?;
        if let Some(tool) = self.catalog.get(name) {
            return Ok(Tools::Listed(Arc::new([tool.full_name().to_owned()].into())));
        }
        let fault = self.fault(node, self.catalog.why_unknown(name));
        // A name that several servers have is no ordinary word.
        let fault = if self.catalog.tools().any(|tool| tool.name() == name) { fault } else { fault.prose() };
        if self.definitions.has_group(name) {
            let form = self.language.pick("any tool in group", "cualquier herramienta del grupo");
            return Err(fault.help(format!("for the group, write `{form} {}`", written_name(name))));
        }
        Err(self.hinted(fault, |resolver| resolver.help_for_tool(node)))
    }

    /// What to write in the place of a word that names no tool.
    fn help_for_tool(&self, node: &Node) -> String {
        let (word, server) = (node.text.as_str(), node.text.trim_end_matches(['*', '.']));
        if self.catalog.tools().any(|tool| tool.server() == server) {
            let form = self.language.pick("any tool on server", "cualquier herramienta del servidor");
            return format!("for all of the server, write `{form} {}`", written_name(server));
        }
        if ["*", "anything", "everything", "tools", "todo", "nada"].contains(&word) {
            return format!("write `{}`", self.phrase("AnyTool"));
        }
        // People write "the refund tool" and "la herramienta refund".
        let is_filler = ["the", "tool", "la", "el", "herramienta"].contains(&word);
        let mut after = self.tokens[node.tokens.end..].iter().take(2).map(|token| token.text);
        match after.find(|next| is_filler && self.catalog.get(next).is_some()) {
            Some(tool) => format!("write the tool's name alone: `{}`", written_name(tool)),
            None => self.catalog.help_for_unknown(word),
        }
    }
}
