//! From words as they are written to the words that a program gets: braces, values, splitting and globs.

use std::ops::Range;

use super::Parsed;
use super::grammar::Parser;
use super::values::{MOST_TEXTS, Text, Value};
use super::word::{ANY, Count, DIGITS, GLOB, HOME, NAME, STRAY, Word, anchor};

const BLANKS: [char; 3] = [' ', '\t', '\n'];
const WILD: [char; 4] = ['*', '?', '[', ']'];

#[derive(Debug, Clone)]
pub(super) enum Part {
    /// Outside quotes.
    Bare(char),
    Quoted(char),
    /// Quotes make a word even of nothing.
    Quotes,
    /// With whether it stood in quotes.
    Value(Box<Value>, bool),
}

/// A word as it is read.
pub(super) struct Written {
    pub(super) parts: Vec<Part>,
    pub(super) count: Count,
    pub(super) substituted: Range<usize>,
}

/// The values with several texts that some words hold. Each way to pick their texts is a variant of the words.
pub(super) struct Choices(Vec<Value>);

/// One word of a variant, before its globs are read. Each character comes with whether it may be special.
struct Field {
    chars: Vec<(char, bool)>,
    count: Count,
    is_quoted: bool,
    /// Whether it starts with a value that is missing.
    is_stray: bool,
}

impl Written {
    pub(super) fn new() -> Self {
        Self { parts: Vec::new(), count: Count::One, substituted: 0..0 }
    }

    pub(super) fn push(&mut self, text: &str) {
        self.parts.extend(text.chars().map(Part::Quoted));
    }

    pub(super) fn value(&mut self, value: Value, is_quoted: bool) {
        self.parts.push(Part::Value(Box::new(value), is_quoted));
    }

    /// The value that is all of it.
    pub(super) fn only_value(&self) -> Option<&Value> {
        only_value(&self.parts)
    }

    pub(super) fn is_bare(&self, text: &str) -> bool {
        self.parts.iter().map(|part| if let Part::Bare(c) = part { *c } else { ANY }).eq(text.chars())
    }
}

fn only_value(parts: &[Part]) -> Option<&Value> {
    let mut parts = parts.iter().filter(|part| !matches!(part, Part::Quotes));
    match (parts.next(), parts.next()) {
        (Some(Part::Value(value, _)), None) => Some(value),
        _ => None,
    }
}

impl Choices {
    /// A value that would make too many variants is left out, and so is unknown.
    pub(super) fn of(words: &[Written]) -> Self {
        let mut choices = Self(Vec::new());
        for part in words.iter().flat_map(|word| &word.parts) {
            let Part::Value(value, _) = part else { continue };
            let is_new = value.texts.len() > 1 && !choices.0.iter().any(|other| other.goes_with(value));
            if is_new && choices.count() * value.texts.len() <= 2 * MOST_TEXTS {
                choices.0.push((**value).clone());
            }
        }
        choices
    }

    fn count(&self) -> usize {
        self.0.iter().map(|value| value.texts.len()).product()
    }

    fn pick<'v>(&self, value: &'v Value, mut variant: usize) -> Option<&'v Text> {
        for choice in &self.0 {
            if choice.goes_with(value) {
                return value.texts.get(variant % choice.texts.len());
            }
            variant /= choice.texts.len();
        }
        value.texts.first().filter(|_| value.texts.len() == 1)
    }

    /// The value that has these texts, which were made from the variants in their order.
    pub(super) fn value(&self, texts: Vec<Text>) -> Value {
        if let [only] = self.0.as_slice() { only.beside(texts) } else { Value::of(texts) }
    }
}

impl Field {
    fn new() -> Self {
        Self { chars: Vec::new(), count: Count::One, is_quoted: false, is_stray: false }
    }

    /// Marks a path that starts at the root only because a value is missing.
    fn marked(&self, text: String) -> String {
        if self.is_stray && text.starts_with('/') { anchor(STRAY) + &text } else { text }
    }
}

