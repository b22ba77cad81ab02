//! The notation of patterns. A pattern is elements with a space between each two.
//!
//! | Element | Matches | Prints |
//! |---|---|---|
//! | `a\|b` | either word or mark, whatever its capitals and accents | the first |
//! | `?a`, `+a` | the word, or nothing | nothing; the word |
//! | `<Phrase>`, `<?Phrase>` | the symbol, and keeps no node; or nothing | its first pattern; nothing |
//! | `<Phrase:2>` | as `<Phrase>` | its second pattern, if it has one |
//! | `!<Phrase>`, `=<Phrase>` | nothing, and only where the symbol does not start; only where it does | nothing |
//! | `{Symbol}`, `{?Symbol}` | the symbol, as a child; or nothing, as an absent child | the child |
//! | `{a_tool}` | any word or quoted text, which errors call "a tool" | the child |
//! | `{Symbol,Separator}` | a list of one or more | the child |
//!
//! A pattern that starts with `NOT` makes a negated node. A preposition before a slot, or at the end of a pattern,
//! also matches its contraction (`de` matches `del`), and the article in that then counts as written.

use super::language::Language;
use super::lexer::fold;
use super::tree::Form;

/// The place of a symbol in its grammar.
pub(super) type SymbolId = usize;

pub(super) struct Pattern {
    pub(super) form: Form,
    pub(super) negated: bool,
    pub(super) elements: Vec<Element>,
    /// For each slot, which child of the node it gives.
    pub(super) places: Vec<usize>,
    pub(super) has_parenthesis: bool,
}

pub(super) enum Element {
    Word(Word),
    Phrase { symbol: SymbolId, optional: bool, printed_by: usize },
    Ahead { symbol: SymbolId, is_wanted: bool },
    Slot(Slot),
}

pub(super) struct Word {
    /// Folded, as tokens are.
    pub(super) choices: Vec<String>,
    pub(super) optional: bool,
    pub(super) printed: Option<String>,
    /// The contractions that hold this word as their article.
    pub(super) held_by: Vec<&'static str>,
}

#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub(super) symbol: SymbolId,
    pub(super) separator: Option<SymbolId>,
    pub(super) optional: bool,
}

impl Pattern {
    /// Compiles a pattern whose slots are children in the order of those of `first`, or else in their own.
    pub(super) fn new(
        text: &str,
        form: Form,
        first: Option<&Self>,
        language: Language,
        symbol: &mut impl FnMut(&str) -> SymbolId,
    ) -> Self {
        let (negated, text) = text.strip_prefix("NOT ").map_or((false, text), |rest| (true, rest));
        let parts: Vec<_> = text.split_whitespace().collect();
        let element = |(index, part): (usize, &&str)| {
            let article_may_follow = parts.get(index + 1).is_none_or(|next| next.starts_with(['{', '?']));
            Element::new(part, article_may_follow, language, symbol)
        };
        let elements = parts.iter().enumerate().map(element).collect();
        let mut pattern = Self { form, negated, elements, places: Vec::new(), has_parenthesis: parts.contains(&"(") };
        let mut free: Vec<_> = first.unwrap_or(&pattern).slots().map(|slot| Some(slot.symbol)).collect();
        let place = |slot: &Slot| {
            let place = free.iter().position(|symbol| *symbol == Some(slot.symbol));
            place.inspect(|place| free[*place] = None).unwrap_or(0)
        };
        pattern.places = pattern.slots().map(place).collect();
        pattern
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.elements.iter().filter_map(|element| if let Element::Slot(slot) = element { Some(slot) } else { None })
    }
}

impl Element {
    fn new(
        part: &str,
        article_may_follow: bool,
        language: Language,
        symbol: &mut impl FnMut(&str) -> SymbolId,
    ) -> Self {
        let inside = |open: &str, close: char| {
            let inner = part.strip_prefix(open)?.strip_suffix(close)?;
            Some((inner.starts_with('?'), inner.trim_start_matches('?')))
        };
        if let Some((_, name)) = inside("!<", '>').or_else(|| inside("=<", '>')) {
            Self::Ahead { symbol: symbol(name), is_wanted: part.starts_with('=') }
        } else if let Some((optional, inner)) = inside("<", '>') {
            let (name, number) = inner.split_once(':').unwrap_or((inner, "1"));
            Self::Phrase { symbol: symbol(name), optional, printed_by: number.parse().unwrap_or(1) - 1 }
        } else if let Some((optional, inner)) = inside("{", '}') {
            let (name, separator) = inner.split_once(',').map_or((inner, None), |(name, other)| (name, Some(other)));
            Self::Slot(Slot { symbol: symbol(name), separator: separator.map(symbol), optional })
        } else {
            Self::Word(Word::new(part, article_may_follow, language))
        }
    }
}

impl Word {
    fn new(part: &str, article_may_follow: bool, language: Language) -> Self {
        let words = part.trim_start_matches(['?', '+']);
        let mut choices: Vec<_> = words.split('|').map(fold).collect();
        let mut held_by = Vec::new();
        for [preposition, article, contraction] in language.contractions() {
            if article_may_follow && choices.iter().any(|choice| choice == preposition) {
                choices.push((*contraction).to_owned());
            }
            if choices.iter().any(|choice| choice == article) {
                held_by.push(*contraction);
            }
        }
        let printed = words.split('|').next().filter(|_| !part.starts_with('?')).map(str::to_owned);
        Self { choices, optional: words.len() < part.len(), printed, held_by }
    }
}
