//! Near matches: texts that a person, and many a tool, would take for the same.

use unicode_normalization::char::decompose_compatible;

/// The form that all near matches of a text share.
///
/// It has no capitals, compatibility forms, invisible characters, or typographic dashes and quotes. Each run of white
/// space is one space, and there is none at the ends. Accents stay.
pub(crate) fn folded(text: &str) -> String {
    folded_part(text).trim_matches(' ').to_owned()
}

/// [`folded`], but a space at either end stays, as the text is looked for inside another.
///
/// Each character is folded by itself, so a part of a text folds to a part of what the whole folds to.
pub(crate) fn folded_part(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    let mut push = |c: char| match c {
        _ if c.is_whitespace() => folded.extend((!folded.ends_with(' ')).then_some(' ')),
        _ if c.is_ascii() => folded.push(c.to_ascii_lowercase()),
        _ if is_invisible(c) => {}
        '\u{2010}'..='\u{2015}' | '\u{2212}' | '\u{2043}' => folded.push('-'),
        '\u{2018}'..='\u{201b}' | '\u{2032}' | '\u{2bc}' | '‹' | '›' => folded.push('\''),
        '\u{201c}'..='\u{201f}' | '«' | '»' => folded.push('"'),
        // Going through capitals joins the letters that have two small forms, such as `ß` and `ss`.
        _ => folded.extend(c.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase)),
    };
    text.chars().for_each(|c| decompose_compatible(c, &mut push));
    folded
}

/// A near match of the text that is not the text itself, for probes and examples.
pub(crate) fn respelt(text: &str) -> String {
    let mut others = [text.to_ascii_uppercase(), text.to_ascii_lowercase()].into_iter();
    others.find(|other| other != text).unwrap_or_else(|| format!("{text} "))
}

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{180e}' | '\u{feff}')
        || matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
        || matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{e0000}'..='\u{e01ef}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_matches_fold_alike_and_other_texts_do_not() {
        for (one, other) in [
            ("Production", " production\n"),
            ("ｐｒｏｄ", "pro\u{200b}d"),
            ("STRAẞE", "strasse"),
            ("caf\u{e9}", "CAFE\u{301}"),
            ("rm –rf", "rm\u{a0}-rf"),
            ("DROP\n  TABLE", "drop table"),
            ("“it’s”", "\"it's\""),
        ] {
            assert_eq!(folded(one), folded(other));
        }
        for (one, other) in [("año", "ano"), ("a b", "ab"), ("a-b", "a_b"), ("prod", "production")] {
            assert_ne!(folded(one), folded(other));
        }
    }
}
