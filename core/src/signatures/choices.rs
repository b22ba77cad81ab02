//! Keeps the scanner from losing a branch of a choice in a user's regular expression.
//!
//! The scanner looks first for the fixed texts that it finds in a pattern. Where a branch has an optional part, as in
//! `(birth_?date|dob): [0-9]`, it can then miss that branch. It looks for no such text inside a repetition.

use boreal_parser::file::YaraFileComponent;
use boreal_parser::rule::VariableDeclarationValue;

/// The same rules, with each regular expression that has a `|` repeated exactly once.
pub(super) fn matched_whole(text: &str) -> String {
    let components = boreal_parser::parse(text).map(|file| file.components).unwrap_or_default();
    let strings = components.into_iter().flat_map(|component| match component {
        YaraFileComponent::Rule(rule) => rule.variables,
        _ => Vec::new(),
    });
    let mut rules = text.to_owned();
    // From the end, so that the places of the earlier ones stay right.
    for string in strings.rev() {
        let VariableDeclarationValue::Regex(regex) = string.value else { continue };
        let written = text.get(regex.span.clone()).and_then(|it| it.strip_prefix('/')?.rsplit_once('/'));
        if let Some((pattern, flags)) = written.filter(|(pattern, _)| pattern.contains('|')) {
            rules.replace_range(regex.span, &format!("/({pattern}){{1}}/{flags}"));
        }
    }
    rules
}
