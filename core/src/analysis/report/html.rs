//! Users' text as HTML.

use std::fmt::{self, Display, Formatter, Write};

/// Text that stays text, in an element or a quoted attribute. What cannot be seen is spelled out.
pub(super) struct Text<'a>(pub(super) &'a str);

impl Display for Text<'_> {
    fn fmt(&self, page: &mut Formatter<'_>) -> fmt::Result {
        self.0.replace("\r\n", "\n").chars().try_for_each(|c| match c {
            '&' => page.write_str("&amp;"),
            '<' => page.write_str("&lt;"),
            '>' => page.write_str("&gt;"),
            '"' => page.write_str("&quot;"),
            '\'' => page.write_str("&#39;"),
            c if is_unseen(c) => write!(page, "{}", c.escape_unicode()),
            c => page.write_char(c),
        })
    }
}

/// A message of ours, whose backticks hold names.
pub(super) struct Message<'a>(pub(super) &'a str);

impl Display for Message<'_> {
    fn fmt(&self, page: &mut Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        while let Some((before, (name, after))) =
            rest.split_once('`').and_then(|(before, after)| Some((before, after.split_once('`')?)))
        {
            write!(page, "{}<code>{}</code>", Text(before), Text(name))?;
            rest = after;
        }
        Text(rest).fmt(page)
    }
}

/// Control characters, marks that reorder text, and those without width. The joiners stay, as words need them.
fn is_unseen(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// A word for a state, with a shape that tells it apart in any colour. `class` names the shape in the style sheet.
pub(super) fn badge(class: &str, words: &str) -> String {
    format!(r#"<span class="badge {class}">{words}</span>"#)
}

/// A link to the sentence at this place.
pub(super) fn link(place: usize, id: &str) -> String {
    format!(r##"<a href="#rule-{place}" dir="auto">{}</a>"##, Text(id))
}
