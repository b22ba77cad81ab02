//! The marks of Markdown that say nothing of a rule. A heading needs none of this, as `#` starts a comment.

/// Whether a line is a code fence, a horizontal rule, or a whole HTML comment.
pub(super) fn is_layout(line: &str) -> bool {
    let line = line.trim_end();
    let is_fence = ["```", "~~~"]
        .iter()
        .any(|fence| line.strip_prefix(fence).is_some_and(|name| name.chars().all(char::is_alphanumeric)));
    let is_rule = line.len() >= 3 && ['-', '*', '_', '='].iter().any(|mark| line.chars().all(|c| c == *mark));
    let is_comment = line.starts_with("<!--") && line.find("-->") == Some(line.len() - 3);
    is_fence || is_rule || is_comment
}

/// A line without the `>` of a quotation. Before a number, that is a comparison in a sentence that wraps.
pub(super) fn without_quote(line: &str) -> &str {
    let is_quotation = |rest: &&str| !rest.starts_with(|c: char| c.is_ascii_digit() || "$€£".contains(c));
    line.strip_prefix("> ").filter(is_quotation).unwrap_or(line)
}

/// An item without the box of a task list.
pub(super) fn without_box(item: &str) -> &str {
    item.strip_prefix(" [ ] ").unwrap_or(item)
}

/// The bold or italic text that is open on one line.
#[derive(Default)]
pub(super) struct Emphasis {
    /// Its mark, and how many bytes of the line are left where that mark closes it.
    open: Option<(&'static str, usize)>,
}

impl Emphasis {
    /// The rest of a line, after any marks that open or close emphasis at its start.
    pub(super) fn skip<'a>(&mut self, rest: &'a str) -> &'a str {
        if let Some((mark, left)) = self.open {
            // Quoted text may have run over the closing mark.
            self.open = self.open.filter(|_| rest.len() > left);
            return if rest.len() == left { self.skip(rest[mark.len()..].trim_start()) } else { rest };
        }
        // A glob such as `**/*.pem` or `*_admin` has no letter after its stars, or no closing mark.
        let opens = |mark: &'static str| {
            let inner = rest.strip_prefix(mark).filter(|inner| inner.starts_with(|c: char| c.is_alphabetic() || "`$".contains(c)))?;
            let end = inner.get(..inner.len().min(2_000)).unwrap_or(inner).find(mark)?;
            let is_one_word = mark == "*" && !inner[..end].contains(' ') && !["never", "not", "only", "always", "must", "nunca", "no", "solo"].contains(&&*inner[..end].to_lowercase());
            let closes = !inner[..end].ends_with([' ', '/', '_']) && !inner[end + mark.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '/');
            (closes && !is_one_word).then_some((mark, inner.len() - end, inner))
        };
        let Some((mark, left, inner)) = ["***", "**", "*"].into_iter().find_map(opens) else { return rest };
        self.open = Some((mark, left));
        inner
    }

    /// As much of the line as the next word may take.
    pub(super) fn before_close<'a>(&self, rest: &'a str) -> &'a str {
        match self.open {
            Some((_, left)) if left < rest.len() => &rest[..rest.len() - left],
            _ => rest,
        }
    }
}
