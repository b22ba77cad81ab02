//! The tools that a sentence names.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::lexer::TokenKind;
use super::parser::{Fault, Parsed, Parser};
use super::vocabulary::Keyword as K;
use super::written_name;
use crate::lang::ir::*;
use crate::{limits, wording};

/// A list of tools, and how it was written.
pub(super) struct NamedTools {
    pub(super) tools: Tools,
    pub(super) except: Option<Span>,
    pub(super) each_by_name: bool,
}

/// What may follow a list of tools.
const AFTER_TOOLS: [K; 10] = [
    K::When,
    K::OnlyWhen,
    K::Unless,
    K::WithApproval,
    K::NeedApproval,
    K::LimitedTo,
    K::WithTheSame,
    K::AreLabelled,
    K::CarriedTo,
    K::Except,
];

impl Parser<'_> {
    /// Reads `TOOLS [except TOOLS]`. In a `negative` sentence, `ni` and `ninguna herramienta` fit too.
    pub(super) fn tools(&mut self, negative: bool) -> Parsed<NamedTools> {
        let start = self.position;
        let (tools, each_by_name) = self.tool_list(negative, None)?;
        let except_start = self.position;
        if self.sees(K::Unless) || !self.takes(K::Except) {
            return Ok(NamedTools { tools, except: None, each_by_name });
        }
        self.skip_repeated_to();
        let (excepted, _) = self.tool_list(negative, Some(&tools))?;
        let (all, except) = (self.names(&tools), self.since(except_start));
        let left: BTreeSet<_> = all.iter().filter(|name| !excepted.contains(name)).cloned().collect();
        if left.is_empty() {
            return Err(Fault::new(self.since(start), "`except` leaves no tool"));
        }
        Ok(NamedTools { tools: Tools::Listed(Arc::new(left)), except: Some(except), each_by_name: false })
    }

    /// Reads items. Those of an exception must each take something from the tools it is `among`.
    fn tool_list(&mut self, negative: bool, among: Option<&Tools>) -> Parsed<(Tools, bool)> {
        let (mut names, mut is_any, mut each_by_name) = (BTreeSet::new(), false, true);
        loop {
            each_by_name &= !self.sees_any(&[K::AnyTool, K::NoTool]);
            let start = self.position;
            let item = self.tool(negative)?;
            if among.is_some_and(|among| !item.members(self.catalog).any(|tool| among.contains(tool.full_name()))) {
                return Err(Fault::new(self.since(start), "this is not among the tools before `except`")
                    .help("all that follows `except` is an exception; tools that the sentence covers go before it"));
            }
            match item {
                Tools::Any => is_any = true,
                Tools::Listed(more) => names.extend(more.iter().cloned()),
            }
            let comma = self.takes_mark(&TokenKind::Comma);
            let is_exception = self.sees(K::Except) && !self.sees(K::Unless);
            if comma && !is_exception && (self.sees_any(&AFTER_TOOLS) || !self.token(0).is_name()) {
                return Err(self.comma_ends_list());
            }
            let joined = self.takes(K::And) || self.takes(K::Or) || (negative && self.takes(K::Nor));
            if is_exception || !(comma || joined) {
                return Ok((if is_any { Tools::Any } else { Tools::Listed(Arc::new(names)) }, each_by_name));
            }
            self.skip_repeated_to();
        }
    }

    /// Reads one item: a tool, or any tool of the catalog, a server or a group.
    pub(super) fn tool(&mut self, negative: bool) -> Parsed<Tools> {
        let start = self.position;
        let tools = if self.takes(K::AnyTool) || (negative && self.takes(K::NoTool)) {
            self.any_tool()?
        } else if self.takes(K::NoTool) {
            return Err(Fault::new(self.since(start), "`ninguna herramienta` goes after a negative")
                .help("write `Ningún agente puede llamar a ninguna herramienta`, or `cualquier herramienta`"));
        } else {
            self.tool_by_name()?
        };
        let count = match &tools {
            Tools::Any => self.catalog.tools().len(),
            Tools::Listed(names) => names.len(),
        };
        if count == 0 {
            return Err(Fault::new(self.since(start), "the catalog has no tools"));
        }
        self.count_pairs(count, start)?;
        Ok(tools)
    }

    pub(super) fn count_pairs(&mut self, more: usize, start: usize) -> Parsed<()> {
        self.pairs += more;
        if self.pairs > limits::RULE_TOOL_PAIRS {
            let message = format!(
                "the rules are over the limit of {} pairs of a rule or test and a tool",
                limits::RULE_TOOL_PAIRS
            );
            return Err(Fault::new(self.since(start), message));
        }
        Ok(())
    }

    fn any_tool(&mut self) -> Parsed<Tools> {
        if self.takes(K::InGroup) {
            let name = self.name("a group")?;
            if let Some(tools) = self.groups.get(name.text) {
                return Ok(tools.clone());
            }
            self.missed_group = Some(name.text);
            let fault = Fault::new(
                name.span.clone(),
                format!("no sentence defines the group `{}`", wording::shortened(name.text)),
            );
            return Err(self.hinted(fault, |parser| {
                let groups: BTreeSet<_> = parser.groups.keys().map(String::as_str).collect();
                if groups.is_empty() {
                    let name = written_name(name.text);
                    let (english, spanish) = (format!("Group {name} is …"), format!("El grupo {name} es …"));
                    return format!("add a sentence `{}`", parser.tongue.pick(english, spanish));
                }
                wording::choose_from(name.text, groups, "the groups are")
            }));
        }
        if !self.takes(K::OnServer) {
            return Ok(Tools::Any);
        }
        let name = self.name("a server")?;
        let on_server = self.catalog.tools().filter(|tool| tool.server() == name.text);
        let names: BTreeSet<_> = on_server.map(|tool| tool.full_name().to_owned()).collect();
        if !names.is_empty() {
            return Ok(Tools::Listed(Arc::new(names)));
        }
        let fault =
            Fault::new(name.span.clone(), format!("the catalog has no server `{}`", wording::shortened(name.text)));
        Err(self.hinted(fault, |parser| {
            let servers: BTreeSet<_> = parser.catalog.tools().map(|tool| tool.server()).collect();
            wording::choose_from(name.text, servers, "its servers are")
        }))
    }

    fn tool_by_name(&mut self) -> Parsed<Tools> {
        let name = self.name("a tool")?;
        if let Some(tool) = self.catalog.get(name.text) {
            return Ok(Tools::Listed(Arc::new([tool.full_name().to_owned()].into())));
        }
        let fault = Fault::new(name.span.clone(), self.catalog.why_unknown(name.text));
        if self.groups.contains_key(name.text) {
            let form = self.tongue.pick("any tool in group", "cualquier herramienta del grupo");
            return Err(fault.help(format!("for the group, write `{form} {}`", name.text)));
        }
        Err(self.hinted(fault, |parser| parser.help_for_tool(name.text)))
    }

    /// What to write in the place of the word just taken, which names no tool.
    fn help_for_tool(&self, word: &str) -> String {
        let server = word.trim_end_matches(['*', '.']);
        if self.catalog.tools().any(|tool| tool.server() == server) {
            let form = self.tongue.pick("any tool on server", "cualquier herramienta del servidor");
            return format!("for all of the server, write `{form} {}`", written_name(server));
        }
        if ["*", "anything", "everything", "tools", "todo", "nada"].contains(&word) {
            return format!("write `{}`", K::AnyTool.shown(self.tongue));
        }
        // As in "the refund tool" and "la herramienta refund".
        let is_filler = ["the", "tool", "la", "el", "herramienta"].contains(&word);
        match (0..2).map(|ahead| self.token(ahead).text).find(|next| is_filler && self.catalog.get(next).is_some()) {
            Some(tool) => format!("write the tool's name alone: `{}`", written_name(tool)),
            None => self.catalog.help_for_unknown(word),
        }
    }

    /// Skips the second `a` of "llamar a x y a z", unless it is a tool's name.
    fn skip_repeated_to(&mut self) {
        let is_a_tool = self.catalog.get(self.token(0).text).is_some();
        let leads_to_tool = self.catalog.get(self.token(1).text).is_some()
            || [K::AnyTool, K::NoTool].iter().any(|keyword| self.length_of(*keyword, 1).is_some());
        if !is_a_tool || leads_to_tool {
            self.takes(K::RepeatedTo);
        }
    }

    fn names(&self, tools: &Tools) -> BTreeSet<String> {
        tools.members(self.catalog).map(|tool| tool.full_name().to_owned()).collect()
    }

    /// The fault for the comma that was just taken.
    pub(super) fn comma_ends_list(&self) -> Box<Fault> {
        Fault::new(self.since(self.position - 1), "a list may not end in a comma")
            .help("take the comma out, or add what is missing; a `#` outside quotes starts a comment")
    }
}
