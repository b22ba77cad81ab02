//! The rules file that a person reviews. Only parsed sentences stand outside its comments.

use super::{Passage, PassageStatus};
use crate::lang::UNENFORCED;

const HEAD: &str = "\
# Drafted from prose, for a person to review. The drafter has checked the form of
# these sentences. Only you can check that they say what the passages above them do.
";

const NO_SENTENCE: &str = "
# No passage became a sentence. Replace this one with your own.
No agent may call any tool.
";

pub(super) fn file(passages: &[Passage]) -> String {
    let mut text = HEAD.to_owned();
    let lists = [
        (PassageStatus::NotEnforced, "WARNING: THESE PASSAGES MAY FORBID OR LIMIT SOMETHING, AND ARE NOT ENFORCED."),
        (PassageStatus::NoRule, "These passages were not translated, as the model saw no rule in them:"),
    ];
    for (status, title) in lists {
        let listed: Vec<_> = passages.iter().filter(|passage| passage.status == status).collect();
        if !listed.is_empty() {
            text += &format!("#\n# {title}\n");
        }
        for passage in listed {
            text += &format!("#   line {}: {}\n", passage.line, on_one_line(&passage.text));
        }
    }
    for passage in passages {
        text += &format!("\n# line {}: {}\n", passage.line, on_one_line(&passage.text));
        let reason = on_one_line(passage.reason.as_deref().unwrap_or_default());
        match passage.status {
            PassageStatus::NotEnforced => text += &format!("{UNENFORCED} {reason}\n"),
            PassageStatus::NoRule => text += &format!("# Not translated: {reason}\n"),
            PassageStatus::Kept | PassageStatus::Translated | PassageStatus::Heading => {}
        }
        text.extend(passage.sentences.iter().flat_map(|sentence| [sentence, "\n"]));
    }
    if passages.iter().all(|passage| passage.sentences.is_empty()) {
        text += NO_SENTENCE;
    }
    text
}

/// Text that can neither end a line nor hide or reorder a part of it, in the drafter or in an editor.
pub(super) fn on_one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\t' => line.push(' '),
            '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' => {
                line.extend(c.escape_unicode());
            }
            _ if c.is_control() || ('\u{e0000}'..='\u{e007f}').contains(&c) => line.extend(c.escape_unicode()),
            _ => line.push(c),
        }
    }
    line
}
