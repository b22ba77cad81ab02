//! Tells a number such as `#1` before a sentence from a comment.

use crate::wording::parts;

/// A line in lower case that has none of these is a remark, as in `#1 priority is safety`.
const RULE_WORDS: &str = "agent agents call calls tool task group class total results result prompts replies labels \
                          guarantee may can cannot must should shall no not never don only ask approval limit \
                          limited max maximum allow deny block forbid unless \
                          agente agentes llamada llamadas llamar tarea grupo clase resultados resultado mensajes \
                          respuestas etiquetas garantia puede pueden debe deben nunca ningun solo aprobacion maximo";

/// The words after `#1`, `#1.`, `#12)` or `#2.1:`, and whether a mark ends the number. `None` for a comment.
///
/// Where a line could be either, it is taken for a numbered rule, so that the worst outcome is an error.
pub(super) fn after_hash_number(text: &str) -> Option<(&str, bool)> {
    let number = text.strip_prefix('#').filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))?;
    let rest = number.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let words = rest.trim_start_matches(|c: char| c.is_whitespace() || ".):-–—".contains(c));
    let between = number[..number.len() - words.len()].trim_start_matches(|c: char| c.is_ascii_digit());
    let is_remark = words.starts_with(char::is_lowercase)
        && !parts(words).any(|word| RULE_WORDS.split_whitespace().any(|known| known == word));
    let is_parted = !between.is_empty() || words.starts_with('[');
    let has_words = words.starts_with(|c: char| c.is_alphabetic() || c == '[');
    (is_parted && has_words && !is_remark).then(|| (words, between.trim_end().ends_with(['.', ')'])))
}
