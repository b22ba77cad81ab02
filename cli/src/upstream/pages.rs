//! A server's tools, gathered from the pages of `tools/list`.

use std::collections::HashSet;

use cedargate::{Value, limits};

use crate::jsonrpc::given;

#[derive(Default)]
pub(crate) struct Pages {
    pub(crate) tools: Vec<Value>,
    cursors: HashSet<String>,
    follows_empty_cursor: bool,
    bytes: usize,
}

impl Pages {
    /// Takes a response's result and its size, and gives the cursor of the next page if there is one.
    pub(crate) fn add(&mut self, page: &Value, bytes: usize) -> Result<Option<String>, String> {
        let tools = page.get("tools").and_then(Value::as_list).ok_or("its answer has no list of tools")?;
        let cursor = given(page, "nextCursor").map(|cursor| cursor.as_text().ok_or("its `nextCursor` is not text"));
        let cursor = cursor.transpose()?;
        // An empty cursor is a cursor. But some servers end a list with one, and given it they start again.
        let is_repeated = cursor.is_some_and(|cursor| self.cursors.contains(cursor));
        if self.follows_empty_cursor && is_repeated && self.tools.starts_with(tools) {
            return Ok(None);
        }
        self.tools.extend_from_slice(tools);
        self.bytes += bytes;
        self.follows_empty_cursor = cursor == Some("");
        if self.tools.len() > limits::TOOLS {
            return Err(format!("it is over the limit of {} tools", limits::TOOLS));
        }
        if self.bytes > limits::CATALOG_BYTES {
            return Err(format!("its output is over the limit of {} MB", limits::CATALOG_BYTES >> 20));
        }
        if is_repeated {
            return Err("its pages go round in a circle".to_owned());
        }
        self.cursors.extend(cursor.map(str::to_owned));
        Ok(cursor.map(str::to_owned))
    }
}
