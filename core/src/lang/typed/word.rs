//! One word of a sentence or of a catalog: its stems, its senses and its shape.

use std::cell::OnceCell;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use rust_stemmers::{Algorithm, Stemmer};

use super::lexicon::{self, ADJECTIVE_ENDINGS, CLASSES, Class, IRREGULAR, VAGUE, lists};
use super::synonyms::{NOUNS, VERBS};
use crate::lang::syntax::{Language, fold};

/// The letters with which a Spanish stem and an English one must both start to be taken for one word.
const COGNATE_LETTERS: usize = 5;

#[derive(Debug, Clone, Default)]
pub(super) struct Word {
    pub(super) text: String,
    pub(super) folded: String,
    pub(super) shape: Shape,
    /// In English, and in Spanish if it may be Spanish.
    stems: [String; 2],
    /// Whether it is a word of a Spanish sentence, which may resemble an English name.
    is_spanish: bool,
    senses: Vec<&'static str>,
    classes: Vec<Class>,
    is_vague: bool,
    /// Of its stems and senses. Two words whose sets share no bit have nothing in common.
    marks: u128,
    /// Kept here by the vocabulary that it came from.
    pub(super) near_tools: OnceCell<Vec<usize>>,
}

/// What a word looks like, which says what it can be a value of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Shape {
    /// Letters, as any word of the language has.
    #[default]
    Plain,
    /// Digits, capitals or marks show it to be a name or a code.
    Code,
    /// It has a slash, a `*`, or a dot at its start.
    Path,
    /// A host's name, which may also be a file's.
    Dotted,
    Address,
    Url,
    Channel,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    None,
    Synonym,
    Same,
}

type Index = HashMap<String, (Vec<&'static str>, Vec<Class>)>;

static INDEXES: [LazyLock<Index>; 2] =
    [LazyLock::new(|| index(Language::English)), LazyLock::new(|| index(Language::Spanish))];

fn index(language: Language) -> Index {
    let mut index = Index::default();
    let stems = |english: &'static str, spanish| {
        language.pick(english, spanish).split_whitespace().map(move |word| stem(&fold(word), language))
    };
    for (senses, class) in [(VERBS, Some(Class::Verb)), (NOUNS, None)] {
        for (sense, english, spanish) in senses {
            // The stemmer takes some Spanish plurals for verbs, as it does `préstamos`.
            let plurals = spanish.split_whitespace().filter(|_| language == Language::Spanish && class.is_none());
            for stem in stems(english, spanish).chain(plurals.map(|word| stem(&format!("{}s", fold(word)), language))) {
                let entry = index.entry(stem).or_default();
                entry.0.push(sense);
                entry.1.extend(class);
            }
        }
    }
    for (class, english, spanish) in CLASSES {
        stems(english, spanish).for_each(|stem| index.entry(stem).or_default().1.push(*class));
    }
    index
}

fn stem(folded: &str, language: Language) -> String {
    match language {
        Language::English => {
            let base = IRREGULAR.split(' ').find_map(|entry| entry.strip_prefix(folded)?.strip_prefix('='));
            // The stemmer would make one word of `reviewers` and `review`.
            let doer = Some(folded.strip_suffix('s').unwrap_or(folded)).filter(|word| word.ends_with("er"));
            let stem = Stemmer::create(Algorithm::English).stem(base.unwrap_or(folded));
            doer.filter(|doer| !["transfer", "register", "deliver", "trigger"].contains(doer))
                .map_or(stem.into_owned(), str::to_owned)
        }
        Language::Spanish => {
            // The stemmer knows this ending only with its accent, which people often leave out.
            let accented = folded.strip_suffix("cion").map(|start| format!("{start}ción"));
            fold(&Stemmer::create(Algorithm::Spanish).stem(accented.as_deref().unwrap_or(folded)))
        }
    }
}

