//! The languages that rules are written in.

/// The language of one sentence.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Language {
    #[default]
    English,
    Spanish,
}

impl Language {
    pub(crate) const ALL: [Self; 2] = [Self::English, Self::Spanish];

    pub(crate) fn pick<T>(self, english: T, spanish: T) -> T {
        match self {
            Self::English => english,
            Self::Spanish => spanish,
        }
    }

    /// Each preposition that joins with an article, the article, and the one word that they make.
    pub(super) fn contractions(self) -> &'static [[&'static str; 3]] {
        self.pick(&[], &[["a", "el", "al"], ["de", "el", "del"]])
    }

    /// Pairs of words that the patterns put side by side, and what a person would write in their place.
    pub(super) fn corrections(self) -> &'static [[&'static str; 3]] {
        self.pick(
            &[["every", "the", "every"], ["some", "the", "some"], ["one", "the", "one"], ["single", "the", "single"]],
            &[["cada", "el", "cada"], ["algún", "el", "algún"], ["un", "el", "un"], ["el", "tarea", "la tarea"]],
        )
    }
}
