//! The marks of Markdown that say nothing of a rule. A heading needs none of this, as `#` starts a comment.

use super::Span;

/// Characters of a heading that are read, and in which emphasis must close. These keep reading linear.
const LONGEST_HEADING: usize = 200;
const LONGEST_EMPHASIS: usize = 2_000;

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

/// The words of each heading, and the place of the heading above it. A line with one `#` is as likely a comment.
pub(super) fn headings(text: &str) -> Vec<(Span, Option<usize>)> {
    let (mut headings, mut open, mut start) = (Vec::new(), Vec::<(usize, usize)>::new(), 0);
    for line in text.split('\n') {
        let words = line.trim_start_matches('#');
        let level = line.len() - words.len();
        if (2..=6).contains(&level) && words.starts_with(' ') {
            open.retain(|(outer, _)| *outer < level);
            let bytes = words.char_indices().nth(LONGEST_HEADING).map_or(words.len(), |(end, _)| end);
            headings.push((start + level + 1..start + level + bytes, open.last().map(|(_, at)| *at)));
            open.push((level, headings.len() - 1));
        }
        start += line.len() + 1;
    }
    headings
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
            let inner = rest
                .strip_prefix(mark)
                .filter(|inner| inner.starts_with(|c: char| c.is_alphabetic() || "`$".contains(c)))?;
            let end = inner
                .char_indices()
                .take(LONGEST_EMPHASIS)
                .map(|(at, _)| at)
                .find(|at| inner[*at..].starts_with(mark))?;
            let is_one_word = mark == "*"
                && !inner[..end].contains(' ')
                && !["never", "not", "only", "always", "must", "nunca", "no", "solo"]
                    .contains(&&*inner[..end].to_lowercase());
            let closes = !inner[..end].ends_with([' ', '/', '_'])
                && !inner[end + mark.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '/');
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
