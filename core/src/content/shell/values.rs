//! What a variable may hold, or a command may print.

use std::rc::Rc;

use super::word::{ANY, HOME, Word, anchor};

/// A value with more texts than this is unknown.
pub(super) const MOST_TEXTS: usize = 64;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Text {
    /// With its holes.
    One(Rc<str>),
    /// Empty, though the line's author expects something, as for `$TMPDIR` where that is not set.
    Missing,
    /// Missing because the command that would have printed it failed.
    Failed,
    /// One or more lines, each of which fits one of these.
    Lines(Rc<[String]>),
    Array(Rc<[Word]>),
    /// The code by which an installed tool sets up a shell.
    SetUp,
}

/// One of several texts.
#[derive(Debug, Clone)]
pub(super) struct Value {
    /// Never empty.
    pub(super) texts: Rc<[Text]>,
    /// Values that share this allocation hold the text at the same place, as `$f` and `${f%.c}` do.
    choice: Rc<()>,
}

impl Text {
    pub(super) fn new(text: &str) -> Self {
        Self::One(text.into())
    }

    pub(super) fn any() -> Self {
        Self::new(&ANY.to_string())
    }

    /// `None` if it is more than one text.
    pub(super) fn single(&self) -> Option<&str> {
        match self {
            Self::One(text) => Some(text),
            Self::Missing | Self::Failed => Some(""),
            Self::Lines(_) | Self::Array(_) | Self::SetUp => None,
        }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Lines(lines) => lines.iter().map(|line| line.len() + 1).sum(),
            Self::Array(words) => words.iter().map(|word| word.text().len() + 1).sum(),
            _ => self.single().map_or(0, str::len),
        }
    }
}

impl Value {
    pub(super) fn any() -> Self {
        Self::one(Text::any())
    }

    pub(super) fn one(text: Text) -> Self {
        Self { texts: Rc::new([text]), choice: Rc::new(()) }
    }

    pub(super) fn new(text: &str) -> Self {
        Self::one(Text::new(text))
    }

    pub(super) fn of(texts: impl IntoIterator<Item = Text>) -> Self {
        let (mut distinct, any) = (Vec::new(), Text::any());
        for text in texts {
            if text == any || distinct.len() > MOST_TEXTS {
                return Self::any();
            }
            if !distinct.contains(&text) {
                distinct.push(text);
            }
        }
        if distinct.is_empty() { Self::any() } else { Self { texts: distinct.into(), choice: Rc::new(()) } }
    }

    /// Lines that fit these patterns, or none at all.
    pub(super) fn lines(patterns: Vec<String>) -> Self {
        if patterns.len() > MOST_TEXTS || patterns.iter().any(|pattern| pattern.contains([ANY, '\n'])) {
            return Self::any();
        }
        Self::of([Text::Lines(patterns.into()), Text::Missing])
    }

    /// The value whose texts go with this one's, place by place.
    pub(super) fn beside(&self, texts: Vec<Text>) -> Self {
        if texts.len() == self.texts.len() {
            Self { texts: texts.into(), choice: self.choice.clone() }
        } else {
            Self::of(texts)
        }
    }

    pub(super) fn map(&self, change: impl Fn(&Text) -> Option<Text>) -> Self {
        self.beside(self.texts.iter().map(|text| change(text).unwrap_or_else(Text::any)).collect())
    }

    pub(super) fn goes_with(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.choice, &other.choice)
    }

    pub(super) fn or(&self, other: &Self) -> Self {
        if Rc::ptr_eq(&self.texts, &other.texts) {
            return self.clone();
        }
        Self::of(self.texts.iter().chain(other.texts.iter()).cloned())
    }

    pub(super) fn is_any(&self) -> bool {
        matches!(&*self.texts, [Text::One(text)] if text.chars().eq([ANY]))
    }

    pub(super) fn len(&self) -> usize {
        self.texts.iter().map(|text| text.len() + 1).sum()
    }

    /// What it is where the command that printed it succeeded.
    pub(super) fn on_success(&self) -> Self {
        self.beside(self.texts.iter().filter(|text| **text != Text::Failed).cloned().collect())
    }

    /// What it is where that command's status no longer shows.
    pub(super) fn whatever_the_status(&self) -> Self {
        self.map(|text| Some(if *text == Text::Failed { Text::Missing } else { text.clone() }))
    }

    /// The patterns that its lines fit, if all are known.
    pub(super) fn patterns(&self) -> Option<Vec<String>> {
        let mut patterns = Vec::new();
        for text in self.texts.iter() {
            match text {
                Text::Lines(lines) => patterns.extend(lines.iter().cloned()),
                Text::Missing | Text::Failed => {}
                _ => patterns.extend(text.single().filter(|text| !text.contains(ANY))?.split('\n').map(str::to_owned)),
            }
        }
        Some(patterns)
    }
}

/// A word's text as a value holds it. There a `~` would no longer mean the home folder.
pub(super) fn held(word: &Word) -> String {
    match word.text().strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => anchor(HOME) + rest,
        None => word.text().to_owned(),
    }
}