impl Word {
    /// A word of a sentence in this language, or with no language a word of a catalog.
    pub(super) fn new(text: &str, language: Option<Language>) -> Self {
        let folded = fold(text);
        // The stemmer leaves the `s` of `VMs` and `DMs`.
        let is_acronym =
            text.len() > 2 && text.strip_suffix('s').is_some_and(|start| start.chars().all(|c| c.is_ascii_uppercase()));
        let base = if is_acronym { &folded[..folded.len() - 1] } else { &folded };
        let is_word = folded.chars().all(|c| c.is_alphabetic() || c == '-');
        let stem_in = |own| {
            if own == Language::English || language != Some(Language::English) {
                if is_word { stem(base, own) } else { folded.clone() }
            } else {
                String::new()
            }
        };
        let stems = Language::ALL.map(stem_in);
        // Spanish sentences borrow English words, and a catalog may be in either language.
        let order = if language == Some(Language::Spanish) { [1, 0] } else { [0, 1] };
        let known = order.into_iter().filter(|at| !stems[*at].is_empty()).find_map(|at| {
            // A short English word often has the stem of some Spanish one.
            let is_likely = at == order[0] || language.is_some() || folded.ends_with(['r', 'a', 'o']);
            is_likely.then(|| INDEXES[at].get(&stems[at])).flatten()
        });
        let (senses, classes) = known.cloned().unwrap_or_default();
        let is_spanish = language == Some(Language::Spanish);
        let mark = |text: &str| 1_u128 << (FixedState::default().hash_one(text) % 128);
        let starts =
            stems.iter().filter(|stem| !stem.is_empty()).map(|stem| stem.get(..COGNATE_LETTERS).unwrap_or(stem));
        let marks = starts.chain(senses.iter().copied()).fold(0, |marks, text| marks | mark(text));
        let is_vague = lists(VAGUE, &folded);
        Self {
            text: text.to_owned(),
            folded,
            shape: Shape::of(text),
            stems,
            is_spanish,
            senses,
            classes,
            is_vague,
            marks,
            near_tools: OnceCell::new(),
        }
    }

    pub(super) fn is_capitalised(text: &str) -> bool {
        text.starts_with(char::is_uppercase) && Shape::of(text) == Shape::Plain
    }

    pub(super) fn is(&self, class: Class) -> bool {
        self.classes.contains(&class)
    }

    pub(super) fn means(&self, sense: &str) -> bool {
        self.senses.contains(&sense)
    }

    pub(super) fn is_known(&self) -> bool {
        !self.senses.is_empty() || !self.classes.is_empty()
    }

    /// Whether it can be a word of the language: `VMs` is one, though it has capitals.
    pub(super) fn is_letters(&self) -> bool {
        self.shape == Shape::Plain || self.text.trim_end_matches('s').chars().all(char::is_uppercase)
    }

    pub(super) fn is_plural(&self) -> bool {
        self.folded.ends_with('s') && !self.folded.ends_with("ss") && self.folded.len() > 2
    }

    pub(super) fn is_participle(&self) -> bool {
        ["ed", "ado", "ada", "ados", "adas"].iter().any(|end| self.folded.ends_with(end))
    }

    pub(super) fn is_vague(&self) -> bool {
        self.is_vague
    }

    pub(super) fn is_adjective(&self) -> bool {
        let ends_so = |ending| self.folded.len() > 4 && self.folded.ends_with(ending);
        self.is_vague() || ADJECTIVE_ENDINGS.split(' ').any(ends_so)
    }

    pub(super) fn is_among(&self, list: &str) -> bool {
        lexicon::lists(list, &self.folded)
    }

    /// How well this word of a sentence stands for a word of a catalog.
    pub(super) fn likeness(&self, name: &Self) -> Likeness {
        if self.marks & name.marks == 0 {
            Likeness::None
        } else if self.stems[0] == name.stems[0] && (self.folded == name.folded || !self.is_vague())
            || self.is_spanish && self.stems[1] == name.stems[1]
        {
            Likeness::Same
        } else if self.senses.iter().any(|sense| name.senses.contains(sense)) || self.is_cognate_of(name) {
            Likeness::Synonym
        } else {
            Likeness::None
        }
    }

    pub(super) fn fits(&self, name: &Self) -> bool {
        self.likeness(name) > Likeness::None
    }

    /// As `certificados` is of `certificate`: the stems share five letters, and differ only in their last two.
    fn is_cognate_of(&self, name: &Self) -> bool {
        let (own, theirs) = (&self.stems[1], &name.stems[0]);
        let shared = own.bytes().zip(theirs.bytes()).take_while(|(a, b)| a == b).count();
        self.is_spanish && !self.is_vague() && shared >= COGNATE_LETTERS && shared + 2 >= own.len().max(theirs.len())
    }
}

impl Shape {
    fn of(text: &str) -> Self {
        let host = text.trim_start_matches(['*', '@']).trim_start_matches('.');
        let is_host = |name: &str| {
            let is_label =
                |label: &str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
            name.contains('.') && name.split('.').all(is_label)
        };
        if text.contains("://") {
            Self::Url
        } else if text.starts_with('#') && !text.contains(' ') {
            Self::Channel
        } else if is_host(host)
            && (host == text || text.contains('@') || psl::suffix(host.as_bytes()).is_some_and(|it| it.is_known()))
        {
            Self::Dotted
        } else if text.split_once('@').is_some_and(|(name, host)| !name.is_empty() && is_host(host)) {
            Self::Address
        } else if text.contains(['/', '*', '\\']) && !text.contains(' ') || text.starts_with(['.', '~', '/']) {
            Self::Path
        } else if text.chars().all(char::is_alphabetic) && !text.chars().skip(1).any(char::is_uppercase) {
            Self::Plain
        } else {
            Self::Code
        }
    }
}
