//! Trees to words, by the same patterns that parse them.

use super::grammar::Grammar;
use super::language::Language;
use super::lexer::{self, TokenKind, fold};
use super::pattern::{Element, Pattern, Slot, SymbolId};
use super::source::SourceText;
use super::tree::{Form, Node};

const QUOTES: [(char, char); 7] =
    [('"', '"'), ('`', '`'), ('«', '»'), ('“', '”'), ('‹', '›'), ('\'', '\''), ('‘', '’')];

/// The sentence of a tree, with its full stop. `None` if the language has no pattern for some node.
pub(crate) fn sentence(tree: &Node, language: Language) -> Option<String> {
    Some(part("Statement", tree, language)? + ".")
}

/// The words of a tree that stands for this symbol.
pub(crate) fn part(symbol: &str, tree: &Node, language: Language) -> Option<String> {
    let mut printer = Printer { grammar: Grammar::of(language), words: Vec::new() };
    printer.symbol(printer.grammar.id(symbol), tree)?;
    Some(printer.line())
}

/// The words that a phrase prints as.
pub(crate) fn phrase(name: &str, language: Language) -> String {
    part(name, &Node::bare(Form::Phrase), language).unwrap_or_default()
}

/// The words of an operator, up to its first operand.
pub(crate) fn operator_words(name: &str, negated: bool, language: Language) -> String {
    let grammar = Grammar::of(language);
    let is_it =
        |pattern: &&Pattern| matches!(pattern.form, Form::Operator(own) if own == name) && pattern.negated == negated;
    let pattern = grammar.symbols[grammar.id("Predicate")].patterns.iter().find(is_it);
    pattern.map(|pattern| fixed_words(grammar, &pattern.elements)).unwrap_or_default()
}

/// The words of these elements, up to the first slot.
pub(super) fn fixed_words(grammar: &'static Grammar, elements: &[Element]) -> String {
    let mut printer = Printer { grammar, words: Vec::new() };
    elements
        .iter()
        .take_while(|element| !matches!(element, Element::Slot(_)))
        .for_each(|element| printer.fixed(element));
    printer.line()
}

/// The leaf for a name. It is quoted unless it is one plain word that the grammar has no use for.
pub(crate) fn name(text: &str, language: Language) -> Node {
    // These are words of the grammar only beside `argument`, which is quoted as a name.
    let is_bare = ["path", "ruta"].contains(&text) || (is_plain(text) && !Grammar::of(language).has_word(&fold(text)));
    Node::leaf(if is_bare && !super::numerals::looks_numeric(text) { Form::Word } else { Form::Quoted }, text)
}

/// A name as a sentence can hold it: bare where it reads as one word, else in quotes.
pub(crate) fn written_name(name: &str) -> String {
    if is_plain(name) { name.to_owned() } else { written_text(name).unwrap_or_else(|| name.to_owned()) }
}

/// Text in the first kind of quotes that it does not hold itself. `None` if a sentence cannot hold it.
pub(crate) fn written_text(text: &str) -> Option<String> {
    if !text.is_empty() && text.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'"') {
        return Some(format!("\"{text}\""));
    }
    let reads_back = |quoted: &String| {
        let source = SourceText::new(quoted);
        let tokens = lexer::tokens(source.text());
        matches!(tokens.as_slice(), [token, _] if token.kind == TokenKind::Quoted && token.text == text)
    };
    QUOTES.iter().map(|(open, close)| format!("{open}{text}{close}")).find(reads_back)
}

fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c))
        && !name.ends_with('.')
}

struct Printer {
    grammar: &'static Grammar,
    words: Vec<String>,
}

impl Printer {
    fn symbol(&mut self, id: SymbolId, node: &Node) -> Option<()> {
        let symbol = &self.grammar.symbols[id];
        if symbol.is_leaf {
            let text = &node.text;
            self.words.push(match node.form {
                Form::Word => text.clone(),
                // A catalog may name a tool as no sentence can. Its escaped name at least tells it from all others.
                Form::Quoted => written_text(text).unwrap_or_else(|| format!("{text:?}")),
                _ => return None,
            });
            return Some(());
        }
        symbol.patterns.iter().find_map(|pattern| {
            let before = self.words.len();
            let printed = self.pattern(pattern, node);
            if printed.is_none() {
                self.words.truncate(before);
            }
            printed
        })
    }

    fn pattern(&mut self, pattern: &Pattern, node: &Node) -> Option<()> {
        let is_inner = pattern.form == Form::Inner;
        let has_place = |(index, child): (usize, &Node)| child.present().is_none() || pattern.places.contains(&index);
        let is_own = pattern.form == node.form && pattern.negated == node.negated;
        (is_inner || (is_own && node.children.iter().enumerate().all(has_place))).then_some(())?;
        // Parentheses hold a list, and trying them around anything else would never end.
        (!(is_inner && pattern.has_parenthesis) || node.form == Form::List).then_some(())?;
        let mut places = pattern.places.iter();
        for element in &pattern.elements {
            match element {
                Element::Slot(slot) => self.slot(slot, if is_inner { node } else { node.child(*places.next()?) })?,
                _ => self.fixed(element),
            }
        }
        Some(())
    }

    fn slot(&mut self, slot: &Slot, node: &Node) -> Option<()> {
        match (node.form, slot.separator) {
            (Form::Absent, _) => slot.optional.then_some(()),
            (Form::List, Some(separator)) => {
                let symbols = [slot.symbol, separator].into_iter().cycle();
                symbols.zip(&node.children).try_for_each(|(symbol, child)| self.symbol(symbol, child))
            }
            _ => self.symbol(slot.symbol, node),
        }
    }

    fn fixed(&mut self, element: &Element) {
        match element {
            Element::Word(word) => self.words.extend(word.printed.clone()),
            Element::Phrase { symbol, optional: false, printed_by } => {
                let patterns = &self.grammar.symbols[*symbol].patterns;
                let pattern = patterns.get(*printed_by).or(patterns.first());
                pattern.iter().flat_map(|pattern| &pattern.elements).for_each(|element| self.fixed(element));
            }
            _ => {}
        }
    }

    fn line(self) -> String {
        let language = self.grammar.language;
        let mut words: Vec<&str> = Vec::new();
        for word in &self.words {
            let mut pairs = language.contractions().iter().chain(language.corrections());
            match (pairs.find(|[first, second, _]| words.last() == Some(first) && word == second), words.last_mut()) {
                (Some([.., joined]), Some(last)) => *last = joined,
                _ => words.push(word),
            }
        }
        let (mut line, mut before) = (String::new(), "(");
        for word in words {
            if before != "(" && !matches!(word, "," | ":" | ")") {
                line.push(' ');
            }
            line.push_str(word);
            before = word;
        }
        line
    }
}
