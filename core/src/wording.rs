//! Small pieces that messages are made of, and the words that names are made of.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Lower case, without accents.
pub(crate) fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let plain = word.nfd().filter(|c| !is_combining_mark(*c));
    plain.map(|c| if matches!(c, '’' | '´' | 'ʼ') { '\'' } else { c }).flat_map(char::to_lowercase).collect()
}

/// The words of `snake_case`, `kebab-case` or `camelCase`, folded.
pub(crate) fn parts(name: &str) -> impl Iterator<Item = String> + use<> {
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    let words: Vec<_> =
        spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(fold).collect();
    words.into_iter()
}

/// The candidate that `word` is most likely a slip for.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = shortened(word).to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (likeness(&word, &shortened(candidate).to_lowercase()), candidate))
        .filter(|(score, _)| *score >= 0.55)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, candidate)| candidate)
}

fn likeness(word: &str, candidate: &str) -> f64 {
    let edits = strsim::normalized_damerau_levenshtein(word, candidate);
    let is_part = word.len().min(candidate.len()) >= 4 && (candidate.contains(word) || word.contains(candidate));
    // `merge_pr` for `merge_pull_request`: the start is right, and the rest is cut short.
    let shared = word.chars().zip(candidate.chars()).take_while(|(a, b)| a == b).count();
    let is_short_for = shared >= 6 && shared + 2 >= word.chars().count();
    if is_part || is_short_for { edits.max(0.6) } else { edits }
}

/// "did you mean", or else the names that exist.
pub(crate) fn choose_from<'a>(word: &str, names: impl IntoIterator<Item = &'a str> + Clone, known: &str) -> String {
    match nearest(word, names.clone()) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("{known}: {}", listed(names)),
    }
}

/// Names in backticks; the first dozen of a long list.
pub(crate) fn listed<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    joined(names.into_iter().map(|name| format!("`{}`", shortened(name.as_ref()))))
}

/// Items as they are; the first dozen of a long list.
pub(crate) fn joined(mut items: impl Iterator<Item = String>) -> String {
    let shown: Vec<_> = items.by_ref().take(12).collect();
    match (shown.is_empty(), items.count()) {
        (true, _) => "none".to_owned(),
        (false, 0) => shown.join(", "),
        (false, more) => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A name or value cut to a length that a message can hold.
pub(crate) fn shortened(text: &str) -> String {
    shortened_to(text, 80)
}

pub(crate) fn shortened_to(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A count and its noun, such as `1 rule` or `2 rules`.
pub(crate) fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// Whether a list of words with single spaces between them has this one.
pub(crate) fn lists(list: &str, word: &str) -> bool {
    // Searching for the text is much faster than splitting, and most words are in no list.
    list.contains(word) && list.split(' ').any(|listed| listed == word)
}