impl Parser<'_> {
    /// Each list of words that these may become.
    pub(super) fn variants(&mut self, words: &[Written]) -> Parsed<Vec<Vec<Word>>> {
        let choices = Choices::of(words);
        let mut variants = vec![Vec::new(); choices.count()];
        for word in words {
            let mut unexpanded = vec![word.parts.clone()];
            while let Some(parts) = unexpanded.pop() {
                let Some(marks) = alternatives(&parts) else {
                    for (variant, words) in variants.iter_mut().enumerate() {
                        self.split(&parts, word, |value| choices.pick(value, variant).cloned(), words)?;
                    }
                    continue;
                };
                self.line.spend(parts.len())?;
                let (before, after) = (&parts[..marks[0]], &parts[marks[marks.len() - 1] + 1..]);
                for ends in marks.windows(2).rev() {
                    self.line.spend(before.len() + after.len() + 1)?;
                    unexpanded.push([before, &parts[ends[0] + 1..ends[1]], after].concat());
                }
            }
        }
        Ok(variants)
    }

    /// What a word is where it is neither split nor matched with files, as in an assignment.
    pub(super) fn unsplit(&mut self, word: &Written) -> Parsed<Value> {
        if let Some(value) = word.only_value() {
            return Ok(value.map(|text| Some(text.clone()).filter(|text| !matches!(text, Text::Array(_)))));
        }
        let (choices, mut texts) = (Choices::of(std::slice::from_ref(word)), Vec::new());
        for variant in 0..choices.count() {
            let (mut text, mut field) = (String::new(), Field::new());
            for part in &word.parts {
                let start = text.len();
                match part {
                    Part::Bare(c) | Part::Quoted(c) => text.push(*c),
                    Part::Quotes => {}
                    Part::Value(value, _) => {
                        let picked = choices.pick(value, variant);
                        field.is_stray |= text.is_empty() && matches!(picked, Some(Text::Missing | Text::Failed));
                        text.push_str(picked.and_then(Text::single).unwrap_or(&ANY.to_string()));
                    }
                }
                self.line.spend((text.len() - start).max(1))?;
            }
            texts.push(Text::new(&field.marked(text)));
        }
        Ok(choices.value(texts))
    }

    /// Adds the words that `parts` become, once their braces are expanded.
    fn split(
        &mut self,
        parts: &[Part],
        word: &Written,
        pick: impl Fn(&Value) -> Option<Text>,
        words: &mut Vec<Word>,
    ) -> Parsed {
        let (mut fields, mut field, is_alone) = (Vec::new(), Field::new(), only_value(parts).is_some());
        self.line.spend(parts.len())?;
        for part in parts {
            let (value, is_quoted) = match part {
                Part::Bare(c) | Part::Quoted(c) => {
                    field.chars.push((*c, matches!(part, Part::Bare(_))));
                    continue;
                }
                Part::Quotes => {
                    field.is_quoted = true;
                    continue;
                }
                Part::Value(value, is_quoted) => (pick(value).unwrap_or_else(Text::any), *is_quoted),
            };
            self.line.spend(value.len())?;
            let stays_whole = |text: &str| !text.contains(|c| BLANKS.contains(&c) || WILD.contains(&c) || c == ANY);
            let made = |text: &str, count| Word::made(&finished(text), count, word.substituted.clone());
            match &value {
                Text::Lines(lines) if is_alone && !is_quoted && lines.iter().all(|line| stays_whole(line)) => {
                    words.extend(lines.iter().map(|line| made(line, Count::Many)));
                    return Ok(());
                }
                Text::Array(items) if is_alone && (is_quoted || items.iter().all(|it| stays_whole(it.text()))) => {
                    let items = items.iter().filter(|item| is_quoted || !item.text().is_empty());
                    words.extend(items.map(|item| made(item.text(), item.count)));
                    return Ok(());
                }
                Text::Missing | Text::Failed => field.is_stray |= field.chars.is_empty(),
                Text::One(text) if is_quoted => field.chars.extend(text.chars().map(|c| (c, false))),
                // A backslash in a value would quote within a glob.
                Text::One(text) if !text.contains('\\') => {
                    for c in text.chars() {
                        if BLANKS.contains(&c) {
                            fields.push(std::mem::replace(&mut field, Field::new()));
                        } else {
                            field.count = if c == ANY { Count::Split } else { field.count };
                            field.chars.push((c, WILD.contains(&c)));
                        }
                    }
                }
                _ => {
                    field.chars.push((ANY, false));
                    if !is_quoted || matches!(value, Text::Array(_)) {
                        field.count = Count::Split;
                    }
                }
            }
        }
        for field in fields.iter().chain([&field]).filter(|field| field.is_quoted || !field.chars.is_empty()) {
            let (text, count) = self.patterned(&field.chars);
            let count = count.max(field.count).max(word.count);
            words.push(Word::made(&finished(&field.marked(text)), count, word.substituted.clone()));
        }
        Ok(())
    }

    /// A word's text, with holes for its globs and sequences.
    fn patterned(&self, chars: &[(char, bool)]) -> (String, Count) {
        let (mut text, mut count) = (String::new(), Count::One);
        let (mut bracket, mut brace) = (None, None);
        for (c, is_bare) in chars.iter().copied() {
            let (start, hole) = match c {
                '*' | '?' if is_bare => (Some(text.len()), GLOB),
                ']' if is_bare => (bracket.take(), GLOB),
                '}' if is_bare => match brace.take().and_then(|start: usize| Some((start, text.get(start..)?))) {
                    Some((start, range)) if range.contains("..") && !range.contains('/') => {
                        (Some(start), if range.contains(char::is_alphabetic) { GLOB } else { DIGITS })
                    }
                    _ => (None, c),
                },
                _ => (None, c),
            };
            if let Some(start) = start {
                text.truncate(start);
                (bracket, brace) = (bracket.filter(|at| *at < start), brace.filter(|at| *at < start));
                count = Count::Many;
                text.push(hole);
                continue;
            }
            match c {
                '[' if is_bare => bracket = bracket.or(Some(text.len())),
                '{' if is_bare => brace = Some(text.len()),
                '/' => bracket = None,
                _ => {}
            }
            text.push(c);
        }
        let rest = text.strip_prefix('~').filter(|_| chars[0].1);
        match rest.map(|rest| rest.split(['/', ':']).next().unwrap_or_default()) {
            Some(user) if !user.is_empty() || self.line.moves_home => {
                (format!("/{ANY}{}", &text[1 + user.len()..]), count)
            }
            _ => (text, count),
        }
    }
}

/// A word's text in the form that the tests read.
pub(super) fn finished(text: &str) -> String {
    match text.strip_prefix(&anchor(HOME)).filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => format!("~{rest}"),
        // After a dash, a name could spell an option.
        None if text.starts_with('-') && !text.contains('=') => text.replace(NAME, &GLOB.to_string()),
        None => text.to_owned(),
    }
}

/// The places of the braces and commas of the first `{a,b}` to close.
fn alternatives(parts: &[Part]) -> Option<Vec<usize>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (at, part) in parts.iter().enumerate() {
        match part {
            Part::Bare('{') => open.push(vec![at]),
            Part::Bare(',') => open.last_mut().into_iter().for_each(|marks| marks.push(at)),
            Part::Bare('}') => match open.pop() {
                Some(marks) if marks.len() > 1 => return Some([marks, vec![at]].concat()),
                _ => {}
            },
            _ => {}
        }
    }
    None
}
